/* `spur samples` as text. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/output/overview.h"
#include "analyzer/output/samples.h"
#include "analyzer/output/table.h"
#include "analyzer/result/measures.h"
#include "formats/base/must.h"

enum { LIBRARY_COLUMNS = 20, LINE_COLUMNS = 28, MOST_INDENTS = 24 };

struct page {
    const struct result *result;
    const struct samples *samples;
    const struct sample_table *table;
    bool wide, is_tree, has_ranks;
    struct text_table text;
    uint64_t cumulative;
};

static void add_shortened(struct page *page, const char *text, size_t columns) {
    char *harmless = text_harmless(text);
    if (!page->wide)
        text_shorten(harmless, columns);
    table_add(&page->text, harmless);
    free(harmless);
}

static void add_headings(struct page *page) {
    enum sample_view view = page->samples->query.view;
    table_add_headings(&page->text, page->is_tree ? "samples|%|self %|CPU (s)" : "samples|%|cum %|incl %|CPU (s)");
    if (page->has_ranks)
        table_add_headings(&page->text, "max/mean|on rank");
    if (page->samples->counts_cycles)
        table_add(&page->text, "flop/cycle");
    table_add(&page->text, view == SAMPLES_BY_LINE ? "line" : "library");
    page->text.column_count = page->text.cells.count;
    table_add(&page->text, view == SAMPLES_BY_CALLER ? "Function, and below it its callers" : "Function");
}

static void add_spread(struct page *page, struct statistic statistic) {
    double mean = statistic_value(page->result, statistic, UNIT_NUMBER, OVER_RANKS_MEAN);
    table_add_number(&page->text, statistic_value(page->result, statistic, UNIT_NUMBER, OVER_RANKS_MAX) / mean,
                     STYLE_FACTOR);
    table_add_number(&page->text, mean > 0 ? (double)page->result->rank_numbers[statistic.max_rank] : NAN, STYLE_COUNT);
}

static void add_origin(struct page *page, const struct sample_row *row) {
    const struct definitions *definitions = page->samples->definitions;
    if (row->function == NONE) {
        table_add(&page->text, "");
    } else if (row->line == NONE) {
        add_shortened(page, basename(definitions->functions.items[row->function].object), LIBRARY_COLUMNS);
    } else {
        const struct source_line *line = &definitions->lines.items[row->line];
        char *file = text_harmless(page->wide ? line->file : basename(line->file));
        text_shorten(file, page->wide ? SIZE_MAX : LINE_COLUMNS);
        char *both = must_format("%s:%" PRIu32, file, line->number);
        table_add(&page->text, both);
        free(both);
        free(file);
    }
}

/* Past some depth, a number stands for the blanks. */
static char *name_of(const struct page *page, const struct sample_row *row) {
    uint32_t level = row->depth > 0 ? row->depth - 1 : 0;
    char *indent = level > MOST_INDENTS && !page->wide ? must_format("%*" PRIu32 " ", MOST_INDENTS + 2, level + 1)
                                                       : must_format("%*s", (int)level, "");
    char *name = row->function != NONE
                     ? must_format("%s%s%s", indent, page->samples->definitions->functions.items[row->function].name,
                                   row->is_inlined ? " (inlined)" : "")
                 : row->parent == NONE ? must_copy("Total")
                                       : must_format("%s(%" PRIu32 " more)", indent, row->hidden_count);
    free(indent);
    return name;
}

static void add_row(struct page *page, const struct sample_row *row) {
    const struct sample_weight *weight = page->is_tree ? &row->inclusive : &row->self;
    struct text_table *text = &page->text;
    page->cumulative += weight->samples;
    table_add_number(text, (double)weight->samples, STYLE_COUNT);
    table_add_share(text, sample_percent(page->table, weight->samples), TONE_COMPUTE);
    if (page->is_tree) {
        table_add_number(text, sample_percent(page->table, row->self.samples), STYLE_PERCENT);
    } else {
        table_add_number(text, row->parent == NONE ? NAN : sample_percent(page->table, page->cumulative),
                         STYLE_PERCENT);
        table_add_number(text, row->function == NONE ? NAN : sample_percent(page->table, row->inclusive.samples),
                         STYLE_PERCENT);
    }
    table_add_number(text, sample_seconds(page->samples, weight), STYLE_FACTOR);
    if (page->has_ranks)
        add_spread(page, page->is_tree ? row->inclusive_samples : row->self_samples);
    if (page->samples->counts_cycles)
        table_add_number(text, sample_flops_per_cycle(weight), STYLE_FACTOR);
    add_origin(page, row);
    char *name = name_of(page, row);
    table_add(text, name);
    free(name);
}

static void write_table(FILE *out, struct page page, const struct sample_table *table) {
    page.table = table;
    page.has_ranks = table->rank == NONE && page.result->rank_count > 1;
    add_headings(&page);
    for (size_t i = 1; i <= table->rows.count; i++)
        add_row(&page, &table->rows.items[i % table->rows.count]);
    page.text.keeps_beginnings = true;
    table_write(out, &page.text, page.wide);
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

static void write_legend(FILE *out, const struct page *page) {
    fputc('\n', out);
    if (page->samples->query.view == SAMPLES_BY_CALLER)
        text_paragraph(out, "samples    ",
                       "In the first line's function and all that it calls, when it was reached through that caller. "
                       "self is in the function alone.");
    else if (page->is_tree)
        text_paragraph(out, "samples    ", "On that call path and all below it. self is in the function alone.");
    else
        text_paragraph(out, "samples    ",
                       "In the function's own code. cum sums the lines so far. incl also holds all that it calls.");
    text_paragraph(out, "CPU (s)    ",
                   "Estimated from the samples, and summed over ranks and threads. A thread that sleeps has no "
                   "samples, but one that spins in MPI or OpenMP has.");
    if (page->result->rank_count > 1)
        text_paragraph(out, "max/mean   ", "The samples of the rank that has the most, over the mean of all ranks.");
    text_paragraph(out, "Next       ",
                   "--tree shows call paths, --callers NAME who calls a function, --lines source lines, and --in EVENT "
                   "the inside of one event. --all lists everything.");
}

void render_samples_text(FILE *out, const struct result *result, const struct samples *samples, bool wide) {
    static const char *const titles[] = {"Functions", "Lines", "Call paths", "Callers"};
    struct page page = {result, samples, .wide = wide, .is_tree = samples_form_tree(samples)};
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
    write_table(out, page, &samples->all);
    for (size_t i = 0; i < samples->parts.count; i++) {
        const struct sample_table *part = &samples->parts.items[i];
        char *title = must_format("Rank %" PRIu32 "%s", part->rank, part->location == NONE ? "" : ", ");
        write_title(out, title,
                    part->location == NONE ? "" : samples->definitions->locations.items[part->location].name);
        free(title);
        write_table(out, page, part);
    }
    write_legend(out, &page);
}
