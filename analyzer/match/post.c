/* Sets up the mailboxes, and fills those for the way back. */
#include "analyzer/match/post.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"

static void add_job(struct post *post, const uint32_t *ranks, uint32_t count) {
    struct group job = {must_allocate(count, sizeof *ranks), 0};
    for (uint32_t i = 0; i < count; i++) {
        uint32_t rank = ranks ? ranks[i] : i;
        if (post->job_of_rank[rank] == NONE) {
            post->job_of_rank[rank] = (uint32_t)post->jobs.count;
            job.ranks[job.size++] = rank;
        }
    }
    *MUST_ADD(&post->jobs) = job;
}

/* A job is what one MPI_COMM_WORLD holds. Where no communicator has that name, all of MPI's ranks are one job. */
static void find_jobs(struct post *post) {
    const struct definitions *definitions = post->definitions;
    post->job_of_rank = must_allocate(definitions->ranks.count, sizeof *post->job_of_rank);
    memset(post->job_of_rank, 0xFF, definitions->ranks.count * sizeof *post->job_of_rank);
    for (size_t i = 0; i < definitions->communicators.count; i++) {
        const struct communicator *communicator = &definitions->communicators.items[i];
        if (communicator->group != NONE && strcmp(communicator->name, WORLD_NAME) == 0)
            add_job(post, definitions->groups.items[communicator->group].ranks,
                    definitions->groups.items[communicator->group].size);
    }
    add_job(post, NULL, definitions->mpi_rank_count);
}

/* What the program and each thread cost in any case comes first. Half of the rest is for blocks and a quarter for the
 * windows of the passes over all threads. What remains is for cursors, call trees and the blocks that are being filled.
 */
static void divide_memory(struct post *post, size_t memory_bytes) {
    enum { PROGRAM_BYTES = 8 << 20, THREAD_BYTES = 8192, READERS_PER_THREAD = 4 };
    size_t count = post->definitions->locations.count;
    size_t rest_bytes = memory_bytes - earlier(PROGRAM_BYTES + count * THREAD_BYTES, memory_bytes);
    spool_init(&post->spool, rest_bytes / 2);
    spool_expect_readers(&post->spool, count * READERS_PER_THREAD, rest_bytes / 4);
}

void post_init(struct post *post, const struct definitions *definitions, struct scope scope, bool explains,
               size_t memory_bytes) {
    *post = (struct post){
        .definitions = definitions, .scope = scope, .explains = explains, .lock = PTHREAD_MUTEX_INITIALIZER};
    divide_memory(post, memory_bytes);
    find_jobs(post);
    post->first_sides = find_first_sides(definitions);
    mail_init(&post->sends, definitions->ranks.count);
    mail_init(&post->receives, definitions->ranks.count);
    mail_init(&post->collectives, finalize_sequence(definitions, post->jobs.count));
    mail_init(&post->waits, definitions->ranks.count);
    mail_init(&post->links, definitions->ranks.count);
    post->junctions = must_allocate(post->collectives.box_count, sizeof(struct stream *));
    post->threads = must_allocate(definitions->locations.count, sizeof *post->threads);
    post->ranks = must_allocate(definitions->ranks.count, sizeof *post->ranks);
}

static void free_logs(struct post *post) {
    for (size_t i = 0; i < post->definitions->locations.count; i++) {
        stream_free(post->threads[i].segments);
        stream_free(post->threads[i].calls);
        free(post->threads[i].ending.awaited.items);
    }
    for (struct rank_log *log = post->ranks; log < post->ranks + post->definitions->ranks.count; log++) {
        for (size_t i = 0; i < log->sources.count; i++)
            free(log->sources.items[i].ranks.items);
        free(log->sources.items);
        map_free(&log->sources_by_communicator);
        map_free(&log->senders);
    }
    for (size_t i = 0; i < post->absentees.count; i++) {
        free(post->absentees.items[i]->ranks.items);
        free(post->absentees.items[i]);
    }
    free(post->absentees.items);
    free(post->threads);
    free(post->ranks);
}

