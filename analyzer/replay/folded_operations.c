/* The operations of the time that has only totals. They were counted there, and here only keep their places in the
 * order in which MPI matches: one row stands for all of a channel or a sequence. */
#include "analyzer/replay/operation_parts.h"

static void add_row(struct stream *stream, const struct mpi_thread *thread, struct operation operation) {
    if (!stream)
        return;
    operation.start = (struct point){0, thread->track, NONE};
    operation.flags |= OPERATION_KNOWN | OPERATION_SKIPPED;
    set_many(&operation, thread->repeats);
    *STREAM_ADD(stream, struct operation) = operation;
}

/* Its request is still open, so its end may come in a call that has records. */
static void add_open_send(struct operations *self, const struct mpi_thread *thread, const struct record *record) {
    const struct route *route = route_of(self, record, true);
    struct row_place place = {0};
    if (route->stream) {
        place =
            take_place(route->stream, &(struct mpi_thread){.track = thread->track}, self->replay->folded.from_ticks);
        identify(amend(place), record->communicator, route->rank, record->tag,
                 OPERATION_SKIPPED | (record->code == SEND_SYNCHRONOUS ? OPERATION_SYNCHRONOUS : 0));
    } else {
        self->summary->totals.unmatchable.unmatched_sends++;
    }
    struct request *request = start_request(self, thread, record->request, RECORD_ISEND, place);
    request->is_synchronous = record->code == SEND_SYNCHRONOUS;
    request->context = NONE;
    request->receiver = route->rank;
    request->bytes = record->bytes;
}

static void add_epochs(struct operations *self, const struct mpi_thread *thread, enum call_role role,
                       const struct record *record) {
    const struct definitions *definitions = self->replay->definitions;
    if (record->group == NONE || communicator_of_resource(definitions, RESOURCE_WINDOW, record->resource) == NONE)
        return;
    const struct group *partners = &definitions->groups.items[record->group];
    for (const uint32_t *rank = partners->ranks; rank < partners->ranks + partners->size; rank++) {
        struct operation step = {.communicator = record->resource, .peer = *rank, .flags = OPERATION_EPOCH};
        step.tag = epoch_tag(role == CALL_WINDOW_POST ? NEEDS_POST : NEEDS_COMPLETE);
        if (role == CALL_WINDOW_POST || role == CALL_WINDOW_COMPLETE)
            add_row(messages_with(self, *rank, true), thread, step);
        step.tag = epoch_tag(role == CALL_WINDOW_COMPLETE ? NEEDS_POST : NEEDS_COMPLETE);
        if (role == CALL_WINDOW_COMPLETE || is_end_of_exposure(role))
            add_row(messages_with(self, *rank, false), thread, step);
    }
}

static void add_on_resource(struct operations *self, const struct mpi_thread *thread, uint32_t resource,
                            uint16_t code) {
    const struct definitions *definitions = self->replay->definitions;
    uint32_t communicator = communicator_of_resource(definitions, resource_kind_of(code), resource);
    if (has_partners(definitions, communicator))
        add_row(self->collectives, thread,
                (struct operation){.communicator = communicator, .peer = NONE, .resource = resource, .code = code});
}

void add_folded_record(struct operations *self, const struct mpi_thread *thread, uint32_t context,
                       const struct record *record) {
    static const uint16_t codes[RECORD_KIND_COUNT] = {[RECORD_WINDOW_CREATE] = COLLECTIVE_WINDOW_CREATE,
                                                      [RECORD_WINDOW_FREE] = COLLECTIVE_WINDOW_FREE,
                                                      [RECORD_FILE_OPEN] = COLLECTIVE_FILE_OPEN,
                                                      [RECORD_FILE_CLOSE] = COLLECTIVE_FILE_CLOSE,
                                                      [RECORD_METADATA] = COLLECTIVE_FILE_IO};
    struct operation operation;
    /* Nothing says which epochs and locks are still open. */
    map_free(&self->window_states);
    if (codes[record->kind]) {
        add_on_resource(self, thread, record->resource, codes[record->kind]);
    } else if (record->kind == RECORD_ISEND) {
        add_open_send(self, thread, record);
    } else if (record->kind == RECORD_GROUP_SYNC) {
        add_epochs(self, thread, self->contexts->list.items[context].role, record);
    } else if (record->kind == RECORD_COLLECTIVE && self->replay->ranks[self->rank].job != NONE) {
        add_row(self->collectives, thread,
                (struct operation){.communicator = NONE, .peer = NONE, .code = COLLECTIVE_FINALIZE});
    } else if (record->kind >= RECORD_SKIPPED_SENDS && record->kind <= RECORD_SKIPPED_FENCES) {
        struct stream *stream = describe_skipped(self, thread, record, &operation);
        add_row(stream, thread, operation);
    }
}
