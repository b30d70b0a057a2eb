/* spur doctor */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "analyzer/output/text.h"
#include "formats/base/files.h"
#include "formats/base/io.h"
#include "formats/base/must.h"
#include "formats/base/vector.h"
#include "formats/journal/clock.h"
#include "formats/journal/file_system.h"
#include "formats/journal/layout.h"
#include "formats/journal/variables.h"
#include "tools/cli/command.h"
#include "tools/cli/perf.h"
#include "tools/cli/preload.h"

/* A note is something that works, but not at its best. */
enum health { HEALTH_GOOD, HEALTH_NOTE, HEALTH_PROBLEM };

static unsigned problem_count;

/* Prints the line of one thing that was looked at. `advice` may be NULL. */
__attribute__((format(printf, 4, 5))) static void diagnose(enum health health, const char *subject, const char *advice,
                                                           const char *format, ...) {
    static const char *const words[] = {"ok", "note", "PROBLEM"};
    char finding[2 * sizeof(struct error)];
    char label[32];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(finding, sizeof finding, format, arguments);
    va_end(arguments);
    char *harmless = text_harmless(finding);
    int width = snprintf(label, sizeof label, "%-9s%-11s", words[health], subject);
    text_paragraph(stdout, label, harmless);
    (void)snprintf(label, sizeof label, "%*s", width, "");
    if (advice)
        text_paragraph(stdout, label, advice);
    free(harmless);
    problem_count += health == HEALTH_PROBLEM;
}

/* The core comes first, so that the others find it. */
static bool libraries_load(struct error *error) {
    static const struct {
        const char *name;
        bool is_optional;
    } libraries[] = {{"libspur.so.0", false},       {"libspur-mpi.so.0", false},      {"libspur-memory.so", false},
                     {"libspur-symbols.so", false}, {"libspur-mpi-openmpi.so", true}, {"libspur-mpi-mpich.so", true},
                     {"libspur-papi.so", true}};
    unsetenv(OUTPUT_VARIABLE);
    bool good = true;
    for (size_t i = 0; good && i < LENGTH(libraries); i++) {
        if (libraries[i].is_optional && !library_is_installed(libraries[i].name))
            continue;
        char *path = library_path(libraries[i].name);
        good = dlopen(path, RTLD_LAZY | RTLD_LOCAL) ||
               FAIL(error, "%s does not load: %s. Install what it lacks, or spur again", libraries[i].name, dlerror());
        free(path);
    }
    return good;
}

static void examine_installation(void) {
    struct error error;
    if (preload_recorder(true, &error) && libraries_load(&error))
        diagnose(HEALTH_GOOD, "Recorder", NULL, "Its libraries load.");
    else
        diagnose(HEALTH_PROBLEM, "Recorder", NULL, "%s.", error.message);
}

static void examine_clock(void) {
    enum { READS = 2000, SLOW_NS = 200 };
    bool use_counter = clock_counter_is_usable();
    uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < READS; i++)
        __asm__ volatile("" : : "r"(clock_ticks(use_counter)));
    double read_ns = (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / READS;
    const char *advice = NULL;
    if (!use_counter && variable_text(CLOCK_VARIABLE))
        advice = "Unset " CLOCK_VARIABLE " to use the cycle counter where it is stable, which is quicker.";
    else if (!use_counter || read_ns > SLOW_NS)
        advice = "Each record costs at least that. The cycle counter is not stable here, or is emulated. Ask an "
                 "administrator whether the kernel's clock source can be tsc.";
    diagnose(advice ? HEALTH_NOTE : HEALTH_GOOD, "Clock", advice, "%s, at %.0f ns a reading.",
             use_counter ? "The cycle counter" : "CLOCK_MONOTONIC", read_ns);
}

