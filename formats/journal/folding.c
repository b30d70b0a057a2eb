/* The stack of a thread that is being folded. It keeps to the rules of the replay (analyzer/replay), and a property
 * test holds the two equal. */
#include <stdlib.h>
#include <string.h>

#include "formats/base/bytes.h"
#include "formats/base/ticks.h"
#include "formats/journal/folding_state.h"
#include "formats/model/region.h"

#define RARELY(condition) __builtin_expect(!!(condition), 0)

/* As deep as an analysis goes; and so many paths that their sums take a gigabyte. */
enum { MOST_FRAMES = 16384, MOST_PATHS = 1 << 22 };

struct folding *folding_new(bool is_of_samples, uint64_t time_mask) {
    struct folding *self = calloc(1, sizeof *self);
    if (!self || !VECTOR_RESERVE(&self->paths, 1) || !VECTOR_RESERVE(&self->frames, 1)) {
        folding_free(self);
        return NULL;
    }
    self->is_of_samples = is_of_samples;
    self->time_mask = time_mask;
    self->paths.items[self->paths.count++] = (struct live_path){.path = {.parent = NONE, .region = NONE}};
    self->frames.items[self->frames.count++] = (struct folding_frame){.region = NONE};
    return self;
}

void folding_free(struct folding *self) {
    if (!self)
        return;
    time_slice_free(&self->slice);
    for (size_t i = 0; i < self->slices.count; i++)
        time_slice_free(&self->slices.items[i]);
    map_free(&self->by_key);
    map_free(&self->request_places);
    void *all[] = {self->paths.items,  self->touched.items,      self->frames.items,
                   self->teams.items,  self->requests.items,     self->lone_records.slots.items,
                   self->slices.items, self->ending.slots.items, self};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
}

struct folded_path folding_path(const struct folding *self, size_t number) {
    return self->paths.items[number].path;
}

/* Paths */

static void touch(struct folding *self, uint32_t path) {
    if (self->paths.items[path].is_touched)
        return;
    self->has_failed |= !VECTOR_RESERVE(&self->touched, 1);
    if (!self->has_failed)
        self->touched.items[self->touched.count++] = path;
    self->paths.items[path].is_touched = true;
}

/* It is touched. After a failure, it is the first. */
static uint32_t find_path(struct folding *self, uint32_t parent, uint32_t region, uint32_t callers) {
    uint64_t key = hash_number(pair_key(parent, region), callers);
    uint32_t found = map_get(&self->by_key, key);
    if (found == NONE) {
        found = (uint32_t)self->paths.count;
        self->has_failed |=
            found == MOST_PATHS || !VECTOR_RESERVE(&self->paths, 1) || !map_put(&self->by_key, key, found);
        if (self->has_failed)
            return 0;
        enum path_sort sort = self->is_of_samples ? PATH_OF_SAMPLE : self->names->sort_of(region);
        self->paths.items[self->paths.count++] = (struct live_path){.path = {parent, region, callers, (uint8_t)sort}};
    }
    touch(self, found);
    return found;
}

static void count_misuse(struct folding *self, enum misuse misuse) {
    folding_tally(self, (struct path_tally){.kind = TALLY_MISUSES, .id = misuse, .values = {1}});
}

static inline void advance(struct folding *self, uint64_t ticks) {
    ticks = later(ticks, self->now_ticks);
    folding_current(self)->self_ticks += ticks - self->now_ticks;
    self->now_ticks = ticks;
}

/* Slices */

static void tally_instances(struct folding *self, uint32_t path, uint32_t detail, const struct instances *own) {
    folding_tally(self, (struct path_tally){path, 0, detail, TALLY_INSTANCES, .values = {own->count, own->ticks}});
    folding_tally(self,
                  (struct path_tally){path, 0, detail, TALLY_SQUARES,
                                      .values = {(uint64_t)own->squared_ticks, (uint64_t)(own->squared_ticks >> 64),
                                                 bits_of_double(own->squared_flops)}});
    folding_tally(self,
                  (struct path_tally){path, 0, detail, TALLY_RANGE,
                                      .values = {own->shortest_ticks, own->longest_ticks, own->longest_began_ticks}});
}

