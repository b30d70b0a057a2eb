// A journal's files, sealing, and all that reads its records.
//
// An input is a byte for the command, and then for each process its rings, frames, names, symbols, tail and totals.
// The header's version says how they become files. Checksums and compression would stop nearly all inputs at the door,
// so they are added here, except to a piece that begins with RAW.
#include <cstring>

#include "tests/fuzz/stage.h"

extern "C" {
#include "formats/base/hash.h"
#include "formats/journal/frame.h"
#include "formats/journal/reader.h"
}

enum { RAW = '!', MOST_PROCESSES = 4, MOST_RINGS = 4, PAGE_BYTES = 4096, RING_BYTES = 196608 };
enum { RINGS, FRAMES, NAMES, SYMBOLS, TAIL, TOTALS, FILES_PER_PROCESS };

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

// Each thread's are an entry and as many frames as that says.
static std::string totals_of(std::string_view input) {
    std::string file;
    auto pieces = split(input, next_piece);
    for (size_t at = 0; at < pieces.size();) {
        const std::string bytes = entries_of(pieces[at++]);
        const auto *start = reinterpret_cast<const uint8_t *>(bytes.data());
        entry read{};
        entry_decode(&start, start + bytes.size(), &read);
        file += bytes;
        for (; read.totals.frame_count-- > 0 && at + COLUMN_COUNT < pieces.size(); at += 1 + COLUMN_COUNT) {
            const std::string_view last = pieces[at + COLUMN_COUNT];
            file += frames_of({pieces[at].data(), static_cast<size_t>(last.data() - pieces[at].data()) + last.size()});
        }
    }
    return file;
}

// Its thread, its first slot, and a tag and a value for each slot.
static std::string ring_of(std::string_view piece) {
    std::string bytes(RING_BYTES, '\0');
    auto *own = reinterpret_cast<ring *>(bytes.data());
    own->state.thread = take<uint32_t>(piece);
    own->state.first_slot = take<uint64_t>(piece);
    for (uint32_t &used = own->state.used; !piece.empty() && used < RING_SLOTS; used++) {
        own->slots.tags[used] = take<uint32_t>(piece);
        own->slots.values[used] = take<uint64_t>(piece);
    }
    return bytes;
}

// What the header says of the area is added to its true place and size.
static void add_area(std::string &file, const std::string &content, area *place) {
    std::string bytes(ENTRY_MAX_BYTES, '\0');
    entry announced{};
    announced.kind = ENTRY_AREA;
    announced.area = {AREA_ENTRY_BYTES + content.size(), place ? 0 : content.size()};
    entry_encode(&announced, reinterpret_cast<uint8_t *>(bytes.data()));
    file.append(bytes, 0, AREA_ENTRY_BYTES);
    if (place)
        *place = {place->offset + file.size(), place->used_bytes + content.size()};
    file += content;
}

// The first piece of the rings is the header, to whose counts of whole bytes the true ones are added.
static void put_process(size_t number, const std::string_view *own) {
    auto pieces = split(own[RINGS], next_piece);
    auto header = take<journal_header>(pieces[0]);
    const bool is_old = header.version < 2;
    const std::string base = (is_old ? "t/journal/0/" : "t/journal/0-") + std::to_string(number);
    const std::string frames = frames_of(own[FRAMES]);
    const std::string names = entries_of(own[NAMES]);
    std::string file(is_old ? PAGE_BYTES : 2 * PAGE_BYTES, '\0');
    file += is_old ? "" : names;
    for (size_t i = 1; i < pieces.size() && i <= MOST_RINGS; i++)
        if (is_old)
            file += ring_of(pieces[i]);
        else
            add_area(file, ring_of(pieces[i]), nullptr);
    if (is_old) {
        put_file(base + FRAMES_SUFFIX, frames);
        put_file(base + NAMES_SUFFIX, names);
        header.names_bytes += names.size();
    } else {
        file += frames;
        if (!own[TAIL].empty())
            add_area(file, frames_of(own[TAIL]), &header.segments[0]);
        if (!own[TOTALS].empty())
            add_area(file, totals_of(own[TOTALS]), &header.totals[header.totals_count % 2]);
    }
    header.whole_bytes += is_old ? frames.size() : file.size();
    put_file(base + (is_old ? RING_SUFFIX : PROCESS_SUFFIX), file.replace(0, sizeof header, bytes_of(header)));
    put_file(base + SYMBOLS_SUFFIX, entries_of(own[SYMBOLS]));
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
    for (size_t i = 0; i < files.size() / FILES_PER_PROCESS && i < MOST_PROCESSES; i++)
        put_process(i, &files[i * FILES_PER_PROCESS]);
    if (is_crowded())
        return 0;
    // What spur has sealed, it must be able to open.
    if (data[0] >= 224 && run_spur("seal t") == 0 && run_spur("dump t") != 0)
        abort();
    read_trace_by(input[0], "t");
    return 0;
}
