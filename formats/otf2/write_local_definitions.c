/* Mapping tables and clock offsets. libotf2 writes them into a chunk that is lent to it, as in chunk_sink.h. */
#include "formats/otf2/write_local_definitions.h"

#include <stdlib.h>

#include "formats/base/byte_list.h"
#include "formats/base/bytes.h"
#include "formats/otf2/conventions.h"
#include "formats/otf2/library.h"

struct lender {
    OTF2_Archive *archive;
    uint8_t *chunk;
    uint64_t chunk_bytes;
    bool is_lent, is_open;
    struct byte_list file;
};

/* A file of one chunk is the same for any size of chunk, and a large one takes long to clear. */
struct local_writer {
    const struct definitions *definitions;
    const struct location_link *links;
    struct lender small, full;
};

static void *lend_chunk(void *data, OTF2_FileType type, OTF2_LocationRef location, void **own, uint64_t bytes) {
    (void)type, (void)location, (void)own;
    struct lender *self = data;
    if (self->is_lent || bytes > self->chunk_bytes)
        return NULL;
    self->is_lent = true;
    return memset(self->chunk, 0, bytes);
}

/* Only the last chunk is stored without its padding. */
static void take_chunk_back(void *data, OTF2_FileType type, OTF2_LocationRef location, void **own, bool final) {
    (void)location, (void)own, (void) final;
    struct lender *self = data;
    size_t size = self->chunk_bytes;
    bool is_ours = self->is_lent && type == OTF2_FILETYPE_LOCAL_DEFS;
    self->is_lent = false;
    if (!is_ours)
        return;
    while (size > sizeof(uint64_t) && load_u64(self->chunk + size - sizeof(uint64_t)) == 0)
        size -= sizeof(uint64_t);
    while (size > 2 && self->chunk[size - 1] == 0)
        size--;
    bool is_last = !self->is_open && self->chunk[size - 2] == OTF2_BYTE_END_OF_FILE &&
                   self->chunk[size - 1] == OTF2_BYTE_END_OF_BUFFER;
    byte_list_add(&self->file, self->chunk, is_last ? size : self->chunk_bytes);
}

static OTF2_DefWriter *begin_file(struct lender *self, uint64_t location) {
    static const OTF2_MemoryCallbacks memory = {lend_chunk, take_chunk_back};
    if (!self->archive) {
        self->chunk = must(malloc(self->chunk_bytes));
        self->archive = must(otf2_create_archive(".", self->chunk_bytes, OTF2_SUBSTRATE_NONE));
        otf2_note(OTF2_Archive_SetMemoryCallbacks(self->archive, &memory, self));
        otf2_note(OTF2_Archive_OpenDefFiles(self->archive));
    }
    self->is_open = true;
    return must(OTF2_Archive_GetDefWriter(self->archive, location));
}

static struct file_content end_file(struct lender *self, OTF2_DefWriter *out) {
    self->is_open = false;
    otf2_note(OTF2_Archive_CloseDefWriter(self->archive, out));
    struct file_content file = {self->file.bytes.items, self->file.bytes.count};
    self->file = (struct byte_list){0};
    return file;
}

static void close_lender(struct lender *self) {
    if (self->archive) {
        otf2_note(OTF2_Archive_CloseDefFiles(self->archive));
        otf2_note(OTF2_Archive_Close(self->archive));
    }
    free(self->chunk);
}

static void write_mapping(OTF2_DefWriter *out, OTF2_MappingType type, const uint32_t *ids, size_t count) {
    if (count == 0)
        return;
    OTF2_IdMap *map = must(OTF2_IdMap_CreateFromUint32Array(count, ids, false));
    otf2_note(OTF2_DefWriter_WriteMappingTable(out, type, map));
    OTF2_IdMap_Free(map);
}

static bool is_member(const struct team *team, size_t place) {
    for (uint32_t i = 0; i < team->size; i++)
        if (team->threads[i] == place)
            return true;
    return false;
}

