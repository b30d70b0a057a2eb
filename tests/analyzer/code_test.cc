// Joins of calls, their callers and samples, against worked arithmetic.
#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "tests/analyzer/sampled_program.h"

extern "C" {
#include "formats/base/must.h"
#include "formats/symbols/readable.h"
}

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

namespace {

class Named : public Explained {
public:
    explicit Named(const Script &script, analysis_options options = {}) : Explained(script, naming(options)) {}
    explicit Named(Script &&script) = delete; // the result borrows its definitions

    // In seconds, by "FUNCTION@RANK". Code that only the calls name is in brackets.
    ByPath by_code(const entries &list) const {
        ByPath all;
        for (size_t i = 0; i < list.list.count; i++) {
            const entry_of_time &entry = list.list.items[i];
            const std::string name = entry.code.is_known ? code.names[code_function(&code, entry.code.frame)] : "?";
            all[(entry.code.is_sampled ? name : "(" + name + ")") + "@" + std::to_string(entry.rank)] +=
                entry.ticks / 1e6;
        }
        return all;
    }

private:
    static analysis_options naming(analysis_options options) {
        options.names_code = options.with_functions = true;
        return options;
    }
};

auto seconds(const std::string &name, double wanted, double within = 1e-9) {
    return Pair(name, DoubleNear(wanted, within));
}

std::vector<Step> repeat(const std::vector<Step> &steps, int count) {
    std::vector<Step> all;
    while (count-- > 0)
        all.insert(all.end(), steps.begin(), steps.end());
    return all;
}

// The function that both run longest is not the cause.
TEST(Code, ACauseIsWhatTheLateRankRanMoreOf) {
    const Program program(repeat({{{{{"ma", 50000}, {"mb", 10000}}, {{"ma", 50000}, {"mb", 40000}}}, "mr"}}, 100),
                          1000);
    const Named run(program);
    EXPECT_THAT(run.by_code(run.explanation->causes), ElementsAre(seconds("b@1", 3)));
    EXPECT_DOUBLE_EQ(run.explanation->causes.list.items[0].ratio_to_mean, 1.6);
    EXPECT_THAT(run.by_code(run.explanation->critical_path), ElementsAre(seconds("a@1", 5), seconds("b@1", 4)));
    EXPECT_THAT(run.by_code(run.explanation->waits), ElementsAre(seconds("(r)@0", 3)));
    EXPECT_THAT(run.opening(), HasSubstr("Rank 0 waits 3 s in MPI_Barrier, called from r, because rank 1 spends 1.6 "
                                         "times the mean in b."));
    EXPECT_THAT(run.opening(), HasSubstr("save at most 1.5 s"));
    EXPECT_THAT(run.tree("m/b", QUANTITY_TIME), ElementsAre(DoubleNear(1, 1e-5), DoubleNear(4, 1e-5)));
    EXPECT_THAT(run.tree("m/r/MPI_Barrier", QUANTITY_SYNC), ElementsAre(3, 0));
}

// b runs for itself, in a, and in itself; and rank 0 waits 10 ms a step in a barrier that c calls for it.
TEST(Code, AFunctionsCallersDivideAllItsTime) {
    const std::vector<Work> work = {{"mb", 10000}, {"mab", 20000}, {"mabcb", 5000}, {"mabc", 3000}, {"ma", 7000}};
    std::vector<Work> longer = work;
    longer.push_back({"mz", 10000});
    const Program program(repeat({{{work, longer}, "mbc"}}, 100), 1000);
    analysis_options options{};
    options.selection.callers = "b";
    const Named run(program, options);
    const auto about = [](double first, double second) {
        return ElementsAre(DoubleNear(first, 1e-5), DoubleNear(second, 1e-5));
    };
    EXPECT_THAT(run.tree("b", QUANTITY_TIME), about(4.8, 3.8));
    EXPECT_THAT(run.tree("b", QUANTITY_SELF), about(3.5, 3.5));
    EXPECT_THAT(run.tree("b/m", QUANTITY_TIME), about(2, 1));
    EXPECT_THAT(run.tree("b/m", QUANTITY_SYNC), about(1, 0));
    EXPECT_THAT(run.tree("b/a/m", QUANTITY_TIME), about(2.8, 2.8));
}

TEST(Code, TwoFunctionsShareACauseByTheirExcess) {
    const Program program(repeat({{{{{"ma", 20000}, {"mb", 10000}}, {{"ma", 30000}, {"mb", 40000}}}, "mr"}}, 100),
                          1000);
    const Named run(program);
    EXPECT_THAT(run.by_code(run.explanation->causes), ElementsAre(seconds("a@1", 1), seconds("b@1", 3)));
}

TEST(Code, WithoutSamplesTheCallsAroundItNameTheCode) {
    const Step even = {{{{"mc", 10000}}, {{"mc", 10000}}}, "msx"};
    const Step uneven = {{{{"msb", 10000}}, {{"msb", 40000}}}, "msy"};
    const Step again = {even.ranks, "mt"};
    const Program program(repeat({even, uneven, again}, 100), 0);
    const Named run(program);
    EXPECT_THAT(run.by_code(run.explanation->causes), ElementsAre(seconds("(s)@1", 3)));
    EXPECT_THAT(run.opening(), HasSubstr("record with --sample"));
}

// All that the late rank ran would seem to be its excess.
TEST(Code, SamplesAreNotHeldAgainstARankThatHasNone) {
    Program program(repeat({{{{{"ma", 50000}, {"mb", 10000}}, {{"ma", 50000}, {"mb", 40000}}}, "mr"}}, 100), 1000);
    program.records[1].clear();
    program.definitions.locations.items[1].sampled = NONE;
    const Named run(program);
    EXPECT_THAT(run.by_code(run.explanation->causes), ElementsAre(seconds("(?)@1", 0.03), seconds("(r)@1", 2.97)))
        << "no call comes before the first step";
    EXPECT_THAT(run.opening(), testing::Not(HasSubstr("alone")));
}

TEST(Code, OnlyALibrarysOwnNamesAreTakenForIt) {
    for (const auto &[name, library] : {std::pair{"MPIDriver::run_steps()", LIBRARY_OWN},
                                        {"MPIDomain_init", LIBRARY_OWN},
                                        {"dgemm_naive", LIBRARY_OWN},
                                        {"MPIR_Bcast", LIBRARY_MPI},
                                        {"dgemm_", LIBRARY_BLAS},
                                        {"std::sort<int>(int)", LIBRARY_SYSTEM}}) {
        Program program({{{{{"mb", 5000}}}, "m"}}, 1000);
        free(program.definitions.functions.items[1].name);
        program.definitions.functions.items[1].name = must_copy(name);
        EXPECT_EQ(Named(program).code_tables.of[BY_LIBRARY].rows.items[0].library, library) << name;
    }
}

// i is the interpreter's, and p a function of Python's. u stands for those that were not read, and n is NumPy's.
TEST(Code, PythonsTimeGoesToTheUsersFunctionOrSaysThatItWasNotRead) {
    Program program(
        repeat({{{{{"ip", 20000}, {"ipini", 10000}, {"iu", 10000}, {"iuii", 10000}, {"i", 5000}}}, "ip"}}, 10), 1000);
    const std::map<char, const char *> objects = {
        {'i', "/usr/bin/python3"}, {'p', "app.py"}, {'u', UNREAD_PYTHON_FILE}, {'n', "<__array_function__ internals>"}};
    for (const auto &[letter, object] : objects) {
        free(program.definitions.functions.items[letter - 'a'].object);
        program.definitions.functions.items[letter - 'a'].object = must_copy(object);
    }
    *MUST_ADD(&program.definitions.lines) = {must_copy("app.py"), 7};
    for (size_t i = 0; i < program.definitions.contexts.count; i++)
        if (program.definitions.contexts.items[i].function == 'p' - 'a')
            program.definitions.contexts.items[i].line = 0;
    const Named run(program);
    EXPECT_THAT(run.by_code(run.explanation->critical_path),
                ElementsAre(seconds("i@0", 0.05, 1e-3), seconds("p@0", 0.3, 1e-3), seconds("u@0", 0.2, 1e-3)));
    EXPECT_NEAR(run.tree("u", QUANTITY_SELF)[0], 0.2, 1e-3);
}

// The rank has samples beside its sleep, and they are not to blame.
TEST(Code, SleepIsNotChargedToWhatWasSampled) {
    const Step first = {{{{"ma", 20000}}, {{"ma", 20000}}}, "msx"};
    const Step second = {{{{"msb", 20000}}, {{"msb", 20000}, {"MS", 30000}}}, "msy"};
    const Program program(repeat({first, second}, 100), 1000);
    const Named run(program);
    EXPECT_THAT(run.by_code(run.explanation->causes), ElementsAre(seconds("(s)@1", 3)));
    EXPECT_NEAR(run.tree("m/s/b", QUANTITY_TIME)[1], 2, 1e-5);
    EXPECT_NEAR(run.tree("m/s/(no samples)", QUANTITY_TIME)[1], 3, 0.05);
    EXPECT_NEAR(run.by_code(run.explanation->critical_path).at("(s)@1"), 3, 0.05);
}

// A sample stands for ten of the short steps, so chance gives those a large excess.
TEST(Code, ManyShortWaitsDoNotDrownAFewLongOnes) {
    std::mt19937 random(1);
    std::vector<Step> steps;
    for (int i = 0; i < 20000; i++) {
        steps.push_back({{{{"ma", 480 + random() % 40}}, {{"mb", 480 + random() % 40}}}, "mx"});
        if (i % 1000 == 0)
            steps.push_back({{{}, {{"ms", 50000}}}, "my"});
    }
    const Program program(steps, 5000);
    const Named run(program);
    EXPECT_NEAR(run.by_code(run.explanation->causes).at("s@1"), 1, 1e-6);
}

std::vector<Step> random_steps(std::mt19937 &random) {
    const std::vector<std::string> stacks = {"ma", "mab", "mb", "mca", "MS"};
    std::vector<Step> steps(30 + random() % 100, Step{std::vector<std::vector<Work>>(2 + random() % 3)});
    for (Step &step : steps) {
        step.callers = stacks[random() % 4] + "x";
        for (auto &list : step.ranks)
            for (uint32_t count = 1 + random() % 3; count > 0; count--)
                list.push_back({stacks[random() % stacks.size()], 1 + random() % 9000});
    }
    return steps;
}

TEST(Code, EstimatesChangeNoTotalWhateverTheJobs) {
    for (unsigned seed = 0; seed < 40; seed++) {
        SCOPED_TRACE(seed);
        std::mt19937 random(seed);
        const Program program(random_steps(random), seed % 4 * 700);
        const Explained plain(program);
        const Named run(program);
        EXPECT_NEAR(total_of(run.causes()), total_of(plain.causes()), 1e-3);
        EXPECT_NEAR(total_of(run.critical_path()), total_of(plain.critical_path()), 1e-3);
        EXPECT_EQ(run.tree("", QUANTITY_TIME), plain.tree("", QUANTITY_TIME));
        const rows &tree = run.threads.tree;
        std::vector<double> below(tree.list.count);
        for (size_t i = tree.list.count; i-- > 0;) {
            const row *own = &tree.list.items[i];
            EXPECT_EQ(below[i] + row_sum(own, QUANTITY_SELF), row_sum(own, QUANTITY_TIME)) << own->name;
            if (i > 0)
                below[own->parent] += row_sum(own, QUANTITY_TIME);
        }
        analysis_options options{};
        options.jobs = 3;
        options.memory_bytes = 1;
        const Named other(program, options);
        EXPECT_EQ(other.by_code(other.explanation->causes), run.by_code(run.explanation->causes));
    }
}

TEST(Code, MarginsHoldNineteenTimesInTwenty) {
    int misses = 0;
    constexpr int runs = 200;
    for (unsigned seed = 0; seed < runs; seed++) {
        std::mt19937 random(seed);
        std::vector<Step> steps;
        double true_ticks = 0;
        for (int i = 0; i < 500; i++) {
            steps.push_back({{{{"ma", 1 + random() % 2000}, {"mb", 1 + random() % 1000}}}, "mx"});
            true_ticks += static_cast<double>(steps.back().ranks[0][0].ticks);
        }
        const Program program(steps, 5000, 1 + random() % 5000);
        const Named run(program);
        const code_row &first = run.code_tables.of[BY_FUNCTION].rows.items[0];
        ASSERT_STREQ(run.code.names[code_function(&run.code, first.frame)], "a");
        const double margin = code_row_margin_ticks(&run.code_tables, &first);
        EXPECT_LT(margin, 0.2 * true_ticks);
        misses += std::abs(static_cast<double>(first.ticks.sum.whole) - true_ticks) > margin;
    }
    EXPECT_LE(misses, runs / 10);
}

TEST(Names, AreFoundAsUsersTypeThem) {
    for (const auto &[name, typed] : {std::pair{"c_bands_", "c_bands"},
                                      {"c_bands_", "C_BANDS"},
                                      {"PMPI_Sendrecv", "MPI_Sendrecv"},
                                      {"physics::relax", "relax"},
                                      {"NS::Pair::compute(int, int)", "Pair::compute"},
                                      {"Grid<std::vector<int> >::relax(int)", "Grid::relax"},
                                      {"Grid<std::vector<int> >::relax<2>(int)", "Grid<...>::relax<...>"},
                                      {"Grid.pressure", "pressure"}})
        EXPECT_TRUE(readable_is_meant_by(name, typed)) << name;
    for (const auto &[name, typed] : {std::pair{"c_bands_nscf_", "c_bands"},
                                      {"PMPI_Sendrecv", "MPI_Send"},
                                      {"solve(NS::Pair)", "Pair"},
                                      {"Grid<int>::relax(int)", "Grid<long>::relax"},
                                      {"Grid::relax(int)", "Grid<...>::relax"},
                                      {"relax", "Relax"}})
        EXPECT_FALSE(readable_is_meant_by(name, typed)) << name;
}

TEST(Names, LoseOnlyTheArgumentsOfTemplates) {
    for (const auto &[name, brief] : {std::pair{"Grid<std::vector<int> >::relax<2>", "Grid<...>::relax<2>"},
                                      {"Grid<double>::operator<<", "Grid<...>::operator<<"},
                                      {"<module>", "<module>"},
                                      {"cut<short", "cut<short"}}) {
        char *text = readable_without_template_arguments(name);
        EXPECT_STREQ(text, brief);
        free(text);
    }
}

TEST(Names, OfLambdasKeepTheFunctionAroundThem) {
    EXPECT_STREQ(readable_without_namespaces("NS::solve(int)::{lambda()#1}::operator()"),
                 "solve(int)::{lambda()#1}::operator()");
}

TEST(Names, LoseTheirDecoration) {
    for (const auto &[name, plain] : {std::pair{"c_bands_", "c_bands"},
                                      {"Grid.__init__", "Grid.__init__"},
                                      {"A::operator()(int) const", "A::operator()"},
                                      {"operator()", "operator()"},
                                      {"operator() (x.cc)", "operator() (x.cc)"},
                                      {"(anonymous namespace)::f(int)", "(anonymous namespace)::f"},
                                      {"relax (fine.c)", "relax (fine.c)"},
                                      {"(unknown code)", "(unknown code)"}}) {
        char *text = readable_without_decoration(name);
        EXPECT_STREQ(text, plain);
        free(text);
    }
}

} // namespace
