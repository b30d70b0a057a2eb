/* Predictions, on a few lines of trace whose figures are worked out by hand. */
#include <gmock/gmock.h>

#include <cmath>

#include "tests/analyzer/predicted.h"
#include "tests/analyzer/sampled_program.h"

using testing::HasSubstr;

namespace {

const std::string five_and_two = "rank 0..5 work 5..5 MPI_Barrier barrier rank 0..2 work 2..5 MPI_Barrier barrier";

TEST(TwoRanks, AreTheExampleOfTheDefinitions) {
    EXPECT_EQ(predicted(five_and_two, {}), 5);
    EXPECT_EQ(predicted(five_and_two, {faster("work")}), 2.5);
    EXPECT_EQ(predicted(five_and_two, {balanced("work")}), 3.5);
    EXPECT_EQ(predicted(five_and_two, {balanced("work"), faster("work")}), 1.75);
    EXPECT_EQ(predicted(five_and_two, {faster("work", 0.5)}), 10);
    EXPECT_EQ(predicted(five_and_two, {faster("work", INFINITY)}), 0);
}

TEST(Balance, IsAlsoBetweenCollectivesThatDoNotBlock) {
    const auto step = [](const std::string &from, const std::string &done, const std::string &to) {
        return " " + from + ".." + done + " work " + done + ".." + done + " MPI_Ibarrier icollective,req=1 " + done +
               ".." + to + " MPI_Wait ibarrier_done,req=1";
    };
    const std::string turns =
        "rank" + step("0", "6", "6") + step("6", "8", "12") + " rank" + step("0", "2", "6") + step("6", "12", "12");
    EXPECT_EQ(predicted(turns, {balanced("work")}), 4 + 4);
}

TEST(Faster, GainsNothingOffTheCriticalPathAndOnlyUntilThatMoves) {
    const std::string text = "rank 0..10 a 10..11 MPI_Barrier barrier rank 0..8 b 8..11 MPI_Barrier barrier";
    EXPECT_EQ(predicted(text, {faster("b")}), 11);
    EXPECT_EQ(predicted(text, {faster("a")}), 9);
    EXPECT_EQ(predicted(text, {faster("a"), faster("b")}), 6);
}

TEST(Faster, TakesInWhatAnEventCallsButForTransfers) {
    const std::string text =
        "rank 0 +solve 4..8 inner 8..10 MPI_Barrier barrier 10..14 io:write io,code=1,on=/a 14 -solve";
    EXPECT_EQ(predicted(text, {faster("solve")}), 2 + 2 + 2 + 2);
    EXPECT_EQ(predicted(text, {faster("solve")}, {.is_self = true}), 12);
    EXPECT_EQ(predicted(text, {faster("solve"), faster("inner")}), 2 + 1 + 2 + 2);
    EXPECT_EQ(predicted(text, {faster("MPI_Barrier")}), 13);
    EXPECT_EQ(predicted(text, {faster("write", 4)}), 11);
}

TEST(Faster, AppliesOnlyToTheSelection) {
    const std::string text = "rank 0 +@one 0..8 work 8 -@one 8..16 work 16..16 MPI_Barrier barrier rank 0..12 work "
                             "12..16 MPI_Barrier barrier";
    const bool first[] = {true, false};
    Asking asking;
    asking.options.selection = {.stage = "@one"};
    EXPECT_EQ(predicted(text, {faster("work", 4 / 3.0)}, asking), 14);
    asking.options.selection = {.ranks = first};
    EXPECT_EQ(predicted(text, {faster("work")}, asking), 12);
    asking.options.selection = {.from_s = 6, .to_s = 11};
    EXPECT_EQ(predicted(text, {faster("work")}, asking), 13.5);
}

TEST(Faster, OfANameThatIsNotThereIsRefused) {
    EXPECT_THAT([] { predicted(five_and_two, {faster("wor")}); },
                testing::ThrowsMessage<std::runtime_error>(HasSubstr("no event \"wor\". It has \"work\"")));
}

TEST(Messages, AReceiveThatDidNotWaitMayComeToWait) {
    const std::string text = "rank 0..6 a 6..7 MPI_Send send:1 rank 0..8 b 8..9 MPI_Recv recv:0 9..12 c";
    EXPECT_EQ(predicted(text, {faster("b")}), 6 + 1 + 3);
    EXPECT_EQ(predicted(text, {faster("a", 0.5)}), 12 + 1 + 3);
}

TEST(Messages, OnlyASendThatWaitedOrMustWaitFollowsItsReceive) {
    const std::string late = " rank 0..8 b 8..9 MPI_Recv recv:0";
    EXPECT_EQ(predicted("rank 2..9 MPI_Send send:1 9..19 a" + late, {faster("b")}), 4 + 1 + 10 + 0);
    EXPECT_EQ(predicted("rank 2..3 MPI_Send send:1 3..19 a" + late, {faster("b", 0.5)}), 19);
    const std::string early = " rank 0..1 b 1..9 MPI_Recv recv:0";
    EXPECT_EQ(predicted("rank 0 tick 8..9 MPI_Ssend send:1 9..19 a" + early, {faster("b", 0.1)}), 10 + 1 + 10);
    EXPECT_EQ(predicted("rank 0 tick 8..9 MPI_Send send:1 9..19 a" + early, {faster("b", 0.1)}), 19);
}

TEST(Messages, AStalledTransferFollowsTheCallThatMovedIt) {
    const std::string text = "rank 0 tick 2..11 MPI_Send send:1 11..20 a"
                             " rank 0..1 MPI_Irecv irecv,req=1 1..10 b 10..11 MPI_Wait irecv_done:0,req=1";
    EXPECT_EQ(predicted(text, {faster("b", 3)}), 4 + 1 + 9);
    EXPECT_EQ(predicted(text, {instant_network}), 2 + 9);
}

TEST(Messages, PollsShrinkWithWhatTheyWaitedFor) {
    const std::string text =
        "rank 0..10 a 10..10 MPI_Send send:1"
        " rank 0..0 MPI_Irecv irecv,req=1 0..4 MPI_Test 5..10 MPI_Test 10..11 MPI_Test irecv_done:0,req=1 11..15 b";
    EXPECT_EQ(predicted(text, {}), 15);
    EXPECT_EQ(predicted(text, {faster("a", 10)}), 1 + 1 + 4);
    EXPECT_EQ(predicted(text, {faster("a", 0.5)}), 20 + 1 + 4);
}

TEST(Messages, WorkBetweenRarePollsStays) {
    const std::string text =
        "rank 0..20 a 20..20 MPI_Send send:1"
        " rank 0..0 MPI_Irecv irecv,req=1 0..1 MPI_Test 1..20 b 20..21 MPI_Test irecv_done:0,req=1";
    EXPECT_EQ(predicted(text, {faster("a")}), 19 + 1);
}

TEST(Messages, ClocksThatDisagreeChangeNothingByThemselves) {
    const std::string text = "rank 0..8 a 8..9 MPI_Send send:1 rank 0..6 MPI_Recv recv:0 6..12 b";
    EXPECT_EQ(predicted(text, {}), 12);
    EXPECT_EQ(predicted(text, {faster("a")}), 8);
}

TEST(InstantNetwork, LeavesStartUpAndAHang) {
    EXPECT_EQ(
        predicted(
            "rank 0..3 MPI_Init 3..5 a 5..9 MPI_Barrier barrier rank 0..3 MPI_Init 3..4 a 4..9 MPI_Barrier barrier",
            {instant_network}),
        5);
    EXPECT_EQ(predicted("rank 0 +MPI_Recv awaits_recv:1 9 cut rank 0 +MPI_Recv awaits_recv:0 9 cut", {instant_network}),
              9);
}

TEST(Balance, HoldsBetweenEachTwoCollectivesOverAllRanks) {
    const std::string text = "comm:pair=0,1"
                             " rank 0..6 w 6..6 MPI_Barrier barrier 6..9 w 9..9 MPI_Barrier barrier,on=pair 9..12 w "
                             "12..15 MPI_Barrier barrier"
                             " rank 0..3 w 3..6 MPI_Barrier barrier 6..9 w 9..9 MPI_Barrier barrier,on=pair 9..12 w "
                             "12..15 MPI_Barrier barrier"
                             " rank 0..3 w 3..6 MPI_Barrier barrier 6..15 w 15..15 MPI_Barrier barrier";
    EXPECT_DOUBLE_EQ(predicted(text, {balanced("w")}), 4 + 7);
}

TEST(Balance, GivesARankWithoutTheWorkItsShareWhereItWaited) {
    const std::string text = "rank 0..10 w 10..10 MPI_Send send:1 10..20 w 20..20 MPI_Send send:1"
                             " rank 0..10 MPI_Recv recv:0 10..10 b 10..20 MPI_Recv recv:0 20..26 b";
    EXPECT_NEAR(predicted(text, {balanced("w")}), 5 + 5 + 6, 1e-5);
    EXPECT_EQ(predicted("rank 0..8 w 8..8 MPI_Barrier barrier rank 0..8 b 8..8 MPI_Barrier barrier", {balanced("w")}),
              12);
}

/* They arrive at 2, 8 and 2, after 4 of serial code. */
const std::string region =
    "rank 0 +solve 0..4 serial 4 fork,req=3" BEGIN "4..6 work 6..13 omp_barrier 13" END "join -solve"
    " thread 4" BEGIN "4..12 work 12..13 omp_barrier 13" END " thread 4" BEGIN "4..6 work 6..13 omp_barrier 13" END;

TEST(Threads, FollowTheirForkAndBarrier) {
    EXPECT_EQ(predicted(region, {}), 13);
    EXPECT_EQ(predicted(region, {faster("serial")}), 11);
    EXPECT_EQ(predicted(region, {faster("work")}), 9);
    EXPECT_EQ(predicted(region, {balanced("work")}), 4 + 4 + 1);
    EXPECT_EQ(predicted(region, {balanced("work")}, {.among = AMONG_RANKS}), 13);
}

TEST(Threads, WorkersAreInWhatTheirMainThreadWasIn) {
    EXPECT_EQ(predicted(region, {faster("solve")}), 2 + 4 + 1);
}

TEST(Threads, AJoinFollowsTheEndAndAThreadItsCreation) {
    const std::string text = "rank 0..4 setup 4 thread_create,req=1 thread_create,req=2 +pthread_join "
                             "blocked,code=2,req=1 14 thread_joined,req=1 -pthread_join"
                             " +pthread_join blocked,code=2,req=2 14 thread_joined,req=2 -pthread_join"
                             " thread 4 thread_begin,req=1 4..14 job 14 thread_end,req=1 thread 4 thread_begin,req=2 "
                             "4..6 job 6 thread_end,req=2";
    EXPECT_EQ(predicted(text, {faster("setup")}), 12);
    EXPECT_EQ(predicted(text, {faster("job")}), 9);
    EXPECT_EQ(predicted(text, {balanced("job")}), 10);
}

TEST(Threads, ALockHoldsOnlyWhoComesNearItsHolder) {
    auto text = [](int start) {
        auto at = [&](int ticks) { return " " + std::to_string(start + ticks); };
        return "rank 0.." + std::to_string(start + 6) + " b" + at(6) + " +omp_critical acquire,req=7 +omp_block" +
               at(7) +
               " -omp_block release,req=7 -omp_critical"
               " thread 0.." +
               std::to_string(start + 1) + " a" + at(1) + " +omp_critical acquire,req=7 +omp_block" + at(5) +
               " -omp_block release,req=7 -omp_critical";
    };
    EXPECT_EQ(predicted(text(0), {faster("b", 3)}), 5 + 1);
    EXPECT_EQ(predicted(text(994), {faster("b")}), 500 + 1);
}

TEST(Threads, AFoldedWaitFollowsTheThreadThatEndedMostOfIt) {
    const std::string text = "rank 0..8 serial 8 fork,req=2" BEGIN "8..9 work 9..12 omp_barrier 12" END "join"
                             " thread 0 fold,calls=9 +omp_barrier waited:100,req=8 8 -omp_barrier" BEGIN
                             "8..12 work 12..12 omp_barrier 12" END;
    EXPECT_EQ(predicted(text, {}), 12);
    EXPECT_EQ(predicted(text, {faster("serial")}), 8);
}

TEST(Processes, OneThatBeginsAfterAnotherFollowsIt) {
    EXPECT_EQ(predicted("helper 0..8 mesh helper 9..12 solve", {faster("mesh")}), 8);
}

TEST(Times, MayBeLongerThanARowHolds) {
    EXPECT_EQ(predicted("rank 0..20000000002 a 20000000002..20000000002 MPI_Barrier barrier rank 0..20000000002 "
                        "MPI_Barrier barrier",
                        {faster("a")}),
              10000000001);
}

std::vector<Step> times(size_t count, const std::vector<Step> &steps) {
    std::vector<Step> all;
    while (count-- > 0)
        all.insert(all.end(), steps.begin(), steps.end());
    return all;
}

TEST(Functions, AreFoundBySamplesThatMissMostSteps) {
    const Program program(times(2000, {{{{{"mf", 300}, {"mfh", 100}, {"mg", 200}}, {{"mf", 100}, {"mg", 200}}}, "m"}}),
                          1009);
    EXPECT_EQ(predicted(program, {}), 2000 * 600);
    EXPECT_NEAR(predicted(program, {faster("f")}), 2000 * 400, 8000);
    EXPECT_NEAR(predicted(program, {faster("f")}, {.is_self = true}), 2000 * 450, 8000);
    EXPECT_NEAR(predicted(program, {balanced("f")}), 2000 * 450, 8000);
    EXPECT_EQ(predicted(program, {faster("m")}), 2000 * 300);
}

TEST(Functions, ThatVaryFromStepToStepAreToldFromThoseThatDoNot) {
    const std::vector<Work> slow = {{"mg", 400}, {"mf", 400}};
    const std::vector<Work> quick = {{"mg", 400}};
    const Program program(times(1000, {{{slow, quick}, "m"}, {{quick, slow}, "m"}}), 1009);
    EXPECT_NEAR(predicted(program, {balanced("f")}), 2000 * 600, 20000);
    EXPECT_NEAR(predicted(program, {balanced("g")}), 2000 * 800, 20000);
}

TEST(Functions, DoNotShortenASleepBesideThem) {
    const Program program(times(500, {{{{{"mf", 1000}, {"S", 3000}}}, "m"}}), 1009);
    EXPECT_NEAR(predicted(program, {faster("f")}), 500 * 3500, 10000);
}

} // namespace
