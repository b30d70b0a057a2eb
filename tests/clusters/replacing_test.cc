// What spur removes and overwrites: an old trace once the new program runs, and never a file of the user's.
#include "tests/clusters/launches.h"

using Replacing = Launches;

TEST_F(Replacing, OldTraceStaysUnlessTheProgramStarts) {
    job("spur record --keep-journal -o archive serial events 1; spur record --no-seal -o journal serial events 1\n"
        "echo '#!/no/interpreter' >script; chmod +x script");
    for (const std::string trace : {"archive", "journal"})
        for (const char *command :
             {"spur record -f -o t ./typo", "spur record -f -o t ./script",
              "mpiexec.mpich -np 2 spur record -f -o t ./typo", "mpiexec.mpich -np 2 spur record -f -o t ./script",
              "spur record -f -o t mpiexec.mpich -np 2 ./typo true",
              "spur record -f -o t nice mpiexec.mpich --typo ring.mpich"}) {
            SCOPED_TRACE(command);
            EXPECT_NE(record("rm -rf t; cp -r " + trace + " t; " + command).status, 0);
            output_of("diff -r t " + trace + " >&2");
        }
}

TEST_F(Replacing, OldTraceIsGoneWhileTheProgramRuns) {
    job("spur record --keep-journal -o t serial events 1\n"
        "spur record -f -o t bash -c 'await \\[ \"\\$(ls -A t)\" = journal ]'");
    EXPECT_EQ(output_of("ls -A t"), sealed);
}

TEST_F(Replacing, FilesUnderTheNamesOfATraceStay) {
    job("spur record -o source serial events 1");
    for (const std::string file :
         {"traces.otf2", "traces.otf2/notes", "traces.def", "traces.manifest", "traces", "traces/0.evt.zst", "journal",
          "journal/run", ".spur-anchor", ".spur-sealing", ".spur-sealing/notes", ".spur-replaced/notes"}) {
        SCOPED_TRACE(file);
        job("rm -rf t before; file=t/" + file + R"sh(; mkdir -p $(dirname $file); echo mine >$file; cp -r t before
            for force in '' --force; do
                spur record $force -o t true && exit 1
                diff -r before t
            done
            spur seal t || true
            spur export source --force --to otf2 -o t || true
            grep -x mine $file)sh");
    }
}

TEST_F(Replacing, FilesBesideAnOldTraceStay) {
    job(R"sh(spur record --no-seal -o t true; mkdir t/journal.{kept,damaged}
        for file in journal/notes journal.kept/notes journal.damaged/run; do echo mine >t/$file; done
        spur record --force -o t true; mv t/journal/notes t
        spur record --force --keep-journal -o t true; spur record --force -o t true)sh");
    EXPECT_EQ(output_of("cd t; cat notes journal.kept/notes journal.damaged/run; ls journal.kept"),
              "mine\nmine\nmine\nnotes\n");
}

TEST_F(Replacing, SealingLeavesWhatTheProgramWrote) {
    Outcome outcome = job("spur record -o . sh -c 'serial events 2; echo mine >traces.manifest'");
    EXPECT_THAT(outcome.err, HasSubstr("./traces.manifest is no part of a trace"));
    EXPECT_THAT(run("mv traces.manifest .spur-sealing/list; spur seal .").err, HasSubstr("is no part of a trace"));
    EXPECT_EQ(output_of("mv .spur-sealing/list .; spur seal . && cat list"), "mine\n");
    EXPECT_EQ(sum_of(event_of(json_of("summary ."), "work"), "count"), 2);
}

TEST_F(Replacing, ResultsReplaceOnlyResults) {
    job("spur record -o t serial events 1");
    for (const std::string command :
         {"report", "export --to folded", "export --to speedscope", "export --to perfetto", "export --to callgrind"}) {
        SCOPED_TRACE(command);
        const std::string write = "spur " + command + " t -o out";
        Outcome refused = run("echo 'steps 100' >out; " + write);
        EXPECT_EQ(refused.status, 2);
        EXPECT_THAT(refused.err, HasSubstr("out exists, and spur did not write it"));
        EXPECT_EQ(output_of("cat out"), "steps 100\n");
        output_of(write + " --force");
        output_of(write + " && ! grep -x 'steps 100' out");
    }
}

TEST_F(Replacing, OnlyAnExportReplacesWhatLooksLikeFoldedStacks) {
    job("spur record -o t mpirun -np 2 ring; printf 'run;size 10\\n' >mine.csv\n"
        "for _ in 1 2; do spur export t --to folded --metric sync -o waits.txt; done");
    EXPECT_EQ(run("spur report t -o mine.csv").status, 2);
    EXPECT_EQ(output_of("cat mine.csv"), "run;size 10\n");
}
