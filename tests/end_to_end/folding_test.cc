// Runs that outgrow --max-size, and profiles: true totals, waits only where there is detail, and the ending in full.
#include "tests/end_to_end/harness.h"

using testing::Each;
using testing::ElementsAre;

class Folding : public EndToEnd {
protected:
    // A round is 2,400 records.
    static inline const long rounds = getenv("ROUNDS") ? std::stol(getenv("ROUNDS")) : 10000;
    static inline const std::string limit =
        std::string("--max-size ") + (getenv("MAX_SIZE") ? getenv("MAX_SIZE") : "4M");

    static std::string job(const std::string &options, const std::string &ending = "") {
        return "mpirun -n 2 spur record -o t " + options + " long_run " + std::to_string(rounds) + " " + ending;
    }

    void record_hang(const std::string &options, const std::string &ending) const {
        record("timeout 100 " + job(options.empty() ? limit : options, ending) +
               " >out 2>err & await test -e hanging-0 -a -e hanging-1; sleep 2.5; kill_ranks; wait");
    }

    void expect_totals(const std::string &trace) const {
        SCOPED_TRACE(trace);
        const Json summary = json_of("summary " + trace);
        EXPECT_EQ(summary["folded"]["totals"], "included");
        EXPECT_EQ(summary["step_count"], rounds);
        EXPECT_THAT(per_rank(event_of(summary, "sweep"), "count"), Each(400 * rounds));
        EXPECT_THAT(per_rank(event_of(summary, "solve"), "flops"), Each(1200 * rounds));
        EXPECT_THAT(per_rank(event_of(summary, "solve"), "flops2"), Each(1200.0 * 1200 * rounds));
        for (const char *key : {"count", "sends", "recvs"})
            EXPECT_THAT(per_rank(event_of(summary, "halo"), key), Each(rounds)) << key;
        for (const char *key : {"bytes_sent", "bytes_received"})
            EXPECT_THAT(per_rank(summary["total"], key), Each(32 * rounds + 8)) << key;
        EXPECT_THAT(per_rank(event_of(summary, "MPI_Allreduce"), "reductions"), Each(rounds));
        EXPECT_THAT(per_rank(named(summary["stages"], "Output"), "count"), Each(rounds / 100));
        EXPECT_THAT(per_rank(event_of(summary, "write", "Output"), "bytes_written"), Each(10 * rounds));
        EXPECT_EQ(summary["messages"], Json({{"matched", 2 * rounds + 2},
                                             {"unmatched_sends", 0},
                                             {"unmatched_recvs", 0},
                                             {"clock_violations", 0}}));
        EXPECT_FALSE(summary["total"].contains("sync_s"));
        EXPECT_FALSE(summary.contains("patterns"));
        EXPECT_THAT(per_rank(node_of(json_of("tree " + trace), {"solve", "sweep"}), "count"), Each(400 * rounds));
        EXPECT_THAT(output_of("spur io " + trace), HasSubstr("output-"));
    }
};

TEST_F(Folding, TotalsAreTheProgramsOwnCounts) {
    must_record(job(limit + " --no-seal"));
    expect_totals("t");
    const Json of_journal = json_of("summary t");
    output_of("spur seal t && spur check t && spur export t --to otf2 -o plain && otf2-print plain/traces.otf2 >text");
    expect_totals("t");
    expect_totals("plain");
    const Json summary = json_of("summary t");
    EXPECT_EQ(summary["stages"], of_journal["stages"]);
    EXPECT_EQ(summary["complete"], true);
    EXPECT_THAT(warning_codes(summary), ElementsAre("folded"));
    EXPECT_NEAR(sum_of(summary["total"], "time_s"), 2 * summary["duration_s"].get<double>(), 0.5);
    EXPECT_THAT(output_of("spur summary t"), HasSubstr("comm and sync"));
    output_of("spur diff t plain --fail-above 1%");
}

// Its tag shares a class with those of many rounds.
TEST_F(Folding, AReceiveThatIsOpenAllAlongGetsItsOwnSend) {
    must_record("SEND_LAST=1 " + job(limit + " --no-seal"));
    expect_totals("t");
    output_of("spur check t && spur seal t && spur check t");
    expect_totals("t");
}

