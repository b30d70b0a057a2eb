/* `spur samples`: a table of functions, lines, call paths or callers, for all ranks and for each that is asked for. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/output/documents.h"
#include "analyzer/output/writers.h"
#include "formats/base/must.h"

enum { LIBRARY_COLUMNS = 20, LINE_COLUMNS = 28, MOST_INDENTS = 24 };

struct listing {
    const struct samples *samples;
    const struct sample_table *table;
    bool wide;
};

/* Text has the total last. */
struct line {
    const struct sample_row *row;
    uint64_t cumulative;
};

static const struct sampled_function *function_of(const struct listing *self, const struct sample_row *row) {
    return &self->samples->definitions->functions.items[row->function];
}

static const struct source_line *source_of(const struct listing *self, const struct sample_row *row) {
    static const struct source_line unknown = {.number = NONE};
    return row->line == NONE ? &unknown : &self->samples->definitions->lines.items[row->line];
}

static const char *thread_of(const struct listing *self) {
    return self->table->location == NONE ? "" : self->samples->definitions->locations.items[self->table->location].name;
}

/* In a thread's list, a statistic is a plain number. The inclusive samples of cut functions overlap, and have no sum.
 */
static void figure_columns(struct scan *scan) {
    const struct listing *self = scan->context;
    const struct sample_row *row = scan->item;
    bool is_spread = scan_has_row(scan) && scan->format == FORMAT_JSON && self->table->rank == NONE;
    bool has_sum = scan_has_row(scan) && (row->hidden_count == 0 || samples_form_tree(self->samples));
    STATISTIC(scan, is_spread, row->self_samples, UNIT_NUMBER, .key = "samples", .only = IN_JSON);
    COLUMN(scan, "samples", WHOLE, WHEN(!is_spread, row->self.samples));
    STATISTIC(scan, is_spread, row->inclusive_samples, UNIT_NUMBER, .key = "inclusive_samples", .only = IN_JSON);
    COLUMN(scan, "inclusive_samples", WHOLE, WHEN(!is_spread && has_sum, row->inclusive.samples),
           .help = "In the function and all that it calls.");
    COLUMN(scan, "percent", NUMBER, sample_percent(self->table, row->self.samples));
    COLUMN(scan, "inclusive_percent", NUMBER, has_sum ? sample_percent(self->table, row->inclusive.samples) : NAN);
    COLUMN(scan, "cpu_s", NUMBER, sample_seconds(self->samples, &row->self), .help = "Estimated from the samples.");
    COLUMN(scan, "inclusive_cpu_s", NUMBER, has_sum ? sample_seconds(self->samples, &row->inclusive) : NAN);
    COLUMN_IF(scan, self->samples->counts_cycles, "flops", NUMBER, row->self.flops, .only = IN_JSON);
    COLUMN_IF(scan, self->samples->counts_cycles, "cycles", NUMBER, row->self.cycles, .only = IN_JSON);
    COLUMN_IF(scan, self->samples->counts_cycles, "flops_per_cycle", NUMBER, sample_flops_per_cycle(&row->self));
}

/* JSON lists only functions, and has no keys for what its view lacks. */
static void row_columns(struct scan *scan) {
    const struct listing *self = scan->context;
    const struct sample_row *row = scan->item;
    bool is_csv = scan->format == FORMAT_CSV;
    if (SKIP_IF(scan, row->function == NONE && !is_csv))
        return;
    bool has_lines = scan_has_row(scan) && (is_csv || self->samples->query.view == SAMPLES_BY_LINE);
    COLUMN(scan, "rank", WHOLE, self->table->rank, .only = IN_CSV);
    COLUMN(scan, "thread", TEXT, thread_of(self), .only = IN_CSV);
    COLUMN(scan, "kind", TEXT,
           row->function != NONE ? "function"
           : row->parent == NONE ? "total"
                                 : "other",
           .only = IN_CSV);
    COLUMN(scan, "name", TEXT, WHEN(row->function != NONE, function_of(self, row)->name));
    COLUMN(scan, "object", TEXT, WHEN(row->function != NONE, function_of(self, row)->object));
    COLUMN(scan, "inlined", FLAG, row->is_inlined);
    COLUMN_IF(scan, is_csv || samples_form_tree(self->samples), "depth", WHOLE, row->depth);
    COLUMN_IF(scan, has_lines, "file", TEXT, source_of(self, row)->file, .is_nullable = true);
    COLUMN_IF(scan, has_lines, "line", WHOLE, source_of(self, row)->number, .is_nullable = true);
    figure_columns(scan);
}