static void tally_path(struct folding *self, uint32_t number) {
    struct live_path *own = &self->paths.items[number];
    const struct traffic *traffic = &own->traffic;
    const struct path_tally tallies[] = {
        {number, .kind = TALLY_SELF, .values = {own->self_ticks}},
        {number, FLOPS_COUNTER_ID, .kind = TALLY_COUNTER, .values = {bits_of_double(own->flops)}},
        {number, .kind = TALLY_SENDS, .values = {traffic->sends, traffic->bytes_sent}},
        {number, .kind = TALLY_RECVS, .values = {traffic->recvs, traffic->bytes_received}},
        {number, .kind = TALLY_COLLECTIVES,
         .values = {traffic->collectives, traffic->collective_bytes, traffic->reductions}}};
    for (size_t i = 0; i < LENGTH(tallies); i++)
        if (tallies[i].values[0] | tallies[i].values[1])
            folding_tally(self, tallies[i]);
    if (own->whole.count > 0)
        tally_instances(self, number, 0, &own->whole);
    *own = (struct live_path){own->path, own->first_child, own->next_sibling, .is_touched = false};
}

static void begin_slice(struct folding *self) {
    self->slice = (struct time_slice){.from_ticks = self->now_ticks};
    for (size_t i = 0; i < self->frames.count; i++) {
        touch(self, self->frames.items[i].path);
        touch(self, self->frames.items[i].home);
    }
}

static void end_slice(struct folding *self) {
    for (size_t i = 0; i < self->touched.count; i++)
        tally_path(self, self->touched.items[i]);
    self->touched.count = 0;
    self->slice.to_ticks = self->now_ticks;
    self->has_failed |= self->slice.kept.has_failed || !VECTOR_RESERVE(&self->slices, 1);
    if (self->has_failed)
        time_slice_free(&self->slice);
    else
        self->slices.items[self->slices.count++] = self->slice;
    begin_slice(self);
}

/* They have been counted, as far as they take time. */
static void keep(struct folding *self, const uint32_t *tags, const uint64_t *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        slot_list_add(&self->slice.kept, tags[i] & 0xFF, slot_reference(tags[i]),
                      tags[i] & SLOT_TIMED ? values[i] & self->time_mask : values[i]);
    self->has_failed |= self->kept_count++ > MOST_FRAMES;
    end_slice(self);
}

/* Instances */

static inline void count_instance(struct instances *sum, uint64_t begin_ticks, uint64_t ticks, double flops) {
    sum->shortest_ticks = sum->count++ == 0 ? ticks : earlier(sum->shortest_ticks, ticks);
    sum->ticks += ticks;
    sum->squared_ticks += (unsigned __int128)ticks * ticks;
    sum->squared_flops += flops * flops;
    if (RARELY(ticks > sum->longest_ticks || sum->count == 1)) {
        sum->longest_ticks = ticks;
        sum->longest_began_ticks = begin_ticks;
    }
}

static void count_fold(struct instances *sum, uint64_t begin_ticks, uint64_t ticks, const uint64_t *fold) {
    uint64_t shortest_ticks = fold[FOLD_RANGE] >> 32;
    uint64_t longest_ticks = (uint32_t)fold[FOLD_RANGE];
    sum->shortest_ticks = sum->count == 0 ? shortest_ticks : earlier(sum->shortest_ticks, shortest_ticks);
    sum->longest_began_ticks =
        sum->count == 0 || longest_ticks > sum->longest_ticks ? begin_ticks : sum->longest_began_ticks;
    sum->longest_ticks = later(sum->longest_ticks, longest_ticks);
    sum->count += fold[FOLD_CALLS];
    sum->ticks += ticks;
    sum->squared_ticks += fold[FOLD_SQUARED_TICKS];
}

