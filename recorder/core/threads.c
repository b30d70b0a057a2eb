/* The life of a recorded thread. Pauses and memory stay off the hot path: a thread that needs either is sent to the
 * slow one. */
#include "recorder/core/threads.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/base/io.h"
#include "formats/base/map.h"
#include "recorder/core/definitions.h"
#include "recorder/core/heartbeat.h"
#include "recorder/core/lifetime.h"
#include "recorder/core/memory.h"
#include "recorder/core/meters.h"
#include "recorder/core/pauses.h"
#include "recorder/core/ring_checks.h"
#include "recorder/core/schedules.h"
#include "recorder/core/shared_tracks.h"
#include "recorder/core/tail.h"

THREAD_LOCAL struct recorder_thread *current_thread;

/* A destructor of the program's may record after ours gave the ring back. The thread then carries on where it was. */
static THREAD_LOCAL struct {
    uint64_t next_slot, serial;
    uint32_t index;
    uint32_t generation;             /* of the process that gave it these; 0 if none did */
    uint32_t known_generation;       /* of the process in which a ring has its system id and serial number */
    const struct open_regions *open; /* while it has a seat, and in a child until it gets one */
} identity;

static uint32_t last_index, alive_count;
static uint32_t generation = 1; /* one more in each child */
static const struct open_regions *main_threads_open;
static pthread_key_t exit_key;
static bool has_exit_key;

void record_flush(struct recorder_thread *thread, uint64_t start_ticks) {
    uint32_t at = thread->ring->state.used;
    ring_put(thread->ring, at, SLOT_FLUSH | SLOT_TIMED, 0, start_ticks);
    ring_put(thread->ring, at + 1, SLOT_MORE | SLOT_TIMED, 0, clock_ticks(thread->use_counter));
    ring_publish(thread->ring, at + FLUSH_SLOTS);
}

static void store_ring(void *thread) {
    if (thread == current_thread && !seat_flush_own(thread))
        current_thread = NULL;
}

static bool flush(struct recorder_thread *thread) {
    uint64_t start_ticks = clock_ticks(thread->use_counter);
    if (thread != current_thread || !guest_visit(store_ring, thread) || thread != current_thread)
        return false;
    record_flush(thread, start_ticks);
    return true;
}

static void read_name(const char *path, char name[THREAD_NAME_BYTES]) {
    read_start(path, name, THREAD_NAME_BYTES);
    name[strcspn(name, "\n")] = '\0';
}

/* Programs often name a thread after it has started, so this is asked again when it ends. A thread that only has the
 * name it inherited from the process stays without one. */
static void define_name(struct seat *seat) {
    if (seat->thread.shares_track)
        return;
    char path[64];
    char name[THREAD_NAME_BYTES];
    char inherited[THREAD_NAME_BYTES];
    (void)snprintf(path, sizeof path, "/proc/self/task/%d/comm", (int)seat->system_id);
    read_name(path, name);
    read_name("/proc/self/comm", inherited);
    if (!name[0] || strcmp(name, inherited) == 0 || strcmp(name, seat->name) == 0)
        return;
    memcpy(seat->name, name, sizeof name);
    session_define(&(struct entry){.kind = ENTRY_THREAD,
                                   .thread = {seat->thread.ring->state.thread, (uint64_t)seat->system_id},
                                   .text = name,
                                   .text_bytes = strlen(name)});
}

/* After a main thread's pthread_exit, the process lives for as long as spur's own thread does. */
static void count_end(void) {
    if (--alive_count == 0)
        helpers_wake_all();
}

static void give_seat_back(void *thread) {
    struct seat *seat = thread;
    if (main_threads_open == identity.open)
        main_threads_open = NULL;
    current_thread = NULL;
    identity.open = NULL;
    define_name(seat);
    identity.next_slot = seat->thread.ring->state.first_slot + seat->thread.ring->state.used;
    if (shared_tracks_keep(seat))
        identity.generation = 0;
    else
        seat_leave(seat);
    count_end();
}

static void detach(void *seat) {
    if (tracks_end_later() && pthread_setspecific(exit_key, seat) == 0)
        return;
    if (thread_if_attached() && thread_get())
        meters_read(current_thread);
    if (thread_if_attached())
        session_visit(give_seat_back, current_thread);
}

static void copy_open(struct open_regions *to, const struct open_regions *from, bool only_stages) {
    for (uint32_t at = 1; from && at <= from->count; at++)
        if (from->tags[at] && (!only_stages || (from->tags[at] & SLOT_KIND_MASK) == SLOT_PUSH))
            open_regions_add(to, from->tags[at]);
}