static void table_columns(struct scan *scan) {
    static const char *const keys[] = {"functions", "lines", "tree", "callers"};
    const struct listing *self = scan->context;
    COLUMN(scan, "total", OBJECT, ROWS_AT(self->table->rows.items, 1), .rows = figure_columns);
    for (unsigned view = 0; view < LENGTH(keys); view++)
        COLUMN_IF(scan, self->samples->query.view == view, keys[view], LIST, ROWS_OF(self->table->rows),
                  .rows = row_columns);
}

/* Each row is the context of the tables in it. */
static void thread_columns(struct scan *scan) {
    const struct listing *self = scan->context = scan->item;
    COLUMN(scan, "rank", WHOLE, self->table->rank);
    COLUMN(scan, "thread", TEXT, thread_of(self));
    table_columns(scan);
}

static struct cell threads_of(const struct samples *samples) {
    VECTOR(struct listing) threads = {0};
    for (size_t i = 0; i < samples->parts.count; i++)
        if (samples->parts.items[i].location != NONE)
            *MUST_ADD(&threads) = (struct listing){samples, .table = &samples->parts.items[i]};
    return own_rows(ROWS_OF(threads));
}

static void source_columns(struct scan *scan) {
    const struct listing *self = scan->context;
    const struct sample_source *source = scan->item;
    if (SKIP_IF(scan, !self->samples->uses_source[scan->index]))
        return;
    COLUMN(scan, "name", TEXT, source->name);
    COLUMN_IF(scan, source->counts_time, "period_ns", WHOLE, source->period);
    COLUMN_IF(scan, !source->counts_time, "period", WHOLE, source->period);
}

void samples_document(struct scan *scan) {
    const struct listing *self = scan->context;
    run_columns(scan, "spur.samples/1");
    COLUMN(scan, "in", TEXT, self->samples->query.inside, .is_nullable = true);
    COLUMN(scan, "sources", LIST, ROWS_OF(self->samples->definitions->sources), .rows = source_columns);
    COLUMN(scan, "achieved_hz", NUMBER, samples_rate_hz(self->samples));
    COLUMN(scan, "process_cpu_s", NUMBER, self->samples->cpu_ns ? (double)self->samples->cpu_ns / 1e9 : NAN);
    COLUMN(scan, "lost", WHOLE, self->samples->lost);
    table_columns(scan);
    COLUMN_IF(scan, self->samples->query.per_thread, "threads", LIST, threads_of(self->samples),
              .rows = thread_columns);
}

static void write_csv(FILE *out, const struct result *result, const struct samples *samples) {
    for (size_t i = 0; i <= samples->parts.count; i++) {
        struct listing self = {samples, .table = i == 0 ? &samples->all : &samples->parts.items[i - 1]};
        csv_write(out, table_with(row_columns, result, &self, ROWS_OF(self.table->rows)),
                  "rank..kind depth name..samples percent cpu_s *", i == 0);
    }
}

static char *origin_of(const struct listing *self, const struct sample_row *row) {
    if (row->function == NONE)
        return NULL;
    const char *path = row->line == NONE ? function_of(self, row)->object : source_of(self, row)->file;
    char *file = text_harmless(self->wide && row->line != NONE ? path : basename(path));
    text_shorten(file, self->wide ? SIZE_MAX : row->line == NONE ? LIBRARY_COLUMNS : LINE_COLUMNS);
    char *origin = row->line == NONE ? must_copy(file) : must_format("%s:%" PRIu32, file, source_of(self, row)->number);
    free(file);
    return origin;
}

