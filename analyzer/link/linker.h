/* What linkers have in common. Each is a task over a partition of operations. */
#pragma once

#include "analyzer/link/link.h"

/* Takes the dependencies that one task finds for one rank. */
struct sink {
    struct linking *linking;
    uint32_t rank, linker;
    struct span window;
    bool keeps_waits, keeps_all, keeps_all_needs;
    uint64_t key;
    struct stream *stream; /* the one with that key */
    VECTOR(struct part) open;
    struct map by_key;
    struct wait_sum sums[4]; /* a few contexts at a time are added up, and so take no room */
};

/* The linker's number only puts the parts of several in a fixed order. */
struct sink sink_open(struct linking *linking, uint32_t rank, uint32_t linker);
void sink_close(struct sink *sink);

void sink_switch(struct sink *sink, uint64_t key, size_t row_bytes);
void sink_flush_sum(struct sink *sink, struct wait_sum *sum);

/* For an operation with OPERATION_ENDS_POLLING, whose partner came then. */
void sink_end_polling(struct sink *sink, const struct operation *operation, uint64_t ticks, uint32_t culprit,
                      struct need need);

/* As `depend`, but it leaves polls to the caller. A dependency of the same operation and an earlier pattern has lasted
 * until `since_ticks`. */
HOT void sink_add(struct sink *sink, const struct operation *operation, uint64_t since_ticks,
                  struct dependency dependency) {
    const struct call *call = &operation->call;
    uint64_t until_ticks = earlier(dependency.ticks, call->end_ticks);
    bool waits = until_ticks > call->begin_ticks && dependency.pattern != NO_PATTERN;
    if (!(waits ? sink->keeps_waits
                : sink->keeps_all && (dependency.need.track != NONE || dependency.sequence != NONE)))
        return;
    if (operation->flags & OPERATION_HAS_SEGMENTS) {
        if (!sink->stream || dependency_key(call->track, call->number) != sink->key)
            sink_switch(sink, dependency_key(call->track, call->number), sizeof dependency);
        /* Where waits are only added up, a call needs no more than the latest of each pattern. */
        struct dependency *last =
            sink->keeps_all || !sink->stream->tail ? NULL : (struct dependency *)sink->stream->next - 1;
        dependency.call = call->number;
        if (last && last->call == dependency.call && last->pattern == dependency.pattern)
            last->ticks = later(last->ticks, dependency.ticks);
        else
            *STREAM_ADD(sink->stream, struct dependency) = dependency;
    } else if (waits) {
        struct wait_sum *sum =
            &sink->sums[(call->context + (dependency.pattern == PATTERN_NO_PROGRESS)) % LENGTH(sink->sums)];
        if (sum->context != call->context || sum->pattern != dependency.pattern) {
            sink_flush_sum(sink, sum);
            *sum = (struct wait_sum){0, call->context, dependency.pattern};
        }
        sum->ticks += span_overlap(sink->window, later(call->begin_ticks, since_ticks), until_ticks);
    }
}

/* The call in which the operation completed has that dependency. */
HOT void depend(struct sink *sink, const struct operation *operation, struct dependency dependency) {
    if (__builtin_expect(operation->flags & OPERATION_ENDS_POLLING, 0) && dependency.pattern != NO_PATTERN)
        sink_end_polling(sink, operation, dependency.ticks, dependency.culprit, dependency.need);
    sink_add(sink, operation, 0, dependency);
}

void linking_count(struct linking *self, const struct matching *matching);

/* Whether the track had been in its last call for so long that it cannot be merely under way. */
bool ending_is_long(const struct replay *replay, uint32_t track);

/* It takes what its partition has so far. */
void link_messages(struct linking *linking, uint32_t receiver);

/* These get a partition of `runs`. The low half of a part's key is its rank. */
void link_collectives(struct linking *linking, struct parts parts, uint32_t linker);
void link_locks(struct linking *linking, struct parts parts, uint32_t linker);

static inline uint32_t run_of_part(const struct part *part) {
    return (uint32_t)(part->key >> 32);
}

/* After the others, by the process that replayed the rank. */
void link_threads(struct linking *linking, uint32_t rank);

enum pattern collective_pattern(unsigned code);

/* Together, in a trace that has totals. After it, each row of a sequence is one collective. */
bool unfold_collectives(struct linking *linking, struct error *error);

/* For one receiver's partition of messages, in a trace that has totals. After it, each row has a single tag. What it
 * takes out of the rows, it counts. */
void separate_shared_tags(struct replay *replay, uint32_t receiver, struct parts *parts, size_t sender_count,
                          struct matching *matching);

/* Together, before the collectives are dealt out. */
bool find_cuts(struct linking *self, struct error *error);
