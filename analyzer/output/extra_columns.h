/* The text columns for those extras that a result has. */
#pragma once

#include "analyzer/output/grid.h"

/* Each is a block of its own, unless all columns are on one line. The program's own counters take several. */
enum extra_block { BLOCK_ONLY_WIDE, BLOCK_MEMORY, BLOCK_GPU, BLOCK_FIRST_OWN };

struct extra_columns {
    VECTOR(struct column) list; /* `sets` is an `enum extra_block`, or a later number */
    VECTOR(char *) headings;
    unsigned block_count;
};

struct extra_columns extra_columns_of(const struct result *result);
void extra_columns_free(struct extra_columns *columns);

/* A line for each field of each event, in the stage, that has a dof or an error. */
void write_settings(FILE *out, struct view stage, bool wide);

void write_extras_legend(FILE *out, const struct result *result, bool wide);
