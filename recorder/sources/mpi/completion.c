/* Works out which requests a call completed. */
#include "recorder/sources/mpi/completion.h"

#include <stdlib.h>

#include "formats/base/map.h"
#include "recorder/sources/mpi/requests.h"

static bool allocate(struct watch *watch, size_t count, size_t status_count) {
    watch->allocated = malloc(count * sizeof(struct watched) + status_count * sizeof(MPI_Status));
    if (!watch->allocated) {
        abi_out_of_memory();
        watch->statuses = watch->ignores_statuses ? MPI_STATUSES_IGNORE : watch->statuses;
        return false;
    }
    watch->requests = watch->allocated;
    if (watch->ignores_statuses)
        watch->statuses = (MPI_Status *)(watch->requests + count);
    return true;
}

/* ROMIO waits for sends of its own, whose shared handle the program may hold too. */
static MPI_Request programs_handle(const struct call *call, const MPI_Request *variable) {
    bool is_foreign = call->is_nested && is_shared_request(*variable) && !request_was_given_to(variable);
    return is_foreign ? abi.null_request : *variable;
}

void watch_prepare(struct watch *watch, int status_count) {
    if (watch->count > WATCH_ON_STACK && !allocate(watch, (size_t)watch->count, (size_t)status_count))
        watch->count = 0;
    for (int i = 0; i < watch->count; i++) {
        MPI_Request handle = programs_handle(watch->call, &watch->variables[i]);
        watch->requests[i] =
            (struct watched){handle, watch->holds_all ? request_hold(handle, &watch->variables[i]) : NONE, 0};
    }
    if (watch->count == 0 || !watch->statuses || !__atomic_load_n(&abi.has_persistent_receives, __ATOMIC_RELAXED))
        return;
    /* Any other request tells by its handle that it is over. MPI_Waitsome may never write beyond the first status. */
    watch->marked_count = watch->done_indices ? 1 : status_count;
    for (int i = 0; i < watch->marked_count; i++) {
        watch->requests[i].source_before = watch->ignores_statuses ? 0 : watch->statuses[i].MPI_SOURCE;
        watch->statuses[i].MPI_SOURCE = UNFILLED_SOURCE;
    }
}

static bool was_freed(const struct watch *watch, int index) {
    return watch->variables[index] != watch->requests[index].handle;
}

static bool was_filled(const struct watch *watch, int index) {
    return index < watch->marked_count && watch->statuses[index].MPI_SOURCE != UNFILLED_SOURCE;
}

static void finish(struct call *call, struct watch *watch, int index, const MPI_Status *status) {
    if (index < 0 || index >= watch->count)
        return;
    struct watched *request = &watch->requests[index];
    request_finish(call, watch->holds_all ? request->held : request_hold(request->handle, &watch->variables[index]),
                   status, was_freed(watch, index));
    request->held = NONE;
}

static void release_all(struct watch *watch) {
    for (int i = 0; i < watch->count && watch->holds_all; i++)
        request_release(watch->requests[i].held);
    for (int i = 0; i < watch->marked_count; i++)
        if (!was_filled(watch, i))
            watch->statuses[i].MPI_SOURCE = watch->requests[i].source_before;
    watch->count = watch->marked_count = 0;
}

void watch_clean_up(struct watch *watch) {
    if (watch->call->thread)
        call_abandon(watch->call);
    release_all(watch);
    if (watch->allocated)
        free(watch->allocated);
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

static bool any_is_over(const struct watch *watch) {
    for (int i = 0; i < watch->count; i++)
        if (was_freed(watch, i) || was_filled(watch, i))
            return true;
    return false;
}

static void finish_named(struct call *call, struct watch *watch) {
    /* MPI_UNDEFINED is negative, as a count and as an index. */
    for (int i = 0; i < (watch->done_count ? *watch->done_count : 1); i++)
        finish(call, watch, watch->done_indices[i], &watch->statuses[i]);
}

void watch_some(struct call *call, struct watch *watch, int result) {
    if (!watch->done_indices)
        return;
    if (message_arrived(result) || class_of_error(result) == MPI_ERR_IN_STATUS || any_is_over(watch))
        finish_named(call, watch);
}

/* After a jump the watch's memory stays allocated, since a coroutine may come back to the call. */
void watch_settle(struct call *call) {
    struct watch *watch = call->details;
    if (watch->done_indices && any_is_over(watch))
        finish_named(call, watch);
    for (int i = 0; !watch->done_indices && i < watch->count; i++)
        if (was_freed(watch, i) || was_filled(watch, i))
            finish(call, watch, i, &watch->statuses[i]);
    release_all(watch);
}

/* Given statuses, Open MPI 4 leaves the error of a persistent request in its status, and succeeds. Without them it
 * hands the requests to the function that is called here, which frees those that failed and calls the error handler. */
int watch_restore_error(struct watch *watch, int result) {
    if (result != MPI_SUCCESS || !watch->ignores_statuses || !abi.report_request_errors)
        return result;
    for (int i = 0; i < watch->count; i++)
        if (watch->statuses[i].MPI_ERROR != MPI_SUCCESS)
            return abi.report_request_errors(watch->count, watch->variables, "MPI_Waitall") ? MPI_ERR_IN_STATUS
                                                                                            : result;
    return result;
}
