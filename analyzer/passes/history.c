/* The start and the end of a track's history, and what is rare in between: stages, checkpoints, cuts and polls. */
#include "analyzer/passes/history.h"

#include <string.h>

#include "analyzer/replay/observations.h"
#include "formats/base/must.h"

static void settle(struct charger *self) {
    const uint64_t *open = self->open_ticks;
    uint64_t useful_ticks = outside_mpi(open);
    if (self->is_working && self->is_main) {
        self->times->elapsed_ticks +=
            useful_ticks + open[ACTIVITY_COMM] + open[ACTIVITY_MPI_OTHER] + open[HISTORY_MPI_WAIT];
        self->times->useful_ticks += useful_ticks;
    }
    if (self->is_working) {
        self->times->computing_ticks += open[ACTIVITY_COMPUTE] + in_io(open);
        self->times->io_ticks += in_io(open);
        self->times->barrier_ticks += open[HISTORY_BARRIER_WAIT];
        self->times->runtime_ticks += open[ACTIVITY_THREADS] + open[ACTIVITY_IDLE] + open[HISTORY_LOCK_WAIT];
        self->compute_ticks += useful_ticks;
    }
    if (self->is_selected) {
        self->work_ticks += useful_ticks + open[ACTIVITY_COMM];
        self->mpi_wait_ticks += open[HISTORY_MPI_WAIT];
        self->thread_wait_ticks += thread_waits(open);
    }
    memset(self->open_ticks, 0, sizeof self->open_ticks);
}

/* For the time from then on. */
static void find_edge(struct charger *self, uint64_t ticks) {
    const struct scope *scope = &self->replay->scope;
    const uint64_t edges[] = {self->window.to_ticks, self->working.to_ticks, self->working.from_ticks,
                              self->window.from_ticks};
    self->edge_ticks = UINT64_MAX;
    for (size_t i = 0; i < LENGTH(edges); i++)
        self->edge_ticks = edges[i] > ticks ? edges[i] : self->edge_ticks;
    self->is_working = span_holds(self->working, ticks);
    self->is_selected = span_holds(self->window, ticks) && scope->ranks[rank_of_track(self->replay, self->track)] &&
                        scope_has_stage(scope, self->stage);
}

void history_change_stage(struct charger *self, uint32_t stage) {
    uint64_t real_ticks = span_clamp(self->working, self->now_ticks);
    settle(self);
    add_computing(self, ACTION_COMPUTE);
    add_action(self, real_ticks, ACTION_STAGE, self->is_main ? self->stage : NONE);
    self->ordered_stretches |= (uint64_t)1 << self->next_cut;
    self->stage = stage;
    find_edge(self, self->now_ticks);
    if (stage == NONE || !(self->is_main || self->has_threads))
        return;
    uint32_t place =
        MUST_FIND_OR_ADD(&self->stage_places, stage, &self->result.stages, (struct stage_times){.stage = stage});
    self->times = &self->result.stages.items[place];
    self->times->instant_ticks -= self->is_main ? real_ticks : 0;
}

void history_add_checkpoint(struct charger *self) {
    struct stream *rows = self->history.streams[CHECKPOINTS];
    *STREAM_ADD(rows, struct checkpoint_row) = (struct checkpoint_row){self->now_ticks, 0};
    for (const struct meaning *meaning = self->meanings; meaning < self->meanings + self->context_count; meaning++)
        *STREAM_ADD(rows, struct checkpoint_row) =
            (struct checkpoint_row){meaning->busy_ticks, meaning->tag >> SEGMENT_FLAG_BITS};
    self->next_checkpoint += checkpoint_segments(self->context_count);
}

