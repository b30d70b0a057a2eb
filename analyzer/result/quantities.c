/* The tables of quantities, patterns and extras, statistics over ranks, and histograms of the times of calls. */
#include "analyzer/result/quantities.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/base/ticks.h"

const struct quantity_facts quantities[QUANTITY_COUNT] = {
#define X(name, key, unit, inclusive) {key, unit, inclusive},
    QUANTITIES(X)
#undef X
};

const struct pattern_facts patterns[PATTERN_COUNT] = {
#define X(name, key, text, meaning) {key, key "_s", text, meaning},
    PATTERNS(X)
#undef X
};

/* With the mean split into a whole part q and a rest r/n, the sum of (t - q)^2 is exact in integers. What is left to
 * subtract is below n, so nothing cancels. */
long double squared_deviations(uint128 count, uint128 sum, uint128 sum_of_squares) {
    if (count == 0)
        return 0;
    uint128 whole_mean = sum / count;
    uint128 rest = sum % count;
    /* A kill in the midst of adding a poll to its fold can leave the sums a call apart. */
    if (sum_of_squares < whole_mean * (sum + rest))
        return 0;
    long double squares =
        (long double)(sum_of_squares - whole_mean * (sum + rest)) - (long double)(rest * rest) / (long double)count;
    return squares > 0 ? squares : 0;
}

static bool is_less(union amount left, union amount right, enum unit unit) {
    return unit == UNIT_REAL ? left.real < right.real : left.whole < right.whole;
}

/* A maximum stays negative only until a rank lacks the row. */
static void pass_absent_ranks(struct statistic *statistic, enum unit unit, uint32_t rank) {
    if (statistic->ranks_seen < rank && is_less(statistic->max, (union amount){0}, unit)) {
        statistic->max = (union amount){0};
        statistic->max_rank = statistic->ranks_seen;
    }
}

void statistic_add(struct statistic *statistic, enum unit unit, uint32_t rank, union amount value,
                   uint32_t rank_count) {
    pass_absent_ranks(statistic, unit, rank);
    if (statistic->ranks_seen++ == 0 || is_less(value, statistic->min, unit))
        statistic->min = value;
    if (rank == 0 || is_less(statistic->max, value, unit)) {
        statistic->max = value;
        statistic->max_rank = rank;
    }
    amount_add(&statistic->sum, value, unit);
    if (rank_count > 0) {
        if (!statistic->per_rank)
            statistic->per_rank = must_allocate(rank_count, sizeof *statistic->per_rank);
        statistic->per_rank[rank] = value;
    }
}

void statistic_finish(struct statistic *statistic, enum unit unit, uint32_t rank_count) {
    union amount zero = {0};
    pass_absent_ranks(statistic, unit, rank_count);
    if (statistic->ranks_seen < rank_count && is_less(zero, statistic->min, unit))
        statistic->min = zero;
}

static uint32_t add(struct extras *extras, const char *name, const char *unit, enum extra_rule rule,
                    enum known_counter known) {
    *MUST_ADD(&extras->list) = (struct extra){must_copy(name), must_copy(unit), rule, known};
    return (uint32_t)extras->list.count - 1;
}

void extras_init(struct extras *extras) {
    *extras = (struct extras){.first_own = 1, .cycles = NONE, .counted_flops = {NONE, NONE}};
    for (int known = 0; known < KNOWN_COUNTER_COUNT; known++)
        extras->of_known[known] = NONE;
    add(extras, "recursion_depth", "", EXTRA_MAX, KNOWN_COUNTER_COUNT);
}

/* Two counters are only the raw material of what is shown. */
uint32_t extras_add_known(struct extras *extras, enum known_counter known) {
    const struct known_counter_facts *facts = &known_counters[known];
    uint32_t *index = &extras->of_known[known];
    if (known == KNOWN_MALLOC_PEAK)
        *index = add(extras, "malloc_increase_event_bytes", facts->unit, EXTRA_MAX, known);
    else if (known == KNOWN_PETSC_LOG)
        *index = add(extras, "petsc_time_s", "s", EXTRA_SUM, known);
    else
        *index = add(extras, facts->name, facts->unit, facts->mode == COUNTER_LEVEL ? EXTRA_SETTING : EXTRA_SUM, known);
    extras->first_own = *index + 1;
    return *index;
}

