/* Makes contexts, and works out once what is the same for every visit to one. */
#include "analyzer/replay/contexts.h"

#include <stdlib.h>

#include "formats/base/must.h"

static void inherit(struct context *context, const struct contexts *contexts, const struct vocabulary *vocabulary) {
    const struct context *parent = &contexts->list.items[context->parent];
    const struct region_meaning *meaning = &vocabulary->regions[context->region];
    context->current_stage = meaning->stage != NONE ? meaning->stage : parent->current_stage;
    /* What a callback does inside an MPI call is still time in that call. */
    context->activity = parent->activity != ACTIVITY_COMPUTE ? parent->activity : meaning->activity;
    context->outer = parent->outermost ? context->parent : parent->outer;
    context->outermost = meaning->stage == NONE;
    for (uint32_t at = context->outer; at != NONE && context->outermost; at = contexts->list.items[at].outer) {
        const struct context *outer = &contexts->list.items[at];
        context->outermost =
            outer->stage != context->stage || vocabulary->regions[outer->region].event != meaning->event;
    }
}

uint32_t contexts_add(struct contexts *contexts, const struct vocabulary *vocabulary, uint32_t parent, uint32_t region,
                      uint32_t stage) {
    uint32_t index = (uint32_t)contexts->list.count;
    if (index == MAX_CONTEXTS)
        return NONE;
    struct context context = {
        .parent = parent, .region = region, .stage = stage, .current_stage = stage, .outer = NONE};
    if (parent != NONE)
        inherit(&context, contexts, vocabulary);
    *MUST_ADD(&contexts->list) = context;
    must_succeed(map_put(&contexts->by_key, context_key(parent, region, stage), index));
    return index;
}

void contexts_free(struct contexts *contexts) {
    free(contexts->list.items);
    map_free(&contexts->by_key);
    *contexts = (struct contexts){0};
}
