/* Charges the time in which threads had no work to what the thread that could have given them some did meanwhile. A
 * sweep over each rank keeps count of how many wait for each, so that one's history is read once, not once for each. */
#include <stdlib.h>

#include "analyzer/passes/attribution.h"
#include "formats/base/heap.h"
#include "formats/base/must.h"

struct swept_track {
    struct reader waits;
    struct wait wait; /* that it is in, or that comes next */
    bool is_in_wait;
    /* As the one that others wait for. */
    struct track_reader history;
    uint64_t waiting_count, since_ticks;
};

static bool find_next(struct swept_track *track) {
    const struct wait *wait;
    while ((wait = READ_NEXT(&track->waits, struct wait)) &&
           (!wait->lacks_work || wait->begin_ticks == wait->end_ticks)) {
    }
    track->wait = wait ? *wait : track->wait;
    return wait;
}

/* The piece's tracks from `first` on are the rank's. */
static void sweep_rank(struct piece *piece, uint32_t rank, size_t first, struct swept_track *tracks, size_t count) {
    uint32_t main = main_track_of(piece->waiting->replay, rank);
    struct heap queue = {0};
    for (size_t i = 0; i < count; i++)
        if (piece->tracks.items[first + i].track != main && find_next(&tracks[i]))
            heap_push(&queue, (struct heap_item){tracks[i].wait.begin_ticks, .whole = i});
    while (queue.count > 0) {
        struct heap_item edge = heap_pop(&queue);
        struct swept_track *own = &tracks[edge.whole];
        uint32_t culprit = own->wait.culprit != NONE ? own->wait.culprit : main;
        size_t place = culprit == NONE ? count : piece->place_of_track[culprit] - first;
        own->is_in_wait = !own->is_in_wait;
        if (place < count) {
            struct swept_track *giver = &tracks[place];
            if (giver->waiting_count > 0)
                charge_time(piece, &giver->history, (struct span){giver->since_ticks, edge.key}, FIGURE_IDLE,
                            giver->waiting_count);
            giver->since_ticks = edge.key;
            giver->waiting_count += own->is_in_wait ? 1 : UINT64_MAX;
        }
        if (own->is_in_wait || find_next(own))
            heap_push(&queue, (struct heap_item){own->is_in_wait ? own->wait.end_ticks : own->wait.begin_ticks,
                                                 .whole = edge.whole});
    }
    free(queue.items);
}

void charge_idle_time(struct piece *piece) {
    const struct replay *replay = piece->waiting->replay;
    for (size_t first = 0, end = 0; first < piece->tracks.count; first = end) {
        uint32_t rank = rank_of_track(replay, piece->tracks.items[first].track);
        while (end < piece->tracks.count && rank_of_track(replay, piece->tracks.items[end].track) == rank)
            end++;
        if (end - first < 2 || !replay->scope.ranks[rank])
            continue;
        struct swept_track *tracks = must_allocate(end - first, sizeof *tracks);
        for (size_t i = 0; i < end - first; i++) {
            tracks[i].waits.slice = piece->tracks.items[first + i].slices[WAITS];
            tracks[i].history = track_reader_open(&piece->tracks.items[first + i], false);
        }
        sweep_rank(piece, rank, first, tracks, end - first);
        for (size_t i = 0; i < end - first; i++) {
            reader_close(&tracks[i].waits);
            track_reader_close(&tracks[i].history);
        }
        free(tracks);
    }
}
