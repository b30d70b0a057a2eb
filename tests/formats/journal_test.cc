/* A journal reads back as it was written, and sealing it changes no record. */
#include <sys/mman.h>

#include <filesystem>
#include <map>
#include <random>
#include <utility>

#include "tests/formats/libotf2_judge.h"
#include "tests/formats/support.h"

extern "C" {
#include "formats/journal/folder.h"
#include "formats/journal/frame.h"
#include "formats/journal/writer.h"
#include "formats/trace/open.h"
#include "formats/trace/seal.h"
}

namespace {

struct Clock {
    uint64_t domain = 1, start_ticks = 1000, ticks_per_ns = 1, late_ns = 0;
};

/* Plays the recorder's part. A process that is destroyed without `exit` was killed. */
class Process {
public:
    Process(const std::string &folder, uint64_t rank, uint64_t size, Clock own = {}) : clock(own) {
        EXPECT_EQ(folder_claim(folder.c_str(), 1, &failure), CLAIM_OURS);
        process_numbers numbers = {100 + rank, own.domain, own.start_ticks, 0, 1000000000 + own.late_ns, 9, rank, size};
        check(journal_create(&writer, folder.c_str(), &numbers, &failure));
        define(ENTRY_COMMAND, {}, std::string("app\0", 4));
        define(ENTRY_WORLD, {rank, size});
        define(ENTRY_COMMUNICATOR, {0, 1, FORM_INTRA, rank, size}, "world");
    }

    Process(const Process &) = delete;

    ~Process() {
        for (auto [thread, mapped] : rings)
            munmap(mapped, writer.header->ring_stride_bytes);
        journal_release(&writer, true);
        frame_coder_free(coder);
    }

    void define(entry_kind kind, const std::vector<uint64_t> &numbers, const std::string &text = "") {
        entry defined{};
        defined.kind = kind;
        std::copy(numbers.begin(), numbers.end(), defined.numbers);
        defined.text = text.data();
        defined.text_bytes = text.size();
        check(journal_define(&writer, &defined, &failure));
    }

    /* One record. Each slot is a reference and a value. */
    void put(unsigned kind, const std::vector<std::pair<uint32_t, uint64_t>> &parts, uint32_t thread = 0) {
        ring *&own = rings[thread];
        if (!own) {
            define(ENTRY_THREAD, {thread}, "worker");
            own = journal_add_ring(&writer, &failure);
            check(own != nullptr);
            own->state.thread = thread;
        }
        if (own->state.used + parts.size() > RING_SLOTS) {
            size_t size = 0;
            const uint8_t *frame = frame_encode(coder, &own->state, &own->slots, at(0), &size, &failure);
            check(frame && journal_append_frame(&writer, frame, size, &failure));
            own->state.first_slot += std::exchange(own->state.used, 0);
        }
        for (auto [reference, value] : parts) {
            own->slots.tags[own->state.used] = slot_tag(kind, reference);
            own->slots.values[own->state.used++] = value;
            kind = kind == (SLOT_FLUSH | SLOT_TIMED) ? SLOT_TIMED : 0;
        }
    }

    void timed(unsigned kind, uint32_t reference, uint64_t ns, uint32_t thread = 0) {
        put(kind | SLOT_TIMED, {{reference, at(ns).ticks}}, thread);
    }

    clock_pair at(uint64_t ns) const { return {clock.start_ticks + ns * clock.ticks_per_ns, ns}; }
    void exit(uint64_t ns, int status) { journal_end(&writer, JOURNAL_EXITED, at(ns), status); }

    journal_writer writer{};

private:
    void check(bool good) const {
        if (!good)
            throw std::runtime_error(failure.message);
    }

    Clock clock;
    std::map<uint32_t, ring *> rings;
    frame_coder *coder = frame_coder_new();
    error failure{};
};

/* All that a pass can learn of a trace. */
Lines everything_in(const trace &source) {
    const definitions &defined = source.definitions;
    Lines lines = {std::to_string(defined.ticks_per_second) + " Hz, " + std::to_string(defined.mpi_rank_count) +
                   " ranks, wall clock " + std::to_string(defined.wall_clock_only)};
    for (size_t i = 0; i < defined.regions.count; i++) {
        const region &named = defined.regions.items[i];
        if (named.kind != REGION_EVENT)
            lines.push_back(region_kind_name(named.kind) + (" " + std::string(named.name)));
    }
    for (uint32_t i = 0; i < defined.locations.count; i++) {
        const location &place = defined.locations.items[i];
        lines.push_back("rank " + std::to_string(place.rank) + " " + place.name);
        Lines records = read_lines(source, i);
        lines.insert(lines.end(), records.begin(), records.end());
    }
    return lines;
}

class Journal : public testing::Test {
protected:
    Lines lines_of(uint32_t location, std::string *damage = nullptr) {
        OpenTrace opened(trace_open(folder.c_str(), &failure));
        return opened ? read_lines(*opened, location, damage) : Lines{failure.message};
    }

