/* The message matrix, kept as a list of the pairs that occur. */
#include "analyzer/result/messages.h"

#include <stdlib.h>

#include "formats/base/must.h"

static void volume_add(struct volume *sum, struct volume more) {
    sum->messages += more.messages;
    sum->bytes += more.bytes;
}

void sent_messages_count(struct sent_messages *own, uint32_t receiver, uint64_t bytes, int64_t step) {
    struct volume volume = {(uint64_t)step, (uint64_t)step * bytes};
    volume_add(&own->sizes[bytes ? 64 - __builtin_clzll(bytes) : 0], volume);
    if (receiver == NONE)
        return;
    uint32_t index = map_get(&own->by_receiver, receiver);
    if (index == NONE) {
        index = (uint32_t)own->flows.count;
        must_succeed(map_put(&own->by_receiver, receiver, index));
        *MUST_ADD(&own->flows) = (struct flow){.to = receiver};
    }
    volume_add(&own->flows.items[index].volume, volume);
}

static int compare_ends(const void *left, const void *right) {
    const struct flow *a = left;
    const struct flow *b = right;
    return COMPARE(pair_key(a->from, a->to), pair_key(b->from, b->to));
}

static int compare_volumes(const void *left, const void *right) {
    const struct volume *a = &((const struct flow *)left)->volume;
    const struct volume *b = &((const struct flow *)right)->volume;
    int order = a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : COMPARE(b->messages, a->messages);
    return order ? order : compare_ends(left, right);
}

void sent_messages_merge(struct sent_messages *all, struct sent_messages *own, uint32_t rank) {
    sort_items(own->flows.items, own->flows.count, sizeof(struct flow), compare_ends);
    for (size_t i = 0; i < own->flows.count; i++)
        if (own->flows.items[i].volume.messages > 0)
            *MUST_ADD(&all->flows) = (struct flow){rank, own->flows.items[i].to, own->flows.items[i].volume};
    for (size_t i = 0; i < SIZE_CLASS_COUNT; i++) {
        volume_add(&all->sizes[i], own->sizes[i]);
        volume_add(&all->total, own->sizes[i]);
    }
    sent_messages_free(own);
}

void sent_messages_cut(struct sent_messages *all, size_t top, double min_percent) {
    sort_items(all->flows.items, all->flows.count, sizeof(struct flow), compare_volumes);
    all->is_cut = true;
    while (all->flows.count > 0) {
        struct volume last = all->flows.items[all->flows.count - 1].volume;
        if ((top == 0 || all->flows.count <= top) &&
            100.0 * (double)last.bytes >= min_percent * (double)all->total.bytes)
            break;
        volume_add(&all->hidden, last);
        all->hidden_count++;
        all->flows.count--;
    }
}

void sent_messages_free(struct sent_messages *messages) {
    free(messages->flows.items);
    map_free(&messages->by_receiver);
    *messages = (struct sent_messages){0};
}
