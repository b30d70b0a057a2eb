// Builds and records the programs of this folder, and holds the waits that spur finds against those that they print.
#pragma once

#include <map>

#include "tests/end_to_end/harness.h"

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::StartsWith;

class Threads : public EndToEnd {
protected:
    void SetUp() override {
        EndToEnd::SetUp();
        setenv("OMP_WAIT_POLICY", "passive", 1);
        output_of("ln -s $SOURCE/tests/threads/programs .");
    }

    void build(const std::string &compiler, const std::string &rest) const {
        output_of(compiler + " -O2 -g -D_GNU_SOURCE -pthread " + rest);
    }

    int line_of(const std::string &file, const std::string &mark) const {
        return std::stoi(output_of("grep -n -F '/* " + mark + " */' programs/" + file));
    }

    // Records into `t`, and gives the result of `spur waits`.
    Json expect_own_waits(const std::string &command) const {
        SCOPED_TRACE(command);
        const Json own = Json::parse(must_record("spur record -f -o t -- " + command).out);
        Json waits = json_of("waits t");
        for (const auto &[key, seconds] : own.items()) {
            const double found = key == "idle_s" ? waits[key] : waits["patterns"][key]["sum"];
            EXPECT_NEAR(found, seconds.get<double>(), 0.1 * seconds.get<double>()) << key;
        }
        expect_valid_archive();
        return waits;
    }

    void expect_valid_archive() const {
        output_of("rm -rf plain && spur export t --to otf2 -o plain && otf2-print -Werror plain/traces.otf2 >printed");
    }

    // The instances in `t` of the events whose names start so, on all threads. A fold stands for its calls.
    double count_of(const std::string &start) const {
        return std::stod(output_of("spur dump t | awk -v start='enter " + start + R"(' '
            $3 == "enter" && index($0, start) { count += calls ? calls : 1 }
            { calls = $3 == "fold" ? substr($4, length("value=") + 1) : 0 }
            END { print count + 0 }')"));
    }

    int thread_count() const {
        return std::stoi(
            output_of(R"(spur info t | sed -En 's/^Run .* ([0-9]+) threads?,.*/\1/p' | grep . || echo 1)"));
    }

    double record_count() const { return Json::parse(output_of("spur info t --format json"))["records"]; }

    // Kills the program once both of its threads have printed its id, and spur shows them blocked.
    void expect_deadlock(const std::string &command, const std::string &other_thread = "1") const {
        must_record("spur record -f -o t -- " + command + R"sh( >lines & recorder=$!
            both_wait() { [ "$(wc -l <lines)" = 2 ] && spur waits t 2>/dev/null | grep '^Deadlock' >/dev/null; }
            await both_wait; kill -KILL $(head -1 lines); wait $recorder; true)sh");
        EXPECT_THAT(output_of("spur waits t"), testing::ContainsRegex("thread 0 -> " + other_thread + " -> 0"));
        expect_valid_archive();
    }
};
