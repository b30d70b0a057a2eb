/* knot_trace FOLDER SHAPE COUNT
 *
 * Writes the archive of a made-up run in which COUNT messages go to rank 0, and are received in the opposite order.
 * Each shape would make some careless look-up quadratic:
 *   requests       all are pending at once, on both sides, and one MPI_Waitall completes them
 *   tags           each has its own tag
 *   communicators  each has its own communicator, on which a barrier follows
 *   senders        each comes from its own rank */
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/base/ticks.h"
#include "tools/bench/made_up.h"

enum shape { REQUESTS, TAGS, COMMUNICATORS, SENDERS, KNOT_COUNT };
enum { SEND, RECV, ISEND, IRECV, WAITALL, BARRIER };
enum { CALL_NS = 1000 };

static enum shape shape;
static uint32_t message_count;

struct rank_cursor {
    struct cursor cursor;
    VECTOR(struct record) records;
    size_t next;
    uint64_t now_ns;
};

static void add(struct rank_cursor *self, struct record record) {
    record.time_ticks = self->now_ns;
    *MUST_ADD(&self->records) = record;
}

static void add_call(struct rank_cursor *self, uint32_t region, struct record record) {
    add(self, (struct record){.kind = RECORD_ENTER, .region = region});
    self->now_ns += CALL_NS;
    add(self, record);
    add(self, (struct record){.kind = RECORD_LEAVE, .region = region});
}

static struct record message(enum record_kind kind, uint32_t rank, uint32_t number) {
    uint32_t sender = shape == SENDERS ? number + 1 : 1;
    return (struct record){.kind = (uint8_t)kind,
                           .communicator = shape == COMMUNICATORS ? number : 0,
                           .peer = rank == 0 ? sender : 0,
                           .tag = shape == TAGS ? number : 0,
                           .bytes = 8,
                           .request = number};
}

static void add_requests(struct rank_cursor *self, uint32_t rank) {
    for (uint32_t i = 0; i < message_count; i++)
        add_call(self, rank == 0 ? IRECV : ISEND, message(rank == 0 ? RECORD_IRECV : RECORD_ISEND, rank, i));
    add(self, (struct record){.kind = RECORD_ENTER, .region = WAITALL});
    self->now_ns += CALL_NS;
    for (uint32_t i = message_count; i-- > 0;)
        add(self, message(rank == 0 ? RECORD_IRECV_DONE : RECORD_ISEND_DONE, rank, i));
    add(self, (struct record){.kind = RECORD_LEAVE, .region = WAITALL});
}

static void add_blocking_calls(struct rank_cursor *self, uint32_t rank) {
    uint32_t count = shape == SENDERS && rank > 0 ? 1 : message_count;
    self->now_ns = rank == 0 ? (uint64_t)message_count * CALL_NS : 0;
    for (uint32_t i = 0; i < count; i++)
        add_call(self, rank == 0 ? RECV : SEND,
                 rank == 0 ? message(RECORD_RECV, rank, count - 1 - i) : message(RECORD_SEND, rank, i));
    self->now_ns = 2 * (uint64_t)message_count * CALL_NS;
    for (uint32_t i = 0; shape == COMMUNICATORS && i < count; i++)
        add_call(self, BARRIER, (struct record){.kind = RECORD_COLLECTIVE_DONE, .communicator = i, .peer = ROOT_NONE});
}

static size_t read_records(struct cursor *cursor, struct record *records) {
    struct rank_cursor *self = (struct rank_cursor *)cursor;
    size_t count = earlier(self->records.count - self->next, CURSOR_BATCH);
    memcpy(records, self->records.items + self->next, count * sizeof *records);
    self->next += count;
    return count;
}

static void close_cursor(struct cursor *cursor) {
    free(((struct rank_cursor *)cursor)->records.items);
    free(cursor);
}

static struct cursor *open_cursor(const struct trace *trace, uint32_t location) {
    (void)trace;
    struct rank_cursor *self = must(malloc(sizeof *self));
    *self = (struct rank_cursor){.cursor = {read_records, close_cursor, .is_waiting = false}};
    (shape == REQUESTS ? add_requests : add_blocking_calls)(self, location);
    return &self->cursor;
}

int main(int count, char **arguments) {
    static const char *const shapes[] = {"requests", "tags", "communicators", "senders"};
    static const char *const names[] = {"MPI_Send", "MPI_Recv", "MPI_Isend", "MPI_Irecv", "MPI_Waitall", "MPI_Barrier"};
    while (count == 4 && shape < KNOT_COUNT && strcmp(arguments[2], shapes[shape]) != 0)
        shape++;
    if (count != 4 || shape == KNOT_COUNT || (message_count = (uint32_t)strtoul(arguments[3], NULL, 10)) == 0)
        return 2;
    struct trace trace = made_up_trace(shape == SENDERS ? message_count + 1 : 2, open_cursor);
    for (size_t i = 0; i < LENGTH(names); i++)
        *MUST_ADD(&trace.definitions.regions) = (struct region){must_copy(names[i]), .kind = REGION_MPI};
    for (uint32_t i = 1; shape == COMMUNICATORS && i < message_count; i++)
        *MUST_ADD(&trace.definitions.communicators) = (struct communicator){must_copy(""), 0, NONE, NONE, false};
    return write_made_up(&trace, arguments[1]);
}
