// Each way of waiting for a late rank, under each MPI, against the times that programs/late_partner.c takes itself.
#include <map>
#include <sstream>

#include "tests/end_to_end/harness.h"

class LatePartner : public EndToEnd, public testing::WithParamInterface<std::string> {
protected:
    // Rank 1's wait in each stage.
    std::map<std::string, double> record_and_time() {
        std::istringstream lines(must_record("spur record -o t -- mpirun." + GetParam() + " -np 2 late_partner" +
                                             (GetParam() == "mpich" ? ".mpich" : ""))
                                     .out);
        std::map<std::string, double> waited_s;
        for (std::string stage; lines >> stage;)
            lines >> waited_s[stage];
        return waited_s;
    }

    void expect_wait(const std::string &stage, const std::string &pattern, double waited_s) {
        SCOPED_TRACE(stage);
        const Json whole = json_of("waits t --no-functions --stage " + stage);
        double found_s = 0;
        for (const Json &wait : whole["waits"])
            if (wait["pattern"] == pattern && wait["path"].size() > 1 && wait["path"][1] == "meet")
                found_s += per_rank(wait, "time_s")[1];
        // Between its polls, a loop computes.
        if (pattern == "polling")
            EXPECT_THAT(found_s, testing::AllOf(testing::Gt(0), testing::Lt(1.1 * waited_s)));
        else
            EXPECT_NEAR(found_s, waited_s, 0.1 * waited_s);
        const Json late = Json::array({stage, "assemble"});
        double cost_s = 0;
        double critical_s = 0;
        for (const Json &cause : whole["causes"])
            cost_s += cause["path"] == late && cause["rank"] == 0 ? cause["cost_s"].get<double>() : 0;
        for (const Json &path : whole["critical_path"]["paths"])
            critical_s += path["path"] == late ? path["time_s"].get<double>() : 0;
        EXPECT_GE(cost_s, 0.75 * found_s);
        EXPECT_GE(critical_s, 0.6 * waited_s);
    }
};

INSTANTIATE_TEST_SUITE_P(Mpis, LatePartner, testing::Values("openmpi", "mpich"),
                         [](const auto &mpi) { return mpi.param; });

TEST_P(LatePartner, IsFoundAndBlamedInEveryKindOfCall) {
    const std::map<std::string, std::string> patterns = {
        {"duplicate", "setup"},   {"from_group", "setup"},      {"make_window", "setup"},
        {"open_file", "setup"},   {"set_view", "setup"},        {"write_all", "setup"},
        {"stall", "no_progress"}, {"late_post", "one_sided"},   {"late_complete", "one_sided"},
        {"lock", "one_sided"},    {"poll_in_event", "polling"}, {"partitions", "late_sender"}};
    const std::map<std::string, double> waited_s = record_and_time();
    for (const auto &[stage, pattern] : patterns) {
        if (stage == "partitions" && !waited_s.count(stage))
            std::cout << "Skipped: this MPI has no partitioned messages\n";
        else
            expect_wait(stage, pattern, waited_s.at(stage));
    }
    EXPECT_GT(waited_s.at("duplicate"), 0.1) << "0.45 s were planted";
    const Json waits = json_of("waits t");
    EXPECT_THAT(warning_codes(waits), testing::IsEmpty());
    expect_sound_export("t");
    EXPECT_EQ(json_of("waits exported"), waits);
    EXPECT_EQ(Json::parse(must_record("mpirun.mpich -np 2 spur waits t --format json --per-rank").out), waits);
}
