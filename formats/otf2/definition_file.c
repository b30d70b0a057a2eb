/* Chunks of records that each state their length. */
#include "formats/otf2/definition_file.h"

#include "formats/base/ticks.h"
#include "formats/otf2/conventions.h"

/* Gives the byte that ended the chunk, or -1 if it is damaged. */
static int walk_chunk(const uint8_t *start, const uint8_t *end, definition_taker *take, void *self) {
    if (end - start <= OTF2_CHUNK_HEADER_BYTES || start[0] != OTF2_BYTE_CHUNK_HEADER ||
        start[1] != OTF2_BYTE_LITTLE_ENDIAN)
        return -1;
    struct fields fields = {.at = start + OTF2_CHUNK_HEADER_BYTES};
    while (fields.at < end) {
        uint8_t type = take_byte(&fields);
        if (type == OTF2_BYTE_END_OF_CHUNK || type == OTF2_BYTE_END_OF_FILE)
            return type;
        const uint8_t *record_end = take_length(&fields, end);
        if (!fields.bad)
            take(self, type, &fields, record_end);
        if (fields.bad || fields.at > record_end)
            return -1;
        fields.at = record_end;
    }
    return -1;
}

bool definition_file_walk(const struct file_content *content, uint64_t chunk_bytes, definition_taker *take,
                          void *self) {
    int ending = OTF2_BYTE_END_OF_CHUNK;
    size_t at = 0;
    while (at < content->size && ending == OTF2_BYTE_END_OF_CHUNK) {
        size_t size = earlier(content->size - at, chunk_bytes);
        ending = walk_chunk(content->bytes + at, content->bytes + at + size, take, self);
        at += size;
    }
    return ending == OTF2_BYTE_END_OF_FILE && at == content->size;
}
