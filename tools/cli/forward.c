/* Open MPI refuses a job that uses mca_base_env_list together with -x, or with a --tune file that has -x. So each of
 * those would break users of another. Instead, its daemons are started through env, and their ranks inherit. */
#include "tools/cli/forward.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/base/must.h"

#define AGENT_PARAMETER "orte_launch_agent"
#define AGENT_VARIABLE "OMPI_MCA_" AGENT_PARAMETER

static bool file_sets_agent(const char *folder, const char *name) {
    char *path = must_format("%s/%s", folder ? folder : "", name);
    FILE *file = fopen(path, "re");
    bool found = false;
    for (char line[256]; file && !found && fgets(line, sizeof line, file);)
        found = line[strspn(line, " \t")] != '#' && strstr(line, AGENT_PARAMETER);
    if (file)
        (void)fclose(file);
    free(path);
    return found;
}

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Open MPI splits the command at spaces. Over ssh a shell reads it, once as it is and once inside double quotes. A
 * batch system runs it with no shell, where quotes would break it, but passes the environment on by itself. */
static void add_assignment(FILE *command, const char *assignment) {
    bool in_batch_job = getenv("SLURM_JOB_ID") || getenv("PBS_JOBID") || getenv("LSB_JOBID");
    if (!strpbrk(assignment, " \t\n!\"#$&'()*;<>?[\\]^`{|}~"))
        fprintf(command, " %s", assignment);
    else if (!in_batch_job && !strpbrk(assignment, "\t\n!\"$'\\`") && !strstr(assignment, "  "))
        fprintf(command, " '%s'", assignment);
}

void forward_recorder(void) {
    /* The variable would win over these files. */
    const char *agent = getenv(AGENT_VARIABLE);
    if (!agent && (file_sets_agent(getenv("HOME"), ".openmpi/mca-params.conf") ||
                   file_sets_agent("/etc/openmpi", "openmpi-mca-params.conf")))
        return;
    /* Without its folder, the library is found through LD_LIBRARY_PATH. That is the other host's to set. */
    const char *preload = getenv("LD_PRELOAD");
    if (!preload || !strstr(preload, "/libspur.so"))
        return;
    char *text = NULL;
    size_t size = 0;
    FILE *command = must(open_memstream(&text, &size));
    fputs("/usr/bin/env", command);
    for (char **variable = environ; *variable; variable++)
        if (starts_with(*variable, "SPUR_") || starts_with(*variable, "LD_PRELOAD=") ||
            starts_with(*variable, "ASAN_OPTIONS=") || starts_with(*variable, "PYTHONPATH="))
            add_assignment(command, *variable);
    fprintf(command, " %s", agent && *agent ? agent : "orted");
    must_succeed(fclose(command) == 0 && setenv(AGENT_VARIABLE, text, 1) == 0);
    free(text);
}
