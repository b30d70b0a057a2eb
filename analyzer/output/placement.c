/* `spur placement`: the tables of hosts, ranks and threads, and the findings with which other commands open too. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/output/documents.h"
#include "analyzer/output/writers.h"
#include "formats/base/must.h"

enum { MOST_LINES = 32, CPU_LIST_COLUMNS = 20 };

static const struct placement *placement_of(const struct scan *scan) {
    return &scan->result->placement;
}

/* Text divides compute in percent, and the other formats in seconds. */
static void times_columns(struct scan *scan, const struct cpu_times *times) {
    COLUMN(scan, "time_s", NUMBER, times->time_s, "time", STYLE_DURATION, "The threads' lives, added up.");
    COLUMN(scan, "ran_s", NUMBER, times->ran_s, "ran", STYLE_DURATION, "CPU time.");
    COLUMN(scan, "queued_s", NUMBER, times->queued_s, "no core", STYLE_DURATION,
           "Runnable, and waiting for a core. Null where the kernel does not say.");
    COLUMN(scan, "blocked_s", NUMBER, times->blocked_s, "blocked", STYLE_DURATION, "The rest of the time.");
    COLUMN(scan, "spinning_s", NUMBER, times->spinning_s, "spinning", STYLE_DURATION,
           "An estimate of the CPU time inside MPI and the thread runtimes, without start-up and I/O.");
    COLUMN(scan, "compute_s", NUMBER, times->compute_s, "compute", STYLE_DURATION, "Of threads with records.");
    COLUMN(scan, "compute_ran_s", NUMBER, times->compute_ran_s, .help = "An estimate, as are the next two.");
    COLUMN(scan, "compute_queued_s", NUMBER, times->compute_queued_s);
    COLUMN(scan, "compute_blocked_s", NUMBER, times->compute_blocked_s);
    COLUMN(scan, "compute_margin_s", NUMBER, times->margin_s, .help = "How far compute_ran_s may be off.");
    COLUMN(scan, "compute_ran_percent", NUMBER, cpu_times_percent(times, times->compute_ran_s), "%ran", STYLE_ROUGH,
           .only = IN_TEXT);
    COLUMN(scan, "compute_margin_percent", NUMBER, cpu_times_percent(times, times->margin_s), "+-", STYLE_ROUGH,
           .only = IN_TEXT);
    COLUMN(scan, "compute_queued_percent", NUMBER, cpu_times_percent(times, times->compute_queued_s), "%no core",
           STYLE_ROUGH, .only = IN_TEXT);
    COLUMN(scan, "compute_blocked_percent", NUMBER, cpu_times_percent(times, times->compute_blocked_s), "%blocked",
           STYLE_ROUGH, .only = IN_TEXT);
}

static void total_columns(struct scan *scan) {
    times_columns(scan, scan->item);
}

static double known_bytes(uint64_t bytes) {
    return bytes ? (double)bytes : NAN;
}

static void host_columns(struct scan *scan) {
    const struct placed_host *host = scan->item;
    if (SKIP_IF(scan, !host->is_selected))
        return;
    COLUMN(scan, "host", TEXT, host->name, "Host", .is_label = true);
    COLUMN(scan, "processes", WHOLE, (uint64_t)host->ranks.count, "processes", STYLE_COUNT,
           "All of the trace's, whatever is selected.");
    COLUMN(scan, "cores", WHOLE, host->core_count, "cores", STYLE_COUNT, "That the job may use.");
    COLUMN(scan, "cpus", WHOLE, host->cpu_count, "CPUs", STYLE_COUNT, "The hardware threads of those.");
    COLUMN(scan, "quota_cpus", NUMBER, host->quota_cpus, "quota", STYLE_COUNT, "The cgroup's limit on CPU time.");
    COLUMN(scan, "busy_threads", WHOLE, host->busy_thread_count, "busy threads", STYLE_COUNT, "The most at one time.");
    COLUMN(scan, "ran_s", NUMBER, host->times.ran_s, "ran", STYLE_DURATION);
    COLUMN(scan, "queued_s", NUMBER, host->times.queued_s, "no core", STYLE_DURATION);
    COLUMN(scan, "peak_memory_bytes", NUMBER, known_bytes(host->peak_bytes), "peak memory", STYLE_BYTES,
           "The sum of its processes' peaks.");
}

static struct cell cpus_cell(const struct scan *scan, const char *cpus, bool was_rebound) {
    if (scan->format != FORMAT_TEXT)
        return cell_text(*cpus ? cpus : NULL);
    char *text = text_harmless(*cpus ? cpus : "-");
    text_shorten(text, CPU_LIST_COLUMNS);
    must_append(&text, "%s", was_rebound ? "*" : "");
    return own_text(text);
}

