/* An operation takes its place in its stream when it starts, since MPI matches in that order. */
#include "analyzer/replay/traffic.h"

#include <stdlib.h>

#include "formats/base/must.h"

void traffic_init(struct traffic *traffic, struct post *post, struct contexts *contexts, uint32_t rank,
                  struct sent_messages *sent) {
    *traffic = (struct traffic){.post = post,
                                .contexts = contexts,
                                .rank = rank,
                                .infers_polls = !definitions_are_spurs(post->definitions),
                                .sent = sent,
                                .receives = stream_new(&post->spool, sizeof(struct operation)),
                                .collectives = stream_new(&post->spool, sizeof(struct operation)),
                                .fragments = stream_new(&post->spool, sizeof(struct fragment)),
                                .first_free_request = NONE};
}

/* On an inter-communicator, peers are in the group that this rank is not in. */
static uint32_t remote_group(struct traffic *traffic, uint32_t index) {
    uint32_t found = map_get(&traffic->peers_by_communicator, index);
    if (found != NONE)
        return found;
    const struct definitions *definitions = traffic->post->definitions;
    found = (uint32_t)(peer_group(definitions, index, traffic->rank) - definitions->groups.items);
    must_succeed(map_put(&traffic->peers_by_communicator, index, found));
    return found;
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
    uint32_t index =
        communicator->second_group == NONE ? communicator->group : remote_group(traffic, record->communicator);
    const struct group *group = &definitions->groups.items[index];
    return record->peer < group->size ? group->ranks[record->peer] : NONE;
}

uint32_t traffic_peer(struct traffic *traffic, const struct record *record) {
    return rank_of_peer(traffic, record);
}

/* An id that is still in use belonged to a request whose end was never seen. */
static void remember(struct traffic *traffic, const struct record *record, struct unfinished_request request) {
    uint32_t index = map_get(&traffic->requests_by_id, record->request);
    if (index == NONE) {
        index = traffic->first_free_request;
        if (index != NONE) {
            traffic->first_free_request = traffic->requests.items[index].context;
        } else {
            must_succeed(traffic->requests.count < NONE && VECTOR_RESERVE(&traffic->requests, 1));
            index = (uint32_t)traffic->requests.count++;
        }
        must_succeed(map_put(&traffic->requests_by_id, record->request, index));
    }
    traffic->requests.items[index] = request;
}

struct unfinished_request traffic_recall(struct traffic *traffic, uint64_t id) {
    uint32_t index = map_take(&traffic->requests_by_id, id);
    if (index == NONE)
        return (struct unfinished_request){.kind = RECORD_OTHER};
    struct unfinished_request request = traffic->requests.items[index];
    traffic->requests.items[index].context = traffic->first_free_request;
    traffic->first_free_request = index;
    return request;
}

static inline bool is_counted(const struct traffic *traffic, const struct record *record) {
    return span_holds(traffic->post->scope.window, record->time_ticks);
}

/* `step` is 1, or -1 to take a send back. */
static inline void count_send(struct traffic *traffic, const struct unfinished_request *send, int64_t step) {
    if (!send->is_counted)
        return;
    struct context *context = &traffic->contexts->list.items[send->context];
    context->sends += (uint64_t)step;
    context->bytes_sent += (uint64_t)step * send->bytes;
    if (traffic->sent && scope_has_stage(&traffic->post->scope, context->current_stage))
        sent_messages_count(traffic->sent, send->receiver, send->bytes, step);
}

static void start_send(struct traffic *traffic, struct open_call *call, uint32_t context, const struct record *record) {
    struct unfinished_request send = {.kind = RECORD_ISEND,
                                      .is_counted = is_counted(traffic, record),
                                      .is_synchronous = call->open && call->role == CALL_SYNCHRONOUS_SEND,
                                      .context = context,
                                      .receiver = rank_of_peer(traffic, record),
                                      .bytes = record->bytes};
    struct operation operation = {.start = arrival_at(call, record->time_ticks),
                                  .communicator = record->communicator,
                                  .peer = send.receiver,
                                  .tag = record->tag,
                                  .flags = OPERATION_REAL | (send.is_synchronous ? OPERATION_SYNCHRONOUS : 0)};
    count_send(traffic, &send, 1);
    if (send.receiver == NONE)
        traffic->unmatchable.unmatched_sends++;
    else
        send.posted = take_place(outbox_stream(&traffic->sends, &traffic->post->spool, send.receiver, sizeof operation),
                                 operation);
    if (record->kind == RECORD_ISEND) {
        remember(traffic, record, send);
    } else if ((operation.call.slot = complete(call, send.posted))) {
        call->sent = operation;
        call->sent_posted = send.posted;
    }
}

