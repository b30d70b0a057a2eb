/* A side from the document of `summary` or `tree`. A result's and a saved one are read alike, as tables. */
#include "analyzer/compare/side.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/compare/saved.h"
#include "analyzer/output/documents.h"
#include "formats/base/files.h"
#include "formats/base/must.h"

#define HOW_TO_SAVE "Give a trace, or what `spur summary TRACE --format json` wrote"

const struct figure_facts figures[FIGURE_COUNT] = {
#define X(name, key, quantity, combination) {key, QUANTITY_##quantity, OVER_RANKS_##combination},
    FIGURES(X)
#undef X
};

static struct scan first_row_of(struct result_table table) {
    struct scan scan = scan_open(table, FORMAT_JSON);
    scan_choose(&scan, "*");
    scan_next(&scan);
    return scan;
}

static const struct cell *cell_at(struct scan *scan, const char *name) {
    return scan_cell(scan, scan_pick(scan, name));
}

static bool has(struct scan *scan, const char *name) {
    return cell_at(scan, name)->kind != CELL_ABSENT;
}

/* Both give 0 for what is no such number. */
static double number_at(struct scan *scan, const char *name) {
    return isnan(cell_number(cell_at(scan, name))) ? 0 : cell_number(cell_at(scan, name));
}

static uint64_t whole_at(struct scan *scan, const char *name) {
    return number_at(scan, name) >= 0 && number_at(scan, name) < 1e18 ? (uint64_t)number_at(scan, name) : 0;
}

static char *copy_at(struct scan *scan, const char *name) {
    return cell_string(cell_at(scan, name)) ? must_copy(cell_at(scan, name)->text) : NULL;
}

/* Earlier releases wrote only the deviation over all ranks. Imbalance accounts for at most (max - mean) (mean - min) of
 * the variance of the ranks' times, so at least the rest is noise. */
static double estimate_noise_s(struct scan *row) {
    double count = number_at(row, "count_max");
    double mean_s = number_at(row, "time_s_mean");
    double imbalance = (number_at(row, "time_s_max") - mean_s) * (mean_s - number_at(row, "time_s_min"));
    return number_at(row, "count_min") != count
               ? NAN
               : sqrt(fmax(pow(number_at(row, "call_stddev_s"), 2) - imbalance / pow(count, 2), 0));
}

struct reading {
    struct scan scan;
    uint32_t name, kind, hidden, noise, level, figures[FIGURE_COUNT]; /* columns */
    bool has_threads;
};

/* A summary from before functions were throttled or workers idle lacks those figures, which are then 0. One from before
 * collectives had their bytes counted, or I/O was measured, lacks those, which are then not known. Neither is sync
 * where a run has only totals. A result's own may be anything. */
static bool read_figures(const struct reading *self, struct side_row *row, struct error *error) {
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        const struct cell *cell = scan_cell(&self->scan, self->figures[figure]);
        bool may_lack = cell->kind == CELL_ABSENT &&
                        (figure == FIGURE_THROTTLED || figure == FIGURE_SYNC || figure >= FIGURE_COLLECTIVE_BYTES);
        row->of[figure] = may_lack && (figure == FIGURE_THROTTLED || figure == FIGURE_IDLE) ? 0 : cell_number(cell);
        if (self->scan.table.read && !may_lack && !(row->of[figure] >= 0))
            return FAIL(error, "\"%.200s\" has no sound %s of %s. " HOW_TO_SAVE, row->name,
                        combination_keys[figures[figure].combination], quantities[figures[figure].quantity].key);
    }
    return true;
}

