// Samples by each source, against shares that the program fixes, and against `perf record`.
#include "tests/end_to_end/sampling.h"

#include <sstream>

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::StartsWith;

namespace {

struct Source {
    const char *label, *name, *options, *fastest;
};

void PrintTo(const Source &source, std::ostream *out) {
    *out << source.label;
}

const Source sources[] = {
    {"Perf", "perf cpu-clock", "--sample=1000 --sample-source perf", "--sample=10000 --sample-source perf"},
    {"Timer", "CPU timer", "--sample=1000 --sample-source timer", "--sample=10000 --sample-source timer"},
    {"PapiClock", "perf::CPU-CLOCK", "--sample-event perf::CPU-CLOCK --sample-period 1000000",
     "--sample-event perf::CPU-CLOCK --sample-period 100000"},
    {"PapiCycles", "PAPI_TOT_CYC", "--sample-event PAPI_TOT_CYC", "--sample-period 200000"},
};

class Sampling : public EndToEnd {
protected:
};

class BySource : public Sampling, public testing::WithParamInterface<Source> {
protected:
    void SetUp() override {
        Sampling::SetUp();
        const std::string label = GetParam().label;
        if (label == "Perf" && !has_perf())
            GTEST_SKIP() << "this machine forbids perf_event_open";
        if (label.rfind("Papi", 0) == 0 && !has_counter(GetParam().name))
            GTEST_SKIP() << "this machine cannot count " << GetParam().name;
    }

    Json sample(const std::string &program) const {
        must_record(std::string("spur record -o t ") + GetParam().options + " " + program);
        return json_of("samples t");
    }

