/* Watches the matcher for messages and collectives that lie partly in the kept time. Only those take memory. */
#include "analyzer/excerpt/cutting.h"
#include "formats/base/must.h"

uint64_t end_key(struct end end) {
    const uint64_t parts[] = {end.call_ticks, pair_key(end.location, end.kind),
                              pair_key(end.communicator, end.peer_rank), end.tag};
    uint64_t key = 0;
    for (size_t i = 0; i < LENGTH(parts); i++) {
        key = (key ^ parts[i]) * 0x9E3779B97F4A7C15U;
        key ^= key >> 29;
    }
    return key;
}

/* NULL if that moment is not kept. */
static const struct span *span_at(const struct cutting *self, uint32_t location, uint64_t ticks) {
    const struct spans *kept = &self->surveys[location].kept;
    size_t low = 0;
    for (size_t high = kept->list.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (kept->list.items[middle].to_ticks <= ticks)
            low = middle + 1;
        else
            high = middle;
    }
    return low < kept->list.count && span_holds(kept->list.items[low], ticks) ? &kept->list.items[low] : NULL;
}

/* A send's record lies in the call that starts it, and any other's in the call that completes it. */
static struct end end_of(const struct operation *operation, enum end_kind kind) {
    bool at_start = kind == END_SEND || operation->call.slot == 0;
    bool is_message = kind == END_SEND || kind == END_RECEIVE;
    return (struct end){at_start ? operation->start.ticks : operation->call.begin_ticks,
                        at_start ? operation->start.location : operation->call.location,
                        kind,
                        operation->communicator,
                        is_message ? operation->peer : 0,
                        is_message ? operation->tag : 0};
}

/* A stage holds a call that ends with it. A window does not hold its own end. */
static bool is_whole(const struct cutting *self, const struct operation *operation, enum end_kind kind) {
    const struct call_span *call = &operation->call;
    if (!span_at(self, operation->start.location, operation->start.ticks))
        return false;
    if (kind == END_SEND || call->slot == 0)
        return true;
    const struct span *span = span_at(self, call->location, call->begin_ticks);
    return span && call->end_ticks <= span->to_ticks &&
           call->end_ticks < self->windows[self->source->definitions.locations.items[call->location].rank].to_ticks;
}

static void tear(struct cutting *self, const struct operation *operation, enum end_kind kind) {
    struct end end = end_of(operation, kind);
    if (!span_at(self, end.location, end.call_ticks))
        return;
    uint32_t count = map_get(&self->torn, end_key(end));
    must_succeed(map_put(&self->torn, end_key(end), count == NONE ? 1 : count + 1));
}

static bool is_selected(const struct cutting *self, const struct operation *operation) {
    return (operation->flags & OPERATION_REAL) && self->new_locations[operation->start.location] != NONE;
}

static void see_message(void *shared, const struct operation *send, const struct operation *receive) {
    struct cutting *self = shared;
    if (!is_selected(self, send) || !is_selected(self, receive))
        return;
    if (!is_whole(self, send, END_SEND) || !is_whole(self, receive, END_RECEIVE)) {
        tear(self, send, END_SEND);
        tear(self, receive, END_RECEIVE);
    } else if (self->excerpt.arrows && send->start.call != NONE && receive->call.slot != 0) {
        *(struct arrow *)stream_append(self->excerpt.arrows) =
            (struct arrow){send->start.ticks, receive->call.end_ticks, self->new_locations[send->start.location],
                           self->new_locations[receive->call.location]};
    }
}

static enum end_kind kind_of(const struct operation *collective) {
    return collective->code == COLLECTIVE_FENCE ? END_FENCE : END_COLLECTIVE;
}

static void see_collective(void *shared, const struct operation *parts, size_t count) {
    struct cutting *self = shared;
    bool is_torn = false;
    for (const struct operation *part = parts; part < parts + count; part++)
        is_torn |= is_selected(self, part) && !is_whole(self, part, kind_of(part));
    for (const struct operation *part = parts; is_torn && part < parts + count; part++)
        if (is_selected(self, part))
            tear(self, part, kind_of(part));
}

struct observer observe_tears(struct cutting *self) {
    return (struct observer){self, see_message, see_collective};
}
