/* The curve is one straight line if that will do, and else is halved until each piece will. Limits alone often leave
 * much room: if one rank is always late, nothing but its lateness bounds the clocks from one side. So a line goes
 * where collectives or the calls that waited put it, and the limits only hold it in. */
#include "analyzer/clocks/fit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"

/* Crystals differ by a tenth of the first. A steeper trend in messages is a queue that grows, unless causality or
 * collectives say otherwise. */
static const double plausible_drift = 1e-3;
static const double largest_drift = 0.1;

/* Less than this is lost in rounding to ticks. */
static const double rounding_ticks = 0.25;

enum {
    FEWEST_FOR_SLOPE = 6,
    FEWEST_FOR_BEND = 16,
    BISECTIONS = 52,
    MOST_HALVINGS = 24,
    NEIGHBOURS = 4,
    CLEAR_RATIO = 4
};

/* Of a series that is too short to bend. */
enum { MOST_SLOPES = FEWEST_FOR_BEND * FEWEST_FOR_BEND / 2 };

/* Some limits, in the order of their times. */
struct piece {
    struct limit *items;
    size_t count;
};

struct fitter {
    struct curve *curve;
    struct limit *sorted; /* these have room for all limits */
    double *values;
    enum trust trust;
    bool may_bend;
};

/* The room for a line of some slope, as its offsets at the time 0. A side without a limit is infinite. */
struct corridor {
    double low, high;
    const struct limit *lowest, *highest; /* that set them */
};

/* The limits of one partner, side and evidence are a series. */
struct series_fit {
    uint64_t series;
    double noise;        /* about its line; infinite if it is too short to tell */
    double slope, error; /* the latter is infinite if the slope cannot be a clock's */
    bool bends;
};

static const struct series_fit no_fit = {0, INFINITY, 0, INFINITY, false};

/* What the series of a piece say. */
struct trend {
    double slope;
    bool bends;
    struct series_fit steadiest[2]; /* by `is_upper` */
};

double curve_at(const struct curve *curve, double time) {
    const struct knot *knots = curve->knots.items;
    size_t low = 0;
    for (size_t high = curve->knots.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (knots[middle].time <= time)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0 || low == curve->knots.count)
        return curve->knots.count == 0 ? 0 : knots[low - (low > 0)].offset;
    const struct knot *from = &knots[low - 1];
    return from->offset + (from[1].offset - from->offset) * (time - from->time) / (from[1].time - from->time);
}

static int compare_values(const void *left, const void *right) {
    return COMPARE(*(const double *)left, *(const double *)right);
}

