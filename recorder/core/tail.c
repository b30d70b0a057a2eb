/* Sizes are costs (budget.h), unless they are those of areas in the file. */
#include "recorder/core/tail.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/ticks.h"
#include "formats/journal/totals.h"
#include "formats/journal/variables.h"
#include "recorder/core/budget.h"
#include "recorder/core/definitions.h"
#include "recorder/core/ring_checks.h"
#include "recorder/core/session.h"

enum { LEAST_SEGMENTS = 2, MOST_SLICES = 32, PROFILE_SLICES = 8 };
enum { LEAST_SEGMENT_BYTES = 64 << 10, PROFILE_TOTALS_BYTES = 96 << 10 };

/* Few frames cost more. */
enum { LARGE_FRAME_BYTES = 160 << 10 };

/* The totals have a sixth of the tail. They are there three times: twice in the journal, and in the archive. */
enum { TOTALS_DIVISOR = 6, COPIES_OF_TOTALS = 3 };

struct folded_thread {
    struct folding *folding;
    uint64_t next_slot;
    bool is_busy, has_failed;
    struct totals totals;
};

/* Something that is used again and again, and is paid for as it grows. */
struct part {
    uint64_t bytes, paid_bytes;
    uint64_t area_bytes;
};

static bool is_profile;

static struct tail {
    unsigned segment_count; /* 0 until it begins */
    uint64_t segment;       /* how many came before the latest */
    uint64_t segment_bytes, totals_bytes, prepaid_bytes;
    struct part segments[MOST_SEGMENTS], totals;
    uint64_t totals_area_bytes[2];
    size_t most_slices;
    bool is_final;
    VECTOR(struct folded_thread *) threads; /* by their index */
    struct frame_coder *coder;
    struct slots *room;
} tail;

void tail_configure(void) {
    is_profile = variable_is_on(PROFILE_VARIABLE);
}

void tail_forget(void) {
    tail = (struct tail){0};
}

static bool give_up(void) {
    struct error error;
    error_set(&error, "the records cannot be folded into totals, for lack of memory or since events nest too deeply");
    session_stop_for(STOP_SIZE_LIMIT, &error);
    return false;
}

static bool pay_for(struct part *part, uint64_t bytes) {
    uint64_t due_bytes = bytes > part->paid_bytes ? bytes - part->paid_bytes : 0;
    uint64_t prepaid_bytes = due_bytes < tail.prepaid_bytes ? due_bytes : tail.prepaid_bytes;
    tail.prepaid_bytes -= prepaid_bytes;
    part->paid_bytes += due_bytes;
    return due_bytes == prepaid_bytes || budget_allows(due_bytes - prepaid_bytes);
}

/* Folding */

static enum path_sort sort_of(uint32_t id) {
    enum region_kind kind = region_kind_of(id);
    return kind == REGION_KIND_COUNT                     ? PATH_OF_NOTHING
           : kind == REGION_STAGE                        ? PATH_OF_STAGE
           : kind == REGION_IO                           ? PATH_OF_FILE_CALL
           : id == region_find(PAUSE_NAME, REGION_EVENT) ? PATH_OF_PAUSE
                                                         : PATH_OF_EVENT;
}

static uint32_t openmp_region(const char *name) {
    return region_define(name, REGION_OPENMP, ROLE_FUNCTION);
}

static bool is_petsc_log(uint32_t counter) {
    return counter_has_name(counter, known_counters[KNOWN_PETSC_LOG].name);
}

#define WITH_LOCK(type, function, argument_type)                                                                       \
    static type function##_with_lock(argument_type argument) {                                                         \
        pthread_mutex_lock(&session.lock);                                                                             \
        type result = function(argument);                                                                              \
        pthread_mutex_unlock(&session.lock);                                                                           \
        return result;                                                                                                 \
    }

WITH_LOCK(enum path_sort, sort_of, uint32_t)
WITH_LOCK(uint32_t, openmp_region, const char *)
WITH_LOCK(bool, is_petsc_log, uint32_t)

static const struct folding_names names = {sort_of, openmp_region, is_petsc_log};

static bool claim(struct folded_thread *thread) {
    return !__atomic_exchange_n(&thread->is_busy, true, __ATOMIC_ACQUIRE);
}

static void release(struct folded_thread *thread) {
    __atomic_store_n(&thread->is_busy, false, __ATOMIC_RELEASE);
}

