/* Records LLVM's and Intel's runtimes through OMPT, OpenMP's interface for tools. A runtime takes one tool, so spur
 * stands aside for the program's own. The numbers are those of the OpenMP specification. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/vector.h"
#include "recorder/loading/interposer.h"
#include "recorder/loading/originals.h"
#include "recorder/sources/openmp/locks.h"

enum callback {
    ON_PARALLEL_BEGIN = 3,
    ON_PARALLEL_END,
    ON_TASK_CREATE,
    ON_TASK_SCHEDULE,
    ON_IMPLICIT_TASK,
    ON_SYNC_REGION_WAIT = 16,
    ON_MUTEX_RELEASED,
    ON_WORK = 20,
    ON_MUTEX_ACQUIRE = 26,
    ON_MUTEX_ACQUIRED,
    ON_NEST_LOCK
};

enum endpoint { SCOPE_BEGIN = 1, SCOPE_END };
enum sync_kind { SYNC_IMPLICIT = 2, SYNC_TASKWAIT = 5, SYNC_TASKGROUP, SYNC_REDUCTION, SYNC_PARALLEL = 9, SYNC_TEAMS };
enum mutex_kind {
    MUTEX_LOCK = 1,
    MUTEX_TEST,
    MUTEX_NEST,
    MUTEX_TEST_NEST,
    MUTEX_CRITICAL,
    MUTEX_ATOMIC,
    MUTEX_ORDERED
};
enum work_kind { WORK_LOOP = 1, WORK_SECTIONS, WORK_FIRST_SCHEDULE = 10, WORK_LAST_SCHEDULE = 13 };
enum task_status { TASK_COMPLETE = 1, TASK_YIELD, TASK_CANCEL, TASK_DETACH, TASK_SWITCH = 7, TASK_WAIT_COMPLETE };
enum { IS_INITIAL_TASK = 1, IS_EXPLICIT_TASK = 4, IS_TASK_WAIT = 0x10, IS_LEAGUE = 0x40000000 };

typedef union tool_data {
    uint64_t value;
    void *pointer;
} tool_data;

struct tool {
    int (*initialize)(entry_point (*look_up)(const char *name), int device, tool_data *data);
    void (*finalize)(tool_data *data);
    tool_data data;
};

static bool is_started, is_runtime_called;

/* What the callbacks do not tell; the stand-ins below do. */
static THREAD_LOCAL bool is_in_static_start, is_in_test;

/* The last arguments of __kmpc_fork_call that are not variable. Its function names the region as in gomp.c. */
__attribute__((visibility("hidden"))) THREAD_LOCAL struct {
    uintptr_t argument_count, function;
} forked __asm__("spur_forked");

static uintptr_t call_before(const void *return_address) {
    return return_address ? (uintptr_t)return_address - 1 : 0;
}

/* Regions */

static void parallel_begin(tool_data *task, const void *frame, tool_data *parallel, unsigned size, int flags,
                           const void *code) {
    (void)task, (void)frame, (void)size;
    lock_withdraw();
    uintptr_t call = code ? call_before(code) : RETURN_ADDRESS;
    uintptr_t function = forked.function ? forked.function : call;
    /* Only a region without shared variables is likely to be a tail call. */
    call = forked.function && (int)forked.argument_count == 0 ? function : call;
    forked.function = flags & IS_LEAGUE ? call : 0; /* the runtime forks each team's region itself */
    forked.argument_count = 0;
    struct pool *pool = parallel->pointer = flags & IS_LEAGUE ? NULL : region_fork(function, call, RETURN_ADDRESS);
    if (pool)
        pool->fork_address = code;
}

static void parallel_end(tool_data *parallel, tool_data *task, int flags, const void *code) {
    (void)parallel, (void)task, (void)code;
    forked.function = 0;
    if (!(flags & IS_LEAGUE))
        region_join(region_innermost());
}

static void implicit_task(enum endpoint endpoint, tool_data *parallel, tool_data *task, unsigned size, unsigned number,
                          int flags) {
    if (endpoint != SCOPE_BEGIN || (flags & IS_INITIAL_TASK))
        return;
    region_expect();
    task->value = 0;
    region_begin(parallel ? parallel->pointer : NULL, number, size);
}

/* Before OpenMP 5.1, the barrier at a region's end differs from a loop's only in that it has the region's address on
 * the master, and none on a worker. */
static bool ends_region(enum sync_kind kind, const void *code) {
    return kind == SYNC_PARALLEL ||
           (kind == SYNC_IMPLICIT && own_member &&
            (!code || (own_member->number == 0 && code == own_member->team->pool->fork_address)));
}

static void sync_region_wait(enum sync_kind kind, enum endpoint endpoint, tool_data *parallel, tool_data *task,
                             const void *code) {
    (void)parallel, (void)task;
    if (!own_member || kind == SYNC_REDUCTION || kind == SYNC_TEAMS)
        return;
    lock_withdraw();
    enum construct construct = kind == SYNC_TASKWAIT    ? CONSTRUCT_TASKWAIT
                               : kind == SYNC_TASKGROUP ? CONSTRUCT_TASKGROUP
                                                        : CONSTRUCT_BARRIER;
    if (endpoint == SCOPE_END)
        construct_end(role_of(construct));
    else if (ends_region(kind, code))
        region_arrive();
    else
        construct_begin(construct, call_before(code), RETURN_ADDRESS);
}

