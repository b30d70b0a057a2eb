/* The source is read for the time that is kept (if a stage decides that), for what the edges tear, for the starts that
 * have no end, and only then for the excerpt's records. */
#include <stdlib.h>

#include "analyzer/excerpt/sieve.h"
#include "analyzer/selection.h"
#include "analyzer/windows.h"
#include "formats/base/must.h"
#include "formats/base/workers.h"

static void try_sieve(const struct cutting *self, uint32_t location, enum sieve_run run, struct ledger *ledger) {
    struct record records[CURSOR_BATCH];
    struct cursor *cursor = sieve_open(self, location, run, ledger);
    cursor->read(cursor, records);
    cursor->close(cursor);
}

/* Samples follow their threads, and are no end of anything. */
static bool find_spans(void *shared, size_t rank, struct error *error) {
    (void)error;
    const struct cutting *self = shared;
    const struct definitions *definitions = &self->source->definitions;
    const struct rank *process = &definitions->ranks.items[rank];
    for (uint32_t thread = 0; self->new_ranks[rank] != NONE && thread < process->location_count; thread++) {
        uint32_t location = process->first_location + thread;
        if (self->stage == NONE)
            *MUST_ADD(&self->surveys[location].kept.list) =
                (struct kept_span){self->windows[rank], self->windows[rank].from_ticks, false};
        else if (definitions->locations.items[location].kind != LOCATION_SAMPLES)
            try_sieve(self, location, SIEVE_FINDS_SPANS, NULL);
    }
    return true;
}

static bool find_ends(void *shared, size_t new_rank, struct error *error) {
    (void)error;
    const struct cutting *self = shared;
    const struct definitions *kept = &self->excerpt.trace.definitions;
    const struct rank *process = &kept->ranks.items[new_rank];
    uint32_t end = process->first_location + process->location_count;
    uint32_t rank = self->source->definitions.locations.items[self->old_locations[process->first_location]].rank;
    struct ledger ledger = {self, .has_threads = self->has_threads[rank]};
    for (uint32_t location = process->first_location; location < end; location++)
        try_sieve(self, self->old_locations[location], SIEVE_FINDS_ENDS, &ledger);
    ledger_close(&ledger);
    return true;
}

static struct cursor *open_cursor(const struct trace *trace, uint32_t location) {
    const struct cutting *self = (const struct cutting *)trace;
    return sieve_open(self, self->old_locations[location], SIEVE_GIVES_RECORDS, NULL);
}

static uint64_t size_bytes(const struct trace *trace) {
    const struct trace *source = ((const struct cutting *)trace)->source;
    return source->size_bytes(source);
}

static void close_excerpt(struct trace *trace) {
    struct cutting *self = (struct cutting *)trace;
    for (size_t i = 0; i < self->source->definitions.locations.count; i++) {
        free(self->surveys[i].kept.list.items);
        free(self->surveys[i].keeps.items);
    }
    stream_free(self->excerpt.arrows);
    spool_free(&self->spool);
    free_cut_definitions(self);
    vocabulary_free(&self->vocabulary);
    extras_free(&self->extras);
    map_free(&self->torn);
    free(self->surveys);
    free(self->windows);
    free(self);
}

static bool select_time(struct cutting *self, const struct analysis_options *options, struct error *error) {
    struct selection selection = options->selection;
    struct focus focus;
    if (!vocabulary_init(&self->vocabulary, &self->source->definitions, &self->extras, error) ||
        !selection_focus(&selection, &self->vocabulary, &focus, error)) {
        error_prefix(error, "cannot cut %s", self->source->path);
        return false;
    }
    self->stage = focus.stage;
    self->ends_with_step = selection.first_step && selection.to_s == 0 && !selection.snapshot;
    return (self->windows = selection_windows(&selection, self->source, options->jobs, error)) &&
           workers_run(
               &(struct work){self->source->definitions.ranks.count, self, find_spans, NULL, "finding the stage"},
               options->jobs, error);
}

static bool survey(struct cutting *self, struct analysis_options options, struct result *result, struct error *error) {
    struct excerpt *excerpt = &self->excerpt;
    options.observer = observe_tears(self);
    options.memory_bytes -= self->spool.budget_bytes;
    if (!select_time(self, &options, error) || !analyze(self->source, &options, result, error))
        return false;
    if (excerpt->arrows) {
        stream_finish(excerpt->arrows);
        return spool_is_sound(&self->spool, error);
    }
    const struct definitions *kept = &excerpt->trace.definitions;
    bool good = workers_run(&(struct work){kept->ranks.count, self, find_ends, NULL, "cutting"}, options.jobs, error);
    for (size_t i = 0; i < kept->locations.count; i++)
        excerpt->foreign_records += self->surveys[self->old_locations[i]].foreign_records;
    return good;
}

struct excerpt *excerpt_open(const struct trace *source, const struct analysis_options *options, bool has_arrows,
                             struct result *result, struct error *error) {
    struct cutting *self = must_allocate(1, sizeof *self);
    self->excerpt.trace = (struct trace){source->path, source->format, .open_cursor = open_cursor,
                                         .size_bytes = size_bytes, .close = close_excerpt};
    self->source = source;
    self->surveys = must_allocate(source->definitions.locations.count, sizeof *self->surveys);
    extras_init(&self->extras);
    spool_init(&self->spool, options->memory_bytes / 8);
    self->excerpt.arrows = has_arrows ? stream_new(&self->spool, sizeof(struct arrow)) : NULL;
    cut_definitions(self, options->selection.ranks);
    if (survey(self, *options, result, error))
        return &self->excerpt;
    close_excerpt(&self->excerpt.trace);
    return NULL;
}
