// Reading a job while it runs, steps and snapshots.
#include <regex>

#include "tests/end_to_end/harness.h"

using testing::ContainsRegex;
using testing::ElementsAre;

class Live : public EndToEnd {
protected:
    // Starts `rounds` and waits until it has done its first. It ends by itself if the test fails to end it.
    void start(const std::string &arguments, const std::string &before = "") const {
        must_record(before + " timeout 100 spur record -o t rounds " + arguments +
                    " wait >out 2>err & await test -e did-1");
    }

    void advance(int round) const {
        output_of("touch go-" + std::to_string(round) + "; await test -e did-" + std::to_string(round + 1));
    }

    void finish() const { output_of("touch go-{1..9}; await grep -q wrote err"); }
};

TEST_F(Live, ARunningJobShowsOpenSectionsAndGrowingCounts) {
    start("3 20000 0");
    Json first = json_of("tree t");
    advance(1);
    output_of("sleep 1.2");
    Json second = json_of("tree t");
    for (const char *command : {"summary t", "waits t", "info t", "steps t", "dump t", "diff t t",
                                "tree t --snapshot 1", "export t --to otf2 -o copy"})
        output_of(std::string("spur ") + command + " > /dev/null");
    EXPECT_THAT(output_of("spur tree t"), HasSubstr(" run *\n"));
    finish();

    EXPECT_THAT(warning_codes(first), ElementsAre("running", "unfinished_events"));
    EXPECT_EQ(sum_of(node_of(first, {"run"}), "unfinished"), 1);
    EXPECT_EQ(sum_of(node_of(first, {"run", "solver_p", "sweep"}), "count"), 20000);
    EXPECT_EQ(sum_of(node_of(first, {"run", "after"}), "count"), 1);
    EXPECT_EQ(sum_of(node_of(second, {"run", "after"}), "count"), 2);
    EXPECT_EQ(sum_of(node_of(second, {"run"}), "flops"), 80000);
    EXPECT_GT(sum_of(node_of(second, {"run"}), "self_s"), sum_of(node_of(first, {"run"}), "self_s") + 0.1);
    EXPECT_EQ(output_of("cat out"), "done\n");
    EXPECT_THAT(warning_codes(json_of("summary t")), testing::IsEmpty());
    EXPECT_EQ(sum_of(node_of(json_of("tree t --snapshot 2"), {"run", "after"}), "count"), 2);
    EXPECT_EQ(sum_of(event_of(json_of("summary t --steps 2:3"), "sweep"), "count"), 40000);
    expect_sound_export("t");
}

// Without the snapshot, rings in memory reach the file only with the next heartbeat.
TEST_F(Live, ASnapshotOutlivesAKillThatComesAtOnce) {
    record("SPUR_RINGS=memory SPUR_OUTPUT=t LD_LIBRARY_PATH=$PREFIX/lib rounds 2 100 0 wait & await test -e did-1; "
           "kill -KILL $!; wait");
    EXPECT_EQ(sum_of(node_of(json_of("tree t --snapshot last"), {"run", "solver_p", "sweep"}), "count"), 100);
}

// What watch has read is overwritten, so a second reading would find damage and lose the counts. A first
// sample, which may come at any time, would cause one.
TEST_F(Live, WatchReadsOnlyWhatIsNewAndEndsWithTheJob) {
    start("4 30000 0", "SPUR_NO_SAMPLE=1");
    output_of(
        "(timeout 100 spur watch t --all --interval 50ms >pages 2>&1; echo $? >status) & await grep -q solver_p pages");
    const std::string fill_frames = R"sh(; while read -r at bytes _; do
        dd if=$from of=t/journal/0-0.process bs=$bytes count=1 skip=${at}B seek=${at}B conv=notrunc; done <frames)sh";
    output_of("cp t/journal/0-0.process saved; journal_log frame saved >frames; from=/dev/zero" + fill_frames);
    EXPECT_THAT(warning_codes(json_of("tree t")), testing::Contains("damaged"));
    advance(1);
    advance(2);
    output_of("await \"grep -qE ' 60000 .* sweep' pages\"; from=saved" + fill_frames);
    EXPECT_THAT(output_of("grep -E 'solver_U|lost' pages | tail -1"), ContainsRegex(" 1 .* solver_U"));
    EXPECT_THAT(output_of("cat pages"), Not(HasSubstr("lost")));
    finish();
    EXPECT_EQ(output_of("await test -s status; cat status"), "0\n");
    const std::string final_page = output_of("spur tree t --all --no-functions");
    EXPECT_THAT(output_of("cat pages"), testing::EndsWith(final_page));
}

// The rounds end at all places in a ring. Only times are left out, since the heartbeat moves them.
TEST_F(Live, WatchShowsTheCountsAndFlopsOfAWholeReading) {
    start("9 3001 0");
    output_of("timeout 100 spur watch t --all --view summary --sort name --interval 10ms >pages 2>&1 &");
    for (int round = 1; round < 9; round++)
        advance(round);
    const std::string columns = R"( | awk '/^(sweep|solver_|after)/ && NF > 10 { print $1, $2 }')";
    output_of("await \"grep -qE '^after +9 ' pages\"; lines=$(grep -c ^Watching pages)\n"
              "await '[ $(grep -c ^Watching pages) -gt $((lines + 2)) ]'");
    EXPECT_EQ(
        output_of(
            "grep ^Watching -n pages | tail -2 | cut -d: -f1 | paste -sd, >range; sed -n \"$(cat range)p\" pages" +
            columns),
        output_of("spur summary t --all --sort name" + columns));
    EXPECT_THAT(output_of("spur summary t --all" + columns), HasSubstr("sweep 27009\n"));
    finish();
}

