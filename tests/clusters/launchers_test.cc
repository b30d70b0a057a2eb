// Every launch runs the job and leaves one trace. Launchers that are not at hand are played by their variables.
#include "tests/clusters/launches.h"

using testing::ElementsAre;
using testing::UnorderedElementsAre;

struct Played {
    const char *name, *variables; // $r is the rank, and $j the job
};

class PlayedLauncher : public Launches, public testing::WithParamInterface<Played> {};

// Both jobs run at once, without -o, and rank 1 of each ends long before rank 0.
TEST_P(PlayedLauncher, TwoJobsGetOneTraceEach) {
    Outcome outcome = job(std::string("for j in 7 8; do for r in 0 1; do env ") + GetParam().variables + R"sh( \
        spur record sh -c "serial events $j; touch $j.$r; [ $r = 1 ] || until [ -e 7.1 -a -e 8.1 ]; do sleep 0.05; done" &
        done; done; wait)sh");
    EXPECT_THAT(lines_of(outcome.err),
                UnorderedElementsAre(HasSubstr("wrote run.spur"), HasSubstr("wrote run-2.spur")));
    std::vector<std::vector<double>> counts;
    for (const std::string trace : {"run.spur", "run-2.spur"}) {
        EXPECT_EQ(output_of("ls -A " + trace), sealed);
        counts.push_back(per_rank(event_of(json_of("summary " + trace), "work"), "count"));
    }
    EXPECT_THAT(counts, UnorderedElementsAre(ElementsAre(7, 7), ElementsAre(8, 8)));
}

INSTANTIATE_TEST_SUITE_P(
    Launchers, PlayedLauncher,
    testing::Values(Played{"pals", "PALS_RANKID=$r PALS_APID=$j PALS_LOCAL_SIZE=2"},
                    Played{"flux", "FLUX_TASK_RANK=$r FLUX_JOB_SIZE=2 FLUX_JOB_ID=f$j PMI_RANK=$r PMI_SIZE=2"},
                    Played{"jsrun", "JSM_NAMESPACE_RANK=$r JSM_NAMESPACE_SIZE=2 PMIX_RANK=$r PMIX_NAMESPACE=$j"},
                    Played{"mvapich", "MV2_COMM_WORLD_RANK=$r MV2_COMM_WORLD_SIZE=2 MPIRUN_ID=$j PMI_ID=$r"},
                    Played{"intel", "PMI_RANK=$r PMI_SIZE=2 I_MPI_HYDRA_UUID=$j"},
                    Played{"requeued", "SLURM_PROCID=$r SLURM_STEP_NUM_TASKS=2 SLURM_JOB_ID=1 SLURM_STEP_ID=0 "
                                       "SLURM_RESTART_COUNT=$j"}),
    [](const auto &played) { return played.param.name; });

TEST_F(Launches, HydraByAPortGivesNoSize) {
    job("mpiexec.mpich -pmi-port -np 2 spur record -o t ring.mpich");
    expect_ring("t", 2);
}

// Flux fails a job 30 seconds after its first task has ended.
TEST_F(Launches, NoTaskOfFluxEndsWhileAnotherSeals) {
    job(R"sh(task() { FLUX_TASK_RANK=$1 FLUX_JOB_SIZE=2 FLUX_JOB_ID=f spur record -o t \
            bash -c "touch $1; await test -e 0 -a -e 1" && test -e t/traces.otf2; }
        task 0 & task 1; wait $!)sh");
    EXPECT_EQ(output_of("ls -A t"), sealed);
}

TEST_F(Launches, InnermostLauncherCounts) {
    job("mpirun -np 1 mpiexec.mpich -np 2 spur record -o a ring.mpich\n"
        "export SLURM_PTY_PORT=1 PMI_RANK=0 PMI_SIZE=2; bash -c 'mpiexec.mpich -np 2 spur record -o b ring.mpich; :'");
    expect_ring("a", 2);
    expect_ring("b", 2);
}

// The launcher's own variables reach the program under other names.
TEST_F(Launches, UnknownLauncherOfAnMpiJob) {
    job(R"sh(mpiexec.mpich -np 2 sh -c 'exec env -u PMI_RANK -u PMI_SIZE spur record \
        env PMI_RANK=$PMI_RANK PMI_SIZE=2 ring.mpich')sh");
    expect_ring("run.spur", 2);
}

