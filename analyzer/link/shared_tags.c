/* Totals count messages by classes of tags. This turns the rows of classes that several tags share into rows of single
 * tags, so that the messages with detail pair up as they did in the run.
 *
 * For each tag, only the difference between its folded sends and receives matters. That follows from the messages with
 * detail, and from those that were left over when the trace ended. The sums of a class (struct tag_sums) say which were
 * left over, or confirm a guess. Where they do neither, the class's later messages are not paired at all. */
#include <stdlib.h>

#include "analyzer/link/leftovers.h"
#include "analyzer/link/linker.h"
#include "formats/base/must.h"

struct class_side {
    uint64_t rows, singles; /* of totals, and with detail */
    uint64_t rows_read, singles_read;
};

/* Of one sender and communicator. */
struct tag_class {
    uint32_t sender, communicator, tag;
    bool is_unknown;
    struct tag_sums left;       /* all sends less all receives */
    struct class_side sides[2]; /* by is_send */
    VECTOR(uint32_t) last_tags; /* of the side that has more */
    VECTOR(uint32_t) open_tags; /* of the receives that never completed */
    size_t first_balance, end_balance;
};

/* The sends of a tag less its receives. See is_early. */
struct balance {
    int64_t early, late;
    uint32_t class_index, tag;
    /* By is_send: the requests from before the totals that outlast them, and how many of the last of these are late.
     * One becomes early if its partner is, or a message after it. */
    uint64_t outlasting[2], still_late[2];
    bool is_written[2];
};

struct source {
    uint32_t rank;
    struct reader sends;
    struct map classes, balances; /* by communicator and tag */
};

struct separation {
    struct replay *replay;
    struct matching *matching;
    uint32_t receiver;
    struct source *sources;
    size_t source_count;
    struct map source_of_rank;
    VECTOR(struct tag_class) classes;
    VECTOR(struct balance) balances;
    VECTOR(uint32_t) free_balances;
};

static bool is_shared_message(const struct operation *operation) {
    return operation_is_real(operation) && is_shared_tag(operation->tag) &&
           !(operation->flags & (OPERATION_PROBE | OPERATION_OPEN | OPERATION_POLL | OPERATION_EPOCH));
}

/* NONE for a receive that is of no concern here. */
static uint32_t sender_of(const struct separation *self, const struct operation *receive) {
    return is_shared_message(receive) ? map_get(&self->source_of_rank, receive->peer) : NONE;
}

static uint64_t class_key(const struct operation *operation) {
    return pair_key(operation->communicator, class_of_tag(operation->tag));
}

static bool has_rows(const struct tag_class *own) {
    return own->sides[0].rows + own->sides[1].rows > 0;
}

/* NULL unless the operation is of a shared class that has totals. */
static struct tag_class *folded_class(const struct separation *self, uint32_t sender,
                                      const struct operation *operation) {
    if (sender == NONE || !is_shared_message(operation))
        return NULL;
    struct tag_class *own = &self->classes.items[map_get(&self->sources[sender].classes, class_key(operation))];
    return has_rows(own) ? own : NULL;
}

static uint64_t count_left(const struct tag_class *own) {
    return (int64_t)own->left.count < 0 ? 0 - own->left.count : own->left.count;
}

static bool has_more_sends(const struct tag_class *own) {
    return (int64_t)own->left.count >= 0;
}

/* The sums of the classes */

static void sum_up(struct separation *self, uint32_t sender, const struct operation *operation, bool is_send) {
    struct map *classes = &self->sources[sender].classes;
    uint32_t index = map_get(classes, class_key(operation));
    if (index == NONE) {
        index = (uint32_t)self->classes.count;
        must_succeed(self->classes.count < NONE && map_put(classes, class_key(operation), index));
        *MUST_ADD(&self->classes) =
            (struct tag_class){sender, operation->communicator, .tag = class_of_tag(operation->tag)};
    }
    struct tag_class *own = &self->classes.items[index];
    bool is_many = operation->flags & OPERATION_MANY;
    tag_sums_add(&own->left, is_many ? sums_of_many(operation) : tag_sums_of(operation->tag, 1), is_send ? 1 : -1);
    ++*(is_many ? &own->sides[is_send].rows : &own->sides[is_send].singles);
}

