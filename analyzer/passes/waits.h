/* The passes over dependencies. The first charges each rank's waits to its contexts. To explain them, it also writes
 * each track's history, and the others go through the histories of all tracks, a piece of the run at a time (link.h).
 */
#pragma once

#include "analyzer/prediction/script.h"

/* A history's segments have a call path in the place of the context, and these flags. */
enum {
    /* In the place of an `enum activity`, a wait has one of these. */
    HISTORY_MPI_WAIT = ACTIVITY_COUNT,
    HISTORY_BARRIER_WAIT, /* of threads, also for tasks */
    HISTORY_LOCK_WAIT,
    HISTORY_THREAD_WAIT,
    HISTORY_NO_WORK,           /* what is left of ACTIVITY_IDLE is a worker that wakes */
    HISTORY_ACTIVITY = 15,     /* a mask for those */
    HISTORY_IN_STAGE = 1 << 4, /* of the scope */
    /* Time that is not busy has the highest flag too, which thus stands next to the path. */
    HISTORY_WAITS = 1 << (SEGMENT_FLAG_BITS - 1),
};

/* One call's wait, or a thread's time without work. A thread other than the main one starts with one of the latter,
 * which ends at its first record and so lies outside its segments. */
struct wait {
    uint64_t begin_ticks, end_ticks;
    uint64_t selected_ticks : 58; /* its part in the scope, which is its own cost */
    bool is_collective : 1;       /* a blocking one */
    bool is_idle : 1;             /* it is no wait, and nothing is passed on to it */
    bool lacks_work : 1;          /* it is idle, or waits to be given work. It has no cost of its own */
    enum level level : 2;
    bool is_for_file : 1; /* polls for a transfer of the track's own, which have no culprit */
    uint32_t culprit;     /* the track that ended it, or NONE */
    uint32_t ends_before; /* how many of the track's blocking collectives lie before the call */
    union {
        uint32_t callers;   /* of the call */
        uint32_t file_path; /* with `is_for_file`: the call path that completes the transfer */
    };
};

/* The end of a blocking collective. */
struct collective_end {
    uint64_t ticks;
    uint64_t waited_ticks; /* all that the track had waited by then */
    uint32_t sequence, ordinal;
};

/* What a track does on an instant network: it computes for so many ticks, and then enters its next call or not; or it
 * leaves `stage`, which may be NONE, at that real time; or it ends. Otherwise its call goes on until the need is met,
 * but not beyond the time at which it really ended. That is 0 where it cannot matter. */
enum { ACTION_END = NONE - 3, ACTION_STAGE, ACTION_COMPUTE, ACTION_CALL };

struct action {
    uint64_t ticks;
    union {
        struct need need;
        struct {
            uint32_t kind, stage;
        };
    };
};

/* After every so many segments, a history has a row with the time, and then one for each context with its path and its
 * busy time so far. With these, summing a long interval costs no more than summing a short one. */
struct checkpoint_row {
    uint64_t ticks, path;
};

/* A sample or a probe (observations.h) outside all waits. */
struct history_observation {
    uint64_t ticks;
    float weight_ticks;
    uint32_t path, frame;
    uint32_t sampled; /* a sample's own frame. The other is then that which a probe would have had */
    bool is_sample, is_exact, is_in_stage;
};

enum history_stream {
    SEGMENTS,
    CHECKPOINTS,
    WAITS,
    COLLECTIVE_ENDS,
    ACTIONS,
    OBSERVATIONS,
    POSITIONS,
    HISTORY_STREAM_COUNT
};

/* Where a history is at its start, at each cut, and at its end. */
struct position {
    uint64_t ticks, waited_ticks;
    uint64_t rows[OBSERVATIONS]; /* of each stream before that one, whose rows are found by their times */
    uint32_t call, context_count : 24;
    bool has_waited : 1; /* in the cut's collective */
};

struct history {
    struct stream *streams[HISTORY_STREAM_COUNT];
};

/* Of the POP model. */
struct stage_times {
    uint64_t stage, elapsed_ticks, useful_ticks; /* of the main thread. All that is outside MPI is useful there */
    uint64_t computing_ticks, barrier_ticks, runtime_ticks; /* of all threads. The last has the waits for locks */
    uint64_t io_ticks;                                      /* the part of computing that is I/O */
    uint64_t instant_ticks; /* less the times at which the stage is left on an instant network, which come later */
};

