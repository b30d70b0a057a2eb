/* Finds the bounds in messages and collectives, and keeps the tightest of each period of a host's run. */
#include "analyzer/clocks/bounds.h"

#include <stdlib.h>

#include "formats/base/must.h"

/* A host keeps its lowest partners. Those include the hubs of its collectives, and lead towards the first host. */
enum { MOST_PARTNERS = 8 };

/* More hosts get fewer periods each. */
enum { FEWEST_PERIODS = 8, MOST_PERIODS = 128, ALL_PERIODS = 4096 };

/* A call has waited if it lasts so much longer than its partner, and longer than MPI's own work on a message does. */
enum { AWAITED_RATIO = 4, AWAITED_PER_S = 100000 };

struct partner {
    uint32_t host;
    struct bound
        *periods[2][BOUND_EVIDENCE_COUNT]; /* by whether the owner receives. One from a host to itself is empty */
};

struct host_survey {
    pthread_mutex_t lock;
    struct span span; /* by the corrected clock */
    uint32_t partner_count;
    struct partner partners[MOST_PARTNERS];
};

static uint32_t host_of(const struct survey *self, uint32_t track) {
    return self->clocks->host_of_rank[self->definitions->locations.items[track].rank];
}

static int64_t slack_ticks(const struct bound *bound) {
    return (int64_t)(bound->arrived_ticks - bound->sent_ticks);
}

/* The tighter comes first. No two that differ are equal, so the order in which they are seen does not matter. */
static int compare_bounds(const void *left, const void *right) {
    const struct bound *a = left;
    const struct bound *b = right;
    int order = COMPARE(slack_ticks(a), slack_ticks(b));
    order = order ? order : COMPARE(a->sent_ticks, b->sent_ticks);
    order = order ? order : COMPARE(pair_key(a->sender, a->receiver), pair_key(b->sender, b->receiver));
    order = order ? order : COMPARE(a->sending_ticks, b->sending_ticks);
    order = order ? order : COMPARE(a->receiving_ticks, b->receiving_ticks);
    order = order ? order : COMPARE(a->transfer_ticks, b->transfer_ticks);
    return order ? order : COMPARE(a->evidence, b->evidence);
}

static void forget(struct partner *partner) {
    for (int receives = 0; receives < 2; receives++)
        for (int evidence = 0; evidence < BOUND_EVIDENCE_COUNT; evidence++)
            free(partner->periods[receives][evidence]);
    *partner = (struct partner){0};
}

/* NULL if there are enough lower ones. */
static struct partner *find_partner(struct host_survey *own, uint32_t host) {
    struct partner *place = own->partners;
    for (struct partner *partner = own->partners; partner < own->partners + own->partner_count; partner++) {
        if (partner->host == host)
            return partner;
        place = partner->host > place->host ? partner : place;
    }
    if (own->partner_count < MOST_PARTNERS)
        place = &own->partners[own->partner_count++];
    else if (place->host < host)
        return NULL;
    forget(place);
    place->host = host;
    return place;
}

static void keep_for(struct survey *self, const struct bound *bound, bool receives) {
    struct host_survey *own = &self->hosts[receives ? bound->receiver : bound->sender];
    uint64_t ticks = span_clamp(own->span, receives ? bound->arrived_ticks : bound->sent_ticks) - own->span.from_ticks;
    uint64_t period = ticks / ((own->span.to_ticks - own->span.from_ticks) / self->period_count + 1);
    uint32_t other = receives ? bound->sender : bound->receiver;
    pthread_mutex_lock(&own->lock);
    struct partner *partner = find_partner(own, self->mode == SURVEY_PARTNERS ? other : 0);
    if (partner) {
        struct bound **periods = &partner->periods[receives][bound->evidence];
        *periods = *periods ? *periods : must_allocate(self->period_count, sizeof **periods);
        struct bound *kept = &(*periods)[period];
        if (kept->sender == kept->receiver || compare_bounds(bound, kept) < 0)
            *kept = *bound;
    }
    pthread_mutex_unlock(&own->lock);
}

static void keep(struct survey *self, const struct bound *bound) {
    keep_for(self, bound, false);
    keep_for(self, bound, true);
}

static bool has_start(const struct operation *operation) {
    return operation_is_real(operation) && !(operation->flags & OPERATION_SKIPPED) && operation->start.ticks > 0;
}

/* A call that never returned ends with its records, which says nothing of what it waited for. */
static bool has_end(const struct operation *operation) {
    return (operation->flags & (OPERATION_HAS_CALL | OPERATION_AWAITED | OPERATION_SKIPPED)) == OPERATION_HAS_CALL;
}

