/* A communicator's identity is a hash of its parent's, of how many were derived from that parent before, and of its
 * first member, which tells the results of one split apart. */
#include "recorder/sources/mpi/communicators.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/hash.h"
#include "formats/base/map.h"
#include "formats/base/vector.h"
#include "recorder/sources/mpi/clocks.h"
#include "recorder/sources/mpi/groups.h"

enum { WORLD_IDENTITY = 1, SELF_IDENTITY = 2, PARTITIONED_IDENTITY = 3 };

/* Each is allocated by itself, so that it stays where it is while other threads add more. */
static VECTOR(struct communicator *) places;
static VECTOR(uint32_t) free_places;
static struct map place_by_handle, assemblies;
static struct map partitioned_counts, partitioned_ids;
static uint32_t next_id;
static struct communicator *world;
static struct communicator unknown = {.id = NONE, .rank = -1};

static struct communicator *find(MPI_Comm handle) {
    if (handle == abi.world && world)
        return world;
    tables_lock();
    uint32_t place = map_get(&place_by_handle, HANDLE_KEY(handle));
    struct communicator *found = place == NONE ? &unknown : places.items[place];
    tables_unlock();
    return found;
}

const struct communicator *communicator_find(MPI_Comm handle) {
    return find(handle);
}

void communicator_forget(const MPI_Comm *handle) {
    if (!handle || *handle == abi.world || *handle == abi.self)
        return;
    tables_lock();
    uint32_t place = map_take(&place_by_handle, HANDLE_KEY(*handle));
    if (place != NONE && VECTOR_RESERVE(&free_places, 1))
        free_places.items[free_places.count++] = place;
    tables_unlock();
}

/* Needs the lock. */
static uint32_t take_place(void) {
    if (free_places.count > 0)
        return free_places.items[--free_places.count];
    if (!VECTOR_RESERVE(&places, 1) || !(places.items[places.count] = malloc(sizeof(struct communicator))))
        return NONE;
    return (uint32_t)places.count++;
}

/* Gives it an id. Needs the lock, since the journal needs the ids in order. */
static void define(struct communicator *facts, const struct communicator *parent, const char *name, bool is_copy) {
    facts->id = next_id++;
    facts->children = 0;
    facts->has_met_neighbours = false;
    abi.host->define(&(struct entry){.kind = ENTRY_COMMUNICATOR,
                                     .communicator = {.id = facts->id,
                                                      .identity = facts->identity,
                                                      .form = facts->form,
                                                      .rank = (uint64_t)facts->rank,
                                                      .size = (uint64_t)facts->size,
                                                      .remote_size = (uint64_t)facts->remote_size,
                                                      .parent = parent ? parent->id + 1 : 0,
                                                      .is_copy = is_copy},
                                     .text = name,
                                     .text_bytes = strlen(name)});
}

static void add(MPI_Comm handle, struct communicator facts, const struct communicator *parent, const char *name) {
    tables_lock();
    uint32_t place = take_place();
    bool added = place != NONE && map_put(&place_by_handle, HANDLE_KEY(handle), place);
    if (added) {
        define(&facts, parent, name, false);
        *places.items[place] = facts;
    }
    tables_unlock();
    if (!added)
        abi_out_of_memory();
}

static struct communicator measure(MPI_Comm handle) {
    struct communicator facts = {.form = FORM_INTRA};
    int is_inter = 0;
    abi.Comm_rank(handle, &facts.rank);
    abi.Comm_size(handle, &facts.size);
    abi.Comm_test_inter(handle, &is_inter);
    if (is_inter)
        abi.Comm_remote_size(handle, &facts.remote_size);
    return facts;
}

struct communicator communicator_facts(MPI_Comm handle) {
    struct communicator facts = *find(handle);
    if (facts.id == NONE) {
        facts = measure(handle);
        facts.id = NONE;
    }
    return facts;
}

void world_begin(void) {
    int level = MPI_THREAD_SINGLE;
    abi.Query_thread(&level);
    abi.threads_call_at_once |= level == MPI_THREAD_MULTIPLE;
    struct communicator facts = measure(abi.world);
    abi.host->define(&(struct entry){.kind = ENTRY_WORLD, .world = {(uint64_t)facts.rank, (uint64_t)facts.size}});
    facts.identity = WORLD_IDENTITY;
    add(abi.world, facts, NULL, "MPI_COMM_WORLD");
    add(abi.self, (struct communicator){.size = 1, .identity = SELF_IDENTITY, .form = FORM_SELF}, NULL,
        "MPI_COMM_SELF");
    world = find(abi.world);
    clocks_at_init();
}

/* Hashes the world ranks of a group's first `count` members. False if one belongs to another job. */
static bool hash_members(MPI_Comm handle, bool remote, int count, uint64_t *hash) {
    MPI_Group group;
    (remote ? abi.Comm_remote_group : abi.Comm_group)(handle, &group);
    bool all_known = group_hash(group, count, hash);
    abi.Group_free(&group);
    return all_known;
}

