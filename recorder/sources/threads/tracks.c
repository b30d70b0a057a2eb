/* Tracks and their list lie in pages that a fork wipes, so a child starts without any. They are reused, and never
 * freed, so the heartbeat walks the list without a lock. */
#include "recorder/sources/threads/tracks.h"

#include <errno.h>
#include <sched.h>
#include <string.h>

#include "formats/journal/variables.h"
#include "recorder/heap/heap.h"
#include "recorder/launcher/launcher.h"
#include "recorder/sources/threads/joining.h"

void thread_sanitizer_starts(void) __asm__("__tsan_init") __attribute__((weak, visibility("default")));

struct thread_sources thread_sources;
struct track_callbacks track_callbacks;
THREAD_LOCAL struct track *own_track;
THREAD_LOCAL struct recorder_thread **own_thread;
THREAD_LOCAL enum thread_owner thread_owner;
THREAD_LOCAL bool is_forking_team;

static THREAD_LOCAL bool has_ended, has_put_off_end;

static struct process_tracks {
    struct track *all, *free;
    bool is_free_locked;
    bool has_main_ended;
    struct joining joining;
} * process;

static struct clock_pair start;
static uint64_t ticks_per_ms;
static bool may_fold;
static pthread_key_t exit_key;

void tracks_note_as(enum entry_kind kind, const char *sentence, bool *was_said) {
    if (thread_sources.host->sampling->has_journal() && !__atomic_exchange_n(was_said, true, __ATOMIC_RELAXED))
        thread_sources.host->define(&(struct entry){.kind = kind, .text = sentence, .text_bytes = strlen(sentence)});
}

/* Making and ending */

uint64_t tracks_ticks_per_ms(void) {
    enum { LEAST_SPAN_NS = 50000 };
    uint64_t rate = __atomic_load_n(&ticks_per_ms, __ATOMIC_RELAXED);
    if (rate)
        return rate;
    struct clock_pair now = start;
    while (now.monotonic_ns - start.monotonic_ns < LEAST_SPAN_NS)
        now = thread_sources.host->sampling->clock_now();
    rate = (uint64_t)((unsigned __int128)(now.ticks - start.ticks) * 1000000 / (now.monotonic_ns - start.monotonic_ns));
    __atomic_store_n(&ticks_per_ms, rate, __ATOMIC_RELAXED);
    return rate;
}

/* The holder may be the very thread that a signal handler has interrupted. */
static bool lock_free_tracks(void) {
    enum { ATTEMPTS = 100 };
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (!__atomic_exchange_n(&process->is_free_locked, true, __ATOMIC_ACQUIRE))
            return true;
        sched_yield();
    }
    return false;
}

static void unlock_free_tracks(void) {
    __atomic_store_n(&process->is_free_locked, false, __ATOMIC_RELEASE);
}

/* It comes locked. A free one stays so. */
static struct track *make_track(void) {
    struct track *track = NULL;
    if (lock_free_tracks()) {
        track = process->free;
        process->free = track ? track->next_free : NULL;
        unlock_free_tracks();
    }
    if (!track && (track = heap_pages_wiped_by_fork(sizeof *track))) {
        track->user = USED_BY_OWNER;
        track->next = __atomic_load_n(&process->all, __ATOMIC_RELAXED);
        while (!__atomic_compare_exchange_n(&process->all, &track->next, track, true, __ATOMIC_RELEASE,
                                            __ATOMIC_RELAXED)) {
        }
    }
    if (!track)
        return NULL;
    memset(&track->is_live, 0, offsetof(struct track, open[1]) - offsetof(struct track, is_live));
    folds_clear(&track->folds);
    track->is_live = true;
    track->begin_ticks = ticks_now();
    track_start(track, track->begin_ticks, tracks_ticks_per_ms(), may_fold);
    return track;
}

static void free_track(struct track *track) {
    track->is_live = false;
    if (lock_free_tracks()) {
        track->next_free = process->free;
        process->free = track;
        unlock_free_tracks();
    }
}

static void end_pools(void *track) {
    track_callbacks.end_pools(track);
}

static struct recorder_thread *own_ring(void) {
    if (!own_thread)
        own_thread = thread_sources.host->thread_variable();
    return *own_thread;
}

void track_follow_ring(struct track *track) {
    struct recorder_thread *thread = own_ring();
    if (thread == track->thread || track->is_shared)
        return;
    track->thread = thread && thread->ring ? thread : NULL;
    track->is_folding = false;
    if (track->thread) {
        track->index = thread->ring->state.thread;
        track_write_remembered(track);
    }
}

static bool ends_later(void) {
    return has_put_off_end && !has_ended;
}

/* Whoever joins the thread also waits for the destructors of the program's keys, which come after this one. Setting
 * the key again brings it back after them. */
