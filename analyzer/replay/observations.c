/* Samples count CPU time, and contexts have exact times of the wall clock. Where the two agree within the margin, the
 * samples divide all of a context's self time. Otherwise they get their own time, and the rest goes where the probes
 * find more time than the samples. */
#include "analyzer/replay/observations.h"

#include <math.h>
#include <stdlib.h>

#include "analyzer/replay/folded_samples.h"
#include "analyzer/replay/prorating.h"
#include "formats/base/hash.h"
#include "formats/base/must.h"

/* Probes begin 0.1 ms apart, and thin out to 5 ms as the track goes on. */
enum { MOST_PROBES_A_SECOND = 10000, LEAST_PROBES_A_SECOND = 200, PROBES_PER_ELAPSED = 256 };

/* The recorder folds the calls of 10 ms. */
enum { FOLDS_A_SECOND = 100 };

/* The samples of one thread. */
struct sample_reader {
    const struct replay *replay;
    struct cursor *cursor; /* NULL after the last */
    struct record records[CURSOR_BATCH];
    size_t next, count;
    double cpu_us, queued_us;
    uint64_t sampled_ticks;
    struct repeats repeats;    /* of the next */
    struct observation sample; /* the next. Its time is UINT64_MAX if there is none */
};

static uint64_t ticks_of_ns(const struct replay *replay, double ns) {
    double ticks = ns / 1e9 * (double)replay->definitions->ticks_per_second;
    return ticks > 0 && ticks < 1e15 ? (uint64_t)ticks : 0;
}

static const struct record *next_record(struct sample_reader *self) {
    if (self->cursor && self->next == self->count) {
        self->next = 0;
        if ((self->count = self->cursor->read(self->cursor, self->records)) == 0) {
            self->cursor->close(self->cursor);
            self->cursor = NULL;
        }
    }
    return self->cursor ? &self->records[self->next++] : NULL;
}

static void read_sample(struct sample_reader *self) {
    const struct replay *replay = self->replay;
    double own_us = 0;
    self->repeats.count = 0;
    const struct record *record;
    while ((record = next_record(self)) && record->kind != RECORD_SAMPLE) {
        enum known_counter known =
            record->kind == RECORD_COUNTER ? replay->vocabulary->counters[record->counter].known : KNOWN_COUNTER_COUNT;
        if (record->kind == RECORD_TALLY)
            repeats_see(&self->repeats, record);
        if (known == KNOWN_SAMPLE_CPU) {
            own_us += record->value - self->cpu_us;
            self->cpu_us = record->value;
        }
        self->queued_us = known == KNOWN_RUN_QUEUE ? record->value : self->queued_us;
    }
    self->sample.span.from_ticks = UINT64_MAX;
    if (!record)
        return;
    const struct sample_source *source = &replay->definitions->sources.items[record->source];
    double ns = self->cpu_us > 0 || !source->counts_time
                    ? 1000 * own_us
                    : (double)source->period * (double)later(self->repeats.count, 1);
    self->sample = (struct observation){
        {record->time_ticks, record->time_ticks}, ticks_of_ns(replay, ns), NONE, .place = record->context};
    self->sampled_ticks += self->sample.weight_ticks;
}

static void open_samples(struct sample_reader *self, const struct replay *replay, uint32_t location) {
    self->replay = replay;
    self->cursor = location == NONE ? NULL : replay->trace->open_cursor(replay->trace, location);
    read_sample(self);
}

/* Estimates by context and place. */
struct tallies {
    VECTOR(struct estimate) list;
    struct map by_key;
};

static struct estimate *tally_of(struct tallies *tallies, uint32_t context, uint32_t place, uint32_t stage) {
    uint64_t key = pair_key(context == NONE ? MAX_CONTEXTS + stage : context, place);
    uint32_t index = MUST_FIND_OR_ADD(&tallies->by_key, key, &tallies->list,
                                      (struct estimate){context, place, .stage = (uint16_t)stage});
    return &tallies->list.items[index];
}