/* 0 if there is none. */
static size_t innermost_stage(const struct folding *self, uint32_t flags) {
    size_t depth = self->frames.count - 1;
    while (depth > 0 && !(self->frames.items[depth].flags & flags))
        depth--;
    return depth;
}

/* Before a stage is pushed or popped. */
static void settle_stage(struct folding *self) {
    struct folding_frame *stage = &self->frames.items[innermost_stage(self, FRAME_IS_STAGE)];
    stage->own_ticks += self->now_ticks - self->stage_since_ticks;
    stage->own_flops += self->flops - self->stage_since_flops;
    self->stage_since_ticks = self->now_ticks;
    self->stage_since_flops = self->flops;
}

static void enter(struct folding *self, uint32_t region, uint32_t callers, bool is_push) {
    uint32_t parent = folding_top(self)->path;
    uint32_t path = find_path(self, parent, region, callers);
    enum path_sort sort = self->paths.items[path].path.sort;
    bool fits = sort != PATH_OF_NOTHING && (sort == PATH_OF_STAGE) == is_push;
    if (!fits)
        count_misuse(self, MISUSE_BAD_HANDLE);
    self->has_failed |= self->frames.count > MOST_FRAMES || !VECTOR_RESERVE(&self->frames, 1);
    if (self->has_failed || (!fits && !is_push))
        return;
    if (fits && is_push)
        settle_stage(self);
    struct folding_frame *frame = &self->frames.items[self->frames.count++];
    *frame = (struct folding_frame){fits ? path : parent,
                                    fits ? path : parent,
                                    region,
                                    !fits                       ? FRAME_IS_NOTHING
                                    : is_push                   ? FRAME_IS_STAGE
                                    : sort == PATH_OF_FILE_CALL ? FRAME_HAS_FILE
                                                                : 0,
                                    self->now_ticks,
                                    self->flops,
                                    .file = NONE};
    frame->flags |= self->fold[FOLD_CALLS] > 1 ? FRAME_IS_FOLD : 0;
    memcpy(frame->fold, self->fold, sizeof frame->fold);
    self->fold[FOLD_CALLS] = 0;
}

/* Those that it leaves behind go on in the paths of their new places. */
static void close_frame(struct folding *self, size_t depth) {
    struct folding_frame *frame = &self->frames.items[depth];
    struct instances *whole = &self->paths.items[frame->home].whole;
    uint64_t ticks = self->now_ticks - frame->begin_ticks;
    if (frame->flags & FRAME_IS_STAGE) {
        struct instances own = {0};
        settle_stage(self);
        count_instance(&own, frame->begin_ticks, frame->own_ticks, frame->own_flops);
        tally_instances(self, frame->home, 1, &own);
    }
    if (frame->flags & FRAME_HAS_FILE)
        fold_end_file_call(self, frame);
    if (frame->flags & FRAME_IS_FOLD)
        count_fold(whole, frame->begin_ticks, ticks, frame->fold);
    else if (!(frame->flags & FRAME_IS_NOTHING))
        count_instance(whole, frame->begin_ticks, ticks, self->flops - frame->begin_flops);
    memmove(frame, frame + 1, (--self->frames.count - depth) * sizeof *frame);
    for (; frame < self->frames.items + self->frames.count; frame++) {
        frame->flags |= FRAME_HAS_MOVED;
        frame->path = frame->flags & FRAME_IS_NOTHING
                          ? frame[-1].path
                          : find_path(self, frame[-1].path, frame->region, self->paths.items[frame->home].path.callers);
    }
}

/* False if no instance of it has begun since the folding did. */
static bool leave(struct folding *self, uint32_t region) {
    size_t depth = self->frames.count - 1;
    while (depth > 0 && (self->frames.items[depth].region != region ||
                         (self->frames.items[depth].flags & (FRAME_IS_STAGE | FRAME_IS_NOTHING))))
        depth--;
    if (depth > 0)
        close_frame(self, depth);
    return depth > 0;
}

