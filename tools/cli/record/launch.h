/* The `spur record` processes that share a trace's folder: one for each rank under a launcher, or the copies of one
 * command that a launcher started of which spur knows nothing. They agree through the folder's files alone, and in the
 * normal course none waits for another. */
#pragma once

#include "formats/journal/folder.h"
#include "recorder/launcher/launcher.h"

enum sharing {
    SHARING_NONE,
    SHARING_BY_RANK,
    SHARING_BY_COPY, /* usually there is just one */
};

/* This process's part in it. */
struct launch {
    enum sharing sharing;
    struct launcher launcher;
    const char *folder; /* borrowed */
    uint64_t run;
    uint32_t number; /* its rank, or which copy it is */
    int lock;        /* shows that a copy is alive */
    uint64_t start_ns;
    bool is_late; /* it could not join, since the others have just finished */
};

/* Whether it starts the ranks of a job, perhaps through a wrapper such as `time`. */
bool command_has_launcher(char **command);

/* Works out with whom this process may share. A command that was given no folder takes one of its own. */
struct launch launch_describe(char **program, bool has_named_folder);

/* Enters the run that has claimed the folder, if that is of this launch. CLAIM_TAKEN if it is not. `has_claimed` says
 * that folder_claim has just given CLAIM_OURS. */
enum claim launch_join(struct launch *launch, bool has_claimed, struct error *error);

/* A script may run `spur record` twice in one launch. Slower ranks may then still be at the first trace, which can be
 * replaced only afterwards. */
void await_earlier_trace(const struct launch *launch);

/* Says that this one's program has ended. */
void launch_note_end(struct launch *launch);

/* Says that this one is done. True for exactly one, once all are. */
bool is_last_of_launch(const struct launch *launch);

/* For one that is not the last: whether its neighbours have not come to the folder, as when each task has its own. */
bool stays_alone(const struct launch *launch);

/* A launcher kills the job when one rank fails. So such a rank holds on until the trace is finished, if the others'
 * programs end too. If they do not, this is true for one of the ranks that gave up, which should tell the user. */
bool outwait_others(const struct launch *launch, bool seals);

/* Flux, and Slurm with a WaitTime, fail a job whose last rank ends long after its first. Sealing must not cause that,
 * so there a rank stays until the archive is whole, or until another leaves without it. */
void stay_for_sealing(const struct launch *launch);

/* Call this last. */
void release_others(const struct launch *launch);

/* True if this call made the file. */
bool create_marker(const char *path);

/* How long ago the file was written; infinite if it is absent. */
double age_s(const char *folder, const char *name);
