/* What the parts of a journal's writer ask of each other. */
#pragma once

#include "formats/journal/writer.h"

/* writer.c. Both need a descriptor that has just been checked. */

bool journal_write(struct journal_writer *writer, uint64_t offset, const void *bytes, size_t size, struct error *error);

/* NULL on failure. */
void *journal_map(struct journal_writer *writer, uint64_t offset, size_t size, struct error *error);

/* memory_rings.c */

/* A free one, for that place in the file. NULL on failure. */
struct ring *memory_ring_add(struct journal_writer *writer, uint64_t offset, struct error *error);

bool memory_rings_save(struct journal_writer *writer, struct error *error);
