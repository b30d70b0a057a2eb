/* A rank's unfinished requests, by their ids. All zeroes is empty. */
#pragma once

#include "analyzer/exchange/stream.h"
#include "formats/base/map.h"

/* An operation's place in a stream, where it is filled in as more becomes known. */
struct posted {
    struct stream *stream;
    uint64_t index;
};

struct unfinished_request {
    struct posted posted;
    bool is_open;
    uint8_t kind;      /* of the record that started it */
    uint32_t location; /* of the thread that started it */
    /* Of a send. */
    bool is_synchronous;
    uint32_t context; /* where it was counted, or NONE */
    uint32_t receiver;
    uint64_t bytes;
};

enum { SMALL_REQUEST_IDS = 64 };

struct request_table {
    struct unfinished_request small[SMALL_REQUEST_IDS]; /* spur's own ids mostly are, and need no hashing */
    struct map places;
    VECTOR(struct unfinished_request) others;
    VECTOR(uint32_t) free_places;
};

struct unfinished_request *requests_add_other(struct request_table *table, uint64_t id);
struct unfinished_request *requests_take_other(struct request_table *table, uint64_t id);

/* The caller fills it in. An id that is still in use belonged to a request whose end was never seen. */
static inline struct unfinished_request *requests_add(struct request_table *table, uint64_t id) {
    struct unfinished_request *request = id < SMALL_REQUEST_IDS ? &table->small[id] : requests_add_other(table, id);
    request->is_open = true;
    return request;
}

/* Ends a request, and gives it until the next is added. NULL if no request of that kind has the id. */
static inline const struct unfinished_request *requests_take(struct request_table *table, uint64_t id, uint8_t kind) {
    struct unfinished_request *request = id < SMALL_REQUEST_IDS ? &table->small[id] : requests_take_other(table, id);
    if (!request || !request->is_open)
        return NULL;
    request->is_open = false;
    return request->kind == kind ? request : NULL;
}

/* NULL if it is not open. */
const struct unfinished_request *requests_find(const struct request_table *table, uint64_t id);

bool requests_have_kind(const struct request_table *table, uint8_t kind);
void requests_free(struct request_table *table);
