/* Events know nothing of this. When a poll finds nothing, the ring ends with
 *
 *     the fold | the last turn | the Enters of the present turn
 *
 * The fold has a turn's records, with a FOLD before each Enter. Adding a turn moves each of its times by as much as
 * that time lay after the turn's start, so every instance lasts as long as its like did together. The present turn then
 * takes the last one's place. The ring is cut back first, so a kill in between costs one turn and leaves whole records.
 */
#include "recorder/sources/mpi/loops.h"

/* A third of a millisecond. A longer event is the program's work, and is kept as it was. */
enum { MAX_INSTANCE_TICKS = 1 << 20 };

enum { ENTER = SLOT_ENTER | SLOT_TIMED, LEAVE = SLOT_LEAVE | SLOT_TIMED };

/* Places in the ring. */
struct turn {
    uint32_t first, end;
    uint32_t open_count;  /* the Enters after its end */
    uint32_t enter_count; /* its own */
};

static uint32_t kind_of(uint32_t tag) {
    return tag & 0xFF;
}

static uint32_t slots_of(uint32_t tag) {
    return kind_of(tag) == ENTER || kind_of(tag) == LEAVE ? 1 : POLLS_SLOT_COUNT;
}

static bool begins_alike(const uint32_t *tags, const struct turn *turn, const struct call *call) {
    for (uint32_t i = 0; i < turn->open_count; i++)
        if (tags[turn->first + i] != tags[turn->end + i])
            return false;
    return polls_are_of(&tags[turn->first + turn->open_count], call);
}

/* It has only polls, and short events that nest and each hold a poll. */
static bool find_turn(const struct ring *ring, const struct call *call, struct turn *turn) {
    const uint32_t *tags = ring->slots.tags;
    *turn = (struct turn){.end = ring->state.used};
    for (; turn->end > 0 && kind_of(tags[turn->end - 1]) == ENTER && turn->open_count < MOST_TURN_SLOTS; turn->end--)
        turn->open_count++;
    uint32_t leaves[MOST_TURN_SLOTS];
    uint32_t depth = 0;
    for (turn->first = turn->end; turn->open_count > 0;) {
        uint32_t count = loop_record_before(tags, turn->first);
        uint32_t at = turn->first -= count;
        if (count == 0 || count == FOLD_SLOT_COUNT || turn->end - at > MOST_TURN_SLOTS)
            return false;
        if (kind_of(tags[at]) == LEAVE)
            leaves[depth++] = at;
        if (kind_of(tags[at]) != ENTER)
            continue;
        if (depth == 0 || leaves[--depth] == at + 1 ||
            slot_reference(tags[leaves[depth]]) != slot_reference(tags[at]) ||
            ring->slots.values[leaves[depth]] - ring->slots.values[at] >= MAX_INSTANCE_TICKS)
            return false;
        turn->enter_count++;
        if (depth == 0 && begins_alike(tags, turn, call))
            return loop_record_before(tags, at) != FOLD_SLOT_COUNT;
    }
    return false;
}

static bool is_fold_of(const uint32_t *fold, const uint32_t *turn, const uint32_t *end) {
    for (; turn < end; fold += slots_of(*turn), turn += slots_of(*turn)) {
        if (kind_of(*turn) == ENTER) {
            if (*fold != SLOT_FOLD)
                return false;
            fold += FOLD_SLOT_COUNT;
        }
        if (*fold != *turn || (slots_of(*turn) > 1 && fold[POLLS_CALLS] != turn[POLLS_CALLS]))
            return false;
    }
    return true;
}

static void add_to(uint64_t *value, uint64_t more) {
    __atomic_store_n(value, *value + more, __ATOMIC_RELAXED);
}

