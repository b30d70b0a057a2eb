/* Removes a trace from a folder, and nothing else. A file goes only if both its name and its first bytes are those of a
 * trace's; one that has only the name is an error, and stays. */
#pragma once

#include "formats/base/error.h"

/* False if a file of the user's is in the way of a new trace. The files of locations, which may be very many, are
 * looked at only `with_events`. */
bool names_are_not_the_users(const char *folder, bool with_events, struct error *error);

/* The same for one file. */
bool is_absent_or_of_archive(const char *folder, const char *name, struct error *error);

/* The anchor goes first, so what is left of an interrupted removal is not taken for an archive. */
bool remove_archive(const char *folder, struct error *error);

/* The run's claim on the folder goes last. */
bool remove_journal(const char *folder, struct error *error);

/* That of --keep-journal. */
bool remove_kept_journal(const char *folder, struct error *error);

/* Makes room for a new journal (folder_take) in a few renames. One of the other two follows: the first removes the old
 * trace, and the second removes the new journal instead. */
bool set_trace_aside(const char *folder, struct error *error);
bool discard_trace_aside(const char *folder, struct error *error);
void put_trace_back(const char *folder);
