/* The operations in which all members of a communicator, a window or a file take part, and their sequences. */
#include <stdlib.h>

#include "analyzer/replay/operation_parts.h"
#include "formats/base/hash.h"

void add_source(struct operations *self, const struct record *record) {
    uint32_t source = rank_of_peer(self, record->communicator, record->peer);
    uint32_t number = map_get(&self->source_counts, record->communicator);
    number = number == NONE ? 0 : number;
    if (source == NONE)
        return;
    *STREAM_ADD(self->neighbours, struct neighbour) =
        (struct neighbour){self->rank, record->communicator, number, source};
    must_succeed(map_put(&self->source_counts, record->communicator, number + 1));
}

/* Score-P takes MPI_Init for the making of MPI_COMM_WORLD. */
static bool is_creation(const struct mpi_thread *thread, const struct record *record) {
    return record->code == COLLECTIVE_CREATE_HANDLE && !(thread->call && thread->call->role == CALL_INIT);
}

const struct operation *join_collective(struct operations *self, const struct mpi_thread *thread,
                                        const struct record *record, unsigned flags) {
    const struct definitions *definitions = self->replay->definitions;
    unsigned fields = record_kinds[record->kind].fields;
    struct operation *operation =
        operation_of(self, thread, record, fields & FIELD_REQUEST, RECORD_ICOLLECTIVE, self->collectives);
    uint32_t communicator = record->communicator;
    uint32_t root = NONE;
    uint8_t code =
        record->code | (thread->call && thread->call->role == CALL_NEIGHBOURHOOD ? COLLECTIVE_NEIGHBOURS : 0);
    if (fields & FIELD_WINDOW) {
        code = COLLECTIVE_FENCE;
        communicator = communicator_of_resource(definitions, RESOURCE_WINDOW, record->resource);
    } else if (is_collective(record->code)) {
        root = record->peer == ROOT_SELF ? self->rank : rank_of_peer(self, record->communicator, record->peer);
        self->summary->totals.unmatchable.unmatched_collectives += communicator == NONE;
    } else if (!is_creation(thread, record)) {
        communicator = NONE;
    }
    if (!has_partners(definitions, communicator))
        return NULL;
    uint32_t source_count = code & COLLECTIVE_NEIGHBOURS ? map_get(&self->source_counts, communicator) : NONE;
    identify(operation, record->communicator, root, source_count == NONE ? 0 : source_count,
             flags | (fields & FIELD_REQUEST ? 0 : OPERATION_BLOCKING));
    operation->code = code;
    complete(operation, thread);
    return operation;
}

struct operation *start_on_resource(struct operations *self, const struct mpi_thread *thread, uint32_t resource,
                                    uint16_t code) {
    const struct definitions *definitions = self->replay->definitions;
    uint32_t communicator = communicator_of_resource(definitions, resource_kind_of(code), resource);
    /* An excerpt says outside all calls which windows and files it begins with. */
    if (!thread->call || !has_partners(definitions, communicator))
        return NULL;
    struct operation *operation = start_operation(self->collectives, thread, 0);
    identify(operation, communicator, NONE, resource, 0);
    operation->code = code;
    return operation;
}

static void join_setup(struct operations *self, const struct mpi_thread *thread, uint32_t resource, uint16_t code) {
    struct operation *operation = start_on_resource(self, thread, resource, code);
    if (!operation)
        return;
    /* The record of a creation comes when that is over. */
    bool is_awaited = thread->call->never_returns && !makes_handle(code);
    operation->flags |= OPERATION_BLOCKING | (is_awaited ? OPERATION_AWAITED : 0);
    complete(operation, thread);
    if (is_awaited)
        add_awaited(self, thread, AWAITED_COLLECTIVE, *operation);
}

/* ROMIO does all of a split collective in the call that starts it, and others in the call that ends it. So a transfer
 * that is not blocking takes two places. */
static void add_transfer(struct operations *self, const struct mpi_thread *thread, const struct record *record) {
    uint64_t key = hash_number(record->resource, record->request);
    uint32_t row = NONE;
    if (record->kind == RECORD_IO && (record->code & IO_COLLECTIVE)) {
        join_setup(self, thread, record->resource, COLLECTIVE_FILE_IO);
        if ((record->code & IO_NON_BLOCKING) && start_on_resource(self, thread, record->resource, COLLECTIVE_FILE_IO) &&
            self->collectives->count < NONE)
            must_succeed(map_put(&self->file_transfers, key, (uint32_t)self->collectives->count - 1));
    } else if (record->kind == RECORD_IO_DONE && (row = map_take(&self->file_transfers, key)) != NONE) {
        complete(amend((struct row_place){self->collectives, row}), thread);
    }
}

void add_setup_record(struct operations *self, const struct mpi_thread *thread, const struct record *record) {
    static const uint16_t codes[RECORD_KIND_COUNT] = {[RECORD_WINDOW_CREATE] = COLLECTIVE_WINDOW_CREATE,
                                                      [RECORD_WINDOW_FREE] = COLLECTIVE_WINDOW_FREE,
                                                      [RECORD_FILE_OPEN] = COLLECTIVE_FILE_OPEN,
                                                      [RECORD_FILE_CLOSE] = COLLECTIVE_FILE_CLOSE};
    if (codes[record->kind])
        join_setup(self, thread, record->resource, codes[record->kind]);
    else
        add_transfer(self, thread, record);
}

