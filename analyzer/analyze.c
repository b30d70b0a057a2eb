/* The phases of an analysis in their order: replay, link, passes, merge. All processes of a team run the first three.
 */
#include "analyzer/analyze.h"

#include <stdlib.h>
#include <string.h>

#include "analyzer/clocks/repair.h"
#include "analyzer/merge.h"
#include "analyzer/passes/passes.h"
#include "analyzer/pictures/timeline.h"
#include "analyzer/selection.h"
#include "formats/base/must.h"

/* They are the largest in the steps. */
enum { FOLLOWED_STEP_EVENTS = 12 };

/* All that the other processes need to know, but for the ranks that are selected. */
struct plan {
    unsigned jobs;
    size_t memory_bytes;
    struct needs needs;
    uint32_t stage;
    double from_s, to_s;
    uint64_t first_step, last_step, snapshot;
    bool draws, has_samples, needs_detail;
    bool lists_steps; /* they are what is selected, and not found within that */
};

struct analysis {
    const struct analysis_options *options;
    struct result *result;
    struct repair *repair;
    struct plan plan;
    struct vocabulary vocabulary;
    struct focus focus;
    struct replay replay;
    struct linking linking;
    struct waiting waiting;
    struct check *check;
    struct stepping *stepping;
    struct sampling *sampling;
    struct arrow_picker picker;
};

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
                              .has_samples = definitions_have_samples(definitions),
                              .has_file_calls = definitions_have_kind(definitions, REGION_IO),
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

static bool has_samples(const struct trace *trace, struct error *error) {
    if (definitions_have_samples(&trace->definitions))
        return true;
    error_set(error, "%s has no samples", trace->path);
    const struct names *remarks = &trace->definitions.remark_texts;
    for (size_t i = 0; i < remarks->list.count; i++)
        if (remarks->list.items[i].kind == REMARK_CALL_PATHS && strstr(remarks->list.items[i].bytes, "no samples")) {
            error_advise(error, "%s", remarks->list.items[i].bytes);
            return false;
        }
    error_advise(error, "%s",
                 definitions_find_known(&trace->definitions, KNOWN_SAMPLES_TAKEN) == NONE
                     ? "Record with `spur record --sample`, which needs no perf. A program is not reached if it is "
                       "linked statically, and joins the trace only after 50 ms of CPU time"
                     : "It was sampled, but ran too briefly, never pushed the --sample-stage or called "
                       "spur_sampling_start(), or replaced the handler of the source's signal");
    return false;
}

static bool has_code(const struct trace *trace) {
    return definitions_are_spurs(&trace->definitions) && trace->definitions.contexts.count > 0;
}

static bool make_plan(struct analysis *self, const struct trace *trace, struct error *error) {
    const struct analysis_options *options = self->options;
    const struct selection *selection = &options->selection;
    const struct sample_query *query = options->samples ? &options->samples->query : &(struct sample_query){0};
    bool predicts = options->proposal || options->advises;
    struct needs needs = {.paths = !options->without_callers,
                          .moments = !options->without_callers && !options->steps &&
                                     (!(options->explains || options->tallies_files || predicts) || options->pictures),
                          .operations = !options->follow,
                          .waits = !options->follow && !options->without_waits,
                          .history = options->explains || predicts,
                          .scripts = predicts,
                          .files = options->tallies_files,
                          .code = options->names_code && !options->follow && has_code(trace),
                          .counts = options->steps || ((options->pictures || options->advises) &&
                                                       definitions_find_known(&trace->definitions, KNOWN_STEP) != NONE),
                          .locations = options->census || options->problems ? ~0U : 0};
    if (options->samples && !has_samples(trace, error))
        return false;
    self->focus.with_functions = needs.code && options->with_functions;
    if (!vocabulary_init(&self->vocabulary, &trace->definitions, &self->result->extras, error) ||
        !selection_focus(selection, &self->vocabulary, &self->focus, error) ||
        !selection_inside(query->inside, &self->vocabulary, &needs, error) ||
        (options->proposal && !proposal_check(options->proposal, &self->vocabulary, needs.code, error)) ||
        (query->callee &&
         !(options->samples->is_callee = selection_functions(query->callee, &trace->definitions, error)))) {
        error_prefix(error, "cannot analyse %s", trace->path);
        return false;
    }
    self->focus.without_tree = options->shape.without_tree || options->without_callers;
    self->focus.without_events = !needs.moments;
    self->result->leaves_out_functions = !options->names_code && has_code(trace);
    self->result->lacks_waits = !needs.waits;
    self->plan = (struct plan){options->jobs,
                               options->memory_bytes,
                               needs,
                               self->focus.stage,
                               selection->from_s,
                               selection->to_s,
                               selection->first_step,
                               selection->last_step,
                               selection->snapshot,
                               options->pictures != NULL,
                               options->samples || (options->pictures && self->result->has_samples),
                               selection->needs_detail || needs.history ||
                                   (options->samples && (selection->stage || query->inside)),
                               options->steps != NULL};
    return true;
}

