/* The process's open windows and files, by handle. Any thread may call these. */
#pragma once

#include "formats/base/map.h"
#include "recorder/sources/mpi/operation.h"

/* After a call that all members of `comm` make. Gives the id, or NONE if the communicator is not known. */
uint32_t resource_add(enum resource_kind kind, uint64_t handle, MPI_Comm comm, const char *name);

/* Both give the id, or NONE. A handle is taken before it is freed; afterwards another thread may get the same one. */
uint32_t resource_find(enum resource_kind kind, uint64_t handle);
uint32_t resource_take(enum resource_kind kind, uint64_t handle);

/* A record about the window or file in `operation.resource`. Nothing is written if that is NONE. */
void record_resource(struct call *call, enum slot_kind kind, struct operation operation);
