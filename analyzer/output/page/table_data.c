/* The table's columns with their explanations, its rows, and each row's histogram. */
#include "analyzer/output/grid.h"
#include "analyzer/output/page/data.h"

enum { MOST_HISTOGRAM_BARS = 48 };

/* A column's group is its unit and its way of combining ranks. The script knows a column by its key. */
static const struct {
    const char *key, *help;
    struct column column;
} columns[] = {
    {"percent",
     "The row's time, summed over ranks, as a percentage of the whole run's. It is %T in the summary.",
     {"% of run", "Time", STYLE_PERCENT, 0, OF_MEASURE(GLOBAL_TIME)}},
    {"mean_s",
     "The time with all that it calls, as the mean over ranks. A rank without it counts as 0. The flame graph shows "
     "this.",
     {"mean, %s", "Time", STYLE_SECONDS, 0, OF_QUANTITY(TIME, MEAN)}},
    {"max_s",
     "The time on the rank that has the most. PETSc's log shows this.",
     {"max, %s", "Time", STYLE_SECONDS, 0, OF_QUANTITY(TIME, MAX)}},
    {"ratio",
     "The time on the slowest rank over that on the fastest. It is 1 if all take as long, and - if a rank has none.",
     {"max / min", "Ratio", STYLE_RATIO, 0, OF_MEASURE(TIME_RATIO)}},
    {"slowest",
     "The rank that has the most time in it.",
     {"rank", "Slowest", STYLE_COUNT, 0, OF_QUANTITY(TIME, MAX_RANK)}},
    {"self_s",
     "The time in it but in none of the events that it calls, as the mean over ranks.",
     {"mean, %s", "Self", STYLE_SECONDS, 0, OF_QUANTITY(SELF, MEAN)}},
    {"sync_s",
     "The part of its time that was spent waiting for another rank, as the mean over ranks.",
     {"mean, %s", "Sync", STYLE_SECONDS, 0, OF_QUANTITY(SYNC, MEAN)}},
    {"count",
     "How often it began, on the rank where that is most. Of a recursion only the outermost call counts.",
     {"max", "Calls", STYLE_COUNT, 0, OF_QUANTITY(CALLS, MAX)}},
    {"call_s",
     "The mean time of one call, over all calls on all ranks.",
     {"mean", "Per call", STYLE_DURATION, 0, OF_MEASURE(CALL_MEAN)}},
    {"mflops",
     "The flops of all ranks, in millions, over the time on the slowest.",
     {"all ranks", "Mflop/s", STYLE_ROUGH, 0, OF_MEASURE(MFLOPS)}},
    {"messages",
     "Sends and receives over 2, so a message counts half where it is sent and half where it arrives.",
     {"sum", "Messages", STYLE_COUNT, 0, OF_MEASURE(MESSAGES)}},
    {"bytes",
     "The bytes of the point-to-point messages that all ranks sent in it.",
     {"sum", "Sent", STYLE_BYTES, 0, OF_QUANTITY(BYTES_SENT, SUM)}},
    {"collective_bytes",
     "The bytes that all ranks sent in collective operations in it. A block counts once for each rank that it reaches.",
     {"sum, sent", "Collective", STYLE_BYTES, 0, OF_QUANTITY(COLLECTIVE_BYTES, SUM)}},
    {"reductions",
     "Calls of Allreduce, Reduce, Scan and the like, as the mean over ranks.",
     {"mean", "Reduct", STYLE_COUNT, 0, OF_QUANTITY(REDUCTIONS, MEAN)}},
};

static void write_columns(struct page_data *self) {
    static const char *const styles[] = {
        [STYLE_COUNT] = "count",       [STYLE_RATIO] = "ratio",     [STYLE_SECONDS] = "seconds",
        [STYLE_DURATION] = "duration", [STYLE_PERCENT] = "percent", [STYLE_ROUGH] = "rough",
        [STYLE_BYTES] = "bytes"};
    json_open(&self->json, "columns", '[');
    for (size_t i = 0; i < LENGTH(columns); i++) {
        json_open(&self->json, NULL, '{');
        json_string(&self->json, "key", columns[i].key);
        json_string(&self->json, "heading", columns[i].column.heading);
        json_string(&self->json, "unit", columns[i].column.group);
        json_string(&self->json, "style", styles[columns[i].column.style]);
        json_string(&self->json, "help", columns[i].help);
        json_close(&self->json, '}');
    }
    json_close(&self->json, ']');
}

static void write_measures(struct page_data *self, const char *key, struct view view, const enum measure wanted[4]) {
    json_open(&self->json, key, '[');
    for (size_t i = 0; i < 4; i++)
        json_number(&self->json, NULL, view_measure(view, wanted[i]));
    json_close(&self->json, ']');
}

/* The start of each bar in ticks and its count, and then the end of the last. */
static void write_histogram(struct page_data *self, const struct spread *spread) {
    unsigned size = band_size(spread->bin_count, MOST_HISTOGRAM_BARS);
    unsigned bin = 0;
    while (bin < spread->bin_count) {
        data_pack_real(self, spread_bin_start_ticks(spread->first_bin + bin));
        uint64_t count = 0;
        for (unsigned end = bin + size; bin < end; bin++)
            count += spread_count_in(spread, spread->first_bin + bin);
        data_pack(self, count);
    }
    data_pack_real(self, spread_bin_start_ticks(spread->first_bin + bin));
    data_write_packed(self, "histogram");
    json_boolean(&self->json, "has_folds", spread->has_folds);
}

static void write_row(struct page_data *self, struct view view) {
    struct json *json = &self->json;
    const struct row *row = view.row;
    json_open(json, NULL, '{');
    json_whole(json, "name", data_name(self, row->name, row->kind));
    json_whole(json, "depth", row->depth);
    json_boolean(json, "is_unfinished", row_sum(row, QUANTITY_UNFINISHED) > 0);
    json_boolean(json, "is_throttled", row_sum(row, QUANTITY_THROTTLED) > 0);
    json_open(json, "values", '[');
    for (size_t i = 0; i < LENGTH(columns); i++)
        json_number(json, NULL, column_value(&columns[i].column, view));
    json_close(json, ']');
    write_measures(
        self, "split", view,
        (enum measure[]){MEASURE_COMPUTE_SHARE, MEASURE_COMM_SHARE, MEASURE_SYNC_SHARE, MEASURE_MPI_OTHER_SHARE});
    write_measures(self, "call_s", view,
                   (enum measure[]){MEASURE_CALL_MIN, MEASURE_CALL_MEDIAN, MEASURE_CALL_P95, MEASURE_CALL_MAX});
    struct spread spread = row_spread(row);
    write_histogram(self, &spread);
    json_close(json, '}');
}

void write_table_data(struct page_data *self) {
    const struct rows *table = &self->result->threads.table;
    json_open(&self->json, "table", '{');
    write_columns(self);
    json_whole(&self->json, "hidden", table->list.count - self->pictures->table_row_count);
    json_open(&self->json, "rows", '[');
    for (size_t i = 0; i < self->pictures->table_row_count; i++)
        write_row(self, (struct view){self->result, table, &table->list.items[self->pictures->table_rows[i]], NONE});
    json_close(&self->json, ']');
    json_close(&self->json, '}');
}
