/* A random run that could really have happened, with its root causes, critical path and instant-network time by the
 * definitions of docs/waits.md. It knows who waits for whom because it made the run up, so it matches nothing, and it
 * goes one tick at a time. It shares no code with the analyzer. No two ranks enter a call at the same tick. */
#pragma once

#include <deque>
#include <random>

#include "tests/analyzer/analysis.h"

class Simulation {
public:
    /* With `rare_talks`, most steps are local, which makes the intervals between waits long. */
    Simulation(uint64_t seed, int steps, bool rare_talks = false);

    std::string text;
    ByPath causes, critical_path;
    double unexplained = 0, sync = 0, elapsed = 0, instant = 0, mean_useful = 0, max_useful = 0;

private:
    struct Call {
        size_t rank;
        int64_t begin, end = 0;
        std::vector<Call *> awaited, needed; /* calls whose entries it waits for; and needs on any network */
        std::vector<Call *> in_time;         /* it waits for these only if they are entered before it ends */
        std::vector<Call *> polls;           /* that it ends */
        int meeting = 0;                     /* the number of its blocking collective */
        Call *previous = nullptr;
        int64_t instant_begin = -1;
    };

    struct Wait {
        const Call *call;
        int64_t begin, end;
        const Call *culprit;
        double cost;
    };

    struct Request {
        std::string record;
        std::vector<Call *> awaited, needed;
        Call *send = nullptr; /* the blocking one whose receive it is */
    };

    struct Rank {
        std::string text;
        std::vector<std::string> open, path_at; /* the latter by tick */
        std::vector<char> state_at;             /* c computing, m in MPI, w waiting */
        std::vector<Call *> calls;
        std::vector<Request> pending;
    };

    size_t below(size_t limit) { return random() % limit; }
    int64_t now(size_t rank) const { return static_cast<int64_t>(ranks[rank].path_at.size()); }
    void pass(size_t rank, int64_t until, char state);
    void compute(size_t rank);
    Call *enter(size_t rank, const std::string &name, const std::string &records);
    void leave(Call *call, const std::string &records);
    void add_message();
    void add_stalled_message();
    void add_collective();
    void add_epoch();
    void add_lock(size_t rank);
    Call *add_wait(size_t rank);
    void add_polls(size_t rank);

    void find_waits(const Call &call);
    void blame(const Wait &wait);
    void walk();
    int64_t instant_begin(Call *call);
    int64_t instant_end(Call *call);
    void solve();

    std::mt19937_64 random;
    std::vector<Rank> ranks;
    std::deque<Call> calls;
    std::vector<Wait> waits;
    Call *last_unlock = nullptr;
    int requests = 0, meetings = 0;
};
