/* Numbers the processes. Each MPI job takes a run of ranks as long as its MPI_COMM_WORLD, in the order in which the
 * jobs started. Processes that belong to no job follow. */
#include <inttypes.h>
#include <stdlib.h>

#include "formats/base/must.h"
#include "formats/journal/unify.h"

struct job {
    uint64_t key;
    uint32_t size;
    const struct journal_process **members;
};

struct roster {
    VECTOR(struct job) jobs;
    VECTOR(const struct journal_process *) loners;
    uint64_t rank_count;
    bool has_major; /* some process is not minor */
};

static int compare_starts(const void *left, const void *right) {
    const struct process_numbers *a = &((const struct journal_process *)left)->numbers;
    const struct process_numbers *b = &((const struct journal_process *)right)->numbers;
    return a->start_unix_ns != b->start_unix_ns ? COMPARE(a->start_unix_ns, b->start_unix_ns) : COMPARE(a->pid, b->pid);
}

/* A process whose MPI_Init returned has its place for certain, and starts another job if that place is taken. One
 * that only knows the launcher's variables may be a child of the rank, so it only fills a place that stayed empty. */
static bool join_job(struct roster *roster, const struct journal_process *process) {
    bool certain = process->world.size > 0;
    uint32_t rank = (uint32_t)(certain ? process->world.rank : process->numbers.launcher_rank);
    uint32_t size = (uint32_t)(certain ? process->world.size : process->numbers.launcher_size);
    if (size == 0)
        return false;
    bool known = false;
    for (size_t i = 0; i < roster->jobs.count; i++) {
        struct job *job = &roster->jobs.items[i];
        if (job->key != process->numbers.job)
            continue;
        known = true;
        if (job->size == size && !job->members[rank]) {
            job->members[rank] = process;
            return true;
        }
    }
    if ((known && !certain) || (process->is_minor && roster->has_major))
        return false;
    struct job job = {process->numbers.job, size, must_allocate(size, sizeof(struct journal_process *))};
    job.members[rank] = process;
    *MUST_ADD(&roster->jobs) = job;
    roster->rank_count += size;
    return true;
}

/* Its launcher gave it a number, but did not say how many it started. */
static bool knows_only_its_number(const struct journal_process *process) {
    return process->numbers.job != 0 && process->numbers.launcher_size == 0 && !process->numbers.is_forked;
}

static bool fill_empty_place(struct roster *roster, const struct journal_process *process) {
    uint64_t rank = process->numbers.launcher_rank;
    for (size_t i = 0; knows_only_its_number(process) && i < roster->jobs.count; i++) {
        struct job *job = &roster->jobs.items[i];
        if (job->key == process->numbers.job && rank < job->size && !job->members[rank]) {
            job->members[rank] = process;
            return true;
        }
    }
    return false;
}

struct loner {
    const struct journal_process *process; /* they lie in the order of their starts */
    uint32_t launch;                       /* numbered in the order of their first starts; NONE if it has no number */
    uint64_t number;
};

static int compare_loners(const void *left, const void *right) {
    const struct loner *a = left;
    const struct loner *b = right;
    if (a->process->is_minor != b->process->is_minor)
        return COMPARE(a->process->is_minor, b->process->is_minor);
    int order = a->launch != b->launch ? COMPARE(a->launch, b->launch) : COMPARE(a->number, b->number);
    return order ? order : COMPARE(a->process, b->process);
}

/* Those that fit into no job keep their launcher's order, if that has started several. */
static void settle_loners(struct roster *roster) {
    struct loner *loners = must_allocate(roster->loners.count, sizeof *loners);
    struct map launches = {0};
    size_t count = 0;
    bool has_peers = false;
    for (size_t i = 0; i < roster->loners.count; i++) {
        const struct journal_process *process = roster->loners.items[i];
        if (fill_empty_place(roster, process))
            continue;
        struct loner *loner = &loners[count++];
        *loner = (struct loner){process, NONE, 0};
        if (!knows_only_its_number(process))
            continue;
        if (map_get(&launches, process->numbers.job) == NONE)
            must_succeed(map_put(&launches, process->numbers.job, (uint32_t)launches.count));
        loner->launch = map_get(&launches, process->numbers.job);
        loner->number = process->numbers.launcher_rank;
        has_peers |= loner->number > 0;
    }
    for (size_t i = 0; !has_peers && i < count; i++)
        loners[i].launch = NONE;
    sort_items(loners, count, sizeof *loners, compare_loners);
    for (roster->loners.count = 0; roster->loners.count < count; roster->loners.count++)
        roster->loners.items[roster->loners.count] = loners[roster->loners.count].process;
    map_free(&launches);
    free(loners);
}

