/* spur record. Each of its options can also come from a variable, and the command line wins. */
#include <ctype.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "formats/base/must.h"
#include "formats/base/workers.h"
#include "formats/filter/filter.h"
#include "formats/journal/clock.h"
#include "formats/journal/deaths.h"
#include "formats/journal/failure.h"
#include "formats/journal/folder.h"
#include "formats/journal/once.h"
#include "formats/journal/presence.h"
#include "formats/journal/variables.h"
#include "recorder/sources/samples/papi_plugin.h"
#include "tools/cli/child.h"
#include "tools/cli/command.h"
#include "tools/cli/commands/seal.h"
#include "tools/cli/perf.h"
#include "tools/cli/preload.h"
#include "tools/cli/record/ending.h"
#include "tools/cli/record/folder.h"
#include "tools/cli/record/markers.h"
#include "tools/cli/screen.h"

enum { SMALLEST_LIMIT_BYTES = 1 << 20 };

static const struct command_option output_option = {
    "output", 'o', "DIR", "the trace's folder (default: " DEFAULT_OUTPUT ", run-2.spur, ...)"};
static const struct command_option no_seal_option = {"no-seal", 0, NULL, "leave the journal, for `spur seal` later"};
static const struct command_option resolution_option = {"resolution", 0, "TIME",
                                                        "round times to this, such as 100ns, for a smaller trace"};
static const struct command_option watch_memory_option = {
    "memory", 0, NULL, "also record allocated and resident memory, at a cost per event"};
static const struct command_option filter_option = {"filter", 0, "FILE",
                                                    "leave out what this Score-P filter file excludes"};
static const struct command_option max_size_option = {"max-size", 0, "SIZE",
                                                      "fold the middle of a longer run into totals (default: 20G)"};
static const struct command_option save_period_option = {"save-period", 0, "SECONDS",
                                                         "between saves on a network file system (default: 15)"};
static const struct command_option sample_option = {
    "sample", 0, "[=HZ]", "sample more often (199 for 113), and by a timer where perf is forbidden"};
static const struct command_option no_sample_option = {"no-sample", 0, NULL, "take no samples of the call stacks"};

struct variable_name {
    char text[32];
};

/* That of --max-size is SPUR_MAX_SIZE. */
static struct variable_name variable_of(const struct command_option *option) {
    struct variable_name name = {"SPUR_"};
    for (size_t i = 0; option->name[i]; i++)
        name.text[strlen("SPUR_") + i] = (char)(option->name[i] == '-' ? '_' : toupper(option->name[i]));
    return name;
}

/* SPUR_NO_FOLD has always taken any word for a yes. */
static bool is_sound_flag(const char *variable, struct error *error) {
    return variable_is_yes(variable) || strcmp(variable, NO_FOLD_VARIABLE) == 0 ||
           FAIL(error, "%s takes 1 or 0, not \"%s\"", variable, variable_text(variable));
}

/* Inside another recording, the folder is that one's and not the user's choice. */
static bool take_variables(struct invocation *invocation, struct error *error) {
    for (const struct command_option *const *at = record_command.options; *at; at++) {
        const struct command_option *option = *at;
        struct variable_name variable = variable_of(option);
        const char *text = variable_text(variable.text);
        if (!text || option_value(invocation, option) || (option == &output_option && variable_text(RUN_VARIABLE)) ||
            (!option->argument && !variable_is_on(variable.text)))
            continue;
        if (!option->argument && !is_sound_flag(variable.text, error))
            return false;
        option_set(invocation, option, option->argument ? text : "");
    }
    return true;
}

static bool check_filter(const struct invocation *invocation, struct error *error) {
    const char *path = option_value(invocation, &filter_option);
    struct filter filter = {0};
    bool good = !path || filter_read_file(&filter, path, error);
    filter_free(&filter);
    return good;
}

static bool check_size(const struct invocation *invocation, struct error *error) {
    size_t bytes = SMALLEST_LIMIT_BYTES;
    return option_size(invocation, &max_size_option, &bytes, error) &&
           (bytes >= SMALLEST_LIMIT_BYTES || FAIL(error, "--max-size %s leaves no room for records. Give at least 1M",
                                                  option_value(invocation, &max_size_option)));
}

static bool check_resolution(const struct invocation *invocation, struct error *error) {
    const char *text = option_value(invocation, &resolution_option);
    double nanoseconds = 0;
    return !text || resolution_parse(text, &nanoseconds) ||
           FAIL(error, "--resolution takes " RESOLUTION_FORM ", not \"%s\"", text);
}

