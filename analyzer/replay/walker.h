/* The state of a track while it is replayed, and what the walker's parts ask of each other. */
#pragma once

#include "analyzer/replay/thread_events.h"
#include "analyzer/replay/track.h"
#include "formats/base/must.h"

#define RARELY(condition) __builtin_expect(!!(condition), 0)

struct frame {
    uint32_t context; /* of its caller, if the path leaves it out */
    uint32_t home;    /* the context in which it began, and is counted */
    uint32_t region;
    bool began_in_window;
    bool is_special; /* a stage, a task, a fold, the event that `needs` names, or one in a thread runtime's call */
    bool is_fold;
    uint16_t recursion; /* of a task */
    /* The depth of the nearest task from here outward, and of the nearest that is not inside one of its own; or 0. */
    uint16_t task, outermost_task;
    uint64_t begin_ticks; /* cut to the window */
    double begin_flops;
    double peak_bytes; /* allocated by the thread */
};

struct open_stage {
    uint32_t stage;
    uint64_t exclusive_ticks; /* while it was the innermost */
    double exclusive_flops;
};

/* A FOLD record, with the real time at which its instance began. */
struct open_fold {
    struct record record;
    uint32_t home;
};

/* All zeroes outside one. */
struct thread_call {
    size_t depth; /* the number of frames while it lasts */
    uint64_t begin_ticks, object;
    uint32_t number, system_id;
    uint8_t role, subject;
    bool was_blocked, has_told, rests;
    bool is_settled; /* its end means nothing more */
};

struct open_team {
    uint32_t team;
    bool is_master;
};

struct thread_walk {
    struct thread_call call;
    struct thread_call between; /* the threads of a shared track, until the next has begun */
    VECTOR(struct open_team) teams;
    bool is_forking, is_idle, has_ended;
};

/* The outermost call on a file, or an MPI call that completes a transfer. Only the vector and the maps outlast it. */
struct file_call {
    size_t depth;   /* the number of frames while it lasts, or 0 outside one */
    uint64_t calls; /* of its fold */
    uint32_t file;
    uint8_t operation, size_class; /* IO_OPERATION_COUNT until a record says what it does */
    uint8_t inner_mode;            /* of the transfer of a call inside it */
    bool completes;                /* transfers that other calls started, and does nothing else */
    bool has_own_file;             /* else that is of a call inside it */
    VECTOR(struct file_call_part {
        uint32_t context;
        uint64_t ticks;
    }) parts;                  /* of its time so far. An open names its file only at its end */
    struct map modes;          /* of its blocking transfers that are under way */
    struct map sibling_counts; /* by plain context */
};

struct track {
    struct replay *replay;
    const struct vocabulary *vocabulary;
    struct track_result *result;
    struct track_facts *facts;
    struct cursor *cursor;
    bool has_begun, has_ended, is_cut, failed;
    struct error error;

    VECTOR(struct frame) frames; /* the first is the thread itself */
    uint32_t context;
    uint32_t callers_mask; /* 0 unless code is named */
    struct span window;
    uint64_t real_ticks; /* of the last Enter or Leave */
    uint64_t now_ticks;  /* that, cut to the window. Time up to here is counted */
    uint64_t last_ticks; /* of the last record */

    struct map overlap_counts; /* by event */
    VECTOR(uint32_t) overlaps; /* the contexts of CONTEXT_OVERLAP that count now */
    bool knows_tasks;

    VECTOR(struct open_stage) stages; /* the first is the thread itself */
    uint64_t stage_since_ticks;
    double stage_since_flops;
    size_t inside_count;
    struct reader main_changes;
    uint32_t main_stage, followed_stage; /* they differ only in a slice of totals */

    double flops, allocated_bytes;
    double *totals; /* of its counters; NULL before the first */
    uint64_t petsc_since_ticks;
    bool is_in_petsc_log, has_allocations;

    struct stream *segments; /* NULL if none are needed */
    bool keeps_all_segments;
    uint32_t segment_flags;
    uint64_t logged_ticks; /* the end of the last segment */

    struct operations *operations;
    struct mpi_thread thread;
    bool is_thread, infers_polls;
    bool is_in_call, call_has_records, was_polling;
    VECTOR(struct mpi_entry) entries; /* of the MPI call that it is in, which comes first */
    struct record polls;              /* from a POLLS record until the end of the instance that it announces */
    struct simple_call *simple_calls, *simple_end; /* of the batch, until they are passed on */

    struct record fold; /* from a FOLD record until the Enter that it announces */
    VECTOR(struct open_fold) folds;
    struct thread_walk threads;
    struct file_call file_call;

    bool is_folded;              /* it has only totals for a time */
    VECTOR(struct record) slice; /* of totals, from its first record until its last has come */
    uint64_t moved_ticks;        /* of the path at hand in that, which a context beside its own has been given */
    struct record resumed[2];    /* by their detail: from a TALLY_RESUMED until the Enter that it announces */

    struct observing *observing; /* NULL unless code is named */
    uint64_t observed_ticks;     /* of the last record that was replayed */
};

HOT struct context *context_at(const struct track *self, uint32_t index) {
    return &self->result->contexts.list.items[index];
}

HOT struct frame *top_frame(const struct track *self) {
    return &self->frames.items[self->frames.count - 1];
}

static inline const char *name_of(const struct track *self, uint32_t region) {
    return self->replay->definitions->regions.items[region].name;
}

static inline const struct region_meaning *meaning_of(const struct track *self, uint32_t region) {
    return &self->vocabulary->regions[region];
}

/* In file_calls.c. The time since the last record may move to another context first. */
void walk_pass_file_time(struct track *self, uint64_t until_ticks);

