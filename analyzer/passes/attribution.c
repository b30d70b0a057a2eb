/* Observations come at about even distances. So the time in a run of them in one function is known but for its ends,
 * and each run counts once in the variance. Where functions take turns faster than that, every run is one long, which
 * gives the variance of chance. */
#include "analyzer/passes/attribution.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/replay/observations.h"
#include "formats/base/hash.h"
#include "formats/base/must.h"

/* Of a longer interval, only so many are looked at, or thousands of waits for one rank would each read them all. */
enum { MOST_OF_AN_INTERVAL = 2048 };

static const struct history_observation *observation_at(struct reader *observations, uint64_t index) {
    return READ_AT(observations, struct history_observation, index);
}

uint64_t observations_before(struct reader *observations, uint64_t ticks, uint64_t near) {
    uint64_t count = observations->slice.count;
    uint64_t low = near = earlier(near, count);
    uint64_t high = near;
    for (uint64_t step = 1; low > 0 && observation_at(observations, low - 1)->ticks >= ticks; step *= 2)
        low -= earlier(step, high = low);
    for (uint64_t step = 1; high < count && high >= near && observation_at(observations, high)->ticks < ticks;
         step *= 2)
        high = earlier((low = high) + step, count);
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (observation_at(observations, middle)->ticks < ticks)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct code_figure *add_code_figure(struct code_figures *figures, uint64_t key, const struct charge *charge,
                                           uint32_t path, uint32_t frame, enum evidence evidence) {
    must_succeed(map_put(&figures->by_key, key, (uint32_t)figures->list.count));
    struct code_figure *figure = MUST_ADD(&figures->list);
    *figure = (struct code_figure){
        charge->rank, path, frame, charge->site, (uint8_t)charge->kind, .evidence = (uint8_t)evidence};
    return figure;
}

/* Each wait comes here, so the key is cheap. Figures whose keys collide take the next free one. */
HOT struct code_figure *code_figure_of(struct code_figures *figures, const struct charge *charge, uint32_t path,
                                       uint32_t frame, enum evidence evidence) {
    uint64_t key = pair_key(charge->rank, path) * 0xBF58476D1CE4E5B9U +
                   pair_key(frame, charge->site) * 0x94D049BB133111EBU + (charge->kind << 2 | evidence);
    for (uint32_t index; (index = map_get(&figures->by_key, key)) < figures->list.count; key++) {
        struct code_figure *figure = &figures->list.items[index];
        if (figure->rank == charge->rank && figure->path == path && figure->frame == frame &&
            figure->site == charge->site && figure->evidence == evidence && figure->kind == charge->kind)
            return figure;
    }
    return add_code_figure(figures, key, charge, path, frame, evidence);
}

void charge_cost(struct piece *piece, const struct charge *charge, uint32_t path, uint64_t excess_ticks) {
    code_figure_of(&piece->code_figures, charge, path, NONE, EXACT_COST)->ticks += charge->rate * (double)excess_ticks;
}

struct counting {
    struct piece *piece;
    const struct charge *charge;
    uint64_t stride, last_places[SAMPLES_AT_PROBES + 1];
};

static void count_as(struct counting *self, const struct history_observation *each, enum evidence evidence,
                     uint32_t frame) {
    const struct charge *charge = self->charge;
    uint64_t place = pair_key(each->path, code_function(self->piece->waiting->replay->vocabulary->code, frame)) + 1;
    bool begins_run = place != self->last_places[evidence] || self->stride > 1;
    self->last_places[evidence] = place;
    if (charge->culprit_ticks
            ? charge->culprit_ticks[2 * (size_t)each->path] <= charge->own_ticks[2 * (size_t)each->path]
            : !each->is_in_stage)
        return;
    struct code_figure *figure = code_figure_of(&self->piece->code_figures, charge, each->path, frame, evidence);
    double ticks = (double)each->weight_ticks * (double)self->stride;
    figure->ticks += charge->rate * ticks;
    figure->own_ticks += fmax(charge->rate, 0) * ticks;
    figure->direct_ticks += charge->direct_rate * ticks;
    if (begins_run && (!each->is_exact || self->stride > 1))
        figure->variance += charge->rate * (charge->rate + 2 * charge->earlier_rate) * ticks * ticks;
}

void charge_observations(struct piece *piece, struct reader *observations, const struct charge *charge) {
    uint64_t end = observations_before(observations, charge->interval.to_ticks, observations->next);
    uint64_t first = observations->next = observations_before(observations, charge->interval.from_ticks, end);
    struct counting self = {
        piece, charge,
        .stride = first < end && figure_is_cost(charge->kind) ? (end - first) / MOST_OF_AN_INTERVAL + 1 : 1};
    for (uint64_t cell = first; cell < end; cell += self.stride) {
        uint64_t index = cell + (self.stride > 1 ? hash_number(charge->interval.from_ticks, cell) % self.stride : 0);
        if (index >= end)
            break;
        const struct history_observation *each = observation_at(observations, index);
        if (each->is_sample && charge->ignores_samples)
            continue;
        count_as(&self, each, each->is_sample ? SAMPLES_AT_PROBES : PROBES, each->frame);
        if (each->is_sample)
            count_as(&self, each, SAMPLES, each->sampled);
    }
}

struct track_reader track_reader_open(const struct piece_track *own, bool at_end) {
    return (struct track_reader){own->track,
                                 {.slice = own->slices[SEGMENTS]},
                                 {.slice = own->slices[OBSERVATIONS]},
                                 {at_end ? own->slices[SEGMENTS].count : 0, at_end ? own->to.ticks : own->from.ticks}};
}

void track_reader_close(struct track_reader *self) {
    reader_close(&self->segments);
    reader_close(&self->observations);
}

struct span charge_time(struct piece *piece, struct track_reader *track, struct span span, enum figure_kind kind,
                        uint64_t times) {
    uint32_t rank = rank_of_track(piece->waiting->replay, track->track);
    struct span window = piece->waiting->replay->scope.windows[rank];
    span = (struct span){span_clamp(window, span.from_ticks), span_clamp(window, span.to_ticks)};
    if (span.from_ticks >= span.to_ticks)
        return span;
    if (track->observations.slice.count > 0)
        charge_observations(piece, &track->observations,
                            &(struct charge){span, rank, NONE, kind, .rate = (double)times});
    for (struct boundary at = seek(&track->segments, &track->at, span.to_ticks);
         at.count > 0 && at.ticks > span.from_ticks;) {
        struct segment segment = segment_at(&track->segments, --at.count);
        at.ticks -= segment_ticks(segment);
        if (segment.tag & HISTORY_IN_STAGE)
            figure_of(&piece->figures, rank, kind, segment.tag >> SEGMENT_FLAG_BITS)->ticks +=
                times * span_overlap(span, at.ticks, at.ticks + segment_ticks(segment));
    }
    return span;
}

static int compare_places(const void *left, const void *right) {
    const struct code_figure *a = left;
    const struct code_figure *b = right;
    int order = COMPARE(pair_key(a->rank, a->path), pair_key(b->rank, b->path));
    order = order ? order : COMPARE(pair_key(a->frame, a->site), pair_key(b->frame, b->site));
    return order ? order : COMPARE(pair_key(a->evidence, a->kind), pair_key(b->evidence, b->kind));
}

struct stream *take_code_figures(struct piece *piece) {
    struct code_figures *figures = &piece->code_figures;
    if (figures->list.count == 0)
        return NULL;
    struct stream *rows = stream_new(&piece->waiting->replay->store, sizeof(struct code_figure));
    sort_items(figures->list.items, figures->list.count, sizeof(struct code_figure), compare_places);
    stream_write(rows, figures->list.items, figures->list.count * sizeof(struct code_figure));
    map_free(&figures->by_key);
    free(figures->list.items);
    *figures = (struct code_figures){0};
    return stream_finish(rows).stream;
}

/* By names, since a journal and its archive number the functions differently, and sums must come out the same. */
static int compare_functions(const struct code *code, uint32_t frame, uint32_t other) {
    if (code_function(code, frame) == code_function(code, other) || frame == NONE || other == NONE)
        return COMPARE(frame == NONE, other == NONE);
    const struct sampled_function *a = &code->definitions->functions.items[code_function(code, frame)];
    const struct sampled_function *b = &code->definitions->functions.items[code_function(code, other)];
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->object, b->object);
}