static bool check_save_period(const struct invocation *invocation, struct error *error) {
    const char *text = option_value(invocation, &save_period_option);
    uint32_t seconds = 0;
    return !text || save_period_parse(text, &seconds) ||
           FAIL(error, "--save-period takes " SAVE_PERIOD_FORM ", not \"%s\"", text);
}

/* The program may start in another folder. To a variable, 1 and 0 are yes and no. */
static char *value_for_recorder(const struct command_option *option, const char *value, bool is_typed) {
    if (!option->argument || (option == &sample_option && !*value))
        return must_copy("1");
    if (option == &sample_option && is_typed && strspn(value, "0123456789") == strlen(value))
        return must_format("%sHz", value);
    char *path = option == &filter_option ? realpath(value, NULL) : NULL;
    return path ? path : must_copy(value);
}

static bool is_for_recorder(const struct command_option *option) {
    return option != &output_option && option != &force_option && option != &no_seal_option &&
           option != &keep_journal_option && option != &watch_memory_option;
}

static void give_to_recorder(const struct invocation *invocation, bool has_typed_rate) {
    for (const struct command_option *const *at = record_command.options; *at; at++) {
        const char *value = option_value(invocation, *at);
        if (!value || !is_for_recorder(*at))
            continue;
        char *text = value_for_recorder(*at, value, has_typed_rate);
        must_succeed(setenv(variable_of(*at).text, text, 1) == 0);
        free(text);
    }
}

/* Unless an option says otherwise, there are samples wherever they need no signal. Other hosts may allow what this one
 * forbids. */
static void sample_by_default(void) {
    struct sample_options options;
    struct error ignored;
    setenv(SAMPLE_VARIABLE, AUTO_SAMPLING, 0);
    if (!sample_options_read(&options, &ignored) || options.source != SOURCE_AUTO)
        return;
    bool speaks = launcher_detect().rank == 0;
    enum perf_access access = speaks || prctl(PR_GET_SECCOMP) > 0 ? perf_access() : PERF_ALLOWED;
    if (access == PERF_KILLS)
        must_succeed(setenv(SAMPLE_VARIABLE, "0", 1) == 0);
    if (speaks && access <= PERF_REFUSED)
        say("%s",
            access == PERF_KILLS ? "a seccomp filter forbids perf here, so there are no samples" : PERF_IS_REFUSED);
}

static void ignore_overflow(int set, void *address, long long which, void *context) {
    (void)set;
    (void)address;
    (void)which;
    (void)context;
}

static bool try_here(const struct sample_options *options, struct error *error) {
    char *path = library_path(PAPI_LIBRARY);
    bool is_built = library_is_installed(PAPI_LIBRARY);
    void *library = is_built ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    free(path);
    const struct papi_plugin *papi = library ? dlsym(library, PAPI_PLUGIN_NAME) : NULL;
    int set = 0;
    if (!is_built)
        return FAIL(error,
                    "this spur was built without PAPI, so it has no counters. Install PAPI (Debian: libpapi-dev) and "
                    "spur again, or use --sample alone");
    return papi ? papi->begin(options, ignore_overflow, &set, error) : FAIL(error, "cannot load PAPI: %s", dlerror());
}

/* So that a job does not run for hours without them. In a child, since PAPI leaves handlers and descriptors behind that
 * the program would inherit. */
static bool try_counters(const struct sample_options *options, struct error *error) {
    int ends[2];
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0)
        return FAIL_SYSTEM(error, "cannot try PAPI's counters");
    if (child == 0) {
        if (try_here(options, error))
            error->message[0] = '\0';
        _exit(write(ends[1], error, sizeof *error) < 0);
    }
    close(ends[1]);
    if (read(ends[0], error, sizeof *error) != sizeof *error)
        error_set(error, "PAPI crashed when it tried %s. See whether papi_avail works", options->papi_names[0]);
    close(ends[0]);
    waitpid(child, NULL, 0);
    return error->message[0] == '\0';
}

static bool check_sampling(struct error *error) {
    struct sample_options options;
    return sample_options_read(&options, error) && (options.papi_count == 0 || try_counters(&options, error));
}

static void warn(const char *message) {
    say("%s", message);
}

