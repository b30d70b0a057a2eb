/* Each receiver counts down its senders. */
#include "analyzer/match/early.h"

#include <stdlib.h>

#include "formats/base/must.h"

void early_init(struct early *early, size_t rank_count) {
    *early = (struct early){PTHREAD_MUTEX_INITIALIZER, must_allocate(rank_count, sizeof *early->ranks), rank_count};
}

void early_free(struct early *early) {
    for (size_t rank = 0; rank < early->rank_count; rank++)
        free(early->ranks[rank].waiting_receivers.items);
    free(early->ranks);
}

/* A receive that never completed may take what any rank has sent. An observer may count on the usual order. */
static bool knows_all_senders(const struct post *post, uint32_t rank) {
    const struct rank *process = &post->definitions->ranks.items[rank];
    bool knows = !post->ranks[rank].has_open_requests && !post->only_counts &&
                 (!post->observer.self || post->observer.takes_any_order);
    for (uint32_t thread = 0; thread < process->location_count; thread++)
        knows &= post->threads[process->first_location + thread].ending.awaited.count == 0;
    return knows;
}

static void await_senders(struct early *early, uint32_t rank, const struct map *senders) {
    for (size_t i = 0; senders->count > 0 && i <= senders->mask; i++) {
        uint32_t sender = senders->slots[i].value;
        if (sender != NONE && sender != rank && !early->ranks[sender].is_replayed) {
            *MUST_ADD(&early->ranks[sender].waiting_receivers) = rank;
            early->ranks[rank].missing_senders++;
        }
    }
}

void match_early(struct early *early, struct post *post, uint32_t rank, struct matching *matching) {
    struct early_rank *own = &early->ranks[rank];
    VECTOR(uint32_t) ready = {0};
    pthread_mutex_lock(&early->lock);
    if (knows_all_senders(post, rank)) {
        await_senders(early, rank, &post->ranks[rank].senders);
        own->missing_senders++;
        *MUST_ADD(&own->waiting_receivers) = rank;
    }
    own->is_replayed = true;
    for (size_t i = 0; i < own->waiting_receivers.count; i++)
        if (--early->ranks[own->waiting_receivers.items[i]].missing_senders == 0)
            *MUST_ADD(&ready) = own->waiting_receivers.items[i];
    pthread_mutex_unlock(&early->lock);
    map_free(&post->ranks[rank].senders);
    for (size_t i = 0; i < ready.count; i++)
        match_messages(post, ready.items[i], matching);
    free(ready.items);
}
