/* What changes would gain: those that a user proposes, and those that spur finds. docs/explain.md defines each figure.
 */
#pragma once

#include "analyzer/result/endings.h"

/* X(name, key) */
#define CHANGE_KINDS(X) X(FASTER, "faster") X(BALANCE, "balance") X(INSTANT_NETWORK, "instant_network")

enum change_kind {
#define X(name, key) CHANGE_##name,
    CHANGE_KINDS(X)
#undef X
};

struct proposed_change {
    enum change_kind kind;
    const char *name; /* of an event or a function; NULL for the network */
    double factor;    /* of CHANGE_FASTER */
};

enum { AMONG_RANKS = 1, AMONG_THREADS = 2 };

struct proposal {
    VECTOR(struct proposed_change) changes;
    bool is_self;   /* names mean their own time, without their callees' */
    unsigned among; /* who shares what is balanced */
};

struct predicted_change {
    struct proposed_change change; /* it borrows the name */
    double ticks;                  /* that it applies to, over all threads */
    double saving_ticks;           /* if it is the only one */
    double margin_ticks;           /* of that, where samples say what it applies to */
};

/* X(name, key, label) */
#define ADVICE_KINDS(X)                                                                                                \
    X(HANG, "hang", "hang")                                                                                            \
    X(PLACEMENT, "placement", "placement")                                                                             \
    X(IMBALANCE, "imbalance", "imbalance")                                                                             \
    X(SERIAL, "serial", "serial code")                                                                                 \
    X(SERIALISATION, "serialisation", "serialisation")                                                                 \
    X(LOCK, "lock", "lock")                                                                                            \
    X(THREAD_RUNTIME, "thread_runtime", "thread runtime")                                                              \
    X(TRANSFER, "transfer", "communication")                                                                           \
    X(IO, "io", "I/O")                                                                                                 \
    X(STARTUP, "startup", "start-up")                                                                                  \
    X(DRIFT, "drift", "slower steps")                                                                                  \
    X(BLOCKED, "blocked", "blocked")                                                                                   \
    X(HOT_CODE, "hot_code", "hot code")

enum advice_kind {
#define X(name, key, label) ADVICE_##name,
    ADVICE_KINDS(X)
#undef X
};

struct advised_change {
    enum advice_kind kind;
    char *text, *advice;
    const char *change;  /* whose saving is predicted, as in "if it were balanced" */
    const char *command; /* of spur's, that shows more */
    char *options;       /* of that, as a shell needs them; or NULL */
    double saving_ticks, margin_ticks;
    uint32_t frame; /* or NONE */
    bool has_line;
    char *event; /* where that says more than the frame; else NULL */
    struct rank_list ranks;
};

/* A limit of what the figures and predictions can know. */
struct blind_spot {
    const char *key;
    double share; /* of the time, or NAN */
    char *text;
};

/* All zeroes is empty. */
struct advice {
    VECTOR(struct predicted_change) changes;
    double saving_ticks;                    /* of all those together */
    VECTOR(struct advised_change) findings; /* the largest saving first */
    VECTOR(struct blind_spot) unseen;
};

const char *change_kind_key(enum change_kind kind);
const char *advice_kind_key(enum advice_kind kind);
const char *advice_kind_label(enum advice_kind kind);

void advised_change_free(struct advised_change *finding);
void advice_free(struct advice *advice);