static void rank_columns(struct scan *scan) {
    const struct placed_rank *rank = scan->item;
    if (SKIP_IF(scan, !rank->is_selected))
        return;
    COLUMN(scan, "rank", WHOLE, rank->rank, "rank", STYLE_COUNT);
    COLUMN(scan, "host", TEXT, placement_of(scan)->hosts.items[rank->host].name, "Host", .is_label = true);
    COLUMN(scan, "launcher", TEXT, *rank->process->launcher ? rank->process->launcher : NULL, .is_nullable = true);
    COLUMN(scan, "threads", WHOLE, rank->thread_count, "threads", STYLE_COUNT, "Without those of MPI and the like.");
    COLUMN(scan, "affinity", TEXT, cpus_cell(scan, rank->cpus, false), "CPUs", .is_nullable = true,
           .help = "The CPUs that any of them may use, as in 0-3,8.");
    COLUMN(scan, "peak_memory_bytes", NUMBER, known_bytes(rank->process->peak_bytes), "memory", STYLE_BYTES,
           "Resident, in the whole run.");
    times_columns(scan, scan_has_row(scan) ? &rank->times : &(struct cpu_times){0});
}

static const char *kind_of(const struct placed_thread *thread) {
    return thread->schedule->is_of_runtime ? "runtime"
           : thread->schedule->thread == 0 ? "main"
           : thread->is_worker             ? "openmp"
                                           : "other";
}

static char *label_of(const struct placed_thread *thread) {
    const struct schedule *schedule = thread->schedule;
    const char *owner = schedule->is_of_runtime ? "a runtime's" : "no records";
    return schedule->thread != NONE ? must_format("%" PRIu32 " %s", schedule->thread, kind_of(thread))
           : schedule->system_id    ? must_format("(%s)", owner)
                                    : must_format("(%" PRIu32 " short%s)", schedule->thread_count,
                                               schedule->is_of_runtime ? ", a runtime's" : "");
}

struct thread_row {
    const struct placed_thread *thread;
    const struct placed_rank *rank;
};

static void thread_columns(struct scan *scan) {
    const struct thread_row *row = scan->item;
    const struct placed_thread *thread =
        scan_has_row(scan) ? row->thread : &(struct placed_thread){.schedule = &(struct schedule){.cpus = ""}};
    COLUMN(scan, "rank", WHOLE, thread->rank, "rank", STYLE_COUNT);
    COLUMN(scan, "thread", WHOLE, thread->schedule->thread, .is_nullable = true, .help = "Null without records.");
    COLUMN(scan, "name", TEXT, own_text(label_of(thread)), "Thread", .only = IN_TEXT, .is_label = true);
    COLUMN(scan, "kind", TEXT, kind_of(thread), .help = "main, openmp, other; or runtime, which is in no total.");
    COLUMN(scan, "system_id", WHOLE, thread->schedule->system_id ? thread->schedule->system_id : NONE,
           .is_nullable = true, .help = "The kernel's. Null for a sum of short threads.");
    COLUMN(scan, "threads", WHOLE, thread->schedule->thread_count, .help = "1, but in such a sum.");
    COLUMN(scan, "host", TEXT, placement_of(scan)->hosts.items[row->rank->host].name);
    COLUMN(scan, "affinity", TEXT, cpus_cell(scan, thread->schedule->cpus, thread->schedule->was_rebound), "CPUs",
           .is_nullable = true, .help = "The one with which it ran most.");
    COLUMN(scan, "affinity_changed", FLAG, thread->schedule->was_rebound,
           .help = "It ran with another for over a tenth of its CPU time.");
    COLUMN(scan, "peak_memory_bytes", NUMBER, known_bytes(row->rank->process->peak_bytes), .only = IN_CSV,
           .help = "Of its rank.");
    times_columns(scan, &thread->times);
}

/* The caller frees the items. Text leaves out a runtime's threads that hardly ran. */
static struct result_table list_threads(const struct placement *placement, bool shows_all) {
    const double least_share = 0.01;
    VECTOR(struct thread_row) rows = {0};
    for (size_t place = 0; place < placement->ranks.count; place++) {
        const struct placed_rank *rank = &placement->ranks.items[place];
        for (size_t i = rank->first_thread; rank->is_selected && i < rank->end_thread; i++) {
            const struct placed_thread *thread = &placement->threads.items[i];
            if (shows_all || !thread->schedule->is_of_runtime ||
                thread->times.ran_s >= least_share * (double)(rank->to_us - rank->from_us) / 1e6)
                *MUST_ADD(&rows) = (struct thread_row){thread, rank};
        }
    }
    return ROWS_OF(rows);
}

