/* From the bytes of a chunk to records. */
#include <otf2/otf2.h>

#include "formats/otf2/decoder.h"
#include "formats/otf2/event_types.h"
#include "formats/otf2/reader.h"

enum { RECORDS_AT_ONE_TIME = 8 }; /* seldom more */

const char *otf2_record_name(unsigned number) {
    static const char *const names[] = {
#define X(name) [EVENT_##name] = #name,
        OTF2_EVENT_TYPES(X)
#undef X
    };
    return number < LENGTH(names) ? names[number] : NULL;
}

static inline void take_message(const struct decoder *self, struct fields *fields, struct record *record) {
    record->peer = (uint32_t)take_number(fields);
    record->communicator = take_index(self, fields, ID_COMMUNICATOR);
    record->tag = (uint32_t)take_number(fields);
    record->bytes = take_number(fields);
}

static inline void take_collective(const struct decoder *self, struct fields *fields, struct record *record) {
    record->code = take_byte(fields);
    record->communicator = take_index(self, fields, ID_COMMUNICATOR);
    record->peer = (uint32_t)take_number(fields);
    record->bytes = take_number(fields);
    record->bytes_received = take_number(fields);
}

/* A tool that unwinds stacks writes these in the place of Enter and Leave. */
static void take_context_region(const struct decoder *self, struct fields *fields, unsigned type,
                                struct record *record) {
    uint32_t context = take_index(self, fields, ID_CONTEXT);
    record->region = context == NONE ? NONE : self->archive->context_regions.items[context];
    if (record->region != NONE)
        record->kind = type == EVENT_CallingContextEnter ? RECORD_ENTER : RECORD_LEAVE;
}

/* Gives one record per value, and returns the last. */
static struct record *take_metric(const struct decoder *self, struct fields *fields, const uint8_t *end,
                                  struct record *record) {
    uint32_t index = take_index(self, fields, ID_METRIC);
    unsigned count = take_byte(fields);
    if (index == NONE || count == 0 || count != self->archive->metrics.items[index].count)
        return record;
    const uint32_t *counters = &self->archive->metric_counters.items[self->archive->metrics.items[index].first];
    for (unsigned i = 0; i < count && fields->at <= end; i++) {
        OTF2_Type type = take_byte(fields);
        uint64_t bits = take_number(fields);
        record[i] = (struct record){.time_ticks = self->time_ticks, .kind = RECORD_COUNTER, .code = (uint8_t)i};
        record[i].counter = counters[i];
        record[i].value = type == OTF2_TYPE_DOUBLE  ? double_of_bits(bits)
                          : type == OTF2_TYPE_INT64 ? (double)(int64_t)bits
                                                    : (double)bits;
        record[i].value *= self->archive->counter_scales.items[counters[i]];
    }
    return record + count - 1;
}

/* One-sided access, I/O and threads. Each letter of a layout is a field: w a window, f a file, t a team, p the peer, c
 * the code, m a paradigm, b and r bytes sent and received, q the request or object, k the low half of a task, n the
 * order of a lock, g a group, s a level of synchronisation, o and y OTF2's flags of an I/O operation and of a file's
 * status, and - a number that spur does not use. */
