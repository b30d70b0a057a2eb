/* The guard around the slow path. */
#include "recorder/core/guest.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "recorder/core/forks.h"

/* Only the pages that are reached take memory. Demangling a long C++ name needs the most. */
enum { STACK_BYTES = 1 << 20, GUARD_BYTES = 1 << 16, MOST_KEPT_STACKS = 32 };

/* It lies at the top of its stack. */
struct spare_stack {
    _Alignas(16) struct spare_stack *next;
    bool is_taken, is_kept;
    uintptr_t valgrind_id;
};

static struct spare_stack *stacks;
static THREAD_LOCAL bool visiting;

__attribute__((visibility("hidden"))) void call_on_stack(void *data, guest_task *task, void *top);

#if defined(__x86_64__)
#define CALL_ON_STACK                                                                                                  \
    "endbr64\n pushq %rbp\n .cfi_def_cfa_offset 16\n .cfi_offset %rbp, -16\n"                                          \
    "movq %rsp, %rbp\n .cfi_def_cfa_register %rbp\n movq %rdx, %rsp\n call *%rsi\n"                                    \
    "leave\n .cfi_def_cfa %rsp, 8\n ret\n"
#elif defined(__aarch64__)
#define CALL_ON_STACK                                                                                                  \
    "hint 34\n stp x29, x30, [sp, -16]!\n .cfi_def_cfa_offset 16\n .cfi_offset x29, -16\n .cfi_offset x30, -8\n"       \
    "mov x29, sp\n .cfi_def_cfa_register x29\n mov sp, x2\n blr x1\n"                                                  \
    "mov sp, x29\n ldp x29, x30, [sp], 16\n .cfi_def_cfa sp, 0\n .cfi_restore x29\n .cfi_restore x30\n ret\n"
#else
#error "recording needs x86-64 or aarch64"
#endif

__asm__(".pushsection .text\n.p2align 4\n.globl call_on_stack\n.hidden call_on_stack\n.type call_on_stack, %function\n"
        "call_on_stack:\n.cfi_startproc\n" CALL_ON_STACK ".cfi_endproc\n.size call_on_stack, .-call_on_stack\n"
        ".popsection\n");

/* Valgrind would take the switch for a return, and all memory in between for dead. It knows these instructions, which
 * do nothing elsewhere, for a request. */
enum valgrind_request { IS_RUNNING = 0x1001, REGISTER_STACK = 0x1501, DEREGISTER_STACK };

static uintptr_t ask_valgrind(enum valgrind_request request, uintptr_t first, uintptr_t second) {
    const uintptr_t words[6] = {request, first, second};
#if defined(__x86_64__)
    uintptr_t answer = 0;
    __asm__ volatile(".irp bits, 3, 13, 61, 51\n rolq $\\bits, %%rdi\n .endr\n xchgq %%rbx, %%rbx"
                     : "+d"(answer)
                     : "a"(words)
                     : "cc", "memory");
#else
    register uintptr_t answer __asm__("x3") = 0;
    register const uintptr_t *given __asm__("x4") = words;
    __asm__ volatile(".irp bits, 3, 13, 51, 61\n ror x12, x12, #\\bits\n .endr\n orr x10, x10, x10"
                     : "+r"(answer)
                     : "r"(given)
                     : "cc", "memory");
#endif
    return answer;
}

bool guest_is_under_valgrind(void) {
    return ask_valgrind(IS_RUNNING, 0, 0) != 0;
}

