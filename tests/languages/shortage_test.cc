// libspur-analyze runs out of memory or descriptors, and the program that it is in goes on.
#include "tests/languages/builder.h"

namespace {

using testing::MatchesRegex;

class Shortage : public Builder {
protected:
    void SetUp() override {
        Builder::SetUp();
        if (is_sanitized)
            GTEST_SKIP() << "the program has a malloc of its own";
        build("gcc -O1 programs/shortage.c $(pkg-config --cflags --libs spur-analyze) -o shortage");
    }

    void expect_to_survive(const std::string &trace) const {
        const std::string command = "./shortage " + trace;
        for (const char *what : {" one", " rest"})
            EXPECT_THAT(output_of(command + what),
                        MatchesRegex("[0-9]{2,} errors: cannot analyse [^\n]*: out of memory\n"))
                << what;
        EXPECT_THAT(output_of(command + " descriptors"),
                    MatchesRegex("[1-9][0-9]* errors: cannot analyse [^\n]*: too many open files\n"));
    }
};

TEST_F(Shortage, WhileReadingAnArchive) {
    output_of("$SOURCE/tools/bench/halo_trace t 3 4");
    expect_to_survive("t");
    // Large blocks must need new addresses, and not those that the heap has kept from the first reading.
    EXPECT_THAT(output_of("MALLOC_ARENA_MAX=1 MALLOC_MMAP_THRESHOLD_=16384 ./shortage t addresses"),
                MatchesRegex("[1-9][0-9]* errors: cannot analyse t: out of memory\n"));
}

TEST_F(Shortage, WhileReadingAJournalWithWarnings) {
    build(R"sh(echo '#include <signal.h>
        #include <spur/spur.h>
        int main(void) {
            spur_event_begin(spur_event_register("work"));
            raise(SIGKILL);
        }' | gcc -x c - $(pkg-config --cflags --libs spur) -o killed)sh");
    record("spur record --keep-journal -o t -- sh -c './killed; ./killed'");
    expect_to_survive("t/journal.kept");
}

TEST_F(Shortage, EndsTheCommandWithAdvice) {
    output_of("$SOURCE/tools/bench/knot_trace t requests 500000");
    const Outcome outcome = run("ulimit -d 8000; spur summary t --jobs 1");
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("spur: out of memory. Try a smaller --memory"));
}

} // namespace
