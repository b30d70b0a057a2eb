/* The usual faults of a parallel program's I/O, in words and with what to try. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/result/phrases.h"
#include "formats/base/must.h"

/* A fault is told if it takes this share of a rank's time outside MPI's start-up, and so many seconds. */
#define LEAST_SHARE 0.02
#define LEAST_S 0.002
/* Every program opens files, so metadata needs this share of that time, and so many seconds. */
#define LEAST_METADATA_SHARE 0.1
#define LEAST_METADATA_S 0.05
/* A rank with this share of the bytes writes for all. */
#define ONE_WRITER_SHARE 0.8

enum {
    LEAST_TINY_CALLS = 100,
    LEAST_READS_PER_OPEN = 10,
    LEAST_LOOKUPS = 20, /* fewer are slow for a cause of their own, as an open that truncates is */
    LEAST_LONE_BYTES = 1 << 20,
    LEAST_EVEN_SHARES = 4,
    MANY_RANKS = 4
};

const char *io_problem_key(enum io_problem problem) {
    static const char *const keys[] = {
#define X(name, key) key,
        IO_PROBLEMS(X)
#undef X
    };
    return keys[problem];
}

bool io_is_notable(const struct io_tables *tables) {
    return (double)io_figure(&tables->total.sums, IO_FIGURE_TIME) >= NOTABLE_SHARE * tables->working_ticks;
}

struct finder {
    struct writer writer;
    struct io_tables *tables;
    double thread_ticks, least_ticks;
};

static const struct io_row *row_at(const struct finder *self, enum io_table_kind kind, uint32_t row) {
    return &self->tables->of[kind].rows.items[row];
}

/* Where a problem lies most: a site, and a group or NONE. */
struct io_place {
    uint32_t site, group;
};

static uint32_t index_of_largest(const uint64_t *values, size_t count) {
    uint32_t largest = 0;
    for (uint32_t i = 1; i < count; i++)
        largest = values[i] > values[largest] ? i : largest;
    return largest;
}

/* `weights` has its time by group, or is NULL to go by the uses. One group among many alike is not worth naming. */
static struct io_place find_place(const struct finder *self, enum io_problem problem, const uint64_t *weights) {
    const struct io_tables *tables = self->tables;
    const struct io_use *end = tables->uses.items + tables->uses.count;
    size_t group_count = tables->of[IO_BY_GROUP].rows.count;
    uint64_t *by_group = must_allocate(group_count, sizeof *by_group);
    uint64_t *by_site = must_allocate(tables->of[IO_BY_SITE].rows.count, sizeof *by_site);
    for (const struct io_use *use = tables->uses.items; use < end; use++)
        by_group[use->group] += use->ticks[problem];
    weights = weights ? weights : by_group;
    double all_ticks = 0;
    for (size_t i = 0; i < group_count; i++)
        all_ticks += (double)weights[i];
    struct io_place place = {.group = index_of_largest(weights, group_count)};
    place.group = (double)weights[place.group] >= NOTABLE_SHARE * all_ticks ? place.group : NONE;
    for (const struct io_use *use = tables->uses.items; use < end; use++)
        if (place.group == NONE ? weights[use->group] > 0 : use->group == place.group)
            by_site[use->site] += use->ticks[problem];
    place.site = index_of_largest(by_site, tables->of[IO_BY_SITE].rows.count);
    free(by_site);
    free(by_group);
    return place;
}

static const char *count_of(struct finder *self, uint64_t count, const char *thing) {
    return phrase(&self->writer, must_format("%" PRIu64 " %s%s", count, thing, count == 1 ? "" : "s"));
}

static const char *const mpi_io_advice[IO_PROBLEM_COUNT] = {
    [IO_PROBLEM_TINY_WRITES] = "Describe all of a rank's part with a datatype or a file view, and write it in one "
                               "collective call, such as MPI_File_write_all.",
    [IO_PROBLEM_TINY_READS] = "Describe all of a rank's part with a datatype or a file view, and read it in one "
                              "collective call, such as MPI_File_read_all.",
    [IO_PROBLEM_METADATA] = "Open a file and set its view and size once, and not for each variable or step."};

