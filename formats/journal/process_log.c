/* Goes through a process's log and its tail. It takes in the entries, and finds the frames by their headers alone. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/base/io.h"
#include "formats/base/must.h"
#include "formats/base/ticks.h"
#include "formats/journal/frame.h"
#include "formats/journal/process_parts.h"

/* No entry is shorter, and the search for a sound one gives up after so many wrong checksums. */
enum { LEAST_ENTRY_BYTES = 10, MOST_FALSE_ENTRIES = 1000 };

enum { WINDOW_BYTES = 4 * ENTRY_MAX_BYTES, TAIL_ATTEMPTS = 100 };

struct log_reader {
    struct journal_process *process;
    enum journal_part part;
    int descriptor;
    uint64_t end;
    bool is_in_tail, copies_frames;
    unsigned false_entries;
    uint64_t window_offset;
    size_t window_bytes;
    uint8_t window[WINDOW_BYTES];
};

/* Gives how many bytes from there on are at hand: so many, unless the log or its file ends before. */
static size_t look_at(struct log_reader *self, uint64_t offset, size_t wanted, size_t ahead, const uint8_t **bytes) {
    wanted = earlier(wanted, self->end - offset);
    if (offset < self->window_offset || offset + wanted > self->window_offset + self->window_bytes) {
        ssize_t size = read_at(self->descriptor, self->window, earlier(ahead, self->end - offset), offset);
        self->window_offset = offset;
        self->window_bytes = size > 0 ? (size_t)size : 0;
    }
    *bytes = self->window + (offset - self->window_offset);
    return self->window_offset + self->window_bytes - offset;
}

static struct frame_place copy_frame(const struct log_reader *self, struct frame_place place) {
    struct journal_process *process = self->process;
    must_succeed(VECTOR_RESERVE(&process->totals, place.bytes));
    place.is_copied =
        read_exactly(self->descriptor, process->totals.items + process->totals.count, place.bytes, place.offset);
    if (place.is_copied) {
        place.offset = process->totals.count;
        process->totals.count += place.bytes;
    }
    return place;
}

/* These give the bytes of what they take at that offset, or 0. */

static uint64_t take_frame(struct log_reader *self, uint64_t offset, const struct frame_header *header) {
    struct journal_process *process = self->process;
    bool is_valid = frame_header_is_valid(header) && frame_bytes(header) <= self->end - offset;
    struct journal_thread *thread = is_valid ? journal_thread_at(process, header->thread) : NULL;
    if (!thread)
        return 0;
    struct frame_place place = {
        offset, header->first_slot, (uint32_t)frame_bytes(header), (uint16_t)header->slot_count, self->is_in_tail,
        false};
    *MUST_ADD(&thread->frames) = self->copies_frames ? copy_frame(self, place) : place;
    if (header->clock.monotonic_ns > process->last_beat.monotonic_ns)
        process->last_beat = header->clock;
    return frame_bytes(header);
}

static uint64_t take_area(struct log_reader *self, uint64_t offset, struct area_numbers area, size_t entry_bytes) {
    if (area.bytes < entry_bytes || area.ring_bytes > area.bytes || area.bytes > UINT64_MAX - offset)
        return 0;
    if (area.ring_bytes > 0)
        *MUST_ADD(&self->process->ring_offsets) = offset + area.bytes - area.ring_bytes;
    return area.bytes;
}

static uint64_t take_entry(struct log_reader *self, uint64_t offset) {
    struct journal_process *process = self->process;
    const uint8_t *start = NULL;
    size_t size = look_at(self, offset, ENTRY_MAX_BYTES + sizeof(uint64_t), WINDOW_BYTES, &start);
    const uint8_t *at = start;
    struct entry entry;
    if (self->false_entries == MOST_FALSE_ENTRIES || !entry_decode(&at, start + size, &entry)) {
        self->false_entries += self->false_entries < MOST_FALSE_ENTRIES && entry_may_begin(start, start + size);
        return 0;
    }
    size = (size_t)(at - start);
    if (entry.kind == ENTRY_AREA)
        return take_area(self, offset, entry.area, size);
    if (!journal_take_entry(process, &entry))
        journal_note_damage(process, PART_NAMES, offset, NULL);
    if (process->keeps_entries)
        byte_list_add(&process->entries, start, size);
    return size;
}

