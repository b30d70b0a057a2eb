/* PAPI's counters on each thread. PAPI has a descriptor for each, and would read from it even after the program has
 * closed it and opened a file of its own in that place. A program does that only by closing all that it does not know,
 * so one descriptor of spur's, opened before PAPI's, tells whether it has happened. */
#include "recorder/sources/samples/counters.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <spur/spur.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "recorder/loading/library.h"

static int witness = -1;
static struct stat witness_status;

static bool are_descriptors_kept(void) {
    struct stat now;
    return fstat(witness, &now) == 0 && now.st_ino == witness_status.st_ino && now.st_dev == witness_status.st_dev;
}

static bool can_spare_descriptors(rlim_t wanted, struct error *error) {
    struct rlimit limit = {0};
    if (!are_descriptors_kept())
        return FAIL(error, "the program has closed PAPI's descriptors");
    int lowest = fcntl(witness, F_DUPFD_CLOEXEC, 0);
    if (lowest >= 0)
        close(lowest);
    return (lowest >= 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)lowest + wanted < limit.rlim_cur / 2) ||
           FAIL(error, "PAPI needs descriptors for each thread, and half of `ulimit -n` are in use. Raise it");
}

/* PAPI counts one set at a time on a thread, so spur's would make the program's fail. */
static bool program_links_papi(void) {
    bool is_found = dlsym(RTLD_DEFAULT, "PAPI_start") != NULL;
    dlerror();
    return is_found;
}

bool counters_load(struct error *error) {
    if (program_links_papi())
        return FAIL(error, "the program links PAPI, which can count for only one of the two, so spur does not use it");
    for (int i = 0; i < sampler.options.counter_count; i++)
        sampler.counter_ids[i] = spur_counter_register(sampler.options.papi_names[i], "") - 1;
    witness = memfd_create("spur", MFD_CLOEXEC); /* not moved aside, so that it shares the fate of PAPI's */
    if (witness < 0 || fstat(witness, &witness_status) != 0)
        return FAIL_SYSTEM(error, "cannot start PAPI");
    void *library = open_beside_this(PAPI_LIBRARY);
    sampler.papi = library ? dlsym(library, PAPI_PLUGIN_NAME) : NULL;
    return sampler.papi || FAIL(error, "cannot load PAPI: %s", dlerror());
}

bool counters_begin(struct sampled_thread *thread, struct error *error) {
    /* Threads that begin at the same time do not see each other's descriptors yet. */
    static unsigned beginners;
    rlim_t wanted = (rlim_t)__atomic_add_fetch(&beginners, 1, __ATOMIC_SEQ_CST) * (rlim_t)sampler.options.papi_count;
    thread->has_counters = can_spare_descriptors(wanted, error) &&
                           sampler.papi->begin(&sampler.options, signals_on_overflow, &thread->counter_set, error);
    __atomic_sub_fetch(&beginners, 1, __ATOMIC_SEQ_CST);
    return thread->has_counters;
}

/* A sample may interrupt the reading at a boundary. It then has no counts, and the next has them. */
bool counters_advance(struct sampled_thread *thread, long long *values, uint64_t increases[MOST_PAPI_COUNTERS]) {
    long long now[MOST_PAPI_COUNTERS + 1];
    if (!thread->has_counters || thread->is_reading_counters || sampler.options.counter_count == 0)
        return false;
    thread->is_reading_counters = true;
    bool is_read = are_descriptors_kept() && sampler.papi->read(thread->counter_set, now);
    thread->is_reading_counters = false;
    for (int i = 0; is_read && i < sampler.options.counter_count; i++) {
        increases[i] = now[i] > values[i] ? (uint64_t)(now[i] - values[i]) : 0;
        values[i] = now[i];
    }
    return is_read;
}

void counters_read_at_boundary(struct recorder_thread *recorded) {
    struct sampled_thread *thread = sampled_self;
    uint64_t increases[MOST_PAPI_COUNTERS] = {0};
    int saved_errno = errno;
    bool is_read = thread && counters_advance(thread, thread->at_boundary, increases);
    errno = saved_errno;
    for (int i = 0; is_read && i < sampler.options.counter_count; i++)
        if (increases[i] > 0)
            record_untimed(recorded, SLOT_COUNT, sampler.counter_ids[i], flops_to_slot((double)increases[i]));
}

void counters_end(struct sampled_thread *thread) {
    if (thread->has_counters && are_descriptors_kept())
        sampler.papi->end(thread->counter_set, &sampler.options);
}

bool counters_were_closed(void) {
    return sampler.papi && !are_descriptors_kept();
}
