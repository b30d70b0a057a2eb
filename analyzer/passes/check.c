/* What is in a trace, and what is wrong with it: the census of its records, and the places of its problems. Those come
 * from the replay and from watching the linkers. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/passes/passes.h"
#include "formats/base/must.h"

static uint64_t records_of_tally(const struct record *tally) {
    if ((tally->code == TALLY_INSTANCES && tally->detail == 0) || tally->code == TALLY_COLLECTIVES ||
        tally->code == TALLY_FILE)
        return 2 * tally->bytes;
    return tally->code == TALLY_SENDS || tally->code == TALLY_RECVS ? tally->bytes : 0;
}

static void count_batch(void *shared, uint32_t location, const struct cursor *cursor, const struct record *records,
                        size_t count) {
    (void)cursor;
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct census *all = shared;
    struct census own = {0};
    if (count == 0)
        return;
    for (const struct record *record = records; record < records + count; record++) {
        own.by_kind[record->kind] += record->kind != RECORD_COUNTER || record->code == 0;
        if (record->kind == RECORD_POLLS || record->kind == RECORD_FOLD)
            own.folded_calls += record->calls - 1;
        else if (record->kind == RECORD_THROTTLED)
            own.throttled_calls += record->calls;
        else if (record->kind == RECORD_TALLY && record->code == TALLY_FLUSHES)
            own.longest_flush_ticks = later(own.longest_flush_ticks, record->bytes_received);
        else if (record->kind == RECORD_TALLY)
            own.tallied_records += records_of_tally(record);
        else if (record->kind == RECORD_FLUSH)
            own.longest_flush_ticks = later(own.longest_flush_ticks, record->end_ticks - record->time_ticks);
    }
    const struct record *last = &records[count - 1];
    pthread_mutex_lock(&lock);
    /* Damage before the first record gives a cut with no time. */
    if (records[0].kind != RECORD_CUT && (!all->has_times || records[0].time_ticks < all->first_ticks)) {
        all->first_ticks = records[0].time_ticks;
        all->has_times = true;
    }
    all->last_ticks = later(all->last_ticks, last->time_ticks);
    all->first_ticks = all->has_times ? all->first_ticks : all->last_ticks;
    for (int kind = 0; kind < RECORD_KIND_COUNT; kind++) {
        all->by_kind[kind] += own.by_kind[kind];
        /* Polls and folds are stored as part of the Enter that follows them. */
        own.records += kind == RECORD_POLLS || kind == RECORD_FOLD ? 0 : own.by_kind[kind];
    }
    all->by_location[location] += own.records;
    all->records += own.records;
    all->damages += own.by_kind[RECORD_GAP] + (last->kind == RECORD_CUT && last->code == CUT_DAMAGED);
    all->folded_calls += own.folded_calls;
    all->tallied_records += own.tallied_records;
    all->throttled_calls += own.throttled_calls;
    all->longest_flush_ticks = later(all->longest_flush_ticks, own.longest_flush_ticks);
    pthread_mutex_unlock(&lock);
}

struct listener count_records(const struct definitions *definitions, struct census *census) {
    *census = (struct census){.by_location = must_allocate(definitions->locations.count, sizeof(uint64_t))};
    return (struct listener){census, .see_records = count_batch};
}

struct lone_census {
    const struct trace *trace;
    struct listener listener;
};

static bool count_location(void *shared, size_t location, struct error *error) {
    (void)error;
    const struct lone_census *self = shared;
    read_for_listeners(self->trace, (uint32_t)location, &self->listener, 1);
    return true;
}

void take_census(const struct trace *trace, unsigned jobs, struct census *census) {
    struct lone_census self = {trace, count_records(&trace->definitions, census)};
    struct error unused;
    workers_run(&(struct work){trace->definitions.locations.count, &self, count_location, NULL, "counting"}, jobs,
                &unused);
}

struct location_problems {
    struct problems problems;
    uint64_t counts[FINDING_COUNT];
};

