/* Runs the linkers, and takes their dependencies to the ranks that have them. */
#include "analyzer/link/linker.h"

#include <stdlib.h>

#include "formats/base/must.h"

/* A run has about so many operations, over all members. */
enum { RUN_OPERATIONS = 1 << 15, SHORTEST_RUN = 64 };

/* A send or a rooted collective may complete without its partner. One that has not for this long will not. */
enum { PATIENCE_S = 1 };

enum { MOST_OPEN_WINDOWS = 8 };

struct sink sink_open(struct linking *linking, uint32_t rank, uint32_t linker) {
    const struct replay *replay = linking->replay;
    return (struct sink){linking,
                         rank,
                         linker % (1U << LINKER_BITS),
                         replay->scope.windows[rank],
                         replay->needs.waits,
                         .keeps_all = replay->needs.history,
                         .keeps_all_needs = replay->needs.scripts};
}

static void finish_streams(struct sink *sink) {
    for (const struct part *part = sink->open.items; part < sink->open.items + sink->open.count; part++)
        partitions_add(&sink->linking->dependencies, sink->rank, part->key | sink->linker,
                       stream_finish(part->slice.stream));
    sink->open.count = 0;
    map_free(&sink->by_key);
}

/* Calls mostly come in order, so few windows of each track are in use at once. */
void sink_switch(struct sink *sink, uint64_t key, size_t row_bytes) {
    struct replay *replay = sink->linking->replay;
    if (sink->stream)
        must_succeed(map_get(&sink->by_key, sink->key) != NONE ||
                     map_put(&sink->by_key, sink->key, (uint32_t)sink->open.count - 1));
    uint32_t index = map_get(&sink->by_key, key);
    if (index >= sink->open.count) {
        if (sink->open.count >= (size_t)MOST_OPEN_WINDOWS * replay->definitions->ranks.items[sink->rank].location_count)
            finish_streams(sink);
        index = (uint32_t)sink->open.count;
        *MUST_ADD(&sink->open) = (struct part){key, .slice.stream = stream_new(&replay->store, row_bytes)};
    }
    sink->key = key;
    sink->stream = sink->open.items[index].slice.stream;
}

void sink_flush_sum(struct sink *sink, struct wait_sum *sum) {
    if (sum->ticks == 0)
        return;
    if (!sink->stream || sink->key != dependency_key(SUMS_TRACK, 0))
        sink_switch(sink, dependency_key(SUMS_TRACK, 0), sizeof *sum);
    *STREAM_ADD(sink->stream, struct wait_sum) = *sum;
}

void sink_end_polling(struct sink *sink, const struct operation *operation, uint64_t ticks, uint32_t culprit,
                      struct need need) {
    const struct call *call = &operation->call;
    if (!sink->keeps_all || culprit == NONE)
        return;
    sink_switch(sink, dependency_key(call->track, call->number), sizeof(struct dependency));
    *STREAM_ADD(sink->stream, struct dependency) =
        (struct dependency){earlier(ticks, call->begin_ticks),      culprit, PATTERN_POLLING,
                            sink->keeps_all_needs ? need : NO_NEED, NONE,    .call = call->number};
}

void sink_close(struct sink *sink) {
    for (size_t i = 0; i < LENGTH(sink->sums); i++)
        sink_flush_sum(sink, &sink->sums[i]);
    finish_streams(sink);
    free(sink->open.items);
}

void linking_count(struct linking *self, const struct matching *matching) {
    pthread_mutex_lock(&self->lock);
    matching_add(&self->matching, matching);
    pthread_mutex_unlock(&self->lock);
}

/* A rank's messages are linked as soon as all ranks up to the highest that it received from are replayed. Their memory
 * is then used again while it is still in the cache. Whatever is sent to it later can have no receive. */
struct early_rank {
    bool is_replayed;
    uint32_t first_waiting, next_waiting; /* ranks plus 1: a list of those whose highest sender it is */
};

/* A receive that never completed may take what any rank has sent. An observer may count on the usual order. */
static bool knows_all_senders(const struct linking *self, uint32_t rank) {
    const struct replay *replay = self->replay;
    bool knows = !replay->ranks[rank].has_open_requests && (!self->observer.self || self->observer.takes_any_order) &&
                 replay->ranks[rank].lowest_sender >= team_share(replay->definitions->ranks.count).first;
    struct share tracks = tracks_of_rank(replay, rank);
    for (size_t track = tracks.first; track < tracks.end; track++)
        knows &= replay->data[track].awaited.count == 0;
    return knows;
}

