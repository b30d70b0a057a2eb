/* Numbers the call paths, runs the passes, and sums what they found by path and rank. */
#include "analyzer/causes/explain.h"

#include <math.h>
#include <stdlib.h>

#include "analyzer/causes/efficiency.h"
#include "analyzer/causes/hangs.h"
#include "formats/base/must.h"
#include "formats/base/workers.h"

/* Of one path on the rank at hand. */
struct own_times {
    struct pattern_times waited;
    uint64_t busy_ticks, critical_ticks;
    double cost_ticks;
};

/* All but the first member are of everything that is reported as this path. */
struct path_facts {
    uint32_t reported; /* itself, or its ancestor at the greatest depth that is shown */
    uint32_t visit;    /* of the rank that `own` speaks of */
    struct own_times own;
    uint128 busy_ticks; /* self less sync, over all ranks */
    struct statistic critical;
};

struct explainer {
    struct inquiry inquiry;
    const struct vocabulary *vocabulary;
    uint32_t depth;
    struct result *result;
    struct explanation *explanation;
    VECTOR(struct path_facts) paths;
    VECTOR(uint32_t) touched; /* the reported paths of the rank at hand */
    uint32_t visit;
    struct map waits_by_site;
    struct stream **busy_ticks; /* by rank, for each context */
};

struct explainer *explainer_new(struct post *post, const struct vocabulary *vocabulary, uint32_t depth,
                                struct result *result) {
    const struct definitions *definitions = post->definitions;
    struct explainer *self = must_allocate(1, sizeof *self);
    result->explanation = must_allocate(1, sizeof *result->explanation);
    *self = (struct explainer){.inquiry = {post, must_allocate(definitions->locations.count, sizeof(struct history)),
                                           .ranks = must_allocate(definitions->ranks.count, sizeof(struct rank_facts))},
                               .vocabulary = vocabulary,
                               .depth = depth ? depth : NONE,
                               .result = result,
                               .explanation = result->explanation,
                               .busy_ticks = must_allocate(definitions->ranks.count, sizeof(struct stream *))};
    bool only_helpers = result->rank_numbers[0] >= result->job_rank_count;
    self->inquiry.first_rank = only_helpers ? result->rank_numbers[0] : 0;
    self->inquiry.end_rank = only_helpers ? result_peer_count(result) : result->job_rank_count;
    paths_find(&self->explanation->paths, NONE, 0, "", false);
    *MUST_ADD(&self->paths) = (struct path_facts){.reported = ROOT_PATH};
    return self;
}

const struct inquiry *explainer_keep_critical_spans(struct explainer *self) {
    self->inquiry.critical_spans = stream_new(&self->inquiry.post->spool, sizeof(struct critical_span));
    return &self->inquiry;
}

void explainer_prepare_rank(struct explainer *self, uint32_t rank, const struct contexts *contexts) {
    histories_build(&self->inquiry, rank, contexts);
}

void explainer_lend_rank(struct explainer *self, uint32_t rank, struct wire *wire) {
    struct post *post = self->inquiry.post;
    const struct rank *process = &post->definitions->ranks.items[rank];
    for (uint32_t i = process->first_location; i < process->first_location + process->location_count; i++) {
        WIRE(wire, post->threads[i].ending.is_blocked);
        history_lend(&self->inquiry.histories[i], &post->spool, wire);
    }
}

static uint32_t find_path(struct explainer *self, uint32_t parent, const struct context *context) {
    struct paths *paths = &self->explanation->paths;
    uint32_t path = paths_find(paths, parent, self->vocabulary->regions[context->region].event,
                               self->vocabulary->definitions->regions.items[context->region].name,
                               context->activity != ACTIVITY_COMPUTE);
    if (path == self->paths.count) {
        paths->list.items[path].kind = self->vocabulary->definitions->regions.items[context->region].kind;
        uint32_t reported = paths->list.items[path].depth > self->depth ? self->paths.items[parent].reported : path;
        *MUST_ADD(&self->paths) = (struct path_facts){.reported = reported};
    }
    return path;
}

static void begin_rank(struct explainer *self) {
    self->visit++;
    self->touched.count = 0;
}

/* The facts of the path that this one is reported as, with their scratch cleared on the rank's first use. */
static struct path_facts *touch(struct explainer *self, uint32_t path) {
    uint32_t reported = self->paths.items[path].reported;
    struct path_facts *facts = &self->paths.items[reported];
    if (facts->visit != self->visit) {
        facts->visit = self->visit;
        facts->own = (struct own_times){0};
        *MUST_ADD(&self->touched) = reported;
    }
    return facts;
}

