/* Threads that agree in all that is shown of them share a place, and likewise an expectation. */
#include <stdlib.h>
#include <string.h>

#include "analyzer/causes/hangs.h"
#include "formats/base/must.h"

struct grouping {
    const struct inquiry *inquiry;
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

static const char *operation_name(uint8_t code) {
    code &= (uint8_t)~COLLECTIVE_NEIGHBOURS;
    if (code < COLLECTIVE_COUNT)
        return collectives[code].name;
    return code == COLLECTIVE_FENCE ? "fence" : code == COLLECTIVE_FINALIZE ? "finalize" : CREATION_NAME;
}

static char *communicator_name(const struct definitions *definitions, const struct awaited *awaited) {
    uint32_t index = awaited->operation.communicator;
    if (awaited->kind == AWAITED_OTHER || index == NONE)
        return NULL;
    bool is_window = awaited->kind == AWAITED_COLLECTIVE && awaited->operation.code == COLLECTIVE_FENCE;
    const char *name = is_window ? definitions->resources[RESOURCE_WINDOW].items[index].name
                                 : definitions->communicators.items[index].name;
    return *name ? must_copy(name) : must_format("%s %u", is_window ? "window" : "communicator", index);
}

static struct expectation describe(const struct definitions *definitions, const struct awaited *awaited) {
    const struct operation *operation = &awaited->operation;
    struct expectation expectation = {.kind = awaited->kind,
                                      .is_lacking = awaited->is_lacking,
                                      .communicator = communicator_name(definitions, awaited),
                                      .peer = operation->peer,
                                      .tag = operation->tag,
                                      .astray_rank = NONE};
    if (awaited->kind != AWAITED_COLLECTIVE)
        return expectation;
    expectation.operation = operation_name(operation->code);
    expectation.among_neighbours = operation->code & COLLECTIVE_NEIGHBOURS;
    expectation.number = awaited->ordinal + 1;
    if (!awaited->absent)
        return expectation;
    struct rank_list all = {0};
    for (size_t i = 0; i < awaited->absent->ranks.count; i++)
        *MUST_ADD(&all.ranks) = awaited->absent->ranks.items[i];
    sort_items(all.ranks.items, all.ranks.count, sizeof(uint32_t), compare_ranks);
    for (size_t i = 0; i < all.ranks.count; i++)
        add_rank(&expectation.absent, all.ranks.items[i]);
    free(all.ranks.items);
    expectation.astray_rank = awaited->absent->astray_rank;
    expectation.astray_operation = operation_name(awaited->absent->astray_code);
    return expectation;
}

static void add_expectation(struct grouping *self, uint32_t place_number, const struct awaited *awaited,
                            uint32_t rank) {
    struct last_state *place = &self->endings->list.items[place_number];
    const struct operation *operation = &awaited->operation;
    uint64_t key[] = {place_number,    awaited->kind,  awaited->is_lacking, operation->communicator,
                      operation->peer, operation->tag, operation->code,     (uintptr_t)awaited->absent};
    uint32_t number = number_of(&self->expectations, key, sizeof key);
    if (number >= self->expectation_places.count) {
        *MUST_ADD(&self->expectation_places) = (uint32_t)place->expectations.count;
        *MUST_ADD(&place->expectations) = describe(self->inquiry->post->definitions, awaited);
    }
    add_rank(&place->expectations.items[self->expectation_places.items[number]].waiting, rank);
}

static uint32_t add_thread(struct grouping *self, uint32_t rank, const struct thread_log *log, bool is_main) {
    const struct ending *ending = &log->ending;
    uint32_t path = log->has_records ? self->inquiry->ranks[rank].contexts[ending->context].path : ROOT_PATH;
    uint64_t key[] = {ending->state, path, is_main, ending->is_blocked};
    uint32_t number = number_of(&self->places, key, sizeof key);
    uint64_t ticks = ending->state == THREAD_ENDED ? 0 : log->last_ticks - ending->since_ticks;
    if (number >= self->endings->list.count)
        *MUST_ADD(&self->endings->list) = (struct last_state){
            ending->state, path, is_main, ending->is_blocked, ending->awaits_any, .shortest_ticks = ticks};
    struct last_state *place = &self->endings->list.items[number];
    add_rank(&place->list, rank);
    place->shortest_ticks = earlier(place->shortest_ticks, ticks);
    place->longest_ticks = later(place->longest_ticks, ticks);
    /* Of a call that lacks something, the rest is of no interest. */
    bool lacks = false;
    for (size_t i = 0; i < ending->awaited.count; i++)
        lacks |= ending->awaited.items[i].is_lacking;
    for (size_t i = 0; i < ending->awaited.count; i++)
        if (!lacks || ending->awaited.items[i].is_lacking)
            add_expectation(self, number, &ending->awaited.items[i], rank);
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

void find_places(const struct inquiry *inquiry, struct endings *endings) {
    static const struct thread_log no_log;
    const struct definitions *definitions = inquiry->post->definitions;
    struct grouping self = {.inquiry = inquiry, .endings = endings};
    endings->of_rank = must_allocate(definitions->ranks.count, sizeof *endings->of_rank);
    for (uint32_t rank = 0; rank < definitions->ranks.count; rank++) {
        const struct thread_log *main = main_log_of(inquiry, rank);
        bool is_settled = main && main->ending.is_blocked;
        endings->of_rank[rank] = add_thread(&self, rank, main ? main : &no_log, true);
        for (uint32_t thread = 1; thread < definitions->ranks.items[rank].location_count; thread++) {
            const struct thread_log *log = &inquiry->post->threads[main_thread_of(inquiry, rank) + thread];
            bool is_working = log->ending.state == THREAD_COMPUTING &&
                              inquiry->ranks[rank].contexts[log->ending.context].path != ROOT_PATH;
            if (log->ending.state != THREAD_IN_MPI && log->ending.state != THREAD_POLLING && !is_working)
                continue;
            uint32_t place = add_thread(&self, rank, log, false);
            if (log->ending.is_blocked && !is_settled)
                endings->of_rank[rank] = place;
            is_settled |= log->ending.is_blocked;
        }
    }
    sort_places(endings, definitions->ranks.count);
    names_free(&self.places);
    names_free(&self.expectations);
    free(self.expectation_places.items);
}
