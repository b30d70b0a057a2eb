/* Passes calls on between the core and the sources for threads, and takes the session's lock for them. */
#include "recorder/core/tracks.h"

#include "recorder/core/definitions.h"
#include "recorder/core/pauses.h"
#include "recorder/core/schedules.h"
#include "recorder/stacks/stacks.h"

static const struct track_hooks *source;

static const struct track_hooks *hooks(void) {
    return __atomic_load_n(&source, __ATOMIC_ACQUIRE);
}

void tracks_write_held(void) {
    if (hooks())
        hooks()->write_held();
}

uint64_t tracks_first_ticks(void) {
    return hooks() ? hooks()->first_ticks() : 0;
}

void tracks_write_all(bool is_ending) {
    if (hooks())
        hooks()->write_all(is_ending);
}

bool tracks_are_followed(void) {
    return hooks() != NULL;
}

bool tracks_end_later(void) {
    return hooks() && hooks()->ends_later();
}

static void attach(const struct track_hooks *given) {
    __atomic_store_n(&source, given, __ATOMIC_RELEASE);
}

static bool uses_counter(void) {
    return session.use_counter;
}

static bool is_in_mpi(void) {
    const struct recorder_thread *thread = thread_if_attached();
    return thread && pauses_is_in_mpi(thread);
}

static struct recorder_thread *open_shared(void) {
    pthread_mutex_lock(&session.lock);
    struct recorder_thread *shared = threads_open_shared();
    pthread_mutex_unlock(&session.lock);
    return shared;
}

static uint32_t claim_shared(struct recorder_thread *shared) {
    pthread_mutex_lock(&session.lock);
    uint32_t system_id = threads_claim_shared(shared);
    pthread_mutex_unlock(&session.lock);
    return system_id;
}

static void close_shared(struct recorder_thread *shared) {
    pthread_mutex_lock(&session.lock);
    threads_close_shared(shared);
    pthread_mutex_unlock(&session.lock);
}

static uint32_t construct(const struct construct_site *site) {
    pthread_mutex_lock(&session.lock);
    uint32_t id = region_define_construct(site);
    pthread_mutex_unlock(&session.lock);
    return id;
}

const struct tracks_host tracks_host = {
    .attach = attach,
    .uses_counter = uses_counter,
    .is_in_mpi = is_in_mpi,
    .has_helper = helpers_have_thread,
    .may_block = stacks_may_block,
    .loader_users = &stacks_loader_users,
    .pauses = &all_pauses,
    .open_shared = open_shared,
    .claim_shared = claim_shared,
    .close_shared = close_shared,
    .flush_other = threads_flush_other,
    .construct = construct,
    .with_code_at = stacks_with_code_at,
    .caller_beyond = stacks_caller_beyond,
    .meet_thread = schedules_meet_thread,
    .attach_quietly = thread_attach_quietly,
};
