/* Rows as they are in the temporary file. Each word of a row is a column, stored as steps of as many bits as its
 * largest needs. Times and counts mostly rise slowly and the rest stays, so rows shrink to a quarter, much more quickly
 * than with zstd. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { LARGEST_BLOCK_BYTES = 16384, LARGEST_ROW_BYTES = 64, WORD_BYTES = 4 };

/* A column also has its width and its first word, and is rounded up to four words. */
enum { MOST_PACKED_BYTES = LARGEST_BLOCK_BYTES + 6 * LARGEST_ROW_BYTES + 32 };

/* `packed` has MOST_PACKED_BYTES. Gives the size, which is a multiple of a word. */
size_t pack_rows(const uint8_t *rows, size_t row_bytes, size_t row_count, uint8_t *packed);
void unpack_rows(const uint8_t *packed, uint8_t *rows, size_t row_bytes, size_t row_count);
