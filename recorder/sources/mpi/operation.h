/* A send, receive, collective or transfer, and the records of its start and its completion. */
#pragma once

#include "recorder/sources/mpi/call.h"

enum operation_kind { OPERATION_NONE, OPERATION_SEND, OPERATION_RECEIVE, OPERATION_COLLECTIVE, OPERATION_IO };

/* All zeroes is an operation that leaves no record, such as a send to MPI_PROC_NULL. */
struct operation {
    uint8_t kind;
    bool as_posted; /* a receive whose status says nothing */
    uint8_t code;   /* which collective, or the mode of a record */
    union {
        uint32_t communicator;
        uint32_t resource;
    };
    uint32_t peer; /* or the root */
    uint32_t tag;
    uint64_t bytes, bytes_received;
    uint64_t request; /* its id in the records */
};

/* Of a blocking send or receive, and of a record about a window or a file. */
enum { MESSAGE_SLOTS = 2, RESOURCE_SLOTS = 4 };

/* Writes a record of several slots. `kind` says whether the request is one of them. */
void record_message(struct call *call, enum slot_kind kind, const struct operation *operation);
void record_operation(struct call *call, enum slot_kind kind, const struct operation *operation);
void record_envelope(struct call *call, enum slot_kind kind, const struct operation *operation);

/* Puts the slots of such a record without publishing them, and gives the place after them. */
static inline uint32_t put_envelope(struct ring *ring, uint32_t at, enum slot_kind kind,
                                    const struct operation *operation) {
    ring_put(ring, at, kind, operation->communicator, operation->request);
    ring_put(ring, at + 1, SLOT_MORE, operation->code, (uint64_t)operation->peer << 32 | operation->tag);
    return at + ENVELOPE_SLOTS;
}

/* Fills in who really sent how much. False if the status describes no message. */
bool operation_take_status(struct operation *operation, const MPI_Status *status);

/* For operations that have a request. */
void operation_start(struct call *call, const struct operation *operation);
void operation_complete(struct call *call, struct operation *operation, const MPI_Status *status);
