// A site that records all jobs through Slurm's task prolog. The jobs are those of a user without rights.
#include "tests/clusters/launches.h"

using testing::ElementsAre;
using testing::IsEmpty;

class SlurmSite : public SlurmLaunches {
protected:
    // The user sees the test's folder as /mnt. `submit OPTION...` runs its input as a batch script, which must succeed.
    Outcome at_site(const std::string &script, const std::string &settings = "") {
        std::ofstream(folder + "/prolog")
            << "#!/bin/sh\n/mnt/spur/share/spur/site/task-prolog /mnt/traces " << settings << "\nexit 0\n";
        output_of(R"sh(mkdir -p spur/share bin; cp -rL $PREFIX/{bin,lib} spur; cp -rL $PREFIX/share/spur spur/share
            cp -L $SOURCE/tests/clusters/{ring,ring.mpich,with_slurm} bin; mkdir -m 1777 traces home
            chmod -R a+rX spur bin; chmod 755 . prolog)sh");
        std::ofstream(folder + "/as_user") << "set -e\n" << script << "\n";
        return job(R"sh(cd /mnt/home; export HOME=$PWD TMPDIR=$PWD
            submit() {
                rm -f status; { echo '#!/bin/bash -e'; echo "trap 'echo \$? >status' EXIT"; cat; } | sbatch -Q "$@"
                for _ in {1..1200}; do [ -s status ] && break; sleep 0.05; done
                grep -qx 0 status || { tail slurm-*.out >&2; false; }
            }
            export -f submit; export OMPI_MCA_{btl_vader,btl_sm,osc_sm,osc_rdma}_backing_directory=$PWD
            setpriv --reuid nobody --regid nogroup --clear-groups bash ../as_user)sh",
                   "unshare --mount sh -c 'mount --bind . /mnt && cd /mnt && exec \"$@\"' - env "
                   "PATH=/mnt/spur/bin:/mnt/bin:/usr/bin:/bin MORE_SLURM_CONF=TaskProlog=/mnt/prolog with_slurm");
    }

    std::vector<std::string> traces() const {
        return lines_of(output_of("find traces -name '*.spur' -printf '%f\\n' | sort"));
    }

    void expect_recorded_ring(const std::string &name, int ranks) const {
        SCOPED_TRACE(name);
        const Json summary = json_of("summary traces/nobody/" + name);
        EXPECT_EQ(summary["ranks"], ranks);
        EXPECT_EQ(summary["complete"], true);
        EXPECT_EQ(summary["messages"]["matched"], ranks);
    }
};

TEST_F(SlurmSite, EachStepOfAnUnchangedJobGetsATraceThatOnlyItsUserCanRead) {
    at_site(R"sh(srun -N2 -n4 --mpi=pmix ring
        submit -N2 -n2 <<'TEXT'
        srun --mpi=pmi2 ring.mpich; srun --mpi=pmix ring
TEXT
        spur seal ../traces/nobody/1.0.spur)sh");
    EXPECT_THAT(output_of("cat home/slurm-2.out"), Not(HasSubstr("spur")));
    EXPECT_THAT(traces(), ElementsAre("1.0.spur", "2.0.spur", "2.1.spur"));
    expect_ring("traces/nobody/1.0.spur", 4);
    expect_recorded_ring("2.0.spur", 2);
    expect_recorded_ring("2.1.spur", 2);
    EXPECT_EQ(output_of("stat -c '%U %a' traces/*"), "nobody 700\n");
}

TEST_F(SlurmSite, ASitesSettingsReachTheRecorder) {
    at_site("echo 'srun --mpi=pmix ring' | submit -N2 -n2", "SPUR_SAMPLE=auto SPUR_MAX_SIZE=2G SPUR_RESOLUTION=1us");
    expect_recorded_ring("1.0.spur", 2);
    EXPECT_GT(json_of("info traces/nobody/1.0.spur")["resolution_s"], 0.4e-6);
}

TEST_F(SlurmSite, ABadSettingMakesNoNoise) {
    at_site("echo 'srun --mpi=pmix ring' | submit -N2 -n2", "SPUR_MAX_SIZE=2,5G");
    EXPECT_THAT(output_of("cat home/slurm-1.out"), Not(HasSubstr("SPUR")));
    EXPECT_THAT(traces(), IsEmpty());
}

TEST_F(SlurmSite, RanksOfOtherLaunchersAreInTheTraceOfTheScript) {
    at_site(R"sh(echo 'mpirun ring' | submit -N2 -n4 --ntasks-per-node=2
        echo 'mpiexec.mpich ring.mpich' | submit -N2 -n4 --ntasks-per-node=2)sh");
    expect_recorded_ring("1.batch.spur", 4);
    expect_recorded_ring("2.batch.spur", 4);
    EXPECT_THAT(traces(), ElementsAre("1.batch.spur", "2.batch.spur"));
}

TEST_F(SlurmSite, AUserOptsOutOfAStepAJobOrAll) {
    const Outcome outcome = at_site(R"sh(export SLURM_MPI_TYPE=pmi2
        echo 'SPUR_NO_SITE=1 srun sh -c "env; ring.mpich" >step; srun ring.mpich' | submit -n2
        echo 'srun sh -c "env; ring.mpich" >job' | submit -n2 --export=ALL,SPUR_NO_SITE=1
        mkdir -p ~/.config/spur; touch ~/.config/spur/no-site
        echo 'srun sh -c "env; ring.mpich" >all' | submit -n2
        grep -hE '^(SPUR|LD_PRELOAD|ASAN)' step job all | sort -u)sh");
    EXPECT_EQ(outcome.out, "SPUR_NO_SITE=1\n");
    EXPECT_THAT(traces(), ElementsAre("1.1.spur"));
    expect_recorded_ring("1.1.spur", 2);
}

TEST_F(SlurmSite, AUsersOwnRecordingIsAsWithoutTheSite) {
    const Outcome outcome = at_site(R"sh(submit -N2 -n2 <<'TEXT'
        export SLURM_MPI_TYPE=pmi2
        srun spur record -o under.spur ring.mpich
        spur record -o around.spur srun ring.mpich
        SPUR_OUTPUT=named.spur srun spur record ring.mpich
        srun spur record ring.mpich
        srun spur record -o env.spur env >own; srun env >site
TEXT
        grep ^SPUR_SITE_RESOLUTION own site)sh",
                                    "SPUR_RESOLUTION=1us");
    for (const char *name : {"under", "around", "named", "run"})
        expect_ring(std::string("home/") + name + ".spur", 2);
    EXPECT_EQ(outcome.out, "site:SPUR_SITE_RESOLUTION=1us\nsite:SPUR_SITE_RESOLUTION=1us\n");
    EXPECT_THAT(traces(), IsEmpty());
}

TEST_F(SlurmSite, AJobRunsWhereNothingCanBeRecorded) {
    at_site(R"sh(export SLURM_MPI_TYPE=pmi2
        mkdir -m 500 ../traces/nobody; echo 'srun ring.mpich' | submit -N2 -n2; rmdir ../traces/nobody
        echo 'srun sh -c "rm -rf ../traces/nobody; touch ../traces/nobody; ring.mpich"' | submit -n1
        srun -N2 -n2 ring.mpich; rm ../traces/nobody
        status=0; srun sh -c 'exit 7' || status=$?; [ $status = 7 ])sh");
    EXPECT_THAT(traces(), IsEmpty());
}
