/* All that the phases of an analysis share: the mailboxes, and a few facts per rank and thread. */
#pragma once

#include "analyzer/exchange/mail.h"
#include "analyzer/match/operation.h"
#include "analyzer/match/sides.h"
#include "analyzer/result/result.h"
#include "formats/base/ticks.h"
#include "formats/model/definitions.h"

/* Something that a call which never returned was waiting for. The replay lists these, and matching judges them. */
struct awaited {
    enum awaited_kind kind;
    struct operation operation; /* a peer or tag of NONE is a wildcard; a send's peer is its receiver */
    bool is_lacking;            /* its partner is not in the trace */
    bool is_certain;            /* it cannot complete without that partner, whatever MPI buffers */
    bool is_judged;             /* by this worker */
    uint64_t ordinal;           /* of a collective, in its sequence */
    const struct absentees *absent;
};

/* The members that a collective lacks. Those that wait for it share one list. */
struct absentees {
    VECTOR(uint32_t) ranks; /* in the order of the communicator */
    uint32_t astray_rank;   /* the first of them that made another collective in its place, or NONE */
    uint32_t number;        /* its place in the post */
    uint8_t astray_code;
};

/* The time in which a thread was in one context, from the end of the segment before. */
struct segment {
    uint64_t end_ticks;
    uint32_t context;
    uint32_t is_wait;
};

struct logged_call {
    uint64_t begin_ticks, end_ticks;
    uint64_t slot_count;
};

/* How a thread's records end. */
struct ending {
    enum thread_state state;
    uint32_t context;
    uint64_t since_ticks; /* of its last Enter or Leave */
    bool awaits_any;      /* one of the awaited things would end the call */
    bool is_blocked;      /* what it awaits can never come from the records that the trace has */
    struct call_span call;
    VECTOR(struct awaited) awaited;
};

struct thread_log {
    bool has_records, has_calls, has_init;
    uint64_t first_ticks, last_ticks;
    uint64_t init_begin_ticks;
    struct span working; /* from the end of MPI_Init to the start of MPI_Finalize, or else over all its records */
    struct ending ending;
    /* Only where waits are explained. */
    struct stream *segments, *calls;
    uint64_t slot_count;
    uint64_t fingerprint; /* of its times. It settles ties between threads, so that their numbers do not */
};

struct rank_log {
    VECTOR(struct rank_list) sources; /* of neighbourhood collectives */
    struct map sources_by_communicator;
    struct map senders; /* each to itself, of its receives. It is freed after the replay */
    bool has_open_requests;
    bool has_unnamed_collectives; /* non-blocking ones that it started, on communicators that are not known */
    bool has_unnamed_receives;    /* likewise: it posted them, and the trace does not say for what */
    bool has_lost_records;
};

/* What of the run is counted. Matching always sees all of it. */
struct scope {
    const struct span *windows; /* by rank */
    uint32_t stage;             /* or NONE */
    const bool *ranks;          /* by rank */
    bool ends_at_snapshot;      /* what is open at the end of a window is unfinished */
};

static inline bool scope_has_stage(const struct scope *scope, uint32_t stage) {
    return scope->stage == NONE || scope->stage == stage;
}

/* A team cuts each sequence into parts (parts.h). */
struct division {
    uint64_t length;     /* of its longest letter */
    uint32_t first_part; /* counting those of all sequences */
};

struct post {
    const struct definitions *definitions;
    struct scope scope;
    bool explains;    /* threads' logs, links and junctions are kept */
    bool only_counts; /* the operations are forgotten, and nothing is matched */
    struct observer observer;
    struct spool spool;
    struct mail sends;        /* a box per receiving rank, with a letter per sender */
    struct mail receives;     /* a box per rank, with its own letter */
    struct mail collectives;  /* a box per sequence, with a letter per member */
    struct mail waits, links; /* a box per rank */
    /* By sequence: the joints in which its members' arrivals meet, or NULL. As actors they follow the threads. */
    struct stream **junctions;
    /* These are NULL for a worker that is alone. In a team, links need the joints of a part, which the leader joins. */
    struct division *divisions; /* by sequence */
    struct need *first_joints;  /* by part */
    struct thread_log *threads; /* by location */
    struct rank_log *ranks;
    VECTOR(struct group) jobs;
    uint32_t *job_of_rank; /* NONE for a process outside MPI */
    struct map first_sides;
    pthread_mutex_t lock; /* of `absentees` */
    VECTOR(struct absentees *) absentees;
};

