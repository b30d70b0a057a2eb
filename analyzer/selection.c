/* From names to numbers, with advice where a name is wrong; and from seconds, steps and snapshots to ticks. */
#include "analyzer/selection.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/folded_time.h"
#include "analyzer/passes/marks.h"
#include "formats/base/must.h"
#include "formats/symbols/readable.h"

/* Lists the first few names that hold `part` in any letter case, or gives NULL. The caller frees the list. */
static char *names_like(const struct names *names, const char *part) {
    enum { MOST_NAMES = 8 };
    char *list = NULL;
    int count = 0;
    for (size_t i = 0; i < names->list.count && count <= MOST_NAMES; i++) {
        const struct name *name = &names->list.items[i];
        if (name->kind != 0 || !strcasestr(name->bytes, part))
            continue;
        char *longer = count++ == MOST_NAMES
                           ? must_format("%s and more", list)
                           : must_format("%s%s\"%.60s\"", list ? list : "", list ? ", " : "", name->bytes);
        free(list);
        list = longer;
    }
    return list;
}

static uint32_t find_name(const struct names *names, const char *wanted) {
    uint32_t found = wanted ? names_find(names, 0, wanted) : NONE;
    for (uint32_t i = 0; wanted && found == NONE && i < names->list.count; i++)
        if (names->list.items[i].kind == 0 && name_is(names->list.items[i].bytes, wanted))
            found = i;
    return found;
}

/* Gives how many events that name may mean, and one of them. */
static size_t find_event(const struct names *events, const char *wanted, uint32_t *found) {
    *found = find_name(events, wanted);
    if (!wanted || *found != NONE)
        return wanted != NULL;
    size_t count = 0;
    for (uint32_t i = 0; i < events->list.count; i++) {
        if (events->list.items[i].kind == 0 && name_adds_file_to(events->list.items[i].bytes, wanted)) {
            *found = i;
            count++;
        }
    }
    for (uint32_t i = 0, is_exact = count > 0; !is_exact && i < events->list.count; i++) {
        if (events->list.items[i].kind == 0 && readable_is_meant_by(events->list.items[i].bytes, wanted)) {
            *found = i;
            count++;
        }
    }
    return count;
}

static char *functions_like(const struct definitions *definitions, const char *wanted) {
    struct names all = {0};
    for (size_t i = 0; i < definitions->functions.count; i++) {
        char *name = must(readable_without_decoration(definitions->functions.items[i].name));
        must_succeed(names_add(&all, 0, readable_without_namespaces(name)) != NONE);
        free(name);
    }
    char *list = names_like(&all, wanted);
    names_free(&all);
    return list;
}

bool selection_focus(const struct selection *selection, const struct vocabulary *vocabulary, struct focus *focus,
                     struct error *error) {
    focus->stage = find_name(&vocabulary->stages, selection->stage);
    size_t meanings = find_event(&vocabulary->events, selection->callers, &focus->callers);
    char *list = NULL;
    bool is_unknown = selection->callers && meanings == 0;
    if (is_unknown && focus->with_functions &&
        (focus->callees = selection_functions(selection->callers, vocabulary->definitions, error)))
        is_unknown = false;
    if (selection->stage && focus->stage == NONE) {
        error_set(error, "it has no stage \"%.200s\"", selection->stage);
        error_advise(error, "Its stages are %s", list = names_like(&vocabulary->stages, ""));
    } else if (meanings > 1) {
        char *start = must_format("%s (", selection->callers);
        focus->callers = NONE;
        error_set(error, "it has several events \"%.200s\"", selection->callers);
        list = names_like(&vocabulary->events, start);
        error_advise(error, "Give one of %s",
                     list ? list : (list = names_like(&vocabulary->events, selection->callers)));
        free(start);
    } else if (is_unknown) {
        error_set(error, "it has no event %s\"%.200s\"", focus->with_functions ? "or function " : "",
                  selection->callers);
        if ((list = names_like(&vocabulary->events, selection->callers)) ||
            (focus->with_functions && (list = functions_like(vocabulary->definitions, selection->callers))))
            error_advise(error, "It has %s", list);
        else if (focus->with_functions && vocabulary->definitions->sources.count == 0)
            error_advise(error, "Without samples, it has only the functions that call MPI. Record with --sample");
        else

            error_advise(error, "`spur summary --all` lists its events%s",
                         focus->with_functions ? " and functions"
                                               : ". For a function, use `spur tree --functions --callers`");
    } else {
        return true;
    }
    free(list);
    return false;
}

bool selection_inside(const char *name, const struct vocabulary *vocabulary, struct needs *needs, struct error *error) {
    struct focus focus = {0};
    uint32_t stage = find_name(&vocabulary->stages, name);
    bool is_event = selection_focus(&(struct selection){.callers = name}, vocabulary, &focus, error);
    /* All is inside the main stage. */
    needs->stage = stage == MAIN_STAGE ? NONE : stage;
    needs->event = stage == MAIN_STAGE ? NONE : focus.callers;
    return is_event || stage != NONE;
}

