/* Writes any trace as an archive, record by record. */
#pragma once

#include "formats/trace/seal.h"

/* Every location must have a rank. Records of kinds that spur does not know are lost. The anchor is written last. */
bool rewrite_trace(const struct trace *trace, const char *destination, const struct seal_options *options,
                   struct error *error);
