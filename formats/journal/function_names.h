/* A journal knows a compiled function by its file and offset. Its name comes from that file, while that is at hand and
 * is still the same build, or from NAME.symbols, into which it was copied on the machine that ran the program. */
#pragma once

#include "formats/base/names.h"
#include "formats/journal/process.h"

/* The files that have been opened, so that many processes share them. All zeroes is empty. */
struct function_namer {
    struct names objects;
    VECTOR(struct symbols *) symbols; /* NULL for one that cannot be used */
};

/* Names the functions that were defined since the last call. Those that it cannot name keep their stand-ins. */
void name_functions(struct function_namer *namer, struct journal_process *process);

/* Writes NAME.symbols with the names that the process has, unless it has no functions. */
bool store_function_names(const struct journal_process *process, struct error *error);

void function_namer_free(struct function_namer *namer);