static void examine_sampling(void) {
    char level[16] = "";
    read_start("/proc/sys/kernel/perf_event_paranoid", level, sizeof level);
    level[strcspn(level, "\n")] = '\0';
    enum perf_access access = perf_access();
    if (access == PERF_ALLOWED)
        diagnose(HEALTH_GOOD, "Sampling", NULL, "perf may sample programs and their time in the kernel.");
    else if (access == PERF_OUTSIDE_KERNEL)
        diagnose(HEALTH_NOTE, "Sampling",
                 "Time in system calls gets no samples. `sysctl kernel.perf_event_paranoid=1` changes that, and so "
                 "does `--sample-source timer`.",
                 "perf may sample only outside the kernel, since perf_event_paranoid is %s.", level);
    else
        diagnose(HEALTH_NOTE, "Sampling",
                 "There are no samples by default. `spur record --sample-source timer` uses timers, which are no "
                 "faster than the kernel's tick. For perf, ask for `sysctl "
                 "kernel.perf_event_paranoid=2`, or in a container for the capability PERFMON.",
                 "perf is refused (%s; perf_event_paranoid is %s).",
                 access == PERF_KILLS ? "a seccomp filter kills its caller" : strerror(errno),
                 *level ? level : "absent");
}

static const struct mpi {
    const char *telltale, *name, *abi;
    bool is_tried;
} known[] = {{"Open MPI", "Open MPI", "openmpi", true},
             {"OpenRTE", "Open MPI", "openmpi", true},
             {"Intel(R) MPI", "Intel MPI", "mpich", false},
             {"HYDRA", "MPICH", "mpich", true}};

static void examine_workers(const struct mpi *mpi) {
    char *name = must_format("libspur-workers-%s.so", mpi->abi);
    char *path = library_path(name);
    if (!dlopen(path, RTLD_LAZY | RTLD_LOCAL))
        diagnose(HEALTH_NOTE, "Workers",
                 "Recording is not affected. For `mpirun spur summary`, load the module of the MPI that spur was built "
                 "with, or install spur again with this one.",
                 "spur cannot analyse over this MPI: %s.", dlerror());
    free(path);
    free(name);
}

static void examine_wrappers(const struct mpi *mpi) {
    char *name = must_format("libspur-mpi-%s.so", mpi->abi);
    char *advice = must_format("Its calls would not be recorded. Run `tools/install --with-%s=FOLDER PREFIX`, with the "
                               "folder in which that MPI is installed.",
                               mpi->abi);
    if (!library_is_installed(name))
        diagnose(HEALTH_PROBLEM, "MPI", advice, "The launcher is that of %s, and spur was built without it.",
                 mpi->name);
    else if (!mpi->is_tried)
        diagnose(HEALTH_NOTE, "MPI", "Check on a short run that `spur summary` shows its calls.",
                 "%s should have MPICH's interface, but spur has not been tried with it.", mpi->name);
    else
        diagnose(HEALTH_GOOD, "MPI", NULL, "The launcher is that of %s, which spur records.", mpi->name);
    if (library_is_installed(name))
        examine_workers(mpi);
    free(advice);
    free(name);
}

/* Asks the launcher in PATH which MPI it belongs to. */
static void examine_mpi(void) {
    static const char silence[] = "it fails, or says nothing for ten seconds.";
    char answer[1024] = "";
    FILE *launcher = popen("launcher=$(command -v mpirun || command -v mpiexec) || exit 0\n"
                           "timeout -k 1 10 \"$launcher\" --version 2>&1 </dev/null",
                           "r");
    bool has_failed = false;
    if (launcher) {
        answer[fread(answer, 1, sizeof answer - 1, launcher)] = '\0';
        has_failed = pclose(launcher) != 0;
    }
    for (size_t i = 0; i < LENGTH(known); i++) {
        if (strstr(answer, known[i].telltale)) {
            examine_wrappers(&known[i]);
            return;
        }
    }
    if (has_failed)
        diagnose(HEALTH_NOTE, "MPI", "Check that it starts programs, and that your MPI's module is loaded.",
                 "The launcher in PATH does not tell its version: %.*s", (int)strcspn(*answer ? answer : silence, "\n"),
                 *answer ? answer : silence);
    else if (*answer)
        diagnose(HEALTH_NOTE, "MPI",
                 "Its calls are recorded only if it has the interface of Open MPI or of MPICH. Check on a short run.",
                 "spur does not know this launcher: %.*s", (int)strcspn(answer, "\n"), answer);
    else
        diagnose(
            HEALTH_NOTE, "MPI",
            "To record MPI programs, load your MPI's module. With srun alone, `spur --version` must list that MPI.",
            "Neither mpirun nor mpiexec is in PATH.");
}

#define LITTLE_GIB 1.0