/* Folds the members into the identity, in a way that both sides of an inter-communicator agree on. */
static bool identify_members(MPI_Comm handle, struct communicator *facts, bool all) {
    uint64_t own = 0;
    uint64_t other = 0;
    if (!hash_members(handle, false, all ? facts->size : 1, &own) ||
        (facts->remote_size && !hash_members(handle, true, all ? facts->remote_size : 1, &other)))
        return false;
    if (facts->remote_size)
        facts->form = own < other ? FORM_INTER_FIRST : FORM_INTER_SECOND;
    facts->identity = hash_number(hash_number(facts->identity, own < other ? own : other), own < other ? other : own);
    return true;
}

/* A handle may be in the table still, if MPI freed it out of spur's sight. */
static bool can_track(const struct communicator *parent, MPI_Comm child) {
    communicator_forget(&child);
    return parent->id != NONE && child != abi.null_communicator;
}

static uint64_t next_child_identity(struct communicator *parent) {
    return hash_number(parent->identity, __atomic_fetch_add(&parent->children, 1, __ATOMIC_RELAXED));
}

uint64_t communicator_next_identity(MPI_Comm handle) {
    return next_child_identity(find(handle));
}

void communicator_derive(MPI_Comm parent, MPI_Comm child) {
    struct communicator *from = find(parent);
    uint64_t identity = next_child_identity(from);
    if (!can_track(from, child))
        return;
    struct communicator facts = measure(child);
    facts.identity = identity;
    if (identify_members(child, &facts, false))
        add(child, facts, from, "");
}

void communicator_copy(MPI_Comm parent, MPI_Comm child) {
    struct communicator *from = find(parent);
    struct communicator facts = *from;
    facts.identity = next_child_identity(from);
    if (can_track(from, child))
        add(child, facts, from, "");
}

struct communicator communicator_for_persistent(MPI_Comm handle) {
    struct communicator facts = communicator_facts(handle);
    /* With one member there is no order to disagree on. */
    if (facts.id == NONE || facts.form == FORM_SELF)
        return facts;
    facts.identity = communicator_next_identity(handle);
    const struct communicator *parent = find(handle);
    tables_lock();
    define(&facts, parent, "persistent collective", true);
    tables_unlock();
    return facts;
}

uint32_t communicator_for_partitioned(MPI_Comm handle, bool is_send, uint32_t peer, uint32_t tag) {
    const struct communicator *parent = find(handle);
    if (parent->id == NONE)
        return NONE;
    struct communicator facts = *parent;
    uint64_t channel = hash_number(hash_number(parent->identity, is_send), pair_key(peer, tag));
    tables_lock();
    uint32_t before = map_get(&partitioned_counts, channel) + 1;
    facts.identity = hash_number(hash_number(~parent->identity, PARTITIONED_IDENTITY), ~(uint64_t)before);
    if ((facts.id = map_get(&partitioned_ids, facts.identity)) == NONE)
        define(&facts, parent, "partitioned messages", true);
    bool counted = map_put(&partitioned_counts, channel, before) && map_put(&partitioned_ids, facts.identity, facts.id);
    tables_unlock();
    if (!counted)
        abi_out_of_memory();
    return facts.id;
}

void communicator_assemble(MPI_Comm parent, int tag, MPI_Comm child) {
    const struct communicator *from = find(parent);
    if (!can_track(from, child))
        return;
    struct communicator facts = measure(child);
    facts.identity = hash_number(~from->identity, (uint64_t)tag);
    if (!identify_members(child, &facts, true))
        return;
    /* Not all of the parent takes part, so these are counted by parent, tag and members. */
    tables_lock();
    uint32_t before = map_get(&assemblies, facts.identity) + 1;
    bool counted = map_put(&assemblies, facts.identity, before);
    tables_unlock();
    facts.identity = hash_number(facts.identity, before);
    if (counted)
        add(child, facts, from, "");
    else
        abi_out_of_memory();
}

bool communicator_meets_neighbours(MPI_Comm handle) {
    struct communicator *communicator = find(handle);
    bool is_first = !communicator->has_met_neighbours;
    communicator->has_met_neighbours = true;
    return is_first;
}

void communicator_rename(MPI_Comm handle, const char *name) {
    const struct communicator *communicator = find(handle);
    /* Readers know MPI_COMM_WORLD by its name, and all ranks share one MPI_COMM_SELF. */
    if (communicator->id != NONE && handle != abi.world && handle != abi.self)
        abi.host->define(&(struct entry){.kind = ENTRY_COMMUNICATOR_NAME,
                                         .communicator = {.id = communicator->id},
                                         .text = name,
                                         .text_bytes = strnlen(name, MPI_MAX_OBJECT_NAME)});
}
