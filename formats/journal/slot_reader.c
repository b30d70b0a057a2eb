/* Reads and decodes frames, and checks that none is missing. */
#include "formats/journal/slot_reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/io.h"
#include "formats/base/must.h"
#include "formats/base/progress.h"
#include "formats/base/ticks.h"
#include "formats/journal/frame.h"
#include "formats/model/gaps.h"

static bool read_frame(struct slot_reader *self, struct frame_place place, struct error *error) {
    if (!loose_file_take(&self->file, self->process->paths[PART_FRAMES], error))
        return false;
    progress_add(0, place.bytes);
    must_succeed(VECTOR_RESERVE(&self->packed, place.bytes));
    bool is_whole = read_exactly(self->file.descriptor, self->packed.items, place.bytes, place.offset);
    loose_file_put_back(&self->file);
    return is_whole || FAIL(error, "it cannot be read");
}

static const struct journal_thread *thread_of(const struct slot_reader *self) {
    return &self->process->threads.items[self->thread];
}

static bool decode_slots(struct slot_reader *self, const struct frame_header *header, const uint8_t *frame,
                         struct error *error) {
    if (!self->room) {
        self->room = must(malloc(sizeof *self->room));
        self->coder = must(frame_coder_new());
    }
    return frame_decode(self->coder, header, frame + sizeof *header, self->room, &self->slots, error);
}

/* The totals may end within it. */
static bool decode_frame(struct slot_reader *self, const uint8_t *frame, const struct frame_place *place,
                         struct error *error) {
    struct frame_header header;
    memcpy(&header, frame, sizeof header);
    if (!frame_header_is_valid(&header) ||
        (place &&
         (frame_bytes(&header) != place->bytes || header.first_slot != place->first_slot ||
          header.thread >= self->process->places.count || self->process->places.items[header.thread] != self->thread)))
        return FAIL(error, "it changed while it was read");
    bool is_partly_folded = self->totals_frames > 0 && self->next_slot == thread_of(self)->totals.to_slot;
    if (header.first_slot < self->next_slot && !is_partly_folded)
        return FAIL(error, "it repeats earlier records");
    if (!decode_slots(self, &header, frame, error))
        return false;
    self->has_gap = header.first_slot > self->next_slot;
    self->taken_of_ring = self->has_gap ? 0 : self->taken_of_ring + (self->next_slot - header.first_slot);
    self->next_slot = header.first_slot;
    return true;
}

static void pass_taken_slots(struct slot_reader *self) {
    for (size_t i = 0; i < self->taken_of_ring && slot_stream_left(&self->slots) > 0; i++)
        slot_stream_take(&self->slots);
}

static bool load_frame(struct slot_reader *self, struct frame_place place, struct error *damage) {
    struct error cause;
    if (!(place.is_copied || read_frame(self, place, &cause)) ||
        !decode_frame(self, place.is_copied ? self->process->totals.items + place.offset : self->packed.items, &place,
                      &cause)) {
        __atomic_store_n((bool *)&self->process->has_missed_frame, true, __ATOMIC_RELAXED);
        self->is_overtaken = place.is_in_tail && self->process->alive;
        return !self->is_overtaken && FAIL(damage, "%s has a damaged frame at byte %" PRIu64 ": %s",
                                           self->process->paths[PART_FRAMES], place.offset, cause.message);
    }
    self->next_slot += slot_stream_left(&self->slots);
    pass_taken_slots(self);
    self->taken_of_ring = 0;
    return true;
}

static bool are_totals_due(const struct slot_reader *self) {
    const struct journal_thread *thread = thread_of(self);
    return self->totals_frames < thread->totals.frame_count &&
           (self->next_frame == thread->frames.count ||
            thread->frames.items[self->next_frame].first_slot >= thread->totals.from_slot);
}

