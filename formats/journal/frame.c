/* Compresses each column by itself. */
#include "formats/journal/frame.h"

#include <stdlib.h>
#include <string.h>

#define ZSTD_STATIC_LINKING_ONLY /* for the name of one parameter, and the choice of the allocator */
#include <zstd.h>

#include "formats/base/hash.h"

enum {
    /* A slot takes at most 4 bytes of tag, 2 of time and a varint. */
    MAX_COLUMNS_BYTES = ZSTD_COMPRESSBOUND(RING_SLOTS * (6 + VARINT_MAX_BYTES)) + COLUMN_COUNT * 128,
    /* Times are noise to a match finder. At this level zstd hardly looks for matches, and only Huffman-codes. */
    LEVEL_FOR_TIMES = -100000,
    LEVEL_FOR_REPEATS = 1,
    /* A column of times is often too random to be worth even that: coding a byte takes longer than writing one. It is
     * then stored for so many frames. */
    FRAMES_WITHOUT_CODING = 63,
    LEAST_SAVED_PERCENT = 30,
    /* In a loop of MPI calls the quick match finder follows the nearest iteration, and starts anew at each change of
     * peer. A lazy one finds the whole period, which is quicker to write and three times as quick to read. Other tags
     * it only slows. So it is tried on those that shrink fairly but not well, and the outcome holds for some frames. */
    FAIR_RATIO = 16,
    GOOD_RATIO = 64,
    LAZY_FRAMES = 31,
    FRAMES_AFTER_FAILED_TRIAL = 255, /* which may have cost as much as six frames */
    LAZY_SEARCH_LOG = 3,
    /* Tags that shrink well have few literals, and few matches to remember. */
    REGULAR_HASH_LOG = 10,
    REGULAR_MATCH_BYTES = 7,
    FIRST_LAZY_ZSTD = 10500, /* older ones index every byte of a long match */
};

struct frame_coder {
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    struct split_options options;
    unsigned uncoded_frames[COLUMN_COUNT], lazy_frames, quick_frames; /* that are still to come */
    bool has_regular_tags;
    struct columns columns;
    uint8_t frame[sizeof(struct frame_header) + MAX_COLUMNS_BYTES];
};

struct frame_coder *frame_coder_new(void) {
    struct frame_coder *coder = malloc(sizeof *coder);
    if (coder) {
        coder->compressor = NULL;
        coder->decompressor = NULL;
        coder->options = (struct split_options){.time_mask = UINT64_MAX, .uses_vectors = columns_have_vectors()};
        coder->lazy_frames = coder->quick_frames = 0;
        coder->has_regular_tags = false;
        memset(coder->uncoded_frames, 0, sizeof coder->uncoded_frames);
    }
    return coder;
}

