/* Messages, collectives and calls on files of a thread that is being folded. Each adds to its path, and MPI's also to
 * the count of its channel, so that those before and after the folded time still pair up. */
#include <string.h>

#include "formats/base/ticks.h"
#include "formats/journal/folding_state.h"
#include "formats/journal/slot_kinds.h"

/* More ends of unknown requests than these are of requests that other threads start. */
enum { MOST_LONE_SLOTS = 4096 };

static void count_operations(struct folding *self, enum slot_kind kind, uint32_t id, uint64_t channel, uint64_t count) {
    folding_tally(self, (struct path_tally){NONE, id, kind, TALLY_OPERATIONS, channel, {count}});
}

static void count_messages(struct folding *self, enum slot_kind kind, const struct record *record, uint64_t count) {
    struct tag_sums sums = tag_sums_of(record->tag, count);
    folding_tally(self, (struct path_tally){NONE,
                                            record->communicator,
                                            kind,
                                            TALLY_OPERATIONS,
                                            pair_key(record->peer, class_of_tag(record->tag)),
                                            {sums.count, sums.tags, sums.hashes}});
}

/* False if there is no room. */
static bool keep_alone(struct folding *self, const uint32_t *tags, const uint64_t *values, size_t count) {
    if (self->lone_records.slots.count > MOST_LONE_SLOTS)
        return false;
    for (size_t i = 0; i < count; i++)
        slot_list_add(&self->lone_records, tags[i] & SLOT_KIND_MASK, slot_reference(tags[i]), values[i]);
    return true;
}

/* Requests */

static struct record start_of(const struct folded_request *request) {
    struct record record = {0};
    if (slot_kinds[request->tags[0] & SLOT_KIND_MASK].slot_count > 0)
        decode_data_slots(&record, request->tags, request->values);
    return record;
}

/* Valid until the next starts. NULL if it is not open. */
static const struct folded_request *take_request(struct folding *self, uint64_t key) {
    uint32_t place = map_take(&self->request_places, key);
    if (place >= self->requests.count)
        return NULL;
    self->requests.items[place].slot_count = 0;
    return &self->requests.items[place];
}

/* A send takes its place among the others only now, since it is said again for as long as it is open. */
static void end_send(struct folding *self, uint64_t id) {
    const struct folded_request *request = take_request(self, id);
    struct record send = request ? start_of(request) : (struct record){0};
    if (send.kind == RECORD_ISEND)
        count_messages(self, SLOT_SKIPPED_SENDS, &send, 1);
}

/* An id that is still in use belonged to a request that was freed, or that another thread completed. */
static void start_request(struct folding *self, uint64_t key, const uint32_t *tags, const uint64_t *values,
                          size_t count) {
    end_send(self, key);
    self->has_failed |=
        !VECTOR_RESERVE(&self->requests, 1) || !map_put(&self->request_places, key, (uint32_t)self->requests.count);
    if (self->has_failed)
        return;
    struct folded_request *request = &self->requests.items[self->requests.count++];
    request->slot_count = (uint32_t)count;
    request->path = folding_top(self)->path;
    request->key = key;
    memcpy(request->tags, tags, count * sizeof *tags);
    memcpy(request->values, values, count * sizeof *values);
}

/* A send that was cancelled is no message. Its slice may be gone, so the sums of this one wrap around. */
static void cancel(struct folding *self, const uint32_t *tags, const uint64_t *values) {
    const struct folded_request *request = take_request(self, values[0]);
    if (!request)
        keep_alone(self, tags, values, 1);
    else if (start_of(request).kind == RECORD_ISEND)
        folding_tally(self, (struct path_tally){request->path, .kind = TALLY_SENDS,
                                                .values = {UINT64_MAX, 0 - start_of(request).bytes}});
}

static void write_request(struct slot_list *out, const struct folded_request *request) {
    for (uint32_t i = 0; i < request->slot_count; i++) {
        /* A transfer has had its place among the file's collective calls. */
        uint32_t flags = i == 1 && (request->tags[0] & SLOT_KIND_MASK) == SLOT_IO ? IO_COLLECTIVE : 0;
        slot_list_add(out, request->tags[i] & SLOT_KIND_MASK, slot_reference(request->tags[i]) & ~flags,
                      request->values[i]);
    }
}

