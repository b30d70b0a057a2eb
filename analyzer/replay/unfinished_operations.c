/* Where records stop: what the calls that never returned were waiting for, and the requests that were still open. */
#include "analyzer/replay/operation_parts.h"

void add_awaited(struct operations *self, const struct mpi_thread *thread, enum awaited_kind kind,
                 struct operation operation) {
    complete(&operation, thread);
    bool needs_partner = kind == AWAITED_RECEIVE || kind == AWAITED_WINDOW;
    if (thread->call->never_returns)
        *MUST_ADD(&self->replay->data[thread->track].awaited) = (struct awaited){
            operation,
            kind,
            .is_lacking = needs_partner,
            .is_certain = kind == AWAITED_WINDOW ? operation.tag == NEEDS_COMPLETE
                                                 : needs_partner || (operation.flags & OPERATION_SYNCHRONOUS),
            .astray_rank = NONE,
            .sequence = NONE};
}

/* A receive that has its place among the others is matched there. A probe takes no message, and needs none. */
static void await_receive(struct operations *self, struct mpi_thread *thread, struct operation receive,
                          uint64_t request) {
    struct row_place place = {0};
    if (thread->call->role == CALL_BLOCKING_RECEIVE) {
        place = thread->expected;
        thread->expected.stream = NULL;
    } else if (thread->call->role != CALL_BLOCKING_PROBE) {
        const struct request *started = take_request(self, request, RECORD_IRECV);
        place = started ? started->place : place;
    }
    if (place.stream) {
        struct operation *posted = amend(place);
        receive.flags = OPERATION_OPEN | OPERATION_AWAITED;
        identify(posted, receive.communicator, receive.peer, receive.tag, receive.flags);
        complete(posted, thread);
    }
    add_awaited(self, thread, AWAITED_RECEIVE, receive);
}

void add_awaits_record(struct operations *self, struct mpi_thread *thread, const struct record *record) {
    struct operation operation = {.communicator = record->communicator, .peer = NONE, .tag = record->tag};
    const struct request *send;
    const struct operation *collective;
    if (record->kind == RECORD_AWAITS_RECV) {
        operation.peer = record->peer == NONE ? NONE : rank_of_peer(self, record->communicator, record->peer);
        if (record->communicator != NONE && (operation.peer != NONE || record->peer == NONE)) {
            await_receive(self, thread, operation, record->request);
            return;
        }
    } else if (record->kind == RECORD_AWAITS_SEND) {
        if ((send = take_request(self, record->request, RECORD_ISEND)) && send->place.stream) {
            struct operation *started = amend(send->place);
            started->flags |= OPERATION_AWAITED;
            complete(started, thread);
            operation.peer = send->receiver;
            operation.flags = send->is_synchronous ? OPERATION_SYNCHRONOUS : 0;
            add_awaited(self, thread, AWAITED_SEND, operation);
            return;
        }
    } else if (record->kind != RECORD_AWAITS_OTHER &&
               (collective = join_collective(self, thread, record, OPERATION_AWAITED))) {
        add_awaited(self, thread, AWAITED_COLLECTIVE, *collective);
        return;
    }
    add_awaited(self, thread, AWAITED_OTHER, (struct operation){0});
}

/* A receive that never completed may still have taken a message, and a collective has arrived. A thread also lists the
 * requests that another completed, whose ids may since have been given out again. */
static void settle_open_request(struct operations *self, const struct record *record, uint32_t track) {
    enum record_kind kind = record->kind == RECORD_OPEN_RECV ? RECORD_IRECV : RECORD_ICOLLECTIVE;
    const struct request *request = request_of(self, record->request);
    if (record->communicator == NONE || request->kind != kind || request->track != track)
        return;
    if (kind == RECORD_ICOLLECTIVE) {
        join_collective(self, &(struct mpi_thread){.track = track}, record, 0);
    } else {
        identify(amend(request->place), record->communicator, rank_of_peer(self, record->communicator, record->peer),
                 record->tag, OPERATION_OPEN);
        take_request(self, record->request, kind);
    }
}

void note_open_requests(struct operations *self) {
    struct rank_facts *facts = &self->replay->ranks[self->rank];
    for (size_t i = 0; i < self->open_records.count; i++)
        settle_open_request(self, &self->open_records.items[i].record, self->open_records.items[i].context);
    facts->has_open_requests = self->open_records.count > 0;
    for (size_t i = 0; i < SMALL_REQUEST_IDS + self->requests.count; i++) {
        uint8_t kind =
            (i < SMALL_REQUEST_IDS ? &self->small_requests[i] : &self->requests.items[i - SMALL_REQUEST_IDS])->kind;
        facts->has_unnamed_collectives |= kind == RECORD_ICOLLECTIVE;
        facts->has_unnamed_receives |= kind == RECORD_IRECV;
    }
}
