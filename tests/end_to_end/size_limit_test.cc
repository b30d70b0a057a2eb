// What the size limit keeps: the trace stays within it, and has the same counts as one without a limit.
#include <map>
#include <set>

#include "tests/end_to_end/harness.h"

using testing::Contains;

namespace {

class SizeLimit : public EndToEnd {
protected:
    using Counts = std::map<std::string, Json>;

    // All that does not depend on the clock, by the names that lead to it.
    static void gather(const Json &value, std::string path, Counts &counts) { // NOLINT(misc-no-recursion)
        static const std::set<std::string> keys = {"count",      "flops",      "flops2",         "sends",
                                                   "recvs",      "bytes_sent", "bytes_received", "collectives",
                                                   "reductions", "cells",      "bytes_read",     "bytes_written"};
        if (value.is_object() && value.contains("name"))
            path += "/" + value["name"].get<std::string>();
        for (const auto &[key, inner] : value.items()) {
            if (keys.count(key) > 0 && inner.contains("per_rank"))
                counts[std::string(path).append(" ").append(key)] = inner["per_rank"];
            else if (inner.is_structured() && key != "slices" && key != "folded" && key != "functions" &&
                     key != "libraries" && key != "call_sites")
                gather(inner, path, counts);
        }
    }

    Counts counts_of(const std::string &trace) const {
        Counts counts;
        gather(json_of("summary " + trace), "summary", counts);
        gather(json_of("tree --no-functions " + trace), "tree", counts);
        return counts;
    }

    static void expect_the_same(const Counts &found, const Counts &expected) {
        int differences = 0;
        for (const auto &[name, values] : expected)
            if ((found.count(name) == 0 || found.at(name) != values) && ++differences <= 4)
                ADD_FAILURE() << name << ": " << (found.count(name) > 0 ? found.at(name) : Json()) << ", not "
                              << values;
        EXPECT_EQ(found.size(), expected.size());
    }

