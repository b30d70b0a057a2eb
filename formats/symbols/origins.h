/* What tells functions of one name apart. The origin of a static function is a path, ORIGIN_MARK, and what sets it off
 * from others of that path: its source file and ":LINE", or without debug information "PROGRAM/FILE" and "#NUMBER". The
 * copies of a function from a header have one origin, if the debug information shows that. The origin of any other
 * function is empty. The texts live as long as the symbols. */
#pragma once

#include "formats/symbols/symbols.h"

#define ORIGIN_MARK "\t"

/* Of inlined or outlined code that may or may not be static. */
#define UNKNOWN_ORIGIN "?"

enum { MOST_ORIGIN_BYTES = 2048 };

/* Whether the compiler has made the function of a construct of OpenMP. It is no namesake of the one that it came from,
 * but a part of that. */
bool symbol_is_outlined(const char *symbol);

/* Of the function that starts at that offset. */
const char *symbols_origin_at(struct symbols *symbols, uint64_t start);

/* How much of its origin sets a function off from its namesakes: twice the number of parts from the end of its path,
 * plus NEEDS_DETAIL if it takes the line or number too. 0 for one that is not static, or has no namesake. */
typedef uint32_t distinction;

enum { NEEDS_DETAIL = 1, PER_PATH_PART = 2, MOST_DISTINCTION = PER_PATH_PART * MOST_ORIGIN_BYTES };

/* One that does for both. */
static inline distinction distinction_join(uint64_t one, uint64_t other) {
    uint64_t most = one > other ? one : other;
    return (distinction)((most < MOST_DISTINCTION ? most : MOST_DISTINCTION) | ((one | other) & NEEDS_DETAIL));
}

/* From all functions of its name in the file, whether or not they ever run. */
distinction symbols_distinction_at(struct symbols *symbols, uint64_t start);