void history_add_slowly(struct charger *self, struct meaning *meaning, uint64_t ticks, uint32_t wait) {
    uint32_t tag = tag_of(meaning, wait);
    uint64_t end_ticks = self->now_ticks + ticks;
    if (meaning->stage != self->stage)
        history_change_stage(self, meaning->stage);
    uint64_t at_ticks = self->now_ticks;
    for (; self->edge_ticks <= end_ticks && self->edge_ticks != UINT64_MAX; find_edge(self, at_ticks)) {
        self->open_ticks[tag & HISTORY_ACTIVITY] += self->edge_ticks - at_ticks;
        at_ticks = self->edge_ticks;
        settle(self);
    }
    self->open_ticks[tag & HISTORY_ACTIVITY] += end_ticks - at_ticks;
    if (ticks >> 32)
        put_segment(self, meaning, (struct segment){(uint32_t)(ticks >> 32), tag | SEGMENT_LONG}, ticks >> 32 << 32,
                    wait);
    put_segment(self, meaning, (struct segment){(uint32_t)ticks, tag}, (uint32_t)ticks, wait);
}

void history_add_position(struct charger *self, uint64_t actions, uint32_t call, bool has_waited) {
    struct position position = {self->now_ticks, self->waited_ticks, .call = call, (uint32_t)self->context_count,
                                has_waited};
    for (int which = 0; which < OBSERVATIONS; which++)
        position.rows[which] = which == ACTIONS ? actions : self->history.streams[which]->count;
    *STREAM_ADD(self->history.streams[POSITIONS], struct position) = position;
}

uint32_t history_kind_of_wait(const struct charger *self, struct call_segments call, uint32_t pattern) {
    if (activity_is_mpi(self->meanings[call.first->context].tag & HISTORY_ACTIVITY))
        return HISTORY_MPI_WAIT;
    if (pattern == PATTERN_THREAD_BARRIER || self->meanings[call.first->context].is_task_wait)
        return HISTORY_BARRIER_WAIT;
    return pattern == IDLE_PATTERN   ? HISTORY_NO_WORK
           : pattern == PATTERN_LOCK ? HISTORY_LOCK_WAIT
                                     : HISTORY_THREAD_WAIT;
}

struct polling history_end_polling(struct charger *self, const struct meaning *call, uint32_t first, bool waits) {
    bool is_for_file = call && (call->tag & HISTORY_ACTIVITY) == ACTIVITY_MPI_IO &&
                       polling_is_from(&self->polling, call->region, call->callers);
    if (call && first == NONE && !is_for_file)
        return (struct polling){0};
    const struct dependency *cause = NULL;
    for (uint32_t at = first; at != NONE; at = self->dependencies.items[at].next) {
        const struct dependency *each = &self->dependencies.items[at].dependency;
        if (each->pattern == PATTERN_POLLING && each->ticks > self->polling.begin_ticks &&
            (!cause || arrives_after(self->replay, each->ticks, each->culprit, cause->ticks, cause->culprit)))
            cause = each;
    }
    struct polling polls = self->polling;
    self->polling = (struct polling){0};
    if (cause && waits)
        return polls;
    polling_end(&polls, self->history.streams[WAITS], cause ? cause->ticks : polls.end_ticks,
                cause && cause->culprit != self->track ? cause->culprit : NONE,
                is_for_file ? call->tag >> SEGMENT_FLAG_BITS : NONE);
    return (struct polling){0};
}

/* Its creator was all that could go on before it began. A worker of the main thread's team was idle until then. */
static void add_start(struct charger *self) {
    const struct replay *replay = self->replay;
    const struct track_facts *facts = &replay->tracks[self->track];
    uint32_t rank = rank_of_track(replay, self->track);
    uint32_t main = main_track_of(replay, rank);
    uint32_t creator = facts->creator != NONE && replay->tracks[facts->creator].has_records ? facts->creator : main;
    bool was_idle = facts->is_worker && main != NONE && creator == main &&
                    ++self->early_workers < replay->ranks[rank].working_threads;
    *STREAM_ADD(self->history.streams[WAITS], struct wait) = (struct wait){
        was_idle ? earlier(replay->tracks[main].working.from_ticks, self->now_ticks) : self->now_ticks, self->now_ticks,
        .is_idle = true, .lacks_work = true, .culprit = creator == self->track ? NONE : creator};
}

