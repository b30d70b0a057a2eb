/* The counts are the process's and not a thread's, since one thread may go on with the messages of another. */
#include "recorder/core/skipped.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/map.h"
#include "formats/model/record.h"

/* Beyond these, all is written and the counting begins anew. */
enum { MOST_CHANNELS = 256, MOST_REQUESTS = 64 };

struct stand_in {
    struct recorder_thread thread;
    struct recorder_thread *owner;
    struct stand_in *next;
    uint32_t read_slots;
};

/* The operations that pair up in one order. In a request, the peer and the tag may be NONE for any. */
struct channel {
    uint32_t kind; /* of the slot that counts them */
    uint32_t communicator, peer, tag;
};

struct numbered_channel {
    struct channel channel;
    uint64_t number; /* a count, or a request's id */
};

static struct {
    pthread_mutex_t lock;
    bool is_due;
    struct stand_in *stand_ins;
    struct numbered_channel counts[MOST_CHANNELS];
    uint16_t places[4 * MOST_CHANNELS]; /* in `counts` plus 1, by hash */
    /* Receives and collectives that began in the pause and have not ended, the oldest first. They come after all that
     * is counted on their channels. */
    struct numbered_channel requests[MOST_REQUESTS];
    size_t channel_count, request_count;
} skipped = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void write_one(struct recorder_thread *thread, unsigned kind, struct channel channel, uint64_t number) {
    uint32_t at;
    if (!ring_reserve(thread, ENVELOPE_SLOTS, &at))
        return;
    ring_put(thread->ring, at, kind, channel.communicator, number);
    ring_put(thread->ring, at + 1, SLOT_MORE, 0, pair_key(channel.peer, channel.tag));
    ring_publish(thread->ring, at + ENVELOPE_SLOTS);
}

static void write_all(struct recorder_thread *thread) {
    for (const struct numbered_channel *item = skipped.counts; item < skipped.counts + skipped.channel_count; item++)
        if (item->number > 0)
            write_one(thread, item->channel.kind, item->channel, item->number);
    for (const struct numbered_channel *item = skipped.requests; item < skipped.requests + skipped.request_count;
         item++)
        write_one(thread, item->channel.kind == SLOT_SKIPPED_RECVS ? SLOT_SKIPPED_IRECV : SLOT_SKIPPED_ICOLLECTIVE,
                  item->channel, item->number);
    if (skipped.channel_count > 0)
        memset(skipped.places, 0, sizeof skipped.places);
    skipped.channel_count = skipped.request_count = 0;
}

/* There must be room for another channel. */
static void count(struct recorder_thread *thread, struct channel channel) {
    const size_t place_count = sizeof skipped.places / sizeof *skipped.places;
    size_t at = hash_number(pair_key(channel.kind, channel.communicator), pair_key(channel.peer, channel.tag));
    uint16_t *place;
    while (*(place = &skipped.places[at++ % place_count]) &&
           memcmp(&skipped.counts[*place - 1].channel, &channel, sizeof channel) != 0) {
    }
    if (!*place) {
        skipped.counts[skipped.channel_count] = (struct numbered_channel){channel, 0};
        *place = (uint16_t)++skipped.channel_count;
    }
    uint64_t *number = &skipped.counts[*place - 1].number;
    if (++*number == MOST_SKIPPED_AT_ONCE) {
        write_one(thread, channel.kind, channel, *number);
        *number = 0;
    }
    if (skipped.channel_count == MOST_CHANNELS)
        write_all(thread);
}

/* Whether one of the first requests may come before an operation on that channel, which then cannot just be counted. */
static bool is_behind_request(struct channel channel, size_t request_count) {
    for (size_t i = 0; i < request_count; i++) {
        struct channel posted = skipped.requests[i].channel;
        if (posted.kind == channel.kind && posted.communicator == channel.communicator &&
            (posted.peer == NONE || posted.peer == channel.peer) && (posted.tag == NONE || posted.tag == channel.tag))
            return true;
    }
    return false;
}

static size_t find_request(uint64_t id) {
    size_t at = 0;
    while (at < skipped.request_count && skipped.requests[at].number != id)
        at++;
    return at;
}

/* False if it is not listed. */
static bool drop_request(size_t at) {
    if (at == skipped.request_count)
        return false;
    for (skipped.request_count--; at < skipped.request_count; at++)
        skipped.requests[at] = skipped.requests[at + 1];
    return true;
}

/* An id that is still listed was that of a request whose end was never seen. */
static void start_request(struct recorder_thread *thread, struct channel channel, uint64_t id) {
    drop_request(find_request(id));
    skipped.requests[skipped.request_count++] = (struct numbered_channel){channel, id};
    if (skipped.request_count == MOST_REQUESTS)
        write_all(thread);
}

/* False if its start is in the trace, and so its end must be. */
static bool end_request(struct recorder_thread *thread, struct channel channel, uint64_t id) {
    size_t at = find_request(id);
    if (at < skipped.request_count && is_behind_request(channel, at)) {
        write_all(thread);
        return false;
    }
    if (!drop_request(at))
        return false;
    count(thread, channel);
    return true;
}

