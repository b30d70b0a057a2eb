/* How well the hosts' clocks agree, and how the analysis has corrected them. */
#pragma once

#include "formats/base/ticks.h"
#include "formats/model/clock_map.h"
#include "formats/model/definitions.h"

/* Between hosts: messages that arrive before they are sent, and collectives that a member leaves before one that it
 * needs has come. */
struct violations {
    uint64_t messages, collectives;
    uint64_t largest_ticks;
};

static inline uint64_t violations_count(struct violations violations) {
    return violations.messages + violations.collectives;
}

/* How traffic ties a host's clock to the reference, directly or by way of other hosts. */
enum bounding { BOUNDED_ON_BOTH_SIDES, BOUNDED_ON_ONE_SIDE, BOUNDED_NOT_AT_ALL };

struct host_clock {
    char *name;
    bool has_job_ranks;
    struct span span; /* from its first record to its last, uncorrected */
    enum bounding bounding;
    uint64_t uncertainty_ticks; /* with bounds on both sides: how far it could move without breaking one */
};

/* All zeroes stands for one host. */
struct host_clocks {
    VECTOR(struct host_clock) hosts; /* in the order of their first ranks */
    struct clock_map *corrections;   /* by host */
    uint32_t *host_of_rank;          /* NONE where it is not known */
    struct violations before, after;
    bool is_assessed; /* the reference and the hosts' `bounding` and uncertainty are known */
    uint32_t reference;
};

/* The trace's hosts, without corrections. */
struct host_clocks clocks_of_hosts(const struct definitions *definitions);
void clocks_free(struct host_clocks *clocks);

/* NULL is allowed. */
void corrections_free(struct clock_map *corrections, size_t host_count);

bool clocks_are_corrected(const struct host_clocks *clocks);

/* Never before 0. */
uint64_t corrected_ticks(const struct clock_map *correction, uint64_t ticks);

/* What is added to a host's time, less what is to the reference's. */
double shift_ticks(const struct host_clocks *clocks, size_t host, uint64_t ticks);

/* Sentences on what was done to the clocks, and on what is still uncertain, for clocks that are assessed. The caller
 * frees them. */
char *clocks_text(const struct host_clocks *clocks, uint64_t ticks_per_second);
