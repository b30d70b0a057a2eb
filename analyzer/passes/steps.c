/* Splits the ranks' time by step. A step needs no matching: its times come from the tracks' segments, and the leader
 * adds up the ranks. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/passes/marks.h"
#include "analyzer/passes/passes.h"
#include "formats/base/must.h"

struct rank_marks {
    uint64_t step_count;
    struct span life;
    bool last_step_is_open;
    struct folded_marks folded;
};

/* What a rank did in a step. That of BETWEEN_STEPS only counts in the choice of events. */
struct step_row {
    uint32_t step; /* from the first that is wanted */
    uint32_t event;
    uint64_t ticks, calls;
};

/* With these in the place of an event, a row has other numbers. The last one ends a step. */
enum { IN_IO = NONE - 3, BUSY_AND_MPI, BEGIN_AND_ELAPSED, BEGIN_AND_ELAPSED_OPEN, BETWEEN_STEPS = NONE };

struct stepping {
    struct replay *replay;
    struct mark_names names;
    struct found_marks *found; /* by location */
    struct rank_marks *ranks;
    struct stream **spans; /* by rank */
    /* Ranks that have no steps go by those of the first that has. */
    uint32_t first_rank;
    VECTOR(struct span) first_spans;
    uint64_t first_step, step_count;
    struct partitions rows; /* by rank */
};

static void see_records(void *shared, uint32_t location, const struct cursor *cursor, const struct record *records,
                        size_t count) {
    (void)cursor;
    struct stepping *self = shared;
    if (self->replay->definitions->locations.items[location].kind == LOCATION_THREAD)
        find_marks(&self->found[location], self->names, records, count);
}

static void end_rank(void *shared, uint32_t rank) {
    struct stepping *self = shared;
    struct share tracks = tracks_of_rank(self->replay, rank);
    struct marks marks = join_marks(self->found + tracks.first, tracks.end - tracks.first, self->names.folded);
    self->ranks[rank] = (struct rank_marks){marks.steps.count + marks.folded_steps.count, marks.life,
                                            marks.last_step_is_open, marks.folded_steps};
    self->spans[rank] = stream_new(&self->replay->store, sizeof(struct span));
    stream_write(self->spans[rank], marks.steps.items, marks.steps.count * sizeof(struct span));
    stream_finish(self->spans[rank]);
    marks_free(&marks);
}

struct stepping *stepping_begin(struct replay *replay) {
    const struct definitions *definitions = replay->definitions;
    struct stepping *self = must_allocate(1, sizeof *self);
    *self = (struct stepping){replay, find_mark_names(&replay->trace->definitions),
                              must_allocate(definitions->locations.count, sizeof *self->found),
                              must_allocate(definitions->ranks.count, sizeof *self->ranks),
                              .spans = must_allocate(definitions->ranks.count, sizeof(struct stream *))};
    partitions_init(&self->rows, definitions->ranks.count);
    *MUST_ADD(&replay->listeners) = (struct listener){self, see_records, .end_rank = end_rank};
    return self;
}

struct step_context {
    uint32_t event; /* NONE for a root or a stage */
    bool is_mpi, is_io, is_outermost, is_touched;
    struct step_event sums;
};

struct step_track {
    struct reader segments;
    uint32_t *numbers;
    struct stretch rest; /* of the segment at hand */
    uint64_t now_ticks;
};

struct splitter {
    struct step_context *contexts;
    VECTOR(uint32_t) touched;
    VECTOR(struct step_track) tracks;
    uint64_t busy_ticks, mpi_ticks, io_ticks;
    struct stream *rows;
};

static struct step_context *describe_contexts(const struct replay *replay, size_t rank) {
    size_t count = 0;
    struct context_facts *facts = replay_context_facts(replay, rank, &count);
    struct step_context *contexts = must_allocate(count, sizeof *contexts);
    uint32_t *parents = must_allocate(count, sizeof *parents);
    uint32_t *events = must_allocate(count, sizeof *events);
    for (size_t i = 0; i < count; i++) {
        const struct region_meaning *meaning =
            facts[i].parent == NONE ? NULL : &replay->vocabulary->regions[facts[i].region];
        parents[i] = facts[i].parent;
        events[i] = meaning && meaning->stage == NONE ? meaning->event : NONE;
    }
    /* An event is one here, in whatever stages it ran. */
    uint32_t *same = find_ancestors(count, parents, events, events);
    for (size_t i = 0; i < count; i++)
        contexts[i] =
            (struct step_context){events[i], activity_is_mpi(facts[i].activity), activity_is_io(facts[i].activity),
                                  .is_outermost = facts[i].outermost && same[i] == NONE};
    void *all[] = {facts, parents, events, same};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
    return contexts;
}

