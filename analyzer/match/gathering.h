/* The collectives of one sequence, while they are matched. */
#pragma once

#include "analyzer/match/parts.h"
#include "formats/base/names.h"

struct member {
    uint32_t rank;
    int side;                        /* 1 in the second group of an inter-communicator */
    const struct stream *operations; /* NULL if it has none */
    struct verdicts verdicts;
};

/* One member's part in one collective. */
struct seat {
    struct arrival arrival;
    uint32_t joint; /* its step in the junction */
    uint32_t root;
    uint8_t code;
    bool is_taken, is_skipped;
};

/* One collective, over all its members. */
struct meeting {
    struct arrival latest[2]; /* by side */
    struct arrival root;
    struct arrival prefix;     /* the latest of the members gone through so far */
    uint32_t last_joints[2];   /* by side */
    uint32_t present, skipped; /* the members that came, and those of them whose recording was paused */
    uint8_t code;
    bool confused; /* the members disagree on what it was, so their sequences are out of step */
};

struct gathering {
    struct post *post;
    uint32_t sequence;
    VECTOR(struct member) members; /* in the communicator's order */
    struct map member_of_rank;
    bool is_inter;
    struct sequence_part part;
    uint64_t first; /* the place of the window's first collective in that */
    size_t window;
    struct meeting *meetings;
    struct seat *seats; /* by meeting and member */
    struct operation *operations;
    struct operation *parts;    /* by meeting and member; NULL unless they are observed */
    struct names absentee_keys; /* numbers `absentees`, by all that decides a list */
    VECTOR(struct absentees *) absentees;
};

static inline enum collective_shape shape_of(uint8_t code) {
    return code < COLLECTIVE_COUNT        ? collectives[code].shape
           : code & COLLECTIVE_NEIGHBOURS ? SHAPE_ALL_TO_ALL
                                          : SHAPE_BARRIER;
}

static inline struct seat *seat_of(const struct gathering *self, size_t k, size_t member) {
    return &self->seats[k * self->members.count + member];
}

/* For the k-th of `operations`, which is that member's and never returned: finds who it lacks. */
void judge_awaited(struct gathering *self, size_t k, uint32_t member);
