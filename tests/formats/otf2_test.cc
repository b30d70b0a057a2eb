/* The OTF2 decoder and the chunk sink against libotf2, and the decoder on damaged event files. */
#include <otf2/otf2.h>

#include <filesystem>
#include <map>
#include <random>
#include <set>

#include "tests/formats/libotf2_judge.h"
#include "tests/formats/support.h"

extern "C" {
#include "formats/otf2/chunk_sink.h"
#include "formats/otf2/event_types.h"
#include "formats/otf2/library.h"
#include "formats/otf2/reader.h"
}

/* Old archives hold the records that OTF2 has deprecated. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace {

/* Regions, communicators and metrics all have these sparse global ids. */
const uint32_t global_ids[] = {0, 5, 70000, 4000000000};

/* How a location's ids become global. */
enum Mapping { UNMAPPED, DENSE, SPARSE };

uint32_t local_id(Mapping mapping, uint32_t place) {
    return mapping == UNMAPPED ? global_ids[place] : mapping == DENSE ? 3 - place : 1000003 * place + 5;
}

void ok(OTF2_ErrorCode status) {
    if (status != OTF2_SUCCESS)
        throw std::runtime_error(OTF2_Error_GetDescription(status));
}

/* Writes every kind of event in turn, with random fields and attributes. It writes the same each time. */
class EventSource {
public:
    EventSource(OTF2_EvtWriter *target, Mapping ids, int rounds) : out(target), mapping(ids) {
        for (int round = 0; round < rounds; round++) {
#define X(name) write(OTF2_EvtWriter_##name, EVENT_##name);
            OTF2_EVENT_TYPES(X)
#undef X
        }
        OTF2_AttributeList_Delete(attributes);
    }

private:
    uint32_t id() {
        return local_id(mapping, random() % 4);
    }

    template <typename Field>
    Field any() {
        uint64_t choice = random() % 5;
        uint64_t bits = random();
        return static_cast<Field>(choice == 0 ? UINT64_MAX : choice < 3 ? id() : bits >> random() % 64);
    }

    template <typename... Fields>
    void write(OTF2_ErrorCode (*function)(OTF2_EvtWriter *, OTF2_AttributeList *, OTF2_TimeStamp, Fields...),
               int type) {
        time += random() % 2 ? random() % 5000 : 0;
        /* Forty attributes, like a hundred arguments, need the long form of a record's length. */
        uint32_t attribute_count = random() % 200 ? random() % 8 / 3 : 40;
        for (uint32_t i = 0; i < attribute_count; i++)
            ok(i % 2 ? OTF2_AttributeList_AddUint8(attributes, i, 1)
                     : OTF2_AttributeList_AddDouble(attributes, i, 0.5));
        if (type == EVENT_Metric) {
            const OTF2_Type types[] = {OTF2_TYPE_UINT64, OTF2_TYPE_INT64, OTF2_TYPE_DOUBLE};
            OTF2_MetricValue values[3];
            values[0].unsigned_int = any<uint64_t>();
            values[1].signed_int = -any<int16_t>();
            values[2].floating_point = any<int32_t>() / 3.0;
            ok(OTF2_EvtWriter_Metric(out, attributes, time, id(), 3, types, values));
        } else if (type == EVENT_ProgramBegin) {
            std::vector<OTF2_StringRef> arguments(100, 70000);
            ok(OTF2_EvtWriter_ProgramBegin(out, attributes, time, 0, random() % 2 * 100, arguments.data()));
        } else if (type == EVENT_Enter || type == EVENT_Leave) {
            ok((type == EVENT_Enter ? OTF2_EvtWriter_Enter : OTF2_EvtWriter_Leave)(out, attributes, time, id()));
        } else if (type == EVENT_BufferFlush) {
            /* libotf2 only moves forward through clock offsets, so no record may lie inside a flush. */
            uint64_t begin = time;
            time += random() % 100000;
            ok(OTF2_EvtWriter_BufferFlush(out, attributes, begin, time));
        } else if constexpr ((std::is_integral_v<Fields> && ...)) {
            ok(function(out, attributes, time, any<Fields>()...));
        }
    }

