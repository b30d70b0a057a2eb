/* Sums what the passes over waits found by call path and rank. */
#include <math.h>
#include <stdlib.h>

#include "analyzer/passes/attribution.h"
#include "analyzer/passes/efficiencies.h"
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
    uint64_t busy_ticks, critical_ticks, idle_ticks;
    struct own_cost {
        double ticks, most_ticks;
        uint32_t track; /* that has the most of a cost among threads */
    } costs[LEVEL_COUNT];
    struct file_choice files;
};

/* Of one path and function. */
struct code_sums {
    uint32_t visit; /* the rank plus 1 that `own_ticks` speaks of */
    uint64_t own_ticks;
    uint128 busy_ticks;
    struct shared_entry {
        uint32_t number; /* plus 1, or 0 */
        double most_ticks;
    } critical, idle;
};

/* Of one entry of the waits, on the rank at hand. */
struct own_wait {
    uint32_t entry;
    uint64_t ticks;
};

struct explainer {
    const struct waiting *waiting;
    const struct replay *replay;
    struct result *result;
    struct explanation *explanation;
    struct path_sums *paths;
    VECTOR(struct own_sums) own;
    struct map waits_by_site;
    VECTOR(struct own_wait) own_waits;

    const struct code *code;
    VECTOR(struct code_sums) code_sums;
    struct map code_sums_by_key;
    struct parts code_parts;
    struct reader *code_readers;
    VECTOR(struct code_figure) code_figures; /* of the rank at hand */
    struct code_shares shares;
    struct parts figure_parts;
    struct reader *figures;
    struct efficiencies efficiencies;
    uint64_t compared_threads; /* of the ranks that means are over */
};

struct explainer *explainer_new(struct waiting *waiting, uint32_t depth, struct result *result) {
    const struct paths *paths = waiting->paths;
    struct explainer *self = must_allocate(1, sizeof *self);
    *self = (struct explainer){waiting,
                               waiting->replay,
                               result,
                               result->explanation,
                               must_allocate(paths->list.count, sizeof *self->paths),
                               .figure_parts = partitions_take(&waiting->figures, 0),
                               .efficiencies = efficiencies_new(waiting, result->explanation)};
    for (uint32_t i = 1; i < paths->list.count; i++)
        self->paths[i].reported =
            depth && paths->list.items[i].depth > depth ? self->paths[paths->list.items[i].parent].reported : i;
    self->figures = must_allocate(self->figure_parts.list.count, sizeof *self->figures);
    for (size_t i = 0; i < self->figure_parts.list.count; i++)
        self->figures[i].slice = self->figure_parts.list.items[i].slice;
    self->code = &result->code;
    self->code_parts = partitions_take(&waiting->code_figures, 0);
    self->code_readers = must_allocate(self->code_parts.list.count, sizeof *self->code_readers);
    for (size_t i = 0; i < self->code_parts.list.count; i++)
        self->code_readers[i].slice = self->code_parts.list.items[i].slice;
    return self;
}

