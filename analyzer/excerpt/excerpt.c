/* Takes the ranks that are not selected out of the definitions. Then reads the source for the time that is kept (if a
 * stage decides that), for what crosses its edges, and for the requests that stay whole. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/excerpt/cutting.h"
#include "analyzer/selection.h"
#include "formats/base/must.h"
#include "formats/base/workers.h"

static void keep_rank(struct cutting *self, uint32_t rank) {
    const struct definitions *all = &self->source->definitions;
    struct definitions *kept = &self->excerpt.trace.definitions;
    struct rank process = all->ranks.items[rank];
    uint32_t old_first = process.first_location;
    self->new_ranks[rank] = (uint32_t)kept->ranks.count;
    process.first_location = (uint32_t)kept->locations.count;
    process.name = must_format("%s %" PRIu32, rank < all->mpi_rank_count ? "MPI Rank" : "Process", rank);
    for (uint32_t thread = 0; thread < process.location_count; thread++) {
        struct location location = all->locations.items[old_first + thread];
        self->has_threads[rank] |= thread > 0 && location.kind == LOCATION_THREAD;
        location.folded = (struct span){0, 0};
        location.rank = self->new_ranks[rank];
        location.id = pair_key(thread, location.rank);
        if (location.kind == LOCATION_SAMPLES && location.sampled != NONE)
            location.sampled = location.sampled - old_first < process.location_count
                                   ? location.sampled - old_first + process.first_location
                                   : NONE;
        self->new_locations[old_first + thread] = (uint32_t)kept->locations.count;
        self->old_locations[kept->locations.count] = old_first + thread;
        *MUST_ADD(&kept->locations) = location;
    }
    kept->mpi_rank_count += rank < all->mpi_rank_count;
    *MUST_ADD(&kept->ranks) = process;
}

static void keep_group(struct cutting *self, uint32_t index) {
    const struct group *all = &self->source->definitions.groups.items[index];
    struct group kept = {must_allocate(all->size, sizeof *kept.ranks), 0};
    for (uint32_t i = 0; i < all->size; i++) {
        if (self->new_ranks[all->ranks[i]] == NONE || map_get(&self->new_peers, pair_key(index, all->ranks[i])) != NONE)
            continue;
        must_succeed(map_put(&self->new_peers, pair_key(index, all->ranks[i]), kept.size));
        kept.ranks[kept.size++] = self->new_ranks[all->ranks[i]];
    }
    *MUST_ADD(&self->excerpt.trace.definitions.groups) = kept;
}

/* Another tool's window may be on a communicator that is not MPI's. OTF2 demands one, so it gets that of a lone rank.
 */
static void keep_windows(struct definitions *kept, const struct definitions *all) {
    memset(&kept->resources[RESOURCE_WINDOW], 0, sizeof kept->resources[RESOURCE_WINDOW]);
    for (size_t i = 0; i < all->resources[RESOURCE_WINDOW].count; i++) {
        struct resource window = all->resources[RESOURCE_WINDOW].items[i];
        if (window.communicator == NONE && kept->communicators.count == all->communicators.count)
            *MUST_ADD(&kept->communicators) = (struct communicator){"", NONE, NONE, NONE, false};
        window.communicator = window.communicator == NONE ? (uint32_t)all->communicators.count : window.communicator;
        *MUST_ADD(&kept->resources[RESOURCE_WINDOW]) = window;
    }
}

static void keep_remarks(struct cutting *self) {
    const struct definitions *all = &self->source->definitions;
    struct definitions *kept = &self->excerpt.trace.definitions;
    memset(&kept->remarks, 0, sizeof kept->remarks);
    for (size_t i = 0; i < all->remarks.count; i++) {
        struct remark remark = all->remarks.items[i];
        if (remark.rank == NONE || (remark.rank = self->new_ranks[remark.rank]) != NONE)
            *MUST_ADD(&kept->remarks) = remark;
    }
}

static uint32_t *no_numbers(size_t count) {
    return memset(must_allocate(count, sizeof(uint32_t)), 0xFF, count * sizeof(uint32_t));
}

/* The excerpt's definitions borrow most of the source's. Communicators keep their numbers, and may be empty. */
static void cut_definitions(struct cutting *self, const bool *ranks) {
    const struct definitions *all = &self->source->definitions;
    struct definitions *kept = &self->excerpt.trace.definitions;
    *kept = *all;
    kept->mpi_rank_count = 0;
    memset(&kept->ranks, 0, sizeof kept->ranks);
    memset(&kept->locations, 0, sizeof kept->locations);
    memset(&kept->groups, 0, sizeof kept->groups);
    memset(&kept->communicators, 0, sizeof kept->communicators);
    self->has_threads = must_allocate(all->ranks.count, sizeof *self->has_threads);
    self->new_ranks = no_numbers(all->ranks.count);
    self->new_locations = no_numbers(all->locations.count);
    self->old_locations = no_numbers(all->locations.count);
    for (uint32_t rank = 0; rank < all->ranks.count; rank++)
        if (!ranks || ranks[rank])
            keep_rank(self, rank);
    for (uint32_t i = 0; i < all->groups.count; i++)
        keep_group(self, i);
    for (size_t i = 0; i < all->communicators.count; i++) {
        *MUST_ADD(&kept->communicators) = all->communicators.items[i];
        kept->communicators.items[i].peers_are_ranks = false;
    }
    keep_windows(kept, all);
    keep_remarks(self);
    self->first_sides = find_first_sides(all);
}

