// What the recorder sees of a C program's calls on files, what it leaves out, and that it does the program no harm.
#include "tests/io/judged.h"

namespace {

class Recording : public Judged {
protected:
    void SetUp() override {
        Judged::SetUp();
        build("gcc", "programs/files.c");
    }

    std::string place_of(const std::string &mark) const {
        return "files.c:" + std::to_string(std::stoi(output_of("grep -n -F '/* " + mark + " */' programs/files.c")));
    }

    Json operations_on(const std::string &name) const {
        const Json document = json_of("io t");
        for (const Json &file : document["files"])
            if (std::filesystem::path(file["path"].get<std::string>()).filename() == name)
                return file["operations"];
        throw std::out_of_range("no file is named " + name);
    }

    double share_of_io() const {
        const Json total = json_of("summary t")["total"];
        return sum_of(total, "io_s") / sum_of(total, "time_s");
    }
};

TEST_F(Recording, SeesEveryFormOfReadAndWrite) {
    for (const std::string flags : {"-U_FORTIFY_SOURCE", "-D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64"}) {
        SCOPED_TRACE(flags);
        build("gcc", flags + " programs/files.c && rm -f data/*");
        record_traced("./app posix");
        expect_as_traced({"plain", "copy"});
        EXPECT_THAT(output_of("spur io t --all"), HasSubstr(place_of("posix")));
    }
    EXPECT_EQ(run("zstd -dcf t/traces/* t/traces.def | grep -c SSSSSSSS").out, "0\n") << "no contents are stored";
}

TEST_F(Recording, SeesWhatStdioHides) {
    for (const std::string flags : {"-U_FORTIFY_SOURCE", "-D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64"}) {
        SCOPED_TRACE(flags);
        build("gcc", flags + " programs/files.c && rm -f data/*");
        record_traced("./app stdio");
        expect_as_traced({"text", "reopened", "wide", "direct", "unclosed"});
        EXPECT_THAT(output_of("spur io t --all"), HasSubstr(place_of("stdio")));
    }
}

TEST_F(Recording, StandardOutputCountsWhereItIsAFile) {
    record_traced("./app prints >data/out");
    expect_as_traced({"out"});
    EXPECT_THAT(output_of("spur io t"), testing::ContainsRegex("write from (__GI_)?exit"));
}

TEST_F(Recording, AFloodIsFoldedWithExactTotals) {
    const Transfers expected = {{"even", {{"writes", 50000}, {"bytes_written", 45000 * 10 + 5000 * 5000}}},
                                {"odd", {{"writes", 50000}, {"bytes_written", 45000 * 10 + 5000 * 5000}}}};
    must_record("spur record -f -o t --no-sample ./app flood");
    EXPECT_EQ(by_spur(), expected);
    EXPECT_LT(Json::parse(output_of("spur info t --format json"))["records"], 40000);
    expect_sound_export("t");
    must_record("spur record -f -o t --no-sample --no-fold ./app flood");
    EXPECT_EQ(by_spur(), expected);
    EXPECT_GT(Json::parse(output_of("spur info t --format json"))["records"], 400000);
}

TEST_F(Recording, ThreadsThatShareNumbersOfDescriptorsKeepTheirFiles) {
    must_record("spur record -f -o t ./app threads");
    Transfers expected;
    for (int thread = 0; thread < 4; thread++)
        expected["thread" + std::to_string(thread)] = {{"writes", 2000}, {"bytes_written", 2000 * (thread + 1)}};
    EXPECT_EQ(by_spur(), expected);
}

TEST_F(Recording, ChildrenHaveTheirOwnDescriptors) {
    record_traced("./app children");
    expect_as_traced({"parent", "child"});
}

TEST_F(Recording, AProgramThatAScriptStartsIsSeenFromItsFirstCall) {
    record_traced("sh -c 'cat /dev/null; ./app posix; echo done >log'");
    expect_as_traced({"plain", "copy"});
    EXPECT_THAT(output_of("spur io t --all"), HasSubstr(place_of("posix")));
    EXPECT_THAT(output_of("spur info t"), HasSubstr(" 1 rank")) << "neither the shell nor cat";
}

TEST_F(Recording, AWrapperThatReadsFilesAndRunsTheProgramIsNoRank) {
    must_record(R"(spur record -f -o t /usr/bin/python3 -c 'import os; os.execl("./app", "app", "posix")')");
    EXPECT_EQ(per_rank(json_of("summary t")["total"], "time_s").size(), 1);
    EXPECT_EQ(by_spur()["plain"]["bytes_written"], size_of("plain"));
}

TEST_F(Recording, ASystemToolJoinsOnceItIsBusyAndLosesNothing) {
    record_traced("sh -c 'seq 3000 | grep --line-buffered . >data/lines; true'");
    expect_as_traced({"lines"});
}

TEST_F(Recording, PipesSocketsAndDevicesAreNoFiles) {
    must_record("spur record -f -o t ./app others");
    EXPECT_EQ(by_spur(), (Transfers{{"short", {{"writes", 1}, {"bytes_written", 9}}}}));
    const Json document = json_of("io t");
    for (const Json &file : document["files"]) {
        EXPECT_THAT(file["path"].get<std::string>() + "/", testing::StartsWith(data));
        EXPECT_LT(sum_of(file, "time_s"), 0.15) << "the named pipe kept it waiting for 0.2 s, twice";
    }
    EXPECT_EQ(sum_of(json_of("summary t")["total"], "bytes_written"), 9);
}

TEST_F(Recording, AFolderIsReadAsOftenAsTheKernelIsAsked) {
    EXPECT_EQ(
        must_record("strace -f --seccomp-bpf -qq -y -e trace=getdents64 -o calls spur record -o t ./app lists").out,
        "3002\n");
    const int traced = std::stoi(output_of("grep -cF '/data>' calls"));
    EXPECT_GT(traced, 2);
    EXPECT_EQ(operations_on("data")["other"]["count"], traced);
    EXPECT_THAT(output_of("spur io t --all"), HasSubstr("readdir from lists (" + place_of("lists")));
    expect_sound_export("t");
}

TEST_F(Recording, SeesLinksModesAndTimes) {
    must_record("spur record -o t ./app changes");
    EXPECT_EQ(operations_on("a")["stat"]["count"], 5);
    EXPECT_EQ(operations_on("a")["other"]["count"], 5);
    for (const std::string link : {"b", "c", "d", "e"})
        EXPECT_EQ(operations_on(link)["other"]["count"], 1) << link;
}

TEST_F(Recording, TheWaitForALockIsIo) {
    const double waited_s = std::stod(must_record("spur record -o t ./app locks").out);
    EXPECT_THAT(operations_on("locked")["other"]["time_s"].get<double>(),
                testing::AllOf(testing::Gt(waited_s - 0.1), testing::Le(waited_s + 0.001)));
    EXPECT_EQ(operations_on("locked")["other"]["count"], 1);
}

TEST_F(Recording, KnowsWhichFilesWaitForTheDisk) {
    must_record("spur record -o t ./app waits");
    EXPECT_EQ(json_of("io t")["findings"].at(0)["kind"], "synchronous_writes");
    expect_sound_export("t");
    EXPECT_THAT(output_of("otf2-print exported/traces.otf2 | grep IO_CREATE_HANDLE"), HasSubstr("DATA_SYNC"));
}

TEST_F(Recording, FollowsALinkBeforeTwoDots) {
    record_traced("./app climbs");
    expect_as_traced({"far/file", "file", "far/away/file"});
}

// One of 2,000 ranks has 50 paths. Each field then gets one more for the rest, and the last file its own.
TEST_F(Recording, ALargeJobKeepsFewerPathsAndAllBytes) {
    must_record("spur record -o t ./app steps");
    EXPECT_EQ(json_of("io t")["total"]["file_count"], 601);
    EXPECT_EQ(json_of("io t")["total"]["has_more_files"], false);
    must_record("spur record -f -o t env PMI_RANK=0 PMI_SIZE=2000 ./app steps");
    const Json io = Json::parse(output_of("spur io t --format json"));
    EXPECT_EQ(io["total"]["file_count"], 53);
    std::map<std::string, double> bytes;
    for (const Json &group : io["groups"])
        bytes[group["pattern"].get<std::string>().substr(data.size())] = sum_of(group, "bytes_written");
    EXPECT_EQ(bytes, (std::map<std::string, double>{{"*.U", 3000}, {"*.p", 3000}, {"end", 3}}));
    EXPECT_THAT(output_of("spur io t"), testing::AllOf(HasSubstr("at least 53 paths"), HasSubstr("*.U (26+ files)")));
}

TEST_F(Recording, SaysThatMappedFilesAndAsynchronousRequestsAreNotSeen) {
    const auto warnings_of = [&](const std::string &mode) {
        must_record("spur record -f -o t ./app " + mode);
        return json_of("io t")["warnings"].dump();
    };
    EXPECT_THAT(warnings_of("requests"), HasSubstr("asynchronous I/O"));
    EXPECT_THAT(warning_codes(json_of("summary t")), testing::ElementsAre("io_not_seen"));
    EXPECT_EQ(warnings_of("shares"), "[]");
    if (output_of("stat -fc %T data") == "tmpfs\n")
        GTEST_SKIP() << "the files of tests lie in memory here";
    EXPECT_THAT(warnings_of("maps"), HasSubstr("mapping into memory"));
}

TEST_F(Recording, AJobOfWriteAndFsyncIsNearlyAllIo) {
    must_record("spur record -f -o t ./app synced");
    EXPECT_GT(share_of_io(), 0.95);
    must_record("spur record -f -o t --no-io ./app posix");
    EXPECT_EQ(share_of_io(), 0);
}

TEST_F(Recording, AJumpOutOfAHandlerEndsTheCall) {
    must_record("spur record -f -o t ./app jumps");
    const Json total = json_of("summary t")["total"];
    EXPECT_GT(sum_of(total, "compute_s"), 0.49) << "it sleeps for 0.5 s afterwards";
}

TEST_F(Recording, AHandlersWriteWithinAnotherCounts) {
    must_record("spur record -f -o t ./app interrupted");
    Transfers found = by_spur();
    EXPECT_EQ(found["main"]["bytes_written"], 300 << 20);
    EXPECT_GT(size_of("progress"), 0);
    if (json_of("io t")["warnings"].dump().find("A signal's handler") == std::string::npos) {
        EXPECT_EQ(found["progress"]["bytes_written"], size_of("progress"));
    }
    EXPECT_GT(found["progress"]["bytes_written"], 0.5 * size_of("progress"));
}

TEST_F(Recording, AHandlersWriteSpoilsNoOtherRecordAndIsSaidToBeMissing) {
    build("gcc",
          "-finstrument-functions -finstrument-functions-exclude-function-list=report_progress,must programs/files.c");
    must_record("spur record -f -o t --no-throttle ./app busy");
    const Json summary = json_of("summary t");
    EXPECT_EQ(sum_of(event_of(summary, "nothing"), "count"), 1000000);
    EXPECT_LT(by_spur()["progress"]["bytes_written"], size_of("progress"));
    EXPECT_THAT(warning_codes(summary), testing::ElementsAre("io_not_seen"));
}

TEST_F(Recording, SeesConstructorsDestructorsAndTheExit) {
    build("gcc", "-shared -fPIC -DLIBRARY programs/awkward.c && mv app libearly.so");
    build("gcc", "-fopenmp programs/awkward.c -Wl,--no-as-needed ./libearly.so");
    const std::map<std::string, std::vector<std::string>> modes = {{"key", {"key"}},
                                                                   {"main_exits", {"late", "buffered"}},
                                                                   {"quick", {"late"}},
                                                                   {"child", {"buffered"}},
                                                                   {"tail", {"tail"}}};
    for (auto [mode, files] : modes) {
        SCOPED_TRACE(mode);
        files.emplace_back("early");
        must_record("rm -f data/*; OMP_WAIT_POLICY=passive spur record -f -o t ./app " + mode);
        Transfers found = by_spur();
        for (const std::string &name : files)
            EXPECT_EQ(found[name]["bytes_written"], size_of(name)) << name;
        EXPECT_THAT(warning_codes(json_of("io t")), testing::IsEmpty());
        expect_sound_export("t");
    }
    if (is_sanitized) // it hides whose the workers are, and they get records
        return;
    must_record("spur record -f -o t --no-openmp ./app tail");
    EXPECT_THAT(json_of("io t")["warnings"].dump(), HasSubstr("Threads that have no records"));
}

TEST_F(Recording, WaitsForNoLockThatTheProgramHolds) {
    if (is_sanitized)
        GTEST_SKIP() << "the program has an allocator of its own";
    build("gcc", "-fopenmp -DALLOCATOR programs/awkward.c");
    for (const std::string options : {"", "--no-sample"}) {
        for (const std::string mode : {"allocator", "loader"}) {
            std::string arguments = options;
            arguments += " timeout -s KILL 60 ./app " + mode;
            SCOPED_TRACE(arguments);
            must_record("rm -f data/*; spur record -f -o t " + arguments);
            EXPECT_EQ(by_spur()[mode]["bytes_written"], size_of(mode));
        }
    }
}

TEST_F(Recording, TakesNoDescriptorThatTheProgramCountsOn) {
    build("gcc", "-fopenmp programs/awkward.c");
    for (const std::string options : {"", "--no-sample"})
        EXPECT_EQ(must_record("spur record -f -o t " + options + " ./app lowest").out, "0\n") << options;
}

TEST_F(Recording, ACallbackOfMpisHasItsBytesButMpisKindOfTime) {
    build("mpicc.openmpi", "programs/callback.c");
    must_record("spur record -o t mpirun.openmpi -np 2 ./app");
    EXPECT_EQ(by_spur(), (Transfers{{"callback", {{"writes", 2 * 3000}, {"bytes_written", 2 * 3000 * 5}}}}));
    const Json summary = json_of("summary t");
    EXPECT_EQ(sum_of(summary["total"], "io_s"), 0);
    EXPECT_EQ(sum_of(event_of(summary, "MPI_Finalize"), "bytes_written"), size_of("callback"));
    expect_sound_export("t");
}

TEST_F(Recording, ResultsAndErrnoAreAsWithoutSpur) {
    const std::string expected = output_of("./app failures");
    EXPECT_EQ(lines_of(expected).size(), 19);
    EXPECT_EQ(must_record("spur record -f -o t ./app failures").out, expected);
    EXPECT_THAT(warning_codes(json_of("summary t")), testing::IsEmpty());
}

// tools/check-portable runs the program where dlsym gives old versions. It has to know all functions that have one.
TEST_F(Recording, PassesCallsOnToThePresentVersionOfAFunction) {
    build("gcc", "programs/versions.c");
    must_record("spur record -o t ./app");
    const std::string twice =
        output_of(R"(nm -D --defined-only $PREFIX/lib/libspur-mpi.so.0 | awk '{print $3}' | cut -d@ -f1 >ours
        nm -D --defined-only $(gcc -print-file-name=libc.so.6) | tr @ ' ' | awk '{print $3, $1}' | sort -u | cut -d' ' -f1 |
            uniq -d | grep -Fxf ours)");
    EXPECT_THAT(lines_of(twice),
                testing::IsSubsetOf({"lio_listio", "lio_listio64", "pthread_cond_broadcast", "pthread_cond_destroy",
                                     "pthread_cond_init", "pthread_cond_signal", "pthread_cond_timedwait",
                                     "pthread_cond_wait", "quick_exit", "realpath"}));
}

TEST_F(Recording, AWildPathFailsUnderValgrindToo) {
    if (is_sanitized || run("type valgrind").status != 0)
        GTEST_SKIP() << "this needs Valgrind, and a recorder without a sanitizer";
    output_of(
        R"(printf '#include <unistd.h>\nint main(void) { return access((char *)4096, F_OK) != -1; }' | gcc -w -x c - -o wild)");
    must_record("spur record -o t valgrind -q ./wild");
}

TEST_F(Recording, AWorkerThatIsEndedWithUnwrittenFoldsLeavesTheRunIncomplete) {
    must_record("spur record -o t ./app dismisses");
    EXPECT_EQ(json_of("io t")["complete"], by_spur()["odd"]["bytes_written"] == size_of("odd"));
}

TEST_F(Recording, AKilledJobHasItsTotalsAndTheCallThatHung) {
    must_record(R"sh(spur record -f -o t --no-seal ./app hangs | cat >pid &
        is_in_call() { spur dump t 2>/dev/null | grep -A1 'enter lockf' | grep locked >/dev/null; }
        await is_in_call; kill -KILL $(cat pid); wait; true)sh");
    EXPECT_EQ(by_spur()["odd"]["bytes_written"], size_of("odd"));
    const std::string ending = output_of("spur waits t");
    EXPECT_THAT(ending, HasSubstr("lockf"));
    EXPECT_THAT(ending, HasSubstr("locked"));
}

} // namespace
