/* The callers of a recorded call, nearly always without unwinding.
 *
 * Unwinding hangs only on where it starts and on some words of the stack: the return addresses, and the saved registers
 * by which frames of variable size are found. So each thread keeps those words for every path that it has met, and a
 * call whose stack holds the same has the same callers. Paths from one start form a tree that branches at the first
 * word that differs. No word is read that unwinding would not read too. */
#include <stdlib.h>

#include "recorder/loading/mappings.h"
#include "recorder/stacks/python.h"
#include "recorder/stacks/stacks.h"
#include "recorder/stacks/tree.h"

/* A recursion can give each call a new path. After so many, a thread unwinds only now and then. */
enum { MOST_KEPT_WORDS = 1 << 18, FREE_UNWINDS = 1 << 15, UNWIND_PERIOD_NS = 2000000, HAS_PYTHON = 1 << 30 };

/* It equals no value, so a run's end needs no test of its own. */
static const uintptr_t end_of_run = UINTPTR_MAX;

struct known_paths {
    /* A run of words ends with one at `end_of_run`. Its value is the node plus 1, or else HAS_PYTHON. */
    VECTOR(struct stack_word) words;
    /* From a start, or from a word and another value, to the words that follow. From the end of a run with Python's
     * frames and their fingerprint, to the node plus 1. */
    struct map branches;
    uint32_t unloads;
    uint64_t unwind_count, next_unwind_ns;
};

/* These entries lay the registers that a function must keep on the stack, and then their return address. They pass on
 * their two arguments, and that place as the third. */
#if defined(__x86_64__)
static const uint8_t saved_registers[] = {3, 6, 12, 13, 14, 15, PC_REGISTER};
#define SAVE_AND_CALL(target)                                                                                          \
    "endbr64\n .irp r, r15, r14, r13, r12, rbp, rbx\n pushq %\\r\n .cfi_adjust_cfa_offset 8\n .endr\n"                 \
    "movq %rsp, %rdx\n pushq %rax\n .cfi_adjust_cfa_offset 8\n call " #target "\n"                                     \
    "addq $56, %rsp\n .cfi_def_cfa_offset 8\n ret\n"
#else
static const uint8_t saved_registers[] = {19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, PC_REGISTER};
#define SAVE_AND_CALL(target)                                                                                          \
    "hint 34\n stp x19, x20, [sp, -96]!\n .cfi_def_cfa_offset 96\n stp x21, x22, [sp, 16]\n stp x23, x24, [sp, 32]\n"  \
    "stp x25, x26, [sp, 48]\n stp x27, x28, [sp, 64]\n stp x29, x30, [sp, 80]\n .cfi_offset x30, -8\n"                 \
    "mov x2, sp\n bl " #target "\n ldr x30, [sp, 88]\n add sp, sp, 96\n .cfi_def_cfa_offset 0\n .cfi_restore x30\n"    \
    "ret\n"
#endif

