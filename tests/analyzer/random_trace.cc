/* random_trace FOLDER SHAPE SEED STEPS
 *
 * Writes the archive of a seeded random run, for tools/check-answers. The shapes:
 *   overlapping  random_program.h: events that do not nest, stray leaves, and clocks that have nothing in common
 *   simulated    simulation.h: one thread a rank, and no ties
 *   threaded     the run below */
#include <iostream>

#include "tests/analyzer/random_program.h"
#include "tests/analyzer/simulation.h"

extern "C" {
#include "formats/trace/rewrite.h"
}

namespace {

/* A run that could have happened, with events that nest. Its ranks have several threads, between which requests pass.
 * The seed also decides whether times often tie, whether clocks are skewed, and whether the run is cut short. */
class ThreadedRun {
public:
    ThreadedRun(uint64_t seed, int steps) : random(seed), ranks(2 + below(5)), pace(seed % 3 ? 40 : 2) {
        add_communicators();
        for (Rank &rank : ranks) {
            rank.threads.resize(1 + below(4));
            rank.skew = seed % 4 == 1 ? below(2 * pace) : 0;
            call(rank, rank.threads[0], "MPI_Init", "", 0, "");
        }
        for (int step = 0; step < steps; step++) {
            size_t choice = below(20);
            if (step % (1 + steps / 5) == 0)
                mark_step();
            if (choice < 9)
                add_local(any(ranks));
            else if (choice < 14)
                add_message(any(communicators));
            else if (choice < 16)
                add_collective(any(communicators));
            else
                add_wait(any(ranks));
        }
        seed % 5 == 2 ? cut() : finish();
        for (const Rank &rank : ranks)
            for (const Thread &thread : rank.threads)
                text += (&thread == rank.threads.data() ? "\nrank" : "\nthread") + thread.text;
    }

    std::string text = "spurs";

private:
    struct Thread {
        std::string text;
        uint64_t time = 0;
        std::vector<std::string> open;
    };

    struct Request {
        std::string completion;
        uint64_t ready; /* it cannot be complete before */
    };

    struct Rank {
        std::vector<Thread> threads;
        std::vector<Request> pending;
        uint64_t skew = 0, last_begin = 0;
    };

    struct Communicator {
        std::string option;
        std::vector<size_t> members;
    };

    size_t below(size_t limit) { return random() % limit; }

    template <typename Items>
    typename Items::value_type &any(Items &items) {
        return items[below(items.size())];
    }

    void add_communicators() {
        std::vector<size_t> members(ranks.size());
        std::iota(members.begin(), members.end(), 0);
        communicators.push_back({",on=world", members});
        for (const std::string name : {"most", "few"}) {
            std::swap(members.front(), any(members));
            members.resize(2 + below(members.size() - 1));
            communicators.push_back({",on=" + name, members});
            text += " comm:" + name + "=";
            for (size_t member : members)
                text += to_string(member) + ",";
        }
    }

    static void write(const Rank &rank, Thread &thread, const std::string &words) {
        thread.text += " " + to_string(thread.time + rank.skew) + " " + words;
    }

    /* A rank's calls begin in the order in which they are made here, so that they match as planned but for ties. */
    uint64_t enter(Rank &rank, Thread &thread, const std::string &name, const std::string &records) {
        thread.time = rank.last_begin = std::max(thread.time, rank.last_begin) + below(pace);
        write(rank, thread, "+" + name + " " + records);
        return thread.time;
    }

    void leave(const Rank &rank, Thread &thread, const std::string &name, uint64_t ready, const std::string &records) {
        thread.time = std::max(thread.time, ready) + below(2 + pace / 8);
        write(rank, thread, records + " -" + name);
    }

    uint64_t call(Rank &rank, Thread &thread, const std::string &name, const std::string &first_records, uint64_t ready,
                  const std::string &last_records) {
        uint64_t begin = enter(rank, thread, name, first_records);
        leave(rank, thread, name, ready, last_records);
        return begin;
    }

    void mark_step() {
        for (Rank &rank : ranks)
            write(rank, rank.threads[0], "step");
    }

    void add_local(Rank &rank) {
        Thread &thread = any(rank.threads);
        thread.time += below(pace);
        size_t choice = below(12);
        if (choice < 2) {
            write(rank, thread, "flops:" + to_string(below(1000)));
        } else if (choice < 3) {
            call(rank, thread, below(2) ? "MPI_Test" : "MPI_Iprobe", "", 0, "");
        } else if (thread.open.size() < 5 && (choice < 8 || thread.open.empty())) {
            thread.open.emplace_back(
                std::array{"A", "B", "C", "@S", "@T"}[below(&thread == rank.threads.data() ? 5 : 3)]);
            write(rank, thread, "+" + thread.open.back());
        } else {
            write(rank, thread, "-" + thread.open.back());
            thread.open.pop_back();
        }
    }

