/* Hosts are fitted one by one to those before them, the best connected first. That ignores the bounds with later hosts,
 * which matter where traffic goes round in a ring. So they are then fitted again to all partners, until they come to
 * rest. */
#include "analyzer/clocks/align.h"

#include <math.h>
#include <stdlib.h>

#include "analyzer/clocks/fit.h"
#include "formats/base/heap.h"
#include "formats/base/must.h"

/* Partners may push each other to and fro for ever. */
enum { FEWEST_SWEEPS = 2, MOST_SWEEPS = 32, MOST_SWEPT_BOUNDS = 1 << 18 };

/* Only damaged times ask for more, and sums of these do not overflow. */
static const double largest_offset_ticks = 0x1p61;

struct host {
    VECTOR(uint32_t) bounds;
    struct curve curve;
    uint32_t counts[2]; /* of its bounds with hosts that are placed, by whether it receives */
    bool is_placed, is_anchor;
    bool is_at_rest; /* no partner has moved since it was fitted to all of them */
};

struct aligner {
    const struct host_clocks *clocks;
    const struct bound *bounds;
    struct host *hosts;
    double resolution_ticks;
    enum trust trust;
    VECTOR(uint32_t) order;
    VECTOR(struct limit) limits;
};

static struct host *list_hosts(size_t count, const struct bounds *bounds) {
    struct host *hosts = must_allocate(count, sizeof *hosts);
    for (uint32_t i = 0; i < bounds->list.count; i++) {
        *MUST_ADD(&hosts[bounds->list.items[i].sender].bounds) = i;
        *MUST_ADD(&hosts[bounds->list.items[i].receiver].bounds) = i;
    }
    return hosts;
}

static void free_hosts(struct host *hosts, size_t count) {
    for (size_t host = 0; host < count; host++) {
        free(hosts[host].bounds.items);
        free(hosts[host].curve.knots.items);
    }
    free(hosts);
}

static uint32_t partner_in(const struct bound *bound, uint32_t host) {
    return bound->sender == host ? bound->receiver : bound->sender;
}

static double time_on(const struct aligner *self, uint32_t host, uint64_t ticks) {
    return (double)(int64_t)(ticks - self->clocks->hosts.items[host].span.from_ticks);
}

static struct limit limit_of(const struct aligner *self, const struct bound *bound, uint32_t host) {
    bool sends = bound->sender == host;
    uint64_t own_ticks = sends ? bound->sent_ticks : bound->arrived_ticks;
    uint64_t other_ticks = sends ? bound->arrived_ticks : bound->sent_ticks;
    uint32_t partner = partner_in(bound, host);
    double inwards = sends ? -1 : 1;
    double offset = (double)(int64_t)(other_ticks - own_ticks) +
                    curve_at(&self->hosts[partner].curve, time_on(self, partner, other_ticks));
    uint64_t slack_ticks = bound->evidence == EVIDENCE_ORDER ? 0 : bound->sending_ticks;
    return (struct limit){time_on(self, host, own_ticks),
                          offset - inwards * self->resolution_ticks,
                          offset + inwards * (double)slack_ticks,
                          offset + inwards * (double)later(bound->receiving_ticks, slack_ticks),
                          (double)bound->transfer_ticks + self->resolution_ticks,
                          partner,
                          (uint8_t)bound->evidence,
                          sends};
}

static void fit_host(struct aligner *self, uint32_t host) {
    struct host *own = &self->hosts[host];
    self->limits.count = 0;
    for (size_t i = 0; i < own->bounds.count; i++) {
        const struct bound *bound = &self->bounds[own->bounds.items[i]];
        if (self->hosts[partner_in(bound, host)].is_placed)
            *MUST_ADD(&self->limits) = limit_of(self, bound, host);
    }
    fit_curve(&own->curve, self->limits.items, self->limits.count, self->trust);
}

/* Bounds from both sides are worth far more than many from one. */
static uint64_t connection_of(const struct host *host) {
    return earlier(host->counts[0], host->counts[1]) << 32 | later(host->counts[0], host->counts[1]);
}

static void place_group(struct aligner *self, uint32_t anchor) {
    struct heap queue = {0};
    self->hosts[anchor].is_anchor = true;
    heap_push(&queue, (struct heap_item){0, .whole = anchor});
    while (queue.count > 0) {
        uint32_t host = (uint32_t)heap_pop(&queue).whole;
        struct host *own = &self->hosts[host];
        if (own->is_placed)
            continue;
        fit_host(self, host);
        own->is_placed = true;
        *MUST_ADD(&self->order) = host;
        for (size_t i = 0; i < own->bounds.count; i++) {
            const struct bound *bound = &self->bounds[own->bounds.items[i]];
            struct host *partner = &self->hosts[partner_in(bound, host)];
            partner->counts[bound->sender == host]++;
            if (!partner->is_placed)
                heap_push(&queue, (struct heap_item){~connection_of(partner), .whole = partner_in(bound, host)});
        }
    }
    free(queue.items);
}

