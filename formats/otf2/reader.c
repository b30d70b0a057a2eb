/* An OTF2 archive as a `struct trace`. */
#include "formats/otf2/reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/base/text.h"
#include "formats/journal/folder.h"
#include "formats/otf2/archive.h"
#include "formats/otf2/renamed.h"

char *archive_event_path(const struct archive *archive, uint64_t location_id) {
    char *path = must_format("%s/%s/%" PRIu64 ".evt" PACKED_SUFFIX, archive->folder, archive->name, location_id);
    if (!path_exists(path))
        path[strlen(path) - strlen(PACKED_SUFFIX)] = '\0';
    return path;
}

const char *archive_file_name(const struct archive *archive, const char *name) {
    size_t length = strlen(archive->name);
    return strncmp(name, archive->name, length) == 0 && strcmp(name + length, ".otf2") == 0 ? archive->anchor_name
                                                                                            : name;
}

static char *location_file(const struct trace *trace, uint32_t location) {
    return archive_event_path((const struct archive *)trace, trace->definitions.locations.items[location].id);
}

static uint64_t size_bytes(const struct trace *trace) {
    static const char *const suffixes[] = {"/", ".otf2", ".def", ".manifest"};
    const struct archive *archive = (const struct archive *)trace;
    uint64_t bytes = 0;
    for (size_t i = 0; i < LENGTH(suffixes); i++) {
        char *path = must_format("%s/%s%s", archive->folder, archive->name, suffixes[i]);
        bytes += tree_bytes(path);
        free(path);
    }
    return bytes;
}

static void close_archive(struct trace *trace) {
    struct archive *archive = (struct archive *)trace;
    for (int kind = 0; kind < ID_KIND_COUNT; kind++)
        id_map_free(&archive->indexes[kind]);
    manifest_free(&archive->manifest);
    definitions_free(&trace->definitions);
    free(archive->metrics.items);
    free(archive->metric_counters.items);
    free(archive->counter_scales.items);
    free(archive->context_regions.items);
    free(archive->declared_events.items);
    free(archive->folder);
    free(archive->name);
    free(archive->anchor_name);
    free(trace->path);
    free(archive);
}

static bool read_global_file(struct archive *archive, const char *suffix,
                             bool (*read)(struct archive *, const struct file_content *, struct error *),
                             struct error *error) {
    char *listed = must_format("%s%s", archive->name, suffix);
    const char *name = archive_file_name(archive, listed);
    char *path = must_format("%s/%s", archive->folder, name);
    struct file_content content;
    bool mended = false;
    bool good = manifest_read_file_as(&archive->manifest, archive->folder, name, listed, &content, &mended, error);
    if (!good)
        error_advise(error, COPY_IT_AGAIN);
    else if (!(good = read(archive, &content, error)))
        error_prefix(error, "cannot use %s", path);
    if (mended) {
        char *text =
            must_format("%s differs from its checksum by what one flipped bit does, and is read without that", path);
        definitions_add_flaw(&archive->trace.definitions, path, text, NONE, false);
        free(text);
    }
    free(content.bytes);
    free(listed);
    free(path);
    return good;
}

static bool read_manifest(struct archive *archive, struct error *error) {
    char *path = must_format("%s/" MANIFEST_FILE, archive->folder);
    struct error *damage = &archive->manifest.damage;
    bool exists = strcmp(archive->name, ARCHIVE_NAME) == 0 && path_exists(path);
    bool good = !exists || manifest_read(&archive->manifest, path, error);
    if (exists && !damage->message[0] &&
        !(manifest_lists(&archive->manifest, ANCHOR_FILE) && manifest_lists(&archive->manifest, ARCHIVE_NAME ".def")))
        error_set(damage, "%s is damaged or cut short", path);
    if (damage->message[0]) {
        error_advise(damage, "Some files are read without their checksums");
        definitions_add_flaw(&archive->trace.definitions, path, damage->message, NONE, false);
    }
    free(path);
    return good;
}

static bool has_own_locations(const struct archive *archive, struct error *error) {
    char *path = must_format("%s/%s", archive->folder, archive->name);
    bool good = is_no_link(path, error);
    free(path);
    return good;
}

static void look_at_location(struct archive *archive, uint64_t id) {
    char *events = archive_event_path(archive, id);
    char *definitions = must_format("%s/%" PRIu64 ".def", archive->name, id);
    if (ends_with(events, PACKED_SUFFIX))
        archive->trace.format = TRACE_COMPRESSED_OTF2;
    archive->has_local_definitions |=
        manifest_lists(&archive->manifest, definitions) || exists_in(archive->folder, definitions);
    free(events);
    free(definitions);
}

/* Looking at a location costs a request to a file server, so it stops at the first that has definitions. */
static void look_at_locations(struct archive *archive) {
    struct definitions *definitions = &archive->trace.definitions;
    look_at_location(archive, definitions->locations.items[definitions->locations.count - 1].id);
    for (size_t i = 0; i == 0 || (i < definitions->locations.count && !archive->has_local_definitions); i++)
        look_at_location(archive, definitions->locations.items[i].id);
    if (archive->has_local_definitions || archive->manifest.checksums.count > 0 ||
        !(definitions_are_spurs(definitions) || starts_with(definitions->creator, "Score-P")))
        return;
    char *folder = must_format("%s/%s", archive->folder, archive->name);
    char *text = must_format("%s has none of the .def files that %.40s writes, so times and communicators may be wrong",
                             folder, definitions->creator);
    definitions_add_flaw(definitions, folder, text, NONE, true);
    free(folder);
    free(text);
}

struct trace *otf2_open(const char *anchor, struct error *error) {
    struct archive *archive = must_allocate(1, sizeof *archive);
    archive->trace = (struct trace){.path = must_copy(anchor),
                                    .format = TRACE_PLAIN_OTF2,
                                    .open_cursor = archive_open_cursor,
                                    .size_bytes = size_bytes,
                                    .location_file = location_file,
                                    .close = close_archive};
    const char *slash = strrchr(anchor, '/');
    const char *file = slash ? slash + 1 : anchor;
    archive->folder = slash ? must(strndup(anchor, (size_t)(slash - anchor))) : must_copy(".");
    archive->anchor_name = must_copy(file);
    archive->name = archive_find_name(archive->folder, file);
    if (!has_own_locations(archive, error) || !read_manifest(archive, error) ||
        !read_global_file(archive, ".otf2", archive_read_anchor, error) ||
        !read_global_file(archive, ".def", archive_read_definitions, error)) {
        close_archive(&archive->trace);
        return NULL;
    }
    look_at_locations(archive);
    return &archive->trace;
}
