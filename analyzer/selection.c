/* From names to numbers, with advice where a name is wrong. */
#include "analyzer/selection.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"

/* Lists the first few names that hold `part` in any letter case, or gives NULL. The caller frees the list. */
static char *names_like(const struct names *names, const char *part) {
    enum { MOST_NAMES = 8 };
    char *list = NULL;
    int count = 0;
    for (size_t i = 0; i < names->list.count && count <= MOST_NAMES; i++) {
        const struct name *name = &names->list.items[i];
        if (name->kind != 0 || !strcasestr(name->bytes, part))
            continue;
        char *longer = count++ == MOST_NAMES
                           ? must_format("%s and more", list)
                           : must_format("%s%s\"%.60s\"", list ? list : "", list ? ", " : "", name->bytes);
        free(list);
        list = longer;
    }
    return list;
}

static uint32_t find_name(const struct names *names, const char *wanted) {
    uint32_t found = wanted ? names_find(names, 0, wanted) : NONE;
    for (uint32_t i = 0; wanted && found == NONE && i < names->list.count; i++)
        if (names->list.items[i].kind == 0 && name_is(names->list.items[i].bytes, wanted))
            found = i;
    return found;
}

/* Gives how many events that name may mean, and one of them. */
static size_t find_event(const struct names *events, const char *wanted, uint32_t *found) {
    *found = find_name(events, wanted);
    if (!wanted || *found != NONE)
        return wanted != NULL;
    size_t count = 0;
    for (uint32_t i = 0; i < events->list.count; i++) {
        if (events->list.items[i].kind == 0 && name_adds_file_to(events->list.items[i].bytes, wanted)) {
            *found = i;
            count++;
        }
    }
    return count;
}

bool selection_focus(const struct selection *selection, const struct vocabulary *vocabulary, struct focus *focus,
                     struct error *error) {
    focus->stage = find_name(&vocabulary->stages, selection->stage);
    size_t meanings = find_event(&vocabulary->events, selection->callers, &focus->callers);
    char *list = NULL;
    if (selection->stage && focus->stage == NONE) {
        error_set(error, "it has no stage \"%.200s\"", selection->stage);
        error_advise(error, "Its stages are %s", list = names_like(&vocabulary->stages, ""));
    } else if (meanings > 1) {
        char *start = must_format("%s (", selection->callers);
        focus->callers = NONE;
        error_set(error, "it has several events \"%.200s\"", selection->callers);
        error_advise(error, "Give one of %s", list = names_like(&vocabulary->events, start));
        free(start);
    } else if (selection->callers && focus->callers == NONE) {
        error_set(error, "it has no event \"%.200s\"", selection->callers);
        if ((list = names_like(&vocabulary->events, selection->callers)))
            error_advise(error, "It has %s", list);
        else
            error_advise(error, "`spur summary --all` lists its events");
    } else {
        return true;
    }
    free(list);
    return false;
}

bool selection_inside(const char *name, const struct vocabulary *vocabulary, struct sample_filter *filter,
                      struct error *error) {
    struct focus focus;
    filter->inside_stage = find_name(&vocabulary->stages, name);
    bool is_event = selection_focus(&(struct selection){.callers = name}, vocabulary, &focus, error);
    filter->inside_event = focus.callers;
    return is_event || filter->inside_stage != NONE;
}

bool *selection_functions(const char *name, const struct definitions *definitions, struct error *error) {
    bool *chosen = must_allocate(definitions->functions.count, sizeof *chosen);
    struct names others = {0};
    bool has_any = false;
    size_t length = strlen(name);
    for (size_t i = 0; i < definitions->functions.count; i++) {
        const char *own = definitions->functions.items[i].name;
        has_any |= chosen[i] = strncmp(own, name, length) == 0 &&
                               (!own[length] || own[length] == '(' || strncmp(own + length, " (", 2) == 0);
        must_succeed(names_add(&others, 0, own) != NONE);
    }
    if (!has_any) {
        char *list = names_like(&others, name);
        error_set(error, "no sample has the function \"%.200s\" on its stack", name);
        error_advise(error, "%s%s", list ? "It has " : "`spur samples --all` lists its functions", list ? list : "");
        free(list);
        free(chosen);
    }
    names_free(&others);
    return has_any ? chosen : NULL;
}
