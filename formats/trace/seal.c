/* Joins the processes' parts into one archive. */
#include "formats/trace/seal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "formats/base/files.h"
#include "formats/base/io.h"
#include "formats/base/must.h"
#include "formats/base/ticks.h"
#include "formats/base/workers.h"
#include "formats/journal/compact.h"
#include "formats/journal/folder.h"
#include "formats/otf2/reader.h"
#include "formats/trace/parts.h"
#include "formats/trace/publish.h"
#include "formats/trace/remove.h"

struct sealing {
    const struct journal *journal;
    const char *destination;
    const struct seal_options *options;
    struct event_file_facts *facts; /* by location */
};

static bool provide_part(void *shared, size_t rank, struct error *error) {
    struct sealing *sealing = shared;
    const struct journal_process *process = sealing->journal->ranks[rank].process;
    uint32_t first = sealing->journal->trace.definitions.ranks.items[rank].first_location;
    return !process || part_provide(sealing->destination, process, sealing->options, &sealing->facts[first], error);
}

static struct location_link *link_locations(const struct sealing *sealing) {
    const struct definitions *definitions = &sealing->journal->trace.definitions;
    struct location_link *links = must_allocate(definitions->locations.count, sizeof *links);
    for (size_t i = 0; i < definitions->locations.count; i++) {
        const struct journal_rank *owner = &sealing->journal->ranks[definitions->locations.items[i].rank];
        links[i] = (struct location_link){
            .facts = sealing->facts[i],
            .regions = owner->translation.regions,
            .region_count = owner->process ? owner->process->regions.count : 0,
            .counters = owner->translation.counters,
            .counter_count = owner->process ? owner->process->counters.count : 0,
            .communicators = owner->translation.communicators,
            .communicator_count = owner->process ? owner->process->communicators.count : 0,
            .groups = owner->translation.groups,
            .group_count = owner->process ? owner->process->groups.count : 0,
            .contexts = owner->translation.contexts,
            .context_count = owner->process ? earlier(sealing->facts[i].context_count, owner->process->nodes.count) : 0,
            .clock = &owner->translation.clock,
        };
        if (definitions->locations.items[i].kind == LOCATION_SAMPLES)
            links[i].source =
                owner->translation
                    .sources[i - definitions->ranks.items[definitions->locations.items[i].rank].first_location];
        for (int kind = 0; owner->process && kind < RESOURCE_KIND_COUNT; kind++) {
            links[i].resources[kind] = owner->translation.resources[kind];
            links[i].resource_counts[kind] = owner->process->resources[kind].count;
        }
        links[i].resource_counts[RESOURCE_FILE] =
            earlier(sealing->facts[i].file_count, links[i].resource_counts[RESOURCE_FILE]);
    }
    return links;
}

static bool publish_parts(const struct sealing *sealing, struct error *error) {
    const struct definitions *definitions = &sealing->journal->trace.definitions;
    struct location_link *links = link_locations(sealing);
    char **paths = must_allocate(definitions->locations.count, sizeof *paths);
    for (uint32_t i = 0; i < definitions->locations.count; i++) {
        uint32_t rank = definitions->locations.items[i].rank;
        const struct journal_process *process = sealing->journal->ranks[rank].process;
        if (process)
            paths[i] = part_event_path(sealing->destination, process, i - definitions->ranks.items[rank].first_location,
                                       sealing->options->plain);
    }
    bool good = publish_archive(
        &(struct publication){sealing->destination, definitions, links, paths, sealing->options->plain}, error);
    for (size_t i = 0; i < definitions->locations.count; i++)
        free(paths[i]);
    free(paths);
    free(links);
    return good;
}

static bool scratch_is_own(const char *destination, struct error *error) {
    char *scratch = must_format("%s/" SEALING_FOLDER, destination);
    bool good = is_no_link(scratch, error);
    free(scratch);
    return good;
}

static enum seal_outcome write_archive(const struct journal *journal, const char *destination,
                                       const struct seal_options *options, struct error *error) {
    const struct definitions *definitions = &journal->trace.definitions;
    struct sealing sealing = {.journal = journal,
                              .destination = destination,
                              .options = options,
                              .facts = must_allocate(definitions->locations.count, sizeof *sealing.facts)};
    struct work parts = {
        .task_count = definitions->ranks.count, .shared = &sealing, .run = provide_part, .doing = "writing"};
    bool good = scratch_is_own(destination, error) && workers_run(&parts, options->jobs, error) &&
                publish_parts(&sealing, error);
    bool damaged = definitions_first_loss(definitions) != NULL;
    for (size_t i = 0; i < definitions->locations.count; i++)
        damaged |= sealing.facts[i].damaged != 0;
    free(sealing.facts);
    return !good ? SEAL_FAILED : damaged ? SEAL_DONE_WITH_DAMAGE : SEAL_DONE;
}

bool seal_copy(const struct journal *journal, const char *destination, const struct seal_options *options,
               struct error *error) {
    /* Parts that an interrupted copy left may be of an earlier moment of a running job. */
    return remove_in(destination, SEALING_FOLDER, error) &&
           write_archive(journal, destination, options, error) != SEAL_FAILED;
}

/* True after a rest, if the processes should be loaded again. `rests` starts at 0. */
static bool awaits_stragglers(const struct journal_processes *processes, const struct seal_options *options,
                              unsigned *rests) {
    enum { RESTS_A_SECOND = 20 };
    struct error ignored;
    if ((*rests)++ >= options->patience_s * RESTS_A_SECOND || journal_has_ended(processes, &ignored))
        return false;
    usleep(1000000 / RESTS_A_SECOND);
    return true;
}

