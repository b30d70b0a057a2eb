/* Processes beside an MPI job are kept out of its figures, and have their own. */
#include <gmock/gmock.h>

#include "tests/analyzer/analysis.h"

namespace {

using testing::ElementsAre;
using testing::Pair;

const char *const job = "rank 0..4 solve 4..8 MPI_Barrier barrier  rank 0..8 solve 8..8 MPI_Barrier barrier ";
const char *const helpers = "helper 1..3 solve 3..30 write 30..31 tidy program_end,bytes=1  helper 2..7 write";

double of_helpers(const Analysis &run, const std::string &path, quantity wanted, combination over_ranks) {
    result apart = result_of_helpers(&run);
    view found = run.view_of(apart.threads.table, path);
    found.result = &apart;
    return view_quantity(found, wanted, over_ranks);
}

TEST(Helpers, DoNotCountInTheRanksFigures) {
    Analysis run(std::string(job) + helpers);
    EXPECT_THAT(run.table("Main Stage/solve", QUANTITY_TIME), ElementsAre(4, 8));
    EXPECT_EQ(run.table("Main Stage/solve", MEASURE_TIME_RATIO), 2);
    EXPECT_EQ(run.table("Main Stage/solve", MEASURE_GLOBAL_TIME), 75);
    EXPECT_THROW(run.tree("write", QUANTITY_TIME), std::out_of_range);
    EXPECT_EQ(run.selected_ticks, 8U);
    EXPECT_STREQ(run.failure, "helper 2 exited with status 1");
    EXPECT_FALSE(result_is_selection(&run));
}

TEST(Helpers, HaveRowsOfTheirOwnThatAreCutLikeOthers) {
    analysis_options options{};
    options.shape.top = 1;
    Analysis run(std::string(job) + helpers, options);
    EXPECT_EQ(of_helpers(run, "Main Stage/write", QUANTITY_TIME, OVER_RANKS_MEAN), 16);
    EXPECT_EQ(of_helpers(run, "Main Stage/write", QUANTITY_TIME, OVER_RANKS_MAX_RANK), 2);
    EXPECT_EQ(of_helpers(run, "Main Stage/other", QUANTITY_TIME, OVER_RANKS_SUM), 3);
    EXPECT_EQ(run.helpers.longest_ticks, 30U);
}

TEST(Helpers, ChangeNothingInTheExplanationEvenIfTheyOutliveTheJob) {
    Explained alone(job);
    Explained run(std::string(job) + helpers);
    EXPECT_THAT(run.critical_path(), ElementsAre(Pair("solve", 8)));
    EXPECT_THAT(run.imbalances(), ElementsAre(Pair("solve", 2)));
    EXPECT_EQ(run.factor_of(FACTOR_LOAD_BALANCE), 0.75);
    EXPECT_EQ(run.opening(), alone.opening());
}

TEST(Helpers, CanBeSelected) {
    const bool ranks[] = {false, false, true, true};
    analysis_options options{};
    options.selection.ranks = ranks;
    Explained run(std::string(job) + helpers, options);
    EXPECT_THAT(run.tree("write", QUANTITY_TIME), ElementsAre(27, 5));
    EXPECT_EQ(run.critical_path().at("write"), 27);
    EXPECT_EQ(run.helpers.count, 0U);
    EXPECT_TRUE(result_is_selection(&run));
}

} // namespace
