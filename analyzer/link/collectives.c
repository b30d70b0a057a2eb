/* Links the k-th collective of each member of a communicator, for a run of k. It goes through them twice: first to
 * learn when the members arrived, then to say whom each waited for, or lacks. */
#include <stdlib.h>
#include <string.h>

#include "analyzer/link/linker.h"
#include "formats/base/must.h"

/* More members make the windows shorter. */
enum { SHORTEST_WINDOW = 16, WINDOW_ARRIVALS = 1 << 16 };

struct member {
    uint32_t rank;
    int side; /* 1 in the second group of an inter-communicator */
    struct slice operations;
    struct sink *sink; /* NULL if it has no operations */
};

/* The runs of one task share their ranks' sinks, since a program may have thousands of files that it uses once. */
struct task {
    struct parts parts;
    VECTOR(struct sink) sinks;
    struct map sink_of_rank;
};

/* One member's part in one collective. */
struct arrival {
    struct point point;
    uint32_t chain_row, root;
    uint8_t code;
    bool is_present, is_skipped;
};

/* One collective, over all its members. */
struct instance {
    struct point latest[2]; /* by side */
    struct point root;
    struct point prefix; /* the latest of the members gone through so far */
    uint32_t chain, last_rows[2];
    uint32_t present, skipped; /* the members that came, and those of them whose recording was paused */
    uint8_t code;
    bool confused; /* the members disagree on what it was, so their sequences are out of step */
};

/* The members that a collective lacks. */
struct absence {
    uint64_t list;
    uint32_t count, first_rank, astray_rank;
    uint8_t astray_code;
};

struct matcher {
    struct linking *linking;
    const struct replay *replay;
    uint32_t number;
    struct collective_run run;
    VECTOR(struct member) members; /* in the communicator's order */
    struct map member_of_rank;
    bool is_inter;
    size_t window;
    uint64_t first; /* the place of the window's first collective in the run */
    struct instance *instances;
    struct arrival *arrivals; /* by member and instance */
    struct operation *parts;  /* by instance and member; NULL unless they are observed */
    struct stream *chains[MOST_CUTS + 1];
    uint64_t spoilt_cuts;
    struct matching matching;
    struct names absence_keys; /* numbers `absences`, by all that decides one */
    VECTOR(struct absence) absences;
    VECTOR(struct absent_rank) absent;
    uint32_t list_count;
};

static const struct point nobody = {0, NONE, NONE};

static enum collective_shape shape_of(unsigned code) {
    return code < COLLECTIVE_COUNT        ? collectives[code].shape
           : code & COLLECTIVE_NEIGHBOURS ? SHAPE_ALL_TO_ALL
                                          : SHAPE_BARRIER;
}

enum pattern collective_pattern(unsigned code) {
    static const enum pattern by_shape[] = {[SHAPE_BARRIER] = PATTERN_BARRIER,
                                            [SHAPE_ALL_TO_ALL] = PATTERN_NXN,
                                            [SHAPE_ROOT_TO_ALL] = PATTERN_LATE_BROADCAST,
                                            [SHAPE_ALL_TO_ROOT] = PATTERN_EARLY_REDUCE,
                                            [SHAPE_PREFIX] = PATTERN_EARLY_SCAN};
    return code == COLLECTIVE_FINALIZE ? PATTERN_FINALIZE : is_setup(code) ? PATTERN_SETUP : by_shape[shape_of(code)];
}

static struct arrival *arrival_of(const struct matcher *self, size_t k, size_t member) {
    return &self->arrivals[member * self->window + k];
}

static void keep_later(const struct matcher *self, struct point *latest, struct point point) {
    if (arrives_after(self->replay, point.ticks, point.track, latest->ticks, latest->track))
        *latest = point;
}

static void note_arrival(struct matcher *self, size_t k, size_t index, const struct operation *operation) {
    const struct member *member = &self->members.items[index];
    struct instance *instance = &self->instances[k];
    __builtin_prefetch(operation + ROWS_AHEAD);
    bool is_skipped = operation->flags & OPERATION_SKIPPED;
    *arrival_of(self, k, index) =
        (struct arrival){operation->start, NONE, operation->peer, (uint8_t)operation->code, true, is_skipped};
    if (self->parts)
        self->parts[k * self->members.count + index] = *operation;
    instance->present++;
    instance->skipped += is_skipped;
    if (operation->start.ticks > 0 || !is_skipped)
        keep_later(self, &instance->latest[member->side], operation->start);
    if (is_skipped)
        return;
    instance->confused |= instance->present > instance->skipped + 1 && instance->code != operation->code;
    instance->code = (uint8_t)operation->code;
    if (operation->peer == member->rank)
        instance->root = operation->start;
}

