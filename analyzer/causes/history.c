/* Links come from many matchers in no order, so they are first sorted into windows of slots that fit in memory. Then
 * one pass over a thread's segments and calls writes all its streams. */
#include "analyzer/causes/history.h"

#include <stdlib.h>
#include <string.h>

#include "analyzer/exchange/loans.h"

enum { WINDOW_SLOTS = 1 << 14, MIN_CHECKPOINT_SEGMENTS = 256 };

struct slot_windows {
    struct stream **streams; /* NULL where there are no links */
    size_t count;
};

struct builder {
    struct post *post;
    const struct contexts *contexts;
    uint32_t location;
    bool is_selected;
    struct history *history;

    struct slot_windows windows;
    struct link *links; /* of the current window */
    size_t window_slots;
    struct span window; /* of time */
    uint64_t slot;

    struct stream_reader source;
    struct segment segment; /* of the source: the one in which `now_ticks` lies */
    uint64_t now_ticks;
    uint64_t *busy_ticks; /* by context */
    uint64_t waited_ticks, selected_ticks;
    uint64_t compute_ticks; /* since the last step */
    struct map stage_places;
    uint32_t stage, stage_place;
};

const struct thread_log *main_log_of(const struct inquiry *inquiry, uint32_t rank) {
    const struct thread_log *log = &inquiry->post->threads[main_thread_of(inquiry, rank)];
    return inquiry->post->definitions->ranks.items[rank].location_count > 0 && log->has_records ? log : NULL;
}

static void add_step(struct builder *self, enum step_kind kind, uint64_t real_ticks) {
    *(struct instant_step *)stream_append(self->history->steps) = (struct instant_step){
        .compute_ticks = self->compute_ticks, span_clamp(self->history->working, real_ticks), kind, self->stage_place};
    self->compute_ticks = 0;
}

static void enter_stage(struct builder *self, uint32_t stage) {
    struct history *history = self->history;
    self->stage = stage;
    self->stage_place = map_get(&self->stage_places, stage);
    if (self->stage_place == NONE) {
        self->stage_place = (uint32_t)history->stages.count;
        must_succeed(map_put(&self->stage_places, stage, self->stage_place));
        *MUST_ADD(&history->stages) = (struct stage_times){.stage = stage};
    }
    add_step(self, STEP_STAGE, self->now_ticks);
}

static void add_checkpoint(struct builder *self) {
    *MUST_ADD(&self->history->checkpoint_ticks) = self->now_ticks;
    for (size_t i = 0; i < self->contexts->list.count; i++)
        *(uint64_t *)stream_append(self->history->totals) = self->busy_ticks[i];
}

static inline void add_segment(struct builder *self, struct segment segment) {
    struct history *history = self->history;
    const struct context *context = &self->contexts->list.items[segment.context];
    struct stage_times *times = &history->stages.items[self->stage_place];
    uint64_t working_ticks = span_overlap(history->working, self->now_ticks, segment.end_ticks);
    times->elapsed_ticks += working_ticks;
    if (context->activity == ACTIVITY_COMPUTE) {
        times->useful_ticks += working_ticks;
        self->compute_ticks += working_ticks;
    }
    uint64_t selected_ticks = self->is_selected && scope_has_stage(&self->post->scope, self->stage)
                                  ? span_overlap(self->window, self->now_ticks, segment.end_ticks)
                                  : 0;
    if (segment.is_wait) {
        self->selected_ticks += selected_ticks;
        history->selected_wait_ticks += selected_ticks;
    } else {
        self->busy_ticks[segment.context] += segment.end_ticks - self->now_ticks;
        history->selected_work_ticks += context->activity == ACTIVITY_MPI_OTHER ? 0 : selected_ticks;
    }
    *(struct segment *)stream_append(history->segments) = segment;
    self->now_ticks = segment.end_ticks;
    if (history->segments->count == (history->checkpoint_ticks.count + 1) * history->checkpoint_segments)
        add_checkpoint(self);
}

/* Makes `segment` the one that goes on from now, and goes into its stage. False at the end. */
static inline bool look_ahead(struct builder *self) {
    if (self->segment.end_ticks > self->now_ticks)
        return true;
    const struct segment *next = stream_read(&self->source);
    if (!next || next->end_ticks <= self->now_ticks)
        return false;
    self->segment = *next;
    if (self->contexts->list.items[next->context].current_stage != self->stage)
        enter_stage(self, self->contexts->list.items[next->context].current_stage);
    return true;
}

