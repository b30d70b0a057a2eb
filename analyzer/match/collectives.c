/* Matches the k-th collective of each member of a communicator. It goes through them in windows, twice each: first to
 * learn when the members arrived, then to say how long each waited. More members make the windows shorter. */
#include <stdlib.h>
#include <string.h>

#include "analyzer/match/gathering.h"
#include "formats/base/must.h"

enum { LONGEST_WINDOW = 1024, SHORTEST_WINDOW = 12, WINDOW_SEATS = 1 << 15 };

static const struct arrival nobody = {0, NONE, NONE};

enum pattern collective_pattern(uint8_t code) {
    static const enum pattern by_shape[] = {[SHAPE_BARRIER] = PATTERN_BARRIER,
                                            [SHAPE_ALL_TO_ALL] = PATTERN_NXN,
                                            [SHAPE_ROOT_TO_ALL] = PATTERN_LATE_BROADCAST,
                                            [SHAPE_ALL_TO_ROOT] = PATTERN_EARLY_REDUCE,
                                            [SHAPE_PREFIX] = PATTERN_EARLY_SCAN};
    return code == COLLECTIVE_FINALIZE ? PATTERN_FINALIZE : by_shape[shape_of(code)];
}

static void keep_later(const struct gathering *self, struct arrival *latest, struct arrival arrival) {
    if (arrives_after(self->post, arrival.ticks, arrival.location, latest->ticks, latest->location))
        *latest = arrival;
}

static size_t load_window(struct gathering *self, const struct member *member) {
    uint64_t all = member->operations ? member->operations->count : 0;
    size_t count = all > self->first ? earlier(all - self->first, self->window) : 0;
    if (count > 0)
        stream_copy(member->operations, self->first, count, self->operations);
    return count;
}

static void note_arrival(struct gathering *self, size_t k, size_t index) {
    const struct operation *operation = &self->operations[k];
    const struct member *member = &self->members.items[index];
    struct meeting *meeting = &self->meetings[k];
    bool is_skipped = operation->flags & OPERATION_SKIPPED;
    *seat_of(self, k, index) =
        (struct seat){operation->start, NONE, operation->peer, operation->code, true, is_skipped};
    if (self->parts)
        self->parts[k * self->members.count + index] = *operation;
    meeting->present++;
    meeting->skipped += is_skipped;
    if (is_skipped)
        return;
    meeting->confused |= meeting->present > meeting->skipped + 1 && meeting->code != operation->code;
    meeting->code = operation->code;
    keep_later(self, &meeting->latest[member->side], operation->start);
    if (operation->peer == member->rank)
        meeting->root = operation->start;
}

/* Chains each side's arrivals, so that a member needs one joint rather than all the others. */
static void add_joints(struct gathering *self, size_t k) {
    struct meeting *meeting = &self->meetings[k];
    struct stream **junction = &self->post->junctions[self->sequence];
    if (meeting->confused || shape_of(meeting->code) == SHAPE_ROOT_TO_ALL || (meeting->code & COLLECTIVE_NEIGHBOURS))
        return;
    if (!*junction)
        *junction = stream_new(&self->post->spool, sizeof(struct joint));
    for (size_t i = 0; i < self->members.count && (*junction)->count < NONE; i++) {
        struct seat *seat = seat_of(self, k, i);
        uint32_t *last = &meeting->last_joints[self->members.items[i].side];
        if (!seat->is_taken)
            continue;
        *(struct joint *)stream_append(*junction) = (struct joint){need_of(seat->arrival), *last == NONE};
        seat->joint = *last = (uint32_t)((*junction)->count - 1);
    }
}

static struct need need_joint(const struct gathering *self, uint32_t joint) {
    return joint == NONE ? NO_NEED
                         : (struct need){(uint32_t)self->post->definitions->locations.count + self->part.number, joint};
}

/* Posts a link for each source but the first, and leaves that one and the wait in the verdict. */
static void await_sources(struct gathering *self, size_t k, struct member *member, struct verdict *verdict) {
    const struct operation *operation = &self->operations[k];
    const struct rank_list *sources = post_sources(self->post, member->rank, operation->communicator);
    for (uint32_t i = 0; sources && i < operation->source_count && i < sources->ranks.count; i++) {
        uint32_t source = map_get(&self->member_of_rank, sources->ranks.items[i]);
        if (source == NONE || !seat_of(self, k, source)->is_taken)
            continue;
        struct arrival arrival = seat_of(self, k, source)->arrival;
        keep_later(self, &verdict->cause, arrival);
        struct call_span call = operation->call;
        call.slot += call.slot ? i : 0;
        if (i == 0)
            verdict->need = need_of(arrival);
        else
            verdicts_add(self->post, &member->verdicts, &call,
                         (struct verdict){PATTERN_NXN, nobody, need_of(arrival), NONE, 0});
    }
}

/* A member's own arrival may be the latest, but it never lies after the start of the call that waits. */
static void find_wait(struct gathering *self, size_t k, size_t index) {
    const struct operation *operation = &self->operations[k];
    struct member *member = &self->members.items[index];
    struct meeting *meeting = &self->meetings[k];
    int side = self->is_inter ? !member->side : 0;
    enum collective_shape shape = shape_of(operation->code);
    struct verdict verdict = {collective_pattern(operation->code), nobody, NO_NEED,
                              operation->flags & OPERATION_BLOCKING ? self->sequence : NONE,
                              (uint32_t)(self->part.first + self->first + k)};
    if (operation->code & COLLECTIVE_NEIGHBOURS) {
        await_sources(self, k, member, &verdict);
    } else if (shape == SHAPE_ROOT_TO_ALL) {
        verdict.cause = operation->peer == NONE ? nobody : meeting->root;
        verdict.need = need_of(verdict.cause);
    } else if (shape == SHAPE_PREFIX) {
        keep_later(self, &meeting->prefix, operation->start);
        verdict.cause = meeting->prefix;
        verdict.need = need_joint(self, seat_of(self, k, index)->joint);
    } else if (shape != SHAPE_ALL_TO_ROOT || operation->peer == member->rank) {
        verdict.cause = meeting->latest[side];
        verdict.need = need_joint(self, meeting->last_joints[side]);
    }
    verdicts_add(self->post, &member->verdicts, &operation->call, verdict);
}

