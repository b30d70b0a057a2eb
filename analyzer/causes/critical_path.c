/* Walks back from the last record of the run, and at the end of each wait moves to the thread that ended it. */
#include "analyzer/causes/history.h"
#include "formats/base/must.h"

struct walker {
    struct inquiry *inquiry;
    uint32_t location;
    uint64_t now_ticks;
};

static void walk_on_thread(struct walker *self, uint64_t until_ticks) {
    const struct scope *scope = &self->inquiry->post->scope;
    struct history *history = &self->inquiry->histories[self->location];
    const struct thread_log *log = &self->inquiry->post->threads[self->location];
    struct rank_facts *rank = &self->inquiry->ranks[rank_of(self->inquiry, self->location)];
    struct span window = scope->windows[rank_of(self->inquiry, self->location)];
    struct span counted = {span_clamp(window, until_ticks), span_clamp(window, self->now_ticks)};
    self->now_ticks = until_ticks;
    if (counted.from_ticks >= counted.to_ticks)
        return;
    if (self->inquiry->critical_spans)
        *(struct critical_span *)stream_append(self->inquiry->critical_spans) =
            (struct critical_span){counted, self->location};
    if (!rank->critical_ticks)
        rank->critical_ticks = must_allocate(rank->context_count, sizeof *rank->critical_ticks);
    uint64_t begin_ticks = UINT64_MAX;
    for (uint64_t left = history_seek(history, log, counted.to_ticks); left > 0 && begin_ticks > counted.from_ticks;) {
        struct segment segment = history_segment(history, --left);
        begin_ticks = segment_begin_ticks(history, log, left);
        if (scope_has_stage(scope, rank->contexts[segment.context].stage))
            rank->critical_ticks[segment.context] += span_overlap(counted, begin_ticks, segment.end_ticks);
    }
}

/* Before its first record, a thread other than the main one had yet to be started by that. */
static void leave_young_thread(struct walker *self, uint64_t ticks) {
    uint32_t rank = rank_of(self->inquiry, self->location);
    uint64_t first_ticks = self->inquiry->post->threads[self->location].first_ticks;
    if (self->location == main_thread_of(self->inquiry, rank) || first_ticks < ticks ||
        !main_log_of(self->inquiry, rank))
        return;
    walk_on_thread(self, earlier(first_ticks, self->now_ticks));
    self->location = main_thread_of(self->inquiry, rank);
}

static void follow_group(struct walker *self, struct rewind *rewind) {
    uint64_t end_ticks = rewind->group.items[0].end_ticks;
    if (end_ticks > self->now_ticks)
        return;
    while (true) {
        leave_young_thread(self, end_ticks);
        uint32_t place = rewind->place_of_location[self->location];
        if (place == NONE || rewind->group.items[place].culprit == NONE)
            return;
        walk_on_thread(self, end_ticks);
        /* Each wait is followed once, in case clocks that disagree make a circle. */
        rewind->place_of_location[self->location] = NONE;
        self->location = rewind->group.items[place].culprit;
    }
}

void walk_critical_path(struct inquiry *inquiry) {
    struct walker self = {inquiry, NONE, 0};
    for (uint32_t rank = inquiry->first_rank; rank < inquiry->end_rank; rank++) {
        const struct thread_log *log = main_log_of(inquiry, rank);
        uint32_t location = main_thread_of(inquiry, rank);
        if (log && arrives_after(inquiry->post, log->last_ticks, location, self.now_ticks, self.location))
            self = (struct walker){inquiry, location, log->last_ticks};
    }
    if (self.location == NONE)
        return;
    struct rewind rewind = rewind_open(inquiry);
    while (rewind_next(&rewind))
        follow_group(&self, &rewind);
    rewind_close(&rewind);
    leave_young_thread(&self, 0);
    walk_on_thread(&self, 0);
}
