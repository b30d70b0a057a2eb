/* Each frame stands alone, so damage costs one chunk. */
#include "formats/otf2/chunk_writer.h"

#include <stdlib.h>

#include "formats/base/must.h"
#include "formats/base/text.h"
#include "formats/otf2/conventions.h"

/* Reading takes its time by the match, and the one that counts runs from a timestamp's high bytes to the next
 * timestamp. Leaving out short matches, with tables that stay in the cache, is quicker both ways and hardly larger. */
static void set_level(ZSTD_CCtx *compressor, int level) {
    enum { SHORTEST_MATCH = 7, LONG_TABLE_LOG = 14, SHORT_TABLE_LOG = 10 };
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, level);
    if (level != USUAL_LEVEL)
        return;
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_minMatch, SHORTEST_MATCH);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_hashLog, LONG_TABLE_LOG);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_chainLog, SHORT_TABLE_LOG);
}

bool chunk_writer_open(struct chunk_writer *writer, const char *path, size_t chunk_bytes, int level,
                       struct error *error) {
    *writer = (struct chunk_writer){0};
    if (ends_with(path, PACKED_SUFFIX)) {
        writer->compressor = must(ZSTD_createCCtx());
        writer->packed_capacity = ZSTD_compressBound(chunk_bytes);
        writer->packed = must(malloc(writer->packed_capacity));
        set_level(writer->compressor, level ? level : USUAL_LEVEL);
        ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_checksumFlag, 1);
    }
    return output_open(&writer->file, path, error);
}

bool chunk_writer_add(struct chunk_writer *writer, const uint8_t *bytes, size_t size, struct error *error) {
    if (!writer->compressor)
        return output_write(&writer->file, bytes, size, error);
    size = ZSTD_compress2(writer->compressor, writer->packed, writer->packed_capacity, bytes, size);
    if (ZSTD_isError(size))
        return FAIL(error, "cannot compress %s: %s", writer->file.path, ZSTD_getErrorName(size));
    return output_write(&writer->file, writer->packed, size, error);
}

bool chunk_writer_close(struct chunk_writer *writer, bool good, struct error *error) {
    ZSTD_freeCCtx(writer->compressor);
    free(writer->packed);
    return output_close(&writer->file, good, error);
}
