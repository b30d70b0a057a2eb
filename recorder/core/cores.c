/* Both versions of cgroups are looked for where systemd, Slurm and container runtimes mount them. A container may see
 * only its own part of the tree, so the search goes up from the process's group to the root. */
#include "recorder/core/cores.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/io.h"
#include "formats/base/vector.h"
#include "recorder/core/session.h"

#define CGROUPS "/sys/fs/cgroup"
#define CPUS "/sys/devices/system/cpu"

static const char *launcher_name;
static char binding[256];
static struct cpu_set given_cpus; /* the affinities of the process and of whatever started it */
static uint32_t allocated_cpu_count;
static uint16_t first_sibling[MAX_CPUS]; /* plus 1; 0 where a CPU is not known to have any */
static char list[CPU_LIST_BYTES];

struct cpu_set affinity_of(long system_id) {
    struct cpu_set cpus = {{0}};
    syscall(SYS_sched_getaffinity, system_id, sizeof cpus, &cpus);
    return cpus;
}

void cores_configure(const struct launcher *launcher) {
    static const char *const variables[] = {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"};
    for (size_t i = 0; i < LENGTH(variables); i++) {
        const char *value = getenv(variables[i]);
        size_t size = strlen(binding);
        if (value && *value && strcasecmp(value, "false") != 0)
            (void)snprintf(binding + size, sizeof binding - size, "%s%s=%.40s", size ? " " : "", variables[i], value);
    }
    launcher_name = launcher->name;
    given_cpus = affinity_of(launcher->pid ? launcher->pid : getppid());
    struct cpu_set own = affinity_of(0);
    cpus_add(&given_cpus, &own);
    /* A batch system need not enforce what it has allocated. These are Slurm's and PBS's. */
    const char *allocated = getenv(getenv("PBS_JOBID") ? "NCPUS" : "SLURM_CPUS_ON_NODE");
    allocated_cpu_count = allocated ? (uint32_t)strtoul(allocated, NULL, 10) : 0;
}

/* The process's group in the hierarchy of that controller, or with "" in that of version 2. False if it has none. */
static bool find_group(const char *groups, const char *controller, char group[PATH_MAX]) {
    size_t wanted = strlen(controller);
    for (const char *line = groups; (line = strchr(line, ':')); line += strcspn(line, "\n")) {
        const char *path = strchr(line + 1, ':');
        for (const char *name = line + 1; path && name <= path; name += strcspn(name, ",:") + 1)
            if (strcspn(name, ",:") == wanted && strncmp(name, controller, wanted) == 0)
                return snprintf(group, PATH_MAX, "%.*s", (int)strcspn(path + 1, "\n"), path + 1) > 0;
    }
    return false;
}

static bool go_up(char *group) {
    char *slash = strrchr(group, '/');
    if (slash)
        *slash = '\0';
    return slash;
}

/* Into `list`. */
static bool read_setting(const char *mount, const char *group, const char *name) {
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s%s/%s", mount, group, name) < (int)sizeof path &&
           read_start(path, list, sizeof list) > 1;
}

static struct cpu_set read_cpuset(const char *groups) {
    char group[PATH_MAX];
    bool is_old = find_group(groups, "cpuset", group);
    for (bool has_group = is_old || find_group(groups, "", group); has_group; has_group = go_up(group))
        if (read_setting(is_old ? CGROUPS "/cpuset" : CGROUPS, group,
                         is_old ? "cpuset.effective_cpus" : "cpuset.cpus.effective"))
            return cpus_of_list(list);
    return read_setting(CPUS, "", "online") ? cpus_of_list(list) : given_cpus;
}

/* The strictest of the group's and those above it. A group without one says "max" or -1. */
static uint64_t read_quota_millicpus(const char *groups) {
    char group[PATH_MAX];
    uint64_t least = 0;
    bool is_old = find_group(groups, "cpu", group);
    for (bool has_group = is_old || find_group(groups, "", group); has_group; has_group = go_up(group)) {
        char *rest = list;
        long long quota_us =
            read_setting(is_old ? CGROUPS "/cpu" : CGROUPS, group, is_old ? "cpu.cfs_quota_us" : "cpu.max")
                ? strtoll(list, &rest, 10)
                : 0;
        if (quota_us <= 0 || (is_old && !read_setting(CGROUPS "/cpu", group, "cpu.cfs_period_us")))
            continue;
        long long period_us = strtoll(is_old ? list : rest, NULL, 10);
        uint64_t millicpus = period_us > 0 ? (uint64_t)quota_us * 1000 / (uint64_t)period_us : 0;
        least = millicpus && (!least || millicpus < least) ? millicpus : least;
    }
    return least;
}

/* One file tells of all the CPUs of a core. */
static void read_siblings(const struct cpu_set *cpus) {
    if (read_setting(CPUS, "", "smt/active") && list[0] == '0')
        return;
    for (uint32_t cpu = 0; cpu < MAX_CPUS; cpu++) {
        char folder[32];
        if (!cpus_have(cpus, cpu) || first_sibling[cpu] || snprintf(folder, sizeof folder, "/cpu%u", cpu) < 0 ||
            !read_setting(CPUS, folder, "topology/thread_siblings_list"))
            continue;
        struct cpu_set siblings = cpus_of_list(list);
        for (uint32_t other = cpu; other < MAX_CPUS; other++)
            first_sibling[other] = cpus_have(&siblings, other) ? (uint16_t)(cpu + 1) : first_sibling[other];
    }
}

uint32_t cores_count(const struct cpu_set *cpus) {
    struct cpu_set cores = {{0}};
    for (uint32_t word = 0; word < LENGTH(cpus->words); word++) {
        for (uint64_t left = cpus->words[word]; left; left &= left - 1) {
            uint32_t cpu = 64 * word + (uint32_t)__builtin_ctzll(left);
            uint32_t core = first_sibling[cpu] ? first_sibling[cpu] - 1U : cpu;
            cores.words[core / 64] |= (uint64_t)1 << core % 64;
        }
    }
    return cpus_count(&cores);
}

void cores_define(void) {
    static char groups[4096];
    static char text[sizeof list + sizeof binding + 32];
    if (read_start("/proc/self/cgroup", groups, sizeof groups) < 0)
        groups[0] = '\0';
    struct cpu_set cpus = read_cpuset(groups);
    struct cpu_set own = affinity_of(0);
    cpus_add(&cpus, &own);
    read_siblings(&cpus);
    struct cpu_set given = given_cpus;
    cpus_keep(&given, &cpus);
    struct cores_numbers numbers = {cores_count(&cpus), cores_count(&given), read_quota_millicpus(groups)};
    if (allocated_cpu_count > 0 && allocated_cpu_count < cpus_count(&given))
        numbers.given_core_count = (numbers.given_core_count * allocated_cpu_count - 1) / cpus_count(&given) + 1;
    cpus_write_list(&cpus, list);
    int size = snprintf(text, sizeof text, "%s%c%s%c%s", list, 0, launcher_name ? launcher_name : "", 0, binding);
    session_define(&(struct entry){ENTRY_CORES, .cores = numbers, text, (size_t)size});
}
