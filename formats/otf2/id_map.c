/* The changes to an id map. */
#include "formats/otf2/id_map.h"

#include <stdlib.h>

#include "formats/base/must.h"

enum { SMALL_IDS = 1 << 16 };

void id_map_put(struct id_map *map, uint64_t id, uint32_t value) {
    if (id < SMALL_IDS) {
        while (map->small.count <= id)
            *MUST_ADD(&map->small) = NONE;
        map->small.items[id] = value;
    } else if (value != NONE) {
        must_succeed(map_put(&map->large, id, value));
    }
}

void id_map_free(struct id_map *map) {
    free(map->small.items);
    map_free(&map->large);
    *map = (struct id_map){0};
}
