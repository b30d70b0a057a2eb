// A recorded program behaves as it does unrecorded, and so do its children.
#include <fstream>

#include "tests/end_to_end/harness.h"

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;

namespace {

const int cannot = 77;
const char *const samplings[] = {"", "--sample", "--sample --sample-source timer"};

// These build demanding.c themselves, for an uninstrumented recorder.
class Built : public EndToEnd {
protected:
    void SetUp() override {
        EndToEnd::SetUp();
#ifdef __SANITIZE_ADDRESS__
        GTEST_SKIP() << "an instrumented recorder needs more stack, uses its sanitizer's malloc, and allows no other";
#endif
    }

    Outcome build(const std::string &compiler) const {
        return run(compiler +
                   " -O1 -D_GNU_SOURCE $SOURCE/tests/end_to_end/programs/demanding.c -I $PREFIX/include -pthread "
                   "-L $PREFIX/lib -Wl,-rpath,$PREFIX/lib,-z,now -lspur -ldl -o app");
    }
};

TEST_F(Built, AThreadNeedsOnly2KiBOfStack) {
    for (const std::string hooks : {"", "-finstrument-functions"}) {
        ASSERT_EQ(build("gcc " + hooks).status, 0);
        output_of("./app small_stack");
        for (const std::string options :
             {samplings[0], samplings[1], samplings[2], "--memory", "--exclude main --max-size 1G"}) {
            must_record("spur record -f -o t " + options + " ./app small_stack");
            EXPECT_EQ(sum_of(event_of(json_of("summary t"), "work", "stage"), "count"), 20000) << options;
        }
    }
}

TEST_F(Built, ThreadsGetNoMallocArenas) {
    ASSERT_EQ(build("gcc -finstrument-functions").status, 0);
    auto arenas = [this](const std::string &start) {
        return std::stoi(output_of(start + " ./app arenas | grep -c '<heap '"));
    };
    const int unrecorded = arenas("");
    for (const std::string options : samplings)
        EXPECT_LE(arenas("spur record -f -o t " + options), unrecorded + !options.empty()) << "the sampler has one";
}

TEST_F(Built, ValgrindFindsNothing) {
    ASSERT_EQ(build("gcc").status, 0);
    must_record("spur record -o t valgrind -q --error-exitcode=9 --leak-check=full ./app threads_and_forks");
    EXPECT_THAT(per_rank(event_of(json_of("summary t"), "work"), "count"), ElementsAre(80000, 40000));
}

TEST_F(Built, AddressSanitizerStartsWithTheOptionsOfAScriptOrOfTheProgram) {
    output_of(R"sh(echo 'int main() {}' >plain.c; gcc -fsanitize=address plain.c -o plain
        echo 'const char *__asan_default_options() { return "detect_leaks=0"; }' >own.c
        gcc -fsanitize=address plain.c own.c -o own)sh");
    must_record("spur record -o t sh -c './own && ASAN_OPTIONS=detect_leaks=0 ./plain'");
}

class Sanitizer : public Built, public testing::WithParamInterface<const char *> {};

INSTANTIATE_TEST_SUITE_P(, Sanitizer,
                         testing::Values("gcc -fsanitize=address", "gcc -fsanitize=thread", "gcc -fsanitize=leak",
                                         "gcc -fsanitize=undefined", "clang -fsanitize=address",
                                         "clang -fsanitize=thread", "clang -fsanitize=memory", "clang -fsanitize=leak",
                                         "clang -fsanitize=undefined"));

TEST_P(Sanitizer, FindsJustWhatItFindsUnrecorded) {
    if (build(GetParam()).status != 0 || run("./app threads_and_forks").status != 0)
        GTEST_SKIP() << "this machine cannot run programs of " << GetParam();
    for (const std::string options : {samplings[0], samplings[1], samplings[2], "--memory"}) {
        SCOPED_TRACE(options);
        const Outcome outcome = must_record("export TSAN_OPTIONS=atexit_sleep_ms=0; spur record -f -o t " + options +
                                            " ./app threads_and_forks");
        EXPECT_THAT(outcome.err, Not(HasSubstr("Sanitizer")));
        const Json summary = json_of("summary t");
        EXPECT_THAT(per_rank(event_of(summary, "work"), "count"), ElementsAre(80000, 40000));
        EXPECT_EQ(summary["complete"], true);
    }
    if (std::string(GetParam()).find("thread") != std::string::npos) {
        must_record("TSAN_OPTIONS=atexit_sleep_ms=0 spur record -f -o t ./app children clone");
        EXPECT_THAT(record("spur record -f -o t ./app race").err, HasSubstr("ThreadSanitizer: data race"));
    }
}

class Children : public EndToEnd, public testing::WithParamInterface<const char *> {};

INSTANTIATE_TEST_SUITE_P(, Children, testing::Values("fork", "_Fork", "clone", "syscall"));

TEST_P(Children, RecordOnTheirOwnInsideTheParentsEventAndStage) {
    for (const std::string options : {"", "--sample"}) {
        const Outcome outcome = record("spur record -f -o t " + options + " demanding children " + GetParam());
        if (outcome.status == cannot)
            GTEST_SKIP() << "this C library lacks " << GetParam();
        ASSERT_EQ(outcome.status, 0) << outcome.err;
        const Json tree = json_of("tree t");
        EXPECT_THAT(warning_codes(tree), IsEmpty());
        EXPECT_THAT(per_rank(node_of(tree, {"stage", "parent", "work"}), "count"), ElementsAre(20, 0, 0));
        EXPECT_THAT(per_rank(node_of(tree, {"stage", "parent", "child", "work"}), "count"),
                    ElementsAre(0, 20000, 20000));
        EXPECT_THAT(per_rank(node_of(tree, {"stage", "work"}), "count"), ElementsAre(10, 0, 0));
    }
    expect_sound_export("t");
}

using Workers = EndToEnd;

TEST_F(Workers, ThatOnlyStartAnotherProgramLeaveNoMark) {
    must_record("spur record -o t demanding programs");
    const Json tree = json_of("tree t");
    EXPECT_THAT(warning_codes(tree), IsEmpty());
    EXPECT_THAT(per_rank(node_of(tree, {"parent", "work"}), "count"), ElementsAre(40000));
}

TEST_F(Workers, ThatExecOrAreDismissedLeaveTheRunComplete) {
    for (const auto &[rings, signal] : {std::pair{"mapped", "15"}, {"mapped", "9"}, {"memory", "15"}}) {
        must_record(std::string("SPUR_RINGS=") + rings + " spur record -f -o t demanding dismisses " + signal);
        const Json tree = json_of("tree t");
        EXPECT_THAT(warning_codes(tree), IsEmpty());
        EXPECT_EQ(tree["complete"], true);
        EXPECT_THAT(per_rank(node_of(tree, {"parent", "child"}), "count"), ElementsAre(0, 0, 1, 1));
        EXPECT_GE(per_rank(node_of(tree, {"parent", "child"}), "time_s").back(), 0.19);
        output_of("spur check t");
    }
    expect_sound_export("t");
}

TEST_F(Workers, ThatEndByBareSystemCallsOrWithTheirGroupDoSoToo) {
    must_record("spur record -o t demanding other_endings");
    const Json summary = json_of("summary t");
    EXPECT_THAT(warning_codes(summary), IsEmpty());
    EXPECT_THAT(per_rank(event_of(summary, "child"), "count"), ElementsAre(1, 1, 1, 1));
}

TEST_F(Workers, AreForkedThoughOtherHandlersRecordOrWaitForWhoDoes) {
    must_record("LD_LIBRARY_PATH=$PREFIX/lib timeout -s KILL 60 demanding handlers && "
                "timeout -s KILL 60 spur record -o t demanding handlers");
    const Json summary = json_of("summary t");
    EXPECT_THAT(warning_codes(summary), IsEmpty());
    EXPECT_THAT(per_rank(event_of(summary, "work"), "count"), ElementsAre(2, 20001));
}

TEST_F(Workers, ThatSomethingElseKillsDoNot) {
    must_record("spur record -o lost demanding loses 9");
    EXPECT_THAT(warning_codes(json_of("summary lost")), Contains("killed"));
    must_record("SPUR_RINGS=memory spur record -o unsaved demanding dismisses 9");
    EXPECT_THAT(warning_codes(json_of("summary unsaved")), Contains("killed"));
    record(
        "spur record -o cut -- bash -c 'rounds 2 10 0 wait & until test -e did-1; do sleep 0.05; done; kill $!; wait'");
    EXPECT_THAT(warning_codes(json_of("summary cut")), Contains("killed"));
}

TEST_F(Workers, OfPythonsPool) {
    std::ofstream(folder + "/pool.py") << R"py(
import multiprocessing, sys, time, spur
def task(seconds):
    with spur.event("task"):
        time.sleep(seconds)
if __name__ == "__main__":
    with spur.event("all"), multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
        pool.map(task, [0.01] * 8, 1)
        pool.apply_async(task, [100])
        time.sleep(0.5)
)py";
    for (const std::string method : {"fork", "spawn", "forkserver"}) {
        must_record("spur record -f -o t /usr/bin/python3 pool.py " + method);
        const Json summary = json_of("summary t");
        EXPECT_THAT(warning_codes(summary), IsEmpty()) << method;
        EXPECT_EQ(sum_of(event_of(summary, "task"), "count"), 9) << method;
    }
}

