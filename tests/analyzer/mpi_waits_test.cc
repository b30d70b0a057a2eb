/* The waits in set-up, stalled transfers, one-sided calls and polling loops: a few lines of trace, then the numbers
 * worked out by hand. */
#include <gmock/gmock.h>

#include "tests/analyzer/analysis.h"

namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Cycles = std::vector<std::vector<uint32_t>>;

TEST(Setup, IsABarrierAndNoCollective) {
    Explained run("rank 0..5 read 5..6 MPI_Comm_dup create  rank 0..2 read 2..6 MPI_Comm_dup create 6..7 solve");
    EXPECT_EQ(run.waits(PATTERN_SETUP), (PerRank{0, 3}));
    EXPECT_EQ(run.table("", QUANTITY_COLLECTIVES), (PerRank{0, 0}));
    EXPECT_EQ(run.causes(), (ByPath{{"read@0", 3}}));
    EXPECT_EQ(run.critical_path(), (ByPath{{"read", 5}, {"MPI_Comm_dup", 1}, {"solve", 1}}));
    EXPECT_EQ(run.explanation->efficiency.instant_ticks, 6);
}

TEST(Setup, IsNeitherStartUpNorTheFreeingOfACommunicator) {
    auto rank = [](const std::string &late) {
        return " rank " + late + "..5 MPI_Init create 1" + late + "..15 MPI_Comm_free collective_done,code=18";
    };
    Explained run(rank("0") + rank("4"));
    EXPECT_EQ(run.explanation->sync_ticks, 0U);
}

TEST(Setup, OfAnInterCommunicatorWaitsForBothGroups) {
    Analysis run("comm:bridge=0,1/2 rank 1..9 MPI_Intercomm_create create,on=bridge "
                 "rank 8..9 MPI_Intercomm_create create,on=bridge  rank 3..9 MPI_Intercomm_create create,on=bridge");
    EXPECT_EQ(run.waits(PATTERN_SETUP), (PerRank{7, 0, 5}));
}

TEST(Setup, ThatIsNotBlockingWaitsWhereItCompletes) {
    Explained run("rank 0..1 MPI_Comm_idup icollective,req=1 2..9 MPI_Wait icreate_done,req=1 "
                  "rank 6..7 MPI_Comm_idup icollective,req=1 8..9 MPI_Wait icreate_done,req=1");
    EXPECT_EQ(run.waits_by_path(), (ByPath{{"MPI_Wait:setup", 4}}));
}

TEST(Setup, OfWindowsIsCountedOnceInScorePsRecords) {
    const std::string create = " MPI_Win_create fence window_create fence_done,code=17 ";
    const std::string free = " MPI_Win_free fence window_free fence_done,code=18 ";
    Explained run("rank 1..5" + create + "5..9" + free + "rank 4..5" + create + "7..9" + free);
    EXPECT_EQ(run.waits_by_path(), (ByPath{{"MPI_Win_create:setup", 3}, {"MPI_Win_free:setup", 2}}));
}

TEST(Files, WaitOnlyInCallsThatLastedUntilTheLastMemberCame) {
    const std::string write = " MPI_File_write_all io,code=9 io_done ";
    Explained run("rank 0..3 MPI_File_open file_open 3..9" + write + "9..10" + write +
                  "10..11 MPI_File_close file_close " + "rank 2..3 MPI_File_open file_open 7..9" + write + "15..16" +
                  write + "16..17 MPI_File_close file_close");
    EXPECT_EQ(run.waits_by_path(), (ByPath{{"MPI_File_open:setup", 2}, {"MPI_File_write_all:setup", 4}}));
    EXPECT_EQ(run.table("", QUANTITY_IO), (PerRank{5, 5}));
    EXPECT_EQ(run.matching.unmatched_collectives, 0U);
}

TEST(Files, WaitInEitherHalfOfASplitCollectiveAndNotInAnIndependentTransfer) {
    const std::string late = "rank 6..7 MPI_File_read_all_begin io,code=12 7..8 MPI_File_read_all_end io_done";
    EXPECT_EQ(Explained("rank 1..7 MPI_File_read_all_begin io,code=12 7..8 MPI_File_read_all_end io_done " + late)
                  .waits_by_path(),
              (ByPath{{"MPI_File_read_all_begin:setup", 5}}));
    EXPECT_EQ(Explained("rank 1..2 MPI_File_read_all_begin io,code=12 2..8 MPI_File_read_all_end io_done " + late)
                  .waits_by_path(),
              (ByPath{{"MPI_File_read_all_end:setup", 4}}));
    EXPECT_THAT(Explained("rank 1..9 MPI_File_read io io_done  rank 6..9 MPI_File_read io io_done").waits_by_path(),
                IsEmpty());
}

