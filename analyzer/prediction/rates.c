/* Works out what each scenario does to each class, from the code that its observations lie in. */
#include <stdlib.h>

#include "analyzer/prediction/lanes.h"
#include "formats/base/hash.h"
#include "formats/base/must.h"

/* A class's pool counts as so many observations of its own. */
enum { BORROWED_OBSERVATIONS = 4 };

struct rater {
    const struct scripts *scripts;
    const struct scenario *const *scenarios;
    struct matcher *matchers[LANE_COUNT];
    struct rates rates;
    struct map by_hash;
    uint32_t track;
};

/* Of the probes or the samples of a class: their rates, each times its ticks. */
struct evidence {
    struct rate sum;
    double ticks, count;
};

static struct rate rate_of(const struct rater *self, const struct work_class *work, uint32_t frame, bool is_sampled) {
    bool has_samples = track_has_samples(self->scripts, self->track);
    /* A thread that sleeps is not slowed by the lack of a core, and waits without needs are for others. */
    bool runs = (work->flags & WORK_IS_SELECTED) && work->kind <= WORK_LOCK && work->kind != ACTIVITY_MPI_OTHER &&
                (is_sampled || !has_samples || work->kind != ACTIVITY_COMPUTE);
    struct rate rate = {0};
    FOR_LANES(lane) {
        const struct scenario *scenario = self->scenarios[lane];
        double ticks = scenario && scenario->has_cores && runs
                           ? 1 / (1 + self->scripts->replay->tracks[self->track].queued_share)
                           : 1;
        bool is_balanced = false;
        for (size_t i = 0; scenario && i < scenario->changes.count; i++) {
            if (!matches(&self->matchers[lane][i], work, frame, is_sampled, has_samples))
                continue;
            ticks /= scenario->changes.items[i].factor;
            is_balanced |= scenario->changes.items[i].is_balanced;
        }
        rate.ticks.of[lane] = ticks;
        rate.balanced.of[lane] = is_balanced ? ticks : 0;
    }
    return rate;
}

static void add_rate(struct rate *sum, const struct rate *more, double times) {
    FOR_LANES(lane) {
        sum->ticks.of[lane] += times * more->ticks.of[lane];
        sum->balanced.of[lane] += times * more->balanced.of[lane];
    }
}

/* Two rates that are the same give just that, without any rounding. */
static struct rate blend(struct rate one, const struct rate *other, double share_of_other) {
    FOR_LANES(lane) {
        one.ticks.of[lane] += share_of_other * (other->ticks.of[lane] - one.ticks.of[lane]);
        one.balanced.of[lane] += share_of_other * (other->balanced.of[lane] - one.balanced.of[lane]);
    }
    return one;
}

static struct rate mean_of(const struct evidence *evidence) {
    struct rate mean;
    FOR_LANES(lane) {
        mean.ticks.of[lane] = evidence->sum.ticks.of[lane] / evidence->ticks;
        mean.balanced.of[lane] = evidence->sum.balanced.of[lane] / evidence->ticks;
    }
    return mean;
}

/* Probes have the frame of all the time that they stand for, so a class needs no more than one. */
static struct rate estimate(const struct rater *self, const struct work_class *work, const struct evidence *own,
                            const struct evidence *pool, bool is_sampled) {
    if (pool->ticks == 0)
        return rate_of(self, work, work->site.frame, is_sampled);
    if (own->ticks == 0)
        return mean_of(pool);
    struct rate pooled = mean_of(pool);
    return blend(mean_of(own), &pooled, is_sampled ? BORROWED_OBSERVATIONS / (own->count + BORROWED_OBSERVATIONS) : 0);
}

static bool are_same(const struct rate *one, const struct rate *other) {
    bool is_same = true;
    FOR_LANES(lane)
    is_same &= one->ticks.of[lane] == other->ticks.of[lane] && one->balanced.of[lane] == other->balanced.of[lane];
    return is_same;
}

