/* From seconds, steps and snapshots to ticks. Where several are given, what they all hold counts. */
#include "analyzer/windows.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/exchange/team.h"
#include "analyzer/passes/marks.h"

struct framing {
    const struct trace *trace;
    uint64_t first_step, last_step;
    struct marks step_leader, snapshot_leader;
    struct span *windows;
    struct marks *marks; /* by rank. Of the steps only their count is kept */
};

static uint64_t ticks_after(uint64_t origin_ticks, double seconds, const struct trace *trace) {
    long double ticks = roundl((long double)seconds * (long double)trace->definitions.ticks_per_second);
    return ticks >= (long double)(UINT64_MAX - origin_ticks) ? UINT64_MAX : origin_ticks + (uint64_t)ticks;
}

struct start_search {
    const struct trace *trace;
    uint64_t *first_ticks; /* by location */
};

static bool read_start(void *shared, size_t location, struct error *error) {
    (void)error;
    const struct start_search *self = shared;
    const struct location *place = &self->trace->definitions.locations.items[location];
    bool counts = place->kind == LOCATION_THREAD && place->rank != NONE;
    self->first_ticks[location] = counts ? location_first_ticks(self->trace, (uint32_t)location) : UINT64_MAX;
    return true;
}

static void carry_start(void *shared, size_t location, struct wire *wire) {
    WIRE(wire, ((struct start_search *)shared)->first_ticks[location]);
}

/* Only the leader gets it. */
static uint64_t find_start(const struct trace *trace, unsigned jobs) {
    size_t count = trace->definitions.locations.count;
    struct start_search self = {trace, must_allocate(count, sizeof *self.first_ticks)};
    team_run(&(struct work){count, &self, read_start, NULL, "finding the start"}, carry_start, jobs);
    uint64_t first_ticks = UINT64_MAX;
    for (size_t i = 0; i < count; i++)
        first_ticks = earlier(first_ticks, self.first_ticks[i]);
    free(self.first_ticks);
    return first_ticks;
}

void help_find_start(const struct trace *trace) {
    find_start(trace, 1);
}

static struct span window_of_seconds(const struct selection *selection, const struct trace *trace, unsigned jobs) {
    if (selection->from_s == 0 && selection->to_s == 0)
        return ALL_TIME;
    team_order(ORDER_FIND_START);
    uint64_t origin_ticks = find_start(trace, jobs);
    uint64_t from_ticks = ticks_after(origin_ticks, selection->from_s, trace);
    return (struct span){from_ticks, selection->to_s > 0
                                         ? later(ticks_after(origin_ticks, selection->to_s, trace), from_ticks)
                                         : UINT64_MAX};
}

static void narrow(struct span *window, struct span more) {
    *window = (struct span){span_clamp(*window, more.from_ticks), span_clamp(*window, more.to_ticks)};
}

static struct span window_of_steps(const struct framing *self, const struct marks *marks) {
    if (self->first_step > marks->steps.count)
        return (struct span){0, 0};
    return (struct span){marks->steps.items[self->first_step - 1].from_ticks,
                         marks->steps.items[earlier(self->last_step, marks->steps.count) - 1].to_ticks};
}

static bool read_rank(void *shared, size_t rank, struct error *error) {
    (void)error;
    struct framing *self = shared;
    struct marks *own = &self->marks[rank];
    *own = marks_of_rank(self->trace, (uint32_t)rank);
    if (self->first_step)
        narrow(&self->windows[rank], window_of_steps(self, own->steps.count ? own : &self->step_leader));
    free(own->steps.items);
    own->steps.items = NULL;
    return true;
}

static void carry_framing(void *shared, struct wire *wire) {
    struct framing *self = shared;
    WIRE(wire, self->first_step);
    WIRE(wire, self->last_step);
    WIRE_VECTOR(wire, self->step_leader.steps);
    WIRE_ARRAY(wire, self->windows, self->trace->definitions.ranks.count);
}

static void carry_rank(void *shared, size_t rank, struct wire *wire) {
    struct framing *self = shared;
    WIRE(wire, self->windows[rank]);
    WIRE(wire, self->marks[rank].steps.count);
    WIRE_VECTOR(wire, self->marks[rank].snapshot_ticks);
}

static void read_marks(struct framing *self, unsigned jobs) {
    size_t count = self->trace->definitions.ranks.count;
    self->marks = must_allocate(count, sizeof *self->marks);
    team_broadcast(carry_framing, self);
    team_run(&(struct work){count, self, read_rank, NULL, "finding steps"}, carry_rank, jobs);
}