/* Whatever is replayed stays so. */
static bool follow_trace(struct analysis *self, struct error *error) {
    enum following next = FOLLOW_ON;
    while (next == FOLLOW_ON) {
        if (!vocabulary_grow(&self->vocabulary, error) || !replay_advance(&self->replay, error))
            return false;
        next = self->options->follow(self->options->follower);
    }
    self->result->ticks_per_second = self->replay.definitions->ticks_per_second;
    self->result->has_file_calls = definitions_have_kind(self->replay.definitions, REGION_IO);
    return next == FOLLOW_TO_RESULT || FAIL(error, "%s has changed", self->replay.trace->path);
}

static void begin_passes(struct analysis *self) {
    const struct analysis_options *options = self->options;
    struct replay *replay = &self->replay;
    struct result *result = self->result;
    struct observer observer = options->observer;
    if (options->census)
        *MUST_ADD(&replay->listeners) = count_records(replay->definitions, options->census);
    self->check = options->problems ? check_begin(replay, &observer) : NULL;
    self->stepping = replay->needs.counts ? stepping_begin(replay) : NULL;
    self->sampling = self->plan.has_samples ? sampling_begin(replay) : NULL;
    if (self->plan.draws)
        observer = pick_arrows(&self->picker, replay, &options->pictures->timeline);
    linking_init(&self->linking, replay, repair_observe(self->repair, observer));
    result->explanation = replay->needs.history ? must_allocate(1, sizeof *result->explanation) : NULL;
    bool only_helpers = result->rank_numbers[0] >= result->job_rank_count;
    waiting_init(&self->waiting, &self->linking, result->explanation ? &result->explanation->paths : NULL,
                 only_helpers ? (struct share){result->rank_numbers[0], result_peer_count(result)}
                              : (struct share){0, result->job_rank_count},
                 self->plan.draws);
}

/* Together. It stops after linking if the repair of the clocks needs another round. */
static bool run_phases(struct analysis *self, struct error *error) {
    const struct trace *trace = repair_begin_round(self->repair);
    /* The result borrows these, and outlives a corrected trace. */
    const struct definitions *definitions = &self->repair->source->definitions;
    struct replay *replay = &self->replay;
    struct result *result = self->result;
    const struct plan *plan = &self->plan;
    /* `spur steps` finds its steps as it reads. */
    struct selection *framed = plan->lists_steps ? &(struct selection){0} : &result->selection;
    framed->needs_detail = plan->needs_detail;
    struct span *windows = selection_windows(framed, trace, plan->jobs, &result->folded, error);
    if (!windows)
        return false;
    if (has_totals(&result->folded)) {
        self->plan.needs.waits = false;
        result->lacks_waits = true;
    }
    *replay = (struct replay){
        trace,
        definitions,
        &self->vocabulary,
        {windows, must_allocate(result->trace_rank_count, sizeof(bool)), plan->stage, plan->snapshot != 0},
        plan->needs,
        .jobs = plan->jobs,
        .folded = result->folded.span};
    for (uint32_t place = 0; place < result->rank_count; place++)
        replay->scope.ranks[result->rank_numbers[place]] = true;
    if (plan->needs.code || (plan->has_samples && team_leads()))
        code_init(&result->code, definitions);
    if (plan->needs.code)
        vocabulary_add_code(&self->vocabulary, &result->code);
    if (plan->needs.history || plan->needs.files) {
        files_init(&result->files, definitions);
        self->vocabulary.files = &result->files;
    }
    replay_init(replay, plan->memory_bytes);
    begin_passes(self);
    if ((self->options->follow && !follow_trace(self, error)) || !replay_finish(replay, error) ||
        (self->stepping && !stepping_finish(self->stepping, &result->selection, &result->folded,
                                            plan->lists_steps ? NULL : &windows[result->rank_numbers[0]], error)) ||
        (plan->needs.operations &&
         !linking_finish(&self->linking, plan->needs.history && !plan->needs.scripts && self->waiting.ranks.first == 0,
                         error)))
        return false;
    if (!repair_review(self->repair, replay))
        return true;
    if (plan->needs.waits && !waiting_run(&self->waiting, error))
        return false;
    if (plan->draws)
        share_arrows(&self->picker);
    if (self->sampling)
        sampling_finish(self->sampling);
    partitions_gather(&replay->summaries, &replay->store);
    return team_agree(store_is_sound(&replay->store, error), error);
}

