/* A step needs no call paths and no matching, so each thread is read on its own, with a plain list of what is open. */
#include "analyzer/passes/steps.h"

#include <stdlib.h>
#include <string.h>

#include "analyzer/exchange/team.h"
#include "analyzer/passes/marks.h"
#include "formats/base/names.h"

struct splitting {
    const struct trace *trace;
    uint32_t *rank_numbers;
    size_t rank_count;
    struct marks leader;
    uint32_t *event_of_region; /* the same for regions of one name */
    uint32_t *place_of_region; /* among the followed events, or NONE */
    struct steps all;
    struct steps *own; /* by the rank's place, until it is merged */
};

struct thread_walk {
    const struct splitting *splitting;
    const struct span *spans; /* of the steps in `own` */
    struct steps *own;
    size_t step; /* the first that has not ended */
    uint64_t now_ticks, next_calls;
    VECTOR(uint32_t) open;
    size_t open_mpi_count;
    uint32_t *depths; /* of the followed events */
};

static struct step_event *event_in(const struct thread_walk *self, uint32_t region) {
    uint32_t place = self->splitting->place_of_region[region];
    return place == NONE ? NULL : &self->own->events[self->step * self->splitting->all.names.count + place];
}

static void advance(struct thread_walk *self, uint64_t ticks) {
    for (; self->step < self->own->count; self->step++) {
        uint64_t inside_ticks = span_overlap(self->spans[self->step], self->now_ticks, ticks);
        struct step_event *event = self->open.count ? event_in(self, self->open.items[self->open.count - 1]) : NULL;
        self->own->list[self->step].busy_ticks += inside_ticks;
        self->own->list[self->step].mpi_ticks += self->open_mpi_count ? inside_ticks : 0;
        if (event)
            event->self_ticks += inside_ticks;
        if (ticks < self->spans[self->step].to_ticks)
            break;
    }
    self->now_ticks = ticks;
}

static void count_calls(const struct thread_walk *self, uint32_t region, uint64_t calls) {
    uint32_t place = self->splitting->place_of_region[region];
    if (place != NONE && self->depths[place] == 0 && self->step < self->own->count &&
        span_holds(self->spans[self->step], self->now_ticks))
        event_in(self, region)->calls += calls;
}

static void note_depth(struct thread_walk *self, uint32_t region, int change) {
    uint32_t place = self->splitting->place_of_region[region];
    if (place != NONE)
        self->depths[place] += (uint32_t)change;
    if (self->splitting->trace->definitions.regions.items[region].kind == REGION_MPI)
        self->open_mpi_count += (size_t)change;
}

static void leave(struct thread_walk *self, uint32_t region) {
    const uint32_t *events = self->splitting->event_of_region;
    for (size_t at = self->open.count; at-- > 0;) {
        if (events[self->open.items[at]] != events[region])
            continue;
        note_depth(self, self->open.items[at], -1);
        memmove(&self->open.items[at], &self->open.items[at + 1], (--self->open.count - at) * sizeof(uint32_t));
        return;
    }
}

static void take_record(struct thread_walk *self, const struct record *record) {
    if (record->kind == RECORD_POLLS)
        self->next_calls = record->calls;
    if (record->kind != RECORD_ENTER && record->kind != RECORD_LEAVE && record->kind != RECORD_THROTTLED)
        return;
    advance(self, record->time_ticks);
    if (record->kind == RECORD_LEAVE) {
        leave(self, record->region);
    } else if (record->kind == RECORD_THROTTLED) {
        count_calls(self, record->region, record->code ? 0 : record->calls);
    } else {
        count_calls(self, record->region, self->next_calls);
        self->next_calls = 1;
        note_depth(self, record->region, 1);
        *MUST_ADD(&self->open) = record->region;
    }
}

