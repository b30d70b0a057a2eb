/* Joins a location's records across the places where some are lost:
 *  - Events that are open before a gap end there. The gap is an instance of LOST_NAME with a GAP record in it. Events
 *    that end later and did not begin since, begin as the gap ends. So does one that was open before and has its end
 * behind a later gap, if nothing is seen of it in between.
 *  - Later messages and collectives have no communicator. MPI matches by order, and their place in that is lost. */
#pragma once

#include "formats/model/trace.h"

/* A source gives up on a location after so many tries to go on. */
enum { MAX_GAPS = 1000 };

/* The code of a GAP record as a source gives it. It is the last of its batch, and has the time of the one before. */
enum { GAP_UNBRIDGED = 1 };

struct gappy_source {
    struct cursor *(*open)(const struct gappy_source *source);
    const void *owner, *translation; /* these three are for `open` */
    uint32_t index;
    uint32_t lost_region;
    const struct counter *counters; /* if the totals after a gap include what was counted in it; else NULL */
};

/* At its first gap, it reads the location once more. Until then it costs a call for each batch. */
struct cursor *bridge_gaps(struct gappy_source source);
