/* Groups the ranks by how they ended, and puts that and what they waited for into words. */
#include "analyzer/result/endings.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/hash.h"
#include "formats/base/must.h"

const char *thread_state_key(enum thread_state state) {
    static const char *const keys[] = {
#define X(name, key) key,
        THREAD_STATES(X)
#undef X
    };
    return keys[state];
}

const char *awaited_kind_key(enum awaited_kind kind) {
    static const char *const keys[] = {
        [AWAITED_RECEIVE] = "receive",  [AWAITED_SEND] = "send",     [AWAITED_COLLECTIVE] = "collective",
        [AWAITED_WINDOW] = "one_sided", [AWAITED_OTHER] = "unknown", [AWAITED_LOCK] = "lock",
        [AWAITED_SIGNAL] = "signal",    [AWAITED_THREAD] = "thread", [AWAITED_THREAD_BARRIER] = "thread_barrier"};
    return keys[kind];
}

bool rank_list_has(const struct rank_list *list, uint32_t rank) {
    for (size_t i = 0; i < list->ranks.count; i++)
        if (list->ranks.items[i] == rank)
            return true;
    return false;
}

char *rank_list_text(const struct rank_list *list) {
    enum { MOST_RUNS = 6 };
    const uint32_t *ranks = list->ranks.items;
    size_t count = list->ranks.count;
    char *text = must_copy(count == 1 ? "rank " : "ranks ");
    size_t at = 0;
    for (int runs = 0; at < count && runs < MOST_RUNS; runs++) {
        size_t end = at + 1;
        while (end < count && ranks[end] == ranks[end - 1] + 1)
            end++;
        end = end - at > 2 ? end : at + 1;
        must_append(&text, "%s%" PRIu32, at == 0 ? "" : end == count ? " and " : ", ", ranks[at]);
        if (end - at > 1)
            must_append(&text, "-%" PRIu32, ranks[end - 1]);
        at = end;
    }
    if (at < count)
        must_append(&text, " and %zu more", count - at);
    return text;
}

static char *message_text(const struct expectation *message) {
    bool is_receive = message->kind == AWAITED_RECEIVE;
    char *text = must_copy(is_receive ? "a message from " : "the receipt of a message to ");
    must_append(&text, message->peer == NONE ? "any rank" : "rank %" PRIu32, message->peer);
    must_append(&text, message->tag == NONE ? " with any tag" : " with tag %" PRIu32, message->tag);
    const char *send = message->is_lacking ? "whose send is not in the trace" : "which was sent";
    const char *receive = message->is_lacking ? "whose receive is not in the trace" : "whose receive was posted";
    must_append(&text, " on %s, %s", message->communicator,
                message->is_in_doubt ? "whose partner the totals leave in doubt"
                : is_receive         ? send
                                     : receive);
    return text;
}

static void add_absent_ranks(char **text, const struct expectation *collective) {
    char *absent = rank_list_text(&collective->absent);
    must_append(text, "; %s never arrived", absent);
    free(absent);
    if (collective->astray_rank == NONE)
        return;
    must_append(text, " (rank %" PRIu32, collective->astray_rank);
    if (strcmp(collective->astray_operation, CREATION_NAME) == 0)
        must_append(text, " is making a communicator, window or file instead)");
    else if (strcmp(collective->astray_operation, SETUP_NAME) == 0)
        must_append(text, " made another collective call on the window or file instead)");
    else if (strcmp(collective->astray_operation, collective->operation) == 0)
        must_append(text, " called it with another root)");
    else
        must_append(text, " called %s in its place)", collective->astray_operation);
}

static char *collective_text(const struct expectation *collective) {
    char *text = NULL;
    if (strcmp(collective->operation, CREATION_NAME) == 0 || strcmp(collective->operation, SETUP_NAME) == 0)
        text = must_format("all members of %s to make this call", collective->communicator);
    else if (collective->communicator)
        text = must_format("%s%s, collective number %" PRIu64 " on %s", collective->among_neighbours ? "neighbor_" : "",
                           collective->operation, collective->number, collective->communicator);
    else
        text = must_copy("all ranks to finalize");
    if (collective->is_lacking)
        add_absent_ranks(&text, collective);
    else
        must_append(&text, "; no member is known to be missing");
    return text;
}

static char *window_text(const struct expectation *need) {
    return must_format("the %s of rank %" PRIu32 " on %s, which %s in the trace", need->operation, need->peer,
                       need->communicator, need->is_lacking ? "is not" : "is");
}

static char *thread_text(const struct expectation *need) {
    if (need->kind == AWAITED_SIGNAL)
        return must_copy("a signal or a semaphore");
    if (need->thread == NONE)
        return must_copy(need->kind == AWAITED_LOCK     ? "a lock whose holder is not known"
                         : need->kind == AWAITED_THREAD ? "the end of a thread that has no records"
                                                        : "other threads to arrive");
    return must_format(need->kind == AWAITED_LOCK     ? "a lock that thread %" PRIu32 " holds"
                       : need->kind == AWAITED_THREAD ? "the end of thread %" PRIu32
                                                      : "thread %" PRIu32 " to arrive",
                       need->thread);
}

char *expectation_text(const struct expectation *expectation) {
    if (expectation->kind > AWAITED_OTHER)
        return thread_text(expectation);
    if (expectation->kind == AWAITED_WINDOW)
        return window_text(expectation);
    if (expectation->kind == AWAITED_OTHER)
        return must_copy("something that the trace does not describe");
    return expectation->kind == AWAITED_COLLECTIVE ? collective_text(expectation) : message_text(expectation);
}

