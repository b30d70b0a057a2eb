/* Turns slots of every kind into records, and keeps the running totals of counters. */
#include "formats/base/must.h"
#include "formats/base/ticks.h"
#include "formats/journal/cursor_state.h"
#include "formats/journal/slot_kinds.h"
#include "formats/model/tallies.h"

static void add_misuse(const struct journal_cursor *self, struct record **out, enum misuse misuse) {
    add_record(self, out, RECORD_MISUSE)->code = (uint8_t)misuse;
}

static inline void add_region_record(struct journal_cursor *self, struct record **out, enum record_kind kind,
                                     uint32_t id) {
    add_record(self, out, kind)->region = self->translation ? self->translation->regions[id] : id;
}

/* The recorder does not check handles on its hot path, so that is done here. */
static inline bool is_region(const struct journal_cursor *self, uint32_t id, bool stage) {
    return id < self->process->regions.count && self->process->regions.items[id].name &&
           (self->process->regions.items[id].kind == REGION_STAGE) == stage;
}

static void add_event_record(struct journal_cursor *self, struct record **out, enum record_kind kind, uint32_t id) {
    add_region_record(self, out, kind, id);
    while (self->events.count <= id)
        *MUST_ADD(&self->events) = NONE;
    self->events.items[id] = (*out)[-1].region;
    if (slot_stream_left(&self->in.slots) > 0 && is_further_slot(*self->in.slots.tags))
        (*out)[-1].callers = callers_of(self, *self->in.slots.tags);
}

/* Where names are lost, the program is not to blame. */
static void add_bad_handle(const struct journal_cursor *self, struct record **out) {
    if (!self->process->lost_names)
        add_misuse(self, out, MISUSE_BAD_HANDLE);
}

static void add_nameless(struct journal_cursor *self, struct record **out, enum record_kind kind, uint32_t id) {
    if (self->process->lost_names && id > 0 && !is_region(self, id, true))
        add_region_record(self, out, kind, LOST_REGION);
    else
        add_misuse(self, out, MISUSE_BAD_HANDLE);
}

static inline void note_count(struct journal_cursor *self, struct record **out, uint32_t id, double amount) {
    if (id >= self->process->counters.count) {
        add_bad_handle(self, out);
        return;
    }
    self->values[id] = amount + (self->process->counters.items[id].mode == COUNTER_TOTAL ? self->values[id] : 0);
    if (!self->is_due[id])
        self->due[self->due_count++] = (uint16_t)id;
    self->is_due[id] = true;
}

static void add_setting(struct journal_cursor *self, struct record **out, uint32_t id) {
    if (slot_stream_left(&self->in.slots) == 0)
        return;
    uint32_t region = slot_reference(*self->in.slots.tags);
    double value = flops_from_slot(slot_stream_take(&self->in.slots));
    if (id >= self->process->counters.count || region >= self->process->regions.count ||
        (region > 0 && !self->process->regions.items[region].name)) {
        add_bad_handle(self, out);
        return;
    }
    struct record *record = add_record(self, out, RECORD_SETTING);
    record->counter = counter_of(self, id);
    record->value = value;
    record->subject = region == 0 ? NONE : self->translation ? self->translation->regions[region] : region;
}

static inline bool is_boundary(unsigned kind) {
    return (kind >= SLOT_ENTER && kind <= SLOT_POP) || kind == SLOT_POLLS || kind == SLOT_SAMPLE || kind == SLOT_FOLD ||
           kind == SLOT_TALLY;
}

static void add_stage_record(struct journal_cursor *self, struct record **out, unsigned kind, uint32_t id) {
    if (kind == SLOT_PUSH) {
        /* A push of nothing still takes its pop. */
        id = is_region(self, id, true) ? id : 0;
        *MUST_ADD(&self->stages) = id;
        if (id)
            add_region_record(self, out, RECORD_ENTER, id);
        else
            add_bad_handle(self, out);
    } else if (self->stages.count == 0 && self->is_past_gap) {
        if (is_region(self, id, true))
            add_region_record(self, out, RECORD_LEAVE, id);
    } else if (self->stages.count == 0) {
        add_misuse(self, out, MISUSE_POP_WITHOUT_PUSH);
    } else if (self->stages.items[--self->stages.count]) {
        add_region_record(self, out, RECORD_LEAVE, self->stages.items[self->stages.count]);
    }
}

static uint32_t resource_of(const struct journal_cursor *self, enum resource_kind kind, uint32_t tag) {
    uint32_t id = slot_reference(tag);
    if (id >= self->process->resources[kind].count || self->process->has_grown)
        return NONE;
    return self->translation ? self->translation->resources[kind][id] : id;
}

