// spur at the prompt: manual pages, completion, suggestions, --version and doctor.
#include "tests/end_to_end/harness.h"

namespace {

class Shell : public EndToEnd {
protected:
    std::vector<std::string> commands() const {
        return lines_of(output_of("spur --help | sed -n '/^Commands:/,/^$/s/^  \\([a-z]*\\) .*/\\1/p'"));
    }

    std::vector<std::string> options_of(const std::string &command) const {
        return lines_of(output_of("spur " + command + " --help | grep -oP '^  (-., |    )\\K--[a-z-]+'"));
    }

    // The last word is the one that is completed.
    std::string bash_offers(const std::string &words) const {
        return output_of(". $PREFIX/share/bash-completion/completions/spur; COMP_WORDS=(spur " + words + R"sh()
            COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _spur spur "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
            echo "" ${COMPREPLY[*]} "")sh");
    }
};

TEST_F(Shell, PagesAndBashKnowEveryCommandAndOption) {
    ASSERT_GE(commands().size(), 16U);
    const std::string show = "groff -man -ww -Tascii -P-cbou $PREFIX/share/man/man1/spur";
    const Outcome overview = run(show + ".1");
    EXPECT_EQ(overview.err, "");
    for (const std::string &command : commands()) {
        const Outcome page = run((show + "-").append(command).append(".1"));
        const std::string offered = bash_offers(command + " --");
        EXPECT_EQ(page.err, "");
        EXPECT_THAT(page.out, HasSubstr("  spur " + command));
        EXPECT_THAT(overview.out, HasSubstr("spur-" + command + "(1)"));
        EXPECT_THAT(bash_offers("''"), HasSubstr(" " + command + " "));
        for (const std::string &option : options_of(command)) {
            EXPECT_THAT(page.out, HasSubstr(" " + option));
            EXPECT_THAT(offered, HasSubstr(" " + option + " "));
        }
    }
    EXPECT_EQ(bash_offers("summary t --format ''"), " text json csv \n");
    EXPECT_EQ(bash_offers("summary --format = j"), " json \n");
    EXPECT_EQ(bash_offers("summary ru"), " \n") << "which leaves it to the names of files";
    EXPECT_EQ(bash_offers("record -- ./app --"), " \n");
    EXPECT_THAT(bash_offers("record -- mpiru"), HasSubstr(" mpirun "));
}

TEST_F(Shell, ZshCompletesInATerminal) {
    const std::string typed = output_of(R"sh(mkdir run.spur; zsh -f <<'SCRIPT'
        zmodload zsh/zpty
        zpty shell zsh -f
        zpty -w shell "fpath=($PREFIX/share/zsh/site-functions \$fpath); autoload -U compinit; compinit -u -D"
        zpty -w shell 'spur() { print -r -- "got $*" >>typed }'
        zpty -w shell $'spur summ\t--form\tj\tru\t'
        zpty -w shell $'spur record --no-se\t--sample-so\tt\t'
        zpty -w shell $'spur tree --snaps\tl\t--ste\t1:2'
        zpty -w shell $'spur help su\t'
        zpty -w shell $'spur --v\t'
        zpty -w shell exit
        zpty -r shell >screen
SCRIPT
        cat typed)sh");
    EXPECT_EQ(typed, "got summary --format=json run.spur\ngot record --no-seal --sample-source=timer\n"
                     "got tree --snapshot=last --steps=1:2\ngot help summary\ngot --version\n");
}

TEST_F(Shell, SlipsGetASuggestion) {
    const std::pair<const char *, const char *> slips[] = {
        {"sumary t", "Did you mean `spur summary`?"},
        {"wiats t", "Did you mean `spur waits`?"},
        {"version", "Did you mean `spur --version`?"},
        {"frobnicate", "\"frobnicate\". See `spur --help`"},
        {"summary t --fromat=json", "Did you mean --format? See"},
        {"summary t --st x", "Did you mean --style or --steps?"},
        {"summary t --wide=1", "--wide takes no value"},
        {"record --no_seal true", "Did you mean --no-seal?"},
        {"summary t --json", "Did you mean --format json?"},
        {"stat t", "\"stat\". See `spur --help`"},
        {"summary t --zzzzzzzz", "--zzzzzzzz. See"},
    };
    for (auto [arguments, advice] : slips) {
        const Outcome outcome = run(std::string("spur ") + arguments);
        EXPECT_EQ(outcome.status, 2);
        EXPECT_THAT(outcome.err, HasSubstr(advice));
    }
    EXPECT_THAT(record("cp /bin/true app && PATH=$PREFIX/bin spur record app").err, HasSubstr("Did you mean ./app?"));
}

TEST_F(Shell, VersionAndDoctorTellWhatIsInstalled) {
    EXPECT_THAT(output_of("spur --version"), testing::ContainsRegex("recording Open MPI +yes"));
    const std::string healthy = must_record("spur doctor").out;
    for (const std::string subject : {"Clock", "MPI", "Sampling", "Output", "TMPDIR", "Recorder"})
        EXPECT_THAT(healthy, testing::ContainsRegex("(ok|note) +" + subject));
    EXPECT_EQ(output_of("ls -A | grep -c doctor || true"), "0\n");

    output_of("cp -rL $PREFIX less && chmod -R u+w less && rm less/lib/libspur-{mpi-openmpi,memory}.so");
    EXPECT_THAT(output_of("less/bin/spur --version"), testing::ContainsRegex("recording Open MPI +no"));
    const Outcome ill = record("TMPDIR=/absent SPUR_CLOCK=monotonic less/bin/spur doctor /proc/absent");
    EXPECT_EQ(ill.status, 1);
    for (const std::string words : {"Unset SPUR_CLOCK", "--with-openmpi=FOLDER", "No journal can be written in /proc",
                                    "Set TMPDIR", "libspur-memory.so is missing", "4 problems"})
        EXPECT_THAT(output_of("xargs -d '\\n' <<'TEXT' | tr -s ' '\n" + ill.out + "TEXT"), HasSubstr(words));
    EXPECT_THAT(record("PATH=/absent $PREFIX/bin/spur doctor").out, HasSubstr("Neither mpirun nor mpiexec"));
    EXPECT_THAT(record("ulimit -f 8; spur doctor").out, HasSubstr("File too large"));
    EXPECT_THAT(must_record("spur doctor not/yet").out, HasSubstr("Output     . "));
}

TEST_F(Shell, DoctorLoadsTheLibrariesAndRunsTheLauncher) {
    output_of("cp -rL $PREFIX broken && chmod -R u+w broken");
    for (const std::string library : {"libspur.so.0", "libspur-mpi-mpich.so", "libspur-symbols.so"}) {
        const std::string path = "broken/lib/" + library;
        output_of("mv " + path + " good");
        output_of("seq 1000 >" + path);
        const Outcome outcome = record("broken/bin/spur doctor");
        EXPECT_EQ(outcome.status, 1);
        EXPECT_THAT(outcome.out, HasSubstr(library + " does not load"));
        output_of("mv good " + path);
    }
    output_of("printf '#!/bin/sh\\necho libabsent >&2; exit 127' >broken/bin/mpirun && chmod +x broken/bin/mpirun");
    EXPECT_THAT(record("PATH=$PWD/broken/bin:$PATH spur doctor").out, HasSubstr("its version: libabsent"));
}

} // namespace
