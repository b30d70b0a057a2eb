/* A seeded hybrid program is run twice by a simulator, as it is and with a change. The prediction from the first run
 * must be the length of the second. */
#include <cmath>

#include "tests/analyzer/predicted.h"
#include "tests/analyzer/random_program.h"
#include "tests/analyzer/simulation.h"

namespace {

enum Mending { NOTHING, FASTER, BALANCED, INSTANT };

/* Every mean of its times is a whole number. */
constexpr uint64_t unit = 720;

class Program {
public:
    Program(unsigned seed, uint64_t steps, Mending its_mending)
        : random(seed), mending(its_mending), ranks(1 + seed % 4), threads(1 + seed / 4 % 3) {
        for (Rank &own : ranks)
            own = {std::vector<std::string>(threads), std::vector<uint64_t>(threads)};
        for (uint64_t step = 0; step < steps; step++) {
            compute(threads > 1 && below(3) > 0);
            if (ranks.size() > 1 && below(2))
                pass_around();
            for (Rank &own : ranks)
                work(own, 0, "other", unit * below(5));
            meet(std::array{"barrier", "allreduce", "bcast", "reduce"}[below(4)], below(ranks.size()));
        }
    }

    std::string text() const {
        std::string all = "spurs";
        for (const Rank &own : ranks)
            for (size_t thread = 0; thread < threads; thread++)
                all += (thread ? " thread" : " rank 0 tick") + own.texts[thread];
        return all;
    }

    double length() const {
        uint64_t last = 0;
        for (const Rank &own : ranks)
            last = std::max(last, own.clocks[0]);
        return static_cast<double>(last);
    }

private:
    struct Rank {
        std::vector<std::string> texts;
        std::vector<uint64_t> clocks;
    };

    uint64_t below(uint64_t limit) { return random() % limit; }
    uint64_t transfer() { return (1 + below(99)) * (mending != INSTANT); }

    static void add(Rank &own, size_t thread, const std::string &words) {
        own.texts[thread] += " " + to_string(own.clocks[thread]) + " " + words;
    }

    static void work(Rank &own, size_t thread, const std::string &name, uint64_t ticks) {
        add(own, thread, "+" + name);
        own.clocks[thread] += ticks;
        add(own, thread, "-" + name);
    }

    void compute(bool is_parallel) {
        const size_t count = is_parallel ? threads : 1;
        std::vector<uint64_t> lengths(ranks.size() * count);
        for (uint64_t &ticks : lengths)
            ticks = unit * (2 + below(9)) / (mending == FASTER ? 3 : 1);
        if (mending == BALANCED)
            lengths.assign(lengths.size(), std::accumulate(lengths.begin(), lengths.end(), 0UL) / lengths.size());
        for (size_t rank = 0; rank < ranks.size(); rank++) {
            if (is_parallel)
                run_region(ranks[rank], &lengths[rank * count]);
            else
                work(ranks[rank], 0, "work", lengths[rank]);
        }
    }

    void run_region(Rank &own, const uint64_t *lengths) {
        const uint64_t fork = own.clocks[0];
        add(own, 0, "fork,req=" + to_string(threads));
        for (size_t thread = 0; thread < threads; thread++) {
            own.clocks[thread] = fork + (thread ? below(30) : 0);
            add(own, thread, BEGIN);
            work(own, thread, "work", lengths[thread]);
            work(own, thread, "other", unit * below(3));
        }
        const uint64_t end = *std::max_element(own.clocks.begin(), own.clocks.end()) + below(30);
        for (size_t thread = 0; thread < threads; thread++) {
            add(own, thread, "+omp_barrier");
            own.clocks[thread] = end;
            add(own, thread, thread ? "-omp_barrier" END : "-omp_barrier" END "join");
        }
    }

    void pass_around() {
        std::vector<uint64_t> sent;
        for (size_t rank = 0; rank < ranks.size(); rank++) {
            sent.push_back(ranks[rank].clocks[0]);
            add(ranks[rank], 0, "+MPI_Send send:" + to_string((rank + 1) % ranks.size()) + " -MPI_Send");
        }
        for (size_t rank = 0; rank < ranks.size(); rank++) {
            const size_t from = (rank + ranks.size() - 1) % ranks.size();
            add(ranks[rank], 0, "+MPI_Recv");
            ranks[rank].clocks[0] = std::max(ranks[rank].clocks[0], sent[from]) + transfer();
            add(ranks[rank], 0, "recv:" + to_string(from) + " -MPI_Recv");
        }
    }

