/* What is said of runs whose records stop: who is blocked, on whom, and whether that is a deadlock. */
#include <gmock/gmock.h>

#include "tests/analyzer/analysis.h"

namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;
using Cycles = std::vector<std::vector<uint32_t>>;

/* A rank that enters a call at 1, and is still in it at 9. */
std::string stuck(const std::string &call) {
    return " rank 1 +" + call + " 9 cut ";
}

const std::string computing = " rank 1 +work 9 cut ";

std::vector<uint32_t> ranks_of(const rank_list &list) {
    return {list.ranks.items, list.ranks.items + list.ranks.count};
}

TEST(Deadlocks, OfReceivesAreFoundAndCountAsWaiting) {
    Explained run(stuck("MPI_Recv awaits_recv:2") + stuck("MPI_Recv awaits_recv:2,tag=7") +
                  stuck("MPI_Recv awaits_recv:1"));
    EXPECT_EQ(run.deadlocks(), (Cycles{{1, 2}}));
    EXPECT_EQ(run.waits(PATTERN_LATE_SENDER), (PerRank{8, 8, 8}));
    EXPECT_EQ(run.explanation->unexplained_ticks, 24);
    EXPECT_THAT(run.opening(),
                StartsWith("Deadlock: rank 1 waits in `MPI_Recv` for rank 2, which waits in `MPI_Recv` for rank 1."));
}

TEST(Deadlocks, AreNotClaimedWhereTheMessageWasSent) {
    Explained run(stuck("MPI_Recv awaits_recv:1") + "rank 4..5 MPI_Send send:0 5 +MPI_Recv awaits_recv:0 9 cut");
    EXPECT_THAT(run.deadlocks(), IsEmpty());
    EXPECT_EQ(run.waits(PATTERN_LATE_SENDER), (PerRank{3, 4}));
}

TEST(Deadlocks, AreFoundWhereTheMessageHasAnotherTag) {
    Explained run(stuck("MPI_Recv awaits_recv:1,tag=1") +
                  "rank 4..5 MPI_Send send:0,tag=2 5 +MPI_Recv awaits_recv:0 9 cut");
    EXPECT_EQ(run.deadlocks(), (Cycles{{0, 1}}));
}

TEST(Deadlocks, OfWildcardsNeedEverySenderStuck) {
    const std::string pair = stuck("MPI_Recv awaits_recv,tag=any") + stuck("MPI_Recv awaits_recv:0");
    EXPECT_EQ(Explained(pair).deadlocks(), (Cycles{{0, 1}}));
    EXPECT_THAT(Explained(pair + computing).deadlocks(), IsEmpty());
}

TEST(Deadlocks, NeedOneRequestOfAWaitallButAllOfAWaitany) {
    const std::string rest = " awaits_recv:1 awaits_recv:2 9 cut" + stuck("MPI_Recv awaits_recv:0") + computing;
    EXPECT_EQ(Explained("rank 1 +MPI_Waitall" + rest).deadlocks(), (Cycles{{0, 1}}));
    EXPECT_THAT(Explained("rank 1 +MPI_Waitany" + rest).deadlocks(), IsEmpty());
}

TEST(Deadlocks, OfSendsNeedTimeUnlessTheyAreSynchronous) {
    EXPECT_EQ(Explained(stuck("MPI_Send send:1") + stuck("MPI_Send send:0")).deadlocks(), (Cycles{{0, 1}}));
    EXPECT_THAT(Explained("rank 1 +MPI_Send send:1 cut  rank 1 +MPI_Send send:0 cut").deadlocks(), IsEmpty());
    EXPECT_EQ(Explained("rank 1 +MPI_Ssend send:1 cut  rank 1 +MPI_Ssend send:0 cut").deadlocks(), (Cycles{{0, 1}}));
    Explained run("rank 0..1 MPI_Issend isend:1,req=4 1 +MPI_Wait awaits_send:1,req=4 9 cut" +
                  stuck("MPI_Recv awaits_recv:0,tag=1"));
    EXPECT_EQ(run.deadlocks(), (Cycles{{0, 1}}));
    EXPECT_EQ(run.waits(PATTERN_LATE_RECEIVER), (PerRank{8, 0}));
}

TEST(Deadlocks, AreNotClaimedWhereAnotherThreadCouldSendOrRecordsAreLost) {
    const std::string other = stuck("MPI_Recv awaits_recv:0");
    EXPECT_THAT(Explained(stuck("MPI_Recv awaits_recv:1") + "thread 0..1 MPI_Comm_rank 9 cut" + other).deadlocks(),
                IsEmpty());
    EXPECT_EQ(Explained(stuck("MPI_Recv awaits_recv:1") + "thread 0..1 work 9 cut" + other).deadlocks(),
              (Cycles{{0, 1}}));
    Explained damaged("rank 1 +MPI_Recv awaits_recv:1 9 cut,code=3" + other);
    EXPECT_THAT(damaged.deadlocks(), IsEmpty());
    EXPECT_EQ(damaged.explanation->sync_ticks, 0U);
}

