/* The tables of quantities and patterns, and statistics over ranks. */
#include "analyzer/result/quantities.h"

#include "formats/base/must.h"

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
