/* Work is tasks over partitions. A task adds slices of streams to any partitions, and the task of that number in a
 * later phase takes them. Only this module knows whether that one runs on another thread or in another process.
 *
 * The processes that share an analysis are a team, and a process is a team of one until it joins others. Each has a run
 * of neighbouring tasks, so most messages between ranks stay within one. All run the same code, and call the functions
 * that say "together" in the same order. The first process leads: it runs the command, and gets the result. */
#pragma once

#include "analyzer/table/stream.h"
#include "analyzer/table/transport.h"
#include "formats/base/workers.h"

void team_join(const struct transport *transport, unsigned place, unsigned size);

/* This process is a team of one again, or else once more in the team that it joined. */
void team_work_alone(bool alone);

unsigned team_size(void);
unsigned team_place(void);

static inline bool team_leads(void) {
    return team_place() == 0;
}

struct share {
    size_t first, end;
};

/* This process's run of so many tasks or partitions. */
struct share team_share(size_t count);

/* Together: true if all are good. Otherwise each has the error of the first that is not. */
bool team_agree(bool good, struct error *error);

/* Together: runs this process's share of the tasks, and agrees on whether they and the store are good. */
bool team_run(struct work work, unsigned jobs, struct store *store, struct error *error);

/* Together: all get the leader's bytes. */
void team_broadcast(void *bytes, size_t size);

/* Together: of an array in which each has filled in that share, all get the whole. */
void team_fill(void *items, size_t item_bytes, struct share share);

/* Together: each VECTOR becomes all of them, end to end. */
void team_join_vectors(void *items_address, size_t *count, size_t *capacity, size_t item_bytes);
#define TEAM_JOIN_VECTORS(vector)                                                                                      \
    team_join_vectors(&(vector)->items, &(vector)->count, &(vector)->capacity, sizeof *(vector)->items)

struct part {
    uint64_t
        key; /* says what it holds, and puts a partition's parts in an order that does not depend on who was quick */
    struct slice slice;
};

struct partitions {
    struct part_list **lists;
    size_t count;
};

struct parts {
    VECTOR(struct part) list;
};

void partitions_init(struct partitions *partitions, size_t count);

/* Takes over the slice's stream. An empty slice is left out. Safe from any thread. */
void partitions_add(struct partitions *partitions, size_t partition, uint64_t key, struct slice slice);

/* Takes out the parts that it has so far, in the order of their keys. Safe from any thread. */
struct parts partitions_take(struct partitions *partitions, size_t partition);
void parts_free(struct parts *parts);

/* The slice with that key, which stays in the parts. It is empty if there is none. */
struct slice parts_find(const struct parts *parts, uint64_t key);

/* Together: each partition goes to the process that has the task of its number, or all go to the leader. */
void partitions_exchange(struct partitions *partitions, struct store *store);
void partitions_gather(struct partitions *partitions, struct store *store);

void partitions_free(struct partitions *partitions);
