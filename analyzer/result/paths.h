/* Call paths, numbered alike for all ranks. */
#pragma once

#include "formats/base/map.h"
#include "formats/base/vector.h"
#include "formats/model/region.h"

/* The first is the root, which has no name: it is the time outside all events. */
struct path {
    uint32_t parent, depth, key;
    char *name;
    bool is_mpi;
    enum region_kind kind;
};

/* All zeroes is empty. */
struct paths {
    VECTOR(struct path) list;
    struct map by_key;
};

enum { ROOT_PATH = 0 };

#define OUTSIDE_NAME "(outside all events)"

/* The path's number, new if need be. The parent of the root is NONE. The name is copied. */
uint32_t paths_find(struct paths *paths, uint32_t parent, uint32_t key, const char *name, bool is_mpi);

/* The path's ancestor at that depth, or itself if it is not that deep. */
uint32_t path_ancestor(const struct paths *paths, uint32_t path, uint32_t depth);

/* Its last names, at most `most`, as "a > b". The caller frees it. */
char *path_text(const struct paths *paths, uint32_t path, uint32_t most);

/* By names, from the root down. */
int paths_compare(const struct paths *paths, uint32_t left, uint32_t right);

void paths_free(struct paths *paths);
