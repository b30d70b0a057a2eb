// Imbalances that are planted in programs without annotations, and what a plain `spur record` says of them.
#include "tests/end_to_end/sampling.h"
#include "tests/languages/builder.h"
#include <algorithm>

using testing::Contains;
using testing::EndsWith;

namespace {

class Code : public Builder {
protected:
    int line_of(const std::string &file, const std::string &mark) const {
        return std::stoi(
            output_of("grep -n -E '(/\\*|//|!|#) " + mark + "( \\*/)?$' $SOURCE/tests/languages/programs/" + file));
    }

    void expect_frame(const Json &frame, const std::string &function, const std::string &file,
                      const std::string &mark) const {
        EXPECT_EQ(frame["function"], function);
        EXPECT_THAT(frame["file"].get<std::string>(), EndsWith("/" + file));
        EXPECT_EQ(frame["line"], line_of(file, mark));
    }

    // A busy machine adds waits of its own, and the loop's head may get the samples of its body.
    void expect_planted(const Json &waits, const std::string &file, const std::vector<std::string> &names) const {
        const Json &cause = waits["causes"][0];
        EXPECT_EQ(cause["rank"], 1);
        EXPECT_EQ(cause["path"], Json::array());
        EXPECT_EQ(cause["code"]["function"], names[0]);
        EXPECT_THAT(cause["code"]["line"].get<int>(), testing::AnyOf(line_of(file, "hot"), line_of(file, "hot") - 1));
        EXPECT_GT(cause["cost_s"], 0.5 * 100 * 0.015);
        EXPECT_THAT(cause["ratio_to_mean"].get<double>(), testing::AllOf(testing::Gt(1.1), testing::Lt(2)))
            << "1.6 where it has the cores to itself";
        const Json &stack = waits["waits"][0]["stack"];
        expect_frame(stack[0], names[1], file, "waits");
        expect_frame(stack[1], names[2], file, "calls");
        EXPECT_THAT(waits["sentences"].dump(), HasSubstr(file + ":" + std::to_string(line_of(file, "waits")) + "), "));
    }

