// Messages around a time that has only totals, whose tags share classes. Rank 0 sends and rank 1 receives. The expected
// waits come from the simulation, which knows each receive's send.
#include <gmock/gmock.h>

#include <algorithm>
#include <deque>
#include <memory>
#include <random>
#include <sstream>

#include "tests/analyzer/analysis.h"

extern "C" {
#include "formats/model/tallies.h"
}

namespace {

using testing::HasSubstr;

struct Call {
    enum Kind { SEND, RECV, IRECV, WAIT } kind;
    uint64_t begin, end;
    uint32_t tag;
    size_t request;
    uint64_t sent; // when its message was
};

// The calls from `first` until `end` have only totals.
struct Rank {
    std::vector<Call> calls;
    size_t first = 0, end = 0;

    span folded() const { return first == end ? span{0, 0} : span{calls[first].begin, calls[end - 1].end}; }
};

std::string words_of(const Call &call) {
    static const char *const names[] = {"MPI_Send send:1", "MPI_Recv recv:0", "MPI_Irecv irecv",
                                        "MPI_Wait irecv_done:0"};
    std::ostringstream out;
    out << call.begin << ".." << call.end << " " << names[call.kind] << ",tag=" << call.tag << ",req=" << call.request;
    return out.str() + "\n";
}

// As formats/model/tallies.h lays them out.
std::string totals_of(const Rank &rank) {
    std::map<uint32_t, tag_sums> classes;
    std::map<size_t, Call> open;
    std::ostringstream out, after;
    for (size_t i = rank.first; i < rank.end; i++) {
        const Call &call = rank.calls[i];
        if (call.kind == Call::IRECV) {
            open.emplace(call.request, call);
        } else if (call.kind == Call::WAIT && open.erase(call.request) == 0) {
            after << " irecv_done:0,tag=" << call.tag << ",req=" << call.request;
        } else {
            tag_sums &sums = classes[class_of_tag(call.tag)];
            const tag_sums more = tag_sums_of(call.tag, 1);
            sums = {sums.count + more.count, sums.tags + more.tags, sums.hashes + more.hashes};
        }
    }
    const span time = rank.folded();
    out << time.from_ticks << " tally,code=" << TALLY_SLICE << ",bytes=" << time.to_ticks - time.from_ticks << " "
        << time.to_ticks << " tally,code=" << TALLY_SLICE_END << " tally,code=" << TALLY_SLICE;
    for (const auto &[tag, sums] : classes)
        out << " tally,code=" << TALLY_REPEATS << ",bytes=" << sums.count << ",received=" << sums.tags
            << ",count=" << sums.hashes << (rank.calls[0].kind == Call::SEND ? " skipped_sends:1" : " skipped_recvs:0")
            << ",tag=" << tag;
    for (const auto &[request, call] : open)
        after << " irecv,req=" << request;
    out << " tally,code=" << TALLY_SLICE_END << after.str() << "\n";
    return out.str();
}

struct Exchange {
    Rank sender, receiver;
    uint64_t received = 0;
    std::map<uint32_t, std::deque<uint64_t>> unreceived; // when they were sent, by tag
    std::vector<Call> posted;
    uint64_t send_clock = 0, receive_clock = 0;

    void send(uint32_t tag, uint64_t after = 1) {
        send_clock += after + 1;
        sender.calls.push_back({Call::SEND, send_clock - 1, send_clock, tag, 0, 0});
        unreceived[tag].push_back(send_clock - 1);
    }

    void add(Call call) {
        call.begin = receive_clock + 1;
        call.end = receive_clock = std::max(call.begin, call.kind == Call::IRECV ? 0 : call.sent) + 1;
        receiver.calls.push_back(call);
        received += call.kind != Call::IRECV;
    }

    void receive(uint32_t tag, Call::Kind kind = Call::RECV) {
        add({kind, 0, 0, tag, receiver.calls.size() + 1, unreceived.at(tag).front()});
        unreceived[tag].pop_front();
        if (kind == Call::IRECV)
            posted.push_back(receiver.calls.back());
    }

    void wait(size_t which) {
        Call call = posted.at(which);
        posted.erase(posted.begin() + static_cast<long>(which));
        call.kind = Call::WAIT;
        add(call);
    }

    uint64_t folded_end() const { return std::max(sender.folded().to_ticks, receiver.folded().to_ticks); }

    uint64_t folded_start() const {
        return std::min(sender.first < sender.end ? sender.folded().from_ticks : UINT64_MAX,
                        receiver.first < receiver.end ? receiver.folded().from_ticks : UINT64_MAX);
    }

