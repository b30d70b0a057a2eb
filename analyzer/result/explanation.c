/* Call paths, the message matrix and the efficiencies, and the order and length of an explanation's lists. */
#include "analyzer/result/explanation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"

/* Two shortcuts of the same length make the next one, as the digits of a skew binary number do. */
static uint32_t shortcut_below(const struct path *all, uint32_t parent) {
    const struct path *first = &all[all[parent].shortcut];
    return all[parent].depth - first->depth == first->depth - all[first->shortcut].depth ? first->shortcut : parent;
}

uint32_t paths_add(struct paths *paths, uint32_t parent, uint32_t key, const char *name) {
    uint32_t index = (uint32_t)paths->list.count;
    uint32_t number = names_add(&paths->names, 0, name);
    must_succeed(index != NONE && number != NONE);
    struct path path = {parent, 0, key, index, paths->names.list.items[number].bytes, .kind = REGION_EVENT, NONE};
    if (parent < index) {
        path.depth = paths->list.items[parent].depth + 1;
        path.shortcut = shortcut_below(paths->list.items, parent);
    }
    *MUST_ADD(&paths->list) = path;
    return index;
}

uint32_t path_ancestor(const struct paths *paths, uint32_t path, uint32_t depth) {
    const struct path *all = paths->list.items;
    while (all[path].depth > depth)
        path = all[all[path].shortcut].depth >= depth ? all[path].shortcut : all[path].parent;
    return path;
}

/* Puts the text, without its zero byte, before `start`, and gives the new start. */
static char *prepend(char *start, const char *text) {
    for (size_t length = strlen(text); length > 0; length--)
        *--start = text[length - 1];
    return start;
}

char *path_text(const struct paths *paths, uint32_t path, uint32_t most) {
    static const char separator[] = " > ";
    static const char dots[] = "...";
    if (path == ROOT_PATH)
        return must_copy(OUTSIDE_NAME);
    size_t size = sizeof dots;
    uint32_t top = path;
    for (uint32_t count = 0; top != ROOT_PATH && count < most; count++, top = paths->list.items[top].parent)
        size += strlen(paths->list.items[top].name) + strlen(separator);
    char *text = must_allocate(size, 1);
    char *start = text + size - 1;
    for (; path != top; path = paths->list.items[path].parent)
        start = prepend(prepend(start, paths->list.items[path].name), separator);
    start = top == ROOT_PATH ? start + strlen(separator) : prepend(start, dots);
    return memmove(text, start, strlen(start) + 1);
}

int paths_compare(const struct paths *paths, uint32_t left, uint32_t right) {
    const struct path *all = paths->list.items;
    int order = COMPARE(all[left].depth, all[right].depth);
    left = path_ancestor(paths, left, all[right].depth);
    right = path_ancestor(paths, right, all[left].depth);
    if (left == right)
        return order;
    while (all[left].parent != all[right].parent) {
        bool is_apart = all[left].shortcut != all[right].shortcut;
        left = is_apart ? all[left].shortcut : all[left].parent;
        right = is_apart ? all[right].shortcut : all[right].parent;
    }
    order = strcmp(all[left].name, all[right].name);
    return order ? order : COMPARE(left, right);
}

void paths_free(struct paths *paths) {
    names_free(&paths->names);
    free(paths->list.items);
    map_free(&paths->by_key);
}

static void volume_add(struct volume *sum, struct volume more) {
    sum->messages += more.messages;
    sum->bytes += more.bytes;
}

void sent_messages_count(struct sent_messages *own, uint32_t receiver, uint64_t bytes, int64_t step) {
    struct volume volume = {(uint64_t)step, (uint64_t)step * bytes};
    volume_add(&own->sizes[bytes ? 64 - __builtin_clzll(bytes) : 0], volume);
    if (receiver == NONE)
        return;
    uint32_t index = map_get(&own->by_receiver, receiver);
    if (index == NONE) {
        index = (uint32_t)own->flows.count;
        must_succeed(map_put(&own->by_receiver, receiver, index));
        *MUST_ADD(&own->flows) = (struct flow){.to = receiver};
    }
    volume_add(&own->flows.items[index].volume, volume);
}

