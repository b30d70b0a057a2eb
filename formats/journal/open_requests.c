/* A list without gaps, and an index into it. */
#include "formats/journal/open_requests.h"

#include <stdlib.h>

#include "formats/base/must.h"

void open_requests_add(struct open_requests *open, const struct record *record) {
    open_requests_end(open, record->request);
    must_succeed(map_put(&open->by_request, record->request, (uint32_t)open->list.count));
    *MUST_ADD(&open->list) = *record;
}

void open_requests_end(struct open_requests *open, uint64_t request) {
    uint32_t index = map_take(&open->by_request, request);
    if (index >= open->list.count || index == --open->list.count)
        return;
    open->list.items[index] = open->list.items[open->list.count];
    must_succeed(map_put(&open->by_request, open->list.items[index].request, index));
}

bool open_requests_take(struct open_requests *open, struct record *record) {
    if (open->list.count == 0)
        return false;
    *record = open->list.items[open->list.count - 1];
    open_requests_end(open, record->request);
    return true;
}

void open_requests_free(struct open_requests *open) {
    free(open->list.items);
    map_free(&open->by_request);
}
