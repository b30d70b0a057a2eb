/* Each process makes a file when it joins, which only one can. So a rerun never joins the run before it, even
 * where the launcher gives both the same name. */
#include "tools/cli/record/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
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
#include "tools/cli/record/markers.h"

enum { LONGEST_START_S = 60 };

/* The upper half of a run's number is the same for all copies, and they take the lower one from the first. */
#define LAUNCH_BITS (~UINT64_C(0) << 32)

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
    uint64_t name = hash_number(launcher->job, batch_job());
    char folder[PATH_MAX];
    if (launcher->is_unknown)
        return name;
    for (char **word = program; *word; word++)
        name = hash_text(hash_number(name, strlen(*word)), *word);
    return getcwd(folder, sizeof folder) ? hash_text(name, folder) : name;
}

struct launch launch_describe(char **program, bool has_named_folder) {
    struct launch launch = {
        .launcher = launcher_detect(), .run = unique_number(), .lock = -1, .start_ns = clock_ns(CLOCK_MONOTONIC)};
    const struct launcher *launcher = &launch.launcher;
    bool is_around = command_has_launcher(program);
    if (launcher_has_peers(launcher) || (launcher->is_interactive && !is_around)) {
        launch.sharing = SHARING_BY_RANK;
        launch.run = launcher->job;
        launch.number = launcher->rank;
    } else if (!is_around && !launcher->is_parent && (launcher->is_unknown || (has_named_folder && !was_typed()))) {
        launch.sharing = SHARING_BY_COPY;
        launch.run = (name_of_launch(launcher, program) & LAUNCH_BITS) | (launch.run & ~LAUNCH_BITS);
    }
    return launch;
}

static char *file_of_copy(const struct launch *launch, uint32_t number) {
    return must_format("%s/" COPIES_FOLDER "/%" PRIu32, launch->folder, number);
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

static bool has_copy(const struct launch *launch, bool dead) {
    char *folder = must_format("%s/" COPIES_FOLDER, launch->folder);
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

bool launch_has_live_copy(const struct launch *launch) {
    return has_copy(launch, false);
}

static bool enter_as_copy(struct launch *launch) {
    char path[PATH_MAX];
    if (!join_path(path, launch->folder, COPIES_FOLDER) || (mkdir(path, 0777) != 0 && errno != EEXIST))
        return false;
    for (launch->number = 0;; launch->number++) {
        char *file = file_of_copy(launch, launch->number);
        launch->lock = open(file, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        free(file);
        if (launch->lock >= 0 || errno != EEXIST)
            break;
    }
    uint64_t host = this_host();
    if (launch->lock >= 0 && flock(launch->lock, LOCK_EX) == 0)
        write_at(launch->lock, &host, sizeof host, 0);
    return launch->lock >= 0;
}

void launch_withdraw(struct launch *launch) {
    char *path = launch->sharing == SHARING_BY_COPY
                     ? file_of_copy(launch, launch->number)
                     : must_format("%s/" JOURNAL_FOLDER "/%" PRIu32 BEGAN_SUFFIX, launch->folder, launch->number);
    /* NFS keeps a file that is removed while it is open. Emptied, it does not look dead in between. */
    if (launch->lock >= 0 && ftruncate(launch->lock, 0) == 0 && close(launch->lock) == 0)
        launch->lock = -1;
    unlink(path);
    free(path);
}

bool launch_knows_size(const struct launch *launch) {
    return launch->sharing == SHARING_BY_RANK && launch->launcher.size > 0;
}

/* One that has taken itself for the last gives that up again when it sees this one. */
static bool has_come_too_late(const struct launch *launch) {
    enum { PATIENCE_MS = 200 };
    for (int waited_ms = 0; exists_in(launch->folder, LAST_FILE); waited_ms += STEP_MS) {
        if (waited_ms >= PATIENCE_MS)
            return true;
        usleep(STEP_MS * 1000);
    }
    return exists_in(launch->folder, ANCHOR_FILE);
}

enum claim launch_join(struct launch *launch, bool has_claimed, struct error *error) {
    bool is_copy = launch->sharing == SHARING_BY_COPY;
    uint64_t run = launch->run;
    if (launch->sharing == SHARING_NONE)
        return has_claimed ? CLAIM_OURS : CLAIM_TAKEN;
    if (!has_claimed &&
        (!folder_read_claim(launch->folder, &run) || (run ^ launch->run) & (is_copy ? LAUNCH_BITS : ~0ULL)))
        return CLAIM_TAKEN;
    if (is_copy && !has_claimed && (age_s(launch->folder, RUN_FILE) > LONGEST_START_S || has_copy(launch, true)))
        return CLAIM_TAKEN;
    if (exists_in(launch->folder, LAST_FILE) || exists_in(launch->folder, ANCHOR_FILE)) {
        launch->is_late = is_copy &&
                          (exists_in(launch->folder, SEALING_FOLDER) || exists_in(launch->folder, ANCHOR_FILE) ||
                           exists_in(launch->folder, ANCHOR_DRAFT)) &&
                          age_s(launch->folder, RUN_FILE) * 1000 < USUAL_START_MS;
        return CLAIM_TAKEN;
    }
    if (!(is_copy ? enter_as_copy(launch) : folder_begin_rank(launch->folder, launch->number))) {
        if (errno == EEXIST || errno == ENOENT)
            return CLAIM_TAKEN;
        error_set_system(error, "cannot write in %s/" JOURNAL_FOLDER, launch->folder);
        return claim_of_failure();
    }
    if (!launch_knows_size(launch) && has_come_too_late(launch)) {
        launch_withdraw(launch);
        launch->is_late = true;
        return CLAIM_TAKEN;
    }
    launch->run = run;
    return CLAIM_OURS;
}

bool launch_is_only_rank_here(const struct launch *launch) {
    uint32_t size = launch->launcher.size;
    return launch_knows_size(launch) && !has_marker(launch, (launch->number + 1) % size, BEGAN_SUFFIX) &&
           !has_marker(launch, (launch->number + size - 1) % size, BEGAN_SUFFIX);
}

/* The ranks are all done and have left it as a journal, or the others have gone to folders of their own. */
static bool will_stay_unsealed(const struct launch *launch) {
    return !exists_in(launch->folder, ANCHOR_FILE) &&
           (launch_is_only_rank_here(launch) ||
            (exists_in(launch->folder, LAST_FILE) && !exists_in(launch->folder, SEALING_FOLDER)));
}

void await_earlier_trace(const struct launch *launch) {
    enum { PATIENCE_MS = 120000 };
    /* Without a name for the job, it is more likely what a crash has left. */
    bool is_certain = launch->launcher.names_job && !launch->launcher.is_interactive;
    for (int waited_ms = 0; waited_ms < (is_certain ? PATIENCE_MS : USUAL_START_MS); waited_ms += STEP_MS) {
        /* Sealing writes the anchor, then removes the markers, then the claim. */
        if (launch->sharing != SHARING_BY_RANK ||
            !(rank_has_ended(launch, launch->number) || exists_in(launch->folder, ANCHOR_FILE)) ||
            !folder_is_claimed_by(launch->folder, launch->run) ||
            (waited_ms >= USUAL_START_MS && will_stay_unsealed(launch)))
            return;
        usleep(STEP_MS * 1000);
    }
}
