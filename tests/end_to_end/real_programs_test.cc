// Unmodified applications from Debian's packages, judged by their own output and by Open MPI's count of messages.
#include "tests/end_to_end/harness.h"

class RealPrograms : public EndToEnd {
protected:
    const std::string monitored = "mpirun -np 4 --mca pml_monitoring_enable 2 --mca pml_monitoring_enable_output 3 "
                                  "--mca pml_monitoring_filename monitor ";

    Json whole_summary() {
        Json summary = json_of("summary t");
        EXPECT_EQ(summary["ranks"], 4);
        EXPECT_EQ(summary["complete"], true);
        EXPECT_THAT(warning_codes(summary), testing::IsEmpty());
        EXPECT_EQ(summary["messages"]["matched"], sum_of(summary["total"], "sends"));
        EXPECT_EQ(sum_of(summary["total"], "bytes_received"), sum_of(summary["total"], "bytes_sent"));
        const Json waits = json_of("waits t");
        double explained = waits["unexplained_s"];
        for (const Json &cause : waits["causes"])
            explained += cause["cost_s"].get<double>();
        EXPECT_NEAR(explained, sum_of(summary["total"], "sync_s"), 1e-9 * explained);
        expect_sound_export("t");
        return summary;
    }

    // Open MPI's lines that start with E are the program's own messages: sender, receiver, bytes and count.
    void expect_as_monitored(const Json &summary) {
        for (size_t rank = 0; rank < 4; rank++) {
            double bytes = 0;
            double count = 0;
            std::istringstream(
                output_of("awk '$1 == \"E\" { b += $4; n += $6 } END { printf \"%.0f %d\", b, n }' monitor." +
                          std::to_string(rank) + ".prof")) >>
                bytes >> count;
            EXPECT_GT(count, 1000);
            EXPECT_EQ(per_rank(summary["total"], "sends")[rank], count);
            EXPECT_EQ(per_rank(summary["total"], "bytes_sent")[rank], bytes);
        }
        std::string matrix;
        const Json waits = json_of("waits t");
        for (const Json &flow : waits["matrix"])
            matrix += flow["from"].dump() + " " + flow["to"].dump() + " " + flow["bytes"].dump() + " " +
                      flow["messages"].dump() + "\n";
        EXPECT_EQ(matrix, output_of("awk '$1 == \"E\" { print $2, $3, $4, $6 }' monitor.?.prof"));
    }
};

TEST_F(RealPrograms, Lammps) {
    const std::string program = "lmp -in /usr/share/lammps/examples/melt/in.melt | grep -A 6 '^ *Step'";
    std::string usual = output_of("mpirun -np 4 " + program);
    EXPECT_EQ(lines_of(usual).size(), 7U);
    EXPECT_EQ(must_record("spur record -o t -- " + monitored + program).out, usual);
    expect_as_monitored(whole_summary());
}

// Open MPI's linear MPI_Alltoall uses persistent requests, which its monitoring takes for the program's own messages.
// With the pairwise algorithm, the counts can be compared as they are.
TEST_F(RealPrograms, Hpcc) {
    must_record("cp /usr/share/doc/hpcc/examples/_hpccinf.txt hpccinf.txt && spur record -o t -- " + monitored +
                "--mca coll_tuned_use_dynamic_rules 1 --mca coll_tuned_alltoall_algorithm 2 hpcc");
    EXPECT_EQ(output_of("grep '^Success=' hpccoutf.txt"), "Success=1\n");
    Json summary = whole_summary();
    expect_as_monitored(summary);

    double folded = json_of("info t")["records"];
    must_record("spur record --no-fold -o unfolded -- mpirun -np 4 hpcc");
    EXPECT_GE(json_of("info unfolded")["records"], 5 * folded);
}

// Most of its messages use persistent requests, which Open MPI's monitoring misses, so PETSc's log is the judge.
TEST_F(RealPrograms, PetscEx19) {
    start_sanitizer_first();
    output_of("mpicc /usr/share/petsc/3.18/share/petsc/examples/src/snes/tutorials/ex19.c "
              "$(pkg-config --cflags --libs petsc) -lm -o ex19");
    const std::string program = "mpirun -np 4 ./ex19 -da_refine 3 -pc_type mg -snes_monitor_short";
    std::string usual = output_of(program + " -log_view :log.txt");
    EXPECT_THAT(usual, HasSubstr("Number of SNES iterations = 2"));
    // Printing the log takes messages that it does not count, so the recorded run goes without.
    EXPECT_EQ(must_record("spur record -o t -- " + program).out, usual);
    Json summary = whole_summary();
    double messages = std::stod(output_of("awk '/^MPI Msg Count/ { print $NF }' log.txt"));
    double bytes = std::stod(output_of("awk '/^MPI Msg Len/ { print $NF }' log.txt"));
    EXPECT_EQ(summary["total"]["messages"], messages);
    EXPECT_NEAR(sum_of(summary["total"], "bytes_sent"), bytes, 50) << "the log has four digits";
}
