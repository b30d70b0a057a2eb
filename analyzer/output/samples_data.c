/* `spur samples` as JSON and CSV. */
#include <math.h>

#include "analyzer/output/csv.h"
#include "analyzer/output/json.h"
#include "analyzer/output/samples.h"

static const char *const list_keys[] = {"functions", "lines", "tree", "callers"};

/* In a thread's list, a statistic is a plain number. */
static void write_figures(struct json *json, const struct result *result, const struct samples *samples,
                          const struct sample_table *table, const struct sample_row *row) {
    if (table->rank == NONE) {
        json_statistic(json, "samples", result, row->self_samples, UNIT_NUMBER);
        json_statistic(json, "inclusive_samples", result, row->inclusive_samples, UNIT_NUMBER);
    } else {
        json_whole(json, "samples", row->self.samples);
        json_whole(json, "inclusive_samples", row->inclusive.samples);
    }
    json_number(json, "percent", sample_percent(table, row->self.samples));
    json_number(json, "inclusive_percent", sample_percent(table, row->inclusive.samples));
    json_number(json, "cpu_s", sample_seconds(samples, &row->self));
    json_number(json, "inclusive_cpu_s", sample_seconds(samples, &row->inclusive));
    if (!samples->counts_cycles)
        return;
    json_number(json, "flops", row->self.flops);
    json_number(json, "cycles", row->self.cycles);
    json_number(json, "flops_per_cycle", sample_flops_per_cycle(&row->self));
}

static void write_names(struct json *json, const struct samples *samples, const struct sample_row *row) {
    const struct definitions *definitions = samples->definitions;
    json_string(json, "name", definitions->functions.items[row->function].name);
    json_string(json, "object", definitions->functions.items[row->function].object);
    json_boolean(json, "inlined", row->is_inlined);
    if (samples_form_tree(samples))
        json_whole(json, "depth", row->depth);
    if (samples->query.view != SAMPLES_BY_LINE)
        return;
    json_string(json, "file", row->line == NONE ? NULL : definitions->lines.items[row->line].file);
    json_number(json, "line", row->line == NONE ? NAN : (double)definitions->lines.items[row->line].number);
}

static void write_table(struct json *json, const struct result *result, const struct samples *samples,
                        const struct sample_table *table) {
    json_open(json, "total", '{');
    write_figures(json, result, samples, table, table->rows.items);
    json_close(json, '}');
    json_open(json, list_keys[samples->query.view], '[');
    for (const struct sample_row *row = table->rows.items; row < table->rows.items + table->rows.count; row++) {
        if (row->function == NONE)
            continue;
        json_open(json, NULL, '{');
        write_names(json, samples, row);
        write_figures(json, result, samples, table, row);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_sources(struct json *json, const struct samples *samples) {
    json_open(json, "sources", '[');
    for (size_t i = 0; i < samples->definitions->sources.count; i++) {
        const struct sample_source *source = &samples->definitions->sources.items[i];
        if (!samples->uses_source[i])
            continue;
        json_open(json, NULL, '{');
        json_string(json, "name", source->name);
        json_whole(json, source->counts_time ? "period_ns" : "period", source->period);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_number(json, "achieved_hz", samples_rate_hz(samples));
    json_number(json, "process_cpu_s", samples->cpu_ns ? (double)samples->cpu_ns / 1e9 : NAN);
    json_whole(json, "lost", samples->lost);
}

void render_samples_json(FILE *out, const struct result *result, const struct samples *samples) {
    struct json json = {.out = out};
    json_begin_document(&json, "spur.samples/1", result);
    json_string(&json, "in", samples->query.inside);
    write_sources(&json, samples);
    write_table(&json, result, samples, &samples->all);
    if (samples->query.per_thread)
        json_open(&json, "threads", '[');
    for (size_t i = 0; i < samples->parts.count; i++) {
        const struct sample_table *part = &samples->parts.items[i];
        if (part->location == NONE)
            continue;
        json_open(&json, NULL, '{');
        json_whole(&json, "rank", part->rank);
        json_string(&json, "thread", samples->definitions->locations.items[part->location].name);
        write_table(&json, result, samples, part);
        json_close(&json, '}');
    }
    if (samples->query.per_thread)
        json_close(&json, ']');
    json_end_document(&json);
}

static void write_csv_row(struct csv *csv, const struct samples *samples, const struct sample_table *table,
                          const struct sample_row *row) {
    const struct definitions *definitions = samples->definitions;
    const struct sampled_function *function =
        row->function == NONE ? NULL : &definitions->functions.items[row->function];
    const struct source_line *line = row->line == NONE ? NULL : &definitions->lines.items[row->line];
    csv_number(csv, table->rank == NONE ? NAN : (double)table->rank);
    csv_text(csv, table->location == NONE ? "" : definitions->locations.items[table->location].name);
    csv_text(csv, function ? "function" : row->parent == NONE ? "total" : "other");
    csv_number(csv, row->depth);
    csv_text(csv, function ? function->name : "");
    csv_text(csv, function ? function->object : "");
    csv_number(csv, row->is_inlined);
    csv_text(csv, line ? line->file : "");
    csv_number(csv, line ? (double)line->number : NAN);
    bool overlaps = row->hidden_count > 0 && !samples_form_tree(samples);
    for (const struct sample_weight *weight = &row->self; weight;
         weight = weight == &row->self ? &row->inclusive : NULL) {
        double unknown = overlaps && weight == &row->inclusive ? NAN : 0;
        csv_number(csv, unknown + (double)weight->samples);
        csv_number(csv, unknown + sample_percent(table, weight->samples));
        csv_number(csv, unknown + sample_seconds(samples, weight));
    }
    csv_number(csv, samples->counts_cycles ? sample_flops_per_cycle(&row->self) : NAN);
    csv_end_line(csv);
}

void render_samples_csv(FILE *out, const struct samples *samples) {
    struct csv csv = {.out = out};
    csv_verbatim(&csv, "rank,thread,kind,depth,name,object,inlined,file,line,samples,percent,cpu_s,inclusive_samples,"
                       "inclusive_percent,inclusive_cpu_s,flops_per_cycle");
    csv_end_line(&csv);
    for (size_t i = 0; i <= samples->parts.count; i++) {
        const struct sample_table *table = i == 0 ? &samples->all : &samples->parts.items[i - 1];
        for (size_t row = 0; row < table->rows.count; row++)
            write_csv_row(&csv, samples, table, &table->rows.items[row]);
    }
}
