/* The sentences on a run that hangs, or was killed. */
#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/result/phrases.h"
#include "formats/base/must.h"

enum { NAMED_IN_A_CYCLE = 4 };

static const struct place *place_of(const struct writer *self, uint32_t rank) {
    return &self->explanation->endings.places.items[self->explanation->endings.place_of_rank[rank]];
}

static bool has_rank(const struct rank_list *list, uint32_t rank) {
    for (size_t i = 0; i < list->ranks.count; i++)
        if (list->ranks.items[i] == rank)
            return true;
    return false;
}

/* A thread that has made no MPI call may still make one. Gives the place of such a one in the cycle, or NULL. */
static const struct place *find_working_thread(const struct writer *self, const struct rank_list *cycle,
                                               uint32_t *rank) {
    const struct endings *endings = &self->explanation->endings;
    bool *in_cycle = must_allocate(self->result->trace_rank_count, sizeof *in_cycle);
    for (size_t i = 0; i < cycle->ranks.count; i++)
        in_cycle[cycle->ranks.items[i]] = true;
    const struct place *found = NULL;
    for (const struct place *place = endings->places.items; place < endings->places.items + endings->places.count;
         place++) {
        for (size_t i = 0;
             !found && place->state == THREAD_COMPUTING && place->path != ROOT_PATH && i < place->list.ranks.count;
             i++) {
            *rank = place->list.ranks.items[i];
            found = in_cycle[*rank] ? place : NULL;
        }
    }
    free(in_cycle);
    return found;
}

static void say_deadlock(struct writer *self, const struct rank_list *cycle) {
    uint32_t working_rank = 0;
    const struct place *working = find_working_thread(self, cycle, &working_rank);
    FILE *out = sentence_begin(self);
    size_t count = cycle->ranks.count;
    fprintf(out, "%s: rank %" PRIu32, working ? "Possible deadlock" : "Deadlock", cycle->ranks.items[0]);
    for (size_t i = 0; i < count && i < NAMED_IN_A_CYCLE; i++) {
        fputs(i == 0 ? " waits in " : ", which waits in ", out);
        write_path(self, place_of(self, cycle->ranks.items[i])->path);
        fprintf(out, " for rank %" PRIu32, cycle->ranks.items[(i + 1) % count]);
    }
    if (count > NAMED_IN_A_CYCLE)
        fprintf(out, ", and so on around a cycle of %zu ranks", count);
    sentence_end(self);
    if (!working)
        return;
    fprintf(sentence_begin(self), "Another thread of rank %" PRIu32 " was still in ", working_rank);
    write_path(self, working->path);
    fputs(". It has made no MPI call, but one could release them", self->out);
    sentence_end(self);
}

static void say_expectation(struct writer *self, uint32_t rank) {
    const struct place *place = place_of(self, rank);
    for (size_t i = 0; i < place->expectations.count; i++) {
        const struct expectation *expectation = &place->expectations.items[i];
        if (!expectation->is_lacking || !has_rank(&expectation->waiting, rank))
            continue;
        FILE *out = sentence_begin(self);
        rank_list_write(out, &expectation->waiting);
        fputs(expectation->waiting.ranks.count == 1 ? " waits in " : " wait in ", out);
        write_path(self, place->path);
        fputs(" for ", out);
        expectation_write(out, expectation);
        sentence_end(self);
        return;
    }
}

static void say_holdup(struct writer *self, const struct rank_list *holding_up) {
    const struct place *place = place_of(self, holding_up->ranks.items[0]);
    FILE *out = sentence_begin(self);
    rank_list_write(out, &self->explanation->endings.blocked);
    fputs(self->explanation->endings.blocked.ranks.count == 1 ? " is held up by " : " are held up by ", out);
    rank_list_write(out, holding_up);
    if (holding_up->ranks.count > 1)
        fprintf(out, ", among them rank %" PRIu32, holding_up->ranks.items[0]);
    if (place->state == THREAD_ENDED) {
        fputs(", which had already ended", out);
    } else {
        fputs(place->state == THREAD_POLLING ? ", which was polling in " : ", whose records end in ", out);
        write_path(self, place->path);
    }
    sentence_end(self);
}

const struct place *find_long_call(const struct result *result) {
    const struct endings *endings = &result->explanation->endings;
    for (const struct place *place = endings->places.items; place < endings->places.items + endings->places.count;
         place++)
        if (place->state == THREAD_IN_MPI && !place->is_blocked && place->shortest_ticks >= result->ticks_per_second)
            return place;
    return NULL;
}

static void say_no_hang(struct writer *self) {
    fputs("The trace is incomplete, and does not show any rank waiting for something that never came",
          sentence_begin(self));
    sentence_end(self);
    const struct place *place = find_long_call(self->result);
    if (!place)
        return;
    fputs("But ", sentence_begin(self));
    rank_list_write(self->out, &place->list);
    fputs(" had been in ", self->out);
    write_path(self, place->path);
    fputs(" for ", self->out);
    write_seconds(self, (double)place->shortest_ticks);
    fputs(" when the records end, and may be stuck there", self->out);
    sentence_end(self);
}

void say_endings(struct writer *self) {
    const struct endings *endings = &self->explanation->endings;
    if (endings->deadlocks.count > 0) {
        say_deadlock(self, &endings->deadlocks.items[0]);
        say_expectation(self, endings->deadlocks.items[0].ranks.items[0]);
        return;
    }
    if (endings->holding_up.ranks.count > 0)
        say_holdup(self, &endings->holding_up);
    if (endings->places.items[0].is_blocked)
        say_expectation(self, endings->places.items[0].list.ranks.items[0]);
    else
        say_no_hang(self);
}
