// Processes, folders and JSON for the end-to-end tests.
#include "tests/end_to_end/harness.h"

#include <dlfcn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <filesystem>
#include <fstream>
#include <regex>
#include <sstream>

namespace fs = std::filesystem;

static std::string content_of(const std::string &path) {
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    return text.str();
}

void EndToEnd::SetUp() {
    // Open MPI's sockets need a short path, which Bazel's own temporary folder is not.
    std::string name = "/tmp/spur-test-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder = name;
    // Like a terminal, the input never ends. MPICH's launcher dies of SIGPIPE if it passes an end on to a finished job.
    ASSERT_EQ(mkfifo((folder + "/.in").c_str(), 0600), 0);
}

void EndToEnd::TearDown() {
    EXPECT_EQ(content_of(folder + "/.never"), "") << "`await` gave up on that";
    if (HasFailure())
        std::cout << "Its files stay in " << folder << "\n";
    else
        fs::remove_all(folder);
}

Outcome EndToEnd::run(const std::string &command) const {
    // Bazel links each file by itself, but spur finds its libraries beside its real self.
    fs::path prefix = fs::canonical("tools/build/prefix/bin/spur").parent_path().parent_path();
    std::ofstream(folder + "/.script")
        << "set -o pipefail\nexport SOURCE=" << fs::current_path() << " PREFIX=" << prefix << " TMPDIR=" << folder
        << "\nexport PATH=$PREFIX/bin:$SOURCE/tests/end_to_end/programs:$PATH HOME=$TMPDIR OMP_NUM_THREADS=1\n"
           "export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1\n"
           "export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_pml=ob1,monitoring\n"
           // Open MPI names shared memory after process ids, which repeat between Bazel's sandboxes.
           "export OMPI_MCA_{btl_vader,btl_sm,osc_sm,osc_rdma}_backing_directory=$TMPDIR\n"
           // The script goes on, to end what it has started. Its status is that of its last command, so it leaves a
           // file.
           "await() { for _ in {1..1200}; do eval \"$*\" && return; sleep 0.05; done; echo \"$*\" >>"
        << folder << "/.never; return 1; }\n"
        << R"sh(journal_log() { python3 -IS "$SOURCE/tests/end_to_end/journal_log.py" "$@"; }; export -f journal_log
           )sh"
        // All stop first, or one may see another's death and leave the call in which it hung.
        << R"sh(kill_ranks() {
               set -- "$@" $(journal_log pid t/journal/*.process)
               kill -STOP "$@"; kill -9 "$@"
           })sh"
        << "\ncd $TMPDIR\n"
        << command << "\n";
    std::string line =
        "timeout -k 5 200 bash " + folder + "/.script >" + folder + "/.out 2>" + folder + "/.err <>" + folder + "/.in";
    int status = system(line.c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), content_of(folder + "/.out"),
            content_of(folder + "/.err")};
}

Outcome EndToEnd::record(const std::string &command) const {
    // An instrumented recorder needs the sanitizer's runtime in programs that do not bring it. Their leaks are not
    // ours.
    Dl_info runtime;
    void *symbol = dlsym(RTLD_DEFAULT, "__asan_init");
    if (symbol && dladdr(symbol, &runtime))
        return run(std::string("export ASAN_OPTIONS=detect_leaks=0 LD_PRELOAD=") + runtime.dli_fname + also_preloaded +
                   "\n" + command);
    return run(command);
}

bool EndToEnd::has_counter(const std::string &name) const {
    return run("papi_command_line " + name + " | grep -E '^" + name + " *:\\s*[0-9]'").status == 0;
}

void EndToEnd::start_sanitizer_first() {
    if (!dlsym(RTLD_DEFAULT, "__asan_init"))
        return;
    output_of("echo 'int unused;' | gcc -x c - -shared -fsanitize=address -Wl,-z,initfirst -o first.so");
    also_preloaded = ":" + folder + "/first.so";
}

std::string EndToEnd::output_of(const std::string &command) const {
    Outcome outcome = run(command);
    EXPECT_EQ(outcome.status, 0) << command << "\n" << outcome.err;
    return outcome.out;
}

Outcome EndToEnd::must_record(const std::string &command) const {
    Outcome outcome = record(command);
    EXPECT_EQ(outcome.status, 0) << command << "\n" << outcome.out << outcome.err;
    return outcome;
}

Json EndToEnd::json_of(const std::string &command) const {
    return Json::parse(output_of("spur " + command + " --format json --per-rank"));
}

void EndToEnd::expect_sound_export(const std::string &trace) const {
    output_of("spur export --force --to otf2 -o exported " + trace);
    Outcome printed = run("otf2-print -Werror -A exported/traces.otf2 | { grep -c INVALID || true; }");
    EXPECT_EQ(printed.status, 0);
    EXPECT_EQ(printed.err, "");
    EXPECT_EQ(printed.out, "0\n");
    EXPECT_EQ(json_of("summary exported"), json_of("summary " + trace));
}

const Json &named(const Json &list, const std::string &name) {
    for (const Json &item : list)
        if (item.at("name") == name)
            return item;
    throw std::out_of_range("nothing is named " + name);
}

const Json &event_of(const Json &summary, const std::string &name, const std::string &stage) {
    return named(named(summary.at("stages"), stage).at("events"), name);
}

const Json &node_of(const Json &tree, const std::vector<std::string> &path) {
    const Json *node = &tree.at("root");
    for (const std::string &name : path)
        node = &named(node->at("children"), name);
    return *node;
}

std::vector<double> per_rank(const Json &row, const std::string &key) {
    return row.at(key).at("per_rank").get<std::vector<double>>();
}

double sum_of(const Json &row, const std::string &key) {
    return row.at(key).at("sum").get<double>();
}

// Debian strips its packages, and chance decides how many of a short run's samples fall where that hides a name.
static bool is_about_stripped_package(const Json &warning) {
    return warning.at("code") == "unnamed_functions" &&
           std::regex_search(warning.at("message").get<std::string>(), std::regex("most of all in /(usr|lib|bin)/"));
}

std::vector<std::string> warning_codes(const Json &document) {
    std::vector<std::string> codes;
    for (const Json &warning : document.at("warnings"))
        if (!is_about_stripped_package(warning))
            codes.push_back(warning.at("code"));
    return codes;
}

std::vector<std::string> lines_of(const std::string &text) {
    std::vector<std::string> lines;
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);)
        lines.push_back(line);
    return lines;
}
