/* An operation takes its place in its stream when it starts, since MPI matches in that order. */
#include "analyzer/replay/traffic.h"

#include <stdlib.h>

#include "formats/base/must.h"

void traffic_init(struct traffic *traffic, struct post *post, struct contexts *contexts, uint32_t rank,
                  struct sent_messages *sent) {
    *traffic = (struct traffic){.post = post,
                                .contexts = contexts,
                                .rank = rank,
                                .window = post->scope.windows[rank],
                                .infers_polls = !definitions_are_spurs(post->definitions),
                                .sent = sent,
                                .receives = stream_new(&post->spool, sizeof(struct operation)),
                                .collectives = stream_new(&post->spool, sizeof(struct operation)),
                                .fragments = stream_new(&post->spool, sizeof(struct fragment))};
    for (size_t i = 0; i < KNOWN_ROUTES; i++)
        traffic->receivers[i] = traffic->senders[i] = (struct route){NONE, NONE, NONE, NULL};
}

/* NONE if the record names no rank of the trace. */
static inline uint32_t rank_of_peer(struct traffic *traffic, const struct record *record) {
    const struct definitions *definitions = traffic->post->definitions;
    if (record->communicator == NONE)
        return NONE;
    const struct communicator *communicator = &definitions->communicators.items[record->communicator];
    if (communicator->group == NONE)
        return traffic->rank;
    if (communicator->peers_are_ranks)
        return record->peer < definitions->mpi_rank_count ? record->peer : NONE;
    const struct group *group =
        peer_group(definitions, &traffic->post->first_sides, record->communicator, traffic->rank);
    return record->peer < group->size ? group->ranks[record->peer] : NONE;
}

void identify_spilled(struct posted posted, struct operation operation) {
    size_t offset = offsetof(struct operation, communicator);
    stream_patch(posted.stream, posted.index, offset, (char *)&operation + offset, sizeof operation - offset);
}

uint32_t traffic_peer(struct traffic *traffic, const struct record *record) {
    return rank_of_peer(traffic, record);
}

static void find_receiver(struct traffic *traffic, struct route *route, const struct record *record) {
    *route = (struct route){record->communicator, record->peer, rank_of_peer(traffic, record), NULL};
    if (route->rank != NONE)
        route->sends = outbox_stream(&traffic->sends, &traffic->post->spool, route->rank, sizeof(struct operation));
}

static void find_sender(struct traffic *traffic, struct route *route, const struct record *record) {
    *route = (struct route){record->communicator, record->peer, rank_of_peer(traffic, record), NULL};
    if (route->rank != NONE)
        must_succeed(map_put(&traffic->post->ranks[traffic->rank].senders, route->rank, route->rank));
}

static inline const struct route *route_of(struct traffic *traffic, const struct record *record, bool is_send) {
    struct route *route = &(is_send ? traffic->receivers : traffic->senders)[record->peer % KNOWN_ROUTES];
    if (__builtin_expect(route->peer != record->peer || route->communicator != record->communicator, 0))
        (is_send ? find_receiver : find_sender)(traffic, route, record);
    return route;
}

static inline struct unfinished_request *remember(struct traffic *traffic, const struct open_call *call,
                                                  const struct record *record, struct posted posted) {
    struct unfinished_request *request = requests_add(&traffic->requests, record->request);
    request->posted = posted;
    request->kind = record->kind;
    request->location = call->location;
    return request;
}

static inline bool is_counted(const struct traffic *traffic, const struct record *record) {
    return span_holds(traffic->window, record->time_ticks);
}

/* `step` is 1, or -1 to take a send back. */
static inline void count_send(struct traffic *traffic, uint32_t index, uint32_t receiver, uint64_t bytes,
                              int64_t step) {
    if (index == NONE)
        return;
    struct context *context = &traffic->contexts->list.items[index];
    context->sends += (uint64_t)step;
    context->bytes_sent += (uint64_t)step * bytes;
    if (traffic->sent && scope_has_stage(&traffic->post->scope, context->current_stage))
        sent_messages_count(traffic->sent, receiver, bytes, step);
}