/* Fills in the values of a record of `count` slots, of which the first is taken. False if the frame ends before. */
static inline bool take_further_slots(struct slot_stream *slots, uint64_t *values, size_t count) {
    if (slot_stream_left(slots) < count - 1)
        return false;
    for (size_t i = 1; i < count; i++)
        values[i] = slot_stream_take(slots);
    return true;
}

/* The calls are laid end to end from the start of the first, so that any tool finds their true total. Those of several
 * functions, laid one after the other, still end before the last of them really did. */
static void add_polls(struct journal_cursor *self, struct record **out, uint32_t region) {
    uint64_t values[POLLS_SLOT_COUNT];
    struct slot_stream rest = self->in.slots;
    if (!take_further_slots(&rest, values, POLLS_SLOT_COUNT) || !is_region(self, region, false) ||
        values[POLLS_CALLS] == 0)
        return;
    struct record *polls = add_record(self, out, RECORD_POLLS);
    bool several = values[POLLS_CALLS] > 1;
    polls->calls = values[POLLS_CALLS];
    polls->squared_ticks = several ? values[POLLS_SQUARED_TICKS] : 0;
    polls->shortest_ticks = several ? (uint32_t)(values[POLLS_RANGE] >> 32) : 0;
    polls->longest_ticks = several ? (uint32_t)values[POLLS_RANGE] : 0;
    add_region_record(self, out, RECORD_ENTER, region);
    (*out)[-1].callers = callers_of(self, *self->in.slots.tags);
    if (self->time_ticks + values[POLLS_TICKS] > self->time_ticks)
        self->time_ticks += values[POLLS_TICKS];
    add_region_record(self, out, RECORD_LEAVE, region);
    self->in.slots = rest;
}

/* For the kinds in `slot_kinds`. The cursor stands behind the record's first slot, which had that value. */
static inline void add_data_record(struct journal_cursor *self, struct record **out, unsigned kind, uint64_t value) {
    size_t slot_count = slot_kinds[kind].slot_count;
    const uint32_t *tags = self->in.slots.tags - 1;
    uint64_t values[MOST_DATA_SLOTS] = {value};
    if (!take_further_slots(&self->in.slots, values, slot_count))
        return;
    struct record *record = add_record(self, out, slot_kinds[kind].record_kind);
    decode_data_slots(record, tags, values);
    unsigned fields = record_kinds[record->kind].fields;
    if (fields & FIELD_COMMUNICATOR) {
        record->communicator = communicator_of(self, tags[0]);
    } else if (fields & (FIELD_WINDOW | FIELD_FILE)) {
        record->resource = resource_of(self, fields & FIELD_FILE ? RESOURCE_FILE : RESOURCE_WINDOW, tags[0]);
    } else if (kind == SLOT_FLUSH) {
        self->time_ticks = record->end_ticks = values[1] > self->time_ticks ? values[1] : self->time_ticks;
    }
}

/* The cursor stands behind the first of its two slots, whose value is the request. */
static struct record take_envelope(struct journal_cursor *self, enum record_kind kind, uint64_t request) {
    const uint32_t *tags = self->in.slots.tags - 1;
    uint64_t envelope = slot_stream_take(&self->in.slots);
    struct record record = {.time_ticks = self->time_ticks,
                            .kind = (uint8_t)kind,
                            .code = (uint8_t)slot_reference(tags[1]),
                            .peer = (uint32_t)(envelope >> 32),
                            .tag = (uint32_t)envelope,
                            .request = request};
    record.communicator = record_kinds[kind].fields & FIELD_WINDOW ? resource_of(self, RESOURCE_WINDOW, tags[0])
                                                                   : communicator_of(self, tags[0]);
    return record;
}

static void add_envelope_record(struct journal_cursor *self, struct record **out, unsigned kind, uint64_t request) {
    _Static_assert(SLOT_AWAITS_OTHER - SLOT_PROBED == RECORD_AWAITS_OTHER - RECORD_PROBED, "they are in one order");
    _Static_assert(SLOT_SKIPPED_ICOLLECTIVE - SLOT_SKIPPED_SENDS == RECORD_SKIPPED_ICOLLECTIVE - RECORD_SKIPPED_SENDS,
                   "and so are these");
    enum record_kind record_kind = kind < SLOT_SKIPPED_SENDS ? FIRST_ENVELOPE_KIND + kind - SLOT_PROBED
                                                             : RECORD_SKIPPED_SENDS + kind - SLOT_SKIPPED_SENDS;
    if (slot_stream_left(&self->in.slots) > 0)
        *(*out)++ = take_envelope(self, record_kind, request);
}

