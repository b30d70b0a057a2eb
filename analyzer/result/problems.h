/* Each thing that is wrong with a trace, with its place. */
#pragma once

#include "analyzer/result/result.h"
#include "formats/model/definitions.h"

#define UNKNOWN_TICKS UINT64_MAX

struct problem {
    enum finding_kind kind;
    uint32_t location;
    uint64_t ticks; /* or UNKNOWN_TICKS */
    char *detail;
    const struct flaw *flaw; /* the trace's, if this is one. The location is then NONE */
};

/* Of each kind, a location has at most so many listed. */
enum { MOST_LISTED_PROBLEMS = 20 };

/* All zeroes is empty. */
struct problems {
    VECTOR(struct problem) list; /* once complete, by location and time */
    uint64_t unlisted[FINDING_COUNT];
};

/* Those that are listed, and the others. */
uint64_t problems_count(const struct problems *problems);

void problems_free(struct problems *problems);
