/* What the ends of an incomplete trace say about a hang. Threads that agree in all that is shown of them are listed
 * together, and so are those that expect the same. */
#include "analyzer/passes/hangs.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"

struct grouping {
    const struct linking *linking;
    const struct replay *replay;
    struct endings *endings;
    struct names places, expectations;   /* by what tells them apart */
    VECTOR(uint32_t) expectation_places; /* each one's index in its place */
    uint32_t *states;                    /* by track: its place, or NONE */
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

static struct expectation describe(const struct linking *linking, const struct awaited *awaited) {
    const struct definitions *definitions = linking->replay->definitions;
    const struct operation *operation = &awaited->operation;
    struct expectation expectation = {.kind = awaited->kind,
                                      .is_lacking = awaited->is_lacking,
                                      .is_in_doubt = awaited->is_in_doubt,
                                      .communicator = communicator_name(definitions, awaited),
                                      .peer = operation->peer,
                                      .tag = operation->tag,
                                      .astray_rank = NONE,
                                      .thread = NONE,
                                      .state = NONE};
    static const char *const needs[] = {
        [NEEDS_POST] = "MPI_Win_post", [NEEDS_COMPLETE] = "MPI_Win_complete", [NEEDS_UNLOCK] = "MPI_Win_unlock"};
    if (awaited->kind == AWAITED_WINDOW)
        expectation.operation = needs[operation->tag];
    if (awaited->kind != AWAITED_COLLECTIVE)
        return expectation;
    expectation.operation = operation_name(operation->code);
    expectation.among_neighbours = operation->code & COLLECTIVE_NEIGHBOURS;
    expectation.number = awaited->dropped + awaited->ordinal + 1;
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
    uint64_t key[] = {place_number,
                      awaited->kind,
                      pair_key(awaited->is_lacking, awaited->is_in_doubt),
                      operation->communicator,
                      operation->peer,
                      operation->tag,
                      operation->code,
                      awaited->absent_list};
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
    uint64_t key[] = {ending->state, pair_key(path, place_in_code), is_main, ending->is_blocked,
                      self->replay->vocabulary->files->group_of_file[ending->file]};
    uint32_t number = number_of(&self->places, key, sizeof key);
    uint64_t ticks = ending->state == THREAD_ENDED ? 0 : ending->last_ticks - ending->since_ticks;
    if (number >= self->endings->list.count)
        *MUST_ADD(&self->endings->list) = (struct last_state){
            ending->state, path, frame, is_main, ending->is_blocked, ending->awaits_any, .shortest_ticks = ticks};
    struct last_state *place = &self->endings->list.items[number];
    if (track != NONE)
        self->states[track] = number;
    if (ending->file != UNKNOWN_FILE)
        file_choice_add(&place->files, (struct file_choice){ending->file, false});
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

uint32_t next_awaited_track(const struct replay *replay, uint32_t track, uint32_t *at) {
    const struct track_facts *own = &replay->tracks[track];
    if (own->blocker != BLOCKER_BARRIER)
        return (*at)++ == 0 ? own->awaited : NONE;
    uint32_t rank = rank_of_track(replay, track);
    const struct team *team = definitions_team(replay->definitions, rank, own->awaited);
    while (team && *at < team->size) {
        uint32_t member = (uint32_t)tracks_of_rank(replay, rank).first + team->threads[(*at)++];
        const struct track_facts *other = &replay->tracks[member];
        if (other->state != THREAD_WAITING || other->blocker != BLOCKER_BARRIER || other->awaited != own->awaited)
            return member;
    }
    return NONE;
}

/* The thread that it waits for is listed too, wherever that is. */
static void add_thread_expectation(struct grouping *self, uint32_t rank, uint32_t track) {
    const struct track_facts *ending = &self->replay->tracks[track];
    uint32_t other = next_awaited_track(self->replay, track, &(uint32_t){0});
    struct expectation need = {.kind = ending->blocker < BLOCKER_COUNT ? AWAITED_LOCK + ending->blocker : AWAITED_OTHER,
                               .is_lacking = ending->is_blocked,
                               .astray_rank = NONE,
                               .thread = NONE,
                               .state = NONE};
    if (other != NONE) {
        need.thread = definitions_thread_number(self->replay->definitions, other);
        need.state = self->states[other] != NONE ? self->states[other] : add_thread(self, rank, other, false);
    }
    struct last_state *place = &self->endings->list.items[self->states[track]];
    uint64_t key[] = {self->states[track], need.kind, need.thread, need.state};
    uint32_t number = number_of(&self->expectations, key, sizeof key);
    if (number >= self->expectation_places.count) {
        *MUST_ADD(&self->expectation_places) = (uint32_t)place->expectations.count;
        *MUST_ADD(&place->expectations) = need;
    }
    add_rank(&place->expectations.items[self->expectation_places.items[number]].waiting, rank);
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

static void sort_places(const struct definitions *definitions, uint32_t *states, struct endings *endings) {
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
    for (size_t rank = 0; rank < definitions->ranks.count; rank++)
        endings->of_rank[rank] = new_numbers[endings->of_rank[rank]];
    for (size_t track = 0; track < definitions->locations.count; track++)
        states[track] = states[track] == NONE ? NONE : new_numbers[states[track]];
    for (struct last_state *place = endings->list.items; place < endings->list.items + count; place++)
        for (size_t i = 0; i < place->expectations.count; i++)
            if (place->expectations.items[i].state != NONE)
                place->expectations.items[i].state = new_numbers[place->expectations.items[i].state];
    free(ranked);
    free(new_numbers);
}

static void list_threads(const struct linking *linking, uint32_t *states, struct endings *endings) {
    const struct replay *replay = linking->replay;
    const struct definitions *definitions = replay->definitions;
    struct grouping self = {linking, replay, .endings = endings, .states = states};
    endings->of_rank = must_allocate(definitions->ranks.count, sizeof *endings->of_rank);
    for (uint32_t rank = 0; rank < definitions->ranks.count; rank++) {
        struct share tracks = tracks_of_rank(replay, rank);
        uint32_t main = main_track_of(replay, rank);
        bool is_settled = main != NONE && replay->tracks[main].is_blocked;
        endings->of_rank[rank] = add_thread(&self, rank, main, true);
        for (uint32_t track = (uint32_t)tracks.first + 1; track < tracks.end; track++) {
            const struct track_facts *ending = &replay->tracks[track];
            bool is_working =
                ending->state == THREAD_IN_IO || (ending->state == THREAD_COMPUTING && ending->path != ROOT_PATH);
            if (ending->state != THREAD_IN_MPI && ending->state != THREAD_POLLING && !is_working && !ending->is_blocked)
                continue;
            uint32_t number = add_thread(&self, rank, track, false);
            if (ending->is_blocked && !is_settled)
                endings->of_rank[rank] = number;
            is_settled |= ending->is_blocked;
        }
        for (uint32_t track = (uint32_t)tracks.first; track < tracks.end; track++)
            if (replay->tracks[track].state == THREAD_WAITING && (replay->tracks[track].is_blocked || track == main))
                add_thread_expectation(&self, rank, track);
    }
    sort_places(definitions, states, endings);
    names_free(&self.places);
    names_free(&self.expectations);
    free(self.expectation_places.items);
}

void find_hangs(const struct linking *linking, struct endings *endings) {
    size_t track_count = linking->replay->definitions->locations.count;
    uint32_t *states = memset(must_allocate(track_count, sizeof *states), 0xFF, track_count * sizeof *states);
    list_threads(linking, states, endings);
    find_deadlocks(linking, states, endings);
    free(states);
}
