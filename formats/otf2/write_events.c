/* Records as OTF2 events. Other tools need regions that nest and are all closed, which programs do not always give.
 * The events that are added for that carry the filler mark, and spur's decoder drops them again. */
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/base/ticks.h"
#include "formats/otf2/chunk_sink.h"
#include "formats/otf2/conventions.h"
#include "formats/otf2/library.h"
#include "formats/otf2/roles.h"
#include "formats/otf2/writer.h"

struct event_writer {
    OTF2_EvtWriter *out;
    OTF2_AttributeList *attributes;
    VECTOR(uint32_t) open;
    VECTOR(size_t) open_counts; /* by region, so that an end without a begin needs no search */
    struct record fold;         /* for the next Enter, if it has calls */
    struct map held_locks;      /* those whose acquisition it has written */
    uint64_t context_count, file_count;
    bool in_program, is_damaged;
};

/* libotf2 empties the list when it writes the event. */
static OTF2_AttributeList *marked(struct event_writer *self, enum mark mark, uint8_t value) {
    otf2_note(OTF2_AttributeList_AddUint8(self->attributes, mark, value));
    return self->attributes;
}

static inline size_t *open_count(struct event_writer *self, uint32_t region) {
    while (self->open_counts.count <= region)
        *MUST_ADD(&self->open_counts) = 0;
    return &self->open_counts.items[region];
}

static void close_down_to(struct event_writer *self, size_t depth, uint64_t time) {
    for (size_t i = self->open.count; i > depth; i--)
        otf2_note(OTF2_EvtWriter_Leave(self->out, marked(self, MARK_FILLER, 1), time, self->open.items[i - 1]));
}

static OTF2_ErrorCode leave_out_of_order(struct event_writer *self, uint64_t time, uint32_t region) {
    if (*open_count(self, region) == 0) {
        otf2_note(OTF2_EvtWriter_Enter(self->out, marked(self, MARK_FILLER, 1), time, region));
        return OTF2_EvtWriter_Leave(self->out, NULL, time, region);
    }
    size_t depth = self->open.count;
    while (self->open.items[depth - 1] != region)
        depth--;
    --*open_count(self, region);
    close_down_to(self, depth, time);
    OTF2_ErrorCode status = OTF2_EvtWriter_Leave(self->out, NULL, time, region);
    for (size_t i = depth; i < self->open.count; i++) {
        self->open.items[i - 1] = self->open.items[i];
        otf2_note(OTF2_EvtWriter_Enter(self->out, marked(self, MARK_FILLER, 1), time, self->open.items[i]));
    }
    self->open.count--;
    return status;
}

static bool is_innermost(const struct event_writer *self, uint32_t region) {
    return self->open.count > 0 && self->open.items[self->open.count - 1] == region;
}

static void close_all(struct event_writer *self, uint64_t time) {
    close_down_to(self, 0, time);
    self->open.count = self->open_counts.count = 0;
}

/* Of polls or a fold. These stay in the list for the Enter that follows. */
static OTF2_ErrorCode mark_calls(struct event_writer *self, const struct record *record) {
    if (record->calls > 1) {
        otf2_note(OTF2_AttributeList_AddUint64(self->attributes, MARK_SQUARED, record->squared_ticks));
        otf2_note(OTF2_AttributeList_AddUint64(self->attributes, MARK_SHORTEST, record->shortest_ticks));
        otf2_note(OTF2_AttributeList_AddUint64(self->attributes, MARK_LONGEST, record->longest_ticks));
    }
    return OTF2_AttributeList_AddUint64(self->attributes, record->kind == RECORD_FOLD ? MARK_FOLD : MARK_POLLS,
                                        record->calls);
}

static OTF2_ErrorCode write_throttled(struct event_writer *self, const struct record *record) {
    otf2_note(OTF2_AttributeList_AddUint64(self->attributes, MARK_THROTTLED, record->calls));
    otf2_note(OTF2_EvtWriter_Enter(self->out, record->code ? marked(self, MARK_RECURSIVE, 1) : self->attributes,
                                   record->time_ticks, record->region));
    return OTF2_EvtWriter_Leave(self->out, marked(self, MARK_FILLER, 1), record->time_ticks, record->region);
}

