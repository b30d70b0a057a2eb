/* What a trace holds and all that can be wrong with it: how often each thing was found, and where. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "formats/model/definitions.h"
#include "formats/model/record.h"

/* X(name, code, makes the trace incomplete). Those from NEVER_ENTERED to CLOCK_VIOLATIONS make it inconsistent. */
#define FINDINGS(X)                                                                                                    \
    X(KILLED, "killed", true)                                                                                          \
    X(RUNNING, "running", true)                                                                                        \
    X(BETWEEN_PROGRAMS, "still_recording", true)                                                                       \
    X(STOPPED, "recording_stopped", true)                                                                              \
    X(SIZE_LIMIT, "size_limit", true)                                                                                  \
    X(DAMAGED, "damaged", true)                                                                                        \
    X(DAMAGED_FILES, "damaged_files", true)                                                                            \
    X(MISSING_RANK, "missing_ranks", true)                                                                             \
    X(NEVER_LEFT, "unfinished_events", true)                                                                           \
    X(PAUSED, "recording_paused", false)                                                                               \
    X(FOLDED, "folded", false)                                                                                         \
    X(UNSEEN_CALLS, "calls_not_seen", false)                                                                           \
    X(UNSEEN_IO, "io_not_seen", false)                                                                                 \
    X(UNUSED_PATTERN, "unused_pattern", false)                                                                         \
    X(SEVERAL_PROGRAMS, "several_programs", false)                                                                     \
    X(THROTTLED, "throttled", false)                                                                                   \
    X(UNNAMED_FUNCTIONS, "unnamed_functions", false)                                                                   \
    X(NEVER_ENTERED, "end_without_begin", false)                                                                       \
    X(BAD_HANDLE, "bad_handle", false)                                                                                 \
    X(POP_WITHOUT_PUSH, "pop_without_push", false)                                                                     \
    X(BAD_FLOPS, "bad_flops", false)                                                                                   \
    X(BAD_VALUE, "bad_value", false)                                                                                   \
    X(RESUME_WITHOUT_PAUSE, "resume_without_pause", false)                                                             \
    X(PETSC_EVENT_OPEN, "petsc_events_open", false)                                                                    \
    X(HARMLESS_DAMAGE, "harmless_damage", false)                                                                       \
    X(UNMATCHED_MESSAGES, "unmatched_messages", false)                                                                 \
    X(UNMATCHED_COLLECTIVES, "unmatched_collectives", false)                                                           \
    X(CLOCK_VIOLATIONS, "clock_violations", false)                                                                     \
    X(AMBIGUOUS_MESSAGES, "ambiguous_messages", false)                                                                 \
    X(WALL_CLOCK_ONLY, "clocks_not_measured", false)                                                                   \
    X(CLOCKS_REPAIRED, "clocks_repaired", false)                                                                       \
    X(NO_MPI, "no_mpi_calls", false)                                                                                   \
    X(NO_EVENTS, "no_events", false)                                                                                   \
    X(DAMAGED_SAMPLES, "damaged_samples", true)                                                                        \
    X(FEW_SAMPLES, "few_samples", false)                                                                               \
    X(LOST_SAMPLES, "lost_samples", false)                                                                             \
    X(CUT_STACKS, "cut_stacks", false)                                                                                 \
    X(UNSAMPLED_TIME, "unsampled_time", false)                                                                         \
    X(SKEWED_SAMPLES, "skewed_samples", false)                                                                         \
    X(CALL_PATHS, "call_paths", false)

enum finding_kind {
#define X(name, code, incomplete) FINDING_##name,
    FINDINGS(X)
#undef X
        FINDING_COUNT
};

/* Of damage that an archive only tells of. */
#define LOST_BEFORE_SEALING "records were lost before this archive was written"

enum { FINDING_NAMED_RANKS = 5 };

struct finding {
    uint64_t count;
    uint32_t rank_count;
    uint32_t ranks[FINDING_NAMED_RANKS]; /* the first few */
    char *example;                       /* of the first time, or NULL */
};

struct findings {
    struct finding of[FINDING_COUNT];
};

const char *finding_code(enum finding_kind kind);
bool findings_leave_complete(const struct findings *findings);

/* Whether `spur check` fails for it. The others only say how to read the figures. */
bool finding_is_problem(enum finding_kind kind);

static inline bool is_fault(const struct record *record) {
    return record->kind == RECORD_CUT || record->kind == RECORD_GAP || record->kind == RECORD_MISUSE;
}

enum finding_kind finding_of_fault(const struct record *record);

/* For the findings of one rank. The example, which may be NULL, is copied. */
void findings_note(struct findings *findings, enum finding_kind kind, uint64_t count, const char *example);

/* Moves one rank's findings into the run's. */
void findings_merge(struct findings *all, struct findings *own, uint32_t rank);

void findings_free(struct findings *findings);

#define UNKNOWN_TICKS UINT64_MAX

struct problem {
    enum finding_kind kind;
    uint32_t location;
    uint64_t ticks; /* or UNKNOWN_TICKS */
    char *detail;
    const struct flaw *flaw; /* the trace's, if this is one. The location is then NONE */
};

/* Of each kind, a location has at most so many listed. */
enum { MOST_LISTED_PROBLEMS = 20 };

/* All zeroes is empty. */
struct problems {
    VECTOR(struct problem) list; /* once complete, by location and time */
    uint64_t unlisted[FINDING_COUNT];
};

/* Those that are listed, and the others. */
uint64_t problems_count(const struct problems *problems);

void problems_free(struct problems *problems);

/* How many records of each kind a trace holds. */
struct census {
    uint64_t records, by_kind[RECORD_KIND_COUNT];
    uint64_t damages; /* gaps, and cuts for damage */
    uint64_t first_ticks, last_ticks;
    bool has_times;                         /* else those two are the same */
    uint64_t folded_calls, throttled_calls; /* that have no records of their own */
    uint64_t tallied_records;               /* about how many the totals stand for */
    uint64_t longest_flush_ticks;
    uint64_t *by_location; /* the caller frees it */
};
