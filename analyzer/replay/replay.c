/* Merges a rank's threads by time, since a request may pass from one to another, and since threads follow the main
 * thread's stage. A thread's cursor is open only between its first record and its last. */
#include "analyzer/replay/replay.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/exchange/loans.h"
#include "analyzer/replay/stack.h"
#include "formats/base/must.h"

struct running_thread {
    struct cursor *cursor;
    struct stack stack;
    size_t at, count;
    struct record records[CURSOR_BATCH];
};

/* In the queue. Ties go to the lower location, so the order does not depend on the source's batches. */
struct turn {
    uint64_t next_ticks;
    uint32_t location;
    struct running_thread *thread; /* NULL before its first record */
};

struct merge {
    enum location_kind kind;
    const struct trace *trace;
    struct rank_state rank;
    struct replayed *replayed;
    VECTOR(struct turn) queue;   /* a binary heap, the earliest first */
    VECTOR(struct turn) waiting; /* those whose cursors may have more once the trace has grown */
    VECTOR(struct running_thread *) followers;
    uint32_t main_location, main_stage;
    bool has_records;
    struct error error;
};

static bool comes_before(uint64_t ticks, uint32_t location, const struct turn *other) {
    return ticks != other->next_ticks ? ticks < other->next_ticks : location < other->location;
}

static int compare_turns(const void *left, const void *right) {
    const struct turn *turn = left;
    return comes_before(turn->next_ticks, turn->location, right) ? -1 : 1;
}

/* The earlier child of a place in the heap, or NULL. */
static struct turn *earlier_child(const struct merge *merge, size_t place) {
    size_t left = 2 * place + 1;
    if (left >= merge->queue.count)
        return NULL;
    struct turn *child = &merge->queue.items[left];
    return left + 1 < merge->queue.count && compare_turns(child + 1, child) < 0 ? child + 1 : child;
}

static void sink_first(struct merge *merge) {
    struct turn *turn = merge->queue.items;
    for (struct turn *child; (child = earlier_child(merge, (size_t)(turn - merge->queue.items))); turn = child) {
        if (compare_turns(turn, child) < 0)
            break;
        struct turn swapped = *turn;
        *turn = *child;
        *child = swapped;
    }
}

static bool read_batch(struct running_thread *thread) {
    thread->at = 0;
    thread->count = thread->cursor->read(thread->cursor, thread->records);
    return thread->count > 0;
}

/* NULL if the location has no records, or none yet. */
static struct running_thread *open_thread(struct merge *merge, uint32_t location) {
    struct running_thread *thread = must(malloc(sizeof *thread));
    thread->cursor = merge->trace->open_cursor(merge->trace, location);
    if (read_batch(thread))
        return thread;
    if (thread->cursor->is_waiting)
        *MUST_ADD(&merge->waiting) = (struct turn){.location = location};
    thread->cursor->close(thread->cursor);
    free(thread);
    return NULL;
}

static void close_thread(struct running_thread *thread) {
    thread->cursor->close(thread->cursor);
    free(thread);
}

static void start_thread(struct merge *merge, struct turn *turn, struct running_thread *thread) {
    turn->thread = thread;
    stack_begin(&thread->stack, &merge->rank, turn->location, turn->next_ticks, merge->main_stage);
    if (turn->location != merge->main_location)
        *MUST_ADD(&merge->followers) = thread;
}

static void end_thread(struct merge *merge, struct running_thread *thread, uint64_t last_ticks) {
    for (size_t i = 0; i < merge->followers.count; i++)
        if (merge->followers.items[i] == thread)
            merge->followers.items[i] = merge->followers.items[--merge->followers.count];
    stack_end(&thread->stack, last_ticks);
    close_thread(thread);
    if (last_ticks > merge->replayed->last_ticks)
        merge->replayed->last_ticks = last_ticks;
}

static void queue_new_thread(struct merge *merge, uint32_t location) {
    struct running_thread *thread = open_thread(merge, location);
    if (!thread)
        return;
    struct turn *turn = MUST_ADD(&merge->queue);
    *turn = (struct turn){thread->records[0].time_ticks, location, NULL};
    merge->has_records = true;
    /* Damage before the first record gives a cut with no time. */
    if (turn->next_ticks < merge->replayed->first_ticks && thread->records[0].kind != RECORD_CUT)
        merge->replayed->first_ticks = turn->next_ticks;
    if (location == merge->main_location)
        start_thread(merge, turn, thread);
    else
        close_thread(thread);
}

