/* An operation takes its place in its stream when it starts, since MPI matches in that order. Rows are written member
 * by member: copying a struct that was just put together stalls the processor. */
#include "analyzer/replay/operations.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"

/* spur's own ids for requests are mostly small, and those need no hashing. */
enum { SMALL_REQUEST_IDS = 64, KNOWN_ROUTES = 16 };

struct request {
    struct row_place place;
    uint8_t kind; /* of the record that started it. RECORD_ENTER, which is 0, if it is not open */
    bool is_synchronous;
    uint32_t track;
    /* Of a send. */
    uint32_t context; /* where it was counted, or NONE */
    uint32_t receiver;
    uint64_t bytes;
    uint32_t overlaps; /* the last of the other contexts in which it was counted, plus 1 */
};

struct overlap {
    uint32_t context, before; /* the latter as in a request */
};

/* A peer as records name it, with what was looked up for it. */
struct route {
    uint32_t communicator, peer, rank;
    struct stream *sends; /* NULL if the rank is NONE, or for a sender */
};

/* Streams that are made as they are needed. */
struct keyed_streams {
    VECTOR(struct part) list;
    struct map by_key;
};

struct operations {
    struct replay *replay;
    uint32_t rank;
    struct span window;
    struct contexts *contexts;
    struct rank_summary *summary;
    bool counts_flows;
    struct stream *receives, *collectives, *neighbours;
    struct keyed_streams sends;
    struct route receivers[KNOWN_ROUTES], senders[KNOWN_ROUTES]; /* the latest, by peer */
    struct map source_counts;                                    /* by communicator */

    struct request small_requests[SMALL_REQUEST_IDS];
    struct map request_places;
    VECTOR(struct request) requests;
    VECTOR(uint32_t) free_places;
    VECTOR(struct overlap) overlaps;
    uint32_t free_overlaps;
    VECTOR(struct mpi_entry) open_records; /* of the OPEN kinds, with the track in the place of the context */
};

/* Operations would pile up without end in a trace that is followed. */
static struct stream *new_stream(struct replay *replay, size_t row_bytes) {
    struct stream *stream = stream_new(&replay->store, row_bytes);
    stream->forgets = !replay->needs.operations;
    return stream;
}

struct operations *operations_begin(struct replay *replay, uint32_t rank, struct contexts *contexts,
                                    struct rank_summary *summary) {
    struct operations *self = must(malloc(sizeof *self));
    *self = (struct operations){replay,
                                rank,
                                replay->scope.windows[rank],
                                contexts,
                                summary,
                                replay->needs.history,
                                .receives = new_stream(replay, sizeof(struct operation)),
                                .collectives = new_stream(replay, sizeof(struct operation)),
                                .neighbours = new_stream(replay, sizeof(struct neighbour))};
    for (size_t i = 0; i < KNOWN_ROUTES; i++)
        self->receivers[i] = self->senders[i] = (struct route){NONE, NONE, NONE, NULL};
    return self;
}

static struct stream *stream_for(struct keyed_streams *streams, struct replay *replay, uint64_t key) {
    uint32_t index = map_get(&streams->by_key, key);
    if (index < streams->list.count)
        return streams->list.items[index].slice.stream;
    must_succeed(map_put(&streams->by_key, key, (uint32_t)streams->list.count));
    struct stream *stream = new_stream(replay, sizeof(struct operation));
    *MUST_ADD(&streams->list) = (struct part){key, .slice.stream = stream};
    return stream;
}

static struct request *large_request(struct operations *self, uint64_t id) {
    uint32_t place = map_get(&self->request_places, id);
    if (place != NONE)
        return &self->requests.items[place];
    if (self->free_places.count > 0) {
        place = self->free_places.items[--self->free_places.count];
    } else {
        must_succeed(self->requests.count < NONE && VECTOR_RESERVE(&self->requests, 1));
        place = (uint32_t)self->requests.count++;
        self->requests.items[place].overlaps = 0;
    }
    must_succeed(map_put(&self->request_places, id, place));
    self->requests.items[place].kind = 0;
    return &self->requests.items[place];
}

HOT struct request *request_of(struct operations *self, uint64_t id) {
    return id < SMALL_REQUEST_IDS ? &self->small_requests[id] : large_request(self, id);
}

