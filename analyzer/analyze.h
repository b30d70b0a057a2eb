/* The analysis, from a trace to a result. The result is the same, bit for bit, for any `jobs`, `memory_bytes`
 * and team. A team's leader has no `follow` and no observer. */
#pragma once

#include "analyzer/match/operation.h"
#include "analyzer/result/pictures.h"
#include "formats/model/trace.h"

#define USUAL_MEMORY_BYTES ((size_t)512 << 20)

enum following { FOLLOW_ON, FOLLOW_TO_RESULT, FOLLOW_NO_MORE };

struct analysis_options {
    unsigned jobs;
    size_t memory_bytes;
    bool per_rank; /* keep each rank's value in every statistic */
    bool explains; /* also find what `spur waits` shows. The shape then applies to that */
    struct selection selection;
    struct shape shape;
    /* For a trace that is followed (trace.h); else NULL. It is called whenever all that has come is replayed, with no
     * other thread running, and may let the trace grow or stop following it. The result then has no waits. */
    enum following (*follow)(void *follower);
    void *follower;
    struct observer observer;  /* of the threads' messages and collectives */
    struct pictures *pictures; /* optional, with `explains` and no observer: gets those that need the replay */
};

/* Faults in the data are findings in the result, not failures. A selection that names nothing in the trace is one. Free
 * the result even if this fails. */
bool analyze(const struct trace *trace, const struct analysis_options *options, struct result *result,
             struct error *error);

/* A follower's part, on ORDER_ANALYZE. */
void help_analyze(const struct trace *trace);
