// Builds programs against the installed spur, and checks the traces of those that both test programs use.
#pragma once

#include "tests/end_to_end/conformance_records.h"
#include "tests/end_to_end/harness.h"

using testing::ElementsAre;
using testing::IsEmpty;

class Builder : public EndToEnd {
protected:
    // The folders of the sources are linked into the test's own. $RUNTIME is what spur's archives need besides.
    void build(const std::string &command) const {
        output_of(std::string("set -e; ln -sfn $SOURCE/tests/languages/programs $SOURCE/docs/examples .\n"
                              "ln -sfn $SOURCE/tests/end_to_end/programs common\n"
                              "export PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig RUNTIME=") +
                  (is_sanitized ? "-fsanitize=address,undefined\n" : "\n") + command);
    }

    void expect_conformance(const std::string &trace) const {
        for (int rank = 0; rank < 3; rank++)
            EXPECT_EQ(dumped_calls(output_of("spur dump " + trace + " --rank " + std::to_string(rank))),
                      expected_calls(rank));
        Json summary = json_of("summary " + trace);
        EXPECT_EQ(summary["ranks"], 3);
        EXPECT_EQ(summary["messages"]["unmatched_sends"], 0);
        EXPECT_EQ(summary["messages"]["unmatched_recvs"], 0);
        EXPECT_THAT(warning_codes(summary), testing::Each("unnamed_functions")) << "some are stripped";
    }

    // Runs docs/examples/dot.* on two ranks, by a command that writes `trace`.
    void expect_dot(const std::string &command, const std::string &trace) const {
        EXPECT_EQ(must_record(command).out, "5000\n");
        Json summary = json_of("summary " + trace);
        EXPECT_THAT(warning_codes(summary), testing::Each("unnamed_functions"));
        EXPECT_THAT(per_rank(event_of(summary, "multiply", "Solve"), "count"), ElementsAre(10, 10));
        EXPECT_THAT(per_rank(event_of(summary, "multiply", "Solve"), "flops"), ElementsAre(20000, 20000));
        Json tree = json_of("tree " + trace);
        EXPECT_THAT(per_rank(node_of(tree, {"Solve", "sum", "MPI_Allreduce"}), "count"), ElementsAre(10, 10));
        EXPECT_THAT(per_rank(event_of(summary, "MPI_Finalize"), "count"), ElementsAre(1, 1));
    }
};
