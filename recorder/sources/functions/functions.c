/* The hooks that -finstrument-functions calls, and the life of a thread's frames. */
#include <dlfcn.h>
#include <pthread.h>
#include <spur/spur.h>
#include <stdlib.h>

#include "formats/journal/variables.h"
#include "recorder/loading/library.h"
#include "recorder/loading/mappings.h"
#include "recorder/sources/functions/functions_stack.h"
#include "recorder/sources/functions/functions_throttle.h"

/* Calls below this depth are only counted, so that a deep recursion does not become as many call paths. */
enum { TIMED_DEPTH = 512 };

typedef void hook(void *function, void *call_site);

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the compilers' names */
EXPORTED hook __cyg_profile_func_enter, __cyg_profile_func_exit;
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static THREAD_LOCAL struct {
    struct function_thread *thread;
    /* While this is not 0, hooks only count themselves in and out. That is so within a hook, a signal handler and an
     * allocator, where recording could tear a record or deadlock. */
    volatile uint32_t ignored;
} own;

static struct {
    bool is_ready, is_wanted, throttles;
    pthread_key_t exit_key;
    hook *next_enter, *next_exit; /* the program's own, which still get their calls */
} process;

static inline uint64_t slots_written(const struct recorder_thread *recorder) {
    return recorder && recorder->ring ? recorder->ring->state.first_slot + recorder->ring->state.used : 0;
}

/* Gives its time. */
static inline uint64_t record_boundary(const struct function_thread *thread, unsigned kind, uint32_t region) {
    struct recorder_thread *recorder = *thread->recorder;
    uint64_t ticks = 0;
    if (__builtin_expect(recorder && record_boundary_quickly(recorder, kind, region, &ticks), 1))
        return ticks;
    (kind == SLOT_ENTER ? spur_event_begin : spur_event_end)(region);
    return clock_ticks(thread->use_counter);
}

/* For the innermost frame. A signal handler may jump out at any point, so this leaves word of what it is doing. */
static inline uint64_t record_frame(struct function_thread *thread, struct function_frame *frame, unsigned kind,
                                    uint32_t region) {
    thread->slots_before = slots_written(*thread->recorder);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread->unsettled_kind = kind;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    uint64_t ticks = record_boundary(thread, kind, region);
    frame->begin_ticks = kind == SLOT_ENTER ? ticks : 0;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread->unsettled_kind = 0;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return ticks;
}

__attribute__((noinline)) static void record_leave(struct function_thread *thread, struct function_frame *frame,
                                                   struct function *function) {
    uint64_t begin_ticks = frame->begin_ticks;
    uint64_t end_ticks = record_frame(thread, frame, SLOT_LEAVE, function->region);
    if (process.throttles)
        judge_call(function, begin_ticks, end_ticks);
}

__attribute__((always_inline)) static inline void leave_down_to(struct function_thread *thread, size_t count) {
    for (size_t at = thread->frames.count; at > count; thread->frames.count = at) {
        struct function_frame *frame = &thread->frames.items[--at];
        struct function *function = &thread->functions.items[frame->function];
        if (frame->begin_ticks)
            record_leave(thread, frame, function);
        function->depth--;
    }
}

/* After a jump out of a hook: the ring says whether the record was made, and the frames say what is open. */
static void repair(struct function_thread *thread) {
    const struct recorder_thread *recorder = *thread->recorder;
    if (thread->unsettled_kind && recorder && recorder->ring) {
        const struct ring *ring = recorder->ring;
        bool is_made = slots_written(recorder) > thread->slots_before && ring->state.used > 0 &&
                       (ring->slots.tags[ring->state.used - 1] & SLOT_KIND_MASK) == thread->unsettled_kind;
        bool is_open = is_made == (thread->unsettled_kind == SLOT_ENTER);
        thread->frames.items[thread->frames.count - 1].begin_ticks = is_open ? clock_ticks(thread->use_counter) : 0;
    }
    thread->unsettled_kind = 0;
    for (size_t i = 0; i < thread->functions.count; i++)
        thread->functions.items[i].depth = 0;
    for (size_t i = 0; i < thread->frames.count; i++)
        thread->functions.items[thread->frames.items[i].function].depth++;
}

void functions_jump_to(uintptr_t stack_pointer) {
    if (own.ignored++ > 0 && own.thread)
        repair(own.thread);
    if (own.thread)
        leave_down_to(own.thread, frames_after_jump(own.thread, stack_pointer));
    own.ignored = 0;
}

