// What goes wrong while a program is recorded: it dies, or its trace cannot be written.
#include <csignal>
#include <fstream>

#include "tests/end_to_end/harness.h"

using testing::Contains;
using testing::Each;

struct Death {
    const char *how, *ended, *words;
};

static const Death deaths[] = {
    {"segfault", R"({"how": "signal", "signal": 11})", "rank 1 died of signal 11 (Segmentation fault)"},
    {"overflow", R"({"how": "signal", "signal": 11})", "rank 1 died of signal 11"},
    {"term", R"({"how": "signal", "signal": 15})", "died of signal 15 (Terminated)"},
    {"kill", R"({"how": "signal", "signal": 9})", "died of signal 9 (Killed)"},
    {"abort", R"({"how": "aborted", "status": 7})", "rank 1 called MPI_Abort and exited with status 7"},
    {"exit", R"({"how": "exited", "status": 5})", "rank 1 exited with status 5"},
};

class Dying : public EndToEnd {
protected:
    // A sanitizer would turn the crash into an exit.
    const std::string crashing = "ulimit -c 0; export ASAN_OPTIONS=$ASAN_OPTIONS:handle_segv=0; rm -rf t hanging\n";

    // Ranks may outlive their launcher for a moment.
    Json sealed_and_whole(int ranks) const {
        output_of("await spur seal t");
        const Json summary = json_of("summary t");
        EXPECT_EQ(summary["ranks"], ranks);
        EXPECT_EQ(summary["complete"], false);
        EXPECT_THAT(per_rank(event_of(summary, "work"), "count"), Each(50000));
        expect_sound_export("t");
        return json_of("info t");
    }

    void expect_known(const std::string &launch, const Death &death, int ranks) const {
        SCOPED_TRACE(launch + death.how);
        EXPECT_NE(record(crashing + launch + death.how).status, 0);
        const Json info = sealed_and_whole(ranks);
        Json ended;
        for (const Json &fate : info["ended"])
            if (std::count(fate["ranks"].begin(), fate["ranks"].end(), 1))
                ended = fate;
        ended.erase("ranks");
        EXPECT_EQ(ended, Json::parse(death.ended));
        EXPECT_THAT(output_of("spur info t 2>/dev/null | tr -s ' \n' ' '"), HasSubstr(death.words));
    }
};

TEST_F(Dying, OneRankAroundTheLauncher) {
    for (const Death &death : deaths)
        expect_known("spur record -o t -- mpirun -np 3 dies ", death, 3);
}

TEST_F(Dying, OneRankUnderTheLauncher) {
    for (const Death &death : {deaths[0], deaths[4]})
        expect_known("mpirun -np 3 spur record -o t -- dies ", death, 3);
}

TEST_F(Dying, OneRankWithMpich) {
    expect_known("spur record -o t -- mpirun.mpich -np 2 dies.mpich ", deaths[0], 2);
    EXPECT_THAT(json_of("summary t")["warnings"][0]["message"].get<std::string>(), HasSubstr(deaths[0].words));
}

// As a batch system does at the time limit. Open MPI gives each rank a process group of its own, but not a session.
TEST_F(Dying, AllRanksWithSpurItself) {
    for (const std::string signal : {"TERM", "KILL"}) {
        record(crashing +
               "setsid spur record -o t -- mpirun -np 3 dies hang & await test -e hanging; LD_PRELOAD= pkill -" +
               signal + " -s $!; wait");
        EXPECT_EQ(run("test -e t/traces.otf2").status, signal == "KILL");
        EXPECT_EQ(warning_codes(sealed_and_whole(3)).at(0), "killed");
    }
}

TEST_F(Dying, AProgramThatEndsWellSaysSo) {
    must_record("spur record -o t -- mpirun -np 3 known");
    EXPECT_EQ(json_of("info t")["ended"], Json::parse(R"([{"how": "exited", "status": 0, "ranks": [0, 1, 2]}])"));
}

// Each has a small disk of its own, which is a tmpfs on the folder `disk`.
class Disk : public EndToEnd {
protected:
    void SetUp() override {
        EndToEnd::SetUp();
        const Outcome probe = run("mkdir disk && unshare -rm mount -t tmpfs none disk");
        if (probe.status != 0)
            GTEST_SKIP() << "cannot make a mount namespace here: " << probe.err;
    }

    // What the script leaves in disk/t is then in t.
    Outcome on_disk(const std::string &options, const std::string &script) const {
        std::ofstream(folder + "/job") << "mount -t tmpfs -o " << options << " none disk\n"
                                       << script
                                       << "\nstatus=$?; rm -rf t; ! [ -d disk/t ] || cp -r disk/t t; exit $status\n";
        return record("export -f await; unshare -rm bash job");
    }

    const std::string forms[2] = {"spur record -o disk/t -- mpirun -np 3 dies well",
                                  "mpirun -np 3 spur record -o disk/t -- dies well"};
};

TEST_F(Disk, FillsUpWithOneWarningForAllRanks) {
    for (const std::string &form : forms) {
        const Outcome outcome = on_disk("size=2m", "export SPUR_MAX_SIZE=1G; " + form);
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        EXPECT_EQ(outcome.out, "done\n");
        EXPECT_THAT(lines_of(outcome.err),
                    testing::ElementsAre(HasSubstr("No space left on device. Recording of process"),
                                         HasSubstr("Nothing is lost")));
        output_of("spur seal t");
        const Json summary = json_of("summary t");
        EXPECT_EQ(warning_codes(summary).at(0), "recording_stopped");
        EXPECT_THAT(per_rank(event_of(summary, "work"), "count"), Each(testing::Ge(50000)));
    }
}