    OTF2_EvtWriter *out;
    Mapping mapping;
    OTF2_AttributeList *attributes = OTF2_AttributeList_New();
    std::mt19937_64 random{3};
    uint64_t time = 1000000;
};

uint64_t location_id(Mapping mapping) {
    return static_cast<uint64_t>(mapping) << 33;
}

void write_local_definitions(OTF2_DefWriter *out, Mapping mapping) {
    if (mapping == UNMAPPED)
        return;
    OTF2_IdMap *ids = OTF2_IdMap_Create(mapping == DENSE ? OTF2_ID_MAP_DENSE : OTF2_ID_MAP_SPARSE, 4);
    for (uint32_t place = 4; place-- > 0;)
        ok(OTF2_IdMap_AddIdPair(ids, local_id(mapping, place), global_ids[place]));
    for (OTF2_MappingType type : {OTF2_MAPPING_REGION, OTF2_MAPPING_GROUP, OTF2_MAPPING_COMM, OTF2_MAPPING_METRIC})
        ok(OTF2_DefWriter_WriteMappingTable(out, type, ids));
    OTF2_IdMap_Free(ids);
    /* There are records before the first offset and after the last. */
    ok(OTF2_DefWriter_WriteClockOffset(out, 2000000, -70001, 0));
    ok(OTF2_DefWriter_WriteClockOffset(out, 9000000, 1234, 0));
    if (mapping == SPARSE) {
        ok(OTF2_DefWriter_WriteClockOffset(out, 15000000, -999, 0));
        ok(OTF2_DefWriter_WriteClockOffset(out, 20000000, 500000, 0));
    }
}

void write_global_definitions(OTF2_GlobalDefWriter *out, uint64_t event_count, OTF2_Base base, int64_t exponent) {
    ok(OTF2_GlobalDefWriter_WriteClockProperties(out, 1000000000, 0, 1ULL << 40, OTF2_UNDEFINED_TIMESTAMP));
    for (uint32_t id : global_ids)
        ok(OTF2_GlobalDefWriter_WriteString(out, id, ("name" + std::to_string(id)).c_str()));
    ok(OTF2_GlobalDefWriter_WriteSystemTreeNode(out, 0, 0, 0, NONE));
    std::vector<uint64_t> locations;
    for (Mapping mapping : {UNMAPPED, DENSE, SPARSE}) {
        locations.push_back(location_id(mapping));
        ok(OTF2_GlobalDefWriter_WriteLocationGroup(out, mapping, 0, OTF2_LOCATION_GROUP_TYPE_PROCESS, 0, NONE));
        ok(OTF2_GlobalDefWriter_WriteLocation(out, locations.back(), 0, OTF2_LOCATION_TYPE_CPU_THREAD, event_count,
                                              mapping));
    }
    auto group = [out](uint32_t id, OTF2_GroupType type, const std::vector<uint64_t> &members) {
        ok(OTF2_GlobalDefWriter_WriteGroup(out, id, 0, type, OTF2_PARADIGM_MPI, 0, members.size(), members.data()));
    };
    group(0, OTF2_GROUP_TYPE_COMM_LOCATIONS, locations);
    group(1, OTF2_GROUP_TYPE_COMM_SELF, {});
    group(2, OTF2_GROUP_TYPE_COMM_GROUP, {2, 0});
    group(3, OTF2_GROUP_TYPE_COMM_GROUP, {1});
    for (uint32_t place = 0; place < 4; place++) {
        uint32_t id = global_ids[place];
        ok(OTF2_GlobalDefWriter_WriteRegion(out, id, id, id, 0, 0, OTF2_PARADIGM_USER, 0, 0, 0, 0));
        ok(place < 3 ? OTF2_GlobalDefWriter_WriteComm(out, id, id, place + 1, NONE, 0)
                     : OTF2_GlobalDefWriter_WriteInterComm(out, id, id, 2, 3, NONE, 0));
        ok(OTF2_GlobalDefWriter_WriteMetricMember(out, id, id, 0, 0, 0, OTF2_TYPE_UINT64, base, exponent, 0));
    }
    for (uint32_t place = 0; place < 2; place++) {
        ok(OTF2_GlobalDefWriter_WriteMetricClass(out, global_ids[place], 3, &global_ids[place], 0, 0));
        ok(OTF2_GlobalDefWriter_WriteMetricInstance(out, global_ids[place + 2], global_ids[place], 0, 0, 0));
    }
}