/* A thread without a stage of its own is in that of the main thread, which a child does not have. */
static void inherit_open(struct recorder_thread *thread) {
    thread->open->tags[0] = thread->open->count = thread->open->unlisted_count = 0;
    if (thread->is_main && !(identity.open && open_regions_stage(identity.open)))
        copy_open(thread->open, main_threads_open, true);
    copy_open(thread->open, identity.open, false);
    identity.open = thread->open;
    if (thread->is_main)
        main_threads_open = thread->open;
}

static void clear_seat(struct seat *seat) {
    seat->thread.ring = journal_settle_ring(&session.journal, seat->thread.ring);
    seat->thread.flush = flush;
    seat->name[0] = '\0';
    seat->thread.in_mpi = seat->thread.is_writing = seat->thread.may_call_back = seat->thread.is_plain =
        seat->thread.holds_back = seat->thread.is_main = seat->thread.shares_track = false;
    seat->thread.has_meters = meters_are_on();
    seat->thread.account = (struct memory_account){0};
    pauses_reset(&seat->thread);
}

/* Only the first ring that a thread uses gets its system id and its samples. Another gets an id that no thread has. */
static pid_t introduce(uint32_t index) {
    enum { ABOVE_ALL_SYSTEM_IDS = 1 << 22 };
    bool is_first = identity.known_generation != generation;
    pid_t system_id = is_first ? system_thread_id() : (pid_t)(ABOVE_ALL_SYSTEM_IDS + index);
    const struct entry entries[] = {{.kind = ENTRY_THREAD, .thread = {index, (uint64_t)system_id}, .text = ""},
                                    {.kind = ENTRY_SERIAL, .serial = {.index = index, .serial = identity.serial}}};
    identity.known_generation = generation;
    if (is_first)
        schedules_name_thread(index);
    session_define_all(entries, is_first && identity.serial ? 2 : 1);
    return system_id;
}

static void begin_track(struct seat *seat) {
    bool is_first = identity.known_generation != generation;
    if (identity.generation != generation) {
        identity.index = seat->system_id == getpid() ? 0 : ++last_index;
        identity.next_slot = 0;
        introduce(identity.index);
    }
    seat_assign(seat, identity.index, identity.next_slot, false);
    if (is_first)
        shared_tracks_offer(seat, identity.serial);
}

static void take_seat(struct seat *seat, bool shares_track) {
    clear_seat(seat);
    seat->system_id = system_thread_id();
    seat->thread.shares_track = shares_track;
    if (!shares_track)
        begin_track(seat);
    identity.index = seat->thread.ring->state.thread;
    identity.generation = identity.known_generation = generation;
    seat->thread.is_main = identity.index == 0;
    inherit_open(&seat->thread);
    define_name(seat);

    has_exit_key = has_exit_key || pthread_key_create(&exit_key, detach) == 0;
    if (has_exit_key)
        pthread_setspecific(exit_key, seat);
    alive_count++;
    heartbeat_ensure();
    current_thread = &seat->thread;
}

/* What was inherited has been open since the process began. The first record of its own may be one without a time. */
static void record_beginning(struct recorder_thread *thread) {
    _Static_assert((int)MOST_OPEN_REGIONS + 1 < (int)RING_SLOTS, "it must need no flush");
    uint32_t used = 0;
    for (uint32_t at = 1; at <= thread->open->count; at++) {
        uint32_t tag = thread->open->tags[at];
        if (tag && !(tag & OPEN_BUT_SKIPPED))
            ring_put(thread->ring, used++, (tag & SLOT_KIND_MASK) | SLOT_TIMED, slot_reference(tag),
                     session.process.start_ticks);
    }
    uint64_t first_ticks = tracks_first_ticks();
    ring_put(thread->ring, used++, SLOT_CLOCK | SLOT_TIMED, 0,
             first_ticks ? first_ticks : clock_ticks(thread->use_counter));
    ring_publish(thread->ring, used);
}

/* A child of vfork would start threads and open files that its parent then takes for its own. */
static void attach(void *is_quiet) {
    current_thread = NULL;
    if (!session_is_this_process())
        return;
    session.has_only_threads = *(const bool *)is_quiet &&
                               (session.has_only_threads || session.is_only_sampled || session.state == SESSION_WANTED);
    bool starts_journal = session.state == SESSION_WANTED;
    bool is_new = identity.generation != generation && !identity.open && system_thread_id() != getpid();
    bool is_recording = session_start();
    struct seat *shared = is_recording && is_new ? shared_tracks_take(identity.serial) : NULL;
    struct seat *seat = shared ? shared : is_recording ? seat_find() : NULL;
    if (seat) {
        session.is_only_sampled = false;
        take_seat(seat, shared != NULL);
    }
    if (seat && !shared)
        record_beginning(&seat->thread);
    if (starts_journal)
        lifetime_mark_if_exited();
}

