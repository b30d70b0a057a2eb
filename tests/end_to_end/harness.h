// Runs the installed spur, and real programs under it, as a user's shell would. Each test has a folder of its own.
#pragma once

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <string>
#include <vector>

using Json = nlohmann::json;
using testing::HasSubstr;
using testing::Not;

// The sanitizer then stands in front of spur, and hides which library calls the C library.
#ifdef __SANITIZE_ADDRESS__
constexpr bool is_sanitized = true;
#else
constexpr bool is_sanitized = false;
#endif

struct Outcome {
    int status; // as a shell gives it
    std::string out, err;
};

class EndToEnd : public testing::Test {
protected:
    void SetUp() override;
    void TearDown() override;

    // Runs a bash command. spur and the test programs are on PATH, $PREFIX is the installation, and $SOURCE the
    // project's files. `await CONDITION` waits until that command succeeds, and fails the test after a minute.
    // `kill_ranks [PID...]` kills the processes of the trace t, and those others, all at one moment.
    // `journal_log KIND FILE...` runs journal_log.py.
    Outcome run(const std::string &command) const;

    // The same, for a command that loads the recorder into programs.
    Outcome record(const std::string &command) const;

    // These expect success. The first gives stdout.
    std::string output_of(const std::string &command) const;
    Outcome must_record(const std::string &command) const;

    // `spur COMMAND --format json --per-rank`, parsed.
    Json json_of(const std::string &command) const;

    // Exports the trace, and expects otf2-print to read it without a warning and spur to summarise it the same.
    void expect_sound_export(const std::string &trace) const;

    // These ask PAPI and perf themselves, so that a fault of spur's cannot pass for a lack of the machine.
    bool has_counter(const std::string &name) const;
    bool has_perf() const { return run("perf record -q -e cpu-clock:u -o probe.data true").status == 0; }

    // Call this before recording a program that links PETSc. A preloaded AddressSanitizer starts in the first malloc.
    // There that is one of p11-kit's, which holds libc's locale lock; the start breaks the lock, and the exit hangs.
    void start_sanitizer_first();

    std::string folder;
    std::string also_preloaded;
};

// The item of a JSON list with that name. Throws if there is none.
const Json &named(const Json &list, const std::string &name);
const Json &event_of(const Json &summary, const std::string &name, const std::string &stage = "Main Stage");
const Json &node_of(const Json &tree, const std::vector<std::string> &path);

std::vector<double> per_rank(const Json &row, const std::string &key);
double sum_of(const Json &row, const std::string &key);
// Without `unnamed_functions`, if that is about one of the system's programs or libraries.
std::vector<std::string> warning_codes(const Json &document);
std::vector<std::string> lines_of(const std::string &text);
