/* What must hold of the explanation of any trace, checked on seeded random ones. */
#include <cmath>

#include "tests/analyzer/random_program.h"
#include "tests/analyzer/simulation.h"

namespace {

testing::AssertionResult nearly_same(ByPath expected, ByPath actual) {
    for (const auto &[path, unused] : actual)
        expected.try_emplace(path);
    for (const auto &[path, ticks] : expected)
        if (!(std::abs(actual[path] - ticks) <= 1e-9 * std::max(ticks, 1.0)))
            return testing::AssertionFailure() << '"' << path << "\" has " << actual[path] << ", not " << ticks;
    return testing::AssertionSuccess();
}

double sum_of(const ByPath &all) {
    return std::accumulate(all.begin(), all.end(), 0.0, [](double sum, const auto &item) { return sum + item.second; });
}

double sum_of(const PerRank &all) {
    return std::accumulate(all.begin(), all.end(), 0.0);
}

void expect_as_simulated(const Simulation &simulation) {
    Explained run(simulation.text);
    EXPECT_EQ(run.explanation->sync_ticks, simulation.sync);
    EXPECT_TRUE(nearly_same(simulation.causes, run.causes()));
    EXPECT_NEAR(run.explanation->unexplained_ticks, simulation.unexplained, 1e-9 * simulation.sync);
    EXPECT_EQ(run.critical_path(), simulation.critical_path);
    const efficiency &times = run.explanation->efficiency;
    EXPECT_EQ(times.elapsed_ticks, simulation.elapsed);
    EXPECT_EQ(times.instant_ticks, simulation.instant);
    EXPECT_EQ(times.max_useful_ticks, simulation.max_useful);
    EXPECT_NEAR(times.mean_useful_ticks, simulation.mean_useful, 1e-6);
    EXPECT_EQ(run.matching.clock_violations, 0U);
}

TEST(SimulatedRuns, HaveTheCausesPathAndTimesOfTheDefinitions) {
    double sync = 0;
    for (uint64_t seed = 0; seed < 400 && !HasFailure(); seed++) {
        Simulation simulation(seed, 3 + static_cast<int>(seed / 3));
        SCOPED_TRACE("seed " + to_string(seed) + "\n" + simulation.text);
        expect_as_simulated(simulation);
        sync += simulation.sync;
    }
    EXPECT_GT(sync, 100000);
}

TEST(SimulatedRuns, AreRightOverIntervalsOfThousandsOfEvents) {
    for (uint64_t seed = 0; seed < 4 && !HasFailure(); seed++) {
        SCOPED_TRACE("seed " + to_string(seed));
        expect_as_simulated(Simulation(seed, 15000, true));
    }
}

void expect_factors(const efficiency &times) {
    auto of = [&](factor wanted) { return efficiency_factor(&times, wanted); };
    if (times.max_useful_ticks == 0)
        return;
    for (int wanted = 0; wanted < FACTOR_COUNT; wanted++) {
        EXPECT_TRUE(wanted == FACTOR_IO ? of(FACTOR_IO) >= 0 : of(static_cast<factor>(wanted)) > 0)
            << factors[wanted].key;
        EXPECT_LE(of(static_cast<factor>(wanted)), 1) << factors[wanted].key;
    }
    EXPECT_NEAR(of(FACTOR_PARALLEL), of(FACTOR_LOAD_BALANCE) * of(FACTOR_SERIALISATION) * of(FACTOR_TRANSFER), 1e-12);
    EXPECT_NEAR(of(FACTOR_COMMUNICATION), of(FACTOR_SERIALISATION) * of(FACTOR_TRANSFER), 1e-12);
}

void expect_invariants(const Explained &run) {
    auto sync = static_cast<double>(run.explanation->sync_ticks);
    EXPECT_NEAR(sum_of(run.causes()) + run.explanation->unexplained_ticks, sync, 1e-9 * sync);
    EXPECT_EQ(sum_of(run.waits_by_path()), sync);
    double by_pattern = 0;
    for (int kind = 0; kind < PATTERN_COUNT; kind++)
        by_pattern += sum_of(run.waits(static_cast<pattern>(kind)));
    EXPECT_EQ(by_pattern, sync);
    for (const auto &[cause, cost] : run.causes())
        EXPECT_GT(cost, 0) << cause;
    EXPECT_LE(sum_of(run.critical_path()), result_duration_s(&run));
    expect_factors(run.explanation->efficiency);
    for (size_t i = 0; i < run.explanation->stages.count; i++)
        expect_factors(run.explanation->stages.items[i]);
}

/* Ticks have no sign, so a negative wait would show as a huge one. */
void expect_waits_within_calls(const Analysis &run) {
    const rows &tree = run.threads.tree;
    for (uint32_t i = 0; i < tree.list.count; i++) {
        PerRank sync = run.per_rank_of(row_statistic(&tree.list.items[i], QUANTITY_SYNC), UNIT_TICKS);
        PerRank time = run.per_rank_of(row_statistic(&tree.list.items[i], QUANTITY_TIME), UNIT_TICKS);
        for (uint32_t rank = 0; rank < run.rank_count; rank++)
            EXPECT_LE(sync[rank], time[rank]) << path_of(tree, i);
    }
}

TEST(RandomTraces, AccountForAllWaitingWhateverTheClocksSay) {
    for (uint64_t seed = 0; seed < 300 && !HasFailure(); seed++) {
        RandomProgram program(seed, 5 + static_cast<int>(seed / 2));
        SCOPED_TRACE("seed " + to_string(seed) + "\n" + program.text);
        Explained run(program.text);
        expect_invariants(run);
        expect_waits_within_calls(run);
        EXPECT_EQ(run.explanation->sync_ticks, sum_of(Analysis(program.text).tree("", QUANTITY_SYNC)));
    }
}

TEST(RandomTraces, AccountForAllWaitingWhereverTheyAreCutOff) {
    for (uint64_t seed = 0; seed < 300 && !HasFailure(); seed++) {
        SCOPED_TRACE("seed " + to_string(seed));
        Script script(seed % 2 ? RandomProgram(seed, 60).text : Simulation(seed, 60).text);
        std::mt19937_64 random(seed);
        for (std::vector<record> &records : script.records) {
            records.resize(random() % (records.size() + 1));
            uint64_t ticks = records.empty() ? 0 : records.back().time_ticks;
            for (size_t count = random() % 4; count > 0; count--) {
                record &note =
                    records.emplace_back(record{ticks, static_cast<uint8_t>(RECORD_AWAITS_RECV + random() % 6)});
                note.code = random() % 3;
                note.peer = static_cast<uint32_t>(random() % 4) - 1;
                note.request = random() % 20;
            }
            records.push_back(record{ticks + random() % 50, RECORD_CUT});
        }
        Explained run(script);
        expect_invariants(run);
        expect_waits_within_calls(run);
        EXPECT_GT(run.explanation->endings.list.count, 0U);
    }
}

TEST(RandomTraces, ChangeOnlyTheirNumbersWhenRanksAreRenumbered) {
    for (uint64_t seed = 0; seed < 300 && !HasFailure(); seed++) {
        SCOPED_TRACE("seed " + to_string(seed));
        Script script(seed % 2 ? RandomProgram(seed, 80).text : Simulation(seed, 80).text);
        Explained before(script);
        std::vector<uint32_t> new_ranks(before.rank_count);
        std::iota(new_ranks.begin(), new_ranks.end(), 0);
        std::mt19937_64 random(seed);
        while (std::is_sorted(new_ranks.begin(), new_ranks.end()))
            std::shuffle(new_ranks.begin(), new_ranks.end(), random);
        script.renumber(new_ranks);
        Explained after(script);

        ByPath causes;
        for (const auto &[cause, cost] : before.causes())
            causes[cause.substr(0, cause.size() - 1) + to_string(new_ranks.at(cause.back() - '0'))] = cost;
        EXPECT_TRUE(nearly_same(causes, after.causes()));
        EXPECT_EQ(after.critical_path(), before.critical_path());
        EXPECT_EQ(after.imbalances(), before.imbalances());
        EXPECT_EQ(after.waits_by_path(), before.waits_by_path());
        for (int kind = 0; kind < PATTERN_COUNT; kind++)
            for (uint32_t rank = 0; rank < before.rank_count; rank++)
                EXPECT_EQ(after.waits(static_cast<pattern>(kind))[new_ranks[rank]],
                          before.waits(static_cast<pattern>(kind))[rank]);
        EXPECT_EQ(after.explanation->efficiency.instant_ticks, before.explanation->efficiency.instant_ticks);
        EXPECT_EQ(after.factor_of(FACTOR_PARALLEL), before.factor_of(FACTOR_PARALLEL));
    }
}

TEST(RandomTraces, AreExplainedAlikeForAnyJobsAndMemory) {
    Script script(RandomProgram(3, 40000).text);
    Explained first(script);
    expect_invariants(first);
    for (auto [jobs, memory_bytes] : {std::pair(3U, 1UL << 30), {1, 1}, {3, 300000}}) {
        Explained other(script, {jobs, memory_bytes});
        EXPECT_EQ(other.causes(), first.causes());
        EXPECT_EQ(other.critical_path(), first.critical_path());
        EXPECT_EQ(other.opening(), first.opening());
        EXPECT_EQ(other.explanation->efficiency.instant_ticks, first.explanation->efficiency.instant_ticks);
    }
}

/* The figures that must add up over the parts of a run. */
ByPath additive_figures(const Script &script, const selection &part, bool with_path) {
    analysis_options options{};
    options.selection = part;
    Explained run(script, options);
    expect_invariants(run);
    ByPath figures = run.waits_by_path();
    for (const auto &[cause, cost] : run.causes())
        figures["cause " + cause] = cost;
    for (const auto &[path, ticks] : with_path ? run.critical_path() : ByPath{})
        figures["critical " + path] = ticks;
    figures["bytes"] = static_cast<double>(run.explanation->messages.total.bytes);
    for (uint32_t i = 1; i < run.threads.tree.list.count; i++)
        for (int q = 0; q < QUANTITY_COUNT && !row_is_other(&run.threads.tree.list.items[i]); q++)
            if (quantities[q].inclusive || q == QUANTITY_SELF)
                figures[path_of(run.threads.tree, i) + " " + quantities[q].key] = result_value(
                    &run, row_statistic(&run.threads.tree.list.items[i], quantity(q)).sum, quantities[q].unit);
    return figures;
}

void expect_parts_add_up(const Script &script, const std::vector<selection> &parts, bool with_path) {
    ByPath sum;
    for (const selection &part : parts)
        for (const auto &[name, value] : additive_figures(script, part, with_path))
            sum[name] += value;
    EXPECT_TRUE(nearly_same(additive_figures(script, {}, with_path), sum));
}

TEST(RandomTraces, AreTheSumOfTheirWindowsStagesAndRanks) {
    for (uint64_t seed = 0; seed < 100 && !HasFailure(); seed++) {
        SCOPED_TRACE("seed " + to_string(seed));
        Script script(RandomProgram(seed, 100).text);
        Analysis whole(script);
        double third = std::floor(result_duration_s(&whole) / 3);
        expect_parts_add_up(script, {{.to_s = third}, {.from_s = third, .to_s = 2 * third}, {.from_s = 2 * third}},
                            true);
        const bool first[] = {true, false, false, false};
        const bool others[] = {false, true, true, true};
        expect_parts_add_up(script, {{.ranks = first}, {.ranks = others}}, false);
        std::vector<selection> stages = {{MAIN_STAGE_NAME}};
        for (size_t i = 0; i < script.definitions.regions.count; i++)
            if (script.definitions.regions.items[i].kind == REGION_STAGE)
                stages.push_back({script.definitions.regions.items[i].name});
        expect_parts_add_up(script, stages, true);
    }
}

void expect_children_add_up(const Analysis &run, const Analysis &whole) {
    const rows &tree = run.threads.tree;
    for (uint32_t rank = 0; rank < run.rank_count; rank++) {
        std::vector<double> rest(tree.list.count);
        for (uint32_t i = 0; i < tree.list.count; i++) {
            auto of = [&](quantity q) {
                return statistic_of_rank(&run, row_statistic(&tree.list.items[i], q), UNIT_TICKS, rank);
            };
            EXPECT_EQ(of(QUANTITY_COMPUTE) + of(QUANTITY_COMM) + of(QUANTITY_SYNC) + of(QUANTITY_IO) +
                          of(QUANTITY_MPI_OTHER),
                      of(QUANTITY_TIME));
            rest[i] = of(QUANTITY_TIME) - of(QUANTITY_SELF);
            if (i > 0)
                rest[tree.list.items[i].parent] -= of(QUANTITY_TIME);
        }
        EXPECT_EQ(rest, std::vector<double>(tree.list.count));
    }
    EXPECT_EQ(run.tree("", QUANTITY_TIME), whole.tree("", QUANTITY_TIME));
    const rows &cut = run.threads.table;
    for (const row *line = cut.list.items; line < cut.list.items + cut.list.count; line++) {
        EXPECT_TRUE(row_sum(line, QUANTITY_SELF) <= row_sum(line, QUANTITY_TIME));
        EXPECT_TRUE(row_sum(line, QUANTITY_TIME) <= row_sum(cut.list.items, QUANTITY_TIME));
    }
    for (quantity q : {QUANTITY_SELF, QUANTITY_TIME, QUANTITY_CALLS}) {
        auto total = [q](const rows &table) {
            double sum = 0;
            for (uint32_t i = 0; i < table.list.count; i++)
                sum += static_cast<double>(row_sum(&table.list.items[i], q));
            return sum;
        };
        if (run.selection.stage)
            continue;
        // The row `other` has nested time once, where the rows that it stands for each have it.
        if (q == QUANTITY_TIME)
            EXPECT_LE(total(run.threads.table), total(whole.threads.table));
        else
            EXPECT_EQ(total(run.threads.table), total(whole.threads.table)) << quantities[q].key;
    }
}

TEST(RandomTraces, KeepTheirTotalsHoweverTheyAreCut) {
    for (uint64_t seed = 0; seed < 100 && !HasFailure(); seed++) {
        SCOPED_TRACE("seed " + to_string(seed));
        Script script(RandomProgram(seed, 200).text);
        analysis_options options{};
        options.selection.stage = seed % 5 == 0 ? MAIN_STAGE_NAME : nullptr;
        options.shape = {static_cast<sort_key>(seed % (SORT_RANK + 1)), static_cast<uint32_t>(seed % 3),
                         static_cast<uint32_t>(seed % 4), static_cast<double>(seed % 2) * 3, true};
        expect_children_add_up(Analysis(script, options), Analysis(script));
        expect_invariants(Explained(script, options));
    }
}

TEST(Spreads, GivePercentilesWithinTheirStatedErrorHoweverTheyAreMerged) {
    std::mt19937_64 random(11);
    for (int round = 0; round < 500; round++) {
        std::vector<uint64_t> times(1 + random() % 300);
        spread parts[2] = {};
        unsigned bits = random() % 64;
        for (uint64_t &ticks : times)
            spread_add(&parts[random() % 2], ticks = random() >> std::min<uint64_t>(bits + random() % 8, 63), {});
        spread_merge(&parts[0], &parts[1]);
        std::sort(times.begin(), times.end());
        EXPECT_EQ(parts[0].shortest_ticks, times.front());
        EXPECT_EQ(parts[0].longest_ticks, times.back());
        for (unsigned percent : {50, 95}) {
            auto exact = static_cast<double>(times[(times.size() * percent + 99) / 100 - 1]);
            EXPECT_NEAR(spread_percentile_ticks(&parts[0], percent), exact, exact * SPREAD_RELATIVE_ERROR);
        }
        free(parts[0].bins);
        free(parts[1].bins);
    }
}

} // namespace
