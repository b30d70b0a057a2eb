/* Keeps the slices, and lays them out as slots (formats/model/tallies.h). */
#include "formats/journal/totals.h"

#include <stdlib.h>
#include <string.h>

/* There must be room for it. It joins the one before, while that is short. */
static bool add_slice(struct totals *self, struct time_slice *slice) {
    if (self->slices.count > self->settled_count) {
        struct time_slice *last = &self->slices.items[self->slices.count - 1];
        uint64_t short_ticks = (slice->to_ticks - self->slices.items[0].from_ticks) / SLICES_OF_LIFE / 2;
        if (last->segment == slice->segment && last->kept.slots.count == 0 &&
            last->to_ticks - last->from_ticks <= short_ticks)
            return time_slice_merge(last, slice);
        map_free(&last->places);
    }
    self->slices.items[self->slices.count++] = *slice;
    return true;
}

bool totals_add(struct totals *self, struct folding *folding, uint64_t segment, uint64_t to_slot) {
    struct folded folded;
    if (!folding_take(folding, &folded))
        return false;
    bool good = VECTOR_RESERVE(&self->slices, folded.slice_count) && VECTOR_RESERVE(&self->endings, 1) &&
                VECTOR_RESERVE(&self->paths, folded.path_count - self->paths.count);
    for (struct time_slice *slice = folded.slices; slice < folded.slices + folded.slice_count; slice++) {
        slice->segment = segment;
        if (good)
            good = add_slice(self, slice);
        else
            time_slice_free(slice);
    }
    if (!good)
        return false;
    for (; self->paths.count < folded.path_count; self->paths.count++)
        self->paths.items[self->paths.count] = folding_path(folding, self->paths.count);
    if (self->endings.count == (self->settled_count > 0) ||
        self->endings.items[self->endings.count - 1].segment != segment)
        self->endings.items[self->endings.count++] = (struct totals_ending){.segment = segment};
    struct totals_ending *ending = &self->endings.items[self->endings.count - 1];
    ending->to_slot = to_slot;
    ending->slots.slots.count = 0;
    slot_list_add_all(&ending->slots, folded.ending);
    return !ending->slots.has_failed;
}

static bool move_operations(struct totals *self, struct time_slice *slice) {
    size_t count = 0;
    bool good = true;
    for (size_t i = 0; i < slice->tallies.count; i++) {
        if (slice->tallies.items[i].kind == TALLY_OPERATIONS)
            good &= time_slice_add(&self->operations, &slice->tallies.items[i]);
        else
            slice->tallies.items[count++] = slice->tallies.items[i];
    }
    slice->tallies.count = count;
    map_free(&slice->places);
    return good;
}

bool totals_settle(struct totals *self, uint64_t end_segment) {
    bool good = true;
    while (self->settled_count < self->slices.count && self->slices.items[self->settled_count].segment < end_segment)
        good &= move_operations(self, &self->slices.items[self->settled_count++]);
    struct totals_ending *endings = self->endings.items;
    while (self->endings.count > 1 && endings[1].segment < end_segment) {
        free(endings[0].slots.slots.items);
        memmove(endings, endings + 1, --self->endings.count * sizeof *endings);
    }
    return good;
}

bool totals_coarsen(struct totals *self, size_t most_slices) {
    for (;;) {
        struct time_slice *slices = self->slices.items;
        struct time_slice *shortest = NULL;
        size_t count = 1;
        for (struct time_slice *slice = slices; slice + 1 < slices + self->settled_count; slice++) {
            if (slice->kept.slots.count > 0)
                continue;
            count++;
            if (!shortest || slice[1].to_ticks - slice->from_ticks < shortest[1].to_ticks - shortest->from_ticks)
                shortest = slice;
        }
        if (!shortest || count <= most_slices)
            return true;
        bool good = time_slice_merge(shortest, shortest + 1);
        map_free(&shortest->places);
        memmove(shortest + 1, shortest + 2, (size_t)(slices + --self->slices.count - (shortest + 1)) * sizeof *slices);
        self->settled_count--;
        if (!good)
            return false;
    }
}

/* Laying out */

/* Of a path in the slice at hand. Each is a number plus 1, or 0. */
struct branch {
    uint32_t first_tally, first_child, next_sibling;
};

struct layout {
    const struct totals *totals;
    const struct time_slice *slice;
    struct slot_list out;
    struct branch *branches;
    VECTOR(uint32_t) next_tallies;
    uint64_t now_ticks;
};

static void add_repeats(struct slot_list *out, uint64_t count) {
    slot_list_add_tally(out, TALLY_REPEATS, 0, (uint64_t[3]){count});
}

static void add_file(struct slot_list *out, uint32_t file) {
    slot_list_add(out, SLOT_FILE_CALL, file, 0);
    slot_list_add(out, SLOT_MORE, FILE_CALL_OTHER, 0);
}

static void add_setting(struct layout *self, uint32_t counter, uint32_t region, uint64_t value) {
    slot_list_add(&self->out, SLOT_SETTING | SLOT_TIMED, counter, self->now_ticks);
    slot_list_add(&self->out, SLOT_MORE, region, value);
}