/* Past some depth, a number stands for the blanks. */
static char *name_of(const struct listing *self, const struct sample_row *row) {
    uint32_t level = row->depth > 0 ? row->depth - 1 : 0;
    char *indent = level > MOST_INDENTS && !self->wide ? must_format("%*" PRIu32 " ", MOST_INDENTS + 2, level + 1)
                                                       : must_format("%*s", (int)level, "");
    char *name = row->function != NONE
                     ? must_format("%s%s%s", indent, function_of(self, row)->name, row->is_inlined ? " (inlined)" : "")
                 : row->parent == NONE ? must_copy("Total")
                                       : must_format("%s(%" PRIu32 " more)", indent, row->hidden_count);
    free(indent);
    return name;
}

static double spread_of(const struct scan *scan, struct statistic samples, enum combination combination) {
    double mean = statistic_value(scan->result, samples, UNIT_NUMBER, OVER_RANKS_MEAN);
    double value = statistic_value(scan->result, samples, UNIT_NUMBER, combination);
    return !(mean > 0) ? NAN : combination == OVER_RANKS_MAX ? value / mean : value;
}

/* Text leads with what its view is sorted by: a function's own samples, or all on a call path. */
static void line_columns(struct scan *scan) {
    const struct listing *self = scan->context;
    struct line line = scan->item ? *(const struct line *)scan->item : (struct line){.row = self->table->rows.items};
    const struct sample_row *row = line.row;
    enum sample_view view = self->samples->query.view;
    bool is_tree = samples_form_tree(self->samples);
    const struct sample_weight *weight = is_tree ? &row->inclusive : &row->self;
    struct statistic by_rank = is_tree ? row->inclusive_samples : row->self_samples;
    COLUMN(scan, "samples", WHOLE, weight->samples, "samples", STYLE_COUNT);
    COLUMN(scan, "percent", NUMBER, sample_percent(self->table, weight->samples), "%", STYLE_PERCENT,
           .bar = BAR_COMPUTE);
    if (is_tree) {
        COLUMN(scan, "self_percent", NUMBER, sample_percent(self->table, row->self.samples), "self %", STYLE_PERCENT);
    } else {
        COLUMN(scan, "cumulative_percent", NUMBER,
               row->parent == NONE ? NAN : sample_percent(self->table, line.cumulative), "cum %", STYLE_PERCENT);
        COLUMN(scan, "inclusive_percent", NUMBER,
               row->function == NONE ? NAN : sample_percent(self->table, row->inclusive.samples), "incl %",
               STYLE_PERCENT);
    }
    COLUMN(scan, "cpu_s", NUMBER, sample_seconds(self->samples, weight), "CPU (s)", STYLE_FACTOR);
    if (self->table->rank == NONE && scan->result->rank_count > 1) {
        COLUMN(scan, "max_to_mean", NUMBER, spread_of(scan, by_rank, OVER_RANKS_MAX), "max/mean", STYLE_FACTOR);
        COLUMN(scan, "max_rank", WHOLE, spread_of(scan, by_rank, OVER_RANKS_MAX_RANK), "on rank", STYLE_COUNT);
    }
    if (self->samples->counts_cycles)
        COLUMN(scan, "flops_per_cycle", NUMBER, sample_flops_per_cycle(weight), "flop/cycle", STYLE_FACTOR);
    COLUMN(scan, "origin", TEXT, own_text(origin_of(self, row)), view == SAMPLES_BY_LINE ? "line" : "library");
    COLUMN(scan, "label", TEXT, own_text(name_of(self, row)),
           view == SAMPLES_BY_CALLER ? "Function, and below it its callers" : "Function", .is_label = true);
}

static void write_table(FILE *out, const struct result *result, const struct listing *self) {
    size_t count = self->table->rows.count;
    struct line *lines = must_allocate(count, sizeof *lines);
    for (size_t i = 0; i < count; i++) {
        lines[i].row = &self->table->rows.items[(i + 1) % count];
        lines[i].cumulative = (i > 0 ? lines[i - 1].cumulative : 0) + lines[i].row->self.samples;
    }
    text_write_table(out, table_with(line_columns, result, self, ROWS_AT(lines, count)), "*",
                     TEXT_KEEPS_BEGINNINGS | (self->wide ? TEXT_WIDE : 0));
    free(lines);
}

