/* The time without a core is only in /proc, and the helper may open nothing (helpers.h). So each thread opens its own
 * file when it starts, as long as descriptors can be spared. The others' is read when they or the process end. */
#include "recorder/core/schedules.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "formats/base/ticks.h"
#include "formats/base/vector.h"
#include "formats/journal/clock.h"
#include "recorder/core/cores.h"
#include "recorder/core/helpers.h"
#include "recorder/core/session.h"

/* Of the descriptors that the process may have, at most that share is taken. select() needs room below 1024. */
enum { MOST_DESCRIPTORS = 256, DESCRIPTOR_DIVISOR = 8 };

/* Threads without records that are short, or come after so many others, are only summed. */
enum { SHORT_NS = 10000000, MOST_LISTED = 1024, MOST_SHORT_WITH_DESCRIPTOR = 64 };

/* A beat reads the threads if the last reading is older than that share of the run. */
enum { BACK_OFF_DIVISOR = 128 };

/* A thread may get its first ring in a destructor of its second round. A sanitizer takes the fourth. */
enum { LAST_DESTRUCTOR_ROUND = 3 };

#define UNKNOWN_NS UINT64_MAX

struct times {
    uint64_t at_ns, ran_ns, queued_ns;
};

struct followed_thread {
    struct followed_thread *next, **link;
    pid_t system_id;
    uint32_t number; /* in the journal, from 1; 0 until it is written */
    uint32_t index;  /* plus 1, or 0 */
    bool is_of_runtime, has_ended, has_new_affinity;
    struct kept_descriptor *file; /* or NULL */
    struct times start, last;
    struct cpu_set affinity;
};

static struct process_schedules {
    struct followed_thread *threads, *main;
    uint32_t last_number, listed_count, short_count;
    uint64_t written_ns, start_ran_ns, start_peak_bytes;
    struct short_threads {
        uint64_t number, count, written_count;
        uint64_t time_ns, ran_ns, queued_ns;
    } sums[2]; /* the program's, and the runtimes' */
    struct kept_descriptor status, files[MOST_DESCRIPTORS];
} state;

static THREAD_LOCAL struct {
    struct followed_thread *thread; /* NULL once it has ended */
    uint32_t generation;            /* of the process that has met it */
} own;

static uint32_t generation;
static pthread_key_t exit_key;
static bool has_exit_key;

static uint64_t since_start_us(uint64_t monotonic_ns) {
    return (later(monotonic_ns, session.process.start_monotonic_ns) - session.process.start_monotonic_ns) / 1000;
}

/* Reading */

static int open_schedstat(pid_t system_id) {
    char path[48] = "/proc/self/schedstat";
    if (system_id != (pid_t)session.process.pid)
        (void)snprintf(path, sizeof path, "/proc/self/task/%d/schedstat", (int)system_id);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static void keep_file(struct followed_thread *thread) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    size_t end = earlier(limit.rlim_cur / DESCRIPTOR_DIVISOR, MOST_DESCRIPTORS);
    size_t place = 0;
    while (place < end && state.files[place].inode)
        place++;
    if (place == end || thread->file)
        return;
    int descriptor = open_schedstat(thread->system_id);
    if (descriptor >= 0 && descriptor_keep(&state.files[place], descriptor))
        thread->file = &state.files[place];
}

static void close_file(struct kept_descriptor *file) {
    if (file && file->inode && descriptor_is_ours(file))
        close(file->number);
    if (file)
        *file = (struct kept_descriptor){0};
}

/* The numbers are its time on a core, its time waiting for one, and its turns. A kernel that does not count gives 0. */
static uint64_t read_queued_ns(const struct followed_thread *thread) {
    char numbers[96] = "";
    bool is_kept = thread->file && descriptor_is_ours(thread->file);
    if (!is_kept && helper_is_calling())
        return UNKNOWN_NS;
    int descriptor = is_kept ? thread->file->number : open_schedstat(thread->system_id);
    bool is_read = descriptor >= 0 && pread(descriptor, numbers, sizeof numbers - 1, 0) > 0;
    if (!is_kept && descriptor >= 0)
        close(descriptor);
    char *rest = NULL;
    uint64_t queued_ns = strtoull(numbers + strcspn(numbers, " "), &rest, 10);
    return is_read && strtoull(rest, NULL, 10) > 0 ? queued_ns : UNKNOWN_NS;
}

