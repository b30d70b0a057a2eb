// The API and the recorder's manners, in programs without MPI.
#include <random>

#include "tests/end_to_end/harness.h"

using testing::ElementsAre;
using testing::IsEmpty;
using Recorder = EndToEnd;

static const std::string linked = "export LD_LIBRARY_PATH=$PREFIX/lib\n";

TEST_F(Recorder, CountsAreExactAcrossManyFlushesAndErrnoIsKept) {
    EXPECT_EQ(must_record("spur record -o t serial events 300000").out, "done\n");
    Json summary = json_of("summary t");
    EXPECT_EQ(sum_of(event_of(summary, "work"), "count"), 300000);
    EXPECT_EQ(sum_of(event_of(summary, "work"), "flops"), 600000);
    EXPECT_GT(json_of("info t")["records_by_kind"]["flush"], 10);
    EXPECT_THAT(warning_codes(summary), IsEmpty());
    expect_sound_export("t");
}

TEST_F(Recorder, DoesNothingUnlessAsked) {
    Outcome outcome = must_record(linked + "serial sections two && ls");
    EXPECT_EQ(outcome.out, "same\n");
    EXPECT_EQ(outcome.err, "");
}

TEST_F(Recorder, OutputVariableRecordsAndNeverOverwrites) {
    must_record(linked + "SPUR_OUTPUT=deep/er serial events 5");
    Outcome second = must_record(linked + "SPUR_OUTPUT=deep/er serial events 9");
    EXPECT_EQ(second.out, "done\n");
    EXPECT_THAT(second.err, HasSubstr("deep/er already holds a trace"));
    output_of("spur seal deep/er");
    EXPECT_EQ(sum_of(event_of(json_of("summary deep/er"), "work"), "count"), 5);
}

TEST_F(Recorder, ThreadsAreNamedAndFollowTheMainThreadsStage) {
    must_record("spur record -o t serial threads");
    Json summary = json_of("summary t");
    EXPECT_EQ(summary["ranks"], 1);
    EXPECT_EQ(summary["threads"], 4);
    EXPECT_EQ(sum_of(event_of(summary, "work", "Parallel"), "count"), 60000);
    EXPECT_THAT(output_of("spur summary t"), HasSubstr("thread-s"));
    EXPECT_THAT(output_of("spur info --per-rank t"), testing::ContainsRegex("thread [123] second"));
    expect_sound_export("t");
}

TEST_F(Recorder, ProcessEndsThoughItsMainThreadExitedFirst) {
    must_record("spur record -o t serial main_thread_exits");
    Json summary = json_of("summary t");
    EXPECT_EQ(summary["complete"], true);
    EXPECT_EQ(sum_of(event_of(summary, "work"), "count"), 20000);
}

TEST_F(Recorder, SectionsEndWithTheirScopeAndTakeNamesAtRunTime) {
    EXPECT_EQ(must_record("spur record -o t serial sections two").out, "same\n");
    Json tree = json_of("tree t");
    EXPECT_EQ(tree["complete"], true);
    EXPECT_EQ(sum_of(node_of(tree, {"one"}), "count"), 2);
    EXPECT_EQ(sum_of(node_of(tree, {"one", "inner"}), "count"), 6);
    EXPECT_EQ(sum_of(node_of(tree, {"two", "inner"}), "count"), 3);
}

TEST_F(Recorder, MisuseIsIgnoredAndReported) {
    must_record("spur record --no-seal -o t serial misuse");
    Json summary = json_of("summary t");
    EXPECT_THAT(warning_codes(summary),
                ElementsAre("unfinished_events", "end_without_begin", "bad_handle", "pop_without_push", "bad_flops"));
    EXPECT_THAT(summary["warnings"][0]["message"].get<std::string>(), HasSubstr("never ended"));
    EXPECT_THAT(summary["warnings"][2]["message"].get<std::string>(), testing::StartsWith("3 calls"));
    EXPECT_EQ(sum_of(event_of(summary, "a"), "count"), 1);
    EXPECT_EQ(sum_of(event_of(summary, "a"), "flops"), 5);
    EXPECT_EQ(sum_of(event_of(summary, "b"), "flops"), 3);
    expect_sound_export("t");
}

TEST_F(Recorder, ForkedChildIsAProcessOfItsOwn) {
    must_record("spur record -o t serial forks");
    Json summary = json_of("summary t");
    EXPECT_THAT(per_rank(event_of(summary, "parent"), "count"), ElementsAre(200, 0));
    EXPECT_THAT(per_rank(event_of(summary, "child"), "count"), ElementsAre(0, 30000));
    EXPECT_THAT(warning_codes(summary), IsEmpty());
}

