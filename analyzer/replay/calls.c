/* Numbers a track's calls. It gathers each of MPI's with its records, and hands it to the rank's operations. */
#include <string.h>

#include "analyzer/replay/walker.h"

void walk_log_current(struct track *self, uint64_t end_ticks) {
    bool overlaps = self->is_in_call && end_ticks > self->logged_ticks;
    log_segment(self, self->context, self->segment_flags, end_ticks);
    for (size_t i = 0; overlaps && i < self->overlaps.count; i++)
        segment_add(self->segments, 0, self->overlaps.items[i] << SEGMENT_FLAG_BITS | SEGMENT_OVERLAP);
    self->segment_flags = 0;
}

static void pass_entry(struct track *self, const struct mpi_entry *entry) {
    if (self->operations) {
        operations_add(self->operations, &self->thread, entry);
        return;
    }
    if (!self->result->entries)
        self->result->entries = stream_new(&self->replay->store, sizeof *entry);
    *STREAM_ADD(self->result->entries, struct mpi_entry) = *entry;
}

void walk_pass_simple_calls(struct track *self) {
    if (self->simple_end == self->simple_calls)
        return;
    if (self->operations)
        operations_add_simple(self->operations, &self->thread, self->simple_calls, self->simple_end);
    for (const struct simple_call *call = self->simple_calls; !self->operations && call < self->simple_end; call++) {
        struct mpi_entry entry = {.is_call = true, .ends_call = call->leave == call->enter + 1};
        entry.call = describe_call(call, self->thread.track, context_at(self, call->context)->role);
        pass_entry(self, &entry);
        for (const struct record *record = call->enter + 1; record < call->leave; record++)
            pass_entry(self,
                       &(struct mpi_entry){.record = *record, call->context, .ends_call = record + 1 == call->leave});
    }
    self->simple_end = self->simple_calls;
    self->was_polling = false;
}

static void note_init_or_finalize(struct track *self, const struct mpi_call *call) {
    struct track_facts *facts = self->facts;
    if (call->role == CALL_FINALIZE) {
        facts->working.to_ticks = earlier(facts->working.to_ticks, call->call.begin_ticks);
    } else if (call->role == CALL_INIT && !facts->has_init) {
        facts->has_init = true;
        facts->init_begin_ticks = call->call.begin_ticks;
        facts->working.from_ticks = call->call.end_ticks;
    }
}

void walk_begin_call(struct track *self, uint8_t role) {
    walk_pass_simple_calls(self);
    if (self->segments && !self->keeps_all_segments)
        log_segment(self, 0, 0, self->real_ticks);
    uint32_t number = (uint32_t)self->facts->call_count;
    self->facts->call_count += self->segments != NULL;
    self->is_in_call = true;
    self->call_has_records = false;
    self->segment_flags = SEGMENT_STARTS_CALL;
    if (role >= CALL_THREADS) {
        walk_begin_thread_call(self, role, number);
        return;
    }
    struct mpi_entry *entry = memset(MUST_ADD(&self->entries), 0, sizeof *entry);
    entry->is_call = true;
    entry->call = (struct mpi_call){{self->real_ticks, 0, self->thread.track, {number}},
                                    number,
                                    OPERATION_HAS_CALL | OPERATION_HAS_SEGMENTS,
                                    .role = role};
}

void walk_end_call(struct track *self) {
    self->is_in_call = false;
    if (!is_in_mpi_call(self)) {
        walk_end_thread_call(self);
        return;
    }
    struct mpi_call *call = &self->entries.items[0].call;
    call->call.end_ticks = self->real_ticks;
    bool may_poll =
        self->infers_polls && !self->call_has_records && (call->role == CALL_TEST || call->role == CALL_IPROBE);
    call->is_poll = may_poll || self->polls.calls > 0;
    call->is_in_doubt = may_poll && call->role == CALL_IPROBE && self->polls.calls == 0;
    note_init_or_finalize(self, call);
    self->entries.items[self->entries.count - 1].ends_call = true;
    for (size_t i = 0; i < self->entries.count; i++)
        pass_entry(self, &self->entries.items[i]);
    self->was_polling = call->is_poll;
    self->entries.count = 0;
}

void walk_add_repeated(struct track *self, const struct record *record, struct tag_sums sums) {
    if (!self->is_thread)
        return;
    self->facts->has_folded_operations = true;
    struct record repeats = {record->time_ticks,          RECORD_TALLY,        TALLY_REPEATS, .bytes = sums.count,
                             .bytes_received = sums.tags, .count = sums.hashes};
    pass_entry(self, &(struct mpi_entry){.record = repeats, self->context});
    pass_entry(self, &(struct mpi_entry){.record = *record, self->context});
}

void walk_add_mpi_record(struct track *self, const struct record *record, bool is_awaited) {
    walk_pass_simple_calls(self);
    self->call_has_records |= !is_awaited;
    self->facts->has_bare_operations |= !is_in_mpi_call(self);
    for (size_t i = 0; i <= self->overlaps.count; i++) {
        struct mpi_entry entry = {.record = *record, i == 0 ? self->context : self->overlaps.items[i - 1]};
        /* The requests that are open after the totals began at a time that is not known. */
        if (RARELY(self->is_folded) && !is_in_mpi_call(self))
            entry.record.kind = skipped_kind_of_request(record->kind);
        if (is_in_mpi_call(self))
            *MUST_ADD(&self->entries) = entry;
        else if (self->is_thread)
            pass_entry(self, &entry);
        else if (span_holds(self->window, record->time_ticks))
            traffic_add(&context_at(self, entry.context)->traffic, record);
    }
}