/* An id that is still in use belonged to a request whose end was never seen. */
HOT struct request *start_request(struct operations *self, const struct mpi_thread *thread, uint64_t id, uint8_t kind,
                                  struct row_place place) {
    struct request *request = request_of(self, id);
    request->place = place;
    request->kind = kind;
    request->track = thread->track;
    return request;
}

static struct request *take_large_request(struct operations *self, uint64_t id) {
    uint32_t place = map_take(&self->request_places, id);
    if (place == NONE)
        return NULL;
    *MUST_ADD(&self->free_places) = place;
    return &self->requests.items[place];
}

/* Ends a request, and gives it until the next starts. NULL if no request of that kind has the id. */
HOT const struct request *take_request(struct operations *self, uint64_t id, uint8_t kind) {
    struct request *request = id < SMALL_REQUEST_IDS ? &self->small_requests[id] : take_large_request(self, id);
    if (!request)
        return NULL;
    bool fits = request->kind == kind;
    request->kind = 0;
    return fits ? request : NULL;
}

/* NONE if the record names no rank of the trace. */
static uint32_t rank_of_peer(const struct operations *self, const struct record *record) {
    const struct definitions *definitions = self->replay->definitions;
    if (record->communicator == NONE)
        return NONE;
    const struct communicator *communicator = &definitions->communicators.items[record->communicator];
    if (communicator->group == NONE)
        return self->rank;
    if (communicator->peers_are_ranks)
        return record->peer < definitions->mpi_rank_count ? record->peer : NONE;
    const struct group *group = peer_group(definitions, &self->replay->first_sides, record->communicator, self->rank);
    return record->peer < group->size ? group->ranks[record->peer] : NONE;
}

static void find_route(struct operations *self, struct route *route, const struct record *record, bool is_send) {
    struct rank_facts *facts = &self->replay->ranks[self->rank];
    *route = (struct route){record->communicator, record->peer, rank_of_peer(self, record), NULL};
    if (route->rank != NONE && is_send) {
        route->sends = stream_for(&self->sends, self->replay, route->rank);
    } else if (route->rank != NONE) {
        facts->lowest_sender = (uint32_t)earlier(facts->lowest_sender, route->rank);
        facts->highest_sender = (uint32_t)later(facts->highest_sender, route->rank);
    }
}

HOT const struct route *route_of(struct operations *self, const struct record *record, bool is_send) {
    struct route *route = &(is_send ? self->receivers : self->senders)[record->peer % KNOWN_ROUTES];
    if (__builtin_expect(route->peer != record->peer || route->communicator != record->communicator, 0))
        find_route(self, route, record, is_send);
    return route;
}

/* Of one that starts in the thread's call, or else at that time. */
HOT struct operation *start_operation(struct stream *stream, const struct mpi_thread *thread, uint64_t time_ticks) {
    struct operation *operation = STREAM_ADD(stream, struct operation);
    __builtin_prefetch(operation + ROWS_AHEAD, 1);
    operation->call.begin_ticks = operation->call.end_ticks = 0;
    operation->call.track = operation->call.number = 0;
    operation->start.ticks = thread->call ? thread->call->call.begin_ticks : time_ticks;
    operation->start.track = thread->track;
    operation->start.call = thread->call ? thread->call->number : NONE;
    operation->communicator = operation->peer = operation->tag = 0;
    operation->code = operation->flags = 0;
    return operation;
}

HOT struct row_place last_place(struct stream *stream) {
    return (struct row_place){stream, stream->count - 1};
}

HOT struct row_place take_place(struct stream *stream, const struct mpi_thread *thread, uint64_t time_ticks) {
    start_operation(stream, thread, time_ticks);
    return last_place(stream);
}

HOT struct operation *amend(struct row_place place) {
    return stream_amend(place.stream, place.index, sizeof(struct operation));
}

HOT void identify(struct operation *operation, uint32_t communicator, uint32_t peer, uint32_t tag, unsigned flags) {
    operation->communicator = communicator;
    operation->peer = peer;
    operation->tag = tag;
    operation->flags |= OPERATION_KNOWN | flags;
}

