/* Measures the clocks of a job's hosts against each other. No process waits for one that may never come: roles go to
 * whoever claims them first, so ranks that are not recorded play no part. The functions take the session's lock. */
#pragma once

/* After MPI_Init, in a job of more than one rank. */
void clock_offsets_begin(void);

/* Before MPI_Finalize, which in practice holds the answering process until all have called it. */
void clock_offsets_end(void);

/* In a forked child, which has no role. */
void clock_offsets_forget(void);
