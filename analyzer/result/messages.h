/* Who sent how much to whom, and in what sizes. */
#pragma once

#include "formats/base/map.h"
#include "formats/base/vector.h"

struct volume {
    uint64_t messages, bytes;
};

/* Between two ranks of the trace. */
struct flow {
    uint32_t from, to;
    struct volume volume;
};

/* One message, from the start of the call that sent it to the end of the call that completed its receive. */
struct arrow {
    uint64_t sent_ticks, received_ticks;
    uint32_t from, to; /* locations */
};

/* Class 0 is the empty messages, and class k those from 2^(k-1) to 2^k - 1 bytes. */
enum { SIZE_CLASS_COUNT = 65 };

static inline uint64_t size_class_min_bytes(unsigned size_class) {
    return size_class == 0 ? 0 : (uint64_t)1 << (size_class - 1);
}

static inline uint64_t size_class_max_bytes(unsigned size_class) {
    return size_class == 0 ? 0 : 2 * size_class_min_bytes(size_class) - 1;
}

/* Of one rank, or of all. All zeroes is empty. */
struct sent_messages {
    VECTOR(struct flow) flows;
    struct map by_receiver; /* of one rank */
    struct volume sizes[SIZE_CLASS_COUNT];
    struct volume total;
    struct volume hidden; /* of the flows that were cut */
    size_t hidden_count;
    bool is_cut; /* and so in the order of bytes */
};

/* `step` is 1, or -1 to take a message back. The receiver is NONE if it is not known. */
void sent_messages_count(struct sent_messages *own, uint32_t receiver, uint64_t bytes, int64_t step);

/* Ranks must come in order. The flows are then in the order of their senders and receivers. */
void sent_messages_merge(struct sent_messages *all, struct sent_messages *own, uint32_t rank);

/* Keeps the `top` flows with the most bytes (0 for all) that have that percentage of all bytes, the largest first. */
void sent_messages_cut(struct sent_messages *all, size_t top, double min_percent);

void sent_messages_free(struct sent_messages *messages);