struct check {
    const struct definitions *definitions;
    struct location_problems **locations; /* NULL where there are none */
    bool *has_records;
};

/* It takes over the detail. */
static void note(const struct check *self, struct problem problem) {
    struct location_problems **own = &self->locations[problem.location];
    *own = *own ? *own : must_allocate(1, sizeof **own);
    if ((*own)->counts[problem.kind]++ < MOST_LISTED_PROBLEMS)
        *MUST_ADD(&(*own)->problems.list) = problem;
    else
        free(problem.detail);
}

static void see_unmatched(void *shared, const struct operation *operation, bool is_send) {
    note(shared, (struct problem){FINDING_UNMATCHED_MESSAGES, operation->start.track, operation->start.ticks,
                                  operation->peer == NONE
                                      ? must_copy("a receive names no rank of the trace, or comes after lost records")
                                      : must_format("a %s rank %" PRIu32 " with tag %" PRIu32 " has no %s",
                                                    is_send ? "send to" : "receive from", operation->peer,
                                                    operation->tag, is_send ? "receive" : "send"),
                                  NULL});
}

static void see_message(void *shared, const struct operation *send, const struct operation *receive) {
    const struct check *self = shared;
    if (arrives_before_sent(self->definitions, send, receive))
        note(self, (struct problem){FINDING_CLOCK_VIOLATIONS, receive->call.track, receive->call.end_ticks,
                                    must_format("a message from rank %" PRIu32 " arrives %.3g s before it is sent",
                                                receive->peer,
                                                (double)(send->start.ticks - receive->call.end_ticks) /
                                                    (double)self->definitions->ticks_per_second),
                                    NULL});
}

/* By the rules of link_window. It is noted for the first member that came. */
static void see_collective(void *shared, const struct operation *parts, size_t count) {
    const struct operation *first = NULL;
    size_t present = 0;
    bool is_confused = false;
    for (const struct operation *part = parts; part < parts + count; part++) {
        present += (part->flags & OPERATION_KNOWN) != 0;
        if (!(part->flags & OPERATION_KNOWN) || (part->flags & OPERATION_SKIPPED))
            continue;
        first = first ? first : part;
        is_confused |= part->code != first->code;
    }
    if (!first || !(is_confused || (present < count && needs_all_members(first->code))))
        return;
    note(shared,
         (struct problem){FINDING_UNMATCHED_COLLECTIVES, first->start.track, first->start.ticks,
                          is_confused ? must_copy("other ranks make another collective in this one's place")
                                      : must_format("a collective is on only %zu of its %zu ranks", present, count),
                          NULL});
}

static const char *fault_text(enum finding_kind kind) {
    static const char *const texts[FINDING_COUNT] = {
        [FINDING_KILLED] = "the records stop: the process was killed, crashed or aborted",
        [FINDING_RUNNING] = "the records stop: the process had not ended yet",
        [FINDING_STOPPED] = "recording stopped, for instance on a full disk",
        [FINDING_SIZE_LIMIT] = "recording stopped at --max-size",
        [FINDING_DAMAGED] = LOST_BEFORE_SEALING,
        [FINDING_BAD_HANDLE] = "a call has a handle that is not registered, or of the wrong kind",
        [FINDING_POP_WITHOUT_PUSH] = "spur_stage_pop has no push",
        [FINDING_BAD_FLOPS] = "spur_flops has a negative, infinite or NaN count",
        [FINDING_BAD_VALUE] = "a call has a bad amount or index",
        [FINDING_RESUME_WITHOUT_PAUSE] = "a call resumes what is not paused",
        [FINDING_PETSC_EVENT_OPEN] = "a PETSc event is still open at PetscFinalize"};
    return texts[kind];
}

static void see_unbalanced(void *shared, uint32_t location, enum finding_kind kind, uint64_t ticks, uint32_t region) {
    const struct check *self = shared;
    note(self,
         (struct problem){kind, location, ticks,
                          must_format("\"%.200s\" %s", self->definitions->regions.items[region].name,
                                      kind == FINDING_NEVER_LEFT ? "begins, and never ends" : "ends, but is not open"),
                          NULL});
}

