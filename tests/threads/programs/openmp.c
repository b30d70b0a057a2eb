/* OpenMP's constructs, with a planted wait of each kind. The argument chooses one. */
#include <omp.h>
#include <semaphore.h>
#include <unistd.h>

#include "stopwatch.h"

enum { THREADS = 3, ROUNDS = 3, LATE_MS = 100 };

static double arrivals[THREADS];

/* Thread 1 is late. */
static inline void uneven_work(int number) {
    work_ms(number == 1 ? LATE_MS : 5);
    arrivals[number] = now_s();
}

NOT_INLINED static void relax(void) {
#pragma omp parallel num_threads(THREADS) /* relax */
    uneven_work(omp_get_thread_num());
}

static void closing_barrier(void) {
    double waited_s = 0;
    for (int round = 0; round < ROUNDS; round++) {
        relax();
        waited_s += barrier_wait_s(arrivals, THREADS);
    }
    expect("thread_barrier_s", waited_s);
}

NOT_INLINED static void compute_ms(long ms) {
    struct timespec now = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    for (long end_ms = now.tv_sec * 1000 + now.tv_nsec / 1000000 + ms;
         now.tv_sec * 1000 + now.tv_nsec / 1000000 < end_ms;) {
        for (volatile int i = 0; i < 100000; i++) {
        }
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    }
}

/* For samples to find. */
NOT_INLINED static void busy_worker(void) {
#pragma omp parallel num_threads(2) /* busy worker */
    if (omp_get_thread_num() == 1)
        compute_ms(400);
    (void)now_s(); /* so that the region is no tail call */
}

NOT_INLINED static void inner_barrier(void) {
    double waited_s = 0;
    double ends[THREADS];
#pragma omp parallel num_threads(THREADS)
    {
        uneven_work(omp_get_thread_num());
#pragma omp barrier /* inner barrier */
        ends[omp_get_thread_num()] = now_s();
    }
    waited_s += barrier_wait_s(arrivals, THREADS) + barrier_wait_s(ends, THREADS);
    expect("thread_barrier_s", waited_s);
}

NOT_INLINED static void loops(void) {
    long sum = 0;
#pragma omp parallel num_threads(THREADS)
    {
#pragma omp for schedule(dynamic) reduction(+ : sum)
        for (int i = 0; i < 30; i++)
            sum += i;
#pragma omp for schedule(static) reduction(+ : sum)
        for (int i = 0; i < 30; i++)
            sum += i;
        long seed = 0;
#pragma omp single copyprivate(seed)
        seed = 7;
#pragma omp sections reduction(+ : sum)
        {
#pragma omp section
            sum += seed;
#pragma omp section
            sum += seed;
        }
        work_ms(1);
    }
    CHECK(sum == 2 * 435 + 14);
    static int squares[30];
#pragma omp parallel for schedule(guided) num_threads(THREADS)
    for (int i = 0; i < 30; i++)
        squares[i] = i * i;
    CHECK(squares[29] == 841);
}

/* The second thread asks for a lock once the first has it. */
static sem_t is_held;
static double asked_s, released_s;

static inline void hold(void) {
    sem_post(&is_held);
    work_ms(2 * LATE_MS);
    released_s = now_s();
}

static inline void ask(void) {
    while (sem_trywait(&is_held) != 0)
        work_ms(1);
    asked_s = now_s();
}

NOT_INLINED static void critical(void) {
#pragma omp parallel num_threads(2)
    {
        int number = omp_get_thread_num();
        if (number == 0)
            ask();
#pragma omp critical(tally) /* critical */
        if (number == 1)
            hold();
        work_ms(1);
    }
    expect("lock_s", positive(released_s - asked_s));
}

NOT_INLINED static void lock(void) {
    omp_lock_t own;
    omp_init_lock(&own);
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 0) {
            ask();
            if (omp_test_lock(&own))
                omp_unset_lock(&own);
            work_ms(LATE_MS / 2);
            asked_s = now_s();
        }
        omp_set_lock(&own); /* lock */
        if (omp_get_thread_num() == 1)
            hold();
        omp_unset_lock(&own);
    }
    omp_destroy_lock(&own);
    expect("lock_s", positive(released_s - asked_s));
}

