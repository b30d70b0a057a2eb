/* How many records of each kind a trace holds. */
#pragma once

#include "formats/model/record.h"

struct census {
    uint64_t records, by_kind[RECORD_KIND_COUNT];
    uint64_t damages; /* gaps, and cuts for damage */
    uint64_t first_ticks, last_ticks;
    uint64_t folded_calls, throttled_calls; /* that have no records of their own */
    uint64_t longest_flush_ticks;
    uint64_t *by_location; /* the caller frees it */
};
