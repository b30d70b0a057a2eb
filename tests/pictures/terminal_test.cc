// Text on a real pseudo-terminal, and in a pipe.
#include <regex>

#include "tests/pictures/viewers.h"

class Terminal : public Viewers {
protected:
    void SetUp() override {
        Viewers::SetUp();
        make_halo("t 4 100");
    }

    std::string on_terminal(int columns, const std::string &command) const {
        return output_of("TERM=xterm LANG=C.UTF-8 SHELL=/bin/bash script -qec 'stty cols " + std::to_string(columns) +
                         " -onlcr; " + command + "' /dev/null");
    }

    static std::string without_tones(const std::string &text) {
        return std::regex_replace(text, std::regex("\033\\[[0-9]*m"), "");
    }

    static size_t widest(const std::string &text) {
        size_t most = 0;
        for (const std::string &line : lines_of(without_tones(text)))
            most = std::max<size_t>(
                most, std::count_if(line.begin(), line.end(), [](char byte) { return (byte & 0xC0) != 0x80; }));
        return most;
    }
};

TEST_F(Terminal, HasColoursAndBarsUnlessItIsAPipeOrTheyAreRefused) {
    for (const std::string command : {"spur summary t", "spur tree t", "spur waits t"}) {
        const std::string piped = output_of(command);
        EXPECT_EQ(piped.find_first_of("\033\xe2"), std::string::npos);
        EXPECT_THAT(on_terminal(120, command), HasSubstr("\033[33m▒"));
        for (const std::string &plain : {"NO_COLOR=1 " + command, "TERM=dumb " + command, command + " | cat"})
            EXPECT_EQ(on_terminal(120, plain), piped) << plain;
        for (const std::string format : {" --format json", " --format csv"})
            EXPECT_EQ(on_terminal(80, command + format), output_of(command + format));
    }
}

// Rank 1 computes for 80% of each step, and waits for nobody.
TEST_F(Terminal, BarsAreAsLongAsTheirShares) {
    EXPECT_THAT(without_tones(on_terminal(120, "spur tree t --ranks 1")),
                testing::AllOf(HasSubstr("████████▓▓ Total"), HasSubstr("████████       relax")));
    EXPECT_THAT(without_tones(on_terminal(120, "LC_ALL=C spur tree t --ranks 1")), HasSubstr("########== Total"));
}

TEST_F(Terminal, TextFollowsTheWindow) {
    for (int columns : {80, 100, 170}) {
        for (const std::string command : {"summary t", "waits t", "steps t"})
            EXPECT_EQ(widest(on_terminal(columns, "spur " + command)), columns) << command;
        for (const std::string command : {"tree t", "diff t t"})
            EXPECT_LE(widest(on_terminal(columns, "spur " + command)), columns) << command;
    }
    // No column of the summary is lost in a narrow one.
    EXPECT_THAT(
        on_terminal(80, "spur summary t --all"),
        testing::AllOf(HasSubstr("stddev"), HasSubstr("misc"), HasSubstr("sum s^2"), HasSubstr("% of stage -")));
}

// The work is made to last by stopping it for a while, once it has the trace's events open.
TEST_F(Terminal, ShowsProgressOfLongWorkAndErasesIt) {
    make_halo("long 2 150000");
    output_of(R"(echo 'spur waits long -j 1 >result &
                       until ls -l /proc/$!/fd 2>&1 | grep -q "\.evt" || ! test -e /proc/$!; do :; done
                       kill -STOP $!; sleep 1.2; kill -CONT $!; wait $!' >slowly)");
    const std::string shown = on_terminal(80, "bash slowly");
    EXPECT_THAT(shown, testing::ContainsRegex("\r\\[#*\\.*\\] +[0-9]+% reading, [0-9]+ s"));
    EXPECT_THAT(shown, testing::EndsWith("\r\033[K"));
    EXPECT_EQ(output_of("cat result"), output_of("spur waits long"));
    EXPECT_EQ(run("bash slowly").err, "");
}
