/* Turns libotf2's error reports, which it would print, into spur's errors. */
#pragma once

#include <otf2/otf2.h>

#include "formats/base/error.h"

/* Call on each thread before a piece of work with libotf2. It forgets earlier errors. */
void otf2_begin_work(void);

/* Notes a status, since libotf2 does not report every failure by callback. */
void otf2_note(OTF2_ErrorCode status);

/* False, with the first cause, if anything has failed on this thread since otf2_begin_work. */
bool otf2_went_well(struct error *error);

/* Starts an archive named "traces" that this process alone writes. NULL on failure. */
OTF2_Archive *otf2_create_archive(const char *folder, uint64_t definition_chunk_bytes, OTF2_FileSubstrate substrate);

/* Small chunks keep the decoder's buffer in the second-level cache. */
#define EVENT_CHUNK_BYTES OTF2_CHUNK_SIZE_MIN
