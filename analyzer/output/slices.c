/* The time for which a trace has only totals, slice by slice, so that drift shows. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analyzer/output/documents.h"
#include "analyzer/output/writers.h"
#include "formats/base/must.h"

enum { MOST_SLICE_LINES = 8 };

static double length_s(const struct scan *scan) {
    const struct slice_figures *slice = scan->item;
    return result_seconds(scan->result, slice->span.to_ticks - slice->span.from_ticks);
}

static double percent_in(const struct scan *scan, uint64_t ticks) {
    return percent_of(result_seconds(scan->result, ticks), length_s(scan));
}

static void slice_columns(struct scan *scan) {
    const struct slice_figures *slice = scan->item;
    COLUMN(scan, "from_s", NUMBER, result_since_start_s(scan->result, slice->span.from_ticks), "from (s)",
           STYLE_SECONDS);
    COLUMN(scan, "to_s", NUMBER, result_since_start_s(scan->result, slice->span.to_ticks), "to (s)", STYLE_SECONDS);
    COLUMN(scan, "compute_percent", NUMBER, percent_in(scan, slice->compute_ticks), "comp %", STYLE_PERCENT);
    COLUMN(scan, "io_percent", NUMBER, percent_in(scan, slice->io_ticks), "io %", STYLE_PERCENT);
    COLUMN(scan, "calls_per_s", NUMBER, (double)slice->calls / length_s(scan), "calls/s", STYLE_SCIENTIFIC);
    COLUMN(scan, "mflops_per_s", NUMBER, 1e-6 * slice->flops / length_s(scan), "Mflop/s", STYLE_ROUGH);
    COLUMN(scan, "steps", WHOLE, slice->steps, "steps", STYLE_COUNT, .help = "That began in it.");
    COLUMN(scan, "step_mean_s", NUMBER, slice->steps > 0 ? length_s(scan) / (double)slice->steps : NAN, "per step",
           STYLE_DURATION);
}

void folded_group(struct scan *scan) {
    const struct result *result = scan->result;
    const struct folded_part *folded = &result->folded;
    static const char *const effects[] = {[FOLD_APART] = "not_selected",
                                          [FOLD_INCLUDED] = "included",
                                          [FOLD_PRORATED] = "prorated",
                                          [FOLD_LEFT_OUT] = "left_out"};
    if (!GROUP(scan, folded->effect != FOLD_NONE, .key = "folded", .is_optional = true,
               .help = "The time for which the trace has only totals."))
        return;
    bool has_slices = has_totals(folded) && folded->slices.list.count > 0;
    COLUMN(scan, "from_s", NUMBER, result_since_start_s(result, folded->span.from_ticks));
    COLUMN(scan, "to_s", NUMBER, result_since_start_s(result, folded->span.to_ticks));
    COLUMN(scan, "totals", TEXT, effects[folded->effect],
           .help = "What the figures have of them: included, prorated, left_out or not_selected.");
    COLUMN_IF(scan, has_slices, "rank", WHOLE, result->thread_names[folded->slice_location].rank);
    COLUMN_IF(scan, has_slices, "thread", WHOLE, result->thread_names[folded->slice_location].thread);
    COLUMN_IF(scan, has_slices, "slices", LIST, ROWS_OF(folded->slices.list), .rows = slice_columns,
              .help = "Of that thread.");
    group_end(scan);
}

void write_folded_line(FILE *out, const struct result *result) {
    static const char *const effects[] = {[FOLD_APART] = "",
                                          [FOLD_INCLUDED] = ": its times and counts are exact, and its waits unknown",
                                          [FOLD_PRORATED] =
                                              ": the selected part of it is ESTIMATED, and its waits unknown",
                                          [FOLD_LEFT_OUT] = ", and is left out: this is NOT the whole run"};
    const struct folded_part *folded = &result->folded;
    if (folded->effect != FOLD_NONE)
        text_paragraph_of(out, "Folded    ", "the time from %s s to %s s has only totals%s",
                          format_number(result_since_start_s(result, folded->span.from_ticks), STYLE_SECONDS).text,
                          format_number(result_since_start_s(result, folded->span.to_ticks), STYLE_SECONDS).text,
                          effects[folded->effect]);
}

/* A slice joins the line before it until that has its share of the time. */
static struct slice_list few_slices(const struct slice_list *all) {
    const struct slice_figures *end = all->list.items + all->list.count;
    uint64_t least_ticks = (end[-1].span.to_ticks - all->list.items->span.from_ticks) / MOST_SLICE_LINES;
    struct slice_list few = {0};
    for (const struct slice_figures *slice = all->list.items; slice < end; slice++) {
        struct slice_figures *last = few.list.count > 0 ? &few.list.items[few.list.count - 1] : NULL;
        if (!last || last->span.to_ticks - last->span.from_ticks >= least_ticks) {
            *MUST_ADD(&few.list) = *slice;
            continue;
        }
        last->span.to_ticks = slice->span.to_ticks;
        last->compute_ticks += slice->compute_ticks;
        last->io_ticks += slice->io_ticks;
        last->calls += slice->calls;
        last->steps += slice->steps;
        last->flops += slice->flops;
    }
    return few;
}

void write_slices(FILE *out, const struct result *result) {
    const struct folded_part *folded = &result->folded;
    if (!has_totals(folded) || folded->slices.list.count < 2)
        return;
    struct slice_list few = few_slices(&folded->slices);
    struct thread_name whose = result->thread_names[folded->slice_location];
    char *name = must_format("rank %" PRIu32 ", thread %" PRIu32, whose.rank, whose.thread);
    if (few.list.count > 1) {
        write_title(out, "The folded time in slices, on ", name);
        fputc('\n', out);
        text_write_table(out, table_with(slice_columns, result, NULL, ROWS_OF(few.list)), "*", 0);
    }
    free(name);
    free(few.list.items);
}