static void fold(struct folded_thread *thread, const struct ring *ring, uint32_t end, const struct folding_names *by) {
    uint64_t first = thread->next_slot - ring->state.first_slot;
    if (first >= end || thread->has_failed)
        return;
    thread->has_failed =
        !folding_add(thread->folding, by, ring->slots.tags + first, ring->slots.values + first, end - (uint32_t)first);
    thread->next_slot = ring->state.first_slot + end;
}

void tail_prepare(struct folded_thread *thread, const struct ring *ring) {
    static const struct folding_names locking = {sort_of_with_lock, openmp_region_with_lock, is_petsc_log_with_lock};
    if (!claim(thread))
        return;
    fold(thread, ring, ring->state.used, &locking);
    release(thread);
}

static bool add_to_totals(struct folded_thread *thread) {
    return (!thread->has_failed && totals_add(&thread->totals, thread->folding, tail.segment, thread->next_slot)) ||
           give_up();
}

void tail_begin_if_due(uint64_t frame_cost_bytes) {
    if (tail.segment_count > 0 || !(is_profile || budget_head_is_full()))
        return;
    uint64_t room_bytes = tail.prepaid_bytes = is_profile ? 0 : budget_take_most();
    uint64_t segments_bytes = room_bytes - room_bytes / TOTALS_DIVISOR;
    uint64_t count = segments_bytes / later(frame_cost_bytes + frame_cost_bytes / 4, LARGE_FRAME_BYTES);
    tail.segment_count = count > MOST_SEGMENTS ? MOST_SEGMENTS : (unsigned)later(count, LEAST_SEGMENTS);
    tail.segment_bytes = segments_bytes / tail.segment_count;
    tail.totals_bytes = is_profile ? PROFILE_TOTALS_BYTES : room_bytes / TOTALS_DIVISOR / COPIES_OF_TOTALS;
    tail.most_slices = is_profile ? PROFILE_SLICES : MOST_SLICES;
}

static struct folded_thread *new_thread(const struct ring_state *ring, bool is_of_samples) {
    struct folded_thread *thread = malloc(sizeof *thread);
    struct folding *folding = thread ? folding_new(is_of_samples, time_mask_of(&session.process)) : NULL;
    if (!folding) {
        free(thread);
        return NULL;
    }
    *thread = (struct folded_thread){folding, ring->first_slot,
                                     .totals = {.thread = ring->thread, .from_slot = ring->first_slot}};
    return thread;
}

struct folded_thread *tail_find_thread(const struct ring_state *ring, bool is_of_samples) {
    if (is_profile)
        tail_begin_if_due(0);
    if (tail.segment_count == 0)
        return NULL;
    while (tail.threads.count <= ring->thread && VECTOR_RESERVE(&tail.threads, 1))
        tail.threads.items[tail.threads.count++] = NULL;
    struct folded_thread **place = ring->thread < tail.threads.count ? &tail.threads.items[ring->thread] : NULL;
    if (place && !*place)
        *place = new_thread(ring, is_of_samples);
    if (!place || !*place)
        give_up();
    return place ? *place : NULL;
}

/* The totals */

static bool lay_out_totals(uint64_t end_segment, struct totals_bytes *out) {
    out->bytes.count = out->slot_count = 0;
    for (size_t i = 0; i < tail.threads.count; i++) {
        struct totals *totals = tail.threads.items[i] ? &tail.threads.items[i]->totals : NULL;
        if (totals && !(totals_settle(totals, end_segment) && totals_coarsen(totals, tail.most_slices) &&
                        totals_write(totals, tail.is_final, tail.coder, tail.room, out)))
            return false;
    }
    tail.totals.bytes = budget_cost_of_frame(out->bytes.count, out->slot_count);
    return true;
}

/* With as many slices as they have room for. */
static bool fit_totals(uint64_t end_segment, struct totals_bytes *out) {
    tail.coder = tail.coder ? tail.coder : frame_coder_new();
    tail.room = tail.room ? tail.room : malloc(sizeof *tail.room);
    for (; tail.coder && tail.room && lay_out_totals(end_segment, out); tail.most_slices /= 2)
        if (tail.totals.bytes <= tail.totals_bytes || tail.most_slices == 1)
            return true;
    return give_up();
}

