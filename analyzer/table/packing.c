/* Four rows at a time go into four lanes of bits, which needs only the vectors that every processor has. */
#include "analyzer/table/packing.h"

#include <string.h>

enum { LANES = 4, WORD_BITS = 32, MOST_COLUMNS = LARGEST_ROW_BYTES / WORD_BYTES };

typedef uint32_t __attribute__((may_alias, aligned(1))) word;
typedef uint32_t __attribute__((vector_size(LANES * WORD_BYTES), may_alias, aligned(1))) lanes;

/* With the sign in the lowest bit. */
#define FOLDED(step) ((step) << 1 ^ -((step) >> (WORD_BITS - 1)))

static uint8_t *pack_column(const uint32_t *at, const uint32_t *end, size_t stride, unsigned width, uint8_t *packed) {
    lanes *out = (lanes *)packed;
    lanes bits = {0};
    unsigned count = 0;
#pragma GCC unroll 2
    for (; at < end; at += LANES * stride) {
        lanes steps = {at[0], at[stride], at[2 * stride], at[3 * stride]};
        bits |= steps << count;
        if ((count += width) >= WORD_BITS) {
            *out++ = bits;
            count -= WORD_BITS;
            bits = steps >> 1 >> (width - count - 1);
        }
    }
    *out = bits;
    return (uint8_t *)(out + (count > 0));
}

size_t pack_rows(const uint8_t *rows, size_t row_bytes, size_t row_count, uint8_t *packed) {
    const word *words = (const word *)rows;
    size_t stride = row_bytes / WORD_BYTES;
    size_t count = (row_count - 1) * stride;
    uint32_t steps[LARGEST_BLOCK_BYTES / WORD_BYTES + LANES * MOST_COLUMNS];
    size_t at = 0;
#pragma GCC unroll 4
    for (; at < count / LANES * LANES; at += LANES)
        *(lanes *)&steps[at] = FOLDED(*(const lanes *)&words[at + stride] - *(const lanes *)&words[at]);
    for (; at < count; at++)
        steps[at] = FOLDED(words[at + stride] - words[at]);
    memset(&steps[count], 0, LANES * row_bytes);
    uint32_t bits[LANES * MOST_COLUMNS] = {0};
    for (size_t first = 0; first < LANES * stride; first += LANES) {
        lanes all = {0};
#pragma GCC unroll 4
        for (at = 0; at < count; at += LANES * stride)
            all |= *(const lanes *)&steps[at + first];
        *(lanes *)&bits[first] = all;
    }
    uint8_t *widths = mempcpy(packed, rows, row_bytes);
    uint8_t *out = widths + stride;
    for (size_t column = 0; column < stride; column++) {
        uint32_t all = bits[column] | bits[column + stride] | bits[column + 2 * stride] | bits[column + 3 * stride];
        unsigned width = all ? WORD_BITS - (unsigned)__builtin_clz(all) : 0;
        widths[column] = (uint8_t)width;
        if (width > 0)
            out = pack_column(&steps[column], &steps[count], stride, width, out);
    }
    memset(out, 0, WORD_BYTES);
    return (size_t)(out - packed + WORD_BYTES - 1) / WORD_BYTES * WORD_BYTES;
}

static const uint8_t *unpack_column(const uint8_t *packed, unsigned width, uint32_t *steps, size_t step_count) {
    const lanes *in = (const lanes *)packed;
    uint32_t mask = UINT32_MAX >> (WORD_BITS - width);
    unsigned count = 0;
    for (size_t at = 0; at < step_count; at += LANES) {
        lanes bits = *in >> count;
        if ((count += width) >= WORD_BITS) {
            in++;
            if ((count -= WORD_BITS) > 0)
                bits |= *in << (width - count);
        }
        bits &= mask;
        *(lanes *)&steps[at] = bits >> 1 ^ -(bits & 1);
    }
    return (const uint8_t *)(in + (count > 0));
}

/* All rows start as copies of the first, which is all that most columns need. */
void unpack_rows(const uint8_t *packed, uint8_t *rows, size_t row_bytes, size_t row_count) {
    uint32_t steps[LARGEST_BLOCK_BYTES / WORD_BYTES + LANES];
    size_t size = row_count * row_bytes;
    const uint8_t *widths = packed + row_bytes;
    memcpy(rows, packed, row_bytes);
    for (size_t done = row_bytes; done < size; done *= 2)
        memcpy(rows + done, rows, done < size - done ? done : size - done);
    packed = widths + row_bytes / WORD_BYTES;
    for (uint8_t *first = rows; first < rows + row_bytes; first += WORD_BYTES, widths++) {
        if (*widths == 0)
            continue;
        packed = unpack_column(packed, *widths, steps, row_count - 1);
        uint32_t value = *(word *)first;
#pragma GCC unroll 8
        for (size_t row = 1; row < row_count; row++)
            *(word *)(first + row * row_bytes) = value += steps[row - 1];
    }
}
