/* Links the locks of one window. No record says when a lock was granted, and MPI may put that off until a later call of
 * the epoch. So all members' calls are gone through by time, and a call waited until the latest unlock within it of a
 * lock that was in its way. */
#include <stdlib.h>

#include "analyzer/link/linker.h"
#include "formats/base/heap.h"
#include "formats/base/must.h"

/* What a member has locked: one target, or with NONE all. */
struct lock {
    struct span call; /* that asked for it */
    uint32_t member, target;
    bool is_exclusive, is_open;
    bool is_pending; /* that call never returned */
};

struct release {
    struct lock lock;
    struct point point;
    uint64_t end_ticks;
};

/* The latest unlock of some locks, and the latest before it by another member, for the first one's own calls. */
struct releases {
    struct release of[2]; /* all zeroes is none */
};

struct member {
    struct reader steps;
    struct sink sink;
    uint32_t latest_target; /* that it locked or accessed */
};

/* A call that has been entered and not left, under that lock. */
struct visit {
    struct operation step;
    struct lock lock;
    uint32_t target;
};

struct matcher {
    const struct replay *replay;
    struct member *members;
    VECTOR(struct lock) locks;
    struct map lock_places; /* by member and target */
    VECTOR(struct releases) releases;
    struct map release_places; /* by target and whether they are exclusive. With NONE, of the exclusive ones of any */
    VECTOR(struct operation) awaited;
    VECTOR(struct visit) visits;
    VECTOR(uint32_t) free_visits;
    struct heap entries, exits; /* of members, by their next steps; and of visits */
};

static bool asks_for_lock(const struct operation *step) {
    return step->code == LOCK_EXCLUSIVE || step->code == LOCK_SHARED;
}

/* NULL unless it is open. */
static struct lock *find_lock(const struct matcher *self, uint32_t member, uint32_t target) {
    uint32_t place = map_get(&self->lock_places, pair_key(member, target));
    return place < self->locks.count && self->locks.items[place].is_open ? &self->locks.items[place] : NULL;
}

static void open_lock(struct matcher *self, uint32_t member, const struct operation *step) {
    uint32_t place = map_get(&self->lock_places, pair_key(member, step->peer));
    struct lock *lock = place < self->locks.count ? &self->locks.items[place] : MUST_ADD(&self->locks);
    must_succeed(map_put(&self->lock_places, pair_key(member, step->peer), (uint32_t)(lock - self->locks.items)));
    *lock = (struct lock){{step->call.begin_ticks, step->call.end_ticks},
                          member,
                          step->peer,
                          step->code == LOCK_EXCLUSIVE,
                          true,
                          step->flags & OPERATION_AWAITED};
}

static void note_release(struct matcher *self, uint32_t target, struct release release) {
    uint64_t key = pair_key(target, release.lock.is_exclusive);
    uint32_t place = map_get(&self->release_places, key);
    if (place >= self->releases.count) {
        must_succeed(map_put(&self->release_places, key, (uint32_t)self->releases.count));
        *MUST_ADD(&self->releases) = (struct releases){{release}};
        return;
    }
    struct release *latest = self->releases.items[place].of;
    if (arrives_after(self->replay, latest->point.ticks, latest->point.track, release.point.ticks, release.point.track))
        return;
    if (latest->lock.member != release.lock.member)
        latest[1] = latest[0];
    latest[0] = release;
}

static void add_visit(struct matcher *self, struct visit visit) {
    size_t place =
        self->free_visits.count > 0 ? self->free_visits.items[--self->free_visits.count] : self->visits.count;
    *(place < self->visits.count ? &self->visits.items[place] : MUST_ADD(&self->visits)) = visit;
    heap_push(&self->exits, (struct heap_item){visit.step.call.end_ticks, .whole = place});
}

static void enter_step(struct matcher *self, uint32_t member, const struct operation *step) {
    uint32_t *target = &self->members[member].latest_target;
    /* A flush does not say which target it is for. */
    if (step->peer != NONE || step->code != LOCK_USE)
        *target = step->peer;
    if (asks_for_lock(step))
        open_lock(self, member, step);
    if (asks_for_lock(step) && (step->flags & OPERATION_AWAITED))
        *MUST_ADD(&self->awaited) = *step;
    struct lock *lock = find_lock(self, member, *target);
    if (!lock && !(lock = find_lock(self, member, NONE)))
        return;
    add_visit(self, (struct visit){*step, *lock, *target});
    if (step->code != LOCK_RELEASE)
        return;
    struct release release = {*lock, step->start, step->call.end_ticks};
    lock->is_open = false;
    note_release(self, lock->target, release);
    if (lock->is_exclusive)
        note_release(self, NONE, release);
}

/* Once the call that asked has returned, the other may as well be the one that waits, in its unlock. It was ahead if it
 * had its lock before the call, and either asked first or was through first. */
