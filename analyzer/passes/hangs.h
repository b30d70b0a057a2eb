/* What the two parts of the analysis of hangs share. */
#pragma once

#include "analyzer/passes/passes.h"

/* The first of its `absent_count`. */
static inline const struct absent_rank *absent_of(const struct linking *linking, const struct awaited *awaited) {
    return awaited->absent_count > 0 ? &linking->absent.items[map_get(&linking->absent_lists, awaited->absent_list)]
                                     : NULL;
}

/* The next of the tracks that one in THREAD_WAITING cannot go on without, or NONE. Start with 0. */
uint32_t next_awaited_track(const struct replay *replay, uint32_t track, uint32_t *at);

/* `states` has each track's place among the endings, if it is listed there. */
void find_deadlocks(const struct linking *linking, const uint32_t *states, struct endings *endings);
