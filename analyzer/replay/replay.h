/* The one read of a trace. Each thread and device stream is a track, and is replayed alone. What crosses the tracks of
 * a rank is joined afterwards. This is all that the replay leaves for the linkers and the passes. */
#pragma once

#include "analyzer/replay/contexts.h"
#include "analyzer/replay/settings.h"
#include "analyzer/result/result.h"
#include "analyzer/table/partitions.h"
#include "formats/model/trace.h"

/* What of the run is counted. Linking always sees all of it. */
struct scope {
    struct span *windows;  /* by rank */
    bool *ranks;           /* by rank */
    uint32_t stage;        /* or NONE */
    bool ends_at_snapshot; /* what is open at the end of a window is unfinished */
};

static inline bool scope_has_stage(const struct scope *scope, uint32_t stage) {
    return scope->stage == NONE || scope->stage == stage;
}

/* What a command needs of the replay. It does no work for the rest. */
struct needs {
    bool paths;            /* contexts tell callers apart */
    bool moments;          /* of the instances' times */
    bool operations;       /* for linking */
    bool waits;            /* the segments of calls whose waits cannot simply be added up */
    bool history;          /* all segments */
    bool scripts;          /* with that, all that a prediction needs. No history is written then */
    bool counts;           /* all segments, with SEGMENT_COUNT */
    bool changes;          /* of every thread */
    bool code;             /* callers, and estimates of the time by function. With `history`, also observations */
    bool files;            /* the tallies of each */
    unsigned locations;    /* a bit for each kind of location that listeners want to be read besides the tracks */
    uint32_t event, stage; /* the one that a stage_change says whether a track is in; or NONE */
};

/* The time that a track spent in a context, from the end of the segment before. */
struct segment {
    uint32_t ticks;
    uint32_t tag; /* the context, and below it these flags */
};

enum {
    SEGMENT_STARTS_CALL = 1 << 0, /* the call goes on while later ones are not compute, and start none */
    /* These two take no time. */
    SEGMENT_OVERLAP = 1 << 1, /* the segment before, which is in a call, counts in this context too */
    SEGMENT_COUNT = 1 << 2,   /* so many instances begin in the context now */
    SEGMENT_LONG = 1 << 5,    /* the ticks are the high half of a time, and the next segment has the low one */
    SEGMENT_FLAG_BITS = 8,
};

static inline uint64_t segment_ticks(struct segment segment) {
    return (uint64_t)segment.ticks << (segment.tag & SEGMENT_LONG);
}

static inline void segment_add(struct stream *segments, uint64_t ticks, uint32_t tag) {
    if (__builtin_expect(ticks >> 32, 0)) {
        *STREAM_ADD(segments, struct segment) = (struct segment){(uint32_t)(ticks >> 32), tag | SEGMENT_LONG};
        tag &= ~(uint32_t)SEGMENT_STARTS_CALL;
    }
    *STREAM_ADD(segments, struct segment) = (struct segment){(uint32_t)ticks, tag};
}

/* A segment as it is read. */
struct stretch {
    uint64_t ticks;
    uint32_t context, flags;
};

/* False at the end. */
static inline bool segment_read(struct reader *segments, struct stretch *stretch) {
    const struct segment *segment = READ_NEXT(segments, struct segment);
    if (!segment)
        return false;
    *stretch = (struct stretch){segment->ticks, segment->tag >> SEGMENT_FLAG_BITS, (uint8_t)segment->tag};
    if (__builtin_expect(stretch->flags & SEGMENT_LONG, 0))
        stretch->ticks = stretch->ticks << 32 | READ_AT(segments, struct segment, segments->next++)->ticks;
    return true;
}

/* From this time on, a track has this innermost stage of its own, or NONE. */
struct stage_change {
    uint64_t ticks;
    uint32_t stage;
    uint32_t is_inside; /* the event or stage of `needs` */
};

#define MAX_CALLS (NONE - 2 * CURSOR_BATCH)

/* The entry into one of a track's calls: of MPI, or of a thread runtime. */
struct point {
    uint64_t ticks; /* 0 if a pause left that out */
    uint32_t track; /* its location */
    uint32_t call;  /* counts those that are among the segments. NONE outside a call */
};

/* An outermost MPI call. */
struct call {
    uint64_t begin_ticks, end_ticks;
    uint32_t track;
    union {
        uint32_t number; /* with OPERATION_HAS_SEGMENTS */
        uint32_t context;
    };
};

