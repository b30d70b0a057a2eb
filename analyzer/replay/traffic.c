/* An operation takes its place in its stream when it starts, since MPI matches in that order. */
#include "analyzer/replay/traffic.h"

#include <stdlib.h>

#include "formats/base/must.h"

void traffic_init(struct traffic *traffic, struct post *post, struct contexts *contexts, uint32_t rank) {
    *traffic = (struct traffic){.post = post,
                                .contexts = contexts,
                                .rank = rank,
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
    const struct communicator *communicator = &definitions->communicators.items[index];
    const struct group *first = &definitions->groups.items[communicator->group];
    found = communicator->group;
    for (uint32_t i = 0; i < first->size; i++)
        if (first->ranks[i] == traffic->rank)
            found = communicator->second_group;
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

static inline struct posted take_place(struct stream *stream, struct operation operation) {
    *(struct operation *)stream_append(stream) = operation;
    return (struct posted){stream, stream->count - 1};
}

/* Sets what the operation is: all its members from `communicator` on. */
static inline void identify(struct posted posted, struct operation operation) {
    size_t offset = offsetof(struct operation, communicator);
    stream_patch(posted.stream, posted.index, offset, (char *)&operation + offset, sizeof operation - offset);
}

static inline void complete(struct open_call *call, struct posted posted) {
    if (posted.stream && call->open)
        *MUST_ADD(&call->completed) = posted;
}

/* An id that is still in use belonged to a request whose end was never seen. */
static void remember(struct traffic *traffic, const struct record *record, uint32_t context, struct posted posted) {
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
    uint64_t bytes = record->kind == RECORD_ISEND ? record->bytes : 0;
    traffic->requests.items[index] = (struct unfinished_request){posted, record->kind, context, bytes};
}

/* If the start was not recorded, the request's kind is RECORD_OTHER. */
static inline struct unfinished_request recall(struct traffic *traffic, uint64_t id) {
    uint32_t index = map_take(&traffic->requests_by_id, id);
    if (index == NONE)
        return (struct unfinished_request){.kind = RECORD_OTHER};
    struct unfinished_request request = traffic->requests.items[index];
    traffic->requests.items[index].context = traffic->first_free_request;
    traffic->first_free_request = index;
    return request;
}

static struct posted start_send(struct traffic *traffic, struct context *context, const struct record *record,
                                uint64_t start_ticks) {
    context->sends++;
    context->bytes_sent += record->bytes;
    uint32_t receiver = rank_of_peer(traffic, record);
    if (receiver == NONE) {
        traffic->unmatchable.unmatched_sends++;
        return (struct posted){0};
    }
    return take_place(
        outbox_stream(&traffic->sends, &traffic->post->spool, receiver, sizeof(struct operation)),
        (struct operation){
            .start_ticks = start_ticks, .communicator = record->communicator, .tag = record->tag, .real = true});
}

/* The place that a request took when it started, or else a new one. */
static inline struct posted place_of(struct traffic *traffic, const struct record *record, enum record_kind start_kind,
                                     struct stream *stream, uint64_t start_ticks) {
    if (record_kinds[record->kind].fields & FIELD_REQUEST) {
        struct unfinished_request request = recall(traffic, record->request);
        if (request.kind == start_kind)
            return request.posted;
    }
    return take_place(stream, (struct operation){.start_ticks = start_ticks});
}

static void complete_receive(struct traffic *traffic, struct open_call *call, struct context *context,
                             const struct record *record, uint64_t start_ticks) {
    context->recvs++;
    context->bytes_received += record->bytes;
    struct posted posted = call->expected;
    if (record->kind == RECORD_RECV && posted.stream)
        call->expected.stream = NULL;
    else
        posted = place_of(traffic, record, RECORD_IRECV, traffic->receives, start_ticks);
    identify(posted, (struct operation){.communicator = record->communicator,
                                        .peer = rank_of_peer(traffic, record),
                                        .tag = record->tag,
                                        .real = true});
    complete(call, posted);
}

static void complete_collective(struct traffic *traffic, struct open_call *call, struct context *context,
                                const struct record *record, uint64_t start_ticks) {
    struct posted posted = place_of(traffic, record, RECORD_ICOLLECTIVE, traffic->collectives, start_ticks);
    if ((record->code & ~COLLECTIVE_NEIGHBOURS) >= COLLECTIVE_COUNT)
        return;
    context->collectives++;
    /* Who waits for whom among neighbours depends on a topology that the trace does not hold. */
    if (record->code & COLLECTIVE_NEIGHBOURS)
        return;
    context->reductions += collectives[record->code].reduces;
    if (record->communicator == NONE) {
        traffic->unmatchable.unmatched_collectives++;
    } else if (traffic->post->definitions->communicators.items[record->communicator].group != NONE) {
        identify(posted,
                 (struct operation){.communicator = record->communicator,
                                    .peer = record->peer == ROOT_SELF ? traffic->rank : rank_of_peer(traffic, record),
                                    .code = record->code,
                                    .blocking = record->kind == RECORD_COLLECTIVE_DONE,
                                    .real = true});
        complete(call, posted);
    }
}

/* A send that was cancelled is no message. Anything else that is cancelled never became real. */
static void cancel(struct traffic *traffic, const struct record *record) {
    struct unfinished_request request = recall(traffic, record->request);
    if (request.kind != RECORD_ISEND)
        return;
    traffic->contexts->list.items[request.context].sends--;
    traffic->contexts->list.items[request.context].bytes_sent -= request.bytes;
    if (request.posted.stream)
        identify(request.posted, (struct operation){.real = false});
    else
        traffic->unmatchable.unmatched_sends--;
}

void traffic_record(struct traffic *traffic, struct open_call *call, uint32_t context, const struct record *record) {
    struct context *counts = &traffic->contexts->list.items[context];
    uint64_t start_ticks = call->open ? call->begin_ticks : record->time_ticks;
    switch (record->kind) {
    case RECORD_SEND:
        complete(call, start_send(traffic, counts, record, start_ticks));
        break;
    case RECORD_ISEND:
        remember(traffic, record, context, start_send(traffic, counts, record, start_ticks));
        break;
    case RECORD_IRECV:
    case RECORD_ICOLLECTIVE:
        remember(traffic, record, context,
                 take_place(record->kind == RECORD_IRECV ? traffic->receives : traffic->collectives,
                            (struct operation){.start_ticks = start_ticks}));
        break;
    case RECORD_ISEND_DONE: {
        struct unfinished_request request = recall(traffic, record->request);
        if (request.kind == RECORD_ISEND)
            complete(call, request.posted);
        break;
    }
    case RECORD_RECV:
    case RECORD_IRECV_DONE:
        complete_receive(traffic, call, counts, record, start_ticks);
        break;
    case RECORD_COLLECTIVE_DONE:
    case RECORD_ICOLLECTIVE_DONE:
        complete_collective(traffic, call, counts, record, start_ticks);
        break;
    case RECORD_CANCELLED:
        cancel(traffic, record);
        break;
    default:
        break;
    }
}

void traffic_finalize(struct traffic *traffic, struct open_call *call) {
    if (traffic->post->job_of_rank[traffic->rank] == NONE)
        return;
    struct posted posted = take_place(
        traffic->collectives,
        (struct operation){.start_ticks = call->begin_ticks, .peer = NONE, .code = COLLECTIVE_FINALIZE, .real = true});
    complete(call, posted);
}

void traffic_expect_receive(struct traffic *traffic, struct open_call *call) {
    if (!call->expected.stream)
        call->expected = take_place(traffic->receives, (struct operation){.start_ticks = call->begin_ticks});
}

void traffic_end_call(struct traffic *traffic, struct open_call *call, uint32_t context, uint64_t end_ticks) {
    struct call_span span = {call->begin_ticks, end_ticks, context, 0};
    if (call->fragments.count > 0 && call->completed.count > 0 && traffic->fragments->count < FRAGMENTED) {
        span.place = FRAGMENTED | (uint32_t)traffic->fragments->count;
        *MUST_ADD(&call->fragments) = (struct fragment){end_ticks, context};
        for (size_t i = 0; i < call->fragments.count; i++)
            *(struct fragment *)stream_append(traffic->fragments) = call->fragments.items[i];
    }
    if (call->completed.count > 1)
        span.shared = ++traffic->shared_call_count;
    for (size_t i = 0; i < call->completed.count; i++)
        stream_patch(call->completed.items[i].stream, call->completed.items[i].index, offsetof(struct operation, call),
                     &span, sizeof span);
    call->completed.count = call->fragments.count = 0;
    call->expected.stream = NULL;
    call->open = false;
}

/* A non-blocking collective names its communicator only when it completes, so they are sorted out at the end. */
static void post_collectives(struct traffic *traffic) {
    struct post *post = traffic->post;
    struct outbox sorted = {0};
    stream_finish(traffic->collectives);
    struct stream_reader reader = {.stream = traffic->collectives};
    for (const struct operation *operation; (operation = stream_read(&reader));) {
        if (!operation->real)
            continue;
        size_t sequence = operation->code == COLLECTIVE_FINALIZE
                              ? finalize_sequence(post->definitions, post->job_of_rank[traffic->rank])
                              : sequence_of(operation->communicator, operation->blocking);
        *(struct operation *)stream_append(outbox_stream(&sorted, &post->spool, sequence, sizeof *operation)) =
            *operation;
    }
    stream_reader_close(&reader);
    stream_free(traffic->collectives);
    outbox_post(&sorted, &post->collectives, traffic->rank);
}

void traffic_finish(struct traffic *traffic) {
    outbox_post(&traffic->sends, &traffic->post->sends, traffic->rank);
    mail_post(&traffic->post->receives, traffic->rank, traffic->rank, traffic->receives);
    post_collectives(traffic);
    stream_finish(traffic->fragments);
    free(traffic->requests.items);
    map_free(&traffic->requests_by_id);
    map_free(&traffic->peers_by_communicator);
}
