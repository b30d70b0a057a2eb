/* The findings of `spur explain`, on runs whose savings are worked out by hand. */
#include <gmock/gmock.h>

#include "tests/analyzer/sampled_program.h"
#include "tests/analyzer/thread_script.h"

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

namespace {

class Advised : public Analysis {
public:
    explicit Advised(const Script &script)
        : Analysis(script, {.names_code = true, .tallies_files = true, .advises = true}) {}
    explicit Advised(const std::string &text) : Advised(ThreadScript(text)) {}

    /* By "KIND CODE". */
    std::vector<std::pair<std::string, double>> savings() const {
        std::vector<std::pair<std::string, double>> all;
        for (size_t i = 0; i < advice.findings.count; i++) {
            const advised_change &each = advice.findings.items[i];
            const char *name = each.event           ? each.event
                               : each.frame != NONE ? code.names[code_function(&code, each.frame)]
                                                    : nullptr;
            all.emplace_back(advice_kind_key(each.kind) + (name ? std::string(" ") + name : ""), each.saving_ticks);
        }
        return all;
    }

    const advised_change &first() const {
        if (advice.findings.count == 0)
            throw std::out_of_range("no finding");
        return advice.findings.items[0];
    }

    std::vector<uint32_t> ranks() const {
        return {first().ranks.ranks.items, first().ranks.ranks.items + first().ranks.ranks.count};
    }

