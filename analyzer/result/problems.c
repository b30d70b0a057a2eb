/* Counts and releases problems. */
#include "analyzer/result/problems.h"

#include <stdlib.h>

uint64_t problems_count(const struct problems *problems) {
    uint64_t count = problems->list.count;
    for (int kind = 0; kind < FINDING_COUNT; kind++)
        count += problems->unlisted[kind];
    return count;
}

void problems_free(struct problems *problems) {
    for (size_t i = 0; i < problems->list.count; i++)
        free(problems->list.items[i].detail);
    free(problems->list.items);
}
