/* Mirrors OpenFOAM's profiling, whether that is switched on or not, by standing in front of a few members of
 * Foam::profilingTrigger and Foam::Time. It is built without OpenFOAM, and never looks inside those objects. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <spur/spur.h>
#include <string.h>

#include "formats/base/map.h"
#include "recorder/core/host.h"
#include "recorder/loading/library.h"

#define MAIN_NAME "application::main"

/* OpenFOAM adds the case's folder, which differs between ranks and between runs. It has this section only while its own
 * profiling is on, so spur makes its own. */
#define LOOP_NAME "time.run()"

#define TRIGGER "_ZN4Foam16profilingTrigger"
#define STD_STRING "RKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"

/* X(name, symbol, what happens). In v1912 a trigger's constructors begin its section, and in v2412 `enter` does. */
#define MEMBERS(X)                                                                                                     \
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
    X(run, "_ZNK4Foam4Time3runEv", run_time)                                                                           \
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

static bool is_recorded(void) {
    static int known; /* 1 for no, 2 for yes */
    int answer = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (!answer)
        __atomic_store_n(&known, answer = 1 + spur_internal_host()->is_wanted(), __ATOMIC_RELAXED);
    return answer == 2;
}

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
    if (strncmp(name, LOOP_NAME " ", strlen(LOOP_NAME " ")) != 0)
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

static member *find_real(member **known, const char *symbol) {
    member *real = __atomic_load_n(known, __ATOMIC_ACQUIRE);
    if (real)
        return real;
    int saved_errno = errno;
    struct library library = {RTLD_NEXT};
    if (library_find(&library, symbol)) {
        real = library_function(&library, symbol);
        library_hold_only(&library, (void *)real);
    }
    dlerror(); /* the program's next dlerror must not report our look-ups */
    errno = saved_errno;
    __atomic_store_n(known, real, __ATOMIC_RELEASE);
    return real;
}

#define X(name, symbol, handler)                                                                                       \
    __attribute__((visibility("default"))) member foam_##name __asm__(symbol);                                         \
    unsigned char foam_##name(void *object, const void *argument) {                                                    \
        static member *known;                                                                                          \
        member *real = find_real(&known, symbol);                                                                      \
        return !real ? 0 : is_recorded() ? handler(real, object, argument) : real(object, argument);                   \
    }
MEMBERS(X)
#undef X