static uint64_t last_arrival_ticks(const struct instance *instance) {
    return later(instance->latest[0].ticks, instance->latest[1].ticks);
}

/* A chain belongs to the piece of the run in which its last member arrives. */
static void add_chain(struct matcher *self, size_t k) {
    const struct linking *linking = self->linking;
    struct instance *instance = &self->instances[k];
    if (instance->confused || shape_of(instance->code) == SHAPE_ROOT_TO_ALL || (instance->code & COLLECTIVE_NEIGHBOURS))
        return;
    uint32_t cut = k > 0 && instance[-1].chain != NONE ? instance[-1].chain : 0;
    while (cut > 0 && linking->cuts[cut - 1].ticks >= last_arrival_ticks(instance))
        cut--;
    while (cut < linking->cut_count && linking->cuts[cut].ticks < last_arrival_ticks(instance))
        cut++;
    instance->chain = cut;
    if (!self->chains[cut])
        self->chains[cut] = stream_new(&linking->replay->store, sizeof(struct chain_row));
    for (size_t i = 0; i < self->members.count; i++) {
        struct arrival *arrival = arrival_of(self, k, i);
        uint32_t *last = &instance->last_rows[self->members.items[i].side];
        if (!arrival->is_present)
            continue;
        *STREAM_ADD(self->chains[cut], struct chain_row) = (struct chain_row){need_of(arrival->point), *last == NONE};
        arrival->chain_row = *last = (uint32_t)(self->chains[cut]->count - 1);
    }
}

static uint32_t chain_number(const struct matcher *self, uint32_t cut) {
    const struct definitions *definitions = self->replay->definitions;
    return chain_of_rank(definitions, definitions->ranks.count) + self->number * (self->linking->cut_count + 1) + cut;
}

static struct need need_row(struct matcher *self, const struct instance *instance, uint32_t row,
                            const struct operation *operation) {
    if (row == NONE)
        return NO_NEED;
    if (operation->call.end_ticks < last_arrival_ticks(instance) && (operation->flags & OPERATION_HAS_CALL))
        self->spoilt_cuts |= cuts_between(self->linking, operation->call.end_ticks, last_arrival_ticks(instance));
    return (struct need){chain_number(self, instance->chain), row};
}

/* The member that is the rank's next source in neighbourhood collectives, or NONE. False after the last. */
static bool next_source(const struct matcher *self, uint32_t rank, uint32_t communicator, uint32_t number,
                        uint32_t *member) {
    const struct linking *linking = self->linking;
    size_t at = (size_t)map_get(&linking->neighbour_lists, pair_key(rank, communicator)) + number;
    if (at >= linking->neighbours.count || linking->neighbours.items[at].number != number)
        return false;
    *member = map_get(&self->member_of_rank, linking->neighbours.items[at].source);
    return true;
}

/* It needs each of its sources. Gives the latest. */
static struct point depend_on_sources(struct matcher *self, size_t k, struct member *member,
                                      const struct operation *operation) {
    struct point latest = nobody;
    for (uint32_t i = 0, source;
         i < operation->source_count && next_source(self, member->rank, operation->communicator, i, &source); i++) {
        if (source == NONE || !arrival_of(self, k, source)->is_present)
            continue;
        struct point point = arrival_of(self, k, source)->point;
        keep_later(self, &latest, point);
        depend(member->sink, operation,
               (struct dependency){point.ticks, point.track, NO_PATTERN, need_of(point), .sequence = NONE});
    }
    return latest;
}

/* A row that is skipped does not say that it is the root's. */
static struct point root_of(const struct matcher *self, size_t k, const struct operation *operation) {
    uint32_t root = self->instances[k].skipped > 0 ? map_get(&self->member_of_rank, operation->peer) : NONE;
    const struct arrival *arrival = root == NONE ? NULL : arrival_of(self, k, root);
    return arrival && arrival->is_skipped && arrival->point.ticks > 0 ? arrival->point : self->instances[k].root;
}

