/* What libspur-papi.so offers to the sampler, and to `spur record`, which tries the counters before the program starts.
 * It is a library of its own, so that spur neither needs PAPI nor loads it unless it is asked to. */
#pragma once

#include "formats/journal/sample_options.h"

#define PAPI_LIBRARY "libspur-papi.so"
#define PAPI_PLUGIN_NAME "spur_internal_papi"

/* It runs in a signal handler. The last is a ucontext_t. */
typedef void papi_overflow(int set, void *address, long long which, void *context);

/* A set belongs to the thread that began it. */
struct papi_plugin {
    /* Starts counting all of the options' names. The error lists what this machine can count. */
    bool (*begin)(const struct sample_options *options, papi_overflow *on_overflow, int *set, struct error *error);
    bool (*read)(int set, long long values[MOST_PAPI_COUNTERS + 1]);
    void (*end)(int set, const struct sample_options *options);
};
