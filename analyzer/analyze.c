/* The phases: replay each rank, match between ranks, then charge the waits and merge the ranks in order. Where rows are
 * hidden, the ranks are merged once more. Where waits are explained, the passes over all histories come last. For
 * pictures, the ranks' rows are gone through once more. */
#include "analyzer/analyze.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/causes/explain.h"
#include "analyzer/passes/labels.h"
#include "analyzer/pictures/painter.h"
#include "analyzer/pictures/timeline.h"
#include "analyzer/selection.h"
#include "analyzer/windows.h"
#include "formats/base/must.h"
#include "formats/base/workers.h"

struct rank_work {
    struct merge *merge; /* until its replay ends */
    struct replayed replayed;
    struct settings settings;
    uint32_t place; /* among the selected ranks, or NONE */
    /* From a task until it is merged. */
    struct contexts contexts;
    struct pattern_times *times;
    struct rank_rows tree, table;
};

struct analysis {
    const struct trace *trace;
    const struct analysis_options *options;
    struct vocabulary *vocabulary;
    struct scope scope;
    struct focus focus;
    enum location_kind kind;
    struct post post;
    struct rank_work *ranks;
    pthread_mutex_t lock; /* of the result's matching */
    bool is_whole, has_events, has_mpi;
    uint32_t longest_rank; /* of those that are selected */
    uint64_t longest_ticks;
    struct result *result;
    struct profile *profile;
    struct explainer *explainer;
    struct labels labels;
    struct profile uncut;
    struct choice tree_choice, table_choice;
    struct painter painter;
};

static bool advance_task(void *shared, size_t rank, struct error *error) {
    (void)error;
    struct analysis *self = shared;
    struct rank_work *work = &self->ranks[rank];
    if (!work->merge)
        work->merge =
            replay_begin(self->trace, self->vocabulary, &self->post, (uint32_t)rank, self->kind, &work->replayed);
    replay_advance(work->merge);
    return true;
}

static bool replay_task(void *shared, size_t rank, struct error *error) {
    struct analysis *self = shared;
    advance_task(shared, rank, error);
    bool good = replay_end(self->ranks[rank].merge, error);
    self->ranks[rank].merge = NULL;
    return good && spool_is_sound(&self->post.spool, error);
}

/* Whatever is replayed stays so. Operations would pile up without end, and are not kept. */
static bool follow_trace(struct analysis *self, struct error *error) {
    const struct analysis_options *options = self->options;
    struct work advance = {self->result->trace_rank_count, self, advance_task, NULL, "reading"};
    enum following next = FOLLOW_ON;
    self->post.only_counts = self->post.spool.forgets = self->result->lacks_waits = true;
    while (next == FOLLOW_ON) {
        if (!vocabulary_grow(self->vocabulary, error) || !workers_run(&advance, options->jobs, error))
            return false;
        next = options->follow(options->follower);
    }
    self->post.spool.forgets = false;
    self->result->ticks_per_second = self->trace->definitions.ticks_per_second;
    return next == FOLLOW_TO_RESULT || FAIL(error, "%s has changed", self->trace->path);
}

/* One task per receiving rank, then one per sequence of collectives. */
static bool match_task(void *shared, size_t task, struct error *error) {
    struct analysis *self = shared;
    struct matching matching = {0};
    if (task < self->result->trace_rank_count)
        match_messages(&self->post, (uint32_t)task, &matching);
    else
        match_collectives(&self->post, task - self->result->trace_rank_count, &matching);
    pthread_mutex_lock(&self->lock);
    matching_add(&self->result->matching, &matching);
    pthread_mutex_unlock(&self->lock);
    return spool_is_sound(&self->post.spool, error);
}

static bool charge_task(void *shared, size_t task, struct error *error) {
    struct analysis *self = shared;
    uint32_t rank = (uint32_t)task;
    struct rank_work *work = &self->ranks[rank];
    work->contexts = contexts_unshelve(&work->replayed.shelf);
    work->settings = work->replayed.settings;
    work->replayed.settings = (struct settings){0};
    if (!self->post.only_counts) {
        judge_endings(&self->post, rank, self->is_whole);
        work->times = charge_waits(&self->post, rank, &work->replayed, &work->contexts);
    }
    if (!spool_is_sound(&self->post.spool, error))
        return false;
    if (work->place != NONE)
        profile_rows(self->vocabulary, &work->contexts, &work->settings, self->focus, &work->tree, &work->table);
    if (self->explainer)
        explainer_prepare_rank(self->explainer, rank, &work->contexts);
    return spool_is_sound(&self->post.spool, error);
}

static uint32_t kept_ranks(const struct result *result) {
    return result->per_rank ? result->rank_count : 0;
}

static void free_task_work(struct rank_work *work) {
    contexts_free(&work->contexts);
    rank_rows_free(&work->tree);
    rank_rows_free(&work->table);
    free(work->times);
    work->times = NULL;
}

