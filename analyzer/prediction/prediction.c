/* Replays the scripts. Each track or chain runs until it needs a point that another has not reached, and then that one
 * runs. All go through the recorded time a slice at a time, and a point is kept only until its last need is met. So
 * memory grows with what was under way at one moment, and not with the length of the run. */
#include <math.h>
#include <stdlib.h>

#include "analyzer/prediction/lanes.h"
#include "formats/base/must.h"

enum { BLOCK_POINTS = 16, ROWS_PER_SLICE = 2048 };

/* A process that runs for less than this share of its time, while others begin and end, is taken to wait for those. */
#define PARENT_SHARE 0.25

struct point_block {
    uint32_t need_count; /* that are still to come */
    uint32_t first;      /* among the points that are kept */
};

/* The calls of a track, its gives, or the rows of a chain: whatever a need names. */
struct source {
    VECTOR(struct point_block) blocks;
    uint32_t reached_count;
    struct actor *actor; /* or NULL */
};

struct actor {
    struct lanes now;
    struct reader script;
    double wait_end_ticks; /* in the first lane */
    float lock_reach_ticks;
    bool is_running, is_chain;
    bool has_entered; /* the call of the row at hand */
    struct source *calls, *gives;
    const uint32_t *rates;
    struct reader spreadings;
    struct spreading spreading;
};

struct goal {
    struct actor *actor;
    const struct source *source; /* NULL for the end of the slice */
    uint32_t point;
};

struct network {
    const struct scripts *scripts;
    const struct rate *rates;
    struct lanes dropped[NEED_KIND_COUNT]; /* 0, or -INFINITY where a scenario drops that need */
    struct source *sources;
    size_t source_count;
    struct actor *actors; /* the tracks, and then the chains */
    size_t track_count, actor_count;
    VECTOR(struct lanes) points;
    VECTOR(uint32_t) unused_blocks;
    VECTOR(struct goal) goals; /* each is needed by the actor of the one before it */
    double slice_end_ticks;
};

static void keep_block(struct network *self, struct point_block *block) {
    if (self->unused_blocks.count > 0) {
        block->first = self->unused_blocks.items[--self->unused_blocks.count];
        return;
    }
    must_succeed(self->points.count < NONE - BLOCK_POINTS && VECTOR_RESERVE(&self->points, BLOCK_POINTS));
    block->first = (uint32_t)self->points.count;
    self->points.count += BLOCK_POINTS;
}

HOT void reach(struct network *self, struct source *source, const struct lanes *now) {
    uint32_t point = source->reached_count++;
    if (point / BLOCK_POINTS >= source->blocks.count)
        return;
    struct point_block *block = &source->blocks.items[point / BLOCK_POINTS];
    if (block->need_count == 0)
        return;
    if (point % BLOCK_POINTS == 0)
        keep_block(self, block);
    self->points.items[block->first + point % BLOCK_POINTS] = *now;
}

/* False if another actor must run first, which then is the next goal if `insists`. A need that can never be met, or
 * only in a circle, gives NULL. The point lasts until the next is reached. */
HOT bool meet(struct network *self, struct need need, bool insists, const struct lanes **met) {
    *met = NULL;
    if (need.track >= self->source_count || !self->sources[need.track].actor)
        return true;
    struct source *source = &self->sources[need.track];
    struct point_block *block = &source->blocks.items[need.call / BLOCK_POINTS];
    if (need.call < source->reached_count) {
        *met = &self->points.items[block->first + need.call % BLOCK_POINTS];
    } else if (!insists) {
        return false;
    } else if (!source->actor->is_running && reader_has_more(&source->actor->script)) {
        source->actor->is_running = true;
        *MUST_ADD(&self->goals) = (struct goal){source->actor, source, need.call};
        return false;
    }
    if (--block->need_count == 0 && source->reached_count > need.call - need.call % BLOCK_POINTS)
        *MUST_ADD(&self->unused_blocks) = block->first;
    return true;
}

HOT double larger(double one, double other) {
    return one > other ? one : other;
}

HOT void add_times(struct lanes *now, const struct lanes *each, double times) {
    FOR_LANES(lane)
    now->of[lane] += times * each->of[lane];
}

HOT void shift(struct lanes *now, double ticks) {
    FOR_LANES(lane)
    now->of[lane] += ticks;
}

/* Where the need was met at another time than the recorded wait ended, as between clocks that disagree, that difference
 * stays. So the first lane ends the wait as it was recorded. */
