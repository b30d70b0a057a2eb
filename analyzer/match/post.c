/* Sets up the mailboxes. */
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

void post_init(struct post *post, const struct definitions *definitions, size_t budget_bytes) {
    *post = (struct post){.definitions = definitions};
    spool_init(&post->spool, budget_bytes);
    find_jobs(post);
    mail_init(&post->sends, definitions->ranks.count);
    mail_init(&post->receives, definitions->ranks.count);
    mail_init(&post->collectives, finalize_sequence(definitions, post->jobs.count));
    mail_init(&post->waits, definitions->ranks.count);
}

void post_free(struct post *post) {
    mail_free(&post->sends);
    mail_free(&post->receives);
    mail_free(&post->collectives);
    mail_free(&post->waits);
    spool_free(&post->spool);
    for (size_t i = 0; i < post->jobs.count; i++)
        free(post->jobs.items[i].ranks);
    free(post->jobs.items);
    free(post->job_of_rank);
}

void post_wait(struct post *post, struct stream **waits, const struct call_span *call, uint64_t until_ticks,
               enum pattern pattern) {
    uint64_t end_ticks = until_ticks < call->end_ticks ? until_ticks : call->end_ticks;
    if (end_ticks <= call->begin_ticks)
        return;
    if (!*waits)
        *waits = stream_new(&post->spool, sizeof(struct wait));
    *(struct wait *)stream_append(*waits) =
        (struct wait){call->begin_ticks, end_ticks - call->begin_ticks, call->place, call->shared, pattern};
}
