/* Goes through each such group once. */
#include "analyzer/match/sides.h"

#include "formats/base/must.h"

struct map find_first_sides(const struct definitions *definitions) {
    struct map sides = {0};
    for (size_t i = 0; i < definitions->communicators.count; i++) {
        const struct communicator *on = &definitions->communicators.items[i];
        if (on->group == NONE || on->second_group == NONE)
            continue;
        const struct group *first = &definitions->groups.items[on->group];
        if (first->size == 0 || map_get(&sides, pair_key(on->group, first->ranks[0])) != NONE)
            continue;
        for (uint32_t k = 0; k < first->size; k++)
            must_succeed(map_put(&sides, pair_key(on->group, first->ranks[k]), 0));
    }
    return sides;
}
