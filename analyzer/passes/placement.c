/* Joins each thread's schedule to what its records say, over the time that is selected. */
#include <math.h>

#include "analyzer/passes/passes.h"
#include "formats/base/must.h"

/* A cut of less than both of these is one between a reading and the record that comes with it. */
enum { UNCUT_US = 1000, UNCUT_DIVISOR = 100 };

/* The threads are read once a second, and less often in a long run. */
enum { READING_PERIOD_US = 1000000, READING_DIVISOR = 100 };

struct placing {
    const struct replay *replay;
    struct placement *placement;
    struct placed_rank rank;
    uint64_t start_ticks; /* of its process, by the clock that its records have */
};

static double seconds_in(const struct placing *self, uint64_t ticks) {
    return (double)ticks / (double)self->replay->definitions->ticks_per_second;
}

static uint64_t since_start_us(const struct placing *self, uint64_t ticks) {
    return (uint64_t)fmin(1e6 * seconds_in(self, later(ticks, self->start_ticks) - self->start_ticks), 1e18);
}

/* An excerpt has all readings, and only a part of the records. */
static void select_time(struct placing *self) {
    struct share tracks = tracks_of_rank(self->replay, self->rank.rank);
    struct span recorded = {UINT64_MAX, 0};
    for (const struct track_facts *facts = self->replay->tracks + tracks.first;
         facts < self->replay->tracks + tracks.end; facts++)
        if (facts->has_records)
            recorded = (struct span){earlier(recorded.from_ticks, facts->first_ticks),
                                     later(recorded.to_ticks, facts->last_ticks)};
    recorded = recorded.to_ticks > 0 ? recorded : ALL_TIME;
    struct span window = self->replay->scope.windows[self->rank.rank];
    uint64_t last_us = 0;
    for (size_t i = 0; i < self->rank.process->schedules.count; i++)
        last_us = later(last_us, schedule_end(&self->rank.process->schedules.items[i]).at_us);
    self->rank.to_us = earlier(since_start_us(self, span_clamp(window, recorded.to_ticks)), last_us);
    self->rank.from_us = earlier(since_start_us(self, span_clamp(window, recorded.from_ticks)), self->rank.to_us);
    double read_s = (double)(self->rank.to_us - self->rank.from_us) / 1e6;
    uint64_t end_us =
        recorded.to_ticks == ALL_TIME.to_ticks ? 0 : since_start_us(self, span_clamp(window, recorded.to_ticks));
    if (self->rank.is_selected) {
        self->placement->read_s = fmax(self->placement->read_s, read_s);
        self->placement->unread_s = fmax(self->placement->unread_s, (double)(later(end_us, last_us) - last_us) / 1e6);
    }
}

static uint64_t blocked_us_at(const struct schedule *schedule, uint64_t at_us) {
    struct schedule_reading reading = schedule_at(schedule, at_us);
    return reading.time_us - earlier(reading.ran_us + reading.queued_us, reading.time_us);
}

static double queued_us_between(const struct schedule *schedule, uint64_t from_us, uint64_t to_us) {
    return (double)schedule_at(schedule, to_us).queued_us - (double)schedule_at(schedule, from_us).queued_us;
}

/* Of its times up to the end of MPI_Init, and from the start of MPI_Finalize: the blocked time that fits into those
 * calls, and the time without a core that does not fit beside them. */
static void add_start_up(const struct placing *self, const struct track_facts *facts, const struct schedule *schedule,
                         struct recorded_times *recorded) {
    uint64_t from_us = self->rank.from_us;
    uint64_t to_us = self->rank.to_us;
    struct span selected = {from_us, to_us};
    uint64_t ready_us = span_clamp(selected, since_start_us(self, facts->working.from_ticks));
    uint64_t done_us = span_clamp(selected, since_start_us(self, facts->working.to_ticks));
    uint64_t init_us =
        ready_us - earlier(span_clamp(selected, since_start_us(self, facts->init_begin_ticks)), ready_us);
    double before_us = (double)blocked_us_at(schedule, ready_us) - (double)blocked_us_at(schedule, from_us);
    double after_us = (double)blocked_us_at(schedule, to_us) - (double)blocked_us_at(schedule, done_us);
    double calls_s = seconds_in(self, facts->times.start_up_ticks);
    double queued_us = queued_us_between(schedule, from_us, ready_us) + queued_us_between(schedule, done_us, to_us);
    double beside_s = fmax((double)(ready_us - from_us + to_us - done_us) / 1e6 - calls_s, 0);
    recorded->start_up_blocked_s = fmax(fmin((fmin(before_us, (double)init_us) + after_us) / 1e6, calls_s), 0);
    recorded->start_up_queued_s = fmax(queued_us / 1e6 - beside_s, 0);
}

