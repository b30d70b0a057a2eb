// The variables of `spur record`.
#include "tests/end_to_end/harness.h"

using testing::Contains;
using Options = EndToEnd;

TEST_F(Options, EachHasAVariableThatIsKnown) {
    for (std::string option : lines_of(output_of("spur record --help | sed -n 's/^  ....--\\([a-z-]*\\).*/\\1/p'"))) {
        for (char &letter : option)
            letter = letter == '-' ? '_' : static_cast<char>(toupper(letter));
        std::string said = must_record("SPUR_" + option + "= spur record true").err;
        EXPECT_EQ(said.find("means nothing") != std::string::npos, option == "HELP") << option;
    }
}

TEST_F(Options, ComeFromVariablesAndTheCommandLineWins) {
    must_record("export SPUR_OUTPUT=t SPUR_NO_SEAL=yes SPUR_EXCLUDE=sweep SPUR_FORCE=0 SPUR_MEMORY=off\n"
                "spur record rounds 1 1 0 && spur record -o u --exclude after rounds 1 1 0");
    EXPECT_EQ(json_of("info t")["format"], "journal");
    EXPECT_THROW(event_of(json_of("summary t"), "sweep"), std::out_of_range);
    EXPECT_EQ(sum_of(event_of(json_of("summary t"), "solver_p"), "flops"), 2);
    EXPECT_EQ(sum_of(event_of(json_of("summary u"), "sweep"), "count"), 1);
    EXPECT_EQ(record("SPUR_OUTPUT=t spur record true").status, 2);
    must_record("SPUR_OUTPUT=t SPUR_FORCE=1 SPUR_PLAIN=true spur record rounds 1 1 0");
    EXPECT_EQ(json_of("info t")["format"], "otf2");
}

TEST_F(Options, MisspeltVariablesGetOneWarning) {
    const std::string warning = "SPUR_MAXSIZE means nothing to spur, and is ignored. Did you mean SPUR_MAX_SIZE?";
    for (const char *command : {"spur record -- mpirun -np 3 known", "mpirun -np 3 spur record known",
                                "SPUR_OUTPUT=t LD_LIBRARY_PATH=$PREFIX/lib rounds 1 1 0"})
        EXPECT_THAT(lines_of(must_record(std::string("SPUR_ROOT=/opt SPUR_MAXSIZE=1G ") + command).err),
                    Contains(HasSubstr("means nothing")).Times(1))
            << command;
    EXPECT_THAT(must_record("SPUR_MAXSIZE=1G spur record true").err, HasSubstr(warning));
}

TEST_F(Options, BadValuesStopBeforeTheProgramStarts) {
    output_of("printf 'SCOREP_REGION_NAMES_BEGIN\\r\\n\\r\\nEXLCUDE a\\r\\n' > bad");
    const std::pair<std::string, std::string> cases[] = {
        {"spur record --filter bad", "bad, line 3: \"EXLCUDE\""},
        {"SPUR_FILTER=absent spur record", "cannot read the filter file absent"},
        {"spur record --filter .", "no filter file"},
        {"SPUR_FORCE=perhaps spur record", "SPUR_FORCE takes 1 or 0"},
        {"spur record --save-period 0.5", "takes whole seconds"},
        {"spur record --max-size big", "takes a size"},
        {"SPUR_MAX_SIZE=100 spur record", "at least 1M"},
    };
    for (const auto &[command, message] : cases) {
        Outcome outcome = record(command + " touch ran");
        EXPECT_EQ(outcome.status, 2) << command;
        EXPECT_THAT(outcome.err, HasSubstr(message));
    }
    EXPECT_EQ(output_of("ls"), "bad\n");
}
