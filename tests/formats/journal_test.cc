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
            frames.push_back({writer.header->whole_bytes, size});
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
    std::vector<area> frames;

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
            ASSERT_EQ(seal_folder(copy.path.c_str(), &options, nullptr, &failure), SEAL_DONE) << failure.message;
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

TEST_F(Journal, KeepsTeamsLocksTasksAndFolds) {
    for (uint64_t rank : {0, 1}) {
        Process process(folder, rank, 2);
        process.define(ENTRY_REGION, {1, REGION_OPENMP, ROLE_CRITICAL}, "critical");
        process.timed(SLOT_FORK, 2, 1);
        process.timed(SLOT_TEAM_BEGIN, 1, 2);
        process.put(SLOT_SEND, {{0, 64}, {0, 7}});
        process.put(SLOT_RELEASE, {{REGION_OPENMP, 0}, {0, pair_key(7, 3)}});
        process.put(SLOT_TASK_CREATE, {{1, 0}, {0, pair_key(1, 5)}});
        process.put(SLOT_THREAD_CREATE, {{ALL_THREADS_TEAM, 0}, {0, 1ULL << 40}});
        process.timed(SLOT_TEAM_END, 9, 3);
        process.timed(SLOT_TEAM_BEGIN, 1, 2, 1);
        process.put(SLOT_FOLD, {{0, 0}, {0, 40}, {0, 900}, {0, pair_key(2, 8)}}, 1);
        process.timed(SLOT_ENTER, 1, 4, 1);
        process.put(SLOT_BLOCKED, {{BLOCKER_LOCK, 0}, {4242, 7}}, 1);
        process.put(SLOT_ACQUIRE, {{REGION_OPENMP, 0}, {0, pair_key(7, 4)}}, 1);
        process.put(SLOT_WAITED, {{0, 0}, {4242, 33}}, 1);
        process.timed(SLOT_LEAVE, 1, 4, 1);
        process.define(ENTRY_MEMBER, {1, 1, 0});
        process.define(ENTRY_MEMBER, {1, 0, 1});
        process.exit(20, 0);
    }
    const std::string team = " 4294967297 1";
    EXPECT_TRUE(same_lines({"1000 program_begin", "1001 fork count=2", "1002 team_begin " + team,
                            "1002 send world(0,1) peer=0 tag=7 bytes=64", "1002 release mode=3 object=7 order=3",
                            "1002 task_create " + team + " object=4294967301",
                            "1002 thread_create  1 4294967297 object=1099511627776", "1003 team_end ?",
                            "1020 program_end status=0"},
                           lines_of(2)));
    EXPECT_TRUE(
        same_lines({"1002 team_begin " + team, "1004 fold calls=40 squared=900 shortest=2 longest=8",
                    "1004 enter critical", "1004 blocked mode=0 object=7 thread=4242",
                    "1004 acquire mode=3 object=7 order=4", "1004 waited thread=4242 count=33", "1004 leave critical"},
                   lines_of(3)));
    expect_sealing_changes_nothing();
}

// Each rank numbers its files as it meets them, MPI's among the others.
TEST_F(Journal, KeepsCallsOnFiles) {
    for (uint32_t rank : {0, 1}) {
        Process process(folder, rank, 2);
        process.define(ENTRY_REGION, {1, REGION_IO, ROLE_FILE_IO}, "write");
        process.define(ENTRY_RESOURCE, {RESOURCE_FILE, 0, NONE}, rank == 0 ? "/a" : "/b");
        process.define(ENTRY_RESOURCE, {RESOURCE_FILE, 1, 0, 77}, "/shared");
        process.define(ENTRY_RESOURCE, {RESOURCE_FILE, 2, NONE}, rank == 0 ? "/b" : "/a");
        process.put(SLOT_FILE_CALL, {{0, 0}, {FILE_CALL_OPEN, 0}});
        process.put(SLOT_FILE_DONE, {{0, 0}, {FILE_CALL_OPEN, FILE_WRITE_ONLY}});
        process.timed(SLOT_ENTER, 1, 1);
        process.put(SLOT_FILE_CALL, {{2, 0}, {FILE_CALL_WRITE, 500}});
        process.put(SLOT_FILE_DONE | SLOT_TIMED, {{2, 1003}, {FILE_CALL_WRITE, 300}});
        process.timed(SLOT_LEAVE, 1, 3);
        process.put(SLOT_FILE_CLOSE, {{1, 0}, {0, 0}, {0, 0}, {0, 0}});
        process.put(SLOT_FILE_CALL, {{9, 0}, {FILE_CALL_DELETE, 0}});
        process.put(SLOT_FILE_CALL, {{0, 0}, {99, 0}});
        process.put(SLOT_FILE_CALL, {{0, 0}, {FILE_CALL_CLOSE, 0}});
        process.exit(20, 0);
    }
    EXPECT_TRUE(same_lines({"1000 program_begin", "1000 metadata /b mode=0", "1000 file_open /b mode=1",
                            "1001 enter write", "1001 io /a bytes=500 mode=1 request=0",
                            "1003 io_done /a bytes=300 request=0", "1003 leave write", "1003 file_close /shared",
                            "1003 metadata ? mode=3", "1003 file_close /b", "1020 program_end status=0"},
                           lines_of(1)));
    const OpenTrace opened(trace_open(folder.c_str(), &failure));
    EXPECT_EQ(definitions_mpi_file_count(&opened->definitions), 1U);
    EXPECT_EQ(opened->definitions.plain_file_count, 2U);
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
        ASSERT_FALSE(process.frames.empty());
    }
    expect_sealing_changes_nothing();
}

