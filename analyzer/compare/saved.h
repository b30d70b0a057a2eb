/* Reads any document that `--format json` wrote back as the table that it was, by the same declaration. */
#pragma once

#include "analyzer/output/columns.h"
#include "formats/base/error.h"

struct saved_document;

/* NULL if the text is not JSON. Close it once no scan reads it. */
struct saved_document *saved_open(const char *text, size_t size, struct error *error);
void saved_close(struct saved_document *document);

/* "spur.summary/1" or the like. NULL if it does not say. */
const char *saved_schema(const struct saved_document *document);

/* Its one row, for a scan in FORMAT_JSON. A key that is missing gives an absent cell, and one of the wrong type a null
 * one. Each row of a hierarchy has its level, even if it has no list of children. */
struct result_table saved_table(const struct saved_document *document, void (*columns)(struct scan *scan));
