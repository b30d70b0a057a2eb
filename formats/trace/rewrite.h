/* Writes a trace as an archive in another folder. One that is there is replaced only once the new one is written. */
#pragma once

#include "formats/trace/seal.h"

/* Every location must have a rank. Records of kinds that spur does not know are lost. The anchor is written last. */
bool rewrite_trace(const struct trace *trace, const char *destination, const struct seal_options *options,
                   struct error *error);

/* For a journal or an archive as it was opened. An archive is copied file by file, so nothing is lost. */
bool copy_trace(const struct trace *trace, const char *destination, const struct seal_options *options,
                struct error *error);
