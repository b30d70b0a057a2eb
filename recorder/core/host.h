/* What the core offers to spur's other libraries in the process, such as the MPI wrappers. It is private to one build
 * of spur, and no part of the API. */
#pragma once

#include "formats/journal/clock.h"
#include "formats/journal/entry.h"
#include "formats/model/counters.h"
#include "formats/model/region.h"
#include "recorder/core/guest.h"
#include "recorder/core/helpers.h"
#include "recorder/core/open_regions.h"
#include "recorder/core/openings.h"
#include "recorder/core/sample.h"

/* Of the memory that one thread allocated, less what it freed. */
struct memory_account {
    int64_t bytes, recorded_bytes;
    int64_t peak_bytes, raised_bytes; /* since the last record: its own highest, and what it added to the process's */
};

/* A thread that is being recorded. Only that thread uses it. In a child that does not know yet that it is one, all of
 * it is zero (forks.h). */
struct recorder_thread {
    struct ring *ring;
    struct open_regions *open;
    /* Empties the ring. False if recording has stopped; the ring then stays full. */
    bool (*flush)(struct recorder_thread *thread);
    bool use_counter;
    bool in_mpi; /* inside a wrapped call, so that what MPI calls in turn is not recorded */
    /* A begin or end is just a slot with the cycle counter's value. Other threads may clear this. */
    bool is_plain;
    bool is_main, has_meters;
    bool shares_track;  /* with threads that have ended */
    bool may_call_back; /* it is in MPI's own function, where the program's callbacks may use files */
    bool is_writing;    /* a record outside MPI, which a signal's handler must not write over */
    bool holds_back;    /* it has records that must be written before any other (track_hooks). It is then not plain */
    struct thread_pauses *pauses;
    struct memory_account account;
    struct known_paths *paths; /* see recorder/stacks/callers.c */
};

static inline bool thread_is_plain(const struct recorder_thread *thread) {
    return __atomic_load_n(&thread->is_plain, __ATOMIC_RELAXED);
}

enum sample_fate { SAMPLE_KEPT, SAMPLE_UNWANTED, SAMPLE_TOO_OLD };

/* By exit, by _exit and its like, which may run in a signal handler, or by exec; or an exec has failed. */
enum process_ending { ENDING_BY_EXIT, ENDING_AT_ONCE, ENDING_BY_EXEC, ENDING_FAILED };

/* The first three come from fork's handlers. The last comes later, in a child that was made without them. */
enum fork_moment { FORK_COMES, FORK_IN_PARENT, FORK_IN_CHILD, FORK_WAS_UNSEEN };

struct sampler_hooks {
    void (*ends)(enum process_ending ending); /* before the process exits or calls exec, perhaps in a signal handler */
    void (*forks)(enum fork_moment moment);   /* in a visit */
    /* Records counts for the calling thread, before each of its begins and ends. It may be NULL. */
    void (*meter)(struct recorder_thread *thread);
};

/* What only the sampler and the call paths need. */
struct sampling_host {
    void (*attach)(const struct sampler_hooks *hooks);
    bool (*is_visiting)(void);
    bool (*is_sanitized)(void);
    bool (*is_under_valgrind)(void);
    bool (*visit_before_sanitizer)(guest_task *task, void *data); /* see guest.h */
    void (*number_thread)(uint64_t serial);                       /* the calling one, before its first record */
    enum sample_fate (*fate_at)(uint64_t monotonic_ns);           /* by what the program had switched on then */
    bool (*has_journal)(void);
    void (*start_journal)(void); /* for samples alone. It needs a visit */
    struct clock_pair (*clock_now)(void);
    bool (*start_helper)(struct helper *helper, uint64_t rest_ns); /* see helpers.h */
    void (*wake_helper)(struct helper *helper);
    bool (*watch)(struct helper *helper, int descriptor);
    /* These need a visit, and so does writing to a stream, which one thread at a time may do. */
    uint32_t (*object)(const char *path, const char *identity); /* its id, or 0 */
    void (*define)(const struct entry *entries, size_t count);
    struct recorder_thread *(*open_stream)(struct entry samples); /* starts the journal. NULL if it gets no ring */
    void (*close_stream)(struct recorder_thread *stream);
    void (*note)(const char *sentence); /* on what the call paths lack, once there is a journal. It must stay */
    /* NONE if it cannot be kept. */
    uint32_t (*node_of_sample)(const struct sample *sample, enum urgency *urgency);
    void (*define_nodes)(void);
    void (*survey_libraries)(void);
};

/* A construct of OpenMP, which gets its function and line when the trace is sealed. */
struct construct_site {
    const char *label;
    enum region_role role;
    const char *path, *identity;
    uint64_t offset, call_offset; /* the second serves where the first has no symbol */
};

/* A loaded program or library. */
struct loaded_code {
    const char *path, *identity;
    const struct dynamic *tables; /* see recorder/loading/dynamic.h */
};

/* `code` is NULL for an address in no file. */
typedef void code_task(const struct loaded_code *code, void *data);