/* exit and pthread_exit never return to their callers. */
static void leave_all(void) {
    if (!own.thread || own.ignored)
        return;
    own.ignored = 1;
    leave_down_to(own.thread, 0);
    own.ignored = 0;
}

static void free_thread(void *unused) {
    (void)unused;
    struct function_thread *thread = own.thread;
    own.thread = NULL;
    function_objects_free(thread);
    map_free(&thread->by_address);
    free(thread->functions.items);
    free(thread->frames.items);
    free(thread);
}

static void end_thread(void *unused) {
    leave_all();
    if (own.thread)
        spur_internal_host()->visit(free_thread, unused);
}

static hook *other_hook(const char *name) {
    void *found = dlsym(RTLD_NEXT, name);
    return object_of(found) == object_of(dlsym(RTLD_NEXT, "gnu_get_libc_version")) ? NULL : found;
}

/* The loader is asked outside any lock, since a thread that holds its lock may come here too. */
static void start_process(void *is_wanted) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    hook *next_enter = other_hook("__cyg_profile_func_enter");
    hook *next_exit = other_hook("__cyg_profile_func_exit");
    pthread_mutex_lock(&lock);
    if (!process.is_ready) {
        process.next_enter = next_enter;
        process.next_exit = next_exit;
        process.throttles = !variable_is_on(NO_THROTTLE_VARIABLE);
        process.is_wanted = *(const bool *)is_wanted && pthread_key_create(&process.exit_key, end_thread) == 0 &&
                            atexit(leave_all) == 0;
        __atomic_store_n(&process.is_ready, true, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&lock);
}

static struct function_thread *start_thread(bool use_counter) {
    struct function_thread *thread = calloc(1, sizeof *thread);
    if (!thread)
        return NULL;
    *thread = (struct function_thread){.recorder = spur_internal_host()->thread_variable(), .use_counter = use_counter};
    thread->unloads = spur_internal_host()->unloads;
    find_own_stack(&thread->stack_begin, &thread->stack_end);
    pthread_setspecific(process.exit_key, thread);
    return thread;
}

static uint32_t learn_function(struct function_thread *thread, uintptr_t address) {
    if (!VECTOR_RESERVE(&thread->frames, 1) || !VECTOR_RESERVE(&thread->functions, 1))
        return NONE;
    uint32_t unloads = __atomic_load_n(thread->unloads, __ATOMIC_ACQUIRE);
    uint32_t index = map_get(&thread->by_address, address);
    struct function *known = index == NONE ? NULL : &thread->functions.items[index];
    uint32_t region = known && known->unloads == unloads ? known->region : function_region(thread, address);
    if (known && known->region == region) {
        known->unloads = unloads;
        return index;
    }
    if (!known && !map_put(&thread->by_address, address, index = (uint32_t)thread->functions.count))
        return NONE;
    thread->functions.count += !known;
    thread->functions.items[index] = (struct function){.address = address,
                                                       .region = region,
                                                       .unloads = unloads,
                                                       .depth = known ? known->depth : 0,
                                                       .trial_start = trial_clock(clock_ticks(thread->use_counter))};
    return index;
}

/* The program's malloc and its kin are known by their addresses, which this library cannot take: it has its own. */
static bool is_allocator(uintptr_t address) {
    static const char *const names[] = {"malloc",        "calloc",         "realloc",  "free",
                                        "aligned_alloc", "posix_memalign", "memalign", "valloc"};
    static uintptr_t addresses[LENGTH(names)];
    for (size_t i = 0; i < LENGTH(names); i++) {
        if (!__atomic_load_n(&addresses[i], __ATOMIC_RELAXED))
            __atomic_store_n(&addresses[i], (uintptr_t)dlsym(RTLD_DEFAULT, names[i]), __ATOMIC_RELAXED);
        if (__atomic_load_n(&addresses[i], __ATOMIC_RELAXED) == address)
            return true;
    }
    return false;
}

struct preparation {
    uintptr_t address;
    const struct recorder_thread *recorder; /* if the thread is new */
    uint32_t index;
};

static void prepare_thread_and_function(void *data) {
    struct preparation *preparation = data;
    if (preparation->recorder)
        own.thread = start_thread(preparation->recorder->use_counter);
    if (own.thread)
        preparation->index = learn_function(own.thread, preparation->address);
}

