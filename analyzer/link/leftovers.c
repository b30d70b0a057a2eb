/* A search in depth, which takes a candidate before it tries without. */
#include "analyzer/link/leftovers.h"

#include "formats/base/map.h"

enum { MOST_RETRIES = 4096 };

/* Whether the sums are those of no message, or of messages that all have one tag. */
static bool is_of_one_tag(struct tag_sums sums, struct one_tag *found) {
    *found = (struct one_tag){sums.count > 0 ? (uint32_t)(sums.tags / sums.count) : 0, sums.count};
    struct tag_sums all = tag_sums_of(found->tag, sums.count);
    return (sums.count == 0 || is_shared_tag(found->tag)) && all.tags == sums.tags && all.hashes == sums.hashes;
}

bool find_leftovers(struct tag_sums sums, uint32_t *tags, size_t count, struct one_tag *rest) {
    size_t skips[MOST_SKIPS];
    size_t skip_count = 0;
    size_t at = count; /* those from here on are taken or skipped */
    for (int retries = 0; !is_of_one_tag(sums, rest);) {
        if (at > 0 && sums.count > 1) {
            tag_sums_add(&sums, tag_sums_of(tags[--at], 1), -1);
            continue;
        }
        for (;; at++) {
            if (at == count || retries++ == MOST_RETRIES)
                return false;
            if (skip_count > 0 && skips[skip_count - 1] == at) {
                skip_count--;
                continue;
            }
            tag_sums_add(&sums, tag_sums_of(tags[at], 1), 1);
            if (skip_count < MOST_SKIPS)
                break;
        }
        skips[skip_count++] = at;
    }
    while (skip_count > 0)
        tags[skips[--skip_count]] = NONE;
    while (at > 0)
        tags[--at] = NONE;
    return true;
}
