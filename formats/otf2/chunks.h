/* Reads a file of an archive one chunk at a time, and unpacks it on the way if its name ends in ".zst". */
#pragma once

#include <stdint.h>
#include <zstd.h>

#include "formats/base/loose_file.h"

struct chunk_reader {
    uint8_t *bytes; /* the current chunk, followed by FILE_PADDING_BYTES of zeroes */
    size_t size;    /* 0 at the end of the file */

    char *path;
    struct loose_file file;
    uint64_t offset;
    size_t capacity;
    ZSTD_DCtx *decompressor;
    uint8_t *packed;
    size_t packed_capacity;
    ZSTD_inBuffer input;
    uint64_t frame_offset;
    bool in_frame, has_failed;
};

/* Close the reader even if this fails. */
bool chunk_reader_open(struct chunk_reader *reader, const char *path, size_t chunk_bytes, struct error *error);

/* In a file that spur packed, a chunk is handed out only after its checksum was found right. After a failure, it goes
 * on with the next chunk that it can find. */
bool chunk_reader_next(struct chunk_reader *reader, struct error *error);

void chunk_reader_close(struct chunk_reader *reader);
