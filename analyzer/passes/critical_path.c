/* Walks back from the last record of the run, and at the end of each wait moves to the track that ended it. */
#include <stdlib.h>

#include "analyzer/passes/attribution.h"
#include "analyzer/passes/waits.h"
#include "formats/base/must.h"

struct visited_track {
    struct track_reader history;
    struct reader waits;
    uint64_t waits_left; /* so each is followed once, in case clocks that disagree make a circle */
};

struct walk {
    struct piece *piece;
    const struct replay *replay;
    VECTOR(struct visited_track) visited;
    struct map by_track;
    uint32_t track;
    uint64_t now_ticks;
    struct stream *spans;
};

static struct visited_track *visit(struct walk *self) {
    uint32_t index = map_get(&self->by_track, self->track);
    if (index < self->visited.count)
        return &self->visited.items[index];
    const struct piece_track *own = &self->piece->tracks.items[self->piece->place_of_track[self->track]];
    must_succeed(map_put(&self->by_track, self->track, (uint32_t)self->visited.count));
    struct visited_track *track = MUST_ADD(&self->visited);
    *track =
        (struct visited_track){track_reader_open(own, true), {.slice = own->slices[WAITS]}, own->slices[WAITS].count};
    return track;
}

/* It stays on its track, back to that time. */
static void walk_back(struct walk *self, struct visited_track *track, uint64_t until_ticks) {
    struct span counted =
        charge_time(self->piece, &track->history, (struct span){until_ticks, self->now_ticks}, FIGURE_CRITICAL, 1);
    self->now_ticks = until_ticks;
    if (self->spans && counted.from_ticks < counted.to_ticks)
        *STREAM_ADD(self->spans, struct critical_span) = (struct critical_span){counted, self->track};
}

/* False at the start of the piece. */
static bool move_on(struct walk *self) {
    struct visited_track *track = visit(self);
    while (track->waits_left > 0) {
        const struct wait *wait = READ_AT(&track->waits, struct wait, --track->waits_left);
        if (wait->end_ticks > self->now_ticks || wait->culprit == NONE)
            continue;
        walk_back(self, track, wait->end_ticks);
        self->track = wait->culprit;
        return true;
    }
    /* Before its first record, a thread other than the main one had yet to be started by that. */
    uint32_t main = main_track_of(self->replay, rank_of_track(self->replay, self->track));
    if (main == NONE || main == self->track) {
        walk_back(self, track, self->piece->from ? self->piece->from->ticks : 0);
        return false;
    }
    walk_back(self, track, earlier(self->replay->tracks[self->track].first_ticks, self->now_ticks));
    self->track = main;
    return true;
}

static void find_last_record(struct walk *self) {
    for (size_t rank = self->piece->waiting->ranks.first; rank < self->piece->waiting->ranks.end; rank++) {
        uint32_t track = last_track_of(self->replay, rank);
        if (track != NONE &&
            arrives_after(self->replay, self->replay->tracks[track].last_ticks, track, self->now_ticks, self->track)) {
            self->track = track;
            self->now_ticks = self->replay->tracks[track].last_ticks;
        }
    }
}

uint32_t walk_critical_path(struct piece *piece, uint32_t track, struct stream *spans) {
    struct walk self = {piece, piece->waiting->replay, .track = track, piece->to ? piece->to->ticks : 0, spans};
    if (!piece->to)
        find_last_record(&self);
    while (self.track != NONE && move_on(&self)) {
    }
    for (size_t i = 0; i < self.visited.count; i++) {
        track_reader_close(&self.visited.items[i].history);
        reader_close(&self.visited.items[i].waits);
    }
    free(self.visited.items);
    map_free(&self.by_track);
    return piece->from && piece->tracks.items[piece->place_of_track[self.track]].from.has_waited ? piece->from->track
                                                                                                 : self.track;
}
