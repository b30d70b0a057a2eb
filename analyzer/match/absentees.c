/* Who never arrived at a collective that never returned. */
#include "analyzer/match/gathering.h"
#include "formats/base/must.h"

/* The members that are asked about: all, those of one side, or only one. */
struct circle {
    uint32_t side, member; /* NONE for any */
};

static struct absentees *new_absentees(struct post *post) {
    struct absentees *absent = must_allocate(1, sizeof *absent);
    absent->astray_rank = NONE;
    pthread_mutex_lock(&post->lock);
    absent->number = (uint32_t)post->absentees.count;
    *MUST_ADD(&post->absentees) = absent;
    pthread_mutex_unlock(&post->lock);
    return absent;
}

/* A creation that has ended leaves no record, so a rank that has only just gone on to another call may have made it. */
static bool may_have_arrived(const struct post *post, const struct operation *operation, uint32_t rank) {
    const struct rank *process = &post->definitions->ranks.items[rank];
    if (operation->code != COLLECTIVE_CREATE_HANDLE || process->location_count == 0)
        return !(operation->flags & OPERATION_BLOCKING) && post->ranks[rank].has_unnamed_collectives;
    const struct ending *ending = &post->threads[process->first_location].ending;
    return ending->state == THREAD_IN_MPI && !ending_is_long(post, ending);
}

static void add_if_absent(const struct gathering *self, size_t k, uint32_t index, struct absentees *absent) {
    const struct operation *operation = &self->operations[k];
    const struct seat *seat = seat_of(self, k, index);
    uint32_t rank = self->members.items[index].rank;
    bool agrees =
        seat->is_skipped || (seat->code == operation->code && (self->is_inter || seat->root == operation->peer));
    if ((seat->is_taken && agrees) || may_have_arrived(self->post, operation, rank))
        return;
    *MUST_ADD(&absent->ranks) = rank;
    if (seat->is_taken && absent->astray_rank == NONE) {
        absent->astray_rank = rank;
        absent->astray_code = seat->code;
    }
}

static const struct absentees *absent_sources(struct gathering *self, size_t k, const struct member *member) {
    struct absentees *absent = new_absentees(self->post);
    const struct rank_list *sources = post_sources(self->post, member->rank, self->operations[k].communicator);
    for (size_t i = 0; sources && i < sources->ranks.count; i++)
        if (map_get(&self->member_of_rank, sources->ranks.items[i]) != NONE)
            add_if_absent(self, k, map_get(&self->member_of_rank, sources->ranks.items[i]), absent);
    return absent;
}

static const struct absentees *absent_among(struct gathering *self, size_t k, struct circle circle) {
    uint64_t key[] = {self->first + k, self->operations[k].code, self->operations[k].peer, circle.side, circle.member};
    uint32_t number = names_add_bytes(&self->absentee_keys, 0, key, sizeof key);
    must_succeed(number != NONE);
    if (number < self->absentees.count)
        return self->absentees.items[number];
    struct absentees *absent = new_absentees(self->post);
    for (uint32_t index = 0; index < self->members.count; index++)
        if ((circle.member == NONE || circle.member == index) &&
            (circle.side == NONE || circle.side == (uint32_t)self->members.items[index].side))
            add_if_absent(self, k, index, absent);
    *MUST_ADD(&self->absentees) = absent;
    return absent;
}

/* Those without whom the member cannot return, whatever MPI buffers. NULL if there are none such. */
static const struct absentees *absent_and_needed(struct gathering *self, size_t k, uint32_t index) {
    const struct operation *operation = &self->operations[k];
    const struct member *member = &self->members.items[index];
    struct circle others = {self->is_inter ? !member->side : NONE, NONE};
    enum collective_shape shape = shape_of(operation->code);
    if (operation->code & COLLECTIVE_NEIGHBOURS)
        return absent_sources(self, k, member);
    if (operation->code == COLLECTIVE_CREATE_HANDLE &&
        !ending_is_long(self->post, &self->post->threads[operation->call.location].ending))
        return NULL;
    if (shape == SHAPE_ROOT_TO_ALL) {
        others.member = map_get(&self->member_of_rank, operation->peer);
        return others.member == NONE ? NULL : absent_among(self, k, others);
    }
    if (shape == SHAPE_PREFIX) {
        const struct absentees *all = absent_among(self, k, others);
        others.member = all->ranks.count > 0 ? map_get(&self->member_of_rank, all->ranks.items[0]) : NONE;
        return others.member < index ? absent_among(self, k, others) : NULL;
    }
    return shape == SHAPE_ALL_TO_ROOT && operation->peer != member->rank ? NULL : absent_among(self, k, others);
}

void judge_awaited(struct gathering *self, size_t k, uint32_t member) {
    const struct operation *operation = &self->operations[k];
    struct awaited *awaited = post_find_awaited(self->post, operation);
    if (!awaited)
        return;
    awaited->ordinal = self->part.first + self->first + k;
    awaited->absent = absent_and_needed(self, k, member);
    awaited->is_certain = awaited->absent && awaited->absent->ranks.count > 0;
    if (!awaited->is_certain && !(operation->code & COLLECTIVE_NEIGHBOURS))
        awaited->absent = absent_among(self, k, (struct circle){NONE, NONE});
    awaited->is_lacking = awaited->absent && awaited->absent->ranks.count > 0;
}
