// Other tools' archives work in every command, with the counts that otf2-print gives.
#include "tests/reliability/every_command.h"

class Foreign : public EndToEnd {
protected:
    void expect_to_work(const std::string &anchor) const {
        SCOPED_TRACE(anchor);
        const std::string named = "t=" + anchor + "; ";
        for (const std::string &command : every_command)
            output_of(std::string(named).append("spur ").append(command));
        EXPECT_LE(run(named + "spur check $t").status, 1);
        EXPECT_THAT(run(named + "spur samples $t").err, HasSubstr("has no samples"));
        EXPECT_THAT(run(named + "spur steps $t").err, HasSubstr("has no steps"));

        const Json info = json_of("info " + anchor);
        EXPECT_THAT(warning_codes(info), Not(testing::Contains(HasSubstr("damage"))));
        output_of(named + "otf2-print $t >printed 2>/dev/null");
        for (const auto &[kind, printed] :
             {std::pair{"enter", "ENTER"}, {"send", "MPI_SEND"}, {"collective_done", "MPI_COLLECTIVE_END"}})
            EXPECT_EQ(info["records_by_kind"][kind],
                      std::stoi(run(std::string("grep -c '^") + printed + " ' printed").out));
        EXPECT_EQ(json_of("summary exported"), json_of("summary " + anchor));
    }

    const std::string eztrace = "mpirun -np 4 eztrace -t openmpi ";
};

TEST_F(Foreign, ArchivesOfScoreP) {
    if (!getenv("TEST_ARCHIVES"))
        GTEST_SKIP() << "TEST_ARCHIVES names no folder of other tools' archives";
    for (const std::string &anchor : lines_of(output_of("ls $TEST_ARCHIVES/*/*.otf2")))
        expect_to_work(anchor);
}

TEST_F(Foreign, EztraceOnLammps) {
    output_of(eztrace + "lmp -in /usr/share/lammps/examples/melt/in.melt");
    expect_to_work("lmp_trace/eztrace_log.otf2");
    EXPECT_EQ(json_of("summary lmp_trace")["ranks"], 4);
}

TEST_F(Foreign, EztraceOnPetsc) {
    output_of("mpicc /usr/share/petsc/3.18/share/petsc/examples/src/snes/tutorials/ex19.c "
              "$(pkg-config --cflags --libs petsc) -lm -o ex19 && " +
              eztrace + "./ex19 -da_refine 2");
    expect_to_work("ex19_trace/eztrace_log.otf2");
}

TEST_F(Foreign, EztraceOnThreads) {
    output_of(R"sh(echo '#include <pthread.h>
        void *work(void *unused) { return unused; }
        int main() { pthread_t other; pthread_create(&other, 0, work, 0); return pthread_join(other, 0); }' |
        gcc -x c - -pthread -o two && eztrace -t pthread ./two)sh");
    expect_to_work("two_trace/eztrace_log.otf2");
    const Json info = json_of("info two_trace");
    EXPECT_EQ(info["locations"], 2);
    EXPECT_EQ(info["records_by_kind"]["thread_begin"], 2);
}
