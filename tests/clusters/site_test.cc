// The script and the module with which a site records all jobs, without a batch system.
#include "tests/clusters/launches.h"

class Site : public Launches {
protected:
    // `prolog ARGUMENT...` does to the shell what Slurm does to a task. `ours` lists the variables that it may touch.
    std::string in_job(const std::string &script) {
        const Outcome outcome = run(R"sh(set -e; mkdir -p traces; export SLURM_JOB_ID=7 SLURM_JOB_USER=ann
            prolog() {
                $PREFIX/share/spur/site/task-prolog "$@" >lines 2>told
                while read -r verb rest; do $verb "$rest"; done <lines
            }
            ours() { export | sed -nE 's/^declare -x ((SPUR|LD_PRELOAD|ASAN).*)/\1/p'; }
            unset ASAN_OPTIONS
            )sh" + script);
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        EXPECT_EQ(outcome.err, "");
        return outcome.out;
    }

    void SetUp() override {
        Launches::SetUp();
#ifdef __SANITIZE_ADDRESS__
        GTEST_SKIP() << "the prolog does not preload a sanitizer";
#endif
    }
};

// A limit that the user gave would be used up by the rings of the first few.
TEST_F(Site, ItsSizeLimitFoldsButNeverStops) {
    in_job("prolog $PWD/traces SPUR_MAX_SIZE=1M; for i in $(seq 16); do rounds 1 1000000 0; done");
    const Json summary = json_of("summary traces/ann/7.batch.spur");
    EXPECT_EQ(summary["complete"], true);
    EXPECT_THAT(warning_codes(summary), testing::Contains("folded"));
    EXPECT_EQ(sum_of(event_of(summary, "sweep"), "count"), 16 * 1000000);
    EXPECT_LE(std::stol(output_of("du -sb traces")), (1 + 16) << 20) << "a MiB more for each process";
}

