/* Merges all threads' waits by their ends, and finds for each when its two threads were last in step: at the end of a
 * wait of one for the other, or of a blocking collective that both were in. */
#include <stdlib.h>
#include <string.h>

#include "analyzer/causes/history.h"
#include "formats/base/heap.h"
#include "formats/base/must.h"

/* A moment on one thread, and how long it had waited by then. */
struct mark {
    uint64_t ticks, waited_ticks;
};

/* The last wait between two threads; the one with the lower location comes first. */
struct contact {
    struct mark marks[2];
};

struct thread {
    struct stream_reader episodes;
    struct episode next;
    struct stream_cursor partings;
    uint64_t parted; /* how many of those lie before the present */
    uint64_t waited_ticks;
};

/* The ordinals of one sequence that a search has passed on one side. */
struct passed {
    uint64_t search;
    uint32_t lowest, highest;
};

struct sweep {
    struct inquiry *inquiry;
    struct thread *threads;
    VECTOR(struct contact) contacts;
    struct map contacts_by_pair;
    struct passed *passed[2];
    uint64_t search;
};

/* One thread's blocking collectives, from the latest before its call backward. */
struct side {
    struct stream_cursor *partings;
    uint64_t count, left;
    struct mark since;
};

static struct parting parting_at(const struct side *side, uint64_t index) {
    return *(const struct parting *)stream_at(side->partings, index);
}

static void move_on(struct mark *mark, struct parting parting) {
    *mark = (struct mark){later(mark->ticks, parting.ticks), later(mark->waited_ticks, parting.waited_ticks)};
}

/* Looks among those that the side has passed. */
static bool find_twin(struct side *side, struct parting parting) {
    for (uint64_t index = side->left; index < side->count; index++) {
        struct parting twin = parting_at(side, index);
        if (twin.sequence == parting.sequence && twin.ordinal == parting.ordinal) {
            move_on(&side->since, twin);
            return true;
        }
    }
    return false;
}

/* Its time plus 1, or 0 if the side has no more since the threads' last wait for each other. */
static uint64_t next_parting_ticks(const struct side *side) {
    uint64_t ticks = side->left > 0 ? parting_at(side, side->left - 1).ticks : 0;
    return ticks >= side->since.ticks && side->left > 0 ? ticks + 1 : 0;
}

/* Goes back on both sides, always on the later one, until both have passed the same collective. */
static void find_common_collective(struct sweep *self, struct side sides[2]) {
    self->search++;
    uint64_t ticks[2] = {next_parting_ticks(&sides[0]), next_parting_ticks(&sides[1])};
    for (bool is_possible = ticks[0] > 0 && ticks[1] > 0; is_possible && (ticks[0] > 0 || ticks[1] > 0);) {
        int own = ticks[1] > ticks[0];
        struct parting parting = parting_at(&sides[own], --sides[own].left);
        const struct passed *other = &self->passed[!own][parting.sequence];
        if (other->search == self->search && parting.ordinal >= other->lowest && parting.ordinal <= other->highest &&
            find_twin(&sides[!own], parting)) {
            move_on(&sides[own].since, parting);
            return;
        }
        struct passed *passed = &self->passed[own][parting.sequence];
        *passed = (struct passed){self->search, parting.ordinal,
                                  passed->search == self->search ? passed->highest : parting.ordinal};
        ticks[own] = next_parting_ticks(&sides[own]);
    }
}

static uint64_t pair_of(const struct episode *episode) {
    return episode->location < episode->culprit ? pair_key(episode->location, episode->culprit)
                                                : pair_key(episode->culprit, episode->location);
}

static void find_intervals(struct sweep *self, struct episode *episode) {
    struct thread *own = &self->threads[episode->location];
    struct thread *culprit = &self->threads[episode->culprit];
    while (culprit->parted < culprit->partings.stream->count &&
           ((const struct parting *)stream_at(&culprit->partings, culprit->parted))->ticks <= episode->end_ticks)
        culprit->parted++;
    struct side sides[2] = {{&own->partings, episode->met_before, episode->met_before, {0, 0}},
                            {&culprit->partings, culprit->parted, culprit->parted, {0, 0}}};
    uint32_t contact = map_get(&self->contacts_by_pair, pair_of(episode));
    for (int i = 0; i < 2 && contact < self->contacts.count; i++)
        sides[i].since = self->contacts.items[contact].marks[i ^ (episode->location > episode->culprit)];
    find_common_collective(self, sides);
    episode->own_since_ticks = sides[0].since.ticks;
    episode->culprit_since_ticks = sides[1].since.ticks;
    episode->culprit_waited_ticks = culprit->waited_ticks - sides[1].since.waited_ticks;
}

