// Many ranks, and many things pending at once. tools/bench/run measures their time and memory.
#include "tests/end_to_end/harness.h"

namespace {

using Large = EndToEnd;

TEST_F(Large, TenThousandRanksWithFewDescriptors) {
    output_of("$SOURCE/tools/bench/halo_trace t 10000 2");
    const std::string limited = "ulimit -n 256 && spur ";
    const Json summary = Json::parse(output_of(limited + "summary t --format json --jobs 16 --memory 1M"));
    EXPECT_EQ(sum_of(event_of(summary, "MPI_Isend", "Solve"), "count"), 10000 * 2 * 2);
    EXPECT_THAT(output_of(limited + "waits t"), HasSubstr("rank 3333"));
    EXPECT_THAT(output_of(limited + "explain t"), HasSubstr("rank 3333"));
    output_of(limited + "report t -o page.html && spur check t");
}

TEST_F(Large, MoreLiveThreadsThanDescriptors) {
    output_of(R"sh(echo '#include <pthread.h>
        #include <spur/spur.h>
        pthread_barrier_t all;
        void *work(void *none) {
            { SPUR_SECTION("tick"); }
            pthread_barrier_wait(&all);
            for (int i = 1; i < 10000; i++) { SPUR_SECTION("tick"); }
            return none;
        }
        int main(void) {
            pthread_t threads[80];
            pthread_barrier_init(&all, 0, 80);
            for (int i = 0; i < 80; i++) pthread_create(threads + i, 0, work, 0);
            for (int i = 0; i < 80; i++) pthread_join(threads[i], 0);
        }' | gcc -O2 -x c - -I $PREFIX/include -L $PREFIX/lib -lspur -Wl,--allow-shlib-undefined -o crowd)sh");
    must_record("spur record --keep-journal -o t -- sh -c './crowd; ./crowd; ./crowd'");
    for (const std::string trace : {"t", "t/journal.kept"}) {
        const Json summary = Json::parse(output_of("ulimit -n 64 && spur summary --format json --jobs 64 " + trace));
        EXPECT_EQ(sum_of(event_of(summary, "tick"), "count"), 3 * 80 * 10000);
        EXPECT_EQ(summary["complete"], true);
        output_of("ulimit -n 64 && spur check " + trace);
    }
}

TEST_F(Large, SpillingBeyondTheFileSizeLimitIsAnError) {
    output_of("$SOURCE/tools/bench/halo_trace t 8 2000");
    for (const std::string command : {"summary", "waits", "check"}) {
        const Outcome outcome = run("ulimit -f 20; spur " + command + " t --memory 1K");
        EXPECT_EQ(outcome.status, 2) << command;
        EXPECT_THAT(outcome.err, HasSubstr("File too large"));
    }
}

TEST_F(Large, EveryKnotIsUntied) {
    for (const std::string shape : {"requests", "tags", "communicators", "senders"}) {
        const std::string count = shape == "senders" ? "500" : "20000";
        output_of(("$SOURCE/tools/bench/knot_trace t " + shape).append(" ").append(count));
        EXPECT_THAT(output_of("spur summary t"), HasSubstr(" " + count + " matched, 0 unmatched")) << shape;
        EXPECT_EQ(json_of("waits t --memory 1K"), json_of("waits t")) << shape;
    }
}

} // namespace
