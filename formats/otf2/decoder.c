/* Decodes OTF2 event files. libotf2's own reader is too slow for spur's targets and never returns from a cut file;
 * a differential test holds this one to it. */
#include <inttypes.h>
#include <otf2/otf2.h>
#include <stdlib.h>

#include "formats/base/must.h"
#include "formats/model/gaps.h"
#include "formats/otf2/archive.h"
#include "formats/otf2/chunks.h"
#include "formats/otf2/event_types.h"
#include "formats/otf2/fields.h"
#include "formats/otf2/reader.h"

struct decoder {
    struct cursor cursor;
    const struct archive *archive;
    struct local_definitions local;
    struct chunk_reader chunks;
    const uint8_t *at, *end; /* the rest of the current chunk; NULL between chunks */
    uint64_t events, last_event_of_chunk;
    uint64_t declared_events; /* 0 where that cannot be relied on */
    uint64_t stored_ticks;    /* the last timestamp, on the location's own clock */
    uint64_t time_ticks, last_record_ticks;
    unsigned tries; /* to go on after damage */
    unsigned marks; /* on the next record, a bit for each */
    uint64_t mark_values[MARK_COUNT];
    bool is_batch_full, finished, damaged;
};

enum { RECORDS_AT_ONE_TIME = 8 }; /* seldom more */

/* What became of a stretch of a chunk. */
enum progress { BATCH_FULL, CHUNK_DONE, FILE_DONE, BAD_RECORD, BAD_TIME };

const char *otf2_record_name(unsigned number) {
    static const char *const names[] = {
#define X(name) [EVENT_##name] = #name,
        OTF2_EVENT_TYPES(X)
#undef X
    };
    return number < LENGTH(names) ? names[number] : NULL;
}

static inline uint32_t take_index(const struct decoder *self, struct fields *fields, enum id_kind kind) {
    uint32_t id = (uint32_t)take_number(fields);
    uint32_t global = id_map_get(&self->local.global_ids[kind], id);
    return id_map_get(&self->archive->indexes[kind], global == NONE ? id : global);
}

static inline uint64_t global_time(const struct decoder *self, uint64_t ticks) {
    if (clock_map_changes_times(&self->local.clock))
        ticks = clock_map_apply(&self->local.clock, ticks);
    return ticks > self->time_ticks ? ticks : self->time_ticks;
}

/* Only spur's own archives have marks, and there every attribute is one. */
static void read_marks(struct decoder *self, struct fields *fields, const uint8_t *end) {
    static const OTF2_Type types[MARK_COUNT] = {
#define X(name, text, type, description) OTF2_TYPE_##type,
        MARKS(X)
#undef X
    };
    if (self->archive->indexes[ID_ATTRIBUTE].small.count == 0)
        return;
    memset(self->mark_values, 0, sizeof self->mark_values);
    self->mark_values[MARK_COMMUNICATOR] = self->mark_values[MARK_WINDOW] = NONE;
    for (uint64_t count = take_number(fields); count > 0 && fields->at < end; count--) {
        uint32_t mark = take_index(self, fields, ID_ATTRIBUTE);
        OTF2_Type type = take_byte(fields);
        if (mark == NONE || type != types[mark])
            return;
        self->marks |= 1U << mark;
        self->mark_values[mark] = type == OTF2_TYPE_UINT8    ? take_byte(fields)
                                  : type == OTF2_TYPE_UINT64 ? take_number(fields)
                                                             : take_index(self, fields,
                                                                          type == OTF2_TYPE_COMM     ? ID_COMMUNICATOR
                                                                          : type == OTF2_TYPE_REGION ? ID_REGION
                                                                                                     : ID_WINDOW);
    }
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
    }
    return record + count - 1;
}

/* One-sided access and I/O. Each letter of a layout is a field: w a window, f a file, p the peer, c the code, b and r
 * bytes sent and received, q the request, o OTF2's flags of an I/O operation, and - a number that spur does not use. */