static void note_contact(struct sweep *self, const struct episode *episode) {
    uint64_t pair = pair_of(episode);
    uint32_t index = map_get(&self->contacts_by_pair, pair);
    if (index >= self->contacts.count) {
        index = (uint32_t)self->contacts.count;
        must_succeed(index != NONE && VECTOR_RESERVE(&self->contacts, 1) &&
                     map_put(&self->contacts_by_pair, pair, index));
        self->contacts.count++;
    }
    self->contacts.items[index] = (struct contact){{{episode->end_ticks, self->threads[pair >> 32].waited_ticks},
                                                    {episode->end_ticks, self->threads[(uint32_t)pair].waited_ticks}}};
}

/* Waits that end together all count as over before any is looked at, and none is another's last contact. */
static void add_group(struct sweep *self, const struct episode *group, size_t count) {
    for (size_t i = 0; i < count; i++)
        self->threads[group[i].location].waited_ticks += group[i].end_ticks - group[i].begin_ticks;
    for (size_t i = 0; i < count; i++) {
        struct episode episode = group[i];
        if (episode.culprit != NONE)
            find_intervals(self, &episode);
        *(struct episode *)stream_append(self->inquiry->episodes) = episode;
    }
    /* The end of a blocking collective comes later, and takes no memory per pair. */
    for (size_t i = 0; i < count; i++)
        if (group[i].culprit != NONE && !group[i].is_in_meeting)
            note_contact(self, &group[i]);
}

static bool read_next(struct thread *thread) {
    const struct episode *next = stream_read(&thread->episodes);
    if (next && next->end_ticks > 0)
        thread->next = *next;
    return next && next->end_ticks > 0;
}

void order_episodes(struct inquiry *inquiry) {
    struct post *post = inquiry->post;
    size_t count = post->definitions->locations.count;
    struct sweep self = {inquiry, must_allocate(count, sizeof *self.threads),
                         .passed = {must_allocate(post->collectives.box_count, sizeof(struct passed)),
                                    must_allocate(post->collectives.box_count, sizeof(struct passed))}};
    inquiry->episodes = stream_new(&post->spool, sizeof(struct episode));
    struct heap queue = {0};
    for (size_t i = 0; i < count; i++) {
        self.threads[i].episodes.stream = inquiry->histories[i].episodes;
        self.threads[i].partings.stream = inquiry->histories[i].partings;
        if (read_next(&self.threads[i]))
            heap_push(&queue, (struct heap_item){self.threads[i].next.end_ticks, .whole = i});
    }
    VECTOR(struct episode) group = {0};
    while (queue.count > 0) {
        group.count = 0;
        for (uint64_t end_ticks = queue.items[0].key; queue.count > 0 && queue.items[0].key == end_ticks;) {
            uint64_t location = queue.items[0].whole;
            *MUST_ADD(&group) = self.threads[location].next;
            if (read_next(&self.threads[location]))
                heap_replace_first(&queue,
                                   (struct heap_item){self.threads[location].next.end_ticks, .whole = location});
            else
                heap_pop(&queue);
        }
        add_group(&self, group.items, group.count);
    }
    stream_finish(inquiry->episodes);

    for (size_t i = 0; i < count; i++) {
        struct history *history = &inquiry->histories[i];
        stream_reader_close(&self.threads[i].episodes);
        stream_cursor_release(&self.threads[i].partings);
        stream_free(history->episodes);
        stream_free(history->partings);
        history->episodes = history->partings = NULL;
    }
    map_free(&self.contacts_by_pair);
    void *all[] = {group.items, queue.items, self.contacts.items, self.passed[0], self.passed[1], self.threads};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
}

struct rewind rewind_open(const struct inquiry *inquiry) {
    size_t count = inquiry->post->definitions->locations.count;
    return (struct rewind){.cursor.stream = inquiry->episodes,
                           .left = inquiry->episodes->count,
                           .place_of_location =
                               memset(must_allocate(count, sizeof(uint32_t)), 0xFF, count * sizeof(uint32_t))};
}

bool rewind_next(struct rewind *rewind) {
    while (rewind->group.count > 0)
        rewind->place_of_location[rewind->group.items[--rewind->group.count].location] = NONE;
    for (; rewind->left > 0; rewind->left--) {
        const struct episode *episode = stream_at(&rewind->cursor, rewind->left - 1);
        /* After a failure of the spool, episodes are all zeroes. */
        if (episode->end_ticks == 0 ||
            (rewind->group.count > 0 && episode->end_ticks != rewind->group.items[0].end_ticks))
            break;
        rewind->place_of_location[episode->location] = (uint32_t)rewind->group.count;
        *MUST_ADD(&rewind->group) = *episode;
    }
    return rewind->group.count > 0;
}

void rewind_close(struct rewind *rewind) {
    stream_cursor_release(&rewind->cursor);
    free(rewind->group.items);
    free(rewind->place_of_location);
}
