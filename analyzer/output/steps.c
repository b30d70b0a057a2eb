/* `spur steps` as text, JSON and CSV. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analyzer/output/csv.h"
#include "analyzer/output/json.h"
#include "analyzer/output/overview.h"
#include "analyzer/output/render.h"
#include "analyzer/output/table.h"
#include "formats/base/must.h"

enum { MOST_LINES = 25, LETTERS = 26, EVENTS_IN_A_LINE = 7 };

static const char *const series_keys[FIRST_EVENT_SERIES] = {"time_s", "slowest_s", "mpi_s", "other_s"};

static struct number_text letter_of(size_t event) {
    struct number_text letter;
    if (event < LETTERS)
        (void)snprintf(letter.text, sizeof letter.text, "%c", (char)('A' + event));
    else
        (void)snprintf(letter.text, sizeof letter.text, "E%zu", event + 1);
    return letter;
}

static void write_overview(FILE *out, const struct result *result, const struct steps *steps) {
    size_t closed = steps_closed_count(steps);
    if (closed == 0)
        return;
    size_t shortest = steps_extreme(steps, false);
    size_t longest = steps_extreme(steps, true);
    text_paragraph_of(out, "Steps     ",
                      "%zu, of %s on average. The shortest is step %" PRIu64 " (%s), the longest step %" PRIu64
                      " (%s).",
                      closed, format_number(steps_mean_s(result, steps, SERIES_TIME, 0, closed), STYLE_DURATION).text,
                      steps->first_number + shortest,
                      format_number(steps_mean_s(result, steps, SERIES_TIME, shortest, 1), STYLE_DURATION).text,
                      steps->first_number + longest,
                      format_number(steps_mean_s(result, steps, SERIES_TIME, longest, 1), STYLE_DURATION).text);
}

static void add_drift_line(struct text_table *table, const struct result *result, const struct steps *steps,
                           size_t series, const char *name) {
    size_t closed = steps_closed_count(steps);
    struct drift drift = steps_drift(result, steps, series);
    table_add(table, series >= FIRST_EVENT_SERIES ? letter_of(series - FIRST_EVENT_SERIES).text : "");
    table_add_number(table, steps_mean_s(result, steps, series, 0, closed), STYLE_DURATION);
    table_add_number(table, drift.early_s, STYLE_DURATION);
    table_add_number(table, drift.late_s, STYLE_DURATION);
    table_add(table, format_change(drift.percent, STYLE_PERCENT).text);
    table_add(table, name);
}

static void write_drifts(FILE *out, const struct result *result, const struct steps *steps, bool wide) {
    struct text_table table = {.column_count = 5};
    write_title(out, "Time per step, and how it drifts", "");
    table_add_headings(&table, "|mean|early|late|drift %|Self time of");
    add_drift_line(&table, result, steps, SERIES_TIME, "(the whole step)");
    for (size_t i = 0; i < steps->names.count; i++)
        add_drift_line(&table, result, steps, FIRST_EVENT_SERIES + i, steps->names.items[i]);
    add_drift_line(&table, result, steps, SERIES_OTHER, "(other)");
    table_write(out, &table, wide);
}

/* 1, 2, 5, 10, 20 and so on, so that the lines begin at round numbers. */
static size_t steps_per_line(size_t count) {
    size_t size = 1;
    for (int round = 0; count > size * MOST_LINES; round++)
        size = round % 3 == 1 ? size / 2 * 5 : size * 2;
    return size;
}

static void add_step_line(struct text_table *table, const struct result *result, const struct steps *steps,
                          size_t first, size_t count, size_t event_count) {
    const char *star = steps->list[first].is_open ? " *" : "";
    uint64_t number = steps->first_number + first;
    char *label = count > 1 ? must_format("%" PRIu64 ":%" PRIu64, number, number + count - 1)
                            : must_format("%" PRIu64 "%s", number, star);
    table_add(table, label);
    free(label);
    table_add_number(table, result_seconds(result, steps->list[first].begin_ticks - result->first_ticks),
                     STYLE_SECONDS);
    for (size_t series = 0; series < SERIES_OTHER; series++)
        table_add_number(table, steps_mean_s(result, steps, series, first, count), STYLE_DURATION);
    for (size_t i = 0; i < event_count; i++)
        table_add_number(table, steps_mean_s(result, steps, FIRST_EVENT_SERIES + i, first, count), STYLE_DURATION);
    table_add(table, "");
}

static void write_steps(FILE *out, const struct result *result, const struct steps *steps, bool groups, bool wide) {
    size_t event_count = wide ? steps->names.count : earlier(steps->names.count, EVENTS_IN_A_LINE);
    struct text_table table = {.column_count = 5 + event_count};
    size_t closed = steps_closed_count(steps);
    size_t size = groups ? steps_per_line(closed) : 1;
    write_title(out, size > 1 ? "Steps, as the mean of each line's" : "Steps", "");
    table_add_headings(&table, "step|at (s)|time|slowest|in MPI");
    for (size_t i = 0; i < event_count; i++)
        table_add(&table, letter_of(i).text);
    table_add(&table, "");
    for (size_t first = 0, count; first < steps->count; first += count) {
        count = first < closed ? earlier(size - (steps->first_number + first - 1) % size, closed - first) : 1;
        add_step_line(&table, result, steps, first, count, event_count);
    }
    table_write(out, &table, wide || look_columns() >= USUAL_COLUMNS);
}

