/* Where the samples fell: by function, by line, by call path, or by the callers of one function. */
#pragma once

#include "analyzer/result/code.h"
#include "analyzer/result/result.h"
#include "formats/model/definitions.h"

enum sample_view { SAMPLES_BY_FUNCTION, SAMPLES_BY_LINE, SAMPLES_BY_PATH, SAMPLES_BY_CALLER };

#define SAMPLE_SORT_CHOICES "self|inclusive|name"

enum sample_sort { SAMPLE_SORT_SELF, SAMPLE_SORT_INCLUSIVE, SAMPLE_SORT_NAME };

struct sample_query {
    enum sample_view view;
    enum sample_sort sort;
    const char *callee; /* with SAMPLES_BY_CALLER */
    const char *inside; /* an event or stage, or NULL */
    bool folds_inlined; /* inlined code counts as the function that it is part of */
    bool per_rank, per_thread;
    const bool *only_ranks; /* by rank: those that `per_rank` is for. NULL for all */
    struct shape shape;
};

struct sample_weight {
    uint64_t samples, cpu_ns;
    double flops, cycles;
};

static inline void sample_weight_add(struct sample_weight *sum, const struct sample_weight *more) {
    *sum = (struct sample_weight){sum->samples + more->samples, sum->cpu_ns + more->cpu_ns, sum->flops + more->flops,
                                  sum->cycles + more->cycles};
}

/* The samples of one thread or rank, by the context that each was taken in. All zeroes is empty. */
struct tally {
    VECTOR(struct tallied {
        uint32_t context;
        struct sample_weight weight;
    }) list;
    struct map by_context;
};

void tally_add(struct tally *tally, uint32_t context, const struct sample_weight *weight);
void tally_free(struct tally *tally);

/* Among callers, `self` holds the samples in the callee itself, and `inclusive` also those in all that it calls. */
struct sample_row {
    uint32_t parent, depth;
    uint32_t function;     /* NONE in the first row, which is the total, and in one that sums what is not shown */
    uint32_t line;         /* or NONE */
    uint32_t hidden_count; /* how many rows it sums. Such a row has no statistics */
    bool is_inlined;       /* wherever it was seen */
    struct sample_weight self, inclusive;
    struct statistic self_samples, inclusive_samples;
};

/* Once finished, each row is followed by its children. */
struct sample_table {
    uint32_t rank, location; /* NONE for all */
    VECTOR(struct sample_row) rows;
    struct map by_key;
};

struct samples {
    const struct definitions *definitions;
    const struct code *code; /* the result's */
    struct sample_query query;
    bool *is_callee;    /* by function */
    bool *uses_source;  /* by source */
    bool counts_cycles; /* and flops */
    bool lacks_time;    /* some samples stand for an unknown time */
    uint32_t thread_count;
    uint64_t in_inlined_code;
    /* Of the chosen ranks, but whatever else is selected. All are 0 in another tool's trace. */
    uint64_t taken, lost, cpu_ns;
    struct sample_table all;
    VECTOR(struct sample_table) parts;
};

/* Adds one rank, by the rules of statistic_add. */
void sample_table_add(struct sample_table *table, const struct samples *samples, const struct tally *tally,
                      uint32_t place, uint32_t kept_ranks);

/* Sorts the rows, and cuts them to the query's shape. */
void sample_table_finish(struct sample_table *table, const struct samples *samples, uint32_t rank_count);

static inline bool samples_form_tree(const struct samples *samples) {
    return samples->query.view == SAMPLES_BY_PATH || samples->query.view == SAMPLES_BY_CALLER;
}

/* These three give NAN where they are not known. */
double sample_seconds(const struct samples *samples, const struct sample_weight *weight);
double sample_flops_per_cycle(const struct sample_weight *weight);
double samples_rate_hz(const struct samples *samples);

double sample_percent(const struct sample_table *table, uint64_t count);

/* By how many points any share in the table may be off, 19 times in 20. */
double sample_table_margin(const struct sample_table *table);

void sample_table_free(struct sample_table *table);
void samples_free(struct samples *samples);
