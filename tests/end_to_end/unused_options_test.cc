// A command that has --per-rank or --jobs does something with it, in each of its formats, or says that it does not.
// The commands, options and formats come from the help, so new ones are tried too.
#include <map>
#include <regex>

#include "tests/end_to_end/harness.h"

namespace {

// What follows the command and its format, where that is not just the trace.
const std::map<std::string, std::vector<std::string>> operands = {
    {"diff", {"t t", "saved.json saved.json"}},
    {"export", {"t -f -o written"}},
    {"report", {"t -o written"}},
    {"scaling", {"t pair"}},
    {"seal", {"copy"}},
    {"steps", {"stepped"}},
    {"view", {"t --viewer true"}},
};

class UnusedOptions : public EndToEnd {
protected:
    void SetUp() override {
        EndToEnd::SetUp();
        must_record("spur record -o t --no-seal --sample=997 -- mpirun -np 3 known");
        must_record("spur record -o pair -- mpirun -np 2 rounds 4 1 0");
        must_record("spur record -o stepped -- mpirun -np 3 rounds 4 2 0");
        output_of("spur summary t --format json >saved.json");
    }

    std::vector<std::string> lines_that_take(const std::string &option) const {
        std::vector<std::string> lines;
        for (const std::string &command : lines_of(output_of(R"(spur --help | sed -nE 's/^  ([a-z]+)  .*/\1/p')"))) {
            const std::string help = output_of("spur " + command + " --help");
            if (!std::regex_search(help, std::regex("\n  (-.,|   ) " + option + " ")))
                continue;
            std::vector<std::string> formats = {""};
            if (std::smatch found; std::regex_search(help, found, std::regex(R"(\n +(--format|--to) (\w+\|\S+))")))
                formats =
                    lines_of(std::regex_replace(found[2].str(), std::regex(R"((\w+)\|?)"), found.str(1) + " $1\n"));
            for (const std::string &format : formats)
                for (const std::string &rest : operands.count(command) ? operands.at(command) : only_the_trace)
                    lines.push_back(std::string("spur ").append(command).append(" " + format).append(" " + rest));
        }
        return lines;
    }

    Outcome afresh(const std::string &line) const {
        return run("rm -rf copy written; cp -r t copy; " + line + " && { [ ! -f written ] || cat written; }");
    }

    const std::vector<std::string> only_the_trace = {"t"};
};

TEST_F(UnusedOptions, PerRankChangesTheOutputOrSaysWhyNot) {
    const std::vector<std::string> lines = lines_that_take("--per-rank");
    EXPECT_THAT(lines, testing::IsSupersetOf({"spur info --format csv t", "spur watch  t"}));
    for (const std::string &line : lines) {
        const Outcome without = afresh(line);
        const Outcome with = afresh(line + " --per-rank");
        ASSERT_EQ(without.status, 0) << line << "\n" << without.err;
        bool is_honoured = with.status == 0 && with.out != without.out;
        bool is_declined = std::regex_search(with.err, std::regex("--per-rank (changes nothing|is only for)"));
        EXPECT_NE(is_honoured, is_declined) << line << "\n" << with.err;
    }
}

TEST_F(UnusedOptions, JobsStartsThreadsOrSaysWhyNot) {
    if (run("strace true").status != 0)
        GTEST_SKIP() << "strace cannot trace here";
    const std::string traced = "ASAN_OPTIONS=detect_leaks=0 strace -f --seccomp-bpf -e trace=clone,clone3 -o calls ";
    const std::vector<std::string> lines = lines_that_take("--jobs");
    EXPECT_THAT(lines, testing::IsSupersetOf({"spur dump --format text t", "spur seal  copy"}));
    for (const std::string &line : lines) {
        for (const std::string jobs : {" --jobs 1", " --jobs 3"}) {
            const Outcome outcome = afresh(std::string(traced).append(line).append(jobs));
            ASSERT_EQ(outcome.status, 0) << line << "\n" << outcome.err;
            int has_threads = run("grep -q CLONE_THREAD calls").status == 0;
            int is_declined = outcome.err.find("--jobs changes nothing") != std::string::npos;
            EXPECT_EQ(has_threads + is_declined, jobs == " --jobs 3") << line << jobs << "\n" << outcome.err;
        }
    }
}

} // namespace
