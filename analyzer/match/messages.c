/* Matches one rank's receives with the sends to it, in posting order within (communicator, sender, tag). Both sides
 * are streamed. Only sends that were overtaken, by receives on other tags or communicators, are held in memory. */
#include <stdlib.h>

#include "analyzer/match/post.h"
#include "formats/base/must.h"

struct sender {
    struct stream_reader sends;
    struct stream *waits;
    struct map newest_held; /* by communicator and tag */
};

/* The held sends of one communicator and tag form a ring, in which the oldest follows the newest. */
struct held_send {
    struct operation send;
    uint32_t next;
};

struct matcher {
    struct post *post;
    struct matching *matching;
    struct stream *waits;
    VECTOR(struct held_send) held;
    uint32_t first_free;
    uint64_t held_count;
};

static uint64_t channel_of(const struct operation *operation) {
    return pair_key(operation->communicator, operation->tag);
}

static void hold(struct matcher *self, struct sender *sender, const struct operation *send) {
    uint32_t index = self->first_free;
    if (index != NONE) {
        self->first_free = self->held.items[index].next;
    } else {
        must_succeed(self->held.count < NONE && VECTOR_RESERVE(&self->held, 1));
        index = (uint32_t)self->held.count++;
    }
    uint32_t newest = map_get(&sender->newest_held, channel_of(send));
    self->held.items[index] = (struct held_send){*send, newest == NONE ? index : self->held.items[newest].next};
    if (newest != NONE)
        self->held.items[newest].next = index;
    must_succeed(map_put(&sender->newest_held, channel_of(send), index));
    self->held_count++;
}

/* The send for a receive, valid until the next call; NULL if there is none. */
static const struct operation *next_send(struct matcher *self, struct sender *sender, uint64_t channel) {
    uint32_t newest = sender->newest_held.count > 0 ? map_get(&sender->newest_held, channel) : NONE;
    if (newest < self->held.count) {
        uint32_t oldest = self->held.items[newest].next;
        self->held.items[newest].next = self->held.items[oldest].next;
        if (oldest == newest)
            map_take(&sender->newest_held, channel);
        self->held.items[oldest].next = self->first_free;
        self->first_free = oldest;
        self->held_count--;
        return &self->held.items[oldest].send;
    }
    for (const struct operation *send; (send = stream_read(&sender->sends));) {
        if (!send->real)
            continue;
        if (channel_of(send) == channel)
            return send;
        hold(self, sender, send);
    }
    return NULL;
}

static void judge(struct matcher *self, struct sender *sender, const struct operation *send,
                  const struct operation *receive) {
    self->matching->matched++;
    post_wait(self->post, &self->waits, &receive->call, send->start_ticks, PATTERN_LATE_SENDER);
    /* A send that returned before its receive was posted did not need it. */
    if (receive->start_ticks < send->call.end_ticks)
        post_wait(self->post, &sender->waits, &send->call, receive->start_ticks, PATTERN_LATE_RECEIVER);
    if (receive->call.end_ticks != 0 && receive->call.end_ticks < send->start_ticks)
        matching_add(self->matching,
                     &(struct matching){.clock_violations = 1,
                                        .largest_violation_ticks = send->start_ticks - receive->call.end_ticks});
}

void match_messages(struct post *post, uint32_t receiver, struct matching *matching) {
    struct mailbox *box = &post->sends.boxes[receiver];
    struct mailbox *own = &post->receives.boxes[receiver];
    struct matcher self = {.post = post, .matching = matching, .first_free = NONE};
    struct sender *senders = must_allocate(box->letters.count, sizeof *senders);
    struct map sender_of_rank = {0};
    for (uint32_t i = 0; i < box->letters.count; i++) {
        senders[i].sends.stream = box->letters.items[i].stream;
        must_succeed(map_put(&sender_of_rank, box->letters.items[i].sender, i));
    }

    struct stream_reader receives = {.stream = own->letters.count ? own->letters.items[0].stream : NULL};
    for (const struct operation *receive; (receive = stream_read(&receives));) {
        if (!receive->real)
            continue;
        uint32_t from = map_get(&sender_of_rank, receive->peer);
        const struct operation *send = from == NONE ? NULL : next_send(&self, &senders[from], channel_of(receive));
        if (send)
            judge(&self, &senders[from], send, receive);
        else
            matching->unmatched_recvs++;
    }
    stream_reader_close(&receives);

    matching->unmatched_sends += self.held_count;
    for (size_t i = 0; i < box->letters.count; i++) {
        for (const struct operation *send; (send = stream_read(&senders[i].sends));)
            matching->unmatched_sends += send->real;
        stream_reader_close(&senders[i].sends);
        map_free(&senders[i].newest_held);
        mail_post(&post->waits, box->letters.items[i].sender, receiver, senders[i].waits);
    }
    mail_post(&post->waits, receiver, receiver, self.waits);
    mailbox_empty(box);
    mailbox_empty(own);
    map_free(&sender_of_rank);
    free(self.held.items);
    free(senders);
}
