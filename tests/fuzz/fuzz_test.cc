// Short, seeded runs of each fuzzer. FUZZ_SECONDS makes them longer, and FUZZ_TRACES names more traces to start from.
// An input that fails is kept among the test's outputs, and the fuzzer takes its path to run it again.
#include <gtest/gtest.h>

#include <string>

static std::string setting(const char *name) {
    return getenv(name) ? getenv(name) : "";
}

class Fuzz : public testing::Test {
protected:
    static void SetUpTestSuite() {
        const std::string command = R"sh(set -e; source=$PWD; cd "$TEST_TMPDIR"; spur=$source/tools/cli/spur
            tar -xzf "$source"/tests/end_to_end/released/version-1.tar.gz
            mkdir folded; tar -C folded -xzf "$source"/tests/end_to_end/released/version-2.tar.gz
            for first in 0 3 6 9; do "$spur" export archive --to otf2 --ranks $first-$((first + 2)) -o part$first; done
            export PYTHONPATH=$source/tests/end_to_end
            python3 -B "$source"/tests/fuzz/seeds.py "$spur" seeds journal archive part? folded/* $FUZZ_TRACES)sh";
        has_seeds = system(command.c_str()) == 0;
    }

    static void run(const std::string &name, int runs) {
        ASSERT_TRUE(has_seeds);
        const std::string seconds = setting("FUZZ_SECONDS");
        const std::string command =
            "TMPDIR=$TEST_TMPDIR tests/fuzz/" + name + "_fuzzer $TEST_TMPDIR/seeds/" + name +
            " -artifact_prefix=$TEST_UNDECLARED_OUTPUTS_DIR/ -close_fd_mask=3 -timeout=60 -rss_limit_mb=4096 " +
            (seconds.empty() ? "-seed=1 -runs=" + std::to_string(runs)
                             : "-entropic_scale_per_exec_time=1 -max_total_time=" + seconds);
        EXPECT_EQ(system(command.c_str()), 0);
    }

    static inline bool has_seeds;
};

TEST_F(Fuzz, Journal) {
    run("journal", 2000);
}

TEST_F(Fuzz, Archive) {
    run("archive", 2000);
}

TEST_F(Fuzz, Manifest) {
    run("manifest", 2000);
}

TEST_F(Fuzz, FilterFile) {
    run("filter", 10000);
}

TEST_F(Fuzz, SavedSummary) {
    run("summary", 1000);
}
