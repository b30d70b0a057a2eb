/* `spur scaling`: its tables, as text, JSON and CSV. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analyzer/output/writers.h"
#include "analyzer/scaling/scaling.h"
#include "formats/base/must.h"

/* Text has the times of the first run, and of so many of the last. */
enum { SHOWN_RUNS = 4 };

const char *const scaling_legend[][2] = {
    {"time", "From the end of MPI_Init to the start of MPI_Finalize. cores are ranks times their threads."},
    {"scaling", "The speed-up over the ideal one. With --weak, the speed-up is that of the work done in a second."},
    {"global", "parallel x computation. computation is the first run's time spent computing, summed over cores, over "
               "this run's."},
    {"parallel", "The cores' mean share of computing: load balance x serialisation x transfer, and with threads also x "
                 "serial regions x thread balance x scheduling."},
    {"lost", "The last run's time, less the ideal one, which is the first run's over the ideal speed-up. Samples give "
             "it to within +-, 19 times in 20."},
    {NULL, NULL},
};

static const struct scaling *scaling_of(const struct scan *scan) {
    return ((const struct scaling_view *)scan->context)->scaling;
}

static void warning_columns(struct scan *scan) {
    const struct scaling_warning *warning = scan->item;
    COLUMN(scan, "code", TEXT, warning->code);
    COLUMN(scan, "message", TEXT, warning->message);
}

static void run_columns_of_scaling(struct scan *scan) {
    static const struct factor_facts names[] = {
#define X(name, key, heading) {key, heading},
        SCALING_MEASURES(X)
#undef X
    };
    const struct scaling_run *run = scan->item;
    double percent = scan->format == FORMAT_TEXT ? 100 : 1;
    COLUMN(scan, "trace", TEXT, run->path, "Run", .is_label = true, .name = "name");
    COLUMN(scan, "cores", WHOLE, run->core_count, "cores", STYLE_COUNT, "The threads that could work at once.");
    COLUMN(scan, "ranks", WHOLE, run->rank_count, "ranks", STYLE_COUNT);
    COLUMN(scan, "complete", FLAG, run->is_complete, .only = IN_JSON);
    COLUMN(scan, "warnings", LIST, ROWS_OF(run->warnings), .rows = warning_columns);
    COLUMN(scan, "duration_s", NUMBER, run->duration_s, .help = "From the first record to the last.");
    COLUMN(scan, "time_s", NUMBER, run->time_s, "time (s)", STYLE_SECONDS, "Between MPI_Init and MPI_Finalize.");
    for (size_t i = 0; i < LENGTH(names); i++)
        COLUMN(scan, names[i].key, NUMBER,
               scaling_measure(scaling_of(scan), run, i) * (i == SCALING_SPEED_UP ? 1 : percent), names[i].heading,
               i == SCALING_SPEED_UP ? STYLE_FACTOR : STYLE_PERCENT);
    for (int factor = 0; factor < FACTOR_COUNT; factor++)
        COLUMN(scan, factors[factor].key, NUMBER, run->factors[factor] * percent, factors[factor].heading,
               STYLE_PERCENT);
}

static void row_columns(struct scan *scan) {
    const struct scaled_row *row = scan->item;
    COLUMN(scan, "name", TEXT, row->name, "Name", .is_label = true);
    COLUMN(scan, "lost_s", NUMBER, row->lost_s, "lost (s)", STYLE_SECONDS, "The last run's time, less the ideal.");
    COLUMN(scan, "margin_s", NUMBER, WHEN(row->margin_s > 0 || scan->format != FORMAT_TEXT, row->margin_s), "+- (s)",
           STYLE_SECONDS, "Of that, 19 times in 20.");
    COLUMN(scan, "ideal_s", NUMBER, row->ideal_s, "ideal (s)", STYLE_SECONDS,
           "The first run's time over the ideal speed-up.");
    COLUMN(scan, "times_s", LIST, ROWS_AT(row->times_s, scaling_of(scan)->runs.count), .rows = bare_number,
           .help = "In each run.");
    const struct scaling_view *view = scan->context;
    for (size_t i = 0; scan->format != FORMAT_JSON && i < view->scaling->runs.count; i++) {
        const struct scaling_run *run = &view->scaling->runs.items[i];
        char heading[64];
        char name[64];
        bool has_twin = (i > 0 && run[-1].core_count == run->core_count) ||
                        (i + 1 < view->scaling->runs.count && run[1].core_count == run->core_count);
        (void)snprintf(heading, sizeof heading, has_twin ? "on %" PRIu32 ", run %zu (s)" : "on %" PRIu32 " (s)",
                       run->core_count, i + 1);
        (void)snprintf(name, sizeof name, "run_%zu_s", i + 1);
        bool is_shown = view->wide || i == 0 || i + SHOWN_RUNS >= view->scaling->runs.count;
        COLUMN(scan, "time_s", NUMBER, row->times_s[i], is_shown ? heading : NULL, STYLE_SECONDS, .name = name);
    }
}

