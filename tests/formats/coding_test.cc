/* The in-memory building blocks: map, names, varints, checksum, and the journal's frames and entries. */
#include <gtest/gtest.h>
#include <zstd.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <random>

#undef FAIL /* spur has a macro of this name too */
extern "C" {
#include "formats/base/bytes.h"
#include "formats/base/hash.h"
#include "formats/base/names.h"
#include "formats/journal/columns.h"
#include "formats/journal/entry.h"
#include "formats/journal/frame.h"
}

namespace {

using Bytes = std::vector<uint8_t>;

TEST(Map, AgreesWithStdMap) {
    for (uint64_t key_count : {7, 60, 3000}) {
        std::mt19937_64 random(key_count);
        map ours{};
        std::map<uint64_t, uint32_t> reference;
        auto expected = [&](uint64_t key) { return reference.count(key) ? reference[key] : NONE; };
        for (uint32_t step = 0; step < 40000; step++) {
            uint64_t key = random() % key_count - 1; /* includes 0 and UINT64_MAX */
            key <<= 32 * (random() % 2);
            ASSERT_EQ(map_get(&ours, key), expected(key));
            if (random() % 2) {
                ASSERT_TRUE(map_put(&ours, key, step));
                reference[key] = step;
            } else {
                ASSERT_EQ(map_take(&ours, key), expected(key));
                reference.erase(key);
            }
            ASSERT_EQ(ours.count, reference.size());
        }
        map_free(&ours);
    }
}

TEST(Names, AreNumberedInOrderByKindAndBytes) {
    names table{};
    EXPECT_EQ(names_find(&table, 0, "a"), NONE);
    EXPECT_EQ(names_add(&table, 0, "a"), 0U);
    EXPECT_EQ(names_add(&table, 1, "a"), 1U);
    EXPECT_EQ(names_add(&table, 0, ""), 2U);
    EXPECT_EQ(names_add_bytes(&table, 0, "a\0b", 3), 3U);
    for (int round = 0; round < 2; round++)
        for (uint32_t i = 0; i < 2000; i++)
            ASSERT_EQ(names_add(&table, 0, std::to_string(i).c_str()), 4 + i);
    EXPECT_EQ(names_find(&table, 1, "a"), 1U);
    EXPECT_EQ(names_find(&table, 2, "a"), NONE);
    EXPECT_STREQ(table.list.items[1003].bytes, "999");
    names_free(&table);
}

TEST(Varint, IsLeb128AndRefusesWhatIsCutOrTooLong) {
    const std::map<uint64_t, Bytes> known = {{0, {0}},
                                             {127, {0x7F}},
                                             {128, {0x80, 1}},
                                             {624485, {0xE5, 0x8E, 0x26}},
                                             {UINT64_MAX, {255, 255, 255, 255, 255, 255, 255, 255, 255, 1}}};
    uint64_t read = 0;
    for (const auto &[value, bytes] : known) {
        uint8_t written[VARINT_MAX_BYTES];
        EXPECT_EQ(Bytes(written, varint_put(written, value)), bytes);
        const uint8_t *at = bytes.data();
        EXPECT_TRUE(varint_get(&at, at + bytes.size(), &read));
        EXPECT_EQ(read, value);
        EXPECT_EQ(at, bytes.data() + bytes.size());
        at = bytes.data();
        EXPECT_FALSE(varint_get(&at, at + bytes.size() - 1, &read));
    }
    Bytes too_long(VARINT_MAX_BYTES, 0x80);
    too_long.push_back(0);
    const uint8_t *at = too_long.data();
    EXPECT_FALSE(varint_get(&at, at + too_long.size(), &read));
}

TEST(Checksum, GivesThePublishedValuesOfCrc32) {
    EXPECT_EQ(checksum("", 0), 0U);
    EXPECT_EQ(checksum("123456789", 9), 0xCBF43926U);
    EXPECT_EQ(checksum("The quick brown fox jumps over the lazy dog", 43), 0x414FA339U);
}

TEST(Checksum, MendsAnyOneBitAndNotTwo) {
    const std::string sound = "The quick brown fox jumps over the lazy dog";
    for (size_t bit = 0; bit < 8 * sound.size(); bit++) {
        std::string text = sound;
        text[bit / 8] = static_cast<char>(text[bit / 8] ^ 1 << bit % 8);
        std::string twice = text;
        twice[(bit / 8 + 5) % twice.size()] ^= 1;
        EXPECT_TRUE(checksum_mend_bit(text.data(), text.size(), checksum(text.data(), text.size()) ^ 0x414FA339U));
        EXPECT_EQ(text, sound);
        EXPECT_FALSE(checksum_mend_bit(twice.data(), twice.size(), checksum(twice.data(), twice.size()) ^ 0x414FA339U));
    }
}

class Frames : public testing::Test {
protected:
    /* The header's numbers, then each slot's tag and value. */
    using Content = std::vector<uint64_t>;