/* What the first pass finds for a rank. */
struct rank_waits {
    VECTOR(struct wait_sum) sums;
    VECTOR(struct stage_times) stages;
    uint64_t main_work_ticks, main_wait_ticks; /* in the scope. The waits are in MPI, and start-up is neither */
    uint64_t workless_ticks;                   /* in the scope: the waits of threads to be given work */
    uint64_t working_threads;                  /* as in the rank's facts */
};

/* What the passes over pieces find. */
enum figure_kind {
    FIGURE_COST, /* and one more for each further `enum level` */
    FIGURE_CRITICAL = FIGURE_COST + LEVEL_COUNT,
    FIGURE_IDLE,
    FIGURE_STAGE_LEFT,
    FIGURE_END
};

static inline bool figure_is_cost(unsigned kind) {
    return kind < FIGURE_CRITICAL;
}

struct figure {
    uint32_t rank;              /* NONE for the cost that has no cause */
    uint32_t kind : 8, id : 24; /* a path, or a stage */
    uint32_t track;             /* of a cost among threads */
    union {
        uint64_t ticks;
        double cost_ticks;
    };
};

/* All zeroes is empty. */
struct figures {
    VECTOR(struct figure) list;
    struct map by_key;
};

struct figure *figures_add(struct figures *figures, uint64_t key);

/* The owner is a rank, but for a cost among threads a track. */
static inline struct figure *figure_of(struct figures *figures, uint32_t owner, enum figure_kind kind, uint32_t id) {
    uint64_t key = pair_key(owner, (uint32_t)kind << 24 | id);
    uint32_t index = map_get(&figures->by_key, key);
    return index != NONE ? &figures->list.items[index] : figures_add(figures, key);
}

enum evidence {
    EXACT_COST, /* of all code, by site */
    SAMPLES,
    PROBES,
    SAMPLES_AT_PROBES /* the same samples, under the frames that probes would have had */
};

/* The same by code. It is the sum of observations, each times what a tick of its path cost, and those of the track that
 * waited count against it. */
struct code_figure {
    uint32_t rank, path, frame;
    uint32_t site; /* the frame that called the waits which it caused directly, or NONE */
    uint8_t kind;  /* up to FIGURE_IDLE */
    uint8_t evidence;
    double ticks, variance;
    double own_ticks;    /* without those of the tracks that waited */
    double direct_ticks; /* without what was passed on from other waits */
};

/* All zeroes is empty. */
struct code_figures {
    VECTOR(struct code_figure) list;
    struct map by_key;
};

/* The instant network has two clocks. One is for the whole run. The other is put back to the real time whenever a track
 * changes its stage, so that no stage gains or loses by what the network did in another. */
struct clocks {
    uint64_t run_ticks, stage_ticks;
};

/* What the next piece, or the one before, needs to know of a task over a piece. */
struct piece_result {
    struct clocks clocks;
    uint32_t critical_track;
};

/* Kept until it is known on which track the critical path comes into the piece. */
struct piece_work {
    struct parts parts;
    struct stream *critical_figures, *critical_code, *critical_spans;
};

struct waiting {
    struct replay *replay;
    struct linking *linking;
    struct partitions results; /* by rank. See rank_waits_read */

    /* The rest is only where waits are explained. */
    struct paths *paths;
    struct map io_paths; /* the paths of calls on files, which `paths` does not know by their keys */
    bool draws;
    /* The ranks of the critical path, and of the means that causes are held to: the job's, unless only helpers are
     * selected. */
    struct share ranks;
    struct scripts scripts;    /* with `needs.scripts`, and then none of the rest */
    struct history *histories; /* by track */
    /* A bit for each stretch between cuts in which the instant network depends on the time at which it starts. */
    uint64_t ordered_stretches;
    uint32_t piece_count;
    uint32_t piece_ends[MOST_CUTS + 1]; /* the cut that ends each, or the number of cuts */
    struct partitions pieces;           /* two for each: one for causes, one for the instant network */
    struct piece_result results_by_task[2 * (MOST_CUTS + 1)];
    struct piece_work work[MOST_CUTS + 1];
    uint64_t latest_start_ticks; /* of any track's work */
    uint64_t start_ticks;        /* of the ranks' work, or UINT64_MAX if none does any */
    bool only_mpi;               /* beside an MPI job, other processes do not count in the efficiencies */
    /* These go to the leader. */
    struct partitions figures;        /* one partition, with a part for each task that is sorted by rank */
    struct partitions code_figures;   /* likewise */
    struct partitions critical_spans; /* one partition, with a part for each piece that goes back in time */
    struct partitions timelines;      /* one partition, with each track's segments */
};

