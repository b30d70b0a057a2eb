/* Keeps the arrows of the selected messages as they are linked, or of a fair sample of them. Each time that there are
 * too many, the stride doubles. So it ends as the least at which all fit, whatever their order was, and whoever saw
 * them. */
#include <stdlib.h>

#include "analyzer/pictures/timeline.h"
#include "formats/base/must.h"

/* Only arrows that are all alike can drive the stride this far. */
#define STRIDE_OF_NONE ((uint64_t)1 << 48)

/* By a hash, since every n-th message would always be the same one of each step. */
static bool is_picked(uint64_t stride, const struct arrow *arrow) {
    uint64_t hash = (arrow->sent_ticks ^ pair_key(arrow->from, arrow->to)) * 0x9E3779B97F4A7C15U;
    hash = (hash ^ hash >> 29 ^ arrow->received_ticks) * 0x9E3779B97F4A7C15U;
    return (hash >> 16 & (stride - 1)) == 0 && stride < STRIDE_OF_NONE;
}

static void thin_out(struct timeline *timeline, uint64_t stride) {
    __atomic_store_n(&timeline->arrow_stride, stride, __ATOMIC_RELAXED);
    size_t kept = 0;
    for (size_t i = 0; i < timeline->arrows.count; i++)
        if (is_picked(stride, &timeline->arrows.items[i]))
            timeline->arrows.items[kept++] = timeline->arrows.items[i];
    timeline->arrows.count = kept;
}

static void offer(struct timeline *timeline, struct arrow arrow) {
    if (is_picked(timeline->arrow_stride, &arrow))
        timeline->arrows.items[timeline->arrows.count++] = arrow;
    while (timeline->arrows.count > MOST_ARROWS)
        thin_out(timeline, 2 * timeline->arrow_stride);
}

static bool is_selected(const struct replay *replay, uint32_t location, uint64_t ticks) {
    uint32_t rank = replay->definitions->locations.items[location].rank;
    return replay->scope.ranks[rank] && span_holds(replay->scope.windows[rank], ticks);
}

static void see_message(void *shared, const struct operation *send, const struct operation *receive) {
    struct arrow_picker *self = shared;
    struct arrow arrow = {send->start.ticks, receive->call.end_ticks, send->start.track, receive->call.track};
    if (!(receive->flags & OPERATION_HAS_CALL) || (send->flags & OPERATION_SKIPPED) ||
        !is_picked(__atomic_load_n(&self->timeline->arrow_stride, __ATOMIC_RELAXED), &arrow) ||
        !is_selected(self->replay, arrow.from, arrow.sent_ticks) ||
        !is_selected(self->replay, arrow.to, arrow.received_ticks))
        return;
    pthread_mutex_lock(&self->lock);
    offer(self->timeline, arrow);
    pthread_mutex_unlock(&self->lock);
}

struct observer pick_arrows(struct arrow_picker *picker, const struct replay *replay, struct timeline *timeline) {
    *picker = (struct arrow_picker){replay, timeline, PTHREAD_MUTEX_INITIALIZER};
    timeline->arrow_stride = 1;
    must_succeed(VECTOR_RESERVE(&timeline->arrows, MOST_ARROWS + 1));
    return (struct observer){picker, .see_message = see_message, .takes_any_order = true};
}

void share_arrows(struct arrow_picker *picker) {
    struct timeline *timeline = picker->timeline;
    VECTOR(uint64_t) strides = {0};
    *MUST_ADD(&strides) = timeline->arrow_stride;
    TEAM_JOIN_VECTORS(&strides);
    for (size_t i = 0; i < strides.count; i++)
        thin_out(timeline, later(timeline->arrow_stride, strides.items[i]));
    free(strides.items);
    TEAM_JOIN_VECTORS(&timeline->arrows);
    while (timeline->arrows.count > MOST_ARROWS)
        thin_out(timeline, 2 * timeline->arrow_stride);
}
