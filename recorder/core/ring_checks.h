/* The check of the records that are still in a ring. The heartbeat makes it, so that the hot path has no part in it. */
#pragma once

#include "formats/journal/layout.h"

/* These need the session's lock. The ring's thread may be recording meanwhile. */

/* How many of its slots the thread will not change. They end with a whole record. */
uint32_t ring_settled_slots(const struct ring *ring);

void ring_renew_check(struct ring *ring);
