/* The lists of rules, and how a name is held against them. */
#include "formats/filter/filter.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

bool filter_add_rule(struct filter *filter, enum rule_list list, const char *pattern, size_t length,
                     struct filter_rule rule, struct error *error) {
    rule.pattern = VECTOR_RESERVE(&filter->rules[list], 1) ? strndup(pattern, length) : NULL;
    if (!rule.pattern)
        return FAIL(error, "out of memory");
    filter->rules[list].items[filter->rules[list].count++] = rule;
    return true;
}

/* Files that are joined have a byte-order mark in their midst, and text from a web page has no-break spaces. */
size_t filter_blank_length(const char *text, const char *end) {
    static const char *const blanks[] = {" ", "\t", "\f", "\v", "\xEF\xBB\xBF", "\xC2\xA0"};
    for (size_t i = 0; i < LENGTH(blanks); i++)
        if ((size_t)(end - text) >= strlen(blanks[i]) && memcmp(text, blanks[i], strlen(blanks[i])) == 0)
            return strlen(blanks[i]);
    return 0;
}

/* Moves past the next pattern and its separator. The length is 0 for an empty one. */
static const char *next_pattern(const char **at, const char *end, size_t *length) {
    const char *pattern = NULL;
    *length = 0;
    for (int depth = 0; *at < end && !strchr(";\r\n", **at) && (**at != ',' || depth > 0);) {
        size_t blank_bytes = filter_blank_length(*at, end);
        *at += blank_bytes;
        if (blank_bytes > 0)
            continue;
        pattern = pattern ? pattern : *at;
        if (**at == '\\' && *at + 1 < end)
            ++*at;
        else if (strchr("([<", **at))
            depth++;
        else if (strchr(")]>", **at) && depth > 0)
            depth--;
        *length = (size_t)(++*at - pattern);
    }
    *at += *at < end;
    return pattern;
}

static bool add_patterns(struct filter *filter, const char *list, bool excludes, struct error *error) {
    for (const char *end = list ? list + strlen(list) : NULL; list != end;) {
        size_t length = 0;
        const char *pattern = next_pattern(&list, end, &length);
        const struct filter_rule all_else = {.excludes = true, .is_implied = true};
        if (length > 0 && !excludes && filter->rules[RULES_OF_OPTIONS].count == 0 &&
            !filter_add_rule(filter, RULES_OF_OPTIONS, "*", 1, all_else, error))
            return false;
        if (length > 0 && !filter_add_rule(filter, RULES_OF_OPTIONS, pattern, length,
                                           (struct filter_rule){.excludes = excludes}, error))
            return false;
    }
    return true;
}

bool filter_add_options(struct filter *filter, const char *included, const char *excluded, struct error *error) {
    return add_patterns(filter, included, false, error) && add_patterns(filter, excluded, true, error);
}

bool filter_is_empty(const struct filter *filter) {
    size_t count = 0;
    for (int list = 0; list < RULE_LIST_COUNT; list++)
        count += filter->rules[list].count;
    return count == 0;
}

/* A name that is pasted from a table fits itself, whatever brackets and stars it has. */
static bool fits(const char *pattern, const char *name) {
    return name && (fnmatch(pattern, name, 0) == 0 || strcmp(pattern, name) == 0);
}

static bool rule_fits(const struct filter_rule *rule, enum rule_list list, const struct filter_subject *subject) {
    if (list == RULES_OF_FILES)
        return fits(rule->pattern, subject->source_file);
    if (rule->is_mangled && subject->symbol)
        return fits(rule->pattern, subject->symbol);
    return fits(rule->pattern, subject->name) || fits(rule->pattern, subject->bare_name) ||
           fits(rule->pattern, subject->typed_name);
}

bool filter_excludes(const struct filter *filter, const struct filter_subject *subject) {
    for (size_t i = 0; i < filter->rules[RULES_OF_OPTIONS].count; i++) {
        struct filter_rule *rule = &filter->rules[RULES_OF_OPTIONS].items[i];
        if (!filter_rule_has_matched(rule) && rule_fits(rule, RULES_OF_OPTIONS, subject))
            __atomic_store_n(&rule->has_matched, true, __ATOMIC_RELAXED);
    }
    for (int list = 0; list < RULE_LIST_COUNT; list++) {
        size_t count = filter->rules[list].count;
        while (count > 0 && !rule_fits(&filter->rules[list].items[count - 1], list, subject))
            count--;
        if (count > 0 && filter->rules[list].items[count - 1].excludes)
            return true;
    }
    return false;
}

void filter_free(struct filter *filter) {
    for (int list = 0; list < RULE_LIST_COUNT; list++) {
        for (size_t i = 0; i < filter->rules[list].count; i++)
            free(filter->rules[list].items[i].pattern);
        free(filter->rules[list].items);
    }
    *filter = (struct filter){0};
}