NOT_INLINED static void nest_lock(void) {
    omp_nest_lock_t own;
    omp_init_nest_lock(&own);
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 0)
            ask();
        omp_set_nest_lock(&own);
        omp_set_nest_lock(&own);
        CHECK(omp_test_nest_lock(&own) == 3);
        omp_unset_nest_lock(&own);
        omp_unset_nest_lock(&own);
        if (omp_get_thread_num() == 1)
            hold();
        omp_unset_nest_lock(&own);
    }
    omp_destroy_nest_lock(&own);
    expect("lock_s", positive(released_s - asked_s));
}

NOT_INLINED static void ordered(void) {
#pragma omp parallel for ordered schedule(static, 1) num_threads(2)
    for (int i = 0; i < 2; i++) {
        if (i == 1)
            ask();
#pragma omp ordered
        if (i == 0)
            hold();
    }
    expect("lock_s", positive(released_s - asked_s));
}

/* The other thread runs the task, in the barrier at the region's end. */
NOT_INLINED static void taskwait(void) {
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
#pragma omp task /* task */
        hold();
        ask();
#pragma omp taskwait
        work_ms(1);
    }
    expect("thread_wait_s", positive(released_s - asked_s));
}

NOT_INLINED static void serial(void) {
    double idle_s = 0;
    work_ms(LATE_MS);
    for (int round = 0; round < ROUNDS; round++) {
#pragma omp parallel num_threads(THREADS)
        work_ms(1);
        double start_s = now_s();
        work_ms(round < ROUNDS - 1 ? 2 * LATE_MS : 0);
        idle_s += (THREADS - 1) * (now_s() - start_s);
    }
    expect("idle_s", idle_s);
}

NOT_INLINED static void nested(void) {
    int count = 0;
    omp_set_max_active_levels(2);
    for (int round = 0; round < 20; round++) {
#pragma omp parallel num_threads(2) reduction(+ : count)
        {
#pragma omp parallel num_threads(2) reduction(+ : count)
            count++;
        }
    }
    CHECK(count == 80);
}

NOT_INLINED static void sizes(void) {
    int count = 0;
    for (int round = 0; round < 200; round++) {
#pragma omp parallel num_threads(1 + round % 4) reduction(+ : count)
        count++;
    }
    CHECK(count == 500);
}

enum { FLOOD = 10000 };

NOT_INLINED static void region_flood(void) {
    static int counts[2];
    for (int round = 0; round < FLOOD; round++) {
#pragma omp parallel num_threads(2)
        counts[omp_get_thread_num()]++;
    }
    CHECK(counts[0] == FLOOD && counts[1] == FLOOD);
}

static inline void spin_us(double us) {
    for (double end_s = now_s() + 1e-6 * us; now_s() < end_s;) {
    }
}

/* Regions of one thread are short however busy the machine is. Their time lies between the two that this prints. */
NOT_INLINED static void lone_flood(void) {
    double inside_s = 0;
    double around_s = 0;
    for (int round = 0; round < 5 * FLOOD; round++) {
        double before_s = now_s();
#pragma omp parallel num_threads(1)
        {
            double start_s = now_s();
            spin_us(4);
            inside_s += now_s() - start_s;
        }
        around_s += now_s() - before_s;
        spin_us(2);
    }
    printf("[%f, %f]\n", inside_s, around_s);
}

NOT_INLINED static void barrier_flood(void) {
    static double times[FLOOD][2];
#pragma omp parallel num_threads(2)
    for (int round = 0, number = omp_get_thread_num(); round < FLOOD; round++) {
        spin_us(number == 1 ? 20 : 0);
        times[round][number] = now_s();
#pragma omp barrier
    }
    double waited_s = 0;
    for (int round = 0; round < FLOOD; round++)
        waited_s += barrier_wait_s(times[round], 2);
    expect("thread_barrier_s", waited_s);
}

