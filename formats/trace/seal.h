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
    unsigned patience_s;            /* for processes that are still alive */
    bool outwaits_silence;          /* and beyond that, for those on other hosts to count as dead */
    const struct byte_list *shares; /* that seal_share has given, or NULL */
    /* Optional. This has other processes do the shares of the launched ranks, and adds those. */
    bool (*share_out)(const char *folder, const struct seal_options *options, struct byte_list *shares,
                      struct error *error);
    /* So many launched ranks wait to do their own in the plan (plan.h); or 0. This process is one of them. */
    uint32_t helper_count, own_rank;
};

enum seal_outcome {
    SEAL_FAILED,
    SEAL_DONE,
    SEAL_DONE_BEFORE,
    SEAL_DONE_WITH_DAMAGE, /* what could be read is in the archive, and the journal is kept as DAMAGED_JOURNAL_FOLDER */
};

/* What sealing knows of the archive without reading it again. */
struct archive_facts {
    uint64_t bytes;
    bool is_profile;
};

/* Seals the folder's journal in place. It refuses while one of its processes is alive. Where it writes the archive, it
 * fills `written`, unless that is NULL. */
enum seal_outcome seal_folder(const char *folder, const struct seal_options *options, struct archive_facts *written,
                              struct error *error);

/* Writes the events of one launched rank ahead of seal_folder, and adds all that that needs to know of them. */
bool seal_share(const char *folder, uint32_t launcher_rank, const struct seal_options *options,
                struct byte_list *shares, struct error *error);

/* Once the archive is whole: removes the files of the rank's processes. */
void remove_journal_of_rank(const char *folder, uint32_t launcher_rank);

/* Stores the names of functions with the journal, so that it can be read and sealed where the programs are absent. It
 * is for one launched rank, or with NONE for all. */
bool seal_names(const char *folder, uint32_t launcher_rank, struct error *error);

/* Writes a journal, even that of a running job, as an archive in another folder. The journal stays. */
bool seal_copy(const struct journal *journal, const char *destination, const struct seal_options *options,
               struct error *error);
