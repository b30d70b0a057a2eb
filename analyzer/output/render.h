/* The outputs of the analysis commands. They format a result and compute nothing. */
#pragma once

#include <stdio.h>

#include "analyzer/output/text.h"
#include "analyzer/result/findings.h"
#include "analyzer/result/samples.h"
#include "analyzer/result/steps.h"
#include "formats/base/ticks.h"
#include "formats/model/trace.h"

/* `wide` and `groups` are for text. */
void render_summary(FILE *out, enum output_format format, const struct result *result, bool wide);
void render_tree(FILE *out, enum output_format format, const struct result *result, bool wide);
void render_summary_petsc(FILE *out, const struct result *result, bool shows_hidden);

/* It needs a result with an explanation. */
void render_waits(FILE *out, enum output_format format, const struct result *result, const struct shape *shape,
                  bool wide);

struct advice_view {
    /* For the commands that show the detail, as a shell needs them. Each option has a blank before it. */
    const char *trace, *selection;
    size_t most_findings;
    bool fits_screen;
};

/* These need a result with its advice. */
void render_explain(FILE *out, enum output_format format, const struct result *result, const struct advice_view *view);
void render_predict(FILE *out, enum output_format format, const struct result *result, bool wide);

/* With `groups`, several steps share a line where there are many. */
void render_steps(FILE *out, enum output_format format, const struct result *result, const struct steps *steps,
                  bool groups, bool wide);

/* `by` is the one table that is wanted, or -1. JSON has them all. */
void render_io(FILE *out, enum output_format format, const struct result *result, int by, bool wide);

/* Without `shows_all`, text has only so many lines of each table. */
void render_placement(FILE *out, enum output_format format, const struct result *result, bool shows_all, bool wide);

void render_samples(FILE *out, enum output_format format, const struct result *result, const struct samples *samples,
                    bool wide);

void render_info(FILE *out, enum output_format format, const struct trace *trace, const struct census *census,
                 const struct result *result);

void render_check(FILE *out, enum output_format format, const struct trace *trace, const struct result *result,
                  const struct problems *problems);

/* Location by location: the records of those ranks (NULL for all) in their windows. Only JSON needs the result, for the
 * keys that all documents have. `damage` is set only if a location is damaged. */
void render_dump(FILE *out, enum output_format format, const struct trace *trace, const bool *ranks,
                 const struct span *windows, const struct result *result, struct error *damage);

/* The look is that of stdout, so only the caller knows whether `out` can take its tones. */
void render_warnings(FILE *out, const struct result *result, bool has_tone);

/* One of a summary's tables of code by itself. JSON has the whole summary. */
void render_code_table(FILE *out, enum output_format format, const struct result *result, enum code_table_kind kind,
                       bool wide);