static int compare_ends(const void *left, const void *right) {
    const struct flow *a = left;
    const struct flow *b = right;
    return COMPARE(pair_key(a->from, a->to), pair_key(b->from, b->to));
}

static int compare_volumes(const void *left, const void *right) {
    const struct volume *a = &((const struct flow *)left)->volume;
    const struct volume *b = &((const struct flow *)right)->volume;
    int order = a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : COMPARE(b->messages, a->messages);
    return order ? order : compare_ends(left, right);
}

void sent_messages_merge(struct sent_messages *all, struct sent_messages *own, uint32_t rank) {
    sort_items(own->flows.items, own->flows.count, sizeof(struct flow), compare_ends);
    for (size_t i = 0; i < own->flows.count; i++)
        if (own->flows.items[i].volume.messages > 0)
            *MUST_ADD(&all->flows) = (struct flow){rank, own->flows.items[i].to, own->flows.items[i].volume};
    for (size_t i = 0; i < SIZE_CLASS_COUNT; i++) {
        volume_add(&all->sizes[i], own->sizes[i]);
        volume_add(&all->total, own->sizes[i]);
    }
    sent_messages_free(own);
}

void sent_messages_cut(struct sent_messages *all, size_t top, double min_percent) {
    sort_items(all->flows.items, all->flows.count, sizeof(struct flow), compare_volumes);
    all->is_cut = true;
    while (all->flows.count > 0) {
        struct volume last = all->flows.items[all->flows.count - 1].volume;
        if ((top == 0 || all->flows.count <= top) &&
            100.0 * (double)last.bytes >= min_percent * (double)all->total.bytes)
            break;
        volume_add(&all->hidden, last);
        all->hidden_count++;
        all->flows.count--;
    }
}

void sent_messages_free(struct sent_messages *messages) {
    free(messages->flows.items);
    map_free(&messages->by_receiver);
    *messages = (struct sent_messages){0};
}

enum { READABLE_ENTRIES = 10 };

const struct factor_facts factors[FACTOR_COUNT] = {
#define X(name, key, heading) {key, heading},
    FACTORS(X)
#undef X
};

const char *level_key(enum level level) {
    static const char *const keys[] = {
#define X(name, key) key,
        LEVELS(X)
#undef X
    };
    return keys[level];
}

double efficiency_factor(const struct efficiency *efficiency, enum factor factor) {
    bool has_threads = efficiency->thread_count > 0;
    double mean_ticks = efficiency->mean_useful_ticks;
    double computing = has_threads ? efficiency->computing_ticks / efficiency->thread_count : mean_ticks;
    double scheduled = computing + (has_threads ? efficiency->runtime_ticks / efficiency->thread_count : 0);
    double at_work = scheduled + (has_threads ? efficiency->barrier_ticks / efficiency->thread_count : 0);
    /* What threads lose while the main one is in MPI is in the process's factors already. */
    scheduled = fmin(scheduled, fmax(mean_ticks, computing));
    at_work = fmin(at_work, fmax(mean_ticks, computing));
    const double parts[FACTOR_COUNT][2] = {
        [FACTOR_PARALLEL] = {computing, efficiency->elapsed_ticks},
        [FACTOR_LOAD_BALANCE] = {mean_ticks, efficiency->max_useful_ticks},
        [FACTOR_COMMUNICATION] = {efficiency->max_useful_ticks, efficiency->elapsed_ticks},
        [FACTOR_SERIALISATION] = {efficiency->max_useful_ticks, efficiency->instant_ticks},
        [FACTOR_TRANSFER] = {efficiency->instant_ticks, efficiency->elapsed_ticks},
        [FACTOR_PROCESS] = {mean_ticks, efficiency->elapsed_ticks},
        [FACTOR_THREAD] = {computing, mean_ticks},
        [FACTOR_SERIAL_REGION] = {at_work, mean_ticks},
        [FACTOR_THREAD_BALANCE] = {scheduled, at_work},
        [FACTOR_SCHEDULING] = {computing, scheduled},
        [FACTOR_IO] = {efficiency->computing_ticks - efficiency->io_ticks, efficiency->computing_ticks},
    };
    return parts[factor][1] > 0 ? parts[factor][0] / parts[factor][1] : NAN;
}

