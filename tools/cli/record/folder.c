/* Claims and replaces the output folder. All processes of a launch take the same steps, and so end in the same one. */
#include "tools/cli/record/folder.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "formats/base/files.h"
#include "formats/base/io.h"
#include "formats/base/must.h"
#include "formats/base/text.h"
#include "formats/journal/clock.h"
#include "formats/journal/presence.h"
#include "formats/journal/reader.h"
#include "formats/journal/writer.h"
#include "formats/trace/remove.h"
#include "tools/cli/command.h"
#include "tools/cli/record/markers.h"

enum { MAX_NUMBERED_NAMES = 100000, REPLACING_PATIENCE_S = 120 };

/* Joins the folder's run if it is this launch's, or begins one if the folder is free. */
static enum claim enter(struct output *output, struct error *error) {
    struct launch *launch = &output->launch;
    enum claim claim = launch_join(launch, false, error);
    if (claim != CLAIM_TAKEN || launch->is_late)
        return claim;
    if (!names_are_not_the_users(output->name, false, error))
        return CLAIM_FAILED;
    claim = folder_claim(output->name, launch->run, error);
    return claim == CLAIM_OURS || claim == CLAIM_TAKEN ? launch_join(launch, claim == CLAIM_OURS, error) : claim;
}

static bool is_idle(const char *folder, struct error *error) {
    struct error ignored;
    struct journal *journal = exists_in(folder, RUN_FILE) ? journal_open(folder, &ignored) : NULL;
    bool idle = (!journal || journal_has_ended(&journal->processes, error)) &&
                (!presence_is_in(folder) || FAIL(error, "its `spur record` is still running"));
    if (journal)
        journal->trace.close(&journal->trace);
    if (!idle)
        error_prefix(error, "cannot replace %s, which another run is writing", folder);
    return idle;
}

static enum claim replace_alone(struct output *output, struct error *error) {
    enum claim claim = enter(output, error);
    if (claim != CLAIM_TAKEN || output->launch.is_late)
        return claim;
    if (!is_idle(output->name, error) || !set_trace_aside(output->name, error))
        return CLAIM_FAILED;
    claim = folder_take(output->name, output->launch.run, error);
    if (claim == CLAIM_OURS || claim == CLAIM_TAKEN)
        claim = launch_join(&output->launch, claim == CLAIM_OURS, error);
    output->has_set_aside = claim == CLAIM_OURS;
    if (claim == CLAIM_TAKEN)
        error_set(error, "cannot replace %s, since another run is claiming it", output->name);
    else if (claim != CLAIM_OURS)
        put_trace_back(output->name);
    return claim;
}

/* The processes of a launch take turns. The first sets the old trace aside and claims the folder; the others then find
 * it theirs. */
static enum claim replace(struct output *output, struct error *error) {
    char *name = must_format(".replacing-%08" PRIx64, output->launch.run >> 32);
    char *marker = must_format("%s/%s", output->name, name);
    enum claim claim = CLAIM_TAKEN;
    bool has_turn = false;
    while (claim == CLAIM_TAKEN && !(has_turn = create_marker(marker))) {
        if (errno != EEXIST) {
            error_set_system(error, "cannot write in %s", output->name);
            claim = claim_of_failure();
        } else if ((claim = launch_join(&output->launch, false, error)) == CLAIM_TAKEN) {
            double age = age_s(output->name, name);
            /* A kill has left it. */
            if (isfinite(age) && age > REPLACING_PATIENCE_S) {
                has_turn = tree_bytes(marker) == 0;
                break;
            }
            usleep(10000);
        }
    }
    if (claim == CLAIM_TAKEN)
        claim = replace_alone(output, error);
    if (has_turn)
        unlink(marker);
    free(marker);
    free(name);
    return claim;
}

