// However a program finds the functions of MPI or PETSc, it finds only what is there, and its calls are recorded or
// else the result says that they are not.
#include "tests/languages/builder.h"

class Reach : public Builder {
protected:
    // Gives what the command prints, which must be the same when it is recorded.
    std::string same_output(const std::string &command) const {
        std::string unrecorded = output_of(command);
        EXPECT_EQ(must_record("spur record -f -o t -- " + command).out, unrecorded) << command;
        return unrecorded;
    }

    void expect_seven_messages(const std::string &command) const {
        must_record("spur record -f -o t -- mpirun.mpich -np 2 " + command);
        Json summary = json_of("summary t");
        EXPECT_THAT(per_rank(summary["total"], "bytes_sent"), ElementsAre(700, 0)) << command;
        EXPECT_EQ(summary["messages"]["matched"], 7) << command;
        EXPECT_THAT(warning_codes(summary), IsEmpty()) << command;
    }

    void expect_unseen(const std::string &command, const std::string &words) const {
        EXPECT_THAT(must_record("spur record -f -o t -- " + command).err, HasSubstr(words));
        Json summary = json_of("summary t");
        EXPECT_THAT(warning_codes(summary), testing::Contains("calls_not_seen"));
        EXPECT_THAT(summary["warnings"].dump(), HasSubstr(words));
    }

    void expect_once(const std::string &command, const std::string &event) const {
        must_record("spur record -f -o t -- " + command);
        Json summary = json_of("summary t");
        EXPECT_EQ(sum_of(event_of(summary, event), "count"), 1);
        EXPECT_THAT(warning_codes(summary), IsEmpty());
    }

    void build_mock_mpi(const std::string &options) const {
        build("aliases=$(for name in Cart_shift Cartdim_get {Dist_g,G}raph_neighbors{,_count} Topo_test Error_class "
              "Comm_{{,remote_}group,rank,remote_size,test_inter,{g,s}et_errhandler} Errhandler_free Get_elements_x "
              "Group_{free,translate_ranks} Query_thread Test_cancelled Type_size_x; do "
              "echo -Wl,--defsym=PMPI_$name=MPIR_Dup_fn; done)\n"
              "gcc -shared -fPIC programs/mock_mpi.c $aliases " +
              options);
    }
};

TEST_F(Reach, AProgramWithoutMpiFindsNone) {
    build("gcc programs/prober.c -ldl");
    EXPECT_THAT(lines_of(same_output("./a.out MPI_Initialized PetscLogStagePush _ZNK4Foam4Time3runEv")),
                ElementsAre("00 00 00 00 00 00 nnn", "00 00 00 00 00 00 nnn"));
}

TEST_F(Reach, AFunctionsAddressLeadsToItsLibrary) {
    build(R"sh(gcc -x c - -D_GNU_SOURCE -ldl <<'C'
        #include <dlfcn.h>
        #include <stdio.h>
        int main(void) {
            Dl_info info;
            dladdr(dlsym(dlopen("libmpich.so.12", RTLD_NOW), "PMPI_Init"), &info);
            return puts(info.dli_fname) < 0 || !info.dli_sname;
        }
C)sh");
    EXPECT_THAT(same_output("./a.out"), HasSubstr("libmpich"));
}

// MPICH has the large counts of MPI 4, and Open MPI 4 lacks them.
TEST_F(Reach, ProbesFindWhatTheMpiHasHoweverTheProgramIsLinked) {
    build("gcc programs/opener.c -ldl -pthread -o opener\n"
          "nm -D --defined-only -j $(mpicc.mpich -print-file-name=libmpich.so) | grep -E '^P?MPI_' >names\n"
          "link='mpicc.openmpi -fPIC programs/prober.c -ldl -Wl,--no-as-needed'\n"
          "$link -pie -Wl,-z,lazy -o lazy; $link -no-pie -Wl,-z,now -o now; $link -shared -o plugin.so");
    for (const std::string program : {"./lazy $(cat names)", "./now", "./opener n ./plugin.so"}) {
        EXPECT_THAT(same_output("mpirun.openmpi -np 1 " + program), testing::StartsWith("11 11 11 "));
        EXPECT_EQ(sum_of(event_of(json_of("summary t"), "MPI_Finalize"), "count"), 1);
    }
}

