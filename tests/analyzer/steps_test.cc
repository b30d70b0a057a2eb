/* Steps, snapshots and throttled calls. */
#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "tests/analyzer/analysis.h"

extern "C" {
#include "analyzer/analyze.h"
}

namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

analysis_options in_steps(uint64_t first, uint64_t last) {
    analysis_options options{};
    options.selection.first_step = first;
    options.selection.last_step = last;
    return options;
}

analysis_options at_snapshot(uint64_t number) {
    analysis_options options{};
    options.selection.snapshot = number;
    return options;
}

class Split : public steps {
public:
    explicit Split(const std::string &text, uint64_t first = 1, size_t event_count = 9)
        : steps{}, script(text), run(script, options_for(first, event_count)) {}
    Split(const Split &) = delete;
    ~Split() { steps_free(this); }

    std::vector<double> series(size_t which) const {
        std::vector<double> values(count);
        for (size_t i = 0; i < count; i++)
            values[i] = steps_mean_s(&run, this, which, i, 1);
        return values;
    }

    Script script;
    Analysis run;

private:
    analysis_options options_for(uint64_t first, size_t event_count) {
        analysis_options options = in_steps(first, TO_THE_LAST);
        options.steps = this;
        options.step_event_count = event_count;
        return options;
    }
};

// Rank 1 is always 2 behind.
const char *const three_steps =
    "rank 0..10 setup 10 step 10..13 A 20 step 20..25 A 30 step 30..37 A 40 steps_end 50 tick "
    "rank 0..12 setup 12 step 12..13 A 22 step 22..24 A 32 step 32..35 A 46 steps_end 50 tick";

TEST(Steps, LimitEachRankToItsOwn) {
    Analysis run(three_steps, in_steps(2, 3));
    EXPECT_EQ(run.tree("", QUANTITY_TIME), (PerRank{20, 24}));
    EXPECT_EQ(run.tree("A", QUANTITY_TIME), (PerRank{12, 5}));
    EXPECT_EQ(run.tree("A", QUANTITY_CALLS), (PerRank{2, 2}));
    EXPECT_THROW(run.tree("setup", QUANTITY_TIME), std::out_of_range);
    EXPECT_EQ(run.selected_ticks, 24U);
    EXPECT_EQ(Analysis(three_steps, in_steps(3, 99)).selection.last_step, 3U);
}

// A and B become tasks. Then A recurses 3 deep, 2 deep, and once across a stage.
const char *const recursive_task = "rank 0 step +A +B -A -B +A +B -A -B +A +B -A -B +A +B -A -B "
                                   "+B +A -B -A +B +A -B -A +B +A -B -A +B +A -B -A +A +A +A 1 -A -A -A "
                                   "2 step +A +A 3 -A -A 4 step +A +@S +A 5 -A -@S -A 6 steps_end";

TEST(Steps, HaveOnlyTheirOwnRecursionOfATask) {
    for (auto [step, depth] : {std::pair{1, 3}, {2, 2}}) {
        Analysis run(recursive_task, in_steps(step, step));
        EXPECT_EQ(view_extra(run.view_of(run.threads.table, "Main Stage/A"), RECURSION_EXTRA, OVER_RANKS_MAX), depth);
    }
}

TEST(Steps, CountATaskInsideItselfOnceInWhateverStage) {
    Split split(recursive_task, 2, 1);
    EXPECT_EQ(steps_mean_calls(&split.run, &split, 0, 0), 1);
    EXPECT_EQ(steps_mean_calls(&split.run, &split, 0, 1), 1);
}

TEST(Steps, ExplainOnlyTheirOwnWaits) {
    Explained run("rank 0 step 0..1 A 1..5 MPI_Barrier barrier 5 step 5..6 A 6..8 MPI_Barrier barrier "
                  "rank 0 step 0..5 B 5..5 MPI_Barrier barrier 5 step 5..8 C 8..8 MPI_Barrier barrier",
                  in_steps(2, 2));
    EXPECT_EQ(run.causes(), (ByPath{{"C@1", 2}}));
}

TEST(Steps, OfTheFirstRankThatHasAnyServeTheOthers) {
    Analysis run("rank 0..30 A rank 5 step 8 step 20 steps_end 30 tick", in_steps(2, 2));
    EXPECT_EQ(run.tree("", QUANTITY_TIME), (PerRank{12, 12}));
}

TEST(Steps, TheLastEndsAtFinalizeAndARankThatNeverGotThereHasNone) {
    Analysis run("rank 0 step 4 step 9..20 MPI_Finalize rank 0 step 3 tick", in_steps(2, 2));
    EXPECT_EQ(run.tree("", QUANTITY_TIME), (PerRank{5, 0}));
}

TEST(Steps, ThatDoNotExistAreRefused) {
    EXPECT_THAT([] { Analysis(three_steps, in_steps(4, 5)); }, ThrowsMessage<std::runtime_error>(HasSubstr("1 to 3")));
    EXPECT_THAT([] { Analysis("rank 0..1 A", in_steps(1, 1)); },
                ThrowsMessage<std::runtime_error>(HasSubstr("spur_step")));
    EXPECT_THAT([] { Analysis("rank 1 snapshot", at_snapshot(2)); },
                ThrowsMessage<std::runtime_error>(HasSubstr("no snapshot 2")));
}

