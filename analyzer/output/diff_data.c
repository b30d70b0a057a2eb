/* `spur diff` as JSON and CSV. */
#include <math.h>

#include "analyzer/output/csv.h"
#include "analyzer/output/diff.h"
#include "analyzer/output/json.h"

static const char *const side_keys[SIDE_COUNT] = {"old", "new"};

static const char *kind_of(const struct change *change) {
    return change->parent == NONE ? "total" : region_kind_name(change->kind);
}

/* NULL unless it is an event of a table. */
static const char *stage_of(const struct comparison *comparison, const struct change *change) {
    return !comparison->is_tree && change->depth == 2 ? comparison->changes.items[change->parent].name : NULL;
}

static void open_change(struct json *json, const char *key, const struct comparison *comparison,
                        const struct change *change) {
    json_open(json, key, '{');
    json_string(json, "name", change->name);
    json_string(json, "kind", kind_of(change));
    if (stage_of(comparison, change))
        json_string(json, "stage", stage_of(comparison, change));
    json_string(json, "status", change_status(change));
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        json_open(json, figures[figure].key, '{');
        for (int side = 0; side < SIDE_COUNT; side++)
            json_number(json, side_keys[side], change_figure(change, side, figure));
        json_number(json, "change", change_of(change, figure));
        json_number(json, "percent", change_percent(change, figure));
        json_close(json, '}');
    }
    json_number(json, "noise_s", change_noise_s(change));
    json_boolean(json, "within_noise", change_is_noise(comparison, change));
    json_number(json, "speedup", change_speedup(change));
    json_number(json, "efficiency", change_efficiency(comparison, change));
}

static void write_tree(struct json *json, const struct comparison *comparison) {
    for (size_t i = 0; i < comparison->changes.count; i++) {
        const struct change *change = &comparison->changes.items[i];
        open_change(json, i == 0 ? "root" : NULL, comparison, change);
        json_open(json, "children", '[');
        json_close_parents(json, change->depth + 1 - (i + 1 < comparison->changes.count ? change[1].depth : 0));
    }
}

static void write_table(struct json *json, const struct comparison *comparison) {
    open_change(json, "total", comparison, comparison->changes.items);
    json_close(json, '}');
    size_t next = 1;
    for (uint32_t depth = 1; depth <= 2; depth++) {
        json_open(json, depth == 1 ? "stages" : "events", '[');
        for (; next < comparison->changes.count && comparison->changes.items[next].depth == depth; next++) {
            open_change(json, NULL, comparison, &comparison->changes.items[next]);
            json_close(json, '}');
        }
        json_close(json, ']');
    }
}

static void write_warnings(struct json *json, const struct side *sides) {
    json_open(json, "warnings", '[');
    for (int side = 0; side < SIDE_COUNT; side++) {
        for (size_t i = 0; i < sides[side].warnings.count; i++) {
            json_open(json, NULL, '{');
            json_string(json, "code", sides[side].warnings.items[i].code);
            json_string(json, "message", sides[side].warnings.items[i].message);
            json_string(json, "side", side_keys[side]);
            json_close(json, '}');
        }
    }
    json_close(json, ']');
}

void render_diff_json(FILE *out, const struct comparison *comparison) {
    const struct side *sides = comparison->sides;
    struct json json = {.out = out};
    json_open(&json, NULL, '{');
    json_string(&json, "schema", "spur.diff/1");
    json_whole(&json, "ranks", sides[NEW].rank_count);
    json_boolean(&json, "complete", sides[OLD].is_complete && sides[NEW].is_complete);
    write_warnings(&json, sides);
    for (int side = 0; side < SIDE_COUNT; side++) {
        json_open(&json, side_keys[side], '{');
        json_string(&json, "path", sides[side].path);
        json_string(&json, "command", sides[side].command);
        json_whole(&json, "ranks", sides[side].rank_count);
        json_number(&json, "elapsed_s", sides[side].elapsed_s);
        json_boolean(&json, "complete", sides[side].is_complete);
        json_string(&json, "failure", sides[side].failure);
        if (sides[side].helpers) {
            json_open(&json, "helpers", '{');
            json_whole(&json, "processes", sides[side].helpers->rank_count);
            json_number(&json, "elapsed_s", sides[side].helpers->elapsed_s);
            json_close(&json, '}');
        }
        json_close(&json, '}');
    }
    json_number(&json, "elapsed_percent", comparison_percent(comparison));
    (comparison->is_tree ? write_tree : write_table)(&json, comparison);
    json_end_document(&json);
}

/* The figures from this one on come last, so that scripts find the older columns in their places. */
enum { LATE_FIGURE = FIGURE_BYTES_SENT };

static void write_figure_headings(FILE *out, int first, int end) {
    for (int figure = first; figure < end; figure++)
        fprintf(out, ",%s_old,%s_new,%s_change", figures[figure].key, figures[figure].key, figures[figure].key);
}

static void write_figures(struct csv *csv, const struct change *change, int first, int end) {
    for (int figure = first; figure < end; figure++) {
        for (int side = 0; side < SIDE_COUNT; side++)
            csv_number(csv, change_figure(change, side, figure));
        csv_number(csv, change_of(change, figure));
    }
}

static void write_line(struct csv *csv, const struct comparison *comparison, const struct change *change) {
    csv_verbatim(csv, kind_of(change));
    if (comparison->is_tree) {
        csv_number(csv, (double)(change - comparison->changes.items));
        csv_number(csv, change->parent == NONE ? NAN : (double)change->parent);
        csv_number(csv, change->depth);
    } else {
        csv_text(csv, change->depth == 1 ? change->name : change->depth == 2 ? stage_of(comparison, change) : "");
    }
    csv_text(csv, change->name);
    csv_verbatim(csv, change_status(change));
    write_figures(csv, change, 0, LATE_FIGURE);
    csv_number(csv, change_noise_s(change));
    csv_number(csv, change_is_noise(comparison, change));
    csv_number(csv, change_speedup(change));
    csv_number(csv, change_efficiency(comparison, change));
    write_figures(csv, change, LATE_FIGURE, FIGURE_COUNT);
    csv_end_line(csv);
}

void render_diff_csv(FILE *out, const struct comparison *comparison) {
    struct csv csv = {.out = out};
    csv_verbatim(&csv, comparison->is_tree ? "kind,id,parent,depth,name,status" : "kind,stage,name,status");
    write_figure_headings(out, 0, LATE_FIGURE);
    csv_verbatim(&csv, "noise_s,within_noise,speedup,efficiency");
    write_figure_headings(out, LATE_FIGURE, FIGURE_COUNT);
    csv_end_line(&csv);
    for (size_t i = 0; i < comparison->changes.count; i++)
        write_line(&csv, comparison, &comparison->changes.items[i]);
}
