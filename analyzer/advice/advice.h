/* Fills a result's advice, from its tables and from predictions. The result is merged, and none of its lists is cut. */
#pragma once

#include "analyzer/prediction/prediction.h"
#include "analyzer/result/steps.h"

/* Before the trace is read. Fails if a name means nothing in it. */
bool proposal_check(const struct proposal *proposal, const struct vocabulary *vocabulary, bool with_functions,
                    struct error *error);

void predict_proposal(struct scripts *scripts, const struct proposal *proposal, struct result *result);

/* Finds what to change. The steps may be empty. */
void advise(struct scripts *scripts, const struct steps *steps, struct result *result);