TEST_F(Folding, WhatNeedsDetailCoversTheLatestStretchAndSaysSo) {
    must_record(job(limit));
    const Json waits = json_of("waits t");
    const double from_s = waits["folded"]["from_s"], to_s = waits["folded"]["to_s"];
    EXPECT_EQ(waits["folded"]["totals"], "left_out");
    EXPECT_NEAR(waits["selection"]["from_s"], to_s, 1e-6);
    EXPECT_GT(sum_of(event_of(json_of("summary t --from " + std::to_string(to_s + 1e-5)), "MPI_Allreduce"), "sync_s"),
              0.15);
    EXPECT_THAT(output_of("spur waits t"), HasSubstr("`late`"));

    const Json steps = json_of("steps t");
    EXPECT_EQ(steps["selection"]["last_step"], rounds);
    const std::string last_ten = "summary t --steps " + std::to_string(rounds - 9) + ":";
    EXPECT_EQ(sum_of(event_of(json_of(last_ten), "late"), "count"), 10);
    EXPECT_EQ(sum_of(event_of(json_of(last_ten), "solve"), "count"), 20);

    const std::string inside =
        " --from " + std::to_string((2 * from_s + to_s) / 3) + " --to " + std::to_string((from_s + 2 * to_s) / 3);
    EXPECT_EQ(json_of("summary t" + inside)["folded"]["totals"], "prorated");
    for (const std::string &command : {"waits t" + inside, "explain t" + inside, std::string("scaling t t"),
                                       "summary t --steps " + std::to_string(rounds / 2)})
        EXPECT_THAT(run("spur " + command).err, HasSubstr("only totals")) << command;
    for (const char *command : {"explain t", "report t -o page.html", "export t --to perfetto -o timeline.json",
                                "export t --to otf2 --from 0.001 -o part"})
        EXPECT_THAT(run(std::string("spur ") + command).err, HasSubstr("not the whole run")) << command;
    output_of("spur check part && otf2-print part/traces.otf2 >text && spur dump t >text && spur info t");
}

// Each rank has a hundred, and room for a few.
TEST_F(Folding, ChildrenNeitherStopTheRanksNorHideTheirDeadlock) {
    record("CHILDREN=1 timeout 100 " + job("--max-size 8M --no-seal", "hang_in_recv") +
           " >out 2>err & await test -e hanging-0 -a -e hanging-1; sleep 2.5; kill_ranks 2>/dev/null; wait");
    EXPECT_LE(std::stol(output_of("du -sb t")), 8 << 20);
    EXPECT_LT(std::stol(output_of("ls t/journal/*.process | wc -l")), 30);
    EXPECT_EQ(json_of("waits t")["deadlocks"], Json::parse("[[0, 1]]"));
    const Json summary = json_of("summary t");
    EXPECT_THAT(warning_codes(summary), testing::Contains("size_limit"));
    EXPECT_THAT(per_rank(event_of(summary, "sweep"), "count"), Each(400 * rounds));
    output_of("spur record --force -o t true");
}

class FoldedHang : public Folding, public testing::WithParamInterface<const char *> {};

INSTANTIATE_TEST_SUITE_P(Limits, FoldedHang, testing::Values("", "--profile"));

TEST_P(FoldedHang, ReceivesDeadlock) {
    record_hang(GetParam(), "hang_in_recv");
    EXPECT_EQ(json_of("waits t")["deadlocks"], Json::parse("[[0, 1]]"));
    expect_totals("t");
}

TEST_P(FoldedHang, ACollectiveKeepsItsNumber) {
    record_hang(GetParam(), "hang_in_allreduce");
    const Json waits = json_of("waits t");
    EXPECT_EQ(waits["deadlocks"], Json::parse("[[0, 1]]"));
    EXPECT_EQ(waits["endings"][0]["waits_for"][0]["number"], rounds + 1);
    EXPECT_EQ(waits["endings"][0]["waits_for"][0]["never_arrived"], Json::parse("[1]"));
}

TEST_F(Folding, AProfileTakesKilobytes) {
    must_record(job("--profile"));
    expect_totals("t");
    EXPECT_LT(std::stol(output_of("find t -type f -exec cat {} + | wc -c")), 100000);
    const Outcome waits = run("spur waits t");
    EXPECT_NE(waits.status, 0);
    EXPECT_THAT(waits.err, HasSubstr("is a profile"));
    output_of("spur check t");
}
