/* What the generators of traces share. Times are in nanoseconds. */
#pragma once

#include "formats/model/trace.h"

/* A trace of that many ranks, with one thread each, and with MPI_COMM_WORLD as its first communicator. */
struct trace made_up_trace(uint32_t rank_count, struct cursor *(*open_cursor)(const struct trace *, uint32_t));

/* Writes it as an archive and frees it. Gives the exit status. */
int write_made_up(struct trace *trace, const char *folder);
