/* libspur-symbols.so: holds a function's names against the filter, while the program runs. */
#include "formats/symbols/symbols.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/names.h"
#include "formats/filter/filter.h"
#include "formats/symbols/readable.h"
#include "recorder/sources/functions/functions.h"

EXPORTED function_judge spur_internal_excludes;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct names objects;
static VECTOR(struct symbols *) opened;

/* The lock is not held across fork, since other handlers may call instrumented functions. What another thread was using
 * is left where it lies. */
static void after_fork_in_child(void) {
    if (pthread_mutex_trylock(&lock) != 0) {
        objects = (struct names){0};
        memset(&opened, 0, sizeof opened);
    }
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void at_start(void) {
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

static struct symbols *symbols_of(const char *path, const char *identity, struct error *warning) {
    char *key = NULL;
    if (!VECTOR_RESERVE(&opened, 1) || asprintf(&key, "%s\n%s", identity, path) < 0)
        return NULL;
    uint32_t index = names_add(&objects, 0, key);
    free(key);
    if (index == opened.count && !(opened.items[opened.count++] = symbols_open(path, identity, warning)))
        error_advise(warning, "The filter cannot tell its functions apart");
    return index < opened.count ? opened.items[index] : NULL;
}

bool spur_internal_excludes(const struct filter *filter, const char *path, const char *identity, uint64_t offset,
                            size_t *name_bytes, struct error *warning) {
    pthread_mutex_lock(&lock);
    const struct symbols *symbols = symbols_of(path, identity, warning);
    struct filter_subject subject = {.name = "", .symbol = symbols ? symbols_function_at(symbols, offset) : NULL};
    struct readable readable = {0};
    if (subject.symbol && readable_of(subject.symbol, &readable)) {
        subject.name = readable.name;
        subject.bare_name = readable.bare_name;
        subject.typed_name = readable.typed_name;
    } else if (symbols) {
        error_set(warning, "%s is stripped, so the filter cannot tell its functions apart. Record an unstripped build",
                  path);
    }
    if (symbols && filter->rules[RULES_OF_FILES].count > 0 &&
        !(subject.source_file = symbols_source_file(symbols, offset)))
        error_set(warning, "the filter's rules for files do not reach all functions of %s. Build it with -g", path);
    *name_bytes = strlen(subject.name);
    bool excluded = filter_excludes(filter, &subject);
    readable_free(&readable);
    pthread_mutex_unlock(&lock);
    return excluded;
}
