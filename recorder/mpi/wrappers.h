/* All that the generated wrappers use, and the table that they fill. */
#pragma once

#include "recorder/mpi/clocks.h"
#include "recorder/mpi/collectives.h"
#include "recorder/mpi/completion.h"
#include "recorder/mpi/files.h"
#include "recorder/mpi/messages.h"
#include "recorder/mpi/neighbours.h"
#include "recorder/mpi/notices.h"
#include "recorder/mpi/polls.h"
#include "recorder/mpi/requests.h"
#include "recorder/mpi/windows.h"

struct wrapper {
    entry_point function;
    void *real; /* its member of `real` */
};

extern const struct wrapper wrappers[FUNCTION_COUNT];
