/* Works out which requests a call completed. */
#include "recorder/mpi/completion.h"

#include <errno.h>
#include <stdlib.h>

#include "recorder/mpi/requests.h"

MPI_Status *watch_begin(struct watch *watch, int count, const MPI_Request *requests, int status_count,
                        MPI_Status *statuses) {
    watch->count = requests && count > 0 ? count : 0;
    watch->variables = requests;
    watch->handles = watch->few_handles;
    watch->statuses = watch->few_statuses;
    watch->allocated = NULL;
    if (watch->count > WATCH_ON_STACK) {
        int saved_errno = errno;
        watch->allocated = malloc((size_t)count * sizeof(MPI_Request) + (size_t)status_count * sizeof(MPI_Status));
        errno = saved_errno;
        if (!watch->allocated) {
            abi_out_of_memory();
            watch->count = 0;
            return statuses;
        }
        watch->statuses = watch->allocated;
        watch->handles = (MPI_Request *)(watch->statuses + status_count);
    }
    for (int i = 0; i < watch->count; i++)
        watch->handles[i] = requests[i];
    /* MPI_STATUS_IGNORE and MPI_STATUSES_IGNORE are one value in every ABI that spur knows. */
    if (statuses != MPI_STATUSES_IGNORE)
        watch->statuses = statuses;
    return watch->statuses;
}

static void finish(struct call *call, const struct watch *watch, int index, const MPI_Status *status) {
    if (index >= 0 && index < watch->count)
        request_finish(call, watch->handles[index], &watch->variables[index], status);
}

/* After an error, the requests that MPI has freed are over, and no others. */
static bool was_freed(const struct watch *watch, int index) {
    return index >= 0 && index < watch->count && watch->variables[index] != watch->handles[index];
}

void watch_all(struct call *call, struct watch *watch, int result, const int *done) {
    if (result != MPI_SUCCESS || !done || *done)
        for (int i = 0; i < watch->count; i++)
            if (result == MPI_SUCCESS || was_freed(watch, i))
                finish(call, watch, i, &watch->statuses[i]);
    if (watch->allocated)
        free(watch->allocated);
}

void watch_some(struct call *call, struct watch *watch, int result, const int *count, const int *indices) {
    bool reported = result == MPI_SUCCESS;
    for (int i = 0; !reported && i < watch->count; i++)
        reported = was_freed(watch, i);
    /* MPI_UNDEFINED is negative, as a count and as an index. */
    for (int i = 0; reported && i < (count ? *count : 1); i++)
        finish(call, watch, indices[i], &watch->statuses[i]);
    if (watch->allocated)
        free(watch->allocated);
}
