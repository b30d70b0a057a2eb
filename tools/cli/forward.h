/* Takes the recorder's environment to the other hosts of an Open MPI job. Other launchers pass it on unasked. */
#pragma once

/* Call it once that environment is complete. What cannot be passed on without a risk to the job is left out, and the
 * trace then reports the ranks that it lacks. */
void forward_recorder(void);