TEST_F(Recorder, EndingsWithoutExitHandlersAreNoKills) {
    must_record("spur record -o t serial endings $(which serial)");
    Json summary = json_of("summary t");
    EXPECT_THAT(warning_codes(summary), IsEmpty());
    EXPECT_THAT(per_rank(event_of(summary, "first"), "count"), ElementsAre(2, 0, 0, 0, 0));
    EXPECT_THAT(per_rank(event_of(summary, "forked"), "count"), ElementsAre(0, 2, 2, 0, 0));
    EXPECT_THAT(per_rank(event_of(summary, "work"), "count"), ElementsAre(0, 0, 0, 4, 8));
    expect_sound_export("t");

    EXPECT_EQ(must_record(linked + "SPUR_OUTPUT=linked serial endings $(which serial)").err, "");
    EXPECT_EQ(sum_of(event_of(json_of("summary linked"), "work"), "count"), 12);
}

TEST_F(Recorder, ConstructorsAndExitHandlersAreRecorded) {
    must_record("EARLY_AND_LATE=1 spur record -o t serial events 1");
    Json summary = json_of("summary t");
    EXPECT_THAT(warning_codes(summary), IsEmpty());
    for (const char *name : {"constructor", "handler", "destructor"})
        EXPECT_EQ(sum_of(event_of(summary, name), "count"), 2) << name;
}

TEST_F(Recorder, OpenMpThreadsAreLocations) {
    must_record("spur record -o t serial openmp");
    Json summary = json_of("summary t");
    EXPECT_EQ(summary["threads"], 3);
    EXPECT_EQ(sum_of(event_of(summary, "work"), "count"), 30);
    EXPECT_THAT(warning_codes(summary), IsEmpty());
}

TEST_F(Recorder, TenThousandThreadsLeakNothing) {
    long mappings = -1, heap_bytes = -1, descriptors = -1;
    std::istringstream(must_record("spur record --no-seal -o t serial many_threads").out) >> mappings >> heap_bytes >>
        descriptors;
    EXPECT_LT(mappings, 50) << "a sanitizer adds a few";
    EXPECT_LT(heap_bytes, 9900);
    EXPECT_EQ(descriptors, 0);
    EXPECT_EQ(output_of("cd t/journal; echo 0*"), has_perf() ? "0-0.process 0-0.symbols\n" : "0-0.process\n");
    EXPECT_THAT(lines_of(output_of("journal_log ring t/journal/0-0.process")).size(),
                testing::AllOf(testing::Ge(1), testing::Le(5)));
    Json summary = Json::parse(output_of("ulimit -n 64; spur summary t --format json"));
    EXPECT_EQ(summary["threads"], 65) << "beyond the first 64, they share tracks";
    EXPECT_EQ(sum_of(event_of(summary, "work"), "count"), 30000);
}

TEST_F(Recorder, NeverWritesToADescriptorThatTheProgramTookOver) {
    // strace holds a thread up after it has found a descriptor to be spur's, and before it uses it.
    for (const std::string command :
         {"spur record -f -o t serial takes_descriptors",
          "strace -f -o /dev/null -e trace=fallocate -e inject=fallocate:delay_enter=200000 "
          "spur record -f -o t --no-sample serial takes_descriptors 80000"}) {
        EXPECT_EQ(must_record("rm -f own; " + command).out, "0\n") << command;
        EXPECT_EQ(sum_of(event_of(json_of("summary t"), "work"), "count"), 100000) << command;
    }
}

TEST_F(Recorder, LeavesAShellTheDescriptorsThatItNames) {
    // It works until it has joined the trace.
    must_record(R"sh(timeout 60 spur record -o t --sample bash -c 'until test -e /proc/$$/fd/102; do :; done
        for n in {100..109}; do eval "exec $n>>own"; echo -n $n >&$n; done')sh");
    EXPECT_EQ(output_of("cat own"), "100101102103104105106107108109");
    EXPECT_THAT(output_of("ls t"), Not(HasSubstr("damaged")));
}

// The limit has room for the rings of the thread and of its samples, so that the frames are what reaches it.
TEST_F(Recorder, StopsAtAFileSizeLimitAndTheProgramGoesOn) {
    Outcome outcome = must_record("spur record -o t -- bash -c 'ulimit -f 450; exec serial events 3000000'");
    EXPECT_EQ(outcome.out, "done\n");
    EXPECT_EQ(lines_of(outcome.err).size(), 2U) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr("File too large. Recording of process"));
    Json summary = json_of("summary t");
    EXPECT_THAT(warning_codes(summary), testing::Contains("recording_stopped"));
    EXPECT_GT(sum_of(event_of(summary, "work"), "count"), 10000);
}

