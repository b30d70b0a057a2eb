#include "recorder/sources/threads/joining.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "recorder/launcher/launcher.h"

/* Beyond the first number of rings, only a thread that has run for a while gets one. */
enum { FREELY_GIVEN_RINGS = 256, MOST_RINGS = 2048, OLD_MS = 1, VERY_OLD_MS = 100 };

/* As for samples (recorder/sources/samples/streams.c). */
enum { JOINING_CPU_NS = 50000000 };

static struct joining *process;
static pid_t started_in;
static uint64_t started_ns;

void joining_start(struct joining *state, uint64_t monotonic_ns) {
    process = state;
    started_in = getpid();
    started_ns = monotonic_ns;
}

static bool may_have_ring(const struct track *track) {
    bool is_very_old = ticks_between(track->begin_ticks, ticks_now()) > VERY_OLD_MS * tracks_ticks_per_ms();
    if (track->is_main ||
        __atomic_load_n(&process->ring_count, __ATOMIC_RELAXED) < (is_very_old ? MOST_RINGS : FREELY_GIVEN_RINGS))
        return true;
    tracks_note("The program starts so many threads that the later, short ones have no records. Their work, their "
                "waits and their I/O are missing. A pool of threads would have them all",
                &process->has_told_of_limit);
    return false;
}

static bool attach(struct track *track, bool is_quiet) {
    if (is_quiet)
        thread_sources.host->tracks->attach_quietly();
    thread_sources.host->counting_thread();
    track_follow_ring(track);
    if (track->thread && !track->thread->shares_track)
        __atomic_add_fetch(&process->ring_count, 1, __ATOMIC_RELAXED);
    return track->thread != NULL;
}

bool track_take_ring(struct track *track) {
    return track->thread || (may_have_ring(track) && attach(track, false));
}

bool tracks_are_in_first_process(void) {
    return getpid() == started_in;
}

/* By its parent, which is spur itself or a launcher. A launcher also starts such programs as ssh. */
static bool is_the_command(void) {
    char path[32];
    char program[256] = "";
    (void)snprintf(path, sizeof path, "/proc/%d/exe", (int)getppid());
    return tracks_are_in_first_process() && readlink(path, program, sizeof program - 1) > 0 &&
           (strcmp(basename(program), "spur") == 0 ||
            ((is_launcher_command(program) || is_launcher_daemon(program)) && launcher_detect().has_rank));
}

static void find_origin(void *unused) {
    (void)unused;
    __atomic_store_n(&process->origin, is_the_command() ? THE_COMMAND : A_CHILD, __ATOMIC_RELAXED);
}

void tracks_before_message(void) {
    struct track *track = __atomic_load_n(&process->origin, __ATOMIC_RELAXED) != THE_COMMAND ? tracks_lock_own() : NULL;
    if (!track)
        return;
    if (__atomic_load_n(&process->origin, __ATOMIC_RELAXED) == NOT_ASKED)
        thread_sources.host->visit(find_origin, NULL);
    if (__atomic_load_n(&process->origin, __ATOMIC_RELAXED) == A_CHILD)
        track_write_held(track);
    track_unlock(track);
}

static bool has_children(void) {
    siginfo_t unused;
    return syscall(SYS_waitid, P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT, NULL) == 0;
}

/* The program that the user named is recorded however little it does, unless it only starts others. Any other joins
 * the trace when its samples would. */
static void judge_process(void *may_join) {
    bool is_named = is_the_command() && !has_children();
    __atomic_store_n(&process->is_named, is_named, __ATOMIC_RELAXED);
    *(bool *)may_join = is_named || clock_ns(CLOCK_PROCESS_CPUTIME_ID) > JOINING_CPU_NS;
}

bool track_is_old(const struct track *track, uint64_t ticks) {
    return track->is_main || ticks_between(track->begin_ticks, ticks) > OLD_MS * tracks_ticks_per_ms();
}

bool track_ask_for_ring(struct track *track) {
    if (track->thread || __atomic_load_n(&thread_sources.is_exiting, __ATOMIC_RELAXED))
        return track->thread != NULL;
    if (!may_have_ring(track))
        return false;
    bool may_join = thread_sources.host->sampling->has_journal();
    if (!may_join)
        thread_sources.host->visit(judge_process, &may_join);
    if (!may_join || !attach(track, !__atomic_load_n(&process->is_named, __ATOMIC_RELAXED)))
        return false;
    if (track->has_lost_records)
        tracks_note("Some of the first calls of POSIX threads are missing, since a process that a script starts is "
                    "recorded only once it has done some work. Let `spur record` start the program itself",
                    &process->has_told_of_loss);
    return true;
}

bool track_ask_for_ring_for_io(struct track *track, bool is_busy) {
    bool may_join = thread_sources.host->sampling->has_journal();
    if (!may_join && !__atomic_exchange_n(&process->is_judged, true, __ATOMIC_RELAXED))
        thread_sources.host->visit(judge_process, &may_join);
    return (may_join || is_busy) && may_have_ring(track) &&
           attach(track, !__atomic_load_n(&process->is_named, __ATOMIC_RELAXED));
}

bool track_can_record(struct track *track) {
    enum { MOST_SLOTS_OF_CALL = 24 };
    bool can = track->thread || track->remembered_count + MOST_SLOTS_OF_CALL <= MOST_REMEMBERED_SLOTS;
    track->has_lost_records |= !can;
    return can && track_has_room(track);
}

/* The program that the user named may have done nothing but wait, which only a journal can say. */
static void judge_sleeper(void *may_join) {
    enum { LEAST_NS = 100000000 };
    struct rusage children;
    *(bool *)may_join = clock_ns(CLOCK_MONOTONIC) - started_ns > LEAST_NS && is_the_command() && !has_children() &&
                        getrusage(RUSAGE_CHILDREN, &children) == 0 && children.ru_maxrss == 0;
}

void joining_at_exit(void) {
    bool may_join = false;
    if (!thread_sources.host->sampling->has_journal())
        thread_sources.host->visit(judge_sleeper, &may_join);
    if (may_join)
        thread_sources.host->tracks->attach_quietly();
}
