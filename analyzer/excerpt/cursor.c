/* The cursor that gives what is kept of one location. A thread is inside while it is in the window and in the stage. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/excerpt/cutting.h"
#include "analyzer/excerpt/open_teams.h"
#include "formats/base/must.h"

enum request_role {
    REQUEST_SENDS,      /* starts it, and is a message's end */
    REQUEST_ANNOUNCES,  /* only starts it */
    REQUEST_DELIVERS,   /* completes it, and is the end of a message or collective */
    REQUEST_CLOSES,     /* only completes it */
    REQUEST_IS_SKIPPED, /* stands for a start that a pause left out. Neither record is kept */
};

struct request_record {
    uint64_t ticks, request;
    struct end end;  /* all of it only where it delivers */
    uint32_t number; /* its place in its location's `requests` */
    uint8_t role;
    bool is_kept; /* as far as the record alone can tell */
};

/* Joins the two records of each request of one rank, so that one which says nothing by itself is kept only with the
 * other. A request may pass from one thread to another, so records are joined in the order of time. */
struct requests {
    const struct cutting *cutting;
    bool has_threads; /* the records must then be held, and put in the order of time */
    VECTOR(struct request_record) held;
    VECTOR(struct request_record) starts; /* of the requests that are open and kept */
    struct map start_of_request, crossings_taken;
    VECTOR(uint32_t) free_starts;
};

static void keep_request(const struct requests *requests, const struct request_record *item) {
    requests->cutting->kept[item->end.location].requests.items[item->number] = true;
}

static void remember_start(struct requests *requests, const struct request_record *item) {
    size_t index = requests->free_starts.count ? requests->free_starts.items[--requests->free_starts.count]
                                               : requests->starts.count;
    if (index < requests->starts.count)
        requests->starts.items[index] = *item;
    else
        *MUST_ADD(&requests->starts) = *item;
    must_succeed(map_put(&requests->start_of_request, item->request, (uint32_t)index));
}

static void join_request(struct requests *requests, const struct request_record *item) {
    uint32_t index = map_take(&requests->start_of_request, item->request);
    const struct request_record *start = index < requests->starts.count ? &requests->starts.items[index] : NULL;
    if (index != NONE)
        *MUST_ADD(&requests->free_starts) = index;
    if (!item->is_kept)
        return;
    if (item->role == REQUEST_SENDS || item->role == REQUEST_ANNOUNCES || item->role == REQUEST_IS_SKIPPED) {
        remember_start(requests, item);
        return;
    }
    if (start && start->role == REQUEST_IS_SKIPPED)
        return;
    struct end end = item->end;
    end.start_ticks = start ? start->end.call_ticks : end.call_ticks;
    if (item->role == REQUEST_CLOSES ? !start : take_crossing(requests->cutting, &requests->crossings_taken, end))
        return;
    keep_request(requests, item);
    if (start)
        keep_request(requests, start);
}

static void add_request_record(struct requests *requests, struct request_record item) {
    *MUST_ADD(&requests->cutting->kept[item.end.location].requests) = false;
    if (requests->has_threads)
        *MUST_ADD(&requests->held) = item;
    else
        join_request(requests, &item);
}

static int compare_request_records(const void *left, const void *right) {
    const struct request_record *a = left;
    const struct request_record *b = right;
    int order = COMPARE(a->ticks, b->ticks);
    return order ? order : COMPARE(pair_key(a->end.location, a->number), pair_key(b->end.location, b->number));
}

static void finish_requests(struct requests *requests) {
    sort_items(requests->held.items, requests->held.count, sizeof *requests->held.items, compare_request_records);
    for (size_t i = 0; i < requests->held.count; i++)
        join_request(requests, &requests->held.items[i]);
    free(requests->held.items);
    free(requests->starts.items);
    free(requests->free_starts.items);
    map_free(&requests->start_of_request);
    map_free(&requests->crossings_taken);
}

/* The first two only fill `struct kept`. */
enum cursor_run { RUN_FINDS_SPANS, RUN_FINDS_REQUESTS, RUN_GIVES_RECORDS };

struct counted {
    double total, skipped; /* its last value, and how much of that came outside the kept time */
};

