/* Adds the ranks up in order. Where rows are hidden, they are merged once more. Where waits are explained, the passes
 * over all histories come next. For pictures, the ranks' rows are gone through once more. Helpers come last,
 * and get rows of their own. */
#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/analysis.h"
#include "analyzer/pictures/timeline.h"
#include "formats/base/workers.h"

static bool rows_task(void *shared, size_t rank, struct error *error) {
    struct analysis *self = shared;
    struct rank_work *work = &self->ranks[rank];
    if (!analysis_take_rank(self, (uint32_t)rank, error))
        return false;
    work->settings = work->replayed.settings;
    work->replayed.settings = (struct settings){0};
    if (work->place != NONE)
        profile_rows(self->vocabulary, &work->contexts, &work->settings, self->focus, NULL, &work->tree, &work->table);
    return true;
}

static uint32_t kept_ranks(const struct result *result) {
    return result->per_rank ? result->rank_count : 0;
}

static bool merge_rows_task(void *shared, size_t rank, struct error *error) {
    (void)error;
    struct analysis *self = shared;
    struct rank_work *work = &self->ranks[rank];
    rows_merge(&self->profile->tree, &work->tree, work->place, kept_ranks(self->result));
    rows_merge(&self->profile->table, &work->table, work->place, kept_ranks(self->result));
    rank_work_release(work);
    return true;
}

/* Beside a table, the patterns are those of its total. An explanation is only of its stage. */
static void merge_patterns(struct analysis *self, const struct rank_work *work) {
    for (int pattern = 0; pattern < PATTERN_COUNT; pattern++) {
        union amount sum = {0};
        for (size_t i = 0; i < work->contexts.list.count; i++)
            if (!self->explainer || scope_has_stage(&self->scope, work->contexts.list.items[i].current_stage))
                sum.whole += work->times[i].ticks[pattern];
        statistic_add(&self->result->patterns[pattern], UNIT_TICKS, work->place, sum, kept_ranks(self->result));
    }
}

/* One whose rows are shown apart. */
static bool is_helper(const struct analysis *self, size_t rank) {
    return self->kind == LOCATION_THREAD && self->result->helpers.count > 0 && rank >= self->result->job_rank_count;
}

/* How a forked helper ends is its parent's concern. */
static void note_failure(struct analysis *self, uint32_t rank, struct outcome outcome) {
    struct result *result = self->result;
    bool is_in_job = rank < result->job_rank_count;
    if (outcome.kind == OUTCOME_EXITED && outcome.has_number && outcome.number != 0 && !result->failure &&
        (is_in_job || !self->trace->definitions.ranks.items[rank].is_forked))
        result->failure = must_format("%s %" PRIu32 " exited with status %" PRId64, is_in_job ? "rank" : "helper", rank,
                                      outcome.number);
}

static void merge_threads(struct analysis *self, uint32_t rank) {
    struct result *result = self->result;
    struct rank_work *work = &self->ranks[rank];
    struct replayed *replayed = &work->replayed;
    result->first_ticks = earlier(result->first_ticks, replayed->first_ticks);
    result->last_ticks = later(result->last_ticks, replayed->last_ticks);
    outcomes_add(&result->outcomes, replayed->outcome, rank);
    self->has_events |= replayed->has_events;
    self->has_mpi |= replayed->has_mpi;
    if (self->explainer)
        explainer_add_rank(self->explainer, rank, work->place, &work->contexts, work->times);
    struct span own_time = {earlier(replayed->first_ticks, replayed->last_ticks), replayed->last_ticks};
    uint64_t selected_ticks =
        span_overlap(own_time, self->scope.windows[rank].from_ticks, self->scope.windows[rank].to_ticks);
    if (is_helper(self, rank)) {
        result->helpers.longest_ticks = later(result->helpers.longest_ticks, selected_ticks);
        result->helpers.threads.location_count += replayed->location_count;
    }
    if (work->place != NONE || is_helper(self, rank))
        note_failure(self, rank, replayed->outcome);
    if (work->place == NONE)
        return;
    result->step_count = later(result->step_count, replayed->step_count);
    result->ran_petsc[rank] = replayed->has_petsc;
    result->selected_ticks = later(result->selected_ticks, selected_ticks);
    if (own_time.to_ticks - own_time.from_ticks >= self->longest_ticks) {
        self->longest_ticks = own_time.to_ticks - own_time.from_ticks;
        self->longest_rank = rank;
    }
    if (work->times)
        merge_patterns(self, work);
    statistic_add(&result->flush_ticks, UNIT_TICKS, work->place, (union amount){.whole = replayed->flush_ticks},
                  kept_ranks(result));
    if (self->explainer)
        sent_messages_merge(&result->explanation->messages, &replayed->sent, rank);
}

static bool may_cut(const struct analysis *self) {
    return !self->options->explains && shape_may_cut(&self->options->shape);
}