// The program counts an event after it has ended, so at a kill the trace may be one ahead, and never behind.
TEST_F(Recorder, KillAtAnyInstantLosesNoRecord) {
    std::mt19937 random(1);
    const char *wanted = getenv("KILLS");
    for (int round = 0; round < (wanted ? std::stoi(wanted) : 20); round++) {
        std::string script =
            linked + "rm -rf t count; SPUR_OUTPUT=t serial count & await '[ \"$(od -An -tu8 count)\" -gt 0 ]'\n";
        script += "sleep 0.0" + std::to_string(10 + random() % 40) + "; kill -9 $!; wait; od -An -tu8 count";
        double counted = std::stod(must_record(script).out);
        Json summary = json_of("summary t");
        EXPECT_EQ(warning_codes(summary).at(0), "killed");
        const Json &work = event_of(summary, "work");
        EXPECT_THAT(sum_of(work, "count") - sum_of(work, "unfinished"), testing::AnyOf(counted, counted + 1));
    }
}

TEST_F(Recorder, RunningProgramCanBeReadButNotSealedOrReplaced) {
    Outcome outcome = must_record(linked + R"sh(SPUR_OUTPUT=t serial hang & await test -e hanging
        await '[ "$(spur dump t | awk "/cut running/ { print int(\$2) }")" -ge 2 ]'
        spur summary t --format json 2>/dev/null; spur seal t; spur record -f -o t true; kill -9 $!)sh");
    Json live = Json::parse(outcome.out);
    EXPECT_THAT(warning_codes(live), ElementsAre("running", "unfinished_events"));
    EXPECT_THAT(outcome.err, testing::ContainsRegex("cannot seal t: process [0-9]+ on .* is still running"));
    EXPECT_THAT(outcome.err, HasSubstr("cannot replace t"));
    // Only the heartbeat says that it lived on after its one record.
    EXPECT_GT(sum_of(event_of(json_of("summary t"), "stuck"), "time_s"), 1.5);
}

TEST_F(Recorder, BusyProgramReadsConsistentlyWhileItRuns) {
    Outcome outcome =
        must_record(linked + R"sh(SPUR_OUTPUT=t serial count & await '[ "$(od -An -tu8 count)" -gt 0 ]' 2>/dev/null
        for _ in 1 2 3; do spur summary t --format json | tr -d '\n'; echo; done; kill -9 $!)sh");
    double before = 0;
    for (const std::string &line : lines_of(outcome.out)) {
        Json summary = Json::parse(line);
        EXPECT_THAT(warning_codes(summary), testing::IsSubsetOf({"running", "unfinished_events"}));
        EXPECT_GT(sum_of(event_of(summary, "work"), "count"), before);
        before = sum_of(event_of(summary, "work"), "count");
    }
    EXPECT_GT(before, 0);
}

TEST_F(Recorder, LibrariesExportOnlyTheirOwnNamesAndNeedNeitherMpiNorOtf2) {
    // Building.ExportedSymbolsArePinned has the list of libspur-mpi.so.
    EXPECT_EQ(output_of("nm -D -g --defined-only -j $(ls $SOURCE/tools/build/prefix/lib/*.so* | grep -vE "
                        "'spur-(mpi\\.so|memory)') | "
                        "{ grep -vE '^(spur_|__gmon_start__|_end|_edata|__bss|$)|:$' || true; }"),
              "");
    EXPECT_THAT(output_of("readelf -d $(ls $PREFIX/lib/*.so* | grep -v spur-papi) $PREFIX/bin/spur | grep NEEDED"),
                Not(HasSubstr("papi")));
    EXPECT_THAT(output_of("nm -D $PREFIX/lib/libspur.so.0"), Not(HasSubstr("MPI_")));
    EXPECT_THAT(output_of("readelf -d $(ls $PREFIX/lib/*.so* | grep -vE 'spur-(analyze|workers)') | grep NEEDED"),
                Not(testing::ContainsRegex("libmpi|petsc|trace|otf2")));
    EXPECT_THAT(output_of("readelf -d $(ls $PREFIX/lib/*.so* | grep -vE 'spur-(analyze|symbols)') | grep NEEDED"),
                Not(testing::ContainsRegex("libdw|libelf")));
    EXPECT_THAT(output_of("readelf -d $PREFIX/bin/spur | grep NEEDED"), Not(HasSubstr("mpi")));
}