struct open_region {
    uint32_t region, callers;
    /* Of a call of the C library: its FOLD and the record that names its file. A kind of 0 is none. */
    struct record fold, subject;
};

struct cut_cursor {
    struct cursor cursor;
    const struct cutting *cutting;
    enum cursor_run run;
    uint32_t location, rank;
    struct kept *kept;
    struct cursor *source;
    VECTOR(struct record) ready;
    size_t given;
    uint64_t given_ticks;

    struct span window;
    const struct kept *followed; /* the main thread's, in another thread where a stage is selected; else NULL */
    size_t next_followed;
    uint64_t now_ticks;
    bool has_begun, is_inside, in_program;
    VECTOR(struct open_region) open;
    struct open_teams teams;
    uint32_t own_stage; /* the innermost, or NONE */
    struct record fold; /* until the Enter that it announces */

    VECTOR(struct record) carried; /* came outside, and still hold inside */
    struct map carried_settings;
    struct counted *counters;
    uint32_t last_context, step_counter; /* NONE until there is one */

    bool is_in_slice; /* of totals */
    size_t mpi_depth;
    uint64_t call_ticks;
    bool call_is_kept, leaves_out_transfer;
    struct map crossings_taken;
    struct requests *requests; /* only in the second run */
    uint32_t request_count;
};

static uint32_t communicator_of(const struct cut_cursor *self, const struct record *record) {
    if (!(record_kinds[record->kind].fields & FIELD_WINDOW) || record->resource == NONE)
        return record->communicator;
    return self->cutting->source->definitions.resources[RESOURCE_WINDOW].items[record->resource].communicator;
}

/* Gives the peer's rank in the source, or NONE if it is left out. */
static uint32_t renumber_peer(const struct cut_cursor *self, struct record *record) {
    const struct definitions *definitions = &self->cutting->source->definitions;
    uint32_t communicator = communicator_of(self, record);
    const struct group *group =
        communicator == NONE ? NULL : peer_group(definitions, &self->cutting->first_sides, communicator, self->rank);
    if (!group)
        return self->rank;
    uint32_t rank = definitions->communicators.items[communicator].peers_are_ranks ? record->peer
                    : record->peer < group->size                                   ? group->ranks[record->peer]
                                                                                   : NONE;
    record->peer = map_get(&self->cutting->new_peers, pair_key((uint32_t)(group - definitions->groups.items), rank));
    return record->peer == NONE ? NONE : rank;
}

/* For a record that holds wherever it lies. A collective stays, whether or not its root does. */
static bool keeps_peer(const struct cut_cursor *self, struct record *record) {
    unsigned fields = record_kinds[record->kind].fields;
    if (!(fields & (FIELD_ENVELOPE | FIELD_TARGET | FIELD_COLLECTIVE)) || record->peer >= ROOT_IN_OWN_GROUP)
        return true;
    return renumber_peer(self, record) != NONE || (fields & FIELD_COLLECTIVE);
}

static struct end end_at(const struct cut_cursor *self, const struct record *record, enum end_kind kind) {
    uint64_t ticks = self->mpi_depth ? self->call_ticks : record->time_ticks;
    return (struct end){ticks, self->location, kind, record->communicator, .start_ticks = ticks};
}

/* Its peer is NONE if that rank is left out. */
static struct end message_end(const struct cut_cursor *self, struct record *record, enum end_kind kind) {
    struct end end = end_at(self, record, kind);
    end.peer_rank = renumber_peer(self, record);
    end.tag = record->tag;
    return end;
}

static bool keeps_message(struct cut_cursor *self, struct record *record, enum end_kind kind) {
    struct end end = message_end(self, record, kind);
    return end.peer_rank != NONE && !take_crossing(self->cutting, &self->crossings_taken, end);
}

