/* The leader asks, and a follower answers. */
#include "analyzer/exchange/loans.h"

#include <stdlib.h>

#include "analyzer/exchange/team.h"
#include "formats/base/ticks.h"

struct request {
    const struct stream *original; /* NULL ends the service */
    uint64_t first, count;
};

static void send_items(struct wire *wire, const struct stream *stream, uint64_t first, uint64_t count) {
    void *items = must(malloc(stream_block_items(stream) * stream->item_bytes));
    for (uint64_t done = 0, step; done < count; done += step) {
        step = earlier(count - done, stream_block_items(stream));
        stream_copy(stream, first + done, step, items);
        wire_bytes(wire, items, step * stream->item_bytes);
    }
    free(items);
}

void stream_send(struct wire *wire, const struct stream *stream, uint64_t first, uint64_t count) {
    wire_number(wire, stream->item_bytes);
    wire_number(wire, count);
    send_items(wire, stream, first, count);
}

struct stream *stream_receive(struct wire *wire, struct spool *spool) {
    struct stream *stream = stream_new(spool, wire_number(wire, 0));
    for (uint64_t left = wire_number(wire, 0), step; left > 0; left -= step) {
        step = left;
        void *room = stream_append_some(stream, &step);
        wire_bytes(wire, room, step * stream->item_bytes);
    }
    stream_finish(stream);
    return stream;
}

void wire_loan(struct wire *wire, struct spool *spool, struct stream **stream) {
    struct stream *original = *stream;
    WIRE(wire, original);
    if (!original) {
        *stream = NULL;
    } else if (wire->sends) {
        wire_number(wire, original->item_bytes);
        wire_number(wire, original->count);
    } else {
        *stream = stream_new(spool, wire_number(wire, 0));
        (*stream)->count = wire_number(wire, 0);
        (*stream)->original = original;
        (*stream)->lender = wire->peer;
    }
}

static struct request pass_request(unsigned peer, bool sends, struct request request) {
    struct wire wire = team_wire(peer, sends);
    WIRE(&wire, request);
    wire_close(&wire);
    return request;
}

static void carry_failure(struct wire *wire, struct spool *spool) {
    struct error error;
    if (wire_number(wire, wire->sends && spool_is_sound(spool, &error)))
        return;
    WIRE(wire, error);
    spool_fail(spool, &error);
}

void loans_serve(struct spool *spool) {
    for (struct request asked; (asked = pass_request(LEADER, false, (struct request){0})).original;) {
        struct wire wire = team_wire(LEADER, true);
        send_items(&wire, asked.original, asked.first, asked.count);
        carry_failure(&wire, spool);
        wire_close(&wire);
    }
}

void loans_end(void) {
    for (unsigned worker = 1; worker < team_size(); worker++)
        pass_request(worker, true, (struct request){0});
}

void loan_fetch(const struct stream *stream, uint64_t first, size_t count, void *items) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (count == 0)
        return;
    pthread_mutex_lock(&lock);
    pass_request(stream->lender, true, (struct request){stream->original, first, count});
    struct wire wire = team_wire(stream->lender, false);
    wire_bytes(&wire, items, count * stream->item_bytes);
    carry_failure(&wire, stream->spool);
    wire_close(&wire);
    pthread_mutex_unlock(&lock);
}
