/* Sums one thread's slots by call path, ring after ring. It begins anywhere in the thread's life, and costs nothing
 * until then, so it does not know what is open there. Its paths begin below that, and it keeps the records that end
 * those events as they are. */
#pragma once

#include "formats/journal/slices.h"

/* What it must know of the process's definitions. Each is asked seldom. */
struct folding_names {
    enum path_sort (*sort_of)(uint32_t region);
    uint32_t (*openmp_region)(const char *name); /* defines IDLE_NAME or FORK_NAME */
    bool (*is_petsc_log)(uint32_t counter);
};

struct folding;

/* `time_mask` has the bits of each time that are kept. NULL if memory ran out. */
struct folding *folding_new(bool is_of_samples, uint64_t time_mask);
void folding_free(struct folding *self);

/* Takes whole records, of which the first follows the last that it took. False if memory ran out, or events are nested
 * beyond what an analysis takes. */
bool folding_add(struct folding *self, const struct folding_names *names, const uint32_t *tags, const uint64_t *values,
                 uint32_t count);

/* What it has made of all that it took since it last gave that. The slices are the caller's. */
struct folded {
    struct time_slice *slices; /* at least one */
    size_t slice_count;
    /* The slots from a last, empty slice's operations on: the requests, teams and events that are open, and the records
     * of a call that has not returned. */
    const struct slot_list *ending;
    size_t path_count;
};

bool folding_take(struct folding *self, struct folded *folded);

struct folded_path folding_path(const struct folding *self, size_t number);
