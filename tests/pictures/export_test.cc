// The exports and `spur view`, judged by the programs that read them.
#include <csignal>
#include <fstream>

#include "tests/pictures/viewers.h"

using testing::Pair;

class Export : public Viewers {
protected:
    // Checks a file by the rules of Perfetto's importer, which sorts by time and keeps the order of equal times. Gives
    // each flow as "sending slice > receiving slice", with how often it occurs.
    std::map<std::string, int> perfetto_flows(const Json &file) const {
        std::vector<Json> events = file.at("traceEvents");
        std::stable_sort(events.begin(), events.end(),
                         [](const Json &a, const Json &b) { return a.at("ts") < b.at("ts"); });
        std::map<int, std::vector<std::string>> open;
        std::map<int, int> process_of;
        std::map<int, std::string> starts;
        std::map<std::string, int> flows;
        for (const Json &event : events) {
            const std::string phase = event.at("ph");
            const std::string name = event.at("name");
            std::vector<std::string> &stack = open[event.at("tid")];
            EXPECT_EQ(process_of.emplace(event.at("tid"), event.at("pid")).first->second, event.at("pid"));
            if (phase == "B") {
                stack.push_back(name);
            } else if (phase == "E") {
                EXPECT_EQ(stack.at(stack.size() - 1), name);
                stack.pop_back();
            } else if (phase == "s") {
                EXPECT_TRUE(starts.emplace(event.at("id"), stack.at(stack.size() - 1)).second);
            } else if (phase == "f") {
                EXPECT_EQ(event.at("bp"), "e");
                flows[starts.at(event.at("id")) + " > " + stack.at(stack.size() - 1)]++;
                starts.erase(event.at("id").get<int>());
            } else {
                EXPECT_THAT(phase, testing::AnyOf("C", "M"));
                EXPECT_TRUE(phase == "M" || event.at("args").begin()->is_number());
            }
        }
        EXPECT_THAT(starts, IsEmpty());
        EXPECT_THAT(open, testing::Each(Pair(testing::_, IsEmpty())));
        return flows;
    }

    Json perfetto(const std::string &arguments) const {
        return Json::parse(output_of("spur export --to perfetto -o - " + arguments));
    }

    // Gives the summary of the part.
    Json cut(const std::string &arguments) const {
        output_of("spur export --force --to otf2 -o part " + arguments);
        EXPECT_EQ(output_of("otf2-print -Werror -A part/traces.otf2 2>&1 | { grep -ci 'invalid\\|warning' || true; }"),
                  "0\n")
            << arguments;
        Json summary = json_of("summary part");
        EXPECT_THAT(warning_codes(summary), IsEmpty()) << arguments;
        return summary;
    }
};

TEST_F(Export, ProfilesHaveTheProgramsFigures) {
    must_record("spur record --no-sample -o t -- mpirun -np 3 known");
    EXPECT_THAT(folded("t --metric flops"), ElementsAre(Pair("Output;multiply", 7), Pair("Solve;multiply", 100000)));
    EXPECT_THAT(folded("t --metric flops --combine sum --stage Solve"),
                ElementsAre(Pair("Solve;multiply", 300000), Pair("other stages", 21)));
    EXPECT_THAT(folded("t --metric bytes --ranks 2"), ElementsAre(Pair("Solve;halo;late_message (est.);MPI_Send", 16),
                                                                  Pair("Solve;shift;main (est.);MPI_Sendrecv", 12000)));
    EXPECT_THAT(folded("t --metric bytes --ranks 2 --no-functions"),
                ElementsAre(Pair("Solve;halo;MPI_Send", 16), Pair("Solve;shift;MPI_Sendrecv", 12000)));

    output_of("spur export t --to callgrind --combine sum -o t.callgrind");
    EXPECT_EQ(annotated("t.callgrind", "Flops").at("multiply"), 300021);
    EXPECT_EQ(annotated("t.callgrind", "Sends").at("Solve (stage)"), 151);
    EXPECT_THAT(output_of("callgrind_annotate --tree=caller --threshold=100 t.callgrind"),
                testing::AllOf(HasSubstr("Ranks: sum over 3 ranks"), HasSubstr("Solve (stage) (300x)")));

    const Json file = Json::parse(output_of("spur export t --to speedscope --metric bytes --per-rank -o -"));
    std::vector<std::string> profiles;
    for (const Json &profile : file["profiles"])
        profiles.push_back(profile["name"].get<std::string>() + ": " + profile["unit"].get<std::string>());
    EXPECT_THAT(profiles,
                ElementsAre("Bytes sent, mean over 3 ranks: bytes", "Time, mean over 3 ranks: nanoseconds",
                            "Sync, mean over 3 ranks: nanoseconds", "Flops, mean over 3 ranks: none",
                            "Bytes sent in collectives, mean over 3 ranks: bytes", "Bytes sent, rank 0: bytes",
                            "Bytes sent, rank 1: bytes", "Bytes sent, rank 2: bytes"));
    EXPECT_EQ(file["profiles"][6]["endValue"], 8000);
}

