/* Each peer makes a file when it joins, which only one can, and then says how far it has come. So a rerun never joins
 * the run before it, even where the launcher gives both the same name. */
#include "tools/cli/peers.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/base/files.h"
#include "formats/base/hash.h"
#include "formats/base/io.h"
#include "formats/base/must.h"
#include "formats/journal/clock.h"
#include "tools/cli/child.h"

#define LAST_FILE JOURNAL_FOLDER "/last"
#define LEFT_FILE JOURNAL_FOLDER "/left"

enum {
    STEP_MS = 10,
    USUAL_START_MS = 2000, /* within which a launcher starts all ranks */
    LONGEST_START_S = 60,
    SEALING_PATIENCE_MS = 120000,
};

/* The upper half of a run's number is the same for all copies, and they take the lower one from the first. */
#define LAUNCH_BITS (~UINT64_C(0) << 32)

bool create_marker(const char *path) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return descriptor >= 0 && close(descriptor) == 0;
}

double age_s(const char *folder, const char *name) {
    char path[PATH_MAX];
    struct stat facts;
    if (!join_path(path, folder, name) || lstat(path, &facts) != 0)
        return INFINITY;
    return (double)clock_ns(CLOCK_REALTIME) * 1e-9 - (double)facts.st_mtim.tv_sec -
           (double)facts.st_mtim.tv_nsec * 1e-9;
}

bool command_has_launcher(char **command) {
    bool found = is_launcher_command(command[0]);
    for (char **word = command + 1; *word && !found; word++)
        found = is_launcher_command(*word) && program_exists(*word);
    return found;
}

/* The shell of a terminal leads its session, and gives each command a process group of its own. */
static bool was_typed(void) {
    int terminal = getpgrp() == getpid() && getppid() == getsid(0) ? open("/dev/tty", O_RDONLY | O_CLOEXEC) : -1;
    return terminal >= 0 && close(terminal) == 0;
}

/* All that the copies which one launcher starts have in common, and that tells them from other runs. */
static uint64_t name_of_launch(const struct launcher *launcher, char **program) {
    uint64_t launch = hash_number(launcher->job, batch_job());
    char folder[PATH_MAX];
    if (launcher->is_unknown)
        return launch;
    for (char **word = program; *word; word++)
        launch = hash_text(hash_number(launch, strlen(*word)), *word);
    return getcwd(folder, sizeof folder) ? hash_text(launch, folder) : launch;
}

struct peer peer_describe(char **program, bool has_named_folder) {
    struct peer peer = {
        .launcher = launcher_detect(), .run = unique_number(), .lock = -1, .start_ns = clock_ns(CLOCK_MONOTONIC)};
    const struct launcher *launcher = &peer.launcher;
    bool is_around = command_has_launcher(program);
    if (launcher_has_peers(launcher) || (launcher->is_interactive && !is_around)) {
        peer.sharing = SHARING_BY_RANK;
        peer.run = launcher->job;
        peer.number = launcher->rank;
    } else if (!is_around && !launcher->is_parent && (launcher->is_unknown || (has_named_folder && !was_typed()))) {
        peer.sharing = SHARING_BY_COPY;
        peer.run = (name_of_launch(launcher, program) & LAUNCH_BITS) | (peer.run & ~LAUNCH_BITS);
    }
    return peer;
}

static char *marker_of(const struct peer *peer, uint32_t rank, const char *name) {
    return must_format("%s/" JOURNAL_FOLDER "/%" PRIu32 "/%s", peer->folder, rank, name);
}

/* Another rank on this node may have looked too early, and NFS would repeat that answer. Then nobody would seal. */
static bool has_marker(const struct peer *peer, uint32_t rank, const char *name) {
    char *marker = marker_of(peer, rank, name);
    bool done = path_exists(marker);
    if (!done) {
        char path[PATH_MAX];
        if (join_path(path, peer->folder, JOURNAL_FOLDER))
            folder_refresh(path);
        if (folder_of_rank(path, peer->folder, rank))
            folder_refresh(path);
        done = path_exists(marker);
    }
    free(marker);
    return done;
}