/* Whether it is among the ranks that means are over. */
static bool is_compared(const struct explainer *self, uint32_t rank) {
    return rank >= self->waiting->ranks.first && rank < self->waiting->ranks.end;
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

static struct code_sums *code_sums_of(struct explainer *self, uint32_t path, uint32_t frame, bool is_sampled) {
    uint64_t key = pair_key(2 * self->paths[path].reported + is_sampled, code_function(self->code, frame));
    uint32_t index = MUST_FIND_OR_ADD(&self->code_sums_by_key, key, &self->code_sums, (struct code_sums){0});
    return &self->code_sums.items[index];
}

static void add_code_time(struct explainer *self, uint32_t rank, uint32_t path, uint32_t frame, bool is_sampled,
                          uint64_t ticks) {
    struct code_sums *sums = code_sums_of(self, path, frame, is_sampled);
    sums->own_ticks = ticks + (sums->visit == rank + 1 ? sums->own_ticks : 0);
    sums->visit = rank + 1;
    sums->busy_ticks += is_compared(self, rank) ? ticks : 0;
}

/* A wait that is reported as an event further out has no callers. Those in one OpenMP construct are one entry, though
 * workers come there by other callers than the main thread: it has the first one's. */
static void add_wait(struct explainer *self, uint32_t path, const struct context *context, const struct wait_sum *sum) {
    _Static_assert(PATTERN_COUNT <= 1 << 8, "the key needs more bits");
    struct entries *waits = &self->explanation->waits;
    uint32_t reported = self->paths[path].reported;
    uint32_t frame = reported == path ? code_of_callers(self->code, context->callers) : NONE;
    bool is_construct = self->explanation->paths.list.items[reported].kind == REGION_OPENMP;
    uint64_t key = pair_key(reported << 8 | sum->pattern, is_construct ? NONE : frame);
    uint32_t index = map_get(&self->waits_by_site, key);
    if (sum->ticks == 0)
        return;
    if (index >= waits->list.count) {
        must_succeed(map_put(&self->waits_by_site, key, index = (uint32_t)waits->list.count));
        *MUST_ADD(&waits->list) =
            (struct entry_of_time){reported, .pattern = sum->pattern, .code = {frame != NONE, .frame = frame}};
    }
    if (reported == path)
        file_choice_add(&waits->list.items[index].files, context->files);
    *MUST_ADD(&self->own_waits) = (struct own_wait){index, sum->ticks};
}

static int compare_own_waits(const void *left, const void *right) {
    return COMPARE(((const struct own_wait *)left)->entry, ((const struct own_wait *)right)->entry);
}

static void merge_waits(struct explainer *self, uint32_t place) {
    struct own_wait *own = self->own_waits.items;
    sort_items(own, self->own_waits.count, sizeof *own, compare_own_waits);
    for (size_t i = 0; i < self->own_waits.count; i++) {
        if (i + 1 < self->own_waits.count && own[i + 1].entry == own[i].entry)
            own[i + 1].ticks += own[i].ticks;
        else
            statistic_add(&self->explanation->waits.list.items[own[i].entry].over_ranks, UNIT_TICKS, place,
                          (union amount){.whole = own[i].ticks}, kept_ranks(self->result));
    }
    self->own_waits.count = 0;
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
        struct context_facts facts = facts_of_context(context);
        if (context->parent != NONE && context->sort != CONTEXT_OVERLAP)
            paths[i] = path_of_child(self->waiting, paths[context->parent], &facts);
        uint64_t busy_ticks =
            is_in_scope(self, context) ? context->self_ticks - context->sync_ticks - context->idle_ticks : 0;
        own_sums_of(self, rank, paths[i])->busy_ticks += busy_ticks;
        if (context->file_key && self->paths[paths[i]].reported == paths[i])
            file_choice_add(&own_sums_of(self, rank, paths[i])->files, context->files);
        if (context->callers)
            add_code_time(self, rank, paths[i], code_user(self->code, code_of_callers(self->code, context->callers)),
                          false, busy_ticks);
        if (!is_in_scope(self, context) || place == NONE)
            continue;
        explanation->time_ticks += context->self_ticks;
        explanation->sync_ticks += context->sync_ticks;
        explanation->comm_ticks += context->activity == ACTIVITY_COMM ? busy_ticks : 0;
        explanation->runtime_ticks += context->activity == ACTIVITY_THREADS ? busy_ticks : 0;
        explanation->idle_ticks += context->idle_ticks + (context->activity == ACTIVITY_IDLE ? busy_ticks : 0);
        explanation->mpi_other_ticks += context->activity == ACTIVITY_MPI_OTHER ? busy_ticks : 0;
        explanation->io_ticks += activity_is_io(context->activity) ? busy_ticks : 0;
        collective_bytes.whole += context->traffic.collective_bytes;
    }
    for (const struct wait_sum *sum = waits->sums.items; place != NONE && sum < waits->sums.items + waits->sums.count;
         sum++)
        if (sum->pattern != IDLE_PATTERN && is_in_scope(self, &contexts->list.items[sum->context]))
            add_wait(self, paths[sum->context], &contexts->list.items[sum->context], sum);
    merge_waits(self, place);
    for (const struct estimate *estimate = contexts->estimates.items;
         estimate < contexts->estimates.items + contexts->estimates.count; estimate++)
        if (estimate->context != NONE && is_in_scope(self, &contexts->list.items[estimate->context]))
            add_code_time(self, rank, paths[estimate->context], code_of_estimate(self->code, estimate),
                          estimate->samples > 0, estimate->ticks);
    if (place != NONE)
        statistic_add(&explanation->collective_bytes, UNIT_NUMBER, place, collective_bytes, kept_ranks(self->result));
    free(paths);
}

