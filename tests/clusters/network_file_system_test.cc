// Rings that live in memory, as they do on a network file system. SPUR_RINGS chooses that on the local disk.
#include "tests/end_to_end/harness.h"

using testing::ElementsAre;
using testing::IsEmpty;

class MemoryRings : public EndToEnd {
protected:
    const std::string setup = "export SPUR_RINGS=memory SPUR_SAVE_PERIOD=1s PATH=$PATH:$SOURCE/tests/clusters\n";
    const std::string linked = setup + "export LD_LIBRARY_PATH=$PREFIX/lib SPUR_OUTPUT=t\n";

    static double count_of(const Json &summary, const std::string &name) {
        return sum_of(event_of(summary, name), "count");
    }
};

TEST_F(MemoryRings, ExitLosesNothingOfOtherThreadsOrLateHandlers) {
    must_record(setup + "spur record -o t lingering");
    Json summary = json_of("summary t");
    EXPECT_THAT(warning_codes(summary), IsEmpty());
    EXPECT_EQ(count_of(summary, "main"), 20000);
    EXPECT_EQ(count_of(summary, "thread"), 30000);
    EXPECT_EQ(count_of(summary, "destructor"), 7);
    EXPECT_EQ(count_of(summary, "last"), 9);
}

TEST_F(MemoryRings, BlockedProgramIsSavedWithItsChangingLastRecord) {
    Outcome outcome = must_record(linked + R"sh(lingering hang & program=$!
        await test -e hanging
        await '[ "$(spur summary t --format json --per-rank | grep -cw 111)" -gt 0 ]' 2>/dev/null
        grep -c -e '\.process' -e /dev/shm /proc/$program/maps
        spur seal t; kill -9 $program; wait)sh");
    EXPECT_EQ(outcome.out, "0\n");
    EXPECT_THAT(outcome.err, HasSubstr("is still running"));
    Json summary = json_of("summary t");
    EXPECT_THAT(warning_codes(summary), ElementsAre("killed", "unfinished_events"));
    EXPECT_EQ(count_of(summary, "main"), 20000);
    EXPECT_EQ(count_of(summary, "thread"), 30000);
    EXPECT_EQ(sum_of(event_of(summary, "stuck"), "flops"), 111);
}

TEST_F(MemoryRings, KilledBusyProgramKeepsWhatWasSaved) {
    Outcome outcome = must_record(linked + R"sh(serial count & program=$!
        await '[ "$(od -An -tu8 count)" -gt 0 ]' 2>/dev/null
        early=$(od -An -tu8 count)
        await 'spur summary t --format json | grep -w work' >/dev/null 2>&1
        kill -9 $program; wait; echo $early)sh");
    Json summary = json_of("summary t");
    EXPECT_THAT(warning_codes(summary), testing::IsSubsetOf({"killed", "unfinished_events"}));
    EXPECT_GE(count_of(summary, "work"), std::stod(outcome.out));
    EXPECT_LE(count_of(summary, "work"), std::stod(output_of("od -An -tu8 count")) + 1);
}

TEST_F(MemoryRings, ThreadsForksAndTakenDescriptorsLoseNothing) {
    must_record(setup + "spur record -o threads serial threads && spur record -o forks serial forks &&"
                        "spur record -o early serial main_thread_exits");
    EXPECT_EQ(sum_of(event_of(json_of("summary threads"), "work", "Parallel"), "count"), 60000);
    EXPECT_EQ(count_of(json_of("summary forks"), "parent"), 200);
    EXPECT_EQ(count_of(json_of("summary forks"), "child"), 30000);
    EXPECT_EQ(count_of(json_of("summary early"), "work"), 20000);
    EXPECT_EQ(must_record(setup + "spur record -o t serial takes_descriptors").out, "0\n");
    EXPECT_EQ(count_of(json_of("summary t"), "work"), 100000);
}

TEST_F(MemoryRings, StopIsMarkedAndTheProgramGoesOn) {
    EXPECT_EQ(must_record(setup + "spur record -o t -- bash -c 'ulimit -f 450; exec serial events 3000000'").out,
              "done\n");
    Json summary = json_of("summary t");
    EXPECT_THAT(warning_codes(summary), testing::Contains("recording_stopped"));
    EXPECT_GT(count_of(summary, "work"), 10000);
}
