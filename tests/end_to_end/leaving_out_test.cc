// What a pause or a filter leaves out, and what it must not disturb.
#include "tests/end_to_end/harness.h"

using testing::ElementsAre;
using testing::IsEmpty;

namespace {

class Pause : public EndToEnd {
protected:
    void expect_paired(const std::string &trace, int whole_count) const {
        const Json summary = json_of("summary " + trace);
        EXPECT_THAT(warning_codes(summary), ElementsAre("recording_paused"));
        EXPECT_EQ(summary["messages"]["matched"], whole_count);
        EXPECT_GT(per_rank(node_of(json_of("tree " + trace), {"late", "MPI_Recv"}), "sync_s").at(1), 0.1);
        EXPECT_GT(per_rank(node_of(json_of("tree " + trace), {"late", "MPI_Barrier"}), "sync_s").at(1), 0.1);
        EXPECT_EQ(json_of("waits " + trace)["messages"]["matched"], whole_count);
        output_of("spur check " + trace);
    }
};

TEST_F(Pause, WithMessagesUnderWayLeavesLaterOnesPairedRightly) {
    for (const std::string seed : {"1", "2", "3"}) {
        SCOPED_TRACE(seed);
        const int whole_count =
            std::stoi(must_record("spur record -f --no-seal -o t -- mpirun -np 2 pausing " + seed + " 300").out);
        expect_paired("t", whole_count);
        output_of("spur seal t");
        expect_paired("t", whole_count);
    }
    expect_sound_export("t");
    output_of("spur report t -o page.html && spur export t --to perfetto -o timeline.json");
    output_of("spur export t --to otf2 --from 0.001 -o part && spur check part");
}

TEST_F(Pause, StoresCountsAndNotMessages) {
    must_record("spur record -o t -- mpirun -np 2 pausing 1 0");
    EXPECT_EQ(output_of("spur dump t | awk '/skipped_recvs/ && /tag=0/ { sub(/.*value=/, \"\"); print }' | xargs"),
              "4096 4096 808\n");
}

using Patterns = EndToEnd;

TEST_F(Patterns, LoseTheirWhiteSpace) {
    for (const std::string list :
         {R"($'child,parent\r')", R"($' child \t, \xc2\xa0parent ')", R"($'child\r\nparent\r\n')"}) {
        must_record("SPUR_EXCLUDE=" + list + " spur record -f -o t demanding children fork");
        const Json tree = json_of("tree t");
        EXPECT_THAT(warning_codes(tree), IsEmpty()) << list;
        EXPECT_THAT(per_rank(node_of(tree, {"stage", "work"}), "count"), ElementsAre(30, 20000, 20000)) << list;
    }
}

// `child` matches only in other processes, and `wor*` only where another pattern decides.
TEST_F(Patterns, ThatMatchNothingInAnyProcessAreNamed) {
    must_record("spur record -o t --include 'child,wor*,chlid' --exclude 'work,slove*' demanding children fork");
    const Json summary = json_of("summary t");
    ASSERT_THAT(warning_codes(summary), ElementsAre("unused_pattern"));
    const std::string message = summary["warnings"][0]["message"];
    EXPECT_THAT(message, testing::AllOf(HasSubstr("chlid"), HasSubstr("slove*"), Not(HasSubstr("child")),
                                        Not(HasSubstr("wor"))));

    must_record("spur record -o functions --exclude 'main,mian' busy.functions 0");
    EXPECT_THAT(json_of("summary functions")["warnings"].dump(),
                testing::AllOf(HasSubstr("mian"), Not(HasSubstr("main"))));
}

} // namespace
