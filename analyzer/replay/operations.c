/* Follows each thread through its calls, and makes the operations of messages. */
#include "analyzer/replay/operation_parts.h"

#include <stdlib.h>

#include "formats/base/hash.h"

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

struct stream *keyed_stream(struct keyed_streams *streams, struct replay *replay, uint64_t key) {
    uint32_t index = map_get(&streams->by_key, key);
    if (index < streams->list.count)
        return streams->list.items[index].slice.stream;
    must_succeed(map_put(&streams->by_key, key, (uint32_t)streams->list.count));
    struct stream *stream = new_stream(replay, sizeof(struct operation));
    *MUST_ADD(&streams->list) = (struct part){key, .slice.stream = stream};
    return stream;
}

struct request *large_request(struct operations *self, uint64_t id) {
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

struct request *take_large_request(struct operations *self, uint64_t id) {
    uint32_t place = map_take(&self->request_places, id);
    if (place == NONE)
        return NULL;
    *MUST_ADD(&self->free_places) = place;
    return &self->requests.items[place];
}

uint32_t rank_of_peer(const struct operations *self, uint32_t communicator, uint32_t peer) {
    const struct definitions *definitions = self->replay->definitions;
    if (communicator == NONE)
        return NONE;
    const struct communicator *on = &definitions->communicators.items[communicator];
    if (on->group == NONE)
        return self->rank;
    if (on->peers_are_ranks)
        return peer < definitions->mpi_rank_count ? peer : NONE;
    const struct group *group = peer_group(definitions, &self->replay->first_sides, communicator, self->rank);
    return peer < group->size ? group->ranks[peer] : NONE;
}

struct stream *messages_with(struct operations *self, uint32_t rank, bool is_send) {
    struct rank_facts *facts = &self->replay->ranks[self->rank];
    if (is_send)
        return keyed_stream(&self->sends, self->replay, rank);
    facts->lowest_sender = (uint32_t)earlier(facts->lowest_sender, rank);
    facts->highest_sender = (uint32_t)later(facts->highest_sender, rank);
    return self->receives;
}

void find_route(struct operations *self, struct route *route, const struct record *record, bool is_send) {
    uint32_t rank = rank_of_peer(self, record->communicator, record->peer);
    *route = (struct route){record->communicator, record->peer, rank,
                            rank == NONE ? NULL : messages_with(self, rank, is_send)};
}

/* Gives the context, or NONE if the record lies outside the window. */
HOT uint32_t count(struct operations *self, uint32_t context, const struct record *record) {
    if (!span_holds(self->window, record->time_ticks))
        return NONE;
    traffic_add(&self->contexts->list.items[context].traffic, record);
    if (record_kinds[record->kind].fields & FIELD_TARGET)
        count_access(self, &self->contexts->list.items[context], record);
    return context;
}

static void free_overlaps(struct operations *self, struct request *send) {
    for (uint32_t at; (at = send->overlaps) != 0; self->free_overlaps = at) {
        send->overlaps = self->overlaps.items[at - 1].before;
        self->overlaps.items[at - 1].before = self->free_overlaps;
    }
}

/* One that is not blocking counts where it completes, as a receive does. The walker has counted the others. */
static void count_transfer(struct operations *self, uint32_t context, const struct record *record) {
    uint64_t key = hash_number(record->resource, record->request);
    bool is_again = self->contexts->list.items[context].sort == CONTEXT_OVERLAP;
    if (!is_again && record->kind == RECORD_IO && (record->code & IO_NON_BLOCKING))
        must_succeed(map_put(&self->transfer_modes, key, record->code % IO_NON_BLOCKING));
    if (!is_again && record->kind == RECORD_IO_DONE)
        self->completed_mode = map_take(&self->transfer_modes, key);
    if (record->kind == RECORD_IO_DONE && self->completed_mode <= IO_WRITE &&
        span_holds(self->window, record->time_ticks))
        contexts_count_transfer(
            self->contexts, context,
            transfer_of(self->replay->vocabulary, record, self->completed_mode | IO_NON_BLOCKING, 1),
            self->replay->needs.files);
}

/* A send may have to be taken back from there too. */
static void count_in_overlap(struct operations *self, uint32_t context, const struct record *record) {
    if (record->kind == RECORD_IO_DONE)
        count_transfer(self, context, record);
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
    if (route->stream) {
        uint32_t communicator = record->communicator;
        uint32_t receiver = route->rank;
        uint32_t tag = record->tag;
        send = start_operation(route->stream, thread, record->time_ticks);
        identify(send, communicator, receiver, tag, is_synchronous ? OPERATION_SYNCHRONOUS : 0);
        if (!has_request)
            complete(send, thread);
        place = last_place(route->stream);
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
        self->contexts->list.items[at.context].traffic.sends--;
        self->contexts->list.items[at.context].traffic.bytes_sent -= send->bytes;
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
        join_collective(self, thread, record, record->bytes == 0 && record->bytes_received == 0 ? OPERATION_EMPTY : 0);
        break;
    case RECORD_FENCE_DONE:
        if (record->code == COLLECTIVE_BARRIER)
            join_collective(self, thread, record, 0);
        break;
    case RECORD_WINDOW_CREATE:
    case RECORD_WINDOW_FREE:
    case RECORD_FILE_OPEN:
    case RECORD_FILE_CLOSE:
        add_setup_record(self, thread, record);
        break;
    case RECORD_IO:
    case RECORD_IO_DONE:
        count_transfer(self, context, record);
        add_setup_record(self, thread, record);
        break;
    case RECORD_GROUP_SYNC:
    case RECORD_LOCK:
    case RECORD_UNLOCK:
    case RECORD_PUT:
    case RECORD_GET:
    case RECORD_ATOMIC:
    case RECORD_ACCESS_DONE:
        add_window_record(self, thread, count(self, context, record), record);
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
            add_awaits_record(self, thread, record);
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
            traffic_add(&counts->traffic, record);
        complete_receive(self, thread, record, record->kind == RECORD_IRECV_DONE, 0);
    } else if (record->kind == RECORD_SEND || record->kind == RECORD_ISEND) {
        if (counts)
            traffic_add(&counts->traffic, record);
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

/* The thread's call has what the polls before it were looking for. */
static void end_polling(struct mpi_thread *thread) {
    if (thread->has_polled && thread->call)
        thread->kept.flags |= OPERATION_ENDS_POLLING;
    thread->has_polled = thread->has_polled && !thread->call;
}

static void add_record(struct operations *self, struct mpi_thread *thread, uint32_t context,
                       const struct record *record) {
    struct context *counts = span_holds(self->window, record->time_ticks) ? &self->contexts->list.items[context] : NULL;
    bool ends_exposure = record->kind == RECORD_GROUP_SYNC && thread->call && is_end_of_exposure(thread->call->role);
    /* Score-P has that record in an MPI_Win_test that found nothing too. */
    if (ends_exposure && thread->call->role == CALL_TEST && record->code == 0) {
        thread->kept.is_poll = true;
        return;
    }
    if (record->kind == RECORD_RECV || record->kind == RECORD_IRECV_DONE || record->kind == RECORD_ISEND_DONE ||
        record->kind == RECORD_ICOLLECTIVE_DONE || record->kind == RECORD_IO_DONE || ends_exposure)
        end_polling(thread);
    else if (record->kind == RECORD_COLLECTIVE_DONE && thread->call)
        thread->has_polled = false;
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
        end_polling(thread);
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
        thread->has_polled = true;
    }
    thread->expected.stream = NULL;
    thread->call = NULL;
}

static void add_simple_after_polls(struct operations *self, struct mpi_thread *thread,
                                   const struct simple_call *simple) {
    thread->kept = describe_call(simple, thread->track, self->contexts->list.items[simple->context].role);
    begin_call(self, thread);
    for (const struct record *record = simple->enter + 1; record < simple->leave; record++)
        add_record(self, thread, simple->context, record);
    end_call(self, thread);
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
        if (__builtin_expect(thread->has_polled, 0)) {
            add_simple_after_polls(self, thread, simple);
            continue;
        }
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
    } else if (entry->record.kind == RECORD_TALLY) {
        thread->repeats = (struct tag_sums){entry->record.bytes, entry->record.bytes_received, entry->record.count};
    } else if (thread->repeats.count > 0) {
        add_folded_record(self, thread, entry->context, &entry->record);
        thread->repeats.count = 0;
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
        join_collective(self, thread, &entry->record, OPERATION_SKIPPED);
    }
    if (entry->ends_call && thread->call)
        end_call(self, thread);
}

void operations_end(struct operations *self) {
    struct replay *replay = self->replay;
    note_open_requests(self);
    for (const struct part *sends = self->sends.list.items; sends < self->sends.list.items + self->sends.list.count;
         sends++)
        partitions_add(&replay->messages, sends->key, self->rank, stream_finish(sends->slice.stream));
    partitions_add(&replay->messages, self->rank, RECEIVES_KEY, stream_finish(self->receives));
    partitions_add(&replay->neighbours, self->rank, 0, stream_finish(self->neighbours));
    hand_over_collectives(self);
    struct map *maps[] = {&self->file_transfers, &self->transfer_modes, &self->window_states,
                          &self->sends.by_key,   &self->source_counts,  &self->request_places};
    for (size_t i = 0; i < LENGTH(maps); i++)
        map_free(maps[i]);
    void *all[] = {self->sends.list.items,   self->requests.items, self->free_places.items,
                   self->open_records.items, self->overlaps.items, self};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
}
