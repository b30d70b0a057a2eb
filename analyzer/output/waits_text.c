/* `spur waits` as text. */
#include "analyzer/output/waits_text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analyzer/output/grid.h"
#include "analyzer/output/overview.h"
#include "analyzer/output/render.h"
#include "analyzer/output/table.h"
#include "formats/base/must.h"

struct page {
    FILE *out;
    const struct result *result;
    const struct explanation *explanation;
    bool wide;
};

static void add_seconds(const struct page *page, struct text_table *table, double ticks) {
    table_add_number(table, result_real_seconds(page->result, ticks), STYLE_SECONDS);
}

static void add_share(const struct page *page, struct text_table *table, double ticks) {
    table_add_share(table, percent_of(ticks, (double)page->explanation->sync_ticks), TONE_SYNC);
}

static void add_rank(struct text_table *table, uint32_t rank) {
    table_add(table, rank == NONE ? "" : format_number(rank, STYLE_COUNT).text);
}

static void add_path(const struct page *page, struct text_table *table, const struct entry_of_time *entry) {
    char *text = entry->path == NONE ? must_format(OTHER_NAME " (%" PRIu32 " more)", entry->hidden_count)
                                     : path_text(&page->explanation->paths, entry->path, NONE);
    table_add(table, text);
    free(text);
}

static void add_over_ranks(const struct page *page, struct text_table *table, const struct statistic *ticks) {
    add_share(page, table, (double)ticks->sum.whole);
    const enum combination shown[] = {OVER_RANKS_SUM, OVER_RANKS_MAX, OVER_RANKS_MAX_RANK};
    for (size_t i = 0; i < LENGTH(shown); i++)
        table_add_number(table, statistic_value(page->result, *ticks, UNIT_TICKS, shown[i]),
                         shown[i] == OVER_RANKS_MAX_RANK ? STYLE_COUNT : STYLE_SECONDS);
}

/* A line for each rank that has any, with the name's column and those after the numbers left empty. */
static void add_each_rank(const struct page *page, struct text_table *table, const struct statistic *ticks) {
    for (uint32_t place = 0; ticks->per_rank && place < page->result->rank_count; place++) {
        double own_ticks = (double)ticks->per_rank[place].whole;
        if (own_ticks == 0)
            continue;
        add_share(page, table, own_ticks);
        add_seconds(page, table, own_ticks);
        for (size_t column = 2; column < table->column_count; column++)
            table_add(table, "");
        char *label = must_format("  rank %" PRIu32, page->result->rank_numbers[place]);
        table_add(table, label);
        free(label);
    }
}

static void write_patterns(const struct page *page) {
    write_title(page->out, "Kinds of waiting", "");
    struct text_table table = {.column_count = 4, .keeps_beginnings = true};
    table_add_headings(&table, "% of waiting|sum (s)|max (s)|rank|Pattern");
    enum pattern order[PATTERN_COUNT];
    patterns_by_time(page->result, order);
    for (size_t i = 0; i < PATTERN_COUNT && page->result->patterns[order[i]].sum.whole > 0; i++) {
        add_over_ranks(page, &table, &page->result->patterns[order[i]]);
        char *name = must_format("%s: %s", patterns[order[i]].name, patterns[order[i]].meaning);
        table_add(&table, name);
        free(name);
        add_each_rank(page, &table, &page->result->patterns[order[i]]);
    }
    table_write(page->out, &table, page->wide);
}

static void write_waits(const struct page *page) {
    write_title(page->out, "Where ranks waited", "");
    struct text_table table = {.column_count = 5};
    table_add_headings(&table, "% of waiting|sum (s)|max (s)|rank|pattern|Call path");
    const struct entries *waits = &page->explanation->waits;
    for (const struct entry_of_time *wait = waits->list.items; wait < waits->list.items + waits->list.count; wait++) {
        if (wait->path != NONE) {
            add_over_ranks(page, &table, &wait->over_ranks);
            table_add(&table, patterns[wait->pattern].name);
        } else {
            add_share(page, &table, wait->ticks);
            add_seconds(page, &table, wait->ticks);
            table_add_headings(&table, "||");
        }
        add_path(page, &table, wait);
        add_each_rank(page, &table, &wait->over_ranks);
    }
    table_write(page->out, &table, page->wide);
}

