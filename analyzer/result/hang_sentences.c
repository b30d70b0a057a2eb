/* The sentences on a run whose records stop: its deadlocks, and who held up whom. */
#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/result/phrases.h"
#include "formats/base/must.h"

enum { NAMED_IN_A_CYCLE = 4 };

/* Of a call with its callers, or of code outside calls with its function. */
static const char *place_of(struct writer *self, const struct last_state *last) {
    const struct code *code = &self->result->code;
    const char *path = with_file(self, path_of(self, last->path), last->files);
    if (last->frame == NONE)
        return path;
    const char *name = phrase(self, code_text(code, code_user(code, last->frame), true));
    if (last->state >= THREAD_WAITING)
        return phrase(self, must_format("%s, called from %s,", path, name));
    return last->path == ROOT_PATH ? name : phrase(self, must_format("%s, at %s,", path, name));
}

static const char *ranks_of(struct writer *self, const struct rank_list *list) {
    return phrase(self, rank_list_text(list));
}

static const struct last_state *last_state_of(const struct writer *self, uint32_t rank) {
    return &self->explanation->endings.list.items[self->explanation->endings.of_rank[rank]];
}

/* A thread that has made no MPI call may still make one. Gives the state of such a one in the cycle, or NULL. */
static const struct last_state *find_working_thread(const struct writer *self, const struct rank_list *cycle,
                                                    uint32_t *rank) {
    const struct endings *endings = &self->explanation->endings;
    bool *in_cycle = must_allocate(self->result->trace_rank_count, sizeof *in_cycle);
    for (size_t i = 0; i < cycle->ranks.count; i++)
        in_cycle[cycle->ranks.items[i]] = true;
    const struct last_state *found = NULL;
    for (const struct last_state *last = endings->list.items; last < endings->list.items + endings->list.count;
         last++) {
        for (size_t i = 0; !found && (last->state == THREAD_COMPUTING || last->state == THREAD_IN_IO) &&
                           last->path != ROOT_PATH && i < last->list.ranks.count;
             i++) {
            *rank = last->list.ranks.items[i];
            found = in_cycle[*rank] ? last : NULL;
        }
    }
    free(in_cycle);
    return found;
}

static void say_deadlock(struct writer *self, const struct rank_list *cycle) {
    uint32_t working_rank = 0;
    const struct last_state *working = find_working_thread(self, cycle, &working_rank);
    size_t count = cycle->ranks.count;
    char *text = must_format("%s: rank %" PRIu32, working ? "Possible deadlock" : "Deadlock", cycle->ranks.items[0]);
    for (size_t i = 0; i < count && i < NAMED_IN_A_CYCLE; i++)
        must_append(&text, "%s waits in %s for rank %" PRIu32, i == 0 ? "" : ", which",
                    place_of(self, last_state_of(self, cycle->ranks.items[i])), cycle->ranks.items[(i + 1) % count]);
    if (count > NAMED_IN_A_CYCLE)
        must_append(&text, ", and so on around a cycle of %zu ranks", count);
    add_sentence(self, text);
    if (working)
        SAY(self,
            "Another thread of rank %" PRIu32 " was still in %s. It has made no MPI call, but one could release them",
            working_rank, path_of(self, working->path));
}

static const struct expectation *lacking_of(const struct last_state *last, uint32_t rank) {
    for (size_t i = 0; i < last->expectations.count; i++)
        if (last->expectations.items[i].is_lacking && rank_list_has(&last->expectations.items[i].waiting, rank))
            return &last->expectations.items[i];
    return NULL;
}