static void take_leave(struct folding *self, const uint32_t *tags, const uint64_t *values, size_t left) {
    uint32_t region = slot_reference(tags[0]);
    if (leave(self, region))
        return;
    enum path_sort sort = self->names->sort_of(region);
    if (sort == PATH_OF_NOTHING || sort == PATH_OF_STAGE)
        count_misuse(self, MISUSE_BAD_HANDLE);
    else if (left > 1 && (tags[1] & 0xFF) == SLOT_MORE)
        folding_tally(self, (struct path_tally){.kind = TALLY_UNOPENED, .values = {1}});
    else
        keep(self, tags, values, 1);
}

static void take_pop(struct folding *self, const uint32_t *tags, const uint64_t *values) {
    size_t depth = innermost_stage(self, FRAME_IS_STAGE | FRAME_IS_NOTHING);
    if (depth > 0)
        close_frame(self, depth);
    else if (slot_reference(tags[0]) == 0)
        count_misuse(self, MISUSE_POP_WITHOUT_PUSH);
    else
        keep(self, tags, values, 1);
}

static void take_polls(struct folding *self, const uint32_t *tags, const uint64_t *values) {
    size_t depth = self->frames.count;
    const uint64_t fold[FOLD_SLOT_COUNT] = {0, values[POLLS_CALLS], values[POLLS_SQUARED_TICKS], values[POLLS_RANGE]};
    memcpy(self->fold, fold, sizeof fold);
    if (values[POLLS_CALLS] > 0)
        enter(self, slot_reference(tags[0]), slot_reference(tags[POLLS_CALLS]), false);
    if (self->frames.count == depth)
        return;
    advance(self, self->now_ticks + values[POLLS_TICKS]);
    close_frame(self, depth);
}

/* Teams. The replay has a thread in an event while it starts a team, and a worker while it has none. */

static void enter_openmp_event(struct folding *self, uint32_t *region, const char *name) {
    *region = *region ? *region : self->names->openmp_region(name);
    enter(self, *region, 0, false);
}

static void begin_team(struct folding *self, const uint32_t *tags, const uint64_t *values) {
    bool is_master = self->fork_region && leave(self, self->fork_region);
    bool was_idle = self->idle_region && leave(self, self->idle_region);
    bool is_kept = !is_master && !was_idle && !self->knows_idleness;
    self->knows_idleness |= is_kept;
    self->has_failed |= self->teams.count > MOST_FRAMES || !VECTOR_RESERVE(&self->teams, 1);
    if (!self->has_failed)
        self->teams.items[self->teams.count++] = (struct folded_team){slot_reference(tags[0]), is_master, is_kept};
    if (is_kept)
        keep(self, tags, values, 1);
}

static void end_team(struct folding *self, const uint32_t *tags, const uint64_t *values) {
    size_t depth = self->teams.count;
    while (depth > 0 && self->teams.items[depth - 1].team != slot_reference(tags[0]))
        depth--;
    struct folded_team own = depth > 0 ? self->teams.items[depth - 1] : (struct folded_team){.is_kept = true};
    self->teams.count = depth > 0 ? depth - 1 : self->teams.count;
    self->knows_idleness &= depth > 0;
    if (own.is_kept)
        keep(self, tags, values, 1);
    if (depth != 1 || own.is_master)
        return;
    self->last_team = own.team;
    enter_openmp_event(self, &self->idle_region, IDLE_NAME);
}

/* A master whose fork came before the folding was taken for a worker, until its join. */
static void end_openmp_events(struct folding *self) {
    if (self->fork_region)
        leave(self, self->fork_region);
    if (self->idle_region)
        leave(self, self->idle_region);
}

/* Counters and settings */

static void count(struct folding *self, uint32_t path, uint32_t counter, uint64_t value) {
    double amount = flops_from_slot(value);
    if (counter != FLOPS_COUNTER_ID) {
        folding_tally(self,
                      (struct path_tally){path, counter, .kind = TALLY_COUNTER, .values = {bits_of_double(amount)}});
        return;
    }
    self->paths.items[path].flops += amount;
    self->flops += amount;
}

