/* Point-to-point messages. */
#pragma once

#include "formats/model/record.h"
#include "recorder/mpi/operation.h"

/* A receive's record needs the status even where the program does not. */
#define NEED_STATUS(status)                                                                                            \
    MPI_Status own_status;                                                                                             \
    (status) = (status) == MPI_STATUS_IGNORE ? &own_status : (status)

struct operation describe_send(MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm);
struct operation describe_receive(int source, int tag, MPI_Comm comm);

/* The receiving half of MPI_Isendrecv. */
struct operation describe_paired_receive(MPI_Count count, MPI_Datatype type, int source, int tag, MPI_Comm comm);

/* A blocking send is recorded before the call, so that one that never returns is in the trace. */
void send_now(struct call *call, MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm);
void receive_now(struct call *call, int result, MPI_Comm comm, const MPI_Status *status);

/* After a blocking probe. */
void probe_found(struct call *call, MPI_Comm comm, const MPI_Status *status);

/* A matched probe takes its message out of the queue, so that is where its receive is posted. */
void message_claim(struct call *call, MPI_Comm comm, MPI_Message message);
struct operation message_take(const MPI_Message *message);

static inline struct operation as_synchronous(struct operation send) {
    send.code = SEND_SYNCHRONOUS;
    return send;
}