    double waited(span window) const {
        uint64_t sum = 0;
        for (const Call &call : receiver.calls)
            sum += call.kind == Call::IRECV ? 0 : span_overlap(window, call.begin, std::max(call.begin, call.sent));
        return static_cast<double>(sum);
    }

    std::unique_ptr<Analysis> analyse(span window) const {
        std::string text = "spurs";
        for (const Rank *rank : {&sender, &receiver}) {
            text += " rank 0 tick ";
            for (size_t i = 0; i < rank->calls.size(); i++)
                text += i < rank->first || i >= rank->end ? words_of(rank->calls[i])
                        : i == rank->first                ? totals_of(*rank)
                                                          : "";
            text += std::to_string(std::max(send_clock, receive_clock) + 10) + " tick";
        }
        Script script(text);
        script.definitions.locations.items[0].folded = sender.folded();
        script.definitions.locations.items[1].folded = receiver.folded();
        analysis_options options = {};
        options.selection.from_s = static_cast<double>(window.from_ticks);
        options.selection.to_s = static_cast<double>(window.to_ticks);
        return std::make_unique<Analysis>(script, options);
    }

    // False if spur says that it cannot pair some. It may then miss waits, but must find none that were not there.
    bool expect_true_waits() const {
        bool is_paired = true;
        for (const span window : {span{0, folded_start()}, span{folded_end() + 1, 1U << 30}}) {
            const auto run = analyse(window);
            is_paired = run->warning(FINDING_AMBIGUOUS_MESSAGES).empty();
            EXPECT_EQ(run->matching.clock_violations, 0U);
            EXPECT_EQ(run->matching.matched, received);
            EXPECT_EQ(run->matching.unmatched_sends, sender.calls.size() - received);
            EXPECT_EQ(run->matching.unmatched_recvs, 0U);
            const double found = run->waits(PATTERN_LATE_SENDER).at(1);
            if (is_paired)
                EXPECT_EQ(found, waited(window));
            else
                EXPECT_LE(found, waited(window));
        }
        return is_paired;
    }
};

uint32_t in_one_class(size_t number) {
    return static_cast<uint32_t>(238 + 127 * number);
}

TEST(FoldedMessages, AReceiveThatIsOpenAllAlongTakesNoSendOfAnotherTag) {
    Exchange run;
    for (int i = 0; i < 9; i++)
        run.send(238, 10);
    run.send(1000, 50);
    run.receive(1000, Call::IRECV);
    for (int i = 0; i < 9; i++)
        run.receive(238);
    run.wait(0);
    run.sender.first = 2, run.sender.end = 5, run.receiver.first = 3, run.receiver.end = 7;
    // Three receives wait for 9 each, less the tick after the totals, and the last for 49.
    EXPECT_EQ(run.waited({run.folded_end() + 1, 1000}), 3 * 9 + 49);
    EXPECT_TRUE(run.expect_true_waits());
}

Exchange with_leftovers(const std::vector<size_t> &lost) {
    Exchange run;
    for (size_t i = 0; i < 60; i++)
        run.send(in_one_class(i), 10);
    for (size_t i = 0; i < 60; i++)
        if (std::count(lost.begin(), lost.end(), i) == 0)
            run.receive(in_one_class(i));
    run.sender.first = 3, run.sender.end = 20, run.receiver.first = 4, run.receiver.end = 16;
    return run;
}

TEST(FoldedMessages, WhatIsLeftOverIsFoundAmongTheLastAndAnywhereForOneTag) {
    const std::vector<std::vector<size_t>> cases = {
        {1}, {10}, {30}, {59}, {58, 59}, {52, 55, 57}, {10, 53, 58}, {47, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59}};
    for (const auto &lost : cases)
        EXPECT_TRUE(with_leftovers(lost).expect_true_waits()) << testing::PrintToString(lost);
}

TEST(FoldedMessages, MessagesThatCannotBePairedAreCountedAndSaidToBe) {
    const Exchange run = with_leftovers({8, 10});
    EXPECT_FALSE(run.expect_true_waits());
    const std::string warning = run.analyse({0, 1U << 30})->warning(FINDING_AMBIGUOUS_MESSAGES);
    EXPECT_THAT(warning, HasSubstr("of 82 sends or receives")) << "40 sends and 42 receives follow the totals";
}

// The receiver takes the messages in another order, and leaves out some of the last.
Exchange random_exchange(std::mt19937 &random, size_t most_lost) {
    Exchange run;
    const size_t count = 20 + random() % 100, tag_count = 1 + random() % 12, reach = 1 + random() % 30;
    std::vector<uint32_t> tags(count);
    for (uint32_t &tag : tags) {
        tag = random() % 8 == 0 ? random() % 3 : in_one_class(random() % tag_count) + random() % 2;
        run.send(tag, 1 + random() % 9);
    }
    for (size_t i = 0; i < count; i++)
        if (random() % 4 == 0)
            std::swap(tags[i], tags[std::min(count - 1, i + random() % reach)]);
    tags.resize(count - random() % (most_lost + 1));
    for (const uint32_t tag : tags) {
        run.receive(tag, random() % 4 == 0 ? Call::IRECV : Call::RECV);
        if (!run.posted.empty() && random() % 5 == 0)
            run.wait(random() % run.posted.size());
    }
    while (!run.posted.empty())
        run.wait(0);
    const size_t without_totals = random() % 8;
    for (Rank *rank : {&run.sender, &run.receiver}) {
        rank->first = 1 + random() % (rank->calls.size() / 2);
        rank->end = rank->first + 1 + random() % (rank->calls.size() / 3);
    }
    if (without_totals < 2)
        (without_totals == 0 ? run.sender : run.receiver).end = (without_totals == 0 ? run.sender : run.receiver).first;
    return run;
}

// Gives the share of runs in which all messages were paired. The first seeds have rare orders of requests that outlast
// the totals.
double try_random_exchanges(size_t most_lost) {
    std::vector<unsigned> seeds = {7687, 13586, 20275};
    for (unsigned seed = 0; seed < (getenv("SEEDS") ? std::stoul(getenv("SEEDS")) : 400); seed++)
        seeds.push_back(seed);
    double paired = 0;
    for (const unsigned seed : seeds) {
        SCOPED_TRACE(seed);
        std::mt19937 random(seed);
        paired += !testing::Test::HasFailure() && random_exchange(random, most_lost).expect_true_waits();
    }
    return paired / static_cast<double>(seeds.size());
}

TEST(FoldedMessages, RandomExchangesHaveTheirTrueWaits) {
    EXPECT_EQ(try_random_exchanges(0), 1);
}

TEST(FoldedMessages, NearlyAllThatAreCutShortHaveThemToo) {
    EXPECT_GE(try_random_exchanges(8), 0.99);
}

// Rank 0 has sent three messages of one class among its totals, and hangs in a barrier. Rank 1 has received none, and
// hangs in that call. Rank 2 computes.
Explained hung_with(const std::string &call) {
    tag_sums sums = {};
    for (size_t i = 0; i < 3; i++) {
        const tag_sums more = tag_sums_of(in_one_class(i), 1);
        sums = {sums.count + 1, sums.tags + more.tags, sums.hashes + more.hashes};
    }
    Script script(
        "spurs rank 0 tick 10 tally,code=0,bytes=10 20 tally,code=1 tally,code=0 tally,code=11,bytes=3,received=" +
        std::to_string(sums.tags) + ",count=" + std::to_string(sums.hashes) +
        " skipped_sends:1,tag=238 tally,code=1 22 +MPI_Barrier awaits_collective,op=barrier 40 cut"
        " rank 1..2 MPI_Irecv irecv,req=1 irecv,req=2 irecv,req=3 irecv,req=4 22 " +
        call + " 40 cut rank 0 +work 40 cut");
    script.definitions.locations.items[0].folded = {10, 20};
    analysis_options options = {};
    options.selection.from_s = 21;
    return Explained(script, options);
}

TEST(FoldedHang, OpenReceivesShowWhichMessagesAreLeftOver) {
    const Explained run = hung_with("+MPI_Waitall awaits_recv:0,tag=238,req=1 awaits_recv:0,tag=365,req=2 "
                                    "awaits_recv:0,tag=492,req=3 awaits_recv:2,tag=7,req=4");
    EXPECT_EQ(run.warning(FINDING_AMBIGUOUS_MESSAGES), "");
    EXPECT_TRUE(run.deadlocks().empty());
    EXPECT_THAT(run.opening(), HasSubstr("held up by rank 2"));
}

TEST(FoldedHang, IsNoDeadlockForMessagesThatMayHaveBeenSent) {
    const Explained run = hung_with("+MPI_Waitall awaits_recv:0,tag=238,req=1 awaits_recv:2,tag=7,req=4");
    EXPECT_THAT(run.warning(FINDING_AMBIGUOUS_MESSAGES), HasSubstr("of 1 send or receive cannot be told"));
    EXPECT_TRUE(run.deadlocks().empty());
    EXPECT_THAT(run.opening(), HasSubstr("held up by rank 2"));
}

TEST(FoldedHang, IsADeadlockIfACallHasLongWaitedForOneMessage) {
    EXPECT_EQ(hung_with("+MPI_Wait awaits_recv:0,tag=619,req=1").deadlocks(),
              std::vector<std::vector<uint32_t>>({{0, 1}}));
}

// The first receive got the first thread's folded send, and the second the other thread's.
TEST(FoldedThread, GivesNoClockViolationToAnotherOnItsChannel) {
    for (const std::string tag : {"5", "238"}) {
        const tag_sums sums = tag_sums_of(std::stoul(tag), 1);
        std::ostringstream text;
        text
            << "spurs rank 0 tick 10 tally,code=0,bytes=10 20 tally,code=1 tally,code=0 tally,code=11,bytes=1,received="
            << sums.tags << ",count=" << sums.hashes << " skipped_sends:1,tag=" << tag << " tally,code=1 30 tick"
            << " thread 15..16 MPI_Send send:1,tag=" << tag << " rank 11..12 MPI_Recv recv:0,tag=" << tag
            << " 13..17 MPI_Recv recv:0,tag=" << tag;
        Script script(text.str());
        script.definitions.locations.items[0].folded = {10, 20};
        const Analysis run(script);
        EXPECT_EQ(run.matching.matched, 2U);
        EXPECT_EQ(run.matching.clock_violations, 0U);
    }
}

TEST(FoldedThread, IsWaitedForThoughAllItsCallsAreFolded) {
    Script script("spurs rank 0 tick 30 tick thread 0..10 A tally,code=0,bytes=10 20 tally,code=1 tally,code=0 "
                  "tally,code=11,bytes=1 skipped_sends:1,tag=5 tally,code=1 30 tick"
                  " rank 0 tick 2..15 MPI_Recv recv:0,tag=5 40 tick");
    script.definitions.locations.items[1].folded = {10, 20};
    analysis_options options = {};
    options.selection.to_s = 9;
    EXPECT_EQ(Explained(script, options).causes(), ByPath({{"A@0", 7}}));
    options.selection = {.from_s = 21};
    EXPECT_EQ(Explained(script, options).explanation->sync_ticks, 0U);
}

// Rank 1 enters the call at 2. Rank 0 has only totals from 10 to 20, and its part lies in those.
TEST(FoldedPartner, IsWaitedForUntilTheFoldedTimeBegins) {
    const struct {
        const char *call, *totals;
        pattern waits;
    } cases[] = {
        {"MPI_Recv recv:0,tag=5", "skipped_sends:1,tag=5", PATTERN_LATE_SENDER},
        {"MPI_Probe probed:0,tag=5 16..17 MPI_Recv recv:0,tag=5", "skipped_sends:1,tag=5", PATTERN_LATE_SENDER},
        {"MPI_Recv recv:0,tag=5", "isend:1,tag=5,req=1", PATTERN_LATE_SENDER},
        {"MPI_Ssend send:0,tag=5", "skipped_recvs:1,tag=5", PATTERN_LATE_RECEIVER},
        {"MPI_Barrier barrier", "skipped_collectives", PATTERN_BARRIER},
        {"MPI_Allreduce allreduce,bytes=8", "skipped_collectives", PATTERN_NXN},
        {"MPI_Bcast bcast:0,received=8", "skipped_collectives", PATTERN_LATE_BROADCAST},
        {"MPI_Reduce reduce:1,received=8", "skipped_collectives", PATTERN_EARLY_REDUCE},
        {"MPI_Scan scan,received=8", "skipped_collectives", PATTERN_EARLY_SCAN}};
    for (const auto &each : cases) {
        SCOPED_TRACE(each.call);
        Script script(std::string("spurs rank 0..10 A tally,code=0,bytes=10 20 tally,code=1 tally,code=0 "
                                  "tally,code=11,bytes=1 ") +
                      each.totals + " tally,code=1 30 tick  rank 0 tick 2..15 " + each.call + " 30 tick");
        script.definitions.locations.items[0].folded = {10, 20};
        analysis_options options = {};
        options.selection.to_s = 9;
        const Explained run(script, options);
        EXPECT_EQ(run.waits(each.waits), PerRank({0, 7}));
        EXPECT_EQ(run.causes(), ByPath({{"A@0", 7}}));
    }
}

} // namespace