/* Reads the thread's next records. False if it has ended, or has to wait. The turn has the time of its last. */
static bool read_on(struct merge *merge, struct turn *turn) {
    if (read_batch(turn->thread)) {
        turn->next_ticks = turn->thread->records[0].time_ticks;
        return true;
    }
    if (turn->thread->cursor->is_waiting)
        *MUST_ADD(&merge->waiting) = *turn;
    else
        end_thread(merge, turn->thread, turn->next_ticks);
    return false;
}

static void queue_threads(struct merge *merge) {
    struct turn *turns = merge->waiting.items;
    size_t count = merge->waiting.count;
    memset(&merge->waiting, 0, sizeof merge->waiting);
    for (size_t i = 0; i < count; i++) {
        if (!turns[i].thread)
            queue_new_thread(merge, turns[i].location);
        else if (read_on(merge, &turns[i]))
            *MUST_ADD(&merge->queue) = turns[i];
    }
    free(turns);
    sort_items(merge->queue.items, merge->queue.count, sizeof(struct turn), compare_turns);
}

static void lead_followers(struct merge *merge, const struct stack *main) {
    uint32_t stage = stack_current_stage(main);
    for (size_t i = 0; stage != merge->main_stage && i < merge->followers.count; i++)
        stack_follow(&merge->followers.items[i]->stack, main->real_ticks, stage);
    merge->main_stage = stage;
}

/* Replays the first thread in the queue until another one is due. False when it has no more records. */
static bool take_turn(struct merge *merge, struct turn *turn) {
    if (!turn->thread) {
        struct running_thread *opened = open_thread(merge, turn->location);
        if (!opened)
            return false;
        turn->next_ticks = opened->records[0].time_ticks;
        start_thread(merge, turn, opened);
    }
    struct running_thread *thread = turn->thread;
    const struct turn *rival = earlier_child(merge, 0);
    size_t end = rival ? thread->at + 1 : thread->count;
    while (end < thread->count && comes_before(thread->records[end].time_ticks, turn->location, rival))
        end++;
    thread->at += stack_replay(&thread->stack, &thread->records[thread->at], end - thread->at, &thread->cursor->damage);
    if (turn->location == merge->main_location && thread->stack.stage_changed)
        lead_followers(merge, &thread->stack);

    bool has_more = thread->at < thread->count;
    turn->next_ticks = thread->records[thread->at - !has_more].time_ticks;
    return has_more || read_on(merge, turn);
}

struct merge *replay_begin(const struct trace *trace, const struct vocabulary *vocabulary, struct post *post,
                           uint32_t rank, enum location_kind kind, struct replayed *replayed) {
    const struct rank *process = &trace->definitions.ranks.items[rank];
    struct merge *merge = must(malloc(sizeof *merge));
    *replayed = (struct replayed){.first_ticks = UINT64_MAX};
    *merge = (struct merge){.kind = kind,
                            .trace = trace,
                            .rank = {.vocabulary = vocabulary, .error = &merge->error},
                            .replayed = replayed,
                            .main_location = process->first_location,
                            .main_stage = MAIN_STAGE};
    traffic_init(&merge->rank.traffic, post, &merge->rank.contexts, rank, post->explains ? &replayed->sent : NULL);
    for (uint32_t i = process->first_location; i < process->first_location + process->location_count; i++)
        if (trace->definitions.locations.items[i].kind == kind)
            *MUST_ADD(&merge->waiting) = (struct turn){.location = i};
    replayed->location_count = (uint32_t)merge->waiting.count;
    return merge;
}

void replay_advance(struct merge *merge) {
    queue_threads(merge);
    while (merge->queue.count > 0 && !merge->rank.failed) {
        if (!take_turn(merge, merge->queue.items))
            merge->queue.items[0] = merge->queue.items[--merge->queue.count];
        sink_first(merge);
    }
}

