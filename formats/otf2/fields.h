/* Reads the fields of OTF2 records. Nothing here checks for the end: the buffer is followed by FILE_PADDING_BYTES of
 * zeroes, and the caller checks once per record. */
#pragma once

#include "formats/base/bytes.h"

struct fields {
    const uint8_t *at;
    bool bad;
};

/* A count of bytes, then that many. False, and `*at` stays, if the count is more than a number has. */
static inline bool take_defined_number(const uint8_t **at, uint64_t *value) {
    static const uint64_t masks[] = {
        0, 0xFF, 0xFFFF, 0xFFFFFF, 0xFFFFFFFF, 0xFFFFFFFFFF, 0xFFFFFFFFFFFF, 0xFFFFFFFFFFFFFF, UINT64_MAX};
    size_t size = **at;
    if (__builtin_expect(size > sizeof(uint64_t), 0))
        return false;
    *value = load_u64(*at + 1) & masks[size];
    *at += 1 + size;
    return true;
}

/* A count of 0xFF means "undefined": all bits set. */
static inline uint64_t take_number(struct fields *fields) {
    uint64_t value = UINT64_MAX;
    if (!take_defined_number(&fields->at, &value))
        fields->bad |= *fields->at++ != 0xFF;
    return value;
}

static inline uint8_t take_byte(struct fields *fields) {
    return *fields->at++;
}

static inline uint64_t take_fixed(struct fields *fields) {
    fields->at += sizeof(uint64_t);
    return load_u64(fields->at - sizeof(uint64_t));
}

/* Reads a record's length, and gives the record's end. If that lies beyond `end`, sets `bad`. */
static inline const uint8_t *take_length(struct fields *fields, const uint8_t *end) {
    uint64_t size = take_byte(fields);
    if (size == 0xFF)
        size = take_fixed(fields);
    if (fields->at > end || size > (uint64_t)(end - fields->at)) {
        fields->bad = true;
        return fields->at = end;
    }
    return fields->at + size;
}

/* Reads a text and the zero byte that ends it. If that is not before `end`, sets `bad` and gives an empty one. */
static inline const char *take_text(struct fields *fields, const uint8_t *end) {
    const uint8_t *start = fields->at;
    const uint8_t *zero = start < end ? memchr(start, 0, (size_t)(end - start)) : NULL;
    fields->bad |= !zero;
    fields->at = zero ? zero + 1 : end;
    return zero ? (const char *)start : "";
}
