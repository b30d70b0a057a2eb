/* Writes a file of an archive one chunk at a time. If its name ends in ".zst", each is a checksummed zstd frame. */
#pragma once

#include <zstd.h>

#include "formats/base/files.h"

struct chunk_writer {
    struct output_file file;
    ZSTD_CCtx *compressor;
    uint8_t *packed;
    size_t packed_capacity;
};

/* The path is borrowed. Close the writer even if this fails. */
bool chunk_writer_open(struct chunk_writer *writer, const char *path, size_t chunk_bytes, int level,
                       struct error *error);
bool chunk_writer_add(struct chunk_writer *writer, const uint8_t *bytes, size_t size, struct error *error);

/* As output_close. */
bool chunk_writer_close(struct chunk_writer *writer, bool good, struct error *error);
