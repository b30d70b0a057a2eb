// The bytes of each file are its size and strace's count, whichever language, library or program wrote it.
#include "tests/io/judged.h"

namespace {

using Languages = Judged;

TEST_F(Languages, CxxStreams) {
    build("g++", "programs/streams.cc");
    record_traced("./app");
    expect_as_traced({"text", "binary"});
    EXPECT_THAT(output_of("spur io t --all"), HasSubstr("streams.cc:"));
}

// conda's and cross compilers bring the C library's headers with them.
TEST_F(Languages, InlinedFunctionsOfAnotherSysrootAreNoCallSites) {
    output_of(R"(mkdir -p sysroot/usr/include && cp /usr/include/stdio.h sysroot/usr/include &&
        cp -r /usr/include/$(gcc -dumpmachine)/bits sysroot/usr/include || cp -r /usr/include/bits sysroot/usr/include)");
    build("gcc", "-isystem $PWD/sysroot/usr/include -D_FORTIFY_SOURCE=2 programs/files.c");
    must_record("spur record -o t ./app stdio");
    EXPECT_THAT(output_of("spur io t --all"),
                testing::AllOf(HasSubstr("write from stdio (files.c:"), Not(HasSubstr(".h:"))));
}

TEST_F(Languages, FortranUnits) {
    output_of("gfortran -O2 -g programs/units.f90 -o app");
    record_traced("./app");
    expect_as_traced({"formatted", "direct", "unclosed"});
    EXPECT_THAT(output_of("spur io t --all"), HasSubstr("units.f90:"));
}

TEST_F(Languages, Python) {
    record_traced("/usr/bin/python3 programs/files.py");
    expect_as_traced({"text", "pickled", "copy", "raw"});
    EXPECT_THAT(output_of("spur io t --all"), HasSubstr("pwrite from save (files.py:")) << "which SQLite calls";
}

// The imports turn folding on, and the pool ends its workers as soon as it has their results.
TEST_F(Languages, APythonPoolLosesNoWriteAndIsSealed) {
    for (const std::string method : {"fork", "spawn", "forkserver"}) {
        SCOPED_TRACE(method);
        EXPECT_THAT(must_record("spur record -f -o t /usr/bin/python3 programs/pool.py " + method).err,
                    HasSubstr("wrote t"));
        Transfers found = by_spur();
        for (int task = 0; task < 40; task++)
            EXPECT_EQ(found[std::to_string(task)]["bytes_written"], 100 * 5) << task;
        EXPECT_EQ(json_of("summary t")["complete"], true);
    }
}

TEST_F(Languages, PythonsFilesWithoutANameAreNotTheirFolder) {
    must_record(
        R"(spur record -o t /usr/bin/python3 -c 'import tempfile; tempfile.TemporaryFile(dir="data").write(b"abc")')");
    EXPECT_THAT(by_spur(),
                testing::ElementsAre(testing::Pair(testing::_, testing::Contains(testing::Pair("bytes_written", 3)))));
}

TEST_F(Languages, PythonsImportsBelongToTheOutermostImportStatement) {
    output_of("printf '\\n\\nimport asyncio\\n' >imports.py");
    must_record("spur record -o t --no-sample /usr/bin/python3 imports.py");
    EXPECT_THAT(output_of("spur io t --all"), HasSubstr("imports.py:3"));
    EXPECT_THAT(json_of("io t")["files"].dump(), testing::AllOf(HasSubstr("base_events"), Not(HasSubstr("/lib/spur"))));
    EXPECT_THAT(output_of("spur io t --all"), Not(HasSubstr("base_events.py:")));
}

TEST_F(Languages, PythonMayExitWhileADaemonThreadWrites) {
    build("gcc", "-shared -fPIC programs/files.c");
    must_record("spur record -o t /usr/bin/python3 programs/daemon.py");
    EXPECT_GT(by_spur()["cancelled"]["writes"], 0);
}

// Within MPI-IO, the library may cut the writes up as it likes.
TEST_F(Languages, ParallelHdf5IsCountedOnce) {
    start_sanitizer_first();
    build("mpicc.openmpi", "programs/hdf5.c $(pkg-config --cflags --libs hdf5-openmpi)");
    record_traced("mpirun.openmpi -np 2 ./app");
    Transfers found = by_spur();
    Transfers traced = by_strace();
    EXPECT_GT(traced["shared.h5"]["bytes_written"], 2 * 800000);
    EXPECT_EQ(found["shared.h5"]["bytes_written"], traced["shared.h5"]["bytes_written"]);
    EXPECT_EQ(found["own0.h5"], traced["own0.h5"]);
    EXPECT_EQ(found["own1.h5"], traced["own1.h5"]);
    EXPECT_EQ(json_of("io t")["files"].size(), 3) << "MPI's own files stay out";
}

TEST_F(Languages, NetCdf) {
    start_sanitizer_first();
    build("gcc", "programs/netcdf.c -lnetcdf");
    record_traced("./app");
    expect_as_traced({});
    for (const std::string name : {"classic.nc", "hdf5.nc"})
        EXPECT_GE(by_spur()[name]["bytes_written"], 800000) << name;
    EXPECT_THAT(output_of("spur io t --all"), HasSubstr("netcdf.c:"));
}

TEST_F(Languages, Lammps) {
    output_of(
        R"(sed 's/^run.*/dump all all atom 10 data\/atoms.*\ndump one all xyz 25 data\/all.xyz\nrestart 25 data\/restart.%.*\nrun 50/' \
        /usr/share/lammps/examples/melt/in.melt >data/in.melt)");
    record_traced("mpirun.openmpi -np 2 lmp -in data/in.melt -log data/log");
    expect_as_traced({"log", "all.xyz", "atoms.0", "atoms.50", "restart.0.25", "restart.1.50"});
}

TEST_F(Languages, OpenFoam) {
    start_sanitizer_first();
    setenv("WM_PROJECT_DIR", "/usr/share/openfoam", 1);
    output_of(
        R"(cd data && cp -r /usr/share/doc/openfoam-examples/examples/multiphase/interFoam/laminar/damBreak/damBreak/* .
        find . -name '*.gz' -exec gunzip {} +
        sed -i 's/^endTime .*/endTime 0.1;/' system/controlDict
        sed -i 's/^numberOfSubdomains .*/numberOfSubdomains 2;/; s/(2 2 1)/(2 1 1)/' system/decomposeParDict
        blockMesh && setFields && decomposePar)");
    record_traced("mpirun.openmpi -np 2 interFoam -parallel -case data");
    expect_as_traced({"processor0/0.05/U", "processor1/0.1/alpha.water", "processor1/0.1/uniform/time"});
}

} // namespace
