/* Where the ranks of an incomplete run were, and its deadlocks: as tables, and in words. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/output/documents.h"
#include "analyzer/output/writers.h"
#include "formats/base/must.h"

enum { READABLE_LINES = 12, SHOWN_CALLERS = 3 };

static void expectation_columns(struct scan *scan) {
    const struct expectation *awaited = scan->item;
    bool is_collective = scan_has_row(scan) && awaited->kind == AWAITED_COLLECTIVE;
    bool is_window = scan_has_row(scan) && awaited->kind == AWAITED_WINDOW;
    bool is_message = scan_has_row(scan) && (awaited->kind == AWAITED_RECEIVE || awaited->kind == AWAITED_SEND);
    COLUMN(scan, "ranks", LIST, ROWS_OF(awaited->waiting.ranks), .rows = bare_whole);
    COLUMN(scan, "kind", TEXT, awaited_kind_key(awaited->kind));
    COLUMN(scan, "partner_missing", FLAG, awaited->is_lacking);
    COLUMN(scan, "communicator", TEXT, awaited->communicator, .is_nullable = true);
    COLUMN_IF(scan, is_collective || is_window, "operation", TEXT, awaited->operation, .is_nullable = true);
    COLUMN_IF(scan, is_collective, "among_neighbours", FLAG, awaited->among_neighbours);
    COLUMN_IF(scan, is_collective, "number", WHOLE, awaited->number, .help = "On its communicator, from 1.");
    COLUMN_IF(scan, is_collective, "never_arrived", LIST, ROWS_OF(awaited->absent.ranks), .rows = bare_whole);
    COLUMN_IF(scan, is_message || is_window, "peer", WHOLE, awaited->peer, .is_nullable = true,
              .help = "null for any.");
    COLUMN_IF(scan, is_message, "tag", WHOLE, awaited->tag, .is_nullable = true, .help = "null for any.");
    COLUMN_IF(scan, awaited->kind > AWAITED_OTHER, "thread", WHOLE, awaited->thread, .is_nullable = true,
              .help = "That holds the lock, is to end, or has not arrived.");
}

static void state_columns(struct scan *scan) {
    const struct last_state *state = scan->item;
    COLUMN(scan, "ranks", LIST, ROWS_OF(state->list.ranks), .rows = bare_whole);
    COLUMN(scan, "main_thread", FLAG, state->is_main_thread);
    COLUMN(scan, "state", TEXT, thread_state_key(state->state));
    COLUMN(scan, "blocked", FLAG, state->is_blocked, .help = "What it waits for never comes in the trace.");
    path_column(scan, scan_has_row(scan) ? state->path : NONE);
    file_column(scan, scan_has_row(scan) ? state->files : (struct file_choice){0});
    stack_column(scan, scan_has_row(scan) ? state->frame : NONE);
    COLUMN(scan, "shortest_s", NUMBER, result_real_seconds(scan->result, (double)state->shortest_ticks));
    COLUMN(scan, "longest_s", NUMBER, result_real_seconds(scan->result, (double)state->longest_ticks));
    COLUMN(scan, "waits_for", LIST, ROWS_OF(state->expectations), .rows = expectation_columns);
}

static void cycle_columns(struct scan *scan) {
    const struct rank_list *cycle = scan->item;
    COLUMN(scan, NULL, LIST, ROWS_OF(cycle->ranks), .rows = bare_whole);
}

static void deadlocked_thread_columns(struct scan *scan) {
    const struct deadlocked_thread *thread = scan->item;
    COLUMN(scan, "thread", WHOLE, thread->number);
    COLUMN(scan, "ending", WHOLE, thread->state, .help = "Its place among the endings, from 0.");
}

static void thread_cycle_columns(struct scan *scan) {
    const struct thread_deadlock *cycle = scan->item;
    COLUMN(scan, "rank", WHOLE, cycle->rank);
    COLUMN(scan, "threads", LIST, ROWS_OF(cycle->threads), .rows = deadlocked_thread_columns);
}

void ending_columns(struct scan *scan) {
    const struct explanation *explanation = scan->result->explanation;
    COLUMN(scan, "endings", LIST, ROWS_OF(explanation->endings.list), .rows = state_columns);
    COLUMN(scan, "holding_up", LIST, ROWS_OF(explanation->endings.holding_up.ranks), .rows = bare_whole,
           .help = "The ranks that blocked ones wait for, and that are not blocked themselves.");
    COLUMN(scan, "deadlocks", LIST, ROWS_OF(explanation->endings.deadlocks), .rows = cycle_columns,
           .help = "In each, a rank waits for the next, and the last for the first.");
    COLUMN(scan, "thread_deadlocks", LIST, ROWS_OF(explanation->endings.thread_deadlocks), .rows = thread_cycle_columns,
           .help = "The same among the threads of one rank. That rank is a deadlock by itself too.");
}

/* CSV has no lists, so each rank of an ending or of a deadlock is a row there. */
static void rank_in_state_columns(struct scan *scan) {
    const struct last_state *state = scan->context;
    path_column(scan, state->path);
    COLUMN(scan, "detail", TEXT, thread_state_key(state->state));
    COLUMN(scan, "rank", WHOLE, state->list.ranks.items[scan->index]);
    COLUMN(scan, "blocked", FLAG, state->is_blocked);
}

