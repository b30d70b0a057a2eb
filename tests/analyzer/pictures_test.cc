/* What the report draws, for traces whose pictures can be worked out by hand. */
#include <gmock/gmock.h>

#include "tests/analyzer/analysis.h"
#include "tests/analyzer/random_program.h"

extern "C" {
#include "analyzer/analyze.h"
}

namespace {

using testing::ElementsAre;

class Drawn : public pictures {
public:
    explicit Drawn(const std::string &text, const selection &part = {}) : pictures{} {
        Script script(text);
        analysis_options options{2, 1U << 26};
        options.selection = part;
        error failure{};
        options.explains = options.shape.is_for_reading = true;
        options.pictures = this;
        EXPECT_TRUE(analyze(&script, &options, &found, &failure)) << failure.message;
    }
    Drawn(const Drawn &) = delete;
    ~Drawn() {
        pictures_free(this);
        result_free(&found);
    }

    std::string name_of(uint32_t frame) const {
        return frame == NONE ? "-" : flame.events.items[flame.frames.items[frame].event].name;
    }

    /* As "4 MPI_Recv 0/100": the length, the frame, and the percentages of comm and sync. */
    std::vector<std::string> runs(size_t index) const {
        std::vector<std::string> all;
        const lane &own = timeline.lanes.items[index];
        for (const run *at = own.runs.items; at < own.runs.items + own.runs.count; at++)
            all.push_back(to_string(at->length) + " " + name_of(at->frame) + " " + to_string(at->comm_percent) + "/" +
                          to_string(at->sync_percent));
        return all;
    }

    /* The time of all its frames. Column 0 is the sum over ranks. */
    double seconds_of(const std::string &name, size_t column) const {
        size_t stride = flame.frames.count + flame.events.count;
        for (size_t i = 0; i < flame.events.count; i++)
            if (name == flame.events.items[i].name)
                return flame.values.items[column * flame.metric_count * stride + flame.frames.count + i] / 1e9;
        throw std::out_of_range("no event " + name);
    }

