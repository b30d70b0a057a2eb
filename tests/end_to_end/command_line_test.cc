// The `spur` program as users meet it: wrapping a command, its outputs, and its errors.
#include "tests/end_to_end/harness.h"

using testing::ElementsAre;
using CommandLine = EndToEnd;

TEST_F(CommandLine, RecordPassesOnInputOutputAndStatus) {
    Outcome outcome = record("echo hello | spur record -o t -- sh -c 'cat; echo oops >&2; exit 7'");
    EXPECT_EQ(outcome.status, 7);
    EXPECT_EQ(outcome.out, "hello\n");
    EXPECT_THAT(lines_of(outcome.err), ElementsAre("oops", testing::EndsWith("Next: spur explain t")));
    EXPECT_THAT(warning_codes(json_of("summary t")), ElementsAre("no_events"));
    expect_sound_export("t");
}

TEST_F(CommandLine, RecordPassesOnSignalsAndStillSeals) {
    Outcome handled =
        record(R"(spur record -o a -- bash -c 'trap "exit 5" USR1; touch ready; while :; do sleep 0.05; done' &
        await test -e ready; kill -USR1 $!; wait $!)");
    EXPECT_EQ(handled.status, 5);
    Outcome fatal = record("spur record -o b serial hang & await test -e hanging; kill -TERM $!; wait $!");
    EXPECT_EQ(fatal.status, 128 + SIGTERM);
    Json info = json_of("info b");
    EXPECT_EQ(info["format"], "otf2+zstd");
    EXPECT_EQ(warning_codes(info).at(0), "killed");
}

TEST_F(CommandLine, SignalToTheWholeGroupArrivesOnce) {
    Outcome outcome = must_record(R"(set -m; spur record -o t serial signals > seen & await test -e ready
        for round in 1 2 3; do kill -TERM -- -$!; sleep 0.3; done; touch stop; wait $!; wc -l < seen)");
    EXPECT_EQ(outcome.out, "3\n");
}

TEST_F(CommandLine, SignalToEveryProcessThatIsSpurReachesTheProgram) {
    Outcome outcome = record(R"sh(spur record -o t serial hang & await test -e hanging; sleep 0.2
        for pid in $! $(grep -ls "^PPid:.$!$" /proc/[0-9]*/status | cut -d/ -f3); do
            if [ /proc/$pid/exe -ef $PREFIX/bin/spur ]; then kill -TERM $pid; fi
        done; wait $!)sh");
    EXPECT_EQ(outcome.status, 128 + SIGTERM);
}

TEST_F(CommandLine, UsersFilesUnderSpursNamesAreRefusedNotRemoved) {
    for (const std::string file : {"journal/2024/notes", "traces/1.def"}) {
        output_of("rm -rf t; file=t/" + file + "; mkdir -p $(dirname $file) && echo mine > $file");
        for (const char *option : {"", "--force "}) {
            Outcome outcome = record(std::string("spur record ") + option + "-o t true");
            EXPECT_EQ(outcome.status, 2);
            EXPECT_THAT(outcome.err, HasSubstr("no part of a trace"));
        }
        EXPECT_EQ(output_of("cat t/" + file), "mine\n");
    }
}

// Signal 33 is glibc's own, which handles it once there is a second thread.
TEST_F(CommandLine, RecordLeavesTheProgramItsSignalSettings) {
    const std::string show = " grep -E '^Sig(Blk|Ign)' /proc/self/status | while read -r name mask; do echo $name "
                             "$((16#$mask & ~(1 << 32))); done";
    EXPECT_EQ(must_record("trap '' HUP CHLD; spur record -o t" + show).out,
              must_record("trap '' HUP CHLD;" + show).out);
}

TEST_F(CommandLine, RecordReplacesOnlyWhenToldAndOnlyItsOwnFiles) {
    must_record("spur record -o t serial events 1 && echo mine > t/notes && echo mine > t/traces/notes");
    Outcome refused = record("spur record -o t serial events 2");
    EXPECT_EQ(refused.status, 2);
    EXPECT_EQ(refused.out, "");
    EXPECT_THAT(refused.err, HasSubstr("t already holds a trace. Choose another folder with -o, or add --force"));
    EXPECT_EQ(sum_of(event_of(json_of("summary t"), "work"), "count"), 1);
    must_record("spur record --force -o t serial events 3");
    EXPECT_EQ(sum_of(event_of(json_of("summary t"), "work"), "count"), 3);
    EXPECT_EQ(output_of("cat t/notes t/traces/notes"), "mine\nmine\n");
}

TEST_F(CommandLine, ProgramThatCannotStartLeavesNothing) {
    Outcome missing = record("spur record -o t no-such-program");
    EXPECT_EQ(missing.status, 127);
    EXPECT_EQ(missing.err, "spur: cannot run no-such-program: No such file or directory\n");
    EXPECT_EQ(record("spur record -o t /etc/passwd").status, 126);
    EXPECT_EQ(output_of("ls"), "");
}

