/* Sums what the passes over waits found by call path and rank, and works out the efficiencies of the POP model. */
#include <math.h>
#include <stdlib.h>

#include "analyzer/passes/passes.h"
#include "formats/base/must.h"

/* All but the first member are of everything that is reported as this path. */
struct path_sums {
    uint32_t reported; /* itself, or its ancestor at the greatest depth that is shown */
    uint32_t visit;    /* the rank plus 1 that `own` speaks of */
    uint32_t own;
    uint32_t critical_rank; /* that has the most of it */
    uint64_t critical_ticks, most_critical_ticks;
    uint128 busy_ticks; /* self less sync, over all ranks */
};

/* Of one path on the rank at hand. */
struct own_sums {
    uint32_t path;
    uint64_t busy_ticks, critical_ticks, waited_ticks[PATTERN_COUNT];
    double cost_ticks;
};

struct explainer {
    const struct waiting *waiting;
    const struct replay *replay;
    struct result *result;
    struct explanation *explanation;
    struct path_sums *paths;
    VECTOR(struct own_sums) own;
    struct map waits_by_site;
    struct parts figure_parts;
    struct reader *figures;
    uint64_t *left_ticks; /* by stage, of the rank at hand */
    struct efficiency run, *stages;
    uint32_t counted_ranks;
};

struct explainer *explainer_new(struct waiting *waiting, uint32_t depth, struct result *result) {
    const struct paths *paths = waiting->paths;
    size_t stage_count = waiting->replay->vocabulary->stages.list.count;
    struct explainer *self = must_allocate(1, sizeof *self);
    *self = (struct explainer){waiting,
                               waiting->replay,
                               result,
                               result->explanation,
                               must_allocate(paths->list.count, sizeof *self->paths),
                               .figure_parts = partitions_take(&waiting->figures, 0),
                               .left_ticks = must_allocate(stage_count, sizeof *self->left_ticks),
                               .stages = must_allocate(stage_count, sizeof *self->stages)};
    for (uint32_t i = 1; i < paths->list.count; i++)
        self->paths[i].reported =
            depth && paths->list.items[i].depth > depth ? self->paths[paths->list.items[i].parent].reported : i;
    self->figures = must_allocate(self->figure_parts.list.count, sizeof *self->figures);
    for (size_t i = 0; i < self->figure_parts.list.count; i++)
        self->figures[i].slice = self->figure_parts.list.items[i].slice;
    return self;
}

static struct own_sums *own_sums_of(struct explainer *self, uint32_t rank, uint32_t path) {
    uint32_t reported = self->paths[path].reported;
    struct path_sums *sums = &self->paths[reported];
    if (sums->visit != rank + 1) {
        sums->visit = rank + 1;
        sums->own = (uint32_t)self->own.count;
        *MUST_ADD(&self->own) = (struct own_sums){.path = reported};
    }
    return &self->own.items[sums->own];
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
                  kept_ranks(self->result));
}

static bool is_in_scope(const struct explainer *self, const struct context *context) {
    return context->sort != CONTEXT_OVERLAP && scope_has_stage(&self->replay->scope, context->current_stage);
}

static void add_contexts(struct explainer *self, uint32_t rank, uint32_t place, const struct contexts *contexts,
                         const struct rank_waits *waits) {
    struct explanation *explanation = self->explanation;
    uint32_t *paths = must_allocate(contexts->list.count, sizeof *paths);
    union amount collective_bytes = {0};
    for (size_t i = 0; i < contexts->list.count; i++) {
        const struct context *context = &contexts->list.items[i];
        if (context->parent != NONE && context->sort != CONTEXT_OVERLAP)
            paths[i] = path_of_child(self->waiting, paths[context->parent], context->region);
        uint64_t busy_ticks = is_in_scope(self, context) ? context->self_ticks - context->sync_ticks : 0;
        own_sums_of(self, rank, paths[i])->busy_ticks += busy_ticks;
        if (!is_in_scope(self, context) || place == NONE)
            continue;
        explanation->time_ticks += context->self_ticks;
        explanation->sync_ticks += context->sync_ticks;
        explanation->comm_ticks += context->activity == ACTIVITY_COMM ? busy_ticks : 0;
        explanation->mpi_other_ticks += context->activity == ACTIVITY_MPI_OTHER ? busy_ticks : 0;
        collective_bytes.whole += context->collective_bytes;
    }
    for (const struct wait_sum *sum = waits->sums.items; place != NONE && sum < waits->sums.items + waits->sums.count;
         sum++)
        if (is_in_scope(self, &contexts->list.items[sum->context]))
            own_sums_of(self, rank, paths[sum->context])->waited_ticks[sum->pattern] += sum->ticks;
    if (place != NONE)
        statistic_add(&explanation->collective_bytes, UNIT_NUMBER, place, collective_bytes, kept_ranks(self->result));
    free(paths);
}

