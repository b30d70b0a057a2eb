/* Takes the recorder's environment to the other hosts of an Open MPI job. Other launchers pass it on unasked.
 *
 * Open MPI refuses a job that uses mca_base_env_list together with -x, so either would break users of the other.
 * Instead its daemons are started through env, and their ranks inherit. The command for that, the launch agent, may
 * come from any of many files and options. So this runs inside the launcher, and puts env before whatever that has
 * settled on. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/base/text.h"
#include "formats/journal/variables.h"
#include "recorder/launcher/launcher.h"

/* Open MPI splits the command at spaces, looks for its daemon's name among the words, and has a shell read it. A batch
 * system runs it with no shell, where quotes would break it, but passes the environment on by itself. */
static void add_assignment(FILE *command, const char *assignment) {
    if (!strpbrk(assignment, " \t\n!\"#$&'()*;<>?[\\]^`{|}~")) {
        fprintf(command, " %s", assignment);
    } else if (!batch_job() && !strchr(assignment, '\n')) {
        fputs(" '", command);
        for (const char *at = assignment; *at; at++)
            if (*at == '\'' || *at == '!')
                fprintf(command, "'\\%c'", *at);
            else if (*at == ' ')
                fputs("'' ''", command);
            else
                fputc(*at, command);
        fputc('\'', command);
    }
}

/* An agent may be a few commands for the shell, of which the last starts the daemon. NULL if it is harder to read. */
static const char *last_command(const char *agent) {
    if (strpbrk(agent, "'\"`\\(){}<>|\n"))
        return NULL;
    for (const char *end; (end = strpbrk(agent, ";&"));)
        agent = end + 1;
    agent += strspn(agent, " ");
    agent += starts_with(agent, "exec ") ? strlen("exec ") : 0;
    return *agent ? agent : NULL;
}

/* What cannot be passed on without a risk to the job is left out, and the trace then reports the ranks that it lacks.
 */
static void wrap_agent(char **agent) {
    /* Without its folder, the library is found through LD_LIBRARY_PATH. That is the other host's to set. */
    const char *preload = getenv("LD_PRELOAD");
    if (!agent || !*agent || strstr(*agent, " " RUN_VARIABLE "=") || !variable_text(RUN_VARIABLE) || !preload ||
        !strstr(preload, "/libspur.so"))
        return;
    const char *daemon = last_command(*agent);
    char *text = NULL;
    size_t size = 0;
    FILE *command = daemon ? open_memstream(&text, &size) : NULL;
    if (!command)
        return;
    fprintf(command, "%.*s/usr/bin/env", (int)(daemon - *agent), *agent);
    for (char **variable = environ; *variable; variable++)
        if (starts_with(*variable, "SPUR_") || starts_with(*variable, "LD_PRELOAD=") ||
            starts_with(*variable, "ASAN_OPTIONS=") || starts_with(*variable, "PYTHONPATH="))
            add_assignment(command, *variable);
    fprintf(command, " %s", daemon);
    /* It comes from the C library's malloc, not from spur's heap, so Open MPI can free it. */
    if (fclose(command) == 0)
        *agent = text;
}

/* A program that starts daemons itself may have loaded Open MPI for one plugin alone. The caller sees it all the same.
 */
static void *find(void *scope, const char *name, void *caller) {
    void *found = dlsym(scope, name);
    Dl_info place;
    void *library = !found && dladdr(caller, &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    return library ? dlsym(library, name) : found;
}

#define FIND(scope, name) find(scope, name, __builtin_return_address(0))
#define STAND_IN __attribute__((visibility("default")))

STAND_IN int orte_plm_base_setup_orted_cmd(int *count, char ***words);
STAND_IN int prte_init(int *count, char ***words, unsigned flags);

/* Up to Open MPI 4. Each way to start daemons calls this for their command. */
int orte_plm_base_setup_orted_cmd(int *count, char ***words) {
    int (*next)(int *, char ***) = FIND(RTLD_NEXT, __func__);
    wrap_agent(FIND(RTLD_DEFAULT, "orte_launch_agent"));
    return next(count, words);
}

/* From Open MPI 5 on. The parameters are settled when this returns, and no daemon has been started. */
int prte_init(int *count, char ***words, unsigned flags) {
    int (*next)(int *, char ***, unsigned) = FIND(RTLD_NEXT, __func__);
    int status = next(count, words, flags);
    wrap_agent(FIND(RTLD_DEFAULT, "prte_launch_agent"));
    return status;
}
