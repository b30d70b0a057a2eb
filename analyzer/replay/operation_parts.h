/* The state of a rank while its calls become operations, and what the parts of that work ask of each other. An
 * operation takes its place in its stream when it starts, since MPI matches in that order. Rows are written member by
 * member: copying a struct that was just put together stalls the processor. */
#pragma once

#include "analyzer/replay/operations.h"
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
    struct stream *stream; /* as messages_with gives it. NULL if the rank is NONE */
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
    struct map file_transfers; /* the non-blocking collective ones: to their rows among `collectives` */
    struct map transfer_modes; /* of all non-blocking ones */
    uint32_t completed_mode;   /* of the last IO_DONE, or NONE */
    struct map window_states;  /* see window_operations.c */
    struct map source_counts;  /* by communicator */

    struct request small_requests[SMALL_REQUEST_IDS];
    struct map request_places;
    VECTOR(struct request) requests;
    VECTOR(uint32_t) free_places;
    VECTOR(struct overlap) overlaps;
    uint32_t free_overlaps;
    VECTOR(struct mpi_entry) open_records; /* of the OPEN kinds, with the track in the place of the context */
};

/* operations.c */

struct stream *keyed_stream(struct keyed_streams *streams, struct replay *replay, uint64_t key);
struct request *large_request(struct operations *self, uint64_t id);
struct request *take_large_request(struct operations *self, uint64_t id);

/* NONE if that is no rank of the trace. */
uint32_t rank_of_peer(const struct operations *self, uint32_t communicator, uint32_t peer);

/* The stream of the sends to a rank, or else of the receives, which now has one from that rank. */
struct stream *messages_with(struct operations *self, uint32_t rank, bool is_send);
void find_route(struct operations *self, struct route *route, const struct record *record, bool is_send);

/* collective_operations.c */

void add_source(struct operations *self, const struct record *record);

/* A collective or fence that completes, or would, in the thread's call. NULL if it has no partners to match. */
const struct operation *join_collective(struct operations *self, const struct mpi_thread *thread,
                                        const struct record *record, unsigned flags);

/* One that starts in the thread's call, of the members of a window or file. NULL if that has none to match. */
struct operation *start_on_resource(struct operations *self, const struct mpi_thread *thread, uint32_t resource,
                                    uint16_t code);

/* For the records of files, and those that make and free a window. */
void add_setup_record(struct operations *self, const struct mpi_thread *thread, const struct record *record);

/* Fills in one of the operations that a SKIPPED record stands for, and gives its stream. NULL if it has no partners. */
struct stream *describe_skipped(struct operations *self, const struct mpi_thread *thread, const struct record *record,
                                struct operation *operation);
void skip_operations(struct operations *self, const struct mpi_thread *thread, const struct record *record);

/* Adds them to the replay's partitions. */
void hand_over_collectives(struct operations *self);

/* folded_operations.c */

/* It stands for the thread's `repeats`. A COLLECTIVE is MPI_Finalize. */
void add_folded_record(struct operations *self, const struct mpi_thread *thread, uint32_t context,
                       const struct record *record);

/* window_operations.c */

/* For the records of epochs, locks and accesses. `context` is NONE outside the window of time. */
void add_window_record(struct operations *self, const struct mpi_thread *thread, uint32_t context,
                       const struct record *record);
void count_access(const struct operations *self, struct context *context, const struct record *record);

/* unfinished_operations.c */

/* It does nothing unless the thread's call never returns. */
void add_awaited(struct operations *self, const struct mpi_thread *thread, enum awaited_kind kind,
                 struct operation operation);
void add_awaits_record(struct operations *self, struct mpi_thread *thread, const struct record *record);
void note_open_requests(struct operations *self);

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

/* Ends a request, and gives it until the next starts. NULL if no request of that kind has the id. */
HOT const struct request *take_request(struct operations *self, uint64_t id, uint8_t kind) {
    struct request *request = id < SMALL_REQUEST_IDS ? &self->small_requests[id] : take_large_request(self, id);
    if (!request)
        return NULL;
    bool fits = request->kind == kind;
    request->kind = 0;
    return fits ? request : NULL;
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

/* `step` is 1, or -1 to take a send back. */
HOT void count_flow(struct operations *self, uint32_t context, uint32_t receiver, uint64_t bytes, int64_t step) {
    if (self->counts_flows && context != NONE &&
        scope_has_stage(&self->replay->scope, self->contexts->list.items[context].current_stage))
        sent_messages_count(&self->summary->sent, receiver, bytes, step);
}

static inline bool has_partners(const struct definitions *definitions, uint32_t communicator) {
    return communicator != NONE && definitions->communicators.items[communicator].group != NONE;
}

static inline bool is_end_of_exposure(enum call_role role) {
    return role == CALL_WINDOW_WAIT || role == CALL_TEST;
}

/* NONE unless it is one of MPI's. */
static inline uint32_t communicator_of_resource(const struct definitions *definitions, enum resource_kind kind,
                                                uint32_t resource) {
    bool is_plain = kind == RESOURCE_FILE && resource >= definitions_mpi_file_count(definitions);
    return resource == NONE || is_plain ? NONE : definitions->resources[kind].items[resource].communicator;
}
