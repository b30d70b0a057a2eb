/* `spur scaling` as one page without scripts: its sentences, its tables, and plots over the cores. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/scaling/scaling.h"
#include "formats/base/must.h"

enum { WIDTH = 520, HEIGHT = 300, LEFT = 56, RIGHT = 20, TOP = 12, BOTTOM = 44, MOST_CURVES = 7, PLOTTED_ROWS = 5 };

/* Curves differ in their dashes as well as in their colours. */
static const char head[] =
    "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; img-src "
    "data:\">\n"
    "<title>spur scaling</title>\n<link rel=\"icon\" href=\"data:,\">\n<style>\n"
    ":root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif; }\n"
    "body { max-width: 72rem; margin: 1.5rem auto; padding: 0 1rem; overflow-wrap: anywhere; }\n"
    "h2, figcaption { font-size: 1.05rem; font-weight: 600; margin: 1.5rem 0 0.5rem; }\n"
    ".plots { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr)); gap: 0 2rem; }\n"
    "figure { margin: 0; } figure ul { list-style: none; margin: 0; padding: 0; font-size: 0.9rem; }\n"
    "li svg { width: 2rem; height: 0.6rem; margin-right: 0.5rem; } text { fill: currentColor; font-size: 13px; }\n"
    ".grid { stroke: #8884; } .curve { fill: none; stroke: currentColor; stroke-width: 2; } circle { fill: "
    "currentColor; }\n"
    ".c0 { color: #2f7fd0; } .c1 { color: #888; stroke-dasharray: 6 4; } .c2 { color: #e07b00; stroke-dasharray: 2 3; "
    "}\n"
    ".c3 { color: #009e73; stroke-dasharray: 10 3; } .c4 { color: #cc79a7; stroke-dasharray: 8 3 2 3; }\n"
    ".c5 { color: #9a5fd7; stroke-dasharray: 4 6; } .c6 { color: #a08c00; stroke-dasharray: 14 4; }\n"
    ".table { overflow-x: auto; } table { border-collapse: collapse; font-variant-numeric: tabular-nums; }\n"
    "td, th { padding: 0.2rem 0.7rem; text-align: right; white-space: nowrap; border-bottom: 1px solid #8884; }\n"
    "td:first-child, th:first-child { text-align: left; white-space: normal; min-width: 8rem; padding-left: 0; }\n"
    ".warning { border-left: 4px solid #e07b00; padding-left: 0.7rem; } dt { font-weight: 600; }\n"
    "</style>\n</head>\n<body>\n<h1>Scaling</h1>\n";

static void write_escaped(FILE *out, const char *text) {
    char *harmless = text_harmless(text);
    for (const char *at = harmless; *at; at++) {
        if (strchr("<>&\"", *at))
            fprintf(out, "&#%d;", *at);
        else
            fputc(*at, out);
    }
    free(harmless);
}

static void write_element(FILE *out, const char *tag, const char *text) {
    fprintf(out, "<%s>", tag);
    write_escaped(out, text);
    fprintf(out, "</%s>", tag);
}

/* Its label comes first. */
static void write_line(FILE *out, const struct scan *scan, bool is_heading) {
    fputs("<tr>", out);
    for (int is_label = 1; is_label >= 0; is_label--) {
        for (size_t i = 0; i < scan->chosen.count; i++) {
            const struct result_column *column = &scan->columns.items[scan->chosen.items[i]];
            const struct cell *cell = is_heading ? NULL : scan_cell(scan, scan->chosen.items[i]);
            if (column->heading && column->is_label == is_label)
                write_element(out, cell ? "td" : "th",
                              !cell      ? column->heading
                              : is_label ? cell_string(cell)
                                         : format_number(cell_number(cell), column->style).text);
        }
    }
    fputs("</tr>\n", out);
}

static void write_table(FILE *out, const struct scaling_table *table) {
    struct scan scan = scan_open(table->table, FORMAT_TEXT);
    scan_choose(&scan, table->order);
    write_element(out, "h2", table->title);
    fputs("\n<div class=\"table\" tabindex=\"0\"><table>\n", out);
    write_line(out, &scan, true);
    while (scan_next(&scan))
        write_line(out, &scan, false);
    fputs("</table></div>\n", out);
    scan_close(&scan);
}