/* The samples come before the rest, and each function's figures together. */
static int compare_evidence(const void *left, const void *right, void *code) {
    const struct code_figure *a = left;
    const struct code_figure *b = right;
    int order = COMPARE(earlier(a->evidence, PROBES), earlier(b->evidence, PROBES));
    order = order ? order : compare_functions(code, a->frame, b->frame);
    order = order ? order : code_compare(code, a->frame, b->frame);
    order = order ? order : code_compare(code, a->site, b->site);
    order = order ? order : compare_places(a, b);
    return order ? order : COMPARE(a->ticks, b->ticks);
}

int compare_code_figures(const void *left, const void *right, void *code) {
    const struct code_figure *a = left;
    const struct code_figure *b = right;
    int order = COMPARE(pair_key(a->path, a->kind), pair_key(b->path, b->kind));
    order = order ? order : code_compare(code, a->site, b->site);
    order = order ? order : COMPARE(a->site, b->site);
    return order ? order : compare_evidence(a, b, code);
}

/* Sums by a key, of which only the largest is wanted. */
struct contest {
    VECTOR(struct entrant {
        uint32_t frame;
        double ticks;
    }) list;
    struct map by_key;
};

static void contest_add(struct contest *self, uint32_t key, uint32_t frame, double ticks) {
    uint32_t index = MUST_FIND_OR_ADD(&self->by_key, key, &self->list, (struct entrant){frame, 0});
    self->list.items[index].ticks += ticks;
}