static bool merge_rows_task(void *shared, size_t rank, struct error *error) {
    (void)error;
    struct analysis *self = shared;
    struct rank_work *work = &self->ranks[rank];
    rows_merge(&self->profile->tree, &work->tree, work->place, kept_ranks(self->result));
    rows_merge(&self->profile->table, &work->table, work->place, kept_ranks(self->result));
    free_task_work(work);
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

static void merge_threads(struct analysis *self, uint32_t rank) {
    struct result *result = self->result;
    struct rank_work *work = &self->ranks[rank];
    struct replayed *replayed = &work->replayed;
    result->first_ticks = earlier(result->first_ticks, replayed->first_ticks);
    result->last_ticks = later(result->last_ticks, replayed->last_ticks);
    fates_add(&result->fates, replayed->fate, rank);
    self->has_events |= replayed->has_events;
    self->has_mpi |= replayed->has_mpi;
    if (self->explainer)
        explainer_add_rank(self->explainer, rank, work->place, &work->contexts, work->times);
    if (work->place == NONE)
        return;
    result->ran_petsc[rank] = replayed->has_petsc;
    struct span own_time = {earlier(replayed->first_ticks, replayed->last_ticks), replayed->last_ticks};
    struct span window = self->scope.windows[rank];
    result->selected_ticks = later(result->selected_ticks, span_overlap(own_time, window.from_ticks, window.to_ticks));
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
    if ((may_cut(self) || self->options->pictures) && work->place != NONE)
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
    profile_rows(self->vocabulary, &work->contexts, &work->settings, self->focus, &work->tree, &work->table);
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
    free_task_work(work);
    return true;
}

static bool paint(struct analysis *self, const struct inquiry *inquiry, struct error *error) {
    const struct analysis_options *options = self->options;
    self->painter = painter_begin(self->result, options->pictures);
    struct work ranks = {self->result->trace_rank_count, self, rows_again_task, paint_task, "comparing ranks"};
    bool good = workers_run(&ranks, options->jobs, error) &&
                draw_timeline(inquiry, self->result, options->pictures, options->jobs, error);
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
    return good;
}

static bool run_phases(struct analysis *self, struct error *error) {
    size_t rank_count = self->result->trace_rank_count;
    unsigned jobs = self->options->jobs;
    if ((self->options->follow && !follow_trace(self, error)) ||
        !workers_run(&(struct work){rank_count, self, replay_task, NULL, "reading"}, jobs, error))
        return false;
    size_t box_count = self->post.only_counts ? 0 : rank_count + self->post.collectives.box_count;
    if (!workers_run(&(struct work){box_count, self, match_task, NULL, "matching messages"},
                     self->post.observer.self ? 1 : jobs, error))
        return false;
    labels_init(&self->labels, self->vocabulary);
    self->is_whole = !definitions_first_loss(&self->trace->definitions);
    for (size_t rank = 0; rank < rank_count; rank++)
        self->is_whole &= !self->post.ranks[rank].has_lost_records;
    if (!workers_run(&(struct work){rank_count, self, charge_task, merge_task, "finding waits"}, jobs, error))
        return false;
    if (self->kind == LOCATION_THREAD)
        result_list_throttled(self->result);
    return (!may_cut(self) || cut_rows(self, error)) &&
           (!self->explainer || explainer_finish(self->explainer, jobs, error));
}

static bool analyze_locations(struct analysis *self, struct error *error) {
    const struct analysis_options *options = self->options;
    struct result *result = self->result;
    bool explains = options->explains && self->kind == LOCATION_THREAD;
    /* The other half of the budget is for cursors, call trees and the blocks that are being filled. */
    post_init(&self->post, &self->trace->definitions, self->scope, explains, options->memory_bytes / 2);
    if (self->kind == LOCATION_THREAD)
        self->post.observer = options->observer;
    self->explainer = explains ? explainer_new(&self->post, self->vocabulary, options->shape.depth, result) : NULL;
    const struct inquiry *drawn = explains && options->pictures ? explainer_keep_stints(self->explainer) : NULL;
    struct arrow_picker picker = {&self->post, drawn ? &options->pictures->timeline : NULL};
    if (drawn)
        self->post.observer = pick_arrows(&picker);
    self->ranks = must_allocate(result->trace_rank_count, sizeof *self->ranks);
    for (uint32_t rank = 0, place = 0; rank < result->trace_rank_count; rank++)
        self->ranks[rank].place = self->scope.ranks[rank] ? place++ : NONE;
    bool good = run_phases(self, error);
    label_rows(self);
    labels_free(&self->labels);
    self->labels = (struct labels){0};
    rows_finish(&self->profile->tree, result->rank_count, options->shape.sort, true);
    rows_finish(&self->profile->table, result->rank_count, options->shape.sort, false);
    good = good && (!drawn || paint(self, drawn, error));
    for (size_t rank = 0; rank < result->trace_rank_count; rank++) {
        struct error ignored;
        if (self->ranks[rank].merge)
            replay_end(self->ranks[rank].merge, &ignored);
        free_task_work(&self->ranks[rank]);
        replayed_free(&self->ranks[rank].replayed);
        settings_free(&self->ranks[rank].settings);
    }
    free(self->ranks);
    explainer_free(self->explainer);
    post_free(&self->post);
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
                              .rank_numbers = must_allocate(definitions->ranks.count, sizeof(uint32_t)),
                              .ran_petsc = must_allocate(definitions->ranks.count, sizeof(bool)),
                              .selection = options->selection,
                              .thread_names = must_allocate(definitions->locations.count, sizeof(struct thread_name)),
                              .ticks_per_second = definitions->ticks_per_second,
                              .per_rank = options->per_rank,
                              .has_samples = definitions->contexts.count > 0,
                              .first_ticks = UINT64_MAX};
    extras_init(&result->extras);
    for (uint32_t rank = 0; rank < result->trace_rank_count; rank++) {
        const struct rank *process = &definitions->ranks.items[rank];
        if (!options->selection.ranks || options->selection.ranks[rank])
            result->rank_numbers[result->rank_count++] = rank;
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
    fates_sort(&result->fates);
    note_matching(result);
    note_absences(self);
    note_programs(self);
    if (result->explanation) {
        explanation_rank(result->explanation);
        result_explain_in_words(result);
        explanation_shape(result->explanation, &self->options->shape, result->trace_rank_count);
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
    good = good && analyze_all(&analysis, error);
    vocabulary_free(&vocabulary);
    free(selected);
    free(windows);
    return good;
}