static void link_early(void *shared, uint32_t rank) {
    struct linking *self = shared;
    struct early_rank *early = self->early;
    pthread_mutex_lock(&self->lock);
    if (knows_all_senders(self, rank)) {
        struct early_rank *sender = &early[self->replay->ranks[rank].highest_sender];
        early[rank].next_waiting = sender->first_waiting;
        sender->first_waiting = rank + 1;
    }
    early[rank].is_replayed = true;
    size_t first = self->replayed_end;
    while (early[self->replayed_end].is_replayed)
        self->replayed_end++;
    /* The last ones are better left to the tasks that follow, which all cores share. */
    size_t end =
        self->replayed_end == team_share(self->replay->definitions->ranks.count).end ? first : self->replayed_end;
    pthread_mutex_unlock(&self->lock);
    for (size_t sender = first; sender < end; sender++)
        for (uint32_t next = early[sender].first_waiting; next != 0; next = early[next - 1].next_waiting)
            link_messages(self, next - 1);
}

void linking_init(struct linking *self, struct replay *replay, struct observer observer) {
    size_t rank_count = replay->definitions->ranks.count;
    *self = (struct linking){replay, observer, .lock = PTHREAD_MUTEX_INITIALIZER,
                             .early = must_allocate(rank_count + 1, sizeof *self->early),
                             .replayed_end = team_share(rank_count).first};
    partitions_init(&self->dependencies, rank_count);
    partitions_init(&self->chains, MOST_CUTS + 1);
    if (replay->needs.operations)
        *MUST_ADD(&replay->listeners) = (struct listener){self, .end_rank = link_early};
}

struct entry {
    struct awaited awaited;
    uint32_t track, index;
};

/* All processes get what the last calls awaited: at first those of their tracks, and then those that they judged. */
static void share_awaited(struct replay *replay, bool only_judged) {
    VECTOR(struct entry) all = {0};
    for (uint32_t track = 0; team_size() > 1 && track < replay->definitions->locations.count; track++) {
        for (uint32_t i = 0; i < replay->data[track].awaited.count; i++) {
            struct awaited *awaited = &replay->data[track].awaited.items[i];
            if (!only_judged || awaited->is_judged)
                *MUST_ADD(&all) = (struct entry){*awaited, track, i};
        }
    }
    TEAM_JOIN_VECTORS(&all);
    for (struct entry *entry = all.items; entry < all.items + all.count; entry++) {
        struct track_data *data = &replay->data[entry->track];
        entry->awaited.is_judged = false;
        *(entry->index < data->awaited.count ? &data->awaited.items[entry->index] : MUST_ADD(&data->awaited)) =
            entry->awaited;
    }
    free(all.items);
}

static int compare_neighbours(const void *left, const void *right) {
    const struct neighbour *a = left;
    const struct neighbour *b = right;
    return a->communicator != b->communicator ? COMPARE(a->communicator, b->communicator)
                                              : COMPARE(a->number, b->number);
}

static void share_neighbours(struct linking *self) {
    for (size_t rank = 0; rank < self->replay->neighbours.count; rank++) {
        struct parts parts = partitions_take(&self->replay->neighbours, rank);
        struct reader reader = {.slice = parts_find(&parts, 0)};
        size_t first = self->neighbours.count;
        for (const struct neighbour *neighbour; (neighbour = READ_NEXT(&reader, struct neighbour));)
            *MUST_ADD(&self->neighbours) = *neighbour;
        sort_items(self->neighbours.items + first, self->neighbours.count - first, sizeof(struct neighbour),
                   compare_neighbours);
        reader_close(&reader);
        parts_free(&parts);
    }
    TEAM_JOIN_VECTORS(&self->neighbours);
    for (uint32_t i = 0; i < self->neighbours.count; i++) {
        const struct neighbour *neighbour = &self->neighbours.items[i];
        if (neighbour->number == 0)
            must_succeed(map_put(&self->neighbour_lists, pair_key(neighbour->rank, neighbour->communicator), i));
    }
}