HOT void await(const struct network *self, const struct actor *actor, struct lanes *now, const struct lanes *met,
               uint32_t tag) {
    uint32_t kind = (tag & ROW_KIND_MASK) - ROW_NEED;
    double end_ticks = larger(actor->wait_end_ticks, now->of[0]);
    double left_ticks = tag & ROW_ENDS_WAIT ? end_ticks - now->of[0] : 0;
    if (__builtin_expect(!met, 0)) {
        shift(now, left_ticks);
        return;
    }
    double offset_ticks = end_ticks - met->of[0];
    offset_ticks = (tag & ROW_ENDS_WAIT) || offset_ticks < 0 ? offset_ticks : 0;
    struct lanes until;
    FOR_LANES(lane)
    until.of[lane] = met->of[lane] + offset_ticks + self->dropped[kind].of[lane];
    if (__builtin_expect(kind == NEED_LOCK, 0))
        FOR_LANES(lane)
    until.of[lane] =
        until.of[lane] - now->of[lane] > actor->lock_reach_ticks ? now->of[lane] + left_ticks : until.of[lane];
    FOR_LANES(lane)
    now->of[lane] = larger(now->of[lane], until.of[lane]);
}

static void begin_part(struct actor *actor) {
    if (reader_has_more(&actor->spreadings))
        READ_VALUE(&actor->spreadings, actor->spreading);
}

HOT void take_rare_row(struct network *self, struct actor *actor, struct lanes *now, struct row_of_script row) {
    uint32_t kind = row.tag & ROW_KIND_MASK;
    if (kind == ROW_REWIND) {
        shift(now, -row_ticks(row));
        actor->wait_end_ticks = 0;
    } else if (kind == ROW_GIVE) {
        reach(self, actor->gives, now);
    } else if (kind == ROW_LOCK_REACH) {
        actor->lock_reach_ticks = row.real;
    } else {
        add_times(now, &actor->spreading.extra, END_WEIGHT + (kind == ROW_STRETCH_END ? (double)row.real : 0));
        begin_part(actor);
    }
}

HOT bool is_reached(const struct network *self, struct goal goal, const struct lanes *now) {
    return goal.source ? goal.source->reached_count > goal.point : now->of[0] >= self->slice_end_ticks;
}

/* False if it must wait for a new goal. After its own it goes on as far as it can, which makes for fewer changes of
 * track. */
static bool run_track(struct network *self, struct goal goal) {
    struct actor *actor = goal.actor;
    struct reader *script = &actor->script;
    struct lanes now = actor->now;
    bool is_done = true;
    bool has_entered = actor->has_entered;
    for (; reader_has_more(script); script->next++, has_entered = false) {
        struct row_of_script row = *READ_AT(script, struct row_of_script, script->next);
        uint32_t kind = row.tag & ROW_KIND_MASK;
        if (kind == ROW_MPI_WAIT && !has_entered)
            add_times(&now, &actor->spreading.extra, row_ticks(row));
        if ((row.tag & ROW_ENTERS) && !has_entered)
            reach(self, actor->calls, &now);
        has_entered = true;
        if (kind == ROW_WORK) {
            if (__builtin_expect(now.of[0] >= self->slice_end_ticks, 0) && is_reached(self, goal, &now))
                break;
            const struct rate *rate = &self->rates[actor->rates[row.tag >> ROW_ID_SHIFT]];
            double ticks = row_ticks(row);
            FOR_LANES(lane)
            now.of[lane] += ticks * (rate->ticks.of[lane] + rate->balanced.of[lane] * actor->spreading.gain.of[lane]);
        } else if (kind >= ROW_NEED) {
            const struct lanes *met;
            is_done = is_reached(self, goal, &now);
            if (!meet(self, (struct need){row.tag >> ROW_ID_SHIFT, row.value}, !is_done, &met))
                break;
            is_done = true;
            await(self, actor, &now, met, row.tag);
        } else if (kind == ROW_WAIT || kind == ROW_MPI_WAIT) {
            actor->wait_end_ticks = larger(actor->wait_end_ticks, now.of[0]) + row_ticks(row);
        } else {
            take_rare_row(self, actor, &now, row);
        }
    }
    actor->now = now;
    actor->has_entered = has_entered;
    return is_done;
}

