/* How tallies add up. */
#include "formats/journal/slices.h"

#include <stdlib.h>

#include "formats/base/bytes.h"
#include "formats/base/ticks.h"

void slot_list_add_tally(struct slot_list *list, enum tally_kind kind, uint32_t detail, const uint64_t values[3]) {
    slot_list_add(list, SLOT_TALLY, kind, values[0]);
    slot_list_add(list, SLOT_MORE, detail, values[1]);
    slot_list_add(list, SLOT_MORE, 0, values[2]);
}

void slot_list_add_all(struct slot_list *list, const struct slot_list *more) {
    list->has_failed |= more->has_failed;
    for (const struct slot *slot = more->slots.items; slot < more->slots.items + more->slots.count; slot++)
        slot_list_add(list, slot->tag & 0xFF, slot_reference(slot->tag), slot->value);
}

static uint64_t key_of(const struct path_tally *tally) {
    return hash_number(hash_number(pair_key(tally->path, tally->kind), pair_key(tally->id, tally->detail)),
                       tally->channel);
}

static uint64_t sum_of_reals(uint64_t left, uint64_t right) {
    return bits_of_double(double_of_bits(left) + double_of_bits(right));
}

static void add_values(unsigned kind, uint64_t *sum, const uint64_t *more) {
    if (kind == TALLY_SQUARES) {
        sum[1] += more[1] + __builtin_add_overflow(sum[0], more[0], &sum[0]);
        sum[2] = sum_of_reals(sum[2], more[2]);
    } else if (kind == TALLY_RANGE) {
        sum[0] = earlier(sum[0], more[0]);
        sum[2] = more[1] > sum[1] ? more[2] : sum[2];
        sum[1] = later(sum[1], more[1]);
    } else if (kind == TALLY_FLUSHES) {
        sum[0] += more[0];
        sum[1] = later(sum[1], more[1]);
    } else if (kind == TALLY_COUNTER) {
        sum[0] = sum_of_reals(sum[0], more[0]);
    } else if (kind == TALLY_SETTING) {
        sum[0] = more[0];
    } else if (kind == TALLY_MARKS) {
        sum[0] += more[0];
        sum[1] = more[0] ? more[1] : sum[1];
        sum[2] = more[2];
    } else {
        for (int i = 0; i < 3; i++)
            sum[i] += more[i];
    }
}

bool time_slice_add(struct time_slice *slice, const struct path_tally *tally) {
    for (size_t i = slice->places.count; i < slice->tallies.count; i++)
        if (!map_put(&slice->places, key_of(&slice->tallies.items[i]), (uint32_t)i))
            return false;
    uint64_t key = key_of(tally);
    uint32_t place = map_get(&slice->places, key);
    if (place < slice->tallies.count) {
        add_values(tally->kind, slice->tallies.items[place].values, tally->values);
        return true;
    }
    if (!VECTOR_RESERVE(&slice->tallies, 1) || !map_put(&slice->places, key, (uint32_t)slice->tallies.count))
        return false;
    slice->tallies.items[slice->tallies.count++] = *tally;
    return true;
}

bool time_slice_merge(struct time_slice *slice, struct time_slice *next) {
    bool good = true;
    for (size_t i = 0; good && i < next->tallies.count; i++)
        good = time_slice_add(slice, &next->tallies.items[i]);
    slice->to_ticks = next->to_ticks;
    slot_list_add_all(&slice->kept, &next->kept);
    time_slice_free(next);
    return good && !slice->kept.has_failed;
}

void time_slice_free(struct time_slice *slice) {
    free(slice->tallies.items);
    free(slice->kept.slots.items);
    map_free(&slice->places);
    *slice = (struct time_slice){0};
}
