/* A handle is no identity: MPI libraries give one shared handle to all operations that finished at once. Entries with
 * the same handle form a ring, oldest first, and are told apart by the address of the variable that received the
 * handle. If the program has moved it since, the oldest is taken; all of them were complete from the start. */
#include "recorder/mpi/requests.h"

#include "formats/base/map.h"
#include "formats/base/vector.h"

struct pending {
    struct operation operation;
    uint64_t handle, variable;
    uint32_t older, newer; /* in the ring; `newer` also links the free entries */
    bool has_partner;      /* the next entry of its ring ends with it */
    bool persistent, active, cancel_asked, listed_by_variable;
};

static VECTOR(struct pending) entries;
static uint32_t first_free = NONE;
static struct map oldest_by_handle, by_variable;

/* Ids that never repeat lie above those that do. */
static uint64_t next_unique_id = (uint64_t)1 << 32;

static bool join_ring(uint32_t index) {
    struct pending *entry = &entries.items[index];
    uint32_t oldest = map_get(&oldest_by_handle, entry->handle);
    if (oldest == NONE)
        return map_put(&oldest_by_handle, entry->handle, index);
    entry->newer = oldest;
    entry->older = entries.items[oldest].older;
    entries.items[entry->older].newer = index;
    entries.items[oldest].older = index;
    entry->listed_by_variable = true;
    return map_put(&by_variable, entry->variable, index);
}

/* An operation without an id gets the entry's place, so ids repeat as the program does, which compresses well. That
 * will not do when threads call at once: a start bears the time of its call's Enter, which may lie before the
 * completion that made the place free. */
static bool add(uint64_t handle, const void *variable, struct operation *operation, bool persistent) {
    tables_lock();
    uint32_t index = first_free;
    if (index != NONE)
        first_free = entries.items[index].newer;
    else if (VECTOR_RESERVE(&entries, 1))
        index = (uint32_t)entries.count++;
    if (index != NONE) {
        if (operation->request == 0)
            operation->request = abi.threads_call_at_once ? next_unique_id++ : index + 1;
        entries.items[index] = (struct pending){.operation = *operation,
                                                .handle = handle,
                                                .variable = HANDLE_KEY(variable),
                                                .older = index,
                                                .newer = index,
                                                .persistent = persistent,
                                                .active = !persistent};
    }
    bool added = index != NONE && join_ring(index);
    tables_unlock();
    if (!added)
        abi_out_of_memory();
    return added;
}

/* Needs the lock. NULL if the handle is not known. */
static struct pending *find(uint64_t handle, const void *variable) {
    uint32_t index = map_get(&oldest_by_handle, handle);
    if (index == NONE)
        return NULL;
    if (entries.items[index].newer != index) {
        uint32_t exact = map_get(&by_variable, HANDLE_KEY(variable));
        /* A program that uses one variable for all, and copies from it, gets them oldest first too. */
        if (exact != NONE && entries.items[exact].handle == handle &&
            entries.items[index].variable != HANDLE_KEY(variable))
            index = exact;
    }
    return &entries.items[index];
}

/* Needs the lock. */
static void drop(struct pending *entry) {
    uint32_t index = (uint32_t)(entry - entries.items);
    if (entry->listed_by_variable && map_get(&by_variable, entry->variable) == index)
        map_take(&by_variable, entry->variable);
    if (entry->newer == index) {
        map_take(&oldest_by_handle, entry->handle);
    } else {
        entries.items[entry->older].newer = entry->newer;
        entries.items[entry->newer].older = entry->older;
        struct map_slot *oldest = map_probe(&oldest_by_handle, entry->handle);
        oldest->value = oldest->value == index ? entry->newer : oldest->value;
    }
    entry->newer = first_free;
    first_free = index;
}