class Otf2 : public testing::Test {
protected:
    static constexpr int several_chunks = 400; /* rounds */

    void write_archive(int rounds, OTF2_Base base = OTF2_BASE_DECIMAL, int64_t exponent = 0) {
        otf2_begin_work();
        OTF2_Archive *archive = otf2_create_archive(scratch.path.c_str(), OTF2_CHUNK_SIZE_MIN, OTF2_SUBSTRATE_POSIX);
        ok(OTF2_Archive_OpenEvtFiles(archive));
        ok(OTF2_Archive_OpenDefFiles(archive));
        uint64_t event_count = 0;
        for (Mapping mapping : {UNMAPPED, DENSE, SPARSE}) {
            OTF2_EvtWriter *writer = OTF2_Archive_GetEvtWriter(archive, location_id(mapping));
            EventSource source(writer, mapping, rounds);
            ok(OTF2_EvtWriter_GetNumberOfEvents(writer, &event_count));
            ok(OTF2_Archive_CloseEvtWriter(archive, writer));
            OTF2_DefWriter *local = OTF2_Archive_GetDefWriter(archive, location_id(mapping));
            write_local_definitions(local, mapping);
            ok(OTF2_Archive_CloseDefWriter(archive, local));
        }
        ok(OTF2_Archive_CloseEvtFiles(archive));
        ok(OTF2_Archive_CloseDefFiles(archive));
        write_global_definitions(OTF2_Archive_GetGlobalDefWriter(archive), event_count, base, exponent);
        ok(OTF2_Archive_Close(archive));
    }

    void write_through_sink(const std::string &path, int rounds) {
        chunk_sink sink;
        ASSERT_TRUE(chunk_sink_open(&sink, path.c_str(), 3, &failure)) << failure.message;
        EventSource source(sink.writer, UNMAPPED, rounds);
        ASSERT_TRUE(chunk_sink_close(&sink)) << failure.message;
    }

    Lines first_location(std::string *damage = nullptr) {
        OpenTrace opened(otf2_open(anchor.c_str(), &failure));
        return opened ? read_lines(*opened, 0, damage) : Lines{failure.message};
    }

    /* With `content` in place of the file, the cursor gives true records, then a cut and a message. */
    void expect_cut(const std::string &path, const std::string &content, Lines whole, bool may_be_harmless = false) {
        write_file(path, content);
        std::string damage;
        Lines lines = first_location(&damage);
        if (may_be_harmless && lines == whole)
            return;
        ASSERT_FALSE(lines.empty());
        ASSERT_NE(lines.back().find(" cut code=3"), std::string::npos) << lines.back();
        EXPECT_NE(damage.find(path), std::string::npos) << damage;
        lines.pop_back();
        whole.resize(std::min(lines.size(), whole.size()));
        EXPECT_TRUE(same_lines(whole, lines));
    }

    /* With `content` in place of the file, the records of one chunk are missing, and all others are true. */
    void expect_gap(const std::string &path, const std::string &content, const Lines &whole, size_t chunk,
                    const std::string &plain) {
        write_file(path, content);
        std::string damage;
        Lines lines = first_location(&damage);
        if (lines == whole)
            return;
        EXPECT_NE(damage.find(path), std::string::npos) << damage;
        /* A gap adds enters and leaves, and changes communicators and requests. Other kinds stay as they are. */
        auto is_changed = [](const std::string &line) { return line.find(" other ") == std::string::npos; };
        Lines expected;
        uint64_t first = 0;
        uint64_t last = 0;
        memcpy(&first, &plain.at(chunk * EVENT_CHUNK_BYTES + 2), sizeof first);
        memcpy(&last, &plain.at(chunk * EVENT_CHUNK_BYTES + 10), sizeof last);
        uint64_t number = 0;
        for (const std::string &line : whole) {
            number += line.find(" #1=") == std::string::npos && line.find(" #2=") == std::string::npos;
            if ((number < first || number > last) && !is_changed(line))
                expected.push_back(line);
        }
        lines.erase(std::remove_if(lines.begin(), lines.end(), is_changed), lines.end());
        EXPECT_TRUE(same_lines(expected, lines));
    }