/* Which collectives they were is not known, and does not matter. */
struct stream *describe_skipped(struct operations *self, const struct mpi_thread *thread, const struct record *record,
                                struct operation *operation) {
    const struct definitions *definitions = self->replay->definitions;
    *operation = (struct operation){.start = {0, thread->track, NONE},
                                    .communicator = record->communicator,
                                    .peer = NONE,
                                    .flags = OPERATION_KNOWN | OPERATION_SKIPPED};
    if (record->communicator == NONE)
        return NULL;
    if (record_kinds[record->kind].fields & FIELD_ENVELOPE) {
        const struct route *route = route_of(self, record, record->kind == RECORD_SKIPPED_SENDS);
        operation->peer = route->rank;
        operation->tag = record->tag;
        return record->kind == RECORD_SKIPPED_SENDS ? route->stream : self->receives;
    }
    bool is_fence = record->kind == RECORD_SKIPPED_FENCES;
    operation->code = is_fence ? COLLECTIVE_FENCE : COLLECTIVE_BARRIER;
    operation->flags |= record->kind == RECORD_SKIPPED_ICOLLECTIVES ? 0 : OPERATION_BLOCKING;
    uint32_t communicator =
        is_fence ? communicator_of_resource(definitions, RESOURCE_WINDOW, record->resource) : record->communicator;
    return has_partners(definitions, communicator) ? self->collectives : NULL;
}

void skip_operations(struct operations *self, const struct mpi_thread *thread, const struct record *record) {
    struct operation operation;
    struct stream *stream = describe_skipped(self, thread, record, &operation);
    for (uint64_t i = 0; stream && i < record->count && i < MOST_SKIPPED_AT_ONCE; i++)
        *STREAM_ADD(stream, struct operation) = operation;
}

static size_t sequence_of(const struct operations *self, const struct operation *operation) {
    const struct definitions *definitions = self->replay->definitions;
    if (operation->code == COLLECTIVE_FINALIZE)
        return finalize_sequence(definitions, self->replay->ranks[self->rank].job);
    if (operation->code == COLLECTIVE_FENCE)
        return resource_sequence(definitions, RESOURCE_WINDOW, operation->communicator, SEQUENCE_OF_USE);
    if (!is_on_resource(operation->code))
        return 2 * (size_t)operation->communicator + !!(operation->flags & OPERATION_BLOCKING);
    return resource_sequence(definitions, resource_kind_of(operation->code), operation->resource,
                             is_of_lock(operation->code)     ? SEQUENCE_OF_LOCKS
                             : makes_handle(operation->code) ? SEQUENCE_OF_CREATION
                                                             : SEQUENCE_OF_USE);
}

static void number_awaited(struct operations *self, const struct operation *operation, size_t sequence,
                           uint64_t ordinal) {
    const struct track_data *data = &self->replay->data[operation->call.track];
    for (struct awaited *awaited = data->awaited.items; awaited < data->awaited.items + data->awaited.count;
         awaited++) {
        if (awaited->kind == AWAITED_COLLECTIVE && awaited->sequence == NONE &&
            awaited->operation.code == operation->code && awaited->operation.peer == operation->peer &&
            sequence_of(self, &awaited->operation) == sequence) {
            awaited->sequence = (uint32_t)sequence;
            awaited->ordinal = ordinal;
            return;
        }
    }
}

/* A non-blocking collective names its communicator only when it completes, so they are sorted out at the end. */
static struct keyed_streams sort_collectives(struct operations *self) {
    struct keyed_streams sorted = {0};
    struct reader reader = {.slice = stream_finish(self->collectives)};
    for (const struct operation *operation; (operation = READ_NEXT(&reader, struct operation));) {
        if (!operation_is_real(operation))
            continue;
        size_t sequence = sequence_of(self, operation);
        struct stream *stream = keyed_stream(&sorted, self->replay, sequence);
        if (operation->flags & OPERATION_AWAITED)
            number_awaited(self, operation, sequence, stream->count);
        *STREAM_ADD(stream, struct operation) = *operation;
    }
    reader_close(&reader);
    stream_free(self->collectives);
    return sorted;
}

/* A stream takes more memory than a few rows do, and a program may use thousands of files once each. */
static void gather_short_sequences(struct replay *replay, struct keyed_streams *sorted) {
    enum { FEW_ROWS = 16 };
    struct stream *all = stream_new(&replay->store, sizeof(struct operation));
    struct part *end = sorted->list.items + sorted->list.count;
    for (struct part *part = sorted->list.items; part < end; part++) {
        struct reader own = {.slice = part->slice = stream_finish(part->slice.stream)};
        if (own.slice.count > FEW_ROWS)
            continue;
        part->slice = (struct slice){all, all->count, own.slice.count};
        for (const struct operation *operation; (operation = READ_NEXT(&own, struct operation));)
            *STREAM_ADD(all, struct operation) = *operation;
        reader_close(&own);
        stream_free(own.slice.stream);
    }
    struct slice whole = stream_finish(all);
    for (struct part *part = sorted->list.items; part < end; part++)
        if (part->slice.stream == all)
            part->slice = slice_share(whole, part->slice.first, part->slice.count);
    stream_free(all);
}

void hand_over_collectives(struct operations *self) {
    struct replay *replay = self->replay;
    struct keyed_streams sorted = sort_collectives(self);
    gather_short_sequences(replay, &sorted);
    for (const struct part *part = sorted.list.items; part < sorted.list.items + sorted.list.count; part++) {
        uint64_t *length = &replay->sequence_lengths[part->key];
        uint64_t known = __atomic_load_n(length, __ATOMIC_RELAXED);
        while (known < part->slice.count && !__atomic_compare_exchange_n(length, &known, part->slice.count, true,
                                                                         __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
        }
        partitions_add(&replay->collectives, self->rank, part->key, part->slice);
    }
    map_free(&sorted.by_key);
    free(sorted.list.items);
}
