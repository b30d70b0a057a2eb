/* First the waits of every MPI call, then a walk over every tick of every thread. */
#include "tests/analyzer/reference.h"

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

namespace {

struct Call {
    uint32_t rank;
    int64_t begin, end;
    std::string name;
    std::map<pattern, int64_t> waits = {};
    std::set<int> kinds = {}; /* of its records */

    bool is_io() const { return name.rfind("MPI_File_", 0) == 0 || kinds == std::set<int>{RECORD_IO_DONE}; }

    void wait_until(pattern kind, int64_t time) { waits[kind] = std::max(waits[kind], std::min(time, end) - begin); }

    int64_t sync() const {
        int64_t longest = 0;
        for (const auto &[kind, ticks] : waits)
            longest = std::max(longest, ticks);
        return longest;
    }
};

/* A send, a receive or one member's part in a collective. */
struct Operation {
    Call *starter, *completer;
    const record *details;
};

using Operations = std::vector<Operation>;

/* Its calls, from the one that opens it to the one that closes it. */
using Epoch = std::vector<Call *>;

class Model {
public:
    explicit Model(const Script &source) : script(source), defined(source.definitions) {
        for (uint32_t location = 0; location < script.records.size(); location++)
            find_calls(location);
        find_operations();
        for (auto &[channel, ordered] : sends)
            for (size_t k = 0; k < ordered.size(); k++)
                match(ordered[k], receives.at(channel).at(k));
        for (auto &[communicator, members] : meetings)
            for (size_t k = 0; k < members.at(0).size(); k++)
                meet(members, k);
        for (auto &[file, members] : transfers)
            for (size_t k = 0; k < members.begin()->second.size(); k++)
                share_file(members, k);
        for (auto &[pair, epochs] : accesses)
            for (size_t k = 0; k < epochs.size(); k++)
                match_epochs(epochs[k], exposures.at(pair).at(k));
        for (Call *call : finalizes)
            for (const Call *other : finalizes)
                call->wait_until(PATTERN_BARRIER, other->begin);

        for (const Call &call : calls) {
            int64_t taken = 0;
            for (const auto &[kind, ticks] : call.waits) {
                answer.waits.try_emplace(kind, defined.ranks.count).first->second[call.rank] +=
                    std::max<int64_t>(ticks - taken, 0);
                taken = std::max(taken, ticks);
            }
        }
        for (uint32_t location = 0; location < script.records.size(); location++)
            walk(location);
    }

    Reference answer;

private:
    struct Instance {
        std::string name, row, stage, node;
        bool is_stage, counts;
        double time = 0, flops = 0;
        bool is_io = false;
    };

    const region &region_of(const record &item) const { return defined.regions.items[item.region]; }

    void find_calls(uint32_t location) {
        Call *open = nullptr;
        for (const record &item : script.records[location]) {
            auto time = static_cast<int64_t>(item.time_ticks);
            if (item.kind == RECORD_ENTER && region_of(item).kind == REGION_MPI) {
                open =
                    &calls.emplace_back(Call{defined.locations.items[location].rank, time, time, region_of(item).name});
                if (region_of(item).name == std::string("MPI_Finalize"))
                    finalizes.push_back(open);
            }
            call_of[&item] = open;
            if (open)
                in_mpi.push_back(&item);
            if (open && item.kind > RECORD_LEAVE)
                open->kinds.insert(item.kind);
            if (open && item.kind == RECORD_LEAVE && region_of(item).kind == REGION_MPI)
                std::exchange(open, nullptr)->end = time;
        }
    }