static bool add_row(struct reading *self, struct side_rows *rows, uint32_t parent, struct error *error) {
    const char *name = cell_string(scan_cell(&self->scan, self->name));
    const char *kind = cell_string(scan_cell(&self->scan, self->kind));
    const struct cell *noise = scan_cell(&self->scan, self->noise);
    if (!name || !kind)
        return FAIL(error, "a row has no name or no kind. " HOW_TO_SAVE);
    if (self->scan.table.read && scan_cell(&self->scan, self->hidden)->kind != CELL_ABSENT)
        return FAIL(error, "rows were left out of it. Save it without --top, --depth and --min-percent");
    if (strcmp(kind, region_kind_name(REGION_FUNCTION)) == 0)
        return FAIL(error, "its call paths have functions. Save it without --functions, or compare summaries");
    struct side_row *row = MUST_ADD(rows);
    *row = (struct side_row){.parent = parent, .name = text_harmless(name), .kind = REGION_STAGE};
    for (int known = 0; known < REGION_KIND_COUNT; known++)
        row->kind = strcmp(kind, region_kind_name(known)) == 0 ? (enum region_kind)known : row->kind;
    if (strcmp(kind, region_kind_name(row->kind)) != 0 && strcmp(kind, "total") != 0 && strcmp(kind, "other") != 0)
        return FAIL(error, "\"%.200s\" is of the unknown kind \"%.40s\". " HOW_TO_SAVE, name, kind);
    row->call_noise_s =
        noise->kind == CELL_ABSENT && !self->has_threads ? estimate_noise_s(&self->scan) : cell_number(noise);
    return read_figures(self, row, error);
}

/* The rows of the document's column of that name. Those of a table have the levels of a stage and an event. */
static bool add_rows(struct side_rows *rows, struct scan *document, const char *name, struct error *error) {
    bool is_tree = strcmp(name, "root") == 0;
    if (!has(document, name))
        return rows->count > 0 || FAIL(error, "a row has no name or no kind. " HOW_TO_SAVE);
    struct reading self = {scan_open(cell_at(document, name)->table, FORMAT_JSON),
                           .has_threads = !has(document, "threads") ||
                                          number_at(document, "threads") != number_at(document, "ranks")};
    self.name = scan_pick(&self.scan, "name");
    self.kind = scan_pick(&self.scan, "kind");
    self.hidden = scan_pick(&self.scan, "hidden");
    self.noise = scan_pick(&self.scan, "call_noise_s");
    self.level = scan_pick(&self.scan, is_tree ? "children" : "events");
    scan_choose(&self.scan, "count time_s call_stddev_s");
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        char *column = must_format("%s_%s", quantities[figures[figure].quantity].key,
                                   combination_keys[figures[figure].combination]);
        self.figures[figure] = scan_pick(&self.scan, column);
        free(column);
    }
    VECTOR(uint32_t) parents = {0}; /* by level */
    *MUST_ADD(&parents) = rows->count > 0 ? 0 : NONE;
    size_t levels = is_tree ? SIZE_MAX : rows->count > 0 ? 2 : 1;
    bool good = true;
    while (good && scan_next(&self.scan)) {
        const struct cell *cell = scan_cell(&self.scan, self.level);
        size_t level = cell->kind == CELL_ABSENT ? rows->count > 0 : cell->whole;
        if (level >= earlier(levels, parents.count))
            continue;
        parents.count = level + 1;
        *MUST_ADD(&parents) = (uint32_t)rows->count;
        good = add_row(&self, rows, parents.items[level], error);
    }
    free(parents.items);
    scan_close(&self.scan);
    return good;
}

static bool add_profile(struct side *side, struct scan *document, struct error *error) {
    return side->is_tree
               ? add_rows(&side->rows, document, "root", error)
               : add_rows(&side->rows, document, "total", error) && add_rows(&side->rows, document, "stages", error);
}

static void add_warnings(struct side *side, struct result_table table) {
    struct scan scan = scan_open(table, FORMAT_JSON);
    for (scan_choose(&scan, "*"); scan_next(&scan);)
        if (cell_string(cell_at(&scan, "code")) && cell_string(cell_at(&scan, "message")))
            *MUST_ADD(&side->warnings) = (struct side_warning){copy_at(&scan, "code"), copy_at(&scan, "message")};
    scan_close(&scan);
}