/* It sorts them. */
static double median(double *values, size_t count) {
    sort_items(values, count, sizeof *values, compare_values);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static uint64_t series_of(const struct limit *limit) {
    return pair_key(limit->partner, 2U * limit->evidence + limit->is_upper);
}

static int compare_times(const void *left, const void *right) {
    const struct limit *a = left;
    const struct limit *b = right;
    int order = COMPARE(a->time, b->time);
    order = order ? order : COMPARE(series_of(a), series_of(b));
    order = order ? order : COMPARE(a->offset, b->offset);
    return order ? order : COMPARE(a->likely, b->likely);
}

static int compare_series(const void *left, const void *right) {
    int order = COMPARE(series_of(left), series_of(right));
    return order ? order : compare_times(left, right);
}

static double likely_at_0(const struct limit *limit, double slope) {
    return limit->likely - slope * limit->time;
}

static double median_transfer(struct fitter *self, struct piece piece) {
    for (size_t i = 0; i < piece.count; i++)
        self->values[i] = piece.items[i].transfer;
    return median(self->values, piece.count);
}

/* Whether its quarters lie further from one line than its noise explains. */
static bool series_bends(struct fitter *self, struct piece series, double slope) {
    if (series.count < FEWEST_FOR_BEND || series.items->evidence == EVIDENCE_ORDER)
        return false;
    double lowest = INFINITY;
    double highest = -INFINITY;
    for (size_t quarter = 0; quarter < 4; quarter++) {
        size_t count = 0;
        for (size_t i = series.count * quarter / 4; i < series.count * (quarter + 1) / 4; i++)
            self->values[count++] = likely_at_0(&series.items[i], slope);
        double level = median(self->values, count);
        lowest = fmin(lowest, level);
        highest = fmax(highest, level);
    }
    for (size_t i = 1; i < series.count; i++)
        self->values[i - 1] = fabs(likely_at_0(&series.items[i], slope) - likely_at_0(&series.items[i - 1], slope));
    double noise = median(self->values, series.count - 1);
    double length = series.items[series.count - 1].time - series.items->time;
    return highest - lowest > 4 * noise + median_transfer(self, series) + 1 &&
           (series.items->evidence == EVIDENCE_MEETING || highest - lowest < plausible_drift * length);
}

/* The median of slopes over a quarter of it, which neither a step nor a few strays move. Of a short series, all
 * longer ones count too. NAN if it is too short. */
static double slope_of_series(struct fitter *self, struct piece series) {
    size_t lag = (series.count + 3) / 4;
    size_t longest_lag = series.count < FEWEST_FOR_BEND ? series.count : lag;
    size_t count = 0;
    for (; series.count >= FEWEST_FOR_SLOPE && lag <= longest_lag; lag++)
        for (const struct limit *at = series.items; at < series.items + series.count - lag; at++)
            if (at[lag].time > at->time)
                self->values[count++] = (at[lag].likely - at->likely) / (at[lag].time - at->time);
    return count > 0 ? median(self->values, count) : NAN;
}

static struct series_fit fit_series(struct fitter *self, struct piece series) {
    double slope = slope_of_series(self, series);
    if (isnan(slope))
        return no_fit;
    for (size_t i = 0; i < series.count; i++)
        self->values[i] = likely_at_0(&series.items[i], slope);
    double level = median(self->values, series.count);
    for (size_t i = 0; i < series.count; i++)
        self->values[i] = fabs(self->values[i] - level);
    /* A tick of rounding is noise too, and that of few points is uncertain. */
    double count = (double)series.count;
    double noise = (1.5 * median(self->values, series.count) + 0.5) * (1 + 2 / count);
    double error = noise * sqrt(12 / count) / (series.items[series.count - 1].time - series.items->time);
    bool is_drift = fabs(slope) <= (series.items->evidence == EVIDENCE_MEETING ? largest_drift : plausible_drift);
    return (struct series_fit){series_of(series.items), noise, slope, is_drift ? error : INFINITY,
                               series_bends(self, series, slope)};
}

/* It has the slope of the series that gives the surest one, unless that is as good as the usual slope. */
static struct trend trend_of(struct fitter *self, struct piece piece, double usual_slope) {
    struct trend trend = {usual_slope, false, {no_fit, no_fit}};
    struct series_fit surest = no_fit;
    memcpy(self->sorted, piece.items, piece.count * sizeof *piece.items);
    sort_items(self->sorted, piece.count, sizeof *self->sorted, compare_series);
    for (size_t first = 0, end = 0; first < piece.count; first = end) {
        while (end < piece.count && series_of(&self->sorted[end]) == series_of(&self->sorted[first]))
            end++;
        struct series_fit own = fit_series(self, (struct piece){self->sorted + first, end - first});
        struct series_fit *steadiest = &trend.steadiest[self->sorted[first].is_upper];
        *steadiest = own.noise < steadiest->noise ? own : *steadiest;
        surest = own.error < surest.error ? own : surest;
    }
    trend.slope = fabs(surest.slope - usual_slope) > 3 * surest.error ? surest.slope : usual_slope;
    trend.bends = surest.bends;
    return trend;
}

static struct corridor corridor_of(struct piece piece, double slope) {
    struct corridor room = {-INFINITY, INFINITY, NULL, NULL};
    for (const struct limit *limit = piece.items; limit < piece.items + piece.count; limit++) {
        double offset = limit->offset - slope * limit->time;
        if (limit->is_upper && offset < room.high) {
            room.high = offset;
            room.highest = limit;
        } else if (!limit->is_upper && offset > room.low) {
            room.low = offset;
            room.lowest = limit;
        }
    }
    return room;
}

static bool is_open(struct corridor room) {
    return room.low <= room.high + rounding_ticks;
}

/* For limits on both sides. The corridor's width is concave in the slope. */
static double widest_slope(struct piece piece) {
    double low = -largest_drift;
    double high = largest_drift;
    for (int i = 0; i < BISECTIONS; i++) {
        double slope = (low + high) / 2;
        struct corridor room = corridor_of(piece, slope);
        *(room.lowest && room.highest && room.lowest->time > room.highest->time ? &low : &high) = slope;
    }
    return (low + high) / 2;
}

/* For a slope that leaves no room. Few limits may leave the more room the steeper it gets, so it changes by at most
 * twice what it must. Where no slope will do, it is the least bad. */
static double tilt(struct piece piece, double slope) {
    double widest = widest_slope(piece);
    if (!is_open(corridor_of(piece, widest)))
        return widest;
    double closed = slope;
    double open = widest;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (closed + open) / 2;
        *(is_open(corridor_of(piece, middle)) ? &open : &closed) = middle;
    }
    return 2 * fabs(open - slope) < fabs(widest - slope) ? 2 * open - slope : widest;
}