void flip_bit(const std::string &path, size_t at) {
    std::string content = read_file(path);
    content.at(at) ^= 1;
    write_file(path, content);
}

/* Three frames and a ring, with a slot each nanosecond: stage S, and in it event A again and again. The second frame
 * ends S and begins T. */
class DamagedJournal : public Journal {
protected:
    static constexpr uint64_t frame = RING_SLOTS;

    void SetUp() override {
        Process process(folder, 0, 1);
        process.define(ENTRY_REGION, {1, REGION_EVENT}, "A");
        process.define(ENTRY_REGION, {2, REGION_STAGE}, "S");
        process.define(ENTRY_REGION, {3, REGION_STAGE}, "T");
        process.define(ENTRY_REGION, {4, REGION_EVENT}, "B");
        process.timed(SLOT_PUSH, 2, 0);
        for (uint64_t ns = 1; ns <= 3 * frame; ns++) {
            if (ns == frame + 1 || ns == frame + 2)
                process.timed(ns % 2 ? SLOT_POP : SLOT_PUSH, ns % 2 ? 2 : 3, ns);
            else
                process.timed(ns % 2 ? SLOT_ENTER : SLOT_LEAVE, 1, ns);
        }
        process.put(SLOT_SEND, {{0, 8}, {0, 7}});
        process.timed(SLOT_ENTER, 4, 3 * frame + 1);
        process.timed(SLOT_LEAVE, 4, 3 * frame + 1);
        process.timed(SLOT_POP, 3, 3 * frame + 2);
        process.exit(3 * frame + 3, 0);
        path = process.writer.path;
        for (const area &written : process.frames)
            starts.push_back(written.offset);
        starts.push_back(process.writer.header->whole_bytes);
        ring_offset = starts[0] - process.writer.header->ring_stride_bytes;
        whole = lines_of(0);
    }

    static std::string at(uint64_t ns, const std::string &what) { return std::to_string(1000 + ns) + " " + what; }

    void expect_without_frame(uint64_t lost) {
        const std::string stage = lost == 1 ? "S" : "T";
        const uint64_t from = lost * frame - 1;
        const uint64_t to = (lost + 1) * frame;
        Lines expected(whole.begin(), whole.begin() + static_cast<long>(1 + lost * frame));
        expected.insert(expected.end(),
                        {at(from, "leave A"), at(from, "leave " + stage), at(from, "enter " LOST_NAME), at(from, "gap"),
                         at(to, "leave " LOST_NAME), at(to, "enter T"), at(to, "enter A")});
        expected.insert(expected.end(), whole.begin() + static_cast<long>(1 + to), whole.end());
        std::replace(expected.begin(), expected.end(), at(3 * frame, "send world(0) peer=0 tag=7 bytes=8"),
                     at(3 * frame, "send ? peer=0 tag=7 bytes=8"));
        expect_also_when_sealed(expected);
    }

    void expect_also_when_sealed(const Lines &expected) {
        EXPECT_TRUE(same_lines(expected, lines_of(0)));
        seal_options options = {false, 1};
        ASSERT_EQ(seal_folder(folder.c_str(), &options, nullptr, &failure), SEAL_DONE_WITH_DAMAGE) << failure.message;
        EXPECT_TRUE(same_lines(expected, lines_of(0)));
    }

    std::string first_loss() {
        OpenTrace opened(trace_open(folder.c_str(), &failure));
        const flaw *loss = opened ? definitions_first_loss(&opened->definitions) : nullptr;
        return loss ? loss->text : "";
    }

    std::string path;
    std::vector<size_t> starts; /* of the frames, and their end */
    size_t ring_offset = 0;
    Lines whole;
};