static bool merge_task(void *shared, size_t rank, struct error *error) {
    struct analysis *self = shared;
    struct rank_work *work = &self->ranks[rank];
    self->profile->location_count += work->place != NONE ? work->replayed.location_count : 0;
    findings_merge(&self->result->findings, &work->replayed.findings, (uint32_t)rank);
    if (!self->post.only_counts)
        matching_add(&self->result->matching, &work->replayed.unmatchable);
    labels_add(&self->labels, self->vocabulary, &work->settings);
    if (self->kind == LOCATION_THREAD)
        merge_threads(self, (uint32_t)rank);
    replayed_free(&work->replayed);
    if (((may_cut(self) || self->options->pictures) && work->place != NONE) || is_helper(self, rank))
        contexts_shelve(&work->contexts, &self->post.spool, &work->replayed.shelf);
    return merge_rows_task(shared, rank, error);
}

static bool rows_again_task(void *shared, size_t rank, struct error *error) {
    struct analysis *self = shared;
    struct rank_work *work = &self->ranks[rank];
    if (work->place == NONE)
        return true;
    work->contexts = contexts_unshelve(&work->replayed.shelf);
    if (!spool_is_sound(&self->post.spool, error))
        return false;
    struct table_cut cut = {&self->uncut.table, self->table_choice.shown};
    profile_rows(self->vocabulary, &work->contexts, &work->settings, self->focus, cut.shown ? &cut : NULL, &work->tree,
                 &work->table);
    rank_rows_cut(&work->tree, &self->uncut.tree, &self->tree_choice, self->focus.callers == NONE);
    rank_rows_cut(&work->table, &self->uncut.table, &self->table_choice, false);
    return true;
}

static bool paint_task(void *shared, size_t rank, struct error *error) {
    (void)error;
    struct analysis *self = shared;
    struct rank_work *work = &self->ranks[rank];
    if (work->place != NONE)
        painter_add_rank(&self->painter, work->place, &work->tree, &work->table);
    rank_work_release(work);
    return true;
}

static bool paint(struct analysis *self, struct error *error) {
    const struct analysis_options *options = self->options;
    self->painter = painter_begin(self->result, options->pictures);
    struct work ranks = {self->result->trace_rank_count, self, rows_again_task, paint_task, "comparing ranks"};
    bool good = workers_run(&ranks, options->jobs, error) &&
                draw_timeline(self->drawn, self->result, options->pictures, options->jobs, error);
    painter_free(&self->painter);
    return good;
}

static void label_rows(struct analysis *self) {
    labels_apply(&self->labels, self->vocabulary, &self->profile->tree, false);
    labels_apply(&self->labels, self->vocabulary, &self->profile->table, true);
}

static bool cut_rows(struct analysis *self, struct error *error) {
    struct profile *profile = self->profile;
    label_rows(self);
    self->tree_choice = rows_choose(&profile->tree, &self->options->shape, true);
    self->table_choice = rows_choose(&profile->table, &self->options->shape, false);
    if (!self->tree_choice.shown && !self->table_choice.shown)
        return true;
    self->uncut = *profile;
    *profile = (struct profile){.location_count = profile->location_count};
    bool good =
        workers_run(&(struct work){self->result->trace_rank_count, self, rows_again_task, merge_rows_task, "adding up"},
                    self->options->jobs, error);
    rows_free(&self->uncut.tree);
    rows_free(&self->uncut.table);
    void *all[] = {self->tree_choice.shown, self->tree_choice.hidden_children, self->table_choice.shown,
                   self->table_choice.hidden_children};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
    self->tree_choice = self->table_choice = (struct choice){0};
    return good;
}

static void finish_rows(struct analysis *self) {
    label_rows(self);
    rows_finish(&self->profile->tree, self->result->rank_count, self->options->shape.sort, true);
    rows_finish(&self->profile->table, self->result->rank_count, self->options->shape.sort, false);
}

static bool merge_helpers(struct analysis *self, struct error *error) {
    struct result *result = self->result;
    struct result apart = result_of_helpers(result);
    for (uint32_t rank = 0; rank < result->trace_rank_count; rank++)
        self->ranks[rank].place = is_helper(self, rank) ? rank - result->job_rank_count : NONE;
    self->result = &apart;
    self->profile = &result->helpers.threads;
    struct work helpers = {result->trace_rank_count, self, rows_again_task, merge_rows_task, "adding up"};
    bool good = workers_run(&helpers, self->options->jobs, error) && (!may_cut(self) || cut_rows(self, error));
    finish_rows(self);
    self->result = result;
    self->profile = &result->threads;
    return good;
}

bool analysis_merge(struct analysis *self, struct error *error) {
    const struct analysis_options *options = self->options;
    struct result *result = self->result;
    for (uint32_t rank = 0, place = 0; rank < result->trace_rank_count; rank++)
        self->ranks[rank].place = self->scope.ranks[rank] ? place++ : NONE;
    labels_init(&self->labels, self->vocabulary);
    struct work ranks = {result->trace_rank_count, self, rows_task, merge_task, "finding waits"};
    bool good = workers_run(&ranks, options->jobs, error);
    if (good && self->kind == LOCATION_THREAD)
        result_list_throttled(result);
    good = good && (!may_cut(self) || cut_rows(self, error)) &&
           (!self->explainer || explainer_finish(self->explainer, options->jobs, error));
    finish_rows(self);
    good = good && (!self->drawn || paint(self, error)) &&
           (!is_helper(self, result->trace_rank_count - 1) || merge_helpers(self, error));
    labels_free(&self->labels);
    self->labels = (struct labels){0};
    return good;
}
