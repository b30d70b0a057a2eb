/* Entries as bytes: size and CRC-32 of the rest, then varints (kind, count, numbers), then the text. */
#include "formats/journal/entry.h"

#include "formats/base/bytes.h"
#include "formats/base/hash.h"

struct prefix {
    uint32_t size, checksum;
};

size_t entry_encode(const struct entry *entry, uint8_t *bytes) {
    size_t count = ENTRY_MAX_NUMBERS;
    while (count > 0 && entry->numbers[count - 1] == 0)
        count--;
    uint8_t *body = bytes + sizeof(struct prefix);
    uint8_t *at = varint_put(varint_put(body, entry->kind), count);
    for (size_t i = 0; i < count; i++)
        at = varint_put(at, entry->numbers[i]);
    size_t text_bytes = entry->text_bytes < ENTRY_MAX_TEXT_BYTES ? entry->text_bytes : ENTRY_MAX_TEXT_BYTES;
    if (text_bytes > 0)
        memcpy(at, entry->text, text_bytes);
    size_t size = (size_t)(at - body) + text_bytes;
    struct prefix prefix = {(uint32_t)size, checksum(body, size)};
    memcpy(bytes, &prefix, sizeof prefix);
    return sizeof prefix + size;
}

bool entry_may_begin(const uint8_t *at, const uint8_t *end) {
    struct prefix prefix;
    if ((size_t)(end - at) < sizeof prefix)
        return false;
    memcpy(&prefix, at, sizeof prefix);
    return prefix.size > 0 && prefix.size <= ENTRY_MAX_BYTES && prefix.size <= (size_t)(end - at) - sizeof prefix;
}

bool entry_decode(const uint8_t **at, const uint8_t *end, struct entry *entry) {
    struct prefix prefix;
    if (!entry_may_begin(*at, end))
        return false;
    memcpy(&prefix, *at, sizeof prefix);
    const uint8_t *body = *at + sizeof prefix;
    if (prefix.checksum != checksum(body, prefix.size))
        return false;
    end = body + prefix.size;

    memset(entry, 0, sizeof *entry);
    uint64_t count = 0;
    if (!varint_get(&body, end, &entry->kind) || !varint_get(&body, end, &count))
        return false;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t unknown = 0;
        if (!varint_get(&body, end, i < ENTRY_MAX_NUMBERS ? &entry->numbers[i] : &unknown))
            return false;
    }
    entry->text = (const char *)body;
    entry->text_bytes = (size_t)(end - body);
    *at = end;
    return true;
}
