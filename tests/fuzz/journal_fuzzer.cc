// A journal's files, sealing, and all that reads its records.
//
// An input is a byte for the command, and then for each process its rings, frames, names and symbols. Checksums and
// compression would stop nearly all inputs at the door, so they are added here, except to a piece that begins with RAW.
#include <cstring>

#include "tests/fuzz/stage.h"

extern "C" {
#include "formats/base/hash.h"
#include "formats/journal/frame.h"
#include "formats/journal/reader.h"
}

enum { RAW = '!', FILES_PER_PROCESS = 4, MOST_PROCESSES = 4, MOST_RINGS = 4, PAGE_BYTES = 4096, RING_BYTES = 196608 };

static bool is_raw(std::string_view piece) {
    return !piece.empty() && piece[0] == RAW;
}

// Takes as many of its bytes as there are.
template <typename Type>
static Type take(std::string_view &bytes) {
    Type value{};
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char *>(&value), sizeof value));
    return value;
}

template <typename Type>
static std::string bytes_of(const Type &value) {
    return {reinterpret_cast<const char *>(&value), sizeof value};
}

// Each piece is an entry without its size and checksum.
static std::string entries_of(std::string_view input) {
    std::string file;
    for (std::string_view piece : split(input, next_piece))
        if (is_raw(piece))
            file += piece.substr(1);
        else if (!piece.empty())
            file += bytes_of(static_cast<uint32_t>(piece.size())) + bytes_of(checksum(piece.data(), piece.size())) +=
                piece;
    return file;
}

// A frame is six pieces: its header, and its columns.
static std::string frames_of(std::string_view input) {
    std::string file;
    auto pieces = split(input, next_piece);
    for (size_t at = 0; at + COLUMN_COUNT < pieces.size(); at += 1 + COLUMN_COUNT) {
        const bool keeps_header = is_raw(pieces[at]);
        auto header = take<frame_header>(pieces[at]);
        std::string columns;
        for (size_t i = 0; i < COLUMN_COUNT; i++) {
            const std::string_view piece = pieces[at + 1 + i];
            const std::string column = is_raw(piece) ? std::string(piece.substr(1)) : packed(piece);
            header.column_bytes[i] = static_cast<uint32_t>(column.size());
            columns += column;
        }
        if (!keeps_header) {
            header.slot_count = static_cast<uint32_t>(pieces[at + 1].size() / sizeof(uint32_t));
            header.checksum = checksum(&header.thread, sizeof header - offsetof(frame_header, thread));
        }
        file += bytes_of(header) + columns;
    }
    return file;
}

// The first piece is the header. Each other is a ring: its thread, its first slot, and a tag and a value for each slot.
static std::string rings_of(std::string_view input, size_t frames_bytes, size_t names_bytes) {
    auto pieces = split(input, next_piece);
    auto header = take<journal_header>(pieces[0]);
    header.frames_bytes += frames_bytes;
    header.names_bytes += names_bytes;
    std::string file = bytes_of(header);
    file.resize(PAGE_BYTES);
    for (size_t i = 1; i < pieces.size() && i <= MOST_RINGS; i++) {
        file.resize(file.size() + RING_BYTES);
        auto *own = reinterpret_cast<ring *>(&file[file.size() - RING_BYTES]);
        own->state.thread = take<uint32_t>(pieces[i]);
        own->state.first_slot = take<uint64_t>(pieces[i]);
        for (uint32_t &used = own->state.used; !pieces[i].empty() && used < RING_SLOTS; used++) {
            own->slots.tags[used] = take<uint32_t>(pieces[i]);
            own->slots.values[used] = take<uint64_t>(pieces[i]);
        }
    }
    return file;
}

// A few bytes can claim thousands of empty ranks or threads. Under ASan, writing their files takes a minute.
static bool is_crowded() {
    error ignored{};
    journal *opened = journal_open("t", &ignored);
    const bool crowded = opened != nullptr && opened->trace.definitions.locations.count > 40;
    if (opened)
        opened->trace.close(&opened->trace);
    return crowded;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const std::string_view input = begin_run(data, size);
    const auto files = split(input.substr(size > 0), next_file);
    if (files.size() < FILES_PER_PROCESS)
        return 0;
    put_file("t/journal/run", "1\n");
    for (size_t i = 0; i < files.size() / FILES_PER_PROCESS && i < MOST_PROCESSES; i++) {
        const std::string base = "t/journal/0/" + std::to_string(i);
        const std::string_view *own = &files[i * FILES_PER_PROCESS];
        const std::string frames = frames_of(own[1]);
        const std::string names = entries_of(own[2]);
        put_file(base + RING_SUFFIX, rings_of(own[0], frames.size(), names.size()));
        put_file(base + FRAMES_SUFFIX, frames);
        put_file(base + NAMES_SUFFIX, names);
        put_file(base + SYMBOLS_SUFFIX, entries_of(own[3]));
    }
    if (is_crowded())
        return 0;
    // What spur has sealed, it must be able to open.
    if (data[0] >= 224 && run_spur("seal t") == 0 && run_spur("dump t") != 0)
        abort();
    read_trace_by(input[0], "t");
    return 0;
}
