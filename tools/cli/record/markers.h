/* The files by which the ranks of a launch say how far they have come. RANK.done also holds the rank's share of the
 * sealing. Whoever completes a group of ranks puts their shares together in FIRST-LAST.done, and so on upward in a
 * tree. So nobody needs to look at all ranks' files. */
#pragma once

#include "formats/base/byte_list.h"
#include "tools/cli/record/launch.h"

#define LAST_FILE JOURNAL_FOLDER "/last"
#define LEFT_FILE JOURNAL_FOLDER "/left"
#define JUDGE_FILE JOURNAL_FOLDER "/judge"
#define TOLD_FILE JOURNAL_FOLDER "/told"

enum { GROUP_RANKS = 16 };

/* True if this call made the file. */
bool create_marker(const char *path);
bool create_marker_in(const char *folder, const char *name);

/* How long ago the file was written; infinite if it is absent. */
double age_s(const char *folder, const char *name);

/* A node may have looked for a marker too early, and NFS would repeat that answer. */
void refresh_markers(const struct launch *launch);

/* These refresh before they say no. */
bool has_marker(const struct launch *launch, uint32_t rank, const char *suffix);
bool rank_has_ended(const struct launch *launch, uint32_t rank);

void mark_ended(const struct launch *launch);

/* Says that the trace may stay unsealed, so that no rank waits for it. True for the one that should tell the user. */
bool is_first_to_give_up(const struct launch *launch);

enum handing {
    HANDING_FAILED,
    HANDED_IN,
    HANDED_IN_LAST, /* all ranks are done. More than one may find that, and none does if the size is unknown */
};

/* Says that this rank is done. A share that cannot be written is left out, since the journal has all that is in it. */
enum handing hand_in_share(const struct launch *launch, const struct byte_list *share, struct error *error);

/* Without a size, these are about the ranks that have come so far. */
bool all_ranks_have_ended(const struct launch *launch);
bool all_ranks_are_done(const struct launch *launch);

/* For the last rank: adds all shares, and removes the groups' files. Gives the highest rank's number plus one. */
uint32_t collect_shares(const struct launch *launch, struct byte_list *shares);

/* Once the archive is whole. */
void remove_own_marker(const struct launch *launch);