void render_steps_text(FILE *out, const struct result *result, const struct steps *steps, bool groups, bool wide) {
    write_run_lines(out, result);
    write_overview(out, result, steps);
    write_drifts(out, result, steps, wide);
    write_steps(out, result, steps, groups, wide);
    fputc('\n', out);
    text_paragraph(out, "time       ",
                   "Times are per step, and means over ranks; \"slowest\" is the step on its slowest rank. An event's "
                   "self time leaves out the events inside it, and is summed over a rank's threads.");
    text_paragraph(out, "drift      ", "From the first fifth of the steps (early) to the last fifth (late).");
    if (steps_closed_count(steps) < steps->count)
        text_paragraph(out, "*          ",
                       "Nothing ended this step: it is under way, or holds what came after the loop. It is left out of "
                       "the means.");
    text_paragraph(out, "Next       ",
                   "`spur summary --steps A:B` and `spur waits --steps A:B` look inside some of the steps. --all lists "
                   "each.");
}

static void write_json_drift(struct json *json, const struct result *result, const struct steps *steps, size_t series) {
    struct drift drift = steps_drift(result, steps, series);
    json_number(json, "mean_s", steps_mean_s(result, steps, series, 0, steps_closed_count(steps)));
    json_number(json, "early_s", drift.early_s);
    json_number(json, "late_s", drift.late_s);
    json_number(json, "drift_percent", drift.percent);
}

static void write_json_step(struct json *json, const struct result *result, const struct steps *steps, size_t place) {
    const struct step *step = &steps->list[place];
    json_open(json, NULL, '{');
    json_whole(json, "step", steps->first_number + place);
    json_number(json, "begin_s", result_seconds(result, step->begin_ticks - result->first_ticks));
    json_boolean(json, "open", step->is_open);
    json_whole(json, "slowest_rank", step->slowest_rank);
    for (size_t series = 0; series < FIRST_EVENT_SERIES; series++)
        json_number(json, series_keys[series], steps_mean_s(result, steps, series, place, 1));
    json_open(json, "self_s", '[');
    for (size_t i = 0; i < steps->names.count; i++)
        json_number(json, NULL, steps_mean_s(result, steps, FIRST_EVENT_SERIES + i, place, 1));
    json_close(json, ']');
    json_open(json, "calls", '[');
    for (size_t i = 0; i < steps->names.count; i++)
        json_number(json, NULL, steps_mean_calls(result, steps, i, place));
    json_close(json, ']');
    json_close(json, '}');
}

void render_steps_json(FILE *out, const struct result *result, const struct steps *steps) {
    struct json json = {.out = out};
    json_begin_document(&json, "spur.steps/1", result);
    write_json_drift(&json, result, steps, SERIES_TIME);
    json_open(&json, "events", '[');
    for (size_t i = 0; i < steps->names.count; i++) {
        json_open(&json, NULL, '{');
        json_string(&json, "name", steps->names.items[i]);
        write_json_drift(&json, result, steps, FIRST_EVENT_SERIES + i);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_open(&json, "steps", '[');
    for (size_t place = 0; place < steps->count; place++)
        write_json_step(&json, result, steps, place);
    json_close(&json, ']');
    json_end_document(&json);
}

void render_steps_csv(FILE *out, const struct result *result, const struct steps *steps) {
    struct csv csv = {.out = out};
    csv_verbatim(&csv, "step,begin_s,open,slowest_rank");
    for (size_t series = 0; series < FIRST_EVENT_SERIES; series++)
        csv_verbatim(&csv, series_keys[series]);
    for (size_t i = 0; i < 2 * steps->names.count; i++) {
        char *key = must_format("%s:%s", i % 2 ? "calls" : "self_s", steps->names.items[i / 2]);
        csv_text(&csv, key);
        free(key);
    }
    csv_end_line(&csv);
    for (size_t place = 0; place < steps->count; place++) {
        const struct step *step = &steps->list[place];
        csv_number(&csv, (double)(steps->first_number + place));
        csv_number(&csv, result_seconds(result, step->begin_ticks - result->first_ticks));
        csv_number(&csv, step->is_open);
        csv_number(&csv, step->slowest_rank);
        for (size_t series = 0; series < FIRST_EVENT_SERIES; series++)
            csv_number(&csv, steps_mean_s(result, steps, series, place, 1));
        for (size_t i = 0; i < steps->names.count; i++) {
            csv_number(&csv, steps_mean_s(result, steps, FIRST_EVENT_SERIES + i, place, 1));
            csv_number(&csv, steps_mean_calls(result, steps, i, place));
        }
        csv_end_line(&csv);
    }
}
