/* Asks MPI for the three kinds of topology. */
#include "recorder/sources/mpi/neighbours.h"

#include <stdlib.h>

#include "formats/base/map.h"
#include "formats/base/vector.h"

enum { FEW_NEIGHBOURS = 32 };

/* In the order of a collective's blocks. Any of them may be MPI_PROC_NULL. */
struct neighbours {
    int source_count, destination_count;
    int *sources, *destinations;
    int *allocated;
    int few[4 * FEW_NEIGHBOURS];
};

/* A distributed graph gives all weights too. False if memory ran out. */
static bool make_room(struct neighbours *all) {
    size_t count = (size_t)all->source_count + (size_t)all->destination_count;
    if (2 * count > LENGTH(all->few)) {
        all->allocated = calloc(2 * count, sizeof *all->allocated);
        if (!all->allocated) {
            all->source_count = all->destination_count = 0;
            abi_out_of_memory();
            return false;
        }
    }
    all->sources = all->allocated ? all->allocated : all->few;
    all->destinations = all->sources + all->source_count;
    return true;
}

/* The caller frees `allocated`. */
static void find_neighbours(struct neighbours *all, MPI_Comm handle, int rank) {
    int topology = MPI_UNDEFINED;
    int weighted = 0;
    all->source_count = all->destination_count = 0;
    all->sources = all->destinations = all->allocated = NULL;
    abi.Topo_test(handle, &topology);
    if (topology == MPI_DIST_GRAPH) {
        abi.Dist_graph_neighbors_count(handle, &all->source_count, &all->destination_count, &weighted);
        if (make_room(all)) {
            int *weights = all->destinations + all->destination_count;
            abi.Dist_graph_neighbors(handle, all->source_count, all->sources, weights, all->destination_count,
                                     all->destinations, weights + all->source_count);
        }
        return;
    }
    if (topology == MPI_CART) {
        abi.Cartdim_get(handle, &all->source_count);
        all->source_count *= 2;
    } else if (topology == MPI_GRAPH) {
        abi.Graph_neighbors_count(handle, rank, &all->source_count);
    }
    if (!make_room(all))
        return;
    if (topology == MPI_GRAPH)
        abi.Graph_neighbors(handle, rank, all->source_count, all->sources);
    for (int i = 0; topology == MPI_CART && i < all->source_count; i += 2)
        abi.Cart_shift(handle, i / 2, 1, &all->sources[i], &all->sources[i + 1]);
    all->destinations = all->sources;
    all->destination_count = all->source_count;
}

/* MPI_PROC_NULL has a block too, but that stays where it is. */
static uint64_t bytes_moved(const struct blocks *blocks, const int *ranks, int count) {
    uint64_t bytes = 0;
    int alike = 0;
    for (int i = 0; i < count; i++) {
        if (ranks[i] != MPI_PROC_NULL && blocks->count_bytes > 0)
            bytes += block_bytes(blocks, i);
        else if (ranks[i] != MPI_PROC_NULL)
            alike++;
    }
    return bytes + all_bytes(blocks, alike);
}

struct operation moves_among_neighbours(const struct communicator *on, MPI_Comm handle, enum collective collective,
                                        struct blocks sent, struct blocks received) {
    struct operation operation = moves_nothing(on, collective);
    operation.code |= COLLECTIVE_NEIGHBOURS;
    struct neighbours all;
    find_neighbours(&all, handle, on->rank);
    operation.bytes = bytes_moved(&sent, all.destinations, all.destination_count);
    operation.bytes_received = bytes_moved(&received, all.sources, all.source_count);
    free(all.allocated);
    return operation;
}

void neighbours_record_as(struct call *call, MPI_Comm handle, const struct communicator *on) {
    if (on->id == NONE)
        return;
    struct neighbours all;
    find_neighbours(&all, handle, on->rank);
    for (int i = 0; i < all.source_count; i++)
        if (all.sources[i] >= 0)
            record_envelope(call, SLOT_SOURCE,
                            &(struct operation){.communicator = on->id, .peer = (uint32_t)all.sources[i]});
    free(all.allocated);
}

void neighbours_record(struct call *call, MPI_Comm handle) {
    const struct communicator *on = communicator_find(handle);
    if (on->id != NONE && communicator_meets_neighbours(handle))
        neighbours_record_as(call, handle, on);
}
