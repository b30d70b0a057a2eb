/* A multiply-and-shift hash, and CRC-32. */
#include "formats/base/hash.h"

#include <string.h>

uint64_t hash_number(uint64_t hash, uint64_t number) {
    hash = (hash + 0x9E3779B97F4A7C15U) * 0xBF58476D1CE4E5B9U;
    hash = ((hash ^ (hash >> 31)) + number) * 0x94D049BB133111EBU;
    return hash ^ (hash >> 29);
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size) {
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, size - at < sizeof word ? size - at : sizeof word);
        hash = hash_number(hash, word);
    }
    return hash_number(hash, size);
}

uint64_t hash_text(uint64_t hash, const char *text) {
    return hash_bytes(hash, text, strlen(text));
}

static uint32_t shift_checksum(uint32_t crc) {
    return (crc >> 1) ^ (0xEDB88320U & -(crc & 1));
}

/* What four shifts make of each value of the lowest four bits. */
static const uint32_t after_four_shifts[16] = {0x00000000, 0x1DB71064, 0x3B6E20C8, 0x26D930AC, 0x76DC4190, 0x6B6B51F4,
                                               0x4DB26158, 0x5005713C, 0xEDB88320, 0xF00F9344, 0xD6D6A3E8, 0xCB61B38C,
                                               0x9B64C2B0, 0x86D3D2D4, 0xA00AE278, 0xBDBDF21C};

uint32_t checksum(const void *bytes, size_t size) {
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size; i++) {
        crc ^= ((const uint8_t *)bytes)[i];
        crc = crc >> 4 ^ after_four_shifts[crc & 15];
        crc = crc >> 4 ^ after_four_shifts[crc & 15];
    }
    return ~crc;
}

/* A CRC is linear: what a bit does to it depends only on how far that bit is from the end. */
bool checksum_mend_bit(void *bytes, size_t size, uint32_t difference) {
    uint32_t effect = 1;
    for (size_t bit = 8 * size; bit-- > 0;) {
        effect = shift_checksum(effect);
        if (effect == difference) {
            ((uint8_t *)bytes)[bit / 8] ^= (uint8_t)(1 << bit % 8);
            return true;
        }
    }
    return false;
}
