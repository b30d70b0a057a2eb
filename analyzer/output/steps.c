/* `spur steps`: a table of how the time per step drifts, and one of the steps. */
#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/output/documents.h"
#include "analyzer/output/writers.h"
#include "formats/base/must.h"

enum { MOST_LINES = 25, LETTERS = 26, EVENTS_IN_A_LINE = 7 };

struct listing {
    const struct steps *steps;
    size_t event_count; /* that have columns */
    bool has_io;
};

/* In text, a row may be the mean of several steps. */
struct line {
    size_t first, count;
};

static const struct steps *steps_of(const struct scan *scan) {
    return ((const struct listing *)scan->context)->steps;
}

static struct number_text letter_of(size_t event) {
    struct number_text letter;
    if (event < LETTERS)
        (void)snprintf(letter.text, sizeof letter.text, "%c", (char)('A' + event));
    else
        (void)snprintf(letter.text, sizeof letter.text, "E%zu", event + 1);
    return letter;
}

static void series_columns(struct scan *scan, size_t series) {
    struct drift drift = scan_has_row(scan) ? steps_drift(scan->result, steps_of(scan), series) : (struct drift){0};
    COLUMN(scan, "mean_s", NUMBER,
           steps_mean_s(scan->result, steps_of(scan), series, 0, steps_closed_count(steps_of(scan))), "mean",
           STYLE_DURATION);
    COLUMN(scan, "early_s", NUMBER, drift.early_s, "early", STYLE_DURATION,
           "The mean of the first fifth of the steps.");
    COLUMN(scan, "late_s", NUMBER, drift.late_s, "late", STYLE_DURATION, "The mean of the last fifth.");
    COLUMN(scan, "drift_percent", NUMBER, drift.percent, "drift %", STYLE_PERCENT, .is_signed = true);
}

/* The rows are the whole step, the events, and the rest. */
static void drift_columns(struct scan *scan) {
    size_t event = scan->index - 1;
    bool is_event = scan->index > 0 && event < steps_of(scan)->names.count;
    COLUMN(scan, "letter", TEXT, own_text(must_copy(is_event ? letter_of(event).text : "")), "", .only = IN_TEXT);
    COLUMN(scan, "name", TEXT,
           is_event      ? steps_of(scan)->names.items[event]
           : scan->index ? "(other)"
                         : "(the whole step)",
           "Self time of", .is_label = true);
    series_columns(scan, is_event ? FIRST_EVENT_SERIES + event : scan->index ? SERIES_OTHER : SERIES_TIME);
}

static char *label_of(const struct steps *steps, struct line line) {
    uint64_t number = steps->first_number + line.first;
    return line.count > 1 ? must_format("%" PRIu64 ":%" PRIu64, number, number + line.count - 1)
                          : must_format("%" PRIu64 "%s", number, steps->list[line.first].is_open ? " *" : "");
}

static double mean_s(const struct scan *scan, size_t series, struct line line) {
    return steps_mean_s(scan->result, steps_of(scan), series, line.first, line.count);
}

static struct cell of_events(const struct scan *scan, struct line line, bool calls) {
    const struct steps *steps = steps_of(scan);
    double *values = must_allocate(steps->names.count, sizeof *values);
    for (size_t i = 0; i < steps->names.count; i++)
        values[i] =
            calls ? steps_mean_calls(scan->result, steps, i, line.first) : mean_s(scan, FIRST_EVENT_SERIES + i, line);
    return own_rows(ROWS_AT(values, steps->names.count));
}

