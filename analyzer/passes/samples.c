/* Tallies each location's samples by their stacks, and adds up the ranks. What the counters have gained since the
 * sample before is charged to a sample. Memory grows with the distinct stacks, and not with the samples. */
#include <stdlib.h>
#include <string.h>

#include "analyzer/passes/passes.h"
#include "analyzer/replay/prorating.h"
#include "formats/base/must.h"

enum { FEWEST_TO_TRUST = 400, NOTABLE_PERCENT = 5, NOTABLE_GAP_PERCENT = 15, NOTABLE_CPU_NS = 200000000 };

struct location_totals {
    struct sample_weight unfiltered;
    uint64_t taken, lost, cpu_ns, queued_ns;
    uint32_t source; /* of the last sample, or NONE */
    bool lacks_time;
};

/* One that is kept until it is known what its thread was in. */
struct timed_sample {
    uint64_t ticks, context;
    struct sample_weight weight;
};

struct location_samples {
    struct location_totals totals;
    struct tally tally;
    struct stream *timed; /* NULL if no stage or event decides */
    char *damage;
    double *counters;
    struct sample_weight gained;
    struct repeats repeats;
    bool has_own_time;
};

struct sampling {
    struct replay *replay;
    enum location_kind kind;
    struct location_samples **locations; /* while their ranks are read */
    struct partitions tallies;           /* by rank and location */

    struct result *result;
    struct samples *samples;
    struct tally rank_tally;
    struct sample_weight unfiltered;
    uint64_t queued_ns, cut_stacks, unnamed, example_samples;
    const char *unnamed_example;
};

static uint64_t whole(double value) {
    return value > 0 && value < 1e18 ? (uint64_t)value : 0;
}

static void take_counter(struct location_samples *self, const struct vocabulary *vocabulary,
                         const struct record *record) {
    const struct counter_meaning *meaning = &vocabulary->counters[record->counter];
    double gain = meaning->is_total ? record->value - self->counters[record->counter] : record->value;
    self->counters[record->counter] = record->value;
    self->has_own_time |= meaning->known == KNOWN_SAMPLE_CPU;
    if (meaning->known == KNOWN_SAMPLE_CPU)
        self->gained.cpu_ns += whole(1000 * gain);
    else if (meaning->known == KNOWN_PROCESS_CPU)
        self->totals.cpu_ns += whole(1000 * gain);
    else if (meaning->known == KNOWN_RUN_QUEUE)
        self->totals.queued_ns += whole(1000 * gain);
    else if (meaning->known == KNOWN_SAMPLES_TAKEN)
        self->totals.taken += whole(gain);
    else if (meaning->known == KNOWN_SAMPLES_LOST)
        self->totals.lost += whole(gain);
    else if (record->counter == vocabulary->cycles_counter)
        self->gained.cycles += gain;
    else if (meaning->is_counted_flops)
        self->gained.flops += gain;
}

static void take_sample(struct location_samples *self, const struct definitions *definitions, struct span window,
                        const struct record *record) {
    const struct sample_source *source = record->source == NONE ? NULL : &definitions->sources.items[record->source];
    bool has_period = source && source->counts_time;
    struct sample_weight weight = self->gained;
    self->gained = (struct sample_weight){0};
    struct span time =
        self->repeats.count > 0 ? self->repeats.slice : (struct span){record->time_ticks, record->time_ticks};
    weight.samples = later(self->repeats.count, 1);
    self->repeats.count = 0;
    weight.cpu_ns = has_period && !self->has_own_time ? source->period * weight.samples : weight.cpu_ns;
    self->totals.lacks_time |= !has_period && !definitions_are_spurs(definitions);
    self->totals.source = record->source;
    sample_weight_add(&self->totals.unfiltered, &weight);
    struct slice_part portion = part_of_slice(time, window);
    weight.samples = prorated(portion, weight.samples);
    weight.cpu_ns = prorated(portion, weight.cpu_ns);
    weight.cycles *= share_of_part(portion);
    weight.flops *= share_of_part(portion);
    if (weight.samples == 0)
        return;
    if (self->timed)
        *STREAM_ADD(self->timed, struct timed_sample) =
            (struct timed_sample){record->time_ticks, record->context, weight};
    else
        tally_add(&self->tally, record->context, &weight);
}

