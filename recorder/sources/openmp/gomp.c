/* Stands in front of GCC's libgomp, which has no OMPT. A process may hold several copies of it, since Python's wheels
 * bring their own, so each copy has stand-ins of its own.
 *
 * All of these functions take only integers and pointers, and newer versions take more of them. So every stand-in
 * passes on as many words as the longest has, whatever they hold. */
#include <string.h>

#include "formats/base/vector.h"
#include "recorder/loading/interposer.h"
#include "recorder/sources/openmp/gomp_functions.h"
#include "recorder/sources/openmp/locks.h"

enum { MOST_WORDS = 11 };

typedef union word {
    uintptr_t number;
    void *data;
    void (*run)(void *data);
    void (*copy)(void *to, void *from);
} word;

#define WORDS word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k

struct copy {
    const struct library *library;
    int (*thread_number)(void), (*team_size)(void);
};

struct call {
    const struct copy *copy;
    size_t function;
    uintptr_t return_address;
    word words[MOST_WORDS];
};

static inline word pass_on(const struct call *call) {
    const word *all = call->words;
    return ((word(*)(WORDS))call->copy->library->originals[call->function])(
        all[0], all[1], all[2], all[3], all[4], all[5], all[6], all[7], all[8], all[9], all[10]);
}

static inline uintptr_t site(const struct call *call) {
    return call->return_address - 1;
}

/* Parallel regions. Their first two arguments are the function that the compiler has made, and its data. */

static void begin_member(struct pool *pool) {
    const struct copy *copy = pool->runtime;
    region_begin(pool, (uint32_t)copy->thread_number(), (uint32_t)copy->team_size());
    if (pool->combined != NO_CONSTRUCT)
        construct_begin_combined(pool);
}

static void gomp_run_member(void *data) {
    struct pool *pool = data;
    region_expect();
    begin_member(pool);
    pool->run(pool->data);
    region_arrive();
}

/* Only a region without data can be a tail call, whose return address lies in another function. */
static struct pool *fork_region(struct call *call, enum construct combined) {
    word *all = call->words;
    struct pool *pool = region_fork(all[0].number, all[1].data ? site(call) : all[0].number, call->return_address);
    if (pool) {
        pool->runtime = call->copy;
        pool->run = all[0].run;
        pool->data = all[1].data;
        pool->combined = combined;
        all[0].run = gomp_run_member;
        all[1].data = pool;
    }
    return pool;
}

static word run_forked(struct call *call, struct pool *pool) {
    word result = pass_on(call);
    region_join(pool);
    return result;
}

static word run_region(struct call *call) {
    return run_forked(call, fork_region(call, NO_CONSTRUCT));
}

static word run_loop_region(struct call *call) {
    return run_forked(call, fork_region(call, CONSTRUCT_LOOP));
}

static word run_sections_region(struct call *call) {
    return run_forked(call, fork_region(call, CONSTRUCT_SECTIONS));
}

static word run_reducing_region(struct call *call) {
    struct pool *pool = fork_region(call, NO_CONSTRUCT);
    if (pool)
        pool->first_word = *(const uintptr_t *)pool->data;
    return run_forked(call, pool);
}

/* Before GCC 4.9, the master calls the function itself, between two calls of the runtime. */
static word start_forked(struct call *call, struct pool *pool) {
    word result = pass_on(call);
    if (pool)
        begin_member(pool);
    return result;
}

static word start_region(struct call *call) {
    return start_forked(call, fork_region(call, NO_CONSTRUCT));
}

static word start_loop_region(struct call *call) {
    return start_forked(call, fork_region(call, CONSTRUCT_LOOP));
}

static word start_sections_region(struct call *call) {
    return start_forked(call, fork_region(call, CONSTRUCT_SECTIONS));
}

static word end_region(struct call *call) {
    region_arrive();
    return run_forked(call, region_innermost());
}

/* Loops, sections and barriers */

static inline word call_within(struct call *call, enum construct construct) {
    construct_begin(construct, site(call), call->return_address);
    word result = pass_on(call);
    construct_end(role_of(construct));
    return result;
}

static word wait_at_barrier(struct call *call) {
    return call_within(call, CONSTRUCT_BARRIER);
}

static word start_loop(struct call *call) {
    construct_begin(CONSTRUCT_LOOP, site(call), 0);
    return pass_on(call);
}

static word leave_loop(struct call *call) {
    construct_end(ROLE_LOOP);
    return pass_on(call);
}

static word end_loop(struct call *call) {
    construct_end(ROLE_LOOP);
    return wait_at_barrier(call);
}

static word start_sections(struct call *call) {
    construct_begin(CONSTRUCT_SECTIONS, site(call), 0);
    return pass_on(call);
}

static word leave_sections(struct call *call) {
    construct_end(ROLE_SECTIONS);
    return pass_on(call);
}

