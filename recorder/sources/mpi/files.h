/* MPI-IO. A transfer's first record has the bytes that were asked for, and its second those that were moved. */
#pragma once

#include "formats/model/record.h"
#include "recorder/sources/mpi/resources.h"

/* Before a call that moves no data and involves no other rank, or an open: which file it is about. */
void path_metadata(struct call *call, const char *name, enum file_call does);
void file_metadata(struct call *call, MPI_File handle, enum file_call does);

void file_opened(struct call *call, MPI_Comm comm, const char *name, int access, MPI_File handle);
uint32_t file_forget(const MPI_File *handle);

/* Before MPI's call, so that one which never returns is in the trace. */
void file_close(struct call *call, uint32_t file);

/* `mode` is made of `enum io_mode`. */
struct operation describe_io(MPI_File handle, unsigned mode, MPI_Count count, MPI_Datatype type);

/* Of MPI_File_sync, MPI_File_set_view and the other calls in which all members agree on a file's state. OTF2 has this
 * one mode for synchronising a file. */
static inline struct operation describe_flush(MPI_File handle) {
    return describe_io(handle, IO_FLUSH | IO_COLLECTIVE, 0, abi.byte);
}

/* A blocking transfer, or the two halves of a split collective one. Without a status, no byte was moved. */
void io_begin(struct call *call, struct operation transfer);
void io_end(struct call *call, MPI_File handle, const MPI_Status *status);