static void see_records(void *shared, uint32_t location, const struct cursor *cursor, const struct record *records,
                        size_t count) {
    struct sampling *sampling = shared;
    struct replay *replay = sampling->replay;
    const struct location *place = &replay->definitions->locations.items[location];
    if (place->kind != sampling->kind || place->rank == NONE || !replay->scope.ranks[place->rank])
        return;
    struct location_samples *self = sampling->locations[location];
    if (!self) {
        self = sampling->locations[location] = must_allocate(1, sizeof *self);
        self->totals.source = NONE;
        self->timed = replay->needs.changes ? stream_new(&replay->store, sizeof(struct timed_sample)) : NULL;
        self->counters = must_allocate(replay->definitions->counters.count, sizeof *self->counters);
    }
    for (const struct record *record = records; record < records + count; record++) {
        if (record->kind == RECORD_SAMPLE) {
            take_sample(self, replay->definitions, replay->scope.windows[place->rank], record);
        } else if (record->kind == RECORD_COUNTER) {
            take_counter(self, replay->vocabulary, record);
        } else if (record->kind == RECORD_TALLY) {
            repeats_see(&self->repeats, record);
        } else if (is_fault(record) && finding_of_fault(record) == FINDING_DAMAGED) {
            free(self->damage);
            self->damage = must_copy(cursor->damage.message[0] ? cursor->damage.message : LOST_BEFORE_SEALING);
        }
    }
}

/* What a thread is in, at times that never go back. */
struct thread_changes {
    struct reader changes;
    struct stage_change now;
};

static struct thread_changes follow(const struct replay *replay, size_t track) {
    return (struct thread_changes){{.slice = stream_finish(track == NONE ? NULL : replay->data[track].changes)},
                                   {0, NONE, false}};
}

static void follow_until(struct thread_changes *self, uint64_t ticks) {
    while (reader_has_more(&self->changes) &&
           READ_AT(&self->changes, struct stage_change, self->changes.next)->ticks <= ticks)
        self->now = *READ_AT(&self->changes, struct stage_change, self->changes.next++);
}

/* A thread that never enters what is asked for is inside while the main thread is. */
static void filter_samples(const struct replay *replay, uint32_t location, struct location_samples *self) {
    const struct location *place = &replay->definitions->locations.items[location];
    struct thread_changes own = follow(replay, place->kind == LOCATION_SAMPLES ? place->sampled : location);
    struct thread_changes main = follow(replay, tracks_of_rank(replay, place->rank).first);
    bool asks_inside = replay->needs.event != NONE || replay->needs.stage != NONE;
    bool enters = false;
    for (uint64_t i = 0; !enters && i < own.changes.slice.count; i++)
        enters = READ_AT(&own.changes, struct stage_change, i)->is_inside;
    struct reader samples = {.slice = stream_finish(self->timed)};
    for (const struct timed_sample *sample; (sample = READ_NEXT(&samples, struct timed_sample));) {
        follow_until(&own, sample->ticks);
        follow_until(&main, sample->ticks);
        uint32_t stage = own.now.stage != NONE ? own.now.stage : main.now.stage != NONE ? main.now.stage : MAIN_STAGE;
        if (scope_has_stage(&replay->scope, stage) && (!asks_inside || (enters ? own : main).now.is_inside))
            tally_add(&self->tally, (uint32_t)sample->context, &sample->weight);
    }
    reader_close(&samples);
    reader_close(&own.changes);
    reader_close(&main.changes);
}

static void free_location(struct sampling *self, size_t location) {
    struct location_samples *own = self->locations[location];
    if (!own)
        return;
    tally_free(&own->tally);
    stream_free(own->timed);
    free(own->damage);
    free(own->counters);
    free(own);
    self->locations[location] = NULL;
}

static void end_rank(void *shared, uint32_t rank) {
    struct sampling *self = shared;
    struct share locations = tracks_of_rank(self->replay, rank);
    for (uint32_t location = (uint32_t)locations.first; location < locations.end; location++) {
        struct location_samples *own = self->locations[location];
        if (!own)
            continue;
        if (own->timed)
            filter_samples(self->replay, location, own);
        struct stream *out = stream_new(&self->replay->store, sizeof(uint64_t));
        WRITE_VALUE(out, own->totals);
        WRITE_VECTOR(out, own->tally.list);
        stream_write_text(out, own->damage);
        partitions_add(&self->tallies, rank, location, stream_finish(out));
        free_location(self, location);
    }
}