/* False if no shared class has totals. */
static bool sum_up_classes(struct separation *self, struct reader receives) {
    for (uint32_t sender = 0; sender < self->source_count; sender++) {
        struct reader sends = self->sources[sender].sends;
        for (const struct operation *send; (send = READ_NEXT(&sends, struct operation));)
            if (is_shared_message(send))
                sum_up(self, sender, send, true);
        reader_close(&sends);
    }
    for (const struct operation *receive; (receive = READ_NEXT(&receives, struct operation));)
        if (sender_of(self, receive) != NONE)
            sum_up(self, sender_of(self, receive), receive, false);
    reader_close(&receives);
    for (size_t i = 0; i < self->classes.count; i++)
        if (has_rows(&self->classes.items[i]))
            return true;
    return false;
}

/* The balances of the tags */

/* Several threads have a row each. The sends' first and the receives' last stand for all, so that no receive between
 * them gets a send that is later than its own. */
static bool is_past_totals(const struct tag_class *own, bool is_send) {
    const struct class_side *side = &own->sides[is_send];
    return is_send ? side->rows_read > 0 : side->rows_read == side->rows;
}

static bool is_before_totals(const struct tag_class *own, bool is_send) {
    return own->sides[0].rows > 0 && own->sides[1].rows > 0 && !is_past_totals(own, is_send);
}

/* Where both sides have totals, nothing says how many of a tag those have. So messages from before them get folded
 * partners, or each other. A request that outlasts the totals may still pair with what came after. */
static bool is_early(const struct separation *self, const struct tag_class *own, const struct operation *operation,
                     bool is_send) {
    return is_before_totals(own, is_send) && operation->call.end_ticks <= self->replay->folded.to_ticks;
}

static struct balance *balance_of(struct separation *self, const struct tag_class *own, uint32_t tag) {
    struct map *balances = &self->sources[own->sender].balances;
    uint32_t index = map_get(balances, pair_key(own->communicator, tag));
    if (index == NONE) {
        if (self->free_balances.count == 0) {
            *MUST_ADD(&self->free_balances) = (uint32_t)self->balances.count;
            (void)MUST_ADD(&self->balances);
        }
        index = self->free_balances.items[--self->free_balances.count];
        must_succeed(self->balances.count < NONE && map_put(balances, pair_key(own->communicator, tag), index));
        self->balances.items[index] = (struct balance){.class_index = (uint32_t)(own - self->classes.items), tag};
    }
    return &self->balances.items[index];
}

/* How many of that side it takes to make a balance even. */
static uint64_t lacking(int64_t balance, bool is_send) {
    return (balance < 0) != is_send ? 0 : is_send ? 0 - (uint64_t)balance : (uint64_t)balance;
}

static void make_early(struct balance *balance, bool is_send, uint64_t count) {
    int64_t moved = is_send ? (int64_t)count : -(int64_t)count;
    balance->late -= moved;
    balance->early += moved;
    balance->still_late[is_send] -= count;
}

/* A tag that is even is forgotten, since a program may give each message its own. */
static void count_single(struct separation *self, const struct tag_class *own, const struct operation *operation,
                         bool is_send) {
    struct balance *balance = balance_of(self, own, operation->tag);
    balance->late += is_send ? 1 : -1;
    balance->still_late[is_send] += is_before_totals(own, is_send);
    if (is_early(self, own, operation, is_send))
        make_early(balance, is_send, balance->still_late[is_send]);
    else
        balance->outlasting[is_send] += is_before_totals(own, is_send);
    bool lacks_sends = balance->early < 0;
    make_early(balance, lacks_sends, earlier(lacking(balance->early, lacks_sends), balance->still_late[lacks_sends]));
    if (!(balance->early || balance->late || balance->outlasting[0] || balance->outlasting[1]))
        *MUST_ADD(&self->free_balances) =
            map_take(&self->sources[own->sender].balances, pair_key(own->communicator, operation->tag));
}

