/* Point-to-point messages. */
#pragma once

#include "formats/model/record.h"
#include "recorder/sources/mpi/operation.h"

/* A receive's record needs the status even where the program does not. */
#define NEED_STATUS(status)                                                                                            \
    MPI_Status own_status;                                                                                             \
    own_status.MPI_SOURCE = MPI_PROC_NULL;                                                                             \
    (status) = (status) == MPI_STATUS_IGNORE ? &own_status : (status)

struct operation describe_send(MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm);
struct operation describe_receive(int source, int tag, MPI_Comm comm);

/* The receiving half of MPI_Isendrecv. */
struct operation describe_paired_receive(MPI_Count count, MPI_Datatype type, int source, int tag, MPI_Comm comm);

/* For MPI_Psend_init and MPI_Precv_init, once each has succeeded. */
struct operation as_partitioned(struct operation message, MPI_Comm comm);

/* A blocking send is recorded before the call, so that one that never returns is in the trace. */
void send_now(struct call *call, MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm);

/* A blocking receive. Its status has UNFILLED_SOURCE until MPI fills it. */
struct receive {
    struct call *call;
    MPI_Comm comm;
    MPI_Status *status;
    int source_before;
    struct operation *claimed; /* by a matched probe, or NULL */
};

void receive_settle(struct call *call);

static inline void receive_begin(struct receive *receive) {
    receive->call->settle = receive_settle;
    receive->call->details = receive;
    if (receive->status) {
        receive->source_before = receive->status->MPI_SOURCE;
        receive->status->MPI_SOURCE = UNFILLED_SOURCE;
    }
}

static inline void receive_unwind(struct receive *receive) {
    if (receive->call->thread)
        call_abandon(receive->call);
}

#define RECEIVE(comm, status)                                                                                          \
    NEED_STATUS(status);                                                                                               \
    __attribute__((cleanup(receive_unwind))) struct receive receive = {&call, comm, status, 0, NULL};                  \
    receive_begin(&receive)

void receive_now(struct receive *receive, int result);

/* After a blocking probe. */
void probe_found(struct call *call, MPI_Comm comm, const MPI_Status *status);

/* A matched probe takes its message out of the queue, so that is where its receive is posted. */
void message_claim(struct call *call, MPI_Comm comm, MPI_Message message);
struct operation message_take(const MPI_Message *message);

static inline struct operation as_synchronous(struct operation send) {
    send.code = SEND_SYNCHRONOUS;
    return send;
}
