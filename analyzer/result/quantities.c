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