static void take_setting(struct folding *self, const uint32_t *tags, const uint64_t *values) {
    uint32_t counter = slot_reference(tags[0]);
    uint32_t region = slot_reference(tags[1]);
    bool is_mark = flops_from_slot(values[1]) > 0;
    if (region != 0)
        folding_tally(self, (struct path_tally){self->frames.items[innermost_stage(self, FRAME_IS_STAGE)].path, region,
                                                counter, TALLY_SETTING, .values = {values[1]}});
    else if (flops_from_slot(values[1]) <= 1 && self->names->is_petsc_log(counter))
        keep(self, tags, values, 2);
    else
        folding_tally(self,
                      (struct path_tally){0, counter, .kind = TALLY_MARKS, .values = {is_mark, values[1], !is_mark}});
}

/* Slots */

static void take_slot(struct folding *self, const uint32_t *tags, const uint64_t *values, size_t left) {
    unsigned kind = tags[0] & SLOT_KIND_MASK;
    uint32_t reference = slot_reference(tags[0]);
    uint32_t path = folding_top(self)->path;
    if (kind == SLOT_ENTER || kind == SLOT_PUSH) {
        bool has_callers = kind == SLOT_ENTER && left > 1 && (tags[1] & 0xFF) == SLOT_MORE;
        enter(self, reference, has_callers ? slot_reference(tags[1]) : 0, kind == SLOT_PUSH);
    } else if (kind == SLOT_LEAVE) {
        take_leave(self, tags, values, left);
    } else if (kind == SLOT_POP) {
        take_pop(self, tags, values);
    } else if (kind == SLOT_FLOPS || kind == SLOT_COUNT) {
        count(self, path, kind == SLOT_FLOPS ? FLOPS_COUNTER_ID : reference, values[0]);
    } else if (kind == SLOT_POLLS && left >= POLLS_SLOT_COUNT) {
        take_polls(self, tags, values);
    } else if (kind == SLOT_FOLD && left >= FOLD_SLOT_COUNT) {
        memcpy(self->fold, values, sizeof self->fold);
    } else if (slot_counts_calls(kind)) {
        folding_tally(self, (struct path_tally){path, reference, kind, TALLY_THROTTLED, .values = {values[0]}});
    } else if (kind == SLOT_SETTING && left >= 2) {
        take_setting(self, tags, values);
    } else if (kind == SLOT_FLUSH && left >= 2) {
        uint64_t ticks = later(values[1] & self->time_mask, self->now_ticks) - self->now_ticks;
        folding_tally(self, (struct path_tally){.kind = TALLY_FLUSHES, .values = {ticks, ticks}});
    } else if (kind == SLOT_MISUSE) {
        count_misuse(self, reference);
    } else if (kind == SLOT_FORK) {
        enter_openmp_event(self, &self->fork_region, FORK_NAME);
    } else if (kind == SLOT_TEAM_BEGIN) {
        begin_team(self, tags, values);
    } else if (kind == SLOT_TEAM_END) {
        end_team(self, tags, values);
    } else if (kind == SLOT_JOIN || kind == SLOT_THREAD_END || kind == SLOT_THREAD_BEGIN) {
        end_openmp_events(self);
        self->has_thread_end = kind == SLOT_THREAD_END && left > 1;
        self->thread = self->has_thread_end ? values[1] : 0;
    } else if (kind > SLOT_CLOCK) {
        fold_operation(self, tags, values, left);
    }
}

/* Nearly all slots are enters and leaves that nest, in paths that were met in this order before. This takes those with
 * its state in registers, and gives the first that it leaves. */
