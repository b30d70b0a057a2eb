/* Takes a track's batches from its first record to its last, and hands each record to the part that it is for. */
#include "analyzer/replay/track.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/replay/observations.h"
#include "analyzer/replay/walker.h"

void walk_note(struct track *self, enum finding_kind kind, uint64_t count, const char *example, uint64_t ticks) {
    struct track_result *result = self->result;
    struct note *known = result->notes.items;
    while (known < result->notes.items + result->notes.count && known->kind != kind)
        known++;
    if (known < result->notes.items + result->notes.count)
        known->count += count;
    else if (count > 0)
        *MUST_ADD(&result->notes) = (struct note){ticks, count, kind, .example = example ? must_copy(example) : NULL};
}

void walk_note_unbalanced(struct track *self, enum finding_kind kind, uint32_t region, uint64_t ticks) {
    walk_note(self, kind, 1, name_of(self, region), self->real_ticks);
    for (size_t i = 0; i < self->replay->listeners.count; i++) {
        const struct listener *listener = &self->replay->listeners.items[i];
        if (listener->see_unbalanced)
            listener->see_unbalanced(listener->self, self->thread.track, kind, ticks, region);
    }
}

static void note_outcome(struct track *self, const struct record *record) {
    struct outcome *outcome = &self->result->outcome;
    if (record->kind == RECORD_PROGRAM_END)
        *outcome = (struct outcome){OUTCOME_EXITED, record->exit_status != EXIT_STATUS_UNKNOWN, record->exit_status};
    else if (record->code == CUT_KILLED)
        *outcome =
            (struct outcome){record->signal ? OUTCOME_SIGNAL : OUTCOME_KILLED, record->signal != 0, record->signal};
    else if (record->code == CUT_RUNNING)
        *outcome = (struct outcome){.kind = OUTCOME_RUNNING};
    else
        return;
    self->result->outcome_ticks = record->time_ticks;
}

void walk_note_fault(struct track *self, const struct record *record, uint64_t count) {
    const char *damage = self->cursor->damage.message;
    enum finding_kind kind = finding_of_fault(record);
    self->is_cut |= record->kind == RECORD_CUT;
    if (record->kind == RECORD_CUT)
        note_outcome(self, record);
    walk_note(self, kind, count, kind == FINDING_DAMAGED && damage[0] ? damage : NULL, record->time_ticks);
}

static void take_other_record(struct track *self, const struct record *record) {
    bool is_awaited = record->kind >= RECORD_AWAITS_RECV && record->kind <= RECORD_AWAITS_OTHER;
    if (record->kind == RECORD_COUNTER)
        walk_count_counter(self, record, span_holds(self->window, record->time_ticks));
    else if (is_thread_kind(record->kind))
        walk_add_thread_record(self, record);
    else if (record->kind == RECORD_FOLD)
        self->fold = *record;
    else if ((record_kinds[record->kind].fields & FIELD_FILE) && !self->polls.calls)
        walk_add_file_record(self, record);
    else if (is_awaited || (record_kinds[record->kind].fields && !self->polls.calls))
        walk_add_mpi_record(self, record, is_awaited);
    else if (record->kind == RECORD_POLLS && !is_in_mpi_call(self))
        self->polls = *record;
    else if (record->kind == RECORD_SETTING)
        walk_count_setting(self, record);
    else if (record->kind == RECORD_THROTTLED)
        walk_count_throttled(self, record);
    else if (record->kind == RECORD_FLUSH)
        self->result->flush_ticks += record->end_ticks - record->time_ticks;
    else if (is_fault(record))
        walk_note_fault(self, record, 1);
    else if (record->kind == RECORD_TALLY && record->code == TALLY_RESUMED)
        walk_expect_resumed(self, record);
    else if (record->kind == RECORD_PROGRAM_END)
        note_outcome(self, record);
}

