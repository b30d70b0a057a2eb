/* A name gains as little of its origin as sets it off: the file, then its folders, and last the line or number. */
#include "formats/journal/namesakes.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/base/names.h"

struct meeting {
    const char *text; /* the first */
    size_t length;
    bool differs;
};

/* Which keys were met with more than one text. */
struct meetings {
    struct names keys;
    VECTOR(struct meeting) list;
};

/* Gives whether the key has been met with another text, by now. */
static bool meet(struct meetings *self, uint32_t kind, const char *key, size_t key_length, const char *text,
                 size_t length) {
    uint32_t number = names_add_bytes(&self->keys, kind, key, key_length);
    must_succeed(number != NONE);
    if (number == self->list.count)
        *MUST_ADD(&self->list) = (struct meeting){text, length, false};
    struct meeting *first = &self->list.items[number];
    return first->differs |= first->length != length || memcmp(first->text, text, length) != 0;
}

struct telling {
    struct names names;
    struct meetings origins_by_name, origins_by_path, paths_by_ending;
};

/* Where so many parts of the path begin, counted from its end. */
static const char *last_parts(const char *path, const char *end, uint32_t count) {
    for (; count > 0 && end > path; end--)
        if (end[-1] == '/' && --count == 0)
            break;
    return end;
}

/* Meets all that the function has. Once every function has done so, a second call gives the right name. */
static char *name_of(struct telling *self, const struct namesake *function) {
    const char *origin = function->origin;
    uint32_t name = names_add(&self->names, 0, function->name);
    must_succeed(name != NONE);
    bool has_others =
        strcmp(origin, UNKNOWN_ORIGIN) != 0 && meet(&self->origins_by_name, name, "", 0, origin, strlen(origin));
    const char *mark = strrchr(origin, *ORIGIN_MARK);
    if (!mark)
        return must_copy(function->name);
    size_t length = (size_t)(mark - origin);
    bool shares_path = meet(&self->origins_by_path, name, origin, length, origin, strlen(origin));
    const char *detail = shares_path || (function->least & NEEDS_DETAIL) ? mark + 1 : "";
    const char *shown = origin;
    for (const char *at = origin; at < mark; at++)
        if (*at == '/' && !meet(&self->paths_by_ending, name, at, (size_t)(mark - at), origin, length))
            shown = at + 1;
    const char *least_shown = last_parts(origin, mark, function->least / PER_PATH_PART);
    shown = least_shown < shown ? least_shown : shown;
    return has_others || function->least
               ? must_format("%s (%.*s%s)", function->name, (int)(mark - shown), shown, detail)
               : must_copy(function->name);
}

char **tell_namesakes_apart(const struct namesake *functions, size_t count) {
    struct telling self = {0};
    char **names = must_allocate(count, sizeof *names);
    for (size_t i = 0; i < count; i++)
        free(name_of(&self, &functions[i]));
    for (size_t i = 0; i < count; i++)
        names[i] = name_of(&self, &functions[i]);
    struct meetings *all[] = {&self.origins_by_name, &self.origins_by_path, &self.paths_by_ending};
    for (size_t i = 0; i < LENGTH(all); i++) {
        names_free(&all[i]->keys);
        free(all[i]->list.items);
    }
    names_free(&self.names);
    return names;
}
