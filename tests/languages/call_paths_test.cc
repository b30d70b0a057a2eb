// What the recorder knows of callers: native ones against the program's own log, and Python's in each version.
#include "tests/end_to_end/sampling.h"
#include "tests/languages/builder.h"

using testing::Contains;

namespace {

using Counts = std::map<std::string, double>;

class CallPaths : public Builder {
protected:
    static void count_barriers(const Json &node, const std::string &path, Counts &counts) {
        for (const Json &child : node["children"]) {
            if (child["name"] == "MPI_Barrier")
                counts[path] += sum_of(child, "count");
            count_barriers(child, path + child["name"].get<std::string>(), counts);
        }
    }

    void expect_python_frames(const std::string &python, const std::string &method) const {
        SCOPED_TRACE(python);
        must_record("spur record -f -o t -- " + python + " -S $SOURCE/tests/languages/programs/uneven.py 70");
        const Json samples = json_of("samples t");
        EXPECT_THAT(warning_codes(samples), Not(Contains("call_paths")));
        const double all = sum_of(samples["total"], "samples");
        const double own = samples_in(samples["functions"], method, "inclusive_samples");
        const double both = own + samples_in(samples["functions"], "advect", "inclusive_samples");
        EXPECT_GT(both, 0.4 * all) << "on a busy machine, the helper comes too late for some";
        EXPECT_NEAR(own / both, 2.0 / 3, 0.2);
        const Json line = json_of("samples t --lines")["lines"][0];
        EXPECT_EQ(line["line"], std::stoi(output_of("grep -n '# hot' $SOURCE/tests/languages/programs/uneven.py")));
        EXPECT_THAT(output_of("spur tree t --depth 3"), Not(HasSubstr("_PyEval")));
    }
};

TEST_F(CallPaths, EachCallHasItsOwnCallers) {
    for (const std::string options : {"-O2 -fomit-frame-pointer", "-O0 -no-pie"}) {
        build("mpicc " + options + " programs/random_paths.c -o paths");
        Counts expected;
        for (const std::string &line : lines_of(must_record("spur record -f --no-seal -o t ./paths 7 20000").out))
            expected["main" + line]++;
        ASSERT_GT(expected.size(), 300U);
        for (const std::string step : {"true", "spur seal t"}) {
            output_of(step);
            Counts found;
            count_barriers(json_of("tree t --functions")["root"], "", found);
            EXPECT_EQ(found, expected) << options;
        }
    }
    expect_sound_export("t");
    EXPECT_EQ(output_of("otf2-print exported/traces.otf2 | grep -A1 'ENTER.*MPI_Barrier' | grep -c "
                        "'spur:callers.*CALLING_CONTEXT'"),
              "20000\n");
}

TEST_F(CallPaths, AProcessGetsOneThread) {
    const std::string count = " sh -c 'sleep 0.3; ls /proc/$$/task | wc -l'";
    EXPECT_THAT(must_record("spur record -o t --" + count).out, testing::AnyOf("1\n", "2\n"));
    build("mpicc -O2 programs/uneven.c -o app");
    EXPECT_EQ(
        must_record(
            R"sh(spur record -o u ./app 100 & await 'journal_log pid u/journal/0-0.process | grep .' >/dev/null 2>&1; sleep 0.5
        grep -h spur /proc/$(journal_log pid u/journal/0-0.process)/task/*/comm; wait)sh")
            .out,
        "spur helper\n");
}

TEST_F(CallPaths, TheHelperTakesNoDescriptorFromUnderTheProgram) {
    if (!has_perf())
        GTEST_SKIP() << "this machine forbids perf_event_open";
    build("gcc -O2 programs/redirecting.c -o app; mpicc -O2 programs/uneven.c -o uneven");
    EXPECT_EQ(must_record("spur record -o t ./app").out, "0\n");
    EXPECT_GT(sum_of(json_of("samples t")["total"], "samples"), 0);
    EXPECT_EQ(must_record("timeout 30 spur record -f -o t ./app leave").out, "0\n");
    must_record(
        "strace -f -Y --seccomp-bpf -e trace=open,openat,perf_event_open -o calls spur record -f -o t ./uneven 60");
    EXPECT_THAT(output_of("grep '<uneven>' calls"), HasSubstr("perf_event_open"));
    EXPECT_EQ(output_of("grep -c '<spur helper> [a-z]' calls || true"), "0\n");
}

TEST_F(CallPaths, AProcessWithOnlySamplesNeitherHoldsUpNorFailsTheRun) {
    build("mpicc -O2 programs/uneven.c -o app");
    const Outcome outcome = must_record(R"sh(spur record -o t -- bash -c '
        work() { exec awk "BEGIN { for (i = 0; i < 1e7; i++); $1 }"; }
        (work "exit 3")
        (work "print 1 >\"busy\"; close(\"busy\"); system(\"until test -e done; do sleep 0.1; done; sleep 1.5\")") &
        until test -e busy; do sleep 0.1; done
        mpirun -np 2 ./app 3' && touch done && sleep 2)sh");
    EXPECT_THAT(lines_of(outcome.err), ElementsAre(HasSubstr("wrote t")));
    const Json summary = json_of("summary t");
    EXPECT_EQ(summary["complete"], true);
    EXPECT_EQ(summary["failure"], nullptr);
    EXPECT_EQ(summary["ranks"], 2);
    expect_sound_export("t");
}

TEST_F(CallPaths, AThreadHasOneNumberForItsEventsAndSamples) {
    if (!has_perf())
        GTEST_SKIP() << "this machine forbids perf_event_open";
    must_record("spur record -o t shares 2 0.4 stages");
    const auto threads_with = [this](const std::string &kind) {
        return output_of("spur dump t | awk '$3 == \"" + kind + "\" { print $1 }' | sort -u");
    };
    EXPECT_EQ(threads_with("enter"), "0.0\n0.1\n");
    EXPECT_EQ(threads_with("sample"), "0.0\n0.1\n");
}

TEST_F(CallPaths, ATreeSaysWhereToFindAWorkersFunction) {
    if (!has_perf())
        GTEST_SKIP() << "this machine forbids perf_event_open";
    const std::string program = " /usr/bin/python3 -S -c 'import threading\ndef spin(): sum(range(2 * 10**7))\n"
                                "threading.Thread(target=spin).start()'";
    must_record("spur record -o with_threads" + program);
    EXPECT_THAT(output_of("spur tree with_threads --callers spin"), HasSubstr("Thread.run"));
    must_record("spur record -o t --no-pthreads" + program);
    EXPECT_THAT(run("spur tree t --callers spin").err, HasSubstr("`spur samples --callers`"));
    EXPECT_THAT(output_of("spur samples t --callers spin"), HasSubstr("Thread.run"));
}

TEST_F(CallPaths, PythonHasItsOwnFrames) {
    if (!has_perf())
        GTEST_SKIP() << "this machine forbids perf_event_open";
    expect_python_frames("/usr/bin/python3", "Grid.pressure");
}

// A rank is mostly bound to one core. There the helper's turn would come when the program blocks.
TEST_F(CallPaths, PythonsSamplesDoNotGoToTheLineThatBlocks) {
    for (const std::string source : {"--sample-source perf", "--sample-source timer"}) {
        if (source.find("perf") != std::string::npos && !has_perf())
            continue;
        const double share =
            std::stod(must_record("taskset -c $(grep -Po 'Cpus_allowed_list:\\s*\\K\\d+' /proc/self/status) "
                                  "spur record -f -o t --sample " +
                                  source + " /usr/bin/python3 -S $SOURCE/tests/languages/programs/napping.py 1.2")
                          .out);
        const Json samples = json_of("samples t");
        const double all = sum_of(samples["total"], "samples");
        EXPECT_LT(samples_in(samples["functions"], "nap", "inclusive_samples"), (share + 0.15) * all) << source;
        EXPECT_GT(samples_in(samples["functions"], "work"), 0) << source;
    }
}

TEST_F(CallPaths, ASampleAfterWhichPythonBlockedSaysSo) {
    if (!has_perf() || std::stoi(output_of("nproc")) < 2)
        GTEST_SKIP() << "this needs perf_event_open and two cores";
    const double share = std::stod(must_record("spur record -o t --sample=1000 /usr/bin/python3 -S "
                                               "$SOURCE/tests/languages/programs/napping.py 0.7 apart")
                                       .out);
    const Json samples = json_of("samples t");
    EXPECT_LT(samples_in(samples["functions"], "nap", "inclusive_samples"),
              (share + 0.1) * sum_of(samples["total"], "samples"));
    EXPECT_THAT(output_of("spur tree t --callers '(Python frames not read)'"),
                HasSubstr("(Python frames not read) (est.)"));
}

TEST_F(CallPaths, TheDescriptorsThatWakeTheHelperCanBeTakenOver) {
    if (!has_perf())
        GTEST_SKIP() << "this machine forbids perf_event_open";
    EXPECT_EQ(
        must_record("spur record -o t /usr/bin/python3 -S $SOURCE/tests/languages/programs/napping.py 0.5 take").out,
        "2 taken, 0 written, 0 closed\n");
    EXPECT_GT(sum_of(json_of("samples t")["total"], "samples"), 20);
}

TEST_F(CallPaths, ThreadsWithoutLockedMemoryAreOwnedUpTo) {
    const std::string limited = geteuid() == 0 ? "ulimit -l 0; setpriv --bounding-set -ipc_lock " : "ulimit -l 0; ";
    if (!has_perf() || run(limited + "grep -qv -- - /proc/sys/kernel/perf_event_paranoid").status != 0)
        GTEST_SKIP() << "perf's buffers cannot be limited here";
    if (std::stoi(output_of("echo $(($(getconf _NPROCESSORS_ONLN) * $(cat /proc/sys/kernel/perf_event_mlock_kb)))")) >
        3000)
        GTEST_SKIP() << "with so many processors, the buffers of 16 threads are within what each user may lock";
    must_record(limited + "spur record -o t shares 16 0.05 stages");
    for (const std::string command : {"summary", "samples"})
        EXPECT_THAT(run("spur " + command + " t").err, HasSubstr("locked memory was used up")) << command;
}

TEST_F(CallPaths, EachPythonHasItsOwnFramesOrSaysWhyNot) {
    if (!getenv("TEST_CONDA") || !has_perf())
        GTEST_SKIP() << "the other Pythons are tried only by tools/test --launchers, and need perf";
    for (const std::string version : {"3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.14t"})
        expect_python_frames("$TEST_CONDA/python" + version + "/bin/python3",
                             version == "3.9" || version == "3.10" ? "pressure" : "Grid.pressure");
    must_record(
        "spur record -f -o t -- $TEST_CONDA/python3.8/bin/python3 $SOURCE/tests/languages/programs/uneven.py 10");
    EXPECT_THAT(run("spur samples t").err, HasSubstr("This Python is not one that spur knows"));
    EXPECT_THAT(output_of("spur samples t"), HasSubstr("_PyEval_EvalFrameDefault"));
}

} // namespace