static void free_marks(struct framing *self) {
    for (size_t rank = 0; self->marks && rank < self->trace->definitions.ranks.count; rank++)
        marks_free(&self->marks[rank]);
    marks_free(&self->step_leader);
    marks_free(&self->snapshot_leader);
    free(self->marks);
}

void help_find_marks(const struct trace *trace) {
    struct framing self = {.trace = trace};
    read_marks(&self, 1);
    free_marks(&self);
    free(self.windows);
}

static bool settle_steps(const struct framing *self, struct selection *selection, struct error *error) {
    size_t count = 0;
    for (size_t rank = 0; rank < self->trace->definitions.ranks.count; rank++)
        count = later(count, self->marks[rank].steps.count);
    selection->last_step = earlier(selection->last_step, count);
    return selection->first_step <= count ||
           FAIL(error, "--steps begins at %" PRIu64 ", but %s has only steps 1 to %zu", selection->first_step,
                self->trace->path, count);
}

/* A rank that was killed before the snapshot counts to its end. The last one is the last that all have, but for
 * helpers. */
static bool settle_snapshot(struct framing *self, struct selection *selection, struct error *error) {
    size_t rank_count = self->trace->definitions.ranks.count;
    size_t fewest = SIZE_MAX;
    size_t most = 0;
    for (size_t rank = 0; rank < rank_count; rank++) {
        size_t count = self->marks[rank].snapshot_ticks.count;
        bool counts = rank < definitions_job_rank_count(&self->trace->definitions) || most == 0;
        fewest = count > 0 && counts ? earlier(fewest, count) : fewest;
        most = later(most, count);
    }
    selection->snapshot = selection->snapshot == TO_THE_LAST ? fewest : selection->snapshot;
    for (size_t rank = 0; rank < rank_count; rank++) {
        const struct marks *marks =
            self->marks[rank].snapshot_ticks.count ? &self->marks[rank] : &self->snapshot_leader;
        if (selection->snapshot <= marks->snapshot_ticks.count)
            narrow(&self->windows[rank], (struct span){0, marks->snapshot_ticks.items[selection->snapshot - 1]});
    }
    return selection->snapshot <= most || FAIL(error, "there is no snapshot %" PRIu64 " in %s, which has 1 to %zu",
                                               selection->snapshot, self->trace->path, most);
}

static bool apply_marks(struct framing *self, struct selection *selection, unsigned jobs, struct error *error) {
    const struct trace *trace = self->trace;
    if (selection->first_step && (self->step_leader = marks_of_leader(trace, true)).steps.count == 0)
        return FAIL(error, "%s has no steps. OpenFOAM marks them by itself; other programs call spur_step()",
                    trace->path);
    if (selection->snapshot && (self->snapshot_leader = marks_of_leader(trace, false)).snapshot_ticks.count == 0)
        return FAIL(error,
                    "%s has no snapshots. OpenFOAM takes one at each write time; other programs call spur_snapshot()",
                    trace->path);
    team_order(ORDER_FIND_MARKS);
    read_marks(self, jobs);
    return (!selection->first_step || settle_steps(self, selection, error)) &&
           (!selection->snapshot || settle_snapshot(self, selection, error));
}

struct span *selection_windows(struct selection *selection, const struct trace *trace, unsigned jobs,
                               struct error *error) {
    size_t rank_count = trace->definitions.ranks.count;
    struct span *windows = must_allocate(rank_count, sizeof *windows);
    struct span common = window_of_seconds(selection, trace, jobs);
    for (size_t rank = 0; rank < rank_count; rank++)
        windows[rank] = common;
    if (!selection->first_step && !selection->snapshot)
        return windows;
    struct framing self = {trace, selection->first_step, selection->last_step, .windows = windows};
    bool good = apply_marks(&self, selection, jobs, error);
    free_marks(&self);
    if (!good)
        free(windows);
    return good ? windows : NULL;
}

bool window_is_in_trace(const struct result *result, const struct trace *trace, struct error *error) {
    return result->selection.from_s == 0 || result->selection.from_s < result_duration_s(result) ||
           FAIL(error, "--from %g lies after the end of %s, which lasts %.9g s. Times count from its first record",
                result->selection.from_s, trace->path, result_duration_s(result));
}