static void write_causes(const struct page *page) {
    write_title(page->out, "What caused the waiting", "");
    struct text_table table = {.column_count = 4};
    table_add_headings(&table, "% of waiting|cost (s)|rank|x mean|Call path");
    const struct entries *causes = &page->explanation->causes;
    for (size_t i = 0; i < causes->list.count; i++) {
        const struct entry_of_time *cause = &causes->list.items[i];
        add_share(page, &table, cause->ticks);
        add_seconds(page, &table, cause->ticks);
        add_rank(&table, cause->rank);
        table_add(&table, cause->path == NONE ? "" : format_number(cause->ratio_to_mean, STYLE_RATIO).text);
        add_path(page, &table, cause);
    }
    if (page->explanation->unexplained_ticks > 0) {
        add_share(page, &table, page->explanation->unexplained_ticks);
        add_seconds(page, &table, page->explanation->unexplained_ticks);
        table_add_headings(&table, "||(unexplained)");
    }
    table_write(page->out, &table, page->wide);
}

static void write_critical_path(const struct page *page) {
    const struct entries *critical = &page->explanation->critical_path;
    char *length = must_format(
        "%s s", format_number(result_real_seconds(page->result, critical->total_ticks), STYLE_SECONDS).text);
    write_title(page->out, "Critical path: ", length);
    free(length);
    struct text_table table = {.column_count = 4};
    table_add_headings(&table, "% of path|time (s)|imbalance (s)|rank|Call path");
    for (size_t i = 0; i < critical->list.count; i++) {
        const struct entry_of_time *entry = &critical->list.items[i];
        table_add_share(&table, percent_of(entry->ticks, critical->total_ticks), TONE_COMPUTE);
        add_seconds(page, &table, entry->ticks);
        add_seconds(page, &table, entry->imbalance_ticks);
        add_rank(&table, entry->rank);
        add_path(page, &table, entry);
    }
    table_write(page->out, &table, page->wide);
}

static void add_efficiency(const struct page *page, struct text_table *table, const struct efficiency *efficiency,
                           const char *name) {
    for (int factor = 0; factor < FACTOR_COUNT; factor++)
        table_add_number(table, percent_of(efficiency_factor(efficiency, factor), 1), STYLE_PERCENT);
    add_seconds(page, table, efficiency->elapsed_ticks);
    add_seconds(page, table, efficiency->instant_ticks);
    table_add(table, name);
}

static void write_efficiency(const struct page *page) {
    write_title(page->out, "Efficiency, in %", "");
    struct text_table table = {.column_count = FACTOR_COUNT + 2};
    for (int factor = 0; factor < FACTOR_COUNT; factor++)
        table_add(&table, factors[factor].heading);
    table_add_headings(&table, "time (s)|instant (s)|Stage");
    const char *stage = page->result->selection.stage;
    add_efficiency(page, &table, &page->explanation->efficiency, stage ? stage : "Total");
    for (size_t i = 0; page->explanation->stages.count > 1 && i < page->explanation->stages.count; i++)
        add_efficiency(page, &table, &page->explanation->stages.items[i], page->explanation->stages.items[i].stage);
    table_write(page->out, &table, page->wide);
}

static void write_legend(const struct page *page) {
    FILE *out = page->out;
    write_title(out, "Legend", "");
    if (page->explanation->sync_ticks > 0) {
        text_paragraph(out, "sum, max   ", "Over ranks, each with all its threads. \"rank\" is the one with the most.");
        text_paragraph(out, "cost       ",
                       "The waiting, summed over ranks, that came from this rank spending more of its own time in the "
                       "call path than the ranks that waited, directly or along a chain of waits. \"x mean\" is its "
                       "time there over the mean of all ranks.");
    }
    text_paragraph(out, "imbalance  ",
                   "The critical path is the chain of work that set the length of the run. A call path's imbalance is "
                   "its own time on that chain, less the mean over ranks: what spreading it evenly could save.");
    text_paragraph(
        out, "parallel   ",
        "The mean share of computing between MPI_Init and MPI_Finalize. It is load balance x communication, "
        "and communication is serialisation x transfer. Transfer is lost to the network and to MPI itself; "
        "serialisation would be lost even on an \"instant\" network. All five are of main threads, so imbalance "
        "between a rank's threads is not in them.");
    if (explanation_hides_some(page->explanation))
        text_paragraph(out, "other      ", "The sum of the lines that are not shown. --all shows them.");
}

static void write_opening(const struct page *page) {
    fputc('\n', page->out);
    for (size_t i = 0; i < page->explanation->sentences.count; i++) {
        char *sentence = text_harmless(page->explanation->sentences.items[i]);
        text_paragraph(page->out, "", sentence);
        free(sentence);
    }
}

void render_waits_text(FILE *out, const struct result *result, const struct shape *shape, bool wide) {
    const struct page page = {out, result, result->explanation, wide};
    write_run_lines(out, result);
    write_opening(&page);
    write_endings(out, result, shape);
    if (page.explanation->sync_ticks > 0) {
        write_patterns(&page);
        write_waits(&page);
        write_causes(&page);
    }
    write_critical_path(&page);
    write_efficiency(&page);
    write_messages(out, result);
    write_legend(&page);
}