    Scratch scratch;
    std::string anchor = scratch.path + "/traces.otf2", events = scratch.path + "/traces/0.evt";
    error failure{};
};

TEST_F(Otf2, DecoderAgreesWithLibotf2OnEveryKindOfEvent) {
    write_archive(several_chunks);
    ASSERT_GT(std::filesystem::file_size(events), 2 * EVENT_CHUNK_BYTES);
    EXPECT_TRUE(decoder_agrees_with_libotf2(anchor));
}

TEST_F(Otf2, MetricsAreScaledToTheirUnit) {
    auto first_value = [this](OTF2_Base base, int64_t exponent) {
        std::filesystem::remove_all(scratch.path);
        write_archive(1, base, exponent);
        OpenTrace opened(otf2_open(anchor.c_str(), &failure));
        std::vector<record> batch(CURSOR_BATCH);
        cursor *reader = opened->open_cursor(&*opened, 0);
        batch.resize(reader->read(reader, batch.data()));
        reader->close(reader);
        for (const record &each : batch)
            if (each.kind == RECORD_COUNTER && each.value != 0)
                return each.value;
        throw std::runtime_error("no counter");
    };
    const double stored = first_value(OTF2_BASE_DECIMAL, 0);
    EXPECT_NEAR(first_value(OTF2_BASE_BINARY, 10) / stored, 1024, 1e-2);
    EXPECT_NEAR(first_value(OTF2_BASE_DECIMAL, -3) / stored, 0.001, 1e-8);
}

TEST_F(Otf2, DecoderAgreesWithLibotf2OnOtherToolsArchives) {
    const char *folder = getenv("TEST_ARCHIVES");
    if (!folder)
        GTEST_SKIP() << "set TEST_ARCHIVES to a folder with plain OTF2 archives below it";
    size_t count = 0;
    for (const auto &file : std::filesystem::recursive_directory_iterator(folder)) {
        if (file.path().filename() == "traces.otf2") {
            EXPECT_TRUE(decoder_agrees_with_libotf2(file.path()));
            count++;
        }
    }
    EXPECT_GT(count, 0U) << "no traces.otf2 below " << folder;
}

/* The number that stands for a kind in a file. The first record follows a header (18 bytes) and a timestamp (9). */
template <typename... Fields>
unsigned stored_number(OTF2_ErrorCode (*function)(OTF2_EvtWriter *, OTF2_AttributeList *, OTF2_TimeStamp, Fields...),
                       const std::string &path) {
    chunk_sink sink;
    error failure{};
    EXPECT_TRUE(chunk_sink_open(&sink, path.c_str(), 3, &failure) &&
                function(sink.writer, nullptr, 1, Fields{}...) == OTF2_SUCCESS);
    EXPECT_TRUE(chunk_sink_close(&sink)) << failure.message;
    return static_cast<uint8_t>(read_file(path).at(27));
}

TEST_F(Otf2, RecordNamesFollowTheNumbersThatLibotf2Writes) {
    const std::vector<std::pair<const char *, unsigned>> kinds = {
#define X(name) {#name, stored_number(OTF2_EvtWriter_##name, scratch.path + "/" #name)},
        OTF2_EVENT_TYPES(X)
#undef X
    };
    for (const auto &[name, number] : kinds)
        EXPECT_STREQ(otf2_record_name(number), name);
    EXPECT_EQ(otf2_record_name(255), nullptr);
}

TEST_F(Otf2, SinkWritesTheBytesThatLibotf2Writes) {
    for (int rounds : {0, 1, several_chunks}) {
        std::filesystem::remove_all(scratch.path);
        write_archive(rounds);
        write_through_sink(scratch.path + "/sink.evt", rounds);
        EXPECT_TRUE(read_file(scratch.path + "/sink.evt") == read_file(events)) << rounds << " rounds";
    }
}

