/* A rank's neighbours in a communicator's topology. */
#pragma once

#include "recorder/sources/mpi/collectives.h"

struct operation moves_among_neighbours(const struct communicator *on, MPI_Comm handle, enum collective collective,
                                        struct blocks sent, struct blocks received);

/* Before a neighbourhood collective. The first on a communicator records the ranks that this one receives from. */
void neighbours_record(struct call *call, MPI_Comm handle);

/* Records them in any case, for the communicator that stands for the handle in the records. */
void neighbours_record_as(struct call *call, MPI_Comm handle, const struct communicator *on);
