/* docs/waits.md, case by case: a few lines of trace, then the numbers worked out by hand. */
#include <gmock/gmock.h>

#include <cmath>

#include "tests/analyzer/analysis.h"

namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Probes, WaitForTheMessageThatTheyFoundAndLeaveItToItsReceive) {
    Explained run("rank 1..6 MPI_Probe probed:1,tag=7  6..7 MPI_Recv recv:2  7..8 MPI_Recv recv:1,tag=7 "
                  "rank 5..6 MPI_Send send:0,tag=7 "
                  "rank 2..3 MPI_Send send:0");
    EXPECT_EQ(run.waits_by_path(), (ByPath{{"MPI_Probe:late_sender", 4}}));
    EXPECT_EQ(run.matching.matched, 2U);
    EXPECT_EQ(run.matching.unmatched_recvs + run.matching.unmatched_sends, 0U);
}

TEST(Probes, SkipMessagesThatEarlierReceivesTake) {
    Explained run("rank 0..1 MPI_Irecv irecv,req=1  1..9 MPI_Probe probed:1  9..10 MPI_Recv recv:1 "
                  "     10..11 MPI_Wait irecv_done:1,req=1 "
                  "rank 2..3 MPI_Send send:0  8..9 MPI_Send send:0");
    EXPECT_EQ(run.waits_by_path(), (ByPath{{"MPI_Probe:late_sender", 7}}));
}

TEST(Probes, InOtherToolsTracesBelongToTheNextReceives) {
    Explained run("rank 1..4 MPI_Probe  4..9 MPI_Probe  9..10 MPI_Recv recv:1  10..11 MPI_Recv recv:2 "
                  "     11..12 MPI_Probe  20..22 MPI_Recv recv:1 "
                  "rank 3..4 MPI_Send send:0  21..22 MPI_Send send:0 "
                  "rank 8..9 MPI_Send send:0");
    /* The last probe ended before that message was sent. */
    EXPECT_EQ(run.waits_by_path(), (ByPath{{"MPI_Probe:late_sender", 2 + 4}, {"MPI_Recv:late_sender", 1}}));
}

TEST(Polling, InOtherToolsTracesIsInferred) {
    Explained run("rank 0..1 MPI_Irecv irecv,req=1  1..3 MPI_Test  3..6 MPI_Test irecv_done:1,req=1 "
                  "     6..10 MPI_Iprobe  10..18 MPI_Iprobe  18..19 MPI_Get_count  19..20 MPI_Recv recv:1 "
                  "     20..21 MPI_Test_cancelled "
                  "rank 0..1 MPI_Send send:0  1..2 MPI_Send send:0");
    EXPECT_EQ(run.waits_by_path(), (ByPath{{"MPI_Test:polling", 2}, {"MPI_Iprobe:polling", 4}}));
    EXPECT_EQ(run.explanation->unexplained_ticks, 6);
    EXPECT_THAT(run.opening(), HasSubstr("100% of the waiting is polling"));
}

TEST(Polling, InSpursTracesIsOnlyWhatIsMarked) {
    Analysis run("spurs rank 1..3 MPI_Test  3 polls,calls=5 3..13 MPI_Test");
    EXPECT_EQ(run.waits(PATTERN_POLLING), PerRank{10});
    EXPECT_EQ(run.tree("MPI_Test", QUANTITY_CALLS), PerRank{6});
    EXPECT_TRUE(std::isnan(run.table("Main Stage/MPI_Test", MEASURE_CALL_MEDIAN)));
}

TEST(Neighbourhoods, WaitOnlyForTheirSources) {
    Explained run("rank 0 source:1 0..9 MPI_Neighbor_alltoall alltoall,reach=neighbours "
                  "rank 2 source:0 source:2 2..9 MPI_Neighbor_alltoall alltoall,reach=neighbours "
                  "rank 8 source:1 8..9 MPI_Neighbor_alltoall alltoall,reach=neighbours");
    EXPECT_EQ(run.waits(PATTERN_NXN), (PerRank{2, 6, 0}));
}

TEST(Neighbourhoods, WithoutATopologyAreNotTakenForFullCollectives) {
    Explained run("rank 0..9 MPI_Neighbor_alltoall alltoall  rank 8..9 MPI_Neighbor_alltoall alltoall");
    EXPECT_EQ(run.explanation->sync_ticks, 0U);
}