TEST(NoProgress, IsTheTimeUntilTheReceiverIsBack) {
    const std::string text = "rank 0..2 pack 2..7 MPI_Send send:1 7..9 pack "
                             "rank 1..1 MPI_Irecv irecv,req=1 1..6 interior 6..7 MPI_Wait irecv_done:0,req=1";
    Explained run(text);
    EXPECT_EQ(run.waits(PATTERN_NO_PROGRESS), (PerRank{4, 0}));
    EXPECT_EQ(Analysis(text).waits(PATTERN_NO_PROGRESS), (PerRank{4, 0}));
    EXPECT_EQ(run.causes(), (ByPath{{"interior@1", 4}}));
    EXPECT_EQ(run.critical_path(), (ByPath{{"interior", 5}, {"MPI_Send", 1}, {"pack", 2}}));
    EXPECT_EQ(run.explanation->efficiency.instant_ticks, 6) << "no send stalls on an instant network";
}

TEST(NoProgress, GetsWhatALateSenderLeavesUntilTheSenderIsBack) {
    Analysis run("rank 1..9 MPI_Recv recv:1  rank 3..4 MPI_Isend isend:0,req=1 8..9 MPI_Wait isend_done,req=1");
    EXPECT_EQ(run.waits(PATTERN_LATE_SENDER), (PerRank{2, 0}));
    EXPECT_EQ(run.waits(PATTERN_NO_PROGRESS), (PerRank{5, 0}));
}

TEST(NoProgress, IsNeitherAnEagerSendNorASlowTransfer) {
    for (const std::string send : {"2..3", "2..6", "6..9"}) {
        Explained run("rank 1..1 MPI_Irecv irecv,req=1 6..9 MPI_Wait irecv_done:1,req=1  rank " + send +
                      " MPI_Send send:0");
        EXPECT_EQ(run.explanation->sync_ticks, 0U) << send;
    }
    EXPECT_EQ(Analysis("rank 2..9 MPI_Send send:1  rank 6..9 MPI_Recv recv:0").waits(PATTERN_NO_PROGRESS),
              (PerRank{0, 0}));
}

const std::string with_0 = " group_sync,with=0 ";
const std::string with_1 = " group_sync,with=1 ";

TEST(Epochs, OfExposureWaitForTheLastComplete) {
    auto origin = [](const std::string &until) {
        return "rank 0..1 MPI_Win_start" + with_0 + "1.." + until + " pack " + until + "..6 MPI_Win_complete" + with_0;
    };
    Explained run("rank 0..1 MPI_Win_post group_sync,with=1+2 1..6 MPI_Win_wait group_sync,with=1+2 6..8 solve " +
                  origin("5") + origin("3"));
    EXPECT_EQ(run.waits(PATTERN_ONE_SIDED), (PerRank{4, 0, 0}));
    EXPECT_EQ(run.causes(), (ByPath{{"pack@1", 3.2}, {"MPI_Win_start@1", 0.8}}));
    EXPECT_EQ(run.explanation->efficiency.instant_ticks, 4 + 2);
    EXPECT_EQ(run.matching.matched + run.matching.unmatched_sends + run.matching.unmatched_recvs, 0U);
}

TEST(Epochs, OfAccessWaitForThePostInWhicheverCallItComes) {
    const std::string origin =
        "rank 0..3 MPI_Win_start" + with_1 + "10..13 MPI_Put put:1 20..23 MPI_Win_complete" + with_1;
    const std::string target = " +MPI_Win_post" + with_0 + "-MPI_Win_post 30..31 MPI_Win_wait" + with_0;
    for (auto [post, call] : {std::pair("2", "MPI_Win_start"), {"12", "MPI_Put"}, {"22", "MPI_Win_complete"}}) {
        Explained run(std::string(origin).append("rank ").append(post).append(target));
        EXPECT_EQ(run.waits_by_path(), (ByPath{{std::string(call) + ":one_sided", 2}}));
    }
}

TEST(Epochs, AreNotHeldUpByTheNextPost) {
    Explained run("rank 1..2 MPI_Win_start" + with_1 + "2..9 MPI_Win_complete" + with_1 + "rank 0..1 MPI_Win_post" +
                  with_0 + "3..4 MPI_Win_wait" + with_0 + "5..6 MPI_Win_post" + with_0);
    EXPECT_EQ(run.explanation->sync_ticks, 0U);
}

TEST(Epochs, EndThePollingOfWinTest) {
    Explained run("rank 0..0 MPI_Win_post" + with_1 +
                  "0..1 MPI_Win_test 1..4 MPI_Win_test group_sync,with=1,code=0 5..6 MPI_Win_test" + with_1 +
                  "rank 0..0 MPI_Win_start" + with_0 + "0..5 pack 5..6 MPI_Win_complete" + with_0);
    EXPECT_EQ(run.waits_by_path(), (ByPath{{"MPI_Win_test:polling", 4}}));
    EXPECT_EQ(run.causes(), (ByPath{{"pack@1", 4}}));
}

