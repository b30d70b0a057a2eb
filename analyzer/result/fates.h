/* How each rank ended, as far as the trace knows. */
#pragma once

#include "analyzer/result/endings.h"

/* X(name, key). KILLED is without an exit, and without a signal that anybody noted. */
#define FATES(X)                                                                                                       \
    X(UNKNOWN, "unknown")                                                                                              \
    X(ABORTED, "aborted")                                                                                              \
    X(SIGNAL, "signal")                                                                                                \
    X(EXITED, "exited")                                                                                                \
    X(KILLED, "killed")                                                                                                \
    X(RUNNING, "running")

enum fate_kind {
#define X(name, key) FATE_##name,
    FATES(X)
#undef X
};

/* All zeroes is unknown. */
struct fate {
    enum fate_kind kind;
    bool has_number;
    int64_t number; /* the signal, or the exit status */
};

struct shared_fate {
    struct fate fate;
    struct rank_list list;
};

struct fates {
    VECTOR(struct shared_fate) list;
    struct map places;
};

/* The ranks come in order. */
void fates_add(struct fates *fates, struct fate fate, uint32_t rank);

/* After the last rank. It puts what most likely ended the run first. */
void fates_sort(struct fates *fates);

const char *fate_key(enum fate_kind kind);

/* "rank 1 died of signal 11 (Segmentation fault); ranks 0 and 2 ...". With `only_causes`, it leaves out the ranks that
 * exited with 0, or whose end is not known in detail. The caller frees it. NULL if there is nothing to say. */
char *fates_text(const struct fates *fates, bool only_causes);

void fates_free(struct fates *fates);