/* It frees the contest. */
static struct entrant winner_of(struct contest *self) {
    struct entrant winner = {NONE, -INFINITY};
    for (size_t i = 0; i < self->list.count; i++)
        winner = self->list.items[i].ticks > winner.ticks ? self->list.items[i] : winner;
    free(self->list.items);
    map_free(&self->by_key);
    return winner;
}

/* All figures of one function. */
struct candidate {
    struct code_share share;
    double variance, own_ticks;
};

struct candidates {
    VECTOR(struct candidate) list;
    double own_ticks;
};

/* The probes lose what the samples beside them were given, which is `given` for each of their ticks. */
static struct candidate sum_function(const struct code *code, const struct code_figure *first,
                                     const struct code_figure *end, double given) {
    struct candidate sum = {.share.is_sampled = first->evidence == SAMPLES};
    struct contest lines = {0};
    struct contest sites = {0};
    for (const struct code_figure *figure = first; figure < end; figure++) {
        double weight = figure->evidence == SAMPLES_AT_PROBES ? -given : 1;
        sum.share.ticks += weight * figure->ticks;
        sum.variance += weight * weight * figure->variance;
        sum.own_ticks += weight * figure->own_ticks;
        contest_add(&lines, figure->frame == NONE ? NONE : code->frames.items[figure->frame].line, figure->frame,
                    weight * figure->ticks);
        contest_add(&sites, figure->site, figure->site, weight * figure->direct_ticks);
    }
    struct entrant site = winner_of(&sites);
    sum.share.frame = winner_of(&lines).frame;
    sum.share.site = site.frame;
    sum.share.site_ticks = site.ticks;
    sum.share.margin_ticks = 1.96 * sqrt(sum.variance);
    return sum;
}

static struct candidates list_candidates(const struct code *code, const struct code_figure *first,
                                         const struct code_figure *last, double given) {
    struct candidates all = {0};
    for (const struct code_figure *end = first; first < last; first = end) {
        while (end < last && code_function(code, end->frame) == code_function(code, first->frame))
            end++;
        struct candidate sum = sum_function(code, first, end, given);
        *MUST_ADD(&all.list) = sum;
        all.own_ticks += sum.own_ticks;
    }
    return all;
}

/* Time that is this share of another stands for all of it. */
#define NEARLY_ALL 0.9

/* A cause is a difference, which chance alone makes positive for half of all functions. */
static bool stands_out(const struct candidate *candidate, enum figure_kind kind) {
    return candidate->share.ticks > candidate->share.margin_ticks / (figure_is_cost(kind) ? 1 : 2);
}

/* Gives the functions that stand out what their observations account for, and gives the rest. They get all where the
 * rest is within the noise. Where none stands out, one that the rank hardly left gets all. */
static double divide(const struct candidates *candidates, enum figure_kind kind, double ticks, double all_own_ticks,
                     double queued_share, struct code_shares *shares) {
    const struct candidate *end = candidates->list.items + candidates->list.count;
    double kept_ticks = 0;
    double variance = 0;
    for (const struct candidate *each = candidates->list.items; each < end; each++) {
        kept_ticks += stands_out(each, kind) ? each->share.ticks : 0;
        variance += stands_out(each, kind) ? each->variance : 0;
    }
    for (const struct candidate *each = candidates->list.items; kept_ticks == 0 && each < end; each++) {
        if (each->own_ticks > 0 && each->own_ticks >= NEARLY_ALL * candidates->own_ticks &&
            each->own_ticks * (1 + queued_share) >= NEARLY_ALL * all_own_ticks &&
            (!each->share.is_sampled || each->own_ticks > each->share.margin_ticks)) {
            *MUST_ADD(&shares->list) = (struct code_share){each->share.frame,
                                                           each->share.site,
                                                           each->share.is_sampled,
                                                           ticks,
                                                           fmin(each->share.margin_ticks, ticks),
                                                           fmin(fmax(each->share.site_ticks, 0), ticks)};
            return 0;
        }
    }
    bool covers = kept_ticks > 0 && NEARLY_ALL * ticks <= most_sampled_ticks(kept_ticks, variance, queued_share);
    double scale = covers ? ticks / kept_ticks : 1 + queued_share;
    for (const struct candidate *each = candidates->list.items; each < end; each++) {
        struct code_share share = each->share;
        share.site_ticks = fmin(fmax(share.site_ticks, 0), share.ticks) * scale;
        share.ticks *= scale;
        share.margin_ticks = fmin(share.margin_ticks * fmax(scale, 1), ticks);
        if (stands_out(each, kind))
            *MUST_ADD(&shares->list) = share;
    }
    return covers ? 0 : ticks - kept_ticks * scale;
}

