/* Decides whose a call is, and whether it makes its process a part of the trace. Calls are instances on the thread's
 * track, which folds the short ones. */
#include "recorder/sources/io/calls.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>

#include "formats/base/text.h"
#include "formats/base/vector.h"
#include "recorder/core/system_paths.h"
#include "recorder/sources/io/stdio_calls.h"
#include "recorder/sources/samples/sampler.h"
#include "recorder/sources/threads/joining.h"
#include "recorder/sources/threads/sites.h"

/* A process that has done this much is worth a journal, whatever it is. The time counts in short instances. */
enum { BUSY_BYTES = 1 << 20, BUSY_SHORTS = 200, BUSY_SLOTS = MOST_REMEMBERED_SLOTS - 64 };

struct io_host io_host;
uint32_t io_regions[LIBC_FUNCTION_COUNT];

static bool has_started, is_system_tool;
static THREAD_LOCAL bool is_on_trial, has_seen_trial;

/* What a shell reads and searches is no part of the job that it starts. */
static bool is_shell(void) {
    static const char *const shells[] = {"sh", "bash", "dash", "zsh", "ksh", "csh", "tcsh", "fish"};
    const char *name = program_invocation_short_name;
    for (size_t i = 0; i < LENGTH(shells); i++)
        if (strcmp(name + (name[0] == '-'), shells[i]) == 0)
            return true;
    return false;
}

/* A job's script may run thousands of these, such as cat and sed. */
static bool lies_in_system_folder(void) {
    static const char *const folders[] = {"/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/", "/usr/lib"};
    const char *path = (const char *)getauxval(AT_EXECFN); /* NOLINT(performance-no-int-to-ptr) */
    return path && starts_with_any(path, folders, LENGTH(folders));
}

/* A plugin that links spur's library loads it too late, and would never learn that a descriptor is closed. */
static bool stands_in_front(void) {
    int (*first_close)(int descriptor) = (int (*)(int))dlsym(RTLD_DEFAULT, "close");
    is_on_trial = true;
    first_close(-1);
    is_on_trial = false;
    return has_seen_trial;
}

/* Other libraries' constructors may need it before spur's runs, but only on the first thread. The sampler has to know
 * of a thread before its first record. */
static void start(void) {
    if (has_started)
        return;
    int saved_errno = errno;
    has_started = true;
    tracks_start();
    if (thread_sources.has_io && !is_shell() && stands_in_front()) {
        sampler_start_once();
        io_host = (struct io_host){thread_sources.host->callers, thread_sources.host->tracks->pauses};
        is_system_tool = lies_in_system_folder();
        if (descriptors_start())
            stdio_start();
    }
    errno = saved_errno;
}

/* Whose it is */

static bool is_visiting(void) {
    return thread_sources.host->sampling->is_visiting();
}

static bool is_on_runtimes_thread(void) {
    return thread_owner == OWNED_BY_RUNTIME && !own_track;
}

/* What MPI does to files has the time of its own call. */
static bool is_within_mpi(void) {
    return thread_sources.host->tracks->is_in_mpi() && !tracks_are_in_callback();
}

static enum thread_owner owner_of_call(uintptr_t call) {
    struct site site = site_of(NO_CONSTRUCT, call, call);
    return site.stands_in ? owner_of_code(thread_sources.host->tracks->caller_beyond(call, call)) : site.owner;
}

/* A construct of OpenMP that ends in a call may return from that straight into the runtime. */
static bool is_from_runtime(struct io_site site) {
    bool is_in_construct = own_track && own_track->depth > 0 && !tracks_are_in_callback();
    return !site.is_from_stdio && !is_in_construct && !thread_sources.host->tracks->may_block() &&
           owner_of_call(site.return_address - 1) == OWNED_BY_RUNTIME;
}

static void note(const char *sentence, bool *has_told) {
    tracks_note_as(ENTRY_UNSEEN_IO, sentence, has_told);
}

/* For a call of the program's that has no place in the records. */
__attribute__((noinline, cold)) static void note_missed(void) {
    static bool has_told[3];
    if (is_visiting())
        return;
    if (is_on_runtimes_thread())
        note("Threads that have no records, as OpenMP's with --no-openmp or in a `teams` construct, have used "
             "files, and those calls are missing",
             &has_told[0]);
    else if (is_within_mpi() && !__atomic_load_n(thread_sources.host->tracks->pauses, __ATOMIC_RELAXED))
        note("A handler or callback used files during a poll, MPI-IO or the start of MPI, and those calls are missing",
             &has_told[1]);
    else if (tracks_are_interrupted())
        note("A signal's handler used files while its thread was writing a record of spur's, and those calls "
             "are missing",
             &has_told[2]);
}

