/* A graph of who waits for whom. A node is released when all, or any, of the nodes that it waits for are. Ranks that
 * are not blocked are released from the start, and what is left in the end is deadlocked. Lists that many threads wait
 * for, a collective's absentees or a wildcard's senders, are one node each, so the graph stays linear in the ranks. */
#include <stdlib.h>

#include "analyzer/causes/hangs.h"
#include "formats/base/must.h"

struct node {
    VECTOR(uint32_t) needs, needed_by;
    bool needs_all;
    bool is_wildcard;
    bool is_released;
    size_t released_needs;
};

/* The first nodes are the ranks. */
struct graph {
    const struct inquiry *inquiry;
    uint32_t rank_count;
    VECTOR(struct node) nodes;
    struct map lists; /* by their addresses */
};

static uint32_t add_node(struct graph *self, bool needs_all) {
    *MUST_ADD(&self->nodes) = (struct node){.needs_all = needs_all};
    return (uint32_t)self->nodes.count - 1;
}

static void add_edge(struct graph *self, uint32_t from, uint32_t to) {
    *MUST_ADD(&self->nodes.items[from].needs) = to;
    *MUST_ADD(&self->nodes.items[to].needed_by) = from;
}

static uint32_t list_node(struct graph *self, const uint32_t *ranks, size_t count, bool needs_all, bool is_wildcard) {
    uint64_t key = (uintptr_t)ranks + needs_all;
    uint32_t node = map_get(&self->lists, key);
    if (node == NONE) {
        node = add_node(self, needs_all);
        self->nodes.items[node].is_wildcard = is_wildcard;
        must_succeed(map_put(&self->lists, key, node));
        for (size_t i = 0; i < count; i++)
            add_edge(self, node, ranks[i]);
    }
    return node;
}

static uint32_t awaited_node(struct graph *self, uint32_t rank, const struct awaited *awaited) {
    if (awaited->kind == AWAITED_COLLECTIVE)
        return list_node(self, awaited->absent->ranks.items, awaited->absent->ranks.count, awaited->is_certain, false);
    if (awaited->operation.peer != NONE)
        return awaited->operation.peer;
    const struct post *post = self->inquiry->post;
    const struct group *peers =
        peer_group(post->definitions, &post->first_sides, awaited->operation.communicator, rank);
    return peers ? list_node(self, peers->ranks, peers->size, false, true) : rank;
}

/* Where nothing is certain to block the call, at least one of the lacking things does, but not which. */
static uint32_t thread_node(struct graph *self, uint32_t rank, const struct ending *ending) {
    bool has_certain = false;
    for (size_t i = 0; i < ending->awaited.count && !ending->awaits_any; i++)
        has_certain |= ending->awaited.items[i].is_lacking && ending->awaited.items[i].is_certain;
    uint32_t node = add_node(self, has_certain);
    for (size_t i = 0; i < ending->awaited.count; i++)
        if (ending->awaited.items[i].is_lacking && (ending->awaited.items[i].is_certain || !has_certain))
            add_edge(self, node, awaited_node(self, rank, &ending->awaited.items[i]));
    return node;
}

/* A rank goes on if any of its threads that use MPI does. */
static void add_rank(struct graph *self, uint32_t rank, struct endings *endings) {
    const struct rank *process = &self->inquiry->post->definitions->ranks.items[rank];
    const struct thread_log *threads = &self->inquiry->post->threads[process->first_location];
    bool goes_on = false;
    for (const struct thread_log *log = threads; log < threads + process->location_count; log++) {
        if (log->ending.is_blocked)
            add_edge(self, rank, thread_node(self, rank, &log->ending));
        else
            goes_on |= log->has_calls && log->ending.state != THREAD_ENDED;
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

/* A deadlocked rank that this one waits for: itself only if there is no other. */
static uint32_t next_rank(struct graph *self, uint32_t rank) {
    uint32_t at = rank;
    do {
        const struct node *node = &self->nodes.items[at];
        uint32_t chosen = NONE;
        for (size_t i = 0; i < node->needs.count && (chosen == NONE || chosen == rank); i++)
            chosen = self->nodes.items[node->needs.items[i]].is_released ? chosen : node->needs.items[i];
        at = chosen;
    } while (at >= self->rank_count && at != NONE);
    return at;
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

void find_deadlocks(const struct inquiry *inquiry, struct endings *endings) {
    struct graph self = {.inquiry = inquiry, .rank_count = (uint32_t)inquiry->post->definitions->ranks.count};
    for (uint32_t rank = 0; rank < self.rank_count; rank++)
        add_node(&self, false);
    for (uint32_t rank = 0; rank < self.rank_count; rank++)
        add_rank(&self, rank, endings);
    for (uint32_t rank = 0; rank < self.rank_count; rank++) {
        const struct node *node = &self.nodes.items[rank];
        if ((node->is_released || node->needs.count == 0) && is_waited_for_by_name(&self, node))
            *MUST_ADD(&endings->holding_up.ranks) = rank;
    }
    release(&self);
    find_cycles(&self, endings);
    for (size_t i = 0; i < self.nodes.count; i++) {
        free(self.nodes.items[i].needs.items);
        free(self.nodes.items[i].needed_by.items);
    }
    free(self.nodes.items);
    map_free(&self.lists);
}
