/* Column coding. It knows only which slots are timed, so new record kinds need no change here. */
#include "formats/journal/frame.h"

#include <stdlib.h>
#include <string.h>

#define ZSTD_STATIC_LINKING_ONLY /* for the name of one parameter */
#include <zstd.h>

#include "formats/base/bytes.h"
#include "formats/base/hash.h"

enum {
    LONG_TIME = 0xFF,
    VARINT_COLUMN_BYTES = RING_SLOTS * VARINT_MAX_BYTES,
    /* A slot takes at most 4 bytes of tag, 2 of time and a varint. */
    MAX_COLUMNS_BYTES = ZSTD_COMPRESSBOUND(RING_SLOTS * (6 + VARINT_MAX_BYTES)) + COLUMN_COUNT * 128,
    /* Times are noise to a match finder. At this level zstd hardly looks for matches, and only Huffman-codes. */
    LEVEL_FOR_TIMES = -1000,
    LEVEL_FOR_REPEATS = 1,
};

/* Large, but only the pages that a column reaches are ever touched. */
struct frame_coder {
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    uint64_t time_mask;
    uint8_t low[RING_SLOTS], high[RING_SLOTS];
    uint8_t long_times[VARINT_COLUMN_BYTES], values[VARINT_COLUMN_BYTES];
    uint8_t frame[sizeof(struct frame_header) + MAX_COLUMNS_BYTES];
};

struct frame_coder *frame_coder_new(void) {
    struct frame_coder *coder = malloc(sizeof *coder);
    if (coder) {
        coder->compressor = NULL;
        coder->decompressor = NULL;
        coder->time_mask = UINT64_MAX;
    }
    return coder;
}

void frame_coder_round(struct frame_coder *coder, uint64_t time_mask) {
    coder->time_mask = time_mask;
}

void frame_coder_free(struct frame_coder *coder) {
    if (!coder)
        return;
    ZSTD_freeCCtx(coder->compressor);
    ZSTD_freeDCtx(coder->decompressor);
    free(coder);
}

static uint32_t header_checksum(const struct frame_header *header) {
    size_t start = offsetof(struct frame_header, thread);
    return checksum((const char *)header + start, sizeof *header - start);
}

static void split_columns(struct frame_coder *coder, const struct slots *slots, size_t count, uint64_t time,
                          size_t sizes[COLUMN_COUNT]) {
    uint8_t *long_times = coder->long_times;
    uint8_t *values = coder->values;
    uint64_t time_mask = coder->time_mask;
    size_t timed = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t value = slots->values[i];
        if (!(slots->tags[i] & SLOT_TIMED)) {
            values = varint_put(values, value);
            continue;
        }
        value &= time_mask;
        uint64_t step = value - time; /* a clock that stepped back wraps around, and still decodes exactly */
        uint64_t high = step >> 8;
        time = value;
        if (__builtin_expect(high >= LONG_TIME, 0)) {
            long_times = varint_put(long_times, high);
            high = LONG_TIME;
        }
        coder->low[timed] = (uint8_t)step;
        coder->high[timed++] = (uint8_t)high;
    }
    sizes[COLUMN_TAGS] = count * sizeof slots->tags[0];
    sizes[COLUMN_TIME_LOW] = sizes[COLUMN_TIME_HIGH] = timed;
    sizes[COLUMN_TIME_LONG] = (size_t)(long_times - coder->long_times);
    sizes[COLUMN_VALUES] = (size_t)(values - coder->values);
}

static bool start_compressor(struct frame_coder *coder) {
    coder->compressor = ZSTD_createCCtx();
    if (!coder->compressor)
        return false;
    ZSTD_CCtx_setParameter(coder->compressor, ZSTD_c_checksumFlag, 1);
    /* Negative levels skip Huffman coding unless told. A libzstd that refuses this makes larger, valid frames. */
    ZSTD_CCtx_setParameter(coder->compressor, ZSTD_c_literalCompressionMode, 1);
    return true;
}

