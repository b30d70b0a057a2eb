/* From a sample's registers and stack to its call path, by the rules that exceptions use. No frame pointers are needed.
 */
#pragma once

#include "recorder/sampler/modules.h"
#include "recorder/sampler/sample.h"

enum { MOST_FRAMES = 256 };

struct call_path {
    size_t count; /* at least 1 */
    bool is_whole;
    struct code_place {
        struct module *module; /* or NULL */
        uint64_t offset;
    } frames[MOST_FRAMES]; /* the innermost first */
};

void unwind(const struct sample *sample, struct call_path *path);