/* The sequences in which the k-th collective of each member belongs together. MPI never matches a blocking collective
 * with a non-blocking one, so each communicator has two, which keeps a lost record in one from upsetting the other.
 * After them comes one per window, for its fences, and one per MPI job, for MPI_Finalize. */
static inline size_t fence_sequence(const struct definitions *definitions, size_t window) {
    return 2 * definitions->communicators.count + window;
}

static inline size_t finalize_sequence(const struct definitions *definitions, size_t job) {
    return fence_sequence(definitions, definitions->resources[RESOURCE_WINDOW].count) + job;
}

static inline size_t sequence_of(const struct post *post, uint32_t rank, const struct operation *operation) {
    if (operation->code == COLLECTIVE_FINALIZE)
        return finalize_sequence(post->definitions, post->job_of_rank[rank]);
    return operation->code == COLLECTIVE_FENCE
               ? fence_sequence(post->definitions, operation->communicator)
               : 2 * (size_t)operation->communicator + !!(operation->flags & OPERATION_BLOCKING);
}

/* Where times are rounded, less than a step says nothing of the clocks: folded polls keep their exact length. */
static inline bool arrives_before_sent(const struct definitions *definitions, const struct operation *send,
                                       const struct operation *receive) {
    return receive->call.slot != 0 && receive->call.end_ticks < send->start.ticks &&
           1e12 * (double)(send->start.ticks - receive->call.end_ticks) >
               (double)definitions->resolution_ps * (double)definitions->ticks_per_second;
}

void post_init(struct post *post, const struct definitions *definitions, struct scope scope, bool explains,
               size_t memory_bytes);
void post_free(struct post *post);

/* Whether the first arrival counts as the later one. */
static inline bool arrives_after(const struct post *post, uint64_t ticks, uint32_t location, uint64_t other_ticks,
                                 uint32_t other_location) {
    if (ticks != other_ticks || location == NONE || other_location == NONE)
        return ticks > other_ticks;
    uint64_t own = post->threads[location].fingerprint;
    uint64_t other = post->threads[other_location].fingerprint;
    return own != other ? own > other : location < other_location;
}

static inline struct need need_of(struct arrival arrival) {
    return arrival.call == NONE ? NO_NEED : (struct need){arrival.location, arrival.call};
}

/* NULL if the trace does not have them. */
const struct rank_list *post_sources(const struct post *post, uint32_t rank, uint32_t communicator);

/* The entry of an operation with OPERATION_AWAITED, or NULL. It counts as judged. */
struct awaited *post_find_awaited(const struct post *post, const struct operation *operation);

/* What one task finds for one rank. All zeroes is empty. */
struct verdicts {
    struct stream *waits, *links;
    /* Most waits need only be added up. A few places at a time are, and so take no room. */
    struct wait_sum {
        uint64_t ticks;
        uint32_t place, pattern;
    } sums[4];
};

struct verdict {
    enum pattern pattern;
    struct arrival cause; /* the call waited for this, or until its own end. All zeroes if it waited for nothing */
    struct need need;
    uint32_t sequence, ordinal;
};

/* A cause for calls that waited all their time, and for nobody that is known. */
#define NEVER ((struct arrival){UINT64_MAX, NONE, NONE})

void verdicts_add_wait(struct post *post, struct verdicts *verdicts, const struct call_span *call, uint64_t until_ticks,
                       enum pattern pattern);
void verdicts_add_link(struct post *post, struct verdicts *verdicts, const struct call_span *call,
                       const struct verdict *verdict);

static inline void verdicts_add(struct post *post, struct verdicts *verdicts, const struct call_span *call,
                                struct verdict verdict) {
    if (earlier(verdict.cause.ticks, call->end_ticks) > call->begin_ticks)
        verdicts_add_wait(post, verdicts, call, verdict.cause.ticks, verdict.pattern);
    if (post->explains && call->slot != 0)
        verdicts_add_link(post, verdicts, call, &verdict);
}

void verdicts_post(struct post *post, struct verdicts *verdicts, uint32_t rank);

/* Each of these takes the letters in one box, and posts verdicts. Boxes can be worked on side by side. */
void match_messages(struct post *post, uint32_t receiver, struct matching *matching);
void match_collectives(struct post *post, size_t sequence, struct matching *matching);

/* Whether the thread had been in its last call for so long that it cannot be merely under way. */
bool ending_is_long(const struct post *post, const struct ending *ending);

enum pattern collective_pattern(uint8_t code);

/* After all matching: decides which of the rank's threads are blocked, and posts their last calls as waits.
 * `is_whole` says that no rank has lost records, without which nothing can be said never to have come. */
void judge_endings(struct post *post, uint32_t rank, bool is_whole);
