/* Patterns of talk, all made of wires between two workers. */
#include "analyzer/exchange/team.h"

static struct {
    const struct transport *transport;
    unsigned place, size;
    unsigned follower_count; /* of a leader, even while it works alone */
} team = {.size = 1};

void team_join(const struct transport *transport, unsigned place, unsigned size) {
    team.transport = transport;
    team.place = place;
    team.size = size;
    team.follower_count = place == LEADER ? size - 1 : 0;
}

void team_work_alone(void) {
    team.place = LEADER;
    team.size = 1;
}

unsigned team_size(void) {
    return team.size;
}

unsigned team_place(void) {
    return team.place;
}

struct share team_share(unsigned worker, size_t count) {
    return (struct share){count * worker / team.size, count * (worker + 1) / team.size};
}

struct wire team_wire(unsigned peer, bool sends) {
    return wire_open(team.transport, peer, sends);
}

static void talk(unsigned peer, bool sends, carry_function *carry, void *shared) {
    struct wire wire = team_wire(peer, sends);
    carry(shared, &wire);
    wire_close(&wire);
}

static void carry_order(void *order, struct wire *wire) {
    wire_bytes(wire, order, sizeof(enum order));
}

void team_order(enum order order) {
    for (unsigned worker = 1; worker < team.size; worker++)
        talk(worker, true, carry_order, &order);
}

enum order team_await_order(void) {
    enum order order = ORDER_END;
    talk(LEADER, false, carry_order, &order);
    return order;
}

void team_end_orders(void) {
    for (; team.follower_count > 0; team.follower_count--)
        talk(team.follower_count, true, carry_order, &(enum order){ORDER_END});
    team_work_alone();
}

void team_broadcast(carry_function *carry, void *shared) {
    if (team.place != LEADER)
        talk((team.place - 1) / 2, false, carry, shared);
    for (unsigned child = 2 * team.place + 1; child <= 2 * team.place + 2 && child < team.size; child++)
        talk(child, true, carry, shared);
}

void team_gather(carry_function *carry, void *shared) {
    if (team.place != LEADER)
        talk(LEADER, true, carry, shared);
    for (unsigned worker = 1; team.place == LEADER && worker < team.size; worker++)
        talk(worker, false, carry, shared);
}

/* In each round, those two are a pair whose places add up to its number. */
void team_trade(carry_function *carry, void *shared) {
    for (unsigned round = 0; round < team.size; round++) {
        unsigned peer = (round + team.size - team.place) % team.size;
        if (peer == team.place)
            continue;
        talk(peer, team.place < peer, carry, shared);
        talk(peer, team.place > peer, carry, shared);
    }
}

struct vote {
    bool good;
    struct error *error;
};

static void carry_vote(void *shared, struct wire *wire) {
    struct vote *vote = shared;
    struct error ignored;
    if (wire_number(wire, vote->good))
        return;
    wire_bytes(wire, wire->sends || vote->good ? vote->error : &ignored, sizeof ignored);
    vote->good = false;
}

bool team_agree(bool good, struct error *error) {
    struct vote vote = {good, error};
    team_gather(carry_vote, &vote);
    team_broadcast(carry_vote, &vote);
    return vote.good;
}

struct deal {
    const struct work *work;
    void (*carry)(void *shared, size_t task, struct wire *wire);
};

/* A leader goes through all tasks, and a follower through its own. They take turns, so no results pile up. */
static size_t task_at(size_t turn) {
    return team.place == LEADER ? turn : turn * team.size + team.place;
}

static bool run_dealt(void *shared, size_t turn, struct error *error) {
    const struct work *work = ((struct deal *)shared)->work;
    return task_at(turn) % team.size != team.place || work->run(work->shared, task_at(turn), error);
}

static bool collect_dealt(void *shared, size_t turn, struct error *error) {
    const struct deal *deal = shared;
    size_t task = task_at(turn);
    bool leads = team.place == LEADER;
    if (task % team.size != LEADER) {
        struct wire wire = team_wire(leads ? (unsigned)(task % team.size) : LEADER, !leads);
        deal->carry(deal->work->shared, task, &wire);
        wire_close(&wire);
    }
    return !leads || !deal->work->collect || deal->work->collect(deal->work->shared, task, error);
}

static void carry_jobs(void *jobs, struct wire *wire) {
    wire_bytes(wire, jobs, sizeof(unsigned));
}

void team_run(const struct work *work, void (*carry)(void *shared, size_t task, struct wire *wire), unsigned jobs) {
    struct error unused;
    team_broadcast(carry_jobs, &jobs);
    size_t turns =
        team.place == LEADER ? work->task_count : (work->task_count + team.size - 1 - team.place) / team.size;
    struct work dealt = {turns, &(struct deal){work, carry}, run_dealt, collect_dealt, work->doing};
    workers_run(team.size > 1 ? &dealt : work, jobs, &unused);
}