/* Fills in what only the variables give, checks all values, and sets the variables that the recorder reads. */
static bool prepare(struct invocation *invocation, struct error *error) {
    if (launcher_detect().rank == 0)
        variables_find_misspelt(warn);
    bool has_typed_rate = option_value(invocation, &sample_option);
    if (has_typed_rate && option_value(invocation, &no_sample_option))
        return FAIL(error, "--sample and --no-sample exclude each other. Leave one out");
    if (has_typed_rate)
        unsetenv(NO_SAMPLE_VARIABLE);
    if (!take_variables(invocation, error) || !check_filter(invocation, error) || !check_size(invocation, error) ||
        !check_resolution(invocation, error) || !check_save_period(invocation, error))
        return false;
    give_to_recorder(invocation, has_typed_rate);
    return check_sampling(error);
}

/* A program's helpers, such as the one that Python's multiprocessing starts, end a moment after it. So do the ranks of
 * a launcher that is killed, and those on other hosts take longer to count as dead. */
enum { PATIENCE_S = 3 };

static bool is_rank(const struct output *output) {
    return output->launch.sharing == SHARING_BY_RANK;
}

/* Whoever reads or seals the journal later may not have the programs. What cannot be read here is reported then. */
static void keep_names(const struct output *output, bool of_own_rank) {
    struct error ignored;
    seal_names(output->name, of_own_rank ? output->launch.number : NONE, &ignored);
}

enum outcome { NEVER_STARTED, FAILED_UNRECORDED, RAN };

/* In an interactive shell, the command is more likely a whole job. */
static bool has_share(const struct output *output) {
    return is_rank(output) && !output->launch.launcher.is_interactive;
}

static enum turn do_share(const struct output *output, const struct seal_options *options, bool seals,
                          struct error *error) {
    struct byte_list share = {0};
    if (has_share(output))
        keep_names(output, true);
    bool good = !seals || !has_share(output) || seal_share(output->name, output->launch.number, options, &share, error);
    enum turn turn = good ? launch_note_done(&output->launch, &share, error) : TURN_FAILED;
    free(share.bytes.items);
    return turn;
}

static void finish_before_others(const struct output *output, const struct deadline *deadline, bool has_failed,
                                 bool seals) {
    if (has_failed && outwait_others(&output->launch, seals))
        announce_trace(output->name, "a rank failed while others ran on, so `spur seal` may have to finish");
    else if (!has_failed && seals && stays_alone(&output->launch))
        announce_trace(output->name,
                       "other ranks have not come to this folder. Unless they do, `spur seal` has to finish");
    else if (!has_failed && seals)
        stay_for_sealing(deadline);
}

static void seal_for_all(const struct output *output, const struct seal_options *options, enum outcome outcome) {
    /* The bar would have to look at every rank's files, to show work that the ranks have done. */
    if (options->helper_count == 0)
        progress_bar_start(output->name);
    const char *what = outcome == FAILED_UNRECORDED
                           ? "the command failed before anything was recorded (to retry, add --force). "
                             "Only its time is in"
                           : "wrote";
    if (seal_and_announce(output->name, options, what))
        return;
    dismiss_others(&output->launch);
    if (!has_share(output))
        keep_names(output, false);
}

static void finish_last(const struct output *output, struct seal_options options, enum outcome outcome, bool seals) {
    struct byte_list shares = {0};
    options.helper_count = launch_take_over(&output->launch, &shares);
    options.own_rank = output->launch.number;
    options.shares = &shares;
    if (outcome == NEVER_STARTED && journal_count_processes(output->path) == 0) {
        output_abandon(output);
    } else if (seals) {
        seal_for_all(output, &options, outcome);
    } else {
        if (!has_share(output))
            keep_names(output, false);
        announce_trace(output->name, options.keeps_journal
                                         ? "wrote the journal, which only `spur seal --keep-journal` keeps:"
                                         : "wrote the journal");
    }
    free(shares.bytes.items);
}

static void finish(const struct invocation *invocation, struct output *output, const struct child *child,
                   enum outcome outcome) {
    bool has_failed = child->wait_status != 0;
    bool seals = !option_value(invocation, &no_seal_option);
    const struct seal_options options = {.plain = option_value(invocation, &plain_option),
                                         .jobs = available_cores(),
                                         .keeps_journal = option_value(invocation, &keep_journal_option),
                                         .patience_s = PATIENCE_S,
                                         .outwaits_silence = has_failed && !has_share(output)};
    struct deadline deadline = {&output->launch, output->name, !options.keeps_journal,
                                .start_ns = clock_ns(CLOCK_MONOTONIC)};
    struct error error;
    failure_note(output->path, child->wait_status);
    launch_note_end(&output->launch);
    if (!has_failed)
        deadline_watch(&deadline);
    enum turn turn = do_share(output, &options, seals, &error);
    if (turn == TURN_LAST)
        finish_last(output, options, outcome, seals);
    deadline_dismiss(&deadline);
    if (turn == TURN_EARLIER)
        finish_before_others(output, &deadline, has_failed, seals);
    else if (turn == TURN_FAILED && is_first_to_give_up(&output->launch))
        announce_failed_seal(output->name, &error);
}