TEST_F(Reach, DeepBinding) {
    if (is_sanitized)
        GTEST_SKIP() << "AddressSanitizer refuses RTLD_DEEPBIND";
    build("gcc programs/opener.c -ldl -pthread -o opener; mpicc.mpich -DSTARTS_MPI programs/opener.c -ldl -o starter\n"
          "mpicc.mpich -shared -fPIC programs/seven_messages.c -o plugin.so\n"
          "mpicc.mpich -shared -fPIC -DEARLY -fno-plt -Wl,-z,now programs/seven_messages.c -o early.so");
    for (const std::string command : {"./starter d ./plugin.so", "./opener dl ./plugin.so", "./opener d ./early.so"})
        expect_seven_messages(command);
}

TEST_F(Reach, FunctionsFromMpisOwnHandle) {
    build("true");
    expect_seven_messages("python3 programs/by_handle.py");
}

TEST_F(Reach, AProgramThatIsNotPositionIndependentOrIsBuiltForGprof) {
    build("mpicc.mpich -fno-pic -no-pie programs/seven_messages.c -o fixed\n"
          "mpicc.mpich -shared -fPIC programs/seven_messages.c -o plugin.so\n"
          "gcc -pg -rdynamic programs/opener.c -ldl -pthread -o profiled");
    expect_seven_messages("./fixed");
    expect_seven_messages("./profiled n ./plugin.so");
    output_of("test -s gmon.out");
}

TEST_F(Reach, CallsFromTheConstructorOfALibraryThatIsLinked) {
    if (is_sanitized)
        GTEST_SKIP() << "an instrumented spur waits for its own constructor";
    build("mpicc.mpich -shared -fPIC -DEARLY programs/seven_messages.c -o early.so; gcc ./early.so");
    expect_seven_messages("./a.out");
}

TEST_F(Reach, AnMpiThatIsUnloadedUnusedLeavesRoomForAnother) {
    build_mock_mpi("-DVERSION=4 -o unused.so");
    build("gcc programs/opener.c -ldl -pthread -o opener\n"
          "mpicc.mpich -shared -fPIC programs/seven_messages.c -o plugin.so");
    expect_seven_messages("./opener n $(yes ./unused.so | head -20 || true) ./plugin.so");
}

TEST_F(Reach, FunctionsThatAreNewerThanSpursHeadersOnTheSmallestStack) {
    build_mock_mpi("-DVERSION=5 -Wl,--hash-style=sysv -Wl,-z,noseparate-code -o mock.so");
    build("gcc programs/opener.c -ldl -pthread -o opener\n"
          "gcc -DUSER -shared -fPIC programs/mock_mpi.c ./mock.so -o user.so");
    expect_once(is_sanitized ? "./opener n ./user.so" : "./opener s ./user.so", "MPI_Buffer_flush");
}

TEST_F(Reach, AnMpiThatIsNewerThanSpurIsRecordedWithAWarning) {
    build_mock_mpi("-DVERSION=6 -o mock.so");
    build("gcc -DUSER programs/mock_mpi.c ./mock.so");
    expect_unseen("./a.out", "./mock.so has version 6.0");
    EXPECT_EQ(sum_of(event_of(json_of("summary t"), "MPI_Init"), "count"), 1);
}

TEST_F(Reach, AnMpiThatIsOnlyCalledFromWithinItsLibraryIsWarnedOf) {
    build("gcc -DUSER -Dmain=run -c -fPIC programs/mock_mpi.c -o user.o");
    build_mock_mpi("-DVERSION=4 user.o -Wl,-Bsymbolic -o all.so");
    build("echo 'int run(void); int main(int argc, char **argv) { return argc > 1 && run(); }' | gcc -x c - -x none "
          "./all.so");
    expect_unseen("./a.out run", "The calls of MPI in ./all.so are not recorded");
    EXPECT_THAT(must_record("spur record -o idle -- ./a.out").err, Not(HasSubstr("calls of MPI")));
}

TEST_F(Reach, ASecondMpiGetsItsOwnCallsAndIsWarnedOf) {
    if (is_sanitized)
        GTEST_SKIP() << "AddressSanitizer refuses RTLD_DEEPBIND";
    build_mock_mpi("-DVERSION=4 -o mock.so");
    build("mpicc.mpich -DSTARTS_MPI programs/opener.c -ldl -o starter\n"
          "gcc -DUSER -shared -fPIC programs/mock_mpi.c ./mock.so -o user.so");
    expect_unseen("./starter d ./user.so", "The calls of ./mock.so are not recorded, since it is a second MPI");
}

