/* Makes contexts, works out once what is the same for every visit to one, and joins those of several tracks. */
#include "analyzer/replay/contexts.h"

#include <math.h>
#include <stdlib.h>

#include "formats/base/must.h"
#include "formats/base/ticks.h"

static uint64_t row_key(const struct vocabulary *vocabulary, const struct context *context) {
    return pair_key(context->parent == NONE ? NONE : vocabulary->regions[context->region].event, context->stage);
}

/* It costs as many steps as there were enters and leaves since the last time, at most. A walk over all callers of each
 * new context would be quadratic in the depth. */
static void follow_path(struct contexts *self, const struct vocabulary *vocabulary, uint32_t last) {
    const struct context *list = self->list.items;
    uint32_t common = last;
    while (common != NONE &&
           (list[common].depth >= self->path.count || self->path.items[list[common].depth].context != common))
        common = list[common].parent;
    for (size_t kept = common == NONE ? 0 : list[common].depth + 1U; self->path.count > kept;) {
        struct path_entry left = self->path.items[--self->path.count];
        uint64_t key = row_key(vocabulary, &list[left.context]);
        if (left.further_out == NONE)
            map_take(&self->innermost, key);
        else
            must_succeed(map_put(&self->innermost, key, left.further_out));
    }
    must_succeed(VECTOR_RESERVE(&self->path, list[last].depth + 1U - self->path.count));
    for (uint32_t at = last; at != common; at = list[at].parent)
        self->path.items[list[at].depth].context = at;
    for (; self->path.count <= list[last].depth; self->path.count++) {
        struct path_entry *entry = &self->path.items[self->path.count];
        uint64_t key = row_key(vocabulary, &list[entry->context]);
        entry->further_out = map_get(&self->innermost, key);
        must_succeed(map_put(&self->innermost, key, entry->context));
    }
}

static void inherit(struct context *context, struct contexts *contexts, const struct vocabulary *vocabulary) {
    const struct context *parent = &contexts->list.items[context->parent];
    const struct region_meaning *meaning = &vocabulary->regions[context->region];
    context->depth = parent->depth + 1;
    context->current_stage = meaning->stage != NONE ? (uint16_t)meaning->stage : parent->current_stage;
    /* What a callback does inside an MPI call, or computes inside a call on a file, is still time in that call. */
    bool is_in_call =
        activity_is_mpi(parent->activity) || (parent->activity == ACTIVITY_IO && meaning->activity == ACTIVITY_COMPUTE);
    context->activity = is_in_call ? parent->activity : meaning->activity;
    context->role = activity_is_mpi(parent->activity) ? parent->role : meaning->role;
    context->outer = parent->outermost ? context->parent : parent->outer;
    follow_path(contexts, vocabulary, context->parent);
    uint32_t same = meaning->stage == NONE ? map_get(&contexts->innermost, row_key(vocabulary, context)) : NONE;
    context->outermost = meaning->stage == NONE && same == NONE && context->sort == CONTEXT_PLAIN;
    context->recursion = 1 + (same == NONE ? 0 : contexts->list.items[same].recursion);
    context->exclusive = meaning->stage == NONE ? NULL : must_allocate(1, sizeof *context->exclusive);
}

static uint32_t number_site(struct contexts *contexts, uint64_t site) {
    uint32_t number = map_get(&contexts->sites, site);
    if (number == NONE)
        must_succeed(map_put(&contexts->sites, site, number = (uint32_t)contexts->sites.count));
    return number;
}

/* No region has the highest bit. */
static uint64_t site_with_file(uint32_t site, uint32_t file_key) {
    return pair_key(1U << 31 | site, file_key);
}

/* Where the context with these members is listed. */
static struct map *map_of(struct contexts *contexts, const struct context *context, uint32_t region, uint64_t *key) {
    bool has_site = context->callers || context->file_key;
    region = has_site ? number_site(contexts, pair_key(region, context->callers)) : region;
    region = context->file_key ? number_site(contexts, site_with_file(region, context->file_key)) : region;
    *key = context_key(context->parent, region, context->stage);
    return &contexts->by_key[has_site ? CONTEXT_SORT_COUNT : context->sort];
}