TEST_F(CommandLine, InstallationWorksAfterItIsMoved) {
    output_of(
        "cp -r $PREFIX moved && mpicc -Wall -Wextra -Wpedantic -Werror $SOURCE/docs/examples/heat.c -o heat "
        "$(PKG_CONFIG_PATH=$PWD/moved/lib/pkgconfig pkg-config --cflags --libs spur) -Wl,--allow-shlib-undefined &&"
        "mv moved 'moved again'");
    Outcome outcome = must_record("'moved again/bin/spur' record -o 'my trace' -- mpirun -np 2 ./heat");
    EXPECT_THAT(outcome.err, HasSubstr("Next: spur explain 'my trace'"));
    Json summary = json_of("summary 'my trace'");
    EXPECT_THAT(per_rank(event_of(summary, "relax", "Solve"), "flops"),
                ElementsAre(400. * 7 * 256 * 1022, 400. * 7 * 512 * 1022));
    EXPECT_EQ(summary["messages"]["matched"], 800);
}

TEST_F(CommandLine, TextFitsItsColumnsAndExplainsItself) {
    must_record(
        "spur record -o a -- mpirun -np 3 known && spur record -o b serial sections $(printf 'long%.0s' {1..100})");
    for (const char *command : {"summary a", "summary a --per-rank", "tree a", "summary b", "tree b", "waits a",
                                "waits b --per-rank", "--help", "record -h", "summary -h", "waits -h"})
        for (const std::string &line : lines_of(output_of(std::string("spur ") + command)))
            EXPECT_LE(line.size(), 120U) << command << ": " << line;
    std::string text = output_of("spur summary a --all");
    for (const char *part : {"Time (s)", "Time^2", "stddev", "Mflop/s", "== Events in Solve", "as a percentage of"})
        EXPECT_THAT(text, HasSubstr(part));
    // 150 calls at most, three times the least; 1.5e5 flops; and 150 messages of 160 bytes on average.
    EXPECT_THAT(text, testing::ContainsRegex("\nmultiply +150 +3\\.0 "));
    EXPECT_THAT(text, testing::ContainsRegex("\nmultiply +1\\.50e\\+05 +3\\.0 "));
    EXPECT_THAT(text, testing::ContainsRegex("\nshift +0 +- +0 +150 +160 +50 +0 +99 +100 +100 "));
    EXPECT_THAT(output_of("spur summary b --wide"), testing::ContainsRegex("(long){100}"));
    EXPECT_THAT(output_of("spur tree a --all"),
                testing::ContainsRegex(" 100 +[0-9.e-]+ +[0-9.e-]+ +100 +0 +0 +0 +multiply\n"));
}

TEST_F(CommandLine, CsvHoldsWhatJsonHolds) {
    must_record("spur record -o t -- mpirun -np 3 known");
    auto cell = [&](const std::string &options, const std::string &condition, const std::string &column) {
        return std::stod(output_of("spur " + options +
                                   " t --format csv | python3 -c 'import csv, sys\n"
                                   "(row,) = [r for r in csv.DictReader(sys.stdin) if " +
                                   condition +
                                   "]\n"
                                   "assert None not in row and None not in row.values()\nprint(row[\"" +
                                   column + "\"])'"));
    };
    const std::string shift = "r[\"name\"] == \"shift\"";
    const Json row = event_of(json_of("summary t"), "shift", "Solve");
    EXPECT_EQ(cell("summary", shift, "sync_s_max"), row["sync_s"]["max"]);
    EXPECT_EQ(cell("summary", shift, "call_stddev_s"), row["call_stddev_s"]);
    EXPECT_EQ(cell("summary --per-rank", shift + " and r[\"rank\"] == \"2\"", "bytes_sent"), 12000);
    EXPECT_EQ(cell("tree", shift, "time_s_mean"), row["time_s"]["mean"]);
    const Json cause = json_of("waits t")["causes"][0];
    EXPECT_EQ(cell("waits --top 1", "r[\"section\"] == \"causes\" and r[\"rank\"]", "value"), cause["cost_s"]);
    EXPECT_EQ(cell("dump", "r[\"tag\"] == \"99\" and r[\"kind\"] == \"send\"", "bytes"), 16);
    EXPECT_EQ(cell("info", "True", "records"), json_of("dump t")["records"].size());
}

TEST_F(CommandLine, NamesStayText) {
    must_record(R"(spur record -o t serial sections $'=1,"x"\n\e[2J\xff\xc3\xa9')");
    const std::string harmless = "=1,\"x\"\\x0a\\x1b[2J\\xff\xc3\xa9";
    for (const char *command : {"summary", "tree", "waits", "dump"})
        EXPECT_THAT(output_of(std::string("spur ") + command + " t"), HasSubstr(harmless));
    for (const char *command : {"summary", "tree", "dump", "info", "waits", "waits --format csv",
                                "summary --format csv", "info --format csv"})
        EXPECT_EQ(output_of(std::string("spur ") + command + " t").find_first_of("\x1b\xff"), std::string::npos);
    EXPECT_THAT(output_of("spur summary t --format csv"), HasSubstr(",\"'=1,\"\"x\"\"\\x0a"));
    EXPECT_EQ(sum_of(event_of(json_of("summary t"), "=1,\"x\"\n\x1b[2J\\xff\xc3\xa9"), "count"), 1);
}