static void write_source_lines(FILE *out, const struct samples *samples) {
    const char *label = "Source    ";
    for (size_t i = 0; i < samples->definitions->sources.count; i++) {
        const struct sample_source *source = &samples->definitions->sources.items[i];
        if (!samples->uses_source[i])
            continue;
        fputs(label, out);
        text_write(out, source->name);
        if (source->counts_time && source->period > 0)
            fprintf(out, ", set to %.0f samples per second\n", 1e9 / (double)source->period);
        else
            fprintf(out, ", set to a sample every %" PRIu64 " counts\n", source->period);
        label = "          ";
    }
    if (samples->cpu_ns > 0)
        fprintf(out, "Achieved  %.0f samples per second of CPU time, over %.2f s; %" PRIu64 " lost\n",
                samples_rate_hz(samples), (double)samples->cpu_ns / 1e9, samples->lost);
}

static void write_legend(FILE *out, const struct result *result, const struct samples *samples) {
    if (!legend_begin(out))
        return;
    if (samples->query.view == SAMPLES_BY_CALLER)
        text_paragraph(out, "samples    ",
                       "In the first line's function and all that it calls, when it was reached through that caller. "
                       "self is in the function alone.");
    else if (samples_form_tree(samples))
        text_paragraph(out, "samples    ", "On that call path and all below it. self is in the function alone.");
    else
        text_paragraph(out, "samples    ",
                       "In the function's own code. cum sums the lines so far. incl also holds all that it calls.");
    text_paragraph(out, "CPU (s)    ",
                   "Estimated from the samples, and summed over ranks and threads. A thread that sleeps has no "
                   "samples, but one that spins in MPI or OpenMP has.");
    if (result->rank_count > 1)
        text_paragraph(out, "max/mean   ", "The samples of the rank that has the most, over the mean of all ranks.");
    text_paragraph(out, "Next       ",
                   "--tree shows call paths, --callers NAME who calls a function, --lines source lines, and --in EVENT "
                   "the inside of one event. --all lists everything.");
}

static void write_text(FILE *out, const struct result *result, const struct samples *samples, bool wide) {
    static const char *const titles[] = {"Functions", "Lines", "Call paths", "Callers"};
    uint64_t count = samples->all.rows.items[0].inclusive.samples;
    write_run_lines(out, result);
    write_source_lines(out, samples);
    char *inside = text_harmless(samples->query.inside ? samples->query.inside : "");
    char *margin =
        must_format(". A share is right to within %.1f points, 19 times in 20", sample_table_margin(&samples->all));
    text_paragraph_of(out, "Samples   ", "%" PRIu64 " on %" PRIu32 " thread%s%s%s%s.", count, samples->thread_count,
                      plural(samples->thread_count), samples->query.inside ? ", inside " : "", inside,
                      count > 0 ? margin : "");
    free(inside);
    free(margin);
    if (samples->query.folds_inlined && sample_percent(&samples->all, samples->in_inlined_code) >= 1)
        text_paragraph_of(out, "Inlined   ",
                          "%.0f%% are in inlined code, which counts as its host here. --inline lists it by itself.",
                          sample_percent(&samples->all, samples->in_inlined_code));
    write_title(out, titles[samples->query.view], "");
    write_table(out, result, &(struct listing){samples, &samples->all, wide});
    for (size_t i = 0; i < samples->parts.count; i++) {
        struct listing part = {samples, &samples->parts.items[i], wide};
        char *title = must_format("Rank %" PRIu32 "%s", part.table->rank, part.table->location == NONE ? "" : ", ");
        write_title(out, title, thread_of(&part));
        free(title);
        write_table(out, result, &part);
    }
    write_legend(out, result, samples);
}

void render_samples(FILE *out, enum output_format format, const struct result *result, const struct samples *samples,
                    bool wide) {
    if (format == FORMAT_JSON)
        json_write(out, samples_document, result, &(struct listing){samples, .table = &samples->all});
    else if (format == FORMAT_CSV)
        write_csv(out, result, samples);
    else
        write_text(out, result, samples, wide);
}
