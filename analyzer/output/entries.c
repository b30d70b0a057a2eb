/* An entry of `spur waits` as one line of text: its events, its functions and its call. */
#include <stdlib.h>

#include "analyzer/output/documents.h"
#include "formats/base/must.h"

enum { SHOWN_CALLERS = 3, COMPARED_WAITS = 64 };

/* A few of the callers. If another of the first waits has the same ones, it shows where the two differ instead. */
static char *callers_text(const struct result *result, const struct entry_of_time *wait) {
    const struct code *code = &result->code;
    const struct code_frame *frames = code->frames.items;
    const struct entries *waits = &result->explanation->waits;
    uint32_t most_shared = SHOWN_CALLERS - 1;
    uint32_t differing = NONE;
    for (size_t i = 0; i < waits->list.count && i < COMPARED_WAITS; i++) {
        const struct entry_of_time *other = &waits->list.items[i];
        uint32_t own = wait->code.frame;
        uint32_t shared = 0;
        for (uint32_t at = other->path == wait->path && other->pattern == wait->pattern ? entry_frame(other) : NONE;
             at != NONE && own != NONE && frames[at].function == frames[own].function &&
             frames[at].line == frames[own].line;
             at = frames[at].caller, own = frames[own].caller)
            shared++;
        if (shared > most_shared && own != NONE) {
            most_shared = shared;
            differing = own;
        }
    }
    if (differing == NONE)
        return code_path_text(code, wait->code.frame, SHOWN_CALLERS);
    char *text = code_text(code, differing, true);
    char *last = code_text(code, wait->code.frame, true);
    must_append(&text, " > ... > %s", last);
    free(last);
    return text;
}

/* Each has its line, so that no two waits have one text. */
static char *all_callers_text(const struct code *code, uint32_t frame) {
    char *text = code_text(code, frame, true);
    while ((frame = code->frames.items[frame].caller) != NONE) {
        char *outer = code_text(code, frame, true);
        must_append(&outer, " > %s", text);
        free(text);
        text = outer;
    }
    return text;
}

/* The functions stand between the events and the call. An OpenMP construct's name has its own. */
static char *place_text(const struct result *result, const struct entry_of_time *entry, bool has_all_callers) {
    const struct paths *paths = &result->explanation->paths;
    const struct path *last = &paths->list.items[entry->path];
    if (!entry->code.is_known || (last->kind == REGION_OPENMP && last->is_call))
        return path_text(paths, entry->path, NONE);
    uint32_t events = last->is_call ? last->parent : entry->path;
    char *text = events == ROOT_PATH ? must_copy("") : path_text(paths, events, NONE);
    char *functions = entry->pattern == NONE
                          ? code_text(&result->code, entry->code.frame, last->is_call || entry->code.is_sampled)
                      : has_all_callers ? all_callers_text(&result->code, entry->code.frame)
                                        : callers_text(result, entry);
    must_append(&text, "%s%s%s%s%s", *text ? " > " : "", functions,
                last->is_call || !entry->code.is_sampled ? " > " : "", last->is_call ? last->name : "",
                last->is_call || entry->code.is_sampled ? "" : BETWEEN_CALLS_NAME);
    free(functions);
    return text;
}

char *entry_text(const struct result *result, const struct entry_of_time *entry, bool has_all_callers) {
    char *text = place_text(result, entry, has_all_callers);
    if (entry->files.file != UNKNOWN_FILE)
        must_append(&text, " of %s", files_short_path(&result->files, entry->files));
    return text;
}