/* The codes of these among the collectives. */
enum {
    COLLECTIVE_FINALIZE = COLLECTIVE_DESTROY_HANDLE + 1,
    COLLECTIVE_FENCE,
    /* Those from here on have a resource. */
    COLLECTIVE_FILE_OPEN,
    COLLECTIVE_FILE_IO,
    COLLECTIVE_FILE_CLOSE,
    COLLECTIVE_WINDOW_CREATE,
    COLLECTIVE_WINDOW_FREE,
    /* These are no collectives, but travel with them. Their peer is the target, or NONE for all. */
    LOCK_EXCLUSIVE,
    LOCK_SHARED,
    LOCK_USE,
    LOCK_RELEASE,
};

static inline bool is_on_resource(unsigned code) {
    return code >= COLLECTIVE_FILE_OPEN && code <= LOCK_RELEASE;
}

static inline bool is_of_lock(unsigned code) {
    return code >= LOCK_EXCLUSIVE && code <= LOCK_RELEASE;
}

static inline enum resource_kind resource_kind_of(unsigned code) {
    return code <= COLLECTIVE_FILE_CLOSE ? RESOURCE_FILE : RESOURCE_WINDOW;
}

static inline bool makes_handle(unsigned code) {
    return code == COLLECTIVE_CREATE_HANDLE || code == COLLECTIVE_FILE_OPEN || code == COLLECTIVE_WINDOW_CREATE;
}

/* Whether its waits are PATTERN_SETUP. */
static inline bool is_setup(unsigned code) {
    return code == COLLECTIVE_CREATE_HANDLE || (code >= COLLECTIVE_FILE_OPEN && code <= COLLECTIVE_WINDOW_FREE);
}

enum operation_flag {
    OPERATION_KNOWN = 1 << 0, /* not set if it never completed, and the trace does not say what it was */
    OPERATION_CANCELLED = 1 << 1,
    OPERATION_HAS_CALL = 1 << 2,     /* it completed in `call`, and may have waited there */
    OPERATION_HAS_SEGMENTS = 1 << 3, /* else that call lay in one context, and waited for nothing else */
    OPERATION_BLOCKING = 1 << 4,
    OPERATION_SYNCHRONOUS = 1 << 5, /* a send that cannot complete before its receive is posted */
    OPERATION_PROBE = 1 << 6,       /* among the receives. Its peer is NONE if the trace does not say what it found */
    OPERATION_POLL = 1 << 7,        /* among the receives: a call that found nothing */
    OPERATION_AWAITED = 1 << 8,     /* its call never returned */
    OPERATION_OPEN = 1 << 9,        /* a receive that never completed, as it was posted: its peer and tag may be NONE */
    OPERATION_SKIPPED = 1 << 10,    /* a pause left it out. It only keeps its place, and has no time */
    OPERATION_ENDS_POLLING = 1 << 11, /* its call is the first to complete something after polls that found nothing */
    OPERATION_EPOCH = 1 << 12,        /* among the messages: a post or a complete, whose communicator is the window */
    OPERATION_MANY = 1 << 13,         /* with OPERATION_SKIPPED: see set_many */
    OPERATION_EMPTY = 1 << 15,        /* a collective in which this member moved no data, and so may wait for nobody */
};

/* A send, a receive or a collective. Streams of them are in the order in which they were started. */
struct operation {
    struct call call;
    struct point start;
    uint32_t communicator; /* of a fence, the window */
    uint32_t peer;         /* a rank of the trace: the other end of a message, or a collective's root (else NONE) */
    union {
        uint32_t tag;
        uint32_t source_count; /* of a neighbourhood collective */
        uint32_t resource;
    };
    uint16_t code, flags;
};

/* Where a trace has only totals, one row stands for many, and has their sums in place of a call's times. Its tag is a
 * class of tags, until separate_shared_tags. */
static inline void set_many(struct operation *operation, struct tag_sums sums) {
    operation->flags |= OPERATION_MANY;
    operation->call = (struct call){.begin_ticks = sums.tags, .end_ticks = sums.count};
    operation->start.ticks = sums.hashes;
}

static inline struct tag_sums sums_of_many(const struct operation *many) {
    return (struct tag_sums){many->call.end_ticks, many->call.begin_ticks, many->start.ticks};
}

static inline uint64_t operation_count(const struct operation *operation) {
    return operation->flags & OPERATION_MANY ? operation->call.end_ticks : 1;
}

/* It began no earlier than the folded time did. That is all that a wait for it before that time needs. */
static inline struct operation one_of_many(const struct operation *many, struct span folded) {
    struct operation one = *many;
    set_many(&one, (struct tag_sums){0});
    one.flags &= (uint16_t)~OPERATION_MANY;
    one.start.ticks = folded.from_ticks;
    return one;
}

