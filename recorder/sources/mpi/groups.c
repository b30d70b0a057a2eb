/* A group is known by its members, since a program may free it out of spur's sight and get the handle again. */
#include "recorder/sources/mpi/groups.h"

#include "formats/base/hash.h"
#include "formats/base/map.h"

enum { STEP = 256 };

static struct map ids;

/* Gives the world ranks of up to STEP members, and how many those are. */
static int translate(MPI_Group group, int first, int end, int *world_ranks) {
    int ranks[STEP];
    int count = end - first < STEP ? end - first : STEP;
    for (int i = 0; i < count; i++)
        ranks[i] = first + i;
    MPI_Group everyone;
    abi.Comm_group(abi.world, &everyone);
    abi.Group_translate_ranks(group, count, ranks, everyone, world_ranks);
    abi.Group_free(&everyone);
    return count;
}

bool group_hash(MPI_Group group, int count, uint64_t *hash) {
    bool all_known = true;
    for (int first = 0; first < count; first += STEP) {
        int world_ranks[STEP];
        for (int i = 0, step = translate(group, first, count, world_ranks); i < step; i++) {
            all_known &= world_ranks[i] != MPI_UNDEFINED;
            *hash = hash_number(*hash, (uint64_t)world_ranks[i]);
        }
    }
    return all_known;
}

/* Needs the lock, since the journal needs the ids in order. */
static void define(MPI_Group group, int size, uint32_t id) {
    for (int first = 0; first == 0 || first < size; first += STEP) {
        int world_ranks[STEP];
        size_t count = size > 0 ? (size_t)translate(group, first, size, world_ranks) : 0;
        abi.host->define(&(struct entry){.kind = ENTRY_GROUP,
                                         .group = {id, (uint64_t)first},
                                         .text = (const char *)world_ranks,
                                         .text_bytes = count * sizeof *world_ranks});
    }
}

uint32_t group_id(MPI_Group group) {
    int size = 0;
    /* Asking about no group would call another error handler than the program's own call does. */
    if (!group || group == abi.null_group || !abi.Group_size || abi.Group_size(group, &size) != MPI_SUCCESS)
        return NONE;
    uint64_t hash = (uint64_t)size;
    if (!group_hash(group, size, &hash))
        return NONE;
    tables_lock();
    uint32_t id = map_get(&ids, hash);
    bool is_kept = true;
    if (id == NONE) {
        define(group, size, id = (uint32_t)ids.count);
        is_kept = map_put(&ids, hash, id);
    }
    tables_unlock();
    if (!is_kept)
        abi_out_of_memory();
    return id;
}