TEST_F(Live, AScriptBetweenTwoProgramsIsStillRunning) {
    must_record("timeout 100 spur record -o t sh -c 'rounds 1 7 0; touch idle; until [ -e go-1 ]; do sleep 0.05; done; "
                "rounds 1 7 0' >out 2>err & await test -e idle");
    EXPECT_THAT(warning_codes(json_of("summary t")), ElementsAre("still_recording"));
    output_of(
        "(timeout 100 spur watch t -n 10ms >pages 2>&1; touch ended) & await '[ $(grep -c ^Watching pages) -gt 5 ]'");
    finish();
    EXPECT_THAT(output_of("await test -e ended; grep ^Run pages | tail -1"), HasSubstr("2 ranks"))
        << output_of("tail -40 pages");
}

// strace holds the reader at its first look into the journal.
TEST_F(Live, AJournalThatIsSealedWhileItIsOpenedIsReadAsTheArchive) {
    must_record("spur record --no-seal -o t sh -c 'rounds 1 7 0; rounds 1 7 0'");
    const std::string whole = output_of("spur tree t");
    EXPECT_EQ(output_of(R"sh(ASAN_OPTIONS=detect_leaks=0 strace -o calls -e getdents64 \
        -e inject=getdents64:delay_enter=2000000:when=1 spur tree t &
        await grep -qs getdents64 calls; spur seal t; wait $!)sh"),
              whole);
}

// The pipe holds the command in its first process's records until the seal has ended.
TEST_F(Live, OutputThatLosesRecordsToASealIsAFailure) {
    for (const std::string command : {"export t --to perfetto -o -", "dump t", "dump t --format json"}) {
        must_record("spur record -f --no-seal --no-sample -o t sh -c 'serial events 100000; serial events 100000'");
        const Outcome outcome =
            run("spur " + command + " | { head -c 1 && spur seal t && cat; } >/dev/null; exit ${PIPESTATUS[0]}");
        EXPECT_EQ(outcome.status, 2) << command;
        EXPECT_THAT(outcome.err, HasSubstr("t was sealed while it was read, so the output lacks records")) << command;
    }
}

// strace stops the export as it begins to write.
TEST_F(Live, AnExportThatMeetsASealStartsOver) {
    for (const std::string format : {"perfetto", "otf2"}) {
        must_record("spur record -f --no-seal --no-sample -o t sh -c 'serial events 50000; serial events 50000'");
        output_of("format=" + format + R"sh(; set -e; rm -rf calls met whole
            ASAN_OPTIONS=detect_leaks=0 strace -o calls -e inject=fchmod,mkdir:signal=STOP:when=1 \
                sh -c 'echo $$ >pid; exec spur export t -j 1 --to $0 -o met' $format &
            await grep -qs stopped.by.SIGSTOP calls
            spur seal t; kill -CONT $(<pid); wait $!
            spur export t --to $format -o whole
            if [ -d met ]; then cmp <(spur dump met) <(spur dump whole); else cmp met whole; fi)sh");
    }
}

TEST_F(Live, WatchFitsATerminalAndCanStopEarly) {
    start("2 10 0");
    std::string screen =
        output_of("LC_ALL=C TERM=xterm script -qec 'stty rows 9 cols 50; spur watch t --count 2 -n 10ms' /dev/null");
    finish();
    EXPECT_THAT(screen, testing::StartsWith("\033[H\033[KWatching  t at "));
    EXPECT_EQ(lines_of(screen).size(), 2 * 8 + 1U);
    for (const std::string &line : lines_of(std::regex_replace(screen, std::regex("\033\\[[0-9]*[A-Za-z]|\r"), "")))
        EXPECT_LE(line.size(), 50U);
    EXPECT_EQ(run("spur watch absent").status, 2);
}

TEST_F(Live, StepsAreListedInEveryFormat) {
    must_record("spur record -o t rounds 60 3 1000");
    Json steps = json_of("steps t");
    ASSERT_EQ(steps["steps"].size(), 60U);
    EXPECT_GT(steps["mean_s"], 0.001);
    EXPECT_EQ(steps["steps"][59]["time_s"], json_of("summary t --steps 60")["total"]["time_s"]["mean"]);
    EXPECT_THAT(output_of("spur steps t"), HasSubstr("\n56:60 "));
    EXPECT_THAT(output_of("spur steps t --all --steps 7:"),
                testing::AllOf(HasSubstr("\n  59 "), Not(HasSubstr("\n   6 "))));
    EXPECT_EQ(lines_of(output_of("spur steps t --format csv --steps :10")).size(), 11U);
    EXPECT_EQ(output_of("spur dump t --steps 2:3 | grep -c 'enter sweep'"), "6\n");
    for (const char *bad :
         {"--steps 0:3", "--steps 5:2", "--steps x", "--steps 61", "--snapshot 1", "--snapshot first"})
        EXPECT_EQ(run(std::string("spur tree t ") + bad).status, 2) << bad;
}
