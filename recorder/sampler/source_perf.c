/* The kernel's own sampling. It sends no signal, and the mapping keeps it alive without a descriptor. */
#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "recorder/sampler/sampler.h"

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
enum { LEAST_SAMPLES = 3, WANTED_MS = 60, MOST_BUFFER_BYTES = 16 << 20, HEADER_BYTES = 64 + 8 * REGISTER_COUNT };

static int open_event(bool with_kernel) {
    struct perf_event_attr attributes = {.size = sizeof attributes,
                                         .type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_CPU_CLOCK,
                                         .sample_period = sampler.options.period,
                                         .sample_type =
                                             PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                                         .sample_regs_user = REGISTER_MASK,
                                         .sample_stack_user = (uint32_t)sampler.options.stack_bytes,
                                         .exclude_kernel = !with_kernel,
                                         .exclude_hv = 1,
                                         .use_clockid = 1,
                                         .clockid = CLOCK_MONOTONIC};
    return (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

bool perf_begin(struct sampled_thread *thread) {
    int descriptor = open_event(true);
    thread->source_name = descriptor >= 0 ? "perf cpu-clock" : "perf cpu-clock, outside the kernel";
    descriptor = descriptor >= 0 ? descriptor : open_event(false);
    if (descriptor < 0)
        return false;
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    size_t sample_bytes = sampler.options.stack_bytes + HEADER_BYTES;
    size_t bytes = page_bytes;
    while (bytes < MOST_BUFFER_BYTES && bytes < sample_bytes * (LEAST_SAMPLES + expected_rate_hz() * WANTED_MS / 1000))
        bytes *= 2;
    for (; !thread->buffer && bytes >= LEAST_SAMPLES * sample_bytes && bytes >= page_bytes; bytes /= 2) {
        void *mapped = mmap(NULL, page_bytes + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
        thread->buffer = mapped == MAP_FAILED ? NULL : mapped;
        thread->buffer_bytes = page_bytes + bytes;
        thread->capacity = bytes / sample_bytes;
    }
    int cause = errno;
    close(descriptor);
    errno = cause;
    return thread->buffer != NULL;
}

/* After its header: the time, the kind of registers, those, the room for the stack, that, and how much of it is used.
 */
static void take_record(struct sampled_thread *thread, const uint64_t *words, size_t count, sample_taker *take) {
    enum { TIME, ABI, FIRST_REGISTER, ROOM = FIRST_REGISTER + REGISTER_COUNT, STACK };
    if (count < STACK || words[ABI] != PERF_SAMPLE_REGS_ABI_64)
        return;
    struct sample sample = {.monotonic_ns = words[TIME], .stack = (const uint8_t *)&words[STACK]};
    for (int place = 0; place < REGISTER_COUNT; place++)
        sample.registers[DWARF_NUMBER(place)] = words[FIRST_REGISTER + place];
    size_t room = words[ROOM] / sizeof *words;
    if (room > 0 && STACK + room < count && words[STACK + room] <= words[ROOM])
        sample.stack_bytes = words[STACK + room];
    take(thread, &sample);
}

void perf_empty(struct sampled_thread *thread, sample_taker *take) {
    static uint64_t joined[(UINT16_MAX + 1) / sizeof(uint64_t)]; /* a record that wraps around */
    struct perf_event_mmap_page *control = (struct perf_event_mmap_page *)thread->buffer;
    const uint8_t *data = thread->buffer + control->data_offset;
    uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t tail = control->data_tail; tail < head;) {
        size_t at = tail % control->data_size;
        const struct perf_event_header *header = (const struct perf_event_header *)(data + at);
        const uint64_t *words = (const uint64_t *)header;
        size_t before_end = control->data_size - at;
        if (header->size > before_end) {
            words = memcpy(joined, header, before_end);
            memcpy((uint8_t *)joined + before_end, data, header->size - before_end);
        }
        if (header->type == PERF_RECORD_SAMPLE)
            take_record(thread, words + 1, header->size / sizeof *words - 1, take);
        else if (header->type == PERF_RECORD_LOST)
            thread->lost += words[2];
        tail = header->size ? tail + header->size : head;
        __atomic_store_n(&control->data_tail, tail, __ATOMIC_RELEASE);
    }
}
