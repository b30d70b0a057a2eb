/* A quick way for the records of events, messages, collectives and counters: one loop, with all its state in registers.
 * It stops before any other record, and before any that is odd or damaged, and leaves those to decode_records.c. */
#include <otf2/otf2.h>

#include "formats/otf2/decoder.h"
#include "formats/otf2/event_types.h"

_Static_assert(EVENT_Leave - EVENT_Enter == RECORD_LEAVE - RECORD_ENTER &&
                   EVENT_MpiIrecvRequest - EVENT_MpiIsendComplete == RECORD_IRECV - RECORD_ISEND_DONE,
               "they are in one order");

/* Of a usual record with its timestamp. So a count of records can stand for the end of the chunk. */
enum { LONGEST_BYTES = 64, LONGEST_FIELDS_BYTES = LONGEST_BYTES - 11 };

static inline bool look_up(struct index_table indexes, uint64_t id, uint32_t *index) {
    return __builtin_expect(id < indexes.count && (*index = indexes.items[id]) < NO_DEFINITION, 1);
}

/* Each of these gives the record's end, or NULL. `at` is behind its type. */

static inline const uint8_t *take_region(const uint8_t *at, struct index_table regions, struct record *record) {
    uint64_t id = at[1];
    /* Where the next record starts hangs on this size. A branch on it is predicted, where a sum has to wait. */
    if (__builtin_expect(at[0] == 1, 1))
        at += 2;
    else if (!take_defined_number(&at, &id))
        return NULL;
    return look_up(regions, id, &record->region) ? at : NULL;
}

/* A list of attributes that has only the callers. */
static inline const uint8_t *take_callers(const struct decoder *self, const uint8_t *at, struct record *record) {
    const uint8_t usual[] = {1, 1, 1, MARK_CALLERS, OTF2_TYPE_CALLING_CONTEXT};
    const uint8_t *end = at + 1 + at[0];
    uint64_t id;
    uint32_t index;
    if (!self->has_usual_callers || memcmp(at + 1, usual, sizeof usual) != 0)
        return NULL;
    at += 1 + sizeof usual;
    if (!take_defined_number(&at, &id) || at != end || !look_up(self->tables[ID_CONTEXT], id, &index))
        return NULL;
    record->callers = index + 1;
    return end;
}

__attribute__((always_inline)) static inline const uint8_t *take_message(const struct decoder *self, const uint8_t *at,
                                                                         bool has_request, struct record *record) {
    size_t size = *at++;
    const uint8_t *end = at + size;
    uint64_t peer;
    uint64_t id;
    uint64_t tag;
    if (size > LONGEST_FIELDS_BYTES || !take_defined_number(&at, &peer) || !take_defined_number(&at, &id) ||
        !take_defined_number(&at, &tag) || !take_defined_number(&at, &record->bytes) ||
        (has_request && !take_defined_number(&at, &record->request)) || at != end ||
        !look_up(self->tables[ID_COMMUNICATOR], id, &record->communicator))
        return NULL;
    record->peer = (uint32_t)peer;
    record->tag = (uint32_t)tag;
    record->code = 0;
    return end;
}

static inline const uint8_t *take_collective(const struct decoder *self, const uint8_t *at, struct record *record) {
    const uint8_t *end = at + 1 + at[0];
    struct fields fields = {at + 2, at[0] > LONGEST_FIELDS_BYTES};
    uint64_t id = take_number(&fields);
    record->code = at[1];
    record->peer = (uint32_t)take_number(&fields);
    record->bytes = take_number(&fields);
    record->bytes_received = take_number(&fields);
    bool is_sound = !fields.bad && fields.at == end;
    return is_sound && look_up(self->tables[ID_COMMUNICATOR], id, &record->communicator) ? end : NULL;
}

/* A metric of one value, which is a double. */
static inline const uint8_t *take_counter(const struct decoder *self, const uint8_t *at, struct record *record) {
    const struct archive *archive = self->archive;
    const uint8_t *end = at + 1 + at[0];
    uint64_t id;
    uint64_t bits;
    uint32_t index;
    at++;
    if (!take_defined_number(&at, &id) || *at++ != 1 || *at++ != OTF2_TYPE_DOUBLE || !take_defined_number(&at, &bits) ||
        at != end || !look_up(self->tables[ID_METRIC], id, &index) || archive->metrics.items[index].count != 1)
        return NULL;
    uint32_t counter = archive->metric_counters.items[archive->metrics.items[index].first];
    record->code = 0;
    record->counter = counter;
    record->value = double_of_bits(bits) * archive->counter_scales.items[counter];
    return end;
}

struct record *take_usual_records(struct decoder *self, struct record *out, const struct record *full) {
    const struct index_table regions = self->tables[ID_REGION];
    const uint8_t *at = self->at;
    uint64_t ticks = self->stored_ticks;
    struct record *first = out;
    full = out + earlier((size_t)(full - out), (size_t)(self->end - 1 - at) / LONGEST_BYTES);
    for (; out < full; out++) {
        if (*at == EVENT_Timestamp) {
            uint64_t next_ticks = load_u64(at + 1);
            if (__builtin_expect(next_ticks < ticks, 0))
                break;
            ticks = next_ticks;
            at += 1 + sizeof ticks;
        }
        unsigned type = *at;
        const uint8_t *end = at + 1;
        out->time_ticks = ticks;
        if (__builtin_expect(type == EVENT_Enter || type == EVENT_Leave, 1)) {
            out->kind = (uint8_t)(RECORD_ENTER + type - EVENT_Enter);
            out->callers = 0;
            end = take_region(end, regions, out);
        } else if (type == EVENT_Attributes) {
            out->kind = RECORD_ENTER;
            end = take_callers(self, end, out);
            end = end && *end == EVENT_Enter ? take_region(end + 1, regions, out) : NULL;
        } else if (type == EVENT_MpiIsendComplete || type == EVENT_MpiIrecvRequest) {
            out->kind = (uint8_t)(RECORD_ISEND_DONE + type - EVENT_MpiIsendComplete);
            end = take_defined_number(&end, &out->request) ? end : NULL;
        } else if (type == EVENT_MpiIsend || type == EVENT_MpiIrecv) {
            out->kind = type == EVENT_MpiIsend ? RECORD_ISEND : RECORD_IRECV_DONE;
            end = take_message(self, end, true, out);
        } else if (type == EVENT_MpiSend || type == EVENT_MpiRecv) {
            out->kind = type == EVENT_MpiSend ? RECORD_SEND : RECORD_RECV;
            end = take_message(self, end, false, out);
        } else if (type == EVENT_MpiCollectiveBegin) {
            out->kind = RECORD_COLLECTIVE;
            end = *end == 0 ? end + 1 : NULL;
        } else if (type == EVENT_MpiCollectiveEnd) {
            out->kind = RECORD_COLLECTIVE_DONE;
            end = take_collective(self, end, out);
        } else if (type == EVENT_Metric) {
            out->kind = RECORD_COUNTER;
            end = take_counter(self, end, out);
        } else {
            break;
        }
        if (!end)
            break;
        at = end;
    }
    if (clock_map_changes_times(&self->local.clock) || self->time_ticks != self->stored_ticks)
        for (struct record *record = first; record < out; record++)
            record->time_ticks = take_time(self, record->time_ticks);
    take_time(self, ticks);
    self->events += (size_t)(out - first);
    self->at = at;
    return out;
}
