/* Copies the rings out of a process's NAME.ring file, while the process may be filling them. */
#include <stdlib.h>
#include <string.h>

#include "formats/base/io.h"
#include "formats/base/must.h"
#include "formats/journal/frame.h"
#include "formats/journal/process_parts.h"

/* A few threads may start while the rings are copied, and many may be unknown where frames are lost. */
enum { RING_ATTEMPTS = 1000, UNSEEN_THREADS = 16, LOST_THREADS = 4096 };

static bool copy_slots(int descriptor, uint64_t ring_offset, struct ring *ring, uint32_t first, uint32_t count) {
    return read_exactly(descriptor, &ring->slots.tags[first], count * sizeof(uint32_t),
                        ring_offset + offsetof(struct ring, slots.tags) + first * sizeof(uint32_t)) &&
           read_exactly(descriptor, &ring->slots.values[first], count * sizeof(uint64_t),
                        ring_offset + offsetof(struct ring, slots.values) + first * sizeof(uint64_t));
}

static uint32_t copy_notice_head(int descriptor, uint64_t offset, struct ring *ring) {
    uint32_t at = ring->state.used;
    return at < RING_SLOTS && copy_slots(descriptor, offset, ring, at, 1)
               ? notice_slot_count(&ring->state, ring->slots.tags[at], ring->slots.values[at])
               : 0;
}

/* Its first slot is the first to be overwritten, so a notice is whole if that is still there afterwards. */
static void copy_notice(int descriptor, uint64_t offset, struct ring *ring) {
    uint32_t count = copy_notice_head(descriptor, offset, ring);
    if (count > 0 && copy_slots(descriptor, offset, ring, ring->state.used, count) &&
        copy_notice_head(descriptor, offset, ring) == count)
        ring->state.used += count;
}

/* A thread that folds a loop takes records back. False if it has put others in the place of those that were copied. */
static bool has_same_tail(int descriptor, uint64_t offset, struct ring *ring) {
    uint32_t tags[LOOP_REACH_SLOTS];
    uint32_t count = ring->state.used < LOOP_REACH_SLOTS ? ring->state.used : LOOP_REACH_SLOTS;
    uint32_t first = ring->state.used - count;
    struct ring_state now;
    if (!read_exactly(descriptor, &now, sizeof now, offset) ||
        !read_exactly(descriptor, tags, count * sizeof *tags,
                      offset + offsetof(struct ring, slots.tags) + first * sizeof *tags))
        return false;
    ring->state.used = now.used < ring->state.used ? now.used : ring->state.used;
    return memcmp(tags, &ring->slots.tags[first], count * sizeof *tags) == 0;
}

/* `used` and the slots are read between two looks at the ring's owner and position. If those agree, the slots were
 * not overwritten meanwhile. */
static bool copy_ring(int descriptor, uint64_t offset, struct ring *ring, uint32_t *settled_slots) {
    for (int attempt = 0; attempt < RING_ATTEMPTS; attempt++) {
        struct ring_state before;
        struct ring_state after;
        if (!read_exactly(descriptor, &before, sizeof before, offset) ||
            !read_exactly(descriptor, &ring->state, sizeof ring->state, offset) || ring->state.used > RING_SLOTS ||
            !copy_slots(descriptor, offset, ring, 0, ring->state.used))
            return false;
        if (!has_same_tail(descriptor, offset, ring))
            continue;
        *settled_slots = first_changing_slot(ring->slots.tags, 0, ring->state.used);
        copy_notice(descriptor, offset, ring);
        if (!read_exactly(descriptor, &after, sizeof after, offset))
            return false;
        if (before.thread == after.thread && before.first_slot == after.first_slot)
            return true;
    }
    /* The thread fills its ring faster than it can be copied. Its frames are recent enough. */
    ring->state.used = 0;
    return true;
}

static struct journal_thread tail_of(const struct journal_process *process, struct frame_coder *coder,
                                     const struct ring *ring, uint32_t settled_slots) {
    struct journal_thread thread = {.tail_first_slot = ring->state.first_slot};
    if (ring->state.used == 0)
        return thread;
    size_t size = 0;
    struct error error;
    const uint8_t *frame = frame_encode(coder, &ring->state, &ring->slots, process->last_beat, &size, &error);
    must_succeed(frame != NULL);
    thread.tail = memcpy(must(malloc(size)), frame, size);
    thread.tail_slots = ring->state.used;
    thread.settled_tail_slots = settled_slots;
    return thread;
}

struct ring_copies journal_copy_rings(struct journal_process *process, int descriptor) {
    const struct journal_header *header = &process->header;
    struct ring_copies copies = {0};
    struct ring *ring = must(malloc(sizeof *ring));
    struct frame_coder *coder = must(frame_coder_new());
    uint64_t offset = header->first_ring_offset;
    for (uint64_t i = 0; i < header->ring_count; i++, offset += header->ring_stride_bytes) {
        uint32_t settled_slots = 0;
        if (header->ring_stride_bytes < sizeof *ring || header->ring_stride_bytes > 2 * sizeof *ring ||
            !read_exactly(descriptor, &ring->state, sizeof ring->state, offset)) {
            journal_note_damage(process, RING_SUFFIX, offset, NULL);
            break;
        }
        copies.lack_writes |= ring->state.thread != NONE && ring->state.holds_writes;
        if (!copy_ring(descriptor, offset, ring, &settled_slots))
            journal_note_damage(process, RING_SUFFIX, offset, NULL);
        else if (ring->state.thread != NONE)
            *MUST_ADD(&copies.list) =
                (struct ring_copy){offset, ring->state.thread, tail_of(process, coder, ring, settled_slots)};
    }
    frame_coder_free(coder);
    free(ring);
    return copies;
}

void journal_place_rings(struct journal_process *process, struct ring_copies copies) {
    uint64_t most = process->threads.count + copies.list.count + (process->lost_slots ? LOST_THREADS : UNSEEN_THREADS);
    for (size_t i = 0; i < copies.list.count; i++) {
        struct ring_copy *copy = &copies.list.items[i];
        struct journal_thread *thread = copy->index < most ? journal_thread_at(process, copy->index) : NULL;
        if (!thread || thread->has_ring) {
            journal_note_damage(process, RING_SUFFIX, copy->offset, NULL);
        } else {
            thread->has_ring = true;
            thread->tail_first_slot = copy->thread.tail_first_slot;
            thread->tail_slots = copy->thread.tail_slots;
            thread->settled_tail_slots = copy->thread.settled_tail_slots;
            /* Else the ring has become a frame meanwhile. */
            if (thread->slots_in_frames <= thread->tail_first_slot)
                thread->tail = copy->thread.tail;
        }
        if (!thread || thread->tail != copy->thread.tail)
            free(copy->thread.tail);
    }
    free(copies.list.items);
}
