/* The kernel's own sampling. It sends no signal, and the mapping keeps it alive without a descriptor. */
#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "formats/base/hash.h"
#include "recorder/sources/samples/collector.h"

/* The registers that are asked for, and DWARF's number for each, in the kernel's order. */
#if defined(__x86_64__)
#define REGISTER_MASK 0xFF01FFU
static const uint8_t dwarf_numbers[REGISTER_COUNT] = {0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15};
#define DWARF_NUMBER(place) dwarf_numbers[place]
#else
#define REGISTER_MASK 0x1FFFFFFFFU
#define DWARF_NUMBER(place) (place)
#endif

/* Without privilege a user may lock 512 KiB for each processor, and what `ulimit -l` adds. */
enum { LEAST_SAMPLES = 3, MOST_BUFFER_BYTES = 16 << 20, HEADER_BYTES = 64 + 8 * REGISTER_COUNT };

/* Unasked, only a process's first threads get a large buffer. For the others, more of the stack is read late. */
enum { EARLY_THREADS = 4, SMALL_STACK_BYTES = 8 << 10 };

static bool is_early(const struct sampled_thread *thread) {
    return thread->serial <= EARLY_THREADS && !sampler.is_forked;
}

static size_t copied_bytes(const struct sampled_thread *thread) {
    return sampler.options.source == SOURCE_AUTO && !is_early(thread) ? SMALL_STACK_BYTES - HEADER_BYTES
                                                                      : sampler.options.stack_bytes;
}

/* Where few threads share the cost of the collector's rounds, those must be rare. */
static size_t wanted_samples(const struct sampled_thread *thread) {
    enum { WANTED_MS = 120, EARLY_WANTED_MS = 240 };
    return LEAST_SAMPLES + expected_rate_hz() * (is_early(thread) ? EARLY_WANTED_MS : WANTED_MS) / 1000;
}

/* NOLINTNEXTLINE(readability-identifier-naming): CPython's name. Only its address is used */
extern void PyEval_EvalCode(void) __attribute__((weak, visibility("default")));

/* Python's frames are not in a sample, so there each one wakes the collector. Elsewhere that is not worth its cost. */
static bool has_python(void) {
    return PyEval_EvalCode != NULL;
}

