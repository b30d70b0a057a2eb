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

static size_t pattern_length(const char *list) {
    size_t length = 0;
    for (int depth = 0; list[length] && list[length] != ';' && (list[length] != ',' || depth > 0); length++) {
        if (list[length] == '\\' && list[length + 1])
            length++;
        else if (strchr("([<", list[length]))
            depth++;
        else if (strchr(")]>", list[length]) && depth > 0)
            depth--;
    }
    return length;
}

static bool add_patterns(struct filter *filter, const char *list, bool excludes, struct error *error) {
    while (list && *(list += strspn(list, " \t,;"))) {
        const char *pattern = list;
        size_t length = pattern_length(pattern);
        list += length;
        while (strchr(" \t", pattern[length - 1]) && pattern[length - 2] != '\\')
            length--;
        if (!filter_add_rule(filter, RULES_OF_OPTIONS, pattern, length, (struct filter_rule){.excludes = excludes},
                             error))
            return false;
    }
    return true;
}

bool filter_add_options(struct filter *filter, const char *included, const char *excluded, struct error *error) {
    return add_patterns(filter, included && *included ? "*" : NULL, true, error) &&
           add_patterns(filter, included, false, error) && add_patterns(filter, excluded, true, error);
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