static bool was_in_the_way(const struct release *release, const struct lock *own, const struct operation *step) {
    if (release->lock.member == own->member || release->point.ticks <= step->call.begin_ticks ||
        release->point.ticks > step->call.end_ticks)
        return false;
    return asks_for_lock(step) ||
           (release->lock.call.to_ticks <= step->call.begin_ticks &&
            (release->lock.call.from_ticks < own->call.from_ticks || release->end_ticks <= step->call.end_ticks));
}

static void leave_step(struct matcher *self, const struct visit *visit) {
    const uint64_t keys[] = {pair_key(visit->target, true), pair_key(visit->target, false), pair_key(NONE, false)};
    for (size_t i = 0; i < (visit->lock.is_exclusive ? LENGTH(keys) : 1); i++) {
        uint32_t place = map_get(&self->release_places, keys[i]);
        for (size_t k = 0; place < self->releases.count && k < LENGTH(self->releases.items->of); k++) {
            const struct release *release = &self->releases.items[place].of[k];
            if (was_in_the_way(release, &visit->lock, &visit->step))
                depend(&self->members[visit->lock.member].sink, &visit->step,
                       (struct dependency){release->point.ticks, release->point.track, PATTERN_ONE_SIDED,
                                           need_of(release->point), .sequence = NONE});
        }
    }
}

/* Totals do not say which locks were given back. */
static bool is_surely_held(const struct matcher *self, const struct lock *lock) {
    const struct location *locations = self->replay->trace->definitions.locations.items;
    struct share tracks = tracks_of_rank(self->replay, self->members[lock->member].sink.rank);
    for (size_t track = tracks.first; track < tracks.end; track++)
        if (locations[track].kind == LOCATION_THREAD && locations[track].folded.to_ticks > 0 &&
            lock->call.from_ticks <= locations[track].folded.from_ticks)
            return false;
    return lock->is_open && !lock->is_pending;
}

/* Of the locks that are in the way of one that was never granted, the holder with the lowest rank counts. */
static void judge_awaited(const struct matcher *self, const struct operation *step) {
    uint32_t holder = NONE;
    uint32_t rank = rank_of_track(self->replay, step->call.track);
    for (const struct lock *lock = self->locks.items; lock < self->locks.items + self->locks.count; lock++)
        if (is_surely_held(self, lock) && self->members[lock->member].sink.rank != rank &&
            (lock->is_exclusive || step->code == LOCK_EXCLUSIVE) &&
            (lock->target == step->peer || lock->target == NONE || step->peer == NONE))
            holder = (uint32_t)earlier(holder, self->members[lock->member].sink.rank);
    const struct track_data *data = &self->replay->data[step->call.track];
    for (struct awaited *awaited = data->awaited.items; awaited < data->awaited.items + data->awaited.count;
         awaited++) {
        if (awaited->kind != AWAITED_OTHER || holder == NONE)
            continue;
        awaited->kind = AWAITED_WINDOW;
        awaited->operation.communicator = step->resource;
        awaited->operation.peer = holder;
        awaited->operation.tag = NEEDS_UNLOCK;
        awaited->is_lacking = awaited->is_judged = true;
        return;
    }
}

static void queue_next_step(struct matcher *self, size_t member) {
    struct reader *steps = &self->members[member].steps;
    if (reader_has_more(steps))
        heap_push(&self->entries,
                  (struct heap_item){READ_AT(steps, struct operation, steps->next)->call.begin_ticks, .whole = member});
}

/* Of equal times, entries come first. */
static void sweep(struct matcher *self, size_t member_count) {
    for (size_t i = 0; i < member_count; i++)
        queue_next_step(self, i);
    while (self->entries.count > 0 || self->exits.count > 0) {
        if (self->entries.count > 0 &&
            (self->exits.count == 0 || self->entries.items[0].key <= self->exits.items[0].key)) {
            uint32_t member = (uint32_t)heap_pop(&self->entries).whole;
            struct reader *steps = &self->members[member].steps;
            enter_step(self, member, READ_AT(steps, struct operation, steps->next++));
            queue_next_step(self, member);
        } else {
            uint32_t place = (uint32_t)heap_pop(&self->exits).whole;
            leave_step(self, &self->visits.items[place]);
            *MUST_ADD(&self->free_visits) = place;
        }
    }
}

void link_locks(struct linking *linking, struct parts parts, uint32_t linker) {
    size_t count = parts.list.count;
    struct matcher self = {linking->replay, .members = must_allocate(count, sizeof *self.members)};
    for (size_t i = 0; i < count; i++)
        self.members[i] = (struct member){
            {.slice = parts.list.items[i].slice}, sink_open(linking, (uint32_t)parts.list.items[i].key, linker), NONE};
    if (linking->replay->needs.waits)
        sweep(&self, count);
    for (size_t i = 0; i < self.awaited.count; i++)
        judge_awaited(&self, &self.awaited.items[i]);
    for (size_t i = 0; i < count; i++) {
        reader_close(&self.members[i].steps);
        sink_close(&self.members[i].sink);
    }
    map_free(&self.lock_places);
    map_free(&self.release_places);
    void *all[] = {self.members,      self.locks.items,       self.releases.items, self.awaited.items,
                   self.visits.items, self.free_visits.items, self.entries.items,  self.exits.items};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
}
