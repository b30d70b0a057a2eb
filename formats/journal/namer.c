/* NAME.symbols holds a region entry for each instrumented function or construct of OpenMP that has a name, and a frame
 * entry for each function at each sampled address. */
#include "formats/journal/namer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/files.h"
#include "formats/base/must.h"
#include "formats/journal/clock.h"
#include "formats/symbols/origins.h"
#include "formats/symbols/places.h"
#include "formats/symbols/readable.h"

static uint32_t number_of(struct names *names, uint32_t kind, const char *text, size_t size) {
    uint32_t number = names_add_bytes(names, kind, text, size);
    must_succeed(number != NONE);
    return number;
}

/* `id` counts from 1, and 0 is the place of all that lies in no file. */
static uint32_t object_of(struct namer *namer, const struct journal_process *process, uint64_t id) {
    struct journal_object object = id ? process->objects.items[id - 1] : (struct journal_object){"", ""};
    char *key = must_format("%s\n%s", object.identity, object.path);
    uint32_t index = number_of(&namer->object_keys, 0, key, strlen(key));
    free(key);
    if (index == namer->objects.count)
        *MUST_ADD(&namer->objects) =
            (struct named_object){must_copy(object.identity), must_copy(object.path), .was_opened = id == 0};
    return index;
}

static struct symbols *symbols_of(struct named_object *object) {
    struct error ignored;
    if (!object->was_opened)
        object->symbols = symbols_open(object->path, object->identity, &ignored);
    object->was_opened = true;
    object->is_usable |= object->symbols != NULL;
    return object->symbols;
}

char *join_origin(const char *name, const char *origin, size_t *size) {
    char *joined = must_format("%s %s", name, origin);
    *size = strlen(joined);
    joined[strlen(name)] = '\0';
    return joined;
}

const char *origin_in(const struct name *joined) {
    return joined->bytes + strlen(joined->bytes) + 1;
}

/* The texts of an entry are parted by zero bytes. One that is absent is empty. The caller frees it. */
static char *text_of(const struct entry *entry, int place) {
    size_t at = 0;
    for (; place > 0 && at < entry->text_bytes; place--)
        at += strnlen(entry->text + at, entry->text_bytes - at) + 1;
    return at < entry->text_bytes ? must(strndup(entry->text + at, entry->text_bytes - at)) : must_copy("");
}

/* The name must leave room for the origin, in an entry and in an archive. */
static void rename_region(struct journal_process *process, struct journal_function *function, const char *name,
                          const char *origin, uint64_t needed) {
    struct region *region = &process->regions.items[function->region];
    free(region->name);
    free(function->origin);
    function->origin = must(strndup(origin, MOST_ORIGIN_BYTES));
    region->name = must(strndup(name, ENTRY_MAX_TEXT_BYTES - (*origin ? strlen(function->origin) + sizeof " ()" : 0)));
    function->is_named = true;
    function->distinction = distinction_join(needed, 0);
}

/* `file` may be NULL. All three texts must fit in an entry. */
static void add_frame(struct namer *namer, uint32_t object, const char *name, const char *origin, const char *file,
                      uint32_t line, uint64_t needed) {
    enum { MOST_NAME_BYTES = ENTRY_MAX_TEXT_BYTES / 2 - 1, MOST_FILE_BYTES = MOST_NAME_BYTES - MOST_ORIGIN_BYTES };
    char *cut = must(strndup(name, MOST_NAME_BYTES));
    size_t size = 0;
    char *joined = join_origin(cut, origin, &size);
    *MUST_ADD(&namer->frames) =
        (struct named_frame){number_of(&namer->functions, object, joined, size),
                             file && *file ? number_of(&namer->files, 0, file, strnlen(file, MOST_FILE_BYTES)) : NONE,
                             line, false, distinction_join(needed, 0)};
    free(joined);
    free(cut);
}

static void close_frames(struct namer *namer, uint32_t object, uint64_t offset, size_t first) {
    namer->frames.items[namer->frames.count - 1].is_last = true;
    must_succeed(map_put(&namer->objects.items[object].frames_by_offset, offset, (uint32_t)first));
}

static void take_stored_frame(struct namer *namer, const struct journal_process *process, const struct entry *entry,
                              size_t *first) {
    const struct frame_numbers *numbers = &entry->frame;
    size_t name_bytes = strnlen(entry->text, entry->text_bytes);
    if (numbers->object > process->objects.count || name_bytes == entry->text_bytes)
        return;
    uint32_t object = object_of(namer, process, numbers->object);
    if (map_get(&namer->objects.items[object].frames_by_offset, numbers->offset) != NONE)
        return;
    char *file = text_of(entry, 1);
    char *origin = text_of(entry, 2);
    add_frame(namer, object, entry->text, strlen(origin) < MOST_ORIGIN_BYTES ? origin : "", file,
              (uint32_t)numbers->line, numbers->distinction);
    free(origin);
    free(file);
    namer->objects.items[object].is_usable = true;
    if (numbers->is_last) {
        close_frames(namer, object, numbers->offset, *first);
        *first = namer->frames.count;
    }
}

