/* The output folder of `spur record`: which one it is, and what becomes of a trace that is there. */
#pragma once

#include "formats/journal/entry.h"
#include "tools/cli/record/launch.h"

#define DEFAULT_OUTPUT "run.spur"

struct output {
    char *name; /* as the user knows it */
    char *path; /* absolute */
    struct launch launch;
    bool created;
    bool has_set_aside;   /* the trace that was there. See output_discard_old */
    bool runs_unrecorded; /* the claim has failed, but that is no reason to keep the program from running */
};

/* Claims the folder `name`, or if that is NULL the first free one of run.spur, run-2.spur and so on. In a batch job, a
 * named folder that cannot be had leads to the next free name too. */
bool output_claim(struct output *output, const char *name, bool force, char **program, struct error *error);

/* Removes the trace that --force replaces. Call it once the program has started. */
void output_discard_old(struct output *output);

/* Undoes the claim and puts the old trace back, after the program could not be started. */
void output_abandon(const struct output *output);

/* Whether any process recorded, or under a launcher, this rank. */
bool output_has_journal(const struct output *output);

/* A program that makes no MPI or spur call starts no journal. This writes one for it that holds only its begin and end,
 * unless some process did record. */
bool output_ensure_journal(const struct output *output, const struct process_numbers *start, char **program,
                           int wait_status, struct error *error);

void output_free(struct output *output);