/* Frames follow each other, so only their headers are read. */
static uint64_t take_item(struct log_reader *self, uint64_t offset, bool *is_frame) {
    struct frame_header header = {0};
    const uint8_t *bytes = NULL;
    size_t size = look_at(self, offset, sizeof header, *is_frame ? sizeof header : WINDOW_BYTES, &bytes);
    memcpy(&header, bytes, earlier(size, sizeof header));
    *is_frame = header.magic == FRAME_MAGIC;
    return *is_frame ? take_frame(self, offset, &header) : self->is_in_tail ? 0 : take_entry(self, offset);
}

/* Where the ring would begin, if the entry at that offset were its area's. 0 if the log can have none. */
static uint64_t ring_behind(const struct log_reader *self, uint64_t offset) {
    uint64_t page_bytes = self->process->header.log_offset - SHARED_WORDS * sizeof(uint64_t);
    bool has_rings = self->process->file.number != NONE && page_bytes > 0 && page_bytes <= sizeof(struct ring);
    return has_rings ? (offset + AREA_ENTRY_BYTES + page_bytes - 1) / page_bytes * page_bytes : 0;
}

/* A ring whose entry is lost is known by what follows it. Its slots would otherwise pass for false entries. */
static uint64_t take_bare_ring(struct log_reader *self, uint64_t offset) {
    uint64_t bytes = self->process->header.ring_stride_bytes;
    if (bytes < sizeof(struct ring) || bytes > self->end - offset)
        return 0;
    struct frame_header header = {0};
    struct entry entry;
    const uint8_t *next = NULL;
    size_t size = look_at(self, offset + bytes, ENTRY_MAX_BYTES + sizeof(uint64_t), WINDOW_BYTES, &next);
    memcpy(&header, next, earlier(size, sizeof header));
    if (size > 0 && !frame_header_is_valid(&header) && !entry_decode(&next, next + size, &entry))
        return 0;
    *MUST_ADD(&self->process->ring_offsets) = offset;
    return bytes;
}

/* In one file, what is lost may have been of either kind. Each column of a frame begins with zstd's magic number. */
static void note_loss(struct log_reader *self, uint64_t offset, uint64_t end, bool was_frame) {
    const uint32_t zstd_magic = 0xFD2FB528;
    struct journal_process *process = self->process;
    uint64_t column = offset;
    bool is_mixed = process->file.number != NONE;
    bool has_frame = was_frame || end == self->end || end - offset >= sizeof(struct ring) ||
                     (find_word(self->descriptor, zstd_magic, &column) && column < end);
    if (is_mixed ? has_frame : self->part == PART_FRAMES)
        journal_note_damage(process, PART_FRAMES, offset, NULL);
    if (is_mixed ? !was_frame || end == self->end : self->part == PART_NAMES)
        journal_note_damage(process, PART_NAMES, offset, NULL);
}

/* Bytes may be missing from the frame before, so the search begins within that one. Gives where the log goes on. */
static uint64_t pass_damage(struct log_reader *self, uint64_t last_frame, uint64_t offset, bool was_frame) {
    struct journal_process *process = self->process;
    bool had_lost_names = process->lost_names;
    uint64_t at = earlier(last_frame, offset) + 1;
    uint64_t ring = was_frame ? 0 : ring_behind(self, offset);
    uint64_t bytes = 0;
    for (bool is_frame = false; at < self->end; at++, is_frame = false) {
        process->most_lost_entries += at > offset && (at - offset) % LEAST_ENTRY_BYTES == 1;
        process->lost_names = true;
        if ((bytes = take_item(self, at, &is_frame)) > 0 || (at == ring && (bytes = take_bare_ring(self, at)) > 0))
            break;
    }
    process->lost_names = had_lost_names;
    note_loss(self, offset, later(at, offset), was_frame || at < offset);
    return at + bytes;
}