static void walk_thread(const struct splitting *splitting, const struct span *spans, struct steps *own,
                        uint32_t location) {
    struct thread_walk self = {splitting,
                               spans,
                               own,
                               .now_ticks = UINT64_MAX,
                               .next_calls = 1,
                               .depths = must_allocate(splitting->all.names.count, sizeof *self.depths)};
    struct record records[CURSOR_BATCH];
    struct cursor *cursor = splitting->trace->open_cursor(splitting->trace, location);
    for (size_t count; self.step < own->count && (count = cursor->read(cursor, records)) > 0;) {
        self.now_ticks = earlier(self.now_ticks, records[0].time_ticks);
        for (size_t i = 0; i < count; i++)
            take_record(&self, &records[i]);
        advance(&self, records[count - 1].time_ticks);
    }
    cursor->close(cursor);
    free(self.open.items);
    free(self.depths);
}

static bool split_rank(void *shared, size_t place, struct error *error) {
    (void)error;
    const struct splitting *self = shared;
    const struct definitions *definitions = &self->trace->definitions;
    uint32_t rank = self->rank_numbers[place];
    struct marks marks = marks_of_rank(self->trace, rank);
    const struct marks *used = marks.steps.count ? &marks : &self->leader;
    size_t skipped = earlier(self->all.first_number - 1, used->steps.count);
    struct steps *own = &self->own[place];
    own->count = earlier(used->steps.count - skipped, self->all.count);
    own->list = must_allocate(own->count, sizeof *own->list);
    own->events = must_allocate(own->count * self->all.names.count, sizeof *own->events);
    const struct span *spans = used->steps.items + skipped;
    for (size_t i = 0; i < own->count; i++)
        own->list[i] =
            (struct step){.begin_ticks = spans[i].from_ticks,
                          .elapsed_ticks = span_overlap(spans[i], marks.life.from_ticks, marks.life.to_ticks),
                          .is_open = used->last_step_is_open && skipped + i + 1 == used->steps.count};
    const struct rank *process = &definitions->ranks.items[rank];
    for (uint32_t i = process->first_location; i < process->first_location + process->location_count; i++)
        if (definitions->locations.items[i].kind == LOCATION_THREAD)
            walk_thread(self, spans, own, i);
    marks_free(&marks);
    return true;
}

static bool merge_rank(void *shared, size_t place, struct error *error) {
    (void)error;
    struct splitting *self = shared;
    struct steps *own = &self->own[place];
    for (size_t i = 0; i < own->count; i++) {
        struct step *sum = &self->all.list[i];
        const struct step *more = &own->list[i];
        if (sum->begin_ticks == UINT64_MAX || more->elapsed_ticks > sum->longest_ticks) {
            sum->longest_ticks = more->elapsed_ticks;
            sum->slowest_rank = self->rank_numbers[place];
        }
        sum->begin_ticks = earlier(sum->begin_ticks, more->begin_ticks);
        sum->elapsed_ticks += more->elapsed_ticks;
        sum->busy_ticks += more->busy_ticks;
        sum->mpi_ticks += more->mpi_ticks;
        sum->is_open |= more->is_open;
    }
    for (size_t i = 0; i < own->count * self->all.names.count; i++) {
        self->all.events[i].self_ticks += own->events[i].self_ticks;
        self->all.events[i].calls += own->events[i].calls;
    }
    steps_free(own);
    return true;
}

static void carry_rank(void *shared, size_t place, struct wire *wire) {
    struct splitting *self = shared;
    struct steps *own = &self->own[place];
    WIRE(wire, own->count);
    WIRE_ARRAY(wire, own->list, own->count);
    WIRE_ARRAY(wire, own->events, own->count * self->all.names.count);
    if (wire->sends)
        steps_free(own);
}

/* Of the names, a follower gets only their count. */
static void carry_splitting(void *shared, struct wire *wire) {
    struct splitting *self = shared;
    WIRE(wire, self->rank_count);
    WIRE_ARRAY(wire, self->rank_numbers, self->rank_count);
    WIRE(wire, self->leader.last_step_is_open);
    WIRE_VECTOR(wire, self->leader.steps);
    WIRE_ARRAY(wire, self->event_of_region, self->trace->definitions.regions.count);
    WIRE_ARRAY(wire, self->place_of_region, self->trace->definitions.regions.count);
    WIRE(wire, self->all.first_number);
    WIRE(wire, self->all.count);
    WIRE(wire, self->all.names.count);
}