static void replay_records(struct track *self, struct record *first, struct record *end) {
    bool may_be_plain = !self->has_allocations && end[-1].time_ticks < self->window.to_ticks;
    struct record at_end = *end;
    end->kind = RECORD_OTHER;
    for (const struct record *record = first; record < end && !self->failed; record++) {
        if (record->kind <= RECORD_LEAVE && may_be_plain && !self->is_in_call && !self->polls.calls &&
            !self->fold.calls && !self->file_call.depth && !self->knows_tasks &&
            self->resumed[0].kind != RECORD_TALLY && self->real_ticks >= self->window.from_ticks &&
            ((record = walk_plainly(self, record)) == end || self->failed))
            break;
        if (record->kind <= RECORD_LEAVE) {
            advance(self, record->time_ticks);
            if (record->kind == RECORD_ENTER)
                walk_enter(self, record->region, record->callers);
            else
                walk_leave(self, record->region);
        } else {
            take_other_record(self, record);
        }
    }
    *end = at_end;
}

/* The next of the main thread's changes, or NULL. */
static const struct stage_change *next_change(struct track *self) {
    struct reader *changes = &self->main_changes;
    return changes->slice.stream && changes->next < changes->slice.stream->count
               ? READ_AT(changes, struct stage_change, changes->next)
               : NULL;
}

static uint32_t stage_of(const struct stage_change *change) {
    return change->stage == NONE ? MAIN_STAGE : change->stage;
}

static void follow_stage(struct track *self, uint32_t stage, uint64_t ticks) {
    if (stage == self->followed_stage)
        return;
    self->followed_stage = stage;
    advance(self, later(ticks, self->real_ticks));
    walk_settle_petsc_time(self);
    self->frames.items[0].context = walk_find_context(self, CONTEXT_PLAIN, NONE, NONE, 0, stage);
    walk_place_frames(self, 1, false);
    walk_switch_context(self, top_frame(self)->context);
}

void walk_follow_through(struct track *self, struct span span) {
    /* The threads of a rank end their slices at about the same moments, and not at the very same. */
    enum { NEGLIGIBLE_PART = 100 };
    uint64_t negligible_ticks = (span.to_ticks - span.from_ticks) / NEGLIGIBLE_PART;
    uint64_t since_ticks = span.from_ticks;
    uint64_t unsure_ticks = 0;
    uint32_t stage = NONE;
    for (bool is_last = false; !is_last;) {
        const struct stage_change *change = next_change(self);
        is_last = !change || change->ticks >= span.to_ticks;
        uint64_t until_ticks = is_last ? span.to_ticks : later(change->ticks, since_ticks);
        if (until_ticks - since_ticks <= negligible_ticks)
            unsure_ticks += until_ticks - since_ticks;
        else
            stage = stage == NONE || stage == self->main_stage ? self->main_stage : self->vocabulary->several_stages;
        since_ticks = until_ticks;
        self->main_stage = is_last ? self->main_stage : stage_of(change);
        self->main_changes.next += !is_last;
    }
    if (stage != NONE || unsure_ticks > 0)
        follow_stage(self, unsure_ticks > 2 * negligible_ticks ? self->vocabulary->several_stages : stage,
                     span.from_ticks);
}

static void find_followed_stage(struct track *self, uint64_t time_ticks) {
    struct reader *changes = &self->main_changes;
    for (uint64_t end = changes->slice.stream ? changes->slice.stream->count : 0; changes->next < end;) {
        uint64_t middle = changes->next + (end - changes->next) / 2;
        const struct stage_change *change = READ_AT(changes, struct stage_change, middle);
        if (change->ticks > time_ticks) {
            end = middle;
        } else {
            self->followed_stage = self->main_stage = stage_of(change);
            changes->next = middle + 1;
        }
    }
}