HOT void complete(struct operation *operation, const struct mpi_thread *thread) {
    if (!thread->call)
        return;
    operation->call.begin_ticks = thread->call->call.begin_ticks;
    operation->call.end_ticks = thread->call->call.end_ticks;
    operation->call.track = thread->track;
    operation->call.number = thread->call->call.number;
    operation->flags |= thread->call->flags;
}

/* The operation that a request started, or else a new one. */
HOT struct operation *operation_of(struct operations *self, const struct mpi_thread *thread,
                                   const struct record *record, bool has_request, enum record_kind start_kind,
                                   struct stream *stream) {
    const struct request *request = has_request ? take_request(self, record->request, start_kind) : NULL;
    return request ? amend(request->place) : start_operation(stream, thread, record->time_ticks);
}

/* Gives the context, or NONE if the record lies outside the window. */
HOT uint32_t count(struct operations *self, uint32_t context, const struct record *record) {
    if (!span_holds(self->window, record->time_ticks))
        return NONE;
    count_operation(&self->contexts->list.items[context], record);
    return context;
}

/* `step` is 1, or -1 to take a send back. */
HOT void count_flow(struct operations *self, uint32_t context, uint32_t receiver, uint64_t bytes, int64_t step) {
    if (self->counts_flows && context != NONE &&
        scope_has_stage(&self->replay->scope, self->contexts->list.items[context].current_stage))
        sent_messages_count(&self->summary->sent, receiver, bytes, step);
}

static void free_overlaps(struct operations *self, struct request *send) {
    for (uint32_t at; (at = send->overlaps) != 0; self->free_overlaps = at) {
        send->overlaps = self->overlaps.items[at - 1].before;
        self->overlaps.items[at - 1].before = self->free_overlaps;
    }
}

/* A send may have to be taken back from there too. */
static void count_in_overlap(struct operations *self, uint32_t context, const struct record *record) {
    if (count(self, context, record) == NONE || record->kind != RECORD_ISEND)
        return;
    struct request *send = request_of(self, record->request);
    if (self->free_overlaps == 0) {
        *MUST_ADD(&self->overlaps) = (struct overlap){0, 0};
        self->free_overlaps = (uint32_t)self->overlaps.count;
    }
    uint32_t at = self->free_overlaps;
    self->free_overlaps = self->overlaps.items[at - 1].before;
    self->overlaps.items[at - 1] = (struct overlap){context, send->overlaps};
    send->overlaps = at;
}

HOT void start_send(struct operations *self, struct mpi_thread *thread, uint32_t context, const struct record *record,
                    bool has_request) {
    bool is_synchronous = (thread->call && thread->call->role == CALL_SYNCHRONOUS_SEND) ||
                          (has_request && record->code == SEND_SYNCHRONOUS);
    const struct route *route = route_of(self, record, true);
    count_flow(self, context, route->rank, record->bytes, 1);
    struct row_place place = {0};
    struct operation *send = NULL;
    if (route->sends) {
        uint32_t communicator = record->communicator;
        uint32_t receiver = route->rank;
        uint32_t tag = record->tag;
        send = start_operation(route->sends, thread, record->time_ticks);
        identify(send, communicator, receiver, tag, is_synchronous ? OPERATION_SYNCHRONOUS : 0);
        if (!has_request)
            complete(send, thread);
        place = last_place(route->sends);
    } else {
        self->summary->totals.unmatchable.unmatched_sends++;
    }
    if (has_request) {
        struct request *request = start_request(self, thread, record->request, RECORD_ISEND, place);
        request->is_synchronous = is_synchronous;
        request->context = context;
        request->receiver = route->rank;
        request->bytes = record->bytes;
        if (__builtin_expect(request->overlaps != 0, 0))
            free_overlaps(self, request);
        return;
    }
    if (__builtin_expect(thread->call && thread->call->never_returns, 0)) {
        thread->sent = place;
        thread->send = send ? *send : thread->send;
    }
}

