/* A part of a trace has the times of that selection, and matches its messages as the whole trace did. */
#include <gmock/gmock.h>

#include <set>

#include "tests/analyzer/analysis.h"
#include "tests/analyzer/random_program.h"

extern "C" {
#include "analyzer/excerpt/excerpt.h"
}

namespace {

using testing::ElementsAre;

/* When the send and the receive began, and when the receive ended; then the sender's and the receiver's rank. */
using Message = std::tuple<uint64_t, uint64_t, uint64_t, uint32_t, uint32_t>;
using Messages = std::multiset<Message>;

observer collecting(Messages &all) {
    return {&all, [](void *self, const operation *send, const operation *receive) {
                static_cast<Messages *>(self)->emplace(send->start.ticks, receive->start.ticks, receive->call.end_ticks,
                                                       receive->peer, send->peer);
            }};
}

class Cut {
public:
    Cut(const Script &script, const selection &part) {
        analysis_options options{2, 1U << 20};
        options.selection = part;
        error failure{};
        result of_source{};
        cut = excerpt_open(&script, &options, false, &of_source, &failure);
        result_free(&of_source);
        if (!cut)
            throw std::runtime_error(failure.message);
        options = {1, 1U << 20, true};
        options.observer = collecting(messages);
        EXPECT_TRUE(analyze(&cut->trace, &options, &found, &failure)) << failure.message;
    }
    Cut(const Cut &) = delete;
    ~Cut() {
        result_free(&found);
        cut->trace.close(&cut->trace);
    }

    /* As "5 enter A" or "6 send 1". */
    std::vector<std::string> records(uint32_t location) const {
        std::vector<std::string> lines;
        std::vector<record> batch(CURSOR_BATCH);
        cursor *reader = cut->trace.open_cursor(&cut->trace, location);
        for (size_t count; (count = reader->read(reader, batch.data())) > 0;) {
            for (size_t i = 0; i < count; i++) {
                unsigned fields = record_kinds[batch[i].kind].fields;
                lines.push_back(to_string(batch[i].time_ticks) + " " + record_kinds[batch[i].kind].name);
                if (fields & FIELD_REGION)
                    lines.back() += std::string(" ") + cut->trace.definitions.regions.items[batch[i].region].name;
                if (fields & (FIELD_MESSAGE | FIELD_COLLECTIVE) && batch[i].peer != ROOT_NONE)
                    lines.back() += " " + to_string(batch[i].peer);
            }
        }
        reader->close(reader);
        return lines;
    }