void endings_free(struct endings *endings) {
    for (size_t i = 0; i < endings->list.count; i++) {
        struct last_state *last = &endings->list.items[i];
        for (size_t k = 0; k < last->expectations.count; k++) {
            free(last->expectations.items[k].waiting.ranks.items);
            free(last->expectations.items[k].absent.ranks.items);
            free(last->expectations.items[k].communicator);
        }
        free(last->expectations.items);
        free(last->list.ranks.items);
    }
    for (size_t i = 0; i < endings->deadlocks.count; i++)
        free(endings->deadlocks.items[i].ranks.items);
    for (size_t i = 0; i < endings->thread_deadlocks.count; i++)
        free(endings->thread_deadlocks.items[i].threads.items);
    free(endings->thread_deadlocks.items);
    free(endings->list.items);
    free(endings->of_rank);
    free(endings->deadlocks.items);
    free(endings->blocked.ranks.items);
    free(endings->holding_up.ranks.items);
}

enum { MOST_NAMED_OUTCOMES = 4 };

/* A launcher ends the other ranks of one that failed, with SIGTERM and then SIGKILL. */
enum weight { WEIGHT_CAUSE, WEIGHT_FAILURE, WEIGHT_KILL, WEIGHT_TERM, WEIGHT_VAGUE, WEIGHT_WELL, WEIGHT_NONE };

static enum weight weight_of(struct outcome outcome) {
    switch (outcome.kind) {
    case OUTCOME_ABORTED:
        return WEIGHT_CAUSE;
    case OUTCOME_SIGNAL:
        return outcome.number == SIGKILL ? WEIGHT_KILL : outcome.number == SIGTERM ? WEIGHT_TERM : WEIGHT_CAUSE;
    case OUTCOME_EXITED:
        return outcome.has_number && outcome.number != 0 ? WEIGHT_FAILURE : WEIGHT_WELL;
    case OUTCOME_UNKNOWN:
        return WEIGHT_NONE;
    default:
        return WEIGHT_VAGUE;
    }
}

void outcomes_add(struct outcomes *outcomes, struct outcome outcome, uint32_t rank) {
    uint64_t key =
        hash_number(pair_key(outcome.kind, outcome.has_number), outcome.has_number ? (uint64_t)outcome.number : 0);
    uint32_t index = map_get(&outcomes->by_key, key);
    if (index == NONE) {
        index = (uint32_t)outcomes->list.count;
        must_succeed(map_put(&outcomes->by_key, key, index));
        *MUST_ADD(&outcomes->list) = (struct shared_outcome){.outcome = outcome};
    }
    *MUST_ADD(&outcomes->list.items[index].list.ranks) = rank;
}

static int compare_outcomes(const void *left, const void *right) {
    const struct shared_outcome *a = left;
    const struct shared_outcome *b = right;
    int order = COMPARE(weight_of(a->outcome), weight_of(b->outcome));
    return order ? order : COMPARE(a->list.ranks.items[0], b->list.ranks.items[0]);
}

void outcomes_sort(struct outcomes *outcomes) {
    map_free(&outcomes->by_key);
    sort_items(outcomes->list.items, outcomes->list.count, sizeof *outcomes->list.items, compare_outcomes);
}

const char *outcome_key(enum outcome_kind kind) {
    static const char *const keys[] = {
#define X(name, key) key,
        OUTCOMES(X)
#undef X
    };
    return keys[kind];
}

static void add_outcome(char **text, const struct shared_outcome *shared) {
    static const char *const verbs[] = {[OUTCOME_ABORTED] = "called MPI_Abort",
                                        [OUTCOME_SIGNAL] = "died of signal",
                                        [OUTCOME_EXITED] = "exited",
                                        [OUTCOME_KILLED] = "stopped without an exit",
                                        [OUTCOME_RUNNING] = "had not ended"};
    struct outcome outcome = shared->outcome;
    char *ranks = rank_list_text(&shared->list);
    must_append(text, "%s%s %s", *text ? "; " : "", ranks, verbs[outcome.kind]);
    free(ranks);
    if (outcome.kind == OUTCOME_SIGNAL)
        must_append(text, " %" PRId64 " (%s)", outcome.number, strsignal((int)outcome.number));
    else if (outcome.has_number)
        must_append(text, "%s with status %" PRId64, outcome.kind == OUTCOME_ABORTED ? " and exited" : "",
                    outcome.number);
}

char *outcomes_text(const struct outcomes *outcomes, bool only_causes) {
    char *text = NULL;
    for (size_t i = 0; i < outcomes->list.count && i <= MOST_NAMED_OUTCOMES; i++) {
        if (weight_of(outcomes->list.items[i].outcome) >= (only_causes ? WEIGHT_VAGUE : WEIGHT_NONE))
            break;
        if (i < MOST_NAMED_OUTCOMES)
            add_outcome(&text, &outcomes->list.items[i]);
        else
            must_append(&text, "; others in other ways");
    }
    return text;
}

void outcomes_free(struct outcomes *outcomes) {
    for (size_t i = 0; i < outcomes->list.count; i++)
        free(outcomes->list.items[i].list.ranks.items);
    free(outcomes->list.items);
    map_free(&outcomes->by_key);
}
