// The ways in which a program may come by its MPI, and by spur.
#include "tests/languages/builder.h"

using testing::MatchesRegex;

class Linking : public Builder {
protected:
    // Debian has MPICH as an archive, but not all that it needs in turn.
    void build_with_static_mpich(const std::string &compiler_and_sources) const {
        build(compiler_and_sources + " -w -s $RUNTIME $(pkg-config --cflags mpich)" +
              " $(pkg-config --cflags --libs spur-static-mpich) -l:libmpichfort.a" +
              " $(pkg-config --libs mpich | sed 's/-lmpich/-l:libmpich.a/') -lm -o app");
        EXPECT_THAT(output_of("readelf -d app | grep NEEDED"), Not(testing::ContainsRegex("libmpi|libspur")));
    }

    void expect_namesakes(const std::string &command, const std::string &trace) const {
        EXPECT_EQ(must_record(command).out, "321\n");
        Json summary = json_of("summary " + trace);
        EXPECT_EQ(summary["ranks"], 1);
        EXPECT_EQ(sum_of(event_of(summary, "early"), "count"), 1);
        EXPECT_EQ(sum_of(event_of(summary, "add"), "flops"), 2);
    }
};

TEST_F(Linking, PluginWithItsOwnMpiIsRecordedAndCanBeUnloaded) {
    build("gcc programs/host.c -ldl -o host; mpicc.mpich -w -shared -fPIC common/conformance.c -o plugin.so");
    Outcome outcome = must_record("spur record -o t -- mpirun.mpich -np 3 ./host ./plugin.so");
    EXPECT_EQ(outcome.out, "unloaded\nunloaded\nunloaded\n");
    expect_conformance("t");
}

TEST_F(Linking, UnknownMpiGetsOneMessageAndEveryArgument) {
    for (const std::string option : {"-DWITH_PROFILING_NAMES", ""}) {
        build("gcc -shared -fPIC " + option + " programs/strange_mpi.c -o libstrange.so\n" +
              "gcc programs/strange_user.c ./libstrange.so $(pkg-config --cflags --libs spur)");
        Outcome outcome = must_record("spur record --force -o t -- ./a.out");
        EXPECT_EQ(outcome.out, "123456 7\n223456 7\n");
        EXPECT_THAT(lines_of(outcome.err),
                    ElementsAre(HasSubstr("no wrappers for the ABI of ./libstrange.so"), HasSubstr("wrote t")));
        EXPECT_THAT(warning_codes(json_of("summary t")), ElementsAre("calls_not_seen"));
        EXPECT_EQ(sum_of(event_of(json_of("summary t"), "all"), "count"), 1);
    }
}

TEST_F(Linking, ArchivesDefineOnlyTheirOwnNames) {
    std::vector<std::string> names =
        lines_of(output_of("nm -g --defined-only -j $PREFIX/lib/*.a | grep -v -e : -e ^$"));
    EXPECT_THAT(names, testing::IsSupersetOf({"spur_flops", "__wrap_PMPI_Send"}));
    EXPECT_THAT(names, testing::Each(MatchesRegex("(spur|__wrap_P?MPI)_.*")));
}

TEST_F(Linking, WhollyStaticProgramRecordsItsEvents) {
    if (is_sanitized)
        GTEST_SKIP() << "AddressSanitizer does not work with -static";
    build("gcc -static -Wl,--fatal-warnings programs/namesakes.c $(pkg-config --cflags --libs spur-static)");
    expect_namesakes("spur record -o t -- ./a.out", "t");
    expect_namesakes("SPUR_OUTPUT=alone ./a.out", "alone");
}

TEST_F(Linking, ArchiveInADynamicProgramRecordsItsEvents) {
    build("gcc $RUNTIME programs/namesakes.c $(pkg-config --cflags --libs spur-static)");
    expect_namesakes("spur record -o t -- ./a.out", "t");
    expect_namesakes("SPUR_OUTPUT=alone ./a.out", "alone");
}

TEST_F(Linking, StaticMpichRecordsEachCallOnceBesideAnotherTool) {
    build_with_static_mpich("gcc common/conformance.c programs/other_tool.c");
    for (const std::string start : {"spur record -o t --", "SPUR_OUTPUT=alone"})
        EXPECT_EQ(must_record(start + " mpirun.mpich -np 3 ./app | grep -o barrier | wc -l").out, "3\n");
    expect_conformance("t");
    expect_conformance("alone");
}

// mpi_f08 calls PMPI_ names, which wrappers of the classic kind would miss.
TEST_F(Linking, StaticMpichRecordsFortran) {
    build_with_static_mpich("gfortran -DUSE_MPI_F08 programs/conformance.F90");
    must_record("spur record -o t -- mpirun.mpich -np 3 ./app");
    expect_conformance("t");
}

TEST_F(Linking, StaticMpichSharesATraceWithEvents) {
    build_with_static_mpich("gfortran $PREFIX/include/spur/spur.f90 examples/dot.f90");
    EXPECT_EQ(must_record("mpirun.mpich -np 2 ./app").out, "5000\n");
    expect_dot("spur record -o t -- mpirun.mpich -np 2 ./app", "t");
    expect_dot("SPUR_OUTPUT=alone mpirun.mpich -np 2 ./app", "alone");
}

// Here the program's events reach the archive, and its MPI calls the preloaded library.
TEST_F(Linking, ArchiveAndPreloadShareOneCore) {
    build("mpicxx $RUNTIME examples/dot.cc $(pkg-config --cflags --libs spur-static) -o dot");
    expect_dot("spur record -o t -- mpirun -np 2 ./dot", "t");
}

TEST_F(Linking, ArchiveOfWrappersWithASharedMpiRecordsEachCallOnce) {
    build("mpicc.openmpi $RUNTIME common/conformance.c $(pkg-config --libs spur-static-openmpi) -o app");
    must_record("spur record -o t -- mpirun.openmpi -np 3 ./app && SPUR_OUTPUT=alone mpirun.openmpi -np 3 ./app");
    expect_conformance("t");
    expect_conformance("alone");
}

TEST_F(Linking, SharedWrappersNeedOnlyTheVariable) {
    build("mpifort $PREFIX/include/spur/spur.f90 examples/dot.f90 $(pkg-config --libs spur-mpi) -o dot");
    EXPECT_EQ(must_record("mpirun -np 2 ./dot").out, "5000\n");
    expect_dot("SPUR_OUTPUT=alone mpirun -np 2 ./dot", "alone");
    expect_dot("spur record -o t -- mpirun -np 2 ./dot", "t");
}