static bool put_off_end(struct track *track) {
    if (has_put_off_end || !track || track->is_shared || !track_lock(track))
        return false;
    has_put_off_end =
        track->thread_id && !track->pools && track->depth == 0 && pthread_setspecific(exit_key, track) == 0;
    track_unlock(track);
    return has_put_off_end;
}

static void end_own_track(void *unused) {
    (void)unused;
    struct track *track = own_track;
    if (put_off_end(track))
        return;
    has_ended = true;
    if (!track || track->is_shared || !track_lock(track))
        return;
    int saved_errno = errno;
    track_follow_ring(track);
    while (track->depth > 0)
        track_leave(track, &(struct ending){.ticks = ticks_now()});
    if (track->thread_id || (track->is_main && thread_sources.has_pthreads))
        track_callbacks.end_thread(track);
    if (track->is_main)
        __atomic_store_n(&process->has_main_ended, true, __ATOMIC_RELAXED);
    track_write_held(track);
    if (track->pools)
        thread_sources.host->visit(end_pools, track);
    own_track = NULL;
    free_track(track);
    errno = saved_errno;
}

struct track *tracks_open_shared(void) {
    struct track *track = make_track();
    if (track && !(track->thread = thread_sources.host->tracks->open_shared())) {
        free_track(track);
        return NULL;
    }
    if (track) {
        track->is_shared = true;
        track->index = track->thread->ring->state.thread;
        track_unlock(track);
    }
    return track;
}

void tracks_close_shared(struct track *track) {
    if (!track_lock(track))
        return;
    track->is_written_for = true;
    if (track->waiting_member)
        track_callbacks.leave_team(track);
    if (track->system_id)
        track_record(track, (struct deed){SLOT_THREAD_END, ALL_THREADS_TEAM, 0}, ticks_now(), true);
    if (track->pools)
        track_callbacks.end_pools(track);
    thread_sources.host->tracks->close_shared(track->thread);
    free_track(track);
}

/* Using */

/* It sleeps, since a thread of a higher priority would not yield to the helper. The system call is no point of
 * cancellation. */
static void rest(void) {
    int saved_errno = errno;
    syscall(SYS_nanosleep, &(struct timespec){0, 20000}, NULL);
    errno = saved_errno;
}

