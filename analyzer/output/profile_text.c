/* `spur summary` and `spur tree` as text: which of the columns of profile.c they show, and their legends. To fit the
 * page, each stage of the summary has one block for time, one for work and messages, one for single calls, and more if
 * the trace has counters. --wide puts all columns on one line. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/output/documents.h"
#include "analyzer/output/writers.h"
#include "formats/base/must.h"
#include "formats/base/text.h"

/* Bars take the room of Time^2, which then goes with the single calls. */
enum { TIME = 1, WORK = 2, CALLS = 4, SQUARES = 8, WIDE = 16, NARROW = 32, PETSC = 64, MEMORY = 128, GPU = 256 };
enum { IDLE = 512, WIDE_IDLE = 1024, IO = 2048, WIDE_IO = 4096 }; /* with TIME and WIDE, where there is any */
enum { NARROW_COLUMNS = 104, OWN_PER_BLOCK = 3, LONGEST_OWN_HEADING = 24 };

struct layout {
    const char *group; /* over this column and those after it that have none. In it, %s is the time's unit */
    const char *heading;
    enum number_style style;
    unsigned sets; /* that show it */
    const char *name;
};

static const struct layout summary_layout[] = {
    {"Count", "max", STYLE_COUNT, TIME, "count_max"},
    {NULL, "ratio", STYLE_RATIO, TIME, "count_ratio"},
    {"Time (%s)", "max", STYLE_SECONDS, TIME, "time_s_max"},
    {NULL, "ratio", STYLE_RATIO, TIME, "time_ratio"},
    {NULL, "rank", STYLE_COUNT, TIME, "time_s_max_rank"},
    {NULL, "mean", STYLE_SECONDS, WIDE, "time_s_mean"},
    {NULL, "min", STYLE_SECONDS, WIDE, "time_s_min"},
    {"%T of", "run", STYLE_PERCENT, TIME, "global_time_percent"},
    {NULL, "stage", STYLE_PERCENT, TIME, "stage_time_percent"},
    {"Per call", "mean", STYLE_DURATION, TIME, "call_mean_s"},
    {NULL, "stddev", STYLE_DURATION, TIME, "call_stddev_s"},
    {"Time^2", "sum s^2", STYLE_SCIENTIFIC, SQUARES, "time2_s2_sum"},
    {"% of row", "comp", STYLE_ROUGH, TIME, "compute_percent"},
    {NULL, "comm", STYLE_ROUGH, TIME, "comm_percent"},
    {NULL, "sync", STYLE_ROUGH, TIME, "sync_percent"},
    {NULL, "io", STYLE_ROUGH, IO, "io_percent"},
    {NULL, "misc", STYLE_ROUGH, TIME, "mpi_other_percent"},
    {NULL, "idle", STYLE_ROUGH, IDLE, "idle_percent"},
    {"Mean over ranks (%s)", "self", STYLE_SECONDS, WIDE, "self_s_mean"},
    {NULL, "comp", STYLE_SECONDS, WIDE, "compute_s_mean"},
    {NULL, "comm", STYLE_SECONDS, WIDE, "comm_s_mean"},
    {NULL, "sync", STYLE_SECONDS, WIDE, "sync_s_mean"},
    {NULL, "io", STYLE_SECONDS, WIDE_IO, "io_s_mean"},
    {NULL, "misc", STYLE_SECONDS, WIDE, "mpi_other_s_mean"},
    {NULL, "idle", STYLE_SECONDS, WIDE_IDLE, "idle_s_mean"},
    {"One call", "min", STYLE_DURATION, CALLS, "call_min_s"},
    {NULL, "median", STYLE_DURATION, CALLS, "call_median_s"},
    {NULL, "95%", STYLE_DURATION, CALLS, "call_p95_s"},
    {NULL, "max", STYLE_DURATION, CALLS, "call_max_s"},
    {"Slowest call", "at (s)", STYLE_SECONDS, CALLS, "slowest_at_s"},
    {NULL, "rank", STYLE_COUNT, CALLS, "slowest_rank"},
    {NULL, "thread", STYLE_COUNT, CALLS, "slowest_thread"},
    {"Flop", "max", STYLE_SCIENTIFIC, WORK, "flops_max"},
    {NULL, "ratio", STYLE_RATIO, WORK, "flops_ratio"},
    {NULL, "Mflop/s", STYLE_ROUGH, WORK, "mflops_per_s"},
    {"Messages", "Mess", STYLE_COUNT, WORK, "messages"},
    {NULL, "avg bytes", STYLE_ROUGH, WORK, "message_mean_bytes"},
    {"Reduct", "per rank", STYLE_COUNT, WORK, "reductions_mean"},
    {"% of run", "%F", STYLE_ROUGH, WORK, "global_flops_percent"},
    {NULL, "%M", STYLE_ROUGH, WORK, "global_messages_percent"},
    {NULL, "%L", STYLE_ROUGH, WORK, "global_bytes_percent"},
    {NULL, "%R", STYLE_ROUGH, WORK, "global_reductions_percent"},
    {"% of stage", "%F", STYLE_ROUGH, WORK, "stage_flops_percent"},
    {NULL, "%M", STYLE_ROUGH, WORK, "stage_messages_percent"},
    {NULL, "%L", STYLE_ROUGH, WORK, "stage_bytes_percent"},
    {NULL, "%R", STYLE_ROUGH, WORK, "stage_reductions_percent"},
    {"Collective", "sent", STYLE_BYTES, WORK, "collective_bytes_sum"},
    {"Sum over ranks", "flop^2", STYLE_SCIENTIFIC, WIDE, "flops2_sum"},
    {NULL, "sends", STYLE_COUNT, WIDE, "sends_sum"},
    {NULL, "recvs", STYLE_COUNT, WIDE, "recvs_sum"},
    {NULL, "bytes sent", STYLE_COUNT, WIDE, "bytes_sent_sum"},
    {NULL, "bytes received", STYLE_COUNT, WIDE, "bytes_received_sum"},
    {NULL, "collectives", STYLE_COUNT, WIDE, "collectives_sum"},
    {NULL, "collective bytes", STYLE_COUNT, WIDE, "collective_bytes_sum"},
    {NULL, "bytes read", STYLE_COUNT, WIDE_IO, "bytes_read_sum"},
    {NULL, "bytes written", STYLE_COUNT, WIDE_IO, "bytes_written_sum"},
};

