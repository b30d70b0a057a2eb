/* Logs, letters and judgements on their wires. */
#include "analyzer/match/trade.h"

#include <stdlib.h>

static struct share ranks_of_sender(const struct post *post, const struct wire *wire) {
    return team_share(wire->sends ? team_place() : wire->peer, post->definitions->ranks.count);
}

static void carry_thread_log(struct thread_log *log, struct wire *wire) {
    WIRE(wire, *log);
    WIRE_VECTOR(wire, log->ending.awaited);
    if (!wire->sends)
        log->segments = log->calls = NULL;
}

static void carry_rank_log(struct rank_log *log, struct wire *wire) {
    WIRE(wire, *log);
    WIRE_VECTOR(wire, log->sources);
    for (size_t i = 0; i < log->sources.count; i++)
        WIRE_VECTOR(wire, log->sources.items[i].ranks);
    struct map *map = &log->sources_by_communicator;
    WIRE_ARRAY(wire, map->slots, map->slots ? map->mask + 1 : 0);
}

static void carry_operations(void *shared, struct wire *wire) {
    struct post *post = shared;
    struct share share = ranks_of_sender(post, wire);
    for (size_t rank = share.first; rank < share.end; rank++) {
        const struct rank *process = &post->definitions->ranks.items[rank];
        carry_rank_log(&post->ranks[rank], wire);
        for (uint32_t thread = 0; thread < process->location_count; thread++)
            carry_thread_log(&post->threads[process->first_location + thread], wire);
    }
    mail_forward(&post->sends, &post->spool, wire);
}

void trade_operations(struct post *post) {
    team_trade(carry_operations, post);
    parts_deal(post);
}

struct judgement {
    uint32_t location, index;
    uint32_t absent; /* the number of the list at the sender, or NONE */
    bool is_lacking, is_certain;
    uint64_t ordinal;
};

struct judgements {
    struct post *post;
    VECTOR(struct judgement) own;
};

/* Only the leader tells who is absent. Gives the number that the sender's first list has at the receiver. */
static size_t carry_absentees(struct post *post, struct wire *wire) {
    size_t first = post->absentees.count;
    for (size_t i = 0, count = wire_number(wire, wire->peer == LEADER ? first : 0); i < count; i++) {
        struct absentees *absent = wire->sends ? post->absentees.items[i] : must_allocate(1, sizeof *absent);
        WIRE(wire, *absent);
        WIRE_VECTOR(wire, absent->ranks);
        if (!wire->sends)
            *MUST_ADD(&post->absentees) = absent;
    }
    return first;
}

static void carry_verdicts(void *shared, struct wire *wire) {
    const struct judgements *self = shared;
    struct post *post = self->post;
    mail_forward(&post->waits, &post->spool, wire);
    mail_forward(&post->links, &post->spool, wire);
    size_t first_list = carry_absentees(post, wire);
    for (size_t i = 0, count = wire_number(wire, self->own.count); i < count; i++) {
        struct judgement found = wire->sends ? self->own.items[i] : (struct judgement){0};
        WIRE(wire, found);
        if (wire->sends)
            continue;
        struct awaited *awaited = &post->threads[found.location].ending.awaited.items[found.index];
        awaited->is_lacking = found.is_lacking;
        awaited->is_certain = found.is_certain;
        awaited->ordinal = found.ordinal;
        if (found.absent != NONE && team_place() == LEADER)
            awaited->absent = post->absentees.items[first_list + found.absent];
    }
}

void trade_verdicts(struct post *post) {
    struct judgements self = {.post = post};
    for (uint32_t location = 0; location < post->definitions->locations.count; location++) {
        const struct ending *ending = &post->threads[location].ending;
        for (uint32_t i = 0; i < ending->awaited.count; i++) {
            const struct awaited *awaited = &ending->awaited.items[i];
            if (awaited->is_judged)
                *MUST_ADD(&self.own) = (struct judgement){location,
                                                          i,
                                                          awaited->absent ? awaited->absent->number : NONE,
                                                          awaited->is_lacking,
                                                          awaited->is_certain,
                                                          awaited->ordinal};
        }
    }
    team_trade(carry_verdicts, &self);
    free(self.own.items);
}
