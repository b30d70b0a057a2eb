/* Matches the k-th collective of each member of a communicator. It goes through them in windows, twice each: first to
 * learn when the members arrived, then to say how long each waited. Memory does not depend on the number of members. */
#include <stdlib.h>
#include <string.h>

#include "analyzer/match/post.h"
#include "formats/base/must.h"

enum { WINDOW = 4 * BLOCK_ITEMS };

struct member {
    uint32_t rank;
    int side; /* 1 in the second group of an inter-communicator */
    const struct stream *operations;
    struct stream *waits;
};

/* One collective, over all its members. */
struct meeting {
    uint64_t latest_ticks[2]; /* by side */
    uint64_t root_ticks;
    uint64_t prefix_ticks; /* the latest of the members gone through so far */
    uint32_t present;
    uint8_t code;
    bool confused; /* the members disagree on what it was, so their sequences are out of step */
};

struct gathering {
    struct post *post;
    VECTOR(struct member) members; /* those that have records, in the communicator's order */
    uint32_t size;
    bool is_inter;
    struct meeting *meetings;
    struct operation *operations;
};

static uint64_t later(uint64_t left, uint64_t right) {
    return left > right ? left : right;
}

static size_t load_window(struct gathering *self, const struct member *member, uint64_t first) {
    uint64_t left = member->operations->count > first ? member->operations->count - first : 0;
    size_t count = left < WINDOW ? left : WINDOW;
    stream_copy(member->operations, first, count, self->operations);
    return count;
}

static void note_arrival(struct meeting *meeting, const struct member *member, const struct operation *operation) {
    meeting->confused |= meeting->present > 0 && meeting->code != operation->code;
    meeting->code = operation->code;
    meeting->present++;
    meeting->latest_ticks[member->side] = later(meeting->latest_ticks[member->side], operation->start_ticks);
    if (operation->peer == member->rank)
        meeting->root_ticks = operation->start_ticks;
}

/* A member's own arrival may be the latest, but it never lies after the start of the call that waits. */
static void find_wait(struct gathering *self, struct meeting *meeting, struct member *member,
                      const struct operation *operation) {
    uint64_t until_ticks = meeting->latest_ticks[self->is_inter ? !member->side : 0];
    enum pattern pattern = PATTERN_FINALIZE;
    if (operation->code != COLLECTIVE_FINALIZE) {
        switch (collectives[operation->code].shape) {
        case SHAPE_BARRIER:
            pattern = PATTERN_BARRIER;
            break;
        case SHAPE_ALL_TO_ALL:
            pattern = PATTERN_NXN;
            break;
        case SHAPE_ROOT_TO_ALL:
            pattern = PATTERN_LATE_BROADCAST;
            until_ticks = operation->peer == NONE ? 0 : meeting->root_ticks;
            break;
        case SHAPE_ALL_TO_ROOT:
            pattern = PATTERN_EARLY_REDUCE;
            until_ticks = operation->peer == member->rank ? until_ticks : 0;
            break;
        case SHAPE_PREFIX:
            pattern = PATTERN_EARLY_SCAN;
            until_ticks = meeting->prefix_ticks = later(meeting->prefix_ticks, operation->start_ticks);
            break;
        }
    }
    if (!meeting->confused)
        post_wait(self->post, &member->waits, &operation->call, until_ticks, pattern);
}

static void match_window(struct gathering *self, uint64_t first, size_t size, struct matching *matching) {
    memset(self->meetings, 0, size * sizeof *self->meetings);
    for (struct member *member = self->members.items; member < self->members.items + self->members.count; member++)
        for (size_t k = 0, count = load_window(self, member, first); k < count; k++)
            note_arrival(&self->meetings[k], member, &self->operations[k]);
    for (struct member *member = self->members.items; member < self->members.items + self->members.count; member++)
        for (size_t k = 0, count = load_window(self, member, first); k < count; k++)
            find_wait(self, &self->meetings[k], member, &self->operations[k]);
    /* A rank that never reached MPI_Finalize is reported as such already. */
    for (const struct meeting *meeting = self->meetings; meeting < self->meetings + size; meeting++)
        matching->unmatched_collectives +=
            meeting->code != COLLECTIVE_FINALIZE && (meeting->confused || meeting->present < self->size);
}

static void add_members(struct gathering *self, const struct group *group, int side, const struct mailbox *box,
                        struct map *letter_of_rank) {
    self->size += group->size;
    for (uint32_t i = 0; i < group->size; i++) {
        uint32_t letter = map_take(letter_of_rank, group->ranks[i]);
        if (letter != NONE)
            *MUST_ADD(&self->members) = (struct member){group->ranks[i], side, box->letters.items[letter].stream, NULL};
    }
}

static void find_members(struct gathering *self, size_t sequence, const struct mailbox *box) {
    const struct definitions *definitions = self->post->definitions;
    struct map letter_of_rank = {0};
    for (uint32_t i = 0; i < box->letters.count; i++)
        must_succeed(map_put(&letter_of_rank, box->letters.items[i].sender, i));
    if (sequence < finalize_sequence(definitions, 0)) {
        const struct communicator *communicator = &definitions->communicators.items[sequence / 2];
        self->is_inter = communicator->second_group != NONE;
        add_members(self, &definitions->groups.items[communicator->group], 0, box, &letter_of_rank);
        if (self->is_inter)
            add_members(self, &definitions->groups.items[communicator->second_group], 1, box, &letter_of_rank);
    } else {
        add_members(self, &self->post->jobs.items[sequence - finalize_sequence(definitions, 0)], 0, box,
                    &letter_of_rank);
    }
    map_free(&letter_of_rank);
}

void match_collectives(struct post *post, size_t sequence, struct matching *matching) {
    struct mailbox *box = &post->collectives.boxes[sequence];
    if (box->letters.count == 0)
        return;
    struct gathering self = {.post = post};
    find_members(&self, sequence, box);
    uint64_t longest = 0;
    for (size_t i = 0; i < box->letters.count; i++)
        longest = later(longest, box->letters.items[i].stream->count);
    self.meetings = must_allocate(longest < WINDOW ? longest : WINDOW, sizeof *self.meetings);
    self.operations = must_allocate(longest < WINDOW ? longest : WINDOW, sizeof *self.operations);
    for (uint64_t first = 0; first < longest; first += WINDOW)
        match_window(&self, first, longest - first < WINDOW ? longest - first : WINDOW, matching);

    for (size_t i = 0; i < self.members.count; i++)
        mail_post(&post->waits, self.members.items[i].rank, self.members.items[i].rank, self.members.items[i].waits);
    mailbox_empty(box);
    free(self.members.items);
    free(self.meetings);
    free(self.operations);
}
