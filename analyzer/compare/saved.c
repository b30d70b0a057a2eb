/* Fills a scan's cells from JSON, through Jansson. */
#include "analyzer/compare/saved.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/base/text.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

struct saved_row {
    json_t *value;
    uint32_t level;
};

struct saved_document {
    struct saved_row row;
};

/* Declarations take what a trace names itself, such as its counters, from the result. Those columns are not read. */
static const struct result no_result;

struct saved_document *saved_open(const char *text, size_t size, struct error *error) {
    size_t skipped = starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    json_error_t fault;
    json_t *value = json_loadb(text + skipped, size - skipped, JSON_DECODE_INT_AS_REAL, &fault);
    if (!value) {
        error_set(error, "it is not JSON in UTF-8 (line %d: %s)", fault.line, fault.text);
        return NULL;
    }
    struct saved_document *document = must_allocate(1, sizeof *document);
    document->row.value = value;
    return document;
}

void saved_close(struct saved_document *document) {
    if (document)
        json_decref(document->row.value);
    free(document);
}

const char *saved_schema(const struct saved_document *document) {
    return json_string_value(json_object_get(document->row.value, "schema"));
}

static bool read_row(struct scan *scan);

/* Each is followed by its children. */
static struct cell rows_in(json_t *value, const struct result_column *column) {
    struct scan declared = scan_open(table_with(column->rows, &no_result, NULL, ROWS(0)), FORMAT_JSON);
    const struct result_column *last = &declared.columns.items[declared.columns.count - 1];
    VECTOR(struct saved_row) rows = {0}, pending = {0};
    if (column->type == TYPE_OBJECT)
        *MUST_ADD(&pending) = (struct saved_row){value, 0};
    for (size_t i = column->type == TYPE_LIST ? json_array_size(value) : 0; i-- > 0;)
        *MUST_ADD(&pending) = (struct saved_row){json_array_get(value, i), 0};
    while (pending.count > 0) {
        struct saved_row row = *MUST_ADD(&rows) = pending.items[--pending.count];
        json_t *children = last->type == TYPE_CHILDREN ? json_object_get(row.value, last->key) : NULL;
        for (size_t i = json_array_size(children); i-- > 0;)
            *MUST_ADD(&pending) = (struct saved_row){json_array_get(children, i), row.level + 1};
    }
    free(pending.items);
    scan_close(&declared);
    struct result_table table = table_with(column->rows, &no_result, NULL, ROWS_OF(rows));
    table.read = read_row;
    return own_rows(table);
}

static struct cell cell_of(json_t *value, const struct result_column *column) {
    switch (column->type) {
    case TYPE_TEXT:
        return cell_text(json_string_value(value));
    case TYPE_FLAG:
        return json_is_boolean(value) ? cell_whole(json_is_true(value)) : cell_index(NONE);
    case TYPE_LIST:
    case TYPE_OBJECT:
        return rows_in(value, column);
    default:
        return json_is_number(value) ? cell_real(json_number_value(value)) : cell_index(NONE);
    }
}

static void read_cells(struct scan *scan, json_t *object, uint32_t level, size_t first, size_t end) {
    for (size_t i = first; i < end; i = scan->columns.items[i].end) {
        const struct result_column *column = &scan->columns.items[i];
        json_t *value = !column->is_chosen ? NULL : column->key ? json_object_get(object, column->key) : object;
        if (column->type == TYPE_CHILDREN)
            scan->cells[i] = cell_whole(level);
        else if (value)
            scan->cells[i] = cell_of(value, column);
        if (value && column_is_group(column))
            read_cells(scan, value, level, i + 1, column->end);
    }
}

static bool read_row(struct scan *scan) {
    if (scan->index == scan->table.count)
        return false;
    const struct saved_row *row = (const struct saved_row *)scan->table.items + scan->index++;
    read_cells(scan, row->value, row->level, 0, scan->columns.count);
    return true;
}

struct result_table saved_table(const struct saved_document *document, void (*columns)(struct scan *scan)) {
    return (struct result_table){columns, &no_result, .items = &document->row, .count = 1, .read = read_row};
}