TEST_F(Launches, CopiesOfOneCommandShareTheFolder) {
    const std::string copies = R"sh(rm -f began.*; for copy in 1 2 3; do spur record $force -o t sh -c \
        'serial events 5; touch began.$$; until [ $(ls began.* | wc -l) = 3 ]; do sleep 0.05; done' & done; wait)sh";
    for (const std::string force : {"force=; ", "force=--force; "}) {
        EXPECT_THAT(lines_of(job(force + copies).err),
                    ElementsAre(HasSubstr("taken for ranks of one job"), HasSubstr("wrote t")));
        EXPECT_EQ(output_of("ls -A t"), sealed);
        EXPECT_THAT(per_rank(event_of(json_of("summary t"), "work"), "count"), ElementsAre(5, 5, 5));
    }
}

// The same command in another folder, and one that has a launcher behind a wrapper.
TEST_F(Launches, SeparateRunsDoNotShareTheFolder) {
    for (const auto &[wrapper, second_folder] : {std::pair{"", "other"}, {"nice mpiexec.mpich -np 1", "."}}) {
        Outcome outcome = job(std::string("rm -rf t began go; mkdir -p other; wrapper='") + wrapper +
                              "'; folder=" + second_folder + R"sh(
            launch() { spur record -o $TMPDIR/t $wrapper sh -c 'touch $TMPDIR/began; until [ -e $TMPDIR/go ]; do sleep 0.05; done'; }
            launch & await test -e began; (cd $folder; launch) & second=$!
            await "! kill -0 $second 2>/dev/null" || true; touch go; wait)sh");
        EXPECT_THAT(outcome.err, HasSubstr("already holds a trace"));
    }
}

TEST_F(Launches, TasksWithFoldersOfTheirOwnSayWhatIsLeftToDoAndDoNotIdle) {
    Outcome outcome =
        job("timeout 60 mpiexec.mpich -np 2 sh -c 'for _ in 1 2; do spur record -f -o t$PMI_RANK true; done'");
    EXPECT_THAT(lines_of(outcome.err), testing::AllOf(testing::SizeIs(4), testing::Each(HasSubstr("`spur seal`"))));
}

TEST_F(Launches, RerunNeverJoinsACrashedRun) {
    // A launcher that names no job, and none at all.
    for (const std::string variables : {"'PMI_RANK=0 PMI_SIZE=2' 'PMI_RANK=1 PMI_SIZE=2'", "A=1"}) {
        Outcome outcome = job("rm -rf t; launch() { for variables in " + variables + R"sh(; do
                env $variables spur record $1 -o t sh -c 'serial events $n; [ $n != 3 ] || kill -9 $PPID' &
            done; wait; }
            n=3 launch 2>/dev/null; n=4 launch; n=5 launch --force)sh");
        EXPECT_THAT(outcome.err, HasSubstr("t already holds a trace"));
        EXPECT_EQ(output_of("ls -A t"), sealed);
        EXPECT_THAT(per_rank(event_of(json_of("summary t"), "work"), "count"), testing::Each(5));
    }
}

TEST_F(Launches, BatchJobTakesTheNextFreeName) {
    Outcome outcome = job("export PBS_JOBID=9; spur record -o run-9.spur serial events 1 2>/dev/null\n"
                          "mpirun -np 2 spur record -o run-9.spur/ ring");
    EXPECT_THAT(lines_of(outcome.err),
                ElementsAre("spur: run-9.spur/ already holds a trace. This run goes to run-9-2.spur instead",
                            HasSubstr("wrote run-9-2.spur")));
    EXPECT_EQ(sum_of(event_of(json_of("summary run-9.spur"), "work"), "count"), 1);
    expect_ring("run-9-2.spur", 2);

    Outcome unrecorded = job("touch file; PBS_JOBID=9 spur record -o file/t echo ran");
    EXPECT_EQ(unrecorded.out, "ran\n");
    EXPECT_THAT(unrecorded.err, HasSubstr("runs without being recorded"));
}
