// Jobs under a real Slurm with two nodes.
#include "tests/clusters/launches.h"

class Slurm : public SlurmLaunches {
protected:
    // `typed SHELL COMMANDS` types into an interactive shell, and gives its status. The shell has one minute.
    Outcome on_slurm(const std::string &script) {
        return job(
            "typed() { echo \"$2; exit\" | timeout 60 script --quiet --return --command \"$1\" /dev/null; }\n"
            "export SHELL=/bin/bash MELT='lmp -in /usr/share/lammps/examples/melt/in.melt -log none -screen none'\n" +
                script,
            "with_slurm");
    }
};

TEST_F(Slurm, LammpsUnderSrunInABatchJobAndInSalloc) {
    on_slurm(R"sh(export SLURM_MPI_TYPE=pmix
        srun -N2 -n2 spur record -o srun.spur -- $MELT
        printf '#!/bin/sh\nsrun spur record -o batch.spur -- $MELT; echo $? >status' | sbatch -N2 -n2
        await test -s status; grep -x 0 status
        typed 'salloc -N2 -n2' 'srun spur record -o salloc.spur -- $MELT && spur record -o around.spur -- srun $MELT'
        mpirun -np 2 --mca pml_monitoring_enable 2 --mca pml_monitoring_enable_output 3 \
            --mca pml_monitoring_filename monitor $MELT)sh");
    // Open MPI's own count, from a file for each rank: on one stream, their lines run into each other.
    const int messages = std::stoi(output_of("awk '$1 == \"E\" { sum += $6 } END { print sum }' monitor.?.prof"));
    EXPECT_GT(messages, 1000);
    for (const std::string trace : {"srun.spur", "batch.spur", "salloc.spur", "around.spur"}) {
        SCOPED_TRACE(trace);
        EXPECT_EQ(output_of("ls -A " + trace), sealed);
        Json summary = json_of("summary " + trace);
        EXPECT_EQ(summary["ranks"], 2);
        EXPECT_EQ(summary["complete"], true);
        EXPECT_EQ(summary["messages"]["matched"], messages);
        EXPECT_THAT(output_of("spur info --per-rank " + trace), testing::AllOf(HasSubstr("alpha"), HasSubstr("beta")));
    }
}

// The test holds the lock that sealing needs for longer than Slurm waits after a step's first task has ended.
TEST_F(Slurm, SlowSealingDoesNotRunIntoTheWaitTime) {
    on_slurm(R"sh(srun --wait=2 -N2 -n2 sh -c '[ $SLURM_PROCID = 0 ] || sleep 40' && exit 1
        srun --wait=2 --mpi=pmi2 -N2 -n2 spur record -o t sh -c 'ring.mpich; until [ -e go ]; do sleep 0.1; done' &
        await test -s t/journal/run; exec 9<t/journal/run; flock 9; touch go
        sleep 6; test ! -e t/traces.otf2; flock -u 9; wait $!)sh");
    expect_ring("t", 2);
}

// The shell is rank 0 of two, and all that it starts inherits that.
TEST_F(Slurm, ShellOfSrunPassesOnStaleVariables) {
    on_slurm(R"sh(cat >commands <<'TEXT'
        spur record -o lone.spur serial events 3
        srun --overlap --mpi=pmi2 -n2 spur record -o step.spur ring.mpich
        srun --overlap --mpi=pmix -n2 spur record -o other.spur ring
        mpiexec.mpich -launcher fork -np 2 spur record -o hydra.spur ring.mpich
        spur record -o around.spur mpiexec.mpich -launcher fork -np 2 ring.mpich
        printf '#!/bin/sh\nspur record -o batch.spur serial events 4; touch done' | sbatch -n1
TEXT
        typed 'srun -N2 -n2 --mpi=pmi2 --pty bash' '. ./commands'; await test -e done)sh");
    for (const char *trace : {"step.spur", "other.spur", "hydra.spur", "around.spur"})
        expect_ring(trace, 2);
    for (const std::string trace : {"lone.spur", "batch.spur"}) {
        EXPECT_EQ(output_of("ls -A " + trace), sealed);
        EXPECT_EQ(json_of("summary " + trace)["ranks"], 1);
    }
}

TEST_F(Slurm, RequeuedJobRunsAgainUnderTheNextName) {
    Outcome outcome = on_slurm(R"sh(cat >script <<'TEXT'
#!/bin/sh
        [ -n "$SLURM_RESTART_COUNT" ] || ending=crash
        srun --mpi=pmi2 spur record -o "run-$SLURM_JOB_ID.spur" -- ring.mpich $ending
        [ -z "$ending" ] || { scontrol requeue $SLURM_JOB_ID; exec sleep 60; }
        touch done
TEXT
        sbatch -N2 -n2 script
        await 'scontrol show job 1 | grep -c "JobState=PENDING Reason=BeginTime" >/dev/null'
        sleep 2 # Slurm would wait two minutes, and loses a job that it starts in the second in which it killed it
        scontrol update JobId=1 StartTime=now; await test -e done; cat slurm-1.out)sh");
    EXPECT_THAT(outcome.out, HasSubstr("run-1.spur already holds a trace. This run goes to run-1-2.spur instead"));
    Json crashed = json_of("summary run-1.spur");
    EXPECT_EQ(crashed["ranks"], 2);
    EXPECT_EQ(crashed["complete"], false);
    expect_ring("run-1-2.spur", 2);
}

// Their daemons are the tasks of a step of their own.
TEST_F(Slurm, OtherLaunchersInsideAnAllocation) {
    on_slurm(R"sh(salloc -N2 -n4 --ntasks-per-node=2 sh -ec 'mpirun spur record -o under.spur ring
        spur record -o around.spur mpirun ring; mpiexec.mpich -np 3 spur record -o hydra.spur ring.mpich')sh");
    expect_ring("under.spur", 4);
    expect_ring("around.spur", 4);
    expect_ring("hydra.spur", 3);
}