    result found{};
};

const std::string late_sender = "rank 0..1 A 1..6 MPI_Recv recv:1 6..9 B rank 2..5 A 5..6 MPI_Send send:0";

TEST(Timeline, HasWaitsTheCriticalPathAndArrows) {
    Drawn drawn(late_sender);
    EXPECT_TRUE(drawn.timeline.is_exact);
    EXPECT_THAT(drawn.runs(0), ElementsAre("1 A 0/0", "4 MPI_Recv 0/100", "1 MPI_Recv 100/0", "3 B 0/0"));
    EXPECT_THAT(drawn.runs(1), ElementsAre("2 - 0/0", "3 A 0/0", "1 MPI_Send 100/0"));
    ASSERT_EQ(drawn.timeline.arrows.count, 1U);
    const arrow &sent = drawn.timeline.arrows.items[0];
    EXPECT_EQ(std::tuple(sent.sent_ticks, sent.received_ticks, sent.from, sent.to), std::tuple(5U, 6U, 1U, 0U));
    ASSERT_EQ(drawn.timeline.critical_spans.count, 2U);
    const critical_span *path = drawn.timeline.critical_spans.items;
    EXPECT_EQ(std::tuple(path[0].span.to_ticks, path[0].location), std::tuple(5U, 1U));
    EXPECT_EQ(std::tuple(path[1].span.from_ticks, path[1].span.to_ticks, path[1].location), std::tuple(5U, 9U, 0U));
}

TEST(Timeline, ShowsOnlyWhatIsSelected) {
    const bool ranks[] = {true, false};
    Drawn window(late_sender, {.ranks = ranks, .from_s = 3, .to_s = 7});
    EXPECT_THAT(window.runs(0), ElementsAre("2 MPI_Recv 0/100", "1 MPI_Recv 100/0", "1 B 0/0"));
    EXPECT_EQ(std::pair(window.timeline.lanes.count, window.timeline.arrows.count), std::pair(size_t{1}, size_t{0}));
    EXPECT_THAT(Drawn("rank 0..2 A 2 +@S 3..4 A 5 -@S 5..9 A", {.stage = "@S"}).runs(0),
                ElementsAre("2 - 0/0", "1 @S 0/0", "1 A 0/0", "1 @S 0/0"));
}

/* 100,000 rounds of ten ticks have 400,000 segments. Five ticks is the first round resolution at which they fit. */
TEST(Timeline, OfALongTraceKeepsEachColumnsSharesAndItsLargestFrame) {
    std::string text = "rank";
    for (int start = 0; start < 1000000; start += 10)
        for (auto [from, to, name] : {std::tuple(0, 4, "A"), {4, 5, "MPI_Wtime"}, {5, 7, "B"}, {7, 10, "MPI_Wtime"}})
            text += " " + to_string(start + from) + ".." + to_string(start + to) + " " + name;
    Drawn drawn(text);
    EXPECT_FALSE(drawn.timeline.is_exact);
    EXPECT_EQ(drawn.timeline.resolution_ticks, 5U);
    std::vector<std::string> runs = drawn.runs(0);
    ASSERT_GE(runs.size(), 200000U);
    for (size_t i = 0; i < 200000; i++)
        ASSERT_EQ(runs[i], i % 2 ? "1 MPI_Wtime 60/0" : "1 A 20/0") << i;
}

TEST(Pictures, OfManyRanksKeepTheOneThatIsSlow) {
    std::string text;
    for (int rank = 0; rank < 2000; rank++)
        text += rank == 1235 ? " rank 0..9 A 9..10 MPI_Barrier barrier" : " rank 0..1 A 1..10 MPI_Barrier barrier";
    Drawn drawn(text);
    EXPECT_EQ(drawn.timeline.lanes.count, 500U);
    EXPECT_THAT(drawn.runs(1235 / 4), testing::Contains("8 MPI_Barrier 0/75"));
    ASSERT_EQ(drawn.heat.band_ranks, 8U);
    ASSERT_STREQ(drawn.found.threads.table.list.items[drawn.heat.rows[1]].name, "A");
    for (uint32_t band = 0; band < drawn.heat.band_count; band++)
        EXPECT_EQ(drawn.heat.ticks[drawn.heat.band_count + band], band == 1235 / 8 ? 9U : 1U);
    const uint32_t *singles = drawn.single_places.items;
    size_t column = std::find(singles, singles + drawn.single_places.count, 1235) - singles;
    ASSERT_LT(column, drawn.single_places.count);
    EXPECT_EQ(drawn.seconds_of("A", 1 + column), 9);
    EXPECT_EQ(drawn.seconds_of("A", 0), 2008);
}

TEST(Flame, AddsUpAnEventsFramesAndCountsARecursionOnce) {
    Drawn drawn("rank 0 +A 1 +C 2..3 C 4 -C 5 -A 5 +B 6..8 C 9 -B rank 0..7 C");
    EXPECT_EQ(drawn.seconds_of("C", 0), 12);
    EXPECT_EQ(drawn.seconds_of("C", 1), 5);
    EXPECT_EQ(drawn.seconds_of("C", 2), 7);
}

TEST(Flame, CountsPathsThatAreTooSmallToKeepInTheirEventsTotal) {
    std::string text = "rank 0 +@S 0..100 C";
    for (int i = 0; i < 4000; i++)
        text += " " + to_string(100 + i) + " +E" + to_string(i) + " +C " + to_string(101 + i) + " -C -E" + to_string(i);
    Drawn drawn(text + " -@S");
    EXPECT_EQ(drawn.flame.frames.count, size_t{MOST_FRAMES});
    EXPECT_EQ(drawn.flame.hidden_count, 8003U - MOST_FRAMES);
    EXPECT_EQ(drawn.seconds_of("C", 0), 4100);
    EXPECT_EQ(drawn.table_row_count, size_t{MOST_TABLE_ROWS});
}

TEST(Timeline, OfRandomTracesAddsUpToTheTable) {
    for (uint64_t seed = 0; seed < 100 && !HasFailure(); seed++) {
        RandomProgram program(seed, 120);
        SCOPED_TRACE("seed " + to_string(seed) + "\n" + program.text);
        Drawn drawn(program.text, {.from_s = static_cast<double>(seed % 40), .to_s = seed % 2 ? 150.0 : 0});
        uint64_t time = 0, comm = 0, sync = 0, io = 0;
        for (size_t i = 0; i < drawn.timeline.lanes.count; i++) {
            const lane &own = drawn.timeline.lanes.items[i];
            for (const run *at = own.runs.items; at < own.runs.items + own.runs.count; at++) {
                time += at->frame == NONE ? 0 : at->length;
                comm += at->length * at->comm_percent / 100;
                sync += at->length * at->sync_percent / 100;
                io += at->length * at->io_percent / 100;
            }
        }
        const row *total = drawn.found.threads.table.list.items;
        EXPECT_EQ(time, row_sum(total, QUANTITY_TIME));
        EXPECT_EQ(comm, row_sum(total, QUANTITY_COMM));
        EXPECT_EQ(sync, row_sum(total, QUANTITY_SYNC));
        EXPECT_EQ(io, row_sum(total, QUANTITY_IO));
    }
}

} // namespace