static void analysis_free(struct analysis *self) {
    if (self->replay.trace) {
        replay_stop(&self->replay);
        if (self->check)
            check_end(self->check, &self->result->findings, self->options->problems);
        stepping_free(self->stepping);
        sampling_free(self->sampling);
        waiting_free(&self->waiting);
        linking_free(&self->linking);
        replay_free(&self->replay);
        free(self->replay.scope.windows);
        free(self->replay.scope.ranks);
    }
    free(self->focus.callees);
    vocabulary_free(&self->vocabulary);
}

static void add_flame(struct flame *flame, const struct samples *samples, const struct sample_table *table,
                      size_t most_frames) {
    struct call_tree tree = call_tree_of_samples(samples, table, 1);
    if (table == &samples->all)
        flame_init(flame, &tree, METRIC_SAMPLES, 1, most_frames);
    else
        flame_add_rank(flame, &tree);
    free(tree.nodes);
}

static void draw_samples(struct sampling *sampling, struct result *result, struct pictures *pictures) {
    bool *singles = must_allocate(result->trace_rank_count, sizeof *singles);
    for (size_t i = 0; i < pictures->single_places.count; i++)
        singles[result->rank_numbers[pictures->single_places.items[i]]] = true;
    struct samples samples = {.query = {SAMPLES_BY_PATH, .per_rank = true, .only_ranks = singles}};
    sampling_merge(sampling, result, &samples);
    /* Each frame may bring an event. */
    size_t most_frames = earlier(MOST_FRAMES, MOST_FLAME_VALUES / 2 / later(pictures->single_places.count, 1));
    add_flame(&pictures->sampled, &samples, &samples.all, most_frames);
    for (size_t i = 0; i < samples.parts.count; i++)
        add_flame(&pictures->sampled, &samples, &samples.parts.items[i], most_frames);
    samples_free(&samples);
    free(singles);
}

/* Empty tables would say that nothing is wrong with the stage. */
static bool has_detail_of_stage(const struct result *result, const char *path, struct error *error) {
    const struct folded_part *folded = &result->folded;
    if (folded->effect == FOLD_NONE || !result->selection.stage || !result->selection.needs_detail ||
        result->has_time_in_stage)
        return true;
    double from_s = result_since_start_s(result, folded->span.from_ticks);
    error_set(error,
              "this needs detail, and the stage %s has none in the selected stretch: from %.6g s to %.6g s %s has only "
              "totals (--max-size or --profile)",
              result->selection.stage, from_s, result_since_start_s(result, folded->span.to_ticks), path);
    if (result->selection.from_s > from_s)
        error_advise(error,
                     "If it ran before that, give --to %.6g. Otherwise use `spur summary`, `tree` or `io`, or "
                     "record with a larger --max-size",
                     from_s);
    else
        error_advise(error,
                     "Choose another time, use `spur summary`, `tree` or `io`, or record with a larger --max-size");
    return false;
}