using Credentials = EndToEnd;

TEST_F(Credentials, ChangeThoughOnlyOneThreadKeptItsCapabilities) {
    const std::string command = "setpriv --reuid=65534 --regid=65534 --clear-groups id -u";
    if (run(command).status != 0)
        GTEST_SKIP() << "only root can change its user";
    EXPECT_EQ(must_record("spur record --sample -o t " + command).out, "65534\n");
}

class Namespaces : public EndToEnd {
protected:
    void SetUp() override {
        EndToEnd::SetUp();
        if (run("LD_LIBRARY_PATH=$PREFIX/lib demanding namespaces libc").status == cannot)
            GTEST_SKIP() << "this machine allows no user namespaces";
    }
};

TEST_F(Namespaces, CanBeMadeAndEntered) {
    for (const std::string options : {"", "--sample"}) {
        for (const std::string way : {"libc", "syscall"}) {
            must_record(("spur record -f -o t " + options + " demanding namespaces ").append(way));
            EXPECT_EQ(sum_of(event_of(json_of("summary t"), "work"), "count"), 2);
        }
    }
    EXPECT_EQ(must_record("spur record -f -o t --sample unshare --user --map-root-user --mount --pid --fork id -u").out,
              "0\n");
}

TEST_F(Namespaces, TheHeartBeatsOnAfterwards) {
    EXPECT_EQ(record("spur record -o t demanding namespaces killed").status, 128 + 9);
    EXPECT_GE(sum_of(json_of("summary t")["total"], "time_s"), 0.95);
}

} // namespace