static void weigh(struct separation *self, uint32_t sender, const struct operation *operation, bool is_send) {
    struct tag_class *own = folded_class(self, sender, operation);
    if (!own)
        return;
    struct class_side *side = &own->sides[is_send];
    if (operation->flags & OPERATION_MANY) {
        side->rows_read++;
        return;
    }
    if (count_left(own) > 0 && is_send == has_more_sends(own) &&
        side->singles - side->singles_read <= count_left(own) + MOST_SKIPS)
        *MUST_ADD(&own->last_tags) = operation->tag;
    side->singles_read++;
    count_single(self, own, operation, is_send);
}

static void weigh_sends(struct separation *self, uint32_t sender, uint64_t until_ticks) {
    struct reader *sends = &self->sources[sender].sends;
    while (reader_has_more(sends) && READ_AT(sends, struct operation, sends->next)->start.ticks <= until_ticks)
        weigh(self, sender, READ_AT(sends, struct operation, sends->next++), true);
}

/* NULL unless it is a receive that never completed, of a class that has other messages. */
static struct tag_class *class_of_open(const struct separation *self, const struct operation *receive) {
    uint32_t sender = receive->flags & OPERATION_OPEN ? map_get(&self->source_of_rank, receive->peer) : NONE;
    uint32_t index = sender == NONE ? NONE : map_get(&self->sources[sender].classes, class_key(receive));
    return index == NONE ? NULL : &self->classes.items[index];
}

/* The sides are read in step, so that few tags are uneven at a time. */
static void weigh_tags(struct separation *self, struct reader receives) {
    for (const struct operation *receive; (receive = READ_NEXT(&receives, struct operation));) {
        uint32_t sender = sender_of(self, receive);
        struct tag_class *open = class_of_open(self, receive);
        if (open)
            *MUST_ADD(&open->open_tags) = receive->tag;
        if (sender == NONE)
            continue;
        weigh_sends(self, sender, receive->start.ticks);
        weigh(self, sender, receive, false);
    }
    reader_close(&receives);
    for (uint32_t sender = 0; sender < self->source_count; sender++) {
        weigh_sends(self, sender, UINT64_MAX);
        reader_close(&self->sources[sender].sends);
    }
}

/* What was left over */

/* They are mostly the messages of the receives that are open, from the oldest on, or else a side's last ones. */
static bool guess_leftovers(struct tag_class *own, struct one_tag *rest) {
    struct tag_sums sums = {0};
    tag_sums_add(&sums, own->left, has_more_sends(own) ? 1 : -1);
    size_t count = own->last_tags.count;
    for (size_t i = own->open_tags.count; has_more_sends(own) && i-- > 0;)
        *MUST_ADD(&own->last_tags) = own->open_tags.items[i];
    if (own->last_tags.count > count && find_leftovers(sums, own->last_tags.items, own->last_tags.count, rest))
        return true;
    own->last_tags.count = count;
    return find_leftovers(sums, own->last_tags.items, count, rest);
}

/* Only a call that has long waited for nothing else shows that the partner is missing. */
static void doubt_awaited(struct separation *self, const struct tag_class *own, uint32_t rank, uint32_t peer,
                          enum awaited_kind kind) {
    struct share tracks = tracks_of_rank(self->replay, rank);
    for (uint32_t track = (uint32_t)tracks.first; track < tracks.end; track++) {
        const struct track_data *data = &self->replay->data[track];
        if ((data->awaited.count == 1 || self->replay->tracks[track].awaits_any) && ending_is_long(self->replay, track))
            continue;
        for (struct awaited *each = data->awaited.items; each < data->awaited.items + data->awaited.count; each++) {
            const struct operation *message = &each->operation;
            if (each->kind != kind || message->communicator != own->communicator ||
                (message->peer != peer && message->peer != NONE) ||
                (class_of_tag(message->tag) != own->tag && message->tag != NONE) || each->is_in_doubt)
                continue;
            each->is_lacking = false;
            each->is_in_doubt = each->is_judged = true;
            self->matching->ambiguous += kind == AWAITED_RECEIVE;
        }
    }
}

