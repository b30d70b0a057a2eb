/* Starts and stops the journal, and keeps the tables of regions and counters. */
#include "recorder/core/session.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/base/io.h"
#include "formats/base/names.h"
#include "formats/journal/clock.h"
#include "formats/journal/folder.h"
#include "formats/journal/launcher.h"

enum { COUNTER_TEXT_BYTES = 1024 };

struct session session = {.lock = PTHREAD_MUTEX_INITIALIZER};

static uint64_t run;
static struct names regions; /* a region's id is its number here plus 1 */
static VECTOR(uint8_t) roles;
static struct names counters; /* a counter's id is its number here plus 1, after flops */
static char *units[MAX_COUNTERS];

static void set_state(enum session_state state) {
    __atomic_store_n(&session.state, state, __ATOMIC_RELAXED);
}

/* The path is made absolute now, since the program may change its directory. */
static bool set_folder(const char *output) {
    char current[PATH_MAX] = "";
    return output[0] == '/' ? join_path(session.folder, "", output + 1)
                            : getcwd(current, sizeof current) && join_path(session.folder, current, output);
}

/* Reads the environment, once. */
static void configure(void) {
    if (session.state != SESSION_UNKNOWN)
        return;
    const char *output = secure_getenv(OUTPUT_VARIABLE);
    session.asked = output && *output;
    set_state(session.asked ? SESSION_WANTED : SESSION_OFF);
    if (!output || !*output)
        return;
    if (!set_folder(output)) {
        struct error error;
        error_set_system(&error, "cannot use " OUTPUT_VARIABLE "=%s", output);
        session_stop(&error);
        return;
    }
    session.use_counter = clock_counter_is_usable();
    process_describe(&session.process, session.use_counter);
    const char *clock_sync = getenv("SPUR_CLOCK_SYNC");
    session.measures_clocks = !(clock_sync && strcmp(clock_sync, "off") == 0) && launcher_may_span_hosts();
    const char *given_run = getenv(RUN_VARIABLE);
    run = given_run                           ? strtoull(given_run, NULL, 16)
          : session.process.launcher_size > 1 ? session.process.job
                                              : unique_number();
}

bool session_enter(struct visit *visit) {
    if (!visit_begin(visit))
        return false;
    pthread_mutex_lock(&session.lock);
    configure();
    return true;
}

void session_leave(const struct visit *visit) {
    pthread_mutex_unlock(&session.lock);
    visit_end(visit);
}

void session_invite_children(void) {
    char text[32];
    (void)snprintf(text, sizeof text, "%016" PRIx64, run);
    /* The folder is named in full, since a child may start in another directory. */
    if (session_state() != SESSION_OFF && !getenv(RUN_VARIABLE) && setenv(OUTPUT_VARIABLE, session.folder, 1) == 0)
        setenv(RUN_VARIABLE, text, 1);
}

void session_stop(const struct error *cause) {
    if (session.state == SESSION_OFF)
        return;
    bool had_started = session.state == SESSION_RECORDING;
    set_state(SESSION_OFF);
    if (had_started)
        journal_end(&session.journal, JOURNAL_STOPPED, clock_pair_now(session.use_counter), 0);
    struct error message = *cause;
    error_advise(&message,
                 had_started ? "Recording of process %d stops here; the program goes on"
                             : "Process %d is not recorded; the program goes on",
                 (int)getpid());
    guest_say(message.message);
}

void session_define(const struct entry *entry) {
    struct error error;
    if (session.state == SESSION_RECORDING && !journal_define(&session.journal, entry, &error))
        session_stop(&error);
}

void session_save(void) {
    struct error error;
    if (session.state == SESSION_RECORDING && !journal_save(&session.journal, &error))
        session_stop(&error);
}

static void define_region(uint32_t number) {
    const struct name *name = &regions.list.items[number];
    session_define(&(struct entry){.kind = ENTRY_REGION,
                                   .region = {.id = number + 1, .kind = name->kind, .role = roles.items[number]},
                                   .text = name->bytes,
                                   .text_bytes = name->size});
}

static void define_counter(uint32_t number) {
    static char text[2 * COUNTER_TEXT_BYTES + 2];
    const struct name *name = &counters.list.items[number];
    int size = snprintf(text, sizeof text, "%s%c%s", name->bytes, '\0', units[number]);
    session_define(&(struct entry){
        .kind = ENTRY_COUNTER, .counter = {number + 1, name->kind}, .text = text, .text_bytes = (size_t)size});
}