static void start_send(struct traffic *traffic, struct open_call *call, uint32_t context, const struct record *record) {
    bool is_synchronous = (call->open && call->role == CALL_SYNCHRONOUS_SEND) ||
                          (record->kind == RECORD_ISEND && record->code == SEND_SYNCHRONOUS);
    const struct route *route = route_of(traffic, record, true);
    uint32_t receiver = route->rank;
    context = is_counted(traffic, record) ? context : NONE;
    count_send(traffic, context, receiver, record->bytes, 1);
    struct posted posted = {0};
    if (!route->sends) {
        traffic->unmatchable.unmatched_sends++;
    } else {
        posted = take_place(route->sends, call, record->time_ticks);
        identify(posted, record->communicator, receiver, record->tag, 0,
                 OPERATION_REAL | (is_synchronous ? OPERATION_SYNCHRONOUS : 0));
    }
    if (record->kind == RECORD_ISEND) {
        struct unfinished_request *request = remember(traffic, call, record, posted);
        request->is_synchronous = is_synchronous;
        request->context = context;
        request->receiver = receiver;
        request->bytes = record->bytes;
    } else {
        call->sent =
            (struct blocking_send){posted, complete(call, posted), record->communicator, receiver, record->tag};
    }
}

/* The place that a request took when it started, or else a new one. */
static inline struct posted place_of(struct traffic *traffic, const struct open_call *call, const struct record *record,
                                     enum record_kind start_kind, struct stream *stream) {
    const struct unfinished_request *request = record_kinds[record->kind].fields & FIELD_REQUEST
                                                   ? requests_take(&traffic->requests, record->request, start_kind)
                                                   : NULL;
    return request ? request->posted : take_place(stream, call, record->time_ticks);
}

__attribute__((always_inline)) static inline void identify_receive(struct traffic *traffic, struct posted posted,
                                                                   const struct record *record, unsigned flags) {
    uint32_t sender = route_of(traffic, record, false)->rank;
    identify(posted, record->communicator, sender, record->tag, 0, OPERATION_REAL | flags);
}

static void complete_receive(struct traffic *traffic, struct open_call *call, struct context *context,
                             const struct record *record) {
    if (is_counted(traffic, record)) {
        context->recvs++;
        context->bytes_received += record->bytes;
    }
    struct posted posted = call->expected;
    if (record->kind == RECORD_RECV && posted.stream && call->role == CALL_BLOCKING_RECEIVE)
        call->expected.stream = NULL;
    else
        posted = place_of(traffic, call, record, RECORD_IRECV, traffic->receives);
    identify_receive(traffic, posted, record, 0);
    complete(call, posted);
}

static void add_source(struct traffic *traffic, const struct record *record) {
    struct rank_log *log = &traffic->post->ranks[traffic->rank];
    uint32_t source = rank_of_peer(traffic, record);
    if (source == NONE)
        return;
    uint32_t index = map_get(&log->sources_by_communicator, record->communicator);
    if (index == NONE) {
        index = (uint32_t)log->sources.count;
        must_succeed(map_put(&log->sources_by_communicator, record->communicator, index));
        *MUST_ADD(&log->sources) = (struct rank_list){0};
    }
    *MUST_ADD(&log->sources.items[index].ranks) = source;
}

static bool is_operation(uint8_t code) {
    return (code & ~COLLECTIVE_NEIGHBOURS) < COLLECTIVE_COUNT;
}

