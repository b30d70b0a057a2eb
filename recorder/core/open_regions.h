/* The events and stages that a thread has open, the innermost last. A child inherits them, a pop learns its stage from
 * them, and an end whether its begin was left out. */
#pragma once

#include "formats/journal/layout.h"

/* As deep as an analysis goes. Only the part that is reached takes memory. */
enum { MOST_OPEN_REGIONS = 16000, OPEN_BUT_SKIPPED = SLOT_TIMED };

struct open_regions {
    uint32_t count, unlisted_count;
    /* The tags of their Enters and Pushes, from 1. The first is 0, and so is one that stands for all unlisted ones. */
    uint32_t tags[MOST_OPEN_REGIONS + 2];
};

/* The tag of the record that a Leave or a Pop ends. */
static inline uint32_t opening_tag(unsigned closing_kind, uint32_t region) {
    return slot_tag(closing_kind == SLOT_LEAVE ? SLOT_ENTER : SLOT_PUSH, region);
}

/* The usual case, in which regions nest. False, with nothing changed, in any other. */
static inline bool open_regions_step(struct open_regions *open, unsigned kind, uint32_t region) {
    uint32_t count = open->count;
    if (kind == SLOT_ENTER || kind == SLOT_PUSH) {
        if (count >= MOST_OPEN_REGIONS)
            return false;
        open->tags[count + 1] = slot_tag(kind, region);
        open->count = count + 1;
    } else {
        if (open->tags[count] != opening_tag(kind, region))
            return false;
        open->count = count - 1;
    }
    return true;
}

static inline void open_regions_add(struct open_regions *open, uint32_t tag) {
    open->unlisted_count += open->count >= MOST_OPEN_REGIONS;
    open->count += open->count <= MOST_OPEN_REGIONS;
    open->tags[open->count] = open->unlisted_count > 0 ? 0 : tag;
}

/* Removes the innermost with that tag, skipped or not, and gives it. 0 if it is not listed. */
static inline uint32_t open_regions_take(struct open_regions *open, uint32_t tag) {
    if (open->unlisted_count > 0) {
        open->count -= --open->unlisted_count == 0;
        return 0;
    }
    uint32_t at = open->count;
    while (at > 0 && (open->tags[at] & ~(uint32_t)OPEN_BUT_SKIPPED) != tag)
        at--;
    uint32_t found = open->tags[at];
    for (; found && at < open->count; at++)
        open->tags[at] = open->tags[at + 1];
    open->count -= found != 0;
    return found;
}

/* The innermost, or 0 if that is not known. */
static inline uint32_t open_regions_stage(const struct open_regions *open) {
    uint32_t at = open->unlisted_count > 0 ? 0 : open->count;
    while (at > 0 && (open->tags[at] & SLOT_KIND_MASK) != SLOT_PUSH)
        at--;
    return slot_reference(open->tags[at]);
}