/* As pthread_getcpuclockid makes it, which would need the thread's memory. False if the thread is gone. */
static bool read_ran_ns(const struct followed_thread *thread, uint64_t *ran_ns) {
    struct timespec time;
    if (clock_gettime((clockid_t)(~(uint32_t)thread->system_id << 3 | 6), &time) != 0)
        return false;
    *ran_ns = (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
    return true;
}

static struct times read_times(const struct followed_thread *thread) {
    struct times times = {.queued_ns = read_queued_ns(thread), .ran_ns = thread->last.ran_ns};
    read_ran_ns(thread, &times.ran_ns);
    times.at_ns = clock_ns(CLOCK_MONOTONIC);
    return times;
}

static void read_thread_now(struct followed_thread *thread) {
    struct cpu_set affinity = affinity_of(thread->system_id);
    thread->has_new_affinity |= memcmp(&affinity, &thread->affinity, sizeof affinity) != 0;
    thread->affinity = affinity;
    thread->last = read_times(thread);
}

static uint64_t queued_since_start_ns(const struct followed_thread *thread) {
    bool is_known = thread->last.queued_ns != UNKNOWN_NS && thread->start.queued_ns != UNKNOWN_NS;
    return is_known ? later(thread->last.queued_ns, thread->start.queued_ns) - thread->start.queued_ns : UNKNOWN_NS;
}

static uint64_t usage_peak_bytes(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return (uint64_t)usage.ru_maxrss * 1024;
}

/* getrusage begins with the peak of the program that called exec, so it counts only once it has risen. */
static uint64_t peak_bytes(void) {
    static char status[4096];
    uint64_t bytes = usage_peak_bytes();
    if (bytes > state.start_peak_bytes)
        return bytes;
    ssize_t size = descriptor_is_ours(&state.status) ? pread(state.status.number, status, sizeof status - 1, 0) : 0;
    status[size > 0 ? size : 0] = '\0';
    const char *line = strstr(status, "VmHWM:");
    return line ? strtoull(line + strlen("VmHWM:"), NULL, 10) * 1024 : 0;
}

/* Writing */

static struct {
    struct entry entries[64];
    size_t count;
} batch;

static void write_batch(void) {
    if (batch.count > 0)
        session_define_all(batch.entries, batch.count);
    batch.count = 0;
}

static void add_to_batch(struct entry entry) {
    batch.entries[batch.count++] = entry;
    if (entry.text_bytes > 0 || batch.count == LENGTH(batch.entries))
        write_batch();
}

static uint64_t stored_queued_us(uint64_t queued_ns) {
    return queued_ns == UNKNOWN_NS ? 0 : queued_ns / 1000 + 1;
}

/* Its last reading. */
static void write_thread(struct followed_thread *thread) {
    static char list[CPU_LIST_BYTES];
    bool is_first = !thread->number;
    thread->number = is_first ? ++state.last_number : thread->number;
    struct entry entry = {ENTRY_SCHEDULE, .schedule = {.number = thread->number,
                                                       .at_us = since_start_us(thread->last.at_ns),
                                                       .time_us = (thread->last.at_ns - thread->start.at_ns) / 1000,
                                                       .ran_us = (thread->last.ran_ns - thread->start.ran_ns) / 1000,
                                                       .queued_us = stored_queued_us(queued_since_start_ns(thread)),
                                                       .thread = thread->index,
                                                       .has_ended = thread->has_ended}};
    if (is_first || thread->has_new_affinity) {
        entry.schedule.system_id = (uint64_t)thread->system_id;
        entry.schedule.is_of_runtime = thread->is_of_runtime;
        entry.schedule.core_count = cores_count(&thread->affinity);
        entry.text = list;
        entry.text_bytes = cpus_write_list(&thread->affinity, list);
        thread->has_new_affinity = false;
    }
    add_to_batch(entry);
}

static void write_sum(bool is_of_runtime, uint64_t now_ns) {
    struct short_threads *sum = &state.sums[is_of_runtime];
    if (sum->count == sum->written_count)
        return;
    sum->written_count = sum->count;
    sum->number = sum->number ? sum->number : ++state.last_number;
    add_to_batch((struct entry){ENTRY_SCHEDULE, .schedule = {.number = sum->number,
                                                             .at_us = since_start_us(now_ns),
                                                             .time_us = sum->time_ns / 1000,
                                                             .ran_us = sum->ran_ns / 1000,
                                                             .queued_us = stored_queued_us(sum->queued_ns),
                                                             .is_of_runtime = is_of_runtime,
                                                             .summed_count = sum->count}});
}

static void add_to_sum(const struct followed_thread *thread) {
    struct short_threads *sum = &state.sums[thread->is_of_runtime];
    uint64_t queued_ns = queued_since_start_ns(thread);
    sum->count++;
    sum->time_ns += thread->last.at_ns - thread->start.at_ns;
    sum->ran_ns += thread->last.ran_ns - thread->start.ran_ns;
    sum->queued_ns = queued_ns == UNKNOWN_NS || sum->queued_ns == UNKNOWN_NS ? UNKNOWN_NS : sum->queued_ns + queued_ns;
}

static void forget_thread(struct followed_thread *thread) {
    *thread->link = thread->next;
    if (thread->next)
        thread->next->link = thread->link;
    free(thread);
}

/* One that ends before there is a journal waits for that in the list. */
static void end_thread(struct followed_thread *thread) {
    bool is_short = thread->last.at_ns - thread->start.at_ns < SHORT_NS;
    bool is_listed =
        thread->number || thread->index || (!is_short && state.listed_count++ < MOST_LISTED) || thread == state.main;
    state.short_count += is_short;
    thread->has_ended = true;
    close_file(thread->file);
    thread->file = NULL;
    state.main = thread == state.main ? NULL : state.main;
    if (!is_listed)
        add_to_sum(thread);
    else if (session.state == SESSION_RECORDING)
        write_thread(thread);
    if (!is_listed || session.state != SESSION_WANTED)
        forget_thread(thread);
}

/* A young thread may yet turn out to be short. One that has not run needs no new reading, unless that says more. */
static bool needs_reading(const struct followed_thread *thread, uint64_t now_ns) {
    uint64_t ran_ns = 0;
    if (!read_ran_ns(thread, &ran_ns))
        return false;
    if (!thread->number)
        return thread->index || thread == state.main || !helper_is_calling() ||
               now_ns - thread->start.at_ns >= SHORT_NS;
    return ran_ns != thread->last.ran_ns || (thread->last.queued_ns == UNKNOWN_NS && !helper_is_calling());
}

static void read_thread(struct followed_thread *thread, uint64_t now_ns) {
    if (thread->has_ended) {
        write_thread(thread);
        forget_thread(thread);
    } else if (needs_reading(thread, now_ns)) {
        read_thread_now(thread);
        write_thread(thread);
    }
}

void schedules_write(void) {
    if (session.state != SESSION_RECORDING)
        return;
    uint64_t now_ns = state.written_ns = clock_ns(CLOCK_MONOTONIC);
    for (struct followed_thread *thread = state.threads, *next; thread; thread = next) {
        next = thread->next;
        read_thread(thread, now_ns);
    }
    write_sum(false, now_ns);
    write_sum(true, now_ns);
    uint64_t ran_us = (clock_ns(CLOCK_PROCESS_CPUTIME_ID) - state.start_ran_ns) / 1000;
    add_to_batch((struct entry){ENTRY_USAGE, .usage = {since_start_us(now_ns), ran_us, peak_bytes()}});
    write_batch();
}

void schedules_beat(void) {
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (now_ns - state.written_ns >= (now_ns - session.process.start_monotonic_ns) / BACK_OFF_DIVISOR)
        schedules_write();
}

/* Starts and ends */

/* Opening its file would cost as much as starting a thread does. One that has never slept needs none: whenever it did
 * not run, it had no core. */
static bool read_short_thread(struct followed_thread *thread) {
    struct rusage usage;
    struct times times = {.ran_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID)};
    times.at_ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t time_ns = times.at_ns - thread->start.at_ns;
    if (thread->file || thread->index || thread->number || thread->start.ran_ns || time_ns >= SHORT_NS ||
        getrusage(RUSAGE_THREAD, &usage) != 0 || usage.ru_nvcsw > 0)
        return false;
    times.queued_ns = time_ns - earlier(times.ran_ns, time_ns);
    thread->last = times;
    return true;
}