static OTF2_ErrorCode write_tally(struct event_writer *self, const struct record *record) {
    const struct {
        enum mark mark;
        uint64_t value;
    } values[] = {{MARK_TAG, record->detail},
                  {MARK_FIRST, record->bytes},
                  {MARK_SECOND, record->bytes_received},
                  {MARK_THIRD, record->count}};
    for (size_t i = 0; i < LENGTH(values); i++)
        if (values[i].value != 0)
            otf2_note(OTF2_AttributeList_AddUint64(self->attributes, values[i].mark, values[i].value));
    marked(self, MARK_TALLY, record->code);
    return OTF2_EvtWriter_BufferFlush(self->out, marked(self, MARK_FILLER, 1), record->time_ticks, record->time_ticks);
}

static bool is_note(unsigned kind) {
    return is_envelope_kind(kind) || kind - FIRST_THREAD_NOTE < THREAD_NOTE_COUNT;
}

/* A probe's or a thread's note stays in the list for a Leave that follows at once. The others ride on an event that
 * says nothing. */
static OTF2_ErrorCode write_note(struct event_writer *self, const struct record *record, const struct record *next) {
    bool is_of_threads = is_thread_kind(record->kind);
    OTF2_AttributeList *list = is_of_threads
                                   ? marked(self, MARK_THREAD_NOTE, (uint8_t)(record->kind - FIRST_THREAD_NOTE))
                                   : marked(self, MARK_NOTE, (uint8_t)(record->kind - FIRST_ENVELOPE_KIND));
    unsigned fields = record_kinds[record->kind].fields;
    if (fields & FIELD_COMMUNICATOR)
        otf2_note(OTF2_AttributeList_AddCommRef(list, MARK_COMMUNICATOR, record->communicator));
    if (fields & FIELD_WINDOW)
        otf2_note(OTF2_AttributeList_AddRmaWinRef(list, MARK_WINDOW, record->resource));
    if (fields & (FIELD_ENVELOPE | FIELD_TARGET | FIELD_COLLECTIVE | FIELD_THREAD))
        otf2_note(OTF2_AttributeList_AddUint64(list, MARK_PEER, record->peer));
    if (fields & FIELD_ENVELOPE)
        otf2_note(OTF2_AttributeList_AddUint64(list, MARK_TAG, record->tag));
    if (fields & (FIELD_COLLECTIVE | FIELD_MODE))
        marked(self, MARK_OPERATION, record->code);
    if (fields & (FIELD_REQUEST | FIELD_COUNT | FIELD_OBJECT))
        otf2_note(OTF2_AttributeList_AddUint64(list, MARK_REQUEST, record->request));
    if ((record->kind == RECORD_PROBED || is_of_threads) && next && next->kind == RECORD_LEAVE &&
        next->time_ticks == record->time_ticks && is_innermost(self, next->region))
        return OTF2_SUCCESS;
    return OTF2_EvtWriter_BufferFlush(self->out, marked(self, MARK_FILLER, 1), record->time_ticks, record->time_ticks);
}

static OTF2_AttributeList *reach_of(struct event_writer *self, const struct record *record) {
    return record->code & COLLECTIVE_NEIGHBOURS ? marked(self, MARK_NEIGHBOURS, 1) : NULL;
}

static OTF2_ErrorCode write_io(struct event_writer *self, const struct record *record) {
    OTF2_ErrorCode status = OTF2_EvtWriter_IoOperationBegin(
        self->out, NULL, record->time_ticks, record->resource, record->code % IO_NON_BLOCKING,
        record->code / IO_NON_BLOCKING, record->bytes, record->request);
    if (record->code & IO_NON_BLOCKING)
        otf2_note(OTF2_EvtWriter_IoOperationIssued(self->out, marked(self, MARK_FILLER, 1), record->time_ticks,
                                                   record->resource, record->request));
    return status;
}