static void take_listed_record(const struct decoder *self, struct fields *fields, unsigned type,
                               struct record *record) {
    static const struct {
        uint8_t kind;
        const char *layout;
    } kinds[] = {
        [EVENT_RmaWinCreate] = {RECORD_WINDOW_CREATE, "w"},
        [EVENT_RmaWinDestroy] = {RECORD_WINDOW_FREE, "w"},
        [EVENT_RmaCollectiveBegin] = {RECORD_FENCE, ""},
        [EVENT_RmaCollectiveEnd] = {RECORD_FENCE_DONE, "c-w"},
        [EVENT_RmaGroupSync] = {RECORD_GROUP_SYNC, "swg"},
        [EVENT_RmaRequestLock] = {RECORD_LOCK, "wp-c"},
        [EVENT_RmaReleaseLock] = {RECORD_UNLOCK, "wp"},
        [EVENT_RmaPut] = {RECORD_PUT, "wpbq"},
        [EVENT_RmaGet] = {RECORD_GET, "wpbq"},
        [EVENT_RmaAtomic] = {RECORD_ATOMIC, "wpcbrq"},
        [EVENT_RmaOpCompleteNonBlocking] = {RECORD_ACCESS_DONE, "wq"},
        [EVENT_IoCreateHandle] = {RECORD_FILE_OPEN, "fc-y"},
        [EVENT_IoDestroyHandle] = {RECORD_FILE_CLOSE, "f"},
        [EVENT_IoOperationBegin] = {RECORD_IO, "fcobq"},
        [EVENT_IoOperationComplete] = {RECORD_IO_DONE, "fbq"},
        [EVENT_ThreadFork] = {RECORD_FORK, "mq"},
        [EVENT_ThreadJoin] = {RECORD_JOIN, ""},
        [EVENT_ThreadTeamBegin] = {RECORD_TEAM_BEGIN, "t"},
        [EVENT_ThreadTeamEnd] = {RECORD_TEAM_END, "t"},
        [EVENT_ThreadAcquireLock] = {RECORD_ACQUIRE, "mqn"},
        [EVENT_ThreadReleaseLock] = {RECORD_RELEASE, "mqn"},
        [EVENT_ThreadTaskCreate] = {RECORD_TASK_CREATE, "tqk"},
        [EVENT_ThreadTaskSwitch] = {RECORD_TASK_SWITCH, "tqk"},
        [EVENT_ThreadTaskComplete] = {RECORD_TASK_COMPLETE, "tqk"},
        [EVENT_ThreadCreate] = {RECORD_THREAD_CREATE, "tq"},
        [EVENT_ThreadBegin] = {RECORD_THREAD_BEGIN, "tq"},
        [EVENT_ThreadWait] = {RECORD_THREAD_JOINED, "tq"},
        [EVENT_ThreadEnd] = {RECORD_THREAD_END, "tq"},
    };
    if (type >= LENGTH(kinds) || !kinds[type].layout)
        return;
    record->kind = kinds[type].kind;
    for (const char *field = kinds[type].layout; *field; field++) {
        if (*field == 'w' || *field == 'f')
            record->resource = take_index(self, fields, *field == 'w' ? ID_WINDOW : ID_FILE);
        else if (*field == 't')
            record->team = take_index(self, fields, ID_TEAM);
        else if (*field == 'm')
            record->code = take_byte(fields) == OTF2_PARADIGM_OPENMP ? REGION_OPENMP : REGION_PTHREAD;
        else if (*field == 'k')
            record->object = pair_key((uint32_t)record->object, (uint32_t)take_number(fields));
        else if (*field == 'n')
            record->order = (uint32_t)take_number(fields);
        else if (*field == 'c')
            record->code = take_byte(fields);
        else if (*field == 's')
            record->code = (uint8_t)take_number(fields);
        else if (*field == 'g')
            record->group = take_index(self, fields, ID_GROUP);
        else if (*field == 'o')
            record->code = (uint8_t)(record->code % IO_NON_BLOCKING + take_number(fields) * IO_NON_BLOCKING);
        else if (*field == 'y')
            record->code =
                record->code % FILE_SYNCHRONOUS +
                (take_number(fields) & (OTF2_IO_STATUS_FLAG_SYNC | OTF2_IO_STATUS_FLAG_DATA_SYNC) ? FILE_SYNCHRONOUS
                                                                                                  : 0);
        else if (*field == 'p')
            record->peer = (uint32_t)take_number(fields);
        else if (*field == '-')
            take_number(fields);
        else
            *(*field == 'b'   ? &record->bytes
              : *field == 'r' ? &record->bytes_received
                              : &record->request) = take_number(fields);
    }
    if (record->kind == RECORD_ACQUIRE || record->kind == RECORD_RELEASE)
        record->object = (uint32_t)record->object;
    if (record->kind == RECORD_FORK)
        record->count = (uint32_t)record->count;
}

/* Records that state their length. Newer OTF2 may add fields at their ends. Returns the last record it filled. */
static inline struct record *take_sized_record(const struct decoder *self, struct fields *fields, unsigned type,
                                               struct record *record) {
    const uint8_t *end = take_length(fields, self->end);
    switch (type) {
    case EVENT_MpiSend:
    case EVENT_MpiRecv:
        record->kind = type == EVENT_MpiSend ? RECORD_SEND : RECORD_RECV;
        take_message(self, fields, record);
        break;
    case EVENT_MpiIsend:
    case EVENT_MpiIrecv:
        record->kind = type == EVENT_MpiIsend ? RECORD_ISEND : RECORD_IRECV_DONE;
        record->code = 0;
        take_message(self, fields, record);
        record->request = take_number(fields);
        break;
    case EVENT_MpiCollectiveBegin:
        record->kind = RECORD_COLLECTIVE;
        break;
    case EVENT_MpiCollectiveEnd:
        record->kind = RECORD_COLLECTIVE_DONE;
        take_collective(self, fields, record);
        break;
    case EVENT_NonBlockingCollectiveRequest:
        record->kind = RECORD_ICOLLECTIVE;
        record->request = take_number(fields);
        break;
    case EVENT_NonBlockingCollectiveComplete:
        record->kind = RECORD_ICOLLECTIVE_DONE;
        take_collective(self, fields, record);
        record->request = take_number(fields);
        break;
    case EVENT_Metric:
        record = take_metric(self, fields, end, record);
        break;
    case EVENT_CallingContextEnter:
    case EVENT_CallingContextLeave:
        take_context_region(self, fields, type, record);
        break;
    case EVENT_CallingContextSample:
        record->context = take_index(self, fields, ID_CONTEXT);
        record->unwind_distance = (uint32_t)take_number(fields);
        record->source = take_index(self, fields, ID_GENERATOR);
        record->kind = record->context == NONE || record->source == NONE ? RECORD_OTHER : RECORD_SAMPLE;
        break;
    case EVENT_BufferFlush:
        record->kind = RECORD_FLUSH;
        record->end_ticks = later(clock_map_apply(&self->local.clock, take_fixed(fields)), self->time_ticks);
        break;
    case EVENT_ProgramBegin:
        record->kind = RECORD_PROGRAM_BEGIN;
        break;
    case EVENT_ProgramEnd:
        record->kind = RECORD_PROGRAM_END;
        record->exit_status = (int64_t)take_number(fields);
        break;
    case EVENT_IoSeek:
        record->kind = RECORD_METADATA;
        record->code = METADATA_SEEK;
        record->resource = take_index(self, fields, ID_FILE);
        break;
    case EVENT_IoDeleteFile:
        record->kind = RECORD_METADATA;
        record->code = METADATA_DELETE;
        take_byte(fields);
        record->resource = take_index(self, fields, ID_PATH);
        break;
    default:
        fields->bad |= type <= EVENT_BEFORE_FIRST;
        take_listed_record(self, fields, type, record);
    }
    fields->bad |= fields->at > end;
    fields->at = end;
    return record;
}