static const struct layout tree_layout[] = {
    {"% of", "parent", STYLE_PERCENT, TIME | NARROW, "parent_time_percent"},
    {NULL, "total", STYLE_PERCENT, TIME | NARROW, "global_time_percent"},
    {"Self", "%", STYLE_PERCENT, TIME, "self_percent"},
    {"Mean", "calls", STYLE_COUNT, TIME, "count_mean"},
    {"Mean (%s)", "total", STYLE_SECONDS, TIME | NARROW, "time_s_mean"},
    {NULL, "self", STYLE_SECONDS, TIME | NARROW, "self_s_mean"},
    {"% of row", "comp", STYLE_ROUGH, TIME, "compute_percent"},
    {NULL, "comm", STYLE_ROUGH, TIME, "comm_percent"},
    {NULL, "sync", STYLE_ROUGH, TIME, "sync_percent"},
    {NULL, "io", STYLE_ROUGH, IO, "io_percent"},
    {NULL, "misc", STYLE_ROUGH, TIME, "mpi_other_percent"},
    {NULL, "idle", STYLE_ROUGH, IDLE, "idle_percent"},
    {"Slowest (%s)", "total", STYLE_SECONDS, WIDE, "time_s_max"},
    {NULL, "rank", STYLE_COUNT, WIDE, "time_s_max_rank"},
    {"Per call", "mean", STYLE_DURATION, WIDE, "call_mean_s"},
    {NULL, "stddev", STYLE_DURATION, WIDE, "call_stddev_s"},
    {"One call", "min", STYLE_DURATION, WIDE, "call_min_s"},
    {NULL, "median", STYLE_DURATION, WIDE, "call_median_s"},
    {NULL, "95%", STYLE_DURATION, WIDE, "call_p95_s"},
    {NULL, "max", STYLE_DURATION, WIDE, "call_max_s"},
    {"Slowest call", "at (s)", STYLE_SECONDS, WIDE, "slowest_at_s"},
    {NULL, "rank", STYLE_COUNT, WIDE, "slowest_rank"},
    {NULL, "thread", STYLE_COUNT, WIDE, "slowest_thread"},
    {"Mean over ranks", "flop", STYLE_SCIENTIFIC, WIDE, "flops_mean"},
    {NULL, "sends", STYLE_COUNT, WIDE, "sends_mean"},
    {NULL, "bytes sent", STYLE_ROUGH, WIDE, "bytes_sent_mean"},
    {NULL, "collective bytes", STYLE_ROUGH, WIDE, "collective_bytes_mean"},
    {NULL, "reductions", STYLE_COUNT, WIDE, "reductions_mean"},
    {NULL, "bytes read", STYLE_ROUGH, WIDE_IO, "bytes_read_mean"},
    {NULL, "bytes written", STYLE_ROUGH, WIDE_IO, "bytes_written_mean"},
};

