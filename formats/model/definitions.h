/* All that records refer to. Every list is dense, and records hold indexes into it, whatever ids the source used.
 * The definitions own their strings and arrays. They change only in a trace's `grow`, so any thread may read them. */
#pragma once

#include "formats/base/names.h"
#include "formats/base/ticks.h"
#include "formats/base/vector.h"
#include "formats/model/counters.h"
#include "formats/model/placement.h"
#include "formats/model/region.h"

/* Limits far above real use, which keep a damaged trace from asking for absurd amounts of memory. */
enum {
    MAX_RANKS = (1 << 24) - 1,
    MAX_LOCATIONS = (1 << 24) - 1,
    MAX_REGIONS = (1 << 24) - 1,
    MAX_NAME_BYTES = 16384,
    MAX_DEPTH = 16384, /* of events that are open at once on a thread */
};

#define WORLD_NAME "MPI_COMM_WORLD"

struct region {
    char *name;
    enum region_kind kind;
    enum region_role role;
    bool is_artificial; /* the recording tool made it up */
};

enum location_kind { LOCATION_THREAD, LOCATION_DEVICE, LOCATION_OTHER, LOCATION_SAMPLES };

struct location {
    uint64_t id; /* as in OTF2 */
    char *name;
    enum location_kind kind;
    uint32_t rank;      /* NONE for one that belongs to no process */
    uint32_t sampled;   /* of LOCATION_SAMPLES: the thread whose samples it holds, or NONE if that has no records */
    uint32_t system_id; /* of a thread, where records may name it by that; else 0 */
    /* The time of which it has only totals (tallies.h), or all zeroes. It ends at UINT64_MAX in a profile. */
    struct span folded;
};

/* The OpenMP threads that run a parallel region, of which the first forks the others; or a process's POSIX threads. */
struct team {
    enum region_kind kind;
    uint32_t size;
    uint32_t *threads; /* places among their rank's locations */
};

/* A process. Those that are part of an MPI job come first, in the order of MPI_COMM_WORLD. */
struct rank {
    char *host;
    char *program;                           /* may be empty */
    uint32_t first_location, location_count; /* the first is its main thread */
    char *name;                              /* for viewers, in an excerpt; else NULL */
    bool is_forked;                          /* it runs its parent's program. False where the trace does not say */
    bool is_only_sampled; /* it has only samples and calls of the C library, though others have more. Such ranks come
                             last */
    VECTOR(struct team) teams;           /* as its records number them */
    struct process_placement *placement; /* NULL if the trace does not say */
};

struct group {
    uint32_t *ranks;
    uint32_t size;
};

struct communicator {
    char *name;
    uint32_t group;        /* NONE for a communicator that holds only whoever uses it */
    uint32_t second_group; /* NONE unless it is an inter-communicator */
    uint32_t parent;       /* or NONE */
    bool peers_are_ranks;  /* records name peers by their rank in the trace, not in the group */
};

/* A window for one-sided access, or a file. One of MPI's stands for the file from when it is opened until it is closed.
 * Several may have one name, which is the file's path. */
struct resource {
    char *name;
    uint32_t communicator; /* or NONE */
};

struct counter {
    char *name;
    char *unit;
    enum counter_mode mode;
    uint8_t otf2_mode; /* as another tool stored it, which may say more than `mode`; else 0 */
};

struct sampled_function {
    char *name;
    char *object;   /* the path of its program, library or script; may be empty */
    char *identity; /* of that (formats/symbols/identity.h), where a context has an offset in it; else NULL */
};

struct source_line {
    char *file;
    uint32_t number;
};

/* A place in a function, by way of its callers. */
struct calling_context {
    uint32_t parent; /* an earlier one, or NONE */
    uint32_t function;
    uint32_t line; /* or NONE */
    bool is_inlined;
    uint64_t offset; /* in the object, where the line is not known, so that it can be named later; else 0 */
};

struct sample_source {
    char *name;
    uint64_t period; /* in nanoseconds, if it counts time */
    bool counts_time;
};

/* Damage that has no place in a location's records. */
struct flaw {
    char *file;
    char *text;    /* it names the file too */
    uint32_t rank; /* or NONE */
    bool loses;    /* records or names are missing for it. Else it was mended, or is harmless */
};

