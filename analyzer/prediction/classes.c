/* The length of each stretch of compute is exact, but few have a sample. Stretches that lie in one context, end in one
 * call and are about as long mostly run the same code. So they form a class, which its samples divide among functions.
 * A class with few samples borrows from its pool: those of all lengths, or all the rare ones of its context. */
#include "analyzer/prediction/classes.h"

#include <math.h>
#include <stdlib.h>

#include "formats/base/must.h"

enum { SHORT_STRETCHES_A_SECOND = 100000, GAPS_A_SECOND = 2000000, LENGTH_BITS = 8 };

/* With less time than so many samples stand for, a call's classes are rare. */
enum { FEW_SAMPLES = 4 };

struct class_sums {
    uint32_t head, group; /* the latter is the first class that ends in the same context */
    double sampled_ticks, variance;
    double group_ticks;
    /* Of the pool's classes that samples may cover. */
    double pool_ticks, pool_sampled_ticks, pool_variance;
};

static void read_next(struct classes *self) {
    bool has_more;
    while ((has_more = observations_next(&self->observations, &self->next)) && self->next.is_in_call) {
    }
    if (!has_more)
        self->next.span.to_ticks = UINT64_MAX;
    else if (self->next.place != NONE)
        self->next.span.to_ticks++;
}

void classes_begin(struct classes *self, struct replay *replay, uint32_t track, size_t context_count) {
    uint64_t short_ticks = replay->definitions->ticks_per_second / SHORT_STRETCHES_A_SECOND;
    *self = (struct classes){
        replay,
        track,
        .observations = {replay->vocabulary->code, .rows.slice = stream_finish(replay->data[track].observations)},
        .heads = must_allocate(context_count, sizeof *self->heads),
        .gap_ticks = replay->definitions->ticks_per_second / GAPS_A_SECOND,
        .short_bits = 63 - (unsigned)__builtin_clzll(short_ticks | 1)};
    read_next(self);
}

uint32_t classes_add(struct classes *self, struct work_class first) {
    uint32_t number = (uint32_t)self->list.count;
    must_succeed(number < MAX_ROW_ID);
    *MUST_ADD(&self->list) = first;
    *MUST_ADD(&self->sums) = (struct class_sums){number, .group = number};
    return number;
}

uint32_t classes_find(struct classes *self, uint32_t head, uint32_t next_context, uint32_t length_bin) {
    uint64_t key = pair_key(head, next_context << LENGTH_BITS);
    uint32_t number = map_get(&self->by_key, key | length_bin);
    if (number != NONE)
        return number;
    uint64_t group_key = key | ((1U << LENGTH_BITS) - 1);
    uint32_t group = map_get(&self->by_key, group_key);
    struct work_class own = self->list.items[head];
    own.ticks = 0;
    own.flags |= length_bin == GAP_BIN ? WORK_IS_GAP : 0;
    number = classes_add(self, own);
    group = group == NONE ? number : group;
    must_succeed(map_put(&self->by_key, key | length_bin, number) && map_put(&self->by_key, group_key, group));
    self->sums.items[number] = (struct class_sums){head, .group = group};
    return number;
}

static void add_observation(struct classes *self, uint32_t work_class, const struct observation *observation) {
    struct span working = self->replay->tracks[self->track].working;
    double place = (double)span_overlap(working, 0, observation->span.from_ticks) /
                       (double)later(working.to_ticks - working.from_ticks, 1) -
                   0.5;
    bool is_sample = observation->place != NONE;
    uint32_t frame = is_sample ? self->observations.code->contexts[observation->place].frame : observation->frame;
    uint32_t index = MUST_FIND_OR_ADD(&self->portions_by_key, pair_key(2 * work_class + is_sample, frame),
                                      &self->portions, (struct portion){0, work_class, frame, is_sample, 0});
    double ticks = is_sample ? (double)observation->weight_ticks : 0;
    self->portions.items[index].ticks += observation->weight_ticks;
    self->portions.items[index].growth_ticks += (float)(place * ticks);
    self->list.items[work_class].sample_count += is_sample;
    self->sums.items[work_class].sampled_ticks += ticks;
    self->sums.items[work_class].variance += ticks * ticks;
}

