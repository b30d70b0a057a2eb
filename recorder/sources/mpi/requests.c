/* The life of a request, and its records. */
#include "recorder/sources/mpi/requests.h"

#include "formats/base/vector.h"
#include "recorder/sources/mpi/communicators.h"
#include "recorder/sources/mpi/pending.h"

/* The entries of partitioned sends, by handle. They must be found while another thread's MPI_Wait holds them. */
static struct map partitioned_sends;

/* Gives the operations their ids. `second` is NULL, or what ends together with the first. */
static bool add(uint64_t handle, const void *variable, bool persistent, struct operation *first,
                struct operation *second) {
    tables_lock();
    uint32_t index = pending_new(*first, handle, variable);
    uint32_t partner = second ? pending_new(*second, handle, variable) : NONE;
    bool added = index != NONE && (!second || partner != NONE) && pending_list(index);
    if (added) {
        struct pending *entry = pending_at(index);
        entry->persistent = persistent;
        entry->active = !persistent;
        entry->partner = partner;
        first->request = entry->operation.request;
        if (second)
            second->request = pending_at(partner)->operation.request;
    }
    tables_unlock();
    if (!added)
        abi_out_of_memory();
    return added;
}

void request_start(struct call *call, const MPI_Request *request, struct operation operation) {
    if (add(HANDLE_KEY(*request), request, false, &operation, NULL))
        operation_start(call, &operation);
}

void request_start_both(struct call *call, const MPI_Request *request, struct operation send,
                        struct operation receive) {
    if (add(HANDLE_KEY(*request), request, false, &send, &receive)) {
        operation_start(call, &send);
        operation_start(call, &receive);
    }
}

void request_continue(const MPI_Request *request, struct operation operation) {
    add(HANDLE_KEY(*request), request, false, &operation, NULL);
}

void request_prepare(const MPI_Request *request, struct operation operation) {
    if (operation.kind == OPERATION_RECEIVE)
        __atomic_store_n(&abi.has_persistent_receives, true, __ATOMIC_RELAXED);
    add(HANDLE_KEY(*request), request, true, &operation, NULL);
}

void request_prepare_partitions(const MPI_Request *request, struct operation send, int partitions) {
    request_prepare(request, send);
    tables_lock();
    uint32_t index = pending_find(HANDLE_KEY(*request), request);
    bool added = index != NONE && map_put(&partitioned_sends, HANDLE_KEY(*request), index);
    if (added)
        pending_at(index)->partitions = (uint32_t)partitions;
    tables_unlock();
    if (!added)
        abi_out_of_memory();
}

void request_ready(struct call *call, MPI_Request handle, int64_t partitions) {
    struct operation send = {0};
    tables_lock();
    uint32_t index = map_get(&partitioned_sends, HANDLE_KEY(handle));
    struct pending *entry = index == NONE ? NULL : pending_at(index);
    if (entry && partitions > 0 && partitions <= entry->unready_partitions &&
        (entry->unready_partitions -= (uint32_t)partitions) == 0)
        send = entry->operation;
    tables_unlock();
    operation_start(call, &send);
}

void requests_restart(struct call *call, int count, const MPI_Request *requests) {
    for (int i = 0; i < count; i++) {
        struct operation operation = {0};
        tables_lock();
        uint32_t index = pending_find(HANDLE_KEY(requests[i]), &requests[i]);
        if (index != NONE) {
            struct pending *entry = pending_at(index);
            entry->active = true;
            entry->unready_partitions = entry->partitions;
            if (entry->partitions == 0)
                operation = entry->operation;
        }
        tables_unlock();
        operation_start(call, &operation);
    }
}

static uint32_t hold(uint64_t handle, const void *variable) {
    tables_lock();
    uint32_t index = pending_find(handle, variable);
    if (index != NONE)
        pending_unlist(index);
    tables_unlock();
    return index;
}

uint32_t request_hold(MPI_Request handle, const MPI_Request *variable) {
    return handle == abi.null_request ? NONE : hold(HANDLE_KEY(handle), variable);
}

void request_release(uint32_t held) {
    if (held == NONE)
        return;
    tables_lock();
    bool listed = pending_list(held);
    tables_unlock();
    if (!listed)
        abi_out_of_memory();
}

