/* Maps ids to other ids. They are nearly always small, and are then looked up in an array. All zeroes is empty. */
#pragma once

#include "formats/base/map.h"
#include "formats/base/vector.h"

struct id_map {
    VECTOR(uint32_t) small;
    struct map large;
};

/* NONE if the id is not in the map. */
static inline uint32_t id_map_get(const struct id_map *map, uint64_t id) {
    return id < map->small.count ? map->small.items[id] : map_get(&map->large, id);
}

void id_map_put(struct id_map *map, uint64_t id, uint32_t value);
void id_map_free(struct id_map *map);
