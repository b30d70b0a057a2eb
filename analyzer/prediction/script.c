/* The scripts of a run, and the order of its processes. */
#include "analyzer/prediction/script.h"

#include <stdlib.h>

#include "formats/base/heap.h"
#include "formats/base/must.h"

/* A shell script runs one program after the other, which no record says. */
static void find_predecessors(struct scripts *self) {
    const struct replay *replay = self->replay;
    struct heap starts = {0};
    struct heap ends = {0};
    for (size_t rank = self->ranks.first; rank < self->ranks.end; rank++) {
        uint32_t last = last_track_of(replay, rank);
        if (last == NONE)
            continue;
        heap_push(&starts, (struct heap_item){replay->tracks[main_track_of(replay, rank)].first_ticks, .whole = rank});
        heap_push(&ends, (struct heap_item){replay->tracks[last].last_ticks, .whole = last});
    }
    for (uint32_t latest = NONE; starts.count > 0;) {
        struct heap_item start = heap_pop(&starts);
        while (ends.count > 0 && ends.items[0].key < start.key)
            latest = (uint32_t)heap_pop(&ends).whole;
        uint32_t job = replay->ranks[start.whole].job;
        if (latest != NONE && (job == NONE || job != replay->ranks[rank_of_track(replay, latest)].job))
            self->predecessors[start.whole] = latest;
    }
    free(starts.items);
    free(ends.items);
}

void scripts_init(struct scripts *self, struct linking *linking, const struct paths *paths, struct share ranks) {
    struct replay *replay = linking->replay;
    const struct definitions *definitions = replay->definitions;
    *self = (struct scripts){replay,
                             linking,
                             paths,
                             ranks,
                             must_allocate(definitions->locations.count, sizeof *self->of),
                             must_allocate(definitions->ranks.count, sizeof *self->predecessors),
                             UINT64_MAX};
    for (size_t track = 0; track < definitions->locations.count; track++)
        if (replay->tracks[track].has_records)
            self->start_ticks = earlier(self->start_ticks, replay->tracks[track].first_ticks);
    for (size_t rank = 0; rank < definitions->ranks.count; rank++)
        self->predecessors[rank] = NONE;
    find_predecessors(self);
}

static struct stream **stream_of_key(const struct scripts *self, uint64_t key) {
    struct script *script = &self->of[key / 3];
    return key % 3 == 0 ? &script->rows : key % 3 == 1 ? &script->classes : &script->portions;
}

void scripts_gather(struct scripts *self) {
    struct partitions all;
    partitions_init(&all, 1);
    for (uint64_t key = 0; key < 3 * (uint64_t)self->replay->definitions->locations.count; key++) {
        partitions_add(&all, 0, key, stream_finish(*stream_of_key(self, key)));
        *stream_of_key(self, key) = NULL;
    }
    partitions_gather(&all, &self->replay->store);
    partitions_gather(&self->linking->chains, &self->replay->store);
    struct parts parts = partitions_take(&all, 0);
    for (size_t i = 0; i < parts.list.count; i++)
        *stream_of_key(self, parts.list.items[i].key) = parts.list.items[i].slice.stream;
    free(parts.list.items);
    partitions_free(&all);
}

void scripts_free(struct scripts *self) {
    for (uint64_t key = 0; self->of && key < 3 * (uint64_t)self->replay->definitions->locations.count; key++)
        stream_free(*stream_of_key(self, key));
    free(self->of);
    free(self->predecessors);
}
