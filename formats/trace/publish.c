/* All is written beside its place first, and then renamed. */
#include "formats/trace/publish.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/io.h"
#include "formats/base/must.h"
#include "formats/journal/folder.h"
#include "formats/otf2/conventions.h"
#include "formats/otf2/manifest.h"
#include "formats/trace/parts.h"
#include "formats/trace/remove.h"

#define DEFINITIONS_FOLDER SEALING_FOLDER "/definitions"

/* Checks a file that libotf2 wrote, since it overlooks a full disk, and enters it into the manifest. */
static bool accept_file(const struct publication *self, struct manifest *manifest, const char *name,
                        struct error *error) {
    static const uint8_t ending[] = {OTF2_BYTE_END_OF_FILE, OTF2_BYTE_END_OF_BUFFER};
    char *path = must_format("%s/" DEFINITIONS_FOLDER "/%s", self->destination, name);
    struct file_content content;
    bool good = file_read(path, &content, error) && file_sync(path, error);
    if (good && (content.size < 4 || !memmem(content.bytes + content.size - 4, 4, ending, sizeof ending)))
        good = FAIL(error, "cannot write all of %s; the disk may be full", path);
    if (good)
        manifest_add(manifest, name, &content);
    free(content.bytes);
    free(path);
    return good;
}

static bool publish_file(const struct publication *self, const char *name, struct error *error) {
    char *from = must_format("%s/" DEFINITIONS_FOLDER, self->destination);
    bool good = move_between(from, self->destination, name, error);
    free(from);
    return good;
}

/* libotf2 is slow to start a file, so those without events are copies of the first, which `empty` keeps. */
static bool write_empty(const char *path, struct file_content *empty, struct error *error) {
    struct event_file_facts unused;
    return empty->bytes ? file_write(path, empty->bytes, empty->size, error)
                        : otf2_write_events(path, 0, NULL, &unused, error) && file_read(path, empty, error);
}

static bool publish_location(const struct publication *self, struct manifest *manifest, size_t index,
                             struct file_content *empty, struct error *error) {
    uint64_t id = self->definitions->locations.items[index].id;
    char *name = must_format(ARCHIVE_NAME "/%" PRIu64 ".def", id);
    char *to = must_format("%s/" ARCHIVE_NAME "/%" PRIu64 "%s", self->destination, id, event_suffix(self->plain));
    bool good =
        accept_file(self, manifest, name, error) && publish_file(self, name, error) &&
        (self->event_paths[index] ? file_move(self->event_paths[index], to, error) : write_empty(to, empty, error));
    free(name);
    free(to);
    return good;
}

bool publish_anchor(const char *from, const char *destination, struct error *error) {
    char *written = must_format("%s/" ANCHOR_FILE, from);
    char *draft = must_format("%s/" ANCHOR_DRAFT, destination);
    char *anchor = must_format("%s/" ANCHOR_FILE, destination);
    bool good = file_move(written, draft, error) && remove_in(destination, SEALING_FOLDER, error) &&
                file_sync(destination, error) && file_move(draft, anchor, error) && file_sync(destination, error);
    free(written);
    free(draft);
    free(anchor);
    return good;
}

bool publish_archive(const struct publication *publication, struct error *error) {
    const char *destination = publication->destination;
    char *definitions = must_format("%s/" DEFINITIONS_FOLDER, destination);
    char *locations = must_format("%s/" ARCHIVE_NAME, destination);
    char *manifest_path = must_format("%s/" MANIFEST_FILE, destination);
    struct manifest manifest = {0};
    struct file_content empty = {0};
    /* An interrupted seal may have left event files of the other kind, packed or plain. */
    bool good = tree_remove(definitions, error) &&
                otf2_write_definitions(definitions, publication->definitions, publication->links, error) &&
                remove_archive(destination, error) &&
                (make_folders(locations) || FAIL_SYSTEM(error, "cannot create the folder %s", locations)) &&
                accept_file(publication, &manifest, ANCHOR_FILE, error) &&
                accept_file(publication, &manifest, ARCHIVE_NAME ".def", error);
    for (size_t i = 0; good && i < publication->definitions->locations.count; i++)
        good = publish_location(publication, &manifest, i, &empty, error);
    good = good && manifest_write(&manifest, manifest_path, error) &&
           publish_file(publication, ARCHIVE_NAME ".def", error) && file_sync(locations, error) &&
           publish_anchor(definitions, destination, error);
    manifest_free(&manifest);
    free(empty.bytes);
    free(definitions);
    free(locations);
    free(manifest_path);
    return good;
}