struct length {
    uint64_t sequence, count;
};

static void share_sequence_lengths(struct replay *replay) {
    VECTOR(struct length) all = {0};
    for (size_t sequence = 0; sequence < replay->sequence_count; sequence++)
        if (replay->sequence_lengths[sequence] > 0)
            *MUST_ADD(&all) = (struct length){sequence, replay->sequence_lengths[sequence]};
    TEAM_JOIN_VECTORS(&all);
    for (const struct length *length = all.items; length < all.items + all.count; length++)
        replay->sequence_lengths[length->sequence] = later(replay->sequence_lengths[length->sequence], length->count);
    free(all.items);
}

struct dealing {
    struct linking *linking;
    size_t *first_runs; /* by sequence */
};

static bool deal_rank(void *shared, size_t rank, struct error *error) {
    (void)error;
    const struct dealing *self = shared;
    struct linking *linking = self->linking;
    struct parts parts = partitions_take(&linking->replay->collectives, rank);
    for (const struct part *part = parts.list.items; part < parts.list.items + parts.list.count; part++) {
        for (size_t run = self->first_runs[part->key], done = 0; done < part->slice.count; run++) {
            uint64_t count = earlier(linking->run_list.items[run].count, part->slice.count - done);
            partitions_add(&linking->runs, linking->run_list.items[run].task, pair_key((uint32_t)run, (uint32_t)rank),
                           slice_share(part->slice, done, count));
            done += count;
        }
    }
    parts_free(&parts);
    return true;
}

/* Each sequence is cut into runs of ordinals, so that no task gets all collectives of MPI_COMM_WORLD. Locks pair up by
 * time, and stay together. */
static bool deal_collectives(struct linking *self, struct error *error) {
    struct replay *replay = self->replay;
    struct dealing dealing = {self, must_allocate(replay->sequence_count, sizeof *dealing.first_runs)};
    uint64_t longest = later(SHORTEST_RUN, RUN_OPERATIONS / later(replay->definitions->ranks.count, 1));
    uint32_t task_count = 0;
    uint64_t room = 0; /* in the last task */
    for (uint32_t sequence = 0; sequence < replay->sequence_count; sequence++) {
        dealing.first_runs[sequence] = self->run_list.count;
        uint64_t length = replay->sequence_lengths[sequence];
        bool is_alone = is_sequence_of_locks(replay->definitions, sequence);
        for (uint64_t first = 0, count; first < length; first += count) {
            count = is_alone ? length : earlier(longest, length - first);
            if (is_alone || count > room) {
                task_count++;
                room = is_alone ? count : longest;
            }
            room -= count;
            *MUST_ADD(&self->run_list) = (struct collective_run){sequence, task_count - 1, first, count};
        }
    }
    /* Chains are numbered by run and cut. */
    if (self->run_list.count * (self->cut_count + 1) >= 1U << 31)
        self->cut_count = 0;
    partitions_init(&self->runs, task_count);
    bool good = team_run((struct work){replay->collectives.count, &dealing, deal_rank, NULL, "sorting collectives"},
                         replay->jobs, &replay->store, error);
    free(dealing.first_runs);
    return good;
}

static bool collectives_task(void *shared, size_t task, struct error *error) {
    (void)error;
    struct linking *self = shared;
    const struct definitions *definitions = self->replay->definitions;
    struct parts parts = partitions_take(&self->runs, task);
    uint32_t linker = (uint32_t)(definitions->ranks.count + 1 + task);
    if (parts.list.count > 0 &&
        is_sequence_of_locks(definitions, self->run_list.items[run_of_part(parts.list.items)].sequence))
        link_locks(self, parts, linker);
    else
        link_collectives(self, parts, linker);
    parts_free(&parts);
    return true;
}

static bool messages_task(void *shared, size_t receiver, struct error *error) {
    (void)error;
    link_messages(shared, (uint32_t)receiver);
    return true;
}

static void share_results(struct linking *self) {
    VECTOR(struct matching) all = {0};
    *MUST_ADD(&all) = self->matching;
    TEAM_JOIN_VECTORS(&all);
    self->matching = (struct matching){0};
    for (size_t i = 0; i < all.count; i++)
        matching_add(&self->matching, &all.items[i]);
    free(all.items);
    share_awaited(self->replay, true);
    TEAM_JOIN_VECTORS(&self->absent);
    for (size_t i = self->absent.count; i-- > 0;)
        must_succeed(map_put(&self->absent_lists, self->absent.items[i].list, (uint32_t)i));
}

