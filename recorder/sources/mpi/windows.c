/* The records of one-sided calls, and the accesses that are not complete yet. */
#include "recorder/sources/mpi/windows.h"

#include "formats/base/vector.h"
#include "recorder/sources/mpi/groups.h"

/* The pairs of window and target that have such accesses, as a list and as a map to their places in it. */
static VECTOR(uint64_t) busy;
static struct map busy_places;

/* The groups of the latest epochs, by window and kind. */
static struct map epoch_groups;

static uint32_t find(MPI_Win handle) {
    return resource_find(RESOURCE_WINDOW, HANDLE_KEY(handle));
}

void window_create(struct call *call, MPI_Comm comm, MPI_Win handle) {
    uint32_t window = resource_add(RESOURCE_WINDOW, HANDLE_KEY(handle), comm, "");
    record_resource(call, SLOT_FENCE, (struct operation){.resource = window});
    call_note_end(call);
    record_resource(call, SLOT_WINDOW_CREATE, (struct operation){.resource = window});
    record_resource(call, SLOT_FENCE_DONE, (struct operation){.resource = window, .code = COLLECTIVE_CREATE_HANDLE});
}

uint32_t window_forget(const MPI_Win *handle) {
    return handle ? resource_take(RESOURCE_WINDOW, HANDLE_KEY(*handle)) : NONE;
}

void window_free_begin(struct call *call, uint32_t window) {
    record_resource(call, SLOT_FENCE, (struct operation){.resource = window});
    record_resource(call, SLOT_WINDOW_FREE, (struct operation){.resource = window});
}

void window_free_end(struct call *call, uint32_t window) {
    tables_lock();
    map_take(&epoch_groups, pair_key(window, EPOCH_ACCESS));
    map_take(&epoch_groups, pair_key(window, EPOCH_EXPOSURE));
    tables_unlock();
    call_note_end(call);
    record_resource(call, SLOT_FENCE_DONE, (struct operation){.resource = window, .code = COLLECTIVE_DESTROY_HANDLE});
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

static void record_sync(struct call *call, uint32_t window, uint32_t group, unsigned level) {
    if (window == NONE || group == NONE)
        return;
    record_envelope(call, SLOT_GROUP_SYNC,
                    &(struct operation){.resource = window, .code = (uint8_t)level, .request = group});
    call_may_withdraw(call, ENVELOPE_SLOTS);
}

void epoch_open(struct call *call, MPI_Win handle, enum epoch_kind kind, MPI_Group partners) {
    uint32_t window = find(handle);
    uint32_t group = window == NONE || abi.is_down ? NONE : group_id(partners);
    tables_lock();
    map_take(&epoch_groups, pair_key(window, kind));
    bool noted = group == NONE || map_put(&epoch_groups, pair_key(window, kind), group);
    tables_unlock();
    if (!noted)
        abi_out_of_memory();
    record_sync(call, window, group, SYNC_PROCESSES);
}

void epoch_close(struct call *call, MPI_Win handle, enum epoch_kind kind) {
    uint32_t window = find(handle);
    tables_lock();
    uint32_t group = map_get(&epoch_groups, pair_key(window, kind));
    tables_unlock();
    record_sync(call, window, group, SYNC_PROCESSES | SYNC_MEMORY);
}

/* False if there is nothing to record. */
static bool record_lock(struct call *call, enum slot_kind kind, MPI_Win handle, int target, enum lock_mode mode) {
    uint32_t window = target < 0 ? NONE : find(handle);
    record_resource(call, kind,
                    (struct operation){.resource = window,
                                       .code = (uint8_t)mode,
                                       .peer = target == ALL_TARGETS ? NONE : (uint32_t)target});
    return window != NONE;
}

void window_lock(struct call *call, MPI_Win handle, int target, int lock_type) {
    if (record_lock(call, SLOT_LOCK, handle, target,
                    lock_type == MPI_LOCK_SHARED ? LOCK_MODE_SHARED : LOCK_MODE_EXCLUSIVE))
        call_may_withdraw(call, RESOURCE_SLOTS);
}

void window_unlock(struct call *call, MPI_Win handle, int target) {
    window_complete(call, handle, target);
    call_note_end(call);
    record_lock(call, SLOT_UNLOCK, handle, target, 0);
}