/* With `paths`, which it fills, waits are explained. With `draws`, the leader gets the last two partitions too. */
void waiting_init(struct waiting *self, struct linking *linking, struct paths *paths, struct share ranks, bool draws);

/* Together. The leader then has the results and the figures. */
bool waiting_run(struct waiting *self, struct error *error);
void waiting_free(struct waiting *self);

struct rank_waits rank_waits_read(struct slice slice);

/* The path of a context, from that of its parent. */
uint32_t path_of_child(const struct waiting *self, uint32_t parent_path, const struct context_facts *context);

/* From the end of MPI_Init to the start of MPI_Finalize, cut to the window. */
static inline struct span working_span(const struct replay *replay, uint32_t track) {
    struct span window = replay->scope.windows[rank_of_track(replay, track)];
    struct span working = replay->tracks[track].working;
    uint32_t main = main_track_of(replay, rank_of_track(replay, track));
    if (replay->tracks[track].has_thread_events && !replay->tracks[track].calls_mpi && main != NONE)
        working = (struct span){span_clamp(replay->tracks[main].working, working.from_ticks),
                                span_clamp(replay->tracks[main].working, working.to_ticks)};
    return (struct span){span_clamp(window, working.from_ticks), span_clamp(window, working.to_ticks)};
}

/* The main thread of a rank that counts in the efficiencies; else NONE. */
uint32_t counted_track(const struct waiting *self, size_t rank);

/* The rest is for the passes. */

bool charge_rank(void *waiting, size_t rank, struct error *error);

static inline uint64_t checkpoint_segments(uint64_t context_count) {
    return later(256, 8 * context_count);
}

/* One track's history within a piece. */
struct piece_track {
    uint32_t track;
    struct slice slices[POSITIONS];
    struct position from, to;
};

struct piece {
    struct waiting *waiting;
    const struct time_cut *from, *to; /* NULL at the ends of the run */
    VECTOR(struct piece_track) tracks;
    uint32_t *place_of_track;  /* NONE for one without a history */
    const struct part *chains; /* by their numbers, which are their keys' high bits */
    size_t chain_count;
    struct figures figures;
    struct code_figures code_figures;
};

enum { PIECE_KEY_SHIFT = 3 };

/* So many of a track's segments in the piece end at that time. */
struct boundary {
    uint64_t count, ticks;
};

static inline struct segment segment_at(struct reader *segments, uint64_t index) {
    return *READ_AT(segments, struct segment, index);
}

/* Moves to the end of the last segment that begins before that time. It is quick for a time that is near. */
static inline struct boundary seek(struct reader *segments, struct boundary *last, uint64_t ticks) {
    struct boundary at = *last;
    for (uint64_t length;
         at.count > 0 && at.ticks - (length = segment_ticks(segment_at(segments, at.count - 1))) >= ticks;)
        at = (struct boundary){at.count - 1, at.ticks - length};
    while (at.ticks < ticks && at.count < segments->slice.count)
        at = (struct boundary){at.count + 1, at.ticks + segment_ticks(segment_at(segments, at.count))};
    return *last = at;
}

/* These add to the piece's figures. */

void find_causes(struct piece *piece);
void charge_idle_time(struct piece *piece);

/* From that track at the next cut, or from the last record of the run. Gives the track on which it goes on before the
 * piece. `spans` may be NULL. */
uint32_t walk_critical_path(struct piece *piece, uint32_t track, struct stream *spans);

/* Every track starts with those clocks, but in the first piece. Gives those of the last to arrive at the next cut. */
struct clocks replay_instantly(struct piece *piece, struct clocks start);
