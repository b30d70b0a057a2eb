/* Adds a slice of totals (formats/model/tallies.h) to the track's contexts. Its paths hang under the context that was
 * current when it began, and leave the frames as they were. Its length is known only at its end, so its records wait
 * until then. */
#include <stdlib.h>
#include <string.h>

#include "analyzer/replay/observations.h"
#include "analyzer/replay/prorating.h"
#include "analyzer/replay/walker.h"

struct slice_walk {
    struct track *track;
    struct span span;
    struct slice_part portion;
    struct slice_part scale; /* from the thread's own ticks to the trace's */
    VECTOR(uint32_t) path;   /* of contexts. The first was current before */
    size_t stage_depth;      /* the length of that where the outermost of the slice's stages is, or 0 */
    uint64_t passed_ticks;
    struct tag_sums repeats;
    uint32_t file;
    uint32_t stage; /* in which all its time has been so far; NONE before it has any */
    struct slice_figures figures;
};

static uint32_t current(const struct slice_walk *self) {
    return self->path.items[self->path.count - 1];
}

/* The current context, and then those that overlap it. */
static uint32_t target(const struct slice_walk *self, size_t i) {
    return i == 0 ? current(self) : self->track->overlaps.items[i - 1];
}

static uint64_t counted(const struct slice_walk *self, uint64_t amount) {
    return prorated(self->portion, amount);
}

/* A send that is cancelled is taken back in a later slice, whose sums may then lie below 0. */
static uint64_t counted_with_sign(const struct slice_walk *self, uint64_t amount) {
    return amount > INT64_MAX ? 0 - counted(self, 0 - amount) : counted(self, amount);
}

static uint64_t counted_ticks(const struct slice_walk *self, uint64_t own_ticks) {
    return counted(self, prorated(self->scale, own_ticks));
}

static void pass_time(struct slice_walk *self, uint64_t until_ticks) {
    struct track *track = self->track;
    const struct context *own = context_at(track, current(self));
    uint64_t all_ticks = until_ticks - self->passed_ticks;
    uint64_t ticks =
        counted(self, until_ticks - self->span.from_ticks) - counted(self, self->passed_ticks - self->span.from_ticks);
    self->passed_ticks = until_ticks;
    if (all_ticks == 0)
        return;
    self->stage = self->stage == NONE || self->stage == own->current_stage ? own->current_stage
                                                                           : track->vocabulary->several_stages;
    self->figures.compute_ticks += own->activity == ACTIVITY_COMPUTE ? all_ticks : 0;
    self->figures.io_ticks += activity_is_io(own->activity) ? all_ticks : 0;
    track->stage_since_ticks += self->stage_depth > 0 ? ticks : 0;
    for (size_t i = 0; i <= track->overlaps.count; i++) {
        context_at(track, target(self, i))->self_ticks += ticks;
        context_at(track, target(self, i))->folded_ticks += ticks;
    }
    uint64_t moved_ticks = earlier(track->moved_ticks, ticks);
    context_at(track, current(self))->self_ticks -= moved_ticks;
    context_at(track, current(self))->folded_ticks -= moved_ticks;
    track->moved_ticks = 0;
    walk_add_petsc_time(track, ticks);
}

/* Counters and settings go to the track's current context. */
static void enter_path(struct slice_walk *self, const struct record *record) {
    struct track *track = self->track;
    track->context = walk_find_context(track, CONTEXT_PLAIN, current(self), record->region, record->callers,
                                       context_at(track, current(self))->current_stage);
    *MUST_ADD(&self->path) = track->context;
    if (self->stage_depth == 0 && meaning_of(track, record->region)->stage != NONE)
        self->stage_depth = self->path.count;
    if (self->path.count + track->frames.count > 2 * (size_t)MAX_DEPTH)
        track->failed = !FAIL(&track->error, "more than %d events are open at once", MAX_DEPTH);
}

static void leave_path(struct slice_walk *self) {
    self->stage_depth = self->stage_depth == self->path.count ? 0 : self->stage_depth;
    self->path.count -= self->path.count > 1;
    self->track->context = current(self);
}

/* Whoever waits in MPI_Finalize must know that this rank has been there. */
static void note_init_or_finalize(struct slice_walk *self, enum call_role role) {
    struct track_facts *facts = self->track->facts;
    if (role == CALL_FINALIZE) {
        facts->working.to_ticks = earlier(facts->working.to_ticks, self->span.to_ticks);
        walk_add_repeated(self->track, &(struct record){self->passed_ticks, .kind = RECORD_COLLECTIVE},
                          (struct tag_sums){.count = 1});
    } else if (role == CALL_INIT && !facts->has_init) {
        facts->has_init = true;
        facts->init_begin_ticks = facts->working.from_ticks = self->span.from_ticks;
    }
}