static inline void advance(struct track *self, uint64_t time_ticks) {
    if (RARELY(self->file_call.depth > 0))
        walk_pass_file_time(self, time_ticks);
    uint64_t now_ticks = span_clamp(self->window, time_ticks);
    context_at(self, self->context)->self_ticks += now_ticks - self->now_ticks;
    for (size_t i = 0; RARELY(i < self->overlaps.count); i++)
        context_at(self, self->overlaps.items[i])->self_ticks += now_ticks - self->now_ticks;
    self->now_ticks = now_ticks;
    self->real_ticks = time_ticks;
}

static inline bool is_in_mpi_call(const struct track *self) {
    return self->entries.count > 0;
}

HOT void log_segment(struct track *self, uint32_t context, uint32_t flags, uint64_t end_ticks) {
    if (end_ticks > self->logged_ticks)
        self->facts->fingerprint = (self->facts->fingerprint + end_ticks) * 0x9E3779B97F4A7C15U;
    else if (!flags)
        return;
    segment_add(self->segments, end_ticks - self->logged_ticks, context << SEGMENT_FLAG_BITS | flags);
    self->logged_ticks = end_ticks;
}

static inline void log_count(struct track *self, uint32_t context, uint64_t count) {
    segment_add(self->segments, count, context << SEGMENT_FLAG_BITS | SEGMENT_COUNT);
}

static inline bool is_watched(const struct track *self, const struct region_meaning *meaning) {
    const struct needs *needs = &self->replay->needs;
    return meaning->event == needs->event || (meaning->stage != NONE && meaning->stage == needs->stage);
}

/* track.c */

void walk_note(struct track *self, enum finding_kind kind, uint64_t count, const char *example, uint64_t ticks);
void walk_note_unbalanced(struct track *self, enum finding_kind kind, uint32_t region, uint64_t ticks);
void walk_note_fault(struct track *self, const struct record *record, uint64_t count);

/* For a slice of totals: takes the stage that the main thread has throughout it, or else SEVERAL_STAGES_NAME. */
void walk_follow_through(struct track *self, struct span span);

/* slices.c */

/* Adds the records in `slice`, and empties that. */
void walk_end_slice(struct track *self);

/* A TALLY_RESUMED, and then the frame that it is for, which began in the time that has only totals. */
void walk_expect_resumed(struct track *self, const struct record *tally);
void walk_resume_frame(struct track *self);

/* frames.c */

/* After a failure it gives a context that exists, so that the record at hand can be finished. */
uint32_t walk_find_context(struct track *self, enum context_sort sort, uint32_t parent, uint32_t region,
                           uint32_t callers, uint32_t stage);

void walk_switch_context(struct track *self, uint32_t next);

/* Of the innermost frame, and also for its time that is not counted yet. */
void walk_replace_context(struct track *self, uint32_t sibling);

void walk_push_frame(struct track *self, uint32_t context, uint32_t region, bool is_special);

/* Gives the frames from `depth` up the contexts of their present places, and those from the task below them if that
 * leaves the path or comes back to it. With `has_new_task`, that is the latest. */
void walk_place_frames(struct track *self, size_t depth, bool has_new_task);

void walk_enter(struct track *self, uint32_t region, uint32_t callers);

/* An instance counts if it began in the window, or has time in it. */
bool walk_is_in_window(const struct track *self, const struct frame *frame);

/* False if it is not one instance in the window. */
bool walk_count_instance(struct track *self, struct frame *frame);

void walk_close_frame(struct track *self, size_t depth);

/* It ends the innermost instance of its name. */
void walk_leave(struct track *self, uint32_t region);

/* calls.c */

/* Up to that time, it has been in its current context. */
void walk_log_current(struct track *self, uint64_t end_ticks);

void walk_pass_simple_calls(struct track *self);
void walk_begin_call(struct track *self, uint8_t role);
void walk_end_call(struct track *self);
void walk_add_mpi_record(struct track *self, const struct record *record, bool is_awaited);

/* Of a slice of totals: so many operations, which only keep their places. */
void walk_add_repeated(struct track *self, const struct record *record, struct tag_sums sums);

/* threads.c */

void walk_begin_thread_call(struct track *self, uint8_t role, uint32_t number);
void walk_end_thread_call(struct track *self);
void walk_add_thread_record(struct track *self, const struct record *record);

/* After a track's last record, before its frames are closed. True if it is an OpenMP worker that was idle. */
bool walk_end_teams(struct track *self);

/* After they are closed. */
void walk_end_thread(struct track *self);

/* file_calls.c */

/* Once the innermost frame is that of a call on a file, outside all others. */
void walk_begin_file_call(struct track *self);
void walk_end_file_call(struct track *self);
void walk_add_file_record(struct track *self, const struct record *record);

/* Of a TALLY_FILE, with the count, bytes and ticks of `sums`. */
void walk_add_file_totals(struct track *self, uint32_t resource, uint32_t detail, struct file_tally sums);

/* counting.c */

/* Gives the current stage its time in PETSc's window so far. */
void walk_settle_petsc_time(struct track *self);
void walk_add_petsc_time(struct track *self, uint64_t ticks);

/* Those within one of their own are not outermost, even where that one was throttled too and so has no frame. */
void walk_count_throttled(struct track *self, const struct record *record);
void walk_add_throttled(struct track *self, const struct record *record, uint64_t calls);

/* Counts that share of its increase, and gives the whole. */
double walk_count_counter(struct track *self, const struct record *record, double share);

/* Only what belongs to an event or a stage. */
void walk_keep_setting(struct track *self, const struct record *record, bool is_counted);
void walk_count_setting(struct track *self, const struct record *record);

/* plain.c */

const struct record *walk_plainly(struct track *self, const struct record *record);