static void split_ranks(struct splitting *self, unsigned jobs) {
    team_broadcast(carry_splitting, self);
    self->own = must_allocate(self->rank_count, sizeof *self->own);
    team_run(&(struct work){self->rank_count, self, split_rank, merge_rank, "reading steps"}, carry_rank, jobs);
    marks_free(&self->leader);
    free(self->event_of_region);
    free(self->place_of_region);
    free(self->own);
}

void help_split_steps(const struct trace *trace) {
    struct splitting self = {.trace = trace};
    split_ranks(&self, 1);
    free(self.rank_numbers);
}

struct candidate {
    const char *name;
    uint128 self_ticks;
};

static int compare_candidates(const void *left, const void *right) {
    const struct candidate *a = left;
    const struct candidate *b = right;
    return a->self_ticks != b->self_ticks ? COMPARE(b->self_ticks, a->self_ticks) : strcmp(a->name, b->name);
}

/* An event is one here, in whatever stages it ran. The names are numbered in the order of their places. */
static void choose_events(struct steps *steps, const struct rows *table, size_t count, struct names *chosen) {
    struct names seen = {0};
    struct candidate *candidates = must_allocate(table->list.count, sizeof *candidates);
    for (const struct row *row = table->list.items; row < table->list.items + table->list.count; row++) {
        uint32_t number = row->depth == 2 ? names_add(&seen, 0, row->name) : NONE;
        if (number < table->list.count) {
            candidates[number].name = row->name;
            candidates[number].self_ticks += row_sum(row, QUANTITY_SELF);
        }
    }
    sort_items(candidates, seen.list.count, sizeof *candidates, compare_candidates);
    for (size_t i = 0; i < earlier(count, seen.list.count) && candidates[i].self_ticks > 0; i++) {
        *MUST_ADD(&steps->names) = must_copy(candidates[i].name);
        must_succeed(names_add(chosen, false, candidates[i].name) != NONE);
    }
    free(candidates);
    names_free(&seen);
}

struct steps split_into_steps(const struct trace *trace, const struct result *result, size_t event_count,
                              unsigned jobs) {
    const struct definitions *definitions = &trace->definitions;
    const struct selection *selection = &result->selection;
    struct splitting self = {
        trace,
        result->rank_numbers,
        result->rank_count,
        marks_of_leader(trace, true),
        must_allocate(definitions->regions.count, sizeof(uint32_t)),
        must_allocate(definitions->regions.count, sizeof(uint32_t)),
        .all = {.first_number = selection->first_step, .count = selection->last_step + 1 - selection->first_step}};
    struct names events = {0};
    choose_events(&self.all, &result->threads.table, event_count, &events);
    for (size_t i = 0; i < definitions->regions.count; i++) {
        const struct region *region = &definitions->regions.items[i];
        uint32_t event = self.event_of_region[i] = names_add(&events, region->kind == REGION_STAGE, region->name);
        must_succeed(event != NONE);
        self.place_of_region[i] = event < self.all.names.count ? event : NONE;
    }
    self.all.list = must_allocate(self.all.count, sizeof *self.all.list);
    self.all.events = must_allocate(self.all.count * self.all.names.count, sizeof *self.all.events);
    for (size_t i = 0; i < self.all.count; i++)
        self.all.list[i].begin_ticks = UINT64_MAX;
    team_order(ORDER_SPLIT_STEPS);
    split_ranks(&self, jobs);
    /* Only ranks that are not selected may have got that far. */
    while (self.all.count > 0 && self.all.list[self.all.count - 1].begin_ticks == UINT64_MAX)
        self.all.count--;
    names_free(&events);
    return self.all;
}
