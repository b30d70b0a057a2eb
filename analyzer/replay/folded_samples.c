/* A sample lies in a parallel region if the runtime has called one of its functions, whose name that region has. */
#include "analyzer/replay/folded_samples.h"

#include <string.h>

#include "formats/base/must.h"
#include "formats/symbols/readable.h"

/* Where a context lies. */
struct nesting {
    uint32_t outside; /* the innermost that is neither a call nor in a construct */
    uint32_t region;  /* the outermost parallel region, or NONE */
};

static struct nesting nesting_of(const struct definitions *definitions, const struct context *all, uint32_t context) {
    struct nesting nesting = {context, NONE};
    for (; all[context].parent != NONE; context = all[context].parent) {
        const struct region *region = &definitions->regions.items[all[context].region];
        if (region->kind == REGION_OPENMP || all[context].activity != ACTIVITY_COMPUTE)
            nesting.outside = all[context].parent;
        nesting.region = region->role == ROLE_PARALLEL ? all[context].region : nesting.region;
    }
    return nesting;
}

/* The outermost function that the runtime has called, or NONE. */
static uint32_t body_of(const struct code *code, uint32_t frame) {
    uint32_t body = NONE;
    for (; frame != NONE; frame = code->frames.items[frame].caller)
        body = code->frames.items[frame].is_body ? code_function(code, frame) : body;
    return body;
}

static bool is_named_after(const struct code *code, uint32_t region, uint32_t function) {
    return region != NONE &&
           strstr(code->definitions->regions.items[region].name, readable_without_namespaces(code->names[function]));
}

/* The longest compute in the regions of that function, or in any where none has its name. */
static uint32_t find_in_regions(const struct code *code, const struct contexts *contexts, uint32_t outside,
                                uint32_t function) {
    const struct context *all = contexts->list.items;
    uint32_t found[2] = {NONE, NONE}; /* by whether it has the name */
    for (uint32_t i = outside + 1; i < contexts->list.count; i++) {
        if (all[i].activity != ACTIVITY_COMPUTE || all[i].sort != CONTEXT_PLAIN)
            continue;
        struct nesting nesting = nesting_of(code->definitions, all, i);
        uint32_t *longest = &found[is_named_after(code, nesting.region, function)];
        if (nesting.outside == outside && nesting.region != NONE &&
            (*longest == NONE || all[i].self_ticks > all[*longest].self_ticks))
            *longest = i;
    }
    return found[true] != NONE ? found[true] : found[false];
}

uint32_t context_of_folded_sample(const struct vocabulary *vocabulary, const struct contexts *contexts,
                                  struct map *known, uint32_t context, uint32_t place) {
    const struct code *code = vocabulary->code;
    const struct code_context *sampled = &code->contexts[place];
    if (sampled->library == LIBRARY_OPENMP || sampled->library == LIBRARY_SPUR)
        return NONE;
    struct nesting nesting = nesting_of(code->definitions, contexts->list.items, context);
    uint32_t body = body_of(code, sampled->frame);
    if (body == NONE)
        return nesting.outside;
    bool may_stay = contexts->list.items[context].activity == ACTIVITY_COMPUTE && nesting.region != NONE;
    if (may_stay && is_named_after(code, nesting.region, body))
        return context;
    uint32_t found = map_get(known, pair_key(nesting.outside, body));
    if (found == NONE && (found = find_in_regions(code, contexts, nesting.outside, body)) != NONE)
        must_succeed(map_put(known, pair_key(nesting.outside, body), found));
    bool is_better =
        found != NONE &&
        (!may_stay || is_named_after(code, nesting_of(code->definitions, contexts->list.items, found).region, body));
    return is_better ? found : context;
}
