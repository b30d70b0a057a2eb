/* All that the commands do with several processes: joining them through the launcher's MPI, opening a trace on all,
 * sealing in shares, and the loop in which all but the leader take its orders. */
#include "tools/cli/workers.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/analyze.h"
#include "analyzer/exchange/team.h"
#include "analyzer/passes/steps.h"
#include "analyzer/sampling.h"
#include "analyzer/windows.h"
#include "formats/base/files.h"
#include "formats/base/hash.h"
#include "formats/journal/folder.h"
#include "formats/journal/reader.h"
#include "formats/journal/variables.h"
#include "formats/trace/open.h"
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

unsigned workers_count(void) {
    return team_size();
}

void workers_leave(void) {
    team_end_orders();
    if (transport)
        transport->finish();
    transport = NULL;
}

/* Each worker opens only its own ranks' journals. */
struct shares {
    char *folder;
    struct seal_options options;
    VECTOR(uint32_t) ranks; /* the launcher's */
};

static void carry_shares(void *shared, struct wire *wire) {
    struct shares *self = shared;
    self->folder = wire_text(wire, self->folder);
    WIRE(wire, self->options.plain);
    WIRE(wire, self->options.jobs);
    WIRE(wire, self->options.level);
    WIRE_VECTOR(wire, self->ranks);
}

static bool seal_task(void *shared, size_t task, struct error *error) {
    const struct shares *self = shared;
    uint32_t rank = self->ranks.items[team_share(team_place(), self->ranks.count).first + task];
    return seal_share(self->folder, rank, &self->options, error);
}

static bool seal_shares(struct shares *self, struct error *error) {
    team_broadcast(carry_shares, self);
    struct share own = team_share(team_place(), self->ranks.count);
    bool good =
        (exists_in(self->folder, RUN_FILE) ||
         FAIL(error, "worker %u does not see its journal. It must be on a file system that all workers share",
              team_place())) &&
        workers_run(&(struct work){own.end - own.first, self, seal_task, NULL, "writing"}, self->options.jobs, error);
    free(self->ranks.items);
    return team_agree(good, error);
}

bool workers_seal(const struct journal *journal, const struct seal_options *options, struct error *error) {
    struct shares self = {journal->trace.path, .options = *options};
    struct listing folders;
    if (!journal_list_ranks(self.folder, &folders, error))
        return false;
    for (size_t i = 0; i < folders.names.count; i++)
        *MUST_ADD(&self.ranks) = (uint32_t)strtoul(basename(folders.names.items[i]), NULL, 10);
    listing_free(&folders);
    team_order(ORDER_SEAL);
    return seal_shares(&self, error);
}

static void help_seal(void) {
    struct shares self = {0};
    struct error error;
    seal_shares(&self, &error);
    free(self.folder);
}

struct opening {
    char *path;
    uint64_t fingerprint; /* the leader's, or 0 if it reads alone */
};

static void carry_path(void *shared, struct wire *wire) {
    struct opening *self = shared;
    self->path = wire_text(wire, self->path);
}

static void carry_fingerprint(void *shared, struct wire *wire) {
    WIRE(wire, ((struct opening *)shared)->fingerprint);
}

/* Workers name things to each other by their places in the definitions. */
static uint64_t fingerprint_of(const struct definitions *all) {
    const uint64_t numbers[] = {all->ticks_per_second,
                                all->start_unix_ns,
                                all->ranks.count,
                                all->locations.count,
                                all->groups.count,
                                all->communicators.count,
                                all->resources[RESOURCE_WINDOW].count,
                                all->counters.count,
                                all->contexts.count,
                                all->sources.count,
                                all->flaws.count};
    uint64_t hash = hash_bytes(0, numbers, sizeof numbers);
    for (size_t i = 0; i < all->regions.count; i++)
        hash = hash_text(hash_number(hash, all->regions.items[i].kind), all->regions.items[i].name);
    for (size_t i = 0; i < all->ranks.count; i++)
        hash = hash_number(hash, all->ranks.items[i].location_count);
    return hash | 1;
}

static bool may_grow(const struct trace *trace) {
    struct error ignored;
    return trace->format == TRACE_JOURNAL &&
           (trace->definitions.is_still_recorded ||
            !journal_has_ended(&((const struct journal *)trace)->processes, &ignored));
}

static struct trace *open_together(struct opening *self, struct error *error) {
    team_broadcast(carry_path, self);
    struct trace *trace = trace_open(self->path, error);
    bool leads = team_place() == LEADER;
    uint64_t own = trace && !(leads && may_grow(trace)) ? fingerprint_of(&trace->definitions) : 0;
    self->fingerprint = own;
    team_broadcast(carry_fingerprint, self);
    if (self->fingerprint == 0) {
        if (leads)
            team_work_alone();
        return trace;
    }
    if (trace && own != self->fingerprint)
        error_set(error, "%s is another trace there. If it is a journal, seal it first", self->path);
    if (own != self->fingerprint) {
        error_prefix(error, "on worker %u", team_place());
        error_advise(error, "All workers must see the same files");
    }
    if (team_agree(own == self->fingerprint, error) || !trace)
        return trace;
    trace->close(trace);
    return NULL;
}

struct trace *workers_open(const char *path, struct error *error) {
    team_order(ORDER_OPEN);
    return team_size() > 1 ? open_together(&(struct opening){.path = (char *)path}, error) : trace_open(path, error);
}

bool workers_serve(void) {
    static void (*const parts[])(const struct trace *trace) = {[ORDER_FIND_START] = help_find_start,
                                                               [ORDER_FIND_MARKS] = help_find_marks,
                                                               [ORDER_ANALYZE] = help_analyze,
                                                               [ORDER_TALLY] = help_tally,
                                                               [ORDER_SPLIT_STEPS] = help_split_steps};
    if (team_place() == LEADER)
        return false;
    struct opening opening = {0};
    struct trace *trace = NULL;
    struct error error;
    for (enum order order; (order = team_await_order()) != ORDER_END;) {
        if (order == ORDER_OPEN)
            trace = open_together(&opening, &error);
        else if (order == ORDER_SEAL)
            help_seal();
        else
            parts[order](trace);
    }
    if (trace)
        trace->close(trace);
    free(opening.path);
    return true;
}
