/* Copies an archive file by file, packing or unpacking its event files on the way. */
#include <stdlib.h>
#include <string.h>

#include "formats/base/io.h"
#include "formats/base/must.h"
#include "formats/base/progress.h"
#include "formats/base/text.h"
#include "formats/journal/folder.h"
#include "formats/otf2/archive.h"
#include "formats/otf2/chunk_writer.h"
#include "formats/otf2/chunks.h"
#include "formats/otf2/reader.h"

struct copying {
    const struct archive *archive;
    const char *folder;
    bool packs;
};

static bool copy_chunks(const struct archive *archive, const char *from, const char *to, struct error *error) {
    struct chunk_reader reader;
    struct chunk_writer writer = {.file.descriptor = -1};
    bool good = chunk_reader_open(&reader, from, archive->event_chunk_bytes, error) &&
                chunk_writer_open(&writer, to, archive->event_chunk_bytes, 0, error);
    while (good && (good = chunk_reader_next(&reader, error)) && reader.size > 0)
        good = chunk_writer_add(&writer, reader.bytes, reader.size, error);
    chunk_reader_close(&reader);
    return chunk_writer_close(&writer, good, error);
}

/* `rest` is what follows the archive's name: ".def", or "/0.evt.zst". */
static bool copy_file(const struct copying *self, const char *rest, struct error *error) {
    const struct archive *archive = self->archive;
    char *name = must_format("%s%s", archive->name, rest);
    char *from = must_format("%s/%s", archive->folder, archive_file_name(archive, name));
    bool is_packed = ends_with(rest, PACKED_SUFFIX);
    bool packs = self->packs && ends_with(rest, is_packed ? ".evt" PACKED_SUFFIX : ".evt");
    char *to =
        must_format("%s/" ARCHIVE_NAME "%.*s%s", self->folder,
                    (int)(strlen(rest) - (is_packed ? strlen(PACKED_SUFFIX) : 0)), rest, packs ? PACKED_SUFFIX : "");
    struct file_content checked = {0};
    bool good = (!manifest_lists(&archive->manifest, name) ||
                 manifest_read_file_as(&archive->manifest, archive->folder, archive_file_name(archive, name), name,
                                       &checked, NULL, error)) &&
                copy_chunks(archive, from, to, error);
    free(checked.bytes);
    free(name);
    free(from);
    free(to);
    return good;
}

static bool copy_location_files(const struct copying *self, struct error *error) {
    const struct archive *archive = self->archive;
    char *from = must_format("%s/%s", archive->folder, archive->name);
    char *to = must_format("%s/" ARCHIVE_NAME, self->folder);
    struct listing listing = {0};
    bool good = (make_folders(to) || FAIL_SYSTEM(error, "cannot create the folder %s", to)) &&
                folder_list(from, &listing, error);
    progress_begin("copying", listing.names.count);
    for (size_t i = 0; good && i < listing.names.count; i++) {
        char *rest = must_format("/%s", listing.names.items[i]);
        good = copy_file(self, rest, error);
        progress_add(1, 0);
        free(rest);
    }
    progress_end();
    listing_free(&listing);
    free(from);
    free(to);
    return good;
}

bool otf2_copy(const struct trace *trace, const char *folder, bool plain, struct error *error) {
    static const char *const companions[] = {".def", ".marker", ".thumb", ".manifest"};
    const struct archive *archive = (const struct archive *)trace;
    struct listing listing = {0};
    const struct copying self = {archive, folder, !plain};
    bool good = copy_location_files(&self, error) && folder_list(archive->folder, &listing, error);
    size_t length = strlen(archive->name);
    for (size_t i = 0; good && i < listing.names.count; i++) {
        const char *name = listing.names.items[i];
        for (size_t k = 0; good && k < LENGTH(companions); k++)
            if (strncmp(name, archive->name, length) == 0 && name[length] == '.' && ends_with(name, companions[k]))
                good = copy_file(&self, name + length, error);
    }
    listing_free(&listing);
    return good && copy_file(&self, ".otf2", error);
}