static void free_cut_definitions(struct cutting *self) {
    struct definitions *kept = &self->excerpt.trace.definitions;
    for (size_t i = 0; i < kept->ranks.count; i++)
        free(kept->ranks.items[i].name);
    for (size_t i = 0; i < kept->groups.count; i++)
        free(kept->groups.items[i].ranks);
    void *all[] = {
        kept->ranks.items, kept->locations.items, kept->groups.items,  kept->communicators.items,
        self->new_ranks,   self->new_locations,   self->old_locations, kept->resources[RESOURCE_WINDOW].items};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
    free(kept->remarks.items);
    free(self->has_threads);
    map_free(&self->new_peers);
    map_free(&self->first_sides);
}

/* Samples follow their threads, and are no end of anything. */
static bool find_spans(void *shared, size_t rank, struct error *error) {
    (void)error;
    const struct cutting *self = shared;
    const struct definitions *definitions = &self->source->definitions;
    const struct rank *process = &definitions->ranks.items[rank];
    for (uint32_t thread = 0; self->new_ranks[rank] != NONE && thread < process->location_count; thread++) {
        uint32_t location = process->first_location + thread;
        if (self->stage == NONE)
            *MUST_ADD(&self->kept[location].spans) =
                (struct kept_span){self->windows[rank], self->windows[rank].from_ticks, false};
        else if (definitions->locations.items[location].kind != LOCATION_SAMPLES)
            find_stage_spans(self, location);
    }
    return true;
}

static bool find_requests(void *shared, size_t rank, struct error *error) {
    (void)error;
    const struct cutting *self = shared;
    if (self->new_ranks[rank] != NONE)
        find_kept_requests(self, (uint32_t)rank);
    return true;
}

static struct cursor *open_cursor(const struct trace *trace, uint32_t location) {
    const struct cutting *self = (const struct cutting *)trace;
    return open_kept_records(self, self->old_locations[location]);
}

static uint64_t size_bytes(const struct trace *trace) {
    const struct trace *source = ((const struct cutting *)trace)->source;
    return source->size_bytes(source);
}

static void close_excerpt(struct trace *trace) {
    struct cutting *self = (struct cutting *)trace;
    for (size_t i = 0; i < self->source->definitions.locations.count; i++) {
        free(self->kept[i].spans.items);
        free(self->kept[i].requests.items);
    }
    stream_free(self->excerpt.arrows);
    store_free(&self->store);
    free_cut_definitions(self);
    vocabulary_free(&self->vocabulary);
    extras_free(&self->extras);
    map_free(&self->crossings);
    free(self->kept);
    free(self->windows);
    free(self);
}

static bool select_time(struct cutting *self, const struct analysis_options *options, struct error *error) {
    struct selection selection = options->selection;
    struct focus focus = {0};
    if (!vocabulary_init(&self->vocabulary, &self->source->definitions, &self->extras, error) ||
        !selection_focus(&selection, &self->vocabulary, &focus, error)) {
        error_prefix(error, "cannot cut %s", self->source->path);
        return false;
    }
    self->stage = focus.stage;
    self->ends_with_step = selection.first_step && selection.to_s == 0 && !selection.snapshot;
    self->windows = selection_windows(&selection, self->source, options->jobs, NULL, error);
    self->keeps_epochs = self->stage == NONE && !selection.first_step && selection.from_s == 0;
    return self->windows && workers_run(&(struct work){self->source->definitions.ranks.count, self, find_spans, NULL,
                                                       "finding the stage"},
                                        options->jobs, error);
}

static bool find_what_is_kept(struct cutting *self, struct analysis_options options, struct result *result,
                              struct error *error) {
    struct excerpt *excerpt = &self->excerpt;
    options.without_callers = options.without_waits = true;
    options.selection.needs_detail = true;
    options.observer = observe_crossings(self);
    options.memory_bytes -= self->store.budget_bytes;
    if (!select_time(self, &options, error) || !analyze(self->source, &options, result, error))
        return false;
    if (excerpt->arrows) {
        stream_finish(excerpt->arrows);
        return store_is_sound(&self->store, error);
    }
    const struct definitions *all = &self->source->definitions;
    bool good =
        workers_run(&(struct work){all->ranks.count, self, find_requests, NULL, "cutting"}, options.jobs, error);
    for (size_t i = 0; i < all->locations.count; i++)
        excerpt->foreign_records += self->kept[i].foreign_records;
    return good;
}

struct excerpt *excerpt_open(const struct trace *source, const struct analysis_options *options, bool has_arrows,
                             struct result *result, struct error *error) {
    struct cutting *self = must_allocate(1, sizeof *self);
    self->excerpt.trace = (struct trace){source->path, source->format, .open_cursor = open_cursor,
                                         .size_bytes = size_bytes, .close = close_excerpt};
    self->source = source;
    self->kept = must_allocate(source->definitions.locations.count, sizeof *self->kept);
    extras_init(&self->extras);
    store_init(&self->store, options->memory_bytes / 4, 1);
    self->excerpt.arrows = has_arrows ? stream_new(&self->store, sizeof(struct arrow)) : NULL;
    cut_definitions(self, options->selection.ranks);
    if (find_what_is_kept(self, *options, result, error))
        return &self->excerpt;
    close_excerpt(&self->excerpt.trace);
    return NULL;
}
