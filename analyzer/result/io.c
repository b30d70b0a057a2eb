/* The sums of the tables of I/O, and their order and length. */
#include "analyzer/result/io.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/result/result.h"
#include "formats/base/must.h"

/* A long table for reading has at most the first number of rows. After the second it has only those with 1%. */
enum { READABLE_ROWS = 10, ALWAYS_READ_ROWS = 4 };

void io_sums_add(struct io_sums *sum, const struct io_sums *more) {
    sum->has_background |= more->has_background;
    for (int operation = 0; operation < IO_OPERATION_COUNT; operation++) {
        sum->counts[operation] += more->counts[operation];
        sum->ticks[operation] += more->ticks[operation];
    }
    for (int operation = IO_OPERATION_READ; operation <= IO_OPERATION_WRITE; operation++) {
        sum->bytes[operation] += more->bytes[operation];
        for (int size_class = 0; size_class < IO_SIZE_CLASSES; size_class++)
            sum->sizes[operation][size_class] += more->sizes[operation][size_class];
    }
}

static uint64_t sum_from(const uint64_t *by_operation, enum io_operation first) {
    uint64_t sum = 0;
    for (unsigned operation = first; operation < IO_OPERATION_COUNT; operation++)
        sum += by_operation[operation];
    return sum;
}

uint64_t io_figure(const struct io_sums *sums, enum io_figure figure) {
    switch (figure) {
    case IO_FIGURE_READS:
        return sums->counts[IO_OPERATION_READ];
    case IO_FIGURE_WRITES:
        return sums->counts[IO_OPERATION_WRITE];
    case IO_FIGURE_BYTES_READ:
        return sums->bytes[IO_OPERATION_READ];
    case IO_FIGURE_BYTES_WRITTEN:
        return sums->bytes[IO_OPERATION_WRITE];
    default:
        return sum_from(sums->ticks, figure == IO_FIGURE_TIME ? IO_OPERATION_READ : IO_OPERATION_OPEN);
    }
}

uint64_t io_operation_count(const struct io_sums *sums) {
    return sum_from(sums->counts, IO_OPERATION_READ);
}

double io_rate(const struct io_sums *sums, double bytes, double time_s) {
    return bytes > 0 && time_s > 0 && !sums->has_background ? bytes / time_s : NAN;
}

struct order {
    const struct result *result;
    enum sort_key key;
};

static uint64_t weight_of(const struct io_row *row, enum sort_key key) {
    return key == SORT_COUNT   ? io_operation_count(&row->sums)
           : key == SORT_BYTES ? row->sums.bytes[IO_OPERATION_READ] + row->sums.bytes[IO_OPERATION_WRITE]
                               : io_figure(&row->sums, IO_FIGURE_TIME);
}

/* A journal and its archive number the files and frames differently. */
static int compare_names(const struct result *result, const struct io_row *a, const struct io_row *b) {
    if (!a->call)
        return strcmp(files_path(&result->files, a->files), files_path(&result->files, b->files));
    int order = strcmp(a->call, b->call);
    order = order ? order : code_compare(&result->code, a->frame, b->frame);
    return order ? order : strcmp(a->event ? a->event : "", b->event ? b->event : "");
}

static int compare_rows(const void *left, const void *right, void *data) {
    const struct order *order = data;
    int first = order->key == SORT_NAME ? 0 : COMPARE(weight_of(right, order->key), weight_of(left, order->key));
    return first ? first : compare_names(order->result, left, right);
}

static void sort_rows(const struct result *result, struct io_table *table, enum sort_key key) {
    if (table->rows.count > 0)
        qsort_r(table->rows.items, table->rows.count, sizeof *table->rows.items, compare_rows,
                &(struct order){result, key});
}

static void free_row(struct io_row *row) {
    for (int figure = 0; figure < IO_FIGURE_COUNT; figure++)
        free(row->over_ranks[figure].per_rank);
    free(row->ranks.ranks.items);
}

