/* Links the threads of one rank. They share a clock, so their events are merged by time, and whatever a thread takes
 * is what was last given of that object. So a lock's wait ends with the release before it was acquired, and a barrier's
 * with the last arrival before anyone left. */
#include <stdlib.h>

#include "analyzer/link/linker.h"
#include "analyzer/replay/thread_events.h"
#include "formats/base/hash.h"
#include "formats/base/heap.h"
#include "formats/base/must.h"

/* More threads than the cores that a program means to use are at work only for moments, as while it starts them. */
enum { BRIEF_PERCENT = 5 };

struct giver {
    uint64_t ticks;
    uint32_t track; /* NONE if there is none */
    struct need need;
    float hold_ticks; /* of a lock */
};

static struct giver nobody_until(uint64_t ticks) {
    return (struct giver){ticks, NONE, .need = NO_NEED};
}

struct object {
    struct giver last;
    uint32_t holder; /* of a lock, or NONE */
    uint64_t holder_since_ticks;
    /* Of a barrier: how often it has opened, and who came last the latest time. */
    uint32_t round, ordinal;
    struct giver opener;
    uint32_t last_arrival; /* in this round, plus 1 */
};

/* At a barrier that has not opened yet. Those of one barrier are a list, and so are the unused ones. */
struct arrival {
    struct need need;
    uint32_t earlier; /* plus 1 */
};

struct linked_thread {
    struct reader events;
    uint32_t round; /* of the barrier at which it arrived last */
    uint32_t give_count;
    uint32_t share; /* the ordinal of its own MARK_ENDS_SHARE, or of that of the threads that it creates now; plus 1 */
    uint32_t created_share;
};

struct linker {
    struct replay *replay;
    uint32_t rank;
    struct share tracks;
    struct sink sink;
    struct linked_thread *threads;
    VECTOR(struct object) objects;
    VECTOR(uint32_t) free_objects;
    struct map by_object[SUBJECT_NONE], by_system_id;
    struct map signallers; /* has each track with what it has signalled */
    uint32_t ordinal;
    /* How long so many threads had work. */
    uint64_t *ticks_by_count, since_ticks;
    size_t working_count;
    /* Only for scripts. */
    VECTOR(struct arrival) arrivals;
    uint32_t unused_arrival;
    struct stream *chain;
    bool has_workers;
};

static struct linked_thread *thread_of(const struct linker *self, uint32_t track) {
    return &self->threads[track - self->tracks.first];
}

static void mark(const struct linker *self, uint32_t track, struct thread_mark mark) {
    struct stream **marks = &self->replay->data[track].marks;
    if (!self->replay->needs.scripts)
        return;
    *marks = *marks ? *marks : stream_new(&self->replay->store, sizeof mark);
    *STREAM_ADD(*marks, struct thread_mark) = mark;
}

static struct need mark_give(struct linker *self, uint32_t track, struct thread_mark give) {
    if (!self->replay->needs.scripts || track == NONE)
        return NO_NEED;
    mark(self, track, give);
    return (struct need){gives_of_track(self->replay->definitions, track), thread_of(self, track)->give_count++};
}

static void start_after(const struct linker *self, uint32_t track, uint32_t starter, struct need need) {
    if (need.track == NONE)
        return;
    self->replay->data[track].starter = starter + 1;
    self->replay->data[track].start_mark = need.call;
}

static void note_arrival(struct linker *self, struct object *barrier) {
    uint32_t place = self->unused_arrival;
    if (place == 0) {
        *MUST_ADD(&self->arrivals) = (struct arrival){.earlier = 0};
        place = (uint32_t)self->arrivals.count;
    }
    self->unused_arrival = self->arrivals.items[place - 1].earlier;
    self->arrivals.items[place - 1] = (struct arrival){barrier->last.need, barrier->last_arrival};
    barrier->last_arrival = place;
}

