/* The definitions of docs/metrics.md, each as a few lines of trace (see script.h) and the numbers worked out for it. */
#include <cmath>

#include "tests/analyzer/analysis.h"

namespace {

#define EXPECT_RANKS(actual, ...) EXPECT_EQ(actual, (PerRank{__VA_ARGS__}))

TEST(Waits, LateSender) {
    Analysis run("rank 0 +A 1..6 MPI_Recv recv:1 7 -A    rank 5..6 MPI_Send send:0");
    EXPECT_RANKS(run.waits(PATTERN_LATE_SENDER), 4, 0);
    EXPECT_RANKS(run.table("Main Stage/A", QUANTITY_SYNC), 4, 0);
    EXPECT_RANKS(run.table("Main Stage/A", QUANTITY_COMM), 1, 0);
    EXPECT_RANKS(run.table("Main Stage/A", QUANTITY_COMPUTE), 2, 0);
}

TEST(Waits, SeveralReceivesWaitForTheLatestSender) {
    Analysis run(R"(rank 0..1 MPI_Irecv irecv,req=1  1..2 MPI_Irecv irecv,req=2
                         2..10 MPI_Waitall irecv_done:1,req=1 irecv_done:2,req=2
                    rank 5..6 MPI_Send send:0
                    rank 8..9 MPI_Send send:0)");
    EXPECT_RANKS(run.waits(PATTERN_LATE_SENDER), 6, 0, 0);
    EXPECT_RANKS(run.tree("MPI_Waitall", QUANTITY_SYNC), 6, 0, 0);
}

TEST(Waits, LateReceiverOnlyWhileTheSendLasts) {
    Analysis run(R"(rank 1..7 MPI_Ssend send:1  7..9 MPI_Send send:1
                    rank 4..5 MPI_Irecv irecv,req=1  6..8 MPI_Wait irecv_done:0,req=1  9..10 MPI_Recv recv:0)");
    EXPECT_RANKS(run.waits(PATTERN_LATE_RECEIVER), 3, 0);
    EXPECT_RANKS(run.waits(PATTERN_LATE_SENDER), 0, 0);
}

TEST(Waits, LateReceiverIsWhatExceedsTheSameCallsLateSender) {
    Analysis run(R"(rank 0..10 MPI_Sendrecv send:1 recv:2
                    rank 7..10 MPI_Recv recv:0
                    rank 3..4 MPI_Send send:0)");
    EXPECT_RANKS(run.waits(PATTERN_LATE_SENDER), 3, 0, 0);
    EXPECT_RANKS(run.waits(PATTERN_LATE_RECEIVER), 4, 0, 0);
}

TEST(Waits, AMessageFromTheFutureIsAViolationAndWaitsNoLongerThanTheCall) {
    Analysis run("rank 1..3 MPI_Recv recv:1    rank 8..9 MPI_Send send:0");
    EXPECT_RANKS(run.waits(PATTERN_LATE_SENDER), 2, 0);
    EXPECT_EQ(run.matching.clock_violations, 1U);
    EXPECT_EQ(run.matching.largest_violation_ticks, 5U);
}

TEST(Waits, EachCollectiveHasItsPattern) {
    struct Case {
        std::vector<std::string> operations;
        pattern kind;
        PerRank waits;
        double reductions;
    };
    const Case cases[] = {
        {{"barrier"}, PATTERN_BARRIER, {2, 5, 0, 4}, 0},
        {{"allgather", "allgatherv", "alltoall", "alltoallv", "alltoallw"}, PATTERN_NXN, {2, 5, 0, 4}, 0},
        {{"allreduce", "reduce_scatter", "reduce_scatter_block"}, PATTERN_NXN, {2, 5, 0, 4}, 1},
        {{"bcast:0", "scatter:0", "scatterv:0"}, PATTERN_LATE_BROADCAST, {0, 3, 0, 2}, 0},
        {{"gather:3", "gatherv:3"}, PATTERN_EARLY_REDUCE, {0, 0, 0, 4}, 0},
        {{"reduce:0"}, PATTERN_EARLY_REDUCE, {2, 0, 0, 0}, 1},
        {{"scan", "exscan"}, PATTERN_EARLY_SCAN, {0, 3, 0, 4}, 1},
    };
    for (const Case &expected : cases) {
        for (const std::string &operation : expected.operations) {
            SCOPED_TRACE(operation);
            std::string text;
            for (const char *begin : {"4", "1", "6", "2"})
                text.append(" rank ").append(begin).append("..7 MPI_Call ").append(operation);
            Analysis run(text);
            EXPECT_EQ(run.waits(expected.kind), expected.waits);
            EXPECT_EQ(run.table("", QUANTITY_SYNC), expected.waits);
            EXPECT_EQ(run.table("", QUANTITY_REDUCTIONS), PerRank(4, expected.reductions));
            EXPECT_EQ(run.table("", QUANTITY_COLLECTIVES), PerRank(4, 1));
        }
    }
}

TEST(Waits, RootsAndScanOrderAreThoseOfTheCommunicator) {
    Analysis run(R"(comm:pair=2,0
                    rank 1..5 MPI_Bcast bcast:0,on=pair  5..9 MPI_Scan scan,on=pair
                    rank 0 tick
                    rank 4..5 MPI_Bcast bcast:0,on=pair  7..9 MPI_Scan scan,on=pair)");
    EXPECT_RANKS(run.waits(PATTERN_LATE_BROADCAST), 3, 0, 0);
    EXPECT_RANKS(run.waits(PATTERN_EARLY_SCAN), 2, 0, 0);
}

TEST(Waits, FinalizeIsABarrierAndItsRestIsMpiOther) {
    Analysis run(R"(rank 0..2 MPI_Init_thread  2..3 MPI_File_open  3..9 MPI_Finalize
                    rank 0..2 MPI_Init  2..3 MPI_Finalized  8..9 MPI_Finalize)");
    EXPECT_RANKS(run.waits(PATTERN_FINALIZE), 5, 0);
    EXPECT_RANKS(run.table("", QUANTITY_MPI_OTHER), 3, 3);
    EXPECT_RANKS(run.table("", QUANTITY_IO), 1, 0);
    EXPECT_RANKS(run.table("", QUANTITY_COMM), 0, 1);
}

TEST(Waits, ANonBlockingCollectiveWaitsWhereItCompletes) {
    Analysis run(R"(rank 0..1 MPI_Iallreduce icollective,req=1  2..9 MPI_Wait iallreduce_done,req=1
                    rank 6..7 MPI_Iallreduce icollective,req=1  8..9 MPI_Wait iallreduce_done,req=1)");
    EXPECT_RANKS(run.waits(PATTERN_NXN), 4, 0);
    EXPECT_RANKS(run.tree("MPI_Wait", QUANTITY_SYNC), 4, 0);
}

TEST(Waits, OnAnInterCommunicatorOnlyTheRemoteGroupCounts) {
    Analysis run(R"(comm:x=0,1/2
        rank 0..9 MPI_Barrier barrier,on=x  15..19 MPI_Bcast bcast:self,on=x  20..29 MPI_Reduce reduce:self,on=x
        rank 7..9 MPI_Barrier barrier,on=x  10..19 MPI_Bcast bcast:own,on=x   28..29 MPI_Reduce reduce:own,on=x
             30..39 MPI_Recv recv:0,on=x
        rank 3..9 MPI_Barrier barrier,on=x  11..19 MPI_Bcast bcast:0,on=x     22..29 MPI_Reduce reduce:0,on=x
             36..37 MPI_Send send:1,on=x)");
    EXPECT_RANKS(run.waits(PATTERN_BARRIER), 3, 0, 4);
    EXPECT_RANKS(run.waits(PATTERN_LATE_BROADCAST), 0, 0, 4);
    EXPECT_RANKS(run.waits(PATTERN_EARLY_REDUCE), 2, 0, 0);
    EXPECT_RANKS(run.waits(PATTERN_LATE_SENDER), 0, 6, 0);
}

TEST(Matching, AWildcardReceiveKeepsThePlaceWhereItWasPosted) {
    /* The Irecv gets the first send, although it completes last. */
    Analysis run(R"(rank 0..1 MPI_Irecv irecv,req=1  1..9 MPI_Recv recv:1  9..10 MPI_Wait irecv_done:1,req=1
                    rank 3..4 MPI_Send send:0  7..8 MPI_Send send:0)");
    EXPECT_RANKS(run.tree("MPI_Recv", QUANTITY_SYNC), 6, 0);
}

TEST(Matching, TagsAndCommunicatorsOvertake) {
    Analysis run(R"(comm:dup=0,1
                    rank 0..9 MPI_Recv recv:1,tag=2  9..10 MPI_Recv recv:1,tag=1  10..11 MPI_Recv recv:1,tag=2,on=dup
                    rank 1..2 MPI_Send send:0,tag=1  3..4 MPI_Send send:0,tag=2,on=dup  7..8 MPI_Send send:0,tag=2)");
    EXPECT_RANKS(run.waits(PATTERN_LATE_SENDER), 7, 0);
    EXPECT_EQ(run.matching.matched, 3U);
}

TEST(Matching, WhatIsCancelledIsNoMessage) {
    Analysis run(R"(rank 0..1 MPI_Irecv irecv,req=1  1..2 MPI_Wait cancelled,req=1  2..9 MPI_Recv recv:1,bytes=8
                    rank 0..1 MPI_Isend isend:0,bytes=99,req=1  1..2 MPI_Wait cancelled,req=1
                         7..8 MPI_Send send:0,bytes=8)");
    EXPECT_RANKS(run.waits(PATTERN_LATE_SENDER), 5, 0);
    EXPECT_RANKS(run.table("", QUANTITY_SENDS), 0, 1);
    EXPECT_RANKS(run.table("", QUANTITY_BYTES_SENT), 0, 8);
    EXPECT_EQ(run.findings.of[FINDING_UNMATCHED_MESSAGES].count, 0U);
}

TEST(Matching, WhatHasNoPartnerIsCountedAndDoesNotWait) {
    Analysis run(R"(rank 0..1 MPI_Send send:1,tag=1  1..2 MPI_Send send:7  2..9 MPI_Barrier barrier
                    rank 0..5 MPI_Recv recv:0,tag=2)");
    EXPECT_EQ(run.matching.matched, 0U);
    EXPECT_EQ(run.matching.unmatched_sends, 2U);
    EXPECT_EQ(run.matching.unmatched_recvs, 1U);
    EXPECT_EQ(run.matching.unmatched_collectives, 1U);
    EXPECT_RANKS(run.table("", QUANTITY_SYNC), 0, 0);
}

TEST(Matching, ARequestMayCompleteOnAnotherThread) {
    Analysis run(R"(rank   3..9 MPI_Wait irecv_done:1,req=1
                    thread 2..3 MPI_Irecv irecv,req=1
                    rank   1..8 MPI_Ssend send:0)");
    EXPECT_RANKS(run.waits(PATTERN_LATE_RECEIVER), 0, 1);
}

TEST(Matching, ABlockingReceiveComesBeforeWhatOtherThreadsPostDuringIt) {
    Analysis run(R"(rank   3..4 MPI_Irecv irecv,req=1  9..20 MPI_Wait irecv_done:1,req=1
                    thread 1..6 MPI_Recv recv:1
                    rank   2..3 MPI_Send send:0  15..16 MPI_Send send:0)");
    EXPECT_RANKS(run.tree("MPI_Recv", QUANTITY_SYNC), 1, 0);
    EXPECT_RANKS(run.tree("MPI_Wait", QUANTITY_SYNC), 6, 0);
    EXPECT_EQ(run.matching.clock_violations, 0U);
}

TEST(Events, OverlapIsWholeInTheTableAndSplitInTheTree) {
    Analysis run("rank 0 +A 2 +B 5 -A 9 -B");
    EXPECT_RANKS(run.table("Main Stage/A", QUANTITY_TIME), 5);
    EXPECT_RANKS(run.table("Main Stage/A", QUANTITY_SELF), 2);
    EXPECT_RANKS(run.table("Main Stage/B", QUANTITY_TIME), 7);
    EXPECT_RANKS(run.table("Main Stage/B", QUANTITY_TIME2), 49);
    EXPECT_RANKS(run.tree("A/B", QUANTITY_TIME), 3);
    EXPECT_RANKS(run.tree("B", QUANTITY_TIME), 4);
    EXPECT_RANKS(run.tree("A/B", QUANTITY_CALLS), 1);
    EXPECT_RANKS(run.tree("B", QUANTITY_CALLS), 0);
}

/* Each of 20 tasks is always open. One ends and begins again at each tick, in no order. */
TEST(Events, ThatRunSideBySideDoNotMultiplyCallPaths) {
    const int tasks = 20;
    const int ticks = 5000;
    std::string text = "rank 0";
    std::vector<int> counts(tasks, 1);
    for (int task = 0; task < tasks; task++)
        text += " +T" + std::to_string(task);
    for (int tick = 1; tick < ticks; tick++) {
        int task = tick * tick / 7 % tasks;
        counts[task]++;
        text += " " + std::to_string(tick) + " flops:1 -T" + std::to_string(task) + " +T" + std::to_string(task);
    }
    Analysis run(text + " " + std::to_string(ticks) + " tick");
    EXPECT_LT(run.threads.tree.list.count, 10U * tasks);
    EXPECT_RANKS(run.tree("", QUANTITY_TIME), ticks);
    for (int task = 0; task < tasks; task++) {
        EXPECT_RANKS(run.table("Main Stage/T" + std::to_string(task), QUANTITY_TIME), ticks);
        EXPECT_RANKS(run.table("Main Stage/T" + std::to_string(task), QUANTITY_FLOPS), ticks - 1);
        EXPECT_RANKS(run.table("Main Stage/T" + std::to_string(task), QUANTITY_CALLS), 1.0 * counts[task]);
    }
}

TEST(Events, OnlyTheOutermostInstanceInAStageCounts) {
    Analysis run("rank 0 +A 1 +A 2 +@S 3..5 A 6 -@S 7 -A 10 -A");
    EXPECT_RANKS(run.table("Main Stage/A", QUANTITY_CALLS), 1);
    EXPECT_RANKS(run.table("Main Stage/A", QUANTITY_TIME), 10);
    EXPECT_RANKS(run.table("Main Stage/A", QUANTITY_SELF), 6);
    EXPECT_RANKS(run.table("@S/A", QUANTITY_TIME), 2);
    EXPECT_RANKS(run.tree("A/A", QUANTITY_TIME), 6);
}

TEST(Events, UnbalancedOnesAreFlagged) {
    Analysis run("rank 0 -B 1 +A 8 tick");
    EXPECT_RANKS(run.table("Main Stage/A", QUANTITY_TIME), 7);
    EXPECT_RANKS(run.table("Main Stage/A", QUANTITY_UNFINISHED), 1);
    EXPECT_STREQ(run.findings.of[FINDING_NEVER_LEFT].example, "A");
    EXPECT_STREQ(run.findings.of[FINDING_NEVER_ENTERED].example, "B");
}

TEST(Events, TooDeepIsAnErrorThatNamesTheEvent) {
    std::string text = "rank 0 tick rank";
    for (int depth = 0; depth < 16384; depth++)
        text += " +Loop";
    EXPECT_RANKS(Analysis(text).table("Main Stage/Loop", QUANTITY_CALLS), 0, 1);
    try {
        Analysis run(text + " +Last");
        ADD_FAILURE() << "it was analysed";
    } catch (const std::runtime_error &failure) {
        for (const char *part : {"rank 1", "more than 16384 events", "\"Last\""})
            EXPECT_TRUE(strstr(failure.what(), part)) << failure.what();
    }
}

TEST(Stages, AreExclusiveInTheTableAndInclusiveInTheTree) {
    Analysis run("rank 0 tick 1 +@S 3..6 @T 7 -@S 8..9 @S 12 tick");
    EXPECT_RANKS(run.table("Main Stage", QUANTITY_TIME), 5);
    EXPECT_RANKS(run.table("@S", QUANTITY_TIME), 4);
    EXPECT_RANKS(run.table("@S", QUANTITY_CALLS), 2);
    EXPECT_RANKS(run.table("@T", QUANTITY_TIME), 3);
    EXPECT_RANKS(run.tree("@S", QUANTITY_TIME), 7);
}

TEST(Stages, AnEventThatOutlivesItsStageHasOnlyItsPartInTheStagesPercent) {
    Analysis run("rank 0 +@S 1 +A 2 flops:10 4 -@S 5 flops:30 10 -A");
    EXPECT_RANKS(run.table("@S/A", QUANTITY_TIME), 9);
    EXPECT_DOUBLE_EQ(run.table("@S/A", MEASURE_GLOBAL_TIME), 90);
    EXPECT_DOUBLE_EQ(run.table("@S/A", MEASURE_STAGE_TIME), 75);
    EXPECT_DOUBLE_EQ(run.table("@S/A", MEASURE_STAGE_FLOPS), 100);
}

TEST(Stages, AThreadWithNonePushedFollowsTheMainThread) {
    Analysis run(R"(rank   0 tick 2..6 @S 10 tick
                    thread 1..3 A  3..4 B  4..8 @Own  9 tick)");
    EXPECT_RANKS(run.table("@S", QUANTITY_TIME), 4 + 2);
    EXPECT_RANKS(run.table("@S", QUANTITY_CALLS), 1);
    EXPECT_RANKS(run.table("@Own", QUANTITY_TIME), 4);
    EXPECT_RANKS(run.table("Main Stage", QUANTITY_TIME), 6 + 2);
    EXPECT_RANKS(run.table("Main Stage/A", QUANTITY_TIME), 2);
    EXPECT_RANKS(run.table("@S/B", QUANTITY_TIME), 1);
}

TEST(Stages, AThreadFollowsWhileItIsBlockedInMpi) {
    Analysis run(R"(rank   0 tick 3..9 @S 10 tick
                    thread 1..10 MPI_Recv recv:1
                    rank   7..8 MPI_Send send:0)");
    EXPECT_RANKS(run.table("Main Stage/MPI_Recv", QUANTITY_SYNC), 6, 0);
    EXPECT_RANKS(run.table("Main Stage", QUANTITY_SYNC), 2, 0);
    EXPECT_RANKS(run.table("@S", QUANTITY_SYNC), 4, 0);
    EXPECT_RANKS(run.table("@S", QUANTITY_COMM), 2, 0);
}

TEST(Stages, AThreadThatOutlivesTheMainThreadStaysInItsLastStage) {
    Analysis run(R"(rank   0 +@S 4 tick
                    thread 1 tick 6..9 A)");
    EXPECT_RANKS(run.table("@S", QUANTITY_TIME), 4 + 8);
    EXPECT_RANKS(run.table("@S/A", QUANTITY_TIME), 3);
}

TEST(Measures, OfTheSummaryTable) {
    Analysis run(R"(rank 0 +@S +A flops:3000000 1..2 MPI_Send send:1,bytes=100 2 -A
                         2 +A 3..6 MPI_Allreduce allreduce 6 -A
                         6..7 MPI_Send send:1,bytes=300  7..8 MPI_Allreduce allreduce  8 -@S
                         8..9 MPI_Send send:1,bytes=400  9..10 MPI_Allreduce allreduce flops:3000000
                    rank 0 +@S 3 +A flops:1000000 3..4 MPI_Recv recv:0,bytes=100  5..6 MPI_Allreduce allreduce 6 -A
                         6..7 MPI_Recv recv:0,bytes=300  7..8 MPI_Allreduce allreduce flops:1000000  8 -@S
                         8..9 MPI_Recv recv:0,bytes=400  9..10 MPI_Allreduce allreduce)");
    /* A's instances last 2, 4 and 3. Of those 9, 3 are compute, 4 comm and 2 sync. */
    const std::pair<measure, double> expected[] = {
        {MEASURE_CALL_MEAN, 3},
        {MEASURE_CALL_STDDEV, std::sqrt(2.0 / 3)},
        {MEASURE_COUNT_RATIO, 2},
        {MEASURE_TIME_RATIO, 2},
        {MEASURE_FLOPS_RATIO, 3},
        {MEASURE_MESSAGES, 1},
        {MEASURE_MESSAGE_LENGTH, 100},
        {MEASURE_MFLOPS, 4.0 / 6},
        {MEASURE_GLOBAL_TIME, 45},
        {MEASURE_GLOBAL_FLOPS, 50},
        {MEASURE_GLOBAL_MESSAGES, 100.0 / 3},
        {MEASURE_GLOBAL_LENGTH, 12.5},
        {MEASURE_GLOBAL_REDUCTIONS, 100.0 / 3},
        {MEASURE_STAGE_TIME, 900.0 / 16},
        {MEASURE_STAGE_FLOPS, 80},
        {MEASURE_STAGE_MESSAGES, 50},
        {MEASURE_STAGE_LENGTH, 25},
        {MEASURE_STAGE_REDUCTIONS, 50},
        {MEASURE_COMPUTE_SHARE, 300.0 / 9},
        {MEASURE_COMM_SHARE, 400.0 / 9},
        {MEASURE_SYNC_SHARE, 200.0 / 9},
        {MEASURE_MPI_OTHER_SHARE, 0},
    };
    for (auto [wanted, value] : expected)
        EXPECT_DOUBLE_EQ(run.table("@S/A", wanted), value) << measures[wanted].key;
    EXPECT_TRUE(std::isnan(run.table("@S/MPI_Send", MEASURE_TIME_RATIO)));
    EXPECT_DOUBLE_EQ(pattern_percent(&run, PATTERN_NXN), 100);
}

TEST(Measures, StddevDoesNotCancel) {
    Analysis run("rank 0..1000000000000000 A    rank 0..1000000000000002 A");
    EXPECT_DOUBLE_EQ(run.table("Main Stage/A", MEASURE_CALL_STDDEV), 1);
}

TEST(Measures, TheTreeNeverAddsUpMaxima) {
    Analysis run("rank 0..9 A 9..10 B    rank 0..1 A 1..10 B");
    EXPECT_EQ(view_quantity(run.view_of(run.threads.tree, ""), QUANTITY_TIME, OVER_RANKS_MEAN), 10);
    EXPECT_EQ(view_quantity(run.view_of(run.threads.tree, ""), QUANTITY_TIME, OVER_RANKS_SUM), 20);
    EXPECT_EQ(view_quantity(run.view_of(run.threads.tree, "B"), QUANTITY_TIME, OVER_RANKS_MAX_RANK), 1);
    EXPECT_EQ(view_measure(run.view_of(run.threads.tree, "B"), MEASURE_PARENT_TIME), 50);
}

TEST(Collectives, TheirBytesCountWhereTheyCompleteAndApartFromMessages) {
    const std::string rest =
        " 2 -A 3..4 MPI_Iallreduce icollective,req=1 5..6 MPI_Wait iallreduce_done,req=1,bytes=16 ";
    Explained run("rank 0 +A 1..2 MPI_Bcast bcast:0,bytes=200" + rest + "rank 0 +A 1..2 MPI_Bcast bcast:0" + rest);
    EXPECT_RANKS(run.tree("A", QUANTITY_COLLECTIVE_BYTES), 200, 0);
    EXPECT_RANKS(run.tree("MPI_Wait", QUANTITY_COLLECTIVE_BYTES), 16, 16);
    EXPECT_RANKS(run.table("", QUANTITY_COLLECTIVE_BYTES), 216, 16);
    EXPECT_RANKS(run.table("", QUANTITY_BYTES_SENT), 0, 0);
    EXPECT_RANKS(run.per_rank_of(run.explanation->collective_bytes, UNIT_NUMBER), 216, 16);
}

} // namespace