static void tell_observer(struct gathering *self, size_t size) {
    const struct observer *observer = &self->post->observer;
    for (size_t k = 0; k < size; k++)
        observer->see_collective(observer->self, &self->parts[k * self->members.count], self->members.count);
    memset(self->parts, 0, size * self->members.count * sizeof *self->parts);
}

static void match_window(struct gathering *self, size_t size, struct matching *matching) {
    memset(self->seats, 0, size * self->members.count * sizeof *self->seats);
    for (size_t k = 0; k < size; k++)
        self->meetings[k] = (struct meeting){{nobody, nobody}, nobody, nobody, .last_joints = {NONE, NONE}};
    for (size_t i = 0; i < self->members.count; i++)
        for (size_t k = 0, count = load_window(self, &self->members.items[i]); k < count; k++)
            note_arrival(self, k, i);
    if (self->parts)
        tell_observer(self, size);
    for (size_t k = 0; self->post->explains && k < size; k++)
        add_joints(self, k);
    for (size_t i = 0; i < self->members.count; i++) {
        for (size_t k = 0, count = load_window(self, &self->members.items[i]); k < count; k++) {
            if (!self->meetings[k].confused && !(self->operations[k].flags & OPERATION_SKIPPED))
                find_wait(self, k, i);
            if (self->operations[k].flags & OPERATION_AWAITED)
                judge_awaited(self, k, (uint32_t)i);
        }
    }
    /* A rank that never reached MPI_Finalize is reported as such already. A creation that ended has no record. */
    for (const struct meeting *meeting = self->meetings; meeting < self->meetings + size; meeting++)
        matching->unmatched_collectives +=
            meeting->code != COLLECTIVE_FINALIZE && meeting->present > meeting->skipped &&
            (meeting->confused ||
             (meeting->present < self->members.count && meeting->code != COLLECTIVE_CREATE_HANDLE));
}

static void add_members(struct gathering *self, const struct group *group, int side) {
    for (uint32_t i = 0; i < group->size; i++) {
        if (map_get(&self->member_of_rank, group->ranks[i]) != NONE)
            continue;
        must_succeed(map_put(&self->member_of_rank, group->ranks[i], (uint32_t)self->members.count));
        *MUST_ADD(&self->members) = (struct member){.rank = group->ranks[i], .side = side};
    }
}

static void find_members(struct gathering *self) {
    const struct definitions *definitions = self->post->definitions;
    if (self->sequence >= finalize_sequence(definitions, 0)) {
        add_members(self, &self->post->jobs.items[self->sequence - finalize_sequence(definitions, 0)], 0);
        return;
    }
    size_t first_fence = fence_sequence(definitions, 0);
    uint32_t index = self->sequence < first_fence
                         ? self->sequence / 2
                         : definitions->resources[RESOURCE_WINDOW].items[self->sequence - first_fence].communicator;
    const struct communicator *communicator = &definitions->communicators.items[index];
    self->is_inter = communicator->second_group != NONE;
    add_members(self, &definitions->groups.items[communicator->group], 0);
    if (self->is_inter)
        add_members(self, &definitions->groups.items[communicator->second_group], 1);
}

void match_collectives(struct post *post, size_t sequence, struct matching *matching) {
    struct mailbox *box = &post->collectives.boxes[sequence];
    if (box->letters.count == 0)
        return;
    struct gathering self = {
        .post = post, .sequence = (uint32_t)sequence, .part = part_of_worker(post, sequence, team_place())};
    find_members(&self);
    uint64_t longest = 0;
    for (const struct letter *letter = box->letters.items; letter < box->letters.items + box->letters.count; letter++) {
        uint32_t member = map_get(&self.member_of_rank, letter->sender);
        if (member < self.members.count)
            self.members.items[member].operations = letter->stream;
        longest = later(longest, letter->stream->count);
    }
    self.window =
        earlier(earlier(longest, LONGEST_WINDOW), later(WINDOW_SEATS / (self.members.count + 1), SHORTEST_WINDOW));
    self.meetings = must_allocate(self.window, sizeof *self.meetings);
    self.operations = must_allocate(self.window, sizeof *self.operations);
    self.seats = must_allocate(self.window * self.members.count, sizeof *self.seats);
    if (post->observer.see_collective)
        self.parts = must_allocate(self.window * self.members.count, sizeof *self.parts);
    for (; self.first < longest; self.first += self.window)
        match_window(&self, earlier(longest - self.first, self.window), matching);

    for (size_t i = 0; i < self.members.count; i++)
        verdicts_post(post, &self.members.items[i].verdicts, self.members.items[i].rank);
    if (post->junctions[sequence])
        stream_finish(post->junctions[sequence]);
    mailbox_empty(box);
    map_free(&self.member_of_rank);
    names_free(&self.absentee_keys);
    free(self.absentees.items);
    free(self.members.items);
    free(self.meetings);
    free(self.operations);
    free(self.seats);
    free(self.parts);
}
