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

struct peer {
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
struct peer peer_describe(char **program, bool has_named_folder);

/* Enters the run that has claimed the folder, if that is of this launch. CLAIM_TAKEN if it is not. `has_claimed` says
 * that folder_claim has just given CLAIM_OURS. */
enum claim peer_join(struct peer *peer, bool has_claimed, struct error *error);

/* A script may run `spur record` twice in one launch. Slower ranks may then still be at the first trace, which can be
 * replaced only afterwards. */
void peer_await_earlier_trace(const struct peer *peer);

/* Says that this one's program has ended. */
void peer_note_end(struct peer *peer);

/* Says that this one is done. True for exactly one, once all are. */
bool peer_is_last(const struct peer *peer);

/* For one that is not the last: whether its neighbours have not come to the folder, as when each task has its own. */
bool peer_stays_alone(const struct peer *peer);

/* A launcher kills the job when one rank fails. So such a rank holds on until the trace is finished, if the others'
 * programs end too. If they do not, this is true for one of the ranks that gave up, which should tell the user. */
bool peer_outwait_others(const struct peer *peer, bool seals);

/* Flux, and Slurm with a WaitTime, fail a job whose last rank ends long after its first. Sealing must not cause that,
 * so there a rank stays until the archive is whole, or until another leaves without it. */
void peer_stay_for_sealing(const struct peer *peer);

/* Call this last. */
void peer_release_others(const struct peer *peer);

/* True if this call made the file. */
bool create_marker(const char *path);

/* How long ago the file was written; infinite if it is absent. */
double age_s(const char *folder, const char *name);
