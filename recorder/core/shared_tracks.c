/* The idle tracks wait in the order in which their threads ended. */
#include "recorder/core/shared_tracks.h"

#include <stdlib.h>

#include "recorder/core/definitions.h"
#include "recorder/core/session.h"
#include "recorder/core/tracks.h"

enum { UNSHARED_TRACKS = 64, EARLY_SERIALS = 32, REMEMBERED_THREADS = 1 << 16 };

/* A thread's samples may be written when it has long ended. Without a track, it has a stream of its own. */
struct sampled_thread {
    uint64_t serial;
    struct shared_track *track;
};

static struct shared_tracks {
    struct seat *first_idle, *last_idle;
    struct sampled_thread *by_serial;
    uint64_t track_count;
    uint32_t between_region;
} shared;

void shared_tracks_forget(void) {
    shared = (struct shared_tracks){0};
}

/* NULL if memory ran out. */
static struct sampled_thread *place_of(uint64_t serial) {
    if (!shared.by_serial)
        shared.by_serial = calloc(REMEMBERED_THREADS, sizeof *shared.by_serial);
    return shared.by_serial ? &shared.by_serial[serial % REMEMBERED_THREADS] : NULL;
}

/* Unless it has a stream already, the samples of the thread go to the track. Few processes have enough threads to need
 * the table. */
static bool direct_samples(uint64_t serial, struct shared_track *track) {
    struct sampled_thread *place = serial > EARLY_SERIALS ? place_of(serial) : NULL;
    if (serial && (!place || (place->serial == serial && !place->track)))
        return false;
    if (place)
        *place = (struct sampled_thread){serial, track};
    track->serial = serial;
    return true;
}

struct shared_track *shared_tracks_find_sampled(uint64_t serial) {
    for (struct seat *seat = all_seats; seat; seat = seat->next)
        if (seat->track && seat->track->serial == serial)
            return seat->track;
    struct sampled_thread *place = serial > EARLY_SERIALS ? place_of(serial) : NULL;
    if (place && place->serial != serial)
        *place = (struct sampled_thread){serial, NULL};
    return place ? place->track : NULL;
}

void shared_tracks_offer(struct seat *seat, uint64_t serial) {
    struct shared_track *track = ++shared.track_count > UNSHARED_TRACKS ? malloc(sizeof *track) : NULL;
    if (!track)
        return;
    *track = (struct shared_track){.first_serial = serial, .defined_system_id = seat->system_id};
    if (direct_samples(serial, track))
        seat->track = track;
    else
        free(track);
}

/* 0 if it has none. */
static uint32_t end_of_last_timed_slot(const struct ring *ring) {
    uint32_t at = ring->state.used;
    while (at > 0 && !(ring->slots.tags[at - 1] & SLOT_TIMED))
        at--;
    return at;
}

/* A runtime's worker has no such record, and stays in its team. Meters may follow it. */
static bool has_thread_end(const struct ring *ring) {
    uint32_t at = end_of_last_timed_slot(ring);
    return at > 0 && (ring->slots.tags[at - 1] & SLOT_KIND_MASK) == SLOT_THREAD_END;
}

static uint64_t last_ticks_of(const struct seat *seat) {
    const struct ring *ring = seat->thread.ring;
    uint32_t at = end_of_last_timed_slot(ring);
    return at > 0 ? ring->slots.values[at - 1] : clock_ticks(session.use_counter);
}

/* One that has a name of its own, or has left something open, keeps its track to itself. */
bool shared_tracks_keep(struct seat *seat) {
    if (!seat->track || seat->name[0] || seat->thread.open->count > 0 || session.state != SESSION_RECORDING ||
        (tracks_are_followed() && !has_thread_end(seat->thread.ring)))
        return false;
    seat->track->end_ticks = last_ticks_of(seat);
    seat->track->next_idle = NULL;
    seat->system_id = 0;
    __atomic_store_n(&seat->thread.ring->state.is_vacant, true, __ATOMIC_RELEASE);
    *(shared.first_idle ? &shared.last_idle->track->next_idle : &shared.first_idle) = seat;
    shared.last_idle = seat;
    return true;
}

static bool record_between(struct seat *seat, uint64_t begin_ticks) {
    struct ring *ring = seat->thread.ring;
    if (!shared.between_region)
        shared.between_region = region_define(BETWEEN_THREADS_NAME, REGION_PTHREAD, ROLE_THREAD_CALL);
    if (ring->state.used + 2 > RING_SLOTS && !seat_drain(seat))
        return false;
    uint32_t at = ring->state.used;
    ring_put(ring, at, SLOT_ENTER | SLOT_TIMED, shared.between_region, seat->track->end_ticks);
    ring_put(ring, at + 1, SLOT_LEAVE | SLOT_TIMED, shared.between_region, begin_ticks);
    ring_publish(ring, at + 2);
    __atomic_store_n(&ring->state.is_vacant, false, __ATOMIC_RELEASE);
    return true;
}

struct seat *shared_tracks_take(uint64_t serial) {
    struct seat *seat = shared.first_idle;
    uint64_t begin_ticks = !seat ? 0 : tracks_are_followed() ? tracks_first_ticks() : clock_ticks(session.use_counter);
    if (!seat || begin_ticks < seat->track->end_ticks || (serial && !seat->track->first_serial) ||
        !direct_samples(serial, seat->track) || !record_between(seat, begin_ticks))
        return NULL;
    shared.first_idle = seat->track->next_idle;
    return seat;
}

void shared_tracks_name_threads(void) {
    for (struct seat *seat = all_seats; seat; seat = seat->next) {
        if (!seat->track || !seat->thread.shares_track || !seat->system_id ||
            seat->system_id == seat->track->defined_system_id)
            continue;
        seat->track->defined_system_id = seat->system_id;
        session_define(&(struct entry){
            .kind = ENTRY_THREAD, .thread = {seat->thread.ring->state.thread, (uint64_t)seat->system_id}, .text = ""});
    }
}