/* The sources for threads hold records back: to fold them, and until a thread has earned a ring. */
struct track_hooks {
    void (*write_held)(void);      /* those of the calling thread, which is about to record something else */
    uint64_t (*first_ticks)(void); /* of those of a calling thread that has no ring yet, or 0 */
    /* Those of all threads, in a visit: with each heartbeat, and at the end, perhaps in a signal handler. */
    void (*write_all)(bool is_ending);
    bool (*ends_later)(void); /* the calling thread needs its ring for one more round of its keys' destructors */
};

/* What only the sources for threads need. */
struct tracks_host {
    void (*attach)(const struct track_hooks *hooks);
    bool (*uses_counter)(void); /* for clock_ticks */
    bool (*is_in_mpi)(void);    /* the calling thread, also in a pause */
    bool (*has_helper)(void);   /* see helpers_have_thread */
    bool (*may_block)(void);    /* see stacks_may_block */
    uint32_t *loader_users;
    const uint32_t *pauses; /* of all recording */
    /* Gives the calling thread a ring, for calls of the C library alone. A process that has no other records may
     * outlive the trace, and then stops without a word. */
    void (*attach_quietly)(void);
    void (*meet_thread)(uint64_t created_ns, bool is_of_runtime); /* see schedules.h */
    /* These need a visit. A shared ring belongs to no thread. One at a time may set its `thread_variable` to it. */
    struct recorder_thread *(*open_shared)(void);             /* NULL if recording is off */
    uint32_t (*claim_shared)(struct recorder_thread *shared); /* by its first user. Gives its system id */
    void (*close_shared)(struct recorder_thread *shared);
    bool (*flush_other)(struct recorder_thread *thread);                  /* as its `flush`, but from any thread */
    uint32_t (*construct)(const struct construct_site *site);             /* its region, or 0 */
    bool (*with_code_at)(uintptr_t address, code_task *task, void *data); /* false if that cannot be told now */
    /* Of a call on the thread's stack, the one that led into its library; `otherwise` if that is not known. It is slow.
     */
    uintptr_t (*caller_beyond)(uintptr_t call, uintptr_t otherwise);
};

/* Between the stand-ins for longjmp, which only `spur record` brings, and the MPI wrappers. */
struct jump_watch {
    bool is_watched;
    void (*before_jump)(void); /* NULL until the wrappers are loaded */
};

/* In the place of a file's id: it is a pipe, a device or the like; or that cannot be told now. */
#define NOT_A_FILE (UINT32_MAX - 1)
#define UNKNOWN_FILE UINT32_MAX

enum { RECORDER_HOST_VERSION = 12 };

/* All of these are safe from any thread, and keep errno. */
struct recorder_host {
    uint32_t version;
    bool (*is_wanted)(void); /* whether this process was asked to record */
    struct recorder_thread *(*thread)(
        void); /* for the calling thread's MPI calls; NULL while it is not being recorded */
    uint32_t (*region)(const char *name, enum region_kind kind, enum region_role role);
    void (*define)(const struct entry *entry);
    void (*stop)(const char *cause); /* gives up recording, and says why */
    void (*warn)(const char *message);
    void (*clock_offsets_begin)(void);    /* see clock_offsets.h */
    void (*mpi_ends)(void);               /* at the start of MPI_Finalize */
    void (*process_ends)(int64_t status); /* see lifetime.h */
    void (*process_goes_on)(void);
    void (*warn_once_per_job)(const char *message);                             /* only on the launcher's first rank */
    void (*setting)(uint32_t region, enum known_counter setting, double value); /* see counters.h */
    void (*memory_watch)(bool counts_allocations);                              /* see memory.h */
    void (*memory_note)(int64_t bytes);
    void (*meters_read)(struct recorder_thread *thread);
    bool (*visit)(guest_task *task, void *data); /* see guest.h. Within a visit, only `function` and `warn` work */
    uint32_t (*function)(const char *path, const char *identity, uint64_t offset,
                         size_t name_bytes);           /* its region. It needs a visit */
    bool (*has_size_limit)(void);                      /* one that the user gave */
    const struct filter *filter;                       /* good once `is_wanted` has been asked */
    struct recorder_thread **(*thread_variable)(void); /* where the calling thread has its record, or NULL */
    struct recorder_thread *(*counting_thread)(void);  /* the calling thread; NULL if recording is off or paused */
    const struct sampling_host *sampling;
    void (*child_was_killed)(int pid, int signal); /* see children.h */
    void (*note_unseen)(const char *sentence);     /* for a warning in the result. It starts the journal */
    void (*note_matches)(void);                    /* after the filter was asked. It needs a visit */
    void (*signal_is_sent)(int pid, int signal);   /* see children.h */
    struct jump_watch *jumps;
    long (*call_alone)(long (*call)(void *data, bool had_helpers), void *data); /* see helpers.h */
    /* The node of the calling function's callers plus 1, or 0 if they are not known. It passes its return address. */
    uint32_t (*callers)(struct recorder_thread *thread, uintptr_t return_address);
    void (*note_unload)(void); /* before and after each dlclose */
    const uint32_t *unloads;   /* raised by that, since an address may then mean other code */
    const struct tracks_host *tracks;
    struct openings *openings;
    uint32_t (*file)(int descriptor, const char *path); /* see paths.h */
    bool (*path_is_readable)(const char *path);
    uint32_t (*mpi_file)(const char *name, uint32_t communicator, uint64_t identity);
    void (*between_writes)(guest_task *task, void *data); /* see session.h */
    bool (*owns_descriptor)(int descriptor);
};