/* It takes the text, and adds the place. The advice is for calls of the C library. */
static struct io_finding *add_finding(struct finder *self, enum io_problem problem, double ticks, struct io_place place,
                                      char *text, const char *advice) {
    const struct result *result = self->writer.result;
    const struct io_row *site = row_at(self, IO_BY_SITE, place.site);
    struct file_choice files =
        place.group == NONE ? (struct file_choice){0} : row_at(self, IO_BY_GROUP, place.group)->files;
    must_append(&text, " The most is ");
    if (files.file != UNKNOWN_FILE)
        must_append(&text, "on `%s`, ", files_short_path(&result->files, files));
    must_append(&text, "in %s.", phrase(&self->writer, io_site_text(result, site)));
    advice = site->is_mpi && mpi_io_advice[problem] ? mpi_io_advice[problem] : advice;
    struct io_finding *finding = MUST_ADD(&self->tables->findings);
    *finding = (struct io_finding){problem, text, advice, ticks, files, .frame = site->frame};
    for (size_t i = 0; problem != IO_PROBLEM_ONE_WRITER && i < site->ranks.ranks.count; i++)
        *MUST_ADD(&finding->ranks.ranks) = site->ranks.ranks.items[i];
    return finding;
}

/* "0.5 s", or "up to 0.5 s on a rank" */
static const char *cost_of(struct finder *self, enum io_problem problem) {
    const struct statistic *cost = &self->tables->costs[problem];
    const char *seconds = seconds_of(&self->writer, (double)cost->max.whole);
    const struct result *result = self->writer.result;
    return result->rank_count == 1 ? seconds
           : cost->max.whole == cost->sum.whole
               ? phrase(&self->writer,
                        must_format("%s on rank %" PRIu32, seconds, result->rank_numbers[cost->max_rank]))
               : phrase(&self->writer, must_format("up to %s on a rank", seconds));
}

static double most_ticks(const struct finder *self, enum io_problem problem) {
    return (double)self->tables->costs[problem].max.whole;
}

static bool has_one_writer(const struct io_row *row) {
    const struct statistic *bytes = &row->over_ranks[IO_FIGURE_BYTES_WRITTEN];
    return bytes->sum.whole > 0 && (double)bytes->max.whole >= ONE_WRITER_SHARE * (double)bytes->sum.whole;
}

/* It must have two thirds of the time too, since a short selection has the bytes only of the calls that end in it. */
static bool is_written_alone(const struct io_row *group) {
    return has_one_writer(group) && 3 * group->writer_ticks >= 2 * (group->sums.ticks[IO_OPERATION_WRITE] +
                                                                    group->sums.ticks[IO_OPERATION_FSYNC]);
}

/* Of the groups that have one writer, the rank that has nearly all bytes; or NONE, as where each has files by its name.
 */
static uint32_t find_lone_writer(const struct finder *self, uint64_t *own_bytes) {
    const struct io_table *groups = &self->tables->of[IO_BY_GROUP];
    uint32_t rank_count = self->writer.result->rank_count;
    uint64_t *by_rank = must_allocate(rank_count, sizeof *by_rank);
    double all_bytes = 0;
    for (const struct io_row *group = groups->rows.items; group < groups->rows.items + groups->rows.count; group++) {
        const struct statistic *bytes = &group->over_ranks[IO_FIGURE_BYTES_WRITTEN];
        if (is_written_alone(group)) {
            by_rank[bytes->max_rank] += bytes->max.whole;
            all_bytes += (double)bytes->max.whole;
        }
    }
    uint32_t place = index_of_largest(by_rank, rank_count);
    *own_bytes = by_rank[place];
    free(by_rank);
    return *own_bytes >= LEAST_LONE_BYTES && (double)*own_bytes >= ONE_WRITER_SHARE * all_bytes ? place : NONE;
}

/* The files that all ranks write beside it do not count, unless they make it a mere log. */
static void find_one_writer(struct finder *self) {
    const struct result *result = self->writer.result;
    const struct io_table *groups = &self->tables->of[IO_BY_GROUP];
    uint64_t bytes = 0;
    bool has_peers =
        result->has_mpi_job && result->rank_count > 1 && result_peer_count(result) <= result->job_rank_count;
    uint32_t writer = has_peers ? find_lone_writer(self, &bytes) : NONE;
    double share = (double)bytes / (double)self->tables->total.sums.bytes[IO_OPERATION_WRITE];
    if (writer == NONE || (share < NOTABLE_SHARE && share * result->rank_count < LEAST_EVEN_SHARES))
        return;
    uint64_t *weights = must_allocate(groups->rows.count, sizeof *weights);
    double ticks = 0;
    for (size_t i = 0; i < groups->rows.count; i++) {
        const struct io_row *group = &groups->rows.items[i];
        if (is_written_alone(group) && group->over_ranks[IO_FIGURE_BYTES_WRITTEN].max_rank == writer)
            ticks += (double)(weights[i] = group->writer_ticks);
    }
    struct io_place place = find_place(self, IO_PROBLEM_ONE_WRITER, weights);
    free(weights);
    if (ticks < self->least_ticks)
        return;
    uint32_t rank = result->rank_numbers[writer];
    struct io_finding *finding = add_finding(
        self, IO_PROBLEM_ONE_WRITER, ticks, place,
        must_format("One rank writes for all: rank %" PRIu32 " of %" PRIu32
                    " alone writes %s of the bytes, which takes it %s.",
                    rank, result->rank_count, share_of(&self->writer, share), seconds_of(&self->writer, ticks)),
        "Let each rank write its own part, with MPI-IO, parallel HDF5 or a file for each, or write less often. `spur "
        "waits` shows how long the others wait for it.");
    *MUST_ADD(&finding->ranks.ranks) = rank;
}