    void meet(const std::string &name, size_t root) {
        const auto last = static_cast<uint64_t>(length());
        const uint64_t of_root = ranks[root].clocks[0];
        const bool has_root = name == "bcast" || name == "reduce";
        for (size_t rank = 0; rank < ranks.size(); rank++) {
            Rank &own = ranks[rank];
            add(own, 0, "+MPI_" + name);
            own.clocks[0] = std::max(own.clocks[0], name == "bcast"                    ? of_root
                                                    : name == "reduce" && rank != root ? 0
                                                                                       : last) +
                            transfer();
            add(own, 0, (name + (has_root ? ":" + to_string(root) : "") + " -MPI_").append(name));
        }
    }

    std::mt19937 random;
    Mending mending;
    std::vector<Rank> ranks;
    size_t threads;
};

void expect_as_run_again(unsigned seed, uint64_t steps, const Asking &asking = {}) {
    const std::string text = Program(seed, steps, NOTHING).text();
    const ThreadScript script(text);
    SCOPED_TRACE("seed " + to_string(seed) + "\n" + text.substr(0, 4000));
    const Changes changes[] = {{}, {faster("work", 3)}, {balanced("work")}, {instant_network}};
    for (Mending mending : {NOTHING, FASTER, BALANCED, INSTANT}) {
        const double length = Program(seed, steps, mending).length();
        EXPECT_NEAR(predicted(script, changes[mending], asking), length, mending == NOTHING ? 0 : 1e-9 * length)
            << mending;
    }
}

TEST(HybridRuns, TakeAsLongAsPredictedWhenTheyAreRunAgain) {
    for (unsigned seed = 0; seed < 240 && !HasFailure(); seed++)
        expect_as_run_again(seed, 1 + seed / 12);
}

TEST(HybridRuns, DoSoOverManySlicesAndFromDisk) {
    expect_as_run_again(3, 3000);
    expect_as_run_again(10, 2000, {{.jobs = 2, .memory_bytes = 1}});
}

TEST(SimulatedRuns, HaveTheTimeOfTheDefinitionsOnAnInstantNetwork) {
    size_t compared = 0;
    for (uint64_t seed = 0; seed < 400 && !HasFailure(); seed++) {
        const Simulation simulation(seed, 3 + static_cast<int>(seed / 8));
        SCOPED_TRACE("seed " + to_string(seed) + "\n" + simulation.text);
        const Script script(simulation.text);
        EXPECT_EQ(predicted(script, {}), simulation.elapsed);
        /* The efficiencies take the time between polls for work. */
        if (simulation.text.find("MPI_Test") != std::string::npos)
            continue;
        EXPECT_EQ(predicted(script, {instant_network}), simulation.instant);
        compared++;
    }
    EXPECT_GT(compared, 200U);
}

TEST(DisorderedRuns, KeepTheirTimeWithoutAChangeAndNeverGetSlowerOnAnInstantNetwork) {
    for (uint64_t seed = 0; seed < 300 && !HasFailure(); seed++) {
        const RandomProgram program(seed, 5 + static_cast<int>(seed / 2));
        SCOPED_TRACE("seed " + to_string(seed) + "\n" + program.text);
        const Script script(program.text);
        const Analysis recorded(script);
        const auto length = static_cast<double>(recorded.last_ticks - recorded.first_ticks);
        EXPECT_EQ(predicted(script, {}), length);
        EXPECT_LE(predicted(script, {instant_network}), length);
        const Analysis advised(script, {.names_code = true, .tallies_files = true, .advises = true});
        for (size_t i = 0; i < advised.advice.findings.count; i++)
            EXPECT_LE(advised.advice.findings.items[i].saving_ticks,
                      i > 0 ? advised.advice.findings.items[i - 1].saving_ticks : length);
    }
}

} // namespace