/* Gives the entry as it was. A persistent request stays in the table unless `for_good`. */
static struct pending take(uint32_t held, bool for_good) {
    if (held == NONE)
        return (struct pending){.partner = NONE};
    tables_lock();
    struct pending *entry = pending_at(held);
    struct pending taken = *entry;
    entry->active = entry->cancel_asked = false;
    if (for_good && partitioned_sends.count > 0 && map_get(&partitioned_sends, taken.handle) == held)
        map_take(&partitioned_sends, taken.handle);
    if (for_good || !taken.persistent)
        pending_free(held);
    tables_unlock();
    if (!for_good && taken.persistent)
        request_release(held);
    return taken;
}

static void record_end(struct call *call, struct pending *entry, const MPI_Status *status) {
    if (!entry->active || entry->operation.kind == OPERATION_NONE)
        return;
    /* Another thread may cancel a receive while this one holds it. */
    int cancelled = 0;
    if (entry->cancel_asked ||
        (abi.threads_call_at_once && entry->operation.kind == OPERATION_RECEIVE && !entry->operation.as_posted))
        abi.Test_cancelled(status, &cancelled);
    if (cancelled) {
        call_note_end(call);
        put_untimed(call->thread, SLOT_CANCELLED, 0, entry->operation.request);
    } else {
        operation_complete(call, &entry->operation, status);
    }
}

void request_finish(struct call *call, uint32_t held, const MPI_Status *status, bool was_freed) {
    while (held != NONE) {
        struct pending entry = take(held, was_freed);
        record_end(call, &entry, status);
        held = entry.partner;
    }
}

bool request_was_given_to(const MPI_Request *variable) {
    tables_lock();
    uint32_t index = pending_find(HANDLE_KEY(*variable), variable);
    bool was_given = index != NONE && pending_at(index)->variable == HANDLE_KEY(variable);
    tables_unlock();
    return was_given;
}

void request_note_cancel(const MPI_Request *request) {
    tables_lock();
    uint32_t index = request ? pending_find(HANDLE_KEY(*request), request) : NONE;
    if (index != NONE)
        pending_at(index)->cancel_asked = true;
    tables_unlock();
}

/* Whether a request is over, and how. MPICH would raise the request's error here, on the world or on MPI_COMM_SELF,
 * which MPI_Request_free does not. So it is asked only while their handlers just return, and those are never changed
 * under another thread's calls. */
static bool peek(MPI_Request request, MPI_Status *status) {
    int done = 0;
#ifdef OPEN_MPI
    real.Request_get_status(request, &done, status);
#else
    const MPI_Comm comms[] = {abi.world, abi.self};
    MPI_Errhandler handlers[LENGTH(comms)];
    if (abi.is_down || communicator_find(abi.world)->id == NONE)
        return false;
    bool may_ask = true;
    for (size_t i = 0; i < LENGTH(comms); i++) {
        abi.Comm_get_errhandler(comms[i], &handlers[i]);
        if (!abi.threads_call_at_once)
            abi.Comm_set_errhandler(comms[i], MPI_ERRORS_RETURN);
        else
            may_ask &= handlers[i] == MPI_ERRORS_RETURN;
    }
    if (may_ask)
        real.Request_get_status(request, &done, status);
    for (size_t i = 0; i < LENGTH(comms); i++) {
        if (!abi.threads_call_at_once)
            abi.Comm_set_errhandler(comms[i], handlers[i]);
        abi.Errhandler_free(&handlers[i]);
    }
#endif
    return done;
}

/* This is the last that is seen of the request. A send goes out whatever happens. A receive is recorded only if it is
 * over already, since nothing else tells who sent it, or whether anyone did. */
void request_free(struct call *call, const MPI_Request *request) {
    struct pending entry = take(request ? request_hold(*request, request) : NONE, true);
    take(entry.partner, true);
    if (!request || !entry.active || entry.operation.kind == OPERATION_NONE)
        return;
    MPI_Status status;
    if ((entry.operation.kind != OPERATION_SEND || entry.cancel_asked) && peek(*request, &status))
        record_end(call, &entry, &status);
    else if (entry.operation.kind == OPERATION_SEND)
        operation_complete(call, &entry.operation, NULL);
}

bool request_add_claim(uint64_t key, struct operation *operation) {
    /* The id passes on to MPI_Imrecv's request. */
    tables_lock();
    operation->request = pending_unique_id();
    tables_unlock();
    return add(key, NULL, false, operation, NULL);
}

struct operation request_take_claim(uint64_t key) {
    return take(hold(key, NULL), true).operation;
}
