/* Adds the ranks up in order. Where rows are hidden, they are merged once more, so that the sums of those have true
 * extremes. For pictures they are gone through once more, since keeping each rank's figures for all rows would take
 * gigabytes. Helpers and devices come last, and get rows of their own. */
#include "analyzer/merge.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/passes/labels.h"
#include "analyzer/passes/passes.h"
#include "analyzer/pictures/painter.h"
#include "analyzer/pictures/timeline.h"
#include "formats/base/must.h"

/* From a task until it is merged. */
struct rank_work {
    struct rank_summary summary;
    struct rank_waits waits;
    struct rank_rows tree, table;
};

struct merged_rank {
    uint32_t place; /* among the ranks whose rows are added up, or NONE */
    struct parts summary, waits;
    struct rank_work *work;
};

struct merger {
    struct waiting *waiting;
    struct replay *replay;
    const struct analysis_options *options;
    struct focus focus;
    struct result *result;
    struct merged_rank *ranks;
    bool has_events, has_mpi, has_devices;
    uint32_t longest_rank; /* of those that are selected */
    uint64_t longest_ticks;
    struct explainer *explainer;
    struct painter painter;

    enum track_kind kind;
    struct profile *profile;
    struct labels labels;
    bool is_first_time; /* for that kind, so all that is no row is merged too */
    struct profile uncut;
    struct choice tree_choice, table_choice;
};

/* Between the threads of a shared track there is no thread whose time it could be. */
static void drop_time_between_threads(const struct vocabulary *vocabulary, struct contexts *contexts) {
    for (struct context *context = contexts->list.items; context < contexts->list.items + contexts->list.count;
         context++) {
        if (!vocabulary_is_between_threads(vocabulary, context->activity, context->region))
            continue;
        context->self_ticks = context->idle_ticks = context->folded_ticks = context->calls = 0;
    }
}

static bool rows_task(void *shared, size_t rank, struct error *error) {
    (void)error;
    struct merger *self = shared;
    struct merged_rank *own = &self->ranks[rank];
    if (own->place == NONE && !self->is_first_time)
        return true;
    struct rank_work *work = own->work = must_allocate(1, sizeof *work);
    rank_summary_read(&work->summary, parts_find(&own->summary, 0));
    struct contexts *contexts = &work->summary.contexts[self->kind];
    if (self->kind == TRACK_THREAD)
        work->waits = rank_waits_read(parts_find(&own->waits, 0));
    for (const struct wait_sum *sum = work->waits.sums.items; sum < work->waits.sums.items + work->waits.sums.count;
         sum++) {
        struct context *context = &contexts->list.items[sum->context];
        *(sum->pattern == IDLE_PATTERN ? &context->idle_ticks : &context->sync_ticks) += sum->ticks;
    }
    drop_time_between_threads(self->replay->vocabulary, contexts);
    if (own->place == NONE)
        return true;
    struct table_cut cut = {&self->uncut.table, self->table_choice.shown};
    profile_rows(self->replay->vocabulary, contexts, &work->summary.settings[self->kind], self->focus,
                 cut.shown ? &cut : NULL, &work->tree, &work->table);
    rank_rows_cut(&work->tree, &self->uncut.tree, &self->tree_choice,
                  self->focus.callers == NONE && !self->focus.callees);
    rank_rows_cut(&work->table, &self->uncut.table, &self->table_choice, false);
    return true;
}

static void release_work(struct merged_rank *own) {
    if (!own->work)
        return;
    rank_summary_free(&own->work->summary);
    rank_rows_free(&own->work->tree);
    rank_rows_free(&own->work->table);
    free(own->work->waits.sums.items);
    free(own->work->waits.stages.items);
    free(own->work);
    own->work = NULL;
}

/* Beside a table, the patterns are those of its total. An explanation is only of its stage. */
static void merge_patterns(struct merger *self, const struct merged_rank *own) {
    union amount sums[PATTERN_COUNT] = {0};
    const struct rank_waits *waits = &own->work->waits;
    for (const struct wait_sum *sum = waits->sums.items; sum < waits->sums.items + waits->sums.count; sum++) {
        const struct context *context = &own->work->summary.contexts[TRACK_THREAD].list.items[sum->context];
        if (context->sort != CONTEXT_OVERLAP && sum->pattern != IDLE_PATTERN &&
            (!self->explainer || scope_has_stage(&self->replay->scope, context->current_stage)))
            sums[sum->pattern].whole += sum->ticks;
    }
    for (int pattern = 0; pattern < PATTERN_COUNT; pattern++)
        statistic_add(&self->result->patterns[pattern], UNIT_TICKS, own->place, sums[pattern],
                      kept_ranks(self->result));
}

