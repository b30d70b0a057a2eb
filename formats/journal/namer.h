/* A journal knows code by its file and offset. The names come from that file, while it is at hand and is still the same
 * build, or from NAME.symbols, into which they were copied on the machine that ran the program. */
#pragma once

#include "formats/base/names.h"
#include "formats/journal/process.h"

/* One function at an address. Those that are inlined there follow it. */
struct named_frame {
    uint32_t function;
    uint32_t file, line; /* the file is NONE if the line is not known */
    bool is_last;
    uint32_t distinction; /* see formats/symbols/origins.h. 0 for what is inlined */
};

struct named_object {
    char *identity, *path;
    struct symbols *symbols; /* NULL until it is needed, and if it cannot be used */
    bool was_opened, is_usable;
    struct map frames_by_offset; /* to the first of them */
};

/* All that has been looked up, so that many processes share it. All zeroes is empty. */
struct namer {
    struct names object_keys;
    VECTOR(struct named_object) objects;
    struct names functions; /* a name, a zero byte and an origin. Their kind is their object */
    struct names files;
    VECTOR(struct named_frame) frames;
};

/* Of a name and an origin that are kept as one. The caller frees it. */
char *join_origin(const char *name, const char *origin, size_t *size);
const char *origin_in(const struct name *joined);

/* Names the instrumented functions and the nodes that were defined since the last call. What it cannot name gets a
 * stand-in. */
void name_process(struct namer *namer, struct journal_process *process);

/* The names that the process has, as NAME.symbols holds them. The caller frees them. */
struct byte_list names_as_entries(struct namer *namer, const struct journal_process *process);

/* Writes that file, unless it has none. */
bool store_names(struct namer *namer, const struct journal_process *process, struct error *error);

void namer_free(struct namer *namer);