/* Makes sure of the thread, the function and room for its frame. NONE if the call is to be ignored. */
__attribute__((noinline, cold)) static uint32_t prepare(uintptr_t address) {
    const struct recorder_host *host = spur_internal_host();
    /* What runs before libc has started, as from .preinit_array, cannot tell yet whether it is to be recorded. */
    if ((!__atomic_load_n(&process.is_ready, __ATOMIC_ACQUIRE) && !environ) || is_allocator(address))
        return NONE;
    if (!__atomic_load_n(&process.is_ready, __ATOMIC_ACQUIRE))
        host->visit(start_process, &(bool){host->is_wanted()});
    struct preparation preparation = {address, process.is_wanted && !own.thread ? host->thread() : NULL, NONE};
    if (own.thread || preparation.recorder)
        host->visit(prepare_thread_and_function, &preparation);
    return preparation.index;
}

/* A signal handler returns to the instructions of the sigreturn call. */
__attribute__((no_sanitize("address"))) static inline bool is_signal_handler(const void *call_site) {
#if defined(__x86_64__)
    const uint64_t instructions = 0x0F0000000FC0C748;
#else
    const uint64_t instructions = 0xD4000001D2801168;
#endif
    enum { PAGE_BYTES = 4096 };
    uint64_t found = 0;
    if ((uintptr_t)call_site % PAGE_BYTES <= PAGE_BYTES - sizeof found)
        __builtin_memcpy(&found, call_site, sizeof found);
    return found == instructions;
}

/* The frame is written member by member: copying a struct that was just put together stalls the processor. */
static inline void enter(struct function_thread *thread, uint32_t index, uintptr_t address, struct entry_point entry) {
    struct function *function = &thread->functions.items[index];
    size_t depth = frames_under(thread, entry, &function->return_offset);
    leave_down_to(thread, depth);
    struct function_frame *frame = &thread->frames.items[depth];
    bool is_inlined =
        depth > 0 && frame[-1].call_site == entry.call_site && frame[-1].host_hook_site != entry.hook_site;
    frame->function = index;
    frame->host = is_inlined ? frame[-1].host : (uint32_t)depth;
    frame->address = address;
    frame->stack_pointer = entry.stack_pointer;
    frame->host_stack_pointer = is_inlined ? frame[-1].host_stack_pointer : entry.stack_pointer;
    frame->hook_site = entry.hook_site;
    frame->host_hook_site = is_inlined ? frame[-1].host_hook_site : entry.hook_site;
    frame->call_site = entry.call_site;
    frame->begin_ticks = 0;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread->frames.count = depth + 1;
    if (function->region && (function->is_throttled || depth >= TIMED_DEPTH))
        count_call(thread, function);
    else if (function->region)
        record_frame(thread, frame, SLOT_ENTER, function->region);
    function->depth++;
}

void __cyg_profile_func_enter(void *function, void *call_site) {
    if (own.ignored++ == 0 && !is_signal_handler(call_site)) {
        const struct function_thread *thread = own.thread;
        uint32_t index = thread ? map_get(&thread->by_address, (uintptr_t)function) : NONE;
        if (index == NONE || thread->frames.count == thread->frames.capacity ||
            thread->functions.items[index].unloads != __atomic_load_n(thread->unloads, __ATOMIC_ACQUIRE))
            index = prepare((uintptr_t)function);
        if (index != NONE) {
            enter(own.thread, index, (uintptr_t)function,
                  (struct entry_point){(uintptr_t)__builtin_dwarf_cfa(), (uintptr_t)__builtin_return_address(0),
                                       (uintptr_t)call_site});
            own.ignored = 0;
        }
    }
    if (__builtin_expect(process.next_enter != NULL, 0))
        process.next_enter(function, call_site);
}

void __cyg_profile_func_exit(void *function, void *call_site) {
    struct function_thread *thread = own.thread;
    if (own.ignored) {
        own.ignored--;
    } else if (thread) {
        own.ignored = 1;
        leave_down_to(thread, frames_after_exit(thread, (uintptr_t)function, (uintptr_t)__builtin_dwarf_cfa(),
                                                __builtin_return_address(0) == call_site));
        own.ignored = 0;
    }
    if (__builtin_expect(process.next_exit != NULL, 0))
        process.next_exit(function, call_site);
}