static bool mark_own(const struct peer *peer, const char *name) {
    char *path = marker_of(peer, peer->number, name);
    bool created = create_marker(path);
    free(path);
    return created;
}

static char *file_of_copy(const struct peer *peer, uint32_t number) {
    return must_format("%s/" COPIES_FOLDER "/%" PRIu32, peer->folder, number);
}

static uint64_t this_host(void) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    return hash_text(0, host);
}

/* A copy names its host once it holds the lock. Locks need not reach other hosts, so a copy there counts as alive. */
static bool copy_is_dead(const char *path) {
    uint64_t host = 0;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    bool is_dead = read_exactly(descriptor, &host, sizeof host, 0) && host == this_host() &&
                   flock(descriptor, LOCK_SH | LOCK_NB) == 0;
    close(descriptor);
    return is_dead;
}

static bool has_copy(const struct peer *peer, bool dead) {
    char *folder = must_format("%s/" COPIES_FOLDER, peer->folder);
    struct listing listing;
    struct error ignored;
    bool found = false;
    folder_list(folder, &listing, &ignored);
    for (size_t i = 0; !found && i < listing.names.count; i++) {
        char path[PATH_MAX];
        found = *listing.names.items[i] != '.' && join_path(path, folder, listing.names.items[i]) &&
                copy_is_dead(path) == dead;
    }
    listing_free(&listing);
    free(folder);
    return found;
}