/* The regions come in their order. */
static void take_stored_names(struct namer *namer, struct journal_process *process) {
    char *path = must_format("%s" SYMBOLS_SUFFIX, process->base);
    struct file_content content = {0};
    struct error ignored;
    if (process->symbols || inner_file_read(path, &content, &ignored)) {
        const uint8_t *at = process->symbols ? process->symbols : content.bytes;
        const uint8_t *end = at + (process->symbols ? process->symbols_bytes : content.size);
        struct entry entry;
        size_t next = 0;
        size_t first_frame = namer->frames.count;
        while (entry_decode(&at, end, &entry)) {
            if (entry.kind == ENTRY_FRAME)
                take_stored_frame(namer, process, &entry, &first_frame);
            if (entry.kind != ENTRY_REGION)
                continue;
            while (next < process->functions.count && process->functions.items[next].region < entry.region.id)
                next++;
            if (next == process->functions.count || process->functions.items[next].region != entry.region.id)
                continue;
            char *name = text_of(&entry, 0);
            char *origin = text_of(&entry, 1);
            rename_region(process, &process->functions.items[next], name, origin, entry.region.distinction);
            free(name);
            free(origin);
        }
    }
    free(content.bytes);
    free(path);
}

/* Its stand-in is a label, a blank, and the file and offset of the runtime's call. GCC's function for a construct has
 * a local symbol, so in a stripped library only that call may have a name. */
static void name_construct(struct symbols *symbols, const char *path, struct journal_process *process,
                           struct journal_function *function) {
    const char *stand_in = process->regions.items[function->region].name;
    char *mark = must_format(" %s" OFFSET_MARK, basename(path));
    const char *end = strstr(stand_in, mark);
    struct place place = symbols_construct_at(symbols, function->offset);
    if (end && !place.symbol)
        place = symbols_construct_at(symbols, strtoull(end + strlen(mark), NULL, 16));
    free(mark);
    if (!end || !place.symbol)
        return;
    struct readable readable;
    must_succeed(readable_of(place.symbol, &readable));
    char *own = must(readable_without_decoration(readable.name));
    char *name = must_format("%.*s %s", (int)(end - stand_in), stand_in, readable_without_namespaces(own));
    if (place.file)
        must_append(&name, " @%s:%" PRIu32, basename(place.file), place.line);
    rename_region(process, function, name, "", 0);
    free(name);
    free(own);
    readable_free(&readable);
}

static void name_function(struct namer *namer, struct journal_process *process, struct journal_function *function) {
    uint32_t object = object_of(namer, process, function->object + 1);
    struct symbols *symbols = symbols_of(&namer->objects.items[object]);
    if (symbols && process->regions.items[function->region].kind == REGION_OPENMP) {
        name_construct(symbols, namer->objects.items[object].path, process, function);
        return;
    }
    const char *symbol = symbols ? symbols_function_at(symbols, function->offset) : NULL;
    if (!symbol)
        return;
    struct readable readable;
    must_succeed(readable_of(symbol, &readable));
    rename_region(process, function, readable.name, symbols_origin_at(symbols, function->offset),
                  symbols_distinction_at(symbols, function->offset));
    readable_free(&readable);
}

static void add_place(struct namer *namer, uint32_t object, const struct place *place) {
    const char *path = namer->objects.items[object].path;
    struct readable readable = {0};
    must_succeed(!place->symbol || readable_of(place->symbol, &readable));
    char *stand_in = !*path ? must_copy(place->start == CUT_STACK_OFFSET ? CUT_STACK_NAME : UNKNOWN_CODE_NAME)
                     : strchr(path, '/') ? must_format("%s" OFFSET_MARK "%" PRIx64, basename(path), place->start)
                                         : must_copy(path);
    add_frame(namer, object, place->symbol ? readable.name : stand_in, place->origin ? place->origin : "", place->file,
              place->line, place->distinction);
    free(stand_in);
    readable_free(&readable);
}

static void name_node(struct namer *namer, struct journal_process *process, const uint32_t *objects,
                      struct journal_node *node) {
    uint32_t object = objects[node->object];
    uint64_t key = node->function ? hash_text(node->offset, node->function) : node->offset;
    node->first_frame = map_get(&namer->objects.items[object].frames_by_offset, key);
    if (node->first_frame == NONE && node->function) {
        node->first_frame = (uint32_t)namer->frames.count;
        add_frame(namer, object, node->function, "", node->offset ? namer->objects.items[object].path : NULL,
                  (uint32_t)node->offset, 0);
        close_frames(namer, object, key, node->first_frame);
    } else if (node->first_frame == NONE) {
        struct symbols *symbols = symbols_of(&namer->objects.items[object]);
        struct place places[MOST_PLACES] = {{.start = node->offset}};
        node->first_frame = (uint32_t)namer->frames.count;
        for (size_t i = 0, count = symbols ? symbols_places_at(symbols, node->offset, places) : 1; i < count; i++)
            add_place(namer, object, &places[i]);
        close_frames(namer, object, node->offset, node->first_frame);
    }
    node->depth = 1 + (node->parent == NONE ? 0 : process->nodes.items[node->parent].depth);
    for (const struct named_frame *frame = &namer->frames.items[node->first_frame]; !frame->is_last; frame++)
        node->depth++;
}

