/* What a call that may block is about to wait for. It is written just beyond the ring's last record, where the next
 * record overwrites it (layout.h). So it takes no room in the trace, unless the call never returns. These must be the
 * last that is written before MPI is called. */
#pragma once

#include "recorder/sources/mpi/collectives.h"
#include "recorder/sources/mpi/completion.h"

void notice_receive(struct call *call, int source, int tag, MPI_Comm comm);

/* `code` is an `enum collective`, perhaps with COLLECTIVE_NEIGHBOURS. */
void notice_collective(struct call *call, MPI_Comm comm, unsigned code, uint32_t root);

/* Of a call in which all members make a communicator, a window or a file. */
void notice_creation(struct call *call, MPI_Comm comm);

void notice_fence(struct call *call, MPI_Win handle);

/* `all` is false for a call that any one of the requests ends. */
void notice_requests(struct call *call, const struct watch *watch, bool all);
