/* Reads mapping tables and clock offsets from a location's .def file. libotf2 is not used: its reader is not safe
 * across threads without locks, and selecting locations in it takes quadratic time. */
#include <inttypes.h>
#include <otf2/otf2.h>
#include <stdlib.h>

#include "formats/base/must.h"
#include "formats/otf2/archive.h"
#include "formats/otf2/definition_file.h"

enum { DEFINITION_MAPPING_TABLE = 5, DEFINITION_CLOCK_OFFSET = 6 };

static const OTF2_MappingType mapping_types[ID_KIND_COUNT] = {
    [ID_REGION] = OTF2_MAPPING_REGION,
    [ID_GROUP] = OTF2_MAPPING_GROUP,
    [ID_COMMUNICATOR] = OTF2_MAPPING_COMM,
    [ID_METRIC] = OTF2_MAPPING_METRIC,
    [ID_ATTRIBUTE] = OTF2_MAPPING_ATTRIBUTE,
    [ID_WINDOW] = OTF2_MAPPING_RMA_WIN,
    [ID_FILE] = OTF2_MAPPING_IO_HANDLE,
    [ID_PATH] = OTF2_MAPPING_IO_FILE,
    [ID_CONTEXT] = OTF2_MAPPING_CALLING_CONTEXT,
    [ID_GENERATOR] = OTF2_MAPPING_INTERRUPT_GENERATOR,
    [ID_TEAM] = OTF2_MAPPING_COMM,
};

struct local_reader {
    const struct archive *archive;
    struct local_definitions *local;
};

static void read_mapping_table(const struct local_reader *self, struct fields *fields, const uint8_t *end) {
    uint8_t type = take_byte(fields);
    uint64_t count = take_number(fields);
    bool sparse = take_byte(fields) == OTF2_ID_MAP_SPARSE;
    const struct fields pairs = *fields;
    for (int kind = 0; kind < ID_KIND_COUNT; kind++) {
        if (mapping_types[kind] != type)
            continue;
        *fields = pairs;
        for (uint64_t i = 0; i < count && fields->at <= end; i++) {
            uint64_t id = sparse ? take_number(fields) : i;
            uint32_t index = id_map_get(&self->archive->indexes[kind], (uint32_t)take_number(fields));
            id_map_put(&self->local->indexes[kind], id, index == NONE ? NO_DEFINITION : index);
        }
    }
}

static void read_clock_offset(struct fields *fields, struct clock_map *clock) {
    struct clock_offset offset;
    offset.time_ticks = take_fixed(fields);
    offset.offset_ticks = (int64_t)take_number(fields);
    if (clock->offsets.count > 0 && offset.time_ticks <= clock->offsets.items[clock->offsets.count - 1].time_ticks)
        fields->bad = true;
    else
        *MUST_ADD(&clock->offsets) = offset;
}

static void take_definition(void *reader, unsigned type, struct fields *fields, const uint8_t *end) {
    const struct local_reader *self = reader;
    if (type == DEFINITION_MAPPING_TABLE)
        read_mapping_table(self, fields, end);
    else if (type == DEFINITION_CLOCK_OFFSET)
        read_clock_offset(fields, &self->local->clock);
}

bool archive_read_local_definitions(const struct archive *archive, uint64_t location_id,
                                    struct local_definitions *local, struct error *error) {
    *local = (struct local_definitions){0};
    char *name = must_format("%s/%" PRIu64 ".def", archive->name, location_id);
    struct file_content content = {0};
    struct local_reader reader = {archive, local};
    bool good = true;
    /* An archive may have none at all. But if the others have one, ids and times would be wrong without it. */
    if (archive->has_local_definitions || exists_in(archive->folder, name))
        good = manifest_read_file_as(&archive->manifest, archive->folder, name, name, &content, NULL, error) &&
               (definition_file_walk(&content, archive->definition_chunk_bytes, take_definition, &reader) ||
                FAIL(error, "%s/%s is damaged or cut short", archive->folder, name));
    free(content.bytes);
    free(name);
    return good;
}

void local_definitions_free(struct local_definitions *local) {
    for (int kind = 0; kind < ID_KIND_COUNT; kind++)
        id_map_free(&local->indexes[kind]);
    free(local->clock.offsets.items);
    *local = (struct local_definitions){0};
}
