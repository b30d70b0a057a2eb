/* The table of distinct names. */
#include "formats/base/names.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/hash.h"

/* Names whose hashes collide take the next free key. Leaves `key` at the name's key, or at a free one. */
static uint32_t search(const struct names *names, uint32_t kind, const void *bytes, size_t size, uint64_t *key) {
    for (*key = hash_bytes(kind, bytes, size);; ++*key) {
        uint32_t found = map_get(&names->by_hash, *key);
        if (found == NONE)
            return NONE;
        const struct name *name = &names->list.items[found];
        if (name->kind == kind && name->size == size && memcmp(name->bytes, bytes, size) == 0)
            return found;
    }
}

uint32_t names_find(const struct names *names, uint32_t kind, const char *text) {
    uint64_t key = 0;
    return search(names, kind, text, strlen(text), &key);
}

uint32_t names_add_bytes(struct names *names, uint32_t kind, const void *bytes, size_t size) {
    uint64_t key = 0;
    uint32_t found = search(names, kind, bytes, size, &key);
    if (found != NONE)
        return found;
    uint32_t number = (uint32_t)names->list.count;
    char *copy = malloc(size + 1);
    if (!copy || !VECTOR_RESERVE(&names->list, 1) || !map_put(&names->by_hash, key, number)) {
        free(copy);
        return NONE;
    }
    memcpy(copy, bytes, size);
    copy[size] = '\0';
    names->list.items[names->list.count++] = (struct name){copy, size, kind};
    return number;
}

uint32_t names_add(struct names *names, uint32_t kind, const char *text) {
    return names_add_bytes(names, kind, text, strlen(text));
}

void names_free(struct names *names) {
    for (size_t i = 0; i < names->list.count; i++)
        free(names->list.items[i].bytes);
    free(names->list.items);
    map_free(&names->by_hash);
    *names = (struct names){0};
}
