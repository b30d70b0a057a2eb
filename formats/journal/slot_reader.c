/* Reads and decodes frames, and checks that none is missing. */
#include "formats/journal/slot_reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/base/files.h"
#include "formats/base/io.h"
#include "formats/base/must.h"
#include "formats/base/progress.h"
#include "formats/journal/frame.h"

static bool read_frame(struct slot_reader *self, struct frame_place place, struct error *error) {
    if (self->descriptor < 0) {
        char *path = must_format("%s" FRAMES_SUFFIX, self->process->base);
        uint64_t size = 0;
        self->descriptor = file_open(path, &size, error);
        free(path);
        if (self->descriptor < 0)
            return false;
    }
    progress_add(0, place.bytes);
    must_succeed(VECTOR_RESERVE(&self->packed, place.bytes));
    return read_at(self->descriptor, self->packed.items, place.bytes, place.offset) == (ssize_t)place.bytes ||
           FAIL(error, "it cannot be read");
}

static bool decode_frame(struct slot_reader *self, const uint8_t *frame, size_t most_bytes, struct error *error) {
    struct frame_header header;
    memcpy(&header, frame, sizeof header);
    if (!frame_header_is_valid(&header) || frame_bytes(&header) > most_bytes)
        return FAIL(error, "it changed while it was read");
    if (header.first_slot != self->next_slot)
        return FAIL(error, "the records before it are missing");
    if (!self->slots) {
        self->slots = must(malloc(sizeof *self->slots));
        self->coder = must(frame_coder_new());
    }
    if (!frame_decode(self->coder, &header, frame + sizeof header, self->slots, error))
        return false;
    self->count = header.slot_count;
    self->at = self->taken_of_ring < self->count ? self->taken_of_ring : self->count;
    return true;
}

bool slot_reader_load(struct slot_reader *self, struct error *damage) {
    const struct journal_thread *thread = &self->process->threads.items[self->thread];
    size_t ring_slots = self->process->is_followed ? thread->settled_tail_slots : thread->tail_slots;
    if (self->next_frame < thread->frames.count) {
        struct frame_place place = thread->frames.items[self->next_frame++];
        self->is_damaged =
            !read_frame(self, place, damage) || !decode_frame(self, self->packed.items, place.bytes, damage);
        if (self->is_damaged)
            error_prefix(damage, "%s" FRAMES_SUFFIX " has a damaged frame at byte %" PRIu64, self->process->base,
                         place.offset);
        self->next_slot += self->count;
        self->taken_of_ring = 0;
    } else if (thread->tail && ring_slots > self->taken_of_ring) {
        self->is_damaged = !decode_frame(self, thread->tail, SIZE_MAX, damage);
        if (self->is_damaged)
            error_prefix(damage, "%s" RING_SUFFIX " has a ring that cannot be used", self->process->base);
        self->count = self->taken_of_ring = ring_slots;
    } else {
        return false;
    }
    return !self->is_damaged;
}

void slot_reader_release(struct slot_reader *self) {
    if (self->descriptor >= 0)
        close(self->descriptor);
    frame_coder_free(self->coder);
    free(self->packed.items);
    free(self->slots);
    self->descriptor = -1;
    self->coder = NULL;
    self->slots = NULL;
    memset(&self->packed, 0, sizeof self->packed);
}
