/* Writes and finds parts. */
#include "formats/trace/parts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/files.h"
#include "formats/base/io.h"
#include "formats/base/must.h"
#include "formats/journal/clock.h"
#include "formats/journal/cursor.h"
#include "formats/otf2/conventions.h"

#define FACTS_FILE "facts"

const char *event_suffix(bool plain) {
    return plain ? ".evt" : ".evt" PACKED_SUFFIX;
}

/* Process ids repeat between containers that share a host name, so the launcher's rank is part of the name. */
static char *part_path(const char *destination, const struct journal_process *process) {
    return must_format("%s/" SEALING_FOLDER "/%" PRIu64 "-%s", destination, process->numbers.launcher_rank,
                       basename(process->base));
}

static char *event_path(const char *part, uint32_t thread, bool plain) {
    return must_format("%s/%" PRIu32 "%s", part, thread, event_suffix(plain));
}

char *part_event_path(const char *destination, const struct journal_process *process, uint32_t thread, bool plain) {
    char *part = part_path(destination, process);
    char *path = event_path(part, thread, plain);
    free(part);
    return path;
}

/* A seal that was interrupted may have moved some of the files out already, and a copy may have cut one short. */
static bool find_part(const char *part, size_t thread_count, bool plain, struct event_file_facts *facts) {
    char *path = must_format("%s/" FACTS_FILE, part);
    struct file_content content = {0};
    struct error ignored;
    bool found = !path_is_link(part) && inner_file_read(path, &content, &ignored) &&
                 content.size == thread_count * sizeof *facts;
    if (found)
        memcpy(facts, content.bytes, content.size);
    free(content.bytes);
    free(path);
    for (uint32_t thread = 0; found && thread < thread_count; thread++) {
        path = event_path(part, thread, plain);
        found = tree_bytes(path) == facts[thread].file_bytes;
        free(path);
    }
    return found;
}

static bool write_part(const char *part, const struct journal_process *process, const struct seal_options *options,
                       struct event_file_facts *facts, struct error *error) {
    bool good = make_folders(part) || FAIL_SYSTEM(error, "cannot create the folder %s", part);
    for (uint32_t thread = 0; good && thread < process->threads.count; thread++) {
        char *path = event_path(part, thread, options->plain);
        struct cursor *cursor = journal_cursor_open(process, thread, NULL);
        good = otf2_write_events(path, options->level, cursor, &facts[thread], error);
        cursor->close(cursor);
        free(path);
    }
    char *path = must_format("%s/" FACTS_FILE, part);
    good = good && file_write(path, facts, process->threads.count * sizeof *facts, error);
    free(path);
    return good;
}

bool part_provide(const char *destination, const struct journal_process *process, const struct seal_options *options,
                  struct event_file_facts *facts, struct error *error) {
    char *part = part_path(destination, process);
    bool good = find_part(part, process->threads.count, options->plain, facts);
    if (!good) {
        char *draft = must_format("%s.%016" PRIx64, part, unique_number());
        good = write_part(draft, process, options, facts, error) && tree_remove(part, error) &&
               file_move(draft, part, error);
        struct error ignored;
        tree_remove(draft, &ignored);
        free(draft);
    }
    free(part);
    return good;
}
