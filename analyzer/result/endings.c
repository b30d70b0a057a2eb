/* Endings in words, and their release. */
#include "analyzer/result/endings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

const char *thread_state_key(enum thread_state state) {
    static const char *const keys[] = {
#define X(name, key) key,
        THREAD_STATES(X)
#undef X
    };
    return keys[state];
}

const char *awaited_kind_key(enum awaited_kind kind) {
    static const char *const keys[] = {[AWAITED_RECEIVE] = "receive",
                                       [AWAITED_SEND] = "send",
                                       [AWAITED_COLLECTIVE] = "collective",
                                       [AWAITED_OTHER] = "unknown"};
    return keys[kind];
}

void rank_list_write(FILE *out, const struct rank_list *list) {
    enum { MOST_RUNS = 6 };
    const uint32_t *ranks = list->ranks.items;
    size_t count = list->ranks.count;
    fputs(count == 1 ? "rank " : "ranks ", out);
    size_t at = 0;
    for (int runs = 0; at < count && runs < MOST_RUNS; runs++) {
        size_t end = at + 1;
        while (end < count && ranks[end] == ranks[end - 1] + 1)
            end++;
        end = end - at > 2 ? end : at + 1;
        fprintf(out, "%s%" PRIu32, at == 0 ? "" : end == count ? " and " : ", ", ranks[at]);
        if (end - at > 1)
            fprintf(out, "-%" PRIu32, ranks[end - 1]);
        at = end;
    }
    if (at < count)
        fprintf(out, " and %zu more", count - at);
}

static void write_message(FILE *out, const struct expectation *message) {
    bool is_receive = message->kind == AWAITED_RECEIVE;
    fputs(is_receive ? "a message from " : "the receipt of a message to ", out);
    if (message->peer == NONE)
        fputs("any rank", out);
    else
        fprintf(out, "rank %" PRIu32, message->peer);
    if (message->tag == NONE)
        fputs(" with any tag", out);
    else
        fprintf(out, " with tag %" PRIu32, message->tag);
    fprintf(out, " on %s, ", message->communicator);
    if (is_receive)
        fputs(message->is_lacking ? "whose send is not in the trace" : "which was sent", out);
    else
        fputs(message->is_lacking ? "whose receive is not in the trace" : "whose receive was posted", out);
}

static void write_collective(FILE *out, const struct expectation *collective) {
    if (strcmp(collective->operation, CREATION_NAME) == 0)
        fprintf(out, "all members of %s to make this call", collective->communicator);
    else if (collective->communicator)
        fprintf(out, "%s%s, collective number %" PRIu64 " on %s", collective->among_neighbours ? "neighbor_" : "",
                collective->operation, collective->number, collective->communicator);
    else
        fputs("all ranks to finalize", out);
    if (!collective->is_lacking) {
        fputs("; no member is known to be missing", out);
        return;
    }
    fputs("; ", out);
    rank_list_write(out, &collective->absent);
    fputs(" never arrived", out);
    if (collective->astray_rank == NONE)
        return;
    fprintf(out, " (rank %" PRIu32, collective->astray_rank);
    if (strcmp(collective->astray_operation, CREATION_NAME) == 0)
        fputs(" is making a communicator, window or file instead)", out);
    else if (strcmp(collective->astray_operation, collective->operation) == 0)
        fputs(" called it with another root)", out);
    else
        fprintf(out, " called %s in its place)", collective->astray_operation);
}

void expectation_write(FILE *out, const struct expectation *expectation) {
    if (expectation->kind == AWAITED_OTHER)
        fputs("something that the trace does not describe", out);
    else
        (expectation->kind == AWAITED_COLLECTIVE ? write_collective : write_message)(out, expectation);
}

void endings_free(struct endings *endings) {
    for (size_t i = 0; i < endings->places.count; i++) {
        struct place *place = &endings->places.items[i];
        for (size_t k = 0; k < place->expectations.count; k++) {
            free(place->expectations.items[k].waiting.ranks.items);
            free(place->expectations.items[k].absent.ranks.items);
            free(place->expectations.items[k].communicator);
        }
        free(place->expectations.items);
        free(place->list.ranks.items);
    }
    for (size_t i = 0; i < endings->deadlocks.count; i++)
        free(endings->deadlocks.items[i].ranks.items);
    free(endings->places.items);
    free(endings->place_of_rank);
    free(endings->deadlocks.items);
    free(endings->blocked.ranks.items);
    free(endings->holding_up.ranks.items);
}