static uint32_t add(struct contexts *contexts, struct map *map, uint64_t key, const struct context *context) {
    must_succeed(map_put(map, key, (uint32_t)contexts->list.count));
    *MUST_ADD(&contexts->list) = *context;
    return (uint32_t)contexts->list.count - 1;
}

uint32_t contexts_find(struct contexts *contexts, const struct vocabulary *vocabulary, enum context_sort sort,
                       uint32_t parent, uint32_t region, uint32_t callers, uint32_t stage) {
    callers = sort == CONTEXT_PLAIN && vocabulary->code ? callers : 0;
    uint32_t found = sort == CONTEXT_PLAIN ? contexts_get(contexts, parent, region, callers, stage)
                                           : map_get(&contexts->by_key[sort], context_key(parent, region, stage));
    if (found != NONE || contexts->list.count == MAX_CONTEXTS)
        return found;
    struct context context = {.parent = parent,
                              .region = region,
                              .callers = callers,
                              .outer = NONE,
                              .stage = (uint16_t)stage,
                              .current_stage = (uint16_t)stage,
                              .sort = (uint8_t)sort};
    if (sort == CONTEXT_OVERLAP) {
        context.activity = (uint8_t)region;
        context.region = contexts->list.items[parent].region;
    } else if (parent != NONE) {
        inherit(&context, contexts, vocabulary);
    }
    uint64_t key = 0;
    struct map *map = map_of(contexts, &context, region, &key);
    return add(contexts, map, key, &context);
}

/* A context in which nothing has happened yet, with all else as in another. */
static struct context empty_like(const struct context *other, uint32_t parent, uint32_t outer) {
    return (struct context){.parent = parent,
                            .region = other->region,
                            .callers = other->callers,
                            .outer = outer,
                            .file_key = other->file_key,
                            .stage = other->stage,
                            .current_stage = other->current_stage,
                            .depth = other->depth,
                            .sort = other->sort,
                            .activity = other->activity,
                            .role = other->role,
                            .outermost = other->outermost,
                            .exclusive = other->exclusive ? must_allocate(1, sizeof *other->exclusive) : NULL,
                            .first_ticks = UINT64_MAX};
}

uint32_t contexts_find_file(struct contexts *contexts, uint32_t plain, uint32_t file_key, bool may_add) {
    const struct context *own = &contexts->list.items[plain];
    uint32_t site = map_get(&contexts->sites, pair_key(own->region, own->callers));
    site = site == NONE ? NONE : map_get(&contexts->sites, site_with_file(site, file_key));
    uint32_t found = site == NONE
                         ? NONE
                         : map_get(&contexts->by_key[CONTEXT_SORT_COUNT], context_key(own->parent, site, own->stage));
    if (found != NONE || !may_add || later(contexts->list.count, contexts->sites.count) >= MAX_CONTEXTS / 2)
        return found;
    struct context sibling = empty_like(own, own->parent, own->outer);
    sibling.file_key = file_key;
    sibling.recursion = own->recursion;
    sibling.activity = activity_is_mpi(own->activity) ? ACTIVITY_MPI_IO : ACTIVITY_IO;
    uint64_t key = 0;
    struct map *map = map_of(contexts, &sibling, sibling.region, &key);
    return add(contexts, map, key, &sibling);
}

struct file_tally *contexts_tally(struct contexts *contexts, uint32_t context, uint32_t file, unsigned operation,
                                  unsigned size_class) {
    _Static_assert(IO_OPERATION_COUNT < 16 && IO_SIZE_CLASSES <= 16, "the key needs more bits");
    uint64_t key = pair_key(file, context << 8 | operation << 4 | size_class);
    uint32_t index =
        MUST_FIND_OR_ADD(&contexts->tallies_by_key, key, &contexts->tallies,
                         (struct file_tally){context, file, (uint8_t)operation, (uint8_t)size_class, .count = 0});
    return &contexts->tallies.items[index];
}

