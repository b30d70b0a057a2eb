/* Selections, callers, single calls, and the order and cutting of rows. */
#include <gmock/gmock.h>

#include "tests/analyzer/analysis.h"

namespace {

using testing::ElementsAre;
using testing::HasSubstr;

analysis_options with(const selection &part, const shape &form = {}) {
    analysis_options options{};
    options.selection = part;
    options.shape = form;
    return options;
}

std::vector<std::string> paths_of(const rows &list) {
    std::vector<std::string> paths;
    for (uint32_t i = 1; i < list.list.count; i++)
        paths.push_back(path_of(list, i));
    return paths;
}

const char *const late_sender = "rank 100..102 A 102..110 MPI_Recv recv:1,bytes=8 110..112 A "
                                "rank 100..108 B 108..109 MPI_Send send:0,bytes=8";

TEST(Windows, CutInstancesAndWaitsButMatchAcrossTheirEdges) {
    Explained run(late_sender, with({.from_s = 4, .to_s = 7}));
    EXPECT_THAT(paths_of(run.threads.tree), ElementsAre("B", "MPI_Recv"));
    EXPECT_EQ(run.tree("MPI_Recv", QUANTITY_SYNC), (PerRank{3, 0}));
    EXPECT_EQ(run.tree("MPI_Recv", QUANTITY_CALLS), (PerRank{1, 0}));
    EXPECT_EQ(run.tree("", QUANTITY_RECVS), (PerRank{0, 0}));
    EXPECT_EQ(run.causes(), (ByPath{{"B@1", 3}}));
    EXPECT_EQ(run.critical_path(), (ByPath{{"B", 3}}));
    EXPECT_EQ(run.factor_of(FACTOR_PARALLEL), 0.5);
}

TEST(Windows, TakeTheirShareOfAFold) {
    Analysis run("spurs rank 0 polls,calls=100 0..10 MPI_Test", with({.from_s = 7}));
    EXPECT_EQ(run.tree("MPI_Test", QUANTITY_CALLS), PerRank{30});
    EXPECT_EQ(run.waits(PATTERN_POLLING), PerRank{3});
}

TEST(Ranks, KeepTheirNumbersAndTheirCausesElsewhere) {
    const bool only_second[] = {false, true};
    const bool only_first[] = {true, false};
    Analysis second(late_sender, with({.ranks = only_second}));
    EXPECT_EQ(second.tree("", QUANTITY_TIME), PerRank{9});
    EXPECT_EQ(view_quantity(second.view_of(second.threads.tree, "B"), QUANTITY_TIME, OVER_RANKS_MAX_RANK), 1);
    EXPECT_EQ(view_quantity(second.view_of(second.threads.tree, "B"), QUANTITY_TIME, OVER_RANKS_MEAN), 8);
    EXPECT_EQ(Explained(late_sender, with({.ranks = only_first})).causes(), (ByPath{{"B@1", 6}}));
}

TEST(Stages, ThatAreNotSelectedAreSummed) {
    Analysis run("rank 0 +main 1 +@S 1..4 A 4 +@T 4..6 A 6 -@T 7 -@S 7..9 A 10 -main", with({.stage = "@S"}));
    EXPECT_THAT(paths_of(run.threads.table), ElementsAre("@S", "@S/A", "other stages"));
    EXPECT_EQ(run.table("other stages", QUANTITY_TIME), PerRank{6});
    EXPECT_THAT(paths_of(run.threads.tree), ElementsAre("main", "main/@S", "main/@S/A", "other stages"));
    EXPECT_EQ(run.tree("main", QUANTITY_TIME), PerRank{4});
    EXPECT_EQ(run.tree("", QUANTITY_TIME), PerRank{10});
}

TEST(Selections, ThatNameNothingAreRefusedWithAdvice) {
    auto refusal = [](const selection &part) -> std::string {
        try {
            return Analysis("rank 0 +@Solve 0..5 MatMult 5 -@Solve", with(part)).command;
        } catch (const std::runtime_error &failure) {
            return failure.what();
        }
    };
    EXPECT_THAT(refusal({.stage = "solve"}),
                HasSubstr("no stage \"solve\". Its stages are \"Main Stage\", \"@Solve\""));
    EXPECT_THAT(refusal({.callers = "matmult"}), HasSubstr("no event \"matmult\". It has \"MatMult\""));
    EXPECT_THAT(refusal({.from_s = 6}), HasSubstr("lasts 5 s"));
}

TEST(Callers, SplitOneEventsComputeCommAndSync) {
    Analysis run("rank 0 +Solve +MatMult +Scatter 1..6 MPI_Recv recv:1 6 -Scatter -MatMult "
                 "     +ASM +Scatter +Scatter 8 -Scatter -Scatter -ASM -Solve 8..9 Scatter "
                 "rank 5..6 MPI_Send send:0",
                 with({.callers = "Scatter"}));
    EXPECT_THAT(paths_of(run.threads.table),
                ElementsAre("Main Stage", "Main Stage/MatMult", "Main Stage/ASM", "Main Stage/(top level)"));
    EXPECT_EQ(run.table("Main Stage/MatMult", QUANTITY_SYNC), (PerRank{4, 0}));
    EXPECT_EQ(run.table("Main Stage/MatMult", QUANTITY_COMM), (PerRank{1, 0}));
    EXPECT_EQ(run.table("Main Stage/ASM", QUANTITY_SELF), (PerRank{2, 0}));
    EXPECT_EQ(run.table("Main Stage/ASM", QUANTITY_CALLS), (PerRank{1, 0}));
    EXPECT_EQ(run.tree("Scatter", QUANTITY_TIME), (PerRank{9, 0}));
    EXPECT_EQ(run.tree("Scatter", QUANTITY_CALLS), (PerRank{3, 0}));
    EXPECT_EQ(run.tree("Scatter/MatMult/Solve/(top level)", QUANTITY_SYNC), (PerRank{4, 0}));
    EXPECT_EQ(run.tree("Scatter/ASM/Solve", QUANTITY_SELF), (PerRank{2, 0}));
    EXPECT_EQ(run.tree("Scatter/(top level)", QUANTITY_TIME), (PerRank{1, 0}));
}

TEST(SingleCalls, HaveExtremesPercentilesAndTheSlowestsPlace) {
    std::string script = "rank";
    for (int length = 1; length < 20; length++)
        script += " " + std::to_string(100 * length) + ".." + std::to_string(101 * length) + " A";
    Analysis run(script + " rank 150..151 B thread 300..1300 A");
    const std::pair<measure, double> expected[] = {
        {MEASURE_CALL_MIN, 1},     {MEASURE_CALL_MEDIAN, 10}, {MEASURE_CALL_P95, 19},     {MEASURE_CALL_MAX, 1000},
        {MEASURE_SLOWEST_AT, 200}, {MEASURE_SLOWEST_RANK, 1}, {MEASURE_SLOWEST_THREAD, 1}};
    for (auto [wanted, value] : expected) {
        EXPECT_EQ(run.table("Main Stage/A", wanted), value) << measures[wanted].key;
        EXPECT_EQ(view_measure(run.view_of(run.threads.tree, "A"), wanted), value) << measures[wanted].key;
    }
}

const char *const three_events = "rank 0 +C 0..2 D 10 -C 10..13 A 13..14 B 14..14 B  rank 0..10 C 10..11 A 11..13 B";

TEST(Cuts, SumWhatTheyHideRankByRank) {
    Analysis run(three_events, with({}, {.top = 1}));
    EXPECT_THAT(paths_of(run.threads.tree), ElementsAre("C", "C/D", "other"));
    view other = run.view_of(run.threads.tree, "other");
    EXPECT_EQ(other.row->hidden_count, 2U);
    /* Not 3 + 2, the sum of the maxima. */
    EXPECT_EQ(view_quantity(other, QUANTITY_TIME, OVER_RANKS_MAX), 4);
    EXPECT_EQ(run.table("Main Stage/other", QUANTITY_CALLS), (PerRank{4, 2}));
    EXPECT_THAT(paths_of(Analysis(three_events, with({}, {.depth = 1})).threads.tree),
                ElementsAre("C", "C/other", "A", "B"));
    EXPECT_THAT(paths_of(Analysis(three_events, with({}, {.min_percent = 12})).threads.tree),
                ElementsAre("C", "C/other", "A", "other"));
}

TEST(Cuts, FollowTheOrder) {
    EXPECT_THAT(paths_of(Analysis(three_events, with({}, {SORT_NAME})).threads.tree),
                ElementsAre("A", "B", "C", "C/D"));
    EXPECT_THAT(paths_of(Analysis(three_events, with({}, {SORT_COUNT, 1})).threads.tree), ElementsAre("B", "other"));
}

TEST(Cuts, ByDefaultLeaveShortListsAloneAndLongOnesReadable) {
    const shape readable = {.is_for_reading = true};
    EXPECT_EQ(paths_of(Analysis(three_events, with({}, readable)).threads.tree).size(), 4U);
    std::string script = "rank";
    for (int i = 0; i < 500; i++)
        script += " " + std::to_string(i) + ".." + std::to_string(i + 1) + " E" + std::to_string(i);
    Analysis run(script, with({}, readable));
    EXPECT_EQ(run.table("Main Stage/other", QUANTITY_TIME), PerRank{500 - 30});
    EXPECT_EQ(run.tree("other", QUANTITY_TIME), PerRank{500 - 59});
}

TEST(Cuts, OfAnExplanationRollPathsUpAndSumTheRest) {
    const char *script =
        "rank 0 +wait 0..11 MPI_Recv recv:1 11 -wait  rank 0 +A 0..5 B 5..8 C 8 -A 8..10 D 10..11 MPI_Send send:0";
    EXPECT_EQ(Explained(script, with({}, {.depth = 1})).causes(), (ByPath{{"A@1", 8}, {"D@1", 2}}));
    EXPECT_EQ(Explained(script, with({}, {.depth = 1})).waits_by_path(), (ByPath{{"wait:late_sender", 10}}));
    EXPECT_EQ(Explained(script, with({}, {.top = 1})).causes(), (ByPath{{"A/B@1", 5}, {"other", 5}}));
    EXPECT_EQ(Explained(script, with({}, {.min_percent = 30})).causes(),
              (ByPath{{"A/B@1", 5}, {"A/C@1", 3}, {"other", 2}}));
}

// B holds C and D, and D also runs by itself and inside A. So what is hidden covers 1 + 10 + 2 seconds.
TEST(Other, CountsNestedTimeOnce) {
    analysis_options options{};
    options.shape.top = 1;
    Analysis run("rank 0 +A 1..2 D 50 -A +B 51 +C 52..54 D flops:7 58 -C 60 -B 60..62 D 100 tick", options);
    EXPECT_EQ(run.table("Main Stage/other", QUANTITY_TIME), PerRank{13});
    EXPECT_EQ(run.table("Main Stage/other", QUANTITY_SELF), PerRank{13});
    EXPECT_EQ(run.table("Main Stage/other", QUANTITY_FLOPS), PerRank{7});
    EXPECT_EQ(run.table("Main Stage/other", QUANTITY_CALLS), PerRank{5});
    EXPECT_EQ(run.table("Main Stage/other", MEASURE_STAGE_TIME), 13);
    EXPECT_EQ(run.table("Main Stage/A", QUANTITY_TIME), PerRank{50});
}

/* B outlives A four times. Then it is open from 10 to 40, and A from 20 to 100. */
TEST(Other, HasAllTheTimeOfATaskThatThePathLeavesOut) {
    analysis_options options{};
    options.shape.top = 1;
    std::string text = "rank 0";
    for (int round = 0; round < 4; round++)
        text += " +A +B -A -B +B +A -B -A";
    Analysis run(text + " 10 +B 20 +A 30 flops:5 40 -B 100 -A", options);
    EXPECT_EQ(run.table("Main Stage/A", QUANTITY_TIME), PerRank{80});
    EXPECT_EQ(run.table("Main Stage/other", QUANTITY_TIME), PerRank{30});
    EXPECT_EQ(run.table("Main Stage/other", QUANTITY_FLOPS), PerRank{5});
}

} // namespace
