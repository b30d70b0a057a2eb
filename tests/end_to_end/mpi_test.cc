// MPI programs whose records and figures are known.
#include "tests/end_to_end/conformance_records.h"
#include "tests/end_to_end/harness.h"
#include "tests/formats/libotf2_judge.h"

using testing::ElementsAre;
using testing::IsEmpty;

class Mpi : public EndToEnd {
protected:
    void expect_known_counts(const Json &summary) {
        EXPECT_EQ(summary["ranks"], 3);
        EXPECT_EQ(summary["complete"], true);
        EXPECT_THAT(warning_codes(summary), IsEmpty());
        std::vector<std::string> stages;
        for (const Json &stage : summary["stages"])
            stages.push_back(stage["name"]);
        EXPECT_THAT(stages, ElementsAre("Main Stage", "Setup", "Solve", "Output"));

        const Json &multiply = event_of(summary, "multiply", "Solve");
        EXPECT_THAT(per_rank(multiply, "count"), ElementsAre(50, 100, 150));
        EXPECT_THAT(per_rank(multiply, "flops"), ElementsAre(50e3, 100e3, 150e3));
        EXPECT_THAT(per_rank(multiply, "flops2"), ElementsAre(50e6, 100e6, 150e6));
        EXPECT_THAT(per_rank(event_of(summary, "multiply", "Output"), "flops"), ElementsAre(7, 7, 7));
        const Json &shift = event_of(summary, "shift", "Solve");
        EXPECT_THAT(per_rank(shift, "sends"), ElementsAre(50, 50, 50));
        EXPECT_THAT(per_rank(shift, "bytes_sent"), ElementsAre(4000, 8000, 12000));
        EXPECT_THAT(per_rank(shift, "bytes_received"), ElementsAre(12000, 4000, 8000));
        EXPECT_THAT(per_rank(shift, "reductions"), ElementsAre(50, 50, 50));
        EXPECT_THAT(per_rank(summary["total"], "collectives"), ElementsAre(52, 52, 52));
        EXPECT_EQ(summary["messages"],
                  Json({{"matched", 151}, {"unmatched_sends", 0}, {"unmatched_recvs", 0}, {"clock_violations", 0}}));
        const Json &start = event_of(summary, "MPI_Init", "Setup");
        EXPECT_EQ(sum_of(start, "mpi_other_s"), sum_of(start, "time_s"));
    }

    // The program measures the wait itself. The margin is for a rank that loses its core between its clock and spur's.
    void expect_planted_wait(const std::string &trace, const std::string &printed) {
        Json tree = json_of("tree " + trace);
        std::vector<double> sync = per_rank(node_of(tree, {"Solve", "halo", "MPI_Recv"}), "sync_s");
        EXPECT_THAT(sync, ElementsAre(0, testing::DoubleNear(std::stod(printed), 0.1), 0));
        EXPECT_GT(sync.at(1), 0.3);
    }
};