/* The place that a request took when it started, or else a new one. */
static inline struct posted place_of(struct traffic *traffic, const struct open_call *call, const struct record *record,
                                     enum record_kind start_kind, struct stream *stream) {
    if (record_kinds[record->kind].fields & FIELD_REQUEST) {
        struct unfinished_request request = traffic_recall(traffic, record->request);
        if (request.kind == start_kind)
            return request.posted;
    }
    return take_place(stream, (struct operation){.start = arrival_at(call, record->time_ticks)});
}

static inline struct operation envelope_of(struct traffic *traffic, const struct record *record, unsigned flags) {
    return (struct operation){.communicator = record->communicator,
                              .peer = rank_of_peer(traffic, record),
                              .tag = record->tag,
                              .flags = (uint8_t)(OPERATION_REAL | flags)};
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
    identify(posted, envelope_of(traffic, record, 0));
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
    } else {
        communicator = NONE;
    }
    if (communicator == NONE || definitions->communicators.items[communicator].group == NONE)
        return operation;
    const struct rank_list *sources =
        operation.code & COLLECTIVE_NEIGHBOURS ? post_sources(traffic->post, traffic->rank, communicator) : NULL;
    operation.source_count = sources ? (uint32_t)sources->ranks.count : 0;
    identify(posted, operation);
    operation.call.slot = complete(call, posted);
    if (operation.call.slot != 0 && operation.source_count > 1)
        call->log->slot_count += operation.source_count - 1;
    return operation;
}

static void complete_collective(struct traffic *traffic, struct open_call *call, struct context *context,
                                const struct record *record) {
    if (is_operation(record->code) && is_counted(traffic, record)) {
        context->collectives++;
        context->reductions += record->code < COLLECTIVE_COUNT && collectives[record->code].reduces;
    }
    traffic_join(traffic, call, record, 0);
}

/* A send that was cancelled is no message. Anything else that is cancelled never became real. */
static void cancel(struct traffic *traffic, const struct record *record) {
    struct unfinished_request request = traffic_recall(traffic, record->request);
    if (request.kind != RECORD_ISEND)
        return;
    count_send(traffic, &request, -1);
    if (request.posted.stream)
        identify(request.posted, (struct operation){0});
    else
        traffic->unmatchable.unmatched_sends--;
}

void traffic_record(struct traffic *traffic, struct open_call *call, uint32_t context, const struct record *record) {
    struct context *counts = &traffic->contexts->list.items[context];
    call->has_records = true;
    switch (record->kind) {
    case RECORD_SEND:
    case RECORD_ISEND:
        start_send(traffic, call, context, record);
        break;
    case RECORD_IRECV:
    case RECORD_ICOLLECTIVE:
        remember(traffic, record,
                 (struct unfinished_request){
                     take_place(record->kind == RECORD_IRECV ? traffic->receives : traffic->collectives,
                                (struct operation){.start = arrival_at(call, record->time_ticks)}),
                     .kind = record->kind});
        break;
    case RECORD_ISEND_DONE: {
        struct unfinished_request request = traffic_recall(traffic, record->request);
        if (request.kind == RECORD_ISEND)
            complete(call, request.posted);
        break;
    }
    case RECORD_RECV:
    case RECORD_IRECV_DONE:
        complete_receive(traffic, call, counts, record);
        break;
    case RECORD_PROBED:
        if (call->expected.stream && call->role == CALL_BLOCKING_PROBE)
            identify(call->expected, envelope_of(traffic, record, OPERATION_PROBE));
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
    default:
        break;
    }
}

/* A non-blocking collective names its communicator only when it completes, so they are sorted out at the end. */
static void post_collectives(struct traffic *traffic) {
    struct post *post = traffic->post;
    struct outbox sorted = {0};
    stream_finish(traffic->collectives);
    struct stream_reader reader = {.stream = traffic->collectives};
    for (const struct operation *operation; (operation = stream_read(&reader));) {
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
    const struct map *open = &traffic->requests_by_id;
    for (size_t i = 0; open->count > 0 && i <= open->mask; i++)
        if (open->slots[i].value != NONE && traffic->requests.items[open->slots[i].value].kind == RECORD_ICOLLECTIVE)
            traffic->post->ranks[traffic->rank].has_unnamed_collectives = true;
    outbox_post(&traffic->sends, &traffic->post->sends, traffic->rank);
    mail_post(&traffic->post->receives, traffic->rank, traffic->rank, traffic->receives);
    verdicts_post(traffic->post, &traffic->polls, traffic->rank);
    post_collectives(traffic);
    stream_finish(traffic->fragments);
    free(traffic->requests.items);
    map_free(&traffic->requests_by_id);
    map_free(&traffic->peers_by_communicator);
}
