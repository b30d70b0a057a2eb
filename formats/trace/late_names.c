/* An offset may turn out to lie in inlined functions, which are contexts of their own. So all are numbered anew, and
 * the cursors translate. */
#include "formats/trace/late_names.h"

#include <dlfcn.h>
#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/base/must.h"
#include "formats/symbols/identity.h"
#include "formats/symbols/origins.h"
#include "formats/symbols/places.h"
#include "formats/symbols/readable.h"

struct naming {
    const struct definitions *old;
    struct names builds;      /* the identities of the objects that have offsets */
    struct symbols **symbols; /* by build */
    size_t found_count;

    struct definitions new;
    struct names functions, lines, contexts;
};

/* A stripped copy may lie beside the other, so the one that has more counts. */
static void offer(struct naming *self, const char *path) {
    struct identity identity = symbols_identity_of(path);
    uint32_t build = names_find(&self->builds, 0, identity.text);
    struct error ignored;
    struct symbols *symbols = build == NONE ? NULL : symbols_open(path, identity.text, &ignored);
    if (!symbols)
        return;
    struct symbols *known = self->symbols[build];
    bool is_better = !known || symbols_detail(symbols) > symbols_detail(known);
    self->found_count += !known;
    self->symbols[build] = is_better ? symbols : known;
    symbols_close(is_better ? known : symbols);
}

static bool search(struct naming *self, const char *path, struct error *error) {
    FTS *walk = access(path, R_OK) == 0 ? fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL, NULL) : NULL;
    if (!walk) {
        error_set_system(error, "cannot read %s", path);
        error_advise(error, "--symbols takes an unstripped program or library, a debug file, or a folder of those");
        return false;
    }
    for (const FTSENT *entry; (entry = fts_read(walk));)
        if (entry->fts_info == FTS_F)
            offer(self, entry->fts_path);
    fts_close(walk);
    return true;
}

/* The client is loaded only here, since it brings curl with it. A server that does not answer is not asked again. */
static void ask_servers(struct naming *self) {
    const char *urls = getenv("DEBUGINFOD_URLS");
    void *library =
        urls && *urls && self->found_count < self->builds.list.count ? dlopen("libdebuginfod.so.1", RTLD_NOW) : NULL;
    void *(*begin)(void) = library ? dlsym(library, "debuginfod_begin") : NULL;
    void *client = begin ? begin() : NULL;
    if (!client)
        return;
    int (*find)(void *, const char *, int, char **) = dlsym(library, "debuginfod_find_debuginfo");
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    int descriptor = 0;
    for (size_t i = 0; (descriptor >= 0 || descriptor == -ENOENT) && i < self->builds.list.count; i++) {
        const char *identity = self->builds.list.items[i].bytes;
        char *path = NULL;
        if (self->symbols[i] || identity[strspn(identity, "0123456789abcdef")] ||
            (descriptor = find(client, identity, 0, &path)) < 0)
            continue;
        offer(self, path);
        close(descriptor);
        free(path);
    }
    end(client);
}

/* Takes the key. True if it is new. */
static bool number_key(struct names *names, uint32_t kind, char *key, uint32_t *number) {
    size_t count = names->list.count;
    must_succeed((*number = names_add(names, kind, key)) != NONE);
    free(key);
    return *number == count;
}

static uint32_t add_function(struct naming *self, const char *name, const struct sampled_function *of_object) {
    const char *identity = of_object->identity;
    uint32_t number = 0;
    if (number_key(&self->functions, 0, must_format("%s\n%s\n%s", name, of_object->object, identity ? identity : ""),
                   &number))
        *MUST_ADD(&self->new.functions) = (struct sampled_function){must_copy(name), must_copy(of_object->object),
                                                                    identity ? must_copy(identity) : NULL};
    return number;
}

static uint32_t add_line(struct naming *self, const char *file, uint32_t line) {
    uint32_t number = NONE;
    if (file && number_key(&self->lines, line, must_copy(file), &number))
        *MUST_ADD(&self->new.lines) = (struct source_line){must_copy(file), line};
    return number;
}

static uint32_t add_context(struct naming *self, struct calling_context context) {
    const uint64_t key[] = {context.parent, context.function, context.line, context.is_inlined, context.offset};
    uint32_t number = names_add_bytes(&self->contexts, 0, (const char *)key, sizeof key);
    must_succeed(number != NONE);
    if (number == self->new.contexts.count)
        *MUST_ADD(&self->new.contexts) = context;
    return number;
}

