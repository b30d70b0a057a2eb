/* spur record */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "formats/base/workers.h"
#include "formats/journal/clock.h"
#include "formats/journal/deaths.h"
#include "formats/journal/failure.h"
#include "formats/journal/folder.h"
#include "formats/journal/once.h"
#include "formats/journal/presence.h"
#include "tools/cli/child.h"
#include "tools/cli/command.h"
#include "tools/cli/output.h"
#include "tools/cli/preload.h"
#include "tools/cli/progress_bar.h"
#include "tools/cli/record_options.h"
#include "tools/cli/sealing.h"

/* When a launcher is killed, its ranks take a moment to follow, and those on other hosts longer to count as dead. */
static void await_stragglers(const struct output *output) {
    enum { STEP_US = 100000, PATIENCE_STEPS = (3 + SILENCE_OF_THE_DEAD_S) * (1000000 / STEP_US) };
    struct error ignored;
    bool ended = false;
    for (int step = 0; !ended && step < PATIENCE_STEPS; step++) {
        usleep(step ? STEP_US : 0);
        struct journal *journal = journal_open(output->path, &ignored);
        ended = !journal || journal_has_ended(&journal->processes, &ignored);
        if (journal)
            journal->trace.close(&journal->trace);
    }
}

static bool is_rank(const struct output *output) {
    return output->peer.sharing == SHARING_BY_RANK;
}

/* Whoever reads or seals the journal later may not have the programs. What cannot be read here is reported then. */
static void keep_names(const struct output *output, bool of_own_rank) {
    struct error ignored;
    seal_names(output->name, of_own_rank ? output->peer.number : NONE, &ignored);
}

enum outcome { NEVER_STARTED, FAILED_UNRECORDED, RAN };

static void finish(const struct invocation *invocation, struct output *output, const struct child *child,
                   enum outcome outcome) {
    struct seal_options options = {.plain = option_value(invocation, &plain_option),
                                   .jobs = available_cores(),
                                   .keeps_journal = option_value(invocation, &keep_journal_option)};
    bool seals = !option_value(invocation, &no_seal_option);
    /* In an interactive shell, the command is more likely a whole job. */
    bool has_share = is_rank(output) && !output->peer.launcher.is_interactive;
    struct peer *peer = &output->peer;
    struct error error;
    failure_note(output->path, child->wait_status);
    peer_note_end(peer);
    if (has_share)
        keep_names(output, true);
    if (seals && has_share && !seal_share(output->name, peer->number, &options, &error)) {
        if (is_first_to_say(output->path, peer->run, "told"))
            announce_failed_seal(output->name, &error);
    } else if (!peer_is_last(peer)) {
        if (child->wait_status != 0 && peer_outwait_others(peer, seals))
            announce_trace(output->name, "a rank failed while others ran on, so `spur seal` may have to finish");
        else if (child->wait_status == 0 && seals && peer_stays_alone(peer))
            announce_trace(output->name,
                           "other ranks have not come to this folder. Unless they do, `spur seal` has to finish");
        else if (child->wait_status == 0 && seals)
            peer_stay_for_sealing(peer);
    } else if (outcome == NEVER_STARTED && journal_count_processes(output->path) == 0) {
        output_abandon(output);
    } else if (seals) {
        if (child->wait_status != 0 && !has_share)
            await_stragglers(output);
        progress_bar_start(output->name);
        const char *what = outcome == FAILED_UNRECORDED
                               ? "the command failed before anything was recorded (to retry, add --force). "
                                 "Only its time is in"
                               : "wrote";
        if (!seal_and_announce(output->name, &options, what) && !has_share)
            keep_names(output, false);
    } else {
        if (!has_share)
            keep_names(output, false);
        announce_trace(output->name, options.keeps_journal
                                         ? "wrote the journal, which only `spur seal --keep-journal` keeps:"
                                         : "wrote the journal");
    }
}

/* A job that has waited in a queue is worth more than its trace. */
static int run_unrecorded(const struct invocation *invocation, struct output *output, struct error *cause) {
    if (is_first_to_say(output->name, output->peer.run, "warned"))
        say("warning: %s. The program runs without being recorded", cause->message);
    output_free(output);
    unsetenv(OUTPUT_VARIABLE);
    struct child child = {0};
    if (!child_run(invocation->operands, &child, cause))
        report(cause);
    return child_pass_on_ending(&child);
}