// Three programs at once want several times the disk. Then the job writes 85% of it, before the sealing and after.
TEST_F(Disk, ByDefaultKeepsRoomForTheProgram) {
    for (const std::string options : {"", "--plain"}) {
        const Outcome outcome = on_disk("size=20m", "spur record " + options + R"sh( -o disk/t -- sh -c '
            for i in 1 2 3; do serial events 10000000 & done; wait; head -c 17M /dev/zero >disk/result' &&
            head -c 17M /dev/zero >disk/result && du -sk disk/t >used)sh");
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        EXPECT_THAT(lines_of(outcome.err),
                    testing::ElementsAre(HasSubstr("a tenth of the free space"), HasSubstr("wrote")));
        EXPECT_LT(std::stol(output_of("cut -f1 used")), 2048);
        const Json summary = json_of("summary t");
        EXPECT_EQ(warning_codes(summary).at(0), "size_limit");
        EXPECT_GT(sum_of(event_of(summary, "work"), "count"), 1000);
    }
}

TEST_F(Disk, IsReadOnlyOrFullFromTheStart) {
    for (const std::string &form : forms) {
        for (const auto &[options, cause] :
             {std::pair{"ro", "Read-only file system"}, {"nr_inodes=1", "No space left"}}) {
            const Outcome outcome = on_disk(options, form);
            EXPECT_EQ(outcome.status, 0) << outcome.err;
            EXPECT_EQ(outcome.out, "done\n");
            EXPECT_THAT(lines_of(outcome.err), testing::ElementsAre(HasSubstr(cause)));
        }
    }
    EXPECT_EQ(on_disk("ro", "spur record -o disk/t -- sh -c 'exit 3'").status, 3);
}

TEST_F(Disk, HasNoRoomForAFirstRing) {
    const Outcome outcome = on_disk("size=64k", "spur record --max-size 1G -o disk/t serial events 5");
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.out, "done\n");
    EXPECT_EQ(lines_of(outcome.err).size(), 2U) << outcome.err;
    EXPECT_THAT(warning_codes(json_of("summary t")), Contains("recording_stopped"));
}

TEST_F(Disk, FullDuringSealingOrExportLosesNothing) {
    must_record("spur record --no-seal -o whole serial events 1000000");
    const Json before = json_of("summary whole");
    const Outcome outcome = on_disk("size=64m", R"sh(cp -r whole disk/t; head -c 100M /dev/zero >disk/filler 2>/dev/null
        truncate -s -300K disk/filler
        spur seal disk/t; echo $?; spur export whole --to otf2 -o disk/out; echo $?
        spur export whole --to perfetto -o disk/json; echo $?; ls -A disk disk/out
        rm disk/filler; spur export whole --to otf2 -z -o disk/out && cp -r disk/out out && spur seal disk/t)sh");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(outcome.out, "2\n2\n2\ndisk:\nfiller\nout\nt\n\ndisk/out:\n");
    EXPECT_THAT(outcome.err, HasSubstr("No space left on device. Nothing is lost"));
    EXPECT_EQ(json_of("summary t"), before);
    EXPECT_EQ(json_of("summary out"), before);
}

using Folder = EndToEnd;

TEST_F(Folder, IsRemovedWhileTheProgramRuns) {
    const Outcome outcome = must_record("spur record -o t rounds 2 100000 0 wait & await test -e did-1; rm -r t; touch "
                                        "go-1 go-2; wait $! && ! test -e t");
    EXPECT_THAT(lines_of(outcome.err), testing::ElementsAre(HasSubstr("was removed. Recording of process"),
                                                            HasSubstr("the journal in t was removed")));
}

using Guest = EndToEnd;

TEST_F(Guest, AProgramWithASanitizerRunsWithMemoryWatched) {
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "an instrumented malloc cannot stand in front of a sanitizer that is still starting";
#endif
    for (const std::string sanitizer : {"address", "thread"})
        must_record("echo 'int main() { __builtin_free(__builtin_malloc(5)); }' | gcc -x c - -o program -fsanitize=" +
                    sanitizer + " && spur record -f --memory -o t ./program");
}

// With a guard below it, and 2 KiB beside the least that the kernel needs.
TEST_F(Guest, AHandlerOnASmallStackCanCollectAKilledChild) {
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "instrumented functions need more stack";
#endif
    std::ofstream(folder + "/reaper.c") << R"c(
        #include <signal.h>
        #include <sys/auxv.h>
        #include <sys/mman.h>
        #include <sys/wait.h>
        #include <unistd.h>
        static volatile int seen;
        static void reap(int number) { int status = 0; waitpid(-1, &status, 0); seen = WTERMSIG(status); }
        int main(void) {
            char *area = mmap(0, 1 << 17, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            mprotect(area, 1 << 16, PROT_NONE);
            sigaltstack(&(stack_t){area + (1 << 16), 0, (getauxval(AT_MINSIGSTKSZ) ?: 4096) + 2048}, 0);
            sigaction(SIGCHLD, &(struct sigaction){.sa_handler = reap, .sa_flags = SA_ONSTACK}, 0);
            if (fork() == 0) raise(SIGKILL);
            while (!seen) usleep(1000);
            return seen != SIGKILL;
        })c";
    must_record("gcc reaper.c -Wl,-z,now -o reaper && ./reaper && spur record --no-seal -o t ./reaper && ls "
                "t/journal/deaths/*");
}