static int open_event(const struct sampled_thread *thread, bool with_kernel, uint64_t period_ns, bool is_disabled) {
    struct perf_event_attr attributes = {.size = sizeof attributes,
                                         .type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_CPU_CLOCK,
                                         .sample_period = period_ns,
                                         .disabled = is_disabled,
                                         .sample_type =
                                             PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                                         .sample_regs_user = REGISTER_MASK,
                                         .sample_stack_user = (uint32_t)copied_bytes(thread),
                                         .exclude_kernel = !with_kernel,
                                         .exclude_hv = 1,
                                         .wakeup_events = has_python(),
                                         .context_switch = has_python() && !is_disabled,
                                         .use_clockid = 1,
                                         .clockid = CLOCK_MONOTONIC};
    return SPURS_OPEN(sampler.host->openings,
                      (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
}

/* Another thread of the program may have put a file of its own at that number. */
static bool is_event(int descriptor) {
    uint64_t id = 0;
    return ioctl(descriptor, PERF_EVENT_IOC_ID, &id) == 0;
}

static void *map_event(int descriptor, size_t bytes) {
    void *mapped = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    if (is_event(descriptor))
        return mapped;
    munmap(mapped, bytes);
    errno = EBADF;
    return NULL;
}

static void close_event(int descriptor) {
    if (is_event(descriptor))
        close(descriptor);
}

/* The kernel's first sample comes after a whole period, so a thread that lives for less would never have one. A second
 * event takes one sample at a random point of that period. Every other thread then drops its first regular sample,
 * which makes the expected number of samples that of the periods that a thread lives. */
static void begin_early_sample(struct sampled_thread *thread, bool with_kernel, size_t page_bytes,
                               size_t sample_bytes) {
    uint64_t random = hash_number(thread->serial, clock_ns(CLOCK_MONOTONIC));
    int descriptor = open_event(thread, with_kernel, 1 + random % sampler.options.period, true);
    if (descriptor < 0)
        return;
    size_t bytes = page_bytes;
    while (bytes <= sample_bytes)
        bytes *= 2;
    void *mapped = map_event(descriptor, page_bytes + bytes);
    if (mapped) {
        thread->early_buffer = mapped;
        if (thread->is_watched)
            (void)collector_watch(descriptor);
        thread->early_bytes = page_bytes + bytes;
        thread->drops_next = ioctl(descriptor, PERF_EVENT_IOC_REFRESH, 1) == 0 && thread->serial % 2 == 0;
    }
    close_event(descriptor);
}

/* At a high rate, the first threads must leave some of the memory that may be locked to the later ones. */
static size_t most_buffer_bytes(const struct sampled_thread *thread, bool with_kernel) {
    enum { ALWAYS_BYTES = 512 << 10 };
    struct rlimit limit = {0};
    if ((with_kernel && geteuid() == 0) || getrlimit(RLIMIT_MEMLOCK, &limit) != 0)
        return MOST_BUFFER_BYTES;
    rlim_t share = limit.rlim_cur / (thread->serial == MAIN_THREAD_SERIAL ? 4
                                     : thread->serial <= EARLY_THREADS    ? 8
                                                                          : 16);
    return share < ALWAYS_BYTES ? ALWAYS_BYTES : share < MOST_BUFFER_BYTES ? share : MOST_BUFFER_BYTES;
}

bool perf_begin(struct sampled_thread *thread) {
    int descriptor = open_event(thread, true, sampler.options.period, false);
    bool with_kernel = descriptor >= 0;
    thread->source_name = with_kernel ? "perf cpu-clock" : "perf cpu-clock, outside the kernel";
    descriptor = with_kernel ? descriptor : open_event(thread, false, sampler.options.period, false);
    if (descriptor < 0)
        return false;
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    size_t sample_bytes = copied_bytes(thread) + HEADER_BYTES;
    size_t bytes = page_bytes;
    size_t most_bytes = most_buffer_bytes(thread, with_kernel);
    while (2 * bytes <= most_bytes && bytes < sample_bytes * wanted_samples(thread))
        bytes *= 2;
    for (; !thread->buffer && bytes >= LEAST_SAMPLES * sample_bytes && bytes >= page_bytes; bytes /= 2) {
        thread->buffer = map_event(descriptor, page_bytes + bytes);
        thread->buffer_bytes = page_bytes + bytes;
        thread->capacity = bytes / sample_bytes;
    }
    int cause = errno == EPERM ? ENOMEM : errno; /* that is how mmap says that no more may be locked */
    thread->is_watched = thread->buffer && has_python() && collector_watch(descriptor);
    close_event(descriptor);
    if (thread->buffer && thread->serial != MAIN_THREAD_SERIAL)
        begin_early_sample(thread, with_kernel, page_bytes, sample_bytes);
    errno = cause;
    return thread->buffer != NULL;
}

/* After its header: the time, the kind of registers, those, the room for the stack, that, and how much of it is used.
 */
static void take_record(struct sampled_thread *thread, const uint64_t *words, size_t count, enum sample_sequel sequel,
                        sample_taker *take) {
    enum { TIME, ABI, FIRST_REGISTER, ROOM = FIRST_REGISTER + REGISTER_COUNT, STACK };
    if (count < STACK || words[ABI] != PERF_SAMPLE_REGS_ABI_64)
        return;
    struct sample sample = {.monotonic_ns = words[TIME], .stack = (const uint8_t *)&words[STACK]};
    for (int place = 0; place < REGISTER_COUNT; place++)
        sample.registers[DWARF_NUMBER(place)] = words[FIRST_REGISTER + place];
    size_t room = words[ROOM] / sizeof *words;
    if (room > 0 && STACK + room < count && words[STACK + room] <= words[ROOM])
        sample.stack_bytes = words[STACK + room];
    sample.missed_bytes = words[ROOM] - sample.stack_bytes;
    take(thread, &sample, sequel);
}

/* Where what has not been taken ends in a buffer, and its last sample, and the last time that its thread blocked. */
struct contents {
    uint64_t end, sample_end, block_end;
};

static struct contents look_through(const uint8_t *buffer) {
    const struct perf_event_mmap_page *control = (const struct perf_event_mmap_page *)buffer;
    struct contents found = {.end = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE)};
    for (uint64_t at = control->data_tail; at < found.end;) {
        const struct perf_event_header *header =
            (const struct perf_event_header *)(buffer + control->data_offset + at % control->data_size);
        unsigned how = header->misc & (PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
        at = header->size ? at + header->size : found.end;
        if (header->type == PERF_RECORD_SAMPLE)
            found.sample_end = at;
        else if (header->type == PERF_RECORD_SWITCH && how == PERF_RECORD_MISC_SWITCH_OUT)
            found.block_end = at;
    }
    return found;
}

bool perf_has_blocked(const struct sampled_thread *thread) {
    return look_through(thread->buffer).block_end > 0;
}

static enum sample_sequel sequel_of(const struct contents *contents, uint64_t end, bool has_switches) {
    return !has_switches                ? SEQUEL_UNKNOWN
           : end < contents->block_end  ? SEQUEL_BLOCKED
           : end < contents->sample_end ? SEQUEL_RAN_ON
                                        : SEQUEL_RAN_UNDER_A_PERIOD;
}

static void empty_buffer(struct sampled_thread *thread, uint8_t *buffer, struct contents contents, sample_taker *take) {
    static uint64_t joined[(UINT16_MAX + 1) / sizeof(uint64_t)]; /* a record that wraps around */
    struct perf_event_mmap_page *control = (struct perf_event_mmap_page *)buffer;
    const uint8_t *data = buffer + control->data_offset;
    bool has_switches = has_python() && buffer == thread->buffer;
    for (uint64_t tail = control->data_tail; tail < contents.end;) {
        size_t at = tail % control->data_size;
        const struct perf_event_header *header = (const struct perf_event_header *)(data + at);
        const uint64_t *words = (const uint64_t *)header;
        size_t before_end = control->data_size - at;
        if (header->size > before_end) {
            words = memcpy(joined, header, before_end);
            memcpy((uint8_t *)joined + before_end, data, header->size - before_end);
        }
        if (header->type == PERF_RECORD_SAMPLE && buffer == thread->buffer && thread->drops_next)
            thread->drops_next = false;
        else if (header->type == PERF_RECORD_SAMPLE)
            take_record(thread, words + 1, header->size / sizeof *words - 1,
                        sequel_of(&contents, tail + header->size, has_switches), take);
        else if (header->type == PERF_RECORD_LOST)
            thread->lost += words[2];
        else if (header->type == PERF_RECORD_THROTTLE) /* the kernel skips an unknown number, until its next tick */
            thread->lost++;
        tail = header->size ? tail + header->size : contents.end;
        __atomic_store_n(&control->data_tail, tail, __ATOMIC_RELEASE);
    }
}

/* The early sample must not come after a regular one. Where it fell into the kernel, it may be late, and is given up.
 */
void perf_empty(struct sampled_thread *thread, sample_taker *take, bool is_finished) {
    struct contents regular = look_through(thread->buffer);
    if (thread->early_buffer) {
        struct contents early = look_through(thread->early_buffer);
        empty_buffer(thread, thread->early_buffer, early, take);
        if (is_finished || early.end > 0 || regular.sample_end > 0) {
            munmap(thread->early_buffer, thread->early_bytes);
            thread->early_buffer = NULL;
        }
    }
    empty_buffer(thread, thread->buffer, regular, take);
}
