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
#include "formats/journal/presence.h"
#include "formats/otf2/reader.h"
#include "formats/trace/parts.h"
#include "formats/trace/publish.h"
#include "formats/trace/remove.h"

struct sealing {
    const struct journal *journal;
    const char *destination;
    const struct seal_options *options;
    struct event_file_facts *facts; /* by location */
    struct publication publication;
    bool is_profile;
};

static bool provide_part(void *shared, size_t rank, struct error *error) {
    struct sealing *sealing = shared;
    const struct journal_process *process = sealing->journal->ranks[rank].process;
    uint32_t first = sealing->journal->trace.definitions.ranks.items[rank].first_location;
    if (process && process->note)
        memcpy(&sealing->facts[first], process->note, process->threads.count * sizeof *sealing->facts);
    return !process || process->note ||
           part_write(sealing->destination, process, sealing->options, &sealing->facts[first], error);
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

static bool is_damaged(const struct sealing *sealing) {
    const struct definitions *definitions = &sealing->journal->trace.definitions;
    bool damaged = definitions_first_loss(definitions) != NULL;
    for (size_t i = 0; i < definitions->locations.count; i++)
        damaged |= sealing->facts[i].damaged != 0;
    return damaged;
}

static bool publish_parts(struct sealing *sealing, struct error *error) {
    const struct definitions *definitions = &sealing->journal->trace.definitions;
    const struct seal_options *options = sealing->options;
    struct location_link *links = link_locations(sealing);
    struct placing *placings = must_allocate(definitions->locations.count, sizeof *placings);
    for (uint32_t i = 0; i < definitions->locations.count; i++) {
        uint32_t rank = definitions->locations.items[i].rank;
        const struct journal_process *process = sealing->journal->ranks[rank].process;
        placings[i].helper = process && process->file.rank != options->own_rank ? process->file.rank : NONE;
        if (process)
            placings[i].event_path = part_event_path(sealing->destination, process,
                                                     i - definitions->ranks.items[rank].first_location, options->plain);
    }
    sealing->publication = (struct publication){definitions, links, placings,
                                                .plan = {sealing->destination, options->plain,
                                                         !options->keeps_journal && !is_damaged(sealing),
                                                         options->helper_count, .jobs = options->jobs}};
    bool good = publish_archive(&sealing->publication, error);
    for (size_t i = 0; i < definitions->locations.count; i++)
        free(placings[i].event_path);
    free(placings);
    free(links);
    return good;
}

static bool make_scratch(const char *destination, struct error *error) {
    char *scratch = must_format("%s/" SEALING_FOLDER, destination);
    bool good = is_no_link(scratch, error) &&
                (make_folders(scratch) || FAIL_SYSTEM(error, "cannot create the folder %s", scratch));
    free(scratch);
    return good;
}

static enum seal_outcome write_archive(struct sealing *sealing, struct error *error) {
    const struct definitions *definitions = &sealing->journal->trace.definitions;
    sealing->facts = must_allocate(definitions->locations.count, sizeof *sealing->facts);
    struct work parts = {
        .task_count = definitions->ranks.count, .shared = sealing, .run = provide_part, .doing = "writing"};
    bool good = make_scratch(sealing->destination, error) && workers_run(&parts, sealing->options->jobs, error) &&
                publish_parts(sealing, error);
    bool damaged = is_damaged(sealing);
    sealing->is_profile = definitions_are_of_profile(definitions);
    free(sealing->facts);
    return !good ? SEAL_FAILED : damaged ? SEAL_DONE_WITH_DAMAGE : SEAL_DONE;
}

bool seal_copy(const struct journal *journal, const char *destination, const struct seal_options *options,
               struct error *error) {
    return write_archive(&(struct sealing){journal, destination, options, .facts = NULL}, error) != SEAL_FAILED;
}

/* True after a rest, if the processes should be loaded again. `rests` starts at 0. */
static bool awaits_stragglers(const struct journal_processes *processes, const struct seal_options *options,
                              unsigned *rests) {
    enum { RESTS_A_SECOND = 20 };
    struct error ignored;
    uint64_t silence_s = 0;
    for (size_t i = 0; options->outwaits_silence && i < processes->list.count; i++)
        silence_s = later(silence_s, SILENCE_OF_THE_DEAD_S + processes->list.items[i].header.save_period_s);
    if ((*rests)++ >= (options->patience_s + silence_s) * RESTS_A_SECOND || journal_has_ended(processes, &ignored))
        return false;
    usleep(1000000 / RESTS_A_SECOND);
    return true;
}

static struct journal_files load_rank(const char *folder, uint32_t rank, struct journal_processes *processes) {
    struct journal_files files = journal_find_rank(folder, rank);
    journal_free_processes(processes);
    processes->keeps_entries = true;
    journal_load_rank(folder, files.list.items, files.list.count, processes);
    return files;
}

bool seal_share(const char *folder, uint32_t launcher_rank, const struct seal_options *options,
                struct byte_list *shares, struct error *error) {
    struct journal_processes processes = {0};
    struct journal_files files = {0};
    unsigned rests = 0;
    do {
        free(files.list.items);
        files = load_rank(folder, launcher_rank, &processes);
    } while (awaits_stragglers(&processes, options, &rests));
    bool good = journal_has_ended(&processes, error) && make_scratch(folder, error) &&
                share_write(folder, &files, &processes, options, shares, error);
    journal_free_processes(&processes);
    free(files.list.items);
    return good;
}

/* The first goes last, since the others are found by counting on from it. */
void remove_journal_of_rank(const char *folder, uint32_t launcher_rank) {
    struct journal_files files = journal_find_rank(folder, launcher_rank);
    char path[PATH_MAX];
    for (size_t i = files.list.count; i-- > 0;) {
        if (path_of_process(path, folder, launcher_rank, files.list.items[i].number, SYMBOLS_SUFFIX))
            unlink(path);
        if (path_of_process(path, folder, launcher_rank, files.list.items[i].number, PROCESS_SUFFIX))
            unlink(path);
    }
    free(files.list.items);
}

/* With `compacts`, it also drops the rings. */
static bool prepare_for_travel(const char *folder, uint32_t launcher_rank, bool compacts, struct error *error) {
    struct journal_files files =
        launcher_rank == NONE ? (struct journal_files){0} : journal_find_rank(folder, launcher_rank);
    bool good = launcher_rank != NONE || journal_list_files(folder, &files, error);
    struct namer namer = {0};
    for (size_t first = 0, count; good && first < files.list.count; first += count) {
        struct journal_processes processes = {.keeps_entries = compacts};
        journal_load_rank(folder, &files.list.items[first], count = journal_files_of_rank(&files, first), &processes);
        for (struct journal_process *process = processes.list.items;
             good && process < processes.list.items + processes.list.count; process++) {
            name_process(&namer, process);
            good = store_names(&namer, process, error) && (!compacts || journal_compact(process, error));
        }
        journal_free_processes(&processes);
    }
    namer_free(&namer);
    free(files.list.items);
    return good;
}

bool seal_names(const char *folder, uint32_t launcher_rank, struct error *error) {
    return prepare_for_travel(folder, launcher_rank, false, error);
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
    char *kept = must_format("%s/" KEPT_JOURNAL_FOLDER, folder);
    bool good = prepare_for_travel(folder, NONE, true, error) && remove_in(folder, SEALING_FOLDER, error) &&
                remove_kept_journal(folder, error) &&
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
           (!presence_is_in(journal->trace.path) ||
            FAIL(error, "`spur record` is still running its command, so more programs may follow"));
}

/* NULL on failure. */
static struct journal *open_ended(const char *folder, const struct seal_options *options, struct error *error) {
    struct journal_processes processes = {0};
    bool good;
    for (unsigned rests = 0;
         (good = shares_load(folder, options, &processes, error)) && awaits_stragglers(&processes, options, &rests);)
        journal_free_processes(&processes);
    struct journal *journal = good ? journal_join(folder, &processes, error) : NULL;
    if (!journal || may_seal(journal, error))
        return journal;
    journal->trace.close(&journal->trace);
    return NULL;
}

static enum seal_outcome seal_alone(const char *folder, struct seal_options options, struct sealing *sealing,
                                    struct error *error) {
    if (exists_in(folder, ANCHOR_FILE))
        return !exists_in(folder, RUN_FILE) || is_archive_whole(folder, error) ? SEAL_DONE_BEFORE : SEAL_FAILED;
    struct byte_list shares = {0};
    bool good = !options.share_out || options.share_out(folder, &options, &shares, error);
    options.shares = options.share_out ? &shares : options.shares;
    struct journal *journal = good ? open_ended(folder, &options, error) : NULL;
    *sealing = (struct sealing){journal, folder, &options, .facts = NULL};
    enum seal_outcome outcome = journal ? write_archive(sealing, error) : SEAL_FAILED;
    sealing->options = NULL;
    if (journal)
        journal->trace.close(&journal->trace);
    free(shares.bytes.items);
    return outcome == SEAL_DONE_WITH_DAMAGE && !keep_damaged_journal(folder, error) ? SEAL_FAILED : outcome;
}

/* Those that stay are the claim, and a few that say how far the ranks have come. */
static void let_helpers_remove(const char *folder, uint32_t own_rank) {
    enum { FEW_FILES = 24 };
    remove_journal_of_rank(folder, own_rank);
    char *journal = must_format("%s/" JOURNAL_FOLDER, folder);
    struct listing left = await_helpers(journal, FEW_FILES);
    listing_free(&left);
    free(journal);
}

enum seal_outcome seal_folder(const char *folder, const struct seal_options *options, struct archive_facts *written,
                              struct error *error) {
    struct sealing sealing = {0};
    /* A second seal waits here, and then finds the anchor. A file system without locks only loses that courtesy. */
    char *run_path = must_format("%s/" RUN_FILE, folder);
    int lock = open(run_path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    while (lock >= 0 && flock(lock, LOCK_EX) != 0 && errno == EINTR) {
    }
    enum seal_outcome outcome = seal_alone(folder, *options, &sealing, error);
    if (written)
        *written = (struct archive_facts){sealing.publication.archive_bytes, sealing.is_profile};
    if (outcome != SEAL_FAILED && sealing.publication.was_helped && sealing.publication.plan.removes_journal)
        let_helpers_remove(folder, options->own_rank);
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