    void expect_sealing_changes_nothing() {
        journal *source = journal_open(folder.c_str(), &failure);
        ASSERT_TRUE(source) << failure.message;
        Lines expected = everything_in(*OpenTrace(&source->trace));
        for (bool plain : {false, true}) {
            Scratch copy;
            std::filesystem::copy(folder, copy.path, std::filesystem::copy_options::recursive);
            seal_options options = {plain, 2};
            ASSERT_EQ(seal_folder(copy.path.c_str(), &options, &failure), SEAL_DONE) << failure.message;
            OpenTrace sealed(trace_open(copy.path.c_str(), &failure));
            ASSERT_TRUE(sealed) << failure.message;
            EXPECT_EQ(sealed->format, plain ? TRACE_PLAIN_OTF2 : TRACE_COMPRESSED_OTF2);
            EXPECT_TRUE(same_lines(expected, everything_in(*sealed)));
            if (plain) {
                EXPECT_TRUE(decoder_agrees_with_libotf2(copy.path + "/" ANCHOR_FILE));
            }
        }
    }

    Scratch scratch;
    std::string folder = scratch.path;
    error failure{};
};

TEST_F(Journal, KeepsRegionsThatDoNotNest) {
    {
        Process process(folder, 0, 1);
        process.define(ENTRY_REGION, {1, REGION_EVENT}, "A");
        process.define(ENTRY_REGION, {2, REGION_EVENT}, "B");
        process.define(ENTRY_REGION, {3, REGION_STAGE}, "S");
        process.timed(SLOT_LEAVE, 2, 1);
        process.timed(SLOT_PUSH, 3, 2);
        process.timed(SLOT_ENTER, 1, 3);
        process.timed(SLOT_ENTER, 2, 4);
        process.put(SLOT_FLOPS, {{0, flops_to_slot(1.5)}});
        process.put(SLOT_FLOPS, {{0, flops_to_slot(2)}});
        process.timed(SLOT_LEAVE, 1, 5);
        process.timed(SLOT_POP, 0, 4); /* the clock stepped back */
        process.timed(SLOT_POP, 0, 7);
        process.timed(SLOT_ENTER, 99, 8);
        process.timed(SLOT_ENTER, 1, 6, 1);
        process.exit(20, -3);
    }
    EXPECT_EQ(lines_of(0), (Lines{"1000 program_begin", "1001 leave B", "1002 enter S", "1003 enter A", "1004 enter B",
                                  "1005 counter flops #0=3.5", "1005 leave A", "1005 leave S", "1007 misuse code=1",
                                  "1008 misuse code=0", "1020 program_end status=-3"}));
    EXPECT_EQ(lines_of(1), Lines{"1006 enter A"});
    expect_sealing_changes_nothing();
}

TEST_F(Journal, AssemblesCommunicatorsAroundAMissingRank) {
    for (uint64_t rank : {0, 1, 3}) {
        Process process(folder, rank, 4);
        if (rank == 1) {
            process.define(ENTRY_COMMUNICATOR, {1, 4, FORM_SELF, 0, 1}, "self");
            process.define(ENTRY_COMMUNICATOR, {2, 3, FORM_INTER_SECOND, 0, 1, 2}, "inter");
        } else {
            process.define(ENTRY_COMMUNICATOR, {1, 2, FORM_INTRA, rank == 0, 2, 0, 1}, "pair");
            process.define(ENTRY_COMMUNICATOR, {2, 3, FORM_INTER_FIRST, rank == 0, 2, 1}, "inter");
        }
        process.put(SLOT_SEND, {{0, 64}, {2, 7}});
        process.put(SLOT_ISEND, {{1, 1ULL << 40}, {0, 8}, {0, 55}});
        process.put(SLOT_ICOLLECTIVE_DONE, {{2, 16}, {COLLECTIVE_BCAST, ROOT_SELF}, {0, 32}, {0, 56}});
        journal_beat(&process.writer, process.at(500));
    }
    EXPECT_EQ(lines_of(0),
              (Lines{"1000 program_begin", "1000 send world(0,1,2,3) peer=2 tag=7 bytes=64",
                     "1000 isend pair(3,0) peer=0 tag=8 bytes=1099511627776 request=55",
                     "1000 icollective_done inter(3,0|1) op=1 root=4294967294 sent=16 received=32 request=56",
                     "1500 cut code=0"}));
    EXPECT_EQ(lines_of(1).at(2), "1000 isend self() peer=0 tag=8 bytes=1099511627776 request=55");
    EXPECT_EQ(lines_of(2), Lines{});
    expect_sealing_changes_nothing();
}

TEST_F(Journal, PutsOtherClocksOnTheFirstRanksTicks) {
    for (uint64_t rank : {0, 1}) {
        Process process(folder, rank, 2, rank == 0 ? Clock{} : Clock{2, 5000000, 2, 100});
        process.define(ENTRY_REGION, {1, REGION_EVENT}, "A");
        process.timed(SLOT_ENTER, 1, 40);
        process.exit(9000, 0);
    }
    /* Rank 1 starts 100 ns after tick 1000 of a 1 GHz clock. */
    EXPECT_EQ(lines_of(1), (Lines{"1100 program_begin", "1140 enter A", "10100 program_end status=0"}));
    expect_sealing_changes_nothing();
}

void record_at_random(Process &process, uint64_t rank, std::mt19937_64 &random) {
    for (uint64_t id = 1; id <= 6; id++) /* each rank numbers the same names differently */
        process.define(ENTRY_REGION, {id, id <= 2 ? REGION_STAGE : REGION_EVENT},
                       "region " + std::to_string(id <= 2 ? id : 3 + (id + rank) % 4));
    const std::vector<std::pair<slot_kind, size_t>> data = {{SLOT_SEND, 2},
                                                            {SLOT_RECV, 2},
                                                            {SLOT_ISEND, 3},
                                                            {SLOT_ISEND_DONE, 1},
                                                            {SLOT_IRECV, 1},
                                                            {SLOT_IRECV_DONE, 3},
                                                            {SLOT_CANCELLED, 1},
                                                            {SLOT_COLLECTIVE, 1},
                                                            {SLOT_ICOLLECTIVE, 1},
                                                            {SLOT_COLLECTIVE_DONE, 3},
                                                            {SLOT_ICOLLECTIVE_DONE, 4}};
    uint64_t ns = 0;
    for (int step = 0; step < 25000; step++) {
        uint32_t thread = random() % 8 ? 0 : 1 + random() % 2;
        ns += random() % 3 * (random() % 1000);
        auto [kind, count] = data[random() % data.size()];
        std::vector<std::pair<uint32_t, uint64_t>> parts(count);
        for (auto &[reference, value] : parts) {
            reference = random() % 2; /* as a communicator, 1 is not defined */
            value = random();
            value >>= random() % 64;
        }
        uint64_t choice = random() % 16;
        if (choice < 6)
            process.timed(choice < 2 ? SLOT_ENTER : SLOT_LEAVE, random() % 8, ns, thread);
        else if (choice < 9)
            process.timed(choice < 7 ? SLOT_PUSH : SLOT_POP, random() % 4, ns, thread);
        else if (choice < 10)
            process.put(SLOT_FLOPS, {{0, flops_to_slot(0.1 * step)}}, thread);
        else if (choice < 11)
            process.put(SLOT_FLUSH | SLOT_TIMED, {{0, process.at(ns).ticks}, {0, process.at(ns + 5).ticks}}, thread);
        else
            process.put(kind, parts, thread);
    }
    if (rank == 0)
        process.exit(ns + 10, 0);
    else
        journal_beat(&process.writer, process.at(ns + 10));
}

TEST_F(Journal, SealingKeepsRandomRecords) {
    std::mt19937_64 random(2);
    for (uint64_t rank = 0; rank < 3; rank++) {
        Process process(folder, rank, 3, {rank, 1000000 + (rank << 40), 3 - rank, 17 * rank});
        record_at_random(process, rank, random);
        ASSERT_GT(process.writer.header->frames_bytes, 0U);
    }
    expect_sealing_changes_nothing();
}

TEST_F(Journal, ACutFramesFileKeepsTheWholeFramesAndIsNamed) {
    std::string frames;
    Lines expected = {"1000 program_begin"};
    {
        Process process(folder, 0, 1);
        process.define(ENTRY_REGION, {1, REGION_EVENT}, "A");
        for (uint64_t ns = 0; ns <= 2ULL * RING_SLOTS; ns++) {
            process.timed(ns % 2 ? SLOT_LEAVE : SLOT_ENTER, 1, ns);
            expected.push_back(std::to_string(1000 + ns) + (ns % 2 ? " leave A" : " enter A"));
        }
        frames = process.writer.frames.path;
    }
    expected.resize(1 + RING_SLOTS);
    expected.push_back(std::to_string(999 + RING_SLOTS) + " cut code=3");
    std::filesystem::resize_file(frames, std::filesystem::file_size(frames) - 1);
    std::string damage;
    EXPECT_TRUE(same_lines(expected, lines_of(0, &damage)));
    EXPECT_NE(damage.find(frames), std::string::npos) << damage;
}

TEST_F(Journal, ANewerVersionIsRefusedByName) {
    Process process(folder, 0, 1);
    process.writer.header->version = 77;
    ASSERT_FALSE(journal_open(folder.c_str(), &failure));
    for (const char *part : std::vector<const char *>{process.writer.ring.path, "format 77", "newer spur"})
        EXPECT_TRUE(strstr(failure.message, part)) << failure.message;
}

TEST_F(Journal, ANewerArchiveIsRefusedByName) {
    Process(folder, 0, 1).exit(10, 0);
    seal_options options = {false, 1};
    ASSERT_EQ(seal_folder(folder.c_str(), &options, &failure), SEAL_DONE) << failure.message;
    std::string manifest = read_file(folder + "/traces.manifest");
    write_file(folder + "/traces.manifest", manifest.replace(manifest.find('1'), 1, "77"));
    ASSERT_FALSE(trace_open(folder.c_str(), &failure));
    for (const char *part : {"traces.manifest", "77", "newer spur"})
        EXPECT_TRUE(strstr(failure.message, part)) << failure.message;
}

} // namespace
