/* From bounds between hosts to a correction of each host's clock, and to how far it may still be wrong. */
#pragma once

#include "analyzer/clocks/bounds.h"

/* Gives a map for each host, for corrections_free. The first host that has a bound keeps its clock,
 * and so does the first of each group that has none with the others. */
struct clock_map *align_clocks(const struct host_clocks *clocks, const struct bounds *bounds,
                               const struct definitions *definitions);

/* The bounds that those maps break. */
size_t count_broken(const struct clock_map *maps, const struct bounds *bounds, const struct definitions *definitions);

/* Fills the reference, and each host's `bounding` and uncertainty, for the corrections that the hosts have. */
void assess_clocks(struct host_clocks *clocks, const struct bounds *bounds);
