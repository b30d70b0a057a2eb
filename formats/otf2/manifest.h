/* The text file beside spur's archives. It holds the format's version, and a checksum for each file that is not an
 * event file; those carry their own, in their zstd frames. */
#pragma once

#include "formats/base/files.h"
#include "formats/base/names.h"

#define MANIFEST_TITLE "spur archive " /* how the file begins */
#define MANIFEST_FILE "traces.manifest"

/* Version 2 adds totals. An archive that has none is written as version 1, which every release reads. */
enum { ARCHIVE_VERSION = 2 };

/* All zeroes is a manifest that lists nothing, as for another tool's archive. */
struct manifest {
    struct names names; /* relative to the archive's folder */
    VECTOR(uint32_t) checksums;
    struct error damage; /* empty if all of it could be read */
};

void manifest_add(struct manifest *manifest, const char *name, const struct file_content *content);
bool manifest_write(const struct manifest *manifest, int version, const char *path, struct error *error);

/* It fails only for an archive of a newer format. Lines that make no sense are passed over. */
bool manifest_read(struct manifest *manifest, const char *path, struct error *error);
bool manifest_lists(const struct manifest *manifest, const char *name);

/* Reads `folder/name`. If the manifest has `listed`, the file must be as that was sealed. With `mended`, one flipped
 * bit in the file or in its checksum is made good, and that is set. */
bool manifest_read_file_as(const struct manifest *manifest, const char *folder, const char *name, const char *listed,
                           struct file_content *content, bool *mended, struct error *error);

void manifest_free(struct manifest *manifest);
