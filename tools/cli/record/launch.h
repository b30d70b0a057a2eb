/* The `spur record` processes that share a trace's folder: one for each rank under a launcher, or the copies of one
 * command that a launcher started of which spur knows nothing. They agree through the folder's files alone. This is how
 * they come together; ending.h is how they part. */
#pragma once

#include "formats/journal/folder.h"
#include "recorder/launcher/launcher.h"

enum {
    STEP_MS = 10,
    USUAL_START_MS = 2000, /* within which a launcher starts all ranks */
};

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

/* Undoes launch_join. */
void launch_withdraw(struct launch *launch);

bool launch_knows_size(const struct launch *launch);
bool launch_has_live_copy(const struct launch *launch);

/* Its neighbours stand for all, since there may be very many. */
bool launch_is_only_rank_here(const struct launch *launch);