static void end_own_thread(void *unused) {
    (void)unused;
    struct followed_thread *thread = own.generation == generation ? own.thread : NULL;
    if (!thread || !session_is_this_process())
        return;
    own.thread = NULL;
    if (!read_short_thread(thread))
        read_thread_now(thread);
    end_thread(thread);
    write_batch();
}

static void at_thread_exit(void *value) {
    static THREAD_LOCAL uint32_t rounds;
    if (++rounds >= LAST_DESTRUCTOR_ROUND || pthread_setspecific(exit_key, value) != 0)
        session_visit(end_own_thread, NULL);
}

static struct followed_thread *follow_own_thread(void) {
    struct followed_thread *thread = calloc(1, sizeof *thread);
    own.generation = generation;
    if (!(own.thread = thread))
        return NULL;
    *thread = (struct followed_thread){state.threads, &state.threads, .system_id = system_thread_id()};
    if (state.threads)
        state.threads->link = &thread->next;
    state.threads = thread;
    has_exit_key = has_exit_key || pthread_key_create(&exit_key, at_thread_exit) == 0;
    if (has_exit_key)
        pthread_setspecific(exit_key, &state);
    return thread;
}

struct meeting {
    uint64_t created_ns;
    bool is_of_runtime;
};

static void meet_thread(void *data) {
    const struct meeting *meeting = data;
    bool is_new = session.state != SESSION_OFF && own.generation != generation && session_is_this_process();
    struct followed_thread *thread = is_new ? follow_own_thread() : NULL;
    if (!thread)
        return;
    thread->is_of_runtime = meeting->is_of_runtime;
    thread->start = thread->last =
        (struct times){.at_ns = later(meeting->created_ns, session.process.start_monotonic_ns)};
    if (state.short_count < MOST_SHORT_WITH_DESCRIPTOR)
        keep_file(thread);
}

void schedules_meet_thread(uint64_t created_ns, bool is_of_runtime) {
    if (session_state() != SESSION_OFF)
        session_visit(meet_thread, &(struct meeting){created_ns, is_of_runtime});
}

void schedules_name_thread(uint32_t index) {
    if (own.generation != generation && follow_own_thread()) {
        keep_file(own.thread);
        own.thread->start = own.thread->last = read_times(own.thread);
    }
    if (own.thread && !own.thread->index)
        own.thread->index = index + 1;
}

/* A child's list is not freed: another thread of its parent may have been changing it. */
void schedules_begin(void) {
    close_file(&state.status);
    for (size_t i = 0; generation > 0 && i < LENGTH(state.files); i++)
        close_file(&state.files[i]);
    memset(&state, 0, sizeof state);
    batch.count = 0;
    generation++;
    state.start_ran_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    state.start_peak_bytes = usage_peak_bytes();
    if (!(state.main = follow_own_thread()))
        return;
    /* The kernel's counts go on through exec. */
    state.main->start = state.main->last = read_times(state.main);
}

void schedules_start(void) {
    cores_define();
    int descriptor = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0)
        descriptor_keep(&state.status, descriptor);
    if (state.main)
        keep_file(state.main);
    schedules_write();
}