/* The figures are in the order of their evidence. The probes see all time, so they divide what the samples leave. Gives
 * what neither accounts for; or NAN, with nothing divided, if it `needs_samples` and they say nothing. */
static double divide_by_evidence(const struct code *code, const struct code_figure *first,
                                 const struct code_figure *end, double ticks, double queued_share, bool needs_samples,
                                 struct code_shares *shares) {
    const struct code_figure *probes = first;
    while (probes < end && probes->evidence == SAMPLES)
        probes++;
    double probed_ticks = 0;
    for (const struct code_figure *figure = probes; figure < end; figure++)
        probed_ticks += figure->evidence == PROBES ? figure->own_ticks : 0;
    enum figure_kind kind = first < end ? first->kind : FIGURE_COST;
    struct candidates sampled = list_candidates(code, first, probes, 0);
    double left_ticks = divide(&sampled, kind, ticks, probed_ticks, queued_share, shares);
    free(sampled.list.items);
    if (left_ticks == ticks && needs_samples)
        return NAN;
    if (left_ticks <= 0)
        return 0;
    struct candidates probed = list_candidates(code, probes, end, left_ticks < ticks ? 1 + queued_share : 0);
    left_ticks = divide(&probed, kind, left_ticks, probed.own_ticks, 0, shares);
    free(probed.list.items);
    return left_ticks;
}

static int compare_shares(const void *left, const void *right, void *code) {
    const struct code_share *a = left;
    const struct code_share *b = right;
    int order = compare_functions(code, a->frame, b->frame);
    order = order ? order : COMPARE(a->is_sampled, b->is_sampled);
    order = order ? order : COMPARE(b->ticks, a->ticks);
    return order ? order : code_compare(code, a->site, b->site);
}

/* Leaves one share for each function, with the line of its largest. */
static void merge_shares(const struct code *code, struct code_shares *shares) {
    struct code_share *all = shares->list.items;
    size_t kept = 1;
    qsort_r(all, shares->list.count, sizeof *all, compare_shares, (void *)code);
    for (size_t i = 1; i < shares->list.count; i++) {
        struct code_share *sum = &all[kept - 1];
        if (code_function(code, sum->frame) != code_function(code, all[i].frame) ||
            sum->is_sampled != all[i].is_sampled) {
            all[kept++] = all[i];
            continue;
        }
        sum->ticks += all[i].ticks;
        sum->margin_ticks = hypot(sum->margin_ticks, all[i].margin_ticks);
        sum->site = all[i].site_ticks > sum->site_ticks ? all[i].site : sum->site;
        sum->site_ticks = fmax(sum->site_ticks, all[i].site_ticks);
    }
    shares->list.count = kept;
}

/* Each site's cost is divided by itself, since the samples of many short intervals would drown those of a few long
 * ones. The sites whose samples say nothing alone are taken together. */
void divide_among_code(const struct code *code, const struct code_figure *figures, size_t count, double ticks,
                       double queued_share, struct code_shares *shares) {
    VECTOR(struct code_figure) pool = {0};
    double pooled_ticks = ticks;
    double unknown_ticks = 0;
    shares->list.count = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        double cost_ticks = 0;
        for (; end < count && figures[end].site == figures[first].site; end++)
            cost_ticks += figures[end].evidence == EXACT_COST ? figures[end].ticks : 0;
        while (first < end && figures[first].evidence == EXACT_COST)
            first++;
        double left_ticks = cost_ticks > 0 ? divide_by_evidence(code, figures + first, figures + end, cost_ticks,
                                                                queued_share, true, shares)
                                           : NAN;
        for (size_t i = first; isnan(left_ticks) && i < end; i++)
            *MUST_ADD(&pool) = figures[i];
        pooled_ticks -= isnan(left_ticks) ? 0 : cost_ticks;
        unknown_ticks += isnan(left_ticks) ? 0 : left_ticks;
    }
    bool is_rounding = shares->list.count > 0 && pooled_ticks < 1e-9 * ticks;
    if (!is_rounding && pool.count > 0) {
        qsort_r(pool.items, pool.count, sizeof *pool.items, compare_evidence, (void *)code);
        pooled_ticks =
            divide_by_evidence(code, pool.items, pool.items + pool.count, pooled_ticks, queued_share, false, shares);
    }
    unknown_ticks += is_rounding ? 0 : pooled_ticks;
    if (unknown_ticks > 0 || shares->list.count == 0)
        *MUST_ADD(&shares->list) = (struct code_share){NONE, NONE, .ticks = unknown_ticks};
    merge_shares(code, shares);
    if (shares->list.count == 1)
        shares->list.items->ticks = ticks;
    free(pool.items);
}
