/* Replays a piece of the run on a network that takes no time. Each track or chain runs until it needs a point that
 * another has not reached; then that one runs until it has. So the order does not depend on the ranks' clocks. */
#include <stdlib.h>

#include "analyzer/passes/waits.h"
#include "formats/base/must.h"

enum { ACTORS_AHEAD = 4 };

struct actor {
    struct reader script;   /* of actions, or of a chain's rows */
    struct stream *reached; /* the clocks at each point that others may need */
    struct clocks now;
    uint32_t first_call;
    bool is_running;
    struct reader earlier; /* of `reached` */
};

struct goal {
    struct actor *actor;
    uint64_t point;
};

struct network {
    struct piece *piece;
    struct actor *actors; /* the piece's tracks, and then its chains */
    size_t track_count;   /* of the trace */
    struct map chains;
    VECTOR(struct goal) goals; /* each is needed by the actor of the one before it */
};

/* A chain needs the tracks one after the other, and with thousands of them each has left the cache. */
HOT void fetch_next_actors(const struct actor *actor) {
    enum { ACTIONS_PER_LINE = 4, LINES = 3 };
    const struct actor *soon = actor + ACTORS_AHEAD;
    for (size_t line = 0; line < LINES; line++)
        READ_AHEAD(&soon->script, struct action, soon->script.next + line * ACTIONS_PER_LINE);
    __builtin_prefetch(soon->reached);
    __builtin_prefetch(actor[ACTORS_AHEAD / 2].reached->next, 1);
}

/* False if another actor must run first. A need that can never be met, or only in a circle, is none. So is one of an
 * earlier piece, which all have waited for at the cut. */
HOT bool meet(struct network *self, struct need need, struct clocks *met) {
    *met = (struct clocks){0, 0};
    uint32_t place =
        need.track < self->track_count ? self->piece->place_of_track[need.track] : map_get(&self->chains, need.track);
    if (place == NONE || need.call < self->actors[place].first_call)
        return true;
    struct actor *other = &self->actors[place];
    struct stream *reached = other->reached;
    uint64_t point = need.call - other->first_call;
    if (point < reached->count) {
        *met = point >= reached->tail_first ? *(struct clocks *)stream_amend(reached, point, sizeof *met)
                                            : *READ_AT(&other->earlier, struct clocks, point);
    } else if (!other->is_running && reader_has_more(&other->script)) {
        other->is_running = true;
        if (place + ACTORS_AHEAD < self->piece->tracks.count)
            fetch_next_actors(other);
        *MUST_ADD(&self->goals) = (struct goal){other, point};
        return false;
    }
    return true;
}

HOT void catch_up(struct clocks *now, struct clocks met, uint64_t limit_ticks) {
    now->run_ticks = later(now->run_ticks, earlier(met.run_ticks, limit_ticks));
    now->stage_ticks = later(now->stage_ticks, earlier(met.stage_ticks, limit_ticks));
}

HOT void reach(struct actor *actor, struct clocks now) {
    struct clocks *row = STREAM_ADD(actor->reached, struct clocks);
    row->run_ticks = now.run_ticks;
    row->stage_ticks = now.stage_ticks;
}

static bool run_chain(struct network *self, struct actor *actor, uint64_t point) {
    for (struct clocks met; actor->reached->count <= point && reader_has_more(&actor->script); actor->script.next++) {
        const struct chain_row *row = READ_AT(&actor->script, struct chain_row, actor->script.next);
        if (!meet(self, row->need, &met))
            return false;
        if (row->is_first)
            actor->now = met;
        catch_up(&actor->now, met, UINT64_MAX);
        reach(actor, actor->now);
    }
    return true;
}