    void find_operations() {
        std::stable_sort(in_mpi.begin(), in_mpi.end(),
                         [this](auto a, auto b) { return call_of[a]->begin < call_of[b]->begin; });
        std::map<std::pair<uint32_t, uint64_t>, const record *> ends;
        for (const record *item : in_mpi)
            if (record_kinds[item->kind].fields & FIELD_REQUEST)
                ends[{call_of[item]->rank, item->request}] = item;
        for (const record *item : in_mpi) {
            Call *call = call_of[item];
            const record *end =
                record_kinds[item->kind].fields & FIELD_REQUEST ? ends[{call->rank, item->request}] : item;
            if (item->kind == RECORD_IO) {
                Call *completer = item->code & IO_NON_BLOCKING ? call_of[end] : call;
                transfers[item->resource][call->rank].push_back({call, completer, item});
            } else if (record_kinds[item->kind].fields & FIELD_WINDOW) {
                add_to_epoch(*item, call);
            } else if (end->kind == RECORD_CANCELLED) {
                cancelled.insert(item);
            } else if (item->kind == RECORD_SEND || item->kind == RECORD_ISEND) {
                sends[{item->communicator, call->rank, members_of(*item).at(item->peer), item->tag}].push_back(
                    {call, call_of[end], item});
            } else if (item->kind == RECORD_RECV || item->kind == RECORD_IRECV) {
                receives[{end->communicator, members_of(*end).at(end->peer), call->rank, end->tag}].push_back(
                    {call, call_of[end], end});
            } else if (item->kind == RECORD_COLLECTIVE_DONE || item->kind == RECORD_ICOLLECTIVE) {
                std::vector<uint32_t> members = members_of(*end);
                auto place =
                    static_cast<uint32_t>(std::find(members.begin(), members.end(), call->rank) - members.begin());
                meetings[end->communicator][place].push_back({call, call_of[end], end});
            }
        }
    }

    /* Each has one partner. A window has the number of its communicator. */
    void add_to_epoch(const record &item, Call *call) {
        uint32_t partner =
            item.kind == RECORD_GROUP_SYNC ? defined.groups.items[item.group].ranks[0] : members_of(item).at(item.peer);
        bool exposes = call->name == "MPI_Win_post" || call->name == "MPI_Win_wait";
        std::vector<Epoch> &epochs =
            exposes ? exposures[{item.resource, partner, call->rank}] : accesses[{item.resource, call->rank, partner}];
        if (call->name == "MPI_Win_post" || call->name == "MPI_Win_start")
            epochs.emplace_back();
        epochs.back().push_back(call);
    }

    static void match_epochs(const Epoch &access, const Epoch &exposure) {
        for (Call *call : access)
            if (exposure.front()->begin <= call->end)
                call->wait_until(PATTERN_ONE_SIDED, exposure.front()->begin);
        exposure.back()->wait_until(PATTERN_ONE_SIDED, access.back()->begin);
    }

    static void share_file(const std::map<uint32_t, Operations> &members, size_t k) {
        int64_t last = 0;
        for (const auto &[member, own] : members)
            last = std::max(last, own.at(k).starter->begin);
        for (const auto &[member, own] : members)
            for (Call *call : {own[k].starter, own[k].completer})
                if (last <= call->end)
                    call->wait_until(PATTERN_SETUP, last);
    }

    std::vector<uint32_t> members_of(const record &item) const {
        const group &members = defined.groups.items[defined.communicators.items[item.communicator].group];
        return {members.ranks, members.ranks + members.size};
    }

    static void match(const Operation &send, const Operation &receive) {
        receive.completer->wait_until(PATTERN_LATE_SENDER, send.starter->begin);
        if (receive.starter->begin < send.completer->end)
            send.completer->wait_until(PATTERN_LATE_RECEIVER, receive.starter->begin);
        for (auto [own, other] : {std::pair(send, receive), std::pair(receive, send)})
            if (other.starter != other.completer && other.completer->begin < own.completer->end)
                own.completer->wait_until(PATTERN_NO_PROGRESS, other.completer->begin);
    }

    static bool waits_for(const record &details, uint32_t member, uint32_t other) {
        if (details.code == COLLECTIVE_BCAST)
            return member != details.peer && other == details.peer;
        if (details.code == COLLECTIVE_REDUCE)
            return member == details.peer && other != member;
        return details.code != COLLECTIVE_SCAN || other <= member;
    }