NOT_INLINED static void critical_flood(void) {
    int count = 0;
#pragma omp parallel num_threads(2)
    for (int round = 0; round < 5 * FLOOD; round++) {
#pragma omp critical
        count++;
    }
    CHECK(count == 10 * FLOOD);
}

NOT_INLINED static long fibonacci(int n) {
    long one = 0;
    long other = 0;
    if (n < 2)
        return n;
#pragma omp task shared(one)
    one = fibonacci(n - 1);
#pragma omp task shared(other)
    other = fibonacci(n - 2);
#pragma omp taskwait
    return one + other;
}

/* It makes 2 (F(23) - 1) tasks, and half as many waits. */
NOT_INLINED static void task_recursion(void) {
#pragma omp parallel num_threads(2)
#pragma omp single
    CHECK(fibonacci(22) == 17711);
}

NOT_INLINED static void task_flood(void) {
    int count = 0;
#pragma omp parallel num_threads(2)
    for (int i = 0; i < 50 * FLOOD; i++) {
#pragma omp task shared(count)
        __atomic_add_fetch(&count, 1, __ATOMIC_RELAXED);
    }
    CHECK(count == 100 * FLOOD);
}

/* A task's data reaches it whole, however it is laid out. */
NOT_INLINED static void task_data(void) {
    struct {
        _Alignas(128) double values[1000];
    } large = {{1, [999] = 2}};
    struct {
        _Alignas(64) char letter;
    } aligned = {'a'};
    long sum = 0;
    int order = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
    {
#pragma omp task firstprivate(large)
        CHECK(large.values[0] == 1 && large.values[999] == 2);
#pragma omp task firstprivate(aligned) if (0)
        CHECK(aligned.letter == 'a');
#pragma omp task depend(out : order)
        order = 1;
#pragma omp task depend(inout : order) untied
        order *= 2;
#pragma omp taskwait
        CHECK(order == 2);
#pragma omp taskloop num_tasks(10) reduction(+ : sum)
        for (int i = 0; i < 1000; i++)
            sum += i;
#pragma omp taskloop num_tasks(5) firstprivate(large) shared(order)
        for (int i = 0; i < 1000; i++)
            __atomic_add_fetch(&order, (int)large.values[i], __ATOMIC_RELAXED);
        omp_event_handle_t event;
#pragma omp task detach(event)
        omp_fulfill_event(event);
    }
    CHECK(sum == 499500 && order == 5);
#pragma omp parallel num_threads(2) reduction(task, + : sum)
#pragma omp task in_reduction(+ : sum)
    sum++;
    CHECK(sum == 499502);
}

/* After a flood, so that the threads are holding their records back. */
NOT_INLINED static void deadlock(void) {
    omp_lock_t locks[2];
    omp_init_lock(&locks[0]);
    omp_init_lock(&locks[1]);
#pragma omp parallel num_threads(2)
    {
        int number = omp_get_thread_num();
        omp_set_lock(&locks[number]);
        for (int round = 0; round < FLOOD / 4; round++) {
#pragma omp barrier
        }
        dprintf(STDOUT_FILENO, "%d\n", (int)getpid());
        omp_set_lock(&locks[1 - number]);
    }
}

int main(int count, char **arguments) {
    static const struct mode modes[] = {{"closing_barrier", closing_barrier},
                                        {"busy_worker", busy_worker},
                                        {"inner_barrier", inner_barrier},
                                        {"loops", loops},
                                        {"critical", critical},
                                        {"lock", lock},
                                        {"nest_lock", nest_lock},
                                        {"ordered", ordered},
                                        {"taskwait", taskwait},
                                        {"serial", serial},
                                        {"nested", nested},
                                        {"sizes", sizes},
                                        {"region_flood", region_flood},
                                        {"lone_flood", lone_flood},
                                        {"barrier_flood", barrier_flood},
                                        {"critical_flood", critical_flood},
                                        {"task_recursion", task_recursion},
                                        {"task_flood", task_flood},
                                        {"task_data", task_data},
                                        {"deadlock", deadlock},
                                        {0}};
    sem_init(&is_held, 0, 0);
    return run_mode(modes, count > 1 ? arguments[1] : NULL);
}
