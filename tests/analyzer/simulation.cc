/* First the run is made up, call by call. Then the definitions are applied to it. */
#include "tests/analyzer/simulation.h"

#include <algorithm>
#include <array>

using std::to_string;

void Simulation::pass(size_t rank, int64_t until, char state) {
    Rank &own = ranks[rank];
    std::string path;
    for (const std::string &name : own.open)
        path += (path.empty() ? "" : "/") + name;
    own.path_at.resize(until, path);
    own.state_at.resize(until, state);
    own.text += " " + to_string(until);
}

void Simulation::compute(size_t rank) {
    Rank &own = ranks[rank];
    pass(rank, now(rank) + static_cast<int64_t>(below(12)), 'c');
    if (own.open.size() < 2 && (own.open.empty() || below(2))) {
        own.open.emplace_back(std::array{"A", "B", "C", "@S"}[below(4)]);
        own.text += " +" + own.open.back();
    } else {
        own.text += " -" + own.open.back();
        own.open.pop_back();
    }
}

/* Rank r has the ticks that leave the remainder r. */
Simulation::Call *Simulation::enter(size_t rank, const std::string &name, const std::string &records) {
    Rank &own = ranks[rank];
    int64_t begin = now(rank) + static_cast<int64_t>(below(3) * below(9));
    while (begin % ranks.size() != rank || (!own.calls.empty() && begin == own.calls.back()->begin))
        begin++;
    pass(rank, begin, 'c');
    own.open.push_back(name);
    own.text += " +" + name + " " + records;
    Call *call = &calls.emplace_back(Call{rank, begin});
    call->previous = own.calls.empty() ? nullptr : own.calls.back();
    own.calls.push_back(call);
    return call;
}

void Simulation::leave(Call *call, const std::string &records) {
    call->wait_end = call->begin;
    for (Call *other : call->awaited) {
        if (other->begin > call->wait_end) {
            call->wait_end = other->begin;
            call->culprit = other;
        }
    }
    /* A send's wait must end before the send does. */
    call->end = call->wait_end + static_cast<int64_t>(below(3)) + (records.find("recv") == std::string::npos);
    call->wait_end = call->is_poll ? call->end : call->wait_end;
    pass(call->rank, call->wait_end, 'w');
    pass(call->rank, call->end, 'm');
    Rank &own = ranks[call->rank];
    own.text += " " + records + " -" + own.open.back();
    own.open.pop_back();
}

void Simulation::add_message() {
    size_t from = below(ranks.size());
    size_t to = (from + 1 + below(ranks.size() - 1)) % ranks.size();
    std::string envelope = ",tag=" + to_string(++requests);
    std::string request = ",req=" + to_string(requests);
    std::string received = ":" + to_string(from) + envelope;
    bool is_synchronous = below(3) == 0;
    Call *send = enter(from, is_synchronous ? "MPI_Ssend" : "MPI_Send", "send:" + to_string(to) + envelope);
    size_t way = below(4);
    if (way == 0) {
        Call *probe = enter(to, "MPI_Probe", "");
        probe->awaited = probe->needed = {send};
        leave(probe, "probed" + received);
    }
    Call *post = enter(to, way < 2 ? "MPI_Recv" : "MPI_Irecv", way < 2 ? "" : "irecv" + request);
    if (way < 2)
        post->awaited = post->needed = {send};
    else
        ranks[to].pending.push_back({"irecv_done" + received + request, {send}, {send}});
    leave(post, way < 2 ? "recv" + received : "");
    if (is_synchronous)
        send->needed = {post};
    if (is_synchronous || post->begin <= send->begin + 3)
        send->awaited = {post};
    leave(send, "");
}

