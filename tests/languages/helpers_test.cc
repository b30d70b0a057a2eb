// An MPI job that forks, in every form of output.
#include "tests/languages/builder.h"

namespace {

using ForkingJob = Builder;

TEST_F(ForkingJob, HasItsFiguresOverMpisRanksAndItsHelpersApart) {
    build("mpicc.mpich programs/forks.c $(pkg-config --cflags --libs spur) -o forks");
    must_record("spur record -o t mpirun.mpich -np 2 ./forks 3");
    const Json summary = json_of("summary t");
    EXPECT_EQ(summary["ranks"], 2);
    EXPECT_EQ(summary["helper_ranks"], Json({2, 3, 4}));
    EXPECT_FALSE(summary.contains("selection"));
    EXPECT_EQ(event_of(summary, "solve")["count"]["mean"], 1);
    EXPECT_THAT(per_rank(event_of(summary, "MPI_Alltoall"), "collective_bytes"), ElementsAre(2000, 2000));
    EXPECT_THAT(per_rank(event_of(summary, "solve"), "collective_bytes"), ElementsAre(2000, 2020));
    EXPECT_EQ(sum_of(json_of("waits t"), "collective_bytes"), 4020);
    EXPECT_THAT(per_rank(event_of(summary["helpers"], "checkpoint"), "count"), ElementsAre(1, 1, 1));
    EXPECT_THAT(per_rank(node_of(json_of("tree t")["helpers"], {"checkpoint"}), "count"), ElementsAre(1, 1, 1));
    EXPECT_EQ(json_of("summary t --program forks")["ranks"], 2);
    EXPECT_EQ(json_of("summary t --ranks 2-4")["stages"], summary["helpers"]["stages"]);
    EXPECT_EQ(Json::parse(must_record("mpirun.mpich -np 3 spur summary t --format json --per-rank").out), summary);

    for (const std::string command : {"summary", "tree", "waits", "info"})
        EXPECT_THAT(output_of("spur " + command + " t"), HasSubstr("\nHelpers   3 other processes")) << command;
    EXPECT_THAT(output_of("spur summary t"), HasSubstr("3.9 KiB sent in collective operations"));
    EXPECT_THAT(output_of("spur summary t | sed -n '/== Helpers: Events/,$p'"), HasSubstr("checkpoint"));
    EXPECT_THAT(output_of("spur summary t --format csv"), HasSubstr("\nhelpers,event,Main Stage,checkpoint,"));
    EXPECT_THAT(output_of("spur report t -o -"), HasSubstr("--ranks 2-4 selects them"));

    // How a helper ends is its parent's concern.
    EXPECT_EQ(run("spur diff t t --fail-above 0 --fail-on solve").status, 0);
    EXPECT_EQ(run("spur diff t t --fail-above 0 --fail-on checkpoint").status, 2);
}

} // namespace
