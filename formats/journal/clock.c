/* Chooses the clock and calibrates it. */
#include "formats/journal/clock.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/prctl.h>
#endif

#include "formats/base/hash.h"
#include "formats/base/io.h"
#include "formats/journal/variables.h"

static bool counter_is_stable(void) {
#if defined(__x86_64__)
    /* The processor must promise a constant rate. The kernel compares the cores, and takes the counter off this list
     * when they disagree. */
    enum { INVARIANT_COUNTER = 1 << 8 };
    const unsigned power_management_leaf = 0x80000007U;
    unsigned unused = 0;
    unsigned features = 0;
    int access = PR_TSC_ENABLE;
    char sources[256];
    prctl(PR_GET_TSC, &access);
    return access == PR_TSC_ENABLE && __get_cpuid(power_management_leaf, &unused, &unused, &unused, &features) &&
           (features & INVARIANT_COUNTER) &&
           read_start("/sys/devices/system/clocksource/clocksource0/available_clocksource", sources, sizeof sources) >
               0 &&
           strstr(sources, "tsc ");
#elif defined(__aarch64__)
    return true; /* the architecture demands it */
#else
    return false;
#endif
}

bool clock_counter_is_usable(void) {
    const char *choice = variable_text(CLOCK_VARIABLE);
    return !(choice && strcmp(choice, "monotonic") == 0) && counter_is_stable();
}

struct clock_pair clock_pair_now(bool use_counter) {
    if (!use_counter) {
        uint64_t now = clock_ns(CLOCK_MONOTONIC);
        return (struct clock_pair){now, now};
    }
    /* An interrupt between the readings would spoil the pair, so the tightest of a few counts. */
    struct clock_pair best = {0, 0};
    uint64_t best_width = UINT64_MAX;
    for (int attempt = 0; attempt < 3; attempt++) {
        uint64_t before = clock_ticks(true);
        uint64_t now = clock_ns(CLOCK_MONOTONIC);
        uint64_t width = clock_ticks(true) - before;
        if (width <= best_width) {
            best = (struct clock_pair){before + width / 2, now};
            best_width = width;
        }
    }
    return best;
}

/* Names this machine until it boots again. */
static uint64_t boot_identity(void) {
    char text[HOST_NAME_MAX + 1] = "";
    if (read_start("/proc/sys/kernel/random/boot_id", text, sizeof text) <= 0)
        gethostname(text, sizeof text - 1);
    return hash_text(0, text);
}

uint64_t unique_number(void) {
    return hash_number(hash_number(boot_identity(), (uint64_t)getpid()), clock_ns(CLOCK_REALTIME));
}

static uint64_t clock_domain(bool use_counter) {
    /* A time namespace shifts CLOCK_MONOTONIC, but not the counter. */
    char shifts[256] = "";
    if (!use_counter)
        read_start("/proc/self/timens_offsets", shifts, sizeof shifts);
    return hash_text(hash_number(boot_identity(), use_counter), shifts);
}

void process_start_now(struct process_numbers *process, bool use_counter) {
    struct clock_pair start = clock_pair_now(use_counter);
    process->start_unix_ns = clock_ns(CLOCK_REALTIME);
    process->start_ticks = start.ticks;
    process->start_monotonic_ns = start.monotonic_ns;
    process->pid = (uint64_t)getpid();
}

void process_describe(struct process_numbers *process, bool use_counter) {
    *process = (struct process_numbers){.clock_domain = clock_domain(use_counter)};
    process_start_now(process, use_counter);
}
