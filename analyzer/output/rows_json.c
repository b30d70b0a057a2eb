/* `summary` and `tree` as JSON. */
#include "analyzer/output/json.h"
#include "analyzer/output/render.h"

/* The program's own counters have an object to themselves, so that their names cannot clash with spur's. */
static void write_extras(struct json *json, struct view view) {
    const struct extras *extras = &view.result->extras;
    for (uint32_t i = 0; i < extras->list.count; i++) {
        if (i == extras->first_own)
            json_open(json, "counters", '{');
        if (view_has_extra(view, i))
            json_statistic(json, extras->list.items[i].name, view.result, row_extra(view.row, i), UNIT_REAL);
    }
    if (extras->first_own < extras->list.count)
        json_close(json, '}');
}

static void write_units(struct json *json, const struct extras *extras) {
    json_open(json, "counter_units", '{');
    for (size_t i = extras->first_own; i < extras->list.count; i++)
        json_string(json, extras->list.items[i].name, extras->list.items[i].unit);
    json_close(json, '}');
}

static void open_row(struct json *json, const char *key, struct view view, enum measure_use use) {
    json_open(json, key, '{');
    json_string(json, "name", view.row->name);
    json_string(json, "kind", row_kind_name(view.row));
    if (view.row->key == OTHER_KEY)
        json_whole(json, "hidden", view.row->hidden_count);
    for (int q = 0; q < QUANTITY_COUNT; q++)
        json_statistic(json, quantities[q].key, view.result, row_statistic(view.row, q), quantities[q].unit);
    for (int measure = 0; measure < MEASURE_COUNT; measure++)
        if ((measures[measure].use & use) ||
            (measures[measure].use == WITH_CYCLES && view.result->extras.cycles != NONE))
            json_number(json, measures[measure].key, view_measure(view, measure));
    json_number(json, "call_noise_s", view_call_noise_s(view));
    if (view.row->label.has_id) {
        json_whole(json, "id", view.row->label.id);
        json_boolean(json, "visible", !view.row->label.is_hidden);
        json_boolean(json, "active", !view.row->label.is_paused);
    }
    write_extras(json, view);
}

static void write_table(struct json *json, const struct result *result, const struct rows *rows) {
    open_row(json, "total", (struct view){result, rows, rows->list.items, NONE}, IN_TABLE);
    json_close(json, '}');
    json_open(json, "stages", '[');
    for (size_t i = 1; i < rows->list.count; i++) {
        const struct row *row = &rows->list.items[i];
        json_close_parents(json, row->depth == 1 && i > 1);
        open_row(json, NULL, (struct view){result, rows, row, NONE}, IN_TABLE);
        if (row->depth == 1)
            json_open(json, "events", '[');
        else
            json_close(json, '}');
    }
    json_close_parents(json, 1);
    json_close(json, ']');
}

static void write_tree(struct json *json, const struct result *result, const struct rows *rows) {
    uint32_t open = 0;
    for (size_t i = 0; i < rows->list.count; i++) {
        const struct row *row = &rows->list.items[i];
        json_close_parents(json, open - row->depth);
        open_row(json, i == 0 ? "root" : NULL, (struct view){result, rows, row, NONE}, IN_TREE);
        json_open(json, "children", '[');
        open = row->depth + 1;
    }
    json_close_parents(json, open);
}

static void write_helpers(struct json *json, const struct result *result, bool as_tree) {
    if (result->helpers.count == 0)
        return;
    struct result helpers = result_of_helpers(result);
    json_open(json, "helpers", '{');
    json_whole(json, "processes", helpers.rank_count);
    json_number(json, "elapsed_s", result_seconds(result, helpers.selected_ticks));
    if (as_tree)
        write_tree(json, &helpers, &helpers.threads.tree);
    else
        write_table(json, &helpers, &helpers.threads.table);
    json_close(json, '}');
}

/* How much the run did, by which `spur diff` sees whether two can be compared. */
static void write_extent(struct json *json, const struct result *result) {
    json_number(json, "elapsed_s", result_seconds(result, result->selected_ticks));
    json_whole(json, "step_count", result->step_count);
    json_boolean(json, "mpi_job", result->has_mpi_job);
}

void render_summary_json(FILE *out, const struct result *result) {
    struct json json = {.out = out};
    json_begin_document(&json, "spur.summary/1", result);
    json_number(&json, "duration_s", result_duration_s(result));
    write_extent(&json, result);
    json_whole(&json, "threads", result->threads.location_count);
    json_matching(&json, result);
    json_patterns(&json, result);
    json_number(&json, "percentile_relative_error", SPREAD_RELATIVE_ERROR);
    json_open(&json, "throttled", '[');
    for (size_t i = 0; i < result->throttled.count; i++) {
        json_open(&json, NULL, '{');
        json_string(&json, "name", result->throttled.items[i].name);
        json_whole(&json, "calls", result->throttled.items[i].calls);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    write_units(&json, &result->extras);
    write_table(&json, result, &result->threads.table);
    if (result->devices.location_count > 0) {
        json_open(&json, "devices", '{');
        write_table(&json, result, &result->devices.table);
        json_close(&json, '}');
    }
    write_helpers(&json, result, false);
    json_end_document(&json);
}

void render_tree_json(FILE *out, const struct result *result) {
    struct json json = {.out = out};
    json_begin_document(&json, "spur.tree/1", result);
    write_extent(&json, result);
    json_number(&json, "percentile_relative_error", SPREAD_RELATIVE_ERROR);
    write_units(&json, &result->extras);
    write_tree(&json, result, &result->threads.tree);
    if (result->devices.location_count > 0) {
        json_open(&json, "devices", '{');
        write_tree(&json, result, &result->devices.tree);
        json_close(&json, '}');
    }
    write_helpers(&json, result, true);
    json_end_document(&json);
}
