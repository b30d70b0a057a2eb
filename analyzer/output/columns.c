/* Runs a table's declaration: once for its columns, and then for each row. */
#include "analyzer/output/columns.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/base/text.h"

static const char *unit_of_key(const char *key, const char *of_group) {
    static const char *const endings[][2] = {{"mflops_per_s", "Mflop/s"},
                                             {"_per_s", "1/s"},
                                             {"_s", "s"},
                                             {"_s2", "s^2"},
                                             {"_ns", "ns"},
                                             {"_hz", "1/s"},
                                             {"percent", "%"},
                                             {"flops", "flop"},
                                             {"bytes", "bytes"},
                                             {"flops2", "flop^2"},
                                             {"_sent", "bytes"},
                                             {"received", "bytes"},
                                             {"max_rank", ""}};
    for (size_t i = 0; key && i < LENGTH(endings); i++)
        if (ends_with(key, endings[i][0]))
            return endings[i][1];
    return of_group;
}

void scan_declare(struct scan *scan, struct result_column column) {
    static const struct result_column no_group = {.name = "", .unit = "", .only = ~0U};
    const struct result_column *group = scan->open_group == NONE ? &no_group : &scan->columns.items[scan->open_group];
    const char *own = column.name ? column.name : column.key ? column.key : "";
    const char *start = column.prefix ? column.prefix : group->name;
    char *name = must_allocate(strlen(start) + strlen(own) + sizeof "_", 1);
    stpcpy(stpcpy(stpcpy(name, start), !column.prefix && *start && *own ? "_" : ""), own);
    column.name = name;
    column.heading = column.heading ? must_copy(column.heading) : NULL;
    column.unit = column.unit ? column.unit : unit_of_key(column.key, group->unit);
    column.only = group->only & (column.type >= TYPE_LIST ? IN_JSON : column.only ? column.only : ~0U);
    column.group = scan->open_group;
    column.end = (uint32_t)scan->columns.count + 1;
    *MUST_ADD(&scan->columns) = column;
}

void scan_put(struct scan *scan, struct cell cell) {
    if (cell.kind == CELL_TABLE) {
        cell.table.columns = scan->columns.items[scan->next - 1].rows;
        cell.table.result = cell.table.result ? cell.table.result : scan->result;
        cell.table.context = cell.table.context ? cell.table.context : scan->context;
    }
    scan->cells[scan->next - 1] = cell;
}

bool group_begin(struct scan *scan) {
    if (scan->is_declaring) {
        scan->open_group = (uint32_t)scan->columns.count - 1;
        return true;
    }
    if (scan->cells[scan->next - 1].kind != CELL_ABSENT)
        return true;
    scan->next = scan->columns.items[scan->next - 1].end;
    return false;
}

void group_end(struct scan *scan) {
    if (!scan->is_declaring)
        return;
    struct result_column *group = &scan->columns.items[scan->open_group];
    group->end = (uint32_t)scan->columns.count;
    scan->open_group = group->group;
}

struct scan scan_open(struct result_table table, enum output_format format) {
    struct scan scan = {
        table, format, table.result, table.context, .rank = NONE, .is_declaring = true, .open_group = NONE};
    table.columns(&scan);
    scan.is_declaring = false;
    scan.cells = must_allocate(scan.columns.count, sizeof *scan.cells);
    return scan;
}

static void clear_cells(struct scan *scan) {
    for (struct cell *cell = scan->cells; cell < scan->cells + scan->columns.count; cell++) {
        if (cell->owned)
            free(cell->owned);
        cell->owned = NULL;
        cell->kind = CELL_ABSENT;
    }
}

void scan_close(struct scan *scan) {
    clear_cells(scan);
    for (size_t i = 0; i < scan->columns.count; i++) {
        free((char *)scan->columns.items[i].name);
        free((char *)scan->columns.items[i].heading);
    }
    free(scan->columns.items);
    free(scan->chosen.items);
    free(scan->cells);
}

static bool is_in_format(const struct scan *scan, uint32_t index) {
    return scan->columns.items[index].only & 1U << scan->format;
}

/* A counter of the user's may have the name of another's maximum, so the last one that fits is no group. */
static uint32_t find(const struct scan *scan, const char *name) {
    uint32_t found = NONE;
    for (uint32_t i = 0; i < scan->columns.count; i++)
        if ((found == NONE || !column_is_group(&scan->columns.items[i])) && is_in_format(scan, i) &&
            strcmp(scan->columns.items[i].name, name) == 0)
            found = i;
    return found;
}

static void choose(struct scan *scan, uint32_t index) {
    struct result_column *columns = scan->columns.items;
    if (!columns[index].is_chosen && !column_is_group(&columns[index]))
        *MUST_ADD(&scan->chosen) = index;
    for (; index != NONE; index = columns[index].group)
        columns[index].is_chosen = true;
}