static struct log_reader *open_log(struct journal_process *process, enum journal_part part, int descriptor,
                                   uint64_t end) {
    struct log_reader *self = must(malloc(sizeof *self));
    off_t file_bytes = lseek(descriptor, 0, SEEK_END);
    memset(self, 0, offsetof(struct log_reader, window));
    self->process = process;
    self->part = part;
    self->descriptor = descriptor;
    self->end = earlier(end, file_bytes > 0 ? (uint64_t)file_bytes : 0);
    return self;
}

void journal_read_log(struct journal_process *process, enum journal_part part, int descriptor, uint64_t whole_bytes) {
    uint64_t *offset = &process->read_bytes[part];
    if (*offset >= whole_bytes)
        return;
    struct log_reader *self = open_log(process, part, descriptor, whole_bytes);
    bool is_frame = false;
    for (uint64_t last_frame = UINT64_MAX; *offset < self->end;) {
        uint64_t bytes = take_item(self, *offset, &is_frame);
        uint64_t next = bytes > 0 ? *offset + bytes : pass_damage(self, last_frame, *offset, is_frame);
        last_frame = bytes > 0 && is_frame ? *offset : UINT64_MAX;
        *offset = next;
    }
    if (*offset != whole_bytes)
        note_loss(self, earlier(*offset, self->end), self->end, false);
    free(self);
}

/* The tail */

static bool take_totals_of_thread(struct journal_process *process, const uint8_t **at, const uint8_t *end) {
    struct entry entry;
    if (!entry_decode(at, end, &entry) || entry.kind != ENTRY_TOTALS || entry.totals.from_slot > entry.totals.to_slot)
        return false;
    size_t first = (size_t)(*at - process->totals.items);
    for (uint64_t i = 0; i < entry.totals.frame_count; i++) {
        struct frame_header header;
        if ((size_t)(end - *at) < sizeof header)
            return false;
        memcpy(&header, *at, sizeof header);
        if (!frame_header_is_valid(&header) || frame_bytes(&header) > (size_t)(end - *at))
            return false;
        *at += frame_bytes(&header);
    }
    struct journal_thread *thread = journal_thread_at(process, entry.totals.thread);
    if (thread) {
        thread->totals = entry.totals;
        thread->totals_offset = first;
    }
    return thread != NULL;
}

/* These two give the offset of the first thing that is not sound, or 0. */

static uint64_t take_totals(struct log_reader *self, struct area area) {
    struct journal_process *process = self->process;
    if (area.offset > self->end || area.used_bytes > self->end - area.offset)
        return later(area.offset, 1);
    must_succeed(VECTOR_RESERVE(&process->totals, area.used_bytes + 1));
    if (!read_exactly(self->descriptor, process->totals.items, area.used_bytes, area.offset))
        return later(area.offset, 1);
    process->totals.count = area.used_bytes;
    const uint8_t *at = process->totals.items;
    for (const uint8_t *end = at + area.used_bytes; at < end;)
        if (!take_totals_of_thread(process, &at, end))
            return later(area.offset + (uint64_t)(at - process->totals.items), 1);
    return 0;
}

static uint64_t take_segment(struct log_reader *self, struct area area, uint64_t file_bytes) {
    uint64_t first_damage = area.offset > file_bytes || area.used_bytes > file_bytes - area.offset ? file_bytes : 0;
    self->end = first_damage ? file_bytes : area.offset + area.used_bytes;
    self->window_bytes = 0;
    bool is_frame = true;
    for (uint64_t offset = area.offset, bytes; offset < self->end; offset += later(bytes, 1))
        if ((bytes = take_item(self, offset, &is_frame)) == 0 && first_damage == 0)
            first_damage = later(offset, 1);
    return first_damage;
}

