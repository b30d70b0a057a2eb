/* All that sealing needs of a process whose events are written already, as bytes that pass between runs of one build of
 * spur. With those, whoever joins the definitions need not open the process's files. */
#pragma once

#include "formats/journal/namer.h"

/* For a process that has no damage, was loaded with `keeps_entries`, and is named. `note` has so many bytes for each
 * of its threads. */
void journal_describe(const struct journal_process *process, struct namer *namer, const void *note, size_t note_bytes,
                      struct byte_list *out);

/* Adds the process that is described at `*at`, and moves past it. The process borrows the bytes, and has no records.
 * False if they make no sense. */
bool journal_take_description(const char *folder, const uint8_t **at, const uint8_t *end, size_t note_bytes,
                              struct journal_processes *processes);
