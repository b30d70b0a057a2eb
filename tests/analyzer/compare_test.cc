/* Two runs side by side. */
#include <gmock/gmock.h>

#include <cmath>

#include "tests/analyzer/analysis.h"

extern "C" {
#include "analyzer/compare/gate.h"
}

namespace {

using testing::ElementsAre;
using testing::HasSubstr;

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
        comparison_free(this);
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

    // Empty if the gate passes.
    std::string objection(const char *subject, double limit_percent = 5) const {
        error why{};
        return gate_judge(this, subject, limit_percent, &why) == GATE_PASSES ? "" : why.message;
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

// Two calls of 101 and 107 have a variance of 9, so both runs together give 2 * sqrt(2 * 9 + 2 * 9).
TEST(Comparison, MarksWhatTheSpreadOfCallsExplains) {
    Compared runs("rank 0..101 rough 101..208 rough 208..210 even 210..212 even 212..213 once",
                  "rank 0..103 rough 103..212 rough 212..215 even 215..218 even 218..219 once");
    EXPECT_EQ(change_noise_s(runs["rough"]), 12);
    EXPECT_TRUE(change_is_noise(&runs, runs["rough"]));
    EXPECT_FALSE(change_is_noise(&runs, runs["even"]));
    EXPECT_TRUE(std::isnan(change_noise_s(runs["once"])));
}

TEST(Comparison, MarksNothingWhereOneCallMakesTheBoundAsLargeAsTheTime) {
    Compared halved("rank 0..200 A 200..202 A 202..204 A", "rank 0..100 A 100..101 A 101..102 A");
    EXPECT_GT(change_noise_s(halved["A"]), 102);
    EXPECT_FALSE(change_is_noise(&halved, halved["A"]));

    // The bound is 12 in both.
    for (const auto &[run, is_marked] : {std::pair{"rank 0..28 A 28..62 A", true}, {"rank 0..26 A 26..58 A", false}}) {
        Compared same(run, run);
        EXPECT_EQ(change_is_noise(&same, same["A"]), is_marked) << run;
    }
}

TEST(Comparison, DoesNotTakeImbalanceForNoise) {
    for (const std::string other : {" rank ", " thread "}) {
        const std::string quick = other + "0..1 A 1..2 A";
        Compared runs("rank 0..200 A 200..400 A" + quick, "rank 0..100 A 100..200 A" + quick);
        EXPECT_FALSE(change_is_noise(&runs, runs["A"])) << other;
    }
    Compared paths("rank 0..200 A 200..400 A 400 +B 400..401 A 401..402 A -B",
                   "rank 0..100 A 100..200 A 200 +B 200..201 A 201..202 A -B");
    EXPECT_EQ(change_noise_s(paths["A"]), 0);

    // Each rank's calls have a variance of 9, as below, however far apart the ranks are.
    const std::string uneven = "rank 0..1 A 1..8 A  rank 0..101 A 101..208 A";
    EXPECT_EQ(change_noise_s(Compared(uneven, uneven)["A"]), 12);
}

TEST(Comparison, DoesNotLetManyRanksHideTheChangeOfOne) {
    std::string others;
    for (int rank = 1; rank < 25; rank++)
        others += " rank 0..101 A 101..208 A";
    Compared runs("rank 0..1000 A 1000..2000 A" + others, "rank 0..950 A 950..1900 A" + others);
    EXPECT_LT(5 * change_noise_s(runs["A"]), change_figure(runs["A"], NEW, FIGURE_TIME));
    EXPECT_LT(-change_of(runs["A"], FIGURE_TIME), change_noise_s(runs["A"]));
    EXPECT_FALSE(change_is_noise(&runs, runs["A"]));
}

TEST(Comparison, TakesSpeedupFromTheSlowestRank) {
    Compared runs("rank 0..12 shared 12..16 serial", "rank 0..6 shared 8..12 serial rank 0..8 shared 12 tick");
    EXPECT_EQ(change_speedup(runs["shared"]), 1.5);
    EXPECT_EQ(change_efficiency(&runs, runs["shared"]), 0.75);
    EXPECT_EQ(change_speedup(runs["serial"]), 1);
    EXPECT_EQ(change_efficiency(&runs, runs["serial"]), 0.5);
}

TEST(Gate, SumsAnEventOverStagesAndPathsButNotOverItsRecursion) {
    const char *const run = "rank 0 +A 1..2 A 3 -A 4 +@S 5..7 A 8 -@S";
    for (bool as_tree : {false, true}) {
        Compared runs(run, "rank 0..9 A", as_tree);
        EXPECT_EQ(runs.objection("A", 80), "");
        EXPECT_THAT(runs.objection("A", 79), HasSubstr("A takes 9.00s instead of 5.00s"));
        EXPECT_THAT(runs.objection("B"), HasSubstr("neither run has"));
    }
}

TEST(Gate, DoesNotPassWhatItCannotJudge) {
    const std::string good = "rank 0..9 A 9..10 B";
    EXPECT_EQ(Compared(good, good + " program_end").objection(nullptr), "");
    const std::tuple<std::string, const char *, std::string> cases[] = {
        {good + " program_end,bytes=3", nullptr, "rank 0 exited with status 3"},
        {good + " program_end,bytes=3", "A", "rank 0 exited with status 3"},
        {good + " cut", nullptr, "is incomplete"},
        {"rank 0 tick 10 tick", nullptr, "has no event and no MPI call"},
        {"rank 0..0 A", nullptr, "has no time"},
        {"rank 0..9 A 10 tick", "B", "has no \"B\""},
    };
    for (const auto &[bad, subject, reason] : cases) {
        EXPECT_THAT(Compared(good, bad).objection(subject, 1e6), HasSubstr(reason));
        EXPECT_THAT(Compared(bad, good).objection(subject, 1e6), HasSubstr(reason));
    }
}

TEST(Gate, IsNotFooledByMoreProcessesThatDoNothing) {
    const std::string idle = " rank 0..1 B rank 0..1 B";
    EXPECT_THAT(Compared("rank 0..10 A", "rank 0..20 A" + idle).objection("A"), HasSubstr("on its slowest rank"));
    EXPECT_EQ(Compared("rank 0..10 A", "rank 0..10 A" + idle).objection("A"), "");
}

TEST(Gate, HoldsTheGrowthOfHelpersAgainstTheWholeRun) {
    const std::string job = "rank 0..100 solve ";
    const std::string good = job + "helper 0..1 mesh";
    EXPECT_EQ(Compared(good, job + "helper 0..6 mesh").objection(nullptr), "");
    EXPECT_THAT(Compared(good, job + "helper 0..7 mesh").objection(nullptr), HasSubstr("longest helper takes 7.00s"));
    EXPECT_THAT(Compared(job, job + "helper 0..6 mesh").objection(nullptr), HasSubstr("longest helper"));
    EXPECT_EQ(Compared(job + "helper 0..200 mesh", job + "helper 0..210 mesh").objection(nullptr), "");
    EXPECT_NE(Compared(job + "helper 0..200 mesh", job + "helper 0..211 mesh").objection(nullptr), "");
    EXPECT_THAT(Compared(good, good + " program_end,bytes=1").objection(nullptr), HasSubstr("helper 1 exited"));
}

TEST(Gate, FindsItsSubjectInHelpers) {
    const std::string job = "rank 0..100 solve ";
    for (bool as_tree : {false, true}) {
        const std::string good = job + "helper 0..10 mesh 10..11 solve";
        Compared runs(good, job + "helper 0..12 mesh 12..18 solve", as_tree);
        EXPECT_EQ(runs.objection("mesh", 20), "");
        EXPECT_THAT(runs.objection("mesh", 19), HasSubstr("12.0s instead of 10.0s in the helpers"));
        EXPECT_EQ(runs.objection("solve", 5), "");
        EXPECT_THAT(runs.objection("solve", 4), HasSubstr("in the helpers"));
        EXPECT_THAT(Compared(good, job, as_tree).objection("mesh"), HasSubstr("new has no \"mesh\""));
        EXPECT_THAT(Compared(good, "rank 0..1 idle helper 0..1 solve", as_tree).objection("solve"),
                    HasSubstr("new has no \"solve\" on its MPI ranks"));
        EXPECT_THAT(Compared(good, job + "helper 0..20 mesh helper 0..1 idle", as_tree).objection("mesh"),
                    HasSubstr("in its slowest helper"));
    }
}

TEST(Gate, DoesNotTakeFewerStepsForSpeed) {
    const std::string three = "rank 0..1 setup 1 step 1..3 A 3 step 3..5 A 5 step 5..7 A";
    Compared runs(three, "rank 0..1 setup 1 step 1..5 A");
    EXPECT_THAT(runs.objection(nullptr), HasSubstr("old has 3 steps, but new has 1"));
    EXPECT_THAT(runs.objection("A"), HasSubstr("old has 3 steps, but new has 1"));
    EXPECT_EQ(runs.objection("setup"), "");
    EXPECT_THAT(Compared(three, "rank 0..1 setup").objection(nullptr), HasSubstr("but new has 0"));
    EXPECT_EQ(Compared("rank 0..7 A", three).objection(nullptr), "");
    EXPECT_EQ(Compared(three, three).objection(nullptr), "");
}

} // namespace
