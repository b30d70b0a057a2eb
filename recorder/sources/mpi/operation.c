/* Operations as slots; layout.h has their order. */
#include "recorder/sources/mpi/operation.h"

void record_message(struct call *call, enum slot_kind kind, const struct operation *operation) {
    uint32_t at;
    if (!ring_reserve(call->thread, 3, &at))
        return;
    struct ring *ring = call->thread->ring;
    ring_put(ring, at++, kind, operation->communicator, operation->bytes);
    ring_put(ring, at++, SLOT_MORE, operation->peer, operation->tag);
    if (kind == SLOT_ISEND || kind == SLOT_IRECV_DONE)
        ring_put(ring, at++, SLOT_MORE, operation->code, operation->request);
    ring_publish(ring, at);
}

void record_operation(struct call *call, enum slot_kind kind, const struct operation *operation) {
    uint32_t at;
    if (!ring_reserve(call->thread, 4, &at))
        return;
    struct ring *ring = call->thread->ring;
    ring_put(ring, at++, kind, operation->communicator, operation->bytes);
    ring_put(ring, at++, SLOT_MORE, operation->code, operation->peer);
    ring_put(ring, at++, SLOT_MORE, 0, operation->bytes_received);
    if (kind != SLOT_COLLECTIVE_DONE)
        ring_put(ring, at++, SLOT_MORE, 0, operation->request);
    ring_publish(ring, at);
}

void record_envelope(struct call *call, enum slot_kind kind, const struct operation *operation) {
    uint32_t at;
    if (ring_reserve(call->thread, ENVELOPE_SLOTS, &at))
        ring_publish(call->thread->ring, put_envelope(call->thread->ring, at, kind, operation));
}

bool operation_take_status(struct operation *operation, const MPI_Status *status) {
    if (status->MPI_SOURCE < 0)
        return false;
    operation->peer = (uint32_t)status->MPI_SOURCE;
    operation->tag = (uint32_t)status->MPI_TAG;
    operation->bytes = bytes_in_status(status);
    return true;
}

void operation_start(struct call *call, const struct operation *operation) {
    if (operation->kind == OPERATION_SEND)
        record_message(call, SLOT_ISEND, operation);
    else if (operation->kind == OPERATION_IO)
        record_operation(call, SLOT_IO, operation);
    else if (operation->kind != OPERATION_NONE)
        record_envelope(call, operation->kind == OPERATION_RECEIVE ? SLOT_IRECV : SLOT_ICOLLECTIVE, operation);
}

void operation_complete(struct call *call, struct operation *operation, const MPI_Status *status) {
    if (operation->kind == OPERATION_NONE)
        return;
    call_note_end(call);
    if (operation->kind == OPERATION_SEND)
        put_untimed(call->thread, SLOT_ISEND_DONE, 0, operation->request);
    else if (operation->kind == OPERATION_COLLECTIVE)
        record_operation(call, SLOT_ICOLLECTIVE_DONE, operation);
    else if (operation->kind == OPERATION_IO)
        record_operation(call, SLOT_IO_DONE,
                         &(struct operation){.resource = operation->resource,
                                             .bytes = bytes_in_status(status),
                                             .request = operation->request});
    else if (operation->as_posted || operation_take_status(operation, status))
        record_message(call, SLOT_IRECV_DONE, operation);
}
