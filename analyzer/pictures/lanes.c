/* Turns threads' segments into runs: one for each, or one for each column of time. */
#include <stdlib.h>

#include "analyzer/pictures/timeline.h"
#include "formats/base/must.h"

enum time_part { PART_COMPUTE, PART_COMM, PART_SYNC, PART_IO, PART_MPI_OTHER, PART_IDLE, PART_COUNT };

/* Gives the selected pieces of one thread's history, with times that count from the timeline's start. */
struct piece_reader {
    const struct drawing *drawing;
    struct reader segments;
    struct span window;
    uint64_t now_ticks;
    struct span span;
    uint32_t frame;
    enum time_part part;
};

static struct piece_reader read_pieces(const struct drawing *drawing, uint32_t place, uint32_t thread) {
    const struct replay *replay = drawing->replay;
    uint32_t rank = drawing->result->rank_numbers[place];
    size_t track = tracks_of_rank(replay, rank).first + thread;
    bool exists = track < tracks_of_rank(replay, rank).end;
    return (struct piece_reader){drawing,
                                 {.slice = parts_find(&drawing->segments, exists ? track : NONE)},
                                 replay->scope.windows[rank],
                                 .now_ticks = exists ? replay->tracks[track].first_ticks : 0};
}

static bool next_piece(struct piece_reader *self) {
    static const enum time_part parts[] = {[ACTIVITY_COMPUTE] = PART_COMPUTE,
                                           [ACTIVITY_COMM] = PART_COMM,
                                           [ACTIVITY_MPI_OTHER] = PART_MPI_OTHER,
                                           [ACTIVITY_IDLE] = PART_IDLE,
                                           [HISTORY_NO_WORK] = PART_IDLE,
                                           [ACTIVITY_THREADS] = PART_COMM,
                                           [HISTORY_MPI_WAIT] = PART_SYNC,
                                           [HISTORY_BARRIER_WAIT] = PART_SYNC,
                                           [HISTORY_LOCK_WAIT] = PART_SYNC,
                                           [HISTORY_THREAD_WAIT] = PART_SYNC,
                                           [ACTIVITY_IO] = PART_IO,
                                           [ACTIVITY_MPI_IO] = PART_IO};
    uint64_t origin_ticks = self->drawing->timeline->span.from_ticks;
    for (struct stretch segment; self->now_ticks < self->window.to_ticks && segment_read(&self->segments, &segment);) {
        struct span span = {span_clamp(self->window, self->now_ticks),
                            span_clamp(self->window, self->now_ticks + segment.ticks)};
        self->now_ticks += segment.ticks;
        if (span.from_ticks >= span.to_ticks || !(segment.flags & HISTORY_IN_STAGE))
            continue;
        self->span = (struct span){span.from_ticks - origin_ticks, span.to_ticks - origin_ticks};
        self->frame = self->drawing->frame_of_path[segment.context];
        self->part = parts[segment.flags & HISTORY_ACTIVITY];
        return true;
    }
    return false;
}

/* The ends of the parts are rounded, so that they never add up to more than all. */
static struct run run_of(uint64_t length, uint32_t frame, const uint64_t ticks[PART_COUNT]) {
    double all = 0;
    for (int part = 0; part < PART_COUNT; part++)
        all += (double)ticks[part];
    if (all == 0)
        return (struct run){length, .frame = NONE};
    int ends[PART_COUNT] = {0};
    double sum = 0;
    for (int part = PART_COMM; part < PART_COUNT; part++)
        ends[part] = (int)(100 * (sum += (double)ticks[part]) / all + 0.5);
    return (struct run){length,
                        frame,
                        ends[PART_COMM],
                        ends[PART_SYNC] - ends[PART_COMM],
                        ends[PART_IO] - ends[PART_SYNC],
                        ends[PART_MPI_OTHER] - ends[PART_IO],
                        ends[PART_IDLE] - ends[PART_MPI_OTHER]};
}

static bool look_alike(const struct run *a, const struct run *b) {
    return a->frame == b->frame && a->comm_percent == b->comm_percent && a->sync_percent == b->sync_percent &&
           a->io_percent == b->io_percent && a->mpi_other_percent == b->mpi_other_percent &&
           a->idle_percent == b->idle_percent;
}

static void add_run(struct lane *lane, struct run run) {
    if (lane->runs.count > 0 && look_alike(&lane->runs.items[lane->runs.count - 1], &run))
        lane->runs.items[lane->runs.count - 1].length += run.length;
    else if (run.length > 0)
        *MUST_ADD(&lane->runs) = run;
}

bool fill_lanes_exactly(const struct drawing *drawing) {
    struct timeline *timeline = drawing->timeline;
    size_t count = 0;
    for (size_t i = 0; i < timeline->lanes.count && count <= MOST_RUNS; i++) {
        struct lane *lane = &timeline->lanes.items[i];
        struct piece_reader pieces = read_pieces(drawing, lane->first_place, lane->thread);
        for (uint64_t now = 0; count + lane->runs.count <= MOST_RUNS && next_piece(&pieces);
             now = pieces.span.to_ticks) {
            uint64_t ticks[PART_COUNT] = {0};
            ticks[pieces.part] = pieces.span.to_ticks - pieces.span.from_ticks;
            add_run(lane, (struct run){pieces.span.from_ticks - now, .frame = NONE});
            add_run(lane, run_of(ticks[pieces.part], pieces.frame, ticks));
        }
        reader_close(&pieces.segments);
        count += lane->runs.count;
    }
    for (size_t i = 0; count > MOST_RUNS && i < timeline->lanes.count; i++)
        timeline->lanes.items[i].runs.count = 0;
    return count <= MOST_RUNS;
}

struct column_of_time {
    uint64_t ticks[PART_COUNT];
    uint64_t frame_ticks;
    uint32_t frame;
};

/* How long a frame has had in the last column that it was in. */
struct tenure {
    uint64_t column, ticks;
};

/* Without tenures, it leaves the frames alone. */
static void add_thread(struct piece_reader pieces, struct column_of_time *columns, struct tenure *tenures) {
    uint64_t unit = pieces.drawing->timeline->resolution_ticks;
    while (next_piece(&pieces)) {
        for (uint64_t now = pieces.span.from_ticks, ticks; now < pieces.span.to_ticks; now += ticks) {
            struct column_of_time *column = &columns[now / unit];
            ticks = earlier(pieces.span.to_ticks - now, unit - now % unit);
            column->ticks[pieces.part] += ticks;
            if (!tenures)
                continue;
            struct tenure *tenure = &tenures[pieces.frame];
            *tenure = (struct tenure){now / unit, ticks + (tenure->column == now / unit ? tenure->ticks : 0)};
            if (tenure->ticks > column->frame_ticks) {
                column->frame_ticks = tenure->ticks;
                column->frame = pieces.frame;
            }
        }
    }
    reader_close(&pieces.segments);
}

void fill_lane_by_columns(const struct drawing *drawing, struct lane *lane) {
    const struct timeline *timeline = drawing->timeline;
    size_t count = (timeline->span.to_ticks - timeline->span.from_ticks) / timeline->resolution_ticks + 1;
    struct column_of_time *columns = must_allocate(count, sizeof *columns);
    struct tenure *tenures = must_allocate(drawing->frame_count, sizeof *tenures);
    for (uint32_t i = 0; i < lane->rank_count; i++)
        add_thread(read_pieces(drawing, lane->first_place + i, lane->thread), columns, i == 0 ? tenures : NULL);
    for (size_t i = 0; i < count; i++)
        add_run(lane, run_of(1, columns[i].frame, columns[i].ticks));
    free(columns);
    free(tenures);
}