static void define_command(void) {
    static char arguments[4096];
    ssize_t size = read_start("/proc/self/cmdline", arguments, sizeof arguments);
    if (size > 0)
        session_define(&(struct entry){.kind = ENTRY_COMMAND, .text = arguments, .text_bytes = (size_t)size});
}

bool session_start(void) {
    if (session.state != SESSION_WANTED)
        return session.state == SESSION_RECORDING;
    struct error error;
    enum claim claim = folder_claim(session.folder, run, &error);
    if (claim == CLAIM_TAKEN)
        error_set(&error, "%s already holds a trace. Remove it, or set " OUTPUT_VARIABLE " to another folder",
                  session.folder);
    if (claim != CLAIM_OURS || !journal_create(&session.journal, session.folder, &session.process, &error)) {
        session_stop(&error);
        return false;
    }
    set_state(SESSION_RECORDING);
    define_command();
    for (uint32_t number = 0; number < regions.list.count; number++)
        define_region(number);
    for (uint32_t number = 0; number < counters.list.count; number++)
        define_counter(number);
    /* With the pair from the start, this gives the clock's rate even if the process is killed at once. */
    journal_beat(&session.journal, clock_pair_now(session.use_counter));
    session_save();
    return session.state == SESSION_RECORDING;
}

uint32_t session_region(const char *name, enum region_kind kind, enum region_role role) {
    if (!name || !VECTOR_RESERVE(&roles, 1))
        return 0;
    uint32_t number = names_add_bytes(&regions, kind, name, strnlen(name, ENTRY_MAX_TEXT_BYTES));
    if (number == NONE)
        return 0;
    if (number == roles.count) {
        roles.items[roles.count++] = (uint8_t)role;
        define_region(number);
    }
    return number + 1;
}

bool session_is_event(uint32_t id) {
    return id > 0 && id <= regions.list.count && id < SLOT_NO_REFERENCE &&
           regions.list.items[id - 1].kind == REGION_EVENT;
}

/* Users' counters leave room for those that spur knows. */
static bool has_room_for(const char *name) {
    bool is_known = false;
    for (int counter = 0; counter < KNOWN_COUNTER_COUNT; counter++)
        is_known |= strcmp(name, known_counters[counter].name) == 0;
    return counters.list.count + 1 < (is_known ? MAX_COUNTERS : MAX_COUNTERS - KNOWN_COUNTER_COUNT);
}

uint32_t session_counter(const char *name, const char *unit, enum counter_mode mode) {
    if (!name)
        return NONE;
    if (strcmp(name, FLOPS_NAME) == 0)
        return FLOPS_COUNTER_ID;
    char cut[COUNTER_TEXT_BYTES + 1];
    (void)snprintf(cut, sizeof cut, "%s", name);
    uint32_t number = names_find(&counters, mode, cut);
    if (number != NONE)
        return number + 1;
    char *copy = has_room_for(cut) ? strndup(unit, COUNTER_TEXT_BYTES) : NULL;
    number = copy ? names_add(&counters, mode, cut) : NONE;
    if (number >= MAX_COUNTERS) {
        free(copy);
        return NONE;
    }
    units[number] = copy;
    define_counter(number);
    return number + 1;
}

bool session_is_this_process(void) {
    return session.process.pid == (uint64_t)getpid();
}

void session_exit(int64_t status) {
    /* This comes first, so that a server that is out of space is noticed while the journal can still say so. */
    session_save();
    struct error error;
    struct journal_delivery delivery = journal_prepare_delivery(&session.journal);
    if (!journal_deliver(&delivery, &error))
        session_stop(&error);
    if (session.state == SESSION_RECORDING)
        journal_end(&session.journal, JOURNAL_EXITED, clock_pair_now(session.use_counter), status);
}

void session_restart(void) {
    if (session.state != SESSION_RECORDING && session.state != SESSION_WANTED)
        return;
    if (session.state == SESSION_RECORDING)
        journal_release(&session.journal, false);
    set_state(SESSION_WANTED);
    /* It is no rank of the job, though its journal goes beside that of the rank that started it. Only what is safe
     * after a fork is done here. */
    process_start_now(&session.process, session.use_counter);
    session.process.launcher_size = 0;
}
