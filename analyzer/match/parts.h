/* A team cuts a sequence of collectives into parts, so that no worker gets all those of MPI_COMM_WORLD. A part is a run
 * of ordinals, of all members. */
#pragma once

#include "analyzer/exchange/team.h"
#include "analyzer/match/post.h"

struct sequence_part {
    uint32_t number;
    uint64_t first, count; /* the count is 0 if the worker has no part */
};

/* A worker that is alone has all of each sequence, under the sequence's number. */
struct sequence_part part_of_worker(const struct post *post, size_t sequence, unsigned worker);

/* All workers call these together. The first leaves each with the letters of its own parts. */
void parts_deal(struct post *post);

/* The leader borrows each part's junction, for the second to join and free once loans are served. */
struct stream **parts_lend_junctions(struct post *post);
void parts_join_junctions(struct post *post, struct stream **junctions);
