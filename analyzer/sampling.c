/* One task for each location. A rank's tallies are joined, and become rows when its last has come. */
#include "analyzer/sampling.h"

#include <stdlib.h>
#include <string.h>

#include "analyzer/exchange/team.h"
#include "analyzer/passes/tally.h"
#include "analyzer/selection.h"
#include "analyzer/windows.h"

enum { FEWEST_TO_TRUST = 400, NOTABLE_PERCENT = 5, NOTABLE_GAP_PERCENT = 15, NOTABLE_CPU_NS = 200000000 };

struct sampling {
    const struct trace *trace;
    struct result *result;
    struct samples *samples;
    struct sample_filter filter;
    struct span *windows;
    VECTOR(uint32_t) locations;      /* those to read */
    struct location_samples **found; /* for each, until it is collected */
    struct tally rank_tally;
    uint32_t place; /* of the rank that is being collected */
    struct sample_weight unfiltered;
    uint64_t cut_stacks, unnamed, example_samples;
    const char *unnamed_example;
};

/* Other tools put samples among a thread's own records. */
static void choose_locations(struct sampling *self) {
    const struct definitions *definitions = &self->trace->definitions;
    const bool *ranks = self->result->selection.ranks;
    enum location_kind kind = LOCATION_THREAD;
    for (size_t i = 0; i < definitions->locations.count; i++)
        if (definitions->locations.items[i].kind == LOCATION_SAMPLES)
            kind = LOCATION_SAMPLES;
    for (uint32_t i = 0; i < definitions->locations.count; i++) {
        const struct location *place = &definitions->locations.items[i];
        if (place->rank != NONE && (ranks ? ranks[place->rank] : place->rank < self->result->job_rank_count) &&
            place->kind == kind)
            *MUST_ADD(&self->locations) = i;
    }
}

static bool read_task(void *shared, size_t task, struct error *error) {
    (void)error;
    struct sampling *self = shared;
    uint32_t location = self->locations.items[task];
    struct span window = self->windows[self->trace->definitions.locations.items[location].rank];
    self->found[task] = must(malloc(sizeof **self->found));
    *self->found[task] = tally_location(self->trace, &self->filter, window, location);
    return true;
}

static void free_found(struct location_samples *found) {
    tally_free(&found->tally);
    free(found);
}

static void carry_found(void *shared, size_t task, struct wire *wire) {
    struct sampling *self = shared;
    struct location_samples *found = wire->sends ? self->found[task] : must_allocate(1, sizeof *found);
    WIRE(wire, *found);
    WIRE_VECTOR(wire, found->tally.list);
    if (wire->sends) {
        free_found(found);
    } else {
        found->tally.by_context = (struct map){0};
        self->found[task] = found;
    }
}

static void add_part(struct sampling *self, const struct tally *tally, uint32_t rank, uint32_t location) {
    struct sample_table *table = MUST_ADD(&self->samples->parts);
    *table = (struct sample_table){.rank = rank, .location = location};
    sample_table_add(table, self->samples, tally, 0, 0);
    sample_table_finish(table, self->samples, 1);
}

static void judge_stacks(struct sampling *self, const struct tally *tally) {
    const struct definitions *definitions = &self->trace->definitions;
    for (size_t i = 0; i < tally->list.count; i++) {
        const struct calling_context *frame = &definitions->contexts.items[tally->list.items[i].context];
        const char *name = definitions->functions.items[frame->function].name;
        self->samples->in_inlined_code += frame->is_inlined ? tally->list.items[i].weight.samples : 0;
        if (strstr(name, OFFSET_MARK) || strcmp(name, UNKNOWN_CODE_NAME) == 0) {
            self->unnamed += tally->list.items[i].weight.samples;
            if (tally->list.items[i].weight.samples > self->example_samples) {
                self->example_samples = tally->list.items[i].weight.samples;
                self->unnamed_example = name;
            }
        }
        while (frame->parent != NONE)
            frame = &definitions->contexts.items[frame->parent];
        if (strcmp(definitions->functions.items[frame->function].name, CUT_STACK_NAME) == 0)
            self->cut_stacks += tally->list.items[i].weight.samples;
    }
}

static void collect_location(struct sampling *self, uint32_t rank, uint32_t location,
                             const struct location_samples *found) {
    struct samples *samples = self->samples;
    samples->taken += found->taken;
    samples->lost += found->lost;
    samples->cpu_ns += found->cpu_ns;
    samples->lacks_time |= found->lacks_time;
    samples->thread_count += found->tally.list.count > 0;
    sample_weight_add(&self->unfiltered, &found->unfiltered);
    if (found->source != NONE)
        samples->uses_source[found->source] = true;
    struct findings own = {0};
    findings_note(&own, FINDING_DAMAGED_SAMPLES, found->damage.message[0] != 0, found->damage.message);
    findings_merge(&self->result->findings, &own, rank);
    if (samples->query.per_thread && found->tally.list.count > 0)
        add_part(self, &found->tally, rank, location);
    for (size_t i = 0; i < found->tally.list.count; i++)
        tally_add(&self->rank_tally, found->tally.list.items[i].context, &found->tally.list.items[i].weight);
}

static void end_ranks_before(struct sampling *self, uint32_t rank) {
    const struct result *result = self->result;
    for (; self->place < result->rank_count && result->rank_numbers[self->place] < rank; self->place++) {
        sample_table_add(&self->samples->all, self->samples, &self->rank_tally, self->place,
                         result->per_rank ? result->rank_count : 0);
        const struct sample_query *query = &self->samples->query;
        if (query->per_rank && (!query->only_ranks || query->only_ranks[result->rank_numbers[self->place]]))
            add_part(self, &self->rank_tally, result->rank_numbers[self->place], NONE);
        judge_stacks(self, &self->rank_tally);
        tally_free(&self->rank_tally);
    }
}

