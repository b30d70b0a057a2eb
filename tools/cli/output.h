/* The output folder of `spur record`. Under a launcher, one `spur record` runs per rank and all share the folder. They
 * agree through its files alone, and in the normal course none waits for another. */
#pragma once

#include "formats/base/error.h"
#include "formats/journal/entry.h"
#include "recorder/launcher/launcher.h"

#define DEFAULT_OUTPUT "run.spur"

struct output {
    char *name; /* as the user knows it */
    char *path; /* absolute */
    struct launcher launcher;
    uint64_t run;
    bool is_shared; /* with other ranks' `spur record` */
    bool created;
    bool is_unwritable; /* that is why the claim failed */
};

/* Claims the folder `name`, or if that is NULL the first free one of run.spur, run-2.spur and so on. */
bool output_claim(struct output *output, const char *name, bool force, struct error *error);

/* Undoes the claim, after the program could not be started. */
void output_abandon(const struct output *output);

/* Whether any process recorded, or under a launcher, this rank. */
bool output_has_journal(const struct output *output);

/* A program that makes no MPI or spur call starts no journal. This writes one for it that holds only its begin and end,
 * unless some process did record. */
bool output_ensure_journal(const struct output *output, const struct process_numbers *start, char **program,
                           int wait_status, struct error *error);

/* Says that this rank's program has ended. */
void output_note_end(const struct output *output);

/* Says that this rank is done. True for exactly one rank, once all are. */
bool output_is_last(const struct output *output);

/* A launcher kills the job when one rank fails. So such a rank holds on until the trace is finished, if the others'
 * programs end too. If they do not, this is true for one of the ranks that gave up, which should tell the user. */
bool output_outwait_others(const struct output *output, bool seals);

void output_free(struct output *output);