TEST(Deadlocks, AreOnlyPossibleWhileAThreadWithoutMpiWorksOn) {
    const std::string other = stuck("MPI_Recv awaits_recv:0");
    Explained run(stuck("MPI_Recv awaits_recv:1") + "thread 1 +prepare 9 cut" + other);
    EXPECT_THAT(run.opening(), StartsWith("Possible deadlock: rank 0"));
    EXPECT_THAT(run.opening(), HasSubstr("Another thread of rank 0 was still in `prepare`"));
    EXPECT_THAT(Explained(stuck("MPI_Recv awaits_recv:1") + "thread 0..1 prepare 9 cut" + other).opening(),
                StartsWith("Deadlock: rank 0"));
}

TEST(Deadlocks, AreFollowedByWhatTheirFirstRankWaitsFor) {
    Explained run(stuck("MPI_Recv awaits_recv:2,tag=1") + stuck("MPI_Recv awaits_recv:2,tag=2") +
                  stuck("MPI_Recv awaits_recv:1,tag=3"));
    EXPECT_THAT(run.opening(), HasSubstr(". Rank 1 waits in `MPI_Recv` for a message from rank 2 with tag 2"));
}

TEST(OpenRequests, ServeASynchronousSend) {
    const std::string receiver = "rank 0..1 MPI_Irecv irecv,req=1 1 +MPI_Recv awaits_recv:0,tag=2 9 ";
    const std::string sender = stuck("MPI_Ssend send:1,tag=1");
    EXPECT_THAT(Explained(sender + receiver + "open_recv:0,tag=1,req=1 cut").deadlocks(), IsEmpty());
    EXPECT_THAT(Explained(sender + receiver + "open_recv,tag=any,req=1 cut").deadlocks(), IsEmpty());
    EXPECT_THAT(Explained(sender + receiver + "cut").deadlocks(), IsEmpty()) << "it may be for that message";
    EXPECT_EQ(Explained(sender + receiver + "open_recv:0,tag=3,req=1 cut").deadlocks(), (Cycles{{0, 1}}));
}

TEST(OpenRequests, TakeTheirMessageFromALaterReceive) {
    auto greedy = [](const std::string &peer) {
        return " rank 0..1 MPI_Irecv irecv,req=1 1..2 MPI_Send send:" + peer + " 2 +MPI_Recv awaits_recv:" + peer +
               " 9 open_recv:" + peer + ",req=1 cut";
    };
    EXPECT_EQ(Explained(greedy("1") + greedy("0")).deadlocks(), (Cycles{{0, 1}}));
}

TEST(OpenRequests, OfAnotherCommunicatorDoNotHideAnAbsentee) {
    const std::string other = "rank 0..1 MPI_Ibarrier icollective,req=1 1 +MPI_Recv awaits_recv:0 9 ";
    const std::string waiter =
        "comm:copy=0,1 rank 0..1 MPI_Ibarrier icollective,req=1 1 +MPI_Wait awaits_icollective,op=barrier,req=1 9 cut ";
    EXPECT_EQ(Explained(waiter + other + "open_icollective,op=barrier,on=copy,req=1 cut").deadlocks().size(), 1U);
    EXPECT_THAT(Explained(waiter + other + "open_icollective,op=barrier,req=1 cut").deadlocks(), IsEmpty());
}

TEST(Collectives, WithARootOrSidesNeedOnlySomeMembers) {
    EXPECT_EQ(Explained(stuck("MPI_Recv awaits_recv:1") + stuck("MPI_Bcast awaits_collective:0,op=bcast") + computing)
                  .deadlocks()
                  .size(),
              1U);
    EXPECT_THAT(Explained(computing + stuck("MPI_Bcast awaits_collective:0,op=bcast") + stuck("MPI_Recv awaits_recv:1"))
                    .deadlocks(),
                IsEmpty());
    EXPECT_EQ(Explained(stuck("MPI_Recv awaits_recv:1") + stuck("MPI_Scan awaits_collective,op=scan") + computing)
                  .deadlocks()
                  .size(),
              1U);
    Explained sides("comm:bridge=0,2/1" + stuck("MPI_Barrier awaits_collective,op=barrier,on=bridge") +
                    stuck("MPI_Recv awaits_recv:0") + computing);
    EXPECT_EQ(sides.deadlocks().size(), 1U);
}

