/* Code is held to its time on the critical path. A sum over ranks would let serial code pass for code that scales,
 * since it takes as many core seconds on any number of cores. */
#include "analyzer/scaling/scaling.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"

/* A row is listed if it loses this share of the last run. */
#define LEAST_SHARE 0.005

/* A run scales well from here on. */
#define GOOD_EFFICIENCY 0.9

/* It takes the name. */
static void add_time(struct scaling *self, struct scaling_run *run, enum scaled_kind kind, char *name, double time_s,
                     double margin_s) {
    uint32_t number = names_add(&self->names, kind, name);
    must_succeed(number != NONE);
    *MUST_ADD(&run->times) = (struct scaled_time){number, time_s, margin_s};
    free(name);
}

static bool is_start_up(const char *call) {
    return strncasecmp(call, "MPI_Init", strlen("MPI_Init")) == 0 || strcasecmp(call, "MPI_Finalize") == 0;
}

static char *site_name(const struct result *result, const char *call, enum region_kind kind, uint32_t frame) {
    if (frame == NONE || kind == REGION_OPENMP)
        return must_copy(call);
    char *caller = code_text(&result->code, code_user(&result->code, frame), true);
    char *name = must_format("%s from %s", call, caller);
    free(caller);
    return name;
}

static char *code_name(const struct result *result, const struct entry_of_time *entry) {
    const struct path *path = &result->explanation->paths.list.items[entry->path];
    if (path->is_call)
        return site_name(result, path->name, path->kind, entry_frame(entry));
    if (!entry->code.is_known || (!entry->code.is_sampled && entry->path != ROOT_PATH))
        return must_copy(entry->path == ROOT_PATH ? OUTSIDE_NAME : path->name);
    char *name = code_text(&result->code, entry->code.frame, false);
    must_append(&name, "%s", entry->code.is_sampled ? "" : " " BETWEEN_CALLS_NAME);
    return name;
}

/* Without callers, a call site is an event that waits. */
static void add_times(struct scaling *self, struct scaling_run *run, const struct result *result) {
    const struct explanation *explanation = result->explanation;
    const struct entries *critical = &explanation->critical_path;
    const struct code_table *sites = &result->code_tables.of[BY_SITE];
    for (const struct entry_of_time *entry = critical->list.items; entry < critical->list.items + critical->list.count;
         entry++)
        if (!is_start_up(explanation->paths.list.items[entry->path].name))
            add_time(self, run, SCALED_CODE, code_name(result, entry), result_real_seconds(result, entry->ticks),
                     result_real_seconds(result, entry->code.margin_ticks));
    for (const struct code_row *row = sites->rows.items; row < sites->rows.items + sites->rows.count; row++)
        if (!is_start_up(row->name))
            add_time(
                self, run, SCALED_SITE,
                site_name(result, row->name, row->library == LIBRARY_OPENMP ? REGION_OPENMP : REGION_MPI, row->frame),
                result_seconds(result, row->ticks.sum.whole) / run->core_count, 0);
    for (size_t i = 0; !result->code.definitions && i < explanation->waits.list.count; i++)
        add_time(self, run, SCALED_SITE, path_text(&explanation->paths, explanation->waits.list.items[i].path, 2),
                 result_real_seconds(result, explanation->waits.list.items[i].ticks) / run->core_count, 0);
}

static void add_warning(struct scaling_run *run, const char *code, char *message) {
    *MUST_ADD(&run->warnings) = (struct scaling_warning){code, message};
}

void scaling_add(struct scaling *self, const char *path, const struct result *result,
                 const struct definitions *definitions) {
    const struct efficiency *efficiency = &result->explanation->efficiency;
    bool has_threads = efficiency->thread_count > 0;
    struct scaling_run *run = MUST_ADD(&self->runs);
    *run = (struct scaling_run){
        path,
        must_copy(basename(definitions->ranks.items[result->rank_numbers[0]].program)),
        result->rank_count,
        has_threads ? (uint32_t)efficiency->thread_count : result->rank_count,
        findings_leave_complete(&result->findings),
        result_duration_s(result),
        result_real_seconds(result, efficiency->elapsed_ticks),
        .useful_s = result_real_seconds(result, has_threads ? efficiency->computing_ticks
                                                            : efficiency->mean_useful_ticks * result->rank_count)};
    for (int factor = 0; factor < FACTOR_COUNT; factor++)
        run->factors[factor] = efficiency_factor(efficiency, factor);
    add_times(self, run, result);
    for (int kind = 0; kind < FINDING_COUNT; kind++)
        if (result->findings.of[kind].count > 0)
            add_warning(run, finding_code(kind), result_warning(result, kind));
    if (placement_lacks_cores(&result->placement))
        add_warning(
            run, placement_kind_key(result->placement.findings.items->kind),
            must_format("%s So the run does not show how the program scales.", result->placement.findings.items->text));
}