/* Follows the rank's threads from one to the next, to where the last of them is. */
static void say_expectation(struct writer *self, uint32_t rank) {
    const struct last_state *last = last_state_of(self, rank);
    const struct expectation *need = lacking_of(last, rank);
    if (!need)
        return;
    SAY(self, "%s %s in %s for %s", ranks_of(self, &need->waiting), need->waiting.ranks.count == 1 ? "waits" : "wait",
        place_of(self, last), phrase(self, expectation_text(need)));
    for (int count = 0; need && need->state != NONE && count < NAMED_IN_A_CYCLE; count++) {
        const char *thread = phrase(self, must_format("Thread %" PRIu32 " of rank %" PRIu32, need->thread, rank));
        last = &self->explanation->endings.list.items[need->state];
        if ((need = lacking_of(last, rank)))
            SAY(self, "%s waits in %s for %s", thread, place_of(self, last), phrase(self, expectation_text(need)));
        else if (last->state == THREAD_ENDED)
            SAY(self, "%s has ended, or has no work", thread);
        else
            SAY(self, "%s is still in %s", thread, place_of(self, last));
    }
}

static void say_thread_deadlock(struct writer *self, const struct thread_deadlock *cycle) {
    size_t count = cycle->threads.count;
    char *text =
        must_format("Deadlock on rank %" PRIu32 ": thread %" PRIu32, cycle->rank, cycle->threads.items[0].number);
    for (size_t i = 0; i < count && i < NAMED_IN_A_CYCLE; i++)
        must_append(&text, "%s waits in %s for thread %" PRIu32, i == 0 ? "" : ", which",
                    place_of(self, &self->explanation->endings.list.items[cycle->threads.items[i].state]),
                    cycle->threads.items[(i + 1) % count].number);
    if (count > NAMED_IN_A_CYCLE)
        must_append(&text, ", and so on around a cycle of %zu threads", count);
    add_sentence(self, text);
}

static void say_holdup(struct writer *self, const struct rank_list *holding_up) {
    const struct last_state *last = last_state_of(self, holding_up->ranks.items[0]);
    const struct rank_list *blocked = &self->explanation->endings.blocked;
    char *text = must_format("%s %s held up by %s", ranks_of(self, blocked), blocked->ranks.count == 1 ? "is" : "are",
                             ranks_of(self, holding_up));
    if (holding_up->ranks.count > 1)
        must_append(&text, ", among them rank %" PRIu32, holding_up->ranks.items[0]);
    if (last->state == THREAD_ENDED)
        must_append(&text, ", which had already ended");
    else
        must_append(&text, ", %s in %s", last->state == THREAD_POLLING ? "which was polling" : "whose records end",
                    place_of(self, last));
    add_sentence(self, text);
}

const struct last_state *find_long_call(const struct result *result) {
    const struct endings *endings = &result->explanation->endings;
    for (const struct last_state *last = endings->list.items; last < endings->list.items + endings->list.count; last++)
        if (last->state >= THREAD_IN_IO && !last->is_blocked && last->shortest_ticks >= result->ticks_per_second)
            return last;
    return NULL;
}

static void say_no_hang(struct writer *self) {
    SAY(self, "The trace is incomplete, and does not show any rank waiting for something that never came");
    const struct last_state *last = find_long_call(self->result);
    if (last)
        SAY(self, "When the records end, %s had been in %s for %s, and may be stuck there", ranks_of(self, &last->list),
            place_of(self, last), seconds_of(self, (double)last->shortest_ticks));
}

void say_endings(struct writer *self) {
    const struct endings *endings = &self->explanation->endings;
    if (endings->thread_deadlocks.count > 0) {
        say_thread_deadlock(self, &endings->thread_deadlocks.items[0]);
        return;
    }
    if (endings->deadlocks.count > 0) {
        say_deadlock(self, &endings->deadlocks.items[0]);
        say_expectation(self, endings->deadlocks.items[0].ranks.items[0]);
        return;
    }
    if (endings->holding_up.ranks.count > 0)
        say_holdup(self, &endings->holding_up);
    if (endings->list.items[0].is_blocked)
        say_expectation(self, endings->list.items[0].list.ranks.items[0]);
    else
        say_no_hang(self);
}