static void advance(struct splitter *self, struct step_track *track, uint64_t until_ticks) {
    struct stretch *rest = &track->rest;
    while (track->now_ticks < until_ticks && (rest->ticks > 0 || segment_read(&track->segments, rest))) {
        uint32_t number = track->numbers ? track->numbers[rest->context] : rest->context;
        struct step_context *context = &self->contexts[number];
        if (!context->is_touched)
            *MUST_ADD(&self->touched) = number;
        context->is_touched = true;
        if (rest->flags & SEGMENT_COUNT) {
            context->sums.calls += context->is_outermost ? rest->ticks : 0;
            rest->ticks = 0;
        }
        uint64_t ticks = earlier(rest->ticks, until_ticks - track->now_ticks);
        rest->ticks -= ticks;
        track->now_ticks += ticks;
        context->sums.self_ticks += ticks;
        self->busy_ticks += ticks;
        self->io_ticks += context->is_io ? ticks : 0;
        self->mpi_ticks += context->is_mpi ? ticks : 0;
    }
}

/* Gives that step all that the tracks did until then, unless it is not `kept`. */
static void add_rows(struct splitter *self, uint64_t until_ticks, uint32_t step, bool kept) {
    self->busy_ticks = self->mpi_ticks = self->io_ticks = 0;
    for (size_t i = 0; i < self->tracks.count; i++)
        advance(self, &self->tracks.items[i], until_ticks);
    for (; self->touched.count > 0; self->touched.count--) {
        struct step_context *context = &self->contexts[self->touched.items[self->touched.count - 1]];
        if (kept && context->event != NONE)
            *STREAM_ADD(self->rows, struct step_row) =
                (struct step_row){step, context->event, context->sums.self_ticks, context->sums.calls};
        context->is_touched = false;
        context->sums = (struct step_event){0, 0};
    }
}

static bool split_rank(void *shared, size_t rank, struct error *error) {
    (void)error;
    struct stepping *stepping = shared;
    struct replay *replay = stepping->replay;
    if (!replay->scope.ranks[rank])
        return true;
    struct splitter self = {describe_contexts(replay, rank),
                            .rows = stream_new(&replay->store, sizeof(struct step_row))};
    struct share tracks = tracks_of_rank(replay, rank);
    for (size_t track = tracks.first; track < tracks.end; track++)
        if (replay->tracks[track].has_records)
            *MUST_ADD(&self.tracks) = (struct step_track){{.slice = stream_finish(replay->data[track].segments)},
                                                          replay_context_numbers(replay, track),
                                                          .now_ticks = replay->tracks[track].first_ticks};
    struct reader spans = {.slice = stream_finish(stepping->spans[rank])};
    const struct rank_marks *used =
        &stepping->ranks[stepping->ranks[rank].step_count > 0 ? rank : stepping->first_rank];
    struct span life = stepping->ranks[rank].life;
    for (uint32_t step = 0; step < stepping->step_count && stepping->first_step + step <= used->step_count; step++) {
        uint64_t index = place_of_mark(used->folded, stepping->first_step + step);
        struct span span =
            spans.slice.count > 0 ? *READ_AT(&spans, struct span, index) : stepping->first_spans.items[index];
        bool is_open = used->last_step_is_open && stepping->first_step + step == used->step_count;
        add_rows(&self, span.from_ticks, BETWEEN_STEPS, step > 0);
        add_rows(&self, span.to_ticks, step, true);
        if (self.io_ticks > 0)
            *STREAM_ADD(self.rows, struct step_row) = (struct step_row){step, IN_IO, self.io_ticks, 0};
        *STREAM_ADD(self.rows, struct step_row) =
            (struct step_row){step, BUSY_AND_MPI, self.busy_ticks, self.mpi_ticks};
        *STREAM_ADD(self.rows, struct step_row) =
            (struct step_row){step, is_open ? BEGIN_AND_ELAPSED_OPEN : BEGIN_AND_ELAPSED, span.from_ticks,
                              span_overlap(span, life.from_ticks, life.to_ticks)};
    }
    partitions_add(&stepping->rows, rank, 0, stream_finish(self.rows));
    reader_close(&spans);
    for (size_t i = 0; i < self.tracks.count; i++) {
        reader_close(&self.tracks.items[i].segments);
        free(self.tracks.items[i].numbers);
    }
    free(self.contexts);
    free(self.touched.items);
    free(self.tracks.items);
    return true;
}