static const struct layout registry_layout[] = {
    {"Registered", "id", STYLE_COUNT, WIDE, "id"},
    {NULL, "visible", STYLE_COUNT, WIDE, "visible"},
    {NULL, "active", STYLE_COUNT, WIDE, "active"},
    {"Recursion", "depth", STYLE_COUNT, WIDE, "recursion_depth_max"},
};

static const struct layout counter_layout[] = {
    {"PETSc's counts, summed", "messages", STYLE_COUNT, PETSC, "petsc_messages_sum"},
    {NULL, "bytes", STYLE_COUNT, PETSC, "petsc_message_bytes_sum"},
    {NULL, "reductions", STYLE_COUNT, PETSC, "petsc_reductions_sum"},
    {"Memory, sum over ranks", "resident", STYLE_BYTES, MEMORY, "mem_increase_bytes_sum"},
    {NULL, "kept", STYLE_BYTES, MEMORY, "malloc_space_bytes_sum"},
    {NULL, "high-water", STYLE_BYTES, MEMORY, "malloc_increase_bytes_sum"},
    {NULL, "temporary", STYLE_BYTES, MEMORY, "malloc_increase_event_bytes_sum"},
    {"On the GPU", "flop", STYLE_SCIENTIFIC, GPU, "gpu_flops_sum"},
    {NULL, "%F", STYLE_ROUGH, GPU, "gpu_flops_percent"},
    {NULL, "max (s)", STYLE_SECONDS, GPU, "gpu_time_s_max"},
    {NULL, "Mflop/s", STYLE_ROUGH, GPU, "gpu_mflops_per_s"},
    {"CPU to GPU, per rank", "copies", STYLE_COUNT, GPU, "cpu_to_gpu_count_mean"},
    {NULL, "size", STYLE_BYTES, GPU, "cpu_to_gpu_bytes_mean"},
    {"GPU to CPU, per rank", "copies", STYLE_COUNT, GPU, "gpu_to_cpu_count_mean"},
    {NULL, "size", STYLE_BYTES, GPU, "gpu_to_cpu_bytes_mean"},
};

/* A set of counters is shown if the trace has any of them. */
static bool has_counters(const struct result *result, unsigned set) {
    for (const struct extra *extra = result->extras.list.items;
         extra < result->extras.list.items + result->extras.first_own; extra++)
        for (size_t i = 0; i < LENGTH(counter_layout); i++)
            if (counter_layout[i].sets == set && starts_with(counter_layout[i].name, extra->name))
                return true;
    return false;
}

static void add_layout(struct grid *grid, const struct layout *layout, size_t count, unsigned sets, const char *unit) {
    const char *group = NULL;
    for (const struct layout *column = layout; column < layout + count; column++) {
        group = column->group ? column->group : group;
        if (!(column->sets & sets))
            continue;
        const char *mark = group ? strstr(group, "%s") : NULL;
        char *with_unit = mark ? must_format("%.*s%s%s", (int)(mark - group), group, unit, mark + 2) : NULL;
        grid_add(grid, column->name, mark ? with_unit : group, column->heading, column->style);
        free(with_unit);
        group = NULL;
    }
}

static char *heading_of(const struct extra *extra) {
    char *whole = *extra->unit ? must_format("%s (%s)", extra->name, extra->unit) : must_copy(extra->name);
    char *heading = text_harmless(whole);
    free(whole);
    for (size_t width = LONGEST_OWN_HEADING;
         width > 3 && (text_width(heading) > width || strlen(heading) >= 2 * (size_t)LONGEST_OWN_HEADING); width--)
        text_shorten(heading, width);
    return heading;
}

