/* Asks the launcher in PATH which MPI it belongs to. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "tools/cli/diagnosis.h"
#include "tools/cli/preload.h"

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

void examine_mpi(void) {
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