/* The two records of a blocking collective count as a request that is its thread's own. */
static bool keeps_request(struct cut_cursor *self, const struct record *record, enum request_role role, struct end end,
                          bool is_kept) {
    if (record->time_ticks >= self->window.to_ticks ||
        (record->time_ticks < self->window.from_ticks && self->cutting->has_threads[self->rank] &&
         role != REQUEST_IS_SKIPPED))
        return false;
    uint32_t number = self->request_count++;
    uint64_t request =
        record_kinds[record->kind].fields & FIELD_REQUEST ? record->request : UINT64_MAX - self->location;
    if (self->requests)
        add_request_record(self->requests,
                           (struct request_record){record->time_ticks, request, end, number, role, is_kept});
    if (role == REQUEST_SENDS || (role == REQUEST_DELIVERS && self->cutting->excerpt.arrows))
        return is_kept;
    return number < self->kept->requests.count && self->kept->requests.items[number];
}

/* A collective transfer is left out on all ranks or on none. */
static bool keeps_transfer(struct cut_cursor *self, const struct record *record, struct end end, bool is_kept) {
    if (record->kind == RECORD_IO_DONE)
        return is_kept && !self->leaves_out_transfer;
    if (!is_kept || !(record->code & IO_COLLECTIVE) || record->resource == NONE)
        return is_kept;
    end.kind = END_FILE;
    end.communicator = self->cutting->source->definitions.resources[RESOURCE_FILE].items[record->resource].communicator;
    self->leaves_out_transfer = take_crossing(self->cutting, &self->crossings_taken, end);
    return !self->leaves_out_transfer;
}

/* The records of a call are kept only if the call began in the kept time, but for receives (excerpt.h). A record that
 * merely announces an operation is kept if the one that completes it is. It gives the record its new peer. */
static bool keeps_mpi(struct cut_cursor *self, struct record *record) {
    bool is_inside =
        self->is_inside && !(self->mpi_depth == 0 && ends_in_pause(&self->cutting->source->definitions, record));
    bool is_kept = is_inside && (self->mpi_depth == 0 || self->call_is_kept);
    bool is_alone = !self->cutting->has_threads[self->rank];
    bool may_receive = is_kept || (is_inside && is_alone);
    struct end end = end_at(self, record, record->kind == RECORD_FENCE_DONE ? END_FENCE : END_COLLECTIVE);
    switch (record->kind) {
    case RECORD_SEND:
        return is_kept && keeps_message(self, record, END_SEND);
    case RECORD_RECV:
        return may_receive && keeps_message(self, record, END_RECEIVE);
    case RECORD_ISEND:
        return keeps_request(self, record, REQUEST_SENDS, end, is_kept && keeps_message(self, record, END_SEND));
    case RECORD_IRECV:
        return keeps_request(self, record, REQUEST_ANNOUNCES, end, is_kept || is_alone);
    case RECORD_ICOLLECTIVE:
    case RECORD_COLLECTIVE:
    case RECORD_FENCE:
        return keeps_request(self, record, REQUEST_ANNOUNCES, end, is_kept);
    case RECORD_SKIPPED_IRECV:
    case RECORD_SKIPPED_ICOLLECTIVE:
        return keeps_request(self, record, REQUEST_IS_SKIPPED, end, true);
    case RECORD_IRECV_DONE:
        end = message_end(self, record, END_RECEIVE);
        return keeps_request(self, record, REQUEST_DELIVERS, end, may_receive && end.peer_rank != NONE);
    case RECORD_COLLECTIVE_DONE:
    case RECORD_ICOLLECTIVE_DONE:
    case RECORD_FENCE_DONE:
        return keeps_request(self, record, REQUEST_DELIVERS, end, is_kept && keeps_peer(self, record));
    case RECORD_IO:
    case RECORD_IO_DONE:
        return keeps_transfer(self, record, end, is_kept);
    case RECORD_ISEND_DONE:
    case RECORD_CANCELLED:
        return keeps_request(self, record, REQUEST_CLOSES, end, is_kept);
    default:
        return is_kept && !is_skipped_kind(record->kind) && keeps_peer(self, record);
    }
}

static void give(struct cut_cursor *self, struct record record) {
    self->given_ticks = record.time_ticks;
    if (self->run == RUN_GIVES_RECORDS)
        *MUST_ADD(&self->ready) = record;
}

static const struct region_meaning *meaning_of(const struct cut_cursor *self, uint32_t region) {
    return &self->cutting->vocabulary.regions[region];
}

