// An MPI job that forks, in every form of output.
#include <fstream>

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
    const std::string of_part = output_of("spur summary t --to 0.001 --legend | tr -s ' \\n' ' '");
    EXPECT_THAT(of_part, HasSubstr(" in the selection, are no MPI ranks"));
    EXPECT_THAT(of_part, HasSubstr("as a percentage of the selection's: of time (%T)"));
    EXPECT_THAT(output_of("spur summary t"), HasSubstr("3.9 KiB sent in collective operations"));
    EXPECT_THAT(output_of("spur summary t --all | sed -n '/== Helpers: Events/,$p'"), HasSubstr("checkpoint"));
    EXPECT_THAT(output_of("spur summary t --format csv"), HasSubstr("\nhelpers,event,Main Stage,checkpoint,"));
    EXPECT_THAT(output_of("spur report t -o -"), HasSubstr("--ranks 2-4 selects them"));

    // How a forked helper ends is its parent's concern.
    EXPECT_EQ(run("spur diff t t --fail-above 0 --fail-on solve").status, 0);
    EXPECT_EQ(run("spur diff t t --fail-above 0 --fail-on checkpoint").status, 0);
}

using ScriptedJob = Builder;

TEST_F(ScriptedJob, PassesTheGateOnlyIfAllItsProgramsDidTheirWork) {
    build(R"(mpicc.mpich programs/forks.c $(pkg-config --cflags --libs spur) -o forks
        echo '#include <spur/spur.h>
              int main(int c, char **v) { SPUR_SECTION("mesh"); return c - 1; }' >mesh.c
        gcc mesh.c $(pkg-config --cflags --libs spur) -o mesh)");
    must_record("spur record --no-seal -o good sh -c './mesh; mpirun.mpich -np 2 ./forks 1'");
    record("spur record -o failed sh -c './mesh 1; mpirun.mpich -np 2 ./forks 1'\n"
           "spur record -o serial sh -c './mesh; true'");
    output_of("spur summary good --format json >summary.json; spur tree good --format json >tree.json");
    for (const std::string good : {"good", "summary.json", "tree.json"}) {
        const std::string gate = "spur diff --fail-above 0 " + good;
        EXPECT_THAT(output_of(gate + " good"), HasSubstr("\nHelpers   The old run has 2, which ran for up to"));
        EXPECT_EQ(run(gate + " good --fail-on mesh").status, 0);
        EXPECT_THAT(run(gate + " failed").err, HasSubstr("helper 2 exited with status 1"));
        EXPECT_THAT(run(gate + " serial").err, HasSubstr("serial has no MPI job"));
    }
    EXPECT_EQ(Json::parse(output_of("spur diff good failed --format json"))["new"]["helpers"]["processes"], 2);

    // The first release had helpers among its ranks.
    Json old = json_of("summary good --ranks 0-3");
    for (const char *key : {"failure", "selection", "step_count", "mpi_job"})
        old.erase(key);
    std::ofstream(folder + "/old.json") << old;
    Outcome outcome = run("spur diff old.json good");
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("Save it again"));
    EXPECT_EQ(run("spur diff old.json good --ranks 0-3 --fail-above 0 --fail-on solve").status, 0);
    EXPECT_THAT(run("spur diff old.json serial --fail-above 0").err, HasSubstr("serial has no MPI job"));
}

} // namespace
