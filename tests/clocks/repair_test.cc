// The waits that come out with wrong clocks, against those that the simulation knows to be true.
#include <gmock/gmock.h>

#include <cmath>
#include <cstring>

#include "tests/clocks/cluster.h"

extern "C" {
#include "analyzer/clocks/corrected.h"
}

using testing::HasSubstr;

namespace {

constexpr double latency_ns = Cluster::latency_ns;

const ClockError true_clocks = [](size_t, double) { return 0.0; };

ClockError second_host_ahead(int64_t offset_ns, double drift = 0) {
    return [=](size_t host, double ns) { return host == 1 ? static_cast<double>(offset_ns) + drift * ns : 0; };
}

analysis_options unrepaired() {
    analysis_options options{};
    options.without_repair = true;
    return options;
}

// The most that any rank's waits are off by, per call.
double wait_error_ns(const Cluster &cluster, const Analysis &run) {
    PerRank found_s = run.table("", QUANTITY_SYNC);
    double largest_ns = 0;
    for (size_t rank = 0; rank < cluster.rank_count; rank++)
        largest_ns = std::max(largest_ns, std::abs(found_s[rank] * 1e9 - static_cast<double>(cluster.waited_ns[rank])) /
                                              static_cast<double>(std::max<int64_t>(cluster.call_counts[rank], 1)));
    return largest_ns;
}

// The most that any record's corrected time differs from the true one, if the first record of all is taken as right.
double time_error_ns(const Cluster &cluster, const Script &recorded, const Analysis &run, const ClockError &error) {
    // The reference keeps its own clock, which is then the true one.
    auto truth = cluster.trace([&](size_t, double ns) { return error(0, ns); });
    trace *corrected = corrected_trace_open(&recorded, &run.clocks);
    double largest_ns = 0;
    std::vector<record> batch(CURSOR_BATCH);
    for (uint32_t rank = 0; rank < cluster.rank_count; rank++) {
        cursor *reader = corrected->open_cursor(corrected, rank);
        const record *expected = truth->records[rank].data();
        for (size_t count = 0; (count = reader->read(reader, batch.data())) > 0;)
            for (size_t i = 0; i < count; i++)
                largest_ns = std::max(largest_ns, std::abs(static_cast<double>(static_cast<int64_t>(
                                                      batch[i].time_ticks - (expected++)->time_ticks))));
        reader->close(reader);
    }
    corrected->close(corrected);
    return largest_ns;
}

// No trace can tell a clock's error from an uneven latency, so errors are allowed in units of that.
void expect_repaired(const Cluster &cluster, const ClockError &error, double latencies = 1, bool is_measured = true) {
    auto recorded = cluster.trace(error, is_measured);
    ASSERT_GT(time_error_ns(cluster, *recorded, Analysis(*recorded, unrepaired()), error), 10 * latency_ns);
    Analysis run(*recorded);
    EXPECT_EQ(violations_count(run.clocks.after), 0U);
    EXPECT_EQ(run.matching.clock_violations, 0U);
    EXPECT_LE(wait_error_ns(cluster, run), latencies * latency_ns);
    EXPECT_LE(time_error_ns(cluster, *recorded, run, error), 2 * latencies * latency_ns);
}

void for_seeds(const std::function<void(uint64_t)> &test) {
    const char *count = getenv("SEED_COUNT");
    for (uint64_t seed = 0; seed < (count ? std::stoull(count) : 6); seed++) {
        SCOPED_TRACE("seed " + std::to_string(seed));
        test(seed);
    }
}

void ping_pong(Cluster &cluster, int count, int64_t most_ns) {
    for (int i = 0; i < count; i++) {
        cluster.compute(i % 2, cluster.between(most_ns / 10, most_ns));
        cluster.message(i % 2, 1 - i % 2);
    }
}

void solve(Cluster &cluster, int steps, int64_t step_ns) {
    for (int step = 0; step < steps; step++) {
        cluster.compute_all(step_ns / 2, step_ns);
        cluster.halo();
        cluster.compute_all(0, step_ns / 10);
        cluster.allreduce();
    }
}

std::unique_ptr<Script> on_own_hosts(const std::string &text) {
    auto script = std::make_unique<Script>(text);
    for (size_t rank = 0; rank < script->definitions.ranks.count; rank++)
        script->definitions.ranks.items[rank].host[0] = static_cast<char>('a' + rank);
    return script;
}

// Rank 1's clock is 100 ahead. The first message allows a shift from -102 up, and the second up to -98.
const std::string there_and_back = "rank 10..11 MPI_Send send:1 11..32 MPI_Recv recv:1 "
                                   "rank 104..112 MPI_Recv recv:0 130..131 MPI_Send send:0";

TEST(Repair, AimsForTheMiddle) {
    Analysis run(*on_own_hosts(there_and_back));
    EXPECT_EQ(run.table("", QUANTITY_SYNC), (PerRank{19, 6}));
    EXPECT_EQ(run.clocks.before.messages, 1U);
    EXPECT_EQ(run.clocks.before.largest_ticks, 98U);
    EXPECT_EQ(run.clocks.after.messages, 0U);
    EXPECT_EQ(run.warning(FINDING_CLOCK_VIOLATIONS), "");
    EXPECT_THAT(run.warning(FINDING_CLOCKS_REPAIRED), HasSubstr("1 of 2 hosts by up to 100 s"));
    EXPECT_THAT(run.warning(FINDING_CLOCKS_REPAIRED), HasSubstr("room of up to 2 s"));
}

TEST(Repair, CanBeSwitchedOff) {
    Analysis run(*on_own_hosts(there_and_back), unrepaired());
    EXPECT_EQ(run.table("", QUANTITY_SYNC), (PerRank{21, 0}));
    EXPECT_EQ(run.matching.clock_violations, 1U);
    EXPECT_EQ(run.clocks.after.messages, 1U);
    EXPECT_EQ(run.warning(FINDING_CLOCKS_REPAIRED), "");
}

TEST(Repair, LeavesOneHostAlone) {
    Analysis run(there_and_back);
    EXPECT_EQ(run.table("", QUANTITY_SYNC), (PerRank{21, 0}));
    EXPECT_EQ(run.matching.clock_violations, 1U);
}

TEST(Repair, WindowsCountFromTheFirstCorrectedRecord) {
    analysis_options options{};
    options.selection.to_s = 11; // from 4, where rank 1 then starts, to 15
    EXPECT_EQ(Analysis(*on_own_hosts(there_and_back), options).table("", QUANTITY_SYNC), (PerRank{4, 6}));
}

TEST(Repair, StepsMoveWithTheirHost) {
    analysis_options options{};
    options.selection.first_step = options.selection.last_step = 1;
    Analysis run(*on_own_hosts("rank 10 step 10..11 MPI_Send send:1 11 step 11..32 MPI_Recv recv:1 "
                               "rank 104 step 104..112 MPI_Recv recv:0 120 step 130..131 MPI_Send send:0"),
                 options);
    EXPECT_EQ(run.table("", QUANTITY_SYNC), (PerRank{0, 6}));
    EXPECT_EQ(run.table("", QUANTITY_TIME), (PerRank{1, 16}));
}

TEST(Repair, NoHostStartsBeforeTheTraceCan) {
    Analysis run(*on_own_hosts("rank 10..11 MPI_Send send:1 11..32 MPI_Recv recv:1 "
                               "rank 0 tick 104..112 MPI_Recv recv:0 130..131 MPI_Send send:0"));
    EXPECT_EQ(run.table("", QUANTITY_SYNC), (PerRank{19, 6}));
    EXPECT_EQ(run.table("", QUANTITY_TIME), (PerRank{22, 131}));
}

int opened_cursors;
cursor *(*open_uncounted)(const trace *, uint32_t);

TEST(Repair, GoodClocksCostNoSecondRead) {
    Cluster cluster(1, 4, 2);
    solve(cluster, 50, millisecond);
    auto recorded = cluster.trace(true_clocks);
    open_uncounted = recorded->open_cursor;
    recorded->open_cursor = [](const trace *source, uint32_t location) {
        opened_cursors++;
        return open_uncounted(source, location);
    };
    Analysis run(*recorded);
    EXPECT_EQ(opened_cursors, 8);
    EXPECT_LT(wait_error_ns(cluster, run), 0.001);
    EXPECT_FALSE(clocks_are_corrected(&run.clocks));
}

TEST(Repair, OffsetAndDriftOfASolver) {
    for_seeds([](uint64_t seed) {
        Cluster cluster(seed, 2 + seed % 5, 1 + seed % 3);
        solve(cluster, 150, 20 * millisecond);
        expect_repaired(cluster, cluster.random_clocks(2 * second, 2e-4));
    });
}

TEST(Repair, MessagesAlone) {
    for_seeds([](uint64_t seed) {
        Cluster cluster(seed, 2 + seed % 4);
        for (int step = 0; step < 600; step++) {
            cluster.compute_all(millisecond, 5 * millisecond);
            cluster.halo();
        }
        expect_repaired(cluster, cluster.random_clocks(second, 2e-4), 1.5);
    });
}

// The measurement at MPI_Init is right, and there is none at the end.
TEST(Repair, DriftOfAKilledRun) {
    for_seeds([](uint64_t seed) {
        Cluster cluster(seed, 2);
        ping_pong(cluster, 400, second);
        expect_repaired(cluster, second_host_ahead(0, seed % 2 ? 3e-5 : -3e-5));
    });
}

TEST(Repair, DriftFarBeyondAnyCrystals) {
    for_seeds([](uint64_t seed) {
        Cluster cluster(seed, 2);
        ping_pong(cluster, 400, 10 * millisecond);
        expect_repaired(cluster, second_host_ahead(second, 0.01));
    });
}

// The limits then leave 10 ms of room, and their middle would halve the wait.
TEST(Repair, OneRankThatIsAlwaysLate) {
    for_seeds([](uint64_t seed) {
        Cluster cluster(seed, seed % 2 ? 2 : 4);
        for (int step = 0; step < 100; step++) {
            cluster.compute_all(millisecond, 2 * millisecond);
            cluster.compute(seed / 2 % 2, 10 * millisecond);
            seed % 2 ? cluster.halo() : cluster.allreduce();
        }
        expect_repaired(cluster, cluster.random_clocks(second, 2e-4), 1.5);
    });
}

// All but the late rank then wait for two neighbours at once, and the trace does not say which of them came last.
Cluster ring_behind_a_late_rank(uint64_t seed, int steps_per_allreduce) {
    Cluster cluster(seed, 6);
    for (int step = 1; step <= 200; step++) {
        cluster.compute_all(millisecond, 2 * millisecond);
        cluster.compute(seed % 6, 10 * millisecond);
        cluster.halo();
        if (step % steps_per_allreduce == 0)
            cluster.allreduce();
    }
    return cluster;
}

TEST(Repair, FewCollectivesSettleWhatMessagesLeaveOpen) {
    for_seeds([](uint64_t seed) {
        Cluster cluster = ring_behind_a_late_rank(seed, 90);
        expect_repaired(cluster, cluster.random_clocks(second, 2e-4), 2);
    });
}

TEST(Repair, SteadyMessagesAreThoseThatEndWaits) {
    for_seeds([](uint64_t seed) {
        Cluster cluster = ring_behind_a_late_rank(seed, 1000);
        // Each hop from the late rank may hide the time of one message. That is 2% of the wait in all.
        expect_repaired(cluster, cluster.random_clocks(second, 2e-4), 12);
    });
}

TEST(Repair, SmallViolationsMoveClocksLittle) {
    for_seeds([](uint64_t seed) {
        Cluster cluster = ring_behind_a_late_rank(seed, 1000);
        ClockError error = cluster.random_clocks(5 * Cluster::latency_ns, 0);
        Analysis run(*cluster.trace(error));
        EXPECT_EQ(run.clocks.after.messages, 0U);
        EXPECT_LE(wait_error_ns(cluster, run), 15 * latency_ns); // of a wait of 500
    });
}

TEST(Repair, RoomThatIsReportedHoldsTheError) {
    for_seeds([](uint64_t seed) {
        Cluster cluster = ring_behind_a_late_rank(seed, 1000);
        ClockError error = cluster.random_clocks(second, 0);
        auto recorded = cluster.trace(error);
        Analysis run(*recorded);
        EXPECT_EQ(run.clocks.after.messages, 0U);
        uint64_t room_ns = 0;
        for (size_t host = 0; host < 6; host++)
            room_ns = std::max(room_ns, run.clocks.hosts.items[host].uncertainty_ticks);
        EXPECT_LE(time_error_ns(cluster, *recorded, run, error), static_cast<double>(room_ns) + latency_ns);
        EXPECT_LT(room_ns, 60 * millisecond); // the lateness, for each of 5 other hosts
    });
}

TEST(Repair, WallClocksThatBreakNothing) {
    Cluster cluster(1, 2);
    for (int step = 0; step < 100; step++) {
        cluster.compute(0, 10 * millisecond);
        cluster.allreduce();
    }
    expect_repaired(cluster, second_host_ahead(4 * millisecond), 1, false);
    Analysis run(*cluster.trace(second_host_ahead(4 * millisecond), false));
    EXPECT_EQ(violations_count(run.clocks.before), 0U);
    EXPECT_THAT(run.warning(FINDING_WALL_CLOCK_ONLY), HasSubstr("shifted the times of 1 of 2 hosts"));
    EXPECT_FALSE(Analysis(*cluster.trace(second_host_ahead(4 * millisecond))).clocks.is_assessed);
}

TEST(Repair, WallClocksStayWhereNobodyWaited) {
    Cluster cluster(1, 2);
    for (int step = 0; step < 20; step++) {
        cluster.now_ns[1 - step % 2] = cluster.now_ns[step % 2] + (step % 2 ? 3 * second : second);
        cluster.message(step % 2, 1 - step % 2);
    }
    Analysis run(*cluster.trace(true_clocks, false));
    EXPECT_FALSE(clocks_are_corrected(&run.clocks));
    EXPECT_THAT(run.warning(FINDING_WALL_CLOCK_ONLY), HasSubstr("gave no better times"));
}

TEST(Repair, DriftThatChangesOverHours) {
    for_seeds([](uint64_t seed) {
        Cluster cluster(seed, 2 + seed % 2);
        solve(cluster, 1000, 10 * second);
        // The rate swings by 1 ppm, as with the temperature.
        expect_repaired(
            cluster, [](size_t host, double ns) { return host == 1 ? 1e-5 * ns + 2e6 * std::sin(ns / 2e12) : 0; }, 3);
    });
}

TEST(Repair, ClockThatStepsForward) {
    for_seeds([](uint64_t seed) {
        Cluster cluster(seed, 2);
        ping_pong(cluster, 2000, millisecond);
        double step_ns = static_cast<double>(cluster.between(200 * millisecond, 900 * millisecond));
        auto recorded = cluster.trace([=](size_t host, double ns) { return host == 1 && ns > step_ns ? 5e7 : 0; });
        Analysis run(*recorded);
        EXPECT_GT(run.clocks.before.messages, 100U);
        EXPECT_LE(run.clocks.after.messages, 1U);
        EXPECT_LE(wait_error_ns(cluster, run), latency_ns);
    });
}

TEST(Repair, FewWronglyMatchedMessagesMoveNothing) {
    for_seeds([](uint64_t seed) {
        Cluster cluster(seed, 2);
        for (size_t part = 0; part < 3; part++) {
            ping_pong(cluster, 200, millisecond);
            cluster.false_message(part % 2, 1 - part % 2, 5 * millisecond);
        }
        ping_pong(cluster, 200, millisecond);
        Analysis good(*cluster.trace(true_clocks));
        EXPECT_FALSE(clocks_are_corrected(&good.clocks));
        EXPECT_EQ(good.matching.clock_violations, 3U);
        Analysis bad(*cluster.trace(second_host_ahead(second, 1e-4)));
        EXPECT_EQ(bad.matching.clock_violations, 3U);
        EXPECT_LE(wait_error_ns(cluster, bad), latency_ns);
    });
}

TEST(Repair, RingWithTrafficOneWayRound) {
    for_seeds([](uint64_t seed) {
        Cluster cluster(seed, 3 + seed % 4);
        for (size_t step = 0; step < 100 * cluster.rank_count; step++) {
            cluster.compute(step % cluster.rank_count, cluster.between(millisecond, 2 * millisecond));
            cluster.message(step % cluster.rank_count, (step + 1) % cluster.rank_count);
        }
        expect_repaired(cluster, cluster.random_clocks(second, 2e-4), 2);
    });
}

TEST(Repair, SaysWhatOneWayTrafficAndSilenceLeaveOpen) {
    Cluster cluster(1, 3);
    for (int step = 0; step < 100; step++) {
        cluster.compute(0, cluster.between(millisecond, 20 * millisecond));
        cluster.message(0, 1);
    }
    Analysis run(*cluster.trace(second_host_ahead(-second, -2e-4)));
    EXPECT_EQ(run.clocks.before.messages, 100U);
    EXPECT_EQ(run.clocks.after.messages, 0U);
    EXPECT_LE(wait_error_ns(cluster, run), 1.5 * latency_ns);
    EXPECT_THAT(run.warning(FINDING_CLOCKS_REPAIRED), HasSubstr("between node0 and node1 goes one way only"));
    EXPECT_THAT(run.warning(FINDING_CLOCKS_REPAIRED), HasSubstr("No traffic ties node2 to node0"));
}

TEST(Repair, BroadcastsFromEachRank) {
    for_seeds([](uint64_t seed) {
        Cluster cluster(seed, 3, 2);
        for (size_t step = 0; step < 300; step++) {
            cluster.compute(step % 6, cluster.between(millisecond, 5 * millisecond));
            cluster.broadcast(step % 6);
        }
        expect_repaired(cluster, cluster.random_clocks(second, 2e-4));
    });
}

TEST(Repair, CollectivesThatNeedNotWaitAreNoViolations) {
    Cluster cluster(1, 2);
    cluster.compute(0, second);
    cluster.collective_without_waiting("Allreduce", "allreduce,bytes=0");
    cluster.collective_without_waiting("Bcast", "bcast:0,bytes=0");
    cluster.collective_without_waiting("Alltoallv", "alltoallv,bytes=8");
    cluster.collective_without_waiting("Reduce", "reduce:0,bytes=8");
    EXPECT_EQ(violations_count(Analysis(*cluster.trace(true_clocks)).clocks.before), 0U);
    cluster.collective_without_waiting("Barrier", "barrier");
    cluster.collective_without_waiting("Bcast", "bcast:0,bytes=8");
    cluster.collective_without_waiting("Reduce", "reduce:1,bytes=8");
    cluster.collective_without_waiting("Scan", "scan,bytes=8");
    EXPECT_EQ(Analysis(*cluster.trace(true_clocks)).clocks.before.collectives, 4U);
}

TEST(Repair, ThousandsOfHosts) {
    Cluster cluster(1, 2000);
    for (int step = 0; step < 16; step++) {
        cluster.compute_all(50 * millisecond, 100 * millisecond);
        cluster.allreduce();
    }
    expect_repaired(cluster, cluster.random_clocks(second, 2e-4), 3);
}

TEST(Repair, RoundedTimes) {
    Cluster cluster(1, 3);
    solve(cluster, 200, 20 * millisecond);
    auto recorded = cluster.trace(cluster.random_clocks(second, 1e-4));
    constexpr uint64_t step_ns = 1 << 17;
    recorded->definitions.resolution_ps = 1000 * step_ns;
    for (auto &records : recorded->records)
        for (record &record : records)
            record.time_ticks -= record.time_ticks % step_ns;
    Analysis run(*recorded);
    EXPECT_EQ(violations_count(run.clocks.after), 0U);
    EXPECT_LE(wait_error_ns(cluster, run), step_ns / 2);
}

// Clocks that no smooth curve fits.
TEST(Repair, NeverMakesThingsWorse) {
    for_seeds([](uint64_t seed) {
        Cluster cluster(seed, 2 + seed % 4);
        solve(cluster, 1 + static_cast<int>(seed % 12 * (seed % 12) * 4), millisecond);
        auto recorded = cluster.trace(true_clocks);
        for (auto &records : recorded->records) {
            uint64_t ahead_ns = 0;
            for (record &record : records)
                record.time_ticks += ahead_ns += cluster.between(0, 30) == 0 ? 1ULL << cluster.between(0, 54) : 0;
        }
        Analysis run(*recorded);
        EXPECT_LE(violations_count(run.clocks.after), violations_count(run.clocks.before));
        EXPECT_EQ(run.clocks.after.messages, run.matching.clock_violations);
    });
}

} // namespace