bool seal_share(const char *folder, uint32_t launcher_rank, const struct seal_options *options, struct error *error) {
    char path[PATH_MAX];
    struct journal_processes processes = {0};
    if (!folder_of_rank(path, folder, launcher_rank))
        return FAIL_SYSTEM(error, "cannot read %s", folder);
    unsigned rests = 0;
    do {
        journal_free_processes(&processes);
        journal_load_processes(path, &processes);
    } while (awaits_stragglers(&processes, options, &rests));
    bool good = journal_has_ended(&processes, error) && scratch_is_own(folder, error);
    struct namer namer = {0};
    for (size_t i = 0; good && i < processes.list.count; i++) {
        struct journal_process *process = &processes.list.items[i];
        name_process(&namer, process);
        struct event_file_facts *facts = must_allocate(process->threads.count, sizeof *facts);
        good = part_provide(folder, process, options, facts, error);
        free(facts);
    }
    namer_free(&namer);
    journal_free_processes(&processes);
    return good;
}

bool seal_names(const char *folder, uint32_t launcher_rank, struct error *error) {
    struct listing ranks = {0};
    char path[PATH_MAX];
    bool good = launcher_rank != NONE || journal_list_ranks(folder, &ranks, error);
    if (launcher_rank != NONE && folder_of_rank(path, folder, launcher_rank))
        *MUST_ADD(&ranks.names) = must_copy(path);
    struct namer namer = {0};
    for (size_t i = 0; good && i < ranks.names.count; i++) {
        struct journal_processes processes = {0};
        journal_load_processes(ranks.names.items[i], &processes);
        for (size_t k = 0; good && k < processes.list.count; k++) {
            name_process(&namer, &processes.list.items[k]);
            good = store_names(&namer, &processes.list.items[k], error);
        }
        journal_free_processes(&processes);
    }
    namer_free(&namer);
    listing_free(&ranks);
    return good;
}

static bool keep_damaged_journal(const char *folder, struct error *error) {
    char *from = must_format("%s/" JOURNAL_FOLDER, folder);
    char *to = must_format("%s/" DAMAGED_JOURNAL_FOLDER, folder);
    bool good = file_move(from, to, error);
    free(from);
    free(to);
    return good;
}

/* Whoever reads it at home has neither the programs, nor use for empty rings. */
static bool keep_journal(const char *folder, struct error *error) {
    struct journal *journal = seal_names(folder, NONE, error) ? journal_open(folder, error) : NULL;
    if (!journal)
        return false;
    char *kept = must_format("%s/" KEPT_JOURNAL_FOLDER, folder);
    bool good = journal_compact(&journal->processes, error);
    journal->trace.close(&journal->trace);
    good = good && remove_in(folder, SEALING_FOLDER, error) && remove_kept_journal(folder, error) &&
           (make_folders(kept) || FAIL_SYSTEM(error, "cannot create the folder %s", kept)) &&
           move_between(folder, kept, JOURNAL_FOLDER, error);
    free(kept);
    return good;
}

/* A copy that was interrupted can leave an anchor beside the journal. The journal is then all that there is. */
static bool is_archive_whole(const char *folder, struct error *error) {
    char *anchor = must_format("%s/" ANCHOR_FILE, folder);
    struct trace *archive = otf2_open(anchor, error);
    bool good = archive && trace_has_no_damage(archive, error);
    if (archive)
        archive->close(archive);
    if (!good)
        error_advise(error, "Remove %s to seal the journal anew", anchor);
    free(anchor);
    return good;
}

static bool may_seal(const struct journal *journal, struct error *error) {
    const struct journal_processes *processes = &journal->processes;
    if (processes->newer.message[0])
        return FAIL(error, "%s", processes->newer.message);
    return journal_has_ended(processes, error) &&
           (!journal->trace.definitions.is_still_recorded ||
            FAIL(error, "`spur record` is still running its command, so more programs may follow"));
}

static enum seal_outcome seal_alone(const char *folder, const struct seal_options *options, struct error *error) {
    if (exists_in(folder, ANCHOR_FILE))
        return !exists_in(folder, RUN_FILE) || is_archive_whole(folder, error) ? SEAL_DONE_BEFORE : SEAL_FAILED;
    struct journal *journal = NULL;
    for (unsigned rests = 0;
         (journal = journal_open(folder, error)) && awaits_stragglers(&journal->processes, options, &rests);)
        journal->trace.close(&journal->trace);
    if (!journal)
        return SEAL_FAILED;
    bool may = may_seal(journal, error) && (!options->share_out || options->share_out(journal, options, error));
    enum seal_outcome outcome = may ? write_archive(journal, folder, options, error) : SEAL_FAILED;
    journal->trace.close(&journal->trace);
    return outcome == SEAL_DONE_WITH_DAMAGE && !keep_damaged_journal(folder, error) ? SEAL_FAILED : outcome;
}

enum seal_outcome seal_folder(const char *folder, const struct seal_options *options, struct error *error) {
    /* A second seal waits here, and then finds the anchor. A file system without locks only loses that courtesy. */
    char *run_path = must_format("%s/" RUN_FILE, folder);
    int lock = open(run_path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    while (lock >= 0 && flock(lock, LOCK_EX) != 0 && errno == EINTR) {
    }
    enum seal_outcome outcome = seal_alone(folder, options, error);
    if (outcome != SEAL_FAILED && options->keeps_journal && exists_in(folder, RUN_FILE) && !keep_journal(folder, error))
        outcome = SEAL_FAILED;
    /* NFS cannot remove a folder while a file in it is open. */
    if (lock >= 0)
        close(lock);
    free(run_path);
    if (outcome != SEAL_FAILED && !remove_journal(folder, error))
        return SEAL_FAILED;
    return outcome;
}