/* A thread's own stages are followed by the order of its records, since a counter's record has the very time of the
 * Enter or Leave that it precedes. */
static bool is_in_stage(const struct cut_cursor *self) {
    uint32_t wanted = self->cutting->stage;
    if (wanted == NONE || self->own_stage != NONE || !self->followed)
        return wanted == NONE || wanted == (self->own_stage == NONE ? MAIN_STAGE : self->own_stage);
    return self->next_followed < self->followed->spans.count &&
           span_holds(self->followed->spans.items[self->next_followed].span, self->now_ticks);
}

/* A flush that takes no time shows that the thread lived, where no other record does. */
static void show_life(struct cut_cursor *self) {
    if (self->given_ticks != self->now_ticks)
        give(self, (struct record){self->now_ticks, RECORD_FLUSH, .end_ticks = self->now_ticks});
}

static void give_now(struct cut_cursor *self, struct record record) {
    record.time_ticks = self->now_ticks;
    give(self, record);
}

/* A call on a file counts where it ends, so one that the start cuts needs all that its records have said. */
static void reenter(struct cut_cursor *self, const struct open_region *open) {
    if (open->fold.kind)
        give_now(self, open->fold);
    give_now(self, (struct record){.kind = RECORD_ENTER, .region = open->region, .callers = open->callers});
    if (open->subject.kind)
        give_now(self, open->subject);
}

static void go_inside(struct cut_cursor *self) {
    if (self->run == RUN_FINDS_SPANS)
        *MUST_ADD(&self->kept->spans) = (struct kept_span){
            {self->now_ticks, UINT64_MAX}, self->now_ticks + (self->call_ticks == self->now_ticks), false};
    for (size_t i = 0; i < self->carried.count; i++)
        give_now(self, self->carried.items[i]);
    self->carried.count = 0;
    map_free(&self->carried_settings);
    size_t next = 0;
    for (size_t depth = 0; depth <= self->open.count; depth++) {
        for (struct record record; open_teams_restate(&self->teams, depth, &next, &record);)
            give_now(self, record);
        if (depth < self->open.count)
            reenter(self, &self->open.items[depth]);
    }
    if (self->has_begun)
        show_life(self);
}

static void go_outside(struct cut_cursor *self, bool by_record) {
    if (self->run == RUN_FINDS_SPANS) {
        struct kept_span *kept = &self->kept->spans.items[self->kept->spans.count - 1];
        kept->span.to_ticks = self->now_ticks;
        kept->holds_end = by_record && self->mpi_depth == 0;
    }
    if (self->step_counter != NONE && self->cutting->ends_with_step && self->now_ticks == self->window.to_ticks)
        give(self, (struct record){self->now_ticks, RECORD_SETTING, .counter = self->step_counter, .subject = NONE});
    size_t left = self->teams.list.count;
    for (size_t depth = self->open.count + 1; depth-- > 0;) {
        for (struct record record; open_teams_close(&self->teams, depth, &left, &record);)
            give_now(self, record);
        if (depth > 0)
            give_now(self, (struct record){.kind = RECORD_LEAVE, .region = self->open.items[depth - 1].region});
    }
    show_life(self);
    self->call_is_kept = false;
}

static void settle(struct cut_cursor *self, bool by_record) {
    while (self->followed && self->next_followed < self->followed->spans.count &&
           self->followed->spans.items[self->next_followed].span.to_ticks <= self->now_ticks)
        self->next_followed++;
    bool is_inside = span_holds(self->window, self->now_ticks) && is_in_stage(self);
    if (is_inside && !self->is_inside)
        go_inside(self);
    else if (!is_inside && self->is_inside)
        go_outside(self, by_record);
    self->is_inside = is_inside;
}

static uint64_t edge_after(struct span span, uint64_t ticks) {
    return span.from_ticks > ticks ? span.from_ticks : span.to_ticks > ticks ? span.to_ticks : UINT64_MAX;
}

