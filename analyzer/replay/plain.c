/* The short way for the records that make up most of a trace. */
#include "analyzer/replay/walker.h"

/* The context of a plain event or call that is entered now, or else 0. */
static uint32_t find_plain_child(struct track *self, const struct record *record) {
    uint32_t region = record->region;
    const struct region_meaning *meaning = meaning_of(self, region);
    if (meaning->stage != NONE || is_watched(self, meaning) || meaning->role > CALL_BLOCKING_RECEIVE ||
        (meaning->activity != ACTIVITY_COMPUTE && !self->is_thread) ||
        (self->infers_polls && (meaning->role == CALL_TEST || meaning->role == CALL_IPROBE)))
        return 0;
    self->real_ticks = record->time_ticks;
    uint32_t child = walk_find_context(self, CONTEXT_PLAIN, self->context, region, record->callers,
                                       context_at(self, self->context)->current_stage);
    context_at(self, child)->is_plain = true;
    return child;
}

HOT bool is_of_an_operation(const struct record *record) {
    return (uint8_t)(record->kind - RECORD_SEND) <= RECORD_ICOLLECTIVE_DONE - RECORD_SEND;
}

HOT void count_plainly(struct track *self, struct context *context, uint64_t begin_ticks, uint64_t ticks, double flops,
                       bool has_moments) {
    context->calls++;
    if (has_moments)
        moments_add(&context->whole, ticks, flops, (struct instant){begin_ticks, self->thread.track});
}

/* Nearly all records are enters and leaves that nest, and MPI calls that hold nothing but records of operations. This
 * replays those, in a track that is inside its window and outside all calls, and gives the first record that it leaves.
 * The batch ends with a record of another kind. It does as frames.c and calls.c would, and is made once
 * for each choice of its flags, since it takes most of an analysis's time. */
HOT const struct record *replay_plain(struct track *self, const struct record *record, bool logs, bool has_moments) {
    struct context *contexts = self->result->contexts.list.items;
    struct context *current = &contexts[self->context];
    uint32_t *guess = &current->first_child;
    uint64_t now_ticks = self->now_ticks;
    for (;; record++) {
        uint64_t ticks = record->time_ticks;
        if (record->kind == RECORD_LEAVE) {
            const struct frame *frame = top_frame(self);
            if (RARELY(frame->region != record->region || frame->is_special || frame->home != self->context ||
                       !frame->began_in_window))
                break;
            current->self_ticks += ticks - now_ticks;
            now_ticks = ticks;
            count_plainly(self, current, frame->begin_ticks, ticks - frame->begin_ticks,
                          self->flops - frame->begin_flops, has_moments);
            if (logs)
                log_segment(self, self->context, 0, ticks);
            guess = &current->next_sibling;
            self->frames.count--;
            current = &contexts[self->context = frame[-1].context];
            continue;
        }
        if (record->kind != RECORD_ENTER)
            break;
        uint32_t number = *guess;
        uint32_t callers = record->callers & self->callers_mask;
        if (RARELY(contexts[number].region != record->region || contexts[number].callers != callers))
            number = *guess =
                contexts_get(&self->result->contexts, self->context, record->region, callers, current->current_stage);
        if (RARELY(number == NONE || !contexts[number].is_plain)) {
            size_t offset = (size_t)((char *)guess - (char *)contexts);
            number = find_plain_child(self, record);
            contexts = self->result->contexts.list.items;
            current = &contexts[self->context];
            if ((*(uint32_t *)((char *)contexts + offset) = number) == 0)
                break;
        }
        struct context *child = &contexts[number];
        const struct record *last = record + 1;
        if (child->activity != ACTIVITY_COMPUTE)
            while (is_of_an_operation(last))
                last++;
        bool is_leaf = last->kind == RECORD_LEAVE && last->region == record->region;
        if (RARELY((!is_leaf && child->activity != ACTIVITY_COMPUTE) || self->frames.count > MAX_DEPTH))
            break;
        current->self_ticks += ticks - now_ticks;
        if (logs)
            log_segment(self, self->context, 0, ticks);
        if (logs && RARELY(self->replay->needs.counts))
            log_count(self, number, 1);
        if (!is_leaf) {
            *MUST_ADD(&self->frames) =
                (struct frame){number, number, record->region, true, .begin_ticks = ticks, self->flops};
            self->context = number;
            current = child;
            guess = &child->first_child;
            now_ticks = ticks;
            continue;
        }
        now_ticks = last->time_ticks;
        child->self_ticks += now_ticks - ticks;
        count_plainly(self, child, ticks, now_ticks - ticks, 0, has_moments);
        guess = &child->next_sibling;
        if (child->activity != ACTIVITY_COMPUTE) {
            /* The waits of a call that completes one operation are added up without its segments. */
            bool has_segments =
                logs || (RARELY(last > record + 2 + (record[1].kind == RECORD_COLLECTIVE)) && self->segments);
            if (has_segments && !logs)
                log_segment(self, 0, 0, ticks);
            if (has_segments)
                log_segment(self, number, SEGMENT_STARTS_CALL, now_ticks);
            *self->simple_end++ =
                (struct simple_call){record, last, number, has_segments ? (uint32_t)self->facts->call_count++ : NONE};
        } else if (logs) {
            log_segment(self, number, 0, now_ticks);
        }
        record = last;
    }
    self->now_ticks = self->real_ticks = now_ticks;
    return record;
}

const struct record *walk_plainly(struct track *self, const struct record *record) {
    bool has_moments = self->replay->needs.moments;
    if (self->keeps_all_segments)
        return has_moments ? replay_plain(self, record, true, true) : replay_plain(self, record, true, false);
    return has_moments ? replay_plain(self, record, false, true) : replay_plain(self, record, false, false);
}