struct operation traffic_join(struct traffic *traffic, struct open_call *call, const struct record *record,
                              unsigned flags) {
    const struct definitions *definitions = traffic->post->definitions;
    unsigned fields = record_kinds[record->kind].fields;
    struct posted posted = place_of(traffic, call, record, RECORD_ICOLLECTIVE, traffic->collectives);
    struct operation operation = {
        .communicator = record->communicator,
        .peer = NONE,
        .code = record->code | (call->open && call->role == CALL_NEIGHBOURHOOD ? COLLECTIVE_NEIGHBOURS : 0),
        .flags = (uint8_t)(flags | OPERATION_REAL | (fields & FIELD_REQUEST ? 0 : OPERATION_BLOCKING))};
    uint32_t communicator = record->communicator;
    if (fields & FIELD_WINDOW) {
        operation.code = COLLECTIVE_FENCE;
        if (record->resource != NONE)
            communicator = definitions->resources[RESOURCE_WINDOW].items[record->resource].communicator;
    } else if (is_operation(record->code)) {
        operation.peer = record->peer == ROOT_SELF ? traffic->rank : rank_of_peer(traffic, record);
        traffic->unmatchable.unmatched_collectives += communicator == NONE;
    } else if (record->kind != RECORD_AWAITS_COLLECTIVE || record->code != COLLECTIVE_CREATE_HANDLE) {
        communicator = NONE;
    }
    if (communicator == NONE || definitions->communicators.items[communicator].group == NONE)
        return operation;
    const struct rank_list *sources =
        operation.code & COLLECTIVE_NEIGHBOURS ? post_sources(traffic->post, traffic->rank, communicator) : NULL;
    operation.source_count = sources ? (uint32_t)sources->ranks.count : 0;
    identify_as(posted, &operation);
    operation.call.slot = complete(call, posted);
    if (operation.call.slot != 0 && operation.source_count > 1)
        call->log->slot_count += operation.source_count - 1;
    return operation;
}

static void complete_collective(struct traffic *traffic, struct open_call *call, struct context *context,
                                const struct record *record) {
    if (is_operation(record->code) && is_counted(traffic, record)) {
        context->collectives++;
        context->collective_bytes += collective_bytes_of(record);
        context->reductions += record->code < COLLECTIVE_COUNT && collectives[record->code].reduces;
    }
    traffic_join(traffic, call, record, 0);
}

/* Which collectives they were is not known, and does not matter. */
static void skip_operations(struct traffic *traffic, const struct open_call *call, const struct record *record) {
    const struct definitions *definitions = traffic->post->definitions;
    if (record->communicator == NONE)
        return;
    struct operation operation = {.start = {0, call->location, NONE},
                                  .communicator = record->communicator,
                                  .peer = NONE,
                                  .flags = OPERATION_REAL | OPERATION_SKIPPED};
    struct stream *stream = traffic->collectives;
    if (record_kinds[record->kind].fields & FIELD_ENVELOPE) {
        const struct route *route = route_of(traffic, record, record->kind == RECORD_SKIPPED_SENDS);
        operation.peer = route->rank;
        operation.tag = record->tag;
        stream = record->kind == RECORD_SKIPPED_SENDS ? route->sends : traffic->receives;
    } else {
        bool is_fence = record->kind == RECORD_SKIPPED_FENCES;
        uint32_t communicator = is_fence ? definitions->resources[RESOURCE_WINDOW].items[record->resource].communicator
                                         : record->communicator;
        operation.code = is_fence ? COLLECTIVE_FENCE : COLLECTIVE_BARRIER;
        operation.flags |= record->kind == RECORD_SKIPPED_ICOLLECTIVES ? 0 : OPERATION_BLOCKING;
        stream = communicator == NONE || definitions->communicators.items[communicator].group == NONE ? NULL : stream;
    }
    for (uint64_t i = 0; stream && i < record->count && i < MOST_SKIPPED_AT_ONCE; i++)
        *(struct operation *)stream_append(stream) = operation;
}

static void skip_start(struct traffic *traffic, const struct open_call *call, const struct record *record) {
    bool is_receive = record->kind == RECORD_SKIPPED_IRECV;
    const struct open_call outside = {.location = call->location};
    struct unfinished_request *request =
        remember(traffic, call, record, take_place(is_receive ? traffic->receives : traffic->collectives, &outside, 0));
    request->kind = is_receive ? RECORD_IRECV : RECORD_ICOLLECTIVE;
}

static void skip_end(struct traffic *traffic, struct open_call *call, const struct record *record) {
    if (record->kind == RECORD_IRECV_DONE)
        identify_receive(traffic, place_of(traffic, call, record, RECORD_IRECV, traffic->receives), record,
                         OPERATION_SKIPPED);
    else
        traffic_join(traffic, call, record, OPERATION_SKIPPED);
}