    /* `noise` makes slots that cannot be compressed, which is the largest that a frame gets. */
    Content fill(uint32_t count, bool noise) {
        state = {count, 3, 1ULL << 40};
        Content content = {3, 1ULL << 40, 11, 12};
        const uint64_t steps[] = {0, 1, 255, 256, 0xFEFF, 0xFF00, 0x10000, 1ULL << 62, UINT64_MAX, UINT64_MAX - 70000};
        uint64_t time = random();
        for (uint32_t i = 0; i < count; i++) {
            time += noise ? random() : steps[random() % std::size(steps)];
            buffer->tags[i] = static_cast<uint32_t>(random()) & (noise ? UINT32_MAX : 0x383);
            buffer->values[i] = buffer->tags[i] & SLOT_TIMED ? time : random() >> (noise ? 0 : random() % 64);
            content.insert(content.end(), {buffer->tags[i], buffer->values[i]});
        }
        return content;
    }

    Bytes encode() {
        size_t size = 0;
        const uint8_t *frame = frame_encode(coder.get(), &state, buffer.get(), {11, 12}, &size, &failure);
        EXPECT_TRUE(frame) << failure.message;
        return frame ? Bytes(frame, frame + size) : Bytes();
    }

    std::optional<Content> decode(const Bytes &frame) {
        frame_header header;
        memcpy(&header, frame.data(), sizeof header);
        memset(buffer.get(), 0, sizeof *buffer);
        slot_stream stream{};
        if (!frame_header_is_valid(&header) || frame_bytes(&header) != frame.size() ||
            !frame_decode(decoder.get(), &header, frame.data() + sizeof header, buffer.get(), &stream, &failure))
            return std::nullopt;
        Content content = {header.thread, header.first_slot, header.clock.ticks, header.clock.monotonic_ns};
        while (slot_stream_left(&stream) > 0)
            content.insert(content.end(), {*stream.tags, slot_stream_take(&stream)});
        return content;
    }

