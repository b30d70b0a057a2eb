// Debian's interFoam on the damBreak tutorial, judged by OpenFOAM's own profile of the same run.
#include "tests/languages/builder.h"

class OpenFoam : public Builder {
protected:
    void SetUp() override {
        Builder::SetUp();
        start_sanitizer_first();
        output_of(foam +
                  R"(cp -r /usr/share/doc/openfoam-examples/examples/multiphase/interFoam/laminar/damBreak/damBreak/* .
            find . -name '*.gz' -exec gunzip {} +
            sed -i 's/^endTime .*/endTime 0.25;/' system/controlDict
            sed -i 's/^numberOfSubdomains .*/numberOfSubdomains 2;/; s/(2 2 1)/(2 1 1)/' system/decomposeParDict
            blockMesh && setFields)");
    }

    void switch_profiling_on() const { output_of("echo 'profiling { active true; }' >> system/controlDict"); }

    void expect_as_profiled(const std::string &files) const {
        EXPECT_THAT(output_of("spur tree t --snapshot last --format json --per-rank > t.json && "
                              "python3 $SOURCE/tools/compare_foam_profile.py t.json " +
                              files),
                    HasSubstr("sections are equal"));
    }

    const std::string foam = "export WM_PROJECT_DIR=/usr/share/openfoam\n";
};

TEST_F(OpenFoam, SerialTreeIsOpenFoamsOwn) {
    switch_profiling_on();
    must_record(foam + "spur record -o t interFoam > log");
    expect_as_profiled("0.25/uniform/profiling");
    EXPECT_THAT(warning_codes(json_of("summary t")), IsEmpty());
    EXPECT_EQ(json_of("tree t --snapshot last")["selection"]["snapshot"], 5);
    EXPECT_EQ(json_of("steps t")["steps"].size(), std::stoul(output_of("grep -c '^Time = ' log")));
    EXPECT_EQ(run("spur tree t --snapshot 4 --format json --per-rank > t.json && "
                  "python3 $SOURCE/tools/compare_foam_profile.py t.json 0.25/uniform/profiling")
                  .status,
              1);
    expect_sound_export("t");
}

TEST_F(OpenFoam, ParallelTreeIsOpenFoamsOwnOnEachRank) {
    switch_profiling_on();
    output_of(foam + "decomposePar");
    must_record(foam + "spur record -o t -- mpirun -np 2 interFoam -parallel > log");
    expect_as_profiled("processor{0,1}/0.25/uniform/profiling");
    EXPECT_THAT(warning_codes(json_of("waits t --steps 2:9")), IsEmpty());
}

TEST_F(OpenFoam, NeedsNoProfilingAndKeepsItsResults) {
    output_of(foam + "interFoam > usual; mv 0.25 usual-fields");
    must_record(foam + "spur record -o t interFoam > log");
    output_of("diff -r 0.25 usual-fields");
    Json tree = json_of("tree t");
    EXPECT_EQ(sum_of(node_of(tree, {"application::main", "time.run()"}), "count"),
              std::stod(output_of("grep -c '^Time = ' log")));
    EXPECT_EQ(
        sum_of(node_of(tree, {"application::main", "time.run()", "fvMatrix::solve.p_rgh", "lduMatrix::solver.p_rgh"}),
               "count"),
        std::stod(output_of("grep -c 'Solving for p_rgh' log")));
}

TEST_F(OpenFoam, AScriptsOtherProgramsCanBeLeftOut) {
    must_record(foam + "spur record -o t sh -c 'blockMesh && checkMesh && interFoam' > log");
    EXPECT_THAT(warning_codes(json_of("summary t")), ElementsAre("several_programs"));
    EXPECT_THAT(run("spur steps t").err, HasSubstr("--program picks one (interFoam ran longest)"));
    Json tree = json_of("tree t --program interFoam");
    EXPECT_THAT(warning_codes(tree), IsEmpty());
    EXPECT_EQ(node_of(tree, {"application::main", "time.run()"})["count"]["mean"],
              json_of("steps t --program interFoam")["steps"].size());
    EXPECT_EQ(Json::parse(output_of("spur diff t t --program interFoam --format json"))["ranks"], 1);
    EXPECT_EQ(run("spur tree t --program icoFoam").status, 2);
}

// Many iterations, and many more sweeps, make both solvers' times far larger than what a busy machine adds to a
// section.
TEST_F(OpenFoam, DiffOfPcgAndGamgNamesThePressureSolverFirst) {
    must_record(foam + R"(sed -i '/^    p_rgh$/,/}/s/PCG;/& minIter 100;/' system/fvSolution
        spur record -o pcg interFoam > log
        sed -i '/^    p_rgh$/,/}/{s/PCG.*/GAMG;/; s/preconditioner .*/smoother DIC; nFinestSweeps 1000;/}' system/fvSolution
        mkdir other && cp -r 0 constant system other && spur record -o gamg interFoam -case other > log
        grep 'GAMG:  Solving for p_rgh' log)");
    Json events = Json::parse(output_of("spur diff pcg gamg --format json"))["events"];
    EXPECT_EQ(events.at(0)["name"], "lduMatrix::solver.p_rgh");
    EXPECT_EQ(named(events, "time.run()")["status"], "both");
    EXPECT_THAT(output_of("spur diff pcg gamg --tree"), HasSubstr("Largest   lduMatrix::solver.p_rgh: +"));
}