static void advance(struct cut_cursor *self, uint64_t ticks) {
    if (!self->has_begun) {
        self->now_ticks = ticks;
        settle(self, false);
        self->has_begun = true;
    }
    while (self->now_ticks < ticks) {
        uint64_t edge = edge_after(self->window, self->now_ticks);
        if (self->followed && self->next_followed < self->followed->spans.count)
            edge = earlier(edge, edge_after(self->followed->spans.items[self->next_followed].span, self->now_ticks));
        self->now_ticks = earlier(edge, ticks);
        if (edge <= ticks)
            settle(self, false);
    }
}

static void enter(struct cut_cursor *self, const struct record *record) {
    const struct region_meaning *meaning = meaning_of(self, record->region);
    if (meaning->stage != NONE) {
        self->own_stage = meaning->stage;
        settle(self, true);
    }
    if (activity_is_mpi(meaning->activity) && self->mpi_depth++ == 0) {
        self->call_ticks = record->time_ticks;
        self->leaves_out_transfer = false;
        self->call_is_kept = self->is_inside && span_of_call(self->cutting, self->location, record->time_ticks);
    }
    *MUST_ADD(&self->open) = (struct open_region){
        record->region, record->callers, .fold = meaning->activity == ACTIVITY_IO ? self->fold : (struct record){0}};
    self->fold.kind = 0;
    if (self->is_inside)
        give(self, *record);
}

/* As in the replay, it ends the innermost instance of its name. */
static void leave(struct cut_cursor *self, const struct record *record) {
    size_t depth = self->open.count;
    while (depth > 0 &&
           meaning_of(self, self->open.items[depth - 1].region)->event != meaning_of(self, record->region)->event)
        depth--;
    if (depth == 0)
        return;
    uint32_t region = self->open.items[depth - 1].region;
    memmove(&self->open.items[depth - 1], &self->open.items[depth],
            (self->open.count-- - depth) * sizeof *self->open.items);
    open_teams_leave(&self->teams, self->open.count);
    self->mpi_depth -= activity_is_mpi(meaning_of(self, region)->activity);
    if (self->is_inside)
        give(self, (struct record){record->time_ticks, RECORD_LEAVE, .region = region});
    if (meaning_of(self, region)->stage == NONE)
        return;
    self->own_stage = NONE;
    for (size_t i = self->open.count; i-- > 0 && self->own_stage == NONE;)
        self->own_stage = meaning_of(self, self->open.items[i].region)->stage;
    settle(self, true);
}

/* A total goes on as if nothing had been counted outside. */
static void take_counter(struct cut_cursor *self, struct record record) {
    struct counted *counted = &self->counters[record.counter];
    if (self->cutting->source->definitions.counters.items[record.counter].mode == COUNTER_TOTAL &&
        isfinite(record.value)) {
        counted->skipped += self->is_inside ? 0 : record.value - counted->total;
        counted->total = record.value;
        record.value -= counted->skipped;
    }
    if (self->is_inside)
        give(self, record);
}

/* Steps and snapshots are moments, and the values of an event belong to its stage. Only flags hold until changed. */
static void carry_setting(struct cut_cursor *self, const struct record *record) {
    enum known_counter what = self->cutting->vocabulary.counters[record->counter].known;
    if (what != KNOWN_PETSC_LOG && what != KNOWN_VISIBLE && what != KNOWN_ACTIVE)
        return;
    uint64_t key = pair_key(record->counter, record->subject);
    uint32_t index = map_get(&self->carried_settings, key);
    if (index < self->carried.count) {
        self->carried.items[index] = *record;
        return;
    }
    must_succeed(map_put(&self->carried_settings, key, (uint32_t)self->carried.count));
    *MUST_ADD(&self->carried) = *record;
}

/* A context comes after its parent, so the later of two is never the other's ancestor. */
static void give_sample(struct cut_cursor *self, struct record record) {
    const struct calling_context *contexts = self->cutting->source->definitions.contexts.items;
    record.unwind_distance = 1;
    for (uint32_t own = record.context, other = self->last_context; own != other && own != NONE;) {
        bool is_own = other == NONE || own > other;
        record.unwind_distance += is_own;
        *(is_own ? &own : &other) = contexts[is_own ? own : other].parent;
    }
    self->last_context = record.context;
    give(self, record);
}