static void finding_columns(struct scan *scan) {
    const struct placement_finding *finding = scan->item;
    COLUMN(scan, "kind", TEXT, placement_kind_key(finding->kind),
           .help = "oversubscribed, narrow_binding, shared_cores, contention, unused_cores or blocked_compute.");
    COLUMN(scan, "text", TEXT, finding->text);
    COLUMN(scan, "advice", TEXT, finding->advice);
    COLUMN(scan, "ranks", LIST, ROWS_OF(finding->ranks.ranks), .rows = bare_whole);
    COLUMN(scan, "hosts", WHOLE, finding->host_count);
    COLUMN(scan, "lost_s", NUMBER, finding->lost_s,
           .help = "Summed: threads without a core, cores without a thread, or blocked compute.");
    COLUMN(scan, "host", TEXT, placement_of(scan)->hosts.items[finding->example.host].name,
           .help = "Where it is worst. The next two are of that place.");
    COLUMN(scan, "threads", WHOLE, finding->example.thread_count);
    COLUMN(scan, "cores", WHOLE, finding->example.core_count ? finding->example.core_count : NONE, .is_nullable = true);
}

static void overview_columns(struct scan *scan) {
    const struct placement *placement = placement_of(scan);
    COLUMN(scan, "findings", LIST, ROWS_OF(placement->findings), .rows = finding_columns);
    COLUMN(scan, "interpolated", FLAG, placement->is_interpolated,
           .help = "The selection begins or ends between two readings, so all times are estimates.");
    COLUMN(scan, "unread_s", NUMBER, placement->unread_s,
           .help =
               "How long the records go on after the last reading, as a killed job's do. That time is in no figure.");
    COLUMN(scan, "total", OBJECT, ROWS_AT(&placement->total, 1), .rows = total_columns);
    COLUMN(scan, "hosts", LIST, ROWS_OF(placement->hosts), .rows = host_columns);
}

void placement_column(struct scan *scan) {
    COLUMN_IF(scan, result_has_placement(scan->result), "placement", OBJECT, ROWS(1), .rows = overview_columns,
              .help = "As in `spur placement`, of all stages. Only where the trace has it.");
}

void placement_document(struct scan *scan) {
    run_columns(scan, "spur.placement/1");
    overview_columns(scan);
    COLUMN(scan, "by_rank", LIST, ROWS_OF(placement_of(scan)->ranks), .rows = rank_columns);
    COLUMN(scan, "by_thread", LIST, own_rows(list_threads(placement_of(scan), true)), .rows = thread_columns);
}

void write_placement_findings(FILE *out, const struct result *result, const char *label) {
    for (size_t i = 0; i < result->placement.findings.count; i++) {
        const struct placement_finding *finding = &result->placement.findings.items[i];
        text_paragraph_freeing(out, label, must_format("%s %s", finding->text, finding->advice));
    }
}

static int compare_losses(const void *left, const void *right) {
    const struct cpu_times *a = *(const struct cpu_times *const *)left;
    const struct cpu_times *b = *(const struct cpu_times *const *)right;
    double own_s = isnan(a->queued_s) ? a->time_s - a->ran_s : a->queued_s + fmax(a->compute_blocked_s, 0);
    double other_s = isnan(b->queued_s) ? b->time_s - b->ran_s : b->queued_s + fmax(b->compute_blocked_s, 0);
    return own_s != other_s ? COMPARE(other_s, own_s) : COMPARE(a, b);
}

/* Of too many rows, those that lost most, in their order. `times_of` gives NULL for a row that is never shown. */
static struct result_table cut_rows(struct result_table rows, const struct cpu_times *(*times_of)(const void *),
                                    size_t most, size_t *hidden_count) {
    VECTOR(const struct cpu_times *) order = {0};
    const char *items = rows.items;
    for (size_t i = 0; i < rows.count; i++)
        if (times_of(items + i * rows.item_bytes))
            *MUST_ADD(&order) = times_of(items + i * rows.item_bytes);
    sort_items(order.items, order.count, sizeof(const struct cpu_times *), compare_losses);
    size_t count = earlier(order.count, most);
    char *kept = must_allocate(count, rows.item_bytes);
    for (size_t i = 0, next = 0; next < count; i++) {
        const struct cpu_times *own = times_of(items + i * rows.item_bytes);
        if (own && compare_losses(&own, &order.items[count - 1]) <= 0)
            memcpy(kept + next++ * rows.item_bytes, items + i * rows.item_bytes, rows.item_bytes);
    }
    *hidden_count = order.count - count;
    free(order.items);
    return (struct result_table){.items = kept, .item_bytes = rows.item_bytes, .count = count};
}

