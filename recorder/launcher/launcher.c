/* The table of launchers. A process may have the variables of several, since each passes on what it inherited, so its
 * ancestors are asked who set which. */
#include "recorder/launcher/launcher.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/base/hash.h"
#include "formats/base/io.h"
#include "formats/base/vector.h"

/* The variables before LOCAL_SIZE tell one launch from another. */
enum { RANK, SIZE, JOB, LAST_JOB = JOB + 2, LOCAL_SIZE, HOST_COUNT, VARIABLE_COUNT };

enum { MAY_LACK_SIZE = 1, HAS_EXIT_TIMEOUT = 2 };

#define SLURM_DAEMON "slurmstepd"
#define OPEN_MPI_DAEMONS "orted orterun prte prted prterun mpirun mpiexec"

/* Where nothing else decides, the first row wins. So those that also set the variables of others come before them. */
static const struct kind {
    const char *name;
    const char *commands; /* what users type */
    const char *daemons;  /* the parents of ranks */
    const char *mpi;      /* NULL where that depends on its settings */
    unsigned traits;
    const char *variables[VARIABLE_COUNT];
} kinds[] = {
    /* clang-format off */
    {"jsrun", "jsrun lrun", "jsmd", "openmpi", 0,
     {"JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", "PMIX_NAMESPACE", "LSB_JOBID",
      [LOCAL_SIZE] = "JSM_NAMESPACE_LOCAL_SIZE"}},
    {"openmpi", "mpirun mpiexec orterun", OPEN_MPI_DAEMONS, "openmpi", 0,
     {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports",
      [LOCAL_SIZE] = "OMPI_COMM_WORLD_LOCAL_SIZE"}},
    /* MVAPICH */
    {"mvapich", "mpirun_rsh", "mpispawn", "mpich", 0,
     {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MPIRUN_ID", [LOCAL_SIZE] = "MV2_COMM_WORLD_LOCAL_SIZE"}},
    /* HPE's PALS gives a size only with Cray's PMI. */
    {"pals", "aprun", "palsd", "mpich", MAY_LACK_SIZE,
     {"PALS_RANKID", "PMI_SIZE", "PALS_APID", [LOCAL_SIZE] = "PALS_LOCAL_SIZE"}},
    /* Its command is left out, since many a simulation is called flux too. */
    {"flux", "", "flux-shell", NULL, HAS_EXIT_TIMEOUT,
     {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_JOB_ID", [HOST_COUNT] = "FLUX_JOB_NNODES"}},
    /* Hydra, of MPICH and Intel MPI, and any other launcher that speaks PMI: by a descriptor, or by a port. */
    {"hydra", "", "hydra_pmi_proxy", "mpich", 0,
     {"PMI_RANK", "PMI_SIZE", "I_MPI_HYDRA_UUID", [LOCAL_SIZE] = "MPI_LOCALNRANKS"}},
    {"hydra", "", "hydra_pmi_proxy", "mpich", MAY_LACK_SIZE,
     {"PMI_ID", NULL, "I_MPI_HYDRA_UUID", [LOCAL_SIZE] = "MPI_LOCALNRANKS"}},
    /* PRRTE, and any other that speaks PMIx. */
    {"prrte", "prterun prun", OPEN_MPI_DAEMONS, "openmpi", MAY_LACK_SIZE,
     {"PMIX_RANK", NULL, "PMIX_NAMESPACE"}},
    /* A job that is requeued keeps its id, and counts its steps anew. */
    {"slurm", "srun", SLURM_DAEMON, NULL, HAS_EXIT_TIMEOUT,
     {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_ID", "SLURM_JOB_ID", "SLURM_RESTART_COUNT",
      [HOST_COUNT] = "SLURM_STEP_NUM_NODES"}},
    /* clang-format on */
};

/* Slurm, PBS and Torque, LSF, Flux, Grid Engine and Cobalt. */
static const char *const batch_variables[] = {"SLURM_JOB_ID",      "SLURM_RESTART_COUNT", "PBS_JOBID",
                                              "LSB_JOBID",         "LSB_JOBINDEX",        "FLUX_JOB_ID",
                                              "FLUX_ENCLOSING_ID", "SGE_TASK_ID",         "COBALT_JOBID"};

typedef unsigned kind_set; /* a bit for each row */

struct ancestor {
    long pid, parent, terminal;
    char command[512]; /* its words, each ended by a zero */
    size_t command_bytes;
};

static const char *text_of(const char *variable) {
    const char *text = variable ? getenv(variable) : NULL;
    return text && *text ? text : NULL;
}

static bool read_number(const char *variable, uint32_t *number) {
    const char *text = text_of(variable);
    char *end = NULL;
    unsigned long value = text && *text >= '0' && *text <= '9' ? strtoul(text, &end, 10) : ULONG_MAX;
    if (value > INT_MAX || *end)
        return false;
    *number = (uint32_t)value;
    return true;
}

/* 0 if none of them is set. */
static uint64_t hash_variables(const char *const *variables, size_t count) {
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++)
        if (text_of(variables[i]))
            hash = hash_text(hash_number(hash, i + 1), text_of(variables[i]));
    return hash;
}

/* A name may go on after a sign, as in mpirun.openmpi or "slurmstepd: [7.0]". */
static bool is_named_in(const char *path, const char *names) {
    const char *name = basename(path);
    for (size_t length; (length = strcspn(names, " ")) > 0; names += length + (names[length] == ' '))
        if (strncmp(name, names, length) == 0 && strchr(".: ", name[length]))
            return true;
    return false;
}

static bool read_kind(const struct kind *kind, struct launcher *found) {
    uint64_t job = hash_variables(kind->variables + JOB, LAST_JOB - JOB + 1);
    *found = (struct launcher){
        .has_rank = true, .names_job = job != 0, .has_exit_timeout = kind->traits & HAS_EXIT_TIMEOUT, .mpi = kind->mpi};
    if (!read_number(kind->variables[RANK], &found->rank) ||
        !(read_number(kind->variables[SIZE], &found->size) ? found->rank < found->size : kind->traits & MAY_LACK_SIZE))
        return false;
    uint32_t hosts = 0;
    read_number(kind->variables[LOCAL_SIZE], &found->local_size);
    read_number(kind->variables[HOST_COUNT], &hosts);
    found->may_span_hosts = hosts != 1 && (found->size == 0 || found->local_size != found->size);
    found->job = hash_number(job, found->size);
    found->name = strcmp(kind->name, "hydra") == 0 && text_of("I_MPI_HYDRA_UUID") ? "intel" : kind->name;
    if (!found->mpi)
        found->mpi = text_of("PMIX_RANK") && !text_of("PMI_RANK") ? "openmpi" : "mpich";
    return true;
}

enum { PROC_PATH_BYTES = 48 };

static const char *proc_path(char path[PROC_PATH_BYTES], long pid, const char *name) {
    char digits[24] = "";
    char *first = digits + sizeof digits - 1;
    for (; pid > 0; pid /= 10)
        *--first = (char)('0' + pid % 10);
    stpcpy(stpcpy(stpcpy(stpcpy(path, "/proc/"), first), "/"), name);
    return path;
}

/* All but its command, whose room it uses. */
static void read_status(long pid, struct ancestor *ancestor) {
    char path[PROC_PATH_BYTES];
    *ancestor = (struct ancestor){.pid = pid};
    /* After the name: the state, parent, group, session and terminal. */
    char *at = read_start(proc_path(path, pid, "stat"), ancestor->command, sizeof ancestor->command) > 0
                   ? strrchr(ancestor->command, ')')
                   : NULL;
    if (at && strlen(at) > strlen(") S")) {
        ancestor->parent = strtol(at + strlen(") S"), &at, 10);
        for (int field = 0; field < 3; field++)
            ancestor->terminal = strtol(at, &at, 10);
    }
}

long parent_of_process(long pid) {
    struct ancestor process;
    read_status(pid, &process);
    return process.parent;
}

static void read_ancestor(long pid, struct ancestor *ancestor) {
    char path[PROC_PATH_BYTES];
    read_status(pid, ancestor);
    ssize_t size = read_start(proc_path(path, pid, "cmdline"), ancestor->command, sizeof ancestor->command);
    ancestor->command_bytes = size > 0 ? (size_t)size : 0;
    /* Some sites hide the processes of other users, and a rank's parent is another user's if a daemon started it. */
    if (size < 0 && pid > 1 && errno == ENOENT && access("/proc/self", F_OK) == 0)
        strcpy(ancestor->command, SLURM_DAEMON);
}

/* FNV-1a, which takes a byte at a time. */
static uint32_t fold(uint32_t hash, char byte) {
    return (hash ^ (unsigned char)byte) * 16777619U;
}

static uint32_t fold_text(uint32_t hash, const char *text) {
    while (*text)
        hash = fold(hash, *text++);
    return hash;
}

/* Those of the kinds of which this process has a variable that the other was not started with. None if that cannot be
 * read, as with the privileged starter of a container. */
static kind_set kinds_set_below(long pid, kind_set candidates) {
    uint32_t missing[LENGTH(kinds)][LOCAL_SIZE] = {{0}};
    for (size_t k = 0; k < LENGTH(kinds); k++)
        for (size_t i = 0; candidates >> k & 1 && i < LOCAL_SIZE; i++)
            if (text_of(kinds[k].variables[i]))
                missing[k][i] =
                    fold_text(fold(fold_text(0, kinds[k].variables[i]), '='), text_of(kinds[k].variables[i]));
    char block[512];
    int descriptor = open(proc_path(block, pid, "environ"), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return 0;
    uint32_t entry = 0;
    for (ssize_t size; (size = read(descriptor, block, sizeof block)) > 0;)
        for (ssize_t at = 0; at < size; at++) {
            for (size_t k = 0; !block[at] && k < LENGTH(kinds); k++)
                for (size_t i = 0; i < LOCAL_SIZE; i++)
                    missing[k][i] = missing[k][i] == entry ? 0 : missing[k][i];
            entry = block[at] ? fold(entry, block[at]) : 0;
        }
    close(descriptor);
    kind_set found = 0;
    for (size_t k = 0; k < LENGTH(kinds); k++)
        for (size_t i = 0; i < LOCAL_SIZE; i++)
            found |= (kind_set)(missing[k][i] != 0) << k;
    return found;
}

static kind_set kinds_with_daemon(const struct ancestor *ancestor) {
    kind_set found = 0;
    for (size_t k = 0; k < LENGTH(kinds); k++)
        found |= (kind_set)is_named_in(ancestor->command, kinds[k].daemons) << k;
    return found;
}

/* A batch script, and the shell of salloc, have what variables the shell had from which they were submitted. */
static bool runs_no_ranks(const struct ancestor *ancestor) {
    return is_named_in(ancestor->command, SLURM_DAEMON) &&
           (strstr(ancestor->command, ".batch") || strstr(ancestor->command, ".interactive"));
}

/* Goes up to the nearest process that is a launcher's, or that set a launcher's variables, and says whose. */
static kind_set find_launcher(struct ancestor *ancestor, kind_set candidates) {
    enum { MOST_GENERATIONS = 32 };
    for (int generation = 0; generation < MOST_GENERATIONS && ancestor->parent > 0; generation++) {
        read_ancestor(ancestor->parent, ancestor);
        if (runs_no_ranks(ancestor))
            return 0;
        kind_set found = candidates & kinds_with_daemon(ancestor);
        if (found || (found = kinds_set_below(ancestor->pid, candidates)))
            return found;
    }
    return candidates;
}

/* Slurm, for one, also sets PMI's variables, which say less than its own. */
static struct launcher choose(kind_set found) {
    struct launcher best = {0};
    struct launcher next;
    for (size_t k = 0; k < LENGTH(kinds); k++)
        if (found >> k & 1 && read_kind(&kinds[k], &next) &&
            (!best.has_rank || (!best.names_job && next.names_job && next.size == best.size)))
            best = next;
    return best;
}

/* MPICH's launcher puts no name for the job in the environment. But on every node, the proxy that starts the ranks
 * is told the same address to report to. */
static void add_hydra_address(struct launcher *launcher, const struct ancestor *proxy) {
    static const char option[] = "--control-port";
    const char *found = memmem(proxy->command, proxy->command_bytes, option, sizeof option);
    if (found) {
        launcher->job = hash_text(launcher->job, found + sizeof option);
        launcher->names_job = true;
    }
}

struct launcher launcher_detect(void) {
    struct launcher launcher;
    kind_set candidates = 0;
    for (size_t k = 0; k < LENGTH(kinds); k++)
        candidates |= (kind_set)read_kind(&kinds[k], &launcher) << k;
    if (!candidates)
        return (struct launcher){.is_unknown = text_of("PMI_FD") || text_of("PMI_PORT"), .may_span_hosts = true};

    struct ancestor ancestor;
    read_ancestor(getpid(), &ancestor);
    long terminal = ancestor.terminal;
    kind_set found = find_launcher(&ancestor, candidates);
    if (!found)
        return (struct launcher){.may_span_hosts = true};
    launcher = choose(found);
    add_hydra_address(&launcher, &ancestor);
    launcher.pid = ancestor.pid;
    /* Slurm's variables may have lost to those of PMI or PMIx, which it sets too. */
    launcher.name = is_named_in(ancestor.command, SLURM_DAEMON) ? "slurm" : launcher.name;
    launcher.is_parent = ancestor.pid == getppid() || getppid() == 0;
    /* The launcher gave a rank a terminal of its own, or Slurm says that it did so to some ancestor. */
    bool is_known = found & kinds_with_daemon(&ancestor);
    launcher.is_interactive =
        launcher.size != 1 && ((terminal && terminal != ancestor.terminal && !launcher.is_parent) ||
                               (!is_known && launcher.rank == 0 && text_of("SLURM_PTY_PORT")));
    if (launcher.is_interactive)
        launcher.size = launcher.local_size = 0;
    return launcher;
}

bool is_launcher_command(const char *path) {
    for (size_t k = 0; k < LENGTH(kinds); k++)
        if (is_named_in(path, kinds[k].commands))
            return true;
    return false;
}

bool is_launcher_daemon(const char *path) {
    for (size_t k = 0; k < LENGTH(kinds); k++)
        if (is_named_in(path, kinds[k].daemons))
            return true;
    return false;
}

uint64_t batch_job(void) {
    return hash_variables(batch_variables, LENGTH(batch_variables));
}
