/* Sealing by a team. Each worker writes the event files of some launched ranks, and the leader then only joins them. */
#pragma once

#include "formats/trace/seal.h"

/* The leader's `share_out`. */
bool share_sealing(const struct journal *journal, const struct seal_options *options, struct error *error);

/* A follower's part, on ORDER_SEAL. */
void help_seal(void);