/* What the recorder has to tell whoever reads the trace. */
enum remark_kind {
    REMARK_UNSEEN_CALLS,   /* a sentence on calls that passed spur by */
    REMARK_UNUSED_PATTERN, /* a pattern of the filter that matched nothing on any rank */
    REMARK_FAILED_COMMAND, /* how the command of `spur record` failed, in words */
    REMARK_CALL_PATHS,     /* a sentence on what the call paths or the samples lack */
    REMARK_UNSEEN_IO,      /* a sentence on file I/O that passed spur by */
    REMARK_KIND_COUNT
};

struct remark {
    uint32_t text; /* in `remark_texts`, which has its kind too */
    uint32_t rank; /* NONE for the whole run */
};

struct definitions {
    uint64_t ticks_per_second;
    uint64_t resolution_ps;  /* times were rounded down to this; 0 if they are exact */
    uint64_t record_cost_ps; /* by the recorder's calibration; 0 if it is not known */
    uint64_t start_unix_ns;  /* 0 if it is not known */
    char *command;           /* of the first rank; NULL if it is not known */
    char *creator;           /* the tool that recorded it */
    bool wall_clock_only;    /* several hosts, aligned by nothing better than their wall clocks */
    bool is_still_recorded;  /* the command of `spur record` has not ended */
    uint32_t mpi_rank_count;
    VECTOR(struct rank) ranks;
    VECTOR(struct location) locations; /* sorted by rank */
    VECTOR(struct region) regions;
    VECTOR(struct group) groups;
    VECTOR(struct communicator) communicators;
    VECTOR(struct counter) counters;
    VECTOR(struct resource) resources[RESOURCE_KIND_COUNT];
    uint32_t plain_file_count; /* the last of the files, which are not MPI's, and have no communicator */
    VECTOR(struct sampled_function) functions;
    VECTOR(struct source_line) lines;
    VECTOR(struct calling_context) contexts;
    uint32_t *renamed_contexts; /* by their stored numbers, if those differ; else NULL */
    VECTOR(struct sample_source) sources;
    uint32_t lost_region; /* the one called LOST_NAME, which every trace that is read from disk has */
    VECTOR(struct flaw) flaws;
    struct names remark_texts;
    VECTOR(struct remark) remarks; /* one may be there twice */
};

void definitions_add_remark(struct definitions *definitions, enum remark_kind kind, const char *text, uint32_t rank);

/* It copies both texts. */
void definitions_add_flaw(struct definitions *definitions, const char *file, const char *text, uint32_t rank,
                          bool loses);

/* From the first moment at which any location has only totals, to the last. All zeroes if there is none. */
struct span definitions_folded_span(const struct definitions *definitions);

/* Whether no detail follows the totals, as `spur record --profile` leaves them when a process exits. */
static inline bool definitions_are_of_profile(const struct definitions *definitions) {
    return definitions_folded_span(definitions).to_ticks == UINT64_MAX;
}

/* The first flaw that loses something, or NULL. */
const struct flaw *definitions_first_loss(const struct definitions *definitions);

/* Whether spur recorded the trace, which then says things that others leave to be inferred. */
bool definitions_are_spurs(const struct definitions *definitions);

bool definitions_have_mpi_job(const struct definitions *definitions);

/* The ranks that figures are over. In an MPI job those are MPI's, and the processes after them are its helpers. Without
 * one, helpers are those that have only samples. */
uint32_t definitions_job_rank_count(const struct definitions *definitions);

static inline bool definitions_have_samples(const struct definitions *definitions) {
    return definitions->contexts.count > 0 && definitions->sources.count > 0;
}

/* The files that MPI has opened come before the others. */
static inline size_t definitions_mpi_file_count(const struct definitions *definitions) {
    return definitions->resources[RESOURCE_FILE].count - definitions->plain_file_count;
}

/* As outputs number it within its rank. Samples have the number of their thread, and the threads that have nothing else
 * follow the others. */
uint32_t definitions_thread_number(const struct definitions *definitions, uint32_t location);

/* NULL if the rank has no such team. */
static inline const struct team *definitions_team(const struct definitions *definitions, uint32_t rank, uint32_t team) {
    const struct rank *process = &definitions->ranks.items[rank];
    return team < process->teams.count ? &process->teams.items[team] : NULL;
}

/* Whether a region is of that kind. */
bool definitions_have_kind(const struct definitions *definitions, enum region_kind kind);

/* The index of that counter, or NONE. */
uint32_t definitions_find_known(const struct definitions *definitions, enum known_counter known);

void definitions_free(struct definitions *definitions);
