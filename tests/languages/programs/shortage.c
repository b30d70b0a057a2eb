/* Opens a trace through spur/analyze.h again and again, with ever more of something: `shortage TRACE WHAT`, where WHAT
 * is one of the names in `shortages`. Each time it must get either the whole answer or an error, and have as much
 * memory and as many descriptors afterwards as before. Prints how often it got the error, and the last message. */
#include <errno.h>
#include <fcntl.h>
#include <spur/analyze.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-declaration-parameter-name)
 */
void *__libc_memalign(size_t alignment, size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);

static atomic_long allocations, blocks;
static long first_refused = -1, last_refused = -1;

static int is_refused(void) {
    long number = allocations++;
    if (number < first_refused || number > last_refused)
        return 0;
    errno = ENOMEM;
    return 1;
}

static void *counted(void *block) {
    blocks += block != NULL;
    return block;
}

void *aligned_alloc(size_t alignment, size_t size) {
    return is_refused() ? NULL : counted(__libc_memalign(alignment, size));
}

void *malloc(size_t size) {
    return aligned_alloc(16, size);
}

void *calloc(size_t count, size_t size) {
    return is_refused() ? NULL : counted(__libc_calloc(count, size));
}

void *realloc(void *block, size_t size) {
    return !block ? malloc(size) : is_refused() ? NULL : __libc_realloc(block, size);
}

void free(void *block) {
    blocks -= block != NULL;
    __libc_free(block);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-declaration-parameter-name)
 */

static int open_descriptors(void) {
    int count = 0;
    for (int descriptor = 0; descriptor < 256; descriptor++)
        count += fcntl(descriptor, F_GETFL) >= 0;
    return count;
}

static void limit(int resource, rlim_t most) {
    struct rlimit limits;
    getrlimit(resource, &limits);
    limits.rlim_cur = most < limits.rlim_max ? most : limits.rlim_max;
    setrlimit(resource, &limits);
}

static void refuse_one(long step) {
    first_refused = last_refused = step;
}

static void refuse_the_rest(long step) {
    first_refused = step;
    last_refused = 1L << 60;
}

static void limit_descriptors(long step) {
    limit(RLIMIT_NOFILE, (rlim_t)step);
}

static void limit_addresses(long step) {
    limit(RLIMIT_AS, (rlim_t)step << 19);
}

static void lift_limits(void) {
    first_refused = last_refused = -1;
    limit(RLIMIT_NOFILE, 256);
    limit(RLIMIT_AS, RLIM_INFINITY);
}

/* Of all names, warnings, counts and times. 0 if the trace cannot be opened. */
static unsigned long checksum(const char *path, char *message, size_t size) {
    allocations = 0;
    spur_profile *profile = spur_profile_open(path, message, size);
    lift_limits();
    unsigned long sum = profile != NULL;
    for (int list = SPUR_STAGES; list <= SPUR_WARNINGS; list++)
        for (int i = 0; i < spur_profile_count(profile, (spur_list)list); i++)
            for (const char *at = spur_profile_name(profile, (spur_list)list, i); *at; at++)
                sum = 31 * sum + (unsigned char)*at;
    spur_perf_info info;
    for (int stage = 0; stage < spur_profile_count(profile, SPUR_STAGES); stage++)
        for (int event = 0; event < spur_profile_count(profile, SPUR_EVENTS); event++)
            for (int rank = 0; spur_profile_get(profile, stage, event, rank, &info) == 0; rank++)
                sum = 31 * sum + (unsigned long)info.count + (unsigned long)(1e9 * (info.time + info.sync_time));
    spur_profile_close(profile);
    return sum;
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*impose)(long step);
    } shortages[] = {{"one", refuse_one},
                     {"rest", refuse_the_rest},
                     {"descriptors", limit_descriptors},
                     {"addresses", limit_addresses}};
    int which = 0;
    while (argc == 3 && which < 3 && strcmp(argv[2], shortages[which].name) != 0)
        which++;
    char message[1024] = "";
    char last[1024] = "";
    unsigned long expected = checksum(argv[1], message, sizeof message);
    long steps = which < 2 ? allocations : which == 2 ? 40 : 300;
    int descriptors = open_descriptors();
    long errors = 0;
    for (long step = 0; expected && step < steps; step++) {
        long blocks_before = blocks;
        shortages[which].impose(step);
        unsigned long found = checksum(argv[1], message, sizeof message);
        const char *fault = found && found != expected          ? "a wrong answer"
                            : blocks > blocks_before            ? "a leak"
                            : open_descriptors() != descriptors ? "other descriptors"
                            : !found && !strstr(message, which == 2 ? "too many open files" : "out of memory")
                                ? "a wrong message"
                                : NULL;
        if (fault)
            printf("%s at step %ld: %s\n", fault, step, message);
        if (!found && ++errors)
            memcpy(last, message, sizeof last);
    }
    printf("%ld errors: %s\n", errors, last);
    return !expected || checksum(argv[1], NULL, 0) != expected;
}
