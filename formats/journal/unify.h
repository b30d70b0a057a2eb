/* The steps that join the processes' own definitions into one set. They run in this order. */
#pragma once

#include "formats/journal/reader.h"

/* Gives each process its rank. Fills `journal->ranks`, and the definitions' ranks and locations. */
bool unify_ranks(struct journal *journal, struct error *error);

void unify_clocks(struct journal *journal);
void unify_communicators(struct journal *journal);