TEST(Fences, AreBarriersOverTheWindowsGroupAndNoCollectives) {
    Explained run("comm:pair=2,0 rank 1..6 MPI_Win_fence fence_done,on=pair  rank 0..9 work "
                  "rank 5..6 MPI_Win_fence fence_done,on=pair");
    EXPECT_EQ(run.waits(PATTERN_BARRIER), (PerRank{4, 0, 0}));
    EXPECT_EQ(run.table("", QUANTITY_COLLECTIVES), (PerRank{0, 0, 0}));
}

TEST(Causes, OnAnInterCommunicatorLieInTheOtherGroup) {
    Explained run("comm:bridge=0,1/2 rank 0..1 A 1..9 MPI_Barrier barrier,on=bridge "
                  "rank 0..8 A 8..9 MPI_Barrier barrier,on=bridge  rank 0..3 A 3..9 MPI_Barrier barrier,on=bridge");
    EXPECT_EQ(run.causes(), (ByPath{{"A@2", 2}, {"A@1", 5}}));
}

TEST(Causes, ShareAWaitByWhatTheCulpritDidMoreOf) {
    /* The excesses are A 6, B 2 and C nothing, for a wait of 4. */
    Explained run(
        "rank 0..1 A 1..2 B 2..7 C 7..12 MPI_Recv recv:1  rank 0..7 A 7..10 B 10..11 C 11..12 MPI_Send send:0");
    EXPECT_EQ(run.causes(), (ByPath{{"A@1", 3}, {"B@1", 1}}));
}

TEST(Causes, LookBackOnlyToTheLastCommonCollective) {
    Explained run("comm:others=1,2 "
                  "rank 0..9 B 9..10 MPI_Barrier barrier  10..16 MPI_Recv recv:1 "
                  "rank 0..9 A 9..10 MPI_Barrier barrier  10..13 C 13..13 MPI_Barrier barrier,on=others 13..15 D "
                  "     15..16 MPI_Send send:0 "
                  "rank 0..9 A 9..10 MPI_Barrier barrier  10..13 C 13..13 MPI_Barrier barrier,on=others");
    EXPECT_EQ(run.causes(), (ByPath{{"C@1", 3}, {"D@1", 2}}));
}

TEST(Causes, PassAlongAChainThatTakesNoTime) {
    const char *const ranks[] = {"rank 0..5 work 5..5 MPI_Send send:1 ",
                                 "rank 0..2 work 2..5 MPI_Recv recv:0 5..5 MPI_Send send:2 ",
                                 "rank 0..2 work 2..5 MPI_Recv recv:1 5..6 work"};
    Explained run(std::string(ranks[0]) + ranks[1] + ranks[2]);
    EXPECT_EQ(run.causes(), (ByPath{{"work@0", 6}}));
    EXPECT_EQ(run.critical_path(), (ByPath{{"work", 6}}));
}

TEST(Causes, FollowAWaitToAnotherThread) {
    Explained run("rank 0..1 idle 1..9 MPI_Recv recv:1 "
                  "rank 0..3 setup 3..8 idle  thread 3..8 pack 8..8 MPI_Send send:0");
    EXPECT_EQ(run.causes(), (ByPath{{"pack@1", 7}}));
    EXPECT_EQ(run.critical_path(), (ByPath{{"setup", 3}, {"pack", 5}, {"MPI_Recv", 1}}));
}

TEST(Causes, OfWaitsInACircleAreUnexplained) {
    Explained run("rank 0..3 MPI_Recv recv:1 4..4 MPI_Send send:1  rank 0..3 MPI_Recv recv:0 4..4 MPI_Send send:0");
    EXPECT_EQ(run.explanation->unexplained_ticks, 6);
    EXPECT_EQ(run.matching.clock_violations, 2U);
}

TEST(Efficiency, OnlySynchronousSendsBlockOnAnInstantNetwork) {
    const std::string receiver = " send:1 7..11 work  rank 0..6 work 6..7 MPI_Recv recv:0";
    EXPECT_EQ(Explained("rank 0..1 work 1..7 MPI_Send" + receiver).explanation->efficiency.instant_ticks, 6);
    EXPECT_EQ(Explained("rank 0..1 work 1..7 MPI_Ssend" + receiver).explanation->efficiency.instant_ticks, 10);
}

