/* A check that is wrong would report damage where there is none, so it leaves out whatever may still change. */
#include "recorder/core/ring_checks.h"

#include <stdbool.h>

static unsigned kind_at(const struct ring *ring, uint32_t at) {
    return __atomic_load_n(&ring->slots.tags[at], __ATOMIC_RELAXED) & SLOT_KIND_MASK;
}

/* A loop that polls takes records back, from one of its polls on. */
static uint32_t before_recent_polls(const struct ring *ring, uint32_t end) {
    uint32_t at = end > 2 * LOOP_REACH_SLOTS ? end - 2 * LOOP_REACH_SLOTS : 0;
    while (at < end && kind_at(ring, at) != SLOT_POLLS)
        at++;
    return at;
}

/* A call that fails withdraws its message. */
static uint32_t before_open_call(const struct ring *ring, uint32_t end) {
    uint32_t at = end;
    while (at > 0 && kind_at(ring, at - 1) != SLOT_ENTER && kind_at(ring, at - 1) != SLOT_LEAVE)
        at--;
    if (at == 0 || kind_at(ring, at - 1) == SLOT_LEAVE)
        return at == 0 && end > 0 && kind_at(ring, end - 1) == SLOT_MORE ? 0 : end;
    return at - 1;
}

uint32_t ring_settled_slots(const struct ring *ring) {
    uint32_t used = __atomic_load_n(&ring->state.used, __ATOMIC_ACQUIRE);
    uint32_t end = first_changing_slot(ring->slots.tags, 0, before_open_call(ring, before_recent_polls(ring, used)));
    /* The record of a fold belongs to the Enter after it. */
    return end >= FOLD_SLOT_COUNT && kind_at(ring, end - FOLD_SLOT_COUNT) == SLOT_FOLD ? end - FOLD_SLOT_COUNT : end;
}

void ring_renew_check(struct ring *ring) {
    uint32_t count = ring_settled_slots(ring);
    if (count <= (uint16_t)__atomic_load_n(&ring->state.check, __ATOMIC_RELAXED))
        return;
    uint64_t check = ring_check(&ring->state, &ring->slots, count);
    __atomic_store_n(&ring->state.check, check, __ATOMIC_SEQ_CST);
    /* A call whose error handler has made records of its own may have withdrawn its message meanwhile. */
    if (ring_check(&ring->state, &ring->slots, count) != check)
        __atomic_store_n(&ring->state.check, 0, __ATOMIC_SEQ_CST);
}
