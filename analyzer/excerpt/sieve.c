/* A thread is inside while it is in the window and in the stage. Its own stages are followed by the order of its
 * records, since a counter's record has the very time of the Enter or Leave that it precedes. */
#include "analyzer/excerpt/sieve.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"

static void give(struct sieve *self, struct record record) {
    self->given_ticks = record.time_ticks;
    if (self->run == SIEVE_GIVES_RECORDS)
        *MUST_ADD(&self->ready) = record;
}

static const struct region_meaning *meaning_of(const struct sieve *self, uint32_t region) {
    return &self->cutting->vocabulary.regions[region];
}

static bool is_in_stage(const struct sieve *self) {
    uint32_t wanted = self->cutting->stage;
    if (wanted == NONE || self->own_stage != NONE || !self->followed)
        return wanted == NONE || wanted == (self->own_stage == NONE ? MAIN_STAGE : self->own_stage);
    return self->next_followed < self->followed->list.count &&
           span_holds(self->followed->list.items[self->next_followed].span, self->now_ticks);
}

/* A flush that takes no time shows that the thread lived, where no other record does. */
static void show_life(struct sieve *self) {
    if (self->given_ticks != self->now_ticks)
        give(self, (struct record){self->now_ticks, RECORD_FLUSH, .end_ticks = self->now_ticks});
}

static void go_inside(struct sieve *self) {
    if (self->run == SIEVE_FINDS_SPANS)
        *MUST_ADD(&self->survey->kept.list) = (struct kept_span){
            {self->now_ticks, UINT64_MAX}, self->now_ticks + (self->call_ticks == self->now_ticks), false};
    for (size_t i = 0; i < self->carried.count; i++) {
        self->carried.items[i].time_ticks = self->now_ticks;
        give(self, self->carried.items[i]);
    }
    self->carried.count = 0;
    map_free(&self->carried_settings);
    for (size_t i = 0; i < self->open.count; i++)
        give(self, (struct record){self->now_ticks, RECORD_ENTER, .region = self->open.items[i]});
    if (self->has_begun)
        show_life(self);
}

static void go_outside(struct sieve *self, bool by_record) {
    if (self->run == SIEVE_FINDS_SPANS) {
        struct kept_span *kept = &self->survey->kept.list.items[self->survey->kept.list.count - 1];
        kept->span.to_ticks = self->now_ticks;
        kept->holds_end = by_record && self->mpi_depth == 0;
    }
    if (self->step_counter != NONE && self->cutting->ends_with_step && self->now_ticks == self->window.to_ticks)
        give(self, (struct record){self->now_ticks, RECORD_SETTING, .counter = self->step_counter, .subject = NONE});
    for (size_t i = self->open.count; i-- > 0;)
        give(self, (struct record){self->now_ticks, RECORD_LEAVE, .region = self->open.items[i]});
    show_life(self);
    self->call_is_kept = false;
}

static void settle(struct sieve *self, bool by_record) {
    while (self->followed && self->next_followed < self->followed->list.count &&
           self->followed->list.items[self->next_followed].span.to_ticks <= self->now_ticks)
        self->next_followed++;
    bool is_inside = span_holds(self->window, self->now_ticks) && is_in_stage(self);
    if (is_inside && !self->is_inside)
        go_inside(self);
    else if (!is_inside && self->is_inside)
        go_outside(self, by_record);
    self->is_inside = is_inside;
}

static uint64_t edge_after(struct span span, uint64_t ticks) {
    return span.from_ticks > ticks ? span.from_ticks : span.to_ticks > ticks ? span.to_ticks : UINT64_MAX;
}

static void advance(struct sieve *self, uint64_t ticks) {
    if (!self->has_begun) {
        self->now_ticks = ticks;
        settle(self, false);
        self->has_begun = true;
    }
    while (self->now_ticks < ticks) {
        uint64_t edge = edge_after(self->window, self->now_ticks);
        if (self->followed && self->next_followed < self->followed->list.count)
            edge = earlier(edge, edge_after(self->followed->list.items[self->next_followed].span, self->now_ticks));
        self->now_ticks = earlier(edge, ticks);
        if (edge <= ticks)
            settle(self, false);
    }
}

