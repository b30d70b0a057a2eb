/* What the parts of the recording of -finstrument-functions share. Each thread has all of it for itself. */
#pragma once

#include "formats/base/error.h"
#include "formats/base/map.h"
#include "formats/base/vector.h"
#include "recorder/core/host.h"
#include "recorder/loading/originals.h"

struct function {
    uintptr_t address;
    uint32_t region;        /* 0 if it is left out */
    uint32_t unloads;       /* the host's `unloads` when the region was looked up */
    uint32_t depth;         /* how many of its calls are open */
    uint32_t return_offset; /* where its return address last lay, above its stack pointer */
    bool is_throttled;
    /* The calls that were timed since it was last judged. */
    uint32_t trial_calls;
    uint64_t trial_ticks;
    struct clock_pair trial_start;
    uint64_t count_slots[2]; /* the thread's slots in which it last counted outermost and recursive calls */
};

/* What is known of its host is copied, since each look at another frame would hold the hooks up. */
struct function_frame {
    uint32_t function;
    uint32_t host; /* the frame that this one is inlined in, or itself */
    uintptr_t address;
    uintptr_t stack_pointer, host_stack_pointer;
    uintptr_t hook_site, host_hook_site; /* return addresses of the hook */
    uintptr_t call_site;                 /* that of the host */
    uint64_t begin_ticks;                /* 0 unless it has an Enter */
};

struct loaded_object {
    const void *headers;
    uint32_t unloads;
    char *path, *identity;
};

struct function_thread {
    struct recorder_thread **recorder;
    const uint32_t *unloads; /* the host's */
    VECTOR(struct function) functions;
    struct map by_address;
    VECTOR(struct function_frame) frames;
    VECTOR(struct loaded_object) objects;
    uintptr_t stack_begin, stack_end;         /* outside these, frames cannot be compared */
    const struct recorder_thread *counted_on; /* another in a child, whose slots are numbered anew */
    uint64_t run_start, run_end;              /* the slots since the last record that ends the counting in place */
    uint64_t slots_before;                    /* the record that is being made */
    unsigned unsettled_kind;                  /* of that record, or 0 */
    bool use_counter;
};

/* These need a visit (guest.h). The first gives 0 for a function that the filter leaves out. */
uint32_t function_region(struct function_thread *thread, uintptr_t address);
void function_objects_free(struct function_thread *thread);

/* The calling thread is about to go on in the frame with that stack pointer, or with 0 in one that is not known. */
void functions_jump_to(uintptr_t stack_pointer);

/* What libspur-symbols.so exports: whether the filter excludes the function, and how long its name is. */
typedef bool function_judge(const struct filter *filter, const char *path, const char *identity, uint64_t offset,
                            size_t *name_bytes, struct error *warning);
#define FUNCTION_JUDGE_NAME "spur_internal_excludes"