void Simulation::add_collective() {
    std::string name = std::array{"barrier", "allreduce", "scan", "bcast", "reduce", "alltoall"}[below(6)];
    bool is_ring = name == "alltoall";
    size_t size = below(2) || is_ring ? ranks.size() : 2;
    size_t root = below(size);
    std::string options = name == "bcast" || name == "reduce" ? ":" + to_string(root) : "";
    options += is_ring ? ",reach=neighbours" : size < ranks.size() ? ",on=pair" : "";
    std::string request = ",req=" + to_string(++requests);
    bool blocking = below(3);
    std::vector<Call *> members;
    for (size_t rank = 0; rank < size; rank++)
        members.push_back(enter(rank, "MPI_" + name, blocking ? "" : "icollective" + request));
    meetings++;
    std::string completion = "i" + name + "_done" + options + request;
    for (size_t rank = 0; rank < size; rank++) {
        std::vector<Call *> others = members;
        if (is_ring)
            others = {members[(rank + 1) % size], members[(rank + size - 1) % size]};
        else if (name == "scan")
            others.resize(rank + 1);
        else if (name == "bcast")
            others = {members[root]};
        else if (name == "reduce" && rank != root)
            others.clear();
        if (blocking) {
            members[rank]->awaited = members[rank]->needed = others;
            members[rank]->meeting = meetings;
        } else {
            ranks[rank].pending.push_back({completion, others, others});
        }
        leave(members[rank], blocking ? name + options : "");
    }
}

void Simulation::add_wait(size_t rank) {
    std::vector<Request> &pending = ranks[rank].pending;
    Call *call = enter(rank, "MPI_Waitall", "");
    std::string records;
    for (size_t count = 1 + below(3); count > 0 && !pending.empty(); count--) {
        std::swap(pending.back(), pending[below(pending.size())]);
        records += " " + pending.back().record;
        call->awaited.insert(call->awaited.end(), pending.back().awaited.begin(), pending.back().awaited.end());
        call->needed.insert(call->needed.end(), pending.back().needed.begin(), pending.back().needed.end());
        pending.pop_back();
    }
    leave(call, records);
}

void Simulation::add_poll(size_t rank) {
    Call *call = enter(rank, "MPI_Test", "");
    call->is_poll = true;
    leave(call, "");
}

Simulation::Simulation(uint64_t seed, int steps, bool rare_talks) : random(seed), ranks(2 + below(4)) {
    for (size_t rank = 0; rank < ranks.size(); rank++)
        ranks[rank].text = "\nrank 0 source:" + to_string((rank + 1) % ranks.size()) +
                           " source:" + to_string((rank + ranks.size() - 1) % ranks.size());
    for (int step = 0; step < steps; step++) {
        size_t choice = below(rare_talks ? 3000 : 16);
        size_t rank = below(ranks.size());
        if (choice < 5)
            add_message();
        else if (choice < 6)
            add_collective();
        else if (choice < 8)
            add_wait(rank);
        else if (choice < 9)
            add_poll(rank);
        else
            compute(rank);
    }
    text = "comm:pair=0,1";
    for (size_t rank = 0; rank < ranks.size(); rank++) {
        while (!ranks[rank].pending.empty())
            add_wait(rank);
        while (now(rank) % ranks.size() != rank || now(rank) == 0)
            pass(rank, now(rank) + 1, 'c');
        for (; !ranks[rank].open.empty(); ranks[rank].open.pop_back())
            ranks[rank].text += " -" + ranks[rank].open.back();
        text += ranks[rank].text + " tick";
    }
    solve();
}

