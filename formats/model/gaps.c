/* A scout reads the whole location, and plans the records that stand for each gap. */
#include "formats/model/gaps.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/base/ticks.h"

/* Request ids are used again, so those after each gap are moved out of the way. */
enum { REQUEST_SHIFT = 48 };

struct gap {
    uint64_t from_ticks, to_ticks;
    VECTOR(uint32_t) closed;   /* the outermost first */
    VECTOR(uint32_t) reopened; /* the innermost first */
    VECTOR(uint32_t) spanning; /* open since an earlier gap, around those that are closed; the innermost first */
    VECTOR(struct record) totals;
};

struct bridge {
    struct cursor cursor;
    struct gappy_source source;
    struct cursor *inner;
    VECTOR(struct gap) gaps;
    size_t crossed;
    VECTOR(struct record) queue;
    size_t next;
};

struct scout {
    struct bridge *bridge;
    VECTOR(uint32_t) open;
    struct map seen_counters;
    struct map closing_gaps; /* by region: the gap that closed it, if it has neither begun nor ended since */
    bool has_records, is_at_gap;
};

static void reopen(struct scout *self, struct gap *last, uint32_t region) {
    uint32_t first = map_take(&self->closing_gaps, region);
    for (struct gap *gap = first == NONE ? last : &self->bridge->gaps.items[first]; gap <= last; gap++) {
        if (gap->reopened.count == MAX_DEPTH)
            continue;
        *MUST_ADD(&gap->reopened) = region;
        if (gap < last)
            *MUST_ADD(&gap[1].spanning) = region;
    }
}

static void scout_leave(struct scout *self, struct gap *last, uint32_t region) {
    size_t depth = self->open.count;
    while (depth > 0 && self->open.items[depth - 1] != region)
        depth--;
    if (depth > 0)
        memmove(&self->open.items[depth - 1], &self->open.items[depth], (self->open.count-- - depth) * sizeof region);
    else if (last)
        reopen(self, last, region);
}

static void scout_gap(struct scout *self, uint64_t time_ticks) {
    struct gap *gap = MUST_ADD(&self->bridge->gaps);
    *gap = (struct gap){time_ticks, time_ticks, .closed = {self->open.items, self->open.count, self->open.capacity}};
    for (size_t i = 0; i < gap->closed.count; i++)
        must_succeed(map_put(&self->closing_gaps, gap->closed.items[i], (uint32_t)self->bridge->gaps.count - 1));
    memset(&self->open, 0, sizeof self->open);
    map_free(&self->seen_counters);
    self->is_at_gap = true;
}

static void scout_record(struct scout *self, const struct record *record) {
    struct bridge *bridge = self->bridge;
    struct gap *last = bridge->gaps.count > 0 ? &bridge->gaps.items[bridge->gaps.count - 1] : NULL;
    if (record->kind == RECORD_GAP && record->code == GAP_UNBRIDGED) {
        scout_gap(self, record->time_ticks);
        return;
    }
    /* Nothing says when a thread began whose first records are lost. */
    for (size_t i = 0; !self->has_records && i < bridge->gaps.count; i++)
        bridge->gaps.items[i].from_ticks = bridge->gaps.items[i].to_ticks = record->time_ticks;
    if (last && self->is_at_gap)
        last->to_ticks = record->time_ticks;
    self->has_records = true;
    self->is_at_gap = false;
    if (record->kind == RECORD_ENTER && self->open.count <= MAX_DEPTH) {
        *MUST_ADD(&self->open) = record->region;
        map_take(&self->closing_gaps, record->region);
    } else if (record->kind == RECORD_LEAVE) {
        scout_leave(self, last, record->region);
    } else if (record->kind == RECORD_COUNTER && last && bridge->source.counters &&
               bridge->source.counters[record->counter].mode == COUNTER_TOTAL &&
               map_get(&self->seen_counters, record->counter) == NONE) {
        must_succeed(map_put(&self->seen_counters, record->counter, 0));
        *MUST_ADD(&last->totals) =
            (struct record){.kind = RECORD_COUNTER, .counter = record->counter, .value = record->value};
    }
}

static void forget_gaps(struct bridge *self) {
    for (size_t i = 0; i < self->gaps.count; i++) {
        free(self->gaps.items[i].closed.items);
        free(self->gaps.items[i].reopened.items);
        free(self->gaps.items[i].spanning.items);
        free(self->gaps.items[i].totals.items);
    }
    self->gaps.count = 0;
}

