/* The records of a call are kept only if the call began in the kept time, but for receives (excerpt.h). A record that
 * merely announces an operation is kept if the one that completes it is, which an earlier run has noted. */
#include "analyzer/excerpt/sieve.h"
#include "analyzer/match/operation.h"
#include "analyzer/match/sides.h"
#include "formats/base/must.h"

static uint32_t communicator_of(const struct sieve *self, const struct record *record) {
    if (!(record_kinds[record->kind].fields & FIELD_WINDOW) || record->resource == NONE)
        return record->communicator;
    return self->cutting->source->definitions.resources[RESOURCE_WINDOW].items[record->resource].communicator;
}

/* Gives the peer's rank in the source, or NONE if it is left out. */
static uint32_t renumber_peer(const struct sieve *self, struct record *record) {
    const struct definitions *definitions = &self->cutting->source->definitions;
    uint32_t communicator = communicator_of(self, record);
    const struct group *group =
        communicator == NONE ? NULL : peer_group(definitions, &self->cutting->first_sides, communicator, self->rank);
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

static struct end end_at(const struct sieve *self, const struct record *record, enum end_kind kind) {
    uint64_t ticks = self->mpi_depth ? self->call_ticks : record->time_ticks;
    return (struct end){ticks, self->location, kind, record->communicator, .start_ticks = ticks};
}

/* Its peer is NONE if that rank is left out. */
static struct end message_end(const struct sieve *self, struct record *record, enum end_kind kind) {
    struct end end = end_at(self, record, kind);
    end.peer_rank = renumber_peer(self, record);
    end.tag = record->tag;
    return end;
}

static bool keeps_message(struct sieve *self, struct record *record, enum end_kind kind) {
    struct end end = message_end(self, record, kind);
    return end.peer_rank != NONE && !take_tear(self->cutting, &self->tears_taken, end);
}

/* The two records of a blocking collective count as a request that is its thread's own. */
static bool keeps_request(struct sieve *self, const struct record *record, enum request_role role, struct end end,
                          bool is_kept) {
    if (record->time_ticks >= self->window.to_ticks ||
        (record->time_ticks < self->window.from_ticks && self->cutting->has_threads[self->rank] &&
         role != REQUEST_IS_SKIPPED))
        return false;
    uint32_t number = self->note_count++;
    uint64_t request =
        record_kinds[record->kind].fields & FIELD_REQUEST ? record->request : UINT64_MAX - self->location;
    if (self->ledger)
        ledger_note(self->ledger, (struct request_note){record->time_ticks, request, end, number, role, is_kept});
    if (role == REQUEST_SENDS || (role == REQUEST_DELIVERS && self->cutting->excerpt.arrows))
        return is_kept;
    return number < self->survey->keeps.count && self->survey->keeps.items[number];
}

bool sieve_keeps_mpi(struct sieve *self, struct record *record) {
    bool is_inside =
        self->is_inside && !(self->mpi_depth == 0 && ends_in_pause(&self->cutting->source->definitions, record));
    bool is_kept = is_inside && (self->mpi_depth == 0 || self->call_is_kept);
    bool is_alone = !self->cutting->has_threads[self->rank];
    bool may_receive = is_kept || (is_inside && is_alone);
    struct end end = end_at(self, record, record->kind == RECORD_FENCE_DONE ? END_FENCE : END_COLLECTIVE);
    switch (record->kind) {
    case RECORD_SEND:
        return is_kept && keeps_message(self, record, END_SEND);
    case RECORD_RECV:
        return may_receive && keeps_message(self, record, END_RECEIVE);
    case RECORD_ISEND:
        return keeps_request(self, record, REQUEST_SENDS, end, is_kept && keeps_message(self, record, END_SEND));
    case RECORD_IRECV:
        return keeps_request(self, record, REQUEST_ANNOUNCES, end, is_kept || is_alone);
    case RECORD_ICOLLECTIVE:
    case RECORD_COLLECTIVE:
    case RECORD_FENCE:
        return keeps_request(self, record, REQUEST_ANNOUNCES, end, is_kept);
    case RECORD_SKIPPED_IRECV:
    case RECORD_SKIPPED_ICOLLECTIVE:
        return keeps_request(self, record, REQUEST_IS_SKIPPED, end, true);
    case RECORD_IRECV_DONE:
        end = message_end(self, record, END_RECEIVE);
        return keeps_request(self, record, REQUEST_DELIVERS, end, may_receive && end.peer_rank != NONE);
    case RECORD_COLLECTIVE_DONE:
    case RECORD_ICOLLECTIVE_DONE:
    case RECORD_FENCE_DONE:
        return keeps_request(self, record, REQUEST_DELIVERS, end, is_kept && sieve_keeps_peer(self, record));
    case RECORD_ISEND_DONE:
    case RECORD_CANCELLED:
        return keeps_request(self, record, REQUEST_CLOSES, end, is_kept);
    default:
        return is_kept && !is_skipped_kind(record->kind) && sieve_keeps_peer(self, record);
    }
}
