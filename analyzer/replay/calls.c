/* What follows from a call's name and its end, rather than from the records in it. */
#include "analyzer/replay/calls.h"

static void post_poll(struct traffic *traffic, const struct call_span *span) {
    verdicts_add(traffic->post, &traffic->polls, span, (struct verdict){PATTERN_POLLING, NEVER, NO_NEED, NONE, 0});
}

/* An Iprobe that found a message is followed by its receive, with at most questions about its size in between. */
static void settle_doubt(struct traffic *traffic, struct open_call *call, enum call_role next) {
    if (next == CALL_INQUIRY)
        return;
    if (next != CALL_BLOCKING_RECEIVE && next != CALL_RECEIVE && next != CALL_BLOCKING_PROBE)
        post_poll(traffic, &call->doubted);
    call->doubted.slot = 0;
}

static const struct operation finalize = {
    .communicator = NONE, .peer = NONE, .code = COLLECTIVE_FINALIZE, .flags = OPERATION_REAL | OPERATION_BLOCKING};

void call_begin(struct traffic *traffic, struct open_call *call, enum call_role role, uint64_t time_ticks) {
    struct thread_log *log = call->log;
    if (call->doubted.slot != 0)
        settle_doubt(traffic, call, role);
    call->open = log->has_calls = true;
    call->role = (uint8_t)role;
    call->has_records = false;
    call->begin_ticks = time_ticks;
    call->slots_before = log->slot_count;
    call->sent.posted.stream = NULL;
    if (role == CALL_BLOCKING_RECEIVE) {
        /* It is posted now, but recorded when it ends. Another thread may post in between. */
        call->expected = take_place(traffic->receives, call, time_ticks);
    } else if (role == CALL_BLOCKING_PROBE) {
        call->expected = take_place(traffic->receives, call, time_ticks);
        identify(call->expected, NONE, NONE, NONE, 0, OPERATION_REAL | OPERATION_PROBE);
        complete(call, call->expected);
    } else if (role == CALL_FINALIZE) {
        log->working.to_ticks = earlier(log->working.to_ticks, time_ticks);
        if (traffic->post->job_of_rank[traffic->rank] == NONE)
            return;
        call->expected = take_place(traffic->collectives, call, time_ticks);
        identify_as(call->expected, &finalize);
        complete(call, call->expected);
    }
}

static uint32_t place_of(struct traffic *traffic, struct open_call *call, uint32_t context, uint64_t end_ticks) {
    if (call->fragments.count == 0 || traffic->fragments->count >= FRAGMENTED)
        return context;
    uint32_t place = FRAGMENTED | (uint32_t)traffic->fragments->count;
    *MUST_ADD(&call->fragments) = (struct fragment){end_ticks, context};
    for (size_t i = 0; i < call->fragments.count; i++)
        *(struct fragment *)stream_append(traffic->fragments) = call->fragments.items[i];
    return place;
}

/* A poll, or the last call, waits as a whole and has a slot for that. */
static void end_as_a_whole(struct traffic *traffic, struct open_call *call, struct call_span span) {
    struct ending *ending = &call->log->ending;
    for (size_t i = 0; ending->state == THREAD_IN_MPI && i < ending->awaited.count; i++) {
        span.slot = ending->awaited.items[i].operation.call.slot;
        ending->awaited.items[i].operation.call = span;
    }
    span.slot = (uint32_t)++call->log->slot_count;
    if (ending->state == THREAD_IN_MPI)
        ending->call = span;
    else if (!call->found_nothing && call->role == CALL_IPROBE)
        call->doubted = span;
    else
        post_poll(traffic, &span);
}

static inline void hand_out_span(struct traffic *traffic, struct open_call *call, uint32_t context, uint64_t end_ticks,
                                 bool as_a_whole) {
    uint32_t place = place_of(traffic, call, context, end_ticks);
    bool is_shared = call->completed.count + as_a_whole + call->log->ending.awaited.count > 1;
    uint32_t shared = is_shared ? ++traffic->shared_call_count : 0;
    for (const struct completion *done = call->completed.items; done < call->completed.items + call->completed.count;
         done++) {
        struct operation *operation = stream_in_memory(done->posted.stream, done->posted.index);
        if (operation)
            operation->call =
                (struct call_span){call->begin_ticks, end_ticks, place, shared, call->location, done->slot};
        else
            stream_patch(done->posted.stream, done->posted.index, offsetof(struct operation, call),
                         &(struct call_span){call->begin_ticks, end_ticks, place, shared, call->location, done->slot},
                         sizeof(struct call_span));
    }
    if (as_a_whole)
        end_as_a_whole(traffic, call,
                       (struct call_span){call->begin_ticks, end_ticks, place, shared, call->location, 0});
}

