/* A part: the event files of one process, which are written without knowledge of any other, into
 * DESTINATION/.spur-sealing. A share is what the parts of one launched rank leave to be known, as bytes. Shares may be
 * put one after the other. */
#pragma once

#include "formats/journal/description.h"
#include "formats/journal/folder.h"
#include "formats/otf2/writer.h"
#include "formats/trace/seal.h"

/* `facts` has room for each of the process's threads. */
bool part_write(const char *destination, const struct journal_process *process, const struct seal_options *options,
                struct event_file_facts *facts, struct error *error);

/* The path of one thread's event file. The caller frees it. */
char *part_event_path(const char *destination, const struct journal_process *process, uint32_t thread, bool plain);

/* ".evt" or ".evt.zst" */
const char *event_suffix(bool plain);

/* Writes the parts of one rank's processes, which were loaded with `keeps_entries`, and adds its share. A rank that has
 * damage is left to whoever joins the shares. */
bool share_write(const char *folder, const struct journal_files *files, struct journal_processes *processes,
                 const struct seal_options *options, struct byte_list *share, struct error *error);

/* Loads all processes of the folder: from the options' shares, as far as those still cover the files, and else from the
 * files. The former have their facts as their `note`. */
bool shares_load(const char *folder, const struct seal_options *options, struct journal_processes *processes,
                 struct error *error);
