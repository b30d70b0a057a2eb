/* Joins the processes' trees of addresses into one tree of functions and lines. */
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/journal/namesakes.h"
#include "formats/journal/unify.h"

struct joining {
    struct definitions *definitions;
    const struct namer *namer;
    uint32_t *functions;               /* by the namer's numbers */
    struct map lines, steps, contexts; /* a step is a context without its parent */
};

/* Gives the number that the key has, and says whether that is new. */
static uint32_t number_for(struct map *map, uint64_t key, bool *is_new) {
    uint32_t number = map_get(map, key);
    *is_new = number == NONE;
    if (*is_new)
        must_succeed(map_put(map, key, number = (uint32_t)map->count));
    return number;
}

static uint32_t context_of(struct joining *self, uint32_t parent, const struct named_frame *frame, bool is_inlined,
                           uint64_t offset) {
    bool is_new = false;
    uint32_t line = frame->file == NONE ? NONE : number_for(&self->lines, pair_key(frame->file, frame->line), &is_new);
    if (is_new)
        *MUST_ADD(&self->definitions->lines) =
            (struct source_line){must_copy(self->namer->files.list.items[frame->file].bytes), frame->line};
    uint32_t function = self->functions[frame->function];
    struct sampled_function *own = &self->definitions->functions.items[function];
    const char *identity = self->namer->objects.items[self->namer->functions.list.items[frame->function].kind].identity;
    offset = line == NONE && frame->is_last && !is_inlined && *identity && *own->object == '/' ? offset : 0;
    if (offset && !own->identity)
        own->identity = must_copy(identity);
    uint32_t place = offset ? ~(uint32_t)(frame - self->namer->frames.items) - 1 : line;
    uint32_t step = number_for(&self->steps, pair_key(2 * function + is_inlined, place), &is_new);
    uint32_t context = number_for(&self->contexts, pair_key(parent, step), &is_new);
    if (is_new)
        *MUST_ADD(&self->definitions->contexts) = (struct calling_context){parent, function, line, is_inlined, offset};
    return context;
}

static void join_nodes(struct joining *self, struct journal_rank *owner) {
    const struct journal_process *process = owner->process;
    uint32_t *contexts = owner->translation.contexts = must_allocate(process->nodes.count, sizeof *contexts);
    for (size_t i = 0; i < process->nodes.count; i++) {
        const struct journal_node *node = &process->nodes.items[i];
        const struct named_frame *frame = &self->namer->frames.items[node->first_frame];
        contexts[i] =
            context_of(self, node->parent == NONE ? NONE : contexts[node->parent], frame, false, node->offset);
        while (!frame->is_last)
            contexts[i] = context_of(self, contexts[i], ++frame, true, 0);
    }
}

static uint32_t source_of(struct definitions *definitions, const struct sample_source *own) {
    for (uint32_t i = 0; i < definitions->sources.count; i++) {
        const struct sample_source *known = &definitions->sources.items[i];
        if (known->period == own->period && known->counts_time == own->counts_time &&
            strcmp(known->name, own->name) == 0)
            return i;
    }
    *MUST_ADD(&definitions->sources) = (struct sample_source){must_copy(own->name), own->period, own->counts_time};
    return (uint32_t)definitions->sources.count - 1;
}

static void link_locations(struct definitions *definitions, struct journal_rank *owner, struct location *locations) {
    const struct journal_process *process = owner->process;
    struct map by_serial = {0};
    must_succeed(map_put(&by_serial, MAIN_THREAD_SERIAL, 0));
    for (uint32_t i = 0; i < process->threads.count; i++)
        if (process->threads.items[i].serial && !process->threads.items[i].source.name)
            must_succeed(map_put(&by_serial, process->threads.items[i].serial, i));
    uint32_t next_number = 1;
    while (next_number < process->threads.count && !process->threads.items[next_number].source.name)
        next_number++;
    owner->translation.sources = must_allocate(process->threads.count, sizeof *owner->translation.sources);
    for (uint32_t i = 1; i < process->threads.count; i++) {
        const struct journal_thread *thread = &process->threads.items[i];
        if (!thread->source.name)
            continue;
        uint32_t sampled = map_get(&by_serial, thread->serial);
        owner->translation.sources[i] = source_of(definitions, &thread->source);
        free(locations[i].name);
        locations[i].name = sampled == NONE ? must_format("samples of thread %u", (unsigned)next_number++)
                                            : must_format("samples of %s", locations[sampled].name);
        locations[i].kind = LOCATION_SAMPLES;
        locations[i].sampled = sampled == NONE ? NONE : (uint32_t)(locations - definitions->locations.items) + sampled;
    }
    map_free(&by_serial);
}

/* Those of one object that end up with one name are one function, as they are in an archive. */
static void list_functions(struct joining *self) {
    const struct name *named = self->namer->functions.list.items;
    size_t count = self->namer->functions.list.count;
    struct namesake *functions = must_allocate(count, sizeof *functions);
    for (size_t i = 0; i < count; i++)
        functions[i] = (struct namesake){named[i].bytes, origin_in(&named[i]), 0};
    for (size_t i = 0; i < self->namer->frames.count; i++) {
        const struct named_frame *frame = &self->namer->frames.items[i];
        functions[frame->function].least = distinction_join(functions[frame->function].least, frame->distinction);
    }
    char **names = tell_namesakes_apart(functions, count);
    struct names listed = {0};
    self->functions = must_allocate(count, sizeof *self->functions);
    for (size_t i = 0; i < count; i++) {
        must_succeed((self->functions[i] = names_add(&listed, named[i].kind, names[i])) != NONE);
        if (self->functions[i] == self->definitions->functions.count)
            *MUST_ADD(&self->definitions->functions) =
                (struct sampled_function){names[i], must_copy(self->namer->objects.items[named[i].kind].path), NULL};
        else
            free(names[i]);
    }
    names_free(&listed);
    free(names);
    free(functions);
}

void unify_samples(struct journal *journal) {
    struct definitions *definitions = &journal->trace.definitions;
    struct joining self = {.definitions = definitions, .namer = &journal->namer};
    list_functions(&self);
    for (size_t rank = 0; rank < definitions->ranks.count; rank++) {
        struct journal_rank *owner = &journal->ranks[rank];
        if (!owner->process)
            continue;
        join_nodes(&self, owner);
        link_locations(definitions, owner,
                       &definitions->locations.items[definitions->ranks.items[rank].first_location]);
    }
    free(self.functions);
    map_free(&self.lines);
    map_free(&self.steps);
    map_free(&self.contexts);
}