static void step_columns(struct scan *scan) {
    const struct listing *listing = scan->context;
    struct line line = scan->item ? *(const struct line *)scan->item : (struct line){scan->index, 1};
    COLUMN(scan, "steps", TEXT, own_text(label_of(listing->steps, line)), "step", .only = IN_TEXT);
    COLUMN(scan, "step", WHOLE, listing->steps->first_number + line.first);
    COLUMN(scan, "begin_s", NUMBER,
           result_seconds(scan->result, steps_of(scan)->list[line.first].begin_ticks - scan->result->first_ticks),
           "at (s)", STYLE_SECONDS);
    COLUMN(scan, "open", FLAG, steps_of(scan)->list[line.first].is_open, .help = "Nothing ended it.");
    COLUMN(scan, "slowest_rank", WHOLE, steps_of(scan)->list[line.first].slowest_rank);
    COLUMN(scan, "time_s", NUMBER, mean_s(scan, SERIES_TIME, line), "time", STYLE_DURATION, "The mean over ranks.");
    COLUMN(scan, "slowest_s", NUMBER, mean_s(scan, SERIES_SLOWEST, line), "slowest", STYLE_DURATION);
    COLUMN(scan, "mpi_s", NUMBER, mean_s(scan, SERIES_MPI, line), "in MPI", STYLE_DURATION);
    COLUMN(scan, "io_s", NUMBER, mean_s(scan, SERIES_IO, line), listing && listing->has_io ? "in I/O" : NULL,
           STYLE_DURATION, "In calls on files. MPI-IO, with its waits, is in this and in mpi_s.", IN_TEXT | IN_JSON);
    COLUMN(scan, "other_s", NUMBER, mean_s(scan, SERIES_OTHER, line), .help = "In none of the listed events.");
    COLUMN(scan, "self_s", LIST, of_events(scan, line, false), .rows = bare_number, .help = "One for each event.");
    COLUMN(scan, "calls", LIST, of_events(scan, line, true), .rows = bare_number, .help = "One for each event.");
    for (size_t i = 0; scan->format != FORMAT_JSON && i < listing->event_count; i++) {
        const char *name = listing->steps->names.items[i];
        COLUMN(scan, name, NUMBER, mean_s(scan, FIRST_EVENT_SERIES + i, line), letter_of(i).text, STYLE_DURATION,
               .prefix = "self_s:", .unit = "s");
        COLUMN(scan, name, NUMBER, steps_mean_calls(scan->result, listing->steps, i, line.first),
               .prefix = "calls:", .unit = "");
    }
    if (scan->format == FORMAT_CSV)
        COLUMN(scan, "io_s", NUMBER, mean_s(scan, SERIES_IO, line));
}

void steps_document(struct scan *scan) {
    run_columns(scan, "spur.steps/1");
    series_columns(scan, SERIES_TIME);
    COLUMN(scan, "events", LIST, ((struct result_table){.first = 1, .count = steps_of(scan)->names.count}),
           .rows = drift_columns);
    COLUMN(scan, "steps", LIST, ROWS(steps_of(scan)->count), .rows = step_columns);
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

/* 1, 2, 5, 10, 20 and so on, so that the lines begin at round numbers. */
static size_t steps_per_line(size_t count) {
    size_t size = 1;
    for (int round = 0; count > size * MOST_LINES; round++)
        size = round % 3 == 1 ? size / 2 * 5 : size * 2;
    return size;
}

static void write_steps(FILE *out, const struct result *result, const struct steps *steps, bool groups, bool wide) {
    bool has_io = steps_mean_s(result, steps, SERIES_IO, 0, steps->count) > 0;
    struct listing listing = {steps, wide ? steps->names.count : earlier(steps->names.count, EVENTS_IN_A_LINE - has_io),
                              has_io};
    size_t closed = steps_closed_count(steps);
    size_t size = groups ? steps_per_line(closed) : 1;
    VECTOR(struct line) lines = {0};
    for (size_t first = 0, count; first < steps->count; first += count) {
        count = first < closed ? earlier(size - (steps->first_number + first - 1) % size, closed - first) : 1;
        *MUST_ADD(&lines) = (struct line){first, count};
    }
    write_title(out, "Time per step, and how it drifts", "");
    text_write_table(out, table_with(drift_columns, result, &listing, ROWS(steps->names.count + 2)), "*",
                     wide ? TEXT_WIDE : 0);
    write_title(out, size > 1 ? "Steps, as the mean of each line's" : "Steps", "");
    text_write_table(out, table_with(step_columns, result, &listing, ROWS_OF(lines)), "*",
                     wide || look_columns() >= USUAL_COLUMNS ? TEXT_WIDE : 0);
    free(lines.items);
}

static void write_text(FILE *out, const struct result *result, const struct steps *steps, bool groups, bool wide) {
    write_run_lines(out, result);
    write_overview(out, result, steps);
    write_steps(out, result, steps, groups, wide);
    if (!legend_begin(out))
        return;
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

void render_steps(FILE *out, enum output_format format, const struct result *result, const struct steps *steps,
                  bool groups, bool wide) {
    struct listing listing = {steps, steps->names.count, false};
    if (format == FORMAT_JSON)
        json_write(out, steps_document, result, &listing);
    else if (format == FORMAT_CSV)
        csv_write(out, table_with(step_columns, result, &listing, ROWS(steps->count)), "*", true);
    else
        write_text(out, result, steps, groups, wide);
}