/* From the last record to the first, so that the times stay in order. */
static void add_turn(uint64_t *fold_end, const uint32_t *tags, const uint64_t *values, uint32_t count) {
    uint64_t leave_ticks[MOST_TURN_SLOTS];
    uint32_t depth = 0;
    for (uint64_t *fold = fold_end; count > 0;) {
        uint32_t own_count = loop_record_before(tags, count);
        uint32_t at = count -= own_count;
        fold -= own_count;
        add_to(fold, values[at] - values[0]);
        if (kind_of(tags[at]) == LEAVE) {
            leave_ticks[depth++] = values[at];
        } else if (kind_of(tags[at]) != ENTER) {
            polls_add(fold, &values[at]);
        } else if (depth > 0) {
            uint64_t ticks = leave_ticks[--depth] - values[at];
            fold -= FOLD_SLOT_COUNT;
            __atomic_store_n(&fold[FOLD_RANGE], range_with(fold[FOLD_RANGE], range_of(ticks)), __ATOMIC_RELAXED);
            add_to(&fold[FOLD_SQUARED_TICKS], ticks * ticks);
            add_to(&fold[FOLD_CALLS], 1);
        }
    }
}

static uint32_t put_empty_sums(struct ring *ring, uint32_t at, uint32_t count) {
    for (uint32_t i = 1; i < count; i++)
        ring_put(ring, at + i, SLOT_MORE, 0, i + 1 < count ? 0 : (uint64_t)UINT32_MAX << 32);
    return at + count;
}

/* The turn becomes a fold of one. */
static void begin_fold(struct ring *ring, struct turn turn) {
    uint32_t tags[2 * MOST_TURN_SLOTS] = {0};
    uint64_t values[2 * MOST_TURN_SLOTS] = {0};
    uint32_t count = turn.end - turn.first;
    for (uint32_t i = 0; i < count + turn.open_count; i++) {
        tags[i] = ring->slots.tags[turn.first + i];
        values[i] = ring->slots.values[turn.first + i];
    }
    uint32_t at = turn.first;
    ring_publish(ring, at);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    for (uint32_t i = 0; i < count; i += slots_of(tags[i])) {
        if (kind_of(tags[i]) == ENTER) {
            ring_put(ring, at, SLOT_FOLD, 0, 0);
            at = put_empty_sums(ring, at, FOLD_SLOT_COUNT);
        }
        ring_put(ring, at, kind_of(tags[i]), slot_reference(tags[i]), values[0]);
        put_empty_sums(ring, at, slots_of(tags[i]));
        if (slots_of(tags[i]) > 1) {
            ring_put(ring, at + POLLS_CALLS, SLOT_MORE, slot_reference(tags[i + POLLS_CALLS]), 0);
            ring_put(ring, at + POLLS_TICKS, SLOT_MORE, true, 0);
        }
        at += slots_of(tags[i]);
    }
    add_turn(&ring->slots.values[at], tags, values, count);
    for (uint32_t i = count; i < count + turn.open_count; i++)
        ring_put(ring, at++, ENTER, slot_reference(tags[i]), values[i]);
    ring_publish(ring, at);
}

static void extend_fold(struct ring *ring, struct turn turn) {
    uint64_t *values = ring->slots.values;
    ring_publish(ring, turn.first + turn.open_count);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    add_turn(&values[turn.first], &ring->slots.tags[turn.first], &values[turn.first], turn.end - turn.first);
    for (uint32_t i = 0; i < turn.open_count; i++)
        __atomic_store_n(&values[turn.first + i], values[turn.end + i], __ATOMIC_RELAXED);
}

bool loop_fold_turn(const struct call *call, uint64_t now_ticks) {
    struct ring *ring = call->thread->ring;
    const uint32_t *tags = ring->slots.tags;
    struct turn turn;
    if (ring->state.used >= RING_SLOTS || !find_turn(ring, call, &turn) ||
        now_ticks - ring->slots.values[turn.first] >= MAX_FOLD_TICKS)
        return false;
    uint32_t added_count = turn.enter_count * FOLD_SLOT_COUNT;
    uint32_t fold = turn.first - (turn.end - turn.first + added_count);
    if (fold < turn.first && is_fold_of(&tags[fold], &tags[turn.first], &tags[turn.end]) &&
        now_ticks - ring->slots.values[fold + FOLD_SLOT_COUNT] < MAX_FOLD_TICKS)
        extend_fold(ring, turn);
    /* Whoever follows the ring has left the turn alone only if a poll before it said that a loop had begun. */
    else if (first_slot_of_loop(tags, turn.first, MOST_TURN_SLOTS) < turn.first &&
             ring->state.used + added_count < RING_SLOTS)
        begin_fold(ring, turn);
    return true;
}
