/* All that an analysis found. Renderers see only this and the measures that derive from it, so they cannot disagree. */
#pragma once

#include "analyzer/result/advice.h"
#include "analyzer/result/clocks.h"
#include "analyzer/result/code_tables.h"
#include "analyzer/result/endings.h"
#include "analyzer/result/explanation.h"
#include "analyzer/result/findings.h"
#include "analyzer/result/folding.h"
#include "analyzer/result/io.h"
#include "analyzer/result/placement.h"
#include "formats/model/definitions.h"

struct matching {
    uint64_t matched, unmatched_sends, unmatched_recvs;
    uint64_t clock_violations, largest_violation_ticks;
    uint64_t unmatched_collectives;
    uint64_t folded_sends, folded_recvs; /* left over among the totals. They are unmatched if the trace is complete */
    uint64_t ambiguous;                  /* sends and receives with detail, whose partners the totals leave in doubt */
};

void matching_add(struct matching *sum, const struct matching *more);

/* The figures of one kind of location. Both lists start with the whole run, or are empty if there is no location. */
struct profile {
    struct rows table, tree;
    uint32_t location_count;
};

struct thread_name {
    uint32_t rank, thread;
};

#define TO_THE_LAST UINT64_MAX

/* The part of the run that is asked for. All zeroes is the whole. */
struct selection {
    const char *stage;
    const bool *ranks;              /* by rank; at least one is set. NULL for all but helpers */
    double from_s, to_s;            /* since the first record. `to_s` is 0 for no end */
    const char *callers;            /* the event whose callers are to be shown in place of all rows */
    uint64_t first_step, last_step; /* both count; the last may be TO_THE_LAST */
    uint64_t snapshot;              /* up to this one, which may be TO_THE_LAST */
    bool needs_detail;              /* it is cut to a stretch of time that has more than totals */
};

struct throttled {
    char *name;
    uint64_t calls; /* that were not timed, on all selected ranks */
};

/* The processes beside an MPI job, such as forked children. There are none here if ranks were selected. */
struct helpers {
    uint32_t count;
    uint32_t *rank_numbers;
    uint64_t longest_ticks; /* that one ran within its window */
    struct profile threads;
};

struct result {
    char *command; /* NULL if it is not known */
    char *failure; /* "rank 1 exited with status 3", or the like of the recorded command. NULL if nothing failed so */
    uint32_t trace_rank_count;
    uint32_t job_rank_count; /* those without the helpers, which follow */
    bool per_rank, has_samples, has_mpi_job;
    /* Statistics are over the selected ranks, and count them from 0. */
    uint32_t rank_count;
    uint32_t *rank_numbers;
    struct selection selection;       /* borrows what the options point to */
    bool *ran_petsc;                  /* by rank; false for those that are not selected */
    struct thread_name *thread_names; /* by location */
    uint64_t ticks_per_second;
    bool has_file_calls;       /* the trace knows the C library's. Else their time is compute */
    bool leaves_out_functions; /* though the trace has them */
    bool lacks_waits;          /* nothing was matched, so `comm` holds `sync` */
    bool is_of_helpers;        /* see result_of_helpers */
    bool has_functions;        /* in its tree */
    bool has_time_in_stage;    /* some selected rank has, within its window */
    bool is_partly_sampled;    /* some ranks could not be sampled, so no function's time can be held against the mean */
    uint64_t first_ticks, last_ticks; /* of all threads' records */
    uint64_t selected_ticks;          /* the longest that a selected rank ran within its window */
    uint64_t step_count;              /* the most that a selected rank began within its window */
    struct extras extras;
    struct profile threads, devices;
    struct helpers helpers;
    struct statistic patterns[PATTERN_COUNT];
    struct statistic flush_ticks; /* what threads lost to the recorder's flushes */
    struct matching matching;
    struct folded_part folded;
    struct host_clocks clocks;
    struct findings findings;
    struct placement placement;
    struct outcomes outcomes;           /* of all ranks, selected or not */
    VECTOR(struct throttled) throttled; /* the most calls first */
    struct code code; /* empty unless code is named, or samples are asked for. It borrows the trace's definitions */
    struct code_tables code_tables;
    struct files files;              /* empty unless waits are explained, or I/O is tallied */
    struct io_tables io;             /* empty unless it is */
    struct explanation *explanation; /* NULL unless it was asked for */
    struct advice advice;            /* empty unless it was asked for */
};

static inline bool result_has_window(const struct result *result) {
    return result->selection.from_s > 0 || result->selection.to_s > 0;
}

static inline bool result_has_placement(const struct result *result) {
    return result->placement.ranks.count > 0;
}

/* Selected helpers count too, so that it is a bound for the numbers of all who send or receive. */
static inline uint32_t result_peer_count(const struct result *result) {
    return (uint32_t)later(result->job_rank_count, result->rank_numbers[result->rank_count - 1] + 1);
}

static inline bool result_selects_ranks(const struct result *result) {
    return result->rank_count != result->job_rank_count || result_peer_count(result) > result->job_rank_count;
}

static inline bool result_is_selection(const struct result *result) {
    return result->selection.stage || result_selects_ranks(result) || result_has_window(result) ||
           result->selection.first_step || result->selection.snapshot;
}

/* What has to follow a number of unmatched messages in a text. */
static inline const char *result_unmatched_scope(const struct result *result) {
    return result->folded.effect != FOLD_NONE && !findings_leave_complete(&result->findings) ? " with detail" : "";
}

/* The result with its helpers in the place of its ranks, for showing their rows. It borrows everything. */
struct result result_of_helpers(const struct result *result);

/* In the unit that the quantity's key names: ticks become seconds. */
double result_value(const struct result *result, union amount amount, enum unit unit);
double result_seconds(const struct result *result, uint128 ticks);
double result_real_seconds(const struct result *result, double ticks);

/* From the first record to the last. */
double result_duration_s(const struct result *result);

/* What a saving is held against: the run, or the stretch of it to which the selection was cut for its detail. */
double result_analysed_s(const struct result *result);

/* A finding in plain words, with what it means for the figures. The caller frees it. */
char *result_warning(const struct result *result, enum finding_kind kind);

/* Makes findings of the recorder's remarks, and a failure unless there is one. */
void result_note_remarks(struct result *result, const struct definitions *definitions);

/* Makes the finding that says what the time with only totals means for the figures, if there is any. */
void result_note_folding(struct result *result);

/* Of a moment, since the first record. */
double result_since_start_s(const struct result *result, uint64_t ticks);

/* Takes over the clocks, which then are all zeroes, and makes findings of them. */
void result_take_clocks(struct result *result, struct host_clocks *clocks);

/* Fills `throttled`, from a tree that is not yet cut. */
void result_list_throttled(struct result *result);

/* Fills the explanation's sentences, from lists that are ranked and not yet cut. */
void result_explain_in_words(struct result *result);

void result_free(struct result *result);
