/* The lock, samples, and what a fork or an unload means for call paths. */
#include "recorder/stacks/stacks.h"

#include "recorder/stacks/python.h"
#include "recorder/stacks/tree.h"

uint32_t stacks_unloads, stacks_loader_users;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static THREAD_LOCAL bool is_held_for_fork;
static bool is_any_in_fork;

bool stacks_lock(void) {
    return !is_held_for_fork && lock_within(&lock, 2);
}

bool stacks_may_block(void) {
    return __atomic_load_n(&is_any_in_fork, __ATOMIC_RELAXED) ||
           __atomic_load_n(&stacks_loader_users, __ATOMIC_RELAXED);
}

bool stacks_lock_if_safe(void) {
    enum { ATTEMPTS = 2000, STEP_NS = 1000000 };
    for (int attempt = 0; attempt < ATTEMPTS && !stacks_may_block(); attempt++) {
        uint64_t due_ns = clock_ns(CLOCK_REALTIME) + STEP_NS;
        if (pthread_mutex_timedlock(
                &lock, &(struct timespec){(time_t)(due_ns / 1000000000), (long)(due_ns % 1000000000)}) == 0)
            return true;
    }
    return false;
}

void stacks_unlock(void) {
    pthread_mutex_unlock(&lock);
}

uint32_t stacks_node_of_sample(const struct sample *sample, struct path_room room, enum urgency *urgency) {
    static struct call_path path;
    if (!stacks_lock())
        return NONE;
    bool has_python = false;
    *urgency = unwind_sample(sample, &path);
    uint32_t node = tree_node_of(&path, 0, sample->thread, false, room, &has_python);
    *urgency = has_python ? NEEDS_HASTE : *urgency;
    stacks_unlock();
    return node;
}

void stacks_define(void) {
    pthread_mutex_lock(&lock);
    tree_define();
    stacks_unlock();
}

void stacks_survey(void) {
    if (!stacks_lock())
        return;
    modules_hold(NULL, NULL);
    stacks_unlock();
}

bool stacks_with_code_at(uintptr_t address, code_task *task, void *data) {
    if (!stacks_lock())
        return false;
    modules_hold(NULL, NULL);
    const struct module *module = module_at(address, clock_ns(CLOCK_MONOTONIC));
    if (!module && modules_end_inheritance()) {
        modules_hold(NULL, NULL);
        module = module_at(address, clock_ns(CLOCK_MONOTONIC));
    }
    task(module ? &(struct loaded_code){module->path, module->identity.text, &module->loaded} : NULL, data);
    stacks_unlock();
    return true;
}

void stacks_note_unload(void) {
    __atomic_add_fetch(&stacks_unloads, 1, __ATOMIC_ACQ_REL);
    modules_end_inheritance();
}

/* A child must not inherit a lock of the loader's that spur holds. */
void stacks_forks(enum fork_moment moment) {
    if (moment == FORK_COMES) {
        if ((is_held_for_fork = stacks_lock()))
            __atomic_store_n(&is_any_in_fork, true, __ATOMIC_RELAXED);
        return;
    }
    bool was_held = is_held_for_fork;
    is_held_for_fork = false;
    if (was_held || moment != FORK_IN_PARENT)
        __atomic_store_n(&is_any_in_fork, false, __ATOMIC_RELAXED);
    if (moment == FORK_IN_PARENT) {
        if (was_held)
            stacks_unlock();
        return;
    }
    if (was_held || pthread_mutex_trylock(&lock) == 0) {
        stacks_unlock();
    } else {
        pthread_mutex_init(&lock, NULL);
        modules_abandon();
        python_abandon();
    }
    stacks_loader_users = 0;
    modules_inherit();
    unwind_forget();
    tree_restart();
}
