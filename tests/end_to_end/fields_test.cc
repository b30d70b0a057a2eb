// Counters, settings, pauses and memory, from the API to each output. programs/fields.c has the amounts.
#include "tests/end_to_end/harness.h"

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::IsEmpty;

class Fields : public EndToEnd {
protected:
    // The journal, the archive and plain OTF2 must agree.
    Json summary_of(const std::string &options_and_program) {
        must_record("spur record --no-seal -o t " + options_and_program);
        Json summary = json_of("summary t");
        output_of("spur seal t");
        EXPECT_EQ(json_of("summary t"), summary);
        EXPECT_EQ(json_of("summary t --memory 1M"), summary);
        expect_sound_export("t");
        return summary;
    }
};

class Memory : public Fields {
protected:
    void SetUp() override {
        Fields::SetUp();
#ifdef __SANITIZE_ADDRESS__
        GTEST_SKIP() << "AddressSanitizer is the allocator";
#endif
    }
};

TEST_F(Fields, CountersAreInclusiveAndMayFall) {
    Json summary = summary_of("fields counters");
    EXPECT_THAT(warning_codes(summary), IsEmpty());
    EXPECT_EQ(summary["counter_units"], Json::parse(R"({"cells": "cell", "=\"odd\", %s\n": ""})"));
    const Json &inner = event_of(summary, "inner", "Refine")["counters"];
    EXPECT_EQ(inner["cells"], Json::parse(R"({"min": -21, "max": -21, "mean": -21, "sum": -21, "max_rank": 0,
                                              "per_rank": [-21]})"));
    EXPECT_EQ(sum_of(inner, "=\"odd\", %s\n"), 1.5);
    EXPECT_EQ(sum_of(event_of(summary, "outer", "Refine")["counters"], "cells"), 79);
    EXPECT_EQ(sum_of(event_of(summary, "outer")["counters"], "cells"), 0);
    EXPECT_EQ(sum_of(summary["total"]["counters"], "cells"), 79);
    EXPECT_EQ(sum_of(node_of(json_of("tree t"), {"Refine", "outer", "inner"})["counters"], "cells"), -21);
    EXPECT_THAT(output_of("spur summary t"), ContainsRegex("cells \\(cell\\).*\nouter +79 +79 +1.5 +1.5\n"));
    EXPECT_THAT(output_of("spur summary t --format csv --per-rank | head -1"),
                HasSubstr(",counter:cells,\"counter:=\"\"odd\"\", "
                          "%s\\x0a\",throttled,collective_bytes,idle_s,io_s,bytes_read,bytes_written\n"));
    EXPECT_THAT(output_of("otf2-print -G exported/traces.otf2 | grep METRIC_MEMBER"),
                ContainsRegex("\"cells\"[^\n]*Unit: \"cell\""));
}

TEST_F(Fields, GpuWorkGivesRatesAndShares) {
    const Json summary = summary_of("fields counters");
    const Json &outer = event_of(summary, "outer", "Refine");
    const std::pair<const char *, double> sums[] = {
        {"cpu_to_gpu_count", 3}, {"cpu_to_gpu_bytes", 3000}, {"gpu_to_cpu_count", 1}, {"gpu_to_cpu_bytes", 64},
        {"gpu_flops", 6e6},      {"gpu_time_s", 0.75},       {"flops", 8e6}};
    for (auto [key, sum] : sums)
        EXPECT_EQ(sum_of(outer, key), sum) << key;
    EXPECT_DOUBLE_EQ(outer["gpu_mflops_per_s"], 8);
    EXPECT_DOUBLE_EQ(outer["gpu_flops_percent"], 75);
    for (const char *options : {"", " --wide"})
        EXPECT_THAT(output_of(std::string("spur summary t") + options),
                    ContainsRegex("\nouter [^\n]* 6.00e\\+06 +75 0.750000 +8 +3 +2.9 KiB +1 +64 bytes"));
}

TEST_F(Fields, SettingsBelongToTheirStageAndDepthIsTheDeepest) {
    const Json summary = summary_of("fields counters");
    const Json &refined = event_of(summary, "outer", "Refine");
    EXPECT_EQ(sum_of(refined, "dof0"), 40);
    EXPECT_EQ(sum_of(refined, "error7"), 0.125);
    EXPECT_EQ(sum_of(refined, "recursion_depth"), 1);
    EXPECT_EQ(sum_of(event_of(summary, "outer"), "dof0"), 5);
    EXPECT_EQ(sum_of(event_of(summary, "outer"), "recursion_depth"), 4);
    EXPECT_FALSE(event_of(summary, "outer").contains("error7"));
    EXPECT_EQ(refined["id"], 0);
    EXPECT_EQ(event_of(summary, "inner", "Refine")["id"], 1);
    EXPECT_THAT(output_of("spur summary t --top 1"), ContainsRegex("\n +0 +40 +- +outer\n +7 +- +0.125 +outer\n"));
}