TEST_F(Otf2, EveryCutOfASmallFileEndsWithACut) {
    write_archive(1);
    Lines whole = first_location();
    write_through_sink(events + ".zst", 1);
    ASSERT_TRUE(same_lines(whole, first_location()));
    for (const std::string &path : {events + ".zst", events}) {
        std::string content = read_file(path);
        for (size_t size = 0; size < content.size() && !HasFailure(); size++) {
            SCOPED_TRACE(path + " cut at " + std::to_string(size));
            /* A plain file's last byte follows its end mark. */
            expect_cut(path, content.substr(0, size), whole, path == events && size == content.size() - 1);
        }
        std::filesystem::remove(path);
    }
}

TEST_F(Otf2, DamageCostsOnlyItsChunk) {
    write_archive(several_chunks);
    Lines whole = first_location();
    std::string plain = read_file(events);
    for (size_t size : {EVENT_CHUNK_BYTES - 1, EVENT_CHUNK_BYTES, EVENT_CHUNK_BYTES + 18, EVENT_CHUNK_BYTES + 5000,
                        2 * EVENT_CHUNK_BYTES, plain.size() - 2}) {
        SCOPED_TRACE("plain file cut at " + std::to_string(size));
        expect_cut(events, plain.substr(0, size), whole);
    }

    std::string path = events + ".zst";
    write_through_sink(path, several_chunks);
    ASSERT_TRUE(same_lines(whole, first_location()));
    std::string packed = read_file(path);
    size_t first_frame = ZSTD_findFrameCompressedSize(packed.data(), packed.size());
    std::set<size_t> places = {0, 4, 5, first_frame - 1, first_frame, first_frame + 5, packed.size() - 1};
    for (std::mt19937_64 random(4); places.size() < 30;)
        places.insert(random() % packed.size());
    for (size_t place : places) {
        SCOPED_TRACE("packed file damaged at " + std::to_string(place));
        expect_cut(path, packed.substr(0, place), whole);
        std::string flipped = packed;
        flipped[place] = static_cast<char>(flipped[place] ^ 1 << place % 8);
        size_t chunk = 0;
        for (size_t end = first_frame; end <= place; chunk++)
            end += ZSTD_findFrameCompressedSize(&packed[end], packed.size() - end);
        expect_gap(path, flipped, whole, chunk, plain);
    }
    std::filesystem::remove(path);
    for (size_t chunk : {0, 1}) {
        SCOPED_TRACE("plain file without the header of chunk " + std::to_string(chunk));
        expect_gap(events, std::string(plain).replace(chunk * EVENT_CHUNK_BYTES, 2, "??"), whole, chunk, plain);
    }
}

TEST_F(Otf2, CallingContextsAreEnteredAndLeftAsTheirRegions) {
    OTF2_Archive *archive = otf2_create_archive(scratch.path.c_str(), OTF2_CHUNK_SIZE_MIN, OTF2_SUBSTRATE_POSIX);
    ok(OTF2_Archive_OpenEvtFiles(archive));
    OTF2_EvtWriter *out = OTF2_Archive_GetEvtWriter(archive, 0);
    ok(OTF2_EvtWriter_CallingContextSample(out, nullptr, 10, 7, 2, 3));
    ok(OTF2_EvtWriter_CallingContextEnter(out, nullptr, 20, 9, 2));
    ok(OTF2_EvtWriter_CallingContextLeave(out, nullptr, 30, 9));
    ok(OTF2_Archive_CloseEvtWriter(archive, out));
    ok(OTF2_Archive_CloseEvtFiles(archive));
    OTF2_GlobalDefWriter *definitions = OTF2_Archive_GetGlobalDefWriter(archive);
    write_global_definitions(definitions, 3, OTF2_BASE_DECIMAL, 0);
    ok(OTF2_GlobalDefWriter_WriteCallingContext(definitions, 7, 5, NONE, NONE));
    ok(OTF2_GlobalDefWriter_WriteCallingContext(definitions, 9, 70000, NONE, 7));
    ok(OTF2_GlobalDefWriter_WriteInterruptGenerator(definitions, 3, 0, OTF2_INTERRUPT_GENERATOR_MODE_TIME,
                                                    OTF2_BASE_DECIMAL, -6, 250));
    ok(OTF2_Archive_Close(archive));
    EXPECT_TRUE(same_lines({"10 sample <name5", "20 enter name70000", "30 leave name70000"}, first_location()));
    const OpenTrace opened(otf2_open(anchor.c_str(), &failure));
    EXPECT_EQ(opened->definitions.sources.items[0].period, 250000U);
    EXPECT_EQ(opened->definitions.contexts.items[1].parent, 0U);
}