static word end_sections(struct call *call) {
    construct_end(ROLE_SECTIONS);
    return wait_at_barrier(call);
}

/* With copyprivate, one thread gets NULL at once, and the others wait here until that one calls the second. */
static word start_single_copy(struct call *call) {
    uint64_t begin_ticks = ticks_now();
    word result = pass_on(call);
    if (result.data)
        construct_add_barrier(site(call), begin_ticks);
    return result;
}

static word end_single_copy(struct call *call) {
    uint64_t begin_ticks = ticks_now();
    word result = pass_on(call);
    construct_add_barrier(site(call), begin_ticks);
    return result;
}

/* Locks */

static inline word take(struct call *call, enum construct construct, const void *lock) {
    lock_ask(construct, lock, site(call), call->return_address);
    word result = pass_on(call);
    lock_take(construct, lock, site(call));
    return result;
}

static inline word test(struct call *call, enum construct construct) {
    word result = pass_on(call);
    if ((int)result.number)
        lock_take(construct, call->words[0].data, site(call));
    return result;
}

static inline word release(struct call *call, enum construct construct, const void *lock) {
    lock_end_block(construct);
    lock_release(construct, lock);
    return pass_on(call);
}

static word start_critical(struct call *call) {
    return take(call, CONSTRUCT_CRITICAL, call->copy);
}

static word end_critical(struct call *call) {
    return release(call, CONSTRUCT_CRITICAL, call->copy);
}

static word start_named_critical(struct call *call) {
    return take(call, CONSTRUCT_CRITICAL, call->words[0].data);
}

static word end_named_critical(struct call *call) {
    return release(call, CONSTRUCT_CRITICAL, call->words[0].data);
}

static word set_lock(struct call *call) {
    return take(call, CONSTRUCT_LOCK, call->words[0].data);
}

static word set_nest_lock(struct call *call) {
    return take(call, CONSTRUCT_NEST_LOCK, call->words[0].data);
}

static word test_lock(struct call *call) {
    return test(call, CONSTRUCT_LOCK);
}

static word test_nest_lock(struct call *call) {
    return test(call, CONSTRUCT_NEST_LOCK);
}

static word unset_lock(struct call *call) {
    return release(call, CONSTRUCT_LOCK, call->words[0].data);
}

static word start_ordered(struct call *call) {
    return take(call, CONSTRUCT_ORDERED, NULL);
}

static word end_ordered(struct call *call) {
    lock_end_block(CONSTRUCT_ORDERED);
    return pass_on(call);
}

/* A thread keeps its turn until it asks for its next iterations. */
static word pass_turn(struct call *call) {
    lock_release(CONSTRUCT_ORDERED, NULL);
    return pass_on(call);
}

/* Tasks. The runtime copies a task's data, so a header in front of that tells which task it is. */

enum task_word { TASK_RUN, TASK_DATA, TASK_COPY, TASK_BYTES, TASK_ALIGNMENT, TASK_LOOP_FLAGS, TASK_FLAGS };
enum { HAS_NO_GROUP = 1 << 11, HAS_REDUCTIONS = 1 << 12, IS_DETACHED = 1 << 13 };

struct task_header {
    /* The runtime knows the start of the data. It writes the bounds of a loop's task there, or a detached task's event,
     * and reads a loop's reductions from the third word. */
    uintptr_t known_words[3];
    void (*run)(void *data);
    task_handle handle;
    uint32_t data_offset, written_words;
};

static void gomp_run_task(void *block) {
    const struct task_header *header = block;
    char *data = (char *)block + header->data_offset;
    for (uint32_t i = 0; i < header->written_words; i++)
        memcpy(data + i * sizeof(uintptr_t), &header->known_words[i], sizeof(uintptr_t));
    bool is_recorded = task_begin(header->handle);
    header->run(data);
    if (is_recorded)
        task_end(true);
}

struct task_source {
    struct task_header header;
    void *data;
    void (*copy)(void *to, void *from);
    size_t bytes;
};

static void gomp_copy_task(void *to, void *from) {
    const struct task_source *source = from;
    struct task_header *header = to;
    *header = source->header;
    if (header->written_words == 1) {
        memcpy(source->data, header->known_words, sizeof(uintptr_t));
        header->written_words = 0;
    }
    if (source->copy)
        source->copy((char *)to + header->data_offset, source->data);
    else
        memcpy((char *)to + header->data_offset, source->data, source->bytes);
}