/* Gives the most steps that a rank has. */
static uint64_t share_marks(struct stepping *self) {
    size_t rank_count = self->rows.count;
    uint64_t most = 0;
    team_fill(self->ranks, sizeof *self->ranks, team_share(rank_count));
    for (size_t rank = rank_count; rank-- > 0;) {
        most = later(most, self->ranks[rank].step_count);
        self->first_rank = self->ranks[rank].step_count > 0 ? (uint32_t)rank : self->first_rank;
    }
    struct reader spans = {.slice = stream_finish(self->spans[self->first_rank])};
    for (const struct span *span; (span = READ_NEXT(&spans, struct span));)
        *MUST_ADD(&self->first_spans) = *span;
    reader_close(&spans);
    TEAM_JOIN_VECTORS(&self->first_spans);
    return most;
}

/* The steps that are folded on any rank. */
static struct folded_marks all_folded_steps(const struct stepping *self) {
    uint64_t before = UINT64_MAX;
    uint64_t last = 0;
    for (const struct rank_marks *own = self->ranks; own < self->ranks + self->rows.count; own++) {
        before = own->folded.count > 0 ? earlier(before, own->folded.before) : before;
        last = own->folded.count > 0 ? later(last, own->folded.before + own->folded.count) : last;
    }
    return (struct folded_marks){before, last - earlier(before, last)};
}

static bool leave_out_folded_steps(const struct stepping *self, struct selection *selection, struct folded_part *folded,
                                   struct error *error) {
    struct folded_marks all = all_folded_steps(self);
    bool meets = all.count > 0 && selection->last_step > all.before && selection->first_step <= all.before + all.count;
    folded->effect = meets ? FOLD_LEFT_OUT : folded->effect == FOLD_NONE ? FOLD_NONE : FOLD_APART;
    if (meets && selection->last_step > all.before + all.count)
        selection->first_step = all.before + all.count + 1;
    else if (meets)
        selection->last_step = all.before;
    return selection->first_step <= selection->last_step ||
           FAIL(error,
                "of steps %" PRIu64 " to %" PRIu64
                ", %s has only totals (--max-size or --profile). `spur summary` shows "
                "how the time of a step drifts there",
                all.before + 1, all.before + all.count, self->replay->trace->path);
}

/* Narrows them to those that lie wholly in the window, which has detail. */
static void keep_steps_in(const struct stepping *self, struct span window, uint64_t *first, uint64_t *last) {
    const struct rank_marks *own = &self->ranks[self->first_rank];
    struct folded_marks all = all_folded_steps(self);
    *last = earlier(*last, own->step_count);
    if (all.count > 0 && window.from_ticks > self->names.folded.from_ticks)
        *first = later(*first, all.before + all.count + 1);
    else if (all.count > 0)
        *last = earlier(*last, all.before);
    while (*first <= *last &&
           self->first_spans.items[place_of_mark(own->folded, *first)].from_ticks < window.from_ticks)
        ++*first;
    while (*first <= *last && self->first_spans.items[place_of_mark(own->folded, *last)].to_ticks > window.to_ticks)
        --*last;
}

bool stepping_finish(struct stepping *self, struct selection *selection, struct folded_part *folded,
                     const struct span *window, struct error *error) {
    struct replay *replay = self->replay;
    uint64_t most = share_marks(self);
    if (!window && (!settle_steps(selection, most, replay->trace->path, error) ||
                    !leave_out_folded_steps(self, selection, folded, error)))
        return false;
    uint64_t first = later(selection->first_step, 1);
    uint64_t last = selection->first_step ? selection->last_step : TO_THE_LAST;
    if (window)
        keep_steps_in(self, *window, &first, &last);
    self->first_step = first;
    self->step_count = first <= last ? earlier(last + 1 - first, BETWEEN_STEPS) : 0;
    if (!team_run((struct work){self->rows.count, self, split_rank, NULL, "splitting into steps"}, replay->jobs,
                  &replay->store, error))
        return false;
    partitions_gather(&self->rows, &replay->store);
    return true;
}