/* `first_team` is the global id of the first that its rank has. */
static void write_communicator_mapping(const struct local_writer *self, OTF2_DefWriter *out, size_t location,
                                       uint64_t first_team) {
    const struct location_link *link = &self->links[location];
    const struct location *own = &self->definitions->locations.items[location];
    const struct rank *owner = &self->definitions->ranks.items[own->rank];
    if (owner->teams.count == 0) {
        write_mapping(out, OTF2_MAPPING_COMM, link->communicators, link->communicator_count);
        return;
    }
    OTF2_IdMap *map = must(OTF2_IdMap_Create(OTF2_ID_MAP_SPARSE, link->communicator_count + 2));
    for (size_t i = 0; i < link->communicator_count; i++)
        otf2_note(OTF2_IdMap_AddIdPair(map, i, link->communicators[i]));
    for (size_t i = 0; i < owner->teams.count; i++)
        if (i == 0 || is_member(&owner->teams.items[i], location - owner->first_location))
            otf2_note(OTF2_IdMap_AddIdPair(map, FIRST_TEAM_ID + i, first_team + i));
    otf2_note(OTF2_DefWriter_WriteMappingTable(out, OTF2_MAPPING_COMM, map));
    OTF2_IdMap_Free(map);
}

static void write_group_mapping(OTF2_DefWriter *out, const struct location_link *link) {
    size_t count = link->group_count > 0 ? FIRST_GROUP + link->group_count : 0;
    uint32_t *ids = must_allocate(count, sizeof *ids);
    for (uint32_t i = 0; i < count; i++)
        ids[i] = i < FIRST_GROUP ? i : FIRST_GROUP + link->groups[i - FIRST_GROUP];
    write_mapping(out, OTF2_MAPPING_GROUP, ids, count);
    free(ids);
}

static bool fits_small_chunk(const struct local_writer *self, size_t location) {
    enum { BYTES_PER_ID = 20, OTHER_IDS = 64 };
    const struct location_link *link = &self->links[location];
    const struct rank *owner = &self->definitions->ranks.items[self->definitions->locations.items[location].rank];
    return BYTES_PER_ID *
               (OTHER_IDS + link->region_count + link->counter_count + link->communicator_count + link->group_count +
                link->resource_counts[RESOURCE_WINDOW] + link->resource_counts[RESOURCE_FILE] + link->context_count +
                owner->teams.count + 2 * link->clock->offsets.count) <
           OTF2_CHUNK_SIZE_MIN;
}

void otf2_make_local_definitions(const struct definitions *definitions, const struct location_link *links,
                                 const uint32_t *programs, uint64_t chunk_bytes, struct file_content *files) {
    struct local_writer self = {definitions, links, {.chunk_bytes = OTF2_CHUNK_SIZE_MIN}, {.chunk_bytes = chunk_bytes}};
    uint64_t first_team = definitions->communicators.count;
    for (size_t i = 0, rank = 0; i < definitions->locations.count; i++) {
        const struct location *location = &definitions->locations.items[i];
        for (; rank < location->rank; rank++)
            first_team += definitions->ranks.items[rank].teams.count;
        const struct location_link *link = &links[i];
        struct lender *lender = fits_small_chunk(&self, i) ? &self.small : &self.full;
        OTF2_DefWriter *out = begin_file(lender, location->id);
        uint32_t strings[] = {[PROGRAM_STRING_ID] = programs[location->rank]};
        write_mapping(out, OTF2_MAPPING_STRING, strings, LENGTH(strings));
        write_mapping(out, OTF2_MAPPING_REGION, link->regions, link->region_count);
        write_mapping(out, OTF2_MAPPING_METRIC, link->counters, link->counter_count);
        write_communicator_mapping(&self, out, i, first_team);
        write_group_mapping(out, link);
        write_mapping(out, OTF2_MAPPING_RMA_WIN, link->resources[RESOURCE_WINDOW],
                      link->resource_counts[RESOURCE_WINDOW]);
        write_mapping(out, OTF2_MAPPING_IO_HANDLE, link->resources[RESOURCE_FILE],
                      link->resource_counts[RESOURCE_FILE]);
        write_mapping(out, OTF2_MAPPING_CALLING_CONTEXT, link->contexts, link->context_count);
        write_mapping(out, OTF2_MAPPING_INTERRUPT_GENERATOR, &link->source, location->kind == LOCATION_SAMPLES);
        for (size_t k = 0; k < link->clock->offsets.count; k++)
            otf2_note(OTF2_DefWriter_WriteClockOffset(out, link->clock->offsets.items[k].time_ticks,
                                                      link->clock->offsets.items[k].offset_ticks, 0));
        files[i] = end_file(lender, out);
    }
    close_lender(&self.small);
    close_lender(&self.full);
}
