/* Replay, matching and charging, for this worker's share of the ranks, with a team's trades in between. */
#include <stdlib.h>

#include "analyzer/analysis.h"
#include "analyzer/exchange/loans.h"
#include "analyzer/match/trade.h"

static struct share own_ranks(const struct analysis *self) {
    return team_share(team_place(), self->result->trace_rank_count);
}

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

static void add_matching(struct analysis *self, const struct matching *matching) {
    pthread_mutex_lock(&self->lock);
    matching_add(&self->result->matching, matching);
    pthread_mutex_unlock(&self->lock);
}

static bool replay_task(void *shared, size_t task, struct error *error) {
    struct analysis *self = shared;
    size_t rank = own_ranks(self).first + task;
    advance_task(shared, rank, error);
    bool good = replay_end(self->ranks[rank].merge, error);
    self->ranks[rank].merge = NULL;
    if (!good || !spool_is_sound(&self->post.spool, error))
        return false;
    struct matching matching = {0};
    match_early(&self->early, &self->post, (uint32_t)rank, &matching);
    add_matching(self, &matching);
    return spool_is_sound(&self->post.spool, error);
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

/* The sequences of collectives come first, since one of them may be most of the work. Then the receiving ranks. */
static bool match_task(void *shared, size_t task, struct error *error) {
    struct analysis *self = shared;
    struct matching matching = {0};
    size_t sequence_count = self->post.collectives.box_count;
    if (task < sequence_count)
        match_collectives(&self->post, task, &matching);
    else
        match_messages(&self->post, (uint32_t)(own_ranks(self).first + task - sequence_count), &matching);
    add_matching(self, &matching);
    return spool_is_sound(&self->post.spool, error);
}

static bool charge_rank(struct analysis *self, uint32_t rank, struct error *error) {
    struct rank_work *work = &self->ranks[rank];
    work->contexts = contexts_unshelve(&work->replayed.shelf);
    if (!self->post.only_counts) {
        judge_endings(&self->post, rank, self->is_whole);
        work->times = charge_waits(&self->post, rank, &work->replayed, &work->contexts);
    }
    if (self->explainer && spool_is_sound(&self->post.spool, error))
        explainer_prepare_rank(self->explainer, rank, &work->contexts);
    return spool_is_sound(&self->post.spool, error);
}

static bool shelve_task(void *shared, size_t task, struct error *error) {
    struct analysis *self = shared;
    uint32_t rank = (uint32_t)(own_ranks(self).first + task);
    struct rank_work *work = &self->ranks[rank];
    if (!charge_rank(self, rank, error))
        return false;
    work->shelved_times = stream_of(&self->post.spool, work->times, work->contexts.list.count, sizeof *work->times);
    contexts_shelve(&work->contexts, &self->post.spool, &work->replayed.shelf);
    rank_work_release(work);
    return spool_is_sound(&self->post.spool, error);
}

bool analysis_take_rank(struct analysis *self, uint32_t rank, struct error *error) {
    struct rank_work *work = &self->ranks[rank];
    if (!work->shelved_times)
        return charge_rank(self, rank, error);
    work->contexts = contexts_unshelve(&work->replayed.shelf);
    work->times = stream_items(work->shelved_times);
    stream_free(work->shelved_times);
    work->shelved_times = NULL;
    return spool_is_sound(&self->post.spool, error);
}

static void carry_ranks(void *shared, struct wire *wire) {
    struct analysis *self = shared;
    struct matching matching = self->result->matching;
    WIRE(wire, matching);
    if (!wire->sends)
        matching_add(&self->result->matching, &matching);
    struct share share = team_share(wire->sends ? team_place() : wire->peer, self->result->trace_rank_count);
    for (size_t rank = share.first; rank < share.end; rank++) {
        replayed_lend(&self->ranks[rank].replayed, &self->post.spool, wire);
        wire_loan(wire, &self->post.spool, &self->ranks[rank].shelved_times);
        if (self->explainer)
            explainer_lend_rank(self->explainer, (uint32_t)rank, wire);
    }
    if (self->drawn)
        carry_arrows(&self->picker, wire);
}

static bool run_phase(struct analysis *self, struct work work, unsigned jobs, struct error *error) {
    return team_agree(workers_run(&work, jobs, error) && spool_is_sound(&self->post.spool, error), error);
}

/* A spool that fails in a trade sends zeroes, so all must know before any goes on. */
static bool run_trade(struct analysis *self, void (*trade)(struct post *post), struct error *error) {
    if (team_size() > 1)
        trade(&self->post);
    return team_agree(spool_is_sound(&self->post.spool, error), error);
}

/* A rank's threads are replayed side by side, each with its own buffers. Half of the budget may go to those. */
static unsigned replay_jobs(const struct analysis *self) {
    enum { CURSOR_BYTES = 384 << 10 };
    const struct definitions *definitions = &self->trace->definitions;
    uint64_t most_threads = 1;
    for (size_t rank = 0; rank < definitions->ranks.count; rank++)
        if (definitions->ranks.items[rank].location_count > most_threads)
            most_threads = definitions->ranks.items[rank].location_count;
    uint64_t affordable =
        most_threads > 1 ? self->options->memory_bytes / 2 / ((most_threads - 1) * CURSOR_BYTES) : UINT64_MAX;
    return affordable < self->options->jobs ? (unsigned)affordable + (affordable == 0) : self->options->jobs;
}

bool analysis_match(struct analysis *self, struct error *error) {
    struct post *post = &self->post;
    size_t own_count = own_ranks(self).end - own_ranks(self).first;
    unsigned jobs = self->options->jobs;
    if ((self->options->follow && !follow_trace(self, error)) ||
        !run_phase(self, (struct work){own_count, self, replay_task, NULL, "reading"}, replay_jobs(self), error) ||
        !run_trade(self, trade_operations, error))
        return false;
    size_t box_count = post->only_counts ? 0 : post->collectives.box_count + own_count;
    if (!run_phase(self, (struct work){box_count, self, match_task, NULL, "matching messages"},
                   post->observer.self && !post->observer.takes_any_order ? 1 : jobs, error) ||
        !run_trade(self, trade_verdicts, error))
        return false;
    self->is_whole = !definitions_first_loss(post->definitions);
    for (size_t rank = 0; rank < self->result->trace_rank_count; rank++)
        self->is_whole &= !post->ranks[rank].has_lost_records;
    if (team_size() == 1)
        return true;
    if (!run_phase(self, (struct work){own_count, self, shelve_task, NULL, "finding waits"}, jobs, error))
        return false;
    team_gather(carry_ranks, self);
    struct stream **junctions = parts_lend_junctions(post);
    if (junctions)
        parts_join_junctions(post, junctions);
    return true;
}

void analysis_begin(struct analysis *self) {
    const struct analysis_options *options = self->options;
    struct result *result = self->result;
    bool explains = options->explains && self->kind == LOCATION_THREAD;
    post_init(&self->post, &self->trace->definitions, self->scope, explains, options->memory_bytes);
    if (self->kind == LOCATION_THREAD)
        self->post.observer = options->observer;
    self->explainer = explains ? explainer_new(&self->post, self->vocabulary, options->shape.depth, result) : NULL;
    self->drawn = explains && options->pictures ? explainer_keep_critical_spans(self->explainer) : NULL;
    if (self->drawn)
        self->post.observer = pick_arrows(&self->picker, &self->post, &options->pictures->timeline);
    early_init(&self->early, result->trace_rank_count);
    self->ranks = must_allocate(result->trace_rank_count, sizeof *self->ranks);
}

void rank_work_release(struct rank_work *work) {
    contexts_free(&work->contexts);
    rank_rows_free(&work->tree);
    rank_rows_free(&work->table);
    free(work->times);
    work->times = NULL;
}

void analysis_end(struct analysis *self) {
    struct share used = team_place() == LEADER ? (struct share){0, self->result->trace_rank_count} : own_ranks(self);
    for (struct rank_work *work = self->ranks + used.first; work < self->ranks + used.end; work++) {
        struct error ignored;
        if (work->merge)
            replay_end(work->merge, &ignored);
        rank_work_release(work);
        replayed_free(&work->replayed);
        settings_free(&work->settings);
        stream_free(work->shelved_times);
    }
    free(self->ranks);
    early_free(&self->early);
    explainer_free(self->explainer);
    post_free(&self->post);
}
