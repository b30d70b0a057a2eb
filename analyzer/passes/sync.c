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
    struct span window;
    struct context *contexts;
    struct pattern_times *times;
};

static void charge_context(const struct charger *self, uint64_t context, uint64_t pattern, uint64_t ticks) {
    self->contexts[context].sync_ticks += ticks;
    self->times[context].ticks[pattern] += ticks;
}

static void charge(const struct charger *self, uint32_t place, uint64_t pattern, uint64_t begin_ticks,
                   uint64_t end_ticks) {
    if (!(place & FRAGMENTED)) {
        charge_context(self, place, pattern, span_overlap(self->window, begin_ticks, end_ticks));
        return;
    }
    const struct stream *fragments = self->replayed->fragments;
    for (uint64_t index = place & ~FRAGMENTED; begin_ticks < end_ticks && index < fragments->count; index++) {
        struct fragment fragment;
        stream_copy(fragments, index, 1, &fragment);
        uint64_t until_ticks = span_clamp((struct span){begin_ticks, end_ticks}, fragment.end_ticks);
        charge_context(self, fragment.context, pattern, span_overlap(self->window, begin_ticks, until_ticks));
        begin_ticks = until_ticks;
    }
}

/* Each pattern gets what its wait adds to those before it, so a late sender takes precedence over a late receiver. */
static void charge_shared_call(const struct charger *self, const struct shared_call *call) {
    uint64_t longest = 0;
    for (unsigned pattern = 0; pattern < PATTERN_COUNT; pattern++) {
        if (call->ticks[pattern] > longest) {
            charge(self, call->place, pattern, call->begin_ticks + longest, call->begin_ticks + call->ticks[pattern]);
            longest = call->ticks[pattern];
        }
    }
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

struct pattern_times *charge_waits(struct post *post, uint32_t rank, const struct replayed *replayed,
                                   struct contexts *contexts) {
    struct charger self = {replayed, post->scope.windows[rank], contexts->list.items,
                           must_allocate(contexts->list.count, sizeof *self.times)};
    struct mailbox *box = &post->waits.boxes[rank];
    size_t window_count = replayed->shared_call_count / WINDOW_CALLS + 1;
    struct stream **windows = must_allocate(window_count, sizeof(struct stream *));
    for (size_t i = 0; i < window_count; i++)
        windows[i] = stream_new(&post->spool, sizeof(struct wait));
    for (size_t i = 0; i < box->letters.count; i++) {
        struct stream_reader reader = {.stream = box->letters.items[i].stream};
        for (const struct wait *wait; (wait = stream_read(&reader));) {
            if (wait->shared)
                *(struct wait *)stream_append(windows[wait->shared / WINDOW_CALLS]) = *wait;
            else if (wait->is_sum)
                charge_context(&self, wait->place, wait->pattern, wait->ticks);
            else
                charge(&self, wait->place, wait->pattern, wait->begin_ticks, wait->begin_ticks + wait->ticks);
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
    return self.times;
}