    excerpt *cut;
    result found{};
    Messages messages;
};

TEST(Excerpt, EntersAndLeavesAtTheEdges) {
    Script script("rank 0 +A 2 +B 5 -B 6 +C 9 -C 10 -A 12 tick");
    EXPECT_THAT(Cut(script, {.from_s = 3, .to_s = 7}).records(0),
                ElementsAre("3 enter A", "3 enter B", "5 leave B", "6 enter C", "7 leave C", "7 leave A"));
}

TEST(Excerpt, LeavesOutBothEndsOfAMessageThatCrossesAnEdge) {
    Script script("rank 0 tick 1..2 MPI_Send send:1 5..6 MPI_Send send:1 8..9 MPI_Send send:1 20 tick "
                  "rank 0 tick 4..5 MPI_Recv recv:0 6..7 MPI_Recv recv:0 9..12 MPI_Recv recv:0 20 tick");
    Cut cut(script, {.from_s = 3, .to_s = 10});
    EXPECT_THAT(cut.messages, ElementsAre(Message{5, 6, 7, 0, 1}));
    EXPECT_EQ(cut.found.matching.unmatched_sends + cut.found.matching.unmatched_recvs, 0U);
}

TEST(Excerpt, PostsEarlierReceivesAtTheEdgeInTheirOrder) {
    Script script("rank 0..1 MPI_Irecv irecv,req=1 2 +@S 3..4 MPI_Irecv irecv,req=2 4..8 MPI_Wait irecv_done:1,req=2 "
                  "8..9 MPI_Wait irecv_done:1,req=1 9 -@S rank 0 +@S 5..6 MPI_Send send:0 7..8 MPI_Send send:0 9 -@S");
    for (const selection &part : {selection{.stage = "@S"}, selection{.from_s = 2}}) {
        Cut cut(script, part);
        EXPECT_THAT(cut.messages, ElementsAre(Message{5, 2, 9, 1, 0}, Message{7, 3, 8, 1, 0}));
        EXPECT_EQ(cut.cut->crossing_messages, 0U);
    }
    EXPECT_EQ(Cut(script, {.from_s = 6}).found.patterns[PATTERN_LATE_SENDER].sum.whole, 1U);
    EXPECT_EQ(Cut(script, {.from_s = 6}).cut->crossing_messages, 1U);
}

TEST(Excerpt, RenumbersPeersAndRootsWhenRanksGo) {
    Script script("rank 1..2 MPI_Send send:2 3..4 MPI_Bcast bcast:2 5..6 MPI_Bcast bcast:1 "
                  "rank 1..2 MPI_Send send:2 3..4 MPI_Bcast bcast:2 5..6 MPI_Bcast bcast:1 "
                  "rank 0..1 MPI_Recv recv:1 1..3 MPI_Recv recv:0 3..4 MPI_Bcast bcast:2 5..6 MPI_Bcast bcast:1");
    const bool ranks[] = {true, false, true};
    Cut cut(script, {.ranks = ranks});
    EXPECT_THAT(cut.records(0), testing::IsSupersetOf({"1 send 1", "4 collective_done 1", "6 collective_done"}));
    EXPECT_THAT(cut.messages, ElementsAre(Message{1, 1, 3, 0, 1}));
    EXPECT_STREQ(cut.cut->trace.definitions.ranks.items[1].name, "MPI Rank 2");
}

TEST(Excerpt, KeepsEpochsOnlyFromTheStartOfTheRun) {
    Script script("rank 0..1 MPI_Win_post group_sync,with=1 3..9 MPI_Win_wait group_sync,with=1 20 tick "
                  "rank 0 tick 3..4 MPI_Win_start group_sync,with=0 8..9 MPI_Win_complete group_sync,with=0 20 tick");
    EXPECT_EQ(Cut(script, {.to_s = 10}).found.patterns[PATTERN_ONE_SIDED].sum.whole, 5U);
    EXPECT_EQ(Cut(script, {.from_s = 2}).cut->foreign_records, 3U + 2U) << "with the ticks";
}

TEST(Excerpt, RestatesACallOnAFileThatItsStartCutsButNotTheFilesOpenedBefore) {
    Script script("rank 0..1 io:open metadata,on=/a file_open,on=/a 2 fold,calls=9 2..8 io:write io,code=1,on=/a "
                  "io_done,on=/a,bytes=90 9..14 io:write io,code=1,on=/a io_done,on=/a,bytes=5");
    Cut cut(script, {.from_s = 4, .to_s = 10});
    EXPECT_THAT(cut.records(0), ElementsAre("4 fold", "4 enter write", "4 io", "8 io_done", "8 leave write",
                                            "9 enter write", "9 io", "10 leave write"));
    EXPECT_EQ(row_sum(cut.found.threads.table.list.items, QUANTITY_BYTES_WRITTEN), 90U);
}

TEST(Excerpt, LeavesOutACollectiveTransferThatCrossesAnEdgeOnAllRanks) {
    const std::string write = " MPI_File_write_all io,code=9 io_done ";
    Script script("rank 0..1 MPI_File_open file_open 1..5" + write + "6..9" + write + "20 tick " +
                  "rank 0..1 MPI_File_open file_open 4..5" + write + "8..9" + write + "20 tick");
    Cut cut(script, {.from_s = 3});
    EXPECT_EQ(cut.cut->crossing_collectives, 1U);
    EXPECT_EQ(cut.found.patterns[PATTERN_SETUP].sum.whole, 2U);
}

TEST(Excerpt, KeepsAStagesOwnFlopsThoughTheyHaveTheTimesOfItsEdges) {
    Script script("rank 0 tick 2 flops:1 +@S 4 flops:10 +@T 6 flops:100 -@T 8 flops:1000 -@S 9 tick");
    Cut cut(script, {.stage = "@S"});
    EXPECT_EQ(row_statistic(&cut.found.threads.tree.list.items[0], QUANTITY_FLOPS).sum.real, 1010);
}

std::map<std::string, double> times_below_the_root(const result &found) {
    std::map<std::string, double> times;
    const rows &tree = found.threads.tree;
    for (uint32_t i = 1; i < tree.list.count; i++)
        if (!row_is_other(&tree.list.items[i]) && row_sum(&tree.list.items[i], QUANTITY_TIME) > 0)
            times[path_of(tree, i)] += static_cast<double>(row_sum(&tree.list.items[i], QUANTITY_TIME));
    return times;
}

/* A receive may have been posted anew, at the edge. */
void expect_same_messages(const Analysis &selected, const Messages &posted_ones, const Cut &cut) {
    Messages all;
    Messages kept;
    for (auto [sent, posted, received, from, to] : posted_ones)
        all.emplace(sent, 0, received, from, to);
    for (auto [sent, posted, received, from, to] : cut.messages)
        kept.emplace(sent, 0, received, selected.rank_numbers[from], selected.rank_numbers[to]);
    EXPECT_TRUE(std::includes(all.begin(), all.end(), kept.begin(), kept.end()));
    const selection &part = selected.selection;
    auto is_inside = [&](uint64_t ticks) {
        auto seconds = static_cast<double>(ticks - selected.first_ticks);
        return seconds >= part.from_s && seconds < part.to_s;
    };
    for (auto [sent, posted, received, from, to] : part.stage ? Messages{} : posted_ones) {
        bool may_be_kept = part.ranks[from] && part.ranks[to] && is_inside(sent) && is_inside(received);
        bool is_kept = kept.count({sent, 0, received, from, to}) > 0;
        EXPECT_TRUE(is_kept ? may_be_kept : !may_be_kept || !is_inside(posted)) << sent << " " << received;
    }
}

TEST(Excerpt, OfRandomTracesHasTheSelectionsTimesAndTheSameMatches) {
    size_t message_count = 0;
    for (uint64_t seed = 0; seed < 600 && !HasFailure(); seed++) {
        RandomProgram program(seed, 150, false);
        SCOPED_TRACE("seed " + to_string(seed) + "\n" + program.text);
        Script script(program.text, 1 + seed % 7);
        std::mt19937_64 random(seed);
        bool ranks[4] = {true, true, true, true};
        ranks[random() % 4] = seed % 2;
        analysis_options options{};
        Messages all;
        options.observer = collecting(all);
        auto from_s = static_cast<double>(random() % 100);
        bool has_stage = seed % 3 == 0 && program.text.find("+@S") != std::string::npos;
        options.selection = {has_stage ? "@S" : nullptr, ranks, from_s,
                             from_s + static_cast<double>(1 + random() % 400)};
        Analysis selected(script, options);
        Cut cut(script, options.selection);
        EXPECT_EQ(times_below_the_root(cut.found), times_below_the_root(selected));
        if (!has_stage) {
            EXPECT_EQ(row_sum(&cut.found.threads.tree.list.items[0], QUANTITY_TIME),
                      row_sum(&selected.threads.tree.list.items[0], QUANTITY_TIME));
        }
        const matching &left = cut.found.matching;
        EXPECT_EQ(std::tuple(left.unmatched_sends, left.unmatched_recvs, left.unmatched_collectives),
                  std::tuple(0U, 0U, 0U))
            << "from " << from_s << " to " << options.selection.to_s;
        expect_same_messages(selected, all, cut);
        message_count += cut.messages.size();
    }
    EXPECT_GT(message_count, 2000U);
}

TEST(Excerpt, OfRandomTracesHasTheSelectionsCallsOnFiles) {
    for (uint64_t seed = 0; seed < 100 && !HasFailure(); seed++) {
        RandomProgram program(seed, 100);
        SCOPED_TRACE("seed " + to_string(seed) + "\n" + program.text);
        Script script(program.text);
        const selection part = {.from_s = static_cast<double>(seed), .to_s = static_cast<double>(3 * seed + 50)};
        auto of_plain_files = [&](const trace &source, const selection &selected) {
            Analysis run(source, {.tallies_files = true, .selection = selected});
            std::map<std::string, std::array<uint64_t, 3>> all;
            for (size_t i = 0; i < run.io.of[IO_BY_FILE].rows.count; i++) {
                const io_row &file = run.io.of[IO_BY_FILE].rows.items[i];
                const std::array figures = {file.sums.bytes[IO_OPERATION_READ], file.sums.bytes[IO_OPERATION_WRITE],
                                            io_figure(&file.sums, IO_FIGURE_TIME)};
                if (*files_path(&run.files, file.files) == '/' && figures != decltype(figures){})
                    all[files_path(&run.files, file.files)] = figures;
            }
            return all;
        };
        EXPECT_EQ(of_plain_files(Cut(script, part).cut->trace, {}), of_plain_files(script, part));
    }
}

} // namespace