static bool collect_task(void *shared, size_t task, struct error *error) {
    (void)error;
    struct sampling *self = shared;
    uint32_t location = self->locations.items[task];
    uint32_t rank = self->trace->definitions.locations.items[location].rank;
    end_ranks_before(self, rank);
    collect_location(self, rank, location, self->found[task]);
    free_found(self->found[task]);
    return true;
}

static void carry_query(void *shared, struct wire *wire) {
    struct sampling *self = shared;
    WIRE(wire, self->filter.stage);
    WIRE(wire, self->filter.inside_event);
    WIRE(wire, self->filter.inside_stage);
    WIRE_VECTOR(wire, self->locations);
    WIRE_ARRAY(wire, self->windows, self->trace->definitions.ranks.count);
}

static void read_locations(struct sampling *self, unsigned jobs) {
    team_broadcast(carry_query, self);
    self->found = must_allocate(self->locations.count, sizeof(struct location_samples *));
    team_run(&(struct work){self->locations.count, self, read_task, collect_task, "reading samples"}, carry_found,
             jobs);
    free(self->found);
    free(self->locations.items);
    free(self->windows);
}

void help_tally(const struct trace *trace) {
    struct vocabulary vocabulary;
    struct extras extras;
    struct error unused;
    extras_init(&extras);
    vocabulary_init(&vocabulary, &trace->definitions, &extras, &unused);
    read_locations(&(struct sampling){trace, .filter.vocabulary = &vocabulary}, 1);
    vocabulary_free(&vocabulary);
    extras_free(&extras);
}

static void note_share(struct sampling *self, enum finding_kind kind, double percent, double least, const char *such) {
    char *example =
        such ? must_format("%.0f%% of the samples, such as %.200s", percent, such) : must_format("%.0f%%", percent);
    findings_note(&self->result->findings, kind, percent >= least, example);
    free(example);
}

static void note_doubts(struct sampling *self) {
    const struct samples *samples = self->samples;
    uint64_t count = samples->all.rows.items[0].inclusive.samples;
    char *example = count ? must_format("a share may be off by %.0f points", sample_table_margin(&samples->all))
                          : must_copy("there are none");
    findings_note(&self->result->findings, FINDING_FEW_SAMPLES, count < FEWEST_TO_TRUST, example);
    free(example);
    note_share(self, FINDING_CUT_STACKS, sample_percent(&samples->all, self->cut_stacks), NOTABLE_PERCENT, NULL);
    note_share(self, FINDING_UNNAMED_FUNCTIONS, sample_percent(&samples->all, self->unnamed), NOTABLE_PERCENT,
               self->unnamed_example);
    note_share(self, FINDING_LOST_SAMPLES, 100 * (double)samples->lost / (double)samples->taken, 1, NULL);
    double covered_ns = (double)self->unfiltered.cpu_ns * (double)samples->taken / (double)self->unfiltered.samples;
    if (samples->cpu_ns >= NOTABLE_CPU_NS)
        note_share(self, FINDING_UNSAMPLED_TIME, 100 - 100 * covered_ns / (double)samples->cpu_ns, NOTABLE_GAP_PERCENT,
                   NULL);
}

static bool read_samples(struct sampling *self, unsigned jobs, struct error *error) {
    struct selection selection = self->result->selection;
    if (!(self->windows = selection_windows(&selection, self->trace, jobs, error)))
        return false;
    choose_locations(self);
    team_order(ORDER_TALLY);
    read_locations(self, jobs);
    end_ranks_before(self, NONE);
    sample_table_finish(&self->samples->all, self->samples, self->result->rank_count);
    note_doubts(self);
    return true;
}

bool analyze_samples(const struct trace *trace, const struct sample_query *query, unsigned jobs, struct result *result,
                     struct samples *samples, struct error *error) {
    const struct definitions *definitions = &trace->definitions;
    *samples = (struct samples){definitions, *query, .all = {.rank = NONE, .location = NONE},
                                .uses_source = must_allocate(definitions->sources.count, sizeof(bool))};
    if (definitions->contexts.count == 0) {
        error_set(error, "%s has no samples", trace->path);
        error_advise(error, "%s",
                     definitions_find_known(definitions, KNOWN_SAMPLES_TAKEN) == NONE
                         ? "Record with `spur record --sample`. A program is not reached if it is linked statically"
                         : "It was sampled, but ran too briefly, never pushed the --sample-stage or called "
                           "spur_sampling_start(), or replaced the handler of the source's signal");
        return false;
    }
    struct vocabulary vocabulary;
    struct extras extras;
    struct focus focus;
    struct sampling self = {trace, result, samples, .filter.vocabulary = &vocabulary};
    extras_init(&extras);
    bool good = vocabulary_init(&vocabulary, definitions, &extras, error) &&
                selection_focus(&result->selection, &vocabulary, &focus, error) &&
                selection_inside(query->inside, &vocabulary, &self.filter, error) &&
                (!query->callee || (samples->is_callee = selection_functions(query->callee, definitions, error)));
    if (!good)
        error_prefix(error, "cannot analyse %s", trace->path);
    self.filter.stage = good ? focus.stage : NONE;
    samples->counts_cycles = vocabulary.cycles_counter != NONE;
    good = good && read_samples(&self, jobs, error);
    vocabulary_free(&vocabulary);
    extras_free(&extras);
    return good;
}
