/* What the team needs of an MPI. It is in a library for each ABI, so that `spur` itself links none. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define TRANSPORT_NAME "spur_transport_1"

/* One thread at a time calls these. Packets between two workers keep their order. MPI ends the job if it fails. */
struct transport {
    bool (*start)(unsigned *place, unsigned *size); /* false if only the first thread may call the others */
    void (*send)(unsigned to, const void *packet, size_t size);
    size_t (*receive)(unsigned from, void *packet, size_t capacity);
    void (*finish)(void);
};