static void begin(struct track *self, const struct record *first) {
    uint64_t ticks = first->time_ticks;
    *self->facts = (struct track_facts){.has_records = true,
                                        .first_ticks = ticks,
                                        .init_begin_ticks = ticks,
                                        .working = {ticks, UINT64_MAX},
                                        .creator = NONE,
                                        .blocker = BLOCKER_COUNT,
                                        .awaited = NONE};
    self->has_begun = self->result->has_records = true;
    /* Damage before the first record gives a cut with no time. */
    self->result->first_ticks = first->kind == RECORD_CUT ? UINT64_MAX : ticks;
    self->real_ticks = self->logged_ticks = ticks;
    self->now_ticks = self->stage_since_ticks = span_clamp(self->window, ticks);
    find_followed_stage(self, ticks);
    self->context = walk_find_context(self, CONTEXT_PLAIN, NONE, NONE, 0, self->followed_stage);
    walk_push_frame(self, self->context, NONE, true);
    *MUST_ADD(&self->stages) = (struct open_stage){.stage = NONE};
    if (self->is_thread && self->replay->needs.code)
        self->observing = observing_begin(self->replay, self->thread.track, ticks);
    self->observed_ticks = ticks;
}

/* Stops wherever a sample or a probe lies between two records. */
static void replay_observing(struct track *self, struct record *first, struct record *end) {
    while (self->observing && !self->failed && observing_due_ticks(self->observing) < end[-1].time_ticks) {
        struct record *next = first;
        for (struct record *high = end - 1; next < high;) {
            struct record *middle = next + (high - next) / 2;
            if (middle->time_ticks <= observing_due_ticks(self->observing))
                next = middle + 1;
            else
                high = middle;
        }
        if (next > first) {
            replay_records(self, first, next);
            if (self->result->contexts.sites.count > 0)
                observing_pass(self->observing, first, next);
            self->observed_ticks = next[-1].time_ticks;
        }
        observing_take(self->observing, (struct span){self->observed_ticks, next->time_ticks}, &self->result->contexts,
                       self->context, self->file_call.depth == self->frames.count && top_frame(self)->is_fold);
        first = next;
    }
    replay_records(self, first, end);
    if (self->observing && self->result->contexts.sites.count > 0)
        observing_pass(self->observing, first, end);
    self->observed_ticks = end[-1].time_ticks;
}

/* Where the main thread changes its stage at the time of a record, that comes first. */
static void replay_batch(struct track *self, struct record *records, size_t count) {
    struct simple_call calls[CURSOR_BATCH / 2];
    self->simple_calls = self->simple_end = calls;
    if (!self->has_begun)
        begin(self, records);
    self->last_ticks = records[count - 1].time_ticks;
    for (const struct stage_change *change; (change = next_change(self)) && change->ticks <= self->last_ticks;) {
        size_t before = 0;
        while (records[before].time_ticks < change->ticks)
            before++;
        if (before > 0)
            replay_observing(self, records, records + before);
        self->main_changes.next++;
        follow_stage(self, self->main_stage = stage_of(change), change->ticks);
        records += before;
        count -= before;
    }
    replay_observing(self, records, records + count);
    walk_pass_simple_calls(self);
    self->simple_calls = self->simple_end = NULL;
}

static bool is_tally(const struct record *record, enum tally_kind kind) {
    return record->kind == RECORD_TALLY && record->code == kind;
}

static void end_slice(struct track *self) {
    self->last_ticks = self->slice.items[self->slice.count - 1].time_ticks;
    walk_end_slice(self);
    follow_stage(self, self->main_stage, self->real_ticks);
}

/* A slice's first record is replayed too, which brings the samples and the main thread's stages up to its time. Damage
 * ends a slice early. */
static void replay_folded_batch(struct track *self, struct record *records, size_t count) {
    for (size_t at = 0; at < count && !self->failed;) {
        const struct record *record = &records[at];
        size_t first = at;
        if (self->slice.count == 0) {
            while (at < count && !is_tally(&records[at++], TALLY_SLICE)) {
            }
            replay_batch(self, records + first, at - first);
            if (is_tally(&records[at - 1], TALLY_SLICE))
                *MUST_ADD(&self->slice) = records[at - 1];
        } else if (record->kind == RECORD_GAP || record->kind == RECORD_CUT || is_tally(record, TALLY_SLICE)) {
            end_slice(self);
        } else {
            *MUST_ADD(&self->slice) = records[at++];
            if (is_tally(record, TALLY_SLICE_END))
                end_slice(self);
        }
    }
    if (count == 0 && self->slice.count > 0)
        end_slice(self);
}

