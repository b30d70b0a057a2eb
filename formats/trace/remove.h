/* Removes a trace from a folder. Only files with the names that spur writes go; whatever else is there stays. */
#pragma once

#include "formats/base/error.h"

/* The anchor goes first, so what is left of an interrupted removal is not taken for an archive. */
bool remove_archive(const char *folder, struct error *error);

/* The run's claim on the folder goes last. */
bool remove_journal(const char *folder, struct error *error);