static void note_contexts(struct merge *merge) {
    const struct vocabulary *vocabulary = merge->rank.vocabulary;
    bool is_spurs = definitions_are_spurs(vocabulary->definitions);
    for (size_t i = 0; i < merge->rank.contexts.list.count; i++) {
        const struct context *context = &merge->rank.contexts.list.items[i];
        merge->replayed->has_events |= context->parent != NONE || merge->rank.has_counts;
        merge->replayed->has_mpi |= context->activity != ACTIVITY_COMPUTE;
        if (context->parent == NONE)
            continue;
        const struct region *region = &vocabulary->definitions->regions.items[context->region];
        if (vocabulary->regions[context->region].event == vocabulary->pause_event)
            findings_note(&merge->rank.findings, FINDING_PAUSED, 1, NULL);
        if (is_spurs && region->role == ROLE_COMPILED && strstr(region->name, OFFSET_MARK))
            findings_note(&merge->rank.findings, FINDING_UNNAMED_FUNCTIONS, 1, region->name);
    }
}

/* MPI_Abort ends in an exit with its code, or in a kill by the launcher, as the library likes. */
static struct outcome settle_outcome(struct rank_state *rank) {
    if (!rank->has_aborted || rank->outcome.kind == OUTCOME_RUNNING)
        return rank->outcome;
    findings_note(&rank->findings, FINDING_KILLED, rank->findings.of[FINDING_KILLED].count == 0, NULL);
    return (struct outcome){OUTCOME_ABORTED, rank->outcome.kind == OUTCOME_EXITED && rank->outcome.has_number,
                            rank->outcome.number};
}

bool replay_end(struct merge *merge, struct error *error) {
    struct replayed *replayed = merge->replayed;
    struct post *post = merge->rank.traffic.post;
    uint32_t rank = merge->rank.traffic.rank;
    for (size_t i = 0; i < merge->waiting.count; i++)
        *MUST_ADD(&merge->queue) = merge->waiting.items[i];
    for (size_t i = 0; i < merge->queue.count; i++)
        if (merge->queue.items[i].thread)
            end_thread(merge, merge->queue.items[i].thread, 0);
    if (!merge->has_records && merge->kind == LOCATION_THREAD)
        findings_note(&merge->rank.findings, FINDING_MISSING_RANK, 1, NULL);

    traffic_finish(&merge->rank.traffic);
    note_contexts(merge);
    contexts_shelve(&merge->rank.contexts, &post->spool, &replayed->shelf);
    const struct finding *found = merge->rank.findings.of;
    post->ranks[rank].has_lost_records = found[FINDING_PAUSED].count + found[FINDING_DAMAGED].count +
                                             found[FINDING_STOPPED].count + found[FINDING_SIZE_LIMIT].count +
                                             found[FINDING_MISSING_RANK].count >
                                         0;
    replayed->fragments = merge->rank.traffic.fragments;
    replayed->shared_call_count = merge->rank.traffic.shared_call_count;
    replayed->unmatchable = merge->rank.traffic.unmatchable;
    replayed->flush_ticks = merge->rank.flush_ticks;
    replayed->step_count = merge->rank.step_count;
    replayed->has_petsc = merge->rank.has_petsc;
    replayed->settings = merge->rank.settings;
    replayed->outcome = settle_outcome(&merge->rank);
    replayed->findings = merge->rank.findings;
    free(merge->queue.items);
    free(merge->followers.items);
    free(merge->waiting.items);
    bool good = !merge->rank.failed || FAIL(error, "cannot analyse rank %" PRIu32 " of %s: %s", rank,
                                            merge->trace->path, merge->error.message);
    free(merge);
    return good;
}

void replayed_lend(struct replayed *replayed, struct spool *spool, struct wire *wire) {
    WIRE(wire, *replayed);
    wire_loan(wire, spool, &replayed->shelf.contexts);
    wire_loan(wire, spool, &replayed->shelf.bins);
    WIRE_VECTOR(wire, replayed->sent.flows);
    WIRE_VECTOR(wire, replayed->settings.list);
    for (int kind = 0; kind < FINDING_COUNT; kind++)
        replayed->findings.of[kind].example = wire_text(wire, replayed->findings.of[kind].example);
    if (!wire->sends) {
        replayed->fragments = NULL;
        replayed->sent.by_receiver = replayed->settings.by_key = (struct map){0};
    }
}

void replayed_free(struct replayed *replayed) {
    shelf_free(&replayed->shelf);
    sent_messages_free(&replayed->sent);
    stream_free(replayed->fragments);
    findings_free(&replayed->findings);
    settings_free(&replayed->settings);
    *replayed = (struct replayed){0};
}
