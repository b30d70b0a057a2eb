/* Makes contexts, and works out once what is the same for every visit to one. */
#include "analyzer/replay/contexts.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"

static void inherit(struct context *context, const struct contexts *contexts, const struct vocabulary *vocabulary) {
    const struct context *parent = &contexts->list.items[context->parent];
    const struct region_meaning *meaning = &vocabulary->regions[context->region];
    context->current_stage = meaning->stage != NONE ? meaning->stage : parent->current_stage;
    /* What a callback does inside an MPI call is still time in that call. */
    context->activity = parent->activity != ACTIVITY_COMPUTE ? parent->activity : meaning->activity;
    context->role = parent->activity != ACTIVITY_COMPUTE ? parent->role : meaning->role;
    context->outer = parent->outermost ? context->parent : parent->outer;
    context->outermost = meaning->stage == NONE;
    for (uint32_t at = context->outer; at != NONE && context->outermost; at = contexts->list.items[at].outer) {
        const struct context *outer = &contexts->list.items[at];
        context->outermost =
            outer->stage != context->stage || vocabulary->regions[outer->region].event != meaning->event;
    }
    context->recursion = 1;
    for (uint32_t at = context->parent; meaning->stage == NONE && !context->outermost && context->recursion == 1;
         at = contexts->list.items[at].parent) {
        const struct context *outer = &contexts->list.items[at];
        if (outer->stage == context->stage && vocabulary->regions[outer->region].event == meaning->event)
            context->recursion += outer->recursion;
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
    for (size_t i = 0; i < contexts->list.count; i++) {
        free(contexts->list.items[i].extras);
        free(contexts->list.items[i].whole.spread.bins);
        free(contexts->list.items[i].exclusive.spread.bins);
    }
    free(contexts->list.items);
    map_free(&contexts->by_key);
    *contexts = (struct contexts){0};
}

static void shelve_bins(struct stream *bins, const struct spread *spread) {
    for (size_t i = 0; i < spread->bin_count; i++)
        *(uint64_t *)stream_append(bins) = spread->bins[i];
}

void contexts_shelve(struct contexts *contexts, struct spool *spool, struct shelf *shelf) {
    shelf_free(shelf);
    shelf->contexts = stream_of(spool, contexts->list.items, contexts->list.count, sizeof(struct context));
    shelf->bins = stream_new(spool, sizeof(uint64_t));
    for (size_t i = 0; i < contexts->list.count; i++) {
        shelve_bins(shelf->bins, &contexts->list.items[i].whole.spread);
        shelve_bins(shelf->bins, &contexts->list.items[i].exclusive.spread);
        for (size_t k = 0; k < contexts->list.items[i].extra_count; k++)
            memcpy(stream_append(shelf->bins), &contexts->list.items[i].extras[k], sizeof(double));
    }
    stream_finish(shelf->bins);
    contexts_free(contexts);
}

static void unshelve_bins(struct stream_reader *bins, struct spread *spread) {
    spread->bins = spread->bin_count ? must_allocate(spread->bin_count, sizeof *spread->bins) : NULL;
    const uint64_t *bin;
    for (size_t i = 0; i < spread->bin_count && (bin = stream_read(bins)); i++)
        spread->bins[i] = *bin;
}

static void unshelve_extras(struct stream_reader *bins, struct context *context) {
    context->extras = context->extra_count ? must_allocate(context->extra_count, sizeof(double)) : NULL;
    const void *value;
    for (size_t i = 0; i < context->extra_count && (value = stream_read(bins)); i++)
        memcpy(&context->extras[i], value, sizeof(double));
}

struct contexts contexts_unshelve(const struct shelf *shelf) {
    struct contexts contexts = {
        .list = {stream_items(shelf->contexts), shelf->contexts->count, shelf->contexts->count}};
    struct stream_reader bins = {.stream = shelf->bins};
    for (size_t i = 0; i < contexts.list.count; i++) {
        unshelve_bins(&bins, &contexts.list.items[i].whole.spread);
        unshelve_bins(&bins, &contexts.list.items[i].exclusive.spread);
        unshelve_extras(&bins, &contexts.list.items[i]);
    }
    stream_reader_close(&bins);
    return contexts;
}

void shelf_free(struct shelf *shelf) {
    stream_free(shelf->contexts);
    stream_free(shelf->bins);
    *shelf = (struct shelf){0};
}
