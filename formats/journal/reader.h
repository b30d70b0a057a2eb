/* Opens all processes of a journal as one trace. */
#pragma once

#include "formats/journal/cursor.h"

struct journal {
    struct trace trace;
    struct journal_processes processes;
    /* By rank. A rank that left no journal has no process, and an empty translation. */
    struct journal_rank {
        const struct journal_process *process;
        struct journal_translation translation;
        uint32_t first_of_job, job_size; /* the ranks of its MPI job */
    } * ranks;
};

/* `folder` is the trace's folder. NULL on failure. Close it through `trace.close`. */
struct journal *journal_open(const char *folder, struct error *error);