TEST_F(Export, SamplesFoldToWhatSpurSamplesCounts) {
    must_record("spur record -o t --sample -- shares 1 0.5");
    std::map<std::string, double> own;
    for (const auto &[path, count] : folded("t --metric samples"))
        own[path.substr(path.rfind(';') + 1)] += count;
    const Json largest = json_of("samples t --inline")["functions"][0];
    EXPECT_EQ(own.at(largest["name"]), sum_of(largest, "samples"));
    cut("t --from 0.05 --to 0.2");
    EXPECT_EQ(folded("part --metric samples"), folded("t --metric samples --from 0.05 --to 0.2"));
}

TEST_F(Export, PerfettoHasTracksFlowsAndCounters) {
    make_halo("t 4 10");
    const Json file = perfetto("t");
    EXPECT_THAT(perfetto_flows(file), ElementsAre(Pair("MPI_Isend > MPI_Waitall", 80)));
    std::vector<std::string> tracks;
    double flops = 0;
    for (const Json &event : file["traceEvents"]) {
        if (event["name"] == "process_name")
            tracks.push_back(event["args"]["name"]);
        if (event["name"] == "flops (flop, so far)")
            flops = event["args"]["thread 0"];
    }
    EXPECT_THAT(tracks, ElementsAre("MPI Rank 0", "MPI Rank 1", "MPI Rank 2", "MPI Rank 3"));
    EXPECT_EQ(flops, 1e7);
    EXPECT_THAT(perfetto_flows(perfetto("t --ranks 1,2 --steps 3:5")), ElementsAre(Pair("MPI_Isend > MPI_Waitall", 6)));
    // speedscope reads this format too. Rank 1 computes for 800 us in each step.
    output_of("spur export t --to perfetto --ranks 1 -o one.json");
    EXPECT_EQ(in_browser("speedscopeTotals one.json")[0]["totals"]["relax"], "8.00ms (80%)");
}

TEST_F(Export, PartsOfARealRunAreValidArchives) {
    must_record("spur record -o t -- mpirun -np 3 known && spur record -o all -- mpirun -np 3 conformance && "
                "spur record -o more --no-seal -- mpirun -np 3 extras windows");
    EXPECT_THAT(perfetto_flows(perfetto("t")),
                ElementsAre(Pair("MPI_Send > MPI_Recv", 1), Pair("MPI_Sendrecv > MPI_Sendrecv", 150)));
    const Json stage = cut("t --stage Solve");
    EXPECT_EQ(stage["messages"]["matched"], 151);
    EXPECT_THAT(per_rank(stage["total"], "flops"), ElementsAre(50000, 100000, 150000));
    EXPECT_EQ(event_of(stage, "halo", "Solve")["sync_s"], event_of(json_of("summary t"), "halo", "Solve")["sync_s"]);

    // Of the ring, only the messages from rank 1 to rank 2 stay, and the late one back.
    EXPECT_EQ(cut("t --ranks 1-2")["messages"]["matched"], 51);
    output_of("QT_QPA_PLATFORM=offscreen /usr/bin/vite part/traces.otf2 -e picture.svg");
    EXPECT_EQ(output_of("grep -c '<polygon' picture.svg"), "51\n");
    EXPECT_THAT(output_of("otf2-print -G part/traces.otf2"), HasSubstr("Name: \"MPI Rank 2\""));

    for (const std::string trace : {"all", "more"}) {
        // From the middle of rank 0's calls on, and up to there. All ranks are alive then.
        const std::string middle =
            lines_of(output_of("spur dump " + trace +
                               " --rank 0 --format json | python3 -c 'import json, sys; "
                               "all = [r for r in json.load(sys.stdin)[\"records\"] if r[\"kind\"] == \"enter\"]; "
                               "print(all[len(all) // 2][\"time_s\"])'"))[0];
        for (const std::string &part : {" --from " + middle, " --until " + middle, std::string(" --ranks 0,2")})
            cut(trace + part);
        perfetto_flows(perfetto(trace));
    }
}