    ByPath unseen() const {
        ByPath all;
        for (size_t i = 0; i < advice.unseen.count; i++)
            all[advice.unseen.items[i].key] = advice.unseen.items[i].share;
        return all;
    }
};

TEST(Imbalance, PutsItsCodeInTheShadeThoughTwiceAsFastWouldSaveMore) {
    const Advised run("rank 0..2 work 2..5 MPI_Barrier barrier rank 0..5 work 5..5 MPI_Barrier barrier");
    EXPECT_THAT(run.savings(), ElementsAre(Pair("imbalance work", 1.5)));
    EXPECT_THAT(run.ranks(), ElementsAre(1));
    EXPECT_STREQ(run.first().options, "--balance work --self");
}

TEST(Imbalance, ThatIsSlightStandsBehindTheHotCode) {
    const Advised run("rank 0..90 work 90..100 MPI_Barrier barrier rank 0..100 work 100..100 MPI_Barrier barrier");
    EXPECT_THAT(run.savings(), ElementsAre(Pair("hot_code work", 50), Pair("imbalance work", 5)));
}

TEST(HotCode, IsWhatLiesOnTheCriticalPath) {
    const Advised run(
        "rank 0..60 a 60..100 b 100..100 MPI_Barrier barrier rank 0..95 hottest 95..100 MPI_Barrier barrier");
    EXPECT_THAT(run.savings(), ElementsAre(Pair("hot_code a", 5), Pair("hot_code b", 5)));
}

TEST(HotCode, OfRanksWithTasksOfTheirOwnIsNotInTheShade) {
    const Advised run(
        "rank 0..60 a 60..100 b 100..100 MPI_Barrier barrier rank 0..65 hottest 65..100 MPI_Barrier barrier");
    EXPECT_THAT(run.savings(), ElementsAre(Pair("hot_code a", 30), Pair("hot_code b", 20), Pair("imbalance a", 17.5)));
}

TEST(SerialCode, IsWhatOneRankRunsAlone) {
    const Advised run("rank 0..4 all 4..12 alone 12..12 MPI_Barrier barrier rank 0..4 all 4..12 MPI_Barrier barrier");
    EXPECT_THAT(run.savings().at(0), Pair("serial alone", 4));
    EXPECT_THAT(run.ranks(), ElementsAre(0));
}

TEST(SerialCode, IsNotWhatAnotherRankHasALittleOf) {
    const Advised run("rank 0..2 work 2..20 MPI_Barrier barrier rank 0..20 work 20..20 MPI_Barrier barrier");
    EXPECT_THAT(run.savings(), ElementsAre(Pair("imbalance work", 9)));
}

TEST(Serialisation, IsRanksThatWorkOneAfterAnother) {
    const Advised run("rank 0..5 work 5..5 MPI_Send send:1 rank 0..5 MPI_Recv recv:0 5..11 work");
    EXPECT_THAT(run.first().text, HasSubstr("one after another"));
    EXPECT_EQ(run.first().saving_ticks, 5);
}

TEST(Threads, HaveTheirSerialCodeAndTheirImbalance) {
    const Advised run("rank 0..12 setup 12 fork,req=2" BEGIN "12..14 work 14..22 omp_barrier 22" END "join"
                      " thread 12" BEGIN "12..22 work 22..22 omp_barrier 22" END);
    EXPECT_THAT(run.savings(), ElementsAre(Pair("serial setup", 6), Pair("imbalance work", 4)));
    EXPECT_THAT(run.advice.findings.items[1].text, HasSubstr("the largest on thread 1, and wait 8 s in"));
}

// The loop is the longest code, and each thread has the same of both in all.
TEST(Threads, HaveTheCodeNamedThatIsUneven) {
    const Advised run("rank 0 fork,req=2" BEGIN "0..8 single 8..8 omp_barrier 8..16 omp_barrier 16..36 loop "
                      "36..36 omp_barrier 36" END "join thread 0" BEGIN
                      "0..8 omp_barrier 8..16 single 16..16 omp_barrier 16..36 loop 36..36 omp_barrier 36" END);
    EXPECT_THAT(run.savings().at(0), Pair("imbalance single", 8));
}

TEST(Threads, HaveTheirLock) {
    const Advised run(
        "rank 0 fork,req=2" BEGIN
        "+omp_critical acquire,req=7 0..10 omp_block 10 release,req=7 -omp_critical 10..20 omp_barrier 20" END "join"
        " thread 0" BEGIN
        "+omp_critical 10 acquire,req=7 10..20 omp_block 20 release,req=7 -omp_critical 20..20 omp_barrier 20" END);
    EXPECT_THAT(run.savings(), ElementsAre(Pair("lock", 10)));
}

TEST(Io, IsSavedOnlyAsFarAsItHoldsUpTheRun) {
    const Advised run("rank 0..10 io:write io,code=1,on=/a io_done,bytes=8,on=/a 10..10 MPI_Barrier barrier rank 0..4 "
                      "work 4..10 MPI_Barrier barrier");
    EXPECT_THAT(run.savings(), ElementsAre(Pair("io write", 6)));
    EXPECT_THAT(run.first().text, HasSubstr("I/O of `/a` takes a max of 10 s"));
}

TEST(Io, OfOneRankIsMendedRatherThanSharedOut) {
    std::string text = "rank";
    for (int i = 0; i < 2000; i++)
        text +=
            " " + std::to_string(i) + ".." + std::to_string(i + 1) + " io:write io,code=1,on=/a io_done,bytes=8,on=/a";
    const Advised run(text + " 2000..2000 MPI_Barrier barrier rank 0..2000 MPI_Barrier barrier");
    EXPECT_THAT(run.savings(), ElementsAre(Pair("io write", 2000)));
    EXPECT_THAT(run.first().text, HasSubstr("Writes are tiny"));
}

TEST(StartUp, IsToldIfItIsLong) {
    EXPECT_THAT(Advised("rank 0..9 MPI_Init 9..10 work").savings(),
                ElementsAre(Pair("startup MPI_Init", 9), Pair("hot_code work", 0.5)));
}

TEST(Steps, ThatGetSlowerAreHeldToTheFirst) {
    std::string text = "rank";
    for (int step = 0, now = 0; step < 10; step++) {
        const int length = step < 5 ? 2 : 6;
        text +=
            " " + std::to_string(now) + " step " + std::to_string(now) + ".." + std::to_string(now + length) + " work";
        now += length;
    }
    EXPECT_THAT(Advised(text + " 40 steps_end").savings().at(0), Pair("drift", DoubleNear(5 * 4, 1e-9)));
}

TEST(Hangs, LeaveNoOtherFinding) {
    const Advised run(
        "rank 0..50 work 50 +MPI_Recv awaits_recv:1 59 cut rank 0..20 work 20 +MPI_Recv awaits_recv:0 59 cut");
    EXPECT_THAT(run.savings(), ElementsAre(Pair("hang", 9)));
    EXPECT_THAT(run.first().text, HasSubstr("Deadlock: rank 0 waits in `MPI_Recv` for rank 1"));
    EXPECT_THAT(run.ranks(), ElementsAre(0, 1));
    EXPECT_EQ(run.unseen().count("unexplained_waits"), 0U);
}

TEST(Hangs, AreNotSeenInARunThatWasKilledAtWork) {
    EXPECT_THAT(Advised("rank 0 +work 50 cut rank 0 +work 50 cut").savings(), ElementsAre(Pair("hot_code work", 25)));
}

TEST(Functions, OfOneUnevenPartitionAreOneFinding) {
    const Advised run(
        Program(std::vector<Step>(1000, {{{{"msf", 600}, {"msg", 300}}, {{"msf", 200}, {"msg", 100}}}, "m"}), 1009));
    EXPECT_THAT(run.savings(), ElementsAre(Pair("imbalance f", DoubleNear(1000 * 300, 1))));
    EXPECT_STREQ(run.first().options, "--balance s");
    EXPECT_THAT(run.first().text, HasSubstr("rank 0, which spends longer in s, above all in f, whose max/mean is 1.5"));
}

TEST(Functions, WithinTheSamplesMarginAreNoFinding) {
    const std::vector<Step> steps(4, {{{{"mf", 1000}, {"mg", 1000}, {"mh", 1000}}}, "m"});
    EXPECT_THAT(Advised(Program(steps, 2003)).savings(), IsEmpty());
    EXPECT_EQ(Advised(Program(steps, 11)).savings().size(), 3U);
}

TEST(Unseen, IsSaidOfASleepWhichIsNoHotCode) {
    const Advised run(Program(std::vector<Step>(500, {{{{"mf", 1000}, {"S", 3000}}}, "m"}), 1009));
    EXPECT_THAT(run.savings(), ElementsAre(Pair("hot_code f", DoubleNear(500 * 500, 10000))));
    EXPECT_THAT(run.unseen(), ElementsAre(Pair("no_samples", DoubleNear(0.75, 0.01))));
}

TEST(Unseen, IsSaidOfAWaitWithoutACause) {
    EXPECT_EQ(Advised("rank 0..6 work 6..10 MPI_Test").unseen().at("unexplained_waits"), 0.4);
    const Advised ended("rank 0..10 work 10..10 MPI_Send send:1 rank 0..0 MPI_Irecv irecv,req=1 0..10 MPI_Test "
                        "10..10 MPI_Test irecv_done:0,req=1");
    EXPECT_EQ(ended.unseen().count("unexplained_waits"), 0U);
}

} // namespace
