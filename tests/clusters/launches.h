// What the tests of launchers share.
#pragma once

#include <fstream>

#include "tests/end_to_end/harness.h"

class Launches : public EndToEnd {
protected:
    // Runs the script with the programs of this folder in PATH. `inside` is one of its wrappers, or nothing.
    Outcome job(const std::string &script, const std::string &inside = "bash -c") {
        std::ofstream(folder + "/job") << "set -e\n" << script << "\n";
        return must_record("export -f await; PATH=$PATH:$SOURCE/tests/clusters; " + inside + " '. ./job'");
    }

    // A sealed trace of one whole run of `ring`.
    void expect_ring(const std::string &trace, int ranks) {
        SCOPED_TRACE(trace);
        EXPECT_EQ(output_of("ls -A " + trace), sealed);
        Json summary = json_of("summary " + trace);
        EXPECT_EQ(summary["ranks"], ranks);
        EXPECT_EQ(summary["complete"], true);
        EXPECT_EQ(summary["messages"]["matched"], ranks);
    }

    const std::string can_run_slurm =
        "PATH=$PATH:/usr/sbin; type slurmctld slurmd && unshare --net --mount --pid --fork setpriv "
        "--clear-groups true";
    const std::string sealed = "traces\ntraces.def\ntraces.manifest\ntraces.otf2\n";
};

// Skips its tests unless a real Slurm is asked for and can run.
class SlurmLaunches : public Launches {
protected:
    void SetUp() override {
        Launches::SetUp();
        if (!getenv("TEST_SLURM"))
            GTEST_SKIP() << "Slurm is tried only by tools/test --launchers";
        Outcome probe = run(can_run_slurm);
        if (probe.status != 0)
            GTEST_SKIP() << "this needs Slurm, and root's right to make namespaces: " << probe.err;
    }
};