uint32_t extras_add_own(struct extras *extras, const char *name, const char *unit) {
    return add(extras, name, unit, EXTRA_SUM, KNOWN_COUNTER_COUNT);
}

void extras_free(struct extras *extras) {
    for (size_t i = 0; i < extras->list.count; i++) {
        free(extras->list.items[i].name);
        free(extras->list.items[i].unit);
    }
    free(extras->list.items);
}

/* An entry of a list has its bin above so many bits of count. The unused ones at the end are 0. A list grows by what
 * the smallest allocation holds. */
enum { COUNT_BITS = 6, COUNT_MASK = (1 << COUNT_BITS) - 1, ENTRIES_PER_WORD = 4, LIST_GROWTH_WORDS = 3 };

typedef uint16_t __attribute__((may_alias)) list_entry;

/* A range that grows takes some more bins on that side, so that it seldom has to again. */
enum { LONG_SEARCH = 16, SPARE_BINS = 16 };

static bool is_list(const struct spread *spread) {
    return spread->bin_count == 0 || spread->range_start == SPREAD_BINS;
}

static size_t listed_count(const struct spread *spread) {
    size_t count = (size_t)spread->bin_count * ENTRIES_PER_WORD;
    while (count > 0 && !((const list_entry *)spread->bins)[count - 1])
        count--;
    return count;
}

void spread_histogram(const struct spread *spread, struct histogram *histogram) {
    if (!is_list(spread)) {
        unsigned first = 0;
        unsigned end = spread->bin_count;
        while (first < end && spread->bins[first] == 0)
            first++;
        while (first < end && spread->bins[end - 1] == 0)
            end--;
        histogram->first_bin = spread->range_start + first;
        histogram->bin_count = end - first;
        memcpy(histogram->counts, spread->bins + first, histogram->bin_count * sizeof *spread->bins);
        return;
    }
    const list_entry *list = (const list_entry *)spread->bins;
    size_t count = listed_count(spread);
    unsigned first = count ? SPREAD_BINS : 0;
    unsigned end = 0;
    for (size_t i = 0; i < count; i++) {
        first = (unsigned)earlier(first, list[i] >> COUNT_BITS);
        end = (unsigned)later(end, (list[i] >> COUNT_BITS) + 1U);
    }
    histogram->first_bin = first;
    histogram->bin_count = end - first;
    memset(histogram->counts, 0, histogram->bin_count * sizeof *histogram->counts);
    for (size_t i = 0; i < count; i++)
        histogram->counts[(list[i] >> COUNT_BITS) - first] = list[i] & COUNT_MASK;
}

/* False if the count does not fit, or if a range, which is quicker, would take only a few words for each instance. */
static bool count_in_list(struct spread *spread, unsigned bin, uint64_t count) {
    list_entry *list = (list_entry *)spread->bins;
    size_t room = (size_t)spread->bin_count * ENTRIES_PER_WORD;
    size_t at = 0;
    while (at < room && list[at] >> COUNT_BITS != bin && list[at])
        at++;
    uint64_t sum = count + (at < room ? list[at] & COUNT_MASK : 0);
    if (sum > COUNT_MASK || (sum > 2 && at >= LONG_SEARCH) ||
        (sum > 2 && 8 * (sum - 2) > spread_bin(spread->longest_ticks) - spread_bin(spread->shortest_ticks)))
        return false;
    if (at == room) {
        spread->range_start = SPREAD_BINS;
        spread->bin_count += LIST_GROWTH_WORDS;
        spread->bins = must(reallocarray(spread->bins, spread->bin_count, sizeof *spread->bins));
        list = (list_entry *)spread->bins;
        memset(list + at, 0, LIST_GROWTH_WORDS * sizeof *spread->bins);
    }
    list[at] = (uint16_t)((list[at] | bin << COUNT_BITS) + count);
    return true;
}