/* A runtime may be the first to use one of the program's descriptors, so that decides nothing. */
__attribute__((noinline, cold)) static uint32_t identify(struct io_site site, int descriptor) {
    if (is_visiting() || is_within_mpi())
        return UNKNOWN_FILE;
    uint32_t file = thread_sources.host->file(descriptor, NULL);
    if (file < NOT_A_FILE && (is_from_runtime(site) || (site.is_from_stdio && is_on_runtimes_thread())))
        return UNKNOWN_FILE;
    descriptor_set(descriptor, file);
    return file;
}

/* A thread's start calls the program's malloc, which a signal's handler may have interrupted, or which may itself be
 * the caller. A handler has at least its own signal blocked. */
static bool may_start_helper(bool is_urgent) {
    sigset_t blocked;
    return thread_sources.host->tracks->has_helper() ||
           (!allocator_may_lock() &&
            (is_urgent || (pthread_sigmask(SIG_BLOCK, NULL, &blocked) == 0 && sigisemptyset(&blocked))));
}

/* A child that was forked to run another program may open files for it first. */
__attribute__((noinline, cold)) static void ask_for_ring(struct track *track, struct io_site site) {
    bool is_full = track->remembered_count > BUSY_SLOTS;
    bool is_busy = is_full || track->remembered_bytes >= BUSY_BYTES ||
                   track->remembered_io_ticks >= BUSY_SHORTS * track->short_ticks ||
                   (tracks_are_in_first_process() ? !is_system_tool : site.does <= FILE_CALL_SYNC);
    if (may_start_helper(is_full))
        track_ask_for_ring_for_io(track, is_busy);
}

/* Recording */

static uint32_t region_of(struct io_site site) {
    uint32_t region = __atomic_load_n(&io_regions[site.function], __ATOMIC_ACQUIRE);
    if (__builtin_expect(!region, 0)) {
        region = thread_sources.host->region(libc_names[site.function], REGION_IO,
                                             site.does <= FILE_CALL_SYNC ? ROLE_FILE_IO : ROLE_FILE_METADATA);
        __atomic_store_n(&io_regions[site.function], region, __ATOMIC_RELEASE);
    }
    return region;
}

/* This is the last moment at which a program's own allocator is known not to be the caller. The region tells the
 * analyzer that calls on files were looked for, also if there are none. */
__attribute__((constructor)) static void start_at_the_latest(void) {
    start();
    if (descriptors)
        region_of((struct io_site){LIBC_open, FILE_CALL_OPEN, false, 0});
    struct track *track = descriptors && !may_start_helper(true) ? tracks_lock_for_io() : NULL;
    if (!track)
        return;
    if (!track->thread)
        track_ask_for_ring_for_io(track, !is_system_tool);
    track_unlock(track);
}

/* What an open finds may be a pipe, and readdir may not need the file system. */
static inline __attribute__((always_inline)) void begin(struct io_call *call, struct io_site site, uint32_t file,
                                                        uint64_t bytes) {
    struct track *track = file < NOT_A_FILE ? tracks_lock_for_io() : NULL;
    if (!track) {
        if (file < NOT_A_FILE)
            note_missed();
        return;
    }
    if (__builtin_expect(!track->thread, 0))
        ask_for_ring(track, site);
    track_prepare(track);
    if (track->thread ? track_has_room(track) : track_can_record(track)) {
        struct instance_kind kind = {region_of(site), track_callers(track, site.return_address), .role = ROLE_FILE_IO,
                                     .file = file, .file_call = site.does};
        track_push(track, kind, ticks_now())->bytes = bytes;
        if (site.does == FILE_CALL_OPEN || site.function == LIBC_readdir)
            track_enter_tentatively(track);
        else
            track_enter(track);
        call->track = track;
        call->depth = track->depth;
    }
    track_unlock(track);
}

static inline uint32_t file_of(struct io_site site, int descriptor) {
    uint32_t file = descriptor_file(descriptor);
    return file == UNKNOWN_FILE ? identify(site, descriptor) : file;
}

void io_begin_recorded(struct io_call *call, struct io_site site, int descriptor, uint64_t bytes) {
    begin(call, site, file_of(site, descriptor), bytes);
}

bool io_is_on_file(struct io_site site, int descriptor) {
    return file_of(site, descriptor) < NOT_A_FILE;
}

void io_note_unseen(const char *sentence, bool *has_told) {
    if (!is_visiting() && !is_within_mpi())
        note(sentence, has_told);
}

__attribute__((noinline)) static void begin_rarely(struct io_call *call, struct io_site site, uint32_t file) {
    begin(call, site, file, 0);
}

void io_begin_on_any(struct io_call *call, struct io_site site) {
    if (descriptors && !is_visiting() && !is_within_mpi() && !is_from_runtime(site))
        begin_rarely(call, site, thread_sources.host->file(AT_FDCWD, NULL));
}