/* Threads without a core are slow whatever the code does. */
static void add_placement_warnings(struct side *side, struct result_table table) {
    struct scan placement = first_row_of(table);
    if (has(&placement, "findings")) {
        struct scan scan = scan_open(cell_at(&placement, "findings")->table, FORMAT_JSON);
        for (scan_choose(&scan, "kind text"); scan_next(&scan);)
            if (cell_string(cell_at(&scan, "text")) && placement_key_means_lack(cell_string(cell_at(&scan, "kind"))))
                *MUST_ADD(&side->warnings) = (struct side_warning){copy_at(&scan, "kind"), copy_at(&scan, "text")};
        scan_close(&scan);
    }
    scan_close(&placement);
}

static void free_functions(struct side *side) {
    while (side->functions.count > 0)
        free(side->functions.items[--side->functions.count].name);
}

/* A list that was cut would make functions seem to vanish. */
static void add_functions(struct side *side, struct result_table table) {
    struct scan scan = scan_open(table, FORMAT_JSON);
    bool has_samples = false;
    bool is_cut = false;
    for (scan_choose(&scan, "function hidden time_s_mean margin_s samples"); scan_next(&scan);) {
        const char *name = whole_at(&scan, "samples") > 0 ? cell_string(cell_at(&scan, "function")) : NULL;
        *MUST_ADD(&side->functions) = (struct side_function){
            text_harmless(name ? name : UNSAMPLED_NAME), number_at(&scan, "time_s_mean"), number_at(&scan, "margin_s")};
        has_samples |= name != NULL;
        is_cut |= has(&scan, "hidden");
    }
    scan_close(&scan);
    if (is_cut)
        *MUST_ADD(&side->warnings) = (struct side_warning){
            must_copy("functions_left_out"),
            must_copy("Functions were left out of it, so none are compared. Save it without --top and --min-percent.")};
    if (is_cut || !has_samples)
        free_functions(side);
}

static bool add_helpers(struct side *side, struct result_table table, struct error *error) {
    struct scan scan = first_row_of(table);
    uint64_t count = whole_at(&scan, "processes");
    side->helpers = must_allocate(1, sizeof *side->helpers);
    *side->helpers = (struct side){side->path, .rank_count = (uint32_t)count,
                                   .elapsed_s = cell_number(cell_at(&scan, "elapsed_s")), .is_tree = side->is_tree};
    bool good = count < 1 || count > MAX_RANKS || isnan(side->helpers->elapsed_s)
                    ? FAIL(error, "it has no sound number or time of helpers. " HOW_TO_SAVE)
                    : add_profile(side->helpers, &scan, error);
    scan_close(&scan);
    return good;
}

static char *selection_in_words(struct scan *document) {
    struct text_buffer text;
    FILE *out = text_begin(&text);
    if (whole_at(document, "selection_first_step"))
        fprintf(out, ", steps %" PRIu64 " to %" PRIu64, whole_at(document, "selection_first_step"),
                whole_at(document, "selection_last_step"));
    if (whole_at(document, "selection_snapshot"))
        fprintf(out, ", up to snapshot %" PRIu64, whole_at(document, "selection_snapshot"));
    if (number_at(document, "selection_from_s") > 0)
        fprintf(out, ", from %g s", number_at(document, "selection_from_s"));
    if (number_at(document, "selection_to_s") > 0)
        fprintf(out, ", up to %g s", number_at(document, "selection_to_s"));
    if (cell_string(cell_at(document, "selection_stage")))
        fprintf(out, ", stage %s", cell_at(document, "selection_stage")->text);
    return text_end(&text);
}

