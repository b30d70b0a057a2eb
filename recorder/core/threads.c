/* The life of a recorded thread. It compresses its own ring when that is full, since every core of a cluster node is
 * busy already. Pauses and memory stay off the hot path: a thread that needs either is sent to the slow one. */
#include "recorder/core/threads.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/base/io.h"
#include "formats/base/map.h"
#include "formats/journal/frame.h"
#include "recorder/core/budget.h"
#include "recorder/core/heartbeat.h"
#include "recorder/core/lifetime.h"
#include "recorder/core/memory.h"
#include "recorder/core/meters.h"
#include "recorder/core/pauses.h"
#include "recorder/core/ring_checks.h"
#include "recorder/core/schedules.h"
#include "recorder/core/tail.h"
#include "recorder/heap/heap.h"

enum { THREAD_NAME_BYTES = 32 };

/* A ring, with all that its owner of the moment needs. Seats are never freed; a new thread takes a vacant one. */
struct seat {
    struct recorder_thread thread;
    struct frame_coder *coder;
    struct folded_thread *folded; /* NULL while its frames go to the log */
    bool is_of_samples;
    struct seat *next, *next_vacant;
    pid_t system_id; /* 0 while vacant */
    char name[THREAD_NAME_BYTES];
};

THREAD_LOCAL struct recorder_thread *current_thread;

/* A destructor of the program's may record after ours gave the ring back. The thread then carries on where it was. */
static THREAD_LOCAL struct {
    uint64_t next_slot, serial;
    uint32_t index;
    uint32_t generation;             /* of the process that gave it these; 0 if none did */
    uint32_t known_generation;       /* of the process in which a ring has its system id and serial number */
    const struct open_regions *open; /* while it has a seat, and in a child until it gets one */
} identity;

static struct seat *all_seats, *vacant_seats;
static uint32_t last_index, alive_count;
static uint32_t generation = 1; /* one more in each child */
static const struct open_regions *main_threads_open;
static pthread_key_t exit_key;
static bool has_exit_key;

static const uint8_t *encode_ring(struct seat *seat, size_t *size, struct error *error) {
    const struct ring *ring = seat->thread.ring;
    return frame_encode(seat->coder, &ring->state, &ring->slots, clock_pair_now(session.use_counter), size, error);
}

static bool append_to_log(const struct ring *ring, const uint8_t *frame, size_t size, struct error *error) {
    uint64_t cost_bytes = budget_cost_of_frame(size, ring->state.used);
    if (!budget_allows(cost_bytes))
        return false;
    if (!journal_append_frame(&session.journal, frame, size, error)) {
        session_stop(error);
        return false;
    }
    tail_begin_if_due(cost_bytes);
    return true;
}

/* Needs the lock. If it fails, the records stay in the ring, where readers find them. A ring that was begun before the
 * tail still goes to the log, so that the start has detail on slow threads too. */
static bool store_frame(struct seat *seat, const uint8_t *frame, size_t size, struct error *error) {
    struct ring *ring = seat->thread.ring;
    if (!frame)
        session_stop(error);
    if (session.state != SESSION_RECORDING ||
        !(seat->folded ? tail_add(seat->folded, ring, frame, size) : append_to_log(ring, frame, size, error)))
        return false;
    struct ring_state *state = &ring->state;
    uint64_t next_slot = state->first_slot + state->used;
    __atomic_store_n(&state->check, 0, __ATOMIC_RELEASE);
    __atomic_store_n(&state->used, 0, __ATOMIC_RELEASE);
    __atomic_store_n(&state->first_slot, next_slot, __ATOMIC_RELEASE);
    /* A live reader must see the new position before any new slot. */
    __atomic_thread_fence(__ATOMIC_RELEASE);
    if (!seat->folded)
        seat->folded = tail_find_thread(state, seat->is_of_samples);
    return true;
}

/* Gives an empty ring to the thread of that index. */
static void assign_ring(struct seat *seat, uint32_t index, uint64_t first_slot, bool is_of_samples) {
    struct ring_state *state = &seat->thread.ring->state;
    state->first_slot = first_slot;
    __atomic_store_n(&state->thread, index, __ATOMIC_RELEASE);
    seat->is_of_samples = is_of_samples;
    seat->folded = tail_find_thread(state, is_of_samples);
}

/* Needs the lock. */
static bool drain(struct seat *seat) {
    if (session.state != SESSION_RECORDING || seat->thread.ring->state.used == 0)
        return session.state == SESSION_RECORDING;
    struct error error;
    size_t size = 0;
    const uint8_t *frame = encode_ring(seat, &size, &error);
    return store_frame(seat, frame, size, &error);
}

