/* A side from saved JSON, through Jansson. */
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/compare/side.h"
#include "analyzer/output/text.h"
#include "formats/base/files.h"
#include "formats/base/must.h"
#include "formats/model/definitions.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define HOW_TO_SAVE "Give a trace, or what `spur summary TRACE --format json` wrote"

static const char *text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static double number_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static uint64_t whole_at(const json_t *object, const char *key) {
    double number = number_at(object, key);
    return number >= 0 && number < 1e18 ? (uint64_t)number : 0;
}

/* A summary from before functions were throttled lacks that figure, which is then 0. One from before collectives
 * had their bytes counted lacks those, which are then not known. */
static bool read_figures(const json_t *object, struct side_row *row, struct error *error) {
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        const char *key = quantities[figures[figure].quantity].key;
        const char *part = combination_keys[figures[figure].combination];
        const json_t *value = json_object_get(json_object_get(object, key), part);
        bool may_lack = figure == FIGURE_THROTTLED || figure == FIGURE_COLLECTIVE_BYTES;
        row->of[figure] = !value && figure == FIGURE_COLLECTIVE_BYTES ? NAN : json_number_value(value);
        if ((!json_is_number(value) && (value || !may_lack)) || row->of[figure] < 0)
            return FAIL(error, "\"%.200s\" has no sound %s of %s. " HOW_TO_SAVE, row->name, part, key);
    }
    return true;
}

/* Earlier releases wrote only the deviation over all ranks. Imbalance accounts for at most (max - mean) (mean - min) of
 * the variance of the ranks' times, so at least the rest is noise. */
static double call_noise_of(const json_t *object, bool has_threads) {
    const json_t *noise = json_object_get(object, "call_noise_s");
    const json_t *count = json_object_get(object, "count");
    const json_t *time = json_object_get(object, "time_s");
    if (noise || has_threads || number_at(count, "min") != number_at(count, "max"))
        return json_is_number(noise) ? json_number_value(noise) : NAN;
    double mean_s = number_at(time, "mean");
    double imbalance = (number_at(time, "max") - mean_s) * (mean_s - number_at(time, "min"));
    return sqrt(fmax(pow(number_at(object, "call_stddev_s"), 2) - imbalance / pow(number_at(count, "max"), 2), 0));
}

static bool add_row(struct side *side, const json_t *document, const json_t *object, uint32_t parent,
                    struct error *error) {
    const char *name = text_at(object, "name");
    const char *kind = text_at(object, "kind");
    if (!name || !kind)
        return FAIL(error, "a row has no name or no kind. " HOW_TO_SAVE);
    if (json_object_get(object, "hidden"))
        return FAIL(error, "rows were left out of it. Save it without --top, --depth and --min-percent");
    struct side_row *row = MUST_ADD(&side->rows);
    *row = (struct side_row){.parent = parent, .name = text_harmless(name), .kind = REGION_STAGE};
    for (int known = 0; known < REGION_KIND_COUNT; known++)
        row->kind = strcmp(kind, region_kind_name(known)) == 0 ? (enum region_kind)known : row->kind;
    if (strcmp(kind, region_kind_name(row->kind)) != 0 && strcmp(kind, "total") != 0 && strcmp(kind, "other") != 0)
        return FAIL(error, "\"%.200s\" is of the unknown kind \"%.40s\". " HOW_TO_SAVE, name, kind);
    row->call_noise_s = call_noise_of(object, number_at(document, "threads") != side->rank_count);
    return read_figures(object, row, error);
}

/* The rows are their own queue. */
static bool add_rows(struct side *side, const json_t *document, struct error *error) {
    VECTOR(const json_t *) lists = {0};
    const json_t *whole = json_object_get(document, side->is_tree ? "root" : "total");
    *MUST_ADD(&lists) = side->is_tree ? json_object_get(whole, "children") : json_object_get(document, "stages");
    bool good = add_row(side, document, whole, NONE, error);
    for (uint32_t parent = 0; good && parent < lists.count; parent++) {
        for (size_t i = 0; good && i < json_array_size(lists.items[parent]); i++) {
            const json_t *child = json_array_get(lists.items[parent], i);
            *MUST_ADD(&lists) = json_object_get(child, side->is_tree ? "children" : parent == 0 ? "events" : "");
            good = add_row(side, document, child, parent, error);
        }
    }
    free(lists.items);
    return good;
}

