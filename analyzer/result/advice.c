/* The names of the kinds of changes and findings. */
#include "analyzer/result/advice.h"

#include <stdlib.h>

const char *change_kind_key(enum change_kind kind) {
    static const char *const keys[] = {
#define X(name, key) key,
        CHANGE_KINDS(X)
#undef X
    };
    return keys[kind];
}

static const struct {
    const char *key, *label;
} kinds[] = {
#define X(name, key, label) {key, label},
    ADVICE_KINDS(X)
#undef X
};

const char *advice_kind_key(enum advice_kind kind) {
    return kinds[kind].key;
}

const char *advice_kind_label(enum advice_kind kind) {
    return kinds[kind].label;
}

void advised_change_free(struct advised_change *finding) {
    void *all[] = {finding->text, finding->advice, finding->options, finding->event, finding->ranks.ranks.items};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
}

void advice_free(struct advice *advice) {
    for (size_t i = 0; i < advice->findings.count; i++)
        advised_change_free(&advice->findings.items[i]);
    for (size_t i = 0; i < advice->unseen.count; i++)
        free(advice->unseen.items[i].text);
    free(advice->changes.items);
    free(advice->findings.items);
    free(advice->unseen.items);
}