static void add_own_counters(struct grid *grid, size_t first, size_t end) {
    const struct extras *extras = &grid->scan.result->extras;
    for (size_t i = first; i < earlier(end, extras->list.count); i++) {
        char *heading = heading_of(&extras->list.items[i]);
        char *sum = must_format("counter:%s_sum", extras->list.items[i].name);
        char *max = must_format("counter:%s_max", extras->list.items[i].name);
        grid_add(grid, sum, heading, "sum", STYLE_AMOUNT);
        grid_add(grid, max, NULL, "max", STYLE_AMOUNT);
        if (i == extras->cycles)
            grid_add(grid, "flops_per_cycle", NULL, "flop/cycle", STYLE_FACTOR);
        free(max);
        free(sum);
        free(heading);
    }
}

/* The first block has the bars, and with --wide all that the trace counts. */
static struct grid open_block(const struct result *result, const struct profile *profile, bool is_tree, unsigned sets) {
    static const char *const bars[BAR_PARTS] = {"bar_compute", "bar_comm",      "bar_sync",
                                                "bar_io",      "bar_mpi_other", "bar_idle"};
    struct result_table table = profile_table(result, is_tree ? &profile->tree : &profile->table, is_tree);
    table.is_by_rank = (sets & ~SQUARES) != CALLS;
    struct grid grid =
        grid_open(table, TEXT_KEEPS_BEGINNINGS | (is_tree ? 0 : TEXT_LABELS_FIRST) | (sets & WIDE ? TEXT_WIDE : 0));
    bool has_idle = row_sum(profile->table.list.items, QUANTITY_IDLE) > 0;
    sets |= (has_idle && (sets & TIME) ? IDLE : 0) | (has_idle && (sets & WIDE) ? WIDE_IDLE : 0);
    bool has_io = row_sum(profile->table.list.items, QUANTITY_IO) > 0;
    sets |= (has_io && (sets & TIME) ? IO : 0) | (has_io && (sets & WIDE) ? WIDE_IO : 0);
    add_layout(&grid, is_tree ? tree_layout : summary_layout, is_tree ? LENGTH(tree_layout) : LENGTH(summary_layout),
               sets, profile_time_unit(result, profile));
    add_layout(&grid, registry_layout, LENGTH(registry_layout), sets, "");
    for (unsigned set = PETSC; set <= GPU; set *= 2)
        if ((sets & (set | WIDE)) && has_counters(result, set))
            add_layout(&grid, counter_layout, LENGTH(counter_layout), set, "");
    if (sets & WIDE)
        add_own_counters(&grid, result->extras.first_own, SIZE_MAX);
    for (int part = 0; part < BAR_PARTS && (sets & (TIME | NARROW)); part++)
        grid_add(&grid, bars[part], NULL, NULL, STYLE_PERCENT);
    return grid;
}

struct block {
    struct grid grid;
    unsigned sets;
};

/* A block leaves out the rows of which it would say nothing new. */
static bool shows(struct block *block, struct view view) {
    if (block->sets & TIME)
        return true;
    if (block->sets & CALLS)
        return view.row->depth > 0 && view_quantity(view, QUANTITY_CALLS, OVER_RANKS_MAX) > 1;
    if (block->sets != WORK)
        return grid_has_values(&block->grid, (size_t)(view.row - view.rows->list.items));
    return view_quantity(view, QUANTITY_FLOPS, OVER_RANKS_SUM) > 0 || view_measure(view, MEASURE_MESSAGES) > 0 ||
           view_quantity(view, QUANTITY_COLLECTIVE_BYTES, OVER_RANKS_SUM) > 0 ||
           view_quantity(view, QUANTITY_REDUCTIONS, OVER_RANKS_SUM) > 0;
}

/* Writes the children of a row. The stages come with the whole run before them. */
static void write_children(FILE *out, struct block *block, struct view parent, const char *heading) {
    const struct row *end = parent.rows->list.items + parent.rows->list.count;
    /* A stage that is the whole run would only repeat the total. */
    size_t stage_count = 0;
    for (const struct row *row = parent.row; parent.row->depth == 0 && row < end; row++)
        stage_count += row->depth == 1;
    end = stage_count == 1 ? parent.row + 1 : end;
    bool has_headings = false;
    for (struct view view = parent; view.row < end && (view.row == parent.row || view.row->depth > parent.row->depth);
         view.row++) {
        if ((view.row->depth != parent.row->depth + 1 && view.row->depth != 0) || !shows(block, view))
            continue;
        if (!has_headings) {
            fputc('\n', out);
            grid_write_headings(out, &block->grid, heading);
        }
        has_headings = true;
        grid_write_rows(out, &block->grid, (size_t)(view.row - view.rows->list.items), 1);
    }
}

