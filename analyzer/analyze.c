/* Sets up the analysis of threads and that of devices, briefs a team for each, and notes what concerns the whole run.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/analysis.h"
#include "analyzer/exchange/loans.h"
#include "analyzer/exchange/team.h"
#include "analyzer/windows.h"

/* All that a follower needs to know. */
struct brief {
    size_t rank_count, memory_bytes;
    unsigned jobs;
    bool explains, draws;
    enum location_kind kind;
    struct scope scope;
};

static void carry_brief(void *shared, struct wire *wire) {
    struct brief *brief = shared;
    WIRE(wire, *brief);
    WIRE_ARRAY(wire, brief->scope.windows, brief->rank_count);
    WIRE_ARRAY(wire, brief->scope.ranks, brief->rank_count);
}

static bool analyze_locations(struct analysis *self, struct error *error) {
    const struct analysis_options *options = self->options;
    team_order(ORDER_ANALYZE);
    team_broadcast(carry_brief, &(struct brief){self->result->trace_rank_count, options->memory_bytes, options->jobs,
                                                options->explains, options->pictures != NULL, self->kind, self->scope});
    analysis_begin(self);
    bool good = analysis_match(self, error);
    if (good) {
        good = analysis_merge(self, error);
        loans_end();
    }
    analysis_end(self);
    return good;
}

static void note_matching(struct result *result) {
    const struct matching *matching = &result->matching;
    char *example =
        must_format("sends: %" PRIu64 ", receives: %" PRIu64, matching->unmatched_sends, matching->unmatched_recvs);
    findings_note(&result->findings, FINDING_UNMATCHED_MESSAGES, matching->unmatched_sends + matching->unmatched_recvs,
                  example);
    free(example);
    findings_note(&result->findings, FINDING_UNMATCHED_COLLECTIVES, matching->unmatched_collectives, NULL);
    example = must_format("by up to %.3g s", result_seconds(result, matching->largest_violation_ticks));
    findings_note(&result->findings, FINDING_CLOCK_VIOLATIONS, matching->clock_violations, example);
    free(example);
}

static void note_programs(const struct analysis *self) {
    const struct rank *ranks = self->trace->definitions.ranks.items;
    const char *longest = basename(ranks[self->longest_rank].program);
    bool differ = false;
    for (uint32_t place = 0; place < self->result->rank_count; place++) {
        const char *own = basename(ranks[self->result->rank_numbers[place]].program);
        differ |= *own && strcmp(own, longest) != 0;
    }
    char *example = must_format("%.200s ran longest", longest);
    findings_note(&self->result->findings, FINDING_SEVERAL_PROGRAMS, differ, example);
    free(example);
}

static void note_absences(const struct analysis *self) {
    const struct definitions *definitions = &self->trace->definitions;
    struct findings *findings = &self->result->findings;
    findings_note(findings, FINDING_BETWEEN_PROGRAMS,
                  definitions->is_still_recorded && findings->of[FINDING_RUNNING].count == 0, NULL);
    for (size_t i = 0; i < definitions->flaws.count; i++)
        findings_note(findings, definitions->flaws.items[i].loses ? FINDING_DAMAGED_FILES : FINDING_HARMLESS_DAMAGE, 1,
                      definitions->flaws.items[i].text);
    if (!self->has_events)
        findings_note(findings, FINDING_NO_EVENTS,
                      findings_leave_complete(findings) && definitions->contexts.count == 0, NULL);
    else
        findings_note(findings, FINDING_NO_MPI, !self->has_mpi && definitions->mpi_rank_count > 1, NULL);
    findings_note(findings, FINDING_WALL_CLOCK_ONLY, self->has_mpi && definitions->wall_clock_only, NULL);
}