static void add_cost(struct own_cost *cost, const struct figure *figure) {
    cost->ticks += figure->cost_ticks;
    if (figure->cost_ticks > cost->most_ticks)
        *cost = (struct own_cost){cost->ticks, figure->cost_ticks, figure->track};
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
            else if (figure_is_cost(figure->kind))
                add_cost(&own_sums_of(self, rank, figure->id)->costs[figure->kind - FIGURE_COST], figure);
            else if (figure->kind == FIGURE_IDLE)
                own_sums_of(self, rank, figure->id)->idle_ticks += figure->ticks;
            else if (figure->kind == FIGURE_CRITICAL)
                own_sums_of(self, rank, figure->id)->critical_ticks += figure->ticks;
            else if (figure->kind == FIGURE_STAGE_LEFT)
                self->efficiencies.left_ticks[figure->id] += figure->ticks;
            else
                end_ticks = figure->ticks;
        }
    }
    return end_ticks;
}

static void read_code_figures(struct explainer *self, uint32_t rank) {
    self->code_figures.count = 0;
    for (struct reader *rows = self->code_readers; rows < self->code_readers + self->code_parts.list.count; rows++) {
        while (reader_has_more(rows) && READ_AT(rows, struct code_figure, rows->next)->rank == rank) {
            struct code_figure *figure = MUST_ADD(&self->code_figures);
            *figure = *READ_AT(rows, struct code_figure, rows->next++);
            figure->path = self->paths[figure->path].reported;
        }
    }
    if (self->code_figures.count > 0)
        qsort_r(self->code_figures.items, self->code_figures.count, sizeof(struct code_figure), compare_code_figures,
                (void *)self->code);
}

/* Fills `shares`. */
static void divide_time(struct explainer *self, uint32_t rank, uint32_t path, enum figure_kind kind, double ticks) {
    const struct path *own = &self->explanation->paths.list.items[path];
    if (own->is_io) {
        self->shares.list.count = 0;
        *MUST_ADD(&self->shares.list) = (struct code_share){own->frame, NONE, .ticks = ticks};
        return;
    }
    const struct code_figure *figures = self->code_figures.items;
    size_t first = 0;
    for (size_t end = self->code_figures.count; first < end;) {
        size_t middle = (first + end) / 2;
        if (pair_key(figures[middle].path, figures[middle].kind) < pair_key(path, kind))
            first = middle + 1;
        else
            end = middle;
    }
    size_t end = first;
    while (end < self->code_figures.count && figures[end].path == path && figures[end].kind == kind)
        end++;
    uint32_t main = main_track_of(self->replay, rank);
    divide_among_code(self->code, end > first ? &figures[first] : NULL, end - first, ticks,
                      main == NONE ? 0 : self->replay->tracks[main].queued_share, &self->shares);
}

static struct entry_code code_of_share(const struct code_share *share) {
    return (struct entry_code){share->frame != NONE, share->is_sampled, share->frame,
                               share->margin_ticks,  share->site,       share->site_ticks};
}