/* A file without a name, as large as a ring. -1 on failure, with the cause in errno. */
static int open_trial(const char *folder) {
    char *path = must_format("%s/.spur-doctor-XXXXXX", folder);
    int descriptor = mkostemp(path, O_CLOEXEC);
    int cause = descriptor < 0 ? errno : posix_fallocate(descriptor, 0, sizeof(struct ring));
    if (descriptor >= 0)
        unlink(path);
    if (descriptor >= 0 && cause != 0)
        close(descriptor);
    free(path);
    errno = cause;
    return cause == 0 ? descriptor : -1;
}

static double free_gib(int descriptor) {
    struct statvfs status = {0};
    fstatvfs(descriptor, &status);
    return (double)status.f_bavail * (double)status.f_frsize / (1 << 30);
}

static void examine_output(const char *folder) {
    int descriptor = open_trial(folder);
    if (descriptor < 0) {
        diagnose(HEALTH_PROBLEM, "Output", "Give `spur record -o` a folder with room, which all nodes can write to.",
                 "No journal can be written in %s: %s.", folder, strerror(errno));
        return;
    }
    double room_gib = free_gib(descriptor);
    if (file_system_of(descriptor) == FILE_SYSTEM_LOCAL)
        diagnose(HEALTH_GOOD, "Output", NULL,
                 "%s is local, with %.1f GiB free. A job on several nodes needs a shared one.", folder, room_gib);
    else
        diagnose(HEALTH_GOOD, "Output", NULL,
                 "%s counts as a network file system, with %.1f GiB free. A kill loses the last second.", folder,
                 room_gib);
    if (room_gib < LITTLE_GIB)
        diagnose(HEALTH_NOTE, "Output", "Choose another folder, or give --max-size.", "That is little room.");
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0)
        diagnose(HEALTH_NOTE, "Output",
                 "A killed job then counts as running for five more seconds. On Lustre, mount with the option flock.",
                 "Files cannot be locked there: %s.", strerror(errno));
    close(descriptor);
}

static void examine_temporary(void) {
    static const char advice[] = "Large analyses spill there. Set TMPDIR to a local folder with room.";
    int descriptor = open_trial(temporary_folder());
    if (descriptor < 0) {
        diagnose(HEALTH_PROBLEM, "TMPDIR", advice, "Nothing can be written in %s: %s.", temporary_folder(),
                 strerror(errno));
        return;
    }
    bool is_small = free_gib(descriptor) < LITTLE_GIB;
    diagnose(is_small ? HEALTH_NOTE : HEALTH_GOOD, "TMPDIR", is_small ? advice : NULL, "%s has %.1f GiB free.",
             temporary_folder(), free_gib(descriptor));
    close(descriptor);
}

/* Tries there what the recorder and the analyzer will do. */
static void examine_folders(const char *output) {
    /* `spur record` makes the folders that are missing. */
    char *path = must_copy(output);
    char *existing = path;
    while (access(existing, F_OK) != 0 && errno == ENOENT && strcmp(existing, ".") != 0)
        existing = dirname(existing);
    examine_output(existing);
    free(path);
    examine_temporary();
}

static int run(const struct invocation *invocation) {
    examine_clock();
    examine_mpi();
    examine_sampling();
    examine_folders(invocation->operands[0] && *invocation->operands[0] ? invocation->operands[0] : ".");
    examine_installation(); /* last, since it sets the recorder's variables */
    if (problem_count > 0)
        printf("\n%u problem%s.\n", problem_count, problem_count > 1 ? "s" : "");
    return problem_count > 0 ? STATUS_FOUND : STATUS_SUCCESS;
}

const struct command doctor_command = {
    .name = "doctor",
    .purpose = "check this machine and this installation",
    .operand = "[FOLDER]",
    .needs_no_operand = true,
    .description =
        "Checks the clock, the MPI in PATH, the permission to sample, and the file systems of FOLDER, where\n"
        "traces are to go (default: this one), and of TMPDIR. It says what to do about all that is not ok.\n"
        "On a cluster, run it on a compute node, with the modules of your job.\n\n"
        "The exit status is 1 if it finds a problem. A note is none.",
    .examples = "  spur doctor\n"
                "  srun -n 1 spur doctor /scratch/$USER",
    .run = run,
};