/* Gives the stage's clock after that. */
static uint64_t leave_stage_or_end(struct network *self, struct actor *actor, const struct action *action,
                                   struct clocks now) {
    struct piece *piece = self->piece;
    uint32_t rank = rank_of_track(piece->waiting->replay, piece->tracks.items[actor - self->actors].track);
    if (action->kind == ACTION_END) {
        figure_of(&piece->figures, rank, FIGURE_END, 0)->ticks = now.run_ticks;
        return now.stage_ticks;
    }
    if (action->stage != NONE)
        figure_of(&piece->figures, rank, FIGURE_STAGE_LEFT, action->stage)->ticks +=
            earlier(now.stage_ticks, action->ticks);
    return action->ticks;
}

HOT bool run_track(struct network *self, struct actor *actor, uint64_t point) {
    struct clocks now = actor->now;
    bool goes_on = true;
    for (struct clocks met; actor->reached->count <= point && reader_has_more(&actor->script); actor->script.next++) {
        const struct action *action = READ_AT(&actor->script, struct action, actor->script.next);
        __builtin_prefetch(action + ROWS_AHEAD);
        if (action->kind >= ACTION_COMPUTE) {
            now = (struct clocks){now.run_ticks + action->ticks, now.stage_ticks + action->ticks};
            if (action->kind == ACTION_CALL)
                reach(actor, now);
        } else if (action->kind >= ACTION_END) {
            now.stage_ticks = leave_stage_or_end(self, actor, action, now);
        } else if ((goes_on = meet(self, action->need, &met))) {
            catch_up(&now, met, action->ticks ? action->ticks : UINT64_MAX);
        } else {
            break;
        }
    }
    actor->now = now;
    return goes_on;
}

static void run_to_end(struct network *self, struct actor *first) {
    first->is_running = true;
    *MUST_ADD(&self->goals) = (struct goal){first, UINT64_MAX};
    while (self->goals.count > 0) {
        struct goal goal = self->goals.items[self->goals.count - 1];
        if (goal.actor < self->actors + self->piece->tracks.count ? run_track(self, goal.actor, goal.point)
                                                                  : run_chain(self, goal.actor, goal.point)) {
            goal.actor->is_running = false;
            self->goals.count--;
        }
    }
}

/* MPI_Init takes no time either. */
static struct clocks first_clocks(const struct waiting *waiting, uint32_t track) {
    uint64_t real_ticks = working_span(waiting->replay, track).from_ticks;
    return (struct clocks){
        earlier(later(waiting->start_ticks, waiting->replay->tracks[track].init_begin_ticks), real_ticks), real_ticks};
}

struct clocks replay_instantly(struct piece *piece, struct clocks start) {
    struct replay *replay = piece->waiting->replay;
    size_t count = piece->tracks.count + piece->chain_count;
    struct network self = {piece, must_allocate(count, sizeof *self.actors),
                           .track_count = replay->definitions->locations.count};
    for (size_t i = 0; i < count; i++) {
        struct actor *actor = &self.actors[i];
        actor->earlier.slice.stream = actor->reached = stream_new(&replay->store, sizeof(struct clocks));
        if (i < piece->tracks.count) {
            const struct piece_track *own = &piece->tracks.items[i];
            actor->script.slice = own->slices[ACTIONS];
            actor->first_call = own->from.call;
            actor->now = piece->from ? start : first_clocks(piece->waiting, own->track);
        } else {
            const struct part *chain = &piece->chains[i - piece->tracks.count];
            actor->script.slice = chain->slice;
            must_succeed(map_put(&self.chains, chain->key >> PIECE_KEY_SHIFT, (uint32_t)i));
        }
    }
    struct clocks end = {0, 0};
    for (size_t i = 0; i < piece->tracks.count; i++) {
        uint32_t track = piece->tracks.items[i].track;
        if (track == main_track_of(replay, rank_of_track(replay, track)))
            run_to_end(&self, &self.actors[i]);
        if (track_is_linked(&replay->tracks[track]))
            catch_up(&end, self.actors[i].now, UINT64_MAX);
    }
    for (struct actor *actor = self.actors; actor < self.actors + count; actor++) {
        reader_close(&actor->script);
        reader_close(&actor->earlier);
        stream_free(actor->reached);
    }
    map_free(&self.chains);
    free(self.actors);
    free(self.goals.items);
    return end;
}