static bool run_chain(struct network *self, struct goal goal) {
    struct actor *actor = goal.actor;
    for (; actor->calls->reached_count <= goal.point && reader_has_more(&actor->script); actor->script.next++) {
        const struct chain_row *row = READ_AT(&actor->script, struct chain_row, actor->script.next);
        const struct lanes *met;
        if (!meet(self, row->need, true, &met))
            return false;
        FOR_LANES(lane)
        actor->now.of[lane] = larger(row->is_first ? 0 : actor->now.of[lane], met ? met->of[lane] : 0);
        reach(self, actor->calls, &actor->now);
    }
    return true;
}

static void run_to_slice_end(struct network *self, struct actor *first) {
    first->is_running = true;
    *MUST_ADD(&self->goals) = (struct goal){first, NULL, 0};
    while (self->goals.count > 0) {
        struct goal goal = self->goals.items[self->goals.count - 1];
        if (goal.actor->is_chain ? run_chain(self, goal) : run_track(self, goal)) {
            goal.actor->is_running = false;
            self->goals.count--;
        }
    }
}

static void count_need(struct network *self, struct need need) {
    if (need.track >= self->source_count || !self->sources[need.track].actor)
        return;
    struct source *source = &self->sources[need.track];
    while (source->blocks.count <= need.call / BLOCK_POINTS)
        *MUST_ADD(&source->blocks) = (struct point_block){0, 0};
    source->blocks.items[need.call / BLOCK_POINTS].need_count++;
}

/* Gives the number of the tracks' rows. */
static uint64_t count_needs(struct network *self) {
    uint64_t row_count = 0;
    for (const struct actor *actor = self->actors; actor < self->actors + self->actor_count; actor++) {
        struct reader rows = {.slice = actor->script.slice};
        for (const struct chain_row *row; actor->is_chain && (row = READ_NEXT(&rows, struct chain_row));)
            count_need(self, row->need);
        for (const struct row_of_script *row; (row = READ_NEXT(&rows, struct row_of_script));)
            if ((row->tag & ROW_KIND_MASK) >= ROW_NEED)
                count_need(self, (struct need){row->tag >> ROW_ID_SHIFT, row->value});
        row_count += actor->is_chain ? 0 : rows.slice.count;
        reader_close(&rows);
    }
    return row_count;
}

static void add_actors(struct network *self, const struct parts *chains, const struct rates *rates,
                       struct stream **spreadings) {
    const struct definitions *definitions = self->scripts->replay->definitions;
    self->track_count = definitions->locations.count;
    self->actor_count = self->track_count + chains->list.count;
    self->source_count =
        chains->list.count > 0 ? chains->list.items[chains->list.count - 1].key + 1 : chain_of_rank(definitions, 0);
    must_succeed(self->source_count <= MAX_ROW_ID);
    self->actors = must_allocate(self->actor_count, sizeof *self->actors);
    self->sources = must_allocate(self->source_count, sizeof *self->sources);
    for (uint32_t i = 0; i < self->actor_count; i++) {
        struct actor *actor = &self->actors[i];
        const struct part *chain = i < self->track_count ? NULL : &chains->list.items[i - self->track_count];
        actor->is_chain = chain;
        actor->script.slice = chain ? chain->slice : stream_finish(self->scripts->of[i].rows);
        actor->calls = &self->sources[chain ? chain->key : i];
        actor->calls->actor = actor;
        if (chain)
            continue;
        actor->gives = &self->sources[gives_of_track(definitions, i)];
        actor->gives->actor = actor;
        actor->rates = rates->of_classes[i];
        actor->spreadings.slice = stream_finish(spreadings ? spreadings[i] : NULL);
        begin_part(actor);
    }
}

static void free_actors(struct network *self) {
    for (struct actor *actor = self->actors; actor < self->actors + self->actor_count; actor++) {
        reader_close(&actor->script);
        reader_close(&actor->spreadings);
        stream_free(actor->spreadings.slice.stream);
    }
    for (size_t i = 0; i < self->source_count; i++)
        free(self->sources[i].blocks.items);
    void *all[] = {self->actors, self->sources, self->points.items, self->unused_blocks.items, self->goals.items};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
}

/* No record says that a process waits for its children. `latest_ticks` is when the last process began. */
static bool is_parent(const struct replay *replay, size_t rank, uint64_t latest_ticks) {
    struct share tracks = tracks_of_rank(replay, rank);
    const struct track_facts *main = &replay->tracks[tracks.first];
    uint64_t sampled_ticks = 0;
    for (size_t track = tracks.first; track < tracks.end; track++)
        sampled_ticks += replay->tracks[track].times.sampled_ticks;
    return replay->ranks[rank].job == NONE && main->first_ticks < latest_ticks && main->last_ticks > latest_ticks &&
           definitions_have_samples(replay->definitions) &&
           (double)sampled_ticks < PARENT_SHARE * (double)(main->last_ticks - main->first_ticks);
}

