/* Claims, replaces and finishes the output folder. */
#include "tools/cli/output.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "formats/base/files.h"
#include "formats/base/io.h"
#include "formats/base/must.h"
#include "formats/journal/clock.h"
#include "formats/journal/folder.h"
#include "formats/journal/reader.h"
#include "formats/journal/writer.h"
#include "formats/trace/remove.h"
#include "formats/trace/seal.h"

enum { MAX_NUMBERED_NAMES = 100000, REPLACING_PATIENCE_MS = 120000 };

/* True if this call made the file. */
static bool create_marker(const char *path) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return descriptor >= 0 && close(descriptor) == 0;
}

static bool is_idle(const char *folder, struct error *error) {
    struct error ignored;
    struct journal *journal = exists_in(folder, RUN_FILE) ? journal_open(folder, &ignored) : NULL;
    bool idle = !journal || journal_has_ended(&journal->processes, error);
    if (journal)
        journal->trace.close(&journal->trace);
    if (!idle)
        error_prefix(error, "cannot replace %s, which another run is writing", folder);
    return idle;
}

/* Ranks take turns. The first removes the old trace and claims the folder; the others then find it theirs. */
static enum claim replace(const char *folder, uint64_t run, struct error *error) {
    char *marker = must_format("%s/.replacing-%016" PRIx64, folder, run);
    enum claim claim = CLAIM_TAKEN;
    for (int waited_ms = 0; claim == CLAIM_TAKEN && waited_ms < REPLACING_PATIENCE_MS; waited_ms += 10) {
        if (create_marker(marker)) {
            claim = folder_claim(folder, run, error);
            if (claim == CLAIM_TAKEN)
                claim = is_idle(folder, error) && remove_archive(folder, error) && remove_journal(folder, error) &&
                                remove_in(folder, DAMAGED_JOURNAL_FOLDER, error) &&
                                remove_in(folder, KEPT_JOURNAL_FOLDER, error)
                            ? folder_claim(folder, run, error)
                            : CLAIM_FAILED;
            unlink(marker);
            break;
        }
        if (errno != EEXIST) {
            error_set_system(error, "cannot write in %s", folder);
            claim = claim_of_failure();
        } else if (folder_is_claimed_by(folder, run)) {
            claim = CLAIM_OURS;
        } else {
            usleep(10000);
        }
    }
    free(marker);
    return claim;
}

static char *marker_of(const struct output *output, uint32_t rank, const char *name) {
    return must_format("%s/" JOURNAL_FOLDER "/%" PRIu32 "/%s", output->name, rank, name);
}

/* Another rank on this node may have looked too early, and NFS would repeat that answer. Then nobody would seal. */
static bool has_marker(const struct output *output, uint32_t rank, const char *name) {
    char *marker = marker_of(output, rank, name);
    bool done = path_exists(marker);
    if (!done) {
        char path[PATH_MAX];
        if (join_path(path, output->name, JOURNAL_FOLDER))
            folder_refresh(path);
        if (folder_of_rank(path, output->name, rank))
            folder_refresh(path);
        done = path_exists(marker);
    }
    free(marker);
    return done;
}

/* A script may run `spur record` twice in one launch, and the run's number is then the same. The first trace counts as
 * taken even while slower ranks are still sealing it; only then can it be replaced. */
static bool is_own_earlier_trace(const struct output *output, bool force) {
    for (int waited_ms = 0;; waited_ms += 10) {
        /* Sealing writes the anchor, then removes the markers, then the claim. */
        bool earlier =
            output->is_shared &&
            (has_marker(output, output->launcher.rank, ENDED_NAME) || exists_in(output->name, ANCHOR_FILE)) &&
            folder_is_claimed_by(output->name, output->run);
        if (!earlier || !force || waited_ms >= REPLACING_PATIENCE_MS)
            return earlier;
        usleep(10000);
    }
}

static enum claim claim_folder(struct output *output, bool force, struct error *error) {
    output->created = !path_exists(output->name);
    if (!output->created && is_own_earlier_trace(output, force))
        return CLAIM_TAKEN;
    if (force && !output->created)
        return folder_is_claimed_by(output->name, output->run) ? CLAIM_OURS : replace(output->name, output->run, error);
    enum claim claim = folder_claim(output->name, output->run, error);
    if (claim != CLAIM_TAKEN || !force)
        return claim;
    /* The folder was there after all: NFS remembered it as absent. */
    output->created = false;
    return replace(output->name, output->run, error);
}