static void finish_row(struct io_row *row, uint32_t rank_count) {
    for (int figure = 0; figure < IO_FIGURE_COUNT; figure++)
        statistic_finish(&row->over_ranks[figure], UNIT_NUMBER, rank_count);
    row->files = row->has_many_groups ? (struct file_choice){0} : row->files;
}

/* It has under a hundredth of the time of all I/O, and of its bytes. */
static bool is_tiny(const struct io_sums *own, const struct io_sums *all) {
    static const enum io_figure figures[] = {IO_FIGURE_TIME, IO_FIGURE_BYTES_READ, IO_FIGURE_BYTES_WRITTEN};
    bool is_small = true;
    for (size_t i = 0; i < LENGTH(figures); i++)
        is_small &= io_figure(own, figures[i]) <= io_figure(all, figures[i]) / 100;
    return is_small;
}

static void shape_table(const struct result *result, struct io_table *table, const struct shape *shape) {
    enum sort_key weighed = shape->sort == SORT_NAME ? SORT_TIME : shape->sort;
    bool is_long = shape->is_for_reading && !shape->top && table->rows.count > READABLE_ROWS + 1;
    size_t most = is_long ? READABLE_ROWS : shape->top;
    double least_ticks = shape->min_percent / 100 * (double)io_figure(&result->io.total.sums, IO_FIGURE_TIME);
    struct io_row other = {.frame = NONE};
    size_t kept = 0;
    sort_rows(result, table, weighed);
    for (struct io_row *row = table->rows.items; row < table->rows.items + table->rows.count; row++) {
        bool is_small = is_long && kept >= ALWAYS_READ_ROWS &&
                        weight_of(row, weighed) < weight_of(&result->io.total, weighed) / 100;
        is_small |= shape->hides_tiny && kept > 0 && is_tiny(&row->sums, &result->io.total.sums);
        if ((most == 0 || kept < most) && !is_small && (double)io_figure(&row->sums, IO_FIGURE_TIME) >= least_ticks) {
            table->rows.items[kept++] = *row;
            continue;
        }
        other.hidden_count++;
        other.file_count += row->file_count;
        other.has_more_files |= row->has_more_files;
        io_sums_add(&other.sums, &row->sums);
        free_row(row);
    }
    table->rows.count = kept;
    if (weighed != shape->sort)
        sort_rows(result, table, shape->sort);
    if (other.hidden_count > 0)
        *MUST_ADD(&table->rows) = other;
    map_free(&table->by_key);
}

void io_tables_finish(struct result *result, const struct shape *shape) {
    struct io_tables *tables = &result->io;
    finish_row(&tables->total, result->rank_count);
    for (struct io_table *table = tables->of; table < tables->of + IO_TABLE_COUNT; table++) {
        for (struct io_row *row = table->rows.items; row < table->rows.items + table->rows.count; row++) {
            finish_row(row, result->rank_count);
            tables->total.file_count += table == &tables->of[IO_BY_FILE] ? row->file_count : 0;
            tables->total.has_more_files |= row->has_more_files;
        }
    }
    io_find_problems(result);
    for (int kind = 0; kind < IO_TABLE_COUNT; kind++)
        shape_table(result, &tables->of[kind], shape);
}

void io_tables_free(struct io_tables *tables) {
    free_row(&tables->total);
    for (struct io_table *table = tables->of; table < tables->of + IO_TABLE_COUNT; table++) {
        for (size_t i = 0; i < table->rows.count; i++)
            free_row(&table->rows.items[i]);
        free(table->rows.items);
        map_free(&table->by_key);
    }
    for (size_t i = 0; i < tables->findings.count; i++) {
        free(tables->findings.items[i].text);
        free(tables->findings.items[i].ranks.ranks.items);
    }
    free(tables->findings.items);
    free(tables->uses.items);
    map_free(&tables->uses_by_key);
    names_free(&tables->names);
}

char *io_site_text(const struct result *result, const struct io_row *site) {
    if (site->frame == NONE)
        return site->event ? must_format("%s in %s", site->call, site->event) : must_copy(site->call);
    char *function = code_text(&result->code, site->frame, true);
    char *text = must_format("%s from %s", site->call, function);
    free(function);
    return text;
}