/* The values get what the limits of one side and evidence make likely. Gives their number. */
static size_t list_likely(struct fitter *self, struct piece piece, double slope, enum bound_evidence evidence,
                          bool is_upper) {
    size_t count = 0;
    for (const struct limit *limit = piece.items; limit < piece.items + piece.count; limit++)
        if (limit->evidence == evidence && limit->is_upper == is_upper)
            self->values[count++] = likely_at_0(limit, slope);
    return count;
}

/* These three give the line's offset at the time 0, or NAN if they cannot tell. */
static double place_by_meetings(struct fitter *self, struct piece piece, double slope) {
    double sum = 0;
    int side_count = 0;
    for (int is_upper = 0; is_upper < 2; is_upper++) {
        size_t count = list_likely(self, piece, slope, EVIDENCE_MEETING, is_upper);
        sum += count > 0 ? median(self->values, count) : 0;
        side_count += count > 0;
    }
    return side_count > 0 ? sum / side_count : NAN;
}

/* Messages that end a wait scatter as the network does, and those that lie waiting as the program does. So a side that
 * is much steadier than the other is the near one. */
static double place_by_noise(struct piece piece, double slope, const struct trend *trend) {
    bool is_upper = trend->steadiest[1].noise < trend->steadiest[0].noise;
    const struct series_fit *near = &trend->steadiest[is_upper];
    double far_noise = trend->steadiest[!is_upper].noise;
    if (isinf(far_noise) || far_noise < CLEAR_RATIO * near->noise)
        return NAN;
    double tightest = NAN;
    for (const struct limit *limit = piece.items; limit < piece.items + piece.count; limit++)
        if (series_of(limit) == near->series)
            tightest = (is_upper ? fmin : fmax)(tightest, likely_at_0(limit, slope));
    return tightest + (is_upper ? -near->noise : near->noise);
}

/* A call that waits for several messages is ended by only one, and the others seem awaited too. So one side must have
 * clearly more of them, and the tightest counts. */
static double place_by_waits(struct fitter *self, struct piece piece, double slope) {
    size_t counts[2];
    double tightest[2] = {NAN, NAN};
    size_t side_counts[2] = {0, 0};
    for (size_t i = 0; i < piece.count; i++)
        side_counts[piece.items[i].is_upper]++;
    for (int is_upper = 0; is_upper < 2; is_upper++) {
        counts[is_upper] = list_likely(self, piece, slope, EVIDENCE_AWAITED, is_upper);
        for (size_t i = 0; i < counts[is_upper]; i++)
            tightest[is_upper] = (is_upper ? fmin : fmax)(tightest[is_upper], self->values[i]);
    }
    bool is_upper = counts[1] > counts[0];
    bool is_clear =
        counts[is_upper] > CLEAR_RATIO * counts[!is_upper] && CLEAR_RATIO * counts[is_upper] >= side_counts[is_upper];
    return is_clear ? tightest[is_upper] : NAN;
}