/* What a runtime opens is its own for good. The system's paths may lead to a file, as /dev/stdout does; and they are
 * all that an allocator uses while it starts. */
void io_begin_at(struct io_call *call, struct io_site site, int folder, const char *path) {
    const struct recorder_host *host = spur_internal_host();
    if (host->sampling->is_visiting() || (has_started && !descriptors) || (path && !host->path_is_readable(path)))
        return;
    if (!path || !path[0]) {
        io_begin(call, site, folder, 0);
        return;
    }
    if (path_is_of_system(path))
        return;
    start();
    if (!descriptors)
        return;
    if (is_within_mpi() || is_from_runtime(site)) {
        call->file = NOT_A_FILE;
        return;
    }
    uint32_t file = thread_sources.host->file(folder, path);
    if (file < NOT_A_FILE)
        begin_rarely(call, site, call->file = file);
}

void io_begin_close(struct io_call *call, struct io_site site, int descriptor) {
    has_seen_trial |= is_on_trial;
    uint32_t file = descriptor_file(descriptor);
    descriptor_forget(descriptor);
    if (file < NOT_A_FILE && descriptor_file(descriptor) != file)
        begin_rarely(call, site, file);
}

/* The call's track, locked, with the call on top. NULL if a jump or a fork has ended that. */
static inline struct track *return_to(struct io_call *call, uint64_t ticks) {
    struct track *track = call->track;
    call->track = NULL;
    if (!track_lock(track))
        return NULL;
    while (track->depth > call->depth)
        track_leave(track, &(struct ending){.ticks = ticks});
    if (track->depth == call->depth && track_top(track)->kind.file_call)
        return track;
    track_unlock(track);
    return NULL;
}

/* After the exit, nobody would write a fold; and the end of an MPI call does not wait for one. */
static inline void leave(struct track *track, uint64_t ticks) {
    if (__builtin_expect(!track->thread, 0)) {
        track->remembered_bytes += track_top(track)->bytes;
        track->remembered_io_ticks += 1 + ticks_between(track_top(track)->enter_ticks, ticks);
    }
    bool may_fold = track->thread && track->is_folding &&
                    !__atomic_load_n(&thread_sources.is_ending, __ATOMIC_RELAXED) && !track->thread->in_mpi;
    track_leave(track, &(struct ending){.ticks = ticks, .must_be_written = !may_fold});
}

void io_end_recorded(struct io_call *call, uint64_t bytes, uint64_t ticks) {
    struct track *track = return_to(call, ticks);
    if (!track)
        return;
    struct instance *instance = track_top(track);
    if (instance->kind.file_call <= FILE_CALL_SYNC) {
        instance->bytes = bytes;
        instance->kind.outcome = (uint16_t)(1 + io_size_class(instance->bytes));
    }
    leave(track, ticks);
    tracks_unlock_after_io(track);
}

void io_withdraw(struct io_call *call) {
    struct track *track = call->track ? return_to(call, ticks_now()) : NULL;
    if (!track)
        return;
    track_withdraw(track);
    tracks_unlock_after_io(track);
}

static bool is_pipe(int descriptor) {
    int saved_errno = errno;
    bool has_no_position = syscall(SYS_lseek, descriptor, 0, SEEK_CUR) < 0 && errno == ESPIPE;
    errno = saved_errno;
    return has_no_position;
}

void io_end_open(struct io_call *call, int descriptor, int flags) {
    uint64_t ticks = call->track ? ticks_now() : 0;
    if (descriptor >= 0 && call->file < NOT_A_FILE && is_pipe(descriptor))
        call->file = NOT_A_FILE;
    /* The path of a file without a name is its folder's. The kernel has a better one. */
    descriptor_set(descriptor, (flags & O_TMPFILE) == O_TMPFILE && call->file < NOT_A_FILE ? UNKNOWN_FILE : call->file);
    struct track *track = call->track ? return_to(call, ticks) : NULL;
    if (!track)
        return;
    if (descriptor >= 0)
        track_top(track)->kind.outcome = 1 + (flags & O_DSYNC ? FILE_SYNCHRONOUS : 0) +
                                         ((flags & O_ACCMODE) == O_RDONLY   ? FILE_READ_ONLY
                                          : (flags & O_ACCMODE) == O_WRONLY ? FILE_WRITE_ONLY
                                                                            : FILE_READ_WRITE);
    if (call->file == NOT_A_FILE)
        track_withdraw(track);
    else
        leave(track, ticks);
    tracks_unlock_after_io(track);
}

void io_before_jump(void) {
    struct track *track = own_track;
    if (!track || !track->is_live || !track_top(track)->kind.file_call)
        return;
    io_end(&(struct io_call){track, track->depth, UNKNOWN_FILE}, 0);
}
