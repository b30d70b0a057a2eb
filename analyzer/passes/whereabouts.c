/* As in the replay, a Leave ends the innermost instance of its name. */
#include "analyzer/passes/whereabouts.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"

void whereabouts_begin(struct whereabouts *self, const struct trace *trace, const struct vocabulary *vocabulary,
                       uint32_t location) {
    *self = (struct whereabouts){vocabulary, .cursor = location == NONE ? NULL : trace->open_cursor(trace, location)};
}

static void leave(struct whereabouts *self, uint32_t event) {
    size_t depth = self->open.count;
    while (depth > 0 && self->open.items[depth - 1].event != event)
        depth--;
    if (depth > 0)
        memmove(&self->open.items[depth - 1], &self->open.items[depth],
                (self->open.count-- - depth) * sizeof *self->open.items);
}

static bool has_next(struct whereabouts *self) {
    if (self->at == self->count && self->cursor) {
        self->at = 0;
        self->count = self->cursor->read(self->cursor, self->records);
    }
    if (self->count == 0 && self->cursor) {
        self->cursor->close(self->cursor);
        self->cursor = NULL;
    }
    return self->at < self->count;
}

void whereabouts_advance(struct whereabouts *self, uint64_t ticks) {
    while (has_next(self) && self->records[self->at].time_ticks <= ticks) {
        const struct record *record = &self->records[self->at++];
        if (record->kind == RECORD_ENTER)
            *MUST_ADD(&self->open) = self->vocabulary->regions[record->region];
        else if (record->kind == RECORD_LEAVE)
            leave(self, self->vocabulary->regions[record->region].event);
    }
}

uint32_t whereabouts_stage(const struct whereabouts *self) {
    for (size_t depth = self->open.count; depth-- > 0;)
        if (self->open.items[depth].stage != NONE)
            return self->open.items[depth].stage;
    return NONE;
}

static bool is_either(const struct region_meaning *region, uint32_t event, uint32_t stage) {
    return region->event == event || (stage != NONE && region->stage == stage);
}

bool whereabouts_hold(const struct whereabouts *self, uint32_t event, uint32_t stage) {
    for (size_t depth = 0; depth < self->open.count; depth++)
        if (is_either(&self->open.items[depth], event, stage))
            return true;
    return false;
}

bool whereabouts_will_hold(struct whereabouts *self, uint32_t event, uint32_t stage) {
    while (has_next(self)) {
        const struct record *record = &self->records[self->at++];
        if (record->kind == RECORD_ENTER && is_either(&self->vocabulary->regions[record->region], event, stage))
            return true;
    }
    return false;
}

void whereabouts_end(struct whereabouts *self) {
    if (self->cursor)
        self->cursor->close(self->cursor);
    free(self->open.items);
}
