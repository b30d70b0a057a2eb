// The report in a real browser, and its agreement with all other views.
#include <cmath>

#include "tests/pictures/viewers.h"

class Page : public Viewers {};

static std::string printed(const char *format, double value) {
    char text[64];
    (void)snprintf(text, sizeof text, format, value);
    return text;
}

TEST_F(Page, SnesSolveHasOneTimeAndOnePercentageEverywhere) {
    start_sanitizer_first();
    output_of("mpicc /usr/share/petsc/3.18/share/petsc/examples/src/snes/tutorials/ex19.c -o ex19 "
              "$(pkg-config --cflags --libs petsc) -lm");
    must_record("spur record -o t -- mpirun -np 2 ./ex19 -da_refine 4 -pc_type mg -log_view :log.csv:ascii_csv");
    output_of("for format in folded speedscope callgrind; do spur export t --to $format -o t.$format; done && "
              "spur report t -o t.html");
    const Json row = event_of(json_of("summary t"), "SNESSolve");
    const double seconds = row["time_s"]["mean"];
    const double percent = row["global_time_percent"];
    const double logged_s =
        std::stod(output_of("awk -F, '$2 == \"SNESSolve\" { s += $5 / 2 } END { print s }' log.csv"));
    EXPECT_NEAR(seconds, logged_s, 0.01 + 0.05 * logged_s);

    const Json node = node_of(json_of("tree t"), {"SNESSolve"});
    EXPECT_EQ(node["time_s"]["mean"], seconds);
    EXPECT_EQ(node["global_time_percent"], percent);

    // Each line of these two is rounded to a nanosecond.
    double inside_ns = 0;
    double all_ns = 0;
    for (const auto &[path, ns] : folded("t")) {
        inside_ns += (path + ";").rfind("SNESSolve;", 0) == 0 ? ns : 0;
        all_ns += ns;
    }
    EXPECT_NEAR(inside_ns, 1e9 * seconds, 500);
    EXPECT_NEAR(100 * inside_ns / all_ns, percent, 1e-3);
    auto costs = annotated("t.callgrind", "Time_ns");
    EXPECT_NEAR(costs.at("SNESSolve"), 1e9 * seconds, 500);
    EXPECT_NEAR(100 * costs.at("SNESSolve") / costs.at("PROGRAM TOTALS"), percent, 1e-3);

    const Json opened = in_browser("speedscopeTotals t.speedscope t.folded");
    EXPECT_THAT(opened[0]["text"].get<std::string>(), HasSubstr("Time, mean over 2 ranks"));
    const std::string total = opened[0]["totals"].at("SNESSolve");
    EXPECT_THAT(total,
                testing::StartsWith(seconds < 1 ? printed("%.2fms (", 1e3 * seconds) : printed("%.2fs (", seconds)));
    for (const Json &file : opened) {
        const std::string shown = file["totals"].at("SNESSolve");
        EXPECT_NEAR(std::stod(shown.substr(shown.find('(') + 1)), percent, 0.501) << shown;
    }

    const Json page = in_browser("figuresOf t.html SNESSolve");
    EXPECT_EQ(page["mean_s"], printed("%.6f", seconds));
    EXPECT_EQ(page["percent"], printed("%.1f", percent));
    EXPECT_THAT(page["tooltip"].get<std::string>(),
                testing::AllOf(HasSubstr(printed("Time: %.6f s, mean over 2 ranks", seconds)),
                               HasSubstr(printed("%.1f%% of total", percent)), HasSubstr("the table's figure")));

    // KSPSolve calls itself through the multigrid, and MatMult has many callers.
    for (const std::string name : {"KSPSolve", "MatMult"}) {
        const double mean_s = event_of(json_of("summary t"), name)["time_s"]["mean"];
        EXPECT_NEAR(costs.at(name), 1e9 * mean_s, 500) << name;
    }
    const Json recursive = in_browser("figuresOf t.html KSPSolve");
    EXPECT_THAT(recursive["tooltip"].get<std::string>(),
                HasSubstr(" frames: " + recursive["mean_s"].get<std::string>() + " s, " +
                          recursive["percent"].get<std::string>() + "% of total. That is the table's figure."));
}

TEST_F(Page, SortsSearchesZoomsSwitchesRanksAndHighlights) {
    must_record("spur record -o t -- mpirun -np 3 known");
    output_of("spur report t -o t.html");
    const std::string top = in_browser("useEverything t.html");
    const Json waits = json_of("waits t");
    for (std::string sentence : waits["sentences"]) {
        sentence.erase(std::remove(sentence.begin(), sentence.end(), '`'), sentence.end());
        EXPECT_THAT(top, HasSubstr(sentence));
    }
    EXPECT_THAT(top, HasSubstr(printed("%.1f", 100 * waits["efficiency"]["load_balance"].get<double>())));
    EXPECT_THAT(top, HasSubstr(lines_of(output_of("hostname"))[0]));
}

