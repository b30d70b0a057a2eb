/* An open file, as the parts of this module see it. */
#pragma once

#include <elfutils/libdwfl.h>

#include "formats/base/names.h"
#include "formats/symbols/symbols.h"

/* Addresses that belong to a symbol, or to a function of the debug information. */
struct extent {
    uint64_t begin, end;
    uint64_t owner; /* the index of the symbol, or the offset of the DIE */
};

struct extents {
    VECTOR(struct extent) list; /* by their beginnings */
};

struct listed_function {
    const char *symbol;
    size_t length; /* of the name in that */
    uint64_t start;
    int index, file_index; /* in the symbol table */
    const char *file;      /* that was compiled; NULL unless the symbol is local */
    const char *origin;    /* NULL until it is needed */
};

struct symbols {
    Dwfl *session;
    Dwfl_Module *module;
    struct map by_offset; /* to the index of the symbol */
    struct extents functions;
    struct map units_by_offset; /* of those that have been asked about */
    VECTOR(struct extents) units;
    VECTOR(struct listed_function) by_name; /* empty until it is needed */
    struct names origins, lambdas;
    struct map lambdas_by_entry; /* of the debug information, by its address in memory */
};

void extents_sort(struct extents *extents);

/* The unit of the debug information that has the offset, and the offset as that counts it. */
bool symbols_find_unit(const struct symbols *symbols, uint64_t offset, Dwarf_Die *unit, Dwarf_Addr *address);

/* The function of that unit that has the address. */
bool symbols_find_definition(struct symbols *symbols, Dwarf_Die *unit, Dwarf_Addr address, Dwarf_Die *function);

/* See origins.h. NULL if the debug information does not say. */
const char *origin_of_definition(struct symbols *symbols, Dwarf_Die *function);