/* GCC compiles a static loop without any call of the runtime. It is left out here too, so that both show the same. */
static void work(enum work_kind kind, enum endpoint endpoint, tool_data *parallel, tool_data *task, uint64_t count,
                 const void *code) {
    (void)parallel, (void)task, (void)count;
    bool is_loop = kind == WORK_LOOP || (kind >= WORK_FIRST_SCHEDULE && kind <= WORK_LAST_SCHEDULE);
    if (kind != WORK_SECTIONS && (!is_loop || is_in_static_start))
        return;
    lock_withdraw();
    if (endpoint == SCOPE_BEGIN)
        construct_begin(is_loop ? CONSTRUCT_LOOP : CONSTRUCT_SECTIONS, call_before(code), 0);
    else
        construct_end_work();
}

/* Tasks. The highest bit of a task's data says that its instance is open. */

#define IS_RUNNING (UINT64_C(1) << 63)

static void on_task_create(tool_data *parent, const void *frame, tool_data *task, int flags, int has_dependences,
                           const void *code) {
    (void)parent, (void)frame, (void)has_dependences;
    lock_withdraw();
    task->value = flags & IS_EXPLICIT_TASK ? task_create(call_before(code), call_before(code), false) : 0;
    if (flags & IS_TASK_WAIT)
        construct_begin(CONSTRUCT_TASKWAIT, call_before(code), RETURN_ADDRESS);
}

static void stop_task(tool_data *task, bool is_complete) {
    if (task && (task->value & IS_RUNNING)) {
        task->value &= ~IS_RUNNING;
        task_end(is_complete);
    }
}

/* A switch to a task that has no handle or is running already goes back to it, from an untied one. */
static void task_schedule(tool_data *prior, enum task_status status, tool_data *next) {
    lock_withdraw();
    if (status == TASK_WAIT_COMPLETE)
        construct_end(ROLE_TASK_WAIT);
    else if (status == TASK_COMPLETE || status == TASK_CANCEL || status == TASK_DETACH)
        stop_task(prior, true);
    else if ((status != TASK_SWITCH && status != TASK_YIELD) || !next)
        return;
    else if (!next->value || (next->value & IS_RUNNING))
        stop_task(prior, false);
    else if (task_begin(next->value))
        next->value |= IS_RUNNING;
}

/* Locks */

static enum construct construct_of(enum mutex_kind kind) {
    static const enum construct constructs[] = {NO_CONSTRUCT,        CONSTRUCT_LOCK,      CONSTRUCT_LOCK,
                                                CONSTRUCT_NEST_LOCK, CONSTRUCT_NEST_LOCK, CONSTRUCT_CRITICAL,
                                                NO_CONSTRUCT,        CONSTRUCT_ORDERED};
    return (size_t)kind < LENGTH(constructs) ? constructs[kind] : NO_CONSTRUCT;
}

static void mutex_acquire(enum mutex_kind kind, unsigned hint, unsigned manner, const void *lock, const void *code) {
    (void)hint, (void)manner;
    if (construct_of(kind) != NO_CONSTRUCT && kind != MUTEX_TEST && kind != MUTEX_TEST_NEST && !is_in_test)
        lock_ask(construct_of(kind), lock, call_before(code), RETURN_ADDRESS);
}

static void mutex_acquired(enum mutex_kind kind, const void *lock, const void *code) {
    if (construct_of(kind) != NO_CONSTRUCT)
        lock_take(construct_of(kind), lock, call_before(code));
}

static void mutex_released(enum mutex_kind kind, const void *lock, const void *code) {
    (void)code;
    if (construct_of(kind) != NO_CONSTRUCT)
        lock_end_released(construct_of(kind), lock);
}

static void nest_lock(enum endpoint endpoint, const void *lock, const void *code) {
    (endpoint == SCOPE_BEGIN ? mutex_acquired : mutex_released)(MUTEX_NEST, lock, code);
}

/* The start */

static int initialize(entry_point (*look_up)(const char *name), int device, tool_data *data) {
    static const struct {
        enum callback event;
        entry_point function;
    } callbacks[] = {{ON_PARALLEL_BEGIN, (entry_point)parallel_begin},
                     {ON_PARALLEL_END, (entry_point)parallel_end},
                     {ON_IMPLICIT_TASK, (entry_point)implicit_task},
                     {ON_SYNC_REGION_WAIT, (entry_point)sync_region_wait},
                     {ON_WORK, (entry_point)work},
                     {ON_TASK_CREATE, (entry_point)on_task_create},
                     {ON_TASK_SCHEDULE, (entry_point)task_schedule},
                     {ON_MUTEX_ACQUIRE, (entry_point)mutex_acquire},
                     {ON_MUTEX_ACQUIRED, (entry_point)mutex_acquired},
                     {ON_MUTEX_RELEASED, (entry_point)mutex_released},
                     {ON_NEST_LOCK, (entry_point)nest_lock}};
    (void)device, (void)data;
    int (*set_callback)(enum callback, entry_point) = (int (*)(enum callback, entry_point))look_up("ompt_set_callback");
    for (size_t i = 0; set_callback && i < LENGTH(callbacks); i++)
        set_callback(callbacks[i].event, callbacks[i].function);
    __atomic_store_n(&is_started, set_callback != NULL, __ATOMIC_RELAXED);
    return set_callback != NULL;
}

