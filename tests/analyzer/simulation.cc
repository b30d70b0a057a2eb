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
    if (below(4) == 0) {
        /* The files are one group. On any network a call on them takes as long as computing. */
        std::string on = ",on=/out" + to_string(below(3));
        own.open.emplace_back("write");
        own.text += " +io:write io,code=1" + on;
        pass(rank, now(rank) + static_cast<int64_t>(below(9)), 'c');
        own.text += " io_done" + on + " -io:write";
        own.open.pop_back();
    } else if (own.open.size() < 2 && (own.open.empty() || below(2))) {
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
    call->end = call->begin;
    for (const Call *other : call->awaited)
        call->end = std::max(call->end, other->begin);
    /* Only a wait for a send may end with its call. */
    call->end += static_cast<int64_t>(below(3)) + (records.find("recv") == std::string::npos || !call->in_time.empty());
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
        ranks[to].pending.push_back({"irecv_done" + received + request, {send}, {send}, send});
    leave(post, way < 2 ? "recv" + received : "");
    if (is_synchronous)
        send->needed = {post};
    if (is_synchronous || post->begin <= send->begin + 3)
        send->awaited = {post};
    leave(send, "");
}

/* One side only starts it, and the other's call lasts until that one is back. */
void Simulation::add_stalled_message() {
    size_t away = below(ranks.size());
    size_t other = (away + 1 + below(ranks.size() - 1)) % ranks.size();
    std::string tag = ",tag=" + to_string(++requests);
    std::string request = ",req=" + to_string(requests);
    std::string with_other = ":" + to_string(other) + tag + request;
    std::string with_away = ":" + to_string(away) + tag;
    bool sends = below(2);
    Call *start = enter(away, sends ? "MPI_Isend" : "MPI_Irecv", sends ? "isend" + with_other : "irecv" + request);
    leave(start, "");
    compute(away);
    Call *back = enter(away, "MPI_Wait", "");
    Call *stalled = enter(other, sends ? "MPI_Recv" : "MPI_Send", sends ? "" : "send" + with_away);
    back->awaited = {stalled};
    stalled->awaited = stalled->in_time = {start, back};
    (sends ? stalled : back)->needed = {sends ? start : stalled};
    leave(back, sends ? "isend_done" + request : "irecv_done" + with_other);
    leave(stalled, sends ? "recv" + with_away : "");
}

void Simulation::add_epoch() {
    size_t origin = below(ranks.size());
    size_t target = (origin + 1 + below(ranks.size() - 1)) % ranks.size();
    Call *post = enter(target, "MPI_Win_post", "group_sync,with=" + to_string(origin));
    leave(post, "");
    Call *call = nullptr;
    for (const std::string name : {"MPI_Win_start", "MPI_Put", "MPI_Win_complete"}) {
        call = enter(origin, name, (name == "MPI_Put" ? "put:" : "group_sync,with=") + to_string(target));
        bool is_last = name == "MPI_Win_complete";
        if (is_last || (post->begin > call->begin && (post->begin <= call->begin + 3 || below(3) == 0)))
            call->awaited = call->needed = {post};
        leave(call, "");
    }
    Call *wait = enter(target, "MPI_Win_wait", "group_sync,with=" + to_string(origin));
    wait->awaited = wait->needed = {call};
    leave(wait, "");
}

void Simulation::add_lock(size_t rank) {
    Call *lock = enter(rank, "MPI_Win_lock", "lock:0");
    if (last_unlock && last_unlock->begin > lock->begin)
        lock->awaited = lock->needed = {last_unlock};
    leave(lock, "");
    compute(rank);
    leave(last_unlock = enter(rank, "MPI_Win_unlock", ""), below(2) ? "unlock:0" : "access_done unlock:0");
}

