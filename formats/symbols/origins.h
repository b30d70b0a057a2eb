/* What tells functions of one name apart. The origin of a static function is a path, ORIGIN_MARK, and what sets it off
 * from others of that path: its source file and ":LINE", or without debug information "PROGRAM/FILE" and "#NUMBER". The
 * copies of a function from a header have one origin, if the debug information shows that. The origin of any other
 * function is empty. The texts live as long as the symbols. */
#pragma once

#include "formats/symbols/symbols.h"

#define ORIGIN_MARK "\t"

/* Of inlined code that may or may not be static. */
#define UNKNOWN_ORIGIN "?"

enum { MOST_ORIGIN_BYTES = 2048 };

/* Of the function that starts at that offset. */
const char *symbols_origin_at(struct symbols *symbols, uint64_t start);

/* Whether it is static, and the file has another function of its name, whether or not that ever runs. */
bool symbols_has_namesake(struct symbols *symbols, uint64_t start);
