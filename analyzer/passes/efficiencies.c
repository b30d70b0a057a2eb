/* Sums the times from which the efficiencies of the POP model follow, for the run and for each stage. */
#include "analyzer/passes/efficiencies.h"

#include <math.h>
#include <stdlib.h>

#include "formats/base/must.h"

struct efficiencies efficiencies_new(const struct waiting *waiting, struct explanation *explanation) {
    size_t stage_count = waiting->replay->vocabulary->stages.list.count;
    return (struct efficiencies){waiting, explanation, must_allocate(stage_count, sizeof(uint64_t)),
                                 .stages = must_allocate(stage_count, sizeof(struct efficiency))};
}

static void add_efficiency(struct efficiency *sum, uint64_t elapsed_ticks, uint64_t instant_ticks,
                           uint64_t useful_ticks) {
    sum->elapsed_ticks = fmax(sum->elapsed_ticks, (double)elapsed_ticks);
    sum->instant_ticks = fmax(sum->instant_ticks, (double)instant_ticks);
    sum->max_useful_ticks = fmax(sum->max_useful_ticks, (double)useful_ticks);
    sum->mean_useful_ticks += (double)useful_ticks;
}

static void add_threads(struct efficiency *sum, const struct stage_times *times) {
    sum->computing_ticks += (double)times->computing_ticks;
    sum->io_ticks += (double)times->io_ticks;
    sum->barrier_ticks += (double)times->barrier_ticks;
    sum->runtime_ticks += (double)times->runtime_ticks;
}

static void count_threads(struct efficiencies *self, uint32_t rank, uint32_t count) {
    struct explanation *explanation = self->explanation;
    if (counted_track(self->waiting, rank) == NONE)
        return;
    self->counted_threads += later(count, 1);
    self->has_threads |= count > 0;
    explanation->least_threads =
        (uint32_t)earlier(self->counted_ranks == 0 ? NONE : explanation->least_threads, later(count, 1));
    explanation->most_threads = (uint32_t)later(explanation->most_threads, count);
    self->counted_ranks++;
}

void efficiencies_add_rank(struct efficiencies *self, uint32_t rank, const struct rank_waits *waits,
                           uint64_t end_ticks) {
    uint32_t track = counted_track(self->waiting, rank);
    struct span working = track == NONE ? (struct span){0, 0} : working_span(self->waiting->replay, track);
    bool has_time = working.from_ticks < working.to_ticks;
    uint64_t useful_ticks = 0;
    count_threads(self, rank, (uint32_t)waits->working_threads);
    for (const struct stage_times *times = waits->stages.items; times < waits->stages.items + waits->stages.count;
         times++) {
        if (has_time) {
            add_efficiency(&self->stages[times->stage], times->elapsed_ticks,
                           times->instant_ticks + self->left_ticks[times->stage], times->useful_ticks);
            add_threads(&self->stages[times->stage], times);
            add_threads(&self->run, times);
        }
        self->left_ticks[times->stage] = 0;
        useful_ticks += times->useful_ticks;
    }
    uint64_t start_ticks = self->waiting->start_ticks;
    if (has_time)
        add_efficiency(&self->run, working.to_ticks - start_ticks, end_ticks - start_ticks, useful_ticks);
}

static void keep_stages(struct efficiencies *self) {
    const struct names *names = &self->waiting->replay->vocabulary->stages;
    const struct scope *scope = &self->waiting->replay->scope;
    self->run.mean_useful_ticks /= self->counted_ranks;
    self->run.thread_count = self->has_threads ? (double)self->counted_threads : 0;
    for (uint32_t stage = 0; stage < names->list.count; stage++) {
        self->stages[stage].mean_useful_ticks /= self->counted_ranks;
        self->stages[stage].thread_count = self->run.thread_count;
        if (self->stages[stage].elapsed_ticks == 0 || !scope_has_stage(scope, stage))
            continue;
        struct efficiency *kept = MUST_ADD(&self->explanation->stages);
        *kept = self->stages[stage];
        kept->stage = must_copy(names->list.items[stage].bytes);
    }
    self->explanation->efficiency = scope->stage == NONE ? self->run : self->stages[scope->stage];
}

void efficiencies_finish(struct efficiencies *self) {
    if (self->waiting->start_ticks != UINT64_MAX && !self->waiting->replay->needs.scripts)
        keep_stages(self);
    free(self->left_ticks);
    free(self->stages);
}
