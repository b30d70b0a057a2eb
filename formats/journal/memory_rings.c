/* Rings that live in the process's memory, and how the file gets what is new in them. */
#include <string.h>
#include <sys/mman.h>

#include "formats/journal/writer_parts.h"

struct memory_ring {
    struct ring ring;
    struct ring_state saved; /* what the file has */
    uint32_t settled_slots;  /* of those, the ones that the thread will not change */
    uint64_t saved_notice;   /* the slot number of the last one, plus 1 */
    uint64_t seen_slots;     /* of its thread, when that was last asked */
    uint64_t offset;
    struct memory_ring *next;
};

static const struct ring_state free_ring = {.thread = UINT32_MAX};

struct ring *memory_ring_add(struct journal_writer *writer, uint64_t offset, struct error *error) {
    struct memory_ring *ring = mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (ring == MAP_FAILED) {
        error_set_system(error, "cannot allocate a ring");
        return NULL;
    }
    madvise(ring, sizeof *ring, MADV_DONTFORK);
    ring->ring.state = ring->saved = free_ring;
    ring->offset = offset;
    ring->next = writer->memory_rings;
    writer->memory_rings = ring;
    return journal_write(writer, offset, &free_ring, sizeof free_ring, error) ? &ring->ring : NULL;
}

static bool save_state(struct journal_writer *writer, struct memory_ring *ring, struct ring_state state,
                       struct error *error) {
    if (memcmp(&state, &ring->saved, sizeof state) != 0 &&
        !journal_write(writer, ring->offset, &state, sizeof state, error))
        return false;
    ring->saved = state;
    return true;
}

/* The kernel's copy could tear a value that changes under it. */
static void steady_slots(struct journal_writer *writer, const struct memory_ring *ring, uint32_t first,
                         uint32_t count) {
    for (uint32_t at = first; at < first + count; at++) {
        writer->steady.tags[at] = __atomic_load_n(&ring->ring.slots.tags[at], __ATOMIC_ACQUIRE);
        writer->steady.values[at] = __atomic_load_n(&ring->ring.slots.values[at], __ATOMIC_RELAXED);
    }
}

static bool save_range(struct journal_writer *writer, const struct memory_ring *ring, uint32_t first, uint32_t count,
                       struct error *error) {
    const uint32_t *tags = &writer->steady.tags[first];
    const uint64_t *values = &writer->steady.values[first];
    return journal_write(writer, ring->offset + offsetof(struct ring, slots.tags) + first * sizeof *tags, tags,
                         count * sizeof *tags, error) &&
           journal_write(writer, ring->offset + offsetof(struct ring, slots.values) + first * sizeof *values, values,
                         count * sizeof *values, error);
}

/* Its first slot goes last, and only if the thread has not begun to overwrite the notice meanwhile. */
static bool save_notice(struct journal_writer *writer, struct memory_ring *ring, struct error *error) {
    uint32_t at = ring->saved.used;
    if (at == RING_SLOTS)
        return true;
    steady_slots(writer, ring, at, 1);
    uint32_t count = notice_slot_count(&ring->saved, writer->steady.tags[at], writer->steady.values[at]);
    if (count == 0 || writer->steady.values[at] + 1 == ring->saved_notice)
        return true;
    ring->saved_notice = writer->steady.values[at] + 1;
    steady_slots(writer, ring, at + 1, count - 1);
    return save_range(writer, ring, at + 1, count - 1, error) &&
           (__atomic_load_n(&ring->ring.slots.tags[at], __ATOMIC_ACQUIRE) != writer->steady.tags[at] ||
            save_range(writer, ring, at, 1, error));
}

static bool is_still_steady(const struct journal_writer *writer, const struct memory_ring *ring, uint32_t first,
                            uint32_t used) {
    while (first < used &&
           __atomic_load_n(&ring->ring.slots.tags[first], __ATOMIC_ACQUIRE) == writer->steady.tags[first])
        first++;
    return first == used;
}

static uint32_t used_up_to(const struct memory_ring *ring, uint32_t most) {
    uint32_t used = __atomic_load_n(&ring->ring.state.used, __ATOMIC_ACQUIRE);
    return used < most ? used : most;
}

/* Writes the slots that are new or may have changed, and then their count. */
static bool save_slots(struct journal_writer *writer, struct memory_ring *ring, struct error *error) {
    struct ring_state state = {.thread = ring->ring.state.thread,
                               .first_slot = ring->ring.state.first_slot,
                               .check = ring->ring.state.check,
                               .is_vacant = ring->ring.state.is_vacant};
    if (state.thread == free_ring.thread)
        return true;
    uint32_t first = 0;
    /* A thread that folds a loop seldom puts records of other kinds in the place of those that it has taken back. */
    do {
        state.used = used_up_to(ring, RING_SLOTS);
        first = ring->saved.used == 0 || ring->settled_slots > state.used ? 0 : ring->settled_slots;
        steady_slots(writer, ring, first, state.used - first);
        state.used = used_up_to(ring, state.used);
    } while (first > state.used || !is_still_steady(writer, ring, first, state.used));
    ring->settled_slots = first_changing_slot(writer->steady.tags, first, state.used);
    return (first == state.used || save_range(writer, ring, first, state.used - first, error)) &&
           save_state(writer, ring, state, error) && save_notice(writer, ring, error);
}

/* Those that were emptied are given up, all before any is filled, so that no thread ever has two. */
bool memory_rings_save(struct journal_writer *writer, struct error *error) {
    bool good = true;
    for (struct memory_ring *ring = writer->memory_rings; good && ring; ring = ring->next)
        if (ring->saved.thread != ring->ring.state.thread || ring->saved.first_slot != ring->ring.state.first_slot)
            good = save_state(writer, ring, free_ring, error);
    for (struct memory_ring *ring = writer->memory_rings; good && ring; ring = ring->next)
        good = save_slots(writer, ring, error);
    return good;
}

bool journal_has_stalled(struct journal_writer *writer) {
    bool has_stalled = false;
    for (struct memory_ring *ring = writer->memory_rings; ring; ring = ring->next) {
        uint64_t slots = ring->ring.state.first_slot + used_up_to(ring, RING_SLOTS);
        has_stalled |= ring->ring.state.thread != free_ring.thread && slots == ring->seen_slots &&
                       slots != ring->saved.first_slot + ring->saved.used;
        ring->seen_slots = slots;
    }
    return has_stalled;
}

struct ring *journal_settle_ring(struct journal_writer *writer, struct ring *ring) {
    if (writer->header->state != JOURNAL_EXITED)
        return ring;
    struct memory_ring **link = &writer->memory_rings;
    while (*link && &(*link)->ring != ring)
        link = &(*link)->next;
    struct error ignored;
    struct ring *mapped = *link && journal_save(writer, &ignored)
                              ? journal_map(writer, (*link)->offset, writer->header->ring_stride_bytes, &ignored)
                              : NULL;
    if (!mapped)
        return ring;
    *link = (*link)->next;
    return mapped;
}
