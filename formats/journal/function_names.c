/* NAME.symbols holds a region entry for each function that has a name. */
#include "formats/journal/function_names.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/files.h"
#include "formats/base/must.h"
#include "formats/journal/launcher.h"
#include "formats/symbols/readable.h"
#include "formats/symbols/symbols.h"

static void rename_region(struct journal_process *process, struct journal_function *function, const char *name,
                          size_t size) {
    struct region *region = &process->regions.items[function->region];
    free(region->name);
    region->name = must(strndup(name, size < ENTRY_MAX_TEXT_BYTES ? size : ENTRY_MAX_TEXT_BYTES));
    function->is_named = true;
}

/* Both lists are in the order of the regions. */
static void take_stored_names(struct journal_process *process) {
    char *path = must_format("%s" SYMBOLS_SUFFIX, process->base);
    struct file_content content;
    struct error ignored;
    if (file_read(path, &content, &ignored)) {
        struct entry entry;
        size_t next = 0;
        for (const uint8_t *at = content.bytes; entry_decode(&at, content.bytes + content.size, &entry);) {
            while (next < process->functions.count && process->functions.items[next].region < entry.region.id)
                next++;
            if (next < process->functions.count && process->functions.items[next].region == entry.region.id)
                rename_region(process, &process->functions.items[next], entry.text, entry.text_bytes);
        }
    }
    free(content.bytes);
    free(path);
}

static struct symbols *symbols_of(struct function_namer *namer, const struct journal_object *object) {
    char *key = must_format("%s\n%s", object->identity, object->path);
    uint32_t index = names_add(&namer->objects, 0, key);
    free(key);
    must_succeed(index != NONE);
    if (index == namer->symbols.count) {
        struct error ignored;
        *MUST_ADD(&namer->symbols) = symbols_open(object->path, object->identity, &ignored);
    }
    return namer->symbols.items[index];
}

void name_functions(struct function_namer *namer, struct journal_process *process) {
    if (process->tried_functions == 0 && process->functions.count > 0)
        take_stored_names(process);
    for (; process->tried_functions < process->functions.count; process->tried_functions++) {
        struct journal_function *function = &process->functions.items[process->tried_functions];
        const struct symbols *symbols =
            function->is_named ? NULL : symbols_of(namer, &process->objects.items[function->object]);
        const char *symbol = symbols ? symbols_function_at(symbols, function->offset) : NULL;
        if (!symbol)
            continue;
        struct readable readable;
        must_succeed(readable_of(symbol, &readable));
        rename_region(process, function, readable.name, strlen(readable.name));
        readable_free(&readable);
    }
}

bool store_function_names(const struct journal_process *process, struct error *error) {
    VECTOR(uint8_t) bytes = {0};
    for (size_t i = 0; i < process->functions.count; i++) {
        const struct journal_function *function = &process->functions.items[i];
        const char *name = process->regions.items[function->region].name;
        struct entry entry = {
            .kind = ENTRY_REGION, .region.id = function->region, .text = name, .text_bytes = strlen(name)};
        must_succeed(VECTOR_RESERVE(&bytes, ENTRY_MAX_BYTES));
        bytes.count += function->is_named ? entry_encode(&entry, bytes.items + bytes.count) : 0;
    }
    char *path = must_format("%s" SYMBOLS_SUFFIX, process->base);
    char *draft = must_format("%s.%016" PRIx64, path, unique_number());
    bool good =
        bytes.count == 0 || (file_write(draft, bytes.items, bytes.count, error) && file_move(draft, path, error));
    free(draft);
    free(path);
    free(bytes.items);
    return good;
}

void function_namer_free(struct function_namer *namer) {
    for (size_t i = 0; i < namer->symbols.count; i++)
        symbols_close(namer->symbols.items[i]);
    free(namer->symbols.items);
    names_free(&namer->objects);
    *namer = (struct function_namer){0};
}
