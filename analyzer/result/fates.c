/* Groups the ranks by their fates, and puts those into words. */
#include "analyzer/result/fates.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/hash.h"
#include "formats/base/must.h"

enum { MOST_NAMED_FATES = 4 };

/* A launcher ends the other ranks of one that failed, with SIGTERM and then SIGKILL. */
enum weight { WEIGHT_CAUSE, WEIGHT_FAILURE, WEIGHT_KILL, WEIGHT_TERM, WEIGHT_VAGUE, WEIGHT_WELL, WEIGHT_NONE };

static enum weight weight_of(struct fate fate) {
    switch (fate.kind) {
    case FATE_ABORTED:
        return WEIGHT_CAUSE;
    case FATE_SIGNAL:
        return fate.number == SIGKILL ? WEIGHT_KILL : fate.number == SIGTERM ? WEIGHT_TERM : WEIGHT_CAUSE;
    case FATE_EXITED:
        return fate.has_number && fate.number != 0 ? WEIGHT_FAILURE : WEIGHT_WELL;
    case FATE_UNKNOWN:
        return WEIGHT_NONE;
    default:
        return WEIGHT_VAGUE;
    }
}

void fates_add(struct fates *fates, struct fate fate, uint32_t rank) {
    uint64_t key = hash_number(pair_key(fate.kind, fate.has_number), fate.has_number ? (uint64_t)fate.number : 0);
    uint32_t place = map_get(&fates->places, key);
    if (place == NONE) {
        place = (uint32_t)fates->list.count;
        must_succeed(map_put(&fates->places, key, place));
        *MUST_ADD(&fates->list) = (struct shared_fate){.fate = fate};
    }
    *MUST_ADD(&fates->list.items[place].list.ranks) = rank;
}

static int compare_fates(const void *left, const void *right) {
    const struct shared_fate *a = left;
    const struct shared_fate *b = right;
    int order = COMPARE(weight_of(a->fate), weight_of(b->fate));
    return order ? order : COMPARE(a->list.ranks.items[0], b->list.ranks.items[0]);
}

void fates_sort(struct fates *fates) {
    map_free(&fates->places);
    sort_items(fates->list.items, fates->list.count, sizeof *fates->list.items, compare_fates);
}

const char *fate_key(enum fate_kind kind) {
    static const char *const keys[] = {
#define X(name, key) key,
        FATES(X)
#undef X
    };
    return keys[kind];
}

static void write_fate(FILE *out, const struct shared_fate *shared) {
    static const char *const verbs[] = {[FATE_ABORTED] = "called MPI_Abort",
                                        [FATE_SIGNAL] = "died of signal",
                                        [FATE_EXITED] = "exited",
                                        [FATE_KILLED] = "stopped without an exit",
                                        [FATE_RUNNING] = "had not ended"};
    struct fate fate = shared->fate;
    rank_list_write(out, &shared->list);
    fprintf(out, " %s", verbs[fate.kind]);
    if (fate.kind == FATE_SIGNAL)
        fprintf(out, " %" PRId64 " (%s)", fate.number, strsignal((int)fate.number));
    else if (fate.has_number)
        fprintf(out, "%s with status %" PRId64, fate.kind == FATE_ABORTED ? " and exited" : "", fate.number);
}

char *fates_text(const struct fates *fates, bool only_causes) {
    size_t count = 0;
    while (count < fates->list.count &&
           weight_of(fates->list.items[count].fate) < (only_causes ? WEIGHT_VAGUE : WEIGHT_NONE))
        count++;
    if (count == 0)
        return NULL;
    char *text = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&text, &size));
    for (size_t i = 0; i < count && i < MOST_NAMED_FATES; i++) {
        fputs(i ? "; " : "", out);
        write_fate(out, &fates->list.items[i]);
    }
    fputs(count > MOST_NAMED_FATES ? "; others in other ways" : "", out);
    must_succeed(fclose(out) == 0);
    return text;
}

void fates_free(struct fates *fates) {
    for (size_t i = 0; i < fates->list.count; i++)
        free(fates->list.items[i].list.ranks.items);
    free(fates->list.items);
    map_free(&fates->places);
}
