/* An increase belongs to the region that is open at its record. But a metric of the mode ACCUMULATED_NEXT speaks of the
 * time after it, and OTF2 stores it before the Enter or Leave of the same moment. This cursor gives such a value last
 * among the records of its moment, so that nothing above needs to know. */
#include <otf2/otf2.h>
#include <stdlib.h>

#include "formats/base/must.h"
#include "formats/otf2/archive.h"

struct placing_cursor {
    struct cursor cursor;
    struct cursor *stored;
    const struct counter *counters;
    struct record batch[CURSOR_BATCH], held[CURSOR_BATCH];
    size_t at, count;
    size_t held_count, given_count; /* the second is of those that are held */
};

static bool may_pass_held_values(const struct placing_cursor *self, const struct record *record) {
    return self->given_count == 0 && self->held_count < LENGTH(self->held) &&
           record->time_ticks == self->held[0].time_ticks && record->kind != RECORD_CUT && record->kind != RECORD_GAP &&
           record->kind != RECORD_PROGRAM_END;
}

static size_t read_placed(struct cursor *cursor, struct record *records) {
    struct placing_cursor *self = (struct placing_cursor *)cursor;
    size_t count = 0;
    while (count < CURSOR_BATCH) {
        if (self->at == self->count) {
            self->at = 0;
            self->count = self->stored->read(self->stored, self->batch);
            cursor->damage = self->stored->damage;
        }
        const struct record *next = self->count > 0 ? &self->batch[self->at] : NULL;
        if (self->held_count > 0 && !(next && may_pass_held_values(self, next))) {
            records[count++] = self->held[self->given_count++];
            if (self->given_count == self->held_count)
                self->given_count = self->held_count = 0;
        } else if (next) {
            bool is_held =
                next->kind == RECORD_COUNTER && self->counters[next->counter].otf2_mode == OTF2_METRIC_ACCUMULATED_NEXT;
            *(is_held ? &self->held[self->held_count++] : &records[count++]) = *next;
            self->at++;
        } else {
            break;
        }
    }
    return count;
}

static void close_placed(struct cursor *cursor) {
    struct placing_cursor *self = (struct placing_cursor *)cursor;
    self->stored->close(self->stored);
    free(self);
}

struct cursor *place_next_values(struct cursor *stored, const struct counter *counters) {
    struct placing_cursor *self = must_allocate(1, sizeof *self);
    self->cursor = (struct cursor){.read = read_placed, .close = close_placed};
    self->stored = stored;
    self->counters = counters;
    return &self->cursor;
}