static void add_marks(struct layout *self, const struct path_tally *tally) {
    if (tally->values[0] > 0) {
        add_repeats(&self->out, tally->values[0]);
        add_setting(self, tally->id, 0, tally->values[1]);
    }
    if (tally->values[2])
        add_setting(self, tally->id, 0, flops_to_slot(0));
}

static void add_tally(struct layout *self, const struct path_tally *tally) {
    struct slot_list *out = &self->out;
    uint64_t values[3] = {tally->values[0], tally->values[1], tally->values[2]};
    if (tally->kind == TALLY_RANGE)
        values[2] = self->slice->to_ticks - values[2];
    if (tally->kind == TALLY_FILE && tally->id != NONE)
        add_file(out, tally->id);
    if (tally->kind == TALLY_MISUSES || tally->kind == TALLY_EPOCHS)
        add_repeats(out, values[0]);
    if (tally->kind < TALLY_KIND_COUNT) {
        slot_list_add_tally(out, tally->kind, tally->detail, values);
    } else if (tally->kind == TALLY_COUNTER) {
        slot_list_add(out, tally->id == FLOPS_COUNTER_ID ? SLOT_FLOPS : SLOT_COUNT, tally->id,
                      __builtin_bswap64(values[0]));
    } else if (tally->kind == TALLY_THROTTLED) {
        slot_list_add(out, tally->detail, tally->id, values[0]);
    } else if (tally->kind == TALLY_SETTING) {
        add_setting(self, tally->detail, tally->id, values[0]);
    } else if (tally->kind == TALLY_MARKS) {
        add_marks(self, tally);
    } else if (tally->kind == TALLY_MISUSES) {
        slot_list_add(out, SLOT_MISUSE, tally->id, 0);
    } else if (tally->kind == TALLY_EPOCHS) {
        slot_list_add(out, SLOT_GROUP_SYNC, tally->id, tally->detail);
        slot_list_add(out, SLOT_MORE, (uint32_t)tally->channel, 0);
    }
}

/* Its Enter and its tallies. Its own time comes before its children's. */
static void begin_path(struct layout *self, uint32_t number) {
    const struct folded_path *path = &self->totals->paths.items[number];
    if (number > 0 && path->sort != PATH_OF_SAMPLE)
        slot_list_add(&self->out, (path->sort == PATH_OF_STAGE ? SLOT_PUSH : SLOT_ENTER) | SLOT_TIMED, path->region,
                      self->now_ticks);
    if (path->callers)
        slot_list_add(&self->out, SLOT_MORE, path->callers, 0);
    uint64_t self_ticks = 0;
    uint64_t samples = 0;
    for (uint32_t at = self->branches[number].first_tally; at > 0; at = self->next_tallies.items[at - 1]) {
        const struct path_tally *tally = &self->slice->tallies.items[at - 1];
        self_ticks += tally->kind == TALLY_SELF && number > 0 ? tally->values[0] : 0;
        samples += tally->kind == TALLY_SAMPLES ? tally->values[0] : 0;
        add_tally(self, tally);
    }
    if (samples > 0) {
        add_repeats(&self->out, samples);
        slot_list_add(&self->out, SLOT_SAMPLE | SLOT_TIMED, path->region, self->now_ticks);
    }
    self->now_ticks += self_ticks;
}

static void end_path(struct layout *self, uint32_t number) {
    const struct folded_path *path = &self->totals->paths.items[number];
    if (path->sort != PATH_OF_SAMPLE)
        slot_list_add(&self->out, (path->sort == PATH_OF_STAGE ? SLOT_POP : SLOT_LEAVE) | SLOT_TIMED, path->region,
                      self->now_ticks);
}

/* Only the paths that have something in the slice, in the order in which they were first met. */
static void find_branches(struct layout *self) {
    const struct time_slice *slice = self->slice;
    memset(self->branches, 0, self->totals->paths.count * sizeof *self->branches);
    for (size_t i = slice->tallies.count; i-- > 0;) {
        struct branch *branch = &self->branches[slice->tallies.items[i].path];
        self->next_tallies.items[i] = branch->first_tally;
        branch->first_tally = (uint32_t)i + 1;
    }
    for (size_t i = self->totals->paths.count; i-- > 1;) {
        struct branch *parent = &self->branches[self->totals->paths.items[i].parent];
        if (self->branches[i].first_tally == 0 && self->branches[i].first_child == 0)
            continue;
        self->branches[i].next_sibling = parent->first_child;
        parent->first_child = (uint32_t)i + 1;
    }
}

static void begin_slice(struct layout *self, uint64_t from_ticks, uint64_t to_ticks) {
    slot_list_add(&self->out, SLOT_CLOCK | SLOT_TIMED, 0, self->now_ticks = from_ticks);
    slot_list_add_tally(&self->out, TALLY_SLICE, 0, (uint64_t[3]){to_ticks - from_ticks});
}

