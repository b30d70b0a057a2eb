/* A path is its parent and one more name. */
#include "analyzer/result/paths.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"

uint32_t paths_find(struct paths *paths, uint32_t parent, uint32_t key, const char *name, bool is_mpi) {
    uint32_t index = map_get(&paths->by_key, pair_key(parent, key));
    if (index == NONE) {
        index = (uint32_t)paths->list.count;
        must_succeed(index != NONE && map_put(&paths->by_key, pair_key(parent, key), index));
        uint32_t depth = parent < index ? paths->list.items[parent].depth + 1 : 0;
        *MUST_ADD(&paths->list) = (struct path){parent, depth, key, must_copy(name), is_mpi, REGION_EVENT};
    }
    return index;
}

uint32_t path_ancestor(const struct paths *paths, uint32_t path, uint32_t depth) {
    while (paths->list.items[path].depth > depth)
        path = paths->list.items[path].parent;
    return path;
}

/* Puts the text, without its zero byte, before `start`, and gives the new start. */
static char *prepend(char *start, const char *text) {
    for (size_t length = strlen(text); length > 0; length--)
        *--start = text[length - 1];
    return start;
}

char *path_text(const struct paths *paths, uint32_t path, uint32_t most) {
    static const char separator[] = " > ";
    static const char dots[] = "...";
    if (path == ROOT_PATH)
        return must_copy(OUTSIDE_NAME);
    size_t size = sizeof dots;
    uint32_t top = path;
    for (uint32_t count = 0; top != ROOT_PATH && count < most; count++, top = paths->list.items[top].parent)
        size += strlen(paths->list.items[top].name) + strlen(separator);
    char *text = must_allocate(size, 1);
    char *start = text + size - 1;
    for (; path != top; path = paths->list.items[path].parent)
        start = prepend(prepend(start, paths->list.items[path].name), separator);
    start = top == ROOT_PATH ? start + strlen(separator) : prepend(start, dots);
    return memmove(text, start, strlen(start) + 1);
}

int paths_compare(const struct paths *paths, uint32_t left, uint32_t right) {
    const struct path *all = paths->list.items;
    int order = COMPARE(all[left].depth, all[right].depth);
    left = path_ancestor(paths, left, all[right].depth);
    right = path_ancestor(paths, right, all[left].depth);
    if (left == right)
        return order;
    while (all[left].parent != all[right].parent) {
        left = all[left].parent;
        right = all[right].parent;
    }
    order = strcmp(all[left].name, all[right].name);
    return order ? order : COMPARE(left, right);
}

void paths_free(struct paths *paths) {
    for (size_t i = 0; i < paths->list.count; i++)
        free(paths->list.items[i].name);
    free(paths->list.items);
    map_free(&paths->by_key);
}