static void add_instances(struct slice_walk *self, const struct record *tally) {
    struct context *context = context_at(self->track, current(self));
    struct moments *moments = tally->detail == 0 ? &context->whole : context->exclusive;
    if (tally->code == TALLY_INSTANCES && tally->detail == 0) {
        context->calls += counted(self, tally->bytes);
        self->figures.calls += tally->bytes;
        if (context->parent != NONE && !activity_is_mpi(context_at(self->track, context->parent)->activity))
            note_init_or_finalize(self, context->role);
    }
    if (!moments || self->portion.part == 0)
        return;
    if (tally->code == TALLY_INSTANCES) {
        moments->ticks += counted_ticks(self, tally->bytes_received);
    } else if (tally->code == TALLY_SQUARES) {
        uint128 squares = (uint128)tally->bytes_received << 64 | tally->bytes;
        long double scale = (long double)self->scale.part / (long double)self->scale.whole;
        long double factor = scale * scale * share_of_part(self->portion);
        moments->squared_ticks += factor == 1 ? squares : (uint128)((long double)squares * factor);
        moments->squared_flops += double_of_bits(tally->count) * share_of_part(self->portion);
    } else {
        uint64_t began_ticks = self->span.to_ticks - earlier(prorated(self->scale, tally->count), self->span.to_ticks);
        spread_add_fold(&moments->spread, prorated(self->scale, tally->bytes),
                        prorated(self->scale, tally->bytes_received),
                        (struct instant){span_clamp(self->track->window, began_ticks), self->track->thread.track});
    }
}

static void add_traffic(struct slice_walk *self, const struct record *tally) {
    uint64_t count = counted_with_sign(self, tally->bytes);
    uint64_t bytes = counted_with_sign(self, tally->bytes_received);
    struct traffic more = tally->code == TALLY_SENDS   ? (struct traffic){.sends = count, .bytes_sent = bytes}
                          : tally->code == TALLY_RECVS ? (struct traffic){.recvs = count, .bytes_received = bytes}
                                                       : (struct traffic){.collectives = count,
                                                                          .collective_bytes = bytes,
                                                                          .reductions = counted(self, tally->count)};
    for (size_t i = 0; i <= self->track->overlaps.count; i++)
        traffic_merge(&context_at(self->track, target(self, i))->traffic, &more);
}

static void add_tally(struct slice_walk *self, const struct record *tally) {
    struct track *track = self->track;
    if (tally->code >= TALLY_INSTANCES && tally->code <= TALLY_RANGE) {
        add_instances(self, tally);
    } else if (tally->code >= TALLY_SENDS && tally->code <= TALLY_COLLECTIVES) {
        add_traffic(self, tally);
    } else if (tally->code == TALLY_FILE) {
        if (self->portion.part > 0)
            walk_add_file_totals(track, self->file, tally->detail,
                                 (struct file_tally){.count = counted(self, tally->bytes),
                                                     .bytes = counted(self, tally->bytes_received),
                                                     .ticks = counted_ticks(self, tally->count)});
        self->file = NONE;
    } else if (tally->code == TALLY_FLUSHES) {
        track->result->flush_ticks += prorated(self->scale, tally->bytes);
    } else if (tally->code == TALLY_UNOPENED) {
        walk_note(track, FINDING_NEVER_ENTERED, tally->bytes, NULL, tally->time_ticks);
    }
    self->repeats =
        (struct tag_sums){tally->code == TALLY_REPEATS ? tally->bytes : 0, tally->bytes_received, tally->count};
}

static void add_counter(struct slice_walk *self, const struct record *record) {
    struct track *track = self->track;
    const struct counter_meaning *meaning = &track->vocabulary->counters[record->counter];
    double before = track->flops;
    /* A sum of peaks says nothing. */
    if (meaning->known == KNOWN_MALLOC_PEAK)
        return;
    double increase = walk_count_counter(track, record, share_of_part(self->portion));
    self->figures.flops += meaning->extra == NONE ? increase : 0;
    track->stage_since_flops += self->stage_depth > 0 ? track->flops - before : 0;
}

static void add_record(struct slice_walk *self, const struct record *record) {
    struct track *track = self->track;
    uint64_t repeats = self->repeats.count;
    if (record->kind == RECORD_THROTTLED) {
        walk_add_throttled(track, record, counted(self, record->calls));
        self->figures.calls += record->calls;
    } else if (record->kind == RECORD_SETTING) {
        bool is_step = track->vocabulary->counters[record->counter].known == KNOWN_STEP && record->value > 0;
        self->figures.steps += is_step ? repeats : 0;
        track->result->step_count += is_step ? counted(self, repeats) : 0;
        walk_keep_setting(track, record, self->portion.part > 0);
    } else if (is_fault(record)) {
        walk_note_fault(track, record, later(repeats, 1));
    } else if (record->kind == RECORD_METADATA && repeats == 0) {
        self->file = record->resource;
    } else if (repeats > 0 && record_kinds[record->kind].fields) {
        walk_add_repeated(track, record, self->repeats);
    }
    self->repeats.count = 0;
}