/* Gives the time at which the rank ends on an instant network. */
static uint64_t add_figures(struct explainer *self, uint32_t rank) {
    uint64_t end_ticks = 0;
    for (struct reader *figures = self->figures; figures < self->figures + self->figure_parts.list.count; figures++) {
        for (const struct figure *figure;
             reader_has_more(figures) && (figure = READ_AT(figures, struct figure, figures->next))->rank == rank;
             figures->next++) {
            if (rank == NONE)
                self->explanation->unexplained_ticks += figure->cost_ticks;
            else if (figure->kind == FIGURE_COST)
                own_sums_of(self, rank, figure->id)->cost_ticks += figure->cost_ticks;
            else if (figure->kind == FIGURE_CRITICAL)
                own_sums_of(self, rank, figure->id)->critical_ticks += figure->ticks;
            else if (figure->kind == FIGURE_STAGE_LEFT)
                self->left_ticks[figure->id] += figure->ticks;
            else
                end_ticks = figure->ticks;
        }
    }
    return end_ticks;
}

static void add_efficiency(struct efficiency *sum, uint64_t elapsed_ticks, uint64_t instant_ticks,
                           uint64_t useful_ticks) {
    sum->elapsed_ticks = fmax(sum->elapsed_ticks, (double)elapsed_ticks);
    sum->instant_ticks = fmax(sum->instant_ticks, (double)instant_ticks);
    sum->max_useful_ticks = fmax(sum->max_useful_ticks, (double)useful_ticks);
    sum->mean_useful_ticks += (double)useful_ticks;
}

static void add_stages(struct explainer *self, uint32_t rank, const struct rank_waits *waits, uint64_t end_ticks) {
    uint32_t track = counted_track(self->waiting, rank);
    struct span working = track == NONE ? (struct span){0, 0} : working_span(self->replay, track);
    bool has_time = working.from_ticks < working.to_ticks;
    uint64_t useful_ticks = 0;
    self->counted_ranks += track != NONE;
    for (const struct stage_times *times = waits->stages.items; times < waits->stages.items + waits->stages.count;
         times++) {
        if (has_time)
            add_efficiency(&self->stages[times->stage], times->elapsed_ticks,
                           times->instant_ticks + self->left_ticks[times->stage], times->useful_ticks);
        self->left_ticks[times->stage] = 0;
        useful_ticks += times->useful_ticks;
    }
    uint64_t start_ticks = self->waiting->start_ticks;
    if (has_time)
        add_efficiency(&self->run, working.to_ticks - start_ticks, end_ticks - start_ticks, useful_ticks);
}

