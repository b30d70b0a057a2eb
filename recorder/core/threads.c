/* The life of a recorded thread. */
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
#include "recorder/core/memory.h"
#include "recorder/core/meters.h"
#include "recorder/core/pauses.h"

enum { THREAD_NAME_BYTES = 32 };

/* A ring, with all that its owner of the moment needs. Seats are never freed; a new thread takes a vacant one. */
struct seat {
    struct recorder_thread thread;
    struct frame_coder *coder;
    struct seat *next, *next_vacant;
    pid_t system_id; /* 0 while vacant */
    char name[THREAD_NAME_BYTES];
};

THREAD_LOCAL struct recorder_thread *current_thread;

/* A destructor of the program's may record after ours gave the ring back. The thread then carries on where it was. */
static THREAD_LOCAL struct {
    uint64_t next_slot, serial;
    uint32_t index;
    bool known;
} identity;

static struct seat *all_seats, *vacant_seats;
static uint32_t last_index, alive_count;
static pthread_key_t exit_key;
static bool has_exit_key;

static const uint8_t *encode_ring(struct seat *seat, size_t *size, struct error *error) {
    const struct ring *ring = seat->thread.ring;
    return frame_encode(seat->coder, &ring->state, &ring->slots, clock_pair_now(session.use_counter), size, error);
}

/* Needs the lock. If it fails, the records stay in the ring, where readers find them. */
static bool store_frame(struct seat *seat, const uint8_t *frame, size_t size, struct error *error) {
    if (session.state != SESSION_RECORDING || !budget_allows_frame(size, seat->thread.ring->state.used))
        return false;
    if (!frame || !journal_append_frame(&session.journal, frame, size, error)) {
        session_stop(error);
        return false;
    }
    struct ring_state *state = &seat->thread.ring->state;
    uint64_t next_slot = state->first_slot + state->used;
    __atomic_store_n(&state->used, 0, __ATOMIC_RELEASE);
    __atomic_store_n(&state->first_slot, next_slot, __ATOMIC_RELEASE);
    /* A live reader must see the new position before any new slot. */
    __atomic_thread_fence(__ATOMIC_RELEASE);
    return true;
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

static bool flush(struct recorder_thread *thread) {
    struct visit visit;
    if (thread != current_thread || !visit_begin(&visit))
        return false;
    uint64_t start_ticks = clock_ticks(thread->use_counter);
    /* Coding is most of the work, and threads do it side by side. */
    struct error error;
    size_t size = 0;
    const uint8_t *frame = encode_ring((struct seat *)thread, &size, &error);
    pthread_mutex_lock(&session.lock);
    bool stored = store_frame((struct seat *)thread, frame, size, &error);
    pthread_mutex_unlock(&session.lock);
    if (stored)
        record_flush(thread, start_ticks);
    else
        current_thread = NULL;
    visit_end(&visit);
    return stored;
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
    alive_count--;
}

static void detach(void *unused) {
    (void)unused;
    struct visit visit;
    if (current_thread)
        meters_read(current_thread);
    struct seat *seat = (struct seat *)current_thread;
    if (!seat || !visit_begin(&visit))
        return;
    current_thread = NULL;
    pthread_mutex_lock(&session.lock);
    define_name(seat);
    identity.next_slot = seat->thread.ring->state.first_slot + seat->thread.ring->state.used;
    leave_seat(seat);
    pthread_mutex_unlock(&session.lock);
    visit_end(&visit);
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
    seat = calloc(1, sizeof *seat);
    struct ring *ring = coder && seat ? journal_add_ring(&session.journal, &error) : NULL;
    if (!ring) {
        frame_coder_free(coder);
        free(seat);
        session_stop(&error);
        return NULL;
    }
    frame_coder_round(coder, time_mask_of(&session.process));
    *seat =
        (struct seat){.thread = {.ring = ring, .use_counter = session.use_counter}, .coder = coder, .next = all_seats};
    return all_seats = seat;
}

static void take_seat(struct seat *seat) {
    seat->thread.ring = journal_settle_ring(&session.journal, seat->thread.ring);
    seat->thread.flush = flush;
    seat->system_id = gettid();
    seat->name[0] = '\0';
    seat->thread.in_mpi = seat->thread.is_plain = false;
    seat->thread.account = (struct memory_account){0};
    seat->thread.stage_depth = 0;
    pauses_reset(&seat->thread);
    if (!identity.known) {
        identity.index = seat->system_id == getpid() ? 0 : ++last_index;
        identity.known = true;
        if (identity.serial)
            session_define(
                &(struct entry){.kind = ENTRY_SERIAL, .serial = {.index = identity.index, .serial = identity.serial}});
    }
    seat->thread.is_main = identity.index == 0;
    struct ring_state *state = &seat->thread.ring->state;
    state->first_slot = identity.next_slot;
    __atomic_store_n(&state->thread, identity.index, __ATOMIC_RELEASE);
    define_name(seat);

    has_exit_key = has_exit_key || pthread_key_create(&exit_key, detach) == 0;
    if (has_exit_key)
        pthread_setspecific(exit_key, seat);
    alive_count++;
    heartbeat_ensure();
    current_thread = &seat->thread;
    /* The first record may be one without a time of its own. */
    record_now(current_thread, SLOT_CLOCK, 0);
}

struct recorder_thread *thread_attach(void) {
    struct visit visit;
    if (!session_enter(&visit))
        return NULL;
    struct seat *seat = session_start() ? find_seat() : NULL;
    if (seat)
        take_seat(seat);
    session_leave(&visit);
    return current_thread;
}

void thread_set_serial(uint64_t serial) {
    identity.serial = serial;
}

static bool flush_stream(struct recorder_thread *stream) {
    pthread_mutex_lock(&session.lock);
    bool is_drained = drain((struct seat *)stream);
    pthread_mutex_unlock(&session.lock);
    return is_drained;
}

struct recorder_thread *threads_open_stream(struct entry samples) {
    struct seat *seat = session_start() ? find_seat() : NULL;
    if (!seat)
        return NULL;
    samples.serial.index = ++last_index;
    session_define(&samples);
    seat->thread.flush = flush_stream;
    seat->thread.ring->state.first_slot = 0;
    __atomic_store_n(&seat->thread.ring->state.thread, last_index, __ATOMIC_RELEASE);
    alive_count++;
    heartbeat_ensure();
    return &seat->thread;
}

void threads_close_stream(struct recorder_thread *stream) {
    leave_seat((struct seat *)stream);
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
    if (current_thread && drain((struct seat *)current_thread))
        record_now(current_thread, SLOT_CLOCK, 0);
}

void threads_settle(void) {
    if (current_thread && session.state == SESSION_RECORDING)
        current_thread->ring = journal_settle_ring(&session.journal, current_thread->ring);
}

void threads_forget(void) {
    /* A wrapper further up the stack may still hold the thread. It finds a ring that is full for good. */
    static struct ring_state full __attribute__((aligned(8))) = {.used = RING_SLOTS};
    if (current_thread)
        current_thread->ring = (struct ring *)&full;
    current_thread = NULL;
    memset(&identity, 0, sizeof identity);
    /* The seats are not freed: another thread may have been in the midst of using its coder. */
    all_seats = vacant_seats = NULL;
    last_index = alive_count = 0;
}
