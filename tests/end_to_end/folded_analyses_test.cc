// What the analyses make of traces that have only totals for a time, or whose threads share tracks.
#include "tests/end_to_end/harness.h"

using testing::Contains;
using testing::ContainsRegex;

class FoldedAnalyses : public EndToEnd {
protected:
    void record_stages() const { must_record("spur record -o t --max-size 2M phases stages"); }
};

TEST_F(FoldedAnalyses, SavingsAreOfTheAnalysedStretch) {
    record_stages();
    const Json summary = json_of("summary t");
    const double duration_s = summary["duration_s"], to_s = summary["folded"]["to_s"];
    const Json prediction = json_of("predict t --faster nap=inf");
    const double time_s = prediction["time_s"], saving_s = prediction["saving_s"];
    EXPECT_NEAR(time_s, duration_s - to_s, 1e-6);
    EXPECT_NEAR(prediction["predicted_s"], time_s - saving_s, 1e-6);
    EXPECT_NEAR(json_of("explain t")["time_s"], time_s, 1e-6);

    const std::string text = output_of("spur predict t --faster nap=inf");
    EXPECT_THAT(text, HasSubstr("for the selected stretch"));
    EXPECT_NEAR(std::stod(text.substr(text.find('(', text.find("which is")) + 1)), 100 * saving_s / time_s, 0.1);
    EXPECT_THAT(output_of("spur explain t"), ContainsRegex("% of (the|this) stretch"));
    EXPECT_NEAR(json_of("predict t --from " + std::to_string(to_s + 1e-4))["time_s"], duration_s, 1e-6);
}

TEST_F(FoldedAnalyses, AStageWithoutDetailIsRefused) {
    record_stages();
    for (const char *command :
         {"explain t --stage Middle", "waits t --stage Middle", "waits t --stage First", "samples t --stage Middle"}) {
        const Outcome outcome = run(std::string("spur ") + command);
        EXPECT_NE(outcome.status, 0) << command;
        EXPECT_THAT(outcome.err, ContainsRegex("only totals.*give --to [0-9]")) << command;
    }
    const std::string start = " --to " + std::to_string(json_of("summary t")["folded"]["from_s"].get<double>());
    output_of("spur waits t --stage Last && spur waits t --stage First" + start);
    EXPECT_THAT(run("spur explain t --stage Middle" + start).err, HasSubstr("Choose another time"));
}

TEST_F(FoldedAnalyses, AProfileGivesNoFunctionMoreThanItsEvent) {
    const Outcome outcome = must_record("spur record -o t --profile --sample=1000 phases stages");
    EXPECT_THAT(outcome.err, HasSubstr("Next: spur summary t"));
    EXPECT_THAT(run("spur summary t").err, testing::Not(HasSubstr("spur waits")));

    const Json summary = json_of("summary t --by function");
    double event_s = 0;
    for (const char *stage : {"First", "Middle", "Last"})
        event_s += sum_of(event_of(summary, "cpu", stage), "time_s");
    const Json &functions = summary["functions"];
    const auto burn = std::find_if(functions.begin(), functions.end(),
                                   [](const Json &row) { return row.value("function", Json()) == "burn"; });
    ASSERT_NE(burn, functions.end());
    EXPECT_LT(sum_of(*burn, "time_s"), 1.15 * event_s);
}

TEST_F(FoldedAnalyses, TheClosingLineAsksTheTraceWhetherItIsAProfile) {
    const auto summary = HasSubstr("Next: spur summary t");
    for (const std::string launcher : {"", "mpirun -n 2 "}) {
        SCOPED_TRACE(launcher);
        const std::string record = "rm -rf t; " + launcher + "spur record -o t --profile ";
        EXPECT_THAT(must_record(record + "serial events 5").err, summary);
        EXPECT_THAT(must_record(record + "--no-seal serial events 5").err, summary);
        EXPECT_THAT(must_record("spur seal t").err, testing::AllOf(HasSubstr("wrote t"), summary));
        EXPECT_THAT(must_record("spur seal t").err, testing::AllOf(HasSubstr("already sealed"), summary));
    }

    const auto explain = HasSubstr("Next: spur explain whole");
    EXPECT_THAT(must_record("spur record -o whole --no-seal serial events 5").err, explain);
    EXPECT_THAT(must_record("SPUR_PROFILE=1 spur seal whole").err, explain);
    EXPECT_THAT(must_record("SPUR_PROFILE=1 spur seal whole").err, explain);
}

TEST_F(FoldedAnalyses, AProratedSelectionHasNoSlowestCall) {
    must_record("spur record -o t --profile phases stages");
    EXPECT_TRUE(event_of(json_of("summary t"), "nap", "First")["slowest_at_s"].is_number());
    const Json part = json_of("summary t --from 0.3 --to 0.4");
    for (const char *key : {"slowest_at_s", "slowest_rank", "call_max_s"})
        EXPECT_TRUE(event_of(part, "nap", "First").value(key, Json()).is_null()) << key;
}

TEST_F(FoldedAnalyses, AProfileCountsUnmatchedSends) {
    must_record("mpirun -n 2 spur record -o t --profile long_run 200 lose_a_message");
    const Json summary = json_of("summary t");
    EXPECT_EQ(summary["messages"]["unmatched_sends"], 2);
    EXPECT_THAT(warning_codes(summary), Contains("unmatched_messages"));
}

TEST_F(FoldedAnalyses, TheGapOfASharedTrackIsAThreadsStart) {
    must_record("spur record -o t phases threads");
    const std::string text = output_of("spur waits t --all");
    EXPECT_THAT(text, HasSubstr("(thread starting)"));
    EXPECT_THAT(text, testing::Not(HasSubstr("(between threads)")));
}
