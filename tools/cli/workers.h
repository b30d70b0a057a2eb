/* `mpirun -np K spur ...`: the K processes become one team. */
#pragma once

#include <stdbool.h>

/* Does nothing unless a launcher started several of this process, all with these arguments. Fails for a bad
 * SPUR_WORKERS, which it reports. */
bool workers_join(int count, char **arguments);

/* The last thing that any process does. */
void workers_leave(void);