#define ENTRY(name, target)                                                                                            \
    __asm__(".pushsection .text\n.p2align 4\n.globl " #name "\n.hidden " #name "\n.type " #name ", %function\n" #name  \
            ":\n.cfi_startproc\n" SAVE_AND_CALL(target) ".cfi_endproc\n.size " #name ", .-" #name "\n.popsection\n")

ENTRY(stacks_callers, find_callers);
ENTRY(stacks_caller_beyond, find_caller_beyond);

/* Two keys meet by a chance of 1 in 2^64. */
static inline uint64_t key_of(uint64_t place, uint64_t value) {
    return place * 0xD6E8FEB86659FD93U + value;
}

__attribute__((no_sanitize("address", "thread"))) static inline bool is_there(const struct stack_word *word) {
    return *word->at == word->value;
}

/* Gives the end of the run that the stack has, or else NULL, and then the key of the branch that is missing and how
 * many words come before it. */
__attribute__((no_sanitize("address", "thread"))) static inline const struct stack_word *
follow(const struct known_paths *known, uint64_t *key, size_t *depth) {
    for (uint32_t index; (index = map_get(&known->branches, *key)) != NONE;) {
        const struct stack_word *first = &known->words.items[index];
        const struct stack_word *word = first;
        while (is_there(word) && is_there(++word) && is_there(++word) && is_there(++word))
            word++;
        if (word->at == &end_of_run)
            return word;
        *key = key_of((uint64_t)(word - known->words.items), *word->at);
        *depth += (size_t)(word + 1 - first);
    }
    return NULL;
}

static inline uint64_t python_key(const struct known_paths *known, const struct stack_word *end) {
    return key_of((uint64_t)(end - known->words.items), python_fingerprint());
}

struct miss {
    struct recorder_thread *thread;
    const uintptr_t *saved;
    uint64_t start_key;
    uint64_t import_key; /* or 0 */
    uint32_t callers;
};

static void keep(struct known_paths *known, const struct miss *miss, const struct call_path *path, bool has_python) {
    uint64_t key = miss->start_key;
    size_t depth = 0;
    const struct stack_word *end = follow(known, &key, &depth);
    if (!end && depth <= path->word_count && VECTOR_RESERVE(&known->words, path->word_count + 1) &&
        map_put(&known->branches, key, (uint32_t)known->words.count)) {
        while (depth < path->word_count)
            known->words.items[known->words.count++] = path->words[depth++];
        known->words.items[known->words.count] =
            (struct stack_word){&end_of_run, has_python ? HAS_PYTHON : miss->callers};
        end = &known->words.items[known->words.count++];
    }
    if (end && has_python)
        (void)map_put(&known->branches, python_key(known, end), miss->callers);
}

/* A wrong rule must not lead to memory that is not there. A coroutine has a stack of its own. */
static void describe_stack(const uintptr_t *saved, struct sample *sample, uintptr_t *homes) {
    static THREAD_LOCAL uintptr_t begin, end;
    uintptr_t top = (uintptr_t)(saved + sizeof saved_registers);
    struct mapping mapping;
    if ((top < begin || top >= end) && mapping_around(top, &mapping)) {
        begin = mapping.begin;
        end = mapping.end;
    }
    sample->stack = (const uint8_t *)(saved + sizeof saved_registers);
    sample->stack_bytes = top >= begin && top < end ? end - top : 0;
    sample->registers[STACK_REGISTER] = top;
    for (size_t i = 0; i < sizeof saved_registers; i++) {
        sample->registers[saved_registers[i]] = saved[i];
        homes[saved_registers[i]] = (uintptr_t)&saved[i];
    }
}

/* The first frame is that of the function that asks. The path lasts until stacks_unlock; NULL without the lock. */
static const struct call_path *lock_and_unwind(const uintptr_t *saved) {
    static struct call_path path;
    struct sample sample = {.monotonic_ns = clock_ns(CLOCK_MONOTONIC)};
    uintptr_t homes[REGISTER_COUNT] = {0};
    describe_stack(saved, &sample, homes);
    if (!stacks_lock_if_safe())
        return NULL;
    unwind_own(&sample, homes, &path);
    return &path;
}

static void unwind_callers(void *data) {
    struct miss *miss = data;
    struct known_paths *known = miss->thread->paths;
    if (!miss->thread->ring || (!known && !(known = miss->thread->paths = calloc(1, sizeof *known))))
        return;
    uint32_t unloads = __atomic_load_n(&stacks_unloads, __ATOMIC_ACQUIRE);
    if (known->unloads != unloads || known->words.count + known->branches.count > MOST_KEPT_WORDS) {
        map_free(&known->branches);
        known->words.count = 0;
        known->unloads = unloads;
    }
    const struct call_path *path = lock_and_unwind(miss->saved);
    if (!path)
        return;
    bool has_python = false;
    if (path->count > 1)
        miss->callers = tree_node_of(path, 1, pthread_self(), miss->import_key != 0, ANY_PATHS, &has_python) + 1;
    tree_define();
    if (miss->import_key)
        (void)map_put(&known->branches, miss->import_key, miss->callers);
    else if (path->word_count > 0)
        keep(known, miss, path, has_python);
    stacks_unlock();
}

/* Python's imports make thousands of calls on files, each by a deep path of its own. Their paths end at the outermost
 * `import`, which is what the user can change. */
__attribute__((noinline, cold)) static uint32_t find_slowly(struct recorder_thread *thread, uint64_t start_key,
                                                            const uintptr_t *saved) {
    struct known_paths *known = thread->paths;
    uint64_t import_key = python_import_fingerprint();
    if (known && import_key && map_get(&known->branches, import_key) != NONE)
        return map_get(&known->branches, import_key);
    if (known && ++known->unwind_count > FREE_UNWINDS) {
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        if (now_ns < known->next_unwind_ns)
            return 0;
        known->next_unwind_ns = now_ns + UNWIND_PERIOD_NS;
    }
    struct miss miss = {thread, saved, start_key, import_key, 0};
    guest_visit(unwind_callers, &miss);
    return miss.callers;
}

__attribute__((noinline)) static uint32_t find_with_python(struct recorder_thread *thread, uint64_t start_key,
                                                           const uintptr_t *saved, const struct stack_word *end) {
    uint32_t callers = map_get(&thread->paths->branches, python_key(thread->paths, end));
    return callers != NONE ? callers : find_slowly(thread, start_key, saved);
}

uint32_t find_callers(struct recorder_thread *thread, uintptr_t return_address, const uintptr_t *saved);

uint32_t find_callers(struct recorder_thread *thread, uintptr_t return_address, const uintptr_t *saved) {
    const struct known_paths *known = thread->paths;
    uint64_t start_key = key_of((uintptr_t)saved, return_address);
    const struct stack_word *end = known && known->unloads == __atomic_load_n(&stacks_unloads, __ATOMIC_RELAXED)
                                       ? follow(known, &(uint64_t){start_key}, &(size_t){0})
                                       : NULL;
    if (__builtin_expect(!end, 0))
        return find_slowly(thread, start_key, saved);
    return end->value == HAS_PYTHON ? find_with_python(thread, start_key, saved, end) : (uint32_t)end->value;
}

struct search {
    const uintptr_t *saved;
    uintptr_t call, found;
};

static void unwind_beyond(void *data) {
    struct search *search = data;
    const struct call_path *path = lock_and_unwind(search->saved);
    if (!path)
        return;
    const struct module *library = NULL;
    for (size_t i = 0; i < path->count && !search->found; i++) {
        if (path->frames[i].address == search->call)
            library = path->frames[i].module;
        else if (library && path->frames[i].module != library)
            search->found = path->frames[i].address;
    }
    stacks_unlock();
}

uintptr_t find_caller_beyond(uintptr_t call, uintptr_t otherwise, const uintptr_t *saved);

uintptr_t find_caller_beyond(uintptr_t call, uintptr_t otherwise, const uintptr_t *saved) {
    struct search search = {saved, call, 0};
    guest_visit(unwind_beyond, &search);
    return search.found ? search.found : otherwise;
}
