/* A thread compresses its own ring when that is full, since every core of a cluster node is busy already. */
#include "recorder/core/seats.h"

#include <stdlib.h>

#include "formats/base/map.h"
#include "formats/journal/frame.h"
#include "recorder/core/budget.h"
#include "recorder/core/session.h"
#include "recorder/core/tail.h"
#include "recorder/heap/heap.h"

struct seat *all_seats;
static struct seat *vacant_seats;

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
 * tail still goes to the log, so that the start has detail on slow threads too, if there is room. */
static bool store_frame(struct seat *seat, const uint8_t *frame, size_t size, struct error *error) {
    struct ring *ring = seat->thread.ring;
    if (!frame)
        session_stop(error);
    else if (!seat->folded && !budget_can_spare(budget_cost_of_frame(size, ring->state.used)))
        seat->folded = tail_find_thread(&ring->state, seat->is_of_samples);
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

void seat_assign(struct seat *seat, uint32_t index, uint64_t first_slot, bool is_of_samples) {
    struct ring_state *state = &seat->thread.ring->state;
    state->first_slot = first_slot;
    __atomic_store_n(&state->thread, index, __ATOMIC_RELEASE);
    seat->is_of_samples = is_of_samples;
    seat->track = NULL;
    seat->folded = tail_find_thread(state, is_of_samples);
}

bool seat_drain(struct seat *seat) {
    if (session.state != SESSION_RECORDING || seat->thread.ring->state.used == 0)
        return session.state == SESSION_RECORDING;
    struct error error;
    size_t size = 0;
    const uint8_t *frame = encode_ring(seat, &size, &error);
    return store_frame(seat, frame, size, &error);
}

/* Coding and folding are most of the work, and threads do them side by side. */
bool seat_flush_own(struct seat *seat) {
    struct error error;
    size_t size = 0;
    const uint8_t *frame = encode_ring(seat, &size, &error);
    if (seat->folded)
        tail_prepare(seat->folded, seat->thread.ring);
    pthread_mutex_lock(&session.lock);
    bool is_stored = store_frame(seat, frame, size, &error);
    pthread_mutex_unlock(&session.lock);
    return is_stored;
}

void seat_leave(struct seat *seat) {
    if (seat_drain(seat)) {
        __atomic_store_n(&seat->thread.ring->state.thread, NONE, __ATOMIC_RELEASE);
        seat->next_vacant = vacant_seats;
        vacant_seats = seat;
    }
    seat->system_id = 0;
}

bool seats_have_spare(void) {
    return vacant_seats || !budget_is_given() || budget_can_spare(2 * budget_cost_of_ring());
}

struct seat *seat_find(void) {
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

/* They are not freed: another thread may have been in the midst of using its coder. */
void seats_forget(void) {
    all_seats = vacant_seats = NULL;
}
