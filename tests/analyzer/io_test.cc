// File I/O as a kind of time, as a cause, and in the tables and findings of `spur io`, against worked arithmetic.
#include <gmock/gmock.h>

#include "tests/analyzer/analysis.h"

extern "C" {
#include "formats/base/must.h"
}

using std::to_string;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

namespace {

std::string span(uint64_t begin, uint64_t end) {
    return " " + to_string(begin) + ".." + to_string(end) + " ";
}

std::string transfer(const std::string &call, int mode, const std::string &file, uint64_t bytes) {
    const std::string options = ",on=" + file + ",bytes=" + to_string(bytes);
    return "io:" + call + " io,code=" + to_string(mode) + options + " io_done" + options + " ";
}

std::string writes(const std::string &file, uint64_t bytes) {
    return transfer("write", IO_WRITE, file, bytes);
}

std::string reads(const std::string &file, uint64_t bytes) {
    return transfer("read", IO_READ, file, bytes);
}

std::string syncs(const std::string &file) {
    return transfer("fsync", IO_FLUSH, file, 0);
}

std::string opens(const std::string &file) {
    return "io:open metadata,code=0,on=" + file + " file_open,on=" + file + " ";
}

std::string stats(const std::string &file) {
    return "io:stat metadata,code=1,on=" + file + " ";
}

// Counts, bytes and ticks, in the order of IO_FIGURES.
using Figures = std::vector<uint64_t>;

class Tallied : public Analysis {
public:
    explicit Tallied(const Script &script, analysis_options options = {}) : Analysis(script, tallying(options)) {}
    explicit Tallied(const std::string &text, const analysis_options &options = {}) : Tallied(Script(text), options) {}

    const io_row &row(const std::string &path, io_table_kind kind = IO_BY_FILE) const {
        for (size_t i = 0; i < io.of[kind].rows.count; i++)
            if (path == files_path(&files, io.of[kind].rows.items[i].files))
                return io.of[kind].rows.items[i];
        throw std::out_of_range("no file " + path);
    }

    Figures figures(const std::string &path) const {
        Figures all;
        for (int figure = 0; figure < IO_FIGURE_COUNT; figure++)
            all.push_back(io_figure(&row(path).sums, static_cast<enum io_figure>(figure)));
        return all;
    }

    std::vector<std::string> groups() const {
        std::vector<std::string> names;
        for (size_t i = 0; i < io.of[IO_BY_GROUP].rows.count; i++) {
            const io_row &group = io.of[IO_BY_GROUP].rows.items[i];
            names.push_back((group.hidden_count ? OTHER_NAME : files_short_path(&files, group.files)) +
                            (" " + to_string(group.file_count)));
        }
        return names;
    }

