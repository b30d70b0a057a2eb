/* Two runs side by side. */
#include <gmock/gmock.h>

#include <cmath>

#include "tests/analyzer/analysis.h"

extern "C" {
#include "analyzer/compare/blame.h"
}

namespace {

using testing::ElementsAre;

class Compared : public comparison {
public:
    Compared(const std::string &old_text, const std::string &new_text, bool as_tree = false, figure by = FIGURE_TIME) {
        Analysis old_run(old_text);
        Analysis new_run(new_text);
        both[OLD] = side_of_result(&old_run, "old", as_tree);
        both[NEW] = side_of_result(&new_run, "new", as_tree);
        static_cast<comparison &>(*this) = compare_sides(both, by);
    }
    Compared(const Compared &) = delete;
    ~Compared() {
        free(changes.items);
        side_free(&both[OLD]);
        side_free(&both[NEW]);
    }

    // A table's events, or all of a tree's paths with a dot for each level.
    std::vector<std::string> names() const {
        std::vector<std::string> found;
        for (size_t i = 1; i < changes.count; i++)
            if (is_tree || changes.items[i].depth == 2)
                found.push_back(std::string(is_tree ? changes.items[i].depth - 1 : 0, '.') + changes.items[i].name);
        return found;
    }

    const change *operator[](const std::string &name) const {
        for (size_t i = 0; i < changes.count; i++)
            if (changes.items[i].name == name)
                return &changes.items[i];
        throw std::out_of_range(name);
    }

private:
    side both[SIDE_COUNT] = {};
};

TEST(Comparison, HasTheLargestChangeFirstWithWhatAppearsAndVanishes) {
    Compared runs("rank 0..10 A flops:100 10..20 B 20..23 gone", "rank 0..5 A flops:40 5..6 A 6..22 B 22..27 fresh");
    EXPECT_THAT(runs.names(), ElementsAre("B", "fresh", "A", "gone"));
    EXPECT_EQ(change_percent(runs["B"], FIGURE_TIME), 60);
    EXPECT_EQ(change_of(runs["A"], FIGURE_CALLS), 1);
    EXPECT_EQ(change_of(runs["A"], FIGURE_FLOPS), -60);
    EXPECT_STREQ(change_status(runs["fresh"]), "appeared");
    EXPECT_STREQ(change_status(runs["gone"]), "vanished");
    EXPECT_DOUBLE_EQ(comparison_percent(&runs), 400.0 / 23);
}

TEST(Comparison, SplitsAChangeIntoComputeCommAndSync) {
    Compared runs("rank 0 +X 2..3 MPI_Barrier barrier 3 -X rank 0 +X 2..3 MPI_Barrier barrier 3 -X",
                  "rank 0 +X 2..10 MPI_Barrier barrier 10 -X rank 0 +X 8..10 MPI_Barrier barrier 10 -X");
    EXPECT_EQ(change_of(runs["X"], FIGURE_COMPUTE), 3);
    EXPECT_EQ(change_of(runs["X"], FIGURE_COMM), 1);
    EXPECT_EQ(change_of(runs["X"], FIGURE_SYNC), 3);
}

TEST(Comparison, PutsAnEventAfterTheOneInsideItThatChanged) {
    const char *const old_run = "rank 0 +main 1 +loop 10..30 solve 40 -loop 41..44 write 45 -main";
    const char *const new_run = "rank 0 +main 1 +loop 11..51 solve 62 -loop 64..71 write 72 -main";
    EXPECT_THAT(Compared(old_run, new_run).names(), ElementsAre("solve", "loop", "main", "write"));
    EXPECT_THAT(Compared(old_run, new_run, false, FIGURE_SELF).names(), ElementsAre("solve", "write", "loop", "main"));
    Compared tree(old_run, new_run, true);
    EXPECT_THAT(tree.names(), ElementsAre("main", ".loop", "..solve", ".write"));
    EXPECT_STREQ(comparison_culprit(&tree)->name, "solve");
}

TEST(Comparison, DoesNotTakeASiblingForSomethingInside) {
    Compared runs("rank 0 +assemble 0..10 a 10..20 b 20..30 c 30 -assemble 30..35 output",
                  "rank 0 +assemble 0..20 a 20..40 b 40..60 c 60 -assemble 60..81 output");
    EXPECT_THAT(runs.names(), ElementsAre("assemble", "output", "a", "b", "c"));
}

TEST(Comparison, BlamesANewEventUnlessItOnlyTookOverItsCallersTime) {
    const char *const old_run = "rank 0 +main 10..30 solve 40 -main";
    for (bool as_tree : {false, true}) {
        Compared renamed(old_run, "rank 0 +main 10 +solve 11..44 cycle 45 -solve 55 -main", as_tree);
        EXPECT_STREQ(comparison_culprit(&renamed)->name, "solve");
        Compared added(old_run, "rank 0 +main 10 +solve 30..45 check 45 -solve 55 -main", as_tree);
        EXPECT_STREQ(comparison_culprit(&added)->name, "check");
        Compared outside(old_run, "rank 0 +main 10..30 solve 40 -main 90 tick", as_tree);
        EXPECT_EQ(comparison_culprit(&outside)->kind, REGION_STAGE);
        Compared same(old_run, old_run, as_tree);
        EXPECT_EQ(comparison_culprit(&same), nullptr);
    }
}

// Two calls of 1 and 7 have a variance of 9, so both runs together give 2 * sqrt(2 * 9 + 2 * 9).
TEST(Comparison, MarksWhatTheSpreadOfCallsExplains) {
    Compared runs("rank 0..1 rough 1..8 rough 8..10 even 10..12 even 12..13 once",
                  "rank 0..3 rough 3..12 rough 12..15 even 15..18 even 18..19 once");
    EXPECT_EQ(change_noise_s(runs["rough"]), 12);
    EXPECT_TRUE(change_is_noise(runs["rough"]));
    EXPECT_FALSE(change_is_noise(runs["even"]));
    EXPECT_TRUE(std::isnan(change_noise_s(runs["once"])));
}

TEST(Comparison, TakesSpeedupFromTheSlowestRank) {
    Compared runs("rank 0..12 shared 12..16 serial", "rank 0..6 shared 8..12 serial rank 0..8 shared 12 tick");
    EXPECT_EQ(change_speedup(runs["shared"]), 1.5);
    EXPECT_EQ(change_efficiency(&runs, runs["shared"]), 0.75);
    EXPECT_EQ(change_speedup(runs["serial"]), 1);
    EXPECT_EQ(change_efficiency(&runs, runs["serial"]), 0.5);
}

TEST(Comparison, SumsAnEventOverStagesAndPathsButNotOverItsRecursion) {
    const char *const run = "rank 0 +A 1..2 A 3 -A 4 +@S 5..7 A 8 -@S";
    for (bool as_tree : {false, true}) {
        Compared runs(run, "rank 0..9 A", as_tree);
        double times_s[SIDE_COUNT];
        ASSERT_TRUE(comparison_sums_of(&runs, "A", FIGURE_TIME, times_s));
        EXPECT_THAT(times_s, ElementsAre(5, 9));
        EXPECT_FALSE(comparison_sums_of(&runs, "B", FIGURE_TIME, times_s));
    }
}

} // namespace