struct order {
    const struct paths *paths;
    const struct code *code;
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
    first = first ? first : COMPARE(pair_key(a->pattern, a->rank), pair_key(b->pattern, b->rank));
    first = first ? first : COMPARE(a->level, b->level);
    return first ? first : code_compare(order->code, entry_frame(a), entry_frame(b));
}

static void sort_entries(const struct explanation *explanation, const struct code *code, struct entries *entries,
                         enum sort_key key) {
    if (entries->list.count > 0)
        qsort_r(entries->list.items, entries->list.count, sizeof *entries->list.items, compare_entries,
                &(struct order){&explanation->paths, code, key});
}

void explanation_rank(struct explanation *explanation, const struct code *code) {
    sort_entries(explanation, code, &explanation->path_causes, SORT_TIME);
    sort_entries(explanation, code, &explanation->waits, SORT_TIME);
    sort_entries(explanation, code, &explanation->causes, SORT_TIME);
    sort_entries(explanation, code, &explanation->critical_path, SORT_TIME);
    sort_entries(explanation, code, &explanation->idle, SORT_TIME);
}

static size_t most_of(const struct shape *shape, size_t count) {
    bool is_cut_anyway = shape->is_for_reading && !shape->top && shape->min_percent == 0;
    return is_cut_anyway && count > READABLE_ENTRIES + 1 ? READABLE_ENTRIES : shape->top;
}

static void shape_entries(const struct explanation *explanation, const struct code *code, struct entries *entries,
                          const struct shape *shape, double whole_ticks) {
    size_t most = most_of(shape, entries->list.count);
    struct entry_of_time other = {NONE, NONE, NONE, .ratio_to_mean = NAN};
    while (entries->list.count > 0) {
        struct entry_of_time *last = &entries->list.items[entries->list.count - 1];
        if ((most == 0 || entries->list.count <= most) && 100 * last->ticks >= shape->min_percent * whole_ticks &&
            last->ticks >= explanation->tiny_ticks)
            break;
        other.hidden_count++;
        other.ticks += last->ticks;
        other.imbalance_ticks += last->imbalance_ticks;
        free(last->over_ranks.per_rank);
        entries->list.count--;
    }
    sort_entries(explanation, code, entries, shape->sort);
    if (other.hidden_count > 0)
        *MUST_ADD(&entries->list) = other;
}

void explanation_shape(struct explanation *explanation, const struct code *code, const struct shape *shape,
                       uint32_t rank_count) {
    explanation->tiny_ticks = shape->hides_tiny ? TINY_SHARE * explanation->critical_path.total_ticks : 0;
    shape_entries(explanation, code, &explanation->waits, shape, (double)explanation->sync_ticks);
    shape_entries(explanation, code, &explanation->causes, shape, (double)explanation->sync_ticks);
    shape_entries(explanation, code, &explanation->critical_path, shape, explanation->critical_path.total_ticks);
    shape_entries(explanation, code, &explanation->idle, shape, explanation->idle.total_ticks);
    if (shape->top || shape->min_percent > 0 || (shape->is_for_reading && rank_count > READABLE_MATRIX_RANKS))
        sent_messages_cut(&explanation->messages, most_of(shape, explanation->messages.flows.count),
                          shape->min_percent);
}

bool explanation_hides_some(const struct explanation *explanation) {
    const struct entries *all[] = {&explanation->waits, &explanation->causes, &explanation->critical_path,
                                   &explanation->idle};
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
    free(explanation->path_causes.list.items);
    free(explanation->path_critical.list.items);
    free(explanation->critical_path.list.items);
    free(explanation->idle.list.items);
    free(explanation->stages.items);
    free(explanation->sentences.items);
    paths_free(&explanation->paths);
    sent_messages_free(&explanation->messages);
    endings_free(&explanation->endings);
    free(explanation);
}