/* No message has such a tag. */
static inline uint32_t epoch_tag(enum window_need need) {
    return 1U << 31 | need;
}

static inline enum window_need need_of_epoch_tag(uint32_t tag) {
    return (enum window_need)(tag & ~epoch_tag(NEEDS_POST));
}

/* Whoever writes or reads rows fetches ahead, which the processor does not for so many streams at once. */
enum { ROWS_AHEAD = 12 };

static inline bool operation_is_real(const struct operation *operation) {
    return (operation->flags & (OPERATION_KNOWN | OPERATION_CANCELLED)) == OPERATION_KNOWN;
}

/* Something that a call which never returned was waiting for. The replay lists these, and the linkers judge them. */
struct awaited {
    struct operation operation; /* a peer or tag of NONE is a wildcard */
    enum awaited_kind kind;
    bool is_lacking;  /* its partner is not in the trace */
    bool is_in_doubt; /* the totals do not say whether it is */
    bool is_certain;  /* it cannot complete without that partner, whatever MPI buffers */
    bool is_judged;   /* by this process */
    /* Of a collective. */
    uint8_t astray_code;
    uint32_t astray_rank; /* the first absent rank that made another collective in its place, or NONE */
    uint32_t sequence;
    uint32_t absent_count;
    uint64_t ordinal;
    uint64_t dropped;     /* ordinals before it that have only totals on all ranks, and so are not counted there */
    uint64_t absent_list; /* which those that wait for the same ranks share. 0 if there is none */
};

/* Of a track's time within its window, and of the CPU time that its samples stand for. A runtime is MPI or that of
 * threads. Pauses, start-up and I/O are neither that nor compute. */
struct track_times {
    uint64_t compute_ticks, mpi_ticks, runtime_ticks, start_up_ticks;
    uint64_t sampled_ticks, sampled_compute_ticks, sampled_runtime_ticks, sample_count;
};

/* What every process knows of a track, once all are replayed. */
struct track_facts {
    bool has_records, has_init;
    bool has_bare_operations; /* outside all calls */
    bool has_folded_operations;
    bool calls_mpi;
    uint64_t first_ticks, last_ticks, init_begin_ticks;
    struct span working;  /* from the end of MPI_Init to the start of MPI_Finalize, or else over all its records */
    uint64_t call_count;  /* of those among its segments */
    uint64_t fingerprint; /* of its times. It settles ties between tracks, so that their numbers do not */
    struct track_times times;
    /* Of threads (thread_events.h). */
    bool has_thread_events, is_worker; /* the latter of OpenMP */
    bool has_thread_end;
    uint32_t creator;         /* the track that started it, or NONE if that is not known */
    uint64_t last_join_ticks; /* at which it last ended a parallel region that it had forked, or 0 */
    /* How its records end. */
    enum thread_state state;
    uint32_t context, path;
    uint32_t file;        /* of the call that it is in */
    uint32_t frame;       /* of the call that it is in or polls with, or of its last sample; or NONE */
    uint64_t since_ticks; /* of its last Enter or Leave, or of the call that it is in */
    bool awaits_any;      /* one of the awaited things would end the call */
    double queued_share;  /* the time in which it had no core, over its sampled time */
    bool is_blocked;      /* what it awaits can never come from the records that the trace has */
    /* In THREAD_WAITING. */
    uint8_t blocker;  /* an `enum blocker`, or BLOCKER_COUNT if it is not known */
    uint32_t awaited; /* the track that holds the lock or is to end, or the barrier's team; or NONE */
    uint64_t object;
};

/* What only the process that replayed it has. */
struct track_data {
    struct stream *segments, *changes, *thread_events;
    struct stream *observations;    /* see observations.h */
    struct stream *marks;           /* see link.h */
    uint32_t starter, start_mark;   /* with marks: the track whose give it starts after, plus 1, and which that is */
    uint32_t samples;               /* the location that has them, or NONE */
    struct stream *numbers;         /* of its contexts among its rank's. NULL if they are the same */
    VECTOR(struct awaited) awaited; /* all processes get these */
};

struct rank_facts {
    uint32_t job; /* NONE for a process outside MPI */
    uint32_t lowest_sender, highest_sender;
    uint32_t working_threads; /* how many could work at once, if it has events of threads. See link_threads */
    bool has_open_requests;
    bool has_unnamed_collectives; /* non-blocking ones that it started, on communicators that are not known */
    bool has_unnamed_receives;    /* likewise: it posted them, and the trace does not say for what */
    bool has_lost_records;
};

