// Seeded damage to every file of a trace. `tools/test --test_env=MUTATIONS=2000 --test_timeout=3600` tries more.
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

#include "tests/end_to_end/harness.h"

namespace fs = std::filesystem;

class Mutation : public EndToEnd {
protected:
    struct Part {
        size_t offset, bytes;
        std::string kind;
    };

    // A process's file has parts of several kinds, and each kind is as likely as any other.
    Part choose_part(const fs::path &path, std::mt19937_64 &random) const {
        std::map<std::string, std::vector<Part>> kinds;
        std::istringstream lines(path.extension() == ".process" ? output_of("journal_log all " + path.string()) : "");
        for (Part part; lines >> part.offset >> part.bytes >> part.kind;)
            kinds[part.kind].push_back(part);
        if (kinds.empty())
            return {0, fs::file_size(path), path.extension() == ".ring" ? "ring" : "file"};
        const std::vector<Part> &parts = std::next(kinds.begin(), static_cast<long>(random() % kinds.size()))->second;
        return parts[random() % parts.size()];
    }

    // Damages one file of the trace `m`, and says how.
    std::string mutate(std::mt19937_64 &random) const {
        std::vector<fs::path> files;
        for (const auto &entry : fs::recursive_directory_iterator(folder + "/m"))
            if (entry.is_regular_file() && entry.file_size() > 0)
                files.insert(files.end(), entry.path().parent_path().filename() == "m" ? 8 : 1, entry.path());
        std::sort(files.begin(), files.end());
        const fs::path path = files[random() % files.size()];
        std::ifstream in(path, std::ios::binary);
        std::string bytes(std::istreambuf_iterator<char>(in), {});
        const Part part = choose_part(path, random);
        // Most of a ring is zeroes that nothing reads.
        const size_t used = std::max<size_t>(bytes.substr(part.offset, part.bytes).find_last_not_of('\0') + 1, 1);
        const size_t at = part.offset + random() % (random() % 3 ? used : std::min<size_t>(used, 128));
        const unsigned kind = random() % 6;
        if (kind == 0)
            bytes.resize(at);
        else if (kind == 1)
            bytes.erase(at, 1 + random() % 40);
        else if (kind == 2)
            bytes.replace(at, 8, 8, random() % 2 ? '\xff' : '\0');
        else
            bytes[at] = static_cast<char>(bytes[at] ^ (1 << random() % 8));
        std::ofstream(path, std::ios::binary) << bytes;
        return path.string() + ", kind " + std::to_string(kind) + " at " + std::to_string(at) + " in a " + part.kind;
    }

#ifdef __SANITIZE_ADDRESS__
    const std::string capped = "ASAN_OPTIONS=hard_rss_limit_mb=1500:allocator_may_return_null=1 timeout 30 spur ";
#else
    const std::string capped = "ulimit -v 2000000; timeout 30 spur ";
#endif
};

TEST_F(Mutation, NeverCrashesOrHangsAndWhatHasChecksumsIsNeverSilentlyWrong) {
    output_of(
        "tar -xzf $SOURCE/tests/end_to_end/released/version-1.tar.gz && spur export archive --to otf2 -o plain && "
        "rm plain/traces.manifest");
    output_of("mkdir folded && tar -C folded -xzf $SOURCE/tests/end_to_end/released/version-2.tar.gz");
    // These have several frames or chunks for each thread.
    must_record("spur record --no-seal -o long_journal serial threads && spur export long_journal --to otf2 -z -o "
                "long_archive && spur export long_journal --to otf2 -o long_plain");
    const std::string traces[] = {"journal",      "archive",    "plain",          "long_journal",
                                  "long_archive", "long_plain", "folded/journal", "folded/archive"};
    std::map<std::string, std::string> wholes;
    for (const std::string &trace : traces)
        wholes[trace] = output_of("spur summary --format csv " + trace);
    const std::string commands[] = {"waits m",
                                    "explain m",
                                    "check m",
                                    "report m -o page",
                                    "dump m >records",
                                    "export m --to perfetto -o json",
                                    "export m --to otf2 --from 1ms --force -o part",
                                    "export m --to callgrind -o costs"};
    const char *wanted = getenv("MUTATIONS");
    int noticed = 0;
    for (int seed = 0; seed < (wanted ? std::stoi(wanted) : 120); seed++) {
        std::mt19937_64 random(seed);
        const std::string &trace = traces[seed % std::size(traces)];
        output_of("rm -rf m && cp -r " + trace + " m");
        const std::string damage = mutate(random);
        SCOPED_TRACE("seed " + std::to_string(seed) + ": " + damage);
        const Outcome outcome = run(capped + commands[random() % std::size(commands)]);
        EXPECT_LE(outcome.status, 2) << outcome.err;
        for (const char *report : {"Sanitizer", "runtime error", "out of memory"})
            EXPECT_THAT(outcome.err, Not(HasSubstr(report)));
        if (trace.find("plain") != std::string::npos || damage.find(" in a ring") != std::string::npos ||
            damage.find(" in a header") != std::string::npos)
            continue;
        const Outcome summary = run(capped + "summary m --format csv");
        const bool is_noticed = summary.status == 2 || summary.err.find("The trace is incomplete") != std::string::npos;
        EXPECT_TRUE(is_noticed || summary.out == wholes[trace]) << summary.err;
        noticed += is_noticed;
    }
    EXPECT_GT(noticed, 0);
}
