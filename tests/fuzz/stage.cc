// Files, and commands without a process of their own.
#include "tests/fuzz/stage.h"

#include <unistd.h>
#include <zstd.h>

#include <filesystem>
#include <fstream>
#include <map>

extern "C" {
#include "tools/cli/command.h"
}

namespace fs = std::filesystem;

std::vector<std::string_view> split(std::string_view bytes, std::string_view mark) {
    std::vector<std::string_view> parts;
    for (size_t at; (at = bytes.find(mark)) != std::string_view::npos; bytes.remove_prefix(at + mark.size()))
        parts.push_back(bytes.substr(0, at));
    parts.push_back(bytes);
    return parts;
}

namespace {

struct Folder {
    std::string path = fs::temp_directory_path() / "spur-fuzz-XXXXXX";
    Folder() {
        if (!mkdtemp(path.data()) || chdir(path.c_str()) != 0)
            abort();
    }
    ~Folder() {
        std::error_code ignored;
        fs::remove_all(path, ignored);
    }
};

} // namespace

std::string_view begin_run(const uint8_t *data, size_t size) {
    static const Folder folder;
    for (const auto &entry : fs::directory_iterator(folder.path))
        fs::remove_all(entry);
    return {reinterpret_cast<const char *>(data), size};
}

void put_file(const std::string &path, std::string_view content) {
    fs::create_directories(fs::absolute(path).parent_path());
    std::ofstream(path, std::ios::binary) << content;
}

int run_spur(const std::string &words) {
    static const std::map<std::string, const command *> by_name = {
        {"check", &check_command},     {"diff", &diff_command},     {"dump", &dump_command},
        {"explain", &explain_command}, {"export", &export_command}, {"predict", &predict_command},
        {"info", &info_command},       {"report", &report_command}, {"samples", &samples_command},
        {"seal", &seal_command},       {"steps", &steps_command},   {"summary", &summary_command},
        {"tree", &tree_command},       {"waits", &waits_command},   {"io", &io_command}};
    const std::string line = words + " --jobs 1";
    const std::vector<std::string_view> views = split(line, " ");
    std::vector<std::string> texts(views.begin(), views.end());
    std::vector<char *> arguments(texts.size() + 1);
    for (size_t i = 0; i < texts.size(); i++)
        arguments[i] = texts[i].data();
    optind = 0;
    const int status = command_main(by_name.at(texts[0]), static_cast<int>(texts.size()), arguments.data());
    if (status < 0 || status > 2)
        abort();
    return status;
}

void read_trace_by(char choice, const std::string &trace) {
    static const std::vector<std::string> lines = {"summary --wide --per-rank",
                                                   "summary --style petsc",
                                                   "summary --format json --top 2 --from 1ms",
                                                   "summary --format csv --steps 1:2",
                                                   "tree --memory 64K",
                                                   "waits",
                                                   "waits --format json --per-rank --to 2ms",
                                                   "explain --all",
                                                   "predict --balance work --instant-network --from 1us",
                                                   "report -o page",
                                                   "samples --tree",
                                                   "samples --lines --in work --per-thread",
                                                   "steps",
                                                   "info --per-rank",
                                                   "check",
                                                   "dump",
                                                   "export --to otf2 -f -o out",
                                                   "export --to otf2 --from 1us --ranks 0 -f -o out",
                                                   "export --to perfetto -f -o out",
                                                   "export --to speedscope -f -o out",
                                                   "export --to callgrind -f -o out",
                                                   "export --to folded --stage Solve -f -o out"};
    run_spur(lines[static_cast<uint8_t>(choice) % lines.size()] + " " + trace);
}

std::string packed(std::string_view bytes) {
    static ZSTD_CCtx *const compressor = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, 1);
    std::string frame(ZSTD_compressBound(bytes.size()), '\0');
    frame.resize(ZSTD_compress2(compressor, frame.data(), frame.size(), bytes.data(), bytes.size()));
    return frame;
}