static void tallies_free(struct tallies *tallies) {
    free(tallies->list.items);
    map_free(&tallies->by_key);
}

/* Adds as much of the next sample as lies in the window. It may stand for many. */
static void tally_sample(const struct sample_reader *samples, uint32_t rank, uint32_t stage, struct tallies *tallies) {
    struct slice_part portion =
        part_of_slice(samples->repeats.count > 0 ? samples->repeats.slice : samples->sample.span,
                      samples->replay->scope.windows[rank]);
    uint64_t count = prorated(portion, later(samples->repeats.count, 1));
    if (count == 0)
        return;
    struct estimate *tally = tally_of(tallies, NONE, samples->sample.place, stage);
    tally->samples += count;
    tally->ticks += prorated(portion, samples->sample.weight_ticks);
}

/* Of the samples before that time, which lie outside their thread's records. They are in the main thread's stage. */
static void tally_outside(struct sample_reader *samples, uint32_t rank, uint64_t until_ticks, struct tallies *tallies) {
    const struct replay *replay = samples->replay;
    struct stream *main_changes = replay->data[tracks_of_rank(replay, rank).first].changes;
    struct reader changes = {.slice = {main_changes, 0, main_changes ? main_changes->count : 0}};
    uint32_t stage = NONE;
    for (; samples->sample.span.from_ticks < until_ticks; read_sample(samples)) {
        uint64_t ticks = samples->sample.span.from_ticks;
        while (reader_has_more(&changes) && READ_AT(&changes, struct stage_change, changes.next)->ticks <= ticks)
            stage = READ_AT(&changes, struct stage_change, changes.next++)->stage;
        tally_sample(samples, rank,
                     samples->repeats.count > 0 ? replay->vocabulary->several_stages
                     : stage == NONE            ? MAIN_STAGE
                                                : stage,
                     tallies);
    }
    reader_close(&changes);
}

void estimate_other_threads(struct replay *replay, size_t rank, struct contexts *contexts) {
    struct share locations = tracks_of_rank(replay, rank);
    struct tallies tallies = {0};
    for (uint32_t location = (uint32_t)locations.first; location < locations.end; location++) {
        const struct location *own = &replay->definitions->locations.items[location];
        if (own->kind != LOCATION_SAMPLES || (own->sampled != NONE && replay->tracks[own->sampled].has_records))
            continue;
        struct sample_reader *samples = must_allocate(1, sizeof *samples);
        open_samples(samples, replay, location);
        tally_outside(samples, (uint32_t)rank, UINT64_MAX, &tallies);
        free(samples);
    }
    for (size_t i = 0; i < tallies.list.count; i++)
        *MUST_ADD(&contexts->estimates) = tallies.list.items[i];
    tallies_free(&tallies);
}

struct observing {
    struct replay *replay;
    uint32_t track;
    struct stream *rows;
    uint64_t first_ticks, probe_ticks;
    /* Calls on files, and those of threads, may up to then lie elsewhere than they were made. */
    uint64_t files_folded_until_ticks, threads_folded_until_ticks;
    struct map folded_regions;
    uint32_t last_callers;
    bool awaits_call; /* an observation since the last call does not know the next */
    struct observation last_sample;
    struct tallies sampled, folded;
    struct sample_reader samples;
};

static uint64_t start_of_totals(const struct replay *replay, uint32_t location) {
    struct span folded = location == NONE ? (struct span){0, 0} : replay->definitions->locations.items[location].folded;
    return folded.to_ticks > 0 ? folded.from_ticks : UINT64_MAX;
}

struct observing *observing_begin(struct replay *replay, uint32_t track, uint64_t first_ticks) {
    struct observing *self = must_allocate(1, sizeof *self);
    self->replay = replay;
    self->track = track;
    self->rows = replay->data[track].observations = stream_new(&replay->store, sizeof(struct observation));
    self->first_ticks = self->probe_ticks = first_ticks;
    open_samples(&self->samples, replay, replay->data[track].samples);
    if (track == tracks_of_rank(replay, rank_of_track(replay, track)).first)
        while (self->samples.sample.span.from_ticks < first_ticks && self->samples.repeats.count == 0)
            read_sample(&self->samples);
    else
        tally_outside(&self->samples, rank_of_track(replay, track),
                      earlier(first_ticks, start_of_totals(replay, replay->data[track].samples)), &self->sampled);
    return self;
}

