/* What libspur-sampler.so offers to the stand-ins that load it. All of it keeps errno. */
#pragma once

#include <stdbool.h>

#define SAMPLER_LIBRARY "libspur-sampler.so"
#define SAMPLER_START_NAME "spur_internal_start_sampler"

struct sampler_plugin {
    /* On that thread. Where ThreadSanitizer is linked into the program, it meets the thread only afterwards. */
    void (*thread_starts)(bool is_before_sanitizer);
    void (*unloading)(void); /* before dlclose */
    void (*unloaded)(void);
};

/* Starts with the calling thread. NULL if this process is not to be sampled. */
typedef const struct sampler_plugin *sampler_start(void);
