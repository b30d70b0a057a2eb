/* The top of the page: what ran, the warnings, and what `spur waits` found. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "analyzer/output/grid.h"
#include "analyzer/output/overview.h"
#include "analyzer/output/page/data.h"
#include "analyzer/output/waits_text.h"
#include "formats/base/must.h"
#include "formats/model/version.h"

enum { NAMED_HOSTS = 4, MOST_STAGES = 20, NAMES_IN_A_PATH = 12, MOST_HELPER_ROWS = 10 };

static void write_hosts(struct page_data *self, const struct definitions *definitions) {
    struct names hosts = {0};
    for (size_t rank = 0; rank < definitions->ranks.count; rank++)
        if (*definitions->ranks.items[rank].host)
            must_succeed(names_add(&hosts, 0, definitions->ranks.items[rank].host) != NONE);
    json_whole(&self->json, "host_count", hosts.list.count);
    json_open(&self->json, "hosts", '[');
    for (size_t i = 0; i < earlier(hosts.list.count, NAMED_HOSTS); i++)
        data_text(self, NULL, hosts.list.items[i].bytes);
    json_close(&self->json, ']');
    names_free(&hosts);
}

static void write_facts(struct page_data *self, const struct trace *trace) {
    const struct definitions *definitions = &trace->definitions;
    const struct result *result = self->result;
    struct json *json = &self->json;
    char started[64] = "";
    time_t start = (time_t)(definitions->start_unix_ns / 1000000000);
    struct tm parts;
    if (start && gmtime_r(&start, &parts))
        (void)strftime(started, sizeof started, "%F %T UTC", &parts);
    char *selected = selection_text(result);
    json_open(json, "run", '{');
    data_text(self, "program", basename(definitions->ranks.items[result->rank_numbers[0]].program));
    data_text(self, "command", result->command ? result->command : "");
    data_text(self, "trace", trace->path);
    data_text(self, "recorder", definitions->creator ? definitions->creator : "");
    data_text(self, "selected", result_is_selection(result) ? selected : "");
    json_boolean(json, "has_stage", result->selection.stage != NULL);
    json_string(json, "started", started);
    json_string(json, "version", SPUR_VERSION);
    write_hosts(self, definitions);
    json_whole(json, "job_ranks", result->job_rank_count);
    json_whole(json, "peers", result_peer_count(result));
    data_text(self, "failure", result->failure ? result->failure : "");
    json_whole(json, "ranks", result->rank_count);
    json_whole(json, "threads", result->threads.location_count);
    json_whole(json, "device_streams", result->devices.location_count);
    json_string(json, "time_unit", profile_time_unit(result, &result->threads));
    json_number(json, "duration_s", result_duration_s(result));
    json_whole(json, "ticks_per_second", result->ticks_per_second);
    json_boolean(json, "complete", findings_leave_complete(&result->findings));
    json_close(json, '}');
    free(selected);
}

static void write_warnings(struct page_data *self) {
    json_open(&self->json, "warnings", '[');
    for (int kind = 0; kind < FINDING_COUNT; kind++) {
        char *message = self->result->findings.of[kind].count ? result_warning(self->result, kind) : NULL;
        if (message)
            data_text(self, NULL, message);
        free(message);
    }
    json_close(&self->json, ']');
}

/* Their longest events. */
static void write_helpers(struct page_data *self) {
    struct json *json = &self->json;
    struct result helpers = result_of_helpers(self->result);
    const struct rows *table = &helpers.threads.table;
    double *weights = must_allocate(table->list.count, sizeof *weights);
    for (size_t i = 0; i < table->list.count; i++)
        weights[i] = table->list.items[i].depth == 1 ? 0 : (double)row_sum(&table->list.items[i], QUANTITY_TIME);
    size_t count = 0;
    uint32_t *chosen = choose_largest(weights, table->list.count, MOST_HELPER_ROWS, &count);
    char *text = helpers.rank_count > 0 ? helpers_text(self->result) : NULL;
    json_open(json, "helpers", '{');
    data_text(self, "text", text ? text : "");
    json_open(json, "rows", '[');
    for (size_t i = 0; i < count; i++) {
        struct view view = {&helpers, table, &table->list.items[chosen[i]], NONE};
        if (view.row->depth == 1)
            continue;
        json_open(json, NULL, '{');
        json_whole(json, "name", data_name(self, view.row->name, view.row->kind));
        json_number(json, "calls", view_quantity(view, QUANTITY_CALLS, OVER_RANKS_SUM));
        json_number(json, "sum_s", view_quantity(view, QUANTITY_TIME, OVER_RANKS_SUM));
        json_number(json, "max_s", view_quantity(view, QUANTITY_TIME, OVER_RANKS_MAX));
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
    free(text);
    free(chosen);
    free(weights);
}

/* The lines of `spur waits`, without their title. */
static void write_ending_lines(struct page_data *self) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&text, &size));
    struct look before = look_set((struct look){.columns = USUAL_COLUMNS});
    write_endings(out, self->result, &(struct shape){.is_for_reading = true});
    look_set(before);
    must_succeed(fclose(out) == 0);
    json_open(&self->json, "endings", '[');
    char *rest = text;
    for (size_t line = 0; rest && line < MOST_TABLE_ROWS; line++) {
        const char *own = strsep(&rest, "\n");
        if (line >= 2 && *own)
            data_text(self, NULL, own);
    }
    json_close(&self->json, ']');
    free(text);
}