struct track *track_open(struct replay *replay, uint32_t location, struct operations *operations,
                         struct track_result *result) {
    const struct definitions *definitions = replay->definitions;
    const struct needs *needs = &replay->needs;
    uint32_t rank = rank_of_track(replay, location);
    struct share tracks = tracks_of_rank(replay, rank);
    struct track_data *data = &replay->data[location];
    struct track *self = must_allocate(1, sizeof *self);
    self->replay = replay;
    self->vocabulary = replay->vocabulary;
    self->result = result;
    self->is_thread = definitions->locations.items[location].kind == LOCATION_THREAD;
    self->facts = self->is_thread ? &replay->tracks[location] : &result->device_facts;
    self->window = replay->scope.windows[rank];
    self->has_allocations = replay->vocabulary->extras->of_known[KNOWN_MALLOC_PEAK] != NONE;
    self->infers_polls = !definitions_are_spurs(definitions);
    self->is_folded = definitions->locations.items[location].folded.to_ticks > 0;
    self->operations = operations;
    self->callers_mask = needs->code ? UINT32_MAX : 0;
    self->thread.track = location;
    self->keeps_all_segments = self->is_thread && (needs->history || needs->counts);
    if (self->keeps_all_segments || (self->is_thread && needs->waits))
        self->segments = data->segments = stream_new(&replay->store, sizeof(struct segment));
    if (self->is_thread && (needs->changes || (location == tracks.first && tracks.end > tracks.first + 1)))
        data->changes = stream_new(&replay->store, sizeof(struct stage_change));
    if (self->is_thread && location != tracks.first)
        self->main_changes.slice.stream = replay->data[tracks.first].changes;
    self->cursor = replay->trace->open_cursor(replay->trace, location);
    return self;
}

bool track_advance(struct track *self, struct error *error) {
    struct record records[CURSOR_BATCH + 1];
    while (!self->has_ended && !self->failed && store_is_sound(&self->replay->store, error)) {
        size_t count = self->cursor->read(self->cursor, records);
        if (count == 0 && self->cursor->is_waiting)
            return true;
        tell_listeners(self->replay->listeners.items, self->replay->listeners.count, self->thread.track, self->cursor,
                       records, count);
        if (self->is_folded)
            replay_folded_batch(self, records, count);
        else if (count > 0)
            replay_batch(self, records, count);
        self->has_ended = count == 0;
        if (self->facts->call_count >= MAX_CALLS)
            self->failed = !FAIL(&self->error, "a thread has more than %u MPI calls, which is spur's limit", MAX_CALLS);
    }
    if (self->failed)
        error_set(error, "cannot analyse rank %" PRIu32 " of %s: %s", rank_of_track(self->replay, self->thread.track),
                  self->replay->trace->path, self->error.message);
    return self->has_ended && !self->failed;
}

/* A program may well exit while the threads of a pool wait for work, or while another thread than its main one reads.
 */
static bool may_stay_open(const struct track *self, uint32_t region) {
    enum activity activity = meaning_of(self, region)->activity;
    bool is_main =
        self->thread.track == tracks_of_rank(self->replay, rank_of_track(self->replay, self->thread.track)).first;
    return meaning_of(self, region)->event == self->vocabulary->pause_event ||
           (!self->is_cut && (activity_is_of_threads(activity) || (activity == ACTIVITY_IO && !is_main)));
}