static void see_fault(const struct check *self, uint32_t location, const struct record *record, const char *damage,
                      bool is_first) {
    enum finding_kind kind = finding_of_fault(record);
    bool is_damage = kind == FINDING_DAMAGED;
    char *detail = record->kind == RECORD_CUT && record->signal
                       ? must_format("the records stop: the process died of signal %" PRIu32 " (%s)", record->signal,
                                     strsignal((int)record->signal))
                       : must_copy(is_damage && damage[0] ? damage : fault_text(kind));
    note(self,
         (struct problem){kind, location, is_damage && is_first ? UNKNOWN_TICKS : record->time_ticks, detail, NULL});
}

static void see_records(void *shared, uint32_t location, const struct cursor *cursor, const struct record *records,
                        size_t count) {
    const struct check *self = shared;
    uint32_t rank = self->definitions->locations.items[location].rank;
    for (size_t i = 0; i < count; i++)
        if (is_fault(&records[i]))
            see_fault(self, location, &records[i], cursor->damage.message, i == 0 && !self->has_records[location]);
    self->has_records[location] |= count > 0;
    if (!self->has_records[location] && rank != NONE && self->definitions->ranks.items[rank].location_count == 1)
        note(self, (struct problem){FINDING_MISSING_RANK, location, UNKNOWN_TICKS, must_copy("the rank has no records"),
                                    NULL});
}

struct check *check_begin(struct replay *replay, struct observer *observer) {
    size_t count = replay->definitions->locations.count;
    struct check *self = must_allocate(1, sizeof *self);
    *self = (struct check){replay->definitions, must_allocate(count, sizeof(struct location_problems *)),
                           must_allocate(count, sizeof(bool))};
    *MUST_ADD(&replay->listeners) = (struct listener){self, see_records, see_unbalanced, NULL};
    *observer = (struct observer){self, see_message, see_collective, .see_unmatched = see_unmatched};
    return self;
}

static int compare_problems(const void *left, const void *right) {
    const struct problem *a = left;
    const struct problem *b = right;
    int order = a->location != b->location ? COMPARE(a->location, b->location) : COMPARE(a->ticks, b->ticks);
    order = order ? order : COMPARE(a->kind, b->kind);
    return order ? order : strcmp(a->detail, b->detail);
}

void check_end(struct check *self, const struct findings *findings, struct problems *all) {
    const struct definitions *definitions = self->definitions;
    uint64_t counts[FINDING_COUNT] = {0};
    for (size_t location = 0; location < definitions->locations.count; location++) {
        struct location_problems *own = self->locations[location];
        for (size_t i = 0; own && i < own->problems.list.count; i++)
            *MUST_ADD(&all->list) = own->problems.list.items[i];
        for (int kind = 0; own && kind < FINDING_COUNT; kind++)
            counts[kind] += own->counts[kind];
        free(own ? own->problems.list.items : NULL);
        free(own);
    }
    for (size_t i = 0; i < definitions->flaws.count; i++) {
        const struct flaw *flaw = &definitions->flaws.items[i];
        enum finding_kind kind = flaw->loses ? FINDING_DAMAGED_FILES : FINDING_HARMLESS_DAMAGE;
        *MUST_ADD(&all->list) = (struct problem){kind, NONE, UNKNOWN_TICKS, must_copy(flaw->text), flaw};
        counts[kind]++;
    }
    for (int kind = 0; kind < FINDING_COUNT; kind++)
        all->unlisted[kind] = finding_is_problem(kind) ? later(counts[kind], findings->of[kind].count) : 0;
    for (size_t i = 0; i < all->list.count; i++)
        all->unlisted[all->list.items[i].kind]--;
    sort_items(all->list.items, all->list.count, sizeof *all->list.items, compare_problems);
    free(self->locations);
    free(self->has_records);
    free(self);
}