// Here the symbols share their pages with code, which the system then does not let anyone write to.
TEST_F(Reach, ALibraryThatMayNotBeChangedIsWarnedOf) {
    const std::string strict =
        "python3 -c 'import ctypes, os, sys; PR_SET_MDWE = 65; "
        "sys.exit(ctypes.CDLL(None).prctl(PR_SET_MDWE, 1, 0, 0, 0) or os.system(sys.argv[1]) > 0)' ";
    if (run(strict + "true").status != 0)
        GTEST_SKIP() << "the kernel has no PR_SET_MDWE";
    build_mock_mpi("-DVERSION=4 -Wl,-z,noseparate-code -o mock.so");
    build("gcc -DUSER programs/mock_mpi.c ./mock.so");
    expect_unseen(strict + "./a.out", "spur cannot redirect them in ./mock.so");
}

TEST_F(Reach, AStrippedProgramWithAStaticMpiIsWarnedOf) {
    build("gcc -s programs/seven_messages.c $(pkg-config --cflags mpich) "
          "$(pkg-config --libs mpich | sed 's/-lmpich/-l:libmpich.a/') -lm");
    expect_unseen("mpirun.mpich -np 2 ./a.out", "Link it with spur-static-mpich");
}

TEST_F(Reach, PetscIsRecordedFromAPluginOnTheSmallestStack) {
    build("gcc programs/opener.c -ldl -pthread -o opener; gcc -shared -fPIC programs/mock_petsc.c -o petsc.so\n"
          "gcc -DUSER -shared -fPIC programs/mock_petsc.c ./petsc.so -o user.so");
    expect_once(is_sanitized ? "./opener n ./user.so" : "./opener ds ./user.so", "Solve");
    EXPECT_EQ(sum_of(event_of(json_of("summary t"), "Solve"), "flops"), 5);
}

TEST_F(Reach, APetscThatBindsItsOwnCallsIsWarnedOf) {
    build("gcc -shared -fPIC -Wl,-Bsymbolic-functions programs/mock_petsc.c -o petsc.so\n"
          "gcc -DUSER programs/mock_petsc.c ./petsc.so -o user; gcc -DUSER -DIDLE programs/mock_petsc.c ./petsc.so -o "
          "idle");
    expect_unseen("./user", "./petsc.so is linked with -Bsymbolic");
    expect_unseen("./idle", "The calls of PETSc in ./petsc.so are not recorded");
}

TEST_F(Reach, AStaticPetscIsWarnedOf) {
    // Debian has no archive of PETSc. The mock has one of the real one's texts, and is padded to a part of its size.
    output_of("grep -q PetscOptionsCheckInitial_Private $(pkg-config --variable=libdir petsc)/libpetsc_real.so");
    build("gcc -c programs/mock_petsc.c -o petsc.o; echo '.text; .zero 1000000' | gcc -c -Wa,--noexecstack -x "
          "assembler - -o pad.o\n"
          "gcc -s -DUSER programs/mock_petsc.c petsc.o pad.o");
    expect_unseen("./a.out", "The calls of PETSc are not recorded, since the program is linked with it statically");
}

TEST_F(Reach, ProgramsWithSanitizers) {
    if (is_sanitized)
        GTEST_SKIP() << "a process can have only one sanitizer's runtime";
    build_mock_mpi("-DVERSION=4 -o mock.so");
    build("gcc -DUSER -shared -fPIC programs/mock_mpi.c ./mock.so -o user.so");
    for (const std::string compiler : {"gcc -fsanitize=address", "gcc -fsanitize=thread", "clang -fsanitize=address",
                                       "clang -fsanitize=thread", "clang -fsanitize=memory"}) {
        SCOPED_TRACE(compiler);
        if (run(compiler + " programs/opener.c -ldl -pthread -o opener && ./opener n ./user.so").status != 0)
            GTEST_SKIP() << compiler << " gives no program that runs here";
        expect_once("./opener n ./user.so", "MPI_Buffer_flush");
    }
}