/* One whose rows are shown apart. */
static bool is_helper(const struct merger *self, size_t rank) {
    return self->result->helpers.count > 0 && rank >= self->result->job_rank_count;
}

/* How a helper ends that is forked, or has only samples, is its parent's concern. */
static void note_failure(struct merger *self, uint32_t rank, struct outcome outcome) {
    struct result *result = self->result;
    bool is_in_job = rank < result->job_rank_count;
    const struct rank *process = &self->replay->definitions->ranks.items[rank];
    if (outcome.kind == OUTCOME_EXITED && outcome.has_number && outcome.number != 0 && !result->failure &&
        (is_in_job || (!process->is_forked && !process->is_only_sampled)))
        result->failure = must_format("%s %" PRIu32 " exited with status %" PRId64, is_in_job ? "rank" : "helper", rank,
                                      outcome.number);
}

static bool has_time_in_stage(const struct scope *scope, const struct contexts *contexts) {
    for (size_t i = 0; i < contexts->list.count; i++)
        if (contexts->list.items[i].self_ticks > 0 && scope_has_stage(scope, contexts->list.items[i].current_stage))
            return true;
    return false;
}

static void merge_threads(struct merger *self, uint32_t rank) {
    struct result *result = self->result;
    const struct merged_rank *own = &self->ranks[rank];
    struct rank_summary *summary = &own->work->summary;
    const struct rank_totals *totals = &summary->totals;
    findings_merge(&result->findings, &summary->findings, rank);
    if (self->replay->needs.operations)
        matching_add(&result->matching, &totals->unmatchable);
    result->first_ticks = earlier(result->first_ticks, totals->first_ticks);
    result->last_ticks = later(result->last_ticks, totals->last_ticks);
    outcomes_add(&result->outcomes, totals->outcome, rank);
    self->has_events |= totals->has_events;
    self->has_mpi |= totals->has_mpi;
    self->has_devices |= totals->track_counts[TRACK_DEVICE] > 0;
    if (self->explainer)
        explainer_add_rank(self->explainer, rank, own->place, &summary->contexts[TRACK_THREAD], &own->work->waits);
    struct span own_time = {earlier(totals->first_ticks, totals->last_ticks), totals->last_ticks};
    struct span window = self->replay->scope.windows[rank];
    uint64_t selected_ticks = span_overlap(own_time, window.from_ticks, window.to_ticks);
    if (is_helper(self, rank)) {
        result->helpers.longest_ticks = later(result->helpers.longest_ticks, selected_ticks);
        result->helpers.threads.location_count += totals->track_counts[TRACK_THREAD];
    }
    if (own->place != NONE || is_helper(self, rank))
        note_failure(self, rank, totals->outcome);
    if (own->place == NONE)
        return;
    if (self->replay->needs.code)
        code_tables_add_rank(result, self->replay, &summary->contexts[TRACK_THREAD], own->place);
    if (self->replay->needs.files)
        io_tables_add_rank(result, self->replay, &summary->contexts[TRACK_THREAD], own->place);
    result->has_time_in_stage |= has_time_in_stage(&self->replay->scope, &summary->contexts[TRACK_THREAD]);
    result->step_count = later(result->step_count, totals->step_count);
    if (result->folded.slices.list.count == 0) {
        free(result->folded.slices.list.items);
        result->folded.slices = summary->slices;
        result->folded.slice_location = totals->slice_location;
        summary->slices = (struct slice_list){0};
    }
    result->ran_petsc[rank] = totals->has_petsc;
    result->selected_ticks = later(result->selected_ticks, selected_ticks);
    if (own_time.to_ticks - own_time.from_ticks >= self->longest_ticks) {
        self->longest_ticks = own_time.to_ticks - own_time.from_ticks;
        self->longest_rank = rank;
    }
    if (self->replay->needs.waits)
        merge_patterns(self, own);
    statistic_add(&result->flush_ticks, UNIT_TICKS, own->place, (union amount){.whole = totals->flush_ticks},
                  kept_ranks(result));
    if (self->explainer)
        sent_messages_merge(&result->explanation->messages, &summary->sent, rank);
}