static void add_tiny_calls(struct finder *self, enum io_problem problem, const char *advice) {
    const struct io_tables *tables = self->tables;
    bool is_read = problem == IO_PROBLEM_TINY_READS;
    if (tables->counts[problem] < LEAST_TINY_CALLS || most_ticks(self, problem) < self->least_ticks)
        return;
    add_finding(self, problem, most_ticks(self, problem), find_place(self, problem, NULL),
                must_format("%s are tiny: %" PRIu64 " of %" PRIu64 " are smaller than %s, and take %s.",
                            is_read ? "Reads" : "Writes", tables->counts[problem],
                            tables->total.sums.counts[is_read ? IO_OPERATION_READ : IO_OPERATION_WRITE],
                            tables->is_above_tiniest[problem] ? "4 KiB" : "256 bytes", cost_of(self, problem)),
                advice);
}

/* No buffer helps with reading files that are small themselves. */
static void find_tiny_calls(struct finder *self) {
    const uint64_t *counts = self->tables->counts;
    uint64_t opens = self->tables->total.sums.counts[IO_OPERATION_OPEN];
    add_tiny_calls(self, IO_PROBLEM_TINY_WRITES,
                   counts[IO_PROBLEM_TINY_WRITES] <= 2 * opens
                       ? "There are about as many opens. Keep files open, and write fewer and larger ones."
                       : "Collect the data in a buffer, and write a MiB or more at once. Look for a flush after each "
                         "line, such as fflush, std::endl or an unbuffered stream.");
    if (counts[IO_PROBLEM_TINY_READS] >= LEAST_READS_PER_OPEN * opens)
        add_tiny_calls(self, IO_PROBLEM_TINY_READS,
                       "Read a MiB or more at once, or through a buffered stream, and take the data apart in memory.");
}

static void find_synchronous_writes(struct finder *self) {
    const enum io_problem problem = IO_PROBLEM_SYNCHRONOUS_WRITES;
    if (most_ticks(self, problem) >= self->least_ticks)
        add_finding(self, problem, most_ticks(self, problem), find_place(self, problem, NULL),
                    must_format("Each write waits for the disk: files were opened with O_SYNC or O_DSYNC, and writing "
                                "them takes %s, in %s.",
                                cost_of(self, problem), count_of(self, self->tables->counts[problem], "call")),
                    "Open them without that flag, and call fsync once, when the file is complete.");
}

static void find_fsync(struct finder *self) {
    const struct io_sums *total = &self->tables->total.sums;
    if (most_ticks(self, IO_PROBLEM_FSYNC) < self->least_ticks)
        return;
    struct io_place place = find_place(self, IO_PROBLEM_FSYNC, NULL);
    const struct io_sums *group = place.group == NONE ? total : &row_at(self, IO_BY_GROUP, place.group)->sums;
    double share = (double)total->ticks[IO_OPERATION_FSYNC] / (double)io_figure(total, IO_FIGURE_TIME);
    if (share < 0.5 && 2 * group->ticks[IO_OPERATION_FSYNC] < io_figure(group, IO_FIGURE_TIME))
        return;
    add_finding(self, IO_PROBLEM_FSYNC, most_ticks(self, IO_PROBLEM_FSYNC), place,
                must_format("fsync dominates%s: %s that wait%s for the disk take%s %s, which is %s of all I/O.",
                            share < 0.5 ? " on some files" : "",
                            count_of(self, total->counts[IO_OPERATION_FSYNC], "call"),
                            total->counts[IO_OPERATION_FSYNC] == 1 ? "s" : "",
                            total->counts[IO_OPERATION_FSYNC] == 1 ? "s" : "", cost_of(self, IO_PROBLEM_FSYNC),
                            share_of(&self->writer, share)),
                "Sync only what must survive a crash of the machine, and then once, when the file is complete.");
}