void explainer_add_rank(struct explainer *self, uint32_t rank, uint32_t place, const struct contexts *contexts,
                        const struct rank_waits *waits) {
    struct explanation *explanation = self->explanation;
    explanation->main_work_ticks += waits->main_work_ticks;
    explanation->main_sync_ticks += waits->main_wait_ticks;
    self->own.count = 0;
    add_contexts(self, rank, place, contexts, waits);
    add_stages(self, rank, waits, add_figures(self, rank));
    for (const struct own_sums *own = self->own.items; own < self->own.items + self->own.count; own++) {
        struct path_sums *path = &self->paths[own->path];
        path->busy_ticks += rank >= self->waiting->ranks.first && rank < self->waiting->ranks.end ? own->busy_ticks : 0;
        path->critical_ticks += own->critical_ticks;
        if (own->critical_ticks > path->most_critical_ticks) {
            path->most_critical_ticks = own->critical_ticks;
            path->critical_rank = rank;
        }
        for (uint32_t pattern = 0; pattern < PATTERN_COUNT; pattern++)
            if (own->waited_ticks[pattern] > 0)
                add_wait(self, own->path, pattern, place, own->waited_ticks[pattern]);
        /* The ratio is divided by the mean once that is known. */
        if (own->cost_ticks != 0)
            *MUST_ADD(&explanation->causes.list) =
                (struct entry_of_time){own->path, rank, NONE, .ticks = own->cost_ticks,
                                       .ratio_to_mean = own->busy_ticks > 0 ? (double)own->busy_ticks : NAN};
        explanation->causes.total_ticks += own->cost_ticks;
    }
}

static double mean_busy_ticks(const struct explainer *self, uint32_t path) {
    return (double)self->paths[path].busy_ticks / (double)(self->waiting->ranks.end - self->waiting->ranks.first);
}

static void finish_entries(struct explainer *self) {
    struct explanation *explanation = self->explanation;
    for (size_t i = 0; i < explanation->waits.list.count; i++) {
        struct entry_of_time *wait = &explanation->waits.list.items[i];
        statistic_finish(&wait->over_ranks, UNIT_TICKS, self->result->rank_count);
        wait->rank = self->result->rank_numbers[wait->over_ranks.max_rank];
        wait->ticks = (double)wait->over_ranks.sum.whole;
        explanation->waits.total_ticks += wait->ticks;
    }
    for (size_t i = 0; i < explanation->causes.list.count; i++)
        explanation->causes.list.items[i].ratio_to_mean /=
            mean_busy_ticks(self, explanation->causes.list.items[i].path);
    for (uint32_t i = 0; i < explanation->paths.list.count; i++) {
        double ticks = (double)self->paths[i].critical_ticks;
        if (ticks > 0)
            *MUST_ADD(&explanation->critical_path.list) =
                (struct entry_of_time){i, self->paths[i].critical_rank, NONE, .ticks = ticks,
                                       .imbalance_ticks = fmax(ticks - mean_busy_ticks(self, i), 0)};
        explanation->critical_path.total_ticks += ticks;
    }
    statistic_finish(&explanation->collective_bytes, UNIT_NUMBER, self->result->rank_count);
}

static void finish_efficiencies(struct explainer *self) {
    const struct names *names = &self->replay->vocabulary->stages;
    const struct scope *scope = &self->replay->scope;
    self->run.mean_useful_ticks /= self->counted_ranks;
    for (uint32_t stage = 0; stage < names->list.count; stage++) {
        self->stages[stage].mean_useful_ticks /= self->counted_ranks;
        if (self->stages[stage].elapsed_ticks == 0 || !scope_has_stage(scope, stage))
            continue;
        struct efficiency *kept = MUST_ADD(&self->explanation->stages);
        *kept = self->stages[stage];
        kept->stage = must_copy(names->list.items[stage].bytes);
    }
    self->explanation->efficiency = scope->stage == NONE ? self->run : self->stages[scope->stage];
}

void explainer_finish(struct explainer *self) {
    add_figures(self, NONE);
    finish_entries(self);
    if (self->waiting->start_ticks != UINT64_MAX)
        finish_efficiencies(self);
    if (!findings_leave_complete(&self->result->findings))
        find_hangs(self->waiting->linking, &self->explanation->endings);
    for (size_t i = 0; i < self->figure_parts.list.count; i++)
        reader_close(&self->figures[i]);
    parts_free(&self->figure_parts);
    map_free(&self->waits_by_site);
    void *all[] = {self->paths, self->own.items, self->figures, self->left_ticks, self->stages, self};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
}