TEST_F(Mpi, KnownProgramAroundTheLauncher) {
    Outcome outcome = must_record("spur record -o t -- mpirun -np 3 known");
    EXPECT_THAT(outcome.err, testing::MatchesRegex("spur: wrote t \\([0-9.]+ KiB\\)\\. Next: spur explain t\n"));
    expect_known_counts(json_of("summary t"));
    expect_planted_wait("t", outcome.out);

    // To the tick, by libotf2's reading of the same archive.
    expect_sound_export("t");
    std::string ticks = output_of(R"(otf2-print exported/traces.otf2 | awk '$1 == "ENTER" && /"MPI_Send"/ { s = $3 }
        $1 == "ENTER" && /"MPI_Recv"/ { r = $3 } END { printf "%d", (s - r) / 16 }')");
    double rate = json_of("info t")["ticks_per_s"];
    EXPECT_NEAR(sum_of(event_of(json_of("summary t"), "MPI_Recv", "Solve"), "sync_s"), std::stod(ticks) * 16 / rate,
                2e-8);
}

TEST_F(Mpi, KnownProgramUnderTheLauncher) {
    Outcome outcome = must_record("mpirun -np 3 spur record -o t -- known");
    EXPECT_EQ(lines_of(outcome.err).size(), 1U) << outcome.err;
    EXPECT_EQ(output_of("ls -A t"), "traces\ntraces.def\ntraces.manifest\ntraces.otf2\n");
    expect_known_counts(json_of("summary t"));
    expect_planted_wait("t", outcome.out);

    EXPECT_THAT(record("mpirun -np 3 spur record -o t -- known").err, HasSubstr("already holds a trace"));
    must_record("mpirun -np 3 spur record --force -o t -- conformance");
    EXPECT_EQ(json_of("summary t")["stages"].size(), 1U);
}

TEST_F(Mpi, FailingRankUnderTheLauncherStillGetsItsTraceOrAdvice) {
    Outcome late = record("mpirun -np 3 spur record -o a -- sh -c 'known; [ $OMPI_COMM_WORLD_RANK != 0 ]'");
    EXPECT_EQ(late.status, 1);
    EXPECT_THAT(late.err, HasSubstr("spur: wrote a"));
    EXPECT_EQ(output_of("ls -A a"), "traces\ntraces.def\ntraces.manifest\ntraces.otf2\n");

    Outcome crash = record("mpirun -np 3 spur record -o b -- sh -c '[ $OMPI_COMM_WORLD_RANK != 0 ] && exec sleep 100'");
    EXPECT_THAT(crash.err, HasSubstr("`spur seal` may have to finish b"));
}

TEST_F(Mpi, ExceptionFromAnErrorHandlerEndsOnlyThatCall) {
    must_record("spur record -o t -- mpirun -np 1 throwing");
    Json summary = json_of("summary t");
    EXPECT_THAT(warning_codes(summary), IsEmpty());
    EXPECT_EQ(sum_of(event_of(summary, "MPI_Barrier"), "count"), 1);
}

TEST_F(Mpi, TwoRecordingsInOneLaunchStayApart) {
    must_record("mpirun -np 3 sh -c 'spur record sleep 0.$OMPI_COMM_WORLD_RANK; spur record known'");
    EXPECT_EQ(json_of("info run.spur")["ranks"], 3);
    expect_known_counts(json_of("summary run-2.spur"));
    must_record("mpirun -np 3 sh -c 'spur record -f -o t sleep 0.$OMPI_COMM_WORLD_RANK; spur record -f -o t known'");
    expect_known_counts(json_of("summary t"));
}

TEST_F(Mpi, RanksAgreeOnTheDefaultFolder) {
    must_record("mpirun -np 3 spur record conformance && mpirun -np 3 spur record known");
    EXPECT_EQ(output_of("ls -d *.spur"), "run-2.spur\nrun.spur\n");
    expect_known_counts(json_of("summary run-2.spur"));
}

TEST_F(Mpi, FallbackClockGivesTheSameFigures) {
    Outcome outcome = must_record("SPUR_CLOCK=monotonic spur record -o t -- mpirun -np 3 known");
    EXPECT_EQ(json_of("info t")["ticks_per_s"], 1000000000);
    expect_known_counts(json_of("summary t"));
    expect_planted_wait("t", outcome.out);
}

TEST_F(Mpi, LinkedProgramRecordsWithoutTheCommandAndSaysThatMpiIsAbsent) {
    must_record("LD_LIBRARY_PATH=$PREFIX/lib SPUR_OUTPUT=t mpirun -np 3 known");
    Json summary = json_of("summary t");
    EXPECT_THAT(per_rank(event_of(summary, "multiply", "Solve"), "count"), ElementsAre(50, 100, 150));
    EXPECT_THAT(warning_codes(summary), ElementsAre("no_mpi_calls"));
}

TEST_F(Mpi, JournalArchiveAndExportsGiveOneSummary) {
    must_record("spur record --no-seal -o journal -- mpirun -np 3 known");
    output_of(
        "cp -r journal packed && spur seal packed && cp -r journal plain && spur seal --plain plain &&"
        "cp -r packed unpacked && zstd -q -d --rm unpacked/traces/*.zst && spur export packed --to otf2 -o export");
    for (const std::string command :
         {"summary --wide", "summary --format json --per-rank", "tree --format csv", "waits --format json", "dump"}) {
        std::string wanted = output_of("spur " + command + " journal");
        for (const char *trace :
             {" packed", " plain/traces.otf2", " unpacked", " export", " packed --jobs 1 --memory 1"})
            EXPECT_EQ(output_of("spur " + command + trace), wanted) << command << trace;
    }
    EXPECT_EQ(json_of("info journal")["format"], "journal");
    EXPECT_EQ(json_of("info packed")["format"], "otf2+zstd");
    EXPECT_EQ(json_of("info plain")["format"], "otf2");
    for (const std::string trace : {"plain", "unpacked", "export"}) {
        EXPECT_EQ(output_of("otf2-print -Werror " + trace + "/traces.otf2 2>&1 | grep -c '^MPI_SEND'"), "151\n");
        EXPECT_TRUE(decoder_agrees_with_libotf2(folder + "/" + trace + "/traces.otf2"));
    }
}

TEST_F(Mpi, ViteDrawsAnArrowForEachMessage) {
    must_record("spur record --plain -o t -- mpirun -np 3 known");
    output_of("QT_QPA_PLATFORM=offscreen /usr/bin/vite t/traces.otf2 -e picture.svg");
    EXPECT_EQ(output_of("grep -c '<polygon' picture.svg"), "151\n");
}

TEST_F(Mpi, EachKindOfCallLeavesItsRecords) {
    must_record("spur record -o t -- mpirun -np 3 conformance");
    for (int rank = 0; rank < 3; rank++)
        EXPECT_EQ(dumped_calls(output_of("spur dump t --rank " + std::to_string(rank))), expected_calls(rank));
    EXPECT_THAT(warning_codes(json_of("summary t")), IsEmpty());
    expect_sound_export("t");
    EXPECT_TRUE(decoder_agrees_with_libotf2(folder + "/exported/traces.otf2"));
}

TEST_F(Mpi, KilledJobKeepsItsRecords) {
    must_record(R"(spur record -o t -- mpirun -np 3 known hang & recorder=$!
        await test -e hanging
        kill_ranks $recorder
        await '! spur summary t 2>&1 | grep "not ended"')");
    Json summary = json_of("summary t");
    EXPECT_EQ(summary["complete"], false);
    EXPECT_THAT(warning_codes(summary), testing::IsSupersetOf({"killed", "unfinished_events"}));
    EXPECT_THAT(per_rank(event_of(summary, "multiply", "Solve"), "count"), ElementsAre(50, 100, 150));
    EXPECT_THAT(per_rank(event_of(summary, "MPI_Recv", "Solve"), "unfinished"), ElementsAre(0, 1, 0));
    EXPECT_EQ(summary["messages"]["matched"], 150);
    EXPECT_THAT(output_of("spur summary t"), HasSubstr("INCOMPLETE"));
    expect_sound_export("t");
    output_of("spur seal t");
    EXPECT_EQ(json_of("summary t"), summary);
}

TEST_F(Mpi, RankThatWasNotRecordedIsReported) {
    must_record("spur record -o t -- mpirun -np 2 conformance : -np 1 env -u SPUR_OUTPUT conformance");
    Json summary = json_of("summary t");
    EXPECT_EQ(summary["ranks"], 3);
    EXPECT_EQ(summary["complete"], false);
    EXPECT_THAT(summary["warnings"][0]["message"].get<std::string>(), HasSubstr("no records of rank 2"));
    expect_sound_export("t");
}

TEST_F(Mpi, LauncherOfAnotherMpiGetsOneWarning) {
    output_of("echo 'int main(void) { MPI_Init(0, 0); return MPI_Finalize(); }' >app.c\n"
              "mpicc.mpich -include mpi.h app.c -o app");
    const std::string count = " -np 3 ./app 2>&1 | { grep -c 'alone in its MPI_COMM_WORLD' || true; }";
    EXPECT_EQ(must_record("spur record -o wrong -- mpirun.openmpi" + count).out, "1\n");
    EXPECT_EQ(must_record("spur record -o right -- mpirun.mpich" + count).out, "0\n");
}

TEST_F(Mpi, FailedLaunchIsNoSuccess) {
    const Outcome outcome = record("spur record -o t -- mpirun -np 2 ./absent");
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.err, testing::ContainsRegex("the command failed before anything was recorded.*--force"));
    EXPECT_THAT(record("spur summary t").err, HasSubstr("did not get to start"));
}

