/* The variables of the launchers that spur knows. */
#include "formats/journal/launcher.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "formats/base/hash.h"
#include "formats/base/io.h"
#include "formats/base/vector.h"

/* The innermost launcher comes first: mpirun inside a Slurm job sees Slurm's variables too. */
static const struct {
    const char *rank, *size;
} launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}, /* a batch script has SLURM_PROCID too, but no step */
};

static bool read_number(const char *variable, uint32_t *number) {
    const char *text = getenv(variable);
    char *end = NULL;
    if (!text || *text < '0' || *text > '9')
        return false;
    unsigned long value = strtoul(text, &end, 10);
    *number = (uint32_t)value;
    return !*end && value <= INT_MAX;
}

static uint64_t hash_variables(uint64_t hash, const char *first, const char *second) {
    const char *values[] = {getenv(first), getenv(second)};
    for (size_t i = 0; i < LENGTH(values); i++)
        hash = hash_text(hash, values[i] ? values[i] : "");
    return hash;
}

/* MPICH's launcher puts no name for the job in the environment. But on every node, the proxy that starts the ranks
 * is told the same address to report to. */
static bool hash_hydra_address(uint64_t *hash) {
    static const char option[] = "--control-port";
    char path[64];
    char text[1024];
    long pid = getppid();
    for (int generation = 0; generation < 16 && pid > 1; generation++) {
        (void)snprintf(path, sizeof path, "/proc/%ld/cmdline", pid);
        ssize_t size = read_start(path, text, sizeof text);
        const char *found = size > 0 ? memmem(text, (size_t)size, option, sizeof option) : NULL;
        if (found) {
            *hash = hash_text(*hash, found + sizeof option);
            return true;
        }
        (void)snprintf(path, sizeof path, "/proc/%ld/status", pid);
        found = read_start(path, text, sizeof text) > 0 ? strstr(text, "\nPPid:") : NULL;
        pid = found ? strtol(found + strlen("\nPPid:"), NULL, 10) : 0;
    }
    return false;
}

struct launcher launcher_detect(void) {
    struct launcher found = {0};
    /* An interactive shell from `srun --pty` is one process, however many tasks its step has. */
    size_t known = LENGTH(launchers) - (getenv("SLURM_PTY_PORT") != NULL);
    size_t which = 0;
    while (which < known && !(read_number(launchers[which].rank, &found.rank) &&
                              read_number(launchers[which].size, &found.size) && found.rank < found.size))
        which++;
    if (which == known)
        return (struct launcher){0};

    found.rank_variable = launchers[which].rank;
    found.job = found.size;
    if (which == 0)
        found.job = hash_variables(found.job, "PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports");
    else if (which != 1 || !hash_hydra_address(&found.job))
        found.job = hash_variables(found.job, "SLURM_JOB_ID", "SLURM_STEP_ID");
    return found;
}

/* A rank's children inherit its number, and a launcher does not have it itself. */
bool launcher_started_this_process(const struct launcher *launcher) {
    char text[64];
    (void)snprintf(text, sizeof text, "/proc/%d/environ", (int)getppid());
    FILE *inherited = fopen(text, "re");
    if (!inherited)
        return true;
    (void)snprintf(text, sizeof text, "%s=%u", launcher->rank_variable, launcher->rank);
    char *entry = NULL;
    bool is_inherited = false;
    for (size_t capacity = 0; !is_inherited && getdelim(&entry, &capacity, '\0', inherited) > 0;)
        is_inherited = strcmp(entry, text) == 0;
    free(entry);
    (void)fclose(inherited);
    return !is_inherited;
}

bool launcher_may_span_hosts(void) {
    uint32_t size = launcher_detect().size;
    uint32_t number = 0;
    if (read_number("OMPI_COMM_WORLD_LOCAL_SIZE", &number) || read_number("MPI_LOCALNRANKS", &number))
        return number != size;
    return !read_number("SLURM_STEP_NUM_NODES", &number) || number != 1;
}

uint64_t boot_identity(void) {
    char text[HOST_NAME_MAX + 1] = "";
    if (read_start("/proc/sys/kernel/random/boot_id", text, sizeof text) <= 0)
        gethostname(text, sizeof text - 1);
    return hash_text(0, text);
}

uint64_t unique_number(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t hash = hash_number(boot_identity(), (uint64_t)getpid());
    return hash_number(hash_number(hash, (uint64_t)now.tv_sec), (uint64_t)now.tv_nsec);
}