const std::string holder = "rank 0..1 MPI_Win_lock lock:0 1..5 update 5..6 MPI_Win_unlock unlock:0 ";

TEST(WindowLocks, WaitUntilTheHolderUnlocks) {
    Explained run(
        holder +
        "rank 0..1 MPI_Win_lock lock:1 1..2 update 2..6 MPI_Win_lock lock:0 6..8 update 8..9 MPI_Win_unlock unlock:0");
    EXPECT_EQ(run.waits(PATTERN_ONE_SIDED), (PerRank{0, 3}));
    EXPECT_EQ(run.causes(), (ByPath{{"update@0", 3}}));
    EXPECT_EQ(run.explanation->efficiency.instant_ticks, 4 + 2);
}

TEST(WindowLocks, ThatAreTakenLateWaitInALaterCall) {
    EXPECT_EQ(Explained(holder + "rank 1..2 MPI_Win_lock lock:0 2..3 MPI_Put put:0 3..7 MPI_Win_unlock unlock:0")
                  .waits_by_path(),
              (ByPath{{"MPI_Win_unlock:one_sided", 2}}));
    EXPECT_EQ(
        Explained(holder + "rank 1..2 MPI_Win_lock_all lock,code=1 2..3 MPI_Put put:0 3..7 MPI_Win_flush access_done")
            .waits_by_path(),
        (ByPath{{"MPI_Win_flush:one_sided", 2}}));
}

TEST(WindowLocks, AreFreeBeforeTheUnlockReturns) {
    Explained run("rank 0..1 MPI_Win_lock lock:0 1..2 MPI_Put put:0 5..9 MPI_Win_unlock access_done unlock:0 "
                  "rank 2..6 MPI_Win_lock lock:0 6..7 MPI_Win_unlock unlock:0");
    EXPECT_EQ(run.waits(PATTERN_ONE_SIDED), (PerRank{0, 3}));
}

TEST(WindowLocks, DoNotMakeTheHoldersTransferAWait) {
    Explained run("rank 0..1 MPI_Win_lock lock:0 3..8 MPI_Win_unlock unlock:0 "
                  "rank 1..2 MPI_Win_lock lock:0 4..9 MPI_Win_unlock unlock:0");
    EXPECT_EQ(run.explanation->sync_ticks, 0U);
}

TEST(WindowLocks, ConflictOnlyOnOneTargetAndIfOneIsExclusive) {
    auto wait = [](const std::string &held, const std::string &asked) {
        return Analysis("rank 0..1 MPI_Win_lock lock" + held + " 5..6 MPI_Win_unlock unlock" + held +
                        " rank 2..6 MPI_Win_lock lock" + asked)
            .waits(PATTERN_ONE_SIDED)[1];
    };
    EXPECT_EQ(wait(":0", ":1"), 0);
    EXPECT_EQ(wait(":0,code=1", ":0,code=1"), 0);
    EXPECT_EQ(wait(",code=1", ",code=1"), 0);
    EXPECT_EQ(wait(":0,code=1", ":0"), 3);
    EXPECT_EQ(wait(":0", ":0,code=1"), 3);
    EXPECT_EQ(wait(",code=1", ":1"), 3);
    EXPECT_EQ(wait(":1", ",code=1"), 3);
}

TEST(Accesses, CountOnTheirOrigin) {
    Explained run("rank 0..1 MPI_Put put:1,bytes=100 1..2 MPI_Get get:1,bytes=20 "
                  "2..3 MPI_Fetch_and_op atomic:1,bytes=4,received=8  rank 0..3 work");
    EXPECT_EQ(run.table("", QUANTITY_BYTES_SENT), (PerRank{104, 0}));
    EXPECT_EQ(run.table("", QUANTITY_BYTES_RECEIVED), (PerRank{28, 0}));
    EXPECT_EQ(run.table("", QUANTITY_SENDS), (PerRank{2, 0}));
    EXPECT_EQ(run.table("", QUANTITY_RECVS), (PerRank{2, 0}));
    EXPECT_EQ(run.explanation->messages.total.bytes, 104U);
}

/* Rank 1 is late for its `assemble`, though it runs `solve` while the other polls. */
const std::string late_sender = " rank 0..7 assemble 7..10 solve 10..11 MPI_Send send:0";
const std::string early = "rank 0..2 assemble 2..5 solve 5..5 MPI_Irecv irecv,req=1 ";

TEST(PollingLoops, HaveTheCauseOfWhatEndsThem) {
    for (const std::string loop : {"5..7 MPI_Test 7..10 MPI_Test 10..12 MPI_Test irecv_done:1,req=1",
                                   "5..7 MPI_Test 7..12 MPI_Wait irecv_done:1,req=1"}) {
        Explained run(std::string(early).append(loop).append(late_sender));
        EXPECT_EQ(run.causes(), (ByPath{{"assemble@1", 5}})) << loop;
        EXPECT_EQ(run.critical_path().at("assemble"), 7);
        EXPECT_THAT(run.opening(), Not(HasSubstr("is polling")));
    }
}

