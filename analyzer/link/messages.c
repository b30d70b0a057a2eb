/* Links one rank's receives with the sends to it, in posting order within (communicator, sender, tag). Both sides are
 * streamed. Only sends that were overtaken, by receives on other tags or communicators, are held in memory. The posts
 * and completes of one-sided epochs pair up in the same way. */
#include <stdlib.h>

#include "analyzer/link/linker.h"
#include "formats/base/must.h"

enum { MOST_WAITING_PROBES = 256 };

struct sender {
    uint32_t rank;
    struct reader sends;
    struct map newest_held; /* by communicator and tag */
    struct sink sink;
};

/* The held sends of one communicator and tag form a ring, in which the oldest follows the newest. */
struct held_send {
    struct operation send;
    uint32_t next;
};

struct matcher {
    struct replay *replay;
    const struct observer *observer;
    struct matching matching;
    struct sink sink;
    VECTOR(struct operation) probes;  /* those that wait for a receive to say what they found, the oldest first */
    VECTOR(struct awaited *) awaited; /* wildcard receives and probes that never returned */
    VECTOR(struct operation) open;    /* other wildcard receives that never completed */
    VECTOR(struct held_send) held;
    uint32_t first_free;
    bool is_folded;
    struct operation folded_send; /* one of a row that stands for many */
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

/* The newest held send for the receive. It reads on until there is one, and gives NONE at the end. */
static uint32_t find_held(struct matcher *self, struct sender *sender, const struct operation *receive) {
    uint32_t newest = map_get(&sender->newest_held, channel_of(receive));
    for (const struct operation *send; newest == NONE && (send = READ_NEXT(&sender->sends, struct operation));) {
        if (!operation_is_real(send))
            continue;
        hold(self, sender, send);
        if (channel_of(send) == channel_of(receive))
            newest = map_get(&sender->newest_held, channel_of(receive));
    }
    return newest;
}

static struct operation *oldest_held(const struct matcher *self, uint32_t newest) {
    return &self->held.items[self->held.items[newest].next].send;
}

/* Gives a single send, valid until the next call. */
static const struct operation *single(struct matcher *self, const struct operation *send) {
    if (!(send->flags & OPERATION_MANY))
        return send;
    self->folded_send = one_of_many(send, self->replay->folded);
    return &self->folded_send;
}

/* Takes so many of the sends that the ring's oldest row stands for, and gives one of them. */
static const struct operation *take_held(struct matcher *self, struct sender *sender, uint32_t newest, uint64_t count) {
    uint32_t oldest = self->held.items[newest].next;
    struct operation *send = &self->held.items[oldest].send;
    if (operation_count(send) > count) {
        set_many(send, (struct tag_sums){.count = operation_count(send) - count});
        return single(self, send);
    }
    self->held.items[newest].next = self->held.items[oldest].next;
    if (oldest == newest)
        map_take(&sender->newest_held, channel_of(send));
    self->held.items[oldest].next = self->first_free;
    self->first_free = oldest;
    return single(self, send);
}

/* The send for a receive, valid until the next call; NULL if there is none. */
HOT const struct operation *next_send(struct matcher *self, struct sender *sender, const struct operation *receive) {
    uint32_t newest = self->is_folded                 ? find_held(self, sender, receive)
                      : sender->newest_held.count > 0 ? map_get(&sender->newest_held, channel_of(receive))
                                                      : NONE;
    if (newest < self->held.count)
        return take_held(self, sender, newest, 1);
    const struct operation *send;
    while ((send = READ_NEXT(&sender->sends, struct operation))) {
        __builtin_prefetch(send + ROWS_AHEAD);
        if (!operation_is_real(send))
            continue;
        if (channel_of(send) == channel_of(receive))
            break;
        hold(self, sender, send);
    }
    return send;
}

/* The send that the receive would get. */
static const struct operation *peek_send(struct matcher *self, struct sender *sender, const struct operation *receive) {
    uint32_t newest = find_held(self, sender, receive);
    return newest < self->held.count ? single(self, oldest_held(self, newest)) : NULL;
}

HOT struct dependency late_sender(const struct operation *send) {
    return (struct dependency){send->start.ticks, send->start.track, PATTERN_LATE_SENDER, need_of(send->start),
                               .sequence = NONE};
}

static void await_send(struct matcher *self, const struct operation *receive, const struct operation *send) {
    depend(&self->sink, receive, late_sender(send));
}

/* Where the trace does not say what a probe found, that is the message of its thread's next receive. Probes that ended
 * before that message was sent had found another. */
static void settle_probes(struct matcher *self, const struct operation *send, const struct operation *receive) {
    size_t kept = 0;
    bool settled = false;
    for (const struct operation *probe = self->probes.items; probe < self->probes.items + self->probes.count; probe++) {
        if (settled || probe->start.track != receive->start.track)
            self->probes.items[kept++] = *probe;
        else if ((settled = send->start.ticks <= probe->call.end_ticks))
            await_send(self, probe, send);
    }
    self->probes.count = kept;
}

static void link_probe(struct matcher *self, struct sender *sender, const struct operation *probe) {
    const struct operation *send = sender ? peek_send(self, sender, probe) : NULL;
    if (send)
        await_send(self, probe, send);
    else if (probe->peer == NONE && self->probes.count < MOST_WAITING_PROBES)
        *MUST_ADD(&self->probes) = *probe;
}

/* A message may not move while one side, which has only started it, stays away from MPI. */
HOT bool comes_back_in_time(const struct operation *own, const struct operation *other) {
    return other->call.begin_ticks < own->call.end_ticks && other->call.begin_ticks > other->start.ticks;
}

HOT struct need need_of_completion(const struct sink *sink, const struct operation *operation) {
    return sink->keeps_all_needs && (operation->flags & OPERATION_HAS_SEGMENTS)
               ? (struct need){operation->call.track, operation->call.number}
               : NO_NEED;
}

HOT void await_progress(struct sink *sink, const struct operation *own, const struct operation *other) {
    if (other->call.begin_ticks > own->call.begin_ticks && comes_back_in_time(own, other))
        sink_add(sink, own, other->start.ticks,
                 (struct dependency){other->call.begin_ticks, other->call.track, PATTERN_NO_PROGRESS,
                                     need_of_completion(sink, other), .sequence = NONE});
}

/* The polls waited as a blocking call in their place would have. */
static void end_polling(struct sink *sink, const struct operation *own, const struct operation *other, bool is_send) {
    if (!(own->flags & OPERATION_ENDS_POLLING))
        return;
    if (comes_back_in_time(own, other))
        sink_end_polling(sink, own, other->call.begin_ticks, other->call.track, need_of_completion(sink, other));
    else if (!is_send || other->start.ticks < own->call.end_ticks)
        sink_end_polling(sink, own, other->start.ticks, other->start.track, need_of(other->start));
}

/* While one thread has only totals, another's sends on the same channel come too early in the order. So a receive that
 * ends before its send in the folded time really had a folded one. */
static const struct operation *plausible_send(struct matcher *self, const struct operation *send,
                                              const struct operation *receive) {
    if (!span_holds(self->replay->folded, send->start.ticks) ||
        !arrives_before_sent(self->replay->definitions, send, receive))
        return send;
    self->folded_send = one_of_many(send, self->replay->folded);
    self->folded_send.start.call = NONE;
    self->folded_send.flags = OPERATION_KNOWN | OPERATION_SKIPPED;
    return &self->folded_send;
}

static inline void link_message(struct matcher *self, struct sender *sender, const struct operation *send,
                                const struct operation *receive) {
    if (__builtin_expect(self->is_folded, 0))
        send = plausible_send(self, send, receive);
    if (self->observer->self)
        self->observer->see_message(self->observer->self, send, receive);
    self->matching.matched += self->is_folded || !((send->flags | receive->flags) & OPERATION_SKIPPED);
    if (self->probes.count > 0)
        settle_probes(self, send, receive);
    if (__builtin_expect((send->flags | receive->flags) & OPERATION_ENDS_POLLING, 0)) {
        end_polling(&self->sink, receive, send, false);
        end_polling(&sender->sink, send, receive, true);
    }
    sink_add(&self->sink, receive, 0, late_sender(send));
    /* A send that returned before its receive was posted did not wait for it. Whether one that came later would have
     * waited, the trace does not say. */
    bool is_synchronous = send->flags & OPERATION_SYNCHRONOUS;
    bool is_in_time = receive->start.ticks < send->call.end_ticks;
    bool has_need =
        is_synchronous || (self->sink.keeps_all_needs && is_in_time && receive->start.ticks > send->call.begin_ticks);
    sink_add(&sender->sink, send, 0,
             (struct dependency){receive->start.ticks, receive->start.track,
                                 is_in_time ? PATTERN_LATE_RECEIVER : NO_PATTERN,
                                 has_need ? need_of(receive->start) : NO_NEED, NONE, .is_synchronous = is_synchronous});
    await_progress(&self->sink, receive, send);
    await_progress(&sender->sink, send, receive);
    if (arrives_before_sent(self->replay->definitions, send, receive))
        matching_add(&self->matching,
                     &(struct matching){.clock_violations = 1,
                                        .largest_violation_ticks = send->start.ticks - receive->call.end_ticks});
}

static void count_unmatched(struct matcher *self, const struct operation *operation, bool is_send) {
    if (operation->flags & OPERATION_SKIPPED)
        return;
    ++*(is_send ? &self->matching.unmatched_sends : &self->matching.unmatched_recvs);
    if (self->observer->see_unmatched)
        self->observer->see_unmatched(self->observer->self, operation, is_send);
}

/* For a row of receives that have only totals. Sends that have none either are matched all at once. */
static void link_many(struct matcher *self, struct sender *sender, const struct operation *many) {
    struct operation receive = one_of_many(many, self->replay->folded);
    uint64_t left = operation_count(many);
    for (uint32_t newest; sender && left > 0 && (newest = find_held(self, sender, many)) < self->held.count;) {
        uint64_t count = earlier(left, operation_count(oldest_held(self, newest)));
        const struct operation *send = take_held(self, sender, newest, count);
        left -= count;
        if (many->flags & OPERATION_EPOCH)
            continue;
        link_message(self, sender, send, &receive);
        self->matching.matched += count - 1;
    }
    if (sender && !(many->flags & OPERATION_EPOCH))
        self->matching.folded_recvs += left;
}

/* The entry of an operation that never completed, or NULL. Those that are alike stand for each other. */
static struct awaited *take_awaited(const struct matcher *self, const struct operation *operation,
                                    enum awaited_kind kind) {
    if (!(operation->flags & OPERATION_AWAITED))
        return NULL;
    const struct track_data *data = &self->replay->data[operation->call.track];
    for (struct awaited *awaited = data->awaited.items + data->awaited.count; awaited-- > data->awaited.items;) {
        const struct operation *own = &awaited->operation;
        if (awaited->kind == kind && own->peer == operation->peer && channel_of(own) == channel_of(operation) &&
            !((own->flags ^ operation->flags) & (OPERATION_SYNCHRONOUS | OPERATION_OPEN)) && !awaited->is_judged) {
            awaited->is_judged = true;
            return awaited;
        }
    }
    return NULL;
}

static void satisfy(struct matcher *self, struct awaited *awaited, const struct operation *send) {
    awaited->is_lacking = false;
    awaited->is_judged = true;
    if (send->start.ticks <= awaited->operation.call.end_ticks)
        await_send(self, &awaited->operation, send);
}

/* It takes its message from the receives posted after it. The send is unmatched all the same, since nothing shows that
 * it arrived. Which message a wildcard took is not known, so those wait for what is left over. */
static void link_open(struct matcher *self, struct sender *sender, const struct operation *receive) {
    if (receive->peer == NONE || receive->tag == NONE) {
        if (!(receive->flags & OPERATION_AWAITED))
            *MUST_ADD(&self->open) = *receive;
        return;
    }
    const struct operation *send = sender ? next_send(self, sender, receive) : NULL;
    struct awaited *awaited = send ? take_awaited(self, receive, AWAITED_RECEIVE) : NULL;
    if (send)
        count_unmatched(self, send, true);
    if (awaited)
        satisfy(self, awaited, send);
}

/* MPI may let an origin go on without the post, but no target without the complete. Records that a pause left out keep
 * no places here, so after one the partner may be that of another epoch. */
static void link_epoch(struct matcher *self, struct sender *sender, const struct operation *receive) {
    bool is_probe = receive->flags & OPERATION_PROBE;
    const struct operation *send = !sender    ? NULL
                                   : is_probe ? peek_send(self, sender, receive)
                                              : next_send(self, sender, receive);
    if (!send)
        return;
    struct operation as_awaited = *receive;
    as_awaited.tag = need_of_epoch_tag(receive->tag);
    struct awaited *awaited = take_awaited(self, &as_awaited, AWAITED_WINDOW);
    if (awaited)
        awaited->is_lacking = false;
    const struct rank_facts *ranks = self->replay->ranks;
    bool is_certain = as_awaited.tag == NEEDS_COMPLETE && !awaited && !ranks[sender->rank].has_lost_records &&
                      !ranks[self->sink.rank].has_lost_records;
    if (send->start.ticks <= receive->call.end_ticks ? !is_probe || send->start.ticks > receive->call.begin_ticks
                                                     : is_certain)
        depend(&self->sink, receive,
               (struct dependency){send->start.ticks, send->start.track, PATTERN_ONE_SIDED, need_of(send->start),
                                   .sequence = NONE});
}

static bool accepts(const struct operation *receive, const struct sender *sender, const struct operation *send) {
    return receive->communicator == send->communicator && (receive->peer == NONE || receive->peer == sender->rank) &&
           (receive->tag == NONE || receive->tag == send->tag);
}

static void judge_leftover(struct matcher *self, const struct sender *sender, const struct operation *send) {
    if (send->flags & OPERATION_EPOCH)
        return;
    count_unmatched(self, send, true);
    uint64_t left = operation_count(send);
    if ((send->flags & OPERATION_MANY) && !self->replay->ranks[self->sink.rank].has_unnamed_receives)
        self->matching.folded_sends += left;
    for (size_t i = 0; i < self->awaited.count; i++) {
        if (self->awaited.items[i]->is_lacking && accepts(&self->awaited.items[i]->operation, sender, send)) {
            satisfy(self, self->awaited.items[i], send);
            if (--left == 0)
                return;
        }
    }
    struct awaited *own = take_awaited(self, send, AWAITED_SEND);
    if (!own)
        return;
    own->is_lacking = !self->replay->ranks[self->sink.rank].has_unnamed_receives;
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
    for (const struct operation *send; (send = READ_NEXT(&sender->sends, struct operation));)
        if (operation_is_real(send))
            judge_leftover(self, sender, send);
}

/* Those that name their sender and tag come first, so that a wildcard does not take their message. */
static void list_awaited_receives(struct matcher *self) {
    struct share tracks = tracks_of_rank(self->replay, self->sink.rank);
    for (int wildcards = 0; wildcards <= 2; wildcards++) {
        for (const struct track_data *data = self->replay->data + tracks.first; data < self->replay->data + tracks.end;
             data++) {
            for (size_t i = 0; i < data->awaited.count; i++) {
                struct awaited *awaited = &data->awaited.items[i];
                bool is_judged = (awaited->operation.flags & OPERATION_OPEN) && wildcards == 0;
                if (awaited->kind == AWAITED_RECEIVE && !is_judged &&
                    (awaited->operation.peer == NONE) + (awaited->operation.tag == NONE) == wildcards)
                    *MUST_ADD(&self->awaited) = awaited;
            }
        }
    }
}

static void tell_of_cancelled(const struct observer *observer, struct reader sends) {
    for (const struct operation *send; (send = READ_NEXT(&sends, struct operation));)
        if (!operation_is_real(send))
            observer->see_cancelled(observer->self, send);
    reader_close(&sends);
}

void link_messages(struct linking *linking, uint32_t receiver) {
    struct parts parts = partitions_take(&linking->replay->messages, receiver);
    size_t sender_count = parts.list.count - (parts_find(&parts, RECEIVES_KEY).count > 0);
    struct matcher self = {linking->replay, &linking->observer, .sink = sink_open(linking, receiver, receiver),
                           .first_free = NONE, .is_folded = linking->replay->folded.to_ticks > 0};
    if (self.is_folded)
        separate_shared_tags(self.replay, receiver, &parts, sender_count, &self.matching);
    struct reader receives = {.slice = parts_find(&parts, RECEIVES_KEY)};
    struct sender *senders = must_allocate(sender_count, sizeof *senders);
    struct map sender_of_rank = {0};
    for (uint32_t i = 0; i < sender_count; i++) {
        uint32_t rank = (uint32_t)parts.list.items[i].key;
        senders[i] = (struct sender){rank,
                                     {.slice = parts.list.items[i].slice},
                                     .sink = sink_open(linking, rank, receiver + (rank == receiver))};
        must_succeed(map_put(&sender_of_rank, rank, i));
        if (linking->observer.see_cancelled)
            tell_of_cancelled(&linking->observer, senders[i].sends);
    }
    for (const struct operation *receive; (receive = READ_NEXT(&receives, struct operation));) {
        __builtin_prefetch(receive + ROWS_AHEAD);
        uint32_t from = map_get(&sender_of_rank, receive->peer);
        struct sender *sender = from == NONE ? NULL : &senders[from];
        const struct operation *send;
        if ((receive->flags & (OPERATION_KNOWN | OPERATION_PROBE | OPERATION_OPEN | OPERATION_POLL | OPERATION_EPOCH |
                               OPERATION_MANY)) == OPERATION_KNOWN) {
            if (sender && (send = next_send(&self, sender, receive)))
                link_message(&self, sender, send, receive);
            else
                count_unmatched(&self, receive, false);
        } else if (receive->flags & OPERATION_MANY) {
            link_many(&self, sender, receive);
        } else if (receive->flags & OPERATION_POLL) {
            depend(&self.sink, receive, ENDLESS(PATTERN_POLLING));
        } else if (receive->flags & OPERATION_EPOCH) {
            link_epoch(&self, sender, receive);
        } else if (receive->flags & OPERATION_PROBE) {
            link_probe(&self, sender, receive);
        } else if (receive->flags & OPERATION_OPEN) {
            link_open(&self, sender, receive);
        }
    }
    reader_close(&receives);
    list_awaited_receives(&self);
    for (struct sender *sender = senders; sender < senders + sender_count; sender++) {
        judge_leftovers(&self, sender);
        reader_close(&sender->sends);
        map_free(&sender->newest_held);
        sink_close(&sender->sink);
    }
    sink_close(&self.sink);
    linking_count(linking, &self.matching);
    parts_free(&parts);
    map_free(&sender_of_rank);
    void *all[] = {self.probes.items, self.awaited.items, self.open.items, self.held.items, senders};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
}