static OTF2_ErrorCode write_resource_record(struct event_writer *self, const struct record *record) {
    OTF2_EvtWriter *out = self->out;
    uint64_t time = record->time_ticks;
    if ((record_kinds[record->kind].fields & FIELD_FILE) && record->resource != NONE)
        self->file_count = later(self->file_count, record->resource + 1ULL);
    switch (record->kind) {
    case RECORD_WINDOW_CREATE:
        return OTF2_EvtWriter_RmaWinCreate(out, NULL, time, record->resource);
    case RECORD_WINDOW_FREE:
        return OTF2_EvtWriter_RmaWinDestroy(out, NULL, time, record->resource);
    case RECORD_FENCE:
        return OTF2_EvtWriter_RmaCollectiveBegin(out, NULL, time);
    case RECORD_FENCE_DONE:
        return OTF2_EvtWriter_RmaCollectiveEnd(out, NULL, time, record->code,
                                               SYNC_PROCESSES | (record->code == COLLECTIVE_BARRIER ? SYNC_MEMORY : 0),
                                               record->resource, ROOT_NONE, 0, 0);
    case RECORD_GROUP_SYNC:
        return OTF2_EvtWriter_RmaGroupSync(out, NULL, time, record->code, record->resource,
                                           record->group == NONE ? OTF2_UNDEFINED_GROUP : FIRST_GROUP + record->group);
    case RECORD_LOCK:
        return OTF2_EvtWriter_RmaRequestLock(out, NULL, time, record->resource, record->peer, 0, record->code);
    case RECORD_UNLOCK:
        return OTF2_EvtWriter_RmaReleaseLock(out, NULL, time, record->resource, record->peer, 0);
    case RECORD_PUT:
        return OTF2_EvtWriter_RmaPut(out, NULL, time, record->resource, record->peer, record->bytes, record->request);
    case RECORD_GET:
        return OTF2_EvtWriter_RmaGet(out, NULL, time, record->resource, record->peer, record->bytes, record->request);
    case RECORD_ATOMIC:
        return OTF2_EvtWriter_RmaAtomic(out, NULL, time, record->resource, record->peer, record->code, record->bytes,
                                        record->bytes_received, record->request);
    case RECORD_ACCESS_DONE:
        return OTF2_EvtWriter_RmaOpCompleteNonBlocking(out, NULL, time, record->resource, record->request);
    case RECORD_FILE_OPEN:
        return OTF2_EvtWriter_IoCreateHandle(
            out, NULL, time, record->resource, record->code % FILE_SYNCHRONOUS, OTF2_IO_CREATION_FLAG_NONE,
            record->code & FILE_SYNCHRONOUS ? OTF2_IO_STATUS_FLAG_DATA_SYNC : OTF2_IO_STATUS_FLAG_NONE);
    case RECORD_FILE_CLOSE:
        return OTF2_EvtWriter_IoDestroyHandle(out, NULL, time, record->resource);
    case RECORD_METADATA:
        otf2_note(OTF2_AttributeList_AddIoHandleRef(self->attributes, MARK_FILE, record->resource));
        marked(self, MARK_METADATA, record->code);
        return OTF2_EvtWriter_BufferFlush(out, marked(self, MARK_FILLER, 1), time, time);
    case RECORD_IO:
        return write_io(self, record);
    case RECORD_IO_DONE:
        return OTF2_EvtWriter_IoOperationComplete(out, NULL, time, record->resource, record->bytes, record->request);
    default:
        return OTF2_SUCCESS;
    }
}

/* A lock that was free leaves no record of its acquisition, but other tools need one before its release. */
static OTF2_ErrorCode write_lock_record(struct event_writer *self, const struct record *record) {
    OTF2_Paradigm model = otf2_paradigm_of_threads(record->code);
    uint32_t lock = (uint32_t)record->object;
    if (record->kind == RECORD_ACQUIRE) {
        must_succeed(map_put(&self->held_locks, pair_key(model, lock), 0));
        return OTF2_EvtWriter_ThreadAcquireLock(self->out, NULL, record->time_ticks, model, lock, record->order);
    }
    if (map_take(&self->held_locks, pair_key(model, lock)) == NONE)
        otf2_note(OTF2_EvtWriter_ThreadAcquireLock(self->out, marked(self, MARK_FILLER, 1), record->time_ticks, model,
                                                   lock, record->order));
    return OTF2_EvtWriter_ThreadReleaseLock(self->out, NULL, record->time_ticks, model, lock, record->order);
}