void history_begin(struct charger *self) {
    static const size_t row_bytes[] = {sizeof(struct segment), sizeof(struct checkpoint_row),
                                       sizeof(struct wait),    sizeof(struct collective_end),
                                       sizeof(struct action),  sizeof(struct history_observation),
                                       sizeof(struct position)};
    for (int which = 0; which < HISTORY_STREAM_COUNT; which++)
        self->history.streams[which] = stream_new(&self->replay->store, row_bytes[which]);
    self->next_checkpoint = checkpoint_segments(self->context_count);
    self->waited_ticks = self->compute_ticks = self->acted_ticks = 0;
    self->work_ticks = self->mpi_wait_ticks = self->thread_wait_ticks = 0;
    self->next_cut = 0;
    self->working = working_span(self->replay, self->track);
    self->stage = NONE;
    self->times = &self->unused_times;
    find_edge(self, self->now_ticks);
    history_add_position(self, 0, 0, false);
    if (self->has_threads && !self->is_main)
        add_start(self);
}

/* A wait lies at the start of its call, and a probe there stands for the rest. */
static void add_observations(struct charger *self) {
    const struct code *code = self->replay->vocabulary->code;
    struct observations all = {code, .rows.slice = stream_finish(self->replay->data[self->track].observations)};
    struct reader waits = {.slice = stream_finish(self->history.streams[WAITS])};
    for (struct observation each; observations_next(&all, &each);) {
        struct span span = each.span;
        while (reader_has_more(&waits) && READ_AT(&waits, struct wait, waits.next)->end_ticks <= span.from_ticks)
            waits.next++;
        const struct wait *wait =
            each.is_in_call && reader_has_more(&waits) ? READ_AT(&waits, struct wait, waits.next) : NULL;
        uint64_t ticks = span.to_ticks - span.from_ticks;
        uint64_t waited_ticks = wait ? span_overlap(span, wait->begin_ticks, wait->end_ticks) : 0;
        uint32_t tag = self->meanings[each.context].tag;
        bool is_sample = each.place != NONE;
        if (is_sample || waited_ticks < ticks)
            *STREAM_ADD(self->history.streams[OBSERVATIONS], struct history_observation) = (struct history_observation){
                is_sample ? span.from_ticks : span.to_ticks - 1,
                (float)each.weight_ticks * (is_sample ? 1 : (float)(ticks - waited_ticks) / (float)ticks),
                tag >> SEGMENT_FLAG_BITS,
                each.frame,
                is_sample ? code_user(code, code->contexts[each.place].frame) : NONE,
                is_sample,
                each.weight_ticks == ticks,
                (tag & HISTORY_IN_STAGE) != 0};
    }
    reader_close(&waits);
    observations_close(&all);
}

void history_end(struct charger *self) {
    uint32_t cut_count = self->waiting->linking->cut_count;
    bool is_linked = track_is_linked(&self->replay->tracks[self->track]);
    if (self->polling.ticks > 0)
        history_end_polling(self, NULL, NONE, false);
    history_change_stage(self, NONE);
    if (self->is_main) {
        add_action(self, 0, ACTION_END, 0);
        self->result.main_work_ticks = self->work_ticks;
        self->result.main_wait_ticks = self->mpi_wait_ticks;
    }
    for (; self->next_cut <= cut_count; self->next_cut++) {
        self->spoilt_cuts |= (uint64_t)(is_linked && self->next_cut < cut_count) << self->next_cut;
        history_add_position(self, self->history.streams[ACTIONS]->count, self->call, false);
    }
    add_observations(self);
    for (int which = 0; which < HISTORY_STREAM_COUNT; which++)
        stream_finish(self->history.streams[which]);
    self->waiting->histories[self->track] = self->history;
    self->history = (struct history){0};
}