static void finalize(tool_data *data) {
    (void)data;
}

EXPORTED struct tool *ompt_start_tool(unsigned version, const char *runtime);

/* The runtime's own function of this name only looks for the next, and its list of libraries comes after that. */
struct tool *ompt_start_tool(unsigned version, const char *runtime) {
    static struct tool tool = {initialize, finalize, {0}};
    __typeof__(ompt_start_tool) *next = dlsym(RTLD_NEXT, "ompt_start_tool");
    if (!next)
        dlerror(); /* the program's next dlerror must not report a failure of ours */
    struct tool *other = next ? next(version, runtime) : NULL;
    const char *libraries = getenv("OMP_TOOL_LIBRARIES");
    return other || (libraries && *libraries) || !teams_start() ? other : &tool;
}

__attribute__((destructor)) static void tell_of_absence(void) {
    if (is_runtime_called && !is_started)
        thread_sources.host->note_unseen(
            "OpenMP's regions are not recorded, since its runtime has not let spur in through OMPT. Unset OMP_TOOL and "
            "OMP_TOOL_LIBRARIES, and run without any other tool for OpenMP");
}

/* Stand-ins for the runtime's own functions. They take at most nine words, as in gomp.c. */

/* X(name, the flag that is set meanwhile) */
#define FLAGGED_FUNCTIONS(X)                                                                                           \
    X(__kmpc_for_static_init_4, is_in_static_start)                                                                    \
    X(__kmpc_for_static_init_4u, is_in_static_start)                                                                   \
    X(__kmpc_for_static_init_8, is_in_static_start)                                                                    \
    X(__kmpc_for_static_init_8u, is_in_static_start)                                                                   \
    X(omp_test_lock, is_in_test)                                                                                       \
    X(omp_test_lock_, is_in_test)                                                                                      \
    X(omp_test_nest_lock, is_in_test)                                                                                  \
    X(omp_test_nest_lock_, is_in_test)

#define WORDS long a, long b, long c, long d, long e, long f, long g, long h, long i

#define INDEX(name, flag) INDEX_##name,
enum { INDEX_OF_FORK, FLAGGED_FUNCTIONS(INDEX) };

static const struct library *runtime_library;

#define STAND_IN(name, flag)                                                                                           \
    static long flagged_##name(WORDS) {                                                                                \
        (flag) = true;                                                                                                 \
        long result = ((long (*)(WORDS))runtime_library->originals[INDEX_##name])(a, b, c, d, e, f, g, h, i);          \
        (flag) = false;                                                                                                \
        return result;                                                                                                 \
    }
FLAGGED_FUNCTIONS(STAND_IN)

/* This one has variable arguments, which only a jump can pass on. */
__attribute__((visibility("hidden"))) entry_point spur_fork_call;
__attribute__((visibility("hidden"))) void spur_note_fork(void);

#if defined(__x86_64__)
#define NOTE_FORK                                                                                                      \
    "endbr64\n movq spur_forked@gottpoff(%rip), %r11\n movq %rsi, %fs:(%r11)\n movq %rdx, %fs:8(%r11)\n"               \
    "jmp *spur_fork_call(%rip)\n"
#else
#define NOTE_FORK                                                                                                      \
    "hint 34\n mrs x16, tpidr_el0\n adrp x17, :gottprel:spur_forked\n ldr x17, [x17, #:gottprel_lo12:spur_forked]\n"   \
    "add x16, x16, x17\n stp x1, x2, [x16]\n adrp x16, spur_fork_call\n ldr x16, [x16, #:lo12:spur_fork_call]\n"       \
    "br x16\n"
#endif

__asm__(".pushsection .text\n.p2align 4\n.hidden spur_note_fork\n" ASSEMBLY_FUNCTION("spur_note_fork",
                                                                                     NOTE_FORK) ".popsection\n");

#define NAME(name, flag) #name,
static const char *const names[] = {"__kmpc_fork_call", FLAGGED_FUNCTIONS(NAME)};

static bool attach(const struct library *library, entry_point *targets, struct error *missed) {
    (void)missed;
    if (!teams_start() || runtime_library)
        return true;
    runtime_library = library;
    is_runtime_called = true;
    spur_fork_call = targets[INDEX_OF_FORK];
    targets[INDEX_OF_FORK] = spur_note_fork;
#define REDIRECT(name, flag) targets[INDEX_##name] = targets[INDEX_##name] ? (entry_point)flagged_##name : NULL;
    FLAGGED_FUNCTIONS(REDIRECT)
    return true;
}

const struct interposer kmp_interposer = {
    .title = "OpenMP", .names = names, .name_count = LENGTH(names), .attach = attach};