/* After it, the late balances are those of the messages that have partners. */
static void set_leftovers_aside(struct separation *self, struct tag_class *own) {
    int64_t sign = has_more_sends(own) ? 1 : -1;
    struct one_tag rest = {0};
    own->is_unknown = count_left(own) > INT64_MAX / 2 || !guess_leftovers(own, &rest);
    if (own->is_unknown) {
        *(sign > 0 ? &self->matching->folded_sends : &self->matching->folded_recvs) += count_left(own);
        self->matching->matched -= sign > 0 ? 0 : count_left(own);
        doubt_awaited(self, own, self->receiver, self->sources[own->sender].rank, AWAITED_RECEIVE);
        doubt_awaited(self, own, self->sources[own->sender].rank, self->receiver, AWAITED_SEND);
        return;
    }
    balance_of(self, own, rest.tag)->late -= sign * (int64_t)rest.count;
    for (size_t i = 0; i < own->last_tags.count; i++)
        if (own->last_tags.items[i] != NONE)
            balance_of(self, own, own->last_tags.items[i])->late -= sign;
}

static void give_up_late(struct separation *self, struct balance *balance) {
    for (int is_send = 0; is_send < 2; is_send++) {
        self->matching->ambiguous += balance->still_late[is_send];
        make_early(balance, is_send, balance->still_late[is_send]);
    }
    balance->late = 0;
}

static int compare_balances(const void *left, const void *right) {
    const struct balance *a = left;
    const struct balance *b = right;
    return COMPARE(pair_key(a->class_index, a->tag), pair_key(b->class_index, b->tag));
}

static void settle_classes(struct separation *self) {
    for (struct tag_class *own = self->classes.items; own < self->classes.items + self->classes.count; own++) {
        own->sides[0].rows_read = own->sides[1].rows_read = 0;
        if (has_rows(own))
            set_leftovers_aside(self, own);
    }
    for (size_t i = 0; i < self->free_balances.count; i++)
        self->balances.items[self->free_balances.items[i]].class_index = NONE;
    sort_items(self->balances.items, self->balances.count, sizeof *self->balances.items, compare_balances);
    for (size_t i = 0; i < self->balances.count - self->free_balances.count; i++) {
        struct balance *balance = &self->balances.items[i];
        struct tag_class *own = &self->classes.items[balance->class_index];
        if (own->is_unknown)
            give_up_late(self, balance);
        own->first_balance = own->end_balance == 0 ? i : own->first_balance;
        own->end_balance = i + 1;
    }
}

/* The new rows */

/* The row of a tag's folded sends or receives, once, in front of `next`. */
static void add_totals(struct separation *self, struct balance *balance, const struct operation *next, bool is_send,
                       struct stream *out) {
    uint64_t count = lacking(balance->early, is_send) + lacking(balance->late, is_send);
    if (count == 0 || balance->is_written[is_send])
        return;
    struct operation *row = STREAM_ADD(out, struct operation);
    *row = (struct operation){.start = {0, next->start.track, NONE},
                              .communicator = next->communicator,
                              .peer = next->peer,
                              .tag = balance->tag,
                              .flags = OPERATION_KNOWN | OPERATION_SKIPPED};
    set_many(row, (struct tag_sums){.count = count});
    balance->is_written[is_send] = true;
    self->matching->matched -= is_send ? 0 : count;
}

