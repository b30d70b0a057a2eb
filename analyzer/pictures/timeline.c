/* Chooses the lanes and the resolution, and puts arrows and the critical path on those lanes. */
#include "analyzer/pictures/timeline.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"

/* Counts and marks the selected threads that have time in their windows, and finds the span of them all. */
static size_t measure_threads(const struct drawing *self) {
    const struct replay *replay = self->replay;
    struct span *all = &self->timeline->span;
    size_t count = 0;
    *all = (struct span){UINT64_MAX, 0};
    for (uint32_t location = 0; location < replay->definitions->locations.count; location++) {
        const struct track_facts *track = &replay->tracks[location];
        if (!track->has_records || !replay->scope.ranks[rank_of_track(replay, location)])
            continue;
        struct span window = replay->scope.windows[rank_of_track(replay, location)];
        if (span_overlap(window, track->first_ticks, track->last_ticks) == 0)
            continue;
        *all = (struct span){earlier(all->from_ticks, span_clamp(window, track->first_ticks)),
                             later(all->to_ticks, span_clamp(window, track->last_ticks))};
        self->lane_of_location[location] = 0;
        count++;
    }
    all->from_ticks = earlier(all->from_ticks, all->to_ticks);
    return count;
}

/* A lane for each thread if they fit, and else for the main threads, in bands if need be. */
static void choose_lanes(const struct drawing *self) {
    const struct result *result = self->result;
    struct timeline *timeline = self->timeline;
    bool has_all = measure_threads(self) <= MOST_LANES;
    uint32_t band_ranks = has_all ? 1 : band_size(result->rank_count, MOST_LANES);
    for (uint32_t place = 0; place < result->rank_count; place++) {
        const struct rank *process = &self->replay->definitions->ranks.items[result->rank_numbers[place]];
        if (!has_all && place % band_ranks == 0)
            *MUST_ADD(&timeline->lanes) =
                (struct lane){place, .rank_count = earlier(band_ranks, result->rank_count - place)};
        for (uint32_t thread = 0; thread < process->location_count; thread++) {
            uint32_t *lane = &self->lane_of_location[process->first_location + thread];
            if (*lane == NONE)
                continue;
            if (has_all)
                *MUST_ADD(&timeline->lanes) = (struct lane){place, 1, .thread = thread};
            *lane = has_all || thread == 0 ? (uint32_t)timeline->lanes.count - 1 : NONE;
            timeline->lacks_threads |= *lane == NONE;
        }
    }
}

/* 1, 2 or 5 times a power of ten nanoseconds, as nearly as ticks give that. */
static uint64_t round_resolution(const struct drawing *self, uint64_t column_count) {
    static const unsigned steps[] = {1, 2, 5};
    uint64_t least_ticks = (self->timeline->span.to_ticks - self->timeline->span.from_ticks) / column_count + 1;
    for (uint128 ns = 1;; ns *= 10) {
        for (size_t i = 0; i < LENGTH(steps); i++) {
            uint128 ticks = (ns * steps[i] * self->result->ticks_per_second + 500000000) / 1000000000;
            if (ticks >= least_ticks)
                return ticks > UINT64_MAX ? UINT64_MAX : (uint64_t)ticks;
        }
    }
}

static int compare_arrows(const void *left, const void *right) {
    const struct arrow *a = left;
    const struct arrow *b = right;
    int order = COMPARE(a->sent_ticks, b->sent_ticks);
    order = order ? order : COMPARE(a->received_ticks, b->received_ticks);
    return order ? order : COMPARE(pair_key(a->from, a->to), pair_key(b->from, b->to));
}

static void place_arrows(const struct drawing *self) {
    struct timeline *timeline = self->timeline;
    size_t kept = 0;
    for (size_t i = 0; i < timeline->arrows.count; i++) {
        struct arrow arrow = timeline->arrows.items[i];
        arrow.from = self->lane_of_location[arrow.from];
        arrow.to = self->lane_of_location[arrow.to];
        if (arrow.from != NONE && arrow.to != NONE &&
            (arrow.from != arrow.to || timeline->lanes.items[arrow.to].rank_count == 1))
            timeline->arrows.items[kept++] = arrow;
    }
    timeline->arrows.count = kept;
    sort_items(timeline->arrows.items, kept, sizeof(struct arrow), compare_arrows);
}

