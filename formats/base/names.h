/* Numbers distinct names 0, 1, 2, ... in the order they are first seen. A name is any bytes plus a `kind`, so one
 * text can stand for different things. All zeroes is an empty table. Not safe for concurrent writers. */
#pragma once

#include "formats/base/map.h"
#include "formats/base/vector.h"

struct name {
    char *bytes; /* a copy, followed by a zero byte */
    size_t size;
    uint32_t kind;
};

struct names {
    VECTOR(struct name) list;
    struct map by_hash;
};

/* The name's number, new if need be. NONE when memory ran out. */
uint32_t names_add_bytes(struct names *names, uint32_t kind, const void *bytes, size_t size);
uint32_t names_add(struct names *names, uint32_t kind, const char *text);

/* NONE if the name was never added. */
uint32_t names_find(const struct names *names, uint32_t kind, const char *text);

void names_free(struct names *names);
