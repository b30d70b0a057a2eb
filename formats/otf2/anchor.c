/* Reads an anchor file. */
#include <otf2/otf2.h>
#include <stdlib.h>

#include "formats/base/must.h"
#include "formats/otf2/archive.h"
#include "formats/otf2/fields.h"

#define MAGIC "OTF2"

enum { NEWEST_OTF2_FORMAT = 2, FIRST_VERSION_WITH_PROPERTIES = 2 };

/* After the byte of a chunk header, the byte order and MAGIC. Three texts and the properties follow. */
struct __attribute__((packed)) anchor_numbers {
    uint8_t anchor_version, format, library_version[3];
    uint64_t event_chunk_bytes, definition_chunk_bytes;
    uint8_t substrate, compression;
    uint64_t location_count, definition_count;
};

static bool is_chunk_size(uint64_t bytes) {
    return bytes >= OTF2_CHUNK_SIZE_MIN && bytes <= OTF2_CHUNK_SIZE_MAX;
}

static bool take_numbers(struct archive *archive, const struct anchor_numbers *numbers, struct error *error) {
    archive->event_chunk_bytes = numbers->event_chunk_bytes;
    archive->definition_chunk_bytes = numbers->definition_chunk_bytes;
    if (numbers->format > NEWEST_OTF2_FORMAT)
        return FAIL(error, "it is of OTF2's format %u, and this spur reads up to %d. Use a newer spur", numbers->format,
                    NEWEST_OTF2_FORMAT);
    if (numbers->substrate == OTF2_SUBSTRATE_SION || numbers->compression > OTF2_COMPRESSION_NONE)
        return FAIL(error, "its events are in %s files, which spur cannot read. Record it without that",
                    numbers->substrate == OTF2_SUBSTRATE_SION ? "SIONlib" : "zlib");
    return (is_chunk_size(archive->event_chunk_bytes) && is_chunk_size(archive->definition_chunk_bytes)) ||
           FAIL(error, "it is damaged. " COPY_IT_AGAIN);
}

static void take_properties(struct archive *archive, struct fields *fields, const uint8_t *end) {
    struct definitions *definitions = &archive->trace.definitions;
    uint32_t count = 0;
    memcpy(&count, fields->at, sizeof count);
    fields->at += sizeof count;
    for (; count > 0 && !fields->bad; count--) {
        const char *name = take_text(fields, end);
        const char *value = take_text(fields, end);
        definitions->wall_clock_only |= strcmp(name, WALL_CLOCK_PROPERTY) == 0;
        if (strcmp(name, RESOLUTION_PROPERTY) == 0)
            definitions->resolution_ps = strtoull(value, NULL, 10);
        if (strcmp(name, RECORD_COST_PROPERTY) == 0)
            definitions->record_cost_ps = strtoull(value, NULL, 10);
        if (strcmp(name, LOSS_PROPERTY) != 0 || definitions_first_loss(definitions))
            continue;
        definitions_add_flaw(definitions, archive->trace.path, value, NONE, true);
    }
}

bool archive_read_anchor(struct archive *archive, const struct file_content *content, struct error *error) {
    const uint8_t *end = content->bytes + content->size;
    if (content->bytes[0] != OTF2_BYTE_CHUNK_HEADER || strcmp((const char *)content->bytes + 2, MAGIC) != 0)
        return FAIL(error,
                    "it is not an OTF2 file, or is damaged at its start. Give an archive's anchor, or copy it again");
    if (content->bytes[1] == OTF2_BYTE_BIG_ENDIAN)
        return FAIL(error, "it is from a big-endian machine, which spur cannot read");
    struct anchor_numbers numbers;
    memcpy(&numbers, content->bytes + 2 + sizeof MAGIC, sizeof numbers);
    struct fields fields = {.at = content->bytes + 2 + sizeof MAGIC + sizeof numbers};
    if (fields.at <= end && !take_numbers(archive, &numbers, error))
        return false;
    struct definitions *definitions = &archive->trace.definitions;
    take_text(&fields, end); /* the machine */
    definitions->creator = must_format("%.*s", MAX_NAME_BYTES, take_text(&fields, end));
    const char *description = take_text(&fields, end);
    if (*description && definitions_are_spurs(definitions))
        definitions->command = must_copy(description);
    if (!fields.bad && numbers.anchor_version >= FIRST_VERSION_WITH_PROPERTIES)
        take_properties(archive, &fields, end);
    return (!fields.bad && fields.at <= end) || FAIL(error, "it is damaged or cut short. " COPY_IT_AGAIN);
}