void classes_observe(struct classes *self, uint32_t work_class, uint32_t context, uint64_t end_ticks) {
    self->heads[context] = self->sums.items[work_class].head;
    for (; self->next.span.to_ticks <= end_ticks && self->next.span.to_ticks != UINT64_MAX; read_next(self)) {
        uint32_t head = self->heads[self->next.context];
        add_observation(self, self->next.context != context && head ? head : work_class, &self->next);
    }
}

/* Whether the thread may have run for all that time. One more sample may just have been missed. */
static bool may_cover(const struct classes *self, double ticks, double sampled_ticks, double variance,
                      double period_ticks) {
    return ticks <= most_sampled_ticks(sampled_ticks + period_ticks, variance + period_ticks * period_ticks,
                                       self->replay->tracks[self->track].queued_share);
}

/* Only the samples of folds come to a head, and they say nothing of the class that they lie in. */
static bool is_folded(const struct classes *self, size_t work_class) {
    return self->list.items[self->sums.items[work_class].head].sample_count > 0;
}

static bool may_have_run(const struct classes *self, size_t work_class, double period_ticks) {
    const struct class_sums *own = &self->sums.items[work_class];
    return is_folded(self, work_class) ||
           may_cover(self, (double)self->list.items[work_class].ticks, own->sampled_ticks, own->variance, period_ticks);
}

static void find_pools(struct classes *self) {
    const struct track_facts *facts = &self->replay->tracks[self->track];
    double period_ticks = (double)facts->times.sampled_ticks / (double)later(facts->times.sample_count, 1);
    struct work_class *all = self->list.items;
    struct class_sums *sums = self->sums.items;
    for (size_t i = 0; i < self->list.count; i++)
        sums[sums[i].group].group_ticks += (double)all[i].ticks;
    for (size_t i = 0; i < self->list.count; i++) {
        all[i].pool = is_folded(self, i) || sums[sums[i].group].group_ticks < FEW_SAMPLES * period_ticks
                          ? sums[i].head
                          : sums[i].group;
        if (!may_have_run(self, i, period_ticks))
            continue;
        struct class_sums *pool = &sums[all[i].pool];
        pool->pool_ticks += (double)all[i].ticks;
        pool->pool_sampled_ticks += sums[i].sampled_ticks;
        pool->pool_variance += sums[i].variance;
    }
    for (size_t i = 0; i < self->list.count; i++) {
        const struct class_sums *pool = &sums[all[i].pool];
        double share = 1;
        if (!may_have_run(self, i, period_ticks))
            share = sums[i].sampled_ticks * (1 + facts->queued_share) / (double)all[i].ticks;
        else if (pool->pool_sampled_ticks == 0)
            share = 0;
        else if (!may_cover(self, pool->pool_ticks, pool->pool_sampled_ticks, pool->pool_variance, period_ticks))
            share = pool->pool_sampled_ticks * (1 + facts->queued_share) / pool->pool_ticks;
        all[i].cpu_share = (float)fmin(share, 1);
    }
}

void classes_end(struct classes *self, struct script *script) {
    find_pools(self);
    script->classes = stream_new(&self->replay->store, sizeof(struct work_class));
    script->portions = stream_new(&self->replay->store, sizeof(struct portion));
    stream_write(script->classes, self->list.items, self->list.count * sizeof(struct work_class));
    stream_write(script->portions, self->portions.items, self->portions.count * sizeof(struct portion));
    stream_finish(script->classes);
    stream_finish(script->portions);
    observations_close(&self->observations);
    map_free(&self->by_key);
    map_free(&self->portions_by_key);
    free(self->heads);
    free(self->list.items);
    free(self->sums.items);
    free(self->portions.items);
}
