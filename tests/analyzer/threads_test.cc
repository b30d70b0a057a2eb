/* Waits between threads, on a few lines of trace whose figures are worked out by hand. */
#include <gmock/gmock.h>

#include "tests/analyzer/thread_script.h"

using testing::HasSubstr;
using testing::Not;

namespace {

class Threads : public Explained {
public:
    explicit Threads(const std::string &text, const analysis_options &options = {})
        : Explained(ThreadScript(text), options) {}

    ByPath costs(level wanted) const { return costs_of(*this, explanation->causes, wanted); }
    ByPath idle() const { return costs_of(*this, explanation->idle); }
    double sum(pattern wanted) const { return waits(wanted).at(0); }
    double total(quantity wanted) const { return table("", wanted).at(0); }
};

/* They arrive at 1, 4 and 2. */
const std::string uneven =
    "rank 0 fork,req=3" BEGIN "0..1 work 1..5 omp_barrier 5" END "join"
    " thread 0" BEGIN "0..4 work 4..5 omp_barrier 5" END " thread 0" BEGIN "0..2 work 2..5 omp_barrier 5" END;

TEST(ThreadBarrier, EachWaitsForTheLastAndTheRestIsTheRuntimes) {
    Threads run(uneven);
    EXPECT_EQ(run.sum(PATTERN_THREAD_BARRIER), 3 + 0 + 2);
    EXPECT_EQ(run.total(QUANTITY_COMPUTE), 7);
    EXPECT_EQ(run.total(QUANTITY_COMM), 3);
    EXPECT_EQ(run.costs(LEVEL_THREADS), (ByPath{{"omp_parallel/work", 5}}));
    EXPECT_EQ(run.explanation->causes.list.items[0].thread, 1U);
    EXPECT_EQ(run.critical_path(), (ByPath{{"omp_parallel/work", 4}, {"omp_parallel/omp_barrier", 1}}));
    EXPECT_DOUBLE_EQ(run.factor_of(FACTOR_PARALLEL), 7.0 / 15);
    EXPECT_DOUBLE_EQ(run.factor_of(FACTOR_THREAD_BALANCE), 10.0 / 15);
    EXPECT_DOUBLE_EQ(run.factor_of(FACTOR_SCHEDULING), 7.0 / 10);
    EXPECT_DOUBLE_EQ(run.factor_of(FACTOR_SERIAL_REGION), 1);
    EXPECT_THAT(run.opening(), HasSubstr("5 s of waiting is caused by `work`, on thread 1"));
}

TEST(ThreadBarrier, SummaryFindsTheSameWithoutHistories) {
    Analysis run{ThreadScript(uneven)};
    EXPECT_EQ(run.waits(PATTERN_THREAD_BARRIER), PerRank{5});
    EXPECT_EQ(run.table(MAIN_STAGE_NAME "/omp_barrier", QUANTITY_SYNC), PerRank{5});
}

TEST(ThreadBarrier, AQuickThreadMayBeAtTheNextBeforeASlowOneHasLeft) {
    Threads run("rank 0 +pthread_barrier_wait blocked,code=3,req=9 2 -pthread_barrier_wait"
                " 3 +pthread_barrier_wait blocked,code=3,req=9 8 -pthread_barrier_wait"
                " thread 0 tick 2 +pthread_barrier_wait blocked,code=3,req=9 5 -pthread_barrier_wait"
                " 8 +pthread_barrier_wait blocked,code=3,req=9 8 -pthread_barrier_wait");
    EXPECT_EQ(run.sum(PATTERN_THREAD_BARRIER), 2 + 5);
}

TEST(ThreadBarrier, ANestedTeamHasItsOwn) {
    Threads run("rank 0 0..9 alone"
                " thread 0 fork,req=2 team_begin,tag=2 1..4 omp_barrier 4 team_end,tag=2 join"
                " thread 0 team_begin,tag=2 0..4 inner 4..4 omp_barrier 4 team_end,tag=2 thread_end,req=5");
    EXPECT_EQ(run.sum(PATTERN_THREAD_BARRIER), 3);
    EXPECT_EQ(run.total(QUANTITY_IDLE), 0);
}

/* Thread 1 waits from 0 to 2 for the task, and runs it until 7. The main thread waits from 3 for that. */
TEST(Tasks, ThoseRunInABarrierAreNoWait) {
    Threads run("rank 0 fork,req=2" BEGIN "0..2 prepare 2 task_create,tag=1,req=1 3..7 omp_barrier 7" END "join"
                " thread 0" BEGIN "+omp_barrier 2 task_switch,tag=1,req=1 2..7 omp_task 7 task_complete,tag=1,req=1"
                " -omp_barrier" END);
    EXPECT_EQ(run.sum(PATTERN_THREAD_BARRIER), 2 + 4);
    EXPECT_EQ(run.total(QUANTITY_COMPUTE), 3 + 5);
    EXPECT_EQ(run.critical_path(), (ByPath{{"omp_parallel/prepare", 2}, {"omp_parallel/omp_barrier/omp_task", 5}}));
}

/* Both tasks exist at 0. The second cannot start before the first has ended at 5, and then takes 1 to. */
TEST(Tasks, OneThatDependsOnAnotherIsAwaitedUntilThatEnds) {
    Threads run("rank 0 fork,req=2" BEGIN "task_create,tag=1,req=1 task_create,tag=1,req=2 +omp_barrier"
                " task_switch,tag=1,req=1 0..5 omp_task 5 task_complete,tag=1,req=1 8 -omp_barrier" END "join"
                " thread 0" BEGIN "+omp_barrier 6 task_switch,tag=1,req=2 6..8 omp_task 8 task_complete,tag=1,req=2"
                " -omp_barrier" END);
    EXPECT_EQ(run.sum(PATTERN_THREAD_BARRIER), 5 + 3);
    EXPECT_EQ(run.total(QUANTITY_COMM), 1);
    EXPECT_EQ(run.critical_path(),
              (ByPath{{"omp_parallel/omp_barrier", 1}, {"omp_parallel/omp_barrier/omp_task", 5 + 2}}));
}

TEST(Tasks, ATaskwaitEndsWithTheTask) {
    Threads run("rank 0 fork,req=2" BEGIN "task_create,tag=1,req=1 1..7 omp_taskwait 7..7 omp_barrier 7" END "join"
                " thread 0" BEGIN "+omp_barrier task_switch,tag=1,req=1 0..6 omp_task 6 task_complete,tag=1,req=1"
                " 7 -omp_barrier" END);
    EXPECT_EQ(run.sum(PATTERN_THREAD_WAIT), 5);
}

TEST(Locks, AWaitEndsWithTheReleaseAndIsDueToWhatTheHolderDidMeanwhile) {
    Threads run("rank 0..10 before 10..15 holding 15 release,req=7"
                " thread 0..12 other 12 +pthread_mutex_lock blocked:100,req=7 16 acquire,req=7 -pthread_mutex_lock");
    EXPECT_EQ(run.sum(PATTERN_LOCK), 3);
    EXPECT_EQ(run.costs(LEVEL_LOCK), (ByPath{{"holding", 3}}));
}

/* The third waits 8: 4 while the second waits too, which is passed on to the first. */
TEST(Locks, AQueueIsChargedToEachHolder) {
    Threads run(
        "rank 0..4 first 4 release,req=7"
        " thread 0 +omp_critical 4 acquire,req=7 +omp_block 4..8 second 8 -omp_block release,req=7 -omp_critical"
        " thread 0 +omp_critical 8 acquire,req=7 -omp_critical");
    EXPECT_EQ(run.sum(PATTERN_LOCK), 4 + 8);
    EXPECT_EQ(run.costs(LEVEL_LOCK), (ByPath{{"first", 4 + 4}, {"omp_critical/omp_block/second", 4}}));
}

TEST(Locks, OneWhoseReleaseIsNotInTheTraceIsStillAWait) {
    Threads run("rank 2 +pthread_mutex_lock blocked,req=7 6 acquire,req=7 -pthread_mutex_lock");
    EXPECT_EQ(run.sum(PATTERN_LOCK), 4);
    EXPECT_EQ(run.explanation->unexplained_ticks, 4);
}

TEST(Locks, WithoutItsReleaseAWaitIsDueToTheHolderThatItFound) {
    const std::string waiter = "rank 2 +pthread_mutex_lock blocked:101,req=7 6 acquire,req=7 -pthread_mutex_lock";
    EXPECT_EQ(Threads(waiter + " thread 0..7 holding").explanation->unexplained_ticks, 4) << "it has no history";
    Threads run(waiter + " thread 0..7 holding 7 release,req=8");
    EXPECT_EQ(run.sum(PATTERN_LOCK), 4);
    EXPECT_EQ(run.costs(LEVEL_LOCK), (ByPath{{"holding", 4}}));
}

TEST(Locks, OneHeldWhileAMessageIsAwaitedLeadsToTheSender) {
    Threads run("rank 0 +pthread_mutex_lock blocked:101,req=7 6 acquire,req=7 -pthread_mutex_lock 7 tick"
                " thread 0..6 MPI_Recv recv:1 6 release,req=7"
                " rank 0..6 late 6..6 MPI_Send send:0");
    EXPECT_EQ(run.causes(), (ByPath{{"late@1", 6 + 6}}));
    EXPECT_EQ(run.critical_path(), (ByPath{{"late", 6}, {"", 1}}));
}

TEST(ThreadWaits, AJoinIsDueToWhatTheThreadDidSinceItsStart) {
    Threads run("rank 0..5 setup 5 thread_create,req=1 +pthread_join blocked,code=2,req=1 9 thread_joined,req=1"
                " -pthread_join thread 5 thread_begin,req=1 5..8 job 8 thread_end,req=1");
    EXPECT_EQ(run.sum(PATTERN_THREAD_WAIT), 3);
    EXPECT_EQ(run.costs(LEVEL_THREADS), (ByPath{{"job", 3}}));
    EXPECT_EQ(run.critical_path(), (ByPath{{"setup", 5}, {"job", 3}, {"pthread_join", 1}}));
}

TEST(ThreadWaits, TheCriticalPathOutlastsAMainThreadThatEndsAlone) {
    Threads run(
        "rank 0..2 setup 2 thread_create,req=1 3 thread_end thread 2 thread_begin,req=1 2..8 job 8 thread_end,req=1");
    EXPECT_EQ(run.critical_path(), (ByPath{{"setup", 2}, {"job", 6}}));
}

TEST(ThreadWaits, AMainThreadThatOnlyJoinsLeavesItsCoreToTheOthers) {
    Threads run(
        "rank 0 thread_create,req=1 thread_create,req=2 +pthread_join blocked,code=2,req=1 8 thread_joined,req=1"
        " -pthread_join thread 0 thread_begin,req=1 0..8 job 8 thread_end,req=1"
        " thread 0 thread_begin,req=2 0..8 job 8 thread_end,req=2");
    EXPECT_EQ(run.explanation->most_threads, 2U);
    EXPECT_EQ(run.factor_of(FACTOR_PARALLEL), 1);
    EXPECT_THAT(run.opening(), Not(HasSubstr("caused")));
}

TEST(ThreadWaits, AConditionIsAwaitedUntilItsSignalAndThenItsMutex) {
    Threads run("rank 1 +pthread_cond_wait blocked,code=1,req=5 9 woken,req=5 acquire,req=7 -pthread_cond_wait"
                " thread 0..6 produce 6 signal,req=5 8 release,req=7");
    EXPECT_EQ(run.sum(PATTERN_THREAD_WAIT), 5);
    EXPECT_EQ(run.sum(PATTERN_LOCK), 2);
}

TEST(ThreadWaits, AnotherToolsConditionsGoByTheirCalls) {
    Threads run("rank 1..9 pthread_cond_wait thread 0..6 produce 6..7 pthread_cond_signal");
    EXPECT_EQ(run.sum(PATTERN_THREAD_WAIT), 5);
}

TEST(ThreadWaits, OneThatAPeerEndsHasACause) {
    Threads run("spurs rank 0..9 tick thread 0..7 slow 7 signal,req=5"
                " thread 0..2 quick 2 +pthread_cond_wait blocked,code=1,req=5 7 woken,req=5 -pthread_cond_wait");
    EXPECT_EQ(run.explanation->workless_ticks, 0U);
    EXPECT_EQ(run.costs(LEVEL_THREADS), (ByPath{{"slow", 5}}));
}

TEST(Pools, HelpersThatWaitForWorkAreNoProblem) {
    const std::string helper = " thread 0 +pthread_cond_wait blocked,code=1,req=5 9 woken,req=5 -pthread_cond_wait";
    Threads run("spurs rank 0..9 solve 9 signal,req=5" + helper + helper);
    EXPECT_EQ(run.sum(PATTERN_THREAD_WAIT), 18);
    EXPECT_EQ(run.causes(), ByPath{});
    EXPECT_EQ(run.explanation->workless_ticks, 18U);
    EXPECT_EQ(run.idle(), (ByPath{{"solve", 18}}));
    EXPECT_EQ(run.factor_of(FACTOR_PARALLEL), 1);
    EXPECT_THAT(run.opening(), HasSubstr("None of the run is waiting"));
}

TEST(Pools, AHelperThatIsNeverWokenWasIdleAndLeftNothingOpen) {
    Threads run("spurs rank 0..9 solve thread 0 +pthread_cond_timedwait blocked,code=1,req=5 4 -pthread_cond_timedwait"
                " +pthread_cond_wait blocked,code=1,req=5");
    EXPECT_EQ(run.total(QUANTITY_IDLE), 4);
    EXPECT_EQ(run.total(QUANTITY_SYNC), 0);
    EXPECT_EQ(run.warning(FINDING_NEVER_LEFT), "");
}

/* The worker is idle from 4 to 7, and after 9. It could have worked from 0 to 2 too. */
const std::string serial = "rank 0..2 read 2 fork,req=2" BEGIN "4..4 omp_barrier 4" END
                           "join 4..7 sort 7 fork,req=2" BEGIN "9..9 omp_barrier 9" END "join 9..10 write"
                           " thread 2" BEGIN "4..4 omp_barrier 4" END "7" BEGIN "9..9 omp_barrier 9" END;

TEST(Idle, IsAWorkersTimeBetweenRegionsAndIsChargedToTheSerialCode) {
    Threads run(serial);
    EXPECT_EQ(run.total(QUANTITY_IDLE), 3 + 1);
    EXPECT_EQ(run.total(QUANTITY_SYNC), 0);
    EXPECT_EQ(run.idle(), (ByPath{{"read", 2}, {"sort", 3}, {"write", 1}}));
    EXPECT_DOUBLE_EQ(run.factor_of(FACTOR_SERIAL_REGION), 14.0 / 20);
    EXPECT_THAT(run.opening(),
                HasSubstr("Serial code loses 30%: other threads have no work for 3 s while one is in `sort`"));
}

/* The main thread takes 1 to start the region, and the worker 3 to wake. */
TEST(Idle, StartingAndWakingAreLostToScheduling) {
    Threads run("rank 0 fork,req=2" BEGIN END "join fork,req=2 1" BEGIN "4..4 omp_barrier 4" END "join"
                " thread 0" BEGIN END "3" BEGIN "4..4 omp_barrier 4" END);
    EXPECT_EQ(run.total(QUANTITY_COMM), 1);
    EXPECT_EQ(run.total(QUANTITY_IDLE), 3);
    EXPECT_EQ(run.factor_of(FACTOR_SCHEDULING), 4.0 / 8);
    EXPECT_EQ(run.factor_of(FACTOR_SERIAL_REGION), 1);
}

TEST(Idle, IsCutToTheWindow) {
    analysis_options options{};
    options.selection.from_s = 5;
    options.selection.to_s = 8;
    Threads run(serial, options);
    EXPECT_EQ(run.total(QUANTITY_IDLE), 2);
    EXPECT_EQ(run.idle(), (ByPath{{"sort", 2}}));
}

TEST(Idle, AKilledWorkerLeftItsLastBarrierWhenTheMainThreadDid) {
    Threads run("rank 0 fork,req=2" BEGIN "3..3 omp_barrier 3" END "join +loop 20 cut"
                " thread 0" BEGIN "1 +omp_barrier 20 cut");
    EXPECT_EQ(run.sum(PATTERN_THREAD_BARRIER), 2);
    EXPECT_EQ(run.total(QUANTITY_IDLE), 17);
    EXPECT_EQ(run.explanation->endings.blocked.ranks.count, 0U);
}

/* The main threads of both wait 4 for their workers. Rank 1 then has 2 more of serial code. */
TEST(Levels, WaitsThatBothRanksHaveAmongTheirThreadsDoNotExplainOneBetweenThem) {
    const std::string start = "rank 0 fork,req=2" BEGIN "0..4 omp_barrier 4" END "join ";
    const std::string worker = " thread 0" BEGIN "0..4 work 4..4 omp_barrier 4" END;
    Threads run(start + "4..6 MPI_Barrier barrier" + worker + start + "4..6 serial 6..6 MPI_Barrier barrier" + worker);
    EXPECT_EQ(run.costs(LEVEL_RANKS), (ByPath{{"serial", 2}}));
    EXPECT_EQ(run.costs(LEVEL_THREADS), (ByPath{{"omp_parallel/work", 8}}));
    EXPECT_DOUBLE_EQ(run.factor_of(FACTOR_PROCESS), 5.0 / 6);
    EXPECT_DOUBLE_EQ(run.factor_of(FACTOR_THREAD), 10.0 / 20);
    EXPECT_DOUBLE_EQ(run.factor_of(FACTOR_PARALLEL), 10.0 / 24);
}

TEST(Levels, ARankThatIsLateForOneSlowThreadIsTracedToThatThread) {
    Threads run("rank 0..4 MPI_Barrier barrier"
                " rank 0 fork,req=2" BEGIN "0..4 omp_barrier 4" END "join 4..4 MPI_Barrier barrier"
                " thread 0" BEGIN "0..4 work 4..4 omp_barrier 4" END);
    EXPECT_EQ(run.costs(LEVEL_THREADS), (ByPath{{"omp_parallel/work", 4 + 4}}));
}

/* Rank 0's threads compute for 2 and rank 1's for 8. Then one of each reduces, while the other is at the barrier. */
std::string reducing(bool on_worker) {
    std::string text;
    for (const std::string end : {"2", "8"}) {
        const std::string work = "0.." + end + " work ";
        const std::string reduces = work + end + "..8 MPI_Allreduce allreduce 8..8 omp_barrier 8";
        const std::string waits = work + end + "..8 omp_barrier 8";
        text += " rank 0 fork,req=2" BEGIN + (on_worker ? waits : reduces) + END "join thread 0" BEGIN +
                (on_worker ? reduces : waits) + END;
    }
    return text;
}

TEST(Levels, WaitsBehindTheMainThreadsMpiCallAreNoImbalanceAmongThreads) {
    Threads run(reducing(false));
    EXPECT_DOUBLE_EQ(run.factor_of(FACTOR_PROCESS), 5.0 / 8);
    EXPECT_EQ(run.factor_of(FACTOR_THREAD_BALANCE), 1);
    EXPECT_EQ(run.factor_of(FACTOR_SERIAL_REGION), 1);
}

TEST(Levels, TheLateRankIsNamedWhereAWorkerCallsMpi) {
    Threads run(reducing(true));
    EXPECT_THAT(run.opening(), HasSubstr("Threads wait 6 s for one that is in MPI"));
    EXPECT_THAT(run.opening(), HasSubstr("work` on rank 1"));
}

TEST(Folds, KeepTheirCountsAndWaits) {
    Threads run(
        "rank 0 fork,req=2 team_begin,tag=1 fold,calls=50 +omp_parallel 2 fold,calls=100 +omp_barrier"
        " waited:101,req=5 8 -omp_barrier" END "join"
        " thread 0 team_begin,tag=1 fold,calls=50 +omp_parallel 7 fold,calls=100 +omp_barrier 8 -omp_barrier" END);
    Analysis table{ThreadScript("rank 0 fold,calls=50 +outer fold,calls=70 +inner 3 -inner 5 -outer 5..6 outer")};
    EXPECT_EQ(table.table(MAIN_STAGE_NAME "/outer", QUANTITY_CALLS), PerRank{51});
    EXPECT_EQ(table.tree("outer/inner", QUANTITY_CALLS), PerRank{70});
    EXPECT_EQ(table.tree("outer/inner", QUANTITY_TIME), PerRank{3});
    EXPECT_EQ(run.sum(PATTERN_THREAD_BARRIER), 5);
    EXPECT_EQ(run.costs(LEVEL_THREADS), (ByPath{{"omp_parallel", 5}}));
}

TEST(ThreadHangs, TwoMutexesInOppositeOrders) {
    Threads run("rank 0 thread_create,req=1 +pthread_join blocked,code=2,req=1 9 cut"
                " thread 0 thread_begin,req=1 +ab 1 +pthread_mutex_lock blocked:102,req=8 9 cut"
                " thread 0 +ba 1 +pthread_mutex_lock blocked:101,req=7 9 cut");
    EXPECT_EQ(run.deadlocks(), (std::vector<std::vector<uint32_t>>{{0}}));
    EXPECT_THAT(run.opening(),
                HasSubstr("Deadlock on rank 0: thread 1 waits in `ab > pthread_mutex_lock` for thread 2, "
                          "which waits in `ba > pthread_mutex_lock` for thread 1."));
    EXPECT_EQ(run.sum(PATTERN_LOCK), 16);
}

TEST(ThreadHangs, ALockThatChangedHandsIsHeldByItsLastTaker) {
    Threads run("rank 0 +pthread_mutex_lock blocked:101,req=7 9 cut thread 1 release,req=7"
                " thread 2 acquire,req=7 +stuck 9 cut");
    EXPECT_TRUE(run.deadlocks().empty());
    EXPECT_THAT(run.opening(), HasSubstr("for a lock that thread 2 holds. Thread 2 of rank 0 is still in `stuck`."));
}

TEST(ThreadHangs, ALockHeldByAThreadThatWaitsForAMessageClosesACycleOfRanks) {
    Threads run(
        "rank 0..0 MPI_Init 1 +pthread_mutex_lock blocked:101,req=7 9 cut thread 0 +MPI_Recv awaits_recv:1 9 cut"
        " rank 0 +MPI_Recv awaits_recv:0 9 cut");
    ASSERT_EQ(run.deadlocks().size(), 1U);
    EXPECT_THAT(run.deadlocks()[0], testing::UnorderedElementsAre(0, 1));
    EXPECT_THAT(run.opening(), HasSubstr("a lock that thread 1 holds"));
}

TEST(ThreadHangs, ABarrierInACriticalSection) {
    Threads run("rank 0 fork,req=2" BEGIN "+omp_critical acquire,req=7 +omp_block 1 +omp_barrier 9 cut"
                " thread 0" BEGIN "1 +omp_critical blocked:100,req=7 9 cut");
    EXPECT_EQ(run.explanation->endings.thread_deadlocks.count, 1U);
}

TEST(ThreadHangs, AWaitForASignalIsNoProofOfADeadlock) {
    Threads run("spurs rank 0 +pthread_cond_wait blocked,code=1,req=5 9 cut"
                " thread 0 +pthread_cond_wait blocked,code=1,req=6 9 cut");
    EXPECT_TRUE(run.deadlocks().empty());
    EXPECT_THAT(run.opening(), HasSubstr("Rank 0 waits in `pthread_cond_wait` for a signal or a semaphore."));
}

} // namespace
