/* Windows and files get their identity from their communicator, as derived communicators do. */
#include "recorder/sources/mpi/resources.h"

#include <string.h>

#include "recorder/sources/mpi/communicators.h"

static struct map ids[RESOURCE_KIND_COUNT];
static uint32_t window_count;

static uint32_t define_window(const char *name, uint32_t communicator, uint64_t identity) {
    abi.host->define(&(struct entry){.kind = ENTRY_RESOURCE,
                                     .resource = {RESOURCE_WINDOW, window_count, communicator, identity},
                                     .text = name,
                                     .text_bytes = strlen(name)});
    return window_count++;
}

uint32_t resource_add(enum resource_kind kind, uint64_t handle, MPI_Comm comm, const char *name) {
    uint32_t communicator = communicator_find(comm)->id;
    if (communicator == NONE) {
        resource_take(kind, handle);
        return NONE;
    }
    uint64_t identity = communicator_next_identity(comm);
    tables_lock();
    uint32_t id = kind == RESOURCE_FILE ? abi.host->mpi_file(name, communicator, identity)
                                        : define_window(name, communicator, identity);
    bool added = id == NONE || map_put(&ids[kind], handle, id);
    tables_unlock();
    if (!added)
        abi_out_of_memory();
    return id;
}

uint32_t resource_find(enum resource_kind kind, uint64_t handle) {
    tables_lock();
    uint32_t id = map_get(&ids[kind], handle);
    tables_unlock();
    return id;
}

uint32_t resource_take(enum resource_kind kind, uint64_t handle) {
    tables_lock();
    uint32_t id = map_take(&ids[kind], handle);
    tables_unlock();
    return id;
}

void record_resource(struct call *call, enum slot_kind kind, struct operation operation) {
    if (operation.resource != NONE)
        record_operation(call, kind, &operation);
}