/* A member's own arrival may be the latest, but it never lies after the start of the call that waits. */
static void link_member(struct matcher *self, size_t k, size_t index, const struct operation *operation) {
    struct member *member = &self->members.items[index];
    struct instance *instance = &self->instances[k];
    __builtin_prefetch(operation + ROWS_AHEAD);
    int side = self->is_inter ? !member->side : 0;
    enum collective_shape shape = shape_of(operation->code);
    struct point cause = nobody;
    struct need need = NO_NEED;
    if (__builtin_expect(is_setup(operation->code), 0)) {
        /* MPI need not hold anyone where nothing is made. Where something is, both groups must agree on it. */
        if (!makes_handle(operation->code) && operation->call.end_ticks < last_arrival_ticks(instance))
            return;
        cause = instance->latest[0];
        keep_later(self, &cause, instance->latest[1]);
        need = need_row(self, instance, instance->last_rows[0], operation);
        if (self->is_inter)
            depend(member->sink, operation,
                   (struct dependency){cause.ticks, cause.track, NO_PATTERN,
                                       need_row(self, instance, instance->last_rows[1], operation), .sequence = NONE});
    } else if (operation->code & COLLECTIVE_NEIGHBOURS) {
        cause = depend_on_sources(self, k, member, operation);
        need = need_of(cause);
    } else if (shape == SHAPE_ROOT_TO_ALL) {
        cause = operation->peer == NONE ? nobody : root_of(self, k, operation);
        need = need_of(cause);
    } else if (shape == SHAPE_PREFIX) {
        keep_later(self, &instance->prefix, operation->start);
        cause = instance->prefix;
        need = need_row(self, instance, arrival_of(self, k, index)->chain_row, operation);
    } else if (shape != SHAPE_ALL_TO_ROOT || operation->peer == member->rank) {
        cause = instance->latest[side];
        need = need_row(self, instance, instance->last_rows[side], operation);
    }
    struct dependency dependency = {
        cause.ticks, cause.track,        collective_pattern(operation->code),
        need,        self->run.sequence, .ordinal = (uint32_t)(self->run.first + self->first + k)};
    if (!(operation->flags & OPERATION_BLOCKING)) {
        dependency.sequence = NONE;
        dependency.pending_sequence = operation->code & COLLECTIVE_NEIGHBOURS ? NONE : self->run.sequence;
    }
    depend(member->sink, operation, dependency);
}

/* A window or file that has been made is not in its communicator's sequence, nor in older traces a communicator. So a
 * rank that has only just gone on to another call may have made it. */
static bool may_have_arrived(const struct replay *replay, const struct operation *operation, uint32_t rank) {
    struct share tracks = tracks_of_rank(replay, rank);
    if (operation->code != COLLECTIVE_CREATE_HANDLE || tracks.first == tracks.end)
        return !(operation->flags & OPERATION_BLOCKING) && replay->ranks[rank].has_unnamed_collectives;
    return replay->tracks[tracks.first].state == THREAD_IN_MPI && !ending_is_long(replay, (uint32_t)tracks.first);
}

static struct absence new_absence(struct matcher *self) {
    return (struct absence){pair_key(self->number, ++self->list_count), .astray_rank = NONE};
}

static void add_if_absent(struct matcher *self, size_t k, uint32_t index, const struct operation *operation,
                          struct absence *absence) {
    const struct arrival *arrival = arrival_of(self, k, index);
    uint32_t rank = self->members.items[index].rank;
    bool agrees = arrival->is_skipped ||
                  (arrival->code == operation->code && (self->is_inter || arrival->root == operation->peer));
    if ((arrival->is_present && agrees) || may_have_arrived(self->replay, operation, rank))
        return;
    *MUST_ADD(&self->absent) = (struct absent_rank){absence->list, rank};
    absence->first_rank = absence->count++ == 0 ? rank : absence->first_rank;
    if (arrival->is_present && absence->astray_rank == NONE) {
        absence->astray_rank = rank;
        absence->astray_code = arrival->code;
    }
}

/* Of all members, of those of one side, or of only one. Each is NONE for any. */
static struct absence absent_among(struct matcher *self, size_t k, const struct operation *operation, uint32_t side,
                                   uint32_t member) {
    uint64_t key[] = {self->first + k, operation->code, operation->peer, side, member};
    uint32_t number = names_add_bytes(&self->absence_keys, 0, key, sizeof key);
    must_succeed(number != NONE);
    if (number < self->absences.count)
        return self->absences.items[number];
    struct absence absence = new_absence(self);
    for (uint32_t index = 0; index < self->members.count; index++)
        if ((member == NONE || member == index) && (side == NONE || side == (uint32_t)self->members.items[index].side))
            add_if_absent(self, k, index, operation, &absence);
    return *MUST_ADD(&self->absences) = absence;
}