/* A send that was cancelled is no message. Anything else that is cancelled never became real. */
static void cancel(struct traffic *traffic, const struct record *record) {
    const struct unfinished_request *send = requests_take(&traffic->requests, record->request, RECORD_ISEND);
    if (!send)
        return;
    count_send(traffic, send->context, send->receiver, send->bytes, -1);
    if (send->posted.stream)
        stream_patch(send->posted.stream, send->posted.index, offsetof(struct operation, flags), &(uint8_t){0}, 1);
    else
        traffic->unmatchable.unmatched_sends--;
}

void traffic_record(struct traffic *traffic, struct open_call *call, uint32_t context, const struct record *record) {
    struct context *counts = &traffic->contexts->list.items[context];
    call->has_records = true;
    if (__builtin_expect(!call->open, 0) && ends_in_pause(traffic->post->definitions, record)) {
        skip_end(traffic, call, record);
        return;
    }
    switch (record->kind) {
    case RECORD_SEND:
    case RECORD_ISEND:
        start_send(traffic, call, context, record);
        break;
    case RECORD_IRECV:
    case RECORD_ICOLLECTIVE:
        remember(traffic, call, record,
                 take_place(record->kind == RECORD_IRECV ? traffic->receives : traffic->collectives, call,
                            record->time_ticks));
        break;
    case RECORD_ISEND_DONE: {
        const struct unfinished_request *send = requests_take(&traffic->requests, record->request, RECORD_ISEND);
        if (send)
            complete(call, send->posted);
        break;
    }
    case RECORD_RECV:
    case RECORD_IRECV_DONE:
        complete_receive(traffic, call, counts, record);
        break;
    case RECORD_PROBED:
        if (call->expected.stream && call->role == CALL_BLOCKING_PROBE)
            identify_receive(traffic, call->expected, record, OPERATION_PROBE);
        break;
    case RECORD_SOURCE:
        add_source(traffic, record);
        break;
    case RECORD_COLLECTIVE_DONE:
    case RECORD_ICOLLECTIVE_DONE:
        complete_collective(traffic, call, counts, record);
        break;
    case RECORD_FENCE_DONE:
        if (record->code == COLLECTIVE_BARRIER)
            traffic_join(traffic, call, record, 0);
        break;
    case RECORD_CANCELLED:
        cancel(traffic, record);
        break;
    case RECORD_OPEN_RECV:
    case RECORD_OPEN_ICOLLECTIVE:
        *MUST_ADD(&traffic->open_notes) = (struct open_note){*record, call->location};
        break;
    case RECORD_SKIPPED_IRECV:
    case RECORD_SKIPPED_ICOLLECTIVE:
        skip_start(traffic, call, record);
        break;
    default:
        if (is_skipped_kind(record->kind))
            skip_operations(traffic, call, record);
        break;
    }
}

/* A non-blocking collective names its communicator only when it completes, so they are sorted out at the end. */
static void post_collectives(struct traffic *traffic) {
    struct post *post = traffic->post;
    struct outbox sorted = {0};
    stream_finish(traffic->collectives);
    struct stream_reader reader = {.stream = traffic->collectives};
    for (const struct operation *operation; !post->only_counts && (operation = stream_read(&reader));) {
        if (!(operation->flags & OPERATION_REAL))
            continue;
        size_t sequence = sequence_of(post, traffic->rank, operation);
        *(struct operation *)stream_append(outbox_stream(&sorted, &post->spool, sequence, sizeof *operation)) =
            *operation;
    }
    stream_reader_close(&reader);
    stream_free(traffic->collectives);
    outbox_post(&sorted, &post->collectives, traffic->rank);
}

void traffic_finish(struct traffic *traffic) {
    traffic_settle_open_requests(traffic);
    free(traffic->open_notes.items);
    outbox_post(&traffic->sends, &traffic->post->sends, traffic->rank);
    mail_post(&traffic->post->receives, traffic->rank, traffic->rank, traffic->receives);
    verdicts_post(traffic->post, &traffic->polls, traffic->rank);
    post_collectives(traffic);
    stream_finish(traffic->fragments);
    requests_free(&traffic->requests);
}