/* A send that was cancelled is no message. Anything else that is cancelled never becomes known. */
static void cancel(struct operations *self, const struct record *record) {
    const struct request *send = take_request(self, record->request, RECORD_ISEND);
    if (!send)
        return;
    for (struct overlap at = {send->context, send->overlaps}; at.context != NONE;
         at = at.before ? self->overlaps.items[at.before - 1] : (struct overlap){NONE, 0}) {
        self->contexts->list.items[at.context].sends--;
        self->contexts->list.items[at.context].bytes_sent -= send->bytes;
    }
    count_flow(self, send->context, send->receiver, send->bytes, -1);
    if (send->place.stream)
        amend(send->place)->flags |= OPERATION_CANCELLED;
    else
        self->summary->totals.unmatchable.unmatched_sends--;
}

/* Whether the thread is in a call of that role, whose operation has its place already. */
HOT bool is_expected(const struct mpi_thread *thread, enum call_role role) {
    return thread->expected.stream && thread->call && thread->call->role == role;
}

HOT void complete_receive(struct operations *self, struct mpi_thread *thread, const struct record *record,
                          bool has_request, unsigned flags) {
    uint32_t sender = route_of(self, record, false)->rank;
    struct operation *receive;
    if (!has_request && is_expected(thread, CALL_BLOCKING_RECEIVE)) {
        receive = amend(thread->expected);
        thread->expected.stream = NULL;
    } else {
        receive = operation_of(self, thread, record, has_request, RECORD_IRECV, self->receives);
    }
    identify(receive, record->communicator, sender, record->tag, flags);
    complete(receive, thread);
}

static void add_source(struct operations *self, const struct record *record) {
    uint32_t source = rank_of_peer(self, record);
    uint32_t number = map_get(&self->source_counts, record->communicator);
    number = number == NONE ? 0 : number;
    if (source == NONE)
        return;
    *STREAM_ADD(self->neighbours, struct neighbour) =
        (struct neighbour){self->rank, record->communicator, number, source};
    must_succeed(map_put(&self->source_counts, record->communicator, number + 1));
}

static bool has_partners(const struct definitions *definitions, uint32_t communicator) {
    return communicator != NONE && definitions->communicators.items[communicator].group != NONE;
}

static uint32_t communicator_of_window(const struct definitions *definitions, uint32_t window) {
    return window == NONE ? NONE : definitions->resources[RESOURCE_WINDOW].items[window].communicator;
}