/* Only a cause without code that has all of its path's cost keeps that one's ratio. */
static void add_causes(struct explainer *self, struct entry_of_time whole) {
    divide_time(self, whole.rank, whole.path, FIGURE_COST + whole.level, whole.ticks);
    for (const struct code_share *share = self->shares.list.items;
         share < self->shares.list.items + self->shares.list.count; share++) {
        struct entry_of_time cause = whole;
        cause.ticks = share->ticks;
        cause.code = code_of_share(share);
        const struct code_sums *sums = code_sums_of(self, whole.path, share->frame, share->is_sampled);
        bool has_time = share->frame != NONE && sums->visit == whole.rank + 1 && sums->own_ticks > 0 &&
                        !self->result->is_partly_sampled;
        cause.ratio_to_mean = has_time                                               ? (double)sums->own_ticks
                              : share->frame == NONE && self->shares.list.count == 1 ? whole.ratio_to_mean
                                                                                     : NAN;
        *MUST_ADD(&self->explanation->causes.list) = cause;
    }
}

/* Of the critical path or of idle time. An entry has the line of the rank that has the most of it. */
static void add_shared_entries(struct explainer *self, uint32_t rank, uint32_t path, enum figure_kind kind,
                               uint64_t ticks) {
    struct entries *entries = kind == FIGURE_IDLE ? &self->explanation->idle : &self->explanation->critical_path;
    divide_time(self, rank, path, kind, (double)ticks);
    for (const struct code_share *share = self->shares.list.items;
         share < self->shares.list.items + self->shares.list.count; share++) {
        struct code_sums *sums = code_sums_of(self, path, share->frame, share->is_sampled);
        struct shared_entry *shared = kind == FIGURE_IDLE ? &sums->idle : &sums->critical;
        if (!shared->number) {
            *MUST_ADD(&entries->list) = (struct entry_of_time){path, rank, .pattern = NONE};
            shared->number = (uint32_t)entries->list.count;
        }
        struct entry_of_time *entry = &entries->list.items[shared->number - 1];
        double margin_ticks = hypot(entry->code.margin_ticks, share->margin_ticks);
        if (share->ticks > shared->most_ticks) {
            shared->most_ticks = share->ticks;
            entry->rank = rank;
            entry->code = code_of_share(share);
        }
        file_choice_add(&entry->files, own_sums_of(self, rank, path)->files);
        entry->ticks += share->ticks;
        entry->code.margin_ticks = margin_ticks;
    }
}

static void add_costs(struct explainer *self, uint32_t rank, const struct own_sums *own) {
    for (enum level level = 0; level < LEVEL_COUNT; level++) {
        const struct own_cost *cost = &own->costs[level];
        if (cost->ticks == 0)
            continue;
        /* The ratio is divided by the mean once that is known. */
        struct entry_of_time cause = {
            own->path,
            rank,
            NONE,
            .ticks = cost->ticks,
            .ratio_to_mean = own->busy_ticks > 0 ? (double)own->busy_ticks : NAN,
            .level = level,
            .files = own->files,
            .thread = level == LEVEL_RANKS ? NONE : definitions_thread_number(self->replay->definitions, cost->track),
            .thread_share = cost->most_ticks / cost->ticks};
        *MUST_ADD(&self->explanation->path_causes.list) = cause;
        add_causes(self, cause);
        self->explanation->causes.total_ticks += cost->ticks;
    }
}

void explainer_add_rank(struct explainer *self, uint32_t rank, uint32_t place, const struct contexts *contexts,
                        const struct rank_waits *waits) {
    struct explanation *explanation = self->explanation;
    explanation->main_work_ticks += waits->main_work_ticks;
    explanation->main_sync_ticks += waits->main_wait_ticks;
    explanation->workless_ticks += waits->workless_ticks;
    self->own.count = 0;
    add_contexts(self, rank, place, contexts, waits);
    efficiencies_add_rank(&self->efficiencies, rank, waits, add_figures(self, rank));
    self->compared_threads += is_compared(self, rank) ? later(waits->working_threads, 1) : 0;
    read_code_figures(self, rank);
    for (const struct own_sums *own = self->own.items; own < self->own.items + self->own.count; own++) {
        struct path_sums *path = &self->paths[own->path];
        path->busy_ticks += is_compared(self, rank) ? own->busy_ticks : 0;
        path->critical_ticks += own->critical_ticks;
        if (own->critical_ticks > path->most_critical_ticks) {
            path->most_critical_ticks = own->critical_ticks;
            path->critical_rank = rank;
        }
        add_costs(self, rank, own);
        if (own->critical_ticks > 0)
            add_shared_entries(self, rank, own->path, FIGURE_CRITICAL, own->critical_ticks);
        if (own->idle_ticks > 0)
            add_shared_entries(self, rank, own->path, FIGURE_IDLE, own->idle_ticks);
        explanation->idle.total_ticks += (double)own->idle_ticks;
    }
}