bool track_lock_slowly(struct track *track) {
    for (;; rest()) {
        uint8_t user = USED_BY_NONE;
        if (__atomic_compare_exchange_n(&track->user, &user, USED_BY_OWNER, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            return true;
        if (user == USED_BY_OWNER)
            return false;
    }
}

bool tracks_are_interrupted(void) {
    const struct recorder_thread *thread = own_ring();
    return (thread && __atomic_load_n(&thread->is_writing, __ATOMIC_RELAXED)) ||
           (own_track && __atomic_load_n(&own_track->user, __ATOMIC_RELAXED) == USED_BY_OWNER);
}

static struct track *lock_own(bool is_for_io) {
    const struct recorder_host *host = thread_sources.host;
    struct track *track = own_track && own_track->is_live ? own_track : NULL;
    if (host->sampling->is_visiting() || (host->tracks->is_in_mpi() && !(is_for_io && tracks_are_in_callback())) ||
        tracks_are_interrupted() || (!track && (thread_owner == OWNED_BY_RUNTIME || (has_ended && !is_for_io))))
        return NULL;
    if (track && !track_lock(track))
        return NULL;
    if (!track) {
        if (!(own_track = track = make_track()))
            return NULL;
        track->system_id = (uint32_t)system_thread_id();
        track->is_main = track->system_id == (uint32_t)getpid();
        if (!has_ended)
            pthread_setspecific(exit_key, track);
    }
    track_follow_ring(track);
    return track;
}

struct track *tracks_lock_own(void) {
    return lock_own(false);
}

struct track *tracks_lock_for_io(void) {
    return lock_own(true);
}

void tracks_unlock_after_io(struct track *track) {
    if (!has_ended || track->depth > 0) {
        track_unlock(track);
        return;
    }
    own_track = NULL;
    free_track(track);
}

bool tracks_are_in_callback(void) {
    const struct recorder_thread *thread = own_ring();
    return thread && __atomic_load_n(&thread->may_call_back, __ATOMIC_RELAXED);
}

void track_follow_pause(struct track *track) {
    track_write_held(track);
    track->is_paused = track->thread ? !thread_sources.host->counting_thread() : !track->is_paused;
    if (!track->is_paused)
        track_resume(track, ticks_now());
}

/* The core leaves out this frame. One of spur's must stay, by which an analysis tells a runtime's callback. */
uint32_t track_callers(struct track *track, uintptr_t return_address) {
    enum { MOST_DEPTH_IN_TASKS = 4 };
    if (!track->thread || track->is_paused || (track_top(track)->is_in_task && track->depth > MOST_DEPTH_IN_TASKS))
        return 0;
    uint32_t callers = thread_sources.host->callers(track->thread, return_address);
    __asm__ volatile(""); /* no tail call */
    return callers;
}

/* What the core asks for */

/* At the exit, a main thread that has only started others or used files still has to say so. */
static void write_held(void) {
    struct track *track = own_track;
    if (!track || !track_lock(track))
        return;
    bool had_ring = track->thread != NULL;
    if (!had_ring && track->is_main &&
        (__atomic_load_n(&process->joining.ring_count, __ATOMIC_RELAXED) > 0 || track->remembered_io_ticks > 0))
        thread_sources.host->tracks->attach_quietly();
    track_follow_ring(track);
    track_write_held(track);
    if (track->thread && !had_ring)
        record_now(track->thread, SLOT_CLOCK, 0);
    track_unlock(track);
}

static uint64_t first_ticks(void) {
    const struct track *track = own_track;
    return track && track->is_live && track->remembered_count > 0 ? track->remembered[0].value : 0;
}

static bool lock_for_other(struct track *track, bool is_patient) {
    enum { ATTEMPTS = 100 };
    for (int attempt = 0; attempt < (is_patient ? ATTEMPTS : 1); attempt++) {
        uint8_t user = USED_BY_NONE;
        if (__atomic_compare_exchange_n(&track->user, &user, USED_BY_OTHER, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            return true;
        if (!__atomic_load_n(&track->is_live, __ATOMIC_RELAXED))
            break;
        sched_yield();
    }
    return false;
}

/* A thread that holds nothing back may be writing to its ring, unless it waits for its team. One that is at work
 * writes its folds itself. */
static void write_all(bool is_ending) {
    enum { STALE_MS = 50 };
    __atomic_store_n(&thread_sources.is_ending, is_ending || thread_sources.is_exiting, __ATOMIC_RELAXED);
    for (struct track *track = __atomic_load_n(&process->all, __ATOMIC_ACQUIRE); track; track = track->next) {
        if (!lock_for_other(track, is_ending))
            continue;
        if (is_ending || ticks_between(track->window_start_ticks, ticks_now()) > STALE_MS * tracks_ticks_per_ms()) {
            track->is_written_for = true;
            if (track->waiting_member)
                track_callbacks.leave_team(track);
            if (track->thread && __atomic_load_n(&track->thread->holds_back, __ATOMIC_RELAXED))
                track_write_held(track);
            track->is_written_for = false;
        }
        track_unlock(track);
    }
}

/* The start */

static bool is_launcher(void) {
    const char *own = program_invocation_short_name;
    return is_launcher_command(own) || is_launcher_daemon(own) || strcmp(own, "spur") == 0;
}

/* ThreadSanitizer would take the attempts at a lock for the program's, and needs OMPT for itself. */
__attribute__((constructor)) void tracks_start(void) {
    static const struct track_hooks hooks = {write_held, first_ticks, write_all, ends_later};
    if (thread_sources.host)
        return;
    int saved_errno = errno;
    const struct recorder_host *host = thread_sources.host = spur_internal_host();
    if (host->is_wanted() && !is_launcher() && !thread_sanitizer_starts &&
        (process = heap_pages_wiped_by_fork(sizeof *process)) && pthread_key_create(&exit_key, end_own_track) == 0) {
        thread_sources.use_counter = host->tracks->uses_counter();
        start = host->sampling->clock_now();
        joining_start(&process->joining, start.monotonic_ns);
        may_fold = !variable_is_on(NO_FOLD_VARIABLE);
        host->tracks->attach(&hooks);
        thread_sources.has_openmp = !variable_is_on(NO_OPENMP_VARIABLE);
        thread_sources.has_pthreads = !variable_is_on(NO_PTHREADS_VARIABLE);
        thread_sources.has_io = !variable_is_on(NO_IO_VARIABLE);
    }
    errno = saved_errno;
}

/* Without a main thread, it is this one's records that show how long the process has lived. */
static void end_exiting_thread(void) {
    bool is_due = own_track && __atomic_load_n(&process->has_main_ended, __ATOMIC_RELAXED);
    struct track *track = is_due ? tracks_lock_own() : NULL;
    if (track && track->thread_id)
        track_callbacks.end_thread(track);
    if (track)
        track_unlock(track);
}

/* A preloaded library's destructors come before those of the libraries whose pools they end. */
__attribute__((destructor)) static void begin_exit(void) {
    if (process)
        joining_at_exit();
    end_exiting_thread();
    __atomic_store_n(&thread_sources.is_exiting, true, __ATOMIC_RELAXED);
}
