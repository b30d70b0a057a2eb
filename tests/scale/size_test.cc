// The options that trade precision or time for size, and the estimate of what recording cost.
#include <numeric>

#include "tests/end_to_end/harness.h"

namespace {

class Size : public EndToEnd {
protected:
    // 300,000 instances of `tick`, in a tight loop.
    void SetUp() override {
        EndToEnd::SetUp();
        output_of(R"sh(echo '#include <spur/spur.h>
            int main(void) { for (int i = 0; i < 300000; i++) { SPUR_SECTION("tick"); } }' |
            gcc -O2 -x c - -I $PREFIX/include -L $PREFIX/lib -lspur -Wl,--allow-shlib-undefined -o ticks)sh");
    }

    double bytes_of(const std::string &trace) const { return json_of("info " + trace)["bytes"]; }

    void expect_no_estimate(const std::string &options) const {
        must_record("spur record -o t " + options + " ./ticks");
        EXPECT_TRUE(json_of("info t")["overhead_percent"].is_null());
        EXPECT_THAT(output_of("spur info t"), Not(HasSubstr("Overhead")));
    }

    // Of all times of enters and leaves, as libotf2 reads them.
    double common_divisor_s(const std::string &trace) const {
        output_of("spur export --force --to otf2 -o plain " + trace);
        uint64_t divisor = 0;
        for (const std::string &line :
             lines_of(output_of("otf2-print plain/traces.otf2 | awk '/^(ENTER|LEAVE)/ && NR % 101 == 0 {print $3}'")))
            divisor = std::gcd(divisor, std::stoull(line));
        return static_cast<double>(divisor) /
               std::stod(output_of("otf2-print -G plain/traces.otf2 | grep -oP 'Ticks per Seconds: \\K[0-9]+'"));
    }
};

TEST_F(Size, ResolutionRoundsTimesAndKeepsCounts) {
    must_record("spur record -o full ./ticks && spur record --resolution 1us -o coarse ./ticks");
    const double resolution_s = json_of("info coarse")["resolution_s"];
    EXPECT_GT(resolution_s, 0.49e-6);
    EXPECT_LT(resolution_s, 1.02e-6);
    EXPECT_NEAR(common_divisor_s("coarse"), resolution_s, 1e-10);
    EXPECT_LT(common_divisor_s("full"), 0.1e-6);
    EXPECT_LT(bytes_of("coarse"), bytes_of("full") / 2);
    EXPECT_EQ(sum_of(event_of(json_of("summary coarse"), "tick"), "count"), 300000);
}

TEST_F(Size, ResolutionLeavesMessagesMatched) {
    must_record("spur record --no-seal --resolution 100us -o t -- mpirun -np 4 random_traffic 1 40");
    const Json summary = json_of("summary t");
    EXPECT_THAT(warning_codes(summary), Not(testing::Contains("clock_violations")));
    EXPECT_THAT(output_of("spur summary t"), HasSubstr(" 0 unmatched"));
    expect_sound_export("t");
}

// The polls end off the grid of rounded times, and the send after them with it. The receive is on the grid.
TEST_F(Size, RoundingAfterPollsIsNoClockViolation) {
    output_of(R"sh(echo 'int main(void) {
            int rank, found;
            MPI_Init(0, 0);
            MPI_Comm_rank(MPI_COMM_WORLD, &rank);
            for (int i = 0; i < 200; i++) {
                MPI_Iprobe(0, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
                MPI_Sendrecv(0, 0, MPI_INT, !rank, 0, 0, 0, MPI_INT, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
                for (int k = 0; k < 20 * rank; k++) MPI_Iprobe(0, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
            }
            return MPI_Finalize();
        }' | mpicc -include mpi.h -x c - -o polls)sh");
    must_record("spur record --resolution 1ms -o t -- mpirun -np 2 ./polls");
    EXPECT_EQ(json_of("summary t")["messages"]["clock_violations"], 0);
    output_of("spur check t && spur export t --to otf2 --ranks 0-1 --from 0.001 -o cut");
    EXPECT_EQ(json_of("summary cut")["messages"]["clock_violations"], 0);
}

TEST_F(Size, LevelChangesOnlyTheSize) {
    must_record("spur record --no-seal -o quick ./ticks");
    output_of("cp -r quick small && spur seal --level 1 quick && spur seal --level 12 small");
    EXPECT_LT(bytes_of("small"), bytes_of("quick"));
    output_of("cmp <(zstd -dc quick/traces/0.evt.zst) <(zstd -dc small/traces/0.evt.zst)");
}

TEST_F(Size, AKeptJournalIsATraceOfItsOwn) {
    must_record("spur record --keep-journal -o t ./ticks");
    output_of("mv t/journal.kept home");
    EXPECT_EQ(json_of("summary home"), json_of("summary t"));
    EXPECT_LT(bytes_of("home"), bytes_of("t"));
    output_of("spur check home && spur seal home && cmp home/traces/0.evt.zst t/traces/0.evt.zst");
}

TEST_F(Size, AKeptJournalOfAKilledRunLosesNothing) {
    record("spur record --no-seal -o t -- timeout -s KILL 0.5 busy");
    const Json before = json_of("summary t");
    EXPECT_THAT(run("spur seal --keep-journal t").err, HasSubstr("the whole run is also in"));
    EXPECT_EQ(json_of("summary t/journal.kept"), before);
    EXPECT_EQ(json_of("summary t"), before);
    must_record("spur record --force -o t ./ticks && test ! -e t/journal.kept");
}

TEST_F(Size, BadValuesAreRefused) {
    for (const std::string command : {"record --resolution 0 ./ticks", "record --resolution fine ./ticks",
                                      "record --resolution 1h ./ticks", "seal --level 0 t", "seal --level 20 t"}) {
        const Outcome outcome = run("spur " + command);
        EXPECT_EQ(outcome.status, 2) << command;
        EXPECT_THAT(outcome.err, HasSubstr(command[0] == 'r' ? "--resolution takes" : "--level takes"));
    }
}

TEST_F(Size, OverheadIsRecordsTimesTheirCostPlusFlushes) {
    must_record("spur record --no-seal -o t ./ticks");
    const Json info = json_of("info t");
    const double cost_s = info["record_cost_s"];
    EXPECT_GT(cost_s, 1e-10);
    output_of("spur export --to otf2 -o plain t");
    const double flush_ticks = std::stod(
        output_of("otf2-print plain/traces.otf2 | awk '/^BUFFER_FLUSH/ {sum += $NF - $3} END {printf \"%f\", sum}'"));
    const double ticks_per_second =
        std::stod(output_of("otf2-print -G plain/traces.otf2 | grep -oP 'Ticks per Seconds: \\K[0-9]+'"));
    EXPECT_GT(flush_ticks, 0);
    EXPECT_NEAR(info["overhead_s"], 600000 * cost_s + flush_ticks / ticks_per_second, 1e-5);
    EXPECT_NEAR(json_of("info plain")["overhead_s"], info["overhead_s"], 1e-9);
    EXPECT_THAT(output_of("spur info t"), HasSubstr("Overhead"));
}

TEST_F(Size, NoEstimateWhereReadingMemoryOutweighsTheRecords) {
    expect_no_estimate("--memory");
}

TEST_F(Size, NoEstimateWhereReadingCountersOutweighsTheRecords) {
    if (!has_counter("perf::TASK-CLOCK"))
        GTEST_SKIP() << "this machine lets PAPI count nothing";
    expect_no_estimate("--counters perf::TASK-CLOCK");
}

TEST_F(Size, OptionsThatCannotActAreNotSwallowed) {
    EXPECT_THAT(record("spur record --no-seal --keep-journal -o t ./ticks").err,
                HasSubstr("`spur seal --keep-journal`"));
    output_of("spur seal t");
    EXPECT_THAT(run("spur seal --level 9 t").err, HasSubstr("change nothing"));
    EXPECT_THAT(run("spur seal t").err, Not(HasSubstr("change nothing")));
}

} // namespace