    long bytes_of(const std::string &trace) const { return std::stol(output_of("du -sb " + trace)); }
};

TEST_F(SizeLimit, LeavesEveryCountOfRandomWorkAsItIs) {
    const char *given = getenv("SEEDS");
    for (int seed = 1; seed <= (given ? std::stoi(given) : 2); seed++) {
        const std::string record_into = "OMP_WAIT_POLICY=passive spur record -f --no-sample -o ";
        const std::string program = " mpirun -np 2 random_work " + std::to_string(seed) + " 60000";
        must_record(std::string(record_into).append("whole").append(program));
        const Counts whole = counts_of("whole");
        ASSERT_GT(whole.size(), 1000U);
        for (const std::string options : {"t --max-size 5M", "t --max-size 5M --no-seal", "t --profile"}) {
            SCOPED_TRACE(options + program);
            must_record(std::string(record_into).append(options).append(program));
            EXPECT_LE(bytes_of("t"), 5 << 20);
            EXPECT_THAT(warning_codes(json_of("summary t")),
                        testing::UnorderedElementsAre("folded", "end_without_begin", "recording_paused"));
            expect_the_same(counts_of("t"), whole);
        }
    }
}

TEST_F(SizeLimit, BoundsTheTraceOfAllProcesses) {
    const std::map<std::string, double> sweeps = {{"rounds 3 2000000 0", 6000000},
                                                  {"mpirun -np 2 rounds 1000000 2 0", 4000000},
                                                  {"sh -c 'rounds 1 900000 0 & rounds 1 900000 0; wait'", 1800000}};
    for (const auto &[how, mebibytes] :
         std::map<std::string, long>{{"6M ", 6}, {"24M --plain ", 24}, {"6M --no-seal ", 6}}) {
        for (const auto &[program, count] : sweeps) {
            SCOPED_TRACE(how + program);
            const Outcome outcome = must_record(("spur record -f -o t --max-size " + how).append(program));
            EXPECT_THAT(outcome.out, HasSubstr("done\n"));
            EXPECT_LE(bytes_of("t"), mebibytes << 20);
            EXPECT_GE(bytes_of("t"), 1 << 18);
            const Json summary = json_of("summary t");
            EXPECT_EQ(summary["complete"], true);
            EXPECT_THAT(warning_codes(summary), Contains("folded"));
            EXPECT_EQ(sum_of(event_of(summary, "sweep"), "count"), count);
        }
    }
    expect_sound_export("t");
    must_record("spur record -f -o t --max-size 16M sh -c 'for i in $(seq 8); do rounds 1 1500000 0 & done; wait'");
    EXPECT_LE(bytes_of("t"), 16 << 20);
    EXPECT_EQ(sum_of(event_of(json_of("summary t"), "sweep"), "count"), 8 * 1500000);
}

TEST_F(SizeLimit, HasRoomForManyProcessesOneAfterTheOther) {
    must_record("spur record -o t --no-sample --max-size 60M sh -c 'for i in $(seq 40); do rounds 1 600000 0; done'");
    EXPECT_LE(bytes_of("t"), 60 << 20);
    const Json summary = json_of("summary t");
    EXPECT_EQ(summary["complete"], true);
    EXPECT_EQ(sum_of(event_of(summary, "sweep"), "count"), 40 * 600000);
}

TEST_F(SizeLimit, HoldsWhenRecordsGrowCostlier) {
    for (const std::string how : {"--no-sample growing frames", "--no-sample growing threads",
                                  "--sample=10000 growing paths", "--sample=10000 --profile growing paths"}) {
        SCOPED_TRACE(how);
        const long kibibytes = how.find("threads") == std::string::npos ? 1024 : 2560;
        must_record("spur record -f -o t --no-seal --max-size " + std::to_string(kibibytes) + "K " + how);
        EXPECT_LE(bytes_of("t"), kibibytes << 10);
        output_of("spur seal t");
        EXPECT_LE(bytes_of("t"), kibibytes << 10);
        const Json summary = json_of("summary t");
        EXPECT_EQ(summary["complete"], true);
        EXPECT_EQ(sum_of(event_of(summary, "round"), "count"), 1000000);
        if (how.find("paths") != std::string::npos) {
            EXPECT_THAT(summary["warnings"].dump(), HasSubstr("no room for all call paths"));
        }
    }
}

TEST_F(SizeLimit, GivesUpTheSamplesOfFurtherThreadsFirst) {
    must_record("spur record -o t --no-pthreads --sample=10000 --max-size 1M growing sampled_threads");
    const Json summary = json_of("summary t");
    EXPECT_EQ(summary["complete"], true);
    EXPECT_EQ(sum_of(event_of(summary, "round"), "count"), 1000000);
    EXPECT_THAT(summary["warnings"].dump(), HasSubstr("no room for the samples of some threads"));
}

TEST_F(SizeLimit, ASlowProfileHasSlices) {
    must_record("spur record -o t --profile rounds 100 1 3000");
    EXPECT_GE(json_of("summary t")["folded"]["slices"].size(), 6U);
}

TEST_F(SizeLimit, AProfileKnowsItsLongestFlush) {
    must_record("spur record -o t --profile rounds 1 200000 0");
    const Json info = json_of("info t");
    EXPECT_LT(info["longest_flush_s"], info["flush_s"]["sum"]);
    EXPECT_GT(info["longest_flush_s"], info["flush_s"]["sum"].get<double>() / 100) << "the mean of under 100";
}

// Each reading must have all that was counted before it began.
TEST_F(SizeLimit, ARunningProgramIsReadUpToItsLatestRecords) {
    const Outcome outcome = must_record(R"sh(LD_LIBRARY_PATH=$PREFIX/lib SPUR_OUTPUT=t SPUR_MAX_SIZE=4M serial count &
        program=$!; await '[ "$(od -An -tu8 count)" -gt 2000000 ]' 2>/dev/null
        for i in $(seq 10); do od -An -tu8 count; spur summary t --format json >read-$i 2>/dev/null; done
        kill -9 $program; wait)sh");
    int reading = 0;
    for (const std::string &before : lines_of(outcome.out)) {
        const Json summary = Json::parse(output_of("cat read-" + std::to_string(++reading)));
        EXPECT_THAT(warning_codes(summary), Not(Contains("damaged")));
        EXPECT_GE(sum_of(event_of(summary, "work"), "count"), std::stod(before) - 16368 / 3.0) << "but for a ring";
    }
    EXPECT_EQ(reading, 10);
}

TEST_F(SizeLimit, KeepsAllOfARunThatFits) {
    must_record("spur record -o t --max-size 3M rounds 3 40000 0");
    EXPECT_THAT(warning_codes(json_of("summary t")), testing::IsEmpty());
    EXPECT_EQ(output_of("spur dump t | grep -c 'enter sweep'"), "120000\n");
}

TEST_F(SizeLimit, StopsWhereNotEvenTheRingsFit) {
    const Outcome outcome = must_record("spur record -o t --max-size 1M mpirun -np 8 rounds 3 1000 0");
    EXPECT_THAT(outcome.err, HasSubstr("a MiB for each process"));
    EXPECT_THAT(warning_codes(json_of("summary t")), Contains("size_limit"));
}

TEST_F(SizeLimit, ARunThatItStoppedStillSaysThatItFailed) {
    record("spur record -o t --max-size 1M sh -c 'mpirun -np 8 rounds 3 1000 0; exit 3'");
    const std::string text = output_of("spur summary t");
    EXPECT_THAT(text, HasSubstr("INCOMPLETE"));
    EXPECT_THAT(text, HasSubstr("Failed    the recorded command exited with status 3"));
}

// The program counts in a file, after each event.
TEST_F(SizeLimit, TotalsSurviveAKillAtAnyInstant) {
    for (int attempt = 0; attempt < 12; attempt++) {
        const std::string limit = attempt % 2 ? "SPUR_PROFILE=1" : "SPUR_MAX_SIZE=1M";
        must_record("rm -rf t count; LD_LIBRARY_PATH=$PREFIX/lib SPUR_OUTPUT=t " + limit +
                    R"sh( serial count & program=$!
            await '[ "$(od -An -tu8 count)" -gt 500000 ]' 2>/dev/null; kill -9 $program; wait)sh");
        const double count = std::stod(output_of("od -An -tu8 count"));
        const Json summary = json_of("summary t");
        EXPECT_THAT(warning_codes(summary), testing::IsSubsetOf({"killed", "unfinished_events", "folded"}));
        EXPECT_THAT(warning_codes(summary), Contains("folded"));
        EXPECT_NEAR(sum_of(event_of(summary, "work"), "count"), count + 0.5, 0.5);
    }
}

} // namespace