static void start_result(struct result *result, const struct definitions *definitions,
                         const struct analysis_options *options) {
    *result = (struct result){.command = definitions->command ? must_copy(definitions->command) : NULL,
                              .trace_rank_count = (uint32_t)definitions->ranks.count,
                              .job_rank_count = definitions_job_rank_count(definitions),
                              .helpers.rank_numbers = must_allocate(definitions->ranks.count, sizeof(uint32_t)),
                              .rank_numbers = must_allocate(definitions->ranks.count, sizeof(uint32_t)),
                              .ran_petsc = must_allocate(definitions->ranks.count, sizeof(bool)),
                              .selection = options->selection,
                              .thread_names = must_allocate(definitions->locations.count, sizeof(struct thread_name)),
                              .ticks_per_second = definitions->ticks_per_second,
                              .per_rank = options->per_rank,
                              .has_samples = definitions->contexts.count > 0,
                              .has_mpi_job = definitions_have_mpi_job(definitions),
                              .first_ticks = UINT64_MAX};
    extras_init(&result->extras);
    for (uint32_t rank = 0; rank < result->trace_rank_count; rank++) {
        const struct rank *process = &definitions->ranks.items[rank];
        if (options->selection.ranks ? options->selection.ranks[rank] : rank < result->job_rank_count)
            result->rank_numbers[result->rank_count++] = rank;
        else if (!options->selection.ranks)
            result->helpers.rank_numbers[result->helpers.count++] = rank;
        for (uint32_t thread = 0; thread < process->location_count; thread++)
            result->thread_names[process->first_location + thread] = (struct thread_name){rank, thread};
    }
}

static bool analyze_all(struct analysis *self, struct error *error) {
    const struct definitions *definitions = &self->trace->definitions;
    struct result *result = self->result;
    if (!analyze_locations(self, error) || !window_is_in_trace(result, self->trace, error))
        return false;
    bool has_devices = false;
    for (size_t i = 0; i < definitions->locations.count; i++)
        has_devices |= definitions->locations.items[i].kind == LOCATION_DEVICE;
    self->kind = LOCATION_DEVICE;
    self->profile = &result->devices;
    if (has_devices && !analyze_locations(self, error))
        return false;
    outcomes_sort(&result->outcomes);
    note_matching(result);
    note_absences(self);
    note_programs(self);
    result_note_remarks(result, definitions);
    if (result->explanation) {
        explanation_rank(result->explanation);
        result_explain_in_words(result);
        explanation_shape(result->explanation, &self->options->shape, result_peer_count(result));
    }
    return true;
}

bool analyze(const struct trace *trace, const struct analysis_options *options, struct result *result,
             struct error *error) {
    start_result(result, &trace->definitions, options);
    struct span *windows = selection_windows(&result->selection, trace, options->jobs, error);
    if (!windows)
        return false;
    bool *selected = must_allocate(result->trace_rank_count, sizeof *selected);
    for (uint32_t place = 0; place < result->rank_count; place++)
        selected[result->rank_numbers[place]] = true;
    struct vocabulary vocabulary;
    struct analysis analysis = {.trace = trace,
                                .options = options,
                                .vocabulary = &vocabulary,
                                .scope = {windows, NONE, selected, options->selection.snapshot != 0},
                                .kind = LOCATION_THREAD,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .result = result,
                                .profile = &result->threads};
    bool good = vocabulary_init(&vocabulary, &trace->definitions, &result->extras, error) &&
                selection_focus(&options->selection, &vocabulary, &analysis.focus, error);
    if (!good)
        error_prefix(error, "cannot analyse %s", trace->path);
    analysis.scope.stage = analysis.focus.stage;
    analysis.focus.without_tree = options->shape.without_tree;
    good = good && analyze_all(&analysis, error);
    vocabulary_free(&vocabulary);
    free(selected);
    free(windows);
    return good;
}

void help_analyze(const struct trace *trace) {
    struct brief brief = {0};
    team_broadcast(carry_brief, &brief);
    struct pictures pictures = {0};
    struct analysis_options options = {brief.jobs, brief.memory_bytes, .explains = brief.explains,
                                       .pictures = brief.draws ? &pictures : NULL};
    struct result result;
    struct vocabulary vocabulary;
    struct error error;
    start_result(&result, &trace->definitions, &options);
    /* It has worked for the leader, on the same definitions. */
    vocabulary_init(&vocabulary, &trace->definitions, &result.extras, &error);
    struct analysis self = {trace,
                            &options,
                            &vocabulary,
                            brief.scope,
                            .kind = brief.kind,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .result = &result};
    analysis_begin(&self);
    if (analysis_match(&self, &error))
        loans_serve(&self.post.spool);
    analysis_end(&self);
    vocabulary_free(&vocabulary);
    pictures_free(&pictures);
    result_free(&result);
    free((void *)brief.scope.windows);
    free((void *)brief.scope.ranks);
}