void fold_open_requests(struct folding *self) {
    struct folded_request *all = self->requests.items;
    size_t count = 0;
    for (size_t i = 0; i < self->requests.count; i++) {
        if (all[i].slot_count == 0)
            continue;
        all[count] = all[i];
        self->has_failed |= !map_put(&self->request_places, all[count].key, (uint32_t)count);
        count++;
    }
    self->requests.count = count;
    for (size_t i = 0; i < count; i++) {
        if ((all[i].tags[0] & SLOT_KIND_MASK) != SLOT_ISEND)
            continue;
        slot_list_add_tally(&self->ending, TALLY_REPEATS, 0, (uint64_t[3]){1});
        write_request(&self->ending, &all[i]);
    }
    slot_list_add_tally(&self->ending, TALLY_SLICE_END, 0, (uint64_t[3]){0});
    slot_list_add_all(&self->ending, &self->lone_records);
    for (size_t i = 0; i < count; i++)
        if ((all[i].tags[0] & SLOT_KIND_MASK) != SLOT_ISEND)
            write_request(&self->ending, &all[i]);
}

/* Files */

static uint64_t calls_of(const struct folding_frame *frame) {
    return frame->flags & FRAME_IS_FOLD ? frame->fold[FOLD_CALLS] : 1;
}

static bool is_transfer(uint32_t detail) {
    struct record record = record_of_file_detail(detail);
    return record.kind == RECORD_IO && record.code % IO_NON_BLOCKING <= IO_WRITE;
}

/* The frame of the call that the record lies in. */
static struct folding_frame *name_file(struct folding *self, const struct record *record) {
    struct folding_frame *frame = folding_top(self);
    frame->file_detail = frame->flags & FRAME_HAS_FILE ? frame->file_detail : 0;
    frame->file = record->resource;
    frame->flags |= self->frames.count > 1 ? FRAME_HAS_FILE : 0;
    return frame;
}

static uint64_t key_of_transfer(const struct record *record) {
    return hash_number(record->resource, record->request);
}

static void end_transfer(struct folding *self, const struct record *record, const uint32_t *tags,
                         const uint64_t *values) {
    struct folding_frame *frame = name_file(self, record);
    bool is_mpi = (tags[0] & SLOT_KIND_MASK) == SLOT_IO_DONE;
    const struct folded_request *request = is_mpi ? take_request(self, key_of_transfer(record)) : NULL;
    struct record start = request ? start_of(request) : record_of_file_detail(frame->file_detail);
    if (start.kind != RECORD_IO && is_mpi)
        keep_alone(self, tags, values, MOST_DATA_SLOTS);
    uint64_t calls = request ? 1 : calls_of(frame);
    uint64_t bytes = record->bytes == UINT64_MAX ? 0 : record->bytes;
    uint32_t detail = file_detail(start.kind, start.code & (uint8_t)~IO_COLLECTIVE, io_size_class(bytes / calls));
    if (is_transfer(detail))
        folding_tally(self,
                      (struct path_tally){frame->path, record->resource, detail, TALLY_FILE, .values = {calls, bytes}});
    if (start.kind == RECORD_IO && !request)
        frame->file_detail = detail;
    else if (frame->file_detail == 0)
        frame->file_detail = file_detail(RECORD_IO_DONE, 0, 0);
}

static void take_file_record(struct folding *self, const struct record *record, const uint32_t *tags,
                             const uint64_t *values) {
    if (record->kind == RECORD_IO_DONE) {
        end_transfer(self, record, tags, values);
        return;
    }
    struct folding_frame *frame = name_file(self, record);
    unsigned kind = tags[0] & SLOT_KIND_MASK;
    if (record->kind == RECORD_IO)
        frame->file_detail = file_detail(RECORD_IO, record->code & (uint8_t)~IO_COLLECTIVE,
                                         io_size_class(record->bytes / calls_of(frame)));
    else if (!is_transfer(frame->file_detail))
        frame->file_detail = file_detail(record->kind, record->code, 0);
    if (kind == SLOT_FILE_OPEN || kind == SLOT_FILE_CLOSE)
        count_operations(self, kind, record->resource, record->code, 1);
    if (kind == SLOT_IO && (record->code & IO_COLLECTIVE))
        count_operations(self, SLOT_FILE_CALL, record->resource, 0, record->code & IO_NON_BLOCKING ? 2 : 1);
    if (kind == SLOT_IO && (record->code & IO_NON_BLOCKING))
        start_request(self, key_of_transfer(record), tags, values, MOST_DATA_SLOTS);
}

/* Reads and writes were counted with their bytes. The time of a call inside another stays with that. */
void fold_end_file_call(struct folding *self, const struct folding_frame *frame) {
    bool completes = record_of_file_detail(frame->file_detail).kind == RECORD_IO_DONE;
    if ((frame[-1].flags & FRAME_HAS_FILE) || (completes && (frame->flags & FRAME_HAS_MESSAGES)))
        return;
    folding_tally(self,
                  (struct path_tally){frame->path, frame->file, frame->file_detail, TALLY_FILE,
                                      .values = {is_transfer(frame->file_detail) || completes ? 0 : calls_of(frame), 0,
                                                 self->now_ticks - frame->begin_ticks}});
}