TEST_F(Export, OtherToolsArchivesCanBeCutAndDrawn) {
    const char *archives = getenv("TEST_ARCHIVES");
    if (!archives)
        GTEST_SKIP() << "TEST_ARCHIVES names no folder of other tools' archives";
    std::string pages;
    for (const std::string &anchor : lines_of(output_of(std::string("ls ") + archives + "/*/*.otf2"))) {
        SCOPED_TRACE(anchor);
        const Json whole = json_of("summary " + anchor);
        const std::string second_half = anchor + " --from " + std::to_string(whole["duration_s"].get<double>() / 2);
        output_of("spur export --force --to otf2 -o part " + second_half +
                  " && otf2-print -Werror --silent part/traces.otf2");
        const Json part = json_of("summary part");
        EXPECT_EQ(part["total"]["compute_s"], json_of("summary " + second_half)["total"]["compute_s"]);
        EXPECT_LE(part["messages"]["unmatched_recvs"], whole["messages"]["unmatched_recvs"]);
        pages += " " + std::to_string(pages.size()) + ".html";
        output_of("spur report " + anchor + " -o" + pages.substr(pages.rfind(' ')));
    }
    EXPECT_GT(in_browser("readAll" + pages).size(), 1U);
}

TEST_F(Export, AWindowHasItsOwnStepsAndFlops) {
    make_halo("t 5 100");
    const Json part = cut("t --from 10.45ms --to 20.45ms");
    EXPECT_DOUBLE_EQ(part["total"]["time_s"]["mean"], 0.01);
    EXPECT_EQ(event_of(part, "relax", "Solve")["flops"],
              event_of(json_of("summary t --from 10.45ms --to 20.45ms"), "relax", "Solve")["flops"]);
    EXPECT_EQ(cut("t --steps 11:20")["messages"]["matched"], 100);
    EXPECT_THAT(output_of("spur steps part"), HasSubstr("Steps     10, of 1.00ms"));
}

TEST_F(Export, CompressedIsTheSameArchive) {
    make_halo("t 2 3000");
    output_of("spur export t --to otf2 -o plain && spur export plain --to otf2 --compress -o packed && "
              "spur export t --to otf2 -z --ranks 0-1 -o anew");
    EXPECT_EQ(json_of("summary packed"), json_of("summary t"));
    EXPECT_EQ(json_of("summary anew"), json_of("summary t"));
    output_of("test -e anew/traces/1.evt.zst && zstd -dq --rm packed/traces/*.zst && diff -r packed plain");
}

TEST_F(Export, HostileNamesStayTextEverywhere) {
    const std::vector<std::string> names = record_hostile_names();
    output_of("for format in folded speedscope callgrind perfetto; do spur export t --to $format -o t.$format; done; "
              "for command in summary tree waits dump; do for format in text csv json; do "
              "spur $command t --format $format >t.$command.$format; done; done; "
              "script -qec 'spur summary t; spur tree t; spur waits t; spur diff t t' /dev/null >terminal");
    EXPECT_EQ(output_of("cat t.* | iconv -f utf-8 -t utf-8 | tr -dc '\\000-\\011\\013-\\037'"), "");
    EXPECT_EQ(output_of("iconv -f utf-8 -t utf-8 terminal | { grep -c $'\\e\\[31m' || true; }"), "0\n");
    EXPECT_EQ(
        output_of("python3 -c 'import csv, glob; print([c for f in glob.glob(\"t.*.csv\") for r in csv.reader(open(f)) "
                  "for c in r if c.startswith(\"=\") or c == \"y\"])'"),
        "[]\n");

    const auto costs = annotated("t.callgrind", "Time_ns");
    const Json opened = in_browser("speedscopeTotals t.speedscope t.folded t.perfetto");
    for (const std::string &name : names) {
        EXPECT_TRUE(costs.count(name)) << name;
        EXPECT_TRUE(opened[0]["totals"].contains(name)) << name;
        const std::string in_folded = name == "a;b c" ? "a\\x3bb c" : name == "(7) level 0" ? "(7) level\\x200" : name;
        EXPECT_TRUE(opened[1]["totals"].contains(in_folded)) << name;
        EXPECT_TRUE(opened[2]["totals"].contains(name)) << name;
    }
}

