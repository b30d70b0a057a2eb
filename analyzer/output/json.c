/* Any table as JSON, and JSON's syntax. */
#include "analyzer/output/writers.h"

#include <inttypes.h>
#include <stdlib.h>

static void write_string(struct json *json, const char *text) {
    fputc_unlocked('"', json->out);
    while (*text) {
        uint32_t code = 0;
        size_t size = utf8_decode(text, &code);
        if (size == 0)
            fprintf(json->out, "\\\\x%02x", (uint8_t)*text);
        else if (code == '"' || code == '\\')
            fprintf(json->out, "\\%c", *text);
        else if (code < 0x20 || (code == '<' && json->in_html) || (code >= 0x7F && code <= 0x9F) ||
                 (code >= 0x2028 && code <= 0x2069))
            fprintf(json->out, "\\u%04" PRIx32, code);
        else
            for (size_t i = 0; i < size; i++)
                fputc_unlocked(text[i], json->out);
        text += size ? size : 1;
    }
    fputc_unlocked('"', json->out);
}

static void begin_item(struct json *json, const char *key, bool on_new_line) {
    if (json->has_item)
        fputs_unlocked(on_new_line ? ",\n" : ", ", json->out);
    if (key) {
        write_string(json, key);
        fputs_unlocked(": ", json->out);
    }
    json->has_item = true;
}

void json_open(struct json *json, const char *key, char bracket) {
    begin_item(json, key, true);
    fputc_unlocked(bracket, json->out);
    json->has_item = false;
}

void json_close(struct json *json, char bracket) {
    fputc_unlocked(bracket, json->out);
    json->has_item = true;
}

void json_string(struct json *json, const char *key, const char *text) {
    begin_item(json, key, false);
    if (text)
        write_string(json, text);
    else
        fputs_unlocked("null", json->out);
}

void json_harmless(struct json *json, const char *key, const char *text) {
    char *harmless = text_harmless(text);
    json_string(json, key, harmless);
    free(harmless);
}

static void write_digits(struct json *json, const char *key, const struct cell *cell) {
    struct number_text digits = cell_digits(cell);
    begin_item(json, key, false);
    fputs_unlocked(*digits.text ? digits.text : "null", json->out);
}

void json_number(struct json *json, const char *key, double value) {
    write_digits(json, key, &(struct cell){CELL_REAL, .real = value});
}

void json_whole(struct json *json, const char *key, uint64_t value) {
    write_digits(json, key, &(struct cell){CELL_WHOLE, .whole = value});
}

void json_boolean(struct json *json, const char *key, bool value) {
    begin_item(json, key, false);
    fputs_unlocked(value ? "true" : "false", json->out);
}

static void write_rows(struct json *json, const char *key, struct result_table table);

static void write_cells(struct json *json, const struct scan *scan, size_t first, size_t end) {
    for (size_t i = first; i < end; i = scan->columns.items[i].end) {
        const struct result_column *column = &scan->columns.items[i];
        const struct cell *cell = &scan->cells[i];
        if (cell->kind == CELL_ABSENT || column->type == TYPE_CHILDREN)
            continue;
        if (column_is_group(column)) {
            json_open(json, column->key, '{');
            write_cells(json, scan, i + 1, column->end);
            json_close(json, '}');
        } else if (column->type == TYPE_LIST) {
            json_open(json, column->key, '[');
            write_rows(json, NULL, cell->table);
            json_close(json, ']');
        } else if (column->type == TYPE_OBJECT) {
            write_rows(json, column->key, cell->table);
        } else if (column->type == TYPE_TEXT) {
            json_string(json, column->key, cell_string(cell));
        } else if (column->type == TYPE_FLAG) {
            json_boolean(json, column->key, cell_number(cell) > 0);
        } else {
            write_digits(json, column->key, cell);
        }
    }
}

static void close_parents(struct json *json, uint64_t *open, uint64_t level) {
    for (; *open > level; --*open) {
        json_close(json, ']');
        json_close(json, '}');
    }
}

/* `key` is for the first row. Children take no recursion, since a call tree can be deeper than the stack. */
static void write_rows(struct json *json, const char *key, struct result_table table) {
    struct scan scan = scan_open(table, FORMAT_JSON);
    scan_choose(&scan, "*");
    size_t last = scan.columns.count - 1;
    bool is_bare = !scan.columns.items[0].key;
    uint64_t open = 0;
    for (; scan_next(&scan); key = NULL) {
        bool is_parent = scan.columns.items[last].type == TYPE_CHILDREN && scan.cells[last].kind != CELL_ABSENT;
        if (is_parent)
            close_parents(json, &open, scan.cells[last].whole);
        if (!is_bare)
            json_open(json, key, '{');
        write_cells(json, &scan, 0, scan.columns.count);
        if (is_parent)
            json_open(json, scan.columns.items[last].key, '[');
        else if (!is_bare)
            json_close(json, '}');
        open += is_parent;
    }
    close_parents(json, &open, 0);
    scan_close(&scan);
}

void json_write(FILE *out, void (*columns)(struct scan *scan), const struct result *result, const void *context) {
    write_rows(&(struct json){.out = out}, NULL, table_with(columns, result, context, ROWS(1)));
    fputc_unlocked('\n', out);
}

void json_members(struct json *json, struct result_table table) {
    struct scan scan = scan_open(table, FORMAT_JSON);
    scan_choose(&scan, "*");
    if (scan_next(&scan))
        write_cells(json, &scan, 0, scan.columns.count);
    scan_close(&scan);
}
