/* From any address in a file to the functions that it lies in. */
#pragma once

#include <stddef.h>

#include "formats/symbols/symbols.h"

/* The texts live as long as the symbols. */
struct place {
    const char *symbol; /* mangled; NULL if the function has no name */
    uint64_t start;     /* of a function without a name, if its bounds are known; else the offset itself */
    const char *file;   /* NULL without debug information */
    const char *origin; /* see origins.h; NULL if the function has no name */
    uint32_t line;
    uint32_t distinction; /* see origins.h; 0 if it is inlined */
};

/* The stubs by which an object calls others. */
#define STUBS_NAME "[plt]"

enum { MOST_PLACES = 64 };

/* Gives their number, at least 1. The first is the function itself, and each further one is inlined in the one before.
 */
size_t symbols_places_at(struct symbols *symbols, uint64_t offset, struct place places[MOST_PLACES]);

/* The function and line of a construct of OpenMP, from the call of its runtime or from the start of the function that
 * the compiler has made of it. The symbol is NULL unless it is the programmer's own function. */
struct place symbols_construct_at(struct symbols *symbols, uint64_t offset);