    static void meet(const std::map<uint32_t, Operations> &members, size_t k) {
        for (const auto &[member, own] : members) {
            Call &call = *own.at(k).completer;
            for (const auto &[other, theirs] : members)
                if (waits_for(*own[k].details, member, other))
                    call.wait_until(own[k].details->code == COLLECTIVE_CREATE_HANDLE ? PATTERN_SETUP : PATTERN_BARRIER,
                                    theirs.at(k).starter->begin);
        }
    }

    /* The main thread is walked first, and leaves its stage after each record for the others. */
    std::string stage_at(uint64_t time) const {
        for (auto instance = stack.rbegin(); instance != stack.rend(); ++instance)
            if (instance->is_stage)
                return instance->name;
        auto later = main_stages.upper_bound(time);
        return later == main_stages.begin() ? "Main Stage" : std::prev(later)->second;
    }

    /* Adds to all that is open, and gives the innermost node's path. */
    std::string add(quantity which, double amount, uint64_t time) {
        std::string stage = stage_at(time);
        std::string path;
        answer.table[{"", rank}][which] += amount;
        answer.tree[{"", rank}][which] += amount;
        answer.table[{stage, rank}][which] += amount;
        for (Instance &instance : stack) {
            auto is_task = [this](const Instance &open) { return outlivings[open.name] >= 4; };
            if (!is_task(instance) || std::none_of(&instance + 1, stack.data() + stack.size(), is_task)) {
                path += (path.empty() ? "" : "/") + instance.name;
                answer.tree[{path, rank}][which] += amount;
            }
            instance.time += which == QUANTITY_TIME ? amount : 0;
            instance.flops += which == QUANTITY_FLOPS ? amount : 0;
            if (instance.counts)
                answer.table[{instance.row, rank}][which] += amount;
            if (instance.counts && instance.stage == stage)
                answer.in_stage[{instance.row, 0}][which] += amount;
        }
        return path;
    }

    size_t file_calls() const {
        return std::count_if(stack.begin(), stack.end(), [](const Instance &open) { return open.is_io; });
    }

    void pass_tick(uint64_t time, const Call *call) {
        answer.tree[{add(QUANTITY_TIME, 1, time), rank}][QUANTITY_SELF]++;
        if (!stack.empty() && !stack.back().is_stage)
            answer.table[{stack.back().row, rank}][QUANTITY_SELF]++;
        if (!call)
            add(file_calls() > 0 ? QUANTITY_IO : QUANTITY_COMPUTE, 1, time);
        else if (static_cast<int64_t>(time) < call->begin + call->sync())
            add(QUANTITY_SYNC, 1, time);
        else
            add(call->name == "MPI_Finalize" ? QUANTITY_MPI_OTHER
                : call->is_io()              ? QUANTITY_IO
                                             : QUANTITY_COMM,
                1, time);
    }

    void enter(const region &entered, uint64_t time) {
        bool is_stage = entered.kind == REGION_STAGE;
        std::string stage = stage_at(time);
        std::string name = entered.name;
        std::string row = is_stage ? name : stage + "/" + name;
        bool outermost =
            std::none_of(stack.begin(), stack.end(), [&](const Instance &open) { return open.row == row; });
        stack.push_back({name, row, stage, "", is_stage, outermost && !is_stage});
        stack.back().is_io = entered.kind == REGION_IO;
        stack.back().node = add(QUANTITY_TIME, 0, time);
        answer.tree[{stack.back().node, rank}][QUANTITY_CALLS]++;
        answer.table[{row, rank}][QUANTITY_CALLS] += is_stage || outermost;
    }

    void leave(const std::string &name, bool unfinished) {
        auto found =
            std::find_if(stack.rbegin(), stack.rend(), [&](const Instance &open) { return open.name == name; });
        if (found == stack.rend())
            return;
        auto count = [&](Figures &figures) {
            figures[QUANTITY_TIME2] += found->time * found->time;
            figures[QUANTITY_FLOPS2] += found->flops * found->flops;
            figures[QUANTITY_UNFINISHED] += unfinished;
        };
        count(answer.tree[{found->node, rank}]);
        if (found->counts)
            count(answer.table[{found->row, rank}]);
        for (auto inner = stack.rbegin(); inner != found && !found->is_stage; ++inner)
            outlivings[inner->name] += !inner->is_stage;
        stack.erase(std::next(found).base());
    }

