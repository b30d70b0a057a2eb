// POSIX threads under a plain `spur record`: their waits, what leaves no record, and that they behave as without spur.
#include "tests/threads/threads.h"

namespace {

class Pthreads : public Threads {
protected:
    void build_app() const { build("gcc", "programs/pthreads.c -o app"); }
};

TEST_F(Pthreads, FindsEachKindOfWaitAndWhoCausedIt) {
    build_app();
    const std::map<std::string, std::string> calls = {
        {"mutex", "pthread_mutex_lock"}, {"writer", "pthread_rwlock_wrlock"},      {"signalled", "pthread_cond_wait"},
        {"posted", "sem_wait"},          {"woken_too_early", "pthread_cond_wait"}, {"joined", "pthread_join"},
        {"met", "pthread_barrier_wait"}};
    for (const auto &[mode, call] : calls) {
        SCOPED_TRACE(mode);
        const Json waits = expect_own_waits("./app " + mode);
        EXPECT_THAT(waits["waits"][0]["path"], ElementsAre(call));
        EXPECT_EQ(waits["causes"][0]["thread"], 1);
        const Json &stack = waits["waits"][0]["stack"];
        const auto own = std::find_if(stack.begin(), stack.end(),
                                      [wanted = mode](const Json &frame) { return frame["function"] == wanted; });
        ASSERT_NE(own, stack.end());
        EXPECT_LE(own - stack.begin(), is_sanitized + (mode == "signalled"));
        EXPECT_TRUE(mode != "mutex" || (*own)["line"] == line_of("pthreads.c", "mutex"));
    }
    must_record("spur record -f -o t --no-pthreads ./app mutex");
    EXPECT_EQ(count_of("pthread_"), 0);
}

TEST_F(Pthreads, AJoinWaitsForTheDestructorsOfKeys) {
    build_app();
    EXPECT_EQ(expect_own_waits("./app destroyed")["causes"][0]["thread"], 1);
}

TEST_F(Pthreads, FreeLocksAndParkedThreadsLeaveNothing) {
    build_app();
    must_record("spur record -f -o t --no-sample ./app uncontended");
    EXPECT_EQ(count_of("pthread_"), 2) << "one start and one join";
    EXPECT_LT(record_count(), 20);
    must_record("spur record -f -o t ./app parked");
    EXPECT_EQ(count_of("pthread_create"), 3);
    EXPECT_EQ(thread_count(), 2);
}

TEST_F(Pthreads, AThreadKeepsTheTimeoutsFromBeforeItAppeared) {
    build_app();
    for (const std::string mode : {"many_timeouts", "few_timeouts"}) {
        const double parked_s = Json::parse(must_record("spur record -f -o t ./app " + mode).out)["parked_s"];
        const Json summary = json_of("summary t");
        EXPECT_NEAR(sum_of(event_of(summary, "sem_timedwait"), "time_s"), parked_s, 0.25 * parked_s) << mode;
        EXPECT_THAT(summary["warnings"].dump(), testing::Not(HasSubstr("are missing")));
        expect_valid_archive();
    }
    EXPECT_EQ(count_of("sem_timedwait"), 8);
}

TEST_F(Pthreads, FloodsAreCountedAndThreadsCapped) {
    build_app();
    must_record("spur record -f -o t ./app barrier_flood");
    EXPECT_EQ(count_of("pthread_barrier_wait"), 20000);
    expect_valid_archive();
    must_record("spur record -f -o t --no-sample ./app short_threads");
    EXPECT_EQ(count_of("pthread_create"), 10000);
    EXPECT_EQ(count_of("pthread_join"), 10000);
    EXPECT_LT(thread_count(), 300);
    must_record("spur record -f -o t --no-sample ./app crowd");
    EXPECT_LT(thread_count(), 300);
    EXPECT_THAT(json_of("summary t")["warnings"].dump(), HasSubstr("starts so many threads"));
    expect_valid_archive();
}

TEST_F(Pthreads, ThreadsThatNeverOverlapShareATrack) {
    build_app();
    for (const std::string options : {"--no-sample", "--sample=1000"}) {
        must_record("spur record -f -o t " + options + " ./app late_waves");
        EXPECT_LT(thread_count(), 80);
        EXPECT_EQ(count_of("pthread_barrier_wait"), 2 * 1030);
        EXPECT_EQ(output_of("spur dump t | grep -c ' thread_begin '"), "1030\n");
        const Json summary = json_of("summary t");
        EXPECT_THAT(summary["warnings"].dump(), Not(HasSubstr("starts so many threads")));
        EXPECT_EQ(sum_of(summary["total"], "idle_s"), 0) << "where there is no thread, none is idle";
        EXPECT_EQ(run("spur check t").status, 0);
        expect_valid_archive();
    }
    EXPECT_THAT(output_of("spur samples t"), HasSubstr("meet_and_work"));
}

// A process that stayed until the next heartbeat would be 0.8 s late every time.
TEST_F(Pthreads, AProcessEndsWithItsLastThread) {
    build_app();
    for (const std::string options : {"", "--no-sample"}) {
        double late_s = 1;
        for (int attempt = 0; attempt < 5 && late_s >= 0.4; attempt++)
            late_s = Json::parse(must_record("spur record -f -o t " + options + " ./app main_leaves").out)["late_s"];
        EXPECT_LT(late_s, 0.4) << options;
        EXPECT_THAT(json_of("summary t")["warnings"].dump(), testing::Not(HasSubstr("made no MPI call")));
        EXPECT_EQ(count_of("pthread_create"), 1);
    }
}

TEST_F(Pthreads, AMainThreadEndsAtItsPthreadExit) {
    build_app();
    must_record("spur record -o t --no-sample ./app other_exits");
    const auto last_s = [this](const std::string &thread) {
        return std::stod(output_of("spur dump t | awk '$1 == \"" + thread + "\" { last = $2 } END { print last }'"));
    };
    EXPECT_GT(last_s("0.1") - last_s("0.0"), 0.19) << "the other joins it, and then sleeps for 0.2 s";
    EXPECT_EQ(json_of("summary t")["complete"], true);
    expect_valid_archive();
}

TEST_F(Pthreads, KilledDeadlock) {
    build_app();
    expect_deadlock("./app deadlock");
    output_of("rm lines");
    expect_deadlock("./app late_deadlock", "6[4-9]");
}

TEST_F(Pthreads, ProcessesThatMerelyUseThreadsStayOut) {
    build_app();
    build("gcc", "-fopenmp programs/openmp.c -o launched");
    for (const std::string command : {"./app launcher", "sh -c './app joined; ./launched closing_barrier; true'"}) {
        must_record("LAUNCHED=./launched spur record -f -o t --no-sample -- " + command);
        EXPECT_EQ(json_of("summary t")["ranks"], 1) << command;
        EXPECT_EQ(count_of("!$omp parallel"), 9);
    }
}

// It has worked for long enough to join the trace, as a linker may.
TEST_F(Pthreads, AProcessWithOnlyThreadsIsNoRankBesideOthers) {
    build_app();
    build("gcc", "-fopenmp programs/openmp.c -o launched");
    must_record("spur record -o t --no-sample sh -c './app short_threads; ./launched closing_barrier; true'");
    const Json summary = json_of("summary t");
    EXPECT_EQ(summary["ranks"], 1);
    EXPECT_EQ(summary["helper_ranks"].size(), 1U);
}

TEST_F(Pthreads, ThreadsMakeNoSampledProcessAHelper) {
    build_app();
    must_record("spur record -o t --sample ./app two_workers");
    EXPECT_EQ(json_of("summary t")["ranks"], 3);
}

TEST_F(Pthreads, ThoseOfMpiAndOpenBlasLeaveNothing) {
    if (is_sanitized)
        GTEST_SKIP() << "the sanitizer hides who starts a thread";
    if (run("/usr/bin/python3 -c 'import mpi4py, numpy'").status != 0)
        GTEST_SKIP() << "this machine lacks mpi4py or NumPy";
    must_record("OPENBLAS_NUM_THREADS=2 spur record -o t mpirun -np 1 --bind-to none /usr/bin/python3 -c "
                "'import numpy; from mpi4py import MPI; MPI.COMM_WORLD.Barrier()'");
    EXPECT_EQ(thread_count(), 1);
    EXPECT_EQ(count_of("pthread_"), 0);
}

TEST_F(Pthreads, StdThread) {
    build("g++", "programs/std_threads.cc -o app");
    const Json waits = expect_own_waits("./app");
    EXPECT_EQ(waits["causes"][0]["thread"], 1);
    EXPECT_THAT(waits["waits"].dump(), HasSubstr("main::{lambda}::operator()"));
}

TEST_F(Pthreads, PythonsThreadsAndItsGlobalLock) {
    const Json waits = expect_own_waits("/usr/bin/python3 programs/python_threads.py");
    EXPECT_THAT(waits["waits"][0]["path"], ElementsAre("Python's GIL"));
    EXPECT_EQ(waits["waits"][0]["stack"][0]["function"], "main");
    EXPECT_EQ(waits["causes"][0]["thread"], 1);
}

TEST_F(Pthreads, BehaveAsTheCLibraryPromises) {
    build("gcc", "programs/harmless.c -ldl -o app");
    ASSERT_EQ(output_of("./app"), "all is as promised\n");
    for (const std::string options : {"", "--no-sample", "--no-pthreads"}) {
        EXPECT_EQ(must_record("spur record -f -o t " + options + " ./app").out, "all is as promised\n");
        EXPECT_EQ(count_of("pthread_mutex_timedlock"), options == "--no-pthreads" ? 0 : 1);
        expect_valid_archive();
    }
}

TEST_F(Pthreads, TheCLibrarysTimeUnderAStandInIsNotSpurs) {
    if (is_sanitized || !has_perf())
        GTEST_SKIP() << "this needs perf_event_open, and a recorder without a sanitizer";
    build_app();
    must_record("spur record -o t --sample=2000 ./app busy_locking");
    EXPECT_GT(named(json_of("summary t")["libraries"], "C library and language runtimes")["percent"], 40)
        << "the unlock, which is a tail call, has about 20";
}

TEST_F(Pthreads, AnAllocatorMayLock) {
    if (is_sanitized)
        GTEST_SKIP() << "the sanitizer's allocator must be the process's";
    build("gcc", "-fno-builtin programs/locking_malloc.c -o app");
    must_record("spur record -o t --no-sample ./app");
    EXPECT_GT(count_of("pthread_mutex_lock"), 0);
    expect_valid_archive();
}

} // namespace