static bool merge_task(void *shared, size_t rank, struct error *error) {
    (void)error;
    struct merger *self = shared;
    struct merged_rank *own = &self->ranks[rank];
    struct rank_work *work = own->work;
    if (self->is_first_time) {
        self->profile->location_count += own->place != NONE ? work->summary.totals.track_counts[self->kind] : 0;
        labels_add(&self->labels, self->replay->vocabulary, &work->summary.settings[self->kind]);
    }
    if (self->is_first_time && self->kind == TRACK_THREAD)
        merge_threads(self, (uint32_t)rank);
    if (own->place != NONE) {
        contexts_free(&work->summary.contexts[self->kind]);
        rows_merge(&self->profile->tree, &work->tree, own->place, kept_ranks(self->result));
        rows_merge(&self->profile->table, &work->table, own->place, kept_ranks(self->result));
    }
    release_work(own);
    return true;
}

static bool paint_task(void *shared, size_t rank, struct error *error) {
    (void)error;
    struct merger *self = shared;
    struct merged_rank *own = &self->ranks[rank];
    if (own->place != NONE)
        painter_add_rank(&self->painter, own->place, &own->work->tree, &own->work->table);
    release_work(own);
    return true;
}

/* Neither task fails. */
static void go_through_ranks(struct merger *self, task_function *collect) {
    struct error unused;
    workers_run(&(struct work){self->result->trace_rank_count, self, rows_task, collect, "adding up"},
                self->options->jobs, &unused);
    self->is_first_time = false;
}

static void label_rows(struct merger *self) {
    labels_apply(&self->labels, self->replay->vocabulary, &self->profile->tree, false);
    labels_apply(&self->labels, self->replay->vocabulary, &self->profile->table, true);
}

static void cut_rows(struct merger *self) {
    struct profile *profile = self->profile;
    label_rows(self);
    self->tree_choice = rows_choose(&profile->tree, &self->options->shape, true);
    self->table_choice = rows_choose(&profile->table, &self->options->shape, false);
    if (!self->tree_choice.shown && !self->table_choice.shown)
        return;
    self->uncut = *profile;
    *profile = (struct profile){.location_count = profile->location_count};
    go_through_ranks(self, merge_task);
    rows_free(&self->uncut.tree);
    rows_free(&self->uncut.table);
    void *all[] = {self->tree_choice.shown, self->tree_choice.hidden_children, self->table_choice.shown,
                   self->table_choice.hidden_children};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
    self->tree_choice = self->table_choice = (struct choice){0};
}

static void finish_rows(struct merger *self) {
    if (!self->result->explanation && !self->options->tallies_files && shape_may_cut(&self->options->shape))
        cut_rows(self);
    label_rows(self);
    rows_finish(&self->profile->tree, self->result->rank_count, self->options->shape.sort, true);
    rows_finish(&self->profile->table, self->result->rank_count, self->options->shape.sort, false);
}

static void merge_selected(struct merger *self, enum track_kind kind, struct profile *profile) {
    for (uint32_t rank = 0, place = 0; rank < self->result->trace_rank_count; rank++)
        self->ranks[rank].place = self->replay->scope.ranks[rank] ? place++ : NONE;
    self->kind = kind;
    self->profile = profile;
    self->is_first_time = true;
    labels_free(&self->labels);
    labels_init(&self->labels, self->replay->vocabulary);
    go_through_ranks(self, merge_task);
    if (kind == TRACK_THREAD)
        result_list_throttled(self->result);
    finish_rows(self);
}

static void merge_helpers(struct merger *self) {
    struct result *result = self->result;
    struct result apart = result_of_helpers(result);
    for (uint32_t rank = 0; rank < result->trace_rank_count; rank++)
        self->ranks[rank].place = is_helper(self, rank) ? rank - result->job_rank_count : NONE;
    self->result = &apart;
    self->profile = &result->helpers.threads;
    go_through_ranks(self, merge_task);
    finish_rows(self);
    self->result = result;
}

