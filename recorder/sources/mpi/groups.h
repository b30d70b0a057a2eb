/* MPI's groups, as lists of ranks in MPI_COMM_WORLD. Any thread may call these. */
#pragma once

#include "recorder/sources/mpi/abi.h"

/* Adds its first `count` members to the hash. False if one belongs to another job. */
bool group_hash(MPI_Group group, int count, uint64_t *hash);

/* Its id in this process's records, which all groups of the same members share. NONE if it has none. */
uint32_t group_id(MPI_Group group);
