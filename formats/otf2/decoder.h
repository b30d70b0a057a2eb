/* The state of reading one event file, which decoder.c, decode_records.c and decode_marks.c share. */
#pragma once

#include "formats/otf2/archive.h"
#include "formats/otf2/chunks.h"
#include "formats/otf2/fields.h"

struct decoder {
    struct cursor cursor;
    const struct archive *archive;
    struct local_definitions local;
    struct chunk_reader chunks;
    const uint8_t *at, *end; /* the rest of the current chunk; NULL between chunks */
    uint64_t events, last_event_of_chunk;
    uint64_t declared_events; /* 0 where that cannot be relied on */
    uint64_t stored_ticks;    /* the last timestamp, on the location's own clock */
    uint64_t time_ticks, last_record_ticks;
    unsigned tries; /* to go on after damage */
    unsigned marks; /* on the next record, a bit for each */
    uint64_t mark_values[MARK_COUNT];
    bool is_batch_full, finished, damaged;
};

/* What became of a stretch of a chunk. */
enum progress { BATCH_FULL, CHUNK_DONE, FILE_DONE, BAD_RECORD, BAD_TIME };

static inline uint32_t take_index(const struct decoder *self, struct fields *fields, enum id_kind kind) {
    uint32_t id = (uint32_t)take_number(fields);
    uint32_t global = id_map_get(&self->local.global_ids[kind], id);
    return id_map_get(&self->archive->indexes[kind], global == NONE ? id : global);
}

/* Decodes the current chunk to `*next`, and moves that on. It may go past `full` by the values of one metric. */
enum progress decode_records(struct decoder *self, struct record **next, const struct record *full);

/* Keeps a list of attributes for the next record. False if the list is damaged. */
bool read_marks(struct decoder *self, struct fields list, const uint8_t *end);

/* Gives the place for the next record: a filler is dropped, and polls and notes take one more. */
struct record *apply_marks(struct decoder *self, struct record *record);