TEST_F(Site, StepsAndRestartsHaveTheirOwnFolders) {
    EXPECT_EQ(in_job(R"sh(prolog $PWD/traces; echo ${SPUR_OUTPUT#$PWD/}
        SLURM_STEP_ID=3 prolog $PWD/traces; echo ${SPUR_OUTPUT#$PWD/}
        SLURM_STEP_ID=0 SLURM_RESTART_COUNT=2 prolog $PWD/traces; echo ${SPUR_OUTPUT#$PWD/} ${LD_PRELOAD//$PREFIX/})sh"),
              "traces/ann/7.batch.spur\ntraces/ann/7.3.spur\n"
              "traces/ann/7.0.restart2.spur /lib/libspur.so.0:/lib/libspur-mpi.so.0\n");
}

TEST_F(Site, TheUsersSettingsWinAndRemain) {
    const std::string users = "ASAN_OPTIONS=\"a=1\"\nLD_PRELOAD=\"libm.so.6:libdl.so.2\"\nSPUR_MAX_SIZE=\"5G\"\n";
    const std::string start = R"sh(export LD_PRELOAD=libm.so.6 SPUR_MAX_SIZE=5G ASAN_OPTIONS=a=1
        prolog $PWD/traces SPUR_MAX_SIZE=1G SPUR_NO_IO=1; [ $SPUR_MAX_SIZE$SPUR_SITE_NO_IO = 5G1 ]; LD_PRELOAD+=:libdl.so.2
        )sh";
    EXPECT_EQ(in_job(start + "SPUR_NO_SITE=1 prolog $PWD/traces; ours"), users);
    EXPECT_EQ(
        in_job(
            start +
            R"sh(spur record -o t bash -c 'echo $SPUR_MAX_SIZE$SPUR_NO_IO${!SPUR_SITE*} ${LD_PRELOAD//$PREFIX/}' 2>said)sh"),
        "5G libm.so.6:libdl.so.2:/lib/libspur.so.0:/lib/libspur-mpi.so.0\n");
}

TEST_F(Site, AUsersSettingThatEqualsTheSitesRemains) {
    EXPECT_EQ(in_job(R"sh(prolog $PWD/traces SPUR_NO_IO=1; export SPUR_NO_IO=1
        spur record -o t printenv SPUR_NO_IO 2>said; SPUR_NO_SITE=1 prolog $PWD/traces; ours)sh"),
              "1\nSPUR_NO_IO=\"1\"\n");
}

TEST_F(Site, ItsSettingsAreDefaultsOfTheRecorder) {
    in_job("prolog $PWD/traces SPUR_PROFILE=1; serial events 5; SLURM_STEP_ID=0 prolog $PWD/traces SPUR_PROFILE=1; "
           "SPUR_PROFILE=0 serial events 5");
    EXPECT_TRUE(json_of("summary traces/ann/7.batch.spur").contains("folded"));
    EXPECT_FALSE(json_of("summary traces/ann/7.0.spur").contains("folded"));
}

TEST_F(Site, AListThatWasExtendedWithBlanksLosesOnlySpursPart) {
    EXPECT_EQ(in_job(R"sh(prolog $PWD/traces; LD_PRELOAD="libdl.so.2 $LD_PRELOAD libm.so.6" ASAN_OPTIONS+=,a=1
        spur record -o t bash -c 'echo ${LD_PRELOAD//$PREFIX/}' 2>said; SPUR_NO_SITE=1 prolog $PWD/traces; ours)sh"),
              "libdl.so.2 libm.so.6:/lib/libspur.so.0:/lib/libspur-mpi.so.0\n"
              "ASAN_OPTIONS=\"a=1\"\nLD_PRELOAD=\"libdl.so.2 libm.so.6\"\n");
}

TEST_F(Site, ABadSettingIsToldToTheAdministratorAndNotToAJob) {
    EXPECT_EQ(in_job(R"sh(echo nonsense >bad.filter
        for setting in SPUR_MAX_SIZE=2,5G SPUR_MAXSIZE=2G SPUR_SAVE_PERIOD={1min,3601} SPUR_NO_IO=ja SPUR_SAMPLE=fast \
            SPUR_FILTER=$PWD/{missing,bad.filter} PATH=/bin; do
            prolog $PWD/traces SPUR_PROFILE=1 $setting; ours; grep -qF "$setting" told || echo "silent on $setting"
            SLURM_TASK_PID=1 prolog $PWD/traces $setting; ours; cat told
        done)sh"),
              "");
}

TEST_F(Site, WhatItAcceptsSpurRecordAcceptsToo) {
    EXPECT_EQ(
        in_job(
            R"sh(for setting in SPUR_MAX_SIZE={1M,0.1g,0.05T,102400M,99999TiB} SPUR_SAVE_PERIOD={1,3600s} SPUR_NO_IO=on \
            SPUR_RESOLUTION={1ns,999us,1ms} SPUR_SAMPLE={auto,1Hz,10000} 'SPUR_EXCLUDE=MPI_T*'; do
            prolog $PWD/traces "$setting"; cat told; env "$setting" spur record -f -o t true 2>said || cat said
        done)sh"),
        "");
}

TEST_F(Site, AnotherJobOfTheSameNumberIsAnotherRun) {
    EXPECT_EQ(in_job(R"sh(run_of() { "$@" $PREFIX/share/spur/site/task-prolog $PWD/traces | grep 'export SPUR_RUN'; }
        { run_of; run_of timeout 60; run_of setsid -w; } | uniq | wc -l)sh"),
              "2\n");
}

TEST_F(Site, WhatIsWrongOnlySwitchesItOff) {
    EXPECT_EQ(in_job(R"sh(mkdir linked elsewhere 'a b' a%b; ln -s ../elsewhere linked/ann
        for root in "" traces $PWD/missing $PWD/linked "$PWD/a b" $PWD/a%b; do prolog "$root"; ours; done
        SLURM_JOB_ID= prolog $PWD/traces; ours
        mkdir -p bare/share/spur/site; cp $PREFIX/share/spur/site/task-prolog bare/share/spur/site
        PREFIX=$PWD/bare prolog $PWD/traces; ours
        SPUR_SITE='%=%PATH=/bin%SPUR_$(touch made)=1' SPUR_NO_SITE=1 prolog $PWD/traces; ours; test ! -e made)sh"),
              "");
}

TEST_F(Site, AFolderOfAnotherUserIsNotUsed) {
    if (run("mkdir -p traces/ann && chown nobody traces/ann && [ ! -O traces/ann ]").status != 0)
        GTEST_SKIP() << "this needs the right to give a folder away";
    EXPECT_EQ(in_job("prolog $PWD/traces; ours"), "");
}

TEST_F(Site, TheModuleRecordsTheRestOfAJobUntilItIsUnloaded) {
    EXPECT_EQ(in_job(R"sh(mkdir modules; cat >modules/spur-record <<TEXT
#%Module1.0
set traces $PWD/traces
set settings {SPUR_MAX_SIZE=1G}
source $PREFIX/share/spur/site/module.tcl
TEXT
        . /usr/share/modules/init/bash; module use $PWD/modules; unset SLURM_JOB_ID
        module load spur-record; ours; module unload spur-record
        export PBS_JOBID=9.head; module load spur-record; echo $SPUR_SITE_MAX_SIZE
        mpirun -np 2 $SOURCE/tests/clusters/ring >/dev/null
        module unload spur-record; module load spur-record; mpirun -np 2 $SOURCE/tests/clusters/ring >/dev/null
        LD_PRELOAD+=" libm.so.6"; module unload spur-record; echo $LD_PRELOAD; unset LD_PRELOAD; ours
        SPUR_NO_SITE=1 module load spur-record; ours)sh"),
              "1G\nlibm.so.6\n");
    const Json summary = json_of("summary traces/ann/9.head.batch.spur");
    EXPECT_EQ(summary["ranks"], 4);
    EXPECT_EQ(summary["messages"]["matched"], 4);
}