struct setting {
    const char *event;
    int field;
    double dof, error;
};

static void setting_columns(struct scan *scan) {
    const struct setting *setting = scan->item;
    COLUMN(scan, "field", WHOLE, setting->field, "field", STYLE_COUNT);
    COLUMN(scan, "dof", NUMBER, setting->dof, "max dof", STYLE_AMOUNT);
    COLUMN(scan, "error", NUMBER, setting->error, "max error", STYLE_AMOUNT);
    COLUMN(scan, "event", TEXT, setting->event, "Event", .is_label = true);
}

/* A line for each field of each event, in the stage, that has a dof or an error. */
static void write_settings(FILE *out, struct view view, bool wide) {
    VECTOR(struct setting) settings = {0};
    for (view.row++; view.row < view.rows->list.items + view.rows->list.count && view.row->depth == 2; view.row++) {
        for (int field = 0; field < SETTINGS_PER_EVENT; field++) {
            struct setting setting = {view.row->name, field, view_known(view, KNOWN_DOF0 + field, OVER_RANKS_MAX),
                                      view_known(view, KNOWN_ERROR0 + field, OVER_RANKS_MAX)};
            if (!isnan(setting.dof) || !isnan(setting.error))
                *MUST_ADD(&settings) = setting;
        }
    }
    if (settings.count > 0) {
        fputc('\n', out);
        text_write_table(out, table_with(setting_columns, view.result, NULL, ROWS_OF(settings)), "*",
                         wide ? TEXT_WIDE : 0);
    }
    free(settings.items);
}

/* Gives their number. The program's own counters follow the fixed blocks. */
static size_t open_blocks(struct block *blocks, const struct result *result, const struct profile *profile, bool wide) {
    const unsigned sets[] = {wide ? TIME | WORK | CALLS | SQUARES | WIDE : TIME | (look_is_rich() ? 0 : SQUARES), WORK,
                             CALLS | (look_is_rich() ? SQUARES : 0), MEMORY, GPU};
    size_t count = 0;
    for (; count < (wide ? 1 : LENGTH(sets)); count++)
        blocks[count] = (struct block){open_block(result, profile, false, sets[count]), sets[count]};
    for (size_t first = result->extras.first_own; !wide && first < result->extras.list.count; first += OWN_PER_BLOCK) {
        blocks[count] = (struct block){.grid = open_block(result, profile, false, 0)};
        add_own_counters(&blocks[count++].grid, first, first + OWN_PER_BLOCK);
    }
    for (size_t b = 0; b < count; b++)
        grid_measure(&blocks[b].grid);
    return count;
}

/* `whose` comes before each title. */
static void write_stages(FILE *out, const struct result *result, const struct profile *profile, const char *whose,
                         bool wide) {
    enum { FIXED_BLOCKS = 5 };
    const struct rows *rows = &profile->table;
    if (rows->list.count == 0)
        return;
    bool devices = profile == &result->devices;
    struct block *blocks = must_allocate(FIXED_BLOCKS + result->extras.list.count, sizeof *blocks);
    size_t block_count = open_blocks(blocks, result, profile, wide);
    for (size_t i = 0; i + 1 < rows->list.count; i++) {
        const struct row *row = &rows->list.items[i];
        if (row[1].depth <= row->depth)
            continue;
        const char *callers = row->depth > 0 ? result->selection.callers : NULL;
        char *title = row->depth == 0 ? must_copy(devices ? "Stages on device streams" : "Stages")
                      : callers       ? must_format("%s in %s, by its callers", callers, row->name)
                                      : must_format("%s in %s", devices ? "Device events" : "Events", row->name);
        write_title(out, whose, title);
        free(title);
        /* In a narrow window a block becomes several. */
        for (struct block *block = blocks; block < blocks + block_count; block++) {
            for (size_t first = 0; first < block->grid.columns.count; first = block->grid.end) {
                grid_fit(&block->grid, first);
                write_children(out, block, (struct view){result, rows, row, NONE},
                               callers      ? "Called by"
                               : row->depth ? "Event"
                                            : "Stage");
            }
        }
        if (row->depth == 1)
            write_settings(out, (struct view){result, rows, row, NONE}, wide);
    }
    for (size_t b = 0; b < block_count; b++)
        grid_close(&blocks[b].grid);
    free(blocks);
}

