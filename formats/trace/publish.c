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
static bool accept_file(struct publication *self, struct manifest *manifest, const char *name, struct error *error) {
    static const uint8_t ending[] = {OTF2_BYTE_END_OF_FILE, OTF2_BYTE_END_OF_BUFFER};
    char *path = must_format("%s/" DEFINITIONS_FOLDER "/%s", self->plan.destination, name);
    struct file_content content;
    bool good = file_read(path, &content, error) && file_sync(path, error);
    if (good && (content.size < 4 || !memmem(content.bytes + content.size - 4, 4, ending, sizeof ending)))
        good = FAIL(error, "cannot write all of %s; the disk may be full", path);
    if (good)
        manifest_add(manifest, name, &content);
    self->archive_bytes += content.size;
    free(content.bytes);
    free(path);
    return good;
}

static bool place_locations(struct publication *self, struct manifest *manifest, const struct file_content *files,
                            struct error *error) {
    self->plan.placings = self->placings;
    self->plan.count = self->definitions->locations.count;
    for (size_t i = 0; i < self->plan.count; i++) {
        self->placings[i].id = self->definitions->locations.items[i].id;
        self->placings[i].definitions = files[i];
        char *name = must_format(ARCHIVE_NAME "/%" PRIu64 ".def", self->placings[i].id);
        manifest_add(manifest, name, &files[i]);
        self->archive_bytes += files[i].size + self->links[i].facts.file_bytes;
        free(name);
    }
    return plan_carry_out(&self->plan, &self->was_helped, error);
}

bool publish_anchor(const char *from, const char *destination, struct error *error) {
    char *written = must_format("%s/" ANCHOR_FILE, from);
    char *draft = must_format("%s/" ANCHOR_DRAFT, destination);
    char *anchor = must_format("%s/" ANCHOR_FILE, destination);
    bool good = file_move(written, draft, error) && remove_in(destination, SEALING_FOLDER, error) &&
                files_settle(destination, error) && file_sync(destination, error) && file_move(draft, anchor, error) &&
                file_sync(destination, error);
    free(written);
    free(draft);
    free(anchor);
    return good;
}

bool publish_archive(struct publication *publication, struct error *error) {
    const char *destination = publication->plan.destination;
    size_t count = publication->definitions->locations.count;
    char *definitions = must_format("%s/" DEFINITIONS_FOLDER, destination);
    char *locations = must_format("%s/" ARCHIVE_NAME, destination);
    char *manifest_path = must_format("%s/" MANIFEST_FILE, destination);
    struct manifest manifest = {0};
    struct file_content *files = must_allocate(count, sizeof *files);
    int version = definitions_folded_span(publication->definitions).to_ticks > 0 ? ARCHIVE_VERSION : 1;
    /* An interrupted seal may have left event files of the other kind, packed or plain. */
    bool good = tree_remove(definitions, error) &&
                otf2_write_definitions(definitions, publication->definitions, publication->links, files, error) &&
                remove_archive(destination, error) &&
                (make_folders(locations) || FAIL_SYSTEM(error, "cannot create the folder %s", locations)) &&
                accept_file(publication, &manifest, ANCHOR_FILE, error) &&
                accept_file(publication, &manifest, ARCHIVE_NAME ".def", error) &&
                place_locations(publication, &manifest, files, error) &&
                manifest_write(&manifest, version, manifest_path, error) &&
                move_between(definitions, destination, ARCHIVE_NAME ".def", error) && file_sync(locations, error) &&
                publish_anchor(definitions, destination, error);
    publication->archive_bytes += tree_bytes(manifest_path);
    for (size_t i = 0; i < count; i++)
        free(files[i].bytes);
    manifest_free(&manifest);
    void *all[] = {files, definitions, locations, manifest_path};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
    return good;
}