static void add_wait(struct explainer *self, uint32_t path, uint32_t pattern, uint32_t place, uint64_t ticks) {
    struct entries *waits = &self->explanation->waits;
    uint32_t index = map_get(&self->waits_by_site, pair_key(path, pattern));
    if (index >= waits->list.count) {
        index = (uint32_t)waits->list.count;
        must_succeed(map_put(&self->waits_by_site, pair_key(path, pattern), index));
        *MUST_ADD(&waits->list) = (struct entry_of_time){.path = path, .pattern = pattern};
    }
    statistic_add(&waits->list.items[index].over_ranks, UNIT_TICKS, place, (union amount){.whole = ticks},
                  self->result->per_rank ? self->result->rank_count : 0);
}

static void add_to_totals(struct explanation *explanation, const struct context *context) {
    uint64_t busy_ticks = context->self_ticks - context->sync_ticks;
    explanation->time_ticks += context->self_ticks;
    explanation->sync_ticks += context->sync_ticks;
    explanation->comm_ticks += context->activity == ACTIVITY_COMM ? busy_ticks : 0;
    explanation->mpi_other_ticks += context->activity == ACTIVITY_MPI_OTHER ? busy_ticks : 0;
}

void explainer_add_rank(struct explainer *self, uint32_t rank, uint32_t place, const struct contexts *contexts,
                        const struct pattern_times *times) {
    struct post *post = self->inquiry.post;
    struct rank_facts *facts = &self->inquiry.ranks[rank];
    facts->context_count = contexts->list.count;
    facts->contexts = must_allocate(facts->context_count, sizeof *facts->contexts);
    self->busy_ticks[rank] = stream_new(&post->spool, sizeof(uint64_t));
    if (main_log_of(&self->inquiry, rank)) {
        const struct history *main = &self->inquiry.histories[main_thread_of(&self->inquiry, rank)];
        self->explanation->main_work_ticks += main->selected_work_ticks;
        self->explanation->main_sync_ticks += main->selected_wait_ticks;
    }
    union amount collective_bytes = {0};
    begin_rank(self);
    for (size_t i = 0; i < contexts->list.count; i++) {
        const struct context *context = &contexts->list.items[i];
        uint32_t path =
            context->parent == NONE ? ROOT_PATH : find_path(self, facts->contexts[context->parent].path, context);
        facts->contexts[i] = (struct context_facts){path, context->current_stage, context->activity};
        bool in_stage = scope_has_stage(&post->scope, context->current_stage);
        uint64_t busy_ticks = in_stage ? context->self_ticks - context->sync_ticks : 0;
        *(uint64_t *)stream_append(self->busy_ticks[rank]) = busy_ticks;
        struct path_facts *reported = touch(self, path);
        reported->busy_ticks += rank >= self->inquiry.first_rank && rank < self->inquiry.end_rank ? busy_ticks : 0;
        if (!in_stage || place == NONE)
            continue;
        add_to_totals(self->explanation, context);
        collective_bytes.whole += context->collective_bytes;
        for (int pattern = 0; pattern < PATTERN_COUNT; pattern++)
            reported->own.waited.ticks[pattern] += times[i].ticks[pattern];
    }
    stream_finish(self->busy_ticks[rank]);
    if (place != NONE)
        statistic_add(&self->explanation->collective_bytes, UNIT_NUMBER, place, collective_bytes,
                      self->result->per_rank ? self->result->rank_count : 0);
    for (size_t i = 0; i < self->touched.count; i++) {
        const struct pattern_times *waited = &self->paths.items[self->touched.items[i]].own.waited;
        for (uint32_t pattern = 0; pattern < PATTERN_COUNT; pattern++)
            if (waited->ticks[pattern] > 0)
                add_wait(self, self->touched.items[i], pattern, place, waited->ticks[pattern]);
    }
}

static void finish_waits(struct explainer *self) {
    struct entries *waits = &self->explanation->waits;
    for (size_t i = 0; i < waits->list.count; i++) {
        struct entry_of_time *wait = &waits->list.items[i];
        statistic_finish(&wait->over_ranks, UNIT_TICKS, self->result->rank_count);
        wait->rank = self->result->rank_numbers[wait->over_ranks.max_rank];
        wait->ticks = (double)wait->over_ranks.sum.whole;
        waits->total_ticks += wait->ticks;
    }
}

