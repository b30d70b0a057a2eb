/* A sweep forward merges all tracks' waits by their ends, and finds for each when its two tracks were last in step: at
 * the end of a wait of one for the other, or of a blocking collective that both were in. A wait for a lock is due only
 * to what the holder did meanwhile. Between two ranks, the waits for their own threads count like work: only what the
 * culprit had more of is passed on. */
#include "analyzer/passes/intervals.h"

#include <stdlib.h>

#include "formats/base/heap.h"
#include "formats/base/must.h"

/* A time on one track, and how long it had waited by then. */
struct moment {
    uint64_t ticks, waited_ticks;
};

struct forward_track {
    struct reader waits, ends;
    struct wait next;
    uint64_t ended, waits_ended; /* how many collectives and waits have by now */
    uint64_t waited_ticks;
    bool has_threads;
};

/* The ordinals of one sequence that a search has passed on one side. */
struct passed {
    uint64_t search;
    uint32_t lowest, highest;
};

struct contact {
    struct moment moments[2];
};

struct forward {
    const struct piece *piece;
    struct forward_track *tracks;
    /* The last wait between two tracks, with the lower one first. */
    VECTOR(struct contact) contacts;
    struct map contacts_by_pair;
    struct passed *passed[2];
    uint64_t search;
    struct stream *ordered;
};

/* One track's blocking collectives, from the latest before its call backward. */
struct side {
    struct reader *ends;
    uint64_t count, left;
    struct moment since;
};

HOT const struct collective_end *end_at(const struct side *side, uint64_t index) {
    return READ_AT(side->ends, struct collective_end, index);
}

HOT void move_on(struct moment *moment, const struct collective_end *end) {
    *moment = (struct moment){later(moment->ticks, end->ticks), later(moment->waited_ticks, end->waited_ticks)};
}

/* Looks among those that the side has passed. */
static bool find_twin(struct side *side, const struct collective_end *end) {
    for (uint64_t index = side->left; index < side->count; index++) {
        const struct collective_end *twin = end_at(side, index);
        if (twin->sequence == end->sequence && twin->ordinal == end->ordinal) {
            move_on(&side->since, twin);
            return true;
        }
    }
    return false;
}

/* Its time plus 1, or 0 if the side has no more since the tracks' last wait for each other. */
HOT uint64_t next_end_ticks(const struct side *side) {
    uint64_t ticks = side->left > 0 ? end_at(side, side->left - 1)->ticks : 0;
    return ticks >= side->since.ticks && side->left > 0 ? ticks + 1 : 0;
}

/* Goes back on both sides, always on the later one, until both have passed the same collective. */
HOT void find_common_collective(struct forward *self, struct side sides[2]) {
    uint64_t ticks[2] = {next_end_ticks(&sides[0]), next_end_ticks(&sides[1])};
    if (ticks[0] == 0 || ticks[1] == 0)
        return;
    const struct collective_end *last[2] = {end_at(&sides[0], sides[0].left - 1), end_at(&sides[1], sides[1].left - 1)};
    if (last[0]->sequence == last[1]->sequence && last[0]->ordinal == last[1]->ordinal) {
        move_on(&sides[0].since, last[0]);
        move_on(&sides[1].since, last[1]);
        return;
    }
    for (self->search++; ticks[0] > 0 || ticks[1] > 0;) {
        int own = ticks[1] > ticks[0];
        const struct collective_end *end = end_at(&sides[own], --sides[own].left);
        const struct passed *other = &self->passed[!own][end->sequence];
        if (other->search == self->search && end->ordinal >= other->lowest && end->ordinal <= other->highest &&
            find_twin(&sides[!own], end)) {
            move_on(&sides[own].since, end);
            return;
        }
        struct passed *passed = &self->passed[own][end->sequence];
        *passed = (struct passed){self->search, end->ordinal,
                                  passed->search == self->search ? passed->highest : end->ordinal};
        ticks[own] = next_end_ticks(&sides[own]);
    }
}

HOT uint64_t pair_of(uint32_t track, uint32_t other) {
    return track < other ? pair_key(track, other) : pair_key(other, track);
}