static void conclude(const struct invocation *invocation, struct output *output, struct process_numbers *start,
                     const struct child *child) {
    struct error error;
    bool is_false_start = child->wait_status != 0 && !is_rank(output) && !output_has_journal(output);
    if (is_false_start && output->has_set_aside) {
        output_abandon(output);
        say("the launch failed before anything was recorded, so %s keeps the trace that it had", output->name);
        return;
    }
    output_discard_old(output);
    start->pid = (uint64_t)child->pid;
    if (WIFSIGNALED(child->wait_status))
        death_note(output->path, start->pid, WTERMSIG(child->wait_status));
    bool is_there = folder_is_claimed_by(output->path, output->peer.run) ||
                    FAIL(&error, "the journal in %s was removed, moved or sealed while the program ran", output->name);
    if (is_there && output_ensure_journal(output, start, invocation->operands, child->wait_status, &error))
        finish(invocation, output, child, is_false_start ? FAILED_UNRECORDED : RAN);
    else if (is_first_to_say(output->path, output->peer.run, "told"))
        report(&error);
}

static void discard_old_trace(void *output) {
    output_discard_old(output);
}

static int run(const struct invocation *invocation) {
    const char *name = option_value(invocation, &output_option);
    char **command = invocation->operands;
    struct output output = {0};
    /* Whether a launcher has started anything is known only in the end. */
    struct child child = {.started = command_has_launcher(command) ? NULL : discard_old_trace, .data = &output};
    struct error error;
    if (!((!name || *name) || FAIL(&error, "-o needs the name of a folder")) ||
        !preload_recorder(option_value(invocation, &watch_memory_option), needs_sampler(), &error))
        return report(&error);
    /* Before the folder is touched, since a launcher kills all ranks when the first has failed. */
    if (!child_may_run(command, &child, &error)) {
        report(&error);
        return child_pass_on_ending(&child);
    }
    if (!output_claim(&output, name, option_value(invocation, &force_option), command, &error)) {
        if (output.runs_unrecorded)
            return run_unrecorded(invocation, &output, &error);
        output_free(&output);
        return report(&error);
    }
    direct_recorder(output.path, output.peer.run);
    if (output.peer.sharing == SHARING_BY_COPY && output.peer.number == 1 && !output.peer.launcher.is_unknown)
        say("another copy of this command is recording into %s, and the two are taken for ranks of one job. If they "
            "are separate runs, give each its own -o",
            output.name);

    struct process_numbers start = {0};
    process_describe(&start, clock_counter_is_usable());
    launcher_place(&output.peer.launcher, &start);
    int presence = presence_begin(output.path);
    bool has_run = child_run(command, &child, &error);
    if (presence >= 0)
        close(presence);
    if (has_run) {
        conclude(invocation, &output, &start, &child);
    } else {
        report(&error);
        finish(invocation, &output, &child, NEVER_STARTED);
    }
    peer_release_others(&output.peer);
    output_free(&output);
    return child_pass_on_ending(&child);
}

const struct command record_command = {
    .name = "record",
    .purpose = "run a program and record it",
    .operand = "[--] PROGRAM [ARG...]",
    .runs_program = true,
    .description =
        "Runs PROGRAM, unmodified, and records every process that it starts: MPI calls, PETSc's events, OpenFOAM's\n"
        "sections, spur's own events, and the functions of code built with -finstrument-functions.\n"
        "The result is a compressed OTF2 archive. If the job is killed, what it wrote can still be read.\n"
        "Input, output, signals and the exit status are the program's own.\n\n"
        "Each option has a variable for job scripts, named like SPUR_OUTPUT=DIR, SPUR_MAX_SIZE=2G or "
        "SPUR_NO_THROTTLE=1.",
    .examples = "  spur record -o run.spur -- mpirun -np 4 ./app\n"
                "  mpirun -np 4 spur record -o run.spur -- ./app\n"
                "  spur record --sample ./threaded-app",
    .options = {RECORD_OPTIONS},
    .settle = settle_record_options,
    .run = run,
};