static double mean_busy_ticks(const struct explainer *self, const struct path_facts *path) {
    return (double)path->busy_ticks / (self->inquiry.end_rank - self->inquiry.first_rank);
}

static void collect_rank(struct explainer *self, uint32_t rank) {
    const struct rank_facts *facts = &self->inquiry.ranks[rank];
    if (!facts->cost_ticks && !facts->critical_ticks)
        return;
    uint64_t *busy_ticks = stream_items(self->busy_ticks[rank]);
    begin_rank(self);
    for (size_t i = 0; i < facts->context_count; i++) {
        struct own_times *own = &touch(self, facts->contexts[i].path)->own;
        own->busy_ticks += busy_ticks[i];
        own->cost_ticks += facts->cost_ticks ? facts->cost_ticks[i] : 0;
        own->critical_ticks += facts->critical_ticks ? facts->critical_ticks[i] : 0;
    }
    free(busy_ticks);
    struct entries *causes = &self->explanation->causes;
    for (size_t i = 0; i < self->touched.count; i++) {
        struct path_facts *path = &self->paths.items[self->touched.items[i]];
        statistic_add(&path->critical, UNIT_TICKS, rank, (union amount){.whole = path->own.critical_ticks}, 0);
        if (path->own.cost_ticks == 0)
            continue;
        double ratio = path->own.busy_ticks > 0 ? (double)path->own.busy_ticks / mean_busy_ticks(self, path) : NAN;
        *MUST_ADD(&causes->list) = (struct entry_of_time){self->touched.items[i], rank, NONE,
                                                          .ticks = path->own.cost_ticks, .ratio_to_mean = ratio};
        causes->total_ticks += path->own.cost_ticks;
    }
}

static void collect_critical_path(struct explainer *self) {
    struct entries *critical = &self->explanation->critical_path;
    for (uint32_t i = 0; i < self->paths.count; i++) {
        const struct path_facts *path = &self->paths.items[i];
        double ticks = (double)path->critical.sum.whole;
        if (ticks > 0)
            *MUST_ADD(&critical->list) =
                (struct entry_of_time){i, path->critical.max_rank, NONE, .ticks = ticks,
                                       .imbalance_ticks = fmax(ticks - mean_busy_ticks(self, path), 0)};
        critical->total_ticks += ticks;
    }
}

static bool run_passes(void *shared, size_t task, struct error *error) {
    struct explainer *self = shared;
    struct spool *spool = &self->inquiry.post->spool;
    if (task == 0) {
        order_episodes(&self->inquiry);
        if (!spool_is_sound(spool, error))
            return false;
        find_root_causes(&self->inquiry);
        walk_critical_path(&self->inquiry);
    } else {
        find_efficiencies(&self->inquiry, self->vocabulary, self->explanation);
    }
    return spool_is_sound(spool, error);
}

bool explainer_finish(struct explainer *self, unsigned jobs, struct error *error) {
    self->inquiry.path_count = self->paths.count;
    if (!workers_run(&(struct work){2, self, run_passes, NULL, "finding causes"}, jobs, error))
        return false;
    finish_waits(self);
    statistic_finish(&self->explanation->collective_bytes, UNIT_NUMBER, self->result->rank_count);
    for (uint32_t rank = 0; rank < self->result->trace_rank_count; rank++)
        collect_rank(self, rank);
    collect_critical_path(self);
    self->explanation->unexplained_ticks = self->inquiry.unexplained_ticks;
    if (!findings_leave_complete(&self->result->findings)) {
        find_places(&self->inquiry, &self->explanation->endings);
        find_deadlocks(&self->inquiry, &self->explanation->endings);
    }
    return spool_is_sound(&self->inquiry.post->spool, error);
}

void explainer_free(struct explainer *self) {
    if (!self)
        return;
    const struct definitions *definitions = self->inquiry.post->definitions;
    for (size_t i = 0; i < definitions->locations.count; i++)
        history_free(&self->inquiry.histories[i]);
    for (size_t rank = 0; rank < definitions->ranks.count; rank++) {
        free(self->inquiry.ranks[rank].contexts);
        free(self->inquiry.ranks[rank].cost_ticks);
        free(self->inquiry.ranks[rank].critical_ticks);
        stream_free(self->busy_ticks[rank]);
    }
    stream_free(self->inquiry.episodes);
    stream_free(self->inquiry.critical_spans);
    map_free(&self->waits_by_site);
    void *all[] = {self->inquiry.histories, self->inquiry.ranks, self->busy_ticks, self->paths.items,
                   self->touched.items};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
    free(self);
}