/* The cursor stands behind its first slot. */
static void add_thread_record(struct journal_cursor *self, struct record **out, unsigned kind, uint32_t reference) {
    _Static_assert(SLOT_WAITED - SLOT_FORK == RECORD_WAITED - RECORD_FORK, "they are in one order");
    struct record record = {.time_ticks = self->time_ticks, .kind = (uint8_t)(RECORD_FORK + kind - SLOT_FORK)};
    unsigned fields = record_kinds[record.kind].fields;
    if (kind >= SLOT_ACQUIRE) {
        if (slot_stream_left(&self->in.slots) == 0 || !is_further_slot(*self->in.slots.tags))
            return;
        record.peer = fields & FIELD_THREAD ? slot_reference(*self->in.slots.tags) : 0;
        record.object = slot_stream_take(&self->in.slots);
    }
    if (fields & FIELD_TEAM)
        record.team = reference < self->process->team_count ? reference : NONE;
    self->has_thread_ended |= kind == SLOT_THREAD_END;
    if (kind == SLOT_FORK)
        record.count = reference;
    if (kind == SLOT_BLOCKED)
        record.code = (uint8_t)reference;
    if (kind == SLOT_ACQUIRE || kind == SLOT_RELEASE) {
        record.code = reference == REGION_OPENMP ? REGION_OPENMP : REGION_PTHREAD;
        record.order = (uint32_t)record.object;
        record.object >>= 32;
    }
    *(*out)++ = record;
}

static void add_fold(struct journal_cursor *self, struct record **out) {
    uint64_t values[FOLD_SLOT_COUNT];
    if (!take_further_slots(&self->in.slots, values, FOLD_SLOT_COUNT) || values[FOLD_CALLS] < 2)
        return;
    /* It has the time of its Enter, as in an archive. */
    const struct slot_stream *slots = &self->in.slots;
    if (slot_stream_left(slots) > 0 && (*slots->tags & 0xFF) == (SLOT_ENTER | SLOT_TIMED) &&
        slots->time_ticks + *slots->steps <= self->limit_ticks)
        self->time_ticks = later(self->time_ticks, slots->time_ticks + *slots->steps);
    struct record *fold = add_record(self, out, RECORD_FOLD);
    fold->calls = values[FOLD_CALLS];
    fold->squared_ticks = values[FOLD_SQUARED_TICKS];
    fold->shortest_ticks = (uint32_t)(values[FOLD_RANGE] >> 32);
    fold->longest_ticks = (uint32_t)values[FOLD_RANGE];
}

static void add_group_sync(struct journal_cursor *self, struct record **out, uint64_t group) {
    if (slot_stream_left(&self->in.slots) == 0)
        return;
    struct record record = take_envelope(self, RECORD_GROUP_SYNC, 0);
    record.group = group >= self->process->groups.count || self->process->has_grown ? NONE
                   : self->translation                                              ? self->translation->groups[group]
                                                                                    : (uint32_t)group;
    *(*out)++ = record;
}

/* The cursor stands behind its first slot. */
static void add_file_record(struct journal_cursor *self, struct record **out) {
    const uint32_t *tags = self->in.slots.tags - 1;
    struct record record = {.time_ticks = self->time_ticks};
    if (slot_stream_left(&self->in.slots) == 0 || !is_further_slot(tags[1]) ||
        !decode_file_slots(&record, tags, slot_stream_take(&self->in.slots)))
        return;
    record.resource = resource_of(self, RESOURCE_FILE, tags[0]);
    *(*out)++ = record;
}

/* The cursor stands behind its first slot, which had that value. */
static void add_tally(struct journal_cursor *self, struct record **out, uint32_t kind, uint64_t value) {
    const uint32_t *tags = self->in.slots.tags - 1;
    uint64_t values[TALLY_SLOTS] = {value};
    if (take_further_slots(&self->in.slots, values, TALLY_SLOTS) && kind < TALLY_KIND_COUNT)
        *(*out)++ = (struct record){self->time_ticks,   RECORD_TALLY,
                                    (uint8_t)kind,      .detail = slot_reference(tags[1]),
                                    .bytes = values[0], .bytes_received = values[1],
                                    .count = values[2]};
}

/* A node comes after its parent, so the later of two is never the other's ancestor. */
static uint32_t unwind_distance(const struct journal_node *nodes, uint32_t node, uint32_t other) {
    uint32_t common = node;
    while (common != other && common != NONE && other != NONE) {
        uint32_t *deeper = common > other ? &common : &other;
        *deeper = nodes[*deeper].parent;
    }
    return 1 + nodes[node].depth - (common == other && common != NONE ? nodes[common].depth : 0);
}