/* A static function with a namesake gets its file. */
static uint32_t function_at(struct naming *self, const struct place *place, const struct sampled_function *old) {
    if (!place->symbol)
        return add_function(self, old->name, old);
    struct readable readable;
    must_succeed(readable_of(place->symbol, &readable));
    char *origin = must(strndup(place->origin, strcspn(place->origin, ORIGIN_MARK)));
    char *name =
        place->distinction ? must_format("%s (%s)", readable.name, basename(origin)) : must_copy(readable.name);
    uint32_t function = add_function(self, name, old);
    free(name);
    free(origin);
    readable_free(&readable);
    return function;
}

static uint32_t rename_context(struct naming *self, struct calling_context context) {
    const struct sampled_function *function = &self->old->functions.items[context.function];
    uint32_t build = function->identity && context.offset ? names_find(&self->builds, 0, function->identity) : NONE;
    if (build == NONE || !self->symbols[build]) {
        const struct source_line *line =
            context.line == NONE ? &(struct source_line){0} : &self->old->lines.items[context.line];
        context.function = add_function(self, function->name, function);
        context.line = add_line(self, line->file, line->number);
        return add_context(self, context);
    }
    struct place places[MOST_PLACES];
    uint32_t number = context.parent;
    for (size_t i = 0, count = symbols_places_at(self->symbols[build], context.offset, places); i < count; i++)
        number = add_context(self, (struct calling_context){number, function_at(self, &places[i], function),
                                                            add_line(self, places[i].file, places[i].line), i > 0,
                                                            i > 0 || places[i].file ? 0 : context.offset});
    return number;
}

struct renaming_cursor {
    struct cursor cursor;
    struct cursor *source;
    const uint32_t *contexts;
};

static size_t read_renaming(struct cursor *cursor, struct record *records) {
    struct renaming_cursor *self = (struct renaming_cursor *)cursor;
    size_t count = self->source->read(self->source, records);
    for (struct record *record = records; record < records + count; record++)
        if (record->kind == RECORD_SAMPLE)
            record->context = self->contexts[record->context];
        else if (record->kind == RECORD_ENTER && record->callers)
            record->callers = self->contexts[record->callers - 1] + 1;
    cursor->damage = self->source->damage;
    return count;
}

static void close_renaming(struct cursor *cursor) {
    struct renaming_cursor *self = (struct renaming_cursor *)cursor;
    self->source->close(self->source);
    free(self);
}

static struct cursor *open_renaming(const struct trace *trace, uint32_t location) {
    struct renaming_cursor *self = must_allocate(1, sizeof *self);
    *self = (struct renaming_cursor){{.read = read_renaming, close_renaming},
                                     trace->open_stored_cursor(trace, location),
                                     trace->definitions.renamed_contexts};
    return &self->cursor;
}

#define SWAP_LISTS(one, other)                                                                                         \
    do {                                                                                                               \
        __typeof__(one) kept = (one);                                                                                  \
        (one) = (other);                                                                                               \
        (other) = kept;                                                                                                \
    } while (0)

static void rename_all(struct naming *self, struct trace *trace) {
    struct definitions *definitions = &trace->definitions;
    uint32_t *numbers = definitions->renamed_contexts = must_allocate(definitions->contexts.count, sizeof *numbers);
    for (size_t i = 0; i < definitions->contexts.count; i++) {
        struct calling_context context = definitions->contexts.items[i];
        context.parent = context.parent == NONE ? NONE : numbers[context.parent];
        numbers[i] = rename_context(self, context);
    }
    SWAP_LISTS(definitions->functions, self->new.functions);
    SWAP_LISTS(definitions->lines, self->new.lines);
    SWAP_LISTS(definitions->contexts, self->new.contexts);
    trace->open_stored_cursor = trace->open_cursor;
    trace->open_cursor = open_renaming;
    definitions_free(&self->new);
    names_free(&self->functions);
    names_free(&self->lines);
    names_free(&self->contexts);
}

bool trace_name_late(struct trace *trace, const char *path, bool must_fit, struct error *error) {
    struct naming self = {.old = &trace->definitions};
    for (size_t i = 0; i < self.old->functions.count; i++)
        must_succeed(!self.old->functions.items[i].identity ||
                     names_add(&self.builds, 0, self.old->functions.items[i].identity) != NONE);
    self.symbols = must_allocate(self.builds.list.count, sizeof(struct symbols *));
    bool good = !path || search(&self, path, error);
    if (good && path && must_fit && self.found_count == 0)
        good = FAIL(error,
                    "%s has no build whose names %s lacks. Give the file that ran, as it was before it was stripped, "
                    "or its debug file. `readelf -n` must show the same build ID for both; a program that was linked "
                    "without one cannot be named later",
                    path, trace->path);
    if (good)
        ask_servers(&self);
    if (good && self.found_count > 0)
        rename_all(&self, trace);
    for (size_t i = 0; i < self.builds.list.count; i++)
        symbols_close(self.symbols[i]);
    free((void *)self.symbols);
    names_free(&self.builds);
    return good;
}