static size_t take_plain_slots(struct folding *self, const uint32_t *tags, const uint64_t *values, size_t at,
                               size_t end, uint32_t **guess) {
    struct live_path *paths = self->paths.items;
    struct folding_frame *frame = folding_top(self);
    const struct folding_frame *last = self->frames.items + earlier(self->frames.capacity - 1, MOST_FRAMES);
    struct live_path *current = &paths[frame->path];
    uint32_t *next = *guess ? *guess : &current->first_child;
    uint64_t now_ticks = self->now_ticks;
    const uint64_t mask = self->time_mask;
    const double flops = self->flops;
    for (; at + 1 < end; at++) {
        uint32_t tag = tags[at];
        uint64_t ticks = later(values[at] & mask, now_ticks);
        if ((tag & 0xFF) == (SLOT_ENTER | SLOT_TIMED)) {
            uint32_t callers = (tags[at + 1] & 0xFF) == SLOT_MORE ? slot_reference(tags[at + 1]) : 0;
            struct live_path *child = &paths[*next];
            if (RARELY(child->path.region != slot_reference(tag) || child->path.callers != callers)) {
                uint32_t found =
                    map_get(&self->by_key, hash_number(pair_key(frame->path, slot_reference(tag)), callers));
                child = &paths[ *next = found == NONE ? 0 : found];
            }
            if (RARELY(child->path.sort != PATH_OF_EVENT || !child->is_touched || frame == last))
                break;
            current->self_ticks += ticks - now_ticks;
            frame++;
            frame->path = frame->home = *next;
            frame->region = slot_reference(tag);
            frame->flags = 0;
            frame->begin_ticks = ticks;
            frame->begin_flops = flops;
            current = child;
            next = &child->first_child;
            at += (tags[at + 1] & 0xFF) == SLOT_MORE;
        } else if ((tag & 0xFF) == (SLOT_LEAVE | SLOT_TIMED) && frame->region == slot_reference(tag) &&
                   !(frame->flags & ~(uint32_t)FRAME_HAS_MESSAGES)) {
            current->self_ticks += ticks - now_ticks;
            count_instance(&current->whole, frame->begin_ticks, ticks - frame->begin_ticks, flops - frame->begin_flops);
            next = &current->next_sibling;
            current = &paths[(--frame)->path];
        } else {
            break;
        }
        now_ticks = ticks;
    }
    self->frames.count = (size_t)(frame - self->frames.items) + 1;
    self->now_ticks = now_ticks;
    *guess = next;
    return at;
}

static void take_slots(struct folding *self, const uint32_t *tags, const uint64_t *values, size_t count) {
    uint32_t *guess = NULL;
    for (size_t at = 0; at < count && !self->has_failed; at++) {
        unsigned kind = tags[at] & SLOT_KIND_MASK;
        if ((kind == SLOT_ENTER || kind == SLOT_LEAVE) && !self->fold[FOLD_CALLS])
            at = take_plain_slots(self, tags, values, at, count, &guess);
        if (at == count)
            break;
        if (tags[at] & SLOT_TIMED)
            advance(self, values[at] & self->time_mask);
        if ((tags[at] & SLOT_KIND_MASK) == SLOT_MORE)
            continue;
        size_t path_count = self->paths.count;
        uint32_t path = folding_top(self)->path;
        take_slot(self, tags + at, values + at, count - at);
        guess = self->paths.count == path_count && folding_top(self)->path == path ? guess : NULL;
    }
}

/* What is counted before a sample belongs to it. */
static void take_samples(struct folding *self, const uint32_t *tags, const uint64_t *values, size_t count_of_slots) {
    size_t first = 0;
    for (size_t at = 0; at <= count_of_slots && !self->has_failed; at++) {
        if (at < count_of_slots && (tags[at] & SLOT_KIND_MASK) != SLOT_SAMPLE)
            continue;
        uint32_t path = at < count_of_slots ? find_path(self, 0, slot_reference(tags[at]), 0) : 0;
        for (; first < at; first++)
            if ((tags[first] & 0xFF) == SLOT_COUNT)
                count(self, path, slot_reference(tags[first]), values[first]);
        if (path == 0)
            continue;
        advance(self, values[at] & self->time_mask);
        folding_tally(self, (struct path_tally){path, .kind = TALLY_SAMPLES, .values = {1}});
    }
}

