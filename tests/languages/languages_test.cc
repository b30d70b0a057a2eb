// Fortran's MPI bindings, and spur's API in Fortran, C++ and Python.
#include "tests/languages/builder.h"

class Binding : public Builder, public testing::WithParamInterface<std::tuple<std::string, std::string>> {};

TEST_P(Binding, LeavesTheRecordsOfTheProgramInC) {
    auto [mpi, binding] = GetParam();
    build("mpifort." + mpi + " -w -fallow-argument-mismatch -D" + binding + " programs/conformance.F90 -o app");
    must_record("spur record -o t -- mpirun." + mpi + " -np 3 ./app");
    expect_conformance("t");
}

INSTANTIATE_TEST_SUITE_P(Fortran, Binding,
                         testing::Combine(testing::Values("openmpi", "mpich"),
                                          testing::Values("MPIF_H", "USE_MPI", "USE_MPI_F08")),
                         [](const auto &each) { return std::get<0>(each.param) + "_" + std::get<1>(each.param); });

class Languages : public Builder {
protected:
    // The kind and name of each record of an event or a stage.
    std::string records_of(const std::string &trace) const {
        return output_of("spur dump " + trace + " | awk '$3 ~ /enter|leave|push|pop/ { printf \"%s %s, \", $3, $4 }'");
    }
};

TEST_F(Languages, CWithMpich) {
    must_record("spur record -o t -- mpirun.mpich -np 3 conformance.mpich");
    expect_conformance("t");
}

TEST_F(Languages, FortranExample) {
    build("mpifort $(pkg-config --variable=fortran_source spur) examples/dot.f90 $(pkg-config --libs spur) -o dot");
    expect_dot("spur record -o t -- mpirun -np 2 ./dot", "t");
}

TEST_F(Languages, FortranTrimsNamesAndTakesAnyNumber) {
    build("gfortran $(pkg-config --variable=fortran_source spur) programs/kinds.f90 $(pkg-config --libs spur)");
    must_record("spur record -o t -- ./a.out");
    Json summary = json_of("summary t");
    EXPECT_THAT(warning_codes(summary), IsEmpty());
    EXPECT_EQ(sum_of(event_of(summary, "two words", "two words"), "flops"), 5000000321);
}

TEST_F(Languages, CxxExample) {
    build("mpicxx examples/dot.cc $(pkg-config --cflags --libs spur) -o dot");
    expect_dot("spur record -o t -- mpirun -np 2 ./dot", "t");
}

TEST_F(Languages, CxxGuardsEndOnceHoweverTheyAreLeft) {
    build("g++ -std=c++11 -Wall -Wextra -Wpedantic -Werror programs/guards.cc $(pkg-config --cflags --libs spur)");
    must_record("spur record -o t -- ./a.out");
    EXPECT_EQ(records_of("t"), "push Stage, enter thrown, leave thrown, pop Stage, "
                               "push Early, enter first, leave first, pop Early, enter last, leave last, ");
    EXPECT_THAT(warning_codes(json_of("summary t")), IsEmpty());
}

// mpi4py loads MPI with dlopen and RTLD_LOCAL.
TEST_F(Languages, PythonExampleNeedsNoSetup) {
    expect_dot("spur record -o t -- mpirun -np 2 /usr/bin/python3 -B $SOURCE/docs/examples/dot.py", "t");
}

TEST_F(Languages, PythonWorksInAMovedInstallationWithAndWithoutRecording) {
    build("cp -r --no-preserve=mode $PREFIX moved");
    Outcome outcome =
        must_record("export PYTHONPATH=$(PKG_CONFIG_PATH=moved/lib/pkgconfig pkg-config --variable=pythonpath spur)\n"
                    "/usr/bin/python3 programs/scopes.py && SPUR_OUTPUT=t /usr/bin/python3 programs/scopes.py &&\n"
                    "spur record -o other --no-io -- /usr/bin/python3 programs/scopes.py");
    EXPECT_EQ(outcome.out, "2 factorial\n2 factorial\n2 factorial\n");
    for (const char *trace : {"t", "other"})
        EXPECT_EQ(records_of(trace), "push Stage, enter thrown, leave thrown, pop Stage, "
                                     "enter größe, enter größe, leave größe, leave größe, ");
}

TEST_F(Languages, PythonRefusesADecoratorWithoutAName) {
    EXPECT_THAT(record("spur record -- /usr/bin/python3 -B -c 'import spur; spur.event(print)'").err,
                HasSubstr("TypeError: spur needs a name"));
}

TEST_F(Languages, PythonProgramKeepsAnotherPackageCalledSpur) {
    Outcome outcome = must_record(R"(packages=$(/usr/bin/python3 -m site --user-site); mkdir -p $packages/spur
        echo 'from spur.inner import word' >$packages/spur/__init__.py; echo 'word = "other"' >$packages/spur/inner.py
        spur record -- /usr/bin/python3 -B -c 'import spur; print(spur.word)')");
    EXPECT_EQ(outcome.out, "other\n");
}
