/* One thread's open instances, rebuilt from its records. Time, flops and calls go to the rank's contexts. */
#pragma once

#include "analyzer/replay/calls.h"
#include "analyzer/replay/settings.h"
#include "analyzer/result/endings.h"
#include "analyzer/result/findings.h"

/* What the threads of one rank share. */
struct rank_state {
    const struct vocabulary *vocabulary;
    struct contexts contexts;
    struct traffic traffic;
    struct findings findings;
    struct outcome outcome;
    bool has_aborted;
    uint64_t flush_ticks;
    uint64_t step_count; /* that began within the window */
    struct settings settings;
    bool has_petsc;
    bool has_counts; /* the program counted flops or the like */
    bool failed;     /* a limit was passed, as `error` says */
    struct error *error;
};

struct frame {
    uint32_t context;
    uint32_t home; /* the context in which it began, and is counted */
    uint32_t region, event;
    bool is_stage, began_in_window;
    uint64_t begin_ticks; /* cut to the window */
    double begin_flops;
    uint64_t exclusive_ticks; /* of a stage: while it was the innermost */
    double exclusive_flops;
    double peak_bytes; /* allocated by the thread */
};

struct stack {
    struct rank_state *rank;
    VECTOR(struct frame) frames; /* the first is the thread itself */
    uint32_t context;
    struct span window;
    uint64_t real_ticks;   /* of the last Enter or Leave */
    uint64_t now_ticks;    /* that, cut to the window. Time up to here is counted */
    uint64_t logged_ticks; /* the end of the last segment */
    double flops, allocated_bytes;
    double *totals; /* of its counters; NULL before the first */
    uint64_t petsc_since_ticks;
    bool is_in_petsc_log, has_allocations;
    uint64_t stage_since_ticks;
    double stage_since_flops;
    struct open_call call;
    /* From a POLLS record until the end of the instance that it announces. */
    struct record polls;
    bool stage_changed, is_cut;
};

void stack_begin(struct stack *stack, struct rank_state *rank, uint32_t location, uint64_t time_ticks,
                 uint32_t followed_stage);

/* Replays records, and gives their number. It stops early after one that changed the current stage, and on failure. */
size_t stack_replay(struct stack *stack, const struct record *records, size_t count, const struct error *damage);

uint32_t stack_current_stage(const struct stack *stack);

/* The main thread went into another stage. */
void stack_follow(struct stack *stack, uint64_t time_ticks, uint32_t stage);

/* Closes what is still open, and frees the stack. */
void stack_end(struct stack *stack, uint64_t time_ticks);