static void take_plain(struct cut_cursor *self, const struct record *record) {
    if (record->kind == RECORD_SAMPLE)
        give_sample(self, *record);
    else if (record->kind != RECORD_PROGRAM_END || self->in_program)
        give(self, *record);
    if (record->kind == RECORD_SETTING && self->cutting->vocabulary.counters[record->counter].known == KNOWN_STEP)
        self->step_counter = record->counter;
    self->in_program |= record->kind == RECORD_PROGRAM_BEGIN;
}

static bool holds_on(unsigned kind) {
    return kind == RECORD_SOURCE || kind == RECORD_WINDOW_CREATE || kind == RECORD_WINDOW_FREE ||
           kind == RECORD_FILE_OPEN || kind == RECORD_FILE_CLOSE;
}

static void give_or_carry(struct cut_cursor *self, struct record record) {
    if (self->is_inside)
        give(self, record);
    else
        *MUST_ADD(&self->carried) = record;
}

static bool is_foreign(const struct cut_cursor *self, const struct record *record) {
    const struct resource *windows = self->cutting->source->definitions.resources[RESOURCE_WINDOW].items;
    return record->kind == RECORD_OTHER || (record->kind == RECORD_GROUP_SYNC && !self->cutting->keeps_epochs) ||
           ((record_kinds[record->kind].fields & FIELD_WINDOW) &&
            (record->resource == NONE || windows[record->resource].communicator == NONE));
}

static bool is_of_plain_file(const struct cut_cursor *self, const struct record *record) {
    return (record_kinds[record->kind].fields & FIELD_FILE) &&
           (record->resource == NONE
                ? self->mpi_depth == 0
                : record->resource >= definitions_mpi_file_count(&self->cutting->source->definitions));
}

/* Nothing of it has a partner, or holds beyond its call. */
static void take_file_record(struct cut_cursor *self, const struct record *record) {
    struct open_region *call = self->open.count > 0 ? &self->open.items[self->open.count - 1] : NULL;
    if (call && meaning_of(self, call->region)->activity == ACTIVITY_IO)
        call->subject = record->kind == RECORD_IO_DONE ? (struct record){0} : *record;
    if (self->is_inside)
        give(self, *record);
}

/* No excerpt has the time of a slice of totals. Those matter only for the counters, and for what they leave open. */
static bool is_of_totals(struct cut_cursor *self, struct record *record) {
    if (record->kind == RECORD_TALLY && record->code <= TALLY_SLICE_END)
        self->is_in_slice = record->code == TALLY_SLICE;
    if (record->kind == RECORD_GAP || record->kind == RECORD_CUT)
        self->is_in_slice = false;
    if (!self->is_in_slice && self->mpi_depth == 0 && !self->is_inside &&
        self->cutting->source->definitions.locations.items[self->location].folded.to_ticks > 0)
        record->kind = skipped_kind_of_request(record->kind);
    return record->kind == RECORD_TALLY || (self->is_in_slice && record->kind != RECORD_COUNTER &&
                                            record->kind != RECORD_SETTING && !holds_on(record->kind));
}

static void take(struct cut_cursor *self, struct record record) {
    advance(self, record.time_ticks);
    if (is_of_totals(self, &record))
        return;
    if (record.kind == RECORD_FOLD)
        self->fold = record;
    if (record.kind == RECORD_ENTER) {
        enter(self, &record);
    } else if (record.kind == RECORD_LEAVE) {
        leave(self, &record);
    } else if (record.kind == RECORD_COUNTER) {
        take_counter(self, record);
    } else if (is_thread_kind(record.kind)) {
        open_teams_take(&self->teams, &record, self->open.count);
        if (self->is_inside)
            give(self, record);
    } else if (is_foreign(self, &record)) {
        self->kept->foreign_records += self->is_inside && self->run == RUN_FINDS_REQUESTS;
    } else if (is_of_plain_file(self, &record)) {
        take_file_record(self, &record);
    } else if (holds_on(record.kind)) {
        if (keeps_peer(self, &record))
            give_or_carry(self, record);
    } else if (record_kinds[record.kind].fields || record.kind == RECORD_COLLECTIVE || record.kind == RECORD_FENCE) {
        if (keeps_mpi(self, &record))
            give_or_carry(self, record);
    } else if (self->is_inside) {
        take_plain(self, &record);
    } else if (record.kind == RECORD_SETTING) {
        carry_setting(self, &record);
    }
}