TEST_F(DamagedJournal, ABadColumnCostsItsFrame) {
    flip_bit(path, starts[1] + sizeof(frame_header) + 20);
    expect_without_frame(1);
}

TEST_F(DamagedJournal, ABadHeaderCostsItsFrame) {
    flip_bit(path, starts[1] + 9);
    expect_without_frame(1);
    EXPECT_EQ(first_loss(), path + " is damaged or cut short at byte " + std::to_string(starts[1]));
}

TEST_F(DamagedJournal, MissingBytesCostTheirFrame) {
    write_file(path, read_file(path).erase(starts[2] - 10, 3));
    expect_without_frame(1);
}

TEST_F(DamagedJournal, ACutFileKeepsTheWholeFramesAndTheRing) {
    std::filesystem::resize_file(path, starts[3] - 1);
    expect_without_frame(2);
}

TEST_F(DamagedJournal, WithoutItsHeaderAllRecordsRemain) {
    write_file(path, read_file(path).replace(0, sizeof(journal_header), sizeof(journal_header), '\0'));
    whole.back() = at(3 * frame + 2, "cut code=3");
    expect_also_when_sealed(whole);
    EXPECT_EQ(first_loss(), path + " is damaged or cut short at byte 0");
}

TEST_F(DamagedJournal, ARingIsFoundWithoutItsEntry) {
    flip_bit(path, read_file(path).find("worker") + strlen("worker") + 4); /* the checksum of the ring's entry */
    expect_also_when_sealed(whole);
    EXPECT_NE(first_loss().find(path + " is damaged"), std::string::npos) << first_loss();
}

TEST_F(DamagedJournal, WithoutItsRingTheFramesRemain) {
    write_file(path, read_file(path).replace(ring_offset, sizeof(ring_state), sizeof(ring_state), '\xFF'));
    whole.resize(1 + 3 * frame);
    whole.push_back(at(3 * frame - 1, "cut code=3"));
    expect_also_when_sealed(whole);
    EXPECT_NE(first_loss().find(path + " is damaged"), std::string::npos) << first_loss();
}

TEST_F(DamagedJournal, ABadEntryCostsOneName) {
    flip_bit(path, read_file(path).find("\x03\x01\x01"
                                        "A") +
                       3);
    for (std::string &line : whole)
        if (line.back() == 'A')
            line.replace(line.size() - 1, 1, LOST_NAME);
    expect_also_when_sealed(whole);
    EXPECT_NE(first_loss().find(path + " is damaged"), std::string::npos) << first_loss();
}

TEST_F(DamagedJournal, ARingOfAThreadThatCannotBeMakesNoThreads) {
    flip_bit(path, ring_offset + offsetof(ring_state, thread) + 1);
    OpenTrace opened(trace_open(folder.c_str(), &failure));
    ASSERT_TRUE(opened);
    EXPECT_EQ(opened->definitions.locations.count, 1U);
    EXPECT_NE(first_loss().find(path + " is damaged"), std::string::npos) << first_loss();
}

TEST_F(Journal, AFewBytesCannotClaimMillionsOfRanksOrMembers) {
    {
        Process process(folder, 0, 16000);
        for (uint64_t id = 1; id < 4300; id++)
            process.define(ENTRY_COMMUNICATOR, {id, 1 + id, FORM_INTRA, 0, 16000});
    }
    EXPECT_NE(lines_of(0).at(0).find("lack more than 67108864 members"), std::string::npos) << failure.message;
    Process(folder, 1, MAX_RANKS / 2).exit(1, 0);
    EXPECT_NE(lines_of(0).at(0).find("has only 2 of its 8404607 ranks"), std::string::npos) << failure.message;
}

TEST_F(Journal, ANewerVersionIsRefusedByName) {
    Process process(folder, 0, 1);
    process.writer.header->version = 77;
    ASSERT_FALSE(journal_open(folder.c_str(), &failure));
    for (const char *part : std::vector<const char *>{process.writer.path, "format 77", "newer spur"})
        EXPECT_TRUE(strstr(failure.message, part)) << failure.message;
}

TEST_F(Journal, ANewerArchiveIsRefusedByName) {
    Process(folder, 0, 1).exit(10, 0);
    seal_options options = {false, 1};
    ASSERT_EQ(seal_folder(folder.c_str(), &options, nullptr, &failure), SEAL_DONE) << failure.message;
    std::string manifest = read_file(folder + "/traces.manifest");
    write_file(folder + "/traces.manifest", manifest.replace(manifest.find('1'), 1, "77"));
    ASSERT_FALSE(trace_open(folder.c_str(), &failure));
    for (const char *part : {"traces.manifest", "77", "newer spur"})
        EXPECT_TRUE(strstr(failure.message, part)) << failure.message;
}

} // namespace
