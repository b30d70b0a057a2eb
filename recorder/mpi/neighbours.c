/* Asks MPI for the three kinds of topology. */
#include "recorder/mpi/neighbours.h"

#include <errno.h>
#include <stdlib.h>

#include "formats/base/map.h"

/* In a grid that is not periodic, the neighbours beyond the edge have blocks too, but those stay where they are. */
static void add_grid_neighbours(struct operation *operation, MPI_Comm handle, const struct blocks *sent,
                                const struct blocks *received) {
    int dimensions = 0;
    abi.Cartdim_get(handle, &dimensions);
    for (int dimension = 0; dimension < dimensions; dimension++) {
        int neighbours[2];
        abi.Cart_shift(handle, dimension, 1, &neighbours[0], &neighbours[1]);
        for (int side = 0; side < 2; side++) {
            if (neighbours[side] != MPI_PROC_NULL) {
                operation->bytes += block_bytes(sent, 2 * dimension + side);
                operation->bytes_received += block_bytes(received, 2 * dimension + side);
            }
        }
    }
}

static int count_sources(MPI_Comm handle, int topology, int rank, int *destinations) {
    int count = 0;
    int weighted = 0;
    if (topology == MPI_CART) {
        abi.Cartdim_get(handle, &count);
        count *= 2;
    } else if (topology == MPI_DIST_GRAPH) {
        abi.Dist_graph_neighbors_count(handle, &count, destinations, &weighted);
    } else if (topology == MPI_GRAPH) {
        abi.Graph_neighbors_count(handle, rank, &count);
        *destinations = count;
    }
    return count;
}

struct operation moves_among_neighbours(const struct communicator *on, MPI_Comm handle, enum collective collective,
                                        struct blocks sent, struct blocks received) {
    struct operation operation = moves_nothing(on, collective);
    operation.code |= COLLECTIVE_NEIGHBOURS;
    int topology = MPI_UNDEFINED;
    abi.Topo_test(handle, &topology);
    if (topology == MPI_CART) {
        add_grid_neighbours(&operation, handle, &sent, &received);
        return operation;
    }
    int destinations = 0;
    int sources = count_sources(handle, topology, on->rank, &destinations);
    operation.bytes = all_bytes(&sent, destinations);
    operation.bytes_received = all_bytes(&received, sources);
    return operation;
}

void neighbours_record_as(struct call *call, MPI_Comm handle, const struct communicator *on) {
    if (on->id == NONE)
        return;
    int topology = MPI_UNDEFINED;
    int destinations = 0;
    abi.Topo_test(handle, &topology);
    int count = count_sources(handle, topology, on->rank, &destinations);
    if (count <= 0)
        return;
    /* A distributed graph gives the destinations and all weights too. */
    int saved_errno = errno;
    int *sources = calloc(2 * ((size_t)count + (size_t)destinations) + 1, sizeof *sources);
    errno = saved_errno;
    if (!sources) {
        abi_out_of_memory();
        return;
    }
    int *others = sources + 2 * (size_t)count;
    if (topology == MPI_DIST_GRAPH)
        abi.Dist_graph_neighbors(handle, count, sources, sources + count, destinations, others, others + destinations);
    else if (topology == MPI_GRAPH)
        abi.Graph_neighbors(handle, on->rank, count, sources);
    for (int i = 0; topology == MPI_CART && i < count; i += 2)
        abi.Cart_shift(handle, i / 2, 1, &sources[i], &sources[i + 1]);
    for (int i = 0; i < count; i++)
        if (sources[i] >= 0)
            record_envelope(call, SLOT_SOURCE,
                            &(struct operation){.communicator = on->id, .peer = (uint32_t)sources[i]});
    free(sources);
}

void neighbours_record(struct call *call, MPI_Comm handle) {
    const struct communicator *on = communicator_find(handle);
    if (on->id != NONE && communicator_meets_neighbours(handle))
        neighbours_record_as(call, handle, on);
}