static uint64_t call_ticks(const struct operation *operation) {
    return has_end(operation) ? operation->call.end_ticks - operation->call.begin_ticks : 0;
}

/* False unless they are on two hosts. */
static bool find_bound(const struct survey *self, const struct operation *from, const struct operation *to,
                       struct bound *bound) {
    if (!has_start(from) || !has_end(to))
        return false;
    *bound = (struct bound){from->start.ticks,
                            to->call.end_ticks,
                            call_ticks(from),
                            call_ticks(to),
                            earlier(call_ticks(from), call_ticks(to)),
                            host_of(self, from->start.track),
                            host_of(self, to->call.track),
                            EVIDENCE_ORDER};
    return bound->sender != bound->receiver && bound->sender != NONE && bound->receiver != NONE;
}

static void keep_message(struct survey *self, const struct operation *from, const struct operation *to) {
    struct bound bound;
    if (!find_bound(self, from, to, &bound))
        return;
    if (has_end(from) && bound.receiving_ticks / AWAITED_RATIO >= later(bound.sending_ticks, 1) &&
        bound.receiving_ticks >= self->definitions->ticks_per_second / AWAITED_PER_S)
        bound.evidence = EVIDENCE_AWAITED;
    keep(self, &bound);
}

/* Gives by how much the clocks of two hosts deny the order, or 0. */
static uint64_t violation_ticks(const struct survey *self, const struct operation *from, const struct operation *to) {
    struct bound bound;
    return arrives_before_sent(self->definitions, from, to) && find_bound(self, from, to, &bound)
               ? bound.sent_ticks - bound.arrived_ticks
               : 0;
}