static bool read_document(struct side *side, struct scan *document, struct error *error) {
    if (cell_string(cell_at(document, "selection_callers")))
        return FAIL(error, "it has the callers of one event. Save it without --callers");
    if (whole_at(document, "ranks") < 1 || whole_at(document, "ranks") > MAX_RANKS)
        return FAIL(error, "it has no sound number of ranks. " HOW_TO_SAVE);
    side->rank_count = (uint32_t)whole_at(document, "ranks");
    side->is_complete = number_at(document, "complete") > 0;
    side->command = copy_at(document, "command");
    side->failure = copy_at(document, "failure");
    side->is_outdated = !has(document, "failure");
    side->step_count = whole_at(document, "step_count");
    side->selection = selection_in_words(document);
    if (has(document, "warnings"))
        add_warnings(side, cell_at(document, "warnings")->table);
    if (!side->is_tree && has(document, "placement"))
        add_placement_warnings(side, cell_at(document, "placement")->table);
    if (!side->is_tree && has(document, "functions"))
        add_functions(side, cell_at(document, "functions")->table);
    if (!add_profile(side, document, error) ||
        (has(document, "helpers") && !add_helpers(side, cell_at(document, "helpers")->table, error)))
        return false;
    side->has_mpi_job = number_at(document, "mpi_job") > 0;
    for (size_t i = has(document, "mpi_job") ? side->rows.count : 0; i < side->rows.count; i++)
        side->has_mpi_job |= side->rows.items[i].kind == REGION_MPI;
    /* Earlier releases did not write it. Their total is the same, unless it is a sum over threads. */
    bool has_threads = number_at(document, "threads") > side->rank_count && !has(document, "selection");
    side->elapsed_s = has(document, "elapsed_s") ? number_at(document, "elapsed_s")
                      : has_threads              ? number_at(document, "duration_s")
                                                 : side->rows.items[0].of[FIGURE_SLOWEST];
    return true;
}

struct side side_of_result(const struct result *result, const char *path, bool is_tree) {
    struct side side = {path, .is_tree = is_tree};
    struct error unused; /* only what was saved can be unsound */
    struct scan table = first_row_of(table_with(summary_document, result, NULL, ROWS(1)));
    struct scan tree = first_row_of(table_with(tree_document, result, NULL, ROWS(1)));
    read_document(&side, is_tree ? &tree : &table, &unused);
    if (!is_tree)
        add_rows(&side.paths, &tree, "root", &unused);
    scan_close(&tree);
    scan_close(&table);
    return side;
}

static bool read_saved(struct side *side, const struct saved_document *saved, struct error *error) {
    const char *schema = saved_schema(saved);
    if (!schema)
        return FAIL(error, "it has no \"schema\". " HOW_TO_SAVE);
    side->is_tree = strcmp(schema, "spur.tree/1") == 0;
    if (!side->is_tree && strcmp(schema, "spur.summary/1") != 0)
        return FAIL(error, "it is a %.60s, and this spur compares spur.summary/1 and spur.tree/1. " HOW_TO_SAVE,
                    schema);
    struct scan document = first_row_of(saved_table(saved, side->is_tree ? tree_document : summary_document));
    bool good = read_document(side, &document, error);
    scan_close(&document);
    return good;
}

bool side_read(struct side *side, const char *path, struct error *error) {
    *side = (struct side){.path = path};
    struct file_content content;
    bool good = file_read(path, &content, error);
    if (good) {
        struct saved_document *saved = saved_open((const char *)content.bytes, content.size, error);
        if (!saved)
            error_advise(error, HOW_TO_SAVE);
        good = saved && read_saved(side, saved, error);
        if (!good)
            error_prefix(error, "cannot compare %s", path);
        saved_close(saved);
    }
    free(content.bytes);
    return good;
}

static void free_rows(struct side_rows *rows) {
    for (size_t i = 0; i < rows->count; i++)
        free(rows->items[i].name);
    free(rows->items);
}

void side_free(struct side *side) {
    if (side->helpers)
        free_rows(&side->helpers->rows);
    free(side->helpers);
    free_rows(&side->rows);
    free_rows(&side->paths);
    free_functions(side);
    free(side->functions.items);
    for (size_t i = 0; i < side->warnings.count; i++) {
        free(side->warnings.items[i].code);
        free(side->warnings.items[i].message);
    }
    free(side->warnings.items);
    free(side->command);
    free(side->failure);
    free(side->selection);
    *side = (struct side){0};
}

void side_count_sync_as_comm(struct side *side) {
    for (; side; side = side->helpers) {
        for (struct side_row *row = side->rows.items; row < side->rows.items + side->rows.count; row++) {
            row->of[FIGURE_COMM] += isnan(row->of[FIGURE_SYNC]) ? 0 : row->of[FIGURE_SYNC];
            row->of[FIGURE_SYNC] = NAN;
        }
    }
}