TEST(Efficiency, OfAStageIsItsOwn) {
    /* @Setup is imbalanced, with a slow barrier. @Solve is a pipeline. */
    Explained run(
        "rank 0 +@Setup 0..2 A 2..10 MPI_Barrier barrier 10 -@Setup +@Solve 10..14 B 14..14 MPI_Send send:1 14 -@Solve "
        "rank 0 +@Setup 0..8 A 8..10 MPI_Barrier barrier 10 -@Setup +@Solve 10..14 MPI_Recv recv:0 14..18 B 18 "
        "-@Solve");
    EXPECT_EQ(run.factor_of(FACTOR_LOAD_BALANCE, "@Setup"), 5.0 / 8);
    EXPECT_EQ(run.factor_of(FACTOR_SERIALISATION, "@Setup"), 1);
    EXPECT_EQ(run.factor_of(FACTOR_TRANSFER, "@Setup"), 0.8);
    EXPECT_EQ(run.factor_of(FACTOR_LOAD_BALANCE, "@Solve"), 1);
    EXPECT_EQ(run.factor_of(FACTOR_SERIALISATION, "@Solve"), 0.5);
    EXPECT_EQ(run.factor_of(FACTOR_TRANSFER, "@Solve"), 1);
    EXPECT_EQ(run.factor_of(FACTOR_PARALLEL), 9.0 / 18);
    EXPECT_EQ(run.factor_of(FACTOR_TRANSFER), 16.0 / 18);
}

TEST(Efficiency, TakesNoTimeForALateEndOfInit) {
    Explained run("rank 0..2 MPI_Init 2..6 A 6..9 MPI_Finalize  rank 0..4 MPI_Init 4..8 A 8..9 MPI_Finalize");
    EXPECT_EQ(run.explanation->efficiency.elapsed_ticks, 6);
    EXPECT_EQ(run.explanation->efficiency.instant_ticks, 4);
}

TEST(Messages, AreCountedByPairAndPowerOfTwoWithoutCancelledOnes) {
    Explained run("comm:turned=1,0 rank 0..1 MPI_Send send:0,on=turned 1..2 MPI_Send send:1,bytes=1023 "
                  "2..3 MPI_Send send:1,bytes=1024 3..4 MPI_Isend isend:0,bytes=8,req=1 4..5 MPI_Wait cancelled,req=1 "
                  "rank 0..1 MPI_Send send:0,bytes=512");
    const sent_messages &sent = run.explanation->messages;
    std::vector<std::array<uint64_t, 4>> flows, sizes;
    for (const flow *at = sent.flows.items; at < sent.flows.items + sent.flows.count; at++)
        flows.push_back({at->from, at->to, at->volume.messages, at->volume.bytes});
    for (unsigned k = 0; k < SIZE_CLASS_COUNT; k++)
        if (sent.sizes[k].messages)
            sizes.push_back(
                {size_class_min_bytes(k), size_class_max_bytes(k), sent.sizes[k].messages, sent.sizes[k].bytes});
    EXPECT_EQ(flows, (decltype(flows){{0, 1, 3, 2047}, {1, 0, 1, 512}}));
    EXPECT_EQ(sizes, (decltype(sizes){{0, 0, 1, 0}, {512, 1023, 2, 1535}, {1024, 2047, 1, 1024}}));
}

TEST(Opening, NamesTheCauseItsRankAndTheSaving) {
    Explained run("rank 0..4 assemble 4..16 MPI_Barrier barrier  rank 0..4 assemble 4..16 MPI_Barrier barrier "
                  "rank 0..16 assemble 16..16 MPI_Barrier barrier");
    EXPECT_EQ(run.opening(),
              "50% of the run is waiting. 100% of the waiting is caused by `assemble` on rank 2, which takes "
              "2.0 times the mean. Balancing it would save at most 8 s.");
}

TEST(Opening, TellsAPipelineFromASlowRank) {
    EXPECT_THAT(Explained("rank 0..4 work 4..4 MPI_Send send:1  rank 0..4 MPI_Recv recv:0 4..8 work").opening(),
                HasSubstr("`work` on rank 0. That alone does not explain it"));
}

