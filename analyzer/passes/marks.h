/* Finds the steps and snapshots that a rank marked. */
#pragma once

#include "analyzer/replay/prorating.h"
#include "analyzer/result/result.h"
#include "formats/model/trace.h"

/* Marks in the time that has only totals have numbers, but no times and no places in a list. */
struct folded_marks {
    uint64_t before, count; /* how many marks come before them, and how many they are */
};

static inline bool is_folded_mark(struct folded_marks folded, uint64_t number) {
    return number > folded.before && number - folded.before <= folded.count;
}

/* Of one that is not folded. */
static inline uint64_t place_of_mark(struct folded_marks folded, uint64_t number) {
    return number - 1 - (number > folded.before ? folded.count : 0);
}

/* The steps and snapshots that a rank marked. They count from 1, in the order of time. */
struct marks {
    /* A last step that nothing ended goes on to MPI_Finalize, or else to UINT64_MAX. */
    VECTOR(struct span) steps;
    bool last_step_is_open;
    VECTOR(uint64_t) snapshot_ticks;
    struct folded_marks folded_steps, folded_snapshots;
    struct span life; /* from the rank's first record to its last */
};

/* One read through the rank's threads, for a selection that must be known before the replay. */
struct marks marks_of_rank(const struct trace *trace, uint32_t rank);
void marks_free(struct marks *marks);

/* Cuts a selection of steps to the most that a rank has. Fails if it begins after those. */
bool settle_steps(struct selection *selection, uint64_t most, const char *path, struct error *error);

/* The rest is for a pass that sees the threads' records itself. */

enum mark_kind { ENDS_STEPS, BEGINS_STEP, TAKES_SNAPSHOT };

struct mark {
    uint64_t ticks;
    uint32_t number; /* as it was read, which settles ties */
    enum mark_kind kind;
    uint64_t count; /* that it stands for */
};

struct mark_names {
    uint32_t step_counter, snapshot_counter, finalize_region;
    struct span folded;
};

/* Those of one thread. All zeroes is none. */
struct found_marks {
    VECTOR(struct mark) list;
    bool has_records, has_finalize;
    uint64_t finalize_ticks;
    struct span life;
    struct repeats repeats;
};

struct mark_names find_mark_names(const struct definitions *definitions);

/* Takes in the next records of one thread. */
void find_marks(struct found_marks *found, struct mark_names names, const struct record *records, size_t count);

/* Of the threads of one rank. It empties theirs. Free the result with marks_free. */
struct marks join_marks(struct found_marks *threads, size_t count, struct span folded);
