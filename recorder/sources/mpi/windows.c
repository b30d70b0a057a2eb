/* The records of one-sided calls, and the accesses that are not complete yet. */
#include "recorder/sources/mpi/windows.h"

#include "formats/base/vector.h"

/* The pairs of window and target that have such accesses, as a list and as a map to their places in it. */
static VECTOR(uint64_t) busy;
static struct map busy_places;

static uint32_t find(MPI_Win handle) {
    return resource_find(RESOURCE_WINDOW, HANDLE_KEY(handle));
}

void window_create(struct call *call, MPI_Comm comm, MPI_Win handle) {
    uint32_t window = resource_add(RESOURCE_WINDOW, HANDLE_KEY(handle), comm, "");
    call_note_end(call);
    record_resource(call, SLOT_WINDOW_CREATE, (struct operation){.resource = window});
}

uint32_t window_forget(const MPI_Win *handle) {
    return handle ? resource_take(RESOURCE_WINDOW, HANDLE_KEY(*handle)) : NONE;
}

void window_freed(struct call *call, uint32_t window) {
    call_note_end(call);
    record_resource(call, SLOT_WINDOW_FREE, (struct operation){.resource = window});
}

static void record_access(struct call *call, enum slot_kind kind, MPI_Win handle, int target, struct operation access) {
    access.resource = find(handle);
    if (target < 0 || access.resource == NONE)
        return;
    access.request = access.peer = (uint32_t)target;
    record_resource(call, kind, access);
    uint64_t key = pair_key(access.resource, access.peer);
    tables_lock();
    bool noted = map_get(&busy_places, key) != NONE;
    if (!noted && (noted = VECTOR_RESERVE(&busy, 1) && map_put(&busy_places, key, (uint32_t)busy.count)))
        busy.items[busy.count++] = key;
    tables_unlock();
    if (!noted)
        abi_out_of_memory();
}

void window_access(struct call *call, enum slot_kind kind, MPI_Win handle, int target, uint64_t bytes) {
    record_access(call, kind, handle, target, (struct operation){.bytes = bytes});
}

void window_atomic(struct call *call, MPI_Win handle, int target, enum atomic_mode mode, uint64_t sent,
                   uint64_t received) {
    record_access(call, SLOT_ATOMIC, handle, target,
                  (struct operation){.code = (uint8_t)mode, .bytes = sent, .bytes_received = received});
}

/* Needs the lock. The last pair takes the place of this one. */
static void complete_at(struct call *call, uint32_t place) {
    uint64_t key = busy.items[place];
    busy.items[place] = busy.items[--busy.count];
    map_probe(&busy_places, busy.items[place])->value = place;
    map_take(&busy_places, key);
    call_note_end(call);
    record_resource(call, SLOT_ACCESS_DONE,
                    (struct operation){.resource = (uint32_t)(key >> 32), .request = (uint32_t)key});
}

void window_complete(struct call *call, MPI_Win handle, int target) {
    uint32_t window = find(handle);
    tables_lock();
    uint32_t place = map_get(&busy_places, pair_key(window, (uint32_t)target));
    if (place != NONE)
        complete_at(call, place);
    for (place = (uint32_t)busy.count; target == ALL_TARGETS && place-- > 0;)
        if (busy.items[place] >> 32 == window)
            complete_at(call, place);
    tables_unlock();
}

void window_fence_begin(struct call *call, MPI_Win handle) {
    record_resource(call, SLOT_FENCE, (struct operation){.resource = find(handle)});
}

void window_fence_end(struct call *call, MPI_Win handle) {
    window_complete(call, handle, ALL_TARGETS);
    call_note_end(call);
    record_resource(call, SLOT_FENCE_DONE, (struct operation){.resource = find(handle), .code = COLLECTIVE_BARRIER});
}

static void record_lock(struct call *call, enum slot_kind kind, MPI_Win handle, int target, enum lock_mode mode) {
    if (target >= 0)
        record_resource(call, kind,
                        (struct operation){.resource = find(handle),
                                           .code = (uint8_t)mode,
                                           .peer = target == ALL_TARGETS ? NONE : (uint32_t)target});
}

void window_lock(struct call *call, MPI_Win handle, int target, int lock_type) {
    record_lock(call, SLOT_LOCK, handle, target, lock_type == MPI_LOCK_SHARED ? LOCK_MODE_SHARED : LOCK_MODE_EXCLUSIVE);
}

void window_unlock(struct call *call, MPI_Win handle, int target) {
    window_complete(call, handle, target);
    call_note_end(call);
    record_lock(call, SLOT_UNLOCK, handle, target, 0);
}