static void rank_in_cycle_columns(struct scan *scan) {
    const struct rank_list *cycle = scan->context;
    COLUMN(scan, "rank", WHOLE, cycle->ranks.items[scan->index]);
    COLUMN(scan, "peer", WHOLE, cycle->ranks.items[(scan->index + 1) % cycle->ranks.count]);
    COLUMN(scan, "cycle", WHOLE, (size_t)(cycle - scan->result->explanation->endings.deadlocks.items));
}

void write_endings_csv(FILE *out, const struct result *result) {
    const struct endings *endings = &result->explanation->endings;
    for (const struct last_state *state = endings->list.items; state < endings->list.items + endings->list.count;
         state++)
        csv_write_long(out, "endings", table_with(rank_in_state_columns, result, state, ROWS(state->list.ranks.count)));
    for (size_t i = 0; i < endings->deadlocks.count; i++) {
        const struct rank_list *cycle = &endings->deadlocks.items[i];
        csv_write_long(out, "deadlocks", table_with(rank_in_cycle_columns, result, cycle, ROWS(cycle->ranks.count)));
    }
}

static size_t shown_of(const struct shape *shape, size_t count) {
    size_t most = shape->top ? shape->top : shape->is_for_reading ? READABLE_LINES : count;
    return count < most ? count : most;
}

static void write_rest(FILE *out, const char *indent, size_t shown, size_t count) {
    if (shown < count)
        fprintf(out, "%s" OTHER_NAME " (%zu more; --all shows them)\n", indent, count - shown);
}

static void write_state(FILE *out, const struct result *result, const struct last_state *state) {
    if (state->state == THREAD_NO_RECORDS || state->state == THREAD_ENDED) {
        fputs(state->state == THREAD_ENDED ? "ended normally" : "no records", out);
        return;
    }
    char *path = path_text(&result->explanation->paths, state->path, NONE);
    const char *doing = state->is_blocked                ? "blocked"
                        : state->state == THREAD_POLLING ? "polling"
                        : state->state == THREAD_WAITING ? "waiting"
                        : state->state >= THREAD_IN_IO   ? "still"
                                                         : "computing";
    if (state->files.file != UNKNOWN_FILE)
        must_append(&path, " of %s", files_short_path(&result->files, state->files));
    uint32_t frame = state->state == THREAD_IN_IO ? code_user(&result->code, state->frame) : state->frame;
    char *functions = frame == NONE ? NULL : code_path_text(&result->code, frame, SHOWN_CALLERS);
    fprintf(out, "%s in %s", doing,
            state->path != ROOT_PATH ? path
            : functions              ? functions
                                     : "code outside all events");
    if (functions && state->path != ROOT_PATH)
        fprintf(out, ", %s %s", state->state >= THREAD_WAITING ? "called from" : "at", functions);
    free(functions);
    free(path);
    if (state->state == THREAD_POLLING)
        return;
    struct number_text shortest = format_number(result_seconds(result, state->shortest_ticks), STYLE_DURATION);
    struct number_text longest = format_number(result_seconds(result, state->longest_ticks), STYLE_DURATION);
    bool is_range = strcmp(shortest.text, longest.text) != 0;
    if (state->longest_ticks > 0)
        fprintf(out, ", for the last %s%s%s", is_range ? shortest.text : "", is_range ? " to " : "", longest.text);
}