uint64_t observing_due_ticks(const struct observing *self) {
    return earlier(self->probe_ticks, self->samples.sample.span.from_ticks);
}

static inline uint32_t callers_in(const struct record *record) {
    return record->kind == RECORD_ENTER ? record->callers : 0;
}

void observing_pass(struct observing *self, const struct record *first, const struct record *end) {
    while (self->awaits_call && first < end && !callers_in(first))
        first++;
    if (self->awaits_call && first < end) {
        *STREAM_ADD(self->rows, struct observation) = (struct observation){.frame = first->callers, .is_call = true};
        self->awaits_call = false;
    }
    while (end > first && !callers_in(end - 1))
        end--;
    self->last_callers = end > first ? end[-1].callers : self->last_callers;
}

static uint64_t probe_period_ticks(const struct observing *self) {
    uint64_t rate = self->replay->definitions->ticks_per_second;
    uint64_t ticks = (self->probe_ticks - self->first_ticks) / PROBES_PER_ELAPSED;
    return later(earlier(later(ticks, rate / MOST_PROBES_A_SECOND), rate / LEAST_PROBES_A_SECOND), 1);
}

/* Probes come at uneven distances, so that they keep step with no loop. A span that is sure to get one has its own
 * length as its weight. */
static uint64_t take_probes(struct observing *self, struct span span) {
    uint64_t period_ticks = probe_period_ticks(self);
    uint64_t weight_ticks = 0;
    bool is_long = span.to_ticks - span.from_ticks >= 2 * period_ticks;
    if (is_long && self->probe_ticks < span.to_ticks) {
        weight_ticks = span.to_ticks - span.from_ticks;
        self->probe_ticks = span.to_ticks - period_ticks / 2;
    }
    while (self->probe_ticks < span.to_ticks) {
        weight_ticks += is_long ? 0 : period_ticks;
        uint64_t step_ticks =
            1 + period_ticks / 2 + hash_number(0, self->probe_ticks - self->first_ticks) % period_ticks;
        self->probe_ticks += earlier(step_ticks, UINT64_MAX - self->probe_ticks);
    }
    return weight_ticks;
}

static void count_sample(struct observing *self, const struct observation *sample, unsigned activity) {
    struct track_times *times = &self->replay->tracks[self->track].times;
    if (!span_holds(self->replay->scope.windows[rank_of_track(self->replay, self->track)], sample->span.from_ticks))
        return;
    times->sample_count++;
    times->sampled_ticks += sample->weight_ticks;
    times->sampled_compute_ticks += activity == ACTIVITY_COMPUTE ? sample->weight_ticks : 0;
    times->sampled_runtime_ticks += activity_is_of_runtime(activity) ? sample->weight_ticks : 0;
}

/* Only its stack says whether it is in a call, whose time is measured. */
static void take_folded_sample(struct observing *self) {
    const struct code_context *place = &self->replay->vocabulary->code->contexts[self->samples.sample.place];
    if (place->library != LIBRARY_MPI && place->library != LIBRARY_OPENMP && !place->is_in_file_call)
        tally_sample(&self->samples, rank_of_track(self->replay, self->track), MAIN_STAGE, &self->folded);
}

void observing_pass_slice(struct observing *self, uint64_t until_ticks) {
    for (; self->samples.sample.span.from_ticks < until_ticks; read_sample(&self->samples))
        take_folded_sample(self);
    self->probe_ticks = later(self->probe_ticks, until_ticks);
    self->last_callers = 0;
}

void observing_note_fold(struct observing *self, uint64_t ticks, bool is_of_threads) {
    uint64_t window_ticks = self->replay->definitions->ticks_per_second / FOLDS_A_SECOND;
    *(is_of_threads ? &self->threads_folded_until_ticks : &self->files_folded_until_ticks) =
        ticks + earlier(window_ticks, UINT64_MAX - ticks);
}