/* Gives what those who leave the barrier need. */
static struct need chain_arrivals(struct linker *self, struct object *barrier) {
    if (barrier->last_arrival == 0)
        return NO_NEED;
    self->chain = self->chain ? self->chain : stream_new(&self->replay->store, sizeof(struct chain_row));
    for (bool is_first = true; barrier->last_arrival != 0; is_first = false) {
        uint32_t place = barrier->last_arrival;
        struct arrival *arrival = &self->arrivals.items[place - 1];
        *STREAM_ADD(self->chain, struct chain_row) = (struct chain_row){arrival->need, is_first};
        barrier->last_arrival = arrival->earlier;
        arrival->earlier = self->unused_arrival;
        self->unused_arrival = place;
    }
    return (struct need){chain_of_rank(self->replay->definitions, self->rank), (uint32_t)self->chain->count - 1};
}

static struct object *object_of(struct linker *self, const struct thread_event *event) {
    struct map *known = &self->by_object[event->subject];
    uint32_t index = map_get(known, event->object);
    if (index < self->objects.count)
        return &self->objects.items[index];
    if (self->free_objects.count > 0) {
        index = self->free_objects.items[--self->free_objects.count];
    } else {
        must_succeed(self->objects.count < NONE && VECTOR_RESERVE(&self->objects, 1));
        index = (uint32_t)self->objects.count++;
    }
    must_succeed(map_put(known, event->object, index));
    self->objects.items[index] = (struct object){nobody_until(0), NONE, .opener = nobody_until(0)};
    return &self->objects.items[index];
}

static void wait_for(struct linker *self, uint32_t track, const struct thread_event *event, uint32_t pattern,
                     struct giver giver, const struct object *barrier) {
    if (event->call == NONE)
        return;
    /* Whoever takes the dependency cuts it to the call's real end. */
    struct operation operation = {{event->begin_ticks, UINT64_MAX, track, {event->call}},
                                  .flags = OPERATION_HAS_SEGMENTS};
    struct dependency dependency = {giver.ticks, giver.track, pattern,
                                    giver.need,  NONE,        .hold_ticks = giver.hold_ticks};
    if (barrier) {
        dependency.sequence = (uint32_t)thread_sequence(self->replay, self->rank);
        dependency.ordinal = barrier->ordinal;
    }
    depend(&self->sink, &operation, dependency);
}

static uint64_t signaller_key(uint32_t track, const struct thread_event *event) {
    return hash_number(event->object, track);
}

/* A thread that also signals what it waits on uses it as a lock or a barrier. So does one that a peer wakes. */
static bool waits_for_work(const struct linker *self, uint32_t track, const struct thread_event *event,
                           uint32_t giver) {
    return event->subject == SUBJECT_SIGNAL && track != self->tracks.first &&
           (giver == NONE || giver == self->tracks.first || giver == self->replay->tracks[track].creator) &&
           map_get(&self->signallers, signaller_key(track, event)) == NONE;
}

static uint32_t pattern_of(const struct linker *self, uint32_t track, const struct thread_event *event,
                           uint32_t giver) {
    if (event->subject == SUBJECT_FORK || event->role == CALL_IDLE)
        return IDLE_PATTERN;
    if (event->role == CALL_THREAD_BARRIER)
        return PATTERN_THREAD_BARRIER;
    if (event->subject == SUBJECT_LOCK || event->subject == SUBJECT_NONE)
        return PATTERN_LOCK;
    return waits_for_work(self, track, event, giver) ? WORK_PATTERN : PATTERN_THREAD_WAIT;
}

static bool is_barrier(const struct thread_event *event) {
    return event->subject == SUBJECT_BARRIER || event->subject == SUBJECT_TEAM_BARRIER;
}