TEST_F(CommandLine, EveryCommandHasHelpWithExamples) {
    for (const std::string command :
         {"record", "summary", "tree", "waits", "info", "dump", "seal", "export", "report", "view", "check"}) {
        EXPECT_THAT(output_of("spur --help"), HasSubstr("\n  " + command + " "));
        EXPECT_THAT(output_of("spur " + command + " --help"), HasSubstr("Examples:\n  spur " + command));
    }
}

TEST_F(CommandLine, MistakesGetStatusTwoAndAdvice) {
    must_record("spur record -o t serial events 1 && mkdir empty && echo text > note && echo text > fake.otf2");
    const std::pair<const char *, const char *> mistakes[] = {
        {"sumary t", "no command \"sumary\""},
        {"summary", "needs a trace. See `spur summary --help`"},
        {"summary t t", "takes one trace"},
        {"summary t --colour", "no option --colour"},
        {"summary t --format", "--format needs a value"},
        {"summary t --format xml", "takes text|json|csv, not \"xml\""},
        {"summary t --jobs 0", "--jobs takes a whole number"},
        {"summary t --memory lots", "such as 512M"},
        {"summary absent", "cannot read absent: No such file"},
        {"summary empty", "empty holds neither an archive nor a journal"},
        {"summary note", "note is not a trace"},
        {"summary fake.otf2", "fake.otf2: it is not an OTF2 file"},
        {"summary t > /dev/full", "cannot write the output"},
        {"dump t --rank 1", "from 0 to 0"},
        {"record", "needs a program"},
        {"record -o note/t true", "cannot create the folder note/t"},
        {"seal empty", "empty holds no journal"},
        {"export t", "needs --to and -o"},
        {"export t --to otf2 -o t --force", "this very trace"},
    };
    for (const auto &[arguments, advice] : mistakes) {
        Outcome outcome = run(std::string("spur ") + arguments);
        EXPECT_EQ(outcome.status, 2) << arguments;
        EXPECT_EQ(outcome.out, "") << arguments;
        EXPECT_THAT(outcome.err, HasSubstr(advice));
    }
}

// One recording, as a journal and as an archive: the program `known`, then `extras` with windows, files, neighbours and
// polls, each on three ranks, then `serial misuse`. These files never change; a new format version adds another.
TEST_F(CommandLine, TracesOfFormatVersionOneOpenWhole) {
    output_of("tar -xzf $SOURCE/tests/end_to_end/released/version-1.tar.gz");
    EXPECT_EQ(output_of("spur dump journal"), output_of("spur dump archive"));
    for (const std::string trace : {"journal", "archive"}) {
        Json summary = json_of("summary " + trace);
        EXPECT_EQ(summary["ranks"], 15);
        EXPECT_EQ(summary["helper_ranks"], Json{15});
        EXPECT_EQ(summary["messages"]["matched"], 152);
        EXPECT_EQ(sum_of(event_of(summary, "multiply", "Solve"), "flops"), 300000);
        EXPECT_EQ(sum_of(event_of(summary, "MPI_Iprobe"), "count"), 100000);
        std::vector<std::string> codes = {"unfinished_events", "end_without_begin", "bad_handle", "pop_without_push",
                                          "bad_flops"};
        // That archive does not say which rank is which program.
        if (trace == "journal")
            codes.insert(codes.begin() + 1, "several_programs");
        EXPECT_EQ(warning_codes(summary), codes);
        EXPECT_EQ(output_of("spur dump " + trace + " | grep -cE ' (put .* bytes=8|io_done file=data|.*neighbor_allg)'"),
                  "18\n");
    }
}

// `long_run 5000` on two ranks, with --max-size 1400K and --resolution 1ms. Its journal has a tail and totals.
TEST_F(CommandLine, TracesOfFormatVersionTwoOpenWhole) {
    output_of("tar -xzf $SOURCE/tests/end_to_end/released/version-2.tar.gz");
    EXPECT_EQ(output_of("spur dump journal | cksum"), output_of("spur dump archive | cksum"));
    for (const std::string trace : {"journal", "archive"}) {
        Json summary = json_of("summary " + trace);
        EXPECT_EQ(summary["ranks"], 2);
        EXPECT_EQ(summary["complete"], true);
        EXPECT_EQ(summary["step_count"], 5000);
        EXPECT_EQ(summary["messages"]["matched"], 10002);
        EXPECT_EQ(sum_of(event_of(summary, "sweep"), "flops"), 2 * 5000 * 60);
        EXPECT_EQ(sum_of(event_of(summary, "write", "Output"), "bytes_written"), 2 * 50 * 1000);
        EXPECT_THAT(warning_codes(summary), testing::Contains("folded"));
        output_of("spur check " + trace);
    }
}
