/* Cursors that correct the times of their source's records. */
#include "analyzer/clocks/corrected.h"

#include <stdlib.h>

#include "formats/base/must.h"

struct corrected_trace {
    struct trace trace;
    const struct trace *source;
    const struct host_clocks *clocks;
};

struct corrected_cursor {
    struct cursor cursor;
    struct cursor *source;
    const struct clock_map *correction;
    uint64_t first_ticks; /* of the host's threads. Only an earlier time can be moved to before 0 */
    struct clock_line line;
    uint64_t last_ticks;
};

static size_t read_corrected(struct cursor *cursor, struct record *records) {
    struct corrected_cursor *self = (struct corrected_cursor *)cursor;
    size_t count = self->source->read(self->source, records);
    for (struct record *record = records; record < records + count; record++) {
        uint64_t ticks = record->time_ticks;
        ticks = ticks < self->first_ticks ? corrected_ticks(self->correction, ticks)
                                          : clock_map_apply_near(self->correction, &self->line, ticks);
        record->time_ticks = self->last_ticks = later(self->last_ticks, ticks);
        if (record->kind == RECORD_FLUSH)
            record->end_ticks = later(corrected_ticks(self->correction, record->end_ticks), record->time_ticks);
    }
    if (self->source->damage.message[0])
        cursor->damage = self->source->damage;
    return count;
}

static void close_cursor(struct cursor *cursor) {
    struct cursor *source = ((struct corrected_cursor *)cursor)->source;
    source->close(source);
    free(cursor);
}

static struct cursor *open_cursor(const struct trace *trace, uint32_t location) {
    const struct corrected_trace *self = (const struct corrected_trace *)trace;
    struct cursor *source = self->source->open_cursor(self->source, location);
    uint32_t rank = trace->definitions.locations.items[location].rank;
    uint32_t host = rank == NONE ? NONE : self->clocks->host_of_rank[rank];
    if (host == NONE || !clock_map_changes_times(&self->clocks->corrections[host]))
        return source;
    struct corrected_cursor *own = must_allocate(1, sizeof *own);
    *own = (struct corrected_cursor){{read_corrected, close_cursor, source->damage, false},
                                     source,
                                     &self->clocks->corrections[host],
                                     .first_ticks = self->clocks->hosts.items[host].span.from_ticks};
    return &own->cursor;
}

static uint64_t size_bytes(const struct trace *trace) {
    const struct trace *source = ((const struct corrected_trace *)trace)->source;
    return source->size_bytes(source);
}

static char *location_file(const struct trace *trace, uint32_t location) {
    const struct trace *source = ((const struct corrected_trace *)trace)->source;
    return source->location_file(source, location);
}

/* The ranks and their placements are copies. */
static void correct_placements(struct definitions *definitions, const struct host_clocks *clocks) {
    const struct rank *ranks = definitions->ranks.items;
    definitions->ranks.items = must_allocate(definitions->ranks.count, sizeof *ranks);
    for (size_t rank = 0; rank < definitions->ranks.count; rank++) {
        definitions->ranks.items[rank] = ranks[rank];
        if (!ranks[rank].placement)
            continue;
        struct process_placement *own = definitions->ranks.items[rank].placement = must_allocate(1, sizeof *own);
        *own = *ranks[rank].placement;
        if (clocks->host_of_rank[rank] != NONE)
            own->start_ticks = corrected_ticks(&clocks->corrections[clocks->host_of_rank[rank]], own->start_ticks);
    }
}

/* The locations are copies too. */
static void correct_folded_spans(struct definitions *definitions, const struct host_clocks *clocks) {
    const struct location *locations = definitions->locations.items;
    definitions->locations.items = must_allocate(definitions->locations.count, sizeof *locations);
    for (size_t i = 0; i < definitions->locations.count; i++) {
        struct location *own = &definitions->locations.items[i];
        *own = locations[i];
        if (own->folded.to_ticks == 0 || own->rank == NONE || clocks->host_of_rank[own->rank] == NONE)
            continue;
        const struct clock_map *correction = &clocks->corrections[clocks->host_of_rank[own->rank]];
        own->folded.from_ticks = corrected_ticks(correction, own->folded.from_ticks);
        if (own->folded.to_ticks != UINT64_MAX)
            own->folded.to_ticks = later(corrected_ticks(correction, own->folded.to_ticks), own->folded.from_ticks + 1);
    }
}

static void close_trace(struct trace *trace) {
    free(trace->definitions.locations.items);
    for (size_t rank = 0; rank < trace->definitions.ranks.count; rank++)
        free(trace->definitions.ranks.items[rank].placement);
    free(trace->definitions.ranks.items);
    free(trace);
}

struct trace *corrected_trace_open(const struct trace *source, const struct host_clocks *clocks) {
    struct corrected_trace *self = must_allocate(1, sizeof *self);
    *self = (struct corrected_trace){{source->path, source->format, source->definitions, open_cursor,
                                      .size_bytes = size_bytes, .close = close_trace,
                                      .location_file = source->location_file ? location_file : NULL},
                                     source,
                                     clocks};
    correct_placements(&self->trace.definitions, clocks);
    correct_folded_spans(&self->trace.definitions, clocks);
    return &self->trace;
}
