/* The outputs of `spur diff`. */
#pragma once

#include <stdio.h>

#include "analyzer/compare/comparison.h"

/* It shows the `most_lines` largest changes. */
void render_diff_text(FILE *out, const struct comparison *comparison, size_t most_lines, bool wide);
void render_diff_json(FILE *out, const struct comparison *comparison);
void render_diff_csv(FILE *out, const struct comparison *comparison);

/* As in analyzer/output/documents.h. */
struct scan;
void diff_document(struct scan *scan);
