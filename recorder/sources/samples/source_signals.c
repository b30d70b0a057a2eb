/* The sources that interrupt a thread with a signal: a timer on its CPU time, and PAPI's overflow. The handler only
 * copies. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>
#include <unistd.h>

#include "formats/base/hash.h"
#include "recorder/heap/heap.h"
#include "recorder/loading/mappings.h"
#include "recorder/sources/samples/collector.h"
#include "recorder/sources/samples/counters.h"

enum { LEAST_SAMPLES = 16, WANTED_MS = 100, MOST_BUFFER_BYTES = 64 << 20 };

/* Those of the program's handlers that ask for an alternate stack run on it too. */
enum { HANDLER_STACK_BYTES = 1000000 };

static struct sigaction programs_action;

static size_t slot_bytes(void) {
    return sizeof(struct sample) + sampler.options.stack_bytes;
}

static struct sample *slot_at(const struct sampled_thread *thread, uint64_t number) {
    return (struct sample *)(thread->buffer + number % thread->capacity * slot_bytes());
}

/* PAPI counts only outside the kernel, so the time inside must not go to whatever function it hits next. */
static uint64_t thread_cpu_us(void) {
    struct rusage usage = {0};
    if (sampler.options.source != SOURCE_PAPI)
        return clock_ns(CLOCK_THREAD_CPUTIME_ID) / 1000;
    getrusage(RUSAGE_THREAD, &usage);
    return (uint64_t)usage.ru_utime.tv_sec * 1000000 + (uint64_t)usage.ru_utime.tv_usec;
}

/* A signal's frame takes several KiB, which the thread's own stack may not have left. A sanitizer brings an alternate
 * stack, and unmaps whichever it finds at the thread's end. */
static void give_handler_stack(struct sampled_thread *thread) {
    stack_t present;
    if (sampler.host->sampling->is_sanitized() || sigaltstack(NULL, &present) != 0 || !(present.ss_flags & SS_DISABLE))
        return;
    thread->handler_stack = heap_allocate(HANDLER_STACK_BYTES);
    if (thread->handler_stack)
        sigaltstack(&(stack_t){.ss_sp = thread->handler_stack, .ss_size = HANDLER_STACK_BYTES}, NULL);
    struct sigaction action;
    if (sampler.options.source == SOURCE_PAPI && sigaction(PAPI_SIGNAL, NULL, &action) == 0) {
        action.sa_flags |= SA_ONSTACK;
        sigaction(PAPI_SIGNAL, &action, NULL);
    }
}

/* If the program has put another in its place, it may still put this one back. */
void signals_end(struct sampled_thread *thread) {
    stack_t present;
    if (thread->handler_stack && sigaltstack(NULL, &present) == 0 && present.ss_sp == thread->handler_stack &&
        !(present.ss_flags & SS_ONSTACK) && sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0)
        heap_free(thread->handler_stack);
}

bool signals_begin(struct sampled_thread *thread) {
    find_own_stack(&thread->stack_begin, &thread->stack_end);
    thread->cpu_us = thread_cpu_us();
    size_t wanted = LEAST_SAMPLES + expected_rate_hz() * WANTED_MS / 1000;
    thread->capacity = wanted * slot_bytes() > MOST_BUFFER_BYTES ? MOST_BUFFER_BYTES / slot_bytes() : wanted;
    thread->buffer_bytes = thread->capacity * slot_bytes();
    void *mapped =
        mmap(NULL, thread->buffer_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED)
        return false;
    madvise(mapped, thread->buffer_bytes, MADV_DONTFORK);
    thread->buffer = mapped;
    give_handler_stack(thread);
    return true;
}

static void copy_registers(uint64_t registers[REGISTER_COUNT], const mcontext_t *machine) {
#if defined(__x86_64__)
    static const uint8_t places[REGISTER_COUNT] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                                   REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                                   REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (int i = 0; i < REGISTER_COUNT; i++)
        registers[i] = (uint64_t)machine->gregs[places[i]];
#else
    for (int i = 0; i < STACK_REGISTER; i++)
        registers[i] = machine->regs[i];
    registers[STACK_REGISTER] = machine->sp;
    registers[PC_REGISTER] = machine->pc;
#endif
}

/* Only the thread's own stack is sure to be there. It is not memcpy that reads it, since a sanitizer would object. */
__attribute__((no_sanitize("address"))) static void copy_stack(const struct sampled_thread *thread,
                                                               struct sample *sample) {
    uintptr_t top = sample->registers[STACK_REGISTER];
    size_t bytes =
        top >= thread->stack_begin && top < thread->stack_end && top % sizeof top == 0 ? thread->stack_end - top : 0;
    const volatile uint64_t *from = (const uint64_t *)top; /* NOLINT(performance-no-int-to-ptr): a register */
    uint64_t *to = (uint64_t *)(sample + 1);
    sample->stack = (const uint8_t *)to;
    sample->stack_bytes = bytes < sampler.options.stack_bytes ? bytes : sampler.options.stack_bytes;
    for (size_t i = 0; i < sample->stack_bytes / sizeof *to; i++)
        to[i] = from[i];
}