/* Their headers were checked with the snapshot. Where one frame is lost, so are those after it. */
static bool load_totals(struct slot_reader *self, struct error *damage) {
    const struct journal_thread *thread = thread_of(self);
    const uint8_t *frame = self->process->totals.items + thread->totals_offset + self->totals_bytes;
    struct frame_header header;
    struct error cause;
    memcpy(&header, frame, sizeof header);
    self->has_gap = self->totals_frames++ == 0 && self->next_slot != thread->totals.from_slot;
    self->totals_bytes += frame_bytes(&header);
    self->next_slot = thread->totals.to_slot;
    if (decode_slots(self, &header, frame, &cause))
        return true;
    self->totals_frames = thread->totals.frame_count;
    return FAIL(damage, "%s has damaged totals: %s", self->process->paths[PART_FRAMES], cause.message);
}

/* A ring has exact times, and frames have rounded ones. */
static void round_times(struct slot_reader *self) {
    uint64_t mask = time_mask_of(&self->process->numbers);
    uint64_t exact_ticks = self->slots.time_ticks;
    uint64_t *step = self->room->values;
    for (const uint32_t *tag = self->slots.tags; tag < self->slots.end; tag++) {
        if (*tag & SLOT_TIMED) {
            uint64_t last_ticks = exact_ticks & mask;
            exact_ticks += *step;
            *step++ = (exact_ticks & mask) - last_ticks;
        }
    }
    self->slots.time_ticks &= mask;
}

static bool load_ring(struct slot_reader *self, const struct journal_thread *thread, size_t slots,
                      struct error *damage) {
    struct error cause;
    if (!decode_frame(self, thread->ring, NULL, &cause))
        return FAIL(damage, "%s has a ring that cannot be used: %s", self->process->paths[PART_RINGS], cause.message);
    round_times(self);
    self->slots.end = self->slots.tags + slots;
    pass_taken_slots(self);
    self->taken_of_ring = later(slots, self->taken_of_ring);
    return true;
}

/* Slots that no frame holds are lost where the process has damage, or else in its count of whole bytes. */
static void explain_absence(const struct slot_reader *self, struct error *damage) {
    if (self->process->lost_slots)
        *damage = self->process->damage;
    else
        error_set(damage, "%s lacks frames, or the header that counts them is damaged",
                  self->process->paths[PART_FRAMES]);
}

bool slot_reader_load(struct slot_reader *self, struct error *damage) {
    const struct journal_thread *thread = &self->process->threads.items[self->thread];
    size_t ring_slots = self->process->is_followed ? thread->settled_ring_slots : thread->ring_slots;
    bool is_loaded = false;
    bool has_failed = false;
    self->slots = (struct slot_stream){0};
    while (!is_loaded && !self->is_overtaken && self->failures < MAX_GAPS &&
           (are_totals_due(self) || self->next_frame < thread->frames.count)) {
        is_loaded = are_totals_due(self) ? load_totals(self, damage)
                                         : load_frame(self, thread->frames.items[self->next_frame++], damage);
        has_failed |= !is_loaded;
        self->failures += !is_loaded || self->has_gap;
    }
    self->is_overtaken |= !is_loaded && self->process->lacks_tail;
    if (self->is_overtaken)
        return false;

    bool has_all_frames = self->next_frame == thread->frames.count;
    if (!is_loaded && has_all_frames && thread->ring && (ring_slots > self->taken_of_ring || has_failed)) {
        is_loaded = load_ring(self, thread, ring_slots, damage);
        has_failed |= !is_loaded;
    }
    self->has_gap |= is_loaded && has_failed;
    self->is_damaged =
        !is_loaded &&
        (has_failed || !has_all_frames ||
         (thread->has_ring ? thread->ring_first_slot > self->next_slot && !thread->ring : self->process->lost_slots));
    if ((self->has_gap || self->is_damaged) && !has_failed)
        explain_absence(self, damage);
    return is_loaded;
}

void slot_reader_release(struct slot_reader *self) {
    loose_file_close(&self->file);
    frame_coder_free(self->coder);
    free(self->packed.items);
    free(self->room);
    self->coder = NULL;
    self->room = NULL;
    self->slots = (struct slot_stream){0};
    memset(&self->packed, 0, sizeof self->packed);
}
