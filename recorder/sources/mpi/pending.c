/* Entries in one array, and two maps to them. */
#include "recorder/sources/mpi/pending.h"

#include "formats/base/vector.h"

static VECTOR(struct pending) entries;
static uint32_t first_free = NONE;
static struct map oldest_by_handle, by_variable;

struct pending *pending_at(uint32_t index) {
    return &entries.items[index];
}

uint64_t pending_unique_id(void) {
    /* Ids that never repeat lie above those that do. */
    static uint64_t next = (uint64_t)1 << 32;
    return next++;
}

/* The id is the entry's place, so ids repeat as the program does, which compresses well. That will not do when threads
 * call at once: a start bears the time of its call's Enter, which may lie before the completion that freed the place.
 */
uint32_t pending_new(struct operation operation, uint64_t handle, const void *variable) {
    uint32_t index = first_free;
    if (index < entries.count)
        first_free = entries.items[index].newer;
    else if (entries.count < NONE && VECTOR_RESERVE(&entries, 1))
        index = (uint32_t)entries.count++;
    if (index >= entries.count || !entries.items)
        return NONE;
    if (operation.request == 0)
        operation.request = abi.threads_call_at_once ? pending_unique_id() : index + 1;
    entries.items[index] = (struct pending){
        .operation = operation, .partner = NONE, .active = true, .handle = handle, .variable = HANDLE_KEY(variable)};
    return index;
}

bool pending_list(uint32_t index) {
    struct pending *entry = &entries.items[index];
    uint32_t oldest = map_get(&oldest_by_handle, entry->handle);
    entry->older = entry->newer = index;
    if (oldest == NONE)
        return entry->listed = map_put(&oldest_by_handle, entry->handle, index);
    entry->newer = oldest;
    entry->older = entries.items[oldest].older;
    entries.items[entry->older].newer = index;
    entries.items[oldest].older = index;
    entry->listed = true;
    return map_put(&by_variable, entry->variable, index);
}

void pending_unlist(uint32_t index) {
    struct pending *entry = &entries.items[index];
    if (!entry->listed)
        return;
    entry->listed = false;
    if (by_variable.count > 0 && map_get(&by_variable, entry->variable) == index)
        map_take(&by_variable, entry->variable);
    if (entry->newer == index) {
        map_take(&oldest_by_handle, entry->handle);
    } else {
        entries.items[entry->older].newer = entry->newer;
        entries.items[entry->newer].older = entry->older;
        struct map_slot *oldest = map_probe(&oldest_by_handle, entry->handle);
        oldest->value = oldest->value == index ? entry->newer : oldest->value;
    }
}

uint32_t pending_find(uint64_t handle, const void *variable) {
    uint32_t oldest = map_get(&oldest_by_handle, handle);
    /* A program that uses one variable for all, and copies from it, gets them oldest first too. */
    if (oldest == NONE || entries.items[oldest].newer == oldest ||
        entries.items[oldest].variable == HANDLE_KEY(variable))
        return oldest;
    uint32_t exact = map_get(&by_variable, HANDLE_KEY(variable));
    return exact != NONE && entries.items[exact].handle == handle ? exact : oldest;
}

void pending_free(uint32_t index) {
    pending_unlist(index);
    entries.items[index].newer = first_free;
    first_free = index;
}
