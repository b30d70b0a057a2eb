/* The output of `spur diff`. */
#pragma once

#include "analyzer/compare/comparison.h"
#include "analyzer/output/text.h"

/* Text shows the `most_lines` largest changes. */
void render_diff(FILE *out, enum output_format format, const struct comparison *comparison, size_t most_lines,
                 bool wide);

void render_function_changes(FILE *out, const struct comparison *comparison); /* as CSV */

/* As in analyzer/output/documents.h. */
struct scan;
void diff_document(struct scan *scan);
