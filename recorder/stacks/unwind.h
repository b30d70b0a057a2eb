/* From registers and a stack to the call path. No frame pointers are needed. One thread at a time may unwind. */
#pragma once

#include "recorder/stacks/modules.h"

enum { MOST_FRAMES = 1024, MOST_WORDS = 3 * MOST_FRAMES };

/* A word of the stack, and what it held. */
struct stack_word {
    const uintptr_t *at;
    uintptr_t value;
};

struct call_path {
    size_t count; /* at least 1 */
    bool is_whole;
    struct code_place {
        uintptr_t address;     /* in a caller, within the instruction that calls */
        struct module *module; /* or NULL */
    } frames[MOST_FRAMES];     /* the innermost first */

    /* Of the thread's own stack: all words that the result hangs on, in the order in which they were needed. There are
     * none if it hangs on more than these. */
    size_t word_count;
    struct stack_word words[MOST_WORDS];
};

/* Of the calling thread. `homes` says where on its stack, which is the sample's, each register lies, or is 0. */
void unwind_own(const struct sample *sample, const uintptr_t homes[REGISTER_COUNT], struct call_path *path);

/* It needed haste if its outer callers would have been more certain had it been unwound sooner. */
enum urgency unwind_sample(const struct sample *sample, struct call_path *path);

/* In a forked child. */
void unwind_forget(void);
