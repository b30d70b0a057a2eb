/* Seeded hybrid programs, run by a simulator that keeps its own account of who waited for how long. */
#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "tests/analyzer/thread_script.h"

extern "C" {
#include "analyzer/excerpt/excerpt.h"
}

namespace {

struct Rank {
    std::vector<std::string> texts;
    std::vector<uint64_t> clocks;
    double barrier = 0, lock = 0, idle = 0, mpi = 0, compute = 0;
};

class Program {
public:
    explicit Program(unsigned seed) : random(seed), ranks(1 + seed % 3) {
        for (Rank &own : ranks) {
            own.texts.resize(2 + below(3));
            own.clocks.resize(own.texts.size());
            own.texts[0] = " 0 tick";
        }
        for (uint64_t step = 0, steps = 1 + below(6); step < steps; step++) {
            for (Rank &own : ranks) {
                work(own, 0, "serial");
                run_region(own, step == 0);
            }
            meet();
        }
        for (Rank &own : ranks)
            for (size_t thread = 1; thread < own.clocks.size(); thread++)
                own.idle += static_cast<double>(own.clocks[0] - own.clocks[thread]);
    }

    std::string text() const {
        std::string all = "spurs";
        for (const Rank &own : ranks)
            for (size_t thread = 0; thread < own.texts.size(); thread++)
                all += (thread ? " thread" : " rank") + own.texts[thread];
        return all;
    }

    PerRank of(double Rank::*figure) const {
        PerRank all;
        for (const Rank &own : ranks)
            all.push_back(own.*figure);
        return all;
    }

    double length() const { return static_cast<double>(ranks[0].clocks[0]); }

private:
    uint64_t below(uint64_t limit) { return random() % limit; }

    static void add(Rank &own, size_t thread, const std::string &words) {
        own.texts[thread] += " " + std::to_string(own.clocks[thread]) + " " + words;
    }

    void work(Rank &own, size_t thread, const std::string &name) {
        const uint64_t ticks = 1 + below(20);
        add(own, thread, "+" + name);
        own.clocks[thread] += ticks;
        own.compute += static_cast<double>(ticks);
        add(own, thread, "-" + name);
    }

    void run_barrier(Rank &own, uint64_t most_latency) {
        const uint64_t last = *std::max_element(own.clocks.begin(), own.clocks.end());
        for (size_t thread = 0; thread < own.clocks.size(); thread++) {
            add(own, thread, "+omp_barrier");
            own.barrier += static_cast<double>(last - own.clocks[thread]);
            own.clocks[thread] = last + 1 + below(most_latency);
            add(own, thread, "-omp_barrier");
        }
    }

    void run_critical(Rank &own) {
        std::vector<size_t> order(own.clocks.size());
        std::iota(order.begin(), order.end(), 0);
        std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) { return own.clocks[a] < own.clocks[b]; });
        uint64_t released = 0;
        for (size_t thread : order) {
            add(own, thread, "+omp_critical");
            own.lock += static_cast<double>(std::max(released, own.clocks[thread]) - own.clocks[thread]);
            own.clocks[thread] = std::max(released, own.clocks[thread]) + below(2);
            add(own, thread, "acquire,req=7 +omp_block");
            work(own, thread, "update");
            add(own, thread, "-omp_block release,req=7 -omp_critical");
            released = own.clocks[thread];
        }
    }

    void run_region(Rank &own, bool is_first) {
        const uint64_t fork = own.clocks[0];
        add(own, 0, "fork,req=" + std::to_string(own.clocks.size()));
        for (size_t thread = 0; thread < own.clocks.size(); thread++) {
            const uint64_t begin = fork + (thread ? below(3) : 0);
            own.idle += thread && !is_first ? static_cast<double>(begin - own.clocks[thread]) : 0;
            own.clocks[thread] = begin;
            add(own, thread, BEGIN);
        }
        for (uint64_t phases = 1 + below(3); phases-- > 0;) {
            for (size_t thread = 0; thread < own.clocks.size(); thread++)
                work(own, thread, below(2) ? "a" : "b");
            if (below(2))
                run_critical(own);
            run_barrier(own, phases ? 3 : 1);
        }
        for (size_t thread = 0; thread < own.clocks.size(); thread++)
            add(own, thread, thread ? END : END "join");
    }

    void meet() {
        uint64_t last = 0;
        for (const Rank &own : ranks)
            last = std::max(last, own.clocks[0]);
        for (Rank &own : ranks) {
            add(own, 0, "+MPI_Barrier");
            own.mpi += static_cast<double>(last - own.clocks[0]);
            own.clocks[0] = last + 1;
            add(own, 0, "barrier -MPI_Barrier");
        }
    }

    std::mt19937 random;
    std::vector<Rank> ranks;
};

