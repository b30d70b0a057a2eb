/* Matches one rank's receives with the sends to it, in posting order within (communicator, sender, tag). Both sides
 * are streamed. Only sends that were overtaken, by receives on other tags or communicators, are held in memory. */
#include <stdlib.h>

#include "analyzer/match/post.h"
#include "formats/base/must.h"

enum { MOST_WAITING_PROBES = 256 };

struct sender {
    uint32_t rank;
    struct stream_reader sends;
    struct verdicts verdicts;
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
    struct verdicts verdicts;
    VECTOR(struct operation) probes;  /* those that wait for a receive to say what they found, the oldest first */
    VECTOR(struct awaited *) awaited; /* wildcard receives and probes that never returned */
    VECTOR(struct operation) open;    /* other wildcard receives that never completed */
    bool has_unnamed_receives;
    VECTOR(struct held_send) held;
    uint32_t first_free;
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
        return &self->held.items[oldest].send;
    }
    for (const struct operation *send; (send = stream_read(&sender->sends));) {
        if (!(send->flags & OPERATION_REAL))
            continue;
        if (channel_of(send) == channel)
            return send;
        hold(self, sender, send);
    }
    return NULL;
}

/* The send that the channel's next receive would get. */
static const struct operation *peek_send(struct matcher *self, struct sender *sender, uint64_t channel) {
    uint32_t newest;
    while ((newest = map_get(&sender->newest_held, channel)) >= self->held.count) {
        const struct operation *send = stream_read(&sender->sends);
        if (!send)
            return NULL;
        if (send->flags & OPERATION_REAL)
            hold(self, sender, send);
    }
    return &self->held.items[self->held.items[newest].next].send;
}

static inline void await_send(struct matcher *self, const struct call_span *call, const struct operation *send) {
    verdicts_add(self->post, &self->verdicts, call,
                 (struct verdict){PATTERN_LATE_SENDER, send->start, need_of(send->start), NONE, 0});
}

/* Where the trace does not say what a probe found, that is the message of its thread's next receive. Probes that ended
 * before that message was sent had found another. */
static void settle_probes(struct matcher *self, const struct operation *send, const struct operation *receive) {
    size_t kept = 0;
    bool settled = false;
    for (const struct operation *probe = self->probes.items; probe < self->probes.items + self->probes.count; probe++) {
        if (settled || probe->start.location != receive->start.location)
            self->probes.items[kept++] = *probe;
        else if ((settled = send->start.ticks <= probe->call.end_ticks))
            await_send(self, &probe->call, send);
    }
    self->probes.count = kept;
}

static void judge_probe(struct matcher *self, struct sender *sender, const struct operation *probe) {
    const struct operation *send = sender ? peek_send(self, sender, channel_of(probe)) : NULL;
    if (send)
        await_send(self, &probe->call, send);
    else if (probe->peer == NONE && self->probes.count < MOST_WAITING_PROBES)
        *MUST_ADD(&self->probes) = *probe;
}

static void judge(struct matcher *self, struct sender *sender, const struct operation *send,
                  const struct operation *receive) {
    if (self->post->observer.self)
        self->post->observer.see_message(self->post->observer.self, send, receive);
    self->matching->matched += !((send->flags | receive->flags) & OPERATION_SKIPPED);
    if (self->probes.count > 0)
        settle_probes(self, send, receive);
    await_send(self, &receive->call, send);
    /* A send that returned before its receive was posted did not need it. */
    verdicts_add(self->post, &sender->verdicts, &send->call,
                 (struct verdict){PATTERN_LATE_RECEIVER,
                                  receive->start.ticks < send->call.end_ticks ? receive->start : (struct arrival){0},
                                  send->flags & OPERATION_SYNCHRONOUS ? need_of(receive->start) : NO_NEED, NONE, 0});
    if (arrives_before_sent(self->post->definitions, send, receive))
        matching_add(self->matching,
                     &(struct matching){.clock_violations = 1,
                                        .largest_violation_ticks = send->start.ticks - receive->call.end_ticks});
}

static void count_unmatched(struct matcher *self, const struct operation *operation, bool is_send) {
    if (operation->flags & OPERATION_SKIPPED)
        return;
    ++*(is_send ? &self->matching->unmatched_sends : &self->matching->unmatched_recvs);
    if (self->post->observer.see_unmatched)
        self->post->observer.see_unmatched(self->post->observer.self, operation, is_send);
}

static void satisfy(struct matcher *self, struct awaited *awaited, const struct operation *send) {
    awaited->is_lacking = false;
    awaited->is_judged = true;
    if (send->start.ticks <= awaited->operation.call.end_ticks)
        await_send(self, &awaited->operation.call, send);
}

static bool is_wildcard(const struct operation *receive) {
    return receive->peer == NONE || receive->tag == NONE;
}

/* It takes its message from the receives posted after it. The send is unmatched all the same, since nothing shows that
 * it arrived. Which message a wildcard took is not known, so those wait for what is left over. */
static void judge_open(struct matcher *self, struct sender *sender, const struct operation *receive) {
    if (is_wildcard(receive)) {
        if (!(receive->flags & OPERATION_AWAITED))
            *MUST_ADD(&self->open) = *receive;
        return;
    }
    const struct operation *send = sender ? next_send(self, sender, channel_of(receive)) : NULL;
    struct awaited *awaited =
        send && receive->flags & OPERATION_AWAITED ? post_find_awaited(self->post, receive) : NULL;
    if (send)
        count_unmatched(self, send, true);
    if (awaited)
        satisfy(self, awaited, send);
}