struct candidate {
    const char *name;
    uint32_t event;
    uint128 self_ticks;
};

static int compare_candidates(const void *left, const void *right) {
    const struct candidate *a = left;
    const struct candidate *b = right;
    return a->self_ticks != b->self_ticks ? COMPARE(b->self_ticks, a->self_ticks) : strcmp(a->name, b->name);
}

/* Gives each event's place among those that are followed, or NONE. */
static uint32_t *choose_events(const struct stepping *self, const struct parts *ranks, size_t count,
                               struct steps *steps) {
    const struct names *events = &self->replay->vocabulary->events;
    struct candidate *candidates = must_allocate(events->list.count, sizeof *candidates);
    uint32_t *places = must_allocate(events->list.count, sizeof *places);
    for (uint32_t i = 0; i < events->list.count; i++)
        candidates[i] = (struct candidate){events->list.items[i].bytes, i, 0};
    for (size_t rank = 0; rank < self->rows.count; rank++) {
        struct reader rows = {.slice = parts_find(&ranks[rank], 0)};
        for (const struct step_row *row; (row = READ_NEXT(&rows, struct step_row));)
            if (row->event < events->list.count)
                candidates[row->event].self_ticks += row->ticks;
        reader_close(&rows);
    }
    sort_items(candidates, events->list.count, sizeof *candidates, compare_candidates);
    for (uint32_t i = 0; i < events->list.count; i++) {
        places[candidates[i].event] = i < count && candidates[i].self_ticks > 0 ? i : NONE;
        if (places[candidates[i].event] != NONE)
            *MUST_ADD(&steps->names) = must_copy(candidates[i].name);
    }
    free(candidates);
    return places;
}

static void add_row(struct steps *steps, const struct step_row *row, uint32_t rank, const uint32_t *places) {
    struct step *sum = &steps->list[row->step];
    if (row->event == IN_IO) {
        sum->io_ticks += row->ticks;
    } else if (row->event == BUSY_AND_MPI) {
        sum->busy_ticks += row->ticks;
        sum->mpi_ticks += row->calls;
    } else if (row->event >= BEGIN_AND_ELAPSED) {
        bool is_first = row->step == steps->count;
        if (is_first || row->calls > sum->longest_ticks) {
            sum->longest_ticks = row->calls;
            sum->slowest_rank = rank;
        }
        steps->count += is_first;
        sum->begin_ticks = is_first ? row->ticks : earlier(sum->begin_ticks, row->ticks);
        sum->elapsed_ticks += row->calls;
        sum->is_open |= row->event == BEGIN_AND_ELAPSED_OPEN;
    } else if (places[row->event] != NONE) {
        struct step_event *event = &steps->events[row->step * steps->names.count + places[row->event]];
        event->self_ticks += row->ticks;
        event->calls += row->calls;
    }
}

void stepping_merge(struct stepping *self, size_t event_count, struct steps *steps) {
    if (self->step_count == 0)
        return;
    struct parts *ranks = must_allocate(self->rows.count, sizeof *ranks);
    for (size_t rank = 0; rank < self->rows.count; rank++)
        ranks[rank] = partitions_take(&self->rows, rank);
    *steps = (struct steps){self->first_step, .list = must_allocate(self->step_count, sizeof *steps->list)};
    uint32_t *places = choose_events(self, ranks, event_count, steps);
    steps->events = must_allocate(self->step_count * steps->names.count, sizeof *steps->events);
    for (uint32_t rank = 0; rank < self->rows.count; rank++) {
        struct reader rows = {.slice = parts_find(&ranks[rank], 0)};
        for (const struct step_row *row; (row = READ_NEXT(&rows, struct step_row));)
            if (row->step != BETWEEN_STEPS)
                add_row(steps, row, rank, places);
        reader_close(&rows);
        parts_free(&ranks[rank]);
    }
    free(places);
    free(ranks);
}

void stepping_free(struct stepping *self) {
    if (!self)
        return;
    for (size_t rank = 0; rank < self->rows.count; rank++)
        stream_free(self->spans[rank]);
    for (size_t i = 0; i < self->replay->definitions->locations.count; i++)
        free(self->found[i].list.items);
    partitions_free(&self->rows);
    void *all[] = {self->found, self->ranks, self->spans, self->first_spans.items, self};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
}