void Simulation::add_collective() {
    std::string name =
        std::array{"barrier", "allreduce", "scan", "bcast", "reduce", "alltoall", "create", "io"}[below(8)];
    bool is_ring = name == "alltoall";
    size_t size = below(2) || is_ring ? ranks.size() : 2;
    size_t root = below(size);
    std::string options = name == "bcast" || name == "reduce" ? ":" + to_string(root) : "";
    options += is_ring ? ",reach=neighbours" : size < ranks.size() ? ",on=pair" : "";
    std::string request = ",req=" + to_string(++requests);
    bool blocking = below(3) || name == "io";
    options += name == "io" ? ",code=9" : "";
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

Simulation::Call *Simulation::add_wait(size_t rank) {
    std::vector<Request> &pending = ranks[rank].pending;
    Call *call = enter(rank, "MPI_Waitall", "");
    std::string records;
    for (size_t count = 1 + below(3); count > 0 && !pending.empty(); count--) {
        std::swap(pending.back(), pending[below(pending.size())]);
        records += " " + pending.back().record;
        call->awaited.insert(call->awaited.end(), pending.back().awaited.begin(), pending.back().awaited.end());
        call->needed.insert(call->needed.end(), pending.back().needed.begin(), pending.back().needed.end());
        if (pending.back().send)
            pending.back().send->in_time.push_back(call);
        pending.pop_back();
    }
    leave(call, records);
    return call;
}

void Simulation::add_polls(size_t rank) {
    /* A request that needs nobody does not end a loop. */
    const std::vector<Request> &pending = ranks[rank].pending;
    if (pending.empty() ||
        std::any_of(pending.begin(), pending.end(), [](const Request &each) { return each.awaited.empty(); }))
        return;
    std::vector<Call *> polls(1 + below(3));
    for (Call *&poll : polls) {
        leave(poll = enter(rank, "MPI_Test", ""), "");
        if (below(2))
            compute(rank);
    }
    add_wait(rank)->polls = polls;
}

Simulation::Simulation(uint64_t seed, int steps, bool rare_talks) : random(seed), ranks(2 + below(4)) {
    for (size_t rank = 0; rank < ranks.size(); rank++)
        ranks[rank].text = "\nrank 0 source:" + to_string((rank + 1) % ranks.size()) +
                           " source:" + to_string((rank + ranks.size() - 1) % ranks.size());
    for (int step = 0; step < steps; step++) {
        size_t choice = below(rare_talks ? 3000 : 21);
        size_t rank = below(ranks.size());
        if (choice < 5)
            add_message();
        else if (choice < 6)
            add_collective();
        else if (choice < 8)
            add_wait(rank);
        else if (choice < 9)
            add_polls(rank);
        else if (choice < 10)
            add_stalled_message();
        else if (choice < 11)
            add_epoch();
        else if (choice < 12)
            add_lock(rank);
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

/* Polls are one wait with the call that ends them. It lies just before the entry that it was for, and what does not fit
 * there lies after it. */
void Simulation::find_waits(const Call &call) {
    std::vector<char> &states = ranks[call.rank].state_at;
    const Call *culprit = nullptr;
    for (const auto *others : {&call.awaited, &call.in_time})
        for (const Call *other : *others)
            if ((others == &call.awaited || other->begin < call.end) && (!culprit || other->begin > culprit->begin))
                culprit = other;
    int64_t first = call.polls.empty() ? call.begin : call.polls.front()->begin;
    int64_t length = 0;
    for (const Call *poll : call.polls) {
        length += poll->end - poll->begin;
        std::fill(states.begin() + poll->begin, states.begin() + poll->end, 'w');
    }
    if (!culprit || culprit->begin <= first) {
        if (length > 0)
            waits.push_back({&call, first, first + length, nullptr, static_cast<double>(length)});
        return;
    }
    int64_t end = culprit->begin;
    for (int64_t tick = call.begin; tick < end; tick++, length++)
        states[tick] = 'w';
    waits.push_back({&call, std::max(first, end - length), end, culprit, static_cast<double>(length)});
    if (first + length > end)
        waits.push_back({&call, end, first + length, nullptr, 0});
}

void Simulation::blame(const Wait &wait) {
    const Call *call = wait.call;
    const Call *other = wait.culprit;
    if (!other) {
        unexplained += wait.cost;
        return;
    }
    int64_t contact = 0;
    for (const Wait &earlier : waits)
        if (earlier.culprit && earlier.end < wait.end &&
            std::minmax(earlier.call->rank, earlier.culprit->rank) == std::minmax(call->rank, other->rank))
            contact = std::max(contact, earlier.end);
    std::array<int64_t, 2> since = {contact, contact};
    for (const Call *own = call->previous; own; own = own->previous)
        for (const Call *twin = other->previous; twin && own->meeting; twin = twin->previous)
            if (twin->meeting == own->meeting && own->end >= since[0] && twin->end >= since[1])
                since = {own->end, twin->end};

    ByPath excess;
    double whole = 0;
    std::vector<Wait *> passed_on;
    for (Wait &earlier : waits) {
        if (earlier.call->rank == other->rank && earlier.end > since[1] && earlier.end <= other->begin) {
            passed_on.push_back(&earlier);
            whole += static_cast<double>(earlier.end - earlier.begin);
        }
    }
    for (int64_t tick = since[1]; tick < other->begin; tick++)
        excess[ranks[other->rank].path_at[tick]] += ranks[other->rank].state_at[tick] != 'w';
    for (int64_t tick = since[0]; tick < wait.begin; tick++)
        excess[ranks[call->rank].path_at[tick]] -= ranks[call->rank].state_at[tick] != 'w';
    for (const auto &[path, ticks] : excess)
        whole += std::max(ticks, 0.0);
    unexplained += whole == 0 ? wait.cost : 0;
    for (const auto &[path, ticks] : excess)
        if (ticks > 0)
            causes[path + "@" + to_string(other->rank)] += wait.cost * ticks / whole;
    for (Wait *earlier : passed_on)
        earlier->cost += wait.cost * static_cast<double>(earlier->end - earlier->begin) / whole;
}

void Simulation::walk() {
    size_t rank = 0;
    for (size_t other = 0; other < ranks.size(); other++)
        rank = now(other) > now(rank) ? other : rank;
    elapsed = static_cast<double>(now(rank));
    for (int64_t tick = now(rank); tick > 0;) {
        auto ended = std::find_if(waits.begin(), waits.end(), [&](const Wait &wait) {
            return wait.call->rank == rank && wait.culprit && wait.end == tick;
        });
        if (ended != waits.end())
            rank = ended->culprit->rank;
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
    for (Call &call : calls)
        find_waits(call);
    for (Call &call : calls)
        instant_begin(&call);
    std::vector<Wait *> left;
    for (Wait &wait : waits) {
        sync += wait.cost;
        left.push_back(&wait);
    }
    /* A wait can pass something on to another that ends at the same tick, so each round takes those that none will. */
    while (!left.empty()) {
        auto next = std::max_element(left.begin(), left.end(), [](Wait *a, Wait *b) { return a->end < b->end; });
        for (auto at = left.begin(); at != left.end();) {
            bool comes_first =
                (*at)->end == (*next)->end && (*at)->culprit && (*at)->culprit->rank == (*next)->call->rank;
            next = comes_first ? at : next;
            at = comes_first ? left.begin() : at + 1;
        }
        blame(**next);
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
