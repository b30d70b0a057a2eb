/* The files that the process uses. They have their ids also while nothing is recorded. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The id of the file at that path, which starts at the descriptor's folder or at AT_FDCWD; or, if the path is NULL, of
 * the descriptor's own file. NOT_A_FILE or UNKNOWN_FILE (host.h) if it has none. With AT_FDCWD and NULL, it is the id
 * of OTHER_FILES_NAME. */
uint32_t paths_find_file(int descriptor, const char *path);

/* Programs may pass a wild pointer, to learn from EFAULT that it is one. */
bool path_is_readable(const char *path);

/* A new id for a file that MPI has opened, or NONE. */
uint32_t paths_add_mpi_file(const char *name, uint32_t communicator, uint64_t identity);

/* These need a visit (guest.h) and the session's lock. */

/* Writes them all into a journal that has just started. */
void paths_write(void);

/* In a child, which starts without any. */
void paths_forget(void);