static OTF2_ErrorCode write_thread_record(struct event_writer *self, const struct record *record) {
    OTF2_EvtWriter *out = self->out;
    uint64_t time = record->time_ticks;
    OTF2_CommRef team = record->team == NONE ? OTF2_UNDEFINED_COMM : FIRST_TEAM_ID + record->team;
    uint32_t creator = (uint32_t)(record->object >> 32);
    switch (record->kind) {
    case RECORD_FORK:
        return OTF2_EvtWriter_ThreadFork(out, NULL, time, OTF2_PARADIGM_OPENMP, (uint32_t)record->count);
    case RECORD_JOIN:
        return OTF2_EvtWriter_ThreadJoin(out, NULL, time, OTF2_PARADIGM_OPENMP);
    case RECORD_TEAM_BEGIN:
        return OTF2_EvtWriter_ThreadTeamBegin(out, NULL, time, team);
    case RECORD_TEAM_END:
        return OTF2_EvtWriter_ThreadTeamEnd(out, NULL, time, team);
    case RECORD_TASK_CREATE:
        return OTF2_EvtWriter_ThreadTaskCreate(out, NULL, time, team, creator, (uint32_t)record->object);
    case RECORD_TASK_SWITCH:
        return OTF2_EvtWriter_ThreadTaskSwitch(out, NULL, time, team, creator, (uint32_t)record->object);
    case RECORD_TASK_COMPLETE:
        return OTF2_EvtWriter_ThreadTaskComplete(out, NULL, time, team, creator, (uint32_t)record->object);
    case RECORD_THREAD_CREATE:
        return OTF2_EvtWriter_ThreadCreate(out, NULL, time, team, record->object);
    case RECORD_THREAD_BEGIN:
        return OTF2_EvtWriter_ThreadBegin(out, NULL, time, team, record->object);
    case RECORD_THREAD_END:
        return OTF2_EvtWriter_ThreadEnd(out, NULL, time, team, record->object);
    case RECORD_THREAD_JOINED:
        return OTF2_EvtWriter_ThreadWait(out, NULL, time, team, record->object);
    default:
        return write_lock_record(self, record);
    }
}

static OTF2_ErrorCode write_record(struct event_writer *self, const struct record *record) {
    static const OTF2_Type double_type = OTF2_TYPE_DOUBLE;
    OTF2_EvtWriter *out = self->out;
    uint64_t time = record->time_ticks;
    switch (record->kind) {
    case RECORD_ENTER:
        *MUST_ADD(&self->open) = record->region;
        ++*open_count(self, record->region);
        if (self->fold.calls)
            otf2_note(mark_calls(self, &self->fold));
        self->fold.calls = 0;
        if (record->callers)
            otf2_note(OTF2_AttributeList_AddCallingContextRef(self->attributes, MARK_CALLERS, record->callers - 1));
        self->context_count = later(self->context_count, record->callers);
        return OTF2_EvtWriter_Enter(out, self->attributes, time, record->region);
    case RECORD_POLLS:
        self->fold.calls = 0;
        return mark_calls(self, record);
    case RECORD_FOLD:
        self->fold = *record;
        return OTF2_SUCCESS;
    case RECORD_TALLY:
        return write_tally(self, record);
    case RECORD_THROTTLED:
        return write_throttled(self, record);
    case RECORD_LEAVE:
        if (!is_innermost(self, record->region))
            return leave_out_of_order(self, time, record->region);
        self->open.count--;
        self->open_counts.items[record->region]--;
        return OTF2_EvtWriter_Leave(out, self->attributes, time, record->region);
    case RECORD_SETTING:
        otf2_note(OTF2_AttributeList_AddRegionRef(self->attributes, MARK_SUBJECT, record->subject));
        __attribute__((fallthrough));
    case RECORD_COUNTER:
        return OTF2_EvtWriter_Metric(out, record->kind == RECORD_SETTING ? self->attributes : NULL, time,
                                     record->counter, 1, &double_type,
                                     &(OTF2_MetricValue){.floating_point = record->value});
    case RECORD_SAMPLE:
        self->context_count = later(self->context_count, record->context + 1ULL);
        return OTF2_EvtWriter_CallingContextSample(out, NULL, time, record->context, record->unwind_distance,
                                                   record->source);
    case RECORD_SEND:
        return OTF2_EvtWriter_MpiSend(out, NULL, time, record->peer, record->communicator, record->tag, record->bytes);
    case RECORD_RECV:
        return OTF2_EvtWriter_MpiRecv(out, NULL, time, record->peer, record->communicator, record->tag, record->bytes);
    case RECORD_ISEND:
        return OTF2_EvtWriter_MpiIsend(out, record->code == SEND_SYNCHRONOUS ? marked(self, MARK_SYNCHRONOUS, 1) : NULL,
                                       time, record->peer, record->communicator, record->tag, record->bytes,
                                       record->request);
    case RECORD_ISEND_DONE:
        return OTF2_EvtWriter_MpiIsendComplete(out, NULL, time, record->request);
    case RECORD_IRECV:
        return OTF2_EvtWriter_MpiIrecvRequest(out, NULL, time, record->request);
    case RECORD_IRECV_DONE:
        return OTF2_EvtWriter_MpiIrecv(out, NULL, time, record->peer, record->communicator, record->tag, record->bytes,
                                       record->request);
    case RECORD_CANCELLED:
        return OTF2_EvtWriter_MpiRequestCancelled(out, NULL, time, record->request);
    case RECORD_COLLECTIVE:
        return OTF2_EvtWriter_MpiCollectiveBegin(out, NULL, time);
    case RECORD_COLLECTIVE_DONE:
        return OTF2_EvtWriter_MpiCollectiveEnd(out, reach_of(self, record), time, record->code & ~COLLECTIVE_NEIGHBOURS,
                                               record->communicator, record->peer, record->bytes,
                                               record->bytes_received);
    case RECORD_ICOLLECTIVE:
        return OTF2_EvtWriter_NonBlockingCollectiveRequest(out, NULL, time, record->request);
    case RECORD_ICOLLECTIVE_DONE:
        return OTF2_EvtWriter_NonBlockingCollectiveComplete(
            out, reach_of(self, record), time, record->code & ~COLLECTIVE_NEIGHBOURS, record->communicator,
            record->peer, record->bytes, record->bytes_received, record->request);
    case RECORD_FLUSH:
        return OTF2_EvtWriter_BufferFlush(out, NULL, time, record->end_ticks);
    case RECORD_MISUSE:
        return OTF2_EvtWriter_BufferFlush(out, marked(self, MARK_MISUSE, record->code), time, time);
    case RECORD_PROGRAM_BEGIN:
        self->in_program = true;
        return OTF2_EvtWriter_ProgramBegin(out, NULL, time, PROGRAM_STRING_ID, 0, NULL);
    case RECORD_PROGRAM_END:
        close_all(self, time);
        self->in_program = false;
        return OTF2_EvtWriter_ProgramEnd(out, NULL, time, record->exit_status);
    case RECORD_GAP:
        self->is_damaged = true;
        return OTF2_EvtWriter_BufferFlush(out, marked(self, MARK_GAP, 1), time, time);
    case RECORD_CUT:
        close_all(self, time);
        self->is_damaged |= record->code == CUT_DAMAGED;
        if (record->signal)
            marked(self, MARK_SIGNAL, (uint8_t)record->signal);
        return OTF2_EvtWriter_MeasurementOnOff(out, marked(self, MARK_CUT, record->code), time, OTF2_MEASUREMENT_OFF);
    default:
        return is_thread_kind(record->kind) ? write_thread_record(self, record) : write_resource_record(self, record);
    }
}