/* Other tools put samples among a thread's own records. */
struct sampling *sampling_begin(struct replay *replay) {
    const struct definitions *definitions = replay->definitions;
    struct sampling *self = must_allocate(1, sizeof *self);
    *self =
        (struct sampling){replay, LOCATION_THREAD,
                          .locations = must_allocate(definitions->locations.count, sizeof(struct location_samples *))};
    for (size_t i = 0; i < definitions->locations.count; i++)
        if (definitions->locations.items[i].kind == LOCATION_SAMPLES)
            self->kind = LOCATION_SAMPLES;
    partitions_init(&self->tallies, definitions->ranks.count);
    replay->needs.locations |= 1U << LOCATION_SAMPLES;
    replay->needs.changes = replay->scope.stage != NONE || replay->needs.event != NONE || replay->needs.stage != NONE;
    *MUST_ADD(&replay->listeners) = (struct listener){self, see_records, .end_rank = end_rank};
    return self;
}

void sampling_finish(struct sampling *self) {
    partitions_gather(&self->tallies, &self->replay->store);
}

static void add_part(struct sampling *self, const struct tally *tally, uint32_t rank, uint32_t location) {
    struct sample_table *table = MUST_ADD(&self->samples->parts);
    *table = (struct sample_table){.rank = rank, .location = location};
    sample_table_add(table, self->samples, tally, 0, 0);
    sample_table_finish(table, self->samples, 1);
}

static void judge_stacks(struct sampling *self, const struct tally *tally) {
    const struct definitions *definitions = self->replay->definitions;
    for (size_t i = 0; i < tally->list.count; i++) {
        const struct calling_context *frame = &definitions->contexts.items[tally->list.items[i].context];
        const char *name = definitions->functions.items[frame->function].name;
        self->samples->in_inlined_code += frame->is_inlined ? tally->list.items[i].weight.samples : 0;
        /* Nobody looks for a fault in MPI's progress engine, or in spur's compression. */
        uint32_t library = self->samples->code->contexts[tally->list.items[i].context].library;
        if (library != LIBRARY_MPI && library != LIBRARY_SPUR &&
            (strstr(name, OFFSET_MARK) || strcmp(name, UNKNOWN_CODE_NAME) == 0)) {
            self->unnamed += tally->list.items[i].weight.samples;
            if (tally->list.items[i].weight.samples > self->example_samples) {
                self->example_samples = tally->list.items[i].weight.samples;
                self->unnamed_example = *definitions->functions.items[frame->function].object
                                            ? definitions->functions.items[frame->function].object
                                            : name;
            }
        }
        while (frame->parent != NONE)
            frame = &definitions->contexts.items[frame->parent];
        if (strcmp(definitions->functions.items[frame->function].name, CUT_STACK_NAME) == 0)
            self->cut_stacks += tally->list.items[i].weight.samples;
    }
}

static void merge_location(struct sampling *self, uint32_t rank, const struct part *part) {
    struct samples *samples = self->samples;
    struct reader in = {.slice = part->slice};
    struct location_totals totals;
    struct tally tally = {0};
    READ_VALUE(&in, totals);
    READ_VECTOR(&in, tally.list);
    char *damage = reader_read_text(&in);
    reader_close(&in);
    samples->taken += totals.taken;
    samples->lost += totals.lost;
    samples->cpu_ns += totals.cpu_ns;
    self->queued_ns += totals.queued_ns;
    samples->lacks_time |= totals.lacks_time;
    samples->thread_count += tally.list.count > 0;
    sample_weight_add(&self->unfiltered, &totals.unfiltered);
    if (totals.source != NONE)
        samples->uses_source[totals.source] = true;
    struct findings own = {0};
    findings_note(&own, FINDING_DAMAGED_SAMPLES, damage != NULL, damage);
    findings_merge(&self->result->findings, &own, rank);
    if (samples->query.per_thread && tally.list.count > 0)
        add_part(self, &tally, rank, (uint32_t)part->key);
    for (size_t i = 0; i < tally.list.count; i++)
        tally_add(&self->rank_tally, tally.list.items[i].context, &tally.list.items[i].weight);
    tally_free(&tally);
    free(damage);
}

