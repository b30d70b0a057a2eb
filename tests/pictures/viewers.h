// Reads spur's pages and exports with the programs that they are for.
#pragma once

#include "tests/end_to_end/harness.h"

using testing::ElementsAre;
using testing::IsEmpty;

class Viewers : public EndToEnd {
protected:
    // Runs a function of in_browser.cjs, and gives what it returns. A failed assertion there fails the test, and so
    // does a message on the browser's console or a request for anything but the file.
    Json in_browser(const std::string &arguments) const {
        if (!getenv("NODE_PATH") || !getenv("NODE"))
            throw std::runtime_error("run this through tools/test, which installs the browser's driver");
        std::string out = output_of("\"$NODE\" $SOURCE/tests/pictures/in_browser.cjs " + arguments);
        return out.empty() ? Json() : Json::parse(out);
    }

    // See tools/bench/halo_trace.c for its figures.
    void make_halo(const std::string &arguments) const { output_of("$SOURCE/tools/bench/halo_trace " + arguments); }

    // The lines of a folded file, by their paths.
    std::map<std::string, double> folded(const std::string &arguments) const {
        std::map<std::string, double> values;
        for (const std::string &line : lines_of(output_of("spur export --to folded -o - " + arguments)))
            values[line.substr(0, line.rfind(' '))] += std::stod(line.substr(line.rfind(' ')));
        return values;
    }

    // By callgrind_annotate: each function's inclusive cost in one event. The total is under "PROGRAM TOTALS".
    std::map<std::string, double> annotated(const std::string &file, const std::string &event) const {
        Outcome outcome =
            run("callgrind_annotate --inclusive=yes --threshold=100 --show-percs=no --show=" + event + " " + file +
                " | sed -nE 's/^ *([0-9,]+) +(\\?\\?\\?:)?/\\1 /p' | sed -E ':a; s/^([0-9]*),/\\1/; ta'");
        EXPECT_EQ(outcome.err, "");
        std::map<std::string, double> costs;
        for (const std::string &line : lines_of(outcome.out))
            costs[line.substr(line.find(' ') + 1)] = std::stod(line);
        return costs;
    }

    // Records each of these as an event, in the trace `t`, and gives them as spur shows them.
    std::vector<std::string> record_hostile_names() const {
        std::string long_name = "std::vector";
        while (long_name.size() < 4096)
            long_name += "<std::pair<int, char>>";
        must_record("spur record -o t serial sections '</script><b>' 'a;b c' =1+1 '\"x\",y' $'new\\nline' "
                    "$'\\e[31mred' $'bad\\xff' '<img src=x onerror=alert(1)>' '(7) level 0' '" +
                    long_name + "'");
        return {"</script><b>", "a;b c",        "=1+1",     "\"x\",y",
                "new\\x0aline", "\\x1b[31mred", "bad\\xff", "<img src=x onerror=alert(1)>",
                "(7) level 0",  long_name};
    }
};