/* Where nothing says in which part of a corridor the truth lies, that is its middle. But a clock that is nearly in it
 * is the better guess, so the line goes no further in than the clock was out at its start. */
static double place_between(const struct fitter *self, struct corridor room) {
    if (!room.lowest || !room.highest)
        return room.lowest ? room.low : room.high;
    double middle = (room.low + room.high) / 2;
    if (self->trust == TRUST_NOTHING)
        return middle;
    return middle > 0 ? fmin(middle, fmax(2 * room.low, 0)) : fmax(middle, fmin(2 * room.high, 0));
}

static double place_line(struct fitter *self, struct piece piece, double slope, const struct trend *trend) {
    struct corridor room = corridor_of(piece, slope);
    double offset = place_by_meetings(self, piece, slope);
    offset = isnan(offset) ? place_by_noise(piece, slope, trend) : offset;
    offset = isnan(offset) ? place_by_waits(self, piece, slope) : offset;
    offset = isnan(offset) ? place_between(self, room) : offset;
    /* No message is instant. But where all calls waited, they say nothing of how long one takes. */
    double margin = fmin(trend->steadiest[0].noise, trend->steadiest[1].noise) * CLEAR_RATIO;
    for (size_t i = 0; i < piece.count; i++)
        margin = fmin(margin, piece.items[i].transfer);
    return room.low + margin >= room.high - margin ? (room.low + room.high) / 2
                                                   : fmin(fmax(offset, room.low + margin), room.high - margin);
}

/* At the longest silence near the middle, where a step forward would lie. 0 if all are at one time. */
static size_t halve(struct piece piece) {
    size_t place = 0;
    double longest = 0;
    for (size_t i = later(piece.count / 4, 1); i <= piece.count - later(piece.count / 4, 1); i++) {
        if (piece.items[i].time - piece.items[i - 1].time > longest) {
            longest = piece.items[i].time - piece.items[i - 1].time;
            place = i;
        }
    }
    return place;
}

static void add_knot(struct curve *curve, double time, double slope, double offset_at_0) {
    if (curve->knots.count == 0 || time > curve->knots.items[curve->knots.count - 1].time)
        *MUST_ADD(&curve->knots) = (struct knot){time, offset_at_0 + slope * time};
}

/* The first line and the last go on for their own length beyond their limits, and no further than that can be trusted.
 */
/* NOLINTNEXTLINE(misc-no-recursion): MOST_HALVINGS deep */
static void fit_piece(struct fitter *self, struct piece piece, double usual_slope, int halvings, bool is_last) {
    struct trend trend = trend_of(self, piece, usual_slope);
    double slope = is_open(corridor_of(piece, trend.slope)) ? trend.slope : tilt(piece, trend.slope);
    bool fits = !trend.bends && is_open(corridor_of(piece, slope));
    size_t half = fits || !self->may_bend || halvings == MOST_HALVINGS ? 0 : halve(piece);
    if (half > 0) {
        fit_piece(self, (struct piece){piece.items, half}, trend.slope, halvings + 1, false);
        fit_piece(self, (struct piece){piece.items + half, piece.count - half}, trend.slope, halvings + 1, is_last);
        return;
    }
    double offset = place_line(self, piece, slope, &trend);
    double from = piece.items->time;
    double to = piece.items[piece.count - 1].time;
    add_knot(self->curve, self->curve->knots.count == 0 ? from - (to - from) : from, slope, offset);
    add_knot(self->curve, is_last ? to + (to - from) : to, slope, offset);
}

/* How the nearest few limits in one direction of time judge a limit. */
struct verdict {
    int asked, against;
};

