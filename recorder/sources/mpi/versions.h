/* Evens out the versions of mpi.h. Every wrapper is built whatever the header has, since the program may run with a
 * newer MPI of the same ABI. */
#pragma once

#include <mpi.h>

/* In both ABIs, a session's handle is passed like a communicator's. */
#ifdef MPI_SESSION_NULL
#define SESSION MPI_Session
#else
#define SESSION MPI_Comm
#endif

/* Later releases of MPICH have made this argument of MPI_Pready_list const. */
#if MPI_VERSION >= 4 || (defined(OPEN_MPI) && OMPI_MAJOR_VERSION >= 5)
#define PARTITION_LIST                                                                                                 \
    __typeof__(_Generic(&PMPI_Pready_list, int (*)(int, const int *, MPI_Request) : (const int *)0, default : (int *)0))
#else
#define PARTITION_LIST const int *
#endif