static void enter(struct sieve *self, const struct record *record) {
    const struct region_meaning *meaning = meaning_of(self, record->region);
    if (meaning->stage != NONE) {
        self->own_stage = meaning->stage;
        settle(self, true);
    }
    if (meaning->activity != ACTIVITY_COMPUTE && self->mpi_depth++ == 0) {
        self->call_ticks = record->time_ticks;
        self->call_is_kept = self->is_inside && span_of_call(self->cutting, self->location, record->time_ticks);
    }
    *MUST_ADD(&self->open) = record->region;
    if (self->is_inside)
        give(self, *record);
}

/* As in the replay, it ends the innermost instance of its name. */
static void leave(struct sieve *self, const struct record *record) {
    size_t depth = self->open.count;
    while (depth > 0 && meaning_of(self, self->open.items[depth - 1])->event != meaning_of(self, record->region)->event)
        depth--;
    if (depth == 0)
        return;
    uint32_t region = self->open.items[depth - 1];
    memmove(&self->open.items[depth - 1], &self->open.items[depth], (self->open.count-- - depth) * sizeof region);
    self->mpi_depth -= meaning_of(self, region)->activity != ACTIVITY_COMPUTE;
    if (self->is_inside)
        give(self, (struct record){record->time_ticks, RECORD_LEAVE, .region = region});
    if (meaning_of(self, region)->stage == NONE)
        return;
    self->own_stage = NONE;
    for (size_t i = self->open.count; i-- > 0 && self->own_stage == NONE;)
        self->own_stage = meaning_of(self, self->open.items[i])->stage;
    settle(self, true);
}

/* A total goes on as if nothing had been counted outside. */
static void take_counter(struct sieve *self, struct record record) {
    struct counted *counted = &self->counters[record.counter];
    if (self->cutting->source->definitions.counters.items[record.counter].mode == COUNTER_TOTAL &&
        isfinite(record.value)) {
        counted->skipped += self->is_inside ? 0 : record.value - counted->total;
        counted->total = record.value;
        record.value -= counted->skipped;
    }
    if (self->is_inside)
        give(self, record);
}

/* Steps and snapshots are moments, and the values of an event belong to its stage. Only flags hold until changed. */
static void carry_setting(struct sieve *self, const struct record *record) {
    enum known_counter what = self->cutting->vocabulary.counters[record->counter].known;
    if (what != KNOWN_PETSC_LOG && what != KNOWN_VISIBLE && what != KNOWN_ACTIVE)
        return;
    uint64_t key = pair_key(record->counter, record->subject);
    uint32_t index = map_get(&self->carried_settings, key);
    if (index < self->carried.count) {
        self->carried.items[index] = *record;
        return;
    }
    must_succeed(map_put(&self->carried_settings, key, (uint32_t)self->carried.count));
    *MUST_ADD(&self->carried) = *record;
}

/* A context comes after its parent, so the later of two is never the other's ancestor. */
static void give_sample(struct sieve *self, struct record record) {
    const struct calling_context *contexts = self->cutting->source->definitions.contexts.items;
    record.unwind_distance = 1;
    for (uint32_t own = record.context, other = self->last_context; own != other && own != NONE;) {
        bool is_own = other == NONE || own > other;
        record.unwind_distance += is_own;
        *(is_own ? &own : &other) = contexts[is_own ? own : other].parent;
    }
    self->last_context = record.context;
    give(self, record);
}

static void take_plain(struct sieve *self, const struct record *record) {
    if (record->kind == RECORD_SAMPLE)
        give_sample(self, *record);
    else if (record->kind != RECORD_PROGRAM_END || self->in_program)
        give(self, *record);
    if (record->kind == RECORD_SETTING && self->cutting->vocabulary.counters[record->counter].known == KNOWN_STEP)
        self->step_counter = record->counter;
    self->in_program |= record->kind == RECORD_PROGRAM_BEGIN;
}

static bool holds_on(unsigned kind) {
    return kind == RECORD_SOURCE || kind == RECORD_WINDOW_CREATE || kind == RECORD_WINDOW_FREE ||
           kind == RECORD_FILE_OPEN || kind == RECORD_FILE_CLOSE;
}