TEST_F(Export, MistakesLoseNothing) {
    make_halo("t 2 200");
    output_of("echo old >kept && spur export t --to otf2 -o plain");
    const std::pair<const char *, const char *> mistakes[] = {
        {"spur report t", "needs -o"},
        {"spur report t -o t", "t is a folder"},
        {"spur report t -o t/traces.def", "part of a trace"},
        {"spur report t -o nowhere/t.html", "cannot write nowhere/t.html: No such file"},
        {"spur report t --force -o kept --stage Slove", "Slove"},
        {"ulimit -f 16; spur report t --force -o kept", "cannot write kept: File too large"},
        {"spur export t --to perfetto -o /dev/full", "cannot write /dev/full: No space"},
        {"spur export t --to folded --metric samples --force -o kept", "has no samples"},
        {"spur export t --to folded --compress -o kept", "--compress is only for otf2"},
        {"spur export t --to otf2 --from 2 --to 1 -o kept", "leaves no time"},
        {"spur export t --to otf2 --force --from 9 -o plain", "lies after the end"},
        {"ulimit -f 16; spur export t --to otf2 --force -o plain", "File too large"},
        {"spur export t --to otf2 --force -o t/traces/inside", "holds this very trace"},
        {"spur export t --to pprof -o kept", "takes otf2|folded|speedscope|perfetto|callgrind"},
    };
    for (auto [command, message] : mistakes) {
        Outcome outcome = run(command);
        EXPECT_EQ(outcome.status, 2) << command;
        EXPECT_THAT(outcome.err, HasSubstr(message)) << command;
    }
    EXPECT_EQ(run("strace -o /dev/null -e inject=write:signal=TERM:when=2 spur report t --force -o kept").status,
              128 + SIGTERM);
    EXPECT_EQ(output_of("cat kept; ls -A | { grep draft || true; }"), "old\n");
    EXPECT_EQ(json_of("summary plain"), json_of("summary t"));
}

class View : public Viewers {
protected:
    void SetUp() override {
        Viewers::SetUp();
        make_halo("t 3 10");
        output_of("mkdir bin scratch");
    }

    void add_viewer(const std::string &name, const std::string &script) const {
        std::ofstream(folder + "/bin/" + name) << script << "\n";
        output_of("chmod +x bin/" + name);
    }

    const std::string with_viewers =
        "export PATH=$PWD/bin:$PATH TMPDIR=$PWD/scratch XDG_RUNTIME_DIR=$PWD QT_QPA_PLATFORM=offscreen\n";
};

TEST_F(View, PrefersVampirAndCleansUp) {
    add_viewer("vampir", "#!/bin/sh\nstat -c %a $(dirname $1); exec /usr/bin/vite $1 -e picture.svg >/dev/null");
    EXPECT_EQ(output_of(with_viewers + "spur view t --steps 1:2"), "700\n");
    EXPECT_EQ(output_of("grep -c '<polygon' picture.svg; ls -A scratch"), "12\n");
}

TEST_F(View, StartsViteAndCleansUpWhenItIsEnded) {
    add_viewer("vite", "#!/usr/bin/env node\nconsole.log('the bundler')");
    Outcome outcome =
        run(with_viewers + "spur view t 2>log & await grep -q starting log; ls scratch/*; kill $!; wait $!");
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.out, HasSubstr("traces.otf2"));
    EXPECT_THAT(output_of("cat log"), testing::ContainsRegex("starting (/usr)?/bin/vite"));
    EXPECT_EQ(output_of("ls -A scratch"), "");
}

TEST_F(View, OpensAPlainArchiveWhereItIsAndSaysWhatIsMissing) {
    EXPECT_EQ(output_of("spur export t --to otf2 -o plain && spur view plain --viewer echo"), "plain/traces.otf2\n");
    EXPECT_THAT(run("PATH=$PREFIX/bin spur view t").err, HasSubstr("neither vampir nor vite is in PATH"));
    EXPECT_THAT(run("env -u DISPLAY spur view t").err, HasSubstr("needs a display"));
    EXPECT_THAT(run("TMPDIR=absent spur view t --viewer true").err, HasSubstr("Set TMPDIR"));
    EXPECT_THAT(run(with_viewers + "spur view t --stage Slove --viewer true").err, HasSubstr("Slove"));
    EXPECT_EQ(output_of("ls -A scratch"), "");
}
