// Programs built with -finstrument-functions. The expected calls are counted from their sources.
#include "tests/languages/builder.h"

using testing::Contains;
using testing::Key;
using testing::Pair;
using Calls = std::map<std::string, double>;

static void add_paths(Calls &calls, const Json &node, const std::string &prefix) { // NOLINT(misc-no-recursion)
    for (const Json &child : node["children"]) {
        if (child["kind"] == "io")
            continue;
        std::string path = prefix + child["name"].get<std::string>();
        calls[path] = sum_of(child, "count");
        add_paths(calls, child, path + "/");
    }
}

class Functions : public Builder {
protected:
    void compile(const std::string &file, const std::string &more = "") const {
        build("gcc -O2 -g -finstrument-functions programs/" + file +
              " $(pkg-config --cflags --libs spur) -pthread -o app " + more);
    }

    Calls calls_in(const std::string &trace) const {
        Calls calls;
        add_paths(calls, json_of("tree " + trace)["root"], "");
        return calls;
    }

    Calls calls_of(const std::string &arguments) const {
        must_record("spur record --force -o t " + arguments);
        return calls_in("t");
    }
};

class Unwinding : public Functions, public testing::WithParamInterface<std::string> {};

TEST_P(Unwinding, LeavesTheStackRight) {
    build(GetParam() + " -finstrument-functions programs/unwinding.cc -o app");
    start_sanitizer_first();
    EXPECT_EQ(must_record("spur record -o t ./app").out, "42\n");
    const std::string two = "main/descend(int)/descend(int)";
    EXPECT_EQ(calls_in("t"), (Calls{{"main", 1},
                                    {"main/catcher()", 1},
                                    {"main/catcher()/after()", 3},
                                    {"main/catcher()/middle()", 3},
                                    {"main/catcher()/middle()/thrower()", 3},
                                    {"main/descend(int)", 1},
                                    {"main/descend(int)/after()", 1},
                                    {two, 1},
                                    {two + "/descend(int)", 1},
                                    {two + "/descend(int)/descend(int)", 1},
                                    {two + "/descend(int)/descend(int)/descend(int)", 1},
                                    {"main/lander()", 1},
                                    {"main/lander()/after()", 3},
                                    {"main/lander()/runway()", 3},
                                    {"main/lander()/runway()/jumper()", 3},
                                    {"main/quit()", 1},
                                    {"main/signalled()", 1},
                                    {"main/signalled()/after()", 1},
                                    {"main/signalled()/raiser(int)", 2},
                                    {"main/solver::twice<int>(int)", 1}}));
    EXPECT_THAT(warning_codes(json_of("summary t")), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Functions, Unwinding,
                         testing::Values("g++ -O0", "g++ -O2 -no-pie -D_FORTIFY_SOURCE=2", "g++ -O3 -DMAY_INLINE",
                                         "clang++ -O0", "clang++ -O2", "clang++ -O2 -DMAY_INLINE"));

TEST_F(Functions, ShortOnesAreThrottledAndStillCountedUnderEachCaller) {
    compile("frequent.c");
    const Calls expected = {{"main", 1},
                            {"main/first", 1},
                            {"main/first/tiny", 500000},
                            {"main/second", 1},
                            {"main/second/tiny", 1000000},
                            {"main/slow", 12000}};
    EXPECT_EQ(calls_of("./app callers 500000"), expected);
    Json summary = json_of("summary t");
    EXPECT_THAT(warning_codes(summary), ElementsAre("throttled"));
    EXPECT_GT(sum_of(event_of(summary, "tiny"), "throttled"), 1400000);
    EXPECT_EQ(sum_of(event_of(summary, "slow"), "throttled"), 0);
    EXPECT_EQ(sum_of(event_of(summary, "second"), "flops"), 1000000);
    EXPECT_THAT(output_of("spur summary t --top 1"), testing::ContainsRegex("Throttled [0-9]+ calls of tiny"));
    EXPECT_LT(json_of("info t")["records"], 250000);
    EXPECT_EQ(run("spur diff t t --fail-above 5% --fail-on tiny").status, 2);
    expect_sound_export("t");
    EXPECT_THAT(output_of("otf2-print -G exported/traces.otf2 | grep 'REGION.*\"tiny\"'"), HasSubstr("COMPILER"));

    EXPECT_EQ(calls_of("--no-throttle ./app callers 500000"), expected);
    EXPECT_THAT(warning_codes(json_of("summary t")), IsEmpty());
    EXPECT_EQ(calls_of("env SPUR_CLOCK=monotonic ./app callers 500000"), expected);
}

// fibonacci(n) makes 2 F(n + 1) - 1 calls, and F(28) is 317811.
TEST_F(Functions, RecursionIsCountedOnceInTheTableAndWhollyInTheTree) {
    compile("frequent.c");
    double total = 0;
    for (const auto &[path, count] : calls_of("./app fibonacci 27"))
        total += count;
    EXPECT_EQ(total, 1 + 2 * (2 * 317811 - 1));
    EXPECT_EQ(sum_of(event_of(json_of("summary t"), "fibonacci"), "count"), 2);

    EXPECT_EQ(must_record("spur record -o deep ./app deep 30000").out, "30000\n");
    EXPECT_EQ(json_of("summary deep")["throttled"][0]["calls"], 30001 - 511);
}

TEST_F(Functions, ThreadsForksAndSignalsLoseNoCall) {
    compile("frequent.c");
    EXPECT_EQ(calls_of("./app threads 200000"), (Calls{{"main", 1},
                                                       {"main/threads", 1},
                                                       {"main/threads/pthread_create", 3},
                                                       {"main/threads/pthread_join", 3},
                                                       {"worker", 3},
                                                       {"worker/first", 3},
                                                       {"worker/first/tiny", 600000},
                                                       {"worker/leave_thread", 3}}));
    EXPECT_THAT(warning_codes(json_of("summary t")), ElementsAre("throttled"));
    must_record("spur record -o forks ./app forks 200000");
    EXPECT_THAT(per_rank(event_of(json_of("summary forks"), "tiny"), "count"), ElementsAre(200000, 200000));
    EXPECT_THAT(warning_codes(json_of("summary forks")), ElementsAre("throttled"));
    for (const std::string option : {"", "--no-throttle "})
        EXPECT_THAT(calls_of(option + "./app interrupted 500000"),
                    testing::AllOf(testing::SizeIs(4), Contains(Pair("main/interrupted/first/tiny", 500000))));
}

TEST_F(Functions, AJumpOutOfASignalHandlerLeavesTheRecorderWhole) {
    compile("timeouts.c");
    for (const std::string option : {"", "--no-throttle "}) {
        Calls calls = calls_of(option + "./app");
        EXPECT_THAT(calls, testing::Each(Key(testing::AnyOf("main", "main/middle", "main/middle/leaf", "main/leaf",
                                                            "main/pthread_create", "main/pthread_join", "other"))));
        EXPECT_THAT(warning_codes(json_of("summary t")), testing::Each("throttled"));
    }
}

TEST_F(Functions, LongNamesCountAgainstTheSizeLimit) {
    build(R"(long=$(printf 'x%.0s' {1..4000}); for i in {1..400}; do echo "void f$i$long(void) {}"; done >long.c
        echo "int main(void) { $(for i in {1..400}; do echo "f$i$long();"; done) }" >>long.c
        gcc -finstrument-functions long.c -o app)");
    EXPECT_THAT(must_record("spur record --max-size 1M -o t ./app").err, HasSubstr("size limit"));
    EXPECT_LE(std::stol(output_of("du -sb t")), 1 << 20);
}

TEST_F(Functions, AKillLosesNoThrottledCall) {
    compile("frequent.c");
    record("spur record -o mapped ./app killed 100000 & SPUR_RINGS=memory spur record -o memory ./app killed 100000; "
           "wait");
    EXPECT_EQ(calls_in("mapped")["main/first/tiny"], 200000);
    EXPECT_EQ(calls_in("memory")["main/first/tiny"], 200000);
}

TEST_F(Functions, MessagesAreNeverThrottledAndPollsStillFold) {
    build("mpicc -O2 -finstrument-functions programs/polling.c -o app");
    must_record("spur record -o t -- mpirun -np 2 ./app");
    Json summary = json_of("summary t");
    EXPECT_EQ(summary["messages"]["matched"], 50000);
    EXPECT_THAT(per_rank(event_of(summary, "pass"), "count"), ElementsAre(50000, 50000));
    EXPECT_EQ(sum_of(event_of(summary, "between"), "count"), 1000000);
    EXPECT_EQ(sum_of(event_of(summary, "MPI_Iprobe"), "count"), 1000000);
    EXPECT_LT(json_of("info t")["records_by_kind"]["polls"], 100000);
}

TEST_F(Functions, LibrariesThatTakeEachOthersPlaceKeepTheirNames) {
    build("for name in alpha omega; do gcc -shared -fPIC -finstrument-functions -DNAME=$name programs/plugin.c -o "
          "$name.so; "
          "done; gcc programs/loader.c -o app");
    std::vector<std::string> addresses =
        lines_of(must_record("spur record -o t ./app ./{alpha,omega,alpha,omega}.so").out);
    EXPECT_EQ(addresses.at(2), addresses.at(3));
    EXPECT_EQ(calls_in("t"), (Calls{{"run", 4}, {"run/alpha", 2}, {"run/omega", 2}}));
}

TEST_F(Functions, FortranProceduresAreReadableAndCanMarkSteps) {
    build("gfortran -c $(pkg-config --variable=fortran_source spur)\n"
          "gfortran -finstrument-functions programs/procedures.f90 spur.o $(pkg-config --libs spur) -o app");
    EXPECT_EQ(calls_of("./app")["main/MAIN__/physics::advance/rescale_"], 4);
    EXPECT_THAT(warning_codes(json_of("summary t")), IsEmpty());
    EXPECT_EQ(calls_in("t --snapshot 1")["main/MAIN__/physics::advance"], 3);
    EXPECT_EQ(json_of("steps t")["steps"].at(3)["open"], false);
    EXPECT_THAT(calls_of("--include rescale ./app"), ElementsAre(Pair("rescale_", 4)));
}

TEST_F(Functions, NamesStayWithAJournalAndAreNeverThoseOfAnotherBuild) {
    compile("frequent.c");
    must_record(
        "spur record --no-seal -o kept ./app mixed 1; spur record -o changed sh -c './app mixed 1; cp /bin/true app'");
    EXPECT_THAT(calls_in("kept"), Contains(Key("main/own event/first")));
    output_of("spur seal kept");
    EXPECT_THAT(calls_in("kept"), Contains(Key("main/own event/first")));
    EXPECT_THAT(calls_in("changed"), testing::Each(Key(testing::StartsWith("app+0x"))));
    EXPECT_THAT(warning_codes(json_of("summary changed")), ElementsAre("unnamed_functions"));
}

TEST_F(Functions, AStrippedProgramTakesItsNamesFromItsDebugFile) {
    compile("frequent.c", "&& objcopy --only-keep-debug app app.debug && objcopy -S --add-gnu-debuglink=app.debug app");
    EXPECT_THAT(calls_of("./app mixed 1"), Contains(Key("main/own event/first")));
    output_of("rm app.debug");
    EXPECT_THAT(must_record("spur record -o bare --exclude tiny ./app mixed 1").err, HasSubstr("is stripped"));
}

TEST_F(Functions, FiltersLeaveOutFunctionsAndEvents) {
    compile("frequent.c");
    EXPECT_EQ(calls_of("--include 'main,*i*' --exclude 'fib*' --exclude first ./app mixed 3"),
              (Calls{{"main", 1}, {"main/tiny", 3}}));
    output_of(
        R"(printf '\xEF\xBB\xBF# mine\r\nSCOREP_REGION_NAMES_BEGIN\r\n\tEXCLUDE *\r\n\tINCLUDE\tslow own\\ event # two\r\n)"
        R"(SCOREP_REGION_NAMES_END\r\n' > names; mkdir elsewhere
              echo 'SCOREP_FILE_NAMES_BEGIN EXCLUDE *frequent.c SCOREP_FILE_NAMES_END' > files)");
    EXPECT_EQ(calls_of("--filter names sh -c 'cd elsewhere; ../app mixed 3'"),
              (Calls{{"own event", 1}, {"own event/slow", 1}}));
    EXPECT_THAT(calls_of("--filter files ./app mixed 3"), Not(Contains(Key(HasSubstr("main")))));
    build("clang -g -finstrument-functions programs/frequent.c $(pkg-config --cflags --libs spur) -o app");
    EXPECT_THAT(calls_of("--filter files ./app mixed 3"), Not(Contains(Key(HasSubstr("main")))));
}

TEST_F(Functions, AProgramsOwnHooksStillRun) {
    build("gcc -shared -fPIC programs/own_hooks.c -o libhooks.so");
    compile("frequent.c", "-L. -lhooks -Wl,-rpath,$PWD");
    EXPECT_EQ(must_record("spur record -o t ./app deep 3").out, "3\n10 hooks\n");
    EXPECT_EQ(calls_in("t").size(), 5U);
}

TEST_F(Functions, AnInstrumentedAllocatorDoesNotDeadlock) {
    if (is_sanitized)
        GTEST_SKIP() << "AddressSanitizer has an allocator of its own";
    compile("frequent.c", "-fno-builtin programs/own_malloc.c");
    EXPECT_EQ(calls_of("./app threads 1000")["worker/first/tiny"], 3000);
}