static void write_last_state(FILE *out, const struct result *result, const struct last_state *state,
                             const struct shape *shape) {
    struct text_buffer line;
    char *ranks = rank_list_text(&state->list);
    fprintf(text_begin(&line), "%s%s: ", ranks, state->is_main_thread ? "" : ", not the main thread");
    free(ranks);
    write_state(line.out, result, state);
    text_paragraph_freeing(out, "", text_end(&line));
    if (state->state == THREAD_IN_MPI && state->expectations.count == 0)
        fputs("    the trace does not say what the call waits for\n", out);
    size_t shown = shown_of(shape, state->expectations.count);
    for (const struct expectation *item = state->expectations.items; item < state->expectations.items + shown; item++) {
        char *text = rank_list_text(&item->waiting);
        char *what = expectation_text(item);
        must_append(&text, " wait%s for %s%s", item->waiting.ranks.count == 1 ? "s" : "",
                    state->awaits_any ? "(among others) " : "", what);
        text_paragraph_freeing(out, "    ", text);
        free(what);
    }
    write_rest(out, "    ", shown, state->expectations.count);
}

static void write_thread_cycle(FILE *out, const struct thread_deadlock *cycle) {
    fprintf(out, "on rank %" PRIu32 ", thread ", cycle->rank);
    for (size_t i = 0; i < cycle->threads.count; i++)
        fprintf(out, "%" PRIu32 " -> ", cycle->threads.items[i].number);
    fprintf(out, "%" PRIu32, cycle->threads.items[0].number);
}

static void write_cycle(FILE *out, const struct rank_list *cycle, const struct shape *shape) {
    fputs("rank ", out);
    size_t named = shape->is_for_reading && cycle->ranks.count > READABLE_LINES ? READABLE_LINES : cycle->ranks.count;
    for (size_t i = 0; i < named; i++)
        fprintf(out, "%" PRIu32 " -> ", cycle->ranks.items[i]);
    if (named < cycle->ranks.count)
        fprintf(out, "%zu more -> ", cycle->ranks.count - named);
    fprintf(out, "%" PRIu32, cycle->ranks.items[0]);
}

void write_endings(FILE *out, const struct result *result, const struct shape *shape) {
    const struct endings *endings = &result->explanation->endings;
    if (endings->list.count == 0)
        return;
    write_title(out, "Where the ranks were when the records end", "");
    size_t shown = shown_of(shape, endings->list.count);
    for (size_t i = 0; i < shown; i++)
        write_last_state(out, result, &endings->list.items[i], shape);
    write_rest(out, "", shown, endings->list.count);
    shown = shown_of(shape, endings->deadlocks.count);
    for (size_t i = 0; i < shown; i++) {
        struct text_buffer line;
        if (i < endings->thread_deadlocks.count)
            write_thread_cycle(text_begin(&line), &endings->thread_deadlocks.items[i]);
        else
            write_cycle(text_begin(&line), &endings->deadlocks.items[i], shape);
        fputs(", each waiting for the next", line.out);
        text_paragraph_freeing(out, "Deadlock: ", text_end(&line));
    }
    write_rest(out, "Deadlock: ", shown, endings->deadlocks.count);
}