static void give(struct linker *self, uint32_t track, const struct thread_event *event) {
    struct object *object = object_of(self, event);
    struct linked_thread *own = thread_of(self, track);
    enum mark_of_thread kind = event->subject == SUBJECT_LOCK           ? MARK_RELEASES
                               : event->subject == SUBJECT_THREAD_START ? MARK_CREATES
                                                                        : MARK_GIVES;
    if (event->subject == SUBJECT_THREAD_START && own->created_share == 0)
        own->created_share = ++self->ordinal;
    if (event->subject == SUBJECT_THREAD_END && own->share != 0)
        mark(self, track, (struct thread_mark){event->ticks, event->call, MARK_ENDS_SHARE, own->share - 1});
    object->last = (struct giver){event->ticks, track,
                                  mark_give(self, track, (struct thread_mark){event->ticks, event->call, kind, 0}),
                                  object->holder == track ? (float)(event->ticks - object->holder_since_ticks) : 0};
    object->ordinal = event->subject == SUBJECT_THREAD_START ? own->created_share : object->ordinal;
    if (is_barrier(event) && self->replay->needs.scripts)
        note_arrival(self, object);
    object->holder = NONE;
    object->holder_since_ticks = event->ticks;
    if (is_barrier(event))
        own->round = object->round;
    if (event->subject == SUBJECT_SIGNAL && event->object != 0)
        must_succeed(map_put(&self->signallers, signaller_key(track, event), 0));
}

static void leave_barrier(struct linker *self, uint32_t track, const struct thread_event *event) {
    struct object *barrier = object_of(self, event);
    if (thread_of(self, track)->round == barrier->round) {
        barrier->opener = barrier->last;
        barrier->opener.need = chain_arrivals(self, barrier);
        barrier->ordinal = self->ordinal++;
        barrier->round++;
    }
    wait_for(self, track, event, PATTERN_THREAD_BARRIER, barrier->opener, barrier);
}

/* The thread that the call needs now, or NONE. */
static uint32_t holder_of(struct linker *self, const struct thread_event *event) {
    if (event->subject != SUBJECT_LOCK && event->subject != SUBJECT_THREAD_END)
        return NONE;
    const struct object *object = object_of(self, event);
    bool has_changed = object->holder_since_ticks >= event->begin_ticks;
    return event->system_id && !has_changed ? map_get(&self->by_system_id, event->system_id) : object->holder;
}

static void take(struct linker *self, uint32_t track, const struct thread_event *event) {
    struct object *object = object_of(self, event);
    struct giver giver = object->last;
    bool is_known = giver.track != NONE && (giver.ticks >= event->begin_ticks || event->subject == SUBJECT_FORK ||
                                            event->subject == SUBJECT_THREAD_END);
    if (!is_known && event->was_blocked)
        giver = nobody_until(event->ticks);
    /* OMPT tells of a release afterwards, and by then the next holder may be gone, and the lock forgotten. */
    uint32_t holder = !is_known && event->was_blocked && event->subject == SUBJECT_LOCK ? holder_of(self, event) : NONE;
    if (holder != NONE && holder != track && track_is_linked(&self->replay->tracks[holder]))
        giver.track = holder;
    /* A task that starts anywhere but in a barrier or a taskwait does so without a wait. */
    if (giver.track != track && (event->subject != SUBJECT_TASK_START || event->role != CALL_THREADS))
        wait_for(self, track, event, pattern_of(self, track, event, giver.track), giver, NULL);
    if (event->subject == SUBJECT_LOCK) {
        object->holder = track;
        object->holder_since_ticks = event->ticks;
    } else if (event->subject == SUBJECT_THREAD_START) {
        self->replay->tracks[track].creator = giver.track;
        thread_of(self, track)->share = object->ordinal;
        if (event->role != CALL_IDLE)
            start_after(self, track, giver.track, giver.need);
        /* Its end has the same object, and whoever joins it may never see that. */
        object_of(self, &(struct thread_event){.object = event->object, .subject = SUBJECT_THREAD_END})->holder = track;
    }
    struct linked_thread *own = thread_of(self, track);
    if (event->subject == SUBJECT_THREAD_END && own->created_share != 0) {
        mark(self, track, (struct thread_mark){event->ticks, 0, MARK_ENDS_SHARE, own->created_share - 1});
        own->created_share = 0;
    }
    if (event->subject == SUBJECT_TASK_START || event->subject == SUBJECT_THREAD_START)
        *MUST_ADD(&self->free_objects) = map_take(&self->by_object[event->subject], event->object);
}