static void copy_until(struct builder *self, uint64_t until_ticks, bool is_wait) {
    while (self->now_ticks < until_ticks && look_ahead(self))
        add_segment(self,
                    (struct segment){earlier(self->segment.end_ticks, until_ticks), self->segment.context, is_wait});
}

static void load_links(struct builder *self, size_t window) {
    for (size_t i = 0; i < self->window_slots; i++)
        self->links[i] = (struct link){.culprit = NONE, .need = NO_NEED, .sequence = NONE};
    struct stream *stream = window < self->windows.count ? self->windows.streams[window] : NULL;
    if (!stream)
        return;
    stream_finish(stream);
    struct stream_reader reader = {.stream = stream};
    for (const struct link *link; (link = stream_read(&reader));)
        if (link->slot > 0)
            self->links[(link->slot - 1) % WINDOW_SLOTS] = *link;
    stream_reader_close(&reader);
    stream_free(stream);
    self->windows.streams[window] = NULL;
}

static const struct link *next_link(struct builder *self) {
    if (self->slot % WINDOW_SLOTS == 0)
        load_links(self, self->slot / WINDOW_SLOTS);
    return &self->links[self->slot++ % WINDOW_SLOTS];
}

static void add_call(struct builder *self, struct logged_call call) {
    struct history *history = self->history;
    copy_until(self, call.begin_ticks, false);
    /* A stage may begin with the call. */
    if (call.end_ticks > call.begin_ticks)
        look_ahead(self);
    add_step(self, STEP_CALL, call.begin_ticks);
    bool is_replayed = call.end_ticks > history->working.from_ticks && call.begin_ticks < history->working.to_ticks;
    struct episode episode = {call.begin_ticks, 0, 0, self->location, NONE, .met_before = history->partings->count};
    struct parting parting = {.ticks = call.end_ticks, .sequence = NONE};
    for (uint64_t i = 0; i < call.slot_count; i++) {
        const struct link *link = next_link(self);
        if (arrives_after(self->post, link->until_ticks, link->culprit, episode.end_ticks, episode.culprit)) {
            episode.end_ticks = link->until_ticks;
            episode.culprit = link->culprit;
        }
        if (link->need.actor != NONE && is_replayed)
            *(struct instant_step *)stream_append(history->steps) = (struct instant_step){
                .need = link->need, span_clamp(history->working, call.end_ticks), STEP_NEED, NONE};
        if (link->sequence != NONE)
            parting = (struct parting){call.end_ticks, 0, link->sequence, link->ordinal};
    }
    episode.end_ticks = earlier(episode.end_ticks, call.end_ticks);
    if (episode.end_ticks > call.begin_ticks) {
        self->selected_ticks = 0;
        copy_until(self, episode.end_ticks, true);
        self->waited_ticks += episode.end_ticks - call.begin_ticks;
        episode.selected_ticks = self->selected_ticks;
        episode.culprit = episode.culprit == self->location ? NONE : episode.culprit;
        episode.is_in_meeting = parting.sequence != NONE;
        *(struct episode *)stream_append(history->episodes) = episode;
    }
    parting.waited_ticks = self->waited_ticks;
    if (parting.sequence != NONE)
        *(struct parting *)stream_append(history->partings) = parting;
}

