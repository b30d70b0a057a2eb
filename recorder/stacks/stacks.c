/* The lock, samples, and what a fork or an unload means for call paths. */
#include "recorder/stacks/stacks.h"

#include "recorder/stacks/python.h"
#include "recorder/stacks/tree.h"

uint32_t stacks_unloads;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static THREAD_LOCAL bool is_held_for_fork;

bool stacks_lock(void) {
    return !is_held_for_fork && lock_within(&lock, 2);
}

void stacks_unlock(void) {
    pthread_mutex_unlock(&lock);
}

uint32_t stacks_node_of_sample(const struct sample *sample, enum urgency *urgency) {
    static struct call_path path;
    if (!stacks_lock())
        return NONE;
    bool has_python = false;
    *urgency = unwind_sample(sample, &path);
    uint32_t node = tree_node_of(&path, 0, sample->thread, false, &has_python);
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
        is_held_for_fork = stacks_lock();
        return;
    }
    bool was_held = is_held_for_fork;
    is_held_for_fork = false;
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
    modules_inherit();
    unwind_forget();
    tree_restart();
}