static bool accepts(const struct operation *receive, const struct sender *sender, const struct operation *send) {
    return receive->communicator == send->communicator && (receive->peer == NONE || receive->peer == sender->rank) &&
           (receive->tag == NONE || receive->tag == send->tag);
}

static void judge_leftover(struct matcher *self, const struct sender *sender, const struct operation *send) {
    count_unmatched(self, send, true);
    for (size_t i = 0; i < self->awaited.count; i++) {
        if (self->awaited.items[i]->is_lacking && accepts(&self->awaited.items[i]->operation, sender, send)) {
            satisfy(self, self->awaited.items[i], send);
            return;
        }
    }
    struct awaited *own = send->flags & OPERATION_AWAITED ? post_find_awaited(self->post, send) : NULL;
    if (!own)
        return;
    own->is_lacking = !self->has_unnamed_receives;
    for (size_t i = 0; i < self->open.count; i++)
        own->is_lacking &= !accepts(&self->open.items[i], sender, send);
}

static void judge_leftovers(struct matcher *self, struct sender *sender) {
    const struct map *held = &sender->newest_held;
    for (size_t slot = 0; held->count > 0 && slot <= held->mask; slot++) {
        uint32_t newest = held->slots[slot].value;
        for (uint32_t at = newest; at < self->held.count; at = at == newest ? NONE : at) {
            at = self->held.items[at].next;
            judge_leftover(self, sender, &self->held.items[at].send);
        }
    }
    for (const struct operation *send; (send = stream_read(&sender->sends));)
        if (send->flags & OPERATION_REAL)
            judge_leftover(self, sender, send);
}

/* Those that name their sender and tag come first, so that a wildcard does not take their message. */
static void list_awaited_receives(struct matcher *self, const struct rank *rank) {
    for (int wildcards = 0; wildcards <= 2; wildcards++) {
        for (uint32_t thread = 0; thread < rank->location_count; thread++) {
            const struct ending *ending = &self->post->threads[rank->first_location + thread].ending;
            for (size_t i = 0; i < ending->awaited.count; i++) {
                struct awaited *awaited = &ending->awaited.items[i];
                bool is_judged = (awaited->operation.flags & OPERATION_OPEN) && wildcards == 0;
                if (awaited->kind == AWAITED_RECEIVE && !is_judged &&
                    (awaited->operation.peer == NONE) + (awaited->operation.tag == NONE) == wildcards)
                    *MUST_ADD(&self->awaited) = awaited;
            }
        }
    }
}

static void tell_of_cancelled(const struct observer *observer, const struct stream *sends) {
    struct stream_reader reader = {.stream = sends};
    for (const struct operation *send; (send = stream_read(&reader));)
        if (!(send->flags & OPERATION_REAL))
            observer->see_cancelled(observer->self, send);
    stream_reader_close(&reader);
}

static int compare_senders(const void *left, const void *right) {
    return COMPARE(((const struct letter *)left)->sender, ((const struct letter *)right)->sender);
}

void match_messages(struct post *post, uint32_t receiver, struct matching *matching) {
    struct mailbox taken = mail_take(&post->sends, receiver);
    struct mailbox *box = &taken;
    struct mailbox *own = &post->receives.boxes[receiver];
    struct matcher self = {.post = post,
                           .matching = matching,
                           .has_unnamed_receives = post->ranks[receiver].has_unnamed_receives,
                           .first_free = NONE};
    sort_items(box->letters.items, box->letters.count, sizeof(struct letter), compare_senders);
    struct sender *senders = must_allocate(box->letters.count, sizeof *senders);
    struct map sender_of_rank = {0};
    for (uint32_t i = 0; i < box->letters.count; i++) {
        senders[i] = (struct sender){box->letters.items[i].sender, .sends.stream = box->letters.items[i].stream};
        must_succeed(map_put(&sender_of_rank, senders[i].rank, i));
        if (post->observer.see_cancelled)
            tell_of_cancelled(&post->observer, senders[i].sends.stream);
    }

    struct stream_reader receives = {.stream = own->letters.count ? own->letters.items[0].stream : NULL};
    for (const struct operation *receive; (receive = stream_read(&receives));) {
        if (!(receive->flags & OPERATION_REAL))
            continue;
        uint32_t from = map_get(&sender_of_rank, receive->peer);
        struct sender *sender = from == NONE ? NULL : &senders[from];
        const struct operation *send;
        if (receive->flags & OPERATION_PROBE)
            judge_probe(&self, sender, receive);
        else if (receive->flags & OPERATION_OPEN)
            judge_open(&self, sender, receive);
        else if (sender && (send = next_send(&self, sender, channel_of(receive))))
            judge(&self, sender, send, receive);
        else
            count_unmatched(&self, receive, false);
    }
    stream_reader_close(&receives);

    list_awaited_receives(&self, &post->definitions->ranks.items[receiver]);
    for (struct sender *sender = senders; sender < senders + box->letters.count; sender++) {
        judge_leftovers(&self, sender);
        stream_reader_close(&sender->sends);
        map_free(&sender->newest_held);
        verdicts_post(post, &sender->verdicts, sender->rank);
    }
    verdicts_post(post, &self.verdicts, receiver);
    mailbox_empty(box);
    mailbox_empty(own);
    map_free(&sender_of_rank);
    free(self.probes.items);
    free(self.awaited.items);
    free(self.open.items);
    free(self.held.items);
    free(senders);
}