TEST(HybridRuns, HaveTheSimulatorsWaitsAndAllOfThemAreCharged) {
    for (unsigned seed = 0; seed < 300; seed++) {
        const Program program(seed);
        SCOPED_TRACE(program.text());
        const Explained run{ThreadScript(program.text())};
        ASSERT_EQ(run.waits(PATTERN_THREAD_BARRIER), program.of(&Rank::barrier));
        ASSERT_EQ(run.waits(PATTERN_LOCK), program.of(&Rank::lock));
        ASSERT_EQ(run.waits(PATTERN_BARRIER), program.of(&Rank::mpi));
        ASSERT_EQ(run.table("", QUANTITY_IDLE), program.of(&Rank::idle));
        ASSERT_EQ(run.table("", QUANTITY_COMPUTE), program.of(&Rank::compute));
        const auto sync = static_cast<double>(run.explanation->sync_ticks);
        ASSERT_NEAR(total_of(run.causes()) + run.explanation->unexplained_ticks, sync, 1e-6 * sync);
        ASSERT_EQ(total_of(run.critical_path()), program.length());
        ASSERT_NEAR(run.factor_of(FACTOR_PARALLEL),
                    run.factor_of(FACTOR_LOAD_BALANCE) * run.factor_of(FACTOR_COMMUNICATION) *
                        run.factor_of(FACTOR_SERIAL_REGION) * run.factor_of(FACTOR_THREAD_BALANCE) *
                        run.factor_of(FACTOR_SCHEDULING),
                    1e-12);
        const Analysis plain(ThreadScript(program.text(), 1 + seed % 7), 2);
        for (quantity each : {QUANTITY_TIME, QUANTITY_SYNC, QUANTITY_IDLE, QUANTITY_COMM})
            ASSERT_EQ(plain.table("", each), run.table("", each));
    }
}

TEST(HybridRuns, KeepTheirTimesInAnExcerpt) {
    for (unsigned seed = 0; seed < 100; seed++) {
        const Program program(seed);
        const ThreadScript script(program.text());
        analysis_options options{1, 1U << 20};
        options.selection.from_s = std::floor(program.length() / 3);
        options.selection.to_s = std::floor(2 * program.length() / 3);
        SCOPED_TRACE(program.text() + " from " + std::to_string(options.selection.from_s));
        error failure{};
        result of_source{};
        excerpt *cut = excerpt_open(&script, &options, false, &of_source, &failure);
        result_free(&of_source);
        ASSERT_TRUE(cut) << failure.message;
        const Analysis whole(script, options);
        const Analysis part(cut->trace, {});
        cut->trace.close(&cut->trace);
        for (quantity each : {QUANTITY_TIME, QUANTITY_COMPUTE, QUANTITY_IDLE})
            ASSERT_EQ(part.table("", each), whole.table("", each)) << quantities[each].key;
    }
}

/* Records go missing in a pause, at a cut of an export, and to damage. */
TEST(HybridRuns, AddUpWhateverRecordsAreMissing) {
    for (unsigned seed = 0; seed < 300; seed++) {
        ThreadScript script(Program(seed).text());
        std::mt19937 random(seed);
        for (std::vector<record> &own : script.records) {
            own.erase(std::remove_if(own.begin() + 1, own.end(), [&](const record &) { return random() % 8 == 0; }),
                      own.end());
            own.resize(seed % 2 ? own.size() : 1 + random() % own.size());
            if (seed % 4 == 0)
                own.push_back(record{own.back().time_ticks + 5, RECORD_CUT});
        }
        SCOPED_TRACE(seed);
        const Explained run(script);
        PerRank parts(run.rank_count);
        for (quantity each : {QUANTITY_COMPUTE, QUANTITY_COMM, QUANTITY_SYNC, QUANTITY_IDLE}) {
            for (size_t rank = 0; rank < parts.size(); rank++) {
                ASSERT_LT(run.table("", each)[rank], 1e6);
                parts[rank] += run.table("", each)[rank];
            }
        }
        ASSERT_EQ(parts, run.table("", QUANTITY_TIME));
        const auto sync = static_cast<double>(run.explanation->sync_ticks);
        ASSERT_NEAR(total_of(run.causes()) + run.explanation->unexplained_ticks, sync, 1e-6 * sync);
    }
}

} // namespace