/* Makes it a range that holds the bin. */
static void widen(struct spread *spread, unsigned bin) {
    struct histogram old;
    spread_histogram(spread, &old);
    old.first_bin = old.bin_count ? old.first_bin : bin;
    unsigned first = is_list(spread) ? old.first_bin : spread->range_start;
    unsigned end = is_list(spread) ? old.first_bin + old.bin_count : first + spread->bin_count;
    unsigned spare = is_list(spread) ? 0 : SPARE_BINS;
    first = bin < first ? bin - (unsigned)earlier(bin, spare) : first;
    end = bin >= end ? (unsigned)earlier(bin + 1 + spare, SPREAD_BINS) : end;
    spread->range_start = (uint16_t)first;
    spread->bin_count = (uint16_t)(end - first);
    free(spread->bins);
    spread->bins = must_allocate(spread->bin_count, sizeof *spread->bins);
    memcpy(spread->bins + (old.first_bin - spread->range_start), old.counts, old.bin_count * sizeof *old.counts);
}

void spread_count(struct spread *spread, unsigned bin, uint64_t count) {
    if (is_list(spread) && count_in_list(spread, bin, count))
        return;
    if (bin - spread->range_start >= spread->bin_count)
        widen(spread, bin);
    spread->bins[bin - spread->range_start] += count;
}

/* Of equally long instances, the earliest is the slowest. */
void spread_note_extremes(struct spread *spread, uint64_t shortest_ticks, uint64_t longest_ticks,
                          struct instant began) {
    const struct instant *known = &spread->longest_began;
    bool is_earlier = began.ticks != known->ticks ? began.ticks < known->ticks : began.location < known->location;
    if (!spread->has_instances || shortest_ticks < spread->shortest_ticks)
        spread->shortest_ticks = shortest_ticks;
    if (!spread->has_instances || longest_ticks > spread->longest_ticks ||
        (longest_ticks == spread->longest_ticks && is_earlier)) {
        spread->longest_ticks = longest_ticks;
        spread->longest_began = began;
    }
    spread->has_instances = true;
}

void spread_add_fold(struct spread *spread, uint64_t shortest_ticks, uint64_t longest_ticks, struct instant began) {
    spread_note_extremes(spread, shortest_ticks, longest_ticks, began);
    spread->has_folds = true;
}

void spread_merge(struct spread *sum, const struct spread *more) {
    if (!more->has_instances)
        return;
    spread_note_extremes(sum, more->shortest_ticks, more->longest_ticks, more->longest_began);
    sum->has_folds |= more->has_folds;
    if (more->bin_count == 0)
        return;
    if (sum->bin_count == 0) {
        sum->bins =
            memcpy(must_allocate(more->bin_count, sizeof *sum->bins), more->bins, more->bin_count * sizeof *sum->bins);
        sum->range_start = more->range_start;
        sum->bin_count = more->bin_count;
    } else if (is_list(more)) {
        const list_entry *list = (const list_entry *)more->bins;
        for (size_t i = listed_count(more); i-- > 0;)
            spread_count(sum, list[i] >> COUNT_BITS, list[i] & COUNT_MASK);
    } else {
        const unsigned ends[] = {more->range_start, more->range_start + more->bin_count - 1U};
        for (size_t i = 0; i < LENGTH(ends); i++)
            if (ends[i] - sum->range_start >= sum->bin_count)
                widen(sum, ends[i]);
        for (unsigned i = 0; i < more->bin_count; i++)
            sum->bins[more->range_start - sum->range_start + i] += more->bins[i];
    }
}

double spread_bin_start_ticks(unsigned bin) {
    int shift = bin < 32 ? 0 : (int)(bin / 16 - 1);
    return ldexp(bin - 16.0 * shift, shift);
}

static double middle_ticks(unsigned bin) {
    return (spread_bin_start_ticks(bin) + spread_bin_start_ticks(bin + 1) - 1) / 2;
}

double spread_percentile_ticks(const struct spread *spread, unsigned percent) {
    struct histogram histogram;
    spread_histogram(spread, &histogram);
    uint128 count = 0;
    for (unsigned i = 0; i < histogram.bin_count; i++)
        count += histogram.counts[i];
    if (count == 0 || spread->has_folds)
        return NAN;
    uint128 position = (count * percent + 99) / 100;
    if (position <= 1 || position == count)
        return (double)(position == count ? spread->longest_ticks : spread->shortest_ticks);
    unsigned bin = 0;
    for (; position > histogram.counts[bin]; bin++)
        position -= histogram.counts[bin];
    return fmin(fmax(middle_ticks(histogram.first_bin + bin), (double)spread->shortest_ticks),
                (double)spread->longest_ticks);
}
