/* `mpirun -np K spur ...`: the K processes work as one. The first, the leader, runs the command and does all talking.
 */
#pragma once

#include "formats/trace/seal.h"

/* Does nothing unless a launcher started several of this process, all with these arguments. Fails for a bad
 * SPUR_WORKERS, which it reports. */
bool workers_join(int count, char **arguments);

/* False at once in the leader. Any other does its parts of the leader's work, and gives true when that has ended. */
bool workers_serve(void);

/* 1 in a process that works alone. */
unsigned workers_count(void);

/* trace_open, on all workers. A journal that still grows is read by the leader alone. */
/* `symbols` is NULL, or the path for trace_name_late, which may be empty. */
struct trace *workers_open(const char *path, const char *symbols, struct error *error);

/* The `share_out` of sealing. Each worker writes the event files of some ranks, and the leader then only joins them. */
bool workers_seal(const char *folder, const struct seal_options *options, struct byte_list *shares,
                  struct error *error);

/* The last thing that any process does. */
void workers_leave(void);