HOT void find_intervals(struct forward *self, struct ordered_wait *wait, uint64_t ends_before) {
    struct forward_track *culprit = &self->tracks[wait->culprit];
    while (culprit->ended < culprit->ends.slice.count &&
           READ_AT(&culprit->ends, struct collective_end, culprit->ended)->ticks <= wait->end_ticks)
        culprit->ended++;
    struct side sides[2] = {{&self->tracks[wait->track].ends, ends_before, ends_before, {0, 0}},
                            {&culprit->ends, culprit->ended, culprit->ended, {0, 0}}};
    uint32_t contact = map_get(&self->contacts_by_pair, pair_of(wait->track, wait->culprit));
    if (contact < self->contacts.count) {
        const struct moment *own = &self->contacts.items[contact].moments[wait->track > wait->culprit];
        const struct moment *other = &self->contacts.items[contact].moments[wait->track < wait->culprit];
        sides[0].since.ticks = sides[1].since.ticks = own->ticks;
        sides[0].since.waited_ticks = own->waited_ticks;
        sides[1].since.waited_ticks = other->waited_ticks;
    }
    find_common_collective(self, sides);
    wait->own_since_ticks = sides[0].since.ticks;
    wait->culprit_since_ticks = sides[1].since.ticks;
    wait->culprit_waited_ticks = culprit->waited_ticks - sides[1].since.waited_ticks;
}

/* The holder's interval has the whole of each of its own waits that reaches into it. */
static void find_holding(struct forward *self, struct ordered_wait *wait) {
    struct forward_track *holder = &self->tracks[wait->culprit];
    wait->own_since_ticks = wait->culprit_since_ticks = wait->begin_ticks;
    for (uint64_t index = holder->waits_ended; index-- > 0;) {
        const struct wait *own = READ_AT(&holder->waits, struct wait, index);
        if (own->end_ticks <= wait->begin_ticks)
            break;
        wait->culprit_since_ticks = earlier(wait->culprit_since_ticks, own->is_idle ? UINT64_MAX : own->begin_ticks);
        wait->culprit_waited_ticks += own->is_idle ? 0 : own->end_ticks - own->begin_ticks;
    }
}

/* Of the track's waits up to that one. */
static uint64_t thread_waits_since(struct forward_track *track, uint64_t since_ticks, uint64_t until_ticks) {
    uint64_t ticks = 0;
    for (uint64_t index = track->waits_ended; index-- > 0;) {
        const struct wait *own = READ_AT(&track->waits, struct wait, index);
        if (own->end_ticks <= since_ticks)
            break;
        if (!own->is_idle && own->level != LEVEL_RANKS && own->end_ticks <= until_ticks)
            ticks += own->end_ticks - own->begin_ticks;
    }
    return ticks;
}

static void discount_thread_waits(struct forward *self, struct ordered_wait *wait) {
    uint64_t culprit_ticks =
        thread_waits_since(&self->tracks[wait->culprit], wait->culprit_since_ticks, wait->end_ticks);
    uint64_t shared_ticks = earlier(
        thread_waits_since(&self->tracks[wait->track], wait->own_since_ticks, wait->begin_ticks), culprit_ticks);
    if (shared_ticks == 0 || culprit_ticks > wait->culprit_waited_ticks)
        return;
    wait->culprit_waited_ticks -= shared_ticks;
    wait->thread_share = (float)(culprit_ticks - shared_ticks) / (float)culprit_ticks;
}

HOT void note_contact(struct forward *self, uint64_t pair, uint64_t ticks) {
    uint32_t index = map_get(&self->contacts_by_pair, pair);
    if (index >= self->contacts.count) {
        index = (uint32_t)self->contacts.count;
        must_succeed(index != NONE && VECTOR_RESERVE(&self->contacts, 1) &&
                     map_put(&self->contacts_by_pair, pair, index));
        self->contacts.count++;
    }
    self->contacts.items[index] = (struct contact){
        {{ticks, self->tracks[pair >> 32].waited_ticks}, {ticks, self->tracks[(uint32_t)pair].waited_ticks}}};
}

HOT uint32_t place_of(const struct piece *piece, uint32_t track) {
    return track == NONE ? NONE : piece->place_of_track[track];
}

struct grouped_wait {
    struct wait wait;
    uint32_t track;
};