void scaling_document(struct scan *scan) {
    static const struct scaling none;
    const struct scaling *scaling = scan_has_row(scan) ? scaling_of(scan) : &none;
    COLUMN(scan, "schema", TEXT, "spur.scaling/1");
    COLUMN(scan, "weak", FLAG, scaling->is_weak);
    COLUMN(scan, "sentences", LIST, ROWS_OF(scaling->sentences), .rows = bare_text);
    COLUMN(scan, "runs", LIST, ROWS_OF(scaling->runs), .rows = run_columns_of_scaling,
           .help = "The fewest cores first.");
    COLUMN(scan, "code", LIST, ROWS_OF(scaling->rows[SCALED_CODE].list), .rows = row_columns,
           .help = "The functions, events and calls that stop scaling, by their time on the critical path.");
    COLUMN(scan, "call_sites", LIST, ROWS_OF(scaling->rows[SCALED_SITE].list), .rows = row_columns,
           .help = "Those that stop scaling, by their time with the waits, as a mean over cores.");
}

static struct result_table runs_of(const struct scaling_view *view) {
    return table_with(run_columns_of_scaling, NULL, view, ROWS_OF(view->scaling->runs));
}

static struct result_table rows_of(const struct scaling_view *view, enum scaled_kind kind, size_t most) {
    const struct scaled_rows *rows = &view->scaling->rows[kind];
    return table_with(row_columns, NULL, view, ROWS_AT(rows->list.items, earlier(rows->list.count, most)));
}

size_t scaling_tables(const struct scaling_view *view, struct scaling_table *tables) {
    static const char *const titles[] = {"Code that stops scaling, by its time on the critical path",
                                         "Calls that stop scaling, by their mean time on a core"};
    size_t count = 0;
    tables[count++] = (struct scaling_table){"Speed-up, and efficiency in %",
                                             "cores ranks time_s..computation parallel name", runs_of(view)};
    tables[count++] = (struct scaling_table){"Efficiency among ranks, in %",
                                             "cores process load_balance..transfer name", runs_of(view)};
    if (scaling_has_threads(view->scaling))
        tables[count++] =
            (struct scaling_table){"Efficiency among threads, in %", "cores thread..scheduling name", runs_of(view)};
    for (int kind = 0; kind < SCALED_KIND_COUNT; kind++)
        if (view->scaling->rows[kind].list.count > 0)
            tables[count++] = (struct scaling_table){titles[kind], "*", rows_of(view, kind, view->most_rows)};
    return count;
}

static void write_text(FILE *out, const struct scaling_view *view) {
    struct scaling_table tables[MOST_SCALING_TABLES];
    for (size_t i = 0; i < view->scaling->sentences.count; i++)
        text_paragraph_freeing(out, "", must_copy(view->scaling->sentences.items[i]));
    for (size_t i = 0, count = scaling_tables(view, tables); i < count; i++) {
        write_title(out, tables[i].title, "");
        text_write_table(out, tables[i].table, tables[i].order, TEXT_KEEPS_BEGINNINGS | (view->wide ? TEXT_WIDE : 0));
    }
    bool has_legend = legend_begin(out);
    for (size_t i = 0; has_legend && scaling_legend[i][0]; i++) {
        char *label = must_format("%-11s", scaling_legend[i][0]);
        text_paragraph(out, label, scaling_legend[i][1]);
        free(label);
    }
}

void render_scaling(FILE *out, enum output_format format, const struct scaling_view *view) {
    if (format == FORMAT_JSON) {
        json_write(out, scaling_document, NULL, view);
    } else if (format == FORMAT_CSV) {
        fputs(CSV_LONG_HEADINGS, out);
        csv_write_long(out, "runs", runs_of(view));
        csv_write_long(out, "code", rows_of(view, SCALED_CODE, SIZE_MAX));
        csv_write_long(out, "call_sites", rows_of(view, SCALED_SITE, SIZE_MAX));
    } else {
        write_text(out, view);
    }
}