/* The cores are on a logarithmic axis. */
struct plot {
    const struct scaling *scaling;
    const char *title;
    bool is_logarithmic; /* the other axis too, from 1 */
    size_t curve_count;
    struct curve {
        const char *name;
        double *values; /* by run */
    } curves[MOST_CURVES];
    double lowest, highest;
};

static double *add_curve(struct plot *plot, const char *name) {
    plot->curves[plot->curve_count] = (struct curve){name, must_allocate(plot->scaling->runs.count, sizeof(double))};
    return plot->curves[plot->curve_count++].values;
}

static double x_of(const struct plot *plot, size_t run) {
    const struct scaling_run *all = plot->scaling->runs.items;
    return LEFT + (WIDTH - LEFT - RIGHT) * log((double)all[run].core_count / all->core_count) /
                      log((double)all[plot->scaling->runs.count - 1].core_count / all->core_count);
}

static double y_of(const struct plot *plot, double value) {
    double share =
        plot->is_logarithmic ? log(value / plot->lowest) / log(plot->highest / plot->lowest) : value / plot->highest;
    return HEIGHT - BOTTOM - (HEIGHT - BOTTOM - TOP) * share;
}

static void write_level(FILE *out, const struct plot *plot, double value) {
    fprintf(out, "<path class=\"grid\" d=\"M%d %.1fH%d\"/><text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%g</text>\n",
            LEFT, y_of(plot, value), WIDTH - RIGHT, LEFT - 8, y_of(plot, value) + 4, value);
}

/* Levels are round numbers, and the last lies above all values. */
static void write_axes(FILE *out, struct plot *plot) {
    enum { MOST_LEVELS = 6, LABEL_ROOM = 40 };
    double step = pow(10, floor(log10(plot->highest / MOST_LEVELS)));
    step *= plot->highest <= 2 * step * MOST_LEVELS ? 2 : plot->highest <= 5 * step * MOST_LEVELS ? 5 : 10;
    int low = plot->is_logarithmic ? (int)floor(log2(plot->lowest)) : 0;
    int high = (int)ceil(plot->is_logarithmic ? log2(plot->highest) : plot->highest / step);
    plot->lowest = exp2(low);
    plot->highest = plot->is_logarithmic ? exp2(high) : high * step;
    for (int level = low; level <= high; level += (high - low) / (2 * MOST_LEVELS) + 1)
        write_level(out, plot, plot->is_logarithmic ? exp2(level) : level * step);
    double labelled_x = -INFINITY;
    for (size_t run = 0; run < plot->scaling->runs.count; run++) {
        if (x_of(plot, run) < labelled_x + LABEL_ROOM)
            continue;
        labelled_x = x_of(plot, run);
        fprintf(out, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%" PRIu32 "</text>\n", labelled_x,
                HEIGHT - BOTTOM + 18, plot->scaling->runs.items[run].core_count);
    }
    fprintf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">cores</text>\n", (WIDTH + LEFT - RIGHT) / 2,
            HEIGHT - 6);
}

static void write_curve(FILE *out, const struct plot *plot, size_t number) {
    const double *values = plot->curves[number].values;
    fprintf(out, "<g class=\"c%zu\"><polyline class=\"curve\" points=\"", number);
    for (size_t run = 0; run < plot->scaling->runs.count; run++)
        if (isfinite(values[run]))
            fprintf(out, "%.1f,%.1f ", x_of(plot, run), y_of(plot, values[run]));
    fputs("\"/>", out);
    for (size_t run = 0; run < plot->scaling->runs.count; run++)
        if (isfinite(values[run]))
            fprintf(out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3.5\"><title>%.3g</title></circle>", x_of(plot, run),
                    y_of(plot, values[run]), values[run]);
    fputs("</g>\n", out);
}

/* It frees the curves. */
static void write_plot(FILE *out, struct plot *plot) {
    plot->lowest = 1;
    for (const struct curve *curve = plot->curves; curve < plot->curves + plot->curve_count; curve++) {
        for (size_t run = 0; run < plot->scaling->runs.count; run++) {
            plot->lowest = fmin(plot->lowest, curve->values[run]);
            plot->highest = fmax(plot->highest, curve->values[run]);
        }
    }
    fprintf(out, "<figure><figcaption>%s</figcaption>\n<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">\n",
            plot->title, WIDTH, HEIGHT, plot->title);
    write_axes(out, plot);
    for (size_t i = plot->curve_count; i-- > 0;)
        write_curve(out, plot, i);
    fputs("</svg><ul>\n", out);
    for (size_t i = 0; i < plot->curve_count; i++) {
        fprintf(out,
                "<li><svg class=\"c%zu\" viewBox=\"0 0 32 10\" aria-hidden=\"true\"><path class=\"curve\" d=\"M0 "
                "5H32\"/></svg>",
                i);
        write_escaped(out, plot->curves[i].name);
        fputs("</li>\n", out);
        free(plot->curves[i].values);
    }
    fputs("</ul></figure>\n", out);
}