/* Those without whom the member cannot return, whatever MPI buffers. */
static struct absence absent_and_needed(struct matcher *self, size_t k, uint32_t index,
                                        const struct operation *operation) {
    const struct member *member = &self->members.items[index];
    uint32_t side = self->is_inter ? !member->side : NONE;
    enum collective_shape shape = shape_of(operation->code);
    struct absence none = {.astray_rank = NONE};
    uint32_t other = NONE;
    if (operation->code & COLLECTIVE_NEIGHBOURS) {
        struct absence absence = new_absence(self);
        for (uint32_t i = 0; next_source(self, member->rank, operation->communicator, i, &other); i++)
            if (other != NONE)
                add_if_absent(self, k, other, operation, &absence);
        return absence;
    }
    if (is_setup(operation->code) && !ending_is_long(self->replay, operation->call.track))
        return none;
    if (shape == SHAPE_ROOT_TO_ALL && (other = map_get(&self->member_of_rank, operation->peer)) == NONE)
        return none;
    if (shape == SHAPE_PREFIX) {
        struct absence all = absent_among(self, k, operation, side, NONE);
        if ((other = all.count > 0 ? map_get(&self->member_of_rank, all.first_rank) : NONE) >= index)
            return none;
    }
    return shape == SHAPE_ALL_TO_ROOT && operation->peer != member->rank
               ? none
               : absent_among(self, k, operation, side, other);
}

/* Finds who a collective that never returned lacks. */
static void judge_awaited(struct matcher *self, size_t k, uint32_t index, const struct operation *operation) {
    const struct track_data *data = &self->replay->data[operation->call.track];
    for (struct awaited *awaited = data->awaited.items; awaited < data->awaited.items + data->awaited.count;
         awaited++) {
        if (awaited->sequence != self->run.sequence || awaited->ordinal != self->run.first + self->first + k)
            continue;
        struct absence absence = absent_and_needed(self, k, index, operation);
        awaited->is_certain = absence.count > 0;
        if (!awaited->is_certain && !(operation->code & COLLECTIVE_NEIGHBOURS))
            absence = absent_among(self, k, operation, NONE, NONE);
        awaited->is_judged = true;
        awaited->is_lacking = absence.count > 0;
        awaited->absent_list = absence.list;
        awaited->absent_count = absence.count;
        awaited->astray_rank = absence.astray_rank;
        awaited->astray_code = absence.astray_code;
    }
}

/* Of the member's operations in the window. */
static struct reader window_of(const struct matcher *self, size_t index, size_t size) {
    struct slice all = self->members.items[index].operations;
    return (struct reader){
        .slice = {all.stream, all.first + self->first, earlier(all.count - earlier(all.count, self->first), size)}};
}

static void link_window(struct matcher *self, size_t size) {
    const struct observer *observer = &self->linking->observer;
    const struct operation *operation;
    memset(self->arrivals, 0, self->window * self->members.count * sizeof *self->arrivals);
    if (self->parts)
        memset(self->parts, 0, size * self->members.count * sizeof *self->parts);
    for (size_t k = 0; k < size; k++)
        self->instances[k] = (struct instance){{nobody, nobody}, nobody, nobody, NONE, .last_rows = {NONE, NONE}};
    for (size_t i = 0; i < self->members.count; i++) {
        struct reader reader = window_of(self, i, size);
        for (size_t k = 0; (operation = READ_NEXT(&reader, struct operation)); k++)
            note_arrival(self, k, i, operation);
        reader_close(&reader);
    }
    for (size_t k = 0; k < size; k++) {
        const struct instance *instance = &self->instances[k];
        if (self->parts)
            observer->see_collective(observer->self, &self->parts[k * self->members.count], self->members.count);
        if (self->replay->needs.history)
            add_chain(self, k);
        self->matching.unmatched_collectives +=
            instance->present > instance->skipped &&
            (instance->confused || (instance->present < self->members.count && needs_all_members(instance->code)));
    }
    for (size_t i = 0; self->replay->needs.waits && i < self->members.count; i++) {
        struct reader reader = window_of(self, i, size);
        for (size_t k = 0; (operation = READ_NEXT(&reader, struct operation)); k++) {
            if (!self->instances[k].confused && !(operation->flags & OPERATION_SKIPPED))
                link_member(self, k, i, operation);
            else if (operation->start.ticks > 0)
                keep_later(self, &self->instances[k].prefix, operation->start);
            if (operation->flags & OPERATION_AWAITED)
                judge_awaited(self, k, (uint32_t)i, operation);
        }
        reader_close(&reader);
    }
}