static struct recorder_thread *attach_thread(bool is_quiet) {
    if (!session_visit(attach, &is_quiet))
        return NULL;
    if (current_thread)
        tracks_write_held();
    return current_thread;
}

struct recorder_thread *thread_attach(void) {
    return attach_thread(false);
}

void thread_attach_quietly(void) {
    if (!thread_if_attached() && session_state() != SESSION_OFF)
        attach_thread(true);
}

void thread_set_serial(uint64_t serial) {
    identity.serial = serial;
}

bool threads_flush_other(struct recorder_thread *thread) {
    pthread_mutex_lock(&session.lock);
    bool is_drained = seat_drain((struct seat *)thread);
    pthread_mutex_unlock(&session.lock);
    return is_drained;
}

static struct seat *open_stream(struct entry samples) {
    struct seat *seat = session_start() ? seat_find() : NULL;
    if (!seat)
        return NULL;
    samples.serial.index = ++last_index;
    session_define(&samples);
    seat->thread.flush = threads_flush_other;
    seat_assign(seat, last_index, 0, true);
    return seat;
}

/* All threads of a shared track have one stream, which stays open. */
struct recorder_thread *threads_open_stream(struct entry samples) {
    struct shared_track *track = shared_tracks_find_sampled(samples.serial.serial);
    if (track)
        samples.serial.serial = track->first_serial;
    /* MPI's own threads get a sample now and then, and must not end the recording. */
    if (!(track && track->stream) && samples.serial.serial != MAIN_THREAD_SERIAL && !seats_have_spare()) {
        definitions_add_note("--max-size had no room for the samples of some threads. Raise --max-size");
        return NULL;
    }
    struct seat *seat = track && track->stream ? track->stream : open_stream(samples);
    if (!seat)
        return NULL;
    if (track)
        track->stream = seat;
    seat->thread.shares_track = track != NULL;
    alive_count++;
    heartbeat_ensure();
    return &seat->thread;
}

void threads_close_stream(struct recorder_thread *stream) {
    if (!stream->shares_track)
        seat_leave((struct seat *)stream);
    count_end();
}

struct recorder_thread *threads_open_shared(void) {
    struct seat *seat = session_start() ? seat_find() : NULL;
    if (!seat)
        return NULL;
    clear_seat(seat);
    seat->thread.open->tags[0] = seat->thread.open->count = seat->thread.open->unlisted_count = 0;
    seat_assign(seat, ++last_index, 0, false);
    return &seat->thread;
}

uint32_t threads_claim_shared(struct recorder_thread *shared) {
    struct seat *seat = (struct seat *)shared;
    seat->system_id = introduce(shared->ring->state.thread);
    return (uint32_t)seat->system_id;
}

void threads_close_shared(struct recorder_thread *shared) {
    seat_leave((struct seat *)shared);
}

bool threads_are_alive(void) {
    return alive_count > 0;
}

void threads_leave_plain(void) {
    for (struct seat *seat = all_seats; seat; seat = seat->next)
        __atomic_store_n(&seat->thread.is_plain, false, __ATOMIC_SEQ_CST);
}

void threads_exit(void) {
    for (struct seat *seat = all_seats; seat; seat = seat->next)
        if (seat->system_id != 0 && session.state == SESSION_RECORDING)
            define_name(seat);
    if (thread_if_attached() && seat_drain((struct seat *)current_thread))
        record_now(current_thread, SLOT_CLOCK, 0);
    for (struct seat *seat = all_seats; seat; seat = seat->next)
        if (seat->folded && seat->thread.ring->state.thread != NONE)
            tail_finish_ring(seat->folded, seat->thread.ring);
    tail_finish();
    threads_renew_checks();
}

void threads_renew_checks(void) {
    for (struct seat *seat = all_seats; seat && session.state == SESSION_RECORDING; seat = seat->next)
        ring_renew_check(seat->thread.ring);
}

void threads_settle(void) {
    if (thread_if_attached() && session.state == SESSION_RECORDING)
        current_thread->ring = journal_settle_ring(&session.journal, current_thread->ring);
}

void threads_forget(void) {
    /* A wrapper further up the stack may still hold the thread. It finds a ring that is full for good. */
    static struct ring_state full __attribute__((aligned(8))) = {.used = RING_SLOTS};
    if (current_thread)
        *current_thread = (struct recorder_thread){.ring = (struct ring *)&full, .flush = flush};
    current_thread = NULL;
    identity.serial = 0;
    generation++;
    seats_forget();
    shared_tracks_forget();
    last_index = alive_count = 0;
}