void post_free(struct post *post) {
    free_logs(post);
    for (size_t i = 0; i < post->collectives.box_count; i++)
        stream_free(post->junctions[i]);
    free(post->junctions);
    free(post->divisions);
    free(post->first_joints);
    map_free(&post->first_sides);
    struct mail *all[] = {&post->sends, &post->receives, &post->collectives, &post->waits, &post->links};
    for (size_t i = 0; i < LENGTH(all); i++)
        mail_free(all[i]);
    spool_free(&post->spool);
    for (size_t i = 0; i < post->jobs.count; i++)
        free(post->jobs.items[i].ranks);
    free(post->jobs.items);
    free(post->job_of_rank);
}

const struct rank_list *post_sources(const struct post *post, uint32_t rank, uint32_t communicator) {
    uint32_t index = map_get(&post->ranks[rank].sources_by_communicator, communicator);
    return index == NONE ? NULL : &post->ranks[rank].sources.items[index];
}

struct awaited *post_find_awaited(const struct post *post, const struct operation *operation) {
    const struct ending *ending = &post->threads[operation->call.location].ending;
    for (size_t i = 0; i < ending->awaited.count; i++) {
        if (ending->awaited.items[i].operation.call.slot == operation->call.slot) {
            ending->awaited.items[i].is_judged = true;
            return &ending->awaited.items[i];
        }
    }
    return NULL;
}

static void append_wait(struct post *post, struct verdicts *verdicts, struct wait wait) {
    if (!verdicts->waits)
        verdicts->waits = stream_new(&post->spool, sizeof(struct wait));
    *(struct wait *)stream_append(verdicts->waits) = wait;
}

static void append_sum(struct post *post, struct verdicts *verdicts, const struct wait_sum *sum) {
    if (sum->ticks > 0)
        append_wait(post, verdicts, (struct wait){0, sum->ticks, sum->place, 0, sum->pattern, true});
}

static inline void add_to_sum(struct post *post, struct verdicts *verdicts, uint32_t place, enum pattern pattern,
                              uint64_t ticks) {
    struct wait_sum *sum = &verdicts->sums[place % LENGTH(verdicts->sums)];
    if (sum->place != place || sum->pattern != pattern) {
        append_sum(post, verdicts, sum);
        *sum = (struct wait_sum){0, place, pattern};
    }
    sum->ticks += ticks;
}

void verdicts_add_wait(struct post *post, struct verdicts *verdicts, const struct call_span *call, uint64_t until_ticks,
                       enum pattern pattern) {
    uint64_t end_ticks = earlier(until_ticks, call->end_ticks);
    if (!call->shared && !(call->place & FRAGMENTED)) {
        struct span window = post->scope.windows[post->definitions->locations.items[call->location].rank];
        add_to_sum(post, verdicts, call->place, pattern, span_overlap(window, call->begin_ticks, end_ticks));
        return;
    }
    struct wait *last =
        call->shared && verdicts->waits ? stream_in_memory(verdicts->waits, verdicts->waits->count - 1) : NULL;
    if (last && last->shared == call->shared && last->pattern == pattern)
        last->ticks = later(last->ticks, end_ticks - call->begin_ticks);
    else
        append_wait(
            post, verdicts,
            (struct wait){call->begin_ticks, end_ticks - call->begin_ticks, call->place, call->shared, pattern, false});
}

void verdicts_add_link(struct post *post, struct verdicts *verdicts, const struct call_span *call,
                       const struct verdict *verdict) {
    if (verdict->cause.ticks <= call->begin_ticks && verdict->need.actor == NONE && verdict->sequence == NONE)
        return;
    if (!verdicts->links)
        verdicts->links = stream_new(&post->spool, sizeof(struct link));
    *(struct link *)stream_append(verdicts->links) =
        (struct link){verdict->cause.ticks, verdict->cause.location, call->location,  call->slot,
                      verdict->need,        verdict->sequence,       verdict->ordinal};
}

void verdicts_post(struct post *post, struct verdicts *verdicts, uint32_t rank) {
    for (size_t i = 0; i < LENGTH(verdicts->sums); i++)
        append_sum(post, verdicts, &verdicts->sums[i]);
    mail_post(&post->waits, rank, rank, verdicts->waits);
    mail_post(&post->links, rank, rank, verdicts->links);
    *verdicts = (struct verdicts){0};
}
