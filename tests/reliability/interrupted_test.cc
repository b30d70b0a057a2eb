// Sealing and exporting can be killed at any step, and run again.
#include <fstream>

#include "tests/end_to_end/harness.h"

class Interrupted : public EndToEnd {
protected:
    void SetUp() override {
        EndToEnd::SetUp();
        must_record(
            "spur record --no-seal -o journal -- mpirun -np 3 known && cp -r journal archive && spur seal archive");
        whole = output_of("spur summary journal --format csv");
    }

    // strace kills the command just before its first call of a kind, then before its second, and so on until it gets
    // through. Each time, running it again must leave the whole archive in t, and nothing else. An export
    // that had finished refuses to replace itself.
    void kill_at_each_step(const std::string &preparation, const std::string &command, const std::string &meanwhile) {
        if (run("strace -o /dev/null true").status != 0)
            GTEST_SKIP() << "strace cannot trace here";
        std::ofstream(folder + "/whole") << whole;
        const Outcome outcome = run("prepare() { " + preparation + "; }; again() { " + command + "; }; meanwhile() { " +
                                    meanwhile + "; }; command='" + command + R"sh('
            export ASAN_OPTIONS=detect_leaks=0; kills=0
            for call in mkdir rename unlink rmdir pwrite64; do
                for ((n = 1; ; n++)); do
                    rm -rf t; prepare
                    { strace -f -o /dev/null -e inject=$call:signal=KILL:when=$n $command; } 2>/dev/null && break
                    kills=$((kills + 1))
                    meanwhile | cmp - whole && { again 2>said || grep -q "already holds a trace" said; } &&
                        spur summary t --format csv | cmp - whole &&
                        [ "$(ls -A t | xargs)" = "traces traces.def traces.manifest traces.otf2" ] ||
                        { echo "at $call $n: $(cat said; ls -A t)" >&2; exit 1; }
                done
            done; echo $kills)sh");
        ASSERT_EQ(outcome.status, 0) << outcome.err;
        EXPECT_GT(std::stoi(outcome.out), 20);
    }

    std::string whole;
};

TEST_F(Interrupted, Sealing) {
    kill_at_each_step("cp -r journal t", "spur seal -j 1 t", "spur summary t --format csv");
}

TEST_F(Interrupted, ExportOfAJournal) {
    kill_at_each_step(":", "spur export journal -j 1 --to otf2 -o t", "spur summary journal --format csv");
}

TEST_F(Interrupted, ExportOfAnArchive) {
    kill_at_each_step(":", "spur export archive -j 1 --to otf2 -o t", "spur summary archive --format csv");
}

TEST_F(Interrupted, SealingAtAFileSizeLimit) {
    const Outcome failed = run("cp -r journal t; ulimit -f 1; spur seal t");
    EXPECT_EQ(failed.status, 2);
    EXPECT_THAT(failed.err, HasSubstr("Nothing is lost"));
    EXPECT_EQ(output_of("spur summary t --format csv"), whole);
    EXPECT_EQ(output_of("spur seal t && spur summary t --format csv"), whole);
}

TEST_F(Interrupted, SeveralSealsAtOnceDoNoHarm) {
    for (int round = 0; round < 15; round++) {
        output_of(
            "rm -rf t; cp -r journal t; spur seal t & a=$!; spur seal --plain t & spur seal t && wait $a && wait $!");
        EXPECT_EQ(output_of("spur summary t --format csv"), whole);
        EXPECT_EQ(output_of("ls -A t"), "traces\ntraces.def\ntraces.manifest\ntraces.otf2\n");
    }
}

TEST_F(Interrupted, AJournalStaysWhileTheArchiveBesideItIsNotWhole) {
    for (const std::string copy :
         {"cp archive/traces.otf2 t", "cp -r archive/* t; truncate -s 50 t/traces/1.evt.zst"}) {
        const Outcome outcome = run("rm -rf t; cp -r journal t; " + copy + "; spur seal t");
        EXPECT_EQ(outcome.status, 2);
        EXPECT_THAT(outcome.err, HasSubstr("Remove t/traces.otf2 to seal the journal anew"));
        EXPECT_EQ(output_of("rm t/traces.otf2 && spur seal t && spur summary t --format csv"), whole);
    }
    EXPECT_EQ(output_of("cp archive/traces.otf2 journal && spur summary journal --format csv"), whole);
}

TEST_F(Interrupted, APartThatWasCutShortIsWrittenAgain) {
    output_of(
        "cp -r journal t; "
        "{ ASAN_OPTIONS=detect_leaks=0 strace -o /dev/null -e inject=rename:signal=KILL:when=1 spur seal -j 1 t; } "
        "2>/dev/null; truncate -s 50 $(ls t/.spur-sealing/0-*-0.evt.zst)");
    EXPECT_EQ(output_of("spur seal t && spur summary t --format csv"), whole);
}

TEST_F(Interrupted, AScriptBetweenTwoProgramsCannotBeSealed) {
    const Outcome outcome = must_record("spur record -o t -- sh -c 'serial events 5; spur seal t; serial events 7'");
    EXPECT_THAT(outcome.err, HasSubstr("`spur record` is still running"));
    EXPECT_EQ(sum_of(event_of(json_of("summary t"), "work"), "count"), 12);
}
