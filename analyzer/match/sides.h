/* Which of an inter-communicator's two groups a rank is in. */
#pragma once

#include "formats/base/map.h"
#include "formats/model/definitions.h"

/* Has each pair of a first group and a rank in it. Free it with map_free. */
struct map find_first_sides(const struct definitions *definitions);

/* The group in which the communicator's peers lie, as that rank sees it; NULL if that is the rank alone. */
static inline const struct group *peer_group(const struct definitions *definitions, const struct map *first_sides,
                                             uint32_t communicator, uint32_t rank) {
    const struct communicator *on = &definitions->communicators.items[communicator];
    if (on->group == NONE)
        return NULL;
    bool is_across = on->second_group != NONE && map_get(first_sides, pair_key(on->group, rank)) != NONE;
    return &definitions->groups.items[is_across ? on->second_group : on->group];
}
