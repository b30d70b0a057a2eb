/* All that the commands do with several processes: joining them through the launcher's MPI, opening a trace on all,
 * sealing in shares, and the loop in which all but the leader take its orders. */
#include "tools/cli/workers.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/analyze.h"
#include "formats/base/files.h"
#include "formats/base/hash.h"
#include "formats/base/must.h"
#include "formats/journal/folder.h"
#include "formats/journal/reader.h"
#include "formats/journal/variables.h"
#include "formats/trace/late_names.h"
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

/* The others get a copy of the leader's, for them to free. */
static char *broadcast_text(const char *text) {
    size_t size = text && team_leads() ? strlen(text) + 1 : 0;
    team_broadcast(&size, sizeof size);
    char *own = team_leads() ? (char *)text : must(malloc(size));
    team_broadcast(own, size);
    return own;
}

static enum order broadcast_order(enum order order) {
    team_broadcast(&order, sizeof order);
    return order;
}

/* A launcher is also a way to run many commands at once, each on a trace of its own. */
static bool have_one_purpose(int count, char **arguments) {
    uint64_t own = 0;
    for (int i = 0; i < count; i++)
        own = hash_text(hash_number(own, strlen(arguments[i])), arguments[i]);
    uint64_t leaders = own;
    struct error unused = {""};
    team_broadcast(&leaders, sizeof leaders);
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
        team_join(NULL, 0, 1);
        workers_leave();
    }
    return true;
}

unsigned workers_count(void) {
    return team_size();
}

void workers_leave(void) {
    team_work_alone(false);
    if (team_leads())
        broadcast_order(ORDER_END);
    team_join(NULL, 0, 1);
    if (transport)
        transport->finish();
    transport = NULL;
}

/* Each worker opens only its own ranks' journals. */
struct shares {
    char *folder;
    struct seal_options options;
    VECTOR(uint32_t) ranks; /* the launcher's */
    struct byte_list done;
};

static bool seal_task(void *shared, size_t task, struct error *error) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct shares *self = shared;
    struct byte_list share = {0};
    bool good = seal_share(self->folder, self->ranks.items[task], &self->options, &share, error);
    pthread_mutex_lock(&lock);
    byte_list_add(&self->done, share.bytes.items, share.bytes.count);
    pthread_mutex_unlock(&lock);
    free(share.bytes.items);
    return good;
}

static bool seal_shares(struct shares *self, struct error *error) {
    self->folder = broadcast_text(self->folder);
    team_broadcast(&self->options.plain, sizeof self->options.plain);
    team_broadcast(&self->options.jobs, sizeof self->options.jobs);
    team_broadcast(&self->options.level, sizeof self->options.level);
    TEAM_JOIN_VECTORS(&self->ranks);
    bool good =
        team_agree(exists_in(self->folder, RUN_FILE) ||
                       FAIL(error,
                            "worker %u does not see its journal. It must be on a file system that all workers share",
                            team_place()),
                   error) &&
        team_run((struct work){self->ranks.count, self, seal_task, NULL, "writing"}, self->options.jobs, NULL, error);
    TEAM_JOIN_VECTORS(&self->done.bytes);
    free(self->ranks.items);
    return good;
}

bool workers_seal(const char *folder, const struct seal_options *options, struct byte_list *shares,
                  struct error *error) {
    struct shares self = {(char *)folder, .options = *options};
    struct journal_files files;
    if (!journal_list_files(folder, &files, error)) {
        free(files.list.items);
        return false;
    }
    for (size_t i = 0; i < files.list.count; i += journal_files_of_rank(&files, i))
        *MUST_ADD(&self.ranks) = files.list.items[i].rank;
    free(files.list.items);
    broadcast_order(ORDER_SEAL);
    bool good = seal_shares(&self, error);
    byte_list_add(shares, self.done.bytes.items, self.done.bytes.count);
    free(self.done.bytes.items);
    return good;
}

static void help_seal(void) {
    struct shares self = {0};
    struct error error;
    seal_shares(&self, &error);
    free(self.done.bytes.items);
    free(self.folder);
}

struct opening {
    char *path, *symbols; /* the second is empty if there are none */
    bool names_late;
    uint64_t fingerprint; /* the leader's, or 0 if it reads alone */
};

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

static struct trace *open_with_symbols(const struct opening *self, struct error *error) {
    struct trace *trace = trace_open(self->path, error);
    if (!trace || !self->names_late || trace_name_late(trace, *self->symbols ? self->symbols : NULL, true, error))
        return trace;
    trace->close(trace);
    return NULL;
}

static struct trace *open_together(struct opening *self, struct error *error) {
    self->path = broadcast_text(self->path);
    self->symbols = broadcast_text(self->symbols);
    team_broadcast(&self->names_late, sizeof self->names_late);
    struct trace *trace = open_with_symbols(self, error);
    bool leads = team_leads();
    uint64_t own = trace && !(leads && may_grow(trace)) ? fingerprint_of(&trace->definitions) : 0;
    self->fingerprint = own;
    team_broadcast(&self->fingerprint, sizeof self->fingerprint);
    if (self->fingerprint == 0) {
        if (leads)
            team_work_alone(true);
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

struct trace *workers_open(const char *path, const char *symbols, struct error *error) {
    struct opening self = {(char *)path, (char *)(symbols ? symbols : ""), .names_late = symbols != NULL};
    broadcast_order(ORDER_OPEN);
    return team_size() > 1 ? open_together(&self, error) : open_with_symbols(&self, error);
}

bool workers_serve(void) {
    if (team_leads())
        return false;
    struct opening opening = {0};
    struct trace *trace = NULL;
    struct error error;
    for (enum order order; (order = broadcast_order(ORDER_END)) != ORDER_END;) {
        if (order == ORDER_OPEN)
            trace = open_together(&opening, &error);
        else if (order == ORDER_SEAL)
            help_seal();
        else
            analyze_for_leader(trace);
    }
    if (trace)
        trace->close(trace);
    free(opening.path);
    free(opening.symbols);
    return true;
}
