// Calls that fail, error handlers that never return, MPI_Pcontrol and MPI_PROC_NULL, with both MPIs.
#include "tests/languages/builder.h"

class MpiCorners : public Builder, public testing::WithParamInterface<std::string> {
protected:
    void compile(const std::string &arguments) const { build("mpicc." + GetParam() + " -w programs/" + arguments); }

    std::string launch(int ranks) const {
        return "mpirun." + GetParam() + " -np " + std::to_string(ranks) + " ./a.out ";
    }

    Json summary_of_run(int ranks) const {
        must_record("spur record -f -o t -- " + launch(ranks));
        return json_of("summary t");
    }
};

INSTANTIATE_TEST_SUITE_P(Mpis, MpiCorners, testing::Values("openmpi", "mpich"),
                         [](const auto &mpi) { return mpi.param; });

TEST_P(MpiCorners, FailingCallsFailAsTheyDoUnrecordedAndEveryMessageFindsItsReceive) {
    compile("failing_calls.c");
    for (const std::string handler : {"return", "jump"}) {
        std::vector<std::string> unrecorded = lines_of(output_of(launch(2) + handler));
        EXPECT_EQ(unrecorded.size(), 75U);
        EXPECT_EQ(lines_of(must_record("spur record -f -o t -- " + launch(2) + handler).out), unrecorded);
        // 68 cases with requests, which have 724 in all, and two more messages each; 6 cases of two messages.
        Json summary = json_of("summary t");
        EXPECT_THAT(per_rank(summary["total"], "sends"), ElementsAre(0, 872)) << handler;
        EXPECT_EQ(summary["messages"]["matched"], 872) << handler;
        EXPECT_THAT(warning_codes(summary), IsEmpty()) << handler;
    }
}

TEST_P(MpiCorners, MpiBlamesTheProgramsOwnCallWhenItIsNotRunning) {
    compile("untimely.c");
    for (const std::string when : {"", "late"}) {
        Outcome outcome = record("spur record -f -o t -- " + launch(1) + when);
        EXPECT_NE(outcome.status, 0);
        EXPECT_THAT(outcome.err, HasSubstr("_Send")) << when;
    }
}

TEST_P(MpiCorners, ACallEndsWhereItsErrorHandlerJumps) {
    for (const std::string options : {"-O0", "-O2 -D_FORTIFY_SOURCE=2"}) {
        compile("jumping_handler.c $(pkg-config --cflags --libs spur) " + options);
        EXPECT_THAT(warning_codes(summary_of_run(1)), IsEmpty());
        Json tree = json_of("tree t");
        EXPECT_EQ(sum_of(node_of(tree, {"MPI_Bcast"}), "count"), 3);
        EXPECT_EQ(sum_of(node_of(tree, {"afterwards", "MPI_Barrier"}), "count"), 3);
    }
    must_record("spur record -f -o t -- " + launch(1) + "by-context");
    EXPECT_EQ(json_of("summary t")["complete"], false);
    compile("jumping_handler.c $(pkg-config --cflags --libs spur-mpi)");
    must_record("SPUR_OUTPUT=linked LD_LIBRARY_PATH=$PREFIX/lib " + launch(1));
    EXPECT_EQ(sum_of(node_of(json_of("tree linked"), {"afterwards", "MPI_Barrier"}), "count"), 3);
}

TEST_P(MpiCorners, PcontrolIsALevelBesideThePausesThatNest) {
    compile("levels.c $(pkg-config --cflags --libs spur)");
    Json summary = summary_of_run(1);
    EXPECT_EQ(sum_of(event_of(summary, "MPI_Barrier"), "count"), 1 + 4 + 8 + 64);
    EXPECT_THAT(summary["warnings"].dump(), Not(HasSubstr("resume")));
}

TEST_P(MpiCorners, PcontrolFromFortran) {
    build("mpifort." + GetParam() + " programs/levels.f90");
    EXPECT_EQ(sum_of(event_of(summary_of_run(1), "MPI_Barrier"), "count"), 1);
}

TEST_P(MpiCorners, NullNeighboursMoveNoBytes) {
    compile("null_neighbours.c");
    Json summary = summary_of_run(1);
    EXPECT_EQ(sum_of(event_of(summary, "MPI_Neighbor_allgather"), "collective_bytes"), 8);
    if (GetParam() != "mpich")
        return;
    EXPECT_EQ(sum_of(event_of(summary, "MPI_Neighbor_alltoallv"), "collective_bytes"), 8);
    EXPECT_EQ(sum_of(event_of(summary, "MPI_Neighbor_alltoall"), "collective_bytes"), 400);
}