TEST_F(Mpi, TwoJobsInOneScriptDoNotMix) {
    must_record("spur record -o t -- sh -c 'mpirun -np 3 known; mpirun -np 3 known'");
    Json summary = json_of("summary t");
    EXPECT_THAT(per_rank(event_of(summary, "multiply", "Solve"), "count"), ElementsAre(50, 100, 150, 50, 100, 150));
    EXPECT_EQ(summary["messages"]["matched"], 302);
    EXPECT_THAT(warning_codes(summary), IsEmpty());
    expect_sound_export("t");
}

TEST_F(Mpi, OnlyLeadersNeedAgreeOnAnIntercommunicatorsTag) {
    must_record("spur record -o t -- mpirun -np 4 liberties tags");
    const Json summary = json_of("summary t");
    EXPECT_EQ(summary["messages"]["matched"], 4);
    EXPECT_THAT(warning_codes(summary), IsEmpty());
}

TEST_F(Mpi, RomioDoesNotCompleteTheProgramsSends) {
    for (const std::string job : {"mpirun --mca io romio321 -np 2 liberties", "mpirun.mpich -np 2 liberties.mpich"}) {
        must_record("spur record --force --plain -o t -- " + job + " file");
        EXPECT_EQ(output_of(R"(otf2-print t/traces.otf2 | awk '$1 == "ENTER" { call[$2] = $5 }
                                                               $1 == "MPI_ISEND_COMPLETE" { print call[$2] }')"),
                  "\"MPI_Wait\"\n\"MPI_Wait\"\n")
            << job;
    }
}

TEST_F(Mpi, PersistentCollectivesMayStartInAnyOrder) {
    must_record("spur record -o t -- mpirun.mpich -np 2 liberties.mpich order");
    const Json summary = json_of("summary t");
    EXPECT_THAT(per_rank(event_of(summary, "MPI_Start"), "count"), ElementsAre(3, 3));
    EXPECT_THAT(warning_codes(summary), IsEmpty());
    expect_sound_export("t");
}
