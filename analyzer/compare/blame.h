/* Where a change of time comes from. By size alone, the events that enclose all others would always lead. */
#pragma once

#include "analyzer/compare/comparison.h"

/* Lowers the weights of a table's events, so that each follows the one that its change is really about. */
void blame_events(struct comparison *comparison);

/* The row that says most about the change in a comparison that is sorted by time, or NULL if nothing has changed. */
const struct change *comparison_culprit(const struct comparison *comparison);
