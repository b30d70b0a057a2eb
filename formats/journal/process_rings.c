/* Copies the rings out of a process's file, while the process may be filling them. */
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
static bool has_same_end(int descriptor, uint64_t offset, struct ring *ring) {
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
        if (!has_same_end(descriptor, offset, ring))
            continue;
        *settled_slots = first_changing_slot(ring->slots.tags, 0, ring->state.used);
        uint32_t checked = (uint16_t)ring->state.check;
        bool is_sound =
            checked <= ring->state.used && ring_check(&ring->state, &ring->slots, checked) == ring->state.check;

        copy_notice(descriptor, offset, ring);
        if (!read_exactly(descriptor, &after, sizeof after, offset))
            return false;
        if (before.thread == after.thread && before.first_slot == after.first_slot)
            return is_sound || after.check != ring->state.check || ring->state.thread == NONE;
    }
    /* The thread fills its ring faster than it can be copied. Its frames are recent enough. */
    ring->state.used = 0;
    return true;
}

static struct journal_thread copy_as_frame(const struct journal_process *process, struct frame_coder *coder,
                                           const struct ring *ring, uint32_t settled_slots) {
    struct journal_thread thread = {.ring_first_slot = ring->state.first_slot, .is_vacant = ring->state.is_vacant != 0};
    if (ring->state.used == 0)
        return thread;
    size_t size = 0;
    struct error error;
    const uint8_t *frame = frame_encode(coder, &ring->state, &ring->slots, process->last_beat, &size, &error);
    must_succeed(frame != NULL);
    thread.ring = memcpy(must(malloc(size)), frame, size);
    thread.ring_slots = ring->state.used;
    thread.settled_ring_slots = settled_slots;
    return thread;
}

struct ring_copies journal_copy_rings(struct journal_process *process, int descriptor) {
    const struct journal_header *header = &process->header;
    struct ring_copies copies = {0};
    struct ring *ring = must(malloc(sizeof *ring));
    struct frame_coder *coder = must(frame_coder_new());
    bool is_listed = process->file.number != NONE;
    for (uint64_t i = 0; i < (is_listed ? process->ring_offsets.count : header->ring_count); i++) {
        uint64_t offset =
            is_listed ? process->ring_offsets.items[i] : header->log_offset + i * header->ring_stride_bytes;
        uint32_t settled_slots = 0;
        if ((!is_listed &&
             (header->ring_stride_bytes < sizeof *ring || header->ring_stride_bytes > 2 * sizeof *ring)) ||
            !read_exactly(descriptor, &ring->state, sizeof ring->state, offset)) {
            journal_note_damage(process, PART_RINGS, offset, NULL);
            break;
        }
        copies.lack_writes |= ring->state.thread != NONE && ring->state.holds_writes;
        if (!copy_ring(descriptor, offset, ring, &settled_slots))
            journal_note_damage(process, PART_RINGS, offset, NULL);
        else if (ring->state.thread != NONE)
            *MUST_ADD(&copies.list) =
                (struct ring_copy){offset, ring->state.thread, copy_as_frame(process, coder, ring, settled_slots)};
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
            journal_note_damage(process, PART_RINGS, copy->offset, NULL);
        } else {
            thread->has_ring = true;
            thread->is_vacant = copy->thread.is_vacant;
            thread->ring_first_slot = copy->thread.ring_first_slot;
            thread->ring_slots = copy->thread.ring_slots;
            thread->settled_ring_slots = copy->thread.settled_ring_slots;
            /* Else the ring has become a frame meanwhile, or a part of the totals. */
            if (thread->slots_in_frames <= thread->ring_first_slot &&
                thread->totals.to_slot < thread->ring_first_slot + thread->ring_slots)
                thread->ring = copy->thread.ring;
        }
        if (!thread || thread->ring != copy->thread.ring)
            free(copy->thread.ring);
    }
    free(copies.list.items);
}
