/* Spreads work evenly. The threads that meet at a barrier each get the mean of what they did since the last, and the
 * ranks each get the mean of what they did between two collectives over all of them. */
#include <stdlib.h>

#include "analyzer/prediction/lanes.h"
#include "formats/base/must.h"

/* Work is lengthened where it lies unless it would grow more than so many times, as a stray sample's would. */
enum { MOST_GROWTH = 8 };

/* A part of a script. */
struct part_of_script {
    struct lanes ticks; /* that are balanced */
    double weight;      /* see struct spreading */
    uint32_t stretch, ordinal;
    uint32_t sharing; /* or NONE */
};

struct stretch_sums {
    struct lanes ticks, main_ticks;
    double main_weight;
};

struct share_sums {
    struct lanes ticks, thread_counts;
};

struct balancer {
    const struct scripts *scripts;
    const struct rates *rates;
    unsigned balances[LANE_COUNT];
    struct stream **parts;                 /* by track */
    VECTOR(struct stretch_sums) stretches; /* of all ranks */
    uint32_t rank_count;
    /* Of the rank at hand. */
    struct stretch_sums *own_stretches;
    VECTOR(struct share_sums) shares;
    struct share_sums folds;
    struct lanes *folded; /* by thread */
};

static bool is_counted(const struct balancer *self, size_t rank) {
    const struct scripts *scripts = self->scripts;
    return rank >= scripts->ranks.first && rank < scripts->ranks.end && scripts->replay->scope.ranks[rank] &&
           main_track_of(scripts->replay, rank) != NONE;
}

static void add_lanes(struct lanes *sum, const struct lanes *more) {
    FOR_LANES(lane)
    sum->of[lane] += more->of[lane];
}

static void add_to_stretch(struct stretch_sums *sums, const struct part_of_script *part, bool is_main) {
    add_lanes(&sums->ticks, &part->ticks);
    if (!is_main)
        return;
    add_lanes(&sums->main_ticks, &part->ticks);
    sums->main_weight += part->weight;
}

static void add_to_share(struct share_sums *sums, const struct lanes *ticks, bool counts_anyway) {
    add_lanes(&sums->ticks, ticks);
    FOR_LANES(lane)
    sums->thread_counts.of[lane] += counts_anyway || ticks->of[lane] > 0;
}

static void sum_parts(struct balancer *self, uint32_t track, bool is_main, bool counts) {
    struct reader rows = {.slice = stream_finish(self->scripts->of[track].rows)};
    const uint32_t *numbers = self->rates->of_classes[track];
    const struct rate *rates = self->rates->list.items;
    struct lanes sum = {{0}};
    double weight = END_WEIGHT;
    uint32_t stretch = 0;
    self->parts[track] = stream_new(&self->scripts->replay->store, sizeof(uint64_t));
    for (const struct row_of_script *row; (row = READ_NEXT(&rows, struct row_of_script));) {
        uint32_t kind = row->tag & ROW_KIND_MASK;
        uint32_t id = row->tag >> ROW_ID_SHIFT;
        if (kind == ROW_WORK) {
            const struct lanes *balanced = &rates[numbers[id]].balanced;
            double ticks = row_ticks(*row);
            FOR_LANES(lane)
            sum.of[lane] += ticks * balanced->of[lane];
        } else if (kind == ROW_MPI_WAIT) {
            weight += row_ticks(*row);
        } else if (kind == ROW_STRETCH_END || kind == ROW_SHARE_END) {
            bool ends_stretch = kind == ROW_STRETCH_END;
            struct part_of_script part = {sum, weight + (ends_stretch ? row->real : 0), stretch, row->value,
                                          ends_stretch ? NONE : id};
            WRITE_VALUE(self->parts[track], part);
            while (self->stretches.count <= stretch)
                *MUST_ADD(&self->stretches) = (struct stretch_sums){.main_weight = 0};
            if (counts)
                add_to_stretch(&self->stretches.items[stretch], &part, is_main);
            sum = (struct lanes){{0}};
            weight = END_WEIGHT;
            stretch += ends_stretch ? id : 0;
        }
    }
    reader_close(&rows);
    stream_finish(self->parts[track]);
}

static bool next_part(struct reader *parts, struct part_of_script *part) {
    if (!reader_has_more(parts)) {
        reader_close(parts);
        return false;
    }
    READ_VALUE(parts, *part);
    return true;
}

static void sum_rank(struct balancer *self, struct share tracks) {
    for (size_t track = tracks.first; track < tracks.end; track++) {
        struct reader parts = {.slice = stream_finish(self->parts[track])};
        bool has_folds = false;
        for (struct part_of_script part; next_part(&parts, &part);) {
            add_to_stretch(&self->own_stretches[part.stretch], &part, track == tracks.first);
            if (part.sharing == SHARED_IN_FOLDS) {
                add_lanes(&self->folded[track - tracks.first], &part.ticks);
                has_folds = true;
            } else if (part.sharing != NONE) {
                while (self->shares.count <= part.ordinal)
                    *MUST_ADD(&self->shares) = (struct share_sums){{{0}}, {{0}}};
                add_to_share(&self->shares.items[part.ordinal], &part.ticks, part.sharing == SHARED_AT_BARRIER);
            }
        }
        if (has_folds)
            add_to_share(&self->folds, &self->folded[track - tracks.first], true);
    }
}