TEST_F(Page, ShowsHostileNamesAsText) {
    const std::vector<std::string> names = record_hostile_names();
    output_of("spur report t -o t.html && iconv -f utf-8 -t utf-8 t.html >/dev/null");
    EXPECT_EQ(output_of("grep -o '</script' t.html | wc -l"), "2\n");
    const Json page = in_browser("readAll t.html")[0];
    EXPECT_EQ(page["markup"], 0);
    EXPECT_THAT(page["tooltips"].get<std::vector<std::string>>(), testing::IsSupersetOf(names));
}

TEST_F(Page, ShowsAHungJobASampledOneAndOneWithoutEvents) {
    record("spur record -o t -- mpirun -np 3 known hang & await test -e hanging && sleep 1.2; "
           "spur report t -o hung.html; kill $!; wait");
    must_record("spur record -o sampled --sample -- shares 1 0.3 && spur record -o idle -- serial events 0");
    output_of("spur report sampled -o sampled.html && spur report idle -o idle.html");
    const Json pages = in_browser("readAll hung.html sampled.html idle.html");
    EXPECT_THAT(pages[0]["text"].get<std::string>(), testing::AllOf(HasSubstr("INCOMPLETE"), HasSubstr("Warning: "),
                                                                    HasSubstr("a message from rank 2 with tag 99")));
    double samples = 0;
    const Json sampled = json_of("samples sampled");
    for (const Json &function : sampled["functions"])
        samples += sum_of(function, "samples");
    EXPECT_THAT(pages[1]["text"].get<std::string>(),
                HasSubstr(printed("Samples, rank 0: %.0f samples in all", samples)));
}

TEST_F(Page, OfLargeTracesIsReducedAndSaysHow) {
    make_halo("long 4 20000");
    make_halo("wide 1100 3");
    make_halo("names 40 3200 3200");
    output_of("for trace in long wide names; do spur report $trace -o $trace.html; done");
    EXPECT_EQ(output_of("find . -name '*.html' -size +9765k"), "");
    const Json pages = in_browser("readAll long.html wide.html names.html");
    // 20 s in at most 87,500 columns, 160,000 messages, and at most 600 bars.
    EXPECT_THAT(pages[0]["text"].get<std::string>(),
                testing::AllOf(HasSubstr("a resolution of 500 µs"), HasSubstr("One message in 4 has an arrow"),
                               HasSubstr("Each bar is the mean of 34 steps")));
    EXPECT_THAT(pages[0]["steps"].get<std::string>(), HasSubstr("Steps 1–34, their mean\n1.00 ms in the mean"));
    EXPECT_THAT(pages[1]["timeline"].get<std::string>(), HasSubstr("ranks 0–2"));
    EXPECT_THAT(pages[1]["heat"].get<std::string>(), HasSubstr("the largest of ranks 0–4"));
    // In a band of nine ranks on a ring, 16 of the 18 messages of a step stay inside.
    EXPECT_THAT(pages[1]["matrix"].get<std::string>(),
                HasSubstr("From ranks 0–8 to ranks 0–8\n48 messages, 384.0 KiB"));
    EXPECT_THAT(pages[2]["text"].get<std::string>(),
                testing::AllOf(HasSubstr("2,608 shortest rows are left out"), HasSubstr("207 smallest call paths")));
}

TEST_F(Page, OfAStretchOrAPartSaysSo) {
    must_record("spur record --max-size 1M --no-sample -o folded serial events 3000000");
    make_halo("t 2 100");
    output_of("spur report folded -o folded.html && spur report t --from 10ms -o part.html && spur report t -o t.html");
    const Json pages = in_browser("readAll folded.html part.html t.html");
    const auto of_a_part = testing::AllOf(HasSubstr("% of part"), HasSubstr("shows only a part of the run of"));
    EXPECT_THAT(pages[0]["text"].get<std::string>(), testing::AllOf(of_a_part, HasSubstr("only the stretch from")));
    EXPECT_THAT(pages[1]["text"].get<std::string>(), of_a_part);
    EXPECT_THAT(pages[2]["text"].get<std::string>(), HasSubstr("% of run"));
}

TEST_F(Page, IsTheSameForAnyJobsAndMemory) {
    make_halo("t 7 3000");
    output_of("spur report t -j 1 -o one.html && spur report t -j 3 --memory 1M -o - | cmp one.html");
}
