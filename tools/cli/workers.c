/* Finds the launcher's MPI, and loads the library that is built for it. */
#include "tools/cli/workers.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/exchange/team.h"
#include "formats/base/hash.h"
#include "formats/journal/variables.h"
#include "recorder/launcher/launcher.h"
#include "tools/cli/command.h"
#include "tools/cli/preload.h"
#include "tools/cli/screen.h"

static const struct transport *transport;

static bool load_transport(const char *mpi, struct error *error) {
    char *name = must_format("libspur-workers-%s.so", mpi);
    char *path = library_path(name);
    /* An MPI's own plugins may need its symbols. */
    void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    free(path);
    free(name);
    transport = library ? dlsym(library, TRANSPORT_NAME) : NULL;
    return transport || FAIL(error, "cannot work over MPI: %s", dlerror());
}

static bool has_started;

/* Nothing tells a slow start from processes that will never come. */
static void *explain_the_wait(void *unused) {
    enum { PATIENCE_S = 10 };
    sleep(PATIENCE_S);
    if (!__atomic_load_n(&has_started, __ATOMIC_RELAXED))
        say("still waiting for the launcher's other processes to run spur too. If they do not, set " WORKERS_VARIABLE
            "=off");
    return unused;
}

static bool start_transport(const struct launcher *launcher, unsigned *place, unsigned *size) {
    pthread_t watcher;
    bool is_watched = launcher->rank == 0 && pthread_create(&watcher, NULL, explain_the_wait, NULL) == 0;
    bool good = transport->start(place, size);
    __atomic_store_n(&has_started, true, __ATOMIC_RELAXED);
    if (is_watched)
        pthread_detach(watcher);
    return good;
}

static bool start_team(const struct launcher *launcher, const char *mpi, struct error *error) {
    unsigned place = 0;
    unsigned size = 0;
    if (!load_transport(mpi, error))
        return false;
    if (!start_transport(launcher, &place, &size))
        return FAIL(error, "cannot work over %s, which was built without support for threads", mpi);
    if (size != launcher->size)
        return FAIL(error, "the launcher has not connected %s's processes. Set " WORKERS_VARIABLE " to its MPI", mpi);
    team_join(transport, place, size);
    return true;
}

static void carry_hash(void *hash, struct wire *wire) {
    wire_bytes(wire, hash, sizeof(uint64_t));
}

/* A launcher is also a way to run many commands at once, each on a trace of its own. */
static bool have_one_purpose(int count, char **arguments) {
    uint64_t own = 0;
    for (int i = 0; i < count; i++)
        own = hash_text(hash_number(own, strlen(arguments[i])), arguments[i]);
    uint64_t leaders = own;
    struct error unused = {""};
    team_broadcast(carry_hash, &leaders);
    return team_agree(own == leaders, &unused);
}

bool workers_join(int count, char **arguments) {
    struct launcher launcher = launcher_detect();
    const char *chosen = variable_text(WORKERS_VARIABLE);
    if (chosen && strcmp(chosen, "off") != 0 && strcmp(chosen, "openmpi") != 0 && strcmp(chosen, "mpich") != 0) {
        if (launcher.rank == 0)
            say(WORKERS_VARIABLE " takes openmpi, mpich or off, not \"%s\"", chosen);
        return false;
    }
    if (launcher.size == 0 || (chosen ? strcmp(chosen, "off") == 0 : !launcher.is_parent))
        return true;
    screen_choose_plain_look();
    struct error error;
    if (launcher.size > 1 && !start_team(&launcher, chosen ? chosen : launcher.mpi, &error) && launcher.rank == 0)
        say("warning: %s. Each of the %u processes does all the work by itself", error.message, launcher.size);
    if (!have_one_purpose(count, arguments)) {
        team_join(NULL, LEADER, 1);
        workers_leave();
    }
    return true;
}

void workers_leave(void) {
    team_end_orders();
    if (transport)
        transport->finish();
    transport = NULL;
}