__attribute__((visibility("default"))) const struct recorder_host *spur_internal_host(void);

/* In a stand-in: the value of a call that takes or replaces a descriptor. */
#define PROGRAMS_OPEN(call)                                                                                            \
    __extension__({                                                                                                    \
        __attribute__((cleanup(programs_opening_end), unused)) struct openings *const opening =                        \
            spur_internal_host()->sampling->is_visiting() ? NULL                                                       \
                                                          : programs_opening_begin(spur_internal_host()->openings);    \
        call;                                                                                                          \
    })

/* The hot path. A record is written in three steps: reserve its slots, put them, publish them. */

/* Gives the first of `count` free slots in `*at`. False if the record must be dropped. */
static inline bool ring_reserve(struct recorder_thread *thread, uint32_t count, uint32_t *at) {
    *at = thread->ring->state.used;
    if (__builtin_expect(*at + count <= RING_SLOTS, 1))
        return true;
    bool flushed = thread->flush(thread);
    *at = thread->ring->state.used;
    return flushed;
}

/* Atomic, which costs nothing, since the heartbeat may be reading a notice in this place. */
static inline void ring_put(struct ring *ring, uint32_t at, unsigned kind, uint32_t reference, uint64_t value) {
    __atomic_store_n(&ring->slots.tags[at], slot_tag(kind, reference), __ATOMIC_RELAXED);
    __atomic_store_n(&ring->slots.values[at], value, __ATOMIC_RELAXED);
}

/* Release order, so that whoever sees the new count, after a kill or from another process, sees the slots. */
static inline void ring_publish(struct ring *ring, uint32_t used) {
    __atomic_store_n(&ring->state.used, used, __ATOMIC_RELEASE);
}

static inline void thread_set_writing(struct recorder_thread *thread, bool is_writing) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    __atomic_store_n(&thread->is_writing, is_writing, __ATOMIC_RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/* A record of one slot, at the time of the record before it; and one at the present time. These two are for within an
 * MPI call, where no handler writes records. */
static inline void put_untimed(struct recorder_thread *thread, unsigned kind, uint32_t reference, uint64_t value) {
    uint32_t at;
    if (ring_reserve(thread, 1, &at)) {
        ring_put(thread->ring, at, kind, reference, value);
        ring_publish(thread->ring, at + 1);
    }
}

static inline void put_now(struct recorder_thread *thread, unsigned kind, uint32_t reference) {
    uint32_t at;
    if (ring_reserve(thread, 1, &at)) {
        struct ring *ring = thread->ring;
        ring_put(ring, at, kind | SLOT_TIMED, reference, clock_ticks(thread->use_counter));
        ring_publish(ring, at + 1);
    }
}

/* The same anywhere else. */
static inline void record_untimed(struct recorder_thread *thread, unsigned kind, uint32_t reference, uint64_t value) {
    thread_set_writing(thread, true);
    put_untimed(thread, kind, reference, value);
    thread_set_writing(thread, false);
}

static inline void record_now(struct recorder_thread *thread, unsigned kind, uint32_t reference) {
    thread_set_writing(thread, true);
    put_now(thread, kind, reference);
    thread_set_writing(thread, false);
}

/* An Enter with what `callers` gave, in CALL_SLOTS that are reserved. */
static inline void record_call(struct recorder_thread *thread, uint32_t at, uint32_t region, uint32_t callers,
                               uint64_t ticks) {
    struct ring *ring = thread->ring;
    ring_put(ring, at, SLOT_ENTER | SLOT_TIMED, region, ticks);
    ring_put(ring, at + 1, SLOT_MORE, callers, 0);
    ring_publish(ring, at + CALL_SLOTS);
}

/* As record_now for an Enter, Leave, Push or Pop, and it gives the time. False, with nothing done, unless all is as
 * usual.
 */
static inline bool record_boundary_quickly(struct recorder_thread *thread, unsigned kind, uint32_t region,
                                           uint64_t *ticks) {
    if (__builtin_expect(!thread_is_plain(thread), 0))
        return false;
    thread_set_writing(thread, true);
    struct ring *ring = thread->ring;
    uint32_t at = ring->state.used;
    if (__builtin_expect(at >= RING_SLOTS || !open_regions_step(thread->open, kind, region), 0)) {
        thread_set_writing(thread, false);
        return false;
    }
    *ticks = clock_ticks(true);
    ring_put(ring, at, kind | SLOT_TIMED, region, *ticks);
    ring_publish(ring, at + 1);
    thread_set_writing(thread, false);
    return true;
}
