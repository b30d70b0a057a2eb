/* The names in one program or library, from its symbol tables and its debug file. An offset is an address as the file
 * itself counts them. One thread at a time may use it. The names live as long as it does. */
#pragma once

#include <stdint.h>

#include "formats/base/error.h"
#include "formats/symbols/identity.h"

struct symbols;

/* NULL if the file cannot be read, or is not the build that `identity` names (identity.h). */
struct symbols *symbols_open(const char *path, const char *identity, struct error *error);
void symbols_close(struct symbols *symbols);

/* Of any file. */
struct identity symbols_identity_of(const char *path);

/* Of two files of one build, the one that names more has the larger. */
uint64_t symbols_detail(const struct symbols *symbols);

/* The symbol of the function that starts at just that offset, or NULL. */
const char *symbols_function_at(const struct symbols *symbols, uint64_t offset);

/* The source file of the code at that offset; NULL without debug information. */
const char *symbols_source_file(const struct symbols *symbols, uint64_t offset);