bool *selection_functions(const char *name, const struct definitions *definitions, struct error *error) {
    bool *chosen = must_allocate(definitions->functions.count, sizeof *chosen);
    bool has_any = false;
    size_t length = strlen(name);
    for (size_t i = 0; i < definitions->functions.count; i++) {
        const char *own = definitions->functions.items[i].name;
        has_any |= chosen[i] = strncmp(own, name, length) == 0 &&
                               (!own[length] || own[length] == '(' || strncmp(own + length, " (", 2) == 0);
    }
    for (size_t i = 0, is_exact = has_any; !is_exact && i < definitions->functions.count; i++)
        has_any |= chosen[i] = readable_is_meant_by(definitions->functions.items[i].name, name);
    if (!has_any) {
        char *list = functions_like(definitions, name);
        error_set(error, "no sample has the function \"%.200s\" on its stack", name);
        error_advise(error, "%s%s", list ? "It has " : "`spur samples --all` lists its functions", list ? list : "");
        free(list);
        free(chosen);
    }
    return has_any ? chosen : NULL;
}

bool selection_code(const char *name, const struct vocabulary *vocabulary, bool with_functions, uint32_t *event,
                    bool **functions, struct error *error) {
    struct focus focus = {.with_functions = with_functions};
    bool good = selection_focus(&(struct selection){.callers = name}, vocabulary, &focus, error);
    struct error unused;
    *event = focus.callers;
    *functions = focus.callees || !good || !with_functions
                     ? focus.callees
                     : selection_functions(name, vocabulary->definitions, &unused);
    return good;
}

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

static uint64_t find_origin_ticks(const struct trace *trace, unsigned jobs) {
    size_t count = trace->definitions.locations.count;
    struct start_search search = {trace, must_allocate(count, sizeof *search.first_ticks)};
    struct error unused;
    team_run((struct work){count, &search, read_start, NULL, "finding the start"}, jobs, NULL, &unused);
    team_fill(search.first_ticks, sizeof *search.first_ticks, team_share(count));
    uint64_t origin_ticks = UINT64_MAX;
    for (size_t i = 0; i < count; i++)
        origin_ticks = earlier(origin_ticks, search.first_ticks[i]);
    free(search.first_ticks);
    return origin_ticks;
}

static struct span window_of_seconds(const struct selection *selection, const struct trace *trace, unsigned jobs) {
    if (selection->from_s == 0 && selection->to_s == 0)
        return ALL_TIME;
    uint64_t origin_ticks = find_origin_ticks(trace, jobs);
    uint64_t from_ticks = ticks_after(origin_ticks, selection->from_s, trace);
    return (struct span){from_ticks, selection->to_s > 0
                                         ? later(ticks_after(origin_ticks, selection->to_s, trace), from_ticks)
                                         : UINT64_MAX};
}

struct rank_marks {
    uint64_t step_count, snapshot_count;
    struct span steps;        /* those that are selected */
    uint64_t snapshot_ticks;  /* of the one that is selected, or UINT64_MAX */
    uint64_t folded_step;     /* an end of the selection whose time is not known, or 0 */
    bool has_folded_snapshot; /* likewise */
};

struct mark_search {
    const struct trace *trace;
    const struct selection *selection;
    struct rank_marks *ranks;
    struct marks *own; /* by rank, without their steps */
};

static bool read_marks(void *shared, size_t rank, struct error *error) {
    (void)error;
    const struct mark_search *self = shared;
    uint64_t first = self->selection->first_step;
    struct marks *own = &self->own[rank];
    *own = marks_of_rank(self->trace, (uint32_t)rank);
    uint64_t count = own->steps.count + own->folded_steps.count;
    uint64_t last = earlier(self->selection->last_step, count);
    struct rank_marks *found = &self->ranks[rank];
    *found = (struct rank_marks){count, own->snapshot_ticks.count + own->folded_snapshots.count, {0, 0}, UINT64_MAX, 0,
                                 false};
    if (first > 0 && first <= count) {
        found->folded_step = is_folded_mark(own->folded_steps, first)  ? first
                             : is_folded_mark(own->folded_steps, last) ? last
                                                                       : 0;
        if (found->folded_step == 0)
            found->steps = (struct span){own->steps.items[place_of_mark(own->folded_steps, first)].from_ticks,
                                         own->steps.items[place_of_mark(own->folded_steps, last)].to_ticks};
    }
    free(own->steps.items);
    own->steps.items = NULL;
    return true;
}

/* A rank that was killed before the snapshot counts to its end. The last one is the last that all have, but for
 * helpers. */