    using Coder = std::unique_ptr<frame_coder, decltype(&frame_coder_free)>;
    Coder coder{frame_coder_new(), frame_coder_free}, decoder{frame_coder_new(), frame_coder_free};
    std::unique_ptr<slots> buffer = std::make_unique<slots>();
    std::mt19937_64 random{1};
    ring_state state{};
    error failure{};
};

TEST_F(Frames, GiveBackAnySlots) {
    for (uint32_t count : std::vector<uint32_t>{0, 1, 2, 3, 100, 5000, RING_SLOTS - 1, RING_SLOTS, 0}) {
        for (bool noise : {false, true}) {
            Content content = fill(count, noise);
            EXPECT_TRUE(decode(encode()) == content) << count << " slots: " << failure.message;
        }
    }
}

/* Mostly timed slots, whose steps lie around each limit of the columns. */
TEST_F(Frames, VectorsGiveTheSameColumns) {
    if (!columns_have_vectors())
        GTEST_SKIP() << "this processor has no AVX2";
    const uint64_t steps[] = {0, 1, 255, 256, 0xFEFF, 0xFF00, 0xFFFF, 0x10000, UINT32_MAX, 1ULL << 32, UINT64_MAX};
    for (uint32_t round = 0; round < 60; round++) {
        const size_t count = RING_SLOTS - random() % 20;
        const uint64_t mask = UINT64_MAX << (round % 3 * 5);
        uint64_t time = random();
        for (size_t i = 0; i < count; i++) {
            time += random() % 16 ? random() % 70000 : steps[random() % std::size(steps)];
            buffer->tags[i] = random() % (5 + 20 * round) ? SLOT_TIMED : 0;
            buffer->values[i] = time;
        }
        auto joined = std::make_unique<slots>(*buffer);
        std::vector<columns> split(2);
        columns_split(&split[0], buffer.get(), count, {7, mask, false});
        columns_split(&split[1], buffer.get(), count, {7, mask, true});
        ASSERT_EQ(memcmp(&split[0], &split[1], sizeof(columns)), 0) << round;
        slot_stream stream{};
        ASSERT_TRUE(columns_start_stream(&split[1], 7, joined.get(), count, &stream));
        for (size_t i = 0; i < count; i++)
            ASSERT_EQ(slot_stream_take(&stream), buffer->values[i] & (buffer->tags[i] ? mask : UINT64_MAX));
    }
}

/* As a halo exchange gives them: one sequence of calls for each neighbour in turn. */
TEST_F(Frames, TagsWithALongPeriodShrinkOnceTheCoderHasSeenThem) {
    const uint32_t peers[] = {11, 11, 7, 7, 2, 0, 2, 0, 7, 7, 11, 11, 11, 11, 7, 7, 2, 0, 2, 0, 7, 7, 11, 11, 7, 2};
    state = {RING_SLOTS, 3, 0};
    for (uint32_t i = 0; i < RING_SLOTS; i++) {
        const uint32_t peer = peers[i / 14 % std::size(peers)] << 8;
        const uint32_t calls[] = {0x982, 0xD, 0, 0x983, 0xA82, 9, peer, 0xA83, 0xB82, 0x81, 0xE, peer, 0, 0xB03};
        buffer->tags[i] = calls[i % 14];
    }
    const Bytes first = encode();
    const Bytes second = encode();
    EXPECT_TRUE(decode(second) == decode(first).value());
    if (ZSTD_versionNumber() >= 10500) {
        EXPECT_LT(second.size(), first.size() / 2);
    }
}

/* A stream checks nothing while it is read, and a checksum does not show that columns belong together. */
TEST_F(Frames, ColumnsThatDoNotFitTheirTagsAreRefused) {
    const slots sound = {{SLOT_TIMED, 0, SLOT_TIMED, 0}, {5, 300, 1 << 20, 7}};
    const std::function<void(columns &)> faults[] = {
        [&](columns &) { buffer->tags[1] = SLOT_TIMED; },
        [&](columns &) { buffer->tags[0] = 0; },
        [](columns &split) { split.values_bytes--; },
        [](columns &split) { split.values[split.values_bytes++] = 0; },
        [](columns &split) { split.values[split.values_bytes++] = 0x80; },
        [](columns &split) { split.values[1] |= 0x80; },
        [](columns &split) { split.high[0] = 0xFF; },
        [](columns &split) { split.high[1] = 0; },
        [](columns &split) { split.long_times_bytes--; },
    };
    auto split = std::make_unique<columns>();
    slot_stream stream{};
    for (const auto &fault : faults) {
        *buffer = sound;
        columns_split(split.get(), buffer.get(), 4, {0, UINT64_MAX, false});
        ASSERT_TRUE(columns_start_stream(split.get(), 0, buffer.get(), 4, &stream));
        fault(*split);
        EXPECT_FALSE(columns_start_stream(split.get(), 0, buffer.get(), 4, &stream)) << &fault - faults;
    }
}

TEST_F(Frames, EveryFlippedBitIsDetectedOrHarmless) {
    Content content = fill(120, false);
    const Bytes frame = encode();
    ASSERT_TRUE(decode(frame) == content);
    for (size_t bit = 0; bit < frame.size() * 8; bit++) {
        Bytes flipped = frame;
        flipped[bit / 8] ^= 1U << bit % 8;
        ASSERT_TRUE(decode(flipped).value_or(content) == content) << "bit " << bit;
    }
}

TEST_F(Frames, AnEndThatNeverReachedTheDiskIsDetected) {
    fill(120, false);
    const Bytes frame = encode();
    for (size_t size = 0; size < frame.size(); size++) {
        Bytes cut = frame;
        cut.resize(size);
        cut.resize(frame.size());
        ASSERT_TRUE(cut == frame || !decode(cut)) << "cut at " << size;
    }
}

Bytes encode_entry(const std::string &text) {
    entry written{};
    written.kind = 300;
    written.numbers[0] = UINT64_MAX;
    written.numbers[ENTRY_MAX_NUMBERS - 2] = 7;
    written.text = text.data();
    written.text_bytes = text.size();
    uint8_t bytes[ENTRY_MAX_BYTES];
    return Bytes(bytes, bytes + entry_encode(&written, bytes));
}

TEST(Entries, GiveBackNumbersAndTextUpToTheLimit) {
    for (const std::string &text : {std::string(), std::string("a\0b", 3), std::string(ENTRY_MAX_BYTES + 9, 'x')}) {
        Bytes bytes = encode_entry(text);
        const uint8_t *at = bytes.data();
        entry read;
        ASSERT_TRUE(entry_decode(&at, at + bytes.size(), &read));
        EXPECT_EQ(at, bytes.data() + bytes.size());
        EXPECT_EQ(read.kind, 300U);
        for (size_t i = 0; i < ENTRY_MAX_NUMBERS; i++)
            EXPECT_EQ(read.numbers[i], i == 0 ? UINT64_MAX : i == ENTRY_MAX_NUMBERS - 2 ? 7 : 0);
        EXPECT_EQ(std::string(read.text, read.text_bytes), text.substr(0, ENTRY_MAX_TEXT_BYTES));
    }
}

TEST(Entries, EveryFlippedBitAndCutIsDetected) {
    const Bytes bytes = encode_entry("MatMult");
    auto decodes = [](const Bytes &damaged) {
        const uint8_t *at = damaged.data();
        entry read;
        return entry_decode(&at, at + damaged.size(), &read);
    };
    for (size_t bit = 0; bit < bytes.size() * 8; bit++) {
        Bytes flipped = bytes;
        flipped[bit / 8] ^= 1U << bit % 8;
        EXPECT_FALSE(decodes(flipped)) << "bit " << bit;
        EXPECT_FALSE(decodes(Bytes(bytes.data(), bytes.data() + bit / 8))) << "cut at " << bit / 8;
    }
}

} // namespace