static void write_tree(FILE *out, const struct result *result, const struct profile *profile, bool wide) {
    if (profile->tree.list.count == 0)
        return;
    bool is_narrow = !wide && look_columns() < NARROW_COLUMNS;
    struct grid grid = open_block(result, profile, true, wide ? TIME | WIDE : is_narrow ? NARROW : TIME);
    grid_measure(&grid);
    grid_fit(&grid, 0);
    fputc('\n', out);
    grid_write_headings(out, &grid,
                        profile == &result->devices ? "Call path on device streams"
                        : result->selection.callers ? result->has_functions
                                                          ? "Event or function, and under each line its callers"
                                                          : "Event, and under each line its callers"
                                                    : "Call path");
    grid_write_rows(out, &grid, 0, profile->tree.list.count);
    if (is_narrow || grid.end < grid.columns.count)
        text_paragraph(out, "", NARROW_WINDOW_TEXT);
    grid_close(&grid);
}

static bool rows_have_other(const struct rows *rows) {
    for (size_t i = 0; i < rows->list.count; i++)
        if (rows->list.items[i].key == OTHER_KEY)
            return true;
    return false;
}

static bool rows_have(const struct rows *rows, enum quantity quantity) {
    for (size_t i = 0; i < rows->list.count; i++)
        if (row_sum(&rows->list.items[i], quantity) > 0)
            return true;
    return false;
}

static void write_split_legend(FILE *out, const struct rows *rows) {
    text_paragraph_of(
        out, "% of row   ",
        "Of the row's own time: comp is outside all recorded calls, sync is waiting for another "
        "rank or thread, %s%smisc is MPI's start-up and shutdown, and comm is the rest of the calls of MPI and "
        "thread runtimes. They add up to 100.",
        rows_have(rows, QUANTITY_IO) ? "io is in calls on files, " : "",
        rows_have(rows, QUANTITY_IDLE) ? "idle is a thread without work, " : "");
    bar_write_legend(out, "the row's share of the run");
}

/* Marks change what a figure means, so they are explained even without a legend. */
static bool begin_legend(FILE *out, const struct result *result, const struct rows *rows) {
    bool has_legend = legend_begin(out);
    if (result->lacks_waits)
        text_paragraph(out, "sync -     ",
                       result->folded.lacks_detail ? "Not known in a profile, so comm includes the waiting."
                       : has_totals(&result->folded)
                           ? "Not known for the folded time, so comm includes the waiting. `spur waits` has the rest."
                           : "Here comm includes the waiting. `spur summary` and `spur tree` tell them apart.");
    if (rows_have(rows, QUANTITY_UNFINISHED))
        text_paragraph(out, "*          ",
                       result->selection.snapshot ? "Still open at the snapshot, and counted up to there."
                                                  : "Still open when the records end, and counted up to there.");
    if (rows_have(rows, QUANTITY_THROTTLED))
        text_paragraph(
            out, "~          ",
            "Throttled. All its calls are counted, but its time is only of those before that. The time of the "
            "others, and the calls that they made, are in its caller.");
    return has_legend;
}

static void write_spread_legend(FILE *out) {
    text_paragraph(out, "One call   ",
                   "Over all calls on all ranks. The median and the 95th percentile are within 3.2%, and unknown (-) "
                   "for calls that were folded. min and max are exact. "
                   "The slowest call began at that time after the first record, on that rank.");
}

static void write_extras_legend(FILE *out, const struct result *result, bool wide) {
    if (wide && has_counters(result, PETSC))
        text_paragraph(out, "PETSc's    ",
                       "What PETSc counted itself: sends plus receives, their bytes, and most collectives. `--style "
                       "petsc` shows them as -log_view does.");
    if (has_counters(result, MEMORY))
        text_paragraph(out, "Memory     ",
                       "Growth over all calls of resident memory, of allocated bytes (kept), and of the most that the "
                       "process ever had allocated (high-water). Temporary is the most that one call had allocated "
                       "beyond what it ended with.");
    if (has_counters(result, GPU))
        text_paragraph(out, "On the GPU ",
                       "As the program reported it. %F is the GPU's share of the row's flops, and Mflop/s is the GPU "
                       "flops of all ranks over the max GPU time.");
}