/* Folded calls lie end to end, and not where they were made. So there a sample's own stack says whether it is in one.
 */
void observing_take(struct observing *self, struct span span, const struct contexts *contexts, uint32_t context,
                    bool is_in_file_fold) {
    const struct context *own = &contexts->list.items[context];
    bool is_in_call = own->activity != ACTIVITY_COMPUTE;
    while (is_in_call && !own->callers && own->parent != NONE)
        own = &contexts->list.items[own->parent];
    /* The calls before an OpenMP construct were made further out than any of its code. */
    bool is_construct =
        own->parent != NONE && self->replay->definitions->regions.items[own->region].kind == REGION_OPENMP;
    struct observation probe = {span,
                                take_probes(self, span),
                                context,
                                NONE,
                                is_in_call     ? own->callers
                                : is_construct ? 0
                                               : self->last_callers,
                                .is_in_call = is_in_call};
    for (; self->samples.sample.span.from_ticks < span.to_ticks; read_sample(&self->samples)) {
        if (self->samples.repeats.count > 0) {
            take_folded_sample(self);
            continue;
        }
        struct observation sample = self->samples.sample;
        sample.context = is_in_file_fold ? contexts->list.items[context].parent : context;
        sample.frame = probe.frame;
        self->last_sample = sample;
        bool is_of_fold = (is_in_file_fold || sample.span.from_ticks < self->files_folded_until_ticks) &&
                          self->replay->vocabulary->code->contexts[sample.place].is_in_file_call;
        unsigned activity = is_of_fold ? ACTIVITY_IO : contexts->list.items[sample.context].activity;
        if (sample.span.from_ticks < self->threads_folded_until_ticks &&
            (activity == ACTIVITY_COMPUTE || activity_is_of_threads(activity))) {
            sample.context = context_of_folded_sample(self->replay->vocabulary, contexts, &self->folded_regions,
                                                      sample.context, sample.place);
            activity = sample.context == NONE ? ACTIVITY_THREADS : contexts->list.items[sample.context].activity;
        }
        count_sample(self, &sample, activity);
        if (activity == ACTIVITY_COMPUTE)
            *STREAM_ADD(self->rows, struct observation) = sample;
    }
    if (probe.weight_ticks > 0)
        *STREAM_ADD(self->rows, struct observation) = probe;
    self->awaits_call |= (!is_in_call || is_in_file_fold) && self->last_callers;
}

uint32_t observing_last_frame(const struct observing *self, uint64_t since_ticks, uint64_t now_ticks) {
    const struct code *code = self->replay->vocabulary->code;
    uint64_t ticks = self->last_sample.span.from_ticks;
    bool is_recent =
        ticks > since_ticks && now_ticks - earlier(ticks, now_ticks) < self->replay->definitions->ticks_per_second;
    return is_recent ? code_user(code, code->contexts[self->last_sample.place].frame) : NONE;
}

uint32_t observing_last_call(const struct observing *self) {
    return code_of_callers(self->replay->vocabulary->code, self->last_callers);
}

bool observations_next(struct observations *self, struct observation *observation) {
    const struct observation *row;
    while ((row = READ_NEXT(&self->rows, struct observation)) && row->is_call) {
    }
    if (!row)
        return false;
    *observation = *row;
    uint32_t callers = row->frame;
    if (row->is_in_call || !callers) {
        observation->frame = code_user(self->code, code_of_callers(self->code, callers));
        return true;
    }
    struct reader *ahead = &self->ahead;
    ahead->slice = self->rows.slice;
    ahead->next = later(ahead->next, self->rows.next);
    while (reader_has_more(ahead) && !READ_AT(ahead, struct observation, ahead->next)->is_call)
        ahead->next++;
    uint32_t next = reader_has_more(ahead) ? READ_AT(ahead, struct observation, ahead->next)->frame : 0;
    uint32_t known = map_get(&self->shared, pair_key(callers, next));
    if (known == NONE)
        must_succeed(
            map_put(&self->shared, pair_key(callers, next), known = code_shared_by(self->code, callers, next) + 1));
    observation->frame = known - 1;
    return true;
}