static void add_rank(struct journal *journal, const struct journal_process *process, uint32_t first_of_job,
                     uint32_t job_size) {
    struct definitions *definitions = &journal->trace.definitions;
    uint32_t rank = (uint32_t)definitions->ranks.count;
    uint32_t thread_count = process ? (uint32_t)process->threads.count : 1;
    journal->ranks[rank] =
        (struct journal_rank){.process = process, .first_of_job = first_of_job, .job_size = job_size};
    *MUST_ADD(&definitions->ranks) = (struct rank){.host = must_copy(process ? process->host : ""),
                                                   .program = must_copy(process ? process->program : ""),
                                                   .first_location = (uint32_t)definitions->locations.count,
                                                   .location_count = thread_count,
                                                   .is_forked = process && process->numbers.is_forked};
    for (uint32_t thread = 0; thread < thread_count; thread++) {
        const char *own_name = process ? process->threads.items[thread].name : NULL;
        bool named = own_name && *own_name;
        char *name = thread == 0
                         ? must_copy("main thread")
                         : must_format("thread %" PRIu32 "%s%s", thread, named ? " " : "", named ? own_name : "");
        *MUST_ADD(&definitions->locations) =
            (struct location){pair_key(thread, rank), name, LOCATION_THREAD, rank, .sampled = NONE};
    }
    if (process && process->command && !definitions->command)
        definitions->command = must_copy(process->command);
}

/* A process is minor if it has only what every program has, as a script's commands do. Where all are like that, those
 * are that went on to run another program, as wrappers do. It gives whether any is left. */
static bool mark_minor_processes(struct journal_process *processes, size_t count) {
    bool has_records = false;
    bool has_major = false;
    for (size_t i = 0; i < count; i++)
        has_records |= !processes[i].is_only_sampled;
    for (struct journal_process *process = processes; process < processes + count; process++) {
        bool has_called_exec = process->header.state == JOURNAL_EXITED && !process->is_dismissed &&
                               process->header.exit_status == EXIT_STATUS_UNKNOWN;
        process->is_minor = has_records ? process->is_only_sampled : has_called_exec;
        has_major |= !process->is_minor;
    }
    return has_major;
}

/* Minor ones take no place from any other. */
static int round_of(const struct journal_process *process) {
    return process->world.size > 0 ? 0 : 1 + process->is_minor;
}

bool unify_ranks(struct journal *journal, struct error *error) {
    struct definitions *definitions = &journal->trace.definitions;
    struct journal_process *processes = journal->processes.list.items;
    size_t count = journal->processes.list.count;
    sort_items(processes, count, sizeof *processes, compare_starts);
    definitions->start_unix_ns = processes[0].numbers.start_unix_ns;

    struct roster roster = {.has_major = mark_minor_processes(processes, count)};
    for (int round = 0; round < 3; round++)
        for (size_t i = 0; i < count && roster.rank_count <= MAX_RANKS; i++)
            if (round_of(&processes[i]) == round && !join_job(&roster, &processes[i]))
                *MUST_ADD(&roster.loners) = &processes[i];
    settle_loners(&roster);

    bool good = roster.rank_count + roster.loners.count <= MAX_RANKS ||
                FAIL(error, "%s has more than %d ranks, which is spur's limit", journal->trace.path, MAX_RANKS);
    if (good && roster.rank_count > MAX_ABSENT_RANKS + count * ABSENT_RANKS_PER_PROCESS)
        good = FAIL(error,
                    "%s has only %zu of its %" PRIu64 " ranks, which is below spur's limit. Copy all of its folders",
                    journal->trace.path, count, roster.rank_count);
    uint64_t threads = roster.rank_count;
    for (size_t i = 0; i < count; i++)
        threads += processes[i].threads.count - 1;
    if (good && threads + roster.loners.count > MAX_LOCATIONS)
        good = FAIL(error, "%s has more than %d threads, which is spur's limit", journal->trace.path, MAX_LOCATIONS);
    if (good)
        journal->ranks = must_allocate(roster.rank_count + roster.loners.count, sizeof *journal->ranks);
    for (size_t i = 0; i < roster.jobs.count; i++) {
        struct job *job = &roster.jobs.items[i];
        uint32_t first = (uint32_t)definitions->ranks.count;
        for (uint32_t rank = 0; good && rank < job->size; rank++)
            add_rank(journal, job->members[rank], first, job->size);
        free(job->members);
    }
    definitions->mpi_rank_count = (uint32_t)definitions->ranks.count;
    for (size_t i = 0; good && i < roster.loners.count; i++) {
        add_rank(journal, roster.loners.items[i], 0, 0);
        definitions->ranks.items[definitions->ranks.count - 1].is_only_sampled =
            roster.has_major && roster.loners.items[i]->is_minor;
    }
    free(roster.jobs.items);
    free(roster.loners.items);
    return good;
}
