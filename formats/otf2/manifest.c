/* The first line is "spur archive VERSION". Each further one is a CRC-32 in hexadecimal, a space and a name. */
#include "formats/otf2/manifest.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/hash.h"
#include "formats/base/must.h"
#include "formats/base/text.h"

/* In a larger file, the chance that other damage looks like one flipped bit would pass 1 in 500. */
enum { CHECKSUM_DIGITS = 8, MOST_MENDED_BYTES = 1 << 20 };

static void add(struct manifest *manifest, const char *name, uint32_t sum) {
    uint32_t index = names_add(&manifest->names, 0, name);
    must_succeed(index != NONE);
    if (index == manifest->checksums.count)
        *MUST_ADD(&manifest->checksums) = sum;
}

void manifest_add(struct manifest *manifest, const char *name, const struct file_content *content) {
    add(manifest, name, checksum(content->bytes, content->size));
}

bool manifest_write(const struct manifest *manifest, int version, const char *path, struct error *error) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&text, &size));
    fprintf(out, MANIFEST_TITLE "%d\n", version);
    for (size_t i = 0; i < manifest->checksums.count; i++)
        fprintf(out, "%08" PRIx32 " %s\n", manifest->checksums.items[i], manifest->names.list.items[i].bytes);
    must_succeed(fclose(out) == 0);
    bool good = file_write(path, text, size, error);
    free(text);
    return good;
}

static void note_bad_line(struct manifest *manifest, const char *path, size_t number) {
    if (!manifest->damage.message[0])
        error_set(&manifest->damage, "%s is damaged in line %zu", path, number);
}

static bool parse(struct manifest *manifest, char *text, const char *path, struct error *error) {
    char *rest = NULL;
    char *end = NULL;
    char *line = strtok_r(text, "\r\n", &rest);
    size_t number = 1;
    bool has_title = line && starts_with(line, MANIFEST_TITLE) && isdigit((unsigned char)line[strlen(MANIFEST_TITLE)]);
    unsigned long version = has_title ? strtoul(line + strlen(MANIFEST_TITLE), &end, 10) : 0;
    if (version > ARCHIVE_VERSION)
        return FAIL(error, "%s is of an archive of format %lu, and this spur reads up to %d. Use a newer spur", path,
                    version, ARCHIVE_VERSION);
    if (version == 0 || *end)
        note_bad_line(manifest, path, number);
    while (line && (line = strtok_r(NULL, "\r\n", &rest))) {
        number++;
        if (strspn(line, "0123456789abcdef") == CHECKSUM_DIGITS && line[CHECKSUM_DIGITS] == ' ')
            add(manifest, line + CHECKSUM_DIGITS + 1, (uint32_t)strtoul(line, NULL, 16));
        else
            note_bad_line(manifest, path, number);
    }
    return true;
}

bool manifest_read(struct manifest *manifest, const char *path, struct error *error) {
    struct file_content content;
    bool good =
        !inner_file_read(path, &content, &manifest->damage) || parse(manifest, (char *)content.bytes, path, error);
    free(content.bytes);
    return good;
}

bool manifest_lists(const struct manifest *manifest, const char *name) {
    return names_find(&manifest->names, 0, name) != NONE;
}

static bool is_one_digit(uint32_t difference) {
    return difference >> (__builtin_ctz(difference) / 4 * 4) <= 0xF;
}

bool manifest_read_file_as(const struct manifest *manifest, const char *folder, const char *name, const char *listed,
                           struct file_content *content, bool *mended, struct error *error) {
    char *path = must_format("%s/%s", folder, name);
    uint32_t index = names_find(&manifest->names, 0, listed);
    bool good = inner_file_read(path, content, error);
    uint32_t difference =
        good && index != NONE ? manifest->checksums.items[index] ^ checksum(content->bytes, content->size) : 0;
    if (difference && mended &&
        ((content->size <= MOST_MENDED_BYTES && checksum_mend_bit(content->bytes, content->size, difference)) ||
         is_one_digit(difference))) {
        *mended = true;
    } else if (difference) {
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
