// The recorder and the analyzer under ThreadSanitizer, in all their uses of threads.
#include "tests/reliability/every_command.h"

class Races : public EndToEnd {
protected:
    // Only programs that are built with the sanitizer can load an instrumented recorder, so launchers stay outside.
    // Open MPI is not instrumented, so its own atomics cannot be seen. No stack within spur's wrappers has its frames.
    void expect_clean(const std::string &command) const {
        const Outcome outcome = run(
            "printf '%s\\n' {race,deadlock}:{/mca_,libopen-pal.so,libmpi.so} >ignored\n"
            "export TSAN_OPTIONS='die_after_fork=0 report_thread_leaks=0 atexit_sleep_ms=0 suppressions=ignored'\n" +
            command);
        EXPECT_EQ(outcome.status, 0) << command << "\n" << outcome.err;
        EXPECT_THAT(outcome.err, Not(HasSubstr("ThreadSanitizer"))) << command;
    }
};

TEST_F(Races, TheSanitizerIsThere) {
    for (const std::string file : {"$PREFIX/bin/spur", "$PREFIX/lib/libspur.so.0", "$(which serial)"})
        EXPECT_THAT(output_of("nm -D " + file), HasSubstr("__tsan_write")) << "this test needs --config=threads";
}

TEST_F(Races, Recorder) {
    for (const std::string options : {"", "SPUR_RINGS=memory", "SPUR_MAX_SIZE=2M", "SPUR_SAMPLE=1000"})
        for (const char *program : {"serial threads", "serial forks", "fields pauses", "busy 2"})
            expect_clean(options + " spur record -f -o t " + program);
    expect_clean("SPUR_RINGS=memory spur record -f -o t busy.functions 2 && spur summary t | grep use_everything");
}

TEST_F(Races, MpiWrappers) {
    for (const std::string part : {"threads", "threads_copy", "polls"})
        expect_clean("SPUR_RINGS=memory mpirun -np 2 spur record -f -o t extras " + part);
    expect_clean("SPUR_RINGS=memory mpirun -np 3 spur record -f -o t dies well");
}

TEST_F(Races, Analyzer) {
    output_of(halo_trace + "archive 12 100");
    expect_clean("spur record --no-seal --sample=1000 -o journal busy 0");
    for (const std::string trace : {"archive", "journal"})
        for (const std::string &command : every_command)
            expect_clean(std::string("t=").append(trace).append("; spur ").append(command).append(" --jobs 4"));
    for (const std::string command : {"waits archive --memory 64K", "check archive", "steps archive", "samples journal",
                                      "export archive --to otf2 --from 10ms -o part", "seal journal"})
        expect_clean("spur " + command + " --jobs 4");
}
