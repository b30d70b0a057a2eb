/* Shared by the two halves of a process's snapshot: its records (process.c) and its definitions (process_names.c). */
#pragma once

#include "formats/journal/process.h"

/* Reads on from where it last stopped. Fails only if the process itself cannot be identified. Later damage is noted in
 * the process. */
bool journal_load_names(struct journal_process *process, uint64_t whole_bytes, struct error *error);
void journal_free_names(struct journal_process *process);

/* Adds threads up to `index`. NULL if that is beyond reason. */
struct journal_thread *journal_thread_at(struct journal_process *process, uint64_t index);

void journal_note_damage(struct journal_process *process, const char *suffix, uint64_t offset);