static void lay_out_slice(struct layout *self, const struct time_slice *slice) {
    self->out.has_failed |= !VECTOR_RESERVE(&self->next_tallies, slice->tallies.count);
    if (self->out.has_failed)
        return;
    self->slice = slice;
    find_branches(self);
    begin_slice(self, slice->from_ticks, slice->to_ticks);
    begin_path(self, 0);
    for (uint32_t at = 0, next = self->branches[0].first_child; at > 0 || next > 0;) {
        if (next > 0) {
            begin_path(self, at = next - 1);
            next = self->branches[at].first_child;
        } else {
            end_path(self, at);
            next = self->branches[at].next_sibling;
            at = self->totals->paths.items[at].parent;
        }
    }
    slot_list_add(&self->out, SLOT_CLOCK | SLOT_TIMED, 0, slice->to_ticks);
    slot_list_add_tally(&self->out, TALLY_SLICE_END, 0, (uint64_t[3]){0});
    slot_list_add_all(&self->out, &slice->kept);
}

static void add_operations(struct slot_list *out, const struct path_tally *tally) {
    slot_list_add_tally(out, TALLY_REPEATS, 0, tally->values);
    if (tally->detail == SLOT_FILE_CALL) {
        add_file(out, tally->id);
        return;
    }
    bool is_envelope = tally->detail >= SLOT_SKIPPED_SENDS;
    slot_list_add(out, tally->detail, tally->id, 0);
    slot_list_add(out, SLOT_MORE, is_envelope ? 0 : (uint32_t)tally->channel, is_envelope ? tally->channel : 0);
    for (int i = 0; !is_envelope && i < 2; i++)
        slot_list_add(out, SLOT_MORE, 0, 0);
}

static void lay_out(struct layout *self) {
    const struct totals *totals = self->totals;
    for (size_t i = 0; i < totals->settled_count; i++)
        lay_out_slice(self, &totals->slices.items[i]);
    uint64_t end_ticks = totals->slices.items[totals->settled_count - 1].to_ticks;
    begin_slice(self, end_ticks, end_ticks);
    for (size_t i = 0; i < totals->operations.tallies.count; i++)
        add_operations(&self->out, &totals->operations.tallies.items[i]);
    slot_list_add_all(&self->out, &totals->endings.items[0].slots);
}

/* Frames */

/* No record is cut. */
static size_t end_of_frame(const struct slot_list *list, size_t first) {
    size_t end = first + RING_SLOTS;
    while (end < list->slots.count && (list->slots.items[end].tag & SLOT_KIND_MASK) == SLOT_MORE)
        end--;
    return end < list->slots.count ? end : list->slots.count;
}

/* They name no thread, so that a search past damage does not take them for its records. */
static bool add_frames(const struct slot_list *list, struct frame_coder *coder, struct slots *room,
                       struct totals_bytes *out) {
    for (size_t first = 0, end; first < list->slots.count; first = end) {
        end = end_of_frame(list, first);
        for (size_t at = first; at < end; at++) {
            room->tags[at - first] = list->slots.items[at].tag;
            room->values[at - first] = list->slots.items[at].value;
        }
        struct error ignored;
        size_t size = 0;
        const uint8_t *frame =
            frame_encode(coder, &(struct ring_state){(uint32_t)(end - first), NONE, .first_slot = first}, room,
                         (struct clock_pair){0, 0}, &size, &ignored);
        if (!frame || !VECTOR_RESERVE(&out->bytes, size))
            return false;
        memcpy(out->bytes.items + out->bytes.count, frame, size);
        out->bytes.count += size;
    }
    out->slot_count += list->slots.count;
    return true;
}

bool totals_write(const struct totals *self, bool is_final, struct frame_coder *coder, struct slots *room,
                  struct totals_bytes *out) {
    if (self->settled_count == 0)
        return true;
    struct layout layout = {self, .branches = calloc(self->paths.count, sizeof *layout.branches)};
    if (layout.branches)
        lay_out(&layout);
    struct entry entry = {ENTRY_TOTALS,
                          .totals = {self->thread, 0, self->from_slot, self->endings.items[0].to_slot,
                                     self->slices.items[0].from_ticks,
                                     is_final ? UINT64_MAX : self->slices.items[self->settled_count - 1].to_ticks}};
    for (size_t first = 0; first < layout.out.slots.count; first = end_of_frame(&layout.out, first))
        entry.totals.frame_count++;
    bool good = layout.branches && !layout.out.has_failed && VECTOR_RESERVE(&out->bytes, ENTRY_MAX_BYTES);
    if (good)
        out->bytes.count += entry_encode(&entry, out->bytes.items + out->bytes.count);
    good = good && add_frames(&layout.out, coder, room, out);
    free(layout.branches);
    free(layout.next_tallies.items);
    free(layout.out.slots.items);
    return good;
}

void totals_free(struct totals *self) {
    for (size_t i = 0; i < self->slices.count; i++)
        time_slice_free(&self->slices.items[i]);
    for (size_t i = 0; i < self->endings.count; i++)
        free(self->endings.items[i].slots.slots.items);
    time_slice_free(&self->operations);
    free(self->paths.items);
    free(self->slices.items);
    free(self->endings.items);
}
