/* Which functions and events are left out of a recording: Score-P's filter files, and the patterns of --include and
 * --exclude. Patterns are fnmatch's. Once it is built, any thread may ask it. */
#pragma once

#include "formats/base/error.h"
#include "formats/base/vector.h"

/* In each list the last rule that fits decides. A name must get through all of them. */
enum rule_list { RULES_OF_FILES, RULES_OF_NAMES, RULES_OF_OPTIONS, RULE_LIST_COUNT };

struct filter_rule {
    char *pattern;
    bool excludes, is_mangled;
    bool is_implied;  /* the user did not write it */
    bool has_matched; /* any name, whether or not it decided. It is kept only for the rules of options */
    bool is_noted;    /* for the filter's owner */
};

/* All zeroes lets everything through. */
struct filter {
    VECTOR(struct filter_rule) rules[RULE_LIST_COUNT];
};

/* What is not known, or does not apply, is NULL. */
struct filter_subject {
    const char *name;        /* as spur shows it */
    const char *bare_name;   /* without the parameters */
    const char *typed_name;  /* with a template's result type */
    const char *symbol;      /* mangled */
    const char *source_file; /* where it is defined */
};

/* These fail with the file, the line and the cause. Free the filter even then. */
bool filter_read_file(struct filter *filter, const char *path, struct error *error);
bool filter_parse(struct filter *filter, const char *text, size_t size, const char *path, struct error *error);

/* Each list may be NULL. Its patterns are separated by semicolons, by line ends, or by commas outside brackets, and
 * lose the white space around them. Where any are included, all else is excluded. */
bool filter_add_options(struct filter *filter, const char *included, const char *excluded, struct error *error);

bool filter_add_rule(struct filter *filter, enum rule_list list, const char *pattern, size_t length,
                     struct filter_rule rule, struct error *error);

bool filter_is_empty(const struct filter *filter);
bool filter_excludes(const struct filter *filter, const struct filter_subject *subject);

static inline bool filter_rule_has_matched(const struct filter_rule *rule) {
    return __atomic_load_n(&rule->has_matched, __ATOMIC_RELAXED);
}

/* The bytes of the white space that the text begins with, or 0. A line's end is none. */
size_t filter_blank_length(const char *text, const char *end);

void filter_free(struct filter *filter);
