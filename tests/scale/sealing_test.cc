// Many ranks, each with its own `spur record`, seal together and in time. Launchers are played by their variables.
#include <sstream>

#include "tests/end_to_end/harness.h"

using testing::Each;
using testing::ElementsAre;
using testing::SizeIs;

namespace {

class Sealing : public EndToEnd {
protected:
    // `rank R COMMAND...` starts one of $n ranks, and `all COMMAND...` all of them. `statuses` waits for those, and
    // prints their distinct exit statuses. A seal waits for as long as `block` holds the lock on the claim, which is
    // until the script ends.
    Outcome launch(int ranks, const std::string &script, const std::string &variables = pals) const {
        return must_record("export SPUR_NO_SAMPLE=1 n=" + std::to_string(ranks) + "; pids=\nrank() { r=$1; shift; " +
                           variables + R"sh( r=$r "$@" & pids="$pids $!"; }
            all() { for ((i = n - 1; i >= 0; i--)); do rank $i "$@"; done; }
            statuses() { for pid in $pids; do wait $pid; echo $?; done >statuses; sort -u statuses; pids=; }
            block() { await test -s t/journal/run; exec 9<t/journal/run; flock 9; }
            await_done() { await "[ \$(ls t/journal 2>/dev/null | grep -cE '^[0-9]+\.done') = $1 ]"; }
            rm -f gate; mkfifo gate
            )sh" + script);
    }

    void expect_sealed(int ranks, double count = 5) const {
        EXPECT_EQ(output_of("ls -A t"), "traces\ntraces.def\ntraces.manifest\ntraces.otf2\n");
        EXPECT_EQ(std::stoi(output_of("ls -A t/traces | wc -l")), 2 * ranks);
        EXPECT_THAT(per_rank(event_of(json_of("summary t"), "work"), "count"),
                    testing::AllOf(SizeIs(ranks), Each(count)));
    }

    void expect_abandoned(const Outcome &outcome, const std::string &reason, int ranks) const {
        EXPECT_EQ(outcome.out, "0\n");
        EXPECT_THAT(lines_of(outcome.err),
                    ElementsAre(testing::AllOf(HasSubstr(reason), HasSubstr("`spur seal t` finishes it"))));
        output_of("test ! -e t/traces.otf2 && spur seal t");
        expect_sealed(ranks);
    }

