/* Mirrors OpenFOAM's profiling, whether that is switched on or not, by standing in front of a few members of
 * Foam::profilingTrigger and Foam::Time. It is built without OpenFOAM, and never looks inside those objects. */
#include <errno.h>
#include <pthread.h>
#include <spur/spur.h>
#include <string.h>

#include "formats/base/map.h"
#include "formats/base/text.h"
#include "recorder/loading/interposer.h"

#define MAIN_NAME "application::main"

/* OpenFOAM adds the case's folder, which differs between ranks and between runs. It has this section only while its own
 * profiling is on, so spur makes its own. */
#define LOOP_NAME "time.run()"

#define TRIGGER "_ZN4Foam16profilingTrigger"
#define STD_STRING "RKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"

/* X(name, symbol, what happens). In v1912 a trigger's constructors begin its section, and in v2412 `enter` does. Every
 * version has the first. */
#define MEMBERS(X)                                                                                                     \
    X(run, "_ZNK4Foam4Time3runEv", run_time)                                                                           \
    X(from_text, TRIGGER "C1EPKc", begin_by_text)                                                                      \
    X(base_from_text, TRIGGER "C2EPKc", begin_by_text)                                                                 \
    X(from_string, TRIGGER "C1ERKNS_6stringE", begin_by_string)                                                        \
    X(base_from_string, TRIGGER "C2ERKNS_6stringE", begin_by_string)                                                   \
    X(from_std_string, TRIGGER "C1E" STD_STRING, begin_by_string)                                                      \
    X(base_from_std_string, TRIGGER "C2E" STD_STRING, begin_by_string)                                                 \
    X(enter, TRIGGER "5enterE" STD_STRING, begin_by_string)                                                            \
    X(possible, TRIGGER "8possibleEv", allow_triggers)                                                                 \
    X(stop, TRIGGER "4stopEv", end_trigger)                                                                            \
    X(destroy, TRIGGER "D1Ev", end_trigger)                                                                            \
    X(base_destroy, TRIGGER "D2Ev", end_trigger)                                                                       \
    X(set_monitoring, "_ZN4Foam4Time13setMonitoringEb", begin_time)                                                    \
    X(write_time, "_ZNK4Foam4Time13writeTimeDictEv", write_time)                                                       \
    X(destroy_time, "_ZN4Foam4TimeD1Ev", end_time)                                                                     \
    X(base_destroy_time, "_ZN4Foam4TimeD2Ev", end_time)

/* Each has at most these arguments, and gives nothing or a bool. */
typedef unsigned char member(void *object, const void *argument);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
    struct map open; /* events, by the address of their trigger or Time */
    spur_event main;
    const void *main_time, *stepping_time;
} state;

static void open_main(const void *time) {
    if (!state.main)
        spur_event_begin(state.main = spur_event_register(MAIN_NAME));
    state.main_time = state.main_time ? state.main_time : time;
}

static void close_main(void) {
    if (state.main)
        spur_event_end(state.main);
    state.main = 0;
    state.main_time = NULL;
}

/* One constructor may call another, so the section may be open already. */
static void begin_section(const void *owner, const char *name) {
    int saved_errno = errno;
    pthread_mutex_lock(&lock);
    spur_event event = map_get(&state.open, (uintptr_t)owner) == NONE ? spur_event_register(name) : 0;
    if (event && map_put(&state.open, (uintptr_t)owner, event))
        spur_event_begin(event);
    pthread_mutex_unlock(&lock);
    errno = saved_errno;
}

static void end_section(const void *owner) {
    pthread_mutex_lock(&lock);
    spur_event event = map_take(&state.open, (uintptr_t)owner);
    pthread_mutex_unlock(&lock);
    if (event != NONE)
        spur_event_end(event);
}

static unsigned char begin_named(member *real, void *trigger, const void *argument, const char *name) {
    real(trigger, argument);
    if (!starts_with(name, LOOP_NAME " "))
        begin_section(trigger, name);
    return 0;
}

static unsigned char begin_by_text(member *real, void *trigger, const void *text) {
    return begin_named(real, trigger, text, text);
}

/* The first word of a string points to its characters. */
static unsigned char begin_by_string(member *real, void *trigger, const void *string) {
    return begin_named(real, trigger, string, *(const char *const *)string);
}

/* `enter` asks again whether OpenFOAM's own profiling is on. */
static unsigned char allow_triggers(member *real, void *unused, const void *argument) {
    (void)real;
    (void)unused;
    (void)argument;
    return true;
}

static unsigned char end_trigger(member *real, void *trigger, const void *argument) {
    end_section(trigger);
    return real(trigger, argument);
}

/* OpenFOAM's own profile starts here, at the end of the constructor. */
static unsigned char begin_time(member *real, void *time, const void *argument) {
    pthread_mutex_lock(&lock);
    open_main(time);
    pthread_mutex_unlock(&lock);
    return real(time, argument);
}

/* The function objects that `run` executes belong to the step that has just been solved. */
static unsigned char run_time(member *real, void *time, const void *argument) {
    end_section(time);
    unsigned char goes_on = real(time, argument);
    pthread_mutex_lock(&lock);
    open_main(time);
    if (goes_on && (!state.stepping_time || state.stepping_time == time)) {
        state.stepping_time = time;
        spur_step();
    } else if (state.stepping_time == time) {
        state.stepping_time = NULL;
        spur_steps_end();
    }
    pthread_mutex_unlock(&lock);
    if (goes_on)
        begin_section(time, LOOP_NAME);
    return goes_on;
}

static unsigned char write_time(member *real, void *time, const void *argument) {
    unsigned char is_written = real(time, argument);
    spur_snapshot();
    return is_written;
}

static unsigned char end_time(member *real, void *time, const void *argument) {
    end_section(time);
    pthread_mutex_lock(&lock);
    if (state.stepping_time == time) {
        state.stepping_time = NULL;
        spur_steps_end();
    }
    pthread_mutex_unlock(&lock);
    real(time, argument);
    pthread_mutex_lock(&lock);
    if (state.main_time == time)
        close_main();
    pthread_mutex_unlock(&lock);
    return 0;
}

enum {
#define X(name, symbol, handler) MEMBER_##name,
    MEMBERS(X)
#undef X
        MEMBER_COUNT
};

static const struct library *openfoam;

#define X(name, symbol, handler)                                                                                       \
    static unsigned char stand_in_##name(void *object, const void *argument) {                                         \
        return handler((member *)openfoam->originals[MEMBER_##name], object, argument);                                \
    }
MEMBERS(X)
#undef X

#define X(name, symbol, handler) symbol,
static const char *const symbols[] = {MEMBERS(X)};
#undef X

static bool attach(const struct library *library, entry_point *targets, struct error *missed) {
    if (openfoam)
        return library_is_second(library, missed);
    openfoam = library;
#define X(name, symbol, handler) targets[MEMBER_##name] = (entry_point)stand_in_##name;
    MEMBERS(X)
#undef X
    return !library->originals[MEMBER_destroy] || library_refers_to(library, symbols[MEMBER_destroy]) ||
           library_refers_to(library, symbols[MEMBER_base_destroy]) ||
           FAIL(missed,
                "The sections within %s are not recorded, since it is linked with -Bsymbolic. Link it without that",
                library->object.path);
}

const struct interposer openfoam_interposer = {
    .title = "OpenFOAM",
    .names = symbols,
    .name_count = MEMBER_COUNT,
    .attach = attach,
    .telltales = {"--> FOAM FATAL IO ERROR"},
    .advice = "Link it with OpenFOAM's shared libraries to see its sections",
};
