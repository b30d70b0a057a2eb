/* Decides after each round whether its times are the final ones, and else what the next is to do. */
#include "analyzer/clocks/repair.h"

#include <stdlib.h>

#include "analyzer/clocks/align.h"
#include "analyzer/clocks/corrected.h"
#include "formats/base/must.h"

enum { MOST_ROUNDS = 6 };

void repair_init(struct repair *self, const struct trace *source, bool corrects) {
    *self = (struct repair){clocks_of_hosts(&source->definitions), source, .is_last = !corrects};
}

static void end_round(struct repair *self) {
    survey_free(&self->survey);
    if (self->corrected)
        self->corrected->close(self->corrected);
    self->corrected = NULL;
}

void repair_finish(struct repair *self, struct result *result) {
    end_round(self);
    corrections_free(self->best, self->clocks.hosts.count);
    free(self->bounds.list.items);
    result_take_clocks(result, &self->clocks);
}

static void share_clocks(struct host_clocks *clocks) {
    struct told {
        uint64_t host;
        struct clock_offset offset;
    };
    VECTOR(struct told) offsets = {0};
    struct span *spans = must_allocate(clocks->hosts.count, sizeof *spans);
    for (size_t host = 0; host < clocks->hosts.count; host++) {
        spans[host] = clocks->hosts.items[host].span;
        for (size_t i = 0; i < clocks->corrections[host].offsets.count; i++)
            *MUST_ADD(&offsets) = (struct told){host, clocks->corrections[host].offsets.items[i]};
    }
    team_broadcast(spans, clocks->hosts.count * sizeof *spans);
    TEAM_JOIN_VECTORS(&offsets);
    for (size_t host = 0; host < clocks->hosts.count; host++)
        clocks->hosts.items[host].span = spans[host];
    for (size_t i = 0; !team_leads() && i < offsets.count; i++)
        *MUST_ADD(&clocks->corrections[offsets.items[i].host].offsets) = offsets.items[i].offset;
    free(offsets.items);
    free(spans);
}

const struct trace *repair_begin_round(struct repair *self) {
    end_round(self);
    if (self->clocks.hosts.count == 0)
        return self->source;
    team_broadcast(&self->mode, sizeof self->mode);
    share_clocks(&self->clocks);
    if (!clocks_are_corrected(&self->clocks))
        return self->source;
    return self->corrected = corrected_trace_open(self->source, &self->clocks);
}

struct observer repair_observe(struct repair *self, struct observer next) {
    return self->clocks.hosts.count == 0
               ? next
               : survey_begin(&self->survey, &self->source->definitions, &self->clocks, self->mode, next);
}

static void find_spans(struct host_clocks *clocks, const struct replay *replay) {
    for (size_t host = 0; host < clocks->hosts.count; host++)
        clocks->hosts.items[host].span = (struct span){UINT64_MAX, 0};
    for (uint32_t track = 0; track < replay->definitions->locations.count; track++) {
        const struct track_facts *facts = &replay->tracks[track];
        uint32_t rank = rank_of_track(replay, track);
        if (!facts->has_records || rank == NONE || clocks->host_of_rank[rank] == NONE)
            continue;
        struct span *span = &clocks->hosts.items[clocks->host_of_rank[rank]].span;
        *span = (struct span){earlier(span->from_ticks, facts->first_ticks), later(span->to_ticks, facts->last_ticks)};
    }
    for (struct host_clock *own = clocks->hosts.items; own < clocks->hosts.items + clocks->hosts.count; own++)
        own->span.from_ticks = earlier(own->span.from_ticks, own->span.to_ticks);
}

/* The hosts take those corrections. The ones that they had are kept if they were the best so far. */
static void replace_corrections(struct repair *self, struct clock_map *corrections, bool were_best) {
    corrections_free(were_best ? self->best : self->clocks.corrections, self->clocks.hosts.count);
    self->best = were_best ? self->clocks.corrections : self->best;
    self->clocks.corrections = corrections;
}

/* After a round on corrected times. Gives whether another is needed. */
static bool refine(struct repair *self) {
    const struct definitions *definitions = &self->source->definitions;
    uint64_t count = violations_count(self->clocks.after);
    bool is_best = count < self->count_to_beat;
    self->count_to_beat = is_best ? count + 1 : self->count_to_beat;
    if (count > 0 && self->round < MOST_ROUNDS) {
        struct clock_map *next = align_clocks(&self->clocks, &self->bounds, definitions);
        if (count_broken(next, &self->bounds, definitions) <
            count_broken(self->clocks.corrections, &self->bounds, definitions)) {
            replace_corrections(self, next, is_best);
            return true;
        }
        corrections_free(next, self->clocks.hosts.count);
    }
    if (is_best)
        return false;
    replace_corrections(self, self->best, false);
    self->best = NULL;
    return self->is_last = true;
}

/* Gives whether another round is needed. */
static bool plan_next_round(struct repair *self, const struct replay *replay) {
    const struct definitions *definitions = &self->source->definitions;
    struct host_clocks *clocks = &self->clocks;
    clocks->after = self->survey.violations;
    self->round++;
    if (self->mode == SURVEY_COUNTS) {
        clocks->before = clocks->after;
        /* Corrections must mend something to take the place of a measurement, and not of a wall clock. */
        self->count_to_beat = violations_count(clocks->before) + definitions->wall_clock_only;
        find_spans(clocks, replay);
        self->mode = SURVEY_PARTNERS;
        return !self->is_last && self->count_to_beat > 0;
    }
    if (self->mode == SURVEY_HOSTS)
        return !self->is_last && refine(self);
    self->mode = SURVEY_HOSTS;
    replace_corrections(self, align_clocks(clocks, &self->bounds, definitions), true);
    return clocks_are_corrected(clocks);
}

bool repair_review(struct repair *self, struct replay *replay) {
    if (self->clocks.hosts.count == 0)
        return self->is_settled = true;
    survey_finish(&self->survey, &replay->store, &self->bounds);
    if (team_leads())
        self->is_settled = !plan_next_round(self, replay);
    if (team_leads() && self->is_settled && (self->clocks.is_assessed = self->round > 1))
        assess_clocks(&self->clocks, &self->bounds);
    team_broadcast(&self->is_settled, sizeof self->is_settled);
    return self->is_settled;
}
