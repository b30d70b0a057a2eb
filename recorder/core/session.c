/* Reads the environment, and starts and stops the journal. That starts with the first record, so launchers and shells
 * leave none. */
#include "recorder/core/session.h"

#include <inttypes.h>
#include <spur/spur.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/base/io.h"
#include "formats/journal/clock.h"
#include "formats/journal/folder.h"
#include "formats/journal/once.h"
#include "recorder/core/budget.h"
#include "recorder/core/calibration.h"
#include "recorder/core/cores.h"
#include "recorder/core/definitions.h"
#include "recorder/core/lifetime.h"
#include "recorder/core/paths.h"
#include "recorder/core/sampling.h"
#include "recorder/core/schedules.h"
#include "recorder/core/tail.h"
#include "recorder/core/threads.h"
#include "recorder/launcher/launcher.h"

struct session session = {.lock = PTHREAD_MUTEX_INITIALIZER};

unsigned char spur_is_idle_;

static uint64_t run;

static void set_state(enum session_state state) {
    __atomic_store_n(&session.state, state, __ATOMIC_RELAXED);
}

/* The path is made absolute now, since the program may change its directory. */
static bool set_folder(const char *output) {
    char current[PATH_MAX] = "";
    return output[0] == '/' ? join_path(session.folder, "", output + 1)
                            : getcwd(current, sizeof current) && join_path(session.folder, current, output);
}

/* `spur record` has checked these already, unless this process cannot see what it saw. */
static void configure_filter(void) {
    const char *path = variable_text(FILTER_VARIABLE);
    struct error error;
    if ((!path || filter_read_file(&session.filter, path, &error)) &&
        filter_add_options(&session.filter, variable_text(INCLUDE_VARIABLE), variable_text(EXCLUDE_VARIABLE), &error))
        return;
    filter_free(&session.filter);
    error_advise(&error, "Process %d is recorded without a filter", (int)getpid());
    guest_say(error.message);
}

/* Reads the environment, once. */
static void configure(void) {
    if (session.state != SESSION_UNKNOWN)
        return;
    const char *output = secure_getenv(OUTPUT_VARIABLE);
    session.asked = output && *output;
    set_state(session.asked ? SESSION_WANTED : SESSION_OFF);
    if (!output || !*output) {
        __atomic_store_n(&spur_is_idle_, true, __ATOMIC_RELAXED);
        return;
    }
    if (!set_folder(output)) {
        struct error error;
        error_set_system(&error, "cannot use " OUTPUT_VARIABLE "=%s", output);
        session_stop(&error);
        return;
    }
    session.use_counter = clock_counter_is_usable();
    process_describe(&session.process, session.use_counter);
    schedules_begin();
    struct launcher launcher = launcher_detect();
    cores_configure(&launcher);
    launcher_place(&launcher, &session.process);
    calibrate(&session.process, session.use_counter);
    const char *clock_sync = variable_text(CLOCK_SYNC_VARIABLE);
    session.measures_clocks = !(clock_sync && strcmp(clock_sync, "off") == 0) && launcher.may_span_hosts;
    const char *given_run = getenv(RUN_VARIABLE);
    run = given_run ? strtoull(given_run, NULL, 16) : launcher_has_peers(&launcher) ? launcher.job : unique_number();
    if (!given_run && session.process.launcher_rank == 0)
        variables_find_misspelt(guest_say);
    budget_configure(&launcher);
    tail_configure();
    sampling_configure();
    configure_filter();
}

struct locked_task {
    guest_task *task;
    void *data;
};

static void run_locked(void *data) {
    const struct locked_task *locked = data;
    pthread_mutex_lock(&session.lock);
    configure();
    if (locked->task)
        locked->task(locked->data);
    pthread_mutex_unlock(&session.lock);
}

bool session_visit(guest_task *task, void *data) {
    return guest_visit(run_locked, &(struct locked_task){task, data});
}

static void run_between_writes(void *data) {
    const struct locked_task *locked = data;
    bool has_lock = lock_within(&session.lock, 2);
    locked->task(locked->data);
    if (has_lock)
        pthread_mutex_unlock(&session.lock);
}

void session_between_writes(guest_task *task, void *data) {
    if (!guest_visit(run_between_writes, &(struct locked_task){task, data}))
        task(data);
}

void session_invite_children(void) {
    char text[32];
    (void)snprintf(text, sizeof text, "%016" PRIx64, run);
    /* The folder is named in full, since a child may start in another directory. */
    if (session_state() != SESSION_OFF && !getenv(RUN_VARIABLE) && setenv(OUTPUT_VARIABLE, session.folder, 1) == 0)
        setenv(RUN_VARIABLE, text, 1);
}

void session_stop(const struct error *cause) {
    session_stop_for(STOP_FAILURE, cause);
}

