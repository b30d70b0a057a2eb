// The anchor, definitions and event decoder of OTF2, and all that reads their records.
//
// An input is a byte for the command, a byte for how events are stored, and then files: the anchor, the global
// definitions, and for each location its definitions and its events. The pieces of an event file are its chunks.
#include "tests/fuzz/stage.h"

enum Storage { PLAIN, PACKED, PACKED_ALREADY, STORAGE_COUNT };
enum { CHUNK_BYTES = 256 * 1024, MOST_CHUNKS = 4, MOST_FILES = 12 };

static std::string event_file(std::string_view input, unsigned storage) {
    if (storage == PACKED_ALREADY)
        return std::string(input);
    std::string file;
    const auto chunks = split(input, next_piece);
    for (size_t i = 0; i < chunks.size() && i < MOST_CHUNKS; i++) {
        std::string chunk(chunks[i]);
        if (i + 1 < chunks.size())
            chunk.resize(CHUNK_BYTES);
        file += storage == PACKED ? packed(chunk) : chunk;
    }
    return file;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const std::string_view input = begin_run(data, size);
    const auto files = split(input.substr(std::min<size_t>(size, 2)), next_file);
    if (files.size() < 2)
        return 0;
    const unsigned storage = data[1] % STORAGE_COUNT;
    put_file("t/traces.otf2", files[0]);
    put_file("t/traces.def", files[1]);
    for (size_t i = 2; i + 1 < files.size() && i < MOST_FILES; i += 2) {
        const std::string base = "t/traces/" + std::to_string(i / 2 - 1);
        put_file(base + ".def", files[i]);
        put_file(base + (storage == PLAIN ? ".evt" : ".evt.zst"), event_file(files[i + 1], storage));
    }
    read_trace_by(input[0], "t");
    return 0;
}