static bool store_totals(const struct totals_bytes *totals, unsigned segments) {
    struct area *area = journal_earlier_totals(&session.journal);
    uint64_t *area_bytes = &tail.totals_area_bytes[area - session.journal.header->totals];
    size_t size = totals->bytes.count;
    bool moves = size > *area_bytes;
    *area_bytes = moves ? 2 * size : *area_bytes;
    tail.totals.area_bytes += moves ? *area_bytes : 0;
    if (!pay_for(&tail.totals, later(tail.totals.bytes, tail.totals.area_bytes)))
        return false;
    struct error error;
    if ((!moves || journal_move_area(&session.journal, area, *area_bytes, &error)) &&
        journal_replace_totals(&session.journal, totals->bytes.items, size, segments, &error))
        return true;
    session_stop(&error);
    return false;
}

/* The totals take in the segments before that one, which have their bits in the mask. */
static bool settle(uint64_t end_segment, unsigned segments) {
    struct totals_bytes totals = {0};
    bool good = fit_totals(end_segment, &totals) && (totals.bytes.count == 0 || store_totals(&totals, segments));
    free(totals.bytes.items);
    for (unsigned i = 0; i < tail.segment_count; i++)
        if (segments >> i & 1)
            tail.segments[i].bytes = 0;
    return good;
}

/* The segments */

static unsigned latest_segment(void) {
    return (unsigned)(tail.segment % tail.segment_count);
}

/* Writing the totals must stay a small part of the work, unless the user's limit leaves no choice. */
static uint64_t room_of_segment(void) {
    return budget_is_given() && !is_profile
               ? tail.segment_bytes
               : later(tail.segment_bytes, later(LEAST_SEGMENT_BYTES, 2 * tail.totals.bytes));
}

static bool make_room(uint64_t cost_bytes, size_t size) {
    const struct part *latest = &tail.segments[latest_segment()];
    uint64_t used_bytes = session.journal.header->segments[latest_segment()].used_bytes;
    if (used_bytes == 0 || (latest->bytes + cost_bytes <= room_of_segment() && used_bytes + size <= latest->area_bytes))
        return true;
    return ++tail.segment < tail.segment_count || settle(tail.segment - tail.segment_count + 1, 1U << latest_segment());
}

static bool add_to_segment(const uint8_t *frame, size_t size, uint64_t cost_bytes) {
    struct part *segment = &tail.segments[latest_segment()];
    struct area *area = &session.journal.header->segments[latest_segment()];
    uint64_t wanted_bytes = later(room_of_segment() / 2, size);
    bool moves = area->used_bytes == 0 && (size > segment->area_bytes || wanted_bytes > 2 * segment->area_bytes);
    if (moves) {
        /* The old area stays in the file. */
        segment->paid_bytes -= segment->area_bytes < segment->paid_bytes ? segment->area_bytes : segment->paid_bytes;
        segment->area_bytes = later(wanted_bytes, size + size / 2);
    }
    if (!pay_for(segment, segment->bytes += cost_bytes))
        return false;
    struct error error;
    if ((!moves || journal_move_area(&session.journal, area, segment->area_bytes, &error)) &&
        journal_add_to_segment(&session.journal, latest_segment(), frame, size, &error))
        return true;
    session_stop(&error);
    return false;
}

static bool settle_all(void) {
    return settle(++tail.segment, (1U << tail.segment_count) - 1);
}

static bool may_keep(uint64_t cost_bytes) {
    return is_profile ? budget_can_spare(2 * cost_bytes) : cost_bytes <= tail.segment_bytes;
}

/* A segment never shrinks. So under the user's limit, a frame that is too large for one is only added to the totals,
 * and with it all that came before. */
bool tail_add(struct folded_thread *thread, const struct ring *ring, const uint8_t *frame, size_t size) {
    uint64_t cost_bytes = budget_cost_of_frame(size, ring->state.used);
    fold(thread, ring, ring->state.used, &names);
    if (budget_is_given() && !may_keep(cost_bytes))
        return add_to_totals(thread) && settle_all();
    return make_room(cost_bytes, size) && add_to_totals(thread) && add_to_segment(frame, size, cost_bytes);
}

/* The end */

void tail_finish_ring(struct folded_thread *thread, const struct ring *ring) {
    if (!is_profile || session.state != SESSION_RECORDING || !claim(thread))
        return;
    uint32_t end = ring_settled_slots(ring);
    if (thread->next_slot < ring->state.first_slot + end) {
        fold(thread, ring, end, &names);
        add_to_totals(thread);
    }
    release(thread);
}

void tail_finish(void) {
    if (session.state != SESSION_RECORDING)
        return;
    if (is_profile && tail.segment_count > 0) {
        tail.is_final = true;
        settle_all();
    }
    budget_end(tail.prepaid_bytes);
    tail.prepaid_bytes = 0;
}
