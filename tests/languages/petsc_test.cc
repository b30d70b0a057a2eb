// Unmodified PETSc programs in C, Fortran and Python, judged by PETSc's own log of the same run.
#include "tests/languages/builder.h"

using testing::ContainsRegex;

static const std::string sources = "/usr/share/petsc/3.18/share/petsc/examples/src";

class Petsc : public Builder {
protected:
    void SetUp() override {
        Builder::SetUp();
        start_sanitizer_first();
    }

    void compile(const std::string &file) const {
        build("mpicc " + file + " $(pkg-config --cflags --libs petsc) -lm -o app");
    }

    void expect_as_logged() const {
        EXPECT_THAT(output_of("spur summary t --format json --per-rank >t.json && "
                              "python3 $SOURCE/tools/compare_petsc_log.py log.csv t.json"),
                    HasSubstr("rows are equal"));
    }

    // The lines of the event table, without the columns that depend on time or on the log's own reductions.
    std::string event_lines(const std::string &command) const {
        return output_of(command +
                         R"( | awk '/^--- Event Stage/ { on = 1; if (!/Unknown/) print; next } /^-----/ && on { exit }
            on && NF { n = NF - 20; line = ""; for (i = 1; i < NF; i++)
                if (i != n + 3 && i != n + 4 && i != n + 10 && i != n + 14 && i != n + 15) line = line " " $i
                print line }')");
    }
};

class Tutorial : public Petsc, public testing::WithParamInterface<std::string> {};

TEST_P(Tutorial, EqualsPetscsLogOnOneTwoAndFourRanks) {
    EXPECT_THAT(lines_of(must_record("$SOURCE/tools/check-petsc " + sources + " " + GetParam()).out),
                testing::AllOf(testing::SizeIs(3), testing::Each(HasSubstr("rows are equal"))));
}

INSTANTIATE_TEST_SUITE_P(Petsc, Tutorial, testing::Values("ex19", "ex9", "ex13", "ex2f"),
                         [](const auto &each) { return each.param; });

TEST_F(Petsc, StyleHasPetscsLinesAndRecordingDoesNotChangeThem) {
    compile(sources + "/ksp/ksp/tutorials/ex9.c");
    output_of("mpirun -np 2 ./app -log_view :usual.txt");
    const std::string usual = event_lines("cat usual.txt");
    EXPECT_GT(lines_of(usual).size(), 60U);
    must_record("spur record -o t -- mpirun -np 2 ./app -log_view :log.txt");
    EXPECT_EQ(event_lines("cat log.txt"), usual);
    EXPECT_EQ(event_lines("spur summary t --style petsc"), usual);
    const std::string headings = " | grep -A1 -E '^(Summary of Stages|Event  )'";
    EXPECT_EQ(output_of("spur summary t --style petsc" + headings), output_of("cat usual.txt" + headings));
    const std::string stages = " | grep -E '^ [1-3]: ' | cut -c 1-20,40-109";
    EXPECT_EQ(output_of("spur summary t --style petsc" + stages), output_of("cat usual.txt" + stages));

    must_record("spur record -o unlogged -- mpirun -np 2 ./app");
    EXPECT_EQ(event_lines("spur summary unlogged --style petsc"), usual);
    EXPECT_EQ(run("spur summary t --style petsc --format json").status, 2);
    EXPECT_EQ(run("spur summary t --style petsc --top 3").status, 2);
}

TEST_F(Petsc, TreeTellsMatMultsMessagesFromThePreconditioners) {
    compile(sources + "/snes/tutorials/ex19.c");
    must_record("spur record -o t -- mpirun -np 4 ./app -da_refine 2 -pc_type asm -log_view :log.csv:ascii_csv");
    expect_as_logged();
    const Json tree = json_of("tree t");
    const Json summary = json_of("summary t");
    const Json callers = json_of("summary t --callers VecScatterEnd");
    for (const std::string caller : {"MatMult", "PCApply"}) {
        const Json &scatter = node_of(tree, {"SNESSolve", "KSPSolve", caller, "VecScatterBegin"});
        EXPECT_GT(sum_of(scatter, "sends"), 100) << caller;
        EXPECT_GT(sum_of(node_of(tree, {"SNESSolve", "KSPSolve", caller, "VecScatterEnd  "}), "comm_s"), 0);
        EXPECT_EQ(sum_of(event_of(callers, caller), "recvs"), 2 * sum_of(event_of(summary, caller), "count"))
            << "on a grid of 2 by 2 ranks, each call gets a message from two neighbours";
        EXPECT_EQ(2 * sum_of(event_of(summary, caller), "sends"), sum_of(event_of(summary, caller), "petsc_messages"));
    }
}

TEST_F(Petsc, EventsMayOverlapSpanStagesAndBeDeactivated) {
    compile("programs/petsc_log.c");
    EXPECT_EQ(must_record("spur record -o t -- mpirun -np 2 ./app -log_view :log.csv:ascii_csv").out, "1\n");
    expect_sound_export("t");
    const Json summary = json_of("summary t");
    EXPECT_THAT(warning_codes(summary), IsEmpty());
    const std::tuple<const char *, double, double> rows[] = {
        {"First", 21, 0.02}, {"Second", 320, 0.02}, {"Spanning", 4000, 0.01}, {"Quiet", 320, 0.02}};
    for (auto [name, flops, least_s] : rows) {
        EXPECT_THAT(per_rank(event_of(summary, name), "flops"), ElementsAre(flops, flops)) << name;
        EXPECT_GE(event_of(summary, name)["time_s"]["min"], least_s) << name;
    }
    EXPECT_EQ(named(summary["stages"], "Hidden")["visible"], false);
    EXPECT_EQ(sum_of(named(summary["stages"], "Main Stage"), "petsc_reductions"),
              std::stod(output_of("awk -F, '/^Main Stage,summary/ { n += $8 } END { print n }' log.csv")));
    EXPECT_THAT(output_of("spur summary t --style petsc"), ContainsRegex("\nSpanning +1 1.0 "));
    EXPECT_EQ(must_record("spur record -o other -- ./app").out, "0\n");
}

TEST_F(Petsc, OnAPartOfTheWorldAndAfterErrors) {
    compile("programs/petsc_corners.c");
    const std::string usual = output_of("mpirun -np 4 ./app");
    EXPECT_EQ(usual, "56\n") << "without logging, PETSc refuses to print its log";
    EXPECT_EQ(must_record("spur record -o t -- mpirun -np 4 ./app").out, usual);
    const Json summary = json_of("summary t");
    EXPECT_THAT(warning_codes(summary), ElementsAre("petsc_events_open"));
    EXPECT_THAT(per_rank(event_of(summary, "Reduce"), "count"), ElementsAre(2, 2, 0, 0));
    EXPECT_LT(sum_of(event_of(summary, "Failing"), "time_s"), sum_of(summary["total"], "petsc_time_s"));
    EXPECT_THAT(output_of("spur summary t --style petsc"),
                ContainsRegex("Selected +ranks 0 and 1\n.*\nReduce +2 1.0 [^\n]* 0.0e\\+00 2.0e\\+00 "));
}

TEST_F(Petsc, AnEndWithoutABeginDoesNotAbort) {
    compile("programs/petsc_stray_end.c");
    EXPECT_EQ(output_of("./app"), "alive\n");
    EXPECT_EQ(must_record("spur record -o t ./app").out, "alive\n");
    EXPECT_THAT(must_record("spur summary t").err, ContainsRegex("not open on that thread.*Stray"));
}

TEST_F(Petsc, Petsc4py) {
    must_record("export PYTHONPATH=$(echo /usr/lib/petscdir/petsc3.18/*-real/lib/python3/dist-packages)\n"
                "spur record -o t -- mpirun -np 2 /usr/bin/python3 -B $SOURCE/tests/languages/programs/petsc_log.py");
    const Json tree = json_of("tree t");
    EXPECT_THAT(warning_codes(tree), IsEmpty());
    EXPECT_THAT(per_rank(node_of(tree, {"Measure", "Norms", "VecNorm", "MPI_Allreduce"}), "count"),
                ElementsAre(10, 10));
    EXPECT_THAT(per_rank(node_of(tree, {"Measure", "Norms"}), "petsc_reductions"), ElementsAre(10, 10));
}

TEST_F(Petsc, ThatIsTooOldGetsOneLineAndMpiIsRecorded) {
    build("mpicc -shared -fPIC programs/old_petsc.c -o libold.so && mpicc -DUSER programs/old_petsc.c ./libold.so");
    EXPECT_THAT(lines_of(must_record("spur record -o t -- mpirun -np 3 ./a.out").err),
                ElementsAre(HasSubstr("The events of PETSc 3.12 are not recorded"), HasSubstr("wrote t")));
    EXPECT_EQ(sum_of(event_of(json_of("summary t"), "MPI_Barrier"), "count"), 3);
}