const uint8_t *frame_encode(struct frame_coder *coder, const struct ring_state *state, const struct slots *slots,
                            struct clock_pair clock, size_t *size, struct error *error) {
    if (!coder->compressor && !start_compressor(coder)) {
        error_set(error, "out of memory");
        return NULL;
    }
    struct frame_header header = {
        .magic = FRAME_MAGIC,
        .thread = state->thread,
        .slot_count = state->used,
        .first_slot = state->first_slot,
        .base_ticks = state->used && (slots->tags[0] & SLOT_TIMED) ? slots->values[0] & coder->time_mask : 0,
        .clock = clock};
    const void *columns[COLUMN_COUNT] = {slots->tags, coder->low, coder->high, coder->long_times, coder->values};
    size_t sizes[COLUMN_COUNT];
    split_columns(coder, slots, header.slot_count, header.base_ticks, sizes);

    *size = sizeof header;
    for (int column = 0; column < COLUMN_COUNT; column++) {
        if (sizes[column] == 0)
            continue;
        bool repeats = column == COLUMN_TAGS || column == COLUMN_VALUES;
        ZSTD_CCtx_setParameter(coder->compressor, ZSTD_c_compressionLevel,
                               repeats ? LEVEL_FOR_REPEATS : LEVEL_FOR_TIMES);
        size_t packed = ZSTD_compress2(coder->compressor, coder->frame + *size, sizeof coder->frame - *size,
                                       columns[column], sizes[column]);
        if (ZSTD_isError(packed)) {
            error_set(error, "cannot compress records: %s", ZSTD_getErrorName(packed));
            return NULL;
        }
        header.column_bytes[column] = (uint32_t)packed;
        *size += packed;
    }
    header.checksum = header_checksum(&header);
    memcpy(coder->frame, &header, sizeof header);
    return coder->frame;
}

size_t frame_bytes(const struct frame_header *header) {
    size_t size = sizeof *header;
    for (int column = 0; column < COLUMN_COUNT; column++)
        size += header->column_bytes[column];
    return size;
}

bool frame_header_is_valid(const struct frame_header *header) {
    return header->magic == FRAME_MAGIC && header->checksum == header_checksum(header) &&
           header->slot_count <= RING_SLOTS && frame_bytes(header) <= sizeof *header + MAX_COLUMNS_BYTES;
}

static bool join_columns(const struct frame_coder *coder, const size_t sizes[COLUMN_COUNT], uint64_t time,
                         struct slots *slots) {
    const uint8_t *long_times = coder->long_times;
    const uint8_t *long_times_end = long_times + sizes[COLUMN_TIME_LONG];
    const uint8_t *values = coder->values;
    const uint8_t *values_end = values + sizes[COLUMN_VALUES];
    size_t count = sizes[COLUMN_TAGS] / sizeof slots->tags[0];
    size_t timed_count = sizes[COLUMN_TIME_LOW];
    size_t timed = 0;
    for (size_t i = 0; i < count; i++) {
        if (!(slots->tags[i] & SLOT_TIMED)) {
            if (!varint_get(&values, values_end, &slots->values[i]))
                return false;
            continue;
        }
        if (timed == timed_count)
            return false;
        uint64_t high = coder->high[timed];
        if (high == LONG_TIME && !varint_get(&long_times, long_times_end, &high))
            return false;
        time += high << 8 | coder->low[timed++];
        slots->values[i] = time;
    }
    return timed == timed_count && long_times == long_times_end && values == values_end;
}

bool frame_decode(struct frame_coder *coder, const struct frame_header *header, const uint8_t *columns,
                  struct slots *slots, struct error *error) {
    if (!coder->decompressor)
        coder->decompressor = ZSTD_createDCtx();
    if (!coder->decompressor)
        return FAIL(error, "out of memory");
    void *targets[COLUMN_COUNT] = {slots->tags, coder->low, coder->high, coder->long_times, coder->values};
    size_t sizes[COLUMN_COUNT] = {sizeof slots->tags, sizeof coder->low, sizeof coder->high, sizeof coder->long_times,
                                  sizeof coder->values};
    for (int column = 0; column < COLUMN_COUNT; column++) {
        size_t packed = header->column_bytes[column];
        sizes[column] = ZSTD_decompressDCtx(coder->decompressor, targets[column], sizes[column], columns, packed);
        if (ZSTD_isError(sizes[column]))
            return FAIL(error, "%s", ZSTD_getErrorName(sizes[column]));
        columns += packed;
    }
    if (sizes[COLUMN_TAGS] != header->slot_count * sizeof slots->tags[0] ||
        sizes[COLUMN_TIME_LOW] != sizes[COLUMN_TIME_HIGH] || !join_columns(coder, sizes, header->base_ticks, slots))
        return FAIL(error, "its columns do not fit together");
    return true;
}
