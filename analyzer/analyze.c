/* The three phases: replay each rank, match between ranks, then charge the waits and merge the ranks in order. */
#include "analyzer/analyze.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/passes/profile.h"
#include "analyzer/passes/sync.h"
#include "formats/base/must.h"
#include "formats/base/workers.h"

struct rank_work {
    struct replayed replayed;
    struct rank_rows tree, table;
    uint64_t pattern_ticks[PATTERN_COUNT];
};

struct analysis {
    const struct trace *trace;
    const struct vocabulary *vocabulary;
    enum location_kind kind;
    struct post post;
    struct rank_work *ranks;
    pthread_mutex_t lock; /* of the result's matching */
    struct result *result;
    struct profile *profile;
};

static bool replay_task(void *shared, size_t rank, struct error *error) {
    struct analysis *self = shared;
    return replay_rank(self->trace, self->vocabulary, &self->post, (uint32_t)rank, self->kind,
                       &self->ranks[rank].replayed, error) &&
           spool_is_sound(&self->post.spool, error);
}

/* One task per receiving rank, then one per sequence of collectives. */
static bool match_task(void *shared, size_t task, struct error *error) {
    struct analysis *self = shared;
    struct matching matching = {0};
    if (task < self->result->rank_count)
        match_messages(&self->post, (uint32_t)task, &matching);
    else
        match_collectives(&self->post, task - self->result->rank_count, &matching);
    pthread_mutex_lock(&self->lock);
    matching_add(&self->result->matching, &matching);
    pthread_mutex_unlock(&self->lock);
    return spool_is_sound(&self->post.spool, error);
}

static bool profile_task(void *shared, size_t rank, struct error *error) {
    struct analysis *self = shared;
    struct rank_work *work = &self->ranks[rank];
    size_t count = work->replayed.contexts->count;
    struct context *contexts = must_allocate(count, sizeof *contexts);
    stream_copy(work->replayed.contexts, 0, count, contexts);
    charge_waits(&self->post, (uint32_t)rank, &work->replayed, contexts, work->pattern_ticks);
    bool good = spool_is_sound(&self->post.spool, error);
    if (good)
        profile_rows(self->vocabulary, contexts, count, &work->tree, &work->table);
    free(contexts);
    return good;
}

static void free_rank_work(struct rank_work *work) {
    replayed_free(&work->replayed);
    rank_rows_free(&work->tree);
    rank_rows_free(&work->table);
}

static bool merge_task(void *shared, size_t task, struct error *error) {
    (void)error;
    struct analysis *self = shared;
    struct result *result = self->result;
    struct rank_work *work = &self->ranks[task];
    struct replayed *replayed = &work->replayed;
    uint32_t rank = (uint32_t)task;
    uint32_t kept = result->per_rank ? result->rank_count : 0;
    rows_merge(&self->profile->tree, &work->tree, rank, kept);
    rows_merge(&self->profile->table, &work->table, rank, kept);
    self->profile->location_count += replayed->location_count;
    findings_merge(&result->findings, &replayed->findings, rank);
    matching_add(&result->matching, &replayed->unmatchable);
    if (self->kind == LOCATION_THREAD) {
        for (int pattern = 0; pattern < PATTERN_COUNT; pattern++)
            statistic_add(&result->patterns[pattern], UNIT_TICKS, rank,
                          (union amount){.whole = work->pattern_ticks[pattern]}, kept);
        statistic_add(&result->flush_ticks, UNIT_TICKS, rank, (union amount){.whole = replayed->flush_ticks}, kept);
        result->first_ticks = replayed->first_ticks < result->first_ticks ? replayed->first_ticks : result->first_ticks;
        result->last_ticks = replayed->last_ticks > result->last_ticks ? replayed->last_ticks : result->last_ticks;
    }
    free_rank_work(work);
    return true;
}

static bool analyze_locations(struct analysis *self, const struct analysis_options *options, struct error *error) {
    size_t rank_count = self->result->rank_count;
    /* The other half of the budget is for cursors, call trees and the blocks that are being filled. */
    post_init(&self->post, &self->trace->definitions, options->memory_bytes / 2);
    self->ranks = must_allocate(rank_count, sizeof *self->ranks);
    struct work phases[] = {
        {rank_count, self, replay_task, NULL},
        {rank_count + self->post.collectives.box_count, self, match_task, NULL},
        {rank_count, self, profile_task, merge_task},
    };
    bool good = true;
    for (size_t i = 0; good && i < LENGTH(phases); i++)
        good = workers_run(&phases[i], options->jobs, error);
    rows_finish(&self->profile->tree, self->result->rank_count, false);
    rows_finish(&self->profile->table, self->result->rank_count, true);
    for (size_t rank = 0; rank < rank_count; rank++)
        free_rank_work(&self->ranks[rank]);
    free(self->ranks);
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

static void note_absences(struct result *result, const struct definitions *definitions) {
    bool has_mpi = false;
    for (size_t i = 0; i < result->threads.tree.list.count; i++)
        has_mpi |= result->threads.tree.list.items[i].kind == REGION_MPI;
    const struct row *whole = &result->threads.tree.list.items[0];
    if (result->threads.tree.list.count == 1 && whole->statistics[QUANTITY_FLOPS].sum.real == 0)
        findings_note(&result->findings, FINDING_NO_EVENTS, findings_leave_complete(&result->findings), NULL);
    else
        findings_note(&result->findings, FINDING_NO_MPI, !has_mpi && definitions->mpi_rank_count > 1, NULL);
    findings_note(&result->findings, FINDING_WALL_CLOCK_ONLY, has_mpi && definitions->wall_clock_only, NULL);
}

bool analyze(const struct trace *trace, const struct analysis_options *options, struct result *result,
             struct error *error) {
    const struct definitions *definitions = &trace->definitions;
    *result = (struct result){.command = definitions->command ? must_copy(definitions->command) : NULL,
                              .rank_count = (uint32_t)definitions->ranks.count,
                              .ticks_per_second = definitions->ticks_per_second,
                              .per_rank = options->per_rank,
                              .first_ticks = UINT64_MAX};
    struct vocabulary vocabulary;
    bool good = vocabulary_init(&vocabulary, definitions, error);
    if (!good)
        error_prefix(error, "cannot analyse %s", trace->path);
    struct analysis analysis = {.trace = trace,
                                .vocabulary = &vocabulary,
                                .kind = LOCATION_THREAD,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .result = result,
                                .profile = &result->threads};
    good = good && analyze_locations(&analysis, options, error);

    bool has_devices = false;
    for (size_t i = 0; i < definitions->locations.count; i++)
        has_devices |= definitions->locations.items[i].kind == LOCATION_DEVICE;
    analysis.kind = LOCATION_DEVICE;
    analysis.profile = &result->devices;
    good = good && (!has_devices || analyze_locations(&analysis, options, error));
    if (good) {
        note_matching(result);
        note_absences(result, definitions);
    }
    vocabulary_free(&vocabulary);
    return good;
}