static bool merge(struct analysis *self, struct error *error) {
    const struct analysis_options *options = self->options;
    struct pictures *pictures = options->pictures;
    struct result *result = self->result;
    find_placement(&self->replay, &result->placement);
    merge_ranks(&self->waiting, options, self->focus, result);
    if (options->selection.from_s > 0 && options->selection.from_s >= result_duration_s(result))
        return FAIL(error, "--from %g lies after the end of %s, which lasts %.9g s. Times count from its first record",
                    options->selection.from_s, self->replay.trace->path, result_duration_s(result));
    if (!has_detail_of_stage(result, self->replay.trace->path, error))
        return false;
    if (self->sampling && pictures)
        draw_samples(self->sampling, result, pictures);
    else if (self->sampling)
        sampling_merge(self->sampling, result, options->samples);
    struct steps steps = {0};
    if (self->stepping)
        stepping_merge(self->stepping, options->steps ? options->step_event_count : FOLLOWED_STEP_EVENTS,
                       pictures         ? &pictures->steps
                       : options->steps ? options->steps
                                        : &steps);
    if (options->proposal)
        predict_proposal(&self->waiting.scripts, options->proposal, result);
    if (options->advises)
        advise(&self->waiting.scripts, &steps, result);
    steps_free(&steps);
    return true;
}

static bool run_round(struct repair *repair, const struct analysis_options *options, struct result *result,
                      struct error *error) {
    const struct trace *trace = repair->source;
    struct analysis self = {options, result, .repair = repair};
    start_result(result, &trace->definitions, options);
    bool good = make_plan(&self, trace, error);
    if (good) {
        team_broadcast(&(enum order){ORDER_ANALYZE}, sizeof(enum order));
        team_broadcast(&self.plan, sizeof self.plan);
        team_broadcast(&result->rank_count, sizeof result->rank_count);
        team_broadcast(result->rank_numbers, result->rank_count * sizeof *result->rank_numbers);
    }
    good = good && run_phases(&self, error) && (!repair->is_settled || merge(&self, error));
    analysis_free(&self);
    return good;
}

/* All that a round has filled in by the end of linking. */
static void discard_round(const struct analysis_options *options, struct result *result) {
    result_free(result);
    if (options->census) {
        free(options->census->by_location);
        *options->census = (struct census){0};
    }
    if (options->problems) {
        problems_free(options->problems);
        *options->problems = (struct problems){0};
    }
    if (options->samples) {
        free(options->samples->is_callee);
        options->samples->is_callee = NULL;
    }
    if (options->pictures)
        options->pictures->timeline.arrows.count = 0;
}

bool analyze(const struct trace *trace, const struct analysis_options *options, struct result *result,
             struct error *error) {
    struct repair repair;
    repair_init(&repair, trace, !options->without_repair && !options->follow && !options->observer.self);
    bool good;
    while ((good = run_round(&repair, options, result, error)) && !repair.is_settled)
        discard_round(options, result);
    repair_finish(&repair, result);
    return good;
}

void analyze_for_leader(const struct trace *trace) {
    struct pictures pictures = {0};
    struct analysis_options options = {.pictures = &pictures};
    struct result result;
    struct repair repair;
    repair_init(&repair, trace, true);
    struct analysis self = {&options, &result, .repair = &repair};
    const struct plan *plan = &self.plan;
    struct error error;
    team_broadcast(&self.plan, sizeof self.plan);
    options.selection = (struct selection){
        .from_s = plan->from_s, plan->to_s, NULL, plan->first_step, plan->last_step, plan->snapshot, false};
    start_result(&result, &trace->definitions, &options);
    team_broadcast(&result.rank_count, sizeof result.rank_count);
    team_broadcast(result.rank_numbers, result.rank_count * sizeof *result.rank_numbers);
    /* It has worked for the leader, on the same definitions. The leader tells of any other failure. */
    vocabulary_init(&self.vocabulary, &trace->definitions, &result.extras, &error);
    run_phases(&self, &error);
    analysis_free(&self);
    repair_finish(&repair, &result);
    pictures_free(&pictures);
    result_free(&result);
}