static double mean_busy_ticks(struct explainer *self, const struct entry_of_time *entry) {
    uint128 ticks = entry->code.is_known
                        ? code_sums_of(self, entry->path, entry->code.frame, entry->code.is_sampled)->busy_ticks
                        : self->paths[entry->path].busy_ticks;
    return (double)ticks / (double)(self->waiting->ranks.end - self->waiting->ranks.first);
}

/* An estimate of a function's time is not held to a mean that lacks it, as that of the time without samples may. */
static void find_imbalance(struct explainer *self, struct entry_of_time *entry) {
    const struct path_sums *path = &self->paths[entry->path];
    /* Work can be spread over threads too, but not an MPI call. */
    double rank_count = (double)(self->waiting->ranks.end - self->waiting->ranks.first);
    double threads_per_rank = self->explanation->paths.list.items[entry->path].kind == REGION_MPI
                                  ? 1
                                  : (double)self->compared_threads / rank_count;
    double mean_ticks = (double)path->busy_ticks / rank_count / threads_per_rank;
    double of_path_ticks = fmax((double)path->critical_ticks - mean_ticks, 0);
    entry->imbalance_ticks =
        entry->ticks == (double)path->critical_ticks ? of_path_ticks
        : entry->code.is_sampled && !self->result->is_partly_sampled
            ? fmax(entry->ticks - mean_busy_ticks(self, entry) / threads_per_rank, 0)
        : entry->code.is_known
            ? fmin(fmax(entry->ticks - mean_busy_ticks(self, entry) / threads_per_rank, 0), of_path_ticks)
            : of_path_ticks * entry->ticks / (double)path->critical_ticks;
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
    struct entries *causes[] = {&explanation->causes, &explanation->path_causes};
    for (size_t k = 0; k < LENGTH(causes); k++)
        for (size_t i = 0; i < causes[k]->list.count; i++)
            causes[k]->list.items[i].ratio_to_mean /= mean_busy_ticks(self, &causes[k]->list.items[i]);
    for (size_t i = 0; i < explanation->critical_path.list.count; i++)
        find_imbalance(self, &explanation->critical_path.list.items[i]);
    for (uint32_t i = 0; i < explanation->paths.list.count; i++) {
        struct entry_of_time whole = {i, self->paths[i].critical_rank, NONE,
                                      .ticks = (double)self->paths[i].critical_ticks};
        find_imbalance(self, &whole);
        if (whole.ticks > 0)
            *MUST_ADD(&explanation->path_critical.list) = whole;
        explanation->critical_path.total_ticks += whole.ticks;
    }
    statistic_finish(&explanation->collective_bytes, UNIT_NUMBER, self->result->rank_count);
}

void explainer_finish(struct explainer *self) {
    add_figures(self, NONE);
    finish_entries(self);
    efficiencies_finish(&self->efficiencies);
    if (!findings_leave_complete(&self->result->findings))
        find_hangs(self->waiting->linking, &self->explanation->endings);
    for (size_t i = 0; i < self->figure_parts.list.count; i++)
        reader_close(&self->figures[i]);
    for (size_t i = 0; i < self->code_parts.list.count; i++)
        reader_close(&self->code_readers[i]);
    parts_free(&self->code_parts);
    map_free(&self->code_sums_by_key);
    parts_free(&self->figure_parts);
    map_free(&self->waits_by_site);
    void *all[] = {self->paths,
                   self->own.items,
                   self->figures,
                   self->own_waits.items,
                   self->code_sums.items,
                   self->code_readers,
                   self->code_figures.items,
                   self->shares.list.items,
                   self};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
}