/* A job that has waited in a queue is worth more than its trace. */
static int run_unrecorded(const struct invocation *invocation, struct output *output, struct error *cause) {
    if (is_first_to_say(output->name, output->launch.run, "warned"))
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
    bool is_there = folder_is_claimed_by(output->path, output->launch.run) ||
                    FAIL(&error, "the journal in %s was removed, moved or sealed while the program ran", output->name);
    if (is_there && output_ensure_journal(output, start, invocation->operands, child->wait_status, &error))
        finish(invocation, output, child, is_false_start ? FAILED_UNRECORDED : RAN);
    else if (is_first_to_give_up(&output->launch))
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
        !preload_recorder(option_value(invocation, &watch_memory_option), &error))
        return report(&error);
    sample_by_default();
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
    direct_recorder(output.path, output.launch.run);
    if (output.launch.sharing == SHARING_BY_COPY && output.launch.number == 1 && !output.launch.launcher.is_unknown)
        say("another copy of this command is recording into %s, and the two are taken for ranks of one job. If they "
            "are separate runs, give each its own -o",
            output.name);

    struct process_numbers start = {0};
    process_describe(&start, clock_counter_is_usable());
    launcher_place(&output.launch.launcher, &start);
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
    release_others(&output.launch);
    output_free(&output);
    return child_pass_on_ending(&child);
}

#define OPTION(...) (&(const struct command_option){__VA_ARGS__})

const struct command record_command = {
    .name = "record",
    .purpose = "run a program and record it",
    .operand = "[--] PROGRAM [ARG...]",
    .runs_program = true,
    .seals = true,
    .description =
        "Runs PROGRAM, unmodified, and records every process that it starts: MPI calls, OpenMP, POSIX threads, "
        "PETSc's\n"
        "events, OpenFOAM's sections, spur's own events, and the functions of code built with -finstrument-functions.\n"
        "Each MPI call has its callers, and where perf is allowed each thread's call stack is sampled.\n"
        "The result is a compressed OTF2 archive. If the job is killed, what it wrote can still be read.\n"
        "Input, output, signals and the exit status are the program's own.\n\n"
        "Each option has a variable for job scripts, named like SPUR_OUTPUT=DIR, SPUR_MAX_SIZE=2G or "
        "SPUR_NO_THROTTLE=1.",
    .examples = "  spur record -o run.spur -- mpirun -np 4 ./app\n"
                "  mpirun -np 4 spur record -o run.spur -- ./app\n"
                "  spur record ./threaded-app",
    .options = {&output_option,
                &force_option,
                &plain_option,
                &no_seal_option,
                &keep_journal_option,
                &resolution_option,
                OPTION("no-fold", 0, NULL,
                       "keep a record of each poll that finds nothing, and of each short region, wait or write"),
                OPTION("no-openmp", 0, NULL, "leave out OpenMP's regions, barriers, locks and tasks"),
                OPTION("no-pthreads", 0, NULL, "leave out the starts, joins and waits of POSIX threads"),
                OPTION("no-io", 0, NULL, "leave out the C library's calls on files"),
                &watch_memory_option,
                OPTION("no-throttle", 0, NULL, "time every call of short, frequent functions too"),
                OPTION("include", 0, "PATTERNS", "only functions and events such as 'solve*,main'"),
                OPTION("exclude", 0, "PATTERNS", "leave out those, even if they are included"),
                &filter_option,
                &max_size_option,
                OPTION("profile", 0, NULL, "keep only the totals, and how a hang or crash came about"),
                &save_period_option,
                &no_sample_option,
                &sample_option,
                OPTION("sample-source", 0, "perf|timer", "sample only by this (default: perf where it is allowed)"),
                OPTION("sample-event", 0, "NAME", "sample by this PAPI event instead (default: PAPI_TOT_CYC)"),
                OPTION("sample-period", 0, "N", "once in so many of that event (default: 500000)"),
                OPTION("sample-stack", 0, "SIZE", "look for callers in so much of the stack (default: 32K)"),
                OPTION("sample-stage", 0, "NAME", "sample only while this stage is pushed"),
                OPTION("sample-paused", 0, NULL, "sample only once the program calls spur_sampling_start()"),
                OPTION("counters", 0, "LIST", "read these PAPI counters at each begin, end and (timer) sample")},
    .prepare = prepare,
    .run = run,
};
