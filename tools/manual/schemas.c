/* schemas FILE...: writes the JSON Schema of each COMMAND.json, from the declarations that its JSON is written by.
 * Objects stay open, since a later spur may add keys. The tests close them, so that no key goes undescribed. */
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/compare/diff.h"
#include "analyzer/output/documents.h"
#include "analyzer/scaling/scaling.h"
#include "formats/base/must.h"

static const struct {
    const char *command;
    void (*columns)(struct scan *scan);
} documents[] = {{"explain", explain_document}, {"predict", predict_document},    {"summary", summary_document},
                 {"tree", tree_document},       {"waits", waits_document},        {"samples", samples_document},
                 {"steps", steps_document},     {"diff", diff_document},          {"scaling", scaling_document},
                 {"info", info_document},       {"check", check_document},        {"dump", dump_document},
                 {"io", io_document},           {"placement", placement_document}};

static json_t *row_schema(void (*columns)(struct scan *scan), json_t *definitions);
static json_t *object_schema(const struct scan *scan, size_t first, size_t end, json_t *definitions);

static json_t *reference_to(const char *name) {
    return json_pack("{s:s+}", "$ref", "#/$defs/", name);
}

static json_t *defined_as(const char *name, json_t *schema, json_t *definitions) {
    json_object_set_new(definitions, name, schema);
    return reference_to(name);
}

static json_t *list_of(json_t *schema) {
    return json_pack("{s:s, s:o}", "type", "array", "items", schema);
}

static json_t *type_schema(const struct scan *scan, size_t index, json_t *definitions) {
    static const char *const names[] = {
        [TYPE_NUMBER] = "number", [TYPE_WHOLE] = "integer", [TYPE_FLAG] = "boolean", [TYPE_TEXT] = "string"};
    const struct result_column *column = &scan->columns.items[index];
    switch (column->type) {
    case TYPE_GROUP:
        return object_schema(scan, index + 1, column->end, definitions);
    case TYPE_STATISTIC:
        return reference_to("statistic");
    case TYPE_LIST:
        return list_of(row_schema(column->rows, definitions));
    case TYPE_OBJECT:
        return row_schema(column->rows, definitions);
    case TYPE_CHILDREN:
        return list_of(reference_to("row"));
    default:
        return column->is_nullable || column->type == TYPE_NUMBER
                   ? json_pack("{s:[s,s]}", "type", names[column->type], "null")
                   : json_pack("{s:s}", "type", names[column->type]);
    }
}

/* Columns that share a key are its alternatives. */
static json_t *object_schema(const struct scan *scan, size_t first, size_t end, json_t *definitions) {
    json_t *properties = json_object();
    json_t *required = json_array();
    json_t *object = json_pack("{s:s, s:o, s:o}", "type", "object", "properties", properties, "required", required);
    for (size_t i = first; i < end; i = scan->columns.items[i].end) {
        const struct result_column *column = &scan->columns.items[i];
        if (!(column->only & IN_JSON))
            continue;
        json_t *schema = type_schema(scan, i, definitions);
        json_t *other = json_object_get(properties, column->key);
        if (column->help)
            json_object_set_new(schema, "description", json_pack("s", column->help));
        if (*column->unit)
            json_object_set_new(schema, "x-unit", json_pack("s", column->unit));
        if (strcmp(column->key, ANY_KEY) == 0)
            json_object_set_new(object, "additionalProperties", schema);
        else
            json_object_set_new(properties, column->key,
                                other ? json_pack("{s:[O,o]}", "anyOf", other, schema) : schema);
        if (!column->is_optional && !other && strcmp(column->key, ANY_KEY) != 0)
            json_array_append_new(required, json_pack("s", column->key));
    }
    return object;
}

/* A document has at most one kind of row that has children. */
static json_t *row_schema(void (*columns)(struct scan *scan), json_t *definitions) {
    static const struct result no_result;
    struct scan scan = scan_open(table_with(columns, &no_result, NULL, ROWS(0)), FORMAT_JSON);
    json_t *schema = scan.columns.items[0].key ? object_schema(&scan, 0, scan.columns.count, definitions)
                                               : type_schema(&scan, 0, definitions);
    bool has_children = scan.columns.items[scan.columns.count - 1].type == TYPE_CHILDREN;
    scan_close(&scan);
    return has_children ? defined_as("row", schema, definitions) : schema;
}

static void bare_statistic(struct scan *scan) {
    statistic_columns(scan, (struct statistic){0}, UNIT_NUMBER);
}

static bool write_schema(const char *path, const char *command, void (*columns)(struct scan *scan)) {
    json_t *definitions = json_pack("{s:o}", "statistic", row_schema(bare_statistic, NULL));
    json_t *schema =
        json_pack("{s:s, s:s++, s:s}", "$schema", "https://json-schema.org/draft/2020-12/schema", "title", "spur ",
                  command, " --format json", "description",
                  "Keys carry their units. A number that is not defined is null. A statistic is over all selected "
                  "ranks, with absent ones as 0, and its per_rank needs --per-rank. See metrics.md.");
    json_t *document = row_schema(columns, definitions);
    json_object_set_new(json_object_get(document, "properties"), "schema",
                        json_pack("{s:s++}", "const", "spur.", command, "/1"));
    json_object_update(schema, document);
    json_object_set_new(schema, "$defs", definitions);
    FILE *out = fopen(path, "w");
    bool good = out && json_dumpf(schema, out, JSON_INDENT(1)) == 0 && fputc('\n', out) != EOF;
    json_decref(document);
    json_decref(schema);
    return out && fclose(out) == 0 && good;
}

int main(int count, char **arguments) {
    for (size_t i = 0; i < LENGTH(documents); i++) {
        char *name = must_format("%s.json", documents[i].command);
        int at = 1;
        while (at < count && strcmp(basename(arguments[at]), name) != 0)
            at++;
        bool good = at < count && write_schema(arguments[at], documents[i].command, documents[i].columns);
        if (!good)
            fprintf(stderr, "cannot write %s. Is it listed in tools/manual/commands.bzl?\n", name);
        free(name);
        if (!good)
            return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
