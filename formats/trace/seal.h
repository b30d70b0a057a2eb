/* Sealing: from a journal to an OTF2 archive. It can be interrupted at any point and run again, since the anchor is
 * written last and the journal is deleted only after that. */
#pragma once

#include "formats/journal/reader.h"

#define DAMAGED_JOURNAL_FOLDER "journal.damaged"
#define KEPT_JOURNAL_FOLDER "journal.kept" /* a trace of its own */

struct seal_options {
    bool plain;
    unsigned jobs;
    int level; /* of zstd, or 0 */
    bool keeps_journal;
    unsigned patience_s; /* for processes that are still alive */
    /* Optional. Once the journal may be sealed, this has other processes do the shares of its launched ranks. */
    bool (*share_out)(const struct journal *journal, const struct seal_options *options, struct error *error);
};

enum seal_outcome {
    SEAL_FAILED,
    SEAL_DONE,
    SEAL_DONE_BEFORE,
    SEAL_DONE_WITH_DAMAGE, /* what could be read is in the archive, and the journal is kept as DAMAGED_JOURNAL_FOLDER */
};

/* Seals the folder's journal in place. It refuses while one of its processes is alive. */
enum seal_outcome seal_folder(const char *folder, const struct seal_options *options, struct error *error);

/* Does the share of one launched rank ahead of seal_folder, which then only has to unify the definitions. */
bool seal_share(const char *folder, uint32_t launcher_rank, const struct seal_options *options, struct error *error);

/* Stores the names of functions with the journal, so that it can be read and sealed where the programs are absent. It
 * is for one launched rank, or with NONE for all. */
bool seal_names(const char *folder, uint32_t launcher_rank, struct error *error);

/* Writes a journal, even that of a running job, as an archive in another folder. The journal stays. */
bool seal_copy(const struct journal *journal, const char *destination, const struct seal_options *options,
               struct error *error);