void frame_coder_round(struct frame_coder *coder, uint64_t time_mask) {
    coder->options.time_mask = time_mask;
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

static void *allocate(void *unused, size_t size) {
    (void)unused;
    return malloc(size);
}

static void release(void *unused, void *block) {
    (void)unused;
    free(block);
}

/* In the recorder, this file's malloc is not the one that libzstd would call. */
static bool start_compressor(struct frame_coder *coder) {
    coder->compressor = ZSTD_createCCtx_advanced((ZSTD_customMem){allocate, release, NULL});
    if (!coder->compressor)
        return false;
    ZSTD_CCtx_setParameter(coder->compressor, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setParameter(coder->compressor, ZSTD_c_searchLog, LAZY_SEARCH_LOG);
    return true;
}

/* After each frame's tags. */
static void choose_match_finder(struct frame_coder *coder, size_t size, size_t packed) {
    bool is_good = coder->has_regular_tags = packed <= size / GOOD_RATIO;
    if (coder->lazy_frames > 0) {
        coder->lazy_frames = is_good ? coder->lazy_frames - 1 : 0;
        coder->quick_frames = is_good ? 0 : FRAMES_AFTER_FAILED_TRIAL;
    } else if (coder->quick_frames > 0) {
        coder->quick_frames--;
    } else if (!is_good && packed <= size / FAIR_RATIO && ZSTD_versionNumber() >= FIRST_LAZY_ZSTD) {
        coder->lazy_frames = LAZY_FRAMES;
    }
}

/* Gives what zstd does. */
static size_t pack_column(struct frame_coder *coder, enum frame_column column, const void *bytes, size_t size,
                          size_t offset) {
    enum { WITH_HUFFMAN = 1, WITHOUT_HUFFMAN = 2 };
    bool repeats = column == COLUMN_TAGS || column == COLUMN_VALUES;
    bool is_uncoded = coder->uncoded_frames[column] > 0;
    ZSTD_CCtx_setParameter(coder->compressor, ZSTD_c_compressionLevel, repeats ? LEVEL_FOR_REPEATS : LEVEL_FOR_TIMES);
    ZSTD_CCtx_setParameter(coder->compressor, ZSTD_c_strategy,
                           column == COLUMN_TAGS && coder->lazy_frames > 0 ? ZSTD_lazy : ZSTD_fast);
    bool is_regular = column == COLUMN_TAGS && coder->lazy_frames == 0 && coder->has_regular_tags;
    ZSTD_CCtx_setParameter(coder->compressor, ZSTD_c_hashLog, is_regular ? REGULAR_HASH_LOG : 0);
    ZSTD_CCtx_setParameter(coder->compressor, ZSTD_c_minMatch, is_regular ? REGULAR_MATCH_BYTES : 0);
    /* Negative levels skip Huffman coding unless told. A libzstd that refuses this makes larger, valid frames. */
    ZSTD_CCtx_setParameter(coder->compressor, ZSTD_c_literalCompressionMode,
                           is_uncoded || is_regular ? WITHOUT_HUFFMAN : WITH_HUFFMAN);
    size_t packed = ZSTD_compress2(coder->compressor, coder->frame + offset, sizeof coder->frame - offset, bytes, size);
    if (column == COLUMN_TAGS)
        choose_match_finder(coder, size, packed);
    else if (is_uncoded)
        coder->uncoded_frames[column]--;
    else if (!repeats && size > RING_SLOTS / 8 && packed > size - size * LEAST_SAVED_PERCENT / 100)
        coder->uncoded_frames[column] = FRAMES_WITHOUT_CODING;
    return packed;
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
        .base_ticks = state->used && (slots->tags[0] & SLOT_TIMED) ? slots->values[0] & coder->options.time_mask : 0,
        .clock = clock};
    struct columns *split = &coder->columns;
    coder->options.base_ticks = header.base_ticks;
    columns_split(split, slots, header.slot_count, coder->options);
    const void *columns[COLUMN_COUNT] = {slots->tags, split->low, split->high, split->long_times, split->values};
    const size_t sizes[COLUMN_COUNT] = {header.slot_count * sizeof slots->tags[0], split->timed_count,
                                        split->timed_count, split->long_times_bytes, split->values_bytes};
    *size = sizeof header;
    for (int column = 0; column < COLUMN_COUNT; column++) {
        size_t packed = sizes[column] ? pack_column(coder, column, columns[column], sizes[column], *size) : 0;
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

bool frame_decode(struct frame_coder *coder, const struct frame_header *header, const uint8_t *columns,
                  struct slots *room, struct slot_stream *stream, struct error *error) {
    if (!coder->decompressor)
        coder->decompressor = ZSTD_createDCtx();
    if (!coder->decompressor)
        return FAIL(error, "out of memory");
    struct columns *split = &coder->columns;
    void *targets[COLUMN_COUNT] = {room->tags, split->low, split->high, split->long_times, split->values};
    size_t sizes[COLUMN_COUNT] = {sizeof room->tags, sizeof split->low, sizeof split->high, sizeof split->long_times,
                                  sizeof split->values};
    for (int column = 0; column < COLUMN_COUNT; column++) {
        size_t packed = header->column_bytes[column];
        sizes[column] = ZSTD_decompressDCtx(coder->decompressor, targets[column], sizes[column], columns, packed);
        if (ZSTD_isError(sizes[column]))
            return FAIL(error, "%s", ZSTD_getErrorName(sizes[column]));
        columns += packed;
    }
    split->timed_count = sizes[COLUMN_TIME_LOW];
    split->long_times_bytes = sizes[COLUMN_TIME_LONG];
    split->values_bytes = sizes[COLUMN_VALUES];
    if (sizes[COLUMN_TAGS] != header->slot_count * sizeof room->tags[0] ||
        sizes[COLUMN_TIME_LOW] != sizes[COLUMN_TIME_HIGH] ||
        !columns_start_stream(split, header->base_ticks, room, header->slot_count, stream))
        return FAIL(error, "its columns do not fit together");
    return true;
}