/* By which an ideal program's times shrink from the first run to that one. */
static double ideal_speed_up(const struct scaling *self, const struct scaling_run *run) {
    return self->is_weak ? 1 : (double)run->core_count / self->runs.items->core_count;
}

double scaling_measure(const struct scaling *self, const struct scaling_run *run, enum scaling_measure measure) {
    const struct scaling_run *first = self->runs.items;
    double more_cores = (double)run->core_count / first->core_count;
    double efficiency = first->time_s / run->time_s / ideal_speed_up(self, run);
    double computation = first->useful_s / run->useful_s * more_cores / ideal_speed_up(self, run);
    const double all[] = {[SCALING_SPEED_UP] = efficiency * more_cores,
                          [SCALING_SCALING] = efficiency,
                          [SCALING_GLOBAL] = computation * run->factors[FACTOR_PARALLEL],
                          [SCALING_COMPUTATION] = computation};
    return isfinite(all[measure]) ? all[measure] : NAN;
}

bool scaling_has_threads(const struct scaling *self) {
    bool has_threads = false;
    for (size_t i = 0; i < self->runs.count; i++)
        has_threads |= self->runs.items[i].core_count > self->runs.items[i].rank_count;
    return has_threads;
}

static const struct scaling_run *last_run(const struct scaling *self) {
    return &self->runs.items[self->runs.count - 1];
}

static int compare_runs(const void *left, const void *right) {
    const struct scaling_run *a = left;
    const struct scaling_run *b = right;
    int order = COMPARE(pair_key(a->core_count, a->rank_count), pair_key(b->core_count, b->rank_count));
    return order ? order : strcmp(a->path, b->path);
}

static int compare_rows(const void *left, const void *right) {
    const struct scaled_row *a = left;
    const struct scaled_row *b = right;
    return a->lost_s != b->lost_s ? COMPARE(b->lost_s, a->lost_s) : strcmp(a->name, b->name);
}

static void find_rows(struct scaling *self) {
    size_t last = self->runs.count - 1;
    double speed_up = ideal_speed_up(self, last_run(self));
    struct scaled_row *all = must_allocate(self->names.list.count, sizeof *all);
    for (size_t i = 0; i < self->names.list.count; i++)
        all[i] = (struct scaled_row){self->names.list.items[i].bytes,
                                     .times_s = must_allocate(self->runs.count, sizeof(double))};
    for (size_t place = 0; place <= last; place++) {
        const struct scaling_run *run = &self->runs.items[place];
        for (const struct scaled_time *own = run->times.items; own < run->times.items + run->times.count; own++) {
            all[own->name].times_s[place] += own->time_s;
            all[own->name].margin_s = hypot(all[own->name].margin_s, place == last ? own->margin_s
                                                                     : place == 0  ? own->margin_s / speed_up
                                                                                   : 0);
        }
    }
    for (size_t i = 0; i < self->names.list.count; i++) {
        all[i].ideal_s = all[i].times_s[0] / speed_up;
        all[i].lost_s = all[i].times_s[last] - all[i].ideal_s;
        if (all[i].lost_s > fmax(all[i].margin_s, LEAST_SHARE * last_run(self)->time_s))
            *MUST_ADD(&self->rows[self->names.list.items[i].kind].list) = all[i];
        else
            free(all[i].times_s);
    }
    for (struct scaled_rows *rows = self->rows; rows < self->rows + SCALED_KIND_COUNT; rows++)
        sort_items(rows->list.items, rows->list.count, sizeof *rows->list.items, compare_rows);
    free(all);
}

