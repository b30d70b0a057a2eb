/* The records of MPI_File_* calls. */
#include "recorder/sources/mpi/files.h"

#include <fcntl.h>
#include <string.h>

/* ROMIO takes the kind of file system before a colon, as in "lustre:/scratch/out". */
static const char *path_in(const char *name) {
    size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ2");
    return size > 1 && name[size] == ':' ? name + size + 1 : name;
}

static void record_metadata(struct call *call, uint32_t file, enum file_call does) {
    uint32_t at;
    if (file < NOT_A_FILE && ring_reserve(call->thread, 2, &at)) {
        ring_put(call->thread->ring, at, SLOT_FILE_CALL, file, 0);
        ring_put(call->thread->ring, at + 1, SLOT_MORE, does, 0);
        ring_publish(call->thread->ring, at + 2);
    }
}

void path_metadata(struct call *call, const char *name, enum file_call does) {
    if (name)
        record_metadata(call, abi.host->file(AT_FDCWD, path_in(name)), does);
}

static uint32_t find(MPI_File handle) {
    return resource_find(RESOURCE_FILE, HANDLE_KEY(handle));
}

void file_metadata(struct call *call, MPI_File handle, enum file_call does) {
    record_metadata(call, find(handle), does);
}

void file_opened(struct call *call, MPI_Comm comm, const char *name, int access, MPI_File handle) {
    enum file_mode mode = access & MPI_MODE_RDONLY   ? FILE_READ_ONLY
                          : access & MPI_MODE_WRONLY ? FILE_WRITE_ONLY
                                                     : FILE_READ_WRITE;
    uint32_t file = resource_add(RESOURCE_FILE, HANDLE_KEY(handle), comm, path_in(name));
    call_note_end(call);
    record_resource(call, SLOT_FILE_OPEN, (struct operation){.resource = file, .code = (uint8_t)mode});
}

uint32_t file_forget(const MPI_File *handle) {
    return handle ? resource_take(RESOURCE_FILE, HANDLE_KEY(*handle)) : NONE;
}

void file_close(struct call *call, uint32_t file) {
    record_resource(call, SLOT_FILE_CLOSE, (struct operation){.resource = file});
}

struct operation describe_io(MPI_File handle, unsigned mode, MPI_Count count, MPI_Datatype type) {
    uint32_t file = find(handle);
    return (struct operation){.kind = file == NONE ? OPERATION_NONE : OPERATION_IO,
                              .code = (uint8_t)mode,
                              .resource = file,
                              .bytes = bytes_of(count, type)};
}

/* A file has at most one such transfer at a time on a thread, so they all have the id 0, which no request has. */
void io_begin(struct call *call, struct operation transfer) {
    operation_start(call, &transfer);
}

void io_end(struct call *call, MPI_File handle, const MPI_Status *status) {
    call_note_end(call);
    record_resource(call, SLOT_IO_DONE,
                    (struct operation){.resource = find(handle), .bytes = status ? bytes_in_status(status) : 0});
}
