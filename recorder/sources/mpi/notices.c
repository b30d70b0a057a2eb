/* Notices as slots. */
#include "recorder/sources/mpi/notices.h"

#include "recorder/sources/mpi/messages.h"
#include "recorder/sources/mpi/pending.h"
#include "recorder/sources/mpi/resources.h"

enum {
    /* Requests beyond these go unnamed. A loop over MPI_Waitany would pay for all of them in each call. */
    MOST_OF_ALL = 512,
    MOST_OF_ANY = 64,
    /* The record that follows must fit too, or it would not overwrite the notice. */
    SPARE_SLOTS = 8,
};

struct notice {
    struct ring *ring;
    uint32_t head, at;
};

static inline bool notice_begin(struct notice *notice, struct call *call, uint32_t most_records) {
    if (call->is_nested || !ring_reserve(call->thread, 1 + ENVELOPE_SLOTS * most_records + SPARE_SLOTS, &notice->head))
        return false;
    notice->ring = call->thread->ring;
    notice->at = notice->head + 1;
    return true;
}

static inline void notice_add(struct notice *notice, enum slot_kind kind, const struct operation *operation) {
    notice->at = put_envelope(notice->ring, notice->at, kind, operation);
}

static inline void notice_end(const struct notice *notice) {
    struct ring *ring = notice->ring;
    __atomic_store_n(&ring->slots.values[notice->head], ring->state.first_slot + notice->head, __ATOMIC_RELAXED);
    __atomic_store_n(&ring->slots.tags[notice->head], slot_tag(SLOT_NOTICE, notice->at - notice->head),
                     __ATOMIC_RELEASE);
}

static inline void notice_one(struct call *call, enum slot_kind kind, struct operation operation) {
    struct notice notice;
    if (notice_begin(&notice, call, 1)) {
        notice_add(&notice, kind, &operation);
        notice_end(&notice);
    }
}

void notice_receive(struct call *call, int source, int tag, MPI_Comm comm) {
    if (source != MPI_PROC_NULL)
        notice_one(call, SLOT_AWAITS_RECV, describe_receive(source, tag, comm));
}

void notice_collective(struct call *call, MPI_Comm comm, unsigned code, uint32_t root) {
    notice_one(call, SLOT_AWAITS_COLLECTIVE,
               (struct operation){.communicator = communicator_find(comm)->id, .code = (uint8_t)code, .peer = root});
}

void notice_creation(struct call *call, MPI_Comm comm) {
    notice_collective(call, comm, COLLECTIVE_CREATE_HANDLE, ROOT_NONE);
}

void notice_fence(struct call *call, MPI_Win handle) {
    notice_one(call, SLOT_AWAITS_FENCE,
               (struct operation){.resource = resource_find(RESOURCE_WINDOW, HANDLE_KEY(handle))});
}

/* Gives the number of records that it added: at most two. Needs the lock. */
static uint32_t add_request(struct notice *notice, const struct watch *watch, int place) {
    static const uint8_t kinds[] = {[OPERATION_NONE] = SLOT_AWAITS_OTHER,
                                    [OPERATION_SEND] = SLOT_AWAITS_SEND,
                                    [OPERATION_RECEIVE] = SLOT_AWAITS_RECV,
                                    [OPERATION_COLLECTIVE] = SLOT_AWAITS_ICOLLECTIVE,
                                    [OPERATION_IO] = SLOT_AWAITS_OTHER};
    const struct watched *request = &watch->requests[place];
    if (request->handle == abi.null_request)
        return 0;
    uint32_t index =
        watch->holds_all ? request->held : pending_find(HANDLE_KEY(request->handle), &watch->variables[place]);
    if (index == NONE) {
        notice_add(notice, SLOT_AWAITS_OTHER, &(struct operation){0});
        return 1;
    }
    uint32_t added = 0;
    for (; index != NONE && pending_at(index)->active; index = pending_at(index)->partner, added++)
        notice_add(notice, kinds[pending_at(index)->operation.kind], &pending_at(index)->operation);
    return added;
}

void notice_requests(struct call *call, const struct watch *watch, bool all) {
    uint32_t most = all ? MOST_OF_ALL : MOST_OF_ANY;
    most = (uint32_t)watch->count < most ? (uint32_t)watch->count : most;
    struct notice notice;
    if (!notice_begin(&notice, call, 2 * most + 1))
        return;
    int place = 0;
    tables_lock();
    for (uint32_t named = 0; place < watch->count && named < most; place++)
        named += add_request(&notice, watch, place) > 0;
    tables_unlock();
    if (place < watch->count)
        notice_add(&notice, SLOT_AWAITS_OTHER, &(struct operation){0});
    notice_end(&notice);
}
