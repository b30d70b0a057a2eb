/* The cursor over an OTF2 event file: chunk after chunk, and past damage. libotf2's own reader is too slow for spur's
 * targets and never returns from a cut file; a differential test holds this one to it. */
#include "formats/otf2/decoder.h"

#include <inttypes.h>
#include <stdlib.h>

#include "formats/base/must.h"
#include "formats/model/gaps.h"
#include "formats/otf2/reader.h"

static bool complain(struct decoder *self, const char *fault) {
    return FAIL(&self->cursor.damage, "%s is %s after %" PRIu64 " records", self->chunks.path, fault, self->events);
}

/* Gives the number of the chunk's first event, which counts from 1; 0 if it has no header. */
static uint64_t enter_chunk(struct decoder *self) {
    const uint8_t *bytes = self->chunks.bytes;
    if (self->chunks.size <= OTF2_CHUNK_HEADER_BYTES || bytes[0] != OTF2_BYTE_CHUNK_HEADER ||
        bytes[1] != OTF2_BYTE_LITTLE_ENDIAN)
        return 0;
    self->last_event_of_chunk = load_u64(bytes + 2 + sizeof(uint64_t));
    self->at = bytes + OTF2_CHUNK_HEADER_BYTES;
    self->end = bytes + self->chunks.size;
    return load_u64(bytes + 2);
}

static bool start_chunk(struct decoder *self) {
    return chunk_reader_next(&self->chunks, &self->cursor.damage) &&
           (enter_chunk(self) == self->events + 1 ||
            complain(self, self->chunks.size <= OTF2_CHUNK_HEADER_BYTES ? "cut short" : "damaged"));
}

static bool advance(struct decoder *self, const struct record *first, struct record **out, const struct record *full) {
    if (!self->at && !start_chunk(self))
        return false;
    enum progress progress = decode_records(self, out, full);
    self->is_batch_full = progress == BATCH_FULL;
    if (self->is_batch_full)
        return true;
    /* libotf2 writes no time that goes back, so one of the two is wrong. */
    if (progress == BAD_TIME && self->at < self->end)
        while (*out > first && (*out)[-1].time_ticks == self->time_ticks)
            --*out;
    if (progress == BAD_RECORD || progress == BAD_TIME || self->events != self->last_event_of_chunk)
        return complain(self, self->at >= self->end ? "cut short" : "damaged");
    self->at = NULL;
    self->finished = progress == FILE_DONE;
    if (self->finished && self->declared_events && self->events != self->declared_events)
        return FAIL(&self->cursor.damage,
                    "%s has %" PRIu64 " records and should have %" PRIu64 ", so it is of another run",
                    self->chunks.path, self->events, self->declared_events);
    /* A packed file may have a last checksum still to come. */
    return !self->finished || chunk_reader_next(&self->chunks, &self->cursor.damage);
}

/* Each chunk stands by itself: it begins with a timestamp, and says which events it has. */
static bool find_sound_chunk(struct decoder *self) {
    struct error ignored;
    while (!self->finished && self->tries++ < MAX_GAPS) {
        if (!chunk_reader_next(&self->chunks, &ignored))
            continue;
        if (self->chunks.size == 0)
            break;
        uint64_t first_event = enter_chunk(self);
        if (first_event > 0) {
            self->events = first_event - 1;
            self->time_ticks = self->last_record_ticks;
            self->stored_ticks = self->marks = 0;
            return true;
        }
    }
    return false;
}

/* The damage may be in a timestamp, so this has the time of the last whole record. */
static struct record mark_damage(struct decoder *self) {
    self->finished = !find_sound_chunk(self);
    self->damaged = false;
    return (struct record){.time_ticks = self->last_record_ticks,
                           .kind = self->finished ? RECORD_CUT : RECORD_GAP,
                           .code = self->finished ? CUT_DAMAGED : GAP_UNBRIDGED};
}

static size_t read_records(struct cursor *cursor, struct record *records) {
    struct decoder *self = (struct decoder *)cursor;
    struct record *out = records;
    /* Leaves room for the values of a metric or for a marked record that becomes two, and for a cut. */
    const struct record *full = records + CURSOR_BATCH - (self->archive->most_metric_values + 3);
    for (self->is_batch_full = false; !self->finished && !self->damaged && !self->is_batch_full;)
        self->damaged = !advance(self, records, &out, full);
    if (out > records)
        self->last_record_ticks = out[-1].time_ticks;
    if (self->damaged)
        *out++ = mark_damage(self);
    return (size_t)(out - records);
}

static void close_decoder(struct cursor *cursor) {
    struct decoder *self = (struct decoder *)cursor;
    chunk_reader_close(&self->chunks);
    local_definitions_free(&self->local);
    free(self);
}

static void advise_unpacking(const char *path, struct error *damage) {
    static const char *const suffixes[] = {".gz", ".xz", ".bz2"};
    for (size_t i = 0; i < LENGTH(suffixes); i++) {
        char *packed = must_format("%s%s", path, suffixes[i]);
        if (path_exists(packed))
            error_advise(damage, "Unpack %s and its like; spur reads only zstd", packed);
        free(packed);
    }
}

static struct cursor *open_decoder(const struct gappy_source *source) {
    const struct archive *archive = source->owner;
    struct decoder *self = must_allocate(1, sizeof *self);
    self->cursor.read = read_records;
    self->cursor.close = close_decoder;
    self->archive = archive;
    uint64_t id = archive->trace.definitions.locations.items[source->index].id;
    if (definitions_are_spurs(&archive->trace.definitions))
        self->declared_events = archive->declared_events.items[source->index];
    char *path = archive_event_path(archive, id);
    if (archive->declared_events.items[source->index] == 0 && !path_exists(path))
        self->finished = true;
    else
        self->finished = self->damaged =
            !chunk_reader_open(&self->chunks, path, archive->event_chunk_bytes, &self->cursor.damage) ||
            !archive_read_local_definitions(archive, id, &self->local, &self->cursor.damage);
    for (int kind = 0; kind < ID_KIND_COUNT; kind++) {
        const struct id_map *own = &self->local.indexes[kind];
        const struct id_map *map = own->small.count > 0 ? own : &archive->indexes[kind];
        self->tables[kind] = (struct index_table){map->small.items, map->small.count};
    }
    struct index_table attributes = self->tables[ID_ATTRIBUTE];
    self->has_usual_callers = attributes.count > MARK_CALLERS && attributes.items[MARK_CALLERS] == MARK_CALLERS;
    if (self->damaged && !self->chunks.bytes)
        advise_unpacking(path, &self->cursor.damage);
    free(path);
    return &self->cursor;
}

struct cursor *archive_open_cursor(const struct trace *trace, uint32_t location) {
    struct cursor *cursor = bridge_gaps((struct gappy_source){.open = open_decoder,
                                                              .owner = trace,
                                                              .index = location,
                                                              .lost_region = trace->definitions.lost_region,
                                                              .counters = trace->definitions.counters.items});
    return ((const struct archive *)trace)->has_next_values
               ? place_next_values(cursor, trace->definitions.counters.items)
               : cursor;
}
