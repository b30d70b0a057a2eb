/* One loop, with all its state in registers. */
#include "formats/journal/cursor_state.h"

enum { LONGEST_SLOTS = 3 };

_Static_assert(SLOT_LEAVE - SLOT_ENTER == RECORD_LEAVE - RECORD_ENTER &&
                   SLOT_IRECV_DONE - SLOT_SEND == RECORD_IRECV_DONE - RECORD_SEND,
               "they are in one order");

static inline void put_message(const struct journal_cursor *self, struct record *record, enum record_kind kind,
                               const uint32_t *tags, const uint64_t *values) {
    record->communicator = communicator_of(self, tags[0]);
    record->peer = slot_reference(tags[1]);
    record->tag = (uint32_t)values[1];
    record->bytes = values[0];
    record->kind = (uint8_t)kind;
    record->code = 0;
}

void read_usual_slots(struct journal_cursor *self, struct record **next, const struct record *end) {
    if (self->due_count > 0 || self->limit_ticks != UINT64_MAX || self->in.count < LONGEST_SLOTS)
        return;
    const uint32_t *tags = &self->in.slots->tags[self->in.at];
    const uint64_t *values = &self->in.slots->values[self->in.at];
    const uint32_t *last = &self->in.slots->tags[self->in.count - LONGEST_SLOTS];
    const uint32_t *events = self->events.items;
    size_t event_count = self->events.count;
    bool follows_requests = self->may_be_cut;
    uint64_t time_ticks = self->time_ticks;
    struct record *out = *next;
    while (tags <= last && out < end) {
        unsigned kind = *tags & SLOT_KIND_MASK;
        uint32_t id = slot_reference(*tags);
        size_t slot_count = 1;
        if ((*tags & SLOT_TIMED) && *values > time_ticks)
            time_ticks = *values;
        out->time_ticks = time_ticks;
        if (kind == SLOT_ENTER || kind == SLOT_LEAVE) {
            if (id >= event_count || events[id] == NONE)
                break;
            out->region = events[id];
            out++->kind = (uint8_t)(RECORD_ENTER + kind - SLOT_ENTER);
        } else if (kind == SLOT_SEND || kind == SLOT_RECV) {
            put_message(self, out++, RECORD_SEND + kind - SLOT_SEND, tags, values);
            slot_count = 2;
        } else if (!follows_requests && (kind == SLOT_ISEND || kind == SLOT_IRECV_DONE)) {
            put_message(self, out, RECORD_SEND + kind - SLOT_SEND, tags, values);
            out->code = kind == SLOT_ISEND ? (uint8_t)slot_reference(tags[2]) : 0;
            out++->request = values[2];
            slot_count = 3;
        } else if (!follows_requests && (kind == SLOT_IRECV || kind == SLOT_ISEND_DONE)) {
            out->request = *values;
            out++->kind = (uint8_t)(RECORD_SEND + kind - SLOT_SEND);
            slot_count = 1 + ((tags[1] & 0xFF) == SLOT_MORE);
        } else if (kind > SLOT_CLOCK) {
            break;
        }
        tags += slot_count;
        values += slot_count;
    }
    self->in.at = (size_t)(tags - self->in.slots->tags);
    self->time_ticks = time_ticks;
    *next = out;
}
