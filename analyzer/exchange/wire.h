/* Bytes from one worker to another. One function describes a thing for both ends: each call sends the value, or
 * overwrites it with what was sent. All workers are the same build of spur, so structs travel as they are. */
#pragma once

#include <stdint.h>

#include "analyzer/exchange/transport.h"
#include "formats/base/must.h"

struct wire {
    const struct transport *transport;
    unsigned peer;
    bool sends;
    size_t at, size;
    uint8_t *packet;
};

typedef void carry_function(void *shared, struct wire *wire);

struct wire wire_open(const struct transport *transport, unsigned peer, bool sends);

/* The receiver must have taken exactly what was sent. */
void wire_close(struct wire *wire);

void wire_bytes(struct wire *wire, void *bytes, size_t size);

#define WIRE(wire, value) wire_bytes(wire, &(value), sizeof(__typeof__(value)))

/* Gives the number at both ends. */
uint64_t wire_number(struct wire *wire, uint64_t number);

/* These give the receiver new memory, and ignore what it had. An empty array arrives as NULL, and so does NULL. */
void *wire_array(struct wire *wire, const void *items, size_t count, size_t item_bytes);
char *wire_text(struct wire *wire, const char *text);

#define WIRE_ARRAY(wire, items, count) ((items) = wire_array(wire, items, count, sizeof(__typeof__(*(items)))))

#define WIRE_VECTOR(wire, vector)                                                                                      \
    (WIRE(wire, (vector).count), (vector).capacity = (vector).count, WIRE_ARRAY(wire, (vector).items, (vector).count))