static struct lanes find_end(const struct network *self) {
    const struct replay *replay = self->scripts->replay;
    struct share ranks = self->scripts->ranks;
    uint64_t latest_ticks = 0;
    struct lanes end = {{0}};
    for (size_t rank = ranks.first; rank < ranks.end; rank++)
        if (main_track_of(replay, rank) != NONE)
            latest_ticks = later(latest_ticks, replay->tracks[main_track_of(replay, rank)].first_ticks);
    for (size_t rank = ranks.first; rank < ranks.end; rank++) {
        uint32_t track = last_track_of(replay, rank);
        if (track == NONE || is_parent(replay, rank, latest_ticks))
            continue;
        FOR_LANES(lane)
        end.of[lane] = larger(end.of[lane], self->actors[track].now.of[lane]);
    }
    return end;
}

struct job {
    struct scripts *scripts;
    struct parts chains;
    struct scenario *const *scenarios;
    size_t count;
};

// The last bits of a saving are rounding errors, which differ between commands that predict the same change. It is
// rounded to a fraction of a tick, so that they print the same figure.
enum { STEPS_PER_TICK = 1024 };

static bool replay_task(void *shared, size_t task, struct error *error) {
    (void)error;
    const struct job *job = shared;
    const struct replay *replay = job->scripts->replay;
    struct scenario *scenarios[LANE_COUNT] = {NULL};
    size_t first = task * (LANE_COUNT - 1);
    for (size_t i = first; i < earlier(first + LANE_COUNT - 1, job->count); i++)
        scenarios[1 + i - first] = job->scenarios[i];
    struct rates rates = rates_new(job->scripts, (const struct scenario *const *)scenarios);
    struct stream **spreadings = spread_work(job->scripts, &rates, (const struct scenario *const *)scenarios);
    struct network self = {job->scripts, .rates = rates.list.items};
    for (int kind = 0; kind < NEED_KIND_COUNT; kind++)
        FOR_LANES(lane)
    self.dropped[kind].of[lane] = scenarios[lane] && scenarios[lane]->dropped_needs >> kind & 1 ? -INFINITY : 0;
    add_actors(&self, &job->chains, &rates, spreadings);
    uint64_t slice_count = count_needs(&self) / ROWS_PER_SLICE / later(self.track_count, 1) + 1;
    uint64_t last_ticks = job->scripts->start_ticks;
    for (size_t track = 0; track < self.track_count; track++)
        last_ticks = later(last_ticks, replay->tracks[track].last_ticks);
    for (uint64_t slice = 1; slice <= slice_count; slice++) {
        self.slice_end_ticks =
            slice < slice_count ? (double)(last_ticks - job->scripts->start_ticks) / (double)slice_count * (double)slice
                                : INFINITY;
        for (size_t track = 0; track < self.track_count; track++)
            run_to_slice_end(&self, &self.actors[track]);
    }
    struct lanes end = find_end(&self);
    FOR_LANES(lane)
    if (scenarios[lane])
        scenarios[lane]->saving_ticks = round((end.of[0] - end.of[lane]) * STEPS_PER_TICK) / STEPS_PER_TICK;
    free_actors(&self);
    free(spreadings);
    rates_free(&rates);
    return true;
}

void predict(struct scripts *scripts, struct scenario *const *scenarios, size_t count) {
    struct partitions *chains = &scripts->linking->chains;
    struct job job = {scripts, partitions_take(chains, 0), scenarios, count};
    struct error unused;
    workers_run(&(struct work){(count + LANE_COUNT - 2) / (LANE_COUNT - 1), &job, replay_task, NULL, "predicting"},
                scripts->replay->jobs, &unused);
    parts_free(&job.chains);
}

void scenario_add_instant_network(struct scenario *scenario) {
    *MUST_ADD(&scenario->changes) = (struct scenario_change){
        {.kinds = WORK_BIT(ACTIVITY_COMM) | WORK_BIT(WORK_STALLED_TRANSFER)}, .factor = INFINITY};
    scenario->dropped_needs |= 1U << NEED_RECEIVER | 1U << NEED_PROGRESS;
}

void scenario_free(struct scenario *scenario) {
    for (size_t i = 0; i < scenario->changes.count; i++)
        free(scenario->changes.items[i].target.functions);
    free(scenario->changes.items);
}