TEST(Steps, HaveTimesAndADrift) {
    Split split(three_steps);
    EXPECT_EQ(split.series(SERIES_TIME), (PerRank{10, 10, 12}));
    EXPECT_EQ(split.series(SERIES_SLOWEST), (PerRank{10, 10, 14}));
    EXPECT_EQ(split.list[2].slowest_rank, 1U);
    ASSERT_EQ(split.names.count, 1U);
    EXPECT_EQ(split.series(FIRST_EVENT_SERIES), (PerRank{2, 3.5, 5}));
    EXPECT_EQ(split.series(SERIES_OTHER), (PerRank{8, 6.5, 7}));
    EXPECT_EQ(steps_drift(&split.run, &split, FIRST_EVENT_SERIES).percent, 150);
    EXPECT_EQ(steps_extreme(&split, true), 2U);
}

TEST(Steps, ThatNothingEndedStayOutOfTheDrift) {
    Split split("rank 0 step 2 step 6 step 100 tick");
    EXPECT_EQ(split.series(SERIES_TIME), (PerRank{2, 4, 94}));
    EXPECT_EQ(steps_drift(&split.run, &split, SERIES_TIME).percent, 100);
    Split lone("rank 0 step 100 tick");
    EXPECT_TRUE(std::isnan(steps_drift(&lone.run, &lone, SERIES_TIME).percent));
}

// Events overlap, recurse and span steps, on two threads.
std::string random_run(std::mt19937 &random) {
    std::string text;
    for (const char *start : {"rank", "thread", "rank"}) {
        text += std::string(" ") + start;
        unsigned now = 0;
        for (int step = 0; step < 4; step++) {
            text += " " + std::to_string(++now) + (*start == 'r' ? " step" : " tick");
            for (unsigned left = random() % 8; left > 0; left--)
                text += " " + std::to_string(now += random() % 4) + (random() % 2 ? " +" : " -") + "ABC"[random() % 3];
        }
        text += " " + std::to_string(now + 1) + " tick";
    }
    return text;
}

TEST(Steps, AgreeWithTheAnalysisOfEachAlone) {
    std::mt19937 random(7); // NOLINT(cert-msc32-c,cert-msc51-cpp): seeded on purpose
    for (int round = 0; round < 200; round++) {
        std::string text = random_run(random);
        Split split(text);
        ASSERT_EQ(split.count, 4U) << text;
        for (size_t step = 0; step < split.count; step++) {
            Analysis alone(text, in_steps(step + 1, step + 1));
            std::map<std::string, double> self;
            for (uint32_t i = 2; i < alone.threads.table.list.count; i++)
                self[alone.threads.table.list.items[i].name] =
                    view_quantity({&alone, &alone.threads.table, &alone.threads.table.list.items[i], NONE},
                                  QUANTITY_SELF, OVER_RANKS_MEAN);
            for (size_t event = 0; event < split.names.count; event++)
                ASSERT_EQ(split.series(FIRST_EVENT_SERIES + event)[step], self[split.names.items[event]]) << text;
        }
    }
}

TEST(Snapshots, ShowWhatWasOpenOnEachRank) {
    const char *const text = "rank 0 +A 1..3 B 4 snapshot 5 +B 6 snapshot 7 -B 8 snapshot 9 -A "
                             "rank 0 +A 1..3 B 4 snapshot 5..7 B 8 snapshot 9 -A";
    Analysis run(text, at_snapshot(TO_THE_LAST));
    EXPECT_EQ(run.selection.snapshot, 2U);
    EXPECT_EQ(run.tree("A", QUANTITY_TIME), (PerRank{6, 8}));
    EXPECT_EQ(run.tree("A", QUANTITY_UNFINISHED), (PerRank{1, 1}));
    EXPECT_EQ(run.tree("A/B", QUANTITY_CALLS), (PerRank{2, 2}));
    EXPECT_EQ(run.tree("A/B", QUANTITY_TIME), (PerRank{3, 4}));
    EXPECT_EQ(run.tree("A/B", QUANTITY_UNFINISHED), (PerRank{1, 0}));
    EXPECT_EQ(run.tree("", QUANTITY_UNFINISHED), (PerRank{0, 0}));
    EXPECT_TRUE(findings_leave_complete(&run.findings));
}

TEST(ThrottledCalls, AreCountedButLeaveTheirTimeInTheCaller) {
    Analysis run("rank 0 +main 1..3 f 4..8 f 8 throttled:f,calls=98 20 -main");
    EXPECT_EQ(run.tree("main/f", QUANTITY_CALLS), (PerRank{100}));
    EXPECT_EQ(run.tree("main/f", QUANTITY_THROTTLED), (PerRank{98}));
    EXPECT_EQ(run.tree("main/f", QUANTITY_TIME), (PerRank{6}));
    EXPECT_EQ(run.tree("main", QUANTITY_SELF), (PerRank{14}));
    EXPECT_EQ(run.table("Main Stage/f", MEASURE_CALL_MEAN), 3);
    EXPECT_EQ(run.table("Main Stage/f", MEASURE_CALL_STDDEV), 1);
    ASSERT_EQ(run.throttled.count, 1U);
    EXPECT_EQ(run.throttled.items[0].calls, 98U);
}

TEST(ThrottledCalls, ThatAreRecursiveDoNotCountInTheTable) {
    Analysis run("rank 0 +f throttled:f,calls=5,code=1 1 -f throttled:f,calls=2 throttled:f,calls=30,code=1 2 tick");
    EXPECT_EQ(run.table("Main Stage/f", QUANTITY_CALLS), (PerRank{3}));
    EXPECT_EQ(run.tree("f/f", QUANTITY_CALLS), (PerRank{35}));
}

} // namespace