/* OTF2's oldest records of one field state no length. */
static inline struct record *take_record(const struct decoder *self, struct fields *fields, unsigned type,
                                         struct record *record) {
    record->time_ticks = self->time_ticks;
    record->callers = 0;
    if (type == EVENT_Enter || type == EVENT_Leave) {
        record->kind = type == EVENT_Enter ? RECORD_ENTER : RECORD_LEAVE;
        record->region = take_index(self, fields, ID_REGION);
        fields->bad |= record->region == NONE;
        return record;
    }
    record->kind = RECORD_OTHER;
    record->code = (uint8_t)type;
    switch (type) {
    case EVENT_MpiIsendComplete:
        record->kind = RECORD_ISEND_DONE;
        break;
    case EVENT_MpiIrecvRequest:
        record->kind = RECORD_IRECV;
        break;
    case EVENT_MpiRequestCancelled:
        record->kind = RECORD_CANCELLED;
        break;
    case EVENT_MpiRequestTest:
    case EVENT_OmpFork:
    case EVENT_OmpTaskCreate:
    case EVENT_OmpTaskSwitch:
    case EVENT_OmpTaskComplete:
        break;
    default:
        return take_sized_record(self, fields, type, record);
    }
    record->request = take_number(fields);
    return record;
}

enum progress decode_records(struct decoder *self, struct record **next, const struct record *full) {
    struct fields fields = {.at = self->at};
    struct record *out = *next;
    enum progress progress = BATCH_FULL;
    while (out < full && progress == BATCH_FULL) {
        if (!self->marks && self->stored_ticks > 0 && fields.at < self->end && out + RECORDS_AT_ONE_TIME < full) {
            self->at = fields.at;
            out = take_usual_records(self, out, full - RECORDS_AT_ONE_TIME);
            fields.at = self->at;
        }
        unsigned type = take_byte(&fields);
        if (type == EVENT_Timestamp) {
            uint64_t stored_ticks = take_fixed(&fields);
            if (__builtin_expect(stored_ticks < self->stored_ticks, 0)) {
                progress = BAD_TIME;
                break;
            }
            /* A batch ends here if it can, since its last time has only now been found sound. */
            if (__builtin_expect(out + RECORDS_AT_ONE_TIME >= full, 0)) {
                fields.at -= 1 + sizeof stored_ticks;
                break;
            }
            take_time(self, stored_ticks);
            type = take_byte(&fields);
        }
        if (__builtin_expect(type > EVENT_Attributes, 1)) {
            struct record *last = take_record(self, &fields, type, out);
            if (fields.bad || fields.at >= self->end) {
                progress = BAD_RECORD;
                break;
            }
            out = self->marks ? apply_marks(self, last) : last + 1;
            self->marks = 0;
            self->events++;
        } else if (type == EVENT_Attributes) {
            const uint8_t *end = take_length(&fields, self->end);
            progress = read_marks(self, fields, end) ? BATCH_FULL : BAD_RECORD;
            fields.at = end;
        } else if (type == EVENT_Timestamp && fields.at < self->end) {
            fields.at--;
        } else {
            progress = type == OTF2_BYTE_END_OF_CHUNK  ? CHUNK_DONE
                       : type == OTF2_BYTE_END_OF_FILE ? FILE_DONE
                                                       : BAD_RECORD;
        }
    }
    self->at = fields.at;
    *next = out;
    return progress;
}
