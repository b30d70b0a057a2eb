/* Watches the matcher for messages and collectives that cross an edge of the kept time. Only those take memory. */
#include "analyzer/excerpt/cutting.h"
#include "formats/base/must.h"

static uint64_t end_key(struct end end) {
    const uint64_t parts[] = {end.call_ticks, pair_key(end.location, end.kind),
                              pair_key(end.communicator, end.peer_rank), end.tag, end.start_ticks};
    uint64_t key = 0;
    for (size_t i = 0; i < LENGTH(parts); i++) {
        key = (key ^ parts[i]) * 0x9E3779B97F4A7C15U;
        key ^= key >> 29;
    }
    return key;
}

bool take_crossing(const struct cutting *self, struct map *taken, struct end end) {
    uint64_t key = end_key(end);
    uint32_t count = map_get(&self->crossings, key);
    uint32_t before = map_get(taken, key);
    if (count == NONE || before == count)
        return false;
    must_succeed(map_put(taken, key, before == NONE ? 1 : before + 1));
    return true;
}

static const struct kept_span *span_at(const struct cutting *self, uint32_t location, uint64_t ticks) {
    const struct kept *kept = &self->kept[location];
    size_t low = 0;
    for (size_t high = kept->spans.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (kept->spans.items[middle].span.to_ticks <= ticks)
            low = middle + 1;
        else
            high = middle;
    }
    return low < kept->spans.count && span_holds(kept->spans.items[low].span, ticks) ? &kept->spans.items[low] : NULL;
}

const struct kept_span *span_of_call(const struct cutting *self, uint32_t location, uint64_t ticks) {
    const struct kept_span *kept = span_at(self, location, ticks);
    return kept && kept->calls_from_ticks <= ticks ? kept : NULL;
}

static bool has_call(const struct operation *operation) {
    return operation->flags & OPERATION_HAS_CALL;
}

/* Such a receive needs only its end to be in the kept time. */
static bool may_begin_outside(const struct cutting *self, const struct operation *operation, enum end_kind kind) {
    return kind == END_RECEIVE && has_call(operation) &&
           !self->has_threads[self->source->definitions.locations.items[operation->call.track].rank];
}

/* A send's record lies in the call that starts it, and any other's in the call that completes it. */
static struct end end_of(const struct cutting *self, const struct operation *operation, enum end_kind kind) {
    const struct point *start = &operation->start;
    bool at_start = kind == END_SEND || !has_call(operation);
    bool is_message = kind == END_SEND || kind == END_RECEIVE;
    uint64_t call_ticks = at_start ? start->ticks : operation->call.begin_ticks;
    return (struct end){call_ticks,
                        at_start ? start->track : operation->call.track,
                        kind,
                        operation->communicator,
                        is_message ? operation->peer : 0,
                        is_message ? operation->tag : 0,
                        may_begin_outside(self, operation, kind) || span_of_call(self, start->track, start->ticks)
                            ? start->ticks
                            : call_ticks};
}

/* An excerpt has no record of it, and so leaves out its partners too. */
static bool touches_pause(const struct operation *operation) {
    return (operation->flags & OPERATION_SKIPPED) ||
           (operation->start.ticks == 0 && operation->start.call == NONE && has_call(operation));
}

static bool is_whole(const struct cutting *self, const struct operation *operation, enum end_kind kind) {
    const struct call *call = &operation->call;
    bool is_free = may_begin_outside(self, operation, kind);
    if (touches_pause(operation))
        return false;
    if (!is_free && !span_of_call(self, operation->start.track, operation->start.ticks))
        return false;
    if (kind == END_SEND || !has_call(operation))
        return true;
    const struct kept_span *kept = is_free && call->end_ticks > call->begin_ticks
                                       ? span_at(self, call->track, call->end_ticks - 1)
                                       : span_of_call(self, call->track, call->begin_ticks);
    return kept &&
           (call->end_ticks < kept->span.to_ticks || (call->end_ticks == kept->span.to_ticks && kept->holds_end));
}

/* False if its record is outside in any case. */
static bool leave_out(struct cutting *self, const struct operation *operation, enum end_kind kind) {
    if (touches_pause(operation))
        return false;
    struct end end = end_of(self, operation, kind);
    uint64_t end_ticks = operation->call.end_ticks;
    if (may_begin_outside(self, operation, kind)
            ? !span_at(self, end.location, end_ticks) && !span_at(self, end.location, end_ticks - 1)
            : !span_of_call(self, end.location, end.call_ticks))
        return false;
    uint32_t count = map_get(&self->crossings, end_key(end));
    must_succeed(map_put(&self->crossings, end_key(end), count == NONE ? 1 : count + 1));
    return true;
}

static bool is_selected(const struct cutting *self, const struct operation *operation) {
    return operation_is_real(operation) && self->new_locations[operation->start.track] != NONE;
}

static void see_message(void *shared, const struct operation *send, const struct operation *receive) {
    struct cutting *self = shared;
    if (!is_selected(self, send) || !is_selected(self, receive))
        return;
    if (!is_whole(self, send, END_SEND) || !is_whole(self, receive, END_RECEIVE)) {
        bool was_sent_inside = leave_out(self, send, END_SEND);
        self->excerpt.crossing_messages += leave_out(self, receive, END_RECEIVE) || was_sent_inside;
    } else if (self->excerpt.arrows && send->start.call != NONE && has_call(receive)) {
        *STREAM_ADD(self->excerpt.arrows, struct arrow) =
            (struct arrow){send->start.ticks, receive->call.end_ticks, self->new_locations[send->start.track],
                           self->new_locations[receive->call.track]};
    }
}

/* It is no message, and without the record that says so it would be taken for one. */
static void see_cancelled(void *shared, const struct operation *send) {
    leave_out(shared, send, END_SEND);
}

static enum end_kind kind_of(const struct operation *collective) {
    return collective->code == COLLECTIVE_FENCE     ? END_FENCE
           : collective->code == COLLECTIVE_FILE_IO ? END_FILE
                                                    : END_COLLECTIVE;
}

/* The records that make and end a window or file stay in any case. So does a transfer that began on all ranks in the
 * kept time, wherever it ends. */
static bool may_cross(const struct operation *part) {
    return !is_on_resource(part->code) || (part->code == COLLECTIVE_FILE_IO && (part->flags & OPERATION_BLOCKING));
}

static void see_collective(void *shared, const struct operation *parts, size_t count) {
    struct cutting *self = shared;
    bool crosses = false;
    for (const struct operation *part = parts; part < parts + count; part++)
        crosses |= is_selected(self, part) && may_cross(part) && !is_whole(self, part, kind_of(part));
    bool reaches_inside = false;
    for (const struct operation *part = parts; crosses && part < parts + count; part++)
        reaches_inside |= is_selected(self, part) && leave_out(self, part, kind_of(part));
    self->excerpt.crossing_collectives += reaches_inside;
}

struct observer observe_crossings(struct cutting *self) {
    return (struct observer){self, see_message, see_collective, .see_cancelled = see_cancelled};
}