/* The innermost name comes first. */
static void write_path(struct page_data *self, uint32_t path) {
    const struct path *paths = self->result->explanation->paths.list.items;
    json_boolean(&self->json, "is_cut", paths[path].depth > NAMES_IN_A_PATH);
    json_open(&self->json, "path", '[');
    for (size_t count = 0; path != ROOT_PATH && count < NAMES_IN_A_PATH; path = paths[path].parent, count++)
        json_whole(&self->json, NULL, data_name(self, paths[path].name, paths[path].kind));
    json_close(&self->json, ']');
}

static void write_entries(struct page_data *self, const char *key, const struct entries *entries, double whole_ticks) {
    struct json *json = &self->json;
    json_open(json, key, '[');
    for (size_t i = 0; i < entries->list.count; i++) {
        const struct entry_of_time *entry = &entries->list.items[i];
        json_open(json, NULL, '{');
        write_path(self, entry->path == NONE ? ROOT_PATH : entry->path);
        json_whole(json, "hidden", entry->hidden_count);
        json_number(json, "rank", entry->rank == NONE ? NAN : (double)entry->rank);
        json_string(json, "pattern", entry->pattern == NONE ? "" : patterns[entry->pattern].text);
        json_number(json, "time_s", result_real_seconds(self->result, entry->ticks));
        json_number(json, "percent", percent_of(entry->ticks, whole_ticks));
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_efficiency(struct page_data *self, const struct efficiency *efficiency, const char *name) {
    json_open(&self->json, NULL, '{');
    json_whole(&self->json, "name", data_name(self, name, REGION_STAGE));
    json_open(&self->json, "percents", '[');
    for (int factor = 0; factor < FACTOR_COUNT; factor++)
        json_number(&self->json, NULL, percent_of(efficiency_factor(efficiency, factor), 1));
    json_close(&self->json, ']');
    json_close(&self->json, '}');
}

static void write_efficiencies(struct page_data *self) {
    const struct explanation *explanation = self->result->explanation;
    const char *stage = self->result->selection.stage;
    size_t count = explanation->stages.count > 1 ? explanation->stages.count : 0;
    double *weights = must_allocate(count, sizeof *weights);
    for (size_t i = 0; i < count; i++)
        weights[i] = explanation->stages.items[i].elapsed_ticks;
    uint32_t *chosen = choose_largest(weights, count, MOST_STAGES, &count);
    json_open(&self->json, "efficiencies", '[');
    write_efficiency(self, &explanation->efficiency, stage ? stage : "Total");
    for (size_t i = 0; i < count; i++)
        write_efficiency(self, &explanation->stages.items[chosen[i]], explanation->stages.items[chosen[i]].stage);
    json_close(&self->json, ']');
    free(chosen);
    free(weights);
}

void write_run_data(struct page_data *self, const struct trace *trace) {
    const struct explanation *explanation = self->result->explanation;
    write_facts(self, trace);
    write_warnings(self);
    write_helpers(self);
    json_open(&self->json, "sentences", '[');
    for (size_t i = 0; i < explanation->sentences.count; i++)
        data_text(self, NULL, explanation->sentences.items[i]);
    json_close(&self->json, ']');
    write_ending_lines(self);
    write_entries(self, "causes", &explanation->causes, (double)explanation->sync_ticks);
    json_number(&self->json, "unexplained_percent",
                percent_of(explanation->unexplained_ticks, (double)explanation->sync_ticks));
    write_entries(self, "waits", &explanation->waits, (double)explanation->sync_ticks);
    write_entries(self, "critical_path", &explanation->critical_path, explanation->critical_path.total_ticks);
    write_efficiencies(self);
}