void contexts_count_transfer(struct contexts *contexts, uint32_t context, struct transfer transfer, bool tallies) {
    struct context *own = &contexts->list.items[context];
    *(transfer.operation == IO_OPERATION_READ ? &own->bytes_read : &own->bytes_written) += transfer.bytes;
    if (!tallies || own->sort == CONTEXT_OVERLAP)
        return;
    struct file_tally *tally = contexts_tally(contexts, context, transfer.file, transfer.operation,
                                              io_size_class(transfer.bytes / transfer.count));
    tally->count += transfer.count;
    tally->bytes += transfer.bytes;
    tally->flags |= transfer.is_blocking ? 0 : MOVED_IN_BACKGROUND;
}

double *context_extra(struct context *context, const struct extras *extras, uint32_t extra) {
    if (!context->extras) {
        context->extra_count = (uint16_t)extras->list.count;
        context->extras = must_allocate(context->extra_count, sizeof *context->extras);
    }
    return &context->extras[extra];
}

static void moments_merge(struct moments *sum, const struct moments *more) {
    sum->squared_ticks += more->squared_ticks;
    sum->ticks += more->ticks;
    sum->squared_flops += more->squared_flops;
    spread_merge(&sum->spread, &more->spread);
    sum->spread.thread_count += more->spread.bin_count > 0 && sum->spread.thread_count < 2;
}

static void context_merge(struct context *sum, const struct context *more, const struct extras *extras) {
    sum->self_ticks += more->self_ticks;
    sum->calls += more->calls;
    traffic_merge(&sum->traffic, &more->traffic);
    sum->folded_ticks += more->folded_ticks;
    sum->bytes_read += more->bytes_read;
    sum->bytes_written += more->bytes_written;
    file_choice_add(&sum->files, more->files);
    sum->flops += more->flops;
    sum->unfinished += more->unfinished;
    sum->throttled += more->throttled;
    sum->recursion = (uint16_t)later(sum->recursion, more->recursion);
    sum->first_ticks = earlier(sum->first_ticks, more->first_ticks);
    moments_merge(&sum->whole, &more->whole);
    if (more->exclusive)
        moments_merge(sum->exclusive, more->exclusive);
    for (uint32_t k = 0; k < more->extra_count; k++) {
        double *value = context_extra(sum, extras, k);
        *value = extras->list.items[k].rule == EXTRA_MAX ? fmax(*value, more->extras[k]) : *value + more->extras[k];
    }
}

static void renumber_estimates(struct contexts *contexts, size_t first, const uint32_t *numbers) {
    for (size_t i = first; i < contexts->estimates.count; i++)
        if (contexts->estimates.items[i].context != NONE)
            contexts->estimates.items[i].context = numbers[contexts->estimates.items[i].context];
}

uint32_t *contexts_join(struct contexts *all, const struct contexts *own, const struct extras *extras) {
    uint32_t *numbers = must_allocate(own->list.count, sizeof *numbers);
    for (size_t i = 0; i < own->list.count; i++) {
        const struct context *from = &own->list.items[i];
        uint32_t parent = from->parent == NONE ? NONE : numbers[from->parent];
        uint64_t key = 0;
        struct map *map = map_of(all,
                                 &(struct context){.parent = parent,
                                                   .callers = from->callers,
                                                   .file_key = from->file_key,
                                                   .stage = from->stage,
                                                   .sort = from->sort},
                                 from->sort == CONTEXT_OVERLAP ? from->activity : from->region, &key);
        numbers[i] = map_get(map, key);
        if (numbers[i] == NONE && all->list.count == MAX_CONTEXTS) {
            free(numbers);
            return NULL;
        }
        if (numbers[i] == NONE) {
            struct context added = empty_like(from, parent, from->outer == NONE ? NONE : numbers[from->outer]);
            numbers[i] = add(all, map, key, &added);
        }
        context_merge(&all->list.items[numbers[i]], from, extras);
    }
    size_t first = all->estimates.count;
    for (size_t i = 0; i < own->estimates.count; i++)
        *MUST_ADD(&all->estimates) = own->estimates.items[i];
    renumber_estimates(all, first, numbers);
    for (size_t i = 0; i < own->tallies.count; i++) {
        struct file_tally *tally = MUST_ADD(&all->tallies);
        *tally = own->tallies.items[i];
        tally->context = numbers[tally->context];
    }
    return numbers;
}

