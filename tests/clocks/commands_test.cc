// All commands show the same repaired times, however the work is divided.
#include "tests/clocks/cluster.h"
#include "tests/end_to_end/harness.h"

extern "C" {
#include "formats/trace/rewrite.h"
}

using testing::Contains;

namespace {

class Commands : public EndToEnd {
protected:
    static constexpr int step_count = 300;
    Cluster cluster{7, 12, 1};

    // `t` has clocks that are seconds apart.
    void SetUp() override {
        EndToEnd::SetUp();
        for (int step = 0; step < step_count; step++) {
            cluster.compute_all(millisecond, 5 * millisecond);
            cluster.halo();
            cluster.message(step % 12, (step + 1 + step % 11) % 12);
            cluster.allreduce();
        }
        seal_options options{};
        options.jobs = 1;
        error failure{};
        ASSERT_TRUE(rewrite_trace(cluster.trace(cluster.random_clocks(3 * second, 2e-4)).get(), (folder + "/t").c_str(),
                                  &options, &failure))
            << failure.message;
    }

    void expect_true_waits(const Json &summary) {
        for (size_t rank = 0; rank < cluster.rank_count; rank++)
            EXPECT_NEAR(summary["total"]["sync_s"]["per_rank"][rank].get<double>() * 1e9,
                        static_cast<double>(cluster.waited_ns[rank]),
                        static_cast<double>(cluster.call_counts[rank] * Cluster::latency_ns));
    }
};

TEST_F(Commands, AllReportTheSameRepair) {
    Json summary = json_of("summary t");
    expect_true_waits(summary);
    EXPECT_THAT(warning_codes(summary), testing::ElementsAre("clocks_repaired"));
    EXPECT_EQ(summary["messages"]["clock_violations"], 0);
    Json clocks = summary["clocks"];
    EXPECT_EQ(clocks["violations_before"]["collectives"], step_count);
    EXPECT_EQ(clocks["violations_after"], Json({{"messages", 0}, {"collectives", 0}, {"largest_gap_s", 0}}));
    for (const std::string command : {"waits t", "tree t", "info t", "check t", "summary t --ranks 3 --from 0.1"})
        EXPECT_EQ(json_of(command)["clocks"], clocks) << command;
    EXPECT_THAT(run("spur summary t").out, HasSubstr("Clocks    repaired."));
    EXPECT_NEAR(json_of("info t")["duration_s"].get<double>(), static_cast<double>(cluster.now_ns[0]) * 1e-9 - 1000,
                1e-3);
}

TEST_F(Commands, WithoutTheRepair) {
    Json summary = json_of("summary t --no-clock-repair");
    EXPECT_THAT(warning_codes(summary), testing::ElementsAre("clock_violations"));
    EXPECT_EQ(summary["clocks"]["repaired"], false);
    EXPECT_EQ(summary["clocks"]["violations_after"], json_of("summary t")["clocks"]["violations_before"]);
    EXPECT_EQ(run("spur check t --no-clock-repair").status, 1);
    EXPECT_EQ(json_of("dump t --to 1us")["clocks"]["repaired"], false);
}

TEST_F(Commands, ExportsHaveTheRepairedTimes) {
    for (const std::string part : {"", " --from 0.1 --until 0.5"}) {
        EXPECT_THAT(run("spur export t --force --to otf2 -o out" + part).err, HasSubstr("has shifted the times"));
        Json summary = json_of("summary out --no-clock-repair");
        EXPECT_FALSE(summary.contains("clocks"));
        EXPECT_GT(summary["messages"]["matched"], 1000);
        if (part.empty())
            expect_true_waits(summary);
    }
    ASSERT_EQ(run("spur export t --force --to otf2 -o out --no-clock-repair").status, 0);
    EXPECT_EQ(json_of("summary out")["clocks"], json_of("summary t")["clocks"]);

    double last_us = 0;
    for (const Json &event : Json::parse(run("spur export t --to perfetto -o -").out)["traceEvents"].get<Json>())
        last_us = std::max(last_us, event.value("ts", 0.0));
    EXPECT_NEAR(last_us * 1e-6, static_cast<double>(cluster.now_ns[0]) * 1e-9 - 1000, 1e-3);
}

TEST_F(Commands, SameBytesForAnyWorkers) {
    for (const std::string command : {"waits t --format json --per-rank", "report t -o -"}) {
        const Outcome alone = run("spur " + command + " --jobs 1");
        ASSERT_EQ(alone.status, 0) << alone.err;
        EXPECT_TRUE(run("spur " + command + " --jobs 5 --memory 1K").out == alone.out) << command;
        EXPECT_TRUE(must_record("mpirun.openmpi -np 3 spur " + command + " --memory 1K").out == alone.out) << command;
    }
}

} // namespace
