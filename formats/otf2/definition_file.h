/* The framing that the global and the local definition files share. */
#pragma once

#include "formats/base/files.h"
#include "formats/otf2/fields.h"

/* Reads one record, whose fields stop at `end`. It may read a few fields too many before it looks at that, and it sets
 * `bad` if the record makes no sense. */
typedef void definition_taker(void *self, unsigned type, struct fields *fields, const uint8_t *end);

/* False if the file is damaged or cut short. */
bool definition_file_walk(const struct file_content *content, uint64_t chunk_bytes, definition_taker *take, void *self);