struct first_time {
    uint64_t ticks;
    uint32_t number;
};

static int compare_first_times(const void *left, const void *right) {
    const struct first_time *a = left;
    const struct first_time *b = right;
    return a->ticks != b->ticks ? COMPARE(a->ticks, b->ticks) : COMPARE(a->number, b->number);
}

uint32_t *contexts_sort(struct contexts *contexts) {
    size_t count = contexts->list.count;
    struct first_time *order = must_allocate(count, sizeof *order);
    uint32_t *numbers = must_allocate(count, sizeof *numbers);
    struct context *sorted = must_allocate(count, sizeof *sorted);
    for (uint32_t i = 0; i < count; i++)
        order[i] = (struct first_time){contexts->list.items[i].first_ticks, i};
    sort_items(order, count, sizeof *order, compare_first_times);
    for (uint32_t i = 0; i < count; i++) {
        numbers[order[i].number] = i;
        sorted[i] = contexts->list.items[order[i].number];
        sorted[i].parent = sorted[i].parent == NONE ? NONE : numbers[sorted[i].parent];
        sorted[i].outer = sorted[i].outer == NONE ? NONE : numbers[sorted[i].outer];
    }
    renumber_estimates(contexts, 0, numbers);
    for (size_t i = 0; i < contexts->tallies.count; i++)
        contexts->tallies.items[i].context = numbers[contexts->tallies.items[i].context];
    free(order);
    free(contexts->list.items);
    contexts->list.items = sorted;
    contexts->list.capacity = count;
    return numbers;
}

static size_t spread_bins_bytes(const struct spread *spread) {
    return spread->bin_count * sizeof *spread->bins;
}

void contexts_write(const struct contexts *contexts, struct stream *out) {
    WRITE_VECTOR(out, contexts->list);
    WRITE_VECTOR(out, contexts->estimates);
    WRITE_VECTOR(out, contexts->tallies);
    for (const struct context *context = contexts->list.items; context < contexts->list.items + contexts->list.count;
         context++) {
        stream_write(out, context->whole.spread.bins, spread_bins_bytes(&context->whole.spread));
        stream_write(out, context->extras, context->extra_count * sizeof *context->extras);
        if (context->exclusive) {
            WRITE_VALUE(out, *context->exclusive);
            stream_write(out, context->exclusive->spread.bins, spread_bins_bytes(&context->exclusive->spread));
        }
    }
}

static void *read_new(struct reader *in, size_t size) {
    void *bytes = size > 0 ? must(malloc(size)) : NULL;
    reader_read(in, bytes, size);
    return bytes;
}

struct contexts contexts_read(struct reader *in) {
    struct contexts contexts = {0};
    READ_VECTOR(in, contexts.list);
    READ_VECTOR(in, contexts.estimates);
    READ_VECTOR(in, contexts.tallies);
    for (struct context *context = contexts.list.items; context < contexts.list.items + contexts.list.count;
         context++) {
        context->whole.spread.bins = read_new(in, spread_bins_bytes(&context->whole.spread));
        context->extras = read_new(in, context->extra_count * sizeof *context->extras);
        if (context->exclusive) {
            context->exclusive = read_new(in, sizeof *context->exclusive);
            context->exclusive->spread.bins = read_new(in, spread_bins_bytes(&context->exclusive->spread));
        }
    }
    return contexts;
}

void contexts_free(struct contexts *contexts) {
    for (struct context *context = contexts->list.items; context < contexts->list.items + contexts->list.count;
         context++) {
        free(context->extras);
        free(context->whole.spread.bins);
        free(context->exclusive ? context->exclusive->spread.bins : NULL);
        free(context->exclusive);
    }
    for (int sort = 0; sort <= CONTEXT_SORT_COUNT; sort++)
        map_free(&contexts->by_key[sort]);
    map_free(&contexts->sites);
    free(contexts->estimates.items);
    free(contexts->tallies.items);
    map_free(&contexts->tallies_by_key);
    free(contexts->list.items);
    free(contexts->path.items);
    map_free(&contexts->innermost);
    *contexts = (struct contexts){0};
}
