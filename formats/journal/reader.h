/* Opens all processes of a journal as one trace. */
#pragma once

#include "formats/base/files.h"
#include "formats/journal/cursor.h"
#include "formats/journal/namer.h"

struct journal {
    struct trace trace;
    struct journal_processes processes;
    /* By rank. A rank that left no journal has no process, and an empty translation. */
    struct journal_rank {
        const struct journal_process *process;
        struct journal_translation translation;
        uint32_t first_of_job, job_size; /* the ranks of its MPI job */
        size_t region_count;             /* how many of its regions the translation has */
    } * ranks;
    const struct journal_process *clock_witness; /* the trace counts in the ticks of its clock */
    struct namer namer;
    struct names region_names; /* each with its origin */
    struct map functions;      /* the regions that are instrumented functions: to their distinctions (origins.h) */
};

/* `folder` is the trace's folder. NULL on failure. Close it through `trace.close`. */
struct journal *journal_open(const char *folder, struct error *error);

/* The same for processes that are loaded already, which it takes over. */
struct journal *journal_join(const char *folder, struct journal_processes *processes, struct error *error);

/* As definitions_are_of_profile, but it asks only the first rank, so that a large job is not held up. */
bool journal_is_profile(const char *folder);

/* How many have begun to write into the folder. */
size_t journal_count_processes(const char *folder);
