/* One loop, with all its state in registers. */
#include "formats/base/ticks.h"
#include "formats/journal/cursor_state.h"

enum { LONGEST_SLOTS = 3 };

_Static_assert(SLOT_ENTER % 2 == 0 && SLOT_LEAVE == SLOT_ENTER + 1 && RECORD_LEAVE == RECORD_ENTER + 1 &&
                   SLOT_IRECV_DONE - SLOT_SEND == RECORD_IRECV_DONE - RECORD_SEND,
               "they are in one order");

static inline void take_message(const struct journal_cursor *self, struct slot_stream *slots, struct record *record) {
    record->communicator = communicator_of(self, slots->tags[0]);
    record->peer = slot_reference(slots->tags[1]);
    record->bytes = slot_stream_take_number(slots);
    record->tag = (uint32_t)slot_stream_take_number(slots);
}

/* Most of these are of a peer and a tag, and too long to go through byte by byte. */
static inline void pass_further_slot(struct slot_stream *slots) {
    uint64_t last_bytes = ~load_u64(slots->values) & 0x8080808080808080U;
    if (last_bytes == 0) {
        slot_stream_take_number(slots);
        return;
    }
    slots->values += __builtin_ctzll(last_bytes) / 8 + 1;
    slots->tags++;
}

void read_usual_slots(struct journal_cursor *self, struct record **next, const struct record *end) {
    size_t left = slot_stream_left(&self->in.slots);
    if (self->due_count > 0 || self->limit_ticks != UINT64_MAX || left < LONGEST_SLOTS)
        return;
    struct record *out = *next;
    struct slot_stream slots = self->in.slots;
    /* No slot gives more than one record, so one limit serves both the frame and the batch. */
    const uint32_t *limit = slots.tags + earlier(left - LONGEST_SLOTS + 1, (size_t)(end - out));
    uint64_t time_ticks = self->time_ticks;
    while (slots.tags < limit) {
        const uint32_t *tags = slots.tags;
        unsigned kind = *tags & 0xFF; /* with SLOT_TIMED */
        if (__builtin_expect((kind & SLOT_KIND_MASK & ~1U) == SLOT_ENTER, 1)) {
            uint32_t id = slot_reference(*tags);
            if (id >= self->events.count || (out->region = self->events.items[id]) == NONE)
                break;
            out->kind = RECORD_ENTER + kind % 2;
            if (__builtin_expect(kind & SLOT_TIMED, SLOT_TIMED))
                time_ticks = later(time_ticks, slot_stream_take_time(&slots));
            else
                slot_stream_take_number(&slots);
            out->callers = 0;
            if (is_further_slot(tags[1])) {
                out->callers = callers_of(self, tags[1]);
                slot_stream_take_number(&slots);
            }
        } else if (kind == (SLOT_CLOCK | SLOT_TIMED)) {
            time_ticks = later(time_ticks, slot_stream_take_time(&slots));
            continue;
        } else if ((kind == SLOT_SEND || kind == SLOT_RECV) && is_further_slot(tags[1])) {
            out->kind = (uint8_t)(RECORD_SEND + kind - SLOT_SEND);
            take_message(self, &slots, out);
        } else if ((kind == SLOT_IRECV || kind == SLOT_ISEND_DONE) && !self->may_be_cut) {
            out->kind = (uint8_t)(RECORD_SEND + kind - SLOT_SEND);
            out->request = slot_stream_take_number(&slots);
            if (is_further_slot(*slots.tags))
                pass_further_slot(&slots);
        } else if ((kind == SLOT_ISEND || kind == SLOT_IRECV_DONE) && !self->may_be_cut &&
                   is_further_slot(tags[1] | tags[2])) {
            out->code = kind == SLOT_ISEND ? (uint8_t)slot_reference(tags[2]) : 0;
            out->kind = (uint8_t)(RECORD_SEND + kind - SLOT_SEND);
            take_message(self, &slots, out);
            out->request = slot_stream_take_number(&slots);
        } else {
            break;
        }
        out++->time_ticks = time_ticks;
    }
    self->in.slots = slots;
    self->time_ticks = time_ticks;
    *next = out;
}
