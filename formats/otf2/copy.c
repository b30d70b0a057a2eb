/* Copies an archive file by file, unpacking on the way. */
#include <stdlib.h>
#include <string.h>

#include "formats/base/io.h"
#include "formats/base/must.h"
#include "formats/journal/folder.h"
#include "formats/otf2/archive.h"
#include "formats/otf2/chunks.h"
#include "formats/otf2/reader.h"

static bool copy_chunks(const struct archive *archive, const char *from, const char *to, struct error *error) {
    struct chunk_reader reader;
    struct output_file output = {.descriptor = -1};
    bool good = chunk_reader_open(&reader, from, archive->event_chunk_bytes, error) && output_open(&output, to, error);
    while (good && (good = chunk_reader_next(&reader, error)) && reader.size > 0)
        good = output_write(&output, reader.bytes, reader.size, error);
    chunk_reader_close(&reader);
    return output_close(&output, good, error);
}

/* `rest` is what follows the archive's name: ".def", or "/0.evt.zst". */
static bool copy_file(const struct archive *archive, const char *rest, const char *folder, struct error *error) {
    char *name = must_format("%s%s", archive->name, rest);
    char *from = must_format("%s/%s", archive->folder, name);
    char *to = must_format("%s/" ARCHIVE_NAME "%s", folder, rest);
    if (ends_with(to, PACKED_SUFFIX))
        to[strlen(to) - strlen(PACKED_SUFFIX)] = '\0';
    struct file_content checked = {0};
    bool good = (!manifest_lists(&archive->manifest, name) ||
                 manifest_read_file(&archive->manifest, archive->folder, name, &checked, error)) &&
                copy_chunks(archive, from, to, error);
    free(checked.bytes);
    free(name);
    free(from);
    free(to);
    return good;
}

static bool copy_location_files(const struct archive *archive, const char *folder, struct error *error) {
    char *from = must_format("%s/%s", archive->folder, archive->name);
    char *to = must_format("%s/" ARCHIVE_NAME, folder);
    struct listing listing = {0};
    bool good = (make_folders(to) || FAIL_SYSTEM(error, "cannot create the folder %s", to)) &&
                folder_list(from, &listing, error);
    for (size_t i = 0; good && i < listing.names.count; i++) {
        char *rest = must_format("/%s", listing.names.items[i]);
        good = copy_file(archive, rest, folder, error);
        free(rest);
    }
    listing_free(&listing);
    free(from);
    free(to);
    return good;
}

bool otf2_copy_plain(const struct trace *trace, const char *folder, struct error *error) {
    static const char *const companions[] = {".def", ".marker", ".thumb", ".manifest"};
    const struct archive *archive = (const struct archive *)trace;
    struct listing listing = {0};
    bool good = copy_location_files(archive, folder, error) && folder_list(archive->folder, &listing, error);
    size_t length = strlen(archive->name);
    for (size_t i = 0; good && i < listing.names.count; i++) {
        const char *name = listing.names.items[i];
        for (size_t k = 0; good && k < LENGTH(companions); k++)
            if (strncmp(name, archive->name, length) == 0 && name[length] == '.' && ends_with(name, companions[k]))
                good = copy_file(archive, name + length, folder, error);
    }
    listing_free(&listing);
    return good && copy_file(archive, ".otf2", folder, error);
}
