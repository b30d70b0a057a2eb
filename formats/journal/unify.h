/* The steps that join the processes' own definitions into one set. They run in this order. */
#pragma once

#include "formats/journal/reader.h"

/* A process only says how large its job and its communicators are. These bound what is set aside for those that left no
 * journal. */
enum { MAX_ABSENT_RANKS = 1 << 14, ABSENT_RANKS_PER_PROCESS = 256, MAX_ABSENT_MEMBERS = 1 << 26 };

/* Gives each process its rank. Fills `journal->ranks`, and the definitions' ranks and locations. */
bool unify_ranks(struct journal *journal, struct error *error);

bool unify_communicators(struct journal *journal, struct error *error);

void unify_clocks(struct journal *journal);

/* Ticks per second, as far as the process has measured them. */
uint64_t journal_clock_rate(const struct journal_process *process);

/* After the processes are named. */
void unify_samples(struct journal *journal);

void unify_teams(struct journal *journal);

/* It starts afresh, so it also serves when the journal has grown. */
void unify_placements(struct journal *journal);