    static constexpr const char *pals = "PALS_RANKID=$r PALS_APID=1 PMI_SIZE=$n";
    static constexpr const char *sizeless = "PALS_RANKID=$r PALS_APID=1";
    static constexpr const char *flux = "FLUX_TASK_RANK=$r FLUX_JOB_SIZE=$n FLUX_JOB_ID=f";
    // Rank 0 ends once something is written to the gate.
    const std::string gated = " sh -c 'serial events 5 >/dev/null; [ $r != 0 ] || read -r _ <gate'\n";
    const std::string five = " sh -c 'exec serial events 5 >/dev/null'\n";
};

TEST_F(Sealing, TheLastRankMakesAtMostThreeCallsForEachRank) {
    if (is_sanitized || run("strace -o /dev/null true").status != 0)
        GTEST_SKIP() << "strace is missing or cannot trace here, or a sanitizer adds its own calls";
    for (const std::string mode : {"ranks", "sizeless"}) {
        const std::string count = "$SOURCE/tools/bench/sealing_calls " + mode;
        double few_on_files = 0;
        double few = 0;
        double many_on_files = 0;
        double many = 0;
        std::istringstream(must_record("for n in 20 116; do " + count + " $n || exit; done").out) >> few_on_files >>
            few >> many_on_files >> many;
        output_of("grep -q 'rename.*traces.otf2' " + mode + "-116.calls");
        EXPECT_LE((many_on_files - few_on_files) / 96, 3) << mode;
        EXPECT_LE((many - few) / 96, 3) << mode;
    }
}

// 17 and 257 leave a group of one rank, at one level of the tree and at two.
TEST_F(Sealing, RanksThatEndTogetherLeaveOnlyTheArchive) {
    for (const int ranks : {16, 17, 48, 257}) {
        const Outcome outcome = launch(ranks, "rm -rf t; all spur record -o t" + five + "statuses");
        EXPECT_EQ(outcome.out, "0\n");
        EXPECT_THAT(lines_of(outcome.err), testing::Contains(HasSubstr("wrote t")).Times(1));
        expect_sealed(ranks);
    }
}

TEST_F(Sealing, WithoutASize) {
    launch(40, "all spur record -o t" + gated + "await_done 39; echo >gate; statuses", sizeless);
    expect_sealed(40);
}

TEST_F(Sealing, TheArchiveIsTheSameAsOneProcessWrites) {
    launch(40, "all spur record --keep-journal -o t" + five + "statuses");
    output_of("mv t/journal.kept alone && ! ls alone/journal | grep -e '-.*done' && spur seal alone");
    output_of("diff -r t/traces alone/traces && cmp t/traces.def alone/traces.def");
    expect_sealed(40);
}

TEST_F(Sealing, TheClosingLineHasTheArchivesSize) {
    const Outcome outcome = launch(20, "all spur record -o t" + five + "statuses");
    const std::string again = run("spur seal t").err;
    EXPECT_THAT(outcome.err, HasSubstr(again.substr(again.find('('))));
}

TEST_F(Sealing, RanksThatFailHelpToo) {
    const Outcome outcome = launch(20, R"sh(exec 8<>gate
        all spur record -o t sh -c 'serial events 5 >/dev/null; touch ran.$r; read -r _ <gate; exit 3'
        await '[ $(ls | grep -c ran) = $n ]'; seq $n >gate; statuses)sh");
    EXPECT_EQ(outcome.out, "3\n");
    expect_sealed(20);
}

TEST_F(Sealing, RanksThatFailDoNotWaitForOneThatRunsOn) {
    const Outcome outcome = launch(20, R"sh(
        all spur record -o t sh -c 'serial events 5 >/dev/null; [ $r != 0 ] || read -r _ <gate; exit 3'
        last=${pids##* }; pids=${pids% *}; statuses; echo >gate; wait $last || true)sh");
    EXPECT_EQ(outcome.out, "3\n");
    EXPECT_THAT(lines_of(outcome.err),
                ElementsAre(HasSubstr("a rank failed while others ran on"), HasSubstr("wrote t")));
    expect_sealed(20);
}

TEST_F(Sealing, TheLastTakesOverFromRanksThatAreGone) {
    launch(20, "all spur record -o t" + gated + R"sh(
        await_done 19; set -- $pids; kill -9 $1 $9; echo >gate; statuses)sh");
    expect_sealed(20);
}

TEST_F(Sealing, ADamagedShareIsDoneAgain) {
    launch(40, "all spur record -o t" + gated + R"sh(await_done 39; await test -e t/journal/16-31.done
        truncate -s 1000 t/journal/16-31.done; echo damage >t/journal/3.done; echo >gate; statuses)sh");
    expect_sealed(40);
}

TEST_F(Sealing, ASecondTraceOfTheLaunchKeepsItsFiles) {
    launch(20, "all sh -c 'for c in 3 5; do spur record --force -o t serial events $c >/dev/null; done'; statuses");
    expect_sealed(20);
}

TEST_F(Sealing, NobodyStaysForASealThatHasFailed) {
    const Outcome outcome = launch(20, "all spur record -o t" + gated + R"sh(
        await_done 19; echo mine >t/traces.def; echo >gate; SECONDS=0; statuses; [ $SECONDS -lt 14 ])sh");
    EXPECT_EQ(outcome.out, "0\n");
    EXPECT_THAT(outcome.err, HasSubstr("cannot seal t"));
    output_of("rm t/traces.def && spur seal t");
    expect_sealed(20);
}

TEST_F(Sealing, ItStopsBeforeTheJobsTimeIsUp) {
    expect_abandoned(launch(2, "export SLURM_JOB_END_TIME=$(($(date +%s) + 24)); all spur record -o t" + gated +
                                   "block; echo >gate; statuses; [ $(date +%s) -lt $SLURM_JOB_END_TIME ]"),
                     "the job's time is nearly up", 2);
}

TEST_F(Sealing, ATimeLimitThatWasRaisedStopsNothing) {
    launch(2, "export SLURM_JOB_END_TIME=$(($(date +%s) - 5)); all spur record -o t" + gated +
                  "block; echo >gate; sleep 5; flock -u 9; statuses");
    expect_sealed(2);
}

TEST_F(Sealing, ItStopsBeforeTheLaunchersExitTimeout) {
    expect_abandoned(launch(2, "all spur record -o t" + gated + R"sh(block; await test -e t/journal/left
        touch -d '14 seconds ago' t/journal/left; echo >gate; SECONDS=0; statuses; [ $SECONDS -lt 16 ])sh",
                            flux),
                     "other ranks have exited", 2);
}

TEST_F(Sealing, ARankThatLeftLongAgoShowsThatThereIsNoTimeout) {
    launch(2, "all spur record -o t" + gated + R"sh(block; await test -e t/journal/left
        touch -d '5 minutes ago' t/journal/left; echo >gate; sleep 5; flock -u 9; statuses)sh",
           flux);
    expect_sealed(2);
}

} // namespace