static bool enter_as_copy(struct peer *peer) {
    char path[PATH_MAX];
    if (!join_path(path, peer->folder, COPIES_FOLDER) || (mkdir(path, 0777) != 0 && errno != EEXIST))
        return false;
    for (peer->number = 0;; peer->number++) {
        char *file = file_of_copy(peer, peer->number);
        peer->lock = open(file, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        free(file);
        if (peer->lock >= 0 || errno != EEXIST)
            break;
    }
    uint64_t host = this_host();
    if (peer->lock >= 0 && flock(peer->lock, LOCK_EX) == 0)
        write_at(peer->lock, &host, sizeof host, 0);
    return peer->lock >= 0;
}

static bool enter_as_rank(const struct peer *peer) {
    char path[PATH_MAX];
    return folder_of_rank(path, peer->folder, peer->number) && (mkdir(path, 0777) == 0 || errno == EEXIST) &&
           mark_own(peer, BEGAN_NAME);
}

static void withdraw(struct peer *peer) {
    char *path =
        peer->sharing == SHARING_BY_COPY ? file_of_copy(peer, peer->number) : marker_of(peer, peer->number, BEGAN_NAME);
    /* NFS keeps a file that is removed while it is open. Emptied, it does not look dead in between. */
    if (peer->lock >= 0 && ftruncate(peer->lock, 0) == 0 && close(peer->lock) == 0)
        peer->lock = -1;
    unlink(path);
    free(path);
}

static bool knows_size(const struct peer *peer) {
    return peer->sharing == SHARING_BY_RANK && peer->launcher.size > 0;
}

/* One that has taken itself for the last gives that up again when it sees this one. */
static bool has_come_too_late(const struct peer *peer) {
    enum { PATIENCE_MS = 200 };
    for (int waited_ms = 0; exists_in(peer->folder, LAST_FILE); waited_ms += STEP_MS) {
        if (waited_ms >= PATIENCE_MS)
            return true;
        usleep(STEP_MS * 1000);
    }
    return exists_in(peer->folder, ANCHOR_FILE);
}

enum claim peer_join(struct peer *peer, bool has_claimed, struct error *error) {
    bool is_copy = peer->sharing == SHARING_BY_COPY;
    uint64_t run = peer->run;
    if (peer->sharing == SHARING_NONE)
        return has_claimed ? CLAIM_OURS : CLAIM_TAKEN;
    if (!has_claimed && (!folder_read_claim(peer->folder, &run) || (run ^ peer->run) & (is_copy ? LAUNCH_BITS : ~0ULL)))
        return CLAIM_TAKEN;
    if (is_copy && !has_claimed && (age_s(peer->folder, RUN_FILE) > LONGEST_START_S || has_copy(peer, true)))
        return CLAIM_TAKEN;
    if (exists_in(peer->folder, LAST_FILE) || exists_in(peer->folder, ANCHOR_FILE)) {
        peer->is_late = is_copy &&
                        (exists_in(peer->folder, SEALING_FOLDER) || exists_in(peer->folder, ANCHOR_FILE) ||
                         exists_in(peer->folder, ANCHOR_DRAFT)) &&
                        age_s(peer->folder, RUN_FILE) * 1000 < USUAL_START_MS;
        return CLAIM_TAKEN;
    }
    if (!(is_copy ? enter_as_copy(peer) : enter_as_rank(peer))) {
        if (errno == EEXIST || errno == ENOENT)
            return CLAIM_TAKEN;
        error_set_system(error, "cannot write in %s/" JOURNAL_FOLDER, peer->folder);
        return claim_of_failure();
    }
    if (!knows_size(peer) && has_come_too_late(peer)) {
        withdraw(peer);
        peer->is_late = true;
        return CLAIM_TAKEN;
    }
    peer->run = run;
    return CLAIM_OURS;
}

/* Its neighbours stand for all, since there may be very many. */
static bool is_only_rank_here(const struct peer *peer) {
    uint32_t size = peer->launcher.size;
    return knows_size(peer) && !has_marker(peer, (peer->number + 1) % size, BEGAN_NAME) &&
           !has_marker(peer, (peer->number + size - 1) % size, BEGAN_NAME);
}

/* The ranks are all done and have left it as a journal, or the others have gone to folders of their own. */
static bool will_stay_unsealed(const struct peer *peer) {
    return !exists_in(peer->folder, ANCHOR_FILE) &&
           (is_only_rank_here(peer) ||
            (exists_in(peer->folder, LAST_FILE) && !exists_in(peer->folder, SEALING_FOLDER)));
}

void peer_await_earlier_trace(const struct peer *peer) {
    /* Without a name for the job, it is more likely what a crash has left. */
    bool is_certain = peer->launcher.names_job && !peer->launcher.is_interactive;
    for (int waited_ms = 0; waited_ms < (is_certain ? SEALING_PATIENCE_MS : USUAL_START_MS); waited_ms += STEP_MS) {
        /* Sealing writes the anchor, then removes the markers, then the claim. */
        if (peer->sharing != SHARING_BY_RANK ||
            !(has_marker(peer, peer->number, ENDED_NAME) || exists_in(peer->folder, ANCHOR_FILE)) ||
            !folder_is_claimed_by(peer->folder, peer->run) || (waited_ms >= USUAL_START_MS && will_stay_unsealed(peer)))
            return;
        usleep(STEP_MS * 1000);
    }
}

/* Of the ranks that have come so far. The listing finds those beyond a gap. */
static bool all_present_have(const struct peer *peer, const char *name) {
    for (uint32_t rank = peer->number + 1; has_marker(peer, rank, BEGAN_NAME); rank++)
        if (!has_marker(peer, rank, name))
            return false;
    char path[PATH_MAX];
    struct listing listing = {0};
    struct error ignored;
    bool all = join_path(path, peer->folder, JOURNAL_FOLDER) && folder_list(path, &listing, &ignored);
    for (size_t i = 0; all && i < listing.names.count; i++) {
        char *end = NULL;
        uint32_t rank = (uint32_t)strtoul(listing.names.items[i], &end, 10);
        all = *end || has_marker(peer, rank, name) || !has_marker(peer, rank, BEGAN_NAME);
    }
    listing_free(&listing);
    return all;
}

/* Each starts with its neighbour and stops at the first without the marker, so few look at all. */
static bool all_others_have(const struct peer *peer, const char *name) {
    if (peer->sharing == SHARING_BY_COPY)
        return !has_copy(peer, false);
    if (!knows_size(peer))
        return all_present_have(peer, name);
    for (uint32_t step = 1; step < peer->launcher.size; step++)
        if (!has_marker(peer, (peer->number + step) % peer->launcher.size, name))
            return false;
    return true;
}

void peer_note_end(struct peer *peer) {
    if (peer->sharing == SHARING_BY_RANK)
        mark_own(peer, ENDED_NAME);
    else if (peer->sharing == SHARING_BY_COPY)
        withdraw(peer);
}

/* Ranks that end at once, without MPI to hold them, may do so before others have begun. */
static void await_late_ranks(const struct peer *peer) {
    if (knows_size(peer) || (peer->sharing == SHARING_BY_COPY && !peer->launcher.is_unknown))
        return;
    while (clock_ns(CLOCK_MONOTONIC) - peer->start_ns < USUAL_START_MS * UINT64_C(1000000))
        usleep(STEP_MS * 1000);
}

bool peer_stays_alone(const struct peer *peer) {
    for (; is_only_rank_here(peer) && has_marker(peer, peer->number, BEGAN_NAME); usleep(STEP_MS * 1000))
        if (clock_ns(CLOCK_MONOTONIC) - peer->start_ns >= USUAL_START_MS * UINT64_C(1000000))
            return !exists_in(peer->folder, ANCHOR_FILE);
    return false;
}

bool peer_is_last(const struct peer *peer) {
    char last[PATH_MAX];
    if (peer->sharing == SHARING_NONE || !join_path(last, peer->folder, LAST_FILE))
        return true;
    /* Whoever finishes last sees all the others' markers. */
    if ((peer->sharing == SHARING_BY_RANK && !mark_own(peer, DONE_NAME)) || !all_others_have(peer, DONE_NAME))
        return false;
    await_late_ranks(peer);
    do {
        /* On a full disk, sealing at least says what has happened. */
        if (!create_marker(last))
            return errno != EEXIST && errno != ENOENT;
        if (knows_size(peer) || all_others_have(peer, DONE_NAME))
            return true;
        unlink(last);
    } while (all_others_have(peer, DONE_NAME));
    return false;
}

bool peer_outwait_others(const struct peer *peer, bool seals) {
    enum { LONG_STEP_MS = 50, ENDING_PATIENCE_MS = 2000 };
    bool all_ended = false;
    for (int waited_ms = 0; waited_ms < (all_ended ? SEALING_PATIENCE_MS : ENDING_PATIENCE_MS);
         waited_ms += LONG_STEP_MS) {
        bool finished =
            !folder_is_claimed_by(peer->folder, peer->run) || (!seals && exists_in(peer->folder, LAST_FILE));
        all_ended = all_ended || all_others_have(peer, ENDED_NAME);
        /* After the last step too, so that the closing line gets out. */
        usleep(LONG_STEP_MS * 1000);
        if (finished)
            return false;
    }
    char told[PATH_MAX];
    return join_path(told, peer->folder, JOURNAL_FOLDER "/told") && create_marker(told);
}

/* Each looks only at its neighbour, and ever more rarely, since there may be very many. */
void peer_stay_for_sealing(const struct peer *peer) {
    enum { LONGEST_STEP_MS = 4000 };
    if (!peer->launcher.has_exit_timeout || !knows_size(peer))
        return;
    for (int waited_ms = 0; waited_ms < SEALING_PATIENCE_MS;) {
        if (!has_marker(peer, peer->number, DONE_NAME) || exists_in(peer->folder, ANCHOR_FILE) ||
            exists_in(peer->folder, LEFT_FILE))
            return;
        /* Then the programs themselves end far apart. */
        if (waited_ms >= USUAL_START_MS && !has_marker(peer, (peer->number + 1) % peer->launcher.size, ENDED_NAME))
            return;
        int step_ms = waited_ms / 4 < LONGEST_STEP_MS ? STEP_MS + waited_ms / 4 : LONGEST_STEP_MS;
        usleep((useconds_t)step_ms * 1000);
        waited_ms += step_ms;
    }
}

void peer_release_others(const struct peer *peer) {
    char path[PATH_MAX];
    if (peer->launcher.has_exit_timeout && knows_size(peer) && has_marker(peer, peer->number, BEGAN_NAME) &&
        !exists_in(peer->folder, ANCHOR_FILE) && join_path(path, peer->folder, LEFT_FILE))
        create_marker(path);
}