void observations_close(struct observations *self) {
    reader_close(&self->rows);
    reader_close(&self->ahead);
    map_free(&self->shared);
}

/* Of one context. */
struct division {
    double sampled_ticks, variance, scale;
    double missing_ticks; /* by the probes */
    uint64_t left_ticks;
};

/* `probed` has the probes' time as its ticks, and the samples' time there in the place of their number. */
static void tally_observations(struct observing *self, const struct contexts *contexts, struct division *divisions,
                               struct tallies *probed) {
    struct span window = self->replay->scope.windows[rank_of_track(self->replay, self->track)];
    struct observations all = {self->replay->vocabulary->code, .rows.slice = stream_finish(self->rows)};
    for (struct observation each; observations_next(&all, &each);) {
        struct span span = each.span;
        uint32_t stage = contexts->list.items[each.context].current_stage;
        double weight = (double)each.weight_ticks;
        if (each.place == NONE && !each.is_in_call && span.to_ticks > span.from_ticks) {
            tally_of(probed, each.context, each.frame, stage)->ticks +=
                (uint64_t)(weight * (double)span_overlap(window, span.from_ticks, span.to_ticks) /
                           (double)(span.to_ticks - span.from_ticks));
        } else if (each.place != NONE && span_holds(window, span.from_ticks)) {
            struct estimate *tally = tally_of(&self->sampled, each.context, each.place, stage);
            tally->samples++;
            tally->ticks += each.weight_ticks;
            tally_of(probed, each.context, each.frame, stage)->samples += each.weight_ticks;
            divisions[each.context].sampled_ticks += weight;
            divisions[each.context].variance += weight * weight;
        }
    }
    observations_close(&all);
}

static void add_estimate(struct contexts *contexts, struct division *division, struct estimate estimate, double ticks) {
    estimate.ticks = earlier((uint64_t)fmin(ceil(ticks), 1e19), division->left_ticks);
    division->left_ticks -= estimate.ticks;
    if (estimate.ticks > 0)
        *MUST_ADD(&contexts->estimates) = estimate;
}

static double missing_ticks(const struct estimate *probed, const struct division *division) {
    return fmax((double)probed->ticks - (double)probed->samples * division->scale, 0);
}

static bool cover_folded_compute(const struct tallies *folded, const struct contexts *contexts, double queued_share) {
    double compute_ticks = 0;
    double sampled_ticks = 0;
    double variance = 0;
    for (size_t i = 0; i < contexts->list.count; i++) {
        const struct context *own = &contexts->list.items[i];
        compute_ticks +=
            own->activity == ACTIVITY_COMPUTE && own->sort != CONTEXT_OVERLAP ? (double)own->folded_ticks : 0;
    }
    for (size_t i = 0; i < folded->list.count; i++) {
        double ticks = (double)folded->list.items[i].ticks;
        sampled_ticks += ticks;
        variance += ticks * ticks / (double)folded->list.items[i].samples;
    }
    return compute_ticks <= most_sampled_ticks(sampled_ticks, variance, queued_share);
}

/* A thread that sleeps also waits for a core on waking, and totals do not say in which event. So unless the samples
 * account for all compute, they get only their CPU time, and that wait goes into their margin. */
static void add_folded_samples(const struct tallies *folded, struct contexts *contexts, double queued_share) {
    bool covers = cover_folded_compute(folded, contexts, queued_share);
    for (size_t i = 0; i < folded->list.count; i++) {
        struct estimate estimate = folded->list.items[i];
        estimate.is_folded = true;
        if (covers)
            estimate.ticks = (uint64_t)((double)estimate.ticks * (1 + queued_share));
        else
            estimate.doubt_share = (float)queued_share;
        *MUST_ADD(&contexts->estimates) = estimate;
    }
}

