/* A thread's sums over a slice of time, by call path, as the folding makes them and the totals keep them. It is safe in
 * the user's process: a function that needs memory gives false if there is none. */
#pragma once

#include "formats/base/map.h"
#include "formats/base/vector.h"
#include "formats/journal/layout.h"
#include "formats/model/tallies.h"

/* What a region's id names. */
enum path_sort { PATH_OF_NOTHING, PATH_OF_EVENT, PATH_OF_STAGE, PATH_OF_FILE_CALL, PATH_OF_PAUSE, PATH_OF_SAMPLE };

/* The first is whatever was open when the folding began. A parent comes before its children. */
struct folded_path {
    uint32_t parent;
    uint32_t region; /* or a sample's node */
    uint32_t callers;
    uint8_t sort;
};

/* Those that become records of other kinds than TALLY. */
enum {
    /*                              id             detail        values */
    TALLY_SELF = TALLY_KIND_COUNT, /*                            ticks */
    TALLY_COUNTER,                 /* counter                    its increase, a real */
    TALLY_THROTTLED,               /* region       its slot kind calls */
    TALLY_SETTING,                 /* region       counter       its slot's last value */
    TALLY_MARKS,                   /* counter                    how many, the last's value, whether a 0 followed */
    TALLY_SAMPLES,                 /*                            how many */
    TALLY_MISUSES,                 /* enum misuse                how many */
    TALLY_EPOCHS,                  /* window       group         how many */
    /* Of operations that MPI matches by their order. These belong to no path. The detail is the slot kind that names
     * them, and a message's channel has its peer and the class of its tag. */
    TALLY_OPERATIONS, /* communicator, window or file            how many, or a struct tag_sums */
};

struct path_tally {
    uint32_t path, id, detail, kind;
    uint64_t channel;
    uint64_t values[3];
};

struct slot {
    uint32_t tag;
    uint64_t value;
};

struct slot_list {
    VECTOR(struct slot) slots;
    bool has_failed;
};

static inline void slot_list_add(struct slot_list *list, unsigned kind, uint32_t reference, uint64_t value) {
    list->has_failed |= !VECTOR_RESERVE(&list->slots, 1);
    if (!list->has_failed)
        list->slots.items[list->slots.count++] = (struct slot){slot_tag(kind, reference), value};
}

void slot_list_add_tally(struct slot_list *list, enum tally_kind kind, uint32_t detail, const uint64_t values[3]);
void slot_list_add_all(struct slot_list *list, const struct slot_list *more);

/* Until they are coarsened, slices are about so fine a part of the time that has been folded. */
enum { SLICES_OF_LIFE = 32 };

/* All zeroes is empty. */
struct time_slice {
    uint64_t from_ticks, to_ticks;
    VECTOR(struct path_tally) tallies;
    struct map places; /* of those. It is made anew where it is empty */
    /* Records that follow it as they were, such as the end of an event that began before the folding did. No later
     * slice can be merged into one that has any. */
    struct slot_list kept;
    uint64_t segment; /* counts those of the tail */
};

/* Adds it to the one of its kind, if there is one. */
bool time_slice_add(struct time_slice *slice, const struct path_tally *tally);

/* The other follows it in time, and is freed. */
bool time_slice_merge(struct time_slice *slice, struct time_slice *next);

void time_slice_free(struct time_slice *slice);
