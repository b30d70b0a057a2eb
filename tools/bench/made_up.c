/* Ranks, and the way to the disk. */
#include "tools/bench/made_up.h"

#include <stdio.h>

#include "formats/base/must.h"
#include "formats/base/workers.h"
#include "formats/trace/rewrite.h"

struct trace made_up_trace(uint32_t rank_count, struct cursor *(*open_cursor)(const struct trace *, uint32_t)) {
    struct definitions all = {
        .ticks_per_second = 1000000000, .creator = must_copy("spur generator"), .mpi_rank_count = rank_count};
    struct group world = {must_allocate(rank_count, sizeof(uint32_t)), rank_count};
    for (uint32_t rank = 0; rank < rank_count; rank++) {
        world.ranks[rank] = rank;
        *MUST_ADD(&all.ranks) =
            (struct rank){must_format("node%u", rank / 128), must_copy("halo"), rank, .location_count = 1};
        *MUST_ADD(&all.locations) = (struct location){rank, must_copy("main"), LOCATION_THREAD, rank, .sampled = NONE};
    }
    *MUST_ADD(&all.groups) = world;
    *MUST_ADD(&all.communicators) = (struct communicator){must_copy(WORLD_NAME), 0, NONE, NONE, false};
    return (struct trace){.definitions = all, .open_cursor = open_cursor};
}

int write_made_up(struct trace *trace, const char *folder) {
    struct error error;
    bool good = rewrite_trace(trace, folder, &(struct seal_options){.jobs = available_cores()}, &error);
    if (!good)
        fprintf(stderr, "%s\n", error.message);
    definitions_free(&trace->definitions);
    return !good;
}
