// Records programs that use files in the folder "data", and holds what spur finds against what strace saw in that run.
#pragma once

#include <filesystem>
#include <map>
#include <regex>

#include "tests/end_to_end/harness.h"

// For each file: "reads", "writes", "bytes_read" and "bytes_written", where they are not 0.
using Transfers = std::map<std::string, std::map<std::string, double>>;

class Judged : public EndToEnd {
protected:
    void SetUp() override {
        EndToEnd::SetUp();
        output_of("ln -s $SOURCE/tests/io/programs . && mkdir data");
        data = std::filesystem::canonical(folder + "/data").string() + "/";
    }

    void build(const std::string &compiler, const std::string &rest) const {
        output_of(compiler + " -O2 -g -D_GNU_SOURCE -pthread -o app " + rest);
    }

    // Into `t`. The command may begin with options.
    void record_traced(const std::string &command) const {
        must_record(
            "rm -f calls.* && ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 strace -ff --seccomp-bpf -qq -y -s0 -o calls "
            "-e trace='/^p?(read|write)v?(2|64)?$,sendfile,copy_file_range' spur record -f -o t " +
            command);
    }

    // A copy names its source first, but for sendfile.
    Transfers by_strace() const {
        static const std::regex call(
            R"(^(\w+)\(\d+<([^>]*)>(?:\(deleted\))?(?:, (?:[^,<]*, )?\d+<([^>]*)>)?.* = (\d+)$)");
        Transfers found;
        const auto add = [&](const std::string &path, bool is_write, double bytes) {
            if (path.rfind(data, 0) != 0)
                return;
            found[path.substr(data.size())][is_write ? "writes" : "reads"]++;
            if (bytes > 0)
                found[path.substr(data.size())][is_write ? "bytes_written" : "bytes_read"] += bytes;
        };
        for (const std::string &line : lines_of(output_of("grep -hF '" + data + "' calls.*"))) {
            std::smatch parts;
            if (!std::regex_match(line, parts, call))
                continue;
            const bool is_write = parts[1] == "sendfile" || parts.str(1).find("write") != std::string::npos;
            add(parts[2], is_write, std::stod(parts[4]));
            add(parts[3], !is_write, std::stod(parts[4]));
        }
        return found;
    }

    Transfers by_spur(const std::string &trace = "t") const {
        Transfers found;
        const Json document = json_of("io " + trace);
        for (const Json &file : document["files"]) {
            const std::string path = file["path"];
            for (const char *key : {"reads", "writes", "bytes_read", "bytes_written"})
                if (path.rfind(data, 0) == 0 && sum_of(file, key) > 0)
                    found[path.substr(data.size())][key] = sum_of(file, key);
        }
        return found;
    }

    double size_of(const std::string &name) const {
        return static_cast<double>(std::filesystem::file_size(data + name));
    }

    // The named files were written once from start to end.
    void expect_as_traced(const std::vector<std::string> &whole_files) const {
        Transfers found = by_spur();
        EXPECT_EQ(found, by_strace());
        for (const std::string &name : whole_files) {
            EXPECT_GT(size_of(name), 0) << name;
            EXPECT_EQ(found[name]["bytes_written"], size_of(name)) << name;
        }
        expect_sound_export("t");
    }

    std::string data;
};