/* By the process's ids. The caller frees it. */
static uint32_t *objects_of(struct namer *namer, const struct journal_process *process) {
    uint32_t *objects = must_allocate(process->objects.count + 1, sizeof *objects);
    for (size_t id = 0; id <= process->objects.count; id++)
        objects[id] = object_of(namer, process, id);
    return objects;
}

void name_process(struct namer *namer, struct journal_process *process) {
    if (process->tried_functions == 0 && process->named_nodes == 0 && process->objects.count > 0)
        take_stored_names(namer, process);
    for (; process->tried_functions < process->functions.count; process->tried_functions++)
        if (!process->functions.items[process->tried_functions].is_named)
            name_function(namer, process, &process->functions.items[process->tried_functions]);
    if (process->has_grown || process->named_nodes == process->nodes.count)
        return;
    uint32_t *objects = objects_of(namer, process);
    for (; process->named_nodes < process->nodes.count; process->named_nodes++)
        name_node(namer, process, objects, &process->nodes.items[process->named_nodes]);
    free(objects);
}

static void store_entry(struct byte_list *store, const struct entry *entry) {
    must_succeed(VECTOR_RESERVE(&store->bytes, ENTRY_MAX_BYTES));
    store->bytes.count += entry_encode(entry, store->bytes.items + store->bytes.count);
}

static void store_frames(struct byte_list *store, const struct namer *namer, const struct journal_node *node) {
    for (const struct named_frame *frame = &namer->frames.items[node->first_frame];; frame++) {
        const struct name *name = &namer->functions.list.items[frame->function];
        const char *file = frame->file == NONE ? "" : namer->files.list.items[frame->file].bytes;
        char *text = must_format("%s %s %s", name->bytes, file, origin_in(name));
        text[strlen(name->bytes)] = text[strlen(name->bytes) + 1 + strlen(file)] = '\0';
        store_entry(store, &(struct entry){
                               .kind = ENTRY_FRAME,
                               .frame = {node->object, node->offset, frame->line, frame->is_last, frame->distinction},
                               .text = text,
                               .text_bytes = name->size + 1 + strlen(file)});
        free(text);
        if (frame->is_last)
            return;
    }
}

/* The stand-ins for a file that could not be read are left out, so that a later reader may do better. */
struct byte_list names_as_entries(struct namer *namer, const struct journal_process *process) {
    struct byte_list store = {0};
    for (size_t i = 0; i < process->functions.count; i++) {
        const struct journal_function *function = &process->functions.items[i];
        if (!function->is_named)
            continue;
        struct entry entry = {ENTRY_REGION, .region = {function->region, .distinction = function->distinction}};
        char *text = join_origin(process->regions.items[function->region].name, function->origin, &entry.text_bytes);
        entry.text = text;
        store_entry(&store, &entry);
        free(text);
    }
    uint32_t *objects = objects_of(namer, process);
    struct map stored = {0};
    for (const struct journal_node *node = process->nodes.items; node < process->nodes.items + process->named_nodes;
         node++) {
        if (node->function || !namer->objects.items[objects[node->object]].is_usable ||
            map_get(&stored, node->first_frame) != NONE)
            continue;
        must_succeed(map_put(&stored, node->first_frame, 0));
        store_frames(&store, namer, node);
    }
    map_free(&stored);
    free(objects);
    return store;
}

bool store_names(struct namer *namer, const struct journal_process *process, struct error *error) {
    struct byte_list store = names_as_entries(namer, process);
    char *path = must_format("%s" SYMBOLS_SUFFIX, process->base);
    char *draft = must_format("%s.%016" PRIx64, path, unique_number());
    bool good = store.bytes.count == 0 ||
                (file_write(draft, store.bytes.items, store.bytes.count, error) && file_move(draft, path, error));
    free(draft);
    free(path);
    free(store.bytes.items);
    return good;
}

void namer_free(struct namer *namer) {
    for (size_t i = 0; i < namer->objects.count; i++) {
        symbols_close(namer->objects.items[i].symbols);
        map_free(&namer->objects.items[i].frames_by_offset);
        free(namer->objects.items[i].identity);
        free(namer->objects.items[i].path);
    }
    free(namer->objects.items);
    free(namer->frames.items);
    names_free(&namer->object_keys);
    names_free(&namer->functions);
    names_free(&namer->files);
    *namer = (struct namer){0};
}