static void find_gaps(struct bridge *self) {
    struct scout scout = {.bridge = self};
    struct record records[CURSOR_BATCH];
    forget_gaps(self);
    struct cursor *cursor = self->source.open(&self->source);
    for (size_t count; (count = cursor->read(cursor, records)) > 0;)
        for (size_t i = 0; i < count; i++)
            scout_record(&scout, &records[i]);
    cursor->close(cursor);
    free(scout.open.items);
    map_free(&scout.seen_counters);
    map_free(&scout.closing_gaps);
}

static void enqueue(struct bridge *self, enum record_kind kind, uint64_t time_ticks, uint32_t region) {
    *MUST_ADD(&self->queue) = (struct record){.time_ticks = time_ticks, .kind = (uint8_t)kind, .region = region};
}

static void cross(struct bridge *self, uint64_t time_ticks) {
    if (self->crossed >= self->gaps.count)
        find_gaps(self);
    /* A fault that passes, as of a file server, is not there for the scout. */
    struct gap gap = {.from_ticks = time_ticks, .to_ticks = time_ticks};
    if (self->crossed < self->gaps.count && self->gaps.items[self->crossed].from_ticks >= time_ticks)
        gap = self->gaps.items[self->crossed];
    self->crossed++;
    self->queue.count = self->next = 0;
    for (size_t i = gap.closed.count; i-- > 0;)
        enqueue(self, RECORD_LEAVE, gap.from_ticks, gap.closed.items[i]);
    for (size_t i = 0; i < gap.spanning.count; i++)
        enqueue(self, RECORD_LEAVE, gap.from_ticks, gap.spanning.items[i]);
    enqueue(self, RECORD_ENTER, gap.from_ticks, self->source.lost_region);
    enqueue(self, RECORD_GAP, gap.from_ticks, 0);
    for (size_t i = 0; i < gap.totals.count; i++) {
        gap.totals.items[i].time_ticks = gap.to_ticks;
        *MUST_ADD(&self->queue) = gap.totals.items[i];
    }
    enqueue(self, RECORD_LEAVE, gap.to_ticks, self->source.lost_region);
    for (size_t i = gap.reopened.count; i-- > 0;)
        enqueue(self, RECORD_ENTER, gap.to_ticks, gap.reopened.items[i]);
}

static void disown(const struct bridge *self, struct record *record, uint64_t least_ticks) {
    unsigned fields = record_kinds[record->kind].fields;
    if (fields & FIELD_COMMUNICATOR)
        record->communicator = NONE;
    else if (record->kind == RECORD_FENCE_DONE || record->kind == RECORD_GROUP_SYNC ||
             (is_envelope_kind(record->kind) && (fields & FIELD_WINDOW)))
        record->resource = NONE;
    else if (record->kind == RECORD_IO)
        record->code &= (uint8_t)~IO_COLLECTIVE;
    if (fields & FIELD_REQUEST)
        record->request += (uint64_t)self->crossed << REQUEST_SHIFT;
    record->time_ticks = later(record->time_ticks, least_ticks);
    if (record->kind == RECORD_FLUSH)
        record->end_ticks = later(record->end_ticks, least_ticks);
}

static size_t take_queued(struct bridge *self, struct record *records) {
    size_t count = earlier(self->queue.count - self->next, CURSOR_BATCH);
    memcpy(records, self->queue.items + self->next, count * sizeof *records);
    self->next += count;
    return count;
}

static size_t read_records(struct cursor *cursor, struct record *records) {
    struct bridge *self = (struct bridge *)cursor;
    if (self->next < self->queue.count)
        return take_queued(self, records);
    size_t count = self->inner->read(self->inner, records);
    cursor->is_waiting = self->inner->is_waiting;
    if (self->inner->damage.message[0])
        cursor->damage = self->inner->damage;
    for (size_t i = 0; self->crossed > 0 && i < count; i++)
        disown(self, &records[i], self->queue.items[self->queue.count - 1].time_ticks);
    if (count == 0 || records[count - 1].kind != RECORD_GAP || records[count - 1].code != GAP_UNBRIDGED)
        return count;
    cross(self, records[--count].time_ticks);
    return count > 0 ? count : take_queued(self, records);
}

static void close_bridge(struct cursor *cursor) {
    struct bridge *self = (struct bridge *)cursor;
    self->inner->close(self->inner);
    forget_gaps(self);
    free(self->gaps.items);
    free(self->queue.items);
    free(self);
}

struct cursor *bridge_gaps(struct gappy_source source) {
    struct bridge *self = must_allocate(1, sizeof *self);
    self->cursor.read = read_records;
    self->cursor.close = close_bridge;
    self->source = source;
    self->inner = source.open(&self->source);
    return &self->cursor;
}