void record_flush(struct recorder_thread *thread, uint64_t start_ticks) {
    uint32_t at = thread->ring->state.used;
    ring_put(thread->ring, at, SLOT_FLUSH | SLOT_TIMED, 0, start_ticks);
    ring_put(thread->ring, at + 1, SLOT_MORE | SLOT_TIMED, 0, clock_ticks(thread->use_counter));
    ring_publish(thread->ring, at + FLUSH_SLOTS);
}

static void store_ring(void *thread) {
    struct seat *seat = thread;
    if (thread != current_thread)
        return;
    /* Coding and folding are most of the work, and threads do them side by side. */
    struct error error;
    size_t size = 0;
    const uint8_t *frame = encode_ring(seat, &size, &error);
    if (seat->folded)
        tail_prepare(seat->folded, seat->thread.ring);
    pthread_mutex_lock(&session.lock);
    if (!store_frame(seat, frame, size, &error))
        current_thread = NULL;
    pthread_mutex_unlock(&session.lock);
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

static void leave_seat(struct seat *seat) {
    if (drain(seat)) {
        __atomic_store_n(&seat->thread.ring->state.thread, NONE, __ATOMIC_RELEASE);
        seat->next_vacant = vacant_seats;
        vacant_seats = seat;
    }
    seat->system_id = 0;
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
    leave_seat(seat);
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

static struct seat *find_seat(void) {
    struct seat *seat = vacant_seats;
    if (seat) {
        vacant_seats = seat->next_vacant;
        return seat;
    }
    if (!budget_allows_ring())
        return NULL;
    struct error error = {"out of memory"};
    struct frame_coder *coder = frame_coder_new();
    struct open_regions *open = malloc(sizeof *open);
    seat = coder && open ? heap_pages_wiped_by_fork(sizeof *seat) : NULL;
    struct ring *ring = seat ? journal_add_ring(&session.journal, &error) : NULL;
    if (!ring) {
        frame_coder_free(coder);
        free(open);
        session_stop(&error);
        return NULL;
    }
    frame_coder_round(coder, time_mask_of(&session.process));
    *seat = (struct seat){
        .thread = {.ring = ring, .open = open, .use_counter = session.use_counter}, .coder = coder, .next = all_seats};
    return all_seats = seat;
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
        seat->thread.holds_back = seat->thread.is_main = false;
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

static void take_seat(struct seat *seat) {
    clear_seat(seat);
    seat->system_id = system_thread_id();
    if (identity.generation != generation) {
        identity.index = seat->system_id == getpid() ? 0 : ++last_index;
        identity.generation = generation;
        identity.next_slot = 0;
        introduce(identity.index);
    }
    seat->thread.is_main = identity.index == 0;
    inherit_open(&seat->thread);
    assign_ring(seat, identity.index, identity.next_slot, false);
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
    struct seat *seat = session_start() ? find_seat() : NULL;
    if (seat) {
        session.is_only_sampled = false;
        take_seat(seat);
        record_beginning(&seat->thread);
    }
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
    bool is_drained = drain((struct seat *)thread);
    pthread_mutex_unlock(&session.lock);
    return is_drained;
}

struct recorder_thread *threads_open_stream(struct entry samples) {
    struct seat *seat = session_start() ? find_seat() : NULL;
    if (!seat)
        return NULL;
    samples.serial.index = ++last_index;
    session_define(&samples);
    seat->thread.flush = threads_flush_other;
    assign_ring(seat, last_index, 0, true);
    alive_count++;
    heartbeat_ensure();
    return &seat->thread;
}

void threads_close_stream(struct recorder_thread *stream) {
    leave_seat((struct seat *)stream);
    count_end();
}

struct recorder_thread *threads_open_shared(void) {
    struct seat *seat = session_start() ? find_seat() : NULL;
    if (!seat)
        return NULL;
    clear_seat(seat);
    seat->thread.open->tags[0] = seat->thread.open->count = seat->thread.open->unlisted_count = 0;
    assign_ring(seat, ++last_index, 0, false);
    return &seat->thread;
}

uint32_t threads_claim_shared(struct recorder_thread *shared) {
    struct seat *seat = (struct seat *)shared;
    seat->system_id = introduce(shared->ring->state.thread);
    return (uint32_t)seat->system_id;
}

void threads_close_shared(struct recorder_thread *shared) {
    leave_seat((struct seat *)shared);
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
    if (thread_if_attached() && drain((struct seat *)current_thread))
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
    /* The seats are not freed: another thread may have been in the midst of using its coder. */
    all_seats = vacant_seats = NULL;
    last_index = alive_count = 0;
}
