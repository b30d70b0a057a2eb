/* The state of reading one event file, which decoder.c, usual_records.c and the decode_*.c files share. */
#pragma once

#include "formats/base/ticks.h"
#include "formats/otf2/archive.h"
#include "formats/otf2/chunks.h"
#include "formats/otf2/fields.h"

/* The indexes that take one look-up: of the location's small ids if it maps any, and else of the archive's. */
struct index_table {
    const uint32_t *items;
    size_t count;
};

struct decoder {
    struct cursor cursor;
    const struct archive *archive;
    struct local_definitions local;
    struct index_table tables[ID_KIND_COUNT];
    struct chunk_reader chunks;
    const uint8_t *at, *end; /* the rest of the current chunk; NULL between chunks */
    uint64_t events, last_event_of_chunk;
    uint64_t declared_events; /* 0 where that cannot be relied on */
    uint64_t stored_ticks;    /* the last timestamp, on the location's own clock */
    uint64_t time_ticks, last_record_ticks;
    struct clock_line clock_line;
    unsigned tries;                   /* to go on after damage */
    unsigned marks;                   /* on the next record, a bit for each */
    uint64_t mark_values[MARK_COUNT]; /* of those only */
    bool has_usual_callers;           /* the id of that attribute is its mark */
    bool is_batch_full, finished, damaged;
};

/* What became of a stretch of a chunk. */
enum progress { BATCH_FULL, CHUNK_DONE, FILE_DONE, BAD_RECORD, BAD_TIME };

static inline uint32_t take_index(const struct decoder *self, struct fields *fields, enum id_kind kind) {
    uint32_t id = (uint32_t)take_number(fields);
    uint32_t index = id_map_get(&self->local.indexes[kind], id);
    return index == NO_DEFINITION ? NONE : index == NONE ? id_map_get(&self->archive->indexes[kind], id) : index;
}

/* Moves on to a timestamp, and gives the trace's time for it. */
static inline uint64_t take_time(struct decoder *self, uint64_t stored_ticks) {
    uint64_t ticks = self->stored_ticks = stored_ticks;
    if (clock_map_changes_times(&self->local.clock))
        ticks = clock_map_apply_near(&self->local.clock, &self->clock_line, ticks);
    return self->time_ticks = later(self->time_ticks, ticks);
}

/* Decodes from within the chunk to `out`, which is before `full`, and gives the end of what it added. It needs a
 * timestamp before it, and no marks. */
struct record *take_usual_records(struct decoder *self, struct record *out, const struct record *full);

/* Decodes the current chunk to `*next`, and moves that on. It may go past `full` by the values of one metric. */
enum progress decode_records(struct decoder *self, struct record **next, const struct record *full);

/* Keeps a list of attributes for the next record. False if the list is damaged. */
bool read_marks(struct decoder *self, struct fields list, const uint8_t *end);

/* Gives the place for the next record: a filler is dropped, and polls and notes take one more. */
struct record *apply_marks(const struct decoder *self, struct record *record);