void session_stop_for(enum stop_cause kind, const struct error *cause) {
    if (session.state == SESSION_OFF)
        return;
    bool had_started = session.state == SESSION_RECORDING;
    set_state(SESSION_OFF);
    threads_leave_plain();
    if (had_started)
        journal_end(&session.journal, JOURNAL_STOPPED, clock_pair_now(session.use_counter), kind);
    if (session.is_only_sampled || (session.has_only_threads && definitions_are_of_libc()) ||
        !is_first_to_say(session.folder, run, "warned"))
        return;
    struct error message = *cause;
    error_advise(&message,
                 had_started ? "Recording of process %d stops here; the program goes on%s"
                             : "Process %d is not recorded; the program goes on%s",
                 (int)getpid(), session.process.launcher_size > 1 ? ". Other ranks may follow without a word" : "");
    guest_say(message.message);
}

void session_define_all(const struct entry *entries, size_t count) {
    struct error error;
    size_t allowed = 0;
    while (allowed < count && session.state == SESSION_RECORDING && budget_allows_entry(entries[allowed].text_bytes))
        allowed++;
    if (allowed == count && !journal_define_all(&session.journal, entries, count, &error))
        session_stop(&error);
}

void session_define(const struct entry *entry) {
    session_define_all(entry, 1);
}

void session_save(void) {
    struct error error;
    if (session.state == SESSION_RECORDING && !journal_save(&session.journal, &error))
        session_stop(&error);
}

static void define_command(void) {
    static char arguments[4096];
    ssize_t size = read_start("/proc/self/cmdline", arguments, sizeof arguments);
    if (size > 0)
        session_define(&(struct entry){.kind = ENTRY_COMMAND, .text = arguments, .text_bytes = (size_t)size});
}

static bool create_journal(void) {
    struct error error;
    enum claim claim = folder_claim(session.folder, run, &error);
    if (claim == CLAIM_TAKEN)
        error_set(&error, "%s already holds a trace. Remove it, or set " OUTPUT_VARIABLE " to another folder",
                  session.folder);
    /* Of the processes that find no room, the first leaves a file to say so. */
    bool has_room = claim != CLAIM_OURS || budget_allows_process();
    if (!has_room && !is_first_to_say(session.folder, run, "full")) {
        set_state(SESSION_OFF);
        return false;
    }
    if (claim != CLAIM_OURS || !journal_create(&session.journal, session.folder, &session.process, &error)) {
        session_stop(&error);
        return false;
    }
    set_state(SESSION_RECORDING);
    if (session.process.is_forked && session.journal.in_memory)
        worker_expects_dismissal();
    if (!has_room)
        return budget_refuse();
    define_command();
    definitions_write();
    paths_write();
    return true;
}

bool session_start(void) {
    if (session.state != SESSION_WANTED)
        return session.state == SESSION_RECORDING;
    if (!create_journal())
        return false;
    schedules_start();
    /* With the pair from the start, this gives the clock's rate even if the process is killed at once. */
    journal_beat(&session.journal, clock_pair_now(session.use_counter));
    session_save();
    return session.state == SESSION_RECORDING;
}

bool session_is_this_process(void) {
    return session.process.pid == (uint64_t)getpid();
}

static void check_folder(void) {
    struct error error;
    if (session.state != SESSION_RECORDING || !session.journal.is_removed)
        return;
    error_set(&error, "the journal in %s was removed", session.folder);
    session_stop(&error);
}

void session_deliver(bool on_any_disk) {
    session_save();
    int descriptor = journal_prepare_delivery(&session.journal, on_any_disk);
    check_folder();
    /* No other thread has to wait for the disk with this one. */
    pthread_mutex_unlock(&session.lock);
    struct error error;
    bool is_delivered = journal_deliver(&session.journal, descriptor, &error);
    pthread_mutex_lock(&session.lock);
    if (!is_delivered)
        session_stop(&error);
}

void session_exit(int64_t status) {
    schedules_write();
    if (session.state == SESSION_RECORDING)
        budget_publish();
    /* This comes first, so that a server that is out of space is noticed while the journal can still say so. */
    session_save();
    struct error error;
    int descriptor = journal_prepare_delivery(&session.journal, false);
    check_folder();
    if (!journal_deliver(&session.journal, descriptor, &error))
        session_stop(&error);
    if (session.state == SESSION_RECORDING)
        journal_end(&session.journal, JOURNAL_EXITED, clock_pair_now(session.use_counter), status);
}

void session_restart(void) {
    if (session.state != SESSION_RECORDING && session.state != SESSION_WANTED)
        return;
    if (session.state == SESSION_RECORDING)
        journal_release(&session.journal, false);
    session.is_only_sampled = session.has_only_threads = false;
    set_state(SESSION_WANTED);
    /* It is no rank of the job, though its journal goes beside that of the rank that started it. Only what is safe
     * after a fork is done here. */
    process_start_now(&session.process, session.use_counter);
    session.process.launcher_size = 0;
    session.process.is_forked = true;
    schedules_begin();
}
