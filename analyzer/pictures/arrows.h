/* Keeps the arrows of the selected messages during matching, or of a fair sample of them. Which ones does not depend on
 * their order, or on who saw them. */
#pragma once

#include "analyzer/match/post.h"
#include "analyzer/result/pictures.h"

struct arrow_picker {
    const struct post *post;
    struct timeline *timeline;
    pthread_mutex_t lock;
};

struct observer pick_arrows(struct arrow_picker *picker, const struct post *post, struct timeline *timeline);

/* From a follower's picker to the leader's. */
void carry_arrows(void *picker, struct wire *wire);
