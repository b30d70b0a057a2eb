/* What the counters have gained since the sample before is charged to a sample. */
#include "analyzer/passes/tally.h"

#include <stdlib.h>

#include "analyzer/passes/whereabouts.h"
#include "analyzer/result/findings.h"
#include "formats/base/must.h"

struct tallying {
    const struct definitions *definitions;
    const struct sample_filter *filter;
    struct span window;
    struct whereabouts own, main;
    bool is_helper; /* it never enters what is asked for, and is inside while the main thread is */
    double *totals; /* by counter */
    struct sample_weight gained;
    bool has_own_time, is_spurs;
    struct location_samples found;
};

static uint64_t whole(double value) {
    return value > 0 && value < 1e18 ? (uint64_t)value : 0;
}

static void count(struct tallying *self, const struct record *record) {
    const struct vocabulary *vocabulary = self->filter->vocabulary;
    const struct counter_meaning *meaning = &vocabulary->counters[record->counter];
    double gain = meaning->is_total ? record->value - self->totals[record->counter] : record->value;
    self->totals[record->counter] = record->value;
    self->has_own_time |= meaning->known == KNOWN_SAMPLE_CPU;
    if (meaning->known == KNOWN_SAMPLE_CPU)
        self->gained.cpu_ns += whole(1000 * gain);
    else if (meaning->known == KNOWN_PROCESS_CPU)
        self->found.cpu_ns += whole(1000 * gain);
    else if (meaning->known == KNOWN_SAMPLES_TAKEN)
        self->found.taken += whole(gain);
    else if (meaning->known == KNOWN_SAMPLES_LOST)
        self->found.lost += whole(gain);
    else if (record->counter == vocabulary->cycles_counter)
        self->gained.cycles += gain;
    else if (meaning->is_counted_flops)
        self->gained.flops += gain;
}

static bool has_inside(const struct sample_filter *filter) {
    return filter->inside_stage != MAIN_STAGE && (filter->inside_event != NONE || filter->inside_stage != NONE);
}

static bool is_wanted(struct tallying *self, uint64_t ticks) {
    const struct sample_filter *filter = self->filter;
    if (!span_holds(self->window, ticks))
        return false;
    whereabouts_advance(&self->own, ticks);
    whereabouts_advance(&self->main, ticks);
    uint32_t stage = whereabouts_stage(&self->own);
    stage = stage == NONE ? whereabouts_stage(&self->main) : stage;
    if (filter->stage != NONE && filter->stage != (stage == NONE ? MAIN_STAGE : stage))
        return false;
    return !has_inside(filter) ||
           whereabouts_hold(self->is_helper ? &self->main : &self->own, filter->inside_event, filter->inside_stage);
}

static void take_sample(struct tallying *self, const struct record *record) {
    const struct sample_source *source =
        record->source == NONE ? NULL : &self->definitions->sources.items[record->source];
    bool has_period = source && source->counts_time;
    struct sample_weight weight = self->gained;
    self->gained = (struct sample_weight){0};
    weight.samples = 1;
    weight.cpu_ns = has_period && !self->has_own_time ? source->period : weight.cpu_ns;
    self->found.lacks_time |= !has_period && !self->is_spurs;
    self->found.source = record->source;
    sample_weight_add(&self->found.unfiltered, &weight);
    if (is_wanted(self, record->time_ticks))
        tally_add(&self->found.tally, record->context, &weight);
}

static void follow_threads(struct tallying *self, const struct trace *trace, uint32_t location) {
    const struct sample_filter *filter = self->filter;
    const struct location *place = &trace->definitions.locations.items[location];
    bool is_needed = filter->stage != NONE || has_inside(filter);
    uint32_t own = place->kind == LOCATION_SAMPLES ? place->sampled : location;
    uint32_t main = trace->definitions.ranks.items[place->rank].first_location;
    if (has_inside(filter) && own != main) {
        whereabouts_begin(&self->own, trace, filter->vocabulary, own);
        self->is_helper = !whereabouts_will_hold(&self->own, filter->inside_event, filter->inside_stage);
        whereabouts_end(&self->own);
    }
    whereabouts_begin(&self->own, trace, filter->vocabulary, is_needed ? own : NONE);
    whereabouts_begin(&self->main, trace, filter->vocabulary, is_needed && own != main ? main : NONE);
}

struct location_samples tally_location(const struct trace *trace, const struct sample_filter *filter,
                                       struct span window, uint32_t location) {
    struct tallying self = {&trace->definitions,
                            filter,
                            window,
                            .totals = must_allocate(trace->definitions.counters.count, sizeof(double)),
                            .is_spurs = definitions_are_spurs(&trace->definitions),
                            .found.source = NONE};
    follow_threads(&self, trace, location);
    struct record records[CURSOR_BATCH];
    struct cursor *cursor = trace->open_cursor(trace, location);
    for (size_t size; (size = cursor->read(cursor, records)) > 0;)
        for (const struct record *record = records; record < records + size; record++)
            if (record->kind == RECORD_SAMPLE)
                take_sample(&self, record);
            else if (record->kind == RECORD_COUNTER)
                count(&self, record);
            else if (is_fault(record) && finding_of_fault(record) == FINDING_DAMAGED)
                error_set(&self.found.damage, "%s",
                          cursor->damage.message[0] ? cursor->damage.message : LOST_BEFORE_SEALING);
    cursor->close(cursor);
    whereabouts_end(&self.own);
    whereabouts_end(&self.main);
    free(self.totals);
    return self.found;
}
