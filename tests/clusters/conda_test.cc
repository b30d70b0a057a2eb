// MPIs that Debian lacks, from conda-forge: Open MPI 5, Intel MPI and MPICH 3.4 and 5, and mpi4py 4.1.
#include "tests/clusters/launches.h"

class Conda : public Launches {
protected:
    void SetUp() override {
        Launches::SetUp();
        if (!getenv("TEST_CONDA"))
            GTEST_SKIP() << "these MPIs are tried only by tools/test --launchers, and need micromamba";
    }

    // The start of a script that uses that environment's launcher and library.
    static std::string with(const std::string &environment) {
        return "export MPI=$TEST_CONDA/" + environment + R"sh(
            export PATH=$MPI/bin:$PATH I_MPI_ROOT=$MPI FI_PROVIDER_PATH=$MPI/lib I_MPI_FABRICS=shm I_MPI_PIN=off
            export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe PRTE_MCA_hwloc_default_binding_policy=none
            export PRTE_ALLOW_RUN_AS_ROOT=1 PRTE_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1
            build() { gcc $SOURCE/tests/clusters/ring.c "$@" -L$MPI/lib -Wl,-rpath,$MPI/lib -lmpi -o ring; }
        )sh";
    }

    const std::string open_mpi = with("openmpi") + "build -I$MPI/include\n";
    // Intel's headers come in another package, and its binary interface is MPICH's.
    const std::string intel = with("intel") + "build $(pkg-config --cflags mpich)\n";
};

TEST_F(Conda, Mpi4pyRunsTheManualsProgram) {
    for (const std::string mpi : {"openmpi", "mpich"}) {
        SCOPED_TRACE(mpi);
        Outcome outcome = job(with(mpi) + "python3 -c 'import mpi4py; assert mpi4py.__version__[:4] == \"4.1.\"'\n"
                                          "spur record -f -o t -- mpirun -np 2 python3 $SOURCE/docs/examples/dot.py");
        EXPECT_EQ(outcome.out, "5000\n"); // 1000 * (1 + 2 * 2)
        Json summary = json_of("summary t");
        EXPECT_EQ(summary["complete"], true);
        EXPECT_THAT(per_rank(event_of(summary, "MPI_Allreduce", "Solve"), "count"), testing::ElementsAre(10, 10));
    }
}

// It returns MPI_SUCCESS for them, once the program's error handler has returned.
TEST_F(Conda, Mpich5RefusesNullArgumentsAsItDoesUnrecorded) {
    const std::string start = with("mpich5") + "gcc $SOURCE/tests/clusters/null_arguments.c -I$MPI/include -L$MPI/lib "
                                               "-Wl,-rpath,$MPI/lib -lmpi\n";
    const std::string unrecorded = job(start + "./a.out").out;
    EXPECT_EQ(lines_of(unrecorded).size(), 14U);
    EXPECT_EQ(job(start + "spur record -o t ./a.out").out, unrecorded);
}

TEST_F(Conda, UnderOpenMpi5AndPrterun) {
    job(open_mpi + "mpirun -np 3 spur record -o a ./ring; prterun -np 3 spur record -o b ./ring\n"
                   "prterun -np 3 spur record --force -o b ./ring; spur record -o c prterun -np 3 ./ring");
    for (const char *trace : {"a", "b", "c"})
        expect_ring(trace, 3);
}

TEST_F(Conda, AroundOpenMpi5RemoteRanksAreRecorded) {
    Outcome probe = run("$SOURCE/tests/clusters/with_hosts '$OMPI_MCA_plm_rsh_agent alpha true'");
    if (probe.status != 0)
        GTEST_SKIP() << "cannot make network and time namespaces here: " << probe.err;
    Outcome outcome = job(open_mpi + R"sh(export PRTE_MCA_plm_ssh_agent=$OMPI_MCA_plm_rsh_agent
        spur record -o "it's  here" mpirun --host alpha,beta,gamma -np 3 --prtemca prte_rml_radix 1 -x A=1 ./ring
        printf '#!/bin/sh\necho agent >>%s/used; exec prted "$@"' $PWD >agent; chmod +x agent
        mkdir .prte; echo "prte_launch_agent = $PWD/agent" >.prte/mca-params.conf
        spur record -o file mpirun --host alpha,beta -np 2 ./ring
        rm -r .prte
        spur record -o option mpirun --host alpha,beta -np 2 --prtemca prte_launch_agent $PWD/agent ./ring)sh",
                          "with_hosts");
    expect_ring("\"it's  here\"", 3);
    expect_ring("file", 2);
    expect_ring("option", 2);
    EXPECT_EQ(output_of("wc -l <used"), "4\n");
}

TEST_F(Conda, InsideASlurmAllocation) {
    if (Outcome probe = run(can_run_slurm); probe.status != 0)
        GTEST_SKIP() << "this needs Slurm, and root's right to make namespaces: " << probe.err;
    job(open_mpi + R"sh(salloc -N2 -n4 --ntasks-per-node=2 sh -ec '
        mpirun spur record -o under ./ring; spur record -o "around it" mpirun ./ring')sh",
        "with_slurm");
    job(intel + "export I_MPI_FABRICS=ofi FI_PROVIDER=tcp FI_TCP_IFACE=lo\n"
                "salloc -N2 -n4 --ntasks-per-node=2 mpiexec spur record -o intel ./ring",
        "with_slurm");
    for (const char *trace : {"under", "'around it'", "intel"})
        expect_ring(trace, 4);
}

TEST_F(Conda, IntelRerunDoesNotJoinTheCrashedRun) {
    Outcome outcome = job(intel + R"sh(mpiexec -np 2 spur record -o t ./ring crash >/dev/null 2>&1 || true
        test -e t/journal/run
        mpiexec -np 2 spur record -o t ./ring && exit 1
        mpiexec -np 2 spur record --force -o t ./ring)sh");
    EXPECT_THAT(outcome.err, HasSubstr("t already holds a trace"));
    expect_ring("t", 2);
}

TEST_F(Conda, TwoIntelJobsAtOnceStayApart) {
    job(intel + "mpiexec -np 2 spur record ./ring meet a b & mpiexec -np 2 spur record ./ring meet b a; wait $!\n"
                "spur record -o around mpiexec -np 2 ./ring");
    for (const char *trace : {"run.spur", "run-2.spur", "around"})
        expect_ring(trace, 2);
}
