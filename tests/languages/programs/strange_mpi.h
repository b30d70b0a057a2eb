/* An MPI whose ABI is like no other: a handle takes two registers. */
#pragma once

typedef struct {
    long kind, number;
} MPI_Comm;

int MPI_Init(int *argc, char ***argv);
int MPI_Allreduce(const long *from, long *to, int count, int type, int operation, MPI_Comm communicator);
int MPI_Finalize(void);