/* Judges are the limits of the other side, or else the calls of its own side that waited. */
static struct verdict ask_neighbours(const struct limit *limit, struct piece judges, size_t place, bool looks_back,
                                     double slope) {
    struct verdict verdict = {0, 0};
    for (size_t i = place - looks_back; i < judges.count && verdict.asked < NEIGHBOURS; looks_back ? i-- : i++) {
        const struct limit *judge = &judges.items[i];
        double allowed = judge->is_upper == limit->is_upper ? judge->farthest : judge->offset;
        double excess = limit->offset - allowed - slope * (limit->time - judge->time);
        verdict.asked++;
        verdict.against += (limit->is_upper ? -excess : excess) > 1 + limit->transfer;
    }
    return verdict;
}

/* A step in the clock is denied from one direction of time only. */
static bool is_stray(const struct limit *limit, struct piece judges, size_t place, double slope) {
    struct verdict before = ask_neighbours(limit, judges, place, true, slope);
    struct verdict after = ask_neighbours(limit, judges, place, false, slope);
    return 2 * before.against >= before.asked && 2 * after.against >= after.asked &&
           before.against + after.against >= NEIGHBOURS - 1;
}

static struct piece judges_of(struct fitter *self, struct piece piece, bool is_upper) {
    struct piece judges = {self->sorted, 0};
    for (size_t i = 0; i < piece.count; i++)
        if (piece.items[i].is_upper != is_upper)
            judges.items[judges.count++] = piece.items[i];
    for (size_t i = 0, has_other_side = judges.count; !has_other_side && i < piece.count; i++)
        if (piece.items[i].evidence != EVIDENCE_ORDER)
            judges.items[judges.count++] = piece.items[i];
    return judges;
}

/* Leaves out the limits that those around them deny, as they do a message that was matched wrongly. If there are many,
 * the partners disagree among themselves, and no bend would help. */
static void drop_strays(struct fitter *self, struct piece *piece, double slope) {
    bool *strays = must_allocate(piece->count, sizeof *strays);
    size_t stray_count = 0;
    for (int is_upper = 0; is_upper < 2; is_upper++) {
        struct piece judges = judges_of(self, *piece, is_upper);
        for (size_t i = 0, place = 0; i < piece->count; i++) {
            const struct limit *limit = &piece->items[i];
            while (place < judges.count && judges.items[place].time < limit->time)
                place++;
            if (limit->is_upper == is_upper && is_stray(limit, judges, place, slope)) {
                strays[i] = true;
                stray_count++;
            }
        }
    }
    self->may_bend = stray_count <= piece->count / 4;
    size_t kept = 0;
    for (size_t i = 0; i < piece->count; i++)
        if (!strays[i] || !self->may_bend)
            piece->items[kept++] = piece->items[i];
    piece->count = kept;
    free(strays);
}

static bool may_stay(struct fitter *self, struct piece piece) {
    bool is_measured = self->trust == TRUST_MEASUREMENT;
    struct corridor room = corridor_of(piece, 0);
    if (self->trust == TRUST_NOTHING || room.low > rounding_ticks || room.high < -rounding_ticks)
        return false;
    size_t count = 0;
    for (const struct limit *limit = piece.items; limit < piece.items + piece.count; limit++)
        count += limit->evidence >= (is_measured ? EVIDENCE_MEETING : EVIDENCE_AWAITED) &&
                 fabs(curve_at(self->curve, limit->time)) > (is_measured ? 4 : 1) * limit->transfer + 1;
    return count < NEIGHBOURS;
}

void fit_curve(struct curve *curve, struct limit *limits, size_t count, enum trust trust) {
    curve->knots.count = 0;
    if (count == 0)
        return;
    struct fitter self = {curve, must_allocate(count, sizeof *self.sorted),
                          must_allocate(later(count, MOST_SLOPES), sizeof *self.values), .trust = trust};
    struct piece all = {limits, count};
    sort_items(limits, count, sizeof *limits, compare_times);
    drop_strays(&self, &all, trend_of(&self, all, 0).slope);
    fit_piece(&self, all, 0, 0, true);
    if (may_stay(&self, all))
        curve->knots.count = 0;
    free(self.sorted);
    free(self.values);
}
