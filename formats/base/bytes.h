/* Numbers as bytes. spur's formats are little-endian, like every machine it runs on. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "spur needs a little-endian machine"
#endif

enum { VARINT_MAX_BYTES = 10 };

static inline uint64_t load_u64(const uint8_t *at) {
    uint64_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline uint64_t bits_of_double(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double double_of_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Seven bits a byte, lowest first; the top bit says that more follow. Gives the end of what it wrote. */
static inline uint8_t *varint_put(uint8_t *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

/* Reads one number and moves `*at` past it. False if it runs past `end` or is too long. */
static inline bool varint_get(const uint8_t **at, const uint8_t *end, uint64_t *value) {
    if (*at < end && **at < 0x80) {
        *value = *(*at)++;
        return true;
    }
    uint64_t result = 0;
    if (end - *at >= VARINT_MAX_BYTES) {
#pragma GCC unroll 10
        for (unsigned i = 0; i < VARINT_MAX_BYTES; i++) {
            result |= (uint64_t)((*at)[i] & 0x7F) << 7 * i;
            if ((*at)[i] < 0x80) {
                *at += i + 1;
                *value = result;
                return true;
            }
        }
        return false;
    }
    for (unsigned shift = 0; *at < end; shift += 7) {
        uint8_t byte = *(*at)++;
        result |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) {
            *value = result;
            return true;
        }
    }
    return false;
}
