/* All that the generated wrappers use, and the table that they fill. */
#pragma once

#include "recorder/sources/mpi/clocks.h"
#include "recorder/sources/mpi/collectives.h"
#include "recorder/sources/mpi/completion.h"
#include "recorder/sources/mpi/files.h"
#include "recorder/sources/mpi/messages.h"
#include "recorder/sources/mpi/neighbours.h"
#include "recorder/sources/mpi/notices.h"
#include "recorder/sources/mpi/polls.h"
#include "recorder/sources/mpi/requests.h"
#include "recorder/sources/mpi/windows.h"

struct wrapper {
    entry_point function;
    void *real; /* its member of `real` */
};

extern const struct wrapper wrappers[FUNCTION_COUNT];