    void expect_shares(const Json &samples, double cpu_s) const {
        expect_share(samples, "sixty", 0.6);
        expect_share(samples, "thirty", 0.3);
        expect_share(samples, "ten", 0.1);
        expect_share(samples, "second_caller", 0.4, "inclusive_samples");
        expect_share(samples, "work", 1, "inclusive_samples");
        EXPECT_THAT(samples["sources"][0]["name"].get<std::string>(), StartsWith(GetParam().name));
        EXPECT_NEAR(samples["total"]["cpu_s"].get<double>(), cpu_s, 0.15 * cpu_s);
        EXPECT_NEAR(samples["achieved_hz"].get<double>() * cpu_s / sum_of(samples["total"], "samples"), 1, 0.15);
        for (const auto &[callee, caller] : {std::pair{"sixty", "first_caller"}, {"ten", "second_caller"}}) {
            const Json callers = json_of(std::string("samples t --callers ") + callee)["callers"];
            EXPECT_EQ(callers[1]["name"], caller);
            EXPECT_EQ(callers[2]["name"], "work");
            EXPECT_GE(sum_of(callers[2], "inclusive_samples"), 0.98 * samples_in(samples["functions"], callee));
        }
    }
};

INSTANTIATE_TEST_SUITE_P(, BySource, testing::ValuesIn(sources), [](const auto &which) { return which.param.label; });

TEST_P(BySource, OneThreadGetsItsShares) {
    expect_shares(sample("shares 1 2"), 2);
}

TEST_P(BySource, FourThreadsGetTheirShares) {
    expect_shares(sample("shares 4 0.5"), 2);
    const Json threads = json_of("samples t --per-thread")["threads"];
    ASSERT_EQ(threads.size(), 4U);
    for (const Json &thread : threads)
        EXPECT_NEAR(thread["total"]["cpu_s"].get<double>(), 0.5, 0.15);
}

TEST_P(BySource, AProgramKeepsItsOwnSigprof) {
    const std::string ticks =
        must_record(std::string("spur record -o t ") + GetParam().options + " shares 1 1 sigprof").out;
    EXPECT_GE(std::stoi(ticks), 80); // one in 10 ms of the process's time, of which spur's thread adds some
    expect_share(json_of("samples t"), "sixty", 0.6);
}

TEST_P(BySource, SamplingGoesOnAfterAnExecThatFailed) {
    expect_share(sample("awkward exec"), "brief", 0.5, "inclusive_samples");
}

// A source either sees the time in the kernel, or says that it does not.
TEST_P(BySource, TheKernelsTimeGoesToNoOtherFunction) {
    const Json samples = sample("awkward kernel");
    const double steady_s = named(samples["functions"], "steady")["inclusive_cpu_s"];
    EXPECT_NEAR(steady_s / samples["process_cpu_s"].get<double>(), 0.5, 0.12);
    if (samples["total"]["cpu_s"].get<double>() < 1.5 * steady_s)
        EXPECT_THAT(warning_codes(samples), Contains("unsampled_time"));
    else
        expect_share(samples, "steady", 0.5, "inclusive_samples");
}

TEST_P(BySource, TheHighestRateHarmsNothing) {
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "AddressSanitizer's malloc hangs in the child of a threaded program, with or without spur";
#endif
    EXPECT_EQ(must_record(std::string("spur record -o t ") + GetParam().fastest + " mpirun -np 2 hostile 2").out,
              "whole\nwhole\n");
    const Json samples = json_of("samples t");
    EXPECT_TRUE(samples["complete"]);
    for (const char *name : {"malloc", "__cxa_throw", "dlopen", "Allreduce"})
        EXPECT_GT(std::count_if(samples["functions"].begin(), samples["functions"].end(),
                                [&](const Json &item) { return item["name"].dump().find(name) != std::string::npos; }),
                  0)
            << name;
}

TEST_F(Sampling, SamplesAreCallingContextRecords) {
    must_record("spur record -o t --sample=1000 --no-seal shares 2 0.3 stages");
    const Json from_journal = json_of("samples t --tree");
    output_of("spur seal t");
    expect_sound_export("t");
    EXPECT_EQ(json_of("samples t --tree"), from_journal);
    EXPECT_EQ(json_of("samples exported --tree --jobs 1"), from_journal);
    EXPECT_EQ(std::stod(output_of("otf2-print exported/traces.otf2 | grep -c ^CALLING_CONTEXT_SAMPLE")),
              sum_of(from_journal["total"], "samples"));
    EXPECT_THAT(output_of("spur summary t"), HasSubstr("Functions, estimated"));
}

TEST_F(Sampling, AnEventOrStageIsLookedInto) {
    must_record(
        "spur record -o t --sample=1000 shares 2 2.5 stages && spur record -o one --sample=1000 shares 1 1.5 stages");
    expect_share(json_of("samples t --in second"), "thirty", 0.75);
    expect_share(json_of("samples one --stage second"), "thirty", 0.75);
    expect_share(json_of("samples one --stage 'Main Stage'"), "sixty", 1);
    expect_share(json_of("samples t --in last"), "ten", 1);
    EXPECT_THAT(run("spur samples t --in las").err, HasSubstr("It has \"last\""));
    EXPECT_THAT(run("spur samples t --in sixty").err, HasSubstr("no event"));
    EXPECT_THAT(run("spur samples t --callers thirt").err, HasSubstr("It has \"thirty\""));
}

TEST_F(Sampling, RecordingIsLimitedToAStageOrByTheProgram) {
    for (const char *way : {"--sample-stage second shares 1 1.5 stages", "--sample-paused shares 1 1.5 switched"}) {
        must_record(std::string("spur record -f -o t --sample=1000 ") + way);
        const Json samples = json_of("samples t");
        expect_share(samples, "sixty", 0);
        expect_share(samples, "thirty", 0.75);
        EXPECT_NEAR(samples["total"]["cpu_s"].get<double>(), 0.6, 0.15);
    }
}

TEST_F(Sampling, AKilledRunKeepsItsSamples) {
    record("spur record -o t --sample=1000 bash -c 'ulimit -t 2; exec shares 1 100'");
    const Json samples = json_of("samples t");
    EXPECT_FALSE(samples["complete"]);
    expect_share(samples, "sixty", 0.6);
}

TEST_F(Sampling, ThreadsShorterThanThePeriodGetTheirShare) {
    if (!has_perf())
        GTEST_SKIP() << "this machine forbids perf_event_open";
    must_record("spur record -o t --sample awkward short");
    const Json samples = json_of("samples t");
    EXPECT_NEAR(named(samples["functions"], "brief")["inclusive_cpu_s"].get<double>(), 1.5, 0.3);
}

TEST_F(Sampling, CountersLeaveTheProgramsDescriptorsAlone) {
    if (!has_counter("perf::TASK-CLOCK"))
        GTEST_SKIP() << "PAPI does not work on this machine";
    const std::string start = "spur record -f -o t --sample --counters perf::TASK-CLOCK,perf::PAGE-FAULTS awkward ";
    EXPECT_THAT(must_record(start + "close").err, HasSubstr("closed PAPI's descriptors"));
    EXPECT_THAT(must_record("ulimit -n 128; " + start + "crowd").err, HasSubstr("ulimit -n"));
}

TEST_F(Sampling, AProgramThatUsesPapiKeepsIt) {
    if (!has_counter("perf::TASK-CLOCK"))
        GTEST_SKIP() << "PAPI does not work on this machine";
    const Outcome outcome =
        record("spur record -o t --sample --counters perf::PAGE-FAULTS papi_command_line perf::TASK-CLOCK");
    EXPECT_THAT(outcome.out, testing::ContainsRegex("perf::TASK-CLOCK :\\s*[1-9]"));
    EXPECT_THAT(outcome.err, HasSubstr("the program links PAPI"));
}

TEST_F(Sampling, FewSamplesAreWarnedOf) {
    must_record("spur record -o t --sample shares 1 0.3 && spur record -o none --no-io shares 1 0");
    EXPECT_THAT(warning_codes(json_of("samples t")), Contains("few_samples"));
    const Outcome none = run("spur samples none");
    EXPECT_EQ(none.status, 2);
    EXPECT_THAT(none.err, HasSubstr("spur record --sample"));
}

TEST_F(Sampling, AMissingCounterIsRefusedWithThoseThatThereAre) {
    if (!has_counter("perf::CPU-CLOCK"))
        GTEST_SKIP() << "PAPI does not work on this machine";
    const Outcome outcome = record("spur record -o t --sample-event NO_SUCH_EVENT touch ran");
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.err, HasSubstr("NO_SUCH_EVENT"));
    EXPECT_THAT(outcome.err, HasSubstr(has_counter("PAPI_TOT_CYC") ? "PAPI_TOT_CYC" : "perf::CPU-CLOCK"));
    EXPECT_NE(run("test -e ran").status, 0);
}