    std::vector<std::string> problems() const {
        std::vector<std::string> texts;
        for (size_t i = 0; i < io.findings.count; i++)
            texts.emplace_back(io.findings.items[i].text);
        return texts;
    }

private:
    static analysis_options tallying(analysis_options options) {
        options.tallies_files = options.names_code = true;
        return options;
    }
};

TEST(KindOfTime, HasTheCallsOfTheLibraryAndMpiIoLessItsWaits) {
    Analysis run("rank 0 +A 1..2 " + opens("/a") + "2..5 " + writes("/a", 100) + "6..8 " + reads("/b", 7) +
                 "8..14 MPI_File_write_all io,code=9 io_done,bytes=30 15 -A "
                 "rank 0 tick 12..14 MPI_File_write_all io,code=9 io_done,bytes=50");
    EXPECT_EQ(run.table("Main Stage/A", QUANTITY_IO), (PerRank{1 + 3 + 2 + 2, 0}));
    EXPECT_EQ(run.table("", QUANTITY_IO), (PerRank{8, 2}));
    EXPECT_EQ(run.table("", QUANTITY_SYNC), (PerRank{4, 0}));
    EXPECT_EQ(run.table("", QUANTITY_COMPUTE), (PerRank{3, 12}));
    EXPECT_EQ(run.table("", QUANTITY_MPI_OTHER), (PerRank{0, 0}));
    EXPECT_EQ(run.tree("A", QUANTITY_BYTES_WRITTEN), (PerRank{130, 0}));
    EXPECT_EQ(run.tree("A/read", QUANTITY_BYTES_READ), (PerRank{7, 0}));
}

TEST(KindOfTime, CountsOnlyTheOutermostCall) {
    const std::string text = "rank 0 +MPI_Init 1..2 " + reads("/conf", 5) +
                             "3 -MPI_Init "
                             "4 +io:fwrite io,code=1,on=/a 5..7 " +
                             writes("/a", 4096) +
                             "8 io_done,on=/a,bytes=10 -io:fwrite "
                             "9 +MPI_File_write io,code=1 10..12 " +
                             writes("/m", 64) +
                             "13 io_done,bytes=64 -MPI_File_write "
                             "14 +io:fopen 15..16 " +
                             opens("/c") + "17 -io:fopen";
    Tallied run(text);
    EXPECT_EQ(run.table("", QUANTITY_IO), (PerRank{4 + 4 + 3}));
    EXPECT_EQ(run.table("", QUANTITY_MPI_OTHER), (PerRank{3}));
    EXPECT_EQ(run.table("", QUANTITY_BYTES_WRITTEN), (PerRank{74}));
    EXPECT_EQ(run.table("", QUANTITY_BYTES_READ), (PerRank{0}));
    EXPECT_THAT(run.groups(), ElementsAre("/a 1", "world 1", "/c 1"));
    EXPECT_EQ(run.figures("/a"), (Figures{0, 1, 0, 10, 4, 0}));
    EXPECT_EQ(run.row("/c").sums.counts[IO_OPERATION_OPEN], 1U);
    EXPECT_EQ(Explained(text).critical_path()["fwrite"], 4);
}

TEST(KindOfTime, HasAWaitThatCompletesOnlyTransfers) {
    Tallied run(
        "rank 0..1 MPI_File_iread io,code=4,req=1,bytes=99 1..2 MPI_File_iwrite io,code=5,req=2,bytes=8 "
        "2..3 MPI_Isend isend:0,req=3 3..4 MPI_Recv recv:0 10..14 MPI_Waitall io_done,req=2,bytes=8 isend_done,req=3 "
        "thread 5..12 MPI_Wait io_done,req=1,bytes=40");
    EXPECT_EQ(run.table("", QUANTITY_IO), (PerRank{1 + 1 + 7}));
    EXPECT_EQ(run.table("", QUANTITY_COMM), (PerRank{1 + 1 + 4}));
    EXPECT_EQ(run.figures("world"), (Figures{1, 1, 40, 8, 9, 0}));
    EXPECT_EQ(run.row("world").sums.ticks[IO_OPERATION_READ], 8U);
}

TEST(KindOfTime, LacksThePollsForATransfer) {
    const Tallied run("spurs rank 0..1 MPI_File_iwrite io,code=5,req=1,bytes=8 1 polls,calls=5 1..8 MPI_Test "
                      "9..10 MPI_Test io_done,req=1,bytes=8");
    EXPECT_EQ(run.table("", QUANTITY_IO), (PerRank{2}));
}

TEST(KindOfTime, KeepsAnEventApartFromTheCallOfItsName) {
    for (const std::string &start : {std::string("rank"), "rank 0..0 " + writes("/a", 0)}) {
        Analysis run(start + " 0 +write 2..5 " + writes("/a", 1) + "9 -write 9..10 " + reads("/a", 1));
        EXPECT_EQ(run.table("Main Stage/write", QUANTITY_SELF), (PerRank{6}));
        EXPECT_EQ(run.tree("write/write (libc)", QUANTITY_TIME), (PerRank{3}));
        EXPECT_EQ(run.tree("read", QUANTITY_TIME), (PerRank{1}));
    }
}

TEST(KindOfTime, IsASeriesOfTheSteps) {
    steps found{};
    Analysis run("rank 0 step 1..4 " + writes("/a", 1) +
                     "5 step 6..7 MPI_File_write io,code=1 io_done 7..9 MPI_Barrier barrier 9 steps_end",
                 {.selection = {.first_step = 1, .last_step = TO_THE_LAST}, .steps = &found});
    EXPECT_EQ(steps_mean_s(&run, &found, SERIES_IO, 0, 1), 3);
    EXPECT_EQ(steps_mean_s(&run, &found, SERIES_IO, 1, 1), 1);
    EXPECT_EQ(steps_mean_s(&run, &found, SERIES_MPI, 0, 1), 0);
    EXPECT_EQ(steps_mean_s(&run, &found, SERIES_MPI, 1, 1), 3);
    steps_free(&found);
}

TEST(Efficiency, TakesIoForWorkAndHasAFactorForIt) {
    Explained run("rank 0 tick 2..8 " + writes("/a", 1) +
                  "8..10 MPI_File_write io,code=1 io_done 10..10 MPI_Barrier barrier "
                  "rank 0 tick 2..10 MPI_Barrier barrier");
    EXPECT_DOUBLE_EQ(run.factor_of(FACTOR_LOAD_BALANCE), 6.0 / 10);
    EXPECT_DOUBLE_EQ(run.factor_of(FACTOR_COMMUNICATION), 1);
    EXPECT_DOUBLE_EQ(run.factor_of(FACTOR_TRANSFER), 1);
    EXPECT_DOUBLE_EQ(run.factor_of(FACTOR_IO), 4.0 / 12);
}

// All calls on files come from line 12 of that function, through stdio.
void give_callers(Script &script, const char *function) {
    definitions &all = script.definitions;
    *MUST_ADD(&all.lines) = {must_copy("/src/output.c"), 12};
    for (auto [name, object] :
         {std::pair(function, "/app"), {"H5Dwrite", "/lib/libhdf5_serial.so.103"}, {"fwrite", "/lib/libc.so.6"}}) {
        const auto number = static_cast<uint32_t>(all.functions.count);
        *MUST_ADD(&all.functions) = {must_copy(name), must_copy(object)};
        *MUST_ADD(&all.contexts) = {number - 1, number, number == 0 ? 0 : NONE, false};
    }
    for (auto &records : script.records)
        for (record &item : records)
            if (item.kind == RECORD_ENTER && all.regions.items[item.region].kind == REGION_IO)
                item.callers = 3;
}

TEST(Causes, NameTheFileThatOnlyTheLateRankWrote) {
    Script script("spurs rank 0..20 " + writes("/run/out_0.dat", 1) + "20..23 " + writes("/run/restart.dat", 1) +
                  "23..25 " + syncs("/run/restart.dat") + "25..26 MPI_Barrier barrier rank 0..20 " +
                  writes("/run/out_1.dat", 1) + "20..26 MPI_Barrier barrier");
    give_callers(script, "checkpoint");
    Explained run(script, {.names_code = true});
    EXPECT_EQ(run.causes(), (ByPath{{"write@0", 3}, {"fsync@0", 2}}));
    EXPECT_STREQ(files_path(&run.files, run.explanation->causes.list.items[0].files), "/run/restart.dat");
    EXPECT_STREQ(files_path(&run.files, run.explanation->critical_path.list.items[0].files), "/run/out_0.dat");
    EXPECT_THAT(
        run.opening(),
        HasSubstr("The ranks wait 5 s for rank 0's write and fsync of `restart.dat` in `checkpoint` (output.c:12). "
                  "File I/O causes 100% of the waiting"));
}

// For 8 ms, `solve` and the writes of `log` take turns of 0.5 ms. The fold lies in the first half.
TEST(Samples, AroundFoldedCallsGoByTheirStacks) {
    Script script("spurs rank 0 fold,calls=8 0..4000 " + writes("/a", 8) + "8000 tick thread");
    definitions &all = script.definitions;
    all.ticks_per_second = 1000000;
    all.locations.items[1].kind = LOCATION_SAMPLES;
    *MUST_ADD(&all.sources) = {must_copy("perf"), 500000, true};
    for (auto [name, object, parent] : {std::tuple("solve", "/app", NONE),
                                        {"log", "/app", NONE},
                                        {"write", "/lib/libspur-mpi.so", 1},
                                        {"__libc_write", "/lib/libc.so.6", 2}}) {
        *MUST_ADD(&all.contexts) = {parent, static_cast<uint32_t>(all.functions.count), NONE, false};
        *MUST_ADD(&all.functions) = {must_copy(name), must_copy(object)};
    }
    for (uint64_t turn = 0; turn < 16; turn++) {
        record sample = {500 * turn + 250, RECORD_SAMPLE};
        sample.context = turn % 2 ? 0 : 3;
        script.records[1].push_back(sample);
    }
    Analysis run(script, {.names_code = true, .with_functions = true});
    EXPECT_EQ(run.tree("solve", QUANTITY_TIME), (PerRank{0.004}));
    EXPECT_THROW(run.tree("log", QUANTITY_TIME), std::out_of_range);
}

TEST(Causes, NameTheEventWithoutCallersAndAPatternForSeveralFiles) {
    Explained run("rank 0 +dump 0..3 " + writes("/d/step1.vtk", 1) + "3..7 " + writes("/d/step2.vtk", 1) +
                  "7 -dump 7..8 MPI_Barrier barrier rank 0..8 MPI_Barrier barrier");
    EXPECT_THAT(run.opening(), HasSubstr("The ranks wait 7 s for rank 0's write of `step*.vtk` in `dump`."));
}

// Rank 0 polls for 7 s. Rank 1 waits 10 s, of which those polls get 7, and the calls and the gap between them 1 each.
TEST(Causes, OfPollsAreTheTransferThatEndsThem) {
    const std::string start =
        "spurs rank 0..1 MPI_File_iwrite io,code=5,on=/a,req=1,bytes=8 1 polls,calls=5 1..8 MPI_Test ";
    const std::string end = " 10..11 MPI_Barrier barrier rank 0..11 MPI_Barrier barrier";
    Explained run(start + "8..9 MPI_Comm_dup 9..10 MPI_Test io_done,on=/a,req=1,bytes=8" + end);
    EXPECT_EQ(run.causes(), (ByPath{{"MPI_Test@0", 7 + 7 + 1}, {"MPI_File_iwrite@0", 1}, {"MPI_Comm_dup@0", 1}}));
    EXPECT_EQ(run.explanation->unexplained_ticks, 0);
    EXPECT_THAT(run.opening(), HasSubstr("MPI_Test and MPI_File_iwrite of `/a`."));
    Explained blocking(start + "8..10 MPI_File_write io,code=1,on=/b,bytes=8 io_done,on=/b,bytes=8" + end);
    EXPECT_EQ(blocking.explanation->unexplained_ticks, 7 + 7);
}

// Rank 1 computes until 10, and rank 0 polls for 8 s of that. The transfer ends in another function, or at another
// site.
TEST(Causes, OfPollsForAMessageAreNoTransferInBetween) {
    for (const std::string call : {"MPI_Wait", "MPI_Test"}) {
        Script script("spurs rank 0..1 MPI_File_iwrite io,code=5,on=/a,req=1,bytes=8 irecv,req=2 1 polls,calls=5 1..8 "
                      "MPI_Test 8..9 " +
                      call +
                      " io_done,on=/a,req=1,bytes=8 9 polls,calls=5 9..10 MPI_Test 10..11 MPI_Test irecv_done:1,req=2 "
                      "rank 0..10 work 10..11 MPI_Send send:0");
        give_callers(script, "log");
        for (record &item : script.records[0])
            if (item.kind == RECORD_ENTER && item.time_ticks == 8 && call == "MPI_Test")
                item.callers = 1;
        EXPECT_EQ(Explained(script, {.names_code = true}).causes(), (ByPath{{"work@1", 8}})) << call;
    }
}

TEST(Causes, AddUpTheFilesThatOneFunctionWrites) {
    Explained run("rank 0..4 prepare 4 +dump 4..7 " + writes("/d/U", 1) + "7..9 " + writes("/d/p", 1) + "9..11 " +
                  writes("/d/T", 1) + "11 -dump 11..12 MPI_Barrier barrier rank 0..12 MPI_Barrier barrier");
    EXPECT_THAT(run.opening(), HasSubstr("The ranks wait 7 s for rank 0's write of `U` and other files in `dump`."));
}

TEST(Causes, HaveFewPathsForManyShortCallsAndStillNameALongOne) {
    std::string text = "rank";
    for (int i = 0; i < 676; i++)
        text += span(i, i + 1) + reads(std::string("/lib/") + char('a' + i / 26) + char('a' + i % 26), 1);
    Script script(text + " 1000..3000 " + reads("/mesh", 1));
    script.definitions.ticks_per_second = 1000000;
    Explained run(script);
    EXPECT_LT(run.explanation->paths.list.count, 30U);
    EXPECT_EQ(run.critical_path()["read"], 2676);
    EXPECT_THAT(
        run.opening(),
        HasSubstr(
            "89% of the time is file I/O, and 0.00268 s of the critical path is the read of `/mesh` and other files."));
}

TEST(Endings, SayWhichCallOnWhichFileNeverReturned) {
    Tallied tallied("rank 0 tick 2 +io:write io,code=1,on=/nfs/a,bytes=9 30 cut");
    EXPECT_EQ(tallied.figures("/nfs/a"), (Figures{0, 0, 0, 0, 28, 0}));
    Explained run("rank 0 tick 2 +io:write io,code=1,on=/nfs/a 30 cut "
                  "rank 1 +MPI_Barrier awaits_collective,op=barrier 30 cut");
    EXPECT_THAT(run.opening(), StartsWith("Rank 1 is held up by rank 0, whose records end in `write` of `a`."));
    EXPECT_EQ(run.explanation->endings.list.items[1].state, THREAD_IN_IO);
}

TEST(Endings, AreNormalIfTheProgramExitsWhileAnotherThreadReads) {
    Analysis run("rank 0..9 A thread 2 +io:read io,on=/a 5 tick");
    EXPECT_TRUE(findings_leave_complete(&run.findings));
    EXPECT_EQ(run.table("", QUANTITY_IO), (PerRank{3}));
}

TEST(Tables, HaveEachFilesOperationsSizesAndRanks) {
    Tallied run("rank 0..1 " + opens("/a") + "1 fold,calls=1000 1..5 " + writes("/a", 8000) + "5..7 " +
                writes("/a", 4096) + "7..10 " + syncs("/a") +
                "10..12 io:close file_close,on=/a "
                "rank 0 tick rank 0..2 " +
                stats("/a") + "2..3 " + reads("/a", 1 << 24) + "3..4 io:open metadata,code=0,on=/b");
    EXPECT_EQ(run.figures("/a"), (Figures{1, 1001, 1 << 24, 12096, 15, 5}));
    const io_row &file = run.row("/a");
    EXPECT_THAT(file.sums.counts, ElementsAre(1, 1001, 1, 1, 1, 1, 0, 0));
    EXPECT_THAT(file.sums.ticks, ElementsAre(1, 6, 3, 1, 2, 2, 0, 0));
    EXPECT_THAT(file.sums.sizes[IO_OPERATION_WRITE], ElementsAre(1000, 0, 1, 0, 0, 0));
    EXPECT_THAT(file.sums.sizes[IO_OPERATION_READ], ElementsAre(0, 0, 0, 0, 0, 1));
    EXPECT_EQ(run.per_rank_of(file.over_ranks[IO_FIGURE_TIME], UNIT_TICKS), (PerRank{12, 0, 3}));
    EXPECT_THAT(std::vector(file.ranks.ranks.items, file.ranks.ranks.items + file.ranks.ranks.count),
                ElementsAre(0, 2));
    EXPECT_EQ(run.row("/b").sums.counts[IO_OPERATION_OPEN], 1U) << "which failed";
}

TEST(Tables, LeaveOutEachFilesOwnWaits) {
    const std::string first = " MPI_File_write_all io,code=9 io_done,bytes=5 ";
    const std::string second = " MPI_File_write_all io,code=9,on=pair io_done,on=pair,bytes=6 ";
    const std::string view = " MPI_File_set_view io,code=10 io_done ";
    Tallied run("comm:pair=0,1 rank 0..10" + first + "10..20" + second + "20..21" + view +
                "21..24 MPI_File_sync io,code=10 io_done " + "rank 9..10" + first + "11..20" + second + "20..21" +
                view + "21..24 MPI_File_sync io,code=10 io_done");
    EXPECT_EQ(run.figures("world"), (Figures{0, 2, 0, 10, 2 + 2 + 6, 2}));
    EXPECT_EQ(run.figures("pair"), (Figures{0, 2, 0, 12, 18, 0}));
    EXPECT_EQ(run.row("world").sums.counts[IO_OPERATION_FSYNC], 2U);
}

TEST(Tables, CountACallWhereItEndsAndItsTimeWhereThatLies) {
    const std::string text = "rank 0 tick 2..8 " + writes("/a", 100) + "8 +@S 9..10 " + writes("/a", 1) + "10 -@S";
    EXPECT_EQ(Tallied(text, {.selection = {.to_s = 4}}).figures("/a"), (Figures{0, 0, 0, 0, 2, 0}));
    EXPECT_EQ(Tallied(text, {.selection = {.from_s = 4}}).figures("/a"), (Figures{0, 2, 0, 101, 5, 0}));
    EXPECT_EQ(Tallied(text, {.selection = {.stage = "@S"}}).figures("/a"), (Figures{0, 1, 0, 1, 1, 0}));
}

TEST(Tables, GroupFilesThatDifferOnlyByNumbers) {
    std::string text = "rank";
    uint64_t now = 0;
    for (const char *file :
         {"/c2/processor0/0/U", "/c2/processor11/0.25/U", "/c2/processor3/1e-05/U", "/c2/processor0/0/p",
          "/r/v2_out_009.h5", "/r/v2_out_10.h5", "/r/old/log", "/r/new/log", "/r/v2_out_.h5"}) {
        text += span(now, now + 1) + writes(file, 1);
        now++;
    }
    EXPECT_THAT(Tallied(text).groups(),
                ElementsAre("processor*/*/U 3", "v2_out_*.h5 2", "p 1", "new/log 1", "old/log 1", "v2_out_.h5 1"));
    EXPECT_THAT(Tallied(text, {.shape = {.top = 1}}).groups(), ElementsAre("processor*/*/U 3", "other 6"));
    EXPECT_EQ(Tallied(text).row("/c2/processor*/*/U", IO_BY_GROUP).sums.bytes[IO_OPERATION_WRITE], 3U);
}

TEST(Tables, PutTheLaterFilesIntoTheirGroup) {
    Script script("rank 0..1 " + writes("/later", 50) + "1..2 " + writes("/v2/out_1.h5", 1) + "2..3 " +
                  writes("/v2/log", 1));
    resource &later =
        script.definitions.resources[RESOURCE_FILE].items[script.definitions.resources[RESOURCE_FILE].count - 3];
    ASSERT_STREQ(later.name, "/later");
    free(later.name);
    later.name = must_copy("/v2/out_20.h5 (and later ones)");
    const Tallied found(script);
    EXPECT_EQ(found.row("/v2/out_*.h5", IO_BY_GROUP).sums.bytes[IO_OPERATION_WRITE], 51U);
    EXPECT_TRUE(found.row("/v2/out_*.h5", IO_BY_GROUP).has_more_files);
    EXPECT_FALSE(found.row("/v2/log", IO_BY_GROUP).has_more_files);
}

TEST(Findings, OneRankWritesForAll) {
    const std::string writer = "spurs rank 0..10 " + writes("/r/restart", 9 << 20) + "100 tick ";
    Script script(writer + "rank 0..1 " + writes("/r/log", 1 << 20) + "100 tick");
    give_callers(script, "save");
    EXPECT_THAT(
        Tallied(script).problems(),
        ElementsAre(
            "One rank writes for all: rank 0 of 2 alone writes 90% of the bytes, which takes it 10 s. The most is "
            "on `restart`, in write from save (output.c:12)."));
    EXPECT_THAT(Tallied(writer).problems(), IsEmpty()) << "a serial job";
    EXPECT_THAT(Tallied(writer + "rank 0..10 " + writes("/r/restart", 0) + "100 tick").problems(), IsEmpty())
        << "the other takes as long, as where a selection cuts its call off";
    EXPECT_THAT(Tallied(writer + "rank 0..10 " + writes("/r/other", 9 << 20) + "100 tick").problems(), IsEmpty());
    EXPECT_THAT(Tallied(writer + "1000 tick rank 0 tick 1000 tick").problems(), IsEmpty()) << "1% of the time";
    const auto own_part = [](int rank) {
        return "10..20 " + writes("/r/part" + to_string(rank), 18 << 20) + "100 tick ";
    };
    EXPECT_THAT(Tallied("spurs rank 0..10 " + writes("/r/all", 12 << 20) + own_part(0) + "rank 0 tick " + own_part(1))
                    .problems(),
                ElementsAre(HasSubstr("alone writes 25% of the bytes, which takes it 10 s. The most is on `all`")));
    EXPECT_THAT(Tallied("spurs rank 0..10 " + writes("/r/log", 390) + "100 tick rank 0 tick 100 tick").problems(),
                IsEmpty())
        << "nobody would share that out";
    EXPECT_THAT(Tallied("spurs rank 0..10 " + writes("/r/log", 2 << 20) + own_part(0) + "rank 0 tick " + own_part(1))
                    .problems(),
                IsEmpty())
        << "5% of the bytes";
}

TEST(Findings, TinyWrites) {
    auto flood = [](uint64_t bytes, uint64_t end) {
        return Tallied("rank 0 fold,calls=500 0..10 " + writes("/log", 500 * bytes) + to_string(end) + " tick")
            .problems();
    };
    EXPECT_THAT(flood(80, 20),
                ElementsAre(StartsWith("Writes are tiny: 500 of 500 are smaller than 256 bytes, and take 10 s.")));
    std::string scattered = "rank";
    for (int i = 0; i < 130; i++)
        scattered += span(i, i + 1) + writes(std::string("/") + char('a' + i % 26), 1);
    EXPECT_THAT(Tallied(scattered).problems(), ElementsAre(HasSubstr("take 130 s. The most is in write.")));
    const Tallied small_files("rank 0 fold,calls=500 0..10 io:open metadata,on=/a 10 fold,calls=500 10..20 " +
                              writes("/a", 500));
    EXPECT_THAT(small_files.io.findings.items[0].advice, HasSubstr("fewer and larger"));
    std::string by_mpi = "rank";
    for (int i = 0; i < 100; i++)
        by_mpi += span(i, i + 1) + "MPI_File_write_at io,code=1,bytes=8 io_done,bytes=8";
    EXPECT_THAT(Tallied(by_mpi).io.findings.items[0].advice, HasSubstr("MPI_File_write_all"));
    EXPECT_THAT(flood(4096, 20), IsEmpty());
    EXPECT_THAT(flood(80, 1000), IsEmpty());
    EXPECT_THAT(flood(0, 20), IsEmpty()) << "they all failed";
}

TEST(Findings, TinyReads) {
    const std::string flood = "fold,calls=500 10..20 " + reads("/in", 500 * 300);
    EXPECT_THAT(Tallied("rank 0 " + flood).problems(),
                ElementsAre(StartsWith("Reads are tiny: 500 of 500 are smaller than 4 KiB, and take 10 s.")));
    EXPECT_THAT(Tallied("rank 0 fold,calls=100 9..10 " + opens("/in") + flood).problems(), IsEmpty())
        << "the files are small";
}

TEST(Findings, WritesThatEachWaitForTheDisk) {
    const auto opened = [](int mode) {
        return "rank 0..1 io:open metadata,code=0,on=/db file_open,on=/db,code=" + to_string(mode) + " 1..4 " +
               writes("/db", 8192) + "4..8 " + writes("/db", 8192) + "8..10 " + writes("/other", 8192);
    };
    EXPECT_THAT(Tallied(opened(FILE_WRITE_ONLY)).problems(), IsEmpty());
    EXPECT_THAT(
        Tallied(opened(FILE_WRITE_ONLY | FILE_SYNCHRONOUS) + "10..11 io:open file_open,on=/db,code=2").problems(),
        IsEmpty())
        << "which open a write belongs to is not known";
    const Tallied found(opened(FILE_WRITE_ONLY | FILE_SYNCHRONOUS));
    EXPECT_THAT(found.problems(),
                ElementsAre(HasSubstr("O_DSYNC, and writing them takes 7 s, in 2 calls. The most is on `/db`")));
    EXPECT_EQ(found.row("/db").sums.counts[IO_OPERATION_OPEN], 1);
}

TEST(Findings, MetadataDominates) {
    const std::string looks = "rank 0 fold,calls=400 0..30 " + stats("/absent");
    EXPECT_THAT(Tallied(looks + "30..40 " + writes("/a", 8192)).problems(),
                ElementsAre("Metadata dominates: 75% of all I/O moves no data, and takes 30 s, in 400 calls. The most "
                            "is on `/absent`, in stat."));
    EXPECT_THAT(Tallied(looks + "30..70 " + writes("/a", 8192)).problems(), IsEmpty());
    EXPECT_THAT(Tallied(looks + "1000 tick").problems(), IsEmpty());
}

TEST(Findings, FsyncDominates) {
    EXPECT_THAT(
        Tallied("rank 0..1 " + writes("/db", 1 << 20) + "1 fold,calls=3 1..10 " + syncs("/db")).problems(),
        ElementsAre(StartsWith("fsync dominates: 3 calls that wait for the disk take 9 s, which is 90% of all I/O.")));
    EXPECT_THAT(Tallied("rank 0..9 " + writes("/db", 1 << 20) + "9..10 " + syncs("/db")).problems(), IsEmpty());
}

TEST(Findings, ManyRanksLookAtTheSamePaths) {
    std::string same;
    std::string own;
    std::string once;
    for (int rank = 0; rank < 4; rank++) {
        once += "rank 0..3 " + opens("/out") + "10 tick ";
        same += "rank 0 fold,calls=10 0..2 " + stats("/etc/conf") + "2..3 " + opens("/etc/mesh") + "10 tick ";
        own += "rank 0..3 " + opens("/in" + to_string(rank)) + "3..5 MPI_File_open file_open 10 tick ";
    }
    EXPECT_THAT(Tallied(same).problems(),
                ElementsAre(AllOf(HasSubstr("4 ranks make 44 such calls on 2 paths, which take 3 s on each"),
                                  HasSubstr("`conf`"), Not(HasSubstr("mesh")))));
    Script several(same);
    for (size_t i = 0; i < several.definitions.resources[RESOURCE_FILE].count; i++)
        must_append(&several.definitions.resources[RESOURCE_FILE].items[i].name, " (and later ones)");
    EXPECT_THAT(Tallied(several).problems(), ElementsAre(StartsWith("Metadata dominates")));
    EXPECT_THAT(Tallied(own).problems(), ElementsAre(StartsWith("Metadata dominates")));
    EXPECT_THAT(Tallied(once).problems(), ElementsAre(StartsWith("Metadata dominates")));
}

} // namespace
