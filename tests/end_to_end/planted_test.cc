// The programs of the benchmark of predictions. How near the savings come is measured there, and not here.
#include <sched.h>

#include <fstream>

#include "tests/end_to_end/harness.h"

namespace {

const Json &cases() {
    static const Json all = Json::parse(std::ifstream("tools/bench/planted/cases.json"));
    return all;
}

class Planted : public EndToEnd, public testing::WithParamInterface<std::string> {
protected:
    void SetUp() override {
        EndToEnd::SetUp();
        cpu_set_t allowed;
        if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) < 2)
            GTEST_SKIP() << "its problems need two cores";
        if (!has_perf())
            GTEST_SKIP() << "there are no samples without perf";
    }

    void record_case(const Json &planted, const std::string &options = "") {
        output_of(std::string("PLANTED=$SOURCE/tools/bench/planted RUNTIME=") +
                  (is_sanitized ? "-fsanitize=address,undefined; " : "; ") + planted["build"].get<std::string>());
        must_record("spur record -o t " + options + " -- " + planted["run"].get<std::string>());
    }
};

TEST_P(Planted, IsTheFirstFindingAndItsCommandShowsMore) {
    const Json &planted = named(cases(), GetParam());
    record_case(planted);
    const std::string screen = output_of("spur explain t");
    SCOPED_TRACE(screen);
    const Json findings = Json::parse(output_of("spur explain t --format json"))["findings"];
    ASSERT_FALSE(findings.empty());
    EXPECT_EQ(findings[0]["kind"], planted["kind"]);
    if (!planted["function"].is_null()) {
        EXPECT_THAT(findings[0]["code"]["function"], HasSubstr(planted["function"].get<std::string>()));
        EXPECT_THAT(findings[0]["code"]["file"], HasSubstr(GetParam() + "."));
        EXPECT_GT(findings[0]["code"]["line"], 0);
    }
    EXPECT_FALSE(findings[0]["ranks"].empty());
    EXPECT_LE(lines_of(screen).size(), 30U);
    for (const Json &finding : findings) {
        const Json detail = Json::parse(output_of(finding["command"].get<std::string>() + " --format json"));
        if (detail["schema"] == "spur.predict/1") {
            EXPECT_EQ(detail["saving_s"], finding["saving_s"]) << finding["command"];
        }
    }
    const Json unchanged = Json::parse(output_of("spur predict t --format json"));
    EXPECT_EQ(unchanged["predicted_s"], unchanged["time_s"]);
}

INSTANTIATE_TEST_SUITE_P(Programs, Planted, testing::ValuesIn([] {
                             std::vector<std::string> names;
                             for (const Json &planted : cases())
                                 names.push_back(planted["name"]);
                             return names;
                         }()),
                         [](const auto &name) { return name.param; });

// MPI_Init is the longer call, and has the same caller.
TEST_F(Planted, NamesTheRightCallWithoutLines) {
    record_case({{"build", "sed 's/^KERNEL/static inline/; s/step < 200/step < 20/; s/relax(3)/relax(0)/' "
                           "$PLANTED/chatty.c >few.c; mpicc -O2 -I$PLANTED few.c -o few"},
                 {"run", "mpirun -np 2 ./few"}});
    EXPECT_THAT(output_of("spur explain t --format json"),
                HasSubstr("small messages take time, most of all in MPI_Sendrecv_replace from main"));
}

// Most of the main thread's samples are taken while it spins in the barrier.
TEST_F(Planted, SamplesAmongFoldedRegionsCountForTheirOwnFunctions) {
    record_case(named(cases(), "short_regions"), "--sample=997");
    std::map<std::string, double> times_s;
    double all_s = 0;
    const Json summary = json_of("summary t");
    for (const Json &row : summary["functions"])
        all_s += times_s[row["function"].is_null() ? "" : row["function"].get<std::string>()] = sum_of(row, "time_s");
    EXPECT_NEAR(times_s["check_residual"] / all_s, 1.0 / 8, 0.04) << summary["functions"];
    EXPECT_NEAR(times_s["update_rows"] / all_s, 7.0 / 8, 0.1) << summary["functions"];
}

} // namespace