static void give_or_carry(struct sieve *self, struct record record) {
    if (self->is_inside)
        give(self, record);
    else
        *MUST_ADD(&self->carried) = record;
}

static bool is_foreign(const struct sieve *self, const struct record *record) {
    const struct resource *windows = self->cutting->source->definitions.resources[RESOURCE_WINDOW].items;
    return record->kind == RECORD_OTHER ||
           ((record_kinds[record->kind].fields & FIELD_WINDOW) &&
            (record->resource == NONE || windows[record->resource].communicator == NONE));
}

static void take(struct sieve *self, struct record record) {
    advance(self, record.time_ticks);
    if (record.kind == RECORD_ENTER) {
        enter(self, &record);
    } else if (record.kind == RECORD_LEAVE) {
        leave(self, &record);
    } else if (record.kind == RECORD_COUNTER) {
        take_counter(self, record);
    } else if (is_foreign(self, &record)) {
        self->survey->foreign_records += self->is_inside && self->run == SIEVE_FINDS_ENDS;
    } else if (holds_on(record.kind)) {
        if (sieve_keeps_peer(self, &record))
            give_or_carry(self, record);
    } else if (record_kinds[record.kind].fields || record.kind == RECORD_COLLECTIVE || record.kind == RECORD_FENCE) {
        if (sieve_keeps_mpi(self, &record))
            give_or_carry(self, record);
    } else if (self->is_inside) {
        take_plain(self, &record);
    } else if (record.kind == RECORD_SETTING) {
        carry_setting(self, &record);
    }
}

static size_t read_kept(struct cursor *cursor, struct record *records) {
    struct sieve *self = (struct sieve *)cursor;
    if (self->given == self->ready.count)
        self->given = self->ready.count = 0;
    size_t taken = 1;
    while (self->ready.count == 0 && self->now_ticks < self->window.to_ticks && taken > 0) {
        taken = self->source->read(self->source, records);
        for (size_t i = 0; i < taken; i++) {
            bool is_first = !self->has_begun;
            take(self, records[i]);
            if (is_first && self->is_inside)
                show_life(self);
        }
    }
    if (taken == 0 && self->is_inside)
        show_life(self);
    cursor->damage = self->source->damage;
    size_t count = earlier(self->ready.count - self->given, CURSOR_BATCH);
    if (count > 0)
        memcpy(records, self->ready.items + self->given, count * sizeof *records);
    self->given += count;
    return count;
}

static void close_sieve(struct cursor *cursor) {
    struct sieve *self = (struct sieve *)cursor;
    self->source->close(self->source);
    map_free(&self->carried_settings);
    map_free(&self->tears_taken);
    void *all[] = {self->ready.items, self->open.items, self->carried.items, self->counters, self};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
}

struct cursor *sieve_open(const struct cutting *cutting, uint32_t location, enum sieve_run run, struct ledger *ledger) {
    const struct definitions *definitions = &cutting->source->definitions;
    const struct location *place = &definitions->locations.items[location];
    uint32_t main = definitions->ranks.items[place->rank].first_location;
    uint32_t leader = place->kind == LOCATION_SAMPLES && place->sampled != NONE ? place->sampled : main;
    struct sieve *self = must(malloc(sizeof *self));
    *self =
        (struct sieve){.cursor = {read_kept, close_sieve, .is_waiting = false},
                       .cutting = cutting,
                       .run = run,
                       .location = location,
                       .rank = place->rank,
                       .survey = &cutting->surveys[location],
                       .source = cutting->source->open_cursor(cutting->source, location),
                       .window = cutting->windows[place->rank],
                       .followed = cutting->stage != NONE && location != main ? &cutting->surveys[leader].kept : NULL,
                       .own_stage = NONE,
                       .counters = must_allocate(definitions->counters.count, sizeof *self->counters),
                       .last_context = NONE,
                       .step_counter = NONE,
                       .call_ticks = UINT64_MAX,
                       .given_ticks = UINT64_MAX,
                       .ledger = ledger};
    return &self->cursor;
}
