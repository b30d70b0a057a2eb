/* Requests with large ids. */
#include "analyzer/replay/requests.h"

#include <stdlib.h>

#include "formats/base/must.h"

struct unfinished_request *requests_add_other(struct request_table *table, uint64_t id) {
    uint32_t place = map_get(&table->places, id);
    if (place != NONE)
        return &table->others.items[place];
    if (table->free_places.count > 0) {
        place = table->free_places.items[--table->free_places.count];
    } else {
        must_succeed(table->others.count < NONE && VECTOR_RESERVE(&table->others, 1));
        place = (uint32_t)table->others.count++;
    }
    must_succeed(map_put(&table->places, id, place));
    return &table->others.items[place];
}

struct unfinished_request *requests_take_other(struct request_table *table, uint64_t id) {
    uint32_t place = map_take(&table->places, id);
    if (place == NONE)
        return NULL;
    *MUST_ADD(&table->free_places) = place;
    return &table->others.items[place];
}

const struct unfinished_request *requests_find(const struct request_table *table, uint64_t id) {
    if (id < SMALL_REQUEST_IDS)
        return table->small[id].is_open ? &table->small[id] : NULL;
    uint32_t place = map_get(&table->places, id);
    return place == NONE ? NULL : &table->others.items[place];
}

bool requests_have_kind(const struct request_table *table, uint8_t kind) {
    for (size_t i = 0; i < SMALL_REQUEST_IDS + table->others.count; i++) {
        const struct unfinished_request *request =
            i < SMALL_REQUEST_IDS ? &table->small[i] : &table->others.items[i - SMALL_REQUEST_IDS];
        if (request->is_open && request->kind == kind)
            return true;
    }
    return false;
}

void requests_free(struct request_table *table) {
    map_free(&table->places);
    free(table->others.items);
    free(table->free_places.items);
}
