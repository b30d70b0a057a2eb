/* The journal as a `struct trace`. */
#include "formats/journal/reader.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/files.h"
#include "formats/base/hash.h"
#include "formats/base/must.h"
#include "formats/base/names.h"
#include "formats/base/text.h"
#include "formats/journal/failure.h"
#include "formats/journal/folder.h"
#include "formats/journal/namesakes.h"
#include "formats/journal/presence.h"
#include "formats/journal/unify.h"
#include "formats/model/file_names.h"
#include "formats/model/version.h"

static size_t read_nothing(struct cursor *cursor, struct record *records) {
    (void)cursor;
    (void)records;
    return 0;
}

static void close_nothing(struct cursor *cursor) {
    (void)cursor;
}

static struct cursor *open_cursor(const struct trace *trace, uint32_t location) {
    static struct cursor empty = {.read = read_nothing, .close = close_nothing};
    uint32_t rank = trace->definitions.locations.items[location].rank;
    const struct journal_rank *owner = &((const struct journal *)trace)->ranks[rank];
    uint32_t thread = location - trace->definitions.ranks.items[rank].first_location;
    return owner->process ? journal_cursor_open(owner->process, thread, &owner->translation) : &empty;
}

static char *location_file(const struct trace *trace, uint32_t location) {
    const struct journal_process *process =
        ((const struct journal *)trace)->ranks[trace->definitions.locations.items[location].rank].process;
    return process ? must_copy(process->paths[PART_FRAMES]) : must_format("%s/" JOURNAL_FOLDER, trace->path);
}

static uint64_t size_bytes(const struct trace *trace) {
    char *path = must_format("%s/" JOURNAL_FOLDER, trace->path);
    uint64_t bytes = tree_bytes(path);
    free(path);
    return bytes;
}

static void close_journal(struct trace *trace) {
    struct journal *journal = (struct journal *)trace;
    for (size_t rank = 0; rank < trace->definitions.ranks.count; rank++) {
        free(journal->ranks[rank].translation.regions);
        free(journal->ranks[rank].translation.counters);
        free(journal->ranks[rank].translation.contexts);
        free(journal->ranks[rank].translation.sources);
        free(journal->ranks[rank].translation.communicators);
        free(journal->ranks[rank].translation.groups);
        for (int kind = 0; kind < RESOURCE_KIND_COUNT; kind++)
            free(journal->ranks[rank].translation.resources[kind]);
        free(journal->ranks[rank].translation.clock.offsets.items);
    }
    free(journal->ranks);
    namer_free(&journal->namer);
    names_free(&journal->region_names);
    map_free(&journal->functions);
    journal_free_processes(&journal->processes);
    definitions_free(&trace->definitions);
    free(trace->path);
    free(journal);
}

static bool load_processes(const char *folder, struct journal_processes *processes, struct error *error) {
    struct journal_files files;
    bool good = journal_list_files(folder, &files, error);
    for (size_t first = 0, count; good && first < files.list.count; first += count)
        journal_load_rank(folder, &files.list.items[first], count = journal_files_of_rank(&files, first), processes);
    free(files.list.items);
    return good;
}

static bool has_processes(const struct journal *journal, struct error *error) {
    if (journal->processes.list.count > 0)
        return true;
    if (journal->processes.unreadable.count > 0)
        return FAIL(error, "no process of %s can be read: %s", journal->trace.path,
                    journal->processes.unreadable.items[0].text);
    return FAIL(error,
                "%s holds no records: the program has recorded nothing yet, or ended before "
                "it did. If it is still starting, try again",
                journal->trace.path);
}

static void list_flaws(struct journal *journal) {
    struct definitions *definitions = &journal->trace.definitions;
    for (size_t i = 0; i < journal->processes.unreadable.count; i++) {
        const struct flaw *flaw = &journal->processes.unreadable.items[i];
        definitions_add_flaw(definitions, flaw->file, flaw->text, NONE, true);
    }
    for (uint32_t rank = 0; rank < definitions->ranks.count; rank++) {
        const struct journal_process *process = journal->ranks[rank].process;
        if (process && process->damaged_path)
            definitions_add_flaw(definitions, process->damaged_path, process->damage.message, rank, true);
    }
}

