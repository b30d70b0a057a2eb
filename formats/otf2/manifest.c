/* The first line is "spur archive VERSION". Each further one is a CRC-32 in hexadecimal, a space and a name. */
#include "formats/otf2/manifest.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/hash.h"
#include "formats/base/must.h"

#define TITLE "spur archive "

enum { CHECKSUM_DIGITS = 8 };

static void add(struct manifest *manifest, const char *name, uint32_t sum) {
    uint32_t index = names_add(&manifest->names, 0, name);
    must_succeed(index != NONE);
    if (index == manifest->checksums.count)
        *MUST_ADD(&manifest->checksums) = sum;
}

void manifest_add(struct manifest *manifest, const char *name, const struct file_content *content) {
    add(manifest, name, checksum(content->bytes, content->size));
}

bool manifest_write(const struct manifest *manifest, const char *path, struct error *error) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&text, &size));
    fprintf(out, TITLE "%d\n", ARCHIVE_VERSION);
    for (size_t i = 0; i < manifest->checksums.count; i++)
        fprintf(out, "%08" PRIx32 " %s\n", manifest->checksums.items[i], manifest->names.list.items[i].bytes);
    must_succeed(fclose(out) == 0);
    bool good = file_write(path, text, size, error);
    free(text);
    return good;
}

static bool parse(struct manifest *manifest, char *text, const char *path, struct error *error) {
    char *rest = NULL;
    char *end = NULL;
    char *line = strtok_r(text, "\r\n", &rest);
    size_t number = 1;
    unsigned long version =
        line && strncmp(line, TITLE, strlen(TITLE)) == 0 ? strtoul(line + strlen(TITLE), &end, 10) : 0;
    if (version > ARCHIVE_VERSION)
        return FAIL(error, "%s is of an archive of format %lu, and this spur reads up to %d. Use a newer spur", path,
                    version, ARCHIVE_VERSION);
    bool good = version > 0 && !*end;
    while (good && (line = strtok_r(NULL, "\r\n", &rest))) {
        number++;
        unsigned long sum = strtoul(line, &end, 16);
        good = end == line + CHECKSUM_DIGITS && *end == ' ';
        if (good)
            add(manifest, end + 1, (uint32_t)sum);
    }
    return good || FAIL(error, "%s is damaged in line %zu. Copy it again, or remove it to read the trace unchecked",
                        path, number);
}

bool manifest_read(struct manifest *manifest, const char *path, struct error *error) {
    struct file_content content;
    bool good = file_read(path, &content, error) && parse(manifest, (char *)content.bytes, path, error);
    free(content.bytes);
    return good;
}

bool manifest_lists(const struct manifest *manifest, const char *name) {
    return names_find(&manifest->names, 0, name) != NONE;
}

bool manifest_read_file_as(const struct manifest *manifest, const char *folder, const char *name, const char *listed,
                           struct file_content *content, struct error *error) {
    char *path = must_format("%s/%s", folder, name);
    uint32_t index = names_find(&manifest->names, 0, listed);
    bool good = file_read(path, content, error);
    if (good && index != NONE && manifest->checksums.items[index] != checksum(content->bytes, content->size)) {
        good = FAIL(error, "%s is damaged: its checksum is not the one in " MANIFEST_FILE, path);
        free(content->bytes);
        *content = (struct file_content){0};
    }
    free(path);
    return good;
}

void manifest_free(struct manifest *manifest) {
    names_free(&manifest->names);
    free(manifest->checksums.items);
    *manifest = (struct manifest){0};
}