static void take_resource_record(const struct decoder *self, struct fields *fields, unsigned type,
                                 struct record *record) {
    static const struct {
        uint8_t kind;
        const char *layout;
    } kinds[] = {
        [EVENT_RmaWinCreate] = {RECORD_WINDOW_CREATE, "w"},
        [EVENT_RmaWinDestroy] = {RECORD_WINDOW_FREE, "w"},
        [EVENT_RmaCollectiveBegin] = {RECORD_FENCE, ""},
        [EVENT_RmaCollectiveEnd] = {RECORD_FENCE_DONE, "c-w"},
        [EVENT_RmaRequestLock] = {RECORD_LOCK, "wp-c"},
        [EVENT_RmaReleaseLock] = {RECORD_UNLOCK, "wp"},
        [EVENT_RmaPut] = {RECORD_PUT, "wpbq"},
        [EVENT_RmaGet] = {RECORD_GET, "wpbq"},
        [EVENT_RmaAtomic] = {RECORD_ATOMIC, "wpcbrq"},
        [EVENT_RmaOpCompleteNonBlocking] = {RECORD_ACCESS_DONE, "wq"},
        [EVENT_IoCreateHandle] = {RECORD_FILE_OPEN, "fc"},
        [EVENT_IoDestroyHandle] = {RECORD_FILE_CLOSE, "f"},
        [EVENT_IoOperationBegin] = {RECORD_IO, "fcobq"},
        [EVENT_IoOperationComplete] = {RECORD_IO_DONE, "fbq"},
    };
    if (type >= LENGTH(kinds) || !kinds[type].layout)
        return;
    record->kind = kinds[type].kind;
    for (const char *field = kinds[type].layout; *field; field++) {
        if (*field == 'w' || *field == 'f')
            record->resource = take_index(self, fields, *field == 'w' ? ID_WINDOW : ID_FILE);
        else if (*field == 'c')
            record->code = take_byte(fields);
        else if (*field == 'o')
            record->code = (uint8_t)(record->code % IO_NON_BLOCKING + take_number(fields) * IO_NON_BLOCKING);
        else if (*field == 'p')
            record->peer = (uint32_t)take_number(fields);
        else if (*field == '-')
            take_number(fields);
        else
            *(*field == 'b'   ? &record->bytes
              : *field == 'r' ? &record->bytes_received
                              : &record->request) = take_number(fields);
    }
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
        record->end_ticks = global_time(self, take_fixed(fields));
        break;
    case EVENT_ProgramBegin:
        record->kind = RECORD_PROGRAM_BEGIN;
        break;
    case EVENT_ProgramEnd:
        record->kind = RECORD_PROGRAM_END;
        record->exit_status = (int64_t)take_number(fields);
        break;
    default:
        fields->bad |= type <= EVENT_BEFORE_FIRST;
        take_resource_record(self, fields, type, record);
    }
    fields->bad |= fields->at > end;
    fields->at = end;
    return record;
}