static const struct cpu_times *times_of_host(const void *item) {
    const struct placed_host *host = item;
    return host->is_selected ? &host->times : NULL;
}

static const struct cpu_times *times_of_rank(const void *item) {
    const struct placed_rank *rank = item;
    return rank->is_selected ? &rank->times : NULL;
}

static const struct cpu_times *times_of_thread(const void *item) {
    return &((const struct thread_row *)item)->thread->times;
}

struct result_table worst_placed_ranks(const struct result *result, size_t most, size_t *hidden_count) {
    return cut_rows(ROWS_OF(result->placement.ranks), times_of_rank, most, hidden_count);
}

/* It frees the rows. */
static void write_table(FILE *out, const char *title, struct result_table rows, size_t hidden_count, bool wide) {
    write_title(out, title, "");
    text_write_table(out, rows, "*", wide || look_columns() >= USUAL_COLUMNS ? TEXT_WIDE : 0);
    if (hidden_count > 0)
        text_paragraph_of(out, "", "%zu more lost less time. --all shows them.", hidden_count);
    free((void *)rows.items);
}

static void write_legend(FILE *out, const struct result *result) {
    if (!legend_begin(out))
        return;
    text_paragraph(out, "time       ",
                   "A thread's life: it ran, could have run but had no core, or was blocked. A rank's is the sum over "
                   "its threads, without those that MPI and the like keep for themselves.");
    text_paragraph(out, "spinning   ",
                   "An estimate of the CPU time inside MPI and the thread runtimes: polling, idle workers, and also "
                   "moving data.");
    text_paragraph(out, "compute    ",
                   "As in `spur summary`. The percentages after it divide that. They are estimates: +- is how far %ran "
                   "may be off, and they are left out where that is half.");
    text_paragraph(
        out, "busy       ",
        "The most threads that wanted a core at one time. A finding has their mean number while cores were short.");
    text_paragraph(out, "CPUs       ", "The affinity with which a thread ran most. With *, it also ran with another.");
    if (isnan(result->placement.total.queued_s))
        text_paragraph(out, "-          ",
                       "Where the kernel did not say how long a thread had no core, that cannot be told from being "
                       "blocked.");
    if (result->placement.is_interpolated)
        text_paragraph(out, "Selected   ", "All times are estimates, from readings that lie a second or more apart.");
}

static void write_text(FILE *out, const struct result *result, bool shows_all, bool wide) {
    const struct placement *placement = &result->placement;
    size_t most = shows_all ? SIZE_MAX : MOST_LINES;
    size_t hidden_count = 0;
    write_run_lines(out, result);
    fputc('\n', out);
    write_placement_findings(out, result, "");
    if (placement->findings.count == 0)
        text_paragraph(
            out, "",
            !placement_is_long_enough(placement) ? "The readings cover too short a time to judge the placement."
            : placement_ends_early(placement)    ? "Nothing in the placement stands out, as far as the readings go."
                                                 : "Nothing in the placement stands out.");
    if (placement_ends_early(placement))
        text_paragraph_of(
            out, "",
            "The readings end %.3g s before the records do. The threads, times and memory below are those up to there.",
            placement->unread_s);
    struct result_table rows = cut_rows(ROWS_OF(placement->hosts), times_of_host, most, &hidden_count);
    write_table(out, "Hosts", table_with(host_columns, result, NULL, rows), hidden_count, wide);
    rows = worst_placed_ranks(result, most, &hidden_count);
    write_table(out, "Ranks", table_with(rank_columns, result, NULL, rows), hidden_count, wide);
    struct result_table threads = list_threads(placement, shows_all);
    if (threads.count > rows.count + hidden_count) {
        rows = cut_rows(threads, times_of_thread, most, &hidden_count);
        write_table(out, "Threads", table_with(thread_columns, result, NULL, rows), hidden_count, wide);
    }
    free((void *)threads.items);
    write_legend(out, result);
}

void render_placement(FILE *out, enum output_format format, const struct result *result, bool shows_all, bool wide) {
    if (format == FORMAT_JSON) {
        json_write(out, placement_document, result, NULL);
    } else if (format == FORMAT_CSV) {
        struct result_table threads = list_threads(&result->placement, true);
        csv_write(out, table_with(thread_columns, result, NULL, threads), "*", true);
        free((void *)threads.items);
    } else {
        write_text(out, result, shows_all, wide);
    }
}