    void apply(const record &item) {
        uint64_t time = item.time_ticks;
        if (item.kind == RECORD_ENTER) {
            enter(region_of(item), time);
        } else if (item.kind == RECORD_LEAVE) {
            leave(region_of(item).name, false);
        } else if (item.kind == RECORD_COUNTER) {
            add(QUANTITY_FLOPS, item.value, time);
        } else if (item.kind == RECORD_IO_DONE && file_calls() <= 1) {
            bool reads = stack.back().name == "read";
            add(reads ? QUANTITY_BYTES_READ : QUANTITY_BYTES_WRITTEN, static_cast<double>(item.bytes), time);
            answer.file_bytes[defined.resources[RESOURCE_FILE].items[item.resource].name] += item.bytes;
        } else if ((item.kind == RECORD_SEND || item.kind == RECORD_ISEND || item.kind == RECORD_PUT) &&
                   !cancelled.count(&item)) {
            add(QUANTITY_SENDS, 1, time);
            add(QUANTITY_BYTES_SENT, static_cast<double>(item.bytes), time);
        } else if (item.kind == RECORD_RECV || item.kind == RECORD_IRECV_DONE || item.kind == RECORD_GET) {
            add(QUANTITY_RECVS, 1, time);
            add(QUANTITY_BYTES_RECEIVED, static_cast<double>(item.bytes), time);
        } else if ((item.kind == RECORD_COLLECTIVE_DONE || item.kind == RECORD_ICOLLECTIVE_DONE) &&
                   item.code != COLLECTIVE_CREATE_HANDLE) {
            add(QUANTITY_COLLECTIVES, 1, time);
            add(QUANTITY_REDUCTIONS, item.code != COLLECTIVE_BARRIER && item.code != COLLECTIVE_BCAST, time);
        }
    }

    void walk(uint32_t location) {
        rank = defined.locations.items[location].rank;
        bool is_main = defined.ranks.items[rank].first_location == location;
        if (is_main)
            main_stages.clear();
        outlivings.clear();
        std::map<uint64_t, std::string> stages;
        const std::vector<record> &records = script.records[location];
        for (size_t i = 0; i < records.size(); i++) {
            apply(records[i]);
            if (is_main)
                stages[records[i].time_ticks] = stage_at(records[i].time_ticks);
            const Call *call = call_of[&records[i]];
            for (uint64_t time = records[i].time_ticks; i + 1 < records.size() && time < records[i + 1].time_ticks;
                 time++)
                pass_tick(time, call && static_cast<int64_t>(time) < call->end ? call : nullptr);
        }
        main_stages.merge(stages);
        while (!stack.empty())
            leave(std::string(stack.back().name), true);
    }

    const Script &script;
    const definitions &defined;
    std::deque<Call> calls;
    std::vector<Call *> finalizes;
    std::map<const record *, Call *> call_of;
    std::vector<const record *> in_mpi;
    std::set<const record *> cancelled;
    std::map<std::array<uint32_t, 4>, Operations> sends, receives; /* by communicator, sender, receiver and tag */
    std::map<uint32_t, std::map<uint32_t, Operations>> meetings;   /* by communicator and member */
    std::map<uint32_t, std::map<uint32_t, Operations>> transfers;  /* by file and rank */
    std::map<std::array<uint32_t, 3>, std::vector<Epoch>> accesses, exposures; /* by window, origin and target */
    std::map<uint64_t, std::string> main_stages;
    uint32_t rank = 0;
    std::vector<Instance> stack;
    std::map<std::string, int> outlivings; /* how often an event has outlived one around it */
};

} // namespace

Reference compute_reference(const Script &script) {
    return Model(script).answer;
}