TEST(Collectives, WithDifferentRootsAreADeadlock) {
    Explained run(stuck("MPI_Bcast awaits_collective:1,op=bcast") + stuck("MPI_Bcast awaits_collective:0,op=bcast"));
    EXPECT_EQ(run.deadlocks(), (Cycles{{0, 1}}));
    EXPECT_THAT(run.opening(), HasSubstr("(rank 1 called it with another root)"));
}

TEST(Collectives, ThatMakeHandlesHangToo) {
    const std::string splitter = stuck("MPI_Comm_split awaits_collective,code=17");
    Explained run(splitter + stuck("MPI_Recv awaits_recv:0") + computing);
    EXPECT_EQ(run.deadlocks(), (Cycles{{0, 1}}));
    EXPECT_THAT(run.opening(), HasSubstr("all members of world to make this call; ranks 1 and 2 never arrived"));
    EXPECT_THAT(Explained(splitter + "rank 9 +MPI_Recv awaits_recv:0 cut").deadlocks(), IsEmpty())
        << "rank 1 may have made the call a moment ago";
}

TEST(Endings, NameALongCallThatIsNotUnderstood) {
    std::string opening = Explained(stuck("MPI_Win_lock") + stuck("MPI_Win_lock")).opening();
    EXPECT_THAT(opening, HasSubstr("When the records end, ranks 0 and 1 had been in `MPI_Win_lock` for 8 s"));
    EXPECT_THAT(opening, testing::Not(HasSubstr("moving data")));
}

TEST(Collectives, NameWhoNeverArrivedAndGroupThoseWhoDid) {
    const std::string waiter = " rank 0..1 MPI_Barrier barrier 1 +MPI_Barrier awaits_collective,op=barrier 9 cut ";
    Explained run(waiter + waiter + waiter + "rank 0..1 MPI_Barrier barrier 1 +solve 9 cut");
    EXPECT_THAT(run.opening(),
                StartsWith("Ranks 0-2 are held up by rank 3, whose records end in `solve`. Ranks 0-2 wait in "
                           "`MPI_Barrier` for barrier, collective number 2 on world; rank 3 never arrived."));
    ASSERT_EQ(run.explanation->endings.list.count, 2U);
    EXPECT_EQ(ranks_of(run.explanation->endings.list.items[0].list), (std::vector<uint32_t>{0, 1, 2}));
    EXPECT_EQ(run.waits(PATTERN_BARRIER), (PerRank{8, 8, 8, 0}));
}

TEST(Collectives, ThatDisagreeAreADeadlock) {
    Explained run(stuck("MPI_Barrier awaits_collective,op=barrier") +
                  stuck("MPI_Allreduce awaits_collective,op=allreduce"));
    EXPECT_EQ(run.deadlocks(), (Cycles{{0, 1}}));
    EXPECT_THAT(run.opening(), HasSubstr("rank 1 never arrived (rank 1 called allreduce in its place)"));
}

TEST(Collectives, DoNotBlameARankThatMayHaveStartedOne) {
    const std::string start = "rank 0..1 MPI_Ibarrier icollective,req=1 ";
    Explained run(start + "1 +MPI_Wait awaits_icollective,op=barrier,req=1 9 cut " + start + "1 +work 9 cut" +
                  computing);
    EXPECT_EQ(ranks_of(run.explanation->endings.holding_up), std::vector<uint32_t>{2});
}

TEST(Collectives, OfFencesAndFinalizeHangToo) {
    Explained run(stuck("MPI_Finalize") + stuck("MPI_Win_fence awaits_fence"));
    EXPECT_EQ(run.deadlocks(), (Cycles{{1, 0}}));
    EXPECT_EQ(run.waits(PATTERN_FINALIZE), (PerRank{8, 0}));
}

TEST(Endings, TellEndedPollingAndMissingRanksApart) {
    Explained run("spurs" + stuck("MPI_Recv awaits_recv:1") +
                  "rank 0..1 work  rank 1 polls,calls=9 1..2 MPI_Test 9 cut  rank");
    const endings &ends = run.explanation->endings;
    std::vector<thread_state> states;
    for (uint32_t rank = 0; rank < 4; rank++)
        states.push_back(ends.list.items[ends.of_rank[rank]].state);
    EXPECT_EQ(states, (std::vector{THREAD_IN_MPI, THREAD_ENDED, THREAD_POLLING, THREAD_NO_RECORDS}));
    EXPECT_THAT(Explained(stuck("MPI_Recv awaits_recv:1") + "rank 0..1 work").opening(),
                StartsWith("Rank 0 is held up by rank 1, which had already ended."));
}

TEST(Endings, AreNotGivenForACompleteRun) {
    EXPECT_EQ(Explained("rank 0..1 work").explanation->endings.list.count, 0U);
}

} // namespace
