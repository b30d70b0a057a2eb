/* Open addressing with linear probing. Removal shifts entries back, so look-ups never slow down with age. */
#include "formats/base/map.h"

#include <stdlib.h>
#include <string.h>

static bool grow(struct map *map) {
    size_t slot_count = map->slots ? (map->mask + 1) * 2 : 16;
    struct map grown = {.slots = malloc(slot_count * sizeof *grown.slots), .count = map->count, .mask = slot_count - 1};
    if (!grown.slots)
        return false;
    memset(grown.slots, 0xFF, slot_count * sizeof *grown.slots);
    for (size_t i = 0; map->slots && i <= map->mask; i++)
        if (map->slots[i].value != NONE)
            *map_probe(&grown, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = grown;
    return true;
}

/* Few collisions matter while a map fits in the caches, and its size does beyond that. */
static bool is_full(const struct map *map) {
    return map->count * 3 > map->mask * (map->mask >> 16 ? 2 : 1);
}

bool map_put(struct map *map, uint64_t key, uint32_t value) {
    if ((!map->slots || is_full(map)) && !grow(map))
        return false;
    struct map_slot *slot = map_probe(map, key);
    map->count += slot->value == NONE;
    *slot = (struct map_slot){key, value};
    return true;
}

uint32_t map_take(struct map *map, uint64_t key) {
    if (!map->slots)
        return NONE;
    size_t hole = (size_t)(map_probe(map, key) - map->slots);
    uint32_t value = map->slots[hole].value;
    if (value == NONE)
        return NONE;
    for (size_t at = (hole + 1) & map->mask; map->slots[at].value != NONE; at = (at + 1) & map->mask) {
        size_t from_home = (at - map_home(map, map->slots[at].key)) & map->mask;
        if (from_home >= ((at - hole) & map->mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole].value = NONE;
    map->count--;
    return value;
}

void map_free(struct map *map) {
    free(map->slots);
    *map = (struct map){0};
}
