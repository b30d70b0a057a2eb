/* The leader's end of an analysis. */
#pragma once

#include "analyzer/analyze.h"
#include "analyzer/passes/profile.h"
#include "analyzer/passes/waits.h"

/* Adds the ranks up into the result, with its findings, its explanation and the pictures of ranks side by side. */
void merge_ranks(struct waiting *waiting, const struct analysis_options *options, struct focus focus,
                 struct result *result);