static void add_critical_span(const struct drawing *self, struct critical_span own) {
    struct timeline *timeline = self->timeline;
    uint64_t origin = timeline->span.from_ticks;
    uint64_t unit = timeline->critical_resolution_ticks;
    size_t count = timeline->critical_spans.count;
    own.location = self->lane_of_location[own.location];
    own.span.from_ticks = origin + (span_clamp(timeline->span, own.span.from_ticks) - origin) / unit * unit;
    own.span.to_ticks = origin + (span_clamp(timeline->span, own.span.to_ticks) - origin) / unit * unit;
    if (own.location == NONE || own.span.from_ticks == own.span.to_ticks)
        return;
    if (count > 0 && timeline->critical_spans.items[count - 1].location == own.location &&
        timeline->critical_spans.items[count - 1].span.to_ticks == own.span.from_ticks)
        timeline->critical_spans.items[count - 1].span.to_ticks = own.span.to_ticks;
    else
        *MUST_ADD(&timeline->critical_spans) = own;
}

/* Where there are too many, the path is looked at once in each column. In each piece, the walk went backward. */
static void place_critical_spans(const struct drawing *self, struct parts pieces) {
    uint64_t count = 0;
    for (size_t i = 0; i < pieces.list.count; i++)
        count += pieces.list.items[i].slice.count;
    self->timeline->critical_resolution_ticks =
        count > MOST_CRITICAL_SPANS ? round_resolution(self, MOST_CRITICAL_SPANS - 1) : 1;
    for (size_t i = 0; i < pieces.list.count; i++) {
        struct reader spans = {.slice = pieces.list.items[i].slice};
        for (uint64_t k = spans.slice.count; k-- > 0;)
            add_critical_span(self, *READ_AT(&spans, struct critical_span, k));
        reader_close(&spans);
    }
    parts_free(&pieces);
}

static uint32_t *frames_of_paths(const struct paths *paths, const struct flame *flame) {
    uint32_t *frames = must_allocate(paths->list.count, sizeof *frames);
    bool *is_hidden = must_allocate(paths->list.count, sizeof *is_hidden);
    for (size_t i = 1; i < paths->list.count; i++) {
        const struct path *path = &paths->list.items[i];
        uint32_t own = map_get(&flame->frame_by_key, pair_key(frames[path->parent], path->key));
        is_hidden[i] = is_hidden[path->parent] || own == NONE;
        frames[i] = is_hidden[i] ? frames[path->parent] : own;
    }
    free(is_hidden);
    return frames;
}

static bool reduce_lane(void *shared, size_t lane, struct error *error) {
    const struct drawing *self = shared;
    fill_lane_by_columns(self, &self->timeline->lanes.items[lane]);
    (void)error;
    return true;
}

void draw_timeline(struct waiting *waiting, const struct result *result, struct pictures *pictures) {
    size_t location_count = waiting->replay->definitions->locations.count;
    struct timeline *timeline = &pictures->timeline;
    const struct flame *flame = result->has_functions ? &pictures->measured : &pictures->flame;
    struct drawing self = {
        waiting->replay,
        partitions_take(&waiting->timelines, 0),
        result,
        timeline,
        frames_of_paths(&result->explanation->paths, flame),
        flame->frames.count,
        memset(must_allocate(location_count, sizeof(uint32_t)), 0xFF, location_count * sizeof(uint32_t))};
    choose_lanes(&self);
    size_t lane_count = timeline->lanes.count;
    timeline->is_exact = (lane_count == 0 || timeline->lanes.items[0].rank_count == 1) && fill_lanes_exactly(&self);
    timeline->resolution_ticks = timeline->is_exact ? 1 : round_resolution(&self, MOST_RUNS / later(lane_count, 1) - 1);
    struct error unused;
    if (!timeline->is_exact)
        workers_run(&(struct work){lane_count, &self, reduce_lane, NULL, "drawing the timeline"}, waiting->replay->jobs,
                    &unused);
    place_arrows(&self);
    place_critical_spans(&self, partitions_take(&waiting->critical_spans, 0));
    parts_free(&self.segments);
    free(self.frame_of_path);
    free(self.lane_of_location);
}