static void add_warnings(struct side *side, const json_t *list) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *code = text_at(json_array_get(list, i), "code");
        const char *message = text_at(json_array_get(list, i), "message");
        if (code && message)
            *MUST_ADD(&side->warnings) = (struct side_warning){must_copy(code), must_copy(message)};
    }
}

static bool add_helpers(struct side *side, const json_t *object, struct error *error) {
    if (!object)
        return true;
    uint64_t count = whole_at(object, "processes");
    if (count < 1 || count > MAX_RANKS || !json_is_number(json_object_get(object, "elapsed_s")))
        return FAIL(error, "it has no sound number or time of helpers. " HOW_TO_SAVE);
    side->helpers = must_allocate(1, sizeof *side->helpers);
    *side->helpers = (struct side){side->path, .rank_count = (uint32_t)count,
                                   .elapsed_s = number_at(object, "elapsed_s"), .is_tree = side->is_tree};
    return add_rows(side->helpers, object, error);
}

static bool read_document(struct side *side, const json_t *document, struct error *error) {
    const char *schema = text_at(document, "schema");
    const json_t *selection = json_object_get(document, "selection");
    if (!schema)
        return FAIL(error, "it has no \"schema\". " HOW_TO_SAVE);
    side->is_tree = strcmp(schema, "spur.tree/1") == 0;
    if (!side->is_tree && strcmp(schema, "spur.summary/1") != 0)
        return FAIL(error, "it is a %.60s, and this spur compares spur.summary/1 and spur.tree/1. " HOW_TO_SAVE,
                    schema);
    if (text_at(selection, "callers"))
        return FAIL(error, "it has the callers of one event. Save it without --callers");
    if (whole_at(document, "ranks") < 1 || whole_at(document, "ranks") > MAX_RANKS)
        return FAIL(error, "it has no sound number of ranks. " HOW_TO_SAVE);
    side->rank_count = (uint32_t)whole_at(document, "ranks");
    side->is_complete = json_is_true(json_object_get(document, "complete"));
    side->command = text_at(document, "command") ? must_copy(text_at(document, "command")) : NULL;
    side->failure = text_at(document, "failure") ? must_copy(text_at(document, "failure")) : NULL;
    side->is_outdated = !json_object_get(document, "failure");
    side->step_count = whole_at(document, "step_count");
    side->selection = selection_in_words(&(struct selection){.stage = text_at(selection, "stage"),
                                                             .from_s = number_at(selection, "from_s"),
                                                             .to_s = number_at(selection, "to_s"),
                                                             .first_step = whole_at(selection, "first_step"),
                                                             .last_step = whole_at(selection, "last_step"),
                                                             .snapshot = whole_at(selection, "snapshot")});
    add_warnings(side, json_object_get(document, "warnings"));
    if (!add_rows(side, document, error) || !add_helpers(side, json_object_get(document, "helpers"), error))
        return false;
    const json_t *mpi_job = json_object_get(document, "mpi_job");
    side->has_mpi_job = json_is_true(mpi_job);
    for (size_t i = 0; !mpi_job && i < side->rows.count; i++)
        side->has_mpi_job |= side->rows.items[i].kind == REGION_MPI;
    /* Earlier releases did not write it. Their total is the same, unless it is a sum over threads. */
    bool has_threads = number_at(document, "threads") > side->rank_count && !selection;
    side->elapsed_s = json_object_get(document, "elapsed_s") ? number_at(document, "elapsed_s")
                      : has_threads                          ? number_at(document, "duration_s")
                                                             : side->rows.items[0].of[FIGURE_SLOWEST];
    return true;
}

bool side_read(struct side *side, const char *path, struct error *error) {
    *side = (struct side){.path = path};
    struct file_content content;
    bool good = file_read(path, &content, error);
    if (good) {
        const char *text = (const char *)content.bytes;
        size_t skipped = strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0 ? strlen(BYTE_ORDER_MARK) : 0;
        json_error_t fault;
        json_t *document = json_loadb(text + skipped, content.size - skipped, JSON_DECODE_INT_AS_REAL, &fault);
        good = document ? read_document(side, document, error)
                        : FAIL(error, "it is not JSON in UTF-8 (line %d: %s). " HOW_TO_SAVE, fault.line, fault.text);
        if (!good)
            error_prefix(error, "cannot compare %s", path);
        json_decref(document);
    }
    free(content.bytes);
    return good;
}
