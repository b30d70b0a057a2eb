/* libotf2's memory callbacks, used as an output. */
#include "formats/otf2/chunk_sink.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/otf2/conventions.h"
#include "formats/otf2/library.h"

static bool store_chunk(struct chunk_sink *sink) {
    size_t size = EVENT_CHUNK_BYTES;
    if (sink->closing) {
        /* Only the last chunk is stored without its padding. */
        size_t used = size;
        while (used > 2 && sink->chunk[used - 1] == 0)
            used--;
        if (sink->chunk[used - 2] == OTF2_BYTE_END_OF_FILE && sink->chunk[used - 1] == OTF2_BYTE_END_OF_BUFFER)
            size = used;
    }
    return chunk_writer_add(&sink->output, sink->chunk, size, sink->error);
}

/* A refusal makes libotf2 hand back what it has, and ask again. It also asks once for the anchor, which is dropped. */
static void *lend_chunk(void *data, OTF2_FileType type, OTF2_LocationRef location, void **own, uint64_t bytes) {
    (void)type, (void)location, (void)own;
    struct chunk_sink *sink = data;
    if (sink->lent || bytes > EVENT_CHUNK_BYTES)
        return NULL;
    sink->lent = true;
    return memset(sink->chunk, 0, bytes);
}

static void take_chunk_back(void *data, OTF2_FileType type, OTF2_LocationRef location, void **own, bool final) {
    (void)location, (void)own, (void) final;
    struct chunk_sink *sink = data;
    if (sink->lent && type == OTF2_FILETYPE_EVENTS)
        sink->good = sink->good && store_chunk(sink);
    sink->lent = false;
}

bool chunk_sink_open(struct chunk_sink *sink, const char *path, int level, struct error *error) {
    static const OTF2_MemoryCallbacks memory = {lend_chunk, take_chunk_back};
    *sink = (struct chunk_sink){.chunk = must(malloc(EVENT_CHUNK_BYTES)), .error = error};
    otf2_begin_work();
    sink->good = chunk_writer_open(&sink->output, path, EVENT_CHUNK_BYTES, level, error);
    sink->archive = sink->good ? otf2_create_archive(".", OTF2_CHUNK_SIZE_MIN, OTF2_SUBSTRATE_NONE) : NULL;
    if (!sink->archive)
        return false;
    otf2_note(OTF2_Archive_SetMemoryCallbacks(sink->archive, &memory, sink));
    otf2_note(OTF2_Archive_OpenEvtFiles(sink->archive));
    sink->writer = OTF2_Archive_GetEvtWriter(sink->archive, 0);
    if (!sink->writer)
        otf2_note(OTF2_ERROR_PROCESSED_WITH_FAULTS);
    return sink->writer != NULL;
}

bool chunk_sink_close(struct chunk_sink *sink) {
    sink->closing = true;
    if (sink->writer)
        otf2_note(OTF2_Archive_CloseEvtWriter(sink->archive, sink->writer));
    if (sink->archive) {
        otf2_note(OTF2_Archive_CloseEvtFiles(sink->archive));
        otf2_note(OTF2_Archive_Close(sink->archive));
    }
    if (sink->good && !(sink->good = otf2_went_well(sink->error)))
        error_prefix(sink->error, "cannot write %s", sink->output.file.path);
    free(sink->chunk);
    return chunk_writer_close(&sink->output, sink->good, sink->error);
}
