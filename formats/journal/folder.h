/* The names inside a trace's folder, and the rule that keeps two runs from writing into one. docs/formats.md lists
 * them. A rank's processes are numbered from 0 without a gap, so that nobody needs to list a folder to find them. */
#pragma once

#include <stdint.h>

#include "formats/base/error.h"
#include "formats/journal/layout.h"
#include "formats/journal/variables.h"

#define JOURNAL_FOLDER "journal"
#define RUN_FILE JOURNAL_FOLDER "/run"
#define CLOCKS_FOLDER JOURNAL_FOLDER "/clocks"
#define COPIES_FOLDER JOURNAL_FOLDER "/copies"
#define DEATHS_NAME "deaths"
/* These follow a rank's number. Its own `spur record` has come, has seen the program end, has done its share. */
#define BEGAN_SUFFIX "-0" PROCESS_SUFFIX
#define ENDED_SUFFIX ".ended"
#define DONE_SUFFIX ".done"
#define SEALING_FOLDER ".spur-sealing" /* where an archive is put together */
#define ANCHOR_DRAFT ".spur-anchor"    /* all that is left of it, just before the archive is whole */
#define ASIDE_FOLDER ".spur-replaced"  /* the trace that --force replaces, until the program has started */
#define ARCHIVE_NAME "traces"
#define ANCHOR_FILE ARCHIVE_NAME ".otf2"

/* For fnmatch: what spur makes in those two folders, apart from the claim. */
#define JOURNAL_ENTRIES                                                                                                \
    "@(+([0-9])|+([0-9])?(-+([0-9])).@(process|symbols|ended|done)?(.+([0-9a-f]))|clocks|copies|deaths|failed|last|"   \
    "left|judge|told|warned|full)"
#define ARCHIVE_ENTRIES "+([0-9]).@(def|evt|evt.zst|snap)"

enum claim { CLAIM_OURS, CLAIM_TAKEN, CLAIM_FAILED, CLAIM_UNWRITABLE };

/* For a write that failed, by errno: CLAIM_UNWRITABLE if the folder is full, read-only or forbidden. */
enum claim claim_of_failure(void);

/* Makes the folder and claims it for the run, which any number of the run's processes may do at once. CLAIM_TAKEN
 * means that it holds an archive or another run's journal. Only the last two set `error`. */
enum claim folder_claim(const char *folder, uint64_t run, struct error *error);

/* The same for a folder whose archive is being replaced, so whatever is left of that is no obstacle. */
enum claim folder_take(const char *folder, uint64_t run, struct error *error);

/* True, with an error, if no run has claimed the folder, but it has files that would be taken for a journal's. */
bool journal_has_strays(const char *folder, struct error *error);

/* False if no run has claimed it. */
bool folder_read_claim(const char *folder, uint64_t *run);

bool folder_is_claimed_by(const char *folder, uint64_t run);

/* NFS remembers for up to a minute which names a folder has and lacks. This makes it ask the server again. */
void folder_refresh(const char *folder);

/* These write a path in the journal into a buffer of PATH_MAX bytes: that of a launched rank, which is 0 without a
 * launcher, and that of one of its processes. */
bool path_of_rank(char *path, const char *folder, uint32_t rank, const char *suffix);
bool path_of_process(char *path, const char *folder, uint32_t rank, uint32_t number, const char *suffix);

/* Says that a rank has begun, by making the file that its first process on this host then takes over. It fails with
 * EEXIST if the rank has been there before. */
bool folder_begin_rank(const char *folder, uint32_t rank);

/* Whether the file is as that has left it, on this host. */
bool file_awaits_process(int descriptor);