bool linking_finish(struct linking *self, bool cuts_time, struct error *error) {
    struct replay *replay = self->replay;
    self->is_whole = !definitions_first_loss(replay->definitions);
    for (size_t rank = 0, count = definitions_job_rank_count(replay->definitions); rank < count; rank++)
        self->is_whole &= !replay->ranks[rank].has_lost_records;
    if (replay->folded.to_ticks > 0 && !unfold_collectives(self, error))
        return false;
    share_awaited(replay, false);
    share_neighbours(self);
    share_sequence_lengths(replay);
    if ((cuts_time && !find_cuts(self, error)) || !deal_collectives(self, error))
        return false;
    partitions_exchange(&self->runs, &replay->store);
    partitions_exchange(&replay->messages, &replay->store);
    unsigned jobs = self->observer.self && !self->observer.takes_any_order ? 1 : replay->jobs;
    if (!team_run((struct work){self->runs.count, self, collectives_task, NULL, "matching collectives"}, jobs,
                  &replay->store, error) ||
        !team_run((struct work){replay->messages.count, self, messages_task, NULL, "matching messages"}, jobs,
                  &replay->store, error))
        return false;
    partitions_exchange(&self->dependencies, &replay->store);
    share_results(self);
    return true;
}

bool ending_is_long(const struct replay *replay, uint32_t track) {
    const struct track_facts *facts = &replay->tracks[track];
    return facts->last_ticks - facts->since_ticks >= PATIENCE_S * replay->definitions->ticks_per_second;
}

/* Whether a call that never returned was blocked, or only under way when the records stopped. */
static bool is_blocked(const struct replay *replay, uint32_t track) {
    const struct track_data *data = &replay->data[track];
    bool is_long = ending_is_long(replay, track);
    size_t blocking = 0;
    bool is_certain = false;
    bool has_unknown = false;
    for (const struct awaited *item = data->awaited.items; item < data->awaited.items + data->awaited.count; item++) {
        blocking += item->is_lacking && (item->is_certain || is_long);
        is_certain |= item->is_lacking && item->is_certain;
        has_unknown |= item->kind == AWAITED_OTHER;
    }
    return replay->tracks[track].awaits_any ? blocking == data->awaited.count
                                            : is_certain || (blocking > 0 && !has_unknown);
}

static enum pattern pattern_of(const struct awaited *awaited) {
    return awaited->kind == AWAITED_RECEIVE  ? PATTERN_LATE_SENDER
           : awaited->kind == AWAITED_SEND   ? PATTERN_LATE_RECEIVER
           : awaited->kind == AWAITED_WINDOW ? PATTERN_ONE_SIDED
                                             : collective_pattern(awaited->operation.code);
}

struct parts linking_take_rank(struct linking *self, uint32_t rank) {
    struct replay *replay = self->replay;
    struct share tracks = tracks_of_rank(replay, rank);
    struct sink sink = sink_open(self, rank, NONE);
    for (uint32_t track = (uint32_t)tracks.first; self->is_whole && track < tracks.end; track++) {
        const struct track_data *data = &replay->data[track];
        bool blocked = replay->tracks[track].is_blocked = data->awaited.count > 0 && is_blocked(replay, track);
        uint32_t pattern = NO_PATTERN;
        for (size_t i = 0; blocked && i < data->awaited.count; i++)
            if (data->awaited.items[i].is_lacking)
                pattern = (uint32_t)earlier(pattern, pattern_of(&data->awaited.items[i]));
        if (blocked)
            depend(&sink, &data->awaited.items[0].operation, ENDLESS(pattern));
    }
    sink_close(&sink);
    link_threads(self, rank);
    return partitions_take(&self->dependencies, rank);
}

void linking_free(struct linking *self) {
    partitions_free(&self->dependencies);
    partitions_free(&self->chains);
    partitions_free(&self->runs);
    map_free(&self->absent_lists);
    map_free(&self->neighbour_lists);
    void *all[] = {self->absent.items, self->neighbours.items, self->run_list.items, self->early};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
}
