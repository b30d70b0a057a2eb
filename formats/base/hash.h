/* Hashes. Their values are stored in traces and compared between machines, so they never change. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Folds one more number into a hash. */
uint64_t hash_number(uint64_t hash, uint64_t number);
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size);
uint64_t hash_text(uint64_t hash, const char *text);

/* The CRC-32 of gzip and PNG, for the few bytes that lie outside zstd frames. */
uint32_t checksum(const void *bytes, size_t size);

/* `difference` is the bytes' checksum, XOR the one they should have. If one flipped bit explains that, this flips it
 * back. Other damage passes for that with a chance of `size` in 2^29. */
bool checksum_mend_bit(void *bytes, size_t size, uint32_t difference);
