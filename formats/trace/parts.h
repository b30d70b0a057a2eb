/* A part: the event files of one process, written without knowledge of any other process, in
 * DESTINATION/.spur-sealing/NAME/. It is built under another name and then renamed, so a part that exists is whole. */
#pragma once

#include "formats/journal/folder.h"
#include "formats/journal/process.h"
#include "formats/otf2/writer.h"
#include "formats/trace/seal.h"

/* Writes the part unless it is there already. `facts` has room for each of the process's threads. */
bool part_provide(const char *destination, const struct journal_process *process, const struct seal_options *options,
                  struct event_file_facts *facts, struct error *error);

/* The path of one thread's event file in the part. The caller frees it. */
char *part_event_path(const char *destination, const struct journal_process *process, uint32_t thread, bool plain);

/* ".evt" or ".evt.zst" */
const char *event_suffix(bool plain);