/* A rank that another receives from in the neighbourhood collectives of a communicator. */
struct neighbour {
    uint32_t rank, communicator, number, source;
};

/* A context, as far as the passes over segments need it. */
struct context_facts {
    uint32_t parent, region, callers, file_key;
    uint16_t stage, current_stage;
    uint8_t sort, activity;
    bool outermost;
};

static inline struct context_facts facts_of_context(const struct context *context) {
    return (struct context_facts){context->parent,   context->region,   context->callers,
                                  context->file_key, context->stage,    context->current_stage,
                                  context->sort,     context->activity, context->outermost};
}

/* A pass that takes part in the read. All its functions are optional, and may be called on any thread. */
struct listener {
    void *self;
    /* For each batch of a location in order, and with a count of 0 at its end. */
    void (*see_records)(void *self, uint32_t location, const struct cursor *cursor, const struct record *records,
                        size_t count);
    /* With FINDING_NEVER_ENTERED or FINDING_NEVER_LEFT. */
    void (*see_unbalanced)(void *self, uint32_t location, enum finding_kind kind, uint64_t ticks, uint32_t region);
    void (*end_rank)(void *self, uint32_t rank);
};

/* For a location that is not replayed. */
void read_for_listeners(const struct trace *trace, uint32_t location, const struct listener *listeners,
                        size_t listener_count);

enum { RECEIVES_KEY = NONE };

struct replay {
    const struct trace *trace;
    const struct definitions *definitions;
    const struct vocabulary *vocabulary;
    struct scope scope;
    struct needs needs;
    unsigned jobs;
    struct span folded; /* the time in which some thread has only totals. All zeroes if there is none */
    VECTOR(struct listener) listeners;
    struct store store;

    VECTOR(struct group) mpi_jobs; /* each is what one MPI_COMM_WORLD holds */
    struct map first_sides;        /* see peer_group */
    struct track_facts *tracks;    /* by location */
    struct track_data *data;
    struct rank_facts *ranks;
    struct rank_replay **running;     /* by rank */
    VECTOR(uint32_t) other_locations; /* that are tasks of their own */

    /* Each of these has a partition for each rank. */
    struct partitions messages;    /* the sends to it by their sender, and its receives */
    struct partitions collectives; /* by sequence */
    struct partitions neighbours;
    struct partitions summaries;   /* see rank_summary_read */
    struct stream **context_facts; /* where segments are needed */
    uint64_t *sequence_lengths;    /* the longest of this process's ranks */
    size_t sequence_count;
};

/* The caller has filled in the members up to `folded`. Free it even if a later call fails. */
void replay_init(struct replay *self, size_t memory_bytes);
/* Ends what a failure has left under way. Listeners may still be called, so it comes before their end. */
void replay_stop(struct replay *self);
void replay_free(struct replay *self);

/* For a trace that is followed: replays all that has come so far. */
bool replay_advance(struct replay *self, struct error *error);

/* Together: replays the rest. Fails only where the trace passes one of spur's limits, or the store fails. */
bool replay_finish(struct replay *self, struct error *error);

/* The sequences in which the k-th collective of each member belongs together. MPI never matches a blocking collective
 * with a non-blocking one, so each communicator has two, which keeps a lost record in one from upsetting the other.
 * After them come these for each window and each of MPI's files, and one per MPI job, for MPI_Finalize. Last, each rank
 * has one for the barriers of its threads, which holds no operations. */
enum sequence_kind {
    SEQUENCE_OF_CREATION, /* apart, since a pause or an excerpt may leave it out on only some ranks */
    SEQUENCE_OF_USE,      /* fences or collective I/O, and then its end */
    SEQUENCE_OF_LOCKS,
    SEQUENCES_PER_RESOURCE
};

static inline size_t resource_sequence(const struct definitions *definitions, enum resource_kind kind, size_t resource,
                                       enum sequence_kind which) {
    size_t before = kind == RESOURCE_FILE ? definitions->resources[RESOURCE_WINDOW].count : 0;
    return 2 * definitions->communicators.count + SEQUENCES_PER_RESOURCE * (before + resource) + which;
}

static inline size_t finalize_sequence(const struct definitions *definitions, size_t job) {
    return resource_sequence(definitions, RESOURCE_FILE, definitions_mpi_file_count(definitions),
                             SEQUENCE_OF_CREATION) +
           job;
}