static void forget_tail(struct journal_process *process) {
    process->totals.count = 0;
    for (struct journal_thread *thread = process->threads.items;
         thread < process->threads.items + process->threads.count; thread++) {
        size_t count = 0;
        for (size_t i = 0; i < thread->frames.count; i++)
            if (!thread->frames.items[i].is_in_tail)
                thread->frames.items[count++] = thread->frames.items[i];
        thread->frames.count = count;
        thread->totals = (struct totals_numbers){0};
    }
}

/* Whether the process has kept away from what the earlier header describes, as far as the later one shows. */
static bool has_stood_still(const struct journal_header *before, const struct journal_header *after, bool is_sound) {
    return before->totals_count == after->totals_count &&
           (is_sound || memcmp(before->segments, after->segments, sizeof before->segments) == 0);
}

/* A short tail is written over sooner than an analysis gets to it. */
static bool is_worth_copying(const struct journal_process *process, const struct journal_header *header) {
    enum { MOST_COPIED_BYTES = 256 << 20, LEAST_DIVISOR = 8 };
    uint64_t bytes = 0;
    for (int i = 0; i < MOST_SEGMENTS; i++)
        bytes += earlier(header->segments[i].used_bytes, MOST_COPIED_BYTES);
    return header->state == JOURNAL_RECORDING &&
           bytes <= MOST_COPIED_BYTES / later(process->numbers.launcher_size, LEAST_DIVISOR);
}

/* The totals have a whole turn of a segment before they are written over, and the oldest segment has none. */
void journal_read_tail(struct journal_process *process, int descriptor) {
    struct journal_header *header = &process->header;
    struct log_reader *self = open_log(process, PART_FRAMES, descriptor, UINT64_MAX);
    self->is_in_tail = true;
    for (int attempt = 1;; attempt++) {
        struct journal_header before = *header;
        forget_tail(process);
        read_at(descriptor, &before, sizeof before, 0);
        uint64_t file_bytes = self->end = (uint64_t)later((uint64_t)lseek(descriptor, 0, SEEK_END) + 1, 1) - 1;
        uint64_t damage = before.totals_count > 0 ? take_totals(self, before.totals[before.totals_count % 2]) : 0;
        self->copies_frames = is_worth_copying(process, &before);
        process->lacks_tail = attempt > TAIL_ATTEMPTS;
        for (int i = 0; i < MOST_SEGMENTS && !process->lacks_tail; i++) {
            uint64_t own = before.segments[i].used_bytes > 0 ? take_segment(self, before.segments[i], file_bytes) : 0;
            damage = damage ? damage : own;
        }
        struct journal_header after = before;
        read_at(descriptor, &after, sizeof after, 0);
        header->totals_count = before.totals_count;
        if (!has_stood_still(&before, &after, damage == 0) && !(process->lacks_tail && damage == 0) &&
            attempt < 2 * TAIL_ATTEMPTS)
            continue;
        if (damage)
            journal_note_damage(process, PART_FRAMES, damage, NULL);
        break;
    }
    free(self);
}

static int compare_frames(const void *left, const void *right) {
    const struct frame_place *a = left;
    const struct frame_place *b = right;
    return a->first_slot != b->first_slot ? COMPARE(a->first_slot, b->first_slot) : COMPARE(a->offset, b->offset);
}

void journal_sort_frames(struct journal_process *process) {
    for (struct journal_thread *thread = process->threads.items;
         thread < process->threads.items + process->threads.count; thread++) {
        struct frame_place *frames = thread->frames.items;
        size_t count = 0;
        sort_items(frames, thread->frames.count, sizeof *frames, compare_frames);
        for (size_t i = 0; i < thread->frames.count; i++) {
            bool is_covered = frames[i].first_slot >= thread->totals.from_slot &&
                              frames[i].first_slot + frames[i].slot_count <= thread->totals.to_slot;
            if (!is_covered && (count == 0 || compare_frames(&frames[i], &frames[count - 1]) != 0))
                frames[count++] = frames[i];
        }
        thread->frames.count = count;
        thread->slots_in_frames = count > 0 ? frames[count - 1].first_slot + frames[count - 1].slot_count : 0;
    }
}