static bool settle_snapshot(const struct mark_search *self, struct selection *selection, struct error *error) {
    const struct trace *trace = self->trace;
    struct share own = team_share(trace->definitions.ranks.count);
    size_t fewest = SIZE_MAX;
    size_t most = 0;
    for (size_t rank = 0; rank < trace->definitions.ranks.count; rank++) {
        size_t count = self->ranks[rank].snapshot_count;
        bool counts = rank < definitions_job_rank_count(&trace->definitions) || most == 0;
        fewest = count > 0 && counts ? earlier(fewest, count) : fewest;
        most = later(most, count);
    }
    if (most == 0)
        return FAIL(error,
                    "%s has no snapshots. OpenFOAM takes one at each write time; other programs call spur_snapshot()",
                    trace->path);
    selection->snapshot = selection->snapshot == TO_THE_LAST ? fewest : selection->snapshot;
    for (size_t rank = own.first; rank < own.end; rank++) {
        const struct marks *marks = &self->own[rank];
        self->ranks[rank].has_folded_snapshot = is_folded_mark(marks->folded_snapshots, selection->snapshot);
        if (selection->snapshot <= self->ranks[rank].snapshot_count && !self->ranks[rank].has_folded_snapshot)
            self->ranks[rank].snapshot_ticks =
                marks->snapshot_ticks.items[place_of_mark(marks->folded_snapshots, selection->snapshot)];
    }
    team_fill(self->ranks, sizeof *self->ranks, own);
    return selection->snapshot <= most || FAIL(error, "there is no snapshot %" PRIu64 " in %s, which has 1 to %zu",
                                               selection->snapshot, trace->path, most);
}

static void narrow(struct span *window, struct span more) {
    *window = (struct span){span_clamp(*window, more.from_ticks), span_clamp(*window, more.to_ticks)};
}

/* A rank that has no steps, or no snapshots, goes by those of the first rank that has. */
static bool narrow_by_marks(const struct mark_search *self, struct selection *selection, struct span *windows,
                            struct error *error) {
    size_t count = self->trace->definitions.ranks.count;
    const struct rank_marks *with_steps = self->ranks;
    const struct rank_marks *with_snapshots = self->ranks;
    uint64_t most_steps = 0;
    for (const struct rank_marks *own = self->ranks + count; own-- > self->ranks;) {
        with_steps = own->step_count > 0 ? own : with_steps;
        with_snapshots = own->snapshot_count > 0 ? own : with_snapshots;
        most_steps = later(most_steps, own->step_count);
    }
    if ((selection->first_step && !settle_steps(selection, most_steps, self->trace->path, error)) ||
        (selection->snapshot && !settle_snapshot(self, selection, error)))
        return false;
    for (size_t rank = 0; rank < count; rank++) {
        const struct rank_marks *own = &self->ranks[rank];
        if (own->folded_step > 0 || own->has_folded_snapshot)
            return FAIL(error, "%s %" PRIu64 " lies where %s has only totals, so its time is not known. Choose %s",
                        own->folded_step ? "step" : "snapshot",
                        own->folded_step ? own->folded_step : selection->snapshot, self->trace->path,
                        own->folded_step ? "steps that `spur steps` shows, or a time with --from and --to"
                                         : "a time with --to");
        if (selection->first_step)
            narrow(&windows[rank], (own->step_count > 0 ? own : with_steps)->steps);
        narrow(&windows[rank], (struct span){0, (own->snapshot_count > 0 ? own : with_snapshots)->snapshot_ticks});
    }
    return true;
}

/* Where several parts are given, what they all hold counts. */
static struct span *find_windows(struct selection *selection, const struct trace *trace, unsigned jobs,
                                 struct error *error) {
    size_t count = trace->definitions.ranks.count;
    struct span *windows = must_allocate(count, sizeof *windows);
    struct span common = window_of_seconds(selection, trace, jobs);
    for (size_t rank = 0; rank < count; rank++)
        windows[rank] = common;
    if (!selection->first_step && !selection->snapshot)
        return windows;
    struct mark_search search = {trace, selection, must_allocate(count, sizeof *search.ranks),
                                 must_allocate(count, sizeof *search.own)};
    team_run((struct work){count, &search, read_marks, NULL, "finding steps"}, jobs, NULL, error);
    team_fill(search.ranks, sizeof *search.ranks, team_share(count));
    bool good = narrow_by_marks(&search, selection, windows, error);
    for (size_t rank = 0; rank < count; rank++)
        marks_free(&search.own[rank]);
    free(search.ranks);
    free(search.own);
    if (!good)
        free(windows);
    return good ? windows : NULL;
}

struct span *selection_windows(struct selection *selection, const struct trace *trace, unsigned jobs,
                               struct folded_part *folded, struct error *error) {
    struct span *windows = find_windows(selection, trace, jobs, error);
    if (!windows || definitions_folded_span(&trace->definitions).to_ticks == 0 || (!folded && !selection->needs_detail))
        return windows;
    struct folded_part found = {0};
    if (!settle_folded_time(selection, trace, jobs, find_origin_ticks(trace, jobs), windows, &found, error)) {
        free(windows);
        return NULL;
    }
    if (folded)
        *folded = found;
    return windows;
}
