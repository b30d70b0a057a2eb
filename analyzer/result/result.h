/* All that an analysis found. Renderers see only this and the measures that derive from it, so they cannot disagree. */
#pragma once

#include "analyzer/result/findings.h"
#include "analyzer/result/rows.h"

struct matching {
    uint64_t matched, unmatched_sends, unmatched_recvs;
    uint64_t clock_violations, largest_violation_ticks;
    uint64_t unmatched_collectives;
};

void matching_add(struct matching *sum, const struct matching *more);

/* The figures of one kind of location. Both lists start with the whole run, or are empty if there is no location. */
struct profile {
    struct rows table, tree;
    uint32_t location_count;
};

struct result {
    char *command; /* NULL if it is not known */
    uint32_t rank_count;
    uint64_t ticks_per_second;
    bool per_rank;
    uint64_t first_ticks, last_ticks; /* of all threads' records */
    struct profile threads, devices;
    struct statistic patterns[PATTERN_COUNT];
    struct statistic flush_ticks; /* what threads lost to the recorder's flushes */
    struct matching matching;
    struct findings findings;
};

/* In the unit that the quantity's key names: ticks become seconds. */
double result_value(const struct result *result, union amount amount, enum unit unit);
double result_seconds(const struct result *result, uint128 ticks);

/* From the first record to the last. */
double result_duration_s(const struct result *result);

/* A finding in plain words, with what it means for the figures. The caller frees it. */
char *result_warning(const struct result *result, enum finding_kind kind);

void result_free(struct result *result);