static void write_summary_legend(FILE *out, const struct result *result, bool wide) {
    if (!begin_legend(out, result, &result->threads.table))
        return;
    text_paragraph(
        out, "max        ",
        "On the rank with the most; \"rank\" names the slowest. \"ratio\" is max / min over ranks, or - if one "
        "has none. An event includes the events inside it. A stage excludes other stages, so stages add up "
        "to the total.");
    text_paragraph_of(out, "% of run   ",
                      "The row's sum over ranks, as a percentage of the %s: of time (%%T), flops (%%F), messages "
                      "(%%M), message bytes (%%L) or reductions (%%R).",
                      result_is_selection(result) ? "selection's" : "whole run's");
    text_paragraph(out, "% of stage ",
                   "The part of the row that lay in its stage, as a percentage of that stage's sum.");
    write_split_legend(out, &result->threads.table);
    text_paragraph(out, "Per call   ", "Over all calls on all ranks. Time^2 is the sum of the calls' squared times.");
    write_spread_legend(out);
    if (rows_have_other(&result->threads.table))
        text_paragraph(out, "other      ",
                       "All that is cut or hidden. The time of one inside another counts once. --all shows them.");
    text_paragraph(out, "Mess       ",
                   "(sends + receives) / 2 over all ranks, so a message counts half where it is sent and half where it "
                   "arrives. Mflop/s is the flops of all ranks over the max time.");
    if (rows_have(&result->threads.table, QUANTITY_COLLECTIVE_BYTES))
        text_paragraph(out, "Collective ",
                       "What all ranks sent in collective operations, with each block counted once for every rank that "
                       "it reaches. Mess, %M and %L are of point-to-point messages only.");
    write_extras_legend(out, result, wide);
    write_code_legend(out, result);
}

void render_summary(FILE *out, enum output_format format, const struct result *result, bool wide) {
    if (format != FORMAT_TEXT) {
        write_profile_data(out, format, result, false);
        return;
    }
    write_run_lines(out, result);
    write_placement_findings(out, result, "Placement ");
    write_share_lines(out, result);
    write_stages(out, result, &result->threads, "", wide);
    for (int kind = 0; kind < CODE_TABLE_COUNT; kind++)
        write_code_table(out, result, kind, wide);
    write_slices(out, result);
    write_stages(out, result, &result->devices, "", wide);
    struct result helpers = result_of_helpers(result);
    write_stages(out, &helpers, &helpers.threads, "Helpers: ", wide);
    write_summary_legend(out, result, wide);
}

void render_tree(FILE *out, enum output_format format, const struct result *result, bool wide) {
    if (format != FORMAT_TEXT) {
        write_profile_data(out, format, result, true);
        return;
    }
    write_run_lines(out, result);
    write_tree(out, result, &result->threads, wide);
    write_tree(out, result, &result->devices, wide);
    struct result helpers = result_of_helpers(result);
    if (helpers.rank_count > 0)
        write_title(out, "Helpers, with means over those", "");
    write_tree(out, &helpers, &helpers.threads, wide);
    if (!begin_legend(out, result, &result->threads.tree))
        return;
    text_paragraph(
        out, "Mean       ",
        result->selection.callers
            ? "Over all ranks, where a rank without the call path counts as 0. Every line has the figures of "
              "the top one itself, for those of its calls that came by way of these callers."
            : "Over all ranks, where a rank without the call path counts as 0. A path's total is its self time "
              "plus the totals of the paths under it.");
    text_paragraph(out, "% of       ", "The path's total, as a percentage of its parent's, and of the whole run's.");
    text_paragraph(out, "Self %     ", "The path's self time, as a percentage of its own total.");
    if (result->has_functions)
        text_paragraph(out, "(est.)     ",
                       "A function. The calls under it are measured, and the rest is estimated from samples; `spur "
                       "summary` has the "
                       "margins. " UNSAMPLED_NAME
                       " is time asleep, blocked or not sampled, under the innermost function that the "
                       "calls around it share. --no-functions shows only what is measured.");
    write_split_legend(out, &result->threads.tree);
    if (wide) {
        write_spread_legend(out);
        write_extras_legend(out, result, wide);
    }
    if (rows_have_other(&result->threads.tree))
        text_paragraph(
            out, "other      ",
            "The sum of the paths that are not shown, all of which counts as its self time. --all shows them.");
}
