/* The records that add an amount to the current context: counters, settings, and throttled calls. */
#include <math.h>

#include "analyzer/replay/walker.h"

/* It goes to the current context, and to those that overlap it. */
static void add_extra(struct track *self, uint32_t extra, double increase) {
    for (size_t i = 0; i <= self->overlaps.count; i++) {
        struct context *context = context_at(self, i == 0 ? self->context : self->overlaps.items[i - 1]);
        *(extra == NONE ? &context->flops : context_extra(context, self->vocabulary->extras, extra)) += increase;
    }
}

void walk_add_petsc_time(struct track *self, uint64_t ticks) {
    if (self->is_in_petsc_log)
        add_extra(self, self->vocabulary->extras->of_known[KNOWN_PETSC_LOG],
                  (double)ticks / (double)self->replay->definitions->ticks_per_second);
}

void walk_settle_petsc_time(struct track *self) {
    walk_add_petsc_time(self, self->now_ticks - self->petsc_since_ticks);
    self->petsc_since_ticks = self->now_ticks;
}

static uint32_t context_of_throttled(struct track *self, const struct record *record) {
    uint32_t stage = context_at(self, self->context)->current_stage;
    uint32_t index = walk_find_context(self, CONTEXT_PLAIN, self->context, record->region, 0, stage);
    return record->code && context_at(self, index)->outermost
               ? walk_find_context(self, CONTEXT_PLAIN, index, record->region, 0, stage)
               : index;
}

void walk_add_throttled(struct track *self, const struct record *record, uint64_t calls) {
    if (calls == 0 || meaning_of(self, record->region)->stage != NONE)
        return;
    uint32_t index = context_of_throttled(self, record);
    context_at(self, index)->calls += calls;
    context_at(self, index)->throttled += calls;
    walk_note(self, FINDING_THROTTLED, calls, name_of(self, record->region), record->time_ticks);
}

void walk_count_throttled(struct track *self, const struct record *record) {
    if (self->replay->needs.counts && self->segments && meaning_of(self, record->region)->stage == NONE) {
        uint32_t index = context_of_throttled(self, record);
        uint64_t fingerprint = self->facts->fingerprint;
        walk_log_current(self, record->time_ticks);
        self->facts->fingerprint = fingerprint;
        log_count(self, index, record->calls);
    }
    if (span_holds(self->window, record->time_ticks))
        walk_add_throttled(self, record, record->calls);
}

double walk_count_counter(struct track *self, const struct record *record, double share) {
    const struct counter_meaning *meaning = &self->vocabulary->counters[record->counter];
    if (meaning->total == NONE || !isfinite(record->value))
        return 0;
    if (meaning->known == KNOWN_MALLOC_PEAK) {
        top_frame(self)->peak_bytes = fmax(top_frame(self)->peak_bytes, self->allocated_bytes + record->value);
        return 0;
    }
    if (!self->totals)
        self->totals = must_allocate(self->vocabulary->total_count, sizeof *self->totals);
    double increase = meaning->is_total ? record->value - self->totals[meaning->total] : record->value;
    self->totals[meaning->total] = record->value;
    /* Another tool's total that falls was reset, and says nothing of the work done. */
    if (increase == 0 || (increase < 0 && !meaning->may_fall))
        return 0;
    if (meaning->known == KNOWN_MALLOC_SPACE) {
        self->allocated_bytes += increase;
        top_frame(self)->peak_bytes = fmax(top_frame(self)->peak_bytes, self->allocated_bytes);
    }
    self->result->has_counts |= meaning->known < KNOWN_MEM_INCREASE || meaning->known > KNOWN_MALLOC_PEAK;
    if (share > 0) {
        self->flops += meaning->extra == NONE ? share * increase : 0;
        add_extra(self, meaning->extra, share * increase);
    }
    return increase;
}

void walk_keep_setting(struct track *self, const struct record *record, bool is_counted) {
    enum known_counter what = self->vocabulary->counters[record->counter].known;
    bool is_flag = what == KNOWN_VISIBLE || what == KNOWN_ACTIVE;
    if (record->subject != NONE && (is_flag || (what >= KNOWN_DOF0 && what <= KNOWN_ERROR7 && is_counted)))
        settings_put(&self->result->settings,
                     (struct setting){what, record->subject,
                                      is_flag ? NONE : context_at(self, self->context)->current_stage, record->value,
                                      record->time_ticks});
}

void walk_count_setting(struct track *self, const struct record *record) {
    enum known_counter what = self->vocabulary->counters[record->counter].known;
    bool is_counted = span_holds(self->window, record->time_ticks);
    advance(self, record->time_ticks);
    if (what == KNOWN_PETSC_LOG) {
        walk_settle_petsc_time(self);
        self->result->has_petsc = true;
        self->is_in_petsc_log = record->value != 0;
        return;
    }
    self->result->step_count += what == KNOWN_STEP && record->value > 0 && is_counted;
    walk_keep_setting(self, record, is_counted);
}