static bool is_boundary(uint32_t tag) {
    unsigned kind = tag & SLOT_KIND_MASK;
    return (kind >= SLOT_ENTER && kind <= SLOT_POP) || kind == SLOT_POLLS || kind == SLOT_FOLD || kind == SLOT_SAMPLE;
}

/* It may begin inside a call, whose records are then kept up to its end. Gives their number. */
static size_t begin(struct folding *self, const uint32_t *tags, const uint64_t *values, size_t count) {
    size_t first = 0;
    while (first < count && !is_boundary(tags[first]))
        first++;
    size_t kept = first < count && (tags[first] & SLOT_KIND_MASK) == SLOT_LEAVE ? first + 1 : 0;
    size_t timed = 0;
    while (timed + 1 < count && !(tags[timed] & SLOT_TIMED))
        timed++;
    self->has_begun = true;
    self->first_ticks = self->now_ticks = tags[timed] & SLOT_TIMED ? values[timed] & self->time_mask : 0;
    begin_slice(self);
    if (kept > 0) {
        keep(self, tags, values, kept);
        for (size_t at = 0; at < kept; at++)
            self->now_ticks =
                tags[at] & SLOT_TIMED ? later(self->now_ticks, values[at] & self->time_mask) : self->now_ticks;
        self->slice.from_ticks = self->now_ticks;
    }
    self->stage_since_ticks = self->now_ticks;
    return kept;
}

/* A hang shows in the records of its call. So an instance that has only just begun is left for the next time. */
static size_t first_carried_slot(const struct folding *self, const uint32_t *tags, size_t count) {
    size_t reach = earlier(count, MOST_CARRIED_SLOTS - FOLD_SLOT_COUNT);
    size_t after = count;
    while (count - after < reach && !is_boundary(tags[after - 1]))
        after--;
    if (count - after == reach || self->is_of_samples)
        return count - after == reach ? count : after;
    if ((tags[after - 1] & SLOT_KIND_MASK) != SLOT_ENTER)
        return count;
    return after > FOLD_SLOT_COUNT && tags[after - 1 - FOLD_SLOT_COUNT] == SLOT_FOLD ? after - 1 - FOLD_SLOT_COUNT
                                                                                     : after - 1;
}

static uint64_t last_ticks_of(const uint32_t *tags, const uint64_t *values, size_t count) {
    while (count > 0 && !(tags[count - 1] & SLOT_TIMED))
        count--;
    return count > 0 ? values[count - 1] : 0;
}

/* One ring of a slow thread may cover much of its life, and must not become one slice. */
static void take_in_slices(struct folding *self, const uint32_t *tags, const uint64_t *values, size_t count) {
    uint64_t last_ticks = later(last_ticks_of(tags, values, count), self->now_ticks);
    uint64_t slice_ticks = (last_ticks - self->first_ticks) / SLICES_OF_LIFE + 1;
    size_t first = 0;
    for (size_t at = FOLD_SLOT_COUNT; at < count && last_ticks - self->slice.from_ticks > slice_ticks; at++) {
        if ((tags[at] & 0xFF) != (SLOT_ENTER | SLOT_TIMED) || tags[at - FOLD_SLOT_COUNT] == SLOT_FOLD ||
            values[at] < self->slice.from_ticks + slice_ticks)
            continue;
        take_slots(self, tags + first, values + first, at - first);
        if (self->has_failed)
            return;
        advance(self, values[at] & self->time_mask);
        end_slice(self);
        first = at;
    }
    take_slots(self, tags + first, values + first, count - first);
}

