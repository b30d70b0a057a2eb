/* What a team's workers trade around matching. Each has a post of its own, and a share of the ranks. All call these
 * together. */
#pragma once

#include "analyzer/match/parts.h"

/* After the replay. Each then has the logs of all threads and ranks, but not their streams; the sends to its own
 * ranks; and its parts of the collectives. */
void trade_operations(struct post *post);

/* After matching. Each then has the verdicts on its own ranks, and the leader knows what all last calls lacked. */
void trade_verdicts(struct post *post);
