/* A graph of who waits for whom. A node is released when all, or any, of the nodes that it waits for are. Ranks and
 * threads that are not blocked are released from the start, and what is left in the end is deadlocked. Lists that many
 * threads wait for, a collective's absent ranks or a wildcard's senders, are one node each, so the graph stays linear
 * in the ranks.
 */
#include <stdlib.h>

#include "analyzer/passes/hangs.h"
#include "formats/base/must.h"

struct node {
    VECTOR(uint32_t) needs, needed_by;
    bool needs_all;
    bool is_wildcard;
    bool is_released, is_in_thread_cycle;
    size_t released_needs;
};

/* The first nodes are the ranks, and the next the tracks. */
struct graph {
    const struct linking *linking;
    const struct replay *replay;
    uint32_t rank_count;
    VECTOR(struct node) nodes;
    struct map absences, groups;
};

static uint32_t add_node(struct graph *self, bool needs_all) {
    *MUST_ADD(&self->nodes) = (struct node){.needs_all = needs_all};
    return (uint32_t)self->nodes.count - 1;
}

static void add_edge(struct graph *self, uint32_t from, uint32_t to) {
    *MUST_ADD(&self->nodes.items[from].needs) = to;
    *MUST_ADD(&self->nodes.items[to].needed_by) = from;
}

/* True if it is new. */
static bool find_list(struct graph *self, struct map *lists, uint64_t key, bool needs_all, uint32_t *node) {
    if ((*node = map_get(lists, key)) != NONE)
        return false;
    must_succeed(map_put(lists, key, *node = add_node(self, needs_all)));
    return true;
}

static uint32_t awaited_node(struct graph *self, uint32_t rank, const struct awaited *awaited) {
    uint32_t node = NONE;
    if (awaited->kind == AWAITED_COLLECTIVE) {
        const struct absent_rank *absent = absent_of(self->linking, awaited);
        if (find_list(self, &self->absences, 2 * awaited->absent_list + awaited->is_certain, awaited->is_certain,
                      &node))
            for (size_t i = 0; i < awaited->absent_count; i++)
                add_edge(self, node, absent[i].rank);
        return node;
    }
    if (awaited->operation.peer != NONE)
        return awaited->operation.peer;
    const struct group *peers =
        peer_group(self->replay->definitions, &self->replay->first_sides, awaited->operation.communicator, rank);
    if (peers &&
        find_list(self, &self->groups, (uint64_t)(peers - self->replay->definitions->groups.items), false, &node)) {
        self->nodes.items[node].is_wildcard = true;
        for (size_t i = 0; i < peers->size; i++)
            add_edge(self, node, peers->ranks[i]);
    }
    return peers ? node : rank;
}

/* Where nothing is certain to block the call, at least one of the lacking things does, but not which. */
static void add_call_edges(struct graph *self, uint32_t rank, size_t track) {
    const struct track_facts *ending = &self->replay->tracks[track];
    const struct track_data *data = &self->replay->data[track];
    bool has_certain = false;
    for (size_t i = 0; i < data->awaited.count && !ending->awaits_any; i++)
        has_certain |= data->awaited.items[i].is_lacking && data->awaited.items[i].is_certain;
    uint32_t node = self->rank_count + (uint32_t)track;
    self->nodes.items[node].needs_all = has_certain;
    for (size_t i = 0; i < data->awaited.count; i++)
        if (data->awaited.items[i].is_lacking && (data->awaited.items[i].is_certain || !has_certain))
            add_edge(self, node, awaited_node(self, rank, &data->awaited.items[i]));
}

/* Any thread may give a signal, also one that has no records. So a thread that waits for one is taken to go on. */
static void add_thread_edges(struct graph *self, uint32_t track) {
    self->nodes.items[self->rank_count + track].needs_all = true;
    for (uint32_t at = 0, other; (other = next_awaited_track(self->replay, track, &at)) != NONE;)
        add_edge(self, self->rank_count + track, self->rank_count + other);
}

/* A rank goes on if any of its threads that use MPI does. */
static void add_rank_node(struct graph *self, uint32_t rank, struct endings *endings) {
    struct share tracks = tracks_of_rank(self->replay, rank);
    bool goes_on = false;
    for (size_t track = tracks.first; track < tracks.end; track++) {
        const struct track_facts *ending = &self->replay->tracks[track];
        if (ending->is_blocked && ending->state == THREAD_WAITING)
            add_thread_edges(self, (uint32_t)track);
        else if (ending->is_blocked)
            add_call_edges(self, rank, track);
        if (ending->is_blocked && (ending->calls_mpi || track == tracks.first))
            add_edge(self, rank, self->rank_count + (uint32_t)track);
        else
            goes_on |= ending->calls_mpi && ending->state != THREAD_ENDED;
    }
    if (self->nodes.items[rank].needs.count > 0)
        *MUST_ADD(&endings->blocked.ranks) = rank;
    self->nodes.items[rank].is_released = goes_on;
}

static void release(struct graph *self) {
    VECTOR(uint32_t) due = {0};
    for (uint32_t i = 0; i < self->nodes.count; i++)
        if ((self->nodes.items[i].is_released |= self->nodes.items[i].needs.count == 0))
            *MUST_ADD(&due) = i;
    while (due.count > 0) {
        const struct node *released = &self->nodes.items[due.items[--due.count]];
        for (size_t i = 0; i < released->needed_by.count; i++) {
            struct node *node = &self->nodes.items[released->needed_by.items[i]];
            if (!node->is_released && (++node->released_needs == node->needs.count || !node->needs_all)) {
                node->is_released = true;
                *MUST_ADD(&due) = released->needed_by.items[i];
            }
        }
    }
    free(due.items);
}

