/* An open file, as the parts of this module see it. */
#pragma once

#include <elfutils/libdwfl.h>

#include "formats/base/map.h"
#include "formats/base/vector.h"
#include "formats/symbols/symbols.h"

/* Addresses that belong to a symbol, or to a function of the debug information. */
struct extent {
    uint64_t begin, end;
    uint64_t owner; /* the index of the symbol, or the offset of the DIE */
};

struct extents {
    VECTOR(struct extent) list; /* by their beginnings */
};

struct symbols {
    Dwfl *session;
    Dwfl_Module *module;
    struct map by_offset; /* to the index of the symbol */
    struct extents functions;
    struct map units_by_offset; /* of those that have been asked about */
    VECTOR(struct extents) units;
};

void extents_sort(struct extents *extents);

/* The unit of the debug information that has the offset, and the offset as that counts it. */
bool symbols_find_unit(const struct symbols *symbols, uint64_t offset, Dwarf_Die *unit, Dwarf_Addr *address);
