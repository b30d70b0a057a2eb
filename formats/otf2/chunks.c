/* spur packs one zstd frame per chunk, but a file that someone packed again with the zstd program reads as well. */
#include "formats/otf2/chunks.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/files.h"
#include "formats/base/io.h"
#include "formats/base/must.h"
#include "formats/base/progress.h"
#include "formats/base/text.h"
#include "formats/otf2/conventions.h"

static size_t smaller(uint64_t left, uint64_t right) {
    return left < right ? left : right;
}

bool chunk_reader_open(struct chunk_reader *reader, const char *path, size_t chunk_bytes, struct error *error) {
    *reader = (struct chunk_reader){.path = must_copy(path)};
    if (!loose_file_take(&reader->file, path, error))
        return false;
    loose_file_put_back(&reader->file);
    uint64_t file_bytes = reader->file.bytes;
    if (ends_with(path, PACKED_SUFFIX)) {
        reader->capacity = chunk_bytes;
        reader->decompressor = must(ZSTD_createDCtx());
        reader->packed_capacity = smaller(file_bytes + 1, ZSTD_compressBound(chunk_bytes));
        reader->input.src = reader->packed = must(malloc(reader->packed_capacity));
    } else {
        reader->capacity = smaller(file_bytes, chunk_bytes);
    }
    reader->bytes = must(malloc(reader->capacity + FILE_PADDING_BYTES));
    return true;
}

static bool read_more(struct chunk_reader *reader, uint8_t *into, size_t room, size_t *got, struct error *error) {
    /* An archive does not grow, and with thousands of small files the calls that would find their ends count. */
    *got = 0;
    if (reader->offset >= reader->file.bytes)
        return true;
    if (!loose_file_take(&reader->file, reader->path, error))
        return false;
    ssize_t size =
        read_at(reader->file.descriptor, into, smaller(room, reader->file.bytes - reader->offset), reader->offset);
    loose_file_put_back(&reader->file);
    if (size < 0)
        return FAIL_SYSTEM(error, "cannot read %s", reader->path);
    reader->offset += (size_t)size;
    *got = (size_t)size;
    progress_add(0, *got);
    return true;
}

/* Given a whole frame at once, zstd unpacks it straight into the chunk, without a window of its own. */
static bool top_up(struct chunk_reader *reader, struct error *error) {
    size_t left = reader->input.size - reader->input.pos;
    const uint8_t *rest = reader->packed + reader->input.pos;
    if (left > 0 && (reader->in_frame || !ZSTD_isError(ZSTD_findFrameCompressedSize(rest, left))))
        return true;
    memmove(reader->packed, rest, left);
    size_t got = 0;
    bool good = read_more(reader, reader->packed + left, reader->packed_capacity - left, &got, error);
    reader->input.pos = 0;
    reader->input.size = left + got;
    return good;
}

static bool unpack(struct chunk_reader *reader, struct error *error) {
    ZSTD_outBuffer output = {reader->bytes, reader->capacity, 0};
    while (output.pos < output.size) {
        if (!top_up(reader, error))
            return false;
        bool at_end = reader->input.size == 0;
        if (at_end && !reader->in_frame)
            break;
        if (!reader->in_frame)
            reader->frame_offset = reader->offset - (reader->input.size - reader->input.pos);
        size_t before = output.pos;
        size_t status = ZSTD_decompressStream(reader->decompressor, &output, &reader->input);
        if (ZSTD_isError(status))
            return FAIL(error, "%s is damaged (zstd: %s)", reader->path, ZSTD_getErrorName(status));
        reader->in_frame = status != 0;
        if (at_end && reader->in_frame && output.pos == before)
            return FAIL(error, "%s is cut short", reader->path);
    }
    reader->size = output.pos;
    return true;
}

/* False if nothing follows it. */
static bool pass_damage(struct chunk_reader *reader) {
    struct error ignored;
    if (!loose_file_take(&reader->file, reader->path, &ignored))
        return false;
    if (!reader->decompressor) {
        loose_file_put_back(&reader->file);
        reader->offset += reader->capacity;
        return true;
    }
    ZSTD_DCtx_reset(reader->decompressor, ZSTD_reset_session_only);
    reader->in_frame = false;
    reader->input.pos = reader->input.size = 0;
    reader->frame_offset++;
    bool found = find_word(reader->file.descriptor, ZSTD_MAGICNUMBER, &reader->frame_offset);
    loose_file_put_back(&reader->file);
    reader->offset = reader->frame_offset;
    return found;
}

bool chunk_reader_next(struct chunk_reader *reader, struct error *error) {
    reader->size = 0;
    if (reader->has_failed && !pass_damage(reader))
        return true;
    reader->has_failed =
        !(reader->decompressor ? unpack(reader, error)
                               : read_more(reader, reader->bytes, reader->capacity, &reader->size, error));
    memset(reader->bytes + reader->size, 0, FILE_PADDING_BYTES);
    return !reader->has_failed;
}

void chunk_reader_close(struct chunk_reader *reader) {
    loose_file_close(&reader->file);
    ZSTD_freeDCtx(reader->decompressor);
    free(reader->packed);
    free(reader->bytes);
    free(reader->path);
    *reader = (struct chunk_reader){0};
}
