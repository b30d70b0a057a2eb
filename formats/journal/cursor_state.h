/* What the parts of a journal's cursor share. */
#pragma once

#include "formats/journal/cursor.h"
#include "formats/journal/open_requests.h"
#include "formats/journal/slot_reader.h"

struct journal_cursor {
    struct cursor cursor;
    const struct journal_process *process;
    const struct journal_translation *translation;
    bool is_main, begun, finished, is_past_gap;
    struct slot_reader in;

    uint64_t time_ticks, limit_ticks;
    struct clock_line clock_line;
    /* A counter's record comes just before the next Enter or Leave, at its time. */
    double values[MAX_COUNTERS];
    bool is_due[MAX_COUNTERS];
    uint16_t due[MAX_COUNTERS];
    size_t due_count, next_due;
    bool has_thread_ended, is_ending;
    bool may_be_cut; /* only then are open requests followed */
    struct open_requests open;
    VECTOR(uint32_t) events; /* by id: the region of each that it has met, or NONE */
    VECTOR(uint32_t) stages;
    VECTOR(uint32_t) open_regions; /* only of a process whose end closes them */
    uint32_t last_node;            /* of a sample, or NONE */
};

static inline struct record *add_record(const struct journal_cursor *self, struct record **out, enum record_kind kind) {
    struct record *record = (*out)++;
    record->time_ticks = self->time_ticks;
    record->kind = (uint8_t)kind;
    record->callers = 0;
    return record;
}

static inline uint32_t counter_of(const struct journal_cursor *self, uint32_t id) {
    return self->translation ? self->translation->counters[id] : id;
}

static inline void add_due_counter(struct journal_cursor *self, struct record **out) {
    uint16_t id = self->due[self->next_due++];
    struct record *record = add_record(self, out, RECORD_COUNTER);
    record->code = 0;
    record->counter = counter_of(self, id);
    record->value = self->values[id];
    self->is_due[id] = false;
    if (self->next_due == self->due_count)
        self->next_due = self->due_count = 0;
}

/* Of the slot that holds their node plus 1. */
static inline uint32_t callers_of(const struct journal_cursor *self, uint32_t tag) {
    uint32_t node = slot_reference(tag) - 1;
    if (node >= self->process->nodes.count || self->process->has_grown)
        return 0;
    return 1 + (self->translation ? self->translation->contexts[node] : node);
}

static inline bool is_further_slot(uint32_t tag) {
    return (tag & 0xFF) == SLOT_MORE;
}

static inline uint32_t communicator_of(const struct journal_cursor *self, uint32_t tag) {
    uint32_t id = slot_reference(tag);
    if (id >= self->process->communicators.count || self->process->has_grown)
        return NONE;
    return self->translation ? self->translation->communicators[id] : id;
}

/* Both read on in the current frame, and add records at `*next` until that has reached `end`. */

/* False where the process stopped recording. */
bool read_slots(struct journal_cursor *self, struct record **next, const struct record *end);

/* A quick way for the slots of events and messages. It stops at any other. */
void read_usual_slots(struct journal_cursor *self, struct record **next, const struct record *end);
