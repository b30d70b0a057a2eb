/* Works out which requests a call completed. */
#include "recorder/mpi/completion.h"

#include <errno.h>
#include <stdlib.h>

#include "formats/base/map.h"
#include "recorder/mpi/requests.h"

static bool allocate(struct watch *watch, size_t count, size_t status_count) {
    int saved_errno = errno;
    watch->allocated = malloc(count * sizeof(struct watched) + status_count * sizeof(MPI_Status));
    errno = saved_errno;
    if (!watch->allocated) {
        abi_out_of_memory();
        return false;
    }
    watch->requests = watch->allocated;
    watch->statuses = (MPI_Status *)(watch->requests + count);
    return true;
}

/* ROMIO waits for sends of its own, whose shared handle the program may hold too. */
static MPI_Request programs_handle(const struct call *call, const MPI_Request *variable) {
    bool is_foreign = call->is_nested && is_shared_request(*variable) && !request_was_given_to(variable);
    return is_foreign ? abi.null_request : *variable;
}

MPI_Status *watch_begin(const struct call *call, struct watch *watch, int count, const MPI_Request *requests,
                        int status_count, MPI_Status *statuses) {
    watch->count = requests && count > 0 ? count : 0;
    watch->variables = requests;
    watch->requests = watch->few_requests;
    watch->statuses = watch->few_statuses;
    watch->allocated = NULL;
    if (watch->count > WATCH_ON_STACK && !allocate(watch, (size_t)count, (size_t)status_count)) {
        watch->count = 0;
        return statuses;
    }
    /* Once MPI has completed a request, another thread may get the same handle before this call has returned. */
    watch->holds_all = abi.threads_call_at_once;
    for (int i = 0; i < watch->count; i++) {
        MPI_Request handle = programs_handle(call, &requests[i]);
        watch->requests[i] = (struct watched){handle, watch->holds_all ? request_hold(handle, &requests[i]) : NONE};
    }
    /* MPI_STATUS_IGNORE and MPI_STATUSES_IGNORE are one value in every ABI that spur knows. */
    if (statuses != MPI_STATUSES_IGNORE)
        watch->statuses = statuses;
    return watch->statuses;
}

static void finish(struct call *call, struct watch *watch, int index, const MPI_Status *status) {
    if (index < 0 || index >= watch->count)
        return;
    struct watched *request = &watch->requests[index];
    request_finish(call, watch->holds_all ? request->held : request_hold(request->handle, &watch->variables[index]),
                   status);
    request->held = NONE;
}

void watch_end(struct watch *watch) {
    for (int i = 0; i < watch->count && watch->holds_all; i++)
        request_release(watch->requests[i].held);
    if (watch->allocated)
        free(watch->allocated);
}

static bool was_freed(const struct watch *watch, int index) {
    return watch->variables[index] != watch->requests[index].handle;
}

/* After an error, a request is over if MPI has freed it or, since it may be persistent, says so. */
static bool is_over_despite(const struct watch *watch, int index, int result) {
    int error_class = class_of_error(result);
    return was_freed(watch, index) || error_class == MPI_ERR_TRUNCATE ||
           (error_class == MPI_ERR_IN_STATUS && class_of_error(watch->statuses[index].MPI_ERROR) != MPI_ERR_PENDING);
}

void watch_all(struct call *call, struct watch *watch, int result, const int *done) {
    if (result != MPI_SUCCESS || !done || *done)
        for (int i = 0; i < watch->count; i++)
            if (result == MPI_SUCCESS || is_over_despite(watch, i, result))
                finish(call, watch, i, &watch->statuses[i]);
}

void watch_some(struct call *call, struct watch *watch, int result, const int *count, const int *indices) {
    bool reported = message_arrived(result) || class_of_error(result) == MPI_ERR_IN_STATUS;
    for (int i = 0; !reported && i < watch->count; i++)
        reported = was_freed(watch, i);
    /* MPI_UNDEFINED is negative, as a count and as an index. */
    for (int i = 0; reported && i < (count ? *count : 1); i++)
        finish(call, watch, indices[i], &watch->statuses[i]);
}
