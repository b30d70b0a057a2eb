/* Fills and empties packets. */
#include "analyzer/exchange/wire.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/ticks.h"

enum { PACKET_BYTES = 1 << 16 };

struct wire wire_open(const struct transport *transport, unsigned peer, bool sends) {
    return (struct wire){transport, peer, sends, 0, sends ? PACKET_BYTES : 0, must(malloc(PACKET_BYTES))};
}

static void pass_packet(struct wire *wire) {
    if (wire->sends)
        wire->transport->send(wire->peer, wire->packet, wire->at);
    else
        wire->size = wire->transport->receive(wire->peer, wire->packet, PACKET_BYTES);
    wire->at = 0;
}

void wire_close(struct wire *wire) {
    if (wire->sends && wire->at > 0)
        pass_packet(wire);
    free(wire->packet);
}

void wire_bytes(struct wire *wire, void *bytes, size_t size) {
    for (size_t done = 0, step; done < size; done += step, wire->at += step) {
        if (wire->at == wire->size)
            pass_packet(wire);
        step = earlier(size - done, wire->size - wire->at);
        if (wire->sends)
            memcpy(wire->packet + wire->at, (uint8_t *)bytes + done, step);
        else
            memcpy((uint8_t *)bytes + done, wire->packet + wire->at, step);
    }
}

uint64_t wire_number(struct wire *wire, uint64_t number) {
    WIRE(wire, number);
    return number;
}

void *wire_array(struct wire *wire, const void *items, size_t count, size_t item_bytes) {
    void *own = wire->sends ? (void *)items : count > 0 ? must_allocate(count, item_bytes) : NULL;
    if (own)
        wire_bytes(wire, own, count * item_bytes);
    return own;
}

char *wire_text(struct wire *wire, const char *text) {
    return wire_array(wire, text, wire_number(wire, wire->sends && text ? strlen(text) + 1 : 0), 1);
}
