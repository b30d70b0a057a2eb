// `spur check` on runs whose faults are known.
#include "tests/end_to_end/harness.h"

using testing::ContainsRegex;

class Check : public EndToEnd {
protected:
    // Expects status 1.
    std::string problems_of(const std::string &arguments) const {
        Outcome outcome = run("spur check " + arguments);
        EXPECT_EQ(outcome.status, 1) << outcome.err;
        return outcome.out;
    }
};

TEST_F(Check, PassesAGoodRunAndPlacesDamage) {
    must_record("spur record -o t -- mpirun -np 3 known");
    EXPECT_EQ(output_of("spur check t"), "t/traces.otf2 is whole and consistent.\n");

    // Rank 0 gets 50 messages from rank 2, and rank 1 one. Rank 1 sends it 50.
    output_of("truncate -s -10 t/traces/2.evt.zst");
    const Json found = Json::parse(problems_of("t --format json"));
    std::map<std::string, int> counts = found["unlisted"];
    for (const Json &problem : found["problems"])
        counts[problem["code"]]++;
    EXPECT_EQ(counts["damaged"], 1);
    EXPECT_EQ(counts["unmatched_messages"], 101);
    EXPECT_EQ(counts["unmatched_collectives"], 52);
    const std::string text = problems_of("t");
    EXPECT_THAT(text, HasSubstr("t/traces/2.evt.zst: rank 2, thread 0: damaged: t/traces/2.evt.zst is cut short\n"));
    EXPECT_THAT(text, ContainsRegex("t/traces/1.evt.zst: rank 1, thread 0, at [0-9.]+ s: unmatched_messages: a receive "
                                    "from rank 2 with tag 99 has no send"));
    EXPECT_THAT(text, HasSubstr("a collective is on only 2 of its 3 ranks"));
    EXPECT_THAT(text, testing::EndsWith("has 154 problems.\n"));
    EXPECT_EQ(lines_of(problems_of("t --format csv")).size(), 1 + found["problems"].size() + found["unlisted"].size());
}

TEST_F(Check, NamesEachMisuseAtTheTimeThatDumpShows) {
    must_record("spur record -o t --no-seal serial misuse");
    const Json found = Json::parse(problems_of("t --format json"));
    const Json dumped = json_of("dump t");
    std::vector<double> times;
    for (const Json &record : dumped["records"])
        times.push_back(record["time_s"].get<double>());
    std::set<std::string> codes;
    for (const Json &problem : found["problems"]) {
        codes.insert(problem["code"].get<std::string>());
        EXPECT_EQ(problem["file"], "t/journal/0-0.process");
        EXPECT_THAT(times, testing::Contains(testing::DoubleNear(problem["time_s"], 1e-9))) << problem;
    }
    EXPECT_THAT(codes, testing::IsSupersetOf(
                           {"bad_flops", "bad_handle", "end_without_begin", "pop_without_push", "unfinished_events"}));
    EXPECT_THAT(found["unlisted"], testing::IsEmpty());
}

TEST_F(Check, ListsAMissingRank) {
    must_record("spur record -o t --no-seal -- mpirun -np 3 known && rm t/journal/1-*");
    EXPECT_THAT(problems_of("t"), HasSubstr("t/journal: rank 1, thread 0: missing_ranks: the rank has no records\n"));
}