/* Gives their time, summed over ranks, if it has told of them. */
static uint64_t find_shared_paths(struct finder *self) {
    const struct result *result = self->writer.result;
    const struct io_table *files = &self->tables->of[IO_BY_FILE];
    const struct io_table *groups = &self->tables->of[IO_BY_GROUP];
    uint64_t *weights = must_allocate(groups->rows.count, sizeof *weights);
    uint64_t path_count = 0;
    uint64_t calls = 0;
    uint64_t ticks = 0;
    uint32_t rank_count = 0;
    for (const struct io_row *file = files->rows.items; file < files->rows.items + files->rows.count; file++) {
        if (file->lookup_rank_count < later(earlier(result->rank_count, MANY_RANKS), 2) ||
            files_is_for_several(&result->files, file->files.file))
            continue;
        path_count++;
        calls += file->lookups;
        ticks += file->lookup_ticks;
        rank_count = (uint32_t)later(rank_count, file->lookup_rank_count);
        weights[map_get(&groups->by_key, result->files.group_of_file[file->files.file])] += file->lookup_ticks;
    }
    bool is_told = calls >= LEAST_LOOKUPS && (double)ticks / rank_count >= self->least_ticks;
    if (is_told)
        add_finding(
            self, IO_PROBLEM_SHARED_PATHS, (double)ticks / rank_count,
            find_place(self, IO_PROBLEM_SHARED_PATHS, weights),
            must_format("Many ranks open or stat the same paths: %" PRIu32 " ranks make %" PRIu64
                        " such calls on %s, which take %s on each.",
                        rank_count, calls, count_of(self, path_count, "path"),
                        seconds_of(&self->writer, (double)ticks / rank_count)),
            "On a shared file system that grows with the ranks. Let one rank look and broadcast what it finds, keep "
            "files open, or put what all ranks load on each node's own disk.");
    free(weights);
    return is_told ? ticks : 0;
}

static void find_metadata(struct finder *self, uint64_t told_ticks) {
    const enum io_problem problem = IO_PROBLEM_METADATA;
    const struct io_sums *total = &self->tables->total.sums;
    uint64_t ticks = io_figure(total, IO_FIGURE_METADATA);
    if (2 * ticks < io_figure(total, IO_FIGURE_TIME) || 2 * told_ticks >= ticks ||
        most_ticks(self, problem) < LEAST_METADATA_SHARE * self->thread_ticks ||
        most_ticks(self, problem) < LEAST_METADATA_S * (double)self->writer.result->ticks_per_second)
        return;
    add_finding(self, problem, most_ticks(self, problem), find_place(self, problem, NULL),
                must_format("Metadata dominates: %s of all I/O moves no data, and takes %s, in %s.",
                            share_of(&self->writer, (double)ticks / (double)io_figure(total, IO_FIGURE_TIME)),
                            cost_of(self, problem), count_of(self, self->tables->counts[problem], "call")),
                "Keep files open, use fewer files and folders, and remember what a stat has found. Time in flock, "
                "lockf or fcntl is a wait for another process's lock.");
}

static int compare_findings(const void *left, const void *right) {
    const struct io_finding *a = left;
    const struct io_finding *b = right;
    return a->ticks != b->ticks ? COMPARE(b->ticks, a->ticks) : COMPARE(a->problem, b->problem);
}

void io_find_problems(struct result *result) {
    struct io_tables *tables = &result->io;
    /* Of one thread, or the threads that only wait would hide what the main one does. */
    double rank_ticks = tables->working_ticks / (double)later(result->threads.location_count, 1);
    double least_ticks = LEAST_S * (double)result->ticks_per_second;
    struct finder self = {{.result = result},
                          tables,
                          rank_ticks,
                          LEAST_SHARE * rank_ticks > least_ticks ? LEAST_SHARE * rank_ticks : least_ticks};
    find_one_writer(&self);
    find_tiny_calls(&self);
    find_fsync(&self);
    find_synchronous_writes(&self);
    find_metadata(&self, find_shared_paths(&self));
    sort_items(tables->findings.items, tables->findings.count, sizeof *tables->findings.items, compare_findings);
    writer_free(&self.writer);
}