/* A collective or fence that completes, or would, in the thread's call. NULL if it has no partners to match. */
static const struct operation *join(struct operations *self, const struct mpi_thread *thread,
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
        communicator = communicator_of_window(definitions, record->resource);
    } else if (is_collective(record->code)) {
        root = record->peer == ROOT_SELF ? self->rank : rank_of_peer(self, record);
        self->summary->totals.unmatchable.unmatched_collectives += communicator == NONE;
    } else if (record->kind != RECORD_AWAITS_COLLECTIVE || record->code != COLLECTIVE_CREATE_HANDLE) {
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

/* Which collectives they were is not known, and does not matter. */
static void skip_operations(struct operations *self, const struct mpi_thread *thread, const struct record *record) {
    const struct definitions *definitions = self->replay->definitions;
    if (record->communicator == NONE)
        return;
    struct operation operation = {.start = {0, thread->track, NONE},
                                  .communicator = record->communicator,
                                  .peer = NONE,
                                  .flags = OPERATION_KNOWN | OPERATION_SKIPPED};
    struct stream *stream = self->collectives;
    if (record_kinds[record->kind].fields & FIELD_ENVELOPE) {
        const struct route *route = route_of(self, record, record->kind == RECORD_SKIPPED_SENDS);
        operation.peer = route->rank;
        operation.tag = record->tag;
        stream = record->kind == RECORD_SKIPPED_SENDS ? route->sends : self->receives;
    } else {
        bool is_fence = record->kind == RECORD_SKIPPED_FENCES;
        operation.code = is_fence ? COLLECTIVE_FENCE : COLLECTIVE_BARRIER;
        operation.flags |= record->kind == RECORD_SKIPPED_ICOLLECTIVES ? 0 : OPERATION_BLOCKING;
        if (!has_partners(definitions,
                          is_fence ? communicator_of_window(definitions, record->resource) : record->communicator))
            return;
    }
    for (uint64_t i = 0; stream && i < record->count && i < MOST_SKIPPED_AT_ONCE; i++)
        *STREAM_ADD(stream, struct operation) = operation;
}

static void add_awaited(struct operations *self, const struct mpi_thread *thread, enum awaited_kind kind,
                        struct operation operation) {
    complete(&operation, thread);
    if (thread->call->never_returns)
        *MUST_ADD(&self->replay->data[thread->track].awaited) =
            (struct awaited){operation,
                             kind,
                             .is_lacking = kind == AWAITED_RECEIVE,
                             .is_certain = kind == AWAITED_RECEIVE || (operation.flags & OPERATION_SYNCHRONOUS),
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

static void await(struct operations *self, struct mpi_thread *thread, const struct record *record) {
    struct operation operation = {.communicator = record->communicator, .peer = NONE, .tag = record->tag};
    const struct request *send;
    const struct operation *collective;
    if (record->kind == RECORD_AWAITS_RECV) {
        operation.peer = record->peer == NONE ? NONE : rank_of_peer(self, record);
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
    } else if (record->kind != RECORD_AWAITS_OTHER && (collective = join(self, thread, record, OPERATION_AWAITED))) {
        add_awaited(self, thread, AWAITED_COLLECTIVE, *collective);
        return;
    }
    add_awaited(self, thread, AWAITED_OTHER, (struct operation){0});
}

static void add_rare_record(struct operations *self, struct mpi_thread *thread, uint32_t context,
                            const struct record *record) {
    bool is_receive = record->kind == RECORD_SKIPPED_IRECV;
    switch (record->kind) {
    case RECORD_ICOLLECTIVE:
        start_request(self, thread, record->request, record->kind,
                      take_place(self->collectives, thread, record->time_ticks));
        break;
    case RECORD_COLLECTIVE_DONE:
    case RECORD_ICOLLECTIVE_DONE:
        count(self, context, record);
        join(self, thread, record, record->bytes == 0 && record->bytes_received == 0 ? OPERATION_EMPTY : 0);
        break;
    case RECORD_FENCE_DONE:
        if (record->code == COLLECTIVE_BARRIER)
            join(self, thread, record, 0);
        break;
    case RECORD_PROBED:
        if (is_expected(thread, CALL_BLOCKING_PROBE)) {
            uint32_t sender = route_of(self, record, false)->rank;
            identify(amend(thread->expected), record->communicator, sender, record->tag, 0);
            thread->expected.stream = NULL;
        }
        break;
    case RECORD_SOURCE:
        add_source(self, record);
        break;
    case RECORD_CANCELLED:
        cancel(self, record);
        break;
    case RECORD_OPEN_RECV:
    case RECORD_OPEN_ICOLLECTIVE:
        *MUST_ADD(&self->open_records) = (struct mpi_entry){.record = *record, thread->track};
        break;
    case RECORD_SKIPPED_IRECV:
    case RECORD_SKIPPED_ICOLLECTIVE:
        start_request(self, thread, record->request, is_receive ? RECORD_IRECV : RECORD_ICOLLECTIVE,
                      take_place(is_receive ? self->receives : self->collectives,
                                 &(struct mpi_thread){.track = thread->track}, 0));
        break;
    default:
        if (is_skipped_kind(record->kind))
            skip_operations(self, thread, record);
        else if (record->kind >= RECORD_AWAITS_RECV && record->kind <= RECORD_AWAITS_OTHER && thread->call)
            await(self, thread, record);
        break;
    }
}

/* False if it is of another kind. `counts` is that context, or NULL outside the window. */
HOT bool add_message_record(struct operations *self, struct mpi_thread *thread, uint32_t context,
                            struct context *counts, const struct record *record) {
    if (record->kind == RECORD_IRECV) {
        start_request(self, thread, record->request, RECORD_IRECV,
                      take_place(self->receives, thread, record->time_ticks));
    } else if (record->kind == RECORD_IRECV_DONE || record->kind == RECORD_RECV) {
        if (counts)
            count_operation(counts, record);
        complete_receive(self, thread, record, record->kind == RECORD_IRECV_DONE, 0);
    } else if (record->kind == RECORD_SEND || record->kind == RECORD_ISEND) {
        if (counts)
            count_operation(counts, record);
        start_send(self, thread, counts ? context : NONE, record, record->kind == RECORD_ISEND);
    } else if (record->kind == RECORD_ISEND_DONE) {
        const struct request *send = take_request(self, record->request, RECORD_ISEND);
        if (send && send->place.stream)
            complete(amend(send->place), thread);
    } else {
        return false;
    }
    return true;
}

static void add_record(struct operations *self, struct mpi_thread *thread, uint32_t context,
                       const struct record *record) {
    struct context *counts = span_holds(self->window, record->time_ticks) ? &self->contexts->list.items[context] : NULL;
    if (!add_message_record(self, thread, context, counts, record))
        add_rare_record(self, thread, context, record);
}

/* An Iprobe that found a message is followed by its receive, with at most questions about its size in between. */
static void settle_doubt(struct operations *self, struct mpi_thread *thread, enum call_role next) {
    if (next == CALL_QUERY)
        return;
    if (next != CALL_BLOCKING_RECEIVE && next != CALL_RECEIVE && next != CALL_BLOCKING_PROBE)
        *STREAM_ADD(self->receives, struct operation) = thread->doubted;
    thread->doubted.flags = 0;
}

/* What follows from a call's name, rather than from the records in it. */
static void begin_call(struct operations *self, struct mpi_thread *thread) {
    const struct mpi_call *call = thread->call = &thread->kept;
    if (thread->doubted.flags)
        settle_doubt(self, thread, call->role);
    if (call->role == CALL_BLOCKING_RECEIVE) {
        /* It is posted now, but recorded when it ends. Another thread may post in between. */
        thread->expected = take_place(self->receives, thread, 0);
    } else if (call->role == CALL_BLOCKING_PROBE) {
        struct operation *probe = start_operation(self->receives, thread, 0);
        probe->flags = OPERATION_PROBE;
        complete(probe, thread);
        thread->expected = last_place(self->receives);
    } else if (call->role == CALL_FINALIZE && self->replay->ranks[self->rank].job != NONE) {
        struct operation *finalize = start_operation(self->collectives, thread, 0);
        identify(finalize, NONE, NONE, 0, OPERATION_BLOCKING | (call->never_returns ? OPERATION_AWAITED : 0));
        finalize->code = COLLECTIVE_FINALIZE;
        complete(finalize, thread);
        thread->send = *finalize;
        thread->expected = last_place(self->collectives);
    }
}

static void end_call(struct operations *self, struct mpi_thread *thread) {
    const struct mpi_call *call = thread->call;
    if (thread->expected.stream && call->role == CALL_BLOCKING_PROBE)
        identify(amend(thread->expected), NONE, NONE, NONE, 0);
    if (call->never_returns && thread->sent.stream) {
        amend(thread->sent)->flags |= OPERATION_AWAITED;
        add_awaited(self, thread, AWAITED_SEND, thread->send);
    } else if (call->never_returns && thread->expected.stream && call->role == CALL_FINALIZE) {
        add_awaited(self, thread, AWAITED_COLLECTIVE, thread->send);
    } else if (call->is_poll && !call->never_returns) {
        struct operation *poll = call->is_in_doubt ? &thread->doubted : STREAM_ADD(self->receives, struct operation);
        *poll = (struct operation){.flags = OPERATION_KNOWN | OPERATION_POLL};
        complete(poll, thread);
    }
    thread->expected.stream = NULL;
    thread->call = NULL;
}

/* The usual records of a rank's only thread. No other can post during a call, so a blocking receive needs no place
 * kept. The copy of the thread stays in registers. */
void operations_add_simple(struct operations *self, struct mpi_thread *thread, const struct simple_call *calls,
                           const struct simple_call *end) {
    struct context *contexts = self->contexts->list.items;
    for (const struct simple_call *simple = calls; simple < end; simple++) {
        struct context *context = &contexts[simple->context];
        const struct mpi_call call = describe_call(simple, thread->track, context->role);
        struct mpi_thread own = {.track = thread->track, .call = &call};
        if (__builtin_expect(thread->doubted.flags, 0))
            settle_doubt(self, thread, call.role);
        for (const struct record *record = simple->enter + 1; record < simple->leave; record++) {
            if (add_message_record(self, &own, simple->context, context, record) || record->kind == RECORD_COLLECTIVE)
                continue;
            thread->kept = describe_call(simple, thread->track, context->role);
            thread->call = &thread->kept;
            add_rare_record(self, thread, simple->context, record);
            thread->call = NULL;
        }
    }
}

void operations_add(struct operations *self, struct mpi_thread *thread, const struct mpi_entry *entry) {
    if (entry->is_call) {
        thread->kept = entry->call;
        begin_call(self, thread);
    } else if (thread->call || !ends_in_pause(self->replay->definitions, &entry->record)) {
        if (self->contexts->list.items[entry->context].sort == CONTEXT_OVERLAP)
            count_in_overlap(self, entry->context, &entry->record);
        else
            add_record(self, thread, entry->context, &entry->record);
    } else if (self->contexts->list.items[entry->context].sort == CONTEXT_OVERLAP) {
        return;
    } else if (entry->record.kind == RECORD_IRECV_DONE) {
        complete_receive(self, thread, &entry->record, true, OPERATION_SKIPPED);
    } else {
        join(self, thread, &entry->record, OPERATION_SKIPPED);
    }
    if (entry->ends_call && thread->call)
        end_call(self, thread);
}

/* A receive that never completed may still have taken a message, and a collective has arrived. A thread also lists the
 * requests that another completed, whose ids may since have been given out again. */
static void settle_open_request(struct operations *self, const struct record *record, uint32_t track) {
    enum record_kind kind = record->kind == RECORD_OPEN_RECV ? RECORD_IRECV : RECORD_ICOLLECTIVE;
    const struct request *request = request_of(self, record->request);
    if (record->communicator == NONE || request->kind != kind || request->track != track)
        return;
    if (kind == RECORD_ICOLLECTIVE) {
        join(self, &(struct mpi_thread){.track = track}, record, 0);
    } else {
        identify(amend(request->place), record->communicator, rank_of_peer(self, record), record->tag, OPERATION_OPEN);
        take_request(self, record->request, kind);
    }
}

static void note_open_requests(struct operations *self) {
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

static size_t sequence_of(const struct operations *self, const struct operation *operation) {
    const struct definitions *definitions = self->replay->definitions;
    if (operation->code == COLLECTIVE_FINALIZE)
        return finalize_sequence(definitions, self->replay->ranks[self->rank].job);
    return operation->code == COLLECTIVE_FENCE
               ? fence_sequence(definitions, operation->communicator)
               : 2 * (size_t)operation->communicator + !!(operation->flags & OPERATION_BLOCKING);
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
        struct stream *stream = stream_for(&sorted, self->replay, sequence);
        if (operation->flags & OPERATION_AWAITED)
            number_awaited(self, operation, sequence, stream->count);
        *STREAM_ADD(stream, struct operation) = *operation;
    }
    reader_close(&reader);
    stream_free(self->collectives);
    return sorted;
}

void operations_end(struct operations *self) {
    struct replay *replay = self->replay;
    note_open_requests(self);
    for (const struct part *sends = self->sends.list.items; sends < self->sends.list.items + self->sends.list.count;
         sends++)
        partitions_add(&replay->messages, sends->key, self->rank, stream_finish(sends->slice.stream));
    partitions_add(&replay->messages, self->rank, RECEIVES_KEY, stream_finish(self->receives));
    partitions_add(&replay->neighbours, self->rank, 0, stream_finish(self->neighbours));
    struct keyed_streams sorted = sort_collectives(self);
    for (const struct part *part = sorted.list.items; part < sorted.list.items + sorted.list.count; part++) {
        uint64_t *length = &replay->sequence_lengths[part->key];
        uint64_t known = __atomic_load_n(length, __ATOMIC_RELAXED);
        while (known < part->slice.stream->count &&
               !__atomic_compare_exchange_n(length, &known, part->slice.stream->count, true, __ATOMIC_RELAXED,
                                            __ATOMIC_RELAXED)) {
        }
        partitions_add(&replay->collectives, self->rank, part->key, stream_finish(part->slice.stream));
    }
    struct map *maps[] = {&sorted.by_key, &self->sends.by_key, &self->source_counts, &self->request_places};
    for (size_t i = 0; i < LENGTH(maps); i++)
        map_free(maps[i]);
    void *all[] = {sorted.list.items,
                   self->sends.list.items,
                   self->requests.items,
                   self->free_places.items,
                   self->open_records.items,
                   self->overlaps.items,
                   self};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
}
