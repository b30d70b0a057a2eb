/* Fits the correction of one host's clock between the limits that its partners set. */
#pragma once

#include "analyzer/clocks/bounds.h"

/* A bound, as one of its hosts sees it. All are in ticks, and the time counts from that host's first record. */
struct limit {
    double time;
    double offset;   /* the least or the most that the correction may be then */
    double likely;   /* what it is, if the evidence is more than the order; else the offset */
    double farthest; /* what it is at the other extreme, if the receiving call did wait for the sender */
    double transfer;
    uint32_t partner;
    uint8_t evidence;
    bool is_upper;
};

struct knot {
    double time, offset;
};

/* Straight between its knots, and level outside them. Without any, it is 0. */
struct curve {
    VECTOR(struct knot) knots;
};

double curve_at(const struct curve *curve, double time);

/* What it takes to move a clock that breaks no limit. */
enum trust {
    TRUST_NOTHING,
    TRUST_WALL_CLOCK, /* calls that waited must show it to be wrong */
    TRUST_MEASUREMENT /* collectives must, and clearly */
};

/* Replaces the curve, and spoils the limits. */
void fit_curve(struct curve *curve, struct limit *limits, size_t count, enum trust trust);
