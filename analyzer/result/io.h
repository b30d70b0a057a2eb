/* The file I/O of a run by file, by group of files and by call site, and what is wrong with it. docs/io.md defines each
 * figure. */
#pragma once

#include "analyzer/result/endings.h"
#include "analyzer/result/files.h"
#include "analyzer/result/rows.h"
#include "formats/model/record.h"

/* X(name, key). Those from OPEN on are metadata. */
#define IO_OPERATIONS(X)                                                                                               \
    X(READ, "read")                                                                                                    \
    X(WRITE, "write")                                                                                                  \
    X(FSYNC, "fsync")                                                                                                  \
    X(OPEN, "open")                                                                                                    \
    X(CLOSE, "close")                                                                                                  \
    X(STAT, "stat")                                                                                                    \
    X(SEEK, "seek")                                                                                                    \
    X(OTHER, "other")

enum io_operation {
#define X(name, key) IO_OPERATION_##name,
    IO_OPERATIONS(X)
#undef X
        IO_OPERATION_COUNT
};

/* X(name, key, unit): those that have a statistic over ranks. */
#define IO_FIGURES(X)                                                                                                  \
    X(READS, "reads", UNIT_NUMBER)                                                                                     \
    X(WRITES, "writes", UNIT_NUMBER)                                                                                   \
    X(BYTES_READ, "bytes_read", UNIT_NUMBER)                                                                           \
    X(BYTES_WRITTEN, "bytes_written", UNIT_NUMBER)                                                                     \
    X(TIME, "time_s", UNIT_TICKS)                                                                                      \
    X(METADATA, "metadata_s", UNIT_TICKS)

enum io_figure {
#define X(name, key, unit) IO_FIGURE_##name,
    IO_FIGURES(X)
#undef X
        IO_FIGURE_COUNT
};

/* The size classes below 4 KiB, which is what a buffer of stdio holds. */
enum { TINY_SIZE_CLASSES = 2 };

/* Of one rank, or of all. */
struct io_sums {
    uint64_t counts[IO_OPERATION_COUNT], ticks[IO_OPERATION_COUNT];
    uint64_t sizes[IO_OPERATION_WRITE + 1][IO_SIZE_CLASSES]; /* counts */
    uint64_t bytes[IO_OPERATION_WRITE + 1];
    bool has_background; /* transfers that are not blocking, whose time the ticks lack */
};

void io_sums_add(struct io_sums *sum, const struct io_sums *more);
uint64_t io_figure(const struct io_sums *sums, enum io_figure figure);
uint64_t io_operation_count(const struct io_sums *sums);

/* Of bytes and a time that are part of the sums. NAN if it is not known. */
double io_rate(const struct io_sums *sums, double bytes, double time_s);

/* X(name, key) */
#define IO_PROBLEMS(X)                                                                                                 \
    X(ONE_WRITER, "one_writer")                                                                                        \
    X(TINY_WRITES, "tiny_writes")                                                                                      \
    X(TINY_READS, "tiny_reads")                                                                                        \
    X(FSYNC, "fsync")                                                                                                  \
    X(SYNCHRONOUS_WRITES, "synchronous_writes")                                                                        \
    X(SHARED_PATHS, "shared_paths")                                                                                    \
    X(METADATA, "metadata")

enum io_problem {
#define X(name, key) IO_PROBLEM_##name,
    IO_PROBLEMS(X)
#undef X
        IO_PROBLEM_COUNT
};

struct io_row {
    struct file_choice files; /* none for a site that has files of several groups */
    uint32_t file_count;      /* of a group */
    bool has_more_files;      /* than that, since some were recorded as one */
    uint32_t hidden_count;    /* how many rows it sums. Such a row has only sums, and no ranks */
    /* Of a site. */
    uint32_t frame;    /* the user's, or NONE */
    const char *call;  /* the tables own both names */
    const char *event; /* around the call, where its frame is not known; else NULL */
    bool is_mpi, has_many_groups;

    struct io_sums sums;
    struct statistic over_ranks[IO_FIGURE_COUNT];
    struct rank_list ranks;
    uint64_t writer_ticks; /* in writes and fsync, of the rank that wrote the most */
    /* Of a file: the ranks that opened it or asked for its status, other than by MPI-IO; their calls, and time. */
    uint32_t lookup_rank_count;
    uint64_t lookups, lookup_ticks;
};

#define IO_TABLE_CHOICES "file|group|site"

enum io_table_kind { IO_BY_FILE, IO_BY_GROUP, IO_BY_SITE, IO_TABLE_COUNT };

struct io_table {
    VECTOR(struct io_row) rows;
    struct map by_key;
};

/* The time of one site on one group that each problem would be about. Both are rows before those are sorted. */
struct io_use {
    uint32_t site, group;
    uint64_t ticks[IO_PROBLEM_COUNT];
};

struct io_finding {
    enum io_problem problem;
    char *text;
    const char *advice;
    double ticks; /* that it takes on one rank: the one with the most, or for shared paths the mean one */
    struct file_choice files;
    uint32_t frame; /* or NONE */
    struct rank_list ranks;
};

/* All zeroes is empty. */
struct io_tables {
    struct io_row total;
    struct io_table of[IO_TABLE_COUNT];
    struct names names;
    VECTOR(struct io_use) uses;
    struct map uses_by_key;
    struct statistic costs[IO_PROBLEM_COUNT]; /* those times again, over ranks */
    uint64_t counts[IO_PROBLEM_COUNT];        /* of the calls that have those times */
    bool is_above_tiniest[IO_PROBLEM_COUNT];  /* some of those are not in the first size class */
    VECTOR(struct io_finding) findings;       /* the largest first */
    double selected_ticks, working_ticks;     /* of all threads in the selection; the latter without MPI's start-up */
};

static inline bool io_tables_are_empty(const struct io_tables *tables) {
    return tables->total.ranks.ranks.count == 0;
}

struct result;

/* After the last rank. It fills the findings, and then sorts and cuts the tables. */
void io_tables_finish(struct result *result, const struct shape *shape);
void io_tables_free(struct io_tables *tables);

/* "write from dump (output.c:12)". The caller frees it. */
char *io_site_text(const struct result *result, const struct io_row *site);

/* io_findings.c. The tables are not sorted yet. */
void io_find_problems(struct result *result);
const char *io_problem_key(enum io_problem problem);

/* Whether it takes so much of the time that other commands point to `spur io`. */
bool io_is_notable(const struct io_tables *tables);
