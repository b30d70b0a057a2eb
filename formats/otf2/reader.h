/* Opens an OTF2 archive, spur's or anyone's, packed or plain. */
#pragma once

#include "formats/model/trace.h"

/* `anchor` ends in ".otf2". NULL on failure. */
struct trace *otf2_open(const char *anchor, struct error *error);

/* Copies an archive from otf2_open into `folder` as traces.otf2, with its event files plain or packed. Nothing is
 * decoded, so records that spur does not know survive. The anchor comes last. */
bool otf2_copy(const struct trace *trace, const char *folder, bool plain, struct error *error);

/* The name of an OTF2 event record, by the number that a RECORD_OTHER holds. NULL if it is newer than spur. */
const char *otf2_record_name(unsigned number);