/* What a lost sample stood for is dropped with it, and not given to the next. */
static void capture(const ucontext_t *context) {
    struct sampled_thread *thread = sampled_self;
    if (!thread || !thread->buffer)
        return;
    int saved_errno = errno;
    bool has_room = thread->filled - __atomic_load_n(&thread->emptied, __ATOMIC_ACQUIRE) < thread->capacity;
    struct sample dropped;
    struct sample *sample = has_room ? slot_at(thread, thread->filled) : &dropped;
    uint64_t cpu_us = thread_cpu_us();
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    *sample = (struct sample){.monotonic_ns = now_ns, .cpu_us = cpu_us - thread->cpu_us};
    thread->cpu_us = cpu_us;
    counters_advance(thread, thread->at_sample, sample->counts);
    if (has_room) {
        copy_registers(sample->registers, &context->uc_mcontext);
        copy_stack(thread, sample);
    }
    __atomic_add_fetch(has_room ? &thread->filled : &thread->lost, 1, __ATOMIC_RELEASE);
    if (now_ns < __atomic_load_n(&thread->urgent_until_ns, __ATOMIC_RELAXED))
        collector_wake();
    errno = saved_errno;
}

void signals_on_overflow(int set, void *address, long long which, void *context) {
    (void)set;
    (void)address;
    (void)which;
    capture(context);
}

static void on_timer(int number, siginfo_t *info, void *context) {
    if (info->si_code == SI_TIMER && info->si_value.sival_ptr == &programs_action)
        capture(context);
    else if (programs_action.sa_flags & SA_SIGINFO)
        programs_action.sa_sigaction(number, info, context);
    else if (programs_action.sa_handler != SIG_DFL && programs_action.sa_handler != SIG_IGN)
        programs_action.sa_handler(number);
}

/* No other handler may run within this one, and perhaps jump out of it. */
static void install_handler(void) {
    struct sigaction action = {.sa_sigaction = on_timer, .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    sigfillset(&action.sa_mask);
    sigaction(TIMER_SIGNAL, &action, &programs_action);
}

/* The first sample comes at a random point of the period, so that threads which live for less are sampled too. */
bool timer_begin(struct sampled_thread *thread) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handler);
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TIMER_SIGNAL, .sigev_value.sival_ptr = &programs_action};
    event._sigev_un._tid = system_thread_id();
    if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &thread->timer) != 0)
        return false;
    const uint64_t second_ns = 1000000000;
    uint64_t period_ns = sampler.options.period;
    uint64_t first_ns = 1 + hash_number(thread->serial, clock_ns(CLOCK_MONOTONIC)) % period_ns;
    timer_settime(thread->timer, 0,
                  &(struct itimerspec){{(time_t)(period_ns / second_ns), (long)(period_ns % second_ns)},
                                       {(time_t)(first_ns / second_ns), (long)(first_ns % second_ns)}},
                  NULL);
    return true;
}

/* A timer's signals merge during a long system call. The sample that ends it stands for all of them. */
static uint64_t merged_count(const struct sampled_thread *thread, const struct sample *sample) {
    struct timespec tick = {0};
    if (thread->source != SOURCE_TIMER || clock_getres(CLOCK_MONOTONIC_COARSE, &tick) != 0)
        return 1;
    uint64_t tick_ns = (uint64_t)tick.tv_nsec;
    uint64_t unit_ns = sampler.options.period > tick_ns ? sampler.options.period : tick_ns;
    uint64_t cpu_ns = 1000 * sample->cpu_us;
    return cpu_ns < unit_ns + 3 * tick_ns / 2 ? 1 : (cpu_ns + unit_ns / 2) / unit_ns;
}

void signals_empty(struct sampled_thread *thread, sample_taker *take) {
    for (uint64_t filled = __atomic_load_n(&thread->filled, __ATOMIC_ACQUIRE); thread->emptied < filled;) {
        struct sample *sample = slot_at(thread, thread->emptied);
        uint64_t count = merged_count(thread, sample);
        sample->cpu_us /= count;
        for (; count > 0; count--) {
            take(thread, sample, SEQUEL_UNKNOWN);
            memset(sample->counts, 0, sizeof sample->counts);
        }
        __atomic_store_n(&thread->emptied, thread->emptied + 1, __ATOMIC_RELEASE);
    }
}
