/* What the ends of an incomplete trace say about a hang. Threads that agree in all that is shown of them are listed
 * together, and so are those that expect the same. */
#include <stdlib.h>

#include "analyzer/passes/passes.h"
#include "formats/base/must.h"

struct grouping {
    const struct linking *linking;
    const struct replay *replay;
    struct endings *endings;
    struct names places, expectations;   /* by what tells them apart */
    VECTOR(uint32_t) expectation_places; /* each one's index in its place */
};

static uint32_t number_of(struct names *names, const uint64_t *key, size_t size) {
    uint32_t number = names_add_bytes(names, 0, key, size);
    must_succeed(number != NONE);
    return number;
}

static void add_rank(struct rank_list *list, uint32_t rank) {
    if (list->ranks.count == 0 || list->ranks.items[list->ranks.count - 1] != rank)
        *MUST_ADD(&list->ranks) = rank;
}

static int compare_ranks(const void *left, const void *right) {
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static const char *operation_name(unsigned code) {
    code &= ~(unsigned)COLLECTIVE_NEIGHBOURS;
    if (code < COLLECTIVE_COUNT)
        return collectives[code].name;
    if (code == COLLECTIVE_CREATE_HANDLE)
        return CREATION_NAME;
    return code == COLLECTIVE_FENCE ? "fence" : code == COLLECTIVE_FINALIZE ? "finalize" : SETUP_NAME;
}

static char *communicator_name(const struct definitions *definitions, const struct awaited *awaited) {
    uint32_t index = awaited->operation.communicator;
    if (awaited->kind == AWAITED_OTHER || index == NONE)
        return NULL;
    bool is_window = awaited->kind == AWAITED_WINDOW ||
                     (awaited->kind == AWAITED_COLLECTIVE && awaited->operation.code == COLLECTIVE_FENCE);
    const char *name = is_window ? definitions->resources[RESOURCE_WINDOW].items[index].name
                                 : definitions->communicators.items[index].name;
    return *name ? must_copy(name) : must_format("%s %u", is_window ? "window" : "communicator", index);
}

/* The first of its `absent_count`. */
static const struct absent_rank *absent_of(const struct linking *linking, const struct awaited *awaited) {
    return awaited->absent_count > 0 ? &linking->absent.items[map_get(&linking->absent_lists, awaited->absent_list)]
                                     : NULL;
}

static struct expectation describe(const struct linking *linking, const struct awaited *awaited) {
    const struct definitions *definitions = linking->replay->definitions;
    const struct operation *operation = &awaited->operation;
    struct expectation expectation = {.kind = awaited->kind,
                                      .is_lacking = awaited->is_lacking,
                                      .communicator = communicator_name(definitions, awaited),
                                      .peer = operation->peer,
                                      .tag = operation->tag,
                                      .astray_rank = NONE};
    static const char *const needs[] = {
        [NEEDS_POST] = "MPI_Win_post", [NEEDS_COMPLETE] = "MPI_Win_complete", [NEEDS_UNLOCK] = "MPI_Win_unlock"};
    if (awaited->kind == AWAITED_WINDOW)
        expectation.operation = needs[operation->tag];
    if (awaited->kind != AWAITED_COLLECTIVE)
        return expectation;
    expectation.operation = operation_name(operation->code);
    expectation.among_neighbours = operation->code & COLLECTIVE_NEIGHBOURS;
    expectation.number = awaited->ordinal + 1;
    if (!awaited->absent_list)
        return expectation;
    struct rank_list all = {0};
    for (size_t i = 0; i < awaited->absent_count; i++)
        *MUST_ADD(&all.ranks) = absent_of(linking, awaited)[i].rank;
    sort_items(all.ranks.items, all.ranks.count, sizeof(uint32_t), compare_ranks);
    for (size_t i = 0; i < all.ranks.count; i++)
        add_rank(&expectation.absent, all.ranks.items[i]);
    free(all.ranks.items);
    expectation.astray_rank = awaited->astray_rank;
    expectation.astray_operation = operation_name(awaited->astray_code);
    return expectation;
}

static void add_expectation(struct grouping *self, uint32_t place_number, const struct awaited *awaited,
                            uint32_t rank) {
    struct last_state *place = &self->endings->list.items[place_number];
    const struct operation *operation = &awaited->operation;
    uint64_t key[] = {place_number,    awaited->kind,  awaited->is_lacking, operation->communicator,
                      operation->peer, operation->tag, operation->code,     awaited->absent_list};
    uint32_t number = number_of(&self->expectations, key, sizeof key);
    if (number >= self->expectation_places.count) {
        *MUST_ADD(&self->expectation_places) = (uint32_t)place->expectations.count;
        *MUST_ADD(&place->expectations) = describe(self->linking, awaited);
    }
    add_rank(&place->expectations.items[self->expectation_places.items[number]].waiting, rank);
}

static uint32_t add_thread(struct grouping *self, uint32_t rank, uint32_t track, bool is_main) {
    const struct track_facts *ending = track == NONE ? &(struct track_facts){0} : &self->replay->tracks[track];
    const struct track_data *data = track == NONE ? &(struct track_data){0} : &self->replay->data[track];
    uint32_t path = ending->path;
    uint32_t frame = ending->has_records ? ending->frame : NONE;
    /* Samples fall on any line of a function. */
    uint32_t place_in_code =
        ending->state == THREAD_COMPUTING ? code_function(self->replay->vocabulary->code, frame) : frame;
    uint64_t key[] = {ending->state, pair_key(path, place_in_code), is_main, ending->is_blocked};
    uint32_t number = number_of(&self->places, key, sizeof key);
    uint64_t ticks = ending->state == THREAD_ENDED ? 0 : ending->last_ticks - ending->since_ticks;
    if (number >= self->endings->list.count)
        *MUST_ADD(&self->endings->list) = (struct last_state){
            ending->state, path, frame, is_main, ending->is_blocked, ending->awaits_any, .shortest_ticks = ticks};
    struct last_state *place = &self->endings->list.items[number];
    add_rank(&place->list, rank);
    place->shortest_ticks = earlier(place->shortest_ticks, ticks);
    place->longest_ticks = later(place->longest_ticks, ticks);
    /* Of a call that lacks something, the rest is of no interest. */
    bool lacks = false;
    for (size_t i = 0; i < data->awaited.count; i++)
        lacks |= data->awaited.items[i].is_lacking;
    for (size_t i = 0; i < data->awaited.count; i++)
        if (!lacks || data->awaited.items[i].is_lacking)
            add_expectation(self, number, &data->awaited.items[i], rank);
    return number;
}

struct ranked_place {
    struct last_state place;
    uint32_t number;
};

/* MPI_Finalize is where ranks end up that went astray, so it says less about what went wrong. */
static int urgency_of(const struct last_state *place) {
    bool is_finalize = place->expectations.count > 0 && place->expectations.items[0].kind == AWAITED_COLLECTIVE &&
                       !place->expectations.items[0].communicator;
    return place->is_blocked ? THREAD_IN_MPI + 1 + !is_finalize : (int)place->state;
}

static int compare_places(const void *left, const void *right) {
    const struct ranked_place *a = left;
    const struct ranked_place *b = right;
    int order = COMPARE(urgency_of(&b->place), urgency_of(&a->place));
    order = order ? order : COMPARE(b->place.list.ranks.count, a->place.list.ranks.count);
    return order ? order : COMPARE(a->number, b->number);
}

static void sort_places(struct endings *endings, size_t rank_count) {
    size_t count = endings->list.count;
    struct ranked_place *ranked = must_allocate(count, sizeof *ranked);
    uint32_t *new_numbers = must_allocate(count, sizeof *new_numbers);
    for (uint32_t i = 0; i < count; i++)
        ranked[i] = (struct ranked_place){endings->list.items[i], i};
    sort_items(ranked, count, sizeof *ranked, compare_places);
    for (uint32_t i = 0; i < count; i++) {
        endings->list.items[i] = ranked[i].place;
        new_numbers[ranked[i].number] = i;
    }
    for (size_t rank = 0; rank < rank_count; rank++)
        endings->of_rank[rank] = new_numbers[endings->of_rank[rank]];
    free(ranked);
    free(new_numbers);
}

static void list_threads(const struct linking *linking, struct endings *endings) {
    const struct replay *replay = linking->replay;
    const struct definitions *definitions = replay->definitions;
    struct grouping self = {linking, replay, .endings = endings};
    endings->of_rank = must_allocate(definitions->ranks.count, sizeof *endings->of_rank);
    for (uint32_t rank = 0; rank < definitions->ranks.count; rank++) {
        struct share tracks = tracks_of_rank(replay, rank);
        uint32_t main = main_track_of(replay, rank);
        bool is_settled = main != NONE && replay->tracks[main].is_blocked;
        endings->of_rank[rank] = add_thread(&self, rank, main, true);
        for (uint32_t track = (uint32_t)tracks.first + 1; track < tracks.end; track++) {
            const struct track_facts *ending = &replay->tracks[track];
            bool is_working = ending->state == THREAD_COMPUTING && ending->path != ROOT_PATH;
            if (ending->state != THREAD_IN_MPI && ending->state != THREAD_POLLING && !is_working)
                continue;
            uint32_t number = add_thread(&self, rank, track, false);
            if (ending->is_blocked && !is_settled)
                endings->of_rank[rank] = number;
            is_settled |= ending->is_blocked;
        }
    }
    sort_places(endings, definitions->ranks.count);
    names_free(&self.places);
    names_free(&self.expectations);
    free(self.expectation_places.items);
}

/* A graph of who waits for whom. A node is released when all, or any, of the nodes that it waits for are. Ranks that
 * are not blocked are released from the start, and what is left in the end is deadlocked. Lists that many threads wait
 * for, a collective's absent ranks or a wildcard's senders, are one node each, so the graph stays linear in the ranks.
 */
struct node {
    VECTOR(uint32_t) needs, needed_by;
    bool needs_all;
    bool is_wildcard;
    bool is_released;
    size_t released_needs;
};

/* The first nodes are the ranks. */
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
static uint32_t thread_node(struct graph *self, uint32_t rank, size_t track) {
    const struct track_facts *ending = &self->replay->tracks[track];
    const struct track_data *data = &self->replay->data[track];
    bool has_certain = false;
    for (size_t i = 0; i < data->awaited.count && !ending->awaits_any; i++)
        has_certain |= data->awaited.items[i].is_lacking && data->awaited.items[i].is_certain;
    uint32_t node = add_node(self, has_certain);
    for (size_t i = 0; i < data->awaited.count; i++)
        if (data->awaited.items[i].is_lacking && (data->awaited.items[i].is_certain || !has_certain))
            add_edge(self, node, awaited_node(self, rank, &data->awaited.items[i]));
    return node;
}

/* A rank goes on if any of its threads that use MPI does. */
static void add_rank_node(struct graph *self, uint32_t rank, struct endings *endings) {
    struct share tracks = tracks_of_rank(self->replay, rank);
    bool goes_on = false;
    for (size_t track = tracks.first; track < tracks.end; track++) {
        const struct track_facts *ending = &self->replay->tracks[track];
        if (ending->is_blocked)
            add_edge(self, rank, thread_node(self, rank, track));
        else
            goes_on |= ending->call_count > 0 && ending->state != THREAD_ENDED;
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

static void find_deadlocks(const struct linking *linking, struct endings *endings) {
    struct graph self = {linking, linking->replay, .rank_count = (uint32_t)linking->replay->definitions->ranks.count};
    for (uint32_t rank = 0; rank < self.rank_count; rank++)
        add_node(&self, false);
    for (uint32_t rank = 0; rank < self.rank_count; rank++)
        add_rank_node(&self, rank, endings);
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
    map_free(&self.absences);
    map_free(&self.groups);
}

void find_hangs(const struct linking *linking, struct endings *endings) {
    list_threads(linking, endings);
    find_deadlocks(linking, endings);
}
