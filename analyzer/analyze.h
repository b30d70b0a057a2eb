/* The analysis, from a trace to a result. It reads the trace once, whatever is asked for, unless the hosts' clocks
 * need a repair (clocks/repair.h). The result is the same, bit for bit, for any `jobs`, `memory_bytes` and team. A
 * team's leader has no `follow`, no observer, no census and no problems. */
#pragma once

#include "analyzer/advice/advice.h"
#include "analyzer/link/link.h"
#include "analyzer/result/pictures.h"

#define USUAL_MEMORY_BYTES ((size_t)512 << 20)

enum following { FOLLOW_ON, FOLLOW_TO_RESULT, FOLLOW_NO_MORE };

struct analysis_options {
    unsigned jobs;
    size_t memory_bytes;
    bool per_rank; /* keep each rank's value in every statistic */
    bool explains; /* also find what `spur waits` shows. The shape then applies to that, and only with pictures does the
                      table have events */
    bool without_callers; /* the table and the tree have only the whole run */
    bool without_waits;   /* messages and collectives are still matched */
    bool without_repair;  /* of the hosts' clocks, whose violations are still counted */
    bool names_code;      /* the result has functions, libraries and call sites, and an explanation its code */
    bool with_functions;  /* with that, the tree has them too */
    bool tallies_files;   /* the result has the tables of I/O. The shape then applies to those */
    /* Each of these two fills the result's `advice`, and excludes `explains` and a shape. */
    const struct proposal *proposal; /* what to predict, or NULL */
    bool advises;                    /* with `names_code` and `tallies_files` */
    size_t code_row_count;           /* of each of those three, in what is for reading */
    struct selection selection;
    struct shape shape;
    /* For a trace that is followed (trace.h); else NULL. It is called whenever all that has come is replayed, with no
     * other thread running, and may let the trace grow or stop following it. The result then has no waits. */
    enum following (*follow)(void *follower);
    void *follower;
    /* Of the threads' messages and collectives. It is told of each once, so with it the clocks are not repaired. */
    struct observer observer;

    /* Each of the rest that is not NULL is filled. It starts as zeroes, and the caller frees it even after a failure.
     */
    struct census *census;
    struct problems *problems; /* without an observer */
    struct samples *samples;   /* it has its query, and borrows the trace's definitions. The trace must have samples */
    struct steps *steps;       /* those that are selected. The result is then of the whole run */
    size_t step_event_count;
    struct pictures *pictures; /* with `explains`, and none of the others */
};

/* Faults in the data are findings in the result, not failures. A selection that names nothing in the trace is one. Free
 * the result even if this fails. */
bool analyze(const struct trace *trace, const struct analysis_options *options, struct result *result,
             struct error *error);

/* What a team's leader tells the others to do next. `analyze` gives its order by itself. */
enum order { ORDER_END, ORDER_OPEN, ORDER_ANALYZE, ORDER_SEAL };

/* What the others do on ORDER_ANALYZE. */
void analyze_for_leader(const struct trace *trace);