static void note_share(struct sampling *self, enum finding_kind kind, double percent, double least, const char *such) {
    char *example = such ? must_format("%.0f%% of the samples, most of all in %.200s", percent, such)
                         : must_format("%.0f%%", percent);
    findings_note(&self->result->findings, kind, percent >= least, example);
    free(example);
}

void note_skew(struct findings *findings, const struct definitions *definitions, double queued_share) {
    bool has_timer = false;
    for (size_t i = 0; i < definitions->sources.count; i++)
        has_timer |= strstr(definitions->sources.items[i].name, "timer") != NULL;
    char *example = must_format("for %.0f%% as long as they ran", 100 * queued_share);
    findings_note(findings, FINDING_SKEWED_SAMPLES,
                  has_timer && 100 * queued_share >= NOTABLE_GAP_PERCENT &&
                      findings->of[FINDING_SKEWED_SAMPLES].count == 0,
                  example);
    free(example);
}

static void note_doubts(struct sampling *self) {
    const struct samples *samples = self->samples;
    uint64_t count = samples->all.rows.items[0].inclusive.samples;
    char *example = count ? must_format("a share may be off by %.0f points", sample_table_margin(&samples->all))
                          : must_copy("there are none");
    findings_note(&self->result->findings, FINDING_FEW_SAMPLES, count < FEWEST_TO_TRUST, example);
    free(example);
    note_share(self, FINDING_CUT_STACKS, sample_percent(&samples->all, self->cut_stacks), NOTABLE_PERCENT, NULL);
    note_share(self, FINDING_UNNAMED_FUNCTIONS, sample_percent(&samples->all, self->unnamed), NOTABLE_PERCENT,
               self->unnamed_example);
    note_share(self, FINDING_LOST_SAMPLES, 100 * (double)samples->lost / (double)samples->taken, 1, NULL);
    const struct cpu_times *placed = &self->result->placement.total;
    note_skew(&self->result->findings, samples->definitions,
              result_has_placement(self->result) ? placed->queued_s / placed->ran_s
                                                 : (double)self->queued_ns / (double)self->unfiltered.cpu_ns);
    double covered_ns = (double)self->unfiltered.cpu_ns * (double)samples->taken / (double)self->unfiltered.samples;
    if (samples->cpu_ns >= NOTABLE_CPU_NS)
        note_share(self, FINDING_UNSAMPLED_TIME, 100 - 100 * covered_ns / (double)samples->cpu_ns, NOTABLE_GAP_PERCENT,
                   NULL);
}

void sampling_merge(struct sampling *self, struct result *result, struct samples *samples) {
    const struct sample_query *query = &samples->query;
    self->result = result;
    self->samples = samples;
    samples->definitions = self->replay->definitions;
    samples->code = &result->code;
    samples->all.rank = samples->all.location = NONE;
    samples->uses_source = must_allocate(samples->definitions->sources.count, sizeof(bool));
    samples->counts_cycles = self->replay->vocabulary->cycles_counter != NONE;
    for (uint32_t place = 0; place < result->rank_count; place++) {
        uint32_t rank = result->rank_numbers[place];
        struct parts parts = partitions_take(&self->tallies, rank);
        for (size_t i = 0; i < parts.list.count; i++)
            merge_location(self, rank, &parts.list.items[i]);
        parts_free(&parts);
        sample_table_add(&samples->all, samples, &self->rank_tally, place, kept_ranks(result));
        if (query->per_rank && (!query->only_ranks || query->only_ranks[rank]))
            add_part(self, &self->rank_tally, rank, NONE);
        judge_stacks(self, &self->rank_tally);
        tally_free(&self->rank_tally);
    }
    sample_table_finish(&samples->all, samples, result->rank_count);
    note_doubts(self);
}

void sampling_free(struct sampling *self) {
    if (!self)
        return;
    for (size_t i = 0; i < self->replay->definitions->locations.count; i++)
        free_location(self, i);
    partitions_free(&self->tallies);
    free(self->locations);
    free(self);
}
