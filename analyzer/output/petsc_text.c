/* `spur summary --style petsc`: the two tables of PETSc's -log_view, with each figure in the same column. */
#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/output/documents.h"
#include "formats/base/must.h"

static void write_stage_line(FILE *out, struct view view) {
    struct petsc_line line = petsc_line_of(view);
    char *name = text_harmless(view.row->name);
    fprintf(out, view.row->label.has_id ? "%2" PRIu32 ": " : "    ", view.row->label.id);
    fprintf(out, "%15s: %6.4e %5.1f%%  %6.4e %5.1f%%  %5.3e %5.1f%%  %5.3e      %5.1f%%  %5.3e %5.1f%%\n", name,
            line.mean_s, line.global_percent[PETSC_TIME], line.sums[PETSC_FLOPS], line.global_percent[PETSC_FLOPS],
            line.sums[PETSC_MESSAGES], line.global_percent[PETSC_MESSAGES], line.mean_length_bytes,
            line.global_percent[PETSC_LENGTH], line.sums[PETSC_REDUCTIONS], line.global_percent[PETSC_REDUCTIONS]);
    free(name);
}

static void write_event_line(FILE *out, struct view view) {
    struct petsc_line line = petsc_line_of(view);
    char *name = text_harmless(view.row->name);
    fprintf(out, "%-16s %7.0f %3.1f %5.4e %3.1f %3.2e %3.1f %2.1e %2.1e %2.1e", name,
            view_quantity(view, QUANTITY_CALLS, OVER_RANKS_MAX), line.count_ratio,
            view_quantity(view, QUANTITY_TIME, OVER_RANKS_MAX), line.time_ratio,
            view_quantity(view, QUANTITY_FLOPS, OVER_RANKS_MAX), line.flops_ratio, line.sums[PETSC_MESSAGES],
            line.mean_length_bytes, line.sums[PETSC_REDUCTIONS]);
    for (int i = 0; i < PETSC_FIGURE_COUNT; i++)
        fprintf(out, " %2.0f", line.global_percent[i]);
    for (int i = 0; i < PETSC_FIGURE_COUNT && !line.spans_stages; i++)
        fprintf(out, " %*.0f", i == 0 ? 3 : 2, line.stage_percent[i]);
    fprintf(out, "%s %5.0f\n", line.spans_stages ? " Multiple stages" : "", line.mflops_per_s);
    free(name);
}

static int compare_ids(const void *left, const void *right) {
    const struct row *a = ((const struct view *)left)->row;
    const struct row *b = ((const struct view *)right)->row;
    return COMPARE(a->label.has_id ? a->label.id : a->key, b->label.has_id ? b->label.id : b->key);
}

/* In the order of their registration. The list ends with a view without a row, and the caller frees it. */
static struct view *children_of(struct view parent) {
    VECTOR(struct view) children = {0};
    const struct row *end = parent.rows->list.items + parent.rows->list.count;
    for (const struct row *row = parent.row + 1; row < end && row->depth > parent.row->depth; row++)
        if (row->depth == parent.row->depth + 1)
            *MUST_ADD(&children) = (struct view){parent.result, parent.rows, row, NONE};
    sort_items(children.items, children.count, sizeof(struct view), compare_ids);
    *MUST_ADD(&children) = (struct view){0};
    return children.items;
}

static void write_rule(FILE *out) {
    for (int i = 0; i < USUAL_COLUMNS; i++)
        fputc('-', out);
    fputc('\n', out);
}

static void write_events(FILE *out, struct view stage, bool shows_hidden) {
    fprintf(out, "\n--- Event Stage %" PRIu32 ": ", stage.row->label.id);
    text_write(out, stage.row->name);
    fputs("\n\n", out);
    struct view *events = children_of(stage);
    for (const struct view *event = events; event->row; event++)
        if (event->row->kind != REGION_MPI && event->row->kind != REGION_IO &&
            !region_is_of_threads(event->row->kind) && (shows_hidden || !event->row->label.is_hidden) &&
            view_quantity(*event, QUANTITY_CALLS, OVER_RANKS_MAX) > 0)
            write_event_line(out, *event);
    free(events);
}

void render_summary_petsc(FILE *out, const struct result *result, bool shows_hidden) {
    const struct rows *rows = &result->threads.table;
    write_run_lines(out, result);
    text_paragraph(out, "Counts    ",
                   result_has_petsc(result)
                       ? "PETSc's own, within the window of its log. `spur summary` has the real messages, and waits."
                       : "The real messages and reductions of the whole run, since the trace has none of PETSc's.");
    if (rows->list.count == 0)
        return;
    struct view *stages = children_of((struct view){result, rows, rows->list.items, NONE});
    fputs("\nSummary of Stages:   ----- Time ------  ----- Flop ------  --- Messages ---  -- Message Lengths --  "
          "-- Reductions --\n"
          "                        Avg     %Total     Avg     %Total    Count   %Total     Avg         %Total    "
          "Count   %Total\n",
          out);
    for (const struct view *stage = stages; stage->row; stage++)
        write_stage_line(out, *stage);
    fputc('\n', out);
    write_rule(out);
    fputs("Event                Count      Time (sec)     Flop                              --- Global ---  "
          "--- Stage ----  Total\n"
          "                   Max Ratio  Max     Ratio   Max  Ratio  Mess   AvgLen  Reduct  %T %F %M %L %R  "
          "%T %F %M %L %R Mflop/s\n",
          out);
    write_rule(out);
    for (const struct view *stage = stages; stage->row; stage++)
        if (stage->row->label.has_id && (shows_hidden || !stage->row->label.is_hidden))
            write_events(out, *stage, shows_hidden);
    write_rule(out);
    free(stages);
}