uint32_t scan_pick(struct scan *scan, const char *name) {
    uint32_t index = find(scan, name);
    if (index != NONE)
        choose(scan, index);
    return index;
}

static void choose_range(struct scan *scan, uint32_t first, uint32_t end) {
    for (uint32_t i = first; i < end; i++) {
        const struct result_column *column = &scan->columns.items[i];
        if (is_in_format(scan, i) && (scan->format != FORMAT_TEXT || column->heading || column->bar))
            choose(scan, i);
    }
}

void scan_choose(struct scan *scan, const char *order) {
    char *copy = must_copy(order);
    for (char *rest = copy; rest;) {
        char *last = strsep(&rest, " ");
        const char *first = strsep(&last, ".");
        uint32_t to = find(scan, last ? last + 1 : first);
        if (strcmp(first, "*") == 0)
            choose_range(scan, 0, (uint32_t)scan->columns.count);
        else if (to != NONE)
            choose_range(scan, find(scan, first), scan->columns.items[to].end);
    }
    free(copy);
}

void scan_fill(struct scan *scan, const void *item) {
    scan->item = item;
    scan->next = 0;
    scan->is_skipped = false;
    scan->table.columns(scan);
}

void scan_seek(struct scan *scan, size_t first, size_t count) {
    scan->table.first = first;
    scan->table.count = count;
    scan->has_begun = false;
}

static bool advance(struct scan *scan) {
    /* NONE + 1 is the first rank. */
    if (scan->has_begun && scan_is_by_rank(scan) && ++scan->rank < scan->result->rank_count)
        return true;
    scan->index = scan->has_begun ? scan->index + 1 : scan->table.first;
    scan->rank = scan_is_by_rank(scan) && scan->format == FORMAT_CSV ? 0 : NONE;
    scan->has_begun = true;
    return scan->index < scan->table.first + scan->table.count;
}

bool scan_next(struct scan *scan) {
    const struct result_table *table = &scan->table;
    do {
        clear_cells(scan);
        if (table->read)
            return table->read(scan);
        if (!advance(scan))
            return false;
        scan_fill(scan, table->items ? (const char *)table->items + scan->index * table->item_bytes : NULL);
    } while (scan->is_skipped);
    return true;
}

const struct cell *scan_cell(const struct scan *scan, uint32_t column) {
    static const struct cell absent;
    return column == NONE ? &absent : &scan->cells[column];
}

double cell_number(const struct cell *cell) {
    return cell->kind == CELL_REAL     ? cell->real
           : cell->kind == CELL_WHOLE  ? (double)cell->whole
           : cell->kind == CELL_DIGITS ? strtod(cell->digits.text, NULL)
                                       : NAN;
}

const char *cell_string(const struct cell *cell) {
    return cell->kind == CELL_TEXT ? cell->text : NULL;
}

struct number_text cell_digits(const struct cell *cell) {
    return cell->kind == CELL_WHOLE                          ? format_whole(cell->whole)
           : cell->kind == CELL_DIGITS                       ? cell->digits
           : cell->kind == CELL_REAL && isfinite(cell->real) ? format_exactly(cell->real)
                                                             : (struct number_text){""};
}

void bare_number(struct scan *scan) {
    COLUMN(scan, NULL, NUMBER, *(const double *)scan->item);
}

void bare_whole(struct scan *scan) {
    COLUMN(scan, NULL, WHOLE, *(const uint32_t *)scan->item);
}

void bare_text(struct scan *scan) {
    COLUMN(scan, NULL, TEXT, *(const char *const *)scan->item);
}

static struct cell values_of_ranks(const struct result *result, struct statistic statistic, enum unit unit) {
    double *values = must_allocate(result->rank_count, sizeof *values);
    for (uint32_t rank = 0; rank < result->rank_count; rank++)
        values[rank] = statistic_of_rank(result, statistic, unit, rank);
    return own_rows(ROWS_AT(values, result->rank_count));
}

void statistic_columns(struct scan *scan, struct statistic statistic, enum unit unit) {
    const struct result *result = scan->result;
    bool is_one_column = scan->format == FORMAT_CSV && scan_is_by_rank(scan);
    for (int part = 0; part < (is_one_column ? 1 : OVER_RANKS_COUNT); part++)
        COLUMN(scan, is_one_column ? NULL : combination_keys[part], NUMBER,
               scan->rank == NONE            ? statistic_value(result, statistic, unit, part)
               : part == OVER_RANKS_MAX_RANK ? NAN
                                             : statistic_of_rank(result, statistic, unit, scan->rank));
    COLUMN_IF(scan, result->per_rank, "per_rank", LIST, values_of_ranks(result, statistic, unit), .rows = bare_number);
}
