/* The time by function, by library, and in MPI calls by their call sites. docs/metrics.md defines each figure. */
#pragma once

#include "analyzer/result/code.h"
#include "analyzer/result/rows.h"

#define CODE_TABLE_CHOICES "function|site|library"

enum code_table_kind { BY_FUNCTION, BY_SITE, BY_LIBRARY, CODE_TABLE_COUNT };

struct code_row {
    uint32_t frame;        /* one of those of its function or call site; or NONE */
    uint32_t library;      /* see struct code */
    const char *name;      /* of a site's MPI function, or of a library. The definitions and the code own them */
    uint32_t hidden_count; /* how many rows it sums. Such a row has only the sums of its statistics */
    uint64_t samples;      /* 0 for what is measured, and for the time without samples */
    double variance;       /* of the sum of its ticks over ranks */
    struct statistic ticks, sync_ticks, calls, bytes;
    double doubt_ticks; /* what folded samples may lack of that sum, since their threads had no core */
};

struct code_table {
    VECTOR(struct code_row) rows; /* the longest first */
    struct map by_key;
};

/* All zeroes is empty. */
struct code_tables {
    struct code_table of[CODE_TABLE_COUNT];
    double recordless_ticks;         /* of threads that have only samples */
    double all_ticks, sampled_ticks; /* over all ranks and threads, also those that have only samples */
    bool has_other_calls;            /* than MPI's */
};

/* By how much the sum of its ticks may be off, 19 times in 20. 0 without samples. */
double code_row_margin_ticks(const struct code_tables *tables, const struct code_row *row);

/* After the last rank. What is for reading gets at most `readable_rows` in each, unless the shape has limits. */
void code_tables_finish(struct code_tables *tables, const struct code *code, uint32_t rank_count,
                        const struct shape *shape, size_t readable_rows);

void code_tables_free(struct code_tables *tables);