/* NULL if there is no memory for another. */
static struct spare_stack *take_stack(void) {
    static uint64_t made_count;
    struct spare_stack *stack = __atomic_load_n(&stacks, __ATOMIC_ACQUIRE);
    while (stack && __atomic_exchange_n(&stack->is_taken, true, __ATOMIC_ACQUIRE))
        stack = stack->next;
    if (stack)
        return stack;
    char *pages = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    mprotect(pages, GUARD_BYTES, PROT_NONE);
    stack = (struct spare_stack *)(pages + STACK_BYTES) - 1;
    *stack = (struct spare_stack){.next = __atomic_load_n(&stacks, __ATOMIC_RELAXED),
                                  .is_taken = true,
                                  .is_kept = __atomic_fetch_add(&made_count, 1, __ATOMIC_RELAXED) < MOST_KEPT_STACKS,
                                  .valgrind_id = ask_valgrind(REGISTER_STACK, (uintptr_t)pages, (uintptr_t)stack)};
    while (stack->is_kept &&
           !__atomic_compare_exchange_n(&stacks, &stack->next, stack, true, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
    }
    return stack;
}

static void give_stack_back(struct spare_stack *stack) {
    if (stack->is_kept) {
        __atomic_store_n(&stack->is_taken, false, __ATOMIC_RELEASE);
    } else {
        ask_valgrind(DEREGISTER_STACK, stack->valgrind_id, 0);
        munmap((char *)(stack + 1) - STACK_BYTES, STACK_BYTES);
    }
}

/* A sanitizer sees the recorder's calls of libc, but none of its own stores, atomics or memory. From that half it would
 * conclude races, leaks and unset bytes. The recorder's lock would also order the program's threads, and so hide real
 * races. A recorder that is itself checked for races is seen whole. */
#define OF_SANITIZER(name) __asm__(#name) __attribute__((weak, visibility("default")))
void sanitizer_report_path(const char *path) OF_SANITIZER(__sanitizer_set_report_path);
void leaks_off(void) OF_SANITIZER(__lsan_disable);
void leaks_on(void) OF_SANITIZER(__lsan_enable);
void unset_bytes_off(void) OF_SANITIZER(__msan_scoped_disable_interceptor_checks);
void unset_bytes_on(void) OF_SANITIZER(__msan_scoped_enable_interceptor_checks);
void races_off(const char *file, int line) OF_SANITIZER(AnnotateIgnoreWritesBegin);
void races_on(const char *file, int line) OF_SANITIZER(AnnotateIgnoreWritesEnd);
void ordering_off(const char *file, int line) OF_SANITIZER(AnnotateIgnoreSyncBegin);
void ordering_on(const char *file, int line) OF_SANITIZER(AnnotateIgnoreSyncEnd);

bool guest_is_sanitized(void) {
    return sanitizer_report_path != NULL;
}

static void hide_from_sanitizers(bool hides) {
    if (leaks_off && leaks_on)
        (hides ? leaks_off : leaks_on)();
    if (unset_bytes_off && unset_bytes_on)
        (hides ? unset_bytes_off : unset_bytes_on)();
#ifndef __SANITIZE_THREAD__
    if (races_off && races_on && ordering_off && ordering_on) {
        (hides ? races_off : races_on)(__FILE__, __LINE__);
        (hides ? ordering_off : ordering_on)(__FILE__, __LINE__);
    }
#endif
}

struct visit {
    guest_task *task;
    void *data;
};

static void run_task(void *data) {
    const struct visit *visit = data;
    forks_notice();
    visit->task(visit->data);
}

static bool visit_with(struct visit visit, bool may_call_sanitizers) {
    if (visiting)
        return false;
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t held;
    sigset_t mask_before;
    sigfillset(&held);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&held, faults[i]);
    pthread_sigmask(SIG_BLOCK, &held, &mask_before);
    visiting = true;
    int saved_errno = errno;
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (may_call_sanitizers)
        hide_from_sanitizers(true);

    struct spare_stack *stack = take_stack();
    if (stack) {
        call_on_stack(&visit, run_task, stack);
        give_stack_back(stack);
    } else {
        run_task(&visit);
    }

    if (may_call_sanitizers)
        hide_from_sanitizers(false);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
    visiting = false;
    pthread_sigmask(SIG_SETMASK, &mask_before, NULL);
    return true;
}

bool guest_visit(guest_task *task, void *data) {
    return visit_with((struct visit){task, data}, true);
}

bool guest_visit_before_sanitizer(guest_task *task, void *data) {
    return visit_with((struct visit){task, data}, false);
}

bool visit_is_under_way(void) {
    return visiting;
}

void guest_say(const char *message) {
    /* stderr may be a closed pipe, or a file at its size limit. The signal for that must not reach the program. */
    int saved_errno = errno;
    sigset_t raised;
    sigset_t before;
    sigemptyset(&raised);
    sigaddset(&raised, SIGPIPE);
    sigaddset(&raised, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &raised, &before);
    struct iovec parts[] = {{"spur: ", strlen("spur: ")}, {(char *)message, strlen(message)}, {"\n", 1}};
    if (writev(STDERR_FILENO, parts, 3) < 0 && (errno == EPIPE || errno == EFBIG))
        sigtimedwait(&raised, NULL, &(struct timespec){0, 0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = saved_errno;
}