/* It starts afresh, since a pattern may yet match in a journal that grows. */
static void list_remarks(struct journal *journal) {
    struct definitions *definitions = &journal->trace.definitions;
    struct names patterns = {0};
    definitions->remarks.count = 0;
    for (uint32_t rank = 0; rank < definitions->ranks.count; rank++) {
        const struct journal_process *process = journal->ranks[rank].process;
        for (size_t i = 0; process && i < process->remarks.list.count; i++)
            definitions_add_remark(definitions, process->remarks.list.items[i].kind,
                                   process->remarks.list.items[i].bytes, rank);
        for (size_t i = 0; process && i < process->patterns.list.count; i++) {
            const struct name *pattern = &process->patterns.list.items[i];
            must_succeed(names_add(&patterns, pattern->kind, pattern->bytes) != NONE);
        }
    }
    for (size_t i = 0; i < patterns.list.count; i++)
        if (names_find(&patterns, 1, patterns.list.items[i].bytes) == NONE)
            definitions_add_remark(definitions, REMARK_UNUSED_PATTERN, patterns.list.items[i].bytes, NONE);
    names_free(&patterns);
    failure_find(journal->trace.path, definitions);
}

/* `function` is NULL for a region that is none. */
static uint32_t region_index(struct journal *journal, const struct region *region,
                             const struct journal_function *function) {
    struct definitions *definitions = &journal->trace.definitions;
    size_t size = 0;
    char *key = join_origin(region->name, function && function->origin ? function->origin : "", &size);
    uint32_t index = names_add_bytes(&journal->region_names, region->kind, key, size);
    must_succeed(index != NONE);
    free(key);
    if (index == definitions->regions.count)
        *MUST_ADD(&definitions->regions) = (struct region){must_copy(region->name), region->kind, region->role, false};
    if (function) {
        uint32_t known = map_get(&journal->functions, index);
        must_succeed(
            map_put(&journal->functions, index, distinction_join(known == NONE ? 0 : known, function->distinction)));
    }
    return index;
}

/* False if that changes the name of one of the first `old_count` regions. */
static bool tell_functions_apart(struct journal *journal, size_t old_count) {
    struct definitions *definitions = &journal->trace.definitions;
    struct namesake *functions = must_allocate(journal->functions.count, sizeof *functions);
    size_t count = 0;
    for (size_t i = 0; i < definitions->regions.count; i++) {
        const struct name *key = &journal->region_names.list.items[i];
        if (map_get(&journal->functions, i) != NONE)
            functions[count++] = (struct namesake){key->bytes, origin_in(key), map_get(&journal->functions, i)};
    }
    char **names = tell_namesakes_apart(functions, count);
    bool keeps_old_names = true;
    for (size_t i = 0, next = 0; i < definitions->regions.count; i++) {
        if (map_get(&journal->functions, i) == NONE)
            continue;
        char *name = names[next++];
        if (i < old_count) {
            keeps_old_names &= strcmp(name, definitions->regions.items[i].name) == 0;
            free(name);
        } else {
            free(definitions->regions.items[i].name);
            definitions->regions.items[i].name = name;
        }
    }
    free(names);
    free(functions);
    return keeps_old_names;
}

static void translate_regions(struct journal *journal, struct journal_rank *owner) {
    const struct journal_process *process = owner->process;
    size_t count = process->regions.count;
    uint32_t *indexes = owner->translation.regions =
        must(reallocarray(owner->translation.regions, count, sizeof *indexes));
    for (size_t id = owner->region_count, next = 0; id < count; id++) {
        while (next < process->functions.count && process->functions.items[next].region < id)
            next++;
        bool is_function = next < process->functions.count && process->functions.items[next].region == id;
        const struct region *region = &process->regions.items[id];
        indexes[id] = region->name ? region_index(journal, region, is_function ? &process->functions.items[next] : NULL)
                                   : LOST_REGION;
    }
    owner->region_count = count;
}

/* Regions that have their places keep them, so this also serves when the journal has grown. False if one of those needs
 * another name by now. */
static bool unify_regions(struct journal *journal) {
    struct definitions *definitions = &journal->trace.definitions;
    size_t old_count = definitions->regions.count;
    definitions->lost_region = region_index(journal, &(struct region){.name = LOST_NAME, .kind = REGION_EVENT}, NULL);
    for (size_t i = 0; i < journal->processes.list.count; i++)
        name_process(&journal->namer, &journal->processes.list.items[i]);
    for (struct journal_rank *owner = journal->ranks; owner < journal->ranks + definitions->ranks.count; owner++)
        if (owner->process)
            translate_regions(journal, owner);
    if (definitions_have_kind(definitions, REGION_OPENMP)) {
        region_index(journal, &(struct region){.name = IDLE_NAME, .kind = REGION_OPENMP}, NULL);
        region_index(journal, &(struct region){.name = FORK_NAME, .kind = REGION_OPENMP}, NULL);
    }
    return definitions->regions.count == old_count || tell_functions_apart(journal, old_count);
}