    /* As with a wildcard, a request says what it received only when it completes. */
    void add_message(const Communicator &on) {
        size_t from = below(on.members.size());
        size_t to = (from + 1 + below(on.members.size() - 1)) % on.members.size();
        Rank &sender = ranks[on.members[from]];
        Rank &receiver = ranks[on.members[to]];
        Thread &sending = any(sender.threads);
        Thread &receiving = any(receiver.threads);
        std::string envelope = on.option + ",tag=" + to_string(below(3));
        envelope += ",bytes=" + to_string(below(100000));
        std::string request = ",req=" + to_string(++requests);
        std::string received = ":" + to_string(from) + envelope;
        std::string name = std::array{"MPI_Send", "MPI_Ssend", "MPI_Isend", "MPI_Issend"}[below(4)];
        bool blocks = name[4] == 'S';

        uint64_t sent = enter(sender, sending, name,
                              (blocks ? "send:" : "isend:") + to_string(to) + envelope + (blocks ? "" : request));
        if (below(5) == 0)
            call(receiver, receiving, "MPI_Probe", "", sent, "probed" + received);
        uint64_t posted = 0;
        if (below(2)) {
            posted = call(receiver, receiving, "MPI_Recv", "", sent, "recv" + received);
        } else {
            posted = call(receiver, receiving, "MPI_Irecv", "irecv" + request, 0, "");
            receiver.pending.push_back({"irecv_done" + received + request, std::max(sent, posted)});
        }
        uint64_t ready = name == "MPI_Ssend" || name == "MPI_Issend" || below(3) == 0 ? std::max(sent, posted) : sent;
        leave(sender, sending, name, blocks ? ready : 0, "");
        if (!blocks)
            sender.pending.push_back({"isend_done" + request, ready});
    }

    void add_collective(const Communicator &on) {
        const collective_facts &kind = collectives[below(COLLECTIVE_COUNT)];
        size_t root = below(on.members.size());
        bool blocks = below(3);
        bool has_root = kind.shape == SHAPE_ROOT_TO_ALL || kind.shape == SHAPE_ALL_TO_ROOT;
        std::string name = (blocks ? "MPI_" : "MPI_I") + std::string(kind.name);
        std::string options = (has_root ? ":" + to_string(root) : "") + on.option + ",bytes=" + to_string(below(500));
        std::string request = ",req=" + to_string(++requests);
        std::string completion = blocks ? kind.name + options : "i" + (kind.name + ("_done" + options)) + request;
        std::vector<Thread *> threads;
        std::vector<uint64_t> begins;
        for (size_t member : on.members) {
            threads.push_back(below(4) ? ranks[member].threads.data() : &any(ranks[member].threads));
            begins.push_back(
                enter(ranks[member], *threads.back(), name, blocks ? "collective" : "icollective" + request));
        }
        for (size_t i = 0; i < on.members.size(); i++) {
            auto last = kind.shape == SHAPE_PREFIX ? begins.begin() + static_cast<ptrdiff_t>(i) + 1 : begins.end();
            uint64_t ready = *std::max_element(begins.begin(), last);
            if (kind.shape == SHAPE_ROOT_TO_ALL || (kind.shape == SHAPE_ALL_TO_ROOT && i != root))
                ready = std::max(begins[i], kind.shape == SHAPE_ROOT_TO_ALL ? begins[root] : 0);
            leave(ranks[on.members[i]], *threads[i], name, blocks ? ready : 0, blocks ? completion : "");
            if (!blocks)
                ranks[on.members[i]].pending.push_back({completion, ready});
        }
    }

    void add_wait(Rank &rank) {
        Request all = {"", 0};
        for (size_t count = 1 + below(4); count > 0 && !rank.pending.empty(); count--) {
            std::swap(rank.pending.back(), any(rank.pending));
            all = {all.completion + " " + rank.pending.back().completion,
                   std::max(all.ready, rank.pending.back().ready)};
            rank.pending.pop_back();
        }
        call(rank, any(rank.threads), "MPI_Waitall", "", all.ready, all.completion);
    }

    void finish() {
        uint64_t latest = 0;
        for (Rank &rank : ranks) {
            while (!rank.pending.empty())
                add_wait(rank);
            for (Thread &thread : rank.threads)
                for (; !thread.open.empty(); thread.open.pop_back())
                    write(rank, thread, "-" + thread.open.back());
            latest = std::max(latest, enter(rank, rank.threads[0], "MPI_Finalize", ""));
        }
        for (Rank &rank : ranks)
            leave(rank, rank.threads[0], "MPI_Finalize", latest, "");
    }

    void cut() {
        for (Rank &rank : ranks) {
            for (Thread &thread : rank.threads) {
                size_t choice = below(5);
                if (choice < 2)
                    enter(rank, thread, "MPI_Recv",
                          "awaits_recv" + (choice ? ":" + to_string(below(ranks.size())) : "") + ",tag=any");
                else if (choice < 3 && &thread == rank.threads.data())
                    enter(rank, thread, "MPI_Barrier", "collective awaits_collective,op=barrier");
                thread.time += below(10 * pace);
                write(rank, thread, "cut");
            }
        }
    }

    std::mt19937_64 random;
    std::vector<Rank> ranks;
    std::vector<Communicator> communicators;
    const uint64_t pace; /* most things take less than so many ticks */
    uint64_t requests = 0;
};

} // namespace

int main(int argc, char **argv) try {
    std::string shape = argc == 5 ? argv[2] : "";
    if (shape != "overlapping" && shape != "simulated" && shape != "threaded")
        throw std::invalid_argument("usage: random_trace FOLDER overlapping|simulated|threaded SEED STEPS");
    uint64_t seed = std::stoull(argv[3]);
    int steps = std::stoi(argv[4]);
    Script script(shape == "overlapping" ? RandomProgram(seed, steps, false).text
                  : shape == "simulated" ? Simulation(seed, steps).text
                                         : ThreadedRun(seed, steps).text);
    script.definitions.ticks_per_second = 1000;
    if (!script.definitions.creator)
        script.definitions.creator = strdup("random_trace");
    seal_options options = {};
    options.jobs = 1;
    error failure = {};
    if (!rewrite_trace(&script, argv[1], &options, &failure))
        throw std::runtime_error(failure.message);
    return 0;
} catch (const std::exception &failure) {
    std::cerr << failure.what() << "\n";
    return 1;
}