void call_end(struct traffic *traffic, struct open_call *call, uint32_t context, uint64_t end_ticks) {
    struct thread_log *log = call->log;
    struct ending *ending = &log->ending;
    bool may_poll =
        traffic->infers_polls && !call->has_records && (call->role == CALL_TEST || call->role == CALL_IPROBE);
    bool is_poll = call->found_nothing || may_poll;
    bool is_last = ending->state == THREAD_IN_MPI;
    if (call->completed.count > 0 || is_poll || is_last)
        hand_out_span(traffic, call, context, end_ticks, is_poll || is_last);
    if (call->role == CALL_INIT && !log->has_init) {
        log->has_init = true;
        log->init_begin_ticks = call->begin_ticks;
        log->working.from_ticks = end_ticks;
    }
    if (log->calls)
        *(struct logged_call *)stream_append(log->calls) =
            (struct logged_call){call->begin_ticks, end_ticks, log->slot_count - call->slots_before};
    ending->awaited.count = is_last ? ending->awaited.count : 0;
    call->completed.count = call->fragments.count = 0;
    call->expected.stream = NULL;
    call->number += call->number < NONE;
    call->was_polling = is_poll;
    call->open = call->found_nothing = false;
}

static void add_awaited(struct open_call *call, enum awaited_kind kind, struct operation operation) {
    *MUST_ADD(&call->log->ending.awaited) =
        (struct awaited){.kind = kind,
                         .operation = operation,
                         .is_lacking = kind == AWAITED_RECEIVE,
                         .is_certain = kind == AWAITED_RECEIVE || (operation.flags & OPERATION_SYNCHRONOUS)};
}

static void await_send(struct open_call *call, struct posted posted, struct operation send) {
    send.flags |= OPERATION_REAL | OPERATION_AWAITED;
    identify_as(posted, &send);
    add_awaited(call, AWAITED_SEND, send);
}

/* A receive that has its place among the others is matched there. A probe takes no message, and needs none. */
static void await_receive(struct traffic *traffic, struct open_call *call, struct operation receive, uint64_t request) {
    struct posted posted = {0};
    if (call->role == CALL_BLOCKING_RECEIVE) {
        posted = call->expected;
    } else if (call->role != CALL_BLOCKING_PROBE) {
        const struct unfinished_request *started = requests_take(&traffic->requests, request, RECORD_IRECV);
        posted = started ? started->posted : posted;
    }
    if (posted.stream) {
        receive.flags = OPERATION_REAL | OPERATION_OPEN | OPERATION_AWAITED;
        identify_as(posted, &receive);
    }
    receive.call.slot = posted.stream ? complete(call, posted) : (uint32_t)++call->log->slot_count;
    add_awaited(call, AWAITED_RECEIVE, receive);
}

void call_awaits(struct traffic *traffic, struct open_call *call, const struct record *record) {
    if (!call->open)
        return;
    struct operation operation = {.communicator = record->communicator, .peer = NONE, .tag = record->tag};
    if (record->kind == RECORD_AWAITS_RECV) {
        operation.peer = record->peer == NONE ? NONE : traffic_peer(traffic, record);
        if (record->communicator != NONE && (operation.peer != NONE || record->peer == NONE)) {
            await_receive(traffic, call, operation, record->request);
            return;
        }
    } else if (record->kind == RECORD_AWAITS_SEND) {
        const struct unfinished_request *send = requests_take(&traffic->requests, record->request, RECORD_ISEND);
        if (send && send->posted.stream) {
            operation.peer = send->receiver;
            operation.flags = send->is_synchronous ? OPERATION_SYNCHRONOUS : 0;
            operation.call.slot = complete(call, send->posted);
            await_send(call, send->posted, operation);
            return;
        }
    } else if (record->kind != RECORD_AWAITS_OTHER) {
        operation = traffic_join(traffic, call, record, OPERATION_AWAITED);
        if (operation.call.slot != 0) {
            add_awaited(call, AWAITED_COLLECTIVE, operation);
            return;
        }
    }
    add_awaited(call, AWAITED_OTHER, (struct operation){0});
}

void call_never_returns(struct open_call *call) {
    call->log->ending.state = THREAD_IN_MPI;
    call->log->ending.awaits_any = call->role == CALL_WAIT_ANY;
    if (call->sent.posted.stream)
        await_send(call, call->sent.posted,
                   (struct operation){.call.slot = call->sent.slot,
                                      .communicator = call->sent.communicator,
                                      .peer = call->sent.receiver,
                                      .tag = call->sent.tag,
                                      .flags = call->role == CALL_SYNCHRONOUS_SEND ? OPERATION_SYNCHRONOUS : 0});
    if (call->role == CALL_FINALIZE && call->expected.stream) {
        struct operation operation = finalize;
        operation.flags |= OPERATION_AWAITED;
        operation.call.slot = (uint32_t)(call->slots_before + 1);
        identify_as(call->expected, &operation);
        add_awaited(call, AWAITED_COLLECTIVE, operation);
    }
}
