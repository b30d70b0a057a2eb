/* The records of MPI_File_* calls. */
#include "recorder/sources/mpi/files.h"

static uint32_t find(MPI_File handle) {
    return resource_find(RESOURCE_FILE, HANDLE_KEY(handle));
}

void file_opened(struct call *call, MPI_Comm comm, const char *name, int access, MPI_File handle) {
    enum file_mode mode = access & MPI_MODE_RDONLY   ? FILE_READ_ONLY
                          : access & MPI_MODE_WRONLY ? FILE_WRITE_ONLY
                                                     : FILE_READ_WRITE;
    uint32_t file = resource_add(RESOURCE_FILE, HANDLE_KEY(handle), comm, name);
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
