/* The short way for a read or write in a flood of them, which adds it to a fold that is there already. It does what
 * calls.c and the track would, in a straight line: after a system call the processor predicts branches badly. */
#pragma once

#include "recorder/sources/io/calls.h"

#include "recorder/sources/threads/joining.h"

#define IN_LINE static inline __attribute__((always_inline))
#define USUALLY(condition) __builtin_expect(!!(condition), 1)

/* False, with nothing done, unless all is as usual. A thread that still holds folds back has begun no other record
 * since, and so is in no MPI call either. */
IN_LINE bool flood_begin(struct io_call *call, struct io_site site, uint32_t file, uint64_t bytes) {
    struct track *track = own_track;
    uint32_t region = __atomic_load_n(&io_regions[site.function], __ATOMIC_ACQUIRE);
    if (!USUALLY(track) || !USUALLY(track->is_folding) || !USUALLY(own_thread) ||
        !USUALLY(*own_thread == track->thread) || !USUALLY(track_try_lock(track)))
        return false;
    struct recorder_thread *thread = track->thread;
    struct instance *instance = track_top(track) + 1;
    if (!USUALLY(!(!thread->holds_back | !instance[-1].folds | instance[-1].is_in_task | track->is_paused |
                   __atomic_load_n(io_host.pauses, __ATOMIC_RELAXED) | !region | !track_has_room(track)))) {
        track_unlock(track);
        return false;
    }
    call->track = track;
    call->depth = ++track->depth;
    instance->kind = (struct instance_kind){.role = ROLE_FILE_IO, .file_call = site.does};
    instance->kind.region = region;
    instance->kind.file = file;
    instance->bytes = bytes;
    instance->folds = 0;
    instance->is_in_task = instance->is_silent = false;
    instance->kind.callers = io_host.callers(thread, site.return_address);
    instance->enter_ticks = ticks_now();
    track_unlock(track);
    return true;
}

IN_LINE bool is_fold_of(const struct fold *fold, const struct instance_kind *kind, unsigned outcome) {
    return (fold->kind.region == kind->region) & (fold->kind.callers == kind->callers) &
           (fold->kind.file == kind->file) & (fold->kind.file_call == kind->file_call) &
           (fold->kind.outcome == outcome);
}

/* Likewise, for a call that was recorded. */
IN_LINE bool flood_end(struct io_call *call, uint64_t bytes, uint64_t end_ticks) {
    struct track *track = call->track;
    if (!USUALLY(track->is_folding) || !USUALLY(track_try_lock(track)))
        return false;
    const struct instance *instance = &track->open[call->depth];
    uint64_t ticks = end_ticks - instance->enter_ticks;
    bool is_usual = (track->depth == call->depth) & (track->depth > track->written_depth) & !instance->folds &
                    !instance->is_silent & (ticks < track->short_ticks) &
                    (end_ticks - track->window_start_ticks < SHORTS_PER_WINDOW * track->short_ticks);
    uint16_t index = is_usual ? instance[-1].folds : 0;
    while (!USUALLY(!index | is_fold_of(&track->folds.items[index], &instance->kind, 1 + io_size_class(bytes))))
        index = track->folds.items[index].next;
    if (USUALLY(index)) {
        struct fold *fold = &track->folds.items[index];
        fold->calls++;
        fold->ticks += ticks;
        fold->squared_ticks += ticks * ticks;
        fold->shortest_ticks = (uint32_t)least(fold->shortest_ticks, ticks);
        fold->longest_ticks = (uint32_t)most(fold->longest_ticks, ticks);
        fold->bytes += bytes;
        track->depth--;
        track->window_count++;
        call->track = NULL;
    }
    track_unlock(track);
    return index;
}

/* As io_begin and io_end. */

IN_LINE void transfer_begin(struct io_call *call, struct io_site site, int descriptor, uint64_t bytes) {
    uint32_t file = descriptor_file(descriptor);
    if (USUALLY(file < NOT_A_FILE) && USUALLY(flood_begin(call, site, file, bytes)))
        return;
    if (file != NOT_A_FILE)
        io_begin_recorded(call, site, descriptor, bytes);
    if (site.does == FILE_CALL_WRITE && !call->track && own_track && own_track->is_folding)
        tracks_before_message();
}

IN_LINE void transfer_end(struct io_call *call, ssize_t result) {
    if (!USUALLY(call->track))
        return;
    uint64_t bytes = result > 0 ? (uint64_t)result : 0;
    uint64_t ticks = ticks_now();
    if (!USUALLY(flood_end(call, bytes, ticks)))
        io_end_recorded(call, bytes, ticks);
}