static void divide_contexts(struct observing *self, struct contexts *contexts, double queued_share) {
    struct division *divisions = must_allocate(contexts->list.count, sizeof *divisions);
    struct tallies probed = {0};
    tally_observations(self, contexts, divisions, &probed);
    for (size_t i = 0; i < contexts->list.count; i++) {
        struct division *own = &divisions[i];
        own->left_ticks = contexts->list.items[i].self_ticks - contexts->list.items[i].folded_ticks;
        bool covers = own->sampled_ticks > 0 &&
                      (double)own->left_ticks <= most_sampled_ticks(own->sampled_ticks, own->variance, queued_share);
        own->scale = covers ? (double)own->left_ticks / own->sampled_ticks : 1 + queued_share;
    }
    for (size_t i = 0; i < self->sampled.list.count; i++) {
        struct estimate tally = self->sampled.list.items[i];
        if (tally.context == NONE)
            *MUST_ADD(&contexts->estimates) = tally;
        else
            add_estimate(contexts, &divisions[tally.context], tally,
                         (double)tally.ticks * divisions[tally.context].scale);
    }
    for (size_t i = 0; i < probed.list.count; i++)
        divisions[probed.list.items[i].context].missing_ticks +=
            missing_ticks(&probed.list.items[i], &divisions[probed.list.items[i].context]);
    for (size_t i = 0; i < probed.list.count; i++) {
        struct estimate tally = probed.list.items[i];
        struct division *own = &divisions[tally.context];
        double ticks = missing_ticks(&tally, own);
        tally.samples = 0;
        if (ticks > 0 && tally.place != NONE)
            add_estimate(contexts, own, tally, (double)own->left_ticks * ticks / fmax(own->missing_ticks, ticks));
        if (ticks > 0 && tally.place == NONE)
            own->left_ticks -= (uint64_t)((long double)own->left_ticks * ticks / fmax(own->missing_ticks, ticks));
        own->missing_ticks -= ticks;
    }
    add_folded_samples(&self->folded, contexts, queued_share);
    tallies_free(&probed);
    free(divisions);
}

/* A trace without a placement has the main thread's time in the queue among its samples. */
static double queued_share_of(const struct observing *self) {
    const struct replay *replay = self->replay;
    const struct rank *process = &replay->definitions->ranks.items[rank_of_track(replay, self->track)];
    double queued_us = self->samples.queued_us;
    uint64_t ran_ticks = later(self->samples.sampled_ticks, 1);
    for (size_t i = 0; process->placement && i < process->placement->schedules.count; i++) {
        const struct schedule *schedule = &process->placement->schedules.items[i];
        if (schedule->thread == self->track - process->first_location && schedule->knows_queue) {
            queued_us = (double)schedule_end(schedule).queued_us;
            ran_ticks = later(ran_ticks, ticks_of_ns(replay, 1000 * (double)schedule_end(schedule).ran_us));
        }
    }
    return (double)ticks_of_ns(replay, 1000 * queued_us) / (double)ran_ticks;
}

void observing_end(struct observing *self, struct contexts *contexts) {
    if (!self)
        return;
    struct replay *replay = self->replay;
    if (contexts) {
        stream_finish(replay->data[self->track].changes);
        /* Where the records are cut, the samples go on for a moment, perhaps inside a call. */
        if (replay->tracks[self->track].state == THREAD_ENDED &&
            self->track != tracks_of_rank(replay, rank_of_track(replay, self->track)).first)
            tally_outside(&self->samples, rank_of_track(replay, self->track), UINT64_MAX, &self->sampled);
        while (self->samples.cursor)
            read_sample(&self->samples);
        replay->tracks[self->track].queued_share = queued_share_of(self);
        divide_contexts(self, contexts, replay->tracks[self->track].queued_share);
    }
    if (!replay->needs.history) {
        stream_free(self->rows);
        replay->data[self->track].observations = NULL;
    }
    if (self->samples.cursor)
        self->samples.cursor->close(self->samples.cursor);
    tallies_free(&self->sampled);
    tallies_free(&self->folded);
    map_free(&self->folded_regions);
    free(self);
}
