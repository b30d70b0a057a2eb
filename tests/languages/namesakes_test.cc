// Static functions of one name are different functions.
#include "tests/end_to_end/sampling.h"
#include "tests/languages/builder.h"

using testing::IsSupersetOf;
using testing::Pair;

namespace {

// Three files have a static `work`, which `main` has called as often as its arguments say. Two of the files have one
// name. All have a copy of `shared` from a header.
class Namesakes : public Builder {
protected:
    void SetUp() override {
        Builder::SetUp();
        build(R"(mkdir old new
            echo 'static void shared(void) {}' >shared.h
            part() { cat >$2 <<END
#include <time.h>
#include "$3shared.h"
static inline INLINING void work(void) {
    for (clock_t end = clock() + MS * 1000; clock() < end;)
        for (volatile int i = 0; i < 200000; i++) {}
}
void $1(int calls) { while (calls--) work(); shared(); }
END
            }
            part first lu.c; part second old/util.c ../; part third new/util.c ../
            echo '#include <stdlib.h>
                  void first(int), second(int), third(int);
                  int main(int c, char **v) { first(atoi(v[1])); second(atoi(v[2])); third(atoi(v[3])); }' >main.c)");
    }

    void compile(const std::string &compiler) const { build(compiler + " main.c lu.c old/util.c new/util.c -o app"); }

    std::map<std::string, double> calls_in(const std::string &trace) const {
        const Json summary = json_of("summary " + trace);
        std::map<std::string, double> calls;
        for (const Json &event : summary["stages"][0]["events"])
            calls[event["name"]] = sum_of(event, "count");
        return calls;
    }

    const std::string instrumented = " -finstrument-functions -DINLINING= -DMS=0";
};

TEST_F(Namesakes, AreNamedByTheirFilesInAJournalAndAnArchive) {
    for (const std::string compiler : {"gcc -g", "clang -g"}) {
        compile(compiler + instrumented);
        must_record("spur record -f --no-seal -o t ./app 1 2 3 && rm app");
        const auto calls = calls_in("t");
        EXPECT_THAT(calls, IsSupersetOf({Pair("work (lu.c)", 1), Pair("work (old/util.c)", 2),
                                         Pair("work (new/util.c)", 3), Pair("shared", 3)}))
            << compiler;
        output_of("spur seal t");
        EXPECT_EQ(calls_in("t"), calls);
    }
    EXPECT_THAT(output_of("spur export t --to folded -o -"), HasSubstr("main;second;work (old/util.c) "));
    expect_sound_export("t");
}

TEST_F(Namesakes, NeedNoDebugInformation) {
    compile("gcc" + instrumented);
    must_record("spur record -o t ./app 1 2 3");
    EXPECT_THAT(calls_in("t"),
                IsSupersetOf({Pair("work (lu.c)", 1), Pair("work (util.c#1)", 2), Pair("work (util.c#2)", 3)}));
}

TEST_F(Namesakes, AreKeptApartAcrossLibraries) {
    build("gcc -g -shared -fPIC lu.c -o lu.so" + instrumented + "\ngcc -g -shared -fPIC old/util.c -o old.so" +
          instrumented + "\ngcc -g main.c new/util.c ./lu.so ./old.so -o app" + instrumented);
    must_record("spur record -o t ./app 1 2 3");
    EXPECT_THAT(calls_in("t"), IsSupersetOf({Pair("work (lu.c)", 1), Pair("work (old/util.c)", 2),
                                             Pair("work (new/util.c)", 3), Pair("shared", 3)}));
}

TEST_F(Namesakes, AreNotPairedByDiffWhereEachRunCallsAnother) {
    for (const auto &[compiler, before, after] : {std::tuple{"gcc -g", "work (old/util.c)", "work (new/util.c)"},
                                                  {"gcc", "work (util.c#1)", "work (util.c#2)"}}) {
        compile(compiler + instrumented);
        must_record("spur record -f --no-seal -o before ./app 0 1 0 && spur record -f -o after ./app 0 0 1 && rm app");
        const Json events = Json::parse(output_of("spur diff before after --format json"))["events"];
        EXPECT_EQ(named(events, before)["status"], "vanished");
        EXPECT_EQ(named(events, after)["status"], "appeared");
    }
}

TEST_F(Namesakes, NeedNoFileInOptionsUnlessSeveralRan) {
    compile("gcc -g" + instrumented);
    must_record(
        "spur record -o one ./app 1 0 0 && spur record -o other ./app 0 1 0 && spur record -o both ./app 1 1 0");
    output_of("spur summary one --format json | sed 's/work (lu.c)/work/' >bare.json");
    EXPECT_EQ(run("spur diff one one --fail-above 0 --fail-on work").status, 0);
    EXPECT_EQ(run("spur diff bare.json one --fail-above 0 --fail-on work").status, 0);
    EXPECT_EQ(run("spur diff both both --fail-above 0 --fail-on 'work (lu.c)'").status, 0);
    EXPECT_EQ(json_of("tree one --callers work")["root"], json_of("tree one --callers 'work (lu.c)'")["root"]);
    for (const std::string command : {"diff one other --fail-above 0 --fail-on",
                                      "diff both both --fail-above 0 --fail-on", "tree both --callers"}) {
        Outcome outcome = run("spur " + command + " work");
        EXPECT_EQ(outcome.status, 2) << command;
        EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("\"work (lu.c)\""), HasSubstr("\"work (old/util.c)\"")));
    }
}

TEST_F(Namesakes, HaveTheirOwnSamplesAlsoWhereTheyAreInlined) {
    for (const auto &[how, name] : {std::pair{"-DINLINING='__attribute__((noinline))'", "work (util.c#2)"},
                                    {"-g -DINLINING='__attribute__((always_inline))'", "work (util.c)"}}) {
        compile(std::string("gcc -O2 -DMS=100 ") + how);
        must_record("spur record -f -o t --sample=1000 ./app 1 0 3");
        const Json samples = json_of("samples t --inline");
        expect_share(samples, "work (lu.c)", 0.25, "inclusive_samples");
        expect_share(samples, name, 0.75, "inclusive_samples");
    }
    EXPECT_THAT(output_of("spur samples t --callers work"), HasSubstr("third"));
}

} // namespace
