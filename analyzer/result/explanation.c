/* The efficiencies' arithmetic, and the order and length of the lists. */
#include "analyzer/result/explanation.h"

#include <math.h>
#include <stdlib.h>

#include "formats/base/must.h"

enum { READABLE_ENTRIES = 10 };

const struct factor_facts factors[FACTOR_COUNT] = {
#define X(name, key, heading) {key, heading},
    FACTORS(X)
#undef X
};

double efficiency_factor(const struct efficiency *efficiency, enum factor factor) {
    const double parts[FACTOR_COUNT][2] = {
        [FACTOR_PARALLEL] = {efficiency->mean_useful_ticks, efficiency->elapsed_ticks},
        [FACTOR_LOAD_BALANCE] = {efficiency->mean_useful_ticks, efficiency->max_useful_ticks},
        [FACTOR_COMMUNICATION] = {efficiency->max_useful_ticks, efficiency->elapsed_ticks},
        [FACTOR_SERIALISATION] = {efficiency->max_useful_ticks, efficiency->instant_ticks},
        [FACTOR_TRANSFER] = {efficiency->instant_ticks, efficiency->elapsed_ticks},
    };
    return parts[factor][1] > 0 ? parts[factor][0] / parts[factor][1] : NAN;
}

struct order {
    const struct paths *paths;
    enum sort_key key;
};

static int compare_entries(const void *left, const void *right, void *data) {
    const struct entry_of_time *a = left;
    const struct entry_of_time *b = right;
    const struct order *order = data;
    int first = order->key == SORT_NAME   ? paths_compare(order->paths, a->path, b->path)
                : order->key == SORT_RANK ? COMPARE(a->rank, b->rank)
                                          : 0;
    first = first ? first : COMPARE(b->ticks, a->ticks);
    first = first ? first : paths_compare(order->paths, a->path, b->path);
    return first ? first : COMPARE(pair_key(a->pattern, a->rank), pair_key(b->pattern, b->rank));
}

static void sort_entries(const struct explanation *explanation, struct entries *entries, enum sort_key key) {
    if (entries->list.count > 0)
        qsort_r(entries->list.items, entries->list.count, sizeof *entries->list.items, compare_entries,
                &(struct order){&explanation->paths, key});
}

void explanation_rank(struct explanation *explanation) {
    sort_entries(explanation, &explanation->waits, SORT_TIME);
    sort_entries(explanation, &explanation->causes, SORT_TIME);
    sort_entries(explanation, &explanation->critical_path, SORT_TIME);
}

static size_t most_of(const struct shape *shape, size_t count) {
    bool is_cut_anyway = shape->is_for_reading && !shape->top && shape->min_percent == 0;
    return is_cut_anyway && count > READABLE_ENTRIES + 1 ? READABLE_ENTRIES : shape->top;
}

static void shape_entries(const struct explanation *explanation, struct entries *entries, const struct shape *shape,
                          double whole_ticks) {
    size_t most = most_of(shape, entries->list.count);
    struct entry_of_time other = {NONE, NONE, NONE, .ratio_to_mean = NAN};
    while (entries->list.count > 0) {
        struct entry_of_time *last = &entries->list.items[entries->list.count - 1];
        if ((most == 0 || entries->list.count <= most) && 100 * last->ticks >= shape->min_percent * whole_ticks)
            break;
        other.hidden_count++;
        other.ticks += last->ticks;
        other.imbalance_ticks += last->imbalance_ticks;
        free(last->over_ranks.per_rank);
        entries->list.count--;
    }
    sort_entries(explanation, entries, shape->sort);
    if (other.hidden_count > 0)
        *MUST_ADD(&entries->list) = other;
}

void explanation_shape(struct explanation *explanation, const struct shape *shape, uint32_t rank_count) {
    shape_entries(explanation, &explanation->waits, shape, (double)explanation->sync_ticks);
    shape_entries(explanation, &explanation->causes, shape, (double)explanation->sync_ticks);
    shape_entries(explanation, &explanation->critical_path, shape, explanation->critical_path.total_ticks);
    if (shape->top || shape->min_percent > 0 || (shape->is_for_reading && rank_count > READABLE_MATRIX_RANKS))
        sent_messages_cut(&explanation->messages, most_of(shape, explanation->messages.flows.count),
                          shape->min_percent);
}

bool explanation_hides_some(const struct explanation *explanation) {
    const struct entries *all[] = {&explanation->waits, &explanation->causes, &explanation->critical_path};
    bool hides = explanation->messages.hidden_count > 0;
    for (size_t i = 0; i < LENGTH(all); i++)
        hides |= all[i]->list.count > 0 && all[i]->list.items[all[i]->list.count - 1].path == NONE;
    return hides;
}

void explanation_free(struct explanation *explanation) {
    if (!explanation)
        return;
    for (size_t i = 0; i < explanation->waits.list.count; i++)
        free(explanation->waits.list.items[i].over_ranks.per_rank);
    for (size_t i = 0; i < explanation->stages.count; i++)
        free(explanation->stages.items[i].stage);
    for (size_t i = 0; i < explanation->sentences.count; i++)
        free(explanation->sentences.items[i]);
    free(explanation->collective_bytes.per_rank);
    free(explanation->waits.list.items);
    free(explanation->causes.list.items);
    free(explanation->critical_path.list.items);
    free(explanation->stages.items);
    free(explanation->sentences.items);
    paths_free(&explanation->paths);
    sent_messages_free(&explanation->messages);
    endings_free(&explanation->endings);
    free(explanation);
}
