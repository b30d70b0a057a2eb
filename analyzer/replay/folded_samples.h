/* The instances of a fold lie end to end, and not where they ran. So among the folds of threads, a sample's own stack
 * says which context it belongs to. */
#pragma once

#include "analyzer/replay/contexts.h"

/* Of a sample with that calling context, while its track seems to be in `context`. NONE if it is the runtime's. `known`
 * starts empty, and belongs to the track. */
uint32_t context_of_folded_sample(const struct vocabulary *vocabulary, const struct contexts *contexts,
                                  struct map *known, uint32_t context, uint32_t place);
