/* One-sided communication. An epoch is two messages for each pair of ranks: the target's post goes to the origin, and
 * the origin's complete comes back. The calls from a lock to its unlock go into the window's sequence of locks. MPI may
 * wait for a post or a lock in any call of the origin that follows, so each of those is an operation. */
#include "analyzer/replay/operation_parts.h"

/* A window's state is the number of locks that the rank holds on it, above this flag. */
enum { IN_ACCESS_EPOCH = 1, ONE_LOCK = 2 };

static uint32_t state_of(const struct operations *self, uint32_t window) {
    uint32_t state = map_get(&self->window_states, window);
    return state == NONE ? 0 : state;
}

static void set_state(struct operations *self, uint32_t window, uint32_t state) {
    must_succeed(map_put(&self->window_states, window, state));
}

static uint32_t communicator_of(const struct operations *self, const struct record *record) {
    return communicator_of_resource(self->replay->definitions, RESOURCE_WINDOW, record->resource);
}

static bool is_access(const struct record *record) {
    return record->kind == RECORD_PUT || record->kind == RECORD_GET || record->kind == RECORD_ATOMIC;
}

/* Copies between a host and a device have such records too, on windows that are not MPI's. */
void count_access(const struct operations *self, struct context *context, const struct record *record) {
    if (is_access(record) && communicator_of(self, record) != NONE)
        traffic_add_access(&context->traffic, record);
}

static void tell(struct operations *self, const struct mpi_thread *thread, uint32_t window, uint32_t rank,
                 enum window_need what) {
    identify(start_operation(messages_with(self, rank, true), thread, 0), window, rank, epoch_tag(what),
             OPERATION_EPOCH);
}

/* With OPERATION_PROBE, it leaves the message for a later call. */
static void expect(struct operations *self, const struct mpi_thread *thread, uint32_t window, uint32_t rank,
                   enum window_need what, unsigned flags) {
    struct operation *receive = start_operation(messages_with(self, rank, false), thread, 0);
    identify(receive, window, rank, epoch_tag(what),
             flags | OPERATION_EPOCH | (thread->call->never_returns ? OPERATION_AWAITED : 0));
    complete(receive, thread);
    add_awaited(self, thread, AWAITED_WINDOW, (struct operation){.communicator = window, .peer = rank, .tag = what});
}

/* Only the call's name says which step of an epoch it is. */
static void add_epoch_step(struct operations *self, const struct mpi_thread *thread, const struct record *record) {
    const struct group *partners = &self->replay->definitions->groups.items[record->group];
    enum call_role role = thread->call->role;
    uint32_t window = record->resource;
    for (const uint32_t *rank = partners->ranks; rank < partners->ranks + partners->size; rank++) {
        if (role == CALL_WINDOW_POST || role == CALL_WINDOW_COMPLETE)
            tell(self, thread, window, *rank, role == CALL_WINDOW_POST ? NEEDS_POST : NEEDS_COMPLETE);
        if (role == CALL_WINDOW_START || role == CALL_WINDOW_COMPLETE)
            expect(self, thread, window, *rank, NEEDS_POST, role == CALL_WINDOW_START ? OPERATION_PROBE : 0);
        if (is_end_of_exposure(role))
            expect(self, thread, window, *rank, NEEDS_COMPLETE, 0);
    }
    if (role == CALL_WINDOW_START || role == CALL_WINDOW_COMPLETE)
        set_state(self, window, (state_of(self, window) & ~IN_ACCESS_EPOCH) | (role == CALL_WINDOW_START));
}

/* A target of NONE is all. */
static void add_lock_step(struct operations *self, const struct mpi_thread *thread, uint32_t window, uint32_t target,
                          uint16_t code) {
    struct operation *step = start_on_resource(self, thread, window, code);
    if (!step)
        return;
    step->peer = target;
    step->flags |= thread->call->never_returns ? OPERATION_AWAITED : 0;
    complete(step, thread);
    /* Whether another rank holds it is for the linker to say. */
    if (code == LOCK_EXCLUSIVE || code == LOCK_SHARED)
        add_awaited(self, thread, AWAITED_OTHER, (struct operation){0});
}

void add_window_record(struct operations *self, const struct mpi_thread *thread, uint32_t context,
                       const struct record *record) {
    uint32_t communicator = communicator_of(self, record);
    if (communicator == NONE)
        return;
    bool has_target = (record_kinds[record->kind].fields & FIELD_TARGET) && record->peer != NONE;
    uint32_t target = has_target ? rank_of_peer(self, communicator, record->peer) : NONE;
    if (record->kind == RECORD_PUT || record->kind == RECORD_ATOMIC)
        count_flow(self, context, target, record->bytes, 1);
    if (!thread->call || (has_target && target == NONE))
        return;
    uint32_t window = record->resource;
    uint32_t state = state_of(self, window);
    if (record->kind == RECORD_GROUP_SYNC) {
        if (record->group != NONE)
            add_epoch_step(self, thread, record);
    } else if (record->kind == RECORD_LOCK) {
        set_state(self, window, state + ONE_LOCK);
        add_lock_step(self, thread, window, target, record->code == LOCK_MODE_SHARED ? LOCK_SHARED : LOCK_EXCLUSIVE);
    } else if (record->kind == RECORD_UNLOCK) {
        set_state(self, window, state < ONE_LOCK ? state : state - ONE_LOCK);
        add_lock_step(self, thread, window, target, LOCK_RELEASE);
    } else if (state >= ONE_LOCK) {
        add_lock_step(self, thread, window, target, LOCK_USE);
    } else if (state == IN_ACCESS_EPOCH && has_target) {
        expect(self, thread, window, target, NEEDS_POST, OPERATION_PROBE);
    }
}
