/* The times of the POP model, over the main threads of the selected ranks. */
#pragma once

#include "analyzer/causes/history.h"

/* Replays the histories on an instant network, and fills the explanation's efficiencies. */
void find_efficiencies(struct inquiry *inquiry, const struct vocabulary *vocabulary, struct explanation *explanation);