static void add_members(struct matcher *self, const struct group *group, int side, const struct task *task) {
    must_succeed(VECTOR_RESERVE(&self->members, group->size));
    for (const uint32_t *rank = group->ranks; rank < group->ranks + group->size; rank++) {
        if (map_get(&self->member_of_rank, *rank) != NONE)
            continue;
        must_succeed(map_put(&self->member_of_rank, *rank, (uint32_t)self->members.count));
        uint32_t sink = map_get(&task->sink_of_rank, *rank);
        *MUST_ADD(&self->members) =
            (struct member){*rank, side, parts_find(&task->parts, pair_key(self->number, *rank)),
                            sink == NONE ? NULL : &task->sinks.items[sink]};
    }
}

static const struct communicator *communicator_of_sequence(const struct definitions *definitions, size_t sequence) {
    enum resource_kind kind = sequence < resource_sequence(definitions, RESOURCE_FILE, 0, SEQUENCE_OF_CREATION)
                                  ? RESOURCE_WINDOW
                                  : RESOURCE_FILE;
    size_t first = resource_sequence(definitions, kind, 0, SEQUENCE_OF_CREATION);
    size_t index = sequence < first
                       ? sequence / 2
                       : definitions->resources[kind].items[(sequence - first) / SEQUENCES_PER_RESOURCE].communicator;
    return &definitions->communicators.items[index];
}

static void find_members(struct matcher *self, const struct task *task) {
    const struct definitions *definitions = self->replay->definitions;
    size_t sequence = self->run.sequence;
    if (sequence >= finalize_sequence(definitions, 0)) {
        add_members(self, &self->replay->mpi_jobs.items[sequence - finalize_sequence(definitions, 0)], 0, task);
        return;
    }
    const struct communicator *communicator = communicator_of_sequence(definitions, sequence);
    self->is_inter = communicator->second_group != NONE;
    add_members(self, &definitions->groups.items[communicator->group], 0, task);
    if (self->is_inter)
        add_members(self, &definitions->groups.items[communicator->second_group], 1, task);
}

static void hand_over(struct matcher *self) {
    struct linking *linking = self->linking;
    for (uint32_t cut = 0; cut <= linking->cut_count; cut++)
        partitions_add(&linking->chains, cut, chain_number(self, cut), stream_finish(self->chains[cut]));
    linking_count(linking, &self->matching);
    pthread_mutex_lock(&linking->lock);
    linking->spoilt_cuts |= self->spoilt_cuts;
    bool has_room = VECTOR_RESERVE(&linking->absent, self->absent.count);
    for (size_t i = 0; has_room && i < self->absent.count; i++)
        linking->absent.items[linking->absent.count++] = self->absent.items[i];
    pthread_mutex_unlock(&linking->lock);
    must_succeed(has_room);
}

static void link_run(struct linking *linking, uint32_t run, const struct task *task) {
    struct matcher self = {linking, linking->replay, run, .run = linking->run_list.items[run]};
    find_members(&self, task);
    size_t window = self.window =
        earlier(self.run.count, later(WINDOW_ARRIVALS / (self.members.count + 1), SHORTEST_WINDOW));
    self.instances = must_allocate(window, sizeof *self.instances);
    self.arrivals = must_allocate(window * self.members.count, sizeof *self.arrivals);
    if (linking->observer.see_collective)
        self.parts = must_allocate(window * self.members.count, sizeof *self.parts);
    for (; self.first < self.run.count; self.first += window)
        link_window(&self, earlier(self.run.count - self.first, window));
    hand_over(&self);
    map_free(&self.member_of_rank);
    names_free(&self.absence_keys);
    void *all[] = {self.absences.items, self.absent.items, self.members.items,
                   self.instances,      self.arrivals,     self.parts};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
}

void link_collectives(struct linking *linking, struct parts parts, uint32_t linker) {
    struct task task = {.parts = parts};
    const struct part *end = parts.list.items + parts.list.count;
    for (const struct part *part = parts.list.items; part < end; part++) {
        uint32_t rank = (uint32_t)part->key;
        if (map_get(&task.sink_of_rank, rank) != NONE)
            continue;
        must_succeed(map_put(&task.sink_of_rank, rank, (uint32_t)task.sinks.count));
        *MUST_ADD(&task.sinks) = sink_open(linking, rank, linker);
    }
    for (const struct part *part = parts.list.items; part < end; part++)
        if (part == parts.list.items || run_of_part(part) != run_of_part(part - 1))
            link_run(linking, run_of_part(part), &task);
    for (size_t i = 0; i < task.sinks.count; i++)
        sink_close(&task.sinks.items[i]);
    map_free(&task.sink_of_rank);
    free(task.sinks.items);
}