static void count_violation(struct survey *self, uint64_t *count, uint64_t ticks) {
    if (ticks == 0)
        return;
    __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
    uint64_t *largest = &self->violations.largest_ticks;
    uint64_t seen = __atomic_load_n(largest, __ATOMIC_RELAXED);
    while (seen < ticks &&
           !__atomic_compare_exchange_n(largest, &seen, ticks, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}

static void see_message(void *shared, const struct operation *send, const struct operation *receive) {
    struct survey *self = shared;
    if (self->next.see_message)
        self->next.see_message(self->next.self, send, receive);
    count_violation(self, &self->violations.messages, violation_ticks(self, send, receive));
    if (self->mode != SURVEY_COUNTS)
        keep_message(self, send, receive);
}

/* Whether no MPI can end it before the members that its shape names have come, given that they move data. Where each
 * pair has a size of its own, that may be 0 for any pair. */
static bool is_causal(const struct survey *self, const struct operation *part) {
    return part->code < COLLECTIVE_COUNT && part->code != COLLECTIVE_ALLGATHERV && part->code != COLLECTIVE_ALLTOALLV &&
           part->code != COLLECTIVE_ALLTOALLW && part->code != COLLECTIVE_REDUCE_SCATTER &&
           self->definitions->communicators.items[part->communicator].second_group == NONE;
}

static bool takes_part(const struct operation *part) {
    return has_start(part) && (part->code == COLLECTIVE_BARRIER || !(part->flags & OPERATION_EMPTY));
}

/* Each member waits for the root, or the root for each member. A scan's first member is such a root. */
static void see_rooted(struct survey *self, const struct operation *parts, size_t count, enum collective_shape shape) {
    const struct operation *root = shape == SHAPE_PREFIX ? parts : NULL;
    for (const struct operation *part = parts; !root && part < parts + count; part++)
        if (has_start(part) && part->peer == self->definitions->locations.items[part->start.track].rank)
            root = part;
    uint64_t largest_ticks = 0;
    for (const struct operation *part = parts; root && has_start(root) && part < parts + count; part++) {
        if (!takes_part(part))
            continue;
        const struct operation *from = shape == SHAPE_ALL_TO_ROOT ? part : root;
        const struct operation *to = shape == SHAPE_ALL_TO_ROOT ? root : part;
        largest_ticks = later(largest_ticks, violation_ticks(self, from, to));
        if (self->mode != SURVEY_COUNTS)
            keep_message(self, from, to);
    }
    count_violation(self, &self->violations.collectives, largest_ticks);
}

static void keep_meeting(struct survey *self, const struct operation *from, const struct operation *to,
                         uint64_t transfer_ticks) {
    struct bound bound;
    if (!find_bound(self, from, to, &bound))
        return;
    if (has_end(from) && (from->flags & to->flags & OPERATION_BLOCKING)) {
        bound.evidence = EVIDENCE_MEETING;
        bound.transfer_ticks = transfer_ticks;
    }
    keep(self, &bound);
}

/* Each member waits for each other. To keep the work linear, each is held only against the lowest host, as a hub, and
 * against the member that came last, once the clocks are good enough to tell which that is. */
static void keep_meetings(struct survey *self, const struct operation *parts, size_t count,
                          const struct operation *last) {
    const struct operation *hub = last;
    uint64_t transfer_ticks = UINT64_MAX;
    for (const struct operation *part = parts; part < parts + count; part++) {
        if (!takes_part(part) || !has_end(part))
            continue;
        transfer_ticks = earlier(transfer_ticks, call_ticks(part));
        int order = COMPARE(host_of(self, part->start.track), host_of(self, hub->start.track));
        hub = order < 0 || (order == 0 && part->start.ticks > hub->start.ticks) ? part : hub;
    }
    for (const struct operation *part = parts; part < parts + count; part++) {
        if (!takes_part(part))
            continue;
        keep_meeting(self, hub, part, transfer_ticks);
        keep_meeting(self, part, hub, transfer_ticks);
        if (self->mode == SURVEY_HOSTS && last != hub)
            keep_meeting(self, last, part, transfer_ticks);
    }
}

static void see_meeting(struct survey *self, const struct operation *parts, size_t count) {
    const struct operation *last = NULL;
    for (const struct operation *part = parts; part < parts + count; part++)
        if (takes_part(part) && (!last || part->start.ticks > last->start.ticks))
            last = part;
    if (!last)
        return;
    uint64_t largest_ticks = 0;
    for (const struct operation *part = parts; part < parts + count; part++) {
        if (!takes_part(part) || !has_end(part) || !arrives_before_sent(self->definitions, last, part))
            continue;
        /* One clock shows that the members did not meet, so these are not the same collective. */
        if (host_of(self, part->call.track) == host_of(self, last->start.track))
            return;
        largest_ticks = later(largest_ticks, violation_ticks(self, last, part));
    }
    count_violation(self, &self->violations.collectives, largest_ticks);
    if (self->mode != SURVEY_COUNTS)
        keep_meetings(self, parts, count, last);
}

static void see_collective(void *shared, const struct operation *parts, size_t count) {
    struct survey *self = shared;
    if (self->next.see_collective)
        self->next.see_collective(self->next.self, parts, count);
    const struct operation *first = NULL;
    for (const struct operation *part = parts; part < parts + count; part++) {
        if (!has_start(part))
            continue;
        first = first ? first : part;
        if (part->code != first->code)
            return;
    }
    if (!first || !is_causal(self, first))
        return;
    enum collective_shape shape = collectives[first->code].shape;
    if (shape == SHAPE_BARRIER || shape == SHAPE_ALL_TO_ALL)
        see_meeting(self, parts, count);
    else
        see_rooted(self, parts, count, shape);
}

static void see_cancelled(void *shared, const struct operation *send) {
    const struct survey *self = shared;
    self->next.see_cancelled(self->next.self, send);
}

static void see_unmatched(void *shared, const struct operation *operation, bool is_send) {
    const struct survey *self = shared;
    self->next.see_unmatched(self->next.self, operation, is_send);
}

struct observer survey_begin(struct survey *self, const struct definitions *definitions,
                             const struct host_clocks *clocks, enum survey_mode mode, struct observer next) {
    size_t count = clocks->hosts.count;
    *self = (struct survey){definitions, clocks, mode, next,
                            .period_count = earlier(later(ALL_PERIODS / count, FEWEST_PERIODS), MOST_PERIODS)};
    self->hosts = mode == SURVEY_COUNTS ? NULL : must_allocate(count, sizeof *self->hosts);
    for (size_t host = 0; self->hosts && host < count; host++) {
        const struct host_clock *own = &clocks->hosts.items[host];
        self->hosts[host] = (struct host_survey){
            PTHREAD_MUTEX_INITIALIZER, .span = {corrected_ticks(&clocks->corrections[host], own->span.from_ticks),
                                                corrected_ticks(&clocks->corrections[host], own->span.to_ticks)}};
    }
    return (struct observer){self,
                             see_message,
                             see_collective,
                             next.see_cancelled ? see_cancelled : NULL,
                             next.see_unmatched ? see_unmatched : NULL,
                             .takes_any_order = !next.self || next.takes_any_order};
}

static void add_periods(struct bounds *bounds, const struct bound *periods, size_t count) {
    for (size_t period = 0; periods && period < count; period++)
        if (periods[period].sender != periods[period].receiver)
            *MUST_ADD(&bounds->list) = periods[period];
}

static void add_kept(const struct survey *self, struct bounds *bounds) {
    for (const struct host_survey *own = self->hosts; own < self->hosts + self->clocks->hosts.count; own++)
        for (const struct partner *partner = own->partners; partner < own->partners + own->partner_count; partner++)
            for (int receives = 0; receives < 2; receives++)
                for (int evidence = 0; evidence < BOUND_EVIDENCE_COUNT; evidence++)
                    add_periods(bounds, partner->periods[receives][evidence], self->period_count);
}

/* The leader keeps the tightest of what all have kept. */
static void gather_kept(struct survey *self, struct store *store) {
    struct bounds own = {0};
    struct partitions kept;
    partitions_init(&kept, team_size());
    if (!team_leads())
        add_kept(self, &own);
    struct stream *stream = stream_new(store, sizeof(struct bound));
    for (size_t i = 0; i < own.list.count; i++)
        *STREAM_ADD(stream, struct bound) = own.list.items[i];
    free(own.list.items);
    partitions_add(&kept, team_place(), 0, stream_finish(stream));
    partitions_gather(&kept, store);
    for (size_t place = 0; team_leads() && place < kept.count; place++) {
        struct parts parts = partitions_take(&kept, place);
        struct reader reader = {.slice = parts_find(&parts, 0)};
        for (const struct bound *bound; (bound = READ_NEXT(&reader, struct bound));)
            keep(self, bound);
        reader_close(&reader);
        parts_free(&parts);
    }
    partitions_free(&kept);
}

static void share_violations(struct survey *self) {
    VECTOR(struct violations) all = {0};
    *MUST_ADD(&all) = self->violations;
    TEAM_JOIN_VECTORS(&all);
    self->violations = (struct violations){0};
    for (const struct violations *own = all.items; own < all.items + all.count; own++) {
        self->violations.messages += own->messages;
        self->violations.collectives += own->collectives;
        self->violations.largest_ticks = later(self->violations.largest_ticks, own->largest_ticks);
    }
    free(all.items);
}

/* Undoes the corrections in the bounds from that one on. */
static void restore_times(const struct host_clocks *clocks, struct bounds *bounds, size_t first) {
    struct clock_map *inverses = must_allocate(clocks->hosts.count, sizeof *inverses);
    for (size_t host = 0; host < clocks->hosts.count; host++) {
        const struct clock_map *map = &clocks->corrections[host];
        for (const struct clock_offset *at = map->offsets.items; at && at < map->offsets.items + map->offsets.count;
             at++)
            *MUST_ADD(&inverses[host].offsets) =
                (struct clock_offset){at->time_ticks + (uint64_t)at->offset_ticks, -at->offset_ticks};
    }
    for (size_t i = first; i < bounds->list.count; i++) {
        struct bound *bound = &bounds->list.items[i];
        bound->sent_ticks = clock_map_apply(&inverses[bound->sender], bound->sent_ticks);
        bound->arrived_ticks = clock_map_apply(&inverses[bound->receiver], bound->arrived_ticks);
    }
    corrections_free(inverses, clocks->hosts.count);
}

static bool have_same_moments(const struct bound *a, const struct bound *b) {
    return a->sent_ticks == b->sent_ticks && a->arrived_ticks == b->arrived_ticks && a->sender == b->sender &&
           a->receiver == b->receiver;
}

void survey_finish(struct survey *self, struct store *store, struct bounds *bounds) {
    share_violations(self);
    if (self->mode == SURVEY_COUNTS)
        return;
    gather_kept(self, store);
    if (!team_leads())
        return;
    size_t first = bounds->list.count;
    add_kept(self, bounds);
    restore_times(self->clocks, bounds, first);
    sort_items(bounds->list.items, bounds->list.count, sizeof(struct bound), compare_bounds);
    size_t count = 0;
    for (size_t i = 0; i < bounds->list.count; i++)
        if (count == 0 || !have_same_moments(&bounds->list.items[count - 1], &bounds->list.items[i]))
            bounds->list.items[count++] = bounds->list.items[i];
    bounds->list.count = count;
}

void survey_free(struct survey *self) {
    for (size_t host = 0; self->hosts && host < self->clocks->hosts.count; host++)
        for (uint32_t i = 0; i < self->hosts[host].partner_count; i++)
            forget(&self->hosts[host].partners[i]);
    free(self->hosts);
    *self = (struct survey){0};
}
