/* Sums one rank's contexts into the rows of the call tree and of the table. */
#pragma once

#include "analyzer/replay/contexts.h"
#include "analyzer/result/rows.h"

#define WHOLE_RUN_NAME "Total"

void profile_rows(const struct vocabulary *vocabulary, const struct context *contexts, size_t count,
                  struct rank_rows *tree, struct rank_rows *table);
