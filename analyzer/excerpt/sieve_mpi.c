/* The records of a call are kept only if the call began in the kept time. A record that merely announces an operation
 * is kept if the one that completes it is, which an earlier run has noted. */
#include "analyzer/excerpt/sieve.h"
#include "analyzer/match/post.h"
#include "formats/base/must.h"

#define A_SEND (NONE - 1)

static uint32_t communicator_of(const struct sieve *self, const struct record *record) {
    if (!(record_kinds[record->kind].fields & FIELD_WINDOW) || record->resource == NONE)
        return record->communicator;
    return self->cutting->source->definitions.resources[RESOURCE_WINDOW].items[record->resource].communicator;
}

/* Gives the peer's rank in the source, or NONE if it is left out. */
static uint32_t renumber_peer(const struct sieve *self, struct record *record) {
    const struct definitions *definitions = &self->cutting->source->definitions;
    uint32_t communicator = communicator_of(self, record);
    const struct group *group = communicator == NONE ? NULL : peer_group(definitions, communicator, self->rank);
    if (!group)
        return self->rank;
    uint32_t rank = definitions->communicators.items[communicator].peers_are_ranks ? record->peer
                    : record->peer < group->size                                   ? group->ranks[record->peer]
                                                                                   : NONE;
    record->peer = map_get(&self->cutting->new_peers, pair_key((uint32_t)(group - definitions->groups.items), rank));
    return record->peer == NONE ? NONE : rank;
}

/* A collective stays, whether or not its root does. */
bool sieve_keeps_peer(const struct sieve *self, struct record *record) {
    unsigned fields = record_kinds[record->kind].fields;
    if (!(fields & (FIELD_ENVELOPE | FIELD_TARGET | FIELD_COLLECTIVE)) || record->peer >= ROOT_IN_OWN_GROUP)
        return true;
    return renumber_peer(self, record) != NONE || (fields & FIELD_COLLECTIVE);
}

static bool is_torn(struct sieve *self, const struct record *record, enum end_kind kind, uint32_t rank, uint32_t tag) {
    uint64_t key = end_key((struct end){self->mpi_depth ? self->call_ticks : record->time_ticks, self->location, kind,
                                        record->communicator, rank, tag});
    uint32_t count = map_get(&self->cutting->torn, key);
    uint32_t taken = map_get(&self->tears_taken, key);
    if (count == NONE || taken == count)
        return false;
    must_succeed(map_put(&self->tears_taken, key, taken == NONE ? 1 : taken + 1));
    return true;
}

static bool keeps_message(struct sieve *self, struct record *record, enum end_kind kind) {
    uint32_t rank = renumber_peer(self, record);
    return rank != NONE && !is_torn(self, record, kind, rank, record->tag);
}

static bool keeps_start(struct sieve *self, const struct record *record) {
    uint32_t number = self->start_count++;
    if (record_kinds[record->kind].fields & FIELD_REQUEST)
        must_succeed(map_put(&self->requests, record->request, number));
    else
        self->blocking_start = number;
    if (self->run == SIEVE_FINDS_ENDS)
        *MUST_ADD(&self->survey->completes) = false;
    return number < self->survey->completes.count && self->survey->completes.items[number];
}

static bool complete(struct sieve *self, uint32_t start, bool is_kept) {
    if (self->run == SIEVE_FINDS_ENDS && start < self->survey->completes.count)
        self->survey->completes.items[start] = is_kept;
    return is_kept;
}

static uint32_t take_start(struct sieve *self, const struct record *record) {
    if (record_kinds[record->kind].fields & FIELD_REQUEST)
        return map_take(&self->requests, record->request);
    uint32_t start = self->blocking_start;
    self->blocking_start = NONE;
    return start;
}

bool sieve_keeps_mpi(struct sieve *self, struct record *record) {
    bool is_kept = self->is_inside && (self->mpi_depth == 0 || self->call_is_kept);
    switch (record->kind) {
    case RECORD_SEND:
        return is_kept && keeps_message(self, record, END_SEND);
    case RECORD_ISEND:
        is_kept = is_kept && keeps_message(self, record, END_SEND);
        must_succeed(!is_kept || map_put(&self->requests, record->request, A_SEND));
        return is_kept;
    case RECORD_RECV:
        return is_kept && keeps_message(self, record, END_RECEIVE);
    case RECORD_IRECV:
    case RECORD_ICOLLECTIVE:
    case RECORD_COLLECTIVE:
    case RECORD_FENCE:
        return is_kept && keeps_start(self, record);
    case RECORD_IRECV_DONE:
        return complete(self, take_start(self, record), is_kept && keeps_message(self, record, END_RECEIVE));
    case RECORD_ISEND_DONE:
    case RECORD_CANCELLED: {
        uint32_t start = take_start(self, record);
        return complete(self, start, is_kept && start != NONE);
    }
    case RECORD_COLLECTIVE_DONE:
    case RECORD_ICOLLECTIVE_DONE:
    case RECORD_FENCE_DONE:
        return complete(
            self, take_start(self, record),
            is_kept && sieve_keeps_peer(self, record) &&
                !is_torn(self, record, record->kind == RECORD_FENCE_DONE ? END_FENCE : END_COLLECTIVE, 0, 0));
    default:
        return is_kept && sieve_keeps_peer(self, record);
    }
}