    Json explain(const std::string &program, const std::string &launcher = "mpirun") const {
        must_record("spur record -f -o t -- " + launcher + " -np 2 " + program);
        return json_of("waits t");
    }
};

class Sampled : public Code {
protected:
    void SetUp() override {
        Code::SetUp();
        if (!has_perf())
            GTEST_SKIP() << "this machine forbids perf_event_open";
    }
};

TEST_F(Sampled, C) {
    build("mpicc.mpich -O2 -g programs/uneven.c -o app");
    const Json waits = explain("./app 100", "mpirun.mpich");
    expect_planted(waits, "uneven.c", {"pressure", "residual", "main"});
    EXPECT_EQ(waits["waits"][0]["stack"].size(), 2U);
    EXPECT_EQ(waits["critical_path"]["paths"][0]["code"]["function"], "pressure");
    EXPECT_EQ(Json::parse(must_record("mpirun.mpich -np 2 spur waits t --format json --per-rank").out), waits);

    const Json summary = json_of("summary t");
    const Json tree = json_of("tree t --functions");
    const Json &reduction = node_of(tree, {"main", "residual", "MPI_Allreduce"});
    EXPECT_EQ(reduction["time_s"], event_of(summary, "MPI_Allreduce")["time_s"]);
    EXPECT_EQ(tree["root"]["time_s"], summary["total"]["time_s"]);
    EXPECT_EQ(node_of(tree, {"main", "pressure"})["estimated"], true);
    EXPECT_EQ(node_of(json_of("tree t"), {"MPI_Allreduce"})["time_s"], reduction["time_s"]) << "JSON keeps its shape";
    EXPECT_EQ(summary["functions"][0]["function"], "pressure");
    expect_frame(named(summary["call_sites"], "MPI_Allreduce"), "residual", "uneven.c", "waits");
    EXPECT_EQ(sum_of(named(summary["call_sites"], "MPI_Allreduce"), "count"), 200);
    double libraries_s = 0;
    for (const Json &library : summary["libraries"])
        libraries_s += sum_of(library, "time_s");
    EXPECT_NEAR(libraries_s, sum_of(summary["total"], "time_s"), 0.05);
    EXPECT_GT(sum_of(named(summary["libraries"], "my code"), "time_s"), 0.8 * 100 * 0.045);
    EXPECT_THAT(output_of("spur export t --to folded -o -"), HasSubstr("main (est.);residual (est.);MPI_Allreduce "));
    EXPECT_THAT(output_of("spur export t --to perfetto -o -"),
                HasSubstr("\"called from\":\"main > residual (uneven.c:"));

    EXPECT_EQ(node_of(json_of("tree t --functions --callers residual"), {"residual", "main"})["time_s"],
              node_of(tree, {"main", "residual"})["time_s"]);
    EXPECT_THAT(run("spur tree t --callers pressur").err, HasSubstr("It has \"pressure\""));
    EXPECT_THAT(output_of("spur waits t --format csv --functions"),
                testing::ContainsRegex("\nwaits,main .uneven.c:[0-9]+. > residual .uneven.c:[0-9]+. > MPI_Allreduce,.*"
                                       "\ncauses,pressure .uneven.c:[0-9]+.,,1,,margin_s,"));
    EXPECT_THAT(output_of("spur waits t --format csv; spur waits t --no-functions --format json"),
                Not(HasSubstr("pressure")));

    output_of("spur summary t --format json >old.json");
    EXPECT_EQ(explain("./app 25 sleep", "mpirun.mpich")["causes"][0]["code"]["function"], "read_input");
    const Json changes = Json::parse(output_of("spur diff old.json t --format json"))["functions"];
    const auto found =
        std::find_if(changes.begin(), changes.end(), [](const Json &row) { return row["function"] == "pressure"; });
    ASSERT_NE(found, changes.end());
    const Json &change = *found;
    EXPECT_LT(change["time_s"]["change"], -0.4) << "its mean CPU time falls from 1.25 s to 0.125 s";
    EXPECT_EQ(change["within_noise"], false);
    EXPECT_DOUBLE_EQ(
        std::stod(output_of("spur diff old.json t --format csv --functions | grep ^pressure, | cut -d, -f4")),
        change["time_s"]["change"].get<double>());
}

TEST_F(Sampled, Cxx) {
    build("mpicxx -O2 -g programs/uneven.cc -o app");
    expect_planted(explain("./app 100"), "uneven.cc",
                   {"flow::Grid<double>::pressure(double)", "flow::residual()", "main"});
}

TEST_F(Sampled, FortranWithLargeFrames) {
    build("mpif90 -O1 -fno-inline -g -frecursive -fstack-arrays programs/uneven.f90 -o app");
    expect_planted(explain("./app 100"), "uneven.f90", {"pressure_", "residual_", "MAIN__"});
    const Json callers = json_of("samples t --callers pressure")["callers"];
    EXPECT_GT(samples_in(callers, "MAIN__", "inclusive_samples"),
              0.9 * samples_in(callers, "pressure_", "inclusive_samples"));
}

// The first fits into a sample's copy of the stack, and the second does not.
TEST_F(Sampled, ACallThroughAPointerIsNotTakenForTheCallerOfALargeFrame) {
    for (const std::string bytes : {"12000", "40000"}) {
        build("gcc -O2 -g -pthread programs/large_frame.c -o app -DFRAME_BYTES=" + bytes);
        must_record("spur record -f -o t ./app");
        const Json callers = json_of("samples t --callers leaf")["callers"];
        EXPECT_GT(samples_in(callers, "outer", "inclusive_samples"),
                  0.8 * samples_in(callers, "leaf", "inclusive_samples"))
            << bytes;
    }
}

TEST_F(Sampled, Python) {
    const Json waits = explain("/usr/bin/python3 $SOURCE/tests/languages/programs/uneven.py 100");
    expect_planted(waits, "uneven.py", {"Grid.pressure", "residual", "main"});
    EXPECT_EQ(waits["waits"][0]["stack"].size(), 3U);
}

TEST_F(Sampled, LammpsWithAnUnevenSlab) {
    const Json waits = explain("lmp -in $SOURCE/docs/examples/in.slab");
    EXPECT_EQ(waits["causes"][0]["rank"], 0);
    EXPECT_EQ(waits["causes"][0]["code"]["function"], "LAMMPS_NS::PairLJCut::compute(int, int)");
    EXPECT_THAT(waits["sentences"].dump(), HasSubstr("called from CommBrick::reverse_comm"));
}

TEST_F(Sampled, AStrippedProgramIsNamedLaterAndElsewhere) {
    build("mpicc -O2 -g programs/uneven.c -o whole; strip whole -o app; mpicc -O1 programs/uneven.c -o other");
    const Json stripped = explain("./app 100");
    EXPECT_THAT(stripped["causes"][0]["code"]["function"].get<std::string>(), testing::StartsWith("app+0x"));
    EXPECT_THAT(run("spur waits t").err, testing::AllOf(HasSubstr(folder + "/app"), HasSubstr("--symbols")));
    output_of("mkdir -p builds/debug && mv app builds && objcopy --only-keep-debug whole builds/debug/app.debug");
    const Json waits = json_of("waits t --symbols whole");
    expect_planted(waits, "uneven.c", {"pressure", "residual", "main"});
    EXPECT_THAT(warning_codes(waits), IsEmpty());
    EXPECT_EQ(json_of("waits t --symbols builds"), waits);
    EXPECT_EQ(Json::parse(must_record("mpirun -np 2 spur waits t --symbols whole --format json --per-rank").out),
              waits);
    output_of("spur export t --symbols whole --to otf2 -o named");
    EXPECT_EQ(json_of("waits named")["causes"], waits["causes"]);
    EXPECT_THAT(run("spur waits t --symbols other").err, HasSubstr("other has no build whose names"));
    EXPECT_THAT(run("spur waits t --symbols absent").err, HasSubstr("cannot read absent"));

    if (run("ldconfig -p | grep libdebuginfod").status != 0)
        GTEST_SKIP() << "this machine lacks libdebuginfod";
    EXPECT_EQ(Json::parse(output_of(R"sh(id=$(readelf -n whole | awk '/Build ID/ { print $3 }')
        install -D builds/debug/app.debug server/buildid/$id/debuginfo
        DEBUGINFOD_URLS=file://$PWD/server spur waits t --format json --per-rank)sh")),
              waits);
}

TEST_F(Code, WherePerfIsForbiddenTheCallsNameTheCode) {
    build("mpicc -O2 -g programs/uneven.c -o app; gcc programs/without_perf.c -o without_perf");
    for (const std::string way : {"refuse", "kill"}) {
        const Outcome outcome =
            must_record("./without_perf " + way + " spur record -f -o t -- mpirun -np 2 ./app 20 sleep");
        EXPECT_THAT(lines_of(outcome.err), Contains(HasSubstr("no samples")).Times(1));
        const Json waits = json_of("waits t");
        EXPECT_EQ(waits["causes"][0]["code"]["function"], "read_input");
        EXPECT_EQ(waits["causes"][0]["code_from"], "calls");
        EXPECT_EQ(waits["causes"][0]["rank"], 1);
    }
    must_record("./without_perf refuse spur record -f -o t --sample -- ./app 30");
    EXPECT_THAT(output_of("spur samples t"), HasSubstr("CPU timer"));
}

TEST_F(Code, NoSampleLeavesOnlyCallPaths) {
    build("mpicc -O2 -g programs/uneven.c -o app");
    must_record("spur record -o t --no-sample -- mpirun -np 2 ./app 10");
    EXPECT_EQ(output_of("spur dump t | grep -c ' sample' || true"), "0\n");
    expect_frame(named(json_of("summary t")["call_sites"], "MPI_Allreduce"), "residual", "uneven.c", "waits");
}

TEST_F(Code, ATimerWithoutACoreIsWarnedOf) {
    build("mpicc -O2 -g programs/uneven.c -o app");
    must_record("taskset -c $(awk '{ print $39 }' /proc/self/stat) spur record -o t --sample-source timer -- mpirun "
                "-np 3 ./app 30");
    for (const std::string command : {"summary t", "samples t"})
        EXPECT_THAT(warning_codes(json_of(command)), Contains("skewed_samples")) << command;
}

TEST_F(Code, AKilledDeadlockHasItsLine) {
    build("mpicc -O2 -g programs/uneven.c -o app");
    must_record(R"sh(spur record -o t -- mpirun -np 2 ./app 1 deadlock & recorder=$!
        await 'spur waits t | grep ^Deadlock' >/dev/null 2>&1
        kill_ranks $recorder
        await '! spur summary t 2>&1 | grep "not ended"'
        spur seal t && rm app)sh");
    const Json waits = json_of("waits t");
    const Json summary = json_of("summary t");
    for (const Json &row : summary["functions"])
        EXPECT_TRUE(row["function"] != "exchange" || row["samples"] <= 3) << "it only calls MPI";
    expect_frame(waits["endings"][0]["stack"][0], "exchange", "uneven.c", "hangs");
    EXPECT_THAT(
        waits["sentences"][0].get<std::string>(),
        HasSubstr("called from exchange (uneven.c:" + std::to_string(line_of("uneven.c", "hangs")) + "), for rank 1"));
}

} // namespace
