/* Goes through a thread's frames, and adds the records that the journal only implies: the program's begin and end, the
 * gaps, and the cut where a thread's records stop. */
#include "formats/journal/cursor.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/journal/cursor_state.h"
#include "formats/model/gaps.h"

/* Polls give the most records, three; the end gives one more. */
enum { BATCH_MARGIN = 6 };

static void add_cut(const struct journal_cursor *self, struct record **out, enum cut cut) {
    struct record *record = add_record(self, out, RECORD_CUT);
    record->code = (uint8_t)cut;
    record->signal = cut == CUT_KILLED ? self->process->signal : 0;
}

/* What was counted before the gap goes first. True once the gap itself is there. */
static bool add_gap(struct journal_cursor *self, struct record **out) {
    if (self->due_count > 0) {
        add_due_counter(self, out);
        return false;
    }
    add_record(self, out, RECORD_GAP)->code = GAP_UNBRIDGED;
    self->stages.count = self->open_regions.count = 0;
    self->in.has_gap = false;
    return self->is_past_gap = true;
}

/* A forked child never returns through the events that it inherited, and a dismissed worker has no say in its end. */
static bool end_closes_regions(const struct journal_process *process) {
    return process->numbers.is_forked || process->is_dismissed;
}

static void follow_regions(struct journal_cursor *self, const struct record *record, const struct record *end) {
    for (; record < end; record++) {
        size_t count = self->open_regions.count;
        if (record->kind == RECORD_ENTER && count <= MAX_DEPTH)
            *MUST_ADD(&self->open_regions) = record->region;
        uint32_t *open = self->open_regions.items;
        size_t at = record->kind == RECORD_LEAVE ? count : 0;
        while (at > 0 && open[at - 1] != record->region)
            at--;
        if (at > 0)
            memmove(&open[at - 1], &open[at], (self->open_regions.count-- - at) * sizeof *open);
    }
}

static bool read_own_records(struct journal_cursor *self, struct record **out, const struct record *end) {
    const struct record *first = *out;
    bool is_recording = read_slots(self, out, end);
    if (end_closes_regions(self->process))
        follow_regions(self, first, *out);
    return is_recording;
}

static void add_ending(struct journal_cursor *self, struct record **out) {
    const struct journal_process *process = self->process;
    enum journal_state state = process->header.state;
    bool damaged = self->in.is_damaged;
    const struct journal_thread *thread = &process->threads.items[self->in.thread];
    bool has_ring = thread->has_ring && !thread->is_vacant;
    bool lived_on = self->is_main || (has_ring && state != JOURNAL_EXITED);
    uint64_t end_ticks = state == JOURNAL_RECORDING ? process->last_beat.ticks : process->header.end_ticks;
    bool closes_region = state == JOURNAL_EXITED && !damaged && self->open_regions.count > 0;
    bool lasted = lived_on || (closes_region && has_ring);
    bool left_early = self->is_main && self->has_thread_ended && state == JOURNAL_EXITED;
    if (lasted && !left_early && !damaged && !self->in.is_overtaken && end_ticks > self->time_ticks)
        self->time_ticks = end_ticks;
    self->is_ending = true;
    if (self->due_count > 0) {
        add_due_counter(self, out);
        return;
    }
    if (closes_region) {
        add_record(self, out, RECORD_LEAVE)->region = self->open_regions.items[--self->open_regions.count];
        return;
    }
    if (!damaged && open_requests_take(&self->open, *out)) {
        (*out)++->time_ticks = self->time_ticks;
        return;
    }
    bool is_at_limit = state == JOURNAL_STOPPED && process->header.exit_status == STOP_SIZE_LIMIT;
    if (damaged) {
        add_cut(self, out, CUT_DAMAGED);
    } else if (self->in.is_overtaken) {
        add_cut(self, out, CUT_RUNNING);
    } else if (lived_on && state == JOURNAL_EXITED) {
        add_record(self, out, RECORD_PROGRAM_END)->exit_status = process->header.exit_status;
    } else if (lived_on && process->is_bystander && !is_at_limit) {
        add_record(self, out, RECORD_PROGRAM_END)->exit_status = EXIT_STATUS_UNKNOWN;
    } else if (lived_on) {
        enum cut cut = process->alive ? CUT_RUNNING : CUT_KILLED;
        if (state == JOURNAL_STOPPED)
            cut = is_at_limit ? CUT_SIZE_LIMIT : CUT_STOPPED;
        add_cut(self, out, cut);
    }
    self->finished = true;
}

static size_t read_records(struct cursor *cursor, struct record *records) {
    struct journal_cursor *self = (struct journal_cursor *)cursor;
    struct record *out = records;
    const struct record *end = records + CURSOR_BATCH - BATCH_MARGIN;
    if (!self->begun && self->is_main)
        add_record(self, &out, RECORD_PROGRAM_BEGIN);
    self->begun = true;
    /* Other threads go on until their rings are full, but what they name may no longer be defined. */
    self->limit_ticks = self->process->header.state == JOURNAL_STOPPED ? self->process->header.end_ticks : UINT64_MAX;
    cursor->is_waiting = false;
    for (bool is_at_gap = false; !self->finished && !cursor->is_waiting && !is_at_gap && out < end;) {
        bool has_slots = !self->is_ending && (slot_stream_left(&self->in.slots) > 0 || self->in.has_gap ||
                                              slot_reader_load(&self->in, &cursor->damage));
        cursor->is_waiting = !has_slots && !self->is_ending && !self->in.is_damaged && self->process->is_followed;
        if (cursor->is_waiting)
            slot_reader_release(&self->in);
        else if (self->in.has_gap)
            is_at_gap = add_gap(self, &out);
        else if (!has_slots || !read_own_records(self, &out, end))
            add_ending(self, &out);
    }

    if (self->translation && clock_map_changes_times(&self->translation->clock)) {
        const struct clock_map *clock = &self->translation->clock;
        for (struct record *record = records; record < out; record++) {
            record->time_ticks = clock_map_apply_near(clock, &self->clock_line, record->time_ticks);
            if (record->kind == RECORD_FLUSH)
                record->end_ticks = clock_map_apply(clock, record->end_ticks);
        }
    }
    return (size_t)(out - records);
}

static void close_cursor(struct cursor *cursor) {
    struct journal_cursor *self = (struct journal_cursor *)cursor;
    slot_reader_release(&self->in);
    free(self->events.items);
    free(self->stages.items);
    free(self->open_regions.items);
    open_requests_free(&self->open);
    free(self);
}

static struct cursor *open_thread(const struct gappy_source *source) {
    const struct journal_process *process = source->owner;
    uint32_t thread = source->index;
    struct journal_cursor *self = must_allocate(1, sizeof *self);
    self->cursor.read = read_records;
    self->cursor.close = close_cursor;
    self->process = process;
    self->in = (struct slot_reader){.process = process, .thread = thread};
    self->translation = source->translation;
    self->is_main = thread == 0;
    self->last_node = NONE;
    self->may_be_cut = process->header.state == JOURNAL_RECORDING;
    self->time_ticks = process->numbers.start_ticks;
    return &self->cursor;
}

struct cursor *journal_cursor_open(const struct journal_process *process, uint32_t thread,
                                   const struct journal_translation *translation) {
    return bridge_gaps((struct gappy_source){open_thread, process, translation, thread, LOST_REGION, NULL});
}
