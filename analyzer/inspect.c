/* `analyze` counts what is wrong. The places come from watching its matcher, and from one more read of each location.
 * What it counts and neither can place is unlisted, so the check never passes a trace that the summary doubts. */
#include "analyzer/inspect.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/match/post.h"
#include "analyzer/replay/vocabulary.h"
#include "formats/base/must.h"
#include "formats/base/workers.h"

/* Of one location. */
struct notes {
    struct problems problems;
    uint64_t counts[FINDING_COUNT];
};

struct inspection {
    const struct trace *trace;
    struct vocabulary vocabulary;
    struct notes *notes;
};

/* It takes over the detail. */
static void note(const struct inspection *self, struct problem problem) {
    struct notes *own = &self->notes[problem.location];
    if (own->counts[problem.kind]++ < MOST_LISTED_PROBLEMS)
        *MUST_ADD(&own->problems.list) = problem;
    else
        free(problem.detail);
}

static void see_unmatched(void *shared, const struct operation *operation, bool is_send) {
    note(shared, (struct problem){FINDING_UNMATCHED_MESSAGES, operation->start.location, operation->start.ticks,
                                  operation->peer == NONE
                                      ? must_copy("a receive names no rank of the trace, or comes after lost records")
                                      : must_format("a %s rank %" PRIu32 " with tag %" PRIu32 " has no %s",
                                                    is_send ? "send to" : "receive from", operation->peer,
                                                    operation->tag, is_send ? "receive" : "send"),
                                  NULL});
}

static void see_message(void *shared, const struct operation *send, const struct operation *receive) {
    const struct inspection *self = shared;
    if (arrives_before_sent(&self->trace->definitions, send, receive))
        note(self, (struct problem){FINDING_CLOCK_VIOLATIONS, receive->call.location, receive->call.end_ticks,
                                    must_format("a message from rank %" PRIu32 " arrives %.3g s before it is sent",
                                                receive->peer,
                                                (double)(send->start.ticks - receive->call.end_ticks) /
                                                    (double)self->trace->definitions.ticks_per_second),
                                    NULL});
}