static void replace_totals(struct separation *self, struct tag_class *own, const struct operation *row, bool is_send,
                           struct stream *out) {
    bool was_past = is_past_totals(own, is_send);
    own->sides[is_send].rows_read++;
    if (was_past || !is_past_totals(own, is_send))
        return;
    for (size_t i = own->first_balance; i < own->end_balance; i++)
        add_totals(self, &self->balances.items[i], row, is_send, out);
}

/* The late ones come after the totals, as do those that began in them. That changes a partner only if both the true one
 * and the other lie before the end of the folded time. */
static void pass_outlasting(struct separation *self, const struct tag_class *own, const struct operation *row,
                            bool is_send, struct stream *out) {
    struct balance key = {.class_index = (uint32_t)(own - self->classes.items), row->tag};
    struct balance *balance = bsearch(&key, self->balances.items + own->first_balance,
                                      own->end_balance - own->first_balance, sizeof key, compare_balances);
    if (balance && balance->outlasting[is_send]-- == balance->still_late[is_send])
        add_totals(self, balance, row, is_send, out);
}

/* The receives that this takes out had sends, and so count as matched. A send that never returned stays, since the
 * explanation of a hang needs it. */
static void rewrite_row(struct separation *self, struct tag_class *own, const struct operation *row, bool is_send,
                        struct stream *out) {
    bool is_before = is_before_totals(own, is_send);
    if (row->flags & OPERATION_MANY) {
        replace_totals(self, own, row, is_send, out);
    } else if (own->is_unknown && !is_before && !(is_send && (row->flags & OPERATION_AWAITED))) {
        self->matching->ambiguous += !(row->flags & OPERATION_SKIPPED);
    } else {
        if (is_before && !is_early(self, own, row, is_send))
            pass_outlasting(self, own, row, is_send, out);
        *STREAM_ADD(out, struct operation) = *row;
        return;
    }
    self->matching->matched += is_send ? 0 : operation_count(row);
}

/* `sender` is NONE for the receives. */
static void rewrite(struct separation *self, struct slice *slice, uint32_t sender) {
    struct stream *out = stream_new(&self->replay->store, sizeof(struct operation));
    struct reader rows = {.slice = *slice};
    for (const struct operation *row; (row = READ_NEXT(&rows, struct operation));) {
        struct tag_class *own = folded_class(self, sender == NONE ? sender_of(self, row) : sender, row);
        const struct tag_class *open = class_of_open(self, row);
        if (own)
            rewrite_row(self, own, row, sender != NONE, out);
        else if (!open || !open->is_unknown)
            *STREAM_ADD(out, struct operation) = *row;
    }
    reader_close(&rows);
    stream_free(slice->stream);
    *slice = stream_finish(out);
}

void separate_shared_tags(struct replay *replay, uint32_t receiver, struct parts *parts, size_t sender_count,
                          struct matching *matching) {
    struct reader receives = {.slice = parts_find(parts, RECEIVES_KEY)};
    struct separation self = {replay, matching, receiver, must_allocate(sender_count, sizeof *self.sources),
                              .source_count = sender_count};
    for (uint32_t i = 0; i < sender_count; i++) {
        self.sources[i] =
            (struct source){(uint32_t)parts->list.items[i].key, .sends.slice = parts->list.items[i].slice};
        must_succeed(map_put(&self.source_of_rank, parts->list.items[i].key, i));
    }
    if (sum_up_classes(&self, receives)) {
        weigh_tags(&self, receives);
        settle_classes(&self);
        for (uint32_t i = 0; i < parts->list.count; i++)
            rewrite(&self, &parts->list.items[i].slice, i < sender_count ? i : NONE);
    }
    for (size_t i = 0; i < sender_count; i++) {
        map_free(&self.sources[i].classes);
        map_free(&self.sources[i].balances);
    }
    for (size_t i = 0; i < self.classes.count; i++) {
        free(self.classes.items[i].last_tags.items);
        free(self.classes.items[i].open_tags.items);
    }
    map_free(&self.source_of_rank);
    void *all[] = {self.sources, self.classes.items, self.balances.items, self.free_balances.items};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
}