/* The records of a killed thread go on beyond its last reading. They are then taken to be alike all along. */
static struct recorded_times times_of_track(const struct placing *self, const struct track_facts *facts,
                                            uint64_t from_us, uint64_t to_us) {
    struct span window = self->replay->scope.windows[self->rank.rank];
    struct span own = {since_start_us(self, span_clamp(window, facts->first_ticks)),
                       since_start_us(self, span_clamp(window, facts->last_ticks))};
    double own_us = (double)(own.to_ticks - own.from_ticks);
    double covered_us = (double)span_overlap(own, from_us, to_us);
    double scale = own_us > 0 ? covered_us / own_us : 0;
    const struct track_times *times = &facts->times;
    return (struct recorded_times){scale * seconds_in(self, times->compute_ticks),
                                   scale * seconds_in(self, times->mpi_ticks),
                                   scale * seconds_in(self, times->runtime_ticks),
                                   scale * seconds_in(self, times->sampled_ticks),
                                   scale * seconds_in(self, times->sampled_compute_ticks),
                                   scale * seconds_in(self, times->sampled_runtime_ticks),
                                   times->sample_count,
                                   .doubt_s = fmin(own_us - covered_us, covered_us) / 1e6};
}

static void add_thread(struct placing *self, const struct schedule *schedule) {
    struct schedule_reading from = schedule_at(schedule, self->rank.from_us);
    struct schedule_reading to = schedule_at(schedule, self->rank.to_us);
    uint64_t life_us = schedule_end(schedule).time_us;
    uint64_t time_us = to.time_us - from.time_us;
    if (time_us == 0)
        return;
    const struct track_facts *facts =
        schedule->thread == NONE
            ? NULL
            : &self->replay->tracks[tracks_of_rank(self->replay, self->rank.rank).first + schedule->thread];
    bool has_records = facts && facts->has_records;
    struct recorded_times recorded =
        has_records ? times_of_track(self, facts, from.at_us, to.at_us) : (struct recorded_times){0};
    if (has_records && facts->has_init)
        add_start_up(self, facts, schedule, &recorded);
    bool is_cut = life_us - time_us > later(UNCUT_US, life_us / UNCUT_DIVISOR);
    uint64_t period_us = is_cut ? later(READING_PERIOD_US, life_us / READING_DIVISOR) : 0;
    self->placement->is_interpolated |= is_cut && self->rank.is_selected;
    recorded.doubt_s += (double)period_us / 1e6 / 2;
    struct placed_thread *thread = MUST_ADD(&self->placement->threads);
    *thread = (struct placed_thread){
        self->rank.rank, schedule, has_records && facts->is_worker, period_us,
        .times = {(double)time_us / 1e6, (double)(to.ran_us - from.ran_us) / 1e6,
                  .queued_s = schedule->knows_queue ? (double)(to.queued_us - from.queued_us) / 1e6 : NAN}};
    cpu_times_divide(&thread->times, has_records ? &recorded : NULL);
}

/* Those with records in their order, then the program's others, and then the runtimes'. */
static int compare_threads(const void *left, const void *right) {
    const struct schedule *a = ((const struct placed_thread *)left)->schedule;
    const struct schedule *b = ((const struct placed_thread *)right)->schedule;
    return a->thread != b->thread                 ? COMPARE(a->thread, b->thread)
           : a->is_of_runtime != b->is_of_runtime ? COMPARE(a->is_of_runtime, b->is_of_runtime)
           : a->system_id != b->system_id         ? COMPARE(a->system_id - 1, b->system_id - 1)
                                                  : COMPARE(a, b);
}

void find_placement(const struct replay *replay, struct placement *placement) {
    const struct definitions *definitions = replay->definitions;
    uint32_t job_rank_count = definitions_job_rank_count(definitions);
    for (uint32_t rank = 0; rank < definitions->ranks.count; rank++) {
        const struct process_placement *process = definitions->ranks.items[rank].placement;
        if (!process)
            continue;
        struct placing self = {replay,
                               placement,
                               {rank, .process = process, .is_selected = replay->scope.ranks[rank],
                                .is_helper = rank >= job_rank_count || definitions->ranks.items[rank].is_forked,
                                .first_thread = placement->threads.count},
                               replay->trace->definitions.ranks.items[rank].placement->start_ticks};
        self.rank.start_s = seconds_in(&self, self.start_ticks);
        select_time(&self);
        for (size_t i = 0; i < process->schedules.count; i++)
            add_thread(&self, &process->schedules.items[i]);
        self.rank.end_thread = placement->threads.count;
        if (self.rank.end_thread == self.rank.first_thread)
            continue;
        sort_items(placement->threads.items + self.rank.first_thread, self.rank.end_thread - self.rank.first_thread,
                   sizeof *placement->threads.items, compare_threads);
        *MUST_ADD(&placement->ranks) = self.rank;
    }
    placement_finish(placement, definitions);
}
