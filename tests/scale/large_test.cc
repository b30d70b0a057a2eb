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
    output_of(limited + "report t -o page.html && spur check t");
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