TEST_F(Fields, WhatIsHiddenNeedsAll) {
    const Json summary = summary_of("fields hidden");
    EXPECT_EQ(event_of(summary, "secret")["visible"], false);
    EXPECT_EQ(event_of(summary, "shown")["visible"], true);
    EXPECT_EQ(named(summary["stages"], "Scratch")["visible"], false);
    for (const std::string style : {"spur", "petsc"}) {
        EXPECT_THAT(output_of("spur summary t --wide --style " + style),
                    testing::AllOf(HasSubstr("\nshown"), Not(ContainsRegex("secret|doodle"))));
        EXPECT_THAT(output_of("spur summary t --all --style " + style), ContainsRegex("\nsecret.*\ndoodle"));
    }
    EXPECT_THAT(output_of("spur summary t --wide"), HasSubstr("\nother (1 more)"));
    EXPECT_THAT(output_of("spur summary t --wide --all"),
                ContainsRegex("id visible active +depth\n.*\nsecret [^\n]* 1 +0 +1 +1\n"));
}

TEST_F(Fields, PausesLeaveOutWhatBeginsInThem) {
    const Json summary = summary_of("fields pauses");
    EXPECT_THAT(warning_codes(summary), ElementsAre("recording_paused"));
    EXPECT_EQ(summary["complete"], true);
    EXPECT_EQ(sum_of(event_of(summary, "work"), "count"), 4);
    EXPECT_EQ(event_of(summary, "work")["active"], false);
    EXPECT_EQ(sum_of(summary["total"], "flops"), 1);
    EXPECT_EQ(sum_of(event_of(summary, "(recording paused)"), "count"), 2) << "one on each thread";
}

TEST_F(Fields, MisuseIsIgnoredAndReported) {
    const Json summary = summary_of("fields misuse");
    EXPECT_THAT(warning_codes(summary), ElementsAre("bad_handle", "bad_value", "resume_without_pause"));
    for (size_t i = 0; i < 3; i++)
        EXPECT_THAT(summary["warnings"][i]["message"].get<std::string>(), testing::StartsWith(i == 1 ? "3 " : "2 "));
    EXPECT_EQ(sum_of(event_of(summary, "event"), "count"), 1);
}

// The allocator rounds each block up to a page. The kernel counts resident pages in batches.
TEST_F(Memory, KnownAllocationsGiveTheFourFigures) {
    const Json summary = summary_of("--memory fields memory");
    const struct {
        const char *event;
        double resident_mb, kept_mb, high_water_mb, temporary_mb;
    } rows[] = {{"keep", 10, 10, 10, 0}, {"scratch", 0, 0, 30, 30},    {"outer", 0, 5, 0, 20},
                {"inner", 0, 0, 0, 20},  {"release", -10, -10, 0, 10}, {"family", 0, 7, 0, 0}};
    for (const auto &row : rows) {
        SCOPED_TRACE(row.event);
        const Json &event = event_of(summary, row.event);
        EXPECT_NEAR(sum_of(event, "mem_increase_bytes"), 1e6 * row.resident_mb, 1e6);
        EXPECT_NEAR(sum_of(event, "malloc_space_bytes"), 1e6 * row.kept_mb, 7 * 4200);
        EXPECT_NEAR(sum_of(event, "malloc_increase_bytes"), 1e6 * row.high_water_mb, 4200);
        EXPECT_NEAR(sum_of(event, "malloc_increase_event_bytes"), 1e6 * row.temporary_mb, 4200);
    }
    EXPECT_THAT(output_of("spur summary t"), ContainsRegex("\nrelease [^\n]* -9.5 MiB +0 bytes +9.5 MiB\n"));
}

TEST_F(Memory, ThatIsKeptAfterTheLastEventIsInTheTotal) {
    EXPECT_NEAR(sum_of(summary_of("--memory fields late_memory")["total"], "malloc_space_bytes"), 30e6, 1e5);
}

TEST_F(Memory, IsNotRecordedUnlessAsked) {
    EXPECT_FALSE(summary_of("fields memory")["total"].contains("malloc_space_bytes"));
}

TEST_F(Memory, LeavesAnMpiProgramWhole) {
    Json summary = summary_of("--memory -- mpirun -np 4 planted pipeline");
    EXPECT_THAT(warning_codes(summary), IsEmpty());
    EXPECT_EQ(summary["ranks"], 4);
    EXPECT_GT(event_of(summary, "MPI_Init")["malloc_space_bytes"]["min"], 1e5);
}
