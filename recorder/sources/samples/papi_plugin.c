/* libspur-papi.so */
#include "recorder/sources/samples/papi_plugin.h"

#include <papi.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "formats/base/vector.h"

static int start_status;

static unsigned long thread_number(void) {
    return (unsigned long)pthread_self();
}

static void start_library(void) {
    start_status = PAPI_library_init(PAPI_VER_CURRENT);
    start_status = start_status == PAPI_VER_CURRENT ? PAPI_thread_init(thread_number)
                   : start_status < 0               ? start_status
                                                    : PAPI_EINVAL;
}

static void discard(int set) {
    PAPI_cleanup_eventset(set);
    PAPI_destroy_eventset(&set);
}

/* PAPI lists what the processor's model has, and a virtual machine may lack all of that. So each is tried. */
static bool can_count(const char *name) {
    int set = PAPI_NULL;
    long long value = 0;
    if (PAPI_create_eventset(&set) != PAPI_OK)
        return false;
    bool counts =
        PAPI_add_named_event(set, name) == PAPI_OK && PAPI_start(set) == PAPI_OK && PAPI_stop(set, &value) == PAPI_OK;
    discard(set);
    return counts;
}

static void add_if_counted(char *list, size_t capacity, const char *name) {
    size_t length = strlen(list);
    if (length + strlen(name) + sizeof ", " <= capacity && can_count(name))
        (void)snprintf(list + length, capacity - length, "%s%s", length ? ", " : "", name);
}

static void advise_on_names(struct error *error) {
    static const char *const software[] = {"perf::CPU-CLOCK", "perf::TASK-CLOCK", "perf::PAGE-FAULTS"};
    char presets[640] = "";
    char others[128] = "";
    int code = PAPI_PRESET_MASK;
    for (int status = PAPI_enum_event(&code, PAPI_ENUM_FIRST); status == PAPI_OK;
         status = PAPI_enum_event(&code, PAPI_PRESET_ENUM_AVAIL)) {
        char name[PAPI_MAX_STR_LEN];
        if (PAPI_event_code_to_name(code, name) == PAPI_OK)
            add_if_counted(presets, sizeof presets, name);
    }
    for (size_t i = 0; i < LENGTH(software); i++)
        add_if_counted(others, sizeof others, software[i]);
    if (*presets)
        error_advise(error, "This machine has %s; %s. papi_native_avail lists more", presets, others);
    else if (*others)
        error_advise(error, "This machine has no hardware counters, only the kernel's own, such as %s", others);
    else
        error_advise(error, "This machine lets PAPI count nothing; see /proc/sys/kernel/perf_event_paranoid");
}

static bool fill(const struct sample_options *options, papi_overflow *on_overflow, int set, struct error *error) {
    for (int i = 0; i < options->papi_count; i++) {
        const char *name = options->papi_names[i];
        int status = PAPI_add_named_event(set, name);
        if (status == PAPI_OK)
            continue;
        if (i > 0 && can_count(name))
            return FAIL(error, "PAPI cannot count %s together with those before it: %s. Record them in two runs", name,
                        PAPI_strerror(status));
        error_set(error, "PAPI cannot count %s: %s", name, PAPI_strerror(status));
        advise_on_names(error);
        return false;
    }
    int code = 0;
    const char *sampled = options->sampled_event < 0 ? NULL : options->papi_names[options->sampled_event];
    int status = sampled ? PAPI_event_name_to_code(sampled, &code) : PAPI_OK;
    if (sampled &&
        (status != PAPI_OK || (status = PAPI_overflow(set, code, (int)options->period, 0, on_overflow)) != PAPI_OK))
        return FAIL(error, "PAPI cannot sample by %s: %s. Choose one that is not derived from others", sampled,
                    PAPI_strerror(status));
    if ((status = PAPI_start(set)) == PAPI_OK)
        return true;
    error_set(error, "PAPI cannot start counting %s: %s", options->papi_names[0], PAPI_strerror(status));
    advise_on_names(error);
    return false;
}

static bool begin(const struct sample_options *options, papi_overflow *on_overflow, int *set, struct error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    *set = PAPI_NULL;
    int status = start_status == PAPI_OK ? PAPI_create_eventset(set) : start_status;
    if (status != PAPI_OK)
        return FAIL(error, "PAPI does not start: %s", PAPI_strerror(status));
    if (fill(options, on_overflow, *set, error))
        return true;
    discard(*set);
    return false;
}

/* A program that loads PAPI later may shut it down, which frees all sets. */
static bool is_running(void) {
    return PAPI_is_initialized() != PAPI_NOT_INITED;
}

static bool read_values(int set, long long values[MOST_PAPI_COUNTERS + 1]) {
    return is_running() && PAPI_read(set, values) == PAPI_OK;
}

static void end(int set, const struct sample_options *options) {
    long long values[MOST_PAPI_COUNTERS + 1];
    int code = 0;
    if (!is_running())
        return;
    PAPI_stop(set, values);
    if (options->sampled_event >= 0 &&
        PAPI_event_name_to_code(options->papi_names[options->sampled_event], &code) == PAPI_OK)
        PAPI_overflow(set, code, 0, 0, NULL);
    discard(set);
    PAPI_unregister_thread();
}

__attribute__((visibility("default"))) const struct papi_plugin spur_internal_papi = {begin, read_values, end};
