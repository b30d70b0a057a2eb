/* The names inside a trace's folder, and the rule that keeps two runs from writing into one.
 *
 *   TRACE/journal/run                       the number of the run that owns the folder
 *   TRACE/journal/RANK/HOST-PID.ring, ...   the processes that one launched rank started (RANK is 0 without a launcher)
 *   TRACE/journal/RANK/began, ended, done   that rank's own `spur record` has come, has seen it end, has done its share
 *   TRACE/journal/copies/                   a file for each running `spur record` that knows no rank
 *   TRACE/journal/RANK/spent                how much of its share of --max-size that rank has used
 *   TRACE/journal/clocks/                   who measures the hosts' clocks
 *   TRACE/journal/deaths/                   which signals killed processes
 */
#pragma once

#include <stdint.h>

#include "formats/base/error.h"
#include "formats/journal/variables.h"

#define JOURNAL_FOLDER "journal"
#define RUN_FILE JOURNAL_FOLDER "/run"
#define CLOCKS_FOLDER JOURNAL_FOLDER "/clocks"
#define COPIES_FOLDER JOURNAL_FOLDER "/copies"
#define BEGAN_NAME "began"
#define DEATHS_NAME "deaths"
#define DONE_NAME "done"
#define ENDED_NAME "ended"
#define SPENT_NAME "spent"
#define SEALING_FOLDER ".spur-sealing" /* where an archive is put together */
#define ANCHOR_DRAFT ".spur-anchor"    /* all that is left of it, just before the archive is whole */
#define ASIDE_FOLDER ".spur-replaced"  /* the trace that --force replaces, until the program has started */
#define ARCHIVE_NAME "traces"
#define ANCHOR_FILE ARCHIVE_NAME ".otf2"

/* For fnmatch: what spur makes in those two folders, apart from the claim. */
#define JOURNAL_ENTRIES "@(+([0-9])|clocks|copies|deaths|failed|last|left|told|warned)"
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

/* Writes the path of one launched rank's part of the journal into a buffer of PATH_MAX bytes. */
bool folder_of_rank(char *path, const char *folder, uint32_t rank);
