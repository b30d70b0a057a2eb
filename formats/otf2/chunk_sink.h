/* A libotf2 event writer whose chunks go to a file of our own, packed or plain.
 *
 * libotf2 has no callback for output, but it has one for memory. So it is given one chunk of ours at a time, and a
 * substrate that stores nothing; each time it hands the chunk back, the chunk's bytes are those of the file. That
 * needs no temporary copy, no folder per writer, and loses no write error. */
#pragma once

#include <otf2/otf2.h>

#include "formats/otf2/chunk_writer.h"

struct chunk_sink {
    OTF2_EvtWriter *writer;

    OTF2_Archive *archive;
    struct chunk_writer output;
    uint8_t *chunk;
    bool lent, closing, good;
    struct error *error;
};

/* The sink must stay where it is, and be closed even if this fails. `good` turns false at the first write error. */
bool chunk_sink_open(struct chunk_sink *sink, const char *path, int level, struct error *error);

/* True if all went well since the sink was opened. Otherwise the error given to chunk_sink_open says why. */
bool chunk_sink_close(struct chunk_sink *sink);
