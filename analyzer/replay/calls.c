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

static struct operation finalize_at(const struct open_call *call) {
    return (struct operation){.start = arrival_at(call, 0),
                              .communicator = NONE,
                              .peer = NONE,
                              .code = COLLECTIVE_FINALIZE,
                              .flags = OPERATION_REAL | OPERATION_BLOCKING};
}

void call_begin(struct traffic *traffic, struct open_call *call, enum call_role role, uint64_t time_ticks) {
    struct thread_log *log = call->log;
    if (call->doubted.slot != 0)
        settle_doubt(traffic, call, role);
    call->open = log->has_calls = true;
    call->role = (uint8_t)role;
    call->has_records = false;
    call->begin_ticks = time_ticks;
    call->slots_before = log->slot_count;
    call->sent.flags = 0;
    if (role == CALL_BLOCKING_RECEIVE) {
        /* It is posted now, but recorded when it ends. Another thread may post in between. */
        call->expected = take_place(traffic->receives, (struct operation){.start = arrival_at(call, 0)});
    } else if (role == CALL_BLOCKING_PROBE) {
        call->expected = take_place(
            traffic->receives,
            (struct operation){.start = arrival_at(call, 0), .peer = NONE, .flags = OPERATION_REAL | OPERATION_PROBE});
        complete(call, call->expected);
    } else if (role == CALL_FINALIZE) {
        log->working.to_ticks = earlier(log->working.to_ticks, time_ticks);
        if (traffic->post->job_of_rank[traffic->rank] != NONE)
            call->expected = take_place(traffic->collectives, finalize_at(call));
        complete(call, call->expected);
    }
}

static struct call_span span_of(struct traffic *traffic, struct open_call *call, uint32_t context, uint64_t end_ticks,
                                size_t verdict_count) {
    struct call_span span = {call->begin_ticks, end_ticks, context, 0, call->location, 0};
    if (call->fragments.count > 0 && verdict_count > 0 && traffic->fragments->count < FRAGMENTED) {
        span.place = FRAGMENTED | (uint32_t)traffic->fragments->count;
        *MUST_ADD(&call->fragments) = (struct fragment){end_ticks, context};
        for (size_t i = 0; i < call->fragments.count; i++)
            *(struct fragment *)stream_append(traffic->fragments) = call->fragments.items[i];
    }
    if (verdict_count > 1)
        span.shared = ++traffic->shared_call_count;
    return span;
}

void call_end(struct traffic *traffic, struct open_call *call, uint32_t context, uint64_t end_ticks) {
    struct thread_log *log = call->log;
    struct ending *ending = &log->ending;
    bool may_poll =
        traffic->infers_polls && !call->has_records && (call->role == CALL_TEST || call->role == CALL_IPROBE);
    bool is_poll = call->found_nothing || may_poll;
    bool is_last = ending->state == THREAD_IN_MPI;
    struct call_span span = span_of(traffic, call, context, end_ticks,
                                    call->completed.count + is_poll + (is_last ? ending->awaited.count + 1 : 0));
    for (const struct completion *done = call->completed.items; done < call->completed.items + call->completed.count;
         done++) {
        span.slot = done->slot;
        stream_patch(done->posted.stream, done->posted.index, offsetof(struct operation, call), &span, sizeof span);
    }
    for (size_t i = 0; is_last && i < ending->awaited.count; i++) {
        span.slot = ending->awaited.items[i].operation.call.slot;
        ending->awaited.items[i].operation.call = span;
    }
    if (is_poll || is_last)
        span.slot = (uint32_t)++log->slot_count;
    if (is_last)
        ending->call = span;
    else if (may_poll && call->role == CALL_IPROBE)
        call->doubted = span;
    else if (is_poll)
        post_poll(traffic, &span);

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
    identify(posted, send);
    add_awaited(call, AWAITED_SEND, send);
}

void call_awaits(struct traffic *traffic, struct open_call *call, const struct record *record) {
    if (!call->open)
        return;
    struct operation operation = {.communicator = record->communicator, .peer = NONE, .tag = record->tag};
    if (record->kind == RECORD_AWAITS_RECV) {
        operation.peer = record->peer == NONE ? NONE : traffic_peer(traffic, record);
        if (record->communicator != NONE && (operation.peer != NONE || record->peer == NONE)) {
            operation.call.slot = (uint32_t)++call->log->slot_count;
            add_awaited(call, AWAITED_RECEIVE, operation);
            return;
        }
    } else if (record->kind == RECORD_AWAITS_SEND) {
        struct unfinished_request request = traffic_recall(traffic, record->request);
        if (request.kind == RECORD_ISEND && request.posted.stream) {
            operation.peer = request.receiver;
            operation.flags = request.is_synchronous ? OPERATION_SYNCHRONOUS : 0;
            operation.call.slot = complete(call, request.posted);
            await_send(call, request.posted, operation);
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
    if (call->sent.flags & OPERATION_REAL)
        await_send(call, call->sent_posted, call->sent);
    if (call->role == CALL_FINALIZE && call->expected.stream) {
        struct operation finalize = finalize_at(call);
        finalize.flags |= OPERATION_AWAITED;
        finalize.call.slot = (uint32_t)(call->slots_before + 1);
        identify(call->expected, finalize);
        add_awaited(call, AWAITED_COLLECTIVE, finalize);
    }
}