static void note_matching(struct result *result) {
    struct matching *matching = &result->matching;
    /* The totals of a run that was cut end at another moment on each rank. */
    if (findings_leave_complete(&result->findings)) {
        matching->unmatched_sends += matching->folded_sends;
        matching->unmatched_recvs += matching->folded_recvs;
    }
    char *example =
        must_format("sends: %" PRIu64 ", receives: %" PRIu64, matching->unmatched_sends, matching->unmatched_recvs);
    findings_note(&result->findings, FINDING_UNMATCHED_MESSAGES, matching->unmatched_sends + matching->unmatched_recvs,
                  example);
    free(example);
    findings_note(&result->findings, FINDING_AMBIGUOUS_MESSAGES, matching->ambiguous, NULL);
    findings_note(&result->findings, FINDING_UNMATCHED_COLLECTIVES, matching->unmatched_collectives, NULL);
    example = must_format("by up to %.3g s", result_seconds(result, matching->largest_violation_ticks));
    findings_note(&result->findings, FINDING_CLOCK_VIOLATIONS, matching->clock_violations, example);
    free(example);
}

static void note_programs(const struct merger *self) {
    const struct rank *ranks = self->replay->definitions->ranks.items;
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

static void note_absences(const struct merger *self) {
    const struct definitions *definitions = self->replay->definitions;
    struct findings *findings = &self->result->findings;
    findings_note(findings, FINDING_BETWEEN_PROGRAMS,
                  definitions->is_still_recorded && findings->of[FINDING_RUNNING].count == 0, NULL);
    for (size_t i = 0; i < definitions->flaws.count; i++)
        findings_note(findings, definitions->flaws.items[i].loses ? FINDING_DAMAGED_FILES : FINDING_HARMLESS_DAMAGE, 1,
                      definitions->flaws.items[i].text);
    if (!self->has_events)
        findings_note(findings, FINDING_NO_EVENTS,
                      findings_leave_complete(findings) && !definitions_have_samples(definitions), NULL);
    else
        findings_note(findings, FINDING_NO_MPI, !self->has_mpi && definitions->mpi_rank_count > 1, NULL);
    findings_note(findings, FINDING_WALL_CLOCK_ONLY, self->has_mpi && definitions->wall_clock_only, NULL);
}

void merge_ranks(struct waiting *waiting, const struct analysis_options *options, struct focus focus,
                 struct result *result) {
    struct merger self = {waiting, waiting->replay,
                          options, focus,
                          result,  .ranks = must_allocate(result->trace_rank_count, sizeof *self.ranks)};
    for (size_t rank = 0; rank < result->trace_rank_count; rank++)
        self.ranks[rank] = (struct merged_rank){.summary = partitions_take(&self.replay->summaries, rank),
                                                partitions_take(&waiting->results, rank)};
    for (uint32_t rank = 0; result->has_samples && rank < result->job_rank_count; rank++) {
        uint32_t main = main_track_of(self.replay, rank);
        result->is_partly_sampled |= main != NONE && self.replay->data[main].samples == NONE;
    }
    result->matching = waiting->linking->matching;
    self.explainer = result->explanation ? explainer_new(waiting, options->shape.depth, result) : NULL;
    merge_selected(&self, TRACK_THREAD, &result->threads);
    if (self.replay->needs.code)
        code_tables_note_doubts(result, self.replay);
    code_tables_finish(&result->code_tables, &result->code, result->rank_count, &options->shape,
                       options->code_row_count);
    if (self.replay->needs.files)
        io_tables_finish(result, &options->shape);
    result->has_functions = focus.with_functions;
    if (self.explainer)
        explainer_finish(self.explainer);
    if (options->pictures) {
        self.painter = painter_begin(result, options->pictures);
        go_through_ranks(&self, paint_task);
        draw_timeline(waiting, result, options->pictures);
        painter_free(&self.painter);
    }
    if (result->helpers.count > 0)
        merge_helpers(&self);
    if (self.has_devices)
        merge_selected(&self, TRACK_DEVICE, &result->devices);
    outcomes_sort(&result->outcomes);
    note_absences(&self);
    note_programs(&self);
    result_note_folding(result);
    result_note_remarks(result, self.replay->definitions);
    note_matching(result);
    if (result->explanation)
        explanation_rank(result->explanation, &result->code);
    if (options->explains) {
        result_explain_in_words(result);
        explanation_shape(result->explanation, &result->code, &options->shape, result_peer_count(result));
    }
    for (size_t rank = 0; rank < result->trace_rank_count; rank++) {
        parts_free(&self.ranks[rank].summary);
        parts_free(&self.ranks[rank].waits);
    }
    labels_free(&self.labels);
    free(self.ranks);
}