/* A deadlocked node that this one waits for: `avoided` only if there is no other. */
static uint32_t next_node(const struct graph *self, uint32_t at, uint32_t avoided) {
    const struct node *node = &self->nodes.items[at];
    uint32_t chosen = NONE;
    for (size_t i = 0; i < node->needs.count && (chosen == NONE || chosen == avoided); i++)
        chosen = self->nodes.items[node->needs.items[i]].is_released ? chosen : node->needs.items[i];
    return chosen;
}

/* NONE where the way ends in a deadlock of threads. */
static uint32_t next_rank(struct graph *self, uint32_t rank) {
    uint32_t at = rank;
    do
        at = self->nodes.items[at].is_in_thread_cycle ? NONE : next_node(self, at, rank);
    while (at >= self->rank_count && at != NONE);
    return at;
}

/* A deadlocked thread that this one waits for, or NONE. */
static uint32_t next_thread(const struct graph *self, uint32_t track) {
    uint32_t node =
        self->replay->tracks[track].state == THREAD_WAITING ? next_node(self, self->rank_count + track, NONE) : NONE;
    return node == NONE ? NONE : node - self->rank_count;
}

static void add_thread_cycle(struct graph *self, uint32_t member, const uint32_t *states, struct endings *endings) {
    uint32_t first = member;
    for (uint32_t at = next_thread(self, member); at != member; at = next_thread(self, at))
        first = (uint32_t)earlier(first, at);
    struct thread_deadlock cycle = {.rank = rank_of_track(self->replay, first)};
    for (uint32_t at = first; cycle.threads.count == 0 || at != first; at = next_thread(self, at)) {
        self->nodes.items[self->rank_count + at].is_in_thread_cycle = true;
        *MUST_ADD(&cycle.threads) =
            (struct deadlocked_thread){definitions_thread_number(self->replay->definitions, at), states[at]};
    }
    *MUST_ADD(&endings->thread_deadlocks) = cycle;
    struct rank_list alone = {0};
    *MUST_ADD(&alone.ranks) = cycle.rank;
    *MUST_ADD(&endings->deadlocks) = alone;
}

static void find_thread_cycles(struct graph *self, const uint32_t *states, struct endings *endings) {
    size_t track_count = self->replay->definitions->locations.count;
    uint32_t *walks = must_allocate(track_count, sizeof *walks);
    for (uint32_t track = 0; track < track_count; track++) {
        uint32_t at = self->nodes.items[self->rank_count + track].is_released ? NONE : track;
        for (; at != NONE && walks[at] == 0; at = next_thread(self, at))
            walks[at] = track + 1;
        if (at != NONE && walks[at] == track + 1)
            add_thread_cycle(self, at, states, endings);
    }
    free(walks);
}

/* It starts with a rank in the most telling place. */
static void add_cycle(struct graph *self, uint32_t member, struct endings *endings) {
    uint32_t first = member;
    for (uint32_t at = next_rank(self, member); at != member; at = next_rank(self, at))
        if (pair_key(endings->of_rank[at], at) < pair_key(endings->of_rank[first], first))
            first = at;
    struct rank_list cycle = {0};
    for (uint32_t at = first; cycle.ranks.count == 0 || at != first; at = next_rank(self, at))
        *MUST_ADD(&cycle.ranks) = at;
    *MUST_ADD(&endings->deadlocks) = cycle;
}

static void find_cycles(struct graph *self, struct endings *endings) {
    uint32_t *walks = must_allocate(self->rank_count, sizeof *walks);
    for (uint32_t rank = 0; rank < self->rank_count; rank++) {
        uint32_t at = self->nodes.items[rank].is_released ? NONE : rank;
        for (; at != NONE && walks[at] == 0; at = next_rank(self, at))
            walks[at] = rank + 1;
        if (at != NONE && walks[at] == rank + 1)
            add_cycle(self, at, endings);
    }
    free(walks);
}

static bool is_waited_for_by_name(const struct graph *self, const struct node *node) {
    for (size_t i = 0; i < node->needed_by.count; i++)
        if (!self->nodes.items[node->needed_by.items[i]].is_wildcard)
            return true;
    return false;
}

void find_deadlocks(const struct linking *linking, const uint32_t *states, struct endings *endings) {
    struct graph self = {linking, linking->replay, .rank_count = (uint32_t)linking->replay->definitions->ranks.count};
    self.nodes.count = self.nodes.capacity = self.rank_count + linking->replay->definitions->locations.count;
    self.nodes.items = must_allocate(self.nodes.count, sizeof *self.nodes.items);
    for (uint32_t rank = 0; rank < self.rank_count; rank++)
        add_rank_node(&self, rank, endings);
    for (uint32_t rank = 0; rank < self.rank_count; rank++) {
        const struct node *node = &self.nodes.items[rank];
        if ((node->is_released || node->needs.count == 0) && is_waited_for_by_name(&self, node))
            *MUST_ADD(&endings->holding_up.ranks) = rank;
    }
    release(&self);
    find_thread_cycles(&self, states, endings);
    find_cycles(&self, endings);
    for (size_t i = 0; i < self.nodes.count; i++) {
        free(self.nodes.items[i].needs.items);
        free(self.nodes.items[i].needed_by.items);
    }
    free(self.nodes.items);
    map_free(&self.absences);
    map_free(&self.groups);
}