/* The runtime discards a cancelled task only if no function has copied its data, so small data is copied here. */
static word pass_on_task(struct call *call, task_handle handle, uint32_t written_words) {
    enum { MOST_STACK_BYTES = 4096 };
    word *all = call->words;
    if (!handle)
        return pass_on(call);
    size_t bytes = all[TASK_BYTES].number;
    size_t alignment = most(all[TASK_ALIGNMENT].number, _Alignof(struct task_header));
    size_t offset = (sizeof(struct task_header) + alignment - 1) & -alignment;
    struct task_source source = {
        {.run = all[TASK_RUN].run, handle, (uint32_t)offset, (uint32_t)least(written_words, bytes / sizeof(uintptr_t))},
        all[TASK_DATA].data,
        all[TASK_COPY].copy,
        bytes};
    bool has_reductions = written_words == 2 && (all[TASK_LOOP_FLAGS].number & HAS_REDUCTIONS);
    if (has_reductions)
        memcpy(source.header.known_words, source.data, sizeof source.header.known_words);
    all[TASK_RUN].run = gomp_run_task;
    all[TASK_BYTES].number = offset + bytes;
    all[TASK_ALIGNMENT].number = alignment;
    if (source.copy || offset + bytes > MOST_STACK_BYTES) {
        all[TASK_DATA].data = &source;
        all[TASK_COPY].copy = gomp_copy_task;
    } else {
        char *block = __builtin_alloca(offset + bytes + alignment);
        all[TASK_DATA].data = block += -(uintptr_t)block & (alignment - 1);
        memcpy(block, &source.header, sizeof source.header);
        if (bytes > 0)
            memcpy(block + offset, source.data, bytes);
    }
    word result = pass_on(call);
    all[TASK_DATA].data = source.data;
    return result;
}

static word create_task(struct call *call) {
    return pass_on_task(call, task_create(call->words[TASK_RUN].number, site(call), false),
                        (call->words[TASK_FLAGS].number & IS_DETACHED) != 0);
}

static word run_task_loop(struct call *call) {
    bool waits = !(call->words[TASK_LOOP_FLAGS].number & HAS_NO_GROUP);
    task_handle handle = task_create(call->words[TASK_RUN].number, site(call), true);
    if (waits)
        construct_begin(CONSTRUCT_TASKGROUP, site(call), call->return_address);
    word result = pass_on_task(call, handle, 2);
    if (waits)
        construct_end(ROLE_TASK_WAIT);
    return result;
}

static word wait_for_tasks(struct call *call) {
    return call_within(call, CONSTRUCT_TASKWAIT);
}

static word end_task_group(struct call *call) {
    return call_within(call, CONSTRUCT_TASKGROUP);
}

/* The stand-ins */

#define COPIES(X) X(0) X(1) X(2) X(3) X(4)

#define INDEX(name, handler, copy) INDEX_##name,
enum { GOMP_FUNCTIONS(INDEX, ) FUNCTION_COUNT };

#define COUNT_COPY(copy) COPY_##copy,
enum { COPIES(COUNT_COPY) MOST_COPIES };

static struct copy copies[MOST_COPIES];

#define STAND_IN(name, handler, copy)                                                                                  \
    static word gomp_##copy##_##name(WORDS) {                                                                          \
        struct call call = {                                                                                           \
            &copies[copy], INDEX_##name, (uintptr_t)__builtin_return_address(0), {a, b, c, d, e, f, g, h, i, j, k}};   \
        return handler(&call);                                                                                         \
    }
#define STAND_INS(copy) GOMP_FUNCTIONS(STAND_IN, copy)
COPIES(STAND_INS)

#define ADDRESS(name, handler, copy) (entry_point) gomp_##copy##_##name,
#define ADDRESSES(copy) {GOMP_FUNCTIONS(ADDRESS, copy)},
static const entry_point stand_ins[MOST_COPIES][FUNCTION_COUNT] = {COPIES(ADDRESSES)};

#define NAME(name, handler, copy) #name,
static const char *const names[] = {GOMP_FUNCTIONS(NAME, )};

/* LLVM's and Intel's runtimes have these functions too, and report them through OMPT. */
static bool attach(const struct library *library, entry_point *targets, struct error *missed) {
    static size_t count;
    struct copy copy = {library, library_function(library, "omp_get_thread_num"),
                        library_function(library, "omp_get_num_threads")};
    if (!teams_start() || library_function(library, "__kmpc_fork_call") || !copy.thread_number || !copy.team_size)
        return true;
    if (count == MOST_COPIES)
        return FAIL(missed, "The calls of %s are not recorded, since the process has more than %d copies of libgomp",
                    library->object.path, MOST_COPIES);
    copies[count] = copy;
    for (size_t i = 0; i < FUNCTION_COUNT; i++)
        targets[i] = targets[i] ? stand_ins[count][i] : NULL;
    count++;
    return true;
}

const struct interposer gomp_interposer = {
    .title = "OpenMP",
    .names = names,
    .name_count = LENGTH(names),
    .attach = attach,
    .telltales = {"\nlibgomp: "},
    .advice = "Link it with the shared libgomp",
};