static void plot_speed_up(FILE *out, const struct scaling *scaling) {
    struct plot plot = {scaling, "Speed-up", .is_logarithmic = true};
    double *measured = add_curve(&plot, "measured");
    double *ideal = add_curve(&plot, "ideal");
    for (size_t i = 0; i < scaling->runs.count; i++) {
        measured[i] = scaling_measure(scaling, &scaling->runs.items[i], SCALING_SPEED_UP);
        ideal[i] = (double)scaling->runs.items[i].core_count / scaling->runs.items->core_count;
    }
    write_plot(out, &plot);
}

static void plot_factors(FILE *out, const struct scaling *scaling) {
    static const enum factor plotted[] = {FACTOR_LOAD_BALANCE, FACTOR_SERIALISATION, FACTOR_TRANSFER, FACTOR_THREAD};
    struct plot plot = {scaling, .title = "Efficiency, in %"};
    double *global = add_curve(&plot, "global");
    double *computation = add_curve(&plot, "computation");
    for (size_t i = 0; i < scaling->runs.count; i++) {
        global[i] = 100 * scaling_measure(scaling, &scaling->runs.items[i], SCALING_GLOBAL);
        computation[i] = 100 * scaling_measure(scaling, &scaling->runs.items[i], SCALING_COMPUTATION);
    }
    for (size_t k = 0; k < LENGTH(plotted) - !scaling_has_threads(scaling); k++) {
        double *values = add_curve(&plot, factors[plotted[k]].heading);
        for (size_t i = 0; i < scaling->runs.count; i++)
            values[i] = 100 * scaling->runs.items[i].factors[plotted[k]];
    }
    plot.highest = 100;
    write_plot(out, &plot);
}

static void plot_rows(FILE *out, const struct scaling *scaling, enum scaled_kind kind) {
    static const char *const titles[] = {"Code that stops scaling: seconds on the critical path",
                                         "Calls that stop scaling: mean seconds on a core"};
    const struct scaled_rows *rows = &scaling->rows[kind];
    struct plot plot = {scaling, .title = titles[kind]};
    for (size_t i = 0; i < earlier(rows->list.count, PLOTTED_ROWS); i++)
        memcpy(add_curve(&plot, rows->list.items[i].name), rows->list.items[i].times_s,
               scaling->runs.count * sizeof(double));
    if (plot.curve_count > 0)
        write_plot(out, &plot);
}

void render_scaling_page(FILE *out, const struct scaling_view *view) {
    const struct scaling *scaling = view->scaling;
    struct scaling_table tables[MOST_SCALING_TABLES];
    fputs(head, out);
    for (size_t i = 0; i < scaling->sentences.count; i++)
        write_element(out, "p", scaling->sentences.items[i]);
    for (const struct scaling_run *run = scaling->runs.items; run < scaling->runs.items + scaling->runs.count; run++) {
        for (size_t i = 0; i < run->warnings.count; i++) {
            fputs("<p class=\"warning\">", out);
            write_element(out, "b", run->path);
            fputs(": ", out);
            write_escaped(out, run->warnings.items[i].message);
            fputs("</p>\n", out);
        }
    }
    fputs("<div class=\"plots\">\n", out);
    plot_speed_up(out, scaling);
    plot_factors(out, scaling);
    for (int kind = 0; kind < SCALED_KIND_COUNT; kind++)
        plot_rows(out, scaling, kind);
    fputs("</div>\n", out);
    for (size_t i = 0, count = scaling_tables(view, tables); i < count; i++)
        write_table(out, &tables[i]);
    fputs("<h2>Legend</h2>\n<dl>\n", out);
    for (size_t i = 0; scaling_legend[i][0]; i++) {
        write_element(out, "dt", scaling_legend[i][0]);
        write_element(out, "dd", scaling_legend[i][1]);
    }
    fputs("</dl>\n</body>\n</html>\n", out);
}