static void pass_on(struct recorder_thread *thread, const uint32_t *tags, const uint64_t *values, uint32_t slot_count) {
    uint32_t at;
    record_now(thread, SLOT_CLOCK, 0);
    if (!ring_reserve(thread, slot_count, &at))
        return;
    for (uint32_t i = 0; i < slot_count; i++)
        ring_put(thread->ring, at + i, tags[i] & SLOT_KIND_MASK, slot_reference(tags[i]), values[i]);
    ring_publish(thread->ring, at + slot_count);
}

/* layout.h has the slots of each kind. */
static void take_record(struct recorder_thread *thread, const uint32_t *tags, const uint64_t *values) {
    struct channel channel = {.communicator = slot_reference(tags[0])};
    switch (tags[0] & SLOT_KIND_MASK) {
    case SLOT_SEND:
    case SLOT_ISEND:
        count(thread,
              (struct channel){SLOT_SKIPPED_SENDS, channel.communicator, slot_reference(tags[1]), (uint32_t)values[1]});
        break;
    case SLOT_RECV:
        channel =
            (struct channel){SLOT_SKIPPED_RECVS, channel.communicator, slot_reference(tags[1]), (uint32_t)values[1]};
        if (is_behind_request(channel, skipped.request_count))
            write_all(thread);
        count(thread, channel);
        break;
    case SLOT_IRECV:
        channel = (struct channel){SLOT_SKIPPED_RECVS, channel.communicator, (uint32_t)(values[1] >> 32),
                                   (uint32_t)values[1]};
        start_request(thread, channel, values[0]);
        break;
    case SLOT_IRECV_DONE:
        channel =
            (struct channel){SLOT_SKIPPED_RECVS, channel.communicator, slot_reference(tags[1]), (uint32_t)values[1]};
        if (!end_request(thread, channel, values[2]))
            pass_on(thread, tags, values, 3);
        break;
    case SLOT_ICOLLECTIVE:
        channel.kind = SLOT_SKIPPED_ICOLLECTIVES;
        start_request(thread, channel, values[0]);
        break;
    case SLOT_ICOLLECTIVE_DONE:
        channel.kind = SLOT_SKIPPED_ICOLLECTIVES;
        if (!end_request(thread, channel, values[3]))
            pass_on(thread, tags, values, 4);
        break;
    case SLOT_COLLECTIVE_DONE:
    case SLOT_FENCE_DONE:
        channel.kind = (tags[0] & SLOT_KIND_MASK) == SLOT_FENCE_DONE ? SLOT_SKIPPED_FENCES : SLOT_SKIPPED_COLLECTIVES;
        if (channel.kind == SLOT_SKIPPED_COLLECTIVES || slot_reference(tags[1]) == COLLECTIVE_BARRIER)
            count(thread, channel);
        break;
    case SLOT_CANCELLED:
        if (!drop_request(find_request(values[0])))
            pass_on(thread, tags, values, 1);
        break;
    case SLOT_SOURCE: /* said only once for a communicator */
        pass_on(thread, tags, values, ENVELOPE_SLOTS);
        break;
    default:
        break;
    }
}

/* Needs the lock. Since each call begins with this, a request's start is read before its end, whoever made them. */
static void read_stand_ins(struct recorder_thread *thread) {
    for (struct stand_in *stand_in = skipped.stand_ins; stand_in; stand_in = stand_in->next) {
        const struct ring *ring = stand_in->thread.ring;
        for (uint32_t used = __atomic_load_n(&ring->state.used, __ATOMIC_ACQUIRE); stand_in->read_slots < used;
             stand_in->read_slots++)
            take_record(thread, &ring->slots.tags[stand_in->read_slots], &ring->slots.values[stand_in->read_slots]);
    }
}

void skipped_begin_call(struct recorder_thread *stand_in) {
    struct stand_in *own = (struct stand_in *)stand_in;
    pthread_mutex_lock(&skipped.lock);
    read_stand_ins(own->owner);
    own->read_slots = 0;
    ring_publish(stand_in->ring, 0);
    __atomic_store_n(&skipped.is_due, true, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&skipped.lock);
}

static bool empty_stand_in(struct recorder_thread *stand_in) {
    skipped_begin_call(stand_in);
    return true;
}

struct recorder_thread *skipped_new_stand_in(struct recorder_thread *owner) {
    struct stand_in *stand_in = malloc(sizeof *stand_in);
    struct ring *ring = stand_in ? malloc(sizeof *ring) : NULL;
    if (!ring) {
        free(stand_in);
        return NULL;
    }
    ring->state = (struct ring_state){0};
    pthread_mutex_lock(&skipped.lock);
    *stand_in = (struct stand_in){.thread = {.ring = ring, .flush = empty_stand_in, .use_counter = owner->use_counter},
                                  .owner = owner,
                                  .next = skipped.stand_ins};
    skipped.stand_ins = stand_in;
    pthread_mutex_unlock(&skipped.lock);
    return &stand_in->thread;
}

void skipped_write(struct recorder_thread *thread) {
    pthread_mutex_lock(&skipped.lock);
    read_stand_ins(thread);
    write_all(thread);
    __atomic_store_n(&skipped.is_due, false, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&skipped.lock);
}

bool skipped_is_due(void) {
    return __atomic_load_n(&skipped.is_due, __ATOMIC_RELAXED);
}

void skipped_forget(void) {
    memset(&skipped, 0, sizeof skipped);
    pthread_mutex_init(&skipped.lock, NULL);
}