/* Fits it again. Gives whether it has moved by enough to matter to its partners. */
static bool move_host(struct aligner *self, uint32_t host) {
    struct host *own = &self->hosts[host];
    struct curve before = own->curve;
    own->curve = (struct curve){0};
    fit_host(self, host);
    bool has_moved = false;
    for (const struct limit *limit = self->limits.items; limit < self->limits.items + self->limits.count; limit++)
        has_moved |=
            fabs(curve_at(&own->curve, limit->time) - curve_at(&before, limit->time)) > limit->transfer / 2 + 0.5;
    free(before.knots.items);
    return has_moved;
}

static void sweep_hosts(struct aligner *self) {
    size_t work = 0;
    for (int sweep = 0; sweep < MOST_SWEEPS && (sweep < FEWEST_SWEEPS || work < MOST_SWEPT_BOUNDS); sweep++) {
        for (size_t i = 0; i < self->order.count; i++) {
            uint32_t host = self->order.items[sweep % 2 ? i : self->order.count - 1 - i];
            struct host *own = &self->hosts[host];
            if (own->is_anchor || own->is_at_rest)
                continue;
            own->is_at_rest = true;
            work += own->bounds.count;
            bool has_moved = move_host(self, host);
            for (size_t k = 0; has_moved && k < own->bounds.count; k++)
                self->hosts[partner_in(&self->bounds[own->bounds.items[k]], host)].is_at_rest = false;
        }
    }
}

/* Corrected times must rise from each offset to the next. */
static void add_offset(struct clock_map *map, uint64_t ticks, double offset) {
    struct clock_offset next = {ticks, llrint(fmin(fmax(offset, -largest_offset_ticks), largest_offset_ticks))};
    if (map->offsets.count > 0) {
        struct clock_offset last = map->offsets.items[map->offsets.count - 1];
        if (ticks <= last.time_ticks)
            return;
        if (next.offset_ticks < last.offset_ticks &&
            (uint64_t)(last.offset_ticks - next.offset_ticks) >= ticks - last.time_ticks)
            next.offset_ticks = last.offset_ticks - (int64_t)(ticks - last.time_ticks - 1);
    }
    *MUST_ADD(&map->offsets) = next;
}

/* A clock map goes on at its last slope, so it starts and ends level. */
static struct clock_map map_of(const struct curve *curve, struct span span, double lift_ticks) {
    struct clock_map map = {0};
    if ((curve->knots.count == 0 && lift_ticks == 0) || span.to_ticks == UINT64_MAX)
        return map;
    double length = (double)(span.to_ticks - span.from_ticks);
    if (span.from_ticks > 0)
        add_offset(&map, span.from_ticks - 1, curve_at(curve, 0) + lift_ticks);
    add_offset(&map, span.from_ticks, curve_at(curve, 0) + lift_ticks);
    for (size_t i = 0; i < curve->knots.count; i++)
        if (curve->knots.items[i].time > 0 && curve->knots.items[i].time < length)
            add_offset(&map, span.from_ticks + (uint64_t)curve->knots.items[i].time,
                       curve->knots.items[i].offset + lift_ticks);
    add_offset(&map, span.to_ticks, curve_at(curve, length) + lift_ticks);
    add_offset(&map, span.to_ticks + 1, (double)map.offsets.items[map.offsets.count - 1].offset_ticks);
    return map;
}

static double resolution_of(const struct definitions *definitions) {
    return floor(1e-12 * (double)definitions->resolution_ps * (double)definitions->ticks_per_second);
}

static struct clock_map *find_maps(const struct host_clocks *clocks, const struct bounds *bounds,
                                   const struct definitions *definitions, enum trust trust) {
    size_t count = clocks->hosts.count;
    struct aligner self = {clocks, bounds->list.items, list_hosts(count, bounds), resolution_of(definitions),
                           .trust = trust};
    for (uint32_t host = 0; host < count; host++)
        if (!self.hosts[host].is_placed)
            place_group(&self, host);
    sweep_hosts(&self);
    /* Where a trace counts from 0, all hosts move up so that none starts before that. */
    double lift_ticks = 0;
    for (size_t host = 0; host < count; host++) {
        double first_ticks = (double)clocks->hosts.items[host].span.from_ticks + curve_at(&self.hosts[host].curve, 0);
        lift_ticks = first_ticks < 1 && self.hosts[host].curve.knots.count > 0 ? fmax(lift_ticks, ceil(1 - first_ticks))
                                                                               : lift_ticks;
    }
    struct clock_map *maps = must_allocate(count, sizeof *maps);
    for (size_t host = 0; host < count; host++)
        maps[host] = map_of(&self.hosts[host].curve, clocks->hosts.items[host].span, lift_ticks);
    free_hosts(self.hosts, count);
    free(self.order.items);
    free(self.limits.items);
    return maps;
}

