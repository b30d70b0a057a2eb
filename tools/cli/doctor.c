/* spur doctor */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "analyzer/output/text.h"
#include "formats/base/io.h"
#include "formats/base/vector.h"
#include "formats/journal/clock.h"
#include "formats/journal/variables.h"
#include "tools/cli/command.h"
#include "tools/cli/diagnosis.h"
#include "tools/cli/preload.h"

static unsigned problem_count;

void diagnose(enum health health, const char *subject, const char *advice, const char *format, ...) {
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
    } libraries[] = {{"libspur.so.0", false},       {"libspur-mpi.so.0", false},      {"libspur-adapters.so", false},
                     {"libspur-memory.so", false},  {"libspur-sampling.so", false},   {"libspur-sampler.so", false},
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
    if (preload_recorder(true, true, &error) && libraries_load(&error))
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

static bool perf_allows(bool with_kernel) {
    struct perf_event_attr attributes = {.size = sizeof attributes,
                                         .type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_CPU_CLOCK,
                                         .disabled = 1,
                                         .exclude_kernel = !with_kernel,
                                         .exclude_hv = 1};
    int descriptor = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return descriptor >= 0 && close(descriptor) == 0;
}

static void examine_sampling(void) {
    char level[16] = "";
    read_start("/proc/sys/kernel/perf_event_paranoid", level, sizeof level);
    level[strcspn(level, "\n")] = '\0';
    if (perf_allows(true))
        diagnose(HEALTH_GOOD, "Sampling", NULL, "perf may sample programs and their time in the kernel.");
    else if (perf_allows(false))
        diagnose(HEALTH_NOTE, "Sampling",
                 "Time in system calls gets no samples. `sysctl kernel.perf_event_paranoid=1` changes that, and so "
                 "does `--sample-source timer`.",
                 "perf may sample only outside the kernel, since perf_event_paranoid is %s.", level);
    else
        diagnose(HEALTH_NOTE, "Sampling",
                 "--sample uses timers instead, which are no faster than the kernel's tick. For perf, ask for `sysctl "
                 "kernel.perf_event_paranoid=2`, or in a container for the capability PERFMON.",
                 "perf is refused (%s; perf_event_paranoid is %s).", strerror(errno), *level ? level : "absent");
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
