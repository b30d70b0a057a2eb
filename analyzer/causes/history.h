/* What each thread did, in order and with its waits known: the input of root causes, the critical path and the replay
 * on an instant network. All that grows with the length of the trace is in streams. */
#pragma once

#include "analyzer/match/post.h"
#include "analyzer/replay/contexts.h"

/* One call's wait. */
struct episode {
    uint64_t begin_ticks, end_ticks;
    uint64_t selected_ticks; /* its part in the scope */
    uint32_t location;
    uint32_t culprit; /* the thread that ended it, or NONE */
    union {
        struct {                 /* in a thread's history */
            uint64_t met_before; /* how many of its blocking collectives lie before the call */
            bool is_in_meeting;  /* the call is one of those itself */
        };
        struct { /* once ordered: where the two threads' intervals begin, and the culprit's own waiting in its one */
            uint64_t own_since_ticks, culprit_since_ticks, culprit_waited_ticks;
        };
    };
};

/* The end of a blocking collective. */
struct parting {
    uint64_t ticks;
    uint64_t waited_ticks; /* all that the thread had waited by then */
    uint32_t sequence, ordinal;
};

enum step_kind {
    STEP_CALL,  /* computes, and then enters the next call */
    STEP_NEED,  /* the call goes on until the need is met, but not beyond `real_ticks`, where it really ended */
    STEP_STAGE, /* computes, and then goes into `stage` at `real_ticks`. NONE ends the thread */
};

struct instant_step {
    union {
        uint64_t compute_ticks;
        struct need need;
    };
    uint64_t real_ticks;
    uint32_t kind;
    uint32_t stage; /* an index into the history's `stages` */
};

struct stage_times {
    uint32_t stage;
    uint64_t elapsed_ticks, useful_ticks, instant_ticks;
};

struct history {
    struct stream *segments; /* those that are waits are marked */
    struct stream_cursor cursor;
    uint64_t position; /* of the segment that was sought last */
    /* After each `checkpoint_segments`, the time and the busy time of each context so far. With these, summing a long
     * interval costs no more than summing a short one. */
    uint64_t checkpoint_segments;
    VECTOR(uint64_t) checkpoint_ticks;
    struct stream *totals;

    struct stream *episodes, *partings, *steps;
    struct span working; /* cut to the window */
    VECTOR(struct stage_times) stages;
    uint64_t instant_end_ticks;
    uint64_t selected_work_ticks, selected_wait_ticks; /* in the scope. Start-up, shutdown and I/O are neither */
};

struct context_facts {
    uint32_t path;
    uint16_t stage, activity;
};

/* A rank's contexts, as far as the causes need them. */
struct rank_facts {
    struct context_facts *contexts;
    size_t context_count;
    double *cost_ticks;       /* by context; NULL while there are none */
    uint64_t *critical_ticks; /* the same */
};

struct inquiry {
    struct post *post;
    struct history *histories; /* by location */
    struct rank_facts *ranks;
    /* The ranks of the critical path, and of the means that causes are held to: the job's, unless only helpers are
     * selected. */
    uint32_t first_rank, end_rank;
    size_t path_count;
    struct stream *episodes;       /* of all threads, in the order of their ends */
    struct stream *critical_spans; /* of the critical path, the last first; NULL unless they are wanted */
    double unexplained_ticks;
};

static inline uint32_t rank_of(const struct inquiry *inquiry, uint32_t location) {
    return inquiry->post->definitions->locations.items[location].rank;
}

static inline uint32_t main_thread_of(const struct inquiry *inquiry, uint32_t rank) {
    return inquiry->post->definitions->ranks.items[rank].first_location;
}

/* NULL if the rank has no main thread with records. */
const struct thread_log *main_log_of(const struct inquiry *inquiry, uint32_t rank);

/* Turns the logs of a rank's threads, and its box of links, into histories. Ranks can be worked on side by side. */
void histories_build(struct inquiry *inquiry, uint32_t rank, const struct contexts *contexts);

/* How many of its segments begin before that time. It is quick for a time near the last one. */
uint64_t history_seek(struct history *history, const struct thread_log *log, uint64_t ticks);

static inline struct segment history_segment(struct history *history, uint64_t index) {
    return *(const struct segment *)stream_at(&history->cursor, index);
}

static inline uint64_t segment_begin_ticks(struct history *history, const struct thread_log *log, uint64_t index) {
    return index == 0 ? log->first_ticks : history_segment(history, index - 1).end_ticks;
}

/* A follower lends the history that it has built to the leader. */
void history_lend(struct history *history, struct spool *spool, struct wire *wire);

void history_free(struct history *history);

/* The passes over all histories. The first must come before the next two; the last is independent of them all. */
void order_episodes(struct inquiry *inquiry);
void find_root_causes(struct inquiry *inquiry);
void walk_critical_path(struct inquiry *inquiry);
void replay_instantly(struct inquiry *inquiry, uint64_t start_ticks);

/* Reads the ordered episodes backward, all that end at one time together. A thread has at most one among those. */
struct rewind {
    struct stream_cursor cursor;
    uint64_t left;
    VECTOR(struct episode) group;
    uint32_t *place_of_location; /* in the group, or NONE */
};

struct rewind rewind_open(const struct inquiry *inquiry);
bool rewind_next(struct rewind *rewind);
void rewind_close(struct rewind *rewind);