/* A thread that is never given work was idle. */
static void end_in_vain(struct linker *self, uint32_t track, const struct thread_event *event) {
    uint32_t pattern = pattern_of(self, track, event, NONE);
    uint32_t holder = holder_of(self, event);
    wait_for(self, track, event, pattern == WORK_PATTERN ? IDLE_PATTERN : pattern,
             (struct giver){event->ticks, event->deed == DEED_HANGS ? NONE : holder, .need = NO_NEED}, NULL);
    struct track_facts *facts = &self->replay->tracks[track];
    if (event->deed != DEED_HANGS || facts->state != THREAD_WAITING)
        return;
    facts->is_blocked = pattern != WORK_PATTERN && ending_is_long(self->replay, track);
    facts->object = event->object;
    facts->blocker = is_barrier(event) ? BLOCKER_BARRIER : (uint8_t)earlier(event->subject, BLOCKER_COUNT);
    facts->awaited = event->subject == SUBJECT_TEAM_BARRIER && event->object < NONE ? (uint32_t)event->object : holder;
}

static uint64_t end_of_folded_wait(const struct thread_event *event) {
    return event->begin_ticks + earlier(event->object, UINT64_MAX - event->begin_ticks);
}

/* A fold does not keep when a lock was held, and so not what its holder did then. Nor does it keep when anything else
 * was given, so a wait needs all that its giver has done by its end. */
static void link_fold(struct linker *self, uint32_t track, const struct thread_event *event) {
    uint32_t giver = map_get(&self->by_system_id, event->system_id);
    uint32_t pattern = pattern_of(self, track, event, giver);
    struct giver until = nobody_until(end_of_folded_wait(event));
    until.track = pattern == PATTERN_LOCK ? NONE : giver;
    if (until.track != track && event->object > 0)
        until.need = mark_give(self, until.track, (struct thread_mark){until.ticks, .kind = MARK_GIVES});
    wait_for(self, track, event, pattern, until, NULL);
}

static void link_event(struct linker *self, uint32_t track, const struct thread_event *event) {
    bool has_opened = event->deed == DEED_HANGS && is_barrier(event) &&
                      thread_of(self, track)->round != object_of(self, event)->round;
    if (event->deed == DEED_GIVES)
        give(self, track, event);
    else if (has_opened || (event->deed == DEED_TAKES && is_barrier(event)))
        leave_barrier(self, track, event);
    else if (event->deed == DEED_TAKES)
        take(self, track, event);
    else if (event->deed == DEED_WAITED)
        link_fold(self, track, event);
    else if (event->deed != DEED_NONE)
        end_in_vain(self, track, event);
}

static void count_working(struct linker *self, const struct thread_event *event) {
    self->ticks_by_count[self->working_count] += event->ticks - earlier(self->since_ticks, event->ticks);
    self->since_ticks = later(self->since_ticks, event->ticks);
    bool was_alone = self->working_count <= 1;
    self->working_count += (size_t)event->working_change;
    if (!self->has_workers && was_alone != (self->working_count <= 1))
        mark(self, (uint32_t)self->tracks.first,
             (struct thread_mark){event->ticks, .kind = was_alone ? MARK_WORKS_WITH_OTHERS : MARK_WORKS_ALONE});
}

/* Until a record says more, a worker starts after the last fork, and another thread after all that its creator has
 * done. */
static void begin_thread(struct linker *self, uint32_t track, uint64_t ticks) {
    uint32_t creator = self->replay->tracks[track].creator;
    creator = creator != NONE && self->replay->tracks[creator].has_records ? creator
                                                                           : main_track_of(self->replay, self->rank);
    if (track == self->tracks.first || creator == track || !self->replay->needs.scripts)
        return;
    struct need fork =
        self->replay->tracks[track].is_worker
            ? object_of(self, &(struct thread_event){.object = creator, .subject = SUBJECT_FORK})->last.need
            : NO_NEED;
    start_after(self, track, creator,
                fork.track != NONE ? fork : mark_give(self, creator, (struct thread_mark){ticks, .kind = MARK_GIVES}));
}