static void build_history(struct builder *self) {
    struct spool *spool = &self->post->spool;
    struct thread_log *log = &self->post->threads[self->location];
    struct history *history = self->history;
    struct span window = self->window;
    *history = (struct history){
        .segments = stream_new(spool, sizeof(struct segment)),
        .checkpoint_segments = later(MIN_CHECKPOINT_SEGMENTS, 2 * self->contexts->list.count),
        .totals = stream_new(spool, sizeof(uint64_t)),
        .episodes = stream_new(spool, sizeof(struct episode)),
        .partings = stream_new(spool, sizeof(struct parting)),
        .steps = stream_new(spool, sizeof(struct instant_step)),
        .working = {span_clamp(window, log->working.from_ticks), span_clamp(window, log->working.to_ticks)}};
    history->cursor.stream = history->segments;
    self->window_slots = earlier(log->slot_count, WINDOW_SLOTS);
    self->links = must_allocate(self->window_slots, sizeof *self->links);
    self->busy_ticks = must_allocate(self->contexts->list.count, sizeof *self->busy_ticks);
    self->source.stream = log->segments;
    self->now_ticks = log->first_ticks;
    self->stage = self->stage_place = NONE;

    struct stream_reader calls = {.stream = log->calls};
    for (const struct logged_call *call; (call = stream_read(&calls));)
        add_call(self, *call);
    copy_until(self, UINT64_MAX, false);
    self->stage_place = NONE;
    add_step(self, STEP_STAGE, self->now_ticks);

    struct stream *written[] = {history->segments, history->totals, history->episodes, history->partings,
                                history->steps};
    for (size_t i = 0; i < LENGTH(written); i++)
        stream_finish(written[i]);
    history->position = history->segments->count;
    stream_reader_close(&calls);
    stream_reader_close(&self->source);
    stream_free(log->segments);
    stream_free(log->calls);
    log->segments = log->calls = NULL;
    map_free(&self->stage_places);
    free(self->links);
    free(self->busy_ticks);
}

static struct slot_windows *sort_links(struct post *post, uint32_t rank) {
    const struct rank *process = &post->definitions->ranks.items[rank];
    struct slot_windows *threads = must_allocate(process->location_count, sizeof *threads);
    for (uint32_t i = 0; i < process->location_count; i++) {
        threads[i].count = post->threads[process->first_location + i].slot_count / WINDOW_SLOTS + 1;
        threads[i].streams = must_allocate(threads[i].count, sizeof(struct stream *));
    }
    struct mailbox *box = &post->links.boxes[rank];
    for (size_t i = 0; i < box->letters.count; i++) {
        struct stream_reader reader = {.stream = box->letters.items[i].stream};
        for (const struct link *link; (link = stream_read(&reader));) {
            /* After a failure of the spool, links are all zeroes. */
            if (link->slot == 0)
                continue;
            struct stream **window =
                &threads[link->location - process->first_location].streams[(link->slot - 1) / WINDOW_SLOTS];
            *window = *window ? *window : stream_new(&post->spool, sizeof *link);
            *(struct link *)stream_append(*window) = *link;
        }
        stream_reader_close(&reader);
        stream_free(box->letters.items[i].stream);
        box->letters.items[i].stream = NULL;
    }
    mailbox_empty(box);
    return threads;
}

void histories_build(struct inquiry *inquiry, uint32_t rank, const struct contexts *contexts) {
    struct post *post = inquiry->post;
    const struct rank *process = &post->definitions->ranks.items[rank];
    struct slot_windows *windows = sort_links(post, rank);
    for (uint32_t i = 0; i < process->location_count; i++) {
        uint32_t location = process->first_location + i;
        if (post->threads[location].has_records)
            build_history(&(struct builder){post, contexts, location, post->scope.ranks[rank],
                                            &inquiry->histories[location], .windows = windows[i],
                                            .window = post->scope.windows[rank]});
        for (size_t k = 0; k < windows[i].count; k++)
            stream_free(windows[i].streams[k]);
        free(windows[i].streams);
    }
    free(windows);
}

uint64_t history_seek(struct history *history, const struct thread_log *log, uint64_t ticks) {
    while (history->position > 0 && segment_begin_ticks(history, log, history->position - 1) >= ticks)
        history->position--;
    while (history->position < history->segments->count && segment_begin_ticks(history, log, history->position) < ticks)
        history->position++;
    return history->position;
}

void history_lend(struct history *history, struct spool *spool, struct wire *wire) {
    WIRE(wire, *history);
    WIRE_VECTOR(wire, history->checkpoint_ticks);
    WIRE_VECTOR(wire, history->stages);
    struct stream **all[] = {&history->segments, &history->totals, &history->episodes, &history->partings,
                             &history->steps};
    for (size_t i = 0; i < LENGTH(all); i++)
        wire_loan(wire, spool, all[i]);
    history->cursor = (struct stream_cursor){.stream = history->segments};
}

void history_free(struct history *history) {
    stream_cursor_release(&history->cursor);
    struct stream *all[] = {history->segments, history->totals, history->episodes, history->partings, history->steps};
    for (size_t i = 0; i < LENGTH(all); i++)
        stream_free(all[i]);
    free(history->checkpoint_ticks.items);
    free(history->stages.items);
}
