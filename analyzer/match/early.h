/* A rank's messages can be matched as soon as all that it received from have been replayed. Their memory is then used
 * again while it is still in the cache. Whatever is sent to it later can have no receive, and is counted at the end. */
#pragma once

#include "analyzer/match/post.h"

struct early_rank {
    bool is_replayed;
    uint32_t missing_senders;
    VECTOR(uint32_t) waiting_receivers;
};

struct early {
    pthread_mutex_t lock;
    struct early_rank *ranks;
    size_t rank_count;
};

void early_init(struct early *early, size_t rank_count);
void early_free(struct early *early);

/* After the rank's replay. It matches the messages of all ranks that this has made ready. Safe from any thread. */
void match_early(struct early *early, struct post *post, uint32_t rank, struct matching *matching);
