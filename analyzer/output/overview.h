/* The lines that open a text output: what ran, and whether the trace is complete. */
#pragma once

#include <stdio.h>

#include "analyzer/result/result.h"

/* A rule across the page, with `kind` and then a user's name in it. */
void write_title(FILE *out, const char *kind, const char *name);

/* What was selected, as harmless text that the caller frees. */
char *selection_text(const struct result *result);

/* For a result that has helpers. The caller frees it. */
char *helpers_text(const struct result *result);

void write_run_lines(FILE *out, const struct result *result);

/* How the time splits, what the waits were, and how many messages matched. */
void write_share_lines(FILE *out, const struct result *result);

/* The legend's lines for the split of time, and for the marks that rows have. */
void write_split_legend(FILE *out, const struct result *result, const struct rows *rows);

void write_spread_legend(FILE *out);