TEST(PollingLoops, ThatAreFoldedLeaveTheirOwnTimeOffTheCriticalPath) {
    Explained run("spurs " + early + "5 polls,calls=100 5..8 MPI_Test 11..12 MPI_Test irecv_done:1,req=1" +
                  late_sender);
    EXPECT_EQ(run.causes(), (ByPath{{"assemble@1", 3}}));
    EXPECT_EQ(run.critical_path(), (ByPath{{"assemble", 7}, {"solve", 3}, {"", 1}, {"MPI_Test", 1}}));
}

TEST(PollingLoops, EndWithAProbeASendOrACollective) {
    const std::string late = " rank 0..6 work 6..7 ";
    EXPECT_EQ(
        Explained("rank 0..6 MPI_Iprobe 6..7 MPI_Iprobe 7..8 MPI_Recv recv:1" + late + "MPI_Send send:0").causes(),
        (ByPath{{"work@1", 6}}));
    EXPECT_EQ(Explained("rank 0..0 MPI_Isend isend:1,req=1 0..6 MPI_Test 7..8 MPI_Test isend_done,req=1" + late +
                        "MPI_Recv recv:0")
                  .causes(),
              (ByPath{{"work@1", 6}}));
    EXPECT_EQ(Explained("rank 0..0 MPI_Ibarrier icollective,req=1 0..6 MPI_Test 7..8 MPI_Test ibarrier_done,req=1" +
                        late + "MPI_Ibarrier icollective,req=1 7..8 MPI_Wait ibarrier_done,req=1")
                  .causes(),
              (ByPath{{"work@1", 6}}));
}

TEST(PollingLoops, HaveNoCauseInAnUnrelatedCallOrAnEarlySend) {
    EXPECT_EQ(Explained("rank 0..3 MPI_Test 3..7 MPI_Barrier barrier  rank 0..6 work 6..7 MPI_Barrier barrier")
                  .explanation->unexplained_ticks,
              3);
    EXPECT_EQ(Explained(early + "5..9 MPI_Test 9..9 MPI_Test irecv_done:1,req=1  rank 0..4 work 4..5 MPI_Send send:0")
                  .explanation->unexplained_ticks,
              4);
}

TEST(Hangs, InEpochsNameTheMissingCall) {
    Explained run("rank 0..1 MPI_Win_post" + with_1 + "1 +MPI_Win_wait" + with_1 +
                  "9 cut  rank 1 +MPI_Recv awaits_recv:0 9 cut");
    EXPECT_EQ(run.deadlocks(), (Cycles{{0, 1}}));
    EXPECT_EQ(run.waits(PATTERN_ONE_SIDED), (PerRank{8, 0}));
    EXPECT_THAT(run.opening(), HasSubstr("MPI_Win_wait"));
    const std::string start = "rank 1 +MPI_Win_start" + with_1 + "9 cut rank ";
    EXPECT_EQ(Explained(start + "1 +MPI_Win_start" + with_0 + "9 cut").deadlocks(), (Cycles{{0, 1}}));
    EXPECT_THAT(Explained(start + "0..1 MPI_Win_post" + with_0 + "1 +MPI_Win_start" + with_0 + "9 cut").deadlocks(),
                IsEmpty());
}

TEST(Hangs, InLocksNeedAHolder) {
    const std::string first = "rank 0..1 MPI_Win_lock lock:0 2 +MPI_Win_lock lock:1 9 cut ";
    EXPECT_EQ(Explained(first + "rank 0..1 MPI_Win_lock lock:1 2 +MPI_Win_lock lock:0 9 cut").deadlocks(),
              (Cycles{{0, 1}}));
    EXPECT_THAT(
        Explained(first + "rank 0..1 MPI_Win_lock lock:1 1..2 MPI_Win_unlock unlock:1 2 +MPI_Win_lock lock:0 9 cut")
            .deadlocks(),
        IsEmpty());
}

TEST(Hangs, InCollectiveFileCallsAndWinFreeNameWhoIsAbsent) {
    for (const std::string call :
         {"MPI_File_write_all io,code=9", "MPI_File_close file_close", "MPI_Win_free window_free"}) {
        Explained run("rank 1 +" + call + " 9 cut  rank 1 +MPI_Barrier awaits_collective,op=barrier 9 cut");
        EXPECT_EQ(run.deadlocks(), (Cycles{{0, 1}})) << call;
        EXPECT_EQ(run.waits(PATTERN_SETUP), (PerRank{8, 0}));
    }
}

} // namespace