static void unify_counters(struct journal *journal) {
    struct definitions *definitions = &journal->trace.definitions;
    struct names names = {0};
    for (struct journal_rank *owner = journal->ranks; owner < journal->ranks + definitions->ranks.count; owner++) {
        size_t count = owner->process ? owner->process->counters.count : 0;
        uint32_t *indexes = owner->translation.counters = must_allocate(count, sizeof *indexes);
        for (size_t id = 0; id < count; id++) {
            const struct counter *own = &owner->process->counters.items[id];
            indexes[id] = names_add(&names, own->mode, own->name);
            must_succeed(indexes[id] != NONE);
            if (indexes[id] == definitions->counters.count)
                *MUST_ADD(&definitions->counters) =
                    (struct counter){must_copy(own->name), must_copy(own->unit), .mode = own->mode};
        }
    }
    names_free(&names);
}

/* All ranks share the one self communicator, but not what they open on it. */
static void unify_resources(struct journal *journal, enum resource_kind kind) {
    struct definitions *definitions = &journal->trace.definitions;
    struct map by_identity = {0};
    for (uint32_t rank = 0; rank < definitions->ranks.count; rank++) {
        struct journal_rank *owner = &journal->ranks[rank];
        size_t count = owner->process ? owner->process->resources[kind].count : 0;
        uint32_t *indexes = owner->translation.resources[kind] = must_allocate(count, sizeof *indexes);
        for (size_t id = 0; id < count; id++) {
            const struct journal_resource *own = &owner->process->resources[kind].items[id];
            if (own->numbers.communicator == NONE)
                continue;
            uint32_t communicator = owner->translation.communicators[own->numbers.communicator];
            bool is_self = definitions->communicators.items[communicator].group == NONE;
            uint64_t key = hash_number(own->numbers.identity, pair_key(communicator, is_self ? rank : NONE));
            indexes[id] = map_get(&by_identity, key);
            if (indexes[id] != NONE)
                continue;
            indexes[id] = (uint32_t)definitions->resources[kind].count;
            must_succeed(map_put(&by_identity, key, indexes[id]));
            char *name = *own->name ? must_copy(own->name) : must_format("window %u", indexes[id]);
            *MUST_ADD(&definitions->resources[kind]) = (struct resource){name, communicator};
        }
    }
    map_free(&by_identity);
}

/* Those that are not MPI's are known by their paths. Each process bounds its own, but very many may all have others,
 * and an archive must stay within what can be read. */
static void unify_plain_files(struct journal *journal) {
    enum { MOST_BYTES = 256 << 20, BYTES_BESIDE_PATH = 64 };
    size_t bytes = 0;
    struct definitions *definitions = &journal->trace.definitions;
    size_t first = definitions->resources[RESOURCE_FILE].count;
    struct names paths = {0};
    for (struct journal_rank *owner = journal->ranks; owner < journal->ranks + definitions->ranks.count; owner++) {
        for (size_t id = 0; owner->process && id < owner->process->resources[RESOURCE_FILE].count; id++) {
            const struct journal_resource *own = &owner->process->resources[RESOURCE_FILE].items[id];
            if (own->numbers.communicator != NONE)
                continue;
            const char *name =
                bytes < MOST_BYTES || names_find(&paths, 0, own->name) != NONE ? own->name : OTHER_FILES_NAME;
            uint32_t path = names_add(&paths, 0, name);
            must_succeed(path != NONE);
            owner->translation.resources[RESOURCE_FILE][id] = (uint32_t)first + path;
            if (first + path < definitions->resources[RESOURCE_FILE].count)
                continue;
            *MUST_ADD(&definitions->resources[RESOURCE_FILE]) = (struct resource){must_copy(name), NONE};
            bytes += strlen(name) + BYTES_BESIDE_PATH;
        }
    }
    definitions->plain_file_count = (uint32_t)paths.list.count;
    names_free(&paths);
}

