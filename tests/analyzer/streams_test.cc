/* Streams behave as vectors, wherever their blocks are; and a file that fails is an error, never zeroes. */
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <random>
#include <vector>

#undef FAIL /* spur has a macro of this name too */
extern "C" {
#include "analyzer/table/partitions.h"
#include "formats/base/must.h"
}

namespace {

struct Store : store {
    explicit Store(size_t memory_bytes, size_t reader_count = 1) : store{} {
        store_init(this, memory_bytes, reader_count);
    }
    Store(const Store &) = delete;
    ~Store() { store_free(this); }
};

using Row = std::array<uint32_t, 5>;

std::vector<Row> rows_of(slice part) {
    std::vector<Row> rows;
    reader in = {part};
    while (const Row *row = READ_NEXT(&in, Row))
        rows.push_back(*row);
    reader_close(&in);
    return rows;
}

stream *counting_stream(store *where, uint32_t count) {
    stream *rows = stream_new(where, sizeof(Row));
    for (uint32_t i = 0; i < count; i++)
        *STREAM_ADD(rows, Row) = {i, 7, 1000 * i, 0, ~i};
    return rows;
}

TEST(Streams, BehaveAsVectorsInMemoryAndSpilled) {
    for (size_t memory_bytes : {0, 10000, 100000, 1 << 30}) {
        std::mt19937 random(5);
        Store shared(memory_bytes);
        stream *streams[] = {stream_new(&shared, sizeof(Row)), stream_new(&shared, sizeof(Row))};
        std::vector<Row> expected[2];
        for (uint32_t step = 0; step < 20000; step++) {
            size_t which = random() % 2;
            /* Columns that need each width: none, few bits, any number, all, and those that are amended. */
            Row row = {3, step, static_cast<uint32_t>(random() >> step / 700), static_cast<uint32_t>(random()), 0};
            *STREAM_ADD(streams[which], Row) = expected[which].emplace_back(row);
            size_t index = random() % expected[which].size();
            uint32_t bit = 1U << random() % 32;
            if (step % 3 == 0) {
                (*static_cast<Row *>(stream_amend(streams[which], index, sizeof(Row))))[4] |= bit;
                expected[which][index][4] |= bit;
            }
        }
        EXPECT_EQ(shared.descriptor >= 0, memory_bytes <= 100000);
        for (size_t which = 0; which < 2; which++) {
            slice part = slice_share(stream_finish(streams[which]), 300, 5000);
            EXPECT_EQ(rows_of(stream_finish(streams[which])), expected[which]);
            stream_free(streams[which]);
            EXPECT_EQ(rows_of(part), std::vector<Row>(expected[which].begin() + 300, expected[which].begin() + 5300));
            stream_free(part.stream);
        }
        error failure{};
        EXPECT_TRUE(store_is_sound(&shared, &failure)) << failure.message;
    }
}

TEST(Packing, GivesBackRowsOfAnySizeCountAndWidth) {
    std::mt19937 random(7);
    for (int round = 0; round < 2000; round++) {
        size_t columns = 1 + random() % (LARGEST_ROW_BYTES / WORD_BYTES);
        size_t most = LARGEST_BLOCK_BYTES / WORD_BYTES / columns;
        size_t count = round % 4 == 0 ? most : 1 + random() % (round % 2 ? 10 : most);
        std::vector<uint32_t> rows(count * columns);
        for (size_t column = 0; column < columns; column++) {
            uint64_t limit = uint64_t{1} << (round % 8 == 0 ? 32 : random() % 33);
            for (size_t at = column; at < rows.size(); at += columns)
                rows[at] = at < columns ? random() : rows[at - columns] + random() % limit - limit / 2;
        }
        std::vector<uint8_t> packed(MOST_PACKED_BYTES);
        size_t size = pack_rows(reinterpret_cast<uint8_t *>(rows.data()), columns * WORD_BYTES, count, packed.data());
        std::vector<uint32_t> back(rows.size());
        unpack_rows(std::vector<uint8_t>(packed.data(), packed.data() + size).data(),
                    reinterpret_cast<uint8_t *>(back.data()), columns * WORD_BYTES, count);
        ASSERT_EQ(back, rows) << round;
    }
}

/* A row's steps take 2 + 0 + 11 + 0 + 1 bits of its 20 bytes. */
TEST(Streams, ArePackedInTheFileAndLeaveTheirRoomToOthers) {
    const uint32_t count = 500000;
    Store shared(1 << 17);
    for (int round = 0; round < 3; round++)
        stream_free(stream_finish(counting_stream(&shared, count)).stream);
    off_t size = lseek(shared.descriptor, 0, SEEK_END);
    EXPECT_GT(size, 3 * count / 2);
    EXPECT_LT(size, 3 * count);
}

TEST(Streams, StayInMemoryAndSaySoIfTheFileCannotBeMade) {
    std::string before = getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp";
    setenv("TMPDIR", "/no/such/folder", 1);
    Store shared(0);
    slice all = stream_finish(counting_stream(&shared, 100000));
    setenv("TMPDIR", before.c_str(), 1);
    error failure{};
    EXPECT_FALSE(store_is_sound(&shared, &failure));
    EXPECT_NE(std::string(failure.message).find("/no/such/folder"), std::string::npos) << failure.message;
    EXPECT_EQ(rows_of(all).at(999), (Row{999, 7, 999000, 0, ~999U}));
    stream_free(all.stream);
}

TEST(Streams, GiveUpRatherThanReadZeroesFromAFileThatHasShrunk) {
    Store shared(0);
    reader in = {stream_finish(counting_stream(&shared, 100000))};
    ASSERT_EQ(ftruncate(shared.descriptor, 10), 0);
    attempt reading{};
    EXPECT_FALSE(attempt_run(
        &reading, [](void *argument) { reader_load(static_cast<reader *>(argument), 500); }, &in));
    EXPECT_STREQ(reading.shortage, "cannot read back a temporary file");
    reader_close(&in);
    stream_free(in.slice.stream);
}

TEST(Partitions, GiveTheirPartsInTheOrderOfTheirKeys) {
    Store shared(1 << 20);
    partitions all{};
    partitions_init(&all, 2);
    for (uint32_t key : {5, 0, 9, 2})
        partitions_add(&all, 1, key, stream_finish(counting_stream(&shared, key)));
    parts taken = partitions_take(&all, 1);
    std::vector<uint64_t> keys;
    for (size_t i = 0; i < taken.list.count; i++)
        keys.push_back(taken.list.items[i].key);
    EXPECT_EQ(keys, (std::vector<uint64_t>{2, 5, 9}));
    EXPECT_EQ(parts_find(&taken, 5).count, 5U);
    EXPECT_EQ(parts_find(&taken, 4).count, 0U);
    EXPECT_EQ(partitions_take(&all, 1).list.count, 0U);
    parts_free(&taken);
    partitions_free(&all);
}

} // namespace