static void add_records(struct slice_walk *self, const struct record *record, const struct record *end) {
    for (; record < end && !self->track->failed; record++) {
        pass_time(self, record->time_ticks);
        if (record->kind == RECORD_ENTER)
            enter_path(self, record);
        else if (record->kind == RECORD_LEAVE)
            leave_path(self);
        else if (record->kind == RECORD_TALLY)
            add_tally(self, record);
        else if (record->kind == RECORD_COUNTER)
            add_counter(self, record);
        else
            add_record(self, record);
    }
}

static bool has_paths(const struct track *self) {
    for (size_t i = 0; i < self->slice.count; i++)
        if (self->slice.items[i].kind == RECORD_ENTER)
            return true;
    return false;
}

/* Where the totals have the idle time of a worker as a path, the frame that the end of its team has just begun stands
 * for the same instance. */
static void drop_idle_frame(struct track *self) {
    if (!self->threads.is_idle || top_frame(self)->region != self->vocabulary->idle_region)
        return;
    top_frame(self)->began_in_window = false;
    self->threads.is_idle = false;
    walk_close_frame(self, self->frames.count - 1);
}

/* For the threads that follow this one. */
static void log_stages(const struct slice_walk *self) {
    struct track *track = self->track;
    struct stream *changes = track->replay->data[track->thread.track].changes;
    if (!changes || self->stage == NONE || self->stage == context_at(track, track->context)->current_stage)
        return;
    *STREAM_ADD(changes, struct stage_change) = (struct stage_change){self->span.from_ticks, self->stage, false};
    *STREAM_ADD(changes, struct stage_change) = (struct stage_change){
        self->span.to_ticks, track->stages.items[track->stages.count - 1].stage, track->inside_count > 0};
}

void walk_end_slice(struct track *self) {
    const struct record *first = self->slice.items;
    const struct record *last = first + self->slice.count - 1;
    struct span span = {later(first->time_ticks, self->real_ticks), later(last->time_ticks, self->real_ticks)};
    uint64_t length_ticks = span.to_ticks - span.from_ticks;
    bool is_whole = last->kind == RECORD_TALLY && last->code == TALLY_SLICE_END;
    advance(self, span.from_ticks);
    walk_settle_petsc_time(self);
    if (has_paths(self))
        drop_idle_frame(self);
    walk_follow_through(self, span);
    struct slice_walk walk = {self,
                              span,
                              part_of_slice(span, self->window),
                              is_whole && length_ticks > 0 && first->bytes > 0
                                  ? (struct slice_part){length_ticks, first->bytes}
                                  : (struct slice_part){1, 1},
                              .passed_ticks = first->time_ticks,
                              .file = NONE,
                              .stage = NONE,
                              .figures.span = span};
    *MUST_ADD(&walk.path) = self->context;
    add_records(&walk, first + 1, last + 1);
    self->context = walk.path.items[0];
    self->real_ticks = self->observed_ticks = span.to_ticks;
    self->now_ticks = self->petsc_since_ticks = span_clamp(self->window, span.to_ticks);
    log_stages(&walk);
    if (self->observing)
        observing_pass_slice(self->observing, span.to_ticks);
    if (length_ticks > 0)
        *MUST_ADD(&self->result->slices) = walk.figures;
    free(walk.path.items);
    self->slice.count = 0;
}

void walk_expect_resumed(struct track *self, const struct record *tally) {
    drop_idle_frame(self);
    self->resumed[tally->detail != 0] = *tally;
}

void walk_resume_frame(struct track *self) {
    struct frame *frame = top_frame(self);
    for (size_t own = 0; own < LENGTH(self->resumed); own++) {
        const struct record *tally = &self->resumed[own];
        if (tally->kind != RECORD_TALLY || tally->time_ticks != self->real_ticks)
            continue;
        struct span before = {self->real_ticks - earlier(tally->bytes, self->real_ticks - self->facts->first_ticks),
                              self->real_ticks};
        struct slice_part portion = part_of_slice(before, self->window);
        double flops = double_of_bits(tally->bytes_received) * share_of_part(portion);
        if (own == 0) {
            frame->began_in_window = span_holds(self->window, before.from_ticks);
            frame->begin_ticks = span_clamp(self->window, before.from_ticks);
            frame->begin_flops -= flops;
        } else if (meaning_of(self, frame->region)->stage != NONE) {
            self->stages.items[self->stages.count - 1].exclusive_ticks = prorated(portion, tally->bytes);
            self->stages.items[self->stages.count - 1].exclusive_flops = flops;
        }
    }
    memset(self->resumed, 0, sizeof self->resumed);
}
