/* Chooses the collectives at which the run is cut into pieces (link.h). */
#include <stdlib.h>

#include "analyzer/link/linker.h"
#include "formats/base/must.h"

/* A piece costs about as much for each rank as a dozen calls do, which a small trace can afford many times. */
enum { CALLS_PER_PIECE_AND_RANK = 128, AFFORDABLE_PIECES_AND_RANKS = 1024 };

/* A collective that is no good is often followed by one that is. */
enum { TRIES_PER_CUT = 3 };

/* What some ranks did in one collective. All zeroes is none. */
struct candidate {
    uint64_t latest_ticks, first_end_ticks, last_end_ticks;
    uint32_t latest_track, count, code;
};

struct search {
    struct linking *linking;
    uint32_t ordinals[MOST_CUTS * TRIES_PER_CUT];
    size_t count;
    VECTOR(struct candidate) candidates;
};

static void merge(const struct replay *replay, struct candidate *sum, struct candidate more) {
    if (sum->count == 0 || more.count == 0) {
        *sum = sum->count ? *sum : more;
        return;
    }
    bool is_later = arrives_after(replay, more.latest_ticks, more.latest_track, sum->latest_ticks, sum->latest_track);
    *sum = (struct candidate){later(sum->latest_ticks, more.latest_ticks),
                              earlier(sum->first_end_ticks, more.first_end_ticks),
                              later(sum->last_end_ticks, more.last_end_ticks),
                              is_later ? more.latest_track : sum->latest_track,
                              sum->count + more.count,
                              sum->code == more.code ? more.code : NONE};
}

static bool look_at_rank(void *shared, size_t rank, struct error *error) {
    (void)error;
    struct search *self = shared;
    struct linking *linking = self->linking;
    struct parts parts = partitions_take(&linking->replay->collectives, rank);
    struct reader reader = {.slice = parts_find(&parts, linking->cut_sequence)};
    struct candidate own[LENGTH(self->ordinals)];
    size_t count = 0;
    for (; count < self->count && self->ordinals[count] < reader.slice.count; count++) {
        const struct operation *part = READ_AT(&reader, struct operation, self->ordinals[count]);
        bool is_plain =
            (part->flags & (OPERATION_HAS_CALL | OPERATION_AWAITED | OPERATION_SKIPPED)) == OPERATION_HAS_CALL;
        own[count] = (struct candidate){
            part->start.ticks, part->call.end_ticks, part->call.end_ticks, part->start.track, is_plain, part->code};
    }
    reader_close(&reader);
    pthread_mutex_lock(&linking->lock);
    for (size_t i = 0; i < count; i++)
        merge(linking->replay, &self->candidates.items[i], own[i]);
    pthread_mutex_unlock(&linking->lock);
    for (const struct part *part = parts.list.items; part < parts.list.items + parts.list.count; part++)
        partitions_add(&linking->replay->collectives, rank, part->key, part->slice);
    free(parts.list.items);
    return true;
}

/* None if a track that is not in the collectives could wait, or be waited for. */
static uint64_t wanted_cuts(const struct replay *replay, uint32_t member_count) {
    uint64_t call_count = 0;
    for (uint32_t track = 0; track < replay->definitions->locations.count; track++) {
        uint32_t rank = rank_of_track(replay, track);
        if (track_is_linked(&replay->tracks[track]) && (rank >= member_count || track != main_track_of(replay, rank)))
            return 0;
        call_count += replay->tracks[track].call_count;
    }
    uint64_t pieces = later(call_count / CALLS_PER_PIECE_AND_RANK, AFFORDABLE_PIECES_AND_RANKS) / member_count;
    return earlier(later(pieces, 1) - 1, MOST_CUTS);
}

/* Gives the length of the longest sequence of blocking collectives over all ranks. */
static uint64_t choose_sequence(struct linking *self, uint32_t member_count) {
    const struct definitions *definitions = self->replay->definitions;
    uint64_t longest = 0;
    for (uint32_t i = 0; i < definitions->communicators.count; i++) {
        const struct communicator *communicator = &definitions->communicators.items[i];
        uint64_t length = self->replay->sequence_lengths[2 * i + 1];
        if (length > longest && length < NONE && communicator->second_group == NONE &&
            definitions->groups.items[communicator->group].size == member_count) {
            longest = length;
            self->cut_sequence = 2 * i + 1;
        }
    }
    return longest;
}

static bool is_good(const struct candidate *candidate, uint32_t member_count) {
    return candidate->count == member_count && candidate->code < COLLECTIVE_COUNT &&
           collectives[candidate->code].shape <= SHAPE_ALL_TO_ALL &&
           candidate->latest_ticks < candidate->first_end_ticks;
}

bool find_cuts(struct linking *self, struct error *error) {
    struct replay *replay = self->replay;
    uint32_t member_count = definitions_job_rank_count(replay->definitions);
    uint64_t length = choose_sequence(self, member_count);
    uint64_t wanted = earlier(wanted_cuts(replay, member_count), length / TRIES_PER_CUT);
    if (wanted == 0)
        return true;
    struct search search = {self, .count = wanted * TRIES_PER_CUT};
    for (size_t i = 0; i < search.count; i++) {
        search.ordinals[i] = (uint32_t)((length - search.count) * (i / TRIES_PER_CUT + 1) / (wanted + 1) + i);
        *MUST_ADD(&search.candidates) = (struct candidate){0};
    }
    bool good = team_run((struct work){replay->collectives.count, &search, look_at_rank, NULL, "cutting the run"},
                         replay->jobs, &replay->store, error);
    TEAM_JOIN_VECTORS(&search.candidates);
    for (size_t i = search.count; i < search.candidates.count; i++)
        merge(replay, &search.candidates.items[i % search.count], search.candidates.items[i]);
    for (size_t i = 0; i < search.count; i++) {
        const struct candidate *found = &search.candidates.items[i];
        if (!is_good(found, member_count))
            continue;
        self->cuts[self->cut_count++] =
            (struct time_cut){found->latest_ticks, found->last_end_ticks, found->latest_track, search.ordinals[i]};
        i += TRIES_PER_CUT - 1 - i % TRIES_PER_CUT;
    }
    free(search.candidates.items);
    return good;
}

uint64_t cuts_between(const struct linking *self, uint64_t end_ticks, uint64_t needed_ticks) {
    uint64_t bits = 0;
    for (uint32_t i = 0; i < self->cut_count && self->cuts[i].ticks < needed_ticks; i++)
        bits |= (uint64_t)(end_ticks < self->cuts[i].end_ticks) << i;
    return bits;
}