static void note_ending(struct track *self, bool is_idle) {
    struct track_facts *facts = self->facts;
    facts->since_ticks = self->real_ticks;
    advance(self, later(self->last_ticks, self->real_ticks));
    facts->context = self->context;
    facts->file = self->file_call.depth > 0 ? self->file_call.file : UNKNOWN_FILE;
    if (is_in_mpi_call(self)) {
        struct mpi_call *call = &self->entries.items[0].call;
        call->never_returns = true;
        facts->state = THREAD_IN_MPI;
        facts->since_ticks = call->call.begin_ticks;
        facts->awaits_any = call->role == CALL_WAIT_ANY;
    } else if (self->is_in_call) {
        facts->state = self->is_cut ? THREAD_WAITING : THREAD_ENDED;
        facts->since_ticks = self->threads.call.begin_ticks;
    } else if (self->file_call.depth > 0) {
        facts->state = may_stay_open(self, top_frame(self)->region) ? THREAD_ENDED : THREAD_IN_IO;
    } else if ((self->is_cut && !is_idle) || self->frames.count > 1) {
        facts->state = self->was_polling ? THREAD_POLLING : THREAD_COMPUTING;
    } else {
        facts->state = THREAD_ENDED;
    }
    facts->frame = !self->observing || facts->state == THREAD_ENDED ? NONE
                   : facts->state == THREAD_COMPUTING
                       ? observing_last_frame(self->observing, facts->since_ticks, self->last_ticks)
                       : observing_last_call(self->observing);
}

static void add_up_times(struct track *self) {
    struct track_times *times = &self->facts->times;
    for (uint32_t i = 0; i < self->result->contexts.list.count; i++) {
        const struct context *context = context_at(self, i);
        if (context->sort == CONTEXT_OVERLAP ||
            (context->parent != NONE && meaning_of(self, context->region)->event == self->vocabulary->pause_event))
            continue;
        times->compute_ticks += context->activity == ACTIVITY_COMPUTE ? context->self_ticks : 0;
        times->mpi_ticks += context->activity == ACTIVITY_COMM ? context->self_ticks : 0;
        times->start_up_ticks += context->activity == ACTIVITY_MPI_OTHER ? context->self_ticks : 0;
        times->runtime_ticks += activity_is_of_runtime(context->activity) ? context->self_ticks : 0;
    }
}

static void close_frames(struct track *self) {
    struct track_facts *facts = self->facts;
    bool is_idle = walk_end_teams(self);
    self->has_ended = true;
    note_ending(self, is_idle);
    while (self->frames.count > 1) {
        const struct frame *frame = top_frame(self);
        bool is_as_meant = may_stay_open(self, frame->region);
        self->result->has_aborted |= meaning_of(self, frame->region)->role == CALL_ABORT;
        if (!is_as_meant)
            walk_note_unbalanced(self, FINDING_NEVER_LEFT, frame->region, frame->begin_ticks);
        context_at(self, frame->home)->unfinished +=
            !is_as_meant && walk_is_in_window(self, frame) && self->now_ticks == self->real_ticks;
        walk_close_frame(self, self->frames.count - 1);
    }
    walk_end_thread(self);
    self->polls.calls = 0;
    walk_settle_petsc_time(self);
    walk_count_instance(self, self->frames.items);
    if (self->keeps_all_segments)
        walk_log_current(self, self->real_ticks);
    facts->last_ticks = self->real_ticks;
    facts->working.to_ticks = later(earlier(facts->working.to_ticks, facts->last_ticks), facts->working.from_ticks);
    self->result->last_ticks = self->last_ticks;
    add_up_times(self);
    for (size_t i = 0; i < self->result->contexts.list.count; i++)
        facts->calls_mpi |= activity_is_mpi(context_at(self, (uint32_t)i)->activity);
}

void track_close(struct track *self) {
    if (!self)
        return;
    if (self->has_begun && !self->failed)
        close_frames(self);
    observing_end(self->observing, self->failed ? NULL : &self->result->contexts);
    if (self->operations)
        operations_end(self->operations);
    struct track_data *data = &self->replay->data[self->thread.track];
    stream_finish(data->segments);
    stream_finish(data->changes);
    stream_finish(data->thread_events);
    stream_finish(self->result->entries);
    self->cursor->close(self->cursor);
    reader_close(&self->main_changes);
    map_free(&self->overlap_counts);
    map_free(&self->file_call.modes);
    map_free(&self->file_call.sibling_counts);
    free(self->file_call.parts.items);
    free(self->slice.items);
    void *all[] = {self->frames.items,  self->overlaps.items, self->stages.items,        self->totals,
                   self->entries.items, self->folds.items,    self->threads.teams.items, self};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
}