static uint32_t number_of(struct rater *self, struct rate rate) {
    for (uint64_t hash = hash_bytes(0, &rate, sizeof rate);; hash++) {
        uint32_t number = MUST_FIND_OR_ADD(&self->by_hash, hash, &self->rates.list, rate);
        if (are_same(&self->rates.list.items[number], &rate))
            return number;
    }
}

static uint32_t *rate_track(struct rater *self) {
    const struct script *script = &self->scripts->of[self->track];
    struct reader classes = {.slice = stream_finish(script->classes)};
    struct reader portions = {.slice = stream_finish(script->portions)};
    /* The first is that of all classes without any. */
    VECTOR(struct evidence) all = {0};
    *MUST_ADD(&all) = (struct evidence){.ticks = 0};
    uint32_t(*places)[2][2] =
        must_allocate(classes.slice.count, sizeof *places); /* by whether of a pool, and of samples */
    for (const struct portion *portion; (portion = READ_NEXT(&portions, struct portion));) {
        const struct work_class *work = READ_AT(&classes, struct work_class, portion->work_class);
        struct rate rate = rate_of(self, work, portion->frame, portion->is_sampled);
        for (int is_pool = 0; is_pool < 2; is_pool++) {
            uint32_t *place = &places[is_pool ? work->pool : portion->work_class][is_pool][portion->is_sampled];
            if (*place == 0) {
                *place = (uint32_t)all.count;
                *MUST_ADD(&all) = (struct evidence){.count = work->sample_count};
            }
            add_rate(&all.items[*place].sum, &rate, (double)portion->ticks);
            all.items[*place].ticks += (double)portion->ticks;
        }
    }
    uint32_t *numbers = must_allocate(classes.slice.count, sizeof *numbers);
    for (size_t i = 0; i < classes.slice.count; i++) {
        const struct work_class *work = READ_AT(&classes, struct work_class, i);
        struct rate rates[2] = {0};
        for (int is_sampled = 0; is_sampled < 2; is_sampled++)
            if (is_sampled ? work->cpu_share > 0 : work->cpu_share < 1)
                rates[is_sampled] = estimate(self, work, &all.items[places[i][false][is_sampled]],
                                             &all.items[places[work->pool][true][is_sampled]], is_sampled);
        numbers[i] = number_of(self, work->cpu_share <= 0   ? rates[false]
                                     : work->cpu_share >= 1 ? rates[true]
                                                            : blend(rates[false], &rates[true], work->cpu_share));
    }
    reader_close(&classes);
    reader_close(&portions);
    free(all.items);
    free(places);
    return numbers;
}

struct rates rates_new(const struct scripts *scripts, const struct scenario *const *scenarios) {
    size_t track_count = scripts->replay->definitions->locations.count;
    struct rater self = {scripts, scenarios,
                         .rates = {.of_classes = must_allocate(track_count, sizeof(uint32_t *)), track_count}};
    FOR_LANES(lane) {
        size_t count = scenarios[lane] ? scenarios[lane]->changes.count : 0;
        self.matchers[lane] = must_allocate(count, sizeof(struct matcher));
        for (size_t i = 0; i < count; i++)
            self.matchers[lane][i] = matcher_new(scripts, &scenarios[lane]->changes.items[i].target);
    }
    for (; self.track < track_count; self.track++)
        self.rates.of_classes[self.track] = rate_track(&self);
    FOR_LANES(lane) {
        for (size_t i = 0; scenarios[lane] && i < scenarios[lane]->changes.count; i++)
            matcher_free(&self.matchers[lane][i]);
        free(self.matchers[lane]);
    }
    map_free(&self.by_hash);
    return self.rates;
}

void rates_free(struct rates *rates) {
    for (size_t track = 0; track < rates->track_count; track++)
        free(rates->of_classes[track]);
    free(rates->of_classes);
    free(rates->list.items);
}
