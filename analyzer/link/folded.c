/* Where a trace has only totals, one row stands for any number of a rank's collectives. The linker needs a row for
 * each. So the ordinals of a sequence that are real on no member are dropped, and the others get rows on all. */
#include <stdlib.h>
#include <string.h>

#include "analyzer/link/linker.h"
#include "formats/base/must.h"

/* Ordinals of a sequence that are real on some rank. */
struct real_run {
    uint64_t sequence, first, end;
};

struct unfolding {
    struct linking *linking;
    VECTOR(struct real_run) runs;
};

static uint64_t ordinal_after(uint64_t ordinal, const struct operation *operation) {
    return ordinal + earlier(operation_count(operation), UINT64_MAX - ordinal);
}

static void add_run(struct unfolding *self, struct real_run run) {
    if (run.first == run.end)
        return;
    pthread_mutex_lock(&self->linking->lock);
    bool has_room = VECTOR_RESERVE(&self->runs, 1);
    if (has_room)
        self->runs.items[self->runs.count++] = run;
    pthread_mutex_unlock(&self->linking->lock);
    must_succeed(has_room);
}

static bool find_runs(void *shared, size_t rank, struct error *error) {
    (void)error;
    struct unfolding *self = shared;
    struct partitions *sequences = &self->linking->replay->collectives;
    struct parts parts = partitions_take(sequences, rank);
    for (const struct part *part = parts.list.items; part < parts.list.items + parts.list.count; part++) {
        struct reader reader = {.slice = part->slice};
        struct real_run run = {part->key, 0, 0};
        for (const struct operation *operation; (operation = READ_NEXT(&reader, struct operation));) {
            if (operation->flags & OPERATION_MANY)
                add_run(self, run);
            run.end = ordinal_after(run.end, operation);
            run.first = operation->flags & OPERATION_MANY ? run.end : run.first;
        }
        add_run(self, run);
        reader_close(&reader);
        partitions_add(sequences, rank, part->key, part->slice);
    }
    free(parts.list.items);
    return true;
}

static int compare_runs(const void *left, const void *right) {
    const struct real_run *a = left;
    const struct real_run *b = right;
    return a->sequence != b->sequence ? COMPARE(a->sequence, b->sequence) : COMPARE(a->first, b->first);
}

static void join_runs(struct unfolding *self) {
    struct replay *replay = self->linking->replay;
    sort_items(self->runs.items, self->runs.count, sizeof *self->runs.items, compare_runs);
    size_t count = 0;
    for (size_t i = 0; i < self->runs.count; i++) {
        struct real_run run = self->runs.items[i];
        struct real_run *last = count > 0 ? &self->runs.items[count - 1] : NULL;
        if (last && last->sequence == run.sequence && run.first <= last->end)
            last->end = later(last->end, run.end);
        else
            self->runs.items[count++] = run;
    }
    self->runs.count = count;
    memset(replay->sequence_lengths, 0, replay->sequence_count * sizeof *replay->sequence_lengths);
    for (const struct real_run *run = self->runs.items; run < self->runs.items + count; run++)
        replay->sequence_lengths[run->sequence] += run->end - run->first;
}

/* How many of those ordinals are real on some rank. */
static uint64_t count_real(const struct unfolding *self, struct real_run of) {
    size_t at = 0;
    for (size_t end = self->runs.count; at < end;) {
        size_t middle = at + (end - at) / 2;
        if (self->runs.items[middle].sequence < of.sequence)
            at = middle + 1;
        else
            end = middle;
    }
    uint64_t count = 0;
    for (; at < self->runs.count && self->runs.items[at].sequence == of.sequence; at++)
        count += span_overlap((struct span){of.first, of.end}, self->runs.items[at].first, self->runs.items[at].end);
    return count;
}

/* That row, which stood for `all`, has become `count`. */
static void renumber_awaited(const struct replay *replay, size_t rank, uint64_t sequence, uint64_t row, uint64_t count,
                             uint64_t all) {
    struct share tracks = tracks_of_rank(replay, rank);
    for (const struct track_data *data = replay->data + tracks.first; data < replay->data + tracks.end; data++)
        for (struct awaited *awaited = data->awaited.items; awaited < data->awaited.items + data->awaited.count;
             awaited++)
            if (awaited->sequence == sequence && awaited->ordinal > row) {
                awaited->ordinal += count - 1;
                awaited->dropped += all - count;
            }
}

static void unfold_part(const struct unfolding *self, size_t rank, const struct part *part, struct stream *out) {
    struct reader reader = {.slice = part->slice};
    uint64_t first_row = out->count;
    uint64_t ordinal = 0;
    for (const struct operation *operation; (operation = READ_NEXT(&reader, struct operation));) {
        struct operation row = *operation;
        struct real_run own = {part->key, ordinal, ordinal_after(ordinal, operation)};
        uint64_t count = 1;
        if (row.flags & OPERATION_MANY) {
            count = count_real(self, own);
            row = one_of_many(operation, self->linking->replay->folded);
            renumber_awaited(self->linking->replay, rank, part->key, out->count - first_row, count,
                             own.end - own.first);
        }
        for (; count > 0; count--)
            *STREAM_ADD(out, struct operation) = row;
        ordinal = own.end;
    }
    reader_close(&reader);
}

static bool unfold_rank(void *shared, size_t rank, struct error *error) {
    (void)error;
    const struct unfolding *self = shared;
    struct replay *replay = self->linking->replay;
    struct parts parts = partitions_take(&replay->collectives, rank);
    struct stream *out = stream_new(&replay->store, sizeof(struct operation));
    uint64_t *firsts = must_allocate(parts.list.count + 1, sizeof *firsts);
    for (size_t i = 0; i < parts.list.count; i++) {
        unfold_part(self, rank, &parts.list.items[i], out);
        firsts[i + 1] = out->count;
    }
    struct slice whole = stream_finish(out);
    for (size_t i = 0; i < parts.list.count; i++)
        if (firsts[i + 1] > firsts[i])
            partitions_add(&replay->collectives, rank, parts.list.items[i].key,
                           slice_share(whole, firsts[i], firsts[i + 1] - firsts[i]));
    stream_free(out);
    free(firsts);
    parts_free(&parts);
    return true;
}

bool unfold_collectives(struct linking *linking, struct error *error) {
    struct replay *replay = linking->replay;
    struct unfolding self = {.linking = linking};
    struct work work = {replay->collectives.count, &self, find_runs, NULL, "counting collectives"};
    bool good = team_run(work, replay->jobs, &replay->store, error);
    if (good) {
        TEAM_JOIN_VECTORS(&self.runs);
        join_runs(&self);
        good = team_run((struct work){replay->collectives.count, &self, unfold_rank, NULL, "counting collectives"},
                        replay->jobs, &replay->store, error);
    }
    free(self.runs.items);
    return good;
}