/* The size of its largest team, or the most threads that had work for more than a moment. */
static uint32_t working_threads(const struct linker *self) {
    size_t count = self->tracks.end - self->tracks.first;
    uint128 all_ticks = 0;
    for (size_t i = 1; i <= count; i++)
        all_ticks += self->ticks_by_count[i];
    for (uint128 ticks = 0; count > 1 && (ticks += self->ticks_by_count[count]) * 100 <= all_ticks * BRIEF_PERCENT;)
        count--;
    const struct rank *process = &self->replay->definitions->ranks.items[self->rank];
    for (const struct team *team = process->teams.items; team < process->teams.items + process->teams.count; team++)
        count = team->kind == REGION_OPENMP ? later(count, team->size) : count;
    return (uint32_t)count;
}

/* Of events at one time, what is given comes before what is taken. */
static struct heap_item next_of(struct linker *self, size_t place) {
    struct reader *events = &self->threads[place].events;
    const struct thread_event *event = READ_AT(events, struct thread_event, events->next);
    return (struct heap_item){event->deed == DEED_WAITED ? later(event->ticks, end_of_folded_wait(event))
                                                         : event->ticks,
                              .whole = pair_key(event->deed > DEED_GIVES, (uint32_t)place)};
}

static void merge_events(struct linker *self, struct heap *queue) {
    while (queue->count > 0) {
        uint32_t place = (uint32_t)queue->items[0].whole;
        struct reader *events = &self->threads[place].events;
        const struct thread_event *event = READ_AT(events, struct thread_event, events->next++);
        if (events->next == 1)
            begin_thread(self, (uint32_t)self->tracks.first + place, event->ticks);
        if (event->working_change != 0)
            count_working(self, event);
        link_event(self, (uint32_t)self->tracks.first + place, event);
        if (reader_has_more(events)) {
            heap_replace_first(queue, next_of(self, place));
        } else {
            heap_pop(queue);
            reader_close(events);
        }
    }
}

void link_threads(struct linking *linking, uint32_t rank) {
    struct replay *replay = linking->replay;
    struct share tracks = tracks_of_rank(replay, rank);
    size_t count = tracks.end - tracks.first;
    struct linker self = {replay,
                          rank,
                          tracks,
                          sink_open(linking, rank, NONE - 1),
                          .threads = must_allocate(count, sizeof *self.threads),
                          .ticks_by_count = must_allocate(count + 1, sizeof *self.ticks_by_count)};
    struct heap queue = {0};
    for (size_t place = 0; place < count; place++) {
        uint32_t track = (uint32_t)(tracks.first + place);
        uint32_t system_id = replay->definitions->locations.items[track].system_id;
        if (system_id && replay->tracks[track].has_records)
            must_succeed(map_put(&self.by_system_id, system_id, track));
        self.has_workers |= replay->tracks[track].is_worker;
        self.threads[place].events.slice = stream_finish(replay->data[track].thread_events);
        if (reader_has_more(&self.threads[place].events))
            heap_push(&queue, next_of(&self, place));
    }
    if (queue.count > 0) {
        merge_events(&self, &queue);
        replay->ranks[rank].working_threads = working_threads(&self);
    }
    sink_close(&self.sink);
    partitions_add(&linking->chains, 0, chain_of_rank(replay->definitions, rank), stream_finish(self.chain));
    for (struct track_data *data = replay->data + tracks.first; data < replay->data + tracks.end; data++) {
        stream_free(data->thread_events);
        data->thread_events = NULL;
    }
    for (int subject = 0; subject < SUBJECT_NONE; subject++)
        map_free(&self.by_object[subject]);
    map_free(&self.by_system_id);
    map_free(&self.signallers);
    void *all[] = {self.threads,        self.ticks_by_count, self.objects.items, self.free_objects.items,
                   self.arrivals.items, queue.items};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
}
