/* Replays the run on a network that takes no time. Each actor runs until it needs a step that another has not reached;
 * then that one runs until it has. So the order does not depend on the ranks' clocks.
 *
 * Two clocks run side by side. One is for the whole run. The other is put back to the real time whenever a thread
 * changes its stage, so that no stage gains or loses by what the network did in another. */
#include <stdlib.h>

#include "analyzer/causes/history.h"
#include "formats/base/must.h"

struct clocks {
    uint64_t run_ticks, stage_ticks;
};

struct actor {
    struct stream_cursor script; /* of steps or joints; without a stream if it has none */
    uint64_t next;
    struct stream *reached; /* the clocks at each step that others may need */
    struct stream_cursor reached_cursor;
    struct clocks now;
    uint32_t stage;
    uint64_t stage_since_ticks;
    bool is_running;
};

struct replay {
    struct inquiry *inquiry;
    struct actor *actors;
    size_t thread_count;
    VECTOR(struct need) goals; /* each is needed by the actor of the one before it */
};

static bool is_done(const struct actor *actor) {
    return !actor->script.stream || actor->next == actor->script.stream->count;
}

/* False if another actor must run first. A need that can never be met, or only in a circle, is none. */
static bool meet(struct replay *self, struct need need, struct clocks *met) {
    *met = (struct clocks){0, 0};
    if (need.actor == NONE)
        return true;
    const struct need *first_joints = self->inquiry->post->first_joints;
    if (first_joints && need.actor >= self->thread_count) {
        struct need first = first_joints[need.actor - self->thread_count];
        need = (struct need){(uint32_t)self->thread_count + first.actor, first.step + need.step};
    }
    struct actor *other = &self->actors[need.actor];
    if (other->reached && need.step < other->reached->count) {
        *met = *(const struct clocks *)stream_at(&other->reached_cursor, need.step);
    } else if (!other->is_running && !is_done(other)) {
        other->is_running = true;
        *MUST_ADD(&self->goals) = need;
        return false;
    }
    return true;
}

static void catch_up(struct clocks *now, struct clocks met, uint64_t limit_ticks) {
    now->run_ticks = later(now->run_ticks, earlier(met.run_ticks, limit_ticks));
    now->stage_ticks = later(now->stage_ticks, earlier(met.stage_ticks, limit_ticks));
}

static void reach(struct actor *actor) {
    *(struct clocks *)stream_append(actor->reached) = actor->now;
}

static bool take_joint(struct replay *self, struct actor *actor) {
    struct joint joint = *(const struct joint *)stream_at(&actor->script, actor->next);
    struct clocks met;
    if (!meet(self, joint.need, &met))
        return false;
    if (joint.is_first)
        actor->now = met;
    catch_up(&actor->now, met, UINT64_MAX);
    reach(actor);
    return true;
}

static bool take_step(struct replay *self, struct actor *actor, struct history *history) {
    struct instant_step step = *(const struct instant_step *)stream_at(&actor->script, actor->next);
    if (step.kind == STEP_NEED) {
        struct clocks met;
        if (!meet(self, step.need, &met))
            return false;
        catch_up(&actor->now, met, step.real_ticks);
        return true;
    }
    actor->now.run_ticks += step.compute_ticks;
    actor->now.stage_ticks += step.compute_ticks;
    if (step.kind == STEP_CALL) {
        reach(actor);
        return true;
    }
    if (actor->stage != NONE)
        history->stages.items[actor->stage].instant_ticks +=
            earlier(actor->now.stage_ticks, step.real_ticks) - actor->stage_since_ticks;
    actor->stage = step.stage;
    actor->now.stage_ticks = actor->stage_since_ticks = step.real_ticks;
    history->instant_end_ticks = actor->now.run_ticks;
    return true;
}

static void run_to_end(struct replay *self, uint32_t location) {
    self->actors[location].is_running = true;
    *MUST_ADD(&self->goals) = (struct need){location, NONE};
    while (self->goals.count > 0) {
        struct need goal = self->goals.items[self->goals.count - 1];
        struct actor *actor = &self->actors[goal.actor];
        bool goes_on = true;
        while (goes_on && !is_done(actor) && actor->reached->count <= goal.step) {
            goes_on = goal.actor < self->thread_count ? take_step(self, actor, &self->inquiry->histories[goal.actor])
                                                      : take_joint(self, actor);
            actor->next += goes_on;
        }
        if (goes_on) {
            actor->is_running = false;
            self->goals.count--;
        }
    }
}

void replay_instantly(struct inquiry *inquiry, uint64_t start_ticks) {
    struct post *post = inquiry->post;
    size_t thread_count = post->definitions->locations.count;
    size_t count = thread_count + post->collectives.box_count;
    struct replay self = {inquiry, must_allocate(count, sizeof *self.actors), .thread_count = thread_count};
    for (size_t i = 0; i < count; i++) {
        struct actor *actor = &self.actors[i];
        actor->script.stream = i < thread_count ? inquiry->histories[i].steps : post->junctions[i - thread_count];
        if (!actor->script.stream)
            continue;
        actor->reached_cursor.stream = actor->reached = stream_new_narrow(&post->spool, sizeof(struct clocks));
        actor->stage = NONE;
        if (i < thread_count) {
            /* MPI_Init takes no time either. */
            uint64_t real_ticks = inquiry->histories[i].working.from_ticks;
            actor->now =
                (struct clocks){earlier(later(start_ticks, post->threads[i].init_begin_ticks), real_ticks), real_ticks};
        }
    }
    for (uint32_t rank = 0; rank < post->definitions->ranks.count; rank++)
        if (main_log_of(inquiry, rank))
            run_to_end(&self, main_thread_of(inquiry, rank));
    for (size_t i = 0; i < count; i++) {
        stream_cursor_release(&self.actors[i].script);
        stream_cursor_release(&self.actors[i].reached_cursor);
        stream_free(self.actors[i].reached);
    }
    free(self.actors);
    free(self.goals.items);
}