/* Gives the entry as it was, or an inactive one. A persistent request stays in the table unless `for_good`. */
static struct pending take(uint64_t handle, const void *variable, bool for_good) {
    struct pending taken = {0};
    tables_lock();
    struct pending *entry = find(handle, variable);
    if (entry) {
        taken = *entry;
        entry->active = entry->cancel_asked = false;
        if (for_good || !entry->persistent)
            drop(entry);
    }
    tables_unlock();
    return taken;
}

void request_start(struct call *call, const MPI_Request *request, struct operation operation) {
    if (add(HANDLE_KEY(*request), request, &operation, false))
        operation_start(call, &operation);
}

void request_start_both(struct call *call, const MPI_Request *request, struct operation send,
                        struct operation receive) {
    request_start(call, request, send);
    tables_lock();
    struct pending *entry = find(HANDLE_KEY(*request), request);
    if (entry)
        entry->has_partner = true;
    tables_unlock();
    request_start(call, request, receive);
}

void request_continue(const MPI_Request *request, struct operation operation) {
    add(HANDLE_KEY(*request), request, &operation, false);
}

void request_prepare(const MPI_Request *request, struct operation operation) {
    add(HANDLE_KEY(*request), request, &operation, true);
}

void requests_restart(struct call *call, int count, const MPI_Request *requests) {
    for (int i = 0; i < count; i++) {
        struct operation operation = {0};
        tables_lock();
        struct pending *entry = find(HANDLE_KEY(requests[i]), &requests[i]);
        if (entry) {
            entry->active = true;
            operation = entry->operation;
        }
        tables_unlock();
        operation_start(call, &operation);
    }
}

static void record_end(struct call *call, struct pending *entry, const MPI_Status *status) {
    int cancelled = 0;
    if (entry->cancel_asked && entry->operation.kind != OPERATION_NONE)
        abi.Test_cancelled(status, &cancelled);
    if (cancelled) {
        call_note_end(call);
        record_untimed(call->thread, SLOT_CANCELLED, 0, entry->operation.request);
    } else {
        operation_complete(call, &entry->operation, status);
    }
}

void request_finish(struct call *call, MPI_Request handle, const MPI_Request *variable, const MPI_Status *status) {
    if (handle == abi.null_request)
        return;
    struct pending entry = take(HANDLE_KEY(handle), variable, false);
    if (entry.active)
        record_end(call, &entry, status);
    if (entry.has_partner && (entry = take(HANDLE_KEY(handle), variable, false)).active)
        record_end(call, &entry, status);
}

void request_note_cancel(const MPI_Request *request) {
    tables_lock();
    struct pending *entry = request ? find(HANDLE_KEY(*request), request) : NULL;
    if (entry)
        entry->cancel_asked = true;
    tables_unlock();
}

/* This is the last that is seen of the request. A send goes out whatever happens. A receive is recorded only if it is
 * over already, since nothing else tells who sent it, or whether anyone did. */
void request_free(struct call *call, const MPI_Request *request) {
    struct pending entry = request ? take(HANDLE_KEY(*request), request, true) : (struct pending){0};
    if (entry.has_partner)
        take(HANDLE_KEY(*request), request, true);
    if (!entry.active || entry.operation.kind == OPERATION_NONE)
        return;
    MPI_Status status;
    int done = 0;
    if (entry.operation.kind != OPERATION_SEND || entry.cancel_asked)
        real.Request_get_status(*request, &done, &status);
    if (done)
        record_end(call, &entry, &status);
    else if (entry.operation.kind == OPERATION_SEND)
        operation_complete(call, &entry.operation, NULL);
}

bool pending_add_claim(uint64_t key, struct operation *operation) {
    /* The id outlives this entry, as it passes on to MPI_Imrecv's request. So it cannot be the entry's place. */
    tables_lock();
    operation->request = next_unique_id++;
    tables_unlock();
    return add(key, NULL, operation, false);
}

struct operation pending_take_claim(uint64_t key) {
    return take(key, NULL, true).operation;
}
