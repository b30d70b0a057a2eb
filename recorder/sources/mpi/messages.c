/* Sends, receives and matched probes. */
#include "recorder/sources/mpi/messages.h"

#include "formats/base/map.h"
#include "recorder/sources/mpi/communicators.h"
#include "recorder/sources/mpi/requests.h"

struct operation describe_send(MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm) {
    const struct communicator *on = communicator_find(comm);
    /* MPI_PROC_NULL sends nothing, and neither does a call that MPI is about to refuse. */
    if (dest < 0 || tag < 0 || count < 0 || (count > 0 && !is_type(type)) || comm == abi.null_communicator ||
        (on->size > 0 && dest >= communicator_peer_count(on)))
        return (struct operation){0};
    return (struct operation){.kind = OPERATION_SEND,
                              .communicator = on->id,
                              .peer = (uint32_t)dest,
                              .tag = (uint32_t)tag,
                              .bytes = bytes_of(count, type)};
}

struct operation describe_receive(int source, int tag, MPI_Comm comm) {
    if (source == MPI_PROC_NULL)
        return (struct operation){0};
    return (struct operation){.kind = OPERATION_RECEIVE,
                              .communicator = communicator_find(comm)->id,
                              .peer = source < 0 ? NONE : (uint32_t)source,
                              .tag = tag < 0 ? NONE : (uint32_t)tag};
}

struct operation describe_paired_receive(MPI_Count count, MPI_Datatype type, int source, int tag, MPI_Comm comm) {
#ifdef MPICH
    /* MPICH leaves this request's status unset. So it is recorded as it was posted, and a wildcard not at all. */
    struct operation receive = describe_send(count, type, source, tag, comm);
    receive.kind = receive.kind == OPERATION_NONE ? OPERATION_NONE : OPERATION_RECEIVE;
    receive.as_posted = true;
    return receive;
#else
    (void)count, (void)type;
    return describe_receive(source, tag, comm);
#endif
}

struct operation as_partitioned(struct operation message, MPI_Comm comm) {
    if (message.kind != OPERATION_NONE)
        message.communicator =
            communicator_for_partitioned(comm, message.kind == OPERATION_SEND, message.peer, message.tag);
    return message;
}

void send_now(struct call *call, MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm) {
    struct operation send = describe_send(count, type, dest, tag, comm);
    if (send.kind == OPERATION_NONE)
        return;
    record_message(call, SLOT_SEND, &send);
    call_may_withdraw(call, MESSAGE_SLOTS);
}

void receive_now(struct receive *receive, int result) {
    struct call *call = receive->call;
    MPI_Status *status = receive->status;
    bool is_filled = status && status->MPI_SOURCE != UNFILLED_SOURCE;
    if (status && !is_filled)
        status->MPI_SOURCE = receive->source_before;
    if (!is_filled || !message_arrived(result)) {
        if (result != MPI_SUCCESS)
            call_withdraw(call);
        return;
    }
    call->tentative_slot = 0;
    if (receive->claimed) {
        operation_complete(call, receive->claimed, status);
        return;
    }
    call_note_end(call);
    struct operation operation = {.communicator = communicator_find(receive->comm)->id};
    if (operation_take_status(&operation, status))
        record_message(call, SLOT_RECV, &operation);
}

void receive_settle(struct call *call) {
    receive_now(call->details, MPI_SUCCESS);
}

void probe_found(struct call *call, MPI_Comm comm, const MPI_Status *status) {
    if (status->MPI_SOURCE < 0)
        return;
    struct operation found = describe_receive(status->MPI_SOURCE, status->MPI_TAG, comm);
    call_note_end(call);
    record_envelope(call, SLOT_PROBED, &found);
}

/* Messages share the table of requests. Flipping this bit gives a key that is no handle in any ABI. */
static uint64_t message_key(MPI_Message message) {
    return HANDLE_KEY(message) ^ (uint64_t)1 << 62;
}

void message_claim(struct call *call, MPI_Comm comm, MPI_Message message) {
    if (message == abi.no_process_message)
        return;
    struct operation receive = describe_receive(MPI_ANY_SOURCE, MPI_ANY_TAG, comm);
    if (request_add_claim(message_key(message), &receive))
        operation_start(call, &receive);
}

struct operation message_take(const MPI_Message *message) {
    return message ? request_take_claim(message_key(*message)) : (struct operation){0};
}
