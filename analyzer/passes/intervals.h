/* For each wait, the two intervals that are compared to find its cause. */
#pragma once

#include "analyzer/passes/waits.h"

/* Tracks go by their places in the piece here. */
struct ordered_wait {
    uint64_t begin_ticks, end_ticks, selected_ticks;
    /* Where the two tracks' intervals begin, and the culprit's own waiting in its one. */
    uint64_t own_since_ticks, culprit_since_ticks, culprit_waited_ticks;
    float thread_share; /* of its waits for threads, the part that counts in that */
    uint32_t culprit;
    union {
        uint32_t callers, file_path;
    };
    uint32_t track : 29;
    enum level level : 2;
    bool is_for_file : 1;
};

/* With thousands of tracks, each has left the cache by its next wait. So their rows are fetched a few waits ahead. */
#define WAITS_AHEAD ((size_t)4)

/* All the piece's waits, by their ends. The caller frees the stream. */
struct slice order_waits(const struct piece *piece);
