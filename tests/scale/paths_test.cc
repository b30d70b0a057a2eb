// Many call paths, and deep ones.
#include "tests/end_to_end/harness.h"

namespace {

class Paths : public EndToEnd {
protected:
    double peak_bytes(const std::string &command) const {
        return 1024 * std::stod(output_of("python3 -c 'import resource, subprocess, sys\n"
                                          "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)\n"
                                          "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)' spur " +
                                          command));
    }
};

TEST_F(Paths, EachCostsLessThanAKilobyte) {
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "the sanitizer's own memory would count";
#endif
    output_of("$SOURCE/tools/bench/tree_trace few 1 1 2 6 && $SOURCE/tools/bench/tree_trace many 1 1 8 6");
    const double paths = 8 + 64 + 512 + 4096 + 32768 + 262144;
    auto cost = [&](const std::string &command) {
        return (peak_bytes(command + " many --memory 1M") - peak_bytes(command + " few --memory 1M")) / paths;
    };
    const double with_tree = cost("tree");
    EXPECT_LT(with_tree, 1000);
    EXPECT_LT(cost("waits"), 1000);
    EXPECT_LT(cost("explain"), 1000);
    for (const char *command : {"summary", "check", "info"})
        EXPECT_LT(cost(command), with_tree - 100) << command << " needs no tree";
}

// Each stage has a nest of 16,000 events, and then one MPI call.
TEST_F(Paths, DeepNestLiesWhollyInItsStage) {
    output_of("$SOURCE/tools/bench/tree_trace t 1 2 1 16000");
    const Json top = json_of("summary t --top 50");
    const Json &stage = named(top["stages"], "Solve");
    for (const char *name : {"level0_0", "level1_0", "level49_0"}) {
        const Json &event = event_of(top, name, "Solve");
        EXPECT_NEAR(event["stage_time_percent"].get<double>(), 100 * sum_of(event, "time_s") / sum_of(stage, "time_s"),
                    1e-9);
    }
    double outside_s = sum_of(stage, "self_s");
    for (const Json &event : stage["events"])
        outside_s += event["name"] == "other" ? 0 : sum_of(event, "self_s");
    const Json &other = event_of(top, "other", "Solve");
    EXPECT_EQ(other["hidden"], 16001 - 50);
    EXPECT_NEAR(sum_of(other, "time_s"), sum_of(stage, "time_s") - outside_s, 1e-12);
}

} // namespace