static size_t read_kept(struct cursor *cursor, struct record *records) {
    struct cut_cursor *self = (struct cut_cursor *)cursor;
    if (self->given == self->ready.count)
        self->given = self->ready.count = 0;
    size_t taken = 1;
    while (self->ready.count == 0 && self->now_ticks < self->window.to_ticks && taken > 0) {
        taken = self->source->read(self->source, records);
        for (size_t i = 0; i < taken; i++) {
            bool is_first = !self->has_begun;
            take(self, records[i]);
            if (is_first && self->is_inside)
                show_life(self);
        }
    }
    /* An idle worker lasts as long as its main thread, which is scanned first. */
    if (taken == 0 && self->teams.last_end.kind == RECORD_TEAM_END)
        advance(
            self,
            self->cutting->kept[self->cutting->source->definitions.ranks.items[self->rank].first_location].last_ticks);
    if (self->run != RUN_GIVES_RECORDS)
        self->kept->last_ticks = self->now_ticks;
    if (taken == 0 && self->is_inside)
        show_life(self);
    cursor->damage = self->source->damage;
    size_t count = earlier(self->ready.count - self->given, CURSOR_BATCH);
    if (count > 0)
        memcpy(records, self->ready.items + self->given, count * sizeof *records);
    self->given += count;
    return count;
}

static void close_cursor(struct cursor *cursor) {
    struct cut_cursor *self = (struct cut_cursor *)cursor;
    self->source->close(self->source);
    map_free(&self->carried_settings);
    map_free(&self->crossings_taken);
    void *all[] = {self->ready.items,      self->open.items, self->carried.items,
                   self->teams.list.items, self->counters,   self};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
}

static struct cursor *open_run(const struct cutting *cutting, uint32_t location, enum cursor_run run,
                               struct requests *requests) {
    const struct definitions *definitions = &cutting->source->definitions;
    const struct location *place = &definitions->locations.items[location];
    uint32_t main = definitions->ranks.items[place->rank].first_location;
    uint32_t leader = place->kind == LOCATION_SAMPLES && place->sampled != NONE ? place->sampled : main;
    struct cut_cursor *self = must(malloc(sizeof *self));
    *self = (struct cut_cursor){.cursor = {read_kept, close_cursor, .is_waiting = false},
                                .cutting = cutting,
                                .run = run,
                                .location = location,
                                .rank = place->rank,
                                .kept = &cutting->kept[location],
                                .source = cutting->source->open_cursor(cutting->source, location),
                                .window = cutting->windows[place->rank],
                                .followed = cutting->stage != NONE && location != main ? &cutting->kept[leader] : NULL,
                                .own_stage = NONE,
                                .counters = must_allocate(definitions->counters.count, sizeof *self->counters),
                                .last_context = NONE,
                                .step_counter = NONE,
                                .call_ticks = UINT64_MAX,
                                .given_ticks = UINT64_MAX,
                                .requests = requests};
    return &self->cursor;
}

/* A run that gives no records reads to the end at once. */
static void scan(const struct cutting *cutting, uint32_t location, enum cursor_run run, struct requests *requests) {
    struct record records[CURSOR_BATCH];
    struct cursor *cursor = open_run(cutting, location, run, requests);
    cursor->read(cursor, records);
    cursor->close(cursor);
}

void find_stage_spans(const struct cutting *self, uint32_t location) {
    scan(self, location, RUN_FINDS_SPANS, NULL);
}

void find_kept_requests(const struct cutting *self, uint32_t rank) {
    const struct rank *process = &self->source->definitions.ranks.items[rank];
    struct requests requests = {self, .has_threads = self->has_threads[rank]};
    for (uint32_t thread = 0; thread < process->location_count; thread++)
        scan(self, process->first_location + thread, RUN_FINDS_REQUESTS, &requests);
    finish_requests(&requests);
}

struct cursor *open_kept_records(const struct cutting *self, uint32_t location) {
    return open_run(self, location, RUN_GIVES_RECORDS, NULL);
}
