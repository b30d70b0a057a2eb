/* Which messages of a class of tags make up the sums that are left, once its receives are taken from its sends. */
#pragma once

#include "formats/model/tallies.h"

/* The search passes over so many candidates at most. */
enum { MOST_SKIPS = 8 };

struct one_tag {
    uint32_t tag;
    uint64_t count;
};

/* Adds to it, or with a negative sign takes from it. */
static inline void tag_sums_add(struct tag_sums *sum, struct tag_sums more, int64_t sign) {
    sum->count += more.count * (uint64_t)sign;
    sum->tags += more.tags * (uint64_t)sign;
    sum->hashes += more.hashes * (uint64_t)sign;
}

/* Takes candidates from the last one back, until the rest has one tag. Those that it did not take are NONE afterwards.
 * If it finds nothing, they are unchanged. */
bool find_leftovers(struct tag_sums sums, uint32_t *tags, size_t count, struct one_tag *rest);