static void follow(struct trace *trace, bool follows) {
    struct journal_processes *processes = &((struct journal *)trace)->processes;
    for (size_t i = 0; i < processes->list.count; i++)
        processes->list.items[i].is_followed = follows;
}

size_t journal_count_processes(const char *folder) {
    struct journal_files files;
    struct error ignored;
    journal_list_files(folder, &files, &ignored);
    size_t count = journal_count_started(folder, &files);
    free(files.list.items);
    return count;
}

bool journal_is_profile(const char *folder) {
    struct journal_files files;
    struct journal_processes processes = {0};
    struct error ignored;
    if (journal_list_files(folder, &files, &ignored) && files.list.count > 0)
        journal_load_rank(folder, files.list.items, journal_files_of_rank(&files, 0), &processes);
    bool found = false;
    for (size_t i = 0; i < processes.list.count; i++)
        for (size_t k = 0; k < processes.list.items[i].threads.count; k++)
            found |= processes.list.items[i].threads.items[k].totals.to_ticks == UINT64_MAX;
    journal_free_processes(&processes);
    free(files.list.items);
    return found;
}

/* After the clocks. */
static void place_totals(struct journal *journal) {
    struct definitions *definitions = &journal->trace.definitions;
    for (size_t rank = 0; rank < definitions->ranks.count; rank++) {
        const struct journal_rank *owner = &journal->ranks[rank];
        for (size_t i = 0; owner->process && i < owner->process->threads.count; i++) {
            const struct totals_numbers *totals = &owner->process->threads.items[i].totals;
            if (totals->frame_count > 0)
                definitions->locations.items[definitions->ranks.items[rank].first_location + i].folded =
                    folded_span_on(&owner->translation.clock, (struct span){totals->from_ticks, totals->to_ticks});
        }
    }
}

/* A new process, thread or counter, or a rank that has learnt its number, would move others from their places. */
static bool grow(struct trace *trace) {
    struct journal *journal = (struct journal *)trace;
    trace->definitions.is_still_recorded = presence_is_in(trace->path);
    if (journal_count_processes(trace->path) != journal->processes.list.count + journal->processes.unreadable.count)
        return false;
    for (size_t i = 0; i < journal->processes.list.count; i++) {
        struct journal_process *process = &journal->processes.list.items[i];
        const struct journal_process before = *process;
        if (!journal_renew_process(process) || process->threads.count != before.threads.count ||
            process->damaged_path != before.damaged_path || process->counters.count != before.counters.count ||
            process->world.size != before.world.size || process->is_only_sampled != before.is_only_sampled)
            return false;
    }
    if (!unify_regions(journal))
        return false;
    list_remarks(journal);
    unify_placements(journal);
    trace->definitions.ticks_per_second = journal_clock_rate(journal->clock_witness);
    return true;
}

struct journal *journal_open(const char *folder, struct error *error) {
    struct journal_processes processes = {0};
    bool is_still_recorded = presence_is_in(folder);
    struct journal *journal =
        load_processes(folder, &processes, error) ? journal_join(folder, &processes, error) : NULL;
    if (journal)
        journal->trace.definitions.is_still_recorded = is_still_recorded;
    return journal;
}

struct journal *journal_join(const char *folder, struct journal_processes *processes, struct error *error) {
    struct journal *journal = must_allocate(1, sizeof *journal);
    journal->processes = *processes;
    *processes = (struct journal_processes){0};
    journal->trace = (struct trace){.path = must_copy(folder),
                                    .format = TRACE_JOURNAL,
                                    .open_cursor = open_cursor,
                                    .size_bytes = size_bytes,
                                    .close = close_journal,
                                    .follow = follow,
                                    .grow = grow,
                                    .location_file = location_file};
    if (!has_processes(journal, error) || !unify_ranks(journal, error) || !unify_communicators(journal, error)) {
        close_journal(&journal->trace);
        return NULL;
    }
    unify_clocks(journal);
    place_totals(journal);
    list_flaws(journal);
    list_remarks(journal);
    unify_regions(journal);
    unify_samples(journal);
    unify_teams(journal);
    unify_placements(journal);
    unify_counters(journal);
    for (int kind = 0; kind < RESOURCE_KIND_COUNT; kind++)
        unify_resources(journal, kind);
    unify_plain_files(journal);
    journal->trace.definitions.creator = must_copy("spur " SPUR_VERSION);
    return journal;
}