static enum claim claim_folder(struct output *output, char *name, bool force, struct error *error) {
    free(output->name);
    output->launch.folder = output->name = name;
    output->launch.is_late = false;
    output->created = !path_exists(name);
    error_set(error, "%s already holds a trace", name);
    if (!force || output->created) {
        enum claim claim = enter(output, error);
        if (claim != CLAIM_TAKEN || !force)
            return claim;
        /* The folder was there after all: NFS remembered it as absent. */
        output->created = false;
    }
    await_earlier_trace(&output->launch);
    enum claim claim = launch_join(&output->launch, false, error);
    return claim == CLAIM_TAKEN && !output->launch.is_late ? replace(output, error) : claim;
}

/* run.spur, then run-2.spur; out, then out-2. There is no such name for "." or "..", so those get a folder inside. */
static char *numbered_name(const char *name, int number) {
    static const char suffix[] = ".spur";
    char *stem = must_copy(name);
    for (size_t length = strlen(stem); length > 1 && stem[length - 1] == '/'; length--)
        stem[length - 1] = '\0';
    bool has_suffix = ends_with(stem, suffix);
    bool is_nameless = strspn(basename(stem), ".") == strlen(basename(stem));
    char *numbered = is_nameless ? must_format("%s/run-%d%s", stem, number, suffix)
                                 : must_format("%.*s-%d%s", (int)(strlen(stem) - (has_suffix ? strlen(suffix) : 0)),
                                               stem, number, has_suffix ? suffix : "");
    free(stem);
    return numbered;
}

/* A name that is of no use, as opposed to a place where no name would do. */
static bool calls_for_another_name(const struct output *output, enum claim claim) {
    return claim == CLAIM_TAKEN || (claim == CLAIM_FAILED && (path_exists(output->name) || path_is_link(output->name)));
}

bool output_claim(struct output *output, const char *name, bool force, char **program, struct error *error) {
    *output = (struct output){.launch = launch_describe(program, name || force)};
    const char *wanted = name ? name : DEFAULT_OUTPUT;
    enum claim claim = claim_folder(output, must_copy(wanted), force, error);
    /* A job that has waited in a queue must run, and so must a copy if the others do. */
    bool must_run = batch_job() != 0 || output->launch.is_late;
    bool is_chosen = name || force;
    if (calls_for_another_name(output, claim) && (must_run || !is_chosen)) {
        struct error cause = *error;
        for (int number = 2; calls_for_another_name(output, claim) && number < MAX_NUMBERED_NAMES; number++)
            claim = claim_folder(output, numbered_name(wanted, number), false, error);
        if (claim == CLAIM_OURS && is_chosen && output->launch.number == 0)
            say("%s. This run goes to %s instead", cause.message, output->name);
    } else if (calls_for_another_name(output, claim)) {
        error_advise(error, "Choose another folder with -o%s",
                     claim == CLAIM_TAKEN && !force ? ", or add --force to replace it" : "");
    }
    output->runs_unrecorded = claim == CLAIM_UNWRITABLE || (claim != CLAIM_OURS && must_run);
    if (claim != CLAIM_OURS)
        return false;
    output->launch.folder = output->path = realpath(output->name, NULL);
    return output->path || FAIL_SYSTEM(error, "cannot use the folder %s", output->name);
}

void output_discard_old(struct output *output) {
    struct error error;
    if (output->has_set_aside && !discard_trace_aside(output->path, &error))
        say("warning: %s", error.message);
    output->has_set_aside = false;
}

void output_abandon(const struct output *output) {
    put_trace_back(output->path);
    if (output->created)
        rmdir(output->path);
}

bool output_has_journal(const struct output *output) {
    struct journal_files files = {0};
    struct error ignored;
    if (output->launch.sharing == SHARING_BY_RANK)
        files = journal_find_rank(output->path, output->launch.number);
    else
        journal_list_files(output->path, &files, &ignored);
    bool found = journal_any_started(output->path, &files);
    free(files.list.items);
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

void output_free(struct output *output) {
    free(output->name);
    free(output->path);
}
