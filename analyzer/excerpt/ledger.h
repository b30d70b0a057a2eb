/* Joins the two records of each request of one rank, so that one which says nothing by itself is kept only with the
 * other. A request may pass from one thread to another. */
#pragma once

#include "analyzer/excerpt/cutting.h"

enum request_role {
    REQUEST_SENDS,      /* starts it, and is a message's end */
    REQUEST_ANNOUNCES,  /* only starts it */
    REQUEST_DELIVERS,   /* completes it, and is the end of a message or collective */
    REQUEST_CLOSES,     /* only completes it */
    REQUEST_IS_SKIPPED, /* stands for a start that a pause left out. Neither record is kept */
};

struct request_note {
    uint64_t ticks, request;
    struct end end;  /* all of it only where it delivers */
    uint32_t number; /* its place in its survey's `keeps` */
    uint8_t role;
    bool is_kept; /* as far as the record alone can tell */
};

/* Start with the first two members, and zeroes. */
struct ledger {
    const struct cutting *cutting;
    bool has_threads; /* the notes must then be held, and put in the order of time */
    VECTOR(struct request_note) held;
    VECTOR(struct request_note) starts; /* of the requests that are open and kept */
    struct map start_of_request, tears_taken;
    VECTOR(uint32_t) free_starts;
};

void ledger_note(struct ledger *ledger, struct request_note note);

/* The surveys are complete after this. */
void ledger_close(struct ledger *ledger);
