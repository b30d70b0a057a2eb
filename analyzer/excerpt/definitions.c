/* Takes the ranks that are not selected out of the definitions. Communicators keep their numbers, and may be empty. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/excerpt/cutting.h"
#include "analyzer/match/sides.h"
#include "formats/base/must.h"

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

void cut_definitions(struct cutting *self, const bool *ranks) {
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

void free_cut_definitions(struct cutting *self) {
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