static double among_threads(const struct balancer *self, const struct part_of_script *part, size_t thread, int lane) {
    double ticks = part->ticks.of[lane];
    if (!(self->balances[lane] & AMONG_THREADS) || part->sharing == NONE ||
        (part->sharing != SHARED_AT_BARRIER && ticks == 0))
        return ticks;
    const struct share_sums *sums =
        part->sharing == SHARED_IN_FOLDS ? &self->folds : &self->shares.items[part->ordinal];
    double mean_ticks = sums->ticks.of[lane] / sums->thread_counts.of[lane];
    return part->sharing == SHARED_IN_FOLDS ? mean_ticks * ticks / self->folded[thread].of[lane] : mean_ticks;
}

/* A rank with next to none of the work gets it on its main thread, as much as the main threads of the others have. */
static double among_ranks(const struct balancer *self, const struct part_of_script *part, double ticks, size_t thread,
                          int lane) {
    const struct stretch_sums *all = &self->stretches.items[part->stretch];
    const struct stretch_sums *own = &self->own_stretches[part->stretch];
    double mean_ticks = all->ticks.of[lane] / self->rank_count;
    if (!(self->balances[lane] & AMONG_RANKS) || mean_ticks == 0)
        return ticks;
    if (own->ticks.of[lane] * MOST_GROWTH >= mean_ticks)
        return ticks * mean_ticks / own->ticks.of[lane];
    double main_share = all->main_ticks.of[lane] > 0 ? all->main_ticks.of[lane] / all->ticks.of[lane] : 1;
    return thread > 0 ? ticks
                      : ticks + (mean_ticks - own->ticks.of[lane]) * main_share * part->weight / own->main_weight;
}

static struct stream *spread_track(const struct balancer *self, size_t track, size_t thread, bool counts) {
    struct stream *out = stream_new(&self->scripts->replay->store, sizeof(struct lanes));
    struct reader parts = {.slice = stream_finish(self->parts[track])};
    for (struct part_of_script part; next_part(&parts, &part);) {
        struct spreading spreading;
        FOR_LANES(lane) {
            double own_ticks = part.ticks.of[lane];
            double ticks = among_threads(self, &part, thread, lane);
            ticks = counts ? among_ranks(self, &part, ticks, thread, lane) : ticks;
            bool grows = own_ticks > 0 && own_ticks * MOST_GROWTH >= ticks;
            spreading.gain.of[lane] = grows ? ticks / own_ticks - 1 : 0;
            spreading.extra.of[lane] = grows ? 0 : (ticks - own_ticks) / part.weight;
        }
        WRITE_VALUE(out, spreading);
    }
    return stream_finish(out).stream;
}

static void spread_rank(struct balancer *self, size_t rank) {
    struct share tracks = tracks_of_rank(self->scripts->replay, rank);
    self->own_stretches = must_allocate(self->stretches.count, sizeof *self->own_stretches);
    self->folded = must_allocate(tracks.end - tracks.first, sizeof *self->folded);
    self->folds = (struct share_sums){{{0}}, {{0}}};
    self->shares.count = 0;
    sum_rank(self, tracks);
    for (size_t track = tracks.first; track < tracks.end; track++) {
        struct stream *spreadings = spread_track(self, track, track - tracks.first, is_counted(self, rank));
        stream_free(self->parts[track]);
        self->parts[track] = spreadings;
    }
    free(self->own_stretches);
    free(self->folded);
}

struct stream **spread_work(const struct scripts *scripts, const struct rates *rates,
                            const struct scenario *const *scenarios) {
    const struct definitions *definitions = scripts->replay->definitions;
    struct balancer self = {scripts, .rates = rates};
    unsigned balances = 0;
    FOR_LANES(lane)
    balances |= self.balances[lane] = scenarios[lane] ? scenarios[lane]->balances : 0;
    if (balances == 0)
        return NULL;
    self.parts = must_allocate(definitions->locations.count, sizeof(struct stream *));
    for (size_t rank = 0; rank < definitions->ranks.count; rank++) {
        struct share tracks = tracks_of_rank(scripts->replay, rank);
        self.rank_count += is_counted(&self, rank);
        for (size_t track = tracks.first; track < tracks.end; track++)
            sum_parts(&self, (uint32_t)track, track == tracks.first, is_counted(&self, rank));
    }
    for (size_t rank = 0; rank < definitions->ranks.count; rank++)
        spread_rank(&self, rank);
    free(self.stretches.items);
    free(self.shares.items);
    return self.parts;
}
