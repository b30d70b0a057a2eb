/* Sums that malloc adds to, and /proc/self/statm. */
#include "recorder/core/memory.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "recorder/core/counters.h"

static bool is_watched, has_allocations;
static struct memory_account shared_account;
static int64_t process_bytes, process_peak_bytes;

/* Only the main thread uses these. */
static struct kept_descriptor statm = {.number = -1};
static int64_t resident_bytes;

static void leave_plain(void *unused) {
    (void)unused;
    threads_leave_plain();
}

void memory_watch(bool counts_allocations) {
    known_counter_id(KNOWN_MEM_INCREASE);
    for (int counter = KNOWN_MALLOC_SPACE; counts_allocations && counter <= KNOWN_MALLOC_PEAK; counter++)
        known_counter_id(counter);
    has_allocations = counts_allocations;
    __atomic_store_n(&is_watched, true, __ATOMIC_SEQ_CST);
    session_visit(leave_plain, NULL);
}

bool memory_is_watched(void) {
    return __atomic_load_n(&is_watched, __ATOMIC_SEQ_CST);
}

static struct memory_account *account_of(struct recorder_thread *thread) {
    return thread && !thread->is_main ? &thread->account : &shared_account;
}

/* Gives by how much. */
static inline int64_t raise_to(int64_t *peak, int64_t bytes) {
    int64_t before = __atomic_load_n(peak, __ATOMIC_RELAXED);
    while (before < bytes &&
           !__atomic_compare_exchange_n(peak, &before, bytes, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        ;
    return before < bytes ? bytes - before : 0;
}

void memory_note(int64_t bytes) {
    if (visit_is_under_way())
        return;
    struct memory_account *account = account_of(current_thread);
    int64_t own = __atomic_add_fetch(&account->bytes, bytes, __ATOMIC_RELAXED);
    int64_t all = __atomic_add_fetch(&process_bytes, bytes, __ATOMIC_RELAXED);
    if (bytes <= 0)
        return;
    raise_to(&account->peak_bytes, own);
    int64_t raised = raise_to(&process_peak_bytes, all);
    if (raised > 0)
        __atomic_add_fetch(&account->raised_bytes, raised, __ATOMIC_RELAXED);
}

/* It leaves the last figure if it cannot read one. The program may have closed the descriptor, and got its number
 * again.
 */
static void read_resident_bytes(void *unused) {
    (void)unused;
    if (statm.number < 0 || !descriptor_is_ours(&statm))
        descriptor_keep(&statm, open("/proc/self/statm", O_RDONLY | O_CLOEXEC));
    char text[128] = "";
    const char *second = pread(statm.number, text, sizeof text - 1, 0) > 0 ? strchr(text, ' ') : NULL;
    if (second)
        resident_bytes = strtoll(second, NULL, 10) * sysconf(_SC_PAGESIZE);
}

static void record_change(struct recorder_thread *thread, enum known_counter counter, int64_t bytes) {
    if (bytes != 0)
        record_count(thread, known_counter_id(counter), (double)bytes);
}

void memory_sample(struct recorder_thread *thread) {
    if (!memory_is_watched() || thread != current_thread)
        return;
    if (thread->is_main) {
        int64_t before = resident_bytes;
        guest_visit(read_resident_bytes, NULL);
        record_change(thread, KNOWN_MEM_INCREASE, resident_bytes - before);
    }
    if (!has_allocations)
        return;
    struct memory_account *account = account_of(thread);
    int64_t bytes = __atomic_load_n(&account->bytes, __ATOMIC_RELAXED);
    int64_t peak_bytes = __atomic_exchange_n(&account->peak_bytes, bytes, __ATOMIC_RELAXED);
    record_change(thread, KNOWN_MALLOC_SPACE, bytes - account->recorded_bytes);
    record_change(thread, KNOWN_MALLOC_INCREASE, __atomic_exchange_n(&account->raised_bytes, 0, __ATOMIC_RELAXED));
    /* Readers know that it was at the last level, and is at this one. */
    if (peak_bytes > bytes && peak_bytes > account->recorded_bytes)
        record_change(thread, KNOWN_MALLOC_PEAK, peak_bytes - bytes);
    account->recorded_bytes = bytes;
}

void memory_forget(void) {
    if (statm.number >= 0 && descriptor_is_ours(&statm))
        close(statm.number);
    statm.number = -1;
    resident_bytes = 0;
    shared_account =
        (struct memory_account){.bytes = process_bytes, .peak_bytes = process_bytes, .raised_bytes = process_bytes};
    process_peak_bytes = process_bytes;
}