/* By the rules of match_window. It is noted for the first member that came. */
static void see_collective(void *shared, const struct operation *parts, size_t count) {
    const struct operation *first = NULL;
    size_t present = 0;
    bool is_confused = false;
    for (const struct operation *part = parts; part < parts + count; part++) {
        present += (part->flags & OPERATION_REAL) != 0;
        if (!(part->flags & OPERATION_REAL) || (part->flags & OPERATION_SKIPPED))
            continue;
        first = first ? first : part;
        is_confused |= part->code != first->code;
    }
    if (!first || first->code == COLLECTIVE_FINALIZE ||
        !(is_confused || (present < count && first->code != COLLECTIVE_CREATE_HANDLE)))
        return;
    note(shared,
         (struct problem){FINDING_UNMATCHED_COLLECTIVES, first->start.location, first->start.ticks,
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

struct walk {
    const struct inspection *inspection;
    uint32_t location;
    VECTOR(struct record) open;
};

static void note_region(const struct walk *self, enum finding_kind kind, const struct record *record,
                        const char *fault) {
    const char *name = self->inspection->trace->definitions.regions.items[record->region].name;
    note(self->inspection,
         (struct problem){kind, self->location, record->time_ticks, must_format("\"%.200s\" %s", name, fault), NULL});
}

static void leave(struct walk *self, const struct record *record) {
    const struct region_meaning *regions = self->inspection->vocabulary.regions;
    size_t depth = self->open.count;
    while (depth > 0 && regions[self->open.items[depth - 1].region].event != regions[record->region].event)
        depth--;
    if (depth == 0)
        note_region(self, FINDING_NEVER_ENTERED, record, "ends, but is not open");
    else
        memmove(&self->open.items[depth - 1], &self->open.items[depth], (self->open.count-- - depth) * sizeof *record);
}

static void take(struct walk *self, const struct record *record, const struct error *damage, bool is_first) {
    if (record->kind == RECORD_ENTER) {
        *MUST_ADD(&self->open) = *record;
    } else if (record->kind == RECORD_LEAVE) {
        leave(self, record);
    } else if (is_fault(record)) {
        enum finding_kind kind = finding_of_fault(record);
        bool is_damage = kind == FINDING_DAMAGED;
        bool has_signal = record->kind == RECORD_CUT && record->signal;
        note(self->inspection,
             (struct problem){kind, self->location, is_damage && is_first ? UNKNOWN_TICKS : record->time_ticks,
                              has_signal
                                  ? must_format("the records stop: the process died of signal %" PRIu32 " (%s)",
                                                record->signal, strsignal((int)record->signal))
                                  : must_copy(is_damage && damage->message[0] ? damage->message : fault_text(kind)),
                              NULL});
    }
}

static bool walk_location(void *shared, size_t location, struct error *error) {
    (void)error;
    const struct inspection *inspection = shared;
    const struct definitions *definitions = &inspection->trace->definitions;
    const struct location *place = &definitions->locations.items[location];
    struct walk self = {inspection, .location = (uint32_t)location};
    struct record records[CURSOR_BATCH];
    struct cursor *cursor = inspection->trace->open_cursor(inspection->trace, self.location);
    uint64_t seen = 0;
    for (size_t count; (count = cursor->read(cursor, records)) > 0;)
        for (size_t i = 0; i < count; i++)
            take(&self, &records[i], &cursor->damage, seen++ == 0);
    cursor->close(cursor);
    for (size_t i = 0; i < self.open.count; i++)
        if (inspection->vocabulary.regions[self.open.items[i].region].event != inspection->vocabulary.pause_event)
            note_region(&self, FINDING_NEVER_LEFT, &self.open.items[i], "begins, and never ends");
    if (seen == 0 && place->rank != NONE && definitions->ranks.items[place->rank].location_count == 1)
        note(inspection, (struct problem){FINDING_MISSING_RANK, self.location, UNKNOWN_TICKS,
                                          must_copy("the rank has no records"), NULL});
    free(self.open.items);
    return true;
}

static int compare_problems(const void *left, const void *right) {
    const struct problem *a = left;
    const struct problem *b = right;
    int order = a->location != b->location ? COMPARE(a->location, b->location) : COMPARE(a->ticks, b->ticks);
    order = order ? order : COMPARE(a->kind, b->kind);
    return order ? order : strcmp(a->detail, b->detail);
}

static void gather(const struct inspection *self, const struct findings *findings, struct problems *all) {
    uint64_t counts[FINDING_COUNT] = {0};
    for (struct notes *own = self->notes; own < self->notes + self->trace->definitions.locations.count; own++) {
        for (size_t i = 0; i < own->problems.list.count; i++)
            *MUST_ADD(&all->list) = own->problems.list.items[i];
        for (int kind = 0; kind < FINDING_COUNT; kind++)
            counts[kind] += own->counts[kind];
        free(own->problems.list.items);
    }
    const struct definitions *definitions = &self->trace->definitions;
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
}

bool inspect(const struct trace *trace, const struct analysis_options *options, struct result *result,
             struct problems *problems, struct error *error) {
    size_t count = trace->definitions.locations.count;
    struct inspection self = {trace, .notes = must_allocate(count, sizeof *self.notes)};
    struct analysis_options own = *options;
    own.shape.without_tree = true;
    own.observer = (struct observer){&self, see_message, see_collective, .see_unmatched = see_unmatched};
    struct extras extras;
    extras_init(&extras);
    bool good = analyze(trace, &own, result, error) &&
                vocabulary_init(&self.vocabulary, &trace->definitions, &extras, error) &&
                workers_run(&(struct work){count, &self, walk_location, NULL, "checking"}, own.jobs, error);
    gather(&self, &result->findings, problems);
    vocabulary_free(&self.vocabulary);
    extras_free(&extras);
    free(self.notes);
    return good;
}