/* Of the factors whose product is the global efficiency. */
static void say_worst_factor(struct scaling *self) {
    static const enum factor leaves[] = {FACTOR_LOAD_BALANCE,  FACTOR_SERIALISATION,  FACTOR_TRANSFER,
                                         FACTOR_SERIAL_REGION, FACTOR_THREAD_BALANCE, FACTOR_SCHEDULING};
    const char *name = "computation";
    double first = 1;
    double last = scaling_measure(self, last_run(self), SCALING_COMPUTATION);
    for (size_t i = 0; i < LENGTH(leaves); i++) {
        if (last_run(self)->factors[leaves[i]] / self->runs.items->factors[leaves[i]] < last / first) {
            name = factors[leaves[i]].heading;
            first = self->runs.items->factors[leaves[i]];
            last = last_run(self)->factors[leaves[i]];
        }
    }
    *MUST_ADD(&self->sentences) =
        must_format("The factor that falls most is %s, from %.1f%% to %.1f%%.", name, 100 * first, 100 * last);
}

static void put_in_words(struct scaling *self) {
    const struct scaling_run *first = self->runs.items;
    const struct scaling_run *last = last_run(self);
    double efficiency = scaling_measure(self, last, SCALING_SCALING);
    double more_cores = (double)last->core_count / first->core_count;
    *MUST_ADD(&self->sentences) =
        must_format("%s scaling from %" PRIu32 " to %" PRIu32
                    " cores: the speed-up is %.2f of an ideal %.3g, so scaling is %.1f%%.",
                    self->is_weak ? "Weak" : "Strong", first->core_count, last->core_count,
                    scaling_measure(self, last, SCALING_SPEED_UP), more_cores, 100 * efficiency);
    if (!self->is_weak && last->useful_s / first->useful_s > GOOD_EFFICIENCY * more_cores)
        *MUST_ADD(&self->sentences) =
            must_copy("The work grows as fast as the cores. If the problem does too, add --weak.");
    if (!(efficiency < GOOD_EFFICIENCY))
        return;
    say_worst_factor(self);
    static const char *const openings[] = {"On the critical path", "Among the calls"};
    for (int kind = 0; kind < SCALED_KIND_COUNT; kind++) {
        const struct scaled_row *row = self->rows[kind].list.items;
        if (row)
            *MUST_ADD(&self->sentences) =
                must_format("%s, most is lost in %s: it takes %.3g s, and the ideal is %.3g s.", openings[kind],
                            row->name, row->times_s[self->runs.count - 1], row->ideal_s);
    }
}

bool scaling_finish(struct scaling *self, struct error *error) {
    sort_items(self->runs.items, self->runs.count, sizeof *self->runs.items, compare_runs);
    const struct scaling_run *first = self->runs.items;
    if (first->core_count == last_run(self)->core_count)
        return FAIL(error,
                    "%s and the other runs all used %" PRIu32
                    " core%s, as ranks times threads. Record one with more, or compare them with `spur diff`",
                    first->path, first->core_count, plural(first->core_count));
    for (struct scaling_run *run = self->runs.items; run <= last_run(self); run++) {
        if (!(run->time_s > 0))
            return FAIL(error, "%s has no time%s, so nothing can be held against it. Leave it out", run->path,
                        run->duration_s > 0 ? " that is selected and lies between MPI_Init and MPI_Finalize" : "");
        if (strcmp(run->program, first->program) != 0)
            add_warning(run, "different_programs",
                        must_format("It ran %s, but %s ran %s.", run->program, first->path, first->program));
    }
    find_rows(self);
    put_in_words(self);
    return true;
}

void scaling_free(struct scaling *self) {
    for (struct scaling_run *run = self->runs.items; run < self->runs.items + self->runs.count; run++) {
        for (size_t i = 0; i < run->warnings.count; i++)
            free(run->warnings.items[i].message);
        free(run->warnings.items);
        free(run->times.items);
        free(run->program);
    }
    for (struct scaled_rows *rows = self->rows; rows < self->rows + SCALED_KIND_COUNT; rows++) {
        for (size_t i = 0; i < rows->list.count; i++)
            free(rows->list.items[i].times_s);
        free(rows->list.items);
    }
    for (size_t i = 0; i < self->sentences.count; i++)
        free(self->sentences.items[i]);
    free(self->sentences.items);
    free(self->runs.items);
    names_free(&self->names);
}