/* OTF2's oldest records of one field state no length. */
static inline struct record *take_record(const struct decoder *self, struct fields *fields, unsigned type,
                                         struct record *record) {
    record->time_ticks = self->time_ticks;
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

static struct record note_of(const uint64_t *values, uint64_t time_ticks) {
    struct record note = {.time_ticks = time_ticks,
                          .kind = (uint8_t)(FIRST_ENVELOPE_KIND + values[MARK_NOTE]),
                          .code = (uint8_t)values[MARK_OPERATION],
                          .peer = (uint32_t)values[MARK_PEER],
                          .tag = (uint32_t)values[MARK_TAG],
                          .request = values[MARK_REQUEST]};
    note.communicator = (uint32_t)values[note.kind == RECORD_AWAITS_FENCE ? MARK_WINDOW : MARK_COMMUNICATOR];
    return note;
}

/* Gives the place for the next record: a filler is dropped, and polls and notes take one more. */
static struct record *apply_marks(struct decoder *self, struct record *record) {
    unsigned marks = self->marks;
    const uint64_t *values = self->mark_values;
    self->marks = 0;
    if ((marks & 1U << MARK_NOTE) && values[MARK_NOTE] < ENVELOPE_KIND_COUNT &&
        (record->kind == RECORD_LEAVE || record->kind == RECORD_FLUSH)) {
        record[1] = *record;
        *record = note_of(values, record->time_ticks);
        record++;
    }
    if (marks & 1U << MARK_FILLER)
        return record;
    if ((marks & 1U << MARK_CUT) && values[MARK_CUT] < CUT_COUNT) {
        record->kind = RECORD_CUT;
        record->code = (uint8_t)values[MARK_CUT];
        record->signal = (uint32_t)values[MARK_SIGNAL];
    } else if ((marks & 1U << MARK_GAP) && record->kind == RECORD_FLUSH) {
        record->kind = RECORD_GAP;
        record->code = 0;
    } else if ((marks & 1U << MARK_MISUSE) && values[MARK_MISUSE] < MISUSE_COUNT) {
        record->kind = RECORD_MISUSE;
        record->code = (uint8_t)values[MARK_MISUSE];
    } else if ((marks & 1U << MARK_NEIGHBOURS) && (record_kinds[record->kind].fields & FIELD_COLLECTIVE)) {
        record->code |= COLLECTIVE_NEIGHBOURS;
    } else if ((marks & 1U << MARK_SYNCHRONOUS) && record->kind == RECORD_ISEND) {
        record->code = SEND_SYNCHRONOUS;
    } else if ((marks & 1U << MARK_SUBJECT) && record->kind == RECORD_COUNTER) {
        record->kind = RECORD_SETTING;
        record->subject = (uint32_t)values[MARK_SUBJECT];
    } else if ((marks & 1U << MARK_THROTTLED) && record->kind == RECORD_ENTER) {
        record->kind = RECORD_THROTTLED;
        record->calls = values[MARK_THROTTLED];
        record->code = values[MARK_RECURSIVE] != 0;
    } else if (values[MARK_POLLS] > 0 && record->kind == RECORD_ENTER) {
        record[1] = *record;
        record->kind = RECORD_POLLS;
        record->calls = values[MARK_POLLS];
        record->squared_ticks = values[MARK_SQUARED];
        record->shortest_ticks = (uint32_t)values[MARK_SHORTEST];
        record->longest_ticks = (uint32_t)values[MARK_LONGEST];
        record++;
    }
    return record + 1;
}

static enum progress decode(struct decoder *self, struct record **next, const struct record *full) {
    struct fields fields = {.at = self->at};
    struct record *out = *next;
    enum progress progress = BATCH_FULL;
    while (out < full && progress == BATCH_FULL) {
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
            self->stored_ticks = stored_ticks;
            self->time_ticks = global_time(self, stored_ticks);
            type = take_byte(&fields);
        }
        if (__builtin_expect(type > EVENT_Attributes, 1)) {
            struct record *last = take_record(self, &fields, type, out);
            if (fields.bad || fields.at >= self->end) {
                progress = BAD_RECORD;
                break;
            }
            out = self->marks ? apply_marks(self, last) : last + 1;
            self->events++;
        } else if (type == EVENT_Attributes) {
            const uint8_t *end = take_length(&fields, self->end);
            read_marks(self, &fields, end);
            fields.at = end;
            progress = fields.bad ? BAD_RECORD : BATCH_FULL;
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

static bool complain(struct decoder *self, const char *fault) {
    return FAIL(&self->cursor.damage, "%s is %s after %" PRIu64 " records", self->chunks.path, fault, self->events);
}

/* Gives the number of the chunk's first event, which counts from 1; 0 if it has no header. */
static uint64_t enter_chunk(struct decoder *self) {
    const uint8_t *bytes = self->chunks.bytes;
    if (self->chunks.size <= OTF2_CHUNK_HEADER_BYTES || bytes[0] != OTF2_BYTE_CHUNK_HEADER ||
        bytes[1] != OTF2_BYTE_LITTLE_ENDIAN)
        return 0;
    self->last_event_of_chunk = load_u64(bytes + 2 + sizeof(uint64_t));
    self->at = bytes + OTF2_CHUNK_HEADER_BYTES;
    self->end = bytes + self->chunks.size;
    return load_u64(bytes + 2);
}

static bool start_chunk(struct decoder *self) {
    return chunk_reader_next(&self->chunks, &self->cursor.damage) &&
           (enter_chunk(self) == self->events + 1 ||
            complain(self, self->chunks.size <= OTF2_CHUNK_HEADER_BYTES ? "cut short" : "damaged"));
}

static bool advance(struct decoder *self, const struct record *first, struct record **out, const struct record *full) {
    if (!self->at && !start_chunk(self))
        return false;
    enum progress progress = decode(self, out, full);
    self->is_batch_full = progress == BATCH_FULL;
    if (self->is_batch_full)
        return true;
    /* libotf2 writes no time that goes back, so one of the two is wrong. */
    while (progress == BAD_TIME && self->at<self->end && * out> first && (*out)[-1].time_ticks == self->time_ticks)
        --*out;
    if (progress == BAD_RECORD || progress == BAD_TIME || self->events != self->last_event_of_chunk)
        return complain(self, self->at >= self->end ? "cut short" : "damaged");
    self->at = NULL;
    self->finished = progress == FILE_DONE;
    if (self->finished && self->declared_events && self->events != self->declared_events)
        return FAIL(&self->cursor.damage,
                    "%s has %" PRIu64 " records and should have %" PRIu64 ", so it is of another run",
                    self->chunks.path, self->events, self->declared_events);
    /* A packed file may have a last checksum still to come. */
    return !self->finished || chunk_reader_next(&self->chunks, &self->cursor.damage);
}

/* Each chunk stands by itself: it begins with a timestamp, and says which events it has. */
static bool find_sound_chunk(struct decoder *self) {
    struct error ignored;
    while (!self->finished && self->tries++ < MAX_GAPS) {
        if (!chunk_reader_next(&self->chunks, &ignored))
            continue;
        if (self->chunks.size == 0)
            break;
        uint64_t first_event = enter_chunk(self);
        if (first_event > 0) {
            self->events = first_event - 1;
            self->time_ticks = self->last_record_ticks;
            self->stored_ticks = self->marks = 0;
            return true;
        }
    }
    return false;
}

/* The damage may be in a timestamp, so this has the time of the last whole record. */
static struct record mark_damage(struct decoder *self) {
    self->finished = !find_sound_chunk(self);
    self->damaged = false;
    return (struct record){.time_ticks = self->last_record_ticks,
                           .kind = self->finished ? RECORD_CUT : RECORD_GAP,
                           .code = self->finished ? CUT_DAMAGED : GAP_UNBRIDGED};
}

static size_t read_records(struct cursor *cursor, struct record *records) {
    struct decoder *self = (struct decoder *)cursor;
    struct record *out = records;
    /* Leaves room for a metric of 255 values, and a cut. */
    const struct record *full = records + CURSOR_BATCH - (UINT8_MAX + 1);
    for (self->is_batch_full = false; !self->finished && !self->damaged && !self->is_batch_full;)
        self->damaged = !advance(self, records, &out, full);
    if (out > records)
        self->last_record_ticks = out[-1].time_ticks;
    if (self->damaged)
        *out++ = mark_damage(self);
    return (size_t)(out - records);
}

static void close_decoder(struct cursor *cursor) {
    struct decoder *self = (struct decoder *)cursor;
    chunk_reader_close(&self->chunks);
    local_definitions_free(&self->local);
    free(self);
}

static void advise_unpacking(const char *path, struct error *damage) {
    static const char *const suffixes[] = {".gz", ".xz", ".bz2"};
    for (size_t i = 0; i < LENGTH(suffixes); i++) {
        char *packed = must_format("%s%s", path, suffixes[i]);
        if (path_exists(packed))
            error_advise(damage, "Unpack %s and its like; spur reads only zstd", packed);
        free(packed);
    }
}

static struct cursor *open_decoder(const struct gappy_source *source) {
    const struct archive *archive = source->owner;
    struct decoder *self = must_allocate(1, sizeof *self);
    self->cursor.read = read_records;
    self->cursor.close = close_decoder;
    self->archive = archive;
    uint64_t id = archive->trace.definitions.locations.items[source->index].id;
    if (definitions_are_spurs(&archive->trace.definitions))
        self->declared_events = archive->declared_events.items[source->index];
    char *path = archive_event_path(archive, id);
    if (archive->declared_events.items[source->index] == 0 && !path_exists(path))
        self->finished = true;
    else
        self->finished = self->damaged =
            !chunk_reader_open(&self->chunks, path, archive->event_chunk_bytes, &self->cursor.damage) ||
            !archive_read_local_definitions(archive, id, &self->local, &self->cursor.damage);
    if (self->damaged && self->chunks.descriptor < 0)
        advise_unpacking(path, &self->cursor.damage);
    free(path);
    return &self->cursor;
}

struct cursor *archive_open_cursor(const struct trace *trace, uint32_t location) {
    return bridge_gaps((struct gappy_source){.open = open_decoder,
                                             .owner = trace,
                                             .index = location,
                                             .lost_region = trace->definitions.lost_region,
                                             .counters = trace->definitions.counters.items});
}