/* All kinds */

static void take_data_record(struct folding *self, const uint32_t *tags, const uint64_t *values, size_t left) {
    struct record record = {0};
    decode_data_slots(&record, tags, values);
    unsigned kind = tags[0] & SLOT_KIND_MASK;
    size_t count = slot_kinds[kind].slot_count;
    if (kind >= SLOT_FILE_OPEN) {
        take_file_record(self, &record, tags, values);
        return;
    }
    folding_top(self)->flags |= FRAME_HAS_MESSAGES;
    /* A pause has the ends of requests only so that their places are filled. */
    if (self->paths.items[folding_top(self)->path].path.sort != PATH_OF_PAUSE)
        traffic_add(&folding_current(self)->traffic, &record);
    if (kind == SLOT_SEND || kind == SLOT_RECV) {
        count_messages(self, kind == SLOT_SEND ? SLOT_SKIPPED_SENDS : SLOT_SKIPPED_RECVS, &record, 1);
    } else if (kind == SLOT_ISEND || kind == SLOT_IRECV || kind == SLOT_ICOLLECTIVE) {
        bool has_envelope = kind != SLOT_ISEND && left > 1 && (tags[1] & 0xFF) == SLOT_MORE;
        start_request(self, record.request, tags, values, count + has_envelope);
    } else if (kind == SLOT_ISEND_DONE) {
        end_send(self, record.request);
    } else if (kind == SLOT_IRECV_DONE || kind == SLOT_ICOLLECTIVE_DONE) {
        if (!take_request(self, record.request) && keep_alone(self, tags, values, count))
            return;
        if (kind == SLOT_IRECV_DONE)
            count_messages(self, SLOT_SKIPPED_RECVS, &record, 1);
        else
            count_operations(self, SLOT_SKIPPED_ICOLLECTIVES, record.communicator, 0, 1);
    } else if (kind == SLOT_CANCELLED) {
        cancel(self, tags, values);
    } else if (kind == SLOT_COLLECTIVE_DONE &&
               (is_collective(record.code) || record.code == COLLECTIVE_CREATE_HANDLE)) {
        count_operations(self, SLOT_SKIPPED_COLLECTIVES, record.communicator, 0, 1);
    } else if (kind == SLOT_FENCE_DONE && record.code == COLLECTIVE_BARRIER) {
        count_operations(self, SLOT_SKIPPED_FENCES, record.resource, 0, 1);
    } else if (kind == SLOT_WINDOW_CREATE || kind == SLOT_WINDOW_FREE) {
        count_operations(self, kind, record.resource, 0, 1);
    } else if (kind == SLOT_PUT || kind == SLOT_GET || kind == SLOT_ATOMIC) {
        traffic_add_access(&folding_current(self)->traffic, &record);
    }
}

void fold_operation(struct folding *self, const uint32_t *tags, const uint64_t *values, size_t left) {
    unsigned kind = tags[0] & SLOT_KIND_MASK;
    uint32_t reference = slot_reference(tags[0]);
    struct record record = {0};
    if (slot_kinds[kind].slot_count > 0) {
        if (left >= slot_kinds[kind].slot_count)
            take_data_record(self, tags, values, left);
    } else if (left < ENVELOPE_SLOTS) {
        return;
    } else if (kind == SLOT_FILE_CALL || kind == SLOT_FILE_DONE) {
        if (decode_file_slots(&record, tags, values[1]))
            take_file_record(self, &record, tags, values);
    } else if (kind == SLOT_SKIPPED_SENDS || kind == SLOT_SKIPPED_RECVS) {
        record =
            (struct record){.communicator = reference, .peer = (uint32_t)(values[1] >> 32), .tag = (uint32_t)values[1]};
        count_messages(self, kind, &record, values[0]);
    } else if (kind >= SLOT_SKIPPED_COLLECTIVES && kind <= SLOT_SKIPPED_FENCES) {
        count_operations(self, kind, reference, 0, values[0]);
    } else if (kind == SLOT_SKIPPED_IRECV || kind == SLOT_SKIPPED_ICOLLECTIVE) {
        start_request(self, values[0], tags, values, ENVELOPE_SLOTS);
    } else if (kind == SLOT_GROUP_SYNC) {
        folding_tally(
            self,
            (struct path_tally){
                folding_top(self)->path, reference, (uint32_t)values[0], TALLY_EPOCHS, slot_reference(tags[1]), {1}});
    } else if (kind == SLOT_SOURCE) {
        slot_list_add(&self->lone_records, kind, reference, values[0]);
        slot_list_add(&self->lone_records, SLOT_MORE, slot_reference(tags[1]), values[1]);
    }
}