size_t count_broken(const struct clock_map *maps, const struct bounds *bounds, const struct definitions *definitions) {
    size_t count = 0;
    for (size_t i = 0; i < bounds->list.count; i++) {
        const struct bound *bound = &bounds->list.items[i];
        uint64_t sent_ticks = clock_map_apply(&maps[bound->sender], bound->sent_ticks);
        uint64_t arrived_ticks = clock_map_apply(&maps[bound->receiver], bound->arrived_ticks);
        count += sent_ticks > arrived_ticks && (double)(sent_ticks - arrived_ticks) > resolution_of(definitions);
    }
    return count;
}

/* A clock that suits the hosts before it may still be what breaks a ring, so trust is given up where that helps. */
struct clock_map *align_clocks(const struct host_clocks *clocks, const struct bounds *bounds,
                               const struct definitions *definitions) {
    struct clock_map *trusting =
        find_maps(clocks, bounds, definitions, definitions->wall_clock_only ? TRUST_WALL_CLOCK : TRUST_MEASUREMENT);
    size_t broken = count_broken(trusting, bounds, definitions);
    if (broken == 0)
        return trusting;
    struct clock_map *doubting = find_maps(clocks, bounds, definitions, TRUST_NOTHING);
    bool helps = count_broken(doubting, bounds, definitions) < broken;
    corrections_free(helps ? trusting : doubting, clocks->hosts.count);
    return helps ? doubting : trusting;
}

/* How far each clock could move one way before some chain of bounds with the reference breaks; or UINT64_MAX. */
static uint64_t *find_room(const struct host_clocks *clocks, const struct host *hosts, const struct bounds *bounds,
                           bool is_downstream) {
    uint64_t *room_ticks = must_allocate(clocks->hosts.count, sizeof *room_ticks);
    for (size_t host = 0; host < clocks->hosts.count; host++)
        room_ticks[host] = host == clocks->reference ? 0 : UINT64_MAX;
    struct heap queue = {0};
    heap_push(&queue, (struct heap_item){0, .whole = clocks->reference});
    while (queue.count > 0) {
        struct heap_item item = heap_pop(&queue);
        uint32_t host = (uint32_t)item.whole;
        for (size_t i = 0; item.key == room_ticks[host] && i < hosts[host].bounds.count; i++) {
            const struct bound *bound = &bounds->list.items[hosts[host].bounds.items[i]];
            uint64_t sent_ticks = corrected_ticks(&clocks->corrections[bound->sender], bound->sent_ticks);
            uint64_t arrived_ticks = corrected_ticks(&clocks->corrections[bound->receiver], bound->arrived_ticks);
            /* A bound that is still broken proves nothing nearer than it is broken by. */
            uint64_t sum = item.key + (later(sent_ticks, arrived_ticks) - earlier(sent_ticks, arrived_ticks));
            if ((bound->sender == host) == is_downstream && sum >= item.key &&
                sum < room_ticks[partner_in(bound, host)]) {
                room_ticks[partner_in(bound, host)] = sum;
                heap_push(&queue, (struct heap_item){sum, .whole = partner_in(bound, host)});
            }
        }
    }
    free(queue.items);
    return room_ticks;
}

/* Gives the first host of the largest group that bounds connect. Each host gets the first of its own group. */
static uint32_t find_groups(const struct host *hosts, size_t count, const struct bounds *bounds, uint32_t *groups) {
    uint32_t *queue = must_allocate(count, sizeof *queue);
    uint32_t largest = 0;
    size_t most = 0;
    for (size_t host = 0; host < count; host++)
        groups[host] = NONE;
    for (uint32_t first = 0; first < count; first++) {
        size_t size = 0;
        if (groups[first] == NONE)
            groups[queue[size++] = first] = first;
        for (size_t next = 0; next < size; next++) {
            for (size_t i = 0; i < hosts[queue[next]].bounds.count; i++) {
                uint32_t partner = partner_in(&bounds->list.items[hosts[queue[next]].bounds.items[i]], queue[next]);
                if (groups[partner] == NONE)
                    groups[queue[size++] = partner] = first;
            }
        }
        largest = size > most ? first : largest;
        most = later(most, size);
    }
    free(queue);
    return largest;
}

void assess_clocks(struct host_clocks *clocks, const struct bounds *bounds) {
    size_t count = clocks->hosts.count;
    struct host *hosts = list_hosts(count, bounds);
    uint32_t *groups = must_allocate(count, sizeof *groups);
    clocks->reference = find_groups(hosts, count, bounds, groups);
    uint64_t *back_ticks = find_room(clocks, hosts, bounds, true);
    uint64_t *forth_ticks = find_room(clocks, hosts, bounds, false);
    for (size_t host = 0; host < count; host++) {
        struct host_clock *own = &clocks->hosts.items[host];
        own->uncertainty_ticks = later(back_ticks[host], forth_ticks[host]);
        own->bounding = groups[host] != clocks->reference      ? BOUNDED_NOT_AT_ALL
                        : own->uncertainty_ticks == UINT64_MAX ? BOUNDED_ON_ONE_SIDE
                                                               : BOUNDED_ON_BOTH_SIDES;
    }
    free(back_ticks);
    free(forth_ticks);
    free(groups);
    free_hosts(hosts, count);
}