// The task clock counts nanoseconds, so an event's count is its CPU time.
TEST_F(Sampling, CountersAreReadAtEventsAndSamples) {
    if (!has_counter("perf::TASK-CLOCK"))
        GTEST_SKIP() << "PAPI does not work on this machine";
    must_record("spur record -o t --sample --counters perf::TASK-CLOCK shares 1 1 stages");
    const Json summary = json_of("summary t");
    EXPECT_NEAR(sum_of(event_of(summary, "last", "second")["counters"], "perf::TASK-CLOCK"), 1e8, 0.3e8);
    EXPECT_NEAR(
        std::stod(output_of(
            "spur dump t | awk '$1 == \"0.0\" && /TASK-CLOCK/ { sub(/.*=/, \"\"); last = $0 } END { print last }'")),
        1e9, 0.15e9);
}

TEST_F(Sampling, HardwareCountersGiveFlopsPerCycle) {
    if (!has_counter("PAPI_FP_OPS") || !has_counter("PAPI_TOT_CYC"))
        GTEST_SKIP() << "this machine has no hardware counters for flops and cycles";
    must_record("spur record -o t --sample --counters PAPI_FP_OPS,PAPI_TOT_CYC lmp -in "
                "/usr/share/lammps/examples/melt/in.melt");
    const double ratio = json_of("samples t")["functions"][0]["flops_per_cycle"];
    EXPECT_GT(ratio, 0.05);
    EXPECT_LT(ratio, 64);
}

// Both watch the same run.
TEST_F(Sampling, LammpsAgreesWithPerf) {
    if (!has_perf())
        GTEST_SKIP() << "this machine forbids perf_event_open";
    must_record("sed 's/^run.*/run 1500/' /usr/share/lammps/examples/melt/in.melt > in.melt\n"
                "spur record -o t --sample=997 perf record -q -e cpu-clock:u -F 1103 -o perf.data lmp -in in.melt");
    const Json samples = json_of("samples t --program lmp");
    std::vector<std::pair<double, std::string>> top;
    for (const std::string &line : lines_of(output_of(
             "perf report -i perf.data --stdio --comm lmp --percentage relative --sort symbol -q | sed -n 1,3p"))) {
        std::string percent, mark, name;
        std::istringstream(line) >> percent >> mark >> name;
        top.emplace_back(std::stod(percent) / 100, name);
    }
    ASSERT_EQ(top.size(), 3U);
    EXPECT_EQ(top[0].second, "LAMMPS_NS::PairLJCut::compute");
    for (size_t i = 0; i < top.size(); i++) {
        double share = 0;
        for (const Json &function : samples["functions"])
            if (function["name"].get<std::string>().find(top[i].second) != std::string::npos)
                share += function["percent"].get<double>() / 100;
        EXPECT_NEAR(share, top[i].first, 6 * std::sqrt(top[i].first / sum_of(samples["total"], "samples")) + 0.01)
            << top[i].second;
        if (i < 2) {
            EXPECT_THAT(samples["functions"][i]["name"].get<std::string>(), StartsWith(top[i].second));
        }
    }
}

TEST_F(Sampling, AnotherToolsSamplesAreRead) {
    output_of("$SOURCE/tools/bench/many_samples t 1000000");
    const Json samples = json_of("samples t");
    EXPECT_THAT(per_rank(named(samples["functions"], "a"), "samples"), ElementsAre(350000, 350000));
    EXPECT_EQ(samples_in(samples["functions"], "b", "inclusive_samples"), 400000);
    EXPECT_DOUBLE_EQ(samples["total"]["cpu_s"].get<double>(), 1000);
    EXPECT_THAT(warning_codes(samples), IsEmpty());
    EXPECT_EQ(output_of("spur samples t --callers a --format csv | cut -d, -f4,5,10"),
              "depth,name,samples\n0,,1000000\n1,a,700000\n2,main,600000\n2,b,100000\n3,main,100000\n");
}

} // namespace
