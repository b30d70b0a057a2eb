/* A side from a result. */
#include "analyzer/compare/side.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/output/text.h"
#include "formats/base/must.h"

const struct figure_facts figures[FIGURE_COUNT] = {
#define X(name, key, quantity, combination) {key, QUANTITY_##quantity, OVER_RANKS_##combination},
    FIGURES(X)
#undef X
};

char *selection_in_words(const struct selection *selection) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&text, &size));
    if (selection->first_step)
        fprintf(out, ", steps %" PRIu64 " to %" PRIu64, selection->first_step, selection->last_step);
    if (selection->snapshot)
        fprintf(out, ", up to snapshot %" PRIu64, selection->snapshot);
    if (selection->from_s > 0)
        fprintf(out, ", from %g s", selection->from_s);
    if (selection->to_s > 0)
        fprintf(out, ", up to %g s", selection->to_s);
    if (selection->stage)
        fprintf(out, ", stage %s", selection->stage);
    must_succeed(fclose(out) == 0);
    return text;
}

static struct side_row row_of(const struct result *result, const struct rows *rows, uint32_t index) {
    struct view view = {result, rows, &rows->list.items[index], NONE};
    struct side_row row = {view.row->parent, text_harmless(view.row->name), view.row->kind,
                           .call_noise_s = view_call_noise_s(view)};
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        row.of[figure] = view_quantity(view, figures[figure].quantity, figures[figure].combination);
    return row;
}

static struct side side_of_ranks(const struct result *result, const char *path, bool is_tree) {
    const struct rows *rows = is_tree ? &result->threads.tree : &result->threads.table;
    struct side side = {.path = path,
                        .command = result->command ? must_copy(result->command) : NULL,
                        .failure = result->failure ? must_copy(result->failure) : NULL,
                        .selection = selection_in_words(&result->selection),
                        .rank_count = result->rank_count,
                        .elapsed_s = result_seconds(result, result->selected_ticks),
                        .is_tree = is_tree,
                        .has_mpi_job = result->has_mpi_job,
                        .step_count = result->step_count,
                        .is_complete = findings_leave_complete(&result->findings)};
    for (uint32_t i = 0; i < rows->list.count; i++)
        *MUST_ADD(&side.rows) = row_of(result, rows, i);
    for (uint32_t i = 0; !is_tree && i < result->threads.tree.list.count; i++)
        *MUST_ADD(&side.paths) = row_of(result, &result->threads.tree, i);
    for (int kind = 0; kind < FINDING_COUNT; kind++)
        if (result->findings.of[kind].count > 0)
            *MUST_ADD(&side.warnings) =
                (struct side_warning){must_copy(finding_code(kind)), result_warning(result, kind)};
    return side;
}

struct side side_of_result(const struct result *result, const char *path, bool is_tree) {
    struct side side = side_of_ranks(result, path, is_tree);
    if (result->helpers.count > 0) {
        struct result helpers = result_of_helpers(result);
        side.helpers = must_allocate(1, sizeof *side.helpers);
        *side.helpers = side_of_ranks(&helpers, path, is_tree);
    }
    return side;
}

static void free_ranks(struct side *side) {
    for (size_t i = 0; i < side->rows.count; i++)
        free(side->rows.items[i].name);
    for (size_t i = 0; i < side->warnings.count; i++) {
        free(side->warnings.items[i].code);
        free(side->warnings.items[i].message);
    }
    for (size_t i = 0; i < side->paths.count; i++)
        free(side->paths.items[i].name);
    free(side->paths.items);
    free(side->rows.items);
    free(side->warnings.items);
    free(side->command);
    free(side->failure);
    free(side->selection);
}

void side_free(struct side *side) {
    if (side->helpers)
        free_ranks(side->helpers);
    free(side->helpers);
    free_ranks(side);
    *side = (struct side){0};
}
