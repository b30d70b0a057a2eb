// `spur explain`, `spur predict` and `spur scaling` as commands, and what the others leave out by default.
#include "tests/end_to_end/harness.h"

using testing::ContainsRegex;

namespace {

class Advice : public EndToEnd {
protected:
    void SetUp() override {
        EndToEnd::SetUp();
        output_of("$SOURCE/tools/bench/halo_trace t 4 100");
    }

    Json predict(const std::string &options) const {
        return Json::parse(output_of("spur predict t --format json " + options));
    }

    void expect_one_screen(const std::string &command) const {
        const std::vector<std::string> lines = lines_of(output_of("LC_ALL=C " + command));
        EXPECT_LE(lines.size(), 30U) << command;
        for (const std::string &line : lines)
            EXPECT_LE(line.size(), 100U) << line;
    }
};

TEST_F(Advice, FitsOneScreenWhateverTheNames) {
    const std::string name(90, 'n');
    output_of("cp -r t " + name);
    expect_one_screen("spur explain t");
    expect_one_screen("spur explain " + name + " --stage Solve --ranks 0-2 --from 1ms --to 1h");
    must_record("spur record -o long serial sections $(printf 'long%.0s' {1..300})");
    expect_one_screen("spur explain long");
}

TEST_F(Advice, HasCommandsThatCanBePastedAndKeepTheSelection) {
    output_of("mv t \"it's a rather long name for a trace that is to be explained\"");
    const std::string explain = "spur explain it* --stage Solve --steps 10:90 --top 1";
    const Json first = Json::parse(output_of(explain + " --format json"))["findings"].at(0);
    const std::string pasted = output_of(explain + R"( | sed -n '/^   \$ /,/[^\\]$/p' | sed 's/^   \$ //')");
    EXPECT_GT(lines_of(pasted).size(), 1U);
    EXPECT_EQ(Json::parse(output_of(pasted.substr(0, pasted.size() - 1) + " --format json"))["saving_s"],
              first["saving_s"]);
    EXPECT_THAT(output_of(explain + " --format csv"),
                testing::StartsWith("kind,saving_s,change,text,advice,command,function,event,where\n" +
                                    first["kind"].get<std::string>()));
}

TEST_F(Advice, BreaksWordsThatAreLongerThanALine) {
    for (const std::string &name :
         {std::string(200, 'n'), std::string(90, 'n') + "' '" + std::string(120, ' ') + "é"}) {
        output_of("cp -r t \"" + name + "\"");
        const std::string explain = "spur explain n* --top 1";
        const std::string pasted = output_of(explain + R"( | sed -n '/^   \$ /,/[^\\]$/p' | sed 's/^   \$ //')");
        expect_one_screen(explain);
        EXPECT_EQ(Json::parse(output_of(pasted.substr(0, pasted.size() - 1) + " --format json"))["saving_s"],
                  Json::parse(output_of(explain + " --format json"))["findings"].at(0)["saving_s"]);
        output_of("rm -r n*");
    }
}

TEST_F(Advice, PredictsAnInstantNetworkAsTheEfficienciesHaveIt) {
    const Json waits = json_of("waits t");
    const Json instant = predict("--instant-network");
    EXPECT_LT(instant["predicted_s"], 0.9 * instant["time_s"].get<double>());
    EXPECT_NEAR(instant["predicted_s"], waits["efficiency"]["instant_network_s"], 1e-9);
}

TEST_F(Advice, TakesSeveralChangesAndGivesEachByItself) {
    const Json both = predict("--faster ' relax = 2x' --balance=relax --instant-network");
    ASSERT_EQ(both["changes"].size(), 3U);
    EXPECT_EQ(both["changes"][0]["saving_s"], predict("--faster relax=2")["saving_s"]);
    EXPECT_EQ(both["changes"][1]["saving_s"], predict("--balance relax")["saving_s"]);
    EXPECT_GT(both["saving_s"], both["changes"][0]["saving_s"]);
    EXPECT_NEAR(predict("--faster relax=2 --faster relax=2")["predicted_s"], predict("--faster relax=4")["predicted_s"],
                1e-12);
    EXPECT_THAT(output_of("spur predict t --faster relax=0.5"),
                ContainsRegex("Predicted [0-9.]+ s, which is .* more\n.* -0[.][0-9]{6} "));
}

TEST_F(Advice, RefusesWhatItCannotPredict) {
    for (const std::string value :
         {"relax", "relax=", "=2", "relax=0", "relax=-1", "relax=nan", "relax=1,5", "relax=50%"}) {
        const Outcome outcome = run("spur predict t --faster " + value);
        EXPECT_EQ(outcome.status, 2);
        EXPECT_THAT(outcome.err, HasSubstr("such as solve=2 or solve=1.25, not \"" + value + "\""));
    }
    EXPECT_THAT(run("spur predict t --balance rela").err, HasSubstr("It has \"relax\""));
}

TEST_F(Advice, ScalesInEachFormat) {
    output_of("$SOURCE/tools/bench/halo_trace '<b>&8' 8 100");
    const Json scaling = Json::parse(output_of("spur scaling --weak '<b>&8' t --format json"));
    EXPECT_EQ(scaling["runs"][0]["trace"], "t");
    EXPECT_EQ(scaling["runs"][1]["parallel"], json_of("waits '<b>&8'")["efficiency"]["parallel"]);
    EXPECT_THAT(output_of("spur scaling t '<b>&8'"), HasSubstr("add --weak"));
    EXPECT_THAT(output_of("spur scaling t '<b>&8' --format csv"), HasSubstr("\nruns,<b>&8,,,,cores,8\n"));
    output_of("spur scaling t '<b>&8' -o page.html && spur scaling t '<b>&8' -o page.html");
    EXPECT_EQ(output_of(R"sh(python3 -c 'import re, xml.etree.ElementTree as tree
body = tree.fromstring(re.search("<body>.*</body>", open("page.html").read(), re.S)[0])
print([cell.text for cell in body.iter("td")].count("<b>&8"), len(body.findall(".//figure")))
for line in body.iter("polyline"):
    assert all(0 <= float(x) <= 520 and 0 <= float(y) <= 300 for x, y in (at.split(",") for at in line.get("points").split()))')sh"),
              "2 4\n");
    EXPECT_THAT(run("spur scaling t t").err, HasSubstr("all used 4 cores"));
    EXPECT_THAT(run("spur scaling t").err, HasSubstr("takes two runs or more"));
}

class Brevity : public EndToEnd {};

TEST_F(Brevity, LeavesOutZeroesAndTheLegendUntilTheyAreAskedFor) {
    output_of("$SOURCE/tools/bench/halo_trace t 4 100");
    for (const std::string command : {"summary", "tree"}) {
        EXPECT_THAT(output_of("spur " + command + " t"),
                    testing::AllOf(Not(HasSubstr("misc")), Not(HasSubstr("They add up")), HasSubstr("--legend")));
        EXPECT_THAT(output_of("spur " + command + " t --legend"), HasSubstr("They add up"));
        for (const std::string option : {" t --wide", " t --all"})
            EXPECT_THAT(output_of(("spur " + command).append(option)),
                        testing::AllOf(HasSubstr("sync misc"), HasSubstr("They add up")));
    }
    for (const std::string command : {"waits t", "steps t", "diff t t"}) {
        EXPECT_THAT(output_of("spur " + command), testing::EndsWith("--wide and --all show more.\n"));
        EXPECT_GT(lines_of(output_of("spur " + command + " --legend")).size(),
                  lines_of(output_of("spur " + command)).size());
    }
}

// Either of the two may be interrupted, and then take longer.
TEST_F(Brevity, SumsTheRowsThatTakeMicroseconds) {
    must_record("spur record -o t -- mpirun -np 2 lmp -in /usr/share/lammps/examples/melt/in.melt");
    for (const std::string command : {"summary t", "tree t --no-functions"}) {
        EXPECT_THAT(output_of("spur " + command),
                    testing::AllOf(Not(ContainsRegex("MPI_Comm_free.*fstat|fstat.*MPI_Comm_free")),
                                   HasSubstr("other ("), HasSubstr("MPI_Init")));
        for (const std::string option : {" --wide", " --all", " --format json", " --format csv"})
            EXPECT_THAT(output_of(("spur " + command).append(option)),
                        testing::AllOf(HasSubstr("MPI_Comm_free"), HasSubstr("fstat")))
                << option;
    }
}

} // namespace