TEST(Opening, SaysWhatWasMeasuredAndWhatWasNot) {
    EXPECT_EQ(
        Explained("rank 0..98 A 98..100 MPI_Barrier barrier  rank 0..100 A 100..100 MPI_Barrier barrier").opening(),
        "1.0% of the run is waiting for other ranks in MPI. 99% of the time is outside MPI and shows as compute. That "
        "includes any sleep, file I/O that was not recorded, and waiting between threads that were not recorded.");
    EXPECT_THAT(Explained("rank 0..1 MPI_Init 1..100 A  rank 0..1 MPI_Init 1..100 A").opening(),
                HasSubstr("No message or collective operation was recorded."));
    EXPECT_THAT(Explained("rank 0..99 A 99..100 MPI_Recv recv:1  rank 0..100 A").opening(),
                HasSubstr("as far as the trace shows; see the warnings"));
}

TEST(Opening, SeesThroughThreadsThatDiluteOrInflateTheWaiting) {
    std::string workers;
    for (int i = 0; i < 15; i++)
        workers += " thread 0..100 A";
    std::string hybrid = Explained("rank 0..50 A 50..100 MPI_Barrier barrier" + workers +
                                   " rank 0..100 A 100..100 MPI_Barrier barrier" + workers)
                             .opening();
    EXPECT_THAT(
        hybrid,
        testing::StartsWith(
            "1.6% of the run is waiting for other ranks in MPI. But the main threads wait for 25% of their time. "
            "100% of the waiting is caused by `A` on rank 1"));
    EXPECT_THAT(
        Explained("rank 0..100 A  thread 0..100 MPI_Recv recv:1  rank 0..100 A 100..100 MPI_Send send:0").opening(),
        HasSubstr("The main threads wait for under 0.1% of their time"));
}

TEST(Opening, PointsOutsideASelectionThatHoldsTheCulprit) {
    const std::string script =
        "rank 0..50 @Fill 50..100 MPI_Barrier barrier  rank 0..100 @Fill 100..100 MPI_Barrier barrier";
    analysis_options options{};
    options.selection.stage = "@Fill";
    EXPECT_THAT(
        Explained(script, options).opening(),
        testing::StartsWith(
            "None of the selection is waiting for other ranks in MPI. But the work is uneven: the mean rank has 75%"));
    const bool ranks[] = {false, true};
    options.selection = {nullptr, ranks};
    EXPECT_THAT(
        Explained(script, options).opening(),
        testing::StartsWith("None of the selection is waiting for other ranks in MPI. 100% of the time is outside"));
}

TEST(Opening, SpeaksOfAHangOnlyIfTheWindowHasTheEnd) {
    const std::string script =
        "rank 0..5 A 5 +MPI_Recv awaits_recv:1 9 cut  rank 0..5 A 5 +MPI_Recv awaits_recv:0 9 cut";
    analysis_options options{};
    options.selection.to_s = 4;
    EXPECT_THAT(Explained(script, options).opening(), Not(HasSubstr("Deadlock")));
    options.selection.to_s = 9;
    EXPECT_THAT(Explained(script, options).opening(), HasSubstr("Deadlock"));
}

TEST(Efficiency, OfAPersistentSynchronousSendIsThatOfAnyOther) {
    const std::string rest = ",req=1 1..10 MPI_Wait isend_done,req=1 10..20 A  rank 0..9 A 9..10 MPI_Recv recv:0";
    double instant = Explained("rank 0..1 MPI_Issend isend:1" + rest).explanation->efficiency.instant_ticks;
    EXPECT_EQ(instant, 19);
    EXPECT_EQ(Explained("rank 0..1 MPI_Start isend:1,code=1" + rest).explanation->efficiency.instant_ticks, instant);
}

TEST(LongTraces, AreExplainedBeyondTheFirstWindowOfSlots) {
    const int rounds = 20000;
    std::string early = "rank";
    std::string late = " rank";
    for (int round = 0; round < rounds; round++) {
        auto span = [round](int begin, int end) {
            return " " + std::to_string(10 * round + begin) + ".." + std::to_string(10 * round + end);
        };
        early += span(0, 2) + " A" + span(2, 10) + " MPI_Sendrecv send:1 recv:1";
        late += span(0, 7) + " A" + span(7, 10) + " MPI_Sendrecv send:0 recv:0";
    }
    Explained run(Script(early + late), {2, 1});
    EXPECT_EQ(run.explanation->sync_ticks, 5 * rounds);
    EXPECT_NEAR(run.causes().at("A@1"), 5 * rounds, 1e-6);
    EXPECT_EQ(run.explanation->efficiency.instant_ticks, 7 * rounds);
}

} // namespace
