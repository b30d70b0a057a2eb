// `spur diff` on recorded runs and on saved JSON.
#include <fstream>

#include "tests/end_to_end/harness.h"

class Diff : public EndToEnd {
protected:
    void SetUp() override {
        EndToEnd::SetUp();
        must_record("export SPUR_NO_IO=1; spur record -o fast rounds 1 5 0 && spur record -o slow rounds 4 5 150000");
    }

    Json diff(const std::string &arguments) const {
        Json document = Json::parse(output_of("spur diff --format json " + arguments));
        document["old"].erase("path");
        document["new"].erase("path");
        return document;
    }
};

TEST_F(Diff, SavedJsonGivesWhatItsTraceGives) {
    output_of("spur summary fast --format json --per-rank >summary.json; spur tree slow --format json >tree");
    EXPECT_EQ(diff("summary.json slow"), diff("fast slow"));
    EXPECT_EQ(diff("fast tree"), diff("fast slow --tree"));
    Json events = diff("summary.json slow")["events"];
    EXPECT_EQ(named(events, "solver_U")["status"], "appeared");
    EXPECT_EQ(named(events, "sweep")["count"]["change"], 15);
    EXPECT_EQ(named(events, "sweep")["flops"]["change"], 30);
    EXPECT_EQ(lines_of(output_of("spur diff fast slow --format csv")).size(), 3 + events.size());
    EXPECT_THAT(output_of("spur diff slow fast"), HasSubstr("Vanished  solver_U\n"));
    EXPECT_THAT(output_of("spur diff slow fast --top 2"), HasSubstr("3 smaller changes left out"));
}

TEST_F(Diff, FailAboveGivesAnExitStatus) {
    must_record("spur record -o quick rounds 4 5 0");
    Outcome slower = run("spur diff quick slow --fail-above 5%");
    EXPECT_EQ(slower.status, 1);
    EXPECT_THAT(slower.err, HasSubstr("more than 5% longer"));
    EXPECT_EQ(run("spur diff slow quick --fail-above 5%").status, 0);
    output_of("spur summary slow --format json >slow.json");
    EXPECT_THAT(run("spur diff slow.json fast --fail-above 5%").err, HasSubstr("has 4 steps, but fast has 1"));
    EXPECT_EQ(run("spur diff slow fast --steps 1 --fail-above 1e8").status, 0);
    EXPECT_EQ(run("spur diff slow slow --fail-above 0").status, 0);
    EXPECT_EQ(run("spur diff fast slow").status, 0);
    EXPECT_EQ(run("spur diff quick slow --fail-above 1e8").status, 0);
    EXPECT_EQ(run("spur diff fast slow --fail-above 1e8 --fail-on solver_U").status, 1);
    EXPECT_EQ(run("spur diff fast slow --fail-above 5 --fail-on solver_k").status, 2);

    record("spur record -o killed rounds 2 1 0 wait & await test -e did-1; kill $!; wait");
    Outcome killed = run("spur diff slow killed --fail-above 1e8");
    EXPECT_EQ(killed.status, 1);
    EXPECT_THAT(killed.err, HasSubstr("killed is incomplete"));
}

TEST_F(Diff, NoRunThatFailedPassesTheGate) {
    record("spur record -o script sh -c 'rounds 1 5 0; exit 3'; spur record -o nothing sh -c 'exit 4'");
    output_of("spur summary script --format json >summary.json; spur tree script --format json >tree.json");
    for (const std::string failed : {"script", "nothing", "summary.json", "tree.json"}) {
        for (const std::string &runs : {"slow " + failed, failed + " fast"}) {
            Outcome outcome = run("spur diff --fail-above 1e8 " + runs);
            EXPECT_EQ(outcome.status, 1) << runs;
            EXPECT_THAT(outcome.err, HasSubstr(failed + " is of a run that failed"));
        }
    }
    EXPECT_THAT(output_of("spur summary script"), HasSubstr("Failed    the recorded command exited with status 3"));
    EXPECT_EQ(run("spur diff slow fast --fail-above 5 --fail-on solver_U").status, 1);
    output_of("spur summary slow --steps 2:3 --format json >part.json");
    EXPECT_THAT(run("spur diff part.json fast --fail-above 1e8").err, HasSubstr("cover different parts"));
}

TEST_F(Diff, WhatTheFirstReleaseDidNotSaveIsUnknown) {
    Json saved = Json::parse(output_of("spur summary slow --format json")).flatten();
    for (auto item = saved.begin(); item != saved.end();) {
        bool is_new = testing::Matches(
            testing::ContainsRegex("collective_bytes|call_noise_s|failure|step_count|mpi_job"))(item.key());
        item = is_new ? saved.erase(item) : std::next(item);
    }
    std::ofstream(folder + "/old.json") << saved.unflatten();
    const Json changes = diff("old.json slow");
    EXPECT_TRUE(changes["total"]["collective_bytes"]["old"].is_null());
    EXPECT_TRUE(changes["total"]["collective_bytes"]["change"].is_null());
    EXPECT_EQ(changes["total"]["collective_bytes"]["new"], 0);
    EXPECT_TRUE(named(changes["events"], "sweep")["noise_s"].is_number());
    EXPECT_EQ(run("spur diff old.json fast --fail-above 5").status, 0);
    EXPECT_THAT(run("spur diff slow old.json --fail-above 5").err, HasSubstr("does not say whether its run failed"));
}

TEST_F(Diff, NamesLoseTheWhiteSpaceAroundThem) {
    EXPECT_EQ(run("spur diff slow slow --fail-above 0 --fail-on $' sweep\\r' --program $'rounds\\r'").status, 0);
    const Json summary = json_of("summary slow --stage $'\\tMain Stage\\r\\n' --callers $'sweep \\r'");
    EXPECT_EQ(summary["selection"]["stage"], "Main Stage");
    EXPECT_EQ(summary["selection"]["callers"], "sweep");
    EXPECT_EQ(run("spur summary slow --stage $' \\r'").status, 2);
}

TEST_F(Diff, WhatCannotBeComparedIsRefusedWithAdvice) {
    output_of("spur summary slow --format json >whole.json; spur summary slow --top 1 --format json >cut.json\n"
              "spur info slow --format json >info.json; head -c 900 whole.json >short.json; spur summary slow >text\n"
              "sed 's/\"self_s\"/\"other\"/' whole.json >odd.json");
    const std::pair<std::string, std::string> cases[] = {
        {"fast", "takes two runs"},
        {"fast cut.json", "cut.json: rows were left out"},
        {"info.json fast", "info.json: it is a spur.info/1"},
        {"short.json fast", "short.json: it is not JSON"},
        {"text fast", "--format json"},
        {"odd.json fast", "no sound mean of self_s"},
        {"whole.json fast --tree", "whole.json is a summary"},
        {"absent.json fast", "absent.json"},
        {"fast slow --fail-above much", "--fail-above takes a number"},
        {"fast slow --fail-on run", "needs a limit"},
    };
    for (const auto &[arguments, message] : cases) {
        Outcome outcome = run("spur diff " + arguments);
        EXPECT_EQ(outcome.status, 2) << arguments;
        EXPECT_THAT(outcome.err, HasSubstr(message));
    }
    EXPECT_THAT(warning_codes(diff("whole.json slow --steps 2:3")), testing::ElementsAre("different_selections"));
}