bool output_claim(struct output *output, const char *name, bool force, struct error *error) {
    *output = (struct output){.launcher = launcher_detect()};
    output->is_shared = output->launcher.size > 1;
    output->run = output->is_shared ? output->launcher.job : unique_number();
    output->name = must_copy(name ? name : DEFAULT_OUTPUT);
    enum claim claim = claim_folder(output, force, error);
    /* All ranks pass over the same folders, and so end in the same one. */
    for (int number = 2; !name && !force && claim == CLAIM_TAKEN && number < MAX_NUMBERED_NAMES; number++) {
        free(output->name);
        output->name = must_format("run-%d.spur", number);
        claim = claim_folder(output, false, error);
    }
    if (claim == CLAIM_TAKEN && force)
        return FAIL(error, "cannot replace %s, since another run is claiming it. Choose another folder with -o",
                    output->name);
    if (claim == CLAIM_TAKEN)
        return FAIL(error, "%s already holds a trace. Choose another folder with -o, or add --force to replace it",
                    output->name);
    output->is_unwritable = claim == CLAIM_UNWRITABLE;
    if (claim != CLAIM_OURS)
        return false;
    output->path = realpath(output->name, NULL);
    return output->path || FAIL_SYSTEM(error, "cannot use the folder %s", output->name);
}

void output_abandon(const struct output *output) {
    struct error ignored;
    if (remove_journal(output->path, &ignored) && output->created)
        rmdir(output->path);
}

bool output_has_journal(const struct output *output) {
    char path[PATH_MAX];
    if (output->is_shared)
        return folder_of_rank(path, output->path, output->launcher.rank) && path_exists(path);
    struct listing listing = {0};
    struct error ignored;
    bool found = false;
    if (join_path(path, output->path, JOURNAL_FOLDER) && folder_list(path, &listing, &ignored))
        for (size_t i = 0; i < listing.names.count; i++)
            found |= isdigit((unsigned char)listing.names.items[i][0]) != 0;
    listing_free(&listing);
    return found;
}

bool output_ensure_journal(const struct output *output, const struct process_numbers *start, char **program,
                           int wait_status, struct error *error) {
    if (output_has_journal(output))
        return true;
    char *command = NULL;
    size_t size = 0;
    FILE *words = must(open_memstream(&command, &size));
    for (char **word = program; *word; word++)
        fwrite(*word, 1, strlen(*word) + 1, words);
    must_succeed(fclose(words) == 0);

    struct journal_writer *writer = must_allocate(1, sizeof *writer);
    bool good =
        journal_create(writer, output->path, start, error) &&
        journal_define(writer, &(struct entry){.kind = ENTRY_COMMAND, .text = command, .text_bytes = size}, error);
    struct clock_pair end = clock_pair_now(clock_counter_is_usable());
    if (good && WIFEXITED(wait_status))
        journal_end(writer, JOURNAL_EXITED, end, WEXITSTATUS(wait_status));
    else if (good)
        journal_beat(writer, end);
    good = good && journal_save(writer, error);
    journal_release(writer, true);
    free(writer);
    free(command);
    return good;
}

static bool mark_own(const struct output *output, const char *name) {
    char *path = marker_of(output, output->launcher.rank, name);
    bool created = create_marker(path);
    free(path);
    return created;
}

/* Each starts with its neighbour and stops at the first without the marker, so few look at all. */
static bool all_others_have(const struct output *output, const char *name) {
    for (uint32_t step = 1; step < output->launcher.size; step++)
        if (!has_marker(output, (output->launcher.rank + step) % output->launcher.size, name))
            return false;
    return true;
}

/* True for the one rank that asks first. */
static bool take_duty(const struct output *output, const char *name) {
    char *path = must_format("%s/" JOURNAL_FOLDER "/%s", output->path, name);
    bool taken = create_marker(path);
    free(path);
    return taken;
}

void output_note_end(const struct output *output) {
    if (output->is_shared)
        mark_own(output, ENDED_NAME);
}

bool output_is_last(const struct output *output) {
    /* Whoever finishes last sees all the others' markers. */
    return !output->is_shared ||
           (mark_own(output, DONE_NAME) && all_others_have(output, DONE_NAME) && take_duty(output, "last"));
}

bool output_outwait_others(const struct output *output, bool seals) {
    enum { STEP_MS = 50, ENDING_PATIENCE_MS = 2000, SEALING_PATIENCE_MS = 120000 };
    bool all_ended = false;
    for (int waited_ms = 0; waited_ms < (all_ended ? SEALING_PATIENCE_MS : ENDING_PATIENCE_MS); waited_ms += STEP_MS) {
        bool finished = !folder_is_claimed_by(output->path, output->run) ||
                        (!seals && exists_in(output->path, JOURNAL_FOLDER "/last"));
        all_ended = all_ended || all_others_have(output, ENDED_NAME);
        /* After the last step too, so that the closing line gets out. */
        usleep(STEP_MS * 1000);
        if (finished)
            return false;
    }
    return take_duty(output, "told");
}

void output_free(struct output *output) {
    free(output->name);
    free(output->path);
}