/* Waits that end together all count as over before any is looked at, and none is another's last contact. */
HOT void order_group(struct forward *self, const struct grouped_wait *group, size_t count) {
    for (const struct grouped_wait *item = group; item < group + count; item++) {
        if (item->wait.is_idle)
            continue;
        struct ordered_wait *wait = STREAM_ADD(self->ordered, struct ordered_wait);
        *wait = (struct ordered_wait){item->wait.begin_ticks,
                                      item->wait.end_ticks,
                                      item->wait.selected_ticks,
                                      .thread_share = 1,
                                      place_of(self->piece, item->wait.culprit),
                                      .callers = item->wait.callers,
                                      .track = item->track,
                                      item->wait.level,
                                      item->wait.is_for_file};
        if (wait->culprit != NONE && wait->level == LEVEL_LOCK)
            find_holding(self, wait);
        else if (wait->culprit != NONE)
            find_intervals(self, wait,
                           item->wait.ends_before - self->piece->tracks.items[item->track].from.rows[COLLECTIVE_ENDS]);
        if (self->tracks[item->track].has_threads && wait->culprit != NONE && wait->level == LEVEL_RANKS)
            discount_thread_waits(self, wait);
    }
    /* The end of a blocking collective comes later, and takes no memory per pair. */
    for (const struct grouped_wait *item = group; item < group + count; item++)
        if (place_of(self->piece, item->wait.culprit) != NONE && !item->wait.is_collective)
            note_contact(self, pair_of(item->track, place_of(self->piece, item->wait.culprit)), item->wait.end_ticks);
}

/* In a collective, the tracks come one after the other. */
HOT void fetch_wait(const struct forward *self, size_t place) {
    const struct forward_track *track = &self->tracks[place];
    READ_AHEAD(&track->waits, struct wait, track->waits.next);
    READ_AHEAD(&track->ends, struct collective_end,
               track->next.ends_before - self->piece->tracks.items[place].from.rows[COLLECTIVE_ENDS] - 1);
}

HOT bool read_wait(struct forward_track *track) {
    const struct wait *next = READ_NEXT(&track->waits, struct wait);
    if (next) {
        __builtin_prefetch(next + 4);
        track->next = *next;
    }
    return next;
}

struct slice order_waits(const struct piece *piece) {
    struct replay *replay = piece->waiting->replay;
    struct forward self = {piece, must_allocate(piece->tracks.count, sizeof *self.tracks),
                           .passed = {must_allocate(replay->sequence_count, sizeof(struct passed)),
                                      must_allocate(replay->sequence_count, sizeof(struct passed))},
                           .ordered = stream_new(&replay->store, sizeof(struct ordered_wait))};
    struct heap queue = {0};
    for (size_t i = 0; i < piece->tracks.count; i++) {
        const struct piece_track *own = &piece->tracks.items[i];
        self.tracks[i] = (struct forward_track){{.slice = own->slices[WAITS]},
                                                {.slice = own->slices[COLLECTIVE_ENDS]},
                                                .waited_ticks = own->from.waited_ticks,
                                                replay->tracks[own->track].has_thread_events};
        if (read_wait(&self.tracks[i]))
            heap_push(&queue, (struct heap_item){self.tracks[i].next.end_ticks, .whole = i});
    }
    VECTOR(struct grouped_wait) group = {0};
    while (queue.count > 0) {
        group.count = 0;
        for (uint64_t end_ticks = queue.items[0].key; queue.count > 0 && queue.items[0].key == end_ticks;) {
            uint32_t place = (uint32_t)queue.items[0].whole;
            struct forward_track *track = &self.tracks[place];
            if (place + WAITS_AHEAD < piece->tracks.count)
                fetch_wait(&self, place + WAITS_AHEAD);
            *MUST_ADD(&group) = (struct grouped_wait){track->next, place};
            track->waited_ticks += track->next.is_idle ? 0 : end_ticks - track->next.begin_ticks;
            track->waits_ended++;
            if (read_wait(track))
                heap_replace_first(&queue, (struct heap_item){track->next.end_ticks, .whole = place});
            else
                heap_pop(&queue);
        }
        order_group(&self, group.items, group.count);
    }
    for (size_t i = 0; i < piece->tracks.count; i++) {
        reader_close(&self.tracks[i].waits);
        reader_close(&self.tracks[i].ends);
    }
    map_free(&self.contacts_by_pair);
    void *all[] = {group.items, queue.items, self.contacts.items, self.passed[0], self.passed[1], self.tracks};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
    return stream_finish(self.ordered);
}