static void add_sample(struct journal_cursor *self, struct record **out, uint32_t node) {
    const struct journal_process *process = self->process;
    const struct journal_translation *translation = self->translation;
    if (node >= process->nodes.count || !process->threads.items[self->in.thread].source.name || process->has_grown)
        return;
    struct record *record = add_record(self, out, RECORD_SAMPLE);
    record->context = translation ? translation->contexts[node] : node;
    record->source = translation ? translation->sources[self->in.thread] : 0;
    record->unwind_distance = translation ? 1 : unwind_distance(process->nodes.items, node, self->last_node);
    self->last_node = node;
}

static void follow_request(struct journal_cursor *self, const struct record *record) {
    bool starts = record->kind == RECORD_IRECV || record->kind == RECORD_ICOLLECTIVE;
    if (starts && slot_stream_left(&self->in.slots) > 0 && is_further_slot(*self->in.slots.tags)) {
        struct record open = take_envelope(
            self, record->kind == RECORD_IRECV ? RECORD_OPEN_RECV : RECORD_OPEN_ICOLLECTIVE, record->request);
        open_requests_add(&self->open, &open);
    } else if (record_kinds[record->kind].fields & FIELD_REQUEST &&
               !(record_kinds[record->kind].fields & (FIELD_WINDOW | FIELD_FILE))) {
        open_requests_end(&self->open, record->request);
    }
}

bool read_slots(struct journal_cursor *self, struct record **next, const struct record *end) {
    struct record *out = *next;
    bool recording = true;
    struct slot_stream *slots = &self->in.slots;
    while (slot_stream_left(slots) > 0 && out < end) {
        read_usual_slots(self, &out, end);
        if (slot_stream_left(slots) == 0 || out == end)
            break;
        uint32_t tag = *slots->tags;
        uint64_t time_ticks = tag & SLOT_TIMED ? slots->time_ticks + *slots->steps : 0;
        if (time_ticks > self->time_ticks) {
            recording = time_ticks <= self->limit_ticks;
            if (!recording)
                break;
            self->time_ticks = time_ticks;
        }
        unsigned kind = tag & SLOT_KIND_MASK;
        if (self->due_count > 0 && is_boundary(kind)) {
            add_due_counter(self, &out);
            continue;
        }
        uint32_t reference = slot_reference(tag);
        uint64_t value = slot_stream_take(slots);
        if (kind == SLOT_ENTER || kind == SLOT_LEAVE) {
            if (is_region(self, reference, false))
                add_event_record(self, &out, kind == SLOT_ENTER ? RECORD_ENTER : RECORD_LEAVE, reference);
            else
                add_nameless(self, &out, kind == SLOT_ENTER ? RECORD_ENTER : RECORD_LEAVE, reference);
        } else if (kind < SLOT_KIND_COUNT && slot_kinds[kind].slot_count > 0) {
            const struct record *added = out;
            add_data_record(self, &out, kind, value);
            if (self->may_be_cut && out > added)
                follow_request(self, added);
        } else if ((kind >= SLOT_PROBED && kind <= SLOT_AWAITS_OTHER) ||
                   (kind >= SLOT_SKIPPED_SENDS && kind <= SLOT_SKIPPED_ICOLLECTIVE)) {
            add_envelope_record(self, &out, kind, value);
        } else if (kind >= SLOT_FORK && kind <= SLOT_WAITED) {
            add_thread_record(self, &out, kind, reference);
        } else if (kind == SLOT_GROUP_SYNC) {
            add_group_sync(self, &out, value);
        } else if (kind == SLOT_FILE_CALL || kind == SLOT_FILE_DONE) {
            add_file_record(self, &out);
        } else if (kind == SLOT_TALLY) {
            add_tally(self, &out, reference, value);
        } else if (kind == SLOT_FOLD) {
            add_fold(self, &out);
        } else if (kind == SLOT_POLLS) {
            add_polls(self, &out, reference);
        } else if (kind == SLOT_FLOPS || kind == SLOT_COUNT) {
            note_count(self, &out, kind == SLOT_FLOPS ? FLOPS_COUNTER_ID : reference, flops_from_slot(value));
        } else if (slot_counts_calls(kind) && is_region(self, reference, false)) {
            add_region_record(self, &out, RECORD_THROTTLED, reference);
            out[-1].calls = value;
            out[-1].code = kind == SLOT_RECURSIVE_CALLS;
        } else if (kind == SLOT_SAMPLE) {
            add_sample(self, &out, reference);
        } else if (kind == SLOT_SETTING) {
            add_setting(self, &out, reference);
        } else if (kind == SLOT_PUSH || kind == SLOT_POP) {
            add_stage_record(self, &out, kind, reference);
        } else if (kind == SLOT_MISUSE && reference < MISUSE_COUNT) {
            add_misuse(self, &out, reference);
        }
    }
    *next = out;
    return recording;
}
