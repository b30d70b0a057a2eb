/* What must hold on any trace, checked on seeded random ones: agreement with the naive reference, the sums that
 * docs/metrics.md promises, and the same bits whatever the workers and the memory. */
#include <algorithm>
#include <cmath>
#include <random>

#include "tests/analyzer/random_program.h"
#include "tests/analyzer/reference.h"

namespace {

FiguresByRow figures_of(const Analysis &run, const rows &list) {
    FiguresByRow figures;
    for (uint32_t i = 0; i < list.list.count; i++) {
        std::string path = path_of(list, i);
        for (uint32_t rank = 0; rank < run.rank_count; rank++) {
            Figures &own = figures[{path, rank}];
            for (int q = 0; q < QUANTITY_COUNT; q++)
                own[q] =
                    statistic_of_rank(&run, row_statistic(&list.list.items[i], quantity(q)), quantities[q].unit, rank);
        }
    }
    return figures;
}

FiguresByRow in_stage_of(const Analysis &run) {
    FiguresByRow figures;
    const rows &table = run.threads.table;
    for (uint32_t i = 0; i < table.list.count; i++)
        for (int q = 0; q < QUANTITY_COUNT && table.list.items[i].depth == 2; q++)
            figures[{path_of(table, i), 0}][q] =
                result_value(&run, row_in_stage(&table.list.items[i], quantity(q)), quantities[q].unit);
    return figures;
}

/* The definitions speak of instances and self time for events and nodes, not for stages or the whole run. */
bool is_defined(bool in_table, const std::string &path, int q) {
    bool is_instance = in_table ? path.find('/') != std::string::npos : !path.empty();
    return is_instance || quantities[q].inclusive || (q == QUANTITY_CALLS && !path.empty()) ||
           (q == QUANTITY_SELF && !in_table);
}

testing::AssertionResult same_figures(FiguresByRow expected, FiguresByRow actual, bool in_table) {
    for (const auto &[key, unused] : actual)
        expected.try_emplace(key);
    for (const auto &[key, figures] : expected) {
        const Figures &found = actual[key];
        for (int q = 0; q < QUANTITY_COUNT; q++) {
            double tolerance = quantities[q].unit == UNIT_REAL ? 1e-9 * figures[q] : 0;
            if (is_defined(in_table, key.first, q) && !(std::abs(found[q] - figures[q]) <= tolerance))
                return testing::AssertionFailure() << quantities[q].key << " of \"" << key.first << "\" on rank "
                                                   << key.second << " is " << found[q] << ", not " << figures[q];
        }
    }
    return testing::AssertionSuccess();
}

void expect_agreement(const Script &script, const Analysis &run) {
    Reference reference = compute_reference(script);
    EXPECT_TRUE(same_figures(reference.table, figures_of(run, run.threads.table), true));
    EXPECT_TRUE(same_figures(reference.tree, figures_of(run, run.threads.tree), false));
    EXPECT_TRUE(same_figures(reference.in_stage, in_stage_of(run), true));
    for (pattern kind :
         {PATTERN_LATE_SENDER, PATTERN_LATE_RECEIVER, PATTERN_SETUP, PATTERN_NO_PROGRESS, PATTERN_ONE_SIDED})
        EXPECT_EQ(run.waits(kind), reference.waits.try_emplace(kind, run.rank_count).first->second)
            << patterns[kind].key;
    EXPECT_EQ(run.matching.unmatched_sends + run.matching.unmatched_recvs + run.matching.unmatched_collectives, 0U);
}

void expect_sums(const Analysis &run, const rows &list, uint32_t rank) {
    auto ticks = [&](size_t i, quantity q) {
        return statistic_of_rank(&run, row_statistic(&list.list.items[i], q), UNIT_TICKS, rank);
    };
    std::vector<double> children(list.list.count);
    for (size_t i = list.list.count; i-- > 0;) {
        double time = ticks(i, QUANTITY_TIME);
        ASSERT_EQ(ticks(i, QUANTITY_COMPUTE) + ticks(i, QUANTITY_COMM) + ticks(i, QUANTITY_SYNC) +
                      ticks(i, QUANTITY_IO) + ticks(i, QUANTITY_MPI_OTHER),
                  time);
        if (&list == &run.threads.tree) {
            ASSERT_EQ(ticks(i, QUANTITY_SELF) + children[i], time) << path_of(list, i);
        }
        if (i > 0)
            children[list.list.items[i].parent] += time;
    }
    if (&list == &run.threads.table) {
        EXPECT_EQ(children[0], ticks(0, QUANTITY_TIME)) << "the stages";
    }
    double waits = 0;
    for (int kind = 0; kind < PATTERN_COUNT; kind++)
        waits += run.waits(static_cast<pattern>(kind))[rank];
    EXPECT_EQ(waits, ticks(0, QUANTITY_SYNC));
}

TEST(RandomTraces, AgreeWithTheReferenceAndAddUp) {
    for (uint64_t seed = 0; seed < 300 && !HasFailure(); seed++) {
        RandomProgram program(seed, 5 + static_cast<int>(seed / 3)); /* so the first to fail is short */
        SCOPED_TRACE("seed " + to_string(seed) + "\n" + program.text);
        Script script(program.text, 1 + seed % 7);
        Analysis run(script);
        expect_agreement(script, run);
        for (uint32_t rank = 0; rank < run.rank_count; rank++) {
            expect_sums(run, run.threads.table, rank);
            expect_sums(run, run.threads.tree, rank);
        }
    }
}

/* Calls have contexts for their files here, which must not show in the tree. */
TEST(RandomTraces, HaveFilesThatAddUpToTheirIo) {
    for (uint64_t seed = 0; seed < 100 && !HasFailure(); seed++) {
        RandomProgram program(seed, 20 + static_cast<int>(seed));
        SCOPED_TRACE("seed " + to_string(seed) + "\n" + program.text);
        Script script(program.text, 1 + seed % 7);
        Analysis run(script, {.jobs = 1 + static_cast<unsigned>(seed % 3),
                              .memory_bytes = seed % 2,
                              .explains = seed % 4 < 2,
                              .tallies_files = true});
        Analysis plain(script);
        for (quantity q : {QUANTITY_IO, QUANTITY_SYNC, QUANTITY_BYTES_READ, QUANTITY_BYTES_WRITTEN})
            for (uint32_t i = 0; i < plain.threads.tree.list.count; i++)
                ASSERT_EQ(run.tree(path_of(plain.threads.tree, i), q), plain.tree(path_of(plain.threads.tree, i), q));
        EXPECT_EQ(run.per_rank_of(run.io.total.over_ranks[IO_FIGURE_TIME], UNIT_TICKS), plain.table("", QUANTITY_IO));
        std::map<std::string, uint64_t> expected = compute_reference(script).file_bytes;
        for (size_t i = 0; i < run.io.of[IO_BY_FILE].rows.count; i++) {
            const io_row &file = run.io.of[IO_BY_FILE].rows.items[i];
            expected[files_path(&run.files, file.files)] -=
                file.sums.bytes[IO_OPERATION_READ] + file.sums.bytes[IO_OPERATION_WRITE];
        }
        for (const auto &[path, bytes] : expected)
            EXPECT_EQ(bytes, 0U) << path;
    }
}

/* Every number in a result, in the order of its rows. */
std::vector<double> all_numbers(const Analysis &run, std::string &names) {
    std::vector<double> numbers = {static_cast<double>(run.matching.matched),
                                   static_cast<double>(run.matching.clock_violations),
                                   static_cast<double>(run.matching.largest_violation_ticks)};
    auto add = [&](const statistic &over_ranks, unit in) {
        for (int how = 0; how < OVER_RANKS_COUNT; how++)
            numbers.push_back(statistic_value(&run, over_ranks, in, static_cast<combination>(how)));
        for (uint32_t rank = 0; rank < run.rank_count; rank++)
            numbers.push_back(statistic_of_rank(&run, over_ranks, in, rank));
    };
    for (const rows *list : {&run.threads.table, &run.threads.tree}) {
        for (uint32_t i = 0; i < list->list.count; i++) {
            names += path_of(*list, i) + "\n";
            for (int q = 0; q < QUANTITY_COUNT; q++) {
                add(row_statistic(&list->list.items[i], quantity(q)), quantities[q].unit);
                numbers.push_back(
                    result_value(&run, row_in_stage(&list->list.items[i], quantity(q)), quantities[q].unit));
            }
        }
    }
    for (const statistic &waits : run.patterns)
        add(waits, UNIT_TICKS);
    return numbers;
}

TEST(RandomTraces, GiveTheSameBitsForAnyJobsAndMemory) {
    for (uint64_t seed = 0; seed < 2; seed++) {
        Script script(RandomProgram(seed, 6000).text);
        Analysis first(script);
        expect_agreement(script, first);
        std::string expected_names;
        std::vector<double> expected = all_numbers(first, expected_names);
        for (auto [jobs, memory_bytes] : {std::pair(3, 1 << 30), {1, 1}, {3, 1}, {3, 100000}}) {
            std::string names;
            EXPECT_TRUE(all_numbers(Analysis(script, jobs, memory_bytes), names) == expected && names == expected_names)
                << "seed " << seed << ", " << jobs << " jobs, " << memory_bytes << " bytes";
        }
    }
}

TEST(LongTraces, WaitsAreRightBeyondTheFirstWindowOfCalls) {
    const int rounds = 20000;
    std::string early = "rank";
    std::string late = " rank";
    for (int round = 0; round < rounds; round++) {
        auto span = [round](int begin, int end) {
            return " " + to_string(20 * round + begin) + ".." + to_string(20 * round + end);
        };
        early += span(0, 9) + " MPI_Sendrecv send:1 recv:1" + span(10, 19) + " MPI_Barrier barrier";
        late += span(round % 4, 9) + " MPI_Sendrecv send:0 recv:0" + span(10 + round % 5, 19) + " MPI_Barrier barrier";
    }
    Analysis run(Script(early + late), 2, 1);
    EXPECT_EQ(run.waits(PATTERN_LATE_SENDER), (PerRank{1.5 * rounds, 0}));
    EXPECT_EQ(run.waits(PATTERN_BARRIER), (PerRank{2.0 * rounds, 0}));
}

} // namespace
