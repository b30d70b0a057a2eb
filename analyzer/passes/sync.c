/* A call that completed several operations waited as long as the longest of their waits, not as long as their sum.
 * Those waits come from several matchers, so they are first sorted into windows of calls that fit in memory. */
#include "analyzer/passes/sync.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"

enum { WINDOW_CALLS = 1 << 14 };

struct shared_call {
    uint64_t begin_ticks, ticks[PATTERN_COUNT];
    uint32_t place;
};

struct charger {
    const struct replayed *replayed;
    struct context *contexts;
    uint64_t *pattern_ticks;
};

static void charge(const struct charger *self, uint32_t place, uint64_t begin_ticks, uint64_t ticks) {
    if (!(place & FRAGMENTED)) {
        self->contexts[place].sync_ticks += ticks;
        return;
    }
    const struct stream *fragments = self->replayed->fragments;
    for (uint64_t index = place & ~FRAGMENTED; ticks > 0 && index < fragments->count; index++) {
        struct fragment fragment;
        stream_copy(fragments, index, 1, &fragment);
        uint64_t part = fragment.end_ticks - begin_ticks < ticks ? fragment.end_ticks - begin_ticks : ticks;
        self->contexts[fragment.context].sync_ticks += part;
        begin_ticks = fragment.end_ticks;
        ticks -= part;
    }
}

/* Each pattern gets what its wait adds to those before it, so a late sender takes precedence over a late receiver. */
static void charge_shared_call(const struct charger *self, const struct shared_call *call) {
    uint64_t longest = 0;
    for (int pattern = 0; pattern < PATTERN_COUNT; pattern++) {
        if (call->ticks[pattern] > longest) {
            self->pattern_ticks[pattern] += call->ticks[pattern] - longest;
            longest = call->ticks[pattern];
        }
    }
    if (longest > 0)
        charge(self, call->place, call->begin_ticks, longest);
}

static void charge_window(const struct charger *self, struct stream *waits, struct shared_call *calls, size_t count) {
    memset(calls, 0, count * sizeof *calls);
    stream_finish(waits);
    struct stream_reader reader = {.stream = waits};
    for (const struct wait *wait; (wait = stream_read(&reader));) {
        struct shared_call *call = &calls[wait->shared % WINDOW_CALLS];
        call->begin_ticks = wait->begin_ticks;
        call->place = wait->place;
        if (wait->ticks > call->ticks[wait->pattern])
            call->ticks[wait->pattern] = wait->ticks;
    }
    stream_reader_close(&reader);
    for (size_t i = 0; i < count; i++)
        charge_shared_call(self, &calls[i]);
}

void charge_waits(struct post *post, uint32_t rank, const struct replayed *replayed, struct context *contexts,
                  uint64_t pattern_ticks[PATTERN_COUNT]) {
    struct charger self = {replayed, contexts, pattern_ticks};
    pattern_ticks[PATTERN_POLLING] += replayed->polling_ticks; /* which the replay has charged */
    struct mailbox *box = &post->waits.boxes[rank];
    size_t window_count = replayed->shared_call_count / WINDOW_CALLS + 1;
    struct stream **windows = must_allocate(window_count, sizeof(struct stream *));
    for (size_t i = 0; i < window_count; i++)
        windows[i] = stream_new(&post->spool, sizeof(struct wait));
    for (size_t i = 0; i < box->letters.count; i++) {
        struct stream_reader reader = {.stream = box->letters.items[i].stream};
        for (const struct wait *wait; (wait = stream_read(&reader));) {
            if (wait->shared) {
                *(struct wait *)stream_append(windows[wait->shared / WINDOW_CALLS]) = *wait;
            } else {
                pattern_ticks[wait->pattern] += wait->ticks;
                charge(&self, wait->place, wait->begin_ticks, wait->ticks);
            }
        }
        stream_reader_close(&reader);
    }
    mailbox_empty(box);

    size_t call_count = window_count > 1 ? WINDOW_CALLS : replayed->shared_call_count + 1;
    struct shared_call *calls = must_allocate(call_count, sizeof *calls);
    for (size_t i = 0; i < window_count; i++) {
        charge_window(&self, windows[i], calls, call_count);
        stream_free(windows[i]);
    }
    free(calls);
    free(windows);
}
