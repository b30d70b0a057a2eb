/* A hash map from any 64-bit key to a 32-bit index. All zeroes is an empty map. Not safe for concurrent writers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* No such index: no rank, no region, no entry. It equals OTF2's "undefined". */
#define NONE UINT32_MAX

struct map_slot {
    uint64_t key;
    uint32_t value; /* NONE in a free slot */
};

struct map {
    struct map_slot *slots;
    size_t count, mask;
};

static inline size_t map_home(const struct map *map, uint64_t key) {
    return (size_t)(((key ^ (key >> 29)) * 0x9E3779B97F4A7C15U) >> 32) & map->mask;
}

/* The slot that holds the key, or the free one where it would go. The map must have slots. */
static inline struct map_slot *map_probe(const struct map *map, uint64_t key) {
    size_t at = map_home(map, key);
    while (map->slots[at].value != NONE && map->slots[at].key != key)
        at = (at + 1) & map->mask;
    return &map->slots[at];
}

/* The key's value, or NONE. */
static inline uint32_t map_get(const struct map *map, uint64_t key) {
    return map->slots ? map_probe(map, key)->value : NONE;
}

/* Adds or replaces. `value` is not NONE. False when memory ran out; the map is then unchanged. */
bool map_put(struct map *map, uint64_t key, uint32_t value);

/* Removes the key and gives the value it had, or NONE. */
uint32_t map_take(struct map *map, uint64_t key);

void map_free(struct map *map);

static inline uint64_t pair_key(uint32_t high, uint32_t low) {
    return (uint64_t)high << 32 | low;
}