bool folding_add(struct folding *self, const struct folding_names *names, const uint32_t *tags, const uint64_t *values,
                 uint32_t count) {
    if (count == 0)
        return !self->has_failed;
    self->names = names;
    size_t first = self->has_begun ? 0 : begin(self, tags, values, count);
    size_t end = first + first_carried_slot(self, tags + first, count - first);
    if (self->is_of_samples && self->carried_count > 0 && first < end) {
        /* The first sample joins what was counted before it. */
        while (first < end && self->carried_count < MOST_CARRIED_SLOTS &&
               (self->carried_tags[self->carried_count - 1] & SLOT_KIND_MASK) != SLOT_SAMPLE) {
            self->carried_tags[self->carried_count] = tags[first];
            self->carried_values[self->carried_count++] = values[first++];
        }
    }
    (self->is_of_samples ? take_samples : take_slots)(self, self->carried_tags, self->carried_values,
                                                      self->carried_count);
    (self->is_of_samples ? take_samples : take_in_slices)(self, tags + first, values + first, end - first);
    self->carried_count = (uint32_t)(count - end);
    memcpy(self->carried_tags, tags + end, self->carried_count * sizeof *tags);
    memcpy(self->carried_values, values + end, self->carried_count * sizeof *values);
    return !self->has_failed;
}

/* The ending */

static void resume_frame(struct folding *self, const struct folding_frame *frame) {
    struct slot_list *out = &self->ending;
    uint32_t callers = self->paths.items[frame->home].path.callers;
    if (!(frame->flags & FRAME_IS_NOTHING))
        slot_list_add_tally(
            out, TALLY_RESUMED, 0,
            (uint64_t[3]){self->now_ticks - frame->begin_ticks, bits_of_double(self->flops - frame->begin_flops)});
    if (frame->flags & FRAME_IS_STAGE)
        slot_list_add_tally(out, TALLY_RESUMED, 1, (uint64_t[3]){frame->own_ticks, bits_of_double(frame->own_flops)});
    for (int i = 0; (frame->flags & FRAME_IS_FOLD) && i < FOLD_SLOT_COUNT; i++)
        slot_list_add(out, i == 0 ? SLOT_FOLD : SLOT_MORE, 0, frame->fold[i]);
    if (frame->flags & (FRAME_IS_STAGE | FRAME_IS_NOTHING)) {
        slot_list_add(out, SLOT_PUSH | SLOT_TIMED, frame->region, self->now_ticks);
    } else if (frame->region == self->idle_region) {
        slot_list_add(out, SLOT_TEAM_BEGIN, self->last_team, 0);
        slot_list_add(out, SLOT_TEAM_END, self->last_team, 0);
    } else if (frame->region == self->fork_region) {
        slot_list_add(out, SLOT_FORK, 0, 0);
    } else {
        slot_list_add(out, SLOT_ENTER | SLOT_TIMED, frame->region, self->now_ticks);
        if (callers)
            slot_list_add(out, SLOT_MORE, callers, 0);
    }
}

static void write_ending(struct folding *self) {
    struct slot_list *out = &self->ending;
    out->slots.count = 0;
    fold_open_requests(self);
    for (size_t i = 0; i < self->teams.count; i++)
        if (!self->teams.items[i].is_kept)
            slot_list_add(out, SLOT_TEAM_BEGIN, self->teams.items[i].team, 0);
    settle_stage(self);
    for (size_t depth = 1; depth < self->frames.count; depth++)
        resume_frame(self, &self->frames.items[depth]);
    if (self->has_thread_end) {
        slot_list_add(out, SLOT_THREAD_END, ALL_THREADS_TEAM, 0);
        slot_list_add(out, SLOT_MORE, 0, self->thread);
    }
    for (uint32_t i = 0; i < self->carried_count; i++) {
        uint32_t tag = self->carried_tags[i];
        slot_list_add(out, tag & 0xFF, slot_reference(tag),
                      self->carried_values[i] & (tag & SLOT_TIMED ? self->time_mask : UINT64_MAX));
    }
}

bool folding_take(struct folding *self, struct folded *folded) {
    end_slice(self);
    write_ending(self);
    if (self->has_failed || self->ending.has_failed)
        return false;
    *folded = (struct folded){self->slices.items, self->slices.count, &self->ending, self->paths.count};
    self->slices.count = 0;
    return true;
}