static void write_all(struct chunk_sink *sink, struct cursor *cursor, struct event_file_facts *facts) {
    struct event_writer self = {.out = sink->writer, .attributes = must(OTF2_AttributeList_New())};
    struct record records[CURSOR_BATCH];
    bool first = true;
    for (size_t count; sink->good && (count = cursor->read(cursor, records)) > 0; first = false) {
        for (size_t i = 0; i < count; i++) {
            OTF2_ErrorCode status = is_note(records[i].kind)
                                        ? write_note(&self, &records[i], i + 1 < count ? &records[i + 1] : NULL)
                                        : write_record(&self, &records[i]);
            if (status != OTF2_SUCCESS)
                otf2_note(status);
        }
        facts->first_ticks = first ? records[0].time_ticks : facts->first_ticks;
        facts->last_ticks = records[count - 1].time_ticks;
    }
    facts->damaged = self.is_damaged;
    facts->context_count = self.context_count;
    facts->file_count = self.file_count;
    close_all(&self, facts->last_ticks);
    if (self.in_program)
        otf2_note(OTF2_EvtWriter_ProgramEnd(self.out, marked(&self, MARK_FILLER, 1), facts->last_ticks,
                                            OTF2_UNDEFINED_INT64));
    otf2_note(OTF2_EvtWriter_GetNumberOfEvents(self.out, &facts->event_count));
    OTF2_AttributeList_Delete(self.attributes);
    map_free(&self.held_locks);
    free(self.open.items);
    free(self.open_counts.items);
}

bool otf2_write_events(const char *path, int level, struct cursor *cursor, struct event_file_facts *facts,
                       struct error *error) {
    struct chunk_sink sink;
    *facts = (struct event_file_facts){0};
    if (chunk_sink_open(&sink, path, level, error) && cursor)
        write_all(&sink, cursor, facts);
    bool good = chunk_sink_close(&sink);
    facts->file_bytes = sink.output.file.size;
    return good;
}