/* Takes the fields that later versions added off each definition of these kinds. */
std::string without_additions(const std::string &file) {
    const std::map<char, size_t> added_bytes = {{5, 1}, {13, 1}, {18, 3}, {22, 1}};
    std::string old = file.substr(0, 18);
    size_t at = old.size();
    for (size_t size = 0; file[at] != 2; at += 2 + size) {
        size = static_cast<uint8_t>(file[at + 1]);
        const size_t kept = size - (added_bytes.count(file[at]) ? added_bytes.at(file[at]) : 0);
        old += std::string{file[at], static_cast<char>(kept)} + file.substr(at + 2, kept);
    }
    return old + file.substr(at);
}

TEST_F(Otf2, DefinitionsOfOlderVersionsAgreeWithLibotf2) {
    write_archive(3);
    const Lines whole = first_location();
    const std::string path = scratch.path + "/traces.def";
    write_file(path, without_additions(read_file(path)));
    EXPECT_TRUE(decoder_agrees_with_libotf2(anchor));
    EXPECT_TRUE(same_lines(whole, first_location()));
}

TEST_F(Otf2, AnchorsAndDefinitionsThatCannotBeUsedAreRefusedByName) {
    write_archive(1);
    const std::string definitions = scratch.path + "/traces.def";
    const size_t header = 18;
    std::string many_names = read_file(definitions).substr(0, header) +
                             std::string("\x0a\xff\x02\x40\0\0\0\0\0\0\0", 11) + std::string(16384, 'x') +
                             std::string("\0\x05\x04\x01\x01\0\0", 7);
    for (int i = 0; i < 40000; i++)
        many_names += std::string("\x0f\x07\0\0\0\0\0\0\0", 9);
    const std::vector<std::tuple<std::string, size_t, std::string, const char *>> cases = {
        {anchor, 1, "\x23", "big-endian"},
        {anchor, 8, "\x03", "OTF2's format 3, and this spur reads up to 2"},
        {anchor, 15, "\x7f", "it is damaged"},
        {anchor, 28, "\x02", "SIONlib"},
        /* A group of 2^31 members, in a record of 8 bytes. */
        {definitions, header, std::string("\x12\x08\0\0\0\x04\0\0\0\x80", 10), "traces.def: it is damaged"},
    };
    for (const auto &[path, at, bytes, message] : cases) {
        const std::string sound = read_file(path);
        write_file(path, std::string(sound).replace(at, bytes.size(), bytes));
        EXPECT_NE(first_location().at(0).find(message), std::string::npos) << first_location().at(0);
        write_file(path, sound);
    }
    write_file(anchor, read_file(anchor).replace(22, 1, "\x10")); /* definitions in chunks of 1 MiB */
    write_file(definitions, many_names + "\x02\x01");
    EXPECT_NE(first_location().at(0).find("its names take more than 1 GiB"), std::string::npos)
        << first_location().at(0);
}

TEST_F(Otf2, FlippedBitsOfASmallPackedFileAreDetectedOrHarmless) {
    write_archive(1);
    Lines whole = first_location();
    std::string path = events + ".zst";
    write_through_sink(path, 1);
    std::string packed = read_file(path);
    for (size_t bit = 0; bit < packed.size() * 8 && !HasFailure(); bit += bit < 128 ? 1 : 7) {
        SCOPED_TRACE("bit " + std::to_string(bit));
        std::string flipped = packed;
        flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ 1 << bit % 8);
        expect_cut(path, flipped, whole, true);
    }
}

} // namespace