void Simulation::blame(Call *call, const std::vector<Call *> &waits) {
    Call *other = call->culprit;
    if (!other) {
        unexplained += call->cost;
        return;
    }
    int64_t contact = 0;
    for (const Call *wait : waits)
        if (wait->culprit && wait->wait_end < call->wait_end &&
            std::minmax(wait->rank, wait->culprit->rank) == std::minmax(call->rank, other->rank))
            contact = std::max(contact, wait->wait_end);
    std::array<int64_t, 2> since = {contact, contact};
    for (const Call *own = call->previous; own; own = own->previous)
        for (const Call *twin = other->previous; twin && own->meeting; twin = twin->previous)
            if (twin->meeting == own->meeting && own->end >= since[0] && twin->end >= since[1])
                since = {own->end, twin->end};

    ByPath excess;
    double whole = 0;
    for (int64_t tick = since[1]; tick < other->begin; tick++)
        ranks[other->rank].state_at[tick] == 'w' ? whole++ : excess[ranks[other->rank].path_at[tick]]++;
    for (int64_t tick = since[0]; tick < call->begin; tick++)
        excess[ranks[call->rank].path_at[tick]] -= ranks[call->rank].state_at[tick] != 'w';
    for (const auto &[path, ticks] : excess)
        whole += std::max(ticks, 0.0);
    unexplained += whole == 0 ? call->cost : 0;
    for (const auto &[path, ticks] : excess)
        if (ticks > 0)
            causes[path + "@" + to_string(other->rank)] += call->cost * ticks / whole;
    for (Call *earlier = other->previous; earlier && earlier->wait_end > since[1] && whole > 0;
         earlier = earlier->previous)
        earlier->cost += call->cost * static_cast<double>(earlier->wait_end - earlier->begin) / whole;
}

void Simulation::walk() {
    size_t rank = 0;
    for (size_t other = 0; other < ranks.size(); other++)
        rank = now(other) > now(rank) ? other : rank;
    elapsed = static_cast<double>(now(rank));
    for (int64_t tick = now(rank); tick > 0;) {
        const std::vector<Call *> &own = ranks[rank].calls;
        auto ended =
            std::find_if(own.begin(), own.end(), [&](Call *call) { return call->culprit && call->wait_end == tick; });
        if (ended != own.end())
            rank = (*ended)->culprit->rank;
        else
            critical_path[ranks[rank].path_at[--tick]]++;
    }
}

int64_t Simulation::instant_begin(Call *call) {
    const std::vector<char> &states = ranks[call->rank].state_at;
    if (call->instant_begin < 0)
        call->instant_begin =
            (call->previous ? instant_end(call->previous) : 0) +
            std::count(states.begin() + (call->previous ? call->previous->end : 0), states.begin() + call->begin, 'c');
    return call->instant_begin;
}

int64_t Simulation::instant_end(Call *call) {
    int64_t end = instant_begin(call);
    for (Call *other : call->needed)
        end = std::max(end, instant_begin(other));
    return end;
}

void Simulation::solve() {
    std::vector<Call *> waits;
    for (Call &call : calls) {
        call.cost = static_cast<double>(call.wait_end - call.begin);
        sync += call.cost;
        if (call.cost > 0)
            waits.push_back(&call);
        instant_begin(&call);
    }
    /* A wait can pass something on to another that ends at the same tick, so each round takes those that none will. */
    std::vector<Call *> left = waits;
    while (!left.empty()) {
        auto next =
            std::max_element(left.begin(), left.end(), [](Call *a, Call *b) { return a->wait_end < b->wait_end; });
        for (auto at = left.begin(); at != left.end();) {
            bool comes_first =
                (*at)->wait_end == (*next)->wait_end && (*at)->culprit && (*at)->culprit->rank == (*next)->rank;
            next = comes_first ? at : next;
            at = comes_first ? left.begin() : at + 1;
        }
        blame(*next, waits);
        left.erase(next);
    }
    walk();
    for (size_t rank = 0; rank < ranks.size(); rank++) {
        const Rank &own = ranks[rank];
        auto useful = static_cast<double>(std::count(own.state_at.begin(), own.state_at.end(), 'c'));
        mean_useful += useful / static_cast<double>(ranks.size());
        max_useful = std::max(max_useful, useful);
        Call *last = own.calls.empty() ? nullptr : own.calls.back();
        instant = std::max(instant, static_cast<double>(last ? instant_end(last) + now(rank) - last->end : now(rank)));
    }
}