static inline bool is_sequence_of_locks(const struct definitions *definitions, size_t sequence) {
    size_t first = resource_sequence(definitions, RESOURCE_WINDOW, 0, SEQUENCE_OF_CREATION);
    return sequence >= first && sequence < finalize_sequence(definitions, 0) &&
           (sequence - first) % SEQUENCES_PER_RESOURCE == SEQUENCE_OF_LOCKS;
}

/* Has each pair of an inter-communicator's first group and a rank in it. Free it with map_free. */
struct map find_first_sides(const struct definitions *definitions);

/* The group in which the communicator's peers lie, as that rank sees it; NULL if that is the rank alone. */
static inline const struct group *peer_group(const struct definitions *definitions, const struct map *first_sides,
                                             uint32_t communicator, uint32_t rank) {
    const struct communicator *on = &definitions->communicators.items[communicator];
    if (on->group == NONE)
        return NULL;
    bool is_across = on->second_group != NONE && map_get(first_sides, pair_key(on->group, rank)) != NONE;
    return &definitions->groups.items[is_across ? on->second_group : on->group];
}

/* Of a record outside all MPI calls. spur writes such an end only so that the request's place is filled. */
static inline bool ends_in_pause(const struct definitions *definitions, const struct record *record) {
    return (record->kind == RECORD_IRECV_DONE || record->kind == RECORD_ICOLLECTIVE_DONE) &&
           definitions_are_spurs(definitions);
}

static inline uint32_t rank_of_track(const struct replay *replay, uint32_t track) {
    return replay->definitions->locations.items[track].rank;
}

/* The locations of a rank. */
static inline struct share tracks_of_rank(const struct replay *replay, size_t rank) {
    const struct rank *process = &replay->definitions->ranks.items[rank];
    return (struct share){process->first_location, (size_t)process->first_location + process->location_count};
}

/* NONE if the rank has no main thread with records. */
static inline uint32_t main_track_of(const struct replay *replay, size_t rank) {
    struct share tracks = tracks_of_rank(replay, rank);
    return tracks.first < tracks.end && replay->tracks[tracks.first].has_records ? (uint32_t)tracks.first : NONE;
}

/* A process lasts as long as its main thread, unless that has ended by itself, as with pthread_exit. NONE if the rank
 * has no main thread. */
uint32_t last_track_of(const struct replay *replay, size_t rank);

/* With `needs.history`: whether it may wait, or be waited for. */
static inline bool track_is_linked(const struct track_facts *facts) {
    return facts->call_count > 0 || facts->has_bare_operations || facts->has_folded_operations ||
           facts->has_thread_events;
}

static inline size_t thread_sequence(const struct replay *replay, size_t rank) {
    return finalize_sequence(replay->definitions, replay->mpi_jobs.count) + rank;
}

/* Together: all processes get what each has found out about its own tracks. */
void replay_share_tracks(struct replay *self);

/* Whether the first point counts as the later one. */
static inline bool arrives_after(const struct replay *replay, uint64_t ticks, uint32_t track, uint64_t other_ticks,
                                 uint32_t other_track) {
    if (ticks != other_ticks || track == NONE || other_track == NONE)
        return ticks > other_ticks;
    uint64_t own = replay->tracks[track].fingerprint;
    uint64_t other = replay->tracks[other_track].fingerprint;
    return own != other ? own > other : track < other_track;
}

enum track_kind { TRACK_THREAD, TRACK_DEVICE, TRACK_KIND_COUNT };

/* All of a rank's, for the caller to free. */
struct context_facts *replay_context_facts(const struct replay *self, size_t rank, size_t *count);

/* The numbers that a track's contexts have in its rank, for the caller to free. NULL if they are the same. */
uint32_t *replay_context_numbers(const struct replay *self, size_t track);

/* What a rank's replay adds to the result. */
struct rank_summary {
    struct rank_totals {
        uint32_t track_counts[TRACK_KIND_COUNT];
        uint64_t first_ticks, last_ticks, flush_ticks;
        uint64_t step_count; /* that began within the window */
        uint32_t slice_location;
        bool has_events, has_mpi, has_petsc;
        struct matching unmatchable;
        struct outcome outcome;
    } totals;
    struct findings findings;
    struct slice_list slices;  /* of its first thread that has any */
    struct sent_messages sent; /* only with `needs.history` */
    struct contexts contexts[TRACK_KIND_COUNT];
    struct settings settings[TRACK_KIND_COUNT];
};

struct slice rank_summary_write(const struct rank_summary *summary, struct store *store);

/* From the rank's part of `summaries`, any number of times. */
void rank_summary_read(struct rank_summary *summary, struct slice slice);
void rank_summary_free(struct rank_summary *summary);
