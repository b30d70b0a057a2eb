/* Restores the records that OTF2 has no kind for, from the attributes that mark their stand-ins. */
#include <otf2/otf2.h>

#include "formats/model/tallies.h"
#include "formats/otf2/decoder.h"

/* Only spur's own archives have marks, and there every attribute is one. */
bool read_marks(struct decoder *self, struct fields list, const uint8_t *end) {
    static const OTF2_Type types[MARK_COUNT] = {
#define X(name, text, type, description) OTF2_TYPE_##type,
        MARKS(X)
#undef X
    };
    if (self->archive->indexes[ID_ATTRIBUTE].small.count == 0)
        return !list.bad;
    for (uint64_t count = take_number(&list); count > 0 && list.at < end; count--) {
        uint32_t mark = take_index(self, &list, ID_ATTRIBUTE);
        OTF2_Type type = take_byte(&list);
        if (mark == NONE || type != types[mark])
            break;
        self->marks |= 1U << mark;
        self->mark_values[mark] = type == OTF2_TYPE_UINT8 ? take_byte(&list)
                                  : type == OTF2_TYPE_UINT64
                                      ? take_number(&list)
                                      : take_index(self, &list,
                                                   type == OTF2_TYPE_COMM              ? ID_COMMUNICATOR
                                                   : type == OTF2_TYPE_IO_HANDLE       ? ID_FILE
                                                   : type == OTF2_TYPE_REGION          ? ID_REGION
                                                   : type == OTF2_TYPE_CALLING_CONTEXT ? ID_CONTEXT
                                                                                       : ID_WINDOW);
    }
    return !list.bad;
}

static inline uint64_t value_of(const struct decoder *self, enum mark mark) {
    if (self->marks & 1U << mark)
        return self->mark_values[mark];
    return mark == MARK_COMMUNICATOR || mark == MARK_WINDOW || mark == MARK_FILE ? NONE : 0;
}

/* RECORD_OTHER if the marks hold no note. */
static enum record_kind kind_of_note(const struct decoder *self) {
    if ((self->marks & 1U << MARK_NOTE) && value_of(self, MARK_NOTE) < ENVELOPE_KIND_COUNT)
        return FIRST_ENVELOPE_KIND + value_of(self, MARK_NOTE);
    return (self->marks & 1U << MARK_THREAD_NOTE) && value_of(self, MARK_THREAD_NOTE) < THREAD_NOTE_COUNT
               ? FIRST_THREAD_NOTE + value_of(self, MARK_THREAD_NOTE)
               : RECORD_OTHER;
}

static struct record note_of(const struct decoder *self, uint64_t time_ticks) {
    struct record note = {.time_ticks = time_ticks,
                          .kind = (uint8_t)kind_of_note(self),
                          .code = (uint8_t)value_of(self, MARK_OPERATION),
                          .peer = (uint32_t)value_of(self, MARK_PEER),
                          .tag = (uint32_t)value_of(self, MARK_TAG),
                          .request = value_of(self, MARK_REQUEST)};
    note.communicator =
        (uint32_t)value_of(self, record_kinds[note.kind].fields & FIELD_WINDOW ? MARK_WINDOW : MARK_COMMUNICATOR);
    return note;
}

struct record *apply_marks(const struct decoder *self, struct record *record) {
    unsigned marks = self->marks;
    if ((record->kind == RECORD_LEAVE || record->kind == RECORD_FLUSH) && kind_of_note(self) != RECORD_OTHER) {
        record[1] = *record;
        *record = note_of(self, record->time_ticks);
        record++;
    }
    if ((marks & 1U << MARK_METADATA) && value_of(self, MARK_METADATA) < METADATA_COUNT && record->kind == RECORD_FLUSH)
        *record++ = (struct record){.time_ticks = self->time_ticks,
                                    .kind = RECORD_METADATA,
                                    .code = (uint8_t)value_of(self, MARK_METADATA),
                                    .resource = (uint32_t)value_of(self, MARK_FILE)};
    else if ((marks & 1U << MARK_TALLY) && value_of(self, MARK_TALLY) < TALLY_KIND_COUNT &&
             record->kind == RECORD_FLUSH)
        *record++ = (struct record){self->time_ticks,
                                    RECORD_TALLY,
                                    (uint8_t)value_of(self, MARK_TALLY),
                                    .detail = (uint32_t)value_of(self, MARK_TAG),
                                    .bytes = value_of(self, MARK_FIRST),
                                    .bytes_received = value_of(self, MARK_SECOND),
                                    .count = value_of(self, MARK_THIRD)};
    if (marks & (1U << MARK_FILLER | 1U << MARK_METADATA | 1U << MARK_TALLY))
        return record;
    if ((marks & 1U << MARK_CALLERS) && record->kind == RECORD_ENTER)
        record->callers = (uint32_t)value_of(self, MARK_CALLERS) + 1;
    if ((marks & 1U << MARK_CUT) && value_of(self, MARK_CUT) < CUT_COUNT) {
        record->kind = RECORD_CUT;
        record->code = (uint8_t)value_of(self, MARK_CUT);
        record->signal = (uint32_t)value_of(self, MARK_SIGNAL);
    } else if ((marks & 1U << MARK_GAP) && record->kind == RECORD_FLUSH) {
        record->kind = RECORD_GAP;
        record->code = 0;
    } else if ((marks & 1U << MARK_MISUSE) && value_of(self, MARK_MISUSE) < MISUSE_COUNT) {
        record->kind = RECORD_MISUSE;
        record->code = (uint8_t)value_of(self, MARK_MISUSE);
    } else if ((marks & 1U << MARK_NEIGHBOURS) && (record_kinds[record->kind].fields & FIELD_COLLECTIVE)) {
        record->code |= COLLECTIVE_NEIGHBOURS;
    } else if ((marks & 1U << MARK_SYNCHRONOUS) && record->kind == RECORD_ISEND) {
        record->code = SEND_SYNCHRONOUS;
    } else if ((marks & 1U << MARK_SUBJECT) && record->kind == RECORD_COUNTER) {
        record->kind = RECORD_SETTING;
        record->subject = (uint32_t)value_of(self, MARK_SUBJECT);
    } else if ((marks & 1U << MARK_THROTTLED) && record->kind == RECORD_ENTER) {
        record->kind = RECORD_THROTTLED;
        record->calls = value_of(self, MARK_THROTTLED);
        record->code = value_of(self, MARK_RECURSIVE) != 0;
    } else if ((value_of(self, MARK_POLLS) > 0 || value_of(self, MARK_FOLD) > 1) && record->kind == RECORD_ENTER) {
        record[1] = *record;
        record->kind = value_of(self, MARK_POLLS) > 0 ? RECORD_POLLS : RECORD_FOLD;
        record->calls = value_of(self, record->kind == RECORD_POLLS ? MARK_POLLS : MARK_FOLD);
        record->squared_ticks = value_of(self, MARK_SQUARED);
        record->shortest_ticks = (uint32_t)value_of(self, MARK_SHORTEST);
        record->longest_ticks = (uint32_t)value_of(self, MARK_LONGEST);
        record++;
    }
    return record + 1;
}
